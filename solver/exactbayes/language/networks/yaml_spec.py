"""Writes a network as a spec that people can read and edit. Every number stays exact."""

import json
import math
import re
from collections.abc import Container, Iterable, Sequence
from functools import cache
from itertools import product

from flint import fmpq

from exactbayes.algebra.rationals import Rational, decimal_or_fraction
from exactbayes.language.formula.reader import BUILT_IN
from exactbayes.language.formula.tokens import tokenise
from exactbayes.language.networks.export import gate_table, respelt, visible
from exactbayes.language.networks.network import Choice, Cpt, Network, NetworkNode, NoisyMaxGate, Utilities

_PLAIN = re.compile(r"(?!(?:null|Null|NULL|[\d./]+ [\d./ ]+)\Z)\w(?:[\w+/-]|\.(?!\.)| (?=\w))*")
_MISREAD_IN_KEY = re.compile(r"""[,'"]|\A(?:_|else)\Z""")
_SHORT_DENOMINATOR = 10_000
_LONGEST_KEY = 1_000
"""YAML wants a `?` before a key of more than 1,024 characters."""

_States = dict[str, tuple[str, ...]]


def write(network: Network, notes: list[str]) -> str:
    network = respelt(network, lambda name: visible(name).replace("`", "_"), visible, notes)
    states = {node.name: node.states for node in network.nodes}
    lines = [f"title: {_scalar(visible(network.name))}"] if network.name not in ("", "unknown") else []
    lines.append("variables:")
    for node in network.nodes:
        lines += _indented(_entry(_scalar(_literal(node.name)), _cpd(node, states)))
    decisions, utilities = (list(map(_in_formula, names)) for names in (network.decisions, network.utilities))
    if decisions and utilities:
        lines += ["ask:", "  - " + _formula(f"best({', '.join(decisions)}, utility={' + '.join(utilities)})")]
    return "\n".join(lines) + "\n"


def _cpd(node: NetworkNode, states: _States) -> str | list[str]:
    """A CPD that fits on its variable's line, or the lines under it."""
    if isinstance(node.cpd, NoisyMaxGate) and node.parents:
        return _gate(node, node.cpd, states)
    if isinstance(node.cpd, Choice):
        seen = f", given={_list(map(_in_formula, node.parents))}" if node.parents else ""
        return _formula(f"Decision({_list(map(_in_quotes, node.states))}{seen})")
    given = f"given: {_list(_scalar(_literal(parent)) for parent in node.parents)}"
    keys = map(_row_key, product(*(states[parent] for parent in node.parents)))
    if isinstance(node.cpd, Utilities):
        numbers = list(map(decimal_or_fraction, node.cpd.values.flat))
        return [given, *_mapping("table", keys, numbers)] if node.parents else numbers[0]
    weights = node.cpd.weights if isinstance(node.cpd, Cpt) else gate_table(node.cpd)
    rows = [tuple(row) for row in weights.reshape(-1, len(node.states)).tolist()]
    if sorted(node.states) == ["false", "true"]:
        chances = [decimal_or_fraction(fmpq(row[node.states.index("true")], sum(row))) for row in rows]
        return [given, *_mapping("chance", keys, chances)] if node.parents else f"Bernoulli({chances[0]})"
    values = f"values: {_values(node.states, states)}"
    if not node.parents:
        return [values, f"weight: {_probabilities(rows[0]) or _weights(rows[0])}"]
    row_text = cache(lambda row: _probabilities(row) or f"{{weight: {_weights(row)}}}")
    return [values, given, *_mapping("table", keys, map(row_text, rows))]


def _gate(node: NetworkNode, gate: NoisyMaxGate, states: _States) -> list[str]:
    causes: dict[str, tuple[Rational, ...]] = {}
    for parent, effect in zip(node.parents, gate.effects, strict=True):
        # A parent with no effect at all keeps one cause, and so its arrow.
        for at in [at for at, row in enumerate(effect) if row[0] != 1] or [0]:
            causes[_scalar(_event(parent, states[parent], at))] = effect[at]
    levels = [_scalar(node.states[at]) for at in gate.levels]
    if levels == ["false", "true"]:
        strengths = _mapping("strength", causes, (decimal_or_fraction(row[1]) for row in causes.values()))
        return _entry("noisy_or", [*strengths, f"leak: {decimal_or_fraction(gate.leak[1])}"])

    def distribution(row: Sequence[Rational]) -> str:
        pairs = (f"{level}: {decimal_or_fraction(p)}" for level, p in zip(levels, row, strict=True) if p)
        return "{" + ", ".join(pairs) + "}"

    effects = _mapping("effects", causes, map(distribution, causes.values()))
    return [
        f"values: {_values([node.states[at] for at in gate.levels], states)}",
        *_entry("noisy_max", [*effects, f"leak: {distribution(gate.leak)}"]),
    ]


def _values(labels: Sequence[str], names: Container[str]) -> str:
    """A list of states, with quotes around those that could be read as formulas."""

    def is_formula(label: str) -> bool:
        return any(
            token.kind == "word" and (token.text in names or token.text in BUILT_IN) for token in tokenise(label)
        )

    return _list(_yaml_quoted(label) if is_formula(label) else _scalar(label) for label in labels)


def _formula(text: str) -> str:
    return _yaml_quoted(text) if re.search(r":\s|\s#", text) else text


def _in_formula(variable: str) -> str:
    is_word = tokenise(variable)[0][:2] == ("word", variable) and variable.lower() not in ("true", "false")
    return variable if is_word else f"`{variable}`"


def _event(variable: str, states: tuple[str, ...], at: int) -> str:
    name = _in_formula(variable)
    if sorted(map(str.lower, states)) == ["false", "true"]:
        return name if states[at].lower() == "true" else f"not {name}"
    return f"{name} = {_in_quotes(states[at])}"


def _probabilities(weights: Sequence[int]) -> str | None:
    """A row as decimals or short fractions, if it has them."""
    total = sum(weights)
    reduced = total // math.gcd(*weights)
    if reduced >= _SHORT_DENOMINATOR and 10 ** reduced.bit_length() % reduced:
        return None
    return _list(decimal_or_fraction(fmpq(weight, total)) for weight in weights)


def _weights(weights: Sequence[int]) -> str:
    """A row with the decimal point where its total is nearest to 1, which gives a rounded file's own digits."""
    scale = 10 ** round(math.log10(sum(weights)))
    return _list(decimal_or_fraction(fmpq(weight, scale)) for weight in weights)


def _in_quotes(state: str) -> str:
    return "'" + state.replace("'", "''") + "'"


def _literal(name: str) -> str:
    """Brackets would make a name that of an indexed element."""
    return f"`{name}`" if "[" in name or "]" in name else name


def _row_key(states: Sequence[str]) -> str:
    parts = [_in_quotes(state) if _MISREAD_IN_KEY.search(state) else state for state in states]
    return ", ".join(parts) if all(map(_PLAIN.fullmatch, parts)) else _yaml_quoted(", ".join(parts))


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else _yaml_quoted(text)


def _yaml_quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _mapping(name: str, keys: Iterable[str], values: Iterable[str]) -> list[str]:
    return _entry(name, [line for key, value in zip(keys, values, strict=True) for line in _entry(key, value)])


def _entry(key: str, value: str | list[str]) -> list[str]:
    *above, head = [f"? {key}", ":"] if len(key) > _LONGEST_KEY else [f"{key}:"]
    return [*above, f"{head} {value}"] if isinstance(value, str) else [*above, head, *_indented(value)]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
