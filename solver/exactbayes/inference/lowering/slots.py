"""Slots: symbols that stand for the values on a grid, so that one formula serves all its cells.

Over a fine grid, that formula is enclosed in a ball at each cell. A closed form for each cell would cost ten times as
much, and the sum of thousands of them has none anyway.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.approximate import all_atoms, has_value
from exactbayes.algebra.atoms import EVERYWHERE, NONNEGATIVE, POSITIVE, Assumption, Marker, Range, Symbol
from exactbayes.algebra.elementary import E, UndefinedError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, bit_size
from exactbayes.algebra.scalars import CLOSED_FORM_ATOMS, Scalar, calls_in, substitute, symbols_of
from exactbayes.algebra.signs import is_nonnegative, is_positive
from exactbayes.errors import ExactBayesError, LimitError
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula.values import NUMBER, Value
from exactbayes.model.state_grid import StateGrid, as_array
from exactbayes.model.variable import Variable

FEWEST_CELLS = 300
"""On a smaller grid each cell can afford a closed form of its own."""

NOT_GENERAL = (ExactBayesError, UndefinedError, ZeroDivisionError)
"""Why there may be no formula in the slots. Each cell on its own may still have one, or else will show the fault."""

FEWEST_ENCLOSED_CELLS = 1_500
"""From this size on, each cell of a smooth likelihood is a computable number."""

_MOST_GRID_BITS = 10**6
"""Of all the cells of a grid together, for them to be fractions."""


class NoGeneralFormulaError(LimitError):
    """No one formula holds in all the cells of a grid."""

    def __init__(self) -> None:
        super().__init__("no one formula holds for all the values")


class Slots:
    """The slots of a grid, with the array of each one's `values`."""

    def __init__(self, axes: Sequence[Variable]) -> None:
        self.grid = StateGrid(axes)
        self.values: dict[Symbol, NDArray[Any]] = {}

    def of_axis(self, axis: Variable) -> RationalFunction:
        if axis.type != NUMBER:
            raise NoGeneralFormulaError
        return self.add(self.grid[axis])

    def add(self, values: NDArray[Any]) -> RationalFunction:
        """A new slot, for an array that lies along the axes of the grid."""
        numbers = values.ravel().tolist()
        kinds = set(map(type, numbers))
        if not kinds <= {bool, *RATIONAL}:
            raise NoGeneralFormulaError
        low, high = min(numbers), max(numbers)
        whole = kinds == {int} or all(value.denominator == 1 for value in numbers)
        slot = Symbol("a value", Range(low, high if high > low else None, closed=True), whole=whole)
        self.values[slot] = values
        return RationalFunction.of(slot)

    def formulas(self, found: Marginal) -> list[Scalar]:
        """The cells of a marginal in the slots, once it is shown to hold throughout the grid."""
        if found.divergent or found.order or found.arbitrary or not all(map(self._holds, found.assumptions)):
            raise NoGeneralFormulaError
        return found.cells

    def _holds(self, assumption: Assumption) -> bool:
        meets = is_positive if assumption.strict else is_nonnegative
        return all(map(meets, self.cells(assumption.positive).flat))

    def cells(self, formula: Scalar, *, may_be_fractions: bool = True) -> NDArray[Any]:
        """The value of a formula in each cell: a fraction if those are short, and otherwise a computable number."""
        slots = sorted(symbols_of(formula))
        if not self.values.keys() >= set(slots):
            raise NoGeneralFormulaError
        if not slots:
            return self.grid.filled(formula)

        def exact(*row: Scalar) -> Scalar:
            try:
                return substitute(formula, dict(zip(slots, row, strict=True)))
            except (UndefinedError, ZeroDivisionError):
                raise NoGeneralFormulaError from None

        values = {slot: self.values[slot] for slot in slots}
        sample = exact(*(self.grid.filled(each).flat[prod(self.grid.shape) * 3 // 7] for each in values.values()))
        is_short = isinstance(sample, RATIONAL) and bit_size(sample) * prod(self.grid.shape) < _MOST_GRID_BITS
        if is_short and may_be_fractions:
            return self.grid.filled(np.frompyfunc(exact, len(slots), 1)(*values.values()))
        from exactbayes.inference.lowering.ball_arrays import computable_cells  # Fractions never load the evaluators.

        return self.grid.filled(computable_cells(formula, values, exact))


def enclosed_cells(
    likelihood: Callable[..., Kernel], arguments: Sequence[Any], fewest: int = FEWEST_ENCLOSED_CELLS
) -> Any | None:
    """A cell for each combination of the arguments, or None unless they are many and all bound to be irrational."""
    arrays = list(map(as_array, arguments))
    if prod(np.broadcast_shapes(*(each.shape for each in arrays))) < fewest:
        return None
    if not all(_is_number(value) for each in arrays for value in each.flat):
        return None
    # A few distinct values still give a short closed form, however many cells share them.
    if prod(_distinct_values(each, CLOSED_FORM_ATOMS + 1) for each in arrays) <= CLOSED_FORM_ATOMS:
        return None
    slots = [Symbol("parameter", _range_of(each.ravel().tolist()), random=True) for each in arrays]
    kernel = likelihood(
        *(RationalFunction.of(slot) if each.ndim else each[()] for slot, each in zip(slots, arrays, strict=True))
    )
    if not (_is_smooth_exponential(kernel) and kernel.symbols <= set(slots)):
        return None
    from exactbayes.inference.lowering.ball_arrays import computable_cells

    return computable_cells(kernel, dict(zip(slots, arrays, strict=True)), likelihood)


def range_by_sign(value: Scalar) -> Range:
    """The range that the sign of a value proves."""
    if is_positive(value):
        return POSITIVE
    return NONNEGATIVE if is_nonnegative(value) else EVERYWHERE


def _distinct_values(values: NDArray[Any], most: int) -> int:
    seen = set()
    for value in values.flat:
        seen.add(value)
        if len(seen) == most:
            break
    return len(seen)


def _is_number(value: Value) -> bool:
    return isinstance(value, (*RATIONAL, RationalFunction)) and has_value(value)


def _range_of(values: Sequence[Any]) -> Range:
    if all(isinstance(value, RATIONAL) for value in values):
        return range_by_sign(min(values))
    ranges = set(map(range_by_sign, values))
    return next(each for each in (EVERYWHERE, NONNEGATIVE, POSITIVE) if each in ranges)


def _is_smooth_exponential(kernel: Kernel) -> bool:
    if len(kernel.terms) != 1:
        return False
    [term] = kernel.terms
    has_marker = any(isinstance(atom, Marker) for base, _ in term.powers for atom in all_atoms(base))
    is_exponential = any(symbols_of(n) if base == E else calls_in(base, "logistic") for base, n in term.powers)
    return is_exponential and not (term.bounds or has_marker)
