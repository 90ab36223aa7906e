"""Integrals that hold sines and cosines of linear functions, by Euler's formula.

A product of sinusoids is a sum of complex exponentials. Each is integrated by parts against a polynomial and an
exponential, and by the characteristic function against a Gaussian. A bound on a sinusoid cuts the range at its roots.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.elementary import PI
from exactbayes.algebra.equations import NoClosedFormError, in_order
from exactbayes.algebra.kernel import ZERO, Kernel, Term, exponential, where
from exactbayes.algebra.piecewise import floor
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import (
    Scalar,
    calls_in,
    collect,
    divide,
    is_random,
    line_in,
    linear_form,
    product,
    settled,
    symbols_of,
)
from exactbayes.algebra.signs import ABOVE, is_nonnegative, is_positive, sign
from exactbayes.algebra.special import atan
from exactbayes.algebra.trigonometry import SINUSOIDS, asin, cos, sin
from exactbayes.inference.symbolic.attempt import Attempt, Effort, Eliminate, Rule
from exactbayes.inference.symbolic.integrand import Integrand
from exactbayes.inference.symbolic.polynomials import evaluated
from exactbayes.inference.symbolic.region import cases_within, spans

_MOST_DEGREE = 40
_MOST_HALF_TURNS = 64
_HALF = fmpq(1, 2)


class _Complex(NamedTuple):
    real: Scalar
    imaginary: Scalar = 0

    def plus(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imaginary + other.imaginary)

    def times(self, other: "_Complex") -> "_Complex":
        (a, b), (c, d) = self, other
        return _Complex(a * c - b * d, a * d + b * c)

    def real_part_at(self, angle: Scalar) -> Scalar:
        """The real part of this times exp(i angle)."""
        return self.real * cos(angle) - self.imaginary * sin(angle)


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
        for angle, amplitude in _exponentials(calls, powers).items():
            if x not in symbols_of(angle):
                parts.append(eliminate(envelope * amplitude.real_part_at(angle), attempt))
            else:
                parts += [_integral(each, x, amplitude, angle) * c for each, c in envelope.terms.items()]
    return Kernel.sum(parts)


def _sinusoids(value: Scalar, x: Symbol) -> list[Call]:
    return [call for call in calls_in(value, *SINUSOIDS) if x in call.symbols]


def _frequency_and_phase(angle: Scalar, x: Symbol) -> tuple[Scalar, Scalar]:
    if (line := line_in(angle, x)) is None:
        raise NoClosedFormError
    return line


def _exponentials(calls: list[Call], powers: tuple[int, ...]) -> dict[Scalar, _Complex]:
    """A product of powers of sinusoids, as the amplitude of exp(i angle) for each angle."""
    found: dict[Scalar, _Complex] = {0: _Complex(1)}
    for call in (call for call, n in zip(calls, powers, strict=True) for _ in range(n)):
        wider: dict[Scalar, _Complex] = {}
        for angle, amplitude in found.items():
            for side in (1, -1):
                half = _Complex(_HALF) if call.function.name == "cos" else _Complex(0, -side * _HALF)
                shifted = settled(angle + side * call.arguments[0])
                wider[shifted] = wider.get(shifted, _Complex(0)).plus(amplitude.times(half))
        found = wider
        if len(found) > _MOST_DEGREE**2:
            raise NoClosedFormError
    return found


def _integral(envelope: Term, x: Symbol, amplitude: _Complex, angle: Scalar) -> Kernel:
    """The real part of the integral of `envelope * amplitude * exp(i angle)`."""
    frequency, phase = _frequency_and_phase(angle, x)
    integrand = Integrand.read(envelope.powers, x)
    rates = integrand.rates
    if integrand.is_singular or not rates.keys() <= {1, 2}:
        raise NoClosedFormError
    polynomial, rate = integrand.polynomial(0, 1), _Complex(rates.get(1, 0), frequency)
    if len(polynomial) > _MOST_DEGREE:
        raise NoClosedFormError
    parts = []
    for case in cases_within(envelope.bounds, x):
        for guard, low, high in spans(case, x):
            if 2 not in rates:
                above = _antiderivative(polynomial, rate, amplitude, phase, high, 1)
                below = _antiderivative(polynomial, rate, amplitude, phase, low, -1)
                parts.append(guard * (above - below))
            elif low is None and high is None and is_positive(-rates[2]):
                parts.append(guard * _gaussian(polynomial, divide(-1, 2 * rates[2]), rate, amplitude, phase))
            else:
                raise NoClosedFormError
    _, outside = envelope.split(x)
    return Kernel.product([Kernel.term(powers=outside), *integrand.constants, Kernel.sum(parts)])


def _antiderivative(
    polynomial: list[Scalar], rate: _Complex, amplitude: _Complex, phase: Scalar, end: Scalar | None, side: int
) -> Kernel:
    """That of P(x) exp(rate x) is exp(rate x) (P/rate - P'/rate^2 + ...). An end of None is infinity on its `side`."""
    if end is None:
        if sign(rate.real) != -side:
            raise NoClosedFormError
        return ZERO
    size = rate.real * rate.real + rate.imaginary * rate.imaginary
    if is_random(size) and not is_positive(size):
        raise NoClosedFormError
    inverse, value = _Complex(divide(rate.real, size), divide(-rate.imaginary, size)), _Complex(0)
    while polynomial:
        amplitude = amplitude.times(inverse)
        value = value.plus(amplitude.times(_Complex(evaluated(polynomial, end))))
        polynomial = [-n * c for n, c in enumerate(polynomial)][1:]
    return exponential(rate.real * end) * value.real_part_at(rate.imaginary * end + phase)


def _gaussian(polynomial: list[Scalar], variance: Scalar, rate: _Complex, amplitude: _Complex, phase: Scalar) -> Kernel:
    """Completing the square leaves the moments of a Normal whose mean is complex."""
    mean = rate.times(_Complex(variance))
    value, before, moment = _Complex(0), _Complex(0), _Complex(1)
    for n, coefficient in enumerate(polynomial):
        value = value.plus(moment.times(_Complex(coefficient)))
        before, moment = moment, moment.times(mean).plus(before.times(_Complex(n * variance)))
    growth, turn = mean.times(rate).times(_Complex(_HALF))
    wave = value.times(amplitude).real_part_at(turn + phase)
    return Kernel.product([Kernel.of(2 * PI * variance, _HALF), exponential(growth), wave])


def _cut_at_roots(term: Term, x: Symbol) -> Kernel:
    """The term with linear bounds in place of those on sinusoids. Between two roots, these hold throughout or fail."""
    waves = Term(bounds=tuple(bound for bound in term.bounds if _sinusoids(bound[0], x)))
    others = [bound for bound in term.bounds if bound not in waves.bounds]
    own, parts = RationalFunction.of(x), []
    for case in cases_within(others, x):
        for guard, low, high in spans(case, x):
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
