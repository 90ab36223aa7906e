"""The multivariate families, factorised by the chain rule into a CPD for each element given those before it.

A Dirichlet is broken like a stick into Beta shares, and a Multinomial into Binomials. A multivariate Normal is a chain
of regressions, and a draw without replacement takes each item from what is left.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from exactbayes import limits
from exactbayes.algebra.matrices import Matrix, regressions
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, total
from exactbayes.errors import InputError, LimitError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.syntax import Invocation, RangeLiteral, Syntax
from exactbayes.language.formula.tree import (
    ONE,
    ZERO,
    Const,
    Expr,
    Ref,
    apply,
    holds,
    items_of,
    rational,
    ref,
    require_items,
    subtract,
)
from exactbayes.language.formula.values import NUMBER, States, as_list
from exactbayes.model.build.definition_context import ChainRule, DefinitionContext, Hide
from exactbayes.model.cpds import Categorical, Check, Checks, Deterministic, Leaf, Parametric, open_checks
from exactbayes.model.families import FAMILIES
from exactbayes.model.families.call_arguments import LIST_PARAMETERS, arguments_of
from exactbayes.model.families.family_catalogue import NOT_YET_DRAWN, SHARE_OF_REST
from exactbayes.model.inverse_wishart import Regression, decomposed, inverse_wishart

if TYPE_CHECKING:
    from exactbayes.model.build.cpd_formulas import CPDResolver


def multivariate_cpd(resolver: "CPDResolver", node: Invocation) -> ChainRule | Deterministic:
    """The CPD that a call of a list-valued family states."""
    if node.name == "Draw":
        return _without_replacement(resolver, node)
    context = resolver.context
    first, *rest = arguments_of(resolver, node, LIST_PARAMETERS[node.name])
    if node.name == "InverseWishart":
        return _inverse_wishart(resolver, node, first, rest[0])
    if node.name == "Multinomial":
        chances = resolver.expression(rest[0])
        resolver.numbers(rest[0], chances)
        return _multinomial(resolver.number(first), chances, context)
    numbers = resolver.numbers(first, resolver.expression(first))
    if node.name == "Dirichlet":
        return _dirichlet(numbers, context.name)
    return _multivariate_normal(numbers, resolver.expression(rest[0]), context.name)


def _sum(terms: Sequence[Expr]) -> Expr:
    return apply(op.ADD, *terms)


def _counts_test(numbers: Sequence[Expr]) -> Expr:
    """That some numbers are whole, and none is negative."""
    return holds(op.AND, *[holds(op.IS_WHOLE, x) for x in numbers], *[holds(op.AT_MOST, ZERO, x) for x in numbers])


def _checked(name: str, *checks: tuple[Expr, str]) -> Checks:
    return open_checks([Check(*check) for check in checks], f"`{name}` has a bad parameter")


def _dirichlet(alpha: Sequence[Expr], name: str) -> ChainRule:
    if len(alpha) < 2:
        raise InputError("`Dirichlet` needs at least two numbers in `alpha`")
    positive = holds(op.AND, *[holds(op.LESS, ZERO, each) for each in alpha])
    later = [alpha[-1]]
    for place in range(len(alpha) - 2, 0, -1):
        later.append(_sum([alpha[place], later[-1]] if type(later[-1]) is Const else alpha[place:]))
    later.reverse()

    def element(previous: Sequence[Ref], _: Hide) -> Leaf:
        place = len(previous)
        return Parametric(SHARE_OF_REST, (alpha[place], later[place], subtract(ONE, _sum(previous))))

    return ChainRule(len(alpha), element, _checked(name, (positive, "each `alpha` must be positive")), simplex=True)


# Where nothing is left to share, no trials are left either, so any chance will do.
_SHARE = op.Operation("share", lambda part, rest: divide(part, rest) if rest != 0 else 0)


def _multinomial(trials: Expr, chances: Expr, context: DefinitionContext) -> ChainRule:
    """The cells that were seen come first in the chain, so that the others need not be summed over."""
    cells = items_of(chances) or ()
    order = sorted(range(len(cells)), key=lambda place: f"{context.name}[{place + 1}]" not in context.seen)
    items = [cells[place] for place in order]
    remaining = [trials]

    def element(previous: Sequence[Ref], hide: Hide) -> Leaf:
        place = len(previous)
        if previous:
            left = subtract(remaining[place - 1], previous[-1])
            if context.guards:
                # On another branch the cells are another law's, and may hold more than these trials.
                left = apply(op.IF, holds(op.AND, *context.guards), left, ZERO)
            remaining[place:] = [hide(left, previous[0].target.states)]
        if place == len(items) - 1:
            return Deterministic(remaining[place])
        share = apply(_SHARE, items[place], subtract(ONE, _sum(items[:place])))
        return Parametric(FAMILIES["Binomial"], (remaining[place], share))

    checks = _checked(
        context.name,
        (_counts_test([trials]), "`n` must be a whole number, 0 or more"),
        (holds(op.IS_SIMPLEX, chances), "`p` must be probabilities that sum to exactly 1"),
    )
    return ChainRule(len(items), element, checks, order=order)


def _conditional_shift(covariance: Matrix, deviations: Sequence[Scalar]) -> Scalar:
    slopes, _ = regressions(covariance)[len(deviations)]
    return total([slope * deviation for slope, deviation in zip(slopes, deviations, strict=True)])


_SHIFT = op.Operation("shift", _conditional_shift, can_fail=True)
_SPREAD = op.Operation("spread", lambda covariance, place: regressions(covariance)[place][1], can_fail=True)
_SYMMETRIC = op.Operation("symmetric", lambda rows: all(map(op.same, rows, zip(*rows, strict=True))))


def _multivariate_normal(means: Sequence[Expr], covariance: Expr, name: str) -> ChainRule:
    rows = [items_of(row) or () for row in items_of(covariance) or ()] if covariance.type.depth == 2 else []
    if not means or len(rows) != len(means) or any(len(row) != len(means) for row in rows):
        raise InputError(f"`covariance` must be {len(means)} lists of {len(means)} numbers, to go with `mean`")
    if found := decomposed(covariance):
        _, chain = found
        return ChainRule(len(means), lambda previous, _: chain[len(previous)].cpd(means, previous), ())
    spreads = _spreads(covariance, len(means))

    def element(previous: Sequence[Ref], _: Hide) -> Leaf:
        place = len(previous)
        if type(covariance) is Const:
            slopes = regressions(covariance.value)[place][0]
            return Regression(tuple(map(Const, slopes)), spreads[place]).cpd(means, previous)
        # A formula for each slope would work out the whole matrix again.
        shift = apply(_SHIFT, covariance, apply(op.LIST, *map(subtract, previous, means), type_=NUMBER.listed))
        return Parametric(FAMILIES["Normal"], (_sum([means[place], shift]), spreads[place]))

    definite = _is_definite(covariance, spreads), "`covariance` must be symmetric and positive definite"
    return ChainRule(len(means), element, _checked(name, definite))


def _spreads(covariance: Expr, size: int) -> list[Expr]:
    return [apply(_SPREAD, covariance, Const(place)) for place in range(size)]


def _is_definite(matrix: Expr, spreads: Sequence[Expr]) -> Expr:
    definite = holds(op.AND, holds(_SYMMETRIC, matrix), *[holds(op.LESS, ZERO, spread) for spread in spreads])
    fails = type(definite) is Const and definite.value != 1 and not isinstance(definite.value, RationalFunction)
    return Const(False) if fails else definite


def _inverse_wishart(resolver: "CPDResolver", node: Invocation, df_node: Syntax, scale_node: Syntax) -> Deterministic:
    """A matrix of formulas in the variables of its regressions."""
    context = resolver.context
    if context.guards:
        raise resolver.error(node, "an `InverseWishart` cannot be one branch of a law", "give it a name of its own")
    df, scale = resolver.number(df_node), resolver.expression(scale_node)
    if type(df) is not Const or type(scale) is not Const:
        raise InputError("the parameters of `InverseWishart` must be constants or symbols")
    rows = [as_list(row) for row in as_list(scale.value)] if scale.type == NUMBER.listed.listed else []
    if not rows or any(len(row) != len(rows) for row in rows):
        raise InputError("`scale` must be a square list of lists of numbers", cure="write `[[2, 0], [0, 2]]`")
    if len(rows) > limits.WISHART_ROWS:
        raise LimitError(f"an `InverseWishart` has at most {limits.WISHART_ROWS} rows")
    checks = _checked(
        context.name,
        (holds(op.LESS, Const(len(rows) - 1), df), f"`df` must be above {len(rows) - 1}, the size of `scale` less 1"),
        (_is_definite(scale, _spreads(scale, len(rows))), "`scale` must be symmetric and positive definite"),
    )

    def define(label: str, cpd: Parametric) -> Expr:
        is_inline = node is not resolver.root
        return ref(context.factory.define(f"{context.name}_{label}", cpd, context.span, hidden=is_inline))

    matrix = tuple(tuple(map(as_scalar, row)) for row in rows)
    return Deterministic(inverse_wishart(as_scalar(df.value), matrix, checks, define))


def _without_replacement(resolver: "CPDResolver", node: Invocation) -> ChainRule:
    if len(node.arguments) != (1 if node.keywords else 2):
        raise resolver.error(
            node,
            "`Draw` takes a count and what to draw from",
            "write `Draw(4, 1..N)` or `Draw(2, ace=4, other=48)`",
        )
    count = rational(resolver.number(node.arguments[0]))
    name = resolver.context.name
    if count is None or count.denominator != 1 or count < 1:
        raise resolver.error(node.arguments[0], "the number of items drawn must be a constant whole number, 1 or more")
    if node.keywords:
        labels = tuple(keyword.name for keyword in node.keywords)
        if len(set(labels)) < len(labels):
            raise resolver.error(node, "a kind of item is given twice")
        stocks = [resolver.number(keyword.value) for keyword in node.keywords]
        return _draw_from_counts(int(count), States.spelt(labels), stocks, name)
    source = node.arguments[1]
    if not isinstance(source, RangeLiteral) or source.step:
        listed = Counter(resolver.labels(source))
        return _draw_from_counts(int(count), States.spelt(tuple(listed)), list(map(Const, listed.values())), name)
    low, high = resolver.bounds(source)
    if low is None or high is None:
        raise resolver.error(source, "the range to draw from must be finite")
    return _draw_from_range(int(count), low, high, name)


def _draw_from_range(count: int, low: Expr, high: Expr, name: str) -> ChainRule:
    def element(previous: Sequence[Ref], _: Hide) -> Leaf:
        return Parametric(
            NOT_YET_DRAWN, (low, high, apply(op.LIST, *previous, type_=NUMBER.listed), Const(len(previous)))
        )

    enough = holds(op.AT_MOST, _sum([low, Const(count - 1)]), high)
    checks = _checked(name, (enough, f"the range must hold the {count} values that are drawn"))
    return ChainRule(count, element, checks, is_from_an_urn=True)


def _draw_from_counts(count: int, states: States, stocks: Sequence[Expr], name: str) -> ChainRule:
    require_items(tuple(stocks), count * count)

    def element(previous: Sequence[Ref], _: Hide) -> Leaf:
        taken = [
            _sum([holds(op.EQUAL, each, Const(value, states.type)) for each in previous]) for value in states.values
        ]
        left = [apply(op.MAX, ZERO, subtract(stock, gone)) for stock, gone in zip(stocks, taken, strict=True)]
        return Categorical(states, tuple(left))

    checks = _checked(
        name,
        (_counts_test(stocks), "each count must be a whole number, 0 or more"),
        (holds(op.AT_MOST, Const(count), _sum(stocks)), f"there must be at least the {count} items that are drawn"),
    )
    return ChainRule(count, element, checks, is_from_an_urn=True)
