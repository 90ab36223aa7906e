"""Other tools' network files, to and from a `Network` of plain tables.

A format is a module, imported on first use. Its `read(source)` takes the text apart with `scanner` or `xml_tree`, and
hands the parts to `network_builder`. Its `write(network, notes)` draws on `export`, and adds to `notes` what it had to
round, rename or expand.
"""

import re
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from exactbayes.errors import InputError, Source, Span, listing
from exactbayes.files import suffix_of

if TYPE_CHECKING:
    from exactbayes.language.networks.network import Network


class NetworkFormat(NamedTuple):
    """A file format. `opening` is a pattern for the start of its files; one without it is only written here."""

    module: str
    suffixes: tuple[str, ...]
    opening: str | None
    holds_decisions: bool = True
    is_written: bool = True


FORMATS = (
    NetworkFormat("bif", (".bif",), r"(?s:\s|//[^\n]*|/\*.*?\*/)*+(?:network|variable)\b[^:{]*\{", False),
    NetworkFormat("xmlbif", (".xmlbif", ".bifxml", ".xbif", ".xml"), r"(?is)\s*+(?=<).*?<(?:BIF\b|NETWORK>)"),
    NetworkFormat("hugin", (".net",), r"(?:\s|%[^\n]*)*+(?:net|(?:node|decision|utility|class)\s++\w+)\s*\{"),
    NetworkFormat("xdsl", (".xdsl",), r"(?s)\s*+(?=<).*?<smile\b"),
    NetworkFormat("uai", (".uai",), r"(?:\s|#[^\n]*)*+(?:BAYES|MARKOV)\s", False),
    NetworkFormat("netica", (".dne", ".dnet"), r"(?s:\s|//[^\n]*|/\*.*?\*/)*+bnet\s++\w+\s*\{", is_written=False),
    NetworkFormat("yaml_spec", (".yaml", ".yml"), None),
)
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}
_NOT_READ = {
    ".dsl": "GeNIe's old DSL",
    ".dsc": "Microsoft's DSC",
    ".xbn": "Microsoft's XBN",
    ".erg": "Ergo",
    ".pgmx": "OpenMarkov's ProbModelXML",
    ".cmpx": "AgenaRisk's CMPX",
}


def is_network(source: Source) -> bool:
    """Whether this is a network file and not a spec: by its suffix if that is known, else by how it opens."""
    suffix = suffix_of(source.name)
    named = _BY_SUFFIX.get(suffix)
    return bool(named.opening if named else suffix in _NOT_READ or _by_content(source))


def read_network(source: Source) -> "Network":
    """The network in a file. Content outranks the suffix, since tools save XMLBIF as `.bif` too."""
    suffix = suffix_of(source.name)
    entry = _by_content(source) or _BY_SUFFIX.get(suffix)
    if not entry and suffix in _NOT_READ:
        cause = f"this file is in {_NOT_READ[suffix]} format (`{suffix}`), which is not read"
        raise InputError(cause, Span(source), "save the network as `.xdsl`, `.net`, `.bif` or `.dne`")
    if not entry or not entry.opening:
        raise InputError("this is not a BIF, XMLBIF, Hugin, XDSL, Netica or UAI network file", Span(source))
    network: Network = import_module(f"{__name__}.{entry.module}").read(source)
    return network


def write_network(network: "Network", file_name: str) -> tuple[str, list[str]]:
    """The text of a network in the format that the name's suffix tells, and notes on what had to change."""
    entry = _BY_SUFFIX.get(suffix_of(file_name))
    cure = f"the suffixes are {listing(suffix for suffix, each in _BY_SUFFIX.items() if each.is_written)}"
    if not entry:
        raise InputError(f"the name `{file_name}` does not tell which format to write", cure=cure)
    if not entry.is_written:
        raise InputError(f"the format of `{file_name}` is read, but not written", cure=cure)
    if not entry.holds_decisions and (names := [*network.decisions, *network.utilities]):
        cause = f"`{file_name}` cannot hold decision and utility nodes, such as `{names[0]}`"
        raise InputError(cause, cure="write `.xdsl`, `.net`, `.xmlbif` or `.yaml`")
    notes: list[str] = []
    return import_module(f"{__name__}.{entry.module}").write(network, notes), notes


def _by_content(source: Source) -> NetworkFormat | None:
    return next((entry for entry in FORMATS if entry.opening and re.match(entry.opening, source.text)), None)
