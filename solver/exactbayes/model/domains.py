"""The domain of a variable, inferred from its CPD, and the parent states at which that CPD is invalid."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.rationals import RATIONAL, digit_count, require_digits, whole_as_int, whole_part
from exactbayes.algebra.scalars import SCALAR, as_scalar, is_random, is_whole
from exactbayes.algebra.signs import range_of
from exactbayes.errors import InputError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.reader import ONLY_AN_END
from exactbayes.language.formula.tree import (
    FALSE,
    TRUE,
    Const,
    Expr,
    Ref,
    broadcast,
    can_fail,
    holds,
    targets,
    walk,
)
from exactbayes.language.formula.values import (
    BOOLEAN,
    INFINITY,
    NUMBER,
    STATE,
    TRUTH,
    Progression,
    States,
    Undefined,
    Value,
    as_key,
)
from exactbayes.model.cpds import (
    CPD,
    Check,
    Deterministic,
    Leaf,
    Parametric,
    Switch,
    Unspecified,
    Weighted,
    leaves,
    parameters_of,
)
from exactbayes.model.state_grid import StateGrid, as_array
from exactbayes.model.undefined_regions import UndefinedRegion
from exactbayes.model.variable import Fault, Variable

_DEFINED = op.Operation("defined", lambda _: True)
_FAILS = op.Operation(
    "fails",
    lambda guard, test: 0 if type(guard) is Undefined else guard * (type(test) is Undefined or 1 - test),
    lazy=True,
)

# Each mass of a binomial is as long as its count, so a table of them is quadratic. Past this it is summed as a series.
_MOST_LISTED_COUNTS = 10_001


Stretch = tuple[Range, bool]
"""A range of numbers, and whether only the whole ones are meant."""


def domain_of(cpd: CPD, grid: StateGrid, name: str) -> States | Symbol:
    """A domain that holds every value of the CPD."""
    parts = list(dict.fromkeys(_values(leaf, grid) for _, leaf in leaves(cpd)))
    finite = [part for part in parts if isinstance(part, States)]
    if len({states.type == STATE for states in finite} | ({False} if len(finite) < len(parts) else set())) > 1:
        raise InputError(
            f"`{name}` is a named state on one branch and a number on another", cure="declare its `values`"
        )
    if len(finite) == len(parts):
        return finite[0] if len(finite) == 1 else _union(finite)
    stretches = [hull(part.values, closed=True) if isinstance(part, States) else part for part in parts]
    whole = all(whole for _, whole in stretches)
    return Symbol(name, _around([within for within, _ in stretches], closed=whole), whole=whole, random=True)


def _values(leaf: Leaf, grid: StateGrid) -> States | Stretch:
    if isinstance(leaf, Deterministic):
        return _values_of_formula(leaf.value, grid)
    if isinstance(leaf, Parametric):
        if leaf.family.kind == "truth":
            return BOOLEAN
        low, high = leaf.family.bound(leaf.family.ends, leaf.arguments)
        found = _between(low, high, leaf.family.kind == "whole", grid)
        if isinstance(found, States) and found.size > _MOST_LISTED_COUNTS and leaf.family.has_long_masses:
            return hull(found.values, closed=True)
        return found
    if isinstance(leaf, Weighted) and leaf.states is None:
        return _between(leaf.low, leaf.high, leaf.whole, grid)
    if isinstance(leaf, Unspecified) and leaf.within:
        return leaf.within, False
    assert leaf.states is not None
    return leaf.states


def _distinct(expr: Expr, grid: StateGrid) -> list[Value]:
    values = dict.fromkeys(as_array(grid.evaluate(expr)).ravel().tolist())
    return [value if type(value) is int else as_key(value) for value in values]


def _values_of_formula(expr: Expr, grid: StateGrid) -> States | Stretch:
    if type(expr) is Ref and expr.target.states is not None:
        variable: Variable = expr.target
        return variable.finite
    if expr.type == INFINITY:
        raise InputError("an infinite value has no distribution", cure=ONLY_AN_END)
    if expr.type == TRUTH and not can_fail(expr) and not any(each.hidden for each in targets(expr)):
        return BOOLEAN
    values = _distinct(expr, grid)
    defined = [value for value in values if type(value) is not Undefined]
    undefined = [value for value in values if type(value) is Undefined]
    if expr.type == TRUTH:
        return States([True, False, *undefined], TRUTH) if undefined else BOOLEAN
    if expr.type == STATE:
        mentioned = [part.value for part in walk(expr) if type(part) is Const and part.type == STATE]
        return States([*dict.fromkeys([*filter(set(defined).__contains__, mentioned), *values])], STATE)
    if any(is_random(as_scalar(value)) for value in defined):
        return hull(defined, closed=False)
    labels = {part.value: part.label for part in walk(expr) if type(part) is Const and part.label}
    return _numbers(defined, labels, undefined)


def _numbers(values: Sequence[Value], labels: dict[Value, str], undefined: Sequence[Value] = ()) -> States:
    rationals = [whole_as_int(value) for value in values if isinstance(value, RATIONAL)]
    if len(rationals) < len(values):
        return States([*values, *undefined], NUMBER, labels)
    rationals.sort()
    require_digits(max(map(digit_count, rationals[:1] + rationals[-1:]), default=0))
    are_whole = len(rationals) > 2 and not undefined and set(map(type, rationals)) == {int}
    if are_whole and rationals[-1] - rationals[0] < len(rationals):
        return States.between(rationals[0], rationals[-1])
    return States([*rationals, *undefined], NUMBER, labels)


def _defined_values(expr: Expr, grid: StateGrid) -> list[Any]:
    return [value for value in _distinct(expr, grid) if type(value) is not Undefined]


def _between(low: Expr | None, high: Expr | None, whole: bool, grid: StateGrid) -> States | Stretch:
    lows, highs = (_defined_values(end, grid) if end else [] for end in (low, high))
    if whole and lows and highs and set(map(type, [*lows, *highs])) <= {bool, *RATIONAL}:
        first, last = whole_part(min(lows)), whole_part(max(highs))
        return States.between(first, max(first, last))
    return Range(hull(lows, closed=False)[0].low, hull(highs, closed=False)[0].high), whole


def hull(values: Sequence[Value], closed: bool) -> Stretch:
    """The least range that holds some numbers."""
    if isinstance(values, Progression):
        values = [values[0], values[min(1, values.length - 1)], values[-1]]
    numbers = [as_scalar(value) for value in values if type(value) is not Undefined]
    return _around([range_of(number) for number in numbers], closed), all(map(is_whole, numbers))


def _around(ranges: Sequence[Range], closed: bool) -> Range:
    lows = [each.low for each in ranges if each.low is not None]
    highs = [each.high for each in ranges if each.high is not None]
    low = min(lows) if ranges and len(lows) == len(ranges) else None
    high = max(highs) if ranges and len(highs) == len(ranges) else None
    return Range(low, high, closed or any(each.closed for each in ranges))


def _union(parts: Sequence[States]) -> States:
    runs = [part.values for part in parts if isinstance(part.values, Progression)]
    if len(runs) == len(parts) and all(run.step == 1 and is_whole(run.start) for run in runs):
        low, high = min(run[0] for run in runs), max(run[-1] for run in runs)
        if high - low < sum(part.size for part in parts):
            return States.between(low, high)
    labels = {value: part.label(value) for part in reversed(parts) for value in part.values}
    values = list(dict.fromkeys(value for part in parts for value in part.values))
    if len({part.type for part in parts}) == 1 and parts[0].type != NUMBER:
        return States(values, parts[0].type, labels)
    labels = {value: label for value, label in labels.items() if label.lower() not in ("true", "false")}
    undefined = [value for value in values if type(value) is Undefined]
    return _numbers([value for value in values if type(value) is not Undefined], labels, undefined)


def lies_within(domain: States | Symbol, variable: Variable) -> bool:
    """Whether the domain of a variable holds all of another domain."""
    if isinstance(domain, States):
        return all(can_be(variable, value) for value in domain.values)
    own = variable.symbol
    return own is not None and _is_within(domain.range, own.range) and (domain.whole or not own.whole)


def can_be(variable: Variable, value: Value) -> bool:
    """Whether the domain of a variable holds a value."""
    if variable.symbol is None:
        return variable.finite.position(value) is not None
    if not isinstance(value, SCALAR) or not _is_within(range_of(value), variable.symbol.range):
        return False
    return variable.is_real or is_whole(value) or not isinstance(value, RATIONAL)


def _is_within(inner: Range, outer: Range) -> bool:
    return (outer.low is None or (inner.low is not None and outer.low <= inner.low)) and (
        outer.high is None or (inner.high is not None and inner.high <= outer.high)
    )


def faults_of(cpd: CPD, regions: Sequence[UndefinedRegion], tolerate_undefined: bool) -> Iterator[Fault]:
    """Where the checks of a CPD fail, or a part of it has no value."""
    in_regions = [(where, Check(FALSE, reason)) for where, reason in regions]
    for guard, check in [*in_regions, *_checks(cpd, tolerate_undefined)]:
        mentions = targets((guard, check.test))
        grid = StateGrid(mentions)
        outcome = grid.evaluate(check.test)
        if (as_array(outcome) == 1).all():
            continue
        cells = grid.filled(broadcast(_FAILS, grid.evaluate(guard), outcome))
        if (cells != 0).any():
            reasons = np.frompyfunc(check.reason, 1, 1)(as_array(outcome))
            yield Fault(grid.axes, tuple(mentions), cells, grid.filled(reasons))


def _checks(cpd: CPD, tolerate_undefined: bool) -> Iterator[tuple[Expr, Check]]:
    if isinstance(cpd, Switch) and _can_fail(cpd.selector):
        yield TRUE, Check(holds(_DEFINED, cpd.selector), "")
    for guard, leaf in leaves(cpd):
        yield from ((guard, check) for check in leaf.checks if not check.proved)
        parts = (leaf.value,) if isinstance(leaf, Deterministic) and not tolerate_undefined else parameters_of(leaf)
        yield from ((guard, Check(holds(_DEFINED, part), "")) for part in parts if _can_fail(part))


def _can_fail(expr: Expr) -> bool:
    """Whether an expression may have no value for some state of its finite variables."""
    if type(expr) is Const:
        return False
    finite = [target for target in targets(expr) if target.states is not None]
    return bool(finite) and (
        can_fail(expr) or any(type(each.states.values[-1]) is Undefined for each in finite if each.hidden)
    )
