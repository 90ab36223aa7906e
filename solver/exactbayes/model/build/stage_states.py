"""The reachable states of the state variable of a multi-stage decision process."""

from math import prod

from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Const, holds, is_finite, replace, targets
from exactbayes.language.formula.values import NUMBER, States, Undefined
from exactbayes.model.cpds import Check, Deterministic
from exactbayes.model.domains import domain_of
from exactbayes.model.state_grid import LARGE_GRID, StateGrid
from exactbayes.model.variable import ancestors


def with_reachable_states(cpd: Deterministic, name: str) -> tuple[Deterministic, States | None]:
    """A formula with the values that it can reach, if it comes after a policy and its parents are linked.

    Taken as independent, the `shelf` and `sold` of `shelf - sold` would widen the states at every stage. An
    intervention can still part them, so the CPD gains a check.
    """
    parents = targets(cpd.value)
    linked = {
        each: each.cpd.value
        for each in parents
        if isinstance(each.cpd, Deterministic) and not set(each.parents).isdisjoint(parents)
    }
    if not linked:
        return cpd, None
    joint = replace(cpd.value, linked)
    if joint.type != NUMBER or not is_finite(joint):
        return cpd, None
    if prod(each.finite.size for each in targets(joint)) > LARGE_GRID:
        return cpd, None
    if not any(each.is_decision and each.parents for each in ancestors(parents)):
        return cpd, None
    states = domain_of(Deterministic(joint), StateGrid(targets(joint)), name)
    if not isinstance(states, States) or type(states.values[-1]) is Undefined:
        return cpd, None
    inside = holds(op.MEMBER, cpd.value, Const(states.values, NUMBER.listed))
    check = Check(inside, "it would leave the values that its formula can reach; declare its `values`")
    return cpd._replace(checks=(*cpd.checks, check)), states
