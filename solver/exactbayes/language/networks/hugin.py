"""Hugin's NET language, as Hugin, SamIam, UnBBayes, bnlearn and aGrUM write it."""

import math
import re
from itertools import pairwise, product

import numpy as np

from exactbayes.errors import InputError, Source
from exactbayes.language.networks.export import DecimalTables, identifier, respelt, visible
from exactbayes.language.networks.network import Choice, Network, Utilities
from exactbayes.language.networks.network_builder import (
    Cells,
    Heading,
    NetworkBuilder,
    NodeKind,
    require_count,
    unclear_order,
    unsupported,
)
from exactbayes.language.networks.scanner import STRING, Scanner

_NAME = r'[^\s(){}|;=",]+'
_WORD = r"\w[\w.]*"
_NUMBER = r"[^\s(),;]+"
_ATTRIBUTE = rf'({_NAME})\s*=((?:[^;"{{}}=]++|==|(?<=[!<>])=|{STRING})*+);'
_NODE = rf"(?:(discrete|continuous)\s+)?(node|decision|utility|function|instance|temporal)\s+({_NAME}(?: {_WORD})*+)"
_RESERVED = re.compile(r"net|data|discrete|continuous|decision|utility|function|class|\w*(?:node|potential)")
"""The format's keywords, and the names that pgmpy takes for one."""

_PLAIN_STATE = re.compile(r"(?!.*//)[A-Za-z0-9_.<>=+/:&'\[\]-]+")
"""A state that pgmpy, aGrUM and bnlearn all read."""

_KINDS: dict[str, NodeKind] = {"node": "chance", "decision": "decision", "utility": "utility"}
_WORDS: dict[type, str] = {Choice: "decision", Utilities: "utility"}

_Attributes = dict[str, re.Match[str]]


def read(source: Source) -> Network:
    scanner = Scanner(source, r"%[^\n]*")
    builder = NetworkBuilder(source, allows_weights=True)
    in_class = scanner.take(rf"class\s+{_NAME}\s*\{{")
    header: _Attributes = {}
    potentials = []
    while not scanner.take(r"\}\s*\Z" if in_class else r"\Z"):
        if scanner.take(r"net\b(?=\s*\{)"):
            header = _attributes(scanner)
        elif node := scanner.take(_NODE):
            span = scanner.span(*node.span(3))
            if node[1] == "continuous" or node[2] not in _KINDS:
                raise unsupported(node[3], {"node": "continuous", "temporal": "dynamic"}.get(node[2], node[2]), span)
            builder.declare(node[3], _states(_attributes(scanner)), span, _KINDS[node[2]])
        elif scanner.take(r"potential\b"):
            head = scanner.expect(rf"\(\s*({_NAME}(?: {_WORD})*+)\s*(?:\|([^()|]*))?\)", "`( child | parents )`")
            potentials.append((head, scanner.span(*head.span()), _attributes(scanner)))
        elif not (in_class and scanner.take(_ATTRIBUTE)):
            raise scanner.unexpected("`node` or `potential`")
    software = " ".join(_items(header, "software"))
    for head, span, attributes in potentials:
        parents = builder.names_in(re.findall(_NAME, head[2] or ""))
        _define(scanner, builder, builder.heading(head[1], parents, span), attributes, software)
    return builder.finish(" ".join(_items(header, "name")))


def _attributes(scanner: Scanner) -> _Attributes:
    scanner.expect(r"\{", "`{`")
    attributes: _Attributes = {}
    while not scanner.take(r"\}"):
        attribute = scanner.expect(_ATTRIBUTE, "`}`, or `name = value` that ends in `;`")
        if attributes.setdefault(attribute[1], attribute) is not attribute and attribute[1] in ("data", "states"):
            raise InputError(f"`{attribute[1]}` is given twice", scanner.span(*attribute.span(1)))
    return attributes


def _items(attributes: _Attributes, name: str) -> list[str]:
    """The strings and words of an attribute's value, whatever its brackets."""
    items = re.findall(rf'{STRING}|[^\s(),"]+', attributes[name][2]) if name in attributes else []
    return [re.sub(r'\\(["\\])', r"\1", item[1:-1]) if item.startswith('"') else item for item in items]


def _states(attributes: _Attributes) -> list[str]:
    """The labels of the states. Hugin may leave them empty when the node's subtype implies them."""
    labels, values = _items(attributes, "states"), _items(attributes, "state_values")
    implied = {
        "boolean": ["false", "true"],
        "number": values,
        "interval": [f"{low} - {high}" for low, high in pairwise(values)],
    }
    return labels if any(labels) else implied.get("".join(_items(attributes, "subtype")), labels)


