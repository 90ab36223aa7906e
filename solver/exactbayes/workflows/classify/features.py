"""The columns of a file as evidence about the class: exactly for one row, or in floats for many at once."""

from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from functools import cached_property
from math import nan
from typing import Any

import numpy as np

from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.errors import Source, Span
from exactbayes.language.data.datafile import is_missing_number
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import evaluate
from exactbayes.language.formula.values import NUMBER, STATE, Value
from exactbayes.model.build.texts import LearnedText, WordFlags
from exactbayes.model.cpds import Parametric, leaves
from exactbayes.model.evidence import Evidence, Observation, TextReader
from exactbayes.model.families import FAMILIES
from exactbayes.model.learning.bins import Bins
from exactbayes.model.learning.counts import RowBatch
from exactbayes.model.learning.words import Vocabulary
from exactbayes.model.variable import Variable
from exactbayes.queries.cpt import conditional_table
from exactbayes.runtime import Settings
from exactbayes.workflows.classify import log_products
from exactbayes.workflows.classify.log_products import CHANNELS, Logs

_TABLE_CELLS = 200_000
"""Cells of a feature's table that is taken to floats."""

_FLOAT_BITS = 300
"""Numbers further than this from 1 are left to exact arithmetic, so that no square overflows or underflows."""


class Feature(ABC):
    """A column of the file. `variables` are those that its cells give values to, and `unseen` the cells it skipped."""

    def __init__(self, name: str, column: int, variables: Sequence[Variable], missing: frozenset[str]) -> None:
        self.name, self.column, self.variables, self._missing = name, column, variables, missing
        self.unseen: dict[str, None] = {}

    @abstractmethod
    def values(self, batch: RowBatch) -> list[Any]:
        """What the cell of each row says, or None."""

    @abstractmethod
    def evidence(self, value: Any) -> list[Evidence]:
        """One value as evidence."""

    @abstractmethod
    def prepare(self, label: Variable) -> bool:
        """Make ready for `logs`, given that the class is the only parent. False if the CPD has no float form."""

    @abstractmethod
    def logs(self, values: Sequence[Any]) -> Logs:
        """The chance of each value in each class. A missing one has chance 1."""


class Category(Feature):
    """A finite variable. Its values are the positions of its states.

    A cell that is spelt exactly as one of the model's `known` states matches no other, whatever its letter case.
    """

    _UNSEEN_REMEMBERED = 100

    def __init__(
        self,
        name: str,
        column: int,
        variable: Variable,
        missing: frozenset[str],
        known: Container[Value],
        bins: Bins | None,
    ) -> None:
        super().__init__(name, column, [variable], missing)
        self._known, self._bins = known, bins

    def values(self, batch: RowBatch) -> list[int | None]:
        cells = batch.binned(self.column, self._bins, self._missing) if self._bins else batch.columns[self.column]
        places = {cell: self._place(cell) for cell in dict.fromkeys(cells)}
        return list(map(places.__getitem__, cells))

    @cached_property
    def _folded_states(self) -> set[str]:
        return {label.strip().casefold() for label in self.variables[0].finite.labels}

    def _place(self, cell: str) -> int | None:
        states = self.variables[0].finite
        if cell in self._missing or (states.type == NUMBER and is_missing_number(cell)):
            return None
        is_hopeless = states.type == STATE and cell.casefold() not in self._folded_states
        state = None if is_hopeless else states.find(cell)
        is_another = isinstance(state, str) and state.strip() != cell and cell in self._known
        place = None if state is None or is_another else states.position(state)
        if place is None and len(self.unseen) < self._UNSEEN_REMEMBERED:
            self.unseen[cell] = None
        return place

    def evidence(self, value: int) -> list[Evidence]:
        [variable] = self.variables
        return [Observation(self.name, None, variable, variable.finite.values[value])]

    def prepare(self, label: Variable) -> bool:
        table = _table(self.variables[0], label)
        if table is not None:
            self._table = np.pad(table, [(0, 0), (0, 0), (0, 1)])
        return table is not None

    def logs(self, values: Sequence[int | None]) -> Logs:
        return self._table.take([-1 if value is None else value for value in values], axis=-1)


