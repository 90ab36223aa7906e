"""The integral or sum of a function of one variable, in all and up to any place."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from math import inf

from flint import arb, ctx

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import RATIONAL, Rational, magnitude
from exactbayes.numerics.budgets import Budget
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.pieces import Panel, pieces_of
from exactbayes.numerics.quadrature.adaptive import PanelIntegral, Quadrature, size_in_bits, total_of

# A run that the budget ends gives next to nothing, so a long one comes after a shorter one.
_MOST_FIRST_RUN_BITS = 500


class Univariate:
    """A product of kernels in one variable, with the running totals over its panels. All its balls are proved."""

    def __init__(self, factors: Sequence[Kernel], symbol: Symbol) -> None:
        self.program = Program(factors)
        self.pieces = pieces_of(self.program, symbol)
        self._symbol = symbol
        self._bits: float = 0
        self._integrals: list[PanelIntegral] = []
        self._before = [arb(0)]
        self._known: dict[Panel, dict[Rational, arb]] = {}
        self._known_bits = 0

    def is_settled(self) -> bool:
        """Whether every run so far has reached its aim. After one that has not, more bits are not tried."""
        return self._bits < inf

    def total(self, bits: int) -> arb:
        """The integral or sum over the whole range. It is infinite if no proof was found."""
        if bits > _MOST_FIRST_RUN_BITS:
            self.total(bits // 4)
        if bits > self._bits:
            budget = Budget()
            with ctx.workprec(working_bits(bits)):
                integrals = Quadrature(bits, budget).integrals([piece.whole for piece in self.pieces])
                width = size_in_bits(total_of(integrals).rad())
                if not self._integrals or width < size_in_bits(self._before[-1].rad()):
                    self._keep(integrals)
            self._bits = bits if budget and self._before[-1].is_finite() else inf
        return self._before[-1]

    def panel_integrals(self, bits: int) -> Sequence[PanelIntegral]:
        """The parts of the total, in order."""
        self.total(bits)
        return self._integrals

    def up_to(self, x: Rational, bits: int) -> arb:
        """For a function that is not negative: the total up to and including `x`, to `bits` bits of the whole."""
        self.total(bits)
        if bits > self._known_bits:
            self._known, self._known_bits = {}, bits
        bits = self._known_bits
        with ctx.workprec(working_bits(bits)):
            place = bisect_left(self._integrals, True, key=lambda each: not self._is_past(x, each.panel))
            if place == len(self._integrals):
                return self._before[-1]
            t = self._coordinate(x, self._integrals[place].panel)
            if isinstance(t, RATIONAL):
                return self._within(place, t, bits)
            return self._within(place, t.lower().fmpq(), bits).union(self._within(place, t.upper().fmpq(), bits))

    def bracket(self, least: arb, most: arb) -> tuple[Rational | None, Rational | None]:
        """A place up to which the total is below `least`, and one up to which it is above `most`, or else None."""
        first = sum(before < least for before in self._before[1:]) - 1
        last = len(self._integrals) - sum(before > most for before in self._before[1:])
        low, high = (self._integrals[at].panel if 0 <= at < len(self._integrals) else None for at in (first, last))
        return (
            None if low is None or low.stop is None else low.piece.place(low.stop).lower().fmpq(),
            None if high is None or high.stop is None else high.piece.place(high.stop).upper().fmpq(),
        )

    def _keep(self, integrals: list[PanelIntegral]) -> None:
        order = {piece: place for place, piece in enumerate(self.pieces)}
        self._integrals = sorted(
            integrals, key=lambda s: (order[s.panel.piece], s.panel.start is not None, s.panel.start)
        )
        self._known = {}
        self._before = list(accumulate((each.ball for each in self._integrals), initial=arb(0)))

    def _coordinate(self, x: Rational, panel: Panel) -> Rational | arb:
        origin, scale = panel.piece.origin.exact_or_ball(), panel.piece.scale.exact_or_ball()
        return x if self._symbol.whole else (x - origin) / scale

    def _is_past(self, x: Rational, panel: Panel) -> bool:
        return panel.stop is not None and bool(self._coordinate(x, panel) >= panel.stop)

    def _within(self, place: int, t: Rational, bits: int) -> arb:
        panel, gap = self._integrals[place].panel, int(self._symbol.whole)
        if panel.start is not None and t + gap <= panel.start:
            return self._before[place]
        if panel.stop is not None and t >= panel.stop:
            return self._before[place + 1]
        whole = panel.piece.whole
        if (panel.start == whole.start or panel.stop == whole.stop) and not self._is_regular(panel):
            # Near an end that is infinite or singular, the part that reaches the end is the one to enclose.
            if panel.start == whole.start:
                return self._before[place] + self._over(Panel(panel.piece, panel.start, t), bits)
            return self._before[place + 1] - self._over(Panel(panel.piece, t + gap, panel.stop), bits)
        start, stop = panel.ends or (0, 0)
        known = self._known.setdefault(panel, {start - gap: self._before[place], stop: self._before[place + 1]})
        if t not in known:
            near = min(known, key=lambda other: magnitude(other - t))
            amount = self._over(Panel(panel.piece, min(near, t) + gap, max(near, t)), bits)
            known[t] = known[near] + (amount if near < t else -amount)
        return known[t]

    def _is_regular(self, panel: Panel) -> bool:
        return panel in self._known or (panel.ends is not None and panel.jet().slope.is_finite())

    def _over(self, part: Panel, bits: int) -> arb:
        return total_of(Quadrature(bits, Budget(), self._before[-1]).integrals([part]))
