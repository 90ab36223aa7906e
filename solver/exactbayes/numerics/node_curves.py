"""The distribution of one quantity, read from weighted nodes.

It is found in the quantity's free coordinate, with a part for each peak: from slices where that coordinate is linear in
those of the nodes, and otherwise as a cosine series.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.numerics.curves import Curve
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.floats import Array, float_ends
from exactbayes.numerics.free_coordinates import from_free, to_free
from exactbayes.numerics.quadrature.cosine_series import CosineSeries
from exactbayes.numerics.quadrature.node_rules import NodeRule, Nodes, UnsettledError
from exactbayes.numerics.quadrature.node_sums import LEAST_CHANCE, Cost, Estimate, NodeSums, Sample
from exactbayes.numerics.quadrature.slices import InterpolatedDensity, slicing
from exactbayes.numerics.quadrature.trapezoid import Lattice

_USUAL_LEVELS = (0.025, 0.5, 0.975)
_MOST_BITS = 40
_MOST_NEWTON_STEPS = 80
_MOST_MASS_AT_ENDS = 1e-9
_LEAST_TAIL = 300
"""A tail is read from the nodes only if it is so many times their error."""

_Part = CosineSeries | InterpolatedDensity


class NodeCurve(Curve):
    """The distribution of a quantity at one stage: a mixture of `parts`, whose `shares` are off by some `error`."""

    def __init__(self, symbol: Symbol, parts: Sequence[_Part], shares: Array, error: float) -> None:
        super().__init__(symbol)
        self.estimated = True
        self._parts, self._shares, self._error = parts, shares, error
        self._ends = float_ends(*symbol.range[:2])
        self._places = {0.5: parts[int(shares.argmax())].centre}
        """The free coordinate of each quantile that was sought, from which the next search starts."""

    def cdf(self, x: Rational, bits: int) -> arb:
        return arb(*self._tail(float(x), -1))

    @np.errstate(all="ignore")
    def height(self, x: arb, bits: int) -> arb:
        if not self._ends[0] < float(x) < self._ends[1]:
            # No node tells whether the density has a pole at an end.
            return NAN if float(x) in self._ends else arb(0)
        free = to_free(np.array(float(x)), *self._ends)
        value, error = self._density(float(free))
        return arb(value, error + value * self._error) / np.exp(from_free(free, *self._ends).log_slopes)

    def attainable(self, bits: int) -> int:
        return min(bits, _MOST_BITS)

    def quantile(self, level: arb, bits: int) -> arb:
        low, high = (self._bound(float(each), side) for each, side in ((level.lower(), -1), (level.upper(), 1)))
        return arb(low).union(arb(high))

    def rough_quantile(self, level: float) -> float:
        return self._value(self._place_of(level))

    def estimated_quantile(self, level: float) -> Estimate:
        value = self.rough_quantile(level)
        return Estimate(value, max(value - self._bound(level, -1), self._bound(level, 1) - value), self._spread)

    def chance(self, low: float, high: float) -> Estimate:
        """The probability of an interval, as a difference of the tails on its own side."""
        side = 1 if low > self._value(self._places[0.5]) else -1
        (first, first_error), (second, second_error) = self._tail(low, side), self._tail(high, side)
        return Estimate(side * (first - second), first_error + second_error, LEAST_CHANCE)

    def has_digits(self, digits: int, levels: Sequence[float] = _USUAL_LEVELS) -> bool:
        """Whether some quantiles have so many. One near 0, or very far from it, is judged beside their spread."""
        found = map(self.estimated_quantile, levels)
        return all(error < 10.0**-digits * np.clip(abs(value), scale / 3, scale * 100) for value, error, scale in found)

    def resolves(self, level: float) -> bool:
        """Whether the tail beyond a quantile is well above the error of the CDF there."""
        return min(level, 1 - level) > _LEAST_TAIL * self._chance(self._place_of(level), -1)[1]

    @cached_property
    def _spread(self) -> float:
        return self.rough_quantile(0.75) - self.rough_quantile(0.25)

    @np.errstate(all="ignore")
    def _tail(self, x: float, side: int) -> tuple[float, float]:
        """The probability below a value (-1) or above it (1), and its error."""
        if not self._ends[0] < x < self._ends[1]:
            return float((x <= self._ends[0]) == (side > 0)), 0.0
        return self._chance(float(to_free(np.array(x), *self._ends)), side)

    def _chance(self, free: float, side: int) -> tuple[float, float]:
        value, error = self._shares @ [part.chance(free, side) for part in self._parts]
        return value, error + self._error

    def _density(self, free: float) -> tuple[float, float]:
        value, error = self._shares @ [part.density(free) for part in self._parts]
        return value, error

    def _bound(self, level: float, side: int) -> float:
        """A value below a quantile (-1) or above it (1). It is an end where the level is lost in the CDF's error."""
        place = self._place_of(level)
        found, error = self._chance(place, -1)
        error += abs(found - level)
        if not 0 < level + 2 * side * error < 1:
            return self._ends[side > 0]
        return self._value(self._place_of(level + side * error))

    @np.errstate(all="ignore")
    def _place_of(self, level: float) -> float:
        """The free coordinate of a quantile, by Newton's method with bisection as a safeguard."""
        low, high = min(part.reach[0] for part in self._parts), max(part.reach[1] for part in self._parts)
        place = self._places[min(self._places, key=lambda known: abs(known - level))]
        for _ in range(_MOST_NEWTON_STEPS):
            found, error = self._chance(place, -1)
            low, high = (place, high) if found < level else (low, place)
            after = place - (found - level) / self._density(place)[0]
            place = after if low <= after <= high else (low + high) / 2
            if place == after and abs(found - level) < error:
                break
        self._places[level] = place
        return float(place)

    @np.errstate(all="ignore")
    def _value(self, free: float) -> float:
        return float(from_free(np.array(free), *self._ends).values)


