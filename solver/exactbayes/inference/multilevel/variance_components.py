"""The survey of a Normal hierarchy whose spreads between and within the groups are both unknown.

Given the two variances the data are jointly Normal. As either grows, the determinant of their covariance rises and the
quadratic form falls. So two corners bound the likelihood on a box of spreads, and branch and bound finds all the mass.
"""

from typing import Any

import numpy as np

from exactbayes.inference.lowering.array_formulas import UnsuitedError, in_floats
from exactbayes.inference.multilevel.groups import usual_parameters
from exactbayes.inference.multilevel.model_layout import Layout
from exactbayes.inference.multilevel.stacks import Stack, is_affine
from exactbayes.inference.multilevel.surveys import SpreadTable, Survey, fitted_peak, spread_table
from exactbayes.language.formula.tree import Expr, targets
from exactbayes.numerics.evaluators.floats import Array, float_ends
from exactbayes.numerics.free_coordinates import to_free
from exactbayes.numerics.quadrature.node_rules import DEPTH, UnsettledError

_PLACES = 1 << 16
_FREE = np.linspace(-128, 128, _PLACES)
"""The free coordinates of a spread at which its prior is taken."""
_FIRST_BOXES = 16
_MOST_CELLS = 20_000_000


class VarianceComponents:
    """The one-way model of random effects: two spreads, and one mean whose prior is Normal or flat."""

    def __init__(self, layout: Layout) -> None:
        groups = layout.groups
        assert groups
        assert groups.normal_data
        if len(groups.likelihoods) != 1 or layout.likelihoods or any(each.parents for each in layout.shared):
            raise UnsuitedError
        self._layout, stacks = layout, (groups.priors, groups.likelihoods[0])
        self._spreads = between, within = self._spread(stacks[0]), self._spread(stacks[1])
        others = set(range(len(layout.shared))) - {between.axis, within.axis}
        if between.axis == within.axis or len(others) != 1:
            raise UnsuitedError
        [self._axis] = others
        slopes = [_common(stack, stack.parts[0], len(layout.shared)) for stack in stacks]
        if not is_affine(stacks[0].parts[0]) or not np.array_equal(sum(slopes), np.eye(3)[self._axis]):
            raise UnsuitedError
        self._read_prior_of_mean()
        # The sufficient statistics, from the likelihood at any one point.
        point = np.zeros((1, 3))
        point[0, within.axis] = within.free[_PLACES // 2]
        values, variance = layout.values(point)[0], within.parameters[_PLACES // 2]
        values[0, self._axis] = 0
        weights, means, tops = (each[0] for each in groups.normal_data.pooled(values, np.arange(groups.size)))
        self._counts = weights * variance
        self._means = means - in_floats(stacks[0].parts[0], stacks[0].at(values)).ravel()
        self._squares = max(0.0, -variance * (2 * tops.sum() + self._counts.sum() * np.log(2 * np.pi * variance)))

    def _spread(self, stack: Stack) -> SpreadTable:
        """The table of a spread, whose parameters are the variances, in rising order."""
        table = spread_table(self._layout, stack, usual_parameters(stack.family, stack.parts[:-1])[1], _FREE)
        if table.parameters[-1] <= table.parameters[0]:
            table = SpreadTable(table.axis, *(column[::-1] for column in table[1:]))
        is_positive = (np.minimum(table.parameters, table.values) > 0).all()
        if not is_positive or not (np.diff(np.log(table.parameters)) > -1e-12).all():
            raise UnsuitedError
        return table

    def _read_prior_of_mean(self) -> None:
        layout, mean = self._layout, self._layout.shared[self._axis]
        assert mean.symbol
        self._ends = float_ends(*mean.symbol.range[:2])
        prior = layout.priors.get(mean)
        if prior and prior.family.name == "Normal":
            parameters = usual_parameters(prior.family, prior.parts[:-1])
            centre, variance = (float(in_floats(each, prior.first_at(np.zeros((1, 3))))) for each in parameters)
            self._centre, self._precision = centre, 1 / variance
        elif prior.family.name == "Uniform" if prior else not targets(layout.weights[mean]):
            self._centre, self._precision = 0.0, 0.0
        else:
            raise UnsuitedError

    def survey(self) -> Survey:
        # No peak of the likelihood is narrower than so many data can make it.
        widths = 1 / np.sqrt([2 * len(self._counts), 2 * self._counts.sum()])
        finest = np.maximum(2 * widths / (_FREE[1] - _FREE[0]), 1)
        sizes = np.full(2, _PLACES // _FIRST_BOXES)
        boxes = np.indices((_FIRST_BOXES, _FIRST_BOXES)).reshape(2, -1).T * sizes
        while True:
            masses, means, log_widths = self._masses(boxes + sizes // 2)
            best = boxes[masses.argmax()] + sizes // 2
            is_kept = ~(self._bounds(boxes, sizes, best) < masses.max() - DEPTH)
            boxes, masses, means, log_widths = (each[is_kept] for each in (boxes, masses, means, log_widths))
            if (sizes <= finest).all():
                break
            if len(boxes) * len(self._counts) > _MOST_CELLS:
                raise UnsettledError
            for axis in np.flatnonzero(sizes > finest):
                sizes[axis] //= 2
                boxes = np.concatenate([boxes, boxes + sizes * (np.arange(2) == axis)])
        if (boxes == 0).any() or (boxes + sizes == _PLACES).any() or not np.isfinite(masses.max()):
            raise UnsettledError
        order = np.argsort(-masses)[: np.count_nonzero(masses > masses.max() - DEPTH)]
        seeds, basis = np.empty((len(order), 3)), np.zeros(3)
        for spread, places, width in zip(self._spreads, (boxes + sizes // 2)[order].T, widths, strict=True):
            seeds[:, spread.axis], basis[spread.axis] = spread.free[places], width
        seeds[:, self._axis] = to_free(means[order], *self._ends, np.exp(log_widths[order]))
        step = np.exp(log_widths[order[0]])
        basis[self._axis] = np.ptp(to_free(means[order[0]] + np.array([-step, step]), *self._ends, step / 2)) / 2
        return Survey(fitted_peak(self._layout, seeds[0], np.diag(basis)), seeds, "bounded")

    def _likelihood(self, places: Any) -> tuple[Array, Array, Array, Array]:
        """Half the log determinant, half the least quadratic form, the mean that gives it, and the log of its width."""
        between, within = (each.parameters[column] for each, column in zip(self._spreads, places.T, strict=True))
        totals = between[:, None] + within[:, None] / self._counts
        precisions = (1 / totals).sum(axis=1) + self._precision
        means = ((self._means / totals).sum(axis=1) + self._centre * self._precision) / precisions
        means = np.clip(means, *self._ends)
        form = ((self._means - means[:, None]) ** 2 / totals).sum(axis=1) + self._squares / within
        form += self._precision * (means - self._centre) ** 2
        determinant = np.log(totals).sum(axis=1) + (self._counts.sum() - len(self._counts)) * np.log(within)
        return determinant / 2, form / 2, means, np.log(np.minimum(precisions**-0.5, np.ptp(self._ends)))

    def _masses(self, places: Any) -> tuple[Array, Array, Array]:
        determinant, form, means, log_widths = self._likelihood(places)
        priors = sum(each.priors[column] for each, column in zip(self._spreads, places.T, strict=True))
        return np.nan_to_num(priors - determinant - form + log_widths, nan=-np.inf, neginf=-np.inf), means, log_widths

    def _bounds(self, boxes: Any, sizes: Any, best: Any) -> Array:
        """A bound on the mass in each box, weighted so that the second moments must die away too."""
        tops = np.minimum(boxes + sizes, _PLACES - 1)
        _, form, _, log_widths = self._likelihood(tops)
        bounds = log_widths - form - self._likelihood(boxes)[0]
        for spread, lows, highs, size, place in zip(self._spreads, boxes.T, tops.T, sizes, best, strict=True):
            bounds += spread.priors.reshape(-1, size).max(axis=1)[lows // size]
            growth = 2 * np.log(np.maximum(spread.values[lows], spread.values[highs]) / spread.values[place])
            bounds += np.maximum(np.maximum(growth, np.log(spread.parameters[highs] / spread.parameters[place])), 0)
        return bounds


def _common(stack: Stack, part: Expr, size: int) -> Array:
    """The coefficients of the unknowns in an affine part of a stack, which all its rows must share."""
    matrices = [matrix for slot in targets(part) if (matrix := stack.predictors[slot].matrix) is not None]
    if not all((matrix == matrix[0]).all() for matrix in matrices):
        raise UnsuitedError
    return sum((matrix[0] for matrix in matrices), np.zeros(size))
