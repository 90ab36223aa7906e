"""The distribution of a formula of arms, read from its table."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf

from flint import arb

from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.scalars import Scalar, enclose, nearest_float
from exactbayes.errors import LimitError
from exactbayes.inference.arms.closed_form_sizes import suits_elimination
from exactbayes.inference.arms.composition import Censored, Composer
from exactbayes.inference.arms.dirichlet_shares import without_shares
from exactbayes.inference.arms.independence import arms_of, spelt_out
from exactbayes.inference.arms.read_once import NotReadOnceError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.symbolic import Recognised
from exactbayes.language.formula.tree import Expr, Ref, targets
from exactbayes.numerics.curves import Curve
from exactbayes.numerics.random_variables.estimates import TableCurve, can_be_tabulated
from exactbayes.numerics.random_variables.log_odds import UnresolvedTableError
from exactbayes.queries.distributions.curve_distribution import CurveDistribution, Ends

_CENTRAL_TAIL = 5e-5
_LEAST_TAIL = 1e-40


class ArmDistribution(CurveDistribution):
    """A continuous distribution, with a point mass at each end where it is censored. A lone arm has a `family`."""

    curve_points = 161

    def __init__(self, name: str, found: Censored, digits: int, family: Recognised | None) -> None:
        super().__init__(name, TableCurve(name, found.variable))
        self.family = family
        self._found, self._digits = found, digits

    def heights(self, places: Sequence[float]) -> list[float]:
        low, high = self._found.ends
        heights = super().heights(places)
        return [height if low <= place <= high else 0 for place, height in zip(places, heights, strict=True)]

    def _curve_at(self, q: Scalar) -> Curve:
        tail = min(nearest_float(q), nearest_float(1 - q))
        if tail < _LEAST_TAIL:
            raise LimitError(f"this quantile of `{self.name}` lies too far out in a tail")
        if tail < _CENTRAL_TAIL:
            with suppress(UnresolvedTableError):
                return TableCurve(self.name, self._found.variable, follows_tails=True)
        return self.curve

    def _real_quantile(self, q: Scalar) -> Scalar:
        _, low, high = self._found
        place = super()._real_quantile(q)
        ball = enclose(place, bits_for(self._digits))
        if low is not None and ball < arb(low):
            return low
        return high if high is not None and ball > arb(high) else place

    def _real_hdi(self, mass: Scalar) -> Ends:
        if self._found.ends != (-inf, inf) or mass == 0:
            raise LimitError(f"the shortest interval of `{self.name}` is out of reach", cure="ask for its `interval`")
        return super()._real_hdi(mass)

    def _end(self, side: Scalar) -> Scalar:
        variable, *bounds = self._found
        if (bound := bounds[side == 1]) is not None and variable.low <= nearest_float(bound) <= variable.high:
            return bound
        return super()._end(side)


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
    if not can_be_tabulated(found.variable):
        return None
    conditioned.recorder.add(composer.record("distribution"))
    arm = arms[spelt.target] if type(spelt) is Ref else None
    family = Recognised(arm.family, dict(arm.parameters)) if arm and arm.family else None
    return ArmDistribution(name, found, conditioned.settings.digits, family)
