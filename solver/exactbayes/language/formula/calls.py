"""Resolving calls of the built-in functions, such as `exp(x)`, `sum(xs)` and `count(xs, a)`."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from exactbayes.errors import InputError, suggest
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.comparisons import beside
from exactbayes.language.formula.hints import CALLED_ELSEWHERE, FOREIGN_CALLS
from exactbayes.language.formula.reader import Indexed, Reader
from exactbayes.language.formula.tree import Const, Expr, apply, holds, is_true, is_undefined, item_of, items_of
from exactbayes.language.formula.values import NUMBER, STATE, TRUTH, Type, Undefined, as_list

_OPERAND_COUNTS = {name: count for name, (_, count) in op.NUMERIC_FUNCTIONS.items()} | {"count": 2}
_OPERAND_COUNTS |= dict.fromkeys(["len", "mean", "median", "sorted", "distinct", "levels"], 1)
FUNCTIONS = (*_OPERAND_COUNTS, *op.REDUCERS)


def function_call(reader: Reader, node: syntax.Invocation, other_callables: Iterable[str]) -> Expr:
    """The value of a call, or an error if there is no such function."""
    name, arguments = node.name, node.arguments
    if name not in FUNCTIONS:
        raise _not_callable(reader, node, other_callables)
    if node.given:
        raise reader.error(node.given[0], f"`{name}` is not a query, so it takes no `|`")
    if name in op.REDUCERS:
        return _reduced(reader, node, op.REDUCERS[name])
    if len(arguments) != _OPERAND_COUNTS[name]:
        wanted = "one argument" if _OPERAND_COUNTS[name] == 1 else "two arguments"
        raise reader.error(node, f"`{name}` takes {wanted}, not {len(arguments)}")
    if name == "len":
        return _length(reader, arguments[0], reader.expression(arguments[0]))
    if name == "levels":
        return _levels(reader, arguments[0])
    if name in ("mean", "median", "sorted", "distinct"):
        return list_function(reader, node, reader.expression(arguments[0]))
    if name == "count":
        items = reader.items(arguments[0])
        whole = reader.listed(node, items)
        value = beside(reader, arguments[1], whole, reader.spelling(arguments[0]))
        reader.common_type(node, [*items, value])
        return apply(op.ADD, *[holds(op.EQUAL, item, value) for item in items])
    return apply(op.NUMERIC_FUNCTIONS[name][0], *map(reader.number, arguments))


def _not_callable(reader: Reader, node: syntax.Invocation, other_callables: Iterable[str]) -> InputError:
    name = node.name
    word = syntax.Syntax(node.start, node.start + len(name))
    if reader.knows(name):
        cure = f"write `{name} * (...)` for a product, or `{name}[...]` for an item"
        return reader.error(word, f"`{name}` is not a function", cure)
    if name in CALLED_ELSEWHERE:
        noun, cure = CALLED_ELSEWHERE[name]
        return reader.error(word, f"`{name}` is {noun}, which cannot be called here", cure)
    cure = FOREIGN_CALLS.get(name) or suggest(name, [*other_callables, *FUNCTIONS], "functions")
    return reader.error(word, f"`{name}` is an unknown function", cure)


def list_function(reader: Reader, node: syntax.Invocation, whole: Expr) -> Expr:
    """`mean`, `median`, `sorted` or `distinct` of `whole`, which is the meaning of the call's argument."""
    [argument] = node.arguments
    if node.name == "mean":
        return apply(op.DIVIDE, _over_list(reader, node, whole, op.ADD), _length(reader, argument, whole))
    items = reader.items_in(argument, whole)
    if node.name == "distinct":
        return apply(op.DISTINCT, whole)
    _require_type(reader, node, items, NUMBER)
    ordered = apply(op.SORTED, whole, type_=NUMBER.listed)
    if node.name == "sorted" or is_undefined(ordered):
        return ordered
    if not items:
        return Const(Undefined("the list is empty"))
    lower, upper = (item_of(ordered, Const(place // 2 + 1), "the list") for place in (len(items) - 1, len(items)))
    return lower if len(items) % 2 else apply(op.DIVIDE, apply(op.ADD, lower, upper), Const(2))


def _levels(reader: Reader, node: syntax.Syntax) -> Expr:
    """The different values of a constant list in order of appearance, or the indices of a mapping or a variable."""
    found = reader.lookup(node)
    if isinstance(found, Indexed) and not found.is_endless:
        return Const(tuple(found.indices), (STATE if found.is_named else NUMBER).listed)
    if type(found) is not Const or found.type.depth != 1:
        raise reader.error(node, f"`{reader.spelling(node)}` must be a constant list or a column, to have `levels`")
    values = (value for value in as_list(found.value) if not isinstance(value, Undefined))
    return Const(tuple(dict.fromkeys(values)), found.type)


def _length(reader: Reader, node: syntax.Syntax, items: Expr) -> Expr:
    if not items.type.depth:
        raise reader.wrong_type(node, items, NUMBER.listed, None)
    known = None if type(items) is Const else items_of(items)
    return apply(op.LENGTH, items) if known is None else Const(len(known))


def _reduced(reader: Reader, node: syntax.Invocation, operation: op.Operation) -> Expr:
    if len(node.arguments) != 1:
        return _over_items(reader, node, [reader.expression(argument) for argument in node.arguments], operation)
    [argument] = node.arguments
    if not isinstance(argument, syntax.Comprehension) or operation.neutral is None:
        return _over_list(reader, node, reader.expression(argument), operation)
    neutral = Const(operation.neutral, _type_of(operation))
    if len(argument.loops) == 1 and (first := reader.endless_from(argument.loops[0].source)) is not None:
        return _over_endless_steps(reader, node, argument, operation, first)
    generated = reader.generated(argument)
    items = [x if is_true(test) else apply(op.IF, test, x, neutral, type_=x.type) for test, x in generated]
    return _over_items(reader, node, items, operation)


def _over_endless_steps(
    reader: Reader, node: syntax.Invocation, generator: syntax.Comprehension, operation: op.Operation, first: int
) -> Expr:
    """`any`, `all` or `sum` over `t in 0..inf`, which the scope's endless chain gives a meaning."""
    [loop] = generator.loops
    type_ = _type_of(operation)
    endless = getattr(reader.scope, "endless", None)
    if endless is None or operation is op.MULTIPLY:
        cure = "only `any`, `all` and `sum` can run over the steps of a chain such as `x[t in 1..inf]`"
        raise reader.error(loop.source, f"this `{node.name}` needs a last value of `{loop.name}`", cure)

    def item_at(time: Expr) -> Expr:
        outer = reader.bound
        reader.bound = {**reader.bound, loop.name: time}
        try:
            item = reader.expression(generator.item)
            _require_type(reader, node, [item], type_)
            neutral = Const(operation.neutral or 0, type_)
            return apply(op.IF, reader.event(loop.test), item, neutral, type_=type_) if loop.test else item
        finally:
            reader.bound = outer

    found: Expr = endless.reduced(operation, first, loop.name, item_at, reader.spelling(node))
    return found


def _over_list(reader: Reader, node: syntax.Invocation, items: Expr, operation: op.Operation) -> Expr:
    if type(items) is Const and type(items.value) is tuple and items.value and items.type.item == _type_of(operation):
        return _over_constants(items, operation)
    return _over_items(reader, node, reader.items_in(node.arguments[0], items), operation)


def _over_items(reader: Reader, node: syntax.Invocation, items: Sequence[Expr], operation: op.Operation) -> Expr:
    type_ = _type_of(operation)
    _require_type(reader, node, items, type_)
    if not items and operation.neutral is None:
        return Const(Undefined("the list is empty"))
    return apply(operation, *items, type_=type_)


def _require_type(reader: Reader, node: syntax.Invocation, items: Sequence[Expr], type_: Type) -> None:
    for item in items:
        if item.type not in (type_, TRUTH):
            raise reader.error(node, f"each item in `{node.name}` must be {type_}, but one is {item.type}")


def _type_of(operation: op.Operation) -> Type:
    return TRUTH if operation in (op.AND, op.OR) else NUMBER


@lru_cache(maxsize=16)
def _over_constants(items: Const, operation: op.Operation) -> Expr:
    """Remembered, since each element of an indexed variable may ask for the same `sum(weights)`."""
    return apply(operation, *items_of(items) or (), type_=_type_of(operation))
