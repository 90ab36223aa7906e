"""A trellis: the runs of a weighted automaton, as a chain of sparse factors that hidden axes link."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from exactbayes.algebra.markov import Matrix, gathered
from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import ImpossibleError, InputError
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.language.formula.tree import Target
from exactbayes.language.formula.values import Value, value_text
from exactbayes.model.variable import Variable


class Trellis:
    """An automaton that reads and writes finite variables. One that is `fixed` takes no axis.

    A path runs from the last hidden axis. It is its position on each axis since then, its state and its weight.
    """

    def __init__(self, name: str, start: Hashable, fixed: Fixed) -> None:
        self.sizes: list[int] = []
        self._name, self._fixed = name, fixed
        self._factors: list[Factor] = []
        self._axes: dict[Axis, int] = {}
        self._paths: list[tuple[tuple[int, ...], Any, Scalar]] = [((), start, 1)]

    @property
    def states(self) -> list[Any]:
        return list(dict.fromkeys(state for _, state, _ in self._paths))

    def change(self, after: Callable[[Any], Hashable | None]) -> None:
        """A step that is certain. A path ends where it leads to None."""
        self._paths = [(at, new, weight) for at, state, weight in self._paths if (new := after(state)) is not None]

    def spread(self, row_of: Callable[[Any], Iterable[tuple[Hashable, Scalar]]]) -> None:
        """A step to several states, each with its weight."""
        self.link()
        self._paths = [(at, new, weight * cell) for at, state, weight in self._paths for new, cell in row_of(state)]

    def multiply(self, matrix: Matrix) -> None:
        """A step by the rows of a matrix."""
        self.spread(lambda state: matrix[state].items())

    def read(self, variable: Variable, after: Callable[[Any, Value], Hashable | None]) -> None:
        """A step that depends on a variable."""
        if variable in self._fixed:
            self.change(lambda state: after(state, self._fixed[variable]))
            return
        self.link()
        self._axes[variable] = variable.finite.size
        self._paths = [
            ((*at, place), new, weight)
            for at, state, weight in self._paths
            for place, value in enumerate(variable.finite.values)
            if (new := after(state, value)) is not None
        ]

    def write(self, variable: Variable, value_of: Callable[[Any], Value]) -> None:
        """Make a variable a function of the state."""
        if variable in self._fixed:
            self.change(lambda state: state if value_of(state) == self._fixed[variable] else None)
            return
        if variable in self._axes:
            self.link()
        self._axes[variable] = variable.finite.size
        self._paths = [((*at, _place(variable, value_of(state))), state, weight) for at, state, weight in self._paths]

    def link(self) -> None:
        """End a factor with a new hidden axis, over the states that the paths have reached."""
        if not self._paths:
            raise ImpossibleError
        if not self._axes and len(self._paths) == 1:
            return
        places: dict[Hashable, int] = {}
        cells = [((*at, places.setdefault(state, len(places))), weight) for at, state, weight in self._paths]
        axis = Target(f"the state of {self._name}")
        self._add_factor({**self._axes, axis: len(places)}, cells)
        self.sizes.append(len(places))
        self._axes = {axis: len(places)}
        self._paths = [((place,), state, 1) for state, place in places.items()]

    def factors(self) -> list[Factor]:
        """All the factors, once the last step is taken."""
        self._add_factor(self._axes, [(at, weight) for at, _, weight in self._paths])
        return self._factors

    def _add_factor(self, axes: dict[Axis, int], cells: Iterable[tuple[tuple[int, ...], Scalar]]) -> None:
        sums = gathered(cells)
        self._factors.append(Factor.sparse(list(axes), list(axes.values()), list(sums), list(sums.values())))


def _place(variable: Variable, value: Value) -> int:
    if (place := variable.finite.position(value)) is None:
        cause = f"after `do`, `{variable.name}` can be {value_text(value)}, which the model does not provide for"
        raise InputError(cause, cure="declare its `values`")
    return place
