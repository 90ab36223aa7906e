"""How much work a numerical method may do, and the words in which it gives up.

Work is counted in operations, so that an answer never depends on the load of the machine.
"""

from collections.abc import Sequence

from exactbayes.algebra.atoms import Symbol
from exactbayes.errors import LimitError, listing

BALL_OPERATIONS = 6_000_000
"""For one proved integral, sum or maximum. Past it fewer digits are given, or none."""

FLOAT_OPERATIONS = 500_000_000
"""For one cubature. Past it fewer digits are given, or none."""

JET_COST = 8
"""The operations that an enclosure over an interval takes, for each that a value takes."""
MOST_PEAKS = 48
"""For one cubature or one search."""
ROUGH_BITS = 20
"""The accuracy of a first look, where each value costs an integral."""
SEARCH_BITS = 52
"""The accuracy at which a search compares heights and places. Its result is refined when more digits are wanted."""

SAMPLER = "a sampler such as PyMC or Stan can handle such a model"
UNSETTLED_CURE = (
    f"if a prior is improper, check that the posterior is proper; otherwise bounded priors may help, or {SAMPLER}"
)


class Budget:
    """The operations on balls that are left. It is false once they are spent."""

    def __init__(self) -> None:
        self._left: float = BALL_OPERATIONS

    def spend(self, operations: float) -> None:
        self._left -= operations

    def __bool__(self) -> bool:
        return self._left > 0


def names_of(variables: Sequence[Symbol]) -> str:
    """The variables as a message lists them."""
    return listing(f"`{symbol.name}`" for symbol in variables)


class UnsettledTotalError(LimitError):
    """No method of quadrature gave a value for an integral or a sum, in so many variables as its `dimension`."""

    def __init__(self, variables: Sequence[Symbol]) -> None:
        cause = f"the total over {names_of(variables)} has no closed form, and its numerical value does not settle"
        super().__init__(cause, cure=UNSETTLED_CURE)
        self.dimension = len(variables)
