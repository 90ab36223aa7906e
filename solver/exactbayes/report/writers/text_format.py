"""Plain text, wrapped to the width of a terminal and perhaps in colour."""

import re
from collections.abc import Sequence

from exactbayes.report.entries import Report
from exactbayes.report.notation.unicode_text import one_line, width_of
from exactbayes.report.steps import Bar, Code, Equation, Part, Prose, Step, Table
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.layout import (
    COLUMN_GAP,
    Block,
    all_rows,
    flush_right,
    lay_out,
    lay_out_steps,
    plain,
    runs_of,
)

_BOLD, _FAINT, _BLUE = "1", "2", "34"
_INDENT = "  "
# A formula breaks before an operator, and otherwise after a comma.
_FORMULA_BREAKS = re.compile(r" (?=[-+×=≈|] | for )|(?<=[,;]) |(?<=\)) (?=[PpEfL][(₀-₉])")


def write(report: Report, options: WriterOptions) -> str:
    return _TextWriter(options).document(lay_out(report, options), step_indent=_INDENT)


def steps_text(steps: Sequence[Step], *, whole: bool = False) -> str:
    """The working alone."""
    options = WriterOptions(whole=whole)
    return _TextWriter(options).document(lay_out_steps(steps, options), step_indent="")


class _TextWriter:
    """Sets blocks as lines of at most the terminal's width."""

    def __init__(self, options: WriterOptions) -> None:
        self._width = options.width
        self._colour = options.colour

    def document(self, blocks: list[Block], step_indent: str) -> str:
        lines: list[str] = []
        was_short = False
        for block in blocks:
            written = self._block(block, step_indent if block.role == "step" else "")
            is_short = block.role == "answer" and len(written) == 1
            if lines and block.role != "preface" and not (is_short and was_short):
                lines.append("")
            lines += written
            was_short = is_short
        return "".join(f"{line}\n" for line in lines)

    def _block(self, block: Block, indent: str) -> list[str]:
        lines = []
        if block.heading:
            heading = self._wrapped(one_line(block.heading).split(" "), indent, indent)
            lines = [self._styled(line, _BOLD) for line in heading]
            indent += _INDENT
        for previous, part in zip([None, *block.parts], block.parts, strict=False):
            if isinstance(previous, Table) and (block.role == "step" or isinstance(part, Table)):
                lines.append("")
            is_displayed = block.role == "step" and not isinstance(part, Prose)
            lines += self._part(part, indent + _INDENT if is_displayed else indent)
            if previous is None and block.role == "answer" and not isinstance(part, Table):
                indent += _INDENT
        return [self._styled(line, _FAINT) for line in lines] if block.role == "note" else lines

    def _part(self, part: Part, indent: str) -> list[str]:
        if isinstance(part, Equation):
            return self._equation(part, indent)
        if isinstance(part, Table):
            return [indent + line for line in self._table(part)]
        words = [""]
        for piece in part.parts:
            first, *others = plain(piece).split(" ") if isinstance(piece, str) else self._terms(plain(piece), indent)
            words[-1] += first
            words += others
        has_code = any(isinstance(piece, Code) for piece in part.parts)
        return self._wrapped(words, indent, indent + _INDENT if has_code else indent)

    def _terms(self, formula: str, indent: str) -> list[str]:
        return [formula] if len(indent) + width_of(formula) < self._width // 2 else self._pieces(formula)

    def _pieces(self, formula: str) -> list[str]:
        """A formula cut where a line may break, which is not inside a short pair of brackets."""
        pieces: list[str] = []
        for piece in _FORMULA_BREAKS.split(formula):
            is_open = bool(pieces) and sum(map(pieces[-1].count, "([")) > sum(map(pieces[-1].count, ")]"))
            if is_open and width_of(pieces[-1] + piece) < self._width * 2 // 3:
                pieces[-1] += f" {piece}"
            else:
                pieces.append(piece)
        return pieces

    def _equation(self, equation: Equation, indent: str) -> list[str]:
        first = plain(equation.first)
        links = ["".join(map(plain, run)).strip() for run in runs_of(equation)]
        remark = f"  ({equation.remark})" if equation.remark else ""
        line = indent + " ".join([first, *links]) + remark
        if width_of(line) <= self._width:
            return [line]
        lines = []
        hanging = lead = indent + _INDENT
        if links and width_of(first) <= self._width // 4:
            lead, hanging = f"{indent}{first} ", indent + " " * (width_of(first) + 1)
        else:
            lines = self._wrapped(self._pieces(first), indent, hanging)
        for link in links:
            lines += self._wrapped(self._pieces(link), lead, hanging + _INDENT)
            lead = hanging
        fits = width_of(lines[-1] + remark) <= self._width
        return [*lines[:-1], lines[-1] + remark] if fits or not remark else [*lines, hanging + remark.strip()]

    def _table(self, table: Table) -> list[str]:
        rows = all_rows(table)
        texts = [[plain(cell) for cell in row] for row in rows]
        widths = [max(map(width_of, column)) for column in zip(*texts, strict=True)]
        right = flush_right(table)
        gap = " " * COLUMN_GAP

        def line(position: int) -> str:
            cells = []
            for cell, text, width, is_right in zip(rows[position], texts[position], widths, right, strict=True):
                padding = " " * (width - width_of(text))
                shown = self._styled(text, _BLUE) if isinstance(cell, Bar) else text
                cells.append(padding + text if is_right else shown + padding)
            return gap.join(cells).rstrip()

        has_text = [
            any(not isinstance(cell, Bar) and cell != "" for cell in column) for column in zip(*rows, strict=True)
        ]
        rules = (("─" if is_ruled else " ") * width for is_ruled, width in zip(has_text, widths, strict=True))
        rule = self._styled(gap.join(rules).rstrip(), _FAINT)
        body = map(line, range(1, len(rows)))
        lines = [line(0), rule, *("⋮" if row is None else next(body) for row in table.rows)]
        return [*lines, rule, next(body)] if table.total else lines

    def _wrapped(self, words: list[str], lead: str, hanging: str) -> list[str]:
        lines, used = [[lead + words[0]]], width_of(lead + words[0])
        for word in words[1:]:
            used += 1 + width_of(word)
            if used > self._width and word:
                lines.append([hanging + word.lstrip()])
                used = width_of(lines[-1][0])
            else:
                lines[-1].append(word)
        return [" ".join(line).rstrip() for line in lines]

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour and text else text
