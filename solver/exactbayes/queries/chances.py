"""Probabilities of events and of the evidence."""

from collections.abc import Sequence
from typing import Any

from exactbayes.algebra.scalars import Scalar, divide
from exactbayes.calculus import Weights
from exactbayes.errors import ImpossibleError, NoAnswerError
from exactbayes.formula import operations as op
from exactbayes.formula.tree import Expr, holds, targets
from exactbayes.inference.task import Task, require_proper
from exactbayes.model.evidence import Intervention, Observation, as_assignment, conjuncts, knowing
from exactbayes.model.variable import ancestors
from exactbayes.queries.query import Inquiry, Subject

_JOINT_VARIABLES = 4


def probability(inquiry: Inquiry, events: Sequence[Subject]) -> Scalar:
    words, event = ", ".join(each.name for each in events), holds(op.AND, *(each.expr for each in events))
    variables = targets(event)
    if len(variables) > _JOINT_VARIABLES and sum(map(bool, map(as_assignment, conjuncts(event)))) > _JOINT_VARIABLES:
        if all(
            each.states for each in ancestors([*variables, *(v for e in inquiry.task.evidence for v in e.variables)])
        ):
            # Many values are cheaper to observe than to tabulate.
            together = inquiry.task.given(knowing(event, words, None, inquiry.definer)).total()
            return divide(together.cells[0], _positive_total(inquiry.task).cells[0])
    return inquiry.task.expectations([inquiry.narrow(Subject(words, event))])[0]


def odds(inquiry: Inquiry, event: Subject) -> Scalar:
    narrow = inquiry.narrow(event)
    chance, against = inquiry.task.expectations([narrow, holds(op.NOT, narrow)])
    if against == 0:
        raise NoAnswerError(f"`{event.name}` is certain, so its odds are infinite")
    return divide(chance, against)


def evidence(inquiry: Inquiry) -> Scalar:
    return _with_scale(_positive_total(inquiry.task), "the evidence").cells[0]


def bayes_factor(inquiry: Inquiry, first: Subject, second: Subject) -> Scalar:
    """The ratio of the probabilities of the evidence under two events."""
    _positive_total(inquiry.task)
    (above, above_order), (below, below_order) = (_likelihood(inquiry, event) for event in (first, second))
    if above == 0 and below == 0:
        raise NoAnswerError(f"the evidence is impossible under both `{first.name}` and `{second.name}`")
    if below == 0 or (above != 0 and above_order < below_order):
        raise NoAnswerError(f"the evidence has probability 0 under `{second.name}`, so the Bayes factor is infinite")
    return divide(above, below) if above_order == below_order else 0


def _likelihood(inquiry: Inquiry, event: Subject) -> tuple[Scalar, Any]:
    """P(evidence | event), and how many times it is a density and not a mass."""
    supposed = knowing(event.expr, event.name, event.span, inquiry.definer)
    before, after = (each.given(supposed).task.total() for each in (inquiry.before_evidence(), inquiry))
    for found in (before, after):
        if any("improper" in reason for reason in found.arbitrary) or found.divergent:
            _with_scale(found, "a Bayes factor")
    if before.cells[0] == 0:
        raise NoAnswerError(f"`{event.name}` has prior probability 0, so it predicts nothing", event.span)
    return divide(after.cells[0], before.cells[0]), after.order - before.order


def _positive_total(task: Task) -> Weights:
    with task.naming_conflicts():
        return require_proper(task.total(), None)


def _with_scale(found: Weights, wanted: str) -> Weights:
    reasons = [*found.arbitrary, *(f"the prior of `{name}` is improper" for name in found.divergent.values())]
    if reasons:
        raise NoAnswerError(
            f"{wanted} is not defined here: {reasons[0]}", cure="give proper priors and the data in full"
        )
    return found


def p_value(inquiry: Inquiry, events: Sequence[Subject]) -> Scalar:
    """The tail in a fresh experiment. The null may be a value that the prior does not allow."""
    try:
        return probability(inquiry, events)
    except ImpossibleError:
        null = [each for each in inquiry.task.evidence if isinstance(each, Observation)]
        if len(null) < len(inquiry.task.evidence):
            raise
        imposed = [Intervention(each.words, each.span, each.variable, each.value) for each in null]
        return probability(inquiry.before_evidence().given(imposed), events)


def prior(inquiry: Inquiry, formula: Expr) -> Any:
    return inquiry.answer(formula)
