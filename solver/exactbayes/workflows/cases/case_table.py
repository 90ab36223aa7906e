"""Rows of evidence, from a file or from Python, and the variable that each column stands for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from exactbayes.algebra.rationals import Rational, fraction_text, parse_number
from exactbayes.errors import InputError, Mistakes, Source, Span, listing
from exactbayes.language.data.datafile import DataFile, Record, is_missing_number
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import targets
from exactbayes.language.formula.values import NUMBER, STATE
from exactbayes.language.spec.yaml_nodes import from_python
from exactbayes.model.build.observations import Observer
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Evidence
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable

_MISSPELLING_SIMILARITY = 0.75
"""How alike a column and a variable must be for the one to pass as a slip for the other: `Jhon` and `John`."""

_STEP = re.compile(r"(?P<name>.+)\[(?P<time>-?[0-9]{1,18})\]")
_USUAL_LABELS = ("id", "case", "row", "index", "name", "label", "note", "notes", "comment", "date", "time")

REMEMBERED_CELLS = 2**16
"""The size of each cache of a run of cases, in cells or numbers. It bounds the memory, however long the file."""

BLOCK_ROWS = 4096
"""The most rows that are checked, or answered, together."""


class RowSource(Protocol):
    """What is needed of a `DataFile`."""

    name: str
    columns: tuple[str, ...]
    notes: list[str]

    def rows(self) -> Iterator[Record]: ...
    def span(self, row_line: int, column_index: int) -> Span: ...
    def number(self, cell: str) -> Rational | None: ...


def rows_of(cases: object, encoding: str | None = None) -> RowSource:
    """The rows in a file, given its path, or else in Python data."""
    return DataFile(Path(cases), encoding=encoding) if isinstance(cases, str | PathLike) else _Records(cases)


class _Records:
    """Mappings from columns to values, or a pandas `DataFrame`, as rows. None, NaN and a missing key are empty."""

    name = "cases"

    def __init__(self, records: Any) -> None:
        if hasattr(records, "notna"):
            records = records.astype(object).where(records.notna(), None).to_dict("records")
        listed = list(records) if isinstance(records, Iterable) else [records]
        if not all(hasattr(record, "keys") for record in listed):
            raise InputError("the cases must be a path, a data frame, or a list of mappings from variables to values")
        keys = list(dict.fromkeys(key for record in listed for key in record))
        self.columns = tuple(map(str, keys))
        self.notes: list[str] = []
        self._rows = [Record(line, [_cell(record.get(key)) for key in keys]) for line, record in enumerate(listed, 1)]

    def rows(self) -> Iterator[Record]:
        return iter(self._rows)

    def span(self, row_line: int, column_index: int) -> Span:
        return Span(Source(f"case {row_line}, column `{self.columns[column_index]}`"))

    def number(self, cell: str) -> Rational | None:
        return parse_number(cell)


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    # One missing value makes pandas turn a column of whole numbers into floats.
    node = from_python(int(value) if isinstance(value, float) and value.is_integer() else value, "cases")
    if not isinstance(node, Text):
        raise InputError("each cell of a case is a single value, not a list or a mapping")
    return node.strip()


def cell_evidence(model: Model, key: str, value: str) -> list[Evidence]:
    """What a cell says. Its value is taken as it stands, never as a formula."""
    name = Text.alone(key, "the cases")
    return Observer(model).read(name, Text(value, name.span, plain=False), VariableFactory()) if value else []


def column_variable(model: Model, key: str) -> Variable | None:
    """The variable that a column names, which may be a numbered step of an endless chain."""
    chain = model.names.endless
    step = _STEP.fullmatch(key)
    if chain and step and step["name"] in chain and int(step["time"]) >= chain.first:
        found: list[Variable] = targets(chain.step(step["name"], int(step["time"])))
        return found[0]
    return model.variables.get(key)


class CaseTable:
    """A table of cases whose cells have all been checked against the model.

    `keys` are the variables that have a column, and `gaps` those of them with an empty cell.
    `carried` are the other columns, except those that are plainly labels.
    """

    def __init__(self, data: RowSource, model: Model) -> None:
        self.data, self._model = data, model
        self._keys = _matched(data, model)
        self.keys = tuple(self._keys.values())
        self.carried = [name for at, name in enumerate(data.columns) if at not in self._keys and not _is_label(name)]
        self.gaps: set[str] = set()
        self._value = lru_cache(REMEMBERED_CELLS)(self._read)
        self.size = sum(len(rows) for rows, _ in self.blocks(BLOCK_ROWS))

    def blocks(self, size: int) -> Iterator[tuple[list[Record], list[tuple[str, ...]]]]:
        """Some rows at a time, each time with the column of values of each key. An unobserved value is empty."""
        remaining = self.data.rows()
        while rows := list(islice(remaining, size)):
            columns = list(zip(*(row.cells for row in rows), strict=True))
            mistakes = Mistakes()
            values = [self._values(place, columns[place], rows, mistakes) for place in self._keys]
            mistakes.raise_any()
            yield rows, values

    def _values(
        self, place: int, cells: tuple[str, ...], rows: Sequence[Record], mistakes: Mistakes
    ) -> tuple[str, ...]:
        read = dict.fromkeys(cells, "")
        for cell in read:
            try:
                read[cell] = self._value(self._keys[place], cell)
            except InputError as error:
                span = self.data.span(rows[cells.index(cell)].line, place)
                for each in error.mistakes:
                    mistakes.add(each.cause, span, each.cure)
        return tuple(map(read.__getitem__, cells))

    def _read(self, key: str, cell: str) -> str:
        variable = column_variable(self._model, key)
        is_state = variable is None or (variable.type == STATE and variable.finite.find(cell) is not None)
        if not cell or (not is_state and is_missing_number(cell)):
            self.gaps.add(key)
            return ""
        if variable is not None and variable.type == NUMBER:
            number = self.data.number(cell)
            cell = cell if number is None or number == parse_number(cell) else fraction_text(number)
        cell_evidence(self._model, key, cell)
        return cell


def _is_label(column: str) -> bool:
    return column.casefold() in _USUAL_LABELS


def _matched(data: RowSource, model: Model) -> dict[int, str]:
    """The variable of each column that has one, by the column's place."""
    steps = [each for each in data.columns if each not in model.variables and column_variable(model, each)]
    names = [*model.variables, *model.texts, *dict.fromkeys(steps)]
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(name.casefold(), []).append(name)
    keys: dict[int, str] = {}
    where = Span(Source(data.name))
    for place, column in enumerate(data.columns):
        found = alike.get(column.casefold(), [])
        found = [column] if column in found else found
        if len(found) > 1:
            raise InputError(f"the column `{column}` could be {listing(found)}", where, "match the letter case of one")
        if found and found[0] in keys.values():
            raise InputError(f"two columns give `{found[0]}`", where, f"delete or rename the column `{column}`")
        if not found and column in model.names:
            cure = "a column holds one variable, or one element such as `x[1]`; to vary a constant use `sweep`"
            raise InputError(f"the column `{column}` names a constant or a list", where, cure)
        if found:
            keys[place] = found[0]
    unused = {name.casefold(): name for name in names if name not in keys.values()}
    for place, column in enumerate(data.columns):
        if place not in keys and not _is_label(column):
            for near in get_close_matches(column.casefold(), unused, n=1, cutoff=_MISSPELLING_SIMILARITY):
                cure = f"did you mean `{unused[near]}`? To carry the column through, give it a name unlike a variable's"
                raise InputError(f"the column `{column}` is not a variable", where, cure)
    if not keys:
        cure = f"name the columns in a header row; the variables are {listing(names)}"
        raise InputError(f"no column is a variable: the columns are {listing(data.columns) or 'none'}", where, cure)
    return keys
