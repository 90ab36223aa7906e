"""The marginal density of one linear function of the unknowns, from an integral over each of a few slices across it.

Its logarithm is nearly a parabola, and so is interpolated well. The error is then relative, in the tails too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.atoms import from_scipy
from exactbayes.numerics.evaluators.floats import EPSILON, Array
from exactbayes.numerics.newton import Height, LocalMaximum, newton_ascent
from exactbayes.numerics.quadrature.node_rules import (
    DEPTH,
    REPLICATES,
    STEP_RATIO,
    STRETCH,
    Lattice,
    UnsettledError,
    over_replicates,
)
from exactbayes.numerics.quadrature.proposals import Proposal

_FEWEST_KNOTS = 8
_MOST_KNOTS = 10
_BEST = -4
"""The column of the last estimate, before the three that check it."""
_SWING_MARGIN = 50.0
_CELLS_PER_SLICE = 6
_GAUSS_PLACES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(6)
_NEWTON_STEPS = 4
_LAST_EXCESS = 1e-4
_WHOLE_DEPTH = DEPTH - 4
"""Deeper than this, a lattice holds only part of a slice."""
_FIRST_STEP = 0.9
_FIRST_NODES = 16
_MOST_NODES = 1 << 14
_MOST_SLICES = 200
_LEAST_EFFECTIVE_SHARE = 0.3
_HEIGHT_TOLERANCE = 1e-3

_normal_quantile = from_scipy("ndtri")

_Combination = Callable[[Array], tuple[Array, Array]]
_Slices = tuple[Array, Array]
"""Rising places, and the logarithm of the density at each, with a column for each estimate of it."""


class InterpolatedDensity:
    """A law on the line, from several estimates of its log density, and a rule's way to combine them."""

    def __init__(self, estimates: list[_Slices], combined: _Combination) -> None:
        places, logs = estimates[-1]
        if (count := min(_MOST_KNOTS, *(len(each) for each, _ in estimates))) < _FEWEST_KNOTS:
            raise UnsettledError
        self._combined = combined
        self._curves = [partial(_interpolated, *each, count) for each in estimates[:-1]]
        self._curves.append(partial(_with_checks, places, logs, count))
        self._top = logs.max()
        self._edges = np.interp(np.arange(0, len(places) - 0.99, 1 / _CELLS_PER_SLICE), range(len(places)), places)
        cells = self._masses(self._edges[:-1], self._edges[1:])
        self._totals, none = cells.sum(axis=0), np.zeros_like(cells[:1])
        self._below = np.concatenate([none, cells.cumsum(axis=0)])
        self._above = np.concatenate([cells[::-1].cumsum(axis=0)[::-1], none])
        ends, inner = logs[[0, -1], -1], logs[[1, -2], -1]
        if not (ends < inner).all() or not np.isfinite(self._totals).all():
            raise UnsettledError
        self.doubt = float(self._totals[-1] / self._totals[_BEST])
        """The share of the mass that interpolation may have misplaced."""
        reaches = np.diff(places)[[0, -1]] / (inner - ends)
        self._left_out = float(3 * reaches @ np.exp(ends - self._top) / self._totals[_BEST])

    def cdf(self, x: float) -> tuple[float, float]:
        """The probability up to a place, and its error."""
        x, cell = self._within(x)
        return self._share(self._below[cell] + self._masses(self._edges[cell : cell + 1], np.array([x]))[0])

    def tail(self, x: float) -> tuple[float, float]:
        """The probability beyond a place, and its error."""
        x, cell = self._within(x)
        return self._share(self._above[cell + 1] + self._masses(np.array([x]), self._edges[cell + 1 : cell + 2])[0])

    def density(self, x: float) -> float:
        return self._share(self._heights(np.array([x]))[0])[0] if self._edges[0] < x < self._edges[-1] else 0.0

    def density_error(self, x: float) -> float:
        return self._share(self._heights(np.array([self._within(x)[0]]))[0])[1]

    def quantile(self, level: float) -> tuple[float, float]:
        """A quantile and its error, which is infinite if the level is lost in the error of the CDF."""
        place = self.place_of(level)
        found, error = self.cdf(place)
        error += abs(found - level)
        if not 4 * error < level < 1 - 4 * error:
            return place, np.inf
        return place, 1.5 * error / self.density(place)

    def place_of(self, level: float) -> float:
        """A quantile, with no error."""
        # Against Normal scores the places lie nearly on a line.
        scores = _normal_quantile(np.clip(self._below[:, _BEST] / self._totals[_BEST], EPSILON, 1 - EPSILON))
        place = float(np.interp(_normal_quantile(level), scores, self._edges))
        for _ in range(_NEWTON_STEPS):
            excess = self.cdf(place)[0] - level
            if density := self.density(place):
                place = self._within(place - excess / density)[0]
            if abs(excess) < _LAST_EXCESS * min(level, 1 - level):
                break
        return place

    def _within(self, x: float) -> tuple[float, int]:
        """The nearest place that the slices reach, and its cell."""
        cell = np.clip(np.searchsorted(self._edges, x) - 1, 0, len(self._edges) - 2)
        return float(np.clip(x, self._edges[0], self._edges[-1])), int(cell)

    def _heights(self, places: Array) -> Array:
        return np.asarray(np.exp(np.hstack([curve(places) for curve in self._curves]) - self._top))

    def _masses(self, lows: Array, highs: Array) -> Array:
        halves = (highs - lows)[:, None] / 2
        heights = self._heights((lows[:, None] + halves * (1 + _GAUSS_PLACES)).ravel())
        return np.asarray(halves * (_GAUSS_WEIGHTS @ heights.reshape(len(lows), len(_GAUSS_PLACES), -1)))

    def _share(self, amounts: Array) -> tuple[float, float]:
        shares = amounts[:-1] / self._totals[:-1]
        value, error = self._combined(shares[:-2])
        swings = amounts[-1] / self._totals[_BEST] + abs(value) * self.doubt
        return float(value), float(error + np.abs(shares[-2:] - shares[-3]).max() + swings + self._left_out)


