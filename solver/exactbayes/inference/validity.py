"""Whether a branch on which a CPD is invalid can happen."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes.algebra.atoms import Assumption, Range, Symbol
from exactbayes.algebra.bounds import inequalities_of
from exactbayes.algebra.definedness import vanishing
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.monotonicity import with_tests_proved
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, calls_in, is_random, substitute, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError, LimitError, Mistakes, Span, listing
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import factor_on, ones_over
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.language.formula.tree import ref, replace, targets
from exactbayes.model.cpds import Parametric, Unspecified
from exactbayes.model.evidence import Evidence
from exactbayes.model.families import OWN
from exactbayes.model.state_grid import StateGrid, as_array
from exactbayes.model.variable import Fault, Variable, ancestors
from exactbayes.runtime import Settings

_ARBITRARY_SHARE = fmpq(41, 97)


def check_laws(faulty: Sequence[Variable], interventions: Sequence[Evidence] = ()) -> list[Assumption]:
    """Refuse a CPD that is invalid on a branch of positive prior probability. Return what the symbols must satisfy."""
    mistakes, assumptions, broken = Mistakes(), [], set[Variable]()
    reported: set[Span | None] = set()
    set_outright = {variable for each in interventions for variable in each.variables}
    for variable in faulty:
        if variable in set_outright or (broken and not broken.isdisjoint(ancestors([variable]))):
            continue
        broken.add(variable)
        # The elements of an indexed key share their place in the text, where one mistake is reported.
        if variable.span and variable.span in reported:
            continue
        with mistakes.gather(variable.span):
            for fault in variable.faults:
                assumptions += _check(variable, fault, interventions)
            broken.remove(variable)
        if variable in broken:
            reported.add(variable.span)
    mistakes.raise_any()
    return assumptions


def _check(variable: Variable, fault: Fault, interventions: Sequence[Evidence]) -> list[Assumption]:
    if not interventions and _is_outside_supports(fault):
        return []
    unspecified = [each for each in ancestors(fault.mentions) if isinstance(each.cpd, Unspecified)]
    lowering = Lowering(interventions, fault.mentions, Settings(), flat=unspecified)
    axes, cells, reasons = _at_fixed(fault, lowering)
    cells = _mapped(with_tests_proved, cells)
    # A test of symbols alone is a condition on them, wherever its branch can happen.
    failing = Factor.of(axes, _mapped(lambda cell: cell if is_random(cell) else int(cell != 0), cells))
    # Up to a constant, a probability that is too near 0 to tell would pass for a positive one.
    has_tests = any(is_random(cell) for cell in cells.flat)
    try:
        found = lowering.marginalise(axes, *map(ones_over, unspecified), failing)
        if has_tests and not found.divergent and any(weight != 0 for weight in found.cells):
            found = lowering.marginalise(axes, *map(ones_over, unspecified), failing, scaled=True)
    except LimitError:
        if not has_tests:
            raise
        raise _unsettled(variable, reasons.flat[int(np.argmax(cells != 0))]) from None
    assumptions = []
    for place, (cell, weight) in enumerate(zip(cells.flat, found.cells, strict=True)):
        if place not in found.divergent and (weight == 0 or (not symbols_of(weight) and sign(weight) == 0)):
            continue
        if not isinstance(cell, RATIONAL) and (not is_random(cell) or any(not each.random for each in cell.symbols)):
            assumptions += inequalities_of(bound for bound in Kernel.of(1 - cell).shared_bounds if not bound[0].random)
            if is_random(cell) and isinstance(weight, RationalFunction) and weight.symbols:
                assumptions += vanishing(weight)
            continue
        is_unproved = place not in found.divergent and not symbols_of(weight) and sign(weight) is None
        if is_random(cell) and (is_unproved or _may_be_an_identity(cell)):
            raise _unsettled(variable, reasons.flat[place])
        reals = [each for each in fault.mentions if each.symbol] if is_random(cell) else []
        where = _circumstances(dict(zip(axes, np.unravel_index(place, cells.shape), strict=True)), reals, interventions)
        cure = "mend the formula, or give that branch prior probability 0"
        raise InputError(f"the law of `{variable.name}` is invalid{where}: {reasons.flat[place]}", cure=cure)
    return assumptions


def _unsettled(variable: Variable, reason: str) -> LimitError:
    cause = f"the law of `{variable.name}` could not be proved valid wherever the prior can put it ({reason})"
    cure = "make that plain from the formula, as `min(1, ...)`, `floor(...)` or a last probability of `1 - ...` does"
    return LimitError(cause, variable.span, cure)


def _may_be_an_identity(failure: Scalar) -> bool:
    """Whether a test holds an equation that is true at an arbitrary point, though the algebra cannot prove it."""
    for test in calls_in(failure, "zero"):
        if not any(symbol.whole for symbol in test.symbols):
            point: dict[Symbol, Scalar] = {symbol: _inner_point(symbol.range) for symbol in test.symbols}
            with suppress(ZeroDivisionError, UndefinedError):
                if not sign(substitute(test.arguments[0], point)):
                    return True
    return False


def _inner_point(within: Range) -> Scalar:
    low, high, _ = within
    if low is None:
        return _ARBITRARY_SHARE if high is None else high - _ARBITRARY_SHARE
    return low + _ARBITRARY_SHARE * (1 if high is None else high - low)


def _is_outside_supports(fault: Fault) -> bool:
    """Whether the ends of their families rule out every failing state, as for `N - k` with `k: Binomial(N, p)`."""
    named = list(dict.fromkeys(v for each in fault.mentions for v in (each.named_parents if each.hidden else [each])))
    if not all(each.states for each in (*named, *fault.mentions)):
        return False
    factors = [Factor.of(fault.axes, _mapped(lambda cell: int(cell != 0), fault.cells)), *map(ones_over, named)]
    for variable in named:
        if type(cpd := variable.cpd) is Parametric:
            inside = replace(cpd.family.bound(cpd.family.support, cpd.arguments), {OWN: ref(variable)})
            if set(mentioned := targets(inside)) <= set(named):
                grid = StateGrid(mentioned)
                factors.append(factor_on(grid, _mapped(lambda cell: int(cell != 0), as_array(grid.evaluate(inside)))))
    return bool(Lowering((), fault.mentions, Settings(), flat=named).marginalise((), *factors).cells[0] == 0)


def _at_fixed(fault: Fault, lowering: Lowering) -> tuple[list[Variable], NDArray[Any], NDArray[Any]]:
    """The axes, cells and reasons of a fault that are left by the values known outright."""
    index = (*(lowering.observed.get(axis, slice(None)) for axis in fault.axes), ...)
    cells = fault.cells[index]
    if values := {each.symbol: as_scalar(value) for each, value in lowering.fixed.items() if each.symbol}:
        cells = _mapped(lambda cell: Kernel.of(cell).substitute(values).scalar(), cells)
    return [axis for axis in fault.axes if axis not in lowering.observed], cells, fault.reasons[index]


def _mapped(function: Callable[[Scalar], Scalar], cells: NDArray[Any]) -> NDArray[Any]:
    return as_array(np.frompyfunc(function, 1, 1)(cells))


def _circumstances(places: Mapping[Variable, Any], reals: Sequence[Variable], interventions: Sequence[Evidence]) -> str:
    states = {axis: axis.finite.label(axis.finite.values[int(at)]) for axis, at in places.items()}
    parts = {
        "when": [f"{axis.name} is {state}" for axis, state in states.items() if not axis.hidden],
        "for some values of": [f"`{each.name}`" for each in reals if not each.hidden],
        "after": [each.words for each in interventions],
    }
    return "".join(f" {opening} {listing(items)}" for opening, items in parts.items() if items)
