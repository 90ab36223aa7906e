"""Integrals of Gamma kernels: a power times the exponential of a power.

The methods are Euler's Gamma integral (DLMF 5.9), parts, and the incomplete Gamma function (DLMF 8.2).
"""

from typing import NamedTuple

from exactbayes.algebra.elementary import gamma, power
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import ONE, ZERO, Kernel, exponential
from exactbayes.algebra.scalars import Scalar, divide, is_random, settled
from exactbayes.algebra.signs import is_nonnegative, is_positive, possible_signs
from exactbayes.algebra.special import gamma_cdf, gamma_tail
from exactbayes.inference.symbolic.attempt import Attempt, Effort, Rule
from exactbayes.inference.symbolic.integrand import Integrand, distances, is_expandable
from exactbayes.inference.symbolic.markers import assuming, provided
from exactbayes.inference.symbolic.polynomials import (
    MOST_SPECIAL_TERMS,
    Coefficients,
    as_kernel,
    difference,
    evaluated,
    integrated_by_parts,
    weighted,
)


class GammaKernel(NamedTuple):
    """A generalised Gamma kernel `scale u^exponent exp(-rate u^order) P(u)` for `u = side * (x - root)`.

    The order is 1 for a Gamma, -1 for an InverseGamma, and -2 for the likelihood of an sd.
    """

    root: Scalar
    side: int
    exponent: Scalar
    rate: Scalar
    order: int
    polynomial: Coefficients
    scale: Kernel

    @staticmethod
    def of(integrand: Integrand, low: Scalar | None, high: Scalar | None) -> "GammaKernel | None":
        if len(integrand.rates) != 1 or len(integrand.singular_lines) > 1 or integrand.singular_curves:
            return None
        [(order, rate)] = integrand.rates.items()
        if integrand.singular_lines:
            root, side, _ = integrand.singular_lines[0]
        elif order == 1:
            end, side = (high, -1) if low is None and high is not None else (low, 1)
            root = end if end is not None and (end in integrand.lines or not integrand.lines) else 0
        else:
            root, side = 0, 1 if low is not None and is_nonnegative(low) else -1
            if side < 0 and (high is None or not is_nonnegative(-high)):
                return None
        if order != 1 and root != 0:
            return None
        exponent, polynomial = integrand.around(root, side)
        scale = ONE if root == 0 else exponential(rate * root)
        return GammaKernel(root, side, exponent, -rate * side ** (order % 2), order, polynomial, scale)

    def integral(self, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
        """Taken in `v = u^order`, in which it is a sum of Gamma kernels of order 1."""
        ends = distances(self.root, self.side, low, high)
        start, stop = map(self._raised, ends if self.order > 0 else reversed(ends))
        if low is None and high is None:
            attempt.use(Rule.UNBOUNDED_EXPONENTIAL)
            return provided([0], lambda: ZERO, attempt)
        if start is None:
            raise NoClosedFormError
        steps = abs(self.order)
        polynomial = self.polynomial if self.order > 0 else self.polynomial[::-1]
        least = settled(divide(self.exponent + 1 + (0 if self.order > 0 else len(polynomial) - 1), self.order))
        parts = [
            _Gamma(settled(least + divide(k, steps)), self.rate, polynomial[k::steps])
            for k in range(steps)
            if any(c != 0 for c in polynomial[k::steps])
        ]
        conditions = [n for n, is_reached in ((least, start == 0), (self.rate, stop is None)) if is_reached]
        value = provided(conditions, lambda: Kernel.sum(part.between(start, stop, attempt) for part in parts), attempt)
        return Kernel.product([value, self.scale, divide(1, steps)])

    def _raised(self, u: Scalar | None) -> Scalar | None:
        if u is None or u == 0:
            return u if self.order > 0 else 0 if u is None else None
        return power(u, self.order)


class _Gamma(NamedTuple):
    """A Gamma kernel of order 1, `v^(shape - 1) exp(-rate v) P(v)`."""

    shape: Scalar
    rate: Scalar
    polynomial: Coefficients

    def between(self, start: Scalar, stop: Scalar | None, attempt: Attempt) -> Kernel:
        shape, rate, polynomial = self
        if start == 0 and stop is None:
            attempt.use(Rule.GAMMA)
            return self._mass(shape) * as_kernel(weighted(polynomial, lambda k: divide(shape + k, rate)))
        if is_expandable(degree := shape - 1):
            attempt.use(Rule.BY_PARTS, Effort.PARTIAL)
            if stop is not None and is_random(rate) and 0 in possible_signs(rate):
                raise NoClosedFormError
            return self._elementary(degree, start, stop)
        if len(polynomial) > MOST_SPECIAL_TERMS:
            raise NoClosedFormError
        needs = assuming([n for n, is_cut in ((shape, start != 0), (rate, stop is not None)) if is_cut], attempt)
        attempt.use(Rule.INCOMPLETE_GAMMA, Effort.SPECIAL)
        ends = rate * start, None if stop is None else rate * stop
        return needs * Kernel.sum(
            self._mass(shape + k) * c * _gamma_probability(shape + k, *ends) for k, c in enumerate(polynomial)
        )

    def _mass(self, shape: Scalar) -> Kernel:
        return Kernel.of(self.rate, -shape) * Kernel.of(gamma(shape))

    def _elementary(self, degree: int, start: Scalar, stop: Scalar | None) -> Kernel:
        factor = integrated_by_parts([*[0] * degree, *self.polynomial], -self.rate)

        def tail(v: Scalar | None) -> Kernel:
            return ZERO if v is None else exponential(-self.rate * v) * as_kernel(-evaluated(factor, v))

        return tail(start) - tail(stop)


def _gamma_probability(shape: Scalar, start: Scalar, stop: Scalar | None) -> Kernel:
    if stop is None or is_positive(start - shape):
        return difference(gamma_tail(shape, start), 0 if stop is None else gamma_tail(shape, stop))
    return difference(gamma_cdf(shape, stop), gamma_cdf(shape, start))
