"""The survey of a hierarchy whose posterior has one peak for each value of its spread, so that only that is scanned.

The groups' law is an exponential family. So but for its normaliser, the likelihood of its natural parameter is a
Laplace transform. The logarithm of that is convex, and chords bound it between the slices that are taken.
"""

from abc import ABC, abstractmethod
from functools import partial
from itertools import pairwise

import numpy as np

from exactbayes.algebra.elementary import exp
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, divide, symbols_of
from exactbayes.inference.lowering.array_formulas import UnsuitedError
from exactbayes.inference.multilevel.conjugate_groups import beta_binomial, trials_of
from exactbayes.inference.multilevel.model_layout import Layout
from exactbayes.inference.multilevel.stacks import is_affine
from exactbayes.inference.multilevel.surveys import Survey, ascended, fitted_peak, is_concave, spread_table, unknowns_in
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ZERO, Expr, apply, targets
from exactbayes.model.variable import Variable
from exactbayes.numerics.concavity import is_quasi_concave
from exactbayes.numerics.evaluators.floats import Array, log_gamma
from exactbayes.numerics.evaluators.program import merged
from exactbayes.numerics.newton import LocalMaximum
from exactbayes.numerics.quadrature.node_rules import DEPTH, UnsettledError

_SPREADS = np.linspace(-200, 200, 20_001)
"""The free coordinates of a spread at which its prior is taken."""
_FIRST_STRIDE = 150
_MOST_OVERSHOOT = 3.0
_MOST_SLICES = 400
_CONCAVE_IN_LOGS = ("Gamma", "Exponential", "InverseGamma", "LogNormal", "Uniform", "HalfNormal", "HalfCauchy")


