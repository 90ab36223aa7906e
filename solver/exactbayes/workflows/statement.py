"""A problem statement, which is a validated spec, and its instances: the model and queries under given constants."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from exactbayes import limits
from exactbayes.errors import LimitError, Mistakes, Source, Span, placed, suggest
from exactbayes.files import Embedded, Folder, encoding_notes
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.validity import check_laws
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.values import NUMBER, Progression, States, as_list, value_text
from exactbayes.language.spec import sections
from exactbayes.language.spec.validation import DEFAULT_UNKNOWN, DRAW, observations, validate
from exactbayes.language.spec.yaml_nodes import YamlNode, from_python
from exactbayes.model.build import constants
from exactbayes.model.build.attachments import Attachments
from exactbayes.model.build.builder import build_model
from exactbayes.model.build.observations import ByKey, Observer
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Evidence
from exactbayes.model.learning.workers import ALONE, Workers
from exactbayes.model.model import Model
from exactbayes.model.namespace import Namespace
from exactbayes.queries.query import Question
from exactbayes.queries.reading import lone_posterior, read_query
from exactbayes.runtime import Settings
from exactbayes.timeouts import LOADING, bounded

if TYPE_CHECKING:
    from exactbayes.language.data.datafile import DataFile
    from exactbayes.language.networks.network import Network


Setting = Mapping[Text, sections.Nested]
"""Values in place of some constants or symbols."""

_OBSERVE = Span(Source("observe"))
_MOST_KEPT_QUESTIONS = 256


class Origin(NamedTuple):
    """What a statement was made from, apart from its files: enough for a worker process to make it again."""

    root: YamlNode
    overrides: Setting
    ask: Sequence[Text] | None


class Instance(NamedTuple):
    """A problem instance: the model under one setting of the constants, and the questions read against it."""

    model: Model
    questions: list[Question] | None


class Statement:
    """A problem statement: a validated spec with its files. `base` is its instance under the spec's own constants.

    `overrides` replace constants for good, and `ask` replaces the queries.
    """

    def __init__(
        self,
        root: YamlNode,
        folder: Folder,
        network: "Network | None",
        overrides: Setting,
        ask: Sequence[Text] | None = None,
        copies: Mapping[str, Embedded] | None = None,
        workers: Workers = ALONE,
    ) -> None:
        self.origin = Origin(root, overrides, ask)
        mistakes = Mistakes()
        self._validated = validate(root, mistakes)
        self._span = Span(root.span.source)
        self.spec = spec = self._validated.spec
        self.title = spec.title and str(spec.title)
        self.description = spec.description and str(spec.description).strip()
        self.attachments = Attachments(spec, folder, network, copies, workers)
        self._overrides = overrides
        self._read: dict[str, Question] = {}
        self._ask = ask or spec.ask
        declared = [*(spec.constants or ()), *(spec.symbols or ()), *(spec.sweep or ())]
        for name in overrides:
            if name not in declared:
                mistakes.add(f"there is no constant or symbol `{name}`", name.span, suggest(name, declared, "names"))
        self.sweep: dict[Text, list[Text]] = {}
        with mistakes.gather():
            self.sweep = self._read_sweep()
        undeclared = [name for name in self.sweep if name not in (*(spec.constants or ()), *(spec.symbols or ()))]
        self._first_setting = {name: self.sweep[name][0] for name in undeclared}
        self.base = self._instance(self._first_setting, mistakes, undeclared)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """A statement is pickled as what it was made from, with its files."""
        (root, overrides, ask) = self.origin
        files = self.attachments
        return type(self), (root, files.folder, files.network, overrides, ask, files.copies())

    def settings(self) -> Iterator[dict[Text, Text]]:
        """Each combination of the sweep, with the last constant changing fastest."""
        return (dict(zip(self.sweep, values, strict=True)) for values in product(*self.sweep.values()))

    def instance(self, setting: Setting) -> Instance:
        return self._instance(setting, Mistakes()) if setting else self.base

    def learned_from(self, data: "DataFile") -> Self:
        """The same model, fitted to other rows. It has no queries, which might name a state that those rows lack."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other.attachments = self.attachments.learning_from(data)
        other._ask = None
        other._read = {}
        other.base = other._instance(self._first_setting, Mistakes())
        return other

    def question(self, query: str, timeout: float | None) -> Question:
        """A query read against `base`. Programs ask the same ones again and again, so some are kept."""
        if query not in self._read:
            if len(self._read) == _MOST_KEPT_QUESTIONS:
                self._read.clear()
            model = self.base.model
            quick = lone_posterior(query, model) if type(query) is str else None
            self._read[query] = quick or bounded(LOADING, timeout, _question, Text.alone(query, "query"), model)
        return self._read[query]

    def evidence(
        self, model: Model, observe: object, timeout: float | None = None
    ) -> tuple[Mapping[str, list[Evidence]], VariableFactory]:
        """A model's own evidence and `observe`, with the factory of any hidden variables that they need."""
        factory = VariableFactory()
        if observe is None:
            return model.evidence, factory
        observer = Observer(model)
        added = observer.states(observe, _OBSERVE) if type(observe) is dict else None
        if added is None:
            added = bounded(LOADING, timeout, self._read_evidence, observer, observe, factory)
        return observer.merged(model.evidence, added), factory

    def _read_evidence(self, observer: Observer, observe: object, factory: VariableFactory) -> ByKey:
        mistakes = Mistakes()
        unknown = (self.spec.unknown or DEFAULT_UNKNOWN) if observer.always_drawn == DRAW else None
        added = observer.read_all(observations(from_python(observe, "observe"), unknown), factory, mistakes)
        mistakes.raise_any()
        return added

    def conditioned(self, instance: Instance, observe: object, settings: Settings) -> Conditioned:
        """An instance under its own evidence and `observe`."""
        evidence, factory = self.evidence(instance.model, observe, settings.timeout)
        return Conditioned.on(instance.model, evidence, settings, factory)

    def _instance(self, setting: Setting, mistakes: Mistakes, undeclared: Sequence[Text] = ()) -> Instance:
        model = self._model(setting, mistakes)
        questions, assumptions = [], []
        for asked in self._ask or ():
            with mistakes.gather():
                questions.append(_question(asked, model))
        for name in undeclared:
            if name not in model.names.used:
                mistakes.add(f"nothing uses `{name}`", name.span, suggest(name, self.spec.constants or (), "constants"))
        with mistakes.gather():
            assumptions = check_laws(model.faulty)
        mistakes.raise_any()
        notes = (*encoding_notes(self._span.source), *self.attachments.notes, *model.notes)
        return Instance(replace(model, assumptions=tuple(assumptions), notes=notes), questions or None)

    def _model(self, setting: Setting, mistakes: Mistakes) -> Model:
        files = self.attachments
        if not self.origin.root and files.network:
            return Model.from_cpds(files.network.nodes)
        build = partial(build_model, self._validated, files, {**self._overrides, **setting}, self._span, mistakes)
        model = build()
        if not (model.provisional and files.counts and self.spec.learn):
            return model
        from exactbayes.workflows.incomplete_data import fit_by_em

        mistakes.raise_any()
        with placed(self.spec.learn.source.span):
            estimation = fit_by_em(model, files.counts, model.provisional, files.workers)
        return build(estimation) if estimation else replace(model, provisional=None)

    def _read_sweep(self) -> dict[Text, list[Text]]:
        swept = {name: node for name, node in (self.spec.sweep or {}).items() if name not in self._overrides}
        values = {name: self._swept_values(node) if isinstance(node, Text) else node for name, node in swept.items()}
        for name, listed in values.items():
            if not listed:
                raise name.error(f"the sweep of `{name}` has no values")
        if prod(map(len, values.values())) > limits.SWEEP_SETTINGS:
            raise _too_many(next(iter(values)))
        return values

    def _swept_values(self, text: Text) -> list[Text]:
        mistakes = Mistakes()
        names = Namespace(mistakes)
        constants.declare_constants(names, {**(self.spec.constants or {}), **self._overrides})
        with mistakes.gather():
            found = constants.constant(text, names)
        mistakes.raise_any()
        if not found.type.depth:
            return [text]
        states = States(as_list(found.value), NUMBER)
        if states.size > limits.SWEEP_SETTINGS:
            raise _too_many(text)
        return [
            Text(states.label(value) if isinstance(found.value, Progression) else value_text(value), text.span)
            for value in as_list(found.value)
        ]


def _question(asked: sections.Asked, model: Model) -> Question:
    text = asked if isinstance(asked, Text) else asked.query
    with placed(text.span):
        formula = read_query(text, model, VariableFactory())
    if isinstance(asked, Text):
        return Question(text, formula)
    order = []
    if asked.order:
        from exactbayes.queries.given_order import read_order

        order = read_order(asked.order, formula, model)
    return Question(text, formula, asked.label and str(asked.label), asked.expect, order)


def _too_many(text: Text) -> LimitError:
    return LimitError(f"a sweep has at most {limits.SWEEP_SETTINGS:,} combinations", text.span, "use fewer values")
