"""The likelihood of many rows of data over a grid of parameters, by interval arithmetic on its logarithm in floats."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.array_formulas import LOGISTIC, UnsuitedError, as_float
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, Target, rational
from exactbayes.language.formula.values import Value
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.floats import log_gamma, log_logistic
from exactbayes.numerics.evaluators.intervals import Intervals, added

_VALUES_AT_ONCE = 2**14
_WIDEST_LOGARITHM = 1e-7
_BALL_BITS = 64
# NumPy adds in pairs, so this covers any number of rows.
_ERROR_OF_A_SUM = 1e-14
_ERROR_OF_A_FUNCTION = 1e-14

_Values = Mapping[Any, Intervals]


def grid_likelihood(
    density: Expr, axes: Sequence[Variable], columns: Mapping[Target, Sequence[Value]], counts: Sequence[int]
) -> Factor | None:
    """The product of a density over the rows, each `counts` times. None unless floats hold each cell closely."""
    shape = [axis.finite.size for axis in axes]
    try:
        rows = {target: _enclosed(column) for target, column in columns.items()}
        states = [_enclosed(axis.finite.values) for axis in axes]
        step = max(_VALUES_AT_ONCE // len(counts), 1)
        times = np.array(counts, dtype=float)
        cells: list[Approximate] = []
        for start in range(0, prod(shape), step):
            places = np.unravel_index(np.arange(start, min(start + step, prod(shape)))[:, None], shape)
            here = {x: Intervals(low[at], high[at]) for x, (low, high), at in zip(axes, states, places, strict=True)}
            with np.errstate(all="ignore"):
                cells += _products(_logarithm(density, {**rows, **here}), times)
    except UnsuitedError:
        return None
    return Factor.of(axes, np.array(cells, dtype=object).reshape(shape))


def _products(logs: Intervals, counts: Any) -> list[Approximate]:
    low, high = logs.low * counts, logs.high * counts
    middles = (low + high).sum(axis=-1) / 2
    radii = (high - low).sum(axis=-1) / 2 + _ERROR_OF_A_SUM * np.abs(high).sum(axis=-1)
    if not (radii < _WIDEST_LOGARITHM).all():
        raise UnsuitedError
    with ctx.workprec(_BALL_BITS):
        balls = [arb(middle, radius).exp() for middle, radius in zip(middles.tolist(), radii.tolist(), strict=True)]
    return [Approximate(partial(_as_it_is, ball), estimated=True, known=ball) for ball in balls]


def _as_it_is(ball: arb, _: int) -> arb:
    return ball


def _enclosed(values: Sequence[Value]) -> Intervals:
    floats = np.array(list(map(as_float, values)))
    return Intervals(floats, floats).image(np.asarray)


def _value(expr: Expr, values: _Values) -> Intervals:
    match expr:
        case Const(value):
            return _enclosed([value])
        case Ref(target):
            return values[target]
        case Apply(op.ADD, terms):
            return added(_value(term, values) for term in terms)
        case Apply(op.MULTIPLY, factors):
            return reduce(Intervals.times, (_value(factor, values) for factor in factors))
        case Apply(op.NEGATE, [operand]):
            return _value(operand, values).scaled(-1)
        case Apply(op.DIVIDE, [above, below]):
            return _value(above, values).times(_value(below, values).inverse())
        case Apply(op.POWER, [base, Const(int(exponent))]):
            return _value(base, values).power(exponent)
        case Apply(op.LOG, [operand]):
            return _logarithm(operand, values)
        case Apply(operation, [operand]) if operation.name == "abs":
            return _value(operand, values).sizes()
        case Apply(operation) if operation in (op.EXP, op.SQRT, op.POWER, LOGISTIC):
            return _logarithm(expr, values).exp()
    raise UnsuitedError


def _logarithm(expr: Expr, values: _Values) -> Intervals:
    """That of a product of positive factors, none of which need be within the range of floats."""
    match expr:
        case Apply(op.MULTIPLY, factors):
            return added(_logarithm(factor, values) for factor in factors)
        case Apply(op.DIVIDE, [above, below]):
            return _logarithm(above, values).plus(_logarithm(below, values).scaled(-1))
        case Apply(op.POWER, [base, exponent]) if rational(exponent) != 2:
            return _value(exponent, values).times(_logarithm(base, values))
        case Apply(op.SQRT, [operand]):
            return _logarithm(operand, values).scaled(0.5)
        case Apply(op.EXP, [operand]):
            return _value(operand, values)
        case Apply(operation, [odds]) if operation is LOGISTIC:
            return _value(odds, values).image(log_logistic, _ERROR_OF_A_FUNCTION)
        case Apply(op.ADD, [Const(1), Apply(op.NEGATE, [Apply(operation, [odds])])]) if operation is LOGISTIC:
            return _value(odds, values).scaled(-1).image(log_logistic, _ERROR_OF_A_FUNCTION)
        case Apply(op.CHOOSE, [n, k]):
            size, chosen = _value(n, values), _value(k, values)
            orders = _log_gamma(chosen, 1).plus(_log_gamma(size.plus(chosen.scaled(-1)), 1))
            return _log_gamma(size, 1).plus(orders.scaled(-1))
        case Apply(operation, [operand]) if operation.name in ("gamma", "factorial"):
            return _log_gamma(_value(operand, values), int(operation.name == "factorial"))
    return _positive(_value(expr, values)).log()


def _positive(value: Intervals) -> Intervals:
    if not (value.low > 0).all():
        raise UnsuitedError
    return value


def _log_gamma(value: Intervals, shift: int) -> Intervals:
    """The intervals are so narrow that the allowance for rounding also covers the dip at the minimum."""
    first, last = map(log_gamma, _positive(Intervals(value.low + shift, value.high + shift)))
    error = _ERROR_OF_A_FUNCTION * (1 + np.abs(last))
    return Intervals(np.minimum(first, last) - error, np.maximum(first, last) + error)
