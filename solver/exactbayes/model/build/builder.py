"""The builder of a model. It declares every name of a spec, defines each, and then reads the evidence."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from exactbayes import limits
from exactbayes.errors import InputError, LimitError, Mistakes, Source, Span
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.tree import Const, Expr
from exactbayes.language.formula.values import BOOLEAN, States
from exactbayes.language.spec.sections import AnyLaw, Law, Nested, Terms
from exactbayes.language.spec.validation import SHORT_FORM_KEYS, Validated
from exactbayes.model.build import constants, short_form
from exactbayes.model.build.attachments import Attachments, only_declares_values
from exactbayes.model.build.cpd_sections import define, define_start
from exactbayes.model.build.declared_values import declared_values
from exactbayes.model.build.definition_context import Declarations, DefinitionContext, Recipe
from exactbayes.model.build.indexed_keys import Element, base_name, elements_of, endless_index, member_names
from exactbayes.model.build.observations import ByKey, Observer, seen_elements
from exactbayes.model.cpds import Unspecified
from exactbayes.model.evidence import JeffreyEvidence, TextReader
from exactbayes.model.model import Model

if TYPE_CHECKING:
    from exactbayes.model.build.learned import Learner
    from exactbayes.model.learning.estimation import Estimation

FEWEST_ROWS_OF_A_TEMPLATE = 30

_Ranged = tuple[AnyLaw, dict[str, Expr]]
"""The CPD of a key such as `x[t in 1..9]`, and the indices of its first element."""


def build_model(
    validated: Validated,
    attachments: Attachments,
    settings: Mapping[Text, Nested],
    span: Span,
    mistakes: Mistakes,
    estimation: "Estimation | None" = None,
) -> Model:
    """The model, with `settings` in place of some constants or symbols. It is whole only if no mistake is added.

    If its learned tables are `provisional`, it may have to be built again with the `estimation` that EM makes.
    """
    builder = _Builder(validated, attachments, span, mistakes, estimation)
    is_declared = False
    with mistakes.gather():
        builder.declare_all(settings)
        is_declared = True
    if not is_declared:
        mistakes.raise_any()
    return builder.build()


class _Builder(Declarations):
    """The state of one build. A mistake is recorded and the build goes on, so that one run finds them all."""

    def __init__(
        self,
        validated: Validated,
        attachments: Attachments,
        span: Span,
        mistakes: Mistakes,
        estimation: "Estimation | None",
    ) -> None:
        super().__init__(mistakes)
        self._estimation = estimation
        self._spec, self._broken = validated
        self._attachments = attachments
        self._span = span
        self._notes: list[str] = []
        self._learner: Learner | None = None
        self._latent: list[Text] = []
        self._data = short_form.Data(None, None)
        self._endless: dict[Text, tuple[str, int]] = {}
        self._constants: list[str] = []
        self.names.may_cycle = cache(self._may_cycle)

    def _may_cycle(self, name: str) -> bool:
        from exactbayes.model.build.fixed_points import may_be_monotone

        return name in self.names.laws and may_be_monotone(self.names.laws[name][0])

    def declare_all(self, settings: Mapping[Text, Nested]) -> None:
        spec, names = self._spec, self.names
        symbols = {name: kind for name, kind in (spec.symbols or {}).items() if name not in settings}
        constants.declare_columns(names, self._attachments.columns)
        constants.declare_symbols(names, symbols, spec.observe or {})
        self._constants = constants.declare_constants(names, {**(spec.constants or {}), **settings})
        self.seen = {name for key, node in (spec.observe or {}).items() for name in seen_elements(key, node)}
        nodes = self._read_graph() if spec.graph or spec.hidden is not None else []
        names.texts.update(key for key, section in (spec.variables or {}).items() if _words_of(section))
        written = {key: section for key, section in (spec.variables or {}).items() if key not in names.texts}
        # Ranges come first, while a data column still answers to the name of the variable that it will observe.
        elements = self._elements(written)
        members = [name for key, section in written.items() for name in member_names(key, section)]
        if network := self._attachments.network:
            from exactbayes.model.build.network_nodes import declare_nodes

            declare_nodes(network, self, {base_name(key) for key in [*written, *members, *self._broken]})
        learned = self._declare_learned(written)
        ranged = {
            base_name(key): (written[key], found[0][1]) for key, found in elements.items() if found and found[0][1]
        }
        for key, (index, first) in self._endless.items():
            ranged[base_name(key)] = written[key], {index: Const(first)}
        for key, section in written.items():
            if key in elements and base_name(key) not in learned:
                self._declare_written(key, section, elements[key], ranged.get(base_name(key)))
        if self._endless:
            self._declare_endless(written)
        for key in [*self._broken, *(key for key in written if key not in elements)]:
            names.declare_broken(base_name(key))
        if any(getattr(spec, key) is not None for key in SHORT_FORM_KEYS):
            self._data = short_form.declare(spec, self, self._span)
        declared = {*self.declared, *self._broken}
        for node in nodes:
            if node not in declared:
                self.declare(node, partial(_unspecified, None), node.span)
        names.seal()
        if not (declared or nodes or written):
            cure = "give `variables`, a `network`, or `hypotheses` and a `likelihood`"
            raise InputError("the spec has no variable", self._span, cure)

    def build(self) -> Model:
        # A constant that only a sweep gives is not built here, so that one which nothing uses is noticed.
        stated = set(map(str, self._spec.constants or ()))
        written = [name for name in self._constants if name in stated or name.partition("[")[0] in stated]
        self.define([*(self._spec.symbols or ()), *written, *self.declared])
        with self.mistakes.gather():
            if self.names.endless:
                _ = self.names.endless.chain  # Exploring it finds its mistakes.
            if self.names.placeholders:
                from exactbayes.model.build.fixed_points import close_cycles

                close_cycles(self.names, self.factory)
        self.names.finish()
        model = Model(
            self.names, *self.variables(), self._texts(), self._data.drawn, has_symbols=bool(self._spec.symbols)
        )
        if network := self._attachments.network:
            model = replace(model, utilities=tuple(network.utilities))
        if self._latent:
            model = replace(model, latent=frozenset(model.variables[k] for k in self._latent if k in model.variables))
            with self.mistakes.gather():
                model = replace(model, frequencies=self._learner.frequencies() if self._learner else None)
        if self._learner:
            self._notes += self._estimation.notes if self._estimation else ()
            with self.mistakes.gather():
                provisional = self._learner.provisional(model.variables)
                model = replace(model, provisional=provisional, estimation=self._estimation)
        evidence = self._evidence(Observer(model))
        return replace(model, evidence=evidence, faulty=tuple(self.factory.faulty), notes=tuple(self._notes))

    def _read_graph(self) -> list[Text]:
        """Note the arrows and the latent nodes, and return all the nodes."""
        from exactbayes.model.build.arrows import latent_nodes, read_graph

        nodes = read_graph(self._spec.graph or [])
        self._latent = latent_nodes(self._spec, nodes)
        self.graph = {str(name): parents for name, parents in nodes.items()}
        return list(nodes)

    def _elements(self, written: Collection[Text]) -> dict[Text, list[Element]]:
        elements = {}
        room = limits.VARIABLES
        # Ranges come first, so that the key `g[ann]` finds a name that another key or a constant has listed.
        for key in sorted(written, key=lambda key: " in " not in key):
            with self.mistakes.gather(key.span):
                if endless := endless_index(key, self.names):
                    self._endless[key] = endless
                    continue
                elements[key] = elements_of(key, self.names, room)
                room -= len(elements[key])
        # The steps of a key that come before those of another are ordinary variables.
        latest = max((first for _, first in self._endless.values()), default=0)
        for key, (index, first) in self._endless.items():
            if latest - first > room:
                raise LimitError(f"`{key}` begins too long before the rest of its chain", key.span)
            elements[key] = [((time,), {index: Const(time)}) for time in range(first, latest)]
        return elements

    def _declare_endless(self, written: Mapping[Text, AnyLaw]) -> None:
        from exactbayes.model.build.endless_keys import EndlessKey, EndlessKeys

        keys = {
            base_name(key): EndlessKey(index, first, partial(define, written[key]), key.span)
            for key, (index, first) in self._endless.items()
        }
        self.names.endless = EndlessKeys(keys, self)
        for key in self._endless:
            self.names.variables.add(base_name(key))
            self.names.declare_endless(base_name(key), self.names.endless.first, key.span)

    def _declare_written(self, key: Text, section: AnyLaw, elements: list[Element], ranged: _Ranged | None) -> None:
        if isinstance(section, Law) and member_names(key, section):
            from exactbayes.model.build.joint_laws import declare_members

            with self.mistakes.gather(key.span):
                declare_members(key, section, self)
            return
        recipe: Recipe = partial(define, section)
        if isinstance(section, Law) and only_declares_values(section) and self.graph.get(key):
            recipe = partial(_unspecified, section.values)
        elif ranged and ranged[0] is not section:
            recipe = partial(define_start, section, *ranged)
        elif len(elements) > 1:
            from exactbayes.model.build.identical_elements import shared_if_identical

            if isinstance(section, Text) and len(elements) >= FEWEST_ROWS_OF_A_TEMPLATE:
                from exactbayes.model.build.row_templates import from_a_template

                recipe = from_a_template(recipe, section, [bound for _, bound in elements])
            recipe = shared_if_identical(recipe, section, [base_name(key), *elements[0][1]])
        with self.mistakes.gather(key.span):
            for element in elements:
                self.declare(base_name(key), recipe, key.span, element)
                self.names.laws[self.declared[-1]] = section, element[1]

    def _declare_learned(self, written: Mapping[Text, AnyLaw]) -> Collection[str]:
        """Declare the variables that `learn` fits, and return their names."""
        counts, learn = self._attachments.counts, self._spec.learn
        if counts is None or learn is None:
            return ()
        from exactbayes.model.build.learned import Learner

        values = {base_name(key): section.values for key, section in written.items() if isinstance(section, Law)}
        self._learner = Learner(
            counts, self._attachments, learn.smoothing, values, self._estimation, self.names, self.context, self._notes
        )
        for name in counts.plan.parents:
            span = name.span if isinstance(name, Text) else Span(Source(counts.data.name), 1)
            if name not in self._broken:
                self.declare(str(name), self._learner.define, span)
                self.names.learned[name.casefold()] = str(name)
        if learn.text:
            if learn.text in self.names:
                raise learn.text.error(f"`{learn.text}` is a learned text, so nothing else can have that name")
            self.names.texts.add(learn.text)
        return counts.plan.parents

    def _texts(self) -> dict[str, TextReader]:
        # A text whose definition is faulty says nothing, so that its uses add no further mistakes.
        texts: dict[str, TextReader] = {name: lambda _: [] for name in sorted(self.names.texts)}
        learn = self._spec.learn
        if self._learner and learn and learn.text and learn.naive_bayes:
            with self.mistakes.gather(learn.text.span):
                texts[learn.text] = self._learner.text(learn.text, learn.naive_bayes)
        for key, section in (self._spec.variables or {}).items():
            if words := _words_of(section):
                from exactbayes.model.build.texts import word_flags

                with self.mistakes.gather(key.span):
                    texts[key] = word_flags(key, words, self.names)
        return texts

    def _evidence(self, observer: Observer) -> ByKey:
        spec = self._spec
        evidence: ByKey = {"the likelihood": [self._data.likelihood]} if self._data.likelihood else {}
        evidence |= observer.read_all(spec.observe or {}, self.factory, self.mistakes)
        for text in [spec.condition] if isinstance(spec.condition, Text) else spec.condition or ():
            with self.mistakes.gather(text.span):
                resolver = Resolver(text, self.names)
                evidence[f"the condition {text}"] = observer.event(resolver, resolver.root, self.factory)
        marginals = [each for found in evidence.values() for each in found if isinstance(each, JeffreyEvidence)]
        if len(marginals) > 1:
            cure = "two would undo each other; give the second as a `likelihood`"
            self.mistakes.add("a spec can have at most one `marginal`", marginals[1].span, cure)
        return evidence


def _words_of(section: AnyLaw) -> list[Text] | None:
    return section.words if isinstance(section, Law) and section.model_fields_set == {"words"} else None


def _unspecified(values: Terms | None, context: DefinitionContext) -> Expr:
    states = BOOLEAN if values is None else declared_values(values, context)
    if not isinstance(states, States):
        raise InputError(f"`{context.name}` is a node of `graph`, so its values must be a fixed list")
    return context.define(Unspecified(states))
