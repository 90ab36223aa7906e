"""The CPD of a variable as factors over it and its finite parents. Other variables are symbols in the cells."""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import WIDTH_OF_A_POINT, delta
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, is_random
from exactbayes.errors import InputError, LimitError, NoAnswerError
from exactbayes.inference.factors.factor import Factor, multiply
from exactbayes.inference.lowering.binomial_tables import binomial_table
from exactbayes.inference.lowering.gate_factors import gate_factors
from exactbayes.inference.lowering.grid_factors import (
    Fixed,
    at_values,
    factor_on,
    is_smooth_exponential,
    kernels,
    own_grid,
    remembered,
)
from exactbayes.inference.lowering.long_constants import without_long_constants
from exactbayes.inference.lowering.normalisation import alone_with, normaliser, unnormalised
from exactbayes.inference.lowering.slots import FEWEST_ENCLOSED_CELLS, enclosed_cells
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Expr, broadcast, evaluate, targets
from exactbayes.language.formula.values import Undefined, Value
from exactbayes.model.cpds import (
    CPD,
    Categorical,
    Coupled,
    Deterministic,
    Gate,
    Parametric,
    Switch,
    Tabular,
    Unspecified,
    Weighted,
    parents_of,
    with_leaves,
)
from exactbayes.model.families import OWN
from exactbayes.model.state_grid import StateGrid, as_array, require_affordable
from exactbayes.model.variable import Variable

_DELTA = op.Operation("delta", delta)


def cpd_factors(variable: Variable, fixed: Fixed, *, scaled: bool = True, cpd: CPD | None = None) -> list[Factor]:
    """Factors whose product is P(variable | parents), with no axis for what is `fixed`.

    Unless `scaled`, the product may be off by a constant. `cpd` is another form of the variable's own.
    """
    cpd = cpd or variable.cpd
    if isinstance(cpd, Unspecified):
        raise _no_cpd(variable, cpd)
    if isinstance(cpd, Coupled):
        cause = f"`{variable.name}` is part of a cycle, an endless chain or a joint density, so it has no table"
        raise InputError(cause, variable.span)
    if isinstance(cpd, Tabular):
        return [at_values(Factor.of_rows([*(parent.target for parent in cpd.parents), variable], cpd.weights), fixed)]
    if isinstance(cpd, Gate):
        return gate_factors(variable, cpd, fixed)
    # A check may have hidden variables of its own, which would multiply the factor for nothing.
    cpd = with_leaves(cpd, lambda leaf: leaf._replace(checks=()))
    if isinstance(cpd, Parametric) and not scaled:
        cpd = without_long_constants(cpd, variable, fixed)
    parents = parents_of(cpd)
    formula = cpd.value if isinstance(cpd, Deterministic) and variable.states and variable not in fixed else None
    if formula and (factor := _function_factor(variable, formula, StateGrid(parents, fixed))):
        return [factor]
    grid = own_grid(variable, parents, fixed)
    if not isinstance(cpd, Weighted):
        plain = partial(_plain_factor, cpd, variable, grid)
        return [(isinstance(cpd, Parametric) and binomial_table(cpd, grid, plain)) or plain()]
    # One normaliser beside the weights: dividing each by a long sum would be quadratic.
    weights = factor_on(grid, unnormalised(cpd, variable, grid))
    return [weights, normaliser(cpd, variable, fixed)] if scaled or parents else [weights]


def has_optional_constant(variable: Variable) -> bool:
    """Whether the factors of a CPD, with nothing fixed, may depend on whether they are `scaled`."""
    cpd = variable.cpd
    return type(cpd) is Weighted or (type(cpd) is Parametric and without_long_constants(cpd, variable, {}) is not cpd)


def _plain_factor(cpd: CPD, variable: Variable, grid: StateGrid) -> Factor:
    return factor_on(grid, _cells(cpd, variable, grid))


