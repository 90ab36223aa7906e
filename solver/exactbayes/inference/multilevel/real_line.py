"""The distribution of one smooth formula over the nodes, taken on the scale where it may be any real number."""

from typing import NamedTuple

import numpy as np

from exactbayes.algebra.scalars import SCALAR, Scalar, is_random
from exactbayes.algebra.signs import range_of
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float, is_smooth
from exactbayes.inference.multilevel.node_posterior import LEAST_CHANCE, Estimate, NodePosterior
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Const, Expr, apply, subtract, targets
from exactbayes.model.state_grid import StateGrid
from exactbayes.numerics.evaluators.floats import float_ends
from exactbayes.numerics.quadrature.slices import InterpolatedDensity


def chance_below(posterior: NodePosterior, left: Expr, right: Expr) -> Scalar:
    """The probability that one smooth formula is below another."""
    if not isinstance(left, Const) and not isinstance(right, Const):
        left, right = subtract(left, right), Const(0)
    quantity, level = (right, left) if isinstance(left, Const) else (left, right)
    assert isinstance(level, Const)
    line = OnTheLine.of(posterior, quantity)
    place = line.forward(as_float(level.value))
    if np.isinf(place):
        return int((place > 0) == (quantity is left))
    stages = posterior.stages_of(line.formula)

    def estimate(stage: int) -> Estimate:
        law = stages.at(stage)
        if isinstance(law, InterpolatedDensity):
            return *(law.cdf(place) if quantity is left else law.tail(place)), LEAST_CHANCE
        below, error = law.cdf(place)
        return below if quantity is left else 1 - below, error, LEAST_CHANCE

    return posterior.number(estimate, stages.cost, is_of_cdf=True)


class OnTheLine(NamedTuple):
    """A quantity between two ends, and the rising `formula` of it that may be any real number."""

    formula: Expr
    low: float
    high: float

    @staticmethod
    def of(posterior: NodePosterior, quantity: Expr) -> "OnTheLine":
        if not is_smooth(quantity) or not all(each.is_real for each in posterior.draws_behind(quantity)):
            raise UnsuitedError
        value = StateGrid(targets(quantity)).evaluate(quantity)
        if not isinstance(value, SCALAR) or not is_random(value):
            raise UnsuitedError
        low, high, _ = range_of(value)
        logs = [] if low is None else [apply(op.LOG, subtract(quantity, Const(low)))]
        logs += [] if high is None else [apply(op.NEGATE, apply(op.LOG, subtract(Const(high), quantity)))]
        return OnTheLine(apply(op.ADD, *logs) if logs else quantity, *float_ends(low, high))

    def forward(self, x: float) -> float:
        if not self.low < x < self.high:
            return -np.inf if x <= self.low else np.inf
        logs = [side * np.log(gap) for side, gap in ((1, x - self.low), (-1, self.high - x)) if gap < np.inf]
        return float(sum(logs)) if logs else x

    def slope(self, x: float) -> float:
        return 1 / (x - self.low) + 1 / (self.high - x) or 1.0

    def backward(self, place: float) -> float:
        if np.isfinite(self.high - self.low):
            return float(self.low + (self.high - self.low) / (1 + np.exp(-place)))
        if np.isfinite(self.low):
            return float(self.low + np.exp(place))
        return float(self.high - np.exp(-place)) if np.isfinite(self.high) else place
