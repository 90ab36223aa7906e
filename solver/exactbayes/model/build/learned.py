"""The variables and texts of a `learn` section, whose CPDs are fitted to the columns of a data file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.errors import InputError, Span
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Const, Expr, Ref, ref
from exactbayes.language.formula.values import NUMBER, States
from exactbayes.model.build.attachments import Attachments
from exactbayes.model.build.constants import constant
from exactbayes.model.build.declared_values import declared_values
from exactbayes.model.build.definition_context import DefinitionContext
from exactbayes.model.build.table_rows import row_number
from exactbayes.model.build.texts import LearnedText
from exactbayes.model.cpds import Switch, Tabular, Unspecified, parametric
from exactbayes.model.families import FAMILIES
from exactbayes.model.learning import fitting
from exactbayes.model.learning.counts import Counts
from exactbayes.model.learning.estimation import Estimation, Provisional
from exactbayes.model.learning.fitting import seen_states
from exactbayes.model.namespace import Namespace
from exactbayes.model.state_grid import require_cells
from exactbayes.model.variable import Variable

if TYPE_CHECKING:
    from exactbayes.model.learning.joint_frequencies import JointFrequencies


@dataclass
class Learner:
    """The fitter of one model's variables, whose constants `smoothing` may use. It adds to `notes` what it assumed.

    `values` are those that the spec declares. The tables of an `estimation` take the place of counted ones.
    """

    counts: Counts
    files: Attachments
    smoothing: Text | None
    values: Mapping[str, Text | list[Text] | None]
    estimation: Estimation | None
    names: Namespace
    context_of: Callable[[str, Span | None], DefinitionContext]
    notes: list[str]
    _known_states: dict[str, States] = field(default_factory=dict)
    _found: Mapping[str, Sequence[str]] | None = None
    _provisional: Provisional = field(default_factory=lambda: Provisional({}, {}))

    def define(self, context: DefinitionContext) -> Expr:
        """The variable for a column."""
        plan = self.counts.plan
        name = context.name
        values = self.values.get(context.name)
        parents = {parent: self._finite(parent) for parent in self._parents(name)}
        axes = {parent: variable.finite for parent, variable in parents.items()}
        if name in plan.normal:
            if values is not None:
                raise InputError(f"`{name}` is listed under `normal`, so it cannot have `values`")
            return context.define(self._normal(name, list(parents.values()), axes))
        states = self._states(name)
        for cell in self.counts.first_lines[name] if values is not None else ():
            if cell not in plan.missing:
                self.names.vet_spelling(cell, states.find(cell), name, self.counts.span(name, cell))
        self.notes.extend(fitting.merging_notes(self.counts, name, states))
        if any(isinstance(each.cpd, Unspecified) and each.name not in parents for each in context.also_parents):
            # The table would need the states of a latent parent.
            return context.define(Unspecified(states))
        require_cells([*parents.values(), Variable(name, Unspecified(states), (), states, context.span)])
        weights = self._weights(name, axes | {name: states})
        return context.define(Tabular(states, tuple(map(ref, parents.values())), weights))

    def provisional(self, variables: Mapping[str, Variable]) -> Provisional | None:
        """What EM must know, if a variable with children lacks some cells. Else the counted tables are final."""
        causes = {parent.name for each in variables.values() for parent in each.named_parents}
        causes.add(self.counts.plan.label or "")
        if not self.estimation and not self.counts.plan.has_latent and any(map(self.counts.has_gaps, causes)):
            return self._provisional
        for error in self._provisional.unfilled.values():
            raise error
        return None

    def _weights(self, name: str, family: fitting.Axes) -> NDArray[Any]:
        if self.estimation and name in self.estimation.tables:
            return self.estimation.tables[name]
        added = self._provisional.smoothing[name] = 0 if name == self.counts.plan.label else self._added()
        try:
            return fitting.table(self.counts, name, family, added)
        except InputError as error:
            if added or not any(map(self.counts.has_gaps, family)):
                raise
            self._provisional.unfilled[name] = error
            return fitting.table(self.counts, name, family, 1)

    def _states(self, name: str) -> States:
        if name not in self._known_states:
            values = self.values.get(name)
            states = (
                declared_values(values, self.context_of(name, None))
                if values is not None
                else seen_states(self.counts, name)
            )
            if not isinstance(states, States):
                raise InputError(f"`{name}` is learned, so its values must be a fixed list")
            self._known_states[name] = states
        return self._known_states[name]

    def _parents(self, name: str) -> Sequence[str]:
        plan = self.counts.plan
        if plan.search and self._found is None:
            # If the search fails, its mistake is told once.
            self._found = {}
            states = {each: self._states(each) for each in plan.parents if each not in plan.normal}
            self._found, notes = self.files.structure(states)
            self.notes.extend(notes)
        return (self._found or {}).get(name, plan.parents[name])

    def text(self, name: str, label: str) -> LearnedText:
        """The reader of the text column."""
        variable = self._finite(label)
        return LearnedText(name, variable, fitting.word_table(self.counts, label, variable.finite, self._added()))

    def frequencies(self) -> "JointFrequencies":
        """The joint frequencies of the learned variables."""
        from exactbayes.model.learning.joint_frequencies import JointFrequencies

        variables = {name: self._finite(name) for name in self.counts.plan.parents}
        for name, parents in self.counts.plan.parents.items():
            if stated := next((each for each in parents if each not in variables), None):
                cause = f"`{stated}` has a law of its own, but bears on `{name}`, which is learned beside hidden nodes"
                raise InputError(cause, self._finite(stated).span, "let it be learned too")
        rows, times = fitting.coded_rows(self.counts, {name: each.finite for name, each in variables.items()})
        return JointFrequencies(variables, rows, times.astype(object), self._added())

    def _normal(self, name: str, parents: Sequence[Variable], axes: fitting.Axes) -> Switch:
        # Each joint state needs rows of its own, so a larger table cannot be filled.
        require_cells(parents, most=max(self.counts.rows, 10_000))
        fits = fitting.normals(self.counts, name, axes)
        cpds = [parametric(FAMILIES["Normal"], [Const(mean), Const(variance)], name) for mean, variance in fits]
        return Switch(row_number(parents), tuple(cpds))

    def _finite(self, name: str) -> Variable:
        found = self.names[name]
        if type(found) is not Ref or found.target.states is None:
            raise InputError(f"`{name}` is not one finite variable, so it cannot pick the row of a learned table")
        variable: Variable = found.target
        return variable

    def _added(self) -> Rational:
        if self.smoothing is None:
            return 1
        found = constant(self.smoothing, self.names)
        if found.type != NUMBER or not isinstance(found.value, RATIONAL) or found.value < 0:
            raise self.smoothing.error("`smoothing` must be a fraction or a whole number, 0 or more")
        return found.value
