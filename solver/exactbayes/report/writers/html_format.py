"""HTML: one file that needs no network and runs no script, or one element for a notebook."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from importlib.util import find_spec

from exactbayes.report.entries import Report
from exactbayes.report.notation.line_breaking import pieces
from exactbayes.report.notation.mathml import mathml
from exactbayes.report.notation.maths import Math
from exactbayes.report.notation.plain_html import html_text, plain_html
from exactbayes.report.notation.unicode_text import one_line
from exactbayes.report.pictures import Picture
from exactbayes.report.plots.figures import Exhibit, inline_svg, placed_exhibits, svg_uri
from exactbayes.report.steps import Bar, Code, Equation, Inline, Part, Step, Table
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.layout import Block, flush_right, lay_out, lay_out_steps, lines_of, plain

_HEADINGS = {"title": "h1", "answer": "h2", "step": "h3"}
_BAR_EMS = 9
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ max-width: 52rem; margin: 2.5rem auto; padding: 0 1.2rem; color: #1a202c; background: white; }}
body {{ font-family: Charter, "Bitstream Charter", Cambria, Georgia, serif; font-size: 17px; }}
@media print {{ body {{ margin: 0; font-size: 10pt; }} }}
</style>
</head>
<body>
{body}</body>
</html>
"""


def write(report: Report, options: WriterOptions) -> str:
    return _PAGE.format(title=escape(one_line(report.title or "Answers")), body=_FOR_A_PAGE.report(report, options))


def fragment(report: Report, options: WriterOptions) -> str:
    """One element for a notebook, whose styles touch nothing outside it."""
    return _FOR_A_NOTEBOOK.report(report, options)


def steps_fragment(steps: Sequence[Step]) -> str:
    """The working alone, as such an element."""
    return _FOR_A_NOTEBOOK.element((block, []) for block in lay_out_steps(steps, WriterOptions()))


def sections(blocks: Iterable[Block]) -> str:
    """Blocks without their pictures, for a page that links `page.css` itself."""
    return "".join(_FOR_A_PAGE.section(block, []) for block in blocks)


def overview_fragment(report: Report, parts: Sequence[Part], picture: Picture | None) -> str:
    """A problem before it is solved, as such an element."""
    shown = [Exhibit(picture, "The model", None)] if picture and find_spec("matplotlib") else []
    *opening, last = [*lay_out(report, WriterOptions()), Block("preface", parts)]
    return _FOR_A_NOTEBOOK.element([*((block, []) for block in opening), (last, shown)])


@dataclass(frozen=True)
class _HtmlWriter:
    """A page and a notebook differ in how they take a `formula`, a `bar` and a `picture`."""

    formula: Callable[[Math], str]
    bar: Callable[[Bar], str]
    picture: Callable[[Exhibit], str]

    def report(self, report: Report, options: WriterOptions) -> str:
        blocks = lay_out(report, options)
        return self.element(zip(blocks, placed_exhibits(report, [block.entries for block in blocks]), strict=True))

    def element(self, blocks: Iterable[tuple[Block, Sequence[Exhibit]]]) -> str:
        styles = files("exactbayes.report.writers").joinpath("page.css").read_text(encoding="utf-8")
        body = "".join(self.section(*each) for each in blocks)
        return f'<div class="exactbayes tex2jax_ignore mathjax_ignore">\n<style>\n{styles}</style>\n{body}</div>\n'

    def section(self, block: Block, pictures: Sequence[Exhibit]) -> str:
        lines = [f'<section class="{block.role}">']
        if block.heading:
            lines.append(f"<{_HEADINGS[block.role]}>{html_text(block.heading)}</{_HEADINGS[block.role]}>")
        return "\n".join([*lines, *map(self._part, block.parts), *map(self.picture, pictures), "</section>\n"])

    def _part(self, part: Part) -> str:
        if isinstance(part, Table):
            return self._table(part)
        if isinstance(part, Equation):
            lines = "".join(f"<div>{self._inline(*line)}</div>" for line in lines_of(part))
            return f'<div class="equation">{lines}</div>'
        return f"<p>{self._inline(*part.parts)}</p>"

    def _table(self, table: Table) -> str:
        styles = [' class="right"' if is_right else "" for is_right in flush_right(table)]

        def line(cells: Iterable[Inline] | None, tag: str = "td") -> str:
            if cells is None:
                return f'<tr><td colspan="{len(styles)}">⋮</td></tr>\n'
            written = (f"<{tag}{style}>{self._inline(cell)}</{tag}>" for cell, style in zip(cells, styles, strict=True))
            return f"<tr>{''.join(written)}</tr>\n"

        head, body = line(table.header, "th"), "".join(map(line, table.rows))
        foot = f"<tfoot>{line(table.total)}</tfoot>" if table.total else ""
        return f'<div class="grid"><table>\n<thead>{head}</thead><tbody>\n{body}</tbody>{foot}</table></div>'

    def _inline(self, *parts: Inline) -> str:
        def written(part: Inline) -> str:
            if isinstance(part, str):
                return html_text(part)
            if isinstance(part, Code):
                return f"<code>{escape(one_line(part.text))}</code>"
            return self.bar(part) if isinstance(part, Bar) else self.formula(part)

        return "".join(map(written, parts))


_FOR_A_PAGE = _HtmlWriter(
    formula=lambda math: "<wbr>".join(f"<math>{mathml(piece)}</math>" for piece in pieces(math)),
    bar=lambda bar: f'<span class="bar" style="width: {bar.share * _BAR_EMS:.2f}em"></span>',
    picture=lambda shown: f'<figure aria-label="{escape(shown.title)}">{inline_svg(shown)}</figure>',
)
# Jupyter strips MathML, inline SVG and style sheets from a notebook that is not trusted.
_FOR_A_NOTEBOOK = _HtmlWriter(
    formula=plain_html,
    bar=lambda bar: f'<div style="color: #2b6cb0; text-align: left">{plain(bar)}</div>',
    picture=lambda shown: f'<figure><img alt="{escape(shown.title)}" src="{svg_uri(shown)}"/></figure>',
)
