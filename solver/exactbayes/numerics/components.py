"""Taking a product apart, into groups of variables that no factor links."""

from collections.abc import Sequence

from exactbayes.algebra.atoms import Unknown
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, product, total, unknowns_of


def smallest_factors(kernel: Kernel) -> list[Kernel]:
    """A kernel of one term as the product of its coefficient, each power and each bound."""
    if len(kernel.terms) != 1:
        return [kernel]
    [(term, coefficient)] = kernel.terms.items()
    powers = [(base, part) for base, exponent in term.powers for part in _exponents(base, exponent)]
    terms = [*(Term(powers=(pair,)) for pair in powers), *(Term(bounds=(bound,)) for bound in term.bounds)]
    return [Kernel.of(coefficient), *(Kernel({each: 1}) for each in terms)]


def independent_groups(
    factors: Sequence[Kernel], variables: Sequence[Unknown]
) -> list[tuple[list[Kernel], list[Unknown]]]:
    """The factors and the variables of each group. The constants go with the first."""
    parts = [part for factor in factors for part in smallest_factors(factor)]
    leaders = {unknown: unknown for unknown in variables}
    for part in parts:
        if len(linked := sorted({leaders[unknown] for unknown in part.variables})) > 1:
            leaders = {unknown: linked[0] if leader in linked else leader for unknown, leader in leaders.items()}
    groups: dict[Unknown, tuple[list[Kernel], list[Unknown]]] = {}
    for unknown, leader in leaders.items():
        groups.setdefault(leader, ([], []))[1].append(unknown)
    for part in parts:
        groups[leaders[(part.variables or variables)[0]]][0].append(part)
    return list(groups.values())


def _exponents(base: Scalar, exponent: Scalar) -> list[Scalar]:
    """The exponent of a constant base, as a sum of parts that each hold other unknowns."""
    if unknowns_of(base) or not isinstance(exponent, Ratio) or not exponent.bottom.is_one():
        return [exponent]
    alike: dict[frozenset[Unknown], list[Scalar]] = {}
    for coefficient, atoms in exponent.terms():
        monomial = coefficient * product([Ratio.of(atom) ** n for atom, n in atoms])
        alike.setdefault(unknowns_of(monomial), []).append(monomial)
    return [total(monomials) for monomials in alike.values()]
