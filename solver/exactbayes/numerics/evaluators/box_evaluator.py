"""Evaluation in intervals of floats, with forward differentiation of each value and of its logarithm."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any

import numpy as np

from exactbayes.algebra.atoms import Symbol, from_scipy
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import Signs
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.box_enclosures import (
    TINY,
    Enclosure,
    Gradient,
    added_gradients,
    any_jumps,
    chained,
    multiple_of,
    product_of,
    sum_of,
)
from exactbayes.numerics.evaluators.data_rows import FEWEST_BINS
from exactbayes.numerics.evaluators.floats import digamma, float_ends, log_gamma, log_logistic, log_rising, logistic
from exactbayes.numerics.evaluators.intervals import EVERYTHING, ONE, ZERO, Intervals, added, joined, weighted
from exactbayes.numerics.evaluators.nodes import Evaluator, Node
from exactbayes.numerics.evaluators.vectorised import blocks, constant_in_floats

_LIBRARY_ERROR = 1e-13
_LOWEST_GAMMA = (1.4616321449683623, -0.1214862905359)
"""The place and the value of the minimum of log(gamma)."""
_DIRECTIONS = {
    **dict.fromkeys(["floor", "atan", "tan_pi", "normal_cdf", "normal_quantile", "digamma"], (1,)),
    "gamma_cdf": (-1, 1),
    "gamma_tail": (1, -1),
    "beta_cdf": (-1, 1, 1),
}
"""Whether a function rises or falls in each argument."""


class BoxEvaluator(Evaluator[Enclosure]):
    """The evaluator in intervals of floats. `sides` holds the intervals of each variable, one for each box.

    Rows of data are taken in so many `bins`. It differentiates by the `varying` symbols, which by default are all.
    """

    def __init__(
        self, sides: Mapping[Symbol, Intervals], bins: int = FEWEST_BINS, varying: Collection[Symbol] | None = None
    ) -> None:
        super().__init__({})
        self._sides, self._bins = sides, bins
        self._varying = sides if varying is None else varying
        self.is_coarse = False
        """Whether more bins would give tighter bounds."""

    def constant(self, node: nodes.Constant) -> Enclosure:
        floats = constant_in_floats(node)
        value, log = Intervals(floats.plain, floats.plain), Intervals(floats.log, floats.log)
        if 0 < abs(floats.plain) < np.inf or floats.log == -np.inf:
            return Enclosure(value=lambda: value, slope=dict, rate=dict)
        return Enclosure(value=lambda: log.exp().scaled(floats.sign), log=lambda: log, slope=dict, rate=dict)

    def coordinate(self, node: nodes.Coordinate) -> Enclosure:
        slope = {node.symbol: ONE} if node.symbol in self._varying else {}
        return Enclosure(value=lambda: self._sides[node.symbol], slope=lambda: slope)

    def sum(self, node: nodes.Sum) -> Enclosure:
        terms = [multiple_of(self(term), self(coefficient)) for coefficient, term in node.terms]
        return sum_of([*terms, self(node.start)] if node.start.value != 0 else terms)

    def product(self, node: nodes.Product) -> Enclosure:
        return product_of([(self(base), float(n)) for base, n in node.powers])

    def polynomial(self, node: nodes.Polynomial) -> Enclosure:
        x, coefficients = self(node.argument), node.polynomial.floats
        return Enclosure(
            x.jumps,
            value=lambda: _horner(coefficients, x.value),
            slope=lambda: chained(x.slope, _horner(np.polyder(coefficients), x.value)),
        )

    def exp(self, node: nodes.Exp) -> Enclosure:
        x = self(node.argument)
        return Enclosure(x.jumps, log=lambda: x.value, rate=lambda: x.slope)

    def power(self, node: nodes.Power) -> Enclosure:
        size = self.exp(node)
        if not (isinstance(node.base, nodes.Constant) and self(node.base).value.low < 0):
            return size
        return Enclosure(True, value=lambda: size.value.hull(size.value.scaled(-1)), rate=lambda: size.rate)

    def log(self, node: nodes.Log) -> Enclosure:
        x = self(node.argument)

        def value() -> Intervals:
            match node.argument:
                case nodes.Sum(nodes.Constant(1), [(nodes.Constant(1), rest)]):
                    # Rounding 1 + rest would lose the sign of its logarithm, which a vast exponent may multiply.
                    excess = self(rest).value
                    return x.log.meet(excess.image(np.log1p)).where(excess.low >= 0, x.log)
            return x.log

        return Enclosure(x.jumps, value=value, slope=lambda: x.rate)

    def logistic(self, node: nodes.Logistic) -> Enclosure:
        x = self(node.argument)
        return Enclosure(
            x.jumps,
            log=lambda: x.value.image(log_logistic),
            rate=lambda: chained(x.slope, x.value.scaled(-1).image(logistic)),
        )

    def gamma(self, node: nodes.Gamma) -> Enclosure:
        x = self(node.argument)
        return Enclosure(x.jumps, log=lambda: _log_gammas(x.value), rate=lambda: chained(x.slope, _digammas(x.value)))

    def rising(self, node: nodes.Rising) -> Enclosure:
        x, steps = self(node.argument), float(node.steps)

        def gain(z: Any) -> Any:
            # The difference of two digammas cancels for a large argument, where its series does not.
            return np.where(z > 1e6, np.log1p(steps / (z - 0.5)), digamma(z + steps) - digamma(z))

        def log(z: Any) -> Any:
            return np.where(z < np.inf, log_rising(z, steps), z)

        def rate() -> Gradient:
            if x.is_logged and steps >= 1 and np.all(x.value.low > 0):
                # The elasticity rises from 1 to `steps`, so it stays tight on a box of many orders of magnitude.
                within = Intervals(*(np.clip(end, TINY, 1 / TINY) for end in start))
                return chained(x.rate, within.image(lambda z: z * gain(z), 1e-7))
            return chained(x.slope, start.scaled(-1).image(lambda z: gain(abs(z)), 1e-7))

        start = x.value.not_negative()
        return Enclosure(x.jumps, log=lambda: start.image(log, 1e-9), rate=rate)

    def progression(self, node: nodes.Progression) -> Enclosure:
        start, stride = self(node.start), self(node.stride)
        places, exponents = np.array(node.powers).T
        first = Intervals(*(np.asarray(end)[..., None] for end in start.value.not_negative()))
        gains = Intervals(*(np.asarray(end)[..., None] * places for end in stride.value))
        terms = Intervals(first.low + gains.low, first.high + gains.high)

        def summed(low: Any, high: Any) -> Intervals:
            return Intervals(low @ exponents, high @ exponents).image(lambda total: total, _LIBRARY_ERROR)

        def log() -> Intervals:
            slack = _LIBRARY_ERROR * exponents.sum()
            return summed(np.log(terms.low), np.log(terms.high)).plus(Intervals(-slack, slack))

        def rate() -> Gradient:
            shares = summed(np.fmax(1 / (1 + first.high / gains.low), 0), np.fmin(1 / (1 + first.low / gains.high), 1))
            inverses = summed(1 / terms.high, 1 / terms.low)
            return added_gradients([chained(start.slope, inverses), chained(stride.rate, shares)])

        return Enclosure(any_jumps([start, stride]), log=log, rate=rate)

    def band(self, node: nodes.Band) -> Enclosure:
        """By the density inside the interval and the moments of a truncated Normal, where nothing cancels."""
        difference, centre, width = self(node.difference), self(node.centre), self(node.width)
        half = width.value.scaled(0.5)
        lower, upper = centre.value.plus(half.scaled(-1)), centre.value.plus(half)

        def log() -> Intervals:
            squares = Intervals(lower.low, upper.high).power(2)
            inside = added([width.log, squares.scaled(-0.5), Intervals(-0.919, -0.9189)])
            tail = np.maximum(np.maximum(lower.low, -upper.high), 0)
            return inside.meet(difference.log).meet(Intervals(-np.inf, -(np.minimum(tail, 1e150) ** 2) / 2))

        def rate() -> Gradient:
            mean = Intervals(lower.low, upper.high).meet(
                Intervals(np.minimum(upper.low, 0) - 0.8, np.maximum(lower.high, 0) + 0.8)
            )
            widening = Intervals(np.maximum(1 - half.high**2 / 3, 0), 1 + centre.value.sizes().high * half.high)
            found = added_gradients([chained(centre.slope, mean.scaled(-1)), chained(width.rate, widening)])
            return {x: partial.meet(difference.rate.get(x, ZERO)) for x, partial in found.items()}

        return Enclosure(difference.jumps, log=log, rate=rate)

    def pooled(self, node: nodes.Pooled) -> Enclosure:
        """Each bin is an interval of data. Where no gradient is wanted, its mean value form is taken too.

        About a bin's mean the deviations add up to 0, so only the width of the slope counts, and not its size.
        """
        bins, slots = node.rows.binned(self._bins), node.rows.slots
        is_coarse = len(bins.counts) < len(node.rows)
        is_centred = is_coarse and not self._varying
        self.is_coarse |= is_coarse
        ranges = dict(zip(slots, map(Intervals, bins.lows, bins.highs), strict=True))
        means = dict(zip(slots, map(Intervals, bins.means, bins.means), strict=True))
        values, jumps = [], []
        slopes: dict[Symbol, list[Intervals]] = {x: [] for x in self._varying}
        size = max(len(side.low) for side in self._sides.values())
        for part in blocks(size, len(bins.counts)):
            sides = {x: Intervals(low[part, None], high[part, None]) for x, (low, high) in self._sides.items()}
            one = BoxEvaluator(sides | ranges, varying=slots if is_centred else self._varying)(node.argument)
            logs = one.log
            if is_centred:
                widths = (np.subtract(*one.rate.get(x, ZERO)[::-1]) for x in slots)
                error = sum(
                    np.where(gaps > 0, gaps * width / 2, 0.0)
                    for gaps, width in zip(bins.deviations, widths, strict=True)
                )
                central = BoxEvaluator(sides | means, varying=())(node.argument).log
                logs = logs.meet(central.plus(Intervals(-error, error)))
            shape = min(part.stop, size) - part.start, len(bins.counts)
            values.append(weighted(logs, bins.counts, shape))
            jumps.append(np.broadcast_to(one.jumps, shape).any(axis=1))
            for x, parts in slopes.items():
                parts.append(weighted(one.rate.get(x, ZERO), bins.counts, shape))
        return Enclosure(
            np.concatenate(jumps), lambda: joined(values), lambda: {x: joined(each) for x, each in slopes.items()}
        )

    def special(self, node: nodes.Special) -> Enclosure:
        function, arguments = node.call.function, [self(argument) for argument in node.arguments]
        value = Intervals(*map(np.float64, float_ends(*node.call.range[:2])))
        jumps = any_jumps(arguments)
        log: Intervals | None = None
        if directions := _DIRECTIONS.get(function.name):
            corners = [each.value[::direction] for each, direction in zip(arguments, directions, strict=True)]
            ends = Intervals(*zip(*corners, strict=True))
            floats = function.log_floats or function.floats
            assert floats
            found = ends.image(lambda corner: floats(*corner), 0 if node.call.whole else _LIBRARY_ERROR)
            if function.costly:
                found = Intervals(found.low, found.high + 1e-300)  # It may have underflowed.
            log = found if function.log_floats else None
            value = value.meet(found.exp() if function.log_floats else found)
        if node.call.whole:
            return Enclosure(jumps | (value.low != value.high), value=lambda: value, slope=dict, rate=dict)

        def slope() -> Gradient:
            partials = [EVERYTHING if each is None else self(each).value for each in node.slopes]
            return added_gradients(chained(x.slope, each) for x, each in zip(arguments, partials, strict=True))

        def normal_rate() -> Gradient:
            return chained(arguments[0].slope, arguments[0].value.scaled(-1).image(_hazard, 1e-9))

        return Enclosure(
            jumps,
            value=lambda: value,
            slope=slope,
            log=(lambda: log) if log else None,
            rate=normal_rate if function.name == "normal_cdf" else None,
        )

    def signs(self, test: Node, form: Scalar) -> Signs:
        return frozenset(sign for sign, possible in self._possible(test).items() if np.any(possible))

    def either(self, node: nodes.Cases) -> Enclosure:
        possible, yes, no = self._possible(node.test), self(node.yes), self(node.no)
        passes = reduce(np.logical_or, (possible[sign] for sign in node.passing))
        fails = reduce(np.logical_or, (possible[sign] for sign in possible if sign not in node.passing))

        def chosen(first: Intervals, second: Intervals) -> Intervals:
            return first.where(passes, second).hull(second.where(fails, first))

        def each(first: Gradient, second: Gradient) -> Gradient:
            return {x: chosen(first.get(x, ZERO), second.get(x, ZERO)) for x in first | second}

        def value() -> Intervals:
            hull = chosen(yes.value, no.value)
            # Each case of `abs` or `max` is the greater where it is taken.
            least = np.maximum(yes.value.low, no.value.low) if node.is_continuous else hull.low
            return hull.meet(yes.value.sizes() if node.is_continuous and _is_abs(node) else Intervals(least, np.inf))

        switches = passes & fails & (not node.is_continuous)
        return Enclosure(
            switches | passes & yes.jumps | fails & no.jumps | self(node.test).jumps & passes & fails,
            value=value,
            log=lambda: chosen(yes.log, no.log),
            slope=lambda: each(yes.slope, no.slope),
            rate=lambda: yes.rate if nodes.vanishes(node.no, {}) else each(yes.rate, no.rate),
        )

    def _possible(self, test: Node) -> dict[int, Any]:
        low, high = self(test).value
        return {-1: low < 0, 0: (low <= 0) & (high >= 0), 1: high > 0}


def _is_abs(node: nodes.Cases) -> bool:
    return node.yes is node.test and not isinstance(node.no, nodes.Constant)


def _horner(coefficients: Any, x: Intervals) -> Intervals:
    return reduce(lambda value, c: value.times(x).plus(Intervals(c, c)), coefficients, ZERO)


def _log_gammas(x: Intervals) -> Intervals:
    """Of the positive part of `x`, since a bound of the formula rules out the rest."""
    low, high = x.not_negative()
    place, least = _LOWEST_GAMMA
    first, last = log_gamma(low), log_gamma(high)
    ends = Intervals(np.where((low < place) & (place < high), least, np.minimum(first, last)), np.maximum(first, last))
    return ends.image(lambda log: log, 1e-14)


def _digammas(x: Intervals) -> Intervals:
    return x.image(lambda z: np.where(z > 0, digamma(z), -np.inf), _LIBRARY_ERROR)


def _hazard(z: Any) -> Any:
    """The standard normal density at z over the probability above z, which rises with z."""
    return np.sqrt(2 / np.pi) / from_scipy("erfcx")(z / np.sqrt(2))
