"""Exact means that elimination would be slow to find: of polynomials in vast arms, and of long sums and their squares.

The moments of a Beta or a Gamma are short ratios of rising factorials, though the integrals that define them are long.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress

from exactbayes.algebra.elementary import power, rising
from exactbayes.algebra.scalars import SCALAR, Scalar, collect, divide, is_random, nearest_float, product, total
from exactbayes.errors import LimitError
from exactbayes.inference.arms.independence import Arm
from exactbayes.inference.arms.read_once import NotReadOnceError, are_disjoint
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import terms_of
from exactbayes.language.formula.tree import Apply, Expr, apply, signature, targets, walk
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable

_MOST_TERMS = 2_000
_FEWEST_TERMS_OF_A_LONG_SUM = 20
_HIGHEST_POWER = 200
_ARITHMETIC = (op.ADD, op.NEGATE, op.MULTIPLY, op.DIVIDE, op.POWER)


def exact_mean(formula: Expr, arms: Mapping[Variable, Arm]) -> Scalar | None:
    """None if the formula is no such polynomial, or the mean of some term is infinite."""
    if any(type(part) is Apply and part.operation not in _ARITHMETIC for part in walk(formula)):
        return None
    with suppress(NotReadOnceError, LimitError):
        value = StateGrid(arms).evaluate(formula)
        terms = collect(value, [each.symbol for each in arms if each.symbol]) if isinstance(value, SCALAR) else None
        if terms is not None and len(terms) <= _MOST_TERMS and not any(map(is_random, terms.values())):
            return total([coefficient * _joint_moment(arms.values(), powers) for powers, coefficient in terms.items()])
    return None


def mean_by_terms(conditioned: Conditioned, formula: Expr, arms: Mapping[Variable, Arm]) -> Scalar | None:
    """The mean of a long sum of independent terms, or of its square, since their means and their variances add up."""
    is_square = False
    match formula:
        case Apply(op.MULTIPLY, [left, right]) if left == right:
            formula, is_square = left, True
    terms = terms_of(formula)
    if len(terms) < _FEWEST_TERMS_OF_A_LONG_SUM or not are_disjoint(terms):
        return None
    like: dict[Hashable, list[Expr]] = {}
    for term in terms:
        laws = {x: (place, arms[x].variable, *arms[x].parameters.values()) for place, x in enumerate(targets(term))}
        like.setdefault(signature(term, laws), []).append(term)
    means, variances = [], []
    for first, *others in like.values():
        powers = [first, apply(op.MULTIPLY, first, first)] if is_square else [first]
        mean, *squares = conditioned.unrecorded().expectations(powers)
        means.append((1 + len(others)) * mean)
        variances += [(1 + len(others)) * (square - mean * mean) for square in squares]
    whole = total(means)
    return total(variances) + whole * whole if is_square else whole


def _joint_moment(arms: Iterable[Arm], powers: Sequence[int]) -> Scalar:
    return product([_moment(arm, k) for arm, k in zip(arms, powers, strict=True) if k])


def _moment(arm: Arm, k: int) -> Scalar:
    if abs(k) > _HIGHEST_POWER:
        raise NotReadOnceError
    match arm.family, arm.parameters:
        case "Beta", {"a": a, "b": b} if nearest_float(a + k) > 0:
            return divide(rising(a, k), rising(a + b, k))
        case "Gamma", {"shape": shape, "rate": rate} if nearest_float(shape + k) > 0:
            return rising(shape, k) * power(rate, -k)
    raise NotReadOnceError
