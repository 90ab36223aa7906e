"""The trapezoid rule for a density with peaks far apart: a partition of unity gives each a lattice of its own."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.newton import Height, LocalMaximum
from exactbayes.numerics.quadrature.node_rules import Lattice, Nodes, UnsettledError

_FALL_PER_STEP = 1.5
"""How fast a peak's share falls with the distance from it. A steeper fall would need finer lattices."""


class SeveralLattices(Lattice):
    """Any density is the sum of its shares, so the `peaks` only save work. It is the `seeds` that find all the mass."""

    def __init__(self, height: Height, peaks: Sequence[LocalMaximum], seeds: Array, operations: float) -> None:
        top = max(peak.height for peak in peaks)

        def share(place: int, points: Array, _: float) -> Array:
            claims = [peak.height - _FALL_PER_STEP * np.sqrt(1 + peak.distances(points)) for peak in peaks]
            return np.asarray(height(points) + claims[place] - np.logaddexp.reduce(claims))

        self._parts = [
            Lattice(partial(share, place), peak._replace(height=top), seeds, operations)
            for place, peak in enumerate(peaks)
        ]

    def along(self, direction: Array) -> Lattice:
        raise UnsettledError

    def stage(self, number: int) -> list[Nodes]:
        return [_joined(sets) for sets in zip(*(part.stage(number) for part in self._parts), strict=True)]

    def cost(self, number: int) -> float:
        return sum(part.cost(number) for part in self._parts)


def _joined(sets: Sequence[Nodes]) -> Nodes:
    log_total = float(np.logaddexp.reduce([nodes.log_total for nodes in sets]))
    weights = np.concatenate([nodes.weights * np.exp(nodes.log_total - log_total) for nodes in sets])
    points, is_edge = (
        np.concatenate([nodes.points for nodes in sets]),
        np.concatenate([nodes.is_edge for nodes in sets]),
    )
    return Nodes(points, weights, log_total, is_edge, sets[0].step)
