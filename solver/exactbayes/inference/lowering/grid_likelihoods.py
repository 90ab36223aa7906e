"""The likelihood of many rows of data over a grid of parameters, by interval arithmetic on its logarithm in floats."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate, fixed_number
from exactbayes.algebra.atoms import EVERYWHERE, POSITIVE, Symbol
from exactbayes.algebra.elementary import E, UndefinedError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, divide, product, symbols_of
from exactbayes.errors import LimitError
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float
from exactbayes.inference.lowering.grid_factors import remembered
from exactbayes.language.formula.tree import Expr, Target, operations_in, signature, skeleton
from exactbayes.language.formula.values import Value
from exactbayes.model.families.family import as_kernel
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.box_evaluator import BoxEvaluator
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.evaluators.intervals import Intervals, added, joined
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.evaluators.vectorised import blocks

_CONTINUOUS = {"+", "-", "*", "/", "^", "abs", "sqrt", "exp", "log", "logistic", "gamma", "factorial", "choose"}
_WIDEST_LOGARITHM = 1e-7
_BALL_BITS = 64
# NumPy adds in pairs, so this covers any number of rows.
_ERROR_OF_A_SUM = 1e-14


def grid_likelihood(
    density: Expr, axes: Sequence[Variable], columns: Mapping[Target, Sequence[Value]], counts: Sequence[int]
) -> Factor | None:
    """The product of a density over the rows, each `counts` times. None unless floats hold each cell closely."""

    def factor() -> Factor:
        sums = _RowSums([_floats(axis.finite.values) for axis in axes], rows, counts)
        values = dict(zip([*axes, *columns], map(RationalFunction.of, [*sums.axes, *sums.columns]), strict=True))
        with np.errstate(all="ignore"):
            return Factor.of(axes, _exponentials(sums.log_product(as_kernel(density, values))))

    if any(each.name not in _CONTINUOUS for each in operations_in(density)):
        return None
    try:
        rows = list(map(_floats, columns.values()))
        law = signature(density, {target: place for place, target in enumerate(columns)})
        data = [counts, *(column.tobytes() for column in rows)]
        return remembered(axes[0], (grid_likelihood, skeleton(density, []), *axes), (law, data), factor)
    except (UnsuitedError, UndefinedError, LimitError):
        return None


class _RowSums:
    """Sums over the rows, in each cell of a grid. A symbol stands for each of the `axes` and `columns`."""

    def __init__(self, axes: Sequence[Array], columns: Sequence[Array], counts: Sequence[int]) -> None:
        self.axes, self.columns = dict(map(_slot, axes)), dict(map(_slot, columns))
        self._counts = np.array(counts, dtype=float)

    def log_product(self, density: Kernel) -> Intervals:
        """Each power is summed by itself, without the factors of its exponent that are the same in every row."""
        term, coefficient = next(iter(density.terms.items()), (None, 0))
        if term is None or len(density.terms) > 1 or term.bounds:
            return self._log(density, over_rows=True)
        logs = []
        for base, n in [(coefficient, 1), *term.powers]:
            shared = self._shared_part(n)
            total = self._log(Kernel.term(1, [(base, divide(n, shared))]), over_rows=True)
            logs.append(total.times(self._log(Kernel.term(1, [(E, shared)]), over_rows=False)))
        shape = [len(side.low) for side in self.axes.values()]
        return Intervals(*(np.broadcast_to(end, shape) for end in added(logs)))

    def _shared_part(self, value: Scalar) -> Scalar:
        factors = value.factors()[1] if isinstance(value, RationalFunction) else []
        return product([factor**n for factor, n in factors if symbols_of(factor).isdisjoint(self.columns)])

    def _log(self, kernel: Kernel, over_rows: bool) -> Intervals:
        """The logarithm of a kernel, or its sum over the rows, along only those axes that it depends on."""
        node = SquaredProgram([kernel]).root
        counts = self._counts if kernel.symbols & self.columns.keys() else self._counts.sum(keepdims=True)
        shape = [len(side.low) if axis in kernel.symbols else 1 for axis, side in self.axes.items()]
        cells = np.arange(prod(shape))[:, None]
        sums = []
        for block in blocks(len(cells), len(counts)):
            places = zip(self.axes.items(), np.unravel_index(cells[block], shape), strict=True)
            sides = {axis: Intervals(side.low[at], side.high[at]) for (axis, side), at in places}
            logs = BoxEvaluator(sides | self.columns, varying=())(node).log
            low, high = (np.atleast_2d(end * (counts if over_rows else 1)) for end in logs)
            error = _ERROR_OF_A_SUM * np.abs(high).sum(axis=1)
            sums.append(Intervals(low.sum(axis=1) - error, high.sum(axis=1) + error))
        return Intervals(*(end.reshape(shape) for end in joined(sums)))


def _floats(values: Sequence[Value]) -> Array:
    return np.array(list(map(as_float, values)))


def _slot(floats: Array) -> tuple[Symbol, Intervals]:
    """A symbol for some rounded numbers, and intervals that hold the true ones."""
    symbol = Symbol("a value", POSITIVE if floats.min() > 0 else EVERYWHERE, random=True)
    return symbol, Intervals(floats, floats).image(np.asarray)


def _exponentials(logs: Intervals) -> Any:
    middles, radii = (logs.low + logs.high) / 2, (logs.high - logs.low) / 2 + _ERROR_OF_A_SUM * np.abs(logs.high)
    if not (radii < _WIDEST_LOGARITHM).all():
        raise UnsuitedError

    def cell(middle: float, radius: float) -> Approximate:
        return fixed_number(arb(middle, radius).exp(), estimated=True)

    with ctx.workprec(_BALL_BITS):
        return np.frompyfunc(cell, 2, 1)(middles, radii)
