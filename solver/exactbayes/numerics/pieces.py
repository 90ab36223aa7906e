"""The domain of a piecewise analytic function of one variable: its pieces, and the panels into which they are split."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise

from flint import acb, arb, ctx, fmpq

from exactbayes.algebra.atoms import POSITIVE, PROBABILITY, Symbol
from exactbayes.algebra.equations import in_order, zeros
from exactbayes.algebra.piecewise import floor, maximum, minimum
from exactbayes.algebra.rationals import Rational, magnitude
from exactbayes.algebra.scalars import Scalar, as_rational, divide
from exactbayes.algebra.signs import is_positive, sign
from exactbayes.numerics.evaluators.asymptotics import Asymptotics, Tail
from exactbayes.numerics.evaluators.enclosures import NAN, BallEvaluator
from exactbayes.numerics.evaluators.expansions import CONSTANT, START, UnboundedError, added, bounded
from exactbayes.numerics.evaluators.interval_derivatives import IntervalDerivatives, Jet
from exactbayes.numerics.evaluators.nodes import Constant, Decided, vanishes
from exactbayes.numerics.evaluators.program import Program

_DECIDING_BITS = 256
_MOST_EXPONENT = 1100

Support = tuple[Scalar | None, Scalar | None]
"""The lower and the upper end of a stretch of values, where None is no bound."""


@dataclass(frozen=True, eq=False)
class Piece:
    """An interval on which a formula is analytic, since each of its bounds and kinks has the sign in `decided`.

    None is no bound. Of a count, both ends are included. Places in it are rational coordinates t, which stand for
    `origin + scale * t`.
    """

    program: Program
    symbol: Symbol
    low: Scalar | None
    high: Scalar | None
    decided: Decided

    @cached_property
    def origin(self) -> Constant:
        end = self.high if self.low is None else self.low
        return Constant(0 if self.symbol.whole or end is None else end)

    @cached_property
    def scale(self) -> Constant:
        return Constant(1 if self.symbol.whole or self.low is None or self.high is None else self.high - self.low)

    @cached_property
    def whole(self) -> "Panel":
        """The panel that covers all of it."""
        if self.symbol.whole:
            start, stop = (None if end is None else as_rational(end) for end in (self.low, self.high))
            return Panel(self, start, stop)
        return Panel(self, None, 0) if self.low is None else Panel(self, 0, None if self.high is None else 1)

    def place(self, t: Rational | arb) -> arb:
        """The value of the variable at a coordinate."""
        return self.origin.ball() + self.scale.ball() * t

    def between(self, low: arb, high: arb) -> "Panel":
        """A panel that holds all of the piece that lies between two values of a real variable."""
        start, stop = ((x - self.origin.ball()) / self.scale.ball() for x in (low, high))
        start, stop, whole = start.lower().fmpq(), stop.upper().fmpq(), self.whole
        start = start if whole.start is None else max(start, whole.start)
        return Panel(self, start, stop if whole.stop is None else min(stop, whole.stop))

    def at(self, x: arb) -> arb:
        """The value of the formula."""
        return BallEvaluator({self.symbol: x}, self.decided)(self.program.root)

    def jet(self, middle: arb, offset: arb | acb) -> Jet:
        """Enclosures of the formula and its derivative within `offset` of a value of the variable."""
        return IntervalDerivatives(self.symbol, middle, offset, self.decided)(self.program.root)


@dataclass(frozen=True)
class Panel:
    """A subinterval of a piece, in its coordinates. None is no bound. Of a count, both ends are included."""

    piece: Piece
    start: Rational | None
    stop: Rational | None

    @property
    def ends(self) -> tuple[fmpq, fmpq] | None:
        """Both ends, if they are finite."""
        return None if self.start is None or self.stop is None else (fmpq(self.start), fmpq(self.stop))

    @property
    def finite_end(self) -> Rational:
        """Where an infinite panel begins."""
        return self.start or self.stop or 0

    def halves(self) -> tuple["Panel", "Panel"]:
        """Two panels that make up this one. An infinite one gives up a stretch that doubles each time."""
        gap = int(self.piece.symbol.whole)
        cut: Rational
        if self.ends:
            cut = (self.ends[0] + self.ends[1]) / 2
        elif self.start is not None:
            cut = self.start + max(magnitude(self.start), 1) - gap
        else:
            cut = (self.stop or 0) - max(magnitude(self.stop or 0), 1)
        cut = floor(cut) if gap else cut
        return Panel(self.piece, self.start, cut), Panel(self.piece, cut + gap, self.stop)

    def is_spent(self, against_piece: bool) -> bool:
        """Whether it lies too far out to be halved again, or is lost in the rounding of its place or of its piece."""
        if not self.ends:
            return bool(magnitude(self.finite_end) > 2**_MOST_EXPONENT)
        middle, radius = self.extent()
        size = abs(middle) + self.piece.scale.ball() * int(against_piece)
        return bool(radius * arb(2) ** _MOST_EXPONENT < 1 or radius * arb(2) ** (ctx.prec - 16) < size)

    def extent(self) -> tuple[arb, arb]:
        """The value of the variable at the middle of a finite panel, and the distance from there to its ends."""
        start, stop = self.ends or (0, 0)
        return self.piece.place((start + stop) / 2), self.piece.scale.ball() * ((stop - start) / 2)

    def jet(self) -> Jet:
        """Enclosures of the formula and its derivative over the panel."""
        jet = Jet(NAN, NAN, NAN)
        if self.ends:
            middle, radius = self.extent()
            jet = self.piece.jet(middle, arb(0, radius.upper()))
        if not jet.value.is_finite() and (tail := self.tail()):
            with suppress(UnboundedError):
                return jet._replace(value=bounded(tail[0].flat()))
        return jet

    def tail(self) -> tuple[Tail, Tail] | None:
        """For a panel at just one end of its piece: the formula and |dx/dy|, as y runs from `START` to that end."""
        piece, whole = self.piece, self.piece.whole
        origin, scale = piece.origin.exact_or_ball(), piece.scale.exact_or_ball()
        if not self.ends:
            end, power, step = fmpq(0), 1, fmpq(self.finite_end) / START
            if step * (1 if self.stop is None else -1) <= 0:
                return None
        elif not piece.symbol.whole and (self.start == whole.start) != (self.stop == whole.stop):
            end, inner = self.ends if self.start == whole.start else self.ends[::-1]
            power, step = -1, (inner - end) * START
        else:
            return None
        x = Tail(added([(CONSTANT, origin + scale * end), ((power, 0), scale * step)]), {})
        formula = Asymptotics({piece.symbol: x}, piece.decided)
        with suppress(UnboundedError):
            return formula(piece.program.root), Tail({(power - 1, 0): scale * abs(step)}, {})
        return None


def limits_of(symbol: Symbol) -> tuple[Rational | None, Rational | None]:
    """The ends of the range of a variable. Those of a count are included in it."""
    low, high, closed = symbol.range
    if not symbol.whole:
        return low, high
    low = None if low is None else -floor(-low) if closed else floor(low) + 1
    return low, None if high is None else floor(high) if closed else -floor(-high) - 1


def intersection(first: Support, second: Support) -> Support:
    """The common part of two stretches."""
    lows = [low for low, _ in (first, second) if low is not None]
    highs = [high for _, high in (first, second) if high is not None]
    return reduce(maximum, lows) if lows else None, reduce(minimum, highs) if highs else None


def parametrised(stretch: Support, name: str, random: bool) -> tuple[Symbol, Scalar, Scalar]:
    """A new symbol t, a start and a step, such that `start + step * t` runs over a stretch.

    The range of t is fixed, so signs can be decided in it even if the ends of the stretch are formulas.
    """
    low, high = stretch
    if low is not None and high is not None:
        return Symbol(name, PROBABILITY, random=random), low, high - low
    if low is not None:
        return Symbol(name, POSITIVE, random=random), low, 1
    if high is not None:
        return Symbol(name, POSITIVE, random=random), high, -1
    return Symbol(name, random=random), 0, 1


def pieces_of(program: Program, symbol: Symbol) -> list[Piece]:
    """The pieces on which the formula is not plainly zero, in order."""
    solved = {test: found for test, form in program.switches.items() if (found := zeros(form, symbol)) is not None}
    low, high = limits_of(symbol)
    places = [zero for found in solved.values() for zero in found]
    if symbol.whole:
        # A count that is itself a cut gets a piece of its own.
        places = [end for place in places for end in (-floor(-place), floor(place) + 1)]
        high = None if high is None else high + 1
    inside = [
        x for x in in_order(places) if (low is None or is_positive(x - low)) and (high is None or sign(x - high) == -1)
    ]
    if not inside and low is None and high is None:
        inside = [0]
    pieces = []
    for start, stop in pairwise([low, *inside, high]):
        stop = stop - 1 if symbol.whole and stop is not None else stop
        with ctx.workprec(_DECIDING_BITS):
            here = BallEvaluator({symbol: Constant(inner_point(start, stop, symbol)).ball()}, {})
            signs = {test: here.signs(test, program.switches[test]) for test in solved}
        decided = {test: next(iter(each)) for test, each in signs.items() if len(each) == 1}
        if not vanishes(program.root, decided):
            pieces.append(Piece(program, symbol, start, stop, decided))
    return pieces


def inner_point(low: Scalar | None, high: Scalar | None, symbol: Symbol) -> Scalar:
    """A value of a variable between two ends, of which None is no bound."""
    if low is None or high is None:
        return low + 1 if low is not None else (high or 0) - 1
    return low if symbol.whole else divide(low + high, 2)
