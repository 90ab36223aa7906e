"""Integrals of the two kernels that are built on a quadratic: the Gaussian and Student's.

Each completes the square, and takes a polynomial factor away by Hermite reduction.
"""

from math import prod
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from exactbayes.algebra.elementary import EXPANDED_POWER, PI, gamma, sqrt
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import ZERO, Kernel, exponential, where
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, divide, powers_of, settled
from exactbayes.algebra.signs import AT_LEAST, BELOW, is_nonnegative, is_positive, sign
from exactbayes.algebra.special import atan, beta_cdf, normal_cdf
from exactbayes.inference.symbolic.attempt import Attempt, Effort, Rule
from exactbayes.inference.symbolic.integrand import Integrand
from exactbayes.inference.symbolic.markers import assuming, provided
from exactbayes.inference.symbolic.polynomials import Coefficients, as_kernel, difference, evaluated, expanded, weighted

_HALF = fmpq(1, 2)
_MOST_QUADRATICS = 6


class GaussianKernel(NamedTuple):
    """A Gaussian kernel `exp(precision (mean^2 - u^2) / 2) P(u)` for `u = x - mean`."""

    mean: Scalar
    precision: Scalar
    polynomial: Coefficients

    @staticmethod
    def of(integrand: Integrand) -> "GaussianKernel | None":
        if integrand.rates.keys() - {1} != {2} or integrand.is_singular:
            return None
        precision = -2 * integrand.rates[2]
        mean = divide(integrand.rates.get(1, 0), precision)
        return GaussianKernel(mean, precision, integrand.polynomial(mean, 1))

    def integral(self, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
        if low is None and high is None:
            attempt.use(Rule.GAUSSIAN)
        else:
            attempt.use(Rule.NORMAL_CDF, Effort.SPECIAL)
        if low is not None and high is not None:
            return assuming([self.precision], attempt) * self._value(low, high)
        return provided([self.precision], lambda: self._value(low, high), attempt)

    def _value(self, low: Scalar | None, high: Scalar | None) -> Kernel:
        """P is split as `constant + precision u Q - Q'`, of which the part with Q integrates by sight."""
        mean, precision, polynomial = self
        q: list[Scalar] = [0] * (len(polynomial) + 1)
        for k in reversed(range(1, len(polynomial))):
            q[k - 1] = divide(polynomial[k] + (k + 1) * q[k + 1], precision)
        parts = [exponential(precision * mean * mean * _HALF), Kernel.of(2 * PI, _HALF), Kernel.of(precision, -_HALF)]
        value = Kernel.product([*parts, as_kernel(polynomial[0] + q[1]), self._probability(low, high)])
        for end, weight in ((low, 1), (high, -1)):
            if end is not None:
                height = exponential(precision * end * (mean - end * _HALF))
                value += height * as_kernel(weight * evaluated(q, end - mean))
        return value

    def _probability(self, low: Scalar | None, high: Scalar | None) -> Kernel:
        start, stop = (None if end is None else (end - self.mean) * sqrt(self.precision) for end in (low, high))
        if start is not None and (stop is None or is_nonnegative(start)):
            return difference(normal_cdf(-start), 0 if stop is None else normal_cdf(-stop))
        return difference(1 if stop is None else normal_cdf(stop), 0 if start is None else normal_cdf(start))


def integrate_over_quadratics(integrand: Integrand, attempt: Attempt) -> Kernel:
    """The integral over the whole line of a polynomial over powers of quadratics, as of a few Cauchy draws."""
    curves = [
        (base, n)
        for base, n in integrand.singular_curves
        if base.atoms == (integrand.x,) and base.top.total_degree() == 2 and is_positive(base)
        if isinstance(n, int) and -_MOST_QUADRATICS <= n < 0
    ]
    if integrand.rates or integrand.singular_lines or curves != integrand.singular_curves:
        raise NoClosedFormError
    coefficients = integrand.polynomial(0, 1)
    if len(curves) > _MOST_QUADRATICS or not all(isinstance(c, RATIONAL) for c in coefficients):
        raise NoClosedFormError
    attempt.use(Rule.PARTIAL_FRACTIONS, Effort.PARTIAL)
    above = fmpq_poly(coefficients)
    powers = [fmpq_poly(expanded([(base, -n)], integrand.x)) for base, n in curves]
    below = prod(powers, start=fmpq_poly([1]))

    def part(base: RationalFunction, n: int, power: fmpq_poly) -> Kernel:
        student = StudentKernel.of(Integrand(integrand.x, curves=[(base, n)]))
        assert student is not None
        share = (above * (below // power).xgcd(power)[1] % power)(fmpq_poly([student.centre, 1]))
        # The odd terms cancel between the two tails, also the last, which has no integral of its own.
        return student._replace(polynomial=[share[k] for k in range(-2 * n - 1)]).integral(None, None, attempt)

    def value() -> Kernel:
        return Kernel.sum(part(base, n, power) for (base, n), power in zip(curves, powers, strict=True))

    return provided([below.degree() - above.degree() - 1], value, attempt)


class StudentKernel(NamedTuple):
    """Student's kernel `(lead (spread + u^2)) ^ (-(df + 1) / 2) P(u)` for `u = x - centre`."""

    centre: Scalar
    spread: Scalar
    df: Scalar
    lead: Scalar
    polynomial: Coefficients

    @staticmethod
    def of(integrand: Integrand) -> "StudentKernel | None":
        if integrand.rates or integrand.singular_lines or len(integrand.singular_curves) != 1:
            return None
        [(base, exponent)] = integrand.singular_curves
        square = powers_of(base, integrand.x) or {}
        if max(square) != 2:
            return None
        centre = divide(-square.get(1, 0), 2 * square[2])
        spread = divide(square.get(0, 0), square[2]) - centre * centre
        return StudentKernel(centre, spread, settled(-2 * exponent - 1), square[2], integrand.polynomial(centre, 1))

    def integral(self, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
        _, spread, df, lead, polynomial = self

        def value() -> Kernel:
            if low is not None or high is not None:
                return self._part(low, high, attempt)
            mean = weighted(polynomial[::2], lambda k: divide(spread * (2 * k + 1), df - 2 * k - 2))
            return self._mass() * as_kernel(mean)

        needs = assuming([lead, spread], attempt)
        attempt.use(Rule.STUDENT, Effort.WHOLE if low is None and high is None else Effort.SPECIAL)
        conditions = [df - len(polynomial) + 1] if low is None or high is None else []
        return needs * provided(conditions, value, attempt) * Kernel.of(lead, -(df + 1) * _HALF)

    def _mass(self) -> Kernel:
        gammas = [gamma(self.df * _HALF), Kernel.of(gamma((self.df + 1) * _HALF), -1)]
        return Kernel.product([Kernel.of(self.spread, -self.df * _HALF), Kernel.of(PI, _HALF), *gammas])

    def _part(self, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
        """P is split into a constant and a part whose antiderivative is `Q (spread + u^2) ^ ((1 - df) / 2)`."""
        centre, spread, df, _, polynomial = self
        needs = assuming([df, *(df - k if sign(df - k) != -1 else 1 for k in range(1, len(polynomial)))], attempt)
        q: list[Scalar] = [0] * (len(polynomial) + 1)
        for k in reversed(range(1, len(polynomial))):
            q[k - 1] = divide(polynomial[k] - spread * (k + 1) * q[k + 1], k - df)
        start, stop = (None if end is None else end - centre for end in (low, high))
        value = Kernel.of(polynomial[0] - spread * q[1]) * self._plain_part(start, stop)
        for u, weight in ((stop, 1), (start, -1)):
            if u is not None:
                value += Kernel.of(spread + u * u, (1 - df) * _HALF) * as_kernel(weight * evaluated(q, u))
        return needs * value

    def _plain_part(self, start: Scalar | None, stop: Scalar | None) -> Kernel:
        if stop is not None and (start is None or is_nonnegative(-stop)):
            return self._tail(-stop) - (ZERO if start is None else self._tail(-start))
        return (self._mass() if start is None else self._tail(start)) - (ZERO if stop is None else self._tail(stop))

    def _tail(self, u: Scalar) -> Kernel:
        """The integral from u to infinity, with no polynomial."""
        spread, df = self.spread, self.df
        if not (isinstance(df, int) and 0 < df <= EXPANDED_POWER):
            beyond = Kernel.of(beta_cdf(df * _HALF, _HALF, divide(spread, spread + u * u)) * _HALF)
            return self._mass() * (where(u, AT_LEAST) * beyond + where(u, BELOW) * (1 - beyond))
        if df % 2:
            tail = difference(PI * _HALF, atan(divide(u, sqrt(spread)))) * Kernel.of(spread, -_HALF)
        else:
            tail = (1 - Kernel.of(u) * Kernel.of(spread + u * u, -_HALF)) * Kernel.of(spread, -1)
        for n in range(2 - df % 2, df, 2):
            tail = (tail * n - Kernel.of(u) * Kernel.of(spread + u * u, fmpq(-n - 1, 2))) * divide(1, spread * (n + 1))
        return tail
