"""A prover of signs, from the ranges of a scalar's atoms. It is sound but not complete.

A polynomial is taken one atom at a time: by its Bernstein coefficients on an interval (Cargo and Shisha, "The Bernstein
form of a polynomial", 1966), by its plain coefficients on a half-line, and by completing the square on the whole line.
The sign of a constant is read from ever tighter balls, and is 0 only where `zero_test` proves it.
"""

from collections.abc import Collection, Iterable
from functools import lru_cache
from math import comb

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational, pairwise_sum
from exactbayes.algebra.scalars import Scalar, coefficients_of, divide, enclose, enclosures, substitute_outside_calls
from exactbayes.algebra.zero_test import in_lower_tails, is_proved_zero
from exactbayes.errors import LimitError

Signs = frozenset[int]
BELOW, AT, ABOVE = frozenset([-1]), frozenset([0]), frozenset([1])
AT_MOST, AT_LEAST = BELOW | AT, AT | ABOVE
ANY_SIGN = BELOW | AT | ABOVE

_FIRST_BITS = 24
# The proof branches at each atom, so it is not tried on large formulas.
_MOST_ATOMS = 40
_MOST_BOUNDED_ATOMS = 8
_MOST_DEGREE = 40


class UnresolvedError(LimitError):
    """A decision rests on two numbers that no affordable precision tells apart, and that are not proved equal."""

    def __init__(self, numbers: str = "two numbers that decide the answer") -> None:
        super().__init__(
            f"{numbers} agree in every digit that can be found, and could not be proved equal",
            cure="ask for the numbers themselves",
        )


def sign(value: Scalar) -> int | None:
    """-1, 0 or 1 where that holds for every value of the symbols, or else None.

    It is None too for a constant that no affordable precision tells from 0, and that is not proved to be 0.
    """
    signs = possible_signs(value)
    return next(iter(signs)) if len(signs) == 1 else None


def is_positive(value: Scalar) -> bool:
    return sign(value) == 1


def is_nonnegative(value: Scalar) -> bool:
    return -1 not in possible_signs(value)


def range_of(value: Scalar) -> Range:
    """A range that holds a scalar, with ends at 0, 1 or -1 unless it is a number or an atom."""
    if isinstance(value, RATIONAL):
        return Range(value, value, closed=True)
    if isinstance(value, RationalFunction) and value.atom:
        return value.atom.range
    low = next((end for end in (1, 0, -1) if is_nonnegative(value - end)), None)
    high = next((end for end in (-1, 0, 1) if is_nonnegative(end - value)), None)
    return Range(low, high, any(0 in possible_signs(value - end) for end in (low, high) if end is not None))


def possible_signs(value: Scalar) -> Signs:
    """The signs that a scalar has not been proved never to take."""
    if isinstance(value, RATIONAL):
        return frozenset([(value > 0) - (value < 0)])
    return _signs_of_formula(value) if isinstance(value, RationalFunction) else _signs_of_constant(value)


def _signs_of_constant(value: Scalar) -> Signs:
    ball = enclose(value, _FIRST_BITS)
    if ball.contains(0):
        if is_proved_zero(value):
            return AT
        for ball in enclosures(in_lower_tails(value), _FIRST_BITS):
            if not ball.contains(0):
                break
    return ABOVE if ball > 0 else BELOW if ball < 0 else AT if ball.is_zero() else ANY_SIGN


@lru_cache(maxsize=4096)
def _signs_of_formula(value: RationalFunction) -> Signs:
    if has_value(value):
        return _signs_of_constant(value)
    if not value.bottom.is_one():
        return signs_of_product(possible_signs(value.numerator), possible_signs(value.denominator) - {0})
    if plain := _signs_of_like_terms(value):
        return plain
    if len(value.atoms) > _MOST_ATOMS or (value.top.total_degree() > _MOST_DEGREE and len(value.top) > 1):
        return ANY_SIGN
    if value.top.total_degree() == 1 and all(isinstance(atom, Symbol) for atom in value.atoms):
        return _signs_of_linear(value)
    signs = _signs_by_one_atom(value)
    if len(signs) > 1 and value.top.total_degree() > 1:
        constant, factors = value.factors()
        if len(factors) > 1 or factors[0][1] > 1:
            by_factors = possible_signs(constant)
            for factor, power in factors:
                by_factors = signs_of_product(by_factors, [each**power for each in possible_signs(factor)])
            signs &= by_factors
    return signs


