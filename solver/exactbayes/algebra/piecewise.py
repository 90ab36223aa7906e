"""Piecewise functions of scalars: indicators, `max`, `abs`, `floor` and Dirac's delta.

A comparison is an Iverson bracket, a scalar that is 1 where it holds and 0 elsewhere (Knuth, "Two notes on notation",
1992). It is decided at once wherever the sign prover can.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import overload

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate, has_value
from exactbayes.algebra.atoms import (
    EVERYWHERE,
    NONNEGATIVE,
    ZERO_TO_ONE,
    Atom,
    Call,
    Function,
    Infinitesimal,
    Range,
    Symbol,
)
from exactbayes.algebra.rational_function import RationalFunction, Symbolic
from exactbayes.algebra.rationals import RATIONAL, Rational, require_digits, whole_part
from exactbayes.algebra.scalars import (
    Scalar,
    call_of,
    divide,
    enclosures,
    is_random,
    is_whole,
    settled,
    substitute,
    symbols_of,
)
from exactbayes.algebra.signs import is_nonnegative, possible_signs, range_of, sign

WIDTH_OF_A_POINT = Infinitesimal()
TESTS = {"positive": frozenset([1]), "nonnegative": frozenset([0, 1]), "zero": frozenset([0])}
"""For each test, the signs that pass it."""

_MOST_MERGED_CALLS = 12


@overload
def applied(
    function: Function, *arguments: Symbolic, within: Range | None = ..., whole: bool = ...
) -> RationalFunction: ...
@overload
def applied(function: Function, *arguments: Scalar, within: Range | None = ..., whole: bool = ...) -> Scalar: ...
def applied(function: Function, *arguments: Scalar, within: Range | None = None, whole: bool = False) -> Scalar:
    """A call as it stands. `within` is its range, if that is known to be narrower than the function's."""
    if any(isinstance(argument, Approximate) for argument in arguments) and all(map(has_value, arguments)):
        return Approximate(lambda _, *balls: function.ball(*balls), *arguments)
    return RationalFunction.of(Call(function, tuple(map(settled, arguments)), within or function.range, whole))


@lru_cache(maxsize=256)
def _tested(test: Function, left: Scalar, right: Scalar) -> Scalar:
    """A test of `left - right`. The cells of a table often ask for the same one."""
    value = left - right
    signs, passing = possible_signs(value), TESTS[test.name]
    if signs <= passing or signs.isdisjoint(passing):
        return signs <= passing
    return applied(test, value, within=ZERO_TO_ONE, whole=True)


def less(left: Scalar, right: Scalar) -> Scalar:
    if isinstance(left, RATIONAL) and isinstance(right, RATIONAL):
        return left < right
    return _tested(_POSITIVE, right, left)


def at_most(left: Scalar, right: Scalar) -> Scalar:
    if isinstance(left, RATIONAL) and isinstance(right, RATIONAL):
        return left <= right
    return _tested(_NONNEGATIVE, right, left)


def equal(left: Scalar, right: Scalar) -> Scalar:
    if isinstance(left, RATIONAL) and isinstance(right, RATIONAL):
        return left == right
    for level, other in ((left, right), (right, left)):
        if (rounded := call_of(other, "floor")) and is_whole(level):
            return at_most(level, rounded.arguments[0]) * less(rounded.arguments[0], level + 1)
    return _tested(_ZERO, left, right)


def delta(variable: Scalar, value: Scalar) -> Scalar:
    """Dirac's delta at `variable = value`: the density of a real variable that a formula defines.

    At two equal constants it is one over the width of a point.
    """
    if is_random(variable - value):
        # A formula of real variables may still reach a fixed value at the ends of their ranges.
        are_both_random = is_random(variable) and is_random(value)
        is_missed = equal(variable, value) is False and (are_both_random or not may_vanish_at_an_end(variable - value))
        return 0 if is_missed else applied(_DELTA, variable, value, within=NONNEGATIVE)
    return equal(variable, value) / RationalFunction.of(WIDTH_OF_A_POINT)


def with_ends(x: Symbol) -> Symbol:
    """A stand-in for a real variable, whose range holds its ends."""
    return Symbol(x.name, x.range._replace(closed=True), random=True)


def may_vanish_at_an_end(value: Scalar) -> bool:
    """Whether a formula may be 0 once the ranges of its real variables hold their ends."""
    closed = {x: RationalFunction.of(with_ends(x)) for x in symbols_of(value) if x.random and not x.whole}
    return 0 in possible_signs(substitute(value, closed))


def maximum(left: Scalar, right: Scalar) -> Scalar:
    if isinstance(left, RATIONAL) and isinstance(right, RATIONAL):
        return max(left, right)
    if is_nonnegative(left - right):
        return left
    if is_nonnegative(right - left):
        return right
    ranges = range_of(left), range_of(right)
    low = max((each.low for each in ranges if each.low is not None), default=None)
    high = None if any(each.high is None for each in ranges) else max(each.high or 0 for each in ranges)
    closed = any(each.closed and (each.low == low or each.high == high) for each in ranges)
    # Under a strict bound of the other side, an end of one side is not reached.
    if high is None and any(each.low == low and not each.closed for each in ranges):
        closed = False
    return applied(_MAX, left, right, within=Range(low, high, closed), whole=is_whole(left) and is_whole(right))


def minimum(left: Scalar, right: Scalar) -> Scalar:
    return -maximum(-left, -right)


