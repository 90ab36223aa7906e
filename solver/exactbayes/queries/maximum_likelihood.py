"""Maximum-likelihood estimates: which variables are maximised, and the likelihood as a function of them.

The real roots are the parameters. They are maximised together, so that the estimate of a formula is that formula of
the estimates. A variable with random parents is no parameter, and has the likelihood P(evidence | X = x).
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.kernel import ONE, Cell, Kernel
from exactbayes.algebra.piecewise import equal
from exactbayes.algebra.scalars import as_scalar, call_of, divide
from exactbayes.errors import LimitError, NoAnswerError, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.factor_graph import handle
from exactbayes.inference.factors.factor import Factor, multiply, sum_out
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import Fixed, factor_on, factor_over, own_grid
from exactbayes.inference.lowering.joint_factors import joint_weights
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.symbolic import eliminate
from exactbayes.inference.symbolic.markers import divergence_of
from exactbayes.language.formula.tree import Expr, Ref, ref, replace, targets
from exactbayes.model.cpds import Coupled, Deterministic
from exactbayes.model.evidence import Evidence, Intervention, Observation
from exactbayes.model.joint_density import JointDensity
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.cpt import conditional_table, is_drawn
from exactbayes.queries.modes import highest_states, in_free_variables, refuse_long_chain
from exactbayes.queries.results import StatesResult
from exactbayes.queries.subjects import Subject, flattened


class Estimated(NamedTuple):
    """The record of the variables that were `maximised`, and of those that were `summed` out by their CPDs.

    It `is_ratio` where the likelihood had to be found as the posterior over the prior.
    """

    maximised: Sequence[Variable]
    summed: Sequence[Variable]
    is_ratio: bool


def mle(conditioned: Conditioned, subjects: Sequence[Subject]) -> StatesResult:
    refuse_long_chain(conditioned)
    parts = flattened(subjects)
    roots = _Roots(conditioned)
    if formulas := roots.formulas(parts):
        variables = roots.with_nuisances(targets(tuple(formulas.values())))
    else:
        formulas = in_free_variables(conditioned, parts)
        variables = targets(tuple(formulas.values()))
    if not any(_is_data(each, variables) for each in conditioned.evidence):
        cause = "nothing else is observed, so every value is as likely as any other"
        raise NoAnswerError(cause, cure="give the data under `observe`")
    with conditioned.naming_conflicts():
        causes = set(ancestors(variables, roots.intervened)) - roots.intervened - set(variables)
        is_ratio = not causes.isdisjoint(ancestors(_seen(conditioned), roots.intervened.union(variables)))
        if is_ratio:
            lowering = conditioned.lower(variables)
            extra = [_inverse_prior(conditioned, variables, lowering.fixed)]
        else:
            lowering = conditioned.lower(variables, flat=variables)
            extra = [_support(conditioned, each, variables, lowering) for each in variables]
        if textbook := conditioned.recorder.textbook:
            textbook.likelihood(conditioned, variables, is_ratio)
            linked = roots.linked_to(variables).intersection(lowering.relevant).difference(variables, lowering.fixed)
            summed = [each for each in lowering.relevant if each in linked and not each.hidden and is_drawn(each)]
            conditioned.recorder.add(Estimated(variables, summed, is_ratio))
        return highest_states(conditioned, formulas, variables, lowering, extra)


class _Roots:
    """The variables of a model under evidence that have no random parent, but for earlier elements of their list."""

    def __init__(self, conditioned: Conditioned) -> None:
        self._conditioned = conditioned
        self.intervened = set(conditioned.intervened)
        self._observed = conditioned.observed

    def __contains__(self, variable: Variable) -> bool:
        lists = self._conditioned.model.lists
        parents = [each for each in variable.named_parents if each not in self.intervened]
        is_first = all(variable in lists and lists.get(each) == lists[variable] for each in parents)
        return variable in self.intervened or (is_first and not variable.hidden and is_drawn(variable))

    def formulas(self, parts: Sequence[Subject]) -> dict[str, Expr] | None:
        """Each subject as a formula of real roots, and of other roots that are subjects. None if one is not that."""
        named = {part.expr.target for part in parts if type(part.expr) is Ref}
        written: dict[Variable, Expr] = {}
        for variable in ancestors(targets(tuple(part.expr for part in parts)), self.intervened):
            if variable in self and (variable.is_real or variable in named or variable in self.intervened):
                written[variable] = ref(variable)
            elif isinstance(cpd := variable.cpd, Deterministic) and variable.is_real and variable not in self._observed:
                formula = cpd.value
                if all(each in written for each in targets(formula)):
                    written[variable] = replace(formula, written)
        formulas = {}
        for part in parts:
            used = targets(part.expr)
            if not (set(used) <= written.keys() and (type(part.expr) is Ref or any(each.is_real for each in used))):
                return None
            formulas[part.name] = replace(part.expr, written)
        return formulas

    def with_nuisances(self, named: Sequence[Variable]) -> list[Variable]:
        """Some roots, the elements before them, and the real roots that share a factor of the likelihood with these."""
        own = [each for each in ancestors(named, self.intervened) if each in self and each not in self._observed]
        others = [each for each in self.linked_to(named) if each.is_real and each in self]
        systems = [each.cpd.system for each in (*named, *others) if isinstance(each.cpd, Coupled)]
        tied = [each for joint in systems if isinstance(joint, JointDensity) for each in joint.members]
        return sorted({*named, *own, *others, *tied}, key=lambda each: each.order)

    def linked_to(self, variables: Sequence[Variable]) -> set[Variable]:
        """The unobserved variables behind the evidence that a chain of factors joins to these."""
        relevant = ancestors([*variables, *_seen(self._conditioned)], self.intervened)
        scopes = [[each, *each.parents] for each in relevant if each not in self.intervened]
        scopes += [list(each.variables) for each in self._conditioned.lowered_evidence]
        groups = connected_components([[x for x in scope if x not in self._observed] for scope in scopes], iter)
        members = [{each for scope in group for each in scope} for group in groups]
        return {each for group in members if not group.isdisjoint(variables) for each in group}


def _seen(conditioned: Conditioned) -> list[Variable]:
    return [variable for each in conditioned.lowered_evidence for variable in each.variables]


def _is_data(evidence: Evidence, estimated: Sequence[Variable]) -> bool:
    if isinstance(evidence, Observation):
        return type(evidence) is not Intervention and evidence.variable not in estimated
    return True


def _inverse_prior(conditioned: Conditioned, variables: Sequence[Variable], fixed: Fixed) -> Factor:
    """One over the prior, by which the posterior becomes P(evidence | variables)."""
    before = conditioned.unrecorded().before_evidence()
    if all(each.states for each in variables):
        return factor_over(variables, [weight and divide(1, weight) for weight in before.weights(variables)])

    seen = {each.symbol: as_scalar(fixed[each]) for each in variables if each.symbol and each in fixed}

    def inverse(prior: Kernel) -> Kernel:
        if any(divergence_of(term) or term.deltas for term in prior.terms):
            raise _no_likelihood(variables)
        return prior and prior.without_markers().substitute(seen) ** -1

    reduced = before.lower(variables).reduced(list(map(handle, variables)))
    if (factor := _marginal(reduced, variables, inverse)) is None:
        raise _no_likelihood(variables)
    return factor


def _no_likelihood(variables: Sequence[Variable]) -> LimitError:
    names = listing(f"`{each.name}`" for each in variables)
    return LimitError(
        f"the probability of the evidence given {names} needs the prior density there, which has no formula",
        cure="ask for the `mode`, or for the `mle` of the variables that have no parents",
    )


def _support(conditioned: Conditioned, variable: Variable, among: Sequence[Variable], lowering: Lowering) -> Factor:
    """1 wherever a variable can lie, given those of its parents that are estimated with it."""
    fixed = lowering.fixed
    if variable.parents and all(each.states and each in among for each in (variable, *variable.parents)):
        family, chances = conditional_table(variable, conditioned.settings)
        return factor_over(family, [int(chance != 0) for chance in chances])
    if variable.symbol and variable not in fixed:
        cut = {*among, *fixed} - {variable}
        laws = [each for each in ancestors([variable], cut) if each not in cut]
        if isinstance(variable.cpd, Coupled) and isinstance(joint := variable.cpd.system, JointDensity):
            factors = [joint_weights(joint, fixed)]
        else:
            factors = [factor for each in laws for factor in cpd_factors(each, fixed, scaled=False)]
        if support := _marginal(factors, among, _indicator):
            return support
    return factor_on(own_grid(variable, [], fixed), 1)


def _marginal(factors: Sequence[Factor], keep: Sequence[Variable], change: Callable[[Kernel], Cell]) -> Factor | None:
    """A function of the product of some factors, once all but `keep` is eliminated. None if that has no formula."""
    handles = list(map(handle, keep))
    joint = multiply(eliminate(factors, handles) or [Factor.of((), 1)])
    for axis in [axis for axis in joint.scope if axis not in handles]:
        joint = sum_out(joint, axis)
    return joint.map(lambda cell: change(Kernel.of(cell))) if set(joint.variables) <= set(handles) else None


def _indicator(density: Kernel) -> Kernel:
    """1 within the bounds of any term of a density, and at its point masses."""
    if len(density.terms) == 1:
        [term] = density.terms
        return Kernel.term(1, [pair for pair in term.powers if call_of(pair[0], "delta")], term.bounds)
    regions = {
        prod((Kernel.of(equal(*delta.arguments)) for delta in term.deltas), start=Kernel.term(bounds=term.bounds))
        for term in density.terms
    }
    return ONE - prod((ONE - region for region in regions), start=ONE)
