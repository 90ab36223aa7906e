"""Tables with a row for each joint state of some variables, the last changing fastest. The Bayes table is one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.scalars import SCALAR
from exactbayes.inference.derivation.weight_table import WeightTable
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import MOST_CASES, MOST_TERMS, ROWS_IN_FULL, some_terms
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Bar, Part, Prose, Table, with_gaps

_ROWS_KEPT = 7
_TERMS_KEPT = 3


class Column(NamedTuple):
    """A `heading`, what gives the `cell` of each row, and any `total` to show under them."""

    heading: Math | str
    cell: Callable[[Any], Any]
    total: Any = ""


def tabulated(
    rows: Sequence[Any], keys: Sequence[Column], columns: Sequence[Column], formatter: NumberFormat
) -> list[Part]:
    """A table whose rows are named by the `keys`, and any remark on its rounding. A row of None is a gap."""
    every = [*keys, *columns]
    cells = [formatter.column([*(each.cell(row) for row in rows if row is not None), each.total]) for each in every]
    *lines, totals = zip(*cells, strict=True)
    following = iter(lines)
    body = [None if row is None else next(following) for row in rows]
    total = ["total", *totals[1:]] if any(isinstance(each.total, SCALAR) for each in columns) else None
    return [Table([each.heading for each in every], body, total, len(keys)), *formatter.remark()]


def state_columns(
    variables: Sequence[Variable], name: Callable[[Variable], Math], place: Callable[[Any], int] = int
) -> list[Column]:
    """For each variable, its state in a row, which has some `place` among their joint states."""
    shape = [each.finite.size for each in variables]

    def state(axis: int, row: Any) -> str:
        states = variables[axis].finite
        return states.label(states.values[int(np.unravel_index(place(row), shape)[axis])])

    return [Column(name(each), partial(state, axis)) for axis, each in enumerate(variables)]


def weight_columns(table: WeightTable, headings: Sequence[Math | str], last: Math | str) -> list[Column]:
    """The factors under their `headings`, their product, and that over its total under the `last`."""
    chances = Column(last, table.chance, 1)
    if len(headings) < 2:
        return [Column(each, table.product, table.total) for each in headings if not table.is_normalised] + [chances]
    columns = [Column(heading, partial(table.entry, place)) for place, heading in enumerate(headings)]
    if table.scale is not None:
        columns[0] = columns[0]._replace(total=1)
    return [*columns, Column("product", table.product, table.total), chances]


@dataclass(frozen=True)
class PosteriorTable:
    """The writer of a `record` of the weights of some variables, whose factors have these `headings`."""

    graph: GraphNotation
    variables: Sequence[Variable]
    record: WeightTable
    formatter: NumberFormat
    headings: Sequence[Math | str] = ()

    @cached_property
    def shown(self) -> list[int]:
        """The rows of a table: all of them, or all that are possible, or else the likeliest and the two ends."""
        count, possible = len(self.record.weights), self.record.possible
        if count <= ROWS_IN_FULL:
            return list(range(count))
        if len(possible) < ROWS_IN_FULL:
            return sorted({0, *possible})
        sizes = self.record.sizes
        kept = nlargest(_ROWS_KEPT, possible, key=sizes.__getitem__) if sizes else possible[:_ROWS_KEPT]
        return sorted({0, possible[0], *kept, possible[-1]})

    def excerpt(self, *columns: Column, formatter: NumberFormat | None = None) -> list[Part]:
        """Some columns, in the rows that are shown."""
        rows, keys = with_gaps(self.shown, len(self.record.weights)), state_columns(self.variables, self.graph.names)
        return tabulated(rows, keys, columns, formatter or self.formatter.fresh())

    def table(self, heading: Math | str) -> list[Part]:
        """The whole way from the factors to the probabilities, which have this `heading`."""
        columns = weight_columns(self.record, self.headings, heading)
        if sizes := self.record.sizes:
            tallest = max(sizes)
            columns.append(Column("", lambda row: Bar(sizes[row], tallest)))
        table, *remark = self.excerpt(*columns)
        count = len(self.record.weights)
        cut = Prose(f"Of the {count:,} rows, {len(self.shown)} are shown; the totals are over all of them.")
        return [table, cut, *remark] if len(self.shown) < count else [table, *remark]

    def products(self, rows: Sequence[int], formatter: NumberFormat) -> Math:
        """The sum of the weights of some rows, each as the product that it is while that stays short."""
        record, places = self.record, range(len(self.headings))
        is_short = len(places) > 1 and len(record.possible) <= (MOST_CASES if len(places) == 2 else 2)
        if is_short and all(formatter.exact(record.entry(place, row)) for place in places for row in record.possible):
            return n.plus(*(n.times(*(formatter(record.entry(place, row)) for place in places)) for row in rows))
        return self.series(rows, lambda row: formatter(record.product(row)))

    def series(self, rows: Sequence[int], term: Callable[[int], Math]) -> Math:
        """A sum with a term for each of some rows. Of a long one, only those of the most probable rows are written."""
        if len(rows) <= MOST_TERMS or not (sizes := self.record.sizes):
            return n.plus(*some_terms(rows, term, MOST_TERMS if len(rows) <= MOST_TERMS else _TERMS_KEPT + 1))
        places = sorted(nlargest(_TERMS_KEPT, range(len(rows)), key=lambda place: sizes[rows[place]]))
        return n.plus(*(n.ELLIPSIS if at is None else term(rows[at]) for at in with_gaps(places, len(rows))))
