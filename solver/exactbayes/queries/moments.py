"""Means, spreads and covariances.

A mean is Lebesgue's integral: that of the positive part less that of the negative part. It is infinite if just one of
them is, and does not exist if both are. Elimination takes one integral after another, which by the theorems of Tonelli
and Fubini is right for a quantity of one sign, and for any other only once it is shown to converge absolutely.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

from exactbayes.algebra.approximate import has_value, is_estimated
from exactbayes.algebra.decimals import proved_ball
from exactbayes.algebra.elementary import sqrt
from exactbayes.algebra.infinity import OO, infinite_sign
from exactbayes.algebra.scalars import SCALAR, Scalar, divide, enclose, product
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.second_moments import family_moments, mean_powers
from exactbayes.inference.variable_elimination import DivergentMeanError, NoMomentError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import terms_of
from exactbayes.language.formula.tree import ZERO, Const, Expr, Ref, apply, can_fail, holds, subtract, targets
from exactbayes.language.formula.values import Undefined
from exactbayes.model.cpds import Deterministic
from exactbayes.model.state_grid import StateGrid, as_array
from exactbayes.queries.extended_reals import extended
from exactbayes.queries.subjects import Subject, narrowed

if TYPE_CHECKING:
    from exactbayes.queries.endless_sums import LinearInSum

_ROUGH_BITS = 4
"""Enough to show that a mean is finite, and about where it lies."""


class Variance(NamedTuple):
    """The record of the variance behind a standard deviation."""

    value: Scalar


class Correlated(NamedTuple):
    """The record of a correlation."""

    covariance: Scalar
    left_variance: Scalar
    right_variance: Scalar


def mean(conditioned: Conditioned, subject: Subject) -> Scalar:
    if linear := _linear_in_endless_sum(conditioned, subject):
        return linear.mean(conditioned)
    with _finding(f"the mean of `{subject.name}`"):
        if (rounding := _rounding_behind(conditioned, subject)) is None:
            return _mean(conditioned, subject)
        # As a sum over the rounded values, a heavy tail is lost in differences of the CDF.
        with suppress(LimitError):
            value = _mean(conditioned, subject)
            if has_value(value) and not infinite_sign(value):
                proved_ball(value, 1)
            return value
        return _mean(conditioned, subject._replace(expr=rounding))


def variance(conditioned: Conditioned, subject: Subject) -> Scalar:
    if linear := _linear_in_endless_sum(conditioned, subject):
        return linear.variance(conditioned)
    with _finding(f"the variance of `{subject.name}`"):
        with _unless_divergent(conditioned):
            first, second = _mean_powers(conditioned, subject, 2)
            if is_estimated(first):
                first, second = _mean_powers(conditioned.unrecorded(), _centred(subject, first), 2)
            return second - first * first
        _finite_mean(conditioned, subject)
    return OO


def sd(conditioned: Conditioned, subject: Subject) -> Scalar:
    spread = variance(conditioned, subject)
    conditioned.recorder.add(Variance(spread))
    return spread if infinite_sign(spread) else sqrt(simplify(spread))


def covariance(conditioned: Conditioned, left: Subject, right: Subject) -> Scalar:
    x, y = narrowed(conditioned, left), narrowed(conditioned, right)
    both = left._replace(name=f"({left.name}) * ({right.name})", expr=apply(op.MULTIPLY, x, y))
    is_plain = bool(conditioned.recorder.textbook) or all(each.states for each in targets((x, y)))
    with _finding(f"the covariance of `{left.name}` and `{right.name}`"):
        with _unless_divergent(conditioned):
            joint = both.expr if conditioned.recorder.textbook else narrowed(conditioned, both)
            mean_x, mean_y, mean_product = map(simplify, conditioned.expectations([x, y, joint]))
            # By the Cauchy-Schwarz inequality, all three then converge absolutely.
            if is_plain or all(_has_finite_square(conditioned, each) for each in (left, right)):
                return mean_product - mean_x * mean_y
        mean_x, mean_y = _finite_mean(conditioned, left), _finite_mean(conditioned, right)
        mean_product = _mean(conditioned, both)
    return mean_product if infinite_sign(mean_product) else mean_product - mean_x * mean_y


def correlation(conditioned: Conditioned, left: Subject, right: Subject) -> Scalar:
    """Pearson's coefficient."""
    spreads = []
    for subject in (left, right):
        spreads.append(spread := simplify(variance(conditioned.unrecorded(), subject)))
        if infinite_sign(spread) or spread == 0:
            why = "does not vary" if spread == 0 else "has an infinite variance"
            raise NoAnswerError(f"the correlation does not exist: `{subject.name}` {why}", subject.span)
    shared = simplify(covariance(conditioned, left, right))
    conditioned.recorder.add(Correlated(shared, *spreads))
    return divide(shared, sqrt(product(spreads)))


def _linear_in_endless_sum(conditioned: Conditioned, subject: Subject) -> "LinearInSum | None":
    if not conditioned.model.names.endless:
        return None
    from exactbayes.queries.endless_sums import as_linear_in_sum

    return as_linear_in_sum(subject)


def _centred(subject: Subject, mean: Scalar) -> Subject:
    """A subject less a number near its mean, so that the few digits of an estimate do not cancel in its variance."""
    return subject._replace(expr=subtract(subject.expr, Const(enclose(mean, _ROUGH_BITS).mid().fmpq())))


