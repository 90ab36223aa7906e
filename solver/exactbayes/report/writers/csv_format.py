"""Answers as flat records, one to a value: the CSV format and pandas frames."""

import csv
import io
import re
from collections.abc import Iterator
from math import nan
from typing import Any

from exactbayes.algebra.rationals import UNSIGNED_NUMBER
from exactbayes.queries import results
from exactbayes.queries.number import Number
from exactbayes.report.entries import Entry, Report
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.result_kinds import formula_text, records
from exactbayes.runtime import optional_library

_FORMULA_START = re.compile(r"\s*[-=+@]|[\t\r\n]")
_SIGNED_NUMBER = re.compile(rf"[-+]{UNSIGNED_NUMBER}(?:/{UNSIGNED_NUMBER})?")


def write(report: Report, options: WriterOptions) -> str:
    """Swept constants, labels, conditions and notes have columns only where some answer has them."""
    contexts = [_context(entry) for entry in report.entries]
    constants = report.swept
    extras = [name for name in ("label", "conditions", "notes") if any(context[name] for context in contexts)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(csv_cell, [*constants, "query", "item", "value", "decimal", "accuracy", *extras]))
    for entry, context in zip(report.entries, contexts, strict=True):
        start = [csv_cell(cell) for cell in (*(entry.settings.get(name, "") for name in constants), entry.query)]
        end = [csv_cell(context[name]) for name in extras]
        for item, value in records(entry.result):
            cells = (value.exact, value.decimal, value.accuracy) if isinstance(value, Number) else (value, "", "")
            writer.writerow([*start, csv_cell(item), csv_cell(cells[0] or ""), *cells[1:], *end])
    return text.getvalue()


def csv_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. A plain negative number stays a number."""
    return f"'{text}" if _FORMULA_START.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def to_pandas(entry: Entry) -> Any:
    """A table keeps its columns and tied states are rows; any other answer has a row for each of its items."""
    pandas, result = optional_library("pandas"), entry.result
    if isinstance(result, results.StatesResult):
        return pandas.DataFrame(result.value)
    if isinstance(result, results.TableResult):
        rows = [(*states, *_value_and_float(number)) for states, number in result.rows.items()]
        return pandas.DataFrame(rows, columns=[*result.columns, result.heading, "decimal"])
    rows = [(item or entry.query, *_value_and_float(value)) for item, value in records(result)]
    return pandas.DataFrame(rows, columns=["item", "value", "decimal"])


def flat_values(entry: Entry) -> Iterator[tuple[str, float | str]]:
    """Each value of an answer under the heading of its column: a float where it has one, and else text."""
    title = entry.label or entry.query
    for item, value in records(entry.result):
        cell = value if isinstance(value, str) else float(value) if value.has_float else str(value.exact)
        yield f"{title}: {item}" if item else title, cell


def one_cell(result: results.Result) -> str:
    """A whole result in a line, such as `3/5` or `low = 1; high = 4`. A number is exact if it can be."""
    texts = ((item, each if isinstance(each, str) else each.exact or each.decimal) for item, each in records(result))
    return "; ".join(f"{item} = {text}" if item else str(text) for item, text in texts)


def report_to_pandas(report: Report) -> Any:
    """All the answers in one frame, with a row for each value."""
    constants = report.swept
    rows = [
        (*map(entry.settings.get, constants), entry.label or entry.query, item, *_value_and_float(value))
        for entry in report.entries
        for item, value in records(entry.result)
    ]
    return optional_library("pandas").DataFrame(rows, columns=[*constants, "query", "item", "value", "decimal"])


def _context(entry: Entry) -> dict[str, str]:
    conditions = "; ".join(map(formula_text, entry.conditions))
    return {"label": entry.label or "", "conditions": conditions, "notes": " ".join(entry.notes)}


def _value_and_float(value: Number | str) -> tuple[Any, float]:
    return (value, nan) if isinstance(value, str) else (value.value, float(value) if value.has_float else nan)