def _with_checks(knots: Array, values: Array, count: int, places: Array) -> Array:
    """The interpolated columns, and three more for their error: two of lower degrees, and the density in doubt.

    The first two serve where all degrees nearly agree, and their errors mostly cancel along the line. Beside a steep
    wall they may all swing down to nothing, so there the density is known only to lie below the higher of its knots.
    """
    best = _polynomial(knots, values, count, places)
    lower = np.hstack([_polynomial(knots, values[:, -1:], count - fewer, places) for fewer in (1, 2)])
    swing = np.clip(_SWING_MARGIN * np.abs(lower - best[:, -1:]).max(axis=1), EPSILON, 1)
    ceiling = _ceiling(knots, values, places)
    doubt = (1 - swing) * best[:, -1] + swing * ceiling + 2 * np.log(swing)
    return np.minimum(np.column_stack([best, lower, doubt]), ceiling[:, None])


def _interpolated(knots: Array, values: Array, count: int, places: Array) -> Array:
    return np.minimum(_polynomial(knots, values, count, places), _ceiling(knots, values, places)[:, None])


def _ceiling(knots: Array, values: Array, places: Array) -> Array:
    """A height that the density does not pass, though a polynomial may. There is no mass beyond the knots."""
    after = np.clip(np.searchsorted(knots, places), 1, len(knots) - 1)
    higher = np.maximum(values[after - 1], values[after]).max(axis=1)
    return np.where((knots[0] <= places) & (places <= knots[-1]), higher + 1, -np.inf)


