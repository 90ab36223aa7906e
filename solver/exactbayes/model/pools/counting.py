"""The joint distribution of symmetric formulas of draws, by dynamic programming over the counts of their values.

Whole-number weights are kept as polynomials in one running sum, so that FLINT does the work on that sum's values.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, product
from math import comb, factorial, lcm, prod
from typing import Any, NamedTuple

from flint import fmpq, fmpq_poly, fmpz_poly

from exactbayes import limits
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.language.formula.values import Value
from exactbayes.model.pools.schedule import Pool, Schedule, State, ValueStep
from exactbayes.model.pools.urns import too_many_moves
from exactbayes.model.variable import Variable

# A move on kernels takes as long as about so many on whole numbers.
_COST_OF_KERNELS = 30
# A polynomial of so many bits makes a move take twice as long.
_BITS_PER_MOVE = 100_000
_FEW_OUTCOMES = 3

Placed = tuple[int, ...]
Weights = dict[tuple[Placed, State], Any]


class Contents(NamedTuple):
    """A Pólya urn: the weight of each value, and what drawing a value adds to its weight.

    That is -1 without replacement, and 1 under a Dirichlet. It is 0 for independent draws, whose weights sum to 1.
    """

    weights: Mapping[Value, Any]
    added: Any = 0


class Move(NamedTuple):
    """How many draws of each pool of a step take its values, and the weight of that."""

    counts: tuple[int, ...]
    weight: Any


class Counting:
    """One run of a schedule, with the `contents` of the urn of each draw. It may take a `share` of the work allowed."""

    def __init__(self, schedule: Schedule, contents: Callable[[Variable], Contents], share: int = 1) -> None:
        self._schedule = schedule
        self._urns = {pools[0]: contents(pools[0].draws[0]) for pools in schedule.groups}
        self._is_whole = all(isinstance(w, RATIONAL) for urn in self._urns.values() for w in urn.weights.values())
        self._moves_left = limits.COUNTING_MOVES // share // (1 if self._is_whole else _COST_OF_KERNELS)
        self._scale: Any = fmpq(1)
        for pools in schedule.groups:
            self._normalise(pools)
        self._weights = [self._weight(step) for step in schedule.steps]
        self._later = {pools[0]: sum(self._urns[pools[0]].weights.values()) for pools in schedule.groups}

    def _normalise(self, pools: Sequence[Pool]) -> None:
        weights, added = self._urns[pools[0]]
        size = sum(len(pool.draws) for pool in pools)
        scale = 1
        if self._is_whole:
            scale = lcm(*{int(weight.denominator) for weight in weights.values()})
            weights = {value: int(weight * scale) for value, weight in weights.items()}
            self._urns[pools[0]] = Contents(weights, added * scale)
        whole = self._sequences(sum(weights.values()) if added else scale, added * scale, size)
        self._scale *= 0 if not whole else fmpq(1, whole) if self._is_whole else Kernel.of(whole, -1)

    def _weight(self, step: ValueStep) -> Any:
        weights = self._urns[step.pools[0]].weights
        return sum(weights.get(value, 0) for value in step.values)

    def _sequences(self, weight: Any, added: int, count: int) -> Any:
        """The weight of one sequence of so many draws of a value."""
        if added or self._is_whole:
            factors = [weight + place * added for place in range(count)] if added else [weight**count]
            return prod(factors) if self._is_whole else Kernel.product(map(Kernel.of, factors))
        return Kernel.of(weight, count) if count else 1

    def distribution(self) -> dict[tuple[Value, ...], Any]:
        """The probability of each tuple of values of the formulas, jointly with the draws that were seen."""
        schedule = self._schedule
        weights: Weights = {((0,) * len(schedule.pools), ()): fmpz_poly([1]) if self._is_whole else Kernel.of(1)}
        kinds = [(step.form, weight) for step, weight in zip(schedule.steps, self._weights, strict=True)]
        runs = [list(run) for _, run in groupby(schedule.turns, kinds.__getitem__)]
        for place, run in enumerate(runs):
            weights = self._after_run(weights, run, len(runs) - place)
        found: dict[tuple[Value, ...], Any] = {}
        sizes = tuple(len(pool.draws) for pool in schedule.pools)
        for (placed, state), weight in weights.items():
            for rise, part in enumerate(weight.coeffs() if self._is_whole else [weight]):
                if part and placed == sizes:
                    _add(found, schedule.answers(state, rise), self._scale * part)
        return found

    def _after_run(self, weights: Weights, run: Sequence[int], runs_left: int) -> Weights:
        """Alike values, such as the days of a year, differ only in how many of them are drawn at all."""
        for place, number in enumerate(run):
            if place == 1 and self._skipping_changes_nothing(weights, number):
                if self._has_few_outcomes(weights, number):
                    return self._after_run_by_series(weights, number, len(run) - 1)
                found = dict(weights)
                for drawn in range(1, len(run)):
                    if not (weights := self._after(weights, number, runs_left, least=1)):
                        break
                    for key, weight in weights.items():
                        _add(found, key, weight * comb(len(run) - 1, drawn))
                return found
            weights = self._after(weights, number, runs_left + (len(run) - place - 1 if place else 0))
        return weights

    def _outcomes(self, state: State, number: int) -> dict[tuple[State, int], fmpq_poly]:
        """For each state and rise, the exponential generating function of the counts from 1 that lead to them."""
        found: dict[tuple[State, int], fmpq_poly] = {}
        for count in range(1, len(self._schedule.pools[0].draws) + 1):
            series = found.setdefault(self._schedule.advance(state, number, [count], (), split=True), fmpq_poly())
            series[count] = fmpq(self._weights[number] ** count, factorial(count))
        return found

    def _has_few_outcomes(self, weights: Weights, number: int) -> bool:
        """Whether a step of independent draws only asks, say, if its value is drawn more than once."""
        [pool, *others] = self._schedule.pools
        if others or not self._is_whole or self._urns[pool].added or self._schedule.is_ranked:
            return False
        outcomes = (self._outcomes(state, number) for state in {state for _, state in weights})
        return all(len(each) <= _FEW_OUTCOMES and len({rise for _, rise in each}) == 1 for each in outcomes)

    def _after_run_by_series(self, weights: Weights, number: int, length: int) -> Weights:
        """The same as step by step, with the weights of each state as one series in the number of draws placed."""
        size, outcomes = len(self._schedule.pools[0].draws), cache(self._outcomes)
        current: dict[tuple[State, int], fmpq_poly] = {}
        for ((placed,), state), weight in weights.items():
            for rise, part in enumerate(weight.coeffs()):
                _add(current, (state, rise), fmpq_poly([part * factorial(size - placed)]).left_shift(placed))
        totals = dict(current)
        for drawn in range(1, min(length, size) + 1):
            self._require(len(current) * size)
            self._moves_left -= len(current) * size
            before, current = current, {}
            for (state, rise), series in before.items():
                for (after, more), move in outcomes(state, number).items():
                    if moved := (series * move).truncate(size + 1):
                        _add(current, (after, rise + more), moved)
            for key, series in current.items():
                _add(totals, key, series * comb(length, drawn))
        found: Weights = defaultdict(fmpz_poly)
        for (state, rise), series in totals.items():
            for placed, part in enumerate(series.coeffs()):
                if part:
                    found[(placed,), state][rise] = (part / factorial(size - placed)).p
        return dict(found)

    def _skipping_changes_nothing(self, weights: Weights, number: int) -> bool:
        none = (0,) * len(self._schedule.steps[number].pools)
        return all(
            self._schedule.advance(state, number, none, placed, split=self._is_whole) == (state, 0)
            for placed, state in weights
        )

    def _after(self, weights: Weights, number: int, steps_left: int, least: int = 0) -> Weights:
        """The weights after a step whose values are drawn at `least` so often."""
        schedule, step = self._schedule, self._schedule.steps[number]
        self._later[step.pools[0]] -= self._weights[number] if self._is_whole else 0
        sequences = cache(lambda count: self._sequences(self._weights[number], self._urns[step.pools[0]].added, count))
        moves = cache(lambda left: [move for move in self._moves(number, left, sequences) if sum(move.counts) >= least])
        lefts = {placed: tuple(len(pool.draws) - placed[pool.number] for pool in step.pools) for placed, _ in weights}
        work = 0
        for (placed, _), weight in weights.items():
            bits = weight.length() * weight.height_bits() if self._is_whole else 0
            work += len(moves(lefts[placed])) * (1 + bits // _BITS_PER_MOVE)
            # The states seldom get fewer, so the steps to come take about as much each.
            self._require(work * max(1, steps_left // 2))
        self._moves_left -= work
        advance = cache(
            lambda state, counts, placed: schedule.advance(state, number, counts, placed, split=self._is_whole)
        )
        found: Weights = {}
        for (placed, state), weight in weights.items():
            now = list(placed)
            for counts, factor in moves(lefts[placed]):
                after, rise = advance(state, counts, placed if schedule.is_ranked else ())
                for pool, count in zip(step.pools, counts, strict=True):
                    now[pool.number] = placed[pool.number] + count
                _add(found, (tuple(now), after), (weight * factor).left_shift(rise) if rise else weight * factor)
        return found

    def _require(self, moves: int) -> None:
        if moves > self._moves_left:
            raise too_many_moves([draw for pool in self._schedule.pools for draw in pool.draws])

    def _moves(self, number: int, left: Placed, sequences: Callable[[int], Any]) -> Iterator[Move]:
        step, weight = self._schedule.steps[number], self._weights[number]
        pool, added = step.pools[0], self._urns[step.pools[0]].added
        wanted = max(pool.enough - len(pool.draws) + left[0], 0)
        if self._is_whole and not added and pool.seen is None and wanted < left[0] and not step.is_last[0]:
            # Once enough are placed the others may be anywhere, so all such moves are one.
            later = self._later[pool]
            short = [Move((count,), comb(left[0], count) * sequences(count)) for count in range(wanted)]
            rest = (weight + later) ** left[0] - sum(each * later ** (left[0] - count) for (count,), each in short)
            yield from (move for move in [*short, Move(left, rest)] if move.weight)
            return
        most = weight // -added if self._is_whole and added < 0 else sum(left)
        ranges = [
            range(1) if not is_open else range(count if is_last else 0, min(count, most) + 1)
            for count, is_open, is_last in zip(left, step.is_open, step.is_last, strict=True)
        ]
        self._require(prod(map(len, ranges)))
        for counts in product(*ranges):
            if each := sequences(sum(counts)):
                yield Move(counts, each * prod(map(comb, left, counts)))


def _add(totals: dict[Any, Any], key: Any, weight: Any) -> None:
    totals[key] = totals[key] + weight if key in totals else weight
