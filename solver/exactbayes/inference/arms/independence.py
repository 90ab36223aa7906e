"""The arms behind some formulas: real unknowns whose posteriors are independent, each with a formula."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, as_scalar, nearest_float
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import may_have_many_hypotheses
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic.like_draws import standardised
from exactbayes.inference.symbolic.recognition import Recognised, dirichlet_alphas, kernel_in, recognise
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, targets
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import Deterministic, Parametric, Switch
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Evidence, Observation
from exactbayes.model.families import FAMILIES, Family
from exactbayes.model.variable import Variable, ancestors
from exactbayes.numerics.random_variables.convolutions import RandomVariable, shared
from exactbayes.numerics.random_variables.named import NAMED_FAMILIES, member_of

_MOST_ARMS = 200
_MOST_DRAWS = 10_000
_MOST_DEFINITIONS = 400
_MOST_FORMULA_PARTS = 30_000


class Arm(NamedTuple):
    """The posterior of one arm. It keeps the `parts` of formulas that start with it, for later queries.

    One that is of no named `family` has its `kernel` instead, unless it is a mixture over many hypotheses.
    """

    family: str
    parameters: Mapping[str, Scalar]
    variable: RandomVariable
    parts: dict[Hashable, Any]
    kernel: tuple[Kernel, Symbol] | None = None


_KNOWN = WeakKeyDictionary[VariableFactory, dict[tuple[Evidence, ...], dict[Hashable, Any]]]()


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
    """The posterior of each variable, if they are arms. A kernel of no family is not yet known to be proper."""
    if not 0 < len(variables) <= _MOST_DRAWS or conditioned.model.is_coupled:
        return None
    asked, touched = set(variables), set(ancestors(conditioned.mentioned))
    priors = {each: prior for each in variables if each not in touched and (prior := _prior(each))}
    if len(asked) - len(priors) + len({tuple(each.parameters.values()) for each in priors.values()}) > _MOST_ARMS:
        return None
    groups = dependent_groups(conditioned, variables)
    if any(len(group & asked) > 1 for group in groups):
        return None
    known = _known(conditioned)
    key = tuple(variables)
    if key not in known:
        found = {each: known[each] for each in variables if each in known}
        if may_have_many_hypotheses(conditioned, variables):
            found |= _mixtures(conditioned, [each for each in variables if each not in priors], len(asked) == 1)
        if missing := [each for each in variables if each not in found]:
            # Recognising the other arms shows that they are proper far sooner than integrating them would.
            lone = [each for group in groups if len(group) == 1 for each in group & touched if each.is_real]
            others = [each for each in lone if each not in missing] if len(lone) <= _MOST_ARMS else []
            updated = [each for each in missing if each not in priors]
            found |= _posteriors(conditioned.unrecorded(), updated, others, may_be_unnamed=len(asked) > 1)
            found |= {each: _member(priors[each]) for each in missing if each in priors}
        # Beside a posterior that may be improper, no other is known to be right.
        if all(arm and arm.family for arm in found.values()):
            known.update(found.items())
        known[key] = found
    arms = {each: arm for each in variables if (arm := known[key][each])}
    return arms if len(arms) == len(variables) else None


def _mixtures(conditioned: Conditioned, variables: Sequence[Variable], is_alone: bool) -> dict[Variable, Arm]:
    """The arms of those variables that are predictions from hypotheses."""
    from exactbayes.inference.arms.mixture_arms import mixture_variable

    found = {each: mixture_variable(conditioned, each, is_alone) for each in variables}
    return {each: Arm("", {}, mixture, {}) for each, mixture in found.items() if mixture}


def dirichlet_of(
    conditioned: Conditioned, shares: Sequence[Variable], variables: Collection[Variable]
) -> Sequence[Scalar] | None:
    """The alphas of some shares and of their rest, if those are a Dirichlet and independent of the other variables."""
    if conditioned.model.is_coupled or any(each in conditioned.observed for each in shares):
        return None
    groups = dependent_groups(conditioned, list(variables))
    if any(shares[0] in group and not group.intersection(variables) <= set(shares) for group in groups):
        return None
    known, key = _known(conditioned), ("Dirichlet", *shares)
    if key not in known:
        symbols = [each.symbol for each in shares if each.symbol]
        known[key] = dirichlet_alphas(symbols, _factors_about(conditioned.unrecorded(), shares))
    return known[key] if len(known[key]) > len(shares) and all(map(has_value, known[key])) else None


def _known(conditioned: Conditioned) -> dict[Hashable, Any]:
    return _KNOWN.setdefault(conditioned.factory, {}).setdefault(conditioned.evidence, {})


def _observed(conditioned: Conditioned) -> dict[Variable, Expr]:
    seen = (each for each in conditioned.evidence if isinstance(each, Observation))
    return {each.variable: Const(each.value, each.variable.type) for each in seen}


def dependent_groups(conditioned: Conditioned, variables: Sequence[Variable]) -> list[set[Variable]]:
    """The unknowns that are joined in the moral graph of the ancestors of some variables and of the evidence."""
    known, scopes = _observed(conditioned), [tuple(each.variables) for each in conditioned.evidence]
    relevant = ancestors([*variables, *(each for scope in scopes for each in scope)])
    scopes += [(each, *each.parents) for each in relevant]
    components = connected_components(scopes, lambda scope: [each for each in scope if each not in known])
    return [{each for scope in part for each in scope}.difference(known) for part in components]


def _prior(variable: Variable) -> Recognised | None:
    """The family of a root, which is its posterior too where no evidence bears on it."""
    cpd = variable.cpd
    if type(cpd) is not Parametric or variable.parents or cpd.family.name not in NAMED_FAMILIES:
        return None
    given = dict(zip(cpd.family.targets, (tree.evaluate(each, {}) for each in cpd.arguments), strict=True))
    formulas = _usual_parameters(cpd.family)
    return Recognised(cpd.family.name, {name: as_scalar(tree.evaluate(each, given)) for name, each in formulas.items()})


@cache
def _usual_parameters(family: Family) -> dict[str, Expr]:
    """The formula of each in the parameters as they were spelt."""
    return {name: family.compiled(name) for name in FAMILIES[family.name].parameters}


def _factors_about(conditioned: Conditioned, variables: Sequence[Variable]) -> list[Factor]:
    with conditioned.naming_conflicts():
        lowering = conditioned.lower(variables)
        if conditioned.evidence and not lowering.symbols:
            # Evidence that bears on no arm must still be possible.
            conditioned.proper_total(scaled=False)
        return conditioned.about(lowering, [each.symbol for each in variables if each.symbol])


def _posteriors(
    conditioned: Conditioned, variables: Sequence[Variable], others: Sequence[Variable], *, may_be_unnamed: bool
) -> dict[Variable, Arm | None]:
    """The arms of some variables, and those of the `others` too if all of these are of named families."""
    factors = _factors_about(conditioned, [*variables, *others])
    found: dict[Variable, Arm | None] = {}
    for variable in [*variables, *others]:
        symbol = variable.symbol
        kernel = kernel_in([symbol], factors) if symbol else None
        recognised = recognise(kernel, [symbol]) if kernel and symbol else None
        found[variable] = _member(recognised) if recognised else None
        if variable in others and not found[variable]:
            return _posteriors(conditioned, variables, (), may_be_unnamed=may_be_unnamed)
        if may_be_unnamed and kernel and symbol and not recognised:
            found[variable] = _unnamed(*standardised(kernel, symbol))
        if not found[variable]:
            return dict.fromkeys(variables)
    return found


def _member(recognised: Recognised) -> Arm | None:
    parameters = {name: as_scalar(value) for name, value in recognised.parameters.items()}
    if recognised.family not in NAMED_FAMILIES or not all(map(has_value, parameters.values())):
        return None
    with np.errstate(all="ignore"):
        member = member_of(recognised.family, **{name: nearest_float(value) for name, value in parameters.items()})
    return Arm(recognised.family, parameters, member, {})


@shared
def _unnamed(kernel: Kernel, symbol: Symbol) -> Arm | None:
    from exactbayes.numerics.random_variables.integrated import Integrated

    if kernel.symbols <= {symbol} and not any(term.deltas for term in kernel.terms):
        with suppress(LimitError):
            return Arm("", {}, Integrated(kernel, symbol), {}, (kernel, symbol))
    return None
