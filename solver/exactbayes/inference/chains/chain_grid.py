"""The posterior of the unknowns of a hidden chain where they are finite: every cell of their grid is filtered."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np
from flint import arb
from numpy.typing import NDArray

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.inference.chains.hidden_chain import MOST_DEGREE, UNDERFLOW, HiddenChain, Smoother, degree, past_reach
from exactbayes.inference.engine import JointWeights, Request, TotalWeight, WeightedSums
from exactbayes.inference.factors.cell_array import constant_of
from exactbayes.inference.factors.factor import multiply
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float, in_floats, is_smooth
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.symbolic import Marginal
from exactbayes.inference.variable_elimination import sums_over_states
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Const, Expr, holds, ref, targets
from exactbayes.model.state_grid import StateGrid, as_array
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.floats import FLOAT_BITS, Array

_MOST_OPERATIONS = 1e9
_CELLS_AT_ONCE = 8_192
_DEPTH = 80.0
_LEAST_ROUNDING = 1e-10


class ChainGrid:
    """The logarithm of the prior times the likelihood in each cell."""

    def __init__(self, chain: HiddenChain) -> None:
        self._chain = chain
        unknowns = chain.unknowns
        if (cells := prod(each.finite.size for each in unknowns)) * chain.operations > _MOST_OPERATIONS:
            most = _MOST_OPERATIONS // chain.operations
            raise past_reach(unknowns, f"their grid of {cells:,} cells is too large", f"use at most {most:,.0f} cells")
        axes = np.meshgrid(*([as_float(value) for value in each.finite.values] for each in unknowns), indexing="ij")
        self._values = np.column_stack([axis.ravel() for axis in axes])
        blocks = np.array_split(self._values, 1 + len(self._values) // _CELLS_AT_ONCE)
        likelihoods = np.concatenate([chain.log_likelihood(block) for block in blocks]).reshape(axes[0].shape)
        self._logs = likelihoods + sum(np.ix_(*map(_log_prior, unknowns)))
        if not np.isfinite(self._logs.max()):
            raise UnsuitedError
        self._least_rounding = _LEAST_ROUNDING + chain.rounding(self._values[[self._logs.argmax()]])

    def marginal(self, request: Request) -> Marginal:
        unknowns = self._chain.unknowns
        is_of_unknowns = all(each in unknowns for each in request.variables)
        match request:
            case TotalWeight():
                return Marginal(self._weights([]))
            case JointWeights(variables) if is_of_unknowns:
                return Marginal(self._weights(variables))
            case JointWeights([state]):
                values = [Const(value, state.type) for value in state.finite.values]
                return Marginal([self._mean(holds(op.EQUAL, ref(state), value)) for value in values])
            case WeightedSums(formulas) if is_of_unknowns:
                return sums_over_states(formulas, StateGrid(request.variables), self._weights(request.variables))
            case WeightedSums(formulas):
                return Marginal([1, *map(self._mean, formulas)])
        raise UnsuitedError

    def _weights(self, kept: Sequence[Variable]) -> list[Scalar]:
        axes = [self._chain.unknowns.index(each) for each in kept]
        rows = np.moveaxis(self._logs, axes, range(len(axes))).reshape(prod(each.finite.size for each in kept), -1)
        logs = np.logaddexp.reduce(rows, axis=1).tolist()
        return [0 if log == -np.inf else _estimate(arb(log, self._rounding(log)).exp()) for log in logs]

    def _rounding(self, log: float) -> float:
        return self._least_rounding + 1e-13 * abs(log)

    @cached_property
    def _heavy(self) -> tuple[NDArray[np.bool_], Array, Smoother]:
        """Which cells are not negligible, the weights of all, and the smoother at the former."""
        logs = self._logs.ravel() - self._logs.max()
        is_heavy, weights = logs > -_DEPTH, np.exp(logs)
        return is_heavy, weights / weights.sum(), self._chain.smoother(self._values[is_heavy])

    def _mean(self, formula: Expr) -> Scalar:
        """Of any formula of one finite state, or a polynomial in a real one."""
        states = [each for each in targets(formula) if each not in self._chain.unknowns]
        is_polynomial = is_smooth(formula) and degree(self._chain, formula) <= MOST_DEGREE
        if len(states) != 1 or not self._chain.has_state(state := states[0]) or (state.is_real and not is_polynomial):
            raise UnsuitedError
        is_heavy, weights, smoother = self._heavy
        own, chances = smoother(state, None)
        if state.is_real:
            columns = dict(zip(self._chain.unknowns, self._values[is_heavy].T[:, :, None], strict=True))
            values = in_floats(formula, columns | {state: own})
            greatest = np.abs(values).max()
        else:
            table = self._table(formula, state)
            values, greatest = table[is_heavy], np.abs(table).max()
        terms = weights[is_heavy, None] * chances * values
        left_out = (weights[~is_heavy].sum() + UNDERFLOW) * greatest
        return _estimate(arb(terms.sum(), self._rounding(self._logs.max()) * np.abs(terms).sum() + left_out))

    def _table(self, formula: Expr, state: Variable) -> Array:
        """A formula by cell and state. It is worked out exactly, since floats would not show the ties of a grid."""
        grid = StateGrid([*self._chain.unknowns, state])
        values = np.vectorize(as_float, otypes=[float])(as_array(grid.evaluate(formula)))
        return np.broadcast_to(values, grid.shape).reshape(-1, state.finite.size)


def _log_prior(variable: Variable) -> list[float]:
    cells = multiply(cpd_factors(variable, {})).cells().flat
    return [float(enclose(constant_of(cell), FLOAT_BITS).log()) if cell != 0 else -np.inf for cell in cells]


def _estimate(ball: arb) -> Approximate:
    return Approximate(lambda _: ball, estimated=True)
