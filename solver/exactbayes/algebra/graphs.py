"""Searches of a graph: what can be reached, the connected components, and the strongly connected ones."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def reached_from(starts: Iterable[Item], successors: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """The starts and all that can be reached from them, in breadth-first order."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for after in successors(node):
            if after not in seen:
                seen.add(after)
                found.append(after)
    return found


def connected_components(items: Sequence[Item], nodes_of: Callable[[Item], Iterable[Hashable]]) -> list[list[Item]]:
    """The groups of items that shared nodes link. Groups, and the items in each, keep the order of `items`."""
    nodes = [list(nodes_of(item)) for item in items]
    users: dict[Hashable, list[int]] = {}
    for place, mentioned in enumerate(nodes):
        for node in mentioned:
            users.setdefault(node, []).append(place)
    components, seen = [], set()
    for start in range(len(items)):
        if start in seen:
            continue
        seen.add(start)
        members = [start]
        for member in members:
            linked = {place for node in nodes[member] for place in users.pop(node, ())} - seen
            seen |= linked
            members += linked
        components.append([items[place] for place in sorted(members)])
    return components


def strong_components(graph: Mapping[Item, Iterable[Item]]) -> list[list[Item]]:
    """The strongly connected components, each after those that it leads to and in the graph's order (Tarjan, 1972)."""
    ranks = {node: rank for rank, node in enumerate(graph)}
    lowest: dict[Item, int] = {}
    stack: list[Item] = []
    components = []
    for root in graph:
        path = [] if root in lowest else [(root, iter(graph[root]), len(stack))]
        while path:
            node, successors, place = path[-1]
            if node not in lowest:
                lowest[node] = place
                stack.append(node)
            for after in successors:
                if after not in lowest:
                    path.append((after, iter(graph[after]), len(stack)))
                    break
                lowest[node] = min(lowest[node], lowest[after])
            else:
                path.pop()
                if lowest[node] == place:
                    components.append(sorted(stack[place:], key=ranks.__getitem__))
                    lowest |= dict.fromkeys(stack[place:], len(ranks))
                    del stack[place:]
                else:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
    return components
