"""Coordinates in which the coefficients of a regression are nearly Normal, though their priors have kinks or ends.

Expectation propagation (Minka, 2001) on a Normal approximation of the likelihood gives a rough marginal for each, and
its quantiles are matched to Normal scores. Any such change is exact, so a poor one costs only digits.
"""

from typing import NamedTuple

import numpy as np

from exactbayes.algebra.atoms import from_scipy
from exactbayes.numerics.evaluators.floats import Array

_SCORES, _SPACING = np.linspace(-5, 5, 201, retstep=True)
_ROUNDS = 30
_LEAST_BEND = 0.4
"""By how much the logarithm of a warp's slope must vary over the middle scores, for it to be worth making."""

_normal_quantile = from_scipy("ndtri")
_relative_growth = from_scipy("exprel")


class Warp(NamedTuple):
    """A rising map from scores. The logarithm of its slope is linear between them, and level beyond them."""

    places: Array
    log_slopes: Array

    def at(self, scores: Array) -> tuple[Array, Array]:
        """The image of each score, and the logarithm of the slope there."""
        within = np.clip(scores, _SCORES[0], _SCORES[-1])
        knots = np.nan_to_num((within - _SCORES[0]) / _SPACING).astype(int)
        first, last = self.log_slopes[knots], np.interp(within, _SCORES, self.log_slopes)
        moves = (within - _SCORES[knots]) * np.exp(first) * _relative_growth(last - first)
        return self.places[knots] + moves + (scores - within) * np.exp(last), last


def marginals(precision: Array, slope: Array, steps: Array, log_masses: Array) -> Array:
    """The rough log marginal of each unknown, at a column of `steps` from a point where its prior has `log_masses`.

    At that point, the log likelihood has a `slope`, and its Hessian is minus the `precision`.
    """
    own_precisions, own_slopes = 1 / np.median(np.abs(steps), axis=0) ** 2, np.zeros_like(slope)
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(precision + np.diag(own_precisions))
        cavity_precisions = np.maximum(1 / np.diag(covariance) - own_precisions, 0)
        cavity_slopes = covariance @ (slope + own_slopes) / np.diag(covariance) - own_slopes
        logs = np.fmax(log_masses + steps * (cavity_slopes - cavity_precisions * steps / 2), -np.inf)
        weights = np.exp(logs - logs.max(axis=0))
        weights /= weights.sum(axis=0)
        means = (weights * steps).sum(axis=0)
        variances = (weights * (steps - means) ** 2).sum(axis=0)
        own_precisions = (own_precisions + 1 / variances - cavity_precisions) / 2
        own_slopes = (own_slopes + means / variances - cavity_slopes) / 2
    return np.asarray(logs)


def normalising_warp(places: Array, log_masses: Array) -> Warp | None:
    """The warp under which a law on a grid is standard Normal, or None if it is nearly Normal as it is."""
    masses = np.exp(log_masses - log_masses.max())
    masses /= masses.sum()
    scores = _normal_quantile(np.cumsum(masses) - masses / 2)
    log_slopes = np.log(np.gradient(places) / masses / np.sqrt(2 * np.pi)) - scores**2 / 2
    is_held = np.abs(scores) < _SCORES[-1] + 1
    if is_held.sum() < len(_SCORES) / 4:
        return None
    log_slopes = np.interp(_SCORES, scores[is_held], log_slopes[is_held])
    if not np.ptp(log_slopes[np.abs(_SCORES) < 3]) > _LEAST_BEND:
        return None
    knots = np.cumsum([0, *(_SPACING * np.exp(log_slopes[:-1]) * _relative_growth(np.diff(log_slopes)))])
    return Warp(knots - knots[len(knots) // 2] + np.interp(0, scores[is_held], places[is_held]), log_slopes)
