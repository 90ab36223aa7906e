"""A CPD that many steps of a hidden Markov model share, evaluated at all their data and at many nodes at once."""

from functools import cached_property

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.atoms import EVERYWHERE, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, as_scalar, enclose
from exactbayes.inference.chains.hidden_chain import Boxes, Known
from exactbayes.inference.factors.factor import multiply
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.model.cpds import Categorical, Deterministic, Parametric, Tabular, Weighted, leaves
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.enclosures import BallEvaluator
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.evaluators.nodes import Node
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.evaluators.vectorised import FloatEvaluator

_NUDGE = 1e-14
_CHECKED_DATA = 12
_CHECKING_BITS = 200
_HARMLESS_SHARE = 1e-14
"""Of a logarithm. One that is so large that this share matters belongs to a state that the datum rules out."""


class SharedCPD:
    """The CPD that some variables share, with a row of `cells` for each state of their hidden parent.

    The columns are a hidden variable's own states, and an observed one has just one. The real numbers and counts that
    were observed stay symbols in the cells. `data` has their values at each of the steps in `times`. A real number is
    measured from the first of its kind, or else the terms of a Normal's exponent would cancel in data far from 0.
    """

    def __init__(self, example: Variable, parent: Variable | None, known: Known, grids: Fixed) -> None:
        if example.faults or not all(_is_plain(example, leaf) for _, leaf in leaves(example.cpd)):
            raise UnsuitedError
        seen = {each: known[each].value for each in (*example.parents, example) if each in known and each.states}
        self._origins: dict[Symbol, Scalar] = {}
        for each in _measured(example, known):
            assert each.symbol
            is_moved = each.is_real and each.symbol.range == EVERYWHERE
            self._origins[each.symbol] = as_scalar(known[each].value) if is_moved else 0
            if is_moved:
                seen[each] = RationalFunction.of(each.symbol) + self._origins[each.symbol]
        self._example, self._parent, self._fixed = example, parent, {**grids, **seen}
        self._axes = [each for each in (parent, example) if each and each not in known]
        self.times: list[int] = []
        self._data: dict[Symbol, list[Scalar]] = {symbol: [] for symbol in self._origins}

    @cached_property
    def cells(self) -> list[list[Kernel]]:
        factor = multiply(cpd_factors(self._example, self._fixed))
        cells = np.broadcast_to(factor.aligned(self._axes), [each.finite.size for each in self._axes])
        rows = cells.reshape(self._parent.finite.size if self._parent else 1, -1).tolist()
        return [[Kernel.of(cell) for cell in row] for row in rows]

    @cached_property
    def _programs(self) -> list[list[Program]]:
        return [[Program([cell]) for cell in row] for row in self.cells]

    def add(self, variable: Variable, time: int, known: Known) -> None:
        self.times.append(time)
        for symbol, each in zip(self._data, _measured(variable, known), strict=True):
            self._data[symbol].append(as_scalar(known[each].value) - self._origins[symbol])

    @cached_property
    def data(self) -> dict[Symbol, Array]:
        return {symbol: np.array(list(map(as_float, column))) for symbol, column in self._data.items()}

    def logs(self, values: dict[Symbol, Array], count: int) -> Array:
        """The logarithm of each cell, by row, column, datum and node."""
        points = values | {symbol: column[:, None] for symbol, column in self.data.items()}
        if any(_is_close(test, points) for row in self._programs for each in row for test in each.switches):
            raise UnsuitedError
        evaluator = FloatEvaluator(points, {})
        blank = np.zeros((len(self.times) if self._data else 1, count))
        return np.array([[evaluator(each.root).log + blank for each in row] for row in self._programs])

    def rounding(self, values: dict[Symbol, Array]) -> float:
        """The most by which the logarithm of a cell differs from its value in balls, at one node and a few data."""
        logs = self.logs(values, 1)[..., 0]
        point = {symbol: arb(column.item()) for symbol, column in values.items()}
        worst = 0.0
        with ctx.workprec(_CHECKING_BITS):
            for datum in range(0, logs.shape[2], 1 + logs.shape[2] // _CHECKED_DATA):
                data = {symbol: enclose(column[datum], _CHECKING_BITS) for symbol, column in self._data.items()}
                evaluator = BallEvaluator(point | data, {})
                for row, column in np.argwhere(np.isfinite(logs[:, :, datum])):
                    log = float(logs[row, column, datum])
                    error = abs(float(evaluator(self._programs[row][column].root).log() - log))
                    worst = float(np.fmax(worst, error - _HARMLESS_SHARE * abs(log)))
        return worst

    def bounds(self, boxes: Boxes) -> Array:
        """The lowest and highest logarithms, and then the bend along each axis, each arranged as `logs` are."""
        data, widths = self.data, (boxes.highs - boxes.lows).T
        shape = len(self.cells), len(self.cells[0]), len(self.times) if data else 1, len(boxes.lows)
        found = np.zeros((2 + len(widths), *shape))
        found[:2] = -np.inf
        if all(cell.symbols.isdisjoint(boxes.symbols) for row in self.cells for cell in row):
            found[:2] = self.logs({}, 1)
            return found
        for row, column in np.ndindex(shape[:2]):
            if cell := self.cells[row][column]:
                log, slopes = boxes.enclosed(cell, data)
                bends = [(slope.high - slope.low) * width for slope, width in zip(slopes, widths, strict=True)]
                for layer, part in zip(found, [*log, *bends], strict=True):
                    layer[row, column] = part
        return found


def _is_close(test: Node, points: dict[Symbol, Array]) -> bool:
    """Whether the sign of a test may hang on how a fraction was rounded, as where a datum ends a `Uniform`'s range."""
    value = FloatEvaluator(points, {})(test).plain
    for symbol, column in points.items():
        nudged = np.where(column == np.round(column), column, column * (1 + _NUDGE))
        if np.any(np.abs(value) < np.abs(FloatEvaluator(points | {symbol: nudged}, {})(test).plain - value)):
            return True
    return False


def _is_plain(variable: Variable, leaf: object) -> bool:
    """Whether a CPD is one in which no mass meets a density."""
    if type(leaf) is Parametric:
        return (leaf.family.kind == "real") == variable.is_real
    if type(leaf) is Deterministic and leaf is variable.cpd and variable.parents:
        return False  # So few paths may be possible that elimination is quick.
    return variable.states is not None and type(leaf) in (Categorical, Tabular, Weighted, Deterministic)


def _measured(variable: Variable, known: Known) -> list[Variable]:
    return [each for each in (*variable.parents, variable) if each in known and each.symbol]
