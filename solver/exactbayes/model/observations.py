"""Reading what was observed: values, past draws, summaries and soft evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from exactbayes.algebra.scalars import Scalar, divide, is_whole
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError, Mistakes, listing, suggest
from exactbayes.formula import operations as op
from exactbayes.formula import syntax
from exactbayes.formula.reader import Indexed
from exactbayes.formula.resolver import Resolver
from exactbayes.formula.text import Text
from exactbayes.formula.tree import Const, Expr, Ref, holds, items_of, replace
from exactbayes.formula.values import NUMBER, STATE, TRUTH, Value, value_text
from exactbayes.model import weights
from exactbayes.model.constants import constant, is_formula, required_constant
from exactbayes.model.definer import Definer
from exactbayes.model.evidence import Draws, Evidence, Marginal, Summary, TextReader, Weighting, knowing, observation
from exactbayes.model.evidence import Observation as Seen
from exactbayes.model.likelihoods import likelihood_of
from exactbayes.model.namespace import Namespace
from exactbayes.model.owner import Owner
from exactbayes.model.variable import Variable
from exactbayes.rationals import RATIONAL, parse_number
from exactbayes.spec.models import Observation, Observed
from exactbayes.spec.nodes import is_null

_DRAWS_SHOWN = 10


@dataclass(frozen=True)
class Observer:
    """Reads evidence about one model. What is observed of `always_drawn`, the short form's `x`, is past draws."""

    names: Namespace
    texts: Mapping[str, TextReader]
    always_drawn: str | None

    def read_all(
        self, observe: Mapping[Text, Observation], definer: Definer, mistakes: Mistakes
    ) -> dict[str, list[Evidence]]:
        """The evidence under each key."""
        found = {}
        for key, node in observe.items():
            with mistakes.gather(key.span):
                found[str(key)] = self.read(key, node, definer)
        return found

    def merged(
        self, stated: Mapping[str, list[Evidence]], added: dict[str, list[Evidence]]
    ) -> dict[str, list[Evidence]]:
        """The spec's evidence and more. A variable that is observed again loses what the spec observes of it."""
        again = (
            {each.variable for found in added.values() for each in found if isinstance(each, Seen)} if stated else ()
        )
        return {
            key: [
                each
                for each in found
                if key not in self.names or not (isinstance(each, Seen) and each.variable in again)
            ]
            for key, found in stated.items()
        } | added

    def read(self, key: Text, node: Observation, definer: Definer) -> list[Evidence]:
        if key in self.texts:
            if not isinstance(node, Text):
                raise key.error(f"`{key}` is a text, so its value must be one")
            return self.texts[key](node)
        return self._read(key, self._subject(key), node, definer)

    def event(self, resolver: Resolver, node: syntax.Node, definer: Definer) -> list[Evidence]:
        """The evidence that an event is true, or that a text has some value."""
        if isinstance(node, syntax.Chain) and node.operators == ("=",):
            name, value = node.operands
            if isinstance(name, syntax.Word) and name.name in self.texts and isinstance(value, syntax.Quoted):
                return self.texts[name.name](Text(value.state, resolver.text.place(value.start, value.end)))
        return knowing(
            resolver.event(node), resolver.spelling(node), resolver.text.place(node.start, node.end), definer
        )

    def _subject(self, key: Text) -> Expr | Indexed:
        if key in self.names:
            subject = self.names[key]
        elif "[" in key or "`" in key:
            resolver = Resolver(key, self.names)
            subject = resolver.lookup(resolver.root)
        else:
            raise key.error(f"there is no variable `{key}`", suggest(key, self.names.keys(), "names"))
        if type(subject) is Const:
            raise key.error(
                f"`{key}` is not a variable, so it cannot be observed", "give a constant its value under `constants`"
            )
        return subject

    def _read(self, key: Text, subject: Expr | Indexed, node: Any, definer: Definer) -> list[Evidence]:
        if isinstance(node, Text):
            node = self._named_list(node, subject) or node
        if type(subject) is Ref and isinstance(node, Text) and key != self.always_drawn:
            if is_null(node) and not (subject.target.states and node in subject.target.states.labels):
                return []
            value = self._value(node, subject.target)
            shown = subject.target.states.label(value) if subject.sort != NUMBER else node
            return [observation(subject.target, value, f"{key} = {shown}", node.span)]
        if isinstance(subject, Indexed):
            return self._elements(key, subject, node, definer)
        if isinstance(node, Observed):
            return self._by_section(key, subject, node, definer)
        if subject.sort.depth and isinstance(node, list) and all(isinstance(item, Text) for item in node):
            if key != self.always_drawn:
                return self._list_value(key, subject, node, definer)
            node = [node]
        return self._draws(key, subject, node if isinstance(node, list) else [node])

    def _named_list(self, text: Text, subject: Expr | Indexed) -> list[Any] | None:
        """The items of the list constant or data column that a text names, if it names one."""
        if not self.names.lists and text not in self.names and ".." not in text:
            return None
        if type(subject) is Ref and subject.sort == STATE and text in subject.target.states.labels:
            if text in self.names.lists and text.plain:
                raise text.error(
                    f"`{text}` is both a state of `{subject.target.name}` and a list", "put the state in quotes"
                )
            return None
        name = text if text in self.names.lists else self.names.column_named(text)
        if name is not None and (name == text or text not in self.names.keys() or isinstance(subject, Indexed)):
            self.names.used.add(name)
            return self.names.lists[name]()
        if (
            text.plain
            and (is_formula(text, self.names) or ".." in text)
            and (type(subject) is not Ref or subject.sort != STATE or text in self.names)
        ):
            found = (
                constant(text, self.names)
                if type(subject) is not Ref or subject.target.states is None or subject.target.states.find(text) is None
                else None
            )
            if found and found.sort.depth:
                return [_spelt(value, text) for value in found.value]
        return None

    def _value(self, text: Text, variable: Variable) -> Value:
        states = variable.states
        value = states.find(text) if states else parse_number(text)
        if value is not None:
            return value
        if text.plain and (is_formula(text, self.names) or (variable.sort == NUMBER and not text.isidentifier())):
            found = constant(text, self.names)
            if found.sort == STATE:
                text = Text(found.value, text.span)
            elif not found.sort.depth and variable.sort != STATE:
                return found.value
        if states is None or (states.sort == NUMBER and text.lower() not in ("true", "false", "yes", "no")):
            cure = suggest(text, self.names.keys(), "names") if text.isidentifier() and text.plain else None
            raise text.error(f"`{variable.name}` is a number, and `{text}` is not", cure)
        try:
            return states.match(text, variable.name)
        except InputError as error:
            raise error.at(text.span) from None

    def _elements(self, key: Text, subject: Indexed, node: Any, definer: Definer) -> list[Evidence]:
        if not isinstance(node, list):
            raise key.error(
                f"`{key}` is indexed, so it takes a list of values",
                f"for one element write `{key}[{subject.indices[0]}]: value`",
            )
        if len(node) > len(subject.indices):
            raise key.error(f"`{key}` has {len(subject.indices):,} elements, but {len(node):,} values are given")
        if len(node) < len(subject.indices):
            cure = f"`{key}` runs from {subject.indices[0]} to {subject.indices[-1]}; write `null` for each that was not seen"
            raise key.error(
                f"`{key}` has {len(subject.indices):,} elements, but only {len(node):,} values are given", cure
            )
        found: list[Evidence] = []
        mistakes = Mistakes()
        for index, item in zip(subject.indices, node, strict=True):
            with mistakes.gather():
                if not is_null(item):
                    found += self._read(Text(f"{key}[{index}]", key.span), subject.element(index), item, definer)
        mistakes.raise_any()
        return found

    def _parts(self, key: Text, subject: Expr, row: Any) -> list[tuple[Expr, Text]]:
        parts = items_of(subject) if subject.sort.depth else [subject]
        row = row if subject.sort.depth else [row]
        if (
            parts is None
            or not isinstance(row, list)
            or len(row) != len(parts)
            or not all(isinstance(item, Text) for item in row)
        ):
            wanted = f"a list of {len(parts or ())} values" if subject.sort.depth else "a single value, not a list"
            raise key.error(f"each value of `{key}` is {wanted}")
        return list(zip(parts, row, strict=True))

    def _list_value(self, key: Text, subject: Expr, row: list[Text], definer: Definer) -> list[Evidence]:
        words, found = f"{key} = [{', '.join(row)}]", list[Evidence]()
        for part, text in self._parts(key, subject, row):
            if type(part) is Ref and not is_null(text):
                found.append(observation(part.target, self._value(text, part.target), words, text.span))
            elif not is_null(text):
                found.append(Weighting(words, text.span, holds(op.EQUAL, part, constant(text, self.names))))
        return found

    def _draws(self, key: Text, subject: Expr, rows: list[Any]) -> list[Evidence]:
        rows = [row for row in rows if not is_null(row)]
        values: dict[Any, tuple[Value, ...]] = {}
        spellings = [row if isinstance(row, Text) else tuple(map(str, row)) for row in rows]
        mistakes = Mistakes()
        for spelling, row in zip(spellings, rows, strict=True):
            if spelling not in values:
                values[spelling] = ()
                with mistakes.gather():
                    values[spelling] = self._draw(key, subject, row)
        mistakes.raise_any()
        shown = [each if isinstance(each, str) else f"[{', '.join(each)}]" for each in spellings[:_DRAWS_SHOWN]]
        more = f", ... ({len(rows):,} draws)" * (len(rows) > len(shown))
        tally = [(values[spelling], count) for spelling, count in Counter(spellings).items()]
        words = (
            f"{key} = {', '.join(shown)}{more}"
            if len(rows) == 1 and key == self.always_drawn
            else f"{key}: {', '.join(shown)}{more}"
        )
        return (
            [
                _shared(
                    Draws(words, key.span, str(key), _drawn(key, subject), tally, [values[each] for each in spellings])
                )
            ]
            if rows
            else []
        )

    def _draw(self, key: Text, subject: Expr, row: Any) -> tuple[Value, ...]:
        parts = self._parts(key, subject, row)
        values = {part.target: self._value(text, part.target) for part, text in parts if type(part) is Ref}
        for part, text in parts:
            known = {variable: Const(value) for variable, value in values.items()}
            if type(part) is not Ref and replace(part, known)[0] != constant(text, self.names).value:
                raise text.error(f"the elements of each draw of `{key}` must sum to 1")
        return tuple(values.values())

    def _by_section(self, key: Text, subject: Expr, node: Observed, definer: Definer) -> list[Evidence]:
        given = {name: value for name, value in node if value is not None}
        alone = next((name for name in ("likelihood", "marginal", "counts") if name in given), None)
        if type(subject) is not Ref:
            raise key.error(f"`{key}` is a list, so it takes a list of values")
        if alone and len(given) > 1:
            raise key.error(f"under `{key}`, `{alone}` must stand alone")
        variable, owner = subject.target, Owner(str(key), key.span, self.names, definer)
        if node.likelihood is not None:
            return [likelihood_of(variable, node.likelihood, owner, f"a likelihood for {key}")]
        if node.marginal is not None:
            if variable.states is None or isinstance(node.marginal, Text):
                raise key.error("`marginal` gives a probability to each state of a finite variable")
            law = weights.listed_law(node.marginal, variable.states, owner, summing_to_one=True)
            chances = tuple(required_constant(weight, key).value for weight in law.weights)
            return [Marginal(f"a marginal for {key}", key.span, variable, chances)]
        if node.counts is not None:
            tally = [((self._value(state, variable),), self._count(count, 0)) for state, count in node.counts.items()]
            words = f"{key}: {listing(f'{count} × {state}' for state, count in node.counts.items())}"
            return [_shared(Draws(words, key.span, str(key), (variable,), [each for each in tally if each[1] != 0]))]
        words = f"{key}: {', '.join(f'{name} = {value}' for name, value in given.items())}"
        return [_shared(Draws(words, key.span, str(key), (variable,), self._summary(key, variable, node)))]

    def _count(self, text: Text, least: int) -> Scalar:
        count = self._scalar(text)
        if (isinstance(count, RATIONAL) and not is_whole(count)) or sign(count - least) == -1:
            raise text.error(f"this number of draws must be a whole number, {least} or more")
        return count

    def _scalar(self, text: Text | None) -> Scalar | None:
        if text is None:
            return None
        found = constant(text, self.names)
        if found.sort not in (NUMBER, TRUTH):
            raise text.error(f"`{text}` is {found.sort}, but must be a number here")
        return found.value

    def _summary(self, key: Text, variable: Variable, node: Observed) -> Summary:
        if node.n is None or (node.sum and node.mean) or (node.sample_sd and node.sample_variance):
            cure = "give `n`, at most one of `sum` and `mean`, and at most one of `sample_variance` and `sample_sd`"
            raise key.error(f"this is not a summary of the draws of `{key}`", cure)
        if variable.sort == STATE:
            raise key.error(f"`{key}` has named states, which have no sum or order", "give `counts: {state: k}`")
        spread = node.sample_variance or node.sample_sd
        size = self._count(node.n, 2 if spread else 1)
        total = size * self._scalar(node.mean) if node.mean else self._scalar(node.sum)
        least, greatest, squares = self._scalar(node.min), self._scalar(node.max), None
        if spread:
            if total is None or sign(self._scalar(spread)) == -1:
                raise spread.error("a spread must not be negative, and needs `mean` or `sum` beside it")
            squares = (size - 1) * self._scalar(spread) ** (2 if node.sample_sd else 1) + divide(total * total, size)  # type: ignore[operator]
        ordered = [
            each for each in (least, None if total is None else divide(total, size), greatest) if each is not None
        ]
        if any(sign(higher - lower) == -1 for lower, higher in zip(ordered, ordered[1:], strict=False)):
            raise key.error(f"no draws of `{key}` have this summary: the mean lies between `min` and `max`")
        return Summary(size, total, squares, least, greatest)


def _spelt(value: Value, origin: Text) -> Any:
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_spelt(item, origin) for item in value]
    return Text(value_text(value), origin.span, plain=not isinstance(value, str))


def _drawn(key: Text, subject: Expr) -> tuple[Variable, ...]:
    parts = (items_of(subject) or ()) if subject.sort.depth else [subject]
    elements = tuple(part.target for part in parts if type(part) is Ref)
    if not elements:
        raise key.error(f"`{key}` has no law of its own to draw from")
    return elements


def _shared(draws: Draws) -> Draws:
    if not draws.variables:
        cause = f"a list under `{draws.name}` means past draws, but they share no unknown and so tell nothing"
        raise InputError(cause, draws.span, f"for one of several values write `condition: {draws.name} in [...]`")
    return draws
