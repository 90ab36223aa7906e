"""Arrays of floats, their precision, and the special functions of them that the methods share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.atoms import from_scipy
from exactbayes.algebra.rationals import Rational

Array: TypeAlias = NDArray[np.float64]

FLOAT_BITS = 53
EPSILON = 2.0 ** (1 - FLOAT_BITS)
"""The gap between 1 and the next float."""
LARGEST_WHOLE = 2 ** (FLOAT_BITS - 1)
"""Below this, whole numbers add up exactly."""

log_gamma = from_scipy("gammaln")
log_beta = from_scipy("betaln")
digamma = from_scipy("digamma")


def float_ends(low: Rational | None, high: Rational | None) -> tuple[float, float]:
    """The ends of a range, with infinities where it has no bound."""
    return -np.inf if low is None else float(low), np.inf if high is None else float(high)


def logistic(odds: Any) -> Any:
    return 1 / (1 + np.exp(-odds))


def log_logistic(odds: Any) -> Any:
    return np.minimum(odds, 0) - np.log1p(np.exp(-np.abs(odds)))


def log_rising(start: Any, steps: float) -> Any:
    """The logarithm of gamma(start + steps) / gamma(start), which stays accurate where both are enormous."""
    return log_gamma(steps) - log_beta(start, steps)
