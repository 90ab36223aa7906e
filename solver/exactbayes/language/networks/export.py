"""What every writer shares: names that a format allows, gates as full tables, and probabilities as decimals."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Context
from functools import reduce
from itertools import count
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes import limits
from exactbayes.algebra.rationals import Rational, terminating_text, whole_numbers
from exactbayes.errors import listing
from exactbayes.language.networks.network import Choice, Cpt, Network, NetworkNode, NoisyMaxGate, Utilities
from exactbayes.language.networks.network_builder import table_size

Spelling = Callable[[str], str]
"""Turns a name into one that a format allows, and leaves an allowed one as it is."""

_ACCURATE_DIGITS = 15
_SIGN_WORDS = {"<=": "le_", "≤": "le_", ">=": "ge_", "≥": "ge_", "<": "lt_", ">": "gt_", "+": "_plus", "%": "_pct"}


def visible(name: str) -> str:
    """The spelling of a format that allows any visible text."""
    return "".join(character if character.isprintable() else "_" for character in name).strip() or "_"


def identifier(name: str) -> str:
    """The spelling of a format that wants an ASCII letter, and then letters, digits and underscores."""
    unaccented = "".join(part for part in unicodedata.normalize("NFD", name) if not unicodedata.combining(part))
    # Otherwise `<5` and `>=5` could not be told apart.
    signed = re.sub(r"\A-(?=[0-9])", "minus_", unaccented)
    for sign, word in _SIGN_WORDS.items():
        signed = signed.replace(sign, word)
    word = re.sub(r"[^A-Za-z0-9_]+", "_", signed)
    return word if word[:1].isalpha() else f"x{word}"


def respelt(network: Network, node_name: Spelling, state_name: Spelling, notes: list[str]) -> Network:
    """The network with names that the format allows, kept distinct."""
    names = _distinct([node.name for node in network.nodes], node_name)
    changes = [f"`{old}` to `{new}`" for old, new in names.items() if old != new]
    nodes = []
    for node in network.nodes:
        states = _distinct(node.states, state_name)
        changes += [f"state `{old}` of `{node.name}` to `{new}`" for old, new in states.items() if old != new]
        parents = tuple(names[parent] for parent in node.parents)
        nodes.append(replace(node, name=names[node.name], states=tuple(states.values()), parents=parents))
    if changes:
        notes.append(f"renamed what the format or its readers cannot spell: {listing(changes, most=100)}")
    return replace(network, nodes=tuple(nodes))


def _distinct(names: Sequence[str], spelling: Spelling) -> dict[str, str]:
    spelt = {name: spelling(name) for name in names}
    taken = {name for name in names if spelt[name] == name}
    numbers = count(2)
    for name, stem in spelt.items():
        while stem != name and spelt[name] in taken:
            spelt[name] = f"{stem}_{next(numbers)}"
        taken.add(spelt[name])
    return spelt


def pyagrum_notes(network: Network, format_name: str) -> list[str]:
    """A warning, if the network has a table that pyAgrum would silently take in another order than the format's."""
    names = [f"`{node.name}`" for node in network.nodes if len(node.parents) > 1 and not isinstance(node.cpd, Choice)]
    warning = f"pyAgrum 3.3 runs the first parent fastest in {format_name}, and would misread {listing(names)}"
    return [f"{warning}; for pyAgrum, write XMLBIF"] if names else []


def gate_table(gate: NoisyMaxGate) -> NDArray[Any]:
    """The weights of a gate's full table: the chance of staying at or below a level is a product over the causes."""
    at_most = [np.array([whole_numbers(row) for row in effect], object).cumsum(axis=1) for effect in gate.effects]
    leak = np.array(whole_numbers(gate.leak), object).cumsum()
    joint = reduce(lambda table, cause: table[..., None, :] * cause, at_most, leak)
    return np.diff(joint, prepend=0)[..., np.argsort(gate.levels)]


class DecimalTables:
    """Spells the tables of one network in decimals, and counts what that changes."""

    def __init__(self) -> None:
        self._spelt: dict[tuple[int, ...], tuple[list[str], bool]] = {}
        self._rounded_rows = 0
        self._expanded: list[str] = []
        self._cells = 0

    def rows(self, node: NetworkNode) -> list[list[str]]:
        """The rows of a node's full table, with the last parent fastest. A row of utilities runs over that parent."""
        cpd = node.cpd
        if isinstance(cpd, Choice):
            return []
        if isinstance(cpd, Utilities):
            values = np.atleast_1d(cpd.values)
            return [self._utilities(row) for row in values.reshape(-1, values.shape[-1])]
        shape = cpd.weights.shape if isinstance(cpd, Cpt) else (*map(len, cpd.effects), len(node.states))
        self._cells += table_size(node.name, shape, self._cells, node.span)
        if isinstance(cpd, NoisyMaxGate):
            self._expanded.append(f"`{node.name}`")
        weights = cpd.weights if isinstance(cpd, Cpt) else gate_table(cpd)
        return [self.row(row) for row in weights.reshape(-1, shape[-1]).tolist()]

    def row(self, weights: Sequence[int]) -> list[str]:
        key = tuple(weights)
        words, rounded = self._spelt.get(key) or self._spelt.setdefault(key, _in_decimals(key))
        self._rounded_rows += rounded
        return words

    def _utilities(self, row: Sequence[Rational]) -> list[str]:
        words = [terminating_text(fmpq(value)) for value in row]
        self._rounded_rows += not all(words)
        return [
            word or f"{Context(_ACCURATE_DIGITS).divide(int(value.numerator), int(value.denominator)):f}"
            for word, value in zip(words, row, strict=True)
        ]

    def notes(self) -> list[str]:
        notes = [f"expanded noisy gates into full tables: {listing(self._expanded)}"] if self._expanded else []
        if self._rounded_rows:
            rows = "1 row that has" if self._rounded_rows == 1 else f"{self._rounded_rows:,} rows that have"
            notes.append(f"rounded {rows} no exact decimals, to {_ACCURATE_DIGITS} digits or more")
        return notes


def _in_decimals(weights: Sequence[int]) -> tuple[list[str], bool]:
    """A row's decimals, and whether they are rounded.

    Rounding scales the whole row by one factor next to 1. So a reader that rescales rows gets the fractions back
    exactly, unless they are too long for a network file.
    """
    common = math.gcd(*weights)
    total = sum(weights) // common
    places = total.bit_length()
    if 10**places % total:
        places = math.ceil(places * math.log10(2)) + _ACCURATE_DIGITS
    one = 10 ** min(places, limits.NETWORK_PLACES)
    unit = fmpq(one // total) if places <= limits.NETWORK_PLACES else fmpq(one, total)
    scaled = [(weight // common * unit).floor() for weight in weights]
    return [terminating_text(fmpq(cell, one)) or "" for cell in scaled], sum(scaled) != one
