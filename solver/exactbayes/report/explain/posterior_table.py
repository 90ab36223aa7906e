"""The table in which the weights of some finite variables are normalised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from typing import Any

import numpy as np

from exactbayes.algebra.scalars import Scalar, divide
from exactbayes.language.formula.tree import Expr
from exactbayes.language.formula.values import Value
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable
from exactbayes.queries.plot_values import floats
from exactbayes.report.explain.abridging import (
    MOST_TERMS,
    ROWS_IN_FULL,
    some_terms,
)
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.number_format import NumberFormat, quick_total
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Bar, Part, Prose, Table, with_gaps

_ROWS_KEPT = 7
_TERMS_KEPT = 3


@dataclass(frozen=True)
class Column:
    """One factor of the weights: `values`, each divided by `scale`. `total` is shown under it."""

    heading: Math | str
    values: Sequence[Scalar]
    scale: Scalar = 1
    total: Math | int | str = ""

    def at(self, row: int) -> Scalar:
        return self.values[row] if self.scale == 1 or self.values[row] == 0 else divide(self.values[row], self.scale)


@dataclass(frozen=True)
class PosteriorTable:
    """A prior-times-likelihood table, with a row for each joint state (the last variable changing fastest).

    Each weight, divided by `scale`, is the product of its entries in the `columns`.
    """

    graph: GraphNotation
    variables: Sequence[Variable]
    weights: Sequence[Scalar]
    formatter: NumberFormat
    columns: Sequence[Column] = ()
    scale: Scalar = 1

    @cached_property
    def whole(self) -> Scalar:
        return quick_total(self.weights)

    @cached_property
    def sizes(self) -> list[float] | None:
        return floats(self.weights)

    @cached_property
    def possible(self) -> list[int]:
        return [row for row, weight in enumerate(self.weights) if weight != 0]

    @cached_property
    def shown(self) -> list[int]:
        """The rows of a table: all of them, or all that are possible, or else the likeliest and the two ends."""
        if len(self.weights) <= ROWS_IN_FULL:
            return list(range(len(self.weights)))
        if len(self.possible) < ROWS_IN_FULL:
            return sorted({0, *self.possible})
        likeliest = nlargest(_ROWS_KEPT, self.possible, key=self.sizes.__getitem__) if self.sizes else []
        return sorted({0, *self.possible[: 1 if self.sizes else _ROWS_KEPT], *likeliest, self.possible[-1]})

    def chance(self, row: int) -> Scalar:
        return self.weights[row] and divide(self.weights[row], self.whole)

    def states(self, row: int) -> list[str]:
        return states_at(self.variables, row)

    def values(self, expr: Expr) -> Sequence[Value]:
        """The value of a formula of the variables in each row."""
        grid = StateGrid(self.variables, self.graph.fixed)
        return list(grid.filled(grid.evaluate(expr)).flat)

    def excerpt(self, rows: Sequence[int], columns: Sequence[tuple[Any, Sequence[Any]]], total: Any = None) -> Table:
        """Some rows under their states, with a mark wherever others are left out."""
        cells = zip(rows, *(values for _, values in columns), strict=True)
        lines = with_gaps(((row, [*self.states(row), *rest]) for row, *rest in cells), len(self.weights))
        keys = len(self.variables)
        header = [*map(self.graph.names, self.variables), *(heading for heading, _ in columns)]
        return Table(header, lines, total and ["total", *[""] * (keys - 1), *total], keys)

    def table(self, heading: Math | str) -> list[Part]:
        """The columns, their product, and that over its total."""
        formatter, rows = self.formatter.fresh(), self.shown
        columns = [(each.heading, formatter.column([each.at(row) for row in rows])) for each in self.columns]
        totals = [each.total for each in self.columns]
        product = Column("product", [*(self.weights[row] for row in rows), self.whole], self.scale)
        if len(columns) > 1 or (columns and self.whole != self.scale):
            *products, whole = formatter.column([product.at(place) for place in range(len(rows) + 1)])
            if len(columns) > 1:
                columns.append((product.heading, products))
            totals = [*totals[: len(columns) - 1], whole]
        elif columns:
            columns, totals = [], []
        last: list[tuple[Any, Sequence[Any]]] = [(heading, formatter.column([self.chance(row) for row in rows]))]
        if self.sizes:
            tallest = max(self.sizes)
            last.append(("", [Bar(self.sizes[row] / tallest) for row in rows]))
        table = self.excerpt(rows, [*columns, *last], [*totals, 1, ""][: len(columns) + len(last)])
        cut = f"Of the {len(self.weights):,} rows, {len(rows)} are shown; the totals are over all of them."
        notes = [Prose(cut)] if len(rows) < len(self.weights) else []
        return [table, *notes, *formatter.remark()]

    def products(self, rows: Sequence[int], formatter: NumberFormat) -> Math:
        """The sum of the weights of some rows, each as the product that it is while that stays short."""
        if len(self.columns) > 1 and len(self.possible) * len(self.columns) <= 8 and not self._is_long():
            return n.plus(*(n.times(*(formatter(each.at(row)) for each in self.columns)) for row in rows))
        return self.series(rows, lambda row: formatter(divide(self.weights[row], self.scale)))

    def series(self, rows: Sequence[int], term: Callable[[int], Math]) -> Math:
        """A sum with a term for each of some rows. Of a long one, only those of the most probable rows are written."""
        if len(rows) <= MOST_TERMS or not (sizes := self.sizes):
            return n.plus(*some_terms(rows, term, MOST_TERMS if len(rows) <= MOST_TERMS else _TERMS_KEPT + 1))
        places = sorted(nlargest(_TERMS_KEPT, range(len(rows)), key=lambda place: sizes[rows[place]]))
        terms = with_gaps(((place, [term(rows[place])]) for place in places), len(rows))
        return n.plus(*(each[0] if each else n.ELLIPSIS for each in terms))

    def _is_long(self) -> bool:
        return not all(self.formatter.exact(each.at(row)) for each in self.columns for row in self.possible)


def states_at(variables: Sequence[Variable], row: int) -> list[str]:
    places = np.unravel_index(row, [each.finite.size for each in variables])
    return [each.finite.label(each.finite.values[int(at)]) for each, at in zip(variables, places, strict=True)]
