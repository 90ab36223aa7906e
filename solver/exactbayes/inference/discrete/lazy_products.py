"""Products of positive constants that are compared by their logarithms, and multiplied out only if those are close."""

from collections.abc import Sequence
from typing import Any

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.kernel import Cell
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.inference.factors.arrays import mapped, values_of
from exactbayes.inference.factors.cell_array import constant_of
from exactbayes.inference.factors.join import Operand

_BITS = 53
_ROUNDING = 2.0**-50


class LazyProduct:
    """A number whose logarithm is within `error` of `log`. It is a constant, or the product of two `parts`."""

    __slots__ = ("error", "log", "parts", "value")

    def __init__(self, log: float, error: float, parts: tuple["LazyProduct", ...], value: Scalar | None = None) -> None:
        self.log, self.error, self.parts, self.value = log, error + _ROUNDING * abs(log), parts, value

    def __mul__(self, other: "LazyProduct | int") -> "LazyProduct | int":
        """The only plain numbers beside these are 0 and 1."""
        if not isinstance(other, LazyProduct):
            return self if other else 0
        return LazyProduct(self.log + other.log, self.error + other.error, (self, other))

    __rmul__ = __mul__

    def multiplied_out(self) -> Scalar:
        """The exact value. A chain may be far too long for recursion."""
        pending = [self]
        while self.value is None:
            left, right = pending[-1].parts
            if left.value is None or right.value is None:
                pending.append(left if left.value is None else right)
            else:
                pending.pop().value = left.value * right.value
        return self.value


def with_lazy_cells(factors: Sequence[Operand]) -> list[Operand] | None:
    """The same factors, unless some cell is not known to be a positive number or 0."""
    lazy: dict[int, LazyProduct | int] = {}
    cells: dict[int, Cell] = {id(cell): cell for each in factors for cell in values_of(each.array).tolist()}
    for key, cell in cells.items():
        if (value := constant_of(cell)) == 0:
            lazy[key] = 0
        elif has_value(value) and (log := enclose(value, _BITS).log()).is_finite():
            lazy[key] = LazyProduct(float(log), 2 * float(log.rad()), (), value)
        else:
            return None
    return [Operand(each.axes, mapped(each.array, lambda cell: lazy[id(cell)])) for each in factors]


def possibly_greatest(cells: Sequence[Any]) -> list[int]:
    """The places of the lazy products that their logarithms cannot tell from the greatest. The other cells are 0."""
    floor = max(cell.log - cell.error for cell in cells if cell)
    return [place for place, cell in enumerate(cells) if cell and cell.log + cell.error >= floor]
