"""The CDF and density of a smooth law, from weighted nodes of it.

A step is summed badly over nodes, but a cosine is summed well. So the density is found as a cosine series (Fang and
Oosterlee, 2008), which ends where its terms sink into the disagreement between the sets of nodes.
"""

from collections.abc import Callable, Sequence

import numpy as np

from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.quadrature.node_rules import UnsettledError

_BINS = 1 << 14
_MOST_TERMS = 400
_FEWEST_TERMS = 8
_STRETCH = 2.5
_LEFT_OUT = 1e-11


class CosineSeries:
    """A law on the line, from the values and weights of each set of nodes, and a rule's way to combine the sets."""

    def __init__(self, sets: Sequence[tuple[Array, Array]], combined: Callable[[Array], tuple[Array, Array]]) -> None:
        self._combined = combined
        values, weights = sets[-1]
        self.centre, self._scale = 0.0, 1.0
        for reach in (np.inf, 3, 3):
            # The clip keeps heavy tails from setting the scale.
            steps = np.clip((values - self.centre) / self._scale, -reach, reach)
            middle = float(weights @ steps)
            self.centre += self._scale * middle
            self._scale *= float(np.sqrt(weights @ (steps - middle) ** 2))
        # The weights of a spike that the nodes do not resolve may be negative, and leave no variance.
        if not self._scale > 0:
            raise UnsettledError
        kept = [values[np.abs(weights) > _LEFT_OUT / len(values)] for values, weights in sets]
        self._low = self._stretched(min(each.min() for each in kept)) - 0.1
        self._width = self._stretched(max(each.max() for each in kept)) + 0.1 - self._low
        self.reach = self.centre + _STRETCH * self._scale * np.sinh(self._low + np.array([0, self._width]))
        self._terms = np.array([self._coefficients(*each) for each in sets])
        self._cut()

    def chance(self, x: float, side: int) -> tuple[float, float]:
        """The probability below a place (-1) or above it (1), and its error."""
        orders, share = np.pi * np.arange(1, self._terms.shape[1] + 1), self._share(x)
        below, error = self._combined(share + self._terms @ (2 * np.sin(orders * share) / orders))
        return float(below if side < 0 else 1 - below), float(max(error, self._noise / 2) + self._truncation)

    def density(self, x: float) -> tuple[float, float]:
        """The density and its error. An error of the CDF may wave as fast as the last cosine does."""
        orders, share = np.pi * np.arange(1, self._terms.shape[1] + 1), self._share(x)
        value, error = self._combined(1 + 2 * self._terms @ np.cos(orders * share))
        slope = 1 / (self._width * np.hypot(_STRETCH * self._scale, x - self.centre))
        waving = orders[-1] * (self._noise / 2 + self._truncation)
        return (float(max(value, 0) * slope) if 0 < share < 1 else 0.0), float((error + waving) * slope)

    def _stretched(self, x: Array | float) -> Array:
        return np.asarray(np.arcsinh((x - self.centre) / (_STRETCH * self._scale)))

    def _share(self, x: Array | float) -> Array:
        return np.clip((self._stretched(x) - self._low) / self._width, 0, 1)

    def _coefficients(self, values: Array, weights: Array) -> Array:
        """The mean of each cosine, by linear binning and a Fourier transform, with the blur of the bins undone."""
        places = self._share(values) * _BINS
        below = places.astype(int)
        upper = weights * (places - below)
        binned = np.bincount(below, weights - upper, _BINS + 2) + np.bincount(below + 1, upper, _BINS + 2)
        orders = np.arange(1, _MOST_TERMS + 1)
        return np.asarray(np.fft.rfft(binned, 2 * _BINS).real[orders] / np.sinc(orders / (2 * _BINS)) ** 2)

    def _cut(self) -> None:
        """Keep as many terms as make the error least. The last third of them bound those that are dropped."""
        terms, errors = self._combined(self._terms)
        sizes = 2 / (np.pi * np.arange(1, _MOST_TERMS + 1))
        signal = np.cumsum(sizes * np.maximum(np.abs(terms) - errors, 0))
        noise = np.sqrt(np.cumsum((sizes * errors) ** 2) / 2)
        counts = np.arange(_FEWEST_TERMS, _MOST_TERMS)
        truncation = 2 * (signal[counts] - signal[2 * counts // 3])
        best = int((truncation + noise[counts]).argmin())
        self._terms = self._terms[:, : counts[best] + 1]
        self._noise, self._truncation = noise[counts[best]], truncation[best] + 100 * _LEFT_OUT
