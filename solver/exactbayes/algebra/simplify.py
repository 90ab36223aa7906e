"""Simplification by identities that polynomial arithmetic cannot see: the laws of powers, and Γ(a + 1) = a Γ(a)."""

from collections.abc import Iterable

from exactbayes.algebra.approximate import all_atoms, is_exact
from exactbayes.algebra.atoms import Call
from exactbayes.algebra.elementary import EXPANDED_POWER, gamma, rising
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import without_needless_cases
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import whole_part
from exactbayes.algebra.scalars import Scalar, constant_term, divide, leads_with_minus, substitute


def simplify(value: Scalar) -> Scalar:
    """An equal scalar in which like powers are merged and common ones cancelled."""
    if (
        not isinstance(value, RationalFunction)
        or not any(isinstance(atom, Call) for atom in value.atoms)
        or not is_exact(value)
    ):
        return value
    value = without_needless_cases(value)
    value = _with_shifted_gammas(value) if isinstance(value, RationalFunction) else value
    if not isinstance(value, RationalFunction) or any(isinstance(atom, Call) and atom.whole for atom in value.atoms):
        return value
    above, below = Kernel.of(value.numerator), Kernel.of(value.denominator)
    if not below:
        raise ZeroDivisionError
    unit = Kernel.term(powers=next(iter(below.terms)).powers) ** -1
    return divide((above * unit).scalar(), (below * unit).scalar())


def turned_calls(values: Iterable[Scalar]) -> dict[Call, Scalar]:
    """For the calls in some scalars, `abs(-a)` as `abs(a)`, and `logistic(-a)` or the like as `1 - logistic(a)`."""
    turned: dict[Call, Scalar] = {}
    for atom in {atom for value in values for atom in all_atoms(value)}:
        if isinstance(atom, Call) and (atom.function.symmetric or atom.function.name == "abs"):
            [argument] = atom.arguments
            if leads_with_minus(argument):
                mirrored = atom.function.build(-argument)
                turned[atom] = 1 - mirrored if atom.function.symmetric else mirrored
    return turned


def _with_shifted_gammas(value: RationalFunction) -> Scalar:
    """Write gamma functions whose arguments differ by a whole number through the lowest of them."""
    families: dict[Scalar, list[Call]] = {}
    for atom in value.atoms:
        if isinstance(atom, Call) and atom.function.name == "gamma":
            families.setdefault(atom.arguments[0] - whole_part(constant_term(atom.arguments[0])), []).append(atom)
    shifted = {}
    for family in families.values():
        lowest = min((atom.arguments[0] for atom in family), key=constant_term)
        for atom in family:
            if 0 < (steps := int(constant_term(atom.arguments[0]) - constant_term(lowest))) <= EXPANDED_POWER:
                shifted[atom] = gamma(lowest) * rising(lowest, steps)
    return substitute(value, shifted)
