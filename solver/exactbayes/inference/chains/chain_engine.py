"""The engine for a hidden chain with unknown parameters: real ones by weighted nodes, and a grid cell by cell."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np

from exactbayes import limits
from exactbayes.errors import LimitError, listing
from exactbayes.inference.chains.chain_grid import ChainGrid
from exactbayes.inference.chains.chain_posterior import ChainLayout, ChainPosterior
from exactbayes.inference.chains.hidden_chain import MOST_DEGREE, HiddenChain, Known, degree, past_reach
from exactbayes.inference.chains.hidden_markov import HiddenMarkovModel
from exactbayes.inference.chains.state_space import StateSpaceModel
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import Request
from exactbayes.inference.lowering.array_formulas import UnsuitedError
from exactbayes.inference.multilevel.node_posterior import NodePosterior
from exactbayes.inference.multilevel.node_record import SummedOverNodes
from exactbayes.inference.multilevel.node_requests import answered
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula.tree import Const, Expr
from exactbayes.model.cpds import Parametric
from exactbayes.model.domains import can_be
from exactbayes.model.evidence import Evidence, Observation
from exactbayes.model.namespace import Namespace
from exactbayes.model.variable import Variable, ancestors
from exactbayes.numerics.budgets import SAMPLER
from exactbayes.numerics.quadrature.node_rules import UnsettledError

_Found = TypeVar("_Found")

# Below these sizes, elimination is quick and proves its digits.
_FEWEST_DATA = 10
_FEWEST_DATA_FOR_ONE_VARIANCE = 21
_MOST_TERMS_OF_A_POLYNOMIAL = 300
_MOST_DATA_OF_A_SHORT_CHAIN = 36
_FEWEST_CELLS_OF_ALL_STEPS = 100_000

# Up to these sizes, elimination takes seconds.
_MOST_MARKOV_CELLS = 2_000_000
_MOST_KALMAN_CELLS = 20_000
_MOST_TERMS_OF_ALL_STEPS = 10_000_000
_MOST_DATA_TIMES_UNKNOWNS = 54


class _Candidate(NamedTuple):
    """A chain and the work of finding its posterior, which is done once.

    Elimination is slow on one that `is_long`, and is not even tried on one that `is_past_elimination`.
    """

    chain: HiddenChain
    is_long: bool
    is_past_elimination: bool
    posterior: Callable[[], ChainPosterior | ChainGrid | LimitError]


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    return over_chain(conditioned, partial(answered, request, _has_mean), lambda grid: grid.marginal(request))


def over_chain(
    conditioned: Conditioned,
    answer: Callable[[NodePosterior], _Found],
    on_a_grid: Callable[[ChainGrid], _Found] | None = None,
) -> _Found | None:
    """An answer from the posterior of a chain's unknowns, or None where elimination should be tried."""
    if (candidate := _candidate_of(conditioned)) is None:
        return None
    posterior = candidate.posterior()
    with np.errstate(all="ignore"):
        names = [each.name for each in candidate.chain.unknowns]
        with suppress(UnsuitedError, UnsettledError):
            if isinstance(posterior, ChainPosterior):
                found = answer(posterior.to_digits(conditioned.settings.digits))
                conditioned.recorder.add(SummedOverNodes(names, 0, posterior.survey.reason, is_lattice=True))
                return found
            if isinstance(posterior, ChainGrid) and on_a_grid:
                return on_a_grid(posterior)
    if candidate.is_past_elimination:
        raise posterior if isinstance(posterior, LimitError) else _not_a_summary(candidate.chain)
    return None


def long_chain(conditioned: Conditioned) -> HiddenChain | None:
    """The chain that a model is, if this engine is a better way to its summaries than elimination."""
    candidate = _candidate_of(conditioned)
    if candidate is None or not candidate.is_long:
        return None
    return None if not candidate.is_past_elimination and type(candidate.posterior()) is LimitError else candidate.chain


def is_past_elimination(conditioned: Conditioned) -> bool:
    """Whether a model is a chain that elimination cannot do."""
    candidate = _candidate_of(conditioned)
    return candidate is not None and candidate.is_past_elimination


def require_elimination(conditioned: Conditioned) -> None:
    """Refuse a query that is no summary, if the model is a chain that elimination cannot do."""
    if (candidate := _candidate_of(conditioned)) and candidate.is_past_elimination:
        raise _not_a_summary(candidate.chain)


def _not_a_summary(chain: HiddenChain) -> LimitError:
    names = listing(f"`{each.name}`" for each in chain.unknowns)
    cause = f"this chain has no closed form in {names}, and this is not among the summaries that are found numerically"
    cure = f"ask for a probability, a mean or a quantile of the unknowns or of one step; otherwise {SAMPLER}"
    return LimitError(cause, cure=cure)


