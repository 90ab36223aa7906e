"""The factors of one question. Barren variables are pruned (Shachter, 1986), and `do` cuts a variable's CPD."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from math import prod

from exactbayes.algebra.atoms import Symbol
from exactbayes.errors import ImpossibleError, LimitError
from exactbayes.inference import symbolic
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.lowering.constant_propagation import follow_outside, propagate, through_copies
from exactbayes.inference.lowering.counted import Counted
from exactbayes.inference.lowering.cpd_factors import cpd_factors, has_optional_constant
from exactbayes.inference.lowering.gate_factors import absent_gates
from exactbayes.inference.lowering.grid_factors import FEWEST_POOLED, factor_on, weight_cells
from exactbayes.inference.lowering.iid_draws import draw_factors
from exactbayes.inference.lowering.plates import pooled_plates
from exactbayes.inference.lowering.range_ends import pinned_by, with_ends_tested
from exactbayes.inference.symbolic import Marginal, marginalise
from exactbayes.language.formula.operations import same
from exactbayes.language.formula.tree import targets
from exactbayes.language.formula.values import Value
from exactbayes.model.cpds import Coupled, Gate, Tabular
from exactbayes.model.evidence import Draws, Evidence, Intervention, Observation, Policy, SeenText, Weighting
from exactbayes.model.pools.urns import may_be_counted
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors, once_per_variable
from exactbayes.runtime import Settings

# Beyond this, making the part of a factor that was observed is quicker than making all of it once.
_MOST_KEPT_CELLS = 2_000

FactorSource = Variable | tuple[Variable, ...] | Evidence | Counted
"""What some factors come from: a variable's CPD, those of a plate, a piece of evidence, or a count of draws."""


