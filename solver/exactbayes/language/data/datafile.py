"""Data files as people save them. CSV and TSV are read row by row, in bounded memory."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path

from exactbayes import files, limits
from exactbayes.algebra.rationals import Rational, parse_number
from exactbayes.errors import InputError, Span, listing, suggest
from exactbayes.language.data.delimited import Record, filled_width, find_layout, without_fence
from exactbayes.language.data.summary_rows import refuse_units, without_summaries

__all__ = ["DataFile", "Record", "is_missing_number", "is_month"]

_HEAD_BYTES = 4 * 2**20
"""The start of a file, which is kept in memory and settles the encoding."""

_LAYOUT_LINES = 2_000
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null"}
_MONTH = re.compile(r"0[1-9]/[0-9]+|(?:[1-9]|1[0-2])/(?!2000)(?:19|20)[0-9]{2}|(?:19|20)[0-9]{2}/(?:0[1-9]|1[0-2])")
_WHOLE = re.compile(r"[-+−]?([0-9]+)%?")
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}%?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’\s])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]*)?%?")
_DECIMAL = re.compile(r"[-+−]?[0-9]*([.,])[0-9]+(?:[eE][-+]?[0-9]+)?%?")


def is_missing_number(cell: str) -> bool:
    """Whether a cell of a numeric column is empty or one of the usual marks of a missing value."""
    return cell.casefold() in _MISSING


def is_month(cell: str) -> bool:
    """Whether a cell that could pass for a fraction is a month, such as `03/2024`."""
    return bool(_MONTH.fullmatch(cell))


class DataFile:
    """A table of text cells under named `columns`, which must be given for a file that has no header."""

    def __init__(
        self, path: Path | files.Embedded, columns: Sequence[str] | None = None, encoding: str | None = None
    ) -> None:
        self.name = str(path)
        head, self._is_whole = _head_of(path)
        self._is_sheet = files.is_workbook(self.name, head)
        if self._is_sheet:
            from exactbayes.language.data.workbooks import sheet_as_csv

            path = sheet_as_csv(path)
            head, self._is_whole = _head_of(path)
        self._path = path
        self._source = files.as_text(head, self.name, encoding, self._is_whole)
        if not self._is_whole and not path.is_file():
            raise InputError(f"`{path}` is a pipe, and too long to keep", cure="save the data to a file first")
        csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
        self._head_lines = without_fence(io.StringIO(self._source.text).readlines(), self._source)
        sample = self._head_lines[:_LAYOUT_LINES]
        separator = "," if self._is_sheet else None
        self._dialect, (first, *below) = find_layout(sample, self._source, columns is None, separator)
        self._header = first.cells[: filled_width(first.cells)] if columns is None else list(columns)
        headed = list(map(_folded, first.cells[: len(self._header)])) == list(map(_folded, self._header))
        self._header_line = first.line
        self._first_line = first.line + 1 if headed else first.line
        self._named = [at for at, name in enumerate(self._header) if name]
        self.columns = tuple(self._header[at] for at in self._named)
        if len(set(self.columns)) < len(self.columns):
            at = next(at for at, name in enumerate(self.columns) if self.columns.index(name) < at)
            raise InputError(f"two columns are named `{self.columns[at]}`", self.span(first.line, at), "rename one")
        self.notes = files.encoding_notes(self._source)
        if len(self._header) == 1:
            self._check_gaps()
        if headed:
            refuse_units(below, self._source, is_missing_number)

    def _check_gaps(self) -> None:
        """Say how the empty lines of a file of one column are read, or refuse them if they may be mere spacing."""
        lines = "".join(self._head_lines[self._header_line - 1 :]).rstrip().split("\n")
        gaps = [at for at, line in enumerate(lines) if not line.strip()]
        if len(gaps) > 2 and gaps == list(range(1, len(lines), 2)):
            cause = "every other line is empty, which could be spacing or missing values"
            cure = 'delete the empty lines, or write `""` for each missing value'
            raise InputError(cause, Span(self._source, self._header_line + 1), cure)
        if gaps:
            self.notes.append(f"An empty line of {Path(self.name).name} counts as a missing value.")

    def find_column(self, name: str) -> int | None:
        """The position of a column: by its exact name, or else ignoring letter case and outer spaces."""
        if name in self.columns:
            return self.columns.index(name)
        alike = [at for at, column in enumerate(self.columns) if _folded(column) == _folded(name)]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str, span: Span | None = None) -> int:
        """The same, with an error where there is no such column."""
        if (found := self.find_column(name)) is not None:
            return found
        cause = f"`{self.name}` has no column `{name}` in its header on line {self._header_line}"
        cure = suggest(name, self.columns, "columns")
        if self.find_column(f'"{name}"') is not None:
            cure = "in a TSV file quotes are ordinary characters; save it without them, or as CSV"
        raise InputError(cause, span or Span(self._source, self._header_line), cure)

    def rows(self) -> Iterator[Record]:
        """The rows below the header, afresh at each call. An empty one is skipped, unless it is a gap in one column."""
        records = self._dialect.records(self._lines(), self._source)
        rows = dropwhile(lambda row: row.line < self._first_line, records)
        header = self._header
        all_named = len(self._named) == len(header)
        for row in _with_gaps(rows) if len(header) == 1 else without_summaries(rows, self._source, self.number):
            if row.cells == header and len(header) > 1:
                raise InputError("this row repeats the header", Span(self._source, row.line), "delete the row")
            yield row if len(row.cells) == len(header) and all_named else Record(row.line, self._named_cells(row))

    def span(self, row_line: int, column_index: int) -> Span:
        """The place of a cell of the row that starts on this line."""
        line = self._head_lines[row_line - 1] if row_line <= len(self._head_lines) else ""
        separator = re.escape(self._dialect.separator)
        quoted = r'(?:"[^"]*")*' if self._dialect.quoted else ""
        cells = re.finditer(rf"(?<![^{separator}]) *({quoted}[^{separator}\n]*)(?:{separator}|$)", line)
        cell = next(islice(cells, self._named[column_index], None), None)
        return Span(self._source, row_line, cell.start(1) + 1, len(cell[1])) if cell else Span(self._source, row_line)

    def number(self, cell: str) -> Rational | None:
        """The number in a cell, or None. One that reads in two ways, such as `1,234`, is an error with no place."""
        text = cell.replace("−", "-")
        if "/" in text and is_month(text):
            cure = "if a fraction is meant, write it as a decimal or with spaces around the `/`"
            raise InputError(f"`{cell}` looks like a month, so it is not read as a fraction", cure=cure)
        if either := _EITHER_WAY.fullmatch(text):
            if either[1] != self._decimal_mark:
                whole, decimal = text.replace(either[1], ""), text.replace(either[1], ".")
                mark = self._decimal_mark or either[1]
                longer = re.sub(r"\.([0-9]+)", rf"{mark}\g<1>0", decimal)
                cure = f"write `{whole}` or `{longer}`, with no thousands separator"
                raise InputError(f"`{cell}` is ambiguous: it could mean {whole} or {decimal}", cure=cure)
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        return parse_number(text.replace(",", "."))

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the file's unambiguous numbers agree on, or else the one that goes with its separator.

        There is none if a column reads like `950`, `1.200`, `12.500`, as whole numbers with grouped thousands do.
        """
        if self._is_sheet:
            return "."
        marks: set[str] = set()
        either_way, short, ungrouped = set[int](), set[int](), set[int]()
        for row in self._dialect.records(islice(self._lines(), self._first_line - 1, None), self._source):
            for place, cell in enumerate(row.cells):
                if whole := _WHOLE.fullmatch(cell):
                    (short if len(whole[1]) <= 3 else ungrouped).add(place)
                elif _EITHER_WAY.fullmatch(cell.replace("−", "-")):
                    either_way.add(place)
                elif decimal := _DECIMAL.fullmatch(cell):
                    marks.add(decimal[1])
        if len(marks) == 1:
            return marks.pop()
        if either_way & (short - ungrouped):
            return None
        return "," if self._dialect.separator == ";" and len(self._header) > 1 else "."

    def _lines(self) -> Iterator[str]:
        if self._is_whole:
            yield from self._head_lines
            return
        try:
            with files.opened(self._path) as stream, io.TextIOWrapper(stream, self._source.encoding) as lines:
                yield next(lines).removeprefix("\ufeff")
                yield from lines
        except UnicodeDecodeError:
            cause = "this file changes its text encoding part of the way through"
            raise InputError(cause, Span(self._source), "save it as `CSV UTF-8`") from None

    def _named_cells(self, row: Record) -> list[str]:
        """Drop the columns with no name. They must be empty, but for a first one: pandas and R put row labels there."""
        width = len(self._header)
        span = Span(self._source, row.line)
        if len(row.cells) < width or any(row.cells[width:]):
            count = len(row.cells) if len(row.cells) < width else filled_width(row.cells)
            cause = f"this row has {count} {'cell' if count == 1 else 'cells'}, but the table has {width} columns"
            cure = f"each row needs one cell for each of {listing(self.columns)}"
            if count > width and self._dialect.quoted:
                cure += f"; put quotes around a cell that holds `{self._dialect.separator}`"
            raise InputError(cause, span, cure)
        if stray := next((at for at in range(1, width) if row.cells[at] and not self._header[at]), None):
            raise InputError(f"column {stray + 1} holds a value but has no name", span, "name it in the header")
        return [row.cells[at] for at in self._named]


def _head_of(path: Path | files.Embedded) -> tuple[bytes, bool]:
    """The start of a file, and whether that is all of it."""
    with files.opened(path) as stream:
        return stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES), not stream.read(1)


def _with_gaps(rows: Iterator[Record]) -> Iterator[Record]:
    """The rows of one column, with an empty cell for each gap. Empty lines at the end are no gaps, but `""` is."""
    gaps: list[int] = []
    for row in rows:
        if any(row.cells) or row.cells == [""]:
            yield from (Record(line, [""]) for line in gaps)
            gaps.clear()
            yield row
        else:
            gaps.append(row.line)


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()
