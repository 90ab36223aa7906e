"""Sums, products, ratios, extremes and monotone functions of independent continuous random variables."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from math import inf
from typing import NamedTuple

import numpy as np

from exactbayes.numerics.random_variables.log_odds import Fineness, Floats, LogOddsTable, Tails, UnresolvedTableError

_MOST_NODES_AT_ONCE = 30_000
_MOST_NODES = 20_000_000
_MOST_PLAIN_FACTORS = 3

shared = lru_cache(maxsize=128)
"""A variable stands for its distribution alone, so like draws are one object, with one table."""


class Powers(NamedTuple):
    """E|X|^k is known to be finite for each k between -`negative` and `positive`."""

    negative: float = 0
    positive: float = 0


class Errors(NamedTuple):
    """What rounding does to a probability, and the mass that is cut off."""

    noise: float
    lost: float


class RandomVariable(ABC):
    """A continuous random variable that lies between `low` and `high`, and is made of independent `operands`."""

    def __init__(self, ends: Sequence[float], powers: Powers, operands: Sequence["RandomVariable"] = ()) -> None:
        self.low, self.high = float(min(ends)), float(max(ends))
        self.powers = Powers(
            inf if self.low > 0 or self.high < 0 else powers.negative,
            inf if -inf < self.low and self.high < inf else powers.positive,
        )
        self.operands = operands
        self._tables: dict[Fineness, LogOddsTable] = {}

    @abstractmethod
    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        """The probabilities below and above each place, from the tables of the operands."""

    def errors(self, fineness: Fineness) -> Errors:
        """Those of its `tails`."""
        return errors_of(self.operands, fineness)

    def table(self, fineness: Fineness) -> LogOddsTable:
        if fineness not in self._tables:
            noise, lost = self.errors(fineness)
            guesses = self._guesses([each.table(fineness).quantile_knots for each in self.operands])
            self._tables[fineness] = LogOddsTable(lambda x: self.tails(x, fineness), guesses, fineness, noise, lost)
        return self._tables[fineness]

    def _guesses(self, quantiles: Sequence[Floats]) -> Floats:
        """Places at about the variable's quantiles, from those of its operands."""
        return np.empty(0)


def errors_of(variables: Sequence[RandomVariable], fineness: Fineness) -> Errors:
    """Those of the tables of some variables together."""
    tables = [each.table(fineness) for each in variables]
    return Errors(sum(each.noise for each in tables), sum(each.lost for each in tables))


class Monotone(RandomVariable):
    """A function that only rises or only falls over the range of its operand."""

    def __init__(
        self,
        operand: RandomVariable,
        function: Callable[[Floats], Floats],
        inverse: Callable[[Floats], Floats],
        powers: Powers,
    ) -> None:
        # An end at 0 keeps the sign of its side, on which 1/x depends.
        first, last = function(np.array([operand.low or 0.0, operand.high or -0.0]))
        super().__init__([first, last], powers, [operand])
        self.function, self._inverse, self.rises = function, inverse, bool(first < last)

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        below, above = self.operands[0].table(fineness).tails(self._inverse(np.clip(x, self.low, self.high)))
        below, above = (below, above) if self.rises else (above, below)
        is_inside = (self.low < x) & (x < self.high)
        return np.where(is_inside, below, x >= self.high), np.where(is_inside, above, x <= self.low)

    def _guesses(self, quantiles: Sequence[Floats]) -> Floats:
        return self.function(quantiles[0])


@shared
def affine(operand: RandomVariable, slope: float, shift: float) -> RandomVariable:
    if slope == 1 and shift == 0:
        return operand
    powers = Powers(0 if shift else operand.powers.negative, operand.powers.positive)
    return Monotone(operand, lambda x: slope * x + shift, lambda y: (y - shift) / slope, powers)


@shared
def power(operand: RandomVariable, exponent: float) -> RandomVariable:
    """A power of a variable that is never negative."""
    powers = [each / abs(exponent) for each in (operand.powers if exponent > 0 else operand.powers[::-1])]
    return Monotone(operand, lambda x: x**exponent, lambda y: y ** (1 / exponent), Powers(*powers))


