"""Formulas that rank the groups of a hierarchy: that one is above some others, and the greatest or least of them."""

from collections import Counter

from exactbayes.inference.lowering.array_formulas import LOGISTIC
from exactbayes.inference.multilevel.node_posterior import NodePosterior
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, joined_by, ref, replace, targets, walk, with_parts
from exactbayes.model.evidence import conjuncts
from exactbayes.model.variable import Variable


def through_extreme(posterior: NodePosterior, formula: Expr) -> tuple[NodePosterior, Expr]:
    """Where the groups enter a formula through one `max` or `min`, the same with one group standing for that."""
    members = posterior.layout.members
    extreme = next((part for part in walk(formula) if type(part) is Apply and part.operation in (op.MAX, op.MIN)), None)
    if extreme is None or any(
        each in members for each in posterior.draws_behind(_replaced(formula, extreme, Const(1)))
    ):
        return posterior, formula
    items = joined_by(extreme.operation, extreme)
    owners = [[each for each in posterior.draws_behind(item) if each in members] for item in items]
    if any(len(each) != 1 for each in owners):
        return posterior, formula
    groups = [each[0] for each in owners]
    is_alike = all(
        replace(item, {group: ref(groups[0])}) == items[0] for item, group in zip(items, groups, strict=True)
    )
    if not is_alike or not _rises(items[0], groups[0]):
        return posterior, formula
    side = 1 if extreme.operation is op.MAX else -1
    return posterior.with_extreme(list(dict.fromkeys(groups)), side), _replaced(formula, extreme, items[0])


def _replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    """The formula with one part replaced, and its constants folded."""
    return replace(with_parts(expr, [(old, new)]), {})


def _rises(expr: Expr, variable: Variable) -> bool:
    """Whether a formula plainly rises with a variable that it holds."""
    if type(expr) is not Apply:
        return True
    holders = [each for each in expr.operands if variable in targets(each)]
    return expr.operation in (op.ADD, op.EXP, LOGISTIC) and all(_rises(each, variable) for each in holders)


def ranking_of(posterior: NodePosterior, event: Expr) -> tuple[Variable, list[Variable], int] | None:
    """The group that an event puts above some others, those others, and 1; or the same for below, and -1."""
    members = posterior.layout.members
    pairs = []
    for part in conjuncts(event):
        match part:
            case Apply(op.LESS | op.AT_MOST, [lower, upper]):
                pairs += [(a, b) for a in joined_by(op.MAX, lower) for b in joined_by(op.MIN, upper)]
                if part.operation is op.LESS and any(a == b for a, b in pairs):
                    return None
            case Apply(op.EQUAL, [own, Apply(op.MAX | op.MIN as end, items)]) if own in items:
                pairs += [(each, own) if end is op.MAX else (own, each) for each in items]
            case Apply(op.EQUAL, [Apply(op.MAX | op.MIN as end, items), own]) if own in items:
                pairs += [(each, own) if end is op.MAX else (own, each) for each in items]
            case _:
                return None
    pairs = [_without_common_terms(*pair) for pair in pairs if pair[0] != pair[1]]
    if not all(type(each) is Ref and each.target in members for pair in pairs for each in pair):
        return None
    lowers, uppers = (targets(tuple(pair[side] for pair in pairs)) for side in (0, 1))
    return (uppers[0], lowers, 1) if len(uppers) == 1 else (lowers[0], uppers, -1) if len(lowers) == 1 else None


def _without_common_terms(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Two sums of which each has one term of its own, as `mu + u[1]` and `mu + u[2]` have, rank as those terms do."""
    lefts, rights = (Counter(joined_by(op.ADD, each)) for each in (left, right))
    match list((lefts - rights).elements()), list((rights - lefts).elements()):
        case [first], [second]:
            return first, second
    return left, right
