"""Weighted nodes that stand for a density on all of space, so that every summary of it is a sum over the same nodes.

A rule comes in stages, each with several sets of nodes. Their disagreement is the estimate of its error.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.newton import Height, LocalMaximum
from exactbayes.numerics.quadrature.proposals import Proposal, fitted_proposal

DEPTH = 27.0
"""By how much the logarithm of a weight must fall below the greatest for its node to be negligible."""

_FIRST_STEP = 1.3
STEP_RATIO = 1.35
_COMPARED_LATTICES = 3
STRETCH = 4.0
_MOST_LATTICE_NODES = 400_000
_MOST_UNSEEN_RISE = 3.0

REPLICATES = 16
_STANDARD_ERRORS = 4.0
_GROWTH = 4
_DEAR_OPERATIONS = 2_000
_MOST_POINTS = 1 << 16
_MOST_CONTROL_POINTS = 1 << 15
_LEAST_EFFECTIVE_SHARE = 0.05
_LEAST_CONTROL_SHARE = 0.85
_COST_PER_CONTROL_POINT = 60


class UnsettledError(Exception):
    """A rule could not be laid over a density."""


class Nodes(NamedTuple):
    """Points in rows, weights that add to 1, and the logarithm of the integral. `is_edge` marks the outermost.

    On a lattice, `layers` are the places of the nodes along its first axis.
    """

    points: Array
    weights: Array
    log_total: float
    is_edge: Any
    step: float = 1.0
    layers: Array = np.zeros(0)


class NodeRule(ABC):
    """Ever finer sets of nodes for one density."""

    @abstractmethod
    def stage(self, number: int) -> list[Nodes]:
        """The sets of nodes that are compared at one stage."""

    @abstractmethod
    def cost(self, number: int) -> float:
        """About how many operations a stage takes, once those before it are done."""

    @abstractmethod
    def combined(self, values: Array) -> tuple[Array, Array]:
        """An estimate and its error, from what each set of a stage gave."""

    def means(self, number: int, shares: Sequence[Array]) -> Array:
        """A mean from each set of a stage, given each node's weight times its value."""
        return np.array([each.sum() for each in shares])


class Lattice(NodeRule):
    """The trapezoid rule about a peak, under a sinh substitution. It spreads from `seeds` until the weights die away.

    `height(points, step)` may be only as accurate as suits that step. It takes `operations` for each point at step 1.
    """

    def __init__(
        self, height: Callable[[Array, float], Array], peak: LocalMaximum, seeds: Array, operations: float
    ) -> None:
        self._height, self._peak, self._operations = height, peak, operations
        self._given_seeds = seeds
        seeds = np.concatenate([peak.point[None], seeds])
        places = STRETCH * np.arcsinh(np.linalg.solve(peak.basis, (seeds - peak.point).T).T / STRETCH)
        # The seeds come highest first, and one in each cell is enough.
        firsts = np.unique(np.round(places / _FIRST_STEP), axis=0, return_index=True)[1]
        heights = height(seeds[firsts], 1.0)
        is_heavy = heights > peak.height - DEPTH
        self._seeds, self._seed_heights = places[firsts][is_heavy], heights[is_heavy]
        self._levels: list[Nodes] = []
        self._step = _FIRST_STEP

    def along(self, direction: Array) -> "Lattice":
        """A lattice of the same density, of which only the first axis moves `direction @ point`."""
        moves = direction @ self._peak.basis
        if np.linalg.norm(moves[1:]) < 1e-9 * abs(moves[0]):
            return self
        turn = np.linalg.qr(np.column_stack([moves, np.eye(len(moves))]))[0]
        return Lattice(
            self._height, self._peak._replace(basis=self._peak.basis @ turn), self._given_seeds, self._operations
        )

    def stage(self, number: int) -> list[Nodes]:
        while len(self._levels) < number + _COMPARED_LATTICES:
            if nodes := self._flooded(self._step, shift=len(self._levels) * 0.382 % 1):
                self._levels.append(nodes)
            self._step /= STEP_RATIO
        return self._levels[number : number + _COMPARED_LATTICES]

    def cost(self, number: int) -> float:
        if number == 0:
            return 0
        last = self.stage(number - 1)[-1]
        size = len(last.points) * STEP_RATIO ** last.points.shape[1]
        return size * self._operations * STEP_RATIO / last.step if size < _MOST_LATTICE_NODES / 2 else np.inf

    def combined(self, values: Array) -> tuple[Array, Array]:
        # The earlier change counts a little too, so that no chance agreement is believed.
        changes = np.abs(np.diff(values, axis=0))
        return values[-1], np.maximum(2 * changes[-1], changes[0] / 300)

    def _flooded(self, step: float, shift: float) -> Nodes | None:
        """One lattice, or None if it is so coarse that a seed stands far above all the nodes around it."""
        dimension = len(self._peak.point)
        corners = np.floor(self._seeds / step - shift).astype(int)[:, None] + list(product((0, 1), repeat=dimension))
        moves = np.concatenate([np.eye(dimension, dtype=int), -np.eye(dimension, dtype=int)])
        fresh, seen, found = corners.reshape(-1, dimension), np.zeros(0, int), []
        while True:
            keys, first = np.unique(_keys(fresh), return_index=True)
            is_new = ~np.isin(keys, seen, assume_unique=True)
            if not is_new.any():
                break
            fresh, seen = fresh[first[is_new]], np.concatenate([seen, keys[is_new]])
            places = (fresh + shift) * step / STRETCH
            points = self._peak.point + STRETCH * np.sinh(places) @ self._peak.basis.T
            heights = self._height(points, step)
            logs = heights + np.log(step * np.cosh(places)).sum(axis=1)
            if not (logs < np.inf).all() or len(seen) > _MOST_LATTICE_NODES or np.abs(fresh).max() > 1000:
                raise UnsettledError
            found.append((points, logs, heights, (fresh[:, 0] + shift) * step))
            fresh = (fresh[logs > self._peak.height - DEPTH][:, None] + moves).reshape(-1, dimension)
        points, logs, heights, layers = map(np.concatenate, zip(*found, strict=True))
        around = heights[np.searchsorted(seen[: len(found[0][0])], _keys(corners))].max(axis=1)
        if (self._seed_heights > around + _MOST_UNSEEN_RISE).any():
            return None
        weights = np.exp(logs - logs.max())
        log_total = logs.max() + np.log(weights.sum()) + np.linalg.slogdet(self._peak.basis)[1]
        is_edge, kept = logs <= self._peak.height - DEPTH, logs > self._peak.height - 2 * DEPTH
        return Nodes(points[kept], weights[kept] / weights.sum(), log_total, is_edge[kept], step, layers[kept])


