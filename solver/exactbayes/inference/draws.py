"""Past draws as factors on the unknowns that they share. Repeats become powers."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from flint import arb

from exactbayes import calculus
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.functions import power
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, unknowns_of
from exactbayes.errors import LimitError
from exactbayes.formula.tree import targets
from exactbayes.formula.values import Value
from exactbayes.inference.cells import Fixed, table_of
from exactbayes.inference.enclosed import enclosed_cells
from exactbayes.inference.pooling import Rows
from exactbayes.inference.propagation import propagate
from exactbayes.inference.summaries import as_tally, summarised
from exactbayes.inference.tabulation import law_tables
from exactbayes.model.evidence import Draws, Summary, Tally
from exactbayes.model.grid import Grid, as_array
from exactbayes.model.laws import Chance
from exactbayes.model.variable import Variable
from exactbayes.rationals import RATIONAL, bit_size
from exactbayes.settings import Settings
from exactbayes.tables import Table, multiply, sum_out

# The bits of all the cells of a likelihood, past which exact sums over it would take many seconds.
_EXACT_BITS = 3 * 10**7
_FEWEST_CELLS = 6
_FEW_BITS = 10**4
_FEWEST_POOLED = 4
_MULTIPLIED_OUT = 64


def draw_tables(draws: Draws, fixed: Fixed, settings: Settings) -> list[Table]:
    """Tables whose product is the probability of one sequence of these draws."""
    seen = draws.seen
    if isinstance(seen, Summary):
        tally = as_tally(draws, seen)
        if tally is None:
            return [summarised(draws, seen, lambda value: one_draw(draws, [value], fixed))]
        seen = tally
    if pooled := _pooled(draws, seen, fixed):
        return [pooled]
    singles = [(one_draw(draws, values, fixed), count) for values, count in seen]
    if _is_too_long(singles, settings):
        return [_in_balls(singles)]
    return [each for table, count in singles for each in _raised(table, count)]


def one_draw(draws: Draws, values: Sequence[Value], fixed: Fixed) -> Table:
    """The likelihood of one draw, with the hidden parts of its law summed out."""
    own = sorted({part for element in draws.elements for part in element.own_parts}, key=lambda part: part.order)
    shared = draws.variables
    known = {parent: fixed[parent] for parent in shared if parent in fixed} | dict(
        zip(draws.elements, values, strict=True)
    )
    tables = [table for part in propagate(own, known) for table in law_tables(part, known)]
    hidden = [part.unknown for part in own if part.unknown and part not in known]
    if hidden or any(axis not in shared for table in tables for axis in table.scope):
        slots = [unknown for value in values for unknown in unknowns_of(value)]
        tables = calculus.remove(tables, [*(parent.unknown or parent for parent in shared), *slots], variables=hidden)
    likelihood = multiply(tables)
    for axis in [axis for axis in likelihood.scope if axis not in shared]:
        likelihood = sum_out(likelihood, axis)
    if any(unknown in hidden for unknown in likelihood.variables):
        cause = f"one draw of `{draws.name}` has no likelihood in closed form"
        raise LimitError(cause, draws.span, f"write the draws as an indexed variable, `{draws.name}[i in 1..n]`")
    return likelihood


def _raised(table: Table, count: Scalar) -> list[Table]:
    if count == 1:
        return [table]
    is_sum = table.variables and any(len(Kernel.of(cell).terms) > 1 for cell in table.cells().flat)
    if is_sum and isinstance(count, int) and count <= _MULTIPLIED_OUT:
        return [table] * count

    def raised(cell: Any) -> Any:
        is_plain = isinstance(cell, RATIONAL) and isinstance(count, RATIONAL)
        return power(cell, count) if is_plain else Kernel.of(cell, count)

    return [Table.of(table.scope, as_array(np.frompyfunc(raised, 1, 1)(table.cells())))]


def _is_too_long(singles: Sequence[tuple[Table, Scalar]], settings: Settings) -> bool:
    if settings.arithmetic == "exact" or not all(isinstance(count, int) for _, count in singles):
        return False
    if sum(count for _, count in singles) < _MULTIPLIED_OUT or len({table.scope for table, _ in singles}) > 1:
        return False
    if not all(isinstance(cell, RATIONAL) for table, _ in singles for cell in table.cells().flat):
        return False
    bits = sum(count * max(map(bit_size, table.cells().flat)) for table, count in singles)
    if settings.arithmetic == "numeric":
        return bits > _FEW_BITS
    return bits * max(prod(singles[0][0].shape), _FEWEST_CELLS) > _EXACT_BITS


def _in_balls(singles: Sequence[tuple[Table, int]]) -> Table:
    counts = [count for _, count in singles]

    def cell(chances: Sequence[Scalar]) -> Scalar:
        if not all(chances):
            return 0
        return Approximate(
            lambda _: prod((arb(each) ** n for each, n in zip(chances, counts, strict=True)), start=arb(1))
        )

    first = singles[0][0]
    columns = zip(*(table.cells().flat for table, _ in singles), strict=True)
    return Table.of(first.scope, np.fromiter(map(cell, columns), dtype=object).reshape(first.shape))


def _pooled(draws: Draws, tally: Tally, fixed: Fixed) -> Table | None:
    """Many distinct numbers from one family, through their sufficient statistics."""
    element = draws.elements[0]
    if len(draws.elements) > 1 or len(tally) < _FEWEST_POOLED or element.states or not isinstance(element.law, Chance):
        return None
    if not all(isinstance(value, RATIONAL) and isinstance(count, int) for (value,), count in tally):
        return None
    rows = Rows([[value for (value,), _ in tally]], [count for _, count in tally])
    with suppress(ZeroDivisionError):
        if enclosed := _over_a_fine_grid(element, rows, fixed):
            return enclosed
    table = one_draw(draws, [Ratio.of(rows.slots[0])], fixed)
    if any(len(Kernel.of(cell).terms) > 1 for cell in table.cells().flat):
        return None
    try:
        return table.map(lambda cell: rows.pool(Kernel.of(cell)))
    except ZeroDivisionError:
        return None


def _over_a_fine_grid(element: Variable, rows: Rows, fixed: Fixed) -> Table | None:
    law = element.law
    assert isinstance(law, Chance)
    grid = Grid(targets(law.arguments), fixed)
    if any(axis.hidden for axis in grid.axes):
        return None

    def likelihood(*parameters: Scalar) -> Kernel:
        one = law.family.kernel(Ratio.of(rows.slots[0]), dict(zip(law.family.parameters, parameters, strict=True)))
        return rows.pool(one) if len(one.terms) == 1 else one

    cells = enclosed_cells(likelihood, list(map(grid.evaluate, law.arguments)))
    return None if cells is None else table_of(grid, cells)
