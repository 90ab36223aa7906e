"""The textbook policy: the way in which the solver runs when its steps are wanted.

The unknowns behind the data are updated first, by Bayes' theorem. Whatever else stands between them and the question
is then eliminated, one variable at a time. Each request is answered from the factors that this leaves, so the records
and the value come from one calculation. Where that is too long to follow, the quick elimination gives the value.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, divide, total
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError
from exactbayes.inference import variable_elimination
from exactbayes.inference.conditioned import Conditioned, means_from, require_proper
from exactbayes.inference.derivation.bayes_updates import (
    DensityUpdate,
    FiniteUpdate,
    KernelLikelihood,
    Update,
    kernel_likelihood,
    updates_of,
)
from exactbayes.inference.derivation.density_shapes import Normaliser, without_constants
from exactbayes.inference.derivation.factor_graph import (
    FactorGraph,
    FactorGroup,
    Updated,
    as_kernel,
    cell_count,
    folded,
    handle,
    symbols_in,
)
from exactbayes.inference.derivation.gate_tables import GateTable, gate_table
from exactbayes.inference.derivation.linear_models import Line, line_of
from exactbayes.inference.derivation.stepwise import Elimination
from exactbayes.inference.derivation.weight_table import WeightTable
from exactbayes.inference.engine import JointWeights, Request, TotalWeight, WeightedSums
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import factor_on, weight_cells
from exactbayes.inference.symbolic import Marginal, eliminate, marginalise
from exactbayes.inference.symbolic.finite_mixtures import total_of
from exactbayes.inference.variable_elimination import MOMENT, moment_factor, over_all_states, sums_over_states
from exactbayes.language.formula.tree import Expr, ref, targets
from exactbayes.language.formula.values import Value
from exactbayes.model.cpds import Gate
from exactbayes.model.evidence import Evidence, JeffreyEvidence
from exactbayes.model.state_grid import StateGrid, require_cells
from exactbayes.model.variable import Variable
from exactbayes.queries.number import formula_size
from exactbayes.queries.posteriors import posterior
from exactbayes.queries.results import DensityResult, Result
from exactbayes.queries.subjects import MOST_JOINT_STATES, Subject

_KEPT_DERIVATIONS = 16
_MOST_COLUMNS = 4
_MOST_GATES = 3
_MOST_CONSTANTS = 6
# A longer kernel is not worth normalising just to show it.
_MOST_NORMALISED_TERMS = 3
_MOST_NORMALISED_SIZE = 40


class Derivation:
    """The record of the opening: the `updates` by Bayes' theorem, and the `rest` of the factors of the `graph`.

    `recognised` has the posterior of each update of densities, where it has a formula. There are no updates where the
    spec gives an `order` of elimination.
    """

    def __init__(self, graph: FactorGraph, order: Sequence[Variable] = ()) -> None:
        self.graph = graph
        self.order = order
        self.updates = [] if order else updates_of(graph)
        updated = {each for update in self.updates for each in update.variables}
        self.rest = [each for each in graph.factors if not (updated and updated.issuperset(each.nodes))]
        self.recognised = [_recognised(graph, each) for each in self.updates]
        only = self.updates[0] if len(self.updates) == 1 else None
        self.finite = only if isinstance(only, FiniteUpdate) else None
        self.density = only if isinstance(only, DensityUpdate) else None

    @cached_property
    def normalisers(self) -> list[Normaliser | None]:
        """For each update, the total of a posterior that is of no family."""
        pairs = zip(self.updates, self.recognised, strict=True)
        return [None if isinstance(u, FiniteUpdate) else _normaliser(self.graph, u.kernel, found) for u, found in pairs]

    @cached_property
    def replaced(self) -> "Replaced | None":
        conditioned = self.graph.conditioned
        rule = next((each for each in conditioned.evidence if isinstance(each, JeffreyEvidence)), None)
        if rule is None:
            return None
        derivation = Derivation(FactorGraph(conditioned.before(rule), [rule.variable]))
        earlier = _from_the_update(derivation) or _by_elimination(derivation)
        return Replaced(rule, earlier, WeightTable(_weights(earlier).cells))

    @property
    def gates(self) -> list[GateTable]:
        sources = (each.source for each in self.graph.factors)
        gates = [(each, each.cpd) for each in sources if isinstance(each, Variable) and isinstance(each.cpd, Gate)]
        return [gate_table(variable, gate, self.graph.fixed) for variable, gate in gates[:_MOST_GATES]]

    @cached_property
    def factors(self) -> list[FactorGroup]:
        """The factors, with a posterior in place of each prior and likelihood."""
        return [*map(self._posterior, self.updates), *self.rest]

    def _posterior(self, update: Update) -> FactorGroup:
        variables = tuple(update.variables)
        if isinstance(update, FiniteUpdate):
            whole = total(update.table.weights)
            cells = np.fromiter((each and divide(each, whole) for each in update.table.weights), dtype=object)
            return FactorGroup(Updated(), variables, [Factor.of(variables, cells)])
        factor = FactorGroup(Updated(), variables, [Factor.of((), update.kernel)])
        if not self.rest:
            return factor
        [whole] = require_proper(self.graph.marginal([factor], [])).cells
        return FactorGroup(Updated(), variables, [Factor.of((), update.kernel * divide(1, whole))])


class Posterior(NamedTuple):
    """The record of the whole way to a posterior. There is no `elimination` where the updates already give it.

    Finite variables have a `table`, whose columns are the factors that the elimination left, if they are few. Others
    may have a `kernel`, and the family or density that was `recognised` in it. One that is linear in the Normal
    unknowns of an update has that `line`.
    """

    derivation: Derivation
    elimination: Elimination | None = None
    table: WeightTable | None = None
    kernel: Kernel | None = None
    recognised: Result | None = None
    normaliser: Normaliser | None = None
    line: Line | None = None


class Replaced(NamedTuple):
    """The record of Jeffrey's `rule`: the `earlier` posterior, and its `table`, which the rule replaces."""

    rule: JeffreyEvidence
    earlier: Posterior
    table: WeightTable

    def ratio(self, row: int) -> Scalar:
        """The new probability of a value over the old."""
        return self.rule.chances[row] and divide(self.rule.chances[row], self.table.chance(row))