@overload
def absolute(value: RationalFunction) -> RationalFunction: ...
@overload
def absolute(value: Scalar) -> Scalar: ...
def absolute(value: Scalar) -> Scalar:
    if is_nonnegative(value):
        return value
    if power := call_of(value, "power"):
        return power.function.build(absolute(power.arguments[0]), power.arguments[1])
    return -value if is_nonnegative(-value) else applied(_ABS, value, within=NONNEGATIVE, whole=is_whole(value))


@overload
def floor(value: Rational) -> int: ...
@overload
def floor(value: Scalar) -> Scalar: ...
def floor(value: Scalar) -> Scalar:
    if isinstance(value, RATIONAL):
        return whole_part(value)
    if has_value(value):
        for ball in enclosures(value, 64):
            if ball.is_finite() and ball.abs_lower() > 1:
                require_digits(float(ball.abs_lower().log_base(10)))
            if (whole := ball.floor().unique_fmpz()) is not None:
                return int(whole)
        if (whole := ball.unique_fmpz()) is not None and (side := sign(value - int(whole))) is not None:
            return int(whole) - 1 if side < 0 else int(whole)
    within = NONNEGATIVE if is_nonnegative(value) else EVERYWHERE
    return value if is_whole(value) else applied(_FLOOR, value, within=within, whole=True)


def switch_of(atom: Atom) -> Symbolic | None:
    """The scalar whose sign picks the piece of a test, a `max` or an `abs`. None for any other atom."""
    if not isinstance(atom, Call) or atom.function not in (*_COMPARING, _ABS):
        return None
    return atom.arguments[0] - atom.arguments[1] if atom.function is _MAX else atom.arguments[0]


def piece_of(call: Call, side: int) -> Scalar:
    """The value of such a call where its switch has this sign."""
    if call.function is _MAX:
        return call.arguments[0] if side > 0 else call.arguments[1]
    if call.function is _ABS:
        return call.arguments[0] if side > 0 else -call.arguments[0]
    return int(side in TESTS[call.function.name])


def cases_of(call: Call) -> list[tuple[Scalar, Scalar]] | None:
    """The pieces of `max` or `abs`, as disjoint pairs of a test and the value under it. None for other calls."""
    if call.function not in (_MAX, _ABS):
        return None
    left, right = piece_of(call, 1), piece_of(call, -1)
    return [(at_most(right, left), left), (less(left, right), right)]


def without_needless_cases(value: RationalFunction) -> Scalar:
    """An equal scalar, with a plain numerator or denominator where it is the same on each side of a comparison."""
    calls = [atom for atom in value.atoms if isinstance(atom, Call) and atom.function in _COMPARING]
    if not 1 < len(calls) <= _MOST_MERGED_CALLS or is_random(value):
        return value
    return divide(_merged(value.numerator, calls), _merged(value.denominator, calls))


def _merged(value: Scalar, calls: Sequence[Call]) -> Scalar:
    gaps = {call: gap for call in calls if (gap := switch_of(call)) is not None}
    for gap in dict.fromkeys(gaps.values()):
        ratios = {call: ratio for call, own in gaps.items() if isinstance(ratio := divide(own, gap), RATIONAL)}
        below, level, above = (
            substitute(value, {call: piece_of(call, side if ratio > 0 else -side) for call, ratio in ratios.items()})
            for side in (-1, 0, 1)
        )
        # A multiple of the gap is 0 where the two sides are level.
        multiple = divide(level - above, gap)
        if below == above and (not isinstance(multiple, RationalFunction) or not symbols_of(multiple.denominator)):
            value = above
    return value


def _truth(holds: bool, fails: bool) -> arb:
    return arb(1) if holds else arb(0) if fails else arb(0.5, 0.5)


def _flat(*_: Scalar) -> int:
    return 0


_POSITIVE = Function(
    "positive",
    build=lambda x: less(0, x),
    ball=lambda x: _truth(x > 0, x <= 0),
    sympy=lambda sympy, x: sympy.Piecewise((1, x > 0), (0, True)),
    slope=_flat,
)
_NONNEGATIVE = Function(
    "nonnegative",
    build=lambda x: at_most(0, x),
    ball=lambda x: _truth(x >= 0, x < 0),
    sympy=lambda sympy, x: sympy.Piecewise((1, x >= 0), (0, True)),
    slope=_flat,
)
_ZERO = Function(
    "zero",
    build=lambda x: equal(x, 0),
    ball=lambda x: _truth(x.is_zero(), not x.contains(0)),
    sympy=lambda sympy, x: sympy.Piecewise((1, sympy.Eq(x, 0)), (0, True)),
    slope=_flat,
)
_DELTA = Function(
    "delta",
    build=delta,
    ball=lambda a, b: arb.nan() if a.overlaps(b) else arb(0),
    sympy=lambda sympy, a, b: sympy.DiracDelta(a - b),
)
_MAX = Function(
    "max",
    build=maximum,
    ball=lambda a, b: a.max(b),
    sympy=lambda sympy, a, b: (
        -sympy.Min(-a, -b) if a.could_extract_minus_sign() and b.could_extract_minus_sign() else sympy.Max(a, b)
    ),
    slope=lambda position, a, b: less(a, b) if position else at_most(b, a),
)
_COMPARING = (_POSITIVE, _NONNEGATIVE, _ZERO, _MAX)
_ABS = Function(
    "abs", build=absolute, ball=abs, sympy=lambda sympy, x: sympy.Abs(x), slope=lambda _, x: 2 * at_most(0, x) - 1
)
_FLOOR = Function(
    "floor", build=floor, ball=lambda x: x.floor(), sympy=lambda sympy, x: sympy.floor(x), slope=_flat, floats=np.floor
)
