"""The working behind an answer, as plain values that every format can show.

    Step("Bayes' theorem", [
        Prose("The prior of ", name("H"), " is uniform."),
        Equation(chance(h, given=[x]), over(times(prior, likelihood), total), number),
        Table(["H", "prior", "product"], [["bowl 1", prior, product], ...], total=["total", 1, total]),
    ], value=NumberResult(number))

A `str` is always plain text and never markup. Anything else goes through `notation.maths`. Very long numbers and
formulas are shortened when shown, but every row of a `Table` is kept, so keep tables small.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from typing import Any, TypeAlias

from exactbayes.algebra.rationals import parse_number
from exactbayes.algebra.scalars import as_rational
from exactbayes.queries.number import Number
from exactbayes.queries.results import DecisionTable, DensityResult, Result
from exactbayes.report.entries import LONGEST_TABLE
from exactbayes.report.notation.builders import either, figures, maths, name, related, worded
from exactbayes.report.notation.maths import Characters, Math, Written


class Code(Characters):
    """Text in the spec's own language, such as a query."""


class Bar(Written):
    """A bar in a cell of a table. Its length, `share`, runs from 0 to 1."""

    def __init__(self, size: float, tallest: float = 1) -> None:
        self.share = size / tallest


Inline: TypeAlias = str | Code | Bar | Math


class Prose(Written):
    """A paragraph of text and inline mathematics. The text brings its own spaces."""

    def __init__(self, *parts: Any) -> None:
        self.parts = tuple(map(_inline, parts))


class Equation(Written):
    """A displayed chain of sides, on one line where it fits and otherwise one side to a line.

    Sides are joined by `=`, unless a `str` between two names another relation: `Equation(a, "∝", b, c)`. A `Number` as
    the last side gives both its forms, as in `= 2/3 ≈ 0.666667`. A side that repeats the one before is left out.
    `remark` follows in words.
    """

    def __init__(self, first: Any, *rest: Any, remark: str = "") -> None:
        self.first = _inline(first)
        self.remark = remark
        self.links: list[tuple[str, Math]] = []
        relation = "="
        for position, side in enumerate(rest, 1):
            if isinstance(side, str):
                relation = side
                continue
            forms = forms_of(side) if isinstance(side, Number) else [("=", maths(side))]
            for sign, form in forms if position == len(rest) else forms[:1]:
                if form != (self.links[-1][1] if self.links else self.first):
                    self.links.append((sign if relation == "=" else relation, form))
                relation = "="


class Table(Written):
    """A table. A row of None stands for rows left out, and `total` is a last row under a rule, whose name is put in
    brackets if another row has it too.

    Columns of mathematics are set flush right, and columns of text flush left. An empty cell is "". If the first `keys`
    columns name the rows, a table that is too wide is continued under them; otherwise each row becomes a line of prose.
    """

    def __init__(
        self,
        header: Sequence[Any],
        rows: Iterable[Sequence[Any] | None],
        total: Sequence[Any] | None = None,
        keys: int = 0,
    ) -> None:
        self.keys = keys
        self.header = tuple(map(_inline, header))
        self.rows = [None if row is None else tuple(map(_inline, row)) for row in rows]
        self.total = None if total is None else tuple(map(_inline, total))
        names = {row[0].casefold() for row in self.rows if row and isinstance(row[0], str)}
        while self.total and isinstance(word := self.total[0], str) and word in names:
            self.total = (f"({word})", *self.total[1:])


Part: TypeAlias = Prose | Equation | Table


@dataclass(frozen=True)
class Step:
    """One titled piece of working. `value` is the result that it arrives at; the last step's is the answer."""

    title: str
    parts: Sequence[Part] = ()
    value: Result | None = field(default=None, compare=False, repr=False)

    def __hash__(self) -> int:
        return hash((self.title, *self.parts))


def with_gaps(places: Iterable[int], count: int) -> list[int | None]:
    """Some rising places among `count`, with None wherever others are left out."""
    marked: list[int | None] = []
    for before, place in pairwise([-1, *places, count]):
        marked += [None, place] if place > before + 1 else [place]
    return marked[:-1]


def forms_of(number: Number) -> list[tuple[str, Math]]:
    """The exact form and the decimal, as far as they exist, each with the sign that leads to it: = or ≈."""
    forms = [("=" if number.is_exact else "≈", maths(number))] if number.is_exact or number.is_symbolic else []
    if number.decimal is not None:
        is_whole_value = number.is_rational and parse_number(number.decimal) == number.scalar
        if not (is_whole_value and as_rational(number.scalar).denominator == 1):
            forms.append(("=" if is_whole_value else "≈", figures(number.decimal)))
    return forms


def both_forms(number: Number) -> Math:
    """`2/3 ≈ 0.666667`."""
    (_, first), *others = forms_of(number)
    return related(first, *chain.from_iterable(others))


def assigned(variable: Math, state: str | Number) -> Math:
    """`H = bowl 1`, or `p = 2/3 ≈ 0.666667`."""
    forms = [("=", state)] if isinstance(state, str) else forms_of(state)
    return related(variable, *chain.from_iterable(forms))


def with_support(result: DensityResult) -> Math:
    """The formula of a density, followed by where it holds."""
    variable = name(result.variable)
    low, high = result.low, result.high
    if high is None:
        support = None if low is None else related(variable, "≥", low)
    else:
        support = related(variable, "≤", high) if low is None else related(low, "≤", variable, "≤", high)
    return worded(result.formula, "  for ", support) if support else maths(result.formula)


def policy_part(table: DecisionTable, whole: bool = False) -> Part:
    """The best actions of one decision: a table, or one line if it has only one case."""

    def cell(actions: Sequence[str | Number]) -> Math | str:
        numbers = [both_forms(each) for each in actions if isinstance(each, Number)]
        return either(numbers) if numbers else " or ".join(map(str, actions))

    if not table.given:
        return Prose(f"{table.decision}: ", cell(table.rows[()]))
    rows = [
        [*states, cell(actions)] for states, actions in islice(table.rows.items(), None if whole else LONGEST_TABLE)
    ]
    return Table([*table.given, f"best {table.decision}"], [*rows, None] if len(rows) < len(table.rows) else rows)


def _inline(value: Any) -> Inline:
    return value if isinstance(value, str | Code | Bar) else maths(value)
