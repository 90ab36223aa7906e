"""What is left of answers, steps and problems in a notebook that is not trusted."""

import re
from base64 import b64decode
from html.parser import HTMLParser

import pytest

import exactbayes as eb
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.html_format import fragment
from tests.report.writers import reports

# A part of what JupyterLab's sanitiser allows. It drops a style sheet whole, and does not check an image's source.
TAGS = "div section h1 h2 h3 p span i sub sup code table thead tbody tfoot tr th td figure img"
ATTRIBUTES = {"td": {"colspan"}, "img": {"alt", "src"}}
STYLES = {"display", "vertical-align", "text-align", "text-indent", "border-bottom", "color"}
URN = {"variables": {"a": "Bernoulli(2/13)", "b": "Bernoulli(1/2 if a else 1/3)"}, "ask": ["P(a)", "posterior(a | b)"]}


class Sanitised(HTMLParser):
    """The runs of text and the images of a fragment, all of which the sanitiser must let through."""

    def __init__(self, html):
        super().__init__()
        self.runs, self.images = [], []
        self.feed(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL))
        self.text = "".join(self.runs)

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        assert tag in TAGS.split()
        assert set(attributes) <= {"class", "style", *ATTRIBUTES.get(tag, ())}
        assert set(re.findall(r"([\w-]+):", attributes.get("style", ""))) <= STYLES
        if tag == "img":
            self.images.append(b64decode(attributes["src"].removeprefix("data:image/svg+xml;base64,")))

    def handle_data(self, data):
        self.runs.append(data)


@pytest.mark.parametrize("make", reports.REPORTS)
def test_the_sanitiser_takes_nothing_but_the_style_sheet(make):
    assert Sanitised(fragment(make(), WriterOptions(steps=True))).text.strip()


def test_answers_steps_and_problems_keep_their_fractions_and_pictures():
    problem = eb.load(URN)
    answers = problem.solve()
    assert "P(a) = 2/13" in Sanitised(answers._repr_html_()).text
    assert "2/13" in Sanitised(answers[1].steps._repr_html_()).text
    assert all(b"<svg" in Sanitised(each._repr_html_()).images[0] for each in (problem, answers))


def test_a_stacked_fraction_is_still_one_without_any_style():
    assert "((n + 1)/(n - 2))" in Sanitised(fragment(reports.symbolic(), WriterOptions())).text


def test_no_text_can_be_taken_for_tex():
    states = ["$1 or $2", r"\(x\)", r"\begin{a}b\end{a}"]
    answer = eb.load({"variables": {"price": {"weight": dict.fromkeys(states, 1)}}}).ask("mode(price)")
    for shown in (answer, answer.steps):
        page = Sanitised(shown._repr_html_())
        assert all(each in page.text for each in states)
        assert all(len(run) == 1 for run in page.runs if "$" in run or "\\" in run)


def test_a_plot_shows_itself_without_pyplot():
    assert eb.load(URN).solve().plot()._repr_png_().startswith(b"\x89PNG")
