"""The steps of a noisy-OR or noisy-MAX gate, as the product of the failures of its causes."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from exactbayes.algebra.scalars import Scalar, as_scalar, product
from exactbayes.language.formula.tree import TRUE, Const, Expr, Ref, targets
from exactbayes.language.formula.values import TRUTH, Value
from exactbayes.model.cpds import Gate
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import (
    ROWS_IN_FULL,
    some_rows,
    some_terms,
)
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.explain.posterior_table import states_at
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step, Table


def gate_step(variable: Variable, gate: Gate, fixed: Mapping[Variable, Value], names: Names, digits: int) -> Step:
    """The rule of a gate, its numbers, and its table for the causes that are not `fixed`, if that is short."""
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
    grid = StateGrid(targets(gate.causes), fixed)
    is_finite = all(each.states or each in fixed for each in targets(gate.causes))
    if is_finite and prod(grid.shape) * (len(gate.levels) - 1) <= ROWS_IN_FULL:
        parts += [_table(variable, gate, grid, names, formatter), *formatter.remark()]
    else:
        parts.append(Prose("The solver keeps this product as one small factor for each cause, and never as a table."))
    return Step(f"The noisy-{'OR' if is_or else 'MAX'} gate of {variable.name}", parts)


def _table(variable: Variable, gate: Gate, grid: StateGrid, names: Names, formatter: NumberFormat) -> Table:
    def cells(expr: Expr) -> Sequence[Any]:
        return list(grid.filled(grid.evaluate(expr)).flat)

    causes = [(cells(each.event), list(map(cells, each.at_most))) for each in gate.causes]
    is_or = variable.type == TRUTH
    rows = []
    for row in range(prod(grid.shape)):
        below: Scalar = 0
        for place, level in enumerate(gate.levels[: 1 if is_or else None]):
            factors = [chances[place][row] for present, chances in causes if present[row] != 0]
            at_most = product(factors)
            terms = n.times(*some_terms(factors, formatter, 5))
            last = formatter(1 - at_most if is_or else at_most - below)
            label = [] if is_or else [variable.finite.label(level)]
            rows.append([*states_at(grid.axes, row), *label, terms, formatter(at_most), last])
            below = at_most
    name = names(variable)
    if is_or:
        headings = ["failures", n.chance(names.having(variable, False)), n.chance(name)]
    else:
        k = names.unused("k")
        headings = [k, "product", *(n.chance(n.related(name, sign, k)) for sign in "≤=")]
    return Table([*map(names, grid.axes), *headings], rows, keys=len(grid.axes))


def _cause(event: Expr, names: Names) -> Math | str:
    if type(event) is Ref and not event.target.hidden:
        return str(event.target.name)
    return "leak (always present)" if event is TRUE else names.expression(event) or n.ELLIPSIS


def _chance(chance: Expr, names: Names, formatter: NumberFormat) -> Math:
    return formatter(as_scalar(chance.value)) if type(chance) is Const else names.expression(chance) or n.ELLIPSIS
