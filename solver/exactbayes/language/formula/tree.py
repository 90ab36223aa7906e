"""Expression trees: formulas with their names resolved, their types checked and their constants folded."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from exactbayes import limits
from exactbayes.algebra.rationals import RATIONAL, Rational, digit_count, pairwise_sum, require_digits
from exactbayes.algebra.scalars import SCALAR, symbols_of
from exactbayes.errors import LimitError
from exactbayes.language.formula import operations
from exactbayes.language.formula.operations import Operation
from exactbayes.language.formula.values import (
    INFINITY,
    NUMBER,
    STATE,
    TRUTH,
    Progression,
    States,
    Type,
    Undefined,
    Value,
    as_list,
)


class Target:
    """What an expression refers to without knowing its value: a variable, a parameter or a query."""

    is_real = False
    is_atomless = False
    """Whether it is real, and no single value has any probability."""
    may_be_infinite = False

    def __init__(self, name: str, type_: Type = NUMBER, states: States | None = None) -> None:
        self.name, self.type, self.states = name, type_, states

    def __repr__(self) -> str:
        return self.name


class Const(NamedTuple):
    """A constant. `label` is the spelling of a number that was typed as a variable's value."""

    value: Value
    type: Type = NUMBER
    label: str | None = None

    def __hash__(self) -> int:
        return _quick_hash(self.value)


def _quick_hash(value: Value) -> int:
    """A hash from the start of a list, which may be a column of data, and from the terms of a fraction."""
    if isinstance(value, RATIONAL):
        return hash((value.numerator, value.denominator))
    if isinstance(value, tuple | list):
        return hash((len(value), *map(_quick_hash, value[:_MOST_ITEMS_HASHED])))
    return hash(value)


class Ref(NamedTuple):
    """A reference to a `Target`."""

    target: Any
    type: Type


class Apply(NamedTuple):
    """An operation on operands that are not all constant."""

    operation: Operation
    operands: tuple["Expr", ...]
    type: Type


Expr: TypeAlias = Const | Ref | Apply
"""Any expression can serve as a key, at little cost."""
_Node = TypeVar("_Node")

_MOST_ITEMS_HASHED = 16
_MOST_NESTED_EXTREMES = 32

TRUE, FALSE = Const(True, TRUTH), Const(False, TRUTH)
ZERO, ONE = Const(0), Const(1)
MINUS_INFINITY, PLUS_INFINITY = Const("-inf", INFINITY), Const("inf", INFINITY)


def ref(target: Target) -> Ref:
    return Ref(target, target.type)


def rational(expr: Expr | None) -> Rational | None:
    """The number that an expression is, if it is a plain one. True and false are 1 and 0."""
    return expr.value if type(expr) is Const and isinstance(expr.value, RATIONAL) else None


def is_true(expr: Expr) -> bool:
    """Whether an expression is the constant `true` itself."""
    return type(expr) is Const and expr.value is True


def is_undefined(expr: Expr) -> bool:
    """Whether an expression is a constant with no value."""
    return type(expr) is Const and type(expr.value) is Undefined


def apply(operation: Operation, *operands: Expr, type_: Type = NUMBER) -> Expr:
    """The operation on these operands, worked out at once if they are constants."""
    if operation.associative and len(operands) == 1 and (operands[0].type == type_ or operation.neutral is None):
        return operands[0]
    if operation.neutral is not None and len(operands) < 2:
        operands += (Const(operation.neutral, type_),) * (2 - len(operands))
    if type_.depth > 1:
        require_items(operands)
    values = []
    for operand in operands:
        if type(operand) is not Const:
            return Apply(operation, operands, type_)
        values.append(operand.value)
    return Const(_folded(operation, values) if operation.associative else operation(*values), type_)


def _folded(operation: Operation, values: list[Value]) -> Value:
    """An associative operation on constants. No number grows past the limit."""

    def combined(left: Value, right: Value) -> Value:
        require_digits(digit_count(result := operation(left, right)))
        return result

    if operation is operations.MULTIPLY:
        require_digits(sum(map(digit_count, values)))
    return pairwise_sum(values, combined)


def require_items(items: object, repeats: int = 1) -> None:
    """Refuse a list, or a nest of lists, if going through it so many times would take too long."""
    if repeats * _item_count(items, {}) > limits.GENERATED_ITEMS:
        cause = f"this would go through more than {limits.GENERATED_ITEMS:,} items"
        raise LimitError(cause, cure="use shorter ranges or lists")


def _item_count(items: object, known: dict[int, int]) -> int:
    """A list may hold another many times over, so each is counted once and remembered."""
    if type(items) is Const or type(items) is Ref or type(items) is Apply:
        parts = items.operands if type(items) is Apply else items[0]
        return _item_count(parts, known) if items.type.depth else 1
    if not isinstance(items, tuple):
        return items.length if isinstance(items, Progression) else 1
    if id(items) not in known:
        known[id(items)] = sum(_item_count(item, known) for item in items)
    return known[id(items)]


