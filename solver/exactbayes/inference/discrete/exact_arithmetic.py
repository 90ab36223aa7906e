"""Exact arithmetic on rational cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly, fmpz, fmpz_mat

from exactbayes.algebra.rationals import Rational, pairwise_sum, whole_as_int
from exactbayes.algebra.scalars import product
from exactbayes.inference.discrete.arithmetic import Arithmetic
from exactbayes.inference.discrete.plan import Join
from exactbayes.inference.factors.arrays import SPARSE_SHARE, Array, Dense, Sparse, as_sparse, mapped, objects
from exactbayes.inference.factors.cell_array import CellArray
from exactbayes.inference.factors.join import Operand, ScalarSemiring

LONG_BITS = 1000
"""From this length on, GMP's integers are quicker than Python's."""

_SPARSE_WORK = 5000
"""Products of a step from which it pays to look for zeros."""

_USES_OF_A_CONVERSION = 3

_RUNNING_SUM_TERMS = 8
"""Fractions that are added one by one and not in pairs."""

_BLOCK_TERMS = 64
"""Fractions that FLINT brings to one denominator and adds, as a part of a longer sum."""

_MOST_SHARING_SUMS = 8


class IntegerArithmetic(Arithmetic):
    """Exact arithmetic on factors that are scaled to integers. A scale is the length of the cells, in bits."""

    small_work = _SPARSE_WORK

    def load(self, cell_array: CellArray) -> tuple[Array, float]:
        scaled = cell_array.scaled
        return scaled.array if scaled.bits < LONG_BITS else scaled.flint_array, scaled.bits

    def join(self, operands: Sequence[Operand], step: Join) -> Operand:
        bits = 0.0
        for operand in operands:
            bits += operand.scale
        if step.cells * step.terms > _SPARSE_WORK and len(operands) == 2 and _mostly_zeros(*operands):
            operands = [Operand(each.axes, as_sparse(each.array), each.scale) for each in operands]
        if bits >= LONG_BITS:
            operands = [
                each if each.scale >= LONG_BITS else Operand(each.axes, mapped(each.array, fmpz)) for each in operands
            ]
        return self.product(operands, step, bits)

    def matmul(self, left: Dense, right: Dense) -> Dense:
        """FLINT multiplies matrices in C, which pays once each cell that it converts is used several times."""
        (depth, rows, inner), columns = left.shape, right.shape[2]
        products, converted = rows * inner * columns, rows * inner + inner * columns + rows * columns
        if products < _USES_OF_A_CONVERSION * converted:
            return super().matmul(left, right)
        stack = np.empty((depth, rows * columns), dtype=object)
        for layer, first, second in zip(stack, left, right, strict=True):
            layer[:] = objects((fmpz_mat(first.tolist()) * fmpz_mat(second.tolist())).entries())
        return stack.reshape(depth, rows, columns)

    def seconds(self, products: float, cells: float, left_bits: float, right_bits: float) -> float:
        return products * (3e-8 + _multiplying_seconds(left_bits, right_bits)) + cells * 5e-8

    def cell_bytes(self, bits: float) -> float:
        return 64 + bits / 7

    def input_bits(self, cell_arrays: Sequence[CellArray]) -> list[float]:
        return [each.scaled.bits for each in cell_arrays]


class FractionArithmetic(ScalarSemiring, Arithmetic):
    """Exact arithmetic on fractions, for when some factor has no short common denominator, as with the weights 1/N."""

    fused = False

    def __init__(self, cell_arrays: Sequence[CellArray]) -> None:
        self._most_bits = sum(each.scaled.bits + each.scaled.sum_bits for each in cell_arrays)

    def load(self, cell_array: CellArray) -> tuple[Array, None]:
        return cell_array.scaled.array, None

    def add_runs(self, values: Dense, starts: Dense) -> Dense:
        short = np.diff(starts, append=len(values)).max(initial=0) <= _RUNNING_SUM_TERMS
        return np.add.reduceat(values, starts) if short else super().add_runs(values, starts)

    def add_up(self, cells: Sequence[Rational]) -> Rational:
        return pairwise_sum(cells)

    def matmul(self, left: Dense, right: Dense) -> Dense:
        """Long sums go by blocks. As the coefficients of a polynomial they share a denominator, and so their gcds."""
        (depth, rows, inner), columns = left.shape, right.shape[2]
        if inner < _BLOCK_TERMS or rows * columns > _MOST_SHARING_SUMS:
            return super().matmul(left, right)
        blocks = [slice(start, start + _BLOCK_TERMS) for start in range(0, inner, _BLOCK_TERMS)]
        stack = np.empty((depth, rows * columns), dtype=object)
        for layer, first, second in zip(stack, left, right, strict=True):
            parts = [fmpq_poly((_matrix(first[:, block]) * _matrix(second[block])).entries()) for block in blocks]
            sums: fmpq_poly = pairwise_sum(parts)
            layer[:] = objects([sums[place] for place in range(rows * columns)])
        return stack.reshape(depth, rows, columns)

    def seconds(self, products: float, cells: float, left_bits: float, right_bits: float) -> float:
        bits = left_bits + right_bits
        longest = self.sum_bits(bits, int(products / cells))
        adding = cells * 5 * _multiplying_seconds(longest, longest)
        return products * (5e-7 + 5 * _multiplying_seconds(bits, bits)) + adding

    def cell_bytes(self, bits: float) -> float:
        return 96 + bits / 4

    def input_bits(self, cell_arrays: Sequence[CellArray]) -> list[float]:
        return [each.scaled.bits for each in cell_arrays]

    def sum_bits(self, bits: float, terms: int) -> float:
        return min(bits * terms, self._most_bits)


def exact_arithmetic(cell_arrays: Sequence[CellArray]) -> Arithmetic:
    """The arithmetic for some rational cell arrays."""
    return FractionArithmetic(cell_arrays) if any(each.scaled.sum_bits for each in cell_arrays) else IntegerArithmetic()


def common_denominator(cell_arrays: Sequence[CellArray]) -> Rational:
    """The number by which scaling the rational cell arrays has multiplied their product."""
    return product([fmpq(each.scaled.denominator) for each in cell_arrays if each.rational])


def quotients(cells: Sequence[Any], denominator: Rational) -> list[Rational]:
    """Cells of either arithmetic as plain rationals, over a denominator."""
    if denominator == 1:
        return [cell if type(cell) is int else whole_as_int(cell) for cell in cells]
    return [whole_as_int(fmpq(cell) / denominator) for cell in cells]


def _matrix(cells: Dense) -> fmpz_mat | fmpq_mat:
    entries = cells.ravel().tolist()
    return (fmpz_mat if set(map(type, entries)) == {int} else fmpq_mat)(*cells.shape, entries)


def _mostly_zeros(left: Operand, right: Operand) -> bool:
    """Whether two factors are dense, although most of their products are 0."""
    first, second = left.array, right.array
    if isinstance(first, Sparse) or isinstance(second, Sparse):
        return False
    return bool(np.count_nonzero(first) * np.count_nonzero(second) <= SPARSE_SHARE * first.size * second.size)


def _multiplying_seconds(left_bits: float, right_bits: float) -> float:
    short, long = sorted((left_bits, right_bits))
    return float(1.2e-11 * long * (1 + short / 64) ** 0.55)