class Averaged(NamedTuple):
    """The record of the `means` of some formulas, taken over a posterior."""

    posterior: Posterior
    formulas: Sequence[Expr]
    means: Sequence[Scalar]

    def values(self, place: int) -> Sequence[Value]:
        """The value of one formula in each row of the posterior's table."""
        graph = self.posterior.derivation.graph
        grid = StateGrid(graph.wanted, graph.fixed)
        return list(grid.filled(grid.evaluate(self.formulas[place])).flat)

    def sides(self) -> WeightTable | None:
        """The Bayes table of the first formula and its opposite, if it is an event about the updated hypotheses."""
        graph, update = self.posterior.derivation.graph, self.posterior.derivation.finite
        if update is None or graph.asked != [update.variable] or graph.apart:
            return None
        values = self.values(0)
        if not any(each.is_data for each in update.factors) or any(value not in (0, 1) for value in values):
            return None
        return update.table.grouped([[row for row, value in enumerate(values) if value == side] for side in (1, 0)])


class Predicted(NamedTuple):
    """The record of `means` by total probability. Each has a table of the posterior times the conditional mean."""

    derivation: Derivation
    formulas: Sequence[Expr]
    means: Sequence[Scalar]
    tables: Sequence[WeightTable]


class Totalled(NamedTuple):
    """The record of the probability of the evidence. It is the product of the `constants` that elimination leaves."""

    derivation: Derivation
    elimination: Elimination | None
    constants: Sequence[Scalar]
    value: Scalar


class Likelihood(NamedTuple):
    """The record of a likelihood, as a `table` for finite variables or as a `formula`, where it is either."""

    graph: FactorGraph
    table: WeightTable | None
    formula: KernelLikelihood | None


