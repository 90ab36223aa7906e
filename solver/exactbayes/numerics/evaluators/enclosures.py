"""Evaluation at one point or at arrays of them, in ball arithmetic (Johansson, "Arb", 2017).

The exponent of a ball has no bound, so a likelihood of 1e-3000 does not underflow.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np
from flint import arb

from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.rational_function import RationalFunction, ball_power
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, substitute
from exactbayes.algebra.signs import Signs, possible_signs
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.nodes import Decided, Evaluator

NAN = arb.nan()
UP_TO_ONE = arb(0.5, 0.5)
"""Every number from 0 to 1."""


def signs_in(ball: arb) -> Signs:
    """The signs of the numbers in a ball."""
    return frozenset(sign for sign, out in ((-1, ball >= 0), (0, ball > 0 or ball < 0), (1, ball <= 0)) if not out)


def raised(base: arb, exponent: Rational) -> arb:
    """A rational power. Under a fractional one, the part of the base that is below 0 counts as rounding."""
    if exponent.denominator == 1:
        return ball_power(base, int(exponent))
    if exponent > 0 and base.is_finite() and base.contains(0):
        return UP_TO_ONE * base.abs_upper() ** arb(exponent)
    return base ** arb(exponent)


def tighter(first: arb, second: arb) -> arb:
    """The common part of two balls around the same numbers, either of which may be infinite."""
    if not (first.is_finite() and second.is_finite()):
        return first if first.is_finite() else second
    return first.intersection(second)


def ball_of_range(within: Range) -> arb:
    """A ball that holds a whole range."""
    return NAN if within.low is None or within.high is None else arb(within.low).union(arb(within.high))


def _real_power(base: arb, exponent: arb) -> arb:
    return base if base.is_zero() and exponent > 0 else base**exponent


class BallEvaluator(Evaluator[arb]):
    """The evaluator in balls, at one point and at the working precision."""

    def __init__(self, point: Mapping[Symbol, Any], decided: Decided) -> None:
        super().__init__(decided)
        self._point = point

    def _apply(self, function: Callable[..., arb], *balls: Any) -> Any:
        return function(*balls)

    def constant(self, node: nodes.Constant) -> arb:
        return node.ball()

    def coordinate(self, node: nodes.Coordinate) -> arb:
        return self._point[node.symbol]

    def sum(self, node: nodes.Sum) -> arb:
        value = node.start.ball()
        for coefficient, term in node.terms:
            value += coefficient.ball() * self(term)
        return value

    def product(self, node: nodes.Product) -> arb:
        value = arb(1)
        for base, exponent in node.powers:
            value *= self(base) if exponent == 1 else raised(self(base), exponent)
        return value

    def polynomial(self, node: nodes.Polynomial) -> arb:
        return self._apply(node.polynomial.at, self(node.argument))

    def exp(self, node: nodes.Exp) -> arb:
        return self._apply(arb.exp, self(node.argument))

    def power(self, node: nodes.Power) -> arb:
        return self._apply(_real_power, self(node.base), self(node.exponent))

    def log(self, node: nodes.Log) -> arb:
        return self._apply(arb.log, self(node.argument))

    def logistic(self, node: nodes.Logistic) -> arb:
        return 1 / (1 + self._apply(arb.exp, -self(node.argument)))

    def gamma(self, node: nodes.Gamma) -> arb:
        return self._apply(arb.gamma, self(node.argument))

    def rising(self, node: nodes.Rising) -> arb:
        start = self(node.argument)
        return self._apply(arb.gamma, start + arb(node.steps)) * self._apply(arb.rgamma, start)

    def pooled(self, node: nodes.Pooled) -> arb:
        rows = node.rows
        point = {x: np.asarray(balls)[..., None] for x, balls in self._point.items()}
        each_row = BallArrayEvaluator(point | rows.balls(), self.decided)
        return (each_row.log(nodes.Log(node.argument)) * np.array(rows.counts, dtype=object)).sum(axis=-1)

    def special(self, node: nodes.Special) -> arb:
        value = node.call.function.ball(*map(self, node.arguments))
        if not node.call.whole or value.is_exact():
            return value
        exact = self._exactly(RationalFunction.of(node.call))
        return value if exact is None else nodes.Constant(exact).ball()

    def signs(self, test: nodes.Node, form: Scalar) -> Signs:
        signs = signs_in(self(test))
        if len(signs) > 1 and (exact := self._exactly(form)) is not None:
            return possible_signs(exact)
        return signs

    def either(self, node: nodes.Cases) -> arb:
        return self(node.yes).union(self(node.no))

    def _exactly(self, formula: Scalar) -> Scalar | None:
        """The exact value at a point that has no radius, for what jumps just there."""
        if not all(ball.is_exact() for ball in self._point.values()):
            return None
        try:
            return substitute(formula, {symbol: ball.fmpq() for symbol, ball in self._point.items()})
        except (ZeroDivisionError, UndefinedError):
            return None


class BallArrayEvaluator(BallEvaluator):
    """The evaluator in balls, where each variable has an array of them.

    The arrays broadcast, so a part of a formula is evaluated only along the axes that it depends on.
    """

    def _apply(self, function: Callable[..., arb], *balls: Any) -> Any:
        return np.frompyfunc(function, len(balls), 1)(*balls)

    def sum(self, node: nodes.Sum) -> Any:
        terms = [self(term) if factor.value == 1 else self(term) * factor.ball() for factor, term in node.terms]
        return _smallest_first(add, terms if terms and node.start.value == 0 else [node.start.ball(), *terms])

    def product(self, node: nodes.Product) -> Any:
        powers = (self(base) if n == 1 else self._apply(raised, self(base), n) for base, n in node.powers)
        return _smallest_first(mul, powers)

    def special(self, node: nodes.Special) -> Any:
        return self._apply(node.call.function.ball, *map(self, node.arguments))

    def signs(self, test: nodes.Node, form: Scalar) -> Signs:
        return frozenset([-1, 0, 1])

    def either(self, node: nodes.Cases) -> Any:
        def chosen(test: arb, yes: arb, no: arb) -> arb:
            signs = signs_in(test)
            return yes if signs <= node.passing else no if signs.isdisjoint(node.passing) else yes.union(no)

        return self._apply(chosen, self(node.test), self(node.yes), self(node.no))


def _smallest_first(operation: Callable[[Any, Any], Any], parts: Iterable[Any]) -> Any:
    """A sum or product in which the fewest operations are on large arrays."""
    return reduce(operation, sorted(parts, key=np.size))
