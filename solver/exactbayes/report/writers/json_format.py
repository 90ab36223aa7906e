"""The JSON format, which `json_schema` describes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, assert_never

from exactbayes.errors import InputError, listing
from exactbayes.queries import results
from exactbayes.queries.number import Number
from exactbayes.report.entries import Entry, Report
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.result_kinds import formula_text

VERSION = 1


def write(report: Report, options: WriterOptions) -> str:
    answers = (answer(entry, options) for entry in report.entries)
    return "".join(document(report.title, report.description, answers, report.notes))


def document(
    title: str | None, description: str | None, answers: Iterable[dict[str, Any]], notes: Iterable[str]
) -> Iterator[str]:
    """The text piece by piece. The notes are read only after the last answer."""
    yield _encoded({"format": VERSION, "title": title, "description": description})[:-1] + ', "answers": ['
    # One answer to a line: `indent` would turn off the C encoder, which long tables need.
    for place, each in enumerate(answers):
        yield f"{',' if place else ''}\n  {_encoded(each)}"
    yield f'\n], "notes": {_encoded(list(notes))}}}\n'


def _encoded(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def answer(entry: Entry, options: WriterOptions) -> dict[str, Any]:
    """One item of `answers`."""
    result = entry.result
    extras = {
        "label": entry.label,
        "settings": entry.settings,
        "given": entry.given,
        "conditions": [formula_text(condition) for condition in entry.conditions],
        **_beside_the_value(result),
        "steps": options.steps and _steps(entry, options),
    }
    fields = {"query": entry.query, "kind": entry.kind, "value": _value(result)}
    return dict(results.with_numbers(fields | {key: each for key, each in extras.items() if each}, _number))


def _value(result: results.Result) -> Any:
    match result:
        case results.NumberResult(contents) | results.NumbersResult(contents) | results.StatesResult(contents):
            return contents
        case results.IntervalResult(low, high):
            return low, high
        case results.TableResult():
            return _table(result)
        case results.DensityResult(variable, formula, low, high):
            support = [low or _infinity("-oo"), high or _infinity("oo")]
            return {"variable": variable, "formula": formula_text(formula), "support": support}
        case results.CurveResult(variable, mean, sd, quantiles, points, heights):
            density = list(zip(points, heights, strict=True))
            return {"variable": variable, "mean": mean, "sd": sd, "quantiles": quantiles, "density": density}
        case results.FamilyResult(_, name, parameters):
            return {"name": name, "parameters": parameters}
        case results.PolicyResult(tables):
            return list(map(_decision_table, tables))
        case results.TruthResult() | results.NamesResult() | results.NameSetsResult() | results.NoResult():
            return result.value
    assert_never(result)


def _beside_the_value(result: results.Result) -> dict[str, Any]:
    match result:
        case results.TableResult(columns):
            return {"columns": columns}
        case results.FamilyResult(density=density) if density:
            return {"density": _value(density)}
        case results.DensityResult(mixture=mixture):
            return {"mixture": [{"weight": weight, **_value(family)} for weight, family in mixture]}
        case results.StatesResult(_, expected) | results.PolicyResult(_, expected) if expected:
            return {f"expected_{expected.noun}": expected.number}
        case results.TruthResult():
            return {"reasons": _reasons(result)}
        case results.NoResult():
            return {"reason": result.reason}
    return {}


def _number(number: Number) -> dict[str, str | None]:
    return {"exact": number.exact, "decimal": number.decimal, "accuracy": number.accuracy}


def _infinity(text: str) -> dict[str, str | None]:
    return {"exact": text, "decimal": None, "accuracy": "exact"}


def _table(table: results.TableResult) -> dict[str, Number]:
    rows = {", ".join(states): number for states, number in table.rows.items()}
    if len(rows) < len(table.rows):
        cause = f"two rows of {listing(table.columns)} would share a key in JSON, because states hold commas"
        raise InputError(cause, cure="rename those states, or use another format")
    return rows


def _decision_table(table: results.DecisionTable) -> dict[str, Any]:
    rows = [{"states": states, "actions": actions} for states, actions in table.rows.items()]
    return {"decision": table.decision, "given": table.given, "rows": rows}


def _steps(entry: Entry, options: WriterOptions) -> list[str]:
    from exactbayes.report.writers.text_format import steps_text

    return [steps_text([step], whole=options.whole).rstrip() for step in entry.steps]


def _reasons(result: results.TruthResult) -> tuple[str, ...]:
    if not result.estimand:
        return result.reasons
    from exactbayes.report.notation.estimands import sides_of
    from exactbayes.report.notation.unicode_text import linear

    return (" = ".join(map(linear, sides_of(result.estimand))),)
