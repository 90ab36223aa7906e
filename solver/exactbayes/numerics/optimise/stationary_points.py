"""The maximum of a product of powers in closed form, by profiling out one variable at a time.

If for all values of the other variables the product rises and then falls in one of them, its maximum there is a formula
of the others, which can be put in, as for a profile likelihood. Doing so for each variable in turn both finds the
global maximum and proves it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from exactbayes.algebra.approximate import all_atoms, is_exact
from exactbayes.algebra.atoms import EVERYWHERE, POSITIVE, Assumption, Range, Symbol
from exactbayes.algebra.elementary import UndefinedError, log_slope
from exactbayes.algebra.equations import linear_zero, zeros
from exactbayes.algebra.kernel import Power, Term
from exactbayes.algebra.piecewise import TESTS, switch_of
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import (
    Scalar,
    call_of,
    derivative,
    is_random,
    powers_of,
    product,
    substitute,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import is_nonnegative, is_positive, sign
from exactbayes.errors import LimitError
from exactbayes.numerics.optimise.maximum import NoMaximum
from exactbayes.numerics.optimise.projection import stretch_of
from exactbayes.numerics.pieces import Support, intersection, limits_of, parametrised

# With more, the derivative of a likelihood is a rational function of too high a degree to be of use.
_MOST_BASES = 24
_MOST_LINKING_BASES = 4


class _Step(NamedTuple):
    """A profiled variable: the `slope` of the logarithm in it, its best `place`, and a formula of its `stretch`."""

    symbol: Symbol
    slope: Scalar
    place: Scalar
    stretch: Scalar

    def is_level(self, point: Mapping[Symbol, Scalar]) -> bool:
        """Whether the variable makes no difference where the others are, as `a` does to `a * b` at b = 0."""
        others = {x: at for x, at in point.items() if x != self.symbol and is_exact(at)}
        with suppress(ZeroDivisionError, UndefinedError, LimitError):
            return bool(substitute(self.slope, others) == 0)
        return False


class ProfileMaximum(NamedTuple):
    """The highest point in some variables, or the reason why there is none, under assumptions on the symbols.

    The point is a formula of the other variables, and the `powers` and `constraints` are what it leaves for them.
    """

    point: dict[Symbol, Scalar]
    powers: list[Power]
    constraints: list[Scalar]
    assumptions: tuple[Assumption, ...] = ()
    failure: NoMaximum | None = None
    steps: tuple[_Step, ...] = ()

    def completed(self, others: Mapping[Symbol, Scalar]) -> dict[Symbol, Scalar]:
        """The whole point, given the other variables. A variable that makes no difference there stays free."""
        point = {**others, **{x: substitute(at, others) for x, at in self.point.items()}}
        is_ridge = False
        for step in reversed(self.steps):
            is_level = step.is_level(point)
            if is_ridge := is_ridge or is_level:
                point[step.symbol] = substitute(step.stretch if is_level else step.place, point)
        return point


class _DeclinedError(Exception):
    """The product is not plainly unimodal in this variable."""


def score(powers: Sequence[Power], symbol: Symbol) -> Scalar | None:
    """The derivative of the logarithm of a product. None if that is too long, has no closed form, or misses a jump."""
    varying = [(b, n) for b, n in powers if symbol in symbols_of(b) | symbols_of(n)]
    sums = [b for b, _ in varying if isinstance(b, RationalFunction) and len(b.top) > 1 and len(b.atoms) > 1]
    if len(varying) <= _MOST_BASES and len(sums) <= _MOST_LINKING_BASES and not has_jumps(varying, symbol):
        with suppress(LimitError, UndefinedError):
            return total([log_slope(*pair, symbol) for pair in varying])
    return None


def has_jumps(powers: Sequence[Power], symbol: Symbol) -> bool:
    """Whether a product may jump as a variable moves, which its derivative does not show."""
    atoms = (atom for pair in powers for part in pair for atom in all_atoms(part) if symbol in atom.symbols)
    return any(call_of(RationalFunction.of(atom), "floor", *TESTS) for atom in atoms)


def profile_maximum(term: Term, variables: Sequence[Symbol]) -> ProfileMaximum:
    """The maximum of one term over as many of the variables as this argument covers."""
    found = ProfileMaximum({}, list(term.powers), term.constraints)
    # A location comes before a spread, whose maximum depends on it.
    left = sorted(variables, key=lambda symbol: symbol.range != EVERYWHERE)
    while left and not found.failure:
        for symbol in left:
            with suppress(_DeclinedError, ZeroDivisionError, UndefinedError, LimitError):
                found = _Profile(symbol, found).maximum()
                break
        else:
            break
        left.remove(symbol)
    return found


def relaxed_maximum(term: Term, variables: Sequence[Symbol]) -> ProfileMaximum | None:
    """The maximum of one term with no bounds and over wider ranges, if it lies within the true ones."""
    wider = {x: Symbol(x.name, _widest_range(term, x), whole=x.whole, random=True) for x in variables}
    renamed = {x: RationalFunction.of(other) for x, other in wider.items()}
    powers = tuple((substitute(base, renamed), substitute(n, renamed)) for base, n in term.powers)
    found = profile_maximum(Term(powers), list(wider.values()))
    if found.failure or len(found.point) < len(variables):
        return None
    point = {x: found.point[other] for x, other in wider.items()}
    if any(map(is_random, found.completed({}).values())):
        return None
    margins = [substitute(each, point) for each in term.constraints]
    for x, at in point.items():
        margins += [side * (at - end) for side, end in zip((1, -1), limits_of(x), strict=True) if end is not None]
    return found._replace(point=point, steps=()) if all(map(is_nonnegative, margins)) else None


def _widest_range(term: Term, symbol: Symbol) -> Range:
    """A range on which the formula of a term plainly keeps its value and its sign."""
    own = RationalFunction.of(symbol)
    bases = {base for base, _ in term.powers if symbol in symbols_of(base)}
    exponents = [powers_of(n, symbol) for _, n in term.powers]
    if symbol.whole or None in exponents or not bases <= {own}:
        return symbol.range
    if not bases and all(degree >= 0 for each in exponents for degree in each or ()):
        return EVERYWHERE
    return POSITIVE if is_nonnegative(own) else symbol.range


class _Profile:
    """The maximum over one more variable, of what an `earlier` profile has left.

    A constraint is a formula that must not be negative.
    """

    def __init__(self, symbol: Symbol, earlier: ProfileMaximum) -> None:
        self._symbol, self._earlier = symbol, earlier
        self.assumptions = list(earlier.assumptions)
        self.constraints = [each for each in earlier.constraints if symbol not in symbols_of(each)]

    def maximum(self) -> ProfileMaximum:
        symbol, earlier = self._symbol, self._earlier
        low, high = _ends(symbol, earlier.constraints)
        if low is not None and high is not None:
            self.constraints.append(high - low)
        if any(sign(each) == -1 for each in self.constraints) or not (slope := score(earlier.powers, symbol)):
            raise _DeclinedError
        t, start, step = parametrised((low, high), symbol.name, random=True)
        stretch = start + step * RationalFunction.of(t)
        share = self._best(substitute(slope, {symbol: stretch}) * step, t)
        assumptions = tuple(dict.fromkeys(self.assumptions))
        if share is None:
            return earlier._replace(assumptions=assumptions, failure=NoMaximum.RECEDING)
        place = {symbol: start + step * share}
        point = {x: substitute(value, place) for x, value in earlier.point.items()} | place
        powers = [(substitute(base, place), substitute(n, place)) for base, n in earlier.powers]
        failure = NoMaximum.UNBOUNDED if any(base == 0 and sign(n) == -1 for base, n in powers) else None
        steps = (*earlier.steps, _Step(symbol, slope, place[symbol], stretch))
        return ProfileMaximum(point, powers, self.constraints, assumptions, failure, steps)

    def _best(self, slope: Scalar, t: Symbol) -> Scalar | None:
        """The t at which the product is highest, or None if it keeps rising toward an infinite end."""
        rise = self._sign_carrier(slope, t)
        falls = is_nonnegative(-rise)
        if falls or is_nonnegative(rise):
            return t.range.low if falls else t.range.high
        if self._symbol.whole:
            raise _DeclinedError
        return self._crossing(rise, t)

    def _sign_carrier(self, value: Scalar, t: Symbol) -> Scalar:
        """The factors of a formula that decide its sign."""
        if not isinstance(value, RationalFunction):
            return value
        constant, factors = value.factors()
        kept: list[Scalar] = [1 if constant > 0 else -1]
        for factor, n in factors:
            narrow = self._narrowed(factor)
            side = 1 if is_nonnegative(narrow) else -1 if is_nonnegative(-narrow) else 0
            if side and not is_random(factor):
                self._require(side * factor, strict=True)
            if not side and n < 0 and t in factor.symbols:
                raise _DeclinedError
            # A factor such as max(t - 1, 0) may be 0 along a stretch, which is then level.
            if not sign(narrow) and any(t in atom.symbols and switch_of(atom) for atom in all_atoms(factor)):
                raise _DeclinedError
            kept.append((side or factor) ** (n % 2))
        return product(kept)

    def _crossing(self, rise: Scalar, t: Symbol) -> Scalar:
        """The one place where a formula turns from positive to negative."""
        if (place := linear_zero(rise, t)) is not None:
            self._require(-derivative(rise, t), strict=True)
            for end, side in ((t.range.low, 1), (t.range.high, -1)):
                if end is not None:
                    self._require(side * substitute(rise, {t: end}), strict=False)
            return place
        falls = t in symbols_of(rise) and is_nonnegative(-derivative(rise, t))
        low, high, _ = t.range
        places = [zero for zero in (zeros(rise, t) or [] if falls else []) if low is None or not is_nonnegative(-zero)]
        if len(places) != 1 or (high is not None and not is_positive(high - places[0])):
            raise _DeclinedError
        if low is not None:
            self._require(places[0], strict=False)
        return places[0]

    def _narrowed(self, value: Scalar) -> Scalar:
        """A formula with the same signs on the support, in variables whose ranges are cut to their constant bounds."""
        narrowed: dict[Symbol, Scalar] = {}
        for x in symbols_of(value):
            own = [each for each in self.constraints if symbols_of(each) == {x}]
            if x.random and own and (stretch := stretch_of(x, own)):
                lows, highs = ([end for end in ends if isinstance(end, RATIONAL)] for ends in stretch[1:])
                within = Range(max(lows, default=None), min(highs, default=None), closed=True)
                narrowed[x] = RationalFunction.of(Symbol(x.name, within, whole=x.whole, random=True))
        return substitute(value, narrowed)

    def _require(self, value: Scalar, strict: bool) -> None:
        if any(is_positive(each) or (not strict and is_nonnegative(each)) for each in (value, self._narrowed(value))):
            return
        if not isinstance(value, RationalFunction) or value.random or not value.symbols or is_nonnegative(-value):
            raise _DeclinedError
        self.assumptions.append(Assumption(value, strict))


def _ends(symbol: Symbol, constraints: list[Scalar]) -> Support:
    """The ends between which a variable keeps all of some formulas from being negative."""
    if (stretch := stretch_of(symbol, constraints)) is None:
        raise _DeclinedError
    sides: list[Support] = [*((low, None) for low in stretch.lows), *((None, high) for high in stretch.highs)]
    ends: Support = reduce(intersection, sides) if sides else (None, None)
    if any(call_of(side * end, "max") and is_random(end) for end in ends if end is not None for side in (1, -1)):
        raise _DeclinedError
    return ends
