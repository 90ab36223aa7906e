"""The resolver, which turns a syntax tree into an expression: name resolution, type checking and constant folding."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from exactbayes.algebra.piecewise import floor
from exactbayes.algebra.rationals import RATIONAL, digit_count, require_digits, whole_as_int
from exactbayes.algebra.scalars import divide
from exactbayes.errors import ExactBayesError, InputError, listing, suggest
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.calls import function_call
from exactbayes.language.formula.comparisons import comparisons
from exactbayes.language.formula.hints import FOREIGN_NAMES
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.parser import COMPARISONS
from exactbayes.language.formula.reader import BUILT_IN, TRUTHS, Indexed, Reader, Scope, ScopeWithStates
from exactbayes.language.formula.syntax import Syntax
from exactbayes.language.formula.tree import (
    MINUS_INFINITY,
    ONE,
    Const,
    Expr,
    apply,
    holds,
    is_finite,
    is_undefined,
    item_of,
    rational,
)
from exactbayes.language.formula.values import INFINITY, NUMBER, STATE, Progression, Undefined


class _NoValueError(InputError):
    """A constant part of a formula has no value."""


class Resolver(Reader):
    """Resolves one formula. Subclasses add the calls that their part of a spec allows."""

    def expression(self, node: Syntax) -> Expr:
        try:
            expr = self._whole(self.lookup(node))
        except ExactBayesError as error:
            raise error.at(self.place(node)) from None
        if type(expr) is Const and type(expr.value) is Undefined:
            raise _NoValueError(f"`{self.spelling(node)}` has no value: {expr.value.reason}", self.place(node))
        return expr

    def lookup(self, node: Syntax) -> Expr | Indexed:
        return _RULES[type(node)](self, node)

    def call(self, node: syntax.Invocation) -> Expr:
        """The value of a call."""
        return function_call(self, node, self.callables())

    def callables(self) -> Iterable[str]:
        """What a subclass lets a formula call besides the functions, for hints."""
        return ()

    def branch(self, test: Expr, node: Syntax) -> Expr:
        """An expression that is used only where `test` holds."""
        return self.expression(node)

    def _whole(self, found: Expr | Indexed) -> Expr:
        if not isinstance(found, Indexed):
            return found
        if found.is_mapping:
            cure = f"write `{found.name}[key]` for one value, or `[{found.name}[k] for k in levels({found.name})]`"
            raise InputError(f"`{found.name}` is a mapping, so it is not a list", cure=cure)
        if found.is_endless:
            cause = f"`{found.name}` has no end, so it is not a list"
            raise InputError(cause, cure=f"name a step or some steps, as in `{found.name}[5]` or `{found.name}[1..5]`")
        return self._elements(found)

    def _elements(self, found: Indexed) -> Expr:
        return self.listed(self.root, [self._whole(found.element(index)) for index in found.indices])

    def _word(self, node: syntax.Word) -> Expr | Indexed:
        name = node.name
        if name in self.bound:
            return self.bound[name]
        if name in self.scope:
            return self.scope[name]
        if (known := BUILT_IN.get(name) or TRUTHS.get(name.lower())) is not None:
            return known
        try:
            # A scope may answer to other spellings of its names, as a last resort.
            return self.scope[name]
        except KeyError:
            if isinstance(self.scope, ScopeWithStates) and name in self.scope.constant_states:
                return Const(name, STATE)
            raise self.error(node, f"nothing is named `{name}`", self.cure_for_unknown(node)) from None

    def cure_for_unknown(self, node: syntax.Word) -> str:
        """The cure for a word that names nothing."""
        names = [*self.bound, *self.scope.keys()]
        for name in names:
            if name.startswith(node.name) and self.text.startswith(name, node.start):
                return f"put the name in backticks: `{name}`"
        return FOREIGN_NAMES.get(node.name) or suggest(node.name, names, "names")

    def _subscript(self, node: syntax.Subscript) -> Expr | Indexed:
        if _is_slice(node.base) and node.base.end == node.end:
            cure = "for a column write `[g[i][1] for i in 1..3]`"
            raise self.error(node, "among several indices, only the last can be a range", cure)
        base = self.lookup(node.base)
        if isinstance(base, Indexed) and base.is_named:
            return self._item(node, base, self._named_index(node.index, base))
        if not _is_slice(node):
            return self._item(node, base, self.number(node.index))
        positions = self.items(node.index)
        items = [self._whole(self._item(node, base, position)) for position in positions]
        if missing := next(filter(is_undefined, items), None):
            return missing
        return self.listed(node, items)

    def _named_index(self, node: Syntax, base: Indexed) -> Expr:
        if self.is_state(node):
            return Const(self.state_name(node), STATE)
        word = node.name if isinstance(node, syntax.Word) and not node.backticked else None
        if word and word in base.indices and word not in self.bound:
            if self.knows(word):
                cure = f"write '{word}' in quotes for the index, or in backticks for the name"
                raise self.error(node, f"`{word}` is both an index of `{base.name}` and a name", cure)
            return Const(word, STATE)
        position = self.expression(node)
        if position.type != STATE:
            raise self.wrong_type(node, position, STATE, f"the indices of `{base.name}` are {listing(base.indices, 6)}")
        return position

    def _item(self, node: syntax.Subscript, base: Expr | Indexed, position: Expr) -> Expr | Indexed:
        if type(base) is Indexed:
            if type(position) is Const and isinstance(position.value, RATIONAL):
                return base.element(whole_as_int(position.value))
            if type(position) is Const and (base.is_endless or base.is_named):
                return base.element(position.value)
            if not base.is_endless:
                return self._chosen_element(node, base, position)
        items = self._whole(base)
        if not items.type.depth:
            raise self.wrong_type(node.base, items, NUMBER.listed, None)
        return item_of(items, position, self.spelling(node.base))

    def _chosen_element(self, node: syntax.Subscript, base: Indexed, position: Expr) -> Expr | Indexed:
        """The element at an index that is a variable or a symbol."""
        name = self.spelling(node.base)
        first = base.indices[0]
        if base.is_named or list(base.indices) != list(Progression(first, 1, len(base.indices))):
            if not is_finite(position):
                raise self.error(node, f"`{name}` has gaps in its indices, so only a finite variable can be its index")
            first = tuple(base.indices)
        parts = [base.element(index) for index in base.indices]
        rows = [part for part in parts if isinstance(part, Indexed) and (part.is_named or part.is_mapping)]
        if not rows:
            return item_of(self._elements(base), position, name, first)
        if len(rows) < len(parts):
            raise self.error(node, f"the elements of `{name}` differ in shape, so a variable cannot be its index")

        def column(index: Any) -> Expr | Indexed:
            by_row = dict(zip(base.indices, rows, strict=True))
            return self._chosen_element(node, base._replace(element=lambda row: by_row[row].element(index)), position)

        return rows[0]._replace(element=column)

    def _prefix(self, node: syntax.Prefix) -> Expr:
        if node.operator == "not":
            return holds(op.NOT, self.event(node.operand))
        if isinstance(node.operand, syntax.Word) and (infinite := self.expression(node.operand)).type == INFINITY:
            return MINUS_INFINITY if node.operator == "-" else infinite
        operand = self.number(node.operand)
        return apply(op.NEGATE, operand) if node.operator == "-" else operand

    def _chain(self, node: syntax.Infix) -> Expr:
        first = node.operators[0]
        if first in ("and", "or"):
            return self._connective(op.AND if first == "and" else op.OR, node.operands)
        if first in COMPARISONS:
            return comparisons(self, node)
        operands = [self.number(operand) for operand in node.operands]
        if first == "^":
            return apply(op.POWER, *operands)
        if first in "+-":
            signed = zip(node.operators, operands[1:], strict=True)
            return apply(op.ADD, operands[0], *[apply(op.NEGATE, x) if sign == "-" else x for sign, x in signed])
        factors = operands[:1]
        for operator, operand in zip(node.operators, operands[1:], strict=True):
            if operator == "//":
                factors = [apply(op.FLOOR, apply(op.DIVIDE, apply(op.MULTIPLY, *factors), operand))]
            elif operator == "/":
                factors[-1] = apply(op.DIVIDE, factors[-1], operand)
                require_digits(digit_count(rational(factors[-1])))
            else:
                factors.append(operand)
        return next(filter(is_undefined, factors), None) or apply(op.MULTIPLY, *factors)

    def _connective(self, operation: op.Operation, nodes: Sequence[Syntax]) -> Expr:
        """`and` or `or`. A constant side that settles it excuses a side with no value, wherever that stands."""
        events, failures = [], []
        settling = not operation.neutral
        for node in nodes:
            try:
                events.append(self.event(node))
            except _NoValueError as error:
                failures.append(error)
                continue
            if rational(events[-1]) == settling and (failures or type(events[0]) is Const):
                return events[-1]
        if failures and not any(rational(event) == settling for event in events):
            raise failures[0]
        return holds(operation, *events)

    def _conditional(self, node: syntax.IfElse) -> Expr:
        test = self.event(node.test)
        if type(test) is Const and isinstance(test.value, RATIONAL):
            return self.expression(node.then if test.value else node.otherwise)
        branches = self.branch(test, node.then), self.branch(holds(op.NOT, test), node.otherwise)
        return apply(op.IF, test, *branches, type_=self.common_type(node, branches))

    def _range(self, node: syntax.RangeLiteral) -> Expr:
        low, high = (self.number(node.low), self.number(node.high)) if node.step else self.bounds(node)
        parts = [low, high, self.number(node.step) if node.step else ONE]
        numbers = [part.value for part in parts if type(part) is Const and isinstance(part.value, RATIONAL)]
        if len(numbers) < len(parts):
            raise self.error(node, f"the ends of `{self.spelling(node)}` must be plain numbers here")
        start, stop, step = map(whole_as_int, numbers)
        if not step:
            raise self.error(node, "the step of a range cannot be 0")
        in_decimals = node.step is not None and "/" not in self.spelling(node)
        return Const(Progression(start, step, floor(divide(stop - start, step)) + 1, in_decimals), NUMBER.listed)

    def _listing(self, node: syntax.Listing) -> Expr:
        return self.listed(node, [self.expression(item) for item in node.items])

    def _comprehension(self, node: syntax.Comprehension) -> Expr:
        generated = self.generated(node)
        if not all(type(test) is Const for test, _ in generated):
            raise self.error(
                node, "the length of this list depends on a variable", "use it in `sum`, `prod`, `any` or `all`"
            )
        return self.listed(node, [item for _, item in generated])


def resolve(text: Text, scope: Scope, bound: dict[str, Expr] | None = None) -> Expr:
    """The expression that a formula means."""
    resolver = Resolver(text, scope, bound)
    return resolver.expression(resolver.root)


def _is_slice(node: Syntax) -> bool:
    return isinstance(node, syntax.Subscript) and isinstance(node.index, syntax.RangeLiteral)


_RULES: dict[type[Syntax], Callable[[Resolver, Any], Expr | Indexed]] = {
    syntax.Numeral: lambda _, node: Const(node.value),
    syntax.Quoted: lambda _, node: Const(node.state, STATE),
    syntax.Word: Resolver._word,
    syntax.Subscript: Resolver._subscript,
    syntax.Prefix: Resolver._prefix,
    syntax.Infix: Resolver._chain,
    syntax.IfElse: Resolver._conditional,
    syntax.RangeLiteral: Resolver._range,
    syntax.Listing: Resolver._listing,
    syntax.Comprehension: Resolver._comprehension,
    syntax.Invocation: lambda resolver, node: resolver.call(node),
}
