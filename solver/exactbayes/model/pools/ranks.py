"""Order statistics of draws that have no list of states: reals, and unbounded counts."""

from collections.abc import Sequence

from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    Apply,
    Const,
    Expr,
    Ref,
    apply,
    can_fail,
    holds,
    is_finite,
    item_of,
    ref,
    walk,
    with_operands,
)
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.pools.urns import FEWEST_IN_A_POOL, POOLED, has_density, urn_of
from exactbayes.model.variable import Variable


def order_statistic(expr: Expr) -> tuple[Sequence[Expr], int] | None:
    """The items of which a formula picks one by its rank, and that rank from the least."""
    match expr:
        case Apply(mark, [inner]) if mark is POOLED:
            return order_statistic(inner)
        case Apply(op.INDEX, [Apply(op.SORTED, [Apply(op.LIST, items)]), Const(int(rank)), Const(1), _]):
            return items, rank
    return None


def ranked_reals(expr: Expr) -> list[Variable]:
    """The many independent real draws of one law, if a formula is an order statistic of such."""
    items, _ = order_statistic(expr) or ((), 0)
    draws = [item.target for item in items if type(item) is Ref and isinstance(item.target, Variable)]
    is_whole = len(set(draws)) == len(items) >= FEWEST_IN_A_POOL and all(map(has_density, draws))
    return draws if is_whole and len(set(map(urn_of, draws))) == 1 else []


def with_plain_ranks(expr: Expr) -> Expr:
    """An equal formula that needs no sorting network.

    The `max` or `min` of reals that it also sorts is one more of their ranks. A comparison of any other order
    statistic with a constant is a count of the items below that.
    """
    picks = [part for part in walk(expr) if order_statistic(part) and not is_finite(part)]
    lists = {frozenset(map(ref, ranked_reals(part))) for part in picks}

    def plain(part: Expr) -> Expr:
        if type(part) is not Apply or part.operation is POOLED:
            return part
        items = part.operands
        if part.operation in (op.MIN, op.MAX) and len(set(items)) == len(items) and frozenset(items) in lists:
            ordered = apply(op.SORTED, apply(op.LIST, *items, type_=NUMBER.listed), type_=NUMBER.listed)
            return item_of(ordered, Const(1 if part.operation is op.MIN else len(items)), "the list")
        return _counted(part) or with_operands(part, plain)

    return plain(expr) if picks else expr


def _counted(test: Apply) -> Expr | None:
    if test.operation not in (op.LESS, op.AT_MOST) or Const not in map(type, test.operands):
        return None
    left, right = test.operands
    picked = right if type(left) is Const else left
    if not (found := order_statistic(picked)) or is_finite(picked) or ranked_reals(picked):
        return None
    items, rank = found
    if any(map(can_fail, items)):
        return None
    if picked is left:
        return holds(op.AT_MOST, Const(rank), apply(op.ADD, *[holds(test.operation, item, right) for item in items]))
    above = apply(op.ADD, *[holds(test.operation, left, item) for item in items])
    return holds(op.LESS, Const(len(items) - rank), above)
