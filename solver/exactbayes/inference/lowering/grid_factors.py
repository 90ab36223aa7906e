"""Factors from the values of expressions on a grid of joint states."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from exactbayes import limits
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import InputError, LimitError
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.lowering.slots import enclosed_cells
from exactbayes.language.formula.tree import Expr, operations_in, targets
from exactbayes.language.formula.values import Undefined, Value
from exactbayes.model.families import OWN, as_kernel
from exactbayes.model.state_grid import StateGrid, as_array, once_per_row, require_cells
from exactbayes.model.variable import Variable, once_per_variable

Fixed = Mapping[Variable, Value]
_Made = TypeVar("_Made")

FEWEST_POOLED = 12
"""From so many like observations on, they are folded into one factor."""

defined_or_zero = np.frompyfunc(lambda cell: 0 if type(cell) is Undefined else cell, 1, 1)

_EXPONENTIAL = {"exp", "logistic"}
_SMOOTH = {*_EXPONENTIAL, "+", "-", "*", "/", "^", "sqrt", "log", "gamma", "factorial"}


def factor_on(grid: StateGrid, cells: Any) -> Factor:
    """A factor from cells on a grid. A cell with no value lies on a branch that cannot happen."""
    cells = as_array(cells)
    if Undefined in set(map(type, cells.flat)):
        cells = as_array(defined_or_zero(cells))
    return Factor.of(grid.axes, grid.filled(cells))


def factor_over(axes: Sequence[Variable], cells: Iterable[Cell]) -> Factor:
    """A factor from its cells in order, with the last axis changing fastest."""
    return Factor.of(axes, np.fromiter(cells, dtype=object).reshape([axis.finite.size for axis in axes]))


def ones_over(variable: Variable) -> Factor:
    """A factor that gives a variable an axis and no CPD."""
    return factor_over([variable], [1] * variable.finite.size)


def weight_cells(weight: Expr, grid: StateGrid) -> Any:
    """The values of a factor on a grid. Those that hold variables are kernels."""
    mentioned = targets(weight)
    values = [grid[target] for target in mentioned]

    def kernel(*row: Value) -> Kernel:
        return as_kernel(weight, dict(zip(mentioned, row, strict=True)))

    if any(type(value) is RationalFunction for value in values):
        return kernels(kernel, values, grid)
    enclosed = enclosed_cells(kernel, values) if is_smooth_exponential(weight) else None
    return grid.evaluate(weight) if enclosed is None else enclosed


def at_values(factor: Factor, fixed: Fixed) -> Factor:
    """The part of a factor at the fixed values of its axes."""
    places: dict[Axis, int] = {}
    values = {axis: fixed[axis] for axis in factor.scope if isinstance(axis, Variable) and axis in fixed}
    for axis, value in values.items():
        if (place := axis.finite.position(value)) is not None:
            places[axis] = place
        elif not isinstance(value, (*RATIONAL, str)):
            raise InputError(f"`{axis.name}` takes its law from a table or gate, so a symbol cannot be its value")
    return factor.fixed(places) if len(places) == len(values) else Factor.of((), 0)


def kernels(make: Callable[..., Kernel], operands: Sequence[Any], grid: StateGrid) -> Any:
    """A kernel for each cell. Cells with equal operands share one."""
    made: list[Kernel] = []

    def kernel(*row: Value) -> Kernel:
        if len(made) >= limits.KERNEL_CELLS:
            cause = f"a table of formulas over `{grid.axes[-1].name}` would pass {limits.KERNEL_CELLS:,} cells"
            raise LimitError(cause, grid.axes[-1].span, "use fewer values")
        made.append(make(*row))
        return made[-1]

    return once_per_row(kernel, operands)


def own_grid(variable: Variable, parents: Sequence[Variable], fixed: Fixed) -> StateGrid:
    """The grid of a CPD: its parents, and then its own value."""
    grid = StateGrid([*parents, variable], fixed)
    require_cells(grid.axes)
    grid[OWN] = grid[variable]
    return grid


@once_per_variable
def _remembered_with(_: Variable) -> dict[Hashable, tuple[object, Any]]:
    return {}


def remembered(variable: Variable, purpose: Hashable, inputs: object, make: Callable[[], _Made]) -> _Made:
    """What is made from some data, kept with a variable until other data come. Each query lowers the same again."""
    kept = _remembered_with(variable)
    if purpose not in kept or kept[purpose][0] != inputs:
        kept[purpose] = inputs, make()
    made: _Made = kept[purpose][1]
    return made


def is_smooth_exponential(expr: Expr | tuple[Expr, ...]) -> bool:
    """Whether a formula holds an exponential, and nothing that picks or tests."""
    names = {each.name for each in operations_in(expr)}
    return names <= _SMOOTH and not names.isdisjoint(_EXPONENTIAL)
