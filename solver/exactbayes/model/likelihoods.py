"""A likelihood that is given outright, as a number for each state or as a formula."""

from collections.abc import Sequence

from exactbayes.errors import InputError
from exactbayes.formula import operations as op
from exactbayes.formula.text import Text
from exactbayes.formula.tree import ONE, ZERO, Expr, apply, holds, item_of
from exactbayes.formula.values import NUMBER
from exactbayes.model import weights
from exactbayes.model.evidence import Weighting
from exactbayes.model.laws import Check, Point, open_checks
from exactbayes.model.owner import Owner
from exactbayes.model.rows import row_number, row_selector
from exactbayes.model.variable import Variable
from exactbayes.rationals import parse_number
from exactbayes.spec.models import Chances


def likelihood_of(variable: Variable, node: Chances, owner: Owner, words: str) -> Weighting:
    """The evidence that multiplies the prior of `variable` by a likelihood."""
    weight: Expr
    if isinstance(node, Text):
        if parse_number(node) is not None:
            cure = f"give a number for each state of `{variable.name}`, or a formula in it"
            raise node.error(
                f"this likelihood is the same for every value of `{variable.name}`, so it tells nothing", cure
            )
        weight = weights.number(node, owner, or_list=variable.states is not None)
        if weight.sort.depth:
            weight = _chosen(weights.in_order(weight, variable.finite, owner), row_number([variable]), words)
    elif variable.states is None:
        raise InputError(f"`{variable.name}` is not finite, so its likelihood must be a formula")
    elif isinstance(node, list):
        weight = _chosen(weights.by_state(node, variable.states, owner)[1], row_number([variable]), words)
    else:
        numbers = [weights.number(text, owner) for text in node.values()]
        weight = _chosen(numbers, row_selector([variable], node, owner), words)
    span = node.span if isinstance(node, Text) else owner.span
    checks = open_checks(
        [Check(holds(op.AT_MOST, ZERO, weight), "a likelihood must not be negative")], f"`{owner.name}` is bad"
    )
    owner.definer.define(owner.name, Point(ONE, checks), span, hidden=True)
    return Weighting(words, span, owner.definer.narrow(weight, owner.name, span))


def _chosen(numbers: Sequence[Expr], row: Expr, words: str) -> Expr:
    return item_of(apply(op.LIST, *numbers, sort=NUMBER.listed), row, words, 0)
