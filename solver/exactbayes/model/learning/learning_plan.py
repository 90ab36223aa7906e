"""The plan of a `learn` section: which CPDs to fit from which columns, checked against its file."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactbayes.algebra.rationals import parse_number
from exactbayes.errors import InputError, Mistakes, suggest
from exactbayes.language.data.datafile import DataFile
from exactbayes.language.formula.located_text import Text
from exactbayes.language.spec.sections import WORD_MODELS, Learn
from exactbayes.model.learning.bins import Bins, bin_count, bins_at
from exactbayes.model.learning.words import one_word

_SCORES = ("bic", "bdeu", "tan")


class SearchPlan(NamedTuple):
    """How to find the arrows. `forbidden` has the parents that each variable may not take."""

    score: str
    forbidden: Mapping[str, Sequence[str]]
    max_parents: int | None


@dataclass(frozen=True)
class LearningPlan:
    """What to fit: `parents` has each variable, and `columns` the position of each name in the file.

    `label` is the class of a naive Bayes model. `missing` holds the marks of a missing cell. A variable with declared
    values may have no column. `bins` has those of a column, or their number. A `search` adds to the `parents`.
    """

    parents: Mapping[str, Sequence[str]]
    columns: Mapping[str, int]
    label: str | None
    normal: Sequence[str]
    text: str | None
    by_counts: bool
    vocabulary: Sequence[str] | None
    frequency: str | None
    missing: frozenset[str]
    has_latent: bool
    bins: Mapping[Text, Bins | int]
    search: SearchPlan | None


def read_plan(
    learn: Learn,
    data: DataFile,
    graph: Mapping[Text, Sequence[Text]],
    forbidden: Mapping[Text, Sequence[Text]],
    valued: Collection[str],
    defined: Iterable[str],
    latent: Collection[str],
) -> LearningPlan:
    """`valued` variables only declare their values. The `defined` ones have CPDs of their own, and are not fitted."""
    _check_keys(learn, bool(graph))
    if latent and (other := learn.naive_bayes or learn.structure or next(iter(learn.normal or ()), None)):
        cure = "leave out `naive_bayes`, `structure` and `normal`"
        raise other.error("a graph with hidden nodes is learned as plain tables", cure)
    graph = {
        node: [each for each in above if each not in latent] for node, above in graph.items() if node not in latent
    }
    label = learn.naive_bayes
    normal = learn.normal or []
    defined = set(defined)
    roles = [name for name in (label, learn.text, learn.frequency, *normal) if name]
    nodes = [name for node, above in graph.items() if node not in defined for name in (node, *above)]
    causes = [] if latent else [label, *(name for above in graph.values() for name in above)]
    unseen = [name for name in causes if name and name in valued and data.find_column(name) is None]
    if unseen and learn.structure:
        raise unseen[0].error(f"`{unseen[0]}` has no column, so its arrows cannot be learned", "draw the whole `graph`")
    columns = _columns(data, [name for name in (*roles, *nodes) if name not in unseen])
    for place, name in enumerate(roles):
        if name in roles[:place] or (name in graph and name in (learn.text, learn.frequency)):
            raise name.error(f"the column `{name}` is used in two ways", "give each column one use")
    parents: dict[str, list[str]] = {node: list(dict.fromkeys(above)) for node, above in graph.items()}
    if label or learn.structure:
        spellings = {name.casefold(): name for name in valued}
        taken = set(columns.values())
        others = {place: name for place, name in enumerate(data.columns) if place not in taken}
        columns |= {spellings.get(name.casefold(), name): place for place, name in others.items()}
        features = [*unseen, *sorted(set(columns) - {learn.text, learn.frequency}, key=columns.__getitem__)]
        classes = {name: [label] for name in features if label and name != label}
        parents = {name: list(dict.fromkeys([*classes.get(name, ()), *parents.get(name, ())])) for name in features}
    parents = {name: above for name, above in parents.items() if name not in defined}
    for name in normal:
        if not label and name not in graph:
            raise name.error(f"`{name}` is not a node of `graph`", "add it to the graph, or leave it out of `normal`")
        if child := next((child for child, above in parents.items() if name in above), None):
            raise name.error(f"`{name}` is Normal, so it cannot pick a row of the table of `{child}`")
    tabled = [name for name in parents if name in columns and name not in normal]
    return LearningPlan(
        parents=parents,
        columns=columns,
        label=label,
        normal=normal,
        text=learn.text,
        by_counts=(learn.words or "").lower() == "counts",
        vocabulary=None if learn.vocabulary is None else [one_word(word) for word in learn.vocabulary],
        frequency=learn.frequency,
        missing=missing_marks(learn),
        has_latent=bool(latent),
        bins=_read_bins(learn, tabled, valued),
        search=_read_search(learn, learn.structure, parents, forbidden) if learn.structure else None,
    )


def _read_bins(learn: Learn, tabled: Collection[str], valued: Collection[str]) -> dict[Text, Bins | int]:
    bins: dict[Text, Bins | int] = {}
    for name, cuts in (learn.bins or {}).items():
        if name not in tabled:
            raise name.error(f"`{name}` is not a column with a learned table", suggest(name, tabled, "columns"))
        if name in valued:
            raise name.error(f"the states of `{name}` are its bins, so it cannot have `values`")
        bins[name] = bin_count(cuts) if isinstance(cuts, Text) else bins_at(name, cuts)
    return bins


def _read_search(
    learn: Learn, structure: Text, required: Mapping[str, Sequence[str]], forbidden: Mapping[Text, Sequence[Text]]
) -> SearchPlan:
    score = structure.lower()
    if score not in _SCORES:
        raise structure.error(f"`{structure}` is no way to find arrows", suggest(structure, _SCORES, "ways"))
    if score == "tan" and not learn.naive_bayes:
        raise structure.error("`tan` adds a tree to a naive Bayes model", "name the class with `naive_bayes:`")
    for name, parents in forbidden.items():
        if name not in required:
            cure = "forbid `A -> B` and `B -> A` to keep two columns apart" if "↔" in name else None
            raise name.error(f"`{name}` is not a learned column", cure or suggest(name, required, "columns"))
        for parent in parents:
            if parent in required[name]:
                raise parent.error(f"the arrow `{parent} -> {name}` must be there, so it cannot be forbidden")
    most = 2 if score == "tan" else None
    if learn.max_parents is not None:
        number = parse_number(learn.max_parents)
        if number is None or number < 0 or number.denominator != 1:
            raise learn.max_parents.error("`max_parents` must be a whole number, 0 or more")
        if most and number < most:
            raise learn.max_parents.error("under `tan` a column has two parents: the class and one other")
        most = most or int(number)
    return SearchPlan(score, {str(name): parents for name, parents in forbidden.items() if parents}, most)


def missing_marks(learn: Learn | None) -> frozenset[str]:
    """The cells that stand for a missing value."""
    return frozenset(["", *(mark.strip() for mark in (learn and learn.missing) or ())])


def _check_keys(learn: Learn, has_graph: bool) -> None:
    for name in (learn.naive_bayes, learn.text, learn.frequency, *(learn.normal or ())):
        if name is not None and not name:
            raise name.error("the name of a column cannot be empty")
    if not learn.structure and (learn.forbid or learn.max_parents is not None):
        cause = "`forbid` and `max_parents` bound a search for arrows, and none is asked for"
        raise InputError(cause, cure="add `structure: bic`")
    if not learn.naive_bayes and not learn.structure and not has_graph:
        cure = "name the class column with `naive_bayes:`, draw the arrows under `graph`, or add `structure: bic`"
        raise InputError("`learn` needs to know which tables to fit", cure=cure)
    if learn.text and not learn.naive_bayes:
        raise learn.text.error("a text is learned only as a feature of a class", "name the class with `naive_bayes:`")
    if not learn.text and (stray := learn.words or next(iter(learn.vocabulary or ()), None)):
        raise stray.error("no column is a text, so there are no words", "name the column with `text:`")
    if learn.words and learn.words.lower() not in WORD_MODELS:
        raise learn.words.error(f"`{learn.words}` is no way to read words", suggest(learn.words, WORD_MODELS, "ways"))


def _columns(data: DataFile, names: Sequence[Text]) -> dict[str, int]:
    mistakes = Mistakes()
    by_place = dict[int, str]()
    for name in dict.fromkeys(names):
        with mistakes.gather():
            if (other := by_place.setdefault(data.column(name, name.span), name)) != name:
                raise name.error(f"`{name}` and `{other}` are the same column", "spell it in one way")
    mistakes.raise_any()
    return {name: place for place, name in by_place.items()}
