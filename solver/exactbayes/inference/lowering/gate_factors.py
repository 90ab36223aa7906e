"""A noisy-OR or noisy-MAX gate as one small factor for each cause, never as its full table."""

from collections.abc import Sequence

import numpy as np

from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import FEWEST_POOLED, Fixed, at_values, defined_or_zero, factor_on
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Const, Expr, Target, apply, broadcast, targets
from exactbayes.model.cpds import Gate
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable


def gate_factors(variable: Variable, gate: Gate, fixed: Fixed) -> list[Factor]:
    """The chance of staying at or below a level is a product over the causes, and one level is a difference of two.

    So a gate is one small factor for each cause, joined by a hidden axis for the level (Díez and Galán, 2003).
    """
    level = Target(f"the level of {variable.name}")
    ranks = np.array([gate.levels.index(value) for value in variable.finite.values])[:, None]
    bounds = np.arange(len(gate.levels))
    factors = [
        at_values(Factor.of([variable, level], ((ranks == bounds) * 1 - (ranks == bounds + 1)).astype(object)), fixed)
    ]
    for cause in gate.causes:
        grid = StateGrid(targets(cause), fixed)
        present = grid.evaluate(cause.event)
        cells = np.empty((*grid.shape, len(bounds)), dtype=object)
        for bound, chance in enumerate(cause.at_most):
            cells[..., bound] = 1 if chance is ONE else broadcast(op.IF, present, grid.evaluate(chance), 1)
        factors.append(Factor.of([*grid.axes, level], defined_or_zero(cells) if variable.faults else cells))
    return factors


def absent_gates(variables: Sequence[Variable], fixed: Fixed) -> dict[tuple[Variable, ...], list[Factor]]:
    """Many gates that were all seen at their lowest level, folded into one factor for each cause: its failures."""
    gates = {
        variable: variable.cpd
        for variable in variables
        if type(variable.cpd) is Gate and variable in fixed and fixed[variable] == variable.cpd.levels[0]
    }
    if len(gates) < FEWEST_POOLED:
        return {}
    failures: dict[Expr, list[Expr]] = {}
    for gate in gates.values():
        for event, at_most in gate.causes:
            failures.setdefault(event, []).append(at_most[0])
    factors = []
    for event, chances in failures.items():
        constants = apply(op.MULTIPLY, *[each for each in chances if type(each) is Const])
        for chance in [constants, *(each for each in chances if type(each) is not Const)]:
            grid = StateGrid(targets((event, chance)), fixed)
            factors.append(factor_on(grid, broadcast(op.IF, grid.evaluate(event), grid.evaluate(chance), 1)))
    return {tuple(gates): factors}
