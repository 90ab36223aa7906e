"""Reading evidence: the `observe` section, conditions, and likelihoods that are given outright."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import parse_number
from exactbayes.algebra.scalars import as_scalar
from exactbayes.errors import InputError, Mistakes, Span, suggest
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.parser import parse
from exactbayes.language.formula.reader import Indexed
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.tree import ONE, ZERO, Apply, Const, Expr, Ref, apply, holds, item_of
from exactbayes.language.formula.values import NUMBER, Value
from exactbayes.language.spec import sections
from exactbayes.language.spec.sections import Chances
from exactbayes.language.spec.yaml_nodes import is_null
from exactbayes.model.build import weighted_cpds
from exactbayes.model.build.constants import constant, required_constant
from exactbayes.model.build.definition_context import DefinitionContext
from exactbayes.model.build.observed_values import (
    counted_draws,
    is_of_no_draws,
    listed_draws,
    named_list,
    observed_value,
    paired,
    plain_value,
    summarised_draws,
)
from exactbayes.model.build.table_rows import row_number, row_selector
from exactbayes.model.cpds import Check, Deterministic, open_checks
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import (
    Evidence,
    JeffreyEvidence,
    Observation,
    Weighting,
    knowing,
    observation,
)
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable, once_per_variable

ByKey = dict[str, list[Evidence]]
"""Evidence under the key that states it."""


@once_per_variable
def _observations_of(_: Variable) -> dict[tuple[str, str | bool], Observation]:
    """The observations that programs have made of a variable, by their spelling."""
    return {}


class Observer:
    """The reader of evidence about one model."""

    def __init__(self, model: Model) -> None:
        self.names = model.names
        self.texts = model.texts
        self.always_drawn = model.always_drawn

    def read_all(
        self, observe: Mapping[Text, sections.Observation], factory: VariableFactory, mistakes: Mistakes
    ) -> ByKey:
        found = {}
        for key, node in observe.items():
            with mistakes.gather(key.span):
                found[str(key)] = self.read(key, node, factory)
        return found

    def states(self, observe: Mapping[Any, Any], span: Span) -> ByKey | None:
        """The quick way for what programs mostly give: a state for each of some finite variables. Else None."""
        found: ByKey = {}
        for name, given in observe.items():
            subject = self.names.built(name)
            if type(subject) is not Ref or type(given) not in (str, bool) or subject.target.states is None:
                return None
            states = subject.target.states
            made = _observations_of(subject.target)
            if (name, given) not in made:
                value = states.find(str(given))
                if (
                    value is None
                    or states.position(value) is None
                    or name == self.always_drawn
                    or given in self.names.lists
                ):
                    return None
                self.names.vet_spelling(str(given), value, name, span)
                made[name, given] = observation(subject.target, value, f"{name} = {states.label(value)}", span)
            found[name] = [made[name, given]]
        return found

    def merged(self, stated: Mapping[str, list[Evidence]], added: ByKey) -> ByKey:
        """The spec's evidence and more. What is observed again replaces the spec's observation of it."""
        if not stated:
            return added
        again = {each.variable for found in added.values() for each in found if isinstance(each, Observation)}

        def is_replaced(key: str, evidence: Evidence) -> bool:
            return isinstance(evidence, Observation) and evidence.variable in again and self.names.answers_to(key)

        return {key: [each for each in found if not is_replaced(key, each)] for key, found in stated.items()} | added

    def read(self, key: Text, node: sections.Observation, factory: VariableFactory) -> list[Evidence]:
        """The evidence of one entry of `observe`."""
        if key not in self.texts:
            subject = self._subject(key)
            if isinstance(node, Text) and not node.plain and self._names_a_list(subject, node):
                # JSON has no way to write a name but in quotes.
                node = Text(node, node.span)
            return self._read(key, subject, node, factory)
        if not isinstance(node, Text):
            raise key.error(f"`{key}` is a text, so its value must be one")
        return self.texts[key](node)

    def event(self, resolver: Resolver, node: syntax.Syntax, factory: VariableFactory) -> list[Evidence]:
        """The evidence that an event is true, or that a text has some value."""
        if (about_text := self.text_event(resolver, node)) is not None:
            return about_text
        return knowing(resolver.event(node), resolver.spelling(node), resolver.place(node), factory)

    def text_event(self, resolver: Resolver, node: syntax.Syntax) -> list[Evidence] | None:
        """The evidence that a text has some value, or None for any other event."""
        if isinstance(node, syntax.Infix) and node.operators == ("=",):
            name, value = node.operands
            if isinstance(name, syntax.Word) and name.name in self.texts and isinstance(value, syntax.Quoted):
                return self.texts[name.name](Text(value.state, resolver.place(value)))
        return None

    def _names_a_list(self, subject: Expr | Indexed, text: Text) -> bool:
        """Whether a text in quotes names a list or a slice of one, and spells no value of the subject."""
        is_a_value = type(subject) is Ref and plain_value(text, subject.target) is not None
        return text.partition("[")[0] in self.names.lists and not is_a_value

    def _subject(self, key: Text) -> Expr | Indexed:
        if self.names.answers_to(key):
            subject = self.names[key]
        elif "[" in key or "`" in key:
            resolver = Resolver(key, self.names)
            subject = resolver.lookup(resolver.root)
        elif any(sign in key for sign in "+*<>="):
            raise key.error(
                f"`{key}` is not the name of a variable", "an event such as `a + b = 7` goes under `condition`"
            )
        else:
            raise key.error(f"there is no variable `{key}`", suggest(key, self.names.keys(), "names"))
        if type(subject) is Const:
            cure = "a constant gets its value under `constants`, or from `--set`"
            raise key.error(f"`{key}` is not a variable, so it cannot be observed", cure)
        return subject

    def _read(
        self, key: Text, subject: Expr | Indexed, node: sections.Observation, factory: VariableFactory
    ) -> list[Evidence]:
        is_drawn = key == self.always_drawn
        if isinstance(node, Text):
            value = plain_value(node, subject.target) if type(subject) is Ref else None
            if value is None and is_null(node):
                return []
            if (listed := self._list_meant(key, subject, node, value)) is not None:
                node = listed
            elif type(subject) is Ref and not is_drawn:
                value = observed_value(node, subject.target, self.names)
                return [_seen(key, subject.target, value, node)]
        if isinstance(subject, Indexed):
            return self._elements(key, subject, node, factory)
        if isinstance(node, sections.Observed):
            return [] if is_of_no_draws(node, self.names) else [self._by_section(key, subject, node, factory)]
        if isinstance(node, Text) and type(subject) is Apply and self._is_formula(key, subject):
            return knowing(holds(op.EQUAL, subject, constant(node, self.names)), f"{key} = {node}", node.span, factory)
        is_one_value = isinstance(node, Text) or (subject.type.depth and all(isinstance(item, Text) for item in node))
        if is_one_value and not is_drawn:
            return self._list_value(key, subject, node)
        rows = [row for row in ([node] if isinstance(node, Text) or is_one_value else node) if not is_null(row)]
        return [listed_draws(key, subject, rows, self.names)] if rows else []

    def _is_formula(self, key: Text, subject: Expr) -> bool:
        """Whether a key is a formula such as `sum(z[1..3])`, and not an element such as the last of a Dirichlet."""
        return (
            not subject.type.depth and not self.names.answers_to(key) and not isinstance(parse(key), syntax.Subscript)
        )

    def _list_meant(
        self, key: Text, subject: Expr | Indexed, text: Text, value: Value | None
    ) -> list[sections.Nested] | None:
        """The list that an observed text names or makes, if it does. `value` is what else the text could spell."""
        if value is not None and text not in self.names.lists:
            return None
        if text.plain and value == text:
            raise text.error(f"`{text}` is both a state of `{key}` and a list", "put the state in quotes")
        listed = named_list(text, self.names)
        if (
            listed is not None
            and type(subject) is Ref
            and ".." in text
            and isinstance(parse(text), syntax.RangeLiteral)
        ):
            cure = f"for one value in the range write `condition: {key} in {text}`; for past draws list them"
            raise text.error(f"`{text}` could be one draw of `{key}` in this range, or a draw of each value", cure)
        return listed

    def _elements(
        self, key: Text, subject: Indexed, node: sections.Observation, factory: VariableFactory
    ) -> list[Evidence]:
        first, last, count = subject.indices[0], subject.indices[-1], len(subject.indices)
        if not isinstance(node, list):
            cure = f"for one element write `{key}[{first}]: value`"
            raise key.error(f"`{key}` is indexed, so it takes a list of values", cure)
        if subject.is_endless:
            subject = subject._replace(indices=range(first, first + len(node)))
        elif len(node) != count:
            cure = f"`{key}` runs from {first} to {last}"
            if len(node) < count:
                cure += "; write `null` for each that was not seen"
            raise key.error(f"`{key}` has {count:,} elements, but {len(node):,} values are given", cure)
        found: list[Evidence] = []
        mistakes = Mistakes()
        for index, item in zip(subject.indices, node, strict=True):
            with mistakes.gather():
                if not is_null(item):
                    found += self._read(Text(f"{key}[{index}]", key.span), subject.element(index), item, factory)
        mistakes.raise_any()
        return found

    def _list_value(self, key: Text, subject: Expr, row: sections.Nested) -> list[Evidence]:
        parts = paired(key, subject, row)
        words = f"{key} = [{', '.join(text for _, text in parts)}]"
        return [
            observation(part.target, observed_value(text, part.target, self.names), words, text.span)
            if type(part) is Ref
            else Weighting(words, text.span, holds(op.EQUAL, part, constant(text, self.names)))
            for part, text in parts
            if not is_null(text)
        ]

    def _by_section(self, key: Text, subject: Expr, node: sections.Observed, factory: VariableFactory) -> Evidence:
        if type(subject) is not Ref:
            raise key.error(f"`{key}` is a list, so it takes a list of values")
        alone = node.model_fields_set & {"likelihood", "marginal", "counts"}
        if alone and len(node.model_fields_set) > 1:
            raise key.error(f"under `{key}`, `{min(alone)}` must stand alone")
        variable = subject.target
        context = DefinitionContext(str(key), key.span, self.names, factory)
        if node.likelihood is not None:
            return likelihood_of(variable, node.likelihood, context, f"a likelihood for {key}")
        if node.marginal is not None:
            if variable.states is None or isinstance(node.marginal, Text):
                raise key.error("`marginal` gives a probability to each state of a finite variable")
            cpd = weighted_cpds.listed_cpd(node.marginal, variable.states, context, summing_to_one=True)
            chances = tuple(as_scalar(required_constant(weight, key).value) for weight in cpd.weights)
            return JeffreyEvidence(f"a marginal for {key}", key.span, variable, chances)
        if node.counts is not None:
            return counted_draws(key, variable, node.counts, self.names)
        return summarised_draws(key, variable, node, self.names)


def seen_elements(key: str, node: object) -> Iterator[str]:
    """The names that an entry of `observe` seems to give a value. A list of lists may hold elements or past draws."""
    if isinstance(node, Text) and not is_null(node):
        yield key
    for place, item in enumerate(node if isinstance(node, list) else (), 1):
        yield from seen_elements(f"{key}[{place}]", item)
        if isinstance(item, list):
            yield from seen_elements(key, item)


def _seen(key: Text, variable: Variable, value: Value, text: Text) -> Observation:
    is_formula = isinstance(value, RationalFunction | Approximate)
    shown = text if variable.type == NUMBER or is_formula else variable.finite.label(value)
    return observation(variable, value, f"{key} = {shown}", text.span)


def likelihood_of(variable: Variable, node: Chances, context: DefinitionContext, words: str) -> Weighting:
    """The evidence that multiplies the prior of `variable` by a likelihood."""
    weight: Expr
    if isinstance(node, Text):
        if parse_number(node) is not None:
            cure = f"give a number for each state of `{variable.name}`, or a formula in it"
            raise node.error(
                f"this likelihood is the same for every value of `{variable.name}`, so it tells nothing", cure
            )
        weight = weighted_cpds.number(node, context, or_list=variable.states is not None)
        if weight.type.depth:
            weight = _chosen(weighted_cpds.in_order(weight, variable.finite, context), row_number([variable]), words)
    elif variable.states is None:
        raise InputError(f"`{variable.name}` is not finite, so its likelihood must be a formula")
    elif isinstance(node, list):
        weight = _chosen(weighted_cpds.by_state(node, variable.states, context)[1], row_number([variable]), words)
    else:
        numbers = [weighted_cpds.number(text, context) for text in node.values()]
        weight = _chosen(numbers, row_selector([variable], node, context), words)
    span = node.span if isinstance(node, Text) else context.span
    checks = open_checks(
        [Check(holds(op.AT_MOST, ZERO, weight), "a likelihood must not be negative")], f"`{context.name}` is bad"
    )
    context.factory.define(context.name, Deterministic(ONE, checks), span, hidden=True)
    return Weighting(words, span, context.factory.narrow(weight, context.name, span))


def _chosen(numbers: Sequence[Expr], row: Expr, words: str) -> Expr:
    return item_of(apply(op.LIST, *numbers, type_=NUMBER.listed), row, words, 0)
