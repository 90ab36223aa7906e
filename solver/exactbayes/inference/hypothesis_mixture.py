"""The posterior over thousands of hypotheses, and the averages under it of formulas in their slots."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, all_atoms, is_estimated
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.inference.factors.arrays import objects
from exactbayes.inference.lowering.ball_arrays import BallArrays, enclosed
from exactbayes.inference.lowering.slots import NoGeneralFormulaError
from exactbayes.numerics.evaluators.floats import FLOAT_BITS, Array
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.evaluators.vectorised import FloatEvaluator

SPARE_BITS = 12

# The ball of an incomplete beta or gamma function is slow where its shapes are large.
_LARGE_SHAPE = 100
_SECONDS_AT_A_LARGE_SHAPE = {"beta_cdf": 4e-3, "gamma_cdf": 3e-4, "gamma_tail": 1e-4}
_MOST_SECONDS_IN_BALLS = 1.5

_MOST_DIGITS_FROM_FLOATS = 9
_RELATIVE_ERROR = 1e-10
_ERROR_OF_CANCELLING = 1e-13
_ERROR_OF_UNDERFLOW = 1e-290


class HeavyParts(NamedTuple):
    """The hypotheses that can matter: their `shares`, and the `balls` of their slots. The rest are `light`."""

    shares: Any
    balls: dict[Symbol, Any]
    light: arb


class HypothesisMixture:
    """Hypotheses, each with a weight and with its value in the column of each slot."""

    def __init__(self, weights: Sequence[Scalar], columns: Mapping[Symbol, Any], digits: int) -> None:
        possible = [place for place, weight in enumerate(weights) if weight != 0]
        self._weights = objects(weights)[possible]
        self._columns = {slot: column[possible] for slot, column in columns.items()}
        self.digits = digits
        self.heavy = cache(self._heavy_parts)
        self._roundings = 0

    def _heavy_parts(self, bits: int, depth: int = 0) -> HeavyParts:
        """What is left out has a share below 2^-(bits + depth)."""
        with ctx.workprec(bits + GUARD_BITS):
            weights = enclosed(self._weights, bits)
            shares = weights / weights.sum()
            is_light = (shares < arb(2) ** -(bits + depth) / len(shares)).astype(bool)
            balls = {slot: enclosed(column[~is_light], bits) for slot, column in self._columns.items()}
            return HeavyParts(shares[~is_light], balls, arb(shares[is_light].sum()))

    @property
    def is_estimated(self) -> bool:
        """Whether the weights are only estimated."""
        return any(map(is_estimated, self._weights))

    def number(self, enclosure: Callable[[int], arb]) -> Approximate:
        """A number that is found from averages. It is only estimated if the weights are, or if floats took part."""

        def ball(bits: int) -> arb:
            earlier = self._roundings
            found = enclosure(bits)
            number.estimated = self._roundings > earlier or self.is_estimated
            return found

        number = Approximate(ball)
        return number

    def probability(self, chance: RationalFunction) -> Scalar:
        """The average of a chance. A small one may come mostly from light hypotheses, so more of them are taken."""

        def ball(bits: int) -> arb:
            found, depth = self.average(chance, {}, bits), 0
            while found.rel_accuracy_bits() < bits and self.heavy(bits + SPARE_BITS, depth).light > found.rad() / 2:
                depth = 2 * depth + bits
                found = self.average(chance, {}, bits, depth=depth)
            return found

        number = self.number(ball)
        if not (first := number.ball(bits_for(self.digits))).is_finite():
            raise NoGeneralFormulaError
        return 0 if first.is_zero() else number

    def average(
        self, chance: Scalar, at: Mapping[Symbol, Scalar], bits: int, *, depth: int = 0, repeats: int = 1
    ) -> arb:
        """The average of a chance, with its other symbols `at` these values. It is wanted about `repeats` times."""
        bits += SPARE_BITS
        shares, slots, light = self.heavy(bits, depth)
        with ctx.workprec(2 * bits + GUARD_BITS):
            point = {symbol: enclosed(value, bits) for symbol, value in at.items()}
            balls = BallArrays(slots | point, bits)
            seconds = repeats * len(shares) * _seconds_of_large_shapes(chance, balls)
            if seconds > _MOST_SECONDS_IN_BALLS and (found := self.rounded(chance, at)) is not None:
                self._roundings += 1
                return found
            return (shares * balls.of(chance)).sum() + light.union(0)

    def rounded(self, chance: Scalar, at: Mapping[Symbol, Scalar]) -> arb | None:
        """The average in floats, unless a ball shows that they are wrong in the part that adds most."""
        if self.digits > _MOST_DIGITS_FROM_FLOATS:
            return None
        shares, errors, columns = self.floats
        point = {symbol: enclose(value, FLOAT_BITS) for symbol, value in at.items()}
        chances = in_floats_over(chance)(columns | {symbol: np.array([float(ball)]) for symbol, ball in point.items()})
        if not np.isfinite(value := np.sum(shares * chances)):
            return None
        place = int(np.argmax(shares * chances))
        slots = {slot: enclose(column[place], FLOAT_BITS) for slot, column in self._columns.items()}
        is_one_term = isinstance(chance, RationalFunction) and len(chance.top) == len(chance.bottom) == 1
        radius = _ERROR_OF_UNDERFLOW if is_one_term else _ERROR_OF_CANCELLING
        expected = arb(chances[place], _RELATIVE_ERROR / 10 * chances[place] + radius)
        if not enclose(chance, FLOAT_BITS, slots | point).overlaps(expected):
            return None
        return arb(value, _RELATIVE_ERROR * value + np.sum(errors * chances) + radius)

    @cached_property
    def floats(self) -> tuple[Array, Array, dict[Symbol, Array]]:
        """The share of each hypothesis, a bound on its error, and the columns."""
        with ctx.workprec(FLOAT_BITS + GUARD_BITS):
            weights = enclosed(self._weights, FLOAT_BITS)
            shares = weights / weights.sum()
        errors = np.array([float(share.rad()) for share in shares])
        return shares.astype(float), errors, {slot: column.astype(float) for slot, column in self._columns.items()}


def is_dear(formula: Scalar) -> bool:
    """Whether a formula holds a function whose balls cost far more than arithmetic."""
    functions = [atom.function for atom in all_atoms(formula) if isinstance(atom, Call)]
    return any(each.costly or each.name == "normal_cdf" for each in functions)


@lru_cache(maxsize=16)
def in_floats_over(formula: Scalar) -> Callable[[Mapping[Symbol, Array]], Any]:
    """A formula as a function of arrays of floats, which broadcast."""
    node = Program([]).scalar(formula)

    def values(point: Mapping[Symbol, Array]) -> Any:
        with np.errstate(all="ignore"):
            return FloatEvaluator(point, {})(node).plain

    return values


def _seconds_of_large_shapes(formula: Scalar, balls: BallArrays) -> float:
    """The time of one ball, for the calls that are slow."""
    calls = [atom for atom in all_atoms(formula) if isinstance(atom, Call) and atom.function.costly]
    large = [call for call in calls if any(np.any(balls.of(shape) > _LARGE_SHAPE) for shape in call.arguments[:-1])]
    return sum(_SECONDS_AT_A_LARGE_SHAPE.get(call.function.name, 0) for call in large)
