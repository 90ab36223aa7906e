"""The keys of `variables`: a name, several such as `A, B`, an element `rain[0]`, or many as in `rain[t in 1..T]`."""

from collections.abc import Iterator

from exactbayes import limits
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import LimitError
from exactbayes.language.formula import syntax
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.tree import Const, Expr
from exactbayes.language.formula.values import NUMBER, STATE, Progression, as_list
from exactbayes.language.spec.sections import AnyLaw, Law
from exactbayes.model.namespace import Namespace

Element = tuple[tuple[int | str, ...], dict[str, Expr]]
"""The indices of an element, and the values of the names that they were given."""


class _KeyResolver(Resolver):
    def __init__(self, key: Text, names: Namespace) -> None:
        super().__init__(key, names)
        self.names = names

    def cure_for_unknown(self, node: syntax.Word) -> str:
        ranges = "constant whole numbers, as in `x[t in 1..10]`, or names, as in `g[p in [ann, bob]]`"
        return f"{super().cure_for_unknown(node)}; indices run over {ranges}"


def base_name(key: Text) -> str:
    """The name without its indices. In backticks it is taken as it stands."""
    if key.startswith("`") and "`" in key[1:]:
        return key[1 : key.index("`", 1)]
    return key.partition("[")[0].strip() if _is_indexed(key) else str(key)


def member_names(key: Text, section: AnyLaw) -> list[Text]:
    """The names in a key, if its law is a joint one. Otherwise a comma is just a part of one name."""
    is_joint = isinstance(section, Law) and not section.given and (section.table or section.density)
    return names if is_joint and "`" not in key and len(names := key.split_outside_brackets()) > 1 else []


def _is_indexed(key: Text) -> bool:
    return key.endswith("]") and "[" in key[1:]


def endless_index(key: Text, names: Namespace) -> tuple[str, int] | None:
    """The name of the index and its first value, if a key is like `x[t in 1..inf]`."""
    if not _is_indexed(key) or not ("inf" in key or "∞" in key):
        return None
    resolver = _KeyResolver(key, names)
    match resolver.root:
        case syntax.Subscript(
            base=syntax.Word(), index=syntax.Infix(operators=("in",), operands=(syntax.Word() as index, steps))
        ):
            first = resolver.endless_from(steps)
            return None if first is None else (index.name, first)
    return None


def elements_of(key: Text, names: Namespace, room: int) -> list[Element]:
    """What a key defines: at most `room` variables."""
    if not _is_indexed(key):
        return [((), {})]
    resolver = _KeyResolver(key, names)
    node, subscripts = syntax.subscripts_of(resolver.root)
    if not isinstance(node, syntax.Word):
        raise key.error(
            f"`{key}` is not a name with an index", "put an unusual name in backticks: `my-name`[i in 1..3]"
        )
    found: list[Element] = [((), {})]
    for subscript in subscripts:
        wider: list[Element] = []
        for indices, bound in found:
            resolver.bound = bound
            wider += [
                ((*indices, index), bound | named) for index, named in _indices(resolver, subscript, room - len(wider))
            ]
        found = wider
    return found


def _indices(resolver: _KeyResolver, node: syntax.Syntax, room: int) -> Iterator[tuple[int | str, dict[str, Expr]]]:
    name = None
    if isinstance(node, syntax.Infix) and node.operators == ("in",) and isinstance(node.operands[0], syntax.Word):
        name, node = node.operands[0].name, node.operands[1]
    expr = resolver.loop_source(node)
    not_whole = f"`{resolver.spelling(node)}` must give constant whole numbers or names, to serve as an index"
    if type(expr) is not Const or expr.type.base not in (NUMBER.base, STATE.base):
        raise resolver.error(node, not_whole)
    values = as_list(expr.value) if expr.type.depth else [expr.value]
    if (values.length if isinstance(values, Progression) else len(values)) > room:
        cause = f"`{base_name(resolver.text)}` would take the model past {limits.VARIABLES:,} variables"
        raise LimitError(
            cause, resolver.text.span, "for many draws of one law, observe a plain variable with a list or a summary"
        )
    for value in values:
        if isinstance(value, str):
            resolver.names.constant_states.add(value)
            yield value, {name: Const(value, STATE)} if name else {}
        elif isinstance(value, RATIONAL) and value.denominator == 1:
            yield int(value), {name: Const(int(value))} if name else {}
        else:
            raise resolver.error(node, not_whole)
