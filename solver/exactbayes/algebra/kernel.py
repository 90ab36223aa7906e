"""Kernels: densities up to a constant, written as sums of products of powers.

In this normal form, multiplying a prior by a likelihood adds exponents, so that a conjugate posterior is recognised
by its bases alone.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from exactbayes import limits
from exactbayes.algebra.atoms import Assumption, Atom, Call, Marker, Symbol
from exactbayes.algebra.bounds import Bound, Interval, bound_by_signs
from exactbayes.algebra.elementary import (
    EXPANDED_POWER,
    E,
    UndefinedError,
    can_be_zero,
    power,
    power_of_any_length,
    prime_powers,
)
from exactbayes.algebra.piecewise import TESTS, absolute, equal
from exactbayes.algebra.rational_function import FormulaTooLongError, RationalFunction, Symbolic
from exactbayes.algebra.rationals import RATIONAL, Rational, magnitude, whole_part
from exactbayes.algebra.scalars import (
    AnyAtom,
    Scalar,
    atom_of,
    base_and_exponent,
    call_of,
    calls_in,
    constant_term,
    is_whole,
    product,
    settled,
    substitute,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import ABOVE, ANY_SIGN, BELOW, Signs, is_nonnegative, sign

Power = tuple[Scalar, Scalar]

_NEVER_IN_COEFFICIENT = ("exp", "power", "root", "gamma", *TESTS)
_MOST_PAIRS_PER_TERM = 10
_MOST_FACTORS_AT_ONCE = 32


class Term(NamedTuple):
    """A product of powers, which is zero outside its bounds. Both are in a fixed order.

    A base is a prime, `E`, a single atom (a variable, `gamma(a)`, a delta, a marker) or an irreducible polynomial,
    turned so as to be positive where its sign is known. A base of unknown sign under a fractional exponent is kept
    whole. An exponent is any scalar. So exp(-x^2) is the power `(E, -x^2)`, and a Beta kernel is `(t, a - 1)` and
    `(1 - t, b - 1)`.
    """

    powers: tuple[Power, ...] = ()
    bounds: tuple[Bound, ...] = ()

    @property
    def parts(self) -> list[Scalar]:
        """Every base, exponent and bounded formula."""
        return [*(part for pair in self.powers for part in pair), *(form for form, _ in self.bounds)]

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*map(symbols_of, self.parts))

    @property
    def deltas(self) -> list[Call]:
        return [call for base, _ in self.powers if (call := call_of(base, "delta"))]

    def split(self, x: Symbol) -> tuple[tuple[Power, ...], tuple[Power, ...]]:
        """The powers that hold a symbol, and those that do not."""
        inside: list[Power] = []
        outside: list[Power] = []
        for base, exponent in self.powers:
            side = inside if x in symbols_of(base) or x in symbols_of(exponent) else outside
            side.append((base, exponent))
        return tuple(inside), tuple(outside)

    @property
    def constraints(self) -> list[Scalar]:
        """The bounds with their ends included, as formulas that must not be negative."""
        lows = [form - within.low for form, within in self.bounds if within.low is not None]
        return [*lows, *(within.high - form for form, within in self.bounds if within.high is not None)]


class Kernel:
    """A density up to a constant: an immutable sum of terms, whose coefficients hold no variable.

    `+`, `-` and `*` take kernels and scalars. The empty sum is false.
    """

    def __init__(self, terms: Mapping[Term, Scalar]) -> None:
        if len(terms) > limits.FORMULA_TERMS:
            raise FormulaTooLongError
        self.terms = terms

    @staticmethod
    def of(value: Cell, exponent: Scalar = 1) -> Kernel:
        """`value ^ exponent` for a kernel, or for a scalar, which is taken apart into its factors and cases."""
        if isinstance(value, Kernel):
            return value.__pow__(exponent)
        if exponent == 1 and not isinstance(value, RationalFunction):
            return Kernel({Term(): value} if value != 0 else {})
        return _factored(settled(value), settled(exponent))

    @staticmethod
    def term(coefficient: Scalar = 1, powers: Iterable[Power] = (), bounds: Iterable[Bound] = ()) -> Kernel:
        """One term from parts of other terms, with like bases collected."""
        return Kernel.sum([_collected(coefficient, powers, bounds)])

    @staticmethod
    def sum(parts: Iterable[Kernel | tuple[Term, Scalar] | None]) -> Kernel:
        """The sum of kernels, or of terms with their coefficients."""
        alike: dict[Term, list[Scalar]] = {}
        for part in parts:
            for term, coefficient in part.terms.items() if isinstance(part, Kernel) else [part] if part else []:
                alike.setdefault(term, []).append(coefficient)
        sums = ((term, each[0] if len(each) == 1 else total(each)) for term, each in alike.items())
        return Kernel({term: coefficient for term, coefficient in sums if coefficient != 0})

    @staticmethod
    def product(factors: Iterable[Cell]) -> Kernel:
        """The product. Factors of a single term are collected many at a time."""
        kernels = [Kernel.of(factor) for factor in factors]
        if len(kernels) > _MOST_FACTORS_AT_ONCE and all(len(kernel.terms) == 1 for kernel in kernels):
            # Neighbours in a chain cancel, so that no coefficient grows long on the way.
            size = max(len(kernels) // _MOST_FACTORS_AT_ONCE + 1, _MOST_FACTORS_AT_ONCE // 2)
            return Kernel.product(Kernel.product(kernels[at : at + size]) for at in range(0, len(kernels), size))
        single = [next(iter(kernel.terms.items())) for kernel in kernels if len(kernel.terms) == 1]
        result = Kernel.term(
            product([coefficient for _, coefficient in single]),
            (pair for term, _ in single for pair in term.powers),
            (bound for term, _ in single for bound in term.bounds),
        )
        for kernel in kernels:
            if len(kernel.terms) != 1:
                result *= kernel
        return result

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*(term.symbols | symbols_of(c) for term, c in self.terms.items()))

    @cached_property
    def variables(self) -> tuple[Symbol, ...]:
        """The random symbols, in the order of their making."""
        return tuple(sorted(symbol for symbol in self.symbols if symbol.random))

    @property
    def shared_bounds(self) -> list[Bound]:
        """The bounds that every term has."""
        first = next(iter(self.terms), Term())
        return [bound for bound in first.bounds if all(bound in term.bounds for term in self.terms)]

    def without(self, powers: Iterable[Power] = (), bounds: Iterable[Bound] = ()) -> Kernel:
        """The kernel with these powers and bounds struck from each term that has them."""
        struck = {*powers, *bounds}

        def rest(term: Term) -> Term:
            kept = tuple(pair for pair in term.powers if pair not in struck)
            return Term(kept, tuple(bound for bound in term.bounds if bound not in struck))

        return Kernel.sum((rest(term), coefficient) for term, coefficient in self.terms.items())

    def summands(self) -> Iterator[Kernel]:
        return (Kernel({term: coefficient}) for term, coefficient in self.terms.items())

    def support(self) -> Kernel:
        """The sum of the distinct bounds of the terms. It is positive within them, and 1 where they do not overlap."""
        return Kernel({Term(bounds=term.bounds): 1 for term in self.terms})

    def without_markers(self) -> Kernel:
        return Kernel.sum(
            Kernel.term(c, ((base, n) for base, n in term.powers if not isinstance(atom_of(base), Marker)), term.bounds)
            for term, c in self.terms.items()
        )

    def scalar(self) -> Scalar:
        """The same value as one scalar. Bounds become tests."""
        return self._scalar

    @cached_property
    def _scalar(self) -> Scalar:
        values = []
        for term, coefficient in self.terms.items():
            powers = [power(base, exponent) for base, exponent in term.powers]
            tests = [test for form, interval in term.bounds for test in interval.holds(form)]
            values.append(product([coefficient, *powers, *tests]))
        return total(values)

    def substitute(self, replacements: Mapping[AnyAtom, Scalar]) -> Kernel:
        """Put scalars in place of atoms. A term whose bounds then fail is dropped before it is evaluated."""
        return Kernel.sum(_substituted(term, coefficient, replacements) for term, coefficient in self.terms.items())

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, RATIONAL):
            return self.terms == ({Term(): other} if other else {})
        return isinstance(other, Kernel) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    def __repr__(self) -> str:
        return f"Kernel({self.terms!r})"

    def __add__(self, other: Cell) -> Kernel:
        return Kernel.sum([self, Kernel.of(other)]) if other else self

    __radd__ = __add__

    def __neg__(self) -> Kernel:
        return self * -1

    def __sub__(self, other: Cell) -> Kernel:
        return self + -Kernel.of(other)

    def __rsub__(self, other: Cell) -> Kernel:
        return -self + Kernel.of(other)

    def __mul__(self, other: Cell) -> Kernel:
        if isinstance(other, RATIONAL):
            return Kernel({term: coefficient * other for term, coefficient in self.terms.items()} if other else {})
        other = Kernel.of(other)
        if len(self.terms) * len(other.terms) > _MOST_PAIRS_PER_TERM * limits.FORMULA_TERMS:
            raise FormulaTooLongError
        return Kernel.sum(
            _collected(a * b, left.powers + right.powers, left.bounds + right.bounds)
            for left, a in self.terms.items()
            for right, b in other.terms.items()
        )

    __rmul__ = __mul__

    def __pow__(self, exponent: Scalar) -> Kernel:
        """A power. One term keeps its bounds, so it stays zero outside them whatever the exponent."""
        if exponent == 1:
            return self
        if exponent == 0 or not self.terms:
            return Kernel.of(0, exponent)
        if len(self.terms) == 1:
            [(term, coefficient)] = self.terms.items()
            if is_whole(exponent) or all(is_nonnegative(base) or not is_whole(n) for base, n in term.powers):
                raised = Kernel.term(1, ((base, n * exponent) for base, n in term.powers), term.bounds)
                return raised * Kernel.of(coefficient, exponent)
        elif isinstance(exponent, int) and 0 < exponent <= EXPANDED_POWER:
            return Kernel.product([self] * exponent)
        return Kernel.of(self.scalar(), exponent)


Cell: TypeAlias = Scalar | Kernel
"""What a factor holds for one state of its variables."""


ZERO, ONE = Kernel({}), Kernel({Term(): 1})


def where(value: Scalar, passing: Signs) -> Kernel:
    """1 where a scalar has one of the signs `passing`, and 0 elsewhere."""
    if passing == {-1, 1}:
        return where(value, BELOW) + where(value, ABOVE)
    bound = bound_by_signs(value, passing)
    return Kernel.of(int(bound)) if isinstance(bound, bool) else Kernel.term(bounds=[bound])


def marked(marker: Marker) -> Kernel:
    """A marker as a factor."""
    return Kernel.term(powers=[(RationalFunction.of(marker), 1)])


def exponential(exponent: Scalar) -> Kernel:
    return Kernel.term(powers=[(E, exponent)])


def outcomes_of(test: Call) -> list[tuple[Kernel, Scalar]]:
    """Where a test is 1, and where it is 0."""
    passing = TESTS[test.function.name]
    return [(where(test.arguments[0], passing), 1), (where(test.arguments[0], ANY_SIGN - passing), 0)]


def multiplied_out(polynomial: RationalFunction) -> Kernel:
    """A polynomial with a term for each monomial, where `Kernel.of` would keep the sum as one base."""
    return Kernel.sum(
        Kernel.product([coefficient, *(Kernel.of(RationalFunction.of(atom), n) for atom, n in atoms)])
        for coefficient, atoms in polynomial.terms()
    )


def _collected(coefficient: Scalar, powers: Iterable[Power], bounds: Iterable[Bound]) -> tuple[Term, Scalar] | None:
    """A term in its one normal form, or None if it is zero."""
    intervals: dict[RationalFunction, Interval] = {}
    for form, interval in bounds:
        common = intervals[form].meet(interval) if form in intervals else interval
        if common is None:
            return None
        intervals[form] = common
    exponents: dict[Scalar, list[Scalar]] = {}
    for base, exponent in powers:
        exponents.setdefault(base, []).append(exponent)
    kept = []
    for base, parts in exponents.items():
        exponent = settled(parts[0] if len(parts) == 1 else total(parts))
        if isinstance(base, RationalFunction) and isinstance(base.atom, Assumption):
            exponent = 1
        elif _is_plain(base):
            steps = whole_part(constant_term(exponent))
            if steps and (isinstance(base, int) or abs(steps) <= EXPANDED_POWER):
                coefficient, exponent = coefficient * power(base, steps), settled(exponent - steps)
        if exponent != 0:
            kept.append((base, exponent))
    kept.sort(key=lambda pair: (True, pair[0].key) if isinstance(pair[0], RationalFunction) else (False, pair[0]))
    return Term(tuple(kept), tuple(sorted(intervals.items(), key=lambda bound: bound[0].key))), coefficient


def _is_special(atom: Atom) -> bool:
    return isinstance(atom, Marker) or (isinstance(atom, Call) and atom.function.name in _NEVER_IN_COEFFICIENT)


def _is_plain(value: Scalar) -> bool:
    """Whether whole powers of a scalar belong in the coefficient."""
    return not isinstance(value, RationalFunction) or not (value.random or any(map(_is_special, value.atoms)))


@lru_cache(maxsize=4096)
def _factored(value: Symbolic, exponent: Symbolic) -> Kernel:
    if value == 1 or exponent == 0:
        return Kernel.of(1)
    if value == 0:
        return Kernel.of(equal(exponent, 0) if isinstance(exponent, RationalFunction) else power(0, exponent))
    is_number = not isinstance(value, RationalFunction)
    if _is_plain(value) and isinstance(exponent, int) and (is_number or abs(exponent) <= EXPANDED_POWER):
        return Kernel({Term(): power_of_any_length(value, exponent)})
    if isinstance(value, RATIONAL):
        if value < 0 and not is_whole(exponent):
            raise UndefinedError("a negative number has no fractional power")
        primes = [(-1, 1), *prime_powers(-value)] if value < 0 else prime_powers(value)
        return Kernel.term(powers=((prime, n * exponent) for prime, n in primes))
    if tests := calls_in(value, *TESTS):
        pieces = [(case, substitute(value, _decided(tests, truth))) for case, truth in outcomes_of(tests[0]) if case]
        # A divisor's piece of 0 lies outside the support of whatever it divides.
        kept = [(case, piece) for case, piece in pieces if piece != 0 or sign(exponent) != -1]
        return Kernel.sum(case * Kernel.of(piece, exponent) for case, piece in kept)
    constant, factors = _positive_factors(value, exponent)
    return Kernel.product(
        [Kernel.of(constant, exponent), *(_power_of_factor(base, n * exponent) for base, n in factors)]
    )


def _decided(tests: Sequence[Call], truth: Scalar) -> dict[Call, Scalar]:
    """The truth of the first test, and of the others that it settles as thresholds on the same line.

    Without these, n thresholds would split a formula into 2^n cases, and not n + 1.
    """
    first, *others = tests
    passing = TESTS[first.function.name]
    signs = passing if truth else ANY_SIGN - passing
    decided = {first: truth}
    for other, slope in itertools.product(others, (1, -1)):
        shift = other.arguments[0] - slope * first.arguments[0]
        if isinstance(shift, RATIONAL) and not any(slope * each * shift < 0 for each in signs):
            outcomes = {sign(slope * each + shift) in TESTS[other.function.name] for each in signs}
            if len(outcomes) == 1:
                decided[other] = int(outcomes.pop())
    return decided


def _positive_factors(value: RationalFunction, exponent: Scalar) -> tuple[Rational, list[tuple[Symbolic, int]]]:
    """A constant and factors that can each be raised to `exponent` on its own."""
    constant, factors = value.factors()
    turned: list[tuple[Symbolic, int]] = []
    doubtful: list[tuple[Symbolic, int]] = []
    for factor, n in factors:
        if is_nonnegative(-factor) or (not is_nonnegative(factor) and constant_term(factor) < 0):
            constant, factor = constant * (-1) ** (n % 2), -factor
        if is_nonnegative(factor) or isinstance(exponent, int):
            turned.append((factor, n))
        elif n % 2:
            doubtful.append((factor, n))
        else:
            turned.append((absolute(factor), n))
    if not doubtful:
        return constant, turned
    if not is_whole(exponent):
        doubtful += [(factor, n) for factor, n in turned if can_be_zero(factor)]
        turned = [(factor, n) for factor, n in turned if not can_be_zero(factor)]
    # Factors of unknown sign stay together, since only their product need be positive.
    whole, n = doubtful[0] if len(doubtful) == 1 else (product([factor**n for factor, n in doubtful]), 1)
    return magnitude(constant), [*turned, (whole if constant > 0 else -whole, n)]


def _power_of_factor(base: Symbolic, exponent: Scalar) -> Kernel:
    """The power of one irreducible factor. Exponentials and roots give up their own base and exponent."""
    if not isinstance(base, RationalFunction):
        return Kernel.of(base, exponent)
    if call := call_of(base, "exp"):
        return exponential(call.arguments[0] * exponent)
    if raised := base_and_exponent(base):
        return Kernel.of(raised[0], exponent * raised[1])
    if len(base.top) > 1 and not base.random and not _is_plain(base) and exponent == 1 and base.bottom.is_one():
        return multiplied_out(base)
    return Kernel.term(powers=[(base, exponent)])


def _substituted(term: Term, coefficient: Scalar, replacements: Mapping[AnyAtom, Scalar]) -> Kernel:
    factors, kept_bounds, kept_powers = [], [], []
    failure = None
    for form, interval in term.bounds:
        try:
            image = substitute(form, replacements)
        except (UndefinedError, ZeroDivisionError) as error:
            # One bound may have a value only within another, as `log(x) < 1` has within `x > 0`.
            failure = error
            continue
        if image is form:
            kept_bounds.append((form, interval))
        else:
            factors += [Kernel.of(test) for test in interval.holds(image)]
    if not all(factors):
        return Kernel({})
    if failure:
        raise failure
    for base, exponent in term.powers:
        new_base, new_exponent = substitute(base, replacements), substitute(exponent, replacements)
        if new_base is base:
            kept_powers.append((base, new_exponent))
        else:
            factors.append(Kernel.of(new_base, new_exponent))
    return Kernel.product([substitute(coefficient, replacements), Kernel.term(1, kept_powers, kept_bounds), *factors])
