"""The cylindrical decomposition of a region along its bounds and kinks, into cells on which a formula is smooth.

The variables are nested. Each runs between two neighbours among its cuts, which are formulas of the outer variables.
Wherever two cuts cross, the outer variables are cut in turn, so the order of the cuts is fixed within a cell. Each cell
is then the smooth image of all of space.
"""

from collections.abc import Sequence
from itertools import combinations, permutations, product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.equations import zeros
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, settled, symbols_of
from exactbayes.numerics.evaluators.floats import Array, float_ends
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.evaluators.vectorised import FloatEvaluator
from exactbayes.numerics.free_coordinates import from_free, to_free

_MOST_CELLS = 160
_MOST_CUTS = 30
_PARTIAL_FUNCTIONS = ("root", "log", "power", "abs", "normal_quantile")


class CellDecomposition(NamedTuple):
    """The variables from outer to inner, with the cuts of each. Unless `complete`, some kinks lie inside cells."""

    variables: Sequence[Symbol]
    cuts: list[list[Scalar]]
    complete: bool

    @property
    def size(self) -> int:
        return prod(len(cuts) + 1 for cuts in self.cuts)

    def cells(self) -> list[tuple[int, ...]]:
        """For each cell, which stretch between its cuts each variable is in. Some are empty."""
        return list(product(*(range(len(cuts) + 1) for cuts in self.cuts)))


class CellPoints(NamedTuple):
    """Points of a cell, the logarithm of the volume that each stands for, and how far rounding may have moved them.

    `blur` is a share of the distance to the nearest face, where the formula may be singular.
    """

    points: Array
    log_volume: Array
    blur: Array


def decompose(forms: Sequence[Scalar], variables: Sequence[Symbol]) -> CellDecomposition:
    """The best nesting of the variables for a formula that is smooth but for the zeros of `forms`."""
    candidates = [_in_order(forms, order) for order in (permutations(variables) if forms else [variables])]
    best = min(
        candidates,
        key=lambda decomposition: (decomposition.size > _MOST_CELLS, not decomposition.complete, decomposition.size),
    )
    return best if best.size <= _MOST_CELLS else CellDecomposition(variables, [[] for _ in variables], False)


def _in_order(forms: Sequence[Scalar], variables: Sequence[Symbol]) -> CellDecomposition:
    all_cuts: list[list[Scalar]] = []
    complete = True
    for symbol in reversed(variables):
        solved = [zeros(form, symbol) for form in forms]
        cuts = list(dict.fromkeys(settled(cut) for found in solved for cut in found or []))
        ends = [end for end in symbol.range[:2] if end is not None]
        cuts = [cut for cut in cuts if cut not in ends]
        complete = complete and None not in solved
        if len(cuts) > _MOST_CUTS and len(variables) > 1:
            cuts, complete = [cut for cut in cuts if not symbols_of(cut)][:_MOST_CUTS], False
        forms = [
            *(form for form in forms if symbol not in symbols_of(form)),
            *(first - second for first, second in combinations([*cuts, *ends], 2)),
            *(guard for cut in cuts for guard in _guards(cut)),
        ]
        forms = list(dict.fromkeys(filter(symbols_of, forms)))
        all_cuts.insert(0, [*cuts])
    return CellDecomposition(variables, all_cuts, complete)


def _guards(cut: Scalar) -> list[Scalar]:
    """The formulas at whose zeros a cut starts or stops to exist."""
    if not isinstance(cut, RationalFunction):
        return []
    partial = [atom for atom in all_atoms(cut) if isinstance(atom, Call) and atom.function.name in _PARTIAL_FUNCTIONS]
    return [cut.denominator, *(atom.arguments[0] for atom in partial)]


def image(program: Program, decomposition: CellDecomposition, cell: tuple[int, ...], free: Array) -> CellPoints:
    """Map rows of any real numbers into a cell."""
    points: dict[Symbol, Array] = {}
    log_volume, blur = np.zeros(len(free)), np.zeros(len(free))
    with np.errstate(all="ignore"):
        for place, (symbol, column) in enumerate(zip(decomposition.variables, free.T, strict=True)):
            low, high = _ends(program, symbol, decomposition.cuts[place], cell[place], points)
            points[symbol], log_width, moved = from_free(column, low, high)
            log_volume, blur = log_volume + log_width, np.maximum(blur, moved)
    return CellPoints(np.column_stack(list(points.values())), np.where(np.isnan(log_volume), -np.inf, log_volume), blur)


def preimage(
    program: Program, decomposition: CellDecomposition, cell: tuple[int, ...], places: Array, widths: Array
) -> Array:
    """The rows that `image` maps to these places. A place outside the cell is moved in by a part of its width."""
    points: dict[Symbol, Array] = {}
    columns = []
    with np.errstate(all="ignore"):
        for place, (symbol, x, width) in enumerate(zip(decomposition.variables, places.T, widths.T, strict=True)):
            low, high = _ends(program, symbol, decomposition.cuts[place], cell[place], points)
            columns.append(to_free(x, low, high, width / 4))
            points[symbol] = from_free(columns[-1], low, high).values
    return np.column_stack(columns)


def _ends(
    program: Program, symbol: Symbol, cuts: list[Scalar], stretch: int, outer: dict[Symbol, Array]
) -> tuple[Any, Any]:
    """The ends of one stretch between the cuts of a variable, at places of the outer variables."""
    low, high = float_ends(*symbol.range[:2])
    if not cuts:
        return low, high
    evaluator = FloatEvaluator(outer, {})
    places = np.array(np.broadcast_arrays(*(evaluator(program.scalar(cut)).plain for cut in cuts)))
    ends = [low, *np.sort(np.clip(np.where(np.isnan(places), low, places), low, high), axis=0), high]
    return ends[stretch], ends[stretch + 1]
