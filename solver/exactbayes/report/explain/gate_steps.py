"""The steps of a noisy-OR or noisy-MAX gate, as the product of the failures of its causes."""

from typing import Any

from exactbayes.algebra.scalars import as_scalar
from exactbayes.inference.derivation.gate_tables import GateTable
from exactbayes.language.formula.tree import TRUE, Const, Expr, Ref
from exactbayes.language.formula.values import TRUTH
from exactbayes.report.explain.abridging import some_rows, some_terms
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.explain.state_tables import Column, state_columns, tabulated
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step, Table


def gate_step(record: GateTable, names: Names, digits: int) -> Step:
    """The rule of a gate, its numbers, and any table for the causes that are not known."""
    variable, gate = record.variable, record.gate
    constants = (each.value for cause in gate.causes for each in cause.at_most if type(each) is Const)
    formatter = NumberFormat.suiting(constants, digits)
    name = names(variable)
    is_or = variable.type == TRUTH
    cause, level, failure = map(names.unused, "ckq")
    if is_or:
        rule = Prose(
            "Each cause that is present fails to produce ",
            name,
            " with its own chance ",
            failure,
            ", independently of the others. So it is absent only if they all fail:",
        )
        left = n.chance(names.having(variable, False), given=["causes"])
        each = n.subscript(failure, cause)
        headings: list[Any] = [n.worded("failure ", failure)]
    else:
        rule = Prose(
            "Each cause that is present produces a level of ",
            name,
            " by itself, and the strongest counts. So it stays at or below a level only if they all do:",
        )
        left = n.chance(n.related(name, "≤", level), given=["causes"])
        each = n.chance(n.related(n.worded("effect of ", cause), "≤", level))
        headings = [f"at most {variable.finite.label(value)}" for value in gate.levels[:-1]]
    causes = some_rows(
        gate.causes,
        lambda one: [_cause(one.event, names), *(_chance(chance, names, formatter) for chance in one.at_most[:-1])],
    )
    parts: list[Part] = [
        rule,
        Equation(left, n.big("∏", each, n.worded(cause, " present"))),
        Table(["cause", *headings], causes, keys=1),
    ]
    if record.rows:
        parts += _table(record, names, formatter)
    else:
        parts.append(Prose("The solver keeps this product as one small factor for each cause, and never as a table."))
    return Step(f"The noisy-{'OR' if is_or else 'MAX'} gate of {variable.name}", parts)


def _table(record: GateTable, names: Names, formatter: NumberFormat) -> list[Part]:
    variable, rows = record.variable, record.rows
    name, k = names(variable), names.unused("k")
    keys = state_columns(record.causes, names, lambda row: row.case)
    if variable.type == TRUTH:
        product, at_most, chance = "failures", n.chance(names.having(variable, False)), n.chance(name)
    else:
        product, at_most, chance = "product", n.chance(n.related(name, "≤", k)), n.chance(n.related(name, "=", k))
        keys.append(Column(k, lambda row: variable.finite.label(row.level)))
    columns = [
        Column(product, lambda row: n.times(*some_terms(row.factors, formatter))),
        Column(at_most, lambda row: row.at_most),
        Column(chance, lambda row: row.chance),
    ]
    return tabulated(rows, keys, columns, formatter)


def _cause(event: Expr, names: Names) -> Math | str:
    if type(event) is Ref and not event.target.hidden:
        return str(event.target.name)
    return "leak (always present)" if event is TRUE else names.expression(event) or n.ELLIPSIS


def _chance(chance: Expr, names: Names, formatter: NumberFormat) -> Math:
    return formatter(as_scalar(chance.value)) if type(chance) is Const else names.expression(chance) or n.ELLIPSIS
