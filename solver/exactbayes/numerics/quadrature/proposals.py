"""A proposal for importance sampling of a log-concave density, fitted to its first four moments."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.atoms import from_scipy
from exactbayes.numerics.evaluators.floats import EPSILON, Array
from exactbayes.numerics.newton import Height, LocalMaximum

_FAR_STRETCH = 10.0
_NEAR_STRETCH = 1.7
"""How many widths out the tails begin to stretch: for a density with Normal tails, and for one with heavy tails."""
_BEND = 2.5
_MOST_SKEW = 0.16
_TRIALS = 5
_FIRST_TRIAL_SEED = 1_000
_GOOD_EFFICIENCY = 0.95
_GENERATOR = 17_797
_LATTICE_BITS = 24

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
    stretch: float = _FAR_STRETCH
    efficiency: float = 0.0

    def drawn(self, seed: int, size: int) -> tuple[Array, Array]:
        """Quasi-random points in opposite pairs, and the logarithm of the density at each."""
        normal = _normal_quantile(_lattice_points(len(self.centre), seed, size // 2))
        half = self.stretch * np.sinh(normal / self.stretch)
        logs = -(normal**2 / 2 + np.log(np.sqrt(2 * np.pi) * np.cosh(normal / self.stretch))).sum(axis=1).repeat(2)
        steps = np.stack([half, -half], axis=1).reshape(size, -1)
        first, rounded = steps[:, 0].copy(), np.hypot(_BEND, steps[:, 0])
        steps *= np.exp(self.fan * first - self.fan**2)[:, None]
        steps[:, 0] = first + self.skew * (2 * _BEND * (rounded - _BEND) - 0.9)
        logs -= np.log1p(2 * self.skew * _BEND * first / rounded) + np.linalg.slogdet(self.basis)[1]
        logs -= (len(self.centre) - 1) * (self.fan * first - self.fan**2)
        return np.asfortranarray(self.centre + steps @ self.basis.T), logs


def _lattice_points(dimension: int, seed: int, size: int) -> Array:
    """The start of a Korobov lattice sequence (Hickernell et al., 2000), shifted at random and folded like a tent.

    Its points come in opposite pairs, of which these are the first.
    """
    shares = np.zeros(1)
    while len(shares) < size:
        shares = np.concatenate([shares, shares + 1 / (4 * len(shares))])
    vector = [pow(_GENERATOR, axis, 1 << _LATTICE_BITS) for axis in range(dimension)]
    shifted = shares[:size, None] * vector + np.random.default_rng(seed).random(dimension)
    return np.asarray(np.clip(2 * np.abs(shifted - np.round(shifted)), EPSILON, 1 - EPSILON))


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
    # Mardia's excess kurtosis, for each axis.
    excess = weights @ (steps**2).sum(axis=1) ** 2 / len(centre) - len(centre) - 2
    stretch = max(_NEAR_STRETCH, 1 / np.sqrt(max(excess, _FAR_STRETCH**-2)))
    return Proposal(centre, basis @ turn, float(skew), float(fan), float(stretch))
