"""The factors that replace a pool of exchangeable draws, with the record of how the draws were summed out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from exactbayes.inference.factors.factor import Factor
from exactbayes.model.evidence import Weighting
from exactbayes.model.variable import Variable


@dataclass(frozen=True, eq=False)
class Counted:
    """The record of a count: P(`results`, `events` | `parents`), with the `draws` summed out.

    The `replaced` variables need no factor of their own. `kinds` is the number of sets of values that were told apart.
    """

    method: Literal["counts", "order", "Pólya"]
    draws: Sequence[Variable]
    results: Sequence[Variable]
    events: Sequence[Weighting]
    parents: Sequence[Variable]
    replaced: Collection[Variable]
    factors: Sequence[Factor]
    kinds: int = 0

    @property
    def variables(self) -> Sequence[Variable]:
        return [*self.parents, *self.results]
