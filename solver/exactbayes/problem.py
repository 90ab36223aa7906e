"""The Python face: load a problem, and ask it questions."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from exactbayes.answer import Answer, Answers
from exactbayes.errors import ExactBayesError, InputError, Mistake, Mistakes, Source, Span
from exactbayes.files import read_source, unix_lines
from exactbayes.formats import is_network, read_network
from exactbayes.formula.text import Text
from exactbayes.model.definer import Definer
from exactbayes.queries.answering import Interview, Question
from exactbayes.queries.reading import read_query
from exactbayes.results.report import Entry
from exactbayes.settings import Settings
from exactbayes.spec.document import read_document
from exactbayes.spec.nodes import Node, from_python, pairs
from exactbayes.spec.validation import DRAW, observations
from exactbayes.statement import Instance, Statement

if TYPE_CHECKING:
    from exactbayes.marking import Mark


class Options(TypedDict, total=False):
    """How to work. `numeric` asks for proved decimals only, and `exact` refuses to give a decimal."""

    numeric: bool
    exact: bool
    digits: int
    max_memory: int
    executor: Executor | None


class Problem:
    """A model, its evidence and its questions. It never changes."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        spec = statement.spec
        self.title = spec.title and str(spec.title)
        self.description = spec.description and str(spec.description).strip()

    @property
    def variables(self) -> dict[str, list[str] | None]:
        """Each variable's states, or None if it is not finite."""
        return {
            name: each.states and list(each.states.labels) for name, each in self.statement.base.model.variables.items()
        }

    def ask(self, query: str, observe: Any = None, **options: Unpack[Options]) -> Answer:
        """Answer one query. `observe` adds to the spec's evidence, and replaces what it says of the same variables."""
        instance = self.statement.base
        interview = self.interview(instance, observe, _settings(**options))
        text = Text.alone(query, "query")
        question = Question(text, read_query(text, instance.model, interview.inquiry.definer))
        return _answer(interview.entry(question), {})

    def solve(self, observe: Any = None, **options: Unpack[Options]) -> Answers:
        """Answer the spec's own queries in order, for each setting of its sweep."""
        settings, answers = _settings(**options), []
        for setting in self.statement.settings():
            answers += self._solve_setting(setting, observe, settings)
        return Answers(answers, self.title, self.description)

    def _solve_setting(self, setting: Mapping[Text, Text], observe: Any, settings: Settings) -> list[Answer]:
        try:
            instance = self.statement.instance(setting)
            interview = self.interview(instance, observe, settings)
            entries = interview.entries(instance.questions or interview.default_questions())
        except ExactBayesError as error:
            where = ", ".join(f"{name} = {value}" for name, value in setting.items())
            error.mistakes = (
                tuple(Mistake(f"{each.cause} (with {where})", each.span, each.cure) for each in error.mistakes)
                if where
                else error.mistakes
            )
            raise
        return [_answer(entry, {str(name): str(value) for name, value in setting.items()}) for entry in entries]

    def check(self) -> "list[Mark]":
        """Compare each `expect` of the spec with the answer. Queries that have none are not worked out."""
        from exactbayes.marking import mark_all

        return mark_all(self.statement, lambda instance: self.interview(instance, None, Settings()))

    def interview(self, instance: Instance, observe: Any, settings: Settings) -> Interview:
        """An instance of this problem under its own evidence and `observe`."""
        model, definer = instance.model, Definer()
        evidence = model.evidence
        if observe is not None:
            mistakes, is_short = Mistakes(), model.observer.always_drawn == DRAW
            given = observations(
                from_python(observe, "observe"), self.statement.spec.unknown or "H" if is_short else None
            )
            evidence = model.observer.merged(evidence, model.observer.read_all(given, definer, mistakes))
            mistakes.raise_any()
        return Interview(model, evidence, instance.requirements, settings, definer)

    def __repr__(self) -> str:
        return f"<Problem{f' {self.title!r}' if self.title else ''} with {len(self.statement.base.model.variables):,} variables>"


def load(source: str | os.PathLike[str] | Mapping[str, Any], constants: Mapping[str, Any] | None = None) -> Problem:
    """A problem from a spec file, a network file or a mapping. `constants` replace constants or symbols of the spec."""
    if isinstance(source, Mapping):
        return Problem(Statement(from_python(source, "spec"), Path(), None, _overrides(constants)))
    if isinstance(source, str) and "\n" in source:
        raise InputError("`load` takes a path, and this is text", cure="use `loads`")
    return from_source(read_source(Path(source)), Path(source).parent, constants)


def loads(text: str, constants: Mapping[str, Any] | None = None) -> Problem:
    """A problem from the text of a spec or a network file. Paths in it are relative to the working directory."""
    return from_source(Source("spec", unix_lines(text).removeprefix("\ufeff")), Path(), constants)


def from_source(
    source: Source, folder: Path, constants: Mapping[str, Any] | None = None, ask: Sequence[Text] | None = None
) -> Problem:
    """A problem from text that has been read. `ask` replaces its queries."""
    network = read_network(source) if is_network(source) else None
    root: Node = pairs((), Span(source)) if network else read_document(source)
    return Problem(Statement(root, folder, network, _overrides(constants), ask))


def _overrides(constants: Mapping[str, Any] | None) -> Any:
    return from_python(constants or {}, "constants")


def _settings(numeric: bool = False, exact: bool = False, **others: Any) -> Settings:
    if numeric and exact:
        raise InputError("an answer cannot be both `exact` and `numeric`")
    return Settings(arithmetic="numeric" if numeric else "exact" if exact else "auto", **others)


def _answer(entry: Entry, setting: Mapping[str, str]) -> Answer:
    return Answer(**{**vars(entry), "settings": setting})
