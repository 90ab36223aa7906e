"""The engine for chains of unbounded counts, and for hidden labels under rates that are such counts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.scalars import Scalar, as_scalar, total
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import JointWeights, Request, SeparateWeights, TotalWeight, WeightedSums
from exactbayes.inference.generating.count_laws import NotCountableError
from exactbayes.inference.generating.count_products import count_test, expand, multiplied
from exactbayes.inference.generating.count_record import CountsSummedOut
from exactbayes.inference.generating.count_stages import MOST_JOINT_SWITCHES, Findings, longest_chain
from exactbayes.inference.generating.count_sums import MOST_WORK, CountSums, past_reach
from exactbayes.inference.generating.label_sums import FEWEST_LABELS, TooManyLabelsError
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Const, Expr, evaluate, holds, ref, replace, targets
from exactbayes.language.formula.values import Value
from exactbayes.model.domains import can_be
from exactbayes.model.evidence import Draws, Evidence, Intervention, Observation, Weighting
from exactbayes.model.variable import Variable, ancestors
from exactbayes.runtime import Settings

# Below these sizes elimination is quick, and finds more closed forms.
_SHORTEST_CHAIN = 3
_LONGEST_CHAIN_LEFT_TO_ELIMINATION = 6
_MOST_DRAWS = 2_000
_MOST_PASSES_AT_THE_LIMIT = 4


class _Read(NamedTuple):
    """Evidence as the values of variables, and as formulas that weigh the rest."""

    findings: Findings
    weights: Sequence[Expr]


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    """None if the work does not stay exact, which only trying shows."""
    match request:
        case WeightedSums(formulas):
            found = weighted_sums(conditioned, [ONE, *formulas])
        case JointWeights(variables):
            found = weighted_sums(conditioned, [ONE], tuple(variables))
        case TotalWeight():
            found = weighted_sums(conditioned, [ONE])
        case SeparateWeights(variables):
            found = []
            for variable in variables:
                if (weights := weighted_sums(conditioned, [ONE], (variable,))) is None:
                    return None
                found += weights
    return Marginal(found) if found else None


def weighted_sums(
    conditioned: Conditioned, formulas: Sequence[Expr], keep: tuple[Variable, ...] = ()
) -> list[Scalar] | None:
    """The weighted sum of each formula at each joint state of `keep`, or None where elimination should be tried."""
    evidence = tuple(conditioned.lowered_evidence)
    settings = conditioned.settings
    if conditioned.model.has_symbols or conditioned.model.is_coupled or (read := _read(evidence)) is None:
        return None
    seen, cut = read.findings
    fixed = {variable: Const(value, variable.type) for variable, value in {**seen, **cut}.items()}
    hidden = [
        each for each in ancestors([*seen, *keep, *targets((*formulas, *read.weights))], cut) if each not in fixed
    ]
    if any(each.is_real for each in hidden):
        return None
    length = longest_chain(each for each in hidden if each.symbol)
    has_labels = length == 1 and sum(each.states is not None for each in hidden) >= FEWEST_LABELS
    if (length < _SHORTEST_CHAIN and not has_labels) or (has_labels and settings.arithmetic == "exact"):
        return None
    if any(each in fixed for each in keep) or _joint_size(keep) > MOST_JOINT_SWITCHES:
        return None
    # With no data and no switches, elimination finds closed forms such as exp(exp(-1) - 1), and for counts of any size.
    is_plain_prior = not seen and all(each.symbol for each in hidden)
    is_short = length <= _LONGEST_CHAIN_LEFT_TO_ELIMINATION
    formulas = [replace(each, fixed) for each in formulas]
    sums = _sums(evidence, settings, has_labels)
    try:
        weights = [expand(replace(each, fixed), conditioned.factory) for each in read.weights]
        expansions = [multiplied([*weights, expand(each, conditioned.factory)]) for each in formulas]
        parts = {product: sums.of(product, keep) for expansion in expansions for product in expansion}
        if sum(part.work for part in parts.values()) > _MOST_PASSES_AT_THE_LIMIT * MOST_WORK:
            raise past_reach()
    except NotCountableError:
        return None
    except LimitError as error:
        if is_plain_prior or (is_short and not isinstance(error, TooManyLabelsError)):
            return None
        raise
    cells = [
        total([coefficient * parts[product].cells()[place] for product, coefficient in expansion.items()])
        for expansion in expansions
        for place in range(_joint_size(keep))
    ]
    wants_closed_form = settings.arithmetic == "exact" or (settings.arithmetic == "auto" and is_plain_prior)
    if wants_closed_form and is_short and not all(map(is_exact, cells)):
        return None
    if parts:
        conditioned.recorder.add(max((part.record for part in parts.values()), key=_extent))
    if formulas[1:] and cells[0] != 0 and not targets(tuple(formulas)):
        # Only the ratios matter, and those of decimals would be decimals.
        return [as_scalar(evaluate(each, {})) + 0 for each in formulas]
    return cells


def _extent(record: CountsSummedOut) -> tuple[bool, int]:
    return record.method == "truncated chain", len(record.counts)


def _joint_size(variables: Sequence[Variable]) -> int:
    return prod(each.finite.size for each in variables)


@lru_cache(maxsize=2)
def _sums(evidence: tuple[Evidence, ...], settings: Settings, has_labels: bool) -> CountSums:
    read = _read(evidence)
    assert read
    return CountSums(read.findings, settings, has_labels=has_labels)


@lru_cache(maxsize=2)
def _read(evidence: tuple[Evidence, ...]) -> _Read | None:
    seen: dict[Variable, Value] = {}
    cut: dict[Variable, Value] = {}
    weights = []
    for each in evidence:
        if type(each) is Weighting:
            weights.append(each.weight)
        elif type(each) is Draws and len(each.elements) == 1 and 0 < len(each.sequence) <= _MOST_DRAWS:
            if any(other is not each and each.elements[0] in other.variables for other in evidence):
                return None
            seen.update(_fresh_draws(each))
        elif not isinstance(each, Observation) or each.variable in seen or each.variable in cut:
            return None
        elif type(each) is Intervention:
            cut[each.variable] = each.value
        elif test := count_test(each.variable):
            weights.append(test if each.value else holds(op.NOT, test))
        else:
            seen[each.variable] = each.value
    if any(each.is_real or not can_be(each, value) for each, value in seen.items()):
        return None
    return _Read(Findings(seen, cut), weights)


def _fresh_draws(draws: Draws) -> Iterator[tuple[Variable, Value]]:
    """A copy of a variable for each past draw, with its value. The draws share only their named parents."""
    [element] = draws.elements
    parts = element.own_parts
    for [value] in draws.sequence:
        copies: dict[Variable, Variable] = {}
        for part in parts:
            cpd = replace(part.cpd, {old: ref(new) for old, new in copies.items()})
            parents = [copies.get(each, each) for each in part.parents]
            copies[part] = Variable(part.name, cpd, parents, part.symbol or part.finite, part.span, hidden=part.hidden)
        yield copies[element], value
