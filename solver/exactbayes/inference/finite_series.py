"""Filtering and smoothing of finite variables, as in a hidden Markov model. What is observed may be real."""

from collections.abc import Sequence
from dataclasses import replace

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.discrete.forward import running_marginals
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.lowering.counted import Counted
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.series_pass import Readout, series_pass
from exactbayes.inference.series_size import are_fractions_too_long
from exactbayes.inference.variable_elimination import separate_weights
from exactbayes.model.pools.urns import may_be_counted
from exactbayes.model.variable import Variable, ancestors
from exactbayes.runtime import Settings

Weights = dict[Variable, list[Scalar]]


def smoothed_weights(conditioned: Conditioned, wanted: Sequence[Variable]) -> Weights:
    """The posterior of each variable up to a constant, by forward and backward messages. Empty if they do not apply."""
    if conditioned.model.frequencies is not None or _is_pooled(conditioned, wanted[0]):
        return {}
    lowering = conditioned.lower(wanted)
    free = [variable for variable in wanted if variable not in lowering.fixed]
    factors = None if lowering.symbols or not free else with_numbers(lowering.factors)
    if factors is None:
        return {}
    found = separate_weights(lowering, factors, wanted, _suiting(conditioned.settings, factors, len(free)))
    return found if all(map(_is_possible, found.values())) else {}


def filtered_weights(conditioned: Conditioned, wanted: Sequence[Variable]) -> Weights:
    """The same for each variable given its past, by the forward algorithm."""
    series = series_pass(conditioned, wanted, filtered=True)
    if series is None:
        return {}
    lowered: list[Factor] = []
    readouts: list[tuple[int, Axis]] = []
    for step in series.steps:
        if isinstance(step, Readout):
            readouts.append((len(lowered), step.variable))
        elif step.states or step in series.known:
            lowered += cpd_factors(step, series.known)
        else:
            return {}
    factors = with_numbers(lowered)
    if factors is None or not readouts:
        return {}
    variables = [step.variable for step in series.steps if isinstance(step, Readout)]
    settings = _suiting(conditioned.settings, factors, len(variables))
    found = zip(variables, running_marginals(factors, readouts, settings, scaled=False), strict=True)
    return {variable: weights for variable, weights in found if _is_possible(weights)}


def with_numbers(factors: Sequence[Factor]) -> list[Factor] | None:
    """The factors with a number for each kernel, unless a cell holds more, as where a mass meets a density."""
    irrational = [cell for factor in factors if not factor.is_rational for cell in factor.cells().flat]
    if any(term.bounds for cell in irrational if isinstance(cell, Kernel) for term in cell.terms):
        return None
    found = [
        factor if factor.is_rational else factor.map(lambda cell: cell.scalar() if isinstance(cell, Kernel) else cell)
        for factor in factors
    ]
    is_numbers = all(has_value(cell) for factor in found if not factor.is_rational for cell in factor.cells().flat)
    return found if is_numbers else None


def _is_pooled(conditioned: Conditioned, variable: Variable) -> bool:
    """Whether the others are counted as a pool when one is asked about. Asking about all at once would prevent it."""
    if not any(map(may_be_counted, ancestors(conditioned.mentioned))):
        return False
    return any(isinstance(source, Counted) for source in conditioned.lower([variable]).by_source)


def _suiting(settings: Settings, factors: Sequence[Factor], count: int) -> Settings:
    """The settings, made numeric where so many exact posteriors would be too long."""
    if not all(factor.is_rational for factor in factors):
        is_long = settings.arithmetic == "auto"
    else:
        is_long = are_fractions_too_long(settings, count, sum(factor.cell_array.scaled.bits for factor in factors))
    return replace(settings, arithmetic="numeric") if is_long else settings


def _is_possible(weights: Sequence[Scalar]) -> bool:
    """Impossible evidence is left for the single query to report."""
    return any(weight != 0 for weight in weights)
