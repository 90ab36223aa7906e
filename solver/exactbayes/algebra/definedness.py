"""The domain of definition of a formula: what its symbols must satisfy for it to have a value."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, pairwise

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Assumption, Call, Range, Symbol
from exactbayes.algebra.bounds import Interval, lying_within
from exactbayes.algebra.elementary import UndefinedError, log
from exactbayes.algebra.equations import without_logarithms, zeros
from exactbayes.algebra.implication import signs_given
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import TESTS, absolute, switch_of
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import (
    Scalar,
    base_and_exponent,
    call_of,
    calls_in,
    constant_term,
    is_whole,
    monomials,
    substitute,
    symbols_of,
)
from exactbayes.algebra.signs import is_nonnegative, is_positive, possible_signs

_FIRST_COUNTS = (0, 1, 2)


def needed_for_value(value: Scalar, is_guarded: bool = False) -> Iterator[Assumption]:
    """That no divisor is 0, and that each function is within its domain.

    A part that `is_guarded` by a test may be multiplied by 0, and then need only be finite.
    """
    if not isinstance(value, RationalFunction) or not value.symbols:
        return
    is_guarded = is_guarded or bool(calls_in(value, *TESTS))
    yield from nonzero(value.denominator)
    for call, degree in zip(value.atoms, value.top.degrees(), strict=True):
        if not isinstance(call, Call) or not call.symbols:
            continue
        first, name = call.arguments[0], call.function.name
        for argument in call.arguments:
            yield from needed_for_value(argument, is_guarded)
        if raised := base_and_exponent(RationalFunction.of(call)):
            if not (is_guarded or is_whole(raised[1])):
                yield from positive(first, strict=False)
            if not is_nonnegative(raised[1]):
                yield from nonzero(first)
        elif name == "log":
            yield from nonzero(first) if is_guarded else positive(first, strict=True)
        elif name == "gamma" and (degree or len(value.bottom) > 1):
            # As a lone divisor it is 0 at its poles.
            yield from positive(first, strict=True)


def positive(value: Scalar, strict: bool) -> list[Assumption]:
    """That a scalar is above 0, or not below it, without the factors and functions that make no difference."""
    if not isinstance(value, RationalFunction) or (is_positive if strict else is_nonnegative)(value):
        return []
    constant, factors = value.factors()
    open_factors = [(factor, n) for factor, n in factors if not is_positive(factor)]
    if len(open_factors) == 1 and open_factors[0][1] % 2:
        value = open_factors[0][0] if constant > 0 else -open_factors[0][0]
    if call := call_of(-value, "max"):
        return [need for part in call.arguments for need in positive(-part, strict)]
    if call := call_of(value, "root"):
        return positive(call.arguments[0], strict)
    return [Assumption(value, strict)]


def nonzero(value: Scalar) -> Sequence[Assumption]:
    """That no factor of a scalar's numerator is 0. An inequation is held as `abs(factor) > 0`."""
    return _nonzero(value) if isinstance(value, RationalFunction) and 0 in possible_signs(value) else ()


@lru_cache(maxsize=256)
def _nonzero(value: RationalFunction) -> tuple[Assumption, ...]:
    needs: list[Assumption] = []
    for factor, power in value.factors()[1]:
        if power > 0 and factor.symbols and 0 in signs_given(factor, ()):
            if (plainer := _with_the_same_zeros(factor)) is not None:
                needs += nonzero(plainer)
            else:
                needs += _as_interval(factor) or [Assumption(absolute(factor), strict=True)]
    return tuple(needs)


def _with_the_same_zeros(factor: RationalFunction) -> Scalar | None:
    """A formula without the factor's outer function, such as `a - b` for `exp(a) - exp(b)`."""
    if call := call_of(factor, "power", "root", "abs", "log"):
        return call.arguments[0] - 1 if call.function.name == "log" else call.arguments[0]
    if len(factor.top) == 2 and calls_in(factor, "exp", "power"):
        left, right = monomials(factor)
        if is_positive(left) and is_positive(-right):
            return log(left) - log(-right)
    if (logs := calls_in(factor, "log")) and len(logs) == len(factor.atoms) and not constant_term(factor):
        return without_logarithms(factor, logs)
    return None


def vanishing(chance: RationalFunction) -> list[Assumption]:
    """Enough for a probability to be 0."""
    for x, cells, values in _by_cells(chance):
        runs = [list(run) for is_zero, run in groupby(enumerate(values), lambda pair: pair[1] == 0) if is_zero]
        if runs:
            return _within_cells(x, cells, [place for place, _ in runs[-1]])
    for bound in Kernel.of(chance).shared_bounds:
        side = lying_within(*bound)[0]
        return [Assumption(-side.positive, not side.strict)]
    return [Assumption(-chance, strict=False)]


def _as_interval(factor: RationalFunction) -> list[Assumption]:
    """The interval of one symbol within which a factor is never 0, and outside which it always is, if there is one."""
    for x, cells, values in _by_cells(factor):
        alive = [place for place, value in enumerate(values) if value != 0]
        if alive and all(0 not in signs_given(value, ()) for value in values[alive[0] : alive[-1] + 1]):
            return _within_cells(x, cells, alive)
    return []


def _by_cells(value: RationalFunction) -> Iterator[tuple[Symbol, list[Interval], list[Scalar]]]:
    """Each symbol, its range cut wherever a formula changes, and the formula on each cell."""
    switches = [switch for atom in all_atoms(value) if (switch := switch_of(atom)) is not None]
    for x in sorted(value.symbols):
        forms = [form for form in (value, *switches) if symbols_of(form) == {x}]
        cuts = {zero for form in forms for zero in zeros(form, x) or () if isinstance(zero, RATIONAL)}
        cells = _cells(x, cuts | set(_FIRST_COUNTS) if x.whole else cuts)
        with suppress(UndefinedError, ZeroDivisionError):
            yield x, cells, [substitute(value, {x: _member(cell, x)}) for cell in cells]


def _within_cells(x: Symbol, cells: Sequence[Interval], places: Sequence[int]) -> list[Assumption]:
    first, last = cells[places[0]], cells[places[-1]]
    if x.whole and places[0]:
        # A count reads better as n > 2 than as n >= 3.
        first = Interval(cells[places[0] - 1].high)
    return lying_within(RationalFunction.of(x), Interval(first.low, last.high, first.low_closed, last.high_closed))


def _cells(x: Symbol, cuts: set[Rational]) -> list[Interval]:
    """A symbol's range in order, as the cuts within it and the stretches between them."""
    low, high, closed = x.range
    inside = [cut for cut in cuts if (low is None or cut > low) and (high is None or cut < high)]
    ends = [low, *sorted(cut for cut in inside if not x.whole or is_whole(cut)), high]
    cells = []
    for place, (start, stop) in enumerate(pairwise(ends)):
        if start is not None and (place or closed):
            cells.append(Interval(start, start, True, True))
        if not x.whole or start is None:
            cells.append(Interval(start, stop))
        elif stop is None or stop - start > 1:
            cells.append(Interval(start + 1, None if stop is None else stop - 1, True, stop is not None))
    return cells


def _member(cell: Interval, x: Symbol) -> Scalar:
    if cell.low is not None and cell.is_point:
        return cell.low
    return RationalFunction.of(Symbol(x.name, Range(cell.low, cell.high, cell.low_closed), whole=x.whole))