class QuasiMonteCarlo(NodeRule):
    """Importance sampling of a log-concave density at randomly shifted lattice points, with fixed seeds.

    Where a height is dear, the proposal is also a control variate, taken at many more points.
    """

    def __init__(self, height: Height, proposal: Proposal, operations: float) -> None:
        self._height, self._proposal, self._operations = height, proposal, operations
        self._heights = [np.zeros(0)] * REPLICATES
        self._drawn = [(np.zeros(0), np.zeros(0))] * REPLICATES
        self._stages: dict[int, list[Nodes]] = {}
        self._first_size = _first_size(operations)

    def stage(self, number: int) -> list[Nodes]:
        if number not in self._stages:
            size = self._first_size * _GROWTH**number
            self._stages[number] = [self._replicate(seed, size) for seed in range(REPLICATES)]
        return self._stages[number]

    def cost(self, number: int) -> float:
        size = self._first_size * _GROWTH**number
        per_point = self._operations + 8 * len(self._proposal.centre)
        return REPLICATES * size * per_point if size <= _MOST_POINTS else np.inf

    def combined(self, values: Array) -> tuple[Array, Array]:
        return over_replicates(values)

    def _replicate(self, seed: int, size: int) -> Nodes:
        affordable = size << int(np.log2(max(1, self._operations / _COST_PER_CONTROL_POINT)))
        # A proposal that is far from the density is no control, and its tails would swamp the sums.
        is_close = self._proposal.efficiency > _LEAST_CONTROL_SHARE
        wanted = max(size, min(affordable, _MOST_CONTROL_POINTS)) if is_close else size
        if len(self._drawn[seed][1]) < wanted:
            self._drawn[seed] = self._proposal.drawn(seed, wanted)
        points, proposal = (each[:wanted] for each in self._drawn[seed])
        known = self._heights[seed]
        self._heights[seed] = np.concatenate([known, self._height(points[len(known) : size])])
        nodes = weighed(points, self._heights[seed] - proposal[:size])
        weights = np.full(len(points), 1 / len(points))
        weights[:size] += nodes.weights - 1 / size
        return nodes._replace(weights=weights)


def proposal_for(height: Height, peak: LocalMaximum, operations: float) -> Proposal:
    proposal = fitted_proposal(height, peak, 4 * _first_size(operations))
    if not proposal.efficiency > _LEAST_EFFECTIVE_SHARE:
        raise UnsettledError
    return proposal


def weighed(points: Array, logs: Array) -> Nodes:
    """A sample, from the logarithms of its importance ratios."""
    if not np.isfinite(logs.max()):
        raise UnsettledError
    ratios = np.exp(logs - logs.max())
    return Nodes(points, ratios / ratios.sum(), logs.max() + np.log(ratios.mean()), np.zeros(0, int))


def over_replicates(values: Array) -> tuple[Array, Array]:
    """The mean of independent estimates, and its error."""
    return values.mean(axis=0), _STANDARD_ERRORS * values.std(axis=0, ddof=1) / np.sqrt(len(values))


def _first_size(operations: float) -> int:
    return 256 if operations > _DEAR_OPERATIONS else 1024


def _keys(places: Any) -> Any:
    return (places + 2048) @ 4096 ** np.arange(places.shape[-1])
