"""The highest density interval (HDI): the shortest that holds a given mass, for a density with any number of peaks.

It is found by branch and bound over the probability p that lies below the interval. The width falls with p while the
density is higher at the upper end than at the lower one. Stretches of p are split until each is too wide to win, or
monotone, or convex. Where the density has no formula only the first can be proved, from quantiles alone. The rest are
then split until they are short, and their masses agree with the heights at their ends.
"""

from collections import deque
from functools import cache, partial
from typing import NamedTuple

from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.errors import LimitError
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.curves import Curve
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.interval_derivatives import Jet
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.pieces import Support
from exactbayes.numerics.roots import rising_root

_QUANTILE_BITS = 40
_NARROWEST_STRETCH = fmpq(1, 2**24)
_WIDEST_UNBOUNDED_STRETCH = fmpq(1, 7)
_SLACK = arb(1, 2.0**-8)
_MOST_STRETCHES = 600
# Off centre, so that the answer for a symmetric density is never a place of cutting.
_CUT = fmpq(15, 32)


class HdiCandidates(NamedTuple):
    """Intervals with equal density at their ends, and landmarks at which a shortest one may start or stop."""

    balanced: list[tuple[Scalar, Scalar]]
    starts: list[Scalar]
    stops: list[Scalar]


def _is_monotone(lower: Jet, upper: Jet) -> bool:
    """Whether the width only rises, only falls or stays level, while its ends have these densities."""
    level = lower.slope.is_zero() and upper.slope.is_zero()
    return bool(level or lower.value < upper.value or lower.value > upper.value)


def _is_convex(lower: Jet, upper: Jet) -> bool:
    return bool(lower.slope >= 0 >= upper.slope or lower.rate / lower.value > upper.rate / upper.value)


class HdiSearch:
    """The search among the intervals that hold `mass`. A share s, from 0 to 1, stands for p = s (1 - mass)."""

    def __init__(self, curve: Curve, mass: Scalar, support: Support) -> None:
        self._curve, self._mass, self._support = curve, mass, support
        self._ends = cache(partial(self._ends_at, bits=_QUANTILE_BITS))
        self._width = arb("1e1000000")

    def candidates(self) -> HdiCandidates:
        """Candidates, among which is every shortest interval."""
        starts: list[Scalar] = []
        stops: list[Scalar] = []
        valleys: list[tuple[fmpq, fmpq]] = []
        with ctx.workprec(working_bits(SEARCH_BITS)):
            for start, stop in sorted(self._survivors()):
                (a1, b1), (a2, b2) = self._ends(start), self._ends(stop)
                lower, upper = self._landmarks(a1, a2), self._landmarks(b1, b2)
                starts += lower
                stops += upper
                before, after = (self._excess(self._ends(share), SEARCH_BITS) for share in (start, stop))
                if lower or upper or before > 0 or after < 0:
                    continue
                if (before < 0 or start > 0) and (after > 0 or stop < 1):
                    # Where the sign at a cut is not known, the least width may lie on either side of it.
                    is_joined = valleys and valleys[-1][1] == start
                    valleys.append((valleys.pop()[0] if is_joined else start, stop))
            # Beside a valley the interval at the very end is longer, though perhaps by too little to be seen.
            for side, (end, landmarks) in enumerate(zip(self._support, (starts, stops), strict=True)):
                share = fmpq(side)
                is_beside_valley = any(share in each for each in valleys)
                if end is not None and not is_beside_valley and not self._is_too_wide(share, share):
                    landmarks.append(end)
        return HdiCandidates([self._balanced(*each) for each in valleys], starts, stops)

    def _survivors(self) -> list[tuple[fmpq, fmpq]]:
        waiting = deque([(fmpq(0), _CUT), (_CUT, fmpq(1))])
        kept: list[tuple[fmpq, fmpq]] = []
        for _ in range(_MOST_STRETCHES):
            if not waiting:
                return [stretch for stretch in kept if not self._is_too_wide(*stretch)]
            start, stop = waiting.popleft()
            if self._is_too_wide(start, stop):
                continue
            (a1, b1), (a2, b2) = self._ends(start), self._ends(stop)
            if a1.is_finite() and b2.is_finite():
                lower, upper = self._curve.over(a1, a2), self._curve.over(b1, b2)
                if lower is None or upper is None:
                    is_settled = stop - start < _WIDEST_UNBOUNDED_STRETCH and self._hides_nothing(start, stop)
                elif _is_monotone(lower, upper):
                    continue
                else:
                    is_settled = _is_convex(lower, upper)
                if is_settled or stop - start < _NARROWEST_STRETCH:
                    kept.append((start, stop))
                    continue
            cut = start + (stop - start) * _CUT
            waiting += [(start, cut), (cut, stop)]
        raise LimitError(
            f"the shortest interval of `{self._curve.symbol.name}` could not be singled out",
            cure="`interval` gives the one with equal tails",
        )

    def _hides_nothing(self, start: fmpq, stop: fmpq) -> bool:
        """Whether the mass that each end passes over is what the heights at its two sides account for."""
        passed = (stop - start) * (1 - enclose(self._mass, _QUANTILE_BITS)) * self._curve.total(_QUANTILE_BITS)
        for near, far in zip(self._ends(start), self._ends(stop), strict=True):
            first, last = (self._curve.height(place, SEARCH_BITS) for place in (near, far))
            is_positive = first.mid() > 0 and last.mid() > 0
            if not is_positive or not (first.union(last) * _SLACK).overlaps(passed / (far - near)):
                return False
        return True

    def _is_too_wide(self, start: fmpq, stop: fmpq) -> bool:
        (a1, b1), (a2, b2) = self._ends(start), self._ends(stop)
        for width in (b1 - a1, b2 - a2):
            self._width = self._width.min(width.upper()) if width.is_finite() else self._width
        return bool(b1 - a2 > self._width)

    def _landmarks(self, low: arb, high: arb) -> list[Scalar]:
        """Those between two places, but for the ends of the support."""
        inner = [place for place in self._curve.landmarks if place not in self._support]
        return [
            place for place in inner if not (enclose(place, SEARCH_BITS) < low or enclose(place, SEARCH_BITS) > high)
        ]

    def _ends_at(self, share: fmpq | arb, bits: int) -> tuple[arb, arb]:
        """The interval at a share. An infinite end is NaN."""
        mass = enclose(self._mass, 2 * bits)
        low, high = (NAN if end is None else enclose(end, 2 * bits) for end in self._support)
        return (
            low if share == 0 else self._curve.quantile(share * (1 - mass), bits),
            high if share == 1 else self._curve.quantile(share * (1 - mass) + mass, bits),
        )

    def _excess(self, ends: tuple[arb, arb], bits: int) -> arb:
        """Has the sign of the slope of the width."""
        low, high = (self._curve.height(end, bits) if end.is_finite() else NAN for end in ends)
        return low - high

    def _balanced(self, start: fmpq, stop: fmpq) -> tuple[Scalar, Scalar]:
        @cache
        def ends(bits: int) -> tuple[arb, arb]:
            finer = bits + 10
            with ctx.workprec(working_bits(finer)):
                share = rising_root(lambda at: self._excess(self._ends_at(at, finer), finer), start, stop, bits)
                sides = [
                    self._ends_at(min(max(side.fmpq(), start), stop), finer) for side in (share.lower(), share.upper())
                ]
                return sides[0][0].union(sides[1][0]), sides[0][1].union(sides[1][1])

        def end(side: int) -> Approximate:
            return self._curve.number(lambda bits: ends(bits)[side])

        return end(0), end(1)
