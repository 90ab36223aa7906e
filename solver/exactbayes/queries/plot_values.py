"""Priors and posteriors as floats, for pictures. A picture shows more than was asked, so these are runs of their own.

Each function gives None where its values hold symbols, or would cost more than a picture is worth.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple, TypeVar, TypeVarTuple

import numpy as np
from flint import fmpq

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import SCALAR, nearest_float
from exactbayes.errors import ExactBayesError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.weight_table import floats
from exactbayes.language.formula.tree import ref
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Unspecified
from exactbayes.model.evidence import Observation
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.distributions import Distribution, FiniteDistribution, KernelDistribution
from exactbayes.queries.evaluation import opened
from exactbayes.queries.one_pass import posteriors_of
from exactbayes.queries.posteriors import distribution, distribution_from_nodes
from exactbayes.queries.query import Query, unfiltered
from exactbayes.queries.stand_ins import StandIn
from exactbayes.queries.subjects import Subject

Arguments = TypeVarTuple("Arguments")
Found = TypeVar("Found")

_DIGITS = 4
_MEMORY_BYTES = 2**28
_MOST_STATES = 200_000
_MOST_NODE_STATES = 100
_MOST_DENSITY_OPERATIONS = 2_000
_MOST_ELIMINATED_ITEMS = 30
_CURVE_POINTS = 161
_TAIL_LEFT_OUT = fmpq(1, 400)
_MARGIN = 0.3
_DEPTH_OF_A_VALLEY = 0.99
_LEVELS = [fmpq(1, 40), fmpq(1, 4), fmpq(1, 2), fmpq(3, 4), fmpq(39, 40)]


class Heights(NamedTuple):
    """The posterior's density or probability at some `points`, and the prior's if there are data and it has one."""

    points: list[float]
    posterior: list[float]
    prior: list[float] | None = None


def attempt(find: Callable[[*Arguments], Found], *arguments: *Arguments) -> Found | None:
    """What is improper, undecided or past a limit is left out of a picture."""
    try:
        return find(*arguments)
    except ExactBayesError:
        return None


def has_data(conditioned: Conditioned) -> bool:
    return len(conditioned.interventions) < len(conditioned.evidence)


def network_chances(conditioned: Conditioned) -> dict[Variable, list[float] | None] | None:
    """The posterior of each variable of a finite network that has few states, and does not wait for a decision."""
    known = {each.variable for each in conditioned.evidence if isinstance(each, Observation)}
    unknown = [each for each in ancestors(list(conditioned.model.variables.values())) if each not in known]
    if any(each.states is None for each in unknown):
        return None
    undecided = {each for each in unknown if isinstance(each.cpd, Unspecified)}
    free = [
        each
        for each in conditioned.model.variables.values()
        if each not in known
        and each.finite.size <= _MOST_NODE_STATES
        and (not undecided or undecided.isdisjoint(ancestors([each])))
    ]
    memory = min(conditioned.settings.max_memory, _MEMORY_BYTES)
    settings = replace(conditioned.settings, digits=_DIGITS, arithmetic="numeric", max_memory=memory)
    rough = Conditioned(conditioned.model, conditioned.evidence, settings)
    rough.prepare(free)
    return {each: _chances(rough, each) for each in free}


def state_chances(conditioned: Conditioned, variable: Variable) -> tuple[list[float] | None, list[float] | None]:
    """The prior of a finite variable, if there are data, and its posterior."""
    prior = attempt(_chances, conditioned.before_evidence(), variable) if has_data(conditioned) else None
    return prior, _chances(conditioned, variable)


def posterior_heights(conditioned: Conditioned, variable: Variable) -> Heights | None:
    """The posterior of a real variable."""
    found = _explicit(conditioned, variable)
    if found is None or not (points := _points(found, variable)):
        return None
    return Heights(points, found.heights(points))


def prior_and_posterior_heights(conditioned: Conditioned, variable: Variable) -> Heights | None:
    """The prior and the posterior of a number, at rising points."""
    if variable.states:
        return _on_a_line(variable, *state_chances(conditioned, variable))
    after = _explicit(conditioned, variable)
    if after is None or not (points := _points(after, variable)):
        return None
    before = attempt(_explicit, conditioned.before_evidence(), variable) if has_data(conditioned) else None
    if before and (wider := attempt(_span_of_humps, before, variable)):
        points = sorted({*points, *wider})
    return Heights(points, after.heights(points), attempt(before.heights, points) if before else None)


def five_quantiles(conditioned: Conditioned, variables: Sequence[Variable]) -> list[list[float]] | None:
    """For each real variable, its median inside the ends of its 50% and 95% intervals."""
    rows = []
    for variable in variables:
        if found := distribution_from_nodes(conditioned, variable):
            rows.append([found.rough_quantile(float(level)) for level in _LEVELS])
            continue
        explicit = _explicit(conditioned, variable) if len(variables) <= _MOST_ELIMINATED_ITEMS else None
        quantiles = [explicit.quantile(level) for level in _LEVELS] if explicit else []
        if not quantiles or not all(map(has_value, quantiles)):
            return None
        rows.append(list(map(nearest_float, quantiles)))
    return rows


def along_a_series(
    conditioned: Conditioned, query: Query, variables: Sequence[Variable]
) -> tuple[Conditioned, dict[Variable, StandIn]]:
    """The model under a query's evidence, and the posteriors that one pass finds, filtered if the query is."""
    filtered = unfiltered(query) is not query
    rough = replace(conditioned, settings=replace(conditioned.settings, arithmetic="numeric"), marginals={})
    under = rough if filtered else opened(rough, query)[0]
    return under, {} if under.model.has_symbols else posteriors_of(under, variables, filtered=filtered, fewest=1)


