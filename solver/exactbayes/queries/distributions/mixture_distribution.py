"""The distribution of a real variable or a count that is a mixture over thousands of hypotheses."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TypeVar

import numpy as np
from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import GUARD_BITS, fixed_number
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import UnresolvedError
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.hypothesis_mixture import SPARE_BITS, in_floats_over
from exactbayes.inference.lowering.slots import NOT_GENERAL, NoGeneralFormulaError
from exactbayes.inference.many_hypotheses import Prediction, TooManyToWeighError, hypotheses_of
from exactbayes.inference.predicted_counts import CountFormula, window_of
from exactbayes.language.formula.tree import ref
from exactbayes.model.cpds import Deterministic
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.evaluators.floats import float_ends
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.roots import least_whole, rising_root
from exactbayes.queries.distributions.distribution import Distribution, reaches
from exactbayes.queries.distributions.finite_distribution import FiniteDistribution

_FARTHEST_TAIL = fmpq(1, 10**4)
_STEPS_TO_A_ROOT = 12
_MOST_PARTS_SEARCHED_IN_BALLS = 3_000
_STEP_OF_A_SLOPE = 1e-6
# A long tail makes a wide window, most of which the mode has no need of.
_BITS_OF_A_CLEAR_MODE = 8

_Read = TypeVar("_Read")


def mixture_distribution(
    conditioned: Conditioned, variable: Variable, in_full: Callable[[], Distribution]
) -> "WindowedDistribution | None":
    """None unless the CDFs under all the hypotheses are one formula, or the variable is made of predicted counts."""
    try:
        if type(variable.cpd) is Deterministic and not variable.is_real:
            formula = CountFormula(conditioned, ref(variable))
            found = WindowedDistribution(variable.name, formula.masses, in_full)
            found.masses(SEARCH_BITS)
            conditioned.recorder.add(formula.record)
            return found
        hypotheses = hypotheses_of(conditioned, [variable])
        found = MixtureDistribution(Prediction(hypotheses, variable), in_full)
        conditioned.recorder.add(hypotheses.record)
        return found
    except TooManyToWeighError:
        raise
    except NOT_GENERAL:
        return None


class WindowedDistribution(Distribution):
    """A count by the `masses` of its likely values, to so many bits. Far tails and near ties are left to `in_full`."""

    def __init__(
        self, name: str, masses: Callable[[int], Mapping[int, arb]], in_full: Callable[[], Distribution]
    ) -> None:
        self.name, self.masses = name, cache(masses)
        self._in_full = cache(in_full)

    def _read(self, reading: Callable[[Distribution], _Read], level: Scalar) -> _Read:
        if _is_in_the_bulk(level):
            with suppress(UnresolvedError, NoGeneralFormulaError):
                masses = self.masses(SEARCH_BITS)
                return reading(FiniteDistribution(list(masses), list(map(fixed_number, masses.values()))))
        return reading(self._in_full())

    def quantile(self, q: Scalar) -> Scalar:
        return self._read(lambda found: found.quantile(q), q)

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        return self._read(lambda found: found.hdi(mass), mass)

    def heights(self, places: Sequence[float]) -> list[float]:
        return [float(self.masses(SEARCH_BITS).get(int(x), 0)) for x in places]

    def lone_mode(self) -> int | None:
        """The most probable value, if balls can single it out."""
        with suppress(NoGeneralFormulaError):
            for masses in map(self.masses, (_BITS_OF_A_CLEAR_MODE, SEARCH_BITS)):
                floor = max(mass.lower() for mass in masses.values())
                contenders = [value for value, mass in masses.items() if not mass < floor]
                if len(contenders) == 1:
                    return contenders[0]
        return None


class MixtureDistribution(WindowedDistribution):
    """One prediction, whose quantiles come from the average of the CDFs. A real one has no masses."""

    def __init__(self, prediction: Prediction, in_full: Callable[[], Distribution]) -> None:
        super().__init__(prediction.variable.name, partial(_masses, prediction), in_full)
        self._prediction, self._hypotheses = prediction, prediction.hypotheses
        self._x, self._below = prediction.x, prediction.below
        self._cdf_of_a_count = cache(partial(self._cdf, bits=SEARCH_BITS))

    def _cdf(self, x: Scalar, bits: int, repeats: int = _STEPS_TO_A_ROOT) -> arb:
        return self._hypotheses.mixture.average(self._below, {self._x: x}, bits, repeats=repeats)

    def quantile(self, q: Scalar) -> Scalar:
        if not _is_in_the_bulk(q):
            return self._in_full().quantile(q)
        low, high = limits_of(self._x)
        if not self._x.whole:
            return self._hypotheses.mixture.number(partial(self._real_quantile, q))

        def is_reached(n: int) -> bool:
            gap = self._cdf_of_a_count(n) - q
            return reaches(n, self._in_full().quantile(q)) if gap.contains(0) else bool(gap > 0)

        return least_whole(is_reached, None if low is None else low - 1, high)

    def _real_quantile(self, q: Scalar, bits: int) -> arb:
        """Among very many hypotheses, floats find the place, and two balls prove it."""
        low, high = limits_of(self._x)
        mixture = self._hypotheses.mixture
        if len(mixture.heavy(bits + SPARE_BITS).shares) > _MOST_PARTS_SEARCHED_IN_BALLS:
            with suppress(LimitError):
                guess = rising_root(lambda x: arb(self._rough_cdf(float(x))) - q, low, high, bits + 2).mid().fmpq()
                before, after = guess - abs(guess) / 2**bits, guess + abs(guess) / 2**bits
                is_inside = (low is None or low < before) and (high is None or after < high)
                if is_inside and self._cdf(before, bits, repeats=2) < q < self._cdf(after, bits, repeats=2):
                    return arb(before).union(arb(after))
        try:
            return rising_root(lambda x: self._cdf(x, bits) - q, low, high, bits)
        except NoGeneralFormulaError:
            raise LimitError("no digit of this number could be established") from None

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        if (start := self._prediction.start_of_a_level_density) is not None and _is_in_the_bulk(mass):
            return start, self.quantile(mass)
        return super().hdi(mass)

    def _rough_cdf(self, x: float) -> float:
        low, high = float_ends(*self._x.range[:2])
        if x < low or (x == low and not self._x.whole) or x >= high:
            return float(x >= high)
        shares, _, columns = self._hypotheses.mixture.floats
        return float(np.sum(shares * in_floats_over(self._below)(columns | {self._x: np.array([x])})))

    def heights(self, places: Sequence[float]) -> list[float]:
        """By differences of the CDF."""
        before = 1 if self._x.whole else _STEP_OF_A_SLOPE * (max(places) - min(places))
        return [max(self._rough_cdf(x) - self._rough_cdf(x - before), 0) / before for x in places]


def _masses(prediction: Prediction, bits: int) -> dict[int, arb]:
    """Each mass is widened by all that lies beyond the window."""
    if not prediction.x.whole:
        raise NoGeneralFormulaError
    values, table, outside = window_of(prediction, bits)
    with ctx.workprec(bits + GUARD_BITS):
        return dict(zip(values, prediction.hypotheses.mixture.heavy(bits).shares @ table + outside, strict=True))


def _is_in_the_bulk(level: Scalar) -> bool:
    return isinstance(level, RATIONAL) and _FARTHEST_TAIL <= level <= 1 - _FARTHEST_TAIL
