"""A product of factors under evidence, in the form that the planners take: with its axes numbered."""

from collections import deque
from collections.abc import Mapping, Sequence
from copy import copy
from math import prod
from typing import Any

import numpy as np

from exactbayes import limits
from exactbayes.algebra.graphs import connected_components
from exactbayes.errors import LimitError, listing
from exactbayes.inference.discrete.arithmetic import ONE, Arithmetic
from exactbayes.inference.factors.arrays import ALL, Dense, Selection, Sparse, as_dense, objects, selected
from exactbayes.inference.factors.cell_array import CellArray
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.join import Axes, Operand


class Joint:
    """The factors of a joint distribution. Factor i is the part `selections[i]` of `cell_arrays[i]`, over `scopes[i]`.

    An axis with one state left, such as an observed one, is `pinned` and in no scope. `states` lists what is left
    of each other axis that has lost some, and `sizes` counts what is left of every axis.
    """

    def __init__(self, factors: Sequence[Factor], observed: Mapping[Axis, int]) -> None:
        numbers: dict[Axis, int] = {}
        sizes: list[int] = []
        self.pinned: dict[int, int] = {}
        self.full_scopes: list[Axes] = []
        self.cell_arrays: list[CellArray] = []
        for factor in factors:
            scope: Axes = ()
            for axis in factor.scope:
                number = numbers.get(axis)
                if number is None:
                    number = numbers[axis] = len(sizes)
                    sizes.append(factor.shape[len(scope)])
                    if axis in observed or sizes[number] == 1:
                        self.pinned[number] = int(observed.get(axis, 0))
                scope += (number,)
            if not factor.cell_array.rational:
                # The cells that the evidence rules out must not decide the arithmetic.
                factor = factor.fixed(observed)
                scope = tuple(numbers[axis] for axis in factor.scope)
            self.full_scopes.append(scope)
            self.cell_arrays.append(factor.cell_array)
        self.numbers, self.full_sizes, self.sizes = numbers, sizes, sizes.copy()
        self.states: dict[int, Dense] = {}
        self.impossible = False
        self._select()

    @property
    def is_rational(self) -> bool:
        return all(each.rational for each in self.cell_arrays)

    @property
    def is_symbolic(self) -> bool:
        """Whether some cell is not one definite number."""
        return any(each.symbolic for each in self.cell_arrays if not each.rational)

    def _select(self) -> None:
        pinned, narrowed = self.pinned, self.pinned | self.states
        self.scopes = self.full_scopes.copy()
        self.selections: list[Selection | None] = [None] * len(self.scopes)
        for place, scope in enumerate(self.full_scopes):
            if not narrowed.keys().isdisjoint(scope):
                self.scopes[place] = tuple([axis for axis in scope if axis not in pinned])
                self.selections[place] = [narrowed.get(axis, ALL) for axis in scope]

    def prune(self) -> None:
        """Remove each state that some factor allows with no remaining states of its other axes (arc consistency)."""
        supports = {
            place: cell_array.support
            for place, cell_array in enumerate(self.cell_arrays)
            if cell_array.support is not None
        }
        holders = self._holders_of_zeros()
        alive = {axis: np.arange(self.full_sizes[axis]) == self.pinned[axis] for axis in holders if axis in self.pinned}
        pending = deque(
            place
            for place in supports
            if self.cell_arrays[place].has_dead_state or not alive.keys().isdisjoint(self.full_scopes[place])
        )
        waiting = set(pending)
        while pending and not self.impossible:
            place = pending.popleft()
            for axis in self._narrow(self.full_scopes[place], supports[place], alive):
                woken = [other for other in holders[axis] if other not in waiting]
                pending += woken
                waiting.update(woken)
            waiting.remove(place)
        self._select()

    def _narrow(self, scope: Axes, support: Dense, alive: dict[int, Dense]) -> list[int]:
        """Keep the states that one factor allows, and return the axes that have lost some."""
        for dimension, axis in enumerate(scope):
            if axis in alive:
                support = support.compress(alive[axis][support[dimension]], axis=1)
        self.impossible = not support.shape[1]
        narrowed = []
        for dimension, axis in enumerate(scope):
            if axis in self.pinned or self.impossible:
                continue
            allowed = np.bincount(support[dimension], minlength=self.full_sizes[axis]).astype(bool)
            [states] = allowed.nonzero()
            if len(states) < self.sizes[axis]:
                narrowed.append(axis)
                alive[axis], self.states[axis], self.sizes[axis] = allowed, states, len(states)
                if len(states) == 1:
                    self.pinned[axis] = int(self.states.pop(axis)[0])
        return narrowed

    def operands(self, arithmetic: Arithmetic) -> list[Operand]:
        """The factors with which a plan starts, the last of which is the constant 1."""
        factors = []
        for cell_array, scope, selection in zip(self.cell_arrays, self.scopes, self.selections, strict=True):
            array, scale = arithmetic.load(cell_array)
            factors.append(Operand(scope, array if selection is None else selected(array, selection), scale))
        return [*factors, Operand((), *arithmetic.load(ONE))]

    def free(self, axes: Sequence[Axis]) -> Axes:
        """The numbers of those of the axes that are not pinned, each once."""
        return tuple({number: None for axis in axes if (number := self.numbers[axis]) not in self.pinned})

    def cell_count(self, axes: Sequence[Axis]) -> int:
        """The size of the full factor over some axes."""
        return prod([self.full_sizes[self.numbers[axis]] for axis in axes])

    def kept_cell_count(self, keep: Sequence[Axis]) -> int:
        """The same for the axes of an answer, which is refused if it is past the limit."""
        count = self.cell_count(keep)
        if count > limits.KEPT_CELLS:
            names = listing(f"`{axis.name}`" for axis in keep)
            cause = f"the table over {names} would have more than {limits.KEPT_CELLS:,} cells"
            raise LimitError(cause, cure="ask about fewer variables at once")
        return count

    def original(self, axis: int, positions: Any) -> Any:
        """The states that some positions along a narrowed axis stand for."""
        return self.states[axis][positions] if axis in self.states else positions

    def narrowed(self, axis: int, states: Dense) -> Dense:
        """The positions of some states along a narrowed axis. They are -1 for the state -1 and for those removed."""
        left = [self.pinned[axis]] if axis in self.pinned else self.original(axis, np.arange(self.sizes[axis]))
        positions = np.full(self.full_sizes[axis] + 1, -1)
        positions[left] = np.arange(len(left))
        return positions[states]

    def places(self, axes: Sequence[Axis]) -> Dense:
        """Where the cells over `free(axes)` lie among those over all states of `axes`. Both are flat, in C order."""
        free = self.free(axes)
        mesh = np.ix_(*(self.original(axis, np.arange(self.sizes[axis])) for axis in free))
        positions = self.pinned | dict(zip(free, mesh, strict=True))
        places: Any = 0
        for number in map(self.numbers.__getitem__, axes):
            places = places * self.full_sizes[number] + positions[number]
        return np.ravel(places)

    def spread(self, cells: list[Any], axes: Sequence[Axis]) -> list[Any]:
        """Put cells in their `places`, with zeros between them."""
        count = self.cell_count(axes)
        if len(cells) == count:
            return cells
        full = np.zeros(count, dtype=object)
        full[self.places(axes)] = objects(cells)
        return list(full)

    def determined_by(self, axes: Axes) -> Axes:
        """Some axes, and then those that are functions of them: their factors allow each of these only one state."""
        known = dict.fromkeys([*self.pinned, *axes])
        holders = self._holders_of_zeros()
        pending = [place for place, cell_array in enumerate(self.cell_arrays) if cell_array.support is not None]
        while pending:
            place = pending.pop()
            scope, support = self.full_scopes[place], self.cell_arrays[place].support
            unknown = [axis for axis in scope if axis not in known]
            if support is not None and len(unknown) == 1:
                others = [dimension for dimension, axis in enumerate(scope) if axis in known]
                keys = Sparse(self.cell_arrays[place].shape, support, support[0]).keys(others)
                if len(np.unique(keys)) == len(keys):
                    known[unknown[0]] = None
                    pending += holders[unknown[0]]
        return tuple(axis for axis in known if axis not in self.pinned)

    def _holders_of_zeros(self) -> dict[int, list[int]]:
        """For each axis, those of its factors that have a zero. Only they can rule out a state."""
        holders: dict[int, list[int]] = {}
        for place, cell_array in enumerate(self.cell_arrays):
            if cell_array.support is not None:
                for axis in self.full_scopes[place]:
                    holders.setdefault(axis, []).append(place)
        return holders

    def plainly_positive(self) -> bool:
        """Whether the sum of the product can be seen to be above 0 without computing it."""
        return all(
            cell_array.positive
            or (cell_array.rational and not scope and as_dense(selected(cell_array.scaled.array, selection or [])) > 0)
            for cell_array, scope, selection in zip(self.cell_arrays, self.scopes, self.selections, strict=True)
        )

    def split(self, axes: Sequence[Axis]) -> tuple["Joint", "Joint"]:
        """The joint of the factors that are connected with some axes, and that of the rest."""
        # The axes count as one more factor, which comes first and so lies in the first component.
        scopes = [self.free(axes), *self.scopes]
        linked, *others = connected_components(range(len(scopes)), scopes.__getitem__)
        rest = self._part(sorted(place - 1 for component in others for place in component))
        return self._part([place - 1 for place in linked[1:]]), rest

    def _part(self, places: list[int]) -> "Joint":
        part = copy(self)
        part.cell_arrays = [self.cell_arrays[place] for place in places]
        part.full_scopes = [self.full_scopes[place] for place in places]
        part.scopes = [self.scopes[place] for place in places]
        part.selections = [self.selections[place] for place in places]
        return part
