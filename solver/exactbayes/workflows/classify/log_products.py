"""Products of many probabilities as sums of float logarithms, with a bound on all their rounding.

`Logs` have four channels on their first axis and the classes on their second: the logarithm of the factors that are
not 0, a size that bounds its terms and their errors, the number of terms, and the number of factors that are 0.
Adding two of them multiplies the probabilities. The bound is that of `factors.rounding`, for a sum of signed terms.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.factors.rounding import ROUNDING

Logs: TypeAlias = NDArray[np.float64]
CHANNELS = 4
LOG, SIZE, TERMS, ZEROS = range(CHANNELS)

_ROUNDINGS_OF_A_TERM = 16
"""A generous count, which allows `log` and `exp` several units in the last place."""


class Verdicts(NamedTuple):
    """For each row, the best class and its probability. Both hold only where they are `proved`."""

    best: NDArray[np.intp]
    probability: NDArray[np.float64]
    proved: NDArray[np.bool_]


def of_ratios(above: NDArray[Any], below: NDArray[Any]) -> Logs:
    """From arrays of whole numbers of any size, which broadcast."""
    zeros = above == 0
    top, bottom = _log(np.where(zeros, below, above)), _log(below)
    return np.stack([top - bottom, 1 + top + bottom, np.ones(zeros.shape), zeros])


def of_weights(weights: Sequence[Scalar], shape: Sequence[int]) -> Logs | None:
    """From scalars, or None unless they are all rational and not negative."""
    values = [weight for weight in weights if isinstance(weight, RATIONAL) and weight >= 0]
    if len(values) < len(weights):
        return None
    above = np.array([int(value.numerator) for value in values], dtype=object)
    below = np.array([int(value.denominator) for value in values], dtype=object)
    return of_ratios(above.reshape(shape), below.reshape(shape))


def _log(numbers: NDArray[Any]) -> NDArray[np.float64]:
    try:
        logs: NDArray[np.float64] = np.log(numbers.astype(float))
    except OverflowError:
        logs = np.vectorize(math.log, [float])(numbers)
    return logs


def of_normals(numbers: NDArray[Any], means: NDArray[Any], variances: NDArray[Any]) -> Logs:
    """The densities of numbers under each class's Normal, up to a common factor. All are rounded to nearest."""
    means, variances = means[:, None], variances[:, None]
    distance, reach = np.abs(numbers - means), np.abs(numbers) + np.abs(means)
    spread = np.log(variances) / 2
    squares = distance * distance / (2 * variances)
    # The distance is off by a rounding of `reach`, which may be far larger than the distance itself.
    size = 1 + np.abs(spread) + squares + (distance + reach * ROUNDING) * reach / variances
    return np.stack([-spread - squares, size, np.ones(size.shape), np.zeros(size.shape)])


def quotient(above: Logs, below: Logs) -> Logs:
    """What turns a product that holds the factor `below` into one that holds `above` in its place."""
    signs = np.array([-1, 1, 1, -1]).reshape(-1, *[1] * (above.ndim - 1))
    return np.asarray(above + signs * below)


def whole_product(factors: Logs) -> Logs:
    """The product along the last axis. `fsum` rounds once, so it counts as one term."""
    found: Logs = factors.sum(axis=-1, keepdims=True)
    found[LOG, :, 0] = [math.fsum(row) for row in factors[LOG].tolist()]
    found[TERMS] = 1
    return found


def verdicts(joint: Logs, digits: int) -> Verdicts:
    """The best class for each row, proved where it beats all others and its probability is right to `digits`."""
    rows = np.arange(joint.shape[-1])
    possible = joint[ZEROS] == 0
    logs = np.where(possible, joint[LOG], -np.inf)
    errors = np.where(possible, (joint[TERMS] + _ROUNDINGS_OF_A_TERM) * joint[SIZE] * ROUNDING, 0)
    best = logs.argmax(axis=0)
    lead = logs - logs[best, rows]
    doubt = errors + errors[best, rows]
    lead[best, rows] = -np.inf
    most, least = np.exp(lead + doubt), np.exp(lead - doubt)
    low, high = 1 / (1 + most.sum(axis=0)), 1 / (1 + least.sum(axis=0))
    width = high - low + (len(logs) + _ROUNDINGS_OF_A_TERM) * ROUNDING * high
    proved = (width <= low * 2.0 ** -bits_for(digits)) & (lead + doubt < 0).all(axis=0) & possible[best, rows]
    return Verdicts(best, (low + high) / 2, proved)
