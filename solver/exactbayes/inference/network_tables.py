"""The conditional probability tables of a finite network, made once, and the part of them that a query needs.

A posterior needs only the tables that are connected with its variable once barren variables are pruned and observed
ones are cut out (Geiger, Verma and Pearl, 1990). The other tables need only allow the evidence, and one world that
they all allow is a witness of that.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from exactbayes.errors import ExactBayesError, ImpossibleError
from exactbayes.inference.factors.arrays import ALL, Dense, as_dense, selected
from exactbayes.inference.factors.cell_array import CellArray, RowShares
from exactbayes.inference.factors.factor import Axis, Factor, multiply
from exactbayes.inference.factors.rounding import OutOfRangeError
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.language.formula.values import Value
from exactbayes.model.evidence import Evidence, Observation
from exactbayes.model.variable import Variable
from exactbayes.runtime import Settings

_MOST_NORMALISED_CELLS = 12_000
"""Of a table of weights, each of which is divided by a sum that may be long."""

_CERTAIN = RowShares(np.ones(1, int))


class NetworkTables:
    """A factor for each variable, parents first, over only the states that its parents can bring about.

    `numbers` counts the variables in that order, and `positions` counts those states of each, by their values.
    """

    def __init__(self, tables: Mapping[Variable, Factor]) -> None:
        self.numbers: dict[Axis, int] = {variable: number for number, variable in enumerate(tables)}
        self.factors: dict[Axis, Factor] = {}
        self.positions: dict[Axis, dict[Value, int]] = {}
        self._states: dict[Axis, Dense] = {}
        self._children: dict[Axis, list[Axis]] = {variable: [] for variable in tables}
        self._chances: dict[Axis, Dense] = {}
        """For each table with a zero, roughly how likely the row of each cell is. It is 0 where the cell is."""
        priors: dict[Axis, Dense] = {}
        for variable, table in tables.items():
            self.factors[variable] = factor = self._narrowed(variable, table)
            values = variable.finite.values
            states = self._states[variable].tolist()
            self.positions[variable] = {values[state]: place for place, state in enumerate(states)}
            # The parents are taken to be independent, since this only guides the search for a witness.
            cells, rows = _floats(factor), np.ones(1)
            for parent in factor.scope[:-1]:
                self._children[parent].append(variable)
                rows = rows[..., None, :] * priors[parent][:, None]
            prior = (cells * rows).reshape(-1, factor.shape[-1]).sum(axis=0)
            priors[variable] = prior / (prior.sum() or 1)
            if not factor.cell_array.positive:
                self._chances[variable] = (cells > 0) * rows

    @staticmethod
    def of(variables: Sequence[Variable]) -> "NetworkTables | None":
        """The tables, if they are fractions that floats hold as they are."""
        with suppress(ExactBayesError, OutOfRangeError):
            lowering = Lowering((), variables, Settings())
            tables = {}
            for variable in variables:
                factors = lowering.by_source.get(variable, ())
                if not factors or not all(each.is_rational for each in factors):
                    return None
                if len(factors) > 1 and prod(factors[0].shape) > _MOST_NORMALISED_CELLS:
                    return None
                tables[variable] = table = factors[0] if len(factors) == 1 else multiply(factors)
                floats = table.cell_array.floats
                if floats.signed or floats.scale.exponent or table.scope[-1:] != (variable,):
                    return None
                if not all(each in tables for each in table.scope):
                    return None
            return NetworkTables(tables)
        return None

    def _narrowed(self, variable: Variable, table: Factor) -> Factor:
        """A table without the states that never come about. A variable with one state left is cut from all others."""
        parents = [self._states[parent] for parent in table.scope[:-1]]
        cells = _floats(table)
        if tuple(map(len, parents)) != table.shape[:-1]:
            cells = cells[np.ix_(*parents)]
        self._states[variable] = states = np.flatnonzero(cells.reshape(-1, table.shape[-1]).any(axis=0))
        if not len(states):
            raise ImpossibleError
        if len(states) == 1 and cells[..., states].all():
            return Factor([variable], _CERTAIN)
        if (*map(len, parents), len(states)) == table.shape:
            return table
        scope = [*(each for each in table.scope[:-1] if len(self._states[each]) > 1), variable]
        selection = [*(each if len(each) > 1 else int(each[0]) for each in parents), states]
        if isinstance(table.cell_array, RowShares):
            return Factor.of_rows(scope, as_dense(selected(table.cell_array.weights, selection)))
        return Factor(scope, CellArray(selected(table.cell_array.array, selection)))

    def observed(self, evidence: Iterable[Evidence]) -> dict[Axis, int] | None:
        """The position of each observed variable. None for other evidence, and for what is plainly impossible."""
        observed: dict[Axis, int] = {}
        for each in evidence:
            if type(each) is not Observation or each.variable not in self.positions:
                return None
            place = self.positions[each.variable].get(each.value)
            if place is None or observed.setdefault(each.variable, place) != place:
                return None
        return observed

    def relevant(self, variables: Iterable[Axis]) -> set[Axis]:
        """Some variables and their ancestors. All others are barren."""
        found = set(variables)
        pending = list(found)
        for variable in pending:
            for parent in self.factors[variable].scope:
                if parent not in found:
                    found.add(parent)
                    pending.append(parent)
        return found

    def requisite(self, asked: Variable, observed: Mapping[Axis, int]) -> list[Factor]:
        """Factors whose sum gives an unobserved variable's posterior, and is 0 if the evidence is impossible."""
        factors = self.factors
        apart = self.relevant([asked, *observed])
        near = []
        reached = {*observed, asked}
        pending: list[Axis] = [asked]
        for variable in pending:
            for owner in (variable, *self._children[variable]):
                if owner in apart:
                    apart.remove(owner)
                    near.append(factors[owner])
                    for axis in factors[owner].scope:
                        if axis not in reached:
                            reached.add(axis)
                            pending.append(axis)
        rest = sorted(apart, key=self.numbers.__getitem__, reverse=True)
        return near if self._has_witness(rest, observed) else [*near, *map(factors.__getitem__, rest)]

    def _has_witness(self, variables: Sequence[Axis], observed: Mapping[Axis, int]) -> bool:
        """Whether a greedy search, children first, finds a world with the evidence that these variables' tables allow.

        A variable that the search leaves open can take whatever state its parents allow.
        """
        world = dict(observed)
        for variable in variables:
            if variable in world and variable in self._chances:
                scope = self.factors[variable].scope
                chances = self._chances[variable][tuple([world.get(axis, ALL) for axis in scope])]
                likeliest = int(chances.argmax())
                if not chances.item(likeliest):
                    return False
                for axis in reversed(scope):
                    if axis not in world:
                        likeliest, world[axis] = divmod(likeliest, len(self.positions[axis]))
        return True

    def spread(self, variable: Variable, cells: list[Any]) -> list[Any]:
        """A cell for each state of a variable, from those of the states that can come about."""
        if len(cells) == variable.finite.size:
            return cells
        full = [0.0 if type(cells[0]) is float else 0] * variable.finite.size
        for state, cell in zip(self._states[variable].tolist(), cells, strict=True):
            full[state] = cell
        return full


def _floats(factor: Factor) -> Dense:
    return as_dense(factor.cell_array.floats.array)
