"""Splits delimited text into records, and finds its dialect and its header, which may stand below a title."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from exactbayes.algebra.rationals import parse_number
from exactbayes.errors import InputError, Source, Span
from exactbayes.files import suffix_of

_SEPARATORS = "\t;,|"
"""In order of preference: a comma is the likeliest to stand inside a cell."""

_SAMPLE_ROWS = 200
_FULL_WIDTH_NUMBER = re.compile(r"(?<![\w．])[－＋]?[０-９][０-９．／％]*+(?!\w)")
_FENCE = re.compile(r"(?:```|~~~)\w*\s*")


class Record(NamedTuple):
    """The cells of one record, stripped of outer spaces, and the line on which it starts."""

    line: int
    cells: list[str]


_as_row = partial(tuple.__new__, Record)
"""Makes a row from a pair, in half the time of the constructor."""


class Dialect(NamedTuple):
    """What parts the cells, and whether quotes may enclose them."""

    separator: str
    quoted: bool

    def records(self, lines: Iterable[str], source: Source) -> Iterator[Record]:
        """Every record, empty ones too. A blank line has no cells."""
        lines = (line if line.isascii() else _plain(line) for line in lines)
        if self.quoted:
            return self._quoted_records(lines, source)
        separator = self.separator
        split = ([*map(str.strip, line.split(separator))] if line.strip() else [] for line in lines)
        return map(_as_row, enumerate(split, 1))

    def _quoted_records(self, lines: Iterable[str], source: Source) -> Iterator[Record]:
        taken: list[str] = []

        def remembered() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        number = 1
        try:
            for cells in csv.reader(remembered(), delimiter=self.separator, skipinitialspace=True):
                # Spaces after a closing quote are harmless, but a stray quote must not swallow the rows below it.
                if len(taken) > 1:
                    next(csv.reader(taken, delimiter=self.separator, skipinitialspace=True, strict=True))
                yield Record(number, list(map(str.strip, cells)) if taken[0].strip() else [])
                number += len(taken)
                taken.clear()
        except csv.Error:
            cure = 'enclose the whole cell in quotes, and write each quote inside it twice: `""`'
            raise InputError("a quote in this row is not closed", Span(source, number), cure) from None


def _plain(line: str) -> str:
    """The line with ordinary spaces for non-breaking ones, and ordinary digits in its full-width numbers."""
    return _FULL_WIDTH_NUMBER.sub(lambda number: unicodedata.normalize("NFKC", number[0]), line.replace("\xa0", " "))


def without_fence(lines: list[str], source: Source) -> list[str]:
    """The lines, with empty ones in the place of a Markdown code fence around them all."""
    first = next((at for at, line in enumerate(lines) if line.strip()), None)
    if first is None or not _FENCE.fullmatch(lines[first]):
        return lines
    last = next(at for at in reversed(range(len(lines))) if lines[at].strip())
    if last == first or not _FENCE.fullmatch(lines[last]):
        cause = "this is the fence of a Markdown code block, which does not end where the file does"
        raise InputError(cause, Span(source, first + 1), "keep only the rows of the table")
    return [*lines[:first], "\n", *lines[first + 1 : last]]


def find_layout(
    lines: Sequence[str], source: Source, has_header: bool, separator: str | None = None
) -> tuple[Dialect, list[Record]]:
    """The dialect of a file that opens with these lines, and its first filled rows below any title."""
    suffix = suffix_of(source.name)
    declared = re.match(r'(?i)"?sep=([^\w\s"]|\t)"?[,;\s]*\Z', lines[0]) if lines else None
    tabbed = suffix in (".tsv", ".tab") and any("\t" in line for line in lines)
    separators = separator or (declared[1] if declared else "\t" if tabbed else _SEPARATORS)
    dialects = [Dialect(each, each != "\t" or suffix == ".csv") for each in separators]
    lines = ["\n", *lines[1:]] if declared else lines
    samples = {dialect: _sample(dialect, lines, source) for dialect in dialects}
    dialect = max(samples, key=lambda dialect: _regularity(samples[dialect]))
    if len(samples) > 1 and _is_one_column(samples[dialect], dialect, has_header):
        dialect = Dialect("\t", quoted=False) if suffix == ".tsv" else Dialect(";", quoted=True)
        samples[dialect] = _sample(dialect, lines, source)
    # A sample stops short at a broken quote. When that leaves nothing, reading again reports it.
    rows = samples[dialect] or list(_filled_rows(dialect, lines, source))
    if not rows:
        raise InputError("this data file is empty", Span(source))
    return dialect, rows[_header_place(rows) :] if has_header else rows


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)


def _filled_rows(dialect: Dialect, lines: Sequence[str], source: Source) -> Iterator[Record]:
    return (row for row in dialect.records(lines, source) if any(row.cells))


def _sample(dialect: Dialect, lines: Sequence[str], source: Source) -> list[Record]:
    rows: list[Record] = []
    with suppress(InputError):
        rows.extend(islice(_filled_rows(dialect, lines, source), _SAMPLE_ROWS))
    return rows


def _regularity(rows: Sequence[Record]) -> int:
    """How many rows share one width of two cells or more."""
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)


def _is_one_column(rows: Sequence[Record], dialect: Dialect, has_header: bool) -> bool:
    """Whether no separator parts anything, or the only commas are decimal ones below a header of one cell."""
    wide = [row for row in rows if len(row.cells) > 1]
    if not wide or not has_header or dialect.separator != "," or wide[0] is rows[0]:
        return not wide
    return all(re.fullmatch(r"[-+−]?[0-9][0-9.]*,[0-9]+(?:[eE][-+]?[0-9]+)?%?", ",".join(row.cells)) for row in wide)


def _header_place(rows: Sequence[Record]) -> int:
    """Where the titles end. A title is narrower than the table, and is a lone cell or is set off by an empty row."""
    usual = max(Counter(len(row.cells) for row in rows).items(), key=lambda item: item[::-1])[0]
    width = max(filled_width(row.cells) for row in rows if len(row.cells) == usual)
    widest = next(at for at, row in enumerate(rows) if filled_width(row.cells) >= width)
    if width == 1:
        # Width tells nothing here, so the header can be as low as the row above the first number.
        widest = next((at - 1 for at, row in enumerate(rows) if at and parse_number(row.cells[0]) is not None), 0)
        widest = max(widest, next((at for at, row in enumerate(rows) if not re.match(r"# .*:", row.cells[0])), 0))
    at = max((at for at in range(1, widest + 1) if rows[at].line > rows[at - 1].line + 1), default=0)
    while at < widest and (sum(map(bool, rows[at].cells)) == 1 < width or rows[at].cells[0].startswith("# ")):
        at += 1
    # A row that opens with a number is data, so what stood above it was the header after all.
    return at if parse_number(rows[at].cells[0]) is None else 0
