"""Layered graph drawing (Sugiyama, Tagawa and Toda, 1981). Arrows run downward, and nothing covers a node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import accumulate, combinations, pairwise
from statistics import fmean
from typing import NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]
Size: TypeAlias = tuple[float, float]
Parents: TypeAlias = Mapping[str, Sequence[str]]
Band: TypeAlias = tuple[float, float]
"""The top and the bottom of a layer."""

_SWEEPS = 12


@dataclass(eq=False)
class Vertex:
    """A node in its layer, or a dummy vertex of no width where an arrow passes through one."""

    layer: int
    width: float = 0
    x: float = 0
    above: list["Vertex"] = field(default_factory=list)
    below: list["Vertex"] = field(default_factory=list)


class Placement(NamedTuple):
    """Each node's vertex, and for each parent and child the vertices from one to the other. The left edge is at 0."""

    vertices: dict[str, Vertex]
    routes: dict[tuple[str, str], list[Vertex]]
    width: float


class Layout(NamedTuple):
    """The middle of each node's upper edge, the line from each parent to its child, and the size of the whole.

    A line has its start, then four points for each bend, which end a straight piece and make a cubic Bézier curve, and
    then its tip.
    """

    tops: Mapping[str, Point]
    arrows: Mapping[tuple[str, str], list[Point]]
    width: float
    height: float


def in_layers(parents: Parents, sizes: Mapping[str, Size], gaps: Size, head: float) -> Layout:
    """`gaps` are those between nodes and between layers. An arrow is straight for the length of its `head`."""
    vertices, routes, width = place(parents, {name: size[0] for name, size in sizes.items()}, gaps[0])
    layers = tracks([(vertex.layer, sizes[name][1]) for name, vertex in vertices.items()], gaps[1])
    tops = {name: (vertex.x, layers[vertex.layer][0]) for name, vertex in vertices.items()}
    arrows = {ends: _spline(route, layers, sizes[ends[0]][1], head) for ends, route in routes.items()}
    return Layout(tops, arrows, width, layers[-1][1])


def place(parents: Parents, widths: Mapping[str, float], gap: float) -> Placement:
    vertices = {name: Vertex(layer, widths[name]) for name, layer in _layer_numbers(parents).items()}
    layers: list[list[Vertex]] = [[] for _ in range(1 + max(vertex.layer for vertex in vertices.values()))]
    routes = {}
    for child in parents:
        layers[vertices[child].layer].append(vertices[child])
        for parent in parents[child]:
            between = [Vertex(layer) for layer in range(vertices[parent].layer + 1, vertices[child].layer)]
            for vertex in between:
                layers[vertex.layer].append(vertex)
            routes[parent, child] = [vertices[parent], *between, vertices[child]]
            for upper, lower in pairwise(routes[parent, child]):
                upper.below.append(lower)
                lower.above.append(upper)
    layers = _untangled(layers)
    for _ in range(_SWEEPS):
        for layer in layers + layers[::-1]:
            _spread(layer, gap)
    left = min(vertex.x - vertex.width / 2 for layer in layers for vertex in layer)
    for vertex in (vertex for layer in layers for vertex in layer):
        vertex.x -= left
    return Placement(vertices, routes, max(layer[-1].x + layer[-1].width / 2 for layer in layers))


def tracks(nodes: Sequence[tuple[int, float]], gap: float) -> list[Band]:
    """Where each row or column starts and ends, from the place and the size of each node."""
    sizes = [0.0] * (1 + max(place for place, _ in nodes))
    for place, size in nodes:
        sizes[place] = max(sizes[place], size)
    starts = accumulate((size + gap for size in sizes), initial=0.0)
    return [(start, start + size) for start, size in zip(starts, sizes, strict=False)]


def _spline(route: Sequence[Vertex], layers: Sequence[Band], parent_height: float, head: float) -> list[Point]:
    """An arrow that runs straight down through each layer, and curves only in the gaps between them."""
    points = [(_port(route[0], route[1], route[0].below), layers[route[0].layer][0] + parent_height)]
    for upper, lower in pairwise(route):
        start, end = _port(upper, lower, upper.below), _port(lower, upper, lower.above)
        top, bottom = layers[upper.layer][1], layers[lower.layer][0] - head
        points += [(start, top), (start, (top + bottom) / 2), (end, (top + bottom) / 2), (end, bottom)]
    return [*points, (points[-1][0], points[-1][1] + head)]


def _port(vertex: Vertex, other: Vertex, neighbours: list[Vertex]) -> float:
    """Where the arrow to or from `other` meets a node: arrows are spread along its edge."""
    rank = sum(neighbour.x < other.x for neighbour in neighbours)
    return vertex.x + vertex.width * 0.8 * ((rank + 1) / (len(neighbours) + 1) - 0.5)


def _layer_numbers(parents: Parents) -> dict[str, int]:
    """Each node lies under its parents, and then sinks toward its children if that shortens its arrows."""
    layers: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        layers[name] = 1 + max((layers[parent] for parent in parents[name]), default=-1)
    for name in reversed(layers):
        children = [layers[child] for child in parents if name in parents[child]]
        if children and len(children) >= len(parents[name]):
            layers[name] = min(children) - 1
    return layers


def _untangled(layers: list[list[Vertex]]) -> list[list[Vertex]]:
    """Crossing reduction by the barycentre heuristic: the best order that the sweeps come upon."""
    attempts = []
    for layer in layers:
        _number(layer)
    for sweep in range(_SWEEPS):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            layer.sort(key=lambda vertex: _barycentre(vertex, vertex.below if sweep % 2 else vertex.above))
            _number(layer)
        attempts.append((sum(map(_crossings, layers)), [list(layer) for layer in layers]))
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _barycentre(vertex: Vertex, neighbours: list[Vertex]) -> float:
    return fmean(other.x for other in neighbours or [vertex])


def _number(layer: list[Vertex]) -> None:
    for position, vertex in enumerate(layer):
        vertex.x = position - len(layer) / 2


def _crossings(layer: list[Vertex]) -> int:
    return sum(a.x > b.x for left, right in combinations(layer, 2) for a in left.below for b in right.below)


def _spread(layer: list[Vertex], gap: float) -> None:
    """Move vertices as near to their neighbours as their order and widths allow, by pooling adjacent violators."""
    offsets = [0.0]
    for left, right in pairwise(layer):
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + (gap if left.width and right.width else gap / 2))
    pools: list[list[float]] = []
    for vertex, offset in zip(layer, offsets, strict=True):
        pools.append([_barycentre(vertex, vertex.above + vertex.below) - offset])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    starts = [start for pool in pools for start in [fmean(pool)] * len(pool)]
    for vertex, start, offset in zip(layer, starts, offsets, strict=True):
        vertex.x = start + offset