def _no_cpd(variable: Variable, cpd: Unspecified) -> InputError:
    name = variable.name
    if cpd.is_decision:
        action = cpd.states.labels[0] if cpd.states else "..."
        cure = f"choose an action with `| do({name} = {action})`, or ask for `best({name}, loss=...)`"
        return InputError(f"this depends on the decision `{name}`, which has not been made", cure=cure)
    return InputError(f"`{name}` has no numbers", variable.span, "give it a law under `variables`, or `learn` one")


def _function_factor(variable: Variable, formula: Expr, grid: StateGrid) -> Factor | None:
    """A formula's factor has one cell for each joint state of the parents. None if symbols leave the value open."""
    values = grid.filled(grid.evaluate(formula)).ravel()
    places = np.array(variable.finite.positions(values), dtype=np.intp)
    if any(type(value) is RationalFunction for value in values[places < 0]):
        return None
    rows = np.flatnonzero(places >= 0)
    positions = np.column_stack([*(np.unravel_index(rows, grid.shape) if grid.shape else ()), places[rows]])
    return Factor.sparse([*grid.axes, variable], [*grid.shape, variable.finite.size], positions)


def _cells(cpd: CPD, variable: Variable, grid: StateGrid) -> Any:
    if isinstance(cpd, Switch):
        return _branch_cells(cpd, variable, grid)
    if isinstance(cpd, Deterministic):
        return _mass_at(grid.evaluate(cpd.value), variable, grid)
    if isinstance(cpd, Categorical):
        return _categorical_cells(cpd, variable, grid)
    assert isinstance(cpd, Parametric | Weighted)
    if variable.is_real and (cpd.whole if isinstance(cpd, Weighted) else cpd.family.kind != "real"):
        return _masses_among_densities(cpd, variable, grid)
    if isinstance(cpd, Parametric):
        return _family_cells(cpd, variable, grid)
    scale = normaliser(cpd, variable, grid.fixed)
    return broadcast(op.MULTIPLY, unnormalised(cpd, variable, grid), scale.aligned(grid.axes))


def _branch_cells(cpd: Switch, variable: Variable, grid: StateGrid) -> Any:
    chosen = grid.evaluate(cpd.selector)
    if not isinstance(chosen, np.ndarray):
        if not isinstance(chosen, RATIONAL):
            raise InputError(f"the table of `{variable.name}` has no row for this value of a parent")
        return _cells(cpd.branches[int(chosen)], variable, grid)
    rows_of: dict[int | Undefined, list[tuple[int | slice, ...]]] = {}
    for index, number in np.ndenumerate(chosen):
        spread = tuple(place if size > 1 else slice(None) for place, size in zip(index, chosen.shape, strict=True))
        rows_of.setdefault(number, []).append(spread)
    cells = np.zeros(grid.shape, dtype=object)
    for number, rows in rows_of.items():
        if not isinstance(number, Undefined):
            branch = grid.filled(_cells(cpd.branches[number], variable, grid))
            for row in rows:
                cells[row] = branch[row]
    return cells


def _mass_at(value: Any, variable: Variable, grid: StateGrid) -> Any:
    if variable not in grid.axes:
        return broadcast(_DELTA if variable.is_real else op.EQUAL, grid[OWN], value)

    def is_state(state: Value, given: Value) -> Scalar:
        # Two states that are formulas stay two states, also for values of the symbols at which they coincide.
        return op.same(state, given) if variable.finite.position(given) is None else state == given

    has_formulas = RationalFunction in set(map(type, grid[OWN].flat))
    return broadcast(op.Operation("is", is_state) if has_formulas else op.EQUAL, grid[OWN], value)