def _candidate_of(conditioned: Conditioned) -> _Candidate | None:
    model = conditioned.model
    if conditioned.settings.arithmetic == "exact" or model.has_symbols or model.is_coupled:
        return None
    return _candidate(conditioned.evidence, model.names)


@lru_cache(maxsize=2)
def _candidate(evidence: tuple[Evidence, ...], names: Namespace) -> _Candidate | None:
    known = {each.variable: Const(each.value) for each in evidence if type(each) is Observation}
    if len(known) < len(evidence) or not all(can_be(each, value.value) for each, value in known.items()):
        return None
    try:
        chain = _chain(ancestors(known), names.targets(), known)
    except UnsuitedError:
        return None

    @cache
    def posterior() -> ChainPosterior | ChainGrid | LimitError:
        try:
            with np.errstate(all="ignore"):
                return _posterior(chain, names.targets(), known)
        except (UnsuitedError, UnsettledError):
            return past_reach(chain.unknowns, "the place of its mass could not be settled")
        except LimitError as error:
            return error

    most = _MOST_DATA_OF_A_SHORT_CHAIN / len(chain.unknowns) ** 2
    is_long = _terms(known, len(chain.unknowns)) > 10 * _MOST_TERMS_OF_A_POLYNOMIAL and len(known) > most
    return _Candidate(chain, is_long, is_long and _is_too_slow_to_eliminate(chain, known), posterior)


def _is_too_slow_to_eliminate(chain: HiddenChain, known: Known) -> bool:
    reals = sum(each.is_real for each in chain.unknowns)
    cells = prod(each.finite.size for each in chain.unknowns if each.states) * len(known)
    if isinstance(chain, StateSpaceModel):
        return reals > 0 or cells > _MOST_KALMAN_CELLS
    if not reals:
        return cells > _MOST_MARKOV_CELLS
    return len(known) * reals > _MOST_DATA_TIMES_UNKNOWNS and cells * _terms(known, reals) > _MOST_TERMS_OF_ALL_STEPS


def _chain(variables: Sequence[Variable], everything: Sequence[Variable], known: Known) -> HiddenChain:
    if any(each.is_real and each.parents and each not in known and not _is_share(each) for each in variables):
        relevant = set(variables)
        others = [each for each in ancestors(everything) if each not in relevant]
        model = StateSpaceModel(variables, others, known)
        is_short = len(model.unknowns) == 1 and len(known) < _FEWEST_DATA_FOR_ONE_VARIANCE
        if is_short or (model.has_closed_form and any(each.is_real for each in model.unknowns)):
            raise UnsuitedError
        return model
    reals = [each for each in variables if each.is_real and each not in known]
    is_short = not reals or _terms(known, len(reals)) <= _MOST_TERMS_OF_A_POLYNOMIAL
    children = Counter(parent for each in variables for parent in each.parents)
    roots = [each for each in variables if each.states and not each.parents and each not in known]
    grids = [each for each in roots if children[each] > len(known) / 2]
    is_small = prod(each.finite.size for each in grids) * len(known) < _FEWEST_CELLS_OF_ALL_STEPS
    if len(known) < _FEWEST_DATA or (is_short and (is_small or not grids)):
        raise UnsuitedError
    return HiddenMarkovModel(variables, sorted([*reals, *grids], key=lambda each: each.order), known)


def _posterior(chain: HiddenChain, everything: Sequence[Variable], known: Known) -> ChainPosterior | ChainGrid:
    unknowns = chain.unknowns
    if chain.obstacle:
        raise past_reach(unknowns, chain.obstacle, SAMPLER)
    if all(each.states for each in unknowns):
        return ChainGrid(chain)
    if len(unknowns) > limits.NUMERIC_DIMENSIONS:
        raise past_reach(unknowns, f"at most {limits.NUMERIC_DIMENSIONS} unknowns are integrated numerically")
    if not all(each.is_real and type(each.cpd) is Parametric and not each.parents for each in unknowns):
        raise past_reach(unknowns, "the priors must be independent, and all on grids or all of named real families")
    if isinstance(chain, StateSpaceModel) and chain.in_means:
        raise past_reach(chain.in_means, "only its variances can be integrated numerically")
    return ChainPosterior(ChainLayout(chain, everything, known))


def _is_share(variable: Variable) -> bool:
    return type(variable.cpd) is Parametric and variable.cpd.family.name == "Dirichlet"


def _terms(known: Known, unknowns: int) -> float:
    """About how long the likelihood is as a polynomial, which it may be if the data are finite."""
    return len(known) ** unknowns if all(each.states for each in known) else np.inf


def _has_mean(posterior: NodePosterior, formula: Expr) -> bool:
    assert isinstance(posterior, ChainPosterior)
    return degree(posterior.chain, formula) <= MOST_DEGREE
