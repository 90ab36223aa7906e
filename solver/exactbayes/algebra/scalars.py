"""Scalars, the solver's numbers, and what applies to all of them: sums, substitution, derivatives and enclosures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, overload

from flint import arb, ctx, fmpq, fmpq_mpoly

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, all_atoms, has_value, is_estimated, is_exact
from exactbayes.algebra.atoms import Atom, Call, Point, Symbol
from exactbayes.algebra.rational_function import RationalFunction, Symbolic, merged_atoms, polynomials, reduced
from exactbayes.algebra.rationals import RATIONAL, Rational, pairwise_sum, whole_as_int
from exactbayes.errors import LimitError

Scalar: TypeAlias = int | fmpq | RationalFunction | Approximate
"""A rational, a `RationalFunction` or an `Approximate`. Use `divide`, since `int / int` is a float."""

SCALAR = (int, fmpq, RationalFunction, Approximate)
"""For `isinstance`."""

AnyAtom = TypeVar("AnyAtom", bound=Atom)

CLOSED_FORM_ATOMS = 48
"""A constant with more distinct irrational parts than this is no longer worth a closed form."""

MOST_EXTRA_BITS = 2**15
"""The most precision that is spent on overcoming cancellation."""

# Up to here, a ball may fail to tighten only because a search has already found it more tightly than was asked.
_MOST_REMEMBERED_BITS = 64


@overload
def divide(above: Rational, below: Rational) -> Rational: ...
@overload
def divide(above: Symbolic, below: Symbolic) -> Symbolic: ...
@overload
def divide(above: Scalar, below: Scalar) -> Scalar: ...
def divide(above: Scalar, below: Scalar) -> Scalar:
    """The exact quotient."""
    if isinstance(above, int):
        return fmpq(above, below) if isinstance(below, int) else above / below
    return above / below


@overload
def total(values: Sequence[Rational]) -> Rational: ...
@overload
def total(values: Sequence[Scalar]) -> Scalar: ...
def total(values: Sequence[Scalar]) -> Scalar:
    """The sum, which is approximate if it is a constant with too many irrational parts."""
    kinds = set(map(type, values))
    if RationalFunction in kinds or Approximate in kinds:
        atoms = {atom for value in values if isinstance(value, RationalFunction) for atom in value.atoms}
        if (Approximate in kinds or len(atoms) > CLOSED_FORM_ATOMS) and all(map(has_value, values)):
            return Approximate(_sum_of_balls, *values)
    return pairwise_sum(values)


def normalised(weights: Sequence[Scalar]) -> list[Scalar]:
    """Each weight divided by the total. Balls that are known already are divided at once."""
    known = [weight.known if type(weight) is Approximate else weight if weight == 0 else None for weight in weights]
    balls: list[arb] = [ball for ball in known if ball is not None]
    if len(balls) < len(weights):
        whole = total(weights)
        return [divide(weight, whole) for weight in weights]
    rough, estimated = pairwise_sum(balls), any(map(is_estimated, weights))
    whole = Approximate(_sum_of_balls, *weights, estimated=estimated, known=rough)
    return [
        weight and Approximate(_quotient_of_balls, weight, whole, estimated=estimated, known=ball / rough)
        for weight, ball in zip(weights, balls, strict=True)
    ]


def _sum_of_balls(_: int, *balls: arb) -> arb:
    return pairwise_sum(balls)


def _quotient_of_balls(_: int, above: arb, below: arb) -> arb:
    return above / below


@overload
def product(values: Sequence[Rational]) -> Rational: ...
@overload
def product(values: Sequence[Symbolic]) -> Symbolic: ...
@overload
def product(values: Sequence[Scalar]) -> Scalar: ...
def product(values: Sequence[Scalar]) -> Scalar:
    """The product, as a balanced tree so that operands stay alike in size."""
    half = len(values) // 2
    return product(values[:half]) * product(values[half:]) if half else values[0] if values else 1


def as_rational(value: object) -> Rational:
    """A value that the caller knows to be rational. Anything else is a fault of the program."""
    if not isinstance(value, RATIONAL):
        raise TypeError(f"{value!r} is not rational")
    return value


def as_scalar(value: object) -> Scalar:
    """A cell or a value that the caller knows to be a scalar. Anything else is a fault of the program."""
    if not isinstance(value, SCALAR):
        raise TypeError(f"{value!r} is not a scalar")
    return value


def symbols_of(value: Scalar) -> frozenset[Symbol]:
    """The symbols and variables in a scalar, at any depth."""
    return frozenset() if isinstance(value, RATIONAL) else value.symbols


def is_random(value: Scalar) -> bool:
    """Whether a scalar holds a variable, and not only symbols."""
    return not isinstance(value, RATIONAL) and value.random


def is_whole(value: Scalar) -> bool:
    """Whether a scalar is plainly a whole number, such as `3` or `n + 1` for a count `n`."""
    if isinstance(value, RationalFunction):
        whole_coefficients = all(coefficient.denominator == 1 for coefficient in value.top.coeffs())
        return whole_coefficients and value.bottom.is_one() and all(atom.whole for atom in value.atoms)
    return isinstance(value, RATIONAL) and value.denominator == 1


def settled(value: Scalar) -> Symbolic:
    """The canonical form of a scalar, for use in a key: whole numbers are `int`, and approximates are atoms."""
    if isinstance(value, RATIONAL):
        return whole_as_int(value)
    return value.boxed if isinstance(value, Approximate) else value


def atom_of(value: Scalar) -> Atom | None:
    """The atom that a scalar is, if it is just one."""
    return value.atom if isinstance(value, RationalFunction) else None


def call_of(value: Scalar, *names: str) -> Call | None:
    """The call that a scalar is, if it is one of the functions `names`."""
    atom = atom_of(value)
    return atom if isinstance(atom, Call) and atom.function.name in names else None


def calls_in(value: Scalar, *names: str) -> list[Call]:
    """The atoms of a scalar that are calls of the functions `names`. Those inside other calls are not seen."""
    atoms = value.atoms if isinstance(value, RationalFunction) else ()
    return [atom for atom in atoms if isinstance(atom, Call) and atom.function.name in names]


def base_and_exponent(value: Scalar) -> tuple[Symbolic, Symbolic] | None:
    """The base and exponent of a scalar that is one call of `power` or `root`."""
    if (call := call_of(value, "power", "root")) is None:
        return None
    base, last = call.arguments
    return base, last if call.function.name == "power" else divide(1, last)


def constant_term(value: Scalar) -> Rational:
    """The 1 of `n + 1`. It is 0 for what is not a polynomial."""
    if not isinstance(value, RationalFunction):
        return value if isinstance(value, RATIONAL) else 0
    return value.top[(0,) * len(value.atoms)] if value.bottom.is_one() else 0


def leads_with_minus(value: Scalar) -> bool:
    """Whether the first coefficient is negative, which holds for just one of a formula and its opposite."""
    if isinstance(value, RationalFunction):
        return bool(value.top.leading_coefficient() < 0)
    return isinstance(value, RATIONAL) and value < 0


def collect(value: Scalar, atoms: Sequence[Atom]) -> dict[tuple[int, ...], Scalar] | None:
    """A scalar as a polynomial in `atoms`: the coefficient of each tuple of their powers.

    A power is negative where an atom divides the whole. None when the atoms stand below the line in any other way.
    Atoms inside the arguments of calls are not seen.
    """
    if not isinstance(value, RationalFunction) or not any(atom in value.atoms for atom in atoms):
        return {(0,) * len(atoms): value} if value != 0 else {}
    places = [value.atoms.index(atom) if atom in value.atoms else None for atom in atoms]
    above, below = _grouped(value.top, places), _grouped(value.bottom, places)
    if len(below) > 1:
        return None
    [(shift, bottom)] = below.items()
    return {
        tuple(up - down for up, down in zip(powers, shift, strict=True)): reduced(value.atoms, top, bottom)
        for powers, top in above.items()
    }


def _grouped(polynomial: fmpq_mpoly, places: list[int | None]) -> dict[tuple[int, ...], fmpq_mpoly]:
    groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
    taken = set(places)
    for powers, coefficient in polynomial.terms():
        rest = tuple(0 if place in taken else power for place, power in enumerate(powers))
        groups.setdefault(tuple(0 if place is None else int(powers[place]) for place in places), {})[rest] = coefficient
    return {powers: polynomial.context().from_dict(terms) for powers, terms in groups.items()}


def coefficients_of(value: Scalar, atom: Atom) -> dict[int, Scalar]:
    """The coefficient of each power of one atom, as `collect` finds them. There are none where it fails."""
    return {power: coefficient for (power,), coefficient in (collect(value, [atom]) or {}).items()}


def powers_of(value: Scalar, symbol: Symbol) -> dict[int, Scalar] | None:
    """The coefficient of each power of `symbol`, or None if the scalar depends on it in any other way."""
    if isinstance(value, RationalFunction) and any(symbol in atom.symbols for atom in value.atoms if atom != symbol):
        return None
    collected = collect(value, [symbol])
    return None if collected is None else {power: coefficient for (power,), coefficient in collected.items()}


def line_in(value: Scalar, symbol: Symbol) -> tuple[Scalar, Scalar] | None:
    """The slope and the intercept of a polynomial of degree 1 in `symbol`, or None for any other scalar."""
    powers = powers_of(value, symbol) or {}
    return (powers[1], powers.get(0, 0)) if powers.keys() - {0} == {1} else None


def linear_form(value: Scalar, atoms: Sequence[AnyAtom]) -> tuple[dict[AnyAtom, Scalar], Scalar] | None:
    """The weight of each atom that it holds, and the rest, for a polynomial of degree 1 in `atoms`. Else None."""
    weights = collect(value, atoms) or {}
    rest = weights.pop((0,) * len(atoms), 0)
    if not weights or any(min(powers) < 0 or sum(powers) != 1 for powers in weights):
        return None
    return {atoms[powers.index(1)]: weight for powers, weight in weights.items()}, rest


def polynomial_in(value: Scalar, symbols: Sequence[Symbol], degree: int) -> dict[tuple[int, ...], Scalar] | None:
    """The coefficients of a polynomial of at most this degree, or None for any other scalar.

    Each is found under the places of its symbols in rising order: that of the first times the third is at `(0, 2)`.
    """
    if (collected := collect(value, symbols)) is None:
        return None
    found = {}
    for powers, coefficient in collected.items():
        if min(powers, default=0) < 0 or sum(powers) > degree or not symbols_of(coefficient).isdisjoint(symbols):
            return None
        found[tuple(place for place, n in enumerate(powers) for _ in range(n))] = coefficient
    return found


def monomials(polynomial: RationalFunction) -> list[Symbolic]:
    """The terms of the numerator, each as a scalar."""
    return [c * product([RationalFunction.of(atom) ** n for atom, n in atoms]) for c, atoms in polynomial.terms()]


@overload
def substitute(value: Rational, replacements: Mapping[AnyAtom, Scalar]) -> Rational: ...
@overload
def substitute(value: Scalar, replacements: Mapping[AnyAtom, Scalar]) -> Scalar: ...
def substitute(value: Scalar, replacements: Mapping[AnyAtom, Scalar]) -> Scalar:
    """Put scalars in place of atoms, inside calls too."""
    if not isinstance(value, RationalFunction):
        return value
    images = [_image(atom, replacements) for atom in value.atoms]
    if all(image is None for image in images):
        return value
    values = [
        RationalFunction.of(atom) if new is None else settled(new)
        for atom, new in zip(value.atoms, images, strict=True)
    ]
    return divide(_evaluate(value.top, values), _evaluate(value.bottom, values))


def substitute_outside_calls(value: Scalar, replacements: Mapping[Atom, Scalar]) -> Scalar:
    """Put scalars in place of atoms, and leave the arguments of calls as they are."""
    if not replacements or not isinstance(value, RationalFunction):
        return value
    return substitute(value, {atom: replacements.get(atom, RationalFunction.of(atom)) for atom in value.atoms})


def _image(atom: Atom, replacements: Mapping[Any, Scalar]) -> Scalar | None:
    if atom in replacements:
        return replacements[atom]
    if isinstance(atom, Call):
        arguments = [substitute(argument, replacements) for argument in atom.arguments]
        if any(new is not old for new, old in zip(arguments, atom.arguments, strict=True)):
            return atom.function.build(*arguments)
    return None


def _evaluate(polynomial: fmpq_mpoly, images: list[Symbolic]) -> Symbolic:
    if polynomial.is_one():
        return 1
    formulas = [image for image in images if isinstance(image, RationalFunction)]
    if not formulas:
        return whole_as_int(polynomial(*[fmpq(image) for image in images if isinstance(image, RATIONAL)]))
    atoms = merged_atoms(formulas)
    if all(formula.bottom.is_one() for formula in formulas) and not any(isinstance(atom, Call) for atom in atoms):
        ring = polynomials(len(atoms))
        lifted = [
            image.lifted(atoms)[0] if isinstance(image, RationalFunction) else ring.constant(image) for image in images
        ]
        return reduced(atoms, polynomial.compose(*lifted, ctx=ring))
    return pairwise_sum(
        [
            coefficient * product([image ** int(n) for image, n in zip(images, powers, strict=True) if n])
            for powers, coefficient in polynomial.terms()
        ]
    )


def derivative(value: Scalar, symbol: Symbol) -> Scalar:
    """The exact derivative."""
    if not isinstance(value, RationalFunction) or symbol not in value.symbols:
        return 0
    top, bottom = value.top, value.bottom
    return pairwise_sum(
        [
            reduced(value.atoms, top.derivative(place) * bottom - top * bottom.derivative(place), bottom * bottom)
            * (_inner_derivative(atom, symbol) if isinstance(atom, Call) else 1)
            for place, atom in enumerate(value.atoms)
            if symbol in atom.symbols
        ]
    )


def _inner_derivative(call: Call, symbol: Symbol) -> Scalar:
    result: Scalar = 0
    for position, argument in enumerate(call.arguments):
        if symbol in symbols_of(argument):
            slope = call.function.slope(position, *call.arguments)
            if slope is None:
                raise LimitError(f"the derivative of `{call.function.name}` in `{symbol.name}` has no closed form")
            result += slope * derivative(argument, symbol)
    return result


def enclose(value: Scalar, bits: int, point: Point | None = None) -> arb:
    """A ball around a scalar, with its symbols in the balls of `point`. Cancellation may leave it wide."""
    with ctx.workprec(bits + GUARD_BITS):
        return arb(value) if isinstance(value, RATIONAL) else value.ball(bits, point or {})


def nearest_float(value: Scalar) -> float:
    """A constant as a float, with no bound on its error."""
    return float(enclose(value, 64))


def enclosures(value: Scalar, bits: int) -> Iterator[arb]:
    """Ever tighter balls around a constant, from `bits` on, for as long as tightening works and is affordable."""
    ball = enclose(value, bits)
    yield ball
    most = 4 * bits + 256
    if isinstance(value, RationalFunction):
        # Long coefficients can cancel over all their length.
        most += 2 * value.coefficient_bits
    if is_exact(value) and not any(isinstance(atom, Call) and atom.function.costly for atom in all_atoms(value)):
        most += MOST_EXTRA_BITS
    while bits < most:
        bits *= 2
        tighter = enclose(value, bits)
        # A closed form may gain nothing for a while, as erfc does near 2, and then tighten.
        is_stuck = ball.is_finite() and not tighter.rad() * 2 < ball.rad() and not is_exact(value)
        if is_stuck and (bits > _MOST_REMEMBERED_BITS or is_estimated(value)):
            return
        ball = tighter
        yield ball
