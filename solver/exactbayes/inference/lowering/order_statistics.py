"""The joint density of order statistics of independent real draws, which takes the place of the draws.

The draws that are not picked fall between those that are, so their numbers there are Multinomial (David and Nagaraja,
*Order Statistics*, chapter 2).
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, product
from math import factorial, prod

from exactbayes.algebra.kernel import Kernel, where
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.signs import AT_LEAST
from exactbayes.inference.factors.factor import multiply
from exactbayes.inference.lowering.counted import Counted
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import Fixed, factor_over
from exactbayes.inference.lowering.urn_contents import chance_between
from exactbayes.language.formula.tree import ref
from exactbayes.model.cpds import Deterministic
from exactbayes.model.pools.ranks import order_statistic
from exactbayes.model.pools.schedule import NotPoolableError
from exactbayes.model.pools.urns import is_pooled, urn_of
from exactbayes.model.variable import Variable


def counted_orders(variables: Sequence[Variable], used: Collection[Variable], fixed: Fixed) -> Iterator[Counted]:
    """A density for the order statistics of each list whose draws are not `used` directly, nor by other variables."""
    lists: dict[frozenset[Variable], dict[int, Variable]] = {}
    for variable in variables:
        if variable.is_real and is_pooled(variable) and isinstance(cpd := variable.cpd, Deterministic):
            found = order_statistic(cpd.value)
            assert found
            lists.setdefault(frozenset(variable.parents), {})[found[1]] = variable
    for draws, ranked in lists.items():
        picked = [ranked[rank] for rank in sorted(ranked)]
        is_shared = any(not draws.isdisjoint(each.parents) for each in variables if each not in picked)
        if is_shared or not draws.isdisjoint(used) or not draws.issubset(variables) or len(set(map(urn_of, draws))) > 1:
            continue
        first = picked[0].parents[0]
        axes = [each for each in first.parents if each.states and each not in fixed]
        settings = (dict(zip(axes, row, strict=True)) for row in product(*(each.finite.values for each in axes)))
        with suppress(NotPoolableError):
            factor = factor_over(axes, [_density(first, ranked, len(draws), {**fixed, **each}) for each in settings])
            yield Counted("order", picked[0].parents, picked, (), first.parents, {*draws, *picked}, [factor])


def _density(draw: Variable, ranked: dict[int, Variable], count: int, known: Fixed) -> Kernel:
    assert draw.symbol
    factors, ranks = cpd_factors(draw, known), sorted(ranked)
    one = Kernel.of(multiply(factors).cells().item())
    places = [RationalFunction.of(symbol) for rank in ranks if (symbol := ranked[rank].symbol)]
    cdfs = [0, *(chance_between(draw, factors, None, ref(ranked[rank])) for rank in ranks), 1]
    gaps = [high - low - 1 for low, high in pairwise([0, *ranks, count + 1])]
    return Kernel.product(
        [
            Kernel.of(factorial(count) // prod(map(factorial, gaps))),
            *(one.substitute({draw.symbol: place}) for place in places),
            *(where(high - low, AT_LEAST) for low, high in pairwise(places)),
            *(Kernel.of(high - low, gap) for (low, high), gap in zip(pairwise(cdfs), gaps, strict=True) if gap),
        ]
    )
