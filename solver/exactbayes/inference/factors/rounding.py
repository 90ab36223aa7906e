"""Cells in float64, and the proof that bounds the rounding of their sums of products.

While nothing underflows or overflows, each operation multiplies its result by some 1 + e with |e| <= 2^-53, in whatever
order BLAS adds. So if no term of a sum of products meets more than n roundings, the sum is off by at most n 2^-52 times
the sum of the terms' magnitudes, for any n up to 2^52 (Higham, Accuracy and Stability of Numerical Algorithms, ch. 3).
With no negative cell that is a relative error. With some, the sum of magnitudes takes a run of its own.
"""

from dataclasses import dataclass
from math import frexp

import numpy as np
from flint import arb

from exactbayes.inference.factors.arrays import Array, Dense, values_of, with_values

ROUNDING = 2.0**-52
"""What each rounding adds to the bound on a relative error."""

SAFE_EXPONENT = 960
"""Nonzero magnitudes stay between 2^-960 and 2^960, well clear of underflow and overflow."""

MANTISSA_BITS = 53
INPUT_ROUNDINGS = 4

_SAFE_OPERAND = 2.0 ** (SAFE_EXPONENT // 2)


class OutOfRangeError(Exception):
    """Float64 cannot hold all the cells of some factor at once. Balls can."""


@dataclass(slots=True)
class Scale:
    """What an array of floats stands for: the true cells are 2^`exponent` times those held.

    The nonzero magnitudes lie in [2^`low`, 2^`high`], where `low` <= 0 <= `high`, so that the bounds of a product
    hold for each part of it too. No term of a cell has met more than `roundings` roundings. Over a batch of cases
    there is an exponent for each row.
    """

    exponent: int | Dense
    low: int
    high: int
    roundings: int


@dataclass(slots=True)
class FloatCells:
    """The cells of a factor in float64. They are `signed` if one is negative."""

    array: Array
    scale: Scale
    signed: bool


def share_error(roundings: int, cells: int) -> float:
    """The relative error of some of so many cells, none of them negative, over their total."""
    return 2 * (roundings + cells + 1) * ROUNDING


def in_range(values: Dense) -> bool:
    """Whether no product of two of these floats can underflow or overflow. None may be negative.

    The first such product of a run would have an operand out of this range, so a check afterwards is enough.
    """
    return bool(values.max() < _SAFE_OPERAND and not ((values > 0) & (values < 1 / _SAFE_OPERAND)).any())


def float_cells(array: Array, exponent: int = 0) -> FloatCells:
    """From floats that are the true cells over 2^`exponent`, but for the roundings of their conversion."""
    values = values_of(array)
    low, high = exponent_range(values)
    return FloatCells(array, Scale(exponent, min(low, 0), max(high, 0), INPUT_ROUNDINGS), bool((values < 0).any()))


def rounded_rationals(array: Array) -> FloatCells | None:
    """From rational cells, or None unless they are all far from underflow and overflow."""
    cells = values_of(array)
    try:
        values = cells.astype(float)
    except OverflowError:
        return None
    found = float_cells(with_values(array, values))
    is_modest = max(-found.scale.low, found.scale.high) < SAFE_EXPONENT // 4
    return found if is_modest and not any(cells[values == 0].tolist()) else None


def rounded_balls(array: Array) -> FloatCells:
    """From balls, over the power of 2 that brings the largest near 1."""
    cells = values_of(array).tolist()
    balls = [cell for cell in cells if cell and not cell.is_zero()]
    if any(ball.rel_accuracy_bits() <= MANTISSA_BITS for ball in balls):
        raise OutOfRangeError
    mantissa, exponent = max((ball.abs_upper() for ball in balls), default=arb(1)).man_exp()
    exponent = int(exponent + mantissa.bit_length())
    unit = arb((1, -exponent))
    values = np.array([float(cell * unit) for cell in cells])
    if np.count_nonzero(np.abs(values) >= 2.0**-SAFE_EXPONENT) < len(balls):
        raise OutOfRangeError
    return float_cells(with_values(array, values), exponent)


def exponent_range(values: Dense) -> tuple[int, int]:
    """Exponents of 2 between which the nonzero magnitudes lie."""
    magnitudes = np.abs(values)
    largest = magnitudes.max(initial=0)
    return frexp(magnitudes.min(initial=largest, where=magnitudes > 0))[1] - 1, frexp(largest)[1]
