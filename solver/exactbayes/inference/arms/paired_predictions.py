"""The engine for a comparison of two real variables that share their hypotheses, and are independent under each.

Under a hypothesis, the chance that y is below g(x) is the integral of the density of x times the CDF of y at g(x). Each
hypothesis starts from the panels of the table of x. A panel is halved until its Gauss rule has the mass that the CDF of
x gives it, and the CDF of y at its nodes foretells that at its ends. So no step or kink of either can hide.
"""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import legvander

from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ImpossibleError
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
from exactbayes.numerics.random_variables.log_odds import Fineness, Floats, UnresolvedTableError, gauss_rule

_PANELS_AT_ONCE = 2**11
_MOST_PANELS = 2_000_000
_MOST_HALVINGS = 60
_SPARE_DIGITS = 2
_ROUNDING = 1e-10
_NOISE_IN_A_CDF = 1e-13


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
        digits = conditioned.settings.digits
        chance = estimated(_Comparison(x, y, bound, is_below, digits).read, digits, depths=0)
    except ImpossibleError:
        raise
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


class _Comparison:
    """The event that y is below the `bound`, which is a formula of x, or else above it."""

    def __init__(self, x: Prediction, y: Prediction, bound: Expr, is_below: bool, digits: int) -> None:
        self._x, self._y, self._bound, self._is_below = x, y, bound, is_below
        self._mixture = MixtureVariable(x)
        self._cdf, self._density = in_floats_over(x.below), in_floats_over(x.density)
        self._tail = in_floats_over(y.below if is_below else y.above)
        self._tolerance = max(10.0 ** -(digits + _SPARE_DIGITS), _ROUNDING)

    def read(self, fineness: Fineness) -> tuple[float, float]:
        """The probability and its error."""
        table, shares = self._mixture.table(fineness), self._mixture.shares
        owners, places = np.indices((len(shares), len(table.knots) - 1)).reshape(2, -1)
        starts, stops = table.knots[places], table.knots[places + 1]
        most_panels = max(len(owners), _MOST_PANELS)
        chance, error = 0.0, table.lost
        for _ in range(_MOST_HALVINGS):
            blocks = np.array_split(np.arange(len(owners)), 1 + len(owners) // _PANELS_AT_ONCE)
            found = [self._integrals(starts[each], stops[each], owners[each], fineness.order) for each in blocks]
            chances, errors = np.hstack(found) * shares[owners]
            allowed = self._tolerance * (chance + chances.sum()) / len(places)
            is_rough = ~(errors <= allowed + _NOISE_IN_A_CDF * shares[owners])
            chance += chances[~is_rough].sum()
            error += errors[~is_rough].sum()
            if not is_rough.any():
                return chance, error + _ROUNDING * chance
            if 2 * is_rough.sum() > most_panels or not np.isfinite(errors).all():
                break
            starts, stops, owners = starts[is_rough], stops[is_rough], np.tile(owners[is_rough], 2)
            middles = (starts + stops) / 2
            starts, stops = np.append(starts, middles), np.append(middles, stops)
        raise UnresolvedTableError

    def _integrals(self, starts: Floats, stops: Floats, owners: Floats, order: int) -> Floats:
        """The chance in each panel under the hypothesis that owns it, and a second row of their errors."""
        places, weights = gauss_rule(order)
        columns = {slot: column[owners] for slot, column in self._mixture.columns.items()}
        points = np.vstack([starts, starts + (stops - starts) * places[:, None], stops])
        levels = in_floats(self._bound, {self._x.variable: points})
        low, high = float_ends(*self._y.x.range[:2])
        tails = self._tail(columns | {self._y.x: levels})
        tails = np.where((low < levels) & (levels < high), tails, (levels >= high) == self._is_below)
        heights = (stops - starts) * weights[:, None] * self._density(columns | {self._x.x: points[1:-1]})
        before, after = self._cdf(columns | {self._x.x: points[[0, -1]]})
        missed = abs(after - before - heights.sum(axis=0)) * tails.max(axis=0)
        misfit = abs(_to_the_ends(order) @ tails[1:-1] - tails[[0, -1]]).sum(axis=0)
        # Where the bound turns back, it may pass the whole of y between two nodes.
        turns = (np.diff(levels, axis=0) > 0).any(axis=0) & (np.diff(levels, axis=0) < 0).any(axis=0)
        return np.array([(heights * tails[1:-1]).sum(axis=0), missed + abs(after - before) * (misfit + turns)])


@cache
def _to_the_ends(order: int) -> Floats:
    """The matrix that takes a polynomial from the nodes of a Gauss rule to its two ends."""
    at_nodes = legvander(2 * gauss_rule(order)[0] - 1, order - 1)
    matrix: Floats = legvander(np.array([-1.0, 1.0]), order - 1) @ np.linalg.inv(at_nodes)
    return matrix
