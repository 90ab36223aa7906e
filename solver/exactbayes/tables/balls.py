"""Arithmetic on Arb's balls, at any precision and with no bound on exponents."""

from typing import Any

from flint import arb

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar
from exactbayes.rationals import RATIONAL
from exactbayes.tables.arithmetic import Arithmetic
from exactbayes.tables.arrays import Array, mapped
from exactbayes.tables.grid import Grid
from exactbayes.tables.join import Factor
from exactbayes.tables.plan import Step


class Balls(Arithmetic):
    """Works at the precision of the caller, and asks irrational cells for `bits` right bits."""

    portable = False

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def load(self, grid: Grid) -> tuple[Any, Any]:
        return enclosed(grid, self._bits), None

    def join(self, left: Factor, right: Factor, step: Step) -> Factor:
        return self.product(left, right, step)

    def seconds(self, products: float, cells: float, left_bits: float, right_bits: float) -> float:
        return products * (2.5e-7 + 4e-10 * self._bits)

    def cell_bytes(self, bits: float) -> float:
        return 96 + self._bits / 8


def scalars(grid: Grid) -> Array:
    """The cells, with each kernel as a scalar."""
    if grid.rational:
        return grid.array
    if scalars not in grid.converted:
        grid.converted[scalars] = mapped(grid.array, as_scalar)
    return grid.converted[scalars]  # type: ignore[no-any-return]


def as_scalar(cell: Any) -> Scalar:
    return cell.scalar() if isinstance(cell, Kernel) else cell


def enclosed(grid: Grid, bits: int) -> Array:
    """A ball for each nonzero cell, at the precision of the caller."""
    return mapped(scalars(grid), lambda cell: arb(cell) if isinstance(cell, RATIONAL) else cell.ball(bits, {}))