@shared
def logarithm(operand: RandomVariable) -> RandomVariable:
    """The logarithm of a variable that is never negative."""
    return Monotone(operand, np.log, np.exp, Powers(0, inf if min(operand.powers) > 0 else 0))


class Absolute(RandomVariable):
    """The absolute value of a variable that takes both signs."""

    def __init__(self, operand: RandomVariable) -> None:
        super().__init__([0, -operand.low, operand.high], operand.powers, [operand])

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        table, size = self.operands[0].table(fineness), np.maximum(x, 0)
        (far_below, _), (below, far_above) = table.tails(-size), table.tails(size)
        return below - far_below, far_below + far_above


absolute = shared(Absolute)


class Extreme(RandomVariable):
    """The greatest of some variables, whose CDF is the product of theirs, or else the least."""

    def __init__(self, operands: Sequence[RandomVariable], is_greatest: bool) -> None:
        pick = max if is_greatest else min
        ends = [pick(each.low for each in operands), pick(each.high for each in operands)]
        super().__init__(ends, _shared_powers([each.powers for each in operands]), operands)
        self.is_greatest = is_greatest

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        side = -1 if self.is_greatest else 1
        logs = np.zeros_like(x)
        for each, count in Counter(self.operands).items():
            logs -= count * np.logaddexp(0, side * each.table(fineness).log_odds(x))
        every, some_not = np.exp(logs), -np.expm1(logs)
        return (every, some_not) if self.is_greatest else (some_not, every)


class SampleRange(RandomVariable):
    """The greatest of some variables less the least. It is below t if one is least, and the others lie within t."""

    def __init__(self, operands: Sequence[RandomVariable]) -> None:
        lows, highs = [each.low for each in operands], [each.high for each in operands]
        ends = [max(0, max(lows) - min(highs)), max(highs) - min(lows)]
        super().__init__(ends, Powers(0, min(each.powers.positive for each in operands)), operands)

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        tables = Counter(each.table(fineness) for each in self.operands)
        nodes = 3 * len(x) * max(len(each.knots) for each in tables) * fineness.order
        if nodes * len(tables) ** 2 > _MOST_NODES:
            raise UnresolvedTableError
        below, above = np.hstack(
            [
                sum(count * _with_least(least, tables - Counter([least]), gaps) for least, count in tables.items())
                for gaps in _in_blocks(np.maximum(x, 0), nodes)
            ]
        )
        return below, above


