"""The E step of EM: the counts that rows with missing cells are expected to give to each cell of each table.

A row's missing cells fall into gaps that are independent given the rest of it. Small gaps are filled in every way,
each distinct one once for all rows. A row that has a large gap goes through the arithmetic circuit.
"""

from collections.abc import Sequence
from math import log, prod
from typing import NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.inference.discrete.circuit import ROOT, Circuit, circuit_plan
from exactbayes.inference.factors.arrays import Dense
from exactbayes.model.learning.counts import MISSING

_MOST_FILLINGS = 1_024
"""Of a small gap."""

_MOST_FILLED_CELLS = 2**23


class IncompleteData(NamedTuple):
    """Distinct rows, with a state or `MISSING` for each axis, and how often each occurs.

    Each table has a scope, with its own variable last. `bears[row, table]` is false where that variable is missing
    and has no seen descendant, so that the table sums to 1 there.
    """

    scopes: Sequence[tuple[int, ...]]
    sizes: Sequence[int]
    rows: Dense
    weights: Dense
    bears: Dense


class ExpectedCounts:
    """The E step for some data. Entries and counts are the cells of all tables, one table after another."""

    def __init__(self, data: IncompleteData) -> None:
        self._data = data
        self.starts = np.cumsum([0, *(prod(data.sizes[axis] for axis in scope) for scope in data.scopes)])
        gaps = _gaps(data)
        is_small = _has_small_gaps(data, gaps)
        small = data._replace(rows=data.rows[is_small], weights=data.weights[is_small], bears=data.bears[is_small])
        self._fillings = _Fillings(small, gaps[is_small], self.starts)
        self._batches: list[tuple[Dense, Dense]] = []
        self._log_scale = 0.0
        self.work = len(self._fillings.cells) + int(self.starts[-1])
        if not is_small.all():
            self._compile(data.rows[~is_small], data.weights[~is_small])

    def _compile(self, rows: Dense, weights: Dense) -> None:
        scopes, sizes = self._data.scopes, self._data.sizes
        self._circuit = circuit = Circuit(scopes, sizes, circuit_plan(scopes, sizes, limits.MEMORY_BYTES))
        self.work += circuit.products * len(rows)
        # A seen state is divided by its share of the rows, so that the probability of a long row does not underflow.
        indicators = circuit.indicators_of(rows).astype(float)
        for axis, column in enumerate(rows.T):
            is_seen = column != MISSING
            scales = is_seen.sum() / np.bincount(column[is_seen])[column[is_seen]]
            indicators[circuit.starts[axis] + column[is_seen], is_seen] = scales
            self._log_scale += weights[is_seen] @ np.log(scales)
        parts = [slice(start, start + circuit.batch_rows) for start in range(0, len(rows), circuit.batch_rows)]
        self._batches = [(indicators[:, part], weights[part]) for part in parts]

    def at(self, entries: Dense) -> tuple[Dense, float]:
        """The expected counts under some tables, and the log-likelihood. That is not finite if a row is impossible."""
        with np.errstate(all="ignore"):
            counts, likelihood = self._fillings.at(entries)
            for indicators, weights in self._batches:
                values = self._circuit.forward(entries, indicators)
                derivatives = self._circuit.backward(values, weights / values[ROOT])
                counts += entries * derivatives[self._circuit.entries].sum(axis=1)
                likelihood += weights @ np.log(values[ROOT])
        return counts, likelihood - self._log_scale


def _gaps(data: IncompleteData) -> Dense:
    """For each missing cell that bears on its row, the first axis of its gap. Other cells get the number of axes."""
    none = len(data.sizes)
    gaps = np.full(data.rows.T.shape, none)
    open_cells = []
    for table, scope in enumerate(data.scopes):
        is_open = (data.rows[:, scope] == MISSING) & data.bears[:, [table]]
        for place, axis in enumerate(scope):
            gaps[axis, is_open[:, place]] = axis
        rows = np.flatnonzero(is_open.sum(axis=1) > 1)
        open_cells.append((np.ix_(np.array(scope), rows), is_open[rows].T))
    is_settled = False
    while not is_settled:
        is_settled = True
        for index, is_open in open_cells:
            before = gaps[index]
            after = np.where(is_open, before.min(axis=0), before)
            is_settled &= bool((after == before).all())
            gaps[index] = after
    return gaps.T


