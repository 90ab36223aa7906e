"""The columns of the file under `data`, as list constants."""

from collections.abc import Callable
from functools import cache, partial

from exactbayes.algebra.rationals import decimal_or_fraction, parse_number
from exactbayes.errors import InputError, Source, Span
from exactbayes.language.data.datafile import DataFile, Record, is_missing_number
from exactbayes.language.formula.located_text import Text
from exactbayes.language.spec.sections import Nested


def data_columns(data: DataFile) -> dict[str, Callable[[], list[Nested]]]:
    """Each column as the list that a user would have typed. It is read when it is first used."""
    rows = cache(lambda: list(data.rows()))
    return {name: cache(partial(_column, data, rows, place)) for place, name in enumerate(data.columns)}


def _column(data: DataFile, rows: Callable[[], list[Record]], place: int) -> list[Nested]:
    source = Source(data.name)
    spelt: dict[str, str | None] = {}
    for line, cells in rows():
        if (cell := cells[place]) not in spelt:
            try:
                number = data.number(cell)
            except InputError as error:
                raise error.at(data.span(line, place)) from None
            spelt[cell] = (
                None if number is None else cell if number == parse_number(cell) else decimal_or_fraction(number)
            )
    if not any(spelt):
        raise InputError(
            f"the column `{data.columns[place]}` of `{data.name}` is empty", cure="fill it, or leave it unused"
        )
    numeric = any(spelt.values())
    texts: list[Nested] = []
    for line, cells in rows():
        cell = cells[place]
        span = Span(source, line)
        missing = not cell or (numeric and is_missing_number(cell))
        texts.append(Text("null", span) if missing else Text(spelt[cell] or cell, span, plain=False))
    return texts
