"""Sensitivity analysis: the derivative of an answer in a symbol, and the values at which it reaches a threshold."""

from functools import cmp_to_key
from itertools import pairwise, starmap
from math import lcm
from typing import NamedTuple

from exactbayes.algebra import scalars
from exactbayes.algebra.atoms import POSITIVE, Assumption, Guarantee, Symbol
from exactbayes.algebra.bounds import Interval, lying_within
from exactbayes.algebra.definedness import nonzero
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.equations import NoClosedFormError, in_order, lies, range_sides, real_roots, zeros
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import (
    Scalar,
    as_rational,
    calls_in,
    divide,
    is_whole,
    powers_of,
    product,
    substitute,
    symbols_of,
)
from exactbayes.algebra.signs import compared, is_nonnegative, possible_signs, sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.tree import Expr
from exactbayes.queries.evaluation import evaluate
from exactbayes.queries.number import reported_number
from exactbayes.queries.results import NumbersResult


class QuotientRule(NamedTuple):
    """The record of a fraction's numerator and denominator, and of their derivatives."""

    above: Scalar
    below: Scalar
    slope_above: Scalar
    slope_below: Scalar


class Numerator(NamedTuple):
    """The record of the `product` of the factors that are 0 where a formula is."""

    product: Scalar
    has_denominator: bool


def derivative(conditioned: Conditioned, formula: Expr, symbol: Symbol) -> Scalar:
    value = _finite(conditioned, formula)
    if (
        conditioned.recorder.textbook
        and isinstance(value, RationalFunction)
        and symbol in symbols_of(value.denominator)
    ):
        constant, factors = value.factors()
        above = product([int(constant.numerator), *(base**power for base, power in factors if power > 0)])
        below = divide(above, value)
        slopes = (scalars.derivative(each, symbol) for each in (above, below))
        conditioned.recorder.add(QuotientRule(above, below, *slopes))
    return scalars.derivative(value, symbol)


def threshold(conditioned: Conditioned, symbol: Symbol, gap: Expr) -> NumbersResult:
    """Every value of a symbol, within its domain, at which `gap` is 0."""
    value = _finite(conditioned, gap)
    if value == 0:
        raise NoAnswerError(f"the equation holds for every value of `{symbol.name}`")
    factors = (
        [factor for factor, power in value.factors()[1] if power > 0] if isinstance(value, RationalFunction) else []
    )
    if conditioned.recorder.textbook and isinstance(value, RationalFunction):
        conditioned.recorder.add(Numerator(product(factors), value.denominator != 1))
    crossing = [factor for factor in factors if symbol in factor.symbols and not sign(factor)]
    if all(powers_of(factor, symbol) for factor in crossing):
        roots = [root for factor in crossing for root in _roots(factor, symbol)]
    else:
        roots = _transcendental_roots(value, symbol)
    needs = [each for each in conditioned.recorder.discharge(symbol) if not isinstance(each, Guarantee)]
    # Where another factor is 0, the equation holds whatever the symbol.
    conditioned.recorder.assume(need for each in factors if symbol not in each.symbols for need in nonzero(each))
    needs += lying_within(RationalFunction.of(symbol), Interval.of(symbol.range))
    kept = []
    for root in roots:
        margins = [(substitute(need.positive, {symbol: root}), need.strict) for need in needs]
        if all(starmap(_can_hold, margins)) and (not symbol.whole or symbols_of(root) or is_whole(root)):
            kept.append(root)
            undecided = [(margin, strict) for margin, strict in margins if sign(margin) is None]
            conditioned.recorder.assume(
                Assumption(margin, strict) for margin, strict in undecided if isinstance(margin, RationalFunction)
            )
    kept.sort(key=cmp_to_key(compared))
    return NumbersResult(tuple(reported_number(conditioned, each) for each in kept))


def _finite(conditioned: Conditioned, formula: Expr) -> Scalar:
    value: Scalar = evaluate(conditioned, formula)
    if infinite_sign(value):
        raise NoAnswerError("this answer is infinite, so it has no slope and no threshold")
    return simplify(value)


def _can_hold(margin: Scalar, strict: bool) -> bool:
    return not possible_signs(margin).isdisjoint({1} if strict else {0, 1})


def _transcendental_roots(value: Scalar, symbol: Symbol) -> list[Scalar]:
    """The roots of a formula that is not rational: by inverting its functions, or else in proved digits."""
    if (roots := _by_inverting(value, symbol)) is not None:
        return roots
    if len(symbols_of(value)) > 1 or symbol.whole:
        cure = "a `sweep` shows where it crosses" if symbol.whole else "give the other symbols numbers"
        raise LimitError(f"no formula was found for the roots of this equation in `{symbol.name}`", cure=cure)
    from exactbayes.numerics.root_isolation import all_roots

    return list(dict.fromkeys(all_roots(value, symbol)))


def _by_inverting(value: Scalar, symbol: Symbol) -> list[Scalar] | None:
    """The points at which the sign may change, as far as they are proved to be roots or not. Else None."""
    points = _zeros_under_radicals(value, symbol)
    if points is None:
        return None
    if not any(map(symbols_of, points)):
        points = in_order(points)
        stretches = [divide(a + b, 2) for a, b in pairwise(points)]
        low, high, _ = symbol.range
        if points:
            stretches += [points[0] - 1 if low is None else divide(low + points[0], 2)]
            stretches += [points[-1] + 1 if high is None else divide(high + points[-1], 2)]
        inside = [x for x in stretches if x not in points and lies(x, range_sides(symbol))]
        if any(_sign_at(value, symbol, x) == 0 for x in inside):
            raise NoAnswerError(f"the equation holds along a whole stretch of values of `{symbol.name}`")
    signs = [_sign_at(value, symbol, x) for x in points]
    return None if None in signs else [x for x, side in zip(points, signs, strict=True) if side == 0]


def _zeros_under_radicals(value: Scalar, symbol: Symbol) -> list[Scalar] | None:
    """Like `zeros`. A formula of a symbol and its roots is taken as one of the deepest root."""
    own = RationalFunction.of(symbol)
    depth = lcm(*(int(as_rational(call.arguments[1])) for call in calls_in(value, "root") if call.arguments[0] == own))
    if depth == 1 or not is_nonnegative(own):
        return zeros(value, symbol)
    radical = Symbol(symbol.name, POSITIVE)
    found = zeros(substitute(value, {symbol: RationalFunction.of(radical) ** depth}), radical)
    return None if found is None else [0, *(each**depth for each in found if sign(each) != -1)]


def _sign_at(value: Scalar, symbol: Symbol, point: Scalar) -> int | None:
    """A point at which the formula has no value counts as positive, since it is no root."""
    try:
        return sign(simplify(substitute(value, {symbol: point})))
    except (ZeroDivisionError, UndefinedError):
        return 1


def _roots(factor: RationalFunction, symbol: Symbol) -> list[Scalar]:
    """The real roots of an irreducible polynomial."""
    powers = powers_of(factor, symbol)
    assert powers
    try:
        return real_roots(powers)
    except NoClosedFormError:
        cause = f"no formula was found for the roots of an equation of degree {max(powers)} in `{symbol.name}`"
        cure = "give the other symbols numbers" if len(factor.symbols) > 1 else "a `sweep` shows where it crosses"
        raise LimitError(cause, cure=cure) from None
