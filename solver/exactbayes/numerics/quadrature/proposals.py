"""A proposal for importance sampling of a log-concave density, fitted to its first three moments."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.atoms import from_scipy
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.newton import Height, LocalMaximum

_TAIL_STRETCH = 10.0
_BEND = 2.5
_MOST_SKEW = 0.16
_TRIALS = 5
_FIRST_TRIAL_SEED = 1_000
_GOOD_EFFICIENCY = 0.95

_normal_quantile = from_scipy("ndtri")


class Proposal(NamedTuple):
    """A Normal law whose tails are stretched past any exponential, so that the weights are bounded.

    Its first axis has a `skew`, and along it the other axes `fan` out, as a regression's do with its signal.
    `efficiency` is the effective share of a sample (Kong, 1992).
    """

    centre: Array
    basis: Array
    skew: float = 0.0
    fan: float = 0.0
    efficiency: float = 0.0

    def drawn(self, seed: int, size: int) -> tuple[Array, Array]:
        """Scrambled Sobol' points in opposite pairs, and the logarithm of the density at each."""
        from scipy.stats import qmc

        normal = _normal_quantile(qmc.Sobol(len(self.centre), rng=seed).random(size // 2) + 2.0**-31)
        half = _TAIL_STRETCH * np.sinh(normal / _TAIL_STRETCH)
        logs = -(normal**2 / 2 + np.log(np.sqrt(2 * np.pi) * np.cosh(normal / _TAIL_STRETCH))).sum(axis=1).repeat(2)
        steps = np.stack([half, -half], axis=1).reshape(size, -1)
        first, rounded = steps[:, 0].copy(), np.hypot(_BEND, steps[:, 0])
        steps *= np.exp(self.fan * first - self.fan**2)[:, None]
        steps[:, 0] = first + self.skew * (2 * _BEND * (rounded - _BEND) - 0.9)
        logs -= np.log1p(2 * self.skew * _BEND * first / rounded) + np.linalg.slogdet(self.basis)[1]
        logs -= (len(self.centre) - 1) * (self.fan * first - self.fan**2)
        return np.asfortranarray(self.centre + steps @ self.basis.T), logs


def fitted_proposal(height: Height, peak: LocalMaximum, size: int) -> Proposal:
    """The best of a few proposals, from Laplace's onwards, each fitted to a weighted sample of the one before."""
    tried, proposal = [], Proposal(peak.point, peak.basis)
    with suppress(np.linalg.LinAlgError):
        for trial in range(_TRIALS):
            points, logs = proposal.drawn(_FIRST_TRIAL_SEED + trial, size)
            logs = height(points) - logs
            weights = np.exp(logs - logs.max())
            weights /= weights.sum()
            tried.append(proposal._replace(efficiency=float(np.nan_to_num(1 / (weights @ weights) / size))))
            if not 0 < tried[-1].efficiency < _GOOD_EFFICIENCY:
                break
            proposal = _matched(points, weights)
    return max(tried, key=lambda each: each.efficiency)


def _matched(points: Array, weights: Array) -> Proposal:
    centre = weights @ points
    basis = np.linalg.cholesky(np.atleast_2d(np.cov(points.T, aweights=weights)))
    steps = np.linalg.solve(basis, (points - centre).T).T
    lopsided = (weights * (steps**2).sum(axis=1)) @ steps
    turn = np.linalg.qr(lopsided[:, None], mode="complete")[0]
    steps = steps @ turn
    skew = np.clip(weights @ steps[:, 0] ** 3 / 5, -_MOST_SKEW, _MOST_SKEW)
    fan = weights @ (steps[:, 0] * (steps[:, 1:] ** 2).sum(axis=1)) / (2 * max(len(centre) - 1, 1))
    return Proposal(centre, basis @ turn, float(skew), float(fan))
