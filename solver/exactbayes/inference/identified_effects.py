"""The engine for a learned model with latent nodes, which has no table for what those bear on.

The distribution that a request needs is identified from the graph, and its formula is evaluated on the data.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from exactbayes.errors import ImpossibleError, InputError, LimitError, NoAnswerError
from exactbayes.inference.engine import Request, SeparateWeights, TotalWeight, WeightedSums
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.symbolic import Marginal
from exactbayes.inference.variable_elimination import MOMENT, moment_factor, over_all_states
from exactbayes.model.causal_graph import CausalGraph
from exactbayes.model.dag import DAG
from exactbayes.model.evidence import Draws, Intervention, Observation
from exactbayes.model.identification import Estimand, HedgeError, identify
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors

if TYPE_CHECKING:
    from exactbayes.inference.conditioned import Conditioned


class Identified(NamedTuple):
    """The record of an estimand, and of the factor over its effects that the data give it."""

    conditioned: "Conditioned"
    estimand: Estimand
    factor: Factor


def marginal(conditioned: "Conditioned", request: Request) -> Marginal:
    """No other engine can answer for such a model, so this one never declines."""
    if isinstance(request, SeparateWeights):
        raise LimitError("each effect has a formula of its own")
    wanted = request.variables
    lowering, factor = lowered(conditioned, wanted, is_joint=isinstance(request, TotalWeight))
    if isinstance(request, WeightedSums):
        moments = moment_factor(request.formulas, StateGrid(wanted, lowering.fixed))
        return conditioned.marginalise(lowering, [MOMENT], factor, moments)
    free = [variable for variable in wanted if variable not in lowering.fixed]
    return over_all_states(conditioned.marginalise(lowering, free, factor, scaled=True), wanted, lowering)


def lowered(
    conditioned: "Conditioned", wanted: Sequence[Variable], *, is_joint: bool = False
) -> tuple[Lowering, Factor]:
    """The factors of the variables that have CPDs of their own, and the one that stands for all that are learned."""
    measured, factor = _identified(conditioned, wanted, is_joint=is_joint)
    return conditioned.lower(wanted, scaled=is_joint, flat=measured), factor


def _identified(
    conditioned: "Conditioned", wanted: Sequence[Variable], *, is_joint: bool
) -> tuple[list[Variable], Factor]:
    """The learned variables that a request rests on, and their distribution: jointly with, or given, those observed."""
    frequencies = conditioned.model.frequencies
    assert frequencies is not None
    names = {variable: name for name, variable in frequencies.variables.items()}
    fixed, causes = _known_states(conditioned, names)
    reached = ancestors([*wanted, *conditioned.mentioned], names)
    conditioned.model.require_measured(reached)
    measured = [variable for variable in reached if variable in names]
    given = [] if is_joint else [name for name in fixed if name not in causes]
    effects = [names[each] for each in measured if names[each] not in (*causes, *given)]
    if not effects:
        effects, given = given, []
    if not effects:
        return measured, Factor.of((), 1)
    graph = CausalGraph.projected(DAG({each: each.named_parents for each in ancestors(names)}), names)
    try:
        estimand = identify(graph, effects, causes, given)
    except HedgeError as hedge:
        cause = f"the effect on {_quoted(graph.ordered(effects))} is not identifiable: {hedge.reason}"
        raise NoAnswerError(cause, cure="measure a common cause or a mediator, or make an experiment") from None
    cells = frequencies.evaluate(estimand.formula, estimand.effects, {k: fixed[k] for k in fixed if k not in effects})
    factor = Factor.of([frequencies.variables[name] for name in estimand.effects], cells)
    conditioned.recorder.add(Identified(conditioned, estimand, factor))
    return measured, factor


def _known_states(conditioned: "Conditioned", names: dict[Variable, str]) -> tuple[dict[str, int], list[str]]:
    """The position of the state of each learned variable that is observed or set, and the names of those set."""
    fixed, causes = {}, []
    for each in conditioned.evidence:
        if isinstance(each, Draws):
            raise InputError("a model with hidden nodes takes no past draws", each.span, "add them to its data file")
        if isinstance(each, Observation) and each.variable in names:
            if (place := each.variable.finite.position(each.value)) is None:
                if type(each) is Intervention:
                    raise NoAnswerError(f"the data say nothing about `{each.words}`, since no row has it", each.span)
                raise ImpossibleError
            fixed[names[each.variable]] = place
            if type(each) is Intervention:
                causes.append(names[each.variable])
    return fixed, causes


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
