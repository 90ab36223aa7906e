"""The posterior of the real unknowns of a hidden chain: boxes show where its mass lies, and a lattice sums it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.kernel import Kernel
from exactbayes.inference.chains.hidden_chain import (
    UNDERFLOW,
    Boxes,
    HiddenChain,
    Known,
    degree,
    distinct_rows,
)
from exactbayes.inference.lowering.array_formulas import UnsuitedError, in_floats
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.multilevel.groups import NODES_AT_UNIT_STEP
from exactbayes.inference.multilevel.model_layout import Layout
from exactbayes.inference.multilevel.node_posterior import NodePosterior
from exactbayes.inference.multilevel.surveys import Survey, fitted_peak
from exactbayes.language.formula.tree import Const, Expr, ref, replace, targets
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.boxes import BOXES_PER_CALL
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.newton import LocalMaximum
from exactbayes.numerics.quadrature.covering import Covering, WeighedBoxes
from exactbayes.numerics.quadrature.node_rules import DEPTH, Nodes, UnsettledError
from exactbayes.numerics.quadrature.node_sums import LEAST_CHANCE

_MOST_BOX_OPERATIONS = 8e8
_FEWEST_AFFORDED_BOXES = 20_000
_MOST_BEND_FOR_CORNERS = 150.0
_MOST_VALUES = 1_500_000
"""Of a state, over all the nodes of a lattice, from which its distribution is read."""
_MOST_PEAKS = 6
_DEEPEST_PEAK = 22.0
_LEAST_VALLEY = 1.0
_SHARE_OF_BEND = 0.5
"""A box is a seed if its middle is heavy, so with this share every peak with a millionth of the height has one."""
_FAR = 30.0
"""In standard deviations from the mean. Mass that is nearer, and below the nodes, moves no digit."""
_FAINTEST_FAR_SHARE = -22.0
_MOST_FAR_BEND = 6.0
_FAR_MARGIN = 3
_MOST_FAR_MASS = 1e-4


class ChainLayout(Layout):
    """The priors of the unknowns, times the likelihood of a chain. Its `members` are the states."""

    def __init__(self, chain: HiddenChain, variables: Sequence[Variable], known: Known) -> None:
        super().__init__((), chain.unknowns)
        self.chain = chain
        self.stack()
        self._definitions |= known
        self.members = dict.fromkeys(filter(chain.has_state, variables), 0)

    @property
    def operations(self) -> float:
        return self.chain.operations

    def expanded(self, node: Any, mentioned: Sequence[Variable]) -> Any:
        return super().expanded(node, [each for each in mentioned if each not in self.members])

    def height(self, points: Array, step: float = 1.0, without: Variable | None = None) -> Array:
        total = super().height(points, step, without)
        if (alive := total > -np.inf).any():
            total[alive] += self.log_likelihood(points[alive])
        return total

    def log_likelihood(self, points: Array) -> Array:
        return np.nan_to_num(self.chain.log_likelihood(self.values(points)[0]), nan=-np.inf, neginf=-np.inf)


class _ChainCovering(Covering):
    """A covering whose bounds on the priors are joined by those of the chain."""

    def __init__(self, layout: ChainLayout) -> None:
        self._layout = layout
        self._left = max(_FEWEST_AFFORDED_BOXES, _MOST_BOX_OPERATIONS / layout.chain.box_operations)
        self._compiled = cache(lambda kernel: self._program.kernel(kernel))
        priors = [Kernel.of(factor.cells().item()) for each in layout.shared for factor in cpd_factors(each, {})]
        super().__init__(priors, [each.symbol for each in layout.shared if each.symbol])

    def _bounded(self, lows: Array, highs: Array) -> WeighedBoxes:
        self._left -= len(lows)
        if self._left < 0:
            raise UnsettledError
        prior = super()._bounded(lows, highs)
        top, bends = self._layout.chain.bounds(Boxes(self._variables, lows, highs, self._compiled))
        top, bends = (np.where(np.isnan(each), np.inf, each) for each in (top, bends))
        if (rows := np.flatnonzero(bends.sum(axis=1) < _MOST_BEND_FOR_CORNERS)).size:
            top[rows] = np.fmin(top[rows], self._at_corners(lows[rows], highs[rows]) + bends[rows].sum(axis=1) / 2)
        log_mass = np.where(prior.log_mass > -np.inf, prior.log_mass + top, -np.inf)
        # The mass about the middle of a box, which only steers the work.
        usual = self._layout.log_likelihood((lows + highs) / 2) - np.log1p(bends).sum(axis=1) / 2
        bends = prior.bends + bends * _SHARE_OF_BEND
        return prior._replace(log_mass=log_mass, least_log_mass=prior.least_log_mass + usual, bends=bends)

    def far_boxes(self, scores: Callable[[Array], Array], log_total: float) -> tuple[Array, Array]:
        """The middles and log masses of the boxes, kept or not, that lie far out and may matter to a variance.

        `scores` gives the sizes of standard scores. A box has its bound until it is fine enough for the midpoint rule.
        """
        boxes = self._boxes
        while True:
            ends = np.array([scores(boxes.lows), scores(boxes.highs)])
            furthest = np.maximum(ends.max(axis=(0, 2)), 1)
            matters = (furthest >= _FAR) & (boxes.log_mass - log_total + 2 * np.log(furthest) > _FAINTEST_FAR_SHARE)
            is_fine = (boxes.bends.sum(axis=1) <= _MOST_FAR_BEND) & (furthest < 2 * ends.min(axis=0).max(axis=1))
            fine, rough = boxes.chosen(matters & is_fine), boxes.chosen(matters & ~is_fine)
            if not len(rough.lows) or self._left < 2 * (len(rough.lows) + BOXES_PER_CALL):
                break
            parts = self._split(rough.lows, rough.highs, rough.bends, np.zeros(len(rough.lows)))
            boxes = fine.joined(self._bounded(*parts))
        boxes = fine.joined(rough)
        middles = (boxes.lows + boxes.highs) / 2
        by_midpoint = self._layout.height(middles) + np.log(boxes.highs - boxes.lows).sum(axis=1)
        return middles, np.concatenate([by_midpoint[: len(fine.lows)], rough.log_mass])

    def _at_corners(self, lows: Array, highs: Array) -> Array:
        """The greatest log likelihood at a corner of each box. Neighbours share their corners."""
        sides = np.array(list(product((False, True), repeat=lows.shape[1])))
        corners = np.where(sides[:, None], highs, lows).reshape(-1, lows.shape[1])
        firsts, places = distinct_rows(corners)
        return np.asarray(self._layout.log_likelihood(corners[firsts])[places].reshape(len(sides), -1).max(axis=0))


class ChainPosterior(NodePosterior):
    """The nodes of the unknowns, at each of which the smoother gives the posterior of a state."""

    def __init__(self, layout: ChainLayout) -> None:
        covering = _ChainCovering(layout)
        boxes = covering.kept
        if not len(boxes.lows):
            raise UnsettledError
        middles = (boxes.lows + boxes.highs) / 2
        heights = layout.height(middles)
        order = np.argsort(-heights)[: np.count_nonzero(heights > heights.max() - DEPTH)]
        seeds = middles[order]
        peaks = _peaks(layout, seeds, heights[order], (boxes.highs - boxes.lows)[order])
        if not covering.log_left_out < max(peak.log_mass for peak in peaks) - DEPTH:
            raise UnsettledError
        self.chain = layout.chain
        super().__init__(layout, Survey(peaks[0], seeds, "filtered", peaks[1:]))
        self._smoother = cache(lambda nodes: self.chain.smoother(layout.values(nodes.points)[0]))
        self._far = self._far_nodes(covering)
        if not (far_mass := self._far.weights.sum()) < _MOST_FAR_MASS:
            raise UnsettledError
        rounding = max(self.chain.rounding(layout.values(peak.point[None])[0]) for peak in peaks)
        self.sums = self.sums.off_by(rounding + _FAR_MARGIN * far_mass / LEAST_CHANCE)

    def _far_nodes(self, covering: _ChainCovering) -> Nodes:
        """Nodes for the mass that is far out and too low for the lattice. What they sum to counts as an error.

        Where a state is never entered, the likelihood has a plateau as wide as the prior of that state's unknowns.
        """
        layout, nodes = self.layout, self.sums.first_nodes()
        values = layout.values(nodes.points)[0]
        means = nodes.weights @ values
        spreads = np.sqrt(nodes.weights @ (values - means) ** 2)
        # No moment is asked of an unknown that may have none, so only its mass counts.
        most = [np.inf if degree(self.chain, ref(each)) < np.inf else _FAR for each in layout.shared]
        points, logs = covering.far_boxes(
            lambda points: np.minimum(np.abs(layout.values(points)[0] - means) / spreads, most), nodes.log_total
        )
        weights = np.exp(logs - nodes.log_total)
        is_unseen = (weights > 0) & (layout.height(points) < self.survey.peak.height - DEPTH)
        return Nodes(points[is_unseen], weights[is_unseen], nodes.log_total)

    def with_extreme(self, groups: Sequence[Variable], side: int) -> NodePosterior:
        """The states are not independent given the unknowns, as groups are."""
        raise UnsuitedError

    def draws_behind(self, formula: Expr) -> list[Variable]:
        """The one state that a formula may hold. Two would need their joint posterior."""
        states = [each for each in targets(formula) if each not in self.layout.shared]
        if len(states) > 1 or not all(each in self.layout.members for each in states):
            raise UnsuitedError
        return states

    def mean(self, formula: Expr) -> Approximate:
        """Of a formula that is a polynomial in any real state."""
        found = self.sums.mean(lambda _, nodes: self._weighed(formula, nodes, None))
        error = UNDERFLOW
        if len(self._far.points):
            values, weights = self._weighed(formula, self._far, None)
            error += _FAR_MARGIN * np.abs(weights * values).sum()
        return Approximate(lambda _, ball: ball + arb(0, error), found)

    def _sample(self, formula: Expr, nodes: Nodes) -> tuple[Array, Array]:
        if self.draws_behind(formula) and len(nodes.weights) * NODES_AT_UNIT_STEP / nodes.step > _MOST_VALUES:
            raise UnsettledError
        return self._weighed(formula, nodes, nodes.step)

    def _weighed(self, formula: Expr, nodes: Nodes, step: float | None) -> tuple[Array, Array]:
        values = self.layout.values(nodes.points)[0]
        if not (states := self.draws_behind(formula)):
            return in_floats(formula, dict(zip(self.layout.shared, values.T, strict=True))), nodes.weights
        own, chances = self._smoother(nodes)(states[0], step)
        return _at_each_value(formula, states[0], own, self.layout.shared, values), nodes.weights[:, None] * chances


def _peaks(layout: ChainLayout, seeds: Array, heights: Array, widths: Array) -> list[LocalMaximum]:
    """The peak above the highest seed, and others that a valley parts from it, as where two states swap their roles."""
    peaks = [fitted_peak(layout, seeds[0], np.diag(widths[0]))]
    apart = np.flatnonzero(heights > heights[0] - _DEEPEST_PEAK)
    for _ in range(_MOST_PEAKS):
        halfway = layout.height((seeds[apart] + peaks[-1].point) / 2)
        apart = apart[halfway < heights[apart] - _LEAST_VALLEY]
        if not len(apart):
            break
        with suppress(UnsettledError):
            peak = fitted_peak(layout, seeds[apart[0]], np.diag(widths[apart[0]]))
            if all(each.distances(peak.point[None])[0] > 1 for each in peaks):
                peaks.append(peak)
                continue
        break
    return peaks


def _at_each_value(formula: Expr, state: Variable, own: Any, unknowns: Sequence[Variable], values: Array) -> Array:
    """A formula with a row for each node, and a column for each of the values that a smoother gave a state."""
    columns = dict(zip(unknowns, values.T[:, :, None], strict=True))
    if state.is_real:
        return np.asarray(in_floats(formula, columns | {state: own}))
    cases = [in_floats(replace(formula, {state: Const(each, state.type)}), columns) for each in own]
    return np.hstack([case + np.zeros((len(values), 1)) for case in cases])
