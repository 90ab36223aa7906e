"""One formula in every cell of a grid, in balls.

The arrays of values broadcast, so a part of the formula is evaluated only along the axes that it depends on.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
from flint import arb, ctx
from numpy.typing import NDArray

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, is_estimated
from exactbayes.algebra.atoms import Atom, Call, Symbol
from exactbayes.algebra.elementary import E
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction, ball_power
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, atom_of
from exactbayes.inference.factors.cell_array import constant_of
from exactbayes.model.state_grid import as_array

_FIRST_BITS = 96
"""With the guard bits this fills two words, and costs no more than fewer would."""

_FEWEST_RIGHT_BITS = 24

_whole_powers = np.frompyfunc(ball_power, 2, 1)


def enclosed(values: Any, bits: int) -> Any:
    """The ball of each of an array of scalars, at the working precision."""

    def ball(value: Scalar) -> arb:
        return arb(value) if isinstance(value, RATIONAL) else value.ball(bits, {})

    return np.frompyfunc(ball, 1, 1)(values)


class BallArrays:
    """The balls of formulas at the working precision, where each symbol has an array of balls in `point`."""

    def __init__(self, point: Mapping[Symbol, Any], bits: int) -> None:
        self._known: dict[Atom, Any] = dict(point.items())
        self._bits = bits

    def of(self, formula: Cell) -> Any:
        """A kernel must have no bounds."""
        if isinstance(formula, Kernel):
            terms = formula.terms.items()
            return _folded(np.add, [self._product(coefficient, term.powers) for term, coefficient in terms])
        if not isinstance(formula, RationalFunction) or not formula.symbols:
            return enclosed(formula, self._bits)
        if formula.atom:
            return self._atom(formula.atom)
        if not formula.bottom.is_one():
            return self.of(formula.numerator) / self.of(formula.denominator)
        if isinstance(call := atom_of(1 - formula), Call) and call.function.symmetric:
            return self._call(call, [-call.arguments[0]])
        monomials = ((c, [(RationalFunction.of(atom), n) for atom, n in atoms]) for c, atoms in formula.terms())
        return _folded(np.add, [self._product(*monomial) for monomial in monomials])

    def _product(self, coefficient: Scalar, powers: Iterable[tuple[Scalar, Scalar]]) -> Any:
        factors = [self._power(base, exponent) for base, exponent in powers]
        return _folded(np.multiply, factors if factors and coefficient == 1 else [self.of(coefficient), *factors])

    def _power(self, base: Scalar, exponent: Scalar) -> Any:
        if base == E:
            return np.exp(as_array(self.of(exponent)))
        if isinstance(exponent, int):
            return self.of(base) if exponent == 1 else _whole_powers(self.of(base), exponent)
        return self.of(base) ** self.of(exponent)

    def _atom(self, atom: Atom) -> Any:
        if atom not in self._known:
            assert isinstance(atom, Call)
            self._known[atom] = self._call(atom, atom.arguments)
        return self._known[atom]

    def _call(self, call: Call, arguments: Iterable[Scalar]) -> Any:
        return np.frompyfunc(call.function.ball, len(call.arguments), 1)(*map(self.of, arguments))


def _folded(operation: np.ufunc, parts: list[Any]) -> Any:
    """The smallest arrays go first, so that the fewest operations are on large ones."""
    return reduce(operation, sorted(map(as_array, parts), key=np.size))


def computable_cells(formula: Cell, values: Mapping[Symbol, Any], exact: Callable[..., Cell]) -> NDArray[Any]:
    """A formula at arrays of values. A cell that may be 0 or infinite, or lies on a step, is `exact` of its values."""

    def balls(row: Iterable[Any], bits: int) -> Any:
        point = {slot: enclosed(each, bits) for slot, each in zip(values, row, strict=True)}
        return BallArrays(point, bits).of(formula)

    def cell(first: arb, *row: Scalar) -> Cell:
        if first.is_zero():
            return 0
        if first.rel_accuracy_bits() < _FEWEST_RIGHT_BITS:
            return exact(*row)
        number = Approximate(partial(balls, row), estimated=estimated, known=first)
        number.closed_form = partial(closed_form, row)
        return number

    def closed_form(row: Iterable[Scalar]) -> Scalar:
        return constant_of(exact(*row))

    with ctx.workprec(_FIRST_BITS + GUARD_BITS):
        first = balls(values.values(), _FIRST_BITS)
    estimated = not isinstance(formula, Kernel) and is_estimated(formula)
    return as_array(np.frompyfunc(cell, 1 + len(values), 1)(first, *values.values()))
