"""YAML text to nodes. Built on the parser's events, which keep each scalar's text and place."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from exactbayes import limits
from exactbayes.errors import InputError, LimitError, Mistakes, Source, Span
from exactbayes.language.formula.located_text import Text
from exactbayes.language.spec import yaml_pitfalls
from exactbayes.language.spec.yaml_nodes import Items, Pairs, YamlNode

# Slides and web pages bring these for spaces. Each stays one column wide, so places hold.
_SPACES = str.maketrans(dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000", " "))
_LISTS_OF_FORMULAS = ("ask", "condition", "graph")
_CURLY_QUOTES = ("‘’", "“”")


def read_document(source: Source) -> YamlNode:
    """The one document of a YAML text."""
    text = source.text if source.text.isascii() else source.text.translate(_SPACES)
    if "\t" in text:
        # Only the C parser, which is not installed everywhere, takes a tab after the indentation for a space.
        text = re.sub(r"\S.*", lambda rest: rest[0].replace("\t", " "), text)
    composer = _Composer(source, YAML(typ="safe").parse(text))
    try:
        return composer.document()
    except MarkedYAMLError as error:
        mark = error.problem_mark
        raise yaml_pitfalls.syntax_error(source, error.problem, mark.line + 1, mark.column + 1) from None
    except AssertionError:
        raise yaml_pitfalls.syntax_error(source, "found incompatible YAML document", 1, 1) from None
    except YAMLError:
        place = next((place for place, each in enumerate(text) if not each.isprintable() and not each.isspace()), 0)
        raise InputError("YAML does not allow this character", source.span(place, place + 1), "remove it") from None


class _Composer:
    """Builds nodes from the parser's events, as YAML's composition stage does."""

    def __init__(self, source: Source, stream: Iterator[Any]) -> None:
        self._source = source
        self._events = stream
        self._mistakes = Mistakes()
        self._anchors: dict[str, tuple[YamlNode, int]] = {}
        self._nodes = 0
        self._aliased = 0

    def document(self) -> YamlNode:
        next(self._events)
        if not isinstance(next(self._events), events.DocumentStartEvent):
            raise InputError("the spec is empty", Span(self._source), "`exactbayes examples cookies` prints one")
        with self._mistakes.gather():
            root = self._node(next(self._events), 0, in_flow=False)
            next(self._events)
            if isinstance(extra := next(self._events), events.DocumentStartEvent):
                self._mistakes.add("a second document starts here", self._span(extra), "keep one spec in a file")
        self._mistakes.raise_any()
        return root

    def _span(self, event: Any) -> Span:
        start, end = event.start_mark, event.end_mark
        width = end.column - start.column if start.line == end.line else -1
        return Span(self._source, start.line + 1, start.column + 1, width)

    def _node(self, event: Any, depth: int, in_flow: bool) -> YamlNode:
        if isinstance(event, events.AliasEvent):
            return self._alias(event)
        if event.ctag is not None:
            raise yaml_pitfalls.tag_error(str(event.ctag).replace("tag:yaml.org,2002:", "!!"), self._span(event))
        if depth > limits.NESTING:
            raise LimitError(f"the spec is nested more than {limits.NESTING} levels deep", self._span(event))
        before = self._nodes
        self._nodes += 1
        node: YamlNode
        if isinstance(event, events.ScalarEvent):
            node = self._scalar(event, in_flow)
        elif isinstance(event, events.SequenceStartEvent):
            node = self._sequence(event, depth + 1)
        else:
            node = self._mapping(event, depth + 1)
        if event.anchor is not None:
            self._anchors[event.anchor] = node, self._nodes - before
        return node

    def _alias(self, event: Any) -> YamlNode:
        if event.anchor not in self._anchors:
            cause = f"YAML reads `*{event.anchor}` as a copy of `&{event.anchor}`, which does not stand complete above"
            raise InputError(cause, self._span(event), "put the text in quotes if it is not meant as a copy")
        node, size = self._anchors[event.anchor]
        self._nodes += size
        self._aliased += size
        if self._aliased > limits.ALIAS_NODES:
            raise LimitError(f"aliases add more than {limits.ALIAS_NODES:,} items to the spec", self._span(event))
        return node

    def _scalar(self, event: Any, in_flow: bool) -> Text:
        value = event.value
        text = Text(value, self._span(event), not event.style)
        if text.plain and value[:1] + value[-1:] in _CURLY_QUOTES and value.count(value[0]) == 1:
            return Text(value[1:-1], text.span._replace(column=text.span.column + 1, width=len(value) - 2))
        if in_flow and text.plain and "(" in value:
            yaml_pitfalls.check_not_cut(text)
        return text

    def _is_empty(self, event: Any) -> bool:
        return isinstance(event, events.ScalarEvent) and not event.value.strip() and event.style not in ("'", '"')

    def _sequence(self, start: Any, depth: int) -> Items:
        node = Items((), self._span(start))
        for event in self._events:
            if isinstance(event, events.SequenceEndEvent):
                break
            item = self._node(event, depth, start.flow_style)
            node.append(item)
            if isinstance(item, Text) and (not item or item.span.width < 0):
                with self._mistakes.gather():
                    if self._is_empty(event):
                        raise yaml_pitfalls.empty_error(None, item.span, False, False)
                    if item.plain and not start.flow_style:
                        yaml_pitfalls.check_not_folded(item, event.end_mark.line + 1)
        if start.flow_style:
            yaml_pitfalls.check_commas(node, self._mistakes)
        return node

    def _mapping(self, start: Any, depth: int) -> Pairs:
        node = Pairs((), self._span(start))
        merged: list[Pairs] = []
        lines: dict[Text, int] = {}
        for event in self._events:
            if isinstance(event, events.MappingEndEvent):
                break
            key = self._key(self._node(event, depth, start.flow_style))
            value = self._node(event := next(self._events), depth, start.flow_style)
            if self._is_empty(event):
                # A section whose lines are all commented out is just absent.
                if depth > 1 or event.style:
                    with self._mistakes.gather():
                        raise yaml_pitfalls.empty_error(key, key.span, bool(event.style), start.flow_style)
            elif key == "<<" and all(isinstance(each, Pairs) for each in _listed(value)):
                merged += _listed(value)
            elif key in node:
                self._mistakes.add(f"`{key}` is given twice", key.span, f"keep this or the one on line {lines[key]}")
            else:
                node[key] = value
                lines[key] = key.span.line
                if depth == 1 and key in _LISTS_OF_FORMULAS and isinstance(value, Text):
                    with self._mistakes.gather():
                        yaml_pitfalls.check_not_items(value, event.end_mark.line + (event.end_mark.column > 0))
        for defaults in merged:
            node.update({key: value for key, value in defaults.items() if key not in node})
        return node

    def _key(self, node: YamlNode) -> Text:
        """A key is text. The list `[a, b]` is the row key `a, b`."""
        if isinstance(node, Text):
            return node
        if isinstance(node, Items) and all(isinstance(item, Text) for item in node):
            return Text(", ".join(str(item) for item in node), node.span, plain=False)
        raise InputError("a key must be text", node.span, "put it in quotes")


def _listed(node: YamlNode) -> list[Any]:
    return node if isinstance(node, Items) else [node]
