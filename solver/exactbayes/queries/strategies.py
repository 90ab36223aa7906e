"""The best strategy of a decision problem, from its influence diagram.

A finite model is lowered to factors, one for each term of the utility. Any other has its expected utility tabulated, by
one mean for each action and each thing that could be seen. `inference.policy_elimination` solves either.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.scalars import Scalar, normalised
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import InputError, LimitError, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.constant_propagation import propagate
from exactbayes.inference.lowering.grid_factors import factor_over
from exactbayes.inference.policy_elimination import DecisionFunction, Potentials, Strategy
from exactbayes.inference.records import Record
from exactbayes.inference.second_moments import definitions
from exactbayes.inference.symbolic import marginalise
from exactbayes.inference.symbolic.marginal import holds_kernels
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import terms_of
from exactbayes.language.formula.tree import Const, apply, targets
from exactbayes.language.formula.values import NUMBER, Undefined, Value, as_key
from exactbayes.model.evidence import Draws, Evidence, Intervention, JeffreyEvidence, Observation, Policy
from exactbayes.model.information_structure import Information
from exactbayes.model.state_grid import StateGrid, require_cells
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.evaluation import with_answers
from exactbayes.queries.moments import mean
from exactbayes.queries.query import queries_in
from exactbayes.queries.real_choices import best_real_action, means_by_formula
from exactbayes.queries.subjects import Goal, Subject

Action = tuple[Intervention, ...]

MOST_WORKED_ACTIONS = 4
"""Of more actions than this, the textbook policy records the work on the first alone."""

_MOST_LISTED_ACTIONS = 40


class ExpectedValue(NamedTuple):
    """The record of one action's expected loss or utility, with the `records` of that mean.

    `subject` is the loss or utility, with the queries in it answered under this action.
    """

    action: Action
    subject: Subject
    value: Scalar
    records: Sequence[Record]


class Solved(NamedTuple):
    """A decision problem and its best strategy, with the `records` of the way there. It is a record itself."""

    information: Information
    strategy: Strategy
    records: Sequence[Record]


def setting(variable: Variable, value: Value) -> Intervention:
    words = f"do({variable.name} = {variable.states.label(value)})" if variable.states else f"do({variable.name})"
    return Intervention(words, None, variable, value)


def actions_of(decisions: Sequence[Variable]) -> list[Action]:
    """Each way to make some finite decisions at once, the last changing fastest."""
    require_cells(decisions, limits.TIES)
    return list(product(*([setting(each, value) for value in each.finite.values] for each in decisions)))


def solved(
    conditioned: Conditioned,
    named: Sequence[Variable],
    goal: Goal,
    news: Mapping[Variable, Sequence[Variable]] | None = None,
) -> Solved:
    """The best strategy for the `named` decisions and all others that matter. `news` adds to what decisions see."""
    about = [*named, *(variable for each in conditioned.evidence for variable in each.variables)]
    if queries_in(goal.subject.expr):
        about += [each for each in conditioned.model.variables.values() if each.is_decision]
    about += [each for each in targets(goal.subject.expr) if isinstance(each, Variable)]
    known = conditioned.observed
    propagate(ancestors(about), known)
    played = {each.decision for each in conditioned.evidence if isinstance(each, Policy)}
    information = Information(about, known.keys() | played, news or {})
    _require_answerable(conditioned, information)
    inner = conditioned.nested()
    with conditioned.naming_conflicts():
        potentials = _lowered(inner, information, goal, known) or _by_one_formula(inner, information, goal)
        strategy = potentials.solve(information) if potentials else _by_means(inner, information, goal)
    found = Solved(information, strategy, inner.recorder.records)
    conditioned.recorder.add(found)
    return found


def _require_answerable(conditioned: Conditioned, information: Information) -> None:
    rules = [each for each in information.decisions if not information.is_static(each)]
    for variable in information.chance_seen:
        if not variable.states:
            decision = next(each for each in rules if variable in information.seen[each])
            cause = f"`{decision.name}` sees `{variable.name}`, which is not finite, so its policy is no table"
            raise LimitError(cause, cure=f"give `{variable.name}` a value after a `|`, or see a finite variable of it")
    for evidence in conditioned.evidence if rules else ():
        if type(evidence) not in (Intervention, Policy) and (late := _upstream(conditioned, evidence) & set(rules)):
            name = min(late, key=rules.index).name
            cause = f"`{evidence.words}` comes after the decision `{name}`, whose policy is still to be chosen"
            raise InputError(cause, cure=f"say what was chosen with `do({name} = ...)`, or leave this evidence out")


def _upstream(conditioned: Conditioned, evidence: Evidence) -> set[Variable]:
    return set(ancestors(evidence.variables, conditioned.intervened))


def _potentials(conditioned: Conditioned, chances: list[Factor], utilities: list[Factor]) -> Potentials:
    # Decimals could not prove a tie.
    settings = conditioned.settings
    settings = replace(settings, arithmetic="auto") if settings.arithmetic == "numeric" else settings
    return Potentials(chances, utilities, settings, conditioned.recorder)


def _lowered(
    conditioned: Conditioned, information: Information, goal: Goal, known: Mapping[Variable, Value]
) -> Potentials | None:
    """The factors of a finite model, or None if the problem needs means. So does a textbook, for a few actions."""
    decisions = information.decisions
    subject = goal.subject
    if queries_in(subject.expr) or conditioned.model.frequencies or not all(each.states for each in decisions):
        return None
    is_short = not information.chance_seen and prod(each.finite.size for each in decisions) <= _MOST_LISTED_ACTIONS
    uncut = [each for each in conditioned.evidence if isinstance(each, Draws | JeffreyEvidence)]
    if (is_short and conditioned.recorder.textbook) or any(_upstream(conditioned, e) & set(decisions) for e in uncut):
        return None
    terms = terms_of(apply(op.MULTIPLY, Const(goal.sign), subject.expr), definitions(known))
    terms = [conditioned.factory.narrow(each, subject.name, subject.span) for each in terms]
    wanted = [*targets(tuple(terms)), *information.chance_seen]
    lowering = conditioned.unrecorded().lower(wanted, flat=decisions)
    if lowering.symbols or any(map(holds_kernels, lowering.factors)):
        return None
    grids = [StateGrid(targets(term), lowering.fixed) for term in terms]
    tables = [grid.filled(grid.evaluate(term)) for grid, term in zip(grids, terms, strict=True)]
    if any(Undefined in set(map(type, cells.flat)) for cells in tables):
        return None
    potentials = _potentials(conditioned, [], [Factor.of(g.axes, c) for g, c in zip(grids, tables, strict=True)])
    for factors in lowering.by_source.values():
        potentials.chances += _over_variables([each.fixed(lowering.observed) for each in factors], potentials)
    return potentials


def _over_variables(factors: list[Factor], potentials: Potentials) -> list[Factor]:
    """The factors of one CPD as probabilities. Those of a gate have axes of their own, and negative cells."""
    axes = list(dict.fromkeys(axis for each in factors for axis in each.scope))
    variables = [each for each in axes if isinstance(each, Variable)]
    if len(variables) == len(axes):
        return factors
    require_cells(variables)
    return [factor_over(variables, marginalise(factors, {}, variables, potentials.settings).cells)]


def _by_one_formula(conditioned: Conditioned, information: Information, goal: Goal) -> Potentials | None:
    """The utilities of a lone decision among many numbers, if their mean is one formula of the action."""
    if len(information.decisions) != 1 or information.chance_seen:
        return None
    [decision] = information.decisions
    states = decision.states
    if not states or states.type != NUMBER or states.size <= _MOST_LISTED_ACTIONS:
        return None
    if _has_late_evidence(conditioned, information):
        return None
    require_cells([decision], limits.TIES)
    means = means_by_formula(conditioned, decision, goal.subject)
    return _potentials(conditioned, [], [factor_over([decision], [goal.sign * e for e in means])]) if means else None


def _has_late_evidence(conditioned: Conditioned, information: Information) -> bool:
    """Whether something is known that an open decision bears on."""
    facts = [each for each in conditioned.evidence if type(each) is not Intervention]
    return any(_upstream(conditioned, each) & information.seen.keys() for each in facts)


def _by_means(conditioned: Conditioned, information: Information, goal: Goal) -> Strategy:
    """The strategy from one table of expected utilities. A real decision is optimised in each cell."""
    finite = [each for each in information.decisions if each.states]
    real = _real_decision(information)
    scope = [*finite, *information.chance_seen]
    require_cells(scope, limits.TIES)
    chances: list[Scalar] = []
    utilities: list[Scalar] = []
    peaks: list[list[Scalar]] = []
    actions = actions_of(finite)
    for place, action in enumerate(actions):
        is_worked = not (real or information.chance_seen) and (place == 0 or len(actions) <= MOST_WORKED_ACTIONS)
        acted = (conditioned.nested() if is_worked else conditioned.unrecorded()).given(action)
        for outcome, chance in _outcomes(acted.unrecorded(), information):
            utility: Scalar = 0
            best: list[Scalar] = []
            if chance != 0 and real:
                peak = best_real_action(acted.given(outcome), real, goal.subject, goal.sign)
                conditioned.recorder.add(peak)
                utility, best = goal.sign * peak.value, peak.actions
            elif chance != 0:
                subject = with_answers(acted.given(outcome), goal.subject)
                value = simplify(mean(acted.given(outcome), subject))
                utility = goal.sign * value
                if is_worked:
                    conditioned.recorder.add(ExpectedValue(action, subject, value, acted.recorder.records))
            chances.append(chance)
            utilities.append(utility)
            peaks.append(best)
    if information.chance_seen and any(map(infinite_sign, utilities)):
        raise LimitError("a policy is found only where every action has a finite expected value")
    potentials = _potentials(conditioned, [factor_over(scope, chances)], [factor_over(scope, utilities)])
    strategy = potentials.solve(information.without(real) if real else information)
    if real:
        values = list(dict.fromkeys(as_key(each) for best in peaks for each in best))
        marks = np.array([[each in map(as_key, best) for each in values] for best in peaks], dtype=bool)
        shape = [*(each.finite.size for each in scope), len(values)]
        strategy.functions.append(DecisionFunction(real, tuple(scope), values, marks.reshape(shape)).reduced())
    return strategy


def _real_decision(information: Information) -> Variable | None:
    """The real decision, if there is one. It must be the last."""
    decisions = information.decisions
    real = next((each for each in decisions if not each.states), None)
    if real is None:
        return None
    if len(reals := [each for each in decisions if not each.states]) > 1:
        cause = f"{listing(f'`{each.name}`' for each in reals)} are real decisions, and only one can be optimised"
        raise LimitError(cause, cure="give the others a list of actions, such as `0..1 by 0.1`")
    if not information.knowable(real, decisions).issuperset([*decisions, *information.chance_seen]):
        cause = f"the real decision `{real.name}` can be optimised only if no other is made after it"
        raise LimitError(cause, cure="give it a list of actions, such as `0..1 by 0.1`")
    return real


def _outcomes(acted: Conditioned, information: Information) -> Iterator[tuple[Sequence[Evidence], Scalar]]:
    """Each thing that could be seen, with its probability. All are 0 for an action that the evidence rules out."""
    seen = information.chance_seen
    outcomes = list(product(*([Observation(e.name, None, e, value) for value in e.finite.values] for e in seen)))
    if _has_late_evidence(acted, information) and not acted.is_possible():
        chances: Sequence[Any] = [0] * len(outcomes)
    else:
        chances = normalised(acted.weights(seen)) if seen else [1]
    return zip(outcomes, chances, strict=True)
