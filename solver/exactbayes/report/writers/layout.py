"""A report as the blocks of a document. Text, Markdown, LaTeX and HTML differ only in how they write these."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from exactbayes.errors import listing
from exactbayes.queries import results
from exactbayes.report.entries import LONGEST_TABLE, Entry, Report, by_query
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.line_breaking import LINE_WIDTH, shortened, typeset_width
from exactbayes.report.notation.maths import (
    Binding,
    Letter,
    Math,
    Row,
    Sign,
    Words,
    binding_of,
    first_of,
    is_tall,
    with_parts,
)
from exactbayes.report.notation.unicode_text import EIGHTHS, linear, one_line, width_of
from exactbayes.report.steps import Bar, Code, Equation, Inline, Part, Prose, Step, Table, both_forms
from exactbayes.report.writers import WriterOptions, result_parts
from exactbayes.report.writers.result_kinds import numbers_in

Role: TypeAlias = Literal["title", "preface", "answer", "step", "note"]

COLUMN_GAP = 2
_BAR_CELLS = 16
_DEEPEST_INDENT = 6
_MOST_FACTS_SHOWN = 12
_MOST_ANSWERS_REFERRED_TO = 12
_MOST_STATE_COLUMNS = 12
_SHORTENED = "Long numbers, formulas and tables are shortened here (…); --full gives them whole."


class Block(NamedTuple):
    """Parts that belong together, under an optional heading. An answer's block knows its `entries`."""

    role: Role
    parts: Sequence[Part] = ()
    heading: str | None = None
    entries: Sequence[Entry] = ()


def lay_out(report: Report, options: WriterOptions) -> list[Block]:
    """The title, the evidence that all entries share, the answers with any steps, and the notes."""
    page = _PageBuilder(options)
    if report.title:
        page.add("title", heading=report.title)
    for paragraph in filter(str.strip, (report.description or "").split("\n\n")):
        page.add("preface", [Prose(paragraph.strip())])
    first, *others = [entry.given for entry in report.entries] or [()]
    seen = [set(given) for given in others]
    page.common = dict.fromkeys(fact for fact in first if all(fact in given for given in seen))
    if page.common:
        page.add("preface", [page.given(list(page.common))])
    if any(entry.settings for entry in report.entries):
        page.add_sweep(report.entries)
    else:
        for entry in report.entries:
            page.add_entry(entry)
    return page.finished(report.notes)


def lay_out_steps(steps: Sequence[Step], options: WriterOptions) -> list[Block]:
    page = _PageBuilder(options)
    page.add_steps(steps)
    return page.finished([])


def plain(part: Inline) -> str:
    """Any inline part as one line of text."""
    if isinstance(part, str | Code):
        return one_line(part if isinstance(part, str) else part.text)
    if isinstance(part, Bar):
        cells, eighths = divmod(round(part.share * _BAR_CELLS * 8), 8)
        return ("█" * cells + EIGHTHS[eighths]).rstrip()
    return linear(part)


def runs_of(equation: Equation) -> list[list[Math]]:
    """Each relation with its side, as a line of a long equation. Short ones, as in `= 3/5 = 0.6`, share a line."""
    runs: list[list[Math]] = []
    for sign, side in equation.links:
        if not runs or is_tall(side) or sum(map(typeset_width, [*runs[-1], side])) > LINE_WIDTH // 2:
            runs.append([])
        runs[-1] += [Sign(sign), side]
    return runs


def lines_of(equation: Equation) -> list[list[Inline]]:
    """The lines of a typeset equation: one where it fits, and otherwise one for each side."""
    first = equation.first
    links = [Row((Words(""), *run), Binding.RELATION) for run in runs_of(equation)]
    start = typeset_width(first) if isinstance(first, Math) else width_of(plain(first))
    remark: list[Inline] = [f" ({equation.remark})"] if equation.remark else []
    if start + sum(map(typeset_width, links)) <= LINE_WIDTH:
        return [[first, *links, *remark]]
    lines: list[list[Inline]] = [[side] for side in (first, *links)]
    if links and start <= LINE_WIDTH // 8:
        lines[:2] = [[first, links[0]]]
    return [*lines[:-1], lines[-1] + remark]


def body_rows(table: Table) -> list[tuple[Inline, ...] | None]:
    """The rows and any total. None stands for rows left out."""
    return [*table.rows, table.total] if table.total else table.rows


