"""The graph with the highest score, by dynamic programming over subsets (Silander and Myllymäki, 2006)."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from exactbayes.model.learning.scores import Array, ParentBounds, Score, members
from exactbayes.model.learning.workers import Workers

_BATCH_CELLS = 2**16
"""Sets are scored together until they have this many rows in all, which still fit a processor's cache."""

_PIECE_CELLS = 2**26
_SECONDS_PER_CELL = 1e-8


def predicted_seconds(score: Score) -> float:
    return 2.0 ** len(score.sizes) * len(score.weights) * _SECONDS_PER_CELL


def optimal_graph(score: Score, constraints: ParentBounds, workers: Workers) -> list[int]:
    """The parents of each column."""
    count = len(score.sizes)
    terms = _all_terms(score, constraints, workers)
    sets = np.arange(2**count)
    lengths = _sums_over_sets(np.ones(count, int))

    def family_scores(column: int) -> Array:
        """Of each set as the parents of a column."""
        required, allowed = constraints.required[column], constraints.allowed[column]
        is_legal = (sets & required == required) & (sets & ~allowed == 0) & (lengths <= constraints.max_parents)
        grown = terms[sets | 1 << column]
        return np.asarray(np.subtract(grown, terms, out=np.full(len(sets), -inf), where=is_legal & (grown > -inf)))

    best_within = [_best_of_subsets(family_scores(column)) for column in range(count)]
    # The best graph on a set has a sink, which takes its best parents among the rest.
    best = np.where(sets == 0, 0, -inf)
    for length in range(count):
        layer = sets[lengths == length]
        for sink in range(count):
            rest = layer[layer >> sink & 1 == 0]
            best[rest | 1 << sink] = np.maximum(best[rest | 1 << sink], best[rest] + best_within[sink][rest])

    # Among ties the later column is the sink, and it takes no parent that adds nothing.
    parents = [0] * count
    left = len(sets) - 1
    while left:
        totals = {each: best[left ^ 1 << each] + best_within[each][left ^ 1 << each] for each in members(left)}
        sink = max(each for each, total in totals.items() if total >= best[left] - score.tolerance)
        left ^= 1 << sink
        is_best = (sets & ~left == 0) & (family_scores(sink) >= best_within[sink][left] - score.tolerance)
        parents[sink] = int(is_best.argmax())
    return parents


def _sums_over_sets(amounts: Array) -> Array:
    sums = np.zeros(1, amounts.dtype)
    for amount in amounts:
        sums = np.concatenate([sums, sums + amount])
    return sums


def _best_of_subsets(scores: Array) -> Array:
    """For each set, the highest score of any set within it. The scores are overwritten."""
    for column in range(len(scores).bit_length() - 1):
        halves = scores.reshape(-1, 2, 2**column)
        np.maximum(halves[:, 0], halves[:, 1], out=halves[:, 1])
    return scores


def _all_terms(score: Score, constraints: ParentBounds, workers: Workers) -> Array:
    """The term of every set, or -inf for one that no best graph has as a family."""
    count = len(score.sizes)
    is_needed = _may_be_families(score, constraints)
    fixed = min((int(is_needed.sum()) * len(score.weights) // _PIECE_CELLS).bit_length(), count)
    # Each piece takes the sets that agree on the first few columns.
    calls = [(score, first, fixed, is_needed[first :: 2**fixed]) for first in range(2**fixed)]
    return np.stack(workers.map(_piece_terms, calls, "batches of scores"), axis=1).ravel()


def _may_be_families(score: Score, constraints: ParentBounds) -> Array:
    """Whether each set is small enough. Every subset of such a set is too.

    Under BIC, parents beyond those required can gain a variable of r states at most N log r, and they cost at least
    half of the penalty of its table, which has (r - 1)/r free numbers for each cell.
    """
    is_small = _sums_over_sets(np.ones(len(score.sizes), int)) <= constraints.max_parents + 1
    if score.cell_penalty:
        gain = score.total * max((log(size) * size / (size - 1) for size in score.sizes if size > 1), default=1)
        log_cells = _sums_over_sets(np.log(score.sizes))
        families = [required | 1 << column for column, required in enumerate(constraints.required)]
        is_small &= log_cells <= max(log(2 * gain / score.cell_penalty), log_cells[families].max())
    return np.asarray(is_small)


class _Partitions(NamedTuple):
    """The rows, grouped by each of some `sets`. `groups[set, row]` is a number, and `owners` has each number's set."""

    sets: Array
    cells: Array
    groups: Array
    owners: Array

    def joined(self, other: "_Partitions") -> "_Partitions":
        shifted = other._replace(groups=other.groups + len(self.owners), owners=other.owners + len(self.sets))
        return _Partitions(*map(np.concatenate, zip(self, shifted, strict=True)))

    def only(self, is_kept: Array) -> "_Partitions":
        if is_kept.all():
            return self
        owners = (np.cumsum(is_kept) - 1)[self.owners]
        return _Partitions(self.sets[is_kept], self.cells[is_kept], self.groups[is_kept], owners)


def _piece_terms(score: Score, first: int, fixed: int, is_needed: Array) -> Array:
    """The terms of the set `first` with each set of the columns from `fixed` on, by refining partitions of the rows."""
    terms = np.full(len(is_needed), -inf)
    last = len(score.sizes) - 1
    weights = np.tile(score.weights, 2 * _BATCH_CELLS // len(score.weights) + 1)

    def extend(batch: _Partitions, start: int) -> None:
        for column in range(start, last + 1):
            bit, size = 1 << (column - fixed), score.sizes[column]
            coarse = batch.only(is_needed[batch.sets | bit])
            if not len(coarse.sets):
                continue
            keys = coarse.groups * size
            keys += score.columns[column]
            counts = np.bincount(keys.ravel(), weights[: keys.size])
            held = np.flatnonzero(counts > 0)
            sets, cells, owners = coarse.sets | bit, coarse.cells * size, coarse.owners[held // size]
            terms[sets] = score.terms(counts[held], owners, cells)
            if column == last:
                return
            numbers = np.empty(len(counts), np.intp)
            numbers[held] = np.arange(len(held))
            finer = _Partitions(sets, cells, numbers.take(keys), owners)
            if batch.groups.size < _BATCH_CELLS:
                batch = batch.joined(finer)
            else:
                extend(finer, column + 1)

    if is_needed[0]:
        terms[0] = score.term(first)
        groups, bound, cells = score.groups(first)
        extend(_Partitions(np.zeros(1, np.intp), np.array([cells]), groups[None], np.zeros(bound, np.intp)), fixed)
    return terms
