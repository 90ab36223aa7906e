"""The independent parts of a model under evidence: the connected components of its ancestral graph.

Evidence in one part says nothing about another. It cancels from the other's posterior, provided that it is possible and
that its own posterior is proper. So each part can go to the engine that suits it, whatever else the spec holds.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from exactbayes.algebra.graphs import connected_components
from exactbayes.inference.conditioned import Conditioned
from exactbayes.model.evidence import Evidence, Intervention, Observation
from exactbayes.model.variable import Variable, ancestors

_Node: TypeAlias = Evidence | Variable


def bearing_on(conditioned: Conditioned, variables: Sequence[Variable]) -> Conditioned:
    """The model under just the evidence that is linked to some variables. Their posterior is the same."""
    if not conditioned.model.is_solved_by_parts:
        return conditioned
    partition = _partition(conditioned.evidence)
    linked = partition.linked_to(variables)
    if len(linked) == len(partition.parts):
        return conditioned
    for batch in partition.batches(partition.unchecked - linked):
        conditioned.instead(partition.evidence_of(batch)).aside(_require_proper)
        partition.unchecked.difference_update(batch)
    kept = partition.evidence_of(linked)
    others = set(range(len(partition.parts))) - linked if conditioned.recorder.textbook else ()
    return replace(conditioned, evidence=kept, set_aside=partition.findings_of(others))


def independent_groups(conditioned: Conditioned, variables: Sequence[Variable]) -> list[Sequence[Variable]]:
    """Some variables, divided by the part that each belongs to. Those of one list stay together, as they are alike."""
    if not conditioned.model.is_solved_by_parts:
        return [variables]
    part_of = _part_of(_components(conditioned.evidence, variables))
    return list(connected_components(variables, lambda each: [part_of[each], each.name.partition("[")[0]]))


def independent_parts(conditioned: Conditioned) -> list[Conditioned]:
    """The model under each part of its evidence. The probability of it all is the product of theirs."""
    if not conditioned.model.is_solved_by_parts:
        return [conditioned]
    partition = _partition(conditioned.evidence)
    batches = partition.batches(range(len(partition.parts)))
    return [conditioned.instead(partition.evidence_of(batch)) for batch in batches] or [conditioned]


def _require_proper(part: Conditioned) -> None:
    # Only the sign of the total is wanted, and its fraction may have millions of digits.
    if not _is_conjugate(part):
        part.with_settings(arithmetic="numeric").proper_total(scaled=False)


def _is_conjugate(part: Conditioned) -> bool:
    """Whether there is one unknown, and its posterior is of a named family."""
    from exactbayes.inference.symbolic.recognition import kernel_in, recognise

    observed = part.observed
    match [each for each in ancestors(part.mentioned) if each not in observed]:
        case [unknown] if unknown.symbol:
            with part.naming_conflicts():
                kernel = kernel_in([unknown.symbol], part.about(part.lower([unknown]), [unknown.symbol]))
            return bool(kernel and recognise(kernel, [unknown.symbol]))
    return False


class _Partition:
    """Evidence, divided into numbered parts. An intervention changes the model, and so is in force in them all."""

    def __init__(self, evidence: tuple[Evidence, ...]) -> None:
        components = _components(evidence, ())
        self.parts = [[each for each in component if isinstance(each, Evidence)] for component in components]
        self.unchecked = set(range(len(components)))
        """The parts that have yet to be shown possible and proper."""
        self._part_of = _part_of(components)
        self._interventions = [each for each in evidence if type(each) is Intervention]
        self._places = {each: place for place, each in enumerate(evidence)}

    def linked_to(self, variables: Sequence[Variable]) -> set[int]:
        return {self._part_of[each] for each in ancestors(variables, cut=self._part_of) if each in self._part_of}

    def batches(self, parts: Iterable[int]) -> list[list[int]]:
        """Each part by itself, but those that are one observed root go together, as there may be thousands."""
        batches: dict[int | None, list[int]] = {}
        for part in sorted(parts):
            [first, *others] = self.parts[part]
            is_bare = not others and isinstance(first, Observation) and not first.variable.parents
            batches.setdefault(None if is_bare else part, []).append(part)
        return list(batches.values())

    def findings_of(self, parts: Iterable[int]) -> tuple[Evidence, ...]:
        return self._in_order(each for part in parts for each in self.parts[part])

    def evidence_of(self, parts: Iterable[int]) -> tuple[Evidence, ...]:
        return self._in_order([*self._interventions, *self.findings_of(parts)])

    def _in_order(self, evidence: Iterable[Evidence]) -> tuple[Evidence, ...]:
        return tuple(sorted(evidence, key=self._places.__getitem__))


_partition = lru_cache(maxsize=4)(_Partition)


def _components(evidence: Sequence[Evidence], variables: Sequence[Variable]) -> list[list[_Node]]:
    findings = [each for each in evidence if type(each) is not Intervention]
    above = ancestors([*variables, *(variable for each in findings for variable in each.variables)])
    nodes: list[_Node] = [*findings, *above]
    return connected_components(nodes, _mentions)


def _mentions(node: _Node) -> Sequence[Variable]:
    return node.variables if isinstance(node, Evidence) else (node, *node.parents)


def _part_of(components: Sequence[Sequence[_Node]]) -> dict[_Node, int]:
    return {node: part for part, component in enumerate(components) for node in component}
