"""Maximum a posteriori classification of rows: in floats where their rounding cannot matter, and else exactly."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cmp_to_key, lru_cache, partial
from math import log10
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from exactbayes.algebra.scalars import Scalar, divide, symbols_of, total
from exactbayes.algebra.signs import compared
from exactbayes.errors import ExactBayesError, ImpossibleError, InputError, NoAnswerError, listing
from exactbayes.files import Embedded
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.data.datafile import DataFile
from exactbayes.model.evidence import Evidence, JeffreyEvidence, Observation
from exactbayes.model.learning.counts import BATCH_ROWS, RowBatch, batches, tally
from exactbayes.model.learning.estimation import SETTLED, Estimation
from exactbayes.model.learning.learning_plan import missing_marks
from exactbayes.model.variable import ancestors
from exactbayes.queries.number import Number
from exactbayes.runtime import Settings, optional_library
from exactbayes.timeouts import Task, bounded
from exactbayes.workflows.classify import log_products
from exactbayes.workflows.classify.columns import class_of, open_rows, read_features, require_inputs
from exactbayes.workflows.statement import Statement

_BATCH_CELLS = 2**19
_CLASSIFYING = Task("working out the class of a row", "try a model with fewer variables or states")
_REMEMBERED_ROWS = 4_096


Confusion: TypeAlias = Counter[tuple[str, str | None]]
"""Counts of rows, by their class in the file and their predicted class."""


class Prediction(NamedTuple):
    """The cells of a row, its most probable class, and that class's probability in digits that are right.

    The last two are None for a row that is impossible in every class.
    """

    cells: list[str]
    predicted: str | None
    probability: str | None


class _Outcome(NamedTuple):
    predicted: str | None
    probability: str | None
    is_tie: bool = False


class Classification:
    """The `Prediction` for each row of a file, made as it is iterated over.

    After a pass, `confusion` counts the rows by their class in the file and their predicted class, and `notes` tells
    what was skipped. In a cross-validation the class is given as `label`, and a row counts by its `frequency`.
    """

    def __init__(
        self, statement: Statement, rows: Path | Embedded | DataFile, settings: Settings, label: str | None = None
    ) -> None:
        model = statement.base.model
        learn = statement.spec.learn
        self._data = rows if isinstance(rows, DataFile) else open_rows(rows, learn, statement.attachments.encoding)
        counts = statement.attachments.counts
        self._weighing = counts if label else None
        if model.estimation:
            settings = replace(settings, digits=min(settings.digits, _settled_digits(model.estimation)))
        self._missing = missing_marks(learn)
        features = read_features(self._data, model, self._missing, counts.bins if counts else {})
        self._label = model.variables[label] if label else class_of(statement, features)
        self.label = self._label.name
        self._notes = [*model.notes, *self._data.notes, *require_inputs(self._data, model, self._label, features)]
        self._truth = next((each for each in features if each.name == self.label), None)
        self._features = [each for each in features if each is not self._truth]
        self._conditioned = Conditioned(model, self._standing_evidence(statement), settings)
        self._prior = bounded(_CLASSIFYING, settings.timeout, self._float_prior)
        self._exactly = lru_cache(_REMEMBERED_ROWS)(partial(bounded, _CLASSIFYING, settings.timeout, self._solve))
        self.columns, self.classes = self._data.columns, self._label.finite.labels
        self.confusion: Confusion = Counter()
        self._ties = self._impossible = 0

    def _standing_evidence(self, statement: Statement) -> tuple[Evidence, ...]:
        """The spec's own evidence, less what it observes of the class and of the columns."""
        model = statement.base.model
        replaced = {self._label, *(variable for each in self._features for variable in each.variables)}
        texts = {each.name for each in self._features if each.name in model.texts}
        kept = [
            each
            for key, found in model.evidence.items()
            for each in found
            if key not in texts and not (isinstance(each, Observation) and each.variable in replaced)
        ]
        if kept:
            self._notes.append(f"Each row is also given {listing(dict.fromkeys(each.words for each in kept))}.")
        return tuple(kept)

    def _float_prior(self) -> log_products.Logs | None:
        """The prior, if the model is naive Bayes over these columns and floats can hold all its parts."""
        label = self._label
        evidence = self._conditioned.evidence
        filled = [variable for each in self._features for variable in each.variables]
        informed = ancestors([label, *(variable for each in evidence for variable in each.variables)])
        if (
            len(set(filled).difference(informed)) < len(filled)
            or any(parent is not label for variable in filled for parent in variable.named_parents)
            or any(type(each) is JeffreyEvidence for each in evidence)
            or not all(each.prepare(label) for each in self._features)
        ):
            return None
        weights = self._conditioned.weights([label])
        return log_products.of_weights(weights, (-1, 1))

    def __iter__(self) -> Iterator[Prediction]:
        self.confusion.clear()
        self._ties = self._impossible = 0
        size = max(min(BATCH_ROWS, _BATCH_CELLS // len(self.classes)), 1)
        for batch in batches(self._data, size):
            predicted, probabilities = bounded(_CLASSIFYING, self._conditioned.settings.timeout, self._predict, batch)
            self._score(batch, predicted)
            yield from map(Prediction, batch.rows, predicted, probabilities)

    def _predict(self, batch: RowBatch) -> tuple[list[str | None], list[str | None]]:
        columns = [each.values(batch) for each in self._features]
        digits = self._conditioned.settings.digits
        predicted: list[str | None] = [None] * len(batch.rows)
        probabilities = predicted.copy()
        unproved = list(range(len(batch.rows)))
        if self._prior is not None:
            with np.errstate(all="ignore"):
                terms = (each.logs(values) for each, values in zip(self._features, columns, strict=True))
                found = log_products.verdicts(sum(terms, self._prior), digits)
            predicted = [self.classes[place] for place in found.best.tolist()]
            probabilities = [f"{each:#.{digits}g}".removesuffix(".") for each in found.probability.tolist()]
            unproved = np.flatnonzero(~found.proved).tolist()
        for row in unproved:
            try:
                predicted[row], probabilities[row], is_tie = self._exactly(*(values[row] for values in columns))
            except ExactBayesError as error:
                raise error.at(self._data.span(batch.lines[row], 0)) from None
            self._ties += is_tie
            self._impossible += predicted[row] is None
        return predicted, probabilities

    def _solve(self, *values: Any) -> _Outcome:
        pairs = zip(self._features, values, strict=True)
        evidence = [piece for each, value in pairs if value is not None for piece in each.evidence(value)]
        try:
            # Jeffrey's rule, if the spec has it, comes after all other evidence.
            pieces = sorted([*evidence, *self._conditioned.evidence], key=lambda each: type(each) is JeffreyEvidence)
            weights = self._conditioned.instead(pieces).weights([self._label])
        except ImpossibleError:
            return _Outcome(None, None)
        best, is_tie = _heaviest(weights)
        share = Number(divide(weights[best], total(weights)), self._conditioned.settings.digits)
        return _Outcome(self.classes[best], share.decimal, is_tie)

    def _score(self, batch: RowBatch, predicted: Sequence[str | None]) -> None:
        if self._truth:
            actual = zip(batch.columns[self._truth.column], self._truth.values(batch), strict=True)
            times = self._weighing.frequencies(batch) if self._weighing else None
            for ((cell, place), guess), count in tally(zip(actual, predicted, strict=True), times).items():
                if cell not in self._missing:
                    self.confusion[cell if place is None else self.classes[place], guess] += count

    def to_pandas(self) -> Any:
        """A pandas `DataFrame` of the rows as text, each with its `predicted` class and that one's `probability`."""
        rows = [(*each.cells, each.predicted, each.probability and float(each.probability)) for each in self]
        return optional_library("pandas").DataFrame(rows, columns=[*self.columns, "predicted", "probability"])

    @property
    def accuracy(self) -> Fraction | None:
        """The share of right predictions among the rows that state their class, if any do."""
        return accuracy_of(self.confusion)

    @property
    def notes(self) -> list[str]:
        notes = self._notes.copy()
        if unseen := [f"{each.name} = {cell}" for each in self._features for cell in each.unseen]:
            notes.append(f"Skipped what the model has never seen: {listing(unseen)}.")
        if self._ties:
            notes.append(f"In {_rows(self._ties)} classes tie, and the first of them is given.")
        if self._impossible:
            notes.append(f"No class is given for {_rows(self._impossible)} of probability 0 in every class.")
        return notes


def accuracy_of(confusion: Confusion) -> Fraction | None:
    right = sum(count for (actual, guess), count in confusion.items() if actual == guess)
    return Fraction(right, confusion.total()) if confusion.total() else None


def _settled_digits(estimation: Estimation) -> int:
    """How many digits of a class's probability the runs of EM support, with two to spare."""
    if estimation.spread > SETTLED:
        cause = "the data do not settle the tables: runs of EM that fit them about equally well give different ones"
        raise NoAnswerError(cause, cure="give more data, fewer unseen states or more `smoothing`")
    return int(-log10(estimation.spread)) - 2


def _heaviest(weights: Sequence[Scalar]) -> tuple[int, bool]:
    """The position of the first greatest weight, and whether another equals it."""
    if symbols := sorted({symbol.name for weight in weights for symbol in symbols_of(weight)}):
        raise InputError(f"the best class depends on {listing(symbols)}", cure="give each symbol a value")
    top = max(weights, key=cmp_to_key(compared))
    best, *ties = (place for place, weight in enumerate(weights) if compared(weight, top) == 0)
    return best, bool(ties)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
