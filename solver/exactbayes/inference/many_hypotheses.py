"""The engine for predictions from thousands of hypotheses, and for switchpoints.

The real variables and counts are eliminated once, with slots in place of the finite ones that they depend on. Each
hypothesis then costs one evaluation of that formula, and not an elimination.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate
from math import prod
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, derivative, divide, total
from exactbayes.errors import LimitError, listing
from exactbayes.inference.conditioned import Conditioned, require_proper
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.hypothesis_mixture import HypothesisMixture, is_dear
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import remembered
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.lowering.slots import FEWEST_CELLS, NOT_GENERAL, NoGeneralFormulaError, Slots
from exactbayes.inference.lowering.switchpoints import Switchpoints, switch_likelihood, switchpoints_of
from exactbayes.inference.symbolic import Marginal, marginalise
from exactbayes.inference.variable_elimination import MOMENT, moment_factor, sums_over_states
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    ONE,
    Apply,
    Const,
    Expr,
    apply,
    can_fail,
    evaluate,
    holds,
    rational,
    ref,
    targets,
    walk,
)
from exactbayes.language.formula.values import TRUTH, Progression
from exactbayes.model.cpds import CPD, Deterministic, Parametric, Weighted
from exactbayes.model.divorcing import FEWEST_ROWS_OF_A_SWITCH
from exactbayes.model.evidence import Draws, Observation, Weighting
from exactbayes.model.families import OWN
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors

_MOST_OPEN_VARIABLES = 6
_MOST_HYPOTHESES = 1_100_000
_MOST_PAIRS = 100_000
_FEWEST_FLAT_CELLS = 100_000


class WeighedHypotheses(NamedTuple):
    """The record of an average over the joint states of some `variables`."""

    variables: Sequence[Variable]
    is_switch: bool = False


class TooManyToWeighError(LimitError):
    """A refusal that stands, since elimination would take far longer still."""


def hypotheses_of(conditioned: Conditioned, asked: Sequence[Variable], fewest: int = FEWEST_CELLS) -> "Hypotheses":
    """Raises `NoGeneralFormulaError` unless the model comes apart in this way, and has at least `fewest` hypotheses."""
    evidence, settings = conditioned.evidence, conditioned.settings
    if settings.arithmetic == "exact" or conditioned.model.has_symbols or not has_plain_evidence(conditioned):
        raise NoGeneralFormulaError
    fixed = conditioned.observed
    relevant = ancestors([*asked, *conditioned.mentioned])
    unknowns = [each for each in relevant if each.symbol and each not in fixed]
    if not 0 < len(unknowns) <= _MOST_OPEN_VARIABLES or not fixed.keys().isdisjoint(asked):
        raise NoGeneralFormulaError
    children = [each for each in relevant if not set(unknowns).isdisjoint(each.parents)]
    rows = [each for each in children if each not in unknowns]
    others = [each for each in evidence if not isinstance(each, Observation)]
    if len(fixed) + len(others) < len(evidence) or any(x in unknowns for each in others for x in each.variables):
        raise NoGeneralFormulaError
    if not all(map(_takes_slots, unknowns)) or not fixed.keys() >= set(rows):
        raise NoGeneralFormulaError
    switch = switchpoints_of(rows, fixed) if rows else None
    beside_unknowns = asked if any(each.symbol for each in asked) else []
    given = [*beside_unknowns, *(parent for each in unknowns for parent in each.parents)]
    axes = [each for each in dict.fromkeys(given) if each.states and each not in fixed]
    size = prod(each.finite.size for each in {*axes, *(switch.axes if switch else ())})
    if switch and len(set(switch.axes)) > 1 and len(rows) >= FEWEST_ROWS_OF_A_SWITCH and size > _MOST_HYPOTHESES:
        names = listing(dict.fromkeys(f"`{axis.name}`" for axis in switch.axes))
        cause = f"the switchpoints {names} have {size:,} joint places, which are too many to weigh"
        raise TooManyToWeighError(cause, switch.axes[0].span, "let them take coarser steps, or use fewer of them")
    # Predictions from separate grids are better taken one at a time than on the product of the grids.
    is_one_grid = switch or any(set(axes) <= set(each.parents) for each in unknowns)
    if not (FEWEST_CELLS if switch else fewest) <= size <= (_MOST_HYPOTHESES if is_one_grid else _MOST_PAIRS):
        raise NoGeneralFormulaError
    make = partial(Hypotheses, conditioned, unknowns, axes, switch)
    return remembered(unknowns[0], (Hypotheses, settings.digits), (evidence, settings, unknowns, axes), make)


class Hypotheses:
    """A model in two parts: the `finite` one, and the unknowns with no states, given the `slots` of the hypotheses."""

    def __init__(
        self,
        conditioned: Conditioned,
        unknowns: Sequence[Variable],
        axes: Sequence[Variable],
        switch: Switchpoints | None,
    ) -> None:
        self._evidence, self._settings, fixed = conditioned.evidence, conditioned.settings, conditioned.observed
        self.slots = Slots(list(dict.fromkeys([*axes, *(switch.axes if switch else ())])))
        self._known = fixed | {axis: self.slots.of_axis(axis) for axis in axes}
        self._symbols = [each.symbol for each in unknowns if each.symbol]
        self._factors = [factor for each in unknowns for factor in cpd_factors(each, self._known, cpd=self._law(each))]
        if switch:
            self._factors.append(Factor.of((), switch_likelihood(switch, self.slots, fixed)))
        self._rows = set(switch.rows if switch else ())
        self.record = WeighedHypotheses(self.slots.grid.axes, is_switch=bool(switch))

    def _law(self, variable: Variable) -> CPD:
        """An argument that is a sum over the grid gets a slot of its own, which the closed forms take more readily."""

        def argument(expr: Expr) -> Expr:
            if targets(expr) and set(targets(expr)) <= set(self.slots.grid.axes) & set(self._known):
                value = evaluate(expr, self._known)
                is_rational = isinstance(value, RationalFunction) and all(type(x) is Symbol for x in value.atoms)
                if is_rational and len(value.top) + len(value.bottom) > 2:
                    return Const(self.slots.add(self.slots.grid.evaluate(expr)))
            return expr

        cpd = variable.cpd
        return cpd._replace(arguments=tuple(map(argument, cpd.arguments))) if type(cpd) is Parametric else cpd

    def _sums(self, formulas: Sequence[Expr]) -> list[Scalar]:
        if not _is_arithmetic(tuple(formulas)):
            raise NoGeneralFormulaError
        factors = [*self._factors, moment_factor(formulas, StateGrid([], self._known))]
        return self.slots.formulas(marginalise(factors, {}, [MOMENT], self._settings, variables=self._symbols))

    def means(self, formulas: Sequence[Expr]) -> list[Scalar]:
        """The mean of each formula under a hypothesis, in the slots."""
        whole, *parts = self._sums(formulas)
        return [divide(part, whole) for part in parts]

    @cached_property
    def likelihood(self) -> Factor:
        """The total weight that the unknowns give to each hypothesis."""
        return Factor.of(self.slots.grid.axes, self.slots.cells(self._sums(())[0]))

    def finite(self, wanted: Sequence[Variable] = ()) -> Lowering:
        return Lowering(self._evidence, [*self.slots.grid.axes, *wanted], self._settings, flat=self._rows)

    @cached_property
    def mixture(self) -> HypothesisMixture:
        """The posterior of the hypotheses."""
        grid = self.slots.grid
        weights = require_proper(self.finite().marginalise(grid.axes, self.likelihood)).cells
        columns = {slot: grid.filled(values).ravel() for slot, values in self.slots.values.items()}
        return HypothesisMixture(weights, columns, self._settings.digits)


class Prediction:
    """A real variable or a count under each hypothesis, by formulas in the slots and in a value `x` of its own."""

    def __init__(self, hypotheses: Hypotheses, variable: Variable) -> None:
        cpd, symbol = variable.cpd, variable.symbol
        if type(cpd) is not Parametric or not symbol:
            raise NoGeneralFormulaError
        self.hypotheses, self.variable, self._cpd = hypotheses, variable, cpd
        self.has_moving_ends = bool(targets(cpd.family.bound(cpd.family.ends, cpd.arguments)))
        self.x = Symbol("x", symbol.range, whole=symbol.whole)
        self._own, self._place = ref(variable), Const(RationalFunction.of(self.x))
        self.is_at_most = holds(op.AT_MOST, self._own, self._place)

    @cached_property
    def below(self) -> RationalFunction:
        """The CDF."""
        return self._given_a_hypothesis(self.is_at_most)

    @cached_property
    def above(self) -> RationalFunction:
        return self._given_a_hypothesis(holds(op.LESS, self._place, self._own))

    @cached_property
    def density(self) -> Scalar:
        """The density, or of a count the mass."""
        if not self.x.whole:
            return derivative(self.below, self.x)
        return self._given_a_hypothesis(holds(op.EQUAL, self._own, self._place))

    @property
    def start_of_a_level_density(self) -> Scalar | None:
        """The lower end, if each hypothesis has a level density from there. Their mixture then never rises."""
        is_level = self.variable.is_real and OWN not in targets(self._cpd.family.density)
        if not is_level or self.hypotheses.record.is_switch or not all(each.states for each in self.variable.parents):
            return None
        return rational(self._cpd.family.bound(self._cpd.family.ends[0], self._cpd.arguments))

    def moment(self, order: int) -> Scalar:
        return self.hypotheses.means([apply(op.POWER, self._own, Const(order))])[0]

    def _given_a_hypothesis(self, event: Expr) -> RationalFunction:
        if not isinstance(chance := self.hypotheses.means([event])[0], RationalFunction):
            raise NoGeneralFormulaError
        return chance


def _takes_slots(variable: Variable) -> bool:
    return isinstance(variable.cpd, Parametric | Deterministic | Weighted) and _is_arithmetic(variable.cpd)


def _is_arithmetic(node: object) -> bool:
    """Whether no part looks into a list, which with a symbol would have a case for each item."""
    return not any(part.type.depth or (type(part) is Apply and part.operation is op.MEMBER) for part in walk(node))


def has_plain_evidence(conditioned: Conditioned) -> bool:
    kinds = {type(each) for each in conditioned.evidence}
    return kinds <= {Observation, Draws, Weighting} and not conditioned.model.is_coupled


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    asked = request.variables
    formulas = request.formulas if isinstance(request, WeightedSums) else ()
    if not has_plain_evidence(conditioned) or not conditioned.observed.keys().isdisjoint(asked):
        return None
    if len(asked) == 1 and (found := _flat_mixture(conditioned, asked[0], formulas)):
        conditioned.recorder.add(WeighedHypotheses(asked[0].parents))
        return found
    is_finite = all(each.states for each in asked)
    if not is_finite and any(map(_may_fail_on_a_state, formulas)):
        return None
    try:
        hypotheses = hypotheses_of(conditioned, asked)
        likelihood = hypotheses.likelihood
        means = [] if is_finite else hypotheses.means(formulas)
        found = _chances(hypotheses, formulas, means)
        cells = partial(hypotheses.slots.cells, may_be_fractions=likelihood.is_rational)
        layers = [] if found else list(map(cells, [1, *means]))
    except TooManyToWeighError:
        raise
    except NOT_GENERAL:
        return None
    conditioned.recorder.add(hypotheses.record)
    if found:
        return found
    if not is_finite:
        moments = Factor.of([*likelihood.scope, MOMENT], np.stack(layers, axis=-1))
        return conditioned.marginalise(hypotheses.finite(), [MOMENT], likelihood, moments)
    weights = conditioned.marginalise(hypotheses.finite(asked), asked, likelihood)
    return sums_over_states(formulas, StateGrid(asked), weights.cells) if formulas else weights


def _chances(hypotheses: Hypotheses, formulas: Sequence[Expr], means: Sequence[Scalar]) -> Marginal | None:
    """Events whose chances are dear functions. A chance is at most 1, so that light hypotheses can be left out."""
    chances = [each for each in means if isinstance(each, RationalFunction) and is_dear(each)]
    if chances and len(chances) == len(means) and all(formula.type == TRUTH for formula in formulas):
        with suppress(NoGeneralFormulaError):
            return Marginal([1, *map(hypotheses.mixture.probability, chances)])
    return None


def _may_fail_on_a_state(formula: Expr) -> bool:
    return can_fail(formula) and any(each.states for each in targets(formula))


def _flat_mixture(conditioned: Conditioned, variable: Variable, formulas: Sequence[Expr]) -> Marginal | None:
    """The weights or weighted sums of a draw whose mass is level between two ends, by running sums."""
    cpd, parents = variable.cpd, variable.parents
    if type(cpd) is not Parametric or OWN in targets(cpd.family.density) or variable.faults or not variable.states:
        return None
    if not all(each.states for each in parents) or not isinstance(values := variable.states.values, Progression):
        return None
    if values.step != 1 or prod(each.finite.size for each in (*parents, variable)) < _FEWEST_FLAT_CELLS:
        return None
    if conditioned.model.has_symbols or not parents:
        return None
    if variable in ancestors(conditioned.mentioned):
        return None
    grid = StateGrid(parents)
    weights = conditioned.unrecorded().weights(parents)
    parts = cpd.family.bound((cpd.family.density, *cpd.family.ends), cpd.arguments)
    heights, lows, highs = (grid.filled(grid.evaluate(part)).ravel() for part in parts if part)
    masses = [weight * height for weight, height in zip(weights, heights, strict=True)]
    starts, stops = [int(low - values[0]) for low in lows], [int(high - values[0]) + 1 for high in highs]
    if formulas:
        own = StateGrid([variable])
        columns = [own.filled(own.evaluate(formula)) for formula in (ONE, *formulas)]
        if not all(isinstance(cell, RATIONAL) for column in columns for cell in column):
            return None
        running = [list(accumulate(column, initial=0)) for column in columns]
        spans = list(zip(masses, starts, stops, strict=True))
        return Marginal([total([mass * (sums[stop] - sums[start]) for mass, start, stop in spans]) for sums in running])
    # Only fractions cancel exactly, and only a second lower end makes them have to.
    if any(starts) and not all(isinstance(mass, RATIONAL) for mass in masses):
        return None
    steps: list[Scalar] = [0] * (values.length + 1)
    for mass, start, stop in zip(masses, starts, stops, strict=True):
        steps[stop] += mass
        if start:
            steps[start] -= mass
    return Marginal(list(accumulate(steps[:0:-1]))[::-1])
