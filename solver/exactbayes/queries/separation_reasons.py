"""Why two sets of variables are d-separated or not, in a few sentences however large the graph."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from exactbayes.algebra.graphs import reached_from
from exactbayes.errors import listing
from exactbayes.language.formula.tree import Target
from exactbayes.model.dag import DAG, Role

_PATHS_SHOWN = 6
_NODES_SHOWN = 12
_NAMES_SHOWN = 8
_CLOSED = "neither it nor any descendant is given"


def why_connected(graph: DAG[Target], path: Sequence[Target], given: Collection[Target]) -> list[str]:
    """An open path, and what opens each collider on it."""
    reasons = [f"The path {_drawn(graph, path)} is open."]
    roles = _roles(graph, path)
    colliders = [node for node, role in roles.items() if role == "collider"]
    for node in colliders[:_PATHS_SHOWN]:
        below = next(each for each in reached_from([node], graph.children.__getitem__) if each in given)
        opener = "it" if below is node else f"its descendant {below.name}"
        reasons.append(f"The collider {node.name} lets it through, since {opener} is given.")
    if len(colliders) > _PATHS_SHOWN:
        reasons.append(f"So do {len(colliders) - _PATHS_SHOWN:,} more colliders.")
    if len(colliders) < len(roles):
        reasons.append("No chain or fork on it is given.")
    return reasons


def why_separated(
    graph: DAG[Target], starts: Sequence[Target], ends: Sequence[Target], given: Collection[Target]
) -> list[str]:
    """Each path with the node that blocks it, or only the blocking nodes when there are many paths."""
    opened = graph.ancestors(given)
    core = graph.between({*starts, *ends})
    paths = core.few_paths(starts, set(ends), _PATHS_SHOWN)
    if paths is not None:
        apart = f"No path joins {_names(starts)} to {_names(ends)}."
        return [_blocked(core, path, given, opened) for path in paths] or [apart]
    side, blockers = min(
        ((side, core.blockers(side, given, opened)) for side in (starts, ends)), key=lambda pair: len(pair[1])
    )
    reasons = [f"Every path from {_names(side)} is blocked, at one of these nodes:"]
    for role, why in (("chain", "given"), ("fork", "given"), ("collider", _CLOSED)):
        if nodes := [node for node in blockers if blockers[node] == role]:
            reasons.append(f"As a {role} ({why}): {_names(nodes)}.")
    return reasons if blockers else [f"No path joins {_names(starts)} to {_names(ends)}."]


def _blocked(graph: DAG[Target], path: Sequence[Target], given: Collection[Target], opened: Collection[Target]) -> str:
    node, role = next(
        (node, role)
        for node, role in _roles(graph, path).items()
        if (node not in opened if role == "collider" else node in given)
    )
    why = _CLOSED if role == "collider" else "it is given"
    return f"The path {_drawn(graph, path, path.index(node))} is blocked at the {role} {node.name}, since {why}."


def _roles(graph: DAG[Target], path: Sequence[Target]) -> dict[Target, Role]:
    return {path[at]: graph.role(*path[at - 1 : at + 2]) for at in range(1, len(path) - 1)}


def _drawn(graph: DAG[Target], path: Sequence[Target], focus: int = 1) -> str:
    """`A -> B <- C`. Of a long path, only the ends and the neighbourhood of position `focus`."""
    last = len(path) - 1
    shown = [at for at in range(last + 1) if last < _NODES_SHOWN or min(at, last - at, abs(at - focus)) < 2]
    text = path[0].name
    for before, at in pairwise(shown):
        arrow = "..." if at > before + 1 else "->" if path[before] in graph.parents[path[at]] else "<-"
        text += f" {arrow} {path[at].name}"
    return text


def _names(nodes: Sequence[Target]) -> str:
    return listing((node.name for node in nodes), _NAMES_SHOWN)
