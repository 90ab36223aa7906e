"""A model under evidence, and the sums and integrals that can be asked of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.scalars import Scalar, divide, total
from exactbayes.algebra.signs import sign
from exactbayes.errors import ImpossibleError, LimitError, NoAnswerError
from exactbayes.inference import variable_elimination
from exactbayes.inference.conflict import conflict_among
from exactbayes.inference.engine import (
    JointWeights,
    Request,
    SeparateWeights,
    TotalWeight,
    WeightedSums,
    by_special_engine,
)
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.records import SLOW_FRACTIONS, Caveats, Recorder
from exactbayes.inference.symbolic import Marginal, marginalise
from exactbayes.inference.validity import check_laws
from exactbayes.inference.variable_elimination import DivergentMeanError, NoMomentError
from exactbayes.language.formula.operations import Operation
from exactbayes.language.formula.tree import Expr, Target, apply, ref
from exactbayes.language.formula.values import Value
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Evidence, Intervention, JeffreyEvidence, Observation, Weighting
from exactbayes.model.model import Model, with_the_past_uncut
from exactbayes.model.state_grid import as_array, require_cells
from exactbayes.model.variable import Variable
from exactbayes.runtime import Settings

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Conditioned:
    """A model under evidence. Conditioning further gives a new value.

    `findings` are the evidence as it was stated, by its key. `factory` makes the hidden variables that a query's
    formulas need. `marginals` keeps the weights of single variables that were found under this evidence,
    and `integrals` the weighted sums that were found numerically, which the steps need not find again.
    `stand_ins` has the posterior that each query about a series was given by a shared pass. `set_aside` is the evidence
    that was left out as independent of what is asked, for the steps to mention.

    `weights`, `total`, `expectations` and `prepare` go to an engine, and give its caveats to the `recorder`.
    """

    model: Model
    evidence: tuple[Evidence, ...]
    settings: Settings
    factory: VariableFactory = field(default_factory=VariableFactory)
    findings: Mapping[str, Sequence[Evidence]] = field(default_factory=dict)
    recorder: Recorder = field(default_factory=Recorder)
    marginals: dict[Variable, list[Scalar]] = field(default_factory=dict)
    integrals: dict[tuple[Expr, ...], Marginal] = field(default_factory=dict)
    stand_ins: dict[Target, Any] = field(default_factory=dict)
    set_aside: tuple[Evidence, ...] = ()

    @staticmethod
    def on(
        model: Model, findings: Mapping[str, Sequence[Evidence]], settings: Settings, factory: VariableFactory
    ) -> "Conditioned":
        """A model under all its findings. Jeffrey's rule sets a posterior, so it comes after all other evidence."""
        evidence = [each for found in findings.values() for each in found]
        evidence.sort(key=lambda each: type(each) is JeffreyEvidence)
        return Conditioned(model, tuple(evidence), settings, factory, findings)

    def given(self, extra: Sequence[Evidence]) -> "Conditioned":
        """The same model under further evidence."""
        if not extra:
            return self
        conditioned = self.instead((*self.evidence, *extra))
        if self.model.faulty and any(type(each) is Intervention for each in extra):
            # An intervention can open a branch that the prior never takes.
            check_laws(self.model.faulty, conditioned.interventions)
        return conditioned

    def instead(self, evidence: Sequence[Evidence]) -> "Conditioned":
        """The same model under other evidence."""
        return Conditioned(self.model, tuple(evidence), self.settings, self.factory, self.findings, self.recorder)

    def recorded_by(self, recorder: Recorder) -> "Conditioned":
        """The same, for another run."""
        return Conditioned(
            self.model,
            self.evidence,
            self.settings,
            self.factory,
            self.findings,
            recorder,
            self.marginals,
            self.integrals,
            self.stand_ins,
            self.set_aside,
        )

    def nested(self) -> "Conditioned":
        """The same, for a part of this run whose records are kept apart."""
        return self.recorded_by(Recorder(self.recorder.textbook, self.recorder))

    def unrecorded(self) -> "Conditioned":
        """The same, for a part of this run that is done the quickest way, since the steps need not show it."""
        return self.recorded_by(Recorder(None, self.recorder)) if self.recorder.textbook else self

    def aside(self, work: Callable[["Conditioned"], _Found]) -> tuple[_Found, Caveats]:
        """The value of some work, in a quick run of its own. Its caveats come back with it, and are not logged."""
        recorder = Recorder()
        return work(self.recorded_by(recorder)), recorder.caveats

    def with_settings(self, **changes: Any) -> "Conditioned":
        """The same under other settings, without what was found under these."""
        settings = replace(self.settings, **changes)
        return Conditioned(self.model, self.evidence, settings, self.factory, self.findings, self.recorder)

    @property
    def mentioned(self) -> list[Variable]:
        """The variables that the evidence is about."""
        return [variable for each in self.evidence for variable in each.variables]

    @property
    def observed(self) -> dict[Variable, Value]:
        """The values that were seen, or set by `do`."""
        return {each.variable: each.value for each in self.evidence if isinstance(each, Observation)}

    @property
    def intervened(self) -> dict[Variable, Value]:
        """The values that were set by `do`."""
        return {each.variable: each.value for each in self.evidence if type(each) is Intervention}

    @property
    def interventions(self) -> list[Evidence]:
        return [each for each in self.evidence if type(each) is Intervention]

    def before_evidence(self) -> "Conditioned":
        """The prior, with the interventions still in force."""
        return self.instead(self.interventions)

    def lower(self, wanted: Sequence[Variable], *, scaled: bool = False, flat: Collection[Variable] = ()) -> Lowering:
        lowering = Lowering(self.lowered_evidence, wanted, self.settings, scaled=scaled, flat=flat)
        self.recorder.add_systems(lowering.systems)
        return lowering

    @cached_property
    def lowered_evidence(self) -> Sequence[Evidence]:
        return with_the_past_uncut(self._multiplying(), self.intervened)

    def _multiplying(self) -> Sequence[Evidence]:
        """The evidence, with Jeffrey's rule as a likelihood."""
        for place, each in enumerate(self.evidence):
            if type(each) is JeffreyEvidence:
                likelihood = _as_likelihood(each, self.weights_before(each))
                return *self.evidence[:place], likelihood, *self.evidence[place + 1 :]
        return self.evidence

    def weights_before(self, rule: JeffreyEvidence) -> list[Scalar]:
        """The weights that Jeffrey's rule replaces."""
        return self.before(rule).weights([rule.variable])

    def before(self, rule: JeffreyEvidence) -> "Conditioned":
        """What Jeffrey's rule is applied to: the cut model, before any later evidence."""
        place = self.evidence.index(rule)
        cuts = [each for each in self.evidence[place:] if type(each) is Intervention]
        return self.instead([*self.evidence[:place], *cuts]).unrecorded()

    def naming_conflicts(self) -> "_NamingConflicts":
        """A block in which impossible evidence becomes an error that names the observations in conflict."""
        return _NamingConflicts(self)

    def is_possible(self) -> bool:
        found = self.unrecorded().total(scaled=False)
        return bool(found.divergent) or found.cells[0] != 0

    def total(self, *, scaled: bool = True) -> Marginal:
        """The probability of the evidence, which may be 0."""
        try:
            return self._marginal(TotalWeight(scaled))
        except ImpossibleError:
            return Marginal([0])

    def proper_total(self, *, scaled: bool = True) -> Marginal:
        """The probability of the evidence, which must be finite and not 0."""
        with self.naming_conflicts():
            return require_proper(self.total(scaled=scaled))

    def weights(self, variables: Sequence[Variable]) -> list[Scalar]:
        """The joint posterior of finite variables up to a constant, with the last one's state changing fastest."""
        if len(variables) == 1 and variables[0] in self.marginals and not self.recorder.textbook:
            return self.marginals[variables[0]]
        require_cells(variables)
        with self.naming_conflicts():
            found = require_proper(self._marginal(JointWeights(variables)))
        if len(variables) == 1 and not found.assumptions:
            self.marginals[variables[0]] = found.cells
        return found.cells

    def expectations(self, formulas: Sequence[Expr]) -> list[Scalar]:
        """The posterior mean of each formula. An event's is its probability."""
        with self.naming_conflicts():
            sums = self._marginal(WeightedSums(formulas))
            if not self.recorder.textbook and Approximate in map(type, sums.cells):
                self.integrals[tuple(formulas)] = sums
            return means_from(sums)

    def prepare(self, variables: Sequence[Variable]) -> None:
        """Find the weights of many finite variables in one pass, where an engine can."""
        with self.naming_conflicts():
            try:
                separate = self._marginal(SeparateWeights(variables))
            except LimitError:
                return  # One at a time, each needs only its own ancestors.
            cells = iter(separate.cells)
            found = {variable: list(islice(cells, variable.finite.size)) for variable in variables}
            if any(all(cell == 0 for cell in weights) for weights in found.values()):
                raise ImpossibleError
        # Later runs read these, and would not learn of an assumption.
        if not separate.assumptions:
            self.marginals.update(found)

    def _marginal(self, request: Request) -> Marginal:
        """The answer of a special engine, or else that of variable elimination."""
        if (found := by_special_engine(self, request)) is not None:
            self.recorder.assume(found.assumptions)
            return found
        return (self.recorder.textbook or variable_elimination).marginal(self, request)

    def marginalise(self, lowering: Lowering, keep: Sequence[Axis], *extra: Factor, scaled: bool = False) -> Marginal:
        """The weight of each joint state of `keep` by variable elimination, with assumptions and notes recorded."""
        found = lowering.marginalise(keep, *extra, scaled=scaled)
        self.recorder.assume(found.assumptions)
        self._note_decimals(lowering, found.cells)
        return found

    def _note_decimals(self, lowering: Lowering, cells: Sequence[Scalar]) -> None:
        if self.settings.arithmetic == "auto" and Approximate in set(map(type, cells)) and not lowering.symbols:
            kinds = {type(cell) for factor in lowering.factors for cell in factor.cell_array.irrational_cells}
            if kinds == {Approximate}:
                self.recorder.note("The exact values would be too long, so decimals are given.")
            elif not kinds:
                self.recorder.note(SLOW_FRACTIONS)

    def about(self, lowering: Lowering, keep: Sequence[Axis | Symbol], *extra: Factor) -> list[Factor]:
        """The factors that bear on `keep`, after all closed-form steps. The others need only have a proper total."""
        factors = lowering.reduced(keep, *extra)
        if not lowering.symbols:
            return factors
        kept = set(keep)
        linked: set[Factor] = set()
        for component in connected_components(factors, _mentions):
            if any(not kept.isdisjoint(_mentions(factor)) for factor in component):
                linked.update(component)
        near = [factor for factor in factors if factor in linked]
        apart = [factor for factor in factors if factor not in linked]
        found = require_proper(marginalise(apart, {}, (), self.settings))
        self.recorder.assume(found.assumptions)
        # Factoring may have left a minus sign on each part.
        return [*near, Factor.of((), as_array(sign(found.cells[0]) or found.cells[0]))]


