"""The tree of a formula as it stands on the page. `builders` makes it, and each output format writes it."""

from collections.abc import Callable, Iterable
from copy import copy
from enum import IntEnum
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
Separator = TypeVar("Separator")
Whole = TypeVar("Whole", bound="Written")

JUXTAPOSED = "\u2062"
"""The multiplication sign that print leaves out."""

PRIME = "′"

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψω", strict=True))
GREEK |= {word.title(): letter.upper() for word, letter in GREEK.items() if letter in "γδθλξπσφψω"}
"""The Greek letters by name, without the capitals that look Latin."""


class Binding(IntEnum):
    """The precedence of a row's operator, which decides where it needs brackets."""

    LIST = 0
    RELATION = 1
    SUM = 2
    PRODUCT = 3
    CALL = 4


class Written:
    """Something on the page, which is never changed. Two are equal when they read the same.

    These are not dataclasses, which would each add to the time that the simplest answer takes to start.
    """

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(tuple(each) if isinstance(each, list) else each for each in vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class Characters(Written):
    """A run of text."""

    __match_args__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


class Digits(Characters):
    """A whole number or decimal with no sign or exponent."""


class Words(Characters):
    """Upright text, which is never read as markup: a state, or the name of a function."""


class Sign(Characters):
    """An operator, relation or mark of punctuation, as one Unicode character."""


class Letter(Written):
    """A variable in italics, perhaps with an `accent`: a combining one, or a prime. It may be a whole word."""

    __match_args__ = ("text", "accent")

    def __init__(self, text: str, accent: str = "") -> None:
        self.text, self.accent = text, accent


class Euler(Letter):
    """Euler's number, which looks like a user's `e` but is not equal to it."""


class Row(Written):
    """Items side by side, such as the terms of a sum and the signs between them."""

    __match_args__ = ("items", "binding")

    def __init__(self, items: tuple["Math", ...], binding: Binding) -> None:
        self.items, self.binding = items, binding


class Quotient(Written):
    """A stacked fraction."""

    __match_args__ = ("above", "below")

    def __init__(self, above: "Math", below: "Math") -> None:
        self.above, self.below = above, below


class Scripted(Written):
    """A base with a subscript or a superscript. On the signs ∑, ∏ and ∫ they are the limits."""

    __match_args__ = ("base", "below", "above")

    def __init__(self, base: "Math", below: "Math | None" = None, above: "Math | None" = None) -> None:
        self.base, self.below, self.above = base, below, above


class Root(Written):
    """A square root."""

    __match_args__ = ("inside",)

    def __init__(self, inside: "Math") -> None:
        self.inside = inside


class Fenced(Written):
    """A formula between brackets."""

    __match_args__ = ("inside", "left", "right")

    def __init__(self, inside: "Math", left: str = "(", right: str = ")") -> None:
        self.inside, self.left, self.right = inside, left, right


class Array(Written):
    """A matrix, or else cases: rows of a value and its condition."""

    __match_args__ = ("rows", "is_cases")

    def __init__(self, rows: tuple[tuple["Math", ...], ...], is_cases: bool = False) -> None:
        self.rows, self.is_cases = rows, is_cases


Math: TypeAlias = Digits | Letter | Words | Sign | Row | Quotient | Scripted | Root | Fenced | Array


def binding_of(math: Math) -> Binding:
    return math.binding if isinstance(math, Row) else Binding.CALL


def first_of(math: Math) -> Math:
    """The leftmost part that stands on the line."""
    if isinstance(math, Row):
        return first_of(math.items[0])
    return first_of(math.base) if isinstance(math, Scripted) else math


def is_negative(math: Math) -> bool:
    return first_of(math) == Sign("-")


def has_big_operator(math: Math) -> bool:
    """Whether a sum, product or integral in it would take in what follows."""
    if isinstance(math, Row):
        return any(map(has_big_operator, math.items))
    return isinstance(math, Scripted) and isinstance(math.base, Sign)


def parts_of(math: Math) -> tuple[Math, ...]:
    """What a formula is directly made of."""
    match math:
        case Row(items):
            return items
        case Quotient(above, below):
            return above, below
        case Scripted(base, below, above):
            return tuple(part for part in (base, below, above) if part)
        case Root(inside) | Fenced(inside):
            return (inside,)
        case Array(rows):
            return tuple(cell for row in rows for cell in row)
    return ()


def with_parts(whole: Whole, change: Callable[[Math], Math]) -> Whole:
    """A formula, or a part of a step, with a change made to each formula that it is directly made of."""
    if isinstance(whole, Characters | Letter):
        return whole

    def changed(field: Any) -> Any:
        if isinstance(field, list | tuple):
            return type(field)(map(changed, field))
        return change(field) if isinstance(field, Math) else field

    twin = copy(whole)
    vars(twin).update({key: changed(field) for key, field in vars(whole).items()})
    return twin


def is_tall(math: Math) -> bool:
    """Whether brackets around it have to grow."""
    if isinstance(math, Scripted):
        return isinstance(math.base, Sign) or is_tall(math.base)
    return isinstance(math, Quotient | Array) or any(map(is_tall, parts_of(math)))


def slashed(math: Math) -> Math:
    """`n/2` on the line, since a stacked fraction is too small to read in an exponent."""
    if isinstance(math, Row) and math.binding <= Binding.SUM:
        return Row(tuple(map(slashed, math.items)), math.binding)
    if not isinstance(math, Quotient) or is_tall(math.above) or is_tall(math.below):
        return math
    above = Fenced(math.above) if binding_of(math.above) < Binding.PRODUCT else math.above
    below = Fenced(math.below) if binding_of(math.below) < Binding.CALL else math.below
    return Row((above, Sign("/"), below), Binding.PRODUCT)


def is_numeric(math: Math) -> bool:
    """Whether it holds no letter or word."""
    return not isinstance(math, Letter | Words) and all(map(is_numeric, parts_of(math)))


def starts_with_word(math: Math) -> bool:
    """Whether it would run into a letter before it. A call, such as `ln(x)`, does not."""
    start = first_of(math)
    is_call = isinstance(math, Row) and math.binding == Binding.CALL
    return not is_call and (isinstance(start, Words) or (isinstance(start, Letter) and len(start.text) > 1))


def separated(items: Iterable[Item], separator: Separator) -> list[Item | Separator]:
    """The items with a separator between them."""
    parts: list[Item | Separator] = []
    for item in items:
        parts += [separator, item] if parts else [item]
    return parts


def joined(items: Iterable[Math], separator: Math) -> Math:
    """The same as one formula."""
    parts = separated(items, separator)
    if len(parts) < 2:
        return parts[0] if parts else Words("")
    return Row(tuple(parts), Binding.LIST)
