"""The trapezoid rule on ever finer lattices about one peak.

Where an integrand is smooth and dies away, the rule converges exponentially (Trefethen and Weideman, The Exponentially
Convergent Trapezoidal Rule, 2014). Each lattice is a flood fill, which spreads until the weights are negligible.
Several peaks share an integrand by a partition of unity, and have a lattice each.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.free_coordinates import BLUR_MARGIN
from exactbayes.numerics.newton import LocalMaximum
from exactbayes.numerics.quadrature.node_rules import DEPTH, NodeRule, Nodes, UnsettledError

STEP_RATIO = 1.35
_FIRST_STEP = 1.3
_COMPARED_LATTICES = 3
_MOST_SKIPPED_LATTICES = 20
_FURTHEST_LOG = 48.0
"""The logarithm of how many widths of its peak a lattice reaches."""
_MOST_UNSEEN_RISE = 3.0
_EDGE_MARGIN = 3
_CHANGE_MARGIN = 3
_KINK_MARGIN = 4


class Integrand(Protocol):
    """A function on all of space. On a coarse lattice it may be found less accurately, and so more cheaply."""

    @property
    def has_kinks(self) -> bool: ...

    def weighed(self, points: Array, step: float) -> tuple[Array, Array | float, Array | float]:
        """At each row, the logarithm of its size, its sign, and the blur of the row's place."""

    def cost(self, step: float) -> float:
        """About how many operations one point takes."""


class Mesh(NamedTuple):
    """How a lattice is laid. The defaults suit an integrand that is dear, and falls about as a Normal density does."""

    depth: float = DEPTH
    stretch: float = 4.0
    """How many widths from the peak the nodes begin to spread out."""
    block_nodes: int = 1
    """How many nodes the flood takes as one."""
    most_nodes: int = 400_000
    is_bent: bool = False
    """Whether the lattice follows the ridge of its peak."""


class _Frame(NamedTuple):
    """The map from the places of a lattice to points: a sinh on each axis, and then the basis of a peak.

    Between the two, each layer across the first axis is shifted and scaled to follow a ridge that curves or fans out.
    The sum over a layer converges wherever it is centred, so that need not be smooth.
    """

    peak: LocalMaximum
    stretch: float
    layers: Array
    centres: Array
    log_scales: Array

    def points(self, places: Array) -> tuple[Array, Array]:
        """The image of each place, and the logarithm of the Jacobian there."""
        centres, log_scales = self._ridge(places[:, 0])
        steps = centres + np.exp(log_scales) * self._stretched(places)
        log_volumes = (np.log(np.cosh(places / self.stretch)) + log_scales).sum(axis=1)
        return (self.peak.basis @ steps.T).T + self.peak.point, log_volumes + np.linalg.slogdet(self.peak.basis)[1]

    def places(self, points: Array) -> Array:
        steps = np.linalg.solve(self.peak.basis, (points - self.peak.point).T).T
        centres, log_scales = self._ridge(self.stretch * np.arcsinh(steps[:, 0] / self.stretch))
        logs = np.arcsinh((steps - centres) / np.exp(log_scales) / self.stretch)
        return np.asarray(self.stretch * logs.clip(-_FURTHEST_LOG, _FURTHEST_LOG))

    def refitted(self, places: Array, weights: Array, step: float) -> "_Frame":
        """The frame whose ridge has the mean and the spread of each layer of some nodes."""
        layers, owners = np.unique(places[:, 0], return_inverse=True)
        shares = weights / np.bincount(owners, weights)[owners]
        centres, log_scales = self._ridge(layers)
        for axis, column in enumerate(places.T[1:], 1):
            mean = np.asarray(np.bincount(owners, shares * column), float)
            spread = np.sqrt(np.bincount(owners, shares * (column - mean[owners]) ** 2)).clip(step / 2)
            centres[:, axis] += np.exp(log_scales[:, axis]) * self._stretched(mean)
            log_scales[:, axis] += np.log((self._stretched(mean + spread) - self._stretched(mean - spread)) / 2)
        return self._replace(layers=layers, centres=centres, log_scales=log_scales)

    def _stretched(self, places: Array) -> Array:
        return np.asarray(self.stretch * np.sinh(places / self.stretch))

    def _ridge(self, layers: Array) -> list[Array]:
        tables = self.centres, self.log_scales
        return [np.array([np.interp(layers, self.layers, column) for column in table.T]).T for table in tables]


