"""Past draws as factors on the unknowns that they share. Repeats become powers."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from flint import arb

from exactbayes import calculus
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Arbitrary, Unknown
from exactbayes.algebra.functions import power
from exactbayes.algebra.kernel import Kernel, marked
from exactbayes.algebra.logic import at_most
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, divide, is_whole, product, unknowns_of
from exactbayes.algebra.signs import range_of, sign
from exactbayes.errors import InputError, LimitError
from exactbayes.formula.values import Value
from exactbayes.inference.cells import Fixed
from exactbayes.inference.pooling import Rows, Summarised, Unseen
from exactbayes.inference.propagation import propagate
from exactbayes.inference.tabulation import law_tables
from exactbayes.model.evidence import Draws, Summary, Tally
from exactbayes.model.grid import as_array
from exactbayes.model.laws import Chance
from exactbayes.model.variable import Variable
from exactbayes.rationals import RATIONAL, bit_size
from exactbayes.settings import Settings
from exactbayes.tables import Table, multiply, sum_out

# The bits of all the cells of a likelihood, past which exact sums over it would take many seconds.
_EXACT_BITS = 3 * 10**7
_FEW_BITS = 10**4
_FEWEST_POOLED = 4
_MULTIPLIED_OUT = 64


def draw_tables(draws: Draws, fixed: Fixed, settings: Settings) -> list[Table]:
    """Tables whose product is the probability of one sequence of these draws."""
    seen = draws.seen
    if isinstance(seen, Summary):
        tally = _as_tally(draws, seen)
        if tally is None:
            return [_summarised(draws, seen, fixed)]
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
        return (
            power(cell, count) if isinstance(cell, RATIONAL) and isinstance(count, RATIONAL) else Kernel.of(cell, count)
        )

    return [Table.of(table.scope, as_array(np.frompyfunc(raised, 1, 1)(table.cells())))]


def _is_too_long(singles: Sequence[tuple[Table, Scalar]], settings: Settings) -> bool:
    if settings.arithmetic == "exact" or not all(isinstance(count, int) for _, count in singles):
        return False
    if sum(count for _, count in singles) < _MULTIPLIED_OUT or len({table.scope for table, _ in singles}) > 1:
        return False
    if not all(isinstance(cell, RATIONAL) for table, _ in singles for cell in table.cells().flat):
        return False
    bits = sum(count * max(map(bit_size, table.cells().flat)) for table, count in singles)
    cells = prod(singles[0][0].shape)
    return (
        bits > _FEW_BITS if settings.arithmetic == "numeric" else bits * cells > _EXACT_BITS or bits > _EXACT_BITS // 6
    )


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
    table = one_draw(draws, [Ratio.of(rows.slots[0])], fixed)
    if any(len(Kernel.of(cell).terms) > 1 for cell in table.cells().flat):
        return None
    try:
        return table.map(lambda cell: rows.pool(Kernel.of(cell)))
    except ZeroDivisionError:
        return None


def _range(variable: Variable) -> Any:
    if variable.unknown:
        return variable.unknown.range
    ends = [variable.finite.values[end] for end in (0, -1)] if variable.finite.size > 1000 else variable.finite.values
    return (
        range_of(0)._replace(low=min(ends), high=max(ends))
        if all(isinstance(end, RATIONAL) for end in ends)
        else range_of(ends[0])._replace(low=None, high=None)
    )


def _slot(variable: Variable) -> Unknown:
    whole = variable.unknown.whole if variable.unknown else all(map(is_whole, variable.finite.values))
    return variable.cache.setdefault("slot", Unknown(variable.name, _range(variable), whole=whole, random=True))  # type: ignore[no-any-return]


def _sample(variable: Variable, summary: Summary) -> Summarised:
    if unknowns_of(summary.size) and summary == Summary(summary.size):
        return Unseen(_slot(variable), summary, variable.cache.setdefault("statistics", {}))
    return Summarised(_slot(variable), summary)


def _as_tally(draws: Draws, summary: Summary) -> Tally | None:
    """The counts, where the summary settles them. No draws have the summary if a count is of an impossible value."""
    [variable] = draws.elements
    size, total, (low, high, _) = summary.size, summary.total, _range(variable)
    two_valued = variable.states is not None and variable.states.size == 2 and low is not None
    if two_valued and isinstance(sample := _sample(variable, summary), Unseen):
        total = sample.total(Ratio.of(sample.slots[0]), 1)
    if total is None:
        return [((summary.least,), size)] if summary.least is not None and summary.least == summary.greatest else None
    mean = divide(total, size)
    outside = any(
        sign(gap) == -1
        for gap in ([mean - low] if low is not None else []) + ([high - mean] if high is not None else [])
    )
    highs = divide(total - size * low, high - low) if two_valued else total if _slot(variable).whole else 0
    if isinstance(highs, RATIONAL) and not is_whole(highs) and not outside:
        cause = f"no {size!r} draws of `{draws.name}` have this sum or mean"
        raise InputError(cause, draws.span, "if the mean was rounded, give the `sum`")
    if outside or size == 1 or mean in (low, high):
        return [((mean,), size)]
    return [each for each in [((high,), highs), ((low,), size - highs)] if each[1] != 0] if two_valued else None


def _summarised(draws: Draws, summary: Summary, fixed: Fixed) -> Table:
    """A summary is sufficient when all that it lacks is the same factor under every value of the unknowns."""
    [variable] = draws.elements
    slot, lacking = _slot(variable), set()

    def pooled(cell: Any) -> Kernel:
        sample, kernel = _sample(variable, summary), Kernel.of(cell)
        result = sample.pool(kernel) if len(kernel.terms) == 1 else None
        if result is None or result:
            lacking.add(frozenset(sample.lacking))
        mentioned = {
            unknown for parts in sample.lacking for part in parts if part is not None for unknown in unknowns_of(part)
        }
        if result is None or len(lacking) > 1 or (result and any(each.random and each != slot for each in mentioned)):
            cause = f"this summary of `{draws.name}` is not sufficient: the posterior depends on more than it says"
            raise InputError(
                cause, draws.span, "give the draws themselves, or add `mean`, `sample_variance`, `min` or `max`"
            )
        why = f"the summary of `{draws.name}` fits sequences of different probabilities"
        return result * marked(Arbitrary(why)) if sample.lacking else result

    table = one_draw(draws, [Ratio.of(slot)], fixed).map(pooled)
    low, high, _ = slot.range
    given = [value for value in (summary.least, summary.greatest) if value is not None]
    tests = [at_most(*pair) for value in given for pair in ((low, value), (value, high)) if None not in pair]
    return table if product(tests) != 0 else Table.of((), as_array(0))
