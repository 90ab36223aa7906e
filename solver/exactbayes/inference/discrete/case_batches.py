"""Elimination for many rows of evidence at once, in float64, with the rows as one more axis of the plan."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.algebra.decimals import bits_for
from exactbayes.errors import LimitError
from exactbayes.inference.discrete.arithmetic import ONE
from exactbayes.inference.discrete.cost import CostModel, cheapest_plan, require
from exactbayes.inference.discrete.float_arithmetic import FloatArithmetic, is_signed
from exactbayes.inference.discrete.joint import Joint
from exactbayes.inference.discrete.plan import plan_elimination
from exactbayes.inference.factors.arrays import Dense, Sparse
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.join import Axes, Operand
from exactbayes.inference.factors.rounding import SAFE_EXPONENT, OutOfRangeError, Scale, share_error

_BATCH_BYTES = 2**26
_BATCH_ROWS = 4096
_ROW_SECONDS_PER_FACTOR = 5e-5
"""A row that takes longer gains nothing from a batch, and is better pruned and planned alone."""

_ROW_SPAN_BITS = SAFE_EXPONENT // 2 - 60
"""How far below the largest cell of a row the others may lie, so that a product of two rows is safe."""

_EXACT = Scale(0, 0, 0, 0)


class CaseResults(NamedTuple):
    """The posterior under each row of evidence, flat in C order of the kept axes.

    The evidence of an `impossible` row has probability 0, and an `unproved` row is left for `contract`. Both have zeros
    for their `probabilities`.
    """

    probabilities: Dense
    impossible: Dense
    unproved: Dense


def contract_cases(
    factors: Sequence[Factor],
    observed: Mapping[Axis, int],
    cases: Mapping[Axis, Dense],
    keep: Sequence[Axis],
    digits: int,
) -> CaseResults:
    """The posterior of `keep`, right to `digits`, for each row of `cases`: states by axis, with -1 for unobserved.

    The evidence of a row adds to `observed`. `cases` has at least one axis; those that are in no factor are ignored.
    """
    joint = Joint(factors, observed)
    joint.prune()
    rows = len(next(iter(cases.values())))
    results = CaseResults(np.zeros((rows, joint.kept_cell_count(keep))), np.zeros(rows, bool), np.ones(rows, bool))
    if joint.impossible:
        return results._replace(impossible=results.unproved, unproved=results.impossible)
    if joint.is_symbolic:
        return results
    columns = {joint.numbers[axis]: np.asarray(column) for axis, column in cases.items() if axis in joint.numbers}
    try:
        batches = _Batches(joint, columns, joint.free(keep), rows)
        places = joint.places(keep)
        for start in range(0, rows, batches.rows):
            batch = slice(start, min(start + batches.rows, rows))
            probabilities, results.impossible[batch], results.unproved[batch] = batches.solve(batch, digits)
            results.probabilities[batch, places] = probabilities
    except (OutOfRangeError, LimitError):
        # One row alone may still be within reach: its zeros and its own evidence narrow the factors.
        pass
    return results


class _RowArithmetic(FloatArithmetic):
    """Floats with an exponent for each state of the axis `row`.

    A row whose own cells lie too far apart is `lost`, and the rest go on.
    """

    # The rows lie last and are many, so the inner loop of `einsum` is long, while the matrices would be tiny.
    small_work = 2**62

    def __init__(self, row: int, rows: int, *, signed: bool = False, magnitudes: bool = False) -> None:
        super().__init__(signed=signed, magnitudes=magnitudes)
        self._row = row
        self.lost = np.zeros(rows, dtype=bool)

    def rescaled(self, factor: Operand) -> Operand:
        if self._row not in factor.axes:
            return super().rescaled(factor)
        if factor.array.size > limits.TABLE_CELLS and isinstance(factor.array, Sparse):
            raise OutOfRangeError
        axes = (*(axis for axis in factor.axes if axis != self._row), self._row)
        cells = factor.arranged(axes)
        magnitudes = np.abs(cells).reshape(-1, len(self.lost))
        largest = magnitudes.max(axis=0)
        high = np.frexp(largest)[1].astype(np.int64)
        low = np.frexp(np.where(magnitudes > 0, magnitudes, largest).min(axis=0))[1] - 1
        self.lost |= high - low > _ROW_SPAN_BITS
        span = int((high - low).max(initial=0, where=~self.lost))
        scale = Scale(factor.scale.exponent + high, -span, 0, factor.scale.roundings)
        return Operand(axes, cells * np.ldexp((~self.lost).astype(float), -high), scale)


class _Batches:
    """One plan for all batches of rows.

    An axis that every row observes is looked up in the factors that hold it. Any other axis of the cases gets a factor
    of its own, which marks the states that each row allows.
    """

    def __init__(self, joint: Joint, columns: dict[int, Dense], keep: Axes, rows: int) -> None:
        self._joint, self._columns, self._keep = joint, columns, keep
        self._row = len(joint.sizes)
        self._signed = is_signed(joint.cell_arrays)
        sparse = {
            axis
            for cell_array, scope in zip(joint.cell_arrays, joint.scopes, strict=True)
            if cell_array.density < 1
            for axis in scope
        }
        free = [axis for axis in columns if axis not in joint.pinned]
        self._looked_up = {a for a in free if a not in sparse and a not in keep and (columns[a] >= 0).all()}
        self._marked = [axis for axis in free if axis not in self._looked_up]
        scopes = [*map(self._scope_by_row, joint.scopes), *((axis, self._row) for axis in self._marked), (self._row,)]
        cost_model = CostModel([*joint.cell_arrays, *[ONE] * (len(self._marked) + 1)], FloatArithmetic())
        sizes = [*joint.sizes, max(min(rows, _BATCH_ROWS), 1)]
        build = partial(plan_elimination, scopes, sizes)
        # At its true size the row axis would be put off until it met one vast factor, so the order takes it for small.
        self._plan, cost = cheapest_plan(scopes, [*joint.sizes, 2], (*keep, self._row), build, cost_model, _BATCH_BYTES)
        looked_up = sum(8 * self._plan.cells(place) for place, scope in enumerate(scopes) if self._row in scope)
        row_bytes = (cost.bytes + looked_up) / sizes[-1]
        row_seconds = len(scopes) * _ROW_SECONDS_PER_FACTOR
        require(cost._replace(seconds=cost.seconds / sizes[-1], bytes=row_bytes), row_seconds, _BATCH_BYTES)
        self.rows = int(max(min(sizes[-1], _BATCH_BYTES / row_bytes), 1))

    def _scope_by_row(self, scope: Axes) -> Axes:
        rest = tuple(axis for axis in scope if axis not in self._looked_up)
        return scope if rest == scope else (*rest, self._row)

    def solve(self, batch: slice, digits: int) -> CaseResults:
        """The results of some rows, over the states that are left of the kept axes."""
        rows = batch.stop - batch.start
        arithmetic = _RowArithmetic(self._row, rows, magnitudes=self._signed)
        bounds, scale = self._run(batch, arithmetic)
        values, lost = bounds, arithmetic.lost
        if self._signed:
            arithmetic = _RowArithmetic(self._row, rows, signed=True)
            values, own = self._run(batch, arithmetic)
            lost |= arithmetic.lost | (np.abs(scale.exponent - own.exponent) > _ROW_SPAN_BITS)
            bounds = np.ldexp(bounds, np.where(lost, 0, scale.exponent - own.exponent))
        impossible = ~lost & ~bounds.any(axis=0)
        error = share_error(scale.roundings, len(values)) * 2.0 ** min(bits_for(digits), 60)
        proved = ~lost & ~impossible & (bounds * error <= values).all(axis=0)
        shares = np.divide(values, values.sum(axis=0), out=np.zeros_like(values), where=proved)
        return CaseResults(shares.T, impossible, ~proved & ~impossible)

    def _run(self, batch: slice, arithmetic: _RowArithmetic) -> tuple[Dense, Scale]:
        """The cells, with a column for each row, and their scale."""
        joint, rows = self._joint, batch.stop - batch.start
        plan = self._plan.resized([*joint.sizes, rows])
        possible = np.ones(rows, dtype=bool)
        positions = {}
        for axis, column in self._columns.items():
            positions[axis] = joint.narrowed(axis, column[batch])
            possible &= (positions[axis] >= 0) | (column[batch] < 0)
        *factors, one = joint.operands(arithmetic)
        inputs = [self._by_row(factor, positions) for factor in factors]
        for axis in self._marked:
            allowed = (positions[axis] == np.arange(joint.sizes[axis])[:, None]) | (positions[axis] < 0)
            inputs.append(Operand((axis, self._row), allowed.astype(float), _EXACT))
        [output] = plan.run([*inputs, Operand((self._row,), possible.astype(float), _EXACT), one], arithmetic.join)
        output = arithmetic.rescaled(output)
        return output.arranged([*self._keep, self._row]).reshape(-1, rows), output.scale

    def _by_row(self, factor: Operand, positions: dict[int, Dense]) -> Operand:
        scope = self._scope_by_row(factor.axes)
        if scope == factor.axes:
            return factor
        looked_up = [axis for axis in factor.axes if axis in self._looked_up]
        cells = factor.arranged([*scope[:-1], *looked_up])
        places = np.ravel_multi_index([positions[axis] for axis in looked_up], cells.shape[len(scope) - 1 :], "clip")
        return Operand(scope, cells.reshape(*cells.shape[: len(scope) - 1], -1).take(places, axis=-1), factor.scale)
