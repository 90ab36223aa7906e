"""The density of one variable, written for people to read."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

from exactbayes.algebra.approximate import Approximate, has_value, is_exact
from exactbayes.algebra.atoms import Range, Unknown
from exactbayes.algebra.bounds import Interval
from exactbayes.algebra.functions import EXPANDED_POWER
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.logic import delta, maximum, minimum
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, derivative, divide, unknowns_of
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.calculus.products import merged as summed
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.program import merged
from exactbayes.numerics.zeros import linear_zero
from exactbayes.rationals import RATIONAL, Rational

_MULTIPLIED_OUT = 12

Support = tuple[Scalar | None, Scalar | None]


class DensityFormula(NamedTuple):
    """A normalised density or mass as a SymPy expression, which holds from `low` to `high`. None is no bound."""

    formula: Any
    low: Scalar | None
    high: Scalar | None


def without_outer_bounds(factors: Sequence[Kernel], unknown: Unknown) -> tuple[list[Kernel], Support]:
    """Take out the linear bounds on a variable that all the terms of a factor share, and such conditions on symbols."""
    lows, highs = ([] if end is None else [end] for end in limits_of(unknown))
    inner = []
    for factor in factors:
        shared = [
            (form, interval)
            for form, interval in next(iter(factor.terms), Term()).bounds
            if (_is_straight(form, unknown) if form.random else not interval.is_point)
            if all((form, interval) in term.bounds for term in factor.terms)
        ]
        for form, interval in (bound for bound in shared if bound[0].random):
            sides = (lows, highs) if sign(derivative(form, unknown)) == 1 else (highs, lows)
            for side, end in zip(sides, interval[:2], strict=True):
                side += [] if end is None else [linear_zero(form - end, unknown)]
        terms = factor.terms.items()
        inner.append(Kernel.sum((Term(t.powers, tuple(b for b in t.bounds if b not in shared)), c) for t, c in terms))
    return inner, (reduce(maximum, lows) if lows else None, reduce(minimum, highs) if highs else None)


def _is_straight(form: Scalar, unknown: Unknown) -> bool:
    return linear_zero(form, unknown) is not None and bool(sign(derivative(form, unknown)))


def density_formula(
    factors: Sequence[Kernel],
    masses: Sequence[tuple[Scalar, Scalar]],
    unknown: Unknown,
    total: Scalar,
    support: Support | None,
    digits: int,
) -> DensityFormula:
    """The product of `factors`, plus a delta for each point mass, over `total`. `support` is given if it is known."""
    import sympy

    from exactbayes.algebra.symbolic import to_sympy

    if not masses:
        factors, ends = without_outer_bounds(factors, unknown)
        support = support or ends
    low, high = support or limits_of(unknown)
    least, most = (end if isinstance(end, RATIONAL) else None for end in (low, high))
    cuts = _cuts(factors, unknown, least, most)
    formulas = [_between(factors, unknown, stretch, total, digits) for stretch in pairwise([least, *cuts, most])]
    tests = [sympy.Lt(to_sympy(Ratio.of(unknown)), to_sympy(cut)) for cut in cuts]
    formula = sympy.Piecewise(*zip(formulas, [*tests, True], strict=True)) if tests else formulas[0]
    spikes = [simplify(divide(weight, total)) * delta(Ratio.of(unknown), place) for place, weight in masses]
    return DensityFormula(sum((to_sympy(spike, digits) for spike in spikes), formula), low, high)


def _cuts(factors: Sequence[Kernel], unknown: Unknown, low: Rational | None, high: Rational | None) -> list[Rational]:
    """The places between two ends at which a density changes its formula."""
    bounds = [bound for factor in factors for term in factor.terms for bound in term.bounds if not unknown.whole]
    places = {end for form, interval in bounds if form.atom == unknown for end in interval[:2] if end is not None}
    return sorted(place for place in places if (low is None or place > low) and (high is None or place < high))


def in_one_piece(kernel: Kernel, unknown: Unknown) -> Kernel:
    """The same density with no cuts, if all its pieces are one formula."""
    low, high, _ = unknown.range
    stretches = list(pairwise([low, *_cuts([kernel], unknown, low, high), high]))
    if len(stretches) == 1:
        return kernel
    pieces = [summed(*_within([kernel], unknown, stretch), always=True) for stretch in stretches]
    pieces = [piece.substitute(dict.fromkeys(piece.variables, Ratio.of(unknown))) for piece in pieces]
    first, *_, last = [place for place, piece in enumerate(pieces) if piece] * 2 or [0, 0]
    if any(piece != pieces[first] for piece in pieces[first : last + 1]):
        return kernel
    inside = Interval(stretches[first][0], stretches[last][1])
    return Kernel.product([pieces[first], *inside.holds(Ratio.of(unknown))])


def _within(factors: Sequence[Kernel], unknown: Unknown, stretch: Support) -> Sequence[Kernel]:
    """The factors without the bounds that a stretch decides."""
    if stretch == limits_of(unknown) and (unknown.whole or not unknown.range.closed):
        return factors
    narrowed = Unknown(unknown.name, Range(*stretch, closed=unknown.whole), whole=unknown.whole, random=True)
    return [f.substitute({unknown: Ratio.of(narrowed)}) for f in factors]


def _between(factors: Sequence[Kernel], unknown: Unknown, stretch: Support, total: Scalar, digits: int) -> Any:
    """The shortest way to write the density on a stretch."""
    from exactbayes.algebra.symbolic import to_sympy

    single, *sums = merged(_within(factors, unknown, stretch))
    if prod(len(each.terms) for each in sums) <= _MULTIPLIED_OUT and (len(sums) <= 1 or _is_polynomial(sums)):
        single, sums = Kernel.product([single, *sums]), []
    single = _over(single, total)
    forms = [prod((to_sympy(each, digits) for each in sums), start=to_sympy(single, digits))]
    if (sums or len(single.terms) > 1) and _is_polynomial([single, *sums]):
        forms.append(to_sympy(prod(each.scalar() for each in [single, *sums]), digits))
    return min(forms, key=lambda form: form.count_ops())


def _over(kernel: Kernel, total: Scalar) -> Kernel:
    """A kernel divided by a constant, with the constant parts of each term gathered and cancelled."""
    terms = []
    for term, coefficient in kernel.terms.items():
        constant = [pair for pair in term.powers if not any(x.random for part in pair for x in unknowns_of(part))]
        scale = divide(Kernel.term(coefficient, constant).scalar(), total)
        rest = Term(tuple(pair for pair in term.powers if pair not in constant), term.bounds)
        terms.append((rest, simplify(scale) if is_exact(scale) or not has_value(scale) else Approximate(_same, scale)))
    return Kernel.sum(terms)


def _same(_: int, ball: Any) -> Any:
    return ball


def _is_polynomial(kernels: Sequence[Kernel]) -> bool:
    """Whether a product is a ratio of polynomials that is short enough to be factored."""
    terms = [term for kernel in kernels for term in kernel.terms]
    plain = all(not term.bounds and all(isinstance(n, int) for _, n in term.powers) for term in terms)
    exact = all(is_exact(coefficient) for kernel in kernels for coefficient in kernel.terms.values())
    degrees = (max((sum(abs(n) for _, n in term.powers) for term in each.terms), default=0) for each in kernels)
    return plain and exact and sum(degrees) <= EXPANDED_POWER
