"""The posteriors of all the elements of a series from one pass, for the queries that each ask about one element.

The pass is forward-backward for finite states, and the Kalman filter or smoother for Normals. The shares of a Dirichlet
come from its one joint density.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.scalars import total
from exactbayes.errors import ExactBayesError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import may_have_chain
from exactbayes.inference.independent_parts import bearing_on, independent_groups
from exactbayes.inference.series_size import FEWEST_IN_A_SERIES
from exactbayes.language.formula.tree import Expr, ref, targets
from exactbayes.model.cpds import Deterministic
from exactbayes.model.evidence import Evidence, Observation, Weighting
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Query, unfiltered
from exactbayes.queries.stand_ins import StandIn, last_share, sole_element


def share_passes(conditioned: Conditioned, queries: Iterable[Query]) -> None:
    """Give a stand-in to each query that can share a pass with others under the same evidence."""
    groups: dict[Hashable, dict[Query, Expr]] = {}
    for query in queries:
        inner = unfiltered(query)
        element = None if query in conditioned.stand_ins else sole_element(conditioned.model, inner)
        if element and all(map(_is_plain, query.given)):
            groups.setdefault((inner is query, *map(_identity, query.given)), {})[query] = element
    for group in groups.values():
        first = next(iter(group))
        found = {}
        # Whatever stands in the way, each query will meet it by itself.
        with suppress(ExactBayesError):
            under = conditioned.unrecorded().given(first.given)
            found = posteriors_of(under, targets(tuple(group.values())), filtered=unfiltered(first) is not first)
        by_element = {each.formula or ref(each.variable): each for each in found.values()}
        conditioned.stand_ins.update({query: by_element.get(element) for query, element in group.items()})


def posteriors_of(
    conditioned: Conditioned, variables: Sequence[Variable], *, filtered: bool, fewest: int = FEWEST_IN_A_SERIES
) -> dict[Variable, StandIn]:
    """The posteriors of those variables that one pass can find: finite ones, Normals, and shares of a Dirichlet.

    A series of fewer than `fewest` is left to variable elimination.
    """
    found: dict[Variable, StandIn] = {}
    for group in independent_groups(conditioned, variables):
        found |= _in_one_part(bearing_on(conditioned, group), group, filtered, fewest)
    return found


def _in_one_part(
    conditioned: Conditioned, variables: Sequence[Variable], filtered: bool, fewest: int
) -> dict[Variable, StandIn]:
    found: dict[Variable, StandIn] = {}
    if may_have_chain(conditioned):
        from exactbayes.inference.chains.chain_engine import is_past_elimination, long_chain

        # Its engine keeps the passes that smoothed elements share, but filters each one afresh.
        if is_past_elimination(conditioned) if filtered else long_chain(conditioned):
            return found
    if len(finite := [each for each in variables if each.states]) >= fewest:
        from exactbayes.inference.finite_series import filtered_weights, smoothed_weights

        weights = (filtered_weights if filtered else smoothed_weights)(conditioned, finite)
        found |= {variable: StandIn(variable, cells) for variable, cells in weights.items()}
    if reals := [each for each in variables if each.is_real]:
        from exactbayes.inference.kalman import gaussians

        moments = gaussians(conditioned, reals, filtered=filtered, fewest=fewest)
        found |= {variable: StandIn(variable, each, "Normal") for variable, each in moments.items()}
        if moments and not filtered and not conditioned.interventions:
            # A chain may start from a constant.
            found |= {each: StandIn(each, [1]) for each in finite if each.finite.size == 1 and not each.parents}
        lists = conditioned.model.lists
        for name in () if filtered else dict.fromkeys(lists[each] for each in reals if each in lists):
            found |= _dirichlet_shares(conditioned, [each for each in lists if lists[each] == name])
    return found


def _dirichlet_shares(conditioned: Conditioned, shares: Sequence[Variable]) -> dict[Variable, StandIn]:
    """If the posterior of a list is a Dirichlet, each share is a Beta: its own alpha against that of all the rest."""
    first = shares[0]
    formula = last_share(conditioned.model, first)
    if len(shares) < FEWEST_IN_A_SERIES or formula is None or first.symbol is None:
        return {}
    from exactbayes.inference.dirichlet_update import posterior_alphas

    if not (alphas := posterior_alphas(conditioned, shares)):
        return {}
    whole = total(alphas)
    name = f"{conditioned.model.lists[first]}[{len(alphas)}]"
    last = Variable(name, Deterministic(formula), shares, Symbol(name, first.symbol.range, random=True), first.span)
    return {
        each: StandIn(each, (alpha, whole - alpha), "Beta", formula if each is last else None)
        for each, alpha in zip([*shares, last], alphas, strict=True)
    }


def _is_plain(evidence: Evidence) -> bool:
    """Whether evidence is ready as it stands. A `do` has notes of its own to give."""
    return type(evidence) in (Observation, Weighting)


def _identity(evidence: Evidence) -> Hashable:
    """What is the same wherever the same evidence is written."""
    return (evidence.variable, evidence.value) if isinstance(evidence, Observation) else evidence
