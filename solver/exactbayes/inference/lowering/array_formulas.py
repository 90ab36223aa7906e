"""Smooth formulas, and their logarithms, on arrays of floats."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import from_scipy
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import SCALAR, enclose
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, operations_in
from exactbayes.language.formula.values import Value
from exactbayes.numerics.evaluators.floats import FLOAT_BITS, log_gamma, log_logistic, logistic

LOGISTIC = op.NUMERIC_FUNCTIONS["logistic"][0]
NORMAL_CDF = op.NUMERIC_FUNCTIONS["normal_cdf"][0]


class UnsuitedError(ValueError):
    """A model or a formula is not of a kind that is summed over nodes."""


_gamma = from_scipy("gamma")
_SMOOTH: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(np.add, terms),
    "*": lambda *factors: reduce(np.multiply, factors),
    "-": np.negative,
    "/": np.divide,
    "^": np.power,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "logistic": logistic,
    "normal_cdf": from_scipy("ndtr"),
    "gamma": _gamma,
    "factorial": lambda n: _gamma(n + 1),
    "choose": from_scipy("binom"),
}
_IN_LOGS: dict[str, Callable[..., Any]] = {
    "exp": lambda x: x,
    "logistic": log_logistic,
    "normal_cdf": from_scipy("log_ndtr"),
    "gamma": log_gamma,
    "factorial": lambda n: log_gamma(n + 1),
    "choose": lambda n, k: log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1),
}
_STEPS: dict[str, Callable[..., Any]] = {
    "<": lambda a, b: 1.0 * (a < b),
    "<=": lambda a, b: 1.0 * (a <= b),
    "=": lambda a, b: 1.0 * (a == b),
    "not": lambda a: 1 - a,
    "and": _SMOOTH["*"],
    "or": lambda *events: reduce(np.maximum, events),
    "if": np.where,
    "abs": np.abs,
    "max": lambda *items: reduce(np.maximum, items),
    "min": lambda *items: reduce(np.minimum, items),
}


def is_smooth(expr: Expr) -> bool:
    """Whether a formula has no step or kink."""
    return not any(each.name in _STEPS for each in operations_in(expr))


def is_rounded(operation: op.Operation) -> bool:
    """Whether an operation makes a new float, and does not just choose among those that it is given."""
    return operation.name not in _STEPS


def as_float(value: Value) -> float:
    try:
        if isinstance(value, RATIONAL):
            return int(value.numerator) / int(value.denominator)
    except OverflowError:
        raise UnsuitedError from None
    if isinstance(value, SCALAR) and has_value(value):
        return float(enclose(value, FLOAT_BITS))
    raise UnsuitedError


def in_floats(expr: Expr, values: Mapping[Any, Any]) -> Any:
    """The value of a formula. The arrays of its targets broadcast."""
    if isinstance(expr, Const):
        return np.float64(as_float(expr.value))
    if isinstance(expr, Ref):
        return values[expr.target]
    name = expr.operation.name
    if function := _SMOOTH.get(name) or _STEPS.get(name):
        return function(*[in_floats(operand, values) for operand in expr.operands])
    raise UnsuitedError


def in_logs(expr: Expr, values: Mapping[Any, Any]) -> Any:
    """The logarithm of a product of positive factors, none of which need be within the range of floats."""
    match expr:
        case Apply(op.MULTIPLY, factors):
            return reduce(np.add, sorted((in_logs(factor, values) for factor in factors), key=np.size))
        case Apply(op.DIVIDE, [above, below]):
            return in_logs(above, values) - in_logs(below, values)
        case Apply(op.POWER, [base, exponent]):
            times = in_floats(exponent, values)
            return times * in_logs(base, values) if np.any(times) else times
        case Apply(op.ADD, [Const(1), Apply(op.NEGATE, [Apply(cdf, [score])])]) if cdf in (LOGISTIC, NORMAL_CDF):
            return _IN_LOGS[cdf.name](-in_floats(score, values))
        case Apply(operation, operands) if operation.name in _IN_LOGS:
            return _IN_LOGS[operation.name](*[in_floats(operand, values) for operand in operands])
    return np.log(in_floats(expr, values))
