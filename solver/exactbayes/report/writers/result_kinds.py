"""What each kind of result holds: as flat records, and as JSON.

A new kind needs a case in these two and in `result_parts.summary`, and mypy names any that is missing.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, assert_never

from exactbayes.errors import InputError, listing
from exactbayes.queries import results
from exactbayes.queries.number import Number
from exactbayes.report.entries import LONGEST_TABLE


def records(result: results.Result) -> Iterator[tuple[str, Number | str]]:
    """A result as a flat run of named values: its rows in CSV and pandas."""
    match result:
        case results.NumberResult(number):
            yield "", number
        case results.NumbersResult(numbers):
            yield from ((str(position), number) for position, number in enumerate(numbers, 1))
            if not numbers:
                yield "", "none"
        case results.IntervalResult(low, high):
            yield from (("low", low), ("high", high))
        case results.TableResult(_, rows):
            yield from ((", ".join(states), number) for states, number in rows.items())
        case results.DensityResult(_, formula, low, high):
            yield from (("density", formula_text(formula)), ("low", low or "-oo"), ("high", high or "oo"))
        case results.CurveResult():
            yield from result.summaries.items()
        case results.FamilyResult(_, name, parameters):
            yield "family", name
            yield from (record for key, part in parameters.items() for record in _elements(key, part))
        case results.StatesResult(ties):
            for position, tie in enumerate(ties, 1):
                yield from ((name if len(ties) == 1 else f"tie {position}: {name}", tie[name]) for name in tie)
        case results.PolicyResult(tables, expected):
            for table in tables:
                for states, actions in table.rows.items():
                    yield from ((row_name(table, states), action) for action in actions)
            yield f"expected {expected.noun}", expected.number
        case results.TruthResult(value):
            yield "", "true" if value else "false"
        case results.NamesResult(names):
            listed = [(str(position), name) for position, name in enumerate(names or (), 1)]
            yield from listed or [("", "none" if names is None else "empty")]
        case results.NameSetsResult(sets):
            yield from [(str(at), ", ".join(names) or "empty") for at, names in enumerate(sets, 1)] or [("", "none")]
        case results.NoResult():
            yield "", "no answer"
        case _:
            assert_never(result)


def json_value(result: results.Result) -> Any:
    """The `value` of a result in JSON."""
    match result:
        case results.NumberResult():
            return _number(result.number)
        case results.NumbersResult():
            return _nested(result.numbers)
        case results.IntervalResult():
            return _nested((result.low, result.high))
        case results.TableResult():
            return _table(result)
        case results.DensityResult():
            support = [_end(result.low, "-oo"), _end(result.high, "oo")]
            return {"variable": result.variable, "formula": formula_text(result.formula), "support": support}
        case results.CurveResult():
            return _curve(result)
        case results.FamilyResult():
            return {"name": result.name, "parameters": {key: _nested(part) for key, part in result.parameters.items()}}
        case results.StatesResult():
            return [{k: v if isinstance(v, str) else _number(v) for k, v in tie.items()} for tie in result.ties]
        case results.PolicyResult():
            return list(map(_decision_table, result.tables))
        case results.TruthResult() | results.NamesResult() | results.NameSetsResult() | results.NoResult():
            return result.value
    assert_never(result)


def numbers_in(result: results.Result) -> Iterator[Number]:
    """The numbers of a result, or the first few of a table. A density is a formula, and has none."""
    if isinstance(result, results.DensityResult):
        return iter(())
    numbers = (value for _, value in records(result) if isinstance(value, Number))
    return islice(numbers, LONGEST_TABLE) if isinstance(result, results.TableResult) else numbers


def formula_text(formula: Any) -> str:
    """A SymPy expression as text that SymPy reads."""
    from exactbayes.algebra import sympy_export

    return sympy_export.formula_text(formula)


def row_name(table: results.DecisionTable, states: tuple[str, ...]) -> str:
    """A row of a policy, as in `Drill | Seis = open`."""
    return " | ".join(filter(None, [table.decision, case_text(table, states)]))


def case_text(table: results.DecisionTable, states: tuple[str, ...]) -> str:
    """What a decision sees in one row, as in `Seis = open`."""
    return ", ".join(f"{name} = {state}" for name, state in zip(table.given, states, strict=True))


def _decision_table(table: results.DecisionTable) -> dict[str, Any]:
    rows = [
        {"states": list(states), "actions": [each if isinstance(each, str) else _number(each) for each in actions]}
        for states, actions in table.rows.items()
    ]
    return {"decision": table.decision, "given": list(table.given), "rows": rows}


def _curve(curve: results.CurveResult) -> dict[str, Any]:
    return {
        "variable": curve.variable,
        "mean": _number(curve.mean) if curve.mean else None,
        "sd": _number(curve.sd) if curve.sd else None,
        "quantiles": {level: _number(number) for level, number in curve.quantiles.items()},
        "density": [list(row) for row in zip(curve.points, curve.heights, strict=True)],
    }


def _elements(name: str, part: results.Nested) -> Iterator[tuple[str, Number]]:
    if isinstance(part, Number):
        yield name, part
    else:
        for position, item in enumerate(part, 1):
            yield from _elements(f"{name}[{position}]", item)


def _table(table: results.TableResult) -> dict[str, Any]:
    rows = {", ".join(states): _number(number) for states, number in table.rows.items()}
    if len(rows) < len(table.rows):
        cause = f"two rows of {listing(table.columns)} would share a key in JSON, because states hold commas"
        raise InputError(cause, cure="rename those states, or use another format")
    return rows


def _number(number: Number) -> dict[str, str | None]:
    return {"exact": number.exact, "decimal": number.decimal, "accuracy": number.accuracy}


def _nested(part: results.Nested) -> Any:
    return _number(part) if isinstance(part, Number) else [_nested(item) for item in part]


def _end(end: Number | None, infinity: str) -> dict[str, str | None]:
    return {"exact": infinity, "decimal": None, "accuracy": "exact"} if end is None else _number(end)
