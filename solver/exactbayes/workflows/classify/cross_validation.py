"""Stratified k-fold cross-validation: each row is classified by a model that was learned without it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from exactbayes import limits
from exactbayes.errors import ExactBayesError, InputError, LimitError
from exactbayes.language.data.datafile import DataFile, Record
from exactbayes.model.learning.counts import Counts, batches
from exactbayes.runtime import Settings
from exactbayes.timeouts import LOADING, bounded
from exactbayes.workflows.classify.classification import Classification, Confusion, accuracy_of
from exactbayes.workflows.parallel.distribute import results
from exactbayes.workflows.statement import Statement


class CrossValidation:
    """The `confusion` of the rows of a spec's training file, by their class and their predicted class."""

    def __init__(self, statement: Statement, folds: int, settings: Settings) -> None:
        counts = statement.attachments.counts
        if counts is None:
            raise InputError("cross-validation needs a spec that learns from a file", cure="add a `learn` section")
        if not isinstance(folds, int) or not 2 <= folds <= counts.total:
            raise InputError(f"there must be from 2 folds to one for each of the {counts.total:,} rows")
        if folds > limits.FOLDS:
            raise LimitError(f"there can be at most {limits.FOLDS:,} folds")
        whole = Classification(statement, counts.data, settings)
        self.classes = whole.classes
        found = results(partial(_fold_job, whole.label, folds), range(folds), statement, settings)
        self.confusion: Confusion = Counter()
        for _ in statement.attachments.workers.watch(range(folds), "folds"):
            self.confusion += next(found)
        self.accuracy = accuracy_of(self.confusion)


def _fold_job(label: str, folds: int, statement: Statement, settings: Settings) -> Callable[[int], Confusion]:
    return partial(_confusion, label, folds, statement, settings)


def _confusion(label: str, folds: int, statement: Statement, settings: Settings, fold: int) -> Confusion:
    counts = statement.attachments.counts
    assert counts is not None
    if label not in counts.plan.columns:
        raise InputError(f"`{label}` is the class, but is not learned from a column, so no prediction can be marked")
    training, held_out = (_Part(counts, label, folds, fold, is_held_out) for is_held_out in (False, True))
    try:
        found = Classification(
            bounded(LOADING, settings.timeout, statement.learned_from, training), held_out, settings, label
        )
        for _ in found:
            pass
    except ExactBayesError as error:
        error.mistakes = tuple(replace(each, cause=f"in fold {fold + 1}, {each.cause}") for each in error.mistakes)
        raise
    return found.confusion


class _Part(DataFile):
    """The rows of one fold, or all the others. Sorted by class, the rows are dealt to the folds in turn.

    A row with a `frequency` is dealt as that many rows.
    """

    def __init__(self, counts: Counts, label: str, folds: int, fold: int, is_held_out: bool) -> None:
        vars(self).update(vars(counts.data))
        self._counts, self._label = counts, counts.plan.columns[label]
        self._folds, self._fold, self._is_held_out = folds, fold, is_held_out

    def rows(self) -> Iterator[Record]:
        plan = self._counts.plan
        sizes: Counter[str] = Counter()
        dealt: Counter[str] = Counter()
        for row, times in self._weighted_rows():
            sizes[row.cells[self._label]] += times
        before = 0
        for name, size in sizes.items():
            dealt[name] = before
            before += size
        for row, times in self._weighted_rows():
            first = dealt[row.cells[self._label]] - self._fold - 1
            dealt[row.cells[self._label]] += times
            held = (first + times) // self._folds - first // self._folds
            if kept := held if self._is_held_out else times - held:
                cells = row.cells.copy()
                if plan.frequency:
                    cells[plan.columns[plan.frequency]] = str(kept)
                yield Record(row.line, cells)

    def _weighted_rows(self) -> Iterator[tuple[Record, int]]:
        for batch in batches(self._counts.data):
            times = self._counts.frequencies(batch) or [1] * len(batch.rows)
            yield from zip(map(Record, batch.lines, batch.rows), times, strict=True)
