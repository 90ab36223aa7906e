"""The names of a spec that are not variables: constants, symbols and the columns of a data file."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from exactbayes.algebra.atoms import EVERYWHERE, NONNEGATIVE, POSITIVE, PROBABILITY, Range, Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import parse_number, whole_as_int
from exactbayes.errors import InputError, suggest
from exactbayes.language.formula.calls import FUNCTIONS
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.reader import BUILT_IN, TRUTHS, Scope
from exactbayes.language.formula.resolver import resolve
from exactbayes.language.formula.tokens import tokenise
from exactbayes.language.formula.tree import Const, Expr, require_items, targets
from exactbayes.language.formula.values import NUMBER, STATE, TRUTH, Type, Undefined, Value, state_number
from exactbayes.language.spec.sections import SYMBOL_KINDS, Constant, Nested, Observed
from exactbayes.language.spec.yaml_nodes import Items, is_null
from exactbayes.model.namespace import Namespace

if TYPE_CHECKING:
    from exactbayes.model.build.data_columns import DataColumn

_ARITHMETIC = ("number", "+", "-", "*", "/", "//", "^", "(", ")", "..", "by", "end")
_RANGES = dict(zip(SYMBOL_KINDS, (PROBABILITY, POSITIVE, EVERYWHERE, NONNEGATIVE), strict=True))


def declare_symbols(names: Namespace, symbols: Mapping[Text, Text], observed: Mapping[Text, object]) -> None:
    summaries = [each for each in observed.values() if isinstance(each, Observed)]
    with_spread = {each.n for each in summaries if each.sample_variance or each.sample_sd}
    for name, kind in symbols.items():
        names.declare(name, partial(_symbol, name, kind, name in with_spread), name.span)


def _symbol(name: str, kind: Text, has_spread: bool) -> Const:
    """The size of a sample that `has_spread` is at least 2, which keeps its sum of squares from being negative."""
    if kind.lower() not in _RANGES:
        raise kind.error(f"`{kind}` is not a kind of symbol", suggest(kind, _RANGES, "kinds"))
    within = Range(2, closed=True) if has_spread else _RANGES[kind.lower()]
    return Const(RationalFunction.of(Symbol(str(name), within, whole=kind.lower() == "count")))


def declare_constants(names: Namespace, constants: Mapping[Text, Constant]) -> list[str]:
    """Declare the constants, and return their full names. Each value in a mapping is an element, such as `age[ann]`."""
    declared: list[str] = []
    for name, node in constants.items():
        if isinstance(node, dict):
            names.mappings.add(name)
            declared += _declare_mapping(names, name, node, ())
        elif isinstance(node, Text):
            declared.append(names.declare(name, partial(constant, node, names), name.span))
        else:
            declared.append(names.declare(name, partial(_list, node, names), name.span))
            names.lists[name] = partial(list, node)
    names.seal()
    return declared


def _declare_mapping(
    names: Namespace, name: Text, node: Mapping[Text, Constant], outer: tuple[Value, ...]
) -> list[str]:
    if not node:
        raise name.error(f"the mapping `{name}` is empty")
    declared = []
    for key, item in node.items():
        number = int(key.lower() == "true") if key.lower() in TRUTHS else state_number(key)
        index = (*outer, str(key) if number is None else whole_as_int(number))
        if isinstance(item, dict):
            declared += _declare_mapping(names, name, item, index)
        else:
            recipe = partial(_item, item, names) if isinstance(item, Text) else partial(_list, item, names)
            declared.append(names.declare(name, recipe, key.span, index))
    return declared


def constant(text: Text, names: Scope, bound: dict[str, Expr] | None = None) -> Const:
    """The value of a formula that must not depend on a variable."""
    if (number := parse_number(text)) is not None:
        return Const(number)
    return required_constant(resolve(text, names, bound), text)


def required_constant(expr: Expr, text: Text) -> Const:
    if type(expr) is not Const:
        raise text.error(f"`{text}` must be constant, but depends on the variable `{targets(expr)[0].name}`")
    return expr


def is_formula(text: Text, names: Namespace, bound: Mapping[str, Expr] | None = None) -> bool:
    """Whether an item of a list is a formula of constants, and not the name of a state."""
    words = [token.text for token in tokenise(text) if token.kind in ("word", "name")]
    known = (
        word in names or word in (bound or ()) or word in BUILT_IN or (f"{word}(" in text and word in FUNCTIONS)
        for word in words
    )
    return text.plain and bool(words) and all(known)


def refuse_range(item: Text, names: Namespace) -> None:
    """`[1..6]` would be a list of one item, and not of six."""
    if item.plain and ".." in item and (is_arithmetic(item) or is_formula(item, names)):
        cure = f"write `{item}` with no brackets, or list the values one by one; a state of that name goes in quotes"
        raise item.error(f"the range `{item}` stands as one item of a list", cure)


def is_arithmetic(text: Text) -> bool:
    """Whether an item of a list holds just numbers and operators."""
    return text.plain and all(token.kind in _ARITHMETIC for token in tokenise(text))


def _list(node: list[Nested], names: Namespace) -> Const:
    """A list of numbers, of truths, of states or of lists."""
    if len(node) == 1 and isinstance(node[0], Text):
        refuse_range(node[0], names)
    parts = [_list(item, names) if isinstance(item, list) else _item(item, names) for item in node]
    types = {part.type for part in parts if type(part.value) is not Undefined} or {NUMBER}
    if len({type_.depth for type_ in types}) > 1:
        raise InputError("this list mixes lists with single values", node.span if isinstance(node, Items) else None)
    depth = next(iter(types)).depth
    if STATE in types and NUMBER in types:
        stray = next(item for item, part in zip(node, parts, strict=True) if part.type == STATE)
        if 2 * sum(part.type == NUMBER for part in parts) > len(parts):
            assert isinstance(stray, Text)
            raise stray.error(f"`{stray}` is not a number, unlike the items around it", "mend it, or leave it out")
        return Const(tuple(map(str, node)), STATE.listed)
    if depth:
        require_items(tuple(parts))
    base = next(type_.base for type_ in (STATE, NUMBER, TRUTH) if Type(type_.base, depth) in types)
    return Const(tuple(part.value for part in parts), Type(base, depth + 1))


def _item(text: Text, names: Namespace) -> Const:
    if (number := parse_number(text)) is not None:
        return Const(number)
    if is_null(text):
        return Const(Undefined(f"a value is missing at {text.span}"))
    if text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    if is_arithmetic(text) or is_formula(text, names):
        return constant(text, names)
    names.constant_states.add(str(text))
    return Const(str(text), STATE)


def declare_columns(names: Namespace, columns: Mapping[str, "DataColumn"]) -> None:
    for name, column in columns.items():
        names.declare_column(name, partial(_column_list, column, names))
        names.lists[name] = partial(getattr, column, "texts")


def _column_list(column: "DataColumn", names: Namespace) -> Const:
    cells = column.numbers()
    numbers = tuple(cell for cell in cells if cell is not None)
    return Const(numbers, NUMBER.listed) if len(numbers) == len(cells) else _list(column.texts, names)
