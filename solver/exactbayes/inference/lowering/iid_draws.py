"""The likelihood of independent, identically distributed draws, as factors on their shared parents."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.elementary import power
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, bit_size
from exactbayes.algebra.scalars import SCALAR, Scalar, symbols_of, total
from exactbayes.errors import LimitError
from exactbayes.inference import symbolic
from exactbayes.inference.factors.factor import Factor, multiply, sum_out
from exactbayes.inference.lowering.constant_propagation import propagate
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.draw_summaries import as_tally, summarised
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.inference.lowering.plates import Plate, in_balls, in_floats, pooled_rows
from exactbayes.inference.lowering.sufficient_statistics import (
    FEWEST_DISTINCT_ROWS,
    FEWEST_IN_FLOATS,
    FullSample,
)
from exactbayes.language.formula.tree import rational, targets
from exactbayes.language.formula.values import Value
from exactbayes.model.cpds import Parametric
from exactbayes.model.evidence import UNSEEN, DrawCounts, Draws, Summary
from exactbayes.model.families import OWN
from exactbayes.model.state_grid import as_array
from exactbayes.model.variable import ancestors
from exactbayes.runtime import Settings

# The bits of all the cells of a likelihood, past which exact sums over it would take many seconds.
_MOST_EXACT_BITS = 3 * 10**7
_FEWEST_CELLS_CHARGED = 6
# The bits of one cell, where decimals were asked for.
_MOST_BITS_IF_NUMERIC = 10**4
_FEWEST_DRAWS_IN_BALLS = 64
_MOST_SUMS_MULTIPLIED_OUT = 64
_MOST_UNCHECKED_POWER = 16


def draw_factors(draws: Draws, fixed: Fixed, settings: Settings) -> list[Factor]:
    """Factors whose product is the probability of one sequence of these draws."""
    seen = draws.seen
    if isinstance(seen, Summary):
        tally = as_tally(draws, seen)
        if tally is None:
            return [summarised(draws, seen, lambda value: one_draw(draws, [value], fixed))]
        seen = tally
    if pooled := _pooled(draws, seen, fixed, settings):
        return [pooled]
    singles = [(one_draw(draws, values, fixed), count) for values, count in _by_extremes(draws, seen)]
    counted = [(factor, count) for factor, count in singles if isinstance(count, int)]
    if len(counted) == len(singles) and _is_too_long(counted, settings):
        return [_product_in_balls(counted)]
    return [each for factor, count in singles for each in _raised(factor, count)]


def _by_extremes(draws: Draws, tally: DrawCounts) -> DrawCounts:
    """The same likelihood from fewer distinct draws. Of a level mass, the least and the greatest are sufficient."""
    cpd = draws.elements[0].cpd
    if len(draws.elements) > 1 or type(cpd) is not Parametric or OWN in targets(cpd.family.density):
        return tally
    numbers = [value for (value,), count in tally if type(value) is int and type(count) is int and count > 0]
    if len(numbers) < max(len(tally), 2) or not set(targets(cpd.arguments)) <= set(draws.variables):
        return tally
    size = total([count for _, count in tally])
    low = rational(cpd.family.bound(cpd.family.ends[0], cpd.arguments)) if cpd.family.ends[0] else None
    if low is not None and low <= min(numbers):
        return [((max(numbers),), size)]
    return [((min(numbers),), 1), ((max(numbers),), size - 1)]


def one_draw(draws: Draws, values: Sequence[Value], fixed: Fixed) -> Factor:
    """The likelihood of one draw, with the hidden parts of its CPD summed out."""
    shared = draws.variables
    seen = {element: value for element, value in zip(draws.elements, values, strict=True) if value is not UNSEEN}
    own = [part for part in ancestors(seen, cut=shared) if part not in shared]
    known = {parent: fixed[parent] for parent in shared if parent in fixed} | seen
    factors = [factor for part in propagate(own, known) for factor in cpd_factors(part, known)]
    hidden = [part.symbol for part in own if part.symbol and part not in known]
    if hidden or any(axis not in shared for factor in factors for axis in factor.scope):
        slots = [symbol for value in values if isinstance(value, SCALAR) for symbol in symbols_of(value)]
        factors = symbolic.eliminate(
            factors, [*(parent.symbol or parent for parent in shared), *slots], variables=hidden
        )
    likelihood = multiply(factors)
    for axis in [axis for axis in likelihood.scope if axis not in shared]:
        likelihood = sum_out(likelihood, axis)
    if any(symbol in hidden for symbol in likelihood.variables):
        cause = f"one draw of `{draws.name}` has no likelihood in closed form"
        raise LimitError(cause, draws.span, f"write the draws as an indexed variable, `{draws.name}[i in 1..n]`")
    return likelihood


def _raised(factor: Factor, count: Scalar) -> list[Factor]:
    if count == 1:
        return [factor]
    is_sum = factor.variables and any(len(Kernel.of(cell).terms) > 1 for cell in factor.cells().flat)
    if is_sum and isinstance(count, int) and count <= _MOST_SUMS_MULTIPLIED_OUT:
        return [factor] * count
    if factor.is_rational and isinstance(count, int) and count <= _MOST_UNCHECKED_POWER:
        return [Factor.of(factor.scope, factor.cells() ** count)]

    def raised(cell: Cell) -> Cell:
        if isinstance(cell, RATIONAL) and isinstance(count, RATIONAL):
            return power(cell, count)
        return Kernel.of(cell, count)

    return [Factor.of(factor.scope, as_array(np.frompyfunc(raised, 1, 1)(factor.cells())))]


def _is_too_long(singles: Sequence[tuple[Factor, int]], settings: Settings) -> bool:
    if settings.arithmetic == "exact" or sum(count for _, count in singles) < _FEWEST_DRAWS_IN_BALLS:
        return False
    if len({factor.scope for factor, _ in singles}) > 1 or not all(factor.is_rational for factor, _ in singles):
        return False
    bits = sum(count * max(map(bit_size, factor.cells().flat)) for factor, count in singles)
    if settings.arithmetic == "numeric":
        return bits > _MOST_BITS_IF_NUMERIC
    return bits * max(prod(singles[0][0].shape), _FEWEST_CELLS_CHARGED) > _MOST_EXACT_BITS


def _product_in_balls(singles: Sequence[tuple[Factor, int]]) -> Factor:
    """The product of some rational factors over one scope, each to its count, as computable numbers."""
    counts = [count for _, count in singles]

    def cell(chances: Sequence[Scalar]) -> Scalar:
        if not all(chances):
            return 0
        return Approximate(
            lambda _: prod((arb(each) ** n for each, n in zip(chances, counts, strict=True)), start=arb(1))
        )

    first = singles[0][0]
    columns = zip(*(factor.cells().flat for factor, _ in singles), strict=True)
    return Factor.of(first.scope, np.fromiter(map(cell, columns), dtype=object).reshape(first.shape))


def _pooled(draws: Draws, tally: DrawCounts, fixed: Fixed, settings: Settings) -> Factor | None:
    """Many distinct numbers as the rows of a plate."""
    element, *others = draws.elements
    if others or len(tally) < FEWEST_DISTINCT_ROWS or element.states:
        return None
    numbers = [value for (value,), _ in tally if isinstance(value, RATIONAL)]
    counts = [count for _, count in tally if isinstance(count, int)]
    if not len(numbers) == len(counts) == len(tally):
        return None
    if isinstance(element.cpd, Parametric):
        plate = Plate.of(element, [numbers], counts, fixed)
        factor = None if plate.has_statistics else in_floats(plate, fixed, settings)
        if factor := factor or in_balls(plate, fixed):
            return factor
    elif sum(counts) < FEWEST_IN_FLOATS or all(each.states for each in draws.variables):
        return None
    rows = FullSample([numbers], counts)
    with suppress(LimitError):
        return pooled_rows(one_draw(draws, [RationalFunction.of(rows.slots[0])], fixed), rows, settings)
    return None
