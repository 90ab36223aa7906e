"""The arms behind some formulas: real unknowns whose posteriors are independent members of named families."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, as_scalar, enclose
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.symbolic import Recognised, recognise
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, targets
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import Deterministic, Parametric, Switch
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Evidence, Observation
from exactbayes.model.variable import Variable, ancestors
from exactbayes.numerics.random_variables.convolutions import RandomVariable
from exactbayes.numerics.random_variables.named import member_of

_MOST_ARMS = 1_000
_MOST_DEFINITIONS = 400
_MOST_FORMULA_PARTS = 5_000


class Arm(NamedTuple):
    """The posterior of one arm. It keeps the `parts` of formulas that start with it, for later queries."""

    family: str
    parameters: Mapping[str, Scalar]
    variable: RandomVariable
    parts: dict[Hashable, Any]


_KNOWN = WeakKeyDictionary[VariableFactory, dict[tuple[Evidence, ...], dict[Variable, Arm | None]]]()


def spelt_out(conditioned: Conditioned, formula: Expr) -> Expr | None:
    """A formula with each defined or observed quantity spelt out, if that leaves only real unknowns."""
    known = _observed(conditioned)
    for _ in range(_MOST_DEFINITIONS):
        variables: list[Variable] = targets(formula)
        if sum(1 for _ in tree.walk(formula)) > _MOST_FORMULA_PARTS:
            return None
        definitions = {each: found for each in variables if (found := known.get(each) or _definition(each))}
        if not definitions:
            return formula if all(each.is_real for each in variables) else None
        formula = _with_choices_made(tree.replace(formula, definitions))
    return None


def _with_choices_made(formula: Expr) -> Expr:
    """A formula without the branches and the items of lists that constants rule out."""
    if type(formula) is not Apply:
        return formula
    match formula.operation, [_with_choices_made(each) for each in formula.operands]:
        case op.IF, [Const(bool(test)), then, otherwise]:
            return then if test else otherwise
        case op.INDEX, [items, Const() as position, Const(int(first)), Const(str(name))]:
            return tree.item_of(items, position, name, first)
        case operation, operands:
            return tree.apply(operation, *operands, type_=formula.type)
    return formula


def _definition(variable: Variable) -> Expr | None:
    match variable.cpd:
        case Deterministic(value) if not variable.faults:
            return value
        case Switch(selector, branches) if not variable.faults and all(
            type(each) is Deterministic for each in branches
        ):
            values = [each.value for each in branches if type(each) is Deterministic]
            listed = tree.apply(op.LIST, *values, type_=variable.type.listed)
            return tree.item_of(listed, selector, variable.name, first=0)
        case Parametric(family, [test]) if family.kind == "truth" and test.type == TRUTH and type(test) is not Ref:
            return test
    return None


def arms_of(conditioned: Conditioned, variables: Sequence[Variable]) -> dict[Variable, Arm] | None:
    """The posterior of each variable, if they are arms."""
    if not 0 < len(variables) <= _MOST_ARMS or conditioned.model.is_coupled:
        return None
    groups = _dependent_groups(conditioned, variables)
    if any(len(group.intersection(variables)) > 1 for group in groups):
        return None
    known = _KNOWN.setdefault(conditioned.factory, {}).setdefault(conditioned.evidence, {})
    if missing := [each for each in variables if each not in known]:
        # Recognising the other arms shows that they are proper far sooner than integrating them would.
        lone = [each for group in groups for each in group if len(group) == 1 and each.is_real]
        others = [each for each in lone if each not in missing] if len(lone) <= _MOST_ARMS else []
        found = _posteriors(conditioned.unrecorded(), [*missing, *others])
        if all(found[each] for each in missing) and not all(found.values()):
            found = _posteriors(conditioned.unrecorded(), missing)
        # Beside a posterior that may be improper, no other is known to be right.
        is_proper = all(found.values())
        known.update({each: arm for each, arm in found.items() if each not in known and (is_proper or not arm)})
    arms = {each: arm for each in variables if (arm := known.get(each))}
    return arms if len(arms) == len(variables) else None


def as_float(value: Scalar) -> float:
    return float(enclose(value, 64))


def _observed(conditioned: Conditioned) -> dict[Variable, Expr]:
    seen = (each for each in conditioned.evidence if isinstance(each, Observation))
    return {each.variable: Const(each.value, each.variable.type) for each in seen}


def _dependent_groups(conditioned: Conditioned, variables: Sequence[Variable]) -> list[set[Variable]]:
    """The unknowns that are joined in the moral graph of the ancestors of some variables and of the evidence."""
    known, scopes = _observed(conditioned), [tuple(each.variables) for each in conditioned.evidence]
    relevant = ancestors([*variables, *(each for scope in scopes for each in scope)])
    scopes += [(each, *each.parents) for each in relevant]
    components = connected_components(scopes, lambda scope: [each for each in scope if each not in known])
    return [{each for scope in part for each in scope}.difference(known) for part in components]


def _untouched_prior(conditioned: Conditioned, variable: Variable) -> Recognised | None:
    """A root that no evidence bears on keeps its family, also one whose kernel no rule recognises."""
    cpd, seen = variable.cpd, [each for evidence in conditioned.evidence for each in evidence.variables]
    if type(cpd) is not Parametric or variable.parents or cpd.family.respelt or variable in ancestors(seen):
        return None
    values = [as_scalar(tree.evaluate(each, {})) for each in cpd.arguments]
    return Recognised(cpd.family.name, dict(zip(cpd.family.parameters, values, strict=True)))


def _posteriors(conditioned: Conditioned, variables: Sequence[Variable]) -> dict[Variable, Arm | None]:
    symbols = {each: each.symbol for each in variables if each.symbol}
    with conditioned.naming_conflicts():
        factors = conditioned.about(conditioned.lower(variables), list(symbols.values()))
    found: dict[Variable, Arm | None] = dict.fromkeys(variables)
    for variable, symbol in symbols.items():
        own = [factor for factor in factors if symbol in factor.variables]
        if any(factor.scope or len(factor.variables) > 1 for factor in own):
            continue
        kernel = Kernel.product([Kernel.of(1), *(Kernel.of(each.cells().item()) for each in own)])
        recognised = recognise(kernel, [symbol]) or _untouched_prior(conditioned, variable)
        parameters = {name: as_scalar(value) for name, value in recognised.parameters.items()} if recognised else {}
        if recognised and all(map(has_value, parameters.values())):
            with np.errstate(all="ignore"):
                member = member_of(recognised.family, {name: as_float(value) for name, value in parameters.items()})
            found[variable] = Arm(recognised.family, parameters, member, {}) if member else None
    return found
