"""The distribution of a real variable or a count that is a mixture over thousands of hypotheses."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from flint import arb, fmpq

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import UnresolvedError
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.hypothesis_mixture import HypothesisMixture, in_floats_over
from exactbayes.inference.lowering.slots import NOT_GENERAL, NoGeneralFormulaError
from exactbayes.inference.many_hypotheses import Prediction, TooManyToWeighError, hypotheses_of
from exactbayes.inference.predicted_counts import CountFormula
from exactbayes.language.formula.tree import ref
from exactbayes.model.cpds import Deterministic
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.curves import Bracket, Curve
from exactbayes.numerics.evaluators.floats import float_ends
from exactbayes.numerics.roots import least_whole, rising_root
from exactbayes.queries.distributions.curve_distribution import CurveDistribution, Ends
from exactbayes.queries.distributions.distribution import Distribution

_FARTHEST_TAIL = fmpq(1, 10**4)
_STEPS_OF_A_SEARCH = 12
_BITS_FROM_FLOATS = 42


class MixtureCurve(Curve):
    """One prediction, whose CDF is the average of those under the hypotheses."""

    def __init__(self, prediction: Prediction) -> None:
        super().__init__(prediction.x)
        self._prediction, self._below = prediction, prediction.below

    @property
    def _mixture(self) -> HypothesisMixture:
        return self._prediction.hypotheses.mixture

    def cdf(self, x: Rational, bits: int) -> arb:
        return self._mixture.average(self._below, {self.symbol: x}, bits, repeats=_STEPS_OF_A_SEARCH)

    def height(self, x: arb, bits: int) -> arb:
        return self._mixture.average(self._prediction.density, {self.symbol: x.mid().fmpq()}, bits)

    def heights(self, places: Sequence[float]) -> list[float]:
        low, high = float_ends(*self.symbol.range[:2])
        return [self._in_floats(self._prediction.density, x) if low <= x <= high else 0 for x in places]

    def number(self, enclosure: Callable[[int], arb]) -> Approximate:
        return self._mixture.number(enclosure)

    def bracket(self, level: arb, bits: int) -> Bracket:
        """Floats find the place, and two balls prove it."""
        low, high = super().bracket(level, bits)

        def excess(x: Rational) -> arb:
            return self._in_floats(self._below, float(x)) - level

        with suppress(LimitError, OverflowError):
            if self.symbol.whole:
                after = fmpq(least_whole(lambda n: not excess(n) < 0, low, high))
                before = after - 1
            else:
                guess = rising_root(excess, low, high, _BITS_FROM_FLOATS + 2).mid().fmpq()
                before, after = (guess + side * abs(guess) / 2 ** min(bits, _BITS_FROM_FLOATS) for side in (-1, 1))
            is_inside = (low is None or low < before) and (high is None or after < high)
            if is_inside and self.cdf(before, bits) < level < self.cdf(after, bits):
                return before, after
        return low, high

    def _in_floats(self, formula: Scalar, x: float) -> float:
        shares, _, columns = self._mixture.floats
        return float(np.sum(shares * in_floats_over(formula)(columns | {self.symbol: np.array([x])})))


class WindowCurve(Curve):
    """A formula of predicted counts, by the masses of its likely values."""

    def __init__(self, symbol: Symbol, formula: CountFormula) -> None:
        super().__init__(symbol)
        self._masses, self._outside = formula.masses(SEARCH_BITS)

    def cdf(self, x: Rational, bits: int) -> arb:
        return sum((mass for value, mass in self._masses.items() if value <= x), self._outside)

    def height(self, x: arb, bits: int) -> arb:
        return self._masses.get(round(float(x)), 0) + self._outside

    def heights(self, places: Sequence[float]) -> list[float]:
        return [float(self._masses.get(round(x), 0)) for x in places]


class MixtureDistribution(CurveDistribution):
    """What its curve cannot settle is left to the distribution `in_full`: ends, ties, and the tails of a real.

    A density that never rises may have a known `start`.
    """

    def __init__(
        self, name: str, curve: Curve, in_full: Callable[[], Distribution], start: Scalar | None = None
    ) -> None:
        super().__init__(name, curve)
        self._in_full = cache(in_full)
        self._start = start

    def cdf(self, x: Scalar) -> Scalar:
        return self._in_full().cdf(x)

    def _end(self, side: Scalar) -> Scalar:
        return self._in_full().quantile(side)

    def _real_quantile(self, q: Scalar) -> Scalar:
        return super()._real_quantile(q) if _is_in_the_bulk(q) else self._in_full().quantile(q)

    def hdi(self, mass: Scalar) -> Ends:
        if self._start is not None and _is_in_the_bulk(mass):
            return self._start, self.quantile(mass)
        if self.curve.symbol.whole:
            with suppress(UnresolvedError, NoGeneralFormulaError):
                return super().hdi(mass)
        return self._in_full().hdi(mass)


def mixture_distribution(
    conditioned: Conditioned, variable: Variable, in_full: Callable[[], Distribution]
) -> MixtureDistribution | None:
    """None unless the CDFs under all the hypotheses are one formula, or the variable is made of predicted counts."""
    try:
        if type(variable.cpd) is Deterministic and variable.symbol and not variable.is_real:
            formula = CountFormula(conditioned, ref(variable))
            found = MixtureDistribution(variable.name, WindowCurve(variable.symbol, formula), in_full)
            conditioned.recorder.add(formula.record)
            return found
        prediction = Prediction(hypotheses_of(conditioned, [variable]), variable)
        curve = MixtureCurve(prediction)
        conditioned.recorder.add(prediction.hypotheses.record)
        return MixtureDistribution(variable.name, curve, in_full, prediction.start_of_a_level_density)
    except TooManyToWeighError:
        raise
    except NOT_GENERAL:
        return None


def _is_in_the_bulk(level: Scalar) -> bool:
    return isinstance(level, RATIONAL) and _FARTHEST_TAIL <= level <= 1 - _FARTHEST_TAIL
