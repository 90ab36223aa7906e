"""Evidence about a model, and the sums and integrals that can be asked under it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Divergent, Requirement
from exactbayes.algebra.kernel import marked
from exactbayes.algebra.scalars import Scalar, divide, total
from exactbayes.algebra.signs import sign
from exactbayes.calculus import Weights, weigh
from exactbayes.errors import ImpossibleError, LimitError, NoAnswerError
from exactbayes.formula import operations as op
from exactbayes.formula.tree import Const, Expr, Target, apply, ref, targets
from exactbayes.formula.values import Undefined
from exactbayes.inference.cells import weight_cells
from exactbayes.inference.conflict import conflict_among
from exactbayes.inference.lowering import Lowering
from exactbayes.model.evidence import Draws, Evidence, Marginal, Summary, Weighting
from exactbayes.model.grid import Grid, as_array, require_cells
from exactbayes.model.variable import Variable
from exactbayes.settings import Settings
from exactbayes.tables import Table, marginals

_MOMENT = Target("the moment")
_SUMMED_HERE = 1_000


class NoMomentError(NoAnswerError):
    """An expectation is infinite or undefined."""


@dataclass(frozen=True)
class Task:
    """`requirements` gathers the conditions on symbols that the results so far depend on, and `notes` what else
    their reader should know.
    """

    evidence: tuple[Evidence, ...]
    settings: Settings
    requirements: list[Requirement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _marginals: dict[Variable, list[Scalar]] = field(default_factory=dict)

    def given(self, extra: Sequence[Evidence]) -> "Task":
        return self.instead((*self.evidence, *extra)) if extra else self

    def instead(self, evidence: Sequence[Evidence]) -> "Task":
        return Task(tuple(evidence), self.settings, self.requirements, self.notes)

    def lower(self, wanted: Sequence[Variable], *, scaled: bool = False, flat: Collection[Variable] = ()) -> Lowering:
        return Lowering(self._multiplying, wanted, self.settings, scaled=scaled, flat=flat)

    @cached_property
    def _multiplying(self) -> Sequence[Evidence]:
        """The evidence, with Jeffrey's rule as the likelihood that has its effect under the evidence before it."""
        for place, each in enumerate(self.evidence):
            if type(each) is Marginal:
                before = self.instead(self.evidence[:place]).weights([each.variable])
                if any(weight == 0 and chance != 0 for weight, chance in zip(before, each.chances, strict=True)):
                    raise ImpossibleError
                whole = total(before)
                ratios = {
                    value: chance and divide(chance * whole, weight)
                    for value, chance, weight in zip(each.variable.finite.values, each.chances, before, strict=True)
                }
                weight = apply(
                    op.Operation("ratio", lambda value, ratios=ratios: ratios.get(value, 0)), ref(each.variable)
                )
                return *self.evidence[:place], Weighting(each.words, each.span, weight), *self.evidence[place + 1 :]
        return self.evidence

    def naming_conflicts(self) -> "_NamingConflicts":
        """A block in which impossible evidence becomes an error that names the observations in conflict."""
        return _NamingConflicts(self)

    def is_possible(self) -> bool:
        found = self.total(scaled=False)
        return bool(found.divergent) or found.cells[0] != 0

    def total(self, *, scaled: bool = True) -> Weights:
        """The probability of the evidence, which may be 0."""
        try:
            return self._weigh(self.lower((), scaled=scaled), (), scaled=scaled)
        except ImpossibleError:
            return Weights([0])

    def _weigh(self, lowering: Lowering, keep: Sequence[Any], *extra: Table, scaled: bool = False) -> Weights:
        found = lowering.weigh(keep, *extra, scaled=scaled)
        self.requirements.extend(found.requirements)
        self._note_decimals(lowering, found.cells)
        return found

    def _note_decimals(self, lowering: Lowering, cells: Sequence[Scalar]) -> None:
        if self.settings.arithmetic == "auto" and Approximate in set(map(type, cells)) and not lowering.unknowns:
            kinds = {type(cell) for table in lowering.tables for cell in table.grid.irrational_cells}
            if kinds <= {Approximate}:
                self.notes.append(
                    "The fractions would take too long, so decimals are given. `--exact` insists on them."
                )

    def weights(self, variables: Sequence[Variable]) -> list[Scalar]:
        """The joint posterior of finite variables up to a constant, with the last one's state changing fastest."""
        if len(variables) == 1 and variables[0] in self._marginals:
            return self._marginals[variables[0]]
        require_cells(variables)
        with self.naming_conflicts():
            lowering = self.lower(variables)
            free = [variable for variable in variables if variable not in lowering.fixed]
            found = self._weigh(lowering, free)
            require_proper(found, None)
        if len(free) == len(variables):
            if len(free) == 1 and not found.requirements:
                self._marginals[free[0]] = found.cells
            return found.cells
        cells = np.zeros([variable.finite.size for variable in variables], dtype=object)
        if any(variable in lowering.fixed and variable not in lowering.observed for variable in variables):
            raise NoAnswerError("a variable that is set to a value outside its states has no table")
        index = (*(lowering.observed.get(variable, slice(None)) for variable in variables), ...)
        cells[index] = np.fromiter(found.cells, dtype=object).reshape(cells[index].shape)
        return list(cells.flat)

    def about(self, lowering: Lowering, keep: Sequence[Any], *extra: Table) -> list[Table]:
        """The tables that bear on `keep`, after all closed-form steps. The others need only have a proper total."""
        tables = lowering.reduced(keep, *extra)
        if not lowering.unknowns:
            return tables
        near, apart = _split_by_reach(tables, keep)
        found = require_proper(weigh(apart, {}, (), self.settings), None)
        self.requirements.extend(found.requirements)
        # Factoring may have left a minus sign on each part.
        return [*near, Table.of((), as_array(sign(found.cells[0]) or found.cells[0]))]

    def prepare(self, variables: Sequence[Variable]) -> None:
        """Find the posteriors of many finite variables at once, by shared messages, where the model is finite."""
        if any(isinstance(each, Draws) and isinstance(each.seen, Summary) for each in self.evidence):
            return
        with self.naming_conflicts():
            lowering = self.lower(variables)
            if all(each.states for each in lowering.relevant) and len(lowering.fixed) == len(lowering.observed):
                free = [variable for variable in variables if variable not in lowering.fixed]
                try:
                    found = marginals(lowering.tables, lowering.observed, free, self.settings)
                except LimitError:
                    return  # One at a time, each needs only its own ancestors.
                if any(all(cell == 0 for cell in cells) for cells in found):
                    raise ImpossibleError
                self._marginals.update(zip(free, found, strict=True))

    def expectations(self, formulas: Sequence[Expr]) -> list[Scalar]:
        """The posterior mean of each formula. An event's is its probability."""
        with self.naming_conflicts():
            variables = targets(tuple(formulas))
            lowering = self.lower(variables)
            grid = Grid(variables, lowering.fixed)
            require_cells(grid.axes)
            if all(variable.states or variable in lowering.fixed for variable in variables):
                shared = self._marginals.get(grid.axes[0]) if len(grid.axes) == 1 else None
                if shared or prod(grid.shape) <= _SUMMED_HERE:
                    weights = shared or require_proper(self._weigh(lowering, grid.axes), None).cells
                    sums = [_weighted_sum(grid.filled(grid.evaluate(each)).flat, weights) for each in formulas]
                    return [divide(each, total(weights)) for each in sums]
            # One more axis picks the factor, so that the total and the moments share their elimination.
            factors = [_divergent_where_undefined(weight_cells(each, grid)) for each in (Const(1), *formulas)]
            table = Table.of([*grid.axes, _MOMENT], np.stack([grid.filled(each) for each in factors], axis=-1))
            found = require_proper(self._weigh(lowering, [_MOMENT], table), [0])
        if found.divergent:
            raise NoMomentError("the integral or sum that defines it is infinite or undefined")
        return [divide(cell, found.cells[0]) for cell in found.cells[1:]]


