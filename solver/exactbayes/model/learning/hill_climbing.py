"""A good graph by iterated local search: hill climbing on single arrows, with a kick at each local maximum."""

from collections.abc import Callable
from functools import cache
from math import inf

import numpy as np

from exactbayes.model.learning.scores import Array, ParentBounds, Score, members
from exactbayes.model.learning.workers import Workers

Arrows = list[tuple[int, int]]
"""Each as its parent and its child."""

_SWEEPS = 2
"""How many times each column is kicked in each way."""


def searched_graph(score: Score, constraints: ParentBounds, workers: Workers) -> list[int]:
    """The parents of each column."""
    climber = _Climber(score, constraints)
    kicks = [(column, way) for way in (_arrows_above, _arrows_into, _arrows_from) for column in range(len(score.sizes))]
    # Each climb starts where the last one ended, so they cannot be shared out.
    Workers(watch=workers.watch).map(climber.kick, kicks * _SWEEPS, "climbs")
    return climber.best


def climbed_graph(score: Score) -> list[int]:
    """The first local maximum, with no bounds on the parents."""
    count = len(score.sizes)
    others = [((1 << count) - 1) ^ (1 << column) for column in range(count)]
    return _Climber(score, ParentBounds([0] * count, others, count)).best


def _arrows_into(parents: list[int], column: int) -> Arrows:
    return [(parent, column) for parent in members(parents[column])]


def _arrows_from(parents: list[int], column: int) -> Arrows:
    return [(column, child) for child, above in enumerate(parents) if above >> column & 1]


def _arrows_above(parents: list[int], column: int) -> Arrows:
    """Those of the ancestors too, since a long chain that points the wrong way gains nothing until all of it turns."""
    return [arrow for each in (column, *members(_ancestors(parents, column))) for arrow in _arrows_into(parents, each)]


class _Climber:
    """The `best` graph so far, and the scores that have been worked out."""

    def __init__(self, score: Score, constraints: ParentBounds) -> None:
        self._constraints = constraints
        self._tolerance = score.tolerance
        self._term, self._grown_terms = cache(score.term), cache(score.grown_terms)
        self._gains = cache(self._find_gains)
        self.best = self._climbed(list(constraints.required))

    def kick(self, column: int, way: Callable[[list[int], int], Arrows]) -> None:
        """Reverse some arrows around a column, climb again, and keep the result unless it is worse."""
        parents = self.best.copy()
        required = self._constraints.required
        arrows = [(parent, child) for parent, child in way(parents, column) if not required[child] >> parent & 1]
        for parent, child in arrows:
            parents[child] ^= 1 << parent
        for parent, child in arrows:
            if self._may_add(child, parent, parents[parent]):
                parents = _toggled(parents, parent, child) or parents
        parents = self._climbed(parents)
        if self._total(parents) >= self._total(self.best) - self._tolerance:
            self.best = parents

    def _total(self, parents: list[int]) -> float:
        return sum(self._family(column, above) for column, above in enumerate(parents))

    def _family(self, column: int, parents: int) -> float:
        return self._term(parents | 1 << column) - self._term(parents)

    def _may_add(self, parent: int, child: int, parents: int) -> bool:
        is_allowed = bool(self._constraints.allowed[child] >> parent & 1)
        return is_allowed and parents.bit_count() < self._constraints.max_parents

    def _find_gains(self, column: int, parents: int) -> Array:
        """What a column gains by taking or dropping each other one as a parent."""
        gains = np.full(len(self._constraints.allowed), -inf)
        if parents.bit_count() < self._constraints.max_parents:
            free = list(members(self._constraints.allowed[column] & ~parents))
            gains[free] = (self._grown_terms(parents | 1 << column) - self._grown_terms(parents))[free]
        for parent in members(parents & ~self._constraints.required[column]):
            gains[parent] = self._family(column, parents ^ 1 << parent)
        return np.asarray(gains - self._family(column, parents))

    def _climbed(self, parents: list[int]) -> list[int]:
        """The local maximum that is reached by always adding, dropping or reversing the most gainful arrow."""
        while True:
            gains = np.array([self._gains(column, above) for column, above in enumerate(parents)])
            arrows = [(child, parent) for child, above in enumerate(parents) for parent in members(above)]
            children, others = np.array(arrows, int).reshape(-1, 2).T
            # To take a child as a parent is to reverse that arrow.
            gains[others, children] += gains[children, others]
            moves = np.flatnonzero(gains > self._tolerance)
            for move in moves[np.argsort(-gains.ravel()[moves], kind="stable")].tolist():
                if changed := _toggled(parents, *divmod(move, len(parents))):
                    parents = changed
                    break
            else:
                return parents


def _toggled(parents: list[int], child: int, parent: int) -> list[int] | None:
    """The graph with an arrow dropped, or else added in place of its reverse. None if that would make a cycle."""
    changed = parents.copy()
    changed[parent] &= ~(1 << child)
    changed[child] ^= 1 << parent
    return None if changed[child] >> parent & 1 and _ancestors(changed, parent) >> child & 1 else changed


def _ancestors(parents: list[int], column: int) -> int:
    found = fresh = parents[column]
    while fresh:
        above = 0
        for each in members(fresh):
            above |= parents[each]
        fresh = above & ~found
        found |= above
    return found
