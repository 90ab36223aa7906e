"""A continuous distribution as a piecewise Chebyshev series of log(F / (1 - F)), where F is its CDF.

The log odds keep the digits of both tails. The knots start at quantiles, so every panel has a known mass and no peak
can be missed. Panels are halved until their series converge (Trefethen, Approximation Theory and Approximation
Practice, chapter 8).
"""

from collections.abc import Callable
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray

from exactbayes.errors import LimitError
from exactbayes.numerics.evaluators.floats import EPSILON, logistic

Floats: TypeAlias = NDArray[Any]
Tails: TypeAlias = tuple[Floats, Floats]
"""The probabilities below and above some places."""

_FARTHEST = 1e150
_MOST_PANELS = 500
_MOST_HALVINGS = 150
_LEVEL_STEP = 10
_LEVEL_SLACK = 0.5
_LONGEST_CHORD = 30
_END_GAP = 1e-7
_NOISE_IN_DEEP_TAILS = 30
_TINY = 1e-305


class UnresolvedTableError(LimitError):
    """A distribution has detail that floats cannot follow."""

    def __init__(self) -> None:
        super().__init__("this distribution is too spread out or too sharp to be tabulated")


class Fineness(NamedTuple):
    """The points in each panel, the error allowed in the log odds, and the log odds at which the tails are cut off.

    Errors of up to `margin` times the rounding noise are put up with. Unless it `follows_tails`, a table is right only
    to that noise in absolute terms.
    """

    order: int
    tolerance: float
    depth: float
    margin: float
    follows_tails: bool = False


class PanelRule(NamedTuple):
    """The nodes and weights of some integrals, with a column for each panel, and the `owners` of the panels."""

    nodes: Floats
    weights: Floats
    owners: Floats

    def means(self, values: Floats) -> Floats:
        """Each integral of a function that has these values at the nodes."""
        return np.bincount(self.owners, (self.weights * values).sum(axis=0))


