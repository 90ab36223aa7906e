"""Variable elimination in an influence diagram: summing out and maximising in turn, from the last decision back.

Probabilities and utilities are kept as two lists of factors, a product and a sum (Jensen, Jensen and Dittmer, "From
influence diagrams to junction trees", 1994). A decision function is over only the variables that share a utility factor
with its decision, so what is remembered but no longer matters costs nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from exactbayes import limits
from exactbayes.algebra.argmax import greatest_of
from exactbayes.algebra.scalars import Scalar, divide, symbols_of, total
from exactbayes.algebra.signs import UnresolvedError
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError, ImpossibleError, InputError, LimitError, listing
from exactbayes.inference.discrete import contract
from exactbayes.inference.discrete.textbook import bucket_plan
from exactbayes.inference.factors.factor import Factor, sizes_of
from exactbayes.inference.lowering.grid_factors import factor_over, ones_over
from exactbayes.inference.records import Recorder
from exactbayes.language.formula.values import Value
from exactbayes.model.information_structure import Information
from exactbayes.model.state_grid import as_array, require_cells
from exactbayes.model.variable import Variable, ancestors
from exactbayes.runtime import Settings

Mask = NDArray[np.bool_]


class DecisionFunction(NamedTuple):
    """The best `actions` for each joint state of what is `seen`.

    `best` has an axis for each of those, and then one for the actions. A row that cannot occur marks none.
    """

    decision: Variable
    seen: tuple[Variable, ...]
    actions: Sequence[Value]
    best: Mask

    def reduced(self) -> "DecisionFunction":
        """The same function without the variables that never change its actions."""
        seen, best = list(self.seen), self.best
        for variable in self.seen:
            axis = seen.index(variable)
            merged = np.asarray(best.any(axis, keepdims=True))
            if ((best == merged) | ~best.any(-1, keepdims=True)).all():
                best = merged.squeeze(axis)
                seen.remove(variable)
        return self._replace(seen=tuple(seen), best=best)

    def at(self, row: tuple[int, ...]) -> list[Value]:
        """The best actions in one row."""
        return [self.actions[int(place)] for place in np.flatnonzero(self.best[row])]


class Strategy(NamedTuple):
    """The greatest expected utility, and each decision's function, the first decision first.

    Where the best action could not be told, as under symbols, the value is still right and `obstacle` says why.
    """

    value: Scalar
    functions: list[DecisionFunction]
    obstacle: ExactBayesError | None = None


class SummedOut(NamedTuple):
    """The record of one chance variable's elimination: the probability and the utilities that take its place."""

    variable: Variable
    chance: Factor
    utilities: Sequence[Factor]


class MaximisedOut(NamedTuple):
    """The record of one decision's elimination.

    `values` has the expected utility of each cell of `function.best`, and `greatest` has the best of each row.
    """

    function: DecisionFunction
    values: NDArray[Any]
    possible: Mask
    greatest: NDArray[Any]


class OpenChoiceError(InputError):
    """Which action is best depends on symbols."""

    def __init__(self, decision: str) -> None:
        cure = "find where the choice flips with `threshold`, or give the symbols numbers"
        super().__init__(f"the best action at `{decision}` depends on the values of the symbols", cure=cure)


