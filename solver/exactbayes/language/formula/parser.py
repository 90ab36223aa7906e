"""The parser of formulas, by precedence climbing (Pratt, "Top down operator precedence", 1973).

Precedence is Python's, with `..` just below `+`.
"""

from collections.abc import Callable, Container
from functools import lru_cache
from typing import NoReturn

from exactbayes import limits
from exactbayes.algebra.rationals import could_be_thousands, parse_number
from exactbayes.algebra.scalars import as_rational
from exactbayes.errors import ExactBayesError, InputError, LimitError
from exactbayes.language.formula import syntax
from exactbayes.language.formula.hints import cure_for
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.syntax import Syntax
from exactbayes.language.formula.tokens import Token, tokenise

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=", "in", "not in")

_IF, _OR, _AND, _NOT, _COMPARE, _RANGE, _SUM, _PRODUCT, _SIGN, _POWER = range(10)
_LEVELS = {
    "if": _IF, "or": _OR, "and": _AND, **dict.fromkeys([*COMPARISONS, "not"], _COMPARE), "..": _RANGE,
    "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "//": _PRODUCT, "^": _POWER,
}  # fmt: skip
_OPERANDS = ("number", "word", "name", "state", "(")


class _RefusalError(Exception):
    """An error at a token. The trees are cached by text alone, so its place in a file is added afterwards."""

    def __init__(self, token: Token, cause: str, cure: str | None, kind: type[ExactBayesError] = InputError) -> None:
        self.token, self.cause, self.cure, self.kind = token, cause, cure, kind


def parse(text: Text, takes_keywords: frozenset[str] = frozenset()) -> Syntax:
    """The syntax tree. In a call of one of `takes_keywords`, `name = value` is a named argument, not a comparison."""
    try:
        return _parse(str(text), takes_keywords)
    except _RefusalError as refusal:
        raise refusal.kind(refusal.cause, text.place(refusal.token.start, refusal.token.end), refusal.cure) from None


@lru_cache(maxsize=4096)
def _parse(text: str, takes_keywords: frozenset[str]) -> Syntax:
    parser = _Parser(tokenise(text), takes_keywords)
    tree = parser.expression()
    parser.expect("end")
    return tree


def _require_no_thousands(commas: list[list[Token]]) -> None:
    """Refuse `1,200` among items that are otherwise spaced. Each comma comes with the tokens beside it."""
    is_spaced = any(comma.end < right.start for _, comma, right in commas)
    for left, _, right in commas:
        is_tight = left.kind == right.kind == "number" and left.end + 1 == right.start
        if is_tight and could_be_thousands(left.text, right.text, is_spaced):
            both = left._replace(end=right.end)
            cure = f"write `{left.text}{right.text}` for one number, or `{left.text}, {right.text}` for two"
            raise _RefusalError(both, f"`{left.text},{right.text}` could be one number or two", cure)