class NodeMarginal:
    """Ever finer curves of a smooth quantity, whose range is that of a `symbol`."""

    def __init__(self, sums: NodeSums, sample: Sample, symbol: Symbol, *, may_slice: bool) -> None:
        self._sums, self._sample, self.symbol, self._may_slice = sums, sample, symbol, may_slice
        self.at = cache(self._at)

    def quantile(self, level: float) -> Approximate:
        return self._sums.number(lambda stage: self.at(stage).estimated_quantile(level), self._cost)

    def chance(self, low: float, high: float) -> Scalar:
        """The probability of an interval."""
        least, greatest = float_ends(*self.symbol.range[:2])
        if max(low, least) >= min(high, greatest):
            return 0
        if low <= least and high >= greatest:
            return 1
        return self._sums.for_chances().number(lambda stage: self.at(stage).chance(low, high), self._cost)

    def settled(self, digits: int) -> NodeCurve:
        """The curve whose usual quantiles have so many digits, or as many as can be afforded."""

        def stage_for(level: float) -> int:
            return self._sums.settled_stage(
                lambda stage: self.at(stage).estimated_quantile(level), self._cost, bits_for(digits)
            )

        return self.at(max(map(stage_for, _USUAL_LEVELS)))

    @np.errstate(all="ignore")
    def rough(self) -> NodeCurve:
        """A curve to the few digits that a picture needs, from no nodes but those that all quantities share."""
        return self._curve([self._cosines(*each, 0) for each in enumerate(self._sums.rules)], 0)

    @np.errstate(all="ignore")
    def _at(self, stage: int) -> NodeCurve:
        return self._curve([part_at(stage) for part_at, _ in self._methods], stage)

    def _cost(self, stage: int) -> float:
        return sum(cost(stage) for _, cost in self._methods)

    def _curve(self, parts: Sequence[_Part], stage: int) -> NodeCurve:
        sums = self._sums
        shares, errors = sums.rules[0].combined(sums.shares(stage).T) if len(parts) > 1 else (np.ones(1), np.zeros(1))
        return NodeCurve(self.symbol, parts, shares, float(errors.sum()) + sums.rounding)

    @cached_property
    def _methods(self) -> list[tuple[Callable[[int], _Part], Cost]]:
        return [self._method(*each) for each in enumerate(self._sums.rules)]

    def _method(self, place: int, rule: NodeRule) -> tuple[Callable[[int], _Part], Cost]:
        """The part of one peak at each stage, and its cost."""
        if self._may_slice:
            nodes = rule.stage(0)[-1]
            with suppress(UnsettledError):
                slices = slicing(rule.plain, nodes, self._free_values(place, nodes)[0])
                slices.at(0)
                return slices.at, slices.cost
        return partial(self._cosines, place, rule.plain), rule.plain.cost

    def _cosines(self, place: int, rule: NodeRule, stage: int) -> CosineSeries:
        # So many cosines cannot all agree by chance, so two lattices are enough.
        sets = rule.stage(stage)[-2 if isinstance(rule, Lattice) else 0 :]
        return CosineSeries([self._free_values(place, nodes) for nodes in sets], rule.combined)

    def _free_values(self, place: int, nodes: Nodes) -> tuple[Array, Array]:
        """The free coordinate of each value, and its weight. Those that floats have rounded to an end have none."""
        values, weights = (each.ravel() for each in np.broadcast_arrays(*self._sample(place, nodes)))
        low, high = float_ends(*self.symbol.range[:2])
        is_inside = (low < values) & (values < high)
        weights = np.where(is_inside, weights, 0)
        if not abs(weights.sum() - 1) < _MOST_MASS_AT_ENDS or not np.ptp(values[is_inside]) > 0:
            raise UnsettledError
        return to_free(np.where(is_inside, values, values[weights.argmax()]), low, high), weights
