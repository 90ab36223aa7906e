"""A real prediction from many hypotheses as a random variable, whose CDF is the average of theirs."""

from contextlib import suppress
from math import inf

import numpy as np

from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.hypothesis_mixture import in_floats_over
from exactbayes.inference.lowering.slots import FEWEST_CELLS, NOT_GENERAL
from exactbayes.inference.many_hypotheses import Prediction, hypotheses_of
from exactbayes.model.cpds import Parametric
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.floats import EPSILON, float_ends
from exactbayes.numerics.random_variables.convolutions import Errors, Powers, RandomVariable
from exactbayes.numerics.random_variables.log_odds import Fineness, Floats, Tails, UnresolvedTableError

_LEAST_MASS = 1e-20
_MASSES_AT_ONCE = 2**15
_NEARLY_CERTAIN = 0.99
_MOST_SPREAD_OF_SIZES = 1e8


def mixture_variable(conditioned: Conditioned, variable: Variable, is_alone: bool) -> "MixtureVariable | None":
    """Beside another, a few hypotheses are already many, since elimination would take each pair of them."""
    with suppress(*NOT_GENERAL):
        hypotheses = hypotheses_of(conditioned, [variable], FEWEST_CELLS if is_alone else 2)
        return MixtureVariable(Prediction(hypotheses, variable))
    return None


class MixtureVariable(RandomVariable):
    """The light hypotheses are left out, and their mass is lost."""

    def __init__(self, prediction: Prediction) -> None:
        if prediction.has_moving_ends:
            raise UnresolvedTableError  # Each hypothesis would put a kink in the table.
        shares, errors, columns = prediction.hypotheses.mixture.floats
        is_heavy = shares > _LEAST_MASS / len(shares)
        self.shares = shares[is_heavy]
        self.columns = {slot: column[is_heavy] for slot, column in columns.items()}
        self._lost = float(shares[~is_heavy].sum() + errors.sum())
        self._x = prediction.x
        self._sides = in_floats_over(prediction.below), in_floats_over(prediction.above)
        super().__init__(float_ends(*prediction.x.range[:2]), Powers(0, inf if _has_even_moments(prediction) else 0))

    def errors(self, fineness: Fineness) -> Errors:
        return Errors(EPSILON, self._lost)

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        is_inside = (self.low < x) & (x < self.high)
        below = 1.0 * (x >= self.high)
        below[is_inside] = self._average(0, x[is_inside])
        above, is_far = 1 - below, is_inside & (below > _NEARLY_CERTAIN)
        above[is_far] = self._average(1, x[is_far])
        return below, above

    def _average(self, side: int, x: Floats) -> Floats:
        chances = np.empty(len(x))
        step = max(_MASSES_AT_ONCE // len(self.shares), 1)
        for start in range(0, len(x), step):
            cells = self._sides[side](self.columns | {self._x: x[start : start + step, None]})
            chances[start : start + step] = (cells * self.shares).sum(axis=1)
        if not np.isfinite(chances).all():
            raise UnresolvedTableError
        return chances.clip(0, 1)


def _has_even_moments(prediction: Prediction) -> bool:
    """Whether the tails are light, and no hypothesis has such vast values that it counts in spite of a tiny share."""
    cpd = prediction.variable.cpd
    if type(cpd) is not Parametric or not cpd.family.mean_and_variance(cpd.arguments):
        return False
    if not all(each.states for each in prediction.variable.parents):
        return False
    shares, _, columns = prediction.hypotheses.mixture.floats
    try:
        squares = in_floats_over(prediction.moment(2))(columns) * np.ones(len(shares))
    except NOT_GENERAL:
        return False
    likely = shares > _LEAST_MASS**0.5
    return bool(squares.max() < _MOST_SPREAD_OF_SIZES * (shares[likely] @ squares[likely]))
