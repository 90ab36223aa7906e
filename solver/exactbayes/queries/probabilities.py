"""Probabilities of events and of the evidence, odds, Bayes factors and p-values."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from exactbayes.algebra.atoms import ImproperScale
from exactbayes.algebra.definedness import nonzero
from exactbayes.algebra.scalars import Scalar, divide, product
from exactbayes.errors import ImpossibleError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.independent_parts import independent_parts
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Expr, holds, targets
from exactbayes.model.evidence import Intervention, Observation, as_assignment, conjuncts, knowing
from exactbayes.queries.subjects import Subject, names_text, narrowed

_MOST_TABULATED_CELLS = 2_000
# A textbook would rather show a table, above all where it is that of one variable.
_MOST_SHOWN_JOINT_CELLS = 20_000
_MOST_SHOWN_CELLS = 2_000_000


class MarginalLikelihood(NamedTuple):
    """The record of P(evidence | event). `order` says how many times it is a density and not a mass."""

    value: Scalar
    order: int


def probability(conditioned: Conditioned, events: Sequence[Subject]) -> Scalar:
    words = names_text(events)
    event = holds(op.AND, *(each.expr for each in events))
    if conditioned.model.names.endless:
        from exactbayes.queries.endless_sums import with_sums_capped

        event = with_sums_capped(event, {})
    if _is_corner_of_large_table(conditioned, event):
        whole = conditioned.proper_total()
        part = conditioned.given(knowing(event, words, None, conditioned.factory)).total()
        if part.cells[0] == 0 or (not part.divergent and part.arbitrary == whole.arbitrary):
            return divide(part.cells[0], whole.cells[0]) if part.order == whole.order else 0
    return conditioned.expectations([narrowed(conditioned, Subject(words, event))])[0]


def _is_corner_of_large_table(conditioned: Conditioned, event: Expr) -> bool:
    """Whether an event gives values to finite variables whose tables are cheaper to observe than to make."""
    assignments = list(map(as_assignment, conjuncts(event)))
    assigned = [assignment[0] for assignment in assignments if assignment and assignment[0].states]
    families = {member for variable in assigned for member in (variable, *variable.parents)}
    cells = prod(member.states.size for member in families if member.states)
    if len(assigned) < len(assignments):
        return False
    if conditioned.recorder.textbook:
        return len(families) > 1 and cells > (_MOST_SHOWN_JOINT_CELLS if assigned[1:] else _MOST_SHOWN_CELLS)
    return cells > _MOST_TABULATED_CELLS


def odds(conditioned: Conditioned, event: Subject) -> Scalar:
    narrow = narrowed(conditioned, event)
    chance, against = conditioned.expectations([narrow, holds(op.NOT, narrow)])
    if against == 0:
        raise NoAnswerError(f"`{event.name}` is certain, so its odds are infinite")
    return divide(chance, against)


def evidence(conditioned: Conditioned) -> Scalar:
    parts = [conditioned] if conditioned.recorder.textbook else independent_parts(conditioned)
    totals = [part.proper_total() for part in parts]
    return product([_with_scale(each, "the evidence").cells[0] for each in totals])


def bayes_factor(conditioned: Conditioned, first: Subject, second: Subject) -> Scalar:
    """The ratio of the probabilities of the evidence under two events."""
    conditioned.unrecorded().proper_total()
    if textbook := conditioned.recorder.textbook:
        variables = targets((first.expr, second.expr))
        (textbook.posterior if len(variables) == 1 else textbook.update)(conditioned, variables)
    above, above_order = _marginal_likelihood(conditioned, first)
    below, below_order = _marginal_likelihood(conditioned, second)
    if above == 0 and below == 0:
        raise NoAnswerError(f"the evidence is impossible under both `{first.name}` and `{second.name}`")
    if below == 0 or (above != 0 and above_order < below_order):
        raise NoAnswerError(f"the evidence has probability 0 under `{second.name}`, so the Bayes factor is infinite")
    return divide(above, below) if above_order == below_order else 0


def _marginal_likelihood(conditioned: Conditioned, event: Subject) -> MarginalLikelihood:
    supposed = knowing(event.expr, event.name, event.span, conditioned.factory)
    before, after = (each.unrecorded().given(supposed).total() for each in (conditioned.before_evidence(), conditioned))
    for found in (before, after):
        if any(isinstance(each, ImproperScale) for each in found.arbitrary) or found.divergent:
            _with_scale(found, "a Bayes factor")
    if before.cells[0] == 0:
        raise NoAnswerError(f"`{event.name}` has prior probability 0, so it predicts nothing", event.span)
    conditioned.recorder.assume(nonzero(before.cells[0]))
    likelihood = MarginalLikelihood(divide(after.cells[0], before.cells[0]), after.order - before.order)
    conditioned.recorder.add(likelihood)
    return likelihood


def _with_scale(found: Marginal, wanted: str) -> Marginal:
    reasons = [
        *(each.subject for each in found.arbitrary),
        *(f"the prior of `{name}` is improper" for name in found.divergent.values()),
    ]
    if reasons:
        raise NoAnswerError(
            f"{wanted} is not defined here: {reasons[0]}", cure="give proper priors and the data in full"
        )
    return found


def p_value(conditioned: Conditioned, events: Sequence[Subject]) -> Scalar:
    """The tail in a fresh experiment. The null may be a value that the prior does not allow."""
    try:
        if conditioned.recorder.textbook and not conditioned.is_possible():
            # The textbook policy would cancel the null's prior, even where that is 0.
            raise ImpossibleError
        return probability(conditioned, events)
    except ImpossibleError:
        if not all(isinstance(each, Observation) for each in conditioned.evidence):
            raise
        return probability(_with_the_null_imposed(conditioned), events)


def _with_the_null_imposed(conditioned: Conditioned) -> Conditioned:
    """The prior, with each value of the null hypothesis set by `do`."""
    null = [each for each in conditioned.evidence if isinstance(each, Observation)]
    imposed = [Intervention(each.words, each.span, each.variable, each.value) for each in null]
    return conditioned.before_evidence().given(imposed)
