"""Equations and inequalities in one variable, solved in closed form.

The method is isolation: a formula is factored, each factor is solved as a polynomial in the one atom that holds the
variable, and a monotone function is then inverted. `solve` gives the exact solution set, by cases on the other
symbols. `zeros` gives only the points at which the sign may change, and so can take more formulas.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cmp_to_key
from typing import NamedTuple

from flint import arb, fmpq_poly

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import EVERYWHERE, POSITIVE, PROBABILITY, Atom, Call, Symbol
from exactbayes.algebra.bounds import Interval, Side
from exactbayes.algebra.elementary import UndefinedError, exp, log, power, root, sqrt
from exactbayes.algebra.kernel import ONE, ZERO, Kernel, where
from exactbayes.algebra.piecewise import floor, piece_of, switch_of
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import (
    Scalar,
    calls_in,
    coefficients_of,
    divide,
    is_whole,
    line_in,
    linear_form,
    powers_of,
    product,
    settled,
    substitute,
    symbols_of,
)
from exactbayes.algebra.signs import (
    ABOVE,
    AT,
    AT_LEAST,
    AT_MOST,
    BELOW,
    Signs,
    compared,
    is_nonnegative,
    possible_signs,
    sign,
    signs_of_product,
)

_MOST_BRANCHES = 256
_MOST_KINKS = 4
_MOST_ISOLATED_DEGREE = 60


class NoClosedFormError(Exception):
    """No rule solves this equation, or gives this integral or sum. The caller tries another way."""


class Branch(NamedTuple):
    """One case of a solution set: the variable is on all these `sides`, where the other symbols pass `guard`."""

    guard: Kernel = ONE
    sides: tuple[Side, ...] = ()


def intersection(left: Sequence[Branch], right: Sequence[Branch]) -> list[Branch]:
    """The cases in which two conditions hold together."""
    if len(left) * len(right) > _MOST_BRANCHES:
        raise NoClosedFormError
    cases = (Branch(b.guard if a.guard is ONE else a.guard * b.guard, a.sides + b.sides) for a in left for b in right)
    return [case for case in cases if case.guard]


def range_sides(variable: Symbol) -> list[Side]:
    """The static range of a variable as conditions."""
    return Interval.of(variable.range).sides


def lies(value: Scalar, sides: Iterable[Side]) -> Kernel:
    """1 where a value is on all the sides."""
    return Kernel.product([where(value - point, signs) for point, signs in sides])


def solve(value: Scalar, x: Symbol, passing: Signs) -> list[Branch]:
    """Disjoint cases that together say that `value` has one of the adjacent signs `passing`."""
    if not isinstance(value, RationalFunction) or x not in value.symbols:
        return _only(where(value, passing))
    signs = possible_signs(value)
    if signs <= passing or signs.isdisjoint(passing):
        return [Branch()] if signs <= passing else []
    moving = [atom for atom in value.atoms if x in atom.symbols]
    coefficients = coefficients_of(value, moving[0]) if len(moving) == 1 else {}
    if coefficients and coefficients.keys() <= {0, 1}:
        return _linear(coefficients[1], coefficients.get(0, 0), moving[0], x, passing)
    if len(moving) > 1 and (quotient := without_logarithms(value, moving)) is not None:
        return solve(quotient, x, passing)
    constant, factors = value.factors()
    if len(factors) > 1 or factors[0][1] != 1:
        return _product(factors, x, signs_of_product(passing, [sign(constant) or 0]))
    if not coefficients and (cases := _squared(value, moving, x, passing)) is not None:
        return cases
    if not coefficients or not (lead := sign(coefficients[degree := max(coefficients)])):
        raise NoClosedFormError
    monic = {n: divide(c, coefficients[degree]) for n, c in coefficients.items()}
    return _curved(monic, RationalFunction.of(moving[0]), x, signs_of_product(passing, [lead]))


def _only(guard: Kernel) -> list[Branch]:
    return [Branch(guard)] if guard else []


def without_logarithms(value: RationalFunction, logs: Sequence[Atom]) -> Scalar | None:
    """Something with the sign of `log(a) - log(b) + c`, or None for a value of another kind."""
    calls = [call for call in calls_in(value, "log") if call in logs]
    if len(calls) < len(logs) or (form := linear_form(value, calls)) is None:
        return None
    weights, rest = form
    unit = next(iter(weights.values()))
    shares = {call: settled(divide(weight, unit)) for call, weight in weights.items()}
    raised: list[Scalar] = [call.arguments[0] ** n for call, n in shares.items() if isinstance(n, int)]
    if not (direction := sign(unit)) or len(raised) < len(shares):
        return None
    return direction * (product(raised) - exp(divide(-rest, unit)))


def _linear(slope: Scalar, offset: Scalar, atom: Atom, x: Symbol, passing: Signs) -> list[Branch]:
    level = settled(divide(-offset, slope))
    cases = []
    for direction in sorted(possible_signs(slope)):
        if direction == 0:
            within = _only(where(offset, passing))
        elif isinstance(atom, Call):
            within = _inverted(atom, level, x, signs_of_product(passing, [direction]))
        else:
            within = [Branch(ONE, ((level, signs_of_product(passing, [direction])),))]
        cases += intersection(_only(where(slope, frozenset([direction]))), within)
    return cases


def _product(factors: list[tuple[RationalFunction, int]], x: Symbol, passing: Signs) -> list[Branch]:
    if not factors:
        return [Branch()] if 1 in passing else []
    (first, n), rest = factors[0], factors[1:]
    cases = solve(first, x, AT) if 0 in passing and n > 0 else []
    for direction in (1, -1):
        if others := _product(rest, x, signs_of_product(passing, [direction ** (n % 2)])):
            cases += intersection(solve(first, x, frozenset([direction])), others)
    return cases


def _squared(value: RationalFunction, moving: list[Atom], x: Symbol, passing: Signs) -> list[Branch] | None:
    """The sign of `a + b sqrt(r)`, as where a line meets a circle. Where its terms differ in sign, squares decide."""
    roots = [atom for atom in moving if isinstance(atom, Call) and atom.function.name == "root"]
    if len(moving) != 2 or not set(moving) <= {x, *roots} or any(each.arguments[1] != 2 for each in roots):
        return None
    if any(powers_of(each.arguments[0], x) is None for each in roots) or not all(s.random for s in value.symbols):
        return None
    weights = coefficients_of(value, roots[0])
    if weights.keys() != {0, 1}:
        return None
    a, b = weights[0], weights[1]
    cases = []
    for first in (-1, 0, 1):
        for second in (-1, 0, 1):
            if first * second < 0:
                within = solve(a * a - b * b * roots[0].arguments[0], x, signs_of_product(passing, [first]))
            else:
                within = [Branch()] if (first or second) in passing else []
            for part, direction in ((a, first), (value - a, second)):
                if within:
                    within = intersection(within, _with_sign(part, roots, x, direction))
            cases += within
    return cases


def _with_sign(part: Scalar, roots: Sequence[Call], x: Symbol, direction: int) -> list[Branch]:
    """Where a part has a sign. A root with no value counts as 0, since the three signs must cover the whole line."""
    for call in roots:
        if (weights := coefficients_of(part, call)).keys() == {1}:
            radicand, signs = call.arguments[0], frozenset([direction])
            cases = intersection(solve(radicand, x, ABOVE), solve(weights[1], x, signs))
            return cases if direction else cases + solve(radicand, x, AT | BELOW)
    return solve(part, x, frozenset([direction]))


def _curved(monic: dict[int, Scalar], t: RationalFunction, x: Symbol, passing: Signs) -> list[Branch]:
    """A quadratic in `t`, or a pure power of a `t` that is not negative."""
    degree = max(monic)
    always = [Branch()] if 1 in passing else []
    if monic.keys() == {0, degree} and is_nonnegative(t):
        level = -monic[0]
        reached = _only(where(level, AT_LEAST))
        crossing = reached and intersection(reached, solve(t - root(level, degree), x, passing))
        return crossing + intersection(_only(where(level, BELOW)), always)
    if degree != 2:
        raise NoClosedFormError
    middle = divide(-monic.get(1, 0), 2)
    spread = middle * middle - monic.get(0, 0)
    cases = intersection(_only(where(spread, BELOW)), always)
    if real := _only(where(spread, AT_LEAST)):
        left, right = t - middle + sqrt(spread), t - middle - sqrt(spread)
        parts = intersection(solve(left, x, ABOVE), solve(right, x, BELOW)) if -1 in passing else []
        if 0 in passing:
            # A double root must be counted once.
            parts += solve(left, x, AT) + intersection(_only(where(spread, ABOVE)), solve(right, x, AT))
        if 1 in passing:
            parts += solve(left, x, BELOW) + solve(right, x, ABOVE)
        cases += intersection(real, parts)
    return cases


def _inverted(call: Call, level: Scalar, x: Symbol, passing: Signs) -> list[Branch]:
    """Compare a monotone function with a level, by comparing its argument with the inverse."""
    name, argument = call.function.name, call.arguments[0]
    if name == "floor":
        above, at_least = floor(level) + 1, -floor(-level)
        start, stop = (at_least, above) if 0 in passing else (above, at_least)
        low = [Branch()] if -1 in passing else solve(argument - start, x, AT_LEAST)
        high = [Branch()] if 1 in passing else solve(argument - stop, x, BELOW)
        return intersection(low, high)
    image = call.function.range
    if call.function.inverse and image == EVERYWHERE:
        return solve(_inverse_equation(call, level, x), x, passing)
    if name not in ("root", "power") and not (call.function.inverse and image in (POSITIVE, PROBABILITY)):
        raise NoClosedFormError
    if name == "power" and (not is_nonnegative(argument) or _may_both_be_zero(argument, level)):
        raise NoClosedFormError
    too_low = where(level, BELOW if name == "root" else AT_MOST)
    too_high = where(level - 1, AT_LEAST) if image == PROBABILITY else ZERO
    cases = (_only(too_low) if 1 in passing else []) + (_only(too_high) if -1 in passing else [])
    reached = where(level, AT_LEAST if name == "root" else ABOVE) * (where(level - 1, BELOW) if too_high else ONE)
    if not reached:
        return cases
    direction = sign(call.arguments[1]) if name == "power" and x in symbols_of(argument) else 1
    if not direction:
        raise NoClosedFormError
    return cases + intersection([Branch(reached)], solve(direction * _inverse_equation(call, level, x), x, passing))


def _may_both_be_zero(base: Scalar, level: Scalar) -> bool:
    """Whether a power may meet a level at 0. A level that is real does so with no weight."""
    return is_whole(level) and 0 in possible_signs(level) and 0 in possible_signs(base)


def _inverse_equation(call: Call, level: Scalar, x: Symbol) -> Scalar:
    """A formula without the call that has the sign of `call - level`, or the opposite for a falling power of x."""
    name, first, last = call.function.name, call.arguments[0], call.arguments[-1]
    if call.function.inverse:
        return first - call.function.inverse(level)
    if name == "root":
        return first - power(level, last)
    if name == "power" and x not in symbols_of(first):
        return last * log(first) - log(level)
    if name == "power" and x not in symbols_of(last) and call.range.low == 0:
        return first - power(level, divide(1, last))
    raise NoClosedFormError


def zeros(form: Scalar, symbol: Symbol) -> list[Scalar] | None:
    """Values of a symbol between which a formula keeps its sign, or None if they cannot all be found.

    Some may be spurious, or out of range. One that holds other symbols may have no value for some of theirs.
    """
    try:
        return _zeros(form, symbol)
    except NoClosedFormError:
        return None


def linear_zero(form: Scalar, symbol: Symbol) -> Scalar | None:
    """The value of a symbol at which a formula is zero, if the formula is linear in it."""
    line = line_in(form, symbol)
    return None if line is None else divide(-line[1], line[0])


def is_linear(form: Scalar, symbol: Symbol) -> bool:
    """Whether a formula is a polynomial of degree at most 1 in a symbol."""
    powers = powers_of(form, symbol)
    return powers is not None and powers.keys() <= {0, 1}


def in_order(constants: Iterable[Scalar]) -> list[Scalar]:
    """Constants from least to greatest, each once."""
    ordered = sorted(dict.fromkeys(constants), key=cmp_to_key(compared))
    return [value for place, value in enumerate(ordered) if not place or sign(value - ordered[place - 1])]


def _zeros(form: Scalar, symbol: Symbol) -> list[Scalar]:
    if not isinstance(form, RationalFunction) or symbol not in form.symbols:
        return []
    factors = [factor for factor, _ in form.factors()[1] if symbol in factor.symbols and not sign(factor)]
    return [zero for factor in factors for zero in _zeros_of_irreducible(factor, symbol)]


def _zeros_of_irreducible(polynomial: RationalFunction, symbol: Symbol) -> list[Scalar]:
    holders = [atom for atom in polynomial.atoms if symbol in atom.symbols]
    kinks = [(atom, switch) for atom in holders if isinstance(atom, Call) and (switch := switch_of(atom)) is not None]
    if 0 < len(kinks) <= _MOST_KINKS:
        kink, switch = kinks[0]
        values = dict.fromkeys(piece_of(kink, side) for side in (1, 0, -1))
        forms = [switch, *(substitute(polynomial, {kink: value}) for value in values)]
        return [zero for form in forms for zero in _zeros(form, symbol)]
    if len(holders) > 1:
        raise NoClosedFormError
    [atom] = holders
    coefficients = coefficients_of(polynomial, atom)
    if len(coefficients) > 2 and max(coefficients) > _MOST_ISOLATED_DEGREE:
        raise NoClosedFormError
    levels = real_roots(coefficients)
    if not isinstance(atom, Call):
        return levels
    if atom.function.name == "power" and symbol in symbols_of(atom.arguments[1]) and atom.range.low is None:
        # The powers of a negative number change sign with no zero between them.
        raise NoClosedFormError
    low, high, _ = atom.range
    found = []
    for level in levels:
        if (low is None or sign(level - low) != -1) and (high is None or sign(level - high) != 1):
            with suppress(UndefinedError, ZeroDivisionError):
                found += _zeros(_inverse_equation(atom, level, symbol), symbol)
    # The call may also jump at a pole of an argument.
    poles = [argument.denominator for argument in atom.arguments if isinstance(argument, RationalFunction)]
    return found + [zero for pole in poles for zero in _zeros(pole, symbol)]


def real_roots(coefficients: dict[int, Scalar]) -> list[Scalar]:
    """The real roots of an irreducible polynomial, which is given as the coefficient of each power.

    They are radicals for a quadratic or a pure power. Any other needs rational coefficients, and FLINT isolates them.
    """
    degree = max(coefficients)
    lead, constant = coefficients[degree], coefficients.get(0, 0)
    if degree == 1:
        return [divide(-constant, lead)]
    try:
        if coefficients.keys() == {0, degree}:
            level = divide(-constant, lead)
            if degree % 2 == 0:
                return [side * root(level, degree) for side in (-1, 1)]
            if side := sign(level):
                return [side * root(side * level, degree)]
        if degree == 2:
            spread = sqrt(coefficients[1] * coefficients[1] - 4 * lead * constant)
            return [divide(side * spread - coefficients[1], 2 * lead) for side in (-1, 1)]
    except UndefinedError:
        # The radicand is negative.
        return []
    numbers = [c for n in range(degree + 1) if isinstance(c := coefficients.get(n, 0), RATIONAL)]
    if len(numbers) <= degree:
        raise NoClosedFormError

    def balls() -> list[arb]:
        return sorted((z.real for z, _ in fmpq_poly(numbers).complex_roots() if z.imag.is_zero()), key=arb.mid)

    def isolated(place: int) -> Approximate:
        return Approximate(lambda _: balls()[place])

    return [isolated(place) for place in range(len(balls()))]
