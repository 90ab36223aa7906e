"""A noisy gate as small tables, never as its full one."""

from collections.abc import Sequence

import numpy as np

from exactbayes.formula import operations as op
from exactbayes.formula.tree import ONE, Const, Expr, Target, apply, broadcast, targets
from exactbayes.inference.cells import Fixed, at_values, defined_or_zero, table_of
from exactbayes.inference.plates import FEWEST_POOLED
from exactbayes.model.grid import Grid
from exactbayes.model.laws import Gate
from exactbayes.model.variable import Variable
from exactbayes.tables import Table


def gate_tables(variable: Variable, gate: Gate, fixed: Fixed) -> list[Table]:
    """The chance of staying at or below a level is a product over the causes, and one level is a difference of two.

    So a gate is one small table for each cause, joined by a hidden axis for the level (Díez and Galán, 2003).
    """
    level = Target(f"the level of {variable.name}")
    ranks = np.array([gate.levels.index(value) for value in variable.finite.values])[:, None]
    bounds = np.arange(len(gate.levels))
    tables = [
        at_values(Table.of([variable, level], ((ranks == bounds) * 1 - (ranks == bounds + 1)).astype(object)), fixed)
    ]
    for cause in gate.causes:
        grid = Grid(targets(cause), fixed)
        present = grid.evaluate(cause.event)
        cells = np.empty((*grid.shape, len(bounds)), dtype=object)
        for bound, chance in enumerate(cause.at_most):
            cells[..., bound] = 1 if chance is ONE else broadcast(op.IF, present, grid.evaluate(chance), 1)
        tables.append(Table.of([*grid.axes, level], defined_or_zero(cells) if variable.faults else cells))
    return tables


def absent_gates(variables: Sequence[Variable], fixed: Fixed) -> dict[tuple[Variable, ...], list[Table]]:
    """Many gates that were all seen at their lowest level, folded into one table for each cause: its failures."""
    gates = {
        variable: variable.law
        for variable in variables
        if type(variable.law) is Gate and variable in fixed and fixed[variable] == variable.law.levels[0]
    }
    if len(gates) < FEWEST_POOLED:
        return {}
    failures: dict[Expr, list[Expr]] = {}
    for gate in gates.values():
        for event, at_most in gate.causes:
            failures.setdefault(event, []).append(at_most[0])
    tables = []
    for event, chances in failures.items():
        constants = apply(op.MULTIPLY, *[each for each in chances if type(each) is Const])
        for chance in [constants, *(each for each in chances if type(each) is not Const)]:
            grid = Grid(targets((event, chance)), fixed)
            tables.append(table_of(grid, broadcast(op.IF, grid.evaluate(event), grid.evaluate(chance), 1)))
    return {tuple(gates): tables}
