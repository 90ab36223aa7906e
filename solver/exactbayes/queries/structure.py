"""Questions that the arrows alone answer: independence, blankets, separators and the number of parameters."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactbayes.algebra.scalars import product
from exactbayes.errors import InputError, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.tree import TRUE, Target, rational
from exactbayes.model.build.arrows import is_common_cause
from exactbayes.model.build.texts import LearnedText
from exactbayes.model.cpds import Deterministic, Gate
from exactbayes.model.dag import DAG
from exactbayes.model.evidence import Evidence, Intervention, Observation
from exactbayes.model.model import with_the_past_uncut
from exactbayes.model.variable import Variable
from exactbayes.queries.number import reported_number
from exactbayes.queries.results import NamesResult, TableResult, TruthResult
from exactbayes.queries.separation_reasons import why_connected, why_separated


@dataclass(frozen=True, eq=False)
class Given(Evidence):
    """A variable whose value is known but not stated. One that `is_set` by `do` is cut from its parents too."""

    variable: Variable
    is_set: bool

    @property
    def variables(self) -> Sequence[Variable]:
        return (self.variable,)


class FreeNumbers(NamedTuple):
    """The record of the free numbers of each variable that is no decision: in its full table, and in compact form."""

    counts: dict[Variable, tuple[int, int]]


class Situation:
    """The user's graph under some evidence, for a question about the variables `asked`.

    Evidence that is not a value, such as a condition or past draws, is a given child of the variables it bears on.
    """

    def __init__(self, conditioned: Conditioned, asked: Collection[Variable]) -> None:
        _require_arrows(conditioned)
        evidence = list(conditioned.evidence)
        cut = {variable for each in evidence if is_cut(each) for variable in each.variables}
        self.given: dict[Target, Evidence] = {}
        parents: dict[Target, list[Target]] = {}
        pending = [*conditioned.model.variables.values(), *asked]
        for each in with_the_past_uncut(evidence, cut):
            if isinstance(each, Observation | Given):
                if not (each.variable in cut and each.variable in asked):
                    self.given[each.variable] = each
                pending.append(each.variable)
            else:
                child, above = Target(f"[{each.words}]"), _visible(each.variables, None)
                self.given[child], parents[child] = each, list(above)
                pending += above
        for variable in pending:
            if variable not in parents:
                above = [] if variable in cut else _visible(variable.parents, variable.name)
                parents[variable] = list(above)
                pending += above
        self.graph = DAG(parents)


def _require_arrows(conditioned: Conditioned) -> None:
    if conditioned.model.is_coupled:
        raise InputError("arrows cannot answer this in a model with a cycle, an endless chain or a joint density")


def is_cut(evidence: Evidence) -> bool:
    """Whether a piece of evidence is a `do`."""
    return type(evidence) is Intervention or (isinstance(evidence, Given) and evidence.is_set)


def _visible(variables: Sequence[Variable], owner: str | None) -> list[Variable]:
    """The variables, with its parents for each part of a formula. A draw that `owner` does not own stays a node."""
    found: dict[Variable, bool] = {}
    pending = list(variables[::-1])
    while pending:
        if (each := pending.pop()) not in found:
            found[each] = not (each.hidden and (each.name == owner or isinstance(each.cpd, Deterministic)))
            pending += () if found[each] else each.parents[::-1]
    return [each for each, is_node in found.items() if is_node]


def between(conditioned: Conditioned, starts: Sequence[Variable], ends: Sequence[Variable]) -> Situation:
    """The graph for a question about two sets, which share no variable and hold none that is given."""
    if shared := set(starts).intersection(ends):
        name = next(each.name for each in starts if each in shared)
        raise InputError(f"`{name}` stands on both sides, and nothing separates a variable from itself")
    situation = Situation(conditioned, dict.fromkeys([*starts, *ends]))
    for variable in (*starts, *ends):
        if evidence := situation.given.get(variable):
            cause = f"`{variable.name}` is asked about, but it is also observed or given (`{evidence.words}`)"
            raise InputError(cause, cure="leave it out of one or the other; `prior(...)` sets `observe` aside")
    return situation


def d_separated(conditioned: Conditioned, starts: Sequence[Variable], ends: Sequence[Variable]) -> TruthResult:
    situation = between(conditioned, starts, ends)
    return _verdict(situation.graph, starts, ends, situation.given)


def _verdict(
    graph: DAG[Target], starts: Sequence[Variable], ends: Sequence[Variable], given: Collection[Target]
) -> TruthResult:
    if path := graph.open_path(starts, set(ends), given):
        return TruthResult(False, tuple(why_connected(graph, path, given)), tuple(node.name for node in path))
    return TruthResult(True, tuple(why_separated(graph, starts, ends, given)))


def separator(conditioned: Conditioned, starts: Sequence[Variable], ends: Sequence[Variable]) -> NamesResult:
    situation = between(conditioned, starts, ends)
    found = situation.graph.separator(starts, ends, situation.given, set(conditioned.model.measured))
    if conditioned.recorder.textbook:
        added = [conditioned.model.variables[name] for name in sorted_names(conditioned, found or ())]
        conditioned.recorder.add(_verdict(situation.graph, starts, ends, [*situation.given, *added]))
    if found is not None and (given := sorted_names(conditioned, situation.given)):
        conditioned.recorder.note(f"A separator is what must be given besides {listing(given)}.")
    return NamesResult(None if found is None else sorted_names(conditioned, found))


def markov_blanket(conditioned: Conditioned, variables: Sequence[Variable]) -> NamesResult:
    situation = Situation(conditioned, set(variables))
    conditioned.recorder.add(situation)
    return NamesResult(sorted_names(conditioned, situation.graph.blanket(variables)))


def sorted_names(conditioned: Conditioned, nodes: Collection[Target]) -> list[str]:
    """The names of the model's variables among some nodes, in alphabetical order but with elements in their own."""
    names = [name for name, variable in conditioned.model.variables.items() if variable in nodes]
    return sorted(names, key=lambda name: name.partition("[")[0].casefold())


