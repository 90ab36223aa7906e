"""Proofs from slopes of inequalities in one variable whose sides touch, such as `exp(x) >= 1 + x`."""

from contextlib import suppress

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, calls_in, derivative, substitute
from exactbayes.algebra.signs import is_nonnegative, is_positive, sign
from exactbayes.algebra.simplify import turned_calls

_MOST_DERIVATIVES = 3


def with_tests_proved(value: Scalar) -> Scalar:
    """The same value, with 1 for each test `f >= 0` and 0 for each test `-f > 0` of an f that is never negative.

    An equation that follows from a symmetry, as `logistic(x) + logistic(-x) = 1` does, becomes 1 too.
    """
    outcomes: dict[Call, Scalar] = {}
    for name, side, outcome in (("nonnegative", 1, 1), ("positive", -1, 0)):
        for test in calls_in(value, name):
            forms = _forms_of(side * test.arguments[0]) if len(test.symbols) == 1 else []
            if any(_is_never_negative(form, min(test.symbols), _MOST_DERIVATIVES) for form in forms):
                outcomes[test] = outcome
    for test in calls_in(value, "zero"):
        if substitute(test.arguments[0], turned_calls(test.arguments)) == 0:
            outcomes[test] = 1
    return substitute(value, outcomes)


def _forms_of(value: Scalar) -> list[Scalar]:
    """Formulas of the same sign: itself and, if its denominator keeps one sign, its numerator."""
    if isinstance(value, RationalFunction) and not value.bottom.is_one() and (side := sign(value.denominator)):
        return [value, side * value.numerator]
    return [value]


def _is_never_negative(value: Scalar, x: Symbol, derivatives: int) -> bool:
    """It rises from an end at which it is not negative, or is concave between two such ends."""
    if is_nonnegative(value):
        return True
    if derivatives <= 0 or x.whole or not _is_smooth(value):
        return False
    at_low, at_high = (_holds_at(value, x, end) for end in x.range[:2])
    slope = derivative(value, x)
    return (
        (at_low and _is_never_negative(slope, x, derivatives - 1))
        or (at_high and _is_never_negative(-slope, x, derivatives - 1))
        or (at_low and at_high and _is_never_negative(-derivative(slope, x), x, derivatives - 2))
    )


def _is_smooth(value: Scalar) -> bool:
    """Whether it is plain that a formula has no pole, jump or kink inside the range."""
    calls = [atom for atom in all_atoms(value) if isinstance(atom, Call) and atom.symbols]
    parts = [value, *(call.arguments[0] for call in calls)]
    return all(sign(part.denominator) for part in parts if isinstance(part, RationalFunction)) and all(
        call.function.name in ("exp", "logistic")
        or (call.function.name in ("log", "root") and is_positive(call.arguments[0]))
        for call in calls
    )


def _holds_at(value: Scalar, x: Symbol, end: Rational | None) -> bool:
    with suppress(UndefinedError, ZeroDivisionError):
        return end is not None and is_nonnegative(substitute(value, {x: end}))
    return False
