"""Computable real numbers: those with no closed form, enclosed in a ball as tightly as is asked for.

Evaluation is lazy and driven by the precision wanted, as in Boehm et al., "Exact real arithmetic" (1986). The balls
are Arb's (Johansson, 2017).
"""

import operator
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from flint import arb, ctx

from exactbayes.algebra.atoms import Atom, Call, Point, Symbol, fresh_key
from exactbayes.algebra.rational_function import RationalFunction, Symbolic, ball_power
from exactbayes.algebra.rationals import RATIONAL

if TYPE_CHECKING:
    from exactbayes.algebra.scalars import Scalar

GUARD_BITS = 32
"""Working precision beyond what is asked for, so that rounding seldom costs a second attempt."""


class Approximate:
    """A real number that a computation encloses in a ball.

    `enclose(bits, *balls of the operands)` runs at a working precision of `bits + GUARD_BITS` and aims at `bits`
    right bits. It may fall short, but its ball must hold the number. Where the radius is only an estimate,
    `estimated` is set, at the latest by `enclose` itself. Arithmetic gives further approximates, and costs nothing
    until a ball is wanted.
    """

    symbols: frozenset[Symbol] = frozenset()
    random = False
    closed_form: "Callable[[], Scalar] | None" = None
    """Where the number has one that is only too slow to be the rule, a way to make it."""

    def __init__(
        self, enclose: Callable[..., arb], *operands: "Scalar", estimated: bool = False, known: arb | None = None
    ) -> None:
        """A ball that is already `known` serves for as many bits as it has right."""
        self._enclose = enclose
        self._operands = operands
        self._bits = 0 if known is None else known.rel_accuracy_bits()
        self.known = known
        self.estimated: bool = estimated
        for operand in operands:
            if type(operand) is Approximate and operand.estimated:
                self.estimated = True

    @cached_property
    def boxed(self) -> RationalFunction:
        """This number as an atom, in which form it can stand in a formula."""
        return RationalFunction.of(Boxed(self))

    def ball(self, bits: int, point: Point | None = None) -> arb:
        """The tightest ball so far, computed anew if fewer than `bits` were asked for before."""
        if self._bits >= bits:
            return self.known
        # A product of thousands of factors is a deep chain, so no recursion.
        pending = [self]
        with ctx.workprec(bits + GUARD_BITS):
            while pending:
                node = pending.pop()
                if stale := [part for part in node._operands if isinstance(part, Approximate) and part._bits < bits]:
                    pending += [node, *stale]
                elif node._bits < bits:
                    balls = [
                        arb(part) if isinstance(part, RATIONAL) else part.ball(bits, {}) for part in node._operands
                    ]
                    node.known, node._bits = node._enclose(bits, *balls), bits
                    node.estimated = node.estimated or any(map(is_estimated, node._operands))
        return self.known

    def __repr__(self) -> str:
        return f"~{self.ball(32).str(6, radius=False)}"

    def _combined(self, operation: Callable[[Any, Any], Any], other: "Scalar") -> "Scalar":
        if not isinstance(other, (*RATIONAL, RationalFunction, Approximate)):
            return NotImplemented
        if isinstance(other, RationalFunction) and not has_value(other):
            formula: Symbolic = operation(self.boxed, other)
            return formula
        return Approximate(lambda _, left, right: operation(left, right), self, other)

    def __neg__(self) -> "Approximate":
        return Approximate(lambda _, ball: -ball, self)

    def __add__(self, other: "Scalar") -> "Scalar":
        return self if other == 0 else self._combined(operator.add, other)

    __radd__ = __add__

    def __sub__(self, other: "Scalar") -> "Scalar":
        return 0 if other is self else self + -other

    def __rsub__(self, other: "Scalar") -> "Scalar":
        return -self + other

    def __mul__(self, other: "Scalar") -> "Scalar":
        return 0 if other == 0 else self if other == 1 else self._combined(operator.mul, other)

    __rmul__ = __mul__

    def __truediv__(self, other: "Scalar") -> "Scalar":
        if other == 0:
            raise ZeroDivisionError
        return 1 if other is self else self._combined(operator.truediv, other)

    def __rtruediv__(self, other: "Scalar") -> "Scalar":
        return 0 if other == 0 else self._combined(lambda own, above: above / own, other)

    def __pow__(self, exponent: int) -> "Scalar":
        return Approximate(lambda _, ball: ball_power(ball, exponent), self) if exponent else 1


class Boxed(Atom):
    """An approximate number as an atom, so that it can stand in a formula with symbols."""

    __slots__ = ("number",)

    def __init__(self, number: Approximate) -> None:
        super().__init__(fresh_key("n"), frozenset())
        self.number = number

    def __repr__(self) -> str:
        return repr(self.number)

    def ball(self, bits: int, point: Point) -> arb:
        return self.number.ball(bits)


def all_atoms(value: "Scalar") -> list[Atom]:
    """The atoms of a scalar, with those inside the arguments of its calls."""
    found = list(value.atoms) if isinstance(value, RationalFunction) else []
    for atom in found:
        if isinstance(atom, Call):
            found += [inner for part in atom.arguments if isinstance(part, RationalFunction) for inner in part.atoms]
    return found


def has_value(value: "Scalar") -> bool:
    """Whether a scalar is one definite number, with no symbol or marker in it."""
    return type(value) is Approximate or all(isinstance(atom, Call | Boxed) for atom in all_atoms(value))


def is_exact(value: "Scalar") -> bool:
    """Whether a scalar is a closed form."""
    return not isinstance(value, Approximate) and not any(isinstance(atom, Boxed) for atom in all_atoms(value))


def is_estimated(value: "Scalar") -> bool:
    """Whether the last ball of a scalar rests on an error estimate and not on a proof."""
    if isinstance(value, Approximate):
        return value.estimated
    return any(isinstance(atom, Boxed) and atom.number.estimated for atom in all_atoms(value))


def fixed_number(ball: arb, *, estimated: bool = False) -> Approximate:
    """A number of which one ball is all that can be known."""
    return Approximate(lambda _: ball, estimated=estimated, known=ball)


def approximates(first: Sequence[Sequence[arb]], tighter: Approximate) -> "list[list[Scalar]]":
    """Numbers that start as these balls, and share one computation. The "ball" of `tighter` is all its balls."""

    def pick(row: int, place: int, _: int, balls: Sequence[Sequence[arb]]) -> arb:
        return balls[row][place]

    return [
        [
            0 if ball.is_zero() else Approximate(partial(pick, row, place), tighter, known=ball)
            for place, ball in enumerate(balls)
        ]
        for row, balls in enumerate(first)
    ]
