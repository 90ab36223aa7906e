"""Zero-variance control variates (Mira, Solgi and Imparato, 2013), for means under a density with a known gradient.

By Stein's identity, the Laplacian of a polynomial plus its gradient times that of the log density has the mean 0. Under
a Normal law these span every polynomial less its mean, so under a law close to one they take away nearly all the error.
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.quadrature.node_rules import REPLICATES, Nodes, QuasiMonteCarlo, weighed

Gradient = Callable[[Array], tuple[Array, Array]]
"""The logarithm of a density at each row of an array, and its gradient there."""

_MOST_VARIATES = 330
_MOST_DEGREE = 4
_MOST_FITTED_NODES = 1024
_NEGLIGIBLE_WEIGHT = 1e-15
_RIDGE = 1e-12


class ControlledRule(QuasiMonteCarlo):
    """Quasi-Monte Carlo with corrected means. Each set takes its coefficients from the others, to stay unbiased."""

    def __init__(self, plain: QuasiMonteCarlo, gradient: Gradient) -> None:
        self._plain, self._gradient = plain, gradient
        size = len(plain.peak.point)
        self._degree = max(n for n in range(1, _MOST_DEGREE + 1) if comb(size + n, n) <= _MOST_VARIATES)
        variates = comb(size + self._degree, size)
        super().__init__(plain.height, plain.peak, 2 * (plain.operations + variates), plain.proposal)
        self._gradients = [np.zeros((0, size))] * REPLICATES
        self._corrections: dict[int, Array] = {}

    @property
    def plain(self) -> QuasiMonteCarlo:
        return self._plain

    def means(self, number: int, shares: Sequence[Array]) -> Array:
        if number not in self._corrections:
            self._corrections[number] = self._fitted(self.stage(number))
        fitted = np.concatenate([_paired(each[:_MOST_FITTED_NODES]) for each in shares])
        return np.asarray(super().means(number, shares) - fitted @ self._corrections[number])

    def _replicate(self, seed: int, size: int) -> Nodes:
        points, logs = self.proposal.drawn(seed, size)
        heights, gradients = self._gradient(points[len(self._heights[seed]) :])
        self._heights[seed] = np.concatenate([self._heights[seed], heights])
        self._gradients[seed] = np.concatenate([self._gradients[seed], gradients])
        return weighed(points, self._heights[seed] - logs)

    def _fitted(self, sets: Sequence[Nodes]) -> Array:
        """What each fitted pair of nodes takes from the mean of each set, for each unit of its own share."""
        totals, designs = [], []
        for nodes, gradients in zip(sets, self._gradients, strict=True):
            count = max(1, len(nodes.points) // _MOST_FITTED_NODES)
            blocks = map(
                self._weighted_terms, *(np.split(each, count) for each in (nodes.points, nodes.weights, gradients))
            )
            designs.append(_paired(next(blocks)))
            totals.append(designs[-1].sum(axis=0) + sum(each.sum(axis=0) for each in blocks))
            totals[-1][0] = 0  # The weights are fitted as an intercept, and are no control variate.
        design = np.concatenate(designs)
        # Where the density ends abruptly, Stein's identity fails.
        if not np.isfinite(totals).all():
            return np.zeros((len(design), len(sets)))
        squares = [each.T @ each for each in designs]
        whole = sum(squares) + np.diag(_RIDGE * (design**2).sum(axis=0))
        multipliers = [np.linalg.solve(whole - own, total) for own, total in zip(squares, totals, strict=True)]
        is_other = ~np.eye(len(sets), dtype=bool).repeat(len(designs[0]), axis=0)
        return np.where(is_other, design @ np.transpose(multipliers), 0)

    def _weighted_terms(self, points: Array, weights: Array, gradients: Array) -> Array:
        """A column of the weights, and then one for each monomial: its control variate times the weights."""
        centre, basis = self.proposal.centre, self.proposal.basis
        steps = np.linalg.solve(basis, (points - centre).T)
        slopes = np.where(weights > _NEGLIGIBLE_WEIGHT, basis.T @ gradients.T, 0)
        monomials: dict[tuple[int, ...], Array] = {(): weights}
        variates: dict[tuple[int, ...], Array] = {(): np.zeros_like(weights)}
        for degree in range(1, self._degree + 1):
            for axes in combinations_with_replacement(range(len(centre)), degree):
                rest, last = axes[:-1], axes[-1]
                variates[axes] = steps[last] * variates[rest] + slopes[last] * monomials[rest]
                if last in rest:
                    variates[axes] += 2 * rest.count(last) * monomials[rest[:-1]]
                if degree < self._degree:
                    monomials[axes] = steps[last] * monomials[rest]
        return np.array([weights, *list(variates.values())[1:]]).T


def _paired(rows: Array) -> Array:
    """The sum of each node's row and its opposite's."""
    return rows[0::2] + rows[1::2]
