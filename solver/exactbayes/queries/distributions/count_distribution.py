"""The distribution of one count of a chain, read from values of its CDF that generating functions give."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, reduce
from heapq import heappop, heappush
from math import ceil, floor, sqrt

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_rational, enclose
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned, means_from
from exactbayes.inference.generating.count_engine import weighted_sums
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Const, apply, holds, ref
from exactbayes.model.variable import Variable
from exactbayes.queries.distributions.distribution import SCREENING_BITS, Distribution, reaches


class CountDistribution(Distribution):
    """The marginal of a count. Its mean and its variance say only where a search should start."""

    curve_points = 21

    def __init__(self, conditioned: Conditioned, count: Variable, mean: Scalar, square: Scalar) -> None:
        self._conditioned = conditioned.unrecorded()
        self._count = count
        self.may_have_formula = isinstance(mean, RATIONAL)
        """Whether the chain is so small and plain that elimination is likely to find its probabilities as a formula."""
        self._mean = _rough(mean)
        self._spread = ceil(sqrt(max(_rough(square - mean * mean), 1)))
        self._below = cache(self._chance_below)

    def quantile(self, q: Scalar) -> Scalar:
        if q == 1:
            cause = f"`{self._count.name}` has no greatest value, or none that generating functions can find"
            raise LimitError(cause, cure="ask for a probability below 100%")

        def is_reached(value: int) -> bool:
            chance = self._below(value + 1)
            return chance != 0 and reaches(chance, q)

        low = high = floor(self._mean)
        stride = self._spread
        while not is_reached(high):
            low, high = high, high + stride
            stride *= 2
        while is_reached(low):
            low, high = low - stride, low
            stride *= 2
        return low + bisect_left(range(low, high), True, key=is_reached)

    def modes(self) -> list[int]:
        """By branch and bound: no value is more probable than a range that holds it."""
        pending: list[tuple[float, int, int | None]] = [(-1, 0, None)]
        modes: list[int] = []
        highest: Scalar = 0
        while pending:
            _, first, end = heappop(pending)
            if end == first + 1:
                mass = self._chance_of(first)
                if reaches(mass, highest):
                    modes = [*modes, first] if reaches(highest, mass) else [first]
                    highest = mass
            elif not enclose(self._mass(first, end) - highest, SCREENING_BITS) < 0:
                middle = max(first, floor(self._mean)) + self._spread if end is None else (first + end) // 2
                for part in ((first, middle), (middle, end)):
                    if not enclose(self._mass(*part) - highest, SCREENING_BITS) < 0 and self._mass(*part) != 0:
                        heappush(pending, (-_rough(self._mass(*part)), *part))
        return sorted(modes)

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        """It is no longer than the interval with equal tails, and must reach up to the quantile of `mass`."""
        if mass == 0:
            return self.quantile(0), self.quantile(0)
        low, high = (int(as_rational(end)) for end in self.interval(mass))
        best = (low, high)
        width = high - low
        first = max(int(as_rational(self.quantile(mass))) - width, 0)
        while reaches(self._mass(first, None), mass) and width >= 0:
            while width >= 0 and reaches(self._mass(first, first + width + 1), mass):
                best = first, first + width
                width -= 1
            first += 1
        return best

    def heights(self, places: Sequence[float]) -> list[float]:
        return [_rough(self._chance_of(round(x))) if x >= 0 else 0.0 for x in places]

    def entropy(self) -> Scalar:
        raise LimitError(f"the entropy of `{self._count.name}` needs all its probabilities, which have no formula")

    def _chance_of(self, value: int) -> Scalar:
        return self._conditioned.expectations([holds(op.EQUAL, ref(self._count), Const(value))])[0]

    def _mass(self, first: int, end: int | None) -> Scalar:
        return (1 if end is None else self._below(end)) - self._below(first)

    def _chance_below(self, end: int) -> Scalar:
        return self._conditioned.expectations([holds(op.LESS, ref(self._count), Const(end))])[0] if end > 0 else 0


def count_distribution(conditioned: Conditioned, count: Variable) -> CountDistribution | None:
    """The distribution of an unbounded count, where generating functions apply."""
    if count in conditioned.observed:
        return None
    value = ref(count)
    with conditioned.naming_conflicts():
        sums = weighted_sums(conditioned, [ONE, value, apply(op.MULTIPLY, value, value)])
        return CountDistribution(conditioned, count, *means_from(Marginal(sums))) if sums else None


def mode_labels(conditioned: Conditioned, variable: Variable) -> list[str]:
    """The modes of a count or of a switch, or none where generating functions do not apply."""
    if not variable.states:
        count = count_distribution(conditioned, variable)
        return list(map(str, count.modes())) if count else []
    weights = weighted_sums(conditioned, [ONE], (variable,)) or [0]
    highest = reduce(lambda one, other: one if reaches(one, other) else other, weights)
    labelled = zip(variable.finite.labels, weights, strict=True)
    return [label for label, weight in labelled if reaches(weight, highest)] if highest != 0 else []


def _rough(value: Scalar) -> float:
    return float(enclose(value, SCREENING_BITS).mid())
