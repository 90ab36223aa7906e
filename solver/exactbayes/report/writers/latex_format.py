"""A LaTeX document for pdfLaTeX, LuaLaTeX or XeLaTeX."""

import re
from collections.abc import Iterable

from exactbayes.report.entries import Report
from exactbayes.report.notation.line_breaking import pieces
from exactbayes.report.notation.tex import escaped, tex
from exactbayes.report.steps import Bar, Code, Equation, Inline, Part, Table
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.layout import Block, flush_right, lay_out, lines_of

_TABLE_WIDTH = 92
# TeX reads a line of its input whole, into a buffer of fixed size.
_LONG_SOURCE_LINE = re.compile(r"(.{500,}?) ")
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[a4paper,margin=22mm]{geometry}
\usepackage{iftex,amsmath,booktabs,longtable,xcolor}
% \glyph sets a character, or its code where no font has it. For Chinese, Cyrillic and the like use LuaLaTeX.
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
  \newcommand\glyph[2]{\ifcsname u8:\detokenize{#2}\endcsname#2\else\texttt{[U+#1]}\fi}
\else
  \usepackage{fontspec}
  \newcommand\glyph[2]{\iffontchar\font"#1 #2\else{\sparefont\iffontchar\font"#1 #2\else\texttt{[U+#1]}\fi}\fi}
  \newcommand\tryfont[2]{\IfFontExistsTF{#1}{\gdef\sparefont{\fontspec{#1}}}{#2}}
  \newcommand\sparefont{\gdef\sparefont{}%
    \tryfont{Noto Serif CJK SC}{\tryfont{Noto Sans CJK SC}{\tryfont{Arial Unicode MS}{\tryfont{Microsoft YaHei}{}}}}%
    \sparefont}
\fi
\setlength\parindent{0pt}
\setlength\parskip{6pt}
\setlength\lineskip{5pt}
\setlength\lineskiplimit{3pt}
\setcounter{LTchunksize}{500}
\setlength\LTleft{1.5em}
\setlength\LTpre{8pt}
\setlength\LTpost{4pt}
\newcommand\sharebar[1]{\textcolor[HTML]{2B6CB0}{\rule{#1\dimexpr20mm\relax}{1.3ex}}}
\newcommand\formula[2]{{\leftskip#1\hangindent3em\everymath{\displaystyle}#2\par}}
\raggedright
\begin{document}
"""
_HEADINGS = {"title": "section", "answer": "subsection", "step": "subsubsection"}


def write(report: Report, options: WriterOptions) -> str:
    blocks = lay_out(report, options._replace(width=_TABLE_WIDTH))
    written = []
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous and previous.role == "step" and block.role == "answer":
            written.append(r"\bigskip\hrule")
        written.append(_block(block))
    body = "\n\n".join(written)
    return _PREAMBLE + "\n" + _LONG_SOURCE_LINE.sub("\\1\n", body) + "\n\n\\end{document}\n"


def _block(block: Block) -> str:
    heading = [rf"\{_HEADINGS[block.role]}*{{{escaped(block.heading)}}}"] if block.heading else []
    body = "\n\n".join([*heading, *map(_part, block.parts)])
    if block.role == "note":
        return f"\\bigskip{{\\small {body}\\par}}"
    return f"\\medskip\n{body}" if block.role == "answer" and not heading else body


def _part(part: Part) -> str:
    if isinstance(part, Table):
        return _table(part)
    if isinstance(part, Equation):
        indent = 0 if isinstance(part.first, Code) else 1.5
        lines = enumerate(lines_of(part))
        return "\n".join(rf"\formula{{{indent + 1 if i else indent:g}em}}{{{_inlines(line)}}}" for i, line in lines)
    return _inlines(part.parts)


def _table(table: Table) -> str:
    def line(cells: Iterable[Inline] | None) -> str:
        return (r"$\vdots$" if cells is None else " & ".join(map(_inline, cells))) + r" \\"

    columns = "".join("r" if is_right else "l" for is_right in flush_right(table))
    lines = [
        rf"{{\small\renewcommand\arraystretch{{1.5}}\begin{{longtable}}{{@{{}}{columns}@{{}}}}",
        rf"\toprule {line(table.header)} \midrule",
        *map(line, table.rows),
        *([rf"\midrule {line(table.total)}"] if table.total else []),
        r"\bottomrule \end{longtable}}",
    ]
    return "\n".join(lines)


def _inlines(parts: Iterable[Inline]) -> str:
    return "".join(map(_inline, parts))


def _inline(part: Inline) -> str:
    if isinstance(part, str):
        return escaped(part)
    if isinstance(part, Code):
        return rf"\texttt{{{escaped(part.text)}}}"
    if isinstance(part, Bar):
        return rf"\sharebar{{{part.share:.3f}}}"
    return r"\allowbreak ".join(rf"\({tex(piece)}\)" for piece in pieces(part))
