"""Weighted nodes that stand for a density on all of space, so that every summary of it is a sum over the same nodes.

A rule comes in stages, each with several sets of nodes. Their disagreement is the estimate of its error.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from exactbayes.errors import LimitError
from exactbayes.numerics.budgets import UNSETTLED_CURE
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.newton import Height, LocalMaximum
from exactbayes.numerics.quadrature.proposals import Proposal, fitted_proposal

DEPTH = 27.0
"""By how much the logarithm of a weight must fall below the greatest for its node to be negligible."""

REPLICATES = 16
_STANDARD_ERRORS = 4.0
GROWTH = 4
"""How many times more nodes each stage of sampling has than the one before."""
_DEAR_OPERATIONS = 2_000
_MOST_POINTS = 1 << 16
_MOST_CONTROL_POINTS = 1 << 15
_LEAST_EFFECTIVE_SHARE = 0.05
_LEAST_CONTROL_SHARE = 0.85
_COST_PER_CONTROL_POINT = 60


class UnsettledError(LimitError):
    """A rule could not be laid over a density, or its estimates do not agree."""

    def __init__(self) -> None:
        super().__init__("this has no closed form, and its numerical value does not settle", cure=UNSETTLED_CURE)


@dataclass(frozen=True, eq=False)
class Nodes:
    """Points in rows, weights whose sizes add to 1, and the logarithm of the integral of the absolute value."""

    points: Array
    weights: Array
    log_total: float
    doubts: Array | float = 0.0
    """The share of each weight that counts as an error, since the node is blurred or has mass beyond it."""
    step: float = 1.0
    layers: Array = field(default_factory=lambda: np.zeros(0))
    """On a lattice, the places of the nodes along its first axis."""

    @property
    def lost(self) -> float:
        """The share of the whole mass that is in doubt."""
        return float(np.abs(self.doubts * self.weights).sum())


class NodeRule(ABC):
    """Ever finer sets of nodes for a density, about its `peak`."""

    peak: LocalMaximum

    @property
    def plain(self) -> "NodeRule":
        """The rule for what control variates cannot help: totals, steps and whole distributions."""
        return self

    @abstractmethod
    def stage(self, number: int) -> list[Nodes]:
        """The sets of nodes that are compared at one stage."""

    @abstractmethod
    def cost(self, number: int) -> float:
        """About how many operations a stage takes, once those before it are done."""

    @abstractmethod
    def combined(self, values: Array, has_kinks: bool = False) -> tuple[Array, Array]:
        """An estimate and its error, from what each set of a stage gave."""

    def means(self, number: int, shares: Sequence[Array]) -> Array:
        """A mean from each set of a stage, given each node's weight times its value."""
        return np.array([each.sum() for each in shares])


class QuasiMonteCarlo(NodeRule):
    """Importance sampling of a log-concave density at randomly shifted lattice points, with fixed seeds.

    Where a height is dear, the proposal is also a control variate, taken at many more points.
    """

    def __init__(self, height: Height, peak: LocalMaximum, operations: float, proposal: Proposal | None = None) -> None:
        self.height, self.peak, self.operations = height, peak, operations
        self.proposal = proposal or fitted_proposal(height, peak, self._size(1))
        if not self.proposal.efficiency > _LEAST_EFFECTIVE_SHARE:
            raise UnsettledError
        self._heights = [np.zeros(0)] * REPLICATES
        self._drawn = [(np.zeros(0), np.zeros(0))] * REPLICATES
        self._stages: dict[int, list[Nodes]] = {}

    def stage(self, number: int) -> list[Nodes]:
        if number not in self._stages:
            self._stages[number] = [self._replicate(seed, self._size(number)) for seed in range(REPLICATES)]
        return self._stages[number]

    def cost(self, number: int) -> float:
        return self.cost_of(self._size(number))

    def cost_of(self, size: int) -> float:
        """The operations for so many nodes in each set."""
        return REPLICATES * size * (self.operations + 8 * len(self.peak.point)) if size <= _MOST_POINTS else np.inf

    def combined(self, values: Array, has_kinks: bool = False) -> tuple[Array, Array]:
        return values.mean(axis=0), _STANDARD_ERRORS * values.std(axis=0, ddof=1) / np.sqrt(len(values))

    def _size(self, number: int) -> int:
        return int((256 if self.operations > _DEAR_OPERATIONS else 1024) * GROWTH**number)

    def _replicate(self, seed: int, size: int) -> Nodes:
        affordable = size << int(np.log2(max(1, self.operations / _COST_PER_CONTROL_POINT)))
        # A proposal that is far from the density is no control, and its tails would swamp the sums.
        is_close = self.proposal.efficiency > _LEAST_CONTROL_SHARE
        wanted = max(size, min(affordable, _MOST_CONTROL_POINTS)) if is_close else size
        if len(self._drawn[seed][1]) < wanted:
            self._drawn[seed] = self.proposal.drawn(seed, wanted)
        points, proposal = (each[:wanted] for each in self._drawn[seed])
        known = self._heights[seed]
        self._heights[seed] = np.concatenate([known, self.height(points[len(known) : size])])
        nodes = weighed(points, self._heights[seed] - proposal[:size])
        weights = np.full(len(points), 1 / len(points))
        weights[:size] += nodes.weights - 1 / size
        return replace(nodes, weights=weights)


def weighed(points: Array, logs: Array) -> Nodes:
    """A sample, from the logarithms of its importance ratios."""
    if not np.isfinite(logs.max()):
        raise UnsettledError
    ratios = np.exp(logs - logs.max())
    return Nodes(points, ratios / ratios.sum(), logs.max() + np.log(ratios.mean()))
