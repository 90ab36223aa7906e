"""Integrals of products of powers of linear functions: polynomials, Beta and Pareto kernels, and rational functions.

The methods are Euler's Beta integral (DLMF 5.12), its incomplete form (DLMF 8.17), partial fractions and parts.
"""

import sys
from typing import NamedTuple

from exactbayes.algebra.elementary import EXPANDED_POWER, choose_of_counts, gamma, log
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import ZERO, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, divide, is_random, product, total
from exactbayes.algebra.signs import is_positive, possible_signs, sign
from exactbayes.algebra.special import beta_cdf
from exactbayes.inference.symbolic.attempt import Attempt, Effort, Rule
from exactbayes.inference.symbolic.integrand import Integrand, LinearPower, distances, is_expandable
from exactbayes.inference.symbolic.markers import assuming, provided
from exactbayes.inference.symbolic.polynomials import (
    MOST_SPECIAL_TERMS,
    Coefficients,
    as_kernel,
    degree_in,
    difference,
    evaluated,
    expanded,
    over_powers,
    weighted,
)


class BetaKernel(NamedTuple):
    """A Beta kernel `u^(a - 1) (width - u)^(b - 1) P(u)` for `u = side * (x - root)` between 0 and `width`.

    When `prime` it is the Beta prime kernel `u^(a - 1) (width + u)^(-a - b) P(u)`, for every positive u.
    """

    root: Scalar
    side: int
    width: Scalar
    a: Scalar
    b: Scalar
    prime: bool
    polynomial: Coefficients

    @staticmethod
    def between(integrand: Integrand, low: Scalar | None, high: Scalar | None) -> "BetaKernel | None":
        """The kernel whose whole support has these limits, if the integrand is one."""
        root, side = (high, -1) if low is None else (low, 1)
        if root is None:
            return None
        others = [line for line in integrand.singular_lines if line.root != root]
        prime = low is None or high is None
        far = next(iter(others), None)
        if low is not None and high is not None:
            far = integrand.lines.get(high, LinearPower(high, -1, 0))
        if far is None or any(other != far for other in others):
            return None
        exponent, polynomial = integrand.around(root, side, [far.root])
        if far.side != (side if prime else -1):
            if not is_expandable(far.exponent):
                return None
            polynomial = [c * (-1) ** far.exponent for c in polynomial]
            far = far._replace(side=-1)
        b = -far.exponent - exponent - 1 if prime else far.exponent + 1
        return BetaKernel(root, side, far.distance(root), exponent + 1, b, prime, polynomial)

    def whole(self, attempt: Attempt) -> Kernel:
        _, _, width, a, b, prime, polynomial = self
        attempt.use(Rule.PARETO if prime and a == 1 else Rule.BETA)

        def value() -> Kernel:
            mean = weighted(polynomial, lambda k: divide(width * (a + k), b - k - 1 if prime else a + b + k))
            return self._mass(a, b) * as_kernel(mean)

        return provided([a, b - len(polynomial) + 1 if prime else b], value, attempt)

    def part(self, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
        attempt.use(Rule.INCOMPLETE_BETA, Effort.SPECIAL)
        ends = distances(self.root, self.side, low, high)
        start, stop = (1 if u is None else divide(u, self.width + u if self.prime else self.width) for u in ends)
        shapes = [(self.a + k, self.b - k if self.prime else self.b) for k in range(len(self.polynomial))]
        needed = [n for n, is_reached in ((self.a, start == 0), (shapes[-1][1], stop == 1)) if is_reached]

        def value() -> Kernel:
            if len(shapes) > MOST_SPECIAL_TERMS:
                raise NoClosedFormError
            return assuming([n for n in (self.a, shapes[-1][1]) if n not in needed], attempt) * Kernel.sum(
                self._mass(a, b) * Kernel.of(c) * _beta_probability(a, b, start, stop)
                for c, (a, b) in zip(self.polynomial, shapes, strict=True)
            )

        return provided(needed, value, attempt)

    def _mass(self, a: Scalar, b: Scalar) -> Kernel:
        return Kernel.of(self.width, -b if self.prime else a + b - 1) * beta_function(a, b)


def beta_function(a: Scalar, b: Scalar) -> Kernel:
    if isinstance(a, int) and isinstance(b, int):
        return Kernel.of(divide(1, a * choose_of_counts(a + b - 1, a)))
    if a == 1 or b == 1:
        return Kernel.of(a * b, -1)
    return Kernel.product([gamma(a), gamma(b), Kernel.of(gamma(a + b), -1)])


def _beta_probability(a: Scalar, b: Scalar, start: Scalar, stop: Scalar) -> Kernel:
    if start != 0 and (stop == 1 or is_positive(start * (a + b) - a)):
        return difference(beta_cdf(b, a, 1 - start), beta_cdf(b, a, 1 - stop))
    return difference(beta_cdf(a, b, stop), beta_cdf(a, b, start))


class PowerSeries(NamedTuple):
    """A finite Puiseux series `u^exponent P(u)` for `u = side * (x - root)`."""

    root: Scalar
    side: int
    exponent: Scalar
    polynomial: Coefficients

    def antiderivative(self, x: Scalar | None) -> Kernel:
        """It is taken as 0 at the root and at infinity, which is right wherever the integral converges."""
        if x is None or (u := self.side * (x - self.root)) == 0:
            return ZERO
        raised = [self.exponent + k + 1 for k in range(len(self.polynomial))]
        if any(is_random(n) and 0 in possible_signs(n) for n in raised):
            raise NoClosedFormError
        pairs = list(zip(self.polynomial, raised, strict=True))
        value = Kernel.of(u, raised[0]) * as_kernel(evaluated([0 if n == 0 else divide(c, n) for c, n in pairs], u))
        return self.side * Kernel.sum([value, *(Kernel.of(c) * log(u) for c, n in pairs if n == 0)])


def power_series(integrand: Integrand) -> list[PowerSeries]:
    """An integrand as a sum: of one series if it has at most one singular line, or else of its partial fractions."""
    if len(integrand.singular_lines) <= 1:
        root, side, _ = max(integrand.lines.values(), key=_degree, default=LinearPower(0, 1, 0))
        return [PowerSeries(root, side, *integrand.around(root, side))]
    if not (poles := _poles(integrand)):
        raise NoClosedFormError
    x = RationalFunction.of(integrand.x)
    parts = [_principal_part(integrand, pole, poles) for pole in poles]
    denominator = product([pole.distance(x) ** order for pole, order in poles.items()])
    rest = divide(evaluated(integrand.polynomial(0, 1), x), denominator)
    for part, (pole, order) in zip(parts, poles.items(), strict=True):
        rest -= divide(evaluated(part.polynomial, pole.distance(x)), pole.distance(x) ** order)
    return [*parts, PowerSeries(0, 1, 0, expanded([(rest, 1)], integrand.x))]


def _degree(line: LinearPower) -> int:
    """The degree of a power as a polynomial. A singular one counts as higher than any."""
    return line.exponent if is_expandable(line.exponent) else sys.maxsize


def _poles(integrand: Integrand) -> dict[LinearPower, int]:
    """The order of each pole, if the singular lines are all poles and few enough for partial fractions."""
    lines = integrand.singular_lines
    orders = {line: -line.exponent for line in lines if isinstance(line.exponent, int) and line.exponent < 0}
    return orders if len(orders) == len(lines) and sum(orders.values()) <= EXPANDED_POWER else {}


def _principal_part(integrand: Integrand, pole: LinearPower, orders: dict[LinearPower, int]) -> PowerSeries:
    """The negative powers of the Laurent series about a pole."""
    others = [(other.distance(pole.root), other.side * pole.side, n) for other, n in orders.items() if other != pole]
    if any(is_random(gap) and not sign(gap) for gap, _, _ in others):
        raise NoClosedFormError
    series = over_powers(integrand.polynomial(pole.root, pole.side), others, orders[pole])
    return PowerSeries(pole.root, pole.side, pole.exponent, series)


def degree_of(integrand: Integrand) -> Scalar:
    """The power of x that an integrand with no exponentials follows at infinity."""
    degrees = [degree_in(base, integrand.x) * n for base, n in integrand.curves]
    return total([*degrees, *(line.exponent for line in integrand.lines.values())])


def integrate_powers(integrand: Integrand, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
    """The integral of an integrand that has no exponential and no singular curve."""
    ends = [end for end in (low, high) if end is not None]
    if _suits_beta(integrand, ends) and (beta := BetaKernel.between(integrand, low, high)):
        return beta.whole(attempt)
    if len(integrand.singular_lines) > 1 and not _poles(integrand):
        return _natural_beta(integrand).part(low, high, attempt)
    effort = Effort.WHOLE if (low, high) == integrand.x.range[:2] and not integrand.singular_lines else Effort.PARTIAL
    attempt.use(Rule.POWER if integrand.singular_lines else Rule.POLYNOMIAL, effort)
    sides = {line.root: line.side for line in integrand.singular_lines}
    conditions = [integrand.around(end, sides[end])[0] + 1 for end in ends if end in sides]
    if len(ends) < 2:
        conditions.append(-degree_of(integrand) - 1)

    def value() -> Kernel:
        if low is not None and high is not None and (pair := _pair_for_parts(integrand)):
            return _by_parts(*pair, high) - _by_parts(*pair, low)
        return Kernel.sum(part.antiderivative(high) - part.antiderivative(low) for part in power_series(integrand))

    return provided(conditions, value, attempt)


def _suits_beta(integrand: Integrand, ends: list[Scalar]) -> bool:
    """Any polynomial is one times a Beta kernel, but one that is cut short is better taken about its own roots."""
    inner = [root for root in integrand.lines if root not in ends]
    if len(ends) < 2 or not inner or all(end in integrand.lines for end in ends):
        return True
    if any(map(is_random, ends)) or _pair_for_parts(integrand):
        return False
    degrees = {root: _degree(line) for root, line in integrand.lines.items()}
    return bool(integrand.singular_lines) or max(degrees[r] for r in inner) <= sum(degrees.get(end, 0) for end in ends)


def _natural_beta(integrand: Integrand) -> BetaKernel:
    """The Beta kernel that has the two singular lines of an integrand as its own."""
    beta = None
    if len(integrand.singular_lines) == 2:
        left, right = sorted(integrand.singular_lines, key=lambda line: -line.side)
        if left.side != right.side:
            beta = BetaKernel.between(integrand, left.root, right.root)
        elif order := sign(right.distance(left.root)):
            near = left if order > 0 else right
            low, high = (near.root, None) if near.side > 0 else (None, near.root)
            beta = BetaKernel.between(integrand, low, high)
    if beta is None:
        raise NoClosedFormError
    return beta


def _pair_for_parts(integrand: Integrand) -> tuple[LinearPower, LinearPower] | None:
    """The power to integrate and the one to differentiate away, if the integrand is just two such."""
    if len(integrand.lines) != 2 or integrand.curves or len(integrand.singular_lines) > 1:
        return None
    falling, rising = sorted(integrand.lines.values(), key=_degree)
    return (rising, falling) if is_positive(rising.exponent + 1) else None


def _by_parts(rising: LinearPower, falling: LinearPower, x: Scalar) -> Kernel:
    """The antiderivative of `u^e v^m` as m + 1 products of powers of u and v, which stay Beta kernels."""
    u, v, e, m = rising.distance(x), falling.distance(x), rising.exponent, _degree(falling)
    if u == 0:
        return ZERO
    first = Kernel.of(u, e + 1) * divide(rising.side, e + 1)
    ratios = [divide(-rising.side * falling.side * (m - k), e + k + 2) for k in range(m)]
    if v == 0:
        return Kernel.product([first, Kernel.of(u, m), product(ratios)])
    if isinstance(u, RATIONAL) and isinstance(v, RATIONAL):
        return Kernel.product([first, v**m, weighted([1] * (m + 1), lambda k: ratios[k] * divide(u, v))])
    step = Kernel.of(u) * Kernel.of(v, -1)
    terms = [first * Kernel.of(v, m)]
    for ratio in ratios:
        terms.append(terms[-1] * step * ratio)
    return Kernel.sum(terms)
