"""The distribution of one quantity of a hierarchy or a regression, read from the weighted nodes of its posterior."""

from collections.abc import Sequence
from functools import cache, cached_property, partial

import numpy as np

from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import may_have_chain
from exactbayes.inference.lowering.array_formulas import as_float
from exactbayes.inference.multilevel.node_engine import in_unknowns, over_nodes
from exactbayes.inference.multilevel.node_posterior import Estimate, NodePosterior, Stages
from exactbayes.inference.multilevel.rankings import through_extreme
from exactbayes.inference.multilevel.real_line import OnTheLine
from exactbayes.language.formula.tree import ref
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SAMPLER
from exactbayes.queries.distributions.distribution import Distribution

_TRIED_LEVELS = 41
_HALVINGS = 30


class NodeDistribution(Distribution):
    """The marginal of a real variable. Its quantiles and its density come from the same nodes as its mean."""

    def __init__(self, variable: Variable, posterior: NodePosterior) -> None:
        self.name = variable.name
        posterior, quantity = through_extreme(posterior, in_unknowns(posterior, ref(variable)))
        self._posterior, self._line = posterior, OnTheLine.of(posterior, quantity)
        # A forest plot wants a few digits of many distributions, for which the nodes that they share are enough.
        self._rough = posterior.series(self._line.formula, 0, posterior.rule)

    @cached_property
    def _stages(self) -> Stages:
        return self._posterior.stages_of(self._line.formula)

    def heights(self, places: Sequence[float]) -> list[float]:
        return [self._height(place, 0) for place in places]

    def rough_quantile(self, level: float) -> float:
        """A quantile to the few digits that a picture needs."""
        return self._line.backward(self._rough.place_of(level))

    def quantile(self, q: Scalar) -> Scalar:
        if q in (0, 1):
            raise self._no_end(q, is_infinite=np.isinf(self._line.high if q == 1 else self._line.low))
        return self._posterior.number(partial(self._quantile, as_float(q)), self._stages.cost, is_of_cdf=True)

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        if mass == 1:
            return self.interval(mass)
        ends = cache(partial(self._hdi_ends, as_float(mass)))
        number = partial(self._posterior.number, cost=self._stages.cost, is_of_cdf=True)
        return number(lambda stage: ends(stage)[0]), number(lambda stage: ends(stage)[1])

    def _height(self, x: float, stage: int) -> float:
        if not self._line.low < x < self._line.high:
            return 0.0
        series = self._stages.at(stage)
        return float(series.density(self._line.forward(x))) * self._line.slope(x)

    def _quantile(self, level: float, stage: int) -> Estimate:
        series = self._stages.at(stage)
        backward = self._line.backward
        place, error = series.quantile(level)
        value = backward(place)
        gap = max(backward(place + error) - value, value - backward(place - error)) if error < np.inf else np.inf
        return value, gap, backward(series.place_of(0.75)) - backward(series.place_of(0.25))

    def _hdi_ends(self, mass: float, stage: int) -> list[Estimate]:
        """The ends of the interval, which are equally dense. Errors of the density move them, and are allowed for."""
        series = self._stages.at(stage)
        line = self._line

        def imbalance(level: float) -> tuple[float, float]:
            places = [series.place_of(each) for each in (level, level + mass)]
            ends = [line.backward(place) for place in places]
            errors = [series.density_error(place) * line.slope(end) for place, end in zip(places, ends, strict=True)]
            return self._height(ends[0], stage) - self._height(ends[1], stage), sum(errors)

        def crossing(margin: int) -> float:
            low, high = levels[0], levels[-1]
            for _ in range(_HALVINGS):
                gap, error = imbalance((low + high) / 2)
                low, high = (low, (low + high) / 2) if gap > margin * error else ((low + high) / 2, high)
            return float(low)

        levels = (1 - mass) * np.linspace(0.002, 0.998, _TRIED_LEVELS)
        signs = [imbalance(level)[0] > 0 for level in levels]
        if signs[0] or not signs[-1] or signs != sorted(signs):
            cause = f"the shortest interval of `{self.name}` lies at an end of its range, or could not be singled out"
            raise LimitError(cause, cure=f"ask for its `interval` or a `quantile`; or {SAMPLER}")
        crossings = crossing(-1), crossing(1)
        ends = [[self._quantile(level + shift, stage) for level in crossings] for shift in (0, mass)]
        return [
            ((low + high) / 2, abs(high - low) / 2 + max(low_error, high_error), scale)
            for (low, low_error, scale), (high, high_error, _) in ends
        ]


def node_distribution(conditioned: Conditioned, variable: Variable) -> NodeDistribution | None:
    """The distribution of a real variable from nodes, where the model is one that has them."""
    distribution = partial(NodeDistribution, variable)
    if may_have_chain(conditioned):
        from exactbayes.inference.chains.chain_engine import over_chain

        if found := over_chain(conditioned, distribution):
            return found
    return over_nodes(conditioned, distribution)
