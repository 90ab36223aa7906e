"""The factorisation of a product of kernels into independent parts: the connected components of its factor graph."""

from collections.abc import Sequence

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, monomials, symbols_of, total


def smallest_factors(kernel: Kernel) -> list[Kernel]:
    """A kernel of one term as the product of its coefficient, each power and each bound."""
    if len(kernel.terms) != 1:
        return [kernel]
    [(term, coefficient)] = kernel.terms.items()
    powers = [(base, part) for base, exponent in term.powers for part in _exponents(base, exponent)]
    terms = [*(Term(powers=(pair,)) for pair in powers), *(Term(bounds=(bound,)) for bound in term.bounds)]
    return [Kernel.of(coefficient), *(Kernel({each: 1}) for each in terms)]


def independent_groups(
    factors: Sequence[Kernel], variables: Sequence[Symbol]
) -> list[tuple[list[Kernel], list[Symbol]]]:
    """The factors and the variables of each group. The constants go with the first."""
    parts = [part for factor in factors for part in smallest_factors(factor)]
    # Each variable is an item too, so that the groups keep their order and none is left out.
    items: list[Symbol | Kernel] = [*variables, *parts]
    groups = connected_components(items, lambda x: [x] if isinstance(x, Symbol) else x.variables or variables[:1])
    return [
        ([x for x in group if isinstance(x, Kernel)], [x for x in group if isinstance(x, Symbol)]) for group in groups
    ]


def _exponents(base: Scalar, exponent: Scalar) -> list[Scalar]:
    """The exponent of a constant base, as a sum of parts that each hold other symbols."""
    if symbols_of(base) or not isinstance(exponent, RationalFunction) or not exponent.bottom.is_one():
        return [exponent]
    alike: dict[frozenset[Symbol], list[Scalar]] = {}
    for monomial in monomials(exponent):
        alike.setdefault(symbols_of(monomial), []).append(monomial)
    return list(map(total, alike.values()))
