"""Rewriting a formula as a read-once one, in which each variable stands once, so that its parts are independent.

`(b - a)/a` becomes `b/a - 1`, and `max(a, b, c) - c` becomes `max(max(a, b) - c, 0)`. Every rewriting is an identity of
rational functions.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import combinations
from math import prod

from flint import fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import (
    Scalar,
    as_rational,
    as_scalar,
    derivative,
    divide,
    product,
    substitute,
    symbols_of,
)
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Apply, Const, Expr, apply, rational, targets, walk
from exactbayes.language.formula.values import Value

_MOST_PARTS = 8
_MOST_SHIFTS = 6
_HIGHEST_POWER = 4


class NotReadOnceError(Exception):
    """A formula could not be built up from independent parts."""


def read_once(formula: Expr, is_positive: Callable[[Expr], bool]) -> Expr:
    """An equal formula whose outermost operation has operands that share no variable."""
    if type(formula) is not Apply or are_disjoint(formula.operands):
        return formula
    extremes = [part for part in walk(formula) if type(part) is Apply and part.operation in (op.MAX, op.MIN)]
    rivals = {operand for each in extremes for operand in each.operands if targets(operand)}
    symbols: dict[Expr, Symbol] = {}
    function = _as_function(formula, rivals, symbols)
    if formula in symbols:
        # It is no arithmetic of smaller parts, so there is nothing to rearrange.
        raise NotReadOnceError
    parts = {symbol: part for part, symbol in symbols.items()}
    for extreme in extremes:
        for rival in extreme.operands:
            if extreme in symbols and rival in symbols:
                return _censored(function, symbols[extreme], symbols[rival], parts, is_positive)
    return _decomposed(function, parts)


def are_disjoint(formulas: Sequence[Expr]) -> bool:
    return sum(len(targets(each)) for each in formulas) == len(targets(tuple(formulas)))


def _as_function(formula: Expr, whole: Collection[Expr], symbols: dict[Expr, Symbol]) -> Scalar:
    """A formula as a rational function of symbols for its other parts, and for those to be kept `whole`."""
    if (constant := rational(formula)) is not None:
        return constant + 0
    if type(formula) is Apply and formula not in whole:
        operation, operands = formula.operation, formula.operands
        if operation in (op.ADD, op.MULTIPLY, op.NEGATE, op.DIVIDE):
            values: list[Value] = [_as_function(each, whole, symbols) for each in operands]
            if operation is op.DIVIDE and values[1] == 0:
                raise NotReadOnceError
            return as_scalar(reduce(operation.function, values) if len(values) > 1 else operation.function(*values))
        if operation is op.POWER and (exponent := rational(operands[1])) in range(1, _HIGHEST_POWER + 1):
            return product([_as_function(operands[0], whole, symbols)] * int(exponent or 0))
    if formula not in symbols:
        if len(symbols) == _MOST_PARTS:
            raise NotReadOnceError
        symbols[formula] = Symbol(f"part{len(symbols)}")
    return RationalFunction.of(symbols[formula])


def _censored(
    function: Scalar, extreme: Symbol, rival: Symbol, parts: dict[Symbol, Expr], is_positive: Callable[[Expr], bool]
) -> Expr:
    """A function that is constant where one rival is the extreme, and on one side of that constant elsewhere."""
    whole, own = parts[extreme], RationalFunction.of(rival)
    assert type(whole) is Apply
    try:
        level = substitute(function, {extreme: own})
    except ZeroDivisionError:
        raise NotReadOnceError from None
    others = [each for each in whole.operands if each != parts[rival]]
    if not isinstance(level, RATIONAL) or not others:
        raise NotReadOnceError
    parts = parts | {extreme: apply(whole.operation, *others)}
    constant, factors = _factors(divide(function - level, RationalFunction.of(extreme) - own))
    positive = [
        RationalFunction.of(each) for each in symbols_of(product([f for f, _ in factors])) if is_positive(parts[each])
    ]
    if any(factor not in positive for factor, _ in factors):
        raise NotReadOnceError
    is_above = (constant > 0) == (whole.operation is op.MAX)
    return apply(op.MAX if is_above else op.MIN, _decomposed(function, parts), Const(level))


def _decomposed(function: Scalar, parts: dict[Symbol, Expr]) -> Expr:
    """A rational function as a sum or product of functions of different symbols, after a Moebius map if need be."""
    if isinstance(function, RATIONAL):
        return Const(function)
    assert isinstance(function, RationalFunction)
    if not are_disjoint([parts[each] for each in function.symbols]):
        raise NotReadOnceError
    for shift in [0, *_shifts(function)]:
        with suppress(NotReadOnceError):
            return apply(op.ADD, _separated(function - shift, parts), Const(shift))
    for shift in [0, *_shifts(function)]:
        inverse = divide(1, function - shift)
        for inner in [0, *_shifts(inverse)]:
            with suppress(NotReadOnceError):
                below = apply(op.ADD, _separated(inverse - inner, parts), Const(inner))
                return apply(op.ADD, apply(op.DIVIDE, ONE, below), Const(shift))
    raise NotReadOnceError


def _shifts(function: Scalar) -> list[Rational]:
    """The constants whose removal cancels a term of the numerator."""
    assert isinstance(function, RationalFunction)
    above, below = function.top.to_dict(), function.bottom.to_dict()
    return list({fmpq(above[term]) / below[term]: None for term in above if term in below})[:_MOST_SHIFTS]


def _separated(function: Scalar, parts: dict[Symbol, Expr]) -> Expr:
    symbols = [each for each in parts if each in symbols_of(function)]
    constant, factors = _factors(function)
    if len(symbols) == 1 and isinstance(slope := derivative(function, symbols[0]), RATIONAL):
        shift = as_rational(substitute(function, {symbols[0]: 0}))
        return apply(op.ADD, apply(op.MULTIPLY, Const(slope), parts[symbols[0]]), Const(shift))
    if len(factors) == 1 and (exponent := factors[0][1]) != 1:
        return apply(op.MULTIPLY, Const(constant), apply(op.POWER, _decomposed(factors[0][0], parts), Const(exponent)))
    groups = list(connected_components(factors, lambda factor: symbols_of(factor[0])))
    if len(groups) > 1:
        above: list[Expr] = [Const(constant)]
        below: list[Expr] = []
        for group in groups:
            side = -1 if all(exponent < 0 for _, exponent in group) else 1
            found = _decomposed(product([base ** (side * exponent) for base, exponent in group]), parts)
            (above if side > 0 else below).append(found)
        return apply(op.DIVIDE, apply(op.MULTIPLY, *above), apply(op.MULTIPLY, *below))
    return apply(op.ADD, *(_decomposed(term, parts) for term in _terms(function, symbols)))


def _terms(function: Scalar, symbols: Sequence[Symbol]) -> Iterator[Scalar]:
    """Two functions of different symbols that add up to this one."""
    links = [(each,) for each in symbols] + [
        pair for pair in combinations(symbols, 2) if derivative(derivative(function, pair[0]), pair[1]) != 0
    ]
    first = {each for link in next(iter(connected_components(links, lambda link: link))) for each in link}
    if len(first) == len(symbols):
        raise NotReadOnceError
    # Any point will do that is not a pole.
    point = {each: fmpq(1, prod(range(3, place + 5)) + 1) for place, each in enumerate(symbols) if each not in first}
    try:
        term = substitute(function, point)
    except ZeroDivisionError:
        raise NotReadOnceError from None
    yield from (term, function - term)


def _factors(function: Scalar) -> tuple[Rational, list[tuple[RationalFunction, int]]]:
    if not isinstance(function, RationalFunction):
        return as_rational(function), []
    constant, factors = function.factors()
    return constant, list(factors)
