"""Constant propagation: a deterministic function of fixed variables is fixed too.

An intervention may set a variable to a value outside its domain. Each child's domain, and the validity of its CPD, were
settled without that value, so they are checked afresh.
"""

from collections.abc import Iterable, Mapping, Sequence

from exactbayes.errors import InputError, listing
from exactbayes.inference.factors.factor import Factor
from exactbayes.language.formula.tree import Const, evaluate, replace
from exactbayes.language.formula.values import Undefined, Value, as_key, value_text
from exactbayes.model.check_proofs import proving
from exactbayes.model.cpds import Deterministic, Gate, Tabular, parents_of, with_leaves
from exactbayes.model.domains import can_be, domain_of, faults_of, lies_within
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable


def propagate(
    variables: Iterable[Variable], fixed: dict[Variable, Value], *, beyond_states: bool = False
) -> list[Variable]:
    """Add to `fixed` what follows from it, and return the variables that still need their CPD. Parents come first."""
    remaining = []
    for variable in variables:
        if (
            type(variable.cpd) is Deterministic
            and variable not in fixed
            and all(each in fixed for each in variable.parents)
        ):
            value = evaluate(variable.cpd.value, fixed)
            fits = beyond_states or variable.states is None or variable.states.position(value) is not None
            if fits and type(value) is not Undefined:
                fixed[variable] = as_key(value)
                continue
        remaining.append(variable)
    return remaining


def through_copies(
    factors: list[Factor], variables: Sequence[Variable], fixed: Mapping[Variable, Value]
) -> list[Factor]:
    """The same product, with kernels over a hidden function of one open variable, as `N - 73` is, moved onto that one.

    This is copy propagation. It spares an integral for each joint state of a variable and its copies.
    """
    for variable in reversed(variables):
        if not (variable.hidden and variable.states and type(variable.cpd) is Deterministic) or variable in fixed:
            continue
        sources = [each for each in variable.parents if each not in fixed]
        if len(sources) != 1 or len(variable.parents) == 1 or not sources[0].states:
            continue
        [source] = sources
        grid = StateGrid(sources, fixed)
        if source.finite.size > variable.finite.size:
            continue
        values = grid.filled(grid.evaluate(variable.cpd.value))
        if set(map(type, values)) == {int}:
            # Any cell will do where a value is no state, since the variable's own factor is 0 there.
            places = variable.finite.positions(values)
            factors = [_moved(factor, variable, source, places) for factor in factors]
    return factors


def _moved(factor: Factor, copy: Variable, source: Variable, places: Sequence[int]) -> Factor:
    if copy not in factor.scope or source in factor.scope or not factor.variables:
        return factor
    scope = [source if axis is copy else axis for axis in factor.scope]
    return Factor.of(scope, factor.cells().take(places, axis=factor.scope.index(copy)))


def follow_outside(
    set_outright: Iterable[Variable], variables: list[Variable], fixed: dict[Variable, Value]
) -> list[Variable]:
    """Like `propagate`, for what such values settle. A CPD that they break is refused."""
    outside = {each for each in set_outright if not can_be(each, fixed[each])}
    if not outside:
        return variables
    remaining = []
    for variable in variables:
        causes = [each for each in variable.parents if each in outside]
        if propagate([variable], fixed, beyond_states=bool(causes)):
            remaining.append(variable)
            if causes and (trouble := _what_breaks(variable, fixed)):
                values = listing(f"`{each.name} = {value_text(fixed[each])}`" for each in causes)
                cause = f"the model does not provide for {values}: the law of `{variable.name}` {trouble}"
                raise InputError(cause, cure="if that is meant, let the prior hold the value; probability 0 will do")
        elif not can_be(variable, fixed[variable]):
            outside.add(variable)
    return remaining


def _what_breaks(variable: Variable, fixed: Mapping[Variable, Value]) -> str | None:
    """What goes wrong with a CPD at the fixed values of its parents."""
    if type(variable.cpd) is Tabular:
        return "has no row for it"
    cpd = replace(variable.cpd, {each: Const(fixed[each], each.type) for each in variable.parents if each in fixed})
    cpd = with_leaves(cpd, lambda leaf: leaf._replace(checks=tuple(map(proving, leaf.checks))))
    for fault in faults_of(cpd, (), tolerate_undefined=variable.hidden):
        failures = [cell == 1 for cell in fault.cells.flat]
        if all(failures) if variable.faults else any(failures):
            return f"is invalid there, since {fault.reasons.flat[failures.index(True)]}"
    if variable in fixed or type(cpd) is Gate:
        return None
    fits = lies_within(domain_of(cpd, StateGrid(parents_of(cpd)), variable.name), variable)
    return None if fits else "would give new values too"
