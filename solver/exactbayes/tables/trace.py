"""Elimination as a textbook does it, one axis at a time and with true values, for the worked steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

from exactbayes.errors import LimitError
from exactbayes.tables.arrays import values_of
from exactbayes.tables.formulas import term_count
from exactbayes.tables.order import elimination_order
from exactbayes.tables.table import Axis, Table, multiply, sizes_of, sum_out

_MOST_TABLES = 1_000
_MOST_PRODUCTS = 300_000
_MOST_TERMS = 2_000


@dataclass(frozen=True)
class Elimination:
    """The tables over `scopes` were multiplied, and `axis` was summed out of their product to give `result`."""

    axis: Axis
    scopes: tuple[tuple[Axis, ...], ...]
    result: Table


def eliminations(tables: Sequence[Table], observed: Mapping[Axis, int], keep: Sequence[Axis]) -> list[Elimination]:
    """The eliminations that leave only `keep`, or none if they would be too many or too large for anyone to read."""
    if len(tables) > _MOST_TABLES:
        return []
    tables = [table.fixed(observed) for table in tables]
    done, products = [], 0.0
    for axis in _order(tables, keep):
        bucket = [table for table in tables if axis in table.scope]
        products += _product_cells(bucket)
        if products > _MOST_PRODUCTS:
            return []
        try:
            result = sum_out(multiply(bucket), axis)
        except LimitError:
            return []
        if not result.grid.rational and sum(map(term_count, values_of(result.grid.array))) > _MOST_TERMS:
            return []
        done.append(Elimination(axis, tuple(table.scope for table in bucket), result))
        tables = [*(table for table in tables if axis not in table.scope), result]
    return done


def _order(tables: Sequence[Table], keep: Sequence[Axis]) -> list[Axis]:
    sizes = sizes_of(tables)
    axes = list(sizes)
    numbers = {axis: number for number, axis in enumerate(axes)}
    scopes = [tuple(numbers[axis] for axis in table.scope) for table in tables]
    kept = {numbers[axis] for axis in keep if axis in numbers}
    order = elimination_order(scopes, list(sizes.values()), [table.grid.density for table in tables], kept, attempt=1)
    return [axes[number] for number in order or []]


def _product_cells(tables: Sequence[Table]) -> float:
    return prod([*(table.grid.density for table in tables), *sizes_of(tables).values()])
