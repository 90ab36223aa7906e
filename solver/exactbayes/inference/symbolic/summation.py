"""Sums over a count, between limits that may hold other symbols.

They are tried as a hypergeometric series, as a telescoping sum, and as partial fractions in Hurwitz's zeta function.
"""

from contextlib import suppress
from dataclasses import replace

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import digamma
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import ZERO, Kernel
from exactbayes.algebra.scalars import Scalar, is_random, settled
from exactbayes.algebra.signs import ABOVE, is_nonnegative, is_positive, possible_signs
from exactbayes.algebra.special import zeta
from exactbayes.inference.symbolic.attempt import Attempt, Effort, Rule
from exactbayes.inference.symbolic.beta import degree_of, power_series
from exactbayes.inference.symbolic.hypergeometric import CountKernel, GaussKernel, HypergeometricTerm, count_kernel
from exactbayes.inference.symbolic.integrand import Integrand
from exactbayes.inference.symbolic.markers import provided
from exactbayes.inference.symbolic.polynomials import MOST_SPECIAL_TERMS, as_kernel, weighted

_MOST_SUMMED_TERMS = 1_000
_MOST_EAGER_DEGREE = 40


def length_if_short(low: Scalar | None, high: Scalar | None) -> int | None:
    """The number of values from `low` to `high`, if they are few enough to be added one by one."""
    length = None if low is None or high is None else settled(high - low + 1)
    return length if isinstance(length, int) and length <= _MOST_SUMMED_TERMS else None


def term_by_term(term: Kernel, x: Symbol, low: Scalar, length: int) -> Kernel:
    return Kernel.sum(term.substitute({x: low + step}) for step in range(length))


def sum_series(integrand: Integrand, low: Scalar, high: Scalar | None, attempt: Attempt) -> Kernel:
    """The sum of an integrand from `low` to `high`."""
    readings = []
    with suppress(NoClosedFormError):
        readings = list(HypergeometricTerm.readings(integrand, low, high))
    if readings and is_random(readings[-1].ratio) and readings[-1].degree > _MOST_EAGER_DEGREE:
        # The sum would be a long rational function of the variables in its ratio, which are better eliminated first.
        attempt.require(Effort.PARTIAL)
    matches = [
        (series, start, kernel)
        for series in readings
        for start in series.starts(low)
        if (kernel := count_kernel(series, start, factorial=True))
    ]
    for series, start, kernel in matches:
        if start == low and (high is None or _reaches_the_end(kernel, start, high)):
            attempt.use(kernel.rule)
            return _tail(series, start, kernel, low, attempt)
    for series in readings:
        if (value := _telescoped(series, low, high, attempt)) is not None:
            return value
    for series, start, kernel in matches:
        if high is None or _reaches_the_end(kernel, start, high):
            attempt.use(kernel.rule, Effort.PARTIAL)
            return _tail(series, start, kernel, low, attempt)
        if all(map(is_positive, kernel.conditions(series.degree))):
            attempt.use(kernel.rule, Effort.SPECIAL)
            if start == low:
                return _split(series, start, kernel, high + 1, upper=False)
            return _tail(series, start, kernel, low, attempt) - _tail(series, start, kernel, high + 1, attempt)
    return _zeta_sum(integrand, low, high, attempt)


def _reaches_the_end(kernel: CountKernel, start: Scalar, high: Scalar) -> bool:
    return kernel.last is not None and is_nonnegative(high - start - kernel.last)


def _whole(series: HypergeometricTerm, start: Scalar, kernel: CountKernel) -> Kernel:
    mean = weighted(series.falling_from(start), kernel.moment_ratio)
    return Kernel.product([series.weight.substitute({series.x: start}), kernel.total(), as_kernel(mean)])


def _tail(series: HypergeometricTerm, start: Scalar, kernel: CountKernel, low: Scalar, attempt: Attempt) -> Kernel:
    """The sum from `low` to the end: the whole less a short head, or else a special function."""

    def value() -> Kernel:
        if (head := length_if_short(start, low - 1)) is not None:
            return _whole(series, start, kernel) - term_by_term(series.term, series.x, start, head)
        attempt.require(Effort.SPECIAL)
        return _split(series, start, kernel, low, upper=True)

    return provided(kernel.conditions(series.degree), value, attempt)


