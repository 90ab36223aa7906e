"""Netica's DNET text files: tables, deterministic nodes, decisions and utilities."""

import re
from itertools import pairwise
from typing import NamedTuple

from exactbayes import limits
from exactbayes.algebra.rationals import parse_number
from exactbayes.errors import InputError, Source, Span
from exactbayes.language.networks.network import Choice, Network
from exactbayes.language.networks.network_builder import Cells, Heading, NetworkBuilder, NodeKind, unsupported
from exactbayes.language.networks.scanner import C_COMMENT, STRING, Scanner

_WORD = r"[^\s(),;]+"
_KINDS: dict[str, NodeKind] = {"NATURE": "chance", "DECISION": "decision", "UTILITY": "utility"}


class _NeticaNode(NamedTuple):
    """A `node` block, with the value of each `field = value;` in it."""

    name: str
    span: Span
    fields: dict[str, re.Match[str]]

    def words(self, field: str) -> list[str]:
        return re.findall(_WORD, self.fields[field][0]) if field in self.fields else []


def read(source: Source) -> Network:
    scanner = Scanner(source, C_COMMENT)
    builder = NetworkBuilder(source)
    title = scanner.expect(r"bnet\s+(\w+)\s*\{", "`bnet` and the name of the network")[1]
    nodes = []
    while not scanner.take(r"\}\s*;?"):
        if opening := scanner.take(r"node\s+(\w+)\s*\{"):
            nodes.append(_NeticaNode(opening[1], scanner.span(*opening.span(1)), _fields(scanner)))
        else:
            _field(scanner)
    scanner.expect(r"\Z", "the end of the file")
    # Netica keeps captions, and the parameters of its equations, as constant nodes.
    parents = {parent for node in nodes for parent in node.words("parents")}
    nodes = [node for node in nodes if node.words("kind") != ["CONSTANT"] or node.name in parents]
    for node in nodes:
        builder.declare(node.name, _states(node), node.span, _kind(node))
    for node in nodes:
        _define(scanner, builder, builder.heading(node.name, node.words("parents"), node.span), node)
    return builder.finish(title)


def _fields(scanner: Scanner) -> dict[str, re.Match[str]]:
    fields: dict[str, re.Match[str]] = {}
    while not scanner.take(r"\}\s*;?"):
        if field := _field(scanner):
            name, value = field
            if fields.setdefault(name, value) is not value:
                raise InputError(f"`{name}` is given twice", scanner.span(*value.span()))
    return fields


def _field(scanner: Scanner) -> tuple[str, re.Match[str]] | None:
    """The next `field = value;`. A block, which holds only layout or the user's own fields, is passed over."""
    if scanner.take(r"(?!node\b)\w++[\w\s=]*+\{"):
        depth = 1
        while depth:
            depth += 1 if scanner.expect(rf'(?:[^{{}}"]++|{STRING})*+([{{}}])', "`}`")[1] == "{" else -1
        scanner.take(";")
        return None
    name = scanner.expect(r"(\w+)\s*=", "`}`, or `name = value;`")[1]
    value = scanner.expect(rf'(?:[^;"{{}}=]++|{STRING})*+', "a value")
    scanner.expect(";", "`;`")
    return name, value


def _kind(node: _NeticaNode) -> NodeKind:
    kind = "".join(node.words("kind")) or "NATURE"
    if kind not in _KINDS:
        raise unsupported(node.name, kind.lower(), node.span)
    if any(parse_number(delay) != 0 for delay in node.words("delays")):
        raise unsupported(node.name, "dynamic", node.span)
    if kind != "UTILITY" and _is_continuous(node) and not node.words("levels"):
        raise unsupported(node.name, "continuous", node.span)
    return _KINDS[kind]


def _is_continuous(node: _NeticaNode) -> bool:
    return node.words("discrete") == ["FALSE"]


def _states(node: _NeticaNode) -> list[str]:
    """The names of the states, or else their titles, their values or intervals, or their numbers from 0."""
    if names := node.words("states"):
        return names
    levels = node.words("levels")
    count = "".join(node.words("numstates"))
    if _is_continuous(node):
        levels = [low if low == high else f"{low} to {high}" for low, high in pairwise(levels)]
    elif not levels and re.fullmatch("[0-9]{1,9}", count) and int(count) <= limits.RANGE_LENGTH:
        levels = list(map(str, range(int(count))))
    listed = node.fields["statetitles"][0] if "statetitles" in node.fields else ""
    titles = [re.sub(r"\\\n\s*|\\(.)", r"\1", title[1:-1]) for title in re.findall(STRING, listed)]
    return titles if len(set(titles) - {""}) >= len(levels) else levels


def _define(scanner: Scanner, builder: NetworkBuilder, heading: Heading, node: _NeticaNode) -> None:
    def cells(field: str) -> Cells:
        return Cells(node.words(field), lambda index: scanner.nth_span(_WORD, node.fields[field].start(), index))

    kind = builder.kind(node.name)
    if kind == "decision":
        # Any table is the policy that Netica last found.
        builder.define(heading, Choice())
    elif kind == "chance" and "probs" in node.fields:
        builder.flat_table(heading, cells("probs"))
    elif kind == "chance" and "functable" in node.fields:
        results = cells("functable")
        states = {word: _state_meant(word, node, heading.states[-1]) for word in set(results.words)}
        builder.function(heading, results._replace(words=[states[word] for word in results.words]))
    elif "functable" in node.fields:
        builder.utilities(heading, cells("functable"))
    elif "equation" in node.fields:
        cause = f"`{node.name}` is given by a Netica equation, which is not read"
        raise InputError(cause, node.span, "turn the equation into a table in Netica, and save the file again")


def _state_meant(word: str, node: _NeticaNode, states: tuple[str, ...]) -> str:
    """The state that an entry of a `functable` stands for: it is a name, an index such as `#2`, or a value."""
    if (index := re.fullmatch("#([0-9]{1,9})", word)) and int(index[1]) < len(states):
        return states[int(index[1])]
    if parse_number(word) is None:
        return word
    try:
        value = float(word)
        levels = list(map(float, node.words("levels")))
    except ValueError:
        return word
    if not _is_continuous(node):
        return dict(zip(levels, states, strict=False)).get(value, word)
    intervals = list(zip(map(sorted, pairwise(levels)), states, strict=False))
    # An interval holds its lower end, and its upper one only if no other does.
    inside = [state for (low, high), state in intervals if low <= value < high or low == value == high]
    return next(iter(inside or [state for (_, high), state in intervals if value == high]), word)
