"""Arithmetic in float64, which keeps the count of roundings and the range that the proof in `rounding` needs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from flint import arb

from exactbayes.inference.discrete.arithmetic import Arithmetic
from exactbayes.inference.discrete.plan import SMALL_STEP, Join
from exactbayes.inference.factors.arrays import Array, values_of, with_values
from exactbayes.inference.factors.cell_array import CellArray
from exactbayes.inference.factors.join import Operand
from exactbayes.inference.factors.rounding import (
    MANTISSA_BITS,
    ROUNDING,
    SAFE_EXPONENT,
    OutOfRangeError,
    Scale,
    exponent_range,
)


class FloatArithmetic(Arithmetic):
    """Floats with a `Scale` for each factor. `signed` allows negative cells, and `magnitudes` drops their signs."""

    small_work = 3 * SMALL_STEP

    def __init__(self, *, signed: bool = False, magnitudes: bool = False) -> None:
        # Every product is a multiple of the last places of its operands, so that is the least that cancellation leaves.
        self._cancelled_bits = MANTISSA_BITS if signed else 0
        self._magnitudes = magnitudes

    def load(self, cell_array: CellArray) -> tuple[Array, Scale]:
        floats = cell_array.floats
        if floats.signed and self._magnitudes:
            return with_values(floats.array, np.abs(values_of(floats.array))), floats.scale
        return floats.array, floats.scale

    def join(self, operands: Sequence[Operand], step: Join) -> Operand:
        scale = self._product_scale(operands, step.terms)
        if scale is None:
            operands = [self.rescaled(operand) for operand in operands]
            scale = self._product_scale(operands, step.terms)
            if scale is None:
                raise OutOfRangeError
        return self.product(operands, step, scale)

    def _product_scale(self, operands: Sequence[Operand], terms: int) -> Scale | None:
        """The scale of a sum of so many products, or None if it could leave the safe range."""
        exponent = 0
        low = -self._cancelled_bits * len(operands)
        high = terms.bit_length()
        # A term meets one rounding for each multiplication, and at most one for each other term.
        roundings = len(operands) + terms - 2
        for operand in operands:
            scale = operand.scale
            exponent = exponent + scale.exponent
            low += scale.low
            high += scale.high
            roundings += scale.roundings
        return Scale(exponent, low, high, roundings) if low >= -SAFE_EXPONENT and high <= SAFE_EXPONENT else None

    def rescaled(self, factor: Operand) -> Operand:
        """The same factor, with its cells brought around 1 by a power of 2 and their true range as its bounds."""
        values = values_of(factor.array)
        low, high = exponent_range(values)
        shift = (low + high) // 2
        scale = Scale(factor.scale.exponent + shift, low - shift, high - shift, factor.scale.roundings)
        return Operand(factor.axes, with_values(factor.array, values * 2.0**-shift), scale)

    def numbers(self, cells: list[float], scale: Scale) -> list[arb]:
        """Balls. If signs can cancel, their radii are still to be taken from a run on magnitudes."""
        unit = _unit(int(scale.exponent), scale.roundings)
        return [unit * cell for cell in cells]

    def seconds(self, products: float, cells: float, left_bits: float, right_bits: float) -> float:
        return 1e-9 * products + 6e-9 * cells

    def cell_bytes(self, bits: float) -> float:
        return 8


@lru_cache(maxsize=256)
def _unit(exponent: int, roundings: int) -> arb:
    """What a cell of 1 stands for, with the bound on its rounding."""
    if roundings * ROUNDING > 1 / 2:
        raise OutOfRangeError
    return arb((1, exponent), (roundings + 1, exponent - 51))


def is_signed(cell_arrays: Sequence[CellArray]) -> bool:
    """Whether some cell is negative."""
    return any(each.floats.signed for each in cell_arrays)
