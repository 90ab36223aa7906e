"""The copies of variables that an intervention makes: one half of a twin network (Balke and Pearl, 1994)."""

from collections.abc import Iterable, Mapping

import numpy as np

from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import substitute
from exactbayes.errors import InputError, LimitError
from exactbayes.language.formula.tree import Const, ref, replace
from exactbayes.language.formula.values import Value, value_text
from exactbayes.model.cpds import Coupled, Deterministic
from exactbayes.model.cycle import Cycle
from exactbayes.model.domains import can_be
from exactbayes.model.joint_density import JointDensity
from exactbayes.model.state_grid import as_array
from exactbayes.model.variable import Fault, Variable, ancestors


def twins_of(
    variables: Iterable[Variable], values: Mapping[Variable, Value | None], suffix: str = ""
) -> dict[Variable, Variable]:
    """A copy of each variable that is set, and of each of its descendants among `variables` and their ancestors.

    `suffix` is added to the name of each copy.
    """
    twins: dict[Variable, Variable] = {}
    cycles: dict[Cycle, Cycle] = {}
    for variable in ancestors(variables):
        if (value := values.get(variable)) is not None:
            twins[variable] = _set_to(variable, value)
        elif isinstance(variable.cpd, Coupled):
            if member := _copied_member(variable, variable.cpd, values, twins, cycles):
                twins[variable] = member
        elif variable in values or any(parent in twins for parent in variable.parents):
            twins[variable] = copied(variable, twins)
    for twin in twins.values():
        twin.name += suffix
        if twin.symbol:
            twin.symbol.name += suffix
    return twins


def _copied_member(
    variable: Variable,
    cpd: Coupled,
    values: Mapping[Variable, Value | None],
    twins: Mapping[Variable, Variable],
    cycles: dict[Cycle, Cycle],
) -> Variable | None:
    """A system is copied as a whole, if one of its members is set or one of its inputs is copied."""
    coupled = [(each.cpd, value) for each, value in values.items() if isinstance(each.cpd, Coupled)]
    members = {other.role: value for other, value in coupled if other.system is cpd.system}
    if not members and not any(parent in twins for parent in variable.parents):
        return None
    if isinstance(cpd.system, JointDensity):
        raise InputError(f"a joint density does not say which of `{cpd.system.name}` causes which")
    if not isinstance(cpd.system, Cycle):
        raise LimitError("an endless chain cannot be followed in two worlds at once", cure="give its index an end")
    if cpd.system not in cycles:
        cycles[cpd.system] = cpd.system.setting({atom: value for atom, value in members.items() if value is not None})
    twin = copied(variable, twins)
    twin.cpd = cpd._replace(system=cycles[cpd.system], inputs=tuple(map(ref, twin.parents)))
    return twin


def _set_to(variable: Variable, value: Value) -> Variable:
    # The copies of its descendants keep their domains and tables, which provide for no other values.
    if not can_be(variable, value):
        cause = f"the model does not provide for `{variable.name} = {value_text(value)}`"
        raise InputError(cause, cure="if that is meant, let the prior hold the value; probability 0 will do")
    return Variable(
        variable.name, Deterministic(Const(value, variable.type)), (), variable.domain_for(variable.name), variable.span
    )


def copied(variable: Variable, twins: Mapping[Variable, Variable]) -> Variable:
    """A variable with the same CPD, over the twins of those of its parents that have one."""
    cpd = replace(variable.cpd, {parent: ref(twins[parent]) for parent in variable.parents if parent in twins})
    parents = [twins.get(parent, parent) for parent in variable.parents]
    faults = tuple(_moved(fault, twins) for fault in variable.faults)
    return Variable(
        variable.name,
        cpd,
        parents,
        variable.domain_for(variable.name),
        variable.span,
        hidden=variable.hidden,
        faults=faults,
    )


def _moved(fault: Fault, twins: Mapping[Variable, Variable]) -> Fault:
    axes, mentions = (tuple(twins.get(each, each) for each in part) for part in (fault.axes, fault.mentions))
    pairs = zip(fault.mentions, mentions, strict=True)
    symbols = {old.symbol: RationalFunction.of(new.symbol) for old, new in pairs if old.symbol and new.symbol}
    cells = np.frompyfunc(lambda cell: substitute(cell, symbols), 1, 1)(fault.cells) if symbols else fault.cells
    return Fault(axes, mentions, as_array(cells), fault.reasons)
