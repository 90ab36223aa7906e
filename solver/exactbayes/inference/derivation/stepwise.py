"""Variable elimination one variable at a time and at true scale, with a record of the factor that each leaves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.atoms import Divergent, Infinitesimal
from exactbayes.algebra.kernel import Kernel
from exactbayes.errors import LimitError
from exactbayes.inference.derivation.factor_graph import (
    FactorGraph,
    FactorGroup,
    Intermediate,
    as_kernel,
    cell_count,
    folded,
    handle,
    has_marker,
    mentioned_in,
    nodes_of,
    symbols_in,
)
from exactbayes.inference.discrete.formula_arithmetic import term_count
from exactbayes.inference.discrete.textbook import bucket_elimination
from exactbayes.inference.factors.factor import Axis, Factor, multiply
from exactbayes.inference.symbolic import Removal, eliminate
from exactbayes.model.variable import Variable

# Past these, nobody would read the work.
_MOST_SUMS = 60
_MOST_INTEGRALS = 12
_MOST_FACTORS = 180
_MOST_PRODUCTS = 300_000
_MOST_TERMS_IN_A_FACTOR = 2_000


class Eliminated(NamedTuple):
    """The factors in `bucket` were multiplied, and `variable` was summed or integrated out to give `result`.

    `removal` has the rule that was used, where the factors hold kernels.
    """

    variable: Variable
    bucket: Sequence[FactorGroup]
    result: FactorGroup
    removal: Removal | None

    @property
    def axes(self) -> list[Variable]:
        """The finite variables of the result."""
        return [each for each in self.result.nodes if each.states]

    @property
    def kernel(self) -> Kernel | None:
        return as_kernel(self.result.parts)

    def cells(self) -> list[Any]:
        """The result for each joint state of its axes: a kernel if it has other variables, and else a scalar."""
        cells = _spread(self.result.parts, self.axes).flat
        return list(cells if len(self.axes) < len(self.result.nodes) else map(_plain, cells))

    def terms(self, rows: Sequence[int]) -> list[list[list[Any]]]:
        """Where all is finite: in each of some rows, for each state that is summed, the value of each factor."""
        size = self.variable.finite.size
        tables = [_spread(each.folded, [*self.axes, self.variable]).reshape(-1, size) for each in self.bucket]
        return [[[_plain(table[row, state]) for table in tables] for state in range(size)] for row in rows]


class Turn(NamedTuple):
    """To eliminate `variable`, its factors are multiplied into one over the variables of `scope`."""

    variable: Variable
    scope: Sequence[Variable]


class Elimination:
    """The record of removing all but the wanted variables from some factors. `left` are the factors at the end.

    `stuck` are the variables that no rule removed, or all of them unless the work `is_followed`. It is not followed
    where it is too long to read, or where the factors mix point masses with densities (`has_masses`).

    The variables of a given `order` go first. `turns` then has the size of the work on each, followed or not.
    """

    def __init__(self, graph: FactorGraph, factors: Sequence[FactorGroup], order: Sequence[Variable] = ()) -> None:
        present = set(nodes_of(factors))
        self.done: list[Eliminated] = []
        self.left = list(factors)
        self.stuck = [each for each in graph.others if each in present]
        self.order = order
        self.turns = _turns(factors, order, self.stuck) if order else []
        is_small = len(self.stuck) <= _MOST_SUMS and all(each.is_small for each in factors)
        self.has_masses = is_small and has_marker(Infinitesimal, [part for each in factors for part in each.parts])
        self.is_followed = is_small and not self.has_masses
        if self.stuck and self.is_followed:
            parts = folded(factors)
            cells = (cell for each in parts if not each.is_rational for cell in each.cells().flat)
            if symbols_in(factors) or any(isinstance(cell, Kernel) for cell in cells):
                self.is_followed = self._integrate(parts, graph.wanted)
            else:
                self.is_followed = self._sum(graph.wanted)

    @property
    def is_complete(self) -> bool:
        """Whether `left` are functions of the wanted variables alone, and can be read as they stand."""
        return not self.stuck and not self.has_masses

    def _sum(self, wanted: Sequence[Variable]) -> bool:
        results: dict[Axis, Factor] = {}

        def record(axis: Axis, result: Factor) -> None:
            if not result.is_rational and sum(map(term_count, result.cells().flat)) > _MOST_TERMS_IN_A_FACTOR:
                raise LimitError("the formulas are too long to follow")
            results[axis] = result

        if len(self.left) > _MOST_FACTORS:
            return False
        try:
            # Each factor goes in whole, so that its constant enters the same bucket as the rest of it.
            wholes = [each.whole for each in self.left]
            order = [each.variable for each in self.turns] or None
            bucket_elimination(wholes, wanted, record, order=order, most_products=_MOST_PRODUCTS)
        except LimitError:
            return False
        variables: dict[Axis, Variable] = {each: each for each in self.stuck}
        if results.keys() != variables.keys():
            return False
        for axis, result in results.items():
            self._replace(variables[axis], [result], None)
        return True

    def _integrate(self, parts: Sequence[Factor], wanted: Sequence[Variable]) -> bool:
        """The symbolic elimination finds an order, and then takes each bucket alone, so that its constant is kept."""
        if len(self.stuck) > _MOST_INTEGRALS:
            return False
        order: list[Removal] = []
        symbols = [each.symbol for each in self.stuck if each.symbol]
        irremovable = mentioned_in(eliminate(parts, list(map(handle, wanted)), order, variables=symbols))
        places = {each.variable: place for place, each in enumerate(order)}
        found = sorted(self.stuck, key=lambda each: (places.get(handle(each), -1), -each.order))
        for variable in [each.variable for each in self.turns] or found:
            if handle(variable) not in irremovable:
                bucket = [each for each in self.left if variable in each.nodes]
                removals: list[Removal] = []
                keep = [handle(node) for each in bucket for node in each.nodes if node is not variable]
                own = [variable.symbol] if variable.symbol else []
                result = eliminate(folded(bucket), keep, removals, variables=own)
                if handle(variable) not in mentioned_in(result) and not has_marker(Divergent, result):
                    self._replace(variable, result, removals[-1] if removals else None)
        return True

    def _replace(self, variable: Variable, parts: Sequence[Factor], removal: Removal | None) -> None:
        bucket = [each for each in self.left if variable in each.nodes]
        nodes = tuple(each for each in nodes_of(bucket) if each is not variable)
        result = FactorGroup(Intermediate(len(self.done) + 1), nodes, parts)
        self.left = [*(each for each in self.left if variable not in each.nodes), result]
        self.stuck.remove(variable)
        self.done.append(Eliminated(variable, bucket, result, removal))


def _turns(factors: Sequence[FactorGroup], order: Sequence[Variable], variables: Sequence[Variable]) -> list[Turn]:
    """The variables in a given order. Of those that it leaves out, the one with the smallest product goes next."""
    neighbours: dict[Variable, set[Variable]] = {}
    for factor in factors:
        for node in factor.nodes:
            neighbours.setdefault(node, set()).update(factor.nodes)
    turns = []
    left = dict.fromkeys(variables)
    given = (each for each in order if each in left)
    while left:
        variable = next(given, None) or min(left, key=lambda each: cell_count(neighbours[each]))
        del left[variable]
        scope = neighbours.pop(variable)
        for other in scope - {variable}:
            neighbours[other] = (neighbours[other] | scope) - {variable}
        turns.append(Turn(variable, sorted(scope, key=lambda each: each.order)))
    return turns


def _spread(factors: Sequence[Factor], axes: Sequence[Variable]) -> NDArray[Any]:
    """The product of some factors, with these axes in this order."""
    ones = Factor.of(axes, np.ones([each.finite.size for each in axes], dtype=object))
    return multiply([ones, *factors]).cells()


def _plain(cell: Any) -> Any:
    return cell.without_markers().scalar() if isinstance(cell, Kernel) else cell
