"""The steps of the dynamic programme over a pool: the order of the values, and the transition that each makes."""

from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from exactbayes import limits
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Expr
from exactbayes.language.formula.values import Value
from exactbayes.model.pools.running import (
    ANSWERS,
    Subformula,
    combined,
    deliver,
    finished,
    form_of,
    keep,
    terms_of,
    time_terms,
)
from exactbayes.model.pools.tallies import Image, repeated
from exactbayes.model.pools.urns import too_many_moves, urn_of
from exactbayes.model.variable import Variable

State = tuple[tuple[int, Any], ...]

# A larger rise of a sum stays in the state, since the polynomial that would hold it is dense.
_MOST_RISE = 5_000


@dataclass(eq=False)
class Pool:
    """Draws that every tally treats alike. Once `enough` are placed, no tally looks at the others."""

    number: int
    draws: list[Variable]
    images: Sequence[tuple[Subformula, Image]]
    seen: Value | None
    enough: int = 0


class Share(NamedTuple):
    """What each draw of a pool, by its place in a step, gives to a tally."""

    place: int
    result: Any


@dataclass(eq=False)
class ValueStep:
    """Some values that no tally tells apart, and the pools that draw them. Pools share steps if they share an urn.

    `level` is what the values are sorted by. `is_open` says which pools can have them, and `is_last` which can have
    no later ones. Steps with equal `form` do the same to a state.
    """

    pools: Sequence[Pool]
    values: list[Value]
    shares: dict[Subformula, list[Share]]
    is_open: Sequence[bool]
    level: Any
    is_last: Sequence[bool] = ()
    ending: list[Subformula] = field(default_factory=list)
    form: Hashable = None


class Schedule:
    """The steps for some formulas of tallies. Draws in `seen` have those values, and those in `urns` are dependent."""

    def __init__(
        self,
        formulas: Sequence[Expr],
        values: Mapping[Variable, Sequence[Value]],
        seen: Mapping[Variable, Value],
        urns: Mapping[Variable, Hashable],
    ) -> None:
        self.formulas = formulas
        terms = terms_of(formulas)
        self._root = terms[0]
        self._tallies = [term for term in terms if term.tally]
        self.pools = _pools(self._tallies, list(values), seen)
        ranked = [term.tally for term in self._tallies if term.tally and term.is_ranked]
        from_top = sum(len(each.members) + 1 - min(each.ranks) for each in ranked)
        self._sense = -1 if from_top < sum(max(each.ranks) for each in ranked) else 1
        self._ranks = {term: self._ranks_in_turn(term) for term in self._tallies if term.is_ranked}
        self._sources: dict[Subformula, list[int]] = {term: [] for term in self._ranks}
        groups: dict[Hashable, list[Pool]] = {}
        for pool in self.pools:
            groups.setdefault(urns.get(pool.draws[0], pool), []).append(pool)
            needs = (self._ranks[term][-1] if term.is_ranked else len(pool.draws) for term, _ in pool.images)
            pool.enough = max(needs, default=0)
            for term, _ in pool.images:
                self._sources.get(term, []).append(pool.number)
        self.groups = list(groups.values())
        self.steps = [step for pools in self.groups for step in _steps(pools, values[pools[0].draws[0]])]
        self._order_steps()
        time_terms(terms)
        self._races = {term.number for term in terms if _is_race(term)}
        self._sum = next((term for term in self._root.operands if term.operation is op.ADD), None)
        for number, step in enumerate(self.steps):
            step.form = self._form(step, number)
        self.turns = list(range(len(self.steps)))
        """The number of the step that is taken at each turn."""

    def stretch(self, extra: int) -> bool:
        """Add turns for so many more values like the others, if all steps but the first and last do the same."""
        _, second, *others, _ = self.steps
        if len(self.pools) > 1 or any(step.form != second.form for step in others):
            return False
        self.turns[1:1] = [1] * extra
        return True

    @property
    def is_ranked(self) -> bool:
        return bool(self._ranks)

    def _ranks_in_turn(self, term: Subformula) -> list[int]:
        assert term.tally
        return sorted(rank if self._sense == 1 else len(term.tally.members) + 1 - rank for rank in term.tally.ranks)

    def _order_steps(self) -> None:
        """By level. Apart from that the steps of a narrow tally are kept together, so that it is soon done with."""
        widths = Counter(term for step in self.steps for term in step.shares)

        def order(step: ValueStep) -> tuple[Any, ...]:
            narrowest = min(((widths[term], term.number) for term in step.shares), default=(0, -1))
            return step.level is not None, self._sense * (step.level or 0), narrowest[1]

        self.steps.sort(key=order)
        later: set[Pool] = set()
        for number, step in reversed(list(enumerate(self.steps))):
            step.is_last = [pool not in later for pool in step.pools]
            later.update(pool for pool, is_open in zip(step.pools, step.is_open, strict=True) if is_open)
            for term in step.shares:
                term.first = number
                term.last = max(term.last, number)
        for term in self._tallies:
            if not term.is_ranked:
                self.steps[term.last].ending.append(term)

    def _form(self, step: ValueStep, number: int) -> Hashable:
        def is_passing(term: Subformula) -> bool:
            return term.first == term.last == number and term is not self._root

        def whole_form(term: Subformula) -> Hashable:
            return form_of(term), tuple(step.shares.get(term, ())), *map(whole_form, term.operands)

        forms: dict[Subformula, Hashable] = {}
        for term in [*step.shares, *step.ending]:
            if term.is_ranked or (term.last == number and not is_passing(term)):
                return step
            while term.parent and is_passing(term.parent):
                term = term.parent
            if is_passing(term) and term.is_counted:
                return step
            if term not in forms:
                forms[term] = term.parent if is_passing(term) else term, whole_form(term)
        return step if any(step.is_last) else (step.pools[0], tuple(step.is_open), *forms.values())

    def advance(
        self, state: State, number: int, counts: Sequence[int], placed: Sequence[int], *, split: bool
    ) -> tuple[State, int]:
        """The state once so many draws of each pool have the values of a step, after those `placed` before.

        If `split`, the rise of one sum is given apart, so that states which differ only in that sum are one.
        """
        step, pending = self.steps[number], dict(state)
        for term, shares in step.shares.items():
            if term.is_ranked:
                ranks = self._ranks[term]
                before = sum([placed[pool] for pool in self._sources[term]])
                after = before + sum([counts[share.place] for share in shares])
                if after < ranks[0] or before >= ranks[-1]:
                    continue
                added = repeated(term.operation, step.level, bisect(ranks, after) - bisect(ranks, before))
                total = combined(term.operation, pending.pop(term.number, (None,))[0], added)
                if after >= ranks[-1]:
                    deliver(term, total, pending)
                    continue
            else:
                total = pending.pop(term.number, (None,))[0]
                for place, result in shares:
                    total = combined(term.operation, total, repeated(term.operation, result, counts[place]))
            keep(term, total, 0, pending)
        for term in step.ending:
            deliver(term, finished(term.operation, pending.pop(term.number, (None,))[0]), pending)
        if self._races and number + 1 < len(self.steps) and self.steps[number + 1].level != step.level:
            self._forget_leads(pending)
        rise = self._split_sum(pending) if split else 0
        return tuple(sorted(pending.items())), rise

    def _forget_leads(self, pending: dict[int, Any]) -> None:
        """Of two ranks that are compared, one that is reached at an earlier level leads, by however much."""
        lead = next(step.level for step in self.steps if step.level is not None) - self._sense
        for number in self._races.intersection(pending):
            pending[number] = tuple(None if each is None else lead for each in pending[number])

    def _split_sum(self, pending: dict[int, Any]) -> int:
        if self._sum is None:
            return 0
        total, counted = pending.get(self._sum.number, (None, 0))
        if isinstance(total, int) and 0 <= total <= _MOST_RISE:
            del pending[self._sum.number]
            keep(self._sum, 0, counted, pending)
            return int(total)
        answers, place = pending.get(ANSWERS), self._sum.place
        if answers and isinstance(answers[place], int) and 0 <= answers[place] <= _MOST_RISE:
            pending[ANSWERS] = (*answers[:place], 0, *answers[place + 1 :])
            return int(answers[place])
        return 0

    def answers(self, state: State, rise: int) -> tuple[Value, ...]:
        """The values of the formulas, from a state after the last step and all that was split from its sum."""
        found = list(dict(state).get(ANSWERS, self._root.start))
        if rise and self._sum:
            found[self._sum.place] = op.ADD(found[self._sum.place], rise)
        return tuple(found)