class SpreadScan(ABC):
    """A scan of the one unknown in a `parameter` of the groups' law, which all groups share, but for an `idle` one."""

    most_log_spread: float
    """How far the scan goes."""

    def __init__(self, layout: Layout, parameter: Expr, other: Expr, idle: Variable | None = None) -> None:
        assert layout.groups
        self._layout, self._groups = layout, layout.groups
        table = spread_table(layout, self._groups.priors, parameter, _SPREADS, idle)
        self._axis, self._spread = table.axis, layout.shared[table.axis]
        self._require_apart(other)
        self._priors, self._log_spreads = table.priors, self._log_spread(table.parameters)
        self._upward = 1 if self._log_spreads[-1] > self._log_spreads[0] else -1
        if not (self._upward * self._log_spreads[1:] >= self._upward * self._log_spreads[:-1] - 1e-12).all():
            raise UnsuitedError
        self._slices: dict[int, LocalMaximum] = {}
        # Under proper priors, the likelihood of counts is a probability.
        self._ceiling = np.inf if layout.weights or layout.real_data else 0.0

    @abstractmethod
    def _log_spread(self, parameter: Array) -> Array:
        """The logarithm of the width of an effect. The natural parameter is that width to the power -2."""

    @abstractmethod
    def _normaliser(self, log_spreads: Array) -> Array:
        """The logarithm of what divides the density of one group."""

    @abstractmethod
    def _bound_below(self, place: int) -> float:
        """A bound on the logarithm of the likelihood of any smaller spread."""

    def _require_apart(self, other: Expr) -> None:
        """The spread must have a prior with one peak, and bear on nothing but its own parameter of the groups' law."""
        layout, spread, priors = self._layout, self._spread, self._groups.priors
        others = [stack for each, stack in layout.priors.items() if each is not spread]
        uses = [(each, each.density) for each in [*others, *layout.likelihoods, *self._groups.likelihoods]]
        is_apart = all(spread not in unknowns_in(*use, layout.shared) for use in [*uses, (priors, other)])
        is_unimodal = spread in layout.priors or is_quasi_concave(merged([layout.prior_kernel(spread)]))
        if spread.parents or not (is_apart and is_unimodal):
            raise UnsuitedError

    def survey(self) -> Survey:
        middle = len(_SPREADS) // 2
        others = np.delete(np.eye(len(self._layout.shared)), self._axis, axis=1)
        self._slice(middle, LocalMaximum(np.zeros(len(others)), others / 100, 0.0, False))
        self._layout.settle_at(self._slices[middle].point)
        least, most = self._march(middle, -self._upward), self._march(middle, self._upward)
        while places := [(a, b) for a, b in pairwise(sorted(self._slices)) if self._may_hide_mass(a, b)]:
            for a, b in places:
                self._slice((a + b) // 2, max(self._slices[a], self._slices[b], key=lambda each: each.height))
        # Below the least spread, only the prior still changes.
        tail = np.arange(least, -1 if self._upward > 0 else len(_SPREADS), -self._upward)
        if (likeliest := int(tail[self._priors[tail].argmax()])) != least:
            self._slice(likeliest, self._slices[least])
        best = max(self._slices, key=self._mass)
        floor = self._mass(best) - DEPTH
        # A second moment must die away too.
        is_light = self._mass(most) + 2 * (self._log_spreads[most] - self._log_spreads[best]) < floor
        last, before = self._priors[tail[-1]], self._priors[tail[-1] + 100 * self._upward]
        is_proper = not last > before - 1e-9 or np.isinf(last)
        if not (is_light and is_proper and last + self._likelihood(least) < floor):
            raise UnsettledError
        top = self._slices[best]
        basis = np.insert(top.basis, self._axis, np.eye(len(others))[self._axis] / self._groups.size**0.5, axis=1)
        ranked = sorted(self._slices, key=self._mass, reverse=True)
        seeds = np.array([self._slices[place].point for place in ranked if self._mass(place) > floor])
        return Survey(fitted_peak(self._layout, top.point, basis), seeds, "scanned")

    def _march(self, place: int, direction: int) -> int:
        """Take slices in one direction until the spread is huge, or too small to matter. Gives the last."""
        stride = _FIRST_STRIDE
        while 0 < place < len(_SPREADS) - 1:
            if direction == self._upward and self._log_spreads[place] > self.most_log_spread:
                break
            if direction != self._upward and self._bound_below(place) < np.inf:
                break
            after = int(np.clip(place + direction * stride, 0, len(_SPREADS) - 1))
            if abs(self._log_spreads[after] - self._log_spreads[place]) < 1:
                stride *= 8
            self._slice(after, self._slices[place])
            place = after
        return place

    def _slice(self, place: int, near: LocalMaximum) -> None:
        if len(self._slices) > _MOST_SLICES:
            raise UnsettledError
        start = near.point.copy()
        start[self._axis] = _SPREADS[place]
        self._slices[place] = ascended(partial(self._layout.height, without=self._spread), start, near.basis)

    def _likelihood(self, place: int) -> float:
        found = self._slices[place]
        return found._replace(basis=np.delete(found.basis, self._axis, axis=0)).log_mass

    def _mass(self, place: int) -> float:
        return float(self._likelihood(place) + self._priors[place])

    def _may_hide_mass(self, a: int, b: int) -> bool:
        """Whether the chord between two slices rises well above both, to a height that is not negligible."""
        spreads = self._log_spreads[a : b + 1]
        normalisers = self._groups.size * self._normaliser(spreads)
        precisions = np.exp(-2 * (spreads - spreads.min()))
        shares = np.nan_to_num((precisions - precisions[0]) / (precisions[-1] - precisions[0]))
        first, last = self._likelihood(a) + normalisers[0], self._likelihood(b) + normalisers[-1]
        chords = np.minimum(first + shares * (last - first) - normalisers, self._ceiling)
        bound = (chords + self._priors[a : b + 1]).max()
        ends, best = max(self._mass(a), self._mass(b)), max(map(self._mass, self._slices))
        return b - a > 1 and bool(bound > max(ends + _MOST_OVERSHOOT, best - DEPTH))


class NormalScan(SpreadScan):
    """Normal effects, where all else is log-concave. By Prékopa's theorem, so is each slice."""

    most_log_spread = 46.0

    def __init__(self, layout: Layout) -> None:
        assert layout.groups
        mean, variance = layout.groups.parameters
        super().__init__(layout, variance, mean)
        if not is_affine(mean) or not is_concave(layout, but_for=self._spread):
            raise UnsuitedError

    def _log_spread(self, parameter: Array) -> Array:
        return np.log(parameter) / 2

    def _normaliser(self, log_spreads: Array) -> Array:
        return log_spreads

    def _bound_below(self, place: int) -> float:
        """Once no group's data narrow its prior, the groups are as good as pooled, and the likelihood is level."""
        values = self._layout.values(self._slices[place].point[None])[0]
        found = self._groups.given(values, np.arange(self._groups.size), 1.0)
        steps = found.scores - (found.weights * found.scores).sum(axis=1, keepdims=True)
        narrowing = -np.log((found.weights * steps**2).sum(axis=1)).sum()
        return self._likelihood(place) if narrowing < 0.1 else np.inf


class GammaScan(SpreadScan):
    """Gamma effects with counts as data. A rate or a mean only shifts them, so each slice is log-concave in its log."""

    most_log_spread = 7.0

    def __init__(self, layout: Layout) -> None:
        assert layout.groups
        priors, (shape, rate) = layout.groups.priors, layout.groups.parameters
        spreads = unknowns_in(priors, shape, layout.shared)
        others = [each for each in layout.shared if each not in spreads]
        is_elsewhere = any(unknowns_in(each, each.density, layout.shared) for each in layout.groups.likelihoods)
        if len(others) != 1 or layout.weights or layout.likelihoods or layout.real_data or is_elsewhere:
            raise UnsuitedError
        self._has_mean = len(unknowns_in(priors, rate, layout.shared)) > 1
        if self._has_mean:
            first_shape, first_rate = layout.group_parameters()
            is_shift = priors.is_common(rate) and _is_shift(layout, others[0], divide(first_shape, first_rate))
        else:
            offsets = (priors.predictors[slot].offsets for slot in targets(priors.parts[1]))
            is_multiple = is_affine(priors.parts[1]) and not any(each.any() for each in offsets)
            is_shift = is_multiple and layout.priors[others[0]].family.name in _CONCAVE_IN_LOGS
        if not is_shift:
            raise UnsuitedError
        super().__init__(layout, shape, ZERO if self._has_mean else rate)

    def _log_spread(self, parameter: Array) -> Array:
        return -np.log(parameter) / 2

    def _normaliser(self, log_spreads: Array) -> Array:
        shapes = np.exp(-2 * log_spreads)
        return np.asarray(log_gamma(shapes) + (shapes * (2 * log_spreads + 1) if self._has_mean else 0))

    def _bound_below(self, place: int) -> float:
        """A probability is at most 1, which is bound enough once the prior has fallen far."""
        beyond = self._priors[place :: -self._upward].max()
        return 0.0 if beyond < max(map(self._mass, self._slices)) - DEPTH else np.inf


class BetaScan(SpreadScan):
    """Beta groups by their mean and concentration, with Binomial data. Each slice is log-concave in the mean.

    The density of a group, over the concentration, is log-convex in it, because x^2 times the trigamma of x is convex.
    """

    most_log_spread = 14.0

    def __init__(self, layout: Layout) -> None:
        groups = layout.groups
        assert groups
        if len(layout.shared) != 2 or not beta_binomial(groups.priors, groups.likelihoods):
            raise UnsuitedError
        super().__init__(layout, apply(op.ADD, *groups.parameters), ZERO, _mean_of_beta(layout))
        if layout.likelihoods or not is_concave(layout, but_for=self._spread):
            raise UnsuitedError
        self._pairs = (trials_of(groups.size, groups.likelihoods) ** 2).sum() / 2

    def _log_spread(self, parameter: Array) -> Array:
        return -np.log(parameter) / 2

    def _normaliser(self, log_spreads: Array) -> Array:
        return 2 * log_spreads

    def _bound_below(self, place: int) -> float:
        """A greater concentration multiplies the likelihood by at most e to the pairs of trials over this one."""
        bound = self._likelihood(place) + (rise := self._pairs * np.exp(2 * self._log_spreads[place]))
        beyond = min(bound, self._ceiling) + self._priors[place :: -self._upward].max()
        return bound if rise < 0.1 or beyond < max(map(self._mass, self._slices)) - DEPTH else np.inf


def _is_shift(layout: Layout, unknown: Variable, mean: Scalar) -> bool:
    """Whether the logarithm of a mean is an unknown or its logarithm, and has a log-concave prior."""
    assert unknown.symbol
    own, prior = RationalFunction.of(unknown.symbol), layout.priors[unknown]
    return (mean == own and prior.family.name in _CONCAVE_IN_LOGS) or (mean == exp(own) and prior.is_log_concave)


def _mean_of_beta(layout: Layout) -> Variable:
    """The unknown that is the mean of the first group's law, and has no bearing on its concentration."""
    a, b = layout.group_parameters()
    for each in layout.shared:
        if each.symbol and a == RationalFunction.of(each.symbol) * (a + b) and each.symbol not in symbols_of(a + b):
            return each
    raise UnsuitedError
