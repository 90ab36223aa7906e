"""Enclosures of a function and of its logarithm over boxes, with their gradients, and sums and products of them."""

from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from typing import Any

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.numerics.evaluators.floats import logistic
from exactbayes.numerics.evaluators.intervals import EVERYTHING, ONE, ZERO, Intervals, added

Gradient = dict[Symbol, Intervals]
"""The partial derivatives that are not zero."""

TINY = 1e-150


class Enclosure:
    """Enclosures of a function's `value` and its `slope`, and of the `log` of its size and that one's `rate`.

    Each is found when it is wanted: by the rule that is given for it, or else from the other pair.
    """

    def __init__(
        self,
        jumps: Any = False,
        value: Callable[[], Intervals] | None = None,
        slope: Callable[[], Gradient] | None = None,
        log: Callable[[], Intervals] | None = None,
        rate: Callable[[], Gradient] | None = None,
    ) -> None:
        self.jumps = jumps
        self._value, self._slope, self._log, self._rate = value, slope, log, rate
        self.is_logged = log is not None
        """Whether its logarithm survives where its value underflows."""
        self.is_positive = value is None
        """Whether it is positive by its form, as an exponential is."""

    @cached_property
    def value(self) -> Intervals:
        return self._value() if self._value else self.log.exp()

    @cached_property
    def log(self) -> Intervals:
        return self._log() if self._log else self.value.log()

    @cached_property
    def slope(self) -> Gradient:
        return self._slope() if self._slope else chained(self.rate, self.value)

    @cached_property
    def rate(self) -> Gradient:
        if self._rate:
            return self._rate()
        rates = chained(self.slope, self.value.inverse())
        if not np.any(is_tiny := (self.value.high < TINY) & (self.value.low > -TINY)):
            return rates
        # The slope may have underflowed.
        return {x: EVERYTHING.where(is_tiny, rate) for x, rate in rates.items()}


def chained(gradient: Gradient, factor: Intervals) -> Gradient:
    """The chain rule: each partial derivative times a factor."""
    return {x: partial.times(factor) for x, partial in gradient.items()}


def added_gradients(gradients: Iterable[Gradient]) -> Gradient:
    partials: dict[Symbol, list[Intervals]] = {}
    for gradient in gradients:
        for x, partial in gradient.items():
            partials.setdefault(x, []).append(partial)
    return {x: added(terms) for x, terms in partials.items()}


def any_jumps(parts: Iterable[Enclosure]) -> Any:
    return reduce(np.logical_or, (part.jumps for part in parts if part.jumps is not False), False)


def log_of_product(logs: list[Intervals]) -> Intervals:
    """The sum of logarithms, in which a factor that is 0 throughout wins over an unbounded one."""
    total = added(logs)
    if not np.any(total.high == np.inf):
        return total
    is_zero = reduce(np.logical_or, (log.high == -np.inf for log in logs))
    return Intervals(total.low, np.where(is_zero, -np.inf, total.high))


def multiple_of(term: Enclosure, constant: Enclosure) -> Enclosure:
    if constant.is_logged:
        return product_of([(constant, 1), (term, 1)])
    factor = float(constant.value.low)
    scaled = Enclosure(
        term.jumps,
        value=lambda: term.value.scaled(factor),
        slope=lambda: {x: partial.scaled(factor) for x, partial in term.slope.items()},
        log=(lambda: term.log.plus(constant.log)) if term.is_logged else None,
        rate=lambda: term.rate,
    )
    scaled.is_positive = term.is_positive and factor > 0
    return scaled


def product_of(powers: list[tuple[Enclosure, float]]) -> Enclosure:
    def value() -> Intervals:
        plain = reduce(Intervals.times, (base.value.power(n) for base, n in powers), ONE)
        if not any(base.is_logged for base, _ in powers):
            return plain
        size = whole.log.exp()
        return size.where(plain.low >= 0, size.scaled(-1).where(plain.high <= 0, Intervals(-size.high, size.high)))

    def slope() -> Gradient:
        """Leibniz's rule, which holds where a factor is 0 too."""
        so_far, gradient = ONE, Gradient()
        for base, n in powers:
            factor = base.value.power(n)
            inner, outer = (base.rate, factor) if base.is_positive else (base.slope, base.value.power(n - 1))
            gradient = added_gradients([chained(gradient, factor), chained(inner, outer.scaled(n).times(so_far))])
            so_far = so_far.times(factor)
        return gradient

    is_positive = all(base.is_positive for base, _ in powers)
    whole = Enclosure(
        any_jumps(base for base, _ in powers),
        value=None if is_positive else value,
        slope=None if is_positive else slope,
        log=lambda: log_of_product([base.log.scaled(n) for base, n in powers]),
        rate=lambda: added_gradients({x: r.scaled(n) for x, r in base.rate.items()} for base, n in powers),
    )
    whole.is_logged = any(base.is_logged for base, _ in powers)
    return whole


def sum_of(terms: list[Enclosure]) -> Enclosure:
    if len(terms) == 1:
        return terms[0]
    plain = Enclosure(
        any_jumps(terms),
        value=lambda: added(term.value for term in terms),
        slope=lambda: added_gradients(term.slope for term in terms),
    )
    if not any(term.is_logged for term in terms):
        return plain

    def is_mixture() -> Any:
        return reduce(np.logical_and, (term.value.low >= 0 for term in terms))

    def log() -> Intervals:
        mixed = Intervals(*(reduce(np.logaddexp, (term.log[end] for term in terms)) for end in (0, 1)))
        if np.all(holds := is_mixture()):
            return mixed
        return mixed.where(holds, Intervals(plain.log.low, np.minimum(plain.log.high, mixed.high)))

    def rate() -> Gradient:
        """The rate of a mixture is the mean of its terms' rates, weighted by their shares."""
        mean, so_far = terms[0].rate, terms[0].log
        for term in terms[1:]:
            odds = term.log.plus(so_far.scaled(-1))
            share = Intervals(logistic(odds.low), logistic(odds.high))
            mean = {x: _between(mean.get(x, ZERO), term.rate.get(x, ZERO), share) for x in mean | term.rate}
            so_far = Intervals(np.logaddexp(so_far.low, term.log.low), np.logaddexp(so_far.high, term.log.high))
        holds = is_mixture()
        if all(term.is_positive or not term.rate for term in terms) and np.all(holds):
            return mean
        return {x: mean[x].where(holds, EVERYTHING).meet(plain.rate.get(x, ZERO)) for x in mean}

    return Enclosure(plain.jumps, value=lambda: plain.value, slope=lambda: plain.slope, log=log, rate=rate)


def _between(first: Intervals, second: Intervals, share: Intervals) -> Intervals:
    """The weighted means in which the second has some `share`. They are linear in it, so its ends give theirs."""
    lows, highs = ([a * (1 - w) + b * w for w in share] for a, b in zip(first, second, strict=True))
    return first.hull(second).meet(Intervals(np.minimum(*lows), np.maximum(*highs)))