class _Parser:
    def __init__(self, tokens: list[Token], takes_keywords: Container[str]) -> None:
        self._tokens = tokens
        self._takes_keywords = takes_keywords
        self._position = 0
        self._depth = 0
        self._next = tokens[0]

    def _advance(self) -> Token:
        token = self._next
        if token.kind != "end":
            self._position += 1
            self._next = self._tokens[self._position]
        return token

    def _accept(self, kind: str) -> bool:
        if self._next.kind != kind:
            return False
        self._advance()
        return True

    def _end(self) -> int:
        return self._tokens[self._position - 1].end

    def expect(self, kind: str) -> Token:
        if self._next.kind != kind:
            self._refuse({"end": "an operator", "word": "a name"}.get(kind, f"`{kind}`"))
        return self._advance()

    def _refuse(self, wanted: str) -> NoReturn:
        token = self._next
        if token.kind == "end":
            raise _RefusalError(token, f"the formula ends where {wanted} should follow", None)
        cure = cure_for(token, self._tokens[self._position - 1] if self._position else None)
        raise _RefusalError(token, f"`{token.text}` stands where {wanted} should", cure)

    def _descend(self) -> None:
        # One level of brackets is commonly two of the parser's: the bracket and an operand inside it.
        self._depth += 1
        if self._depth > 2 * limits.NESTING:
            cause = f"the formula is nested more than {limits.NESTING} levels deep"
            raise _RefusalError(self._next, cause, "give its parts names of their own", LimitError)

    def expression(self, lowest: int = _IF) -> Syntax:
        self._descend()
        start, left = self._next.start, self._prefixed(lowest)
        while (level := _LEVELS.get(self._next.kind, -1)) >= lowest:
            left = self._continued(start, left, level)
        self._depth -= 1
        return left

    def _prefixed(self, lowest: int) -> Syntax:
        token = self._next
        if token.kind in ("-", "+") or (token.kind == "not" and lowest <= _NOT):
            self._advance()
            operand = self.expression(_NOT if token.kind == "not" else _SIGN)
            return syntax.Prefix(token.start, self._end(), token.kind, operand)
        node = self._operand()
        depth = self._depth
        while self._accept("["):
            indices = self._separated(self.expression, "]") or self._refuse("an index")
            self.expect("]")
            for index in indices:
                self._descend()
                node = syntax.Subscript(token.start, self._end(), node, index)
        self._depth = depth
        return node

    def _continued(self, start: int, left: Syntax, level: int) -> Syntax:
        if level == _IF:
            self._advance()
            test = self.expression(_OR)
            self.expect("else")
            otherwise = self.expression()
            return syntax.IfElse(start, self._end(), left, test, otherwise)
        if level == _RANGE:
            self._advance()
            high = self.expression(_SUM)
            step = self.expression(_SUM) if self._accept("by") else None
            if self._next.kind == "..":
                self._refuse("the end of the range")
            return syntax.RangeLiteral(start, self._end(), left, high, step)
        operands = [left]
        operators = []
        depth = self._depth
        while _LEVELS.get(self._next.kind) == level:
            operator = self._advance().kind
            if operator == "//":
                # Unlike the other operators of a chain, each one encloses all that stands before it.
                self._descend()
            operators.append(f"not {self.expect('in').kind}" if operator == "not" else operator)
            operands.append(self.expression(_SIGN if level == _POWER else level + 1))
        self._depth = depth
        return syntax.Infix(start, self._end(), tuple(operands), tuple(operators))

    def _operand(self) -> Syntax:
        if self._next.kind not in (*_OPERANDS, "["):
            self._refuse("a number or a name")
        token = self._advance()
        if token.kind == "number":
            try:
                return syntax.Numeral(token.start, token.end, as_rational(parse_number(token.text)))
            except LimitError as error:
                raise _RefusalError(token, error.mistakes[0].cause, None, LimitError) from None
        if token.kind == "state":
            return syntax.Quoted(token.start, token.end, token.text)
        if token.kind == "(":
            inner = self.expression()
            self.expect(")")
            return inner
        if token.kind == "[":
            items = self._separated(self._item, "]")
            self.expect("]")
            if len(items) == 1 and isinstance(items[0], syntax.Comprehension):
                return items[0]
            return syntax.Listing(token.start, self._end(), items)
        if token.kind == "word" and self._accept("("):
            return self._invocation(token)
        return syntax.Word(token.start, token.end, token.text, token.kind == "name")

    def _separated(self, item: Callable[[], Syntax], *closers: str) -> tuple[Syntax, ...]:
        items, commas = [], []
        while self._next.kind not in closers:
            items.append(item())
            if not self._accept(","):
                break
            commas.append(self._tokens[self._position - 2 : self._position + 1])
        _require_no_thousands(commas)
        return tuple(items)

    def _item(self) -> Syntax:
        start, item = self._next.start, self.expression()
        loops = []
        depth = self._depth
        while self._accept("for"):
            self._descend()
            name = self.expect("word").text
            self.expect("in")
            source = self.expression(_OR)
            loops.append(syntax.Loop(name, source, self.expression(_OR) if self._accept("if") else None))
        self._depth = depth
        return syntax.Comprehension(start, self._end(), item, tuple(loops)) if loops else item

    def _argument(self) -> Syntax:
        if self._next.kind not in ("word", "state", "number") or self._tokens[self._position + 1].kind != "=":
            return self._item()
        name = self._advance()
        self.expect("=")
        value = self.expression()
        return syntax.Keyword(name.start, self._end(), name.text, value)

    def _invocation(self, name: Token) -> Syntax:
        items = self._separated(self._argument if name.text in self._takes_keywords else self._item, ")", "|")
        given = (self._separated(self._item, ")") or self._refuse("an event")) if self._accept("|") else ()
        self.expect(")")
        arguments = tuple(item for item in items if not isinstance(item, syntax.Keyword))
        keywords = tuple(item for item in items if isinstance(item, syntax.Keyword))
        return syntax.Invocation(name.start, self._end(), name.text, arguments, keywords, given)
