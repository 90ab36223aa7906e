"""A model of counts as a list of stages, in the order in which the backward pass takes them.

A variable is a count, which is followed through its generating function, or a switch, whose states are listed.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, product
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from exactbayes.algebra.scalars import Scalar, as_rational
from exactbayes.inference.generating.count_laws import CountLaw, NotCountableError, is_natural, is_number, read_law
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Expr, Ref, joined_by, targets
from exactbayes.language.formula.values import TRUTH, Value
from exactbayes.model.cpds import Deterministic, Parametric, leaves, parents_of
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors

MOST_JOINT_SWITCHES = 5_000

Places: TypeAlias = tuple[int, ...]
"""The position of the state of each of some switches."""


class WeightStage(NamedTuple):
    """A factor of switches: a CPD, or a part of the question."""

    switches: tuple[Variable, ...]
    cells: Mapping[Places, Scalar]
    is_observed: bool = False

    def support(self) -> "WeightStage":
        """The factor with 1 for each weight that is not 0."""
        return self._replace(cells={places: int(weight != 0) for places, weight in self.cells.items()})


class SumStage(NamedTuple):
    """The sum over a switch."""

    switch: Variable


class CountStage(NamedTuple):
    """A count, with its law under each state of some switches. Its value may have been `seen`."""

    variable: Variable
    switches: tuple[Variable, ...]
    laws: Mapping[Places, CountLaw]
    seen: int | None

    @property
    def is_observed(self) -> bool:
        return self.seen is not None


Stage: TypeAlias = WeightStage | SumStage | CountStage


class Findings(NamedTuple):
    """The values that were observed, and those that were set by `do`."""

    seen: Mapping[Variable, Value]
    cut: Mapping[Variable, Value]


class Stages:
    """The stages of the findings, of some `weights` over switches, and of the counts and switches that are `asked`.

    Each hidden count has a slot, which is its axis in the messages. Counts that are never needed at once share one.
    """

    def __init__(self, findings: Findings, asked: Sequence[Variable] = (), weights: Sequence[Expr] = ()) -> None:
        self._seen = findings.seen
        self._fixed = {**findings.seen, **findings.cut}
        wanted = {*asked, *targets(tuple(weights))}
        relevant = [each for each in ancestors([*wanted, *self._seen], findings.cut) if each not in findings.cut]
        if any(each.is_real for each in relevant):
            raise NotCountableError
        self.switches = _switches(relevant, [each for each in wanted if each.states], self._fixed)
        self._inlined = self._parts(relevant, wanted)
        self._parents = {each: self._parents_of(each) for each in relevant if each not in self._inlined}
        self.slots: dict[Variable, int] = {}
        self.in_order = list(self._ordered(weights))

    @property
    def counts(self) -> list[CountStage]:
        return [stage for stage in self.in_order if isinstance(stage, CountStage)]

    def _parts(self, relevant: Sequence[Variable], wanted: Collection[Variable]) -> set[Variable]:
        """The counts that serve only as a part of one other's law, such as the survivors or the arrivals."""
        children: dict[Variable, list[Variable]] = {}
        for child in relevant:
            for parent in parents_of(child.cpd):
                children.setdefault(parent, []).append(child)
        return {
            part
            for part, [child, *others] in children.items()
            if not (others or part in wanted or part in self._fixed or part in self.switches)
            and (part.hidden or (type(part.cpd) is Parametric and type(child.cpd) is Deterministic))
        }

    def _parents_of(self, variable: Variable) -> list[Variable]:
        found = []
        for parent in variable.parents:
            if parent in self._inlined:
                found += self._parents_of(parent)
            elif parent not in self._fixed:
                found.append(parent)
        return list(dict.fromkeys(found))

    def _ordered(self, weights: Sequence[Expr]) -> Iterator[Stage]:
        """Children come before parents. An observation comes as late as it can, so that few variables are open."""
        readers: dict[Variable, list[Variable]] = {each: [] for each in self._parents if each not in self._seen}
        children = dict.fromkeys(readers, 0)
        for variable, parents in self._parents.items():
            if variable in self._seen and not parents:
                yield from self._stages_of(variable, ())
            for parent in parents:
                if variable in self._seen:
                    readers[parent].append(variable)
                else:
                    children[parent] += 1
        opens = {each: {*self._parents[each]}.union(*map(self._parents.__getitem__, readers[each])) for each in readers}
        waiting = list(weights)
        for weight in weights:
            for variable in targets(weight):
                opens[variable].update(targets(weight))
        ready = [each for each in readers if not children[each]]
        read, done, open_ = set[Variable](), set[Variable](), set[Variable]()
        while ready:
            variable = _cheapest(ready, opens, open_, done)
            ready.remove(variable)
            open_ |= (opens[variable] | {variable}) - done
            if prod(each.finite.size for each in open_ if each in self.switches) > MOST_JOINT_SWITCHES:
                raise NotCountableError
            yield from [self._weight_stage(each) for each in waiting if variable in targets(each)]
            waiting = [each for each in waiting if variable not in targets(each)]
            for each in (*readers[variable], variable):
                if each not in read:
                    read.add(each)
                    yield from self._stages_of(each, open_)
            open_.remove(variable)
            done.add(variable)
            for parent in self._parents[variable]:
                children[parent] -= 1
                if not children[parent]:
                    ready.append(parent)

    def _stages_of(self, variable: Variable, open_: Collection[Variable]) -> Iterator[Stage]:
        if variable in self.switches:
            yield from self._cpd_stages(variable)
            if variable not in self._seen:
                yield SumStage(variable)
            return
        for each in sorted(open_, key=lambda each: each.order):
            if each not in self.switches and each not in self.slots:
                taken = {self.slots.get(other) for other in open_}
                self.slots[each] = next(slot for slot in count() if slot not in taken)
        seen = self._seen.get(variable)
        if seen is not None and not is_natural(seen):
            raise NotCountableError
        switches = tuple(each for each in self._parents[variable] if each in self.switches)
        laws = {}
        for places in product(*[range(each.finite.size) for each in switches]):
            values = {each: each.finite.values[place] for each, place in zip(switches, places, strict=True)}
            laws[places] = read_law(variable, self._fixed | values, self._inlined)
        yield CountStage(variable, switches, laws, None if seen is None else int(as_rational(seen)))

    def _cpd_stages(self, switch: Variable) -> Iterator[WeightStage]:
        for factor in cpd_factors(switch, self._fixed):
            scope = tuple(each for each in factor.scope if isinstance(each, Variable) and each in self.switches)
            if len(scope) < len(factor.scope):
                raise NotCountableError
            yield WeightStage(scope, _numbers(factor.cells()), switch in self._seen)

    def _weight_stage(self, weight: Expr) -> WeightStage:
        grid = StateGrid(targets(weight))
        return WeightStage(grid.axes, _numbers(grid.filled(grid.evaluate(weight))))


