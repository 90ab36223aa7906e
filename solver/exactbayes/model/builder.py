"""Putting a model together from the sections of a spec."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

from exactbayes import limits
from exactbayes.errors import InputError, Mistakes, Source, Span
from exactbayes.formula.resolver import Resolver
from exactbayes.formula.text import Text
from exactbayes.formula.tree import Expr, Ref, items_of
from exactbayes.formula.values import BOOLEAN, States
from exactbayes.model import constants, keys, short_form
from exactbayes.model.arrows import read_graph
from exactbayes.model.attachments import Attachments, only_declares_values
from exactbayes.model.declared import declared_values
from exactbayes.model.definer import Definer
from exactbayes.model.evidence import Evidence, Marginal, TextReader
from exactbayes.model.law_sections import define
from exactbayes.model.laws import Unspecified
from exactbayes.model.learned import Learner
from exactbayes.model.likelihoods import likelihood_of
from exactbayes.model.model import Model
from exactbayes.model.namespace import Namespace
from exactbayes.model.networks import define_node
from exactbayes.model.observations import Observer
from exactbayes.model.owner import Owner
from exactbayes.model.variable import Variable
from exactbayes.model.words import word_flags
from exactbayes.spec.models import Law, Nested
from exactbayes.spec.validation import DRAW, SHORT_FORM_KEYS, Validated

Recipe = Callable[[Owner], Expr]


def build_model(
    validated: Validated, attachments: Attachments, settings: Mapping[Text, Nested], span: Span, mistakes: Mistakes
) -> Model:
    """The model, with `settings` in place of some constants or symbols. It is whole only if no mistake is added."""
    return _Builder(validated, attachments, span, mistakes).build(settings)


class _Builder:
    def __init__(self, validated: Validated, attachments: Attachments, span: Span, mistakes: Mistakes) -> None:
        self._spec, self._broken = validated
        self._attachments, self._span, self._mistakes = attachments, span, mistakes
        self._names = Namespace(mistakes)
        self._definer = Definer()
        self._graph: dict[Text, list[Text]] = {}
        self._declared: list[str] = []
        self._texts: dict[str, TextReader] = {}
        self._evidence: dict[str, list[Evidence]] = {}
        self._notes: list[str] = []
        self._always_drawn: str | None = None
        self._learner: Learner | None = None

    def build(self, settings: Mapping[Text, Nested]) -> Model:
        spec, names = self._spec, self._names
        with self._mistakes.gather():
            constants.declare_columns(names, self._attachments.columns)
            symbols = {name: kind for name, kind in (spec.symbols or {}).items() if name not in settings}
            constants.declare_symbols(names, symbols, spec.observe or {})
            constants.declare_constants(names, {**(spec.constants or {}), **settings})
            self._graph = read_graph(spec.graph or [])
            self._declare_variables()
            for name in [*(spec.symbols or ()), *(spec.constants or ()), *self._declared]:
                with self._mistakes.gather():
                    names[name]
            self._read_texts()
            return self._model(self._read_evidence())
        self._mistakes.raise_any()
        raise AssertionError("a mistake was gathered")

    def _owner(self, name: str, span: Span | None, bound: dict[str, Expr] | None = None) -> Owner:
        return Owner(name, span, self._names, self._definer, bound or {})

    def _declare(self, name: str, recipe: Recipe, span: Span | None, element: keys.Element = ((), {})) -> None:
        indices, bound = element
        full_name = name + "".join(f"[{index}]" for index in indices)

        def build() -> Expr:
            owner = self._owner(full_name, span, bound)
            arrows = self._graph.get(full_name)  # type: ignore[call-overload]
            return recipe(replace(owner, also_parents=tuple(map(self._node, arrows))) if arrows else owner)

        self._names.variables.add(name)
        self._declared.append(self._names.declare(name, build, span, indices))

    def _node(self, name: Text) -> Variable:
        found = self._names[name]
        if type(found) is not Ref:
            raise name.error(f"`{name}` is not a single variable, so it cannot be a node of `graph`")
        return found.target  # type: ignore[no-any-return]

    def _declare_variables(self) -> None:
        spec = self._spec
        written = {key: law for key, law in (spec.variables or {}).items() if not self._is_text(key, law)}
        expanded = {}
        for key in written:
            with self._mistakes.gather(key.span):
                expanded[key] = keys.elements(
                    key, self._names, limits.VARIABLES - sum(map(len, expanded.values())) if "[" in key else 1
                )
        self._declare_network({keys.base_name(key) for key in [*written, *self._broken]})
        learned = self._declare_learned(written)
        for key, elements in expanded.items():
            law = written[key]
            if keys.base_name(key) in learned:
                continue
            is_node = only_declares_values(law) and self._graph.get(key)
            recipe = partial(_unspecified, law.values) if is_node else partial(define, law)  # type: ignore[union-attr]
            with self._mistakes.gather(key.span):
                for element in elements:
                    self._declare(keys.base_name(key), recipe, key.span, element)
        for key in [*self._broken, *(key for key in written if key not in expanded)]:
            self._names.declare_broken(keys.base_name(key))
        if any(getattr(spec, key) is not None for key in SHORT_FORM_KEYS):
            self._declare_short_form()
        declared = set(self._declared)
        for name in self._graph:
            if name not in declared and name not in self._broken:
                self._declare(name, partial(_unspecified, None), name.span)
        self._names.seal()
        if not self._declared and not self._broken:
            cure = "give `variables`, a `network`, or `hypotheses` and a `likelihood`"
            raise InputError("the spec has no variable", self._span, cure)

    def _is_text(self, key: Text, law: object) -> bool:
        if isinstance(law, Law) and law.model_fields_set == {"words"}:
            self._names.texts.add(key)
        return key in self._names.texts

    def _declare_network(self, replaced: set[str]) -> None:
        network = self._attachments.network
        if network is None:
            return
        states = {node.name: node.states for node in network.nodes}
        for node in network.nodes:
            if node.name not in replaced:
                self._declare(node.name, partial(define_node, node, states), node.span)
        if rescaled := network.rescaled_rows:
            rows = "1 row of the network was" if rescaled == 1 else f"{rescaled:,} rows of the network were"
            self._notes.append(f"{rows} within 1e-5 of summing to 1, and rescaled in proportion.")

    def _declare_learned(self, written: Mapping[Text, object]) -> Collection[str]:
        """Declare the variables that `learn` fits, and return their names."""
        counts, learn = self._attachments.counts, self._spec.learn
        if counts is None or learn is None:
            return ()
        self._learner = Learner(counts, learn.smoothing, self._names, self._notes)
        values = {keys.base_name(key): getattr(law, "values", None) for key, law in written.items()}
        for name in counts.plan.parents:
            span = name.span if isinstance(name, Text) else Span(Source(counts.data.name), 1)
            if name not in self._broken:
                self._declare(str(name), partial(self._learner.define, values.get(name)), span)
        if learn.text:
            if learn.text in self._names:
                raise learn.text.error(f"`{learn.text}` is a learned text, so nothing else can have that name")
            self._names.texts.add(learn.text)
        return counts.plan.parents

    def _declare_short_form(self) -> None:
        spec, likelihood = self._spec, self._spec.likelihood
        span = _span_of(spec.prior or spec.hypotheses or spec.unknown, self._span)
        name = short_form.unknown_name(spec, span)
        if name == DRAW:
            raise name.error(f"`{DRAW}` is the name of one draw of the data", "give the unknown another name")
        self._declare(name, partial(short_form.define_unknown, spec), span)
        self._names.seal()
        observed = next((key for key in spec.observe or () if key == DRAW), None)
        if likelihood is None:
            if observed:
                raise observed.error("something is observed, but no `likelihood` says how the data arise")
            return
        span, done = _span_of(likelihood, self._span), False
        with self._mistakes.gather(span):
            unknown = self._names[name]
            if recipe := short_form.draw_recipe(likelihood, unknown, observed is not None):  # type: ignore[arg-type]
                self._declare(DRAW, recipe, span)
                self._always_drawn = DRAW
            elif observed:
                cause = "this `likelihood` has nothing random in it, so it is P(data | hypothesis) and already holds the data"
                raise InputError(cause, span, "remove `observe`, or give the law of one draw, such as `Bernoulli(p)`")
            else:
                variable = unknown.target if type(unknown) is Ref else items_of(unknown)[0].target  # type: ignore[arg-type,index,union-attr]
                data = likelihood_of(
                    variable, likelihood, self._owner("likelihood", span), "the data in the likelihood"
                )  # type: ignore[arg-type]
                self._evidence["the likelihood"] = [data]
            done = True
        if not done:
            self._names.declare_broken(DRAW)

    def _read_texts(self) -> None:
        learn = self._spec.learn
        if self._learner and learn and learn.text and learn.naive_bayes:
            self._texts[learn.text] = lambda _: []
            with self._mistakes.gather(learn.text.span):
                self._texts[learn.text] = self._learner.text(learn.text, learn.naive_bayes)
        for key, law in (self._spec.variables or {}).items():
            if isinstance(law, Law) and law.words and key in self._names.texts:
                self._texts[key] = lambda _: []
                with self._mistakes.gather(key.span):
                    self._texts[key] = word_flags(key, law.words, self._names)

    def _read_evidence(self) -> Observer:
        spec, observer = self._spec, Observer(self._names, self._texts, self._always_drawn)
        self._evidence |= observer.read_all(spec.observe or {}, self._definer, self._mistakes)
        for text in [spec.condition] if isinstance(spec.condition, Text) else spec.condition or ():
            with self._mistakes.gather(text.span):
                resolver = Resolver(text, self._names)
                self._evidence[f"the condition {text}"] = observer.event(resolver, resolver.root, self._definer)
        marginals = [each for found in self._evidence.values() for each in found if isinstance(each, Marginal)]
        if len(marginals) > 1:
            cure = "two would undo each other; give the second as a `likelihood`"
            self._mistakes.add("a spec can have at most one `marginal`", marginals[1].span, cure)
        return observer

    def _model(self, observer: Observer) -> Model:
        variables, lists = {}, {}
        for name in self._declared:
            built = self._names.built(name)
            for part in [] if built is None else (items_of(built) or ()) if built.sort.depth else [built]:
                if type(part) is Ref and part.target.name.startswith(name):
                    variables[part.target.name] = part.target
                    lists |= {part.target: name} if part is not built else {}
        faulty = tuple(self._definer.faulty)
        return Model(self._names, variables, lists, self._evidence, observer, faulty, tuple(self._notes))


def _unspecified(values: Text | list[Text] | None, owner: Owner) -> Expr:
    states = BOOLEAN if values is None else declared_values(values, owner)
    if not isinstance(states, States):
        raise InputError(f"`{owner.name}` is a node of `graph`, so its values must be a fixed list")
    return owner.define(Unspecified(states))


def _span_of(node: object, default: Span) -> Span:
    """The place of the first text in a part of a spec."""
    if isinstance(node, Law):
        node = [value for _, value in node if value is not None]
    return (
        node.span
        if isinstance(node, Text)
        else _span_of(next(iter(node), None), default)
        if isinstance(node, list | dict)
        else default
    )
