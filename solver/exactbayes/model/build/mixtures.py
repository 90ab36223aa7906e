"""Finite mixtures, and the sums of draws that books write when they mean one."""

from collections.abc import Mapping

from exactbayes.algebra.scalars import total
from exactbayes.algebra.signs import is_positive
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.linear_forms import linear_terms
from exactbayes.language.formula.reader import Reader
from exactbayes.language.formula.tree import Expr, Ref, Target, evaluate, holds, items_of
from exactbayes.language.formula.values import NUMBER, Progression, States, value_text
from exactbayes.model.cpds import Categorical, Check, open_checks

_MOST_LAWS_QUOTED = 4


def component_cpd(weights: Expr, name: str) -> Categorical:
    """The CPD of the number, from 0, of the law that a mixture picks."""
    items = tuple(items_of(weights) or ())
    check = Check(
        holds(op.IS_SIMPLEX, weights), "in `Mixture`, the weights must be probabilities that sum to exactly 1"
    )
    numbers = States(Progression.between(0, len(items) - 1), NUMBER)
    return Categorical(numbers, items, open_checks([check], f"`{name}` has a bad parameter"))


def refuse_weighted_sum(reader: Reader, node: syntax.Syntax, expr: Expr, draws: Mapping[Target, str]) -> None:
    """Refuse a convex combination of the `draws` that a formula spells out. `expr` is the meaning of `node`."""
    is_sum = isinstance(node, syntax.Invocation) and node.name == "sum"
    terms = list(linear_terms(expr)) if is_sum or isinstance(node, syntax.Infix) else []
    laws = [draws[part.target] for _, part in terms if type(part) is Ref and part.target in draws]
    if not 2 <= len(laws) == len(terms):
        return
    weights = [evaluate(coefficient, {}) for coefficient, _ in terms]
    if total(weights) != 1 or not all(map(is_positive, weights)):
        return
    is_scaled = isinstance(node, syntax.Infix) and node.operators[0] != "+"
    if is_scaled and len(set(laws)) == 1:
        return  # Such as `sum(Uniform(0, 1) for i in 1..12) / 12`, which is plainly an average.
    mixture = "Mixture([weights], [laws])"
    if len(set(laws)) == len(laws) <= _MOST_LAWS_QUOTED:
        mixture = f"Mixture([{', '.join(map(value_text, weights))}], [{', '.join(laws)}])"
    cure = f"for one of the laws write `{mixture}`; to add the draws, give each a name of its own"
    raise reader.error(node, "this could be a mixture of laws, or a weighted sum of draws from them", cure)
