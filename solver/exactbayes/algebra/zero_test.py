"""Proofs that a constant in closed form is zero, which no ball can show.

Calls that are equal or complementary are written alike, exponentials become powers of one, and each radical is removed
by raising both sides to its order. The test is sound but not complete: the general problem is open (Richardson, 1968).
"""

from math import lcm

from flint import fmpq

from exactbayes.algebra.atoms import Atom, Call
from exactbayes.algebra.rational_function import FormulaTooLongError, RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_rational, calls_in, collect, enclose, substitute_outside_calls, total

_BITS = 128
_MOST_RADICALS = 8
_MOST_POWER_OF_AN_EXPONENTIAL = 2_000


def is_proved_zero(constant: Scalar) -> bool:
    """Whether identities show that a constant is exactly 0."""
    if not isinstance(constant, RationalFunction):
        return constant == 0
    if _is_plainly_nonzero(constant):
        return False
    try:
        constant = _with_one_exponential(_with_equal_calls_merged(in_lower_tails(constant.numerator)))
        return _is_zero_by_radicals(constant)
    except FormulaTooLongError:
        return False


def in_lower_tails(constant: Scalar) -> Scalar:
    """The same, with `1 - f(-x)` for each symmetric f(x) above 1/2, whose distance from 1 a ball would lose."""
    calls = [call for call in _calls(constant) if call.function.symmetric and enclose(call.arguments[0], _BITS) > 0]
    return substitute_outside_calls(constant, {call: 1 - call.function.build(-call.arguments[0]) for call in calls})


def _calls(value: Scalar) -> list[Call]:
    return [atom for atom in value.atoms if isinstance(atom, Call)] if isinstance(value, RationalFunction) else []


def _is_plainly_nonzero(constant: Scalar) -> bool:
    return not enclose(constant, _BITS).contains(0)


def _with_equal_calls_merged(value: Scalar) -> Scalar:
    images: dict[Atom, Scalar] = {}
    kept: list[Call] = []
    for call in _calls(value):
        if equal := next((other for other in kept if _is_call(other, call.function.name, *call.arguments)), None):
            images[call] = RationalFunction.of(equal)
        elif complement := next((other for other in kept if _add_up_to_one(call, other)), None):
            images[call] = 1 - RationalFunction.of(complement)
        else:
            kept.append(call)
    return substitute_outside_calls(value, images)


def _is_call(call: Call, name: str, *arguments: Scalar) -> bool:
    pairs = zip(call.arguments, arguments, strict=True)
    return call.function.name == name and all(is_proved_zero(ours - theirs) for ours, theirs in pairs)


def _add_up_to_one(call: Call, other: Call) -> bool:
    match call.function.name, call.arguments:
        case "gamma_cdf", arguments:
            return _is_call(other, "gamma_tail", *arguments)
        case "gamma_tail", arguments:
            return _is_call(other, "gamma_cdf", *arguments)
        case "beta_cdf", (a, b, x):
            return _is_call(other, "beta_cdf", b, a, 1 - x)
    return False


def _with_one_exponential(value: Scalar) -> Scalar:
    exponents = {call: x for call in calls_in(value, "exp") if isinstance(x := call.arguments[0], RATIONAL)}
    steps = lcm(*(int(x.denominator) for x in exponents.values()))
    if len(exponents) < 2 or any(abs(int(x * steps)) > _MOST_POWER_OF_AN_EXPONENTIAL for x in exponents.values()):
        return value
    unit = next(iter(exponents)).function.build(fmpq(1, steps))
    return substitute_outside_calls(value, {call: unit ** int(x * steps) for call, x in exponents.items()})


def _is_zero_by_radicals(value: Scalar) -> bool:
    """For r^n = c, `a + b r^k` is 0 if `a^n = (-b)^n c^k` and `a - b r^k` is not 0."""
    radicals = calls_in(value, "root")
    if not isinstance(value, RationalFunction) or not 0 < len(radicals) <= _MOST_RADICALS:
        return value == 0
    # No other radical holds the one with the longest key.
    radical = max(radicals, key=lambda call: len(call.key))
    radicand, order = radical.arguments[0], int(as_rational(radical.arguments[1]))
    alike: dict[int, list[Scalar]] = {}
    for (n,), coefficient in (collect(value.numerator, [radical]) or {}).items():
        alike.setdefault(n % order, []).append(coefficient * radicand ** (n // order))
    parts = {n: part for n, terms in alike.items() if not is_proved_zero(part := total(terms))}
    if len(parts) != 2:
        return not parts
    (low, a), (high, b) = sorted(parts.items(), key=lambda pair: pair[0])
    if not _is_plainly_nonzero(a - b * RationalFunction.of(radical) ** (high - low)):
        return False
    return is_proved_zero(a**order - (-b) ** order * radicand ** (high - low))
