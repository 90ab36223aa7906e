"""Whether a formula has a mean under a posterior that is summed over nodes, which see nothing of the far tails."""

from collections.abc import Sequence
from math import inf

from exactbayes.algebra.elementary import exp
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import SCALAR
from exactbayes.algebra.signs import range_of
from exactbayes.inference.lowering.array_formulas import LOGISTIC, NORMAL_CDF
from exactbayes.inference.multilevel.conjugate_groups import any_count
from exactbayes.inference.multilevel.groups import usual_parameters
from exactbayes.inference.multilevel.node_posterior import NodePosterior
from exactbayes.inference.multilevel.stacks import is_affine
from exactbayes.inference.multilevel.surveys import unknowns_in
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, apply, is_continuous, targets
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import Parametric
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable

_MOST_SCANNED_DEGREE = 2
_MOST_DEGREE = 8


def has_mean(posterior: NodePosterior, formula: Expr) -> bool:
    """Whether a formula grows no faster than a power whose mean is known to be finite."""
    shared = posterior.layout.shared
    is_heavy = posterior.survey.reason in ("scanned", "bounded") and not all(
        _is_light(each) and _spelling(posterior, each) != "precision" for each in shared
    )
    return _degree(posterior, formula) <= (_MOST_SCANNED_DEGREE if is_heavy else _MOST_DEGREE)


def _degree(posterior: NodePosterior, expr: Expr) -> float:
    if isinstance(expr, Const) or expr.type == TRUTH:
        return 0
    if isinstance(expr, Ref):
        return _own_degree(posterior, expr.target)
    degrees = [_degree(posterior, operand) for operand in expr.operands]
    match expr:
        case Apply(operation, _) if operation in (LOGISTIC, NORMAL_CDF):
            return 0
        case Apply(operation, _) if operation.name in ("+", "-", "abs", "max", "min", "if"):
            return max(degrees)
        case Apply(op.SQRT, _):
            return degrees[0] / 2
        case Apply(op.DIVIDE, [Const(), Ref(target)]) if _spelling(posterior, target) == "precision":
            return 2
        case Apply(op.DIVIDE, [Const(), Apply(op.SQRT, [Ref(target)])]) if _spelling(posterior, target) == "precision":
            return 1
        case Apply(op.MULTIPLY, _) | Apply(op.DIVIDE, [_, Const()]):
            return sum(degrees)
        case Apply(op.POWER, [_, Const(int(exponent))]) if exponent > 0:
            return exponent * degrees[0]
        case Apply(op.EXP, [power]) if degrees[0] == 0 or (
            degrees[0] == 1 and is_affine(power) and _has_normal_tails(posterior)
        ):
            return 2 * degrees[0]
    return 0 if _is_bounded(expr) else inf


def _own_degree(posterior: NodePosterior, variable: Variable) -> float:
    layout = posterior.layout
    if _is_between_ends(variable):
        return 0
    if variable in layout.shared:
        if _is_light(variable):
            return 1
        by_spelling = {None: 1, "sd": 1, "variance": 2}.get(_spelling(posterior, variable), inf)
        return by_spelling if _has_normal_effects(posterior) else inf
    if variable in layout.members:
        assert layout.groups
        name = layout.groups.priors.family.name
        if name == "Normal":
            return 1
        # Poisson data cut off the upper tail of a rate.
        is_cut = layout.families == {"Poisson"} and (name == "LogNormal" or all(map(_is_light, layout.shared)))
        return 2 if is_cut or (name == "LogNormal" and _has_normal_tails(posterior)) else inf
    family, arguments, _ = posterior.cpd_of(variable)
    if family.name == "LogNormal":
        return _degree(posterior, apply(op.EXP, arguments[0])) if _degree(posterior, arguments[1]) == 0 else inf
    if family.name == "Gamma" and _has_mean_of_new_rate(posterior, usual_parameters(family, arguments)):
        return _MOST_DEGREE
    if (moments := family.mean_and_variance(arguments)) is None:
        return inf
    return max(1, _degree(posterior, moments[0]), _degree(posterior, moments[1]) / 2)


def _has_mean_of_new_rate(posterior: NodePosterior, parameters: Sequence[Expr]) -> bool:
    """Whether a Gamma draw with this shape and rate has a mean, though perhaps no higher moment.

    That may be an unknown. Or it is a/b as for the groups, where b has a bounded prior and the likelihood of any count
    but 0 has a factor a b^a.
    """
    layout, groups = posterior.layout, posterior.layout.groups
    if (
        not groups
        or not all(map(_is_light, layout.shared))
        or not set(targets(tuple(parameters))) <= set(layout.shared)
    ):
        return False
    shape, rate = map(StateGrid(layout.shared).evaluate, parameters)
    own = {RationalFunction.of(each.symbol): prior for each, prior in layout.priors.items() if each.symbol}
    if any(shape == rate * x or (prior.family.name == "Normal" and shape == rate * exp(x)) for x, prior in own.items()):
        return True
    is_as_groups = (
        groups.priors.family.name == "Gamma"
        and groups.priors.is_common(groups.parameters)
        and layout.group_parameters() == [shape, rate]
    )
    return is_as_groups and shape in own and rate in own and own[rate].is_log_concave and any_count(groups.likelihoods)


def _spelling(posterior: NodePosterior, variable: Variable) -> str | None:
    """Which parameter an unknown is of the groups' spread: such as their `sd`, or "a part" of it, or None."""
    groups = posterior.layout.groups
    if not groups or variable not in unknowns_in(groups.priors, groups.priors.parts[1], posterior.layout.shared):
        return None
    return groups.priors.family.parameters[1] if is_affine(groups.priors.parts[1]) else "a part"


def _is_between_ends(variable: Variable) -> bool:
    return variable.symbol is None or None not in variable.symbol.range[:2]


def _is_light(variable: Variable) -> bool:
    """Whether a prior has all its moments."""
    cpd = variable.cpd
    if _is_between_ends(variable):
        return True
    return type(cpd) is Parametric and not variable.parents and cpd.family.mean_and_variance(cpd.arguments) is not None


def _has_normal_effects(posterior: NodePosterior) -> bool:
    groups = posterior.layout.groups
    return groups is None or groups.priors.family.name in ("Normal", "LogNormal")


def _has_normal_tails(posterior: NodePosterior) -> bool:
    """Whether each shared unknown is bounded or Normal, so that any exponential of an affine form has a mean."""
    layout = posterior.layout
    return _has_normal_effects(posterior) and all(
        _is_between_ends(each)
        or (each in layout.priors and layout.priors[each].family.name == "Normal" and not _spelling(posterior, each))
        for each in layout.shared
    )


def _is_bounded(expr: Expr) -> bool:
    value = StateGrid(targets(expr)).evaluate(expr) if is_continuous(expr) else None
    return isinstance(value, SCALAR) and None not in range_of(value)[:2]
