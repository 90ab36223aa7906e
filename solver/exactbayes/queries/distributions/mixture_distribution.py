"""The distribution of a real variable or a count that is a mixture over thousands of hypotheses."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, is_estimated
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, pairwise_sum
from exactbayes.algebra.scalars import Scalar, divide, enclose
from exactbayes.inference.conditioned import Conditioned, require_proper
from exactbayes.inference.lowering.slots import NOT_GENERAL, point_at
from exactbayes.inference.many_hypotheses import Hypotheses, has_plain_evidence
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Const, holds, ref
from exactbayes.model.cpds import Parametric
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.roots import least_whole, rising_root
from exactbayes.queries.distributions.distribution import QuantileFunction, reaches

_SPARE_BITS = 12
_FARTHEST_TAIL = fmpq(1, 10**4)


def mixture_distribution(
    conditioned: Conditioned, variable: Variable, in_full: Callable[[], QuantileFunction]
) -> QuantileFunction | None:
    """None unless the CDFs under all the hypotheses are one formula."""
    if type(variable.cpd) is not Parametric or not variable.symbol or not has_plain_evidence(conditioned):
        return None
    # Where the support moves with the hypotheses, the CDF may be level and a quantile a fraction.
    if any(end and type(end) is not Const for end in variable.cpd.family.ends):
        return None
    if any(variable in each.variables for each in conditioned.evidence):
        return None
    x = Symbol("x", variable.symbol.range, whole=variable.symbol.whole)
    with suppress(*NOT_GENERAL):
        hypotheses = Hypotheses(conditioned, [variable])
        whole, below = hypotheses.sums([holds(op.AT_MOST, ref(variable), Const(RationalFunction.of(x)))])
        slots = hypotheses.slots
        priors = require_proper(hypotheses.finite().marginalise(slots.grid.axes)).cells
        weights = [prior * each for prior, each in zip(priors, slots.cells(whole).flat, strict=True)]
        rows = zip(*(slots.grid.filled(each).flat for each in slots.values.values()), strict=True)
        parts = [(weight, row) for weight, row in zip(weights, rows, strict=True) if weight != 0]
        if parts and isinstance(formula := divide(below, whole), RationalFunction):
            conditioned.recorder.add(hypotheses.record)
            return MixtureDistribution(formula, x, list(slots.values), parts, in_full)
    return None


class MixtureDistribution(QuantileFunction):
    """The `parts` are a weight and the values of the `slots`, at which `formula` is the CDF in `x`.

    Quantiles in the bulk come from the sum of these CDFs. The tails, and near ties, are left to `in_full`.
    """

    def __init__(
        self,
        formula: RationalFunction,
        x: Symbol,
        slots: list[Symbol],
        parts: list[tuple[Scalar, tuple[Scalar, ...]]],
        in_full: Callable[[], QuantileFunction],
    ) -> None:
        self._formula, self._x, self._slots, self._parts = formula, x, slots, parts
        self._in_full = cache(in_full)
        self._heavy = cache(self._heavy_parts)

    def _heavy_parts(self, bits: int) -> tuple[list[tuple[arb, dict[Symbol, arb]]], arb]:
        """The share and the slots of each part that can matter, and a ball for all that the others can add."""
        weights = [enclose(weight, bits) for weight, _ in self._parts]
        whole = pairwise_sum(weights)
        least = arb(2) ** -bits / len(weights)
        shares = [(weight / whole, row) for weight, (_, row) in zip(weights, self._parts, strict=True)]
        light = sum((share for share, _ in shares if share < least), arb(0))
        return [(share, point_at(self._slots, row)) for share, row in shares if not share < least], light.union(0)

    def _cdf(self, x: Scalar, bits: int) -> arb:
        bits += _SPARE_BITS
        with ctx.workprec(bits + GUARD_BITS):
            heavy, light = self._heavy(bits)
            here = {self._x: enclose(x, bits)}
            return light + pairwise_sum([share * self._formula.ball(bits, point | here) for share, point in heavy])

    def _number(self, enclosure: Callable[[int], arb]) -> Approximate:
        def ball(bits: int) -> arb:
            found = enclosure(bits)
            number.estimated = any(is_estimated(weight) for weight, _ in self._parts)
            return found

        number = Approximate(ball)
        return number

    def quantile(self, q: Scalar) -> Scalar:
        if not (isinstance(q, RATIONAL) and _FARTHEST_TAIL <= q <= 1 - _FARTHEST_TAIL):
            return self._in_full().quantile(q)
        low, high = limits_of(self._x)
        if not self._x.whole:
            return self._number(lambda bits: rising_root(lambda x: self._cdf(x, bits) - q, low, high, bits, []))

        def is_reached(n: int) -> bool:
            gap = self._cdf(n, SEARCH_BITS) - q
            return reaches(n, self._in_full().quantile(q)) if gap.contains(0) else bool(gap > 0)

        return least_whole(is_reached, None if low is None else low - 1, high)