@dataclass
class Potentials:
    """What is left of an influence diagram. The `chances` multiply, up to a constant, and the `utilities` add.

    A utility is an expectation given the variables that are left, and is 0 where these cannot occur.
    """

    chances: list[Factor]
    utilities: list[Factor]
    settings: Settings
    recorder: Recorder = field(default_factory=Recorder)
    obstacle: ExactBayesError | None = None

    def solve(self, information: Information) -> Strategy:
        """Eliminate everything, a decision as soon as all that it does not see is gone."""
        self._add_chances([])
        pending, functions = list(information.decisions), []
        while pending:
            seen = set[Variable]().union(*(information.seen[each] for each in pending))
            self._keep_only(seen.union(pending))
            functions.append(self._maximise_last(information, pending, seen))
            pending.remove(functions[-1].decision)
        self._keep_only(())
        return Strategy(
            simplify(total([each.cells().item() for each in self.utilities])), functions[::-1], self.obstacle
        )

    def _keep_only(self, kept: Collection[Variable]) -> None:
        found = bucket_plan([*self.chances, *self.utilities], kept)
        if found is None or any(step.cells > limits.ANSWER_ROWS for step in found[0].steps):
            cause = f"the policy would need a table of more than {limits.ANSWER_ROWS:,} cells"
            raise LimitError(cause, cure="use fewer stages or states, or let each decision see the present state")
        plan, variables = found
        for step in plan.steps:
            self._sum_out(cast(Variable, variables[step.summed[0]]))

    def _sum_out(self, variable: Variable) -> None:
        chances = _taken(self.chances, variable) or [ones_over(variable)]
        scope = [each for each in _scope(chances) if each is not variable]
        chance = self._contracted(chances, scope)
        by_scope: dict[tuple[Variable, ...], list[Factor]] = {}
        for utility in _taken(self.utilities, variable):
            wider = tuple(each for each in _scope([chance, utility]) if each is not variable)
            by_scope.setdefault(wider, []).append(self._contracted([*chances, utility], wider))
        utilities = [
            _trimmed(Factor.of(wider, _shares(_added(parts, wider), chance.aligned(wider))))
            for wider, parts in by_scope.items()
        ]
        self.utilities += utilities
        self._add_chances([_trimmed(chance)])
        self.recorder.add(SummedOut(variable, chance, utilities))

    def _add_chances(self, factors: list[Factor]) -> None:
        factors = [*self.chances, *factors]
        if any(not each.scope and each.cells().item() == 0 for each in factors):
            raise ImpossibleError
        self.chances = [each for each in factors if each.scope]

    def _contracted(self, factors: Sequence[Factor], scope: Sequence[Variable]) -> Factor:
        require_cells(scope)
        missing = set(scope).difference(sizes_of(factors))
        factors = [*factors, *(ones_over(each) for each in scope if each in missing)]
        return factor_over(scope, contract(factors, {}, scope, self.settings, scaled=True))

    def _maximise_last(
        self, information: Information, pending: Sequence[Variable], seen: Collection[Variable]
    ) -> DecisionFunction:
        """Eliminate a decision whose best actions do not depend on the policies of the others that are pending."""
        informed = [each for each in pending if not information.is_static(each)]
        last = [each for each in informed or pending if each not in seen]
        for decision in reversed(last):
            bearing = _scope([each for each in self.utilities if decision in each.scope])
            known = information.knowable(decision, pending)
            unknown = [each for each in bearing if each not in known]
            if known.issuperset(set(pending).intersection(ancestors(unknown))):
                return self._maximise(decision, known if unknown else None, is_static=not informed)
        cause = f"{listing(f'`{each.name}`' for each in last)} see different things, and the best policy of each"
        raise LimitError(f"{cause} depends on that of another", cure="put one of them in the `given` of the other")

    def _maximise(self, decision: Variable, known: Collection[Variable] | None, *, is_static: bool) -> DecisionFunction:
        """`known` is given where the utilities hold variables that the decision does not see."""
        utilities = own = _taken(self.utilities, decision)
        if known is not None:
            view = replace(self, chances=list(self.chances), utilities=list(own), recorder=Recorder())
            view._keep_only({*known, *(each for each in _scope(self.chances) if each.is_decision)})
            utilities = _taken(view.utilities, decision)
        # Evidence may rule out some actions of a decision that sees nothing. Any other has no bearing on the chances.
        ruling = [each for each in self.chances if is_static and decision in each.scope]
        seen = tuple(each for each in _scope([*utilities, *ruling]) if each is not decision)
        scope = (*seen, decision)
        possible = np.asarray(self._contracted(self.chances, scope).cells() != 0, dtype=bool)
        values = _added(utilities, scope)
        greatest, best = self._compared(decision, values, possible)
        function = DecisionFunction(decision, seen, decision.finite.values, best)
        self.recorder.add(MaximisedOut(function, values, possible, greatest))
        chances = _taken(self.chances, decision)
        if is_static:
            self._add_chances([_trimmed(Factor.of(seen, possible.any(-1).astype(int).tolist()))])
        else:
            self._add_chances([_trimmed(each.fixed({decision: 0})) for each in chances])
        if known is None:
            self.utilities.append(_trimmed(Factor.of(seen, greatest)))
        elif self.obstacle:
            raise self.obstacle
        else:
            played = Factor.of(scope, (best.argmax(-1)[..., None] == np.arange(best.shape[-1])).astype(int).tolist())
            for each in own:
                rest = [other for other in _scope([played, each]) if other is not decision]
                self.utilities.append(_trimmed(self._contracted([played, each], rest)))
        return function.reduced()

    def _compared(self, decision: Variable, values: NDArray[Any], possible: Mask) -> tuple[NDArray[Any], Mask]:
        """The greatest value of each row, and the cells that reach it."""
        greatest, best = np.zeros(values.shape[:-1], dtype=object), np.zeros(values.shape, dtype=bool)
        for row in np.ndindex(greatest.shape):
            if (places := np.flatnonzero(possible[row])).size:
                rivals = list(values[row][places])
                greatest[row], reached = greatest_of(rivals)
                if reached:
                    best[row][places[reached]] = True
                elif any(map(symbols_of, rivals)):
                    self.obstacle = self.obstacle or OpenChoiceError(decision.name)
                else:
                    self.obstacle = self.obstacle or UnresolvedError("the expected values of the best actions")
        return greatest, best


def _taken(factors: list[Factor], variable: Variable) -> list[Factor]:
    """Remove the factors that mention a variable, and return them."""
    taken = [each for each in factors if variable in each.scope]
    factors[:] = [each for each in factors if variable not in each.scope]
    return taken


def _scope(factors: Sequence[Factor]) -> list[Variable]:
    return sorted(cast(dict[Variable, int], sizes_of(factors)), key=lambda each: each.order)


def _added(factors: Sequence[Factor], scope: Sequence[Variable]) -> NDArray[Any]:
    cells = np.zeros([each.finite.size for each in scope], dtype=object)
    for factor in factors:
        cells += factor.aligned(scope)
    return cells


def _shares(sums: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    if (weights == 1).all():
        return sums
    return as_array(np.frompyfunc(lambda above, below: 0 if below == 0 else divide(above, below), 2, 1)(sums, weights))


def _trimmed(factor: Factor) -> Factor:
    """The same function, without the axes along which it is constant."""
    scope, cells = list(factor.scope), factor.cells()
    for variable in factor.scope:
        axis = scope.index(variable)
        first = cells.take([0], axis)
        if (cells == first).all():
            cells = first.squeeze(axis)
            scope.remove(variable)
    return Factor.of(scope, cells)
