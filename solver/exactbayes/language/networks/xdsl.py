"""GeNIe's XDSL: tables, deterministic nodes, noisy-MAX gates, decisions and utilities."""

import graphlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from html import escape
from itertools import chain, islice

import numpy as np
from flint import fmpq

from exactbayes.algebra.rationals import whole_as_int, whole_numbers
from exactbayes.errors import InputError, Source, listing
from exactbayes.language.networks import xml_tree
from exactbayes.language.networks.export import DecimalTables, identifier, pyagrum_notes, respelt, visible
from exactbayes.language.networks.network import Choice, Cpt, Network, NetworkNode, NoisyMaxGate, Utilities
from exactbayes.language.networks.network_builder import (
    Heading,
    NetworkBuilder,
    NodeKind,
    require_count,
    unclear_order,
    unsupported,
)
from exactbayes.language.networks.xml_tree import XmlElement

_STYLE = '<interior color="ffffff" /><outline color="000000" /><font color="000000" name="Arial" size="8" />'
_NOT_CHANCE: dict[str, NodeKind] = {"decision": "decision", "utility": "utility"}


def read(source: Source) -> Network:
    root = xml_tree.parse(source, "smile")
    builder = NetworkBuilder(source)
    nodes = root.one("nodes").children
    for node in nodes:
        name = node.attributes.get("id", "")
        if node.tag not in _KINDS or "dynamic" in node.attributes:
            raise unsupported(name, "dynamic" if node.tag in _KINDS else node.tag, node.span)
        states = [state.attributes.get("id", "") for state in node.all("state")]
        builder.declare(name, states, node.span, _NOT_CHANCE.get(node.tag, "chance"))
    by_agrum = "<!-- This network was created by pyAgrum" in source.text
    for node in nodes:
        heading = builder.heading(node.attributes["id"], node.optional("parents").text.split(), node.span)
        if by_agrum and len(heading.parents) > 1:
            raise unclear_order(heading.name, "pyAgrum wrote this file, and runs the first parent fastest", node.span)
        _KINDS[node.tag](builder, heading, node)
    return builder.finish(root.attributes.get("id", ""))


def _read_table(builder: NetworkBuilder, heading: Heading, node: XmlElement) -> None:
    builder.flat_table(heading, node.one("probabilities").cells())


def _read_gate(builder: NetworkBuilder, heading: Heading, node: XmlElement) -> None:
    """`strengths` orders each parent's states, and `parameters` holds a row for each in that order, then the leak."""
    *sizes, width = heading.shape
    strengths = node.optional("strengths")
    words = iter(strengths.text.split())
    orders = [list(islice(words, size)) for size in sizes]
    if next(words, None) or any(set(order) != set(map(str, range(n))) for order, n in zip(orders, sizes, strict=True)):
        raise InputError(f"the strengths of `{heading.name}` must list each parent's states once", strengths.span)
    causes = [
        f"{parent} = {states[int(at)]}"
        for parent, states, order in zip(heading.parents, heading.states, orders, strict=False)
        for at in order
    ] + ["the leak"]
    cells = node.one("parameters").cells()
    require_count(heading, cells, len(causes) * width)
    layout = np.arange(len(causes) * width).reshape(-1, width)
    weights = builder.rows(cells, layout, lambda row: f"the row of `{heading.name}` for {causes[row]}")
    # GeNIe lists the node's states from strongest to absent.
    rows = (
        tuple(whole_as_int(fmpq(cell, total)) for cell in reversed(row))
        for row, total in zip(weights.tolist(), weights.sum(axis=1).tolist(), strict=True)
    )
    by_state = [{int(at): next(rows) for at in order} for order in orders]
    effects = tuple(tuple(effect[at] for at in range(len(effect))) for effect in by_state)
    builder.define(heading, NoisyMaxGate(tuple(reversed(range(width))), effects, next(rows)))


_KINDS: dict[str, Callable[[NetworkBuilder, Heading, XmlElement], None]] = {
    "cpt": _read_table,
    "deterministic": lambda builder, heading, node: builder.function(heading, node.one("resultingstates").cells()),
    "noisymax": _read_gate,
    "decision": lambda builder, heading, _: builder.define(heading, Choice()),
    "utility": lambda builder, heading, node: builder.utilities(heading, node.one("utilities").cells()),
}