class _NamingConflicts(NamedTuple):
    task: Task

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, ImpossibleError) and error.mistakes[0].span is None:
            raise conflict_among(self.task.evidence, lambda part: self.task.instead(part).is_possible()) from None


def require_proper(found: Weights, totals: Collection[int] | None) -> Weights:
    """The weights, if their cells at `totals` (all for None) are finite and not all 0."""
    for place, name in found.divergent.items():
        if totals is None or place in totals:
            cause = f"the posterior of `{name}` is improper: its total is infinite"
            raise NoAnswerError(cause, cure="use a proper prior, or observe enough to outweigh its tails")
    if all(cell == 0 for cell in (found.cells if totals is None else (found.cells[place] for place in totals))):
        raise ImpossibleError
    return found


def _split_by_reach(tables: Sequence[Table], start: Sequence[Any]) -> tuple[list[Table], list[Table]]:
    """The tables that shared axes and variables connect with `start`, and the others."""
    users: dict[Any, list[int]] = {}
    for place, table in enumerate(tables):
        for node in (*table.scope, *table.variables):
            users.setdefault(node, []).append(place)
    reached, pending = set(), list(start)
    while pending:
        for place in users.pop(pending.pop(), ()):
            reached.add(place)
            pending += [*tables[place].scope, *tables[place].variables]
    return [tables[place] for place in sorted(reached)], [t for place, t in enumerate(tables) if place not in reached]


def _divergent_where_undefined(values: Any) -> Any:
    if Undefined not in set(map(type, as_array(values).flat)):
        return values
    return np.frompyfunc(lambda cell: marked(Divergent()) if type(cell) is Undefined else cell, 1, 1)(as_array(values))


def _weighted_sum(values: Any, weights: Sequence[Scalar]) -> Scalar:
    terms = []
    for value, weight in zip(values, weights, strict=True):
        if weight != 0 and value != 0:
            if type(value) is Undefined:
                raise NoMomentError(f"on a branch that can happen, {value.reason}")
            terms.append(weight if value == 1 else value * weight)
    return total(terms)
