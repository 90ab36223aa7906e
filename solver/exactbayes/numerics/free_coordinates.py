"""Free coordinates, in which a bounded variable may be any real number.

The coordinate rises with its variable. It is the logarithm of the distance from the lower end, less that of the
distance from the upper end, for those ends that there are.
"""

from typing import NamedTuple

import numpy as np

from exactbayes.numerics.evaluators.floats import EPSILON, Array

BLUR_MARGIN = 20
"""The error of an integral, as a multiple of the mass that is blurred."""

_FURTHEST = 600
"""Beyond this coordinate, the distance from an end is no float."""
_FADING_LENGTH = 200


class Image(NamedTuple):
    """The values at some free coordinates, the logarithm of the derivative there, and the doubt in each.

    `blur` is how far rounding may have moved a value, as a share of its distance from the nearest end.
    """

    values: Array
    log_slopes: Array
    blur: Array


def from_free(free: Array, low: Array | float, high: Array | float) -> Image:
    """The values between two ends.

    Coordinates beyond the reach of floats get the furthest value, wholly blurred, and a derivative that fades slowly.
    So the mass out there, which is half of a Gamma(0.001, 0.001), counts as the error of an integral.
    """
    has_low, has_high = np.isfinite(low), np.isfinite(high)
    bounded, closed = has_low | has_high, has_low & has_high
    if not np.any(bounded):
        return Image(free, np.where(low < high, np.zeros_like(free), -np.inf), np.zeros_like(free))
    reached = np.clip(free, -_FURTHEST, _FURTHEST)
    log_slopes = np.where(has_low, reached, -reached)
    gap = np.exp(log_slopes)
    if np.any(closed):
        share = 1 / (1 + np.exp(np.abs(reached)))
        gap = np.where(closed, (high - low) * share, gap)
        log_slopes = np.where(closed, np.log(gap) + np.log1p(-share), log_slopes)
    from_low = np.where(closed, free < 0, has_low)
    end = np.where(from_low, low, high)
    least_gap = 4 * EPSILON * np.abs(end)
    values = end + np.where(from_low, 1, -1) * np.maximum(gap, least_gap)
    log_slopes = np.where(bounded, log_slopes - np.abs(free - reached) / _FADING_LENGTH, 0.0)
    blur = np.where(free == reached, np.minimum(least_gap / gap, 1), 1.0)
    return Image(
        np.where(bounded, values, free),
        np.where(low < high, log_slopes, -np.inf),
        np.where(bounded & (gap > 0), blur, 0.0),
    )


def to_free(values: Array, low: Array | float, high: Array | float, margins: Array | float = 0) -> Array:
    """The free coordinates of some values. Each is first moved inside the ends, by a margin or a quarter of the way."""
    margins = np.minimum(margins, (high - low) / 4)
    values = np.clip(values, low + margins, high - margins)
    above, below = (np.where(gap < np.inf, np.log(gap), 0.0) for gap in (values - low, high - values))
    free = np.where(np.isfinite(low) | np.isfinite(high), above - below, values)
    return np.nan_to_num(free, posinf=_FURTHEST, neginf=-_FURTHEST)
