"""A distribution on finitely many numbers."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, cmp_to_key
from itertools import accumulate
from typing import Any

from flint import arb, ctx

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, has_value
from exactbayes.algebra.elementary import log
from exactbayes.algebra.rationals import RATIONAL, pairwise_sum
from exactbayes.algebra.scalars import CLOSED_FORM_ATOMS, Scalar, divide, enclose, settled, total
from exactbayes.errors import ImpossibleError
from exactbayes.queries.distributions.distribution import SCREENING_BITS, Distribution, reaches


class FiniteDistribution(Distribution):
    """Values in any order, perhaps repeated, with weights that need not sum to 1."""

    def __init__(self, values: Sequence[Scalar], weights: Sequence[Scalar]) -> None:
        if all(weight == 0 for weight in weights):
            raise ImpossibleError
        self.values = values
        self.weights = weights

    def quantile(self, q: Scalar) -> Scalar:
        values, _ = self._sorted
        return values[self._first_to_hold(q)]

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        values, _ = self._sorted
        holds = self._holding(mass)
        order = self._order
        last = self._first_to_hold(mass)
        best = values[0], values[last]
        for first in range(1, len(values)):
            # Only an interval that is strictly shorter can replace the best.
            limit = order(values[first] + best[1] - best[0])
            last = max(last, first) - 1
            while last + 1 < len(values) and order(values[last + 1]) < limit:
                last += 1
            while last >= first and not order(values[last]) < limit:
                last -= 1
            while last >= first and holds(first, last):
                best, last = (values[first], values[last]), last - 1
        return best

    def entropy(self) -> Scalar:
        weights = list(self._merged.values())
        repeats = Counter(map(settled, weights)) if Approximate not in set(map(type, weights)) else None
        if repeats is None or (len(repeats) > CLOSED_FORM_ATOMS and all(map(has_value, repeats))):
            return Approximate(_entropy_of_balls, *weights)
        chances = [(divide(weight, self._total), times) for weight, times in repeats.items()]
        return divide(-total([times * chance * log(chance) for chance, times in chances]), log(2))

    @cached_property
    def _total(self) -> Scalar:
        return total(self.weights)

    @cached_property
    def _merged(self) -> dict[Scalar, Scalar]:
        merged: dict[Scalar, list[Scalar]] = {}
        for value, weight in zip(self.values, self.weights, strict=True):
            if weight != 0:
                merged.setdefault(value, []).append(weight)
        return {value: each[0] if len(each) == 1 else total(each) for value, each in merged.items()}

    @cached_property
    def _order(self) -> Callable[[Scalar], Any]:
        """A key for sorting: rationals are their own, and other values are compared by the sign prover."""
        if all(isinstance(value, RATIONAL) for value in self.values):
            return lambda value: value
        return cmp_to_key(lambda left, right: 0 if reaches(left, right) else -1)

    @cached_property
    def _sorted(self) -> tuple[list[Scalar], list[Scalar]]:
        rows = sorted(self._merged.items(), key=lambda row: self._order(row[0]))
        return [value for value, _ in rows], [weight for _, weight in rows]

    @cached_property
    def _rough_totals(self) -> list[arb] | None:
        """Balls around the weight that lies before each place, or None if there are symbols."""
        _, weights = self._sorted
        if not all(isinstance(weight, (*RATIONAL, Approximate)) or has_value(weight) for weight in weights):
            return None
        with ctx.workprec(SCREENING_BITS + GUARD_BITS):
            balls = (arb(each) if isinstance(each, RATIONAL) else each.ball(SCREENING_BITS, {}) for each in weights)
            return list(accumulate(balls, initial=arb(0)))

    def _holding(self, mass: Scalar) -> Callable[[int, int], bool]:
        """A test of whether the sorted rows from one place to another, both included, hold `mass`."""
        _, weights = self._sorted
        rough = self._rough_totals
        needed = rough[-1] * enclose(mass, SCREENING_BITS) if rough and has_value(mass) else None

        def holds(first: int, last: int) -> bool:
            if mass == 1 or last - first + 1 == len(weights):
                return last - first + 1 == len(weights)
            if rough and needed is not None and not (held := rough[last + 1] - rough[first]).overlaps(needed):
                return bool(held > needed)
            return reaches(divide(total(weights[first : last + 1]), self._total), mass)

        return holds

    def _first_to_hold(self, mass: Scalar) -> int:
        holds = self._holding(mass)
        return bisect_left(range(len(self._merged)), True, key=lambda last: holds(0, last))


def _entropy_of_balls(_: int, *weights: arb) -> arb:
    whole = pairwise_sum(weights)
    return -pairwise_sum([_times_own_log(weight / whole) for weight in weights]) / arb(2).log()


def _times_own_log(chance: arb) -> arb:
    if chance > 0:
        return chance * chance.log()
    # Near 0, |p log p| is below the square root of p.
    return arb(0, chance.abs_upper().sqrt())
