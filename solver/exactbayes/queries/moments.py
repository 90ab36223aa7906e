"""Means, spreads and covariances."""

from collections.abc import Iterator
from contextlib import contextmanager

from exactbayes.algebra.functions import sqrt
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import NoAnswerError
from exactbayes.formula import operations as op
from exactbayes.formula.tree import apply
from exactbayes.inference.expectations import NoMomentError, expectations
from exactbayes.inference.powers import mean_powers
from exactbayes.queries.query import Inquiry, Subject


def mean(inquiry: Inquiry, subject: Subject) -> Scalar:
    with _finding(f"the mean of `{subject.name}`"):
        return _mean_powers(inquiry, subject, 1)[0]


def variance(inquiry: Inquiry, subject: Subject) -> Scalar:
    with _finding(f"the variance of `{subject.name}`"):
        first, second = _mean_powers(inquiry, subject, 2)
    return second - first * first


def sd(inquiry: Inquiry, subject: Subject) -> Scalar:
    return sqrt(simplify(variance(inquiry, subject)))


def covariance(inquiry: Inquiry, left: Subject, right: Subject) -> Scalar:
    x, y = inquiry.narrow(left), inquiry.narrow(right)
    product = inquiry.narrow(left._replace(expr=apply(op.MULTIPLY, x, y)))
    with _finding(f"the covariance of `{left.name}` and `{right.name}`"):
        mean_x, mean_y, mean_product = map(simplify, expectations(inquiry.task, [x, y, product]))
    return mean_product - mean_x * mean_y


def _mean_powers(inquiry: Inquiry, subject: Subject, highest: int) -> list[Scalar]:
    found = mean_powers(inquiry.task, subject.expr, highest, lambda part: inquiry.narrow(subject._replace(expr=part)))
    return list(map(simplify, found))


@contextmanager
def _finding(what: str) -> Iterator[None]:
    try:
        yield
    except NoMomentError as error:
        cause = f"{what} does not exist: {error.mistakes[0].cause}"
        raise NoAnswerError(cause, cure="a `median` or an `interval` may still exist") from None