def subtract(left: Expr, right: Expr) -> Expr:
    return apply(operations.ADD, left, apply(operations.NEGATE, right))


def holds(operation: Operation, *operands: Expr) -> Expr:
    """An operation whose value is true or false."""
    return apply(operation, *operands, type_=TRUTH)


def evaluate(expr: Expr, values: Mapping[Any, Value]) -> Any:
    """The value of an expression. Targets may be given object arrays of values, which broadcast."""
    if type(expr) is Const:
        return expr.value
    if type(expr) is Ref:
        return values[expr.target]
    assert type(expr) is Apply
    operands = [evaluate(operand, values) for operand in expr.operands]
    # Taken in pairs, the extremes of many symbols do not make a nest too deep to walk.
    is_deep = len(operands) > _MOST_NESTED_EXTREMES and expr.operation in (operations.MIN, operations.MAX)
    if is_deep or expr.operation is operations.ADD:
        return pairwise_sum(operands, partial(broadcast, expr.operation))
    if expr.operation.associative:
        return reduce(partial(broadcast, expr.operation), operands)
    return broadcast(expr.operation, *operands)


def broadcast(operation: Operation, *operands: Any) -> Any:
    """An operation on single values, or cell by cell where some operands are arrays."""
    places = [place for place, operand in enumerate(operands) if type(operand) is np.ndarray]
    if not places:
        return operation(*operands)
    if operation.bulk and not any(type(operand) is Undefined for operand in operands):
        try:
            return operation.bulk(*operands)
        except (TypeError, ZeroDivisionError):
            pass
    current = list(operands)

    def cell(*varying: Value) -> Value:
        for place, value in zip(places, varying, strict=True):
            current[place] = value
        return operation(*current)

    function: Callable[..., Value] = operation if len(places) == len(operands) else cell
    if (
        len(places) == 1
        and operation.can_fail
        and operands[places[0]].ndim > 1
        and type(operands[places[0]].flat[0]) is int
    ):
        # Powers are dear, and across a factor their exponents repeat.
        function = cache(function)
    return np.frompyfunc(function, len(places), 1)(*[operands[place] for place in places])


def walk(node: object) -> Iterator[Expr]:
    """Every expression inside an expression, or inside any nest of tuples that holds some, such as a CPD."""
    pending = [node]
    while pending:
        node = pending.pop()
        if type(node) is Apply:
            yield node
            pending += node.operands[::-1]
        elif type(node) is Const or type(node) is Ref:
            yield node
        elif isinstance(node, tuple):
            pending += node[::-1]


def targets(node: object) -> list[Any]:
    """What an expression or a CPD refers to, in the order of first mention."""
    return list({part.target: None for part in walk(node) if type(part) is Ref})


def operations_in(node: object) -> set[Operation]:
    """The operations that an expression or a CPD holds."""
    return {part.operation for part in walk(node) if type(part) is Apply}


def joined_by(operation: Operation, expr: Expr) -> list[Expr]:
    """The parts that an associative operation joins, however they are nested. Any other expression is one part."""
    if type(expr) is Apply and expr.operation is operation:
        return [part for operand in expr.operands for part in joined_by(operation, operand)]
    return [expr]


def can_fail(expr: Expr) -> bool:
    """Whether an expression holds an operation that is not defined everywhere."""
    return any(type(part) is Apply and part.operation.can_fail for part in walk(expr))


def is_finite(expr: Expr) -> bool:
    """Whether an expression has finitely many values, and each test in it can be decided."""
    for part in walk(expr):
        if type(part) is Ref and part.target.states is None:
            return False
        if type(part) is Const and isinstance(part.value, SCALAR) and symbols_of(part.value):
            return False
    return True


def is_continuous(expr: Expr) -> bool:
    """Whether an expression follows a real variable, other than through a test or a rounding."""
    if type(expr) is not Apply:
        return type(expr) is Ref and expr.target.is_real
    return expr.type != TRUTH and not expr.operation.whole and any(map(is_continuous, expr.operands))


def has_plateau(expr: Expr) -> bool:
    """Whether an expression may keep one value over a stretch of its real variables, as `max(x, 0)` does."""
    if type(expr) is not Apply:
        return type(expr) is not Ref or not expr.target.is_atomless
    operands = expr.operands[1:] if expr.operation is operations.IF else expr.operands
    level = tuple(filter(has_plateau, operands))
    if expr.type == TRUTH or expr.operation.whole or len(level) == len(operands):
        return True
    if expr.operation in (operations.IF, operations.MIN, operations.MAX, operations.LIST):
        return bool(level)
    # A count can shift a real but not flatten it. It can as a factor or an exponent, by being 0.
    if any(each.is_real or expr.operation is not operations.ADD for each in targets(level)):
        return True
    if operations.ABS not in operations_in(expr):
        return False
    # Two operands may cancel on one side of a kink, as in `abs(x) + x`.
    return len(targets(expr)) < sum(len(targets(operand)) for operand in operands)


