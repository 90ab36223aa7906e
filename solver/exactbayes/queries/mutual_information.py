"""Mutual information: how many bits one variable tells about another (Cover and Thomas, chapter 2)."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple, TypeAlias

from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate, has_value, is_exact
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rationals import RATIONAL, bit_size, pairwise_sum
from exactbayes.algebra.scalars import Scalar, enclose, normalised, total
from exactbayes.inference.conditioned import Conditioned
from exactbayes.model.evidence import Observation
from exactbayes.model.variable import Variable
from exactbayes.queries.distributions import FiniteDistribution
from exactbayes.queries.ranking import ranked, require_finite
from exactbayes.queries.results import RankedResult
from exactbayes.queries.structure import Situation
from exactbayes.queries.subjects import Subject, unobserved, variable_of
from exactbayes.runtime import Settings

Rows: TypeAlias = list[Sequence[Scalar]]
"""The joint weights of X and Y, with a row for each state of X."""

_CLOSED_FORM_BITS = 24
"""The length of fractions whose logarithms still make a formula that can be read."""


class Entropies(NamedTuple):
    """The record of H(X), H(Y) and H(X, Y), in bits."""

    first: Scalar
    second: Scalar
    both: Scalar


def between(conditioned: Conditioned, about: Sequence[Subject], others: Sequence[Subject]) -> Scalar:
    """The mutual information of X and one Y."""
    variables, [other] = _variables(conditioned, about), _variables(conditioned, others)
    rows = _joint(conditioned, variables, other)
    if conditioned.recorder.textbook:
        conditioned.recorder.add(_entropies(rows))
    return _informations(conditioned.unrecorded(), variables, {other: rows})[other]


def ranking(conditioned: Conditioned, about: Sequence[Subject], others: Sequence[Subject]) -> RankedResult:
    """That of X and each Y. With none named, these are the finite variables that are not observed."""
    conditioned = conditioned.unrecorded()
    variables = _variables(conditioned, about)
    candidates = {each.name: _variables(conditioned, [each])[0] for each in others} or {
        each.name: each for each in unobserved(conditioned) if each.states and each not in variables
    }
    linked = list(dict.fromkeys(candidates.values()))
    if not conditioned.model.is_coupled:
        situation = Situation(conditioned, {*variables, *linked})
        reached = situation.graph.reachable(variables, situation.given)
        linked = [each for each in linked if each in reached]
    bits = _informations(conditioned, variables, _joints(conditioned, variables, linked))
    return ranked(conditioned, "variable", "bits", {name: bits.get(each, 0) for name, each in candidates.items()})


def _variables(conditioned: Conditioned, subjects: Sequence[Subject]) -> list[Variable]:
    variables = list(dict.fromkeys(variable_of(conditioned, subject) for subject in subjects))
    require_finite(conditioned, "mutual_information", variables)
    return variables


def _joint(conditioned: Conditioned, variables: Sequence[Variable], other: Variable) -> Rows:
    size = other.finite.size
    if other in variables:
        places = (each[variables.index(other)] for each in product(*(range(each.finite.size) for each in variables)))
        pairs = zip(places, conditioned.weights(variables), strict=True)
        return [[weight if state == place else 0 for state in range(size)] for place, weight in pairs]
    weights = conditioned.weights([*variables, other])
    return [weights[start : start + size] for start in range(0, len(weights), size)]


def _joints(
    conditioned: Conditioned, variables: Sequence[Variable], others: Sequence[Variable]
) -> dict[Variable, Rows]:
    """Where X has few states, each is supposed in turn, and one pass then gives the posterior of every Y."""
    weights = conditioned.weights(variables)
    if len(weights) >= len(others) or conditioned.model.has_symbols:
        return {other: _joint(conditioned, variables, other) for other in others}
    joints: dict[Variable, Rows] = {other: [] for other in others}
    for values, chance in zip(product(*(each.finite.values for each in variables)), normalised(weights), strict=True):
        if chance != 0:
            supposed = conditioned.given([Observation("", None, *each) for each in zip(variables, values, strict=True)])
            supposed.prepare(others)
            for other in others:
                joints[other].append([chance * share for share in normalised(supposed.weights([other]))])
    return joints


def _informations(
    conditioned: Conditioned, variables: Sequence[Variable], joints: Mapping[Variable, Rows]
) -> dict[Variable, Scalar]:
    """Decimals cannot prove independence, so fractions are tried wherever they do not rule it out."""
    settings = conditioned.settings
    found = {other: _information(rows, settings) for other, rows in joints.items()}
    if settings.arithmetic == "numeric":
        bits = bits_for(settings.digits)
        doubtful = [other for other, each in found.items() if not is_exact(each) and enclose(each, bits).contains(0)]
        if doubtful:
            exact = conditioned.with_settings(arithmetic="auto")
            found |= _informations(exact, variables, _joints(exact, variables, doubtful))
    return found


def _information(rows: Rows, settings: Settings) -> Scalar:
    cells = [cell for row in rows for cell in row]
    if all(map(is_exact, cells)):
        if _are_independent(rows):
            return 0
        is_short = all(isinstance(each, RATIONAL) and bit_size(each) <= _CLOSED_FORM_BITS for each in normalised(cells))
        if is_short or settings.arithmetic == "exact" or not all(map(has_value, cells)):
            first, second, both = _entropies(rows)
            return first + second - both
    return Approximate(partial(_information_of_balls, len(rows[0])), *cells)


def _are_independent(rows: Rows) -> bool:
    columns = list(map(total, zip(*rows, strict=True)))
    whole = total(columns)
    return all(
        cell * whole == across * down
        for row, across in zip(rows, map(total, rows), strict=True)
        for cell, down in zip(row, columns, strict=True)
    )


def _entropies(rows: Rows) -> Entropies:
    margins = list(map(total, rows)), list(map(total, zip(*rows, strict=True))), [cell for row in rows for cell in row]
    return Entropies(*(FiniteDistribution(range(len(weights)), weights).entropy() for weights in margins))


def _information_of_balls(width: int, _: int, *cells: arb) -> arb:
    across = [pairwise_sum(cells[start : start + width]) for start in range(0, len(cells), width)]
    down = [pairwise_sum(cells[start::width]) for start in range(width)]
    whole = pairwise_sum(across)
    terms = []
    for cell, (row, column) in zip(cells, product(across, down), strict=True):
        expected = row * column / whole
        terms.append(expected if cell.is_zero() else expected * _divergence(cell / expected))
    return pairwise_sum(terms) / (whole * arb(2).log())


def _divergence(ratio: arb) -> arb:
    """r log r - r + 1, which is never negative, so no terms cancel. The mean value form keeps its digits near r = 1."""
    middle = ratio.mid()
    with ctx.workprec(2 * ctx.prec):
        return middle * middle.log() - middle + 1 + ratio.log() * (ratio - middle)