def longest_chain(variables: Iterable[Variable]) -> int:
    """The most of these variables, which come parents first, that lie on one path with no other between them."""
    lengths: dict[Variable, int] = {}
    for variable in variables:
        lengths[variable] = 1 + max((lengths.get(each, 0) for each in variable.parents), default=0)
    return max(lengths.values(), default=0)


def _numbers(cells: np.ndarray) -> dict[Places, Scalar]:
    if not all(map(is_number, cells.flat)):
        raise NotCountableError
    return {places: cell + 0 for places, cell in np.ndenumerate(cells)}


def _cheapest(
    ready: Sequence[Variable], opens: Mapping[Variable, set[Variable]], open_: set[Variable], done: set[Variable]
) -> Variable:
    """The variable whose sum leaves the fewest open, and of those the last to become ready."""
    best, fewest = ready[-1], None
    for variable in reversed(ready):
        left = len((open_ | opens[variable]) - done - {variable})
        if left <= len(open_) and opens[variable] - {variable} <= open_:
            return variable
        if fewest is None or left < fewest:
            best, fewest = variable, left
    return best


def _switches(relevant: Sequence[Variable], asked: Sequence[Variable], fixed: Collection[Variable]) -> set[Variable]:
    """The finite variables, but for those that are thinned or added up, and are themselves only thinned or added."""
    switches = set(asked)
    for variable in reversed(relevant):
        if variable.states and (not _is_thinned_or_added(variable) or (variable in switches and variable not in fixed)):
            switches.add(variable)
            if any(each.symbol and each not in fixed for each in variable.parents):
                raise NotCountableError
            switches.update(variable.parents)
        else:
            switches.discard(variable)
            switches.update(each for each in _parameters(variable) if each.states)
    return switches


def _is_thinned_or_added(variable: Variable) -> bool:
    cpd = variable.cpd
    if type(cpd) is Deterministic:
        summands = joined_by(op.ADD, cpd.value)
        return len(summands) > 1 and all(type(each) is Ref and each.type != TRUTH for each in summands)
    return type(cpd) is Parametric and cpd.family.name == "Binomial"


def _parameters(variable: Variable) -> list[Variable]:
    """The parents that do more than add to a count or to its number of trials."""
    formulas: list[Expr] = []
    added: list[Expr] = []
    for guard, leaf in leaves(variable.cpd):
        formulas.append(guard)
        if type(leaf) is Deterministic:
            added += joined_by(op.ADD, leaf.value)
        elif type(leaf) is Parametric and leaf.family.name == "Binomial":
            trials, chance = leaf.arguments
            added += joined_by(op.ADD, trials)
            formulas.append(chance)
        elif type(leaf) is Parametric:
            formulas += leaf.arguments
    return targets((*formulas, *(each for each in added if type(each) is not Ref)))
