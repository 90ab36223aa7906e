"""Probabilities, moments, quantiles and shortest intervals of random variables, as balls.

Each is found twice, from tables that share no nodes and cut the tails at different depths. Its radius is twice the
difference, with what rounding and the lost tails can add. Where that leaves too few digits, the tails are followed.
"""

from collections.abc import Callable, Sequence
from math import inf, isfinite
from typing import TypeAlias

import numpy as np
from flint import arb

from exactbayes.errors import LimitError
from exactbayes.numerics.evaluators.floats import EPSILON, logistic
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
_SCAN = np.linspace(-25, 25, 201)
_ZOOMS = 6
_MOST_LOST = 1e-6
_UNBOUNDED = 1e300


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


def quantile(variable: RandomVariable, log_odds: float) -> Reading:
    def read(fineness: Fineness) -> tuple[float, float]:
        chance = float(logistic(np.array(-abs(log_odds))))
        slack = 2 * _error_in(chance, errors_of([variable], fineness), fineness) / chance
        place, below, above = variable.table(fineness).quantiles(log_odds + np.array([0, -slack, slack]))
        # A level among the lost tails is known only to lie beyond the table.
        return place, above - below + 4 * EPSILON * abs(place) if slack < 1 else _UNBOUNDED

    return read


def shortest_interval(variable: RandomVariable, mass: float, end: int) -> Reading:
    """One end of the shortest interval. As it slides up, it shrinks for as long as its upper end is the denser."""

    def read(fineness: Fineness) -> tuple[float, float]:
        table, shares = variable.table(fineness), _SCAN
        for zoom in range(_ZOOMS):
            below, above = (1 - mass) * logistic(shares), (1 - mass) * logistic(-shares)
            odds = np.log([below / (above + mass), (below + mass) / above])
            ends = table.quantiles(odds.ravel()).reshape(odds.shape)
            shrinks = np.diff(table.density(ends), axis=0)[0] > 0
            turn = int(shrinks.sum())
            if zoom == 0 and not shrinks[:turn].all():
                raise LimitError("several intervals may be the shortest", cure="ask for the `interval`")
            if not 0 < turn < len(shares):
                break
            shares = np.linspace(shares[turn - 1], shares[turn], len(shares))
        place = min(turn, len(shares) - 1)
        if zoom == 0 and end == (turn > 0):
            bound = variable.high if end else variable.low
            return bound, abs(bound - ends[end, place])
        found, error = quantile(variable, odds[end, place])(fineness)
        return found, _NOISE_IN_A_TAIL * error

    return read


def heights(variable: RandomVariable, places: Sequence[float]) -> Floats:
    """The density, to no more digits than a picture needs."""
    with np.errstate(all="ignore"):
        return variable.table(_USUAL[1]).density(np.array(places, dtype=float))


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
