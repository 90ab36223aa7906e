"""Evaluating an expression at every joint state of its finite variables, by NumPy's broadcasting."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes import limits
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, bit_size
from exactbayes.errors import LimitError, listing
from exactbayes.language.formula.operations import Operation
from exactbayes.language.formula.tree import Expr, Target, broadcast, can_fail, evaluate, targets
from exactbayes.language.formula.values import Value, as_key
from exactbayes.model.variable import Variable

_MOST_AXES = 32
SMALL_GRID = 1_000
"""Up to so many joint states, evaluating a formula at each costs less than finding a better way."""
LARGE_GRID = 200_000
"""The most joint states at which a formula is evaluated where there is another way."""


class StateGrid(dict[Target, Any]):
    """The values of some variables: an array along its own axis for a finite one, else its symbol or fixed value."""

    def __init__(self, variables: Iterable[Variable], fixed: Mapping[Any, Value] | None = None) -> None:
        self.fixed = fixed or {}
        self.axes = tuple(each for each in variables if each.states is not None and each not in self.fixed)
        self.shape = tuple(axis.finite.size for axis in self.axes)

    def __missing__(self, variable: Variable) -> Any:
        value: Value | NDArray[np.object_]
        if variable in self.fixed:
            value = self.fixed[variable]
        elif variable.symbol is not None:
            value = RationalFunction.of(variable.symbol)
        else:
            require_cells([variable])
            if len(self.axes) > _MOST_AXES:
                require_cells(self.axes, most=0)
            value = variable.finite.array.reshape([-1 if axis is variable else 1 for axis in self.axes])
        self[variable] = value
        return value

    def evaluate(self, expr: Expr) -> Any:
        """One value, or an array that has length 1 along the axes that the expression does not mention."""
        if prod(self.shape) > limits.TABLE_CELLS:
            require_cells([target for target in targets(expr) if target in self.axes])
        if prod(self.shape) > SMALL_GRID and can_fail(expr):
            require_affordable(expr, {target: self[target] for target in targets(expr)}, self)
        return evaluate(expr, self)

    def filled(self, values: Any) -> NDArray[Any]:
        """What `evaluate` gave, with a cell for every joint state."""
        if isinstance(values, np.ndarray) and values.shape == self.shape:
            return values
        require_cells(self.axes)
        return np.broadcast_to(as_array(values), self.shape)


def as_array(values: Any) -> NDArray[Any]:
    """An object array, with no axis for a single value."""
    if isinstance(values, np.ndarray):
        return values
    single = np.empty((), dtype=object)
    single[()] = values
    return single


def once_per_row(make: Callable[..., object], operands: Sequence[Any]) -> Any:
    """A function of some values on a grid, cell by cell. Cells with equal operands share one result."""
    made: dict[tuple[Value, ...], Any] = {}

    def cell(*row: Value) -> Any:
        # A fraction's text is far quicker to hash than the fraction.
        key = tuple([str(value) if type(value) is fmpq else as_key(value) for value in row])
        if key not in made:
            made[key] = make(*row)
        return made[key]

    return broadcast(Operation("cell", cell), *operands)


def require_affordable(expr: Expr, values: Mapping[Any, Any], grid: StateGrid) -> None:
    """Refuse a table of many long fractions, judging by one from its middle."""
    cells = prod(np.broadcast_shapes(*(each.shape for each in values.values() if isinstance(each, np.ndarray))))
    if cells > SMALL_GRID:
        middle = {
            key: each.flat[each.size * 3 // 7] if isinstance(each, np.ndarray) else each for key, each in values.items()
        }
        sample = evaluate(expr, middle)
        if isinstance(sample, RATIONAL) and cells * bit_size(sample) > 8 * limits.LAW_TABLE_BYTES:
            cause = f"the table of `{grid.axes[-1].name}` would hold {cells:,} long fractions, which is past the limit"
            cure = "ask about single values, use a coarser grid, or use a continuous prior in its place"
            raise LimitError(cause, grid.axes[-1].span, cure)


def require_cells(axes: Sequence[Variable], most: int = limits.TABLE_CELLS) -> None:
    """Refuse a table over these variables if it would be too large."""
    cells = prod(axis.finite.size for axis in axes)
    if cells > (min(most, limits.RANGE_LENGTH) if len(axes) == 1 else most):
        names = listing(dict.fromkeys(f"`{axis.name}`" for axis in axes))
        size = f"{cells:,}" if cells < 10**18 else f"about 10^{cells.bit_length() * 3 // 10}"
        cure = "use fewer values, or ask about fewer variables at once"
        raise LimitError(f"a table over {names} would have {size} cells, which is past the limit", axes[-1].span, cure)
