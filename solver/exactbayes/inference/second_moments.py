"""The mean of a formula and of its square, where possible without a table of all its values."""

from collections.abc import Callable, Container, Sequence
from itertools import product
from math import comb, prod

import numpy as np

from exactbayes.algebra.scalars import Scalar, total
from exactbayes.inference.conditioned import Conditioned, means_from
from exactbayes.inference.engine import may_have_counts
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.variable_elimination import MOMENT, sums_over_states
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import Opener, linear_terms, terms_of
from exactbayes.language.formula.tree import ONE, Expr, Ref, Target, apply, can_fail, targets
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Deterministic, Parametric
from exactbayes.model.state_grid import StateGrid, require_cells
from exactbayes.model.variable import Variable, ancestors

_FEWEST_CHAINED_TERMS = 8
_MOST_TERMS_PER_VARIABLE = 3
_FEWEST_PARENT_STATES = 200


def mean_powers(conditioned: Conditioned, formula: Expr, highest: int, narrow: Callable[[Expr], Expr]) -> list[Scalar]:
    """E(formula), and E(formula^2) too if `highest` is 2. `narrow` cuts a wide formula into hidden variables."""
    if not conditioned.recorder.textbook and (found := _by_a_shortcut(conditioned, formula, highest, narrow)):
        return found
    value = narrow(formula)
    return conditioned.expectations([value, apply(op.MULTIPLY, value, value)][:highest])


def _by_a_shortcut(
    conditioned: Conditioned, formula: Expr, highest: int, narrow: Callable[[Expr], Expr]
) -> list[Scalar] | None:
    """By the law of total expectation for draws from families, or by linearity for a long sum."""
    if given_parents := family_moments(conditioned, formula):
        means, variances = given_parents
        if len(means) == 1:
            square = apply(op.ADD, variances[0], apply(op.MULTIPLY, means[0], means[0]))
            return conditioned.expectations([narrow(each) for each in [means[0], square][:highest]])
        mean, *squares = _powers_of_sum(conditioned, list(map(narrow, means)), highest)
        return [mean, *(x + _powers_of_sum(conditioned, list(map(narrow, variances)), 1)[0] for x in squares)]
    if type(formula) is Ref and type(formula.target.cpd) is not Deterministic:
        return None
    # The total of many stages has far more values than their states do.
    is_staged = any(variable.is_decision for variable in conditioned.mentioned)
    terms = terms_of(formula, definitions(conditioned.observed) if is_staged else None)
    variables = targets(tuple(terms))
    if (
        len(terms) > _MOST_TERMS_PER_VARIABLE
        and all(each.states for each in variables)
        and not any(map(can_fail, terms))
    ):
        if highest == 1 and sum(len(targets(term)) for term in terms) > _MOST_TERMS_PER_VARIABLE * len(variables) > 0:
            # Terms that share their variables would tie them all together in one elimination.
            return [total([conditioned.expectations([narrow(term)])[0] for term in terms])]
        if len(terms) >= _FEWEST_CHAINED_TERMS:
            if highest == 1 and _runs_beside_a_chain(conditioned, terms):
                conditioned.prepare(variables)
                if all(variable in conditioned.marginals for variable in variables):
                    return [total([_mean_from_marginal(conditioned, term) for term in terms])]
            return _powers_of_sum(conditioned, [narrow(term) for term in terms], highest)
    return None


def _runs_beside_a_chain(conditioned: Conditioned, terms: Sequence[Expr]) -> bool:
    """Whether the terms are of one variable each, and these are also the inputs of counts or of an observed sum.

    That is already one chain through the variables. A second, for the moments, would make elimination dear.
    """
    if any(len(targets(term)) > 1 for term in terms):
        return False
    if may_have_counts(conditioned):
        return True
    behind = ancestors(conditioned.mentioned)
    summed = set(targets(tuple(terms)))
    return any(each.hidden and not summed.isdisjoint(each.parents) for each in behind)


def _mean_from_marginal(conditioned: Conditioned, term: Expr) -> Scalar:
    variables = targets(term)
    weights = conditioned.marginals[variables[0]] if variables else [1]
    return means_from(sums_over_states([term], StateGrid(variables), weights))[0]


def family_moments(conditioned: Conditioned, formula: Expr) -> tuple[list[Expr], list[Expr]] | None:
    """The mean and the variance of each term given the parents, if a formula is linear in draws from grids.

    The draws tell nothing about their parents, and their tables would be large.
    """
    means, variances, draws = [], [], list[Variable]()
    match formula:
        case Ref(Variable(cpd=Deterministic(value), states=None)):
            formula = value
    for slope, part in linear_terms(formula):
        if type(part) is not Ref or type(cpd := part.target.cpd) is not Parametric:
            return None
        draw = part.target
        if draw.faults or not draw.parents or not (moments := cpd.family.mean_and_variance(cpd.arguments)):
            return None
        draws.append(draw)
        means.append(moments[0] if slope == ONE else apply(op.MULTIPLY, slope, moments[0]))
        variances.append(moments[1] if slope == ONE else apply(op.MULTIPLY, slope, slope, moments[1]))
    parents = {parent for draw in draws for parent in draw.parents}
    if len(set(draws)) < len(draws) or not all(each.states for each in parents) or conditioned.intervened:
        return None
    if any(prod(each.finite.size for each in draw.parents) < _FEWEST_PARENT_STATES for draw in draws):
        return None
    return (means, variances) if set(draws).isdisjoint(ancestors([*parents, *conditioned.mentioned])) else None


def definitions(known: Container[Variable]) -> Opener:
    """Opens each number that a formula defines and that is not `known`, at its first mention in a sum."""
    opened: set[Variable] = set()

    def opener(part: Expr) -> Expr | None:
        match part:
            case Ref(Variable(cpd=Deterministic(value)) as variable) if (
                variable.type == NUMBER and variable not in known and variable not in opened
            ):
                opened.add(variable)
                return value
        return None

    return opener


def _powers_of_sum(conditioned: Conditioned, terms: Sequence[Expr], highest: int) -> list[Scalar]:
    """A chain of small axes carries the powers of the sum so far, since (s + t)^k = sum of C(k, j) s^j t^(k - j)."""
    links = [*(Target("the moment so far") for _ in terms), MOMENT]
    size = highest + 1
    with conditioned.naming_conflicts():
        lowering = conditioned.lower(targets(tuple(terms)))
        factors = [Factor.of(links[:1], np.array([1] + [0] * highest, dtype=object))]
        for place, term in enumerate(terms):
            grid = StateGrid(targets(term), lowering.fixed)
            require_cells(grid.axes)
            value, cells = grid.evaluate(term), np.zeros((*grid.shape, size, size), dtype=object)
            for before, after in product(range(size), repeat=2):
                if before <= after:
                    cells[..., before, after] = prod([value] * (after - before), start=comb(after, before))
            factors.append(Factor.of([*grid.axes, *links[place : place + 2]], cells))
        return means_from(conditioned.marginalise(lowering, [MOMENT], *factors))