def all_rows(table: Table) -> list[tuple[Inline, ...]]:
    """The header, the rows and any total."""
    return [row for row in (table.header, *table.rows, table.total) if row is not None]


def flush_right(table: Table) -> list[bool]:
    """For each column, whether it holds quantities."""
    body = [row for row in table.rows if row is not None]
    return [any(_is_quantity(row[column]) for row in body) for column in range(len(table.header))]


def _is_quantity(cell: Inline) -> bool:
    """Whether a cell is a number or a formula, and not a name or an event."""
    if not isinstance(cell, Math):
        return False
    start = first_of(cell)
    is_word = isinstance(start, Words) or (isinstance(cell, Letter) and len(cell.text) > 1)
    return not is_word and (binding_of(cell) > Binding.RELATION or not isinstance(start, Letter))


class _PageBuilder:
    """Gathers blocks, and shortens and refits their parts on the way."""

    def __init__(self, options: WriterOptions) -> None:
        self.options = options
        self.common: dict[str, None] = {}
        self._blocks: list[Block] = []
        self._places: dict[Step, tuple[Entry, int]] = {}
        self._recent: deque[tuple[Entry, set[Step]]] = deque(maxlen=_MOST_ANSWERS_REFERRED_TO)
        self._is_cut = False

    def add(
        self, role: Role, parts: Sequence[Part] = (), heading: str | None = None, entries: Sequence[Entry] = ()
    ) -> None:
        fitted = [piece for part in parts for piece in self._fitted(with_parts(part, self._shortened))]
        self._blocks.append(Block(role, fitted, heading, entries))

    def finished(self, notes: list[str]) -> list[Block]:
        lines = [Prose(f"Note: {note}") for note in notes]
        if self._is_cut:
            lines.append(Prose(_SHORTENED))
        return [*self._blocks, Block("note", lines)] if lines else self._blocks

    def given(self, facts: list[str]) -> Prose:
        most = len(facts) if self.options.whole else _MOST_FACTS_SHOWN
        self._is_cut |= len(facts) > most
        return Prose(f"Given {listing(facts, most)}.")

    def add_entry(self, entry: Entry) -> None:
        parts, is_cut = result_parts.shown(entry.query, entry.result, self.options.whole)
        self._is_cut |= is_cut
        if own := [fact for fact in entry.given if fact not in self.common]:
            parts.append(self.given(own))
        heading = ", ".join(filter(None, [entry.label, entry.setting_text])) or None
        self.add("answer", parts + _assumptions([entry]), heading, [entry])
        if self.options.steps:
            self.add_steps(entry.steps, entry)

    def add_steps(self, steps: Sequence[Step], entry: Entry | None = None) -> None:
        """Steps that an earlier answer has shown are only referred to."""
        shown: list[Step] = []
        for is_known, run in groupby(steps, self._places.__contains__):
            group = list(run)
            shown += [self._reference(group)] if is_known else group
        for position, step in enumerate(shown, 1):
            self.add("step", step.parts, f"{position}. {step.title}" if len(shown) > 1 else step.title)
        if entry is not None:
            self._places |= {step: (entry, position) for position, step in enumerate(shown, 1)}
            self._recent.append((entry, set(steps)))

    def _reference(self, steps: Sequence[Step]) -> Step:
        """Where some steps stand, or else a recent answer that went through them all."""
        runs = [list(run) for _, run in groupby(map(self._places.__getitem__, steps), lambda place: id(place[0]))]
        owner = next((entry for entry, known in self._recent if known.issuperset(steps)), None)
        title = steps[0].title if len(steps) == 1 else "As before"
        if owner and len(runs) > 1:
            return Step(title, [Prose("See ", "the working of ", *_named(owner), " above.")])
        words: list[Inline] = []
        for run in runs:
            places = [place for _, place in run]
            is_range = len(places) > 2 and places == list(range(places[0], places[-1] + 1))
            numbers = f"{places[0]} to {places[-1]}" if is_range else listing(map(str, places))
            words += [", and ", f"{'steps' if len(places) > 1 else 'step'} {numbers} of ", *_named(run[0][0])]
        return Step(title, [Prose("See ", *words[1:], " above.")])

    def add_sweep(self, entries: Sequence[Entry]) -> None:
        """One table with a row for each setting. Long tables, and the working, follow setting by setting."""
        settings: list[tuple[str, ...] | None] = list(dict.fromkeys(map(_setting, entries)))
        if len(settings) > LONGEST_TABLE and not self.options.whole:
            settings[result_parts.ROWS_KEPT // 2 : -result_parts.ROWS_KEPT // 2] = [None]
            self._is_cut = True
        wanted = set(settings)
        kept = [entry for entry in entries if _setting(entry) in wanted]
        columns: list[tuple[Inline, dict[tuple[str, ...], Math]]] = []
        apart = []
        for series in by_query(kept):
            tables = [entry.result for entry in series if isinstance(entry.result, results.TableResult)]
            if any(len(table.rows) > _MOST_STATE_COLUMNS for table in tables):
                apart += series
            else:
                columns += _columns(series).items()
        if columns:
            constants = list(entries[0].settings)
            rows = [key and [*key, *(cells.get(key, "") for _, cells in columns)] for key in settings]
            table = Table([*constants, *(heading for heading, _ in columns)], rows, keys=len(constants))
            remark = result_parts.remark_on(number for entry in kept for number in numbers_in(entry.result))
            remarks = [Prose(f"Where only a decimal is given: {remark}.")] if remark else []
            self.add("answer", [table, *remarks, *_assumptions(kept)], entries=entries)
        for entry in apart:
            self.add_entry(entry)
        for entry in kept if self.options.steps else ():
            if entry.steps and not any(entry is other for other in apart):
                self.add_entry(entry)

    def _shortened(self, math: Math) -> Math:
        short = math if self.options.whole else shortened(math)
        self._is_cut |= short != math
        return short

    def _fits(self, table: Table) -> bool:
        columns = zip(*all_rows(table), strict=True)
        widths = [max(width_of(plain(cell)) for cell in column) + COLUMN_GAP for column in columns]
        return sum(widths) - COLUMN_GAP + _DEEPEST_INDENT <= self.options.width

    def _fitted(self, part: Part) -> Iterator[Part]:
        """A table that is too wide loses its bars, is continued under its keys, or becomes a line for each row."""
        if not isinstance(part, Table) or self._fits(part):
            yield part
            return
        count = len(part.header)
        if any(isinstance(row[-1], Bar) for row in all_rows(part)):
            yield from self._fitted(_selected(part, range(count - 1)))
        elif 0 < part.keys < count - 1:
            groups = [list(range(part.keys + 1))]
            for column in range(part.keys + 1, count):
                if not self._fits(_selected(part, [*groups[-1], column])):
                    groups.append(list(range(part.keys)))
                groups[-1].append(column)
            yield from (piece for group in groups for piece in self._fitted(_selected(part, group)))
        else:
            for row in body_rows(part):
                words: list[Inline] = []
                for heading, cell in zip(part.header, row or (), strict=False):
                    if cell != "":
                        words += ["; ", heading, " = " if heading != "" else "", cell]
                yield Prose(*words[1:] or ["…"])


def _selected(table: Table, columns: Sequence[int]) -> Table:
    header, total, *rows = (row and [row[i] for i in columns] for row in (table.header, table.total, *table.rows))
    return Table(header or (), rows, total, table.keys)


def _named(entry: Entry) -> list[Inline]:
    return [Code(entry.query), f" with {entry.setting_text}" if entry.settings else ""]


def _setting(entry: Entry) -> tuple[str, ...]:
    return tuple(entry.settings.values())


def _assumptions(entries: Sequence[Entry]) -> list[Part]:
    conditions = dict.fromkeys(condition for entry in entries for condition in entry.conditions)
    return [Prose("This holds when ", n.listed(conditions), ".")] if conditions else []


def _columns(series: list[Entry]) -> dict[Inline, dict[tuple[str, ...], Math]]:
    """One query's columns in the table of a sweep: one, or one for each state of a table."""
    title: Inline = series[0].label or Code(series[0].query)
    cells: dict[Inline, dict[tuple[str, ...], Math]] = {}
    for entry in series:
        columns: dict[Inline, Math]
        match entry.result:
            case results.TableResult(_, rows):
                columns = {Code(f"{plain(title)}: {', '.join(key)}"): both_forms(each) for key, each in rows.items()}
            case results.NumberResult(number):
                columns = {title: both_forms(number)}
            case result:
                columns = {title: result_parts.summary(result)}
        for heading, cell in columns.items():
            cells.setdefault(heading, {})[_setting(entry)] = cell
    return cells
