"""The engine for a comparison of two independent finite quantities with many values, by running sums.

A table of all the pairs is quadratic. Instead each value on the left meets the CDF of the right.
"""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import Any

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, total
from exactbayes.inference.arms.independence import dependent_groups
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.many_hypotheses import WeighedHypotheses, has_plain_evidence
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Expr, targets
from exactbayes.model.state_grid import StateGrid


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    assert isinstance(request, WeightedSums)
    match request.formulas:
        case [Apply(op.LESS | op.AT_MOST as relation, [left, right])] if targets(left) and targets(right):
            if _are_independent(conditioned, left, right):
                return _compared(conditioned, left, right, is_strict=relation is op.LESS)
    return None


def _are_independent(conditioned: Conditioned, left: Expr, right: Expr) -> bool:
    variables = targets((left, right))
    if conditioned.model.has_symbols or conditioned.model.frequencies or not has_plain_evidence(conditioned):
        return False
    if not conditioned.observed.keys().isdisjoint(variables):
        return False
    groups = dependent_groups(conditioned, variables)
    return all(group.isdisjoint(targets(left)) or group.isdisjoint(targets(right)) for group in groups)


def _compared(conditioned: Conditioned, left: Expr, right: Expr, *, is_strict: bool) -> Marginal | None:
    grids = [StateGrid(targets(side)) for side in (left, right)]
    lows, highs = (grid.filled(grid.evaluate(side)).ravel() for grid, side in zip(grids, (left, right), strict=True))
    if not all(isinstance(value, RATIONAL) for value in (*lows, *highs)):
        return None
    low_weights, high_weights = (conditioned.unrecorded().weights(grid.axes) for grid in grids)
    rows: list[tuple[Any, Scalar]] = sorted(zip(highs, high_weights, strict=True), key=lambda row: row[0])
    rising = [value for value, _ in rows]
    from_each_on: list[Scalar] = list(accumulate((weight for _, weight in reversed(rows)), initial=0))[::-1]
    first_above = bisect_right if is_strict else bisect_left
    terms = [weight * from_each_on[first_above(rising, value)] for value, weight in zip(lows, low_weights, strict=True)]
    conditioned.recorder.add(WeighedHypotheses(grids[0].axes))
    return Marginal([total(low_weights) * from_each_on[0], total(terms)])