def _categorical_cells(cpd: Categorical, variable: Variable, grid: StateGrid) -> Any:
    weights = [grid.evaluate(weight) for weight in cpd.weights]
    total = _sum(weights)
    if isinstance(total, np.ndarray) or total != 1:
        weights = [broadcast(op.DIVIDE, weight, total) for weight in weights]
    if variable not in grid.axes:
        masses = (_mass_at(value, variable, grid) for value in cpd.states.values)
        return _sum([broadcast(op.MULTIPLY, *pair) for pair in zip(masses, weights, strict=True)])
    shape = np.broadcast_shapes(grid[OWN].shape, *(each.shape for each in weights if isinstance(each, np.ndarray)))
    cells = np.zeros(shape, dtype=object)
    places = range(len(weights)) if cpd.states is variable.states else variable.finite.positions(cpd.states.values)
    for place, weight in zip(places, weights, strict=True):
        cells[..., place : place + 1] = weight
    return cells


def _sum(parts: Sequence[Any]) -> Any:
    total = 0
    for part in parts:
        total = broadcast(op.ADD, total, part)
    return total


def _family_cells(cpd: Parametric, variable: Variable, grid: StateGrid) -> Any:
    family, own = cpd.family, grid[OWN]
    parents = targets(cpd.arguments)
    holds_variables = type(own) is RationalFunction or any(is_random(grid[each]) for each in parents if each.symbol)

    def density(x: Scalar, *row: Value) -> Kernel:
        try:
            return family.kernel(x, dict(zip(family.parameters, row, strict=True)))
        except ZeroDivisionError:
            if family.kind == "real" and not variable.faults:
                raise NoAnswerError(f"the density of `{variable.name}` is infinite at the observed value") from None
            raise

    def at_parents(x: Scalar, *row: Value) -> Kernel:
        return density(x, *(evaluate(each, dict(zip(parents, row, strict=True))) for each in cpd.arguments))

    def enclosed() -> Any:
        if variable.faults or not is_smooth_exponential(cpd.arguments):
            arguments = list(map(grid.evaluate, cpd.arguments)) if variable.symbol else []
            return enclosed_cells(partial(density, own), arguments)
        # The arguments, as in a logistic regression, would each be a closed form of their own.
        columns = [grid[each] for each in parents]
        layers: list[Any] = [enclosed_cells(partial(at_parents, x), columns) for x in as_array(own).flat]
        return None if any(layer is None for layer in layers) else np.concatenate(layers, axis=-1)

    if not holds_variables and prod(grid.shape) >= FEWEST_ENCLOSED_CELLS:
        inputs = cpd, grid.axes, [grid.fixed.get(each) for each in (*parents, variable)]
        if (cells := remembered(variable, (_family_cells, variable in grid.axes), inputs, enclosed)) is not None:
            return cells
    arguments = [grid.evaluate(argument) for argument in cpd.arguments]
    if variable.symbol or holds_variables:
        return kernels(density, [own, *arguments], grid)
    values = {OWN: own, **dict(zip(family.targets, arguments, strict=True))}
    require_affordable(family.density, values, grid)
    inside = evaluate(family.support, values)
    return broadcast(op.IF, inside, evaluate(family.density, values), 0) if np.any(inside != 0) else 0


def _masses_among_densities(cpd: Parametric | Weighted, variable: Variable, grid: StateGrid) -> Any:
    """The cells of a CPD on whole numbers, in a variable that is real on another branch."""
    stand_in = alone_with(cpd, variable)

    def at(value: Value) -> Any:
        return multiply(cpd_factors(stand_in, {**grid.fixed, stand_in: value})).aligned(grid.axes)

    if isinstance(grid[OWN], RATIONAL):
        return at(grid[OWN]) * Kernel.of(RationalFunction.of(WIDTH_OF_A_POINT), -1)
    if stand_in.states is None:
        cause = f"`{variable.name}` is an unbounded count on one branch and real on another, so it can only be observed"
        raise LimitError(cause, variable.span, "give each branch a variable of its own")
    return sum(at(value) * Kernel.of(delta(grid[OWN], as_scalar(value))) for value in stand_in.states.values)
