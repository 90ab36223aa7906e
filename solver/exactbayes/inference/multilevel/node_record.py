"""The record of an answer that was summed over weighted nodes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

Reason: TypeAlias = Literal["concave", "scanned", "bounded", "covered", "filtered"]
"""Why no mass was missed: by log-concavity, a scan of the spread, bounds on two spreads, or a covering by boxes.

The last is a covering too, of the unknowns of a hidden chain.
"""


class SummedOverNodes(NamedTuple):
    """The names of the `shared` unknowns, the number of `groups`, and whether the nodes were a lattice."""

    shared: Sequence[str]
    groups: int
    reason: Reason
    is_lattice: bool
