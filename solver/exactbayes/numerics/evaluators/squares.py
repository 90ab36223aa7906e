"""Programs whose polynomials are written as sums of squares, by Lagrange's reduction in exact arithmetic.

Multiplied out, -(x - 10^6)^2 cancels in floats, and has no upper bound in intervals. As a square it has neither fault.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress

from flint import fmpq_mpoly

from exactbayes.algebra.atoms import Atom
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, product, total
from exactbayes.numerics.evaluators.nodes import Node
from exactbayes.numerics.evaluators.program import Program

_MOST_TERMS = 400

_Monomial = tuple[int, ...]
"""The exponent of each atom, which may be negative."""


class SquaredProgram(Program):
    """A program that completes the squares of each exponent and quadratic, and of a cubic or quartic that shrinks."""

    def _formula(self, value: RationalFunction) -> Node:
        degree = value.top.total_degree() if value.bottom.is_one() and len(value.top) > 2 else None
        is_higher = degree in (3, 4) and len(value.atoms) > 1 and len(value.top) <= _MOST_TERMS
        if degree == 2 or (is_higher and len(list(_squares(value.top, value.atoms))) < len(value.top)):
            return self._squared(value)
        return super()._formula(value)

    def _exponent(self, value: Scalar) -> Node:
        if isinstance(value, RationalFunction) and value.symbols and len(value.top) <= _MOST_TERMS:
            return self._squared(value)
        return self.scalar(value)

    def _squared(self, value: RationalFunction) -> Node:
        terms: list[tuple[Scalar, Node]] = []
        for top, bottom in _fractions(value):
            below = [(self.scalar(_written(factor, value.atoms)), -int(n)) for factor, n in bottom.factor()[1]]
            scale = 1 / bottom.factor()[0]
            for coefficient, weight, root in _squares(top, value.atoms):
                powers: list[tuple[Node, Rational]] = [(self.scalar(root), 2)] if root != 1 else []
                pairs = zip(value.atoms, weight, strict=True)
                powers += [(self.scalar(RationalFunction.of(x)), n) for x, n in pairs if n]
                terms.append((coefficient * scale, self._product([*powers, *below])))
        return self._sum(0, terms)


def _fractions(value: RationalFunction) -> Iterator[tuple[fmpq_mpoly, fmpq_mpoly]]:
    """Fractions that add up to a value, with the factors of its denominator divided out as far as they go."""
    top, bottom = value.top, value.bottom
    for factor, times in bottom.factor()[1]:
        for _ in range(int(times)):
            top, remainder = divmod(top, factor)
            if remainder:
                yield remainder, bottom
            bottom = bottom / factor
    yield top, bottom


def _squares(rest: fmpq_mpoly, atoms: Sequence[Atom]) -> Iterator[tuple[Rational, _Monomial, Scalar]]:
    """Terms `coefficient * weight * root^2` that add up to a polynomial."""
    context, steps = rest.context(), 2 * len(rest)
    is_varying = [bool(x.symbols) for x in atoms]
    rank = cache(lambda monomial: (sum(compress(monomial, is_varying)), sum(monomial), monomial))
    monomials = set(_monomials(rest))
    while rest:
        lead = max(monomials, key=rank)
        half = tuple(n // 2 if varies else 0 for n, varies in zip(lead, is_varying, strict=True))
        weight = tuple(n - 2 * h for n, h in zip(lead, half, strict=True))
        coefficient, root = rest[lead], context.from_dict({half: 1})
        scale = context.from_dict({weight: coefficient})
        steps -= 1
        if steps > 0 and any(half):
            # The quotient has the terms that are multiples of the divisor.
            root = (root + rest // (scale * root)) / 2
        square = scale * root**2
        rest -= square
        changed = _monomials(square)
        monomials.update(changed)
        monomials.difference_update(each for each in changed if not rest[each])
        yield coefficient, weight, _written(root, atoms)


def _monomials(polynomial: fmpq_mpoly) -> list[_Monomial]:
    return [tuple(map(int, monomial)) for monomial in polynomial.monoms()]


def _written(polynomial: fmpq_mpoly, atoms: Sequence[Atom]) -> Scalar:
    written: Scalar = total(
        [
            c * product([RationalFunction.of(x) ** int(n) for x, n in zip(atoms, monomial, strict=True) if n])
            for monomial, c in polynomial.terms()
        ]
    )
    return written
