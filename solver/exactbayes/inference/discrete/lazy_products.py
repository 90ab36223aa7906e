"""Products of constants that are compared by their balls, and multiplied out only where those overlap."""

from collections.abc import Sequence

from flint import arb

from exactbayes.algebra.kernel import Cell
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.inference.factors.arrays import mapped, values_of
from exactbayes.inference.factors.cell_array import constant_of
from exactbayes.inference.factors.join import Operand
from exactbayes.inference.factors.rounding import MANTISSA_BITS


class LazyProduct:
    """A number within `ball`. It is a constant, or the product of two `parts`."""

    __slots__ = ("ball", "parts", "value")

    def __init__(self, ball: arb, parts: tuple["LazyProduct", ...], value: Scalar | None = None) -> None:
        self.ball, self.parts, self.value = ball, parts, value

    def __mul__(self, other: "LazyProduct | int") -> "LazyProduct | int":
        """The only plain numbers beside these are 0 and 1."""
        if not isinstance(other, LazyProduct):
            return self if other else 0
        return LazyProduct(self.ball * other.ball, (self, other))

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


def with_lazy_cells(factors: Sequence[Operand]) -> list[Operand]:
    """The same factors of constants. A cell that several of them share is enclosed once."""
    cells = {id(cell): cell for each in factors for cell in values_of(each.array).tolist()}
    lazy = {key: _lazy(cell) for key, cell in cells.items()}
    return [Operand(each.axes, mapped(each.array, lambda cell: lazy[id(cell)])) for each in factors]


def _lazy(cell: Cell) -> LazyProduct | int:
    value = constant_of(cell)
    return 0 if value == 0 else LazyProduct(enclose(value, MANTISSA_BITS), (), value)
