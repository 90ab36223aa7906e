"""The engine for a comparison of two real variables that share their hypotheses, and are independent under each.

Under a hypothesis, the chance that y is below g(x) is the integral of the density of x times the CDF of y at g(x). All
the hypotheses share one rule, on the panels of the table of x. Each density must add up to 1 on it, and what it lacks
counts as error.
"""

from functools import partial

import numpy as np

from exactbayes.algebra.scalars import derivative
from exactbayes.algebra.simplify import simplify
from exactbayes.inference.arms.arm_engine import estimated
from exactbayes.inference.arms.mixture_arms import MixtureVariable
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.hypothesis_mixture import in_floats_over
from exactbayes.inference.lowering.array_formulas import UnsuitedError, in_floats, is_smooth
from exactbayes.inference.lowering.slots import NOT_GENERAL
from exactbayes.inference.many_hypotheses import Prediction, hypotheses_of
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Expr, Ref, can_fail, holds, targets
from exactbayes.numerics.evaluators.floats import float_ends
from exactbayes.numerics.random_variables.log_odds import Fineness, gauss_rule

_CELLS_PER_PANEL = (1, 4, 16)
_MOST_MISSED_MASS = 1e-9
_ROUNDING = 1e-10


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    assert isinstance(request, WeightedSums)
    match request.formulas:
        case [Apply(op.LESS | op.AT_MOST, [Ref() as own, bound])]:
            is_below = True
        case [Apply(op.LESS | op.AT_MOST, [bound, Ref() as own])]:
            is_below = False
        case _:
            return None
    if len(targets(bound)) != 1 or not is_smooth(bound) or can_fail(bound):
        return None
    try:
        hypotheses = hypotheses_of(conditioned, request.variables)
        x, y = (Prediction(hypotheses, each) for each in (*targets(bound), own.target))
        if not _are_independent(x, y):
            return None
        read = partial(_chance, MixtureVariable(x), x, y, bound, is_below)
        chance = estimated(read, conditioned.settings.digits, depths=0)
    except (*NOT_GENERAL, UnsuitedError):
        return None
    conditioned.recorder.add(hypotheses.record)
    return Marginal([1, chance])


def _are_independent(x: Prediction, y: Prediction) -> bool:
    """Under each hypothesis. Data that bear on both, as in a switchpoint, must leave a joint CDF that is a product."""
    parents = (*x.variable.parents, *y.variable.parents)
    if all(each.states for each in parents) and not x.hypotheses.record.is_switch:
        return True
    [joint] = x.hypotheses.means([holds(op.AND, x.is_at_most, y.is_at_most)])
    return simplify(joint - x.below * y.below) == 0


def _chance(
    mixture: MixtureVariable, x: Prediction, y: Prediction, bound: Expr, is_below: bool, fineness: Fineness
) -> tuple[float, float]:
    density, tail = in_floats_over(derivative(x.below, x.x)), in_floats_over(y.below if is_below else y.above)
    low, high = float_ends(*y.x.range[:2])
    knots, (places, shares) = mixture.table(fineness).knots, gauss_rule(fineness.order)
    for cells in _CELLS_PER_PANEL:
        edges = np.linspace(knots[:-1], knots[1:], cells + 1, axis=1)
        masses, chances = np.zeros((2, len(mixture.shares)))
        for start, width in zip(edges[:, :-1].flat, np.diff(edges).flat, strict=True):
            nodes = start + width * places[:, None]
            levels = in_floats(bound, {x.variable: nodes})
            heights = width * shares[:, None] * density(mixture.columns | {x.x: nodes})
            tails = tail(mixture.columns | {y.x: levels})
            tails = np.where((low < levels) & (levels < high), tails, (levels >= high) == is_below)
            masses, chances = masses + heights.sum(axis=0), chances + (heights * tails).sum(axis=0)
        if (missed := float(mixture.shares @ abs(1 - masses))) < _MOST_MISSED_MASS:
            break
    chance = float(mixture.shares @ chances)
    return chance, missed + _ROUNDING * chance + mixture.errors(fineness).lost
