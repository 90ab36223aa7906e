"""The join of two factors: their product, summed over the axes that are no longer needed.

Dense factors are joined as a stack of matrix products, and sparse ones by a sort-merge join, as in a database.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from exactbayes import limits
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.scalars import total
from exactbayes.errors import LimitError
from exactbayes.inference.factors.arrays import (
    ALL,
    Array,
    Dense,
    Sparse,
    as_dense,
    as_sparse,
    compact,
    objects,
    selected,
)

Axes = tuple[int, ...]

_PAIRS_AT_ONCE = 2**18
"""Products of sparse cells that are held before they are added up."""


class Operand:
    """A factor during elimination: an array over numbered axes. What `scale` says is up to the arithmetic."""

    __slots__ = ("array", "axes", "scale")

    def __init__(self, axes: Axes, array: Array, scale: Any = None) -> None:
        self.axes = axes
        self.array = array
        self.scale = scale

    def arranged(self, axes: Sequence[int]) -> Dense:
        """The cells, dense, with the axes in the given order."""
        cells = as_dense(self.array)
        return cells if axes == self.axes else cells.transpose([self.axes.index(axis) for axis in axes])

    def fixed(self, states: Mapping[int, int]) -> "Operand":
        """The part in which some axes have given states, over the other axes."""
        axes = tuple(axis for axis in self.axes if axis not in states)
        return Operand(axes, selected(self.array, [states.get(axis, ALL) for axis in self.axes]), self.scale)


class Semiring:
    """How cells are added. By default that is their own `+`, and NumPy's loops do the work."""

    most_cells = limits.TABLE_CELLS
    """Of one sparse result, whose size a plan can only estimate."""

    def add_runs(self, values: Dense, starts: Dense) -> Dense:
        """The sum of each run of values. No run is empty."""
        return np.add.reduceat(values, starts)

    def matmul(self, left: Dense, right: Dense) -> Dense:
        """The products of two stacks of matrices."""
        return np.asarray(left @ right)

    def add_rows(self, matrix: Dense) -> Dense:
        """The sum of each row."""
        return self.add_runs(matrix.ravel(), np.arange(0, matrix.size, matrix.shape[1]))


class ScalarSemiring(Semiring):
    """Adds each run of scalars or kernels in one go, since a running sum of fractions takes quadratic time."""

    def add_runs(self, values: Dense, starts: Dense) -> Dense:
        if len(starts) == len(values):
            return values
        cells = values.tolist()
        return objects([self.add_up(cells[low:high]) for low, high in pairwise([*starts.tolist(), len(cells)])])

    def add_up(self, cells: Sequence[Any]) -> Cell:
        return Kernel.sum(map(Kernel.of, cells)) if Kernel in map(type, cells) else total(cells)

    def matmul(self, left: Dense, right: Dense) -> Dense:
        """This holds every product at once."""
        products = left[:, :, None, :] * right.transpose(0, 2, 1)[:, None, :, :]
        return self.add_rows(products.reshape(-1, left.shape[2])).reshape(products.shape[:3])


def join(left: Operand, right: Operand, kept: Collection[int], semiring: Semiring) -> Operand:
    """The product, summed over the axes outside `kept`. The result has no scale, and its axes are in any order."""
    left, right = _summed(left, {*kept, *right.axes}, semiring), _summed(right, {*kept, *left.axes}, semiring)
    if isinstance(left.array, Sparse) or isinstance(right.array, Sparse):
        return _join_sparse(left, right, kept, semiring)
    return _join_dense(left, right, kept, semiring)


def _summed(factor: Operand, kept: Collection[int], semiring: Semiring) -> Operand:
    """One factor, summed over the axes outside `kept`."""
    axes = tuple(axis for axis in factor.axes if axis in kept)
    if axes == factor.axes:
        return factor
    dimensions = [factor.axes.index(axis) for axis in axes]
    array, shape = factor.array, tuple(factor.array.shape[dimension] for dimension in dimensions)
    if not isinstance(array, Sparse):
        matrix = factor.arranged([*axes, *(axis for axis in factor.axes if axis not in kept)]).reshape(prod(shape), -1)
        return Operand(axes, semiring.add_rows(matrix).reshape(shape))
    order, starts = _runs(array.keys(dimensions))
    positions = array.positions[dimensions][:, order[starts]]
    return Operand(axes, compact(Sparse(shape, positions, semiring.add_runs(array.values[order], starts))))


