"""Whole distributions, and the quantiles, intervals and entropy that are read from them."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from flint import fmpq

from exactbayes import limits
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError, LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import (
    may_have_arms,
    may_have_chain,
    may_have_counts,
    may_have_many_hypotheses,
    may_have_nodes,
)
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Expr, Ref, evaluate, ref
from exactbayes.model.state_grid import require_cells
from exactbayes.model.variable import Variable
from exactbayes.queries.distributions import Distribution, FiniteDistribution
from exactbayes.queries.number import reported_numbers
from exactbayes.queries.results import IntervalResult, Result
from exactbayes.queries.subjects import Subject, distinct_variables, flattened, names_text, variable_of
from exactbayes.queries.tabulating import defined_rows, tabulation

if TYPE_CHECKING:
    from exactbayes.queries.distributions.arm_distribution import ArmDistribution
    from exactbayes.queries.distributions.count_distribution import CountDistribution
    from exactbayes.queries.distributions.mixture_distribution import MixtureDistribution
    from exactbayes.queries.distributions.node_distribution import NodeDistribution

_FEWEST_COUNTS_SEARCHED = 10


class Level(NamedTuple):
    """The record of the probability that a quantile has below it, or that an interval holds."""

    value: Scalar

    @property
    def of_equal_tails(self) -> tuple[Scalar, Scalar]:
        """The levels of the ends of such an interval."""
        return divide(1 - self.value, 2), divide(1 + self.value, 2)


def posterior(conditioned: Conditioned, subjects: Sequence[Subject]) -> Result:
    if len(subjects) == 1 and subjects[0].expr.type.depth == 2:
        from exactbayes.queries import covariance_matrices

        if matrix := covariance_matrices.posterior(conditioned, subjects[0]):
            return matrix
    parts = flattened(subjects)
    variables = distinct_variables(conditioned, subjects)
    if all(variable.states for variable in variables):
        require_cells(variables, limits.ANSWER_ROWS)
        rows = list(product(*[each.finite.labels for each in variables]))
        weights = conditioned.weights(variables)
        return tabulation(conditioned, [part.name for part in parts], *defined_rows(rows, variables, weights))
    from exactbayes.queries import densities
    from exactbayes.queries.curve_summaries import curve

    name = names_text(subjects)
    if variables[1:]:
        try:
            return densities.joint(conditioned, name, variables)
        except LimitError:
            if not distribution_from_nodes(conditioned, variables[0]):
                raise
        cure = f"ask for one at a time, as in `posterior({parts[0].name})`, or for the `mean` and `sd` of a list"
        raise LimitError(f"the joint posterior of `{name}` has no formula", cure=cure)
    [variable] = variables
    subject = parts[0]._replace(name=name)
    if not variable.is_real and (mixture := distribution_from_hypotheses(conditioned, variable)):
        return curve(conditioned, subject, mixture, is_count=True)
    count = _from_pgfs(conditioned, variable)
    if count and not count.may_have_formula:
        return curve(conditioned, subject, count, is_count=True)
    arms = _from_arms(conditioned, variable)
    if arms and arms.family:
        return densities.family_result(conditioned, name, arms.family, None)
    tabulated = arms or distribution_from_nodes(conditioned, variable)
    if numerical := tabulated or distribution_from_hypotheses(conditioned, variable):
        return curve(conditioned, subject, numerical, is_count=False)
    found = densities.distribution_of(conditioned, variable)
    try:
        return densities.single(conditioned, name, variable, found)
    except LimitError:
        if conditioned.settings.arithmetic == "exact" or conditioned.model.has_symbols:
            raise
    arms = _from_arms(conditioned, variable, at_any_size=True)
    return curve(conditioned, subject, arms or found, is_count=not variable.is_real)


def _from_pgfs(conditioned: Conditioned, variable: Variable) -> "CountDistribution | None":
    """The distribution of an unbounded count, if it is part of a chain or a rate behind hidden labels."""
    if variable.states or variable.is_real or not may_have_counts(conditioned):
        return None
    from exactbayes.queries.distributions.count_distribution import count_distribution

    return count_distribution(conditioned, variable)


def _from_arms(conditioned: Conditioned, variable: Variable, *, at_any_size: bool = False) -> "ArmDistribution | None":
    is_possible = may_have_arms(conditioned, [ref(variable)]) or may_have_many_hypotheses(conditioned, [variable])
    if conditioned.settings.arithmetic == "exact" or not is_possible:
        return None
    from exactbayes.queries.distributions.arm_distribution import arm_distribution

    return arm_distribution(conditioned, ref(variable), variable.name, at_any_size=at_any_size)


def distribution_from_nodes(conditioned: Conditioned, variable: Variable) -> "NodeDistribution | None":
    """The distribution of a real variable, if the model is a hierarchy, a regression or a chain with no closed form."""
    if not (may_have_nodes(conditioned) or may_have_chain(conditioned)):
        return None
    from exactbayes.queries.distributions.node_distribution import node_distribution

    return node_distribution(conditioned, variable)


def _distribution_of(conditioned: Conditioned, variable: Variable) -> Distribution:
    if variable.states:
        values, weights = defined_rows(variable.states.values, [variable], conditioned.weights([variable]))
        return FiniteDistribution(list(map(as_scalar, values)), weights)
    if found := distribution_from_nodes(conditioned, variable) or _from_arms(conditioned, variable):
        return found
    from exactbayes.queries import densities

    return densities.distribution_of(conditioned, variable)


def distribution(conditioned: Conditioned, subject: Subject) -> Distribution:
    variable = variable_of(conditioned, subject)
    if variable.symbol and _is_extreme_of_many_counts(subject.expr):
        from exactbayes.queries.distributions.count_distribution import CountDistribution, ProbabilityCurve

        curve = ProbabilityCurve(conditioned, subject.expr, variable.symbol)
        return CountDistribution(subject.name, curve, lambda q: _distribution_of(conditioned, variable).quantile(q))
    found = distribution_from_hypotheses(conditioned, variable) or _from_pgfs(conditioned, variable)
    return found or _distribution_of(conditioned, variable)


def _is_extreme_of_many_counts(formula: Expr) -> bool:
    if type(formula) is not Apply or formula.operation not in (op.MAX, op.MIN):
        return False
    counts = [each for each in formula.operands if type(each) is Ref and each.target.symbol and not each.target.is_real]
    return len(counts) == len(formula.operands) >= _FEWEST_COUNTS_SEARCHED


def distribution_from_hypotheses(conditioned: Conditioned, variable: Variable) -> "MixtureDistribution | None":
    """The distribution of a real variable or an unbounded count, if it is a mixture over many hypotheses."""
    if variable.states or not may_have_many_hypotheses(conditioned, [variable]):
        return None
    from exactbayes.queries.distributions.mixture_distribution import mixture_distribution

    return mixture_distribution(conditioned, variable, partial(_distribution_of, conditioned, variable))


def _level(conditioned: Conditioned, level: Subject) -> Scalar:
    value = as_scalar(evaluate(level.expr, {}))
    if sign(value) == -1 or sign(value - 1) == 1:
        cure = f"write `{level.name}%`" if isinstance(value, RATIONAL) and 1 < value <= 100 else None
        raise InputError(f"`{level.name}` must be a probability, between 0 and 1", level.span, cure)
    conditioned.recorder.add(Level(value))
    return value


def quantile(conditioned: Conditioned, subject: Subject, level: Subject) -> Scalar:
    return distribution(conditioned, subject).quantile(_level(conditioned, level))


def median(conditioned: Conditioned, subject: Subject) -> Scalar:
    return distribution(conditioned, subject).quantile(fmpq(1, 2))


def interval(conditioned: Conditioned, subject: Subject, mass: Subject) -> IntervalResult:
    ends = distribution(conditioned, subject).interval(_level(conditioned, mass))
    return IntervalResult(*reported_numbers(conditioned, ends))


def hdi(conditioned: Conditioned, subject: Subject, mass: Subject) -> IntervalResult:
    ends = distribution(conditioned, subject).hdi(_level(conditioned, mass))
    return IntervalResult(*reported_numbers(conditioned, ends))


def entropy(conditioned: Conditioned, subjects: Sequence[Subject]) -> Scalar:
    variables = list(dict.fromkeys(variable_of(conditioned, part) for part in flattened(subjects)))
    if all(variable.states for variable in variables):
        weights = conditioned.weights(variables)
        return FiniteDistribution(*defined_rows(range(len(weights)), variables, weights)).entropy()
    if len(variables) > 1:
        raise InputError("the joint entropy is given for finite variables only")
    if may_have_many_hypotheses(conditioned, variables):
        from exactbayes.queries import densities

        return densities.distribution_of(conditioned, variables[0]).entropy()
    return _distribution_of(conditioned, variables[0]).entropy()
