"""Probabilities, moments, CDFs and densities of random variables, as balls.

Each is found twice, from tables that share no nodes and cut the tails at different depths. Its radius is twice the
difference, with what rounding and the lost tails can add. Where that leaves too few digits, the tails are followed.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf, isfinite
from typing import TypeAlias

import numpy as np
from flint import arb, fmpq

from exactbayes.algebra.approximate import fixed_number
from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.rationals import Rational
from exactbayes.numerics.curves import Curve
from exactbayes.numerics.evaluators.floats import EPSILON, FLOAT_BITS, logistic
from exactbayes.numerics.pieces import Support
from exactbayes.numerics.random_variables.convolutions import Errors, RandomVariable, errors_of
from exactbayes.numerics.random_variables.log_odds import Fineness, Floats, UnresolvedTableError

Reading: TypeAlias = Callable[[Fineness], tuple[float, float]]
"""A number from the tables of one fineness, and the error that they are known to leave in it."""

_USUAL = Fineness(13, 1e-9, 30, 60), Fineness(16, 1e-11, 38, 8)
_STAGES = [
    _USUAL,
    *((Fineness(13, 1e-9, 0.9 * depth, 60, True), Fineness(16, 1e-11, depth, 8, True)) for depth in (120, 600)),
]
_LEAST_ERROR = 2e-11
_MOST_BITS = 27
_NOISE_IN_A_TAIL = 100
_INNER_LOG_ODDS = 23.0
_MOST_LOST = 1e-6


def estimate(read: Reading, bits: int, depths: int) -> arb:
    """The tightest ball that the stages give, stopping at the first with enough bits.

    `depths` is how many stages may follow the tails. Each costs far more than the one before.
    """
    best: arb | None = None
    for stage in _STAGES[: 1 + depths]:
        try:
            with np.errstate(all="ignore"):
                (coarse, _), (fine, error) = map(read, stage)
        except UnresolvedTableError:
            break
        if not isfinite(radius := 2 * abs(fine - coarse) + error):
            break
        # A deeper table may find mass that a shallower one had cut off.
        if best is None or radius < best.rad() or not best.contains(arb(fine)):
            best = arb(fine, radius)
        if best.rel_accuracy_bits() >= min(bits, _MOST_BITS):
            break
    if best is None:
        raise UnresolvedTableError
    return best


def added(terms: Sequence[Reading]) -> Reading:
    def read(fineness: Fineness) -> tuple[float, float]:
        values, errors = zip(*(term(fineness) for term in terms), strict=True)
        return sum(values), sum(errors)

    return read


def complement(probability: Reading) -> Reading:
    def read(fineness: Fineness) -> tuple[float, float]:
        chance, error = probability(fineness)
        return 1 - chance, error + EPSILON

    return read


def tail(variable: RandomVariable, place: float, is_upper: bool) -> Reading:
    """The probability on one side of a place."""

    def read(fineness: Fineness) -> tuple[float, float]:
        places = place * (1 + EPSILON * np.array([0.0, -2, 2]))
        chance, *beside = variable.tails(places, fineness)[is_upper]
        return chance, _error_in(chance, variable.errors(fineness), fineness) + abs(beside[1] - beside[0])

    return read


def between(
    variable: RandomVariable, low: float, high: float, lower: Sequence[RandomVariable], upper: Sequence[RandomVariable]
) -> Reading:
    """The probability that a variable lies between two numbers, above all the `lower` ones and below the `upper`."""

    def read(fineness: Fineness) -> tuple[float, float]:
        breaks = np.concatenate([[low, high], *(each.table(fineness).knots for each in (*lower, *upper))])
        nodes, weights, _ = variable.table(fineness).rule(breaks[None])
        for side, others in enumerate((lower, upper)):
            for other in others:
                weights *= other.table(fineness).tails(nodes)[side]
        chance = weights[(low < nodes) & (nodes < high)].sum()
        rounding = variable.table(fineness).noise * 4 if (low, high) != (-inf, inf) else 0
        return chance, _error_in(chance, errors_of([variable, *lower, *upper], fineness), fineness) + rounding

    return read


def moment(variable: RandomVariable, order: int, low: float, high: float) -> Reading:
    """The mean of a power of a variable that is censored at two numbers."""

    def read(fineness: Fineness) -> tuple[float, float]:
        table = variable.table(fineness)
        nodes, weights, _ = table.rule(np.array([[low, high]]))
        values = np.clip(nodes, low, high) ** order
        farthest = max(abs(values).max(), float(np.ptp(table.knots)) ** order)
        size = (weights * abs(values)).sum()
        error = size * (_LEAST_ERROR + _NOISE_IN_A_TAIL * table.noise) + table.lost * farthest
        return (weights * values).sum(), error

    return read


class TableCurve(Curve):
    """The CDF and the density of a random variable, from the tables of one stage."""

    def __init__(self, name: str, variable: RandomVariable, *, follows_tails: bool = False) -> None:
        low, high = (fmpq(*end.as_integer_ratio()) if isfinite(end) else None for end in (variable.low, variable.high))
        super().__init__(Symbol(name, Range(low, high), random=True), landmarks=[])
        self.estimated = True
        self._variable, self._stage = variable, _STAGES[follows_tails]
        with np.errstate(all="ignore"):
            self._coarse, self._fine = map(variable.table, self._stage)

    def cdf(self, x: Rational, bits: int) -> arb:
        with np.errstate(all="ignore"):
            odds = np.hstack([table.log_odds(np.array([float(arb(x))])) for table in (self._coarse, self._fine)])
            coarse, fine = logistic(odds if odds[1] < 0 else -odds)
        tail = arb(fine, 2 * abs(fine - coarse) + self._error(fine))
        return tail if odds[1] < 0 else 1 - tail

    def height(self, x: arb, bits: int) -> arb:
        """At an end it is that just inside, where the tables still have some digits."""
        place = np.array([float(x)])
        if self._variable.low <= place[0] <= self._variable.high:
            place = place.clip(*self._inner_ends)
        with np.errstate(all="ignore"):
            coarse, fine = (float(table.density(place)[0]) for table in (self._coarse, self._fine))
            tail = float(np.min(self._fine.tails(place)))
        return arb(fine, 2 * abs(fine - coarse) + (_NOISE_IN_A_TAIL * fine * self._error(tail) / tail if tail else 0))

    def heights(self, places: Sequence[float]) -> list[float]:
        with np.errstate(all="ignore"):
            return list(map(float, self._fine.density(np.array(places, dtype=float))))

    def support(self) -> Support:
        """An end stands for all the places between it and the inner one."""
        low, high = (
            fixed_number(arb(end, abs(end - inner)), estimated=True) if isfinite(end) else None
            for end, inner in zip((self._variable.low, self._variable.high), self._inner_ends, strict=True)
        )
        return low, high

    def attainable(self, bits: int) -> int:
        return min(bits, FLOAT_BITS - 3)

    @cached_property
    def _inner_ends(self) -> Floats:
        with np.errstate(all="ignore"):
            return self._fine.quantiles(np.array([-_INNER_LOG_ODDS, _INNER_LOG_ODDS]))

    def _error(self, tail: float) -> float:
        return _error_in(tail, Errors(self._fine.noise, self._fine.lost), self._stage[1])


def can_be_tabulated(variable: RandomVariable) -> bool:
    try:
        with np.errstate(all="ignore"):
            return all(variable.table(fineness).lost < _MOST_LOST for fineness in _USUAL)
    except UnresolvedTableError:
        return False


def _error_in(chance: float, errors: Errors, fineness: Fineness) -> float:
    noise, lost = errors
    rounding = _NOISE_IN_A_TAIL * noise * chance
    return _LEAST_ERROR * chance + lost + (rounding if fineness.follows_tails else fineness.margin * noise)