def _mean(conditioned: Conditioned, subject: Subject) -> Scalar:
    value = None
    try:
        with _unless_divergent(conditioned):
            [value] = _mean_powers(conditioned, subject, 1)
    except LimitError:
        # Each term may have a mean within reach, as those of `max(x) - min(x)` do.
        is_finite = all(each.states for each in targets(subject.expr))
        if is_finite or conditioned.recorder.textbook or (whole := _by_terms(conditioned, subject)) is None:
            raise
        return whole
    # The textbook's run only sets out an answer that is already proved.
    if value is not None and (conditioned.recorder.textbook or _is_plainly_bounded(subject.expr)):
        return value
    if value is not None and family_moments(conditioned, subject.expr):
        return value
    if side := _side(narrowed(conditioned, subject)):
        return side * OO if value is None else value
    if value is not None and (_is_finite_range(conditioned, subject) or _has_finite_square(conditioned, subject)):
        return value
    whole = _by_terms(conditioned, subject)
    if whole is None:
        whole = _by_signs(conditioned, subject)
    return whole if value is None or infinite_sign(whole) else value


def _rounding_behind(conditioned: Conditioned, subject: Subject) -> Expr | None:
    """The formula of a subject that is a count made from real variables, such as `floor(x)`."""
    if type(subject.expr) is not Ref or conditioned.interventions:
        return None
    variable = subject.expr.target
    is_rounded = variable.symbol and variable.symbol.whole and any(each.is_real for each in variable.parents)
    return variable.cpd.value if is_rounded and type(variable.cpd) is Deterministic else None


def _finite_mean(conditioned: Conditioned, subject: Subject) -> Scalar:
    try:
        value = _mean(conditioned, subject)
    except NoMomentError:
        raise NoMomentError(f"`{subject.name}` has no mean") from None
    if infinite_sign(value):
        raise NoMomentError(f"the mean of `{subject.name}` is infinite")
    return value


def _is_plainly_bounded(formula: Expr) -> bool:
    reals = [each for each in targets(formula) if not each.states]
    return not reals or (not can_fail(formula) and all(each.symbol and None not in each.symbol.range for each in reals))


def _side(formula: Expr) -> int:
    """1 if a formula is known never to be negative, -1 if never to be positive, and else 0."""
    cells = [each for each in as_array(StateGrid(targets(formula)).evaluate(formula)).flat if isinstance(each, SCALAR)]
    return next((side for side in (1, -1) if all(is_nonnegative(side * each) for each in cells)), 0)


def _has_finite_square(conditioned: Conditioned, subject: Subject) -> bool:
    """Whether the mean of the square is finite, under no further assumption. It is mostly the quickest proof."""

    def mean_square(rough: Conditioned) -> Scalar:
        value = narrowed(rough, subject)
        return _mean_of_nonnegative(rough, apply(op.MULTIPLY, value, value))

    try:
        square, caveats = conditioned.with_settings(digits=1, arithmetic="auto").aside(mean_square)
    except (DivergentMeanError, LimitError):
        return False
    return not infinite_sign(square) and set(caveats.assumptions) <= set(conditioned.recorder.caveats.assumptions)


def _is_finite_range(conditioned: Conditioned, subject: Subject) -> bool:
    """Whether a subject is two terms in the same unknowns, such as `max(x) - min(x)`, each with a finite square."""
    terms = terms_of(subject.expr)
    if len(terms) != 2 or len(targets(terms[0])) < 2 or targets(terms[0]) != targets(terms[1]):
        return False
    return all(_has_finite_square(conditioned, subject._replace(expr=term)) for term in terms)


def _by_terms(conditioned: Conditioned, subject: Subject) -> Scalar | None:
    """By linearity, if each term of a sum has a mean and no two are opposite infinities."""
    terms = [subject._replace(expr=term) for term in terms_of(subject.expr)]
    with suppress(NoMomentError, LimitError):
        if len(terms) > 1:
            whole = reduce(partial(extended, op.ADD), [_mean(conditioned, term) for term in terms])
            return None if isinstance(whole, Undefined) else whole
    return None


def _by_signs(conditioned: Conditioned, subject: Subject) -> Scalar:
    value = narrowed(conditioned, subject)
    above, below = (
        _mean_of_nonnegative(conditioned, apply(op.MULTIPLY, part, holds(op.LESS, ZERO, part)))
        for part in (value, apply(op.NEGATE, value))
    )
    if infinite_sign(above) and infinite_sign(below):
        raise NoMomentError("its positive part and its negative part both have an infinite total")
    return OO if infinite_sign(above) else -OO if infinite_sign(below) else simplify(above - below)


def _mean_of_nonnegative(conditioned: Conditioned, formula: Expr) -> Scalar:
    try:
        [value] = conditioned.expectations([formula])
    except DivergentMeanError:
        return OO
    # A numerical integral is shown to be finite only when it is first enclosed.
    if has_value(value) and not enclose(value, _ROUGH_BITS).is_finite():
        raise LimitError("it could not be decided whether this mean exists")
    return value


def _mean_powers(conditioned: Conditioned, subject: Subject, highest: int) -> list[Scalar]:
    found = mean_powers(
        conditioned, subject.expr, highest, lambda part: narrowed(conditioned, subject._replace(expr=part))
    )
    return list(map(simplify, found))


def _unless_divergent(conditioned: Conditioned) -> AbstractContextManager[None]:
    """A block that is left at a divergent integral. The textbook's run has no steps for one, and ends there."""
    return nullcontext() if conditioned.recorder.textbook else suppress(DivergentMeanError)


@contextmanager
def _finding(what: str) -> Iterator[None]:
    try:
        yield
    except DivergentMeanError:
        raise
    except NoMomentError as error:
        cause = f"{what} does not exist: {error.mistakes[0].cause}"
        raise NoAnswerError(cause, cure="a `median` or an `interval` may still exist") from None
