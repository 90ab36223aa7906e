"""The support of a term of a kernel, as inequalities in a normal form: a formula and an interval that holds it."""

from collections.abc import Iterable
from typing import NamedTuple

from flint import fmpq, fmpz

from exactbayes.algebra.atoms import Assumption, Range
from exactbayes.algebra.piecewise import at_most, equal, floor, less
from exactbayes.algebra.rational_function import RationalFunction, Symbolic
from exactbayes.algebra.rationals import Rational, whole_as_int
from exactbayes.algebra.scalars import Scalar, as_rational, call_of, constant_term, is_whole, product, settled
from exactbayes.algebra.signs import ABOVE, AT, AT_LEAST, AT_MOST, BELOW, Signs, possible_signs, sign

Side = tuple[Scalar, Signs]
"""A point, and the signs that a value minus the point may have."""


class Interval(NamedTuple):
    """An interval with rational ends, where None is no bound. A single point has `low == high`, both closed."""

    low: Rational | None = None
    high: Rational | None = None
    low_closed: bool = False
    high_closed: bool = False

    @staticmethod
    def of(within: Range) -> "Interval":
        return Interval(within.low, within.high, within.closed, within.closed)

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.low == self.high

    @property
    def sides(self) -> list[Side]:
        """The interval as conditions."""
        if self.low is not None and self.is_point:
            return [(self.low, AT)]
        signs = AT_LEAST if self.low_closed else ABOVE, AT_MOST if self.high_closed else BELOW
        return [(end, passing) for end, passing in zip(self[:2], signs, strict=True) if end is not None]

    def meet(self, other: "Interval") -> "Interval | None":
        """The common part, or None when there is none."""
        lows = [(each.low, not each.low_closed) for each in (self, other) if each.low is not None]
        highs = [(each.high, each.high_closed) for each in (self, other) if each.high is not None]
        (low, low_open), (high, high_closed) = max(lows, default=(None, True)), min(highs, default=(None, False))
        if low is not None and high is not None and (low > high or (low == high and (low_open or not high_closed))):
            return None
        return Interval(low, high, not low_open, high_closed)

    def holds(self, value: Scalar) -> list[Scalar]:
        """The tests, each 1 or 0, that together say that a scalar lies in the interval."""
        if self.low is not None and self.is_point:
            return [equal(value, self.low)]
        tests = [] if self.low is None else [(at_most if self.low_closed else less)(self.low, value)]
        return tests if self.high is None else [*tests, (at_most if self.high_closed else less)(value, self.high)]


Bound = tuple[RationalFunction, Interval]
"""A formula and its interval. A polynomial has whole coprime coefficients, a positive first one and no constant."""


def lying_within(form: RationalFunction, interval: Interval) -> list[Assumption]:
    """That a formula of symbols lies in an interval, as an inequality for each finite end."""
    low, high, low_closed, high_closed = interval
    needs = [] if low is None else [Assumption(form - low, not low_closed)]
    return needs if high is None else [*needs, Assumption(high - form, not high_closed)]


def inequalities_of(bounds: Iterable[Bound]) -> list[Assumption]:
    return [each for bound in bounds for each in lying_within(*bound)]


def bound_by_signs(value: Scalar, passing: Signs) -> Bound | bool:
    """The bound that says that a scalar has one of the signs `passing`, or whether it does if that is known.

    The signs must be adjacent, so not just -1 and 1.
    """
    signs = possible_signs(value)
    if signs <= passing or signs.isdisjoint(passing):
        return signs <= passing
    value = _without_definite_factors(settled(value))
    if not isinstance(value, RationalFunction):
        return sign(value) in passing
    scale = _content(value - constant_term(value))
    form, edge = (value - constant_term(value)) / scale, whole_as_int(-constant_term(value) / scale)
    above, below = (1 in passing, -1 in passing) if scale > 0 else (-1 in passing, 1 in passing)
    low, high, closed = None if below else edge, None if above else edge, 0 in passing
    if not is_whole(form):
        return form, Interval(low, high, closed and not below, closed and not above)
    low = None if low is None else -floor(-low) if closed else floor(low) + 1
    high = None if high is None else floor(high) if closed else -floor(-high) - 1
    interval = Interval(low, high, not below, not above).meet(Interval())
    return False if interval is None else (form, interval)


def _without_definite_factors(value: Symbolic) -> Symbolic:
    """A simpler scalar with the same sign."""
    if not isinstance(value, RationalFunction):
        return value
    if value.bottom.is_one() and value.top.total_degree() == 1:
        if len(value.atoms) == 1 and (call := call_of(RationalFunction.of(value.atoms[0]), "root")):
            # Raised to its order, the bound can be tested even where the root has no value.
            radicand, order = call.arguments[0], int(as_rational(call.arguments[1]))
            slope: fmpq = value.top.leading_coefficient()
            return _without_definite_factors(slope * (radicand - (-constant_term(value) / slope) ** order))
        return value
    constant, factors = value.factors()
    kept: list[Symbolic] = [(sign(factor) or factor) ** (n % 2 or 2) for factor, n in factors]
    return constant * product(kept)


def _content(polynomial: RationalFunction) -> fmpq:
    above, below = fmpz(0), fmpz(1)
    for coefficient in polynomial.top.coeffs():
        above, below = above.gcd(coefficient.p), below.lcm(coefficient.q)
    return fmpq(above if polynomial.top.leading_coefficient() > 0 else -above, below)
