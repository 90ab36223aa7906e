"""Tables over finite axes, with cells of any kind."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes.algebra.atoms import Unknown
from exactbayes.algebra.scalars import Scalar
from exactbayes.rationals import RATIONAL
from exactbayes.settings import Settings

Axis = Any


class Table:
    """A function of the axes in `scope`."""

    def __init__(self, scope: Sequence[Axis], cells: NDArray[Any]) -> None:
        self.scope = tuple(scope)
        self.shape = cells.shape
        self._cells = cells

    @staticmethod
    def of(scope: Sequence[Axis], cells: NDArray[Any]) -> "Table":
        return Table(scope, np.asarray(cells, dtype=object))

    @staticmethod
    def of_rows(scope: Sequence[Axis], weights: NDArray[Any]) -> "Table":
        whole = weights.astype(object)
        return Table.of(scope, np.frompyfunc(fmpq, 2, 1)(whole, whole.sum(axis=-1, keepdims=True)))

    @staticmethod
    def sparse(
        scope: Sequence[Axis], shape: Sequence[int], positions: NDArray[Any], values: NDArray[Any] | None = None
    ) -> "Table":
        cells = np.zeros(shape, dtype=object)
        cells[tuple(positions.T)] = 1 if values is None else values
        return Table(scope, cells)

    def renamed(self, scope: Sequence[Axis]) -> "Table":
        return Table(scope, self._cells)

    def fixed(self, observed: Mapping[Axis, int]) -> "Table":
        index = (*(observed.get(axis, slice(None)) for axis in self.scope), ...)
        return Table([axis for axis in self.scope if axis not in observed], self._cells[index])

    def cells(self) -> NDArray[Any]:
        return self._cells

    def map(self, function: Callable[[Any], Any]) -> "Table":
        mapped = np.frompyfunc(lambda cell: function(cell) if cell else 0, 1, 1)
        return Table.of(self.scope, mapped(self._cells))

    @cached_property
    def variables(self) -> tuple[Unknown, ...]:
        unknowns = {each for cell in self._cells.flat if not isinstance(cell, RATIONAL) for each in cell.unknowns}
        return tuple(sorted(unknown for unknown in unknowns if unknown.random))


def _aligned(table: Table, scope: Sequence[Axis]) -> NDArray[Any]:
    order = [table.scope.index(axis) for axis in scope if axis in table.scope]
    return table.cells().transpose(order)[(*(slice(None) if axis in table.scope else None for axis in scope), ...)]


def multiply(tables: Sequence[Table]) -> Table:
    """The product, over every axis of the tables."""
    scope = list(dict.fromkeys(axis for table in tables for axis in table.scope))
    return Table.of(scope, reduce(np.multiply, [_aligned(table, scope) for table in tables], np.array(1, dtype=object)))


def sum_out(table: Table, axis: Axis) -> Table:
    """The sum over one axis."""
    return Table.of([other for other in table.scope if other != axis], table.cells().sum(table.scope.index(axis)))


def contract(
    tables: Sequence[Table],
    observed: Mapping[Axis, int],
    keep: Sequence[Axis],
    settings: Settings,
    *,
    scaled: bool = True,
    trace: list[Any] | None = None,
) -> list[Scalar]:
    """The product of the tables, summed over the axes that are neither kept nor observed."""
    tables = [table.fixed(observed) for table in tables]
    for axis in dict.fromkeys(axis for table in tables for axis in table.scope if axis not in keep):
        joined = multiply([table for table in tables if axis in table.scope])
        tables = [*(table for table in tables if axis not in table.scope), sum_out(joined, axis)]
    return list(_aligned(multiply(tables), keep).flat)
