"""The distribution of one quantity of a hierarchy or a regression, read from the weighted nodes of its posterior."""

from collections.abc import Sequence
from functools import partial

from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import may_have_chain
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float
from exactbayes.inference.multilevel.node_engine import bears_on, over_nodes
from exactbayes.inference.multilevel.node_posterior import NodePosterior
from exactbayes.inference.multilevel.rankings import through_extreme
from exactbayes.language.formula.tree import ref
from exactbayes.model.variable import Variable
from exactbayes.queries.distributions.curve_distribution import CurveDistribution, Ends


class NodeDistribution(CurveDistribution):
    """The marginal of a real variable. Its own curve is rough, and each answer takes a finer one."""

    def __init__(self, variable: Variable, digits: int, posterior: NodePosterior) -> None:
        posterior, quantity = through_extreme(posterior, posterior.layout.expanded(ref(variable), [variable]))
        if not bears_on(posterior, quantity):
            raise UnsuitedError
        self._marginal, self._digits = posterior.marginal(quantity), digits
        rough = self._marginal.rough()
        super().__init__(variable.name, rough)
        self.rough_quantile = rough.rough_quantile

    def heights(self, places: Sequence[float]) -> list[float]:
        return CurveDistribution(self.name, self._marginal.at(0)).heights(places)

    def _real_quantile(self, q: Scalar) -> Scalar:
        return self._marginal.quantile(as_float(q))

    def _real_hdi(self, mass: Scalar) -> Ends:
        return CurveDistribution(self.name, self._marginal.settled(self._digits)).hdi(mass)


def node_distribution(conditioned: Conditioned, variable: Variable) -> NodeDistribution | None:
    """The distribution of a real variable from nodes, where the model is one that has them."""
    distribution = partial(NodeDistribution, variable, conditioned.settings.digits)
    if may_have_chain(conditioned):
        from exactbayes.inference.chains.chain_engine import over_chain

        if found := over_chain(conditioned, distribution):
            return found
    return over_nodes(conditioned, distribution)
