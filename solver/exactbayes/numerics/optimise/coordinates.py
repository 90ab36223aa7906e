"""Coordinates in which intervals can bound a product out to the infinite ends of its domain.

A variable from 0 that is raised to a power is taken on a logarithmic scale. There the slope stays bounded, and so shows
which of two factors wins as the variable tends to 0 or to infinity. Locations that share a heavy tail are taken as a
radius and a direction, since every box that holds an infinite corner also holds the ridges that run into it.
"""

from collections import defaultdict
from collections.abc import Sequence

from exactbayes.algebra.atoms import EVERYWHERE, POSITIVE, Atom, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar, atom_of, divide, powers_of, symbols_of, total
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.data_rows import log_likelihoods_in, row_kernel
from exactbayes.numerics.evaluators.nodes import Node
from exactbayes.numerics.evaluators.rising_factorials import Shifts, gammas_in, linear_factors
from exactbayes.numerics.evaluators.squares import SquaredProgram

RADIUS = Symbol("radius", POSITIVE, random=True)

_MOST_STEPS = 5000
_STEPS_PER_OPERATION = 2


def locations_of(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> list[Symbol]:
    """The reals with no bound that stand together in a divisor, as the coefficients of a robust regression do."""
    free = {x for x in variables if x.range == EVERYWHERE and not x.whole}
    powers = (pair for factor in factors for term in factor.terms for pair in term.powers)
    groups = [free & symbols_of(base) for base, n in powers if isinstance(n, RATIONAL) and n < 0]
    return [x for x in variables if any(len(group) > 1 and x in group for group in groups)]


def scales_of(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> list[Symbol]:
    """The reals that suit a logarithmic scale: those from 0 that are raised to a power, and concentrations."""
    kernels = [*factors, *(row_kernel(call) for factor in factors for call in log_likelihoods_in(factor))]
    bases = {atom_of(base) for kernel in kernels for term in kernel.terms for base, _ in term.powers}
    concentrations = {_concentration(start) for start in rising_starts(factors)}
    return [x for x in variables if not x.whole and ((x.range.low == 0 and x in bases) or x in concentrations)]


def rising_starts(factors: Sequence[Kernel]) -> list[Scalar]:
    """The formulas whose gamma functions make up rising factorials, as those of a beta-binomial do."""
    groups = (gammas_in(term.powers)[0] for factor in factors for term in factor.terms)
    return [start for group in groups for start, shifts in group.items() if linear_factors(shifts, _MOST_STEPS)]


def _concentration(start: Scalar) -> Symbol | None:
    """The unbounded real s, if a formula that is not negative is s times a share."""
    for x in sorted(symbols_of(start)):
        is_multiple = set(powers_of(start, x) or ()) == {1} and is_nonnegative(start)
        if is_multiple and not x.whole and x.range.high is None and is_nonnegative(RationalFunction.of(x)):
            return x
    return None


class CoordinateProgram(SquaredProgram):
    """A program in which the coordinate of each `logged` variable is its logarithm.

    That of each `radial` variable is its ratio to `RADIUS`, which is then among the logged.
    """

    def __init__(self, factors: Sequence[Kernel], logged: Sequence[Symbol], radial: Sequence[Symbol]) -> None:
        self._directions: dict[Atom, Node] = {x: nodes.Coordinate(x) for x in radial}
        self._exponentials: dict[Atom, nodes.Exp] = {x: nodes.Exp(nodes.Coordinate(x)) for x in logged}
        super().__init__(factors)

    def _atom(self, atom: Atom) -> Node:
        if atom in self._directions:
            return self._product([(self._exponentials[RADIUS], 1), (self._directions[atom], 1)])
        return self._exponentials.get(atom) or super()._atom(atom)

    def _formula(self, value: RationalFunction) -> Node:
        if value.bottom.is_one() and value.top.total_degree() == 1 and len(value.top) > 1:
            radial = [(c, atoms[0][0]) for c, atoms in value.terms() if atoms and atoms[0][0] in self._directions]
            if radial:
                # With the radius as a common factor, its infinite end is not taken from itself.
                direction = self._sum(0, [(c, self._directions[x]) for c, x in radial])
                rest = value - total([c * RationalFunction.of(x) for c, x in radial])
                along = self._product([(self._exponentials[RADIUS], 1), (direction, 1)])
                return self._sum(0, [(1, along), (1, self.scalar(rest))])
        # A divisor such as s^2 + (x - 3)^2 must be seen to stay positive.
        is_quadratic = value.bottom.is_one() and value.top.total_degree() == 2 and len(value.top) > 1
        return self._exponent(value) if is_quadratic and max(value.top.degrees()) == 2 else super()._formula(value)

    def _gammas(self, varying: Scalar, shifts: Shifts) -> list[tuple[Node, Rational]]:
        """Each factor m s + k of a rising factorial is written s (m + k/s), so that the powers of s cancel."""
        linear, scale = linear_factors(shifts, _MOST_STEPS), _concentration(varying)
        if not linear or linear[0][0] < 0 or scale is None or scale not in self._exponentials:
            return super()._gammas(varying, shifts)
        whole, share = self._exponentials[scale], self.scalar(divide(varying, RationalFunction.of(scale)))
        powers: list[tuple[Node, Rational]] = [(whole, sum(n for _, n in linear))]
        powers += [(share, n) for k, n in linear if k == 0]
        for side in (1, -1):
            if steps := [(float(k), float(side * n)) for k, n in linear if k and side * n > 0]:
                powers.append((nodes.Progression(share, self._product([(whole, -1)]), steps), side))
        self.size += len(linear) // _STEPS_PER_OPERATION
        return powers

    def _product(self, powers: list[tuple[Node, Rational]]) -> Node:
        exponents: dict[Node, Rational] = defaultdict(int)
        for base, n in powers:
            exponents[base] += n

        def raised(base: Node, n: Rational) -> tuple[Node, Rational]:
            if isinstance(base, nodes.Exp) and base in self._exponentials.values() and n not in (0, 1):
                return nodes.Exp(self._sum(0, [(n, base.argument)])), 1
            return base, n

        return super()._product([raised(base, n) for base, n in exponents.items()])
