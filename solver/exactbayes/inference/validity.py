"""Whether a branch on which a law is invalid can happen."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.atoms import Requirement
from exactbayes.algebra.bounds import Interval
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, is_random, unknowns_of
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError, Mistakes, listing
from exactbayes.families import OWN
from exactbayes.formula.tree import ref, replace, targets
from exactbayes.inference.cells import ones_over, table_of
from exactbayes.inference.lowering import Lowering
from exactbayes.model.evidence import Evidence
from exactbayes.model.grid import Grid, as_array
from exactbayes.model.laws import Chance, Unspecified
from exactbayes.model.variable import Fault, Variable, ancestors
from exactbayes.rationals import RATIONAL
from exactbayes.settings import Settings
from exactbayes.tables import Table


def check_laws(faulty: Sequence[Variable], interventions: Sequence[Evidence] = ()) -> list[Requirement]:
    """Refuse a law that is invalid on a branch of positive prior probability. Return what the symbols must satisfy."""
    mistakes, requirements, broken = Mistakes(), [], set[Variable]()
    set_outright = {variable for each in interventions for variable in each.variables}
    for variable in faulty:
        if variable in set_outright or (broken and not broken.isdisjoint(ancestors([variable]))):
            continue
        broken.add(variable)
        with mistakes.gather(variable.span):
            for fault in variable.faults:
                requirements += _check(variable, fault, interventions)
            broken.remove(variable)
    mistakes.raise_any()
    return requirements


def _check(variable: Variable, fault: Fault, interventions: Sequence[Evidence]) -> list[Requirement]:
    if not interventions and _is_outside_supports(fault):
        return []
    lawless = [each for each in ancestors(fault.mentions) if isinstance(each.law, Unspecified)]
    lowering = Lowering(interventions, fault.mentions, Settings(), flat=lawless)
    axes, cells, reasons = _at_fixed(fault, lowering)
    # A test of symbols alone is a condition on them, wherever its branch can happen.
    failing = Table.of(axes, _mapped(lambda cell: cell if is_random(cell) else int(cell != 0), cells))
    found = lowering.weigh(axes, *map(ones_over, lawless), failing)
    requirements = []
    for place, (cell, weight) in enumerate(zip(cells.flat, found.cells, strict=True)):
        if place not in found.divergent and (weight == 0 or (not unknowns_of(weight) and sign(weight) == 0)):
            continue
        if not isinstance(cell, RATIONAL) and (not is_random(cell) or any(not each.random for each in cell.unknowns)):
            requirements += _requirements(1 - cell)
            continue
        reals = [each for each in fault.mentions if each.unknown] if is_random(cell) else []
        where = _circumstances(dict(zip(axes, np.unravel_index(place, cells.shape), strict=True)), reals, interventions)
        cure = "mend the formula, or give that branch prior probability 0"
        raise InputError(f"the law of `{variable.name}` is invalid{where}: {reasons.flat[place]}", cure=cure)
    return requirements


def _is_outside_supports(fault: Fault) -> bool:
    """Whether the ends of their families rule out every failing state, as for `N - k` with `k: Binomial(N, p)`."""
    named = list(dict.fromkeys(v for each in fault.mentions for v in (each.named_parents if each.hidden else [each])))
    if not all(each.states for each in (*named, *fault.mentions)):
        return False
    tables = [Table.of(fault.axes, _mapped(lambda cell: int(cell != 0), fault.cells)), *map(ones_over, named)]
    for variable in named:
        if type(law := variable.law) is Chance:
            inside = replace(law.family.bound(law.family.support, law.arguments), {OWN: ref(variable)})
            if set(mentioned := targets(inside)) <= set(named):
                grid = Grid(mentioned)
                tables.append(table_of(grid, _mapped(lambda cell: int(cell != 0), as_array(grid.evaluate(inside)))))
    return bool(Lowering((), fault.mentions, Settings(), flat=named).weigh((), *tables).cells[0] == 0)


def _at_fixed(fault: Fault, lowering: Lowering) -> tuple[list[Variable], NDArray[Any], NDArray[Any]]:
    """The axes, cells and reasons of a fault that are left by the values known outright."""
    index = (*(lowering.observed.get(axis, slice(None)) for axis in fault.axes), ...)
    cells = fault.cells[index]
    if values := {each.unknown: value for each, value in lowering.fixed.items() if each.unknown}:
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


def _requirements(test: Scalar) -> list[Requirement]:
    """A test of symbols as inequalities, as far as it is a conjunction of them."""
    terms = list(Kernel.of(test).terms)
    common = [bound for bound in terms[0].bounds if all(bound in term.bounds for term in terms)]
    return [each for form, interval in common if not form.random for each in lying_within(form, interval)]


def lying_within(form: Scalar, interval: Interval) -> list[Requirement]:
    """That a formula of symbols lies in an interval, as an inequality for each finite end."""
    low, high, low_closed, high_closed = interval
    needs = [] if low is None else [Requirement(form - low, not low_closed)]
    return needs if high is None else [*needs, Requirement(high - form, not high_closed)]
