"""Pictures, notebooks, and steps in a report."""

import csv
import io
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from scipy import stats

import exactbayes as eb
from tests.report.explain.reading import ask
from tests.report.explain.test_densities import COIN
from tests.report.explain.test_finite import BURGLARY, DICE

HOSTILE = ["<script>", "50%_$", "a|b", "=1+1", r"\input{x}"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.words = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.words += data


def test_a_density_is_drawn_over_its_prior_with_the_interval_shaded():
    picture = ask(COIN, "interval(theta, 90%)").picture
    assert picture.posterior == pytest.approx(stats.beta(5, 7).pdf(picture.points), rel=1e-3)
    assert picture.prior == pytest.approx(stats.beta(2, 5).pdf(picture.points), rel=1e-3)
    assert picture.interval == pytest.approx(stats.beta(5, 7).interval(0.9), rel=1e-5)


def test_an_improper_prior_is_left_out_and_symbols_are_not_drawn():
    laws = {"rate": {"range": [0, "inf"], "density": "1/rate"}, "k": "Poisson(rate)"}
    picture = ask({"variables": laws}, "posterior(rate | k = 3)").picture
    assert picture.prior is None
    assert picture.posterior == pytest.approx(stats.gamma(3).pdf(picture.points), rel=1e-3)
    assert ask({"symbols": {"m": "real"}, "variables": {"z": "Normal(m, 1)"}}, "posterior(z)").picture is None


def test_hypotheses_are_bars():
    picture = ask(DICE, "P(die = 6)").picture
    assert (picture.prior, picture.posterior) == (pytest.approx([1 / 3] * 3), pytest.approx([0, 64 / 91, 27 / 91]))


def test_a_network_has_posteriors_in_its_nodes_and_loses_the_arrows_that_are_cut():
    nodes = {each.name: each for each in ask(BURGLARY, "P(Burglary | John, Mary)").picture.nodes}
    assert nodes["Alarm"].posterior["true"] == pytest.approx(0.760692, rel=1e-4)
    assert nodes["John"].observed == "true"
    assert [each.parents for each in ask(BURGLARY, "P(John | do(Alarm))").picture.nodes][2] == []


def test_an_open_path_is_marked():
    picture = ask(BURGLARY, "d_separated(Burglary, Earthquake | Mary)").picture
    assert list(picture.path) == ["Burglary", "Alarm", "Earthquake"]
    assert [each.name for each in picture.nodes if each.observed is not None] == ["Mary"]


def test_a_single_draw_is_given_once():
    spec = {"variables": {"p": "Beta(1, 1)", "k": "Binomial(9, p)"}, "observe": {"k": {"counts": {3: 2, 9: 1}}}}
    assert ask(spec, "mean(p)").given == ("k = 3 (2 times) and 9 (once)",)


def test_only_nodes_are_marked():
    assert ask(BURGLARY, "markov_blanket(John)").picture.marked == ["Alarm"]
    assert ask(BURGLARY, "arrows()").picture.marked == []


def test_a_report_shows_a_shared_step_once_and_each_answer_keeps_it():
    answers = eb.load(DICE | {"ask": ["posterior(die)", "mean(die)"]}).solve()
    report = answers.render(steps=True)
    assert report.count("Prior times likelihood") == 1
    assert "See steps 1 to 4 of posterior(die) above." in report
    assert "Prior times likelihood" in str(answers[1].steps)


def test_a_problem_shows_itself_in_a_notebook():
    page = Page(eb.loads(f"title: <b>Alarm\n{BURGLARY}observe: {{John: true}}")._repr_html_())
    assert {"table", "img"} <= page.tags - {"b"}
    assert all(words in page.words for words in ("<b>Alarm", "Given John = true.", "Earthquake"))
    assert "table" in Page(ask(DICE, "mean(die)").steps._repr_html_()).tags


def test_all_the_answers_as_one_frame():
    spec = {"variables": {"a": "Bernoulli(p)"}, "sweep": {"p": ["0.1", "0.2"]}, "ask": ["P(a)", "odds(a)"]}
    frame = eb.load(spec).solve().to_pandas()
    assert frame[["p", "query"]].to_numpy().tolist() == [[p, q] for p in ("0.1", "0.2") for q in ("P(a)", "odds(a)")]
    assert frame["decimal"].tolist() == pytest.approx([0.1, 1 / 9, 0.2, 1 / 4])


def test_hostile_text_stays_text_in_the_working():
    spec = {
        "title": " ".join(HOSTILE),
        "variables": {
            "<i>x": {"weight": dict(zip(HOSTILE, range(1, 6), strict=True))},
            "seen": "Bernoulli(0.9 if `<i>x` = '<script>' else 0.2)",
        },
        "observe": {"seen": "true"},
        "ask": ["posterior(`<i>x`)", "mode(`<i>x`)"],
    }
    answers = eb.load(spec).solve()
    for html in (
        answers.render("html", steps=True),
        MarkdownIt().enable("table").render(answers.render("markdown", steps=True)),
    ):
        page = Page(html)
        assert page.tags.isdisjoint({"script", "i"})
        assert all(each in page.words for each in HOSTILE)
    latex = answers.render("latex", steps=True)
    assert r"\input{x}" not in latex
    assert "50%" not in latex
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(answers.render("csv"))) for cell in row)
