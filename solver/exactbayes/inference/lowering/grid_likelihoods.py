"""The likelihood of many rows of data over a grid of parameters, by interval arithmetic on its logarithm in floats."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate, fixed_number
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.array_formulas import LOGISTIC, UnsuitedError, as_float
from exactbayes.inference.lowering.grid_factors import remembered
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, Target, rational, signature, skeleton, targets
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
_Evaluation = Callable[[Expr, _Values], Intervals]


def grid_likelihood(
    density: Expr, axes: Sequence[Variable], columns: Mapping[Target, Sequence[Value]], counts: Sequence[int]
) -> Factor | None:
    """The product of a density over the rows, each `counts` times. None unless floats hold each cell closely."""

    def factor() -> Factor:
        with np.errstate(all="ignore"):
            return Factor.of(axes, _exponentials(_Rows(axes, rows, counts).log_product(density)))

    try:
        rows = {target: _enclosed(column) for target, column in columns.items()}
        law = signature(density, {target: place for place, target in enumerate(rows)})
        data = [counts, *(each.low.tobytes() for each in rows.values())]
        return remembered(axes[0], (grid_likelihood, skeleton(density, []), *axes), (law, data), factor)
    except UnsuitedError:
        return None


class _Rows:
    """Sums over the rows, in each cell. Each is taken along only those axes that its terms depend on."""

    def __init__(self, axes: Sequence[Variable], rows: _Values, counts: Sequence[int]) -> None:
        self._axes, self._rows = axes, rows
        self._states = {axis: _enclosed(axis.finite.values) for axis in axes}
        self._counts = np.array(counts, dtype=float)

    def log_product(self, expr: Expr) -> Intervals:
        match expr:
            case Apply(op.MULTIPLY, factors):
                return added(map(self.log_product, factors))
            case Apply(op.DIVIDE, [above, below]):
                return self.log_product(above).plus(self.log_product(below).scaled(-1))
            case Apply(op.EXP, [operand]):
                return self._total(operand)
        return self._by_rows(_logarithm, expr)

    def _total(self, expr: Expr) -> Intervals:
        match expr:
            case Apply(op.NEGATE, [operand]):
                return self._total(operand).scaled(-1)
            case Apply(op.DIVIDE, [above, below]) if self._rows.keys().isdisjoint(targets(below)):
                return self._total(above).times(self._once(_value, below).inverse())
            case Apply(op.MULTIPLY, [left, right]) if self._rows.keys().isdisjoint(targets(right)):
                return self._total(left).times(self._once(_value, right))
        return self._by_rows(_value, expr)

    def _once(self, evaluate: _Evaluation, expr: Expr) -> Intervals:
        """What is the same in every row."""
        shapes = {axis: [-1 if each is axis else 1 for each in self._axes] for axis in self._axes}
        return evaluate(expr, {x: Intervals(*(end.reshape(shapes[x]) for end in self._states[x])) for x in shapes})

    def _by_rows(self, evaluate: _Evaluation, expr: Expr) -> Intervals:
        held = targets(expr)
        if self._rows.keys().isdisjoint(held):
            return self._once(evaluate, expr).times(_enclosed([int(self._counts.sum())]))
        shape = [axis.finite.size if axis in held else 1 for axis in self._axes]
        step = max(_VALUES_AT_ONCE // len(self._counts), 1)
        lows, highs = np.empty(prod(shape)), np.empty(prod(shape))
        for start in range(0, len(lows), step):
            part = slice(start, min(start + step, len(lows)))
            places = np.unravel_index(np.arange(part.start, part.stop)[:, None], shape)
            states = zip(self._states.items(), places, strict=True)
            here = {axis: Intervals(low[at], high[at]) for (axis, (low, high)), at in states}
            low, high = (end * self._counts for end in evaluate(expr, {**self._rows, **here}))
            error = _ERROR_OF_A_SUM * np.abs(high).sum(axis=-1)
            lows[part], highs[part] = low.sum(axis=-1) - error, high.sum(axis=-1) + error
        return Intervals(lows.reshape(shape), highs.reshape(shape))


def _exponentials(logs: Intervals) -> Any:
    middles, radii = (logs.low + logs.high) / 2, (logs.high - logs.low) / 2 + _ERROR_OF_A_SUM * np.abs(logs.high)
    if not (radii < _WIDEST_LOGARITHM).all():
        raise UnsuitedError

    def cell(middle: float, radius: float) -> Approximate:
        return fixed_number(arb(middle, radius).exp(), estimated=True)

    with ctx.workprec(_BALL_BITS):
        return np.frompyfunc(cell, 2, 1)(middles, radii)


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