def _signs_of_like_terms(polynomial: RationalFunction) -> Signs | None:
    """The sign of a polynomial of any size whose atoms are all positive and whose coefficients agree."""
    ranges = [atom.range for atom in polynomial.atoms]
    if not all(low is not None and (low > 0 or (low == 0 and not closed)) for low, _, closed in ranges):
        return None
    signs = frozenset(1 if coefficient > 0 else -1 for coefficient in polynomial.top.coeffs())
    return signs if len(signs) == 1 else None


def _signs_of_linear(polynomial: RationalFunction) -> Signs:
    """Its least and greatest values are at the ends of the ranges, and are reached only if all those are closed."""
    signs = _signs_at_corner(polynomial, -1) | _signs_at_corner(polynomial, 1)
    if {-1, 1} <= signs:
        return ANY_SIGN
    return signs if signs == AT or all(atom.range.closed for atom in polynomial.atoms) else signs - AT


def _signs_at_corner(linear: RationalFunction, direction: int) -> Signs:
    """The sign of the greatest value of a linear polynomial, or in the direction -1 that of the least."""
    value: Rational = 0
    for coefficient, powers in linear.terms():
        low, high, _ = powers[0][0].range if powers else Range(1, 1)
        end = high if coefficient * direction > 0 else low
        if end is None:
            return frozenset([direction])
        value += coefficient * end
    return possible_signs(value)


def _signs_by_one_atom(polynomial: RationalFunction) -> Signs:
    varying = [atom for atom in polynomial.atoms if not has_value(RationalFunction.of(atom))]
    if sum(None not in atom.range for atom in varying) > _MOST_BOUNDED_ATOMS and polynomial.top.total_degree() > 1:
        return ANY_SIGN
    atom = min(varying, key=lambda atom: atom.range.low is not None or atom.range.high is not None)
    low, high, closed = atom.range
    end = high if low is None else low
    if end is None:
        return _signs_on_the_line(coefficients_of(polynomial, atom))
    step = -1 if low is None else 1 if high is None else high - low
    moved = substitute_outside_calls(polynomial, {atom: end + step * RationalFunction.of(atom)})
    plain = coefficients_of(moved, atom)
    if low is not None and high is not None:
        # In Bernstein's basis each term keeps its sign over the whole interval.
        degree = max(plain, default=0)
        weights = [
            pairwise_sum([plain[k] * comb(degree - k, j - k) for k in plain if k <= j]) for j in range(degree + 1)
        ]
        ends = [weights[0], weights[-1]]
    else:
        weights, ends = list(plain.values()), [plain.get(0, 0)]
    signs = _signs_of_sum(weights)
    return signs.union(*map(possible_signs, ends)) if closed and signs != ANY_SIGN else signs


def _signs_on_the_line(coefficients: dict[int, Scalar]) -> Signs:
    if max(coefficients) == 2 and 1 in coefficients and sign(coefficients[2]):
        at_vertex = coefficients.get(0, 0) - divide(coefficients[1] ** 2, 4 * coefficients[2])
        coefficients = {2: coefficients[2], 0: at_vertex}
    if any(power % 2 for power in coefficients):
        return ANY_SIGN
    signs = _signs_of_sum(list(coefficients.values()))
    return signs if signs == ANY_SIGN else signs | possible_signs(coefficients.get(0, 0))


def _signs_of_sum(terms: list[Scalar]) -> Signs:
    seen: Signs = frozenset()
    strict = False
    for term in terms:
        signs = possible_signs(term)
        seen |= signs
        strict = strict or 0 not in signs
        if {-1, 1} <= seen:
            return ANY_SIGN
    return seen - {0} if strict else seen


def signs_of_product(left: Iterable[int], right: Collection[int]) -> Signs:
    return frozenset(a * b for a in left for b in right)


def compared(left: Scalar, right: Scalar) -> int:
    """The order of two constants, for sorting. It is 0 where none can be shown."""
    return sign(left - right) or 0