def _has_small_gaps(data: IncompleteData, gaps: Dense) -> Dense:
    """For each row, whether its gaps are filled in every way. The rows with the smallest ones come first."""
    count, width = len(gaps), len(data.sizes) + 1
    places = np.arange(count)[:, None] * width + gaps
    logs = np.bincount(places.ravel(), np.tile(np.log(data.sizes), count), count * width).reshape(count, width)
    largest = logs[:, :-1].max(axis=1)
    fillings = np.exp(np.minimum(logs, 2 * log(_MOST_FILLINGS)))
    fillings[:, -1] = 0
    cells = sum(np.take_along_axis(fillings, gaps[:, scope].min(axis=1)[:, None], 1)[:, 0] for scope in data.scopes)
    order = np.argsort(largest, kind="stable")
    is_small = np.zeros(count, bool)
    is_small[order] = np.cumsum(np.asarray(cells)[order]) <= _MOST_FILLED_CELLS
    return np.asarray(is_small & (largest <= log(_MOST_FILLINGS + 0.5)))


class _Fillings:
    """Every way to fill each distinct gap. `cells` has the entry that each picks in each table that it touches."""

    def __init__(self, data: IncompleteData, gaps: Dense, starts: Dense) -> None:
        none = len(data.sizes)
        is_first = gaps == np.arange(none)
        rows_of_gaps = np.nonzero(is_first)[0]
        numbers = np.cumsum(is_first).reshape(gaps.shape) - 1

        # A filling is a number with a digit for each cell of its gap.
        fillings, strides = np.ones(len(rows_of_gaps), np.intp), np.zeros(gaps.shape, np.intp)
        for axis, size in enumerate(data.sizes):
            rows = np.flatnonzero(gaps[:, axis] != none)
            own = numbers[rows, gaps[rows, axis]]
            strides[rows, axis] = fillings[own]
            fillings[own] *= size

        self._seen = np.zeros(starts[-1])
        touched = []
        kinds = np.zeros(len(rows_of_gaps), np.intp)
        for table, scope in enumerate(data.scopes):
            shape, states = [data.sizes[axis] for axis in scope], data.rows[:, scope]
            is_whole = (states != MISSING).all(axis=1)
            cells = starts[table] + np.ravel_multi_index(tuple(states[is_whole].T), shape)
            np.add.at(self._seen, cells, data.weights[is_whole])
            rows = np.flatnonzero(~is_whole & data.bears[:, table])
            own = numbers[rows, gaps[rows][:, scope].min(axis=1)]
            touched.append((rows, own))
            # Two gaps stay of one kind while they meet each table with the same seen states.
            patterns = np.ravel_multi_index(
                (kinds[own], *(states[rows].T + 1)), [kinds.max(initial=0) + 1, *np.add(shape, 1)]
            )
            kinds[own] = kinds.max(initial=0) + 1 + np.unique(patterns, return_inverse=True)[1]

        _, examples, kinds = np.unique(kinds, return_index=True, return_inverse=True)
        self._weights = np.bincount(kinds, data.weights[rows_of_gaps])
        self._lengths = fillings[examples]
        self._firsts = np.cumsum(self._lengths) - self._lengths
        all_cells, all_owners = [], []
        for start, scope, (rows, own) in zip(starts, data.scopes, touched, strict=False):
            is_example = examples[kinds[own]] == own
            rows, own = rows[is_example], own[is_example]
            lengths = fillings[own]
            rows = np.repeat(rows, lengths)
            filling = np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            cells = np.zeros(len(rows), np.intp)
            for axis in scope:
                size, state = data.sizes[axis], data.rows[rows, axis]
                cells = cells * size + np.where(
                    state == MISSING, filling // np.maximum(strides[rows, axis], 1) % size, state
                )
            all_cells.append(start + cells)
            all_owners.append(np.repeat(self._firsts[kinds[own]], lengths) + filling)
        self.cells, self._owners = np.concatenate(all_cells), np.concatenate(all_owners)
        self._held = np.flatnonzero(self._seen)

    def at(self, entries: Dense) -> tuple[Dense, float]:
        logs = np.log(entries)
        likelihood = float(self._seen[self._held] @ logs[self._held])
        if not len(self.cells):
            return self._seen.copy(), likelihood
        sums = np.bincount(self._owners, logs.take(self.cells))
        peaks = np.maximum.reduceat(sums, self._firsts)
        chances = np.exp(sums - np.repeat(peaks, self._lengths))
        totals = np.add.reduceat(chances, self._firsts)
        chances *= np.repeat(self._weights / totals, self._lengths)
        counts = self._seen + np.bincount(self.cells, chances.take(self._owners), len(entries))
        return counts, likelihood + float(self._weights @ (peaks + np.log(totals)))
