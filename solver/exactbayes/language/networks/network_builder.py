"""Builds a `Network` from the words of a file, with the checks that every format shares."""

import graphlib
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes import limits
from exactbayes.algebra.rationals import Rational, terminating_text, whole_as_int
from exactbayes.errors import InputError, LimitError, Source, Span, suggest
from exactbayes.language.networks.network import Choice, Cpt, Network, NetworkNode, NodeTable, Utilities

_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*+)\.?([0-9]*+)(?:[eE]([-+]?[0-9]+))?")
_RESIDUE_PLACES = 6
"""A negative entry above -1e-6 is what single precision leaves of 1 minus the others."""

NodeKind: TypeAlias = Literal["chance", "decision", "utility"]


class Cells(NamedTuple):
    """Probabilities as a file spells them, and a way to find the place of each."""

    words: Sequence[str]
    place: Callable[[int], Span]


class Heading(NamedTuple):
    """A node and its parents, with the states of each: the parents' first and the node's own last."""

    name: str
    parents: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    span: Span

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.states))

    def row_name(self, row: int) -> str:
        """`the row of C for A = a, B = b`, where the last parent runs fastest."""
        positions = np.unravel_index(row, self.shape[:-1])
        given = [
            f"{name} = {states[at]}" for name, states, at in zip(self.parents, self.states, positions, strict=False)
        ]
        return f"the row of `{self.name}`" + (f" for {', '.join(given)}" if given else "")


