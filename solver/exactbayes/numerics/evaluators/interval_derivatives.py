"""Enclosures over an interval, or a complex box around it, by forward differentiation and the mean value form.

See Moore, Kearfott and Cloud, "Introduction to Interval Analysis" (2009), chapter 6. Plain ball arithmetic
overestimates t^400 (1 - t)^600 by a factor that is exponential in the data. Applied to the logarithm of each product,
the mean value form lets the two powers cancel.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple, TypeAlias

from flint import acb, arb, arb_poly

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import Signs
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.enclosures import (
    NAN,
    UP_TO_ONE,
    BallEvaluator,
    ball_of_range,
    raised,
    signs_in,
    tighter,
)
from exactbayes.numerics.evaluators.nodes import Decided, Evaluator, Node

Box: TypeAlias = arb | acb
"""A real interval, or a rectangle in the complex plane."""

_LEAST_DIRECT_DIGAMMA_BITS = 12
_STIRLING_SHIFT = 3


class Jet(NamedTuple):
    """Enclosures of a function, of its derivative, and of the derivative of its logarithm.

    Over a complex box, the function is proved analytic if any of them is finite.
    """

    value: Box
    slope: Box
    rate: Box


class IntervalDerivatives(Evaluator[Jet]):
    """Jets of functions of one variable, which lies in `middle + offset`."""

    def __init__(self, symbol: Symbol, middle: arb, offset: Box, decided: Decided) -> None:
        super().__init__(decided)
        self.middle = BallEvaluator({symbol: middle}, decided)
        self._offset = offset
        self._real = isinstance(offset, arb)
        self._field = type(offset)
        self._nan = self._field(NAN)

    def constant(self, node: nodes.Constant) -> Jet:
        return self._flat(node.ball())

    def coordinate(self, node: nodes.Coordinate) -> Jet:
        return self._by_slope(node, self._field(1), self._nan)

    def sum(self, node: nodes.Sum) -> Jet:
        if len(node.terms) == 1 and node.start.value == 0:
            scale, (value, slope, rate) = node.terms[0][0].ball(), self(node.terms[0][1])
            return Jet(scale * value, scale * slope, rate)
        value, slope = self._field(node.start.ball()), self._field(0)
        for coefficient, term in node.terms:
            jet = self(term)
            value += coefficient.ball() * jet.value
            slope += coefficient.ball() * jet.slope
        return self._by_slope(node, slope, value)

    def product(self, node: nodes.Product) -> Jet:
        regular = []
        value, rate = self._field(1), self._field(0)
        for base, exponent in node.powers:
            if (jet := self(base)).rate.is_finite():
                regular.append((base, exponent))
                value *= self._raised(jet.value, exponent)
                rate += jet.rate * exponent
        if len(regular) == len(node.powers):
            return self._by_rate(node, rate, value)
        value, slope, _ = self._by_rate(nodes.Product(regular), rate, value)
        for base, exponent in node.powers:
            if not (jet := self(base)).rate.is_finite():
                factor = self._raised(jet.value, exponent)
                slope = slope * factor + value * self._raised(jet.value, exponent - 1) * jet.slope * exponent
                value *= factor
        return self._by_slope(node, slope, value)

    def polynomial(self, node: nodes.Polynomial) -> Jet:
        value, slope, _ = self(node.argument)
        if not value.is_finite():
            return self._jumping(NAN)
        if (rate := node.polynomial.rate(value) * slope).is_finite():
            return self._by_rate(node, rate, self._nan)
        centre = value.real.mid()
        local = node.polynomial.around(centre)
        # Over a disc, Horner's rule on the sizes of the coefficients does not wrap as it does on a box.
        radius = abs(value - centre).abs_upper()
        first, *rest = local.coeffs()
        sizes = arb_poly([0, *map(abs, rest)])
        bend = _disc(value, sizes.derivative()(radius) - abs(rest[0]))
        return self._by_slope(node, (rest[0] + bend) * slope, first + _disc(value, sizes(radius)))

    def exp(self, node: nodes.Exp) -> Jet:
        argument = self(node.argument)
        value = argument.value.exp()
        return Jet(value, value * argument.slope, argument.slope)

    power = exp

    def log(self, node: nodes.Log) -> Jet:
        argument = self(node.argument)
        return self._by_slope(node, argument.rate, self._logarithm(node.argument) if self._real else self._nan)

    def _logarithm(self, node: Node) -> arb:
        """Over a real interval. A ball around values of very unlike sizes holds 0, so it is taken part by part."""
        direct = self(node).value.log()
        if direct.is_finite():
            return direct
        if isinstance(node, nodes.Exp):
            return self(node.argument).value
        if isinstance(node, nodes.Product):
            return sum(self._logarithm(base) * exponent for base, exponent in node.powers)
        if isinstance(node, nodes.Sum):
            logs = [coefficient.ball().log() + self._logarithm(term) for coefficient, term in node.terms]
            logs += [node.start.ball().log()] if node.start.value != 0 else []
            if all(each.is_finite() for each in logs):
                return reduce(arb.max, logs) + UP_TO_ONE * arb(len(logs)).log()
        return direct

    def logistic(self, node: nodes.Logistic) -> Jet:
        value, slope, _ = self(node.argument)
        return self._by_rate(node, _logistic(-value) * slope, _logistic(value))

    def gamma(self, node: nodes.Gamma) -> Jet:
        value, slope, _ = self(node.argument)
        return self._by_rate(node, _digamma(value) * slope, self._nan)

    def rising(self, node: nodes.Rising) -> Jet:
        value, slope, _ = self(node.argument)
        gain = _digamma(value + node.steps) - _digamma(value)
        gain = _tighter(gain, _trigamma(value + UP_TO_ONE * node.steps) * node.steps)
        return self._by_rate(node, gain * slope, self._nan)

    def pooled(self, node: nodes.Pooled) -> Jet:
        """Balls over so many rows are too slow to prove anything with."""
        return Jet(self._nan, self._nan, self._nan)

    def special(self, node: nodes.Special) -> Jet:
        arguments = [self(argument) for argument in node.arguments]
        if node.call.whole:
            steps = node.call.function.ball(*(argument.value.real for argument in arguments))
            return self._flat(steps) if steps.is_exact() else self._jumping(steps)
        slope = self._field(0)
        for partial, argument in zip(node.slopes, arguments, strict=True):
            slope += self._nan if partial is None else self(partial).value * argument.slope
        if node.call.function.entire:
            return self._by_slope(node, slope, node.call.function.ball(*(argument.value for argument in arguments)))
        return self._by_slope(node, slope, ball_of_range(node.call.range) if self._real else self._nan)

    def signs(self, test: Node, form: Scalar) -> Signs:
        value = self(test).value
        return signs_in(value.real if value.is_finite() else NAN)

    def either(self, node: nodes.Cases) -> Jet:
        return self._jumping(self(node.yes).value.real.union(self(node.no).value.real))

    def _flat(self, value: arb) -> Jet:
        return Jet(self._field(value), self._field(0), self._field(0))

    def _jumping(self, values: arb) -> Jet:
        return Jet(values if self._real else self._nan, self._nan, self._nan)

    def _by_slope(self, node: Node, slope: Box, value: Box) -> Jet:
        if slope.is_finite():
            value = _tighter(value, self.middle(node) + slope * self._offset)
        return Jet(value, slope, slope / value)

    def _by_rate(self, node: Node, rate: Box, value: Box) -> Jet:
        if rate.is_finite():
            value = _tighter(value, self.middle(node) * (rate * self._offset).exp())
        return Jet(value, value * rate, rate)

    def _raised(self, base: Box, exponent: Rational) -> Box:
        if exponent in (0, 1):
            return base if exponent else self._field(1)
        if not self._real:
            return base ** int(exponent) if exponent.denominator == 1 else self._nan
        # A power is monotone on either side of 0, and its ends are far tighter than Arb's own bound.
        return raised(base, exponent) if base.contains(0) else _at_ends(base, lambda end: raised(end, exponent))


def _at_ends(interval: arb, monotone: Callable[[arb], arb]) -> arb:
    return monotone(interval.lower()).union(monotone(interval.upper())) if interval.is_finite() else NAN


def _tighter(first: Box, second: Box) -> Box:
    if isinstance(first, arb) or not (first.is_finite() and second.is_finite()):
        return tighter(first, second)
    return acb(first.real.intersection(second.real), first.imag.intersection(second.imag))


def _logistic(box: Box) -> Box:
    if isinstance(box, arb):
        return tighter(_at_ends(box, lambda end: 1 / (1 + (-end).exp())), UP_TO_ONE)
    return 1 / (1 + (-box).exp()) if box.real.mid() > 0 else 1 - 1 / (1 + box.exp())


def _disc(like: Box, radius: arb) -> Box:
    spread = arb(0, radius.abs_upper())
    return spread if isinstance(like, arb) else acb(spread, spread)


def _inverse(box: Box) -> Box:
    return _at_ends(box, lambda end: 1 / end) if isinstance(box, arb) else 1 / box


def _digamma(box: Box) -> Box:
    if not (box.is_finite() and box.real > 0):
        return type(box)(NAN)
    if isinstance(box, arb):
        return _at_ends(box, arb.digamma)
    if box.rel_accuracy_bits() > _LEAST_DIRECT_DIGAMMA_BITS:
        return box.digamma()
    # Stirling's series, whose remainder is bounded by its next term at the real part.
    far = box + _STIRLING_SHIFT
    value = far.log() - 1 / (2 * far) + _disc(box, 1 / (12 * far.real.lower() ** 2))
    return value - sum(1 / (box + step) for step in range(_STIRLING_SHIFT))


def _trigamma(box: Box) -> Box:
    if not (box.is_finite() and box.real > 0):
        return type(box)(NAN)
    inverse = _inverse(box)
    return inverse + inverse * inverse / 2 + _disc(box, 1 / (6 * box.real.lower() ** 3))
