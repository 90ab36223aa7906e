"""Rational functions: quotients of multivariate polynomials over the rationals.

Cancelling the greatest common divisor gives a canonical form (Geddes, Czapor and Labahn, "Algorithms for Computer
Algebra", chapter 3). The atoms are taken to be independent, except that a root to its own order is its radicand.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import TypeAlias, TypeVar, overload

from flint import arb, ctx, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from exactbayes import limits
from exactbayes.algebra.atoms import Atom, Call, Point, Symbol
from exactbayes.algebra.polynomial_sizes import FormulaTooLongError as FormulaTooLongError
from exactbayes.algebra.polynomial_sizes import common_divisor, factored, raised, times
from exactbayes.algebra.rationals import RATIONAL, Rational, bit_size, whole_as_int

Atoms = tuple[Atom, ...]

_Label = TypeVar("_Label")


class RationalFunction:
    """A quotient `top / bottom` of coprime polynomials in `atoms`. The bottom is monic, and every atom is used.

    Arithmetic mixes freely with rationals, and gives a rational when no atom is left. Equality is that of formulas.
    """

    def __init__(self, atoms: Atoms, top: fmpq_mpoly, bottom: fmpq_mpoly) -> None:
        self.atoms = atoms
        self.top = top
        self.bottom = bottom

    @staticmethod
    def of(atom: Atom) -> RationalFunction:
        ring = polynomials(1)
        return RationalFunction((atom,), ring.gen(0), ring.constant(1))

    @cached_property
    def atom(self) -> Atom | None:
        """The atom that this is, if it is just one."""
        return self.atoms[0] if self.bottom.is_one() and self.top == self.top.context().gen(0) else None

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*(atom.symbols for atom in self.atoms))

    @cached_property
    def random(self) -> bool:
        return any(atom.random for atom in self.atoms)

    @cached_property
    def key(self) -> str:
        return f"[{self.top}/{self.bottom}@{';'.join(atom.key for atom in self.atoms)}]"

    @property
    def coefficient_bits(self) -> int:
        """The length of its longest coefficient."""
        return max(map(bit_size, [*self.top.coeffs(), *self.bottom.coeffs()]))

    @property
    def numerator(self) -> Symbolic:
        return self if self.bottom.is_one() else reduced(self.atoms, self.top)

    @property
    def denominator(self) -> Symbolic:
        return reduced(self.atoms, self.bottom)

    def terms(self) -> Iterator[tuple[Rational, list[tuple[Atom, int]]]]:
        """Each term of the top: its coefficient, and its atoms with their powers."""
        return _terms(self.atoms, self.top)

    def factors(self) -> tuple[Rational, list[tuple[RationalFunction, int]]]:
        """A constant and the polynomials that `factored` finds, with their powers: those of the bottom are negative."""
        if self.atom:
            return 1, [(self, 1)]
        (above, top), (below, bottom) = factored(self.top), factored(self.bottom)
        powers = [*top, *((factor, -power) for factor, power in bottom)]
        one = self.top.context().constant(1)
        return whole_as_int(above / below), [(_trimmed(self.atoms, factor, one), int(n)) for factor, n in powers]

    def ball(self, bits: int, point: Point) -> arb:
        ball = self._ball(bits, point)
        if self.symbols or len(self.top) + len(self.bottom) == 2 or ball.rel_accuracy_bits() >= bits:
            return ball
        # Long coefficients can cancel over all their length, but most losses are far smaller.
        length = 2 * self.coefficient_bits
        if length > 8 * ctx.prec:
            with ctx.workprec(3 * ctx.prec):
                ball = self._ball(bits, point)
            if ball.rel_accuracy_bits() >= ctx.prec:
                return ball
        with ctx.workprec(ctx.prec + length):
            return self._ball(bits, point)

    def _ball(self, bits: int, point: Point) -> arb:
        if self.atom:
            return self.atom.ball(bits, point)
        balls, sides = [atom.ball(bits, point) for atom in self.atoms], []
        for terms in self._sides:
            side = arb(0)
            for coefficient, powers in terms:
                term = arb(coefficient)
                for place, n in powers:
                    term *= ball_power(balls[place], n)
                side += term
            sides.append(side)
        return sides[0] / sides[1]

    @cached_property
    def _sides(self) -> list[list[tuple[Rational, list[tuple[int, int]]]]]:
        """The terms of the top and of the bottom, with the positions of their atoms."""
        return [list(_terms(range(len(self.atoms)), side)) for side in (self.top, self.bottom)]

    def lifted(self, atoms: Atoms) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """The top and bottom as polynomials in `atoms`, which hold all of this one's."""
        if len(atoms) == len(self.atoms):
            return self.top, self.bottom
        ring = polynomials(len(atoms))
        new = {atom.key: place for place, atom in enumerate(atoms)}
        places = {old: new[atom.key] for old, atom in enumerate(self.atoms)}
        bottom = ring.constant(1) if self.bottom.is_one() else self.bottom.project_to_context(ring, mapping=places)
        return self.top.project_to_context(ring, mapping=places), bottom

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RationalFunction) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        text = f"({self.top})" if self.bottom.is_one() else f"({self.top})/({self.bottom})"
        return repr(self.atom) if self.atom else re.sub(r"x(\d+)", lambda name: repr(self.atoms[int(name[1])]), text)

    def __neg__(self) -> RationalFunction:
        return RationalFunction(self.atoms, -self.top, self.bottom)

    @overload
    def __add__(self, other: Rational) -> RationalFunction: ...
    @overload
    def __add__(self, other: RationalFunction) -> Symbolic: ...
    def __add__(self, other: Symbolic) -> Symbolic:
        if isinstance(other, RATIONAL):
            return RationalFunction(self.atoms, self.top + self.bottom * other, self.bottom) if other else self
        if not isinstance(other, RationalFunction):
            return NotImplemented
        atoms = merged_atoms([self, other])
        (a, b), (c, d) = self.lifted(atoms), other.lifted(atoms)
        if b == d:
            return reduced(atoms, a + c, b)
        common = common_divisor(b, d)
        return reduced(atoms, times(a, d / common) + times(c, b / common), times(b, d / common))

    __radd__ = __add__

    @overload
    def __sub__(self, other: Rational) -> RationalFunction: ...
    @overload
    def __sub__(self, other: RationalFunction) -> Symbolic: ...
    def __sub__(self, other: Symbolic) -> Symbolic:
        return self + -other

    def __rsub__(self, other: Rational) -> RationalFunction:
        return -self + other

    def __mul__(self, other: Symbolic) -> Symbolic:
        if isinstance(other, RATIONAL):
            return self if other == 1 else RationalFunction(self.atoms, self.top * other, self.bottom) if other else 0
        if not isinstance(other, RationalFunction):
            return NotImplemented
        atoms = merged_atoms([self, other])
        (a, b), (c, d) = self.lifted(atoms), other.lifted(atoms)
        return _without_whole_roots(reduced(atoms, times(a, c), times(b, d)))

    __rmul__ = __mul__

    @overload
    def __truediv__(self, other: Rational) -> RationalFunction: ...
    @overload
    def __truediv__(self, other: RationalFunction) -> Symbolic: ...
    def __truediv__(self, other: Symbolic) -> Symbolic:
        return self * (1 / fmpq(other) if isinstance(other, RATIONAL) else 1 / other)

    def __rtruediv__(self, other: Symbolic) -> Symbolic:
        return self.reciprocal() * other

    def reciprocal(self) -> RationalFunction:
        lead = self.top.leading_coefficient()
        return RationalFunction(self.atoms, self.bottom / lead, self.top / lead)

    def __pow__(self, exponent: int) -> Symbolic:
        if exponent == 1:
            return self
        if exponent <= 0:
            return self.reciprocal() ** -exponent if exponent else 1
        return _without_whole_roots(
            RationalFunction(self.atoms, raised(self.top, exponent), raised(self.bottom, exponent))
        )


