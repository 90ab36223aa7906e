"""Surveys of a posterior: each finds its highest peak and seeds for every other, with a reason why none is missed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.kernel import Kernel
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.array_formulas import UnsuitedError
from exactbayes.inference.multilevel.model_layout import Layout
from exactbayes.inference.multilevel.node_record import Reason
from exactbayes.inference.multilevel.stacks import Stack
from exactbayes.language.formula.tree import Expr, targets
from exactbayes.model.variable import Variable
from exactbayes.numerics.concavity import is_log_concave
from exactbayes.numerics.evaluators.vectorised import Array
from exactbayes.numerics.newton import Height, LocalMaximum, differences
from exactbayes.numerics.quadrature.covering import Covering, log_of_sum
from exactbayes.numerics.quadrature.node_rules import DEPTH, UnsettledError

_TRIED_STARTS = 20
_MOST_IDLE_STEPS = 5
_MOST_NEWTON_STEPS = 60


class Survey(NamedTuple):
    """The highest peak, places from which all the rest of the mass can be reached, and the `reason` for that."""

    peak: LocalMaximum
    seeds: Array
    reason: Reason


def is_concave(layout: Layout, but_for: Variable | None = None) -> bool:
    """Whether the priors and the rows outside groups are proved log-concave, `but_for` the prior of one unknown."""
    stacks = [stack for variable, stack in layout.priors.items() if variable is not but_for]
    kernels = [layout.prior_kernel(variable) for variable in layout.weights if variable is not but_for]
    return all(each.is_log_concave for each in [*stacks, *layout.likelihoods]) and is_log_concave(kernels)


def by_concavity(layout: Layout) -> Survey:
    """A log-concave posterior has one peak."""
    size = len(layout.shared)
    rough = ascended(layout.height, np.zeros(size), np.eye(size) / 100)
    return Survey(fitted_peak(layout, rough.point, rough.basis), np.zeros((0, size)), "concave")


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


def fitted_peak(layout: Layout, start: Array, basis: Array) -> LocalMaximum:
    """The peak near a start, with a basis that suits a lattice."""
    if layout.groups:
        layout.groups.settle_at(layout.values(start[None])[0][0])
    if not (peak := ascended(layout.height, start, basis)).is_strict:
        raise UnsettledError
    if layout.groups:
        layout.groups.settle_at(layout.values(peak.point[None])[0][0])
    return peak.triangular([each.symbol is not None and each.symbol.range.low is None for each in layout.shared])


def ascended(height: Height, point: Array, basis: Array) -> LocalMaximum:
    """The peak within the span of `basis`, to a small part of its width, by damped Newton steps.

    Each height is dear here, so there is no wide line search.
    """
    here, idle = float(height(point[None])[0]), 0
    for _ in range(_MOST_NEWTON_STEPS):
        if not basis.size:
            return LocalMaximum(point, basis, here, True)
        slope, curvature = differences(height, point, basis, max(0.3, 1e-6 * abs(here) ** 0.5))
        if not np.isfinite(curvature).all():
            basis = basis / 10
            continue
        bends, axes = np.linalg.eigh(-curvature)
        change = axes / np.sqrt(np.clip(np.abs(bends), 1e-3, 1e6))
        basis, slope = basis @ change, slope @ change
        is_strict = bool(bends[0] > 0.1 and bends[-1] < 10)
        if idle >= _MOST_IDLE_STEPS:
            return LocalMaximum(point, basis, here, is_strict)
        if is_strict and slope @ slope < max(0.05, 1e-10 * abs(here)):
            return LocalMaximum(point + basis @ slope, basis, here + slope @ slope / 2, True)
        idle += 1
        for stride in 3.0 ** -np.arange(12):
            there = float(height((point + stride * basis @ slope)[None])[0])
            if there > here:
                idle = 0 if there > here + 0.01 else idle
                point, here = point + stride * basis @ slope, there
                break
    raise UnsettledError
