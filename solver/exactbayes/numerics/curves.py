"""The CDF, density and quantile function of one variable, evaluated as balls."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, reduce
from heapq import nsmallest
from itertools import pairwise

from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import Approximate, is_estimated
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.equations import in_order
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import at_most
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.algebra.signs import sign
from exactbayes.numerics.budgets import ROUGH_BITS, SEARCH_BITS
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.interval_derivatives import Jet
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.pieces import Support, limits_of
from exactbayes.numerics.quadrature.adaptive import size_in_bits
from exactbayes.numerics.quadrature.univariate import Univariate
from exactbayes.numerics.roots import rising_root

_MOST_TAIL_BITS = 1200
_MOST_HINTS = 400
_PICTURE_BITS = 17

Bracket = tuple[Rational | None, Rational | None]


def tail_bits(level: arb, step: int) -> int:
    """The further bits that a CDF needs at a level near 0 or 1. They go in steps, so that levels share their work."""
    return int(min(-min(size_in_bits(level), size_in_bits(1 - level)), _MOST_TAIL_BITS)) // step * step


class Curve(ABC):
    """A univariate distribution that is known by its values, and holds no symbol but its own.

    `landmarks` are the known places where it is not smooth, in order. Unless they are given, they are its ends.
    """

    def __init__(self, symbol: Symbol, landmarks: list[Scalar] | None = None) -> None:
        self.symbol = symbol
        self.landmarks = [end for end in limits_of(symbol) if end is not None] if landmarks is None else landmarks
        self.estimated = False
        self._seen = deque[tuple[fmpq, arb]](maxlen=_MOST_HINTS)

    @abstractmethod
    def cdf(self, x: Rational, bits: int) -> arb:
        """P(X <= x), within 2^-bits."""

    @abstractmethod
    def height(self, x: arb, bits: int) -> arb:
        """The density, or of a count the mass, times a fixed constant."""

    def total(self, bits: int) -> arb:
        """The constant that `height` is off by."""
        return arb(1)

    def heights(self, places: Sequence[float]) -> list[float]:
        """The density or mass itself, to the few digits that a picture needs."""
        with ctx.workprec(working_bits(SEARCH_BITS)):
            return [float(self.height(arb(x), _PICTURE_BITS) / self.total(_PICTURE_BITS)) for x in places]

    def support(self) -> Support:
        """The ends between which it lies, where None is no bound."""
        return limits_of(self.symbol)

    def over(self, low: arb, high: arb) -> Jet | None:
        """Enclosures of `height` and its derivatives between two places, if it has a formula."""
        return None

    def bracket(self, level: arb, bits: int) -> Bracket:
        """Places on the two sides of a quantile, where None is no bound."""
        low, high = limits_of(self.symbol)
        lows: list[Rational] = [x for x, chance in self._seen if chance < level]
        highs: list[Rational] = [x for x, chance in self._seen if chance > level]
        if low is not None:
            lows.append(low - 1 if self.symbol.whole else low)
        if high is not None:
            highs.append(high)
        return max(lows, default=None), min(highs, default=None)

    def attainable(self, bits: int) -> int:
        """As many of these bits as are worth aiming at."""
        return bits

    def is_gap(self, place: Scalar, side: int) -> bool:
        """Whether the density is known to be zero just below (-1) or just above (1) a place."""
        return False

    def stretch_around(self, ball: arb) -> Support | None:
        """The ends between which the density is one smooth formula, if they are known."""
        return None

    def number(self, enclosure: Callable[[int], arb]) -> Approximate:
        """A number that is found from the curve, and so is only estimated if the curve is."""

        def ball(bits: int) -> arb:
            found, number.estimated = remembered(self.attainable(bits)), self.estimated
            return found

        remembered, number = cache(enclosure), Approximate(ball)
        return number

    def quantile(self, level: arb, bits: int) -> arb:
        """A ball around the quantile of a real variable."""
        bits = self.attainable(bits)
        finer = bits + 4 + tail_bits(level, step=4)

        def excess(x: fmpq) -> arb:
            # Far from the quantile a rough value does as well.
            chance = self.cdf(x, ROUGH_BITS if self.estimated else finer)
            if self.estimated and (chance - level).rel_accuracy_bits() < ROUGH_BITS // 2:
                chance = self.cdf(x, finer)
            self._seen.append((x, chance))
            return chance - level

        with ctx.workprec(working_bits(finer)):
            nearest = nsmallest(2, ((x, p - level) for x, p in self._seen), key=lambda row: abs(row[1].mid()))
            return rising_root(excess, *self.bracket(level, finer), bits, nearest[::-1])


class FormulaCurve(Curve):
    """A density or mass that is a formula in the variable alone, and point masses beside it."""

    def __init__(self, factors: Sequence[Kernel], masses: Sequence[tuple[Scalar, Scalar]], symbol: Symbol) -> None:
        self.line, self._masses = Univariate(factors, symbol), masses
        ends = [end for piece in self.line.pieces for end in (piece.low, piece.high) if end is not None]
        super().__init__(symbol, in_order([*ends, *(place for place, _ in masses)]))

    def support(self) -> Support:
        pieces = self.line.pieces
        low = None if pieces and pieces[0].low is None else self.landmarks[0]
        return low, None if pieces and pieces[-1].high is None else self.landmarks[-1]

    def is_gap(self, place: Scalar, side: int) -> bool:
        def covers(near: Scalar | None, far: Scalar | None) -> bool:
            return (near is None or sign(near - place) != side) and (far is None or sign(far - place) == side)

        return not any(covers(*(piece.low, piece.high)[::side]) for piece in self.line.pieces)

    def stretch_around(self, ball: arb) -> Support | None:
        pieces = [piece for piece in self.line.pieces if self._meets(piece.low, piece.high, ball, ball, SEARCH_BITS)]
        return (pieces[0].low, pieces[0].high) if len(pieces) == 1 else None

    def quantile(self, level: arb, bits: int) -> arb:
        for place, weight in self._masses:
            with ctx.workprec(working_bits(bits)):
                ball = enclose(place, 2 * bits)
                after = self.cdf(ball.upper().fmpq(), bits)
                if after - enclose(weight, bits) / self.total(bits) < level < after:
                    return ball
        return super().quantile(level, bits)

    def is_proved(self) -> bool:
        """Whether quadrature can enclose it."""
        possible = self.line.program.smooth or self.symbol.whole
        proved = possible and self.line.total(SEARCH_BITS + 24).is_finite() and self.line.is_settled()
        constants = [*self.line.program.approximates, *(weight for _, weight in self._masses)]
        self.estimated = proved and self.total(SEARCH_BITS).is_finite() and any(map(is_estimated, constants))
        return proved

    def total(self, bits: int) -> arb:
        return self.line.total(bits) + sum(enclose(weight, bits) for _, weight in self._masses)

    def cdf(self, x: Rational, bits: int) -> arb:
        passed = sum(enclose(weight, bits) for place, weight in self._masses if at_most(place, x))
        return (self.line.up_to(x, bits) + passed) / self.total(bits)

    def height(self, x: arb, bits: int) -> arb:
        heights = [piece.at(x) for piece in self.line.pieces if self._meets(piece.low, piece.high, x, x, bits)]
        return reduce(arb.union, heights) if heights else arb(0)

    def over(self, low: arb, high: arb) -> Jet:
        if any(self._meets(place, place, low, high, SEARCH_BITS) for place, _ in self._masses):
            return Jet(NAN, NAN, NAN)
        pieces = [piece for piece in self.line.pieces if self._meets(piece.low, piece.high, low, high, SEARCH_BITS)]
        jets = [piece.between(low, high).jet() for piece in pieces]
        if len(jets) == 1 and not any(self._meets(place, place, low, high, SEARCH_BITS) for place in self.landmarks):
            return jets[0]
        gaps = [arb(0) for left, right in pairwise(pieces) if left.high != right.low]
        return Jet(reduce(arb.union, [*(jet.value for jet in jets), *gaps] or [NAN]), NAN, NAN)

    def bracket(self, level: arb, bits: int) -> Bracket:
        amount = level * self.total(bits)
        low, high = self.line.bracket(
            amount - (self.total(bits) - self.line.total(bits)) if self._masses else amount, amount
        )
        if not self._masses and low is None and (first := self.line.pieces[0].low) is not None:
            low = enclose(first - self.symbol.whole, bits).lower().fmpq()
        return low, high

    @staticmethod
    def _meets(start: Scalar | None, stop: Scalar | None, low: arb, high: arb, bits: int) -> bool:
        before = stop is not None and enclose(stop, 2 * bits) < low
        return not (before or (start is not None and enclose(start, 2 * bits) > high))