Symbolic: TypeAlias = int | fmpq | RationalFunction
"""A scalar that is written as a formula. It is hashable, so it can be part of a key."""


@cache
def polynomials(size: int) -> fmpq_mpoly_ctx:
    """The ring of polynomials in so many atoms."""
    return fmpq_mpoly_ctx.get(("x", size), "lex")


def merged_atoms(functions: Sequence[RationalFunction]) -> Atoms:
    """The atoms of all of `functions`, in order."""
    if len(functions) == 2 and functions[0].atoms == functions[1].atoms:
        return functions[0].atoms
    by_key = {atom.key: atom for function in functions for atom in function.atoms}
    return tuple(by_key[key] for key in sorted(by_key))


def reduced(atoms: Atoms, top: fmpq_mpoly, bottom: fmpq_mpoly | None = None) -> Symbolic:
    """`top / bottom` in lowest terms: a `RationalFunction`, or a rational when no atom is left."""
    if top.is_zero():
        return 0
    if bottom is None:
        bottom = top.context().constant(1)
    elif not bottom.is_one():
        common = common_divisor(top, bottom) * bottom.leading_coefficient()
        top, bottom = top / common, bottom / common
    if len(top) + len(bottom) > limits.FORMULA_TERMS:
        raise FormulaTooLongError
    if top.is_constant() and bottom.is_constant():
        return whole_as_int(top.leading_coefficient())
    return _trimmed(atoms, top, bottom)


