"""Factors from the values of expressions on a grid of joint states.

Over a fine grid, a smooth likelihood is one formula that is enclosed in a ball at each cell. A closed form for each
cell would cost ten times as much, and the sum of thousands of them has none anyway.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from flint import arb

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate, all_atoms, has_value
from exactbayes.algebra.atoms import EVERYWHERE, NONNEGATIVE, POSITIVE, Marker, Range, Symbol
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.elementary import E
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, enclose, symbols_of
from exactbayes.errors import InputError, LimitError
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.lowering.sufficient_statistics import range_by_sign
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Expr, targets, walk
from exactbayes.language.formula.values import Undefined, Value
from exactbayes.model.families import OWN, as_kernel
from exactbayes.model.state_grid import StateGrid, as_array, once_per_row, require_cells
from exactbayes.model.variable import Variable
from exactbayes.runtime import Settings

Fixed = Mapping[Variable, Value]

defined_or_zero = np.frompyfunc(lambda cell: 0 if type(cell) is Undefined else cell, 1, 1)

_FEWEST_ENCLOSED_CELLS = 1_500
_FIRST_BITS = bits_for(Settings.digits) + 16
_SMOOTH = {op.ADD, op.NEGATE, op.MULTIPLY, op.DIVIDE, op.POWER, op.SQRT, op.EXP, op.LOG, op.GAMMA, op.FACTORIAL}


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
    enclosed = enclosed_cells(kernel, values) if is_smooth(weight) else None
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


def enclosed_cells(likelihood: Callable[..., Kernel], arguments: Sequence[Any]) -> Any | None:
    """A cell for each combination of the arguments, or None unless they are many and all bound to be irrational."""
    arrays = list(map(as_array, arguments))
    if prod(np.broadcast_shapes(*(each.shape for each in arrays))) < _FEWEST_ENCLOSED_CELLS:
        return None
    if not all(_is_number(value) for each in arrays for value in each.flat):
        return None
    slots = [Symbol("parameter", _range_of(each.flat), random=True) for each in arrays]
    kernel = likelihood(
        *(RationalFunction.of(slot) if each.ndim else each[()] for slot, each in zip(slots, arrays, strict=True))
    )
    if not (_is_smooth_exponential(kernel) and kernel.symbols <= set(slots)):
        return None
    formula = kernel.scalar()
    assert isinstance(formula, RationalFunction)

    def cell(*row: Scalar) -> Cell:
        def ball(bits: int) -> arb:
            return formula.ball(bits, {slot: enclose(value, bits) for slot, value in zip(slots, row, strict=True)})

        number = Approximate(ball)
        number.closed_form = lambda: likelihood(*row).scalar()
        first = number.ball(_FIRST_BITS)
        # A cell that may be 0 or infinite is worked out exactly.
        return number if first > 0 and first.is_finite() else likelihood(*row)

    return once_per_row(cell, arguments)


def is_smooth(expr: Expr) -> bool:
    """Whether a formula holds an exponential, and nothing that picks or tests."""
    operations = {part.operation for part in walk(expr) if type(part) is Apply}
    return op.EXP in operations and operations <= _SMOOTH


def _is_number(value: Value) -> bool:
    return isinstance(value, (*RATIONAL, RationalFunction)) and has_value(value)


def _range_of(values: Iterable[Scalar]) -> Range:
    ranges = set(map(range_by_sign, values))
    return next(each for each in (EVERYWHERE, NONNEGATIVE, POSITIVE) if each in ranges)


def _is_smooth_exponential(kernel: Kernel) -> bool:
    if len(kernel.terms) != 1:
        return False
    [term] = kernel.terms
    has_marker = any(isinstance(atom, Marker) for base, _ in term.powers for atom in all_atoms(base))
    return not (term.bounds or has_marker) and any(base == E and symbols_of(n) for base, n in term.powers)
