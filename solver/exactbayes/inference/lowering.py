"""Evidence and the laws that matter to a question, as one list of tables."""

from collections.abc import Collection, Iterable, Sequence
from math import prod
from typing import Any

from exactbayes import calculus
from exactbayes.algebra.atoms import Unknown
from exactbayes.calculus import Weights, weigh
from exactbayes.errors import ImpossibleError
from exactbayes.formula.operations import same
from exactbayes.formula.tree import targets
from exactbayes.formula.values import Value
from exactbayes.inference.cells import table_of, weight_cells
from exactbayes.inference.draws import draw_tables
from exactbayes.inference.gates import absent_gates
from exactbayes.inference.outside import follow_outside
from exactbayes.inference.plates import FEWEST_POOLED, pooled_plates
from exactbayes.inference.propagation import propagate
from exactbayes.inference.tabulation import law_tables
from exactbayes.inference.twins import with_the_past_uncut
from exactbayes.model.evidence import Draws, Evidence, Intervention, Observation, Weighting
from exactbayes.model.grid import Grid, as_array
from exactbayes.model.laws import Gate, Tabulated, Weighted
from exactbayes.model.learned import SeenText
from exactbayes.model.variable import Variable, ancestors
from exactbayes.settings import Settings
from exactbayes.tables import Axis, Table

# Beyond this, making the part of a table that was observed is quicker than making all of it once.
_KEPT_CELLS = 2_000


class Lowering:
    """The factors of a question about `wanted`: their product is the joint probability with the evidence.

    Only ancestors of the question and the evidence take part. `fixed` holds every value that is known outright, and
    `observed` the positions of those that are states. `factors` has the tables under the variable, the variables that
    were pooled, or the evidence that they come from. The laws of `flat` variables are left out.
    """

    def __init__(
        self,
        evidence: Sequence[Evidence],
        wanted: Iterable[Variable],
        settings: Settings,
        *,
        scaled: bool = False,
        flat: Collection[Variable] = (),
    ) -> None:
        self._settings = settings
        self.fixed: dict[Variable, Value] = {}
        self.factors: dict[Any, Sequence[Table]] = {}
        intervened = {each.variable for each in evidence if type(each) is Intervention}
        if intervened:
            evidence = with_the_past_uncut(list(evidence), intervened)
        others = self._fix(evidence)
        cut = intervened.union(flat)
        self.relevant = ancestors([*wanted, *self.fixed, *(v for each in others for v in each.variables)], cut)
        lawful = [each for each in self.relevant if each not in cut] if cut else self.relevant
        lawful = propagate(follow_outside(intervened, lawful, self.fixed) if intervened else lawful, self.fixed)
        self.observed = {
            variable: place
            for variable, value in self.fixed.items()
            if variable.states is not None and (place := variable.states.position(value)) is not None
        }
        self._off_grid = {variable for variable in self.fixed if variable not in self.observed}
        self._add_laws(lawful, scaled)
        for each in others:
            if isinstance(each, Draws):
                self.factors[each] = draw_tables(each, self.fixed, settings)
            elif isinstance(each, Weighting):
                grid = Grid(targets(each.weight), self.fixed)
                self.factors[each] = [table_of(grid, weight_cells(each.weight, grid))]

    @property
    def tables(self) -> list[Table]:
        return [table for tables in self.factors.values() for table in tables]

    @property
    def unknowns(self) -> list[Unknown]:
        """The variables to integrate or sum. A density that is flat over its whole range shows in no table."""
        return [each.unknown for each in self.relevant if each.unknown and each not in self.fixed]

    def weigh(self, keep: Sequence[Axis], *extra: Table, scaled: bool = False) -> Weights:
        """The total weight of each joint state of `keep`."""
        tables = [*self.tables, *extra]
        return weigh(tables, self.observed, keep, self._settings, scaled=scaled, variables=self.unknowns)

    def reduced(self, keep: Sequence[Axis | Unknown], *extra: Table) -> list[Table]:
        """The tables, with all else than `keep` removed as far as closed forms allow."""
        tables = [table.fixed(self.observed) for table in [*self.tables, *extra]]
        unknowns = self.unknowns
        return calculus.remove(tables, keep, variables=unknowns) if unknowns else tables

    def _fix(self, evidence: Sequence[Evidence]) -> list[Evidence]:
        others, texts = [], dict[object, SeenText]()
        for each in evidence:
            if type(each) is SeenText and (first := texts.setdefault(each.table, each)) is not each:
                if first.text != each.text:
                    raise ImpossibleError
            elif not isinstance(each, Observation):
                others.append(each)
            elif (earlier := self.fixed.setdefault(each.variable, each.value)) is not each.value:
                if (agree := same(earlier, each.value)) == 0:
                    raise ImpossibleError
                self.factors[each] = [Table.of((), as_array(agree))]
        return others

    def _add_laws(self, variables: list[Variable], scaled: bool) -> None:
        if len(self.fixed) >= FEWEST_POOLED:
            seen = [each for each in variables if each in self.fixed]
            groups = pooled_plates([each for each in seen if each.unknown], self.fixed) | absent_gates(seen, self.fixed)
            self.factors |= groups
            pooled = {member for members in groups for member in members}
            variables = [each for each in variables if each not in pooled]
        unmade = []
        for variable in variables:
            kept = self.factors[variable] = variable.cache.get("tables", ())
            if not kept or self._off_grid or (scaled and type(variable.law) is Weighted):
                unmade.append(variable)
        # The widest come first, so that one which is past the limit is refused before the others are made.
        for variable in sorted(unmade, key=lambda each: -len(each.parents)):
            self.factors[variable] = self._tables_of(variable, scaled)

    def _tables_of(self, variable: Variable, scaled: bool) -> Sequence[Table]:
        family = (*variable.parents, variable)
        if not self._off_grid.isdisjoint(family) or (
            any(each in self.fixed for each in family) and not _is_small(variable)
        ):
            return law_tables(variable, self.fixed, scaled=scaled)
        return _kept_tables(variable, scaled)


def _is_small(variable: Variable) -> bool:
    if isinstance(variable.law, Tabulated | Gate):
        return True
    family = (*variable.parents, variable)
    return all(each.states for each in family) and prod(each.finite.size for each in family) <= _KEPT_CELLS


def _kept_tables(variable: Variable, scaled: bool) -> Sequence[Table]:
    """The tables of a law with nothing fixed, which are made once."""
    key = "scaled tables" if scaled and type(variable.law) is Weighted else "tables"
    if key not in variable.cache:
        twin = variable.twin
        if twin is None or isinstance(variable.law, Gate):
            variable.cache[key] = law_tables(variable, {}, scaled=scaled)
        else:
            ours = dict(zip(twin.parents, variable.parents, strict=False)) | {twin: variable}
            variable.cache[key] = [
                table.renamed([ours[axis] for axis in table.scope]) for table in _kept_tables(twin, scaled)
            ]
    tables: Sequence[Table] = variable.cache[key]
    return tables
