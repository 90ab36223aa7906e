"""Adaptive quadrature and summation over one variable, with proved error bounds.

The range is covered by panels, each with an enclosure of its integral. The widest enclosure is replaced by a Gauss rule
with a proved error, or else its panel is halved. Since no panel is skipped, no peak can be missed. This is Petras's
method, as in Johansson, Numerical Integration in Arbitrary-Precision Ball Arithmetic (2018).
"""

import heapq
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from math import log2
from typing import NamedTuple

from flint import acb, arb, fmpq

from exactbayes.algebra.rationals import pairwise_sum
from exactbayes.errors import NoAnswerError
from exactbayes.numerics.budgets import JET_COST, Budget
from exactbayes.numerics.evaluators.enclosures import NAN, tighter
from exactbayes.numerics.evaluators.expansions import START, UnboundedError
from exactbayes.numerics.pieces import Panel
from exactbayes.numerics.quadrature.gauss_rules import QuadratureRule, rule_of_degree

_BERNSTEIN_RADII = (2.5, 5, 20, 400)
_MOST_ADDED_TERMS = 32
_TAIL_COST = 40
_MARGIN_BITS = 6


class PanelIntegral(NamedTuple):
    """A panel with an enclosure of the integral or sum over it."""

    panel: Panel
    ball: arb


def size_in_bits(ball: arb) -> float:
    """About log2 of the greatest size in a ball, for ranking."""
    if not ball.is_finite() or ball.is_zero():
        return float("-inf" if ball.is_zero() else "inf")
    mantissa, exponent = map(int, ball.abs_upper().man_exp())
    return log2(mantissa) + max(min(exponent, 2**1000), -(2**1000))


def total_of(integrals: Sequence[PanelIntegral]) -> arb:
    return arb(pairwise_sum([each.ball for each in integrals]))


class Quadrature:
    """One run at the working precision. It aims at an error of 2^-bits times `scale` or the integral of |f|."""

    def __init__(self, bits: int, budget: Budget, scale: arb | None = None) -> None:
        self._bits = bits + _MARGIN_BITS
        self._budget = budget
        self._found = arb(0) if scale is None else scale.abs_lower()

    def integrals(self, panels: Sequence[Panel]) -> list[PanelIntegral]:
        """Panels that cover the given ones, in no order. Some are left wide, even infinite, if the budget ends."""
        serial = count()
        done: list[PanelIntegral] = []
        waiting: list[tuple[float, int, PanelIntegral]] = []

        def wait(panel: Panel) -> None:
            ball = self.rough(panel)
            width = size_in_bits(ball.rad() if ball.is_finite() else NAN)
            # Among infinite enclosures the newest goes first, so that a hopeless place is soon reached.
            heapq.heappush(waiting, (-width, -next(serial), PanelIntegral(panel, ball)))

        for panel in panels:
            wait(panel)
        while waiting and self._budget:
            if -waiting[0][0] + log2(len(waiting)) <= size_in_bits(self._found) - self._bits + _MARGIN_BITS - 1:
                break
            panel, rough = waiting[0][2]
            ball = self.fine(panel)
            if ball is None and panel.is_spent(against_piece=rough.is_finite() and self._found.is_zero()):
                break
            heapq.heappop(waiting)
            if ball is None:
                for half in panel.halves():
                    wait(half)
            else:
                done.append(PanelIntegral(panel, ball))
        return done + [each for _, _, each in waiting]

    def rough(self, panel: Panel) -> arb:
        """An enclosure from the range of the formula, or from its growth towards an end."""
        piece, ball = panel.piece, NAN
        if panel.ends:
            self._budget.spend(JET_COST * piece.program.size)
            middle, radius = panel.extent()
            jet = piece.jet(middle, arb(0, radius.upper()))
            ball = jet.value * (2 * radius + piece.symbol.whole)
            if jet.slope.is_finite() and ball.is_finite():
                return ball
        if tail := panel.tail():
            self._budget.spend(_TAIL_COST * piece.program.size)
            integrand = tail[0].times(tail[1])
            if not integrand.size:
                return arb(0)
            if integrand.has_infinite_integral():
                raise DivergenceError(piece.symbol.name)
            with suppress(UnboundedError):
                step = START / abs(fmpq(panel.finite_end or 1)) if piece.symbol.whole else 0
                return tighter(ball, integrand.integral(step))
        return ball

    def fine(self, panel: Panel) -> arb | None:
        """A tight enclosure, or None if the panel has to be halved first."""
        if not panel.ends:
            return None
        points = int(panel.ends[1] - panel.ends[0]) + 1 if panel.piece.symbol.whole else None
        if points is None or points > _MOST_ADDED_TERMS:
            middle, radius = panel.extent()
            length = arb(points) if points else 2 * radius
            if not (found := self._rule(panel, length, points)):
                return None
            rule, error = found
            if points is None or len(rule.places) < points:
                terms = [weight * self.at(panel, middle + radius * t) for t, weight in zip(*rule[:2], strict=True)]
                return self._counted([term * length for term in terms]) + arb(0, error * length)
        return self._counted([self.at(panel, arb(panel.ends[0] + step)) for step in range(points)])

    def at(self, panel: Panel, x: arb) -> arb:
        """The integrand."""
        self._budget.spend(panel.piece.program.size)
        return panel.piece.at(x)

    def _counted(self, terms: list[arb]) -> arb:
        self._found += sum(term.abs_lower() for term in terms if term.is_finite())
        return sum(terms)

    def _rule(self, panel: Panel, length: arb, points: int | None) -> tuple[QuadratureRule, arb] | None:
        """The cheapest rule that is accurate enough, with a bound on its error in the mean."""
        piece, (middle, radius) = panel.piece, panel.extent()
        typical = self.at(panel, middle + radius / 7).abs_lower().max(self._found / length)
        if not typical > 0:
            return None
        most = min(self._bits * 1.25 + 30, 400 + self._bits / 2)
        best = None
        for rho in _BERNSTEIN_RADII:
            self._budget.spend(2 * JET_COST * piece.program.size)
            box = acb(arb(0, radius * (rho + 1 / rho) / 1.999), arb(0, radius * (rho - 1 / rho) / 1.999))
            value = piece.jet(middle, box).value
            size = value.abs_upper() if value.is_finite() else NAN
            degree = max((size_in_bits(size / typical) + self._bits + 2) / log2(rho), 1)
            if degree > most:
                break
            best, most = (degree, rho, size), degree
        if best is None:
            return None
        degree, rho, size = best
        rule = rule_of_degree(degree, points)
        return rule, rule.error(rho) * size


class DivergenceError(NoAnswerError):
    """The integrand is proved to fall off too slowly at an end."""

    def __init__(self, name: str) -> None:
        super().__init__(f"the total over `{name}` is infinite: the posterior is improper, or has no such moment")
