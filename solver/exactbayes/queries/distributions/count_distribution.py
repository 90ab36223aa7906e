"""The distribution of a count whose CDF at one place is a probability that an engine finds quickly.

Generating functions do so for a chain of counts, and elimination for the greatest or least of many counts.
"""

from collections.abc import Callable
from functools import cache
from math import ceil, floor, sqrt

from flint import arb

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar, enclose, nearest_float
from exactbayes.errors import LimitError, UndecidedError
from exactbayes.inference.conditioned import Conditioned, means_from
from exactbayes.inference.discrete.max_product import greatest
from exactbayes.inference.generating.count_engine import weighted_sums
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Const, Expr, apply, holds, ref
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import ROUGH_BITS
from exactbayes.numerics.curves import Bracket, Curve
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.roots import least_whole
from exactbayes.queries.distributions.curve_distribution import CurveDistribution


class ProbabilityCurve(Curve):
    """A count whose CDF and masses are asked as probabilities. Searches go by the `stride` from the `centre`."""

    def __init__(
        self, conditioned: Conditioned, formula: Expr, symbol: Symbol, centre: int = 0, stride: int = 1
    ) -> None:
        super().__init__(symbol)
        self._conditioned, self._formula = conditioned.unrecorded(), formula
        self._centre, self._stride = centre, stride
        self.chance = cache(self._chance)

    def cdf(self, x: Rational, bits: int) -> arb:
        return enclose(self.chance(op.AT_MOST, x), bits)

    def height(self, x: arb, bits: int) -> arb:
        return enclose(self.chance(op.EQUAL, round(float(x))), bits)

    def bracket(self, level: arb, bits: int) -> Bracket:
        def cdf(strides: int) -> arb:
            return self.cdf(self._centre + strides * self._stride, bits)

        strides = least_whole(lambda each: not cdf(each) < level, None, None)
        high = self._centre + strides * self._stride
        return high - self._stride, high if cdf(strides) > level else None

    def attainable(self, bits: int) -> int:
        return ROUGH_BITS  # Its own numbers settle what these leave open.

    def _chance(self, relation: op.Operation, x: Rational) -> Scalar:
        if (low := limits_of(self.symbol)[0]) is not None and x < low:
            return 0
        [chance] = self._conditioned.expectations([holds(relation, self._formula, Const(x))])
        if not has_value(chance):
            raise UndecidedError
        return chance


class CountDistribution(CurveDistribution):
    """The ends of its support are found by `end`, as its quantiles at 0 and 1."""

    curve: ProbabilityCurve
    curve_points = 21
    may_have_formula = False
    """Whether it is so small and plain that elimination is likely to find its probabilities as a formula."""

    def __init__(self, name: str, curve: ProbabilityCurve, end: Callable[[Scalar], Scalar]) -> None:
        super().__init__(name, curve)
        self._find_end = end

    def cdf(self, x: Scalar) -> Scalar:
        return self.curve.chance(op.AT_MOST, x)

    def _chance_of(self, value: int) -> Scalar:
        return self.cdf(value) - self.cdf(value - 1)

    def _end(self, side: Scalar) -> Scalar:
        return self._find_end(side)


def count_distribution(conditioned: Conditioned, count: Variable) -> CountDistribution | None:
    """The distribution of an unbounded count, where generating functions apply."""
    if count in conditioned.observed or not count.symbol:
        return None
    value = ref(count)
    with conditioned.naming_conflicts():
        if not (sums := weighted_sums(conditioned, [ONE, value, apply(op.MULTIPLY, value, value)])):
            return None
        mean, square = means_from(Marginal(sums))
    sd = ceil(sqrt(max(nearest_float(square - mean * mean), 1)))
    curve = ProbabilityCurve(conditioned, value, count.symbol, floor(nearest_float(mean)), sd)

    def end(side: Scalar) -> int:
        if side == 1:
            cause = f"`{count.name}` has no greatest value, or none that generating functions can find"
            raise LimitError(cause, cure="ask for a probability below 100%")
        return least_whole(lambda n: curve.chance(op.AT_MOST, n) != 0, -1, None)

    found = CountDistribution(count.name, curve, end)
    found.may_have_formula = isinstance(mean, RATIONAL)
    return found


def mode_labels(conditioned: Conditioned, variable: Variable) -> list[str]:
    """The modes of a count or of a switch, or none where generating functions do not apply."""
    if not variable.states:
        count = count_distribution(conditioned, variable)
        return list(map(str, count.modes())) if count else []
    weights = weighted_sums(conditioned, [ONE], (variable,)) or [0]
    if all(weight == 0 for weight in weights):
        return []
    return [variable.finite.labels[place] for place in greatest(weights)]
