"""How an answer moves with a symbol, and where it reaches a value."""

from functools import cmp_to_key
from itertools import starmap

from flint import arb, fmpq_poly

from exactbayes.algebra import scalars
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Requirement, Unknown
from exactbayes.algebra.bounds import Interval
from exactbayes.algebra.functions import sqrt
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, divide, is_whole, powers_of, substitute, unknowns_of
from exactbayes.algebra.signs import compared, possible_signs, sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import InputError, LimitError, NoAnswerError
from exactbayes.formula.tree import Expr
from exactbayes.inference.validity import lying_within
from exactbayes.queries.query import Inquiry
from exactbayes.rationals import RATIONAL
from exactbayes.results.kinds import Several


def derivative(inquiry: Inquiry, formula: Expr, symbol: Unknown) -> Scalar:
    return scalars.derivative(simplify(inquiry.answer(formula)), symbol)


def threshold(inquiry: Inquiry, symbol: Unknown, gap: Expr) -> Several:
    """Every value of a symbol, within its domain, at which `gap` is 0."""
    value = simplify(inquiry.answer(gap))
    if value == 0:
        raise NoAnswerError(f"the equation holds for every value of `{symbol.name}`")
    factors = [factor for factor, power in value.factors()[1] if power > 0] if isinstance(value, Ratio) else []
    roots = [
        root for factor in factors if symbol in factor.unknowns and not sign(factor) for root in _roots(factor, symbol)
    ]
    requirements, (low, high, closed) = inquiry.task.requirements, symbol.range
    needs = [each for each in requirements if symbol in each.positive.unknowns]
    requirements[:] = [each for each in requirements if each not in needs]
    needs += lying_within(Ratio.of(symbol), Interval(low, high, closed, closed))
    kept = []
    for root in roots:
        margins = [(substitute(need.positive, {symbol: root}), need.strict) for need in needs]
        if all(starmap(_can_hold, margins)) and (not symbol.whole or unknowns_of(root) or is_whole(root)):
            kept.append(root)
            requirements += [Requirement(margin, strict) for margin, strict in margins if sign(margin) is None]
    kept.sort(key=cmp_to_key(compared))
    return Several(tuple(map(inquiry.number, kept)))


def _can_hold(margin: Scalar, strict: bool) -> bool:
    return not possible_signs(margin).isdisjoint({1} if strict else {0, 1})


def _roots(factor: Ratio, symbol: Unknown) -> list[Scalar]:
    """The real roots of an irreducible polynomial."""
    powers = powers_of(factor, symbol)
    if powers is None:
        raise InputError(
            f"`threshold` needs a rational function of `{symbol.name}`", cure="a `sweep` shows where it crosses"
        )
    c, b, *higher = coefficients = [powers.get(power, 0) for power in range(max(powers) + 1)]
    if not higher:
        return [divide(-c, b)]
    if len(higher) == 1:
        discriminant = b * b - 4 * higher[0] * c
        sides = () if sign(discriminant) == -1 else (-1, 1)
        return [divide(-b + side * sqrt(discriminant), 2 * higher[0]) for side in sides]
    if not all(isinstance(each, RATIONAL) for each in coefficients):
        raise LimitError(
            f"an equation of degree {len(coefficients) - 1} in `{symbol.name}` has no formula",
            cure="give the other symbols numbers",
        )

    def real_roots() -> list[arb]:
        return [root.real for root, _ in fmpq_poly(coefficients).complex_roots() if root.imag.is_zero()]

    return [Approximate(lambda _, place=place: real_roots()[place]) for place in range(len(real_roots()))]
