"""The answers to a problem's questions for blocks of cases, under one setting of its sweep."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from exactbayes.errors import ImpossibleError, InputError, Mistake, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Const
from exactbayes.language.spec.yaml_nodes import YamlNode
from exactbayes.model.cpds import Unspecified
from exactbayes.model.evidence import Evidence, Observation
from exactbayes.queries.query import Question, queries_in
from exactbayes.queries.reading import default_questions, read_query
from exactbayes.report.answering import entries_for, entry_for
from exactbayes.report.entries import Entry
from exactbayes.runtime import Settings
from exactbayes.timeouts import Task, TimeLimitError, bounded
from exactbayes.workflows.cases.case_table import REMEMBERED_CELLS, cell_evidence, column_variable
from exactbayes.workflows.cases.vectorised_cases import VectorisedQuery, layout_of
from exactbayes.workflows.statement import Setting, Statement

_WEIGHING = Task("finding whether a case is possible", "try a model with fewer variables or states")
_LOWERING = Task("making the tables for the cases", "try a model with fewer variables or states")

# In place of a state's position: an empty cell, and one that is not a plain observation of a state.
_UNOBSERVED, _NO_POSITION = -1, -2


class Unanswered(NamedTuple):
    """Why a question has no answer under a row, and the `mark` that stands in the answer's place.

    Running out of time is also a `mistake`, which the command reports as an error.
    """

    mark: str
    reason: str
    mistake: Mistake | None = None


IMPOSSIBLE = Unanswered("impossible", "the evidence is impossible")

Outcome: TypeAlias = Entry | Unanswered | list[float]
"""Floats are the numbers of an answer that was found for many rows at once."""

Values: TypeAlias = tuple[str, ...]


class CaseRequest(NamedTuple):
    """What is asked of every row. `keys` are the variables that have a column, and `gaps` those with an empty cell."""

    keys: tuple[str, ...]
    gaps: frozenset[str]
    observe: YamlNode | None
    ask: Sequence[Text]


class CaseSolver:
    """Answers the questions under each row of evidence: for many rows at once if it can, and else one by one.

    A column takes the place of whatever the spec observes of its variable, also in the rows where it is empty.
    """

    def __init__(self, request: CaseRequest, statement: Statement, settings: Settings, setting: Setting) -> None:
        self._keys = request.keys
        self.settings = settings
        self._instance = statement.instance(setting)
        self._model = model = self._instance.model
        if missing := [key for key in request.keys if not column_variable(model, key) and key not in model.texts]:
            raise InputError(f"`{missing[0]}` has a column, but is not a variable")
        evidence, self._factory = statement.evidence(model, request.observe)
        self._evidence = self._without_columns(evidence)
        self._cell = lru_cache(REMEMBERED_CELLS)(lambda key, value: cell_evidence(model, key, value))
        self.conditioned = self._under(("",) * len(request.keys))
        asked = [Question(text, read_query(text, model, self._factory)) for text in request.ask]
        self.questions = asked or self._instance.questions or self._default_questions(request)
        self.layouts = [layout_of(self.conditioned, each.formula) for each in self.questions]
        self.templates = [self.template(place) for place in range(len(self.questions))]
        self.width = sum(len(layout.states) if layout else 1 for layout in self.layouts)
        self._remembered = lru_cache(max(REMEMBERED_CELLS // self.width, 1))(self._outcomes)

    def _without_columns(self, evidence: Mapping[str, list[Evidence]]) -> dict[str, list[Evidence]]:
        model = self._model
        variables = {column_variable(model, key) for key in self._keys}
        kept = {}
        for key, found in evidence.items():
            given = [each for each in found if isinstance(each, Observation) and each.variable in variables]
            if (given or key in self._keys) and any(each not in model.evidence.get(key, ()) for each in found):
                raise InputError(f"`{key}` is observed for all cases, but has a column too", cure="leave out one")
            if key not in self._keys:
                kept[key] = [each for each in found if key not in model.names or each not in given]
        return kept

    def _default_questions(self, request: CaseRequest) -> list[Question]:
        """The posterior of each variable that some row leaves unobserved."""
        always = set(request.keys) - request.gaps
        questions = default_questions(self.conditioned)
        if questions := [each for each in questions if _subject_name(each) not in always]:
            return questions
        raise InputError("every variable is observed in every case, so nothing is left to ask", cure="give a query")

    def _under(self, values: Values) -> Conditioned:
        added = {key: self._cell(key, value) for key, value in zip(self._keys, values, strict=True) if value}
        evidence: dict[str, list[Evidence]] = self._evidence | added
        # Each row is an asking of its own, so that the model is compiled, but they share their hidden variables.
        return Conditioned.on(self._model, evidence, self.settings, copy(self._factory))

    def entry(self, place: int, values: Values) -> Entry:
        """One answer under one row, with its working."""
        return entry_for(self._under(values), self.questions[place])

    def template(self, place: int, values: Values | None = None) -> Entry:
        """All of an entry but its result: the query, the label, the notes, and the evidence with that of a row."""
        conditioned = self.conditioned if values is None else self._under(values)
        return entry_for(conditioned, replace(self.questions[place], formula=Const(0)))

    @cached_property
    def vectorised(self) -> list[VectorisedQuery | None]:
        axes = [self._model.variables.get(key) for key in self._keys]
        plain = [each for each in axes if each and each.states and not isinstance(each.cpd, Unspecified)]
        if self.settings.arithmetic != "numeric" or self._model.estimation or len(plain) < len(axes):
            return [None] * len(self.questions)
        return [
            bounded(_LOWERING, self.settings.timeout, VectorisedQuery.of, self.conditioned, each.formula, plain)
            for each in self.questions
        ]

    def answer(self, columns: Sequence[Values]) -> list[Sequence[Outcome]]:
        """The outcomes of each row, given the column of values of each key."""
        rows = len(columns[0])
        found: list[list[Outcome | None]] = [[None] * rows for _ in self.questions]
        if any(self.vectorised):
            positions = np.array([self._positions(*each) for each in zip(self._keys, columns, strict=True)])
            irregular = (positions == _NO_POSITION).any(axis=0)
            positions[:, irregular] = _UNOBSERVED
            for place, vectorised in enumerate(self.vectorised):
                if vectorised:
                    shares, impossible, unproved = vectorised.solve(list(positions))
                    found[place] = shares.tolist()
                    for row in np.flatnonzero(impossible | unproved | irregular):
                        found[place][row] = IMPOSSIBLE if impossible[row] and not irregular[row] else None
        return [
            self._completed(outcomes, tuple(column[row] for column in columns)) if None in outcomes else outcomes
            for row, outcomes in enumerate(zip(*found, strict=True))
        ]

    def _positions(self, key: str, column: Values) -> list[int]:
        variable = self._model.variables[key]
        places = {"": _UNOBSERVED}
        for value in dict.fromkeys(filter(None, column)):
            match self._cell(key, value):
                case [Observation() as only] if type(only) is Observation and only.variable is variable:
                    place = variable.finite.position(only.value)
                case _:
                    place = None
            places[value] = _NO_POSITION if place is None else place
        return list(map(places.__getitem__, column))

    def _completed(self, outcomes: Sequence[Outcome | None], values: Values) -> list[Outcome]:
        places = tuple(place for place, outcome in enumerate(outcomes) if outcome is None)
        missing = iter(self._remembered(places, values))
        return [next(missing) if outcome is None else outcome for outcome in outcomes]

    def _outcomes(self, places: tuple[int, ...], values: Values) -> Sequence[Outcome]:
        conditioned = self._under(values)
        questions = [self.questions[place] for place in places]
        entries = entries_for(conditioned, questions, keep_going=True)
        has_gap = any(isinstance(entry.error, NoAnswerError) for entry in entries)
        if has_gap and not bounded(_WEIGHING, self.settings.timeout, conditioned.is_possible):
            return [IMPOSSIBLE] * len(questions)
        return list(map(_outcome, entries))


def _subject_name(question: Question) -> str:
    """The variable, or the list, whose posterior a default question asks for."""
    [query] = queries_in(question.formula)
    return query.subjects[0].name


def _outcome(entry: Entry) -> Outcome:
    match entry.error:
        case None:
            return detached(entry)
        case ImpossibleError():
            return IMPOSSIBLE
        case NoAnswerError(mistakes=[first, *_]):
            return Unanswered("no answer", first.cause)
        case TimeLimitError(mistakes=[first, *_]):
            return Unanswered("timed out", first.cause, first)
    raise entry.error


def detached(entry: Entry) -> Entry:
    """An entry with no steps and no picture, which would keep its row's factors alive."""
    return replace(entry, explain=lambda: (), depict=lambda: None)