class Quantity(Feature):
    """A variable that is real or an unbounded count."""

    def values(self, batch: RowBatch) -> list[Rational | None]:
        return list(map(batch.numbers(self.column, self._missing).__getitem__, batch.columns[self.column]))

    def evidence(self, value: Rational) -> list[Evidence]:
        return [Observation(self.name, None, self.variables[0], value)]

    def prepare(self, label: Variable) -> bool:
        [variable] = self.variables
        if any(parent is not label for parent in variable.parents):
            return False
        branches = list(leaves(variable.cpd))
        rows = []
        for value in label.finite.values:
            cpd = next((cpd for guard, cpd in branches if evaluate(guard, {label: value}) == 1), None)
            if not isinstance(cpd, Parametric) or cpd.family is not FAMILIES["Normal"]:
                return False
            rows.append([_rounded(evaluate(argument, {label: value})) for argument in cpd.arguments])
        self._means, self._variances = np.array(rows).T
        return True

    def logs(self, values: Sequence[Rational | None]) -> Logs:
        found = log_products.of_normals(np.array(list(map(_rounded, values))), self._means, self._variances)
        found[..., [value is None for value in values]] = 0
        return found


class TextFeature(Feature):
    """A text, whose words' probabilities are learned or stated."""

    def __init__(self, name: str, column: int, reader: TextReader, missing: frozenset[str]) -> None:
        super().__init__(name, column, [*reader.variables.values()] if isinstance(reader, WordFlags) else [], missing)
        self._reader = reader

    def values(self, batch: RowBatch) -> list[str | None]:
        return [None if cell in self._missing else cell for cell in batch.columns[self.column]]

    def evidence(self, value: str) -> list[Evidence]:
        return self._reader(Text(value, Span(Source(self.name))))

    def prepare(self, label: Variable) -> bool:
        if isinstance(self._reader, LearnedText):
            words = self._reader.words
            weights, totals = words.weights.T, np.array(words.totals, dtype=object)[:, None]
            present = log_products.of_ratios(weights, totals)
            self._vocabulary = words.vocabulary
            absent = None if words.vocabulary.by_counts else log_products.of_ratios(totals - weights, totals)
        else:
            assert isinstance(self._reader, WordFlags)
            tables = [
                table[..., each.finite.positions([True, False])]
                for each in self.variables
                if (table := _table(each, label)) is not None
            ]
            if len(tables) < len(self.variables):
                return False
            present, absent = np.stack(tables, axis=-1).transpose(2, 0, 1, 3)
            self._vocabulary = Vocabulary(map(str.encode, self._reader.variables), by_counts=False)
        self._no_words = 0.0 if absent is None else log_products.whole_product(absent)
        self._by_word = present if absent is None else log_products.quotient(present, absent)
        return True

    def logs(self, values: Sequence[str | None]) -> Logs:
        rows, places = self._vocabulary.find([text or "" for text in values])
        sums = [[np.bincount(rows, each[places], len(values)) for each in channel] for channel in self._by_word]
        return np.asarray(sums + self._no_words * np.array([text is not None for text in values]))


def _table(variable: Variable, label: Variable) -> Logs | None:
    """P(state | class) by class and state, if the table is of moderate size and all rational."""
    classes, states = label.finite.size, variable.finite.size
    if classes * states > _TABLE_CELLS:
        return None
    _, cells = conditional_table(variable, Settings())
    logs = log_products.of_weights(cells, (-1, states))
    return None if logs is None else np.broadcast_to(logs, (CHANNELS, classes, states))


def _rounded(value: object) -> float:
    """The nearest float to a rational of ordinary size. Anything else is NaN, which proves nothing."""
    if not isinstance(value, RATIONAL):
        return nan
    above, below = int(value.numerator), int(value.denominator)
    return above / below if abs(above.bit_length() - below.bit_length()) < _FLOAT_BITS else nan
