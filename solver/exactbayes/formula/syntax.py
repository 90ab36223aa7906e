"""A formula as it was typed. Every node knows the offsets of its own text."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar, cast, dataclass_transform

from exactbayes.rationals import Rational

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True)
def _node(cls: _Class) -> _Class:
    return cast(_Class, dataclass(slots=True, eq=False, repr=False)(cls))


@_node
class Node:
    start: int
    end: int


@_node
class Numeral(Node):
    value: Rational


@_node
class Word(Node):
    """A name, or a state beside its variable. In backticks it is always a name."""

    name: str
    backticked: bool = False


@_node
class Quoted(Node):
    state: str


@_node
class Prefix(Node):
    """`-x` or `not x`."""

    operator: str
    operand: Node


@_node
class Chain(Node):
    """Operands joined by operators of one precedence, as in `a + b - c` or `a < b <= c`."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@_node
class Conditional(Node):
    then: Node
    test: Node
    otherwise: Node


@_node
class Series(Node):
    """`low..high by step`."""

    low: Node
    high: Node
    step: Node | None


@_node
class Listing(Node):
    items: tuple[Node, ...]


class Loop(NamedTuple):
    """`for name in source if test`."""

    name: str
    source: Node
    test: Node | None


@_node
class Comprehension(Node):
    """An item and its loops, the outermost first."""

    item: Node
    loops: tuple[Loop, ...]


@_node
class Subscript(Node):
    base: Node
    index: Node


@_node
class Keyword(Node):
    """A named argument."""

    name: str
    value: Node


@_node
class Invocation(Node):
    """`name(arguments, keywords | given)`."""

    name: str
    arguments: tuple[Node, ...]
    keywords: tuple[Keyword, ...]
    given: tuple[Node, ...]
