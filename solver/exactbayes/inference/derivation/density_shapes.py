"""The shape of a density, which is its kernel without the constant factors: its total, and its slope at a peak."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import E
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.piecewise import TESTS
from exactbayes.algebra.scalars import Scalar, calls_in, collect, derivative, divide, is_random, substitute, total
from exactbayes.algebra.signs import sign
from exactbayes.errors import LimitError

_MOST_CHECKED_TERMS = 8


class Normaliser(NamedTuple):
    """The record of a normalising constant: the integral or sum of `shape` is `total`."""

    shape: Kernel
    total: Scalar


def without_constants(kernel: Kernel) -> Kernel:
    """What is left of a kernel when the factors that hold no variable are dropped, but for a minus sign."""
    if len(kernel.terms) != 1:
        return kernel
    [(term, coefficient)] = kernel.terms.items()
    powers = tuple(
        (base, _without_offset(exponent, kernel.variables) if base == E else exponent)
        for base, exponent in term.powers
        if is_random(base) or is_random(exponent)
    )
    bounds = tuple(bound for bound in term.bounds if is_random(bound[0]))
    return Kernel({Term(powers, bounds): -1 if sign(coefficient) == -1 else 1})


def level_slope(kernel: Kernel, x: Symbol, peak: Mapping[Symbol, Scalar]) -> list[Scalar] | None:
    """The terms of the derivative of a kernel's logarithm, if it has a formula and the peak is no corner."""
    if len(kernel.terms) != 1:
        return None
    [term] = kernel.terms
    if any(x in form.symbols for form, _ in term.bounds):
        return None
    try:
        if any(base != E and derivative(power, x) != 0 for base, power in term.powers):
            return None
        slopes = [derivative(n, x) if base == E else n * divide(derivative(base, x), base) for base, n in term.powers]
        slopes = [each for each in slopes if each != 0]
        corners = (test.arguments[0] for each in slopes for test in calls_in(each, *TESTS))
        if not all(sign(substitute(each, peak)) for each in corners):
            return None
        is_checked = all(map(is_exact, peak.values())) and len(slopes) <= _MOST_CHECKED_TERMS
        return None if is_checked and substitute(total(slopes), peak) != 0 else slopes
    except (LimitError, ZeroDivisionError):
        # A slope may have no closed form, or a pole at the peak.
        return None


def _without_offset(exponent: Scalar, variables: Sequence[Symbol]) -> Scalar:
    """An exponent without its constant term. A quadratic keeps as much of it as completes the square."""
    terms = collect(exponent, variables) or {}
    offset = terms.get((0,) * len(variables), 0)
    if set(terms) - {(0,)} == {(1,), (2,)} and not any(map(is_random, terms.values())):
        return exponent - offset + divide(terms[1,] * terms[1,], 4 * terms[2,])
    return exponent - offset if not is_random(offset) and all(sum(map(abs, each)) <= 1 for each in terms) else exponent
