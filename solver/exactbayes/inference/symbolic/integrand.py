"""One term of a kernel, read as a function of the variable that is integrated or summed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeGuard

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.bounds import Side
from exactbayes.algebra.elementary import log
from exactbayes.algebra.equations import Branch, NoClosedFormError, intersection
from exactbayes.algebra.kernel import Kernel, Power
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, call_of, divide, is_whole, powers_of, settled, symbols_of, total
from exactbayes.algebra.signs import ABOVE, BELOW, is_nonnegative, sign
from exactbayes.inference.symbolic.polynomials import expanded

# Past it, part of an integral is a special function or is numerical.
_MOST_EXPANDED_DEGREE = 5_000


class LinearPower(NamedTuple):
    """A power of a linear function, `(side * (x - root)) ^ exponent`, where `side` is 1 or -1."""

    root: Scalar
    side: int
    exponent: Scalar

    def distance(self, x: Scalar) -> Scalar:
        return self.side * (x - self.root)


def is_expandable(exponent: Scalar) -> TypeGuard[int]:
    """Whether a power with this exponent counts as a polynomial."""
    return isinstance(exponent, int) and 0 <= exponent <= _MOST_EXPANDED_DEGREE


def distances(root: Scalar, side: int, low: Scalar | None, high: Scalar | None) -> list[Scalar | None]:
    """The limits of an integral in `u = side * (x - root)`, the lower first. None is no limit."""
    ends = (low, high) if side > 0 else (high, low)
    return [None if end is None else side * (end - root) for end in ends]


@dataclass
class Integrand:
    """A product of powers, sorted by how each depends on x. A summand is read in the same way.

    A power is singular if it cannot be multiplied out, so that its root is a pole or a branch point.
    """

    x: Symbol
    constants: list[Kernel] = field(default_factory=list)
    lines: dict[Scalar, LinearPower] = field(default_factory=dict)
    """The powers of linear functions, by root."""
    curves: list[tuple[RationalFunction, Scalar]] = field(default_factory=list)
    """The powers of other polynomials."""
    exponentials: list[tuple[Scalar, dict[int, Scalar]]] = field(default_factory=list)
    """Each base that has x in its exponent, with the coefficient there of each power of x."""
    gammas: list[Power] = field(default_factory=list)
    """The powers of gamma functions, by argument."""
    unsigned: list[Scalar] = field(default_factory=list)
    """The roots of the singular lines that may change sign."""

    @staticmethod
    def read(powers: Iterable[Power], x: Symbol) -> "Integrand":
        """The powers that hold x, sorted. Raises `NoClosedFormError` if one is of none of the known kinds."""
        integrand = Integrand(x)
        for base, exponent in powers:
            if x in symbols_of(exponent):
                integrand._add_exponential(base, exponent)
            elif isinstance(base, RationalFunction) and x in base.symbols:
                integrand._add_power(base, exponent)
        return integrand

    def _add_exponential(self, base: Scalar, exponent: Scalar) -> None:
        coefficients = powers_of(exponent, self.x)
        if coefficients is None or self.x in symbols_of(base):
            raise NoClosedFormError
        self.constants.append(Kernel.term(powers=[(base, coefficients.pop(0, 0))]))
        self.exponentials.append((base, coefficients))

    def _add_power(self, base: RationalFunction, exponent: Scalar) -> None:
        if call := call_of(base, "gamma"):
            self.gammas.append((call.arguments[0], exponent))
            return
        coefficients = powers_of(base, self.x)
        if coefficients is None:
            raise NoClosedFormError
        if max(coefficients) > 1 or not (side := sign(coefficients[1])):
            self.curves.append((base, exponent))
            return
        root = settled(divide(-coefficients.get(0, 0), coefficients[1]))
        if coefficients[1] != side:
            self.constants.append(Kernel.of(side * coefficients[1], exponent))
        if is_whole(exponent) and not is_expandable(exponent) and not is_nonnegative(base):
            self.unsigned.append(root)
        new = LinearPower(root, side, exponent)
        if old := self.lines.get(root):
            kept, other = (old, new) if is_whole(exponent) else (new, old)
            new = kept._replace(exponent=settled(kept.exponent + self._turned(other, kept.side).exponent))
        self.lines[root] = new

    def _turned(self, line: LinearPower, side: int) -> LinearPower:
        if line.side != side:
            if not is_whole(line.exponent):
                raise NoClosedFormError
            self.constants.append(Kernel.of(-1, line.exponent))
        return line._replace(side=side)

    def cuts(self) -> list[Branch]:
        """Cases within each of which the singular lines keep their signs."""
        cases = [Branch()]
        for root in self.unsigned:
            cases = intersection(cases, [Branch(sides=((root, BELOW),)), Branch(sides=((root, ABOVE),))])
        return cases

    def facing(self, sides: Iterable[Side]) -> "Integrand":
        """A copy whose lines are turned so as to be positive on these sides of their roots."""
        integrand = Integrand(self.x, [*self.constants], {**self.lines}, self.curves, self.exponentials, self.gammas)
        for root, signs in sides:
            if (line := integrand.lines.get(root)) and is_whole(line.exponent):
                integrand.lines[root] = integrand._turned(line, 1 if 1 in signs else -1)
        return integrand

    @cached_property
    def rates(self) -> dict[int, Scalar]:
        """The coefficient of each power of x in the logarithm of `exponentials`."""
        if any(sign(base) == -1 for base, _ in self.exponentials):
            raise NoClosedFormError
        degrees = sorted({n for _, coefficients in self.exponentials for n in coefficients})
        sums = {n: total([log(base) * each[n] for base, each in self.exponentials if n in each]) for n in degrees}
        return {n: settled(rate) for n, rate in sums.items() if rate != 0}

    @property
    def singular_lines(self) -> list[LinearPower]:
        return [line for line in self.lines.values() if not is_expandable(line.exponent)]

    @property
    def singular_curves(self) -> list[tuple[RationalFunction, Scalar]]:
        return [pair for pair in self.curves if not is_expandable(pair[1])]

    @property
    def is_singular(self) -> bool:
        """Whether anything but exponentials is left once the polynomials are multiplied out."""
        return bool(self.gammas or self.singular_lines or self.singular_curves)

    def polynomial(self, origin: Scalar, step: Scalar, without: Collection[Scalar] = ()) -> list[Scalar]:
        """What can be multiplied out, less the lines with the roots `without`, in the u of `origin + step u`."""
        x = RationalFunction.of(self.x)
        lines = [(line.distance(x), line.exponent) for root, line in self.lines.items() if root not in without]
        return expanded([(base, n) for base, n in (*lines, *self.curves) if is_expandable(n)], self.x, origin, step)

    def around(self, root: Scalar, side: int, without: Collection[Scalar] = ()) -> tuple[Scalar, list[Scalar]]:
        """The e and P of `u^e P(u)` for `u = side * (x - root)`, where P(0) is not 0. Other singular parts stay out."""
        coefficients = self.polynomial(root, side, {root, *without})
        zeros = next((k for k, coefficient in enumerate(coefficients) if coefficient != 0), 0)
        line = self.lines.get(root, LinearPower(root, side, 0))
        if line.side != side:
            if not isinstance(line.exponent, int):
                raise NoClosedFormError
            coefficients = [-c for c in coefficients] if line.exponent % 2 else coefficients
        return settled(line.exponent + zeros), coefficients[zeros:]
