"""The cells of a factor, apart from its scope, and their conversions to integers, balls and floats."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import log2
from sys import float_info

import numpy as np
from flint import arb, ctx, fmpq, fmpz

from exactbayes.algebra.approximate import Approximate, has_value
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.factors.arrays import (
    Array,
    Dense,
    Sparse,
    as_dense,
    as_sparse,
    mapped,
    objects,
    values_of,
    with_values,
)
from exactbayes.inference.factors.rounding import FloatCells, float_cells, rounded_balls, rounded_rationals

_RATIONAL_TYPES = frozenset([bool, int, fmpq])

_COMMON_DENOMINATOR_BITS = 2048
"""How much longer than the square of the longest denominator a common one may be."""

_CONVERTED_BITS = 60
"""Right bits of a ball that is to be rounded to a float."""


@dataclass
class Scaled:
    """Rational cells as `array / denominator`, the longest of them with about `bits` bits.

    The array holds integers unless their common denominator would be too long. It then holds the fractions
    themselves, and `sum_bits` bounds the length of any sum of them. `cells` is the array as it was made, of FLINT's
    integers if `in_flint`.
    """

    cells: Array
    denominator: int
    bits: float
    sum_bits: int = 0
    in_flint: bool = False

    @cached_property
    def array(self) -> Array:
        return mapped(self.cells, int) if self.in_flint else self.cells

    @property
    def flint_array(self) -> Array:
        """Only for integers."""
        return self.cells if self.in_flint else mapped(self.cells, fmpz)


class CellArray:
    """An array of scalars or kernels. Facts about it and conversions of it are found once, and shared by its factors.

    `density` is the share of the cells that are held, which is 1 unless the array is sparse.
    """

    def __init__(self, array: Array) -> None:
        self._given = array
        self.shape: tuple[int, ...] = array.shape
        self.density = max(len(array.values) / array.size, float_info.min) if isinstance(array, Sparse) else 1.0
        self.rational = _RATIONAL_TYPES.issuperset(map(type, values_of(array).tolist()))

    @cached_property
    def array(self) -> Array:
        """The cells. A subclass that holds them in another form makes them only when they are wanted."""
        return self._given

    @cached_property
    def irrational_cells(self) -> list[Kernel | RationalFunction | Approximate]:
        return [] if self.rational else [cell for cell in values_of(self.array) if type(cell) not in _RATIONAL_TYPES]

    @cached_property
    def variables(self) -> tuple[Symbol, ...]:
        symbols = {symbol for cell in self.irrational_cells for symbol in cell.symbols}
        return tuple(sorted(symbol for symbol in symbols if symbol.random))

    @cached_property
    def symbolic(self) -> bool:
        """Whether some cell is not one definite number."""
        return any(cell.symbols if isinstance(cell, Kernel) else not has_value(cell) for cell in self.irrational_cells)

    @cached_property
    def support(self) -> Dense | None:
        """The positions of the nonzero cells, with a row for each axis. None when that is all of them."""
        if isinstance(self.array, Sparse):
            return self.array.positions
        return None if all(self.array.ravel().tolist()) else as_sparse(self.array).positions

    @cached_property
    def has_dead_state(self) -> bool:
        """Whether some state of some axis has only zeros."""
        rows = () if self.support is None else zip(self.support, self.shape, strict=True)
        return any(np.count_nonzero(np.bincount(row)) < size for row, size in rows)

    @cached_property
    def positive(self) -> bool:
        """Whether all cells are plainly above 0."""
        return self.rational and self.support is None and not self.signed

    @cached_property
    def signed(self) -> bool:
        """Whether some cell is negative. Only for rational cells."""
        return bool(min(values_of(self.array).tolist(), default=0) < 0)

    @cached_property
    def scaled(self) -> Scaled:
        """Only for rational cells."""
        cells = values_of(self.array).tolist()
        if set(map(type, cells)) == {int}:
            return Scaled(self.array, 1, log2(max(max(cells), -min(cells), 1)))
        common = _common_denominator([cell.denominator for cell in cells if cell])
        if common is None:
            fractions = [fmpq(cell) for cell in cells]
            bits = max(fraction.height_bits() for fraction in fractions)
            sum_bits = sum(each.bit_length() for each in {int(cell.denominator) for cell in cells})
            return Scaled(with_values(self.array, objects(fractions)), 1, bits, sum_bits)
        whole = [cell.numerator * (common // cell.denominator) if cell else 0 for cell in cells]
        longest = int(max(map(abs, whole), default=1)) or 1
        return Scaled(with_values(self.array, objects(whole)), int(common), log2(longest), in_flint=True)

    @cached_property
    def densified(self) -> "CellArray":
        """The same cells, with their zeros written out."""
        return CellArray(as_dense(self.array))

    @cached_property
    def scalars(self) -> Array:
        """The cells, with each kernel as a scalar."""
        return self.array if self.rational else mapped(self.array, constant_of)

    def balls(self, bits: int) -> Array:
        """A ball for each nonzero cell, at the precision of the caller. Irrational cells are asked for `bits` bits."""
        return mapped(self.scalars, lambda cell: arb(cell) if isinstance(cell, RATIONAL) else cell.ball(bits, {}))

    @cached_property
    def floats(self) -> FloatCells:
        """Raises `OutOfRangeError` if float64 cannot hold the cells."""
        if self.rational and (found := rounded_rationals(self.array)):
            return found
        with ctx.workprec(2 * _CONVERTED_BITS):
            return rounded_balls(self.balls(_CONVERTED_BITS))


class RowShares(CellArray):
    """A conditional probability table held as whole weights, each of which is divided by the total of its row."""

    def __init__(self, weights: Dense) -> None:
        fits = weights.dtype != object and int(weights.max()) * weights.shape[-1] < 2**63
        self.weights = weights if fits else weights.astype(object)
        self.totals = self.weights.sum(axis=-1, keepdims=True)
        self.shape = weights.shape
        self.density = 1.0
        self.rational, self.signed = True, False

    @cached_property
    def array(self) -> Array:
        return np.asarray(np.frompyfunc(fmpq, 2, 1)(self.weights.astype(object), self.totals.astype(object)))

    @cached_property
    def support(self) -> Dense | None:
        return None if self.weights.all() else as_sparse(self.weights).positions

    @cached_property
    def scaled(self) -> Scaled:
        divisors = np.gcd.reduce(self.weights, axis=-1, keepdims=True)
        totals = (self.totals // divisors).astype(object)
        if (found := _common_denominator(set(totals.ravel().tolist()))) is None:
            return CellArray(self.array).scaled
        common = int(found)
        return Scaled((self.weights // divisors).astype(object) * (common // totals), common, log2(common))

    @cached_property
    def floats(self) -> FloatCells:
        return super().floats if self.weights.dtype == object else float_cells(self.weights / self.totals)


def constant_of(cell: Cell) -> Scalar:
    """A cell that holds no random variable, as a scalar."""
    return cell.scalar() if isinstance(cell, Kernel) else cell


def _common_denominator(denominators: Collection[int | fmpz]) -> fmpz | None:
    """The least common multiple, or None if it would be far longer than the numbers themselves."""
    longest = max(denominators, default=1).bit_length()
    common = fmpz(1)
    for denominator in denominators:
        if common % denominator:
            common = common.lcm(denominator)
            if common.bit_length() > 2 * longest + _COMMON_DENOMINATOR_BITS:
                return None
    return common