def arrows(conditioned: Conditioned) -> NamesResult:
    _require_arrows(conditioned)
    pairs = [(parent, each) for each in conditioned.model.variables.values() for parent in each.named_parents]
    ranks = {
        name: rank for rank, name in enumerate(sorted_names(conditioned, {node for pair in pairs for node in pair}))
    }
    pairs.sort(key=lambda pair: [ranks.get(node.name, -1) for node in pair])
    directed, confounded = [], dict[Variable, list[str]]()
    for parent, child in pairs:
        if is_common_cause(parent.name):
            confounded.setdefault(parent, []).append(child.name)
        else:
            directed.append(f"{parent.name} -> {child.name}")
    return NamesResult([*directed, *map(" <-> ".join, confounded.values())])


def parameters(conditioned: Conditioned) -> TableResult:
    _require_arrows(conditioned)
    variables = list(conditioned.model.variables.values())
    for variable in variables:
        if variable in conditioned.model.latent:
            raise InputError(f"`{variable.name}` is hidden, so the number of its states is unknown", variable.span)
        if variable.states is None:
            raise InputError(f"`{variable.name}` is not finite, so no table of numbers can hold its law", variable.span)
    chances = _free_numbers(variables)
    conditioned.recorder.add(FreeNumbers(chances))
    decisions = [each for each in variables if each not in chances]
    tables, compact = ([each[form] for each in chances.values()] for form in range(2))
    joint = _joint_states(chances)
    for name, text in conditioned.model.texts.items():
        if isinstance(text, LearnedText):
            if text.words.vocabulary.by_counts:
                raise InputError(f"`{name}` is a text of any length, so no table of numbers can hold the joint")
            joint <<= text.words.vocabulary.size
            for counted in (tables, compact):
                counted.append(text.words.vocabulary.size * text.variable.finite.size)
    counts = {"joint": (joint - 1) * _joint_states(decisions), "tables": sum(tables), "compact": sum(compact)}
    return TableResult(
        ("form",), {(form,): reported_number(conditioned, count) for form, count in counts.items()}, "count"
    )


def _free_numbers(variables: Sequence[Variable]) -> dict[Variable, tuple[int, int]]:
    counts = {}
    for each in variables:
        if not each.is_decision:
            full = (each.finite.size - 1) * _joint_states(each.named_parents)
            counts[each] = full, _gate_numbers(each.cpd) if isinstance(each.cpd, Gate) else full
    return counts


def _joint_states(variables: Iterable[Variable]) -> int:
    return int(product([variable.finite.size for variable in variables]))


def _gate_numbers(gate: Gate) -> int:
    """A law for each cause, and one for the leak unless it never produces anything."""
    laws = sum(cause.event is not TRUE or rational(cause.at_most[0]) != 1 for cause in gate.causes)
    return laws * (len(gate.levels) - 1)
