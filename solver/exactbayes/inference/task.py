"""Evidence about a model, and the sums and integrals that can be asked under it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Requirement
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import sign
from exactbayes.calculus import Weights, weigh
from exactbayes.errors import ImpossibleError, LimitError, NoAnswerError
from exactbayes.inference.conflict import conflict_among
from exactbayes.inference.jeffrey import as_likelihood
from exactbayes.inference.lowering import Lowering
from exactbayes.model.evidence import Draws, Evidence, Intervention, Marginal, Summary
from exactbayes.model.grid import as_array, require_cells
from exactbayes.model.variable import Variable
from exactbayes.settings import Settings
from exactbayes.tables import Table, marginals


@dataclass(frozen=True)
class Task:
    """`requirements` gathers the conditions on symbols that the results so far depend on, and `notes` what else
    their reader should know. `marginals` keeps the weights of single variables that were found under this evidence.
    """

    evidence: tuple[Evidence, ...]
    settings: Settings
    requirements: list[Requirement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    marginals: dict[Variable, list[Scalar]] = field(default_factory=dict)

    def given(self, extra: Sequence[Evidence]) -> "Task":
        return self.instead((*self.evidence, *extra)) if extra else self

    def instead(self, evidence: Sequence[Evidence]) -> "Task":
        return Task(tuple(evidence), self.settings, self.requirements, self.notes)

    def lower(self, wanted: Sequence[Variable], *, scaled: bool = False, flat: Collection[Variable] = ()) -> Lowering:
        return Lowering(self._multiplying, wanted, self.settings, scaled=scaled, flat=flat)

    @cached_property
    def _multiplying(self) -> Sequence[Evidence]:
        """The evidence, with Jeffrey's rule as a likelihood. The rule holds in the cut model, before later evidence."""
        for place, each in enumerate(self.evidence):
            if type(each) is Marginal:
                earlier, later = self.evidence[:place], self.evidence[place + 1 :]
                before = self.instead([*earlier, *(cut for cut in later if type(cut) is Intervention)])
                return *earlier, as_likelihood(each, before.weights([each.variable])), *later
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
            return self.weigh(self.lower((), scaled=scaled), (), scaled=scaled)
        except ImpossibleError:
            return Weights([0])

    def weigh(self, lowering: Lowering, keep: Sequence[Any], *extra: Table, scaled: bool = False) -> Weights:
        """The weight of each joint state of `keep`, with its requirements and notes recorded."""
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
        if len(variables) == 1 and variables[0] in self.marginals:
            return self.marginals[variables[0]]
        require_cells(variables)
        with self.naming_conflicts():
            lowering = self.lower(variables)
            free = [variable for variable in variables if variable not in lowering.fixed]
            found = self.weigh(lowering, free)
            require_proper(found)
        if len(free) == len(variables):
            if len(free) == 1 and not found.requirements:
                self.marginals[free[0]] = found.cells
            return found.cells
        cells = np.zeros([variable.finite.size for variable in variables], dtype=object)
        for variable in variables:
            if variable in lowering.fixed and variable not in lowering.observed:
                cause = f"`{variable.name}` is set to a value outside its states, so it has no table"
                raise NoAnswerError(cause, cure=f"ask for `mean({variable.name})`")
        index = (*(lowering.observed.get(variable, slice(None)) for variable in variables), ...)
        cells[index] = np.fromiter(found.cells, dtype=object).reshape(cells[index].shape)
        return list(cells.flat)

    def about(self, lowering: Lowering, keep: Sequence[Any], *extra: Table) -> list[Table]:
        """The tables that bear on `keep`, after all closed-form steps. The others need only have a proper total."""
        tables = lowering.reduced(keep, *extra)
        if not lowering.unknowns:
            return tables
        near, apart = _split_by_reach(tables, keep)
        found = require_proper(weigh(apart, {}, (), self.settings))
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
                self.marginals.update(zip(free, found, strict=True))


class _NamingConflicts(NamedTuple):
    task: Task

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, ImpossibleError) and error.mistakes[0].span is None:
            raise conflict_among(self.task.evidence, lambda part: self.task.instead(part).is_possible()) from None


def require_proper(found: Weights, total_at: int | None = None) -> Weights:
    """The weights, if their total is finite and not 0. It is the cell at `total_at`, or else the sum of them all."""
    for place, name in found.divergent.items():
        if total_at in (None, place):
            cause = f"the posterior of `{name}` is improper: its total is infinite"
            raise NoAnswerError(cause, cure="use a proper prior, or observe enough to outweigh its tails")
    if all(cell == 0 for cell in (found.cells if total_at is None else [found.cells[total_at]])):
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
