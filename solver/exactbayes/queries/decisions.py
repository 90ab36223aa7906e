"""The action with the least expected loss, and what it would be worth to know more first."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

from exactbayes import limits
from exactbayes.algebra.logic import minimum
from exactbayes.algebra.scalars import Scalar, total
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import InputError
from exactbayes.formula import operations as op
from exactbayes.formula.tree import ZERO, Const, Expr, apply, holds, ref, replace, targets
from exactbayes.model.evidence import Evidence, Intervention
from exactbayes.model.grid import require_cells
from exactbayes.model.laws import Point, Unspecified
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.moments import mean
from exactbayes.queries.query import Inquiry, Subject
from exactbayes.results.kinds import States

Action = tuple[Intervention, ...]


def actions(decisions: Sequence[Variable]) -> list[Action]:
    """Each way to make all the decisions."""
    for decision in decisions:
        if not (isinstance(decision.law, Unspecified) and decision.law.is_decision):
            raise InputError(
                f"`{decision.name}` is not a decision", cure=f"declare it as `{decision.name}: Decision([...])`"
            )
    require_cells(decisions, limits.TIES)
    choices = [
        [
            Intervention(f"do({each.name} = {each.finite.label(value)})", None, each, value)
            for value in each.finite.values
        ]
        for each in decisions
    ]
    return list(product(*choices))


def expected_loss(inquiry: Inquiry, action: Sequence[Evidence], loss: Subject) -> Scalar:
    return simplify(mean(inquiry.given(action), loss))


def best(inquiry: Inquiry, decisions: Sequence[Variable], loss: Subject) -> States:
    losses = {action: expected_loss(inquiry, action, loss) for action in actions(decisions)}
    least = reduce(minimum, losses.values())
    gaps = {action: sign(simplify(each - least)) for action, each in losses.items()}
    if None in gaps.values():
        cure = "find where the choice flips with `threshold`, or give the symbols numbers"
        raise InputError("the best action depends on the values of the symbols", cure=cure)
    chosen = [action for action, gap in gaps.items() if gap == 0]
    return States(
        tuple({each.variable.name: each.variable.finite.label(each.value) for each in action} for action in chosen)
    )


def _settled_by(loss: Subject, news: Sequence[Variable], action: Action) -> Expr:
    """The loss of an action as a formula of the news alone."""
    formula = loss.expr
    for variable in reversed(ancestors(targets(formula), cut=news)):
        chosen = [Const(each.value, variable.sort) for each in action if each.variable is variable]
        if chosen:
            formula = replace(formula, {variable: chosen[0]})
        elif isinstance(variable.law, Point) and variable not in news:
            formula = replace(formula, {variable: variable.law.value})
        elif variable not in news:
            cause = f"the loss depends on `{variable.name}` too, and news that is not finite must settle the loss"
            raise InputError(cause, cure="give a finite variable, such as the result of a test")
    return formula


def value_of_information(
    inquiry: Inquiry, news: Sequence[Variable], decisions: Sequence[Variable], loss: Subject
) -> Scalar:
    """How much less the expected loss is when `news` is seen before deciding."""
    possible = actions(decisions)
    for variable in news:
        if not set(decisions).isdisjoint(ancestors([variable])):
            raise InputError(f"`{variable.name}` depends on the decision, so it cannot be known before it")

    def least_loss(part: Subject) -> Scalar:
        return reduce(minimum, [expected_loss(inquiry, action, part) for action in possible])

    if not all(variable.states for variable in news):
        losses = [_settled_by(loss, news, action) for action in possible]
        return least_loss(loss) - mean(inquiry, loss._replace(expr=apply(op.MIN, *losses)))
    require_cells(news, limits.TIES)
    informed = []
    for values in product(*(variable.finite.values for variable in news)):
        seen = holds(
            op.AND,
            *[holds(op.EQUAL, ref(each), Const(value, each.sort)) for each, value in zip(news, values, strict=True)],
        )
        informed.append(least_loss(loss._replace(expr=apply(op.IF, seen, loss.expr, ZERO))))
    return least_loss(loss) - total(informed)
