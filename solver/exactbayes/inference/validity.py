"""Whether a branch on which a law is invalid can happen."""

from collections.abc import Sequence

import numpy as np

from exactbayes.algebra.atoms import Requirement
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, is_random, unknowns_of
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError, Mistakes, listing
from exactbayes.inference.lowering import Lowering
from exactbayes.model.evidence import Evidence
from exactbayes.model.laws import Unspecified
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
    lawless = [each for each in ancestors(fault.mentions) if isinstance(each.law, Unspecified)]
    lowering = Lowering(interventions, fault.mentions, Settings(), flat=lawless)
    if lowering.fixed.keys() - lowering.observed.keys():
        values = {each.unknown: value for each, value in lowering.fixed.items() if each.unknown}
        cells = np.frompyfunc(lambda cell: Kernel.of(cell).substitute(values).scalar(), 1, 1)(fault.cells)
        fault = fault._replace(cells=np.asarray(cells, dtype=object))
    anything = [Table.of([each], np.ones(each.finite.size, dtype=object)) for each in lawless]
    index = (*(lowering.observed.get(axis, slice(None)) for axis in fault.axes), ...)
    axes, cells, reasons = (
        [axis for axis in fault.axes if axis not in lowering.observed],
        fault.cells[index],
        fault.reasons[index],
    )
    # A test of symbols alone is a condition on them, wherever its branch can happen.
    reachable = Table.of(
        axes,
        np.asarray(np.frompyfunc(lambda cell: cell if is_random(cell) else int(cell != 0), 1, 1)(cells), dtype=object),
    )
    found = lowering.weigh(axes, *anything, reachable)
    requirements = []
    for place, (cell, weight) in enumerate(zip(cells.flat, found.cells, strict=True)):
        if place not in found.divergent and (weight == 0 or (not unknowns_of(weight) and sign(weight) == 0)):
            continue
        if not isinstance(cell, RATIONAL) and (not is_random(cell) or any(not each.random for each in cell.unknowns)):
            requirements += _requirements(1 - cell)
            continue
        states = zip(axes, np.unravel_index(place, cells.shape), strict=True)
        branch = [
            f"{axis.name} is {axis.finite.label(axis.finite.values[int(at)])}" for axis, at in states if not axis.hidden
        ]
        real = [f"`{each.name}`" for each in fault.mentions if each.unknown and not each.hidden and is_random(cell)]
        where = f" when {listing(branch)}" * bool(branch) + f" for some values of {listing(real)}" * bool(real)
        after = f" after {listing(each.words for each in interventions)}" * bool(interventions)
        cure = "mend the formula, or give that branch prior probability 0"
        raise InputError(f"the law of `{variable.name}` is invalid{where}{after}: {reasons.flat[place]}", cure=cure)
    return requirements


def _requirements(test: Scalar) -> list[Requirement]:
    """A test of symbols as inequalities, as far as it is a conjunction of them."""
    terms = list(Kernel.of(test).terms)
    bounds = [bound for bound in terms[0].bounds if not bound[0].random and all(bound in term.bounds for term in terms)]
    return [
        Requirement(gap, not closed)
        for form, (low, high, low_closed, high_closed) in bounds
        for gap, closed in ([(form - low, low_closed)] if low is not None else [])
        + ([(high - form, high_closed)] if high is not None else [])
    ]
