"""What each kind of result holds, as a flat run of named values."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, assert_never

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
                    name = " | ".join(filter(None, [table.decision, case_text(table, states)]))
                    yield from ((name, action) for action in actions)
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


def case_text(table: results.DecisionTable, states: tuple[str, ...]) -> str:
    """What a decision sees in one row, as in `Seis = open`."""
    return ", ".join(f"{name} = {state}" for name, state in zip(table.given, states, strict=True))


def _elements(name: str, part: results.Nested) -> Iterator[tuple[str, Number]]:
    if isinstance(part, Number):
        yield name, part
    else:
        for position, item in enumerate(part, 1):
            yield from _elements(f"{name}[{position}]", item)
