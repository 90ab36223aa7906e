"""The events on which a formula of real variables or unbounded counts has no value, such as `x < 0` for `sqrt(x)`.

With finite variables alone, a missing value shows as an `Undefined` cell. A symbol passes through `log` or `sqrt`
unchecked, so these regions are stated as events, whose probability must be 0. So is a missing value that a test of
symbols hides, as `x > 0 or 1/k > 1` does where `k` is 0.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from flint import fmpq
from numpy.typing import NDArray

from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    TRUE,
    ZERO,
    Apply,
    Expr,
    apply,
    can_fail,
    has_plateau,
    holds,
    is_finite,
    rational,
    targets,
)
from exactbayes.language.formula.values import TRUTH, Undefined, Value
from exactbayes.model.cpds import CPD, Deterministic, Switch, leaves, parameters_of
from exactbayes.model.state_grid import StateGrid, as_array

Narrow = Callable[[Expr], Expr]


class UndefinedRegion(NamedTuple):
    """An event on which a formula has no value, and why."""

    where: Expr
    reason: str


def undefined_regions(expr: Expr, narrow: Narrow, guard: Expr = TRUE) -> list[UndefinedRegion]:
    """The undefined regions of a formula that the ranges of its variables do not rule out, where `guard` holds."""
    if not can_fail(expr) or is_finite(expr):
        return []
    regions = _regions(expr, narrow)
    if guard is not TRUE:
        regions = _possible(_within([guard], regions), narrow)
    return [UndefinedRegion(narrow(where), reason) for where, reason in regions]


def missing_values(expr: Expr, narrow: Narrow) -> list[Undefined]:
    """The undefined values that a formula has at the states of its finite variables."""
    if not can_fail(expr):
        return []
    return [value for value in _cells(narrow(expr)).flat if type(value) is Undefined]


def undefined_regions_of(cpd: CPD, narrow: Narrow) -> list[UndefinedRegion]:
    """The undefined regions in the formulas that give a variable its value or its parameters."""
    found = undefined_regions(cpd.selector, narrow) if isinstance(cpd, Switch) else []
    for guard, leaf in leaves(cpd):
        for part in [leaf.value] if isinstance(leaf, Deterministic) else parameters_of(leaf):
            found += undefined_regions(part, narrow, guard)
    return found


def _regions(expr: Expr, narrow: Narrow, *, is_hidden: bool = False) -> list[UndefinedRegion]:
    """The regions of a part of a formula. If `is_hidden`, what holds it may not pass on its undefined cells."""
    if type(expr) is not Apply or not can_fail(expr):
        return []
    found = []
    has_symbols = not is_finite(expr)
    if (is_hidden or (has_symbols and expr.type == TRUTH)) and (missing := missing_values(expr, narrow)):
        found.append(_region(holds(op.NOT, holds(op.HAS_VALUE, expr)), missing[0]))
    if not has_symbols:
        return found
    inner = [_regions(operand, narrow, is_hidden=expr.operation.lazy) for operand in expr.operands]
    for place, regions in enumerate(inner):
        if regions:
            found += _within(_needed(expr, place, inner), regions)
    if expr.operation.can_fail and any(target.symbol for target in targets(expr)):
        found += _outside_domain(expr.operation, expr.operands)
    return _possible(found, narrow)


def _needed(expr: Apply, place: int, inner: Sequence[Sequence[UndefinedRegion]]) -> list[Expr]:
    """What must hold for one operand to matter. `inner` has the regions of each operand."""
    if expr.operation is op.IF and place:
        return [expr.operands[0] if place == 1 else holds(op.NOT, expr.operands[0])]
    if expr.operation not in (op.AND, op.OR):
        return []
    unsettled = []
    for other, (operand, regions) in enumerate(zip(expr.operands, inner, strict=True)):
        if other != place:
            neutral = operand if expr.operation is op.AND else holds(op.NOT, operand)
            unsettled.append(holds(op.OR, *[region.where for region in regions], neutral))
    return unsettled


def _within(events: Sequence[Expr], regions: Sequence[UndefinedRegion]) -> list[UndefinedRegion]:
    return [UndefinedRegion(holds(op.AND, *events, where), reason) for where, reason in regions]


def _possible(regions: Sequence[UndefinedRegion], narrow: Narrow) -> list[UndefinedRegion]:
    return [region for region in regions if (_cells(narrow(region.where)) != 0).any()]


def _cells(expr: Expr) -> NDArray[Any]:
    return as_array(StateGrid(targets(expr)).evaluate(expr))


def _outside_domain(operation: op.Operation, operands: Sequence[Expr]) -> Iterator[UndefinedRegion]:
    match operation, operands:
        case op.DIVIDE | op.MOD, [_, below] if _can_hit_a_point(below):
            yield _region(holds(op.EQUAL, below, ZERO), op.DIVIDE(1, 0))
        case op.SQRT, [value]:
            yield _region(holds(op.LESS, value, ZERO), op.SQRT(-1))
        case op.LOG, [value]:
            yield _region(holds(op.AT_MOST if _can_hit_a_point(value) else op.LESS, value, ZERO), op.LOG(0))
        case op.GAMMA | op.FACTORIAL, [value] if _can_hit_a_point(value):
            is_low = holds(op.AT_MOST if operation is op.GAMMA else op.LESS, value, ZERO)
            yield _region(holds(op.AND, is_low, holds(op.IS_WHOLE, value)), op.GAMMA(0))
        case op.POWER, [base, exponent]:
            is_fractional = holds(op.NOT, holds(op.IS_WHOLE, exponent))
            if rational(is_fractional) != 0:
                yield _region(holds(op.AND, holds(op.LESS, base, ZERO), is_fractional), op.POWER(-1, fmpq(1, 3)))
            is_negative = holds(op.LESS, exponent, ZERO)
            if rational(is_negative) != 0 and has_plateau(base):
                yield _region(holds(op.AND, is_negative, holds(op.EQUAL, base, ZERO)), op.DIVIDE(1, 0))
        case op.INDEX, [items, index, first, name] if any(target.symbol for target in targets(index)):
            past_the_end = apply(op.ADD, first, apply(op.LENGTH, items))
            inside = holds(op.AT_MOST, first, index), holds(op.LESS, index, past_the_end), holds(op.IS_WHOLE, index)
            yield UndefinedRegion(holds(op.NOT, holds(op.AND, *inside)), f"`{name[0]}` has no such item")


def _region(where: Expr, example: Value) -> UndefinedRegion:
    """A region whose reason is that of an example of the same failure."""
    assert isinstance(example, Undefined)
    return UndefinedRegion(where, example.reason)


def _can_hit_a_point(expr: Expr) -> bool:
    """Whether a formula of symbols may give a single value some probability."""
    return any(target.symbol for target in targets(expr)) and has_plateau(expr)
