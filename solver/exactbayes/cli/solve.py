"""`exactbayes solve`: answer a spec once, under a sweep, or for each row of a file of cases."""

import os
import shutil
import sys
from argparse import Namespace
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from exactbayes import files
from exactbayes.cli.streams import assignments, chosen_executor, output, progress, read_problem
from exactbayes.errors import ExactBayesError, InputError, combined
from exactbayes.language.spec.yaml_nodes import YamlNode, from_python
from exactbayes.problem import Problem, settings_from
from exactbayes.queries.results import NoResult
from exactbayes.report import writers
from exactbayes.report.entries import Entry, Report
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.result_kinds import numbers_in
from exactbayes.runtime import Settings
from exactbayes.timeouts import DRAWING, PRINTING, TimeLimitError, bounded
from exactbayes.workflows.sweep import swept

if TYPE_CHECKING:
    from exactbayes.report.steps import Step


def solve(options: Namespace) -> int:
    constants = assignments("--set", options.set)
    with chosen_executor(options) as executor:
        problem = read_problem(
            options.file, constants, options.ask, encoding=options.encoding, timeout=options.timeout, executor=executor
        )
        observe = from_python(assignments("--observe", options.observe), "--observe") or None
        settings = settings_from(
            options.numeric,
            options.exact,
            digits=options.digits,
            max_memory=options.max_memory,
            executor=executor,
            timeout=options.timeout,
        )
        answer = _solve_once if options.cases is None else _solve_cases
        with output(options.output, _inputs(problem, options)) as stream:
            errors = answer(problem, observe, settings, options, stream)
            stream.flush()
    if errors:
        raise combined(errors)
    return 0


def _solve_once(
    problem: Problem, observe: YamlNode | None, settings: Settings, options: Namespace, stream: TextIO
) -> list[ExactBayesError]:
    """Write the answers, and return the errors of the queries that have none. With no answer, nothing is written."""
    count = prod(map(len, problem.statement.sweep.values()))
    found = swept(problem.statement, observe, settings, keep_going=True)
    entries = [entry for each in (progress(found, "settings", count) if count > 1 else found) for entry in each]
    if count == 1:
        entries = [_with_formulas(entry, settings.timeout) for entry in entries]
    errors = [entry.error for entry in entries if entry.error]
    if len(errors) == len(entries):
        raise combined(errors)
    return errors + _write(Report(tuple(entries), problem.title, problem.description), problem, options, stream)


def _with_formulas(entry: Entry, timeout: float | None) -> Entry:
    """An entry whose formulas have been made, each on its own clock, so that one that runs away spares the others."""
    task = PRINTING._replace(doing=f"writing out the answer to `{entry.query}`")
    try:
        for number in numbers_in(entry.result):
            if number.is_symbolic or (number.is_exact and not number.is_rational):
                bounded(task, timeout, getattr, number, "formula")
    except TimeLimitError as error:
        return replace(entry, result=NoResult(error), explain=tuple, depict=type(None))
    return entry


def _solve_cases(
    problem: Problem, observe: YamlNode | None, settings: Settings, options: Namespace, stream: TextIO
) -> list[ExactBayesError]:
    """Write the answers to each case, and return the errors of those that ran out of time."""
    from exactbayes.workflows.cases import case_output
    from exactbayes.workflows.cases.case_run import CaseRun
    from exactbayes.workflows.cases.case_table import rows_of

    format = _format(options)
    if options.steps and format == "csv":
        raise InputError("CSV has no place for the steps of cases", cure="add `--format text`, or another format")
    rows = rows_of(options.cases, problem.statement.attachments.encoding)
    batch = CaseRun(problem.statement, rows, observe, (), settings)
    remarks = case_output.CaseNotes(batch)
    if options.plot or format not in ("csv", "json"):
        case_output.require_few(batch)
    # Rows that scroll past on the terminal are their own sign of progress.
    cases = remarks.watch(batch if stream.isatty() and format in ("csv", "json") else progress(batch, "cases"))
    if format not in ("csv", "json"):
        late = _write(case_output.report(batch, cases, remarks), problem, options, stream)
        return remarks.errors + late
    if options.plot:
        kept = list(cases)
        _plot(case_output.report(batch, kept, remarks), problem, options)
        cases = iter(kept)
    if format == "json":
        case_output.write_json(batch, cases, remarks, stream, WriterOptions(options.steps, options.full))
        return remarks.errors
    case_output.write_csv(batch, cases, stream)
    stream.flush()
    for remark in remarks:
        print(f"note: {remark}", file=sys.stderr)
    return remarks.errors


def _write(report: Report, problem: Problem, options: Namespace, stream: TextIO) -> list[ExactBayesError]:
    """Write a report, and return the errors of any steps that were left out because they took too long."""
    errors: list[ExactBayesError] = []

    def steps_in_time(entry: Entry) -> tuple["Step", ...]:
        try:
            return entry.steps
        except TimeLimitError as error:
            errors.append(error)
            return ()

    if options.steps:
        entries = (replace(entry, explain=partial(steps_in_time, entry)) for entry in report.entries)
        report = replace(report, entries=tuple(entries))
    on_terminal = stream.isatty()
    render = partial(
        writers.render,
        report,
        _format(options),
        steps=options.steps,
        whole=options.full,
        colour=on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
        width=shutil.get_terminal_size().columns if on_terminal else WriterOptions().width,
    )
    text = bounded(PRINTING, options.timeout, render)
    if options.plot:
        _plot(report, problem, options)
    stream.write(text)
    return errors


def _plot(report: Report, problem: Problem, options: Namespace) -> None:
    from exactbayes.report.plots.figures import plot_bytes

    with files.replacing(Path(options.plot), _inputs(problem, options)) as picture:
        picture.write(bounded(DRAWING, options.timeout, plot_bytes, report, files.suffix_of(options.plot)))


def _inputs(problem: Problem, options: Namespace) -> list[Path]:
    return [*map(Path, filter(None, [options.file, options.cases])), *problem.statement.attachments.paths]


def _format(options: Namespace) -> str:
    suffix = files.suffix_of(options.output or "")
    by_suffix = (name for name, suffixes in writers.FORMATS.items() if suffix in suffixes)
    return options.format or next(by_suffix, "text" if options.cases is None else "csv")
