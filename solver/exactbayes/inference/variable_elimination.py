"""The general engine: lower the model to factors, and eliminate all that is not asked about.

See Koller and Friedman, *Probabilistic Graphical Models*, chapter 9.
"""

from collections.abc import Iterable, Sequence
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from exactbayes.algebra.atoms import Divergent
from exactbayes.algebra.kernel import Cell, marked
from exactbayes.algebra.scalars import Scalar, as_scalar, total
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.discrete import marginals
from exactbayes.inference.engine import JointWeights, Request, SeparateWeights, TotalWeight, WeightedSums
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import weight_cells
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula.tree import ONE, Expr, Target, targets
from exactbayes.language.formula.values import Undefined, Value
from exactbayes.model.evidence import Draws, Summary
from exactbayes.model.state_grid import StateGrid, as_array, require_cells
from exactbayes.model.variable import Variable
from exactbayes.runtime import Settings

if TYPE_CHECKING:
    from exactbayes.inference.conditioned import Conditioned

MOMENT = Target("the moment")
"""An axis that picks what is averaged, so that the total, at 0, and the weighted sums share one elimination."""

MOST_STATES_SUMMED_DIRECTLY = 1_000


class NoMomentError(NoAnswerError):
    """An expectation does not exist."""


class DivergentMeanError(NoMomentError):
    """The integral or sum of an expectation is proved not to converge absolutely."""


def marginal(conditioned: "Conditioned", request: Request) -> Marginal:
    match request:
        case JointWeights(variables):
            lowering = conditioned.lower(variables)
            free = [variable for variable in variables if variable not in lowering.fixed]
            return over_all_states(conditioned.marginalise(lowering, free), variables, lowering)
        case SeparateWeights(variables):
            return _by_shared_messages(conditioned, variables)
        case TotalWeight(scaled):
            return conditioned.marginalise(conditioned.lower((), scaled=scaled), (), scaled=scaled)
        case WeightedSums(formulas):
            return _weighted_sums(conditioned, formulas)


def over_all_states(found: Marginal, variables: Sequence[Variable], lowering: Lowering) -> Marginal:
    """From the weights of the free variables to those of all, with 0 at each state that the evidence rules out."""
    fixed = [variable for variable in variables if variable in lowering.fixed]
    if not fixed or found.divergent or not any(cell != 0 for cell in found.cells):
        return found
    for variable in fixed:
        if variable not in lowering.observed:
            cause = f"`{variable.name}` is set to a value outside its states, so it has no table"
            raise NoAnswerError(cause, cure=f"ask for `mean({variable.name})`")
    cells = np.zeros([variable.finite.size for variable in variables], dtype=object)
    index = (*(lowering.observed.get(variable, slice(None)) for variable in variables), ...)
    cells[index] = np.fromiter(found.cells, dtype=object).reshape(cells[index].shape)
    return Marginal(list(cells.flat), found.order, {}, found.arbitrary, found.assumptions)


def sums_over_states(formulas: Sequence[Expr], grid: StateGrid, weights: Sequence[Scalar]) -> Marginal:
    """The cells that `WeightedSums` asks for, from the weight of each state of the formulas' variables."""
    sums = [_weighted_sum(grid.filled(grid.evaluate(each)).flat, weights) for each in formulas]
    return Marginal([total(weights), *sums])


def moment_factor(formulas: Sequence[Expr], grid: StateGrid) -> Factor:
    """The factor that is 1 at the first position of `MOMENT`, and then each formula in turn."""
    divergent_where_undefined = np.frompyfunc(_divergent_if_undefined, 1, 1)
    layers = []
    for formula in (ONE, *formulas):
        cells = as_array(weight_cells(formula, grid))
        layers.append(grid.filled(divergent_where_undefined(cells) if Undefined in map(type, cells.flat) else cells))
    return Factor.of([*grid.axes, MOMENT], np.stack(layers, axis=-1))


def _divergent_if_undefined(cell: Cell | Undefined) -> Cell:
    return marked(Divergent()) if isinstance(cell, Undefined) else cell


def _weighted_sums(conditioned: "Conditioned", formulas: Sequence[Expr]) -> Marginal:
    variables = targets(tuple(formulas))
    lowering = conditioned.lower(variables)
    grid = StateGrid(variables, lowering.fixed)
    require_cells(grid.axes)
    if all(variable.states or variable in lowering.fixed for variable in variables):
        if len(grid.axes) == 1 and grid.axes[0] in conditioned.marginals:
            return sums_over_states(formulas, grid, conditioned.marginals[grid.axes[0]])
        if prod(grid.shape) <= MOST_STATES_SUMMED_DIRECTLY:
            found = conditioned.marginalise(lowering, grid.axes)
            if found.divergent:
                return Marginal([0], divergent={0: next(iter(found.divergent.values()))})
            return sums_over_states(formulas, grid, found.cells)
    return conditioned.marginalise(lowering, [MOMENT], moment_factor(formulas, grid))


def _weighted_sum(values: Iterable[Value], weights: Sequence[Scalar]) -> Scalar:
    terms = []
    for value, weight in zip(values, weights, strict=True):
        if weight != 0 and value != 0:
            if isinstance(value, Undefined):
                raise NoMomentError(f"on a branch that can happen, {value.reason}")
            terms.append(weight if value == 1 else as_scalar(value) * weight)
    return total(terms)


def _by_shared_messages(conditioned: "Conditioned", variables: Sequence[Variable]) -> Marginal:
    not_finite = LimitError("messages are shared only where every variable is finite")
    if any(isinstance(each, Draws) and isinstance(each.seen, Summary) for each in conditioned.evidence):
        raise not_finite
    lowering = conditioned.lower(variables)
    if not all(each.states for each in lowering.relevant) or len(lowering.fixed) > len(lowering.observed):
        raise not_finite
    if all(variable in lowering.fixed for variable in variables):
        raise LimitError("there are no messages to share, so none would show that the evidence is possible")
    found = separate_weights(lowering, lowering.factors, variables, conditioned.settings)
    return Marginal([cell for variable in variables for cell in found[variable]])


def separate_weights(
    lowering: Lowering, factors: Sequence[Factor], variables: Sequence[Variable], settings: Settings
) -> dict[Variable, list[Scalar]]:
    """The weights of each finite variable up to a constant, by shared messages. One set off its states has none."""
    free = [variable for variable in variables if variable not in lowering.fixed]
    found = dict(zip(free, marginals(factors, lowering.observed, free, settings), strict=True))
    for variable in variables:
        if variable in lowering.observed:
            found[variable] = [int(place == lowering.observed[variable]) for place in range(variable.finite.size)]
    return found
