"""Rows of units, totals and averages, and footnotes, which would pass for the data that they stand among."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from exactbayes.algebra.rationals import Rational
from exactbayes.errors import InputError, Source, Span
from exactbayes.language.data.delimited import Record

_SUMMARY = re.compile(r"(?i)(?:grand |sub-? ?|overall )?(?:totals?|sum|averages?|avg|mean|median)[ :.]*")
_PARTIAL_TOTAL = re.compile(r"(?i)(?:.{0,40} )?(?:sub-?)?(?:totals?|sum)\b.{0,40}")
_FIGURE = re.compile(r"[-+−(]?[$€£]? ?[.,]?[0-9]")
_UNIT = re.compile(r"(?i)\([^0-9(),][^(),]*\)|\[[^0-9\[\],][^\[\],]*\]|units?|[%$€£]")
_MOST_ROWS_ADDED = 1000

NumberReader = Callable[[str], Rational | None]


def refuse_units(sample: Sequence[Record], source: Source, is_missing: Callable[[str], bool]) -> None:
    """Refuse a first row that holds units.

    It has no figure, and no cell of it recurs in its column. Besides, its cells are all written like `(kg)`, or it has
    words above two columns of figures, or above one and nowhere else.
    """
    if len(sample) < 3 or any(map(_FIGURE.match, sample[0].cells)):
        return
    first, *others = sample
    filled = {at: cell for at, cell in enumerate(first.cells) if cell.strip("?.*") and not is_missing(cell)}
    # A dash is "no unit" in a row of nothing else, and otherwise may be a missing value.
    words = {at: cell for at, cell in filled.items() if cell.strip("-–—")} or filled
    below = [[cell for row in others for cell in row.cells[at : at + 1] if not is_missing(cell)] for at in words]
    if not words or any(word in column for word, column in zip(words.values(), below, strict=True)):
        return
    above_figures = sum(len(column) > 1 and all(map(_FIGURE.match, column)) for column in below)
    marked = sum(bool(_UNIT.fullmatch(word)) for word in words.values())
    if marked == len(words) or above_figures >= min(2, len(words)) or (marked and above_figures):
        cause = f"the row `{', '.join(words.values())}` looks like units or a second header, and not data"
        raise InputError(cause, Span(source, first.line), "delete the row; if it is data, move it further down")


def without_summaries(rows: Iterable[Record], source: Source, number: NumberReader) -> Iterator[Record]:
    """The rows that are not empty, with an error for one that is a summary.

    A label such as `Total` or `Average` marks one if it stands once. If it recurs, as a category does, or is part of a
    longer label, it marks one only if its first row holds the sums of the rows above.
    """
    first: dict[str, Record] = {}
    times = Counter[str]()
    above: list[Record] = []
    last = before_last = Record(0, [])
    for row in rows:
        if not (label := row.cells and (row.cells[0] or next(filter(None, row.cells), ""))):
            continue
        if _names_a_summary(label) and any(map(_FIGURE.match, row.cells)):
            if not first and _PARTIAL_TOTAL.fullmatch(label) and _adds_up(row, above, number):
                raise _refusal(label, row, source)
            first.setdefault(label.casefold(), row)
            times[label.casefold()] += 1
        if len(above) < _MOST_ROWS_ADDED:
            above.append(row)
        last, before_last = row, last
        yield row
    for label, row in first.items():
        if times[label] == 1 and _SUMMARY.fullmatch(label):
            raise _refusal(next(filter(None, row.cells)), row, source)
    if before_last.cells and last.line > before_last.line + 1 and " " in last.cells[0] and not any(last.cells[1:]):
        cause = f"the last row, `{last.cells[0]}`, is a note and not data"
        raise InputError(cause, Span(source, last.line), "delete the row; if it is data, delete the empty row above it")


@lru_cache(maxsize=1024)
def _names_a_summary(label: str) -> bool:
    return bool(_SUMMARY.fullmatch(label) or _PARTIAL_TOTAL.fullmatch(label))


def _adds_up(row: Record, above: Sequence[Record], number: NumberReader) -> bool:
    """Whether each figure of a row is the sum of two or more above it."""
    with suppress(InputError, IndexError):
        sums = [
            sum(number(each.cells[place]) or 0 for each in above) == number(cell) != 0
            for place, cell in enumerate(row.cells)
            if _FIGURE.match(cell)
        ]
        return len(above) > 1 and all(sums)
    return False


def _refusal(label: str, row: Record, source: Source) -> InputError:
    cause = f"the row `{label}` looks like a total or an average, and not data"
    return InputError(cause, Span(source, row.line), "delete the row; if it is data, give it another label")