def _trimmed(atoms: Atoms, top: fmpq_mpoly, bottom: fmpq_mpoly) -> RationalFunction:
    """A quotient that is in lowest terms and is not constant, without the atoms that it does not use."""
    used = [place for place, degrees in enumerate(zip(top.degrees(), bottom.degrees(), strict=True)) if any(degrees)]
    if len(used) < len(atoms):
        ring, places = polynomials(len(used)), {old: new for new, old in enumerate(used)}
        top, bottom = (side.project_to_context(ring, mapping=places) for side in (top, bottom))
        atoms = tuple(atoms[place] for place in used)
    return RationalFunction(atoms, top, bottom)


def ball_power(ball: arb, exponent: int) -> arb:
    """A whole power, also of a ball that holds 0, where Arb's own gives NaN."""
    if exponent == 1:
        return ball
    return arb(0, ball.abs_upper() ** exponent) if ball.contains(0) and exponent > 0 else ball**exponent


def _terms(atoms: Sequence[_Label], polynomial: fmpq_mpoly) -> Iterator[tuple[Rational, list[tuple[_Label, int]]]]:
    for powers, coefficient in polynomial.terms():
        yield whole_as_int(coefficient), [(atom, int(n)) for atom, n in zip(atoms, powers, strict=True) if n]


def _without_whole_roots(value: Symbolic) -> Symbolic:
    """Replace sqrt(2)^2 by 2, and so for every root."""
    if not isinstance(value, RationalFunction):
        return value
    for place, atom in enumerate(value.atoms):
        if isinstance(atom, Call) and atom.function.name == "root":
            radicand, order = atom.arguments
            if max(value.top.degrees()[place], value.bottom.degrees()[place]) >= order:
                whole_power = value.top.context().gen(place) ** order
                top, bottom = (reduced(value.atoms, side // whole_power) for side in (value.top, value.bottom))
                rests = [reduced(value.atoms, side % whole_power) for side in (value.top, value.bottom)]
                above = _without_whole_roots(top) * radicand + _without_whole_roots(rests[0])
                below = _without_whole_roots(bottom) * radicand + _without_whole_roots(rests[1])
                return above * (fmpq(1) / below)
    return value