def _join_dense(left: Operand, right: Operand, kept: Collection[int], semiring: Semiring) -> Operand:
    """As a stack of matrix products. The larger factor decides the order of the axes, to be copied least."""
    if left.array.size < right.array.size:
        left, right = right, left
    sizes = dict(zip(left.axes + right.axes, left.array.shape + right.array.shape, strict=True))
    stack = [axis for axis in left.axes if axis in right.axes and axis in kept]
    inner = [axis for axis in left.axes if axis not in kept]
    rows = [axis for axis in left.axes if axis not in right.axes]
    columns = [axis for axis in right.axes if axis not in left.axes]
    depth, length = prod([sizes[axis] for axis in stack]), prod([sizes[axis] for axis in inner])
    first = left.arranged(stack + rows + inner).reshape(depth, -1, length)
    second = right.arranged(stack + inner + columns).reshape(depth, length, -1)
    axes = (*stack, *rows, *columns)
    cells = semiring.matmul(first, second) if inner else first * second
    return Operand(axes, cells.reshape([sizes[axis] for axis in axes]))


def _join_sparse(left: Operand, right: Operand, kept: Collection[int], semiring: Semiring) -> Operand:
    """As a database would: match the nonzero cells on the shared axes, and group their products by the kept ones."""
    first, second = as_sparse(left.array), as_sparse(right.array)
    shared = [axis for axis in left.axes if axis in right.axes]
    rows = [dimension for dimension, axis in enumerate(left.axes) if axis in kept]
    columns = [dimension for dimension, axis in enumerate(right.axes) if axis not in shared]
    wanted = first.keys([left.axes.index(axis) for axis in shared])
    offered = second.keys([right.axes.index(axis) for axis in shared])
    row_ranks, column_ranks = _ranks(first.keys(rows)), _ranks(second.keys(columns))
    positions, values, count = [], [], 0
    for mine, theirs in _matches(wanted, offered, row_ranks):
        order, starts = _runs(row_ranks[mine] * len(column_ranks) + column_ranks[theirs])
        count += len(starts)
        if count > semiring.most_cells:
            raise LimitError(
                f"a table on the way to the answer would have more than {semiring.most_cells:,} possible cells",
                cure="observe more, or give the variables fewer values",
            )
        mine, theirs = mine[order], theirs[order]
        values.append(semiring.add_runs(first.values[mine] * second.values[theirs], starts))
        positions.append(
            np.concatenate([first.positions[:, mine[starts]][rows], second.positions[:, theirs[starts]][columns]])
        )
    axes = (*(left.axes[dimension] for dimension in rows), *(right.axes[dimension] for dimension in columns))
    shape = (*(first.shape[dimension] for dimension in rows), *(second.shape[dimension] for dimension in columns))
    return Operand(axes, compact(Sparse(shape, np.concatenate(positions, axis=1), np.concatenate(values))))


def _matches(wanted: Dense, offered: Dense, groups: Dense) -> Iterator[tuple[Dense, Dense]]:
    """The pairs of places at which two arrays of keys agree, in batches that split no group of the first."""
    by_group, group_starts = _runs(groups)
    by_key = np.argsort(offered, kind="stable")
    wanted, offered = wanted[by_group], offered[by_key]
    firsts = np.searchsorted(offered, wanted)
    counts = np.searchsorted(offered, wanted, side="right") - firsts
    before = np.cumsum(counts) - counts
    cuts = group_starts[_run_starts(before[group_starts] // _PAIRS_AT_ONCE)]
    for low, high in pairwise([0, *cuts[1:], len(wanted)]):
        mine = np.repeat(np.arange(low, high), counts[low:high])
        yield by_group[mine], by_key[firsts[mine] + np.arange(len(mine)) + before[low : low + 1] - before[mine]]


def _runs(keys: Dense) -> tuple[Dense, Dense]:
    """The order that sorts the keys, and where each run of equal ones then starts."""
    order = np.argsort(keys, kind="stable")
    return order, _run_starts(keys[order])


def _run_starts(keys: Dense) -> Dense:
    changes = np.ones(len(keys), dtype=bool)
    changes[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(changes)


def _ranks(keys: Dense) -> Dense:
    """Numbers below the count of the keys, in the same order as they."""
    return np.searchsorted(np.sort(keys), keys)