class _NamingConflicts(NamedTuple):
    conditioned: Conditioned

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, ImpossibleError) and error.mistakes[0].span is None:
            whole = self.conditioned
            raise conflict_among(whole.evidence, lambda part: whole.instead(part).is_possible()) from None


def require_proper(found: Marginal, total_at: int | None = None) -> Marginal:
    """The weights, if their total is finite and not 0. It is the cell at `total_at`, or else the sum of them all."""
    for place, name in found.divergent.items():
        if total_at in (None, place):
            raise improper(name)
    if all(cell == 0 for cell in (found.cells if total_at is None else [found.cells[total_at]])):
        raise ImpossibleError
    return found


def improper(name: str) -> NoAnswerError:
    """The error for a variable whose total is infinite."""
    return NoAnswerError(
        f"the posterior of `{name}` is improper: its total is infinite",
        cure=f"give `{name}` a proper prior, or observe data that pin it down",
    )


def means_from(sums: Marginal) -> list[Scalar]:
    """Expectations, from a total weight and then the weighted sums."""
    require_proper(sums, total_at=0)
    if "" in sums.divergent.values():
        raise NoMomentError("it has no value on a branch that can happen")
    if sums.divergent:
        raise DivergentMeanError("an integral or sum among them does not converge")
    return [divide(cell, sums.cells[0]) for cell in sums.cells[1:]]


def _as_likelihood(rule: JeffreyEvidence, before: Sequence[Scalar]) -> Weighting:
    """Jeffrey's rule as the ratio of each new probability to the old. `before` holds the old, up to a constant."""
    whole = total(before)
    ratios = {}
    for value, chance, weight in zip(rule.variable.finite.values, rule.chances, before, strict=True):
        if chance != 0:
            if weight == 0:
                raise ImpossibleError
            ratios[value] = divide(chance * whole, weight)
    ratio = Operation("ratio", lambda value: ratios.get(value, 0))
    return Weighting(rule.words, rule.span, apply(ratio, ref(rule.variable)))


def _mentions(factor: Factor) -> list[Axis | Symbol]:
    return [*factor.scope, *factor.variables]
