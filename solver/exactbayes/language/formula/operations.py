"""The operators and built-in functions of formulas, on single values and on arrays of them."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from exactbayes.algebra import elementary, piecewise, special, trigonometry
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, is_whole, product, total
from exactbayes.language.formula.values import Progression, Undefined, Value, as_list, value_text

_PLAIN_TYPES = {bool, int, fmpq, str}
_LARGEST_BULK_COUNT = 20_000


@dataclass(frozen=True, eq=False)
class Operation:
    """An operator or built-in function.

    `function` takes single values. `bulk` is a quicker way over whole arrays, which declines by a `TypeError`.
    One with a `neutral` value is associative and takes any number of operands. One that is `lazy` sees undefined
    operands itself; any other passes them on. Only one that `can_fail` makes an undefined value. One that is
    `whole` gives a whole number, whatever its operands are.
    """

    name: str
    function: Callable[..., Value]
    bulk: Callable[..., Any] | None = None
    neutral: int | None = None
    associative: bool = False
    lazy: bool = False
    can_fail: bool = False
    whole: bool = False

    def __call__(self, *operands: Value) -> Value:
        if not self.lazy:
            for operand in operands:
                if type(operand) is Undefined:
                    return operand
        try:
            return self.function(*operands)
        except ZeroDivisionError:
            return Undefined("it divides by zero")
        except UndefinedError as error:
            return Undefined(str(error))


class Simplex(tuple[Scalar, ...]):
    """Probabilities that are known to sum to 1, although the ranges of their symbols do not show it."""


def same(left: Value, right: Value) -> Scalar:
    """Equality of numbers, states or lists."""
    if isinstance(left, str) or isinstance(right, str):
        return left == right
    if isinstance(left, Sequence):
        right = as_list(right)
        return len(left) == len(right) and product([same(*pair) for pair in zip(left, right, strict=True)])
    return piecewise.equal(as_scalar(left), as_scalar(right))


def _choose(test: Value, then: Value, otherwise: Value) -> Value:
    if isinstance(test, RATIONAL):
        return then if test else otherwise
    if not isinstance(test, Undefined) and {type(then), type(otherwise)} != {Undefined}:
        then, otherwise = _filled(then, otherwise), _filled(otherwise, then)
    for operand in (test, then, otherwise):
        if isinstance(operand, Undefined):
            return operand
    if not isinstance(then, Sequence):
        chance = as_scalar(test)
        return chance * as_scalar(then) + (1 - chance) * as_scalar(otherwise)
    if isinstance(then, str) or len(then) != len(as_list(otherwise)):
        raise UndefinedError("a choice of states by a real variable or a symbol needs a variable of its own")
    return tuple(_choose(test, *pair) for pair in zip(then, as_list(otherwise), strict=True))


def _filled(value: Value, other: Value) -> Value:
    """A number with no value counts as 0 under a test of symbols. `undefined_regions` finds where that matters."""
    return 0 if isinstance(value, Undefined) and not isinstance(other, Sequence) else value


def _and(left: Value, right: Value) -> Value:
    """Conjunction in Kleene's three-valued logic: false if either side is, even where the other has no value."""
    return _choose(right, left, False) if isinstance(left, Undefined) else _choose(left, right, False)


def _or(left: Value, right: Value) -> Value:
    """Disjunction in Kleene's three-valued logic: true if either side is, even where the other has no value."""
    return _choose(right, True, left) if isinstance(left, Undefined) else _choose(left, True, right)


def _require_values(items: Sequence[Value]) -> None:
    for item in items:
        if isinstance(item, Undefined):
            raise UndefinedError(item.reason)


def _sorted(items: Sequence[Any]) -> Value:
    """Ascending order. Symbols go through an insertion sort's network of `min` and `max`."""
    if all(isinstance(item, RATIONAL) for item in items):
        return tuple(sorted(items))
    _require_values(items)
    ordered: list[Scalar] = []
    for item in items:
        rising = item
        for place, other in enumerate(ordered):
            ordered[place], rising = piecewise.minimum(other, rising), piecewise.maximum(other, rising)
        ordered.append(rising)
    return tuple(ordered)


def _distinct(items: Sequence[Value]) -> Scalar:
    """The number of items that equal none before them."""
    if set(map(type, items)) <= _PLAIN_TYPES:
        return len(set(items))
    _require_values(items)
    return total([1 - _member(item, items[:place]) for place, item in enumerate(items)])


def _index(items: Sequence[Value], position: Any, first: int | tuple[Value, ...], name: str) -> Value:
    """An item of a list that counts from `first`, or whose indices are all given in place of that."""
    if isinstance(first, tuple):
        if position not in first:
            raise UndefinedError(f"there is no `{name}[{value_text(position)}]`")
        return items[first.index(position)]
    if not items:
        raise UndefinedError(f"`{name}` is empty")
    if not isinstance(position, RATIONAL):
        if isinstance(items[0], Sequence):
            raise UndefinedError(f"the index of `{name}` must be finite")
        return total([piecewise.equal(position, first + place) * as_scalar(item) for place, item in enumerate(items)])
    if position.denominator != 1 or not first <= position < first + len(items):
        last = first + len(items) - 1
        raise UndefinedError(f"`{name}` has no item {value_text(position)}: it counts from {first} to {last}")
    return items[int(position) - first]


def _member(value: Value, items: Sequence[Value]) -> Scalar:
    if isinstance(items, Progression) and isinstance(value, RATIONAL):
        return items.position(value) is not None
    if isinstance(value, str):
        return value in items
    return 1 - product([1 - same(value, item) for item in items])


def _is_simplex(chances: Sequence[Scalar]) -> Scalar:
    if isinstance(chances, Simplex):
        return True
    return product([piecewise.equal(total(chances), 1), *(piecewise.at_most(0, chance) for chance in chances)])


