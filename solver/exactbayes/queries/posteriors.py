"""Whole distributions, and the quantiles, intervals and entropy that are read from them."""

from collections.abc import Sequence
from itertools import product

from flint import fmpq

from exactbayes import limits
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import sign
from exactbayes.distributions import Distribution, Tabular
from exactbayes.errors import InputError
from exactbayes.formula.tree import evaluate
from exactbayes.model.grid import require_cells
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Inquiry, Subject, flattened
from exactbayes.queries.tabulating import defined_rows, tabulation
from exactbayes.rationals import RATIONAL
from exactbayes.results.kinds import Interval, Result


def posterior(inquiry: Inquiry, subjects: Sequence[Subject]) -> Result:
    parts = flattened(subjects)
    variables, name = list(map(inquiry.variable, parts)), ", ".join([subject.name for subject in subjects])
    if len(set(variables)) < len(variables):
        raise InputError(f"a variable stands twice in `{name}`")
    if all(variable.states for variable in variables):
        require_cells(variables, limits.ANSWER_ROWS)
        rows = list(product(*[each.finite.labels for each in variables]))
        weights = inquiry.task.weights(variables)
        return tabulation(inquiry, [part.name for part in parts], *defined_rows(rows, variables, weights))
    from exactbayes.queries import densities

    return densities.joint(inquiry, name, variables) if variables[1:] else densities.single(inquiry, name, *variables)


def _distribution_of(inquiry: Inquiry, variable: Variable) -> Distribution:
    if variable.states:
        return Tabular(*defined_rows(variable.states.values, [variable], inquiry.task.weights([variable])))
    from exactbayes.queries import densities

    return densities.distribution_of(inquiry, variable)


def distribution(inquiry: Inquiry, subject: Subject) -> Distribution:
    return _distribution_of(inquiry, inquiry.variable(subject))


def _level(level: Subject) -> Scalar:
    value = evaluate(level.expr, {})
    if sign(value) == -1 or sign(value - 1) == 1:
        cure = f"write `{level.name}%`" if isinstance(value, RATIONAL) and 1 < value <= 100 else None
        raise InputError(f"`{level.name}` must be a probability, between 0 and 1", level.span, cure)
    return value


def quantile(inquiry: Inquiry, subject: Subject, level: Subject) -> Scalar:
    return distribution(inquiry, subject).quantile(_level(level))


def median(inquiry: Inquiry, subject: Subject) -> Scalar:
    return distribution(inquiry, subject).quantile(fmpq(1, 2))


def interval(inquiry: Inquiry, subject: Subject, mass: Subject) -> Interval:
    return Interval(*map(inquiry.number, distribution(inquiry, subject).interval(_level(mass))))


def hdi(inquiry: Inquiry, subject: Subject, mass: Subject) -> Interval:
    return Interval(*map(inquiry.number, distribution(inquiry, subject).hdi(_level(mass))))


def entropy(inquiry: Inquiry, subjects: Sequence[Subject]) -> Scalar:
    variables = list(dict.fromkeys(inquiry.variable(part) for part in flattened(subjects)))
    if all(variable.states for variable in variables):
        weights = inquiry.task.weights(variables)
        return Tabular(*defined_rows(range(len(weights)), variables, weights)).entropy()
    if len(variables) > 1:
        raise InputError("the joint entropy is given for finite variables only")
    return _distribution_of(inquiry, variables[0]).entropy()
