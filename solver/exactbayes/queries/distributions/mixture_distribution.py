"""The distribution of a real variable or a count that is a mixture over thousands of hypotheses."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np
from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import GUARD_BITS, Approximate
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import UnresolvedError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.hypothesis_mixture import in_floats_over
from exactbayes.inference.lowering.slots import NOT_GENERAL, NoGeneralFormulaError
from exactbayes.inference.many_hypotheses import Prediction, hypotheses_of
from exactbayes.inference.predicted_counts import window_of
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.roots import least_whole, rising_root
from exactbayes.queries.distributions.distribution import Distribution, reaches
from exactbayes.queries.distributions.finite_distribution import FiniteDistribution

_FARTHEST_TAIL = fmpq(1, 10**4)
_STEPS_TO_A_ROOT = 12


def mixture_distribution(
    conditioned: Conditioned, variable: Variable, in_full: Callable[[], Distribution]
) -> "MixtureDistribution | None":
    """None unless the CDFs under all the hypotheses are one formula."""
    with suppress(*NOT_GENERAL):
        hypotheses = hypotheses_of(conditioned, [variable])
        found = MixtureDistribution(Prediction(hypotheses, variable), in_full)
        conditioned.recorder.add(hypotheses.record)
        return found
    return None


class MixtureDistribution(Distribution):
    """Quantiles in the bulk come from the average of the CDFs, and the shortest interval of a count from its masses.

    The tails, near ties and the density of a real variable are left to `in_full`.
    """

    def __init__(self, prediction: Prediction, in_full: Callable[[], Distribution]) -> None:
        self.name = prediction.variable.name
        self._prediction, self._x = prediction, prediction.x
        self._below = prediction.below
        self._in_full = cache(in_full)
        self._cdf_of_a_count = cache(partial(self._cdf, bits=SEARCH_BITS))

    def _cdf(self, x: Scalar, bits: int) -> arb:
        return self._prediction.hypotheses.mixture.average(self._below, {self._x: x}, bits, repeats=_STEPS_TO_A_ROOT)

    def quantile(self, q: Scalar) -> Scalar:
        if not _is_in_the_bulk(q):
            return self._in_full().quantile(q)
        low, high = limits_of(self._x)
        if not self._x.whole:
            return self._prediction.hypotheses.mixture.number(
                lambda bits: rising_root(lambda x: self._cdf(x, bits) - q, low, high, bits, [])
            )

        def is_reached(n: int) -> bool:
            gap = self._cdf_of_a_count(n) - q
            return reaches(n, self._in_full().quantile(q)) if gap.contains(0) else bool(gap > 0)

        return least_whole(is_reached, None if low is None else low - 1, high)

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        if self._x.whole and _is_in_the_bulk(mass):
            with suppress(UnresolvedError, NoGeneralFormulaError):
                values, masses = self._masses(SEARCH_BITS)
                weights = [Approximate(partial(_as_it_is, each), known=each) for each in masses]
                return FiniteDistribution(values, weights).hdi(mass)
        return self._in_full().hdi(mass)

    def lone_mode(self) -> int | None:
        """The most probable value of a count, if balls can single it out."""
        with suppress(NoGeneralFormulaError):
            values, masses = self._masses(SEARCH_BITS)
            floor = max(mass.lower() for mass in masses)
            contenders = [value for value, mass in zip(values, masses, strict=True) if not mass < floor]
            return None if contenders[1:] else contenders[0]
        return None

    def _masses(self, bits: int) -> tuple[range, list[arb]]:
        """The likely values of a count. Each mass is widened by all that lies beyond them."""
        values, table, outside = window_of(self._prediction, bits)
        with ctx.workprec(bits + GUARD_BITS):
            masses = (self._prediction.hypotheses.mixture.heavy(bits).shares @ table).tolist()
            return values, [mass + outside for mass in masses]

    def heights(self, places: Sequence[float]) -> list[float]:
        if not self._x.whole:
            return self._in_full().heights(places)
        shares, _, columns = self._prediction.hypotheses.mixture.floats
        mass, lowest = in_floats_over(self._prediction.mass), self._x.range.low
        is_possible = [lowest is None or x >= float(lowest) for x in places]
        heights = (float(np.sum(shares * mass(columns | {self._x: np.array([x])}))) for x in places)
        return [height if possible else 0 for height, possible in zip(heights, is_possible, strict=True)]


def _as_it_is(ball: arb, _: int) -> arb:
    return ball


def _is_in_the_bulk(level: Scalar) -> bool:
    return isinstance(level, RATIONAL) and _FARTHEST_TAIL <= level <= 1 - _FARTHEST_TAIL
