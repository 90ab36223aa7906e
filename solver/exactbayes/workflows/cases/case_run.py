"""A problem's queries, answered once for each row of evidence."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from math import ceil
from typing import NamedTuple

from exactbayes.language.data.datafile import Record
from exactbayes.language.formula.located_text import Text
from exactbayes.language.spec.yaml_nodes import YamlNode
from exactbayes.report.entries import Entry
from exactbayes.runtime import IN_FLIGHT, SOLVING, Settings
from exactbayes.timeouts import LOADING, bounded
from exactbayes.workflows.cases.case_solver import CaseRequest, CaseSolver, Outcome, Unanswered, Values
from exactbayes.workflows.cases.case_table import BLOCK_ROWS, CaseTable, RowSource
from exactbayes.workflows.cases.vectorised_cases import result_of
from exactbayes.workflows.parallel.distribute import results
from exactbayes.workflows.statement import Statement
from exactbayes.workflows.sweep import naming_setting, setting_texts, with_working

_BLOCK_NUMBERS = 2**17
"""Cells and answers in one block of rows. It bounds the memory, however long the file."""

_ONE_BY_ONE_BLOCK_ROWS = 256

_Block = tuple[int, list[Values]]
"""The place of a setting in the sweep, and the column of values of each key."""


class SolvedCase(NamedTuple):
    """A row under one setting, with an outcome for each question. Rows are numbered from 1."""

    number: int
    row: Record
    values: Values
    setting: dict[str, str]
    outcomes: Sequence[Outcome]
    solver: CaseSolver

    def entries(self) -> list[Entry | Unanswered]:
        """The outcomes as entries, which work out their steps and pictures when they are wanted."""
        solver = self.solver
        found: list[Entry | Unanswered] = []
        template = cache(partial(solver.template, 0, self.values))
        for place, outcome in enumerate(self.outcomes):
            if isinstance(outcome, list):
                result = result_of(outcome, solver.layouts[place], solver.settings.digits)
                outcome = replace(solver.templates[place], result=result, given=template().given)
            if isinstance(outcome, Entry):
                again = cache(partial(solver.entry, place, self.values))
                outcome = replace(with_working(outcome, again), settings=self.setting)
            found.append(outcome)
        return found


class CaseRun:
    """Every row under every setting of the sweep, setting by setting. All cells are checked before any is answered."""

    def __init__(
        self, statement: Statement, data: RowSource, observe: YamlNode | None, ask: Sequence[Text], settings: Settings
    ) -> None:
        self.statement, self.settings = statement, settings
        self._every = list(statement.settings())
        with SOLVING:
            self.table = CaseTable(data, statement.base.model)
        self._request = CaseRequest(self.table.keys, frozenset(self.table.gaps), observe, tuple(ask))
        self._solver = _solvers(self._request, statement, replace(settings, executor=None))
        self._solver(0)

    def solvers(self) -> Iterator[CaseSolver]:
        return map(self._solver, range(len(self._every)))

    def __len__(self) -> int:
        return self.table.size * len(self._every)

    def __iter__(self) -> Iterator[SolvedCase]:
        waiting: deque[tuple[int, int, list[Record], list[Values]]] = deque()

        def pieces() -> Iterator[_Block]:
            for place in range(len(self._every)):
                for count, (rows, columns) in enumerate(self.table.blocks(self._block_rows)):
                    waiting.append((place, count * self._block_rows + 1, rows, columns))
                    yield place, columns

        for outcomes in results(partial(_job, self._request), pieces(), self.statement, self.settings):
            place, first, rows, columns = waiting.popleft()
            setting = setting_texts(self._every[place])
            solver = self._solver(place)
            for number, (row, values, found) in enumerate(zip(rows, zip(*columns), outcomes, strict=True), first):  # noqa: B905
                yield SolvedCase(number, row, values, setting, found, solver)

    @cached_property
    def _block_rows(self) -> int:
        solver = self._solver(0)
        with SOLVING:
            is_vectorised = all(solver.vectorised)
        rows = BLOCK_ROWS if is_vectorised else min(_ONE_BY_ONE_BLOCK_ROWS, ceil(len(self) / IN_FLIGHT))
        return max(min(rows, _BLOCK_NUMBERS // (solver.width + len(self.table.data.columns))), 1)


def _solvers(request: CaseRequest, statement: Statement, settings: Settings) -> Callable[[int], CaseSolver]:
    """The solver for the setting at each place of the sweep. Only the latest is kept."""
    every = list(statement.settings())

    @lru_cache(maxsize=1)
    def solver(place: int) -> CaseSolver:
        with naming_setting(every[place]):
            return bounded(LOADING, settings.timeout, CaseSolver, request, statement, settings, every[place])

    return solver


def _job(request: CaseRequest, statement: Statement, settings: Settings) -> Callable[[_Block], list[Sequence[Outcome]]]:
    every = list(statement.settings())
    solver = _solvers(request, statement, settings)

    def answer(piece: _Block) -> list[Sequence[Outcome]]:
        place, columns = piece
        ready = solver(place)
        with naming_setting(every[place]):
            return ready.answer(columns)

    return answer
