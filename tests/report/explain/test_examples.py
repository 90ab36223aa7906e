"""Every example has its working, in every format."""

import json
from pathlib import Path

import pytest

import exactbayes as eb
from exactbayes.queries.query_catalogue import KINDS
from exactbayes.report import writers
from exactbayes.report.explain.explaining import QUERY_FORMATTERS
from exactbayes.report.plots import figures
from tests.report.explain.reading import false_equations, false_formulas, text

SPECS = Path(__file__).parents[3] / "specs"


@pytest.mark.parametrize("path", sorted(SPECS.glob("*/*.yaml")), ids=lambda path: path.stem)
def test_the_working_ends_at_the_answer_and_its_arithmetic_holds(path, monkeypatch):
    problem = eb.load(path)
    answers, variables = problem.solve(), problem.statement.base.model.variables
    for answer in answers:
        assert answer.steps[-1].value is answer.result
        assert all(each.parts for each in answer.steps)
        assert "in one piece" not in text(answer)
        assert "disagree" not in text(answer)
        assert false_equations(answer.steps)[0] == []
        assert false_formulas(answer.steps, variables)[0] == []
    # Drawing is slow, and has tests of its own.
    monkeypatch.setattr(figures, "exhibits", lambda _: [])
    for name in writers.FORMATS:
        with_steps = answers.render(name, steps=True)
        assert len(with_steps) > len(answers.render(name)) or name == "csv"
    assert all(each["steps"] for each in json.loads(answers.render("json", steps=True))["answers"])


def test_every_formatter_is_that_of_a_query():
    assert set(QUERY_FORMATTERS) <= set(KINDS)


@pytest.mark.parametrize("name", ["networks/burglary", "mixed/two-suppliers", "regression/regression"])
def test_the_steps_do_not_depend_on_what_was_explained_before(name):
    first, second = (eb.load(SPECS / f"{name}.yaml").solve() for _ in range(2))
    forward = [text(each) for each in first]
    assert [text(each) for each in reversed(second)] == forward[::-1]