def mean_and_interval(posterior: StandIn) -> tuple[float, float, float] | None:
    """The mean of a Normal or of a finite number, and the ends of its 95% interval."""
    variable = posterior.variable
    tail = float(_LEVELS[0])
    if variable.states is None:
        mean, variance = map(nearest_float, posterior.parameters)
        reach = NormalDist().inv_cdf(1 - tail) * variance**0.5
        return mean, mean - reach, mean + reach
    if variable.type != NUMBER or not all(isinstance(each, RATIONAL) for each in variable.states.values):
        return None
    if (found := _on_a_line(variable, None, floats(posterior.parameters))) is None:
        return None
    low, high = np.searchsorted(np.cumsum(found.posterior), [tail, 1 - tail])
    return float(np.dot(found.points, found.posterior)), found.points[low], found.points[high]


def _chances(conditioned: Conditioned, variable: Variable) -> list[float] | None:
    return floats(conditioned.weights([variable])) if variable.finite.size <= _MOST_STATES else None


def _on_a_line(variable: Variable, prior: list[float] | None, posterior: list[float] | None) -> Heights | None:
    """The chances of those states that are numbers, in the order of the numbers."""
    values = variable.finite.values if posterior else ()
    places = {row: nearest_float(x) for row, x in enumerate(values) if isinstance(x, SCALAR) and has_value(x)}
    rows = sorted(places, key=places.__getitem__)
    if not posterior or not rows:
        return None
    prior = prior and [prior[row] for row in rows]
    return Heights([places[row] for row in rows], [posterior[row] for row in rows], prior)


def _span_of_humps(prior: Distribution, variable: Variable) -> list[float]:
    """Places that span a prior, if it has several humps. Any other is understood from its part near the posterior."""
    if not isinstance(prior, KernelDistribution) or prior.family or not variable.is_real:
        return []
    points = _points(prior, variable)
    heights = np.array(prior.heights(points))
    lower_peak = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    return points if (heights < _DEPTH_OF_A_VALLEY * lower_peak).any() else []


def _explicit(conditioned: Conditioned, variable: Variable) -> Distribution | None:
    """A distribution that has a formula or a table of its CDF. Any other would cost an integral for each point."""
    found = distribution(conditioned, Subject(variable.name, ref(variable)))
    if not isinstance(found, KernelDistribution):
        return None if isinstance(found, FiniteDistribution) else found
    if found.family and not found.tabular:
        return found
    if found.tabular:
        return None
    return found if found.density().formula.count_ops() <= _MOST_DENSITY_OPERATIONS else None


def _points(density: Distribution, variable: Variable) -> list[float]:
    """Places that span nearly all of a distribution, and reach the ends of its range where those are near."""
    assert variable.symbol
    ends = [density.quantile(level) for level in (_TAIL_LEFT_OUT, 1 - _TAIL_LEFT_OUT)]
    if not all(map(has_value, ends)):
        return []
    low, high = map(nearest_float, ends)
    margin = (high - low) * _MARGIN or 1
    least, most, _ = variable.symbol.range
    low = nearest_float(least) if least is not None and low - 3 * margin < nearest_float(least) else low - margin
    high = nearest_float(most) if most is not None and high + 3 * margin > nearest_float(most) else high + margin
    if variable.is_real:
        inset = (high - low) * 1e-4
        return list(map(float, np.linspace(low + inset, high - inset, _CURVE_POINTS)))
    return list(map(float, np.unique(np.linspace(low, high, _CURVE_POINTS).round())))
