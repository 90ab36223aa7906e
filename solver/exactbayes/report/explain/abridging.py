"""How much of a long list, sum, table or formula a step shows. A mark stands in place of what is left out."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math

Item = TypeVar("Item")
Cells = Sequence[Any]

MOST_TERMS = 6
"""The terms of a sum or a product, and the items of a list, on one line."""

MOST_CASES = 4
"""The same where each is long: an equation, a fraction, or a set of states."""

MOST_LINES = 8
"""The equations of one kind in a step, and the names in a sentence."""

MOST_FACTORS = 10
"""The factors of a product that are each named."""
MOST_WORKED_STEPS = 6
"""The steps of one kind that are set out in full, before a table gives the rest."""

MOST_WORKED_EXAMPLES = 3
"""The same where each is a calculation of its own."""

MOST_ROWS = 12
"""The rows of a table that only illustrates."""

ROWS_IN_FULL = 16
"""The rows of a table from which the answer is read."""
LONGEST_FACTOR = 24
"""The characters of a formula that is one of several factors, or heads a column."""
LONGEST_TERM = 45
"""The same of a formula that stands inside another, or in a cell."""
LONGEST_SIDE = 70
"""The same of one side of an equation, where a shorter form could stand instead."""
LONGEST_FORMULA = 150
"""The same of any formula."""


def elided(items: Sequence[Item], most: int) -> list[Item | None]:
    """Some items, with None in place of the middle ones if there are more than `most`."""
    return list(items) if len(items) <= most else [*items[: most - 2], None, items[-1]]


def some_terms(items: Sequence[Item], write: Callable[[Item], Math], most: int = MOST_TERMS) -> list[Math]:
    """The formulas of some items, with an ellipsis for those left out."""
    return [n.ELLIPSIS if place is None else write(items[place]) for place in elided(range(len(items)), most)]


def some_rows(items: Sequence[Item], row: Callable[[Item], Cells], most: int = MOST_ROWS) -> list[Cells | None]:
    """The rows of a `Table` for some items."""
    return [None if each is None else row(each) for each in elided(items, most)]


def few(items: Sequence[Math], most: int = MOST_TERMS) -> Math:
    """`a, b, …, z`."""
    return n.listed(some_terms(items, n.maths, most))
