"""Questions about a causal diagram: what to adjust for, what can be identified, and what it implies."""

from collections.abc import Sequence
from itertools import combinations, islice
from math import comb

from exactbayes import limits
from exactbayes.errors import InputError, LimitError, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.tree import Target
from exactbayes.model.causal_graph import CausalGraph
from exactbayes.model.identification import HedgeError, identify
from exactbayes.model.variable import Variable
from exactbayes.queries.results import IndependenciesResult, NameSetsResult, TruthResult
from exactbayes.queries.structure import Situation, between, is_cut, sorted_names


def adjustment_sets(
    conditioned: Conditioned, causes: Sequence[Variable], effects: Sequence[Variable]
) -> NameSetsResult:
    situation = between(conditioned, causes, effects)
    graph = _projected(conditioned, situation, [*causes, *effects])
    given = [node.name for node in situation.given]
    found = list(islice(graph.adjustment_sets(_names(causes), _names(effects), given), limits.NAME_SETS + 1))
    if len(found) > limits.NAME_SETS:
        cure = "list under `hidden` the variables that you would not adjust for"
        raise LimitError(f"there are more than {limits.NAME_SETS:,} minimal adjustment sets", cure=cure)
    if found and given:
        conditioned.recorder.note(f"Each set is what must be adjusted for besides {listing(given)}.")
    variables = conditioned.model.variables
    sets = [sorted_names(conditioned, {variables[name] for name in names}) for names in found]
    return NameSetsResult(sorted(sets, key=lambda names: (len(names), names)))


def identifiable(conditioned: Conditioned, effects: Sequence[Variable]) -> TruthResult:
    causes = [variable for each in conditioned.evidence if is_cut(each) for variable in each.variables]
    if not causes:
        raise InputError("`identifiable` asks about an intervention", cure="write `identifiable(Y | do(X))`")
    situation = between(conditioned.instead([e for e in conditioned.evidence if not is_cut(e)]), causes, effects)
    graph = _projected(conditioned, situation, [*causes, *effects])
    given = [node.name for node in situation.given]
    try:
        return TruthResult(True, estimand=identify(graph, _names(effects), _names(causes), given))
    except HedgeError as hedge:
        reason = hedge.reason.replace("`", "")
        return TruthResult(False, (f"{reason[0].upper()}{reason[1:]}.",))


def independencies(conditioned: Conditioned) -> IndependenciesResult:
    graph = Situation(conditioned, ()).graph
    measured = conditioned.model.measured
    if comb(len(measured), 2) > limits.NAME_SETS:
        cure = "ask for the `separator` of the pairs that matter"
        raise LimitError(f"there are more than {limits.NAME_SETS:,} pairs of variables", cure=cure)
    found = []
    allowed = set(measured)
    for one, other in combinations(measured, 2):
        if (separator := graph.separator([one], [other], (), allowed)) is not None:
            found.append([one.name, other.name, *sorted_names(conditioned, separator)])
    return IndependenciesResult(found)


def _projected(conditioned: Conditioned, situation: Situation, asked: Sequence[Variable]) -> CausalGraph:
    conditioned.model.require_measured([*asked, *situation.given])
    measured: dict[Target, str] = {node: node.name for node in (*conditioned.model.measured, *situation.given)}
    return CausalGraph.projected(situation.graph, measured)


def _names(variables: Sequence[Variable]) -> list[str]:
    return [variable.name for variable in variables]
