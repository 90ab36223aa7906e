"""Markdown with pipe tables and `$` mathematics, as GitHub, Jupyter and pandoc read it."""

import re
from collections.abc import Iterable

from exactbayes.report.entries import Report
from exactbayes.report.notation import maths as m
from exactbayes.report.notation.tex import tex
from exactbayes.report.notation.unicode_text import linear, one_line
from exactbayes.report.steps import Bar, Code, Equation, Inline, Part, Table
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.layout import Block, body_rows, flush_right, lay_out, lines_of, plain, runs_of

_HEADINGS = {"title": "#", "answer": "##", "step": "###"}
# An opening bracket is harmless alone, and escaped it would start a formula for some readers.
_MARKUP = re.compile(r"[\\`*_\]<>|$&~#^]")
_LIST_START = re.compile(r"^(\d*)([-+=.):])(?![\d.])")
_SAFE_IN_TEX = re.compile(r"[A-Za-z0-9 .,:;()+/=-]*|[Α-ω]")


def write(report: Report, options: WriterOptions) -> str:
    return "\n\n".join(paragraph for block in lay_out(report, options) for paragraph in _block(block)) + "\n"


def _block(block: Block) -> list[str]:
    heading = [f"{_HEADINGS[block.role]} {_escaped(block.heading)}"] if block.heading else []
    return heading + [_part(part) for part in block.parts]


def _part(part: Part) -> str:
    if isinstance(part, Table):
        return _table(part)
    return _equation(part) if isinstance(part, Equation) else _paragraph(part.parts)


def _paragraph(parts: Iterable[Inline]) -> str:
    return _LIST_START.sub(r"\1\\\2", "".join(map(_inline, parts)).strip())


def _equation(equation: Equation) -> str:
    first, links = equation.first, equation.links
    if not isinstance(first, m.Math) or not all(map(_is_safe, [first, *(side for _, side in links)])):
        chain = [part for sign, side in links for part in (f" {sign} ", side)]
        return _paragraph([first, *chain, f" ({equation.remark})" if equation.remark else ""])
    sides = [" ".join(map(tex, run)) for run in runs_of(equation)]
    body = " ".join([tex(first), *sides])
    if len(sides) > 1 and len(lines_of(equation)) > 1:
        body = "\\begin{aligned}\n" + tex(first) + " &" + " \\\\\n&".join(sides) + "\n\\end{aligned}"
    return f"$$\n{body}\n$$" + (f"\n\n({_escaped(equation.remark)})" if equation.remark else "")


def _table(table: Table) -> str:
    def line(cells: Iterable[Inline]) -> str:
        return "| " + " | ".join(map(_cell, cells)) + " |"

    rule = "|" + "".join(" ---: |" if is_right else " :--- |" for is_right in flush_right(table))
    gap = ["⋮", *[""] * (len(table.header) - 1)]
    return "\n".join([line(table.header), rule, *(line(gap if row is None else row) for row in body_rows(table))])


def _cell(cell: Inline) -> str:
    # Readers disagree on whether `\|` inside a code span keeps its backslash.
    return _escaped(cell.text) if isinstance(cell, Code) and "|" in cell.text else _inline(cell)


def _inline(part: Inline) -> str:
    if isinstance(part, str | Bar):
        return _escaped(plain(part))
    if isinstance(part, Code):
        fence = "`" * (1 + max(map(len, re.findall("`+", part.text)), default=0))
        padding = " " if len(fence) > 1 else ""
        return f"{fence}{padding}{one_line(part.text)}{padding}{fence}"
    return f"${tex(part).strip()}$" if _needs_tex(part) and _is_safe(part) else _escaped(linear(part))


def _needs_tex(math: m.Math) -> bool:
    """Numbers and words read as well without it, and better in the raw file."""
    return isinstance(math, m.Letter | m.Scripted | m.Root | m.Array) or any(map(_needs_tex, m.parts_of(math)))


def _is_safe(math: m.Math) -> bool:
    """MathJax and KaTeX share no way to escape text, so a formula with odd text in it is written plainly."""
    if isinstance(math, m.Words | m.Letter):
        return bool(_SAFE_IN_TEX.fullmatch(math.text))
    return all(map(_is_safe, m.parts_of(math)))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
