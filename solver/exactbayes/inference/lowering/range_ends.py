"""Comparisons that stay right when evidence puts a real variable at an end of its range.

The sign prover takes an end to have no weight, and so settles `x > 0` for a positive x. But observing a formula of x
may put it there. Such a comparison is written through `floor`, which stays open until x has its value.
"""

from collections.abc import Iterable
from typing import Any

from exactbayes.algebra.piecewise import may_vanish_at_an_end
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.signs import sign
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    ZERO,
    Apply,
    Expr,
    apply,
    holds,
    is_continuous,
    subtract,
    targets,
    with_operands,
)
from exactbayes.model.cpds import Deterministic, Switch, leaves
from exactbayes.model.state_grid import StateGrid, as_array
from exactbayes.model.variable import Variable, ancestors


def pinned_by(observed: Iterable[Variable]) -> set[Variable]:
    """The real variables that may be fixed at a point by observing these."""
    cpds = (each.cpd for each in observed if each.is_real and isinstance(each.cpd, Deterministic | Switch))
    formulas = tuple(leaf for cpd in cpds for _, leaf in leaves(cpd) if type(leaf) is Deterministic)
    return {each for each in ancestors(targets(formulas)) if each.is_real}


def with_ends_tested(node: Any, pinned: set[Variable]) -> Any:
    """An equal expression or CPD, whose comparisons are right also where a `pinned` variable is at an end."""
    if not pinned:
        return node
    tested = with_operands(node, lambda part: with_ends_tested(part, pinned))
    is_comparison = type(node) is Apply and node.operation in (op.LESS, op.AT_MOST, op.EQUAL)
    if not is_comparison or not _meets_an_end(node, pinned):
        return tested
    left, right = tested.operands
    if node.operation is op.LESS:
        return _below(left, right)
    if node.operation is op.AT_MOST:
        return holds(op.NOT, _below(right, left))
    return holds(op.NOT, holds(op.OR, _below(left, right), _below(right, left)))


def _meets_an_end(comparison: Apply, pinned: set[Variable]) -> bool:
    left, right = comparison.operands
    if left.type.depth or not (is_continuous(left) or is_continuous(right)):
        return False
    variables = targets((left, right))
    if not all(isinstance(each, Variable) for each in variables) or pinned.isdisjoint(ancestors(variables)):
        return False
    gaps = as_array(StateGrid(variables).evaluate(subtract(left, right))).flat
    factors = (factor for gap in gaps if isinstance(gap, RationalFunction) for factor, _ in gap.factors()[1])
    return any(sign(factor) and may_vanish_at_an_end(factor) for factor in factors)


def _below(left: Expr, right: Expr) -> Expr:
    return holds(op.LESS, apply(op.FLOOR, subtract(left, right)), ZERO)
