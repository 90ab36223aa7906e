"""The table of a noisy-OR or noisy-MAX gate, each row of which is a product over the causes that are present."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

from exactbayes.algebra.scalars import Scalar, product
from exactbayes.language.formula.tree import Expr, targets
from exactbayes.language.formula.values import TRUTH, Value
from exactbayes.model.cpds import Gate
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable

_MOST_FREE_NUMBERS = 16


class GateRow(NamedTuple):
    """In one `case` of the causes, the gate is `at_most` a `level` with the product of some `factors`.

    `chance` is that of just this level or, for a noisy-OR, of the effect.
    """

    case: int
    level: Value
    factors: Sequence[Scalar]
    at_most: Scalar
    chance: Scalar


class GateTable(NamedTuple):
    """The record of a gate. It has `rows` for the joint states of the `causes` if those are few."""

    variable: Variable
    gate: Gate
    causes: Sequence[Variable]
    rows: Sequence[GateRow]


def gate_table(variable: Variable, gate: Gate, fixed: Mapping[Variable, Value]) -> GateTable:
    grid = StateGrid(targets(gate.causes), fixed)
    is_finite = all(each.states or each in fixed for each in targets(gate.causes))
    if not is_finite or prod(grid.shape) * (len(gate.levels) - 1) > _MOST_FREE_NUMBERS:
        return GateTable(variable, gate, grid.axes, [])

    def cells(expr: Expr) -> Sequence[Any]:
        return list(grid.filled(grid.evaluate(expr)).flat)

    causes = [(cells(each.event), list(map(cells, each.at_most))) for each in gate.causes]
    is_or = variable.type == TRUTH
    rows = []
    for case in range(prod(grid.shape)):
        below: Scalar = 0
        for place, level in enumerate(gate.levels[: 1 if is_or else None]):
            factors = [chances[place][case] for present, chances in causes if present[case] != 0]
            at_most = product(factors)
            rows.append(GateRow(case, level, factors, at_most, 1 - at_most if is_or else at_most - below))
            below = at_most
    return GateTable(variable, gate, grid.axes, rows)
