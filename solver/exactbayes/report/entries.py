"""A report and its entries: the queries with their results, which every output format takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from exactbayes.errors import ExactBayesError
from exactbayes.queries.results import NoResult, Result

if TYPE_CHECKING:
    from exactbayes.report.pictures import Picture
    from exactbayes.report.steps import Step

LONGEST_TABLE = 40
"""The most rows of an answer that are shown, unless it is wanted whole."""


@dataclass(frozen=True)
class Entry:
    """One query and its result.

    `given` lists the evidence in words, `settings` the constants of a sweep as typed, and `conditions` what the
    symbols must satisfy, as SymPy relations. The working and the picture are made only when they are wanted.
    """

    query: str
    result: Result
    label: str | None = None
    given: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    conditions: tuple[Any, ...] = ()
    notes: tuple[str, ...] = ()
    explain: Callable[[], tuple["Step", ...]] = field(default=tuple, repr=False, compare=False)
    depict: Callable[[], "Picture | None"] = field(default=lambda: None, repr=False, compare=False)

    @property
    def kind(self) -> str:
        return self.result.kind

    @property
    def value(self) -> Any:
        """The result in plain Python: `Fraction`s, SymPy expressions or floats, alone or in a list or dict."""
        return self.result.value

    @property
    def error(self) -> ExactBayesError | None:
        """Why the query has no answer, if it has none."""
        return self.result.error if isinstance(self.result, NoResult) else None

    @property
    def setting_text(self) -> str:
        """The constants of a sweep, as in `n = 3, p = 1/2`."""
        return ", ".join(f"{name} = {value}" for name, value in self.settings.items())

    @cached_property
    def steps(self) -> tuple["Step", ...]:
        """The working."""
        return self.explain()

    @cached_property
    def picture(self) -> "Picture | None":
        return self.depict()


@dataclass(frozen=True)
class Report:
    """The entries of one spec in the order asked, setting by setting under a sweep."""

    entries: tuple[Entry, ...]
    title: str | None = None
    description: str | None = None

    @property
    def swept(self) -> list[str]:
        """The names of the swept constants."""
        return list(dict.fromkeys(name for entry in self.entries for name in entry.settings))

    @property
    def notes(self) -> list[str]:
        """The notes of all entries, each once."""
        return list(dict.fromkeys(note for entry in self.entries for note in entry.notes))


def by_query(entries: Sequence[Entry]) -> list[list[Entry]]:
    """The entries of a sweep, gathered query by query."""
    series: dict[tuple[str, str | None], list[Entry]] = {}
    for entry in entries:
        series.setdefault((entry.query, entry.label), []).append(entry)
    return list(series.values())
