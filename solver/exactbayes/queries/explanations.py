"""The most probable explanations of the evidence: the k best joint states, with their probabilities."""

from collections.abc import Sequence
from functools import cmp_to_key
from itertools import product

from exactbayes import limits
from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, divide, normalised
from exactbayes.algebra.signs import compared
from exactbayes.errors import ImpossibleError, InputError, LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.discrete.max_product import most_probable
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.language.formula.tree import evaluate
from exactbayes.language.formula.values import Value
from exactbayes.model.evidence import Observation
from exactbayes.model.variable import Variable
from exactbayes.queries.number import reported_numbers
from exactbayes.queries.ranking import require_finite
from exactbayes.queries.results import RankedResult
from exactbayes.queries.subjects import (
    Subject,
    distinct_variables,
    named_or_unobserved,
)

Explanation = tuple[Sequence[Value], Scalar]
"""A value for each variable, and their joint probability."""


def top(conditioned: Conditioned, count: Subject, subjects: Sequence[Subject]) -> RankedResult:
    conditioned = conditioned.unrecorded()
    most = _count(count)
    parts = named_or_unobserved(conditioned, subjects)
    if not parts:
        raise NoAnswerError("every variable is observed, so there is nothing to explain")
    variables = distinct_variables(conditioned, subjects or parts)
    require_finite(conditioned, "top", variables)
    with conditioned.naming_conflicts():
        lowering = conditioned.lower(variables)
        # Integrals are taken cell by cell, so they leave no factors to search.
        is_listed = lowering.symbols or conditioned.model.has_symbols
        found = (
            _listed(conditioned, variables)[:most] if is_listed else _searched(conditioned, lowering, variables, most)
        )
        if not found:
            raise ImpossibleError
    labels = [tuple(each.finite.label(at) for each, at in zip(variables, values, strict=True)) for values, _ in found]
    numbers = reported_numbers(conditioned, [chance for _, chance in found])
    return RankedResult(tuple(part.name for part in parts), dict(zip(labels, numbers, strict=True)))


def _count(count: Subject) -> int:
    value = evaluate(count.expr, {})
    if not isinstance(value, RATIONAL) or value.denominator != 1 or value < 1:
        raise InputError(f"`{count.name}` must be a whole number of states, 1 or more", count.span, "write `top(3, X)`")
    if value > limits.TIES:
        raise LimitError(f"`top` lists at most {limits.TIES:,} states", count.span, "ask for fewer")
    return int(value)


def _searched(
    conditioned: Conditioned, lowering: Lowering, variables: Sequence[Variable], most: int
) -> list[Explanation]:
    free = [variable for variable in variables if variable not in lowering.fixed]
    found = []
    for states, ratio in most_probable(lowering.factors, lowering.observed, free, most, conditioned.settings):
        values = lowering.fixed | {each: each.finite.values[state] for each, state in zip(free, states, strict=True)}
        found.append(([values[variable] for variable in variables], ratio))
    if not found:
        return []
    best = [Observation("", None, *each) for each in zip(variables, found[0][0], strict=True) if each[0] in free]
    chance = divide(conditioned.given(best).total().cells[0], conditioned.total().cells[0])
    return [(values, ratio * chance) for values, ratio in found]


def _listed(conditioned: Conditioned, variables: Sequence[Variable]) -> list[Explanation]:
    chances = normalised(conditioned.weights(variables))
    if not all(map(has_value, chances)):
        cure = "put numbers in place of the symbols, or ask for the posterior"
        raise NoAnswerError("the states cannot be ranked, since their probabilities depend on the symbols", cure=cure)
    rows = zip(product(*(each.finite.values for each in variables)), chances, strict=True)
    order = cmp_to_key(compared)
    return sorted((row for row in rows if row[1] != 0), key=lambda row: order(row[1]), reverse=True)
