"""One formula in every cell of a grid, in balls."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx
from numpy.typing import NDArray

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, is_estimated
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.factors.cell_array import constant_of
from exactbayes.model.state_grid import as_array
from exactbayes.numerics.evaluators.enclosures import BallArrayEvaluator
from exactbayes.numerics.evaluators.nodes import Node, working_bits
from exactbayes.numerics.evaluators.program import Program

_FIRST_BITS = 96
"""With the guard bits this fills two words, and costs no more than fewer would."""

_FEWEST_RIGHT_BITS = 24


def enclosed(values: Any, bits: int) -> Any:
    """The ball of each of an array of scalars, at the working precision."""

    def ball(value: Scalar) -> arb:
        return arb(value) if isinstance(value, RATIONAL) else value.ball(bits, {})

    return np.frompyfunc(ball, 1, 1)(values)


class BallArrays(NamedTuple):
    """The balls of formulas at the working precision, where each symbol has an array of balls in `point`."""

    point: Mapping[Symbol, Any]
    bits: int

    def of(self, formula: Cell) -> Any:
        node, has_approximates = _compiled(formula)
        with ctx.workprec(max(ctx.prec, working_bits(self.bits)) if has_approximates else ctx.prec):
            return BallArrayEvaluator(self.point, {})(node)


@lru_cache(maxsize=32)
def _compiled(formula: Cell) -> tuple[Node, bool]:
    program = Program([])
    node = program.kernel(formula) if isinstance(formula, Kernel) else program.scalar(formula)
    return node, bool(program.approximates)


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
