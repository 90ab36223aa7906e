"""Surveys of a posterior: each finds its highest peak and seeds for every other, with a reason why none is missed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.algebra.kernel import Kernel
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.array_formulas import UnsuitedError, in_floats
from exactbayes.inference.multilevel.model_layout import Layout
from exactbayes.inference.multilevel.node_record import Reason
from exactbayes.inference.multilevel.stacks import Stack
from exactbayes.inference.multilevel.warps import Warp, marginals, normalising_warp
from exactbayes.language.formula.tree import Expr, targets
from exactbayes.model.variable import Variable
from exactbayes.numerics.concavity import is_log_concave
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.newton import Height, LocalMaximum, newton_ascent
from exactbayes.numerics.quadrature.covering import Covering, log_of_sum
from exactbayes.numerics.quadrature.node_rules import DEPTH, UnsettledError

_TRIED_STARTS = 20
_GRID = 2 * np.sinh(np.linspace(-4, 4, 2001))
"""Where a rough marginal is taken, in widths from the peak."""
_HEIGHT_TOLERANCE = 0.01
_KINK_TOLERANCE = 0.3
"""At a kink, only differences over about a whole width tell that width."""


class Survey(NamedTuple):
    """The highest peak, places from which all the rest of the mass can be reached, and the `reason` for that."""

    peak: LocalMaximum
    seeds: Array
    reason: Reason
    other_peaks: Sequence[LocalMaximum] = ()
    """Those that are worth a lattice of their own."""


class SpreadTable(NamedTuple):
    """The `axis` of a spread and, at some `free` coordinates, its `values`, the `parameters` and its log `priors`."""

    axis: int
    free: Array
    values: Array
    parameters: Array
    priors: Array


def is_concave(layout: Layout, but_for: Variable | None = None) -> bool:
    """Whether the priors and the rows outside groups are proved log-concave, `but_for` the prior of one unknown."""
    stacks = [stack for variable, stack in layout.priors.items() if variable is not but_for]
    kernels = [layout.prior_kernel(variable) for variable in layout.weights if variable is not but_for]
    return all(each.is_log_concave for each in [*stacks, *layout.likelihoods]) and is_log_concave(kernels)


def by_concavity(layout: Layout) -> Survey:
    """A log-concave posterior has one peak."""
    size = len(layout.shared)
    peak = fitted_peak(layout, np.zeros(size), np.eye(size) / 100)
    if size > limits.NUMERIC_DIMENSIONS and (warps := _warps(layout, peak)):
        layout.warps = warps
        is_warped = np.array([each in warps for each in layout.shared])
        widths = np.where(is_warped, np.linalg.norm(peak.basis, axis=1), 1)
        peak = fitted_peak(layout, np.where(is_warped, 0, peak.point), peak.basis / widths[:, None])
    return Survey(peak, np.zeros((0, size)), "concave")


def _warps(layout: Layout, peak: LocalMaximum) -> dict[Variable, Warp]:
    """A warp for each unknown whose prior has a kink or an end where the posterior has mass."""
    ranges = {each: each.symbol.range[:2] for each in layout.shared if each.symbol}
    awkward = {*layout.kinked, *(each for each, ends in ranges.items() if ends != (None, None))}
    if not awkward or any(each.parents for each in layout.shared):
        return {}
    centre = layout.values(peak.point[None])[0]
    basis = (layout.values(peak.point + peak.basis.T / 10)[0] - centre) * 10
    around = np.vstack([centre, centre + basis, centre - basis])
    slopes = np.sum([stack.gradient(around, around)[1] for stack in layout.likelihoods], axis=0)
    ahead, behind = np.split(slopes[1:], 2)
    places = peak.point + np.outer(_GRID, np.linalg.norm(peak.basis, axis=1))
    values, log_slopes = layout.values(places)
    log_masses = np.transpose([layout.log_prior(each, values) for each in layout.shared]) + log_slopes
    try:
        precision = np.linalg.solve(basis, behind - ahead) / 2
        logs = marginals(
            (precision + precision.T) / 2, slopes[0], values - centre, log_masses + np.log(np.gradient(_GRID))[:, None]
        )
    except np.linalg.LinAlgError:
        return {}
    found = {each: normalising_warp(places[:, axis], logs[:, axis]) for axis, each in enumerate(layout.shared)}
    return {each: warp for each, warp in found.items() if warp and each in awkward}


def by_covering(layout: Layout, factors: Sequence[Factor]) -> Survey:
    """Where the groups integrate out in closed form, boxes cover the hyperparameters."""
    symbols = [each.symbol for each in layout.shared if each.symbol]
    if any(factor.scope or not set(factor.variables) <= set(symbols) for factor in factors):
        raise UnsuitedError
    covering = Covering([Kernel.of(each.cells().item()) for each in factors if each.variables], symbols, for_peaks=True)
    boxes = covering.kept.chosen(~covering.kept.slopes)
    if not len(boxes.lows) or not covering.log_left_out < log_of_sum(boxes.log_mass) - DEPTH:
        raise UnsettledError
    boxes = boxes.chosen(boxes.log_mass > boxes.log_mass.max() - DEPTH)
    boxes = boxes.chosen(np.argsort(np.log(boxes.highs - boxes.lows).sum(axis=1) - boxes.log_mass))
    seeds = (boxes.lows + boxes.highs) / 2
    best = int(layout.height(seeds[:_TRIED_STARTS]).argmax())
    return Survey(fitted_peak(layout, seeds[best], np.diag(boxes.highs[best] - boxes.lows[best])), seeds, "covered")


def unknowns_in(stack: Stack, expr: Expr, shared: Sequence[Variable]) -> list[Variable]:
    """The shared unknowns that a formula of a stack's predictors depends on."""
    matrices = [matrix for slot in targets(expr) if (matrix := stack.predictors[slot].matrix) is not None]
    return [each for axis, each in enumerate(shared) if any(matrix[:, axis].any() for matrix in matrices)]


def spread_table(
    layout: Layout, stack: Stack, parameter: Expr, free: Array, idle: Variable | None = None
) -> SpreadTable:
    """The one unknown in a parameter that all the rows of a stack share, at some of its free coordinates.

    An `idle` unknown is known to cancel out of the parameter.
    """
    unknowns = [each for each in unknowns_in(stack, parameter, layout.shared) if each is not idle]
    if len(unknowns) != 1 or not stack.is_common(parameter):
        raise UnsuitedError
    axis, points = layout.shared.index(unknowns[0]), np.zeros((len(free), len(layout.shared)))
    points[:, axis] = free
    values, log_slopes = layout.values(points)
    priors = layout.log_prior(unknowns[0], values) + log_slopes[:, axis]
    priors = np.where(priors < np.inf, priors, -np.inf)
    return SpreadTable(axis, free, values[:, axis], in_floats(parameter, stack.first_at(values)), priors)


def fitted_peak(layout: Layout, start: Array, basis: Array) -> LocalMaximum:
    """The peak near a start, with a basis that suits a lattice."""
    layout.settle_at(start)
    peak = ascended(layout.height, start, basis, _KINK_TOLERANCE if layout.has_kinks else _HEIGHT_TOLERANCE)
    layout.settle_at(peak.point)
    return peak.triangular([each.symbol is not None and each.symbol.range.low is None for each in layout.shared])


def ascended(height: Height, point: Array, basis: Array, tolerance: float = _HEIGHT_TOLERANCE) -> LocalMaximum:
    """The peak within the span of `basis`, to a small part of its width."""
    if not (peak := newton_ascent(height, point, basis, tolerance=tolerance)).is_strict:
        raise UnsettledError
    return peak
