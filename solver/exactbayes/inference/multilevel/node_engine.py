"""The engine for hierarchies and for regressions with no closed form. It answers from one set of weighted nodes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from exactbayes import limits
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.lowering.array_formulas import UnsuitedError, is_rounded, is_smooth
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.multilevel.growth import has_mean
from exactbayes.inference.multilevel.model_layout import Layout
from exactbayes.inference.multilevel.node_posterior import NodePosterior
from exactbayes.inference.multilevel.node_record import SummedOverNodes
from exactbayes.inference.multilevel.node_requests import answered
from exactbayes.inference.multilevel.spread_scan import BetaScan, GammaScan, NormalScan
from exactbayes.inference.multilevel.stacks import is_affine
from exactbayes.inference.multilevel.surveys import Survey, by_concavity, by_covering, is_concave, unknowns_in
from exactbayes.inference.multilevel.variance_components import VarianceComponents
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, has_plateau, operations_in, targets, walk
from exactbayes.model.cpds import Parametric
from exactbayes.model.evidence import Evidence
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SAMPLER
from exactbayes.numerics.quadrature.node_rules import UnsettledError
from exactbayes.runtime import Settings

_Found = TypeVar("_Found")

_CONJUGATE_DATA = {"Normal": {"Normal"}, "Beta": {"Binomial", "Bernoulli"}, "Gamma": {"Poisson", "Exponential"}}
# Below these sizes, elimination is quick and gives more digits.
_FEWEST_CONJUGATE_GROUPS = 12
_MOST_ROWS_FOR_A_PROOF = 40
_LIGHT_TAILED = {"Normal", "Uniform", "HalfNormal", "Exponential", "Gamma"}
_FEWEST_ROWS = {1: 400, 2: 40, 3: 20}
_MANY_ROWS = 200
_UNSUITED = "this has no closed form, and is not among the summaries that are found numerically for such a model"


class _Candidate(NamedTuple):
    """A layout that has no closed form, and the work of finding its posterior, which is done once."""

    layout: Layout
    posterior: Callable[[], NodePosterior | None]


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    asked = request.formulas if isinstance(request, WeightedSums) else ()
    is_ranking = any(len(targets(each)) > 1 and not is_smooth(each) for each in asked)
    means_of = None if is_ranking else targets(tuple(asked))
    return over_nodes(conditioned, partial(answered, request, _is_suited), means_of)


def over_nodes(
    conditioned: Conditioned, answer: Callable[[NodePosterior], _Found], means_of: Sequence[Variable] | None = None
) -> _Found | None:
    """An answer from the nodes of the posterior, or None where elimination should be tried.

    Where only the `means_of` some variables are wanted, elimination takes the small models.
    """
    if conditioned.settings.arithmetic == "exact" or conditioned.model.has_symbols:
        return None
    with np.errstate(all="ignore"):
        candidate = _candidate(conditioned.evidence)
        if candidate is None or (means_of is not None and _suits_elimination(candidate.layout, means_of)):
            return None
        layout, posterior = candidate.layout, candidate.posterior()
        if posterior:
            with suppress(UnsuitedError, UnsettledError):
                found = answer(posterior.to_digits(conditioned.settings.digits))
                names = [each.name for each in layout.shared]
                reason = posterior.survey.reason
                conditioned.recorder.add(SummedOverNodes(names, len(layout.members), reason, layout.suits_lattice))
                return found
    # Elimination would take long to refuse these.
    if len(layout.shared) + len(layout.members) > limits.NUMERIC_DIMENSIONS and _is_past_elimination(layout):
        raise UnsettledError() if posterior is None else LimitError(_UNSUITED, cure=SAMPLER)
    return None


@lru_cache(maxsize=2)
def _candidate(evidence: tuple[Evidence, ...]) -> _Candidate | None:
    try:
        layout = Layout(evidence)
        survey = _hierarchy(layout, evidence) if layout.members else _regression(layout)
    except UnsuitedError:
        return None

    @lru_cache(maxsize=1)
    def posterior() -> NodePosterior | None:
        with suppress(UnsuitedError, UnsettledError):
            return NodePosterior(layout, survey())
        return None

    return _Candidate(layout, posterior)


def _suits_elimination(layout: Layout, asked: Sequence[Variable]) -> bool:
    """Whether elimination is quick. Where it leaves one integral, over the spread, it also proves its digits."""
    groups = layout.groups
    if not groups or not _is_conjugate(layout) or groups.priors.family.name == "Gamma":
        return False
    if groups.normal_data and _noises(layout):
        return False
    # Under a heavy tail, or a density of the user's own, showing that a moment exists can take elimination very long.
    is_light = all(type(each.cpd) is Parametric and each.cpd.family.name in _LIGHT_TAILED for each in layout.shared)
    leaves_one = groups.normal_data and is_light and layout.rows <= _MOST_ROWS_FOR_A_PROOF
    return len(layout.members) < _FEWEST_CONJUGATE_GROUPS or bool(leaves_one and set(asked) <= set(layout.shared))


def _is_conjugate(layout: Layout) -> bool:
    return layout.groups is not None and layout.families <= _CONJUGATE_DATA.get(layout.groups.priors.family.name, set())


def _is_past_elimination(layout: Layout) -> bool:
    if layout.groups:
        return layout.groups.priors.family.name in ("Normal", "LogNormal") and not layout.real_data
    return layout.rows >= _MANY_ROWS


def _regression(layout: Layout) -> Callable[[], Survey]:
    size, widest = len(layout.shared), layout.widest
    if not size or widest < min(size, 2) or layout.rows < _FEWEST_ROWS.get(size, 0) or _has_closed_steps(layout):
        raise UnsuitedError
    is_large = layout.rows >= _MANY_ROWS and widest > limits.NUMERIC_DIMENSIONS
    if size > limits.COEFFICIENTS:
        if is_large:
            cause = (
                f"this has no closed form, and at most {limits.COEFFICIENTS} coefficients are integrated numerically"
            )
            raise LimitError(cause, cure=SAMPLER)
        raise UnsuitedError
    layout.stack()
    if not is_concave(layout):
        if is_large:
            cause = f"the {size} unknowns have no closed form, and their log density could not be proved concave"
            raise LimitError(cause, cure=f"Normal priors may make it so; otherwise {SAMPLER}")
        raise UnsuitedError
    return partial(by_concavity, layout)


def _has_closed_steps(layout: Layout) -> bool:
    """Whether elimination may well bring a regression down to the few unknowns that it can integrate."""
    is_normal = layout.families <= {"Normal", "LogNormal"}
    if not layout.has_kinks:
        return is_normal or not layout.has_link
    is_sparse = layout.widest <= limits.NUMERIC_DIMENSIONS and layout.rows < _FEWEST_ROWS[limits.NUMERIC_DIMENSIONS]
    return is_sparse or len(layout.kinked if is_normal else layout.shared) <= limits.NUMERIC_DIMENSIONS


def _hierarchy(layout: Layout, evidence: Sequence[Evidence]) -> Callable[[], Survey]:
    if len(layout.shared) > limits.NUMERIC_DIMENSIONS:
        raise UnsuitedError
    layout.stack()
    groups = layout.groups
    assert groups
    name = groups.priors.family.name
    if name in ("Normal", "LogNormal"):
        mean, variance = groups.parameters
        if groups.normal_data and _noises(layout):
            return VarianceComponents(layout).survey
        if unknowns_in(groups.priors, variance, layout.shared):
            return NormalScan(layout).survey
        if layout.families <= {"Normal", "LogNormal"} or not is_affine(mean) or not is_concave(layout):
            raise UnsuitedError
        return partial(by_concavity, layout)
    if name == "Gamma":
        with suppress(UnsuitedError):
            return GammaScan(layout).survey
    if len(layout.shared) < 2 or not _is_conjugate(layout):
        raise UnsuitedError
    symbols = [each.symbol for each in layout.shared if each.symbol]

    def survey() -> Survey:
        if name == "Beta":
            with suppress(UnsuitedError, UnsettledError):
                return BetaScan(layout).survey()
        return by_covering(layout, Lowering(evidence, layout.shared, Settings()).reduced(symbols))

    return survey


def _noises(layout: Layout) -> set[Variable]:
    """The unknowns in the spread of Normal data within their groups."""
    assert layout.groups
    return {each for stack in layout.groups.likelihoods for each in unknowns_in(stack, stack.parts[1], layout.shared)}


def bears_on(posterior: NodePosterior, formula: Expr) -> bool:
    """Whether the data bear on a formula of what is drawn. Any other is left to elimination."""
    layout, drawn = posterior.layout, posterior.draws_behind(formula)
    sources = targets((formula, *(posterior.cpd_of(each).arguments for each in drawn if each not in layout.members)))
    return any(each in layout.members or each in layout.shared for each in sources)


def _is_suited(posterior: NodePosterior, formula: Expr) -> bool:
    has_tie = any(map(_may_be_a_rounded_tie, walk(formula)))
    return bears_on(posterior, formula) and has_mean(posterior, formula) and not has_tie


def _may_be_a_rounded_tie(part: Expr) -> bool:
    """Whether the sides of a comparison are equal with some probability, and floats may round them apart."""
    if type(part) is not Apply or part.operation not in (op.LESS, op.AT_MOST, op.EQUAL):
        return False
    return all(map(has_plateau, part.operands)) and not all(map(_is_rounded_once, part.operands))


def _is_rounded_once(side: Expr) -> bool:
    """Whether floats give the nearest value to a formula: it has no arithmetic, or is a ratio of whole numbers."""
    parts = side.operands if type(side) is Apply and side.operation is op.DIVIDE else (side,)
    return not any(map(is_rounded, operations_in(side))) or all(map(_is_whole, parts))


def _is_whole(formula: Expr) -> bool:
    if isinstance(formula, Apply):
        return formula.operation in (op.ADD, op.MULTIPLY, op.NEGATE) and all(map(_is_whole, formula.operands))
    return isinstance(formula.value, int) if isinstance(formula, Const) else not formula.target.is_real