def _polynomial(knots: Array, values: Array, count: int, places: Array) -> Array:
    """Lagrange's polynomial through the nearest knots, at each place."""
    chosen = np.clip(np.searchsorted(knots, places) - count // 2, 0, len(knots) - count)[:, None] + np.arange(count)
    near, is_own = knots[chosen], np.eye(count, dtype=bool)
    ratios = (places[:, None] - near)[:, None] / (near[:, :, None] - near[:, None] + is_own)
    return np.asarray(np.einsum("pk,pke->pe", np.where(is_own, 1, ratios).prod(axis=2), values[chosen]))


class Line(NamedTuple):
    """The function `direction @ point + offset`."""

    direction: Array
    offset: float

    def at(self, points: Array) -> Array:
        return points @ self.direction + self.offset


class Slicing(ABC):
    """Ever finer slices of a density, across a linear function."""

    @abstractmethod
    def density(self, number: int) -> InterpolatedDensity:
        """The marginal at one stage."""

    @abstractmethod
    def cost(self, number: int) -> float:
        """About how many operations a stage takes, once those before it are done."""


class LatticeSlicing(Slicing):
    """The layers of a lattice of which only the first axis moves the function."""

    def __init__(self, lattice: Lattice, line: Line) -> None:
        self._lattice, self._line = lattice.along(line.direction), line

    def density(self, number: int) -> InterpolatedDensity:
        estimates = []
        for nodes in self._lattice.stage(number):
            layers, firsts, owners = np.unique(nodes.layers, return_index=True, return_inverse=True)
            logs = np.log(np.bincount(owners, nodes.weights) / (nodes.step * np.cosh(layers / STRETCH)))
            kept = np.flatnonzero(logs > logs.max() - _WHOLE_DEPTH)
            if np.ptp(layers[kept]) > (len(kept) - 0.5) * nodes.step:
                raise UnsettledError
            places = self._line.at(nodes.points[firsts[kept]])
            order = np.argsort(places)
            estimates.append((places[order], logs[kept][order, None]))
        return InterpolatedDensity(estimates, self._lattice.combined)

    def cost(self, number: int) -> float:
        return self._lattice.cost(number)


class SampledSlicing(Slicing):
    """Importance sampling of each slice of a log-concave density, from its own Laplace approximation.

    All slices take the same quasi-random numbers, so most of the error is common to them, and cancels.
    """

    def __init__(self, height: Height, peak: LocalMaximum, line: Line, operations: float) -> None:
        self._height, self._line, self._operations = height, line, operations
        turn = np.linalg.qr((line.direction @ peak.basis)[:, None], mode="complete")[0]
        basis = peak.basis @ turn
        self._top = peak.height
        self._centre, self._across = peak.point, basis[:, 1:]
        self._along = basis[:, 0] * np.sign(line.direction @ basis[:, 0])
        self._standard = Proposal(np.zeros(len(basis) - 1), np.eye(len(basis) - 1))

    def density(self, number: int) -> InterpolatedDensity:
        drawn = [self._standard.drawn(seed, _FIRST_NODES * 4**number) for seed in range(REPLICATES)]
        steps, proposal = map(np.concatenate, zip(*drawn, strict=True))
        peaks = self._peaks(_FIRST_STEP / STEP_RATIO**number)
        logs = []
        for peak in peaks:
            # The triangular basis changes smoothly from one slice to the next.
            shape = np.linalg.lstsq(self._across, peak.basis)[0]
            shape = np.linalg.cholesky(shape @ shape.T)
            ratios = self._height(peak.point + steps @ (self._across @ shape).T) - proposal
            weights = np.exp(ratios - ratios.max())
            if not weights.mean() ** 2 > _LEAST_EFFECTIVE_SHARE * (weights**2).mean() * np.exp(peak.height - self._top):
                raise UnsettledError
            # Each estimate leaves one set out, since the logarithm of a single set's mean would be biased.
            sums = weights.reshape(REPLICATES, -1).sum(axis=1)
            logs.append(np.log(sums.sum() - sums) + ratios.max() + np.linalg.slogdet(shape)[1])
        places = self._line.at(np.array([peak.point for peak in peaks]))
        return InterpolatedDensity([(places, np.array(logs))], _jackknife)

    def cost(self, number: int) -> float:
        size, slices = _FIRST_NODES * 4**number, 16 * STEP_RATIO**number
        return (
            slices * REPLICATES * size * (self._operations + 8 * len(self._centre)) if size <= _MOST_NODES else np.inf
        )

    def _peaks(self, step: float) -> list[LocalMaximum]:
        """The peak of each slice, outwards in both directions until the density has died away."""
        ascent = partial(newton_ascent, self._height, tolerance=_HEIGHT_TOLERANCE)
        found = {0: ascent(self._centre, self._across)}
        for side in (1, -1):
            slope, index = self._along, 0
            while (last := found[index]).height > self._top - DEPTH:
                gap = STRETCH * (np.sinh((index + side) * step / STRETCH) - np.sinh(index * step / STRETCH))
                index += side
                found[index] = ascent(last.point + gap * slope, last.basis)
                if not found[index].is_strict or len(found) > _MOST_SLICES:
                    raise UnsettledError
                slope = (found[index].point - last.point) / gap
        return [found[index] for index in sorted(found)]


def _jackknife(values: Array) -> tuple[Array, Array]:
    value, error = over_replicates(values)
    return value, error * (len(values) - 1)
