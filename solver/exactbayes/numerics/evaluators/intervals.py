"""Interval arithmetic on arrays of floats (Moore, Kearfott and Cloud, "Introduction to Interval Analysis", 2009).

Ends may be infinite, and are never NaN. Sums and functions are widened by more than they and their operands round.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

_ROUNDING = 2e-15
_LARGEST = 1e300


class Intervals(NamedTuple):
    """The closed intervals from each `low` to its `high`."""

    low: Any
    high: Any

    def plus(self, other: "Intervals") -> "Intervals":
        return added([self, other])

    def scaled(self, factor: float) -> "Intervals":
        if factor in (0, 1):
            return self if factor else ZERO
        low, high = self if factor > 0 else self[::-1]
        return Intervals(np.minimum(low * factor, _LARGEST), high * factor)

    def times(self, other: "Intervals") -> "Intervals":
        if self is ONE or other is ONE:
            return other if self is ONE else self
        a, b, c, d = self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high
        # Zero times an infinite end is NaN, which `fmin` passes over. Only zero times everything leaves no other.
        low, high = np.fmin(np.fmin(a, b), np.fmin(c, d)), np.fmax(np.fmax(a, b), np.fmax(c, d))
        unknown = np.isnan(low)
        low, high = np.minimum(low, _LARGEST), np.maximum(high, -_LARGEST)
        return Intervals(np.where(unknown, 0.0, low), np.where(unknown, 0.0, high))

    def sizes(self) -> "Intervals":
        """The absolute values."""
        return Intervals(np.maximum(np.maximum(self.low, -self.high), 0.0), np.maximum(-self.low, self.high) + 0.0)

    def inverse(self) -> "Intervals":
        above, below = self.low >= 0, self.high <= 0
        low = np.where((self.low < 0) & (self.high >= 0) | (self.high == 0), -np.inf, 1 / self.high)
        high = np.where((self.high > 0) & (self.low <= 0) | (self.low == 0), np.inf, 1 / self.low)
        return Intervals(np.where(above | below, low, -np.inf), np.where(above | below, high, np.inf))

    def power(self, n: float) -> "Intervals":
        """Under a fractional power, what is below 0 counts as rounding."""
        if n in (0, 1):
            return self if n else ONE
        if n < 0:
            return self.power(-n).inverse()
        base = self.sizes() if n % 2 == 0 else self if n % 2 == 1 else self.not_negative()
        low, high = base.image(lambda x: x**n, _ROUNDING * max(n, 1))
        # What has underflowed is not 0.
        return Intervals(low - (base.low < 0) / _LARGEST, high + (base.high > 0) / _LARGEST)

    def not_negative(self) -> "Intervals":
        return Intervals(np.maximum(self.low, 0.0), np.maximum(self.high, 0.0))

    def exp(self) -> "Intervals":
        low, high = self.image(np.exp)
        return Intervals(low, high + 1 / _LARGEST)

    def log(self) -> "Intervals":
        """The logarithms of the absolute values."""
        low, high = self.sizes()
        return Intervals(np.log(low * (1 - _ROUNDING)), np.log(high * (1 + _ROUNDING)))

    def image(self, rising: Callable[[Any], Any], error: float = _ROUNDING) -> "Intervals":
        """The values of an increasing function, whose floats have a relative `error`."""
        return _widened(rising(self.low), rising(self.high), error)

    def hull(self, other: "Intervals") -> "Intervals":
        return Intervals(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def meet(self, other: "Intervals") -> "Intervals":
        """The common part of two enclosures of the same numbers."""
        return Intervals(np.fmax(self.low, other.low), np.fmin(self.high, other.high))

    def where(self, chosen: Any, other: "Intervals") -> "Intervals":
        """These where `chosen`, and the others elsewhere."""
        return Intervals(np.where(chosen, self.low, other.low), np.where(chosen, self.high, other.high))


ZERO = Intervals(np.float64(0), np.float64(0))
ONE = Intervals(np.float64(1), np.float64(1))
EVERYTHING = Intervals(np.float64(-np.inf), np.float64(np.inf))


def added(terms: Iterable[Intervals]) -> Intervals:
    """The sum."""
    parts = [term for term in terms if term is not ZERO]
    if len(parts) < 2:
        return parts[0] if parts else ZERO
    error = _ROUNDING * len(parts) ** 0.5
    low = sum(part.low for part in parts) - error * sum(np.minimum(abs(part.low), _LARGEST) for part in parts)
    high = sum(part.high for part in parts) + error * sum(np.minimum(abs(part.high), _LARGEST) for part in parts)
    return Intervals(np.minimum(np.fmax(low, -np.inf), _LARGEST), np.fmin(high, np.inf))


def weighted(terms: Intervals, counts: Any, shape: tuple[int, int]) -> Intervals:
    """The sum along each row of an array of this shape, with each column taken so many times."""
    low, high = (np.broadcast_to(end, shape) for end in terms.image(lambda end: end, _ROUNDING * shape[1] ** 0.5))
    return _widened(low @ counts, high @ counts, _ROUNDING)


def joined(parts: Iterable[Intervals]) -> Intervals:
    """Arrays of intervals, one after another."""
    return Intervals(*map(np.concatenate, zip(*parts, strict=True)))


def _widened(low: Any, high: Any, error: float) -> Intervals:
    low, high = np.minimum(np.fmax(low, -np.inf), _LARGEST), np.maximum(np.fmin(high, np.inf), -_LARGEST)
    return Intervals(low - error * abs(low), high + error * abs(high))
