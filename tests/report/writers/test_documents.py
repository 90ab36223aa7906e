import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from exactbayes.report.entries import Report
from exactbayes.report.notation.builders import maths
from exactbayes.report.notation.line_breaking import pieces, typeset_width
from exactbayes.report.notation.unicode_text import linear
from exactbayes.report.writers import WriterOptions, render
from exactbayes.report.writers.html_format import fragment
from tests.report.writers import reports

ON_ONE_LINE = [text.replace("\n", " ") for text in reports.AWKWARD]


def first_cells(html):
    table = ElementTree.fromstring(html).find(".//tbody")
    return ["".join(row[0].itertext()) for row in table]


@pytest.mark.parametrize("make", reports.REPORTS)
def test_html_is_well_formed_and_stands_alone(make):
    page = render(make(), "html", steps=True)
    body = ElementTree.fromstring(page[page.index("<body>") : page.index("</html>")].replace("<wbr>", ""))
    assert not {"script", "link", "img", "b"} & {element.tag for element in body.iter()}
    assert not re.search(r'(href|src)="[^#]|url\([^#]|@import', page)
    assert body.find(".//math") is not None


def test_text_stays_text_in_html():
    assert first_cells(fragment(reports.awkward(), WriterOptions(steps=True)).replace("<wbr>", "")) == ON_ONE_LINE


def test_a_fragment_styles_only_itself():
    (styles,) = re.findall("<style.*?>(.*?)</style>", fragment(reports.cookies(), WriterOptions()), re.DOTALL)
    selectors = [selector for line in styles.strip().splitlines() for selector in line.split("{")[0].split(",")]
    assert all(selector.strip().startswith(".exactbayes") for selector in selectors)


def test_text_stays_text_in_markdown():
    html = MarkdownIt().enable(["table", "strikethrough"]).render(render(reports.awkward(), "markdown", steps=True))
    assert first_cells(f"<div>{html}</div>") == ON_ONE_LINE
    assert set(re.findall(r"<(\w+)", html)) == {
        "h1",
        "h2",
        "h3",
        "p",
        "code",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }


@pytest.mark.parametrize("text", ["- a", "1. a", "+ a", "---", "> a", "    a", "[a]: b", "===", "~~~"])
def test_a_description_starts_no_markdown_block(text):
    html = MarkdownIt().render(render(Report((), description=text), "markdown"))
    assert ElementTree.fromstring(html).tag == "p"
    assert ElementTree.fromstring(html).text == text.strip()


def test_markdown_typesets_formulas():
    assert r"`mean(v)` = $\frac{n + 1}{n - 2}$" in render(reports.symbolic(), "markdown")


def test_a_long_formula_is_cut_into_pieces_and_loses_nothing():
    for entry in reports.enormous().entries[::2]:
        math = maths(entry.result.number)
        cut = pieces(math, 40)
        assert max(map(typeset_width, cut)) <= 44
        assert re.sub("[ ·]", "", "".join(map(linear, cut))) == re.sub("[ ·]", "", linear(math))


def compiled(source, engine, folder):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    (folder / "answers.tex").write_text(source, encoding="utf-8")
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "answers.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_latex_compiles_with_nothing_overflowing(engine, tmp_path):
    sources = [make() for make in reports.REPORTS if make is not reports.sweep] + [
        reports.awkward(["雨", "é θ", "дождь"])
    ]
    report = Report(tuple(entry for source in sources for entry in source.entries), sources[-1].title)
    assert "Overfull" not in compiled(render(report, "latex", steps=True), engine, tmp_path)


@pytest.mark.parametrize("make", [reports.enormous, reports.sweep])
def test_latex_compiles_whole(make, tmp_path):
    assert "Overfull" not in compiled(render(make(), "latex", whole=True), "pdflatex", tmp_path)