def _in_blocks(x: Floats, nodes: int) -> list[Floats]:
    """Places whose integrals have so many nodes in all, as columns that are short enough for the processor's cache."""
    return np.array_split(x[:, None], min(len(x), 1 + nodes // _MOST_NODES_AT_ONCE))


def _with_least(least: LogOddsTable, others: Counter[LogOddsTable], gaps: Floats) -> Floats:
    """The chances that one variable is least with all the others within each gap of it, and with some beyond."""
    # Where the others overlap, their knots would be needlessly close. Their ends may be kinks, and all stay.
    thinned = np.sort(np.concatenate([each.knots for each in others]))[:: len(others)]
    knots = np.concatenate([thinned, *(each.knots[[0, -1]] for each in others)])
    rule = least.rule(np.hstack([knots + 0 * gaps, knots - gaps]))
    within, beyond = np.ones_like(rule.nodes), np.zeros_like(rule.nodes)
    for other, count in others.items():
        near_below, near_above = other.tails(rule.nodes)
        far_below, far_above = other.tails(rule.nodes + gaps[rule.owners, 0])
        between = np.where(near_below < near_above, far_below - near_below, near_above - far_above).clip(min=0)
        for _ in range(count):
            beyond = beyond * near_above + within * far_above
            within = within * between
    return np.array([rule.means(within), rule.means(beyond)])


class Convolution(RandomVariable):
    """A function t of two variables x and y. Its CDF is the mean over y of the CDF of x, where x and y give t."""

    @abstractmethod
    def _first(self, t: Floats, y: Floats) -> tuple[Floats, Floats | bool]:
        """The x that gives t, and whether t rises with x."""

    @abstractmethod
    def _second(self, t: Floats, x: Floats) -> Floats:
        """The places of y at which that x passes these knots, or t changes direction."""

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        first, second = (each.table(fineness) for each in self.operands)
        nodes = len(x) * (len(first.knots) + len(second.knots)) * fineness.order
        if nodes > _MOST_NODES:
            raise UnresolvedTableError
        belows, aboves = [], []
        for some in _in_blocks(x, nodes):
            rule = second.rule(self._second(some, first.knots))
            solved, rises = self._first(some[rule.owners, 0], rule.nodes)
            below, above = first.tails(np.nan_to_num(solved), by_column=True)
            belows.append(rule.means(np.where(rises, below, above)))
            aboves.append(rule.means(np.where(rises, above, below)))
        return np.concatenate(belows), np.concatenate(aboves)


class SumDistribution(Convolution):
    """x + y."""

    def __init__(self, x: RandomVariable, y: RandomVariable) -> None:
        is_one_sided = min(x.low, y.low) >= 0 or max(x.high, y.high) <= 0
        negative = max(x.powers.negative, y.powers.negative) if is_one_sided else 0
        powers = Powers(negative, min(x.powers.positive, y.powers.positive))
        super().__init__([x.low + y.low, x.high + y.high], powers, [x, y])

    def _first(self, t: Floats, y: Floats) -> tuple[Floats, bool]:
        return t - y, True

    def _second(self, t: Floats, x: Floats) -> Floats:
        return t - x

    def _guesses(self, quantiles: Sequence[Floats]) -> Floats:
        x, y = quantiles
        middle = len(x) // 2
        guesses: Floats = x[middle] + y[middle] + np.sign(x - x[middle]) * np.hypot(x - x[middle], y - y[middle])
        return guesses


def sum_of(terms: Sequence[RandomVariable]) -> RandomVariable:
    """A sum, in which any number of like terms take few convolutions, by doubling."""
    return reduce(SumDistribution, (_repeated(each, count) for each, count in Counter(terms).items()))


@shared
def _repeated(term: RandomVariable, count: int) -> RandomVariable:
    if count % 2:
        return SumDistribution(_repeated(term, count - 1), term) if count > 1 else term
    half = _repeated(term, count // 2)
    return SumDistribution(half, half)


class ProductDistribution(Convolution):
    """x y."""

    def __init__(self, x: RandomVariable, y: RandomVariable) -> None:
        ends = [a * b if a and b else 0 for a in (x.low, x.high) for b in (y.low, y.high)]
        super().__init__(ends, _shared_powers([x.powers, y.powers]), [y, x] if y.low < 0 < y.high else [x, y])

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        knots = self.operands[1].table(fineness).knots
        if knots[0] < 0 < knots[-1]:
            raise UnresolvedTableError  # No knots close in on the pole of t/y.
        return super().tails(x, fineness)

    def _first(self, t: Floats, y: Floats) -> tuple[Floats, Floats]:
        return t / y, y > 0

    def _second(self, t: Floats, x: Floats) -> Floats:
        return t / x


def product_of(factors: Sequence[RandomVariable]) -> RandomVariable:
    """A product. A long one of positive factors spans many magnitudes, and is taken as a sum of logarithms."""
    if len(factors) <= _MOST_PLAIN_FACTORS or any(each.low < 0 for each in factors):
        return reduce(ProductDistribution, factors)
    powers = _shared_powers([each.powers for each in factors])
    return Monotone(sum_of(list(map(logarithm, factors))), np.exp, np.log, powers)


class RatioDistribution(Convolution):
    """x / y."""

    def __init__(self, x: RandomVariable, y: RandomVariable) -> None:
        inverses = [1 / y.low if y.low else inf, 1 / y.high if y.high else -inf]
        ends = [a * b if a and b else 0 for a in (x.low, x.high) for b in inverses]
        powers = _shared_powers([x.powers, Powers(*y.powers[::-1])])
        super().__init__([-inf, inf] if y.low < 0 < y.high else ends, powers, [x, y])

    def _first(self, t: Floats, y: Floats) -> tuple[Floats, Floats]:
        return t * y, y > 0

    def _second(self, t: Floats, x: Floats) -> Floats:
        return np.hstack([x / t, np.zeros_like(t)])


def _shared_powers(powers: Sequence[Powers]) -> Powers:
    return Powers(min(each.negative for each in powers), min(each.positive for each in powers))
