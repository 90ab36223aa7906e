"""Integrals that hold sines and cosines of linear functions, by Euler's formula.

A product of sinusoids is a sum of cosines, and each is the real part of an exponential. So the integral is that of a
Gamma or Gaussian kernel with a complex rate. A bound on a sinusoid cuts the range at its roots.
"""

from collections.abc import Iterator
from itertools import pairwise

from flint import fmpq

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.elementary import PI
from exactbayes.algebra.equations import NoClosedFormError, in_order
from exactbayes.algebra.kernel import ZERO, Kernel, Term, exponential, where
from exactbayes.algebra.markov import gathered
from exactbayes.algebra.piecewise import floor
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import (
    Scalar,
    calls_in,
    coefficients_of,
    collect,
    divide,
    is_random,
    line_in,
    linear_form,
    product,
    settled,
    substitute,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import ABOVE, is_nonnegative, is_positive, sign
from exactbayes.algebra.special import atan
from exactbayes.algebra.trigonometry import SINUSOIDS, asin, cos
from exactbayes.inference.symbolic.attempt import Attempt, Effort, Eliminate, Rule
from exactbayes.inference.symbolic.integrand import Integrand
from exactbayes.inference.symbolic.polynomials import evaluated, integrated_by_parts, weighted
from exactbayes.inference.symbolic.region import limits_within

_MOST_DEGREE = 40
_MOST_HALF_TURNS = 64
_HALF = fmpq(1, 2)
_I = Symbol("i")
"""The imaginary unit. It is like any symbol until a real part is taken."""


def by_euler(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """The integral of a term that holds sinusoids of the variable."""
    x = attempt.variable
    if any(_sinusoids(form, x) for form, _ in term.bounds):
        attempt.require(Effort.PARTIAL)
        return eliminate(_cut_at_roots(term, x), attempt)
    waves = [(base, n) for base, n in term.powers if _sinusoids(base, x)]
    degrees = [n for _, n in waves if isinstance(n, int) and n > 0]
    if not waves or len(degrees) < len(waves) or sum(degrees) > _MOST_DEGREE:
        raise NoClosedFormError
    attempt.use(Rule.EULER, Effort.PARTIAL)
    polynomial = product([base**n for (base, _), n in zip(waves, degrees, strict=True)])
    calls = _sinusoids(polynomial, x)
    terms = collect(polynomial, calls)
    if terms is None or any(min(powers) < 0 or sum(powers) > _MOST_DEGREE for powers in terms):
        raise NoClosedFormError
    parts = []
    for powers, coefficient in terms.items():
        envelope = Kernel({term: 1}).without(waves) * coefficient
        for angle, amplitude in _cosines(calls, powers).items():
            if x not in symbols_of(angle):
                parts.append(eliminate(envelope * (amplitude * cos(angle)), attempt))
            else:
                parts += [_integral(each, x, angle) * (amplitude * c) for each, c in envelope.terms.items()]
    return Kernel.sum(parts)


def _sinusoids(value: Scalar, x: Symbol) -> list[Call]:
    return [call for call in calls_in(value, *SINUSOIDS) if x in call.symbols]


def _frequency_and_phase(angle: Scalar, x: Symbol) -> tuple[Scalar, Scalar]:
    if (line := line_in(angle, x)) is None:
        raise NoClosedFormError
    return line


def _cosines(calls: list[Call], powers: tuple[int, ...]) -> dict[Scalar, Scalar]:
    """A product of powers of sinusoids as the amplitude of the cosine of each angle, by the product-to-sum formulas."""
    found: dict[Scalar, Scalar] = {0: 1}
    for call in (call for call, n in zip(calls, powers, strict=True) for _ in range(n)):
        shift, opposite = (0, 1) if call.function.name == "cos" else (-_HALF * PI, -1)
        steps = [(shift + call.arguments[0], _HALF), (shift - call.arguments[0], _HALF * opposite)]
        found = gathered((settled(angle + step), c * weight) for angle, c in found.items() for step, weight in steps)
        if len(found) > _MOST_DEGREE**2:
            raise NoClosedFormError
    return found


def _integral(envelope: Term, x: Symbol, angle: Scalar) -> Kernel:
    """The integral of `envelope * cos(angle)`."""
    frequency, phase = _frequency_and_phase(angle, x)
    integrand = Integrand.read(envelope.powers, x)
    rates = integrand.rates
    if integrand.is_singular or not rates.keys() <= {1, 2} or len(integrand.polynomial(0, 1)) > _MOST_DEGREE:
        raise NoClosedFormError
    growth = rates.get(1, 0)
    rate = growth + frequency * RationalFunction.of(_I)

    def antiderivative(end: Scalar | None, side: int) -> Kernel:
        if end is None and sign(growth) == -side:
            return ZERO
        if end is None or (is_random(rate) and not is_positive(growth**2 + frequency**2)):
            raise NoClosedFormError
        factor = evaluated(integrated_by_parts(integrand.polynomial(0, 1), rate), end)
        return exponential(growth * end) * _real_part(factor, frequency * end + phase)

    def gaussian(variance: Scalar) -> Kernel:
        """Completing the square leaves the moments of a Normal whose mean is complex."""
        mean = weighted(integrand.polynomial(rate * variance, 1)[::2], lambda k: (2 * k + 1) * variance)
        height = exponential(_HALF * variance * (growth**2 - frequency**2))
        return Kernel.of(2 * PI * variance, _HALF) * height * _real_part(mean, variance * growth * frequency + phase)

    parts = []
    for guard, low, high in limits_within(envelope.bounds, x):
        if 2 not in rates:
            parts.append(guard * (antiderivative(high, 1) - antiderivative(low, -1)))
        elif low is None and high is None and is_positive(-rates[2]):
            parts.append(guard * gaussian(divide(-1, 2 * rates[2])))
        else:
            raise NoClosedFormError
    _, outside = envelope.split(x)
    return Kernel.product([Kernel.term(powers=outside), *integrand.constants, Kernel.sum(parts)])


def _real_part(value: Scalar, angle: Scalar) -> Scalar:
    """That of `value * exp(i angle)`."""
    below = value.denominator if isinstance(value, RationalFunction) else 1
    conjugate = substitute(below, {_I: -RationalFunction.of(_I)})

    def turned(polynomial: Scalar, by: Scalar) -> Scalar:
        """Each power of i is a quarter turn."""
        return total([c * cos(by + n * _HALF * PI) for n, c in coefficients_of(polynomial, _I).items()])

    return divide(turned(value * below * conjugate, angle), turned(below * conjugate, 0))


def _cut_at_roots(term: Term, x: Symbol) -> Kernel:
    """The term with linear bounds in place of those on sinusoids. Between two roots, these hold throughout or fail."""
    waves = Term(bounds=tuple(bound for bound in term.bounds if _sinusoids(bound[0], x)))
    others = [bound for bound in term.bounds if bound not in waves.bounds]
    own, parts = RationalFunction.of(x), []
    for guard, low, high in limits_within(others, x):
        if low is None or high is None or not (has_value(low) and has_value(high)):
            raise NoClosedFormError
        roots = {settled(root) for form in waves.constraints for root in _roots(form, x, low, high)}
        inside = [root for root in roots if _compared(low, root) < 0 < _compared(high, root)]
        for start, stop in pairwise([low, *in_order(inside), high]):
            holds = Kernel({waves: 1}).substitute({x: divide(start + stop, 2)})
            parts.append(guard * holds * where(own - start, ABOVE) * where(stop - own, ABOVE))
    return Kernel.sum(parts) * Kernel.term(powers=term.powers)


def _compared(left: Scalar, right: Scalar) -> int:
    if (side := sign(left - right)) is None:
        raise NoClosedFormError
    return side


def _roots(form: Scalar, x: Symbol, low: Scalar, high: Scalar) -> Iterator[Scalar]:
    """Points that include every zero and pole of a formula between two ends."""
    assert isinstance(form, RationalFunction)
    for factor in (factor for factor, _ in form.factors()[1] if x in factor.symbols):
        calls = _sinusoids(factor, x)
        if len(angles := {call.arguments[0] for call in calls}) != 1:
            raise NoClosedFormError
        frequency, phase = _frequency_and_phase(angles.pop(), x)
        ends = [floor(divide(frequency * end + phase, PI)) for end in (low, high)]
        turns = [end for end in ends if isinstance(end, int)]
        if len(turns) < 2 or max(turns) - min(turns) > _MOST_HALF_TURNS:
            raise NoClosedFormError
        for angle in _angles(factor, calls):
            yield from (divide(angle + n * PI - phase, frequency) for n in range(min(turns) - 1, max(turns) + 2))


def _angles(factor: Scalar, calls: list[Call]) -> list[Scalar]:
    """Angles within a half turn of 0 that, up to half turns, include the zeros of `a sin + b cos` or `a sin + c`."""
    weights, constant = linear_form(factor, calls) or ({}, 0)
    if not weights or any(map(is_random, [constant, *weights.values()])):
        raise NoClosedFormError
    by_name = {call.function.name: weight for call, weight in weights.items()}
    if len(calls) == 2:
        if constant != 0 or not all(map(has_value, weights.values())):
            raise NoClosedFormError
        return [atan(divide(-by_name["cos"], by_name["sin"]))]
    name = calls[0].function.name
    level = divide(-constant, by_name[name])
    if is_nonnegative(level * level - 1):
        level = 1
    if not has_value(level):
        raise NoClosedFormError
    angle = asin(level) if name == "sin" else _HALF * PI - asin(level)
    return [angle, -angle]
