"""The answers to an engine's requests, from a posterior that is held as weighted nodes."""

from collections.abc import Callable
from math import inf

from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.engine import JointWeights, Request, TotalWeight, WeightedSums
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float, is_smooth
from exactbayes.inference.multilevel.node_posterior import NodePosterior
from exactbayes.inference.multilevel.rankings import ranking_of, through_extreme
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, holds, ref, rewrite, subtract, targets
from exactbayes.model.evidence import conjuncts

_MOST_TABULATED_STATES = 200


def answered(request: Request, is_suited: Callable[[NodePosterior, Expr], bool], posterior: NodePosterior) -> Marginal:
    """The answer to a request. The engine says whether a formula `is_suited`: above all, that it has a mean."""

    def expectation(asked: Expr) -> Scalar:
        found = through_extreme(posterior, posterior.layout.expanded(asked, targets(asked)))
        if not is_suited(*found):
            raise UnsuitedError
        return _expectation(*found)

    match request:
        case WeightedSums(formulas):
            return Marginal([1, *map(expectation, formulas)])
        case JointWeights([variable]) if variable.finite.size <= _MOST_TABULATED_STATES:
            values = [Const(value, variable.type) for value in variable.finite.values]
            return Marginal([expectation(holds(op.EQUAL, ref(variable), each)) for each in values])
        case TotalWeight() if not posterior.layout.weights:
            return Marginal([posterior.sums.total()])
    raise UnsuitedError


def _expectation(posterior: NodePosterior, formula: Expr) -> Scalar:
    # Steps in a count or a finite state are no steps in the unknowns.
    if is_smooth(rewrite(formula, lambda leaf: Const(1) if type(leaf) is Ref and not leaf.target.is_real else leaf)):
        return posterior.mean(formula)
    if posterior.layout.groups and (ranking := ranking_of(posterior, formula)):
        return posterior.chance_of_greatest(*ranking)
    if type(formula) is Apply and formula.operation is op.NOT:
        return 1 - _expectation(posterior, formula.operands[0])
    if (stretch := _stretch_of(formula)) and posterior.is_smooth_real(stretch[0]):
        return posterior.marginal(stretch[0]).chance(*stretch[1:])
    if posterior.layout.members:
        raise UnsuitedError
    return posterior.mean_with_steps(formula)


def _stretch_of(event: Expr) -> tuple[Expr, float, float] | None:
    """The quantity that an event puts between two constants, and those."""
    match conjuncts(event):
        case [Apply(op.LESS | op.AT_MOST, [quantity, Const(high)])]:
            return quantity, -inf, as_float(high)
        case [Apply(op.LESS | op.AT_MOST, [Const(low), quantity])]:
            return quantity, as_float(low), inf
        case [Apply(op.LESS | op.AT_MOST, [left, right])]:
            return subtract(left, right), -inf, 0
        case [Apply(op.LESS | op.AT_MOST, [Const(low), x]), Apply(op.LESS | op.AT_MOST, [y, Const(high)])] if x == y:
            return x, as_float(low), as_float(high)
    return None
