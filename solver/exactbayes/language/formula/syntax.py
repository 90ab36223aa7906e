"""The abstract syntax tree of a formula. Every node knows the offsets of its own text."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar, dataclass_transform

from exactbayes.algebra.rationals import Rational

_Node = TypeVar("_Node")


@dataclass_transform(frozen_default=True)
def _node(cls: type[_Node]) -> type[_Node]:
    return dataclass(slots=True, eq=False, repr=False)(cls)


@_node
class Syntax:
    start: int
    end: int


@_node
class Numeral(Syntax):
    value: Rational


@_node
class Word(Syntax):
    """A name, or a state beside its variable. In backticks it is always a name."""

    name: str
    backticked: bool = False


@_node
class Quoted(Syntax):
    state: str


@_node
class Prefix(Syntax):
    """`-x` or `not x`."""

    operator: str
    operand: Syntax


@_node
class Infix(Syntax):
    """Operands joined by operators of one precedence, as in `a + b - c` or `a < b <= c`."""

    operands: tuple[Syntax, ...]
    operators: tuple[str, ...]


@_node
class IfElse(Syntax):
    then: Syntax
    test: Syntax
    otherwise: Syntax


@_node
class RangeLiteral(Syntax):
    """`low..high by step`."""

    low: Syntax
    high: Syntax
    step: Syntax | None


@_node
class Listing(Syntax):
    items: tuple[Syntax, ...]


class Loop(NamedTuple):
    """`for name in source if test`."""

    name: str
    source: Syntax
    test: Syntax | None


@_node
class Comprehension(Syntax):
    """An item and its loops, the outermost first."""

    item: Syntax
    loops: tuple[Loop, ...]


@_node
class Subscript(Syntax):
    base: Syntax
    index: Syntax


@_node
class Keyword(Syntax):
    """A named argument."""

    name: str
    value: Syntax


@_node
class Invocation(Syntax):
    """`name(arguments, keywords | given)`."""

    name: str
    arguments: tuple[Syntax, ...]
    keywords: tuple[Keyword, ...]
    given: tuple[Syntax, ...]


def subscripts_of(node: Syntax) -> tuple[Syntax, list[Syntax]]:
    """What stands before any subscripts, and their indices: `x` and `[i, j]` for `x[i][j]`."""
    if not isinstance(node, Subscript):
        return node, []
    base, indices = subscripts_of(node.base)
    return base, [*indices, node.index]
