"""The sufficient statistics of a data file, from one pass over it. Cells are counted as they are spelt."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.rationals import Rational
from exactbayes.errors import InputError, Span
from exactbayes.language.data.datafile import DataFile, is_missing_number
from exactbayes.model.cpds import weight_type
from exactbayes.model.learning.bins import Bins, equal_bins
from exactbayes.model.learning.learning_plan import LearningPlan
from exactbayes.model.learning.words import WordCounts

Key = TypeVar("Key")
Cells = tuple[str, ...]

BATCH_ROWS = 4_096
MISSING = -1
"""In place of the position of a state."""


@dataclass(frozen=True)
class Moments:
    """How many numbers were seen, their sum, and the sum of their squares."""

    size: int = 0
    total: Rational = 0
    squares: Rational = 0

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.size + other.size, self.total + other.total, self.squares + other.squares)


class RowBatch:
    """Some rows of a file, by column."""

    def __init__(self, data: DataFile, lines: Sequence[int], rows: Sequence[list[str]]) -> None:
        self._data = data
        self.lines = lines
        self.rows = rows
        self.columns: list[Cells] = list(zip(*rows, strict=True))

    def span(self, column: int, cell: str) -> Span:
        """Where a cell first stands in a column."""
        return self._data.span(self.lines[self.columns[column].index(cell)], column)

    def numbers(self, column: int, missing: frozenset[str]) -> dict[str, Rational | None]:
        """The number in each distinct cell of a numeric column, or None where it is missing."""
        found: dict[str, Rational | None] = dict.fromkeys(self.columns[column])
        for cell in found:
            if cell not in missing and not is_missing_number(cell):
                try:
                    found[cell] = self._data.number(cell)
                except InputError as error:
                    raise error.at(self.span(column, cell)) from None
                if found[cell] is None:
                    cause = f"the column `{self._data.columns[column]}` holds numbers, and `{cell}` is not one"
                    cure = "mend the cell, or list it under `missing` in `learn`"
                    raise InputError(cause, self.span(column, cell), cure)
        return found

    def binned(self, column: int, bins: Bins, missing: frozenset[str]) -> Cells:
        """The bin of each cell of a numeric column. A missing one is empty."""
        numbers = self.numbers(column, missing)
        labels = {cell: "" if number is None else bins.label(number) for cell, number in numbers.items()}
        return tuple(map(labels.__getitem__, self.columns[column]))


def batches(data: DataFile, size: int = BATCH_ROWS) -> Iterator[RowBatch]:
    rows = data.rows()
    while some := list(islice(rows, size)):
        yield RowBatch(data, *zip(*some, strict=True))


class DistinctRows(NamedTuple):
    """The distinct rows of some columns, and how many `times` each occurs. A cell is its place in `first_lines`."""

    cells: dict[str, NDArray[np.intp]]
    times: NDArray[Any]


class Counts:
    """The counts that a plan needs from a data file.

    The columns of each family, which is a variable and its parents, are counted together. Where the arrows are still
    to be found or some nodes are latent, all the columns are. `moments[name]` is by the cells of a variable's parents,
    and `words` by class. `first_lines[name]` tells where each spelling in a column was first seen.
    """

    def __init__(self, data: DataFile, plan: LearningPlan) -> None:
        self.data, self.plan = data, plan
        self.rows = self.total = 0
        self._distinct: dict[frozenset[str], DistinctRows] = {}
        self.columns = dict(plan.columns)
        self.bins = self._find_bins()
        tabled = [name for name in plan.parents if name not in plan.normal]
        self.moments = {name: defaultdict[Cells, Moments](Moments) for name in plan.parents if name in plan.normal}
        self.words = WordCounts(plan.by_counts)
        finite = chain(tabled, *plan.parents.values(), [plan.label] if plan.label else [])
        self.first_lines: dict[str, dict[str, int]] = {name: {} for name in finite}
        families = [(*plan.parents[name], name) for name in tabled]
        self._read(
            [tuple(self.first_lines)] if tabled and (plan.search or plan.has_latent) else families, is_first=True
        )
        if not self.rows:
            raise InputError(f"`{data.name}` has no rows to learn from")

    def span(self, name: str, cell: str) -> Span:
        """Where a cell was first seen in a variable's column."""
        return self.data.span(self.first_lines[name][cell], self.columns[name])

    def has_gaps(self, name: str) -> bool:
        """Whether some cell of a finite variable's column may be missing."""
        return any(cell in self.plan.missing or is_missing_number(cell) for cell in self.first_lines.get(name, ()))

    def columns_of(self, names: Iterable[str]) -> list[str]:
        """The variables that have a column, among them those whose laws are stated."""
        for name in names:
            if (place := self.data.find_column(name)) is not None and place not in self.columns.values():
                self.columns[name] = place
        return [name for name in names if name in self.columns]

    def distinct_rows(self, names: Collection[str]) -> DistinctRows:
        """With at least these columns. The file is read again if they have not been counted together."""
        wanted = frozenset(names)
        group = wanted if wanted in self._distinct else next(filter(wanted.issubset, self._distinct), wanted)
        if group not in self._distinct:
            self.first_lines |= {name: {} for name in names if name not in self.first_lines}
            self._read([tuple(names)], is_first=False)
        return self._distinct[group]

    def _read(self, groups: Iterable[tuple[str, ...]], *, is_first: bool) -> None:
        """One pass over the file, which counts the joint cells of each group of variables."""
        joints = {names: Counter[Cells]() for names in groups}
        for batch in batches(self.data):
            times = self.frequencies(batch)
            cells = self._cells(batch, [*self.first_lines, *self.plan.columns])
            for names, joint in joints.items():
                joint.update(tally(zip(*(cells[name] for name in names), strict=True), times))
            if is_first:
                self._add_up(batch, cells, times)
        self._distinct |= {frozenset(names): self._numbered(names, joint) for names, joint in joints.items()}

    def _numbered(self, names: Iterable[str], joint: Counter[Cells]) -> DistinctRows:
        cells = {}
        for name, column in zip(names, zip(*joint, strict=True), strict=False):
            places = {cell: place for place, cell in enumerate(self.first_lines[name])}
            cells[name] = np.fromiter(map(places.__getitem__, column), np.intp, len(column))
        return DistinctRows(cells, np.array(list(joint.values()), weight_type(self.total)))

    def _find_bins(self) -> dict[str, Bins]:
        """Bins of equal counts take a pass of their own."""
        seen = {name: Counter[Rational]() for name, bins in self.plan.bins.items() if isinstance(bins, int)}
        for batch in batches(self.data) if seen else ():
            times = self.frequencies(batch)
            for name, values in seen.items():
                numbers = batch.numbers(self.columns[name], self.plan.missing)
                for cell, count in tally(batch.columns[self.columns[name]], times).items():
                    if (number := numbers[cell]) is not None:
                        values[number] += count
        return {
            name: equal_bins(name, bins, seen[name]) if isinstance(bins, int) else bins
            for name, bins in self.plan.bins.items()
        }

    def _cells(self, batch: RowBatch, names: Iterable[str]) -> dict[str, Cells]:
        """The cells of some variables, whose new spellings are noted. One with no column has only empty cells."""
        cells: dict[str, Cells] = {}
        for name in dict.fromkeys(names):
            if name in self.bins:
                cells[name] = batch.binned(self.columns[name], self.bins[name], self.plan.missing)
            else:
                cells[name] = batch.columns[self.columns[name]] if name in self.columns else ("",) * len(batch.rows)
            lines = self.first_lines.get(name)
            if lines is not None and (fresh := [cell for cell in dict.fromkeys(cells[name]) if cell not in lines]):
                first = dict(zip(cells[name][::-1], batch.lines[::-1], strict=True))
                lines.update((cell, first[cell]) for cell in fresh)
        return cells

    def _add_up(self, batch: RowBatch, cells: dict[str, Cells], times: Sequence[int] | None) -> None:
        """Add some rows to the totals, the moments and the words."""
        plan = self.plan
        self.rows += len(batch.rows)
        self.total += len(batch.rows) if times is None else sum(times)
        for name in self.moments:
            seen = tally(zip(*(cells[each] for each in (*plan.parents[name], name)), strict=True), times)
            numbers = batch.numbers(plan.columns[name], plan.missing)
            for key, count in seen.items():
                if (number := numbers[key[-1]]) is not None:
                    self.moments[name][key[:-1]] += Moments(count, count * number, count * number * number)
        if plan.text and plan.label:
            self._count_words(cells[plan.label], cells[plan.text], times)

    def _count_words(self, labels: Cells, texts: Cells, times: Sequence[int] | None) -> None:
        groups = defaultdict[tuple[str, int], list[str]](list)
        for label, text, count in zip(labels, texts, times or repeat(1), strict=False):
            if count and text not in self.plan.missing:
                groups[label, count].append(text)
        for (label, count), group in groups.items():
            self.words.add(label, group, count)

    def frequencies(self, batch: RowBatch) -> list[int] | None:
        """How many times each row counts, if a column says so."""
        if self.plan.frequency is None:
            return None
        column = self.plan.columns[self.plan.frequency]
        counts = {}
        for cell, number in batch.numbers(column, self.plan.missing).items():
            if number is None or number < 0 or number.denominator != 1:
                cause = f"`{self.plan.frequency}` counts rows, so each cell must be a whole number, 0 or more"
                raise InputError(cause, batch.span(column, cell))
            counts[cell] = int(number.numerator)
        return [counts[cell] for cell in batch.columns[column]]


def tally(keys: Iterable[Key], times: Sequence[int] | None) -> Counter[Key]:
    """How often each key occurs, when each counts so many `times`."""
    if times is None:
        return Counter(keys)
    found = Counter[Key]()
    for key, count in zip(keys, times, strict=True):
        found[key] += count
    return found
