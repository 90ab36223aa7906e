"""A second engine: the whole joint table of a finite model, by plain enumeration."""

from itertools import product
from math import prod
from typing import NamedTuple

from exactbayes.algebra.scalars import total
from exactbayes.inference.engine import JointWeights, SeparateWeights, TotalWeight
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula.tree import evaluate
from exactbayes.model.evidence import Observation
from exactbayes.queries.cpt import conditional_table

served = []


class Enumerated(NamedTuple):
    worlds: int


def marginal(conditioned, request):
    variables = list(conditioned.model.variables.values())
    if not all(each.states for each in variables) or any(
        type(each) is not Observation for each in conditioned.evidence
    ):
        return None
    served.append(type(request))
    worlds = list(possible_worlds(conditioned, variables))
    conditioned.recorder.add(Enumerated(len(worlds)))

    def weights(kept):
        rows = product(*(each.finite.values for each in kept))
        return [total([w for world, w in worlds if tuple(world[each] for each in kept) == row]) for row in rows]

    match request:
        case JointWeights(kept):
            return Marginal(weights(kept))
        case SeparateWeights(kept):
            return Marginal([cell for each in kept for cell in weights([each])])
        case TotalWeight():
            return Marginal(weights([]))
    sums = [total([w * evaluate(formula, world) for world, w in worlds]) for formula in request.formulas]
    return Marginal([*weights([]), *sums])


def possible_worlds(conditioned, variables):
    tables = []
    for family, cells in (conditional_table(each, conditioned.settings) for each in variables):
        tables.append((family, dict(zip(product(*(each.finite.values for each in family)), cells, strict=True))))
    for values in product(*(each.finite.values for each in variables)):
        world = dict(zip(variables, values, strict=True))
        if all(world[each.variable] == each.value for each in conditioned.evidence):
            yield world, prod(table[tuple(world[each] for each in family)] for family, table in tables)
