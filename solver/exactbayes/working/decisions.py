"""The expected loss of each action, with and without more information."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from exactbayes.algebra.logic import minimum
from exactbayes.algebra.scalars import Scalar, divide, total
from exactbayes.formula import operations as op
from exactbayes.formula.tree import Apply
from exactbayes.model.variable import Variable
from exactbayes.queries.decisions import Action, actions, expected_loss, outcomes
from exactbayes.queries.query import Subject
from exactbayes.results import notation as n
from exactbayes.results.maths import Math
from exactbayes.results.number import Number
from exactbayes.results.steps import Grid, Part, Prose, Step, forms_of
from exactbayes.working import expectations
from exactbayes.working.case import Case
from exactbayes.working.pen import Pen, elided
from exactbayes.working.shares import ROWS_IN_FULL, series, states_at

_WORKED_ACTIONS = 4


def best(case: Case, decisions: Sequence[Variable], loss: Subject) -> list[Step]:
    return _choice(case, decisions, loss)[0]


def value_of_information(
    case: Case, news: Sequence[Variable], decisions: Sequence[Variable], loss: Subject
) -> list[Step]:
    inquiry, possible, (noun, sign, _) = case.inquiry, actions(decisions), _goal(loss)
    steps, least = _choice(case, decisions, loss)
    weights = inquiry.given(possible[0]).task.weights(news)
    whole, pen = total(weights), Pen.suiting((), inquiry.task.settings.digits)
    learnt = []
    for row, outcome in enumerate(outcomes(news)):
        if weights[row] != 0:
            informed = inquiry.given(outcome)
            losses = [expected_loss(informed, action, loss) for action in possible]
            learnt.append((row, divide(weights[row], whole), losses, reduce(minimum, losses)))
    shown = range(len(possible) if len(possible) <= _WORKED_ACTIONS else 0)
    rows = [
        each
        and [
            *states_at(news, each[0]),
            pen(each[1]),
            *(pen(sign * each[2][i]) for i in shown),
            _words(possible[each[2].index(each[3])]) if each[3] in each[2] else "",
        ]
        for each in elided(learnt, ROWS_IN_FULL)
    ]
    header = [
        *(n.name(each.name) for each in news),
        "probability",
        *(f"{noun} of {_words(possible[i])}" for i in shown),
        "best",
    ]
    table: list[Part] = [
        Prose(
            f"For each thing that could be learnt, find the expected {noun} of each action again, and take the best."
        ),
        Grid(header, rows, keys=len(news)),
        *pen.remark(),
    ]
    pen = pen.for_difference(least, case.number.scalar)
    average = series(range(len(learnt)), lambda i: n.crossed(pen(learnt[i][1]), pen(sign * learnt[i][3])))
    sides = [pen(sign * least), average][::sign]
    how = Prose(f"The information is worth the change in the best expected {noun}, on average over what it could be.")
    worth = pen.reckoning("value of information", numbers=n.minus(*sides), answer=case.number)
    return [*steps, Step("Deciding with the information", table), Step("The value of the information", [how, *worth])]


def _choice(case: Case, decisions: Sequence[Variable], loss: Subject) -> tuple[list[Step], Scalar]:
    """The steps to the best action, and its expected loss."""
    inquiry, possible, (noun, sign, goal) = case.inquiry, actions(decisions), _goal(loss)
    losses = [expected_loss(inquiry, action, loss) for action in possible]
    steps = []
    for action, value in list(zip(possible, losses, strict=True))[
        : _WORKED_ACTIONS if len(possible) <= _WORKED_ACTIONS else 1
    ]:
        acted = inquiry.given(action)
        *before, last = expectations.mean(case.about(acted, sign * value), acted.with_answers(goal))
        steps += [*before, Step(f"The expected {noun} of {_words(action)}", last.parts)]
    least, pen = reduce(minimum, losses), Pen.suiting((), inquiry.task.settings.digits)
    chosen = [place for place, value in enumerate(losses) if value is least or value == least]
    places = sorted({*range(min(len(possible), ROWS_IN_FULL)), *chosen[:1]})
    numbers = [_comparable(inquiry.number(sign * losses[place]), pen) for place in places]
    rows: list[Any] = [
        [_words(possible[place]), number, "best" * (place in chosen)]
        for place, number in zip(places, numbers, strict=True)
    ]
    grid = Grid(
        [", ".join(each.name for each in decisions), f"expected {noun}", ""],
        rows + [None] * (len(rows) < len(possible)),
    )
    how = Prose(f"Take the action with the {'least' if sign > 0 else 'greatest'} expected {noun}.")
    return [*steps, Step("Compare the actions", [how, grid, *pen.remark()])], least


def _comparable(number: Number, pen: Pen) -> Math:
    """A fraction with its decimal beside it."""
    (_, exact), *others = forms_of(number)
    return n.related(exact, *others[0]) if others and pen.exact(number.scalar) else pen(number.scalar)


def _goal(loss: Subject) -> tuple[str, int, Subject]:
    """What the goal is called, its sign as a loss, and its formula. A utility reaches the solver negated."""
    if type(loss.expr) is Apply and loss.expr.operation is op.NEGATE and not loss.name.startswith("-"):
        return "utility", -1, loss._replace(expr=loss.expr.operands[0])
    return "loss", 1, loss


def _words(action: Action) -> str:
    return ", ".join(each.variable.finite.label(each.value) for each in action)