def with_operands(node: _Node, change: Callable[[Expr], Expr]) -> _Node:
    """An expression with each of its operands changed, or a CPD with each of its expressions. Nothing is folded.

    This is the step of any rewriting from the top down: `change` calls it on what it has no rule for.
    """
    if isinstance(node, Apply):
        return cast(_Node, Apply(node.operation, tuple(map(change, node.operands)), node.type))
    if type(node) is Const or type(node) is Ref or not isinstance(node, tuple):
        return node
    parts = [change(part) if isinstance(part, Expr) else with_operands(part, change) for part in node]
    return cast(_Node, _remade(node, parts))


def with_parts(expr: Expr, images: Collection[tuple[Expr, Expr]]) -> Expr:
    """An expression with each of some parts replaced by its image, and nothing folded."""
    for part, image in images:
        if expr == part:
            return image
    return with_operands(expr, lambda operand: with_parts(operand, images))


def rewrite(node: Any, leaf: Callable[[Const | Ref], Expr]) -> Any:
    """An expression or a CPD with each constant and reference replaced."""
    if type(node) is Const or type(node) is Ref:
        return leaf(node)
    if type(node) is Apply:
        return apply(node.operation, *[rewrite(operand, leaf) for operand in node.operands], type_=node.type)
    return _remade(node, [rewrite(part, leaf) for part in node]) if isinstance(node, tuple) else node


def _remade(node: Any, parts: list[Any]) -> Any:
    """A tuple of the same class with other parts."""
    return tuple(parts) if type(node) is tuple else type(node)(*parts)


def replace(node: _Node, replacements: Mapping[Any, Expr]) -> _Node:
    """An expression or a CPD with expressions in place of some targets."""
    return cast(_Node, rewrite(node, lambda leaf: replacements.get(leaf.target, leaf) if type(leaf) is Ref else leaf))


def skeleton(node: object, leaves: list[Const | Ref]) -> Hashable:
    """The hashable form of an expression or a CPD without its leaves, which are appended to `leaves`."""
    if type(node) is Const or type(node) is Ref:
        leaves.append(node)
        return None
    if type(node) is Apply:
        return node.operation, *[skeleton(operand, leaves) for operand in node.operands]
    return (type(node), *[skeleton(part, leaves) for part in node]) if isinstance(node, tuple) else node


def signature(node: object, stand_ins: Mapping[Any, Hashable]) -> Hashable:
    """A key that is equal for equal CPDs or expressions, once targets are replaced by their `stand_ins`."""
    found: list[Const | Ref] = []
    form = skeleton(node, found)
    return form, *[stand_ins.get(leaf.target, leaf.target) if isinstance(leaf, Ref) else leaf for leaf in found]


def items_of(expr: Expr) -> Sequence[Expr] | None:
    """The items of a list, or None if how many it has depends on a variable."""
    if type(expr) is Const:
        type_ = expr.type.item
        return [Const(value, type_) for value in as_list(expr.value)]
    if type(expr) is Apply and expr.operation in (operations.LIST, operations.SIMPLEX):
        return expr.operands
    choices: Sequence[Expr] | None = None
    if type(expr) is Apply and expr.operation in (operations.INDEX, operations.IF):
        choices = items_of(expr.operands[0]) if expr.operation is operations.INDEX else expr.operands[1:]
    elif type(expr) is Apply and expr.operation is operations.SORTED:
        choices = expr.operands
    lengths = {None if (items := items_of(choice)) is None else len(items) for choice in choices or ()}
    if len(lengths) != 1 or (length := lengths.pop()) is None:
        return None
    return [item_of(expr, Const(place + 1), "the list") for place in range(length)]


def item_of(items: Expr, position: Expr, name: str, first: int | tuple[Value, ...] = 1) -> Expr:
    """One item of a list that counts from `first`, or whose indices are all given in place of that."""
    if type(items) is Const and type(position) is Const:
        return Const(operations.INDEX(items.value, position.value, first, name), items.type.item)
    if type(items) is Apply and items.operation in (operations.LIST, operations.SIMPLEX) and type(position) is Const:
        place = operations.INDEX(range(len(items.operands)), position.value, first, name)
        if type(place) is int:
            return items.operands[place]
        if type(place) is Undefined:
            return Const(place)
    if type(items) is Apply and items.operation is operations.SORTED and type(position) is Const:
        unsorted = item_of(items.operands[0], position, name, first)
        if is_undefined(unsorted):
            return unsorted
    return apply(operations.INDEX, items, position, Const(first), Const(name, STATE), type_=items.type.item)
