"""The law of one draw of a pool, as the contents of an urn. A real that is only tested is drawn as an interval."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from flint import fmpq

from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.inference import symbolic
from exactbayes.inference.factors.factor import Factor, multiply
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import Fixed, ones_over, weight_cells
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, evaluate, holds, rational, ref
from exactbayes.language.formula.values import Value
from exactbayes.model.cpds import Categorical, Parametric
from exactbayes.model.pools.counting import Contents
from exactbayes.model.pools.schedule import NotPoolableError
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable


def contents_of(draw: Variable, parents: Sequence[tuple[Variable, Value]], cuts: Sequence[Rational]) -> Contents:
    """The urn from which a first draw is made, at the values of all its finite parents."""
    known = dict(parents)
    if draw.urn:
        return Contents(_stocks(draw, known), -1)
    factors = cpd_factors(draw, known)
    if draw.states:
        cells = multiply([*factors, ones_over(draw)]).cells().flat
        return Contents(dict(zip(draw.states.values, map(_plain, cells), strict=True)))
    ends = pairwise([None, *map(Const, cuts), None])
    return Contents({x: chance_between(draw, factors, *pair) for x, pair in zip(_between(cuts), ends, strict=True)})


def _stocks(draw: Variable, known: Fixed) -> dict[Value, Any]:
    cpd = draw.cpd
    assert isinstance(cpd, Categorical | Parametric)
    grid = StateGrid(draw.parents, known)
    numbers = [evaluate(each, grid) for each in (cpd.weights if isinstance(cpd, Categorical) else cpd.arguments[:2])]
    if not all(isinstance(each, RATIONAL) for each in numbers):
        raise NotPoolableError
    if isinstance(cpd, Categorical):
        return dict(zip(cpd.states.values, numbers, strict=True))
    return {value: 1 for value in draw.finite.values if numbers[0] <= value <= numbers[1]}


def _plain(cell: Any) -> Any:
    return cell.scalar() if isinstance(cell, Kernel) and set(cell.terms) <= {Term()} else cell


def chance_between(draw: Variable, factors: Sequence[Factor], low: Expr | None, high: Expr | None) -> Any:
    """The probability of an interval, which must have a closed form."""
    tests = [holds(op.LESS, low, ref(draw))] if low is not None else []
    tests += [holds(op.LESS, ref(draw), high)] if high is not None else []
    if not tests:
        return 1
    inside = Factor.of((), weight_cells(holds(op.AND, *tests), StateGrid([])))
    keep = [symbol for factor in [*factors, inside] for symbol in factor.variables if symbol is not draw.symbol]
    assert draw.symbol
    chance = multiply(symbolic.eliminate([*factors, inside], keep, variables=[draw.symbol]))
    if draw.symbol in chance.variables:
        raise NotPoolableError
    # As one scalar, the chance is one base of each kernel, and its powers are not multiplied out.
    return Kernel.of(chance.cells().item()).scalar()


def intervals_of(formulas: Sequence[Expr]) -> tuple[tuple[Rational, ...], Sequence[Rational]]:
    """The numbers with which reals are compared, and a point in each interval that they leave."""
    cuts: set[Rational] = set()
    pending = list(formulas)
    while pending:
        match pending.pop():
            case Apply(op.LESS | op.AT_MOST, [Ref(x), other] | [other, Ref(x)]) if (cut := rational(other)) is not None:
                cuts.update([cut] if x.is_real else [])
            case Apply(_, operands):
                pending += operands
            case Ref(x) if x.is_real:
                raise NotPoolableError
    return tuple(sorted(cuts)), _between(sorted(cuts))


def _between(cuts: Sequence[Rational]) -> tuple[Rational, ...]:
    ends = [cuts[0] - 1, *cuts, cuts[-1] + 1] if cuts else [0, 0]
    return tuple(fmpq(1, 2) * (low + high) for low, high in pairwise(ends))
