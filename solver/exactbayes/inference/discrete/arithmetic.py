"""The interface between elimination and its numbers: how cells are held and joined, and what that costs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from inspect import unwrap
from typing import Any

import numpy as np

from exactbayes.inference.discrete.plan import SMALL_STEP, Join
from exactbayes.inference.factors.arrays import Array, Sparse, as_dense
from exactbayes.inference.factors.cell_array import CellArray
from exactbayes.inference.factors.join import Operand, Semiring, join

_EINSUM_LABELS = 52

# The search for other libraries' arrays among the arguments takes a third of a small call.
_einsum = unwrap(np.einsum)

Outputs = list[list[Any]]
"""The cells of each output of a plan."""

ONE = CellArray(np.array(1, dtype=object))


class Arithmetic(Semiring, ABC):
    """A number system for elimination. A plan calls `join`, and the cost model `seconds` and `cell_bytes`."""

    small_work = SMALL_STEP
    """The most products of a step that is left to `einsum`."""

    fused = True
    """Whether products are added as they are made. If not, a step holds them all at once."""

    picklable = True
    """Whether factors can be sent to another process."""

    @abstractmethod
    def load(self, cell_array: CellArray) -> tuple[Array, Any]:
        """The array and the scale of a factor with these cells."""

    def join(self, operands: Sequence[Operand], step: Join) -> Operand:
        """Carry out one step."""
        return self.product(operands, step, None)

    def numbers(self, cells: list[Any], scale: Any) -> list[Any]:
        """Cells of an output as objects that can be added to those of another slice."""
        return cells

    @abstractmethod
    def seconds(self, products: float, cells: float, left_bits: float, right_bits: float) -> float:
        """The time for the products of one step, and for adding them into so many cells."""

    @abstractmethod
    def cell_bytes(self, bits: float) -> float:
        """The memory for one cell."""

    def input_bits(self, cell_arrays: Sequence[CellArray]) -> list[float]:
        """The length of the cells of each cell array, where cost depends on it."""
        return [0.0] * len(cell_arrays)

    def sum_bits(self, bits: float, terms: int) -> float:
        """The length of a sum of so many products of this length."""
        return bits

    def product(self, operands: Sequence[Operand], step: Join, scale: Any) -> Operand:
        """The result of a step, with the given scale."""
        if len(operands) == 2:
            left, right = operands
            if step.cells * step.terms > self.small_work or type(left.array) is Sparse or type(right.array) is Sparse:
                result = join(left, right, step.axes, self)
                return Operand(result.axes, result.array, scale)
        axes, held = step.axes, step.axes + step.summed
        # A step of several factors is small, but an earlier step of two may have left one sparse.
        arguments: list[Any] = []
        if held and max(held) >= _EINSUM_LABELS:
            for operand in operands:
                arguments += as_dense(operand.array), [*map(held.index, operand.axes)]
            cells = _einsum(*arguments, range(len(axes)))
        else:
            for operand in operands:
                arguments += as_dense(operand.array), operand.axes
            cells = _einsum(*arguments, axes)
        return Operand(axes, cells if axes else np.array(cells, dtype=arguments[0].dtype), scale)