class Lowering:
    """The factors of a question about `wanted`: their product is the joint probability with the evidence.

    Only ancestors of the question and the evidence take part. `fixed` holds every value that is known outright, and
    `observed` the positions of those that are states. The CPDs of `flat` variables are left out.
    `systems` has a record of each cycle or endless chain that takes part.
    """

    def __init__(
        self,
        evidence: Sequence[Evidence],
        wanted: Collection[Variable],
        settings: Settings,
        *,
        scaled: bool = False,
        flat: Collection[Variable] = (),
    ) -> None:
        self._settings = settings
        self.written_out = partial(Lowering, evidence, wanted, replace(settings, arithmetic="exact"), flat=flat)
        """The same question with a factor for each datum, where this one may hold long likelihoods as arrays."""
        self.fixed: dict[Variable, Value] = {}
        self.by_source: dict[FactorSource, Sequence[Factor]] = {}
        self._by_template: dict[tuple[Variable, Value], Sequence[Factor]] = {}
        intervened = {each.variable for each in evidence if type(each) is Intervention}
        others = self._fix(evidence)
        cut = intervened.union(flat, (each.decision for each in others if type(each) is Policy))
        self.relevant = ancestors([*wanted, *self.fixed, *(v for each in others for v in each.variables)], cut)
        with_cpd = [each for each in self.relevant if each not in cut] if cut else self.relevant
        with_cpd = propagate(follow_outside(intervened, with_cpd, self.fixed) if intervened else with_cpd, self.fixed)
        self.observed: dict[Axis, int] = {
            variable: place
            for variable, value in self.fixed.items()
            if variable.states is not None and (place := variable.states.position(value)) is not None
        }
        self._off_grid = {variable for variable in self.fixed if variable not in self.observed}
        self._pinned = pinned_by(self._off_grid - cut).difference(self.fixed)
        if any(map(may_be_counted, with_cpd)):
            with_cpd, others = self._count_pools(with_cpd, others, wanted)
        self.systems: list[object] = []
        if coupled := [each for each in self.relevant if type(each.cpd) is Coupled]:
            self._add_systems(coupled, intervened, flat)
            with_cpd = [each for each in with_cpd if type(each.cpd) is not Coupled]
        self._add_cpds(with_cpd, scaled)
        for each in others:
            if isinstance(each, Draws):
                self.by_source[each] = draw_factors(each, self.fixed, settings)
            elif isinstance(each, Weighting):
                grid = StateGrid(targets(each.weight), self.fixed)
                weight = with_ends_tested(each.weight, self._pinned)
                self.by_source[each] = [factor_on(grid, weight_cells(weight, grid))]

    @property
    def factors(self) -> list[Factor]:
        factors = [factor for factors in self.by_source.values() for factor in factors]
        return through_copies(factors, self.relevant, self.fixed) if self.fixed and self.symbols else factors

    @property
    def symbols(self) -> list[Symbol]:
        """The variables to integrate or sum. A density that is flat over its whole range shows in no factor."""
        return [each.symbol for each in self.relevant if each.symbol and each not in self.fixed]

    def marginalise(self, keep: Sequence[Axis], *extra: Factor, scaled: bool = False) -> Marginal:
        """The total weight of each joint state of `keep`."""
        factors = [*self.factors, *extra]
        return marginalise(factors, self.observed, keep, self._settings, scaled=scaled, variables=self.symbols)

    def reduced(self, keep: Sequence[Axis | Symbol], *extra: Factor) -> list[Factor]:
        """The factors, with all else than `keep` removed as far as closed forms allow."""
        factors = [factor.fixed(self.observed) for factor in [*self.factors, *extra]]
        symbols = self.symbols
        return symbolic.eliminate(factors, keep, variables=symbols) if symbols else factors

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
                self.by_source[each] = [Factor.of((), agree)]
        return others

    def _count_pools(
        self, variables: list[Variable], evidence: list[Evidence], wanted: Collection[Variable]
    ) -> tuple[list[Variable], list[Evidence]]:
        """Make one factor of each pool of exchangeable draws, and return the variables and evidence that are left."""
        from exactbayes.inference.lowering.pool_factors import counted_pools

        for counted in list(counted_pools(variables, evidence, wanted, self.fixed)):
            self.by_source[counted] = counted.factors
            variables = [each for each in variables if each not in counted.replaced]
            evidence = [each for each in evidence if each not in counted.events]
            self.relevant = [each for each in self.relevant if each not in counted.replaced or each in counted.results]
        return variables, evidence

    def _add_systems(self, coupled: list[Variable], intervened: set[Variable], flat: Collection[Variable]) -> None:
        from exactbayes.inference.lowering.coupled_factors import coupled_factors

        if lawless := [each for each in coupled if each in flat]:
            if len(lawless) == len(coupled):
                return
            system = "a cycle, an endless chain or a joint density"
            raise LimitError(f"`{lawless[0].name}` is part of {system}, so it has no law of its own")
        for members, (factors, record) in coupled_factors(coupled, self.fixed, intervened).items():
            self.by_source[members] = factors
            self.systems.append(record)

    def _add_cpds(self, variables: list[Variable], scaled: bool) -> None:
        if len(self.fixed) >= FEWEST_POOLED:
            seen = [each for each in variables if each in self.fixed]
            groups = pooled_plates(seen, self.fixed, self._settings) | absent_gates(seen, self.fixed)
            self.by_source.update(groups.items())
            pooled = {member for members in groups for member in members}
            variables = [each for each in variables if each not in pooled]
        unmade = []
        for variable in variables:
            kept = self.by_source[variable] = variable.memo.get(_kept_factors, ())
            if not kept or self._off_grid or (scaled and has_optional_constant(variable)):
                unmade.append(variable)
        # The widest come first, so that one which is past the limit is refused before the others are made.
        for variable in sorted(unmade, key=lambda each: -len(each.parents)):
            self.by_source[variable] = self._factors_of(variable, scaled)

    def _factors_of(self, variable: Variable, scaled: bool) -> Sequence[Factor]:
        family = (*variable.parents, variable)
        if self._pinned and any(each.is_real for each in variable.parents):
            return cpd_factors(variable, self.fixed, scaled=scaled, cpd=with_ends_tested(variable.cpd, self._pinned))
        if not self._off_grid.isdisjoint(family) or (
            any(each in self.fixed for each in family) and not _is_small(variable)
        ):
            return self._at_fixed_values(variable, scaled)
        if scaled and has_optional_constant(variable):
            return _kept_scaled_factors(variable)
        return _kept_factors(variable)

    def _at_fixed_values(self, variable: Variable, scaled: bool) -> Sequence[Factor]:
        """Variables of one template that are seen in the same state share their factors."""

        def of_template(template: Variable) -> Sequence[Factor]:
            if (key := (template, self.fixed[variable])) not in self._by_template:
                self._by_template[key] = cpd_factors(template, {template: self.fixed[variable]}, scaled=scaled)
            return self._by_template[key]

        is_seen = variable in (self.observed if variable.states else self.fixed)
        is_shared = is_seen and not any(each in self.fixed for each in variable.parents)
        shared = _from_template(variable, of_template) if is_shared else []
        return shared or cpd_factors(variable, self.fixed, scaled=scaled)


def _is_small(variable: Variable) -> bool:
    if isinstance(variable.cpd, Tabular | Gate):
        return True
    family = (*variable.parents, variable)
    return all(each.states for each in family) and prod(each.finite.size for each in family) <= _MOST_KEPT_CELLS


@once_per_variable
def _kept_factors(variable: Variable) -> Sequence[Factor]:
    """The factors of a CPD with nothing fixed, up to a constant."""
    return (variable.states and _from_template(variable, _kept_factors)) or cpd_factors(variable, {}, scaled=False)


@once_per_variable
def _kept_scaled_factors(variable: Variable) -> Sequence[Factor]:
    """The same at true scale."""
    return (variable.states and _from_template(variable, _kept_scaled_factors)) or cpd_factors(variable, {})


def _from_template(variable: Variable, factors_of: Callable[[Variable], Sequence[Factor]]) -> list[Factor]:
    """The factors of a variable's template, if it has one, over its own axes."""
    template = variable.template
    if template is None or isinstance(variable.cpd, Gate):
        return []
    ours: dict[Axis, Axis] = dict(zip(template.parents, variable.parents, strict=False))
    ours[template] = variable
    return [factor.renamed([ours[axis] for axis in factor.scope]) for factor in factors_of(template)]
