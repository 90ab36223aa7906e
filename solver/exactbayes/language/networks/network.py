"""A discrete network as plain tables: what every reader returns and every writer takes."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from exactbayes.algebra.rationals import Rational
from exactbayes.errors import Span


@dataclass(frozen=True)
class Cpt:
    """A conditional probability table, with one axis for each parent and the node's own states last.

    The cells are whole numbers (int64, or Python's in an object array). A probability is a cell over the total
    of its row, so a row that a file rounded is rescaled in proportion.
    """

    weights: NDArray[Any]


@dataclass(frozen=True)
class NoisyMaxGate:
    """A gate: the node takes the strongest of what the leak and each parent produce alone.

    `levels` holds the positions of the node's states, from absent to strongest. `leak` and each
    `effects[parent][state of that parent]` are probabilities in that order, with a sum of exactly 1.
    """

    levels: tuple[int, ...]
    effects: tuple[tuple[tuple[Rational, ...], ...], ...]
    leak: tuple[Rational, ...]


@dataclass(frozen=True)
class Choice:
    """What a decision node has in place of a table. Its states are its actions, and its parents are seen first."""


@dataclass(frozen=True)
class Utilities:
    """The table of a utility node: a rational number for each joint state of its parents. The node has no states."""

    values: NDArray[Any]


NodeTable: TypeAlias = Cpt | NoisyMaxGate | Choice | Utilities


@dataclass(frozen=True)
class NetworkNode:
    """One variable of a network or an influence diagram."""

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    cpd: NodeTable
    span: Span | None = None


@dataclass(frozen=True)
class Network:
    """Nodes in the order of their file, with no cycle, and how many rows had to be rescaled."""

    name: str
    nodes: tuple[NetworkNode, ...]
    rescaled_rows: int = 0

    @property
    def decisions(self) -> list[str]:
        return [node.name for node in self.nodes if isinstance(node.cpd, Choice)]

    @property
    def utilities(self) -> list[str]:
        return [node.name for node in self.nodes if isinstance(node.cpd, Utilities)]
