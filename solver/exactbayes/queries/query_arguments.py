"""The arguments of a query, each read as the kind of thing that the query takes there."""

from collections.abc import Callable
from typing import Any

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.language.formula import syntax
from exactbayes.language.formula.reader import Reader
from exactbayes.language.formula.syntax import Invocation, Syntax
from exactbayes.language.formula.tree import Const, Expr, Ref, subtract, targets
from exactbayes.language.formula.values import NUMBER, TRUTH, value_text
from exactbayes.model.variable import Variable
from exactbayes.queries.query import QueryKind, Takes
from exactbayes.queries.subjects import Goal, Subject

_GOALS = ("loss", "utility")
_OPTIONAL = (Takes.ANY_SUBJECTS, Takes.CANDIDATES)


def read_arguments(reader: Reader, call: Invocation, kind: QueryKind) -> list[Any]:
    """One value for each thing that the kind takes."""
    goal = [_goal(reader, call, kind)] if Takes.LOSS in kind.takes else []
    positional = [takes for takes in kind.takes if takes is not Takes.LOSS]
    if len(call.arguments) < len([takes for takes in positional if takes not in _OPTIONAL]):
        raise reader.error(call, f"`{kind.name}` has too few arguments", f"write `{kind.usage}`")
    if len(call.arguments) > len(positional) and not any(takes in _READ_EACH for takes in positional):
        raise reader.error(call, f"`{kind.name}` has too many arguments", f"write `{kind.usage}`")
    arguments: list[Any] = []
    for place, takes in enumerate(positional):
        if takes in _READ_EACH:
            arguments.append([each for node in call.arguments[place:] for each in _READ_EACH[takes](reader, node)])
        else:
            arguments.append(_READ_ONE[takes](reader, call.arguments[place]))
    return arguments + goal


def require_queries_only(reader: Reader, node: Syntax, formula: Expr) -> None:
    """Refuse a variable that stands outside any query."""
    for target in targets(formula):
        if isinstance(target, Variable):
            name = target.name
            cure = f"ask for `{'P' if target.type == TRUTH else 'posterior'}({name})`, or put it inside a query"
            raise reader.error(node, f"`{name}` is a variable, and has no single value", cure)


def read_variables(reader: Reader, node: Syntax) -> list[Variable]:
    """A variable, or those of a list, whose types may differ."""
    nodes = node.items if isinstance(node, syntax.Listing) else [node]
    parts = [part.expr for each in nodes for part in _any(reader, each).parts]
    variables = [part.target for part in parts if type(part) is Ref and isinstance(part.target, Variable)]
    if not parts or len(variables) < len(parts):
        raise reader.error(node, f"`{reader.spelling(node)}` must be a variable or a list of them")
    return variables


def _variable(reader: Reader, node: Syntax) -> Variable:
    variable, *others = read_variables(reader, node)
    if others:
        raise reader.error(node, f"`{reader.spelling(node)}` must be one variable")
    return variable


def _subject(reader: Reader, node: Syntax, expr: Expr) -> Subject:
    name = reader.spelling(node)
    if isinstance(node, syntax.Word):
        name = node.name
    elif type(expr) is Ref and reader.bound:
        # In a loop, `x[i]` is named for the element that it is.
        name = expr.target.name
    return Subject(name, expr, reader.place(node))


def _any(reader: Reader, node: Syntax) -> Subject:
    return _subject(reader, node, reader.expression(node))


def _quantities(reader: Reader, node: Syntax) -> list[Subject]:
    """A variable or formula, or those of a list, whose types may differ."""
    nodes = node.items if isinstance(node, syntax.Listing) else [node]
    if parts := [part for each in nodes for part in _any(reader, each).parts]:
        return parts
    raise reader.error(node, "this list is empty", "name at least one variable")


def _event(reader: Reader, node: Syntax) -> Subject:
    return _subject(reader, node, reader.event(node))


def _number(reader: Reader, node: Syntax) -> Subject:
    return _subject(reader, node, reader.number(node))


def _numbers(reader: Reader, node: Syntax) -> Subject:
    subject = _any(reader, node)
    return subject if subject.expr.type in (NUMBER, TRUTH, NUMBER.listed, TRUTH.listed) else _number(reader, node)


def _level(reader: Reader, node: Syntax) -> Subject:
    return _subject(reader, node, _query(reader, node))


def _query(reader: Reader, node: Syntax) -> Expr:
    formula = reader.number(node)
    require_queries_only(reader, node, formula)
    return formula


def _equation(reader: Reader, node: Syntax) -> Expr:
    """The difference of the two sides."""
    if not (isinstance(node, syntax.Infix) and node.operators == ("=",)):
        raise reader.error(node, f"`{reader.spelling(node)}` must be an equation", "write it like `P(Ill) = 1/2`")
    return subtract(*[_query(reader, side) for side in node.operands])


def _symbol(reader: Reader, node: Syntax) -> Symbol:
    found = reader.expression(node)
    name = reader.spelling(node)
    if type(found) is Const and isinstance(found.value, RationalFunction) and isinstance(found.value.atom, Symbol):
        return found.value.atom
    what = f"the constant {value_text(found.value)}" if type(found) is Const else "not a symbol"
    raise reader.error(node, f"`{name}` is {what}", f"leave it open under `symbols`, as in `{name}: probability`")


def _goal(reader: Reader, call: Invocation, kind: QueryKind) -> Goal:
    for keyword in call.keywords:
        if keyword.name not in _GOALS and reader.knows(keyword.name):
            cause = f"`{kind.name}` takes whole variables, and not a value of `{keyword.name}`"
            raise reader.error(call, cause, "put what is known after a `|`, or define a variable for the event")
    if len(call.keywords) != 1 or call.keywords[0].name not in _GOALS:
        raise reader.error(call, f"`{kind.name}` needs one of `loss=` and `utility=`", f"write `{kind.usage}`")
    [goal] = call.keywords
    return Goal(_number(reader, goal.value), is_utility=goal.name == "utility")


_READ_ONE: dict[Takes, Callable[[Reader, Syntax], Any]] = {
    Takes.EVENT: _event,
    Takes.NUMBER: _number,
    Takes.NUMBERS: _numbers,
    Takes.QUANTITIES: _quantities,
    Takes.COUNT: _level,
    Takes.LEVEL: _level,
    Takes.VARIABLE: _variable,
    Takes.VARIABLES: read_variables,
    Takes.SYMBOL: _symbol,
    Takes.QUERY: _query,
    Takes.EQUATION: _equation,
}

_READ_EACH: dict[Takes, Callable[[Reader, Syntax], list[Any]]] = {
    Takes.EVENTS: lambda reader, node: [_event(reader, node)],
    Takes.SUBJECTS: lambda reader, node: [_any(reader, node)],
    Takes.ANY_SUBJECTS: lambda reader, node: [_any(reader, node)],
    Takes.CANDIDATES: _quantities,
    Takes.DECISIONS: read_variables,
}