class Lattice(NodeRule):
    """The nodes for one of the `peaks` of an integrand. All its mass can be reached from those and from the `seeds`."""

    def __init__(
        self, integrand: Integrand, peak: LocalMaximum, peaks: Sequence[LocalMaximum], seeds: Array, mesh: Mesh
    ) -> None:
        self.integrand, self.peak, self.mesh = integrand, peak, mesh
        self._peaks, self._given_seeds = peaks, seeds
        self._frame = _Frame(peak, mesh.stretch, np.zeros(1), *np.zeros((2, 1, len(peak.point))))
        # The seeds come highest first, and one in each cell is enough.
        seeds = np.vstack([peak.point, *(each.point for each in peaks), seeds])
        seeds = seeds[np.unique(_keys(np.round(self._frame.places(seeds) / _FIRST_STEP)), return_index=True)[1]]
        heights = integrand.weighed(seeds, 1.0)[0] + self._log_share(seeds)
        is_heavy = ~(heights < heights.max() - mesh.depth)
        self._seeds, self._seed_heights = seeds[is_heavy], heights[is_heavy]
        self._starts = self._seeds
        self._levels: list[Nodes] = []
        self._tried = 0
        self.spent = 0.0
        """The operations so far."""

    def turned(self, basis: Array, mesh: Mesh) -> "Lattice":
        """Another lattice for the same share of the integrand."""
        return Lattice(self.integrand, self.peak._replace(basis=basis), self._peaks, self._given_seeds, mesh)

    def stage(self, number: int) -> list[Nodes]:
        while len(self._levels) < number + _COMPARED_LATTICES:
            if self._tried > len(self._levels) + _MOST_SKIPPED_LATTICES:
                raise UnsettledError
            # No lattice shares its centre with another, so that their errors are independent there too.
            if nodes := self._level(_FIRST_STEP / STEP_RATIO**self._tried, shift=(0.1 + 0.382 * self._tried) % 1):
                self._levels.append(nodes)
            self._tried += 1
        return self._levels[number : number + _COMPARED_LATTICES]

    def cost(self, number: int) -> float:
        last = self.stage(number - 1)[-1]
        size = len(last.points) * STEP_RATIO ** len(self.peak.point)
        return size * self.integrand.cost(last.step / STEP_RATIO) if size < self.mesh.most_nodes / 2 else np.inf

    @np.errstate(all="ignore")
    def combined(self, values: Array, has_kinks: bool = False) -> tuple[Array, Array]:
        if has_kinks or self.integrand.has_kinks or not self.peak.is_strict:
            # Over kinks the sums converge slowly, and any two may agree by chance.
            return values[-1], _KINK_MARGIN * np.abs(values - values[-1]).max(axis=0)
        # Lest a chance agreement be believed, the last change counts as no less than the one before predicts. Under
        # exponential convergence each relative error is the one before to the power STEP_RATIO, which is over 1.25.
        changes = np.abs(np.diff(values, axis=0))
        predicted = changes[0] * np.fmin((changes[0] / np.abs(values[-1])) ** 0.25, 1)
        return values[-1], _CHANGE_MARGIN * np.maximum(changes[-1], predicted)

    def _log_share(self, points: Array) -> Array | float:
        """Smooth weights that add to 1 over the peaks, each of which is near 1 at its own."""
        if len(self._peaks) == 1:
            return 0.0
        claims = [peak.height - 20 * np.log1p(peak.distances(points) / 40) for peak in self._peaks]
        own = next(claim for claim, peak in zip(claims, self._peaks, strict=True) if peak.point is self.peak.point)
        return np.asarray(own - np.logaddexp.reduce(claims))

    def _level(self, step: float, shift: float) -> Nodes | None:
        """One lattice, or None if it is so coarse that a seed stands far above all the nodes around it."""
        corners = self._corners(self._seeds, step, shift)
        starts = np.round(self._frame.places(self._starts) / step - shift).astype(int)
        indices, points, heights, logs, signs, blur = self._flooded(np.vstack([*corners, starts]), step, shift)
        order = np.argsort(keys := _keys(indices), kind="stable")
        around = heights[order[np.searchsorted(keys, _keys(corners), sorter=order)]].max(axis=1)
        is_heavy = logs > logs.max() - self.mesh.depth
        weights, places = np.exp(logs - logs.max()), (indices + shift) * step
        if self.mesh.is_bent and is_heavy.any():
            self._frame = self._frame.refitted(places[is_heavy], weights[is_heavy], step)
        self._starts = points[np.flatnonzero(is_heavy)[:: 1 + self.mesh.block_nodes // 8]]
        if (self._seed_heights > around + _MOST_UNSEEN_RISE).any():
            return None
        is_edge = ~is_heavy | (np.abs(places) > (_FURTHEST_LOG - 1) * self.mesh.stretch).any(axis=1)
        doubts = _EDGE_MARGIN / step * is_edge + BLUR_MARGIN * blur
        kept = logs > logs.max() - 2 * self.mesh.depth
        log_total = logs.max() + np.log(weights[kept].sum()) + len(self.peak.point) * np.log(step)
        weights = (signs * weights)[kept] / weights.sum()
        return Nodes(points[kept], weights, log_total, doubts[kept], step, places[kept, 0])

    def _corners(self, points: Array, step: float, shift: float) -> Any:
        """The indices of the nodes around each point."""
        below = np.floor(self._frame.places(points) / step - shift).astype(int)
        return below[:, None] + list(product((0, 1), repeat=points.shape[1]))

    def _flooded(self, starts: Any, step: float, shift: float) -> list[Array]:
        """The nodes that heavy ones join to some starts: indices, points, heights, log weights, signs and blurs."""
        dimension = starts.shape[1]
        side = round(self.mesh.block_nodes ** (1 / dimension))
        offsets = np.array(list(product(range(side), repeat=dimension)))
        moves = np.vstack([-np.eye(dimension, dtype=int), np.eye(dimension, dtype=int)])
        faces = np.hstack([offsets == 0, offsets == side - 1])
        blocks, seen, top = starts // side, np.zeros(0, int), -np.inf
        found: list[tuple[Array, ...]] = []
        while True:
            keys, firsts = np.unique(_keys(blocks), return_index=True)
            is_new = ~np.isin(keys, seen, assume_unique=True)
            if not is_new.any():
                return list(map(np.concatenate, zip(*found, strict=True)))
            blocks, seen = blocks[firsts[is_new]], np.concatenate([seen, keys[is_new]])
            # Columns are contiguous, since NumPy is slow along short rows.
            indices = (side * blocks.T[:, :, None] + offsets.T[:, None]).reshape(dimension, -1).T
            places = (indices + shift) * step
            points, log_volumes = self._frame.points(places)
            heights, signs, blur = np.broadcast_arrays(*self.integrand.weighed(points, step))
            heights = heights + self._log_share(points)
            logs = heights + log_volumes
            self.spent += len(points) * self.integrand.cost(step)
            if not (logs < np.inf).all() or len(seen) * len(offsets) > self.mesh.most_nodes:
                raise UnsettledError
            found.append((indices, points, heights, logs, signs, blur))
            top = max(top, logs.max())
            spreads = (logs > top - self.mesh.depth) & (np.abs(places).max(axis=1) < _FURTHEST_LOG * self.mesh.stretch)
            blocks = (blocks[:, None] + moves)[spreads.reshape(len(blocks), -1) @ faces]


def _keys(indices: Any) -> Any:
    """One whole number for each row of indices."""
    radix = 2 ** (60 // indices.shape[-1])
    return indices.astype(int) @ radix ** np.arange(indices.shape[-1])
