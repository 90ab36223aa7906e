"""Calls of the functions that every formula may use."""

from collections.abc import Iterable, Sequence

from exactbayes.errors import suggest
from exactbayes.formula import operations as op
from exactbayes.formula import syntax
from exactbayes.formula.comparisons import beside
from exactbayes.formula.hints import FOREIGN_CALLS
from exactbayes.formula.reader import Reader
from exactbayes.formula.tree import Const, Expr, apply, holds, items_of
from exactbayes.formula.values import NUMBER, TRUTH, Undefined

_OPERAND_COUNTS = {name: count for name, (_, count) in op.NUMERIC_FUNCTIONS.items()} | {"len": 1, "mean": 1, "count": 2}
FUNCTIONS = (*_OPERAND_COUNTS, *op.REDUCERS)


def function_call(reader: Reader, node: syntax.Invocation, other_callables: Iterable[str]) -> Expr:
    """The value of a call, or an error if there is no such function."""
    name, arguments = node.name, node.arguments
    if name not in FUNCTIONS:
        cure = FOREIGN_CALLS.get(name) or suggest(name, [*other_callables, *FUNCTIONS], "functions")
        if reader.knows(name):
            cure = f"write `{name} * (...)` for a product, or `{name}[...]` for an item"
        raise reader.error(syntax.Node(node.start, node.start + len(name)), f"`{name}` cannot be called here", cure)
    if node.given:
        raise reader.error(node.given[0], f"`{name}` is not a query, so it takes no `|`")
    if name in op.REDUCERS:
        return _reduced(reader, node, op.REDUCERS[name])
    if len(arguments) != _OPERAND_COUNTS[name]:
        wanted = "one argument" if _OPERAND_COUNTS[name] == 1 else "two arguments"
        raise reader.error(node, f"`{name}` takes {wanted}, not {len(arguments)}")
    if name == "len":
        return _length(reader, arguments[0])
    if name == "mean":
        items = _of_one_kind(reader, node, reader.items(arguments[0]), op.ADD)
        return apply(op.DIVIDE, apply(op.ADD, *items), Const(len(items)))
    if name == "count":
        items = reader.items(arguments[0])
        whole = apply(op.LIST, *items, sort=reader.common_sort(node, items).listed)
        value = beside(reader, arguments[1], whole, reader.spelling(arguments[0]))
        reader.common_sort(node, [*items, value])
        return apply(op.ADD, *[holds(op.EQUAL, item, value) for item in items])
    return apply(op.NUMERIC_FUNCTIONS[name][0], *map(reader.number, arguments))


def _length(reader: Reader, node: syntax.Node) -> Expr:
    items = reader.expression(node)
    if not items.sort.depth:
        raise reader.wrong_sort(node, items, NUMBER.listed, None)
    known = None if type(items) is Const else items_of(items)
    return apply(op.LENGTH, items) if known is None else Const(len(known))


def _reduced(reader: Reader, node: syntax.Invocation, operation: op.Operation) -> Expr:
    sort = TRUTH if operation in (op.AND, op.OR) else NUMBER
    items: Sequence[Expr]
    if len(node.arguments) != 1:
        items = [reader.expression(argument) for argument in node.arguments]
    elif isinstance(node.arguments[0], syntax.Comprehension) and operation.neutral is not None:
        neutral = Const(operation.neutral, sort)
        generated = reader.generated(node.arguments[0])
        items = [x if test[0] is True else apply(op.IF, test, x, neutral, sort=x.sort) for test, x in generated]
    else:
        items = reader.items(node.arguments[0])
    if not items and operation.neutral is None:
        return Const(Undefined("the list is empty"))
    return apply(operation, *_of_one_kind(reader, node, items, operation), sort=sort)


def _of_one_kind(
    reader: Reader, node: syntax.Invocation, items: Sequence[Expr], operation: op.Operation
) -> Sequence[Expr]:
    wanted = (TRUTH,) if operation in (op.AND, op.OR) else (NUMBER, TRUTH)
    for item in items:
        if item.sort not in wanted:
            raise reader.error(node, f"each item in `{node.name}` must be {wanted[0]}, but one is {item.sort}")
    return items
