"""The distribution of a formula of arms, read from its table."""

from collections.abc import Sequence
from math import inf, log

from flint import arb

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.scalars import Scalar, enclose, nearest_float
from exactbayes.errors import LimitError, UndecidedError
from exactbayes.inference.arms.arm_engine import estimated
from exactbayes.inference.arms.closed_form_sizes import suits_elimination
from exactbayes.inference.arms.composition import Censored, Composer
from exactbayes.inference.arms.dirichlet_shares import without_shares
from exactbayes.inference.arms.independence import arms_of, spelt_out
from exactbayes.inference.arms.read_once import NotReadOnceError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.symbolic import Recognised
from exactbayes.language.formula.tree import Expr, Ref, targets
from exactbayes.numerics.random_variables import estimates
from exactbayes.queries.distributions.distribution import Distribution

_CENTRAL_LOG_ODDS = 10
_LEAST_LEVEL = 1e-40


class ArmDistribution(Distribution):
    """A continuous distribution, with a point mass at each end where it is censored."""

    curve_points = 161

    def __init__(self, name: str, found: Censored, digits: int, family: Recognised | None) -> None:
        """A lone arm has a `family`."""
        self.family = family
        self.name, self._found, self._digits = name, found, digits

    def quantile(self, q: Scalar) -> Scalar:
        variable, low, high = self._found
        if q in (0, 1):
            return self._end(q)
        if min(_known(q), _known(1 - q)) < _LEAST_LEVEL:
            raise LimitError(f"this quantile of `{self.name}` lies too far out in a tail")
        log_odds = log(_known(q)) - log(_known(1 - q))
        depths = int(abs(log_odds) > _CENTRAL_LOG_ODDS)
        place = estimated(estimates.quantile(variable, log_odds), self._digits, depths)
        ball = enclose(place, 1)
        if low is not None and ball < arb(low):
            return low
        return high if high is not None and ball > arb(high) else place

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        if mass == 1:
            return self.interval(mass)
        if self._found.ends != (-inf, inf) or mass == 0:
            raise LimitError(f"the shortest interval of `{self.name}` is out of reach", cure="ask for its `interval`")
        low, high = (estimates.shortest_interval(self._found.variable, _known(mass), end) for end in (0, 1))
        return estimated(low, self._digits, depths=0), estimated(high, self._digits, depths=0)

    def heights(self, places: Sequence[float]) -> list[float]:
        low, high = self._found.ends
        found = estimates.heights(self._found.variable, places)
        return [float(height) if low <= place <= high else 0 for place, height in zip(places, found, strict=True)]

    def _end(self, q: Scalar) -> Scalar:
        variable, *bounds = self._found
        own, bound = (variable.high, bounds[1]) if q == 1 else (variable.low, bounds[0])
        if bound is not None and variable.low <= nearest_float(bound) <= variable.high:
            return bound
        raise self._no_end(q, is_infinite=abs(own) == inf)


def arm_distribution(
    conditioned: Conditioned, formula: Expr, name: str, *, at_any_size: bool = False
) -> ArmDistribution | None:
    """The distribution of a formula, if it is one of arms and elimination is not the better way."""
    spelt = spelt_out(conditioned, formula)
    spelt = spelt and without_shares(conditioned, spelt)
    if spelt is None or not (arms := arms_of(conditioned, targets(spelt))):
        return None
    composer = Composer(arms)
    try:
        found = composer.censored(spelt)
    except NotReadOnceError:
        return None
    if not at_any_size and suits_elimination(composer, "distribution", conditioned.settings.digits):
        return None
    if not estimates.can_be_tabulated(found.variable):
        return None
    conditioned.recorder.add(composer.record("distribution"))
    arm = arms[spelt.target] if type(spelt) is Ref else None
    family = Recognised(arm.family, dict(arm.parameters)) if arm and arm.family else None
    return ArmDistribution(name, found, conditioned.settings.digits, family)


def _known(value: Scalar) -> float:
    if not has_value(value):
        raise UndecidedError
    return nearest_float(value)
