"""The textbook's way with a query about a simple chain: its recursion, in place of variable elimination."""

from typing import Any

from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.recursions import ForwardBackward, ViterbiRun, filter_and_smooth, viterbi
from exactbayes.language.formula.tree import Ref
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Query
from exactbayes.queries.results import StatesResult
from exactbayes.queries.stand_ins import StandIn, sole_element
from exactbayes.queries.subjects import named_or_unobserved


def by_recursion(conditioned: Conditioned, query: Query) -> Any | None:
    """The value of a query, with the recursion recorded. None if it is not about the states of a simple chain."""
    if query.kind.name == "mode":
        return _most_probable_path(conditioned, query)
    element = sole_element(conditioned.model, query)
    if type(element) is not Ref or (run := filter_and_smooth(conditioned, element.target)) is None:
        return None
    conditioned.recorder.add(run)
    if isinstance(run, ForwardBackward):
        return StandIn(element.target, run.smoothed.weights).answer(conditioned, query)
    return StandIn(element.target, run.smoothed(run.links[run.asked]), "Normal").answer(conditioned, query)


def _most_probable_path(conditioned: Conditioned, query: Query) -> StatesResult | None:
    """The back-pointers give one best path. The search that finds every tie must have it too."""
    formulas = [part.expr for part in named_or_unobserved(conditioned, query.subjects)]
    variables = [each.target for each in formulas if type(each) is Ref]
    if len(variables) < len(formulas) or not all(isinstance(each, Variable) for each in variables):
        return None
    if (run := viterbi(conditioned, variables)) is None:
        return None
    result: StatesResult = query.kind.run(conditioned.unrecorded(), *query.arguments)
    if _labelled(run) not in result.ties:
        return None
    conditioned.recorder.add(run)
    return result


def _labelled(run: ViterbiRun) -> dict[str, str]:
    states = [each.link.state for each in run.chain]
    return {state.name: state.finite.labels[place] for state, place in zip(states, run.path, strict=True)}