def _split(series: HypergeometricTerm, start: Scalar, kernel: CountKernel, cut: Scalar, upper: bool) -> Kernel:
    """The sum from `cut` on if `upper`, or else the sum before it."""
    coefficients = series.falling_from(start)
    if len(coefficients) > MOST_SPECIAL_TERMS:
        raise NoClosedFormError
    # The special functions need positive parameters, so the cut is moved past a few terms.
    least = cut - start - (len(coefficients) - 1)
    moved = next((n for n in range(len(coefficients) + 1) if is_positive(least + n)), None)
    if moved is None or (moved and kernel.last is not None):
        raise NoClosedFormError
    shares = [
        Kernel.product([c, *map(kernel.moment_ratio, range(j)), kernel.share(j, cut + moved - start - j, upper)])
        for j, c in enumerate(coefficients)
    ]
    passed = term_by_term(series.term, series.x, cut, moved) * (1 if upper else -1)
    return Kernel.product([series.weight.substitute({series.x: start}), kernel.total(), Kernel.sum(shares)]) + passed


def _telescoped(series: HypergeometricTerm, low: Scalar, high: Scalar | None, attempt: Attempt) -> Kernel | None:
    """A geometric or telescoping sum, whose tail has the same form wherever it starts."""

    def kernel_from(start: Scalar) -> CountKernel | None:
        if series.ratio == 1 and not series.gammas:
            return GaussKernel(start - low + 1, 1, start - low + 1)
        return count_kernel(series, start, factorial=False)

    if (kernel := kernel_from(low)) is None:
        return None
    if high is None or _reaches_the_end(kernel, low, high):
        attempt.use(kernel.rule)
        return provided(kernel.conditions(series.degree), lambda: _whole(series, low, kernel), attempt)
    if kernel.last is not None or (beyond := kernel_from(high + 1)) is None:
        return None
    divisors = [kernel.conditions(j)[0] for j in range(series.degree + 1)]
    if any(divisor == 0 or (is_random(divisor) and 0 in possible_signs(divisor)) for divisor in divisors):
        return None
    attempt.use(kernel.rule, Effort.PARTIAL)
    return _whole(series, low, kernel) - _whole(series, high + 1, beyond)


def _zeta_sum(integrand: Integrand, low: Scalar, high: Scalar | None, attempt: Attempt) -> Kernel:
    """A sum of powers of linear functions that are positive from `low` on."""
    if integrand.exponentials or integrand.gammas or integrand.singular_curves or not integrand.singular_lines:
        raise NoClosedFormError
    if not all(is_positive(low - line.root) for line in integrand.singular_lines):
        raise NoClosedFormError
    integrand = replace(integrand, constants=[]).facing((line.root, ABOVE) for line in integrand.singular_lines)
    attempt.use(Rule.ZETA, Effort.WHOLE if high is None and not is_random(low) else Effort.SPECIAL)

    def value() -> Kernel:
        terms = []
        for root, side, exponent, polynomial in power_series(integrand):
            for k, c in enumerate(polynomial):
                s = settled(-exponent - k)
                if side < 0 or (c != 0 and high is not None and s != 1 and not is_positive(s - 1)):
                    raise NoClosedFormError
                if c != 0:
                    beyond = ZERO if high is None else _zeta(s, high + 1 - root)
                    terms.append(Kernel.of(c) * (_zeta(s, low - root) - beyond))
        return Kernel.product([*integrand.constants, Kernel.sum(terms)])

    return provided([-degree_of(integrand) - 1] if high is None else [], value, attempt)


def _zeta(s: Scalar, start: Scalar) -> Kernel:
    """The sum of `(start + k)^-s`. For s = 1 it is taken less an infinite constant, which cancels in any use."""
    return Kernel.of(-digamma(start) if s == 1 else zeta(s, start))
