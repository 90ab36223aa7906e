"""What a run of the solver records besides its answer.

Every run gathers assumptions and notes. A run under the textbook policy also leaves typed records of what it did, from
which `report.explain` writes the steps. A record is any value; those of variable elimination are in `derivation`.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from exactbayes.algebra.atoms import Assumption, Symbol
from exactbayes.inference.engine import Request
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic import Marginal
from exactbayes.model.variable import Variable

if TYPE_CHECKING:
    from exactbayes.inference.conditioned import Conditioned

Record: TypeAlias = object

SLOW_FRACTIONS = "The fractions would take too long, so decimals are given. `--exact` insists on them."


class Textbook(Protocol):
    """Variable elimination as a textbook does it: at true scale, one variable at a time, and with a record of each."""

    order: Sequence[Variable]
    """The variables that the spec wants eliminated first, in turn."""

    def marginal(self, conditioned: "Conditioned", request: Request) -> Marginal:
        """Answer a request, as an engine does."""

    def factorise(self, conditioned: "Conditioned", variables: Sequence[Variable]) -> None:
        """Record the factors that bear on some variables."""

    def update(self, conditioned: "Conditioned", variables: Sequence[Variable]) -> None:
        """Record those factors, and Bayes' theorem for the unknowns behind the data."""

    def posterior(self, conditioned: "Conditioned", variables: Sequence[Variable]) -> list[Factor] | None:
        """Record the whole way to the posterior. Return the factors left, unless the work was too long to follow."""

    def likelihood(self, conditioned: "Conditioned", variables: Sequence[Variable], is_ratio: bool) -> None:
        """Record the likelihood of some variables. Their priors are left out, unless it `is_ratio` to those."""


class Caveats(NamedTuple):
    """What goes with a value: the assumptions on symbols under which it holds, and notes for its reader."""

    assumptions: tuple[Assumption, ...]
    notes: tuple[str, ...]


class Recorder:
    """The log of one run. Whoever starts a run makes one, and reads its `caveats` or its `records` at the end.

    A recorder for a part of a run adds its caveats to those of the `whole`, and keeps records of its own.
    """

    def __init__(self, textbook: Textbook | None = None, whole: "Recorder | None" = None) -> None:
        self.textbook = textbook
        self._assumptions: dict[Assumption, None] = whole._assumptions if whole else {}
        self._notes: dict[str, None] = whole._notes if whole else {}
        self._systems: list[Record] = whole._systems if whole else []
        self._records: list[Record] = []

    def assume(self, assumptions: Iterable[Assumption]) -> None:
        for assumption in assumptions:
            self._assumptions[assumption] = None

    def discharge(self, symbol: Symbol) -> list[Assumption]:
        """Take out the assumptions on a symbol, for a caller that solves for it and so must test them itself."""
        found = [each for each in self._assumptions if symbol in each.positive.symbols]
        for assumption in found:
            del self._assumptions[assumption]
        return found

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def add(self, record: Record) -> None:
        """Keep a record, if this run is to be explained."""
        if self.textbook:
            self._records.append(record)

    def add_systems(self, records: Iterable[Record]) -> None:
        """Keep the records of some cycles or endless chains, which are explained from a quick run."""
        self._systems += records

    @property
    def caveats(self) -> Caveats:
        return Caveats(tuple(self._assumptions), tuple(self._notes))

    @property
    def records(self) -> tuple[Record, ...]:
        return tuple(self._records)

    @property
    def systems(self) -> tuple[Record, ...]:
        return tuple(self._systems)