def _define(
    scanner: Scanner, builder: NetworkBuilder, heading: Heading, attributes: _Attributes, software: str
) -> None:
    if builder.kind(heading.name) == "decision":
        # Any data are the policy that Hugin last found.
        builder.define(heading, Choice())
        return
    if _items(attributes, "model_data"):
        cause = f"the table of `{heading.name}` is given by Hugin expressions (`model_data`), which are not read"
        raise InputError(cause, heading.span, "switch the node to a manual table in Hugin, and save it again")
    if not (data := attributes.get("data")):
        raise InputError(f"the potential of `{heading.name}` has no `data`", heading.span)
    cells = Cells(re.findall(_NUMBER, data[2]), lambda index: scanner.nth_span(_NUMBER, data.start(2), index))
    if builder.kind(heading.name) == "utility":
        builder.utilities(heading, cells)
        return
    rows = builder.reserve(heading)
    width = heading.shape[-1]
    require_count(heading, cells, rows * width)
    layout = np.arange(rows * width).reshape(rows, width)
    if len(heading.parents) > 1:
        layout = layout[_row_order(heading, scanner.source, data, software)]
    builder.table(heading, cells, layout)


def _row_order(heading: Heading, source: Source, data: re.Match[str], software: str) -> list[int]:
    """Where each row stands in the file. Old aGrUM ran the first parent fastest, and said so only in comments."""
    text = source.text[data.start(2) : data.end()] + _rest_of_line(source, data.end())
    labels = [comment for comment in re.findall(r"%(.*)", text) if "=" in comment]
    comments = {frozenset(label.split()): at for at, label in enumerate(labels)}
    standard = list(range(math.prod(heading.shape[:-1])))
    if len(comments) == len(standard):
        settings = [
            [f"{name}={s}" for s in states] for name, states in zip(heading.parents, heading.states, strict=False)
        ]
        order = [comments.get(frozenset(" ".join(given).split()), -1) for given in product(*settings)]
        if sorted(order) == standard:
            if order != standard and not software.startswith("aGrUM"):
                raise unclear_order(heading.name, "its comments contradict the format", heading.span)
            return order
    if software.startswith("aGrUM 0."):
        raise unclear_order(heading.name, f"{software} may run the first parent fastest", heading.span)
    return standard


def _rest_of_line(source: Source, start: int) -> str:
    comment = re.compile(r"[ \t]*%.*").match(source.text, start)
    return comment[0] if comment else ""


def write(network: Network, notes: list[str]) -> str:
    spelt = respelt(network, _node_id, _state_label, notes)
    tables = DecimalTables()
    sizes = {node.name: len(node.states) for node in spelt.nodes}
    lines = ["net", "{", f"    name = {_quoted(network.name)};" if network.name else "", "}"]
    for node, original in zip(spelt.nodes, network.nodes, strict=True):
        label, states = _quoted(original.name), " ".join(map(_quoted, node.states))
        lines += ["", f"{_WORDS.get(type(node.cpd), 'node')} {node.name}", "{", f"    label = {label};"]
        lines += [f"    states = ({states});", "}"] if states else ["}"]
    for node in spelt.nodes:
        groups = [f"({' '.join(row)})" for row in tables.rows(node)]
        # The rows of a utility node run over its last parent.
        outer = node.parents[:-1] if isinstance(node.cpd, Utilities) else node.parents
        for size in (sizes[parent] for parent in reversed(outer)):
            groups = ["(" + "\n        ".join(groups[at : at + size]) + ")" for at in range(0, len(groups), size)]
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        lines += ["", f"potential ({node.name}{given})", "{", *(f"    data = {data};" for data in groups), "}"]
    notes += tables.notes()
    return "\n".join(lines) + "\n"


def _node_id(name: str) -> str:
    word = identifier(name)
    return f"{word}_" if _RESERVED.fullmatch(word) else word


def _state_label(name: str) -> str:
    joined = name.replace(" ", "_")
    return joined if _PLAIN_STATE.fullmatch(joined) else identifier(name)


def _quoted(text: str) -> str:
    """A string. Other tools find blocks and comments without regard to quotes, so it holds none of their marks."""
    return '"' + re.sub(r'["\\%{}]|/(?=[/*])|(?<=node) |(?<=potential) ', "_", visible(text)) + '"'
