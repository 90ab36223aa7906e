"""Bayesian decisions: the best actions and policies, playing them, and the values of information and of control."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.algebra.argmax import greatest_of
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.piecewise import delta
from exactbayes.algebra.scalars import Scalar, as_scalar
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ImpossibleError, InputError, LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.policy_elimination import DecisionFunction, OpenChoiceError, Strategy
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import apply, holds, ref
from exactbayes.language.formula.values import Value
from exactbayes.model.evidence import Evidence, Policy
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.evaluation import opened
from exactbayes.queries.number import Number, reported_number
from exactbayes.queries.query import Query
from exactbayes.queries.real_choices import mean_over_readings
from exactbayes.queries.results import DecisionTable, Expected, PolicyResult, StatesResult, TableResult
from exactbayes.queries.strategies import actions_of, setting, solved
from exactbayes.queries.subjects import Goal

_DELTA = op.Operation("delta", delta)


class Controlled(NamedTuple):
    """The record of the best expected utility when a variable is set to each of its `states`, and which are `best`."""

    states: Sequence[str]
    values: Sequence[Scalar]
    best: Sequence[bool]


class Gain(NamedTuple):
    """The record of the best expected utility `before` and `after` some information or control is had."""

    before: Scalar
    after: Scalar


def best(
    conditioned: Conditioned, decisions: Sequence[Variable], goal: Goal
) -> StatesResult | PolicyResult | TableResult:
    _require_open(conditioned, decisions)
    information, strategy, _ = solved(conditioned, decisions, goal)
    is_static = all(map(information.is_static, decisions))
    if isinstance(strategy.obstacle, OpenChoiceError) and is_static and all(each.states for each in decisions):
        return _worth_of_each(conditioned, decisions, goal)
    if strategy.obstacle:
        raise strategy.obstacle
    expected = Expected(goal.noun, reported_number(conditioned, goal.sign * strategy.value))
    if not is_static:
        functions = {each.decision: each for each in strategy.functions}
        return PolicyResult(tuple(table_of(conditioned, functions[each]) for each in decisions), expected)
    ties = _ties([each for each in strategy.functions if information.is_static(each.decision)], decisions)
    return StatesResult(
        tuple({each.name: _label(conditioned, each, tie[each]) for each in decisions} for tie in ties), expected
    )


def played(query: Query, conditioned: Conditioned) -> list[Evidence]:
    """The evidence that every open decision follows the policy that a `best` finds, with the first action of a tie."""
    inner, (decisions, goal) = opened(conditioned.unrecorded(), query)
    _require_open(inner, decisions)
    strategy = solved(inner, decisions, goal).strategy
    if strategy.obstacle:
        raise strategy.obstacle
    chosen = {each.decision for each in strategy.functions}
    idle = [each for each in open_decisions(inner) if each not in chosen and each.states]
    made = [each for each in query.given if each in inner.interventions and each.variables[0].is_decision]
    return [*made, *map(_following, strategy.functions), *(setting(each, each.finite.values[0]) for each in idle)]


def value_of_information(
    conditioned: Conditioned, news: Sequence[Variable], decisions: Sequence[Variable], goal: Goal
) -> Scalar:
    """How much better the best strategy does when `news` is seen before these decisions."""
    _require_open(conditioned, decisions)
    observed = conditioned.observed
    news = [each for each in dict.fromkeys(news) if each not in observed]
    for variable in news:
        if early := next((each for each in ancestors([variable]) if each in decisions), None):
            raise InputError(
                f"`{variable.name}` depends on the decision `{early.name}`, so it cannot be known before it"
            )
    information, uninformed, _ = solved(conditioned, decisions, goal)
    finite = dict.fromkeys(decisions, tuple(each for each in news if each.states))

    def informed(under: Conditioned) -> Scalar:
        return _finite_value(solved(under, decisions, goal, finite).strategy)

    without = _finite_value(uninformed)
    if not (readings := [each for each in news if not each.states]):
        return _gain(conditioned, without, informed(conditioned))
    for other in information.decisions:
        if other not in decisions and information.seen[other].isdisjoint(decisions):
            cause = (
                f"`{readings[0].name}` is not finite, so every open decision must see it, and `{other.name}` does not"
            )
            raise LimitError(cause, cure=f"make that decision first, with `| do({other.name} = ...)`")
    return _gain(conditioned, without, mean_over_readings(conditioned, readings, informed))


def value_of_control(conditioned: Conditioned, variable: Variable, goal: Goal) -> Scalar:
    """How much better the best strategy does when a chance variable can be set before anything else."""
    name = variable.name
    if variable.is_decision or variable in conditioned.observed:
        what = "a decision" if variable.is_decision else "known"
        raise InputError(f"`{name}` is {what} already", cure="name a variable that is left to chance")
    if not variable.states:
        cure = f"compare `E({goal.subject.name} | do({name} = ...))` for some values"
        raise LimitError(f"the value of control is found only for a finite variable, and `{name}` is not", cure=cure)
    uncontrolled = _finite_value(solved(conditioned, (), goal).strategy)
    states, values = [], []
    for action in actions_of([variable]):
        # Evidence on its effects may rule a value out.
        with suppress(ImpossibleError):
            values.append(_finite_value(solved(conditioned.unrecorded().given(action), (), goal).strategy))
            states.append(variable.finite.label(action[0].value))
    if not values:
        raise ImpossibleError
    greatest, reached = greatest_of(values)
    conditioned.recorder.add(Controlled(states, values, [place in reached for place in range(len(values))]))
    return _gain(conditioned, uncontrolled, greatest)


def _gain(conditioned: Conditioned, before: Scalar, after: Scalar) -> Scalar:
    conditioned.recorder.add(Gain(before, after))
    return simplify(after - before)


def open_decisions(conditioned: Conditioned) -> list[Variable]:
    """The model's decisions that the evidence has not made."""
    made = conditioned.observed.keys() | {each.decision for each in conditioned.evidence if isinstance(each, Policy)}
    return [each for each in conditioned.model.variables.values() if each.is_decision and each not in made]