class TextbookPolicy:
    """The solver's `Textbook`. It keeps its latest derivations, which the questions of one spec often share."""

    def __init__(self, order: Sequence[Variable] = ()) -> None:
        self.order = order
        self._derivations: dict[tuple[tuple[Evidence, ...], tuple[Variable, ...], str], Derivation] = {}
        self._posteriors: dict[Derivation, Posterior] = {}

    def marginal(self, conditioned: Conditioned, request: Request) -> Marginal:
        match request:
            case JointWeights(variables):
                found = self._posterior(conditioned, variables)
                conditioned.recorder.add(found)
                return _weights(found)
            case WeightedSums(formulas):
                return self._weighted_sums(conditioned, formulas)
            case TotalWeight():
                return _total(conditioned, self.order)
        return variable_elimination.marginal(conditioned.unrecorded(), request)

    def factorise(self, conditioned: Conditioned, variables: Sequence[Variable]) -> None:
        conditioned.recorder.add(FactorGraph(conditioned.unrecorded(), variables))

    def update(self, conditioned: Conditioned, variables: Sequence[Variable]) -> None:
        conditioned.recorder.add(self._derivation(conditioned, variables))

    def posterior(self, conditioned: Conditioned, variables: Sequence[Variable]) -> list[Factor] | None:
        found = self._posterior(conditioned, variables)
        conditioned.recorder.add(found)
        if (factors := _remaining(found)) is None:
            return None
        parts, symbols = [part for each in factors for part in each.parts], symbols_in(factors)
        return eliminate(parts, list(map(handle, variables)), variables=symbols) if symbols else parts

    def likelihood(self, conditioned: Conditioned, variables: Sequence[Variable], is_ratio: bool) -> None:
        graph = FactorGraph(conditioned.unrecorded(), variables, flat=() if is_ratio else variables)
        table, formula = None, None
        if not is_ratio and graph.wanted and graph.factors and all(each.is_data for each in graph.factors):
            is_small = len(variables) == 1 or cell_count(variables) <= MOST_JOINT_STATES
            if is_small and all(each.states for each in graph.wanted):
                table = WeightTable(graph.marginal(graph.factors, graph.wanted).cells)
            else:
                formula = kernel_likelihood(graph, graph.wanted, graph.factors)
        conditioned.recorder.add(Likelihood(graph, table, formula))

    def _derivation(self, conditioned: Conditioned, variables: Sequence[Variable]) -> Derivation:
        key = conditioned.evidence, tuple(variables), conditioned.settings.arithmetic
        if key not in self._derivations:
            if len(self._derivations) == _KEPT_DERIVATIONS:
                self._posteriors.pop(self._derivations.pop(next(iter(self._derivations))), None)
            self._derivations[key] = Derivation(FactorGraph(conditioned.unrecorded(), variables), self.order)
        return self._derivations[key]

    def _posterior(self, conditioned: Conditioned, variables: Sequence[Variable]) -> Posterior:
        derivation = self._derivation(conditioned, variables)
        if derivation not in self._posteriors:
            self._posteriors[derivation] = _from_the_update(derivation) or _by_elimination(derivation)
        return self._posteriors[derivation]

    def _weighted_sums(self, conditioned: Conditioned, formulas: Sequence[Expr]) -> Marginal:
        variables = targets(tuple(formulas))
        derivation = self._derivation(conditioned, variables)
        grid = StateGrid(variables, derivation.graph.fixed)
        require_cells(grid.axes)
        if derivation.finite and derivation.rest:
            weights = derivation.finite.table.weights
            under = _under_each_hypothesis(derivation, derivation.finite.variable, formulas, grid)
            tables = [WeightTable.updating(weights, each) for each in under]
            sums = Marginal([total(weights), *(total([each.weights[row] for row in each.possible]) for each in tables)])
            conditioned.recorder.add(Predicted(derivation, formulas, list(map(simplify, means_from(sums))), tables))
            return sums
        found = self._posterior(conditioned, variables)
        if found.table:
            sums = sums_over_states(formulas, StateGrid(derivation.graph.wanted, grid.fixed), found.table.weights)
        elif factors := _remaining(found):
            parts = [*(part for each in factors for part in each.parts), moment_factor(formulas, grid)]
            sums = marginalise(parts, {}, [MOMENT], conditioned.settings, scaled=False, variables=symbols_in(factors))
        else:
            known = conditioned.integrals.get(tuple(formulas))
            sums = known or variable_elimination.marginal(conditioned.unrecorded(), WeightedSums(formulas))
        if sums.divergent:
            # There are no means to record, but the steps can still show which integral diverges.
            conditioned.recorder.add(found)
        conditioned.recorder.add(Averaged(found, formulas, list(map(simplify, means_from(sums)))))
        return sums


def _from_the_update(derivation: Derivation) -> Posterior | None:
    """The posterior, if it needs no elimination."""
    graph, wanted = derivation.graph, derivation.graph.wanted
    if not wanted:
        return Posterior(derivation, table=WeightTable([1]))
    if derivation.finite and wanted == [derivation.finite.variable]:
        return Posterior(derivation, table=derivation.finite.table)
    if (update := derivation.density) is None:
        return None
    [recognised] = derivation.recognised
    if set(wanted) == set(update.variables) and (recognised or len(wanted) == 1):
        return Posterior(derivation, kernel=update.kernel, recognised=recognised)
    [first, *others] = wanted
    if others or not update.square:
        return None
    if first in update.variables:
        return Posterior(derivation, recognised=_distribution(graph, wanted))
    line = line_of(graph, first, update.variables)
    return line and Posterior(derivation, recognised=_distribution(graph, wanted), line=line)


