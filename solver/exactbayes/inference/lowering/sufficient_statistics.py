"""The product of one kernel over many rows of data, worked out from sufficient statistics and not row by row."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import mul
from typing import Any

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Assumption, Atom, Symbol
from exactbayes.algebra.bounds import Bound, Interval
from exactbayes.algebra.elementary import E, UndefinedError, log, power
from exactbayes.algebra.kernel import Kernel, exponential, where
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational, magnitude
from exactbayes.algebra.scalars import (
    Scalar,
    as_rational,
    atom_of,
    calls_in,
    coefficients_of,
    collect,
    divide,
    is_random,
    polynomial_in,
    powers_of,
    product,
    substitute,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import ABOVE, AT_LEAST, is_nonnegative, is_positive
from exactbayes.inference.lowering.slots import range_by_sign
from exactbayes.model.evidence import Summary

FEWEST_DISTINCT_ROWS = 4
"""Fewer are multiplied one by one, however often each came."""

FEWEST_IN_FLOATS = 24
"""The rows from which a likelihood with no sufficient statistics may be kept as an array."""

_FEWEST_SORTED_ROWS = 16

Monomial = list[tuple[Atom, int]]
Statistics = dict[tuple[str, Scalar, Scalar | None], RationalFunction]
"""The symbol of each statistic, by its name, the number of draws and its summand."""


def has_statistics(kernel: Kernel, slots: Sequence[Symbol]) -> bool:
    """Whether a row and the rest meet only in products in the exponents of one term, so that sums are enough."""
    powers = [pair for term in kernel.terms for pair in term.powers]
    parts = [symbols_of(base) for base, _ in powers] + [atom.symbols for _, n in powers for atom in all_atoms(n)]
    return len(kernel.terms) == 1 and all(each.isdisjoint(slots) or each <= set(slots) for each in parts)


class Sample(ABC):
    """Rows of data. Each of the `slots` is the symbol that stands for one column in a kernel."""

    slots: tuple[Symbol, ...]
    size: Scalar

    def pool(self, kernel: Kernel) -> Kernel:
        """The product of a kernel of one term over all the rows. Raises `ZeroDivisionError` if one lies on a pole."""
        [(term, coefficient)] = kernel.terms.items()
        factors = [
            self._bounded(bound) if self.varies(bound[0]) else Kernel.term(bounds=[bound]) for bound in term.bounds
        ]
        try:
            for base, exponent in term.powers if all(factors) else ():
                if isinstance(base, RationalFunction) and self.varies(base):
                    factors.append(self._multiplied(base, exponent))
                else:
                    factors.append(Kernel.term(powers=[(base, self.total(exponent, base))]))
        except UndefinedError:
            return Kernel({})
        return Kernel.product([Kernel.of(coefficient, self.size), *factors])

    def total(self, value: Scalar, base: Scalar) -> Scalar:
        """The sum over the rows of the exponent of `base`."""
        if not isinstance(value, RationalFunction) or not self.varies(value):
            return self.size * value
        varying = [atom for atom in value.atoms if not atom.symbols.isdisjoint(self.slots)]
        collected = collect(value, varying) if all(map(self._has_a_sum, varying)) else None
        if collected is None:
            return self._entangled(value, base)
        monomials = [
            ([(atom, n) for atom, n in zip(varying, powers, strict=True) if n], c) for powers, c in collected.items()
        ]
        return total([self._moment(monomial, c, base) if monomial else self.size * c for monomial, c in monomials])

    def varies(self, value: Scalar) -> bool:
        """Whether a formula depends on the row."""
        return not symbols_of(value).isdisjoint(self.slots)

    def _has_a_sum(self, atom: Atom) -> bool:
        """Whether the sum of an atom over the rows is a statistic of the sample."""
        return atom.symbols <= set(self.slots)

    @abstractmethod
    def _moment(self, monomial: Monomial, coefficient: Scalar, base: Scalar) -> Scalar:
        """A coefficient times the sum of a product of atoms that depend on the row alone."""

    @abstractmethod
    def _entangled(self, value: RationalFunction, base: Scalar) -> Scalar:
        """The sum of what does not come apart into functions of the row and functions of the rest."""

    @abstractmethod
    def _multiplied(self, base: RationalFunction, exponent: Scalar) -> Kernel:
        """The product over the rows of a power whose base varies."""

    @abstractmethod
    def _bounded(self, bound: Bound) -> Kernel:
        """The test that every row meets a bound."""


class FullSample(Sample):
    """Data in full: a column of rationals for each slot, and how often each row came."""

    size: int

    def __init__(self, columns: Sequence[Sequence[Rational]], counts: Sequence[int]) -> None:
        self.slots = tuple(
            Symbol("x", range_by_sign(min(column)), whole=all(value.denominator == 1 for value in column), random=True)
            for column in columns
        )
        self._columns: dict[Atom, Sequence[Scalar]] = dict(zip(self.slots, columns, strict=True))
        self.columns, self.counts = columns, counts
        self._sums: dict[tuple[tuple[Atom, int], ...], Scalar] = {}
        self.size = sum(self.counts)

    def pool(self, kernel: Kernel) -> Kernel:
        return self._between_kinks(kernel) or super().pool(kernel)

    def kink_in(self, kernel: Kernel) -> tuple[Scalar, Scalar, Kernel] | None:
        """For a kernel `exp(slope * abs(x - centre)) * rest`: the slope, the centre, and the rest over all rows."""
        [term] = kernel.terms
        exponent = dict(term.powers).get(E, 0)
        kinks = [call for call in calls_in(exponent, "abs") if not call.symbols.isdisjoint(self.slots)]
        if len(kinks) != 1 or len(self.slots) != 1 or len(self.counts) < _FEWEST_SORTED_ROWS:
            return None
        line = powers_of(kinks[0].arguments[0], self.slots[0]) or {}
        rate = coefficients_of(exponent, kinks[0]).get(1, 0)
        if set(line) != {0, 1} or not isinstance(line[1], RATIONAL) or not is_random(line[0]) or self.varies(rate):
            return None
        rest = super().pool(kernel * exponential(-rate * RationalFunction.of(kinks[0])))
        return rate * magnitude(line[1]), divide(-line[0], line[1]), rest

    def _between_kinks(self, kernel: Kernel) -> Kernel | None:
        """With `abs(x - centre)` in the exponent: a term for each gap between the sorted rows, from running sums."""
        if (kink := self.kink_in(kernel)) is None:
            return None
        slope, centre, rest = kink
        rows = sorted(zip(map(as_rational, self._columns[self.slots[0]]), self.counts, strict=True))
        # Over a gap, the sum of the distances is `surplus * centre + offset`.
        surplus, offset = -self.size, total([value * count for value, count in rows])
        pieces = []
        above = Kernel.of(1)
        for value, count in rows:
            gap = above * where(value - centre, ABOVE)
            pieces.append(gap * exponential(slope * (surplus * centre + offset)))
            surplus, offset = surplus + 2 * count, offset - 2 * count * value
            above = where(centre - value, AT_LEAST)
        return rest * Kernel.sum([*pieces, above * exponential(slope * (surplus * centre + offset))])

    def _rows(self, *values: Scalar) -> list[dict[Symbol, Scalar]]:
        used = [slot for slot in self.slots if any(slot in symbols_of(value) for value in values)]
        return [dict(zip(used, row, strict=True)) for row in zip(*(self._columns[slot] for slot in used), strict=True)]

    def column_of(self, value: RationalFunction) -> Sequence[Scalar]:
        """A formula at each row."""
        if value.atom and value.atom not in self._columns:
            self._columns[value.atom] = [substitute(value, row) for row in self._rows(value)]
        return self._columns[value.atom] if value.atom else [substitute(value, row) for row in self._rows(value)]

    def _moment(self, monomial: Monomial, coefficient: Scalar, base: Scalar) -> Scalar:
        if (key := tuple(monomial)) not in self._sums:
            terms: Iterable[Scalar] = self.counts
            for atom, n in monomial:
                column = self.column_of(RationalFunction.of(atom))
                terms = map(mul, terms, column if n == 1 else map(pow if n > 0 else power, column, repeat(n)))
            self._sums[key] = total(list(terms))
        return coefficient * self._sums[key]

    def _entangled(self, value: RationalFunction, base: Scalar) -> Scalar:
        return total([count * cell for count, cell in zip(self.counts, self.column_of(value), strict=True)])

    def _multiplied(self, base: RationalFunction, exponent: Scalar) -> Kernel:
        if symbols_of(base) <= set(self.slots) and not self.varies(exponent):
            return Kernel.of(
                product([power(*pair) for pair in zip(self.column_of(base), self.counts, strict=True)]), exponent
            )
        return Kernel.product(
            Kernel.of(substitute(base, row), count * substitute(exponent, row))
            for row, count in zip(self._rows(base, exponent), self.counts, strict=True)
        )

    def _bounded(self, bound: Bound) -> Kernel:
        rows = self._rows(bound[0])
        slot, *others = rows[0]
        if not others and set(powers_of(bound[0], slot) or [2]) <= {0, 1}:
            rows = [{slot: extreme(map(as_rational, self._columns[slot]))} for extreme in (min, max)]
        return Kernel.product(Kernel.term(bounds=[bound]).substitute(row) for row in rows)


class Summarised(Sample):
    """Draws known by a summary. What a kernel needs and the summary lacks is left out, and put in `lacking`."""

    def __init__(self, slot: Symbol, summary: Summary) -> None:
        self.slots, self.size, self._summary = (slot,), summary.size, summary
        self.lacking: list[tuple[Scalar | None, ...]] = []

    def _missing_sum(self, summand: Scalar, coefficient: Scalar, base: Scalar) -> Scalar:
        self.lacking.append((summand, coefficient, base))
        return 0

    def _moment(self, monomial: Monomial, coefficient: Scalar, base: Scalar) -> Scalar:
        [(atom, n), *others] = monomial
        known = {1: self._summary.total, 2: self._summary.squares}.get(n) if atom in self.slots and not others else None
        if known is None:
            return self._missing_sum(
                product([RationalFunction.of(atom) ** n for atom, n in monomial]), coefficient, base
            )
        return coefficient * known

    def _entangled(self, value: RationalFunction, base: Scalar) -> Scalar:
        return self._missing_sum(value, 1, base)

    def _multiplied(self, base: RationalFunction, exponent: Scalar) -> Kernel:
        return exponential(self.total(exponent * log(base), E))

    def _extreme(self, greatest: bool, bound: Bound) -> Scalar | None:
        known = self._summary.greatest if greatest else self._summary.least
        if known is None:
            self.lacking.append((bound[0], *bound[1][:2]))
        return known

    def _bounded(self, bound: Bound) -> Kernel:
        (form, interval), [slot] = bound, self.slots
        line = powers_of(form, slot) or {}
        slope = line.get(1)
        if not (set(line) <= {0, 1} and isinstance(slope, RATIONAL)):
            self.lacking.append((form, *interval[:2]))
            return Kernel.of(1)
        inside = Kernel.term(bounds=[bound])
        mean = None if self._summary.total is None else divide(self._summary.total, self.size)
        if not all(
            inside.substitute({slot: x}) for x in (mean, self._summary.least, self._summary.greatest) if x is not None
        ):
            return Kernel({})
        low, high, low_closed, high_closed = interval
        halves = [
            (Interval(low, None, low_closed), slope < 0),
            (Interval(None, high, False, high_closed), slope > 0),
        ]
        extremes = [
            (half, self._extreme(greatest, (form, half))) for half, greatest in halves if half[:2] != (None, None)
        ]
        return Kernel.product(
            Kernel.term(bounds=[(form, half)]).substitute({slot: x}) for half, x in extremes if x is not None
        )


class Statistic(Symbol):
    """A sum over draws that are not given, or the least or greatest of them. It acts as a symbol."""

    __slots__ = ("size", "slot", "summand")

    def __init__(self, name: str, slot: Symbol, size: Scalar, summand: Scalar | None) -> None:
        within = slot.range if summand is None else range_by_sign(summand)
        super().__init__(name, within, whole=slot.whole and (summand is None or summand == RationalFunction.of(slot)))
        self.slot, self.size, self.summand = slot, size, summand

    def written(self, sympy: Any) -> Any:
        from exactbayes.algebra.sympy_export import to_sympy

        if self.summand is None:
            return sympy.Symbol(self.name)
        taken = {each.name for part in (self.size, self.summand) for each in symbols_of(part)}
        index = sympy.Symbol(next((letter for letter in "ijkl" if letter not in taken), "index"))
        summand = to_sympy(self.summand).xreplace(
            {sympy.Symbol(self.slot.name): sympy.IndexedBase(self.slot.name)[index]}
        )
        return sympy.Sum(summand, (index, 1, to_sympy(self.size)))


def holds_for_all_draws(assumption: Assumption) -> bool:
    """Whether a condition is a sum over the draws of what is never negative, plus a rest that meets it alone."""
    value = assumption.positive
    sums = [each for each in sorted(value.symbols) if isinstance(each, Statistic) and each.summand is not None]
    size = atom_of(sums[0].size) if sums else None
    if not isinstance(size, Symbol) or any((each.slot, each.size) != (sums[0].slot, sums[0].size) for each in sums):
        return False
    totals: dict[Symbol, Scalar] = {size: 1}
    totals |= {each: each.summand for each in sums if each.summand is not None}
    if not all(isinstance(atom, Symbol) for atom in value.atoms) or not (terms := polynomial_in(value, [*totals], 1)):
        return False
    rest = terms.get((), 0)
    meets = is_positive if assumption.strict else is_nonnegative
    return meets(rest) and is_nonnegative(substitute(value, totals) - rest)


class Unseen(Summarised):
    """A symbolic number of draws with nothing else known of them. Results hold sums over the draws.

    `statistics` is kept by the caller, so that the same sum is the same symbol in every query.
    """

    def __init__(self, slot: Symbol, summary: Summary, statistics: Statistics) -> None:
        super().__init__(slot, summary)
        self._statistics = statistics

    def _has_a_sum(self, atom: Atom) -> bool:
        return not any(symbol.random for symbol in atom.symbols.difference(self.slots))

    def _statistic(self, name: str, summand: Scalar | None) -> RationalFunction:
        key = name, self.size, summand
        return self._statistics.setdefault(key, RationalFunction.of(Statistic(name, self.slots[0], self.size, summand)))

    def _missing_sum(self, summand: Scalar, coefficient: Scalar, base: Scalar) -> Scalar:
        if any(symbol.random and symbol not in self.slots for symbol in symbols_of(summand)):
            return super()._missing_sum(summand, coefficient, base)
        return coefficient * self._statistic(f"the sum of {summand!r}", summand)

    def _extreme(self, greatest: bool, bound: Bound) -> Scalar | None:
        return self._statistic(f"{self.slots[0].name}_{'max' if greatest else 'min'}", None)
