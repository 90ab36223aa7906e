"""The marginal density of one linear function of the unknowns, from an integral over each of a few slices across it.

Its logarithm is nearly a parabola, and so is interpolated well. The error is then relative, in the tails too.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from exactbayes.numerics.evaluators.floats import EPSILON, Array
from exactbayes.numerics.newton import LocalMaximum, newton_ascent
from exactbayes.numerics.quadrature.node_rules import (
    DEPTH,
    GROWTH,
    REPLICATES,
    NodeRule,
    Nodes,
    QuasiMonteCarlo,
    UnsettledError,
)
from exactbayes.numerics.quadrature.proposals import Proposal
from exactbayes.numerics.quadrature.trapezoid import STEP_RATIO, Lattice, Mesh

_FEWEST_KNOTS = 8
_MOST_KNOTS = 10
_BEST = -4
"""The column of the last estimate, before the three that check it."""
_SWING_MARGIN = 50.0
_CELLS_PER_SLICE = 6
_GAUSS_PLACES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(6)
_WHOLE_DEPTH = DEPTH - 4
"""Deeper than this, a lattice holds only part of a slice."""
_FIRST_STEP = 0.9
_FIRST_NODES = 16
_MOST_DOUBT = 0.1
_USUAL_SLICES = 16
_MOST_SLICES = 200
_MOST_BEND = 1e-8
_LEAST_EFFECTIVE_SHARE = 0.3
_HEIGHT_TOLERANCE = 1e-3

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
        self.centre, self.reach = float(places[logs[:, -1].argmax()]), places[[0, -1]]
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

    def chance(self, x: float, side: int) -> tuple[float, float]:
        """The probability below a place (-1) or above it (1), and its error."""
        x, cell = self._within(x)
        if side < 0:
            return self._share(self._below[cell] + self._masses(self._edges[cell : cell + 1], np.array([x]))[0])
        return self._share(self._above[cell + 1] + self._masses(np.array([x]), self._edges[cell + 1 : cell + 2])[0])

    def density(self, x: float) -> tuple[float, float]:
        """The density and its error."""
        within = self._within(x)[0]
        value, error = self._share(self._heights(np.array([within]))[0])
        return value if within == x else 0.0, error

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


class LatticeSlicing:
    """The layers of a lattice of which only the first axis moves a function."""

    def __init__(self, lattice: Lattice, line: Line) -> None:
        moves = line.direction @ lattice.peak.basis
        is_along = np.linalg.norm(moves[1:]) < 1e-9 * abs(moves[0])
        self._lattice = lattice if is_along else lattice.turned(_turned(lattice.peak, line), lattice.mesh)
        self._line, self.cost = line, self._lattice.cost

    def at(self, stage: int) -> InterpolatedDensity:
        estimates = []
        for nodes in self._lattice.stage(stage):
            layers, firsts, owners = np.unique(nodes.layers, return_index=True, return_inverse=True)
            widths = nodes.step * np.cosh(layers / self._lattice.mesh.stretch)
            logs = np.log(np.bincount(owners, nodes.weights) / widths)
            kept = np.flatnonzero(logs > logs.max() - _WHOLE_DEPTH)
            if np.ptp(layers[kept]) > (len(kept) - 0.5) * nodes.step:
                raise UnsettledError
            places = self._line.at(nodes.points[firsts[kept]])
            order = np.argsort(places)
            estimates.append((places[order], logs[kept][order, None]))
        return InterpolatedDensity(estimates, self._lattice.combined)


class SampledSlicing:
    """Importance sampling of each slice of a log-concave density, from its own Laplace approximation.

    All slices take the same quasi-random numbers, so most of the error is common to them, and cancels.
    """

    def __init__(self, rule: QuasiMonteCarlo, line: Line) -> None:
        self._rule, self._line, self._top = rule, line, rule.peak.height
        basis = _turned(rule.peak, line)
        self._along, self._across = basis[:, 0] * np.sign(line.direction @ basis[:, 0]), basis[:, 1:]
        self._standard = Proposal(np.zeros(len(basis) - 1), np.eye(len(basis) - 1))
        self.at = cache(self._at)
        # These are too dear to be made fine enough for a wall, as that of separated outcomes is.
        if not any(self.at(stage).doubt < _MOST_DOUBT for stage in (0, 1)):
            raise UnsettledError

    def cost(self, stage: int) -> float:
        return float(_USUAL_SLICES * STEP_RATIO**stage * self._rule.cost_of(_FIRST_NODES * GROWTH**stage))

    def _at(self, stage: int) -> InterpolatedDensity:
        drawn = [self._standard.drawn(seed, _FIRST_NODES * GROWTH**stage) for seed in range(REPLICATES)]
        steps, proposal = map(np.concatenate, zip(*drawn, strict=True))
        peaks = self._peaks(_FIRST_STEP / STEP_RATIO**stage)
        logs = []
        for peak in peaks:
            # The triangular basis changes smoothly from one slice to the next.
            shape = np.linalg.lstsq(self._across, peak.basis)[0]
            shape = np.linalg.cholesky(shape @ shape.T)
            ratios = self._rule.height(peak.point + steps @ (self._across @ shape).T) - proposal
            weights = np.exp(ratios - ratios.max())
            if not weights.mean() ** 2 > _LEAST_EFFECTIVE_SHARE * (weights**2).mean() * np.exp(peak.height - self._top):
                raise UnsettledError
            # Each estimate leaves one set out, since the logarithm of a single set's mean would be biased.
            sums = weights.reshape(REPLICATES, -1).sum(axis=1)
            logs.append(np.log(sums.sum() - sums) + ratios.max() + np.linalg.slogdet(shape)[1])
        places = self._line.at(np.array([peak.point for peak in peaks]))
        return InterpolatedDensity([(places, np.array(logs))], self._jackknife)

    def _jackknife(self, values: Array) -> tuple[Array, Array]:
        value, error = self._rule.combined(values)
        return value, error * (len(values) - 1)

    def _peaks(self, step: float) -> list[LocalMaximum]:
        """The peak of each slice, outwards in both directions until the density has died away."""
        ascent, stretch = partial(newton_ascent, self._rule.height, tolerance=_HEIGHT_TOLERANCE), Mesh().stretch
        found = {0: ascent(self._rule.peak.point, self._across)}
        for side in (1, -1):
            slope, index = self._along, 0
            while (last := found[index]).height > self._top - DEPTH:
                gap = stretch * (np.sinh((index + side) * step / stretch) - np.sinh(index * step / stretch))
                index += side
                found[index] = ascent(last.point + gap * slope, last.basis)
                if not found[index].is_strict or len(found) > _MOST_SLICES:
                    raise UnsettledError
                slope = (found[index].point - last.point) / gap
        return [found[index] for index in sorted(found)]


def slicing(rule: NodeRule, nodes: Nodes, values: Array) -> LatticeSlicing | SampledSlicing:
    """Ever finer slices of a rule's density across a function, if its values at some nodes are linear in them."""
    peak, roots = rule.peak, np.sqrt(nodes.weights)
    design = np.vstack([np.ones(len(roots)), np.linalg.solve(peak.basis, (nodes.points - peak.point).T)]).T
    fit = np.linalg.lstsq(design * roots[:, None], values * roots)[0]
    if not np.linalg.norm(roots * (design @ fit - values)) < _MOST_BEND * np.linalg.norm(fit[1:]):
        raise UnsettledError
    direction = np.linalg.solve(peak.basis.T, fit[1:])
    line = Line(direction, fit[0] - direction @ peak.point)
    if isinstance(rule, QuasiMonteCarlo):
        return SampledSlicing(rule, line)
    assert isinstance(rule, Lattice)
    return LatticeSlicing(rule, line)


def _turned(peak: LocalMaximum, line: Line) -> Array:
    """A basis of a peak, of which only the first step moves a function."""
    return np.asarray(peak.basis @ np.linalg.qr((line.direction @ peak.basis)[:, None], mode="complete")[0])
