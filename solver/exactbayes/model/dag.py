"""D-separation, Markov blankets and paths in a directed acyclic graph.

Open paths are found in linear time by the Bayes ball algorithm (Shachter, 1998).
"""

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, Literal, TypeAlias, TypeVar

from exactbayes.algebra.graphs import reached_from

Node = TypeVar("Node", bound=Hashable)
Role: TypeAlias = Literal["chain", "fork", "collider"]
Arrival: TypeAlias = tuple[Node, bool]
"""A node that a walk has reached, and whether it came along an arrow into that node."""

_MOST_SPARE_STEPS = 20_000


class DAG(Generic[Node]):
    """A directed acyclic graph, given by the parents of every node."""

    def __init__(self, parents: Mapping[Node, Sequence[Node]]) -> None:
        self.parents = parents
        self.children: dict[Node, list[Node]] = {node: [] for node in parents}
        for node, above in parents.items():
            for parent in above:
                self.children[parent].append(node)

    def ancestors(self, nodes: Iterable[Node]) -> set[Node]:
        """The nodes themselves, and all from which arrows lead to them."""
        return set(reached_from(nodes, self.parents.__getitem__))

    def descendants(self, nodes: Iterable[Node]) -> set[Node]:
        """The nodes themselves, and all to which arrows lead from them."""
        return set(reached_from(nodes, self.children.__getitem__))

    def blanket(self, nodes: Collection[Node]) -> set[Node]:
        """The parents, the children, and the children's other parents."""
        family = {*nodes, *(child for node in nodes for child in self.children[node])}
        return family.union(*(self.parents[node] for node in family)).difference(nodes)

    def role(self, before: Node, node: Node, after: Node) -> Role:
        """What a node is on a path, by how many of the two arrows point at it."""
        roles: tuple[Role, ...] = ("fork", "chain", "collider")
        return roles[(before in self.parents[node]) + (after in self.parents[node])]

    def open_path(self, starts: Sequence[Node], ends: Collection[Node], given: Collection[Node]) -> list[Node] | None:
        """A shortest path that `given` does not block, or None if the two sets are d-separated."""
        came_from = self._walk(starts, given, self.ancestors(given))
        arrival = next((each for each in came_from if each[0] in ends), None)
        path = []
        while arrival:
            path.append(arrival[0])
            arrival = came_from[arrival]
        return path[::-1] or None

    def reachable(self, starts: Sequence[Node], given: Collection[Node]) -> set[Node]:
        """The nodes that are not d-separated from `starts`, and the given ones at which open paths end."""
        return {node for node, _ in self._walk(starts, given, self.ancestors(given))}

    def blockers(self, starts: Sequence[Node], given: Collection[Node], opened: Collection[Node]) -> dict[Node, Role]:
        """The nodes at which paths from `starts` are first blocked. Colliders among `opened` let them through."""
        found: dict[Node, Role] = {}
        for node, inward in self._walk(starts, given, opened):
            parents, children = self.parents[node], self.children[node]
            if node in given and parents and children:
                found.setdefault(node, "chain" if inward or len(children) == 1 else "fork")
            elif node in given and len(children) > 1:
                found[node] = "fork"
            elif inward and node not in opened and len(parents) > 1:
                found[node] = "collider"
        return found

    def separators(
        self, starts: Collection[Node], ends: Collection[Node], given: Collection[Node], allowed: Collection[Node]
    ) -> Iterator[frozenset[Node]]:
        """Each minimal set of `allowed` nodes that d-separates the two sets together with `given`.

        Such a set holds only ancestors, among which every collider is open. The first is the nearest to `starts`, and
        each other comes from moving one member of another towards `ends` (Kloks and Kratsch, 1998).
        """
        above = self.ancestors([*starts, *ends, *given])
        usable = frozenset(above.intersection(allowed).difference(starts, ends, given))

        def spread(sources: Collection[Node], walls: frozenset[Node]) -> set[Node]:
            return {node for node, _ in self._walk(sources, walls.difference(sources).union(given), above)}

        def nearest_beyond(sources: Collection[Node], kept: Collection[Node]) -> frozenset[Node] | None:
            near = spread(sources, usable)
            if not near.isdisjoint(ends):
                return None
            walls = usable.intersection(near.union(kept)).difference(sources)
            return walls.intersection(spread(ends, walls))

        first = nearest_beyond(starts, ())
        found = [] if first is None else [first]
        seen = set(found)
        for separator in found:
            yield separator
            for node in sorted(separator, key=str):
                if (moved := nearest_beyond([node], separator)) is not None and moved not in seen:
                    seen.add(moved)
                    found.append(moved)

    def separator(
        self, starts: Collection[Node], ends: Collection[Node], given: Collection[Node], allowed: Collection[Node]
    ) -> frozenset[Node] | None:
        """The first of the `separators`, if there is one."""
        return next(self.separators(starts, ends, given, allowed), None)

    def between(self, nodes: Collection[Node]) -> "DAG[Node]":
        """The graph without the trees that hang from it and hold none of `nodes`. No path between these enters one."""
        degrees = {node: len(above) + len(self.children[node]) for node, above in self.parents.items()}
        pending = [node for node, degree in degrees.items() if degree < 2 and node not in nodes]
        while pending:
            del degrees[leaf := pending.pop()]
            for other in filter(degrees.__contains__, self._neighbours(leaf)):
                degrees[other] -= 1
                if degrees[other] == 1 and other not in nodes:
                    pending.append(other)
        return DAG({node: [each for each in self.parents[node] if each in degrees] for node in degrees})

    def few_paths(self, starts: Sequence[Node], ends: Collection[Node], most: int) -> list[list[Node]] | None:
        """Every path between two sets, whichever way its arrows point, or None if they are too many to list."""
        found: list[list[Node]] = []
        path: dict[Node, None] = {}
        options = [iter(starts)]
        outer = set(starts)
        for _ in range(_MOST_SPARE_STEPS + 4 * len(self.parents)):
            if (node := next(options[-1], None)) is None:
                if not path:
                    return found
                options.pop()
                path.popitem()
            elif node in ends:
                found.append([*path, node])
                if len(found) > most:
                    break
            elif node not in path and not (path and node in outer):
                path[node] = None
                options.append(self._neighbours(node))
        return None

    def _neighbours(self, node: Node) -> Iterator[Node]:
        yield from self.parents[node]
        yield from self.children[node]

    def _walk(
        self, starts: Iterable[Node], given: Collection[Node], opened: Collection[Node]
    ) -> dict[Arrival[Node], Arrival[Node] | None]:
        """Each arrival of an open walk, nearest first, with the one before it (the Bayes ball algorithm)."""
        came_from: dict[Arrival[Node], Arrival[Node] | None] = {(node, False): None for node in starts}
        queue = deque(came_from)
        while queue:
            node, inward = arrival = queue.popleft()
            steps = [] if node in given else [(child, True) for child in self.children[node]]
            passes_up = (node in opened) if inward else (node not in given)
            if passes_up:
                steps += [(parent, False) for parent in self.parents[node]]
            for step in steps:
                if step not in came_from:
                    came_from[step] = arrival
                    queue.append(step)
        return came_from
