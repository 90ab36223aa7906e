"""Means, spreads and covariances."""

from collections.abc import Sequence

from exactbayes.algebra.functions import sqrt
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import NoAnswerError
from exactbayes.formula import operations as op
from exactbayes.formula.tree import Expr, apply
from exactbayes.inference.task import NoMomentError
from exactbayes.queries.query import Inquiry, Subject


def mean(inquiry: Inquiry, subject: Subject) -> Scalar:
    return _expectations(inquiry, [inquiry.narrow(subject)], f"the mean of `{subject.name}`")[0]


def variance(inquiry: Inquiry, subject: Subject) -> Scalar:
    value = inquiry.narrow(subject)
    first, second = _expectations(
        inquiry, [value, apply(op.MULTIPLY, value, value)], f"the variance of `{subject.name}`"
    )
    return second - first * first


def sd(inquiry: Inquiry, subject: Subject) -> Scalar:
    return sqrt(simplify(variance(inquiry, subject)))


def covariance(inquiry: Inquiry, left: Subject, right: Subject) -> Scalar:
    x, y = inquiry.narrow(left), inquiry.narrow(right)
    product = inquiry.narrow(left._replace(expr=apply(op.MULTIPLY, x, y)))
    what = f"the covariance of `{left.name}` and `{right.name}`"
    mean_x, mean_y, mean_product = _expectations(inquiry, [x, y, product], what)
    return mean_product - mean_x * mean_y


def _expectations(inquiry: Inquiry, formulas: Sequence[Expr], what: str) -> list[Scalar]:
    try:
        return [simplify(each) for each in inquiry.task.expectations(formulas)]
    except NoMomentError as error:
        cause = f"{what} does not exist: {error.mistakes[0].cause}"
        raise NoAnswerError(cause, cure="a `median` or an `interval` may still exist") from None