def table_of(conditioned: Conditioned, function: DecisionFunction) -> DecisionTable:
    """A decision function in words, without the rows that cannot occur."""
    decision, seen, _, marks = function
    rows = {
        tuple(each.finite.labels[place] for each, place in zip(seen, row, strict=True)): tuple(
            _label(conditioned, decision, action) for action in actions
        )
        for row in np.ndindex(marks.shape[:-1])
        if (actions := function.at(row))
    }
    return DecisionTable(decision.name, tuple(each.name for each in seen), rows)


def _require_open(conditioned: Conditioned, decisions: Sequence[Variable]) -> None:
    left = set(open_decisions(conditioned))
    for place, decision in enumerate(decisions):
        name = decision.name
        if not decision.is_decision:
            raise InputError(f"`{name}` is not a decision", cure=f"declare it as `{name}: Decision([...])`")
        if decision in decisions[:place]:
            raise InputError(f"the decision `{name}` stands twice")
        if decision not in left:
            raise InputError(f"the evidence has made the decision `{name}` already", cure="name only the open ones")


def _finite_value(strategy: Strategy) -> Scalar:
    if infinite_sign(strategy.value):
        raise LimitError("a gain is found only where the best expected value is finite")
    return strategy.value


def _label(conditioned: Conditioned, decision: Variable, action: Value) -> str | Number:
    return decision.states.label(action) if decision.states else reported_number(conditioned, as_scalar(action))


def _worth_of_each(conditioned: Conditioned, decisions: Sequence[Variable], goal: Goal) -> TableResult:
    """The expected value of each action, with the other decisions at their best."""
    rows = {}
    for action in actions_of(decisions):
        with suppress(ImpossibleError):
            value = solved(conditioned.unrecorded().given(action), (), goal).strategy.value
            labels = tuple(each.variable.finite.label(each.value) for each in action)
            rows[labels] = reported_number(conditioned, goal.sign * value)
    conditioned.recorder.note(
        f"The best policy depends on the symbols, so the expected {goal.noun} of each action is given. "
        "`threshold` finds where two are equal."
    )
    return TableResult(tuple(each.name for each in decisions), rows, f"expected {goal.noun}")


def _ties(functions: Sequence[DecisionFunction], named: Sequence[Variable]) -> list[dict[Variable, Value]]:
    """Every best choice for the named decisions, among some that see only each other."""
    ties: list[dict[Variable, Value]] = [{}]
    for place, function in enumerate(functions):
        needed = set(named).union(*(each.seen for each in functions[place + 1 :]))
        longer = {}
        for tie in ties:
            for action in function.at(_row(function, [tie[each] for each in function.seen])):
                kept = {each: value for each, value in (*tie.items(), (function.decision, action)) if each in needed}
                longer[tuple(kept.values())] = kept
            if len(longer) > limits.TIES:
                raise LimitError(f"more than {limits.TIES:,} choices tie for the best", cure="name fewer decisions")
        ties = list(longer.values())
    return sorted(ties, key=lambda tie: [each.finite.position(tie[each]) or 0 for each in named if each.states])


def _row(function: DecisionFunction, seen: Sequence[Value]) -> tuple[int, ...]:
    return tuple(each.finite.position(value) or 0 for each, value in zip(function.seen, seen, strict=True))


def _first_action(function: DecisionFunction, *seen: Value) -> Value:
    return (function.at(_row(function, seen)) or function.actions)[0]


def _following(function: DecisionFunction) -> Evidence:
    decision = function.decision
    if not function.seen:
        return setting(decision, _first_action(function))
    rule = op.Operation("policy", partial(_first_action, function))
    action = apply(rule, *map(ref, function.seen), type_=decision.type)
    weight = holds(op.EQUAL, ref(decision), action) if decision.states else apply(_DELTA, ref(decision), action)
    return Policy(f"{decision.name} follows its policy", None, weight, decision)