def write(network: Network, notes: list[str]) -> str:
    spelt = respelt(network, identifier, identifier, notes)
    tables = DecimalTables()
    nodes = _strongest_first({node.name: node for node in spelt.nodes}, notes)
    order = list(graphlib.TopologicalSorter({name: node.parents for name, node in nodes.items()}).static_order())
    lines = ['<?xml version="1.0" encoding="UTF-8"?>']
    lines += [f'<smile version="1.0" id="{identifier(network.name or "unknown")}" numsamples="10000">', "  <nodes>"]
    # GeNIe needs each parent before its children.
    for name in order:
        node = nodes[name]
        tag, parts = _cpd(node, tables)
        lines += [f'    <{tag} id="{name}">', *(f'      <state id="{state}" />' for state in node.states)]
        parts = {"parents": list(node.parents), **parts}
        lines += [f"      <{part}>{' '.join(words)}</{part}>" for part, words in parts.items() if words]
        lines.append(f"    </{tag}>")
    notes += [*tables.notes(), *pyagrum_notes(spelt, "XDSL")]
    labels = {name: original.name for name, original in zip(nodes, network.nodes, strict=True)}
    return "\n".join([*lines, "  </nodes>", *_drawing([nodes[name] for name in order], labels), "</smile>", ""])


def _drawing(nodes: list[NetworkNode], labels: dict[str, str]) -> list[str]:
    """The label and the box of each node, below its parents. aGrUM reads no file without them."""
    lines = ["  <extensions>", '    <genie version="1.0" name="network">']
    depths: dict[str, int] = {}
    drawn: Counter[int] = Counter()
    for node in nodes:
        depth = depths[node.name] = max((depths[parent] + 1 for parent in node.parents), default=0)
        left, top = 20 + 140 * drawn[depth], 20 + 100 * depth
        drawn[depth] += 1
        label = escape(visible(labels[node.name]))
        box = f"{left} {top} {left + 120} {top + 50}"
        lines.append(f'      <node id="{node.name}"><name>{label}</name>{_STYLE}<position>{box}</position></node>')
    return [*lines, "    </genie>", "  </extensions>"]


def _fits_genie(gate: NoisyMaxGate) -> bool:
    """GeNIe's gate needs each parent to have a state in which it produces nothing."""
    return all(any(row[0] == 1 for row in effect) for effect in gate.effects)


def _strongest_first(nodes: dict[str, NetworkNode], notes: list[str]) -> dict[str, NetworkNode]:
    """The same network, with the states of each gate in GeNIe's order."""
    orders = {name: list(range(len(node.states))) for name, node in nodes.items()}
    gates = {
        name: node.cpd for name, node in nodes.items() if isinstance(node.cpd, NoisyMaxGate) and _fits_genie(node.cpd)
    }
    moved = {name: order for name, gate in gates.items() if (order := list(gate.levels[::-1])) != orders[name]}
    if moved:
        notes.append(f"reordered states from strongest to absent: {listing(f'`{name}`' for name in moved)}")
    orders |= moved
    return {name: _reordered(node, orders) for name, node in nodes.items()}


def _reordered(node: NetworkNode, orders: dict[str, list[int]]) -> NetworkNode:
    own, given = orders[node.name], [orders[parent] for parent in node.parents]
    cpd = node.cpd
    if isinstance(cpd, Cpt):
        cpd = Cpt(cpd.weights[np.ix_(*given, own)])
    elif isinstance(cpd, Utilities) and given:
        cpd = Utilities(cpd.values[np.ix_(*given)])
    elif isinstance(cpd, NoisyMaxGate):
        effects = tuple(tuple(effect[at] for at in order) for effect, order in zip(cpd.effects, given, strict=True))
        cpd = NoisyMaxGate(tuple(map(own.index, cpd.levels)), effects, cpd.leak)
    return replace(node, states=tuple(node.states[at] for at in own), cpd=cpd)


def _cpd(node: NetworkNode, tables: DecimalTables) -> tuple[str, dict[str, list[str]]]:
    """The tag of a node, and the words of the elements that hold its CPD."""
    if isinstance(node.cpd, Choice):
        return "decision", {}
    if isinstance(node.cpd, Utilities):
        return "utility", {"utilities": list(chain.from_iterable(tables.rows(node)))}
    gate = node.cpd
    if isinstance(gate, NoisyMaxGate) and _fits_genie(gate):
        orders = [sorted(range(len(effect)), key=[row[0] for row in effect].__getitem__) for effect in gate.effects]
        rows = [effect[at] for effect, order in zip(gate.effects, orders, strict=True) for at in order]
        parameters = [word for row in (*rows, gate.leak) for word in tables.row(whole_numbers(row[::-1]))]
        return "noisymax", {"strengths": list(map(str, chain(*orders))), "parameters": parameters}
    return "cpt", {"probabilities": list(chain.from_iterable(tables.rows(node)))}