def _pools(tallies: Sequence[Subformula], draws: Sequence[Variable], seen: Mapping[Variable, Value]) -> list[Pool]:
    images: dict[Variable, list[tuple[Subformula, Image]]] = {draw: [] for draw in draws}
    for term in tallies:
        assert term.tally
        for draw, image in term.tally.members:
            images[draw].append((term, image))
    pools: dict[Hashable, Pool] = {}
    for draw, own in images.items():
        key = urn_of(draw), seen.get(draw), *[(term, id(image)) for term, image in own]
        pools.setdefault(key, Pool(len(pools), [], own, seen.get(draw))).draws.append(draw)
    return list(pools.values())


def _steps(pools: Sequence[Pool], values: Sequence[Value]) -> list[ValueStep]:
    if sum(len(image) for pool in pools for _, image in pool.images) > limits.COUNTING_MOVES:
        raise too_many_moves([draw for pool in pools for draw in pool.draws])
    effects: dict[Value, list[tuple[Subformula, Share]]] = {value: [] for value in values}
    for place, pool in enumerate(pools):
        for term, image in pool.images:
            for value, result in image.items():
                if term.is_ranked or result != term.operation.neutral:
                    effects[value].append((term, Share(place, result)))
    steps: dict[Hashable, ValueStep] = {}
    for value, found in effects.items():
        is_open = tuple(pool.seen is None or pool.seen == value for pool in pools)
        if (key := (is_open, *found)) not in steps:
            levels = {share.result for term, share in found if term.is_ranked}
            if len(levels) > 1:
                raise NotPoolableError
            steps[key] = ValueStep(pools, [], {}, is_open, levels.pop() if levels else None)
            for term, share in found:
                steps[key].shares.setdefault(term, []).append(share)
        steps[key].values.append(value)
    return list(steps.values())


def _is_race(term: Subformula) -> bool:
    """Whether a term compares two order statistics."""
    are_ranks = [each.tally is not None and len(each.tally.ranks) == 1 for each in term.operands]
    return term.operation in (op.LESS, op.AT_MOST, op.EQUAL) and are_ranks == [True, True]


class NotPoolableError(Exception):
    """Some formulas of draws cannot be solved through counts."""
