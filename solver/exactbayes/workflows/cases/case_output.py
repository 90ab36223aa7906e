"""The answers to cases in each format. CSV and JSON are written row by row; a document needs them all at once."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TextIO

from exactbayes import limits
from exactbayes.algebra.decimals import float_text
from exactbayes.errors import ExactBayesError, LimitError, listing
from exactbayes.queries import results
from exactbayes.report.entries import Entry, Report
from exactbayes.report.writers import WriterOptions, csv_format, json_format
from exactbayes.report.writers.csv_format import csv_cell
from exactbayes.report.writers.result_kinds import formula_text
from exactbayes.runtime import Settings
from exactbayes.timeouts import PRINTING, bounded
from exactbayes.workflows.cases.case_run import CaseRun, SolvedCase
from exactbayes.workflows.cases.case_solver import CaseSolver, Outcome, Unanswered, detached
from exactbayes.workflows.cases.case_table import REMEMBERED_CELLS


class CaseNotes:
    """The notes on a run, gathered from the cases that pass through `watch`."""

    def __init__(self, run: CaseRun) -> None:
        carried = [f"`{column}`" for column in run.table.carried]
        self._notes = dict.fromkeys(run.table.data.notes)
        if carried:
            self._notes[f"Not a variable, and so not evidence: {listing(carried)}."] = None
        self._unanswered: dict[Unanswered, tuple[int, int]] = {}

    def watch(self, cases: Iterable[SolvedCase]) -> Iterator[SolvedCase]:
        solver = None
        for case in cases:
            if case.solver is not solver:
                solver = case.solver
                self._notes |= dict.fromkeys(solver.templates[0].notes)
            for outcome in dict.fromkeys(each for each in case.outcomes if isinstance(each, Unanswered)):
                count, first = self._unanswered.get(outcome, (0, case.row.line))
                self._unanswered[outcome] = count + 1, first
            self._notes |= {note: None for each in case.outcomes if isinstance(each, Entry) for note in each.notes}
            yield case

    @property
    def errors(self) -> list[ExactBayesError]:
        mistakes = filter(None, (outcome.mistake for outcome in self._unanswered))
        return [LimitError(each.cause, each.span, each.cure) for each in mistakes]

    def __iter__(self) -> Iterator[str]:
        yield from self._notes
        for (mark, reason, _), (count, first) in self._unanswered.items():
            which = f"The case on line {first} is" if count == 1 else f"{count:,} cases, the first on line {first}, are"
            yield f"{which} marked `{mark}`: {reason}."


def write_csv(run: CaseRun, cases: Iterable[SolvedCase], stream: TextIO) -> None:
    """The input's columns, any swept constants, and a column for each answer or for each state of a table."""
    columns = _answer_columns(run)
    writer = csv.writer(stream, lineterminator="\n")
    protected = lru_cache(REMEMBERED_CELLS)(csv_cell)
    headings = [heading for each in columns for heading in each.values()]
    writer.writerow(map(csv_cell, [*run.table.data.columns, *run.statement.sweep, *headings]))
    for case in cases:
        cells = list(map(protected, [*case.row.cells, *case.setting.values()]))
        for outcome, layout, states in zip(case.outcomes, case.solver.layouts, columns, strict=True):
            texts = _texts(outcome, layout.states if layout else [()], run.settings)
            cells += (texts.get(state, "") for state in states)
        writer.writerow(cells)


def _answer_columns(run: CaseRun) -> list[dict[tuple[str, ...], str]]:
    """The heading of each state of each question. The states may differ between the settings of a sweep."""
    columns: list[dict[tuple[str, ...], str]] = []
    for solver in run.solvers():
        if columns and len(columns) != len(solver.questions):
            raise LimitError("the sweep changes the variables, and so the columns", cure="say what to `ask`")
        found = _headings(solver)
        columns = [ours | theirs for ours, theirs in zip(columns or found, found, strict=True)]
    return columns


def _headings(solver: CaseSolver) -> list[dict[tuple[str, ...], str]]:
    titles = [template.label or template.query for template in solver.templates]
    return [
        {state: f"{title}: {', '.join(state)}" for state in layout.states} if layout else {(): title}
        for title, layout in zip(titles, solver.layouts, strict=True)
    ]


def _texts(outcome: Outcome, states: Sequence[tuple[str, ...]], settings: Settings) -> dict[tuple[str, ...], str]:
    if isinstance(outcome, list):
        return {state: float_text(share, settings.digits) for state, share in zip(states, outcome, strict=True)}
    if isinstance(outcome, Unanswered):
        return dict.fromkeys(states, outcome.mark)
    return bounded(PRINTING, settings.timeout, _entry_texts, outcome, states)


def _entry_texts(outcome: Entry, states: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    cells: dict[tuple[str, ...], results.Result] = {(): outcome.result}
    if isinstance(outcome.result, results.TableResult) and states != [()]:
        cells = {state: results.NumberResult(number) for state, number in outcome.result.rows.items()}
    proviso = f" provided {' and '.join(map(formula_text, outcome.conditions))}" if outcome.conditions else ""
    return {state: csv_cell(csv_format.one_cell(result) + proviso) for state, result in cells.items()}


def write_json(
    run: CaseRun, cases: Iterable[SolvedCase], notes: CaseNotes, stream: TextIO, options: WriterOptions
) -> None:
    """The usual JSON, in which each answer has the number of its `case` and the cells of its `row`."""

    def answers() -> Iterator[dict[str, Any]]:
        for case in cases:
            place = {"case": case.number, "row": dict(zip(run.table.data.columns, case.row.cells, strict=True))}
            for template, entry in zip(case.solver.templates, case.entries(), strict=True):
                if isinstance(entry, Entry):
                    yield bounded(PRINTING, run.settings.timeout, json_format.answer, entry, options) | place
                else:
                    absent = {"query": template.query, "kind": "none", "value": None, "reason": entry.reason}
                    yield absent | ({"settings": case.setting} if case.setting else {}) | place

    stream.writelines(json_format.document(run.statement.title, run.statement.description, answers(), notes))


def require_few(run: CaseRun) -> None:
    """Refuse to make a `report` of more answers than can be kept."""
    if len(run) * next(run.solvers()).width > limits.DOCUMENT_NUMBERS:
        cause = f"a document or a plot of cases holds at most {limits.DOCUMENT_NUMBERS:,} numbers"
        raise LimitError(cause, cure="use `--format csv` or `--format json`, which have no limit")


def report(run: CaseRun, cases: Iterable[SolvedCase], notes: CaseNotes) -> Report:
    """All the answers, laid out like a sweep over the rows."""
    columns = run.table.data.columns
    entries = []
    counter = "case" if "case" not in (*columns, *run.statement.sweep) else "case number"
    for case in cases:
        setting = {counter: str(case.number)} | dict(zip(columns, case.row.cells, strict=True)) | case.setting
        for template, entry in zip(case.solver.templates, case.entries(), strict=True):
            if isinstance(entry, Unanswered):
                entry = replace(detached(template), result=results.NamesResult([entry.mark]))
            entries.append(replace(entry, settings=setting))
    all_notes = tuple(notes)
    return Report(
        tuple(replace(entry, notes=all_notes) for entry in entries), run.statement.title, run.statement.description
    )
