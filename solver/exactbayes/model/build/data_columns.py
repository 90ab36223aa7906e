"""The columns of the file under `data`, as list constants."""

from collections.abc import Callable
from functools import cache, cached_property

from exactbayes.algebra.rationals import Rational, decimal_or_fraction, parse_number
from exactbayes.errors import InputError, Source, Span
from exactbayes.language.data.datafile import DataFile, Record, is_missing_number
from exactbayes.language.formula.located_text import Text
from exactbayes.language.spec.sections import Nested


class DataColumn:
    """One column, which is read when it is first used."""

    def __init__(self, data: DataFile, rows: Callable[[], list[Record]], place: int) -> None:
        self._data, self._rows, self._place = data, rows, place

    def numbers(self) -> tuple[Rational | None, ...]:
        """The number in each cell, or None."""
        return tuple([self._by_spelling[cells[self._place]] for _, cells in self._rows()])

    @cached_property
    def texts(self) -> list[Nested]:
        """The list that a user would have typed."""
        source = Source(self._data.name)
        spelt = {
            cell: cell if number == parse_number(cell) else decimal_or_fraction(number)
            for cell, number in self._by_spelling.items()
            if number is not None
        }
        texts: list[Nested] = []
        for line, cells in self._rows():
            cell = cells[self._place]
            span = Span(source, line)
            missing = not cell or (spelt and is_missing_number(cell))
            texts.append(Text("null", span) if missing else Text(spelt.get(cell, cell), span, plain=False))
        return texts

    @cached_property
    def _by_spelling(self) -> dict[str, Rational | None]:
        data, place = self._data, self._place
        numbers: dict[str, Rational | None] = {}
        for line, cells in self._rows():
            if (cell := cells[place]) not in numbers:
                try:
                    numbers[cell] = data.number(cell)
                except InputError as error:
                    raise error.at(data.span(line, place)) from None
        if not any(numbers):
            cause = f"the column `{data.columns[place]}` of `{data.name}` is empty"
            raise InputError(cause, cure="fill it, or leave it unused")
        return numbers


def data_columns(data: DataFile) -> dict[str, DataColumn]:
    rows = cache(lambda: list(data.rows()))
    return {name: DataColumn(data, rows, place) for place, name in enumerate(data.columns)}
