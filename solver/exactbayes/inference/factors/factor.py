"""Factors over finite variables, with their product and `sum_out` (Koller and Friedman, ch. 9)."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.inference.factors.arrays import ALL, Array, Dense, Sparse, as_dense, compact, mapped, objects, selected
from exactbayes.inference.factors.cell_array import CellArray, RowShares
from exactbayes.inference.factors.join import Operand, ScalarSemiring, join


class Axis(Hashable, Protocol):
    """A finite variable, as a factor sees it: anything hashable with a name. Its states are the positions 0, 1, ..."""

    @property
    def name(self) -> str: ...


class Factor:
    """A function of the distinct axes in `scope`. It is never changed once made.

    Its cells are rationals, `RationalFunction`s, `Approximate`s and `Kernel`s, in any mixture.
    """

    __slots__ = ("cell_array", "scope", "shape")

    def __init__(self, scope: Sequence[Axis], cell_array: CellArray) -> None:
        self.scope = tuple(scope)
        self.shape = cell_array.shape
        self.cell_array = cell_array
        if len(set(self.scope)) != len(self.shape):
            raise ValueError("a factor needs one distinct axis for each dimension of its cells")

    @staticmethod
    def of(scope: Sequence[Axis], cells: object) -> "Factor":
        """From an array of objects, with a dimension for each axis."""
        return Factor(scope, CellArray(np.asarray(cells, dtype=object)))

    @staticmethod
    def of_rows(scope: Sequence[Axis], weights: Dense) -> "Factor":
        """From whole numbers, each of which is divided by the total along the last axis."""
        return Factor(scope, RowShares(weights))

    @staticmethod
    def sparse(
        scope: Sequence[Axis],
        shape: Sequence[int],
        positions: Dense | Sequence[Sequence[int]],
        values: Sequence[object] | None = None,
    ) -> "Factor":
        """From distinct cells, each with a row of `positions`. They are 1 unless `values` are given; the rest are 0."""
        rows = np.asarray(positions, dtype=np.int64).reshape(len(positions), len(shape)).T.copy()
        cells = np.ones(len(positions), dtype=object) if values is None else objects(values)
        return _holding(scope, Sparse(tuple(map(int, shape)), rows, cells))

    @property
    def is_rational(self) -> bool:
        """Whether all cells are rational numbers."""
        return self.cell_array.rational

    @property
    def variables(self) -> tuple[Symbol, ...]:
        """The random symbols in the cells, in the order of their making."""
        return () if self.cell_array.rational else self.cell_array.variables

    def renamed(self, scope: Sequence[Axis]) -> "Factor":
        """The same cells over other axes."""
        return Factor(scope, self.cell_array)

    def fixed(self, observed: Mapping[Axis, int]) -> "Factor":
        """The part in which the observed axes have their given states, as a factor over the other axes."""
        scope = [axis for axis in self.scope if axis not in observed]
        if len(scope) == len(self.scope):
            return self
        selection = [int(observed[axis]) if axis in observed else ALL for axis in self.scope]
        return _holding(scope, selected(self.cell_array.array, selection))

    def cells(self) -> Dense:
        """Every cell, zeros too."""
        return as_dense(self.cell_array.array)

    def aligned(self, axes: Sequence[Axis]) -> Dense:
        """Every cell, with a dimension for each axis of a wider scope. It has length 1 where the factor lacks that."""
        cells = self.cells().transpose([self.scope.index(axis) for axis in axes if axis in self.scope])
        sizes = sizes_of([self])
        return cells.reshape([sizes.get(axis, 1) for axis in axes])

    def map(self, function: Callable[[Any], Any]) -> "Factor":
        """The factor of the images of the nonzero cells."""
        return _holding(self.scope, mapped(self.cell_array.array, function))


def sizes_of(factors: Iterable[Factor]) -> dict[Axis, int]:
    """The size of each axis of the factors, in the order in which they first appear."""
    return {axis: size for factor in factors for axis, size in zip(factor.scope, factor.shape, strict=True)}


def multiply(factors: Sequence[Factor]) -> Factor:
    """The product, over the axes of all the factors in the order in which they first appear."""
    scope = list(dict.fromkeys(axis for factor in factors for axis in factor.scope))
    return _product_over(scope, factors)


def sum_out(factor: Factor, axis: Axis) -> Factor:
    """The sum over one axis."""
    return _product_over([other for other in factor.scope if other != axis], [factor])


def _product_over(scope: Sequence[Axis], factors: Sequence[Factor]) -> Factor:
    """The product as a balanced tree. Only a lone factor may have axes outside `scope`, which are summed."""
    numbers = {axis: number for number, axis in enumerate(scope)}
    kept = range(len(scope))
    operands = [
        Operand(tuple(numbers.setdefault(axis, len(numbers)) for axis in factor.scope), factor.cell_array.array)
        for factor in factors
    ]
    while len(operands) < 2:
        operands.append(Operand((), np.array(1, dtype=object)))
    for first in range(0, 2 * len(operands) - 2, 2):
        operands.append(join(operands[first], operands[first + 1], kept, ScalarSemiring()))
    result, array = operands[-1], operands[-1].array
    if not isinstance(array, Sparse):
        return _holding(scope, result.arranged(kept))
    order = [result.axes.index(axis) for axis in kept]
    return _holding(scope, Sparse(tuple(array.shape[place] for place in order), array.positions[order], array.values))


def _holding(scope: Sequence[Axis], array: Array) -> Factor:
    if isinstance(array, Sparse):
        nonzero = np.flatnonzero(array.values)
        array = compact(Sparse(array.shape, array.positions[:, nonzero], array.values[nonzero]))
    return Factor(scope, CellArray(array))
