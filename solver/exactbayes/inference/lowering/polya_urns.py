"""Draws under a Dirichlet that nothing else depends on, with the Dirichlet integrated out as in Pólya's urn."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from math import comb, prod
from typing import NamedTuple

from flint import fmpq

from exactbayes.algebra.rationals import Rational
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.counted import Counted
from exactbayes.inference.lowering.grid_factors import Fixed, factor_on
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Apply, Expr, apply, broadcast, rational, ref, subtract, targets
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import FAMILIES, Family
from exactbayes.model.families.family_catalogue import SHARE_OF_REST
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable

# A smaller table is as quick with the Dirichlet in it, and its steps show the update.
_FEWEST_MULTINOMIAL_CELLS = 1_000


class Dirichlet(NamedTuple):
    """The `shares` of a Dirichlet but the last, all its numbers, and the variables whose CPDs mention it."""

    shares: Sequence[Variable]
    alpha: Sequence[Rational]
    users: Sequence[Variable]

    @property
    def is_of_single_draws(self) -> bool:
        """Whether each user is `Categorical` in these shares."""
        refs = list(map(ref, self.shares))
        chances = apply(op.SIMPLEX, *refs, subtract(ONE, apply(op.ADD, *refs)), type_=ONE.type.listed)
        return all(_arguments(each, FAMILIES["Categorical"]) == (chances,) for each in self.users)


def dirichlets_among(variables: Sequence[Variable], used: Collection[Variable]) -> Iterator[Dirichlet]:
    """Those with plain numbers, all of whose shares are among the variables and none of them `used` directly."""
    links = {each: arguments for each in variables if (arguments := _arguments(each, SHARE_OF_REST))}
    children: dict[Variable, list[Variable]] = {share: [] for share in links}
    for variable in variables:
        for share in links.keys() & variable.parents:
            children[share].append(variable)
    earlier = {share for arguments in links.values() for share in targets(arguments[2])}
    for last in (each for each in links if each not in earlier):
        shares = [*targets(links[last][2]), last]
        if all(each in links and each not in used for each in shares):
            numbers = [rational(each) for each in [*(links[share][0] for share in shares), links[last][1]]]
            users = [
                each for each in dict.fromkeys(c for share in shares for c in children[share]) if each not in shares
            ]
            if None not in numbers:
                yield Dirichlet(shares, [each for each in numbers if each is not None], users)


def counted_multinomials(dirichlet: Dirichlet, fixed: Fixed) -> Counted | None:
    """The joint law of Multinomials. Each of their Binomials takes one stick of the Dirichlet, which is a Beta."""
    shares, alpha, users = dirichlet
    refs = list(map(ref, shares))
    sticks = [(share, subtract(ONE, apply(op.ADD, *refs[:place]))) for place, share in enumerate(refs)]
    takers: list[list[tuple[Expr, Variable]]] = [[] for _ in shares]
    for user in users:
        match _arguments(user, FAMILIES["Binomial"]):
            case (trials, Apply(share, operands)) if share.name == "share" and operands in sticks:
                takers[sticks.index(operands)].append((trials, user))
            case _:
                return None
    mentioned = [list(dict.fromkeys(v for trials, user in each for v in (*targets(trials), user))) for each in takers]
    variables = list(dict.fromkeys(variable for each in mentioned for variable in each))
    if not all(each.states and (each not in fixed or type(fixed[each]) is int) for each in variables):
        return None
    grids = [StateGrid(each, fixed) for each in mentioned]
    if max(prod(grid.shape) for grid in grids) < _FEWEST_MULTINOMIAL_CELLS:
        return None
    factors = [_beta_binomials(takers[at], alpha[at], sum(alpha[at + 1 :]), grid) for at, grid in enumerate(grids)]
    parents = [each for each in variables if each not in users]
    return Counted("Pólya", shares, users, (), parents, {*shares, *users}, factors)


def _arguments(variable: Variable, family: Family) -> tuple[Expr, ...]:
    cpd = variable.cpd
    return cpd.arguments if isinstance(cpd, Parametric) and cpd.family is family else ()


def _beta_binomials(takers: Sequence[tuple[Expr, Variable]], a: Rational, b: Rational, grid: StateGrid) -> Factor:
    @cache
    def rising(start: int, count: int) -> fmpq:
        first = fmpq((a, b, a + b)[start])
        return prod((first + place for place in range(count)), start=fmpq(1))

    def cell(*numbers: int) -> Rational:
        trials, hits = numbers[::2], numbers[1::2]
        if not all(isinstance(n, int) and 0 <= k <= n for n, k in zip(trials, hits, strict=True)):
            return 0
        ways = prod(map(comb, trials, hits))
        return ways * rising(0, sum(hits)) * rising(1, sum(trials) - sum(hits)) / rising(2, sum(trials))

    numbers = [grid.evaluate(each) for trials, user in takers for each in (trials, ref(user))]
    return factor_on(grid, broadcast(op.Operation("chance", cell), *numbers))
