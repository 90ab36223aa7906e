"""The JSON format, which `json_schema` describes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from exactbayes.queries import results
from exactbayes.report.entries import Entry, Report
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.result_kinds import formula_text, json_value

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
        "settings": dict(entry.settings),
        "given": entry.given,
        "conditions": [formula_text(condition) for condition in entry.conditions],
        "columns": isinstance(result, results.TableResult) and result.columns,
        "density": isinstance(result, results.FamilyResult) and result.density and json_value(result.density),
        "mixture": isinstance(result, results.DensityResult) and list(map(_component, result.mixture)),
        "reasons": isinstance(result, results.TruthResult) and _reasons(result),
        "reason": isinstance(result, results.NoResult) and result.reason,
        **_expected(result),
        "steps": options.steps and _steps(entry, options),
    }
    return {"query": entry.query, "kind": entry.kind, "value": json_value(result)} | {
        k: v for k, v in extras.items() if v
    }


def _component(component: results.Component) -> dict[str, Any]:
    return {"weight": json_value(results.NumberResult(component.weight)), **json_value(component.family)}


def _expected(result: results.Result) -> dict[str, Any]:
    if isinstance(result, results.StatesResult | results.PolicyResult) and result.expected:
        return {f"expected_{result.expected.noun}": json_value(results.NumberResult(result.expected.number))}
    return {}


def _steps(entry: Entry, options: WriterOptions) -> list[str]:
    from exactbayes.report.writers.text_format import steps_text

    return [steps_text([step], whole=options.whole).rstrip() for step in entry.steps]


def _reasons(result: results.TruthResult) -> tuple[str, ...]:
    if not result.estimand:
        return result.reasons
    from exactbayes.report.notation.estimands import sides_of
    from exactbayes.report.notation.unicode_text import linear

    return (" = ".join(map(linear, sides_of(result.estimand))),)
