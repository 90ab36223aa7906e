"""Polynomials in the variable that is being eliminated, as lists of coefficients from the constant term up."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeGuard

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, divide, powers_of, product, substitute

Coefficients = Sequence[Scalar]
WholePower = tuple[Scalar, int]

MOST_SPECIAL_TERMS = 12
"""Coefficients of a polynomial whose terms each leave a special function. A longer one goes to quadrature."""

# Past this size, factoring a polynomial and proving the signs of its factors costs more than it saves.
_MOST_FACTORED_TERMS = 24


def expanded(powers: Iterable[WholePower], x: Symbol, origin: Scalar = 0, step: Scalar = 1) -> list[Scalar]:
    """A product of powers of polynomials in x, as a polynomial in the u of `x = origin + step * u`."""
    moved = {} if origin == 0 and step == 1 else {x: origin + step * RationalFunction.of(x)}
    found = powers_of(product([substitute(base, moved) ** n for base, n in powers]), x) or {0: 0}
    return [found.get(n, 0) for n in range(max(found) + 1)]


def degree_in(polynomial: Scalar, x: Symbol) -> int:
    return int(polynomial.top.degrees()[polynomial.atoms.index(x)]) if isinstance(polynomial, RationalFunction) else 0


def weighted(coefficients: Coefficients, ratio: Callable[[int], Scalar]) -> Scalar:
    """The sum of each coefficient times m(k), where m(0) is 1 and `ratio(k)` is m(k + 1) / m(k): Horner's rule."""
    result = coefficients[-1] if coefficients else 0
    for k in reversed(range(len(coefficients) - 1)):
        result = coefficients[k] + ratio(k) * result
    return result


def evaluated(coefficients: Coefficients, point: Scalar) -> Scalar:
    return weighted(coefficients, lambda _: point)


def in_falling_powers(coefficients: Coefficients) -> list[Scalar]:
    """The same polynomial as a sum of multiples of 1, k, k (k - 1), and so on."""
    rest = list(coefficients)
    for node in range(1, len(rest)):
        for k in reversed(range(node, len(rest) - 1)):
            rest[k] += node * rest[k + 1]
    return rest


def integrated_by_parts(coefficients: Coefficients, rate: Scalar) -> list[Scalar]:
    """The Q for which `Q(x) exp(rate x)` is an antiderivative of `P(x) exp(rate x)`, so that `Q' + rate Q = P`."""
    found = [*coefficients, 0]
    for k in reversed(range(len(coefficients))):
        found[k] = divide(found[k] - (k + 1) * found[k + 1], rate)
    return found


def over_powers(numerator: Coefficients, lines: Iterable[tuple[Scalar, Scalar, int]], length: int) -> Coefficients:
    """The Taylor series of a polynomial over each `(start + slope u) ^ order`, for partial fractions."""
    for start, slope, order in lines:
        binomial = [divide(1, start**order)]
        for k in range(1, length):
            binomial.append(divide(binomial[-1] * slope * (1 - order - k), k * start))
        numerator = [sum(c * binomial[n - k] for k, c in enumerate(numerator[: n + 1])) for n in range(length)]
    return numerator


def as_kernel(value: Scalar) -> Kernel:
    """Like `Kernel.of`, but a long polynomial is left in one piece."""
    if isinstance(value, RationalFunction) and len(value.top) > _MOST_FACTORED_TERMS and is_polynomial(value.numerator):
        return Kernel.term(powers=[(value.numerator, 1)]) * Kernel.of(value.denominator, -1)
    return Kernel.of(value)


def difference(left: Scalar, right: Scalar) -> Kernel:
    """As two terms, so that later rules see each function on its own."""
    return Kernel.of(left) - Kernel.of(right)


def is_polynomial(value: Scalar) -> TypeGuard[RationalFunction]:
    """Whether a scalar is a polynomial in one or more variables, none of them inside a call."""
    return (
        isinstance(value, RationalFunction)
        and value.random
        and value.bottom.is_one()
        and all(isinstance(atom, Symbol) for atom in value.atoms if atom.random)
    )
