"""The quantiles, shortest interval and density of a real variable or an unbounded count, from its CDF and density."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

from flint import arb, ctx, fmpq

from exactbayes import limits
from exactbayes.algebra.approximate import has_value, is_exact
from exactbayes.algebra.piecewise import floor
from exactbayes.algebra.rationals import whole_as_int
from exactbayes.algebra.scalars import Scalar, divide, enclose, total
from exactbayes.algebra.signs import UnresolvedError, sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError, UndecidedError
from exactbayes.inference.discrete.max_product import greatest
from exactbayes.numerics.budgets import ROUGH_BITS, SEARCH_BITS
from exactbayes.numerics.curves import Curve, tail_bits
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.optimise.hdi import HdiCandidates, HdiSearch
from exactbayes.numerics.pieces import Support, limits_of
from exactbayes.numerics.roots import least_whole, simplest_rational
from exactbayes.queries.distributions.distribution import Distribution, reaches
from exactbayes.queries.distributions.finite_distribution import FiniteDistribution

Ends = tuple[Scalar, Scalar]

# A level that only bounds a search had better not be a step of the CDF.
_NEARLY_HALF = fmpq(483, 1021)
_LEVEL_BITS = 256


class CurveDistribution(Distribution):
    """A distribution that is searched through its `curve`. A subclass adds what it knows exactly."""

    def __init__(self, name: str, curve: Curve) -> None:
        self.name = name
        self.curve = curve

    def quantile(self, q: Scalar) -> Scalar:
        if q in (0, 1):
            return self._end(q)
        if not has_value(q):
            raise UndecidedError
        return self._count_quantile(q) if self.curve.symbol.whole else self._real_quantile(q)

    def hdi(self, mass: Scalar) -> Ends:
        if mass == 1:
            return self.interval(mass)
        if not has_value(mass):
            raise UndecidedError
        if self.curve.symbol.whole:
            return self._count_hdi(mass) if mass != 0 else (self._end(0), self._end(0))
        return self._real_hdi(mass)

    def modes(self) -> list[int]:
        """The most probable values of a count. None lies in a tail that holds less than the median does alone."""
        tail = enclose(self._chance_of(self._count_quantile(_NEARLY_HALF)), ROUGH_BITS).lower().fmpq() * _NEARLY_HALF
        if tail <= 0:
            raise UnresolvedError("the highest probabilities")
        values = self._values(self._count_quantile(tail), self._count_quantile(1 - tail))
        return [values[place] for place in greatest(list(map(self._chance_of, values)))]

    def heights(self, places: Sequence[float]) -> list[float]:
        return self.curve.heights(places)

    @cached_property
    def _support(self) -> Support:
        return self.curve.support()

    def _end(self, side: Scalar) -> Scalar:
        """The least value for a `side` of 0, and the greatest for 1."""
        raise self._no_end(side, is_infinite=self._support[side == 1] is None)

    def _count_quantile(self, q: Scalar) -> int:
        bits = self.curve.attainable(SEARCH_BITS + tail_bits(enclose(q, _LEVEL_BITS), step=16))

        def is_reached(n: int) -> bool:
            gap = self.curve.cdf(n, bits) - enclose(q, bits)
            return reaches(self.cdf(n), q) if gap.contains(0) else bool(gap > 0)

        with ctx.workprec(working_bits(bits)):
            return least_whole(is_reached, *self.curve.bracket(enclose(q, bits), bits))

    def _count_hdi(self, mass: Scalar) -> Ends:
        """No shortest interval reaches further from these quantiles than the one with equal tails is wide."""
        width = self._count_quantile(divide(1 + mass, 2)) - self._count_quantile(divide(1 - mass, 2))
        values = self._values(self._count_quantile(mass) - width, self._count_quantile(1 - mass) + 1 + width)
        chances = list(map(self._chance_of, values))
        return FiniteDistribution(values, chances).hdi(divide(mass, total(chances)))

    def _values(self, first: int, last: int) -> range:
        """Those that a count can take, from one to another."""
        low, high = limits_of(self.curve.symbol)
        first = first if low is None else max(first, floor(low))
        last = last if high is None else min(last, floor(high))
        if last - first > limits.ANSWER_ROWS:
            raise LimitError(f"the answer would have to be sought among more than {limits.ANSWER_ROWS:,} values")
        return range(first, last + 1)

    def _chance_of(self, value: int) -> Scalar:
        return self.curve.number(lambda bits: self.curve.height(arb(value), bits) / self.curve.total(bits))

    def _curve_at(self, q: Scalar) -> Curve:
        """The curve for one quantile. A far tail may need a dearer one."""
        return self.curve

    def _real_quantile(self, q: Scalar) -> Scalar:
        curve = self._curve_at(q)
        return curve.number(lambda bits: curve.quantile(enclose(q, 2 * bits + 64), bits))

    def _real_hdi(self, mass: Scalar) -> Ends:
        found = HdiSearch(self.curve, mass, self._support).candidates()
        if not (intervals := [*found.balanced, *self._at_landmarks(found, mass)]):
            raise UnresolvedError("the widths of two intervals")
        return reduce(self._shorter, intervals)

    def _at_landmarks(self, found: HdiCandidates, mass: Scalar) -> Iterator[Ends]:
        """The intervals that start or stop at the landmarks, which here are only the ends of the support."""
        yield from ((start, self.quantile(mass)) for start in found.starts)
        yield from ((self.quantile(1 - mass), stop) for stop in found.stops)

    def _shorter(self, first: Ends, second: Ends) -> Ends:
        """The shorter of two intervals that hold the same mass, and the lower if they are proved equally long."""
        with ctx.workprec(working_bits(SEARCH_BITS)):
            (a1, b1), (a2, b2) = ([enclose(end, SEARCH_BITS) for end in each] for each in (first, second))
            if a1.overlaps(a2) and b1.overlaps(b2):
                # They are one interval, found from both its ends.
                return max(first, second, key=lambda interval: sum(map(is_exact, interval)))
            centre = whole_as_int(simplest_rational((a1 + b2) / 2))
            is_mirror = (b1 + a2).contains(2 * centre) and self._is_mirrored(centre)
        gap = 0 if is_mirror else sign(simplify(first[1] - first[0] - second[1] + second[0]))
        if gap is None:
            raise UnresolvedError("the widths of two intervals")
        return first if gap < 0 or (gap == 0 and a1 < a2) else second

    def _is_mirrored(self, centre: Scalar) -> bool:
        """Whether it is proved symmetric about a place."""
        return False
