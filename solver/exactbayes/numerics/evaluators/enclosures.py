"""Evaluation at one point, in ball arithmetic (Johansson, "Arb", 2017).

The exponent of a ball has no bound, so a likelihood of 1e-3000 does not underflow.
"""

from flint import arb

from exactbayes.algebra.atoms import Point, Range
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


class BallEvaluator(Evaluator[arb]):
    """The evaluator in balls, at one point and at the working precision."""

    def __init__(self, point: Point, decided: Decided) -> None:
        super().__init__(decided)
        self._point = point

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
        return node.polynomial.at(self(node.argument))

    def exp(self, node: nodes.Exp) -> arb:
        return self(node.argument).exp()

    def power(self, node: nodes.Power) -> arb:
        base, exponent = self(node.base), self(node.exponent)
        return base if base.is_zero() and exponent > 0 else base**exponent

    def log(self, node: nodes.Log) -> arb:
        return self(node.argument).log()

    def logistic(self, node: nodes.Logistic) -> arb:
        return 1 / (1 + (-self(node.argument)).exp())

    def gamma(self, node: nodes.Gamma) -> arb:
        return self(node.argument).gamma()

    def rising(self, node: nodes.Rising) -> arb:
        start = self(node.argument)
        return (start + node.steps).gamma() * start.rgamma()

    def pooled(self, node: nodes.Pooled) -> arb:
        rows, total = node.rows, arb(0)
        for count, *row in zip(rows.counts, *rows.columns, strict=True):
            point = {**self._point, **dict(zip(rows.slots, map(arb, row), strict=True))}
            total += count * BallEvaluator(point, self.decided)(node.argument).log()
        return total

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