def _is_whole(value: Scalar) -> Scalar:
    return (
        type(value) is int
        or is_whole(value)
        or _is_integer_valued(value)
        or (not isinstance(value, RATIONAL) and piecewise.equal(value - piecewise.floor(value), 0))
    )


def _is_integer_valued(value: Scalar) -> bool:
    """Whether a polynomial in one count is always whole, as `n*(n + 1)/2` is. It is if it is at 0 up to its degree."""
    if not isinstance(value, RationalFunction) or len(value.atoms) != 1 or not value.bottom.is_one():
        return False
    points = range(value.top.total_degree() + 1)
    return value.atoms[0].whole and all(value.top(point).denominator == 1 for point in points)


def _plain(function: Callable[..., Any], checked: int) -> Callable[..., Any]:
    """A bulk form that is right only while its first `checked` operands hold just numbers or states."""

    def bulk(*operands: Any) -> Any:
        for operand in operands[:checked]:
            if not set(map(type, operand.flat if type(operand) is np.ndarray else [operand])) <= _PLAIN_TYPES:
                raise TypeError
        return function(*operands)

    return bulk


def _where(test: Any, then: Any, otherwise: Any) -> Any:
    if isinstance(then, Sequence) or isinstance(otherwise, Sequence):
        raise TypeError
    return np.where(np.asarray(test, dtype=bool), np.asarray(then, dtype=object), np.asarray(otherwise, dtype=object))


def _all_whole(values: Any) -> Any:
    if set(map(type, values.flat)) != {int}:
        raise TypeError
    return np.full(values.shape, True, dtype=object)


def _small_binomials(n: Any, k: Any) -> Any:
    counts = [*np.ravel(n).tolist(), *np.ravel(k).tolist()]
    if set(map(type, counts)) != {int} or min(counts) < 0 or max(counts) > _LARGEST_BULK_COUNT:
        raise TypeError
    return np.frompyfunc(lambda whole, part: int(fmpz.bin_uiui(whole, part)), 2, 1)(n, k)


def _compared(comparison: np.ufunc) -> Callable[..., Any]:
    return lambda left, right: comparison(left, right, dtype=object)


ADD = Operation("+", operator.add, np.add, neutral=0, associative=True)
MULTIPLY = Operation("*", operator.mul, np.multiply, neutral=1, associative=True)
NEGATE = Operation("-", operator.neg, np.negative)
DIVIDE = Operation("/", divide, lambda above, below: fmpq(1) * above / below, can_fail=True)
POWER = Operation("^", elementary.power, can_fail=True)
AND = Operation("and", _and, np.multiply, neutral=True, associative=True, lazy=True)
OR = Operation("or", _or, neutral=False, associative=True, lazy=True)
NOT = Operation("not", lambda a: not a if isinstance(a, RATIONAL) else 1 - a)
IF = Operation("if", _choose, _plain(_where, 1), lazy=True)
EQUAL = Operation("=", same, _plain(_compared(np.equal), 2))
LESS = Operation("<", piecewise.less, _compared(np.less))
AT_MOST = Operation("<=", piecewise.at_most, _compared(np.less_equal))
MEMBER = Operation("in", _member)
LIST = Operation("list", lambda *items: items)
SIMPLEX = Operation("list", lambda *items: Simplex(items))
INDEX = Operation("index", _index, can_fail=True)
LENGTH = Operation("len", len, whole=True)
SORTED = Operation("sorted", _sorted)
DISTINCT = Operation("distinct", _distinct, whole=True)
MIN = Operation("min", piecewise.minimum, associative=True)
MAX = Operation("max", piecewise.maximum, associative=True)
FLOOR = Operation("floor", piecewise.floor, whole=True)
ABS = Operation("abs", piecewise.absolute)
EXP = Operation("exp", elementary.exp)
SQRT = Operation("sqrt", elementary.sqrt, can_fail=True)
LOG = Operation("log", elementary.log, can_fail=True)
GAMMA = Operation("gamma", elementary.signed_gamma, can_fail=True)
FACTORIAL = Operation("factorial", lambda n: elementary.signed_gamma(n + 1), can_fail=True)
CHOOSE = Operation("choose", elementary.choose, _small_binomials, can_fail=True)
IS_WHOLE = Operation("whole", _is_whole, _all_whole)
HAS_VALUE = Operation("defined", lambda value: type(value) is not Undefined, lazy=True)
IS_SIMPLEX = Operation("probabilities", _is_simplex)
MOD = Operation("mod", lambda a, b: a - b * piecewise.floor(divide(a, b)), can_fail=True)

NUMERIC_FUNCTIONS: dict[str, tuple[Operation, int]] = {
    operation.name: (operation, operands)
    for operation, operands in [
        (ABS, 1),
        (SQRT, 1),
        (EXP, 1),
        (LOG, 1),
        (FLOOR, 1),
        (Operation("ceil", lambda x: -piecewise.floor(-x), whole=True), 1),
        (Operation("round", lambda x: piecewise.floor(x + fmpq(1, 2)), whole=True), 1),
        (MOD, 2),
        (Operation("sin", trigonometry.sin), 1),
        (Operation("cos", trigonometry.cos), 1),
        (Operation("tan", trigonometry.tan, can_fail=True), 1),
        (Operation("atan", special.atan), 1),
        (Operation("logistic", elementary.logistic), 1),
        (Operation("normal_cdf", special.normal_cdf), 1),
        (FACTORIAL, 1),
        (GAMMA, 1),
        (CHOOSE, 2),
    ]
}
"""The functions from numbers to a number, with how many each takes."""

REDUCERS = {"sum": ADD, "prod": MULTIPLY, "any": OR, "all": AND, "min": MIN, "max": MAX}