class NetworkBuilder:
    """A network while it is read: nodes are declared with their states, and then each is given its CPD."""

    def __init__(self, source: Source, *, allows_weights: bool = False) -> None:
        """With `allows_weights`, a row of whole numbers may have any sum."""
        self._source = source
        self._allows_weights = allows_weights
        self._declared: dict[str, tuple[tuple[str, ...], Span]] = {}
        self._cpds: dict[str, tuple[Heading, NodeTable]] = {}
        self._kinds: dict[str, NodeKind] = {}
        self._decimals: dict[str, tuple[int, int]] = {}
        self._most_words = 1
        self._cells = 0
        self._rescaled_rows = 0

    def declare(self, name: str, states: Sequence[str], span: Span, kind: NodeKind = "chance") -> None:
        if not name:
            raise InputError("this node has no name", span)
        if name in self._declared:
            raise InputError(f"`{name}` is declared twice, first on line {self._declared[name][1].line}", span)
        if kind == "utility":
            states = ()
        elif not states or not all(states):
            raise InputError(f"`{name}` has {'a state with no name' if states else 'no states'}", span)
        if twice := repeated(states):
            raise InputError(f"`{name}` has the state `{twice}` twice", span)
        if len(self._declared) >= limits.VARIABLES:
            raise LimitError(f"this network has more than the limit of {limits.VARIABLES:,} variables", span)
        self._declared[name] = tuple(states), span
        self._kinds[name] = kind
        self._most_words = max(self._most_words, name.count(" ") + 1)

    def kind(self, name: str) -> NodeKind:
        return self._kinds[name]

    def names_in(self, words: Sequence[str]) -> list[str]:
        """The nodes that a run of words names. bnlearn writes a name with spaces, such as `M. Work`, without quotes."""
        names: list[str] = []
        start = 0
        while start < len(words):
            ends = range(min(start + self._most_words, len(words)), start, -1)
            end = next((end for end in ends if " ".join(words[start:end]) in self._declared), start + 1)
            names.append(" ".join(words[start:end]))
            start = end
        return names

    def heading(self, name: str, parents: Sequence[str], span: Span) -> Heading:
        """Check the names at the head of a CPD."""
        for used in (name, *parents):
            if used not in self._declared:
                subject = f"`{name}`" if used == name else f"`{used}`, a parent of `{name}`,"
                raise InputError(f"{subject} is not declared", span, suggest(used, self._declared, "nodes"))
        if name in self._cpds:
            raise InputError(f"`{name}` has two tables, the first on line {self._cpds[name][0].span.line}", span)
        if twice := repeated(parents):
            raise InputError(f"`{name}` has the parent `{twice}` twice", span)
        if utility := next((parent for parent in parents if self._kinds[parent] == "utility"), None):
            raise InputError(f"`{utility}` is a utility node, so it cannot be a parent of `{name}`", span)
        return Heading(name, tuple(parents), tuple(self._declared[used][0] for used in (*parents, name)), span)

    def reserve(self, heading: Heading) -> int:
        """The number of rows of a full table, which from now on counts towards the limits."""
        self._cells += table_size(heading.name, heading.shape, self._cells, heading.span)
        return math.prod(heading.shape[:-1])

    def flat_table(self, heading: Heading, cells: Cells, *, child_slowest: bool = False) -> None:
        """Give a node a table that is one run of numbers, in which the last parent runs faster than the first."""
        rows = self.reserve(heading)
        width = heading.shape[-1]
        require_count(heading, cells, rows * width)
        order = np.arange(rows * width)
        self.table(heading, cells, order.reshape(width, rows).T if child_slowest else order.reshape(rows, width))

    def table(self, heading: Heading, cells: Cells, layout: NDArray[np.intp]) -> None:
        """Give a node a reserved table. `layout[row, state]` is the position of that probability in `cells`."""
        self.define(heading, Cpt(self.rows(cells, layout, heading.row_name).reshape(heading.shape)))

    def rows(self, cells: Cells, layout: NDArray[np.intp], row_name: Callable[[int], str]) -> NDArray[Any]:
        """Rows of whole numbers in the proportions of the file's rows, each of which must sum to about 1."""
        decimals = dict.fromkeys(cells.words, (0, 0))
        for word in decimals:
            try:
                decimals[word] = self._decimals.get(word) or self._decimals.setdefault(word, _probability(word))
            except (InputError, LimitError) as error:
                index = cells.words.index(word)
                row = row_name(int(np.argmax(layout == index)) // layout.shape[1])
                raise type(error)(f"{row} {error.mistakes[0].cause}", cells.place(index)) from None
        most_places = max(places for _, places in decimals.values())
        one = 10**most_places
        whole = {word: digits * 10 ** (most_places - places) for word, (digits, places) in decimals.items()}
        kind = np.int64 if max(one, *whole.values()) * layout.shape[1] < 2**63 else object
        weights: NDArray[Any] = np.array(list(map(whole.__getitem__, cells.words)), kind)[layout]
        has_residue = (weights < 0).any(axis=1)
        weights[weights < 0] = 0
        totals = weights.sum(axis=1)
        tolerance = row_tolerance(layout.shape[1])
        is_wrong = abs(totals - one) > int((tolerance * one).floor())
        if self._allows_weights and is_wrong.any():
            is_wrong &= (totals == 0) | (weights % one != 0).any(axis=1)
        if is_wrong.any():
            first = int(np.argmax(is_wrong))
            cause = f"{row_name(first)} sums to {terminating_text(fmpq(int(totals[first]), one))}, not 1"
            cure = f"correct the numbers: only a sum within {terminating_text(tolerance)} of 1 counts as rounded"
            raise InputError(cause, cells.place(int(layout[first, 0])), cure)
        self._rescaled_rows += int(np.count_nonzero((totals != one) | has_residue))
        return weights

    def function(self, heading: Heading, results: Cells) -> None:
        """Give a deterministic node its state for each row, among which the last parent runs fastest."""
        rows = self.reserve(heading)
        require_count(heading, results, rows)
        positions = {state: at for at, state in enumerate(heading.states[-1])}
        if stray := next((state for state in results.words if state not in positions), None):
            cure = suggest(stray, positions, "states")
            raise InputError(
                f"`{heading.name}` has no state `{stray}`", results.place(results.words.index(stray)), cure
            )
        weights = np.zeros((rows, len(positions)), np.int64)
        weights[np.arange(rows), [positions[state] for state in results.words]] = 1
        self.define(heading, Cpt(weights.reshape(heading.shape)))

    def utilities(self, heading: Heading, cells: Cells) -> None:
        """Give a utility node its numbers, among which the last parent runs fastest."""
        shape = heading.shape[:-1]
        size = table_size(heading.name, (*shape, 1), self._cells, heading.span)
        self._cells += size
        require_count(heading, cells, size)
        values = np.empty(size, dtype=object)
        for index, word in enumerate(cells.words):
            try:
                values[index] = _signed(word)
            except (InputError, LimitError) as error:
                raise type(error)(f"{heading.row_name(index)} {error.mistakes[0].cause}", cells.place(index)) from None
        self.define(heading, Utilities(values.reshape(shape)))

    def define(self, heading: Heading, cpd: NodeTable) -> None:
        self._cpds[heading.name] = heading, cpd

    def finish(self, title: str) -> Network:
        """The network, if every node has a table and the arrows form no cycle."""
        if not self._declared:
            raise InputError("this network file declares no nodes", Span(self._source))
        nodes = []
        for name, (states, span) in self._declared.items():
            if name not in self._cpds and self._kinds[name] == "decision":
                self.define(self.heading(name, (), span), Choice())
            if name not in self._cpds:
                numbers = "utilities" if self._kinds[name] == "utility" else "probabilities"
                raise InputError(f"`{name}` has no table of {numbers}", span)
            heading, cpd = self._cpds[name]
            nodes.append(NetworkNode(name, states, heading.parents, cpd, span))
        try:
            graphlib.TopologicalSorter({node.name: node.parents for node in nodes}).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            raise InputError(f"the arrows form a cycle: {' -> '.join(cycle)}", self._cpds[cycle[0]][0].span) from None
        return Network(title, tuple(nodes), self._rescaled_rows)


def checked_network(nodes: Sequence[NetworkNode]) -> Network:
    """The network of some nodes that a program has made, under the same checks as a file."""
    nowhere = Span(Source("the nodes"))
    builder = NetworkBuilder(nowhere.source)
    for node in nodes:
        kind: NodeKind = "utility" if isinstance(node.cpd, Utilities) else "chance"
        builder.declare(node.name, node.states, node.span or nowhere, kind)
    for node in nodes:
        heading = builder.heading(node.name, node.parents, node.span or nowhere)
        if isinstance(node.cpd, Cpt):
            _require_weights(heading, node.cpd.weights)
        builder.define(heading, node.cpd)
    return builder.finish("")


def _require_weights(heading: Heading, weights: NDArray[Any]) -> None:
    if weights.shape != heading.shape:
        cause = f"the table of `{heading.name}` has the shape {weights.shape}, and needs {heading.shape}"
        raise InputError(cause, heading.span)
    if weights.dtype.kind not in "iO" or weights.min() < 0 or not weights.any(axis=-1).all():
        cause = f"each row of `{heading.name}` must be whole numbers, none negative and not all 0"
        raise InputError(cause, heading.span)


def row_tolerance(states: int) -> fmpq:
    """How far from 1 the sum of a row may be, for the row to count as rounded."""
    return fmpq(min(states, 10), 2_000)


def table_size(name: str, shape: Sequence[int], cells_so_far: int, span: Span | None) -> int:
    """The cells of a full table, if they are within the limits."""
    if len(shape) - 1 > limits.NETWORK_PARENTS:
        cause = f"`{name}` has {len(shape) - 1:,} parents, and the limit for a full table is {limits.NETWORK_PARENTS}"
        raise LimitError(cause, span)
    size = math.prod(shape)
    if cells_so_far + size > limits.NETWORK_CELLS:
        cause = f"the {size:,} cells of `{name}` take the tables past the limit of {limits.NETWORK_CELLS:,} in all"
        raise LimitError(cause, span)
    return size


def require_count(heading: Heading, cells: Cells, count: int) -> None:
    """Refuse a table with too many numbers or too few."""
    if len(cells.words) != count:
        cause = f"the table of `{heading.name}` has {len(cells.words):,} entries, and needs {count:,}"
        raise InputError(cause, cells.place(0) if cells.words else heading.span)


def unsupported(name: str, kind: str, span: Span) -> InputError:
    """The refusal of a node that is no table of probabilities."""
    cure = "only discrete chance, decision and utility nodes are read; state this model in a YAML spec"
    return InputError(f"`{name}` is {'an' if kind.startswith(tuple('aeio')) else 'a'} {kind} node", span, cure)


def unclear_order(name: str, reason: str, span: Span) -> InputError:
    """The refusal of a table that may hold its rows in another order than its format says."""
    cure = "save the network as BIF; or, if the last parent does run fastest, delete the comments and any `software`"
    return InputError(f"the order of the rows of `{name}` is unclear: {reason}", span, cure)


def repeated(words: Sequence[str]) -> str | None:
    """The first word that stands more than once."""
    return None if len(set(words)) == len(words) else next(word for word, n in Counter(words).items() if n > 1)


def _signed(word: str) -> Rational:
    digits, places = _decimal(word)
    return whole_as_int(fmpq(digits, 10**places))


def _probability(word: str) -> tuple[int, int]:
    digits, places = _decimal(word)
    if -digits * 10**_RESIDUE_PLACES >= 10**places:
        raise InputError(f"holds the negative number {word}")
    return digits, places


def _decimal(word: str) -> tuple[int, int]:
    """The digits and the decimal places of a number. An error's cause goes on from the name of its row."""
    match = _DECIMAL.fullmatch(word)
    if not match:
        raise InputError(f"holds `{word[:40]}`, which is not a decimal number")
    sign, whole, fraction, exponent = match.groups("0")
    fraction = fraction.rstrip("0")
    if len(word) > 2 * limits.NETWORK_PLACES or abs(places := len(fraction) - int(exponent)) > limits.NETWORK_PLACES:
        raise LimitError(f"holds a number with more than the limit of {limits.NETWORK_PLACES:,} places")
    digits = int(sign + (whole + fraction or "0"))
    return (digits, places) if places >= 0 else (digits * 10**-places, 0)