def _by_elimination(derivation: Derivation) -> Posterior:
    graph, wanted = derivation.graph, derivation.graph.wanted
    elimination = Elimination(graph, derivation.factors, derivation.order)
    left = elimination.left
    if all(each.states for each in wanted):
        if not elimination.is_complete:
            return Posterior(derivation, elimination, WeightTable(graph.conditioned.weights(wanted)))
        require_cells(wanted)
        columns = [graph.marginal([each], wanted).cells for each in left] if len(left) <= _MOST_COLUMNS else []
        return Posterior(derivation, elimination, WeightTable(graph.marginal(left, wanted).cells, columns))
    if elimination.stuck or any(each.states for each in wanted):
        return Posterior(derivation, elimination)
    kernel = as_kernel(folded(left))
    recognised = _distribution(graph, wanted) if len(wanted) == 1 and kernel and _is_short(kernel) else None
    normaliser = _normaliser(graph, kernel, recognised) if kernel else None
    return Posterior(derivation, elimination, kernel=kernel, recognised=recognised, normaliser=normaliser)


def _weights(found: Posterior) -> Marginal:
    """The weight of each joint state of the finite variables that were asked about."""
    assert found.table
    graph = found.derivation.graph
    return over_all_states(Marginal(list(found.table.weights)), graph.asked, graph.lowering)


def _remaining(found: Posterior) -> Sequence[FactorGroup] | None:
    """The last factors of a posterior that the steps show."""
    if found.elimination is None:
        return found.derivation.graph.factors
    return found.elimination.left if found.elimination.is_complete else None


def _under_each_hypothesis(
    derivation: Derivation, cause: Variable, formulas: Sequence[Expr], grid: StateGrid
) -> list[list[Scalar]]:
    """For each formula, its mean given each value of the cause."""
    graph, rest = derivation.graph, derivation.rest
    scales = graph.marginal(rest, [cause]).cells
    sums = [graph.marginal(rest, [cause], factor_on(grid, weight_cells(each, grid))).cells for each in formulas]
    return [[cell and divide(cell, scale) for cell, scale in zip(each, scales, strict=True)] for each in sums]


def _total(conditioned: Conditioned, order: Sequence[Variable]) -> Marginal:
    graph = FactorGraph(conditioned.unrecorded(), [], whole=True)
    derivation = Derivation(graph, order)
    elimination, constants = None, []
    if update := derivation.finite:
        found = Marginal([total(update.table.weights)], update.likelihood.order, {}, update.likelihood.arbitrary)
    else:
        elimination = Elimination(graph, derivation.factors, order)
        if elimination.is_complete and elimination.is_followed and elimination.left:
            found = graph.marginal(elimination.left, [])
            if len(elimination.left) <= _MOST_CONSTANTS:
                constants = [graph.marginal([each], []).cells[0] for each in elimination.left]
        else:
            found = graph.conditioned.total()
    conditioned.recorder.add(Totalled(derivation, elimination, constants, found.cells[0]))
    return found


def _recognised(graph: FactorGraph, update: Update) -> Result | None:
    if isinstance(update, FiniteUpdate):
        return None
    is_worthwhile = update.square or update.mixture or (len(update.variables) == 1 and _is_short(update.kernel))
    return _distribution(graph, update.variables) if is_worthwhile else None


def _normaliser(graph: FactorGraph, kernel: Kernel, recognised: Result | None) -> Normaliser | None:
    if not isinstance(recognised, DensityResult) or recognised.mixture or len(kernel.variables) != 1:
        return None
    shape = without_constants(kernel)
    found = total_of(shape, kernel.variables[0], graph.conditioned.settings)
    return None if found is None else Normaliser(shape, found)


def _is_short(kernel: Kernel) -> bool:
    return len(kernel.terms) <= _MOST_NORMALISED_TERMS and formula_size(kernel) <= _MOST_NORMALISED_SIZE


def _distribution(graph: FactorGraph, variables: Sequence[Variable]) -> Result | None:
    """The posterior of some variables as a family or a density, where it has a formula."""
    try:
        return posterior(graph.conditioned, [Subject(each.name, ref(each)) for each in variables])
    except ExactBayesError:
        return None
