import subprocess
import sys

import pytest
from flint import fmpq

import exactbayes as eb
from exactbayes.errors import InputError
from exactbayes.queries import results
from exactbayes.report.entries import Entry, Report
from exactbayes.report.notation.unicode_text import width_of
from exactbayes.report.writers import render
from exactbayes.report.writers.text_format import steps_text
from tests.report.writers import reports
from tests.report.writers.reports import number, single, table


def shown(result, **options):
    return render(Report((Entry("q", result),)), "text", **options)


def test_the_cookie_problem():
    assert render(reports.cookies(), "text").splitlines() == [
        "The cookie problem",
        "One vanilla cookie is drawn from one of two bowls.",
        "Given x = vanilla.",
        "",
        "posterior(H)",
        "  H       probability  decimal",
        "  ──────  ───────────  ───────",
        "  bowl 1          3/5  0.6      ████████████████",
        "  bowl 2          2/5  0.4      ██████████▋",
        "",
        "evidence() = 5/8 = 0.625",
    ]


@pytest.mark.parametrize("width", [60, 100])
@pytest.mark.parametrize("make", [make for make in reports.REPORTS if make is not reports.awkward])
def test_lines_keep_to_the_width(make, width):
    assert max(map(width_of, render(make(), "text", steps=True, width=width).splitlines())) <= width


def test_wide_characters_line_up():
    rows = shown(table("天気", {"雨": 1, "cloudy": 1, "e\u0301te\u0301": 1})).splitlines()[3:]
    assert {width_of(row[: row.index("1/3")]) for row in rows} == {18}


def test_a_long_table_keeps_its_most_probable_rows():
    result = table("N", {size: 1 + 1000 * (500 <= size < 520) for size in range(1000)})
    short, whole = shown(result), shown(result, whole=True)
    assert [line.split()[0] for line in short.splitlines() if "/" in line] == [str(size) for size in range(500, 520)]
    assert "20 most probable of 1,000 rows, which hold about 95.3%" in short
    assert "--full" in short
    assert whole.count("/") == 1000
    assert "--full" not in whole


def test_a_long_fraction_is_whole_only_on_request():
    result = results.NumberResult(number(1, 10**5000))
    assert shown(result).startswith("q = 1 × 10⁻⁵⁰⁰⁰\n  exactly 1/100000…000000\n")
    assert "1/1" + "0" * 5000 in shown(result, whole=True)


def test_decimals_say_how_sure_they_are(monkeypatch):
    assert shown(results.NumberResult(number(1, 3, decimal_only=True))) == "q ≈ 0.333333  (digits proved)\n"
    assert "digits proved" in shown(table("X", {"a": 1, "b": 2}, decimal_only=True))
    monkeypatch.setattr("exactbayes.queries.number.is_estimated", lambda _: True)
    assert "estimated, not proved" in shown(results.IntervalResult(number(0), number(1, 3, decimal_only=True)))


def test_a_sweep_is_one_table_and_is_continued_when_narrow():
    lines = render(reports.sweep(), "text").splitlines()
    assert lines[2].startswith("most")
    assert " ".join(lines[4].split()) == "500 500/3 ≈ 166.667 [60, 400] 1/2 = 0.5 1/2 = 0.5"
    assert len(lines) == 7
    assert render(reports.sweep(), "text", width=50).count("most") == 2


def test_a_long_sweep_keeps_both_ends():
    text = render(Report(tuple(single("q", i, settings={"k": str(i)}) for i in range(500))), "text")
    assert [line.split()[0] for line in text.splitlines()[10:15]] == ["8", "9", "⋮", "490", "491"]


def test_a_large_family_is_set_out_in_grids():
    row = tuple(number(i, 10**30 + 1) for i in range(1, 4))
    family = results.FamilyResult("w", "MultivariateNormal", {"mean": row, "covariance": (row, row, row)})
    assert "w ~ MultivariateNormal(mean, covariance)" in shown(family)
    assert "covariance, rounded" in shown(family)
    assert shown(family, whole=True).count(str(10**30 + 1)) == 12


def test_conditions_notes_and_evidence_of_one_query():
    text = render(reports.symbolic(), "text")
    assert "mean(v) = (n + 1)/(n - 2)\n  This holds when n > 2." in text
    assert text.endswith("Note: The prior is improper.\n")
    report = Report((single("a", 1, given=("X = 1", "Y = 2")), single("b", fmpq(1, 2), given=("X = 1",))))
    assert render(report, "text") == "Given X = 1.\n\na = 1\n  Given Y = 2.\n\nb = 1/2 = 0.5\n"


def test_escape_codes_come_only_from_colour():
    report = reports.awkward(["\x1b[31mred", "bell\a"])
    assert not {"\x1b", "\a"} & set(render(report, "text", steps=True))
    assert "\x1b[1m" in render(report, "text", colour=True)


def test_steps_alone():
    text = steps_text(reports.cookies().entries[0].steps)
    assert text.startswith("1. Weigh each hypothesis\n")
    assert text.endswith("= (1/2 × 3/4)/(5/8)\n      = 3/5 = 0.6\n")


def test_an_unknown_format_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean `latex`"):
        render(reports.cookies(), "latx")


def test_rationals_import_nothing_heavy():
    script = """
import sys
from flint import fmpq
from exactbayes.queries import number, results
from exactbayes.report.entries import Entry, Report
from exactbayes.report.writers import render
table = results.TableResult(("X",), {("a",): number.Number(fmpq(1, 3), 6)})
for format in ("text", "json", "csv", "markdown", "latex"):
    render(Report((Entry("q", table),)), format)
print(sorted({"sympy", "scipy", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_list_of_long_fractions_has_its_decimals_first():
    answer = eb.load({"variables": {"b[i in 1..2]": "Bernoulli(1/(2 + i^150))"}}).ask("mean(b)")
    assert answer.render().startswith("mean(b) ≈ {0.333333, 7.00649 × 10⁻⁴⁶}\n  exactly {1/3, 1/142724…746626}\n")