class LogOddsTable:
    """The table of a CDF. `noise` is what rounding does to a probability, and `lost` the mass that is cut off.

    Its `quantile_knots` are near levels that depend on the fineness alone. Any `guesses` at them only save time.
    """

    def __init__(
        self, tails: Callable[[Floats], Tails], guesses: Floats, fineness: Fineness, noise: float, lost: float
    ) -> None:
        def log_odds(x: Floats) -> Floats:
            below, above = tails(x)
            return np.log(np.maximum(below, _TINY)) - np.log(np.maximum(above, _TINY))

        self._order = fineness.order
        steps = np.array([3, *np.arange(fineness.depth, 6, -_LEVEL_STEP)])
        levels = np.sort([*-steps, 0, *steps])
        below, above = _brackets(log_odds, levels, _LEVEL_SLACK, guesses)
        self.quantile_knots = np.where(levels <= 0, above, below)
        knots = np.unique(self.quantile_knots)
        odds = log_odds(knots)
        if len(knots) < len(levels[abs(levels) < _LEVEL_STEP]) or not np.isfinite(odds).all():
            raise UnresolvedTableError
        self.noise = noise + EPSILON * float(np.max(_masses(odds) * _sizes(knots[:-1], knots[1:]) / np.diff(knots)))
        self.lost = lost + float(logistic(odds[0]) + logistic(-odds[-1]))
        self.knots, self._series = _fitted(log_odds, knots, fineness, self.noise, self.lost)
        self._slopes = chebyshev.chebder(self._series) * 2 / np.diff(self.knots)
        self._weights = self._weighed(self.knots[:-1], self.knots[1:])

    def log_odds(self, x: Floats, *, by_column: bool = False) -> Floats:
        """It is quicker `by_column`, for places of which each column lies within one panel."""
        inside = self._summed(self._series, x, by_column)
        return np.where(x < self.knots[0], -np.inf, np.where(x > self.knots[-1], np.inf, inside))

    def tails(self, x: Floats, *, by_column: bool = False) -> Tails:
        odds = np.exp(self.log_odds(x, by_column=by_column))
        return 1 / (1 + 1 / odds), 1 / (1 + odds)

    def density(self, x: Floats, *, by_column: bool = False) -> Floats:
        below, above = self.tails(x, by_column=by_column)
        density: Floats = below * above * np.maximum(self._summed(self._slopes, x, by_column), 0)
        return density

    def quantiles(self, log_odds: Floats) -> Floats:
        """The places at which the CDF has these log odds."""
        return np.clip(_brackets(self.log_odds, log_odds, 0, self.knots)[1], self.knots[0], self.knots[-1])

    def rule(self, breaks: Floats) -> PanelRule:
        """The rule for the means of functions that are smooth between `breaks`, with a row of those for each.

        Each panel has a Gauss-Legendre rule, scaled to the mass that the CDF gives it.
        """
        first, last = self.knots[0], self.knots[-1]
        own = np.broadcast_to(self.knots, (len(breaks), len(self.knots)))
        edges = np.sort(np.hstack([own, np.clip(np.nan_to_num(breaks), first, last)]))
        owners, places = np.diff(edges).nonzero()
        starts, stops = edges[owners, places], edges[owners, places + 1]
        panels = np.searchsorted(self.knots[1:], stops)
        weights = self._weights[:, panels]
        is_cut = (starts > self.knots[panels]) | (stops < self.knots[panels + 1])
        weights[:, is_cut] = self._weighed(starts[is_cut], stops[is_cut])
        return PanelRule(self._nodes(starts, stops), weights, owners)

    def _nodes(self, starts: Floats, stops: Floats) -> Floats:
        nodes: Floats = starts + (stops - starts) * gauss_rule(self._order)[0][:, None]
        return nodes

    def _weighed(self, starts: Floats, stops: Floats) -> Floats:
        densities = self.density(self._nodes(starts, stops), by_column=True)
        weights: Floats = gauss_rule(self._order)[1][:, None] * (densities + _TINY)
        weights *= _masses(self.log_odds(np.column_stack([starts, stops])))[:, 0] / weights.sum(axis=0)
        return weights

    def _summed(self, series: Floats, x: Floats, by_column: bool) -> Floats:
        """By Clenshaw's recurrence, with each place in its own panel."""
        panels = np.searchsorted(self.knots[1:-1], x[len(x) // 2] if by_column else x)
        twice = np.clip((x - self.knots[panels]) * (4 / np.diff(self.knots))[panels] - 2, -2, 2)
        later = current = np.zeros_like(x)
        for coefficients in series[:0:-1]:
            step = twice * current
            step -= later
            step += coefficients.take(panels)
            later, current = current, step
        total: Floats = series[0].take(panels) + twice / 2 * current - later
        return total


def _masses(odds: Floats) -> Floats:
    """The mass between each log odds and the next, from whichever tail is the smaller."""
    masses: Floats = np.where(odds[..., 1:] < 0, np.diff(logistic(odds)), -np.diff(logistic(-odds)))
    return masses.clip(min=0)


def _sizes(starts: Floats, stops: Floats) -> Floats:
    sizes: Floats = np.maximum(abs(starts), abs(stops))
    return sizes


@cache
def gauss_rule(order: int) -> tuple[Floats, Floats]:
    """The Gauss-Legendre nodes and weights between 0 and 1."""
    places, weights = legendre.leggauss(order)
    return (places + 1) / 2, weights / 2


def _fitted(
    log_odds: Callable[[Floats], Floats], knots: Floats, fineness: Fineness, noise: float, lost: float
) -> tuple[Floats, Floats]:
    """Finer knots, and a column of coefficients for each panel between them."""
    # The points all but reach the ends, so that no kink can hide beside a knot.
    points = chebyshev.chebpts2(fineness.order) * (1 - _END_GAP)
    transform = np.linalg.inv(chebyshev.chebvander(points, fineness.order - 1)).T
    floor = lost if fineness.follows_tails else lost + fineness.margin * noise
    tolerance = fineness.tolerance + fineness.margin * noise * (_NOISE_IN_DEEP_TAILS if fineness.follows_tails else 1)
    starts, stops = knots[:-1], knots[1:]
    kept_starts, kept_series = np.empty(0), np.empty((0, fineness.order))
    for _ in range(_MOST_HALVINGS):
        widths = stops - starts
        odds = log_odds((starts[:, None] + widths[:, None] * (points + 1) / 2).ravel()).reshape(len(starts), -1)
        series = np.clip(odds, -fineness.depth - _LEVEL_STEP, fineness.depth + _LEVEL_STEP) @ transform
        blur = fineness.margin * EPSILON * _sizes(starts, stops) / widths
        allowed = tolerance + floor / logistic(-abs(odds).min(axis=1)) + blur * np.ptp(odds, axis=1)
        is_done = (abs(series[:, -2:]).sum(axis=1) <= allowed) | (blur > 1)
        kept_starts, kept_series = np.append(kept_starts, starts[is_done]), np.vstack([kept_series, series[is_done]])
        starts, stops = starts[~is_done], stops[~is_done]
        if not len(starts):
            order = np.argsort(kept_starts)
            return np.append(kept_starts[order], knots[-1]), np.ascontiguousarray(kept_series[order].T)
        if len(kept_starts) + 2 * len(starts) > _MOST_PANELS:
            break
        middles = np.where(np.sign(starts) == np.sign(stops), _halfway(starts, stops), (starts + stops) / 2)
        starts, stops = np.append(starts, middles), np.append(middles, stops)
    raise UnresolvedTableError


def _halfway(lows: Floats, highs: Floats) -> Floats:
    """The float that has as many floats on each side, which across many magnitudes is near the geometric mean."""
    low, high = (np.sign(x).astype(np.int64) * abs(x).view(np.int64) for x in (lows, highs))
    middle = (low >> 1) + (high >> 1) + (low & high & 1)
    halfway: Floats = np.sign(middle) * abs(middle).view(np.float64)
    return halfway


def _brackets(
    rising: Callable[[Floats], Floats], levels: Floats, slack: float, guesses: Floats
) -> tuple[Floats, Floats]:
    """Neighbouring floats on the two sides of each level, or twice a place within `slack` of it.

    With some slack, chords are taken between bisections.
    """
    guesses = np.sort(guesses[abs(guesses) < _FARTHEST])
    places = np.array([-_FARTHEST, *guesses, _FARTHEST])
    values = np.fmax.accumulate([-np.inf, *(rising(guesses) if len(guesses) else ()), np.inf])
    after = np.searchsorted(values, levels).clip(1, len(places) - 1)
    lows, highs, under, over = places[after - 1], places[after], values[after - 1] - levels, values[after] - levels
    lows = np.where(over < slack, highs, lows)
    highs = np.where(under > -slack, lows, highs)
    may_take_chords = cycle([slack > 0, slack > 0, False])
    while len(pending := np.flatnonzero(np.nextafter(lows, np.inf) < highs)):
        chords = lows + (highs - lows) * under / (under - over)
        is_chord = next(may_take_chords) & (over - under < _LONGEST_CHORD) & (lows < chords) & (chords < highs)
        middles = np.where(is_chord, chords, _halfway(lows, highs))[pending]
        gaps = rising(middles) - levels[pending]
        raised, lowered = gaps < slack, ~(gaps < -slack)
        lows[pending[raised]], under[pending[raised]] = middles[raised], gaps[raised]
        highs[pending[lowered]], over[pending[lowered]] = middles[lowered], gaps[lowered]
    return lows, highs
