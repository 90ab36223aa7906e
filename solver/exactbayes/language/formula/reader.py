"""The base of the resolver: the text of a formula, the names in scope, and the type checks that all its rules share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

from exactbayes.algebra.elementary import PI
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import InputError, Span, placed
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.parser import parse
from exactbayes.language.formula.syntax import Syntax
from exactbayes.language.formula.tree import (
    FALSE,
    MINUS_INFINITY,
    PLUS_INFINITY,
    TRUE,
    Const,
    Expr,
    Ref,
    apply,
    holds,
    is_true,
    items_of,
    rational,
    require_items,
)
from exactbayes.language.formula.values import INFINITY, NUMBER, STATE, TRUTH, Progression, States, Type, Value

BUILT_IN = {"pi": Const(PI), "π": Const(PI), "inf": PLUS_INFINITY, "∞": PLUS_INFINITY}
ONLY_AN_END = "`inf` can only end a range, or stand beside `<` or `>`"
TRUTHS = {"true": TRUE, "false": FALSE}


class Indexed(NamedTuple):
    """An indexed variable. Its elements are looked up one at a time, since each may refer to the others.

    The `indices` are all numbers or all names. If it `is_endless` they go on past those, and an index may hold a
    symbol. A constant that `is_mapping` is looked up in the same way, but is no list.
    """

    name: str
    indices: Sequence[Any]
    element: Callable[[Any], "Expr | Indexed"]
    is_endless: bool = False
    is_mapping: bool = False

    @property
    def is_named(self) -> bool:
        return isinstance(self.indices[0], str)


class Scope(Protocol):
    """The names that a formula can use."""

    def __contains__(self, name: str) -> bool: ...

    def __getitem__(self, name: str) -> Expr | Indexed: ...

    def keys(self) -> Iterable[str]: ...


@runtime_checkable
class ScopeWithStates(Protocol):
    """A scope that knows the states of all its variables."""

    constant_states: set[str]
    """The names that stand in its constants, or serve as indices."""

    def vet_spelling(self, spelling: str, value: Value | None, owner: str, span: Span | None) -> None: ...


class Reader(ABC):
    """One formula in its scope, with the type checks and errors that the rules for each kind of syntax share."""

    takes_keywords: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, text: Text, scope: Scope, bound: dict[str, Expr] | None = None) -> None:
        self.text = text
        self.scope = scope
        self.bound = bound or {}
        self.root = parse(text, self.takes_keywords)
        self._repeats = 1

    def spelling(self, node: Syntax) -> str:
        return self.text[node.start : node.end]

    def place(self, node: Syntax) -> Span:
        return self.text.place(node.start, node.end)

    def error(self, node: Syntax, cause: str, cure: str | None = None) -> InputError:
        return InputError(cause, self.place(node), cure)

    def knows(self, name: str) -> bool:
        return name in self.bound or name in self.scope

    def is_state(self, node: Syntax) -> bool:
        """Whether a node can only be a state: it is in quotes, or it is a word that names nothing."""
        if isinstance(node, syntax.Word):
            return not (
                node.backticked or self.knows(node.name) or node.name in BUILT_IN or node.name.lower() in TRUTHS
            )
        return isinstance(node, syntax.Quoted)

    def state(self, node: Syntax, states: States, spelling: str, owner: str) -> Const:
        """The state of `owner` that a node spells."""
        with placed(self.place(node)):
            value = states.match(spelling, owner)
        if states.type == STATE and value != spelling and isinstance(self.scope, ScopeWithStates):
            self.scope.vet_spelling(spelling, value, owner, self.place(node))
        return Const(value, states.type)

    @abstractmethod
    def expression(self, node: Syntax) -> Expr:
        """The meaning of a node, of any type."""

    @abstractmethod
    def lookup(self, node: Syntax) -> Expr | Indexed:
        """The meaning of a node, with an indexed variable left as it is."""

    def number(self, node: Syntax) -> Expr:
        return self.as_number(node, self.expression(node))

    def as_number(self, node: Syntax, expr: Expr) -> Expr:
        """`expr`, which is the meaning of `node`, if it is a number."""
        if expr.type != NUMBER and expr.type != TRUTH:
            cure = "named states have no order and no arithmetic; compare them with `=` or `in`"
            raise self.wrong_type(node, expr, NUMBER, cure if expr.type == STATE else None)
        return expr

    def event(self, node: Syntax) -> Expr:
        expr = self.expression(node)
        if expr.type != TRUTH:
            cure = "compare it with a value, as in `X = 1`; for one of several write `X in [1, 2]`"
            if type(expr) is Ref and expr.type == STATE:
                cure = f"compare it with a state, as in `{self.spelling(node)} = {expr.target.states.values[0]}`"
            raise self.wrong_type(node, expr, TRUTH, cure)
        return expr

    def items(self, node: Syntax) -> Sequence[Expr]:
        return self.items_in(node, self.expression(node))

    def items_in(self, node: Syntax, expr: Expr) -> Sequence[Expr]:
        """The items of `expr`, which is the meaning of `node`."""
        if not expr.type.depth:
            raise self.wrong_type(node, expr, NUMBER.listed, None)
        if type(expr) is Const and isinstance(expr.value, Progression):
            require_items(expr)
        items = items_of(expr)
        if items is None:
            raise self.error(node, f"the length of `{self.spelling(node)}` must not depend on a variable")
        return items

    def wrong_type(self, node: Syntax, expr: Expr, wanted: Type, cure: str | None) -> InputError:
        return self.error(node, f"`{self.spelling(node)}` is {expr.type}, but must be {wanted} here", cure)

    def common_type(self, node: Syntax, parts: Sequence[Expr]) -> Type:
        """The type that several expressions share. True and false among numbers are numbers."""
        types = dict.fromkeys(part.type for part in parts) or {NUMBER: None}
        if len(types) > 1:
            types = dict.fromkeys(
                Type(NUMBER.base, type_.depth) if type_.base == TRUTH.base else type_ for type_ in types
            )
        if len(types) > 1:
            first, second, *_ = types
            cure = (
                "for one of several values write `X in [1, 2]` or `X in 1..5`" if first.depth < second.depth else None
            )
            raise self.error(node, f"`{self.spelling(node)}` mixes {first} with {second}", cure)
        if INFINITY in types:
            raise self.error(node, f"in `{self.spelling(node)}`, infinity stands as a value", ONLY_AN_END)
        return next(iter(types))

    def listed(self, node: Syntax, items: Sequence[Expr]) -> Expr:
        """The list of some items, which must share a type."""
        return apply(op.LIST, *items, type_=self.common_type(node, items).listed)

    def bounds(self, node: syntax.RangeLiteral) -> tuple[Expr | None, Expr | None]:
        """The ends of a range of whole numbers, which may be variables. None is infinite."""
        ends = [self.expression(node.low), self.expression(node.high)]
        for end, side, outward in zip(ends, (node.low, node.high), (MINUS_INFINITY, PLUS_INFINITY), strict=True):
            fraction = type(end) is Const and isinstance(end.value, RATIONAL) and end.value.denominator != 1
            if fraction or (end.type not in (NUMBER, TRUTH) and end != outward):
                cure = "give a step, as in `0..1 by 0.1`"
                raise self.error(side, f"the ends of `{self.spelling(node)}` must be whole numbers", cure)
        low, high = (None if end.type == INFINITY else end for end in ends)
        return low, high

    def loop_source(self, node: Syntax) -> Expr:
        """What an index runs over. In a list of words that name nothing, each is a state."""
        if not (isinstance(node, syntax.Listing) and node.items and all(map(self.is_state, node.items))):
            return self.expression(node)
        return Const(tuple(map(self.state_name, node.items)), STATE.listed)

    def state_name(self, node: Syntax) -> str:
        return node.state if isinstance(node, syntax.Quoted) else self.spelling(node)

    def endless_from(self, node: Syntax) -> int | None:
        """The first number of a range like `0..inf`, or None for any other node."""
        if not isinstance(node, syntax.RangeLiteral) or node.step or not isinstance(node.high, syntax.Word):
            return None
        low, high = self.bounds(node)
        first = rational(low)
        return int(first) if high is None and first is not None else None

    def generated(self, node: syntax.Comprehension) -> list[tuple[Expr, Expr]]:
        """Each item of a comprehension, after the test that says whether it belongs."""
        with closing(self._passes(node.loops, TRUE)) as tests:
            return [(test, self.expression(node.item)) for test in tests]

    def _passes(self, loops: Sequence[syntax.Loop], outer_test: Expr) -> Generator[Expr, None, None]:
        """The test of each pass through nested loops. Their names are bound while it is in hand."""
        loop, *inner = loops
        values, end = self._loop_values(loop.source)
        outer, repeats = self.bound, self._repeats
        self._repeats *= len(values)
        try:
            for value in values:
                self.bound = {**outer, loop.name: value}
                tests = [] if is_true(outer_test) else [outer_test]
                tests += [holds(op.AT_MOST, value, end)] if end else []
                tests += [self.event(loop.test)] if loop.test else []
                test = holds(op.AND, *tests) if tests else TRUE
                if rational(test) != 0:
                    yield from self._passes(inner, test) if inner else [test]
        finally:
            self.bound, self._repeats = outer, repeats

    def _loop_values(self, source: Syntax) -> tuple[Sequence[Expr], Expr | None]:
        """The values that a loop may take, and the variable at which it ends if that is not fixed."""
        end = None
        if isinstance(source, syntax.RangeLiteral) and source.step is None:
            low, end = self.bounds(source)
        if type(end) is Ref and (first := rational(low)) is not None and end.target.states:
            values: Expr = Const(Progression.between(first, max(end.target.states.values)), NUMBER.listed)
        else:
            end, values = None, self.loop_source(source)
        require_items(values, self._repeats)
        return self.items_in(source, values), end
