"""The engine for predictions from thousands of hypotheses, and for switchpoints.

The real variables and counts are eliminated once, with slots in place of the finite ones that they depend on. Each
hypothesis then costs one evaluation of that formula, and not an elimination.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, total
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.lowering.slots import FEWEST_CELLS, NOT_GENERAL, NoGeneralFormulaError, Slots
from exactbayes.inference.lowering.switchpoints import switch_likelihood, switchpoint_of
from exactbayes.inference.symbolic import Marginal, marginalise
from exactbayes.inference.variable_elimination import MOMENT, moment_factor
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Apply, Expr, can_fail, targets, walk
from exactbayes.language.formula.values import Progression
from exactbayes.model.cpds import Deterministic, Parametric, Weighted
from exactbayes.model.evidence import Draws, Observation, Weighting
from exactbayes.model.families import OWN
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors

if TYPE_CHECKING:
    from exactbayes.inference.conditioned import Conditioned

_MOST_OPEN_VARIABLES = 6
_FEWEST_FLAT_CELLS = 100_000


class WeighedHypotheses(NamedTuple):
    """The record of an average over the joint states of some `variables`."""

    variables: Sequence[Variable]
    is_switch: bool = False


class Hypotheses:
    """A model in two parts: the `finite` one, and the variables with no states, given the `slots` of the hypotheses."""

    def __init__(self, conditioned: "Conditioned", asked: Sequence[Variable]) -> None:
        evidence, self._settings = conditioned.evidence, conditioned.settings
        if self._settings.arithmetic == "exact" or conditioned.model.has_symbols:
            raise NoGeneralFormulaError
        seen = [each for each in evidence if isinstance(each, Observation)]
        fixed = {each.variable: each.value for each in seen}
        relevant = ancestors([*asked, *conditioned.mentioned])
        unknowns = [each for each in relevant if each.symbol and each not in fixed]
        if not 0 < len(unknowns) <= _MOST_OPEN_VARIABLES or len(fixed) < len(seen):
            raise NoGeneralFormulaError
        rows = [each for each in relevant if each not in unknowns and any(x in unknowns for x in each.parents)]
        weighed = [x for each in evidence if not isinstance(each, Observation) for x in each.variables]
        if any(x in unknowns for x in weighed) or not all(map(_takes_slots, unknowns)) or set(rows) - set(fixed):
            raise NoGeneralFormulaError
        switch = switchpoint_of(rows, fixed) if rows else None
        given = [*asked, *(parent for each in unknowns for parent in each.parents)]
        axes = [each for each in dict.fromkeys(given) if each.states and each not in fixed]
        self.slots = Slots(list(dict.fromkeys([*axes, *([switch.axis] if switch else [])])))
        if not FEWEST_CELLS <= prod(self.slots.grid.shape) <= limits.KERNEL_CELLS:
            raise NoGeneralFormulaError
        self._known = fixed | {axis: self.slots.of_axis(axis) for axis in axes}
        self._symbols = [each.symbol for each in unknowns if each.symbol]
        self._factors = [factor for each in unknowns for factor in cpd_factors(each, self._known)]
        if switch:
            self._factors.append(Factor.of((), switch_likelihood(switch, self.slots, fixed)))
        self._evidence, self._rows = evidence, set(rows)
        self.record = WeighedHypotheses(self.slots.grid.axes, is_switch=bool(rows))

    def sums(self, formulas: Sequence[Expr]) -> list[Scalar]:
        """The total weight of a hypothesis, and the weighted sum of each formula under it, in the slots."""
        if not _is_arithmetic(tuple(formulas)):
            raise NoGeneralFormulaError
        factors = [*self._factors, moment_factor(formulas, StateGrid([], self._known))]
        return self.slots.formulas(marginalise(factors, {}, [MOMENT], self._settings, variables=self._symbols))

    def finite(self) -> Lowering:
        return Lowering(self._evidence, self.slots.grid.axes, self._settings, flat=self._rows)


def _takes_slots(variable: Variable) -> bool:
    return isinstance(variable.cpd, Parametric | Deterministic | Weighted) and _is_arithmetic(variable.cpd)


def _is_arithmetic(node: object) -> bool:
    """Whether no part looks into a list, which with a symbol would have a case for each item."""
    return not any(part.type.depth or (type(part) is Apply and part.operation is op.MEMBER) for part in walk(node))


def has_plain_evidence(conditioned: "Conditioned") -> bool:
    kinds = {type(each) for each in conditioned.evidence}
    return kinds <= {Observation, Draws, Weighting} and not conditioned.model.is_coupled


def marginal(conditioned: "Conditioned", request: Request) -> Marginal | None:
    asked = request.variables
    formulas = request.formulas if isinstance(request, WeightedSums) else ()
    if not has_plain_evidence(conditioned):
        return None
    if not conditioned.observed.keys().isdisjoint(asked):
        return None
    if len(asked) == 1 and (found := _flat_mixture(conditioned, asked[0], formulas)):
        conditioned.recorder.add(WeighedHypotheses(asked[0].parents))
        return found
    if any(map(_may_fail_on_a_state, formulas)):
        return None
    try:
        hypotheses = Hypotheses(conditioned, asked)
        layers = list(map(hypotheses.slots.cells, hypotheses.sums(formulas)))
    except NOT_GENERAL:
        return None
    conditioned.recorder.add(hypotheses.record)
    table = Factor.of([*hypotheses.slots.grid.axes, MOMENT], np.stack(layers, axis=-1))
    keep: Sequence[Axis] = [MOMENT] if formulas else asked
    return conditioned.marginalise(hypotheses.finite(), keep, table)


def _may_fail_on_a_state(formula: Expr) -> bool:
    return can_fail(formula) and any(each.states for each in targets(formula))


def _flat_mixture(conditioned: "Conditioned", variable: Variable, formulas: Sequence[Expr]) -> Marginal | None:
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
