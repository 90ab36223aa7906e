"""BIF, the Bayesian Interchange Format, as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

import re
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from exactbayes.errors import InputError, Source, Span, suggest
from exactbayes.language.networks.export import DecimalTables, identifier, respelt
from exactbayes.language.networks.network import Network
from exactbayes.language.networks.network_builder import Cells, Heading, NetworkBuilder, unsupported
from exactbayes.language.networks.scanner import C_COMMENT, Scanner

_STRING = r'"[^"\n]*"'
_BARE = r'[^\s,;|(){}"]+'
_NAME = rf"{_STRING}|{_BARE}"
_IN_BRACKETS = rf'\(((?:[^()"]++|{_STRING})*+)\)'
_NUMBERS = r"([^;(){}]*+);"
_ROW = rf"{_IN_BRACKETS}{_NUMBERS}"
_ROWS = rf"(?:{_ROW}\s*+)++"
# Old files leave out a property's semicolon, so its line ends it too.
_PROPERTY = r'property\b(?:(?:[^;"\n]++|"[^"]*")*+;|[^\n}]*)'
_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "table", "default"}
_PLAIN_STATE = re.compile(r"-?[0-9]+|[A-Za-z_][A-Za-z0-9_.-]*")
"""A state that aGrUM reads."""


class _Block(NamedTuple):
    """A `probability` block: its `(child | parents)`, runs of labelled rows, and `table` or `default` entries."""

    head: str
    span: Span
    runs: list[re.Match[str]]
    entries: dict[str, re.Match[str]]


def read(source: Source) -> Network:
    scanner = Scanner(source, C_COMMENT, _STRING)
    builder = NetworkBuilder(source)
    opening = scanner.take(rf'network\b((?:[^{{"]++|{_STRING})*+)\{{')
    unclosed = bool(opening)
    blocks = []
    while unclosed or not scanner.take(r"\Z"):
        if scanner.take(r"variable\b"):
            _read_variable(scanner, builder)
        elif scanner.take(r"probability\b"):
            blocks.append(_read_block(scanner))
        elif unclosed and scanner.take(r"\}"):
            unclosed = False
        elif not scanner.take(_PROPERTY):
            raise scanner.unexpected("`}`" if unclosed else "`variable` or `probability`")
    for block in blocks:
        _define(scanner, builder, block)
    return builder.finish(opening[1].strip().strip('"') if opening else "")


def _read_variable(scanner: Scanner, builder: NetworkBuilder) -> None:
    named = scanner.expect(rf"{_STRING}|{_BARE}(?: {_BARE})*+", "the name of the variable")
    name, span = named[0].strip('"'), scanner.span(*named.span())
    scanner.expect(r"\{", "`{`")
    while not scanner.take(r"\}"):
        if scanner.take(_PROPERTY):
            continue
        kind = scanner.expect(r"type\s+(\w+)", "`type`, `property` or `}`")[1]
        if kind != "discrete":
            raise unsupported(name, kind, span)
        size = int(scanner.expect(r"\[\s*([0-9]{1,18})\s*\]", "the number of states, such as `[ 2 ]`")[1])
        states = _names(scanner.expect(rf'\{{((?:[^{{}}"]++|{_STRING})*+)\}}\s*;?', "states in `{ }`")[1], size)
        if len(states) != size:
            raise InputError(f"`{name}` is declared with {size:,} states, but lists {len(states):,}", span)
        builder.declare(name, states, span)


def _read_block(scanner: Scanner) -> _Block:
    head = scanner.expect(_IN_BRACKETS, "`( child | parents )`")
    block = _Block(head[1], scanner.span(*head.span()), [], {})
    if not (first := re.search(_NAME, block.head)):
        raise InputError("this `probability` names no variable", block.span)
    child = first[0].strip('"')
    scanner.expect(r"\{", "`{`")
    while not scanner.take(r"\}"):
        if run := scanner.take(_ROWS):
            block.runs.append(run)
        elif entry := scanner.take(rf"(table|default)\b{_NUMBERS}"):
            if block.entries.setdefault(entry[1], entry) is not entry:
                raise InputError(f"`{child}` has `{entry[1]}` twice", scanner.span(*entry.span(1)))
        elif function := scanner.take(r"property\s+function\b[^;\n]*"):
            cause = f"`{child}` is a noisy-MAX or other gate in an old dialect of BIF (`{function[0]}`)"
            cure = "the dialect does not say whether its rows include the leak; export full tables, or XDSL"
            raise InputError(cause, scanner.span(*function.span()), cure)
        elif not scanner.take(_PROPERTY):
            raise scanner.unexpected("`}`, or a row, `table` or `default` that ends in `;`")
    return block


def _define(scanner: Scanner, builder: NetworkBuilder, block: _Block) -> None:
    if '"' in block.head:
        names = [name.strip('"') for name in re.findall(_NAME, block.head)]
    else:
        parts = re.split("[|,]", block.head)
        names = [name for part in parts for name in builder.names_in(re.findall(_BARE, part))]
    heading = builder.heading(names[0], names[1:], block.span)
    if not (table := block.entries.get("table")):
        _define_by_rows(scanner, builder, heading, block)
    elif block.runs:
        raise InputError(f"`{heading.name}` has both a `table` and labelled rows", block.span)
    else:
        cells = Cells(_numbers(table[2]), lambda index: scanner.nth_span(r"[^\s,;]+", table.start(2), index))
        builder.flat_table(heading, cells, child_slowest=True)


def _define_by_rows(scanner: Scanner, builder: NetworkBuilder, heading: Heading, block: _Block) -> None:
    row_count = builder.reserve(heading)
    width = heading.shape[-1]
    labelled = [row for run in block.runs for row in re.findall(_ROW, run[0])]
    default = block.entries.get("default")
    rows = [_numbers(numbers) for _, numbers in labelled] + ([_numbers(default[2])] if default else [])

    def place(listed: int) -> Span:
        if default and listed == len(labelled):
            return scanner.span(*default.span())
        matches = [row for run in block.runs for row in re.compile(_ROW).finditer(scanner.text, *run.span())]
        return scanner.span(*matches[listed].span())

    for listed, row in enumerate(rows):
        if len(row) != width:
            raise InputError(f"`{heading.name}` has {width} states, but this row has {len(row)} numbers", place(listed))
    positions = [{state: at for at, state in enumerate(states)} for states in heading.states[:-1]]
    listed_at: dict[int, int] = {}
    for listed, (label, _) in enumerate(labelled):
        try:
            index = _row_index(label, heading, positions)
        except InputError as error:
            raise error.at(place(listed)) from None
        if listed_at.setdefault(index, listed) != listed:
            raise InputError(f"{heading.row_name(index)} is given twice", place(listed))
    if not default and len(listed_at) < row_count:
        missing = next(index for index in range(row_count) if index not in listed_at)
        raise InputError(f"{heading.row_name(missing)} is missing", block.span, "add the row, or a `default` row")
    order = np.full(row_count, len(labelled))
    order[list(listed_at)] = range(len(labelled))
    cells = Cells(list(chain.from_iterable(rows)), lambda index: place(index // width))
    builder.table(heading, cells, order[:, None] * width + np.arange(width))


def _row_index(label: str, heading: Heading, positions: list[dict[str, int]]) -> int:
    states = _names(label, len(positions))
    if len(states) != len(positions):
        raise InputError(f"`{heading.name}` has {len(positions)} parents, but this row names {len(states)} states")
    index = 0
    for parent, state, known in zip(heading.parents, states, positions, strict=True):
        if state not in known:
            raise InputError(f"`{parent}` has no state `{state}`", cure=suggest(state, known, "states"))
        index = index * len(known) + known[state]
    return index


def _names(text: str, expected: int) -> list[str]:
    """The names in a list. Commas are optional, but where they part all the names, these may hold spaces."""
    if '"' not in text and len(parts := text.split(",")) == expected:
        return [part.strip() for part in parts]
    return [name.strip('"') for name in re.findall(rf'{_STRING}|[^\s,|"]+', text)]


def _numbers(text: str) -> list[str]:
    return text.replace(",", " ").split()


def write(network: Network, notes: list[str]) -> str:
    network = respelt(network, _word, _state_word, notes)
    tables = DecimalTables()
    states = {node.name: node.states for node in network.nodes}
    lines = [f"network {_word(network.name or 'unknown')} {{", "}"]
    for node in network.nodes:
        kind = f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        lines += [f"variable {node.name} {{", kind, "}"]
    for node in network.nodes:
        lines.append(f"probability ( {node.name}{' | ' if node.parents else ''}{', '.join(node.parents)} ) {{")
        for row, given in zip(tables.rows(node), product(*(states[name] for name in node.parents)), strict=True):
            label = f"({', '.join(given)})" if given else "table"
            lines.append(f"  {label} {', '.join(row)};")
        lines.append("}")
    notes += tables.notes()
    return "\n".join(lines) + "\n"


def _word(name: str) -> str:
    # Few tools read quoted names, so none is written.
    word = identifier(name)
    return f"{word}_" if word in _KEYWORDS else word


def _state_word(name: str) -> str:
    return name if _PLAIN_STATE.fullmatch(name) and name not in _KEYWORDS else _word(name)
