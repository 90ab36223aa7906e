"""The steps are the solver's own records: they follow it when it errs, and are withheld when its two runs differ."""

import ast
from dataclasses import replace
from fractions import Fraction as F  # noqa: N817
from pathlib import Path

import pytest

import exactbayes as eb
from exactbayes.inference import engine, variable_elimination
from exactbayes.inference.engine import Engine
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering import lowering
from exactbayes.queries import moments
from exactbayes.queries.query import QueryKind, Takes
from exactbayes.queries.query_catalogue import KINDS
from exactbayes.report import explain
from exactbayes.report.explain.explaining import RECORD_FORMATTERS
from exactbayes.report.steps import Prose, Step
from tests.inference import enumeration_engine
from tests.report.explain.reading import ask, columns, false_equations, step, text
from tests.report.explain.test_finite import BURGLARY, DICE

COIN = {"variables": {"p": "Beta(2, 2)", "heads": "Binomial(10, p)"}, "observe": {"heads": 7}}


def test_the_steps_and_the_answer_move_together_under_a_fault(monkeypatch):
    query = "P(Burglary | John, Mary)"
    sound = ask(BURGLARY, query)
    table = columns(step(sound, "Sum out Alarm"))
    honest = lowering.cpd_factors

    def faulty(variable, *arguments, **options):
        factors = honest(variable, *arguments, **options)
        return [Factor.of(each.scope, each.cells() ** 2) for each in factors] if variable.name == "John" else factors

    monkeypatch.setattr(lowering, "cpd_factors", faulty)
    answer = ask(BURGLARY, query)
    assert answer.value != sound.value
    assert columns(step(answer, "Sum out Alarm")) != table
    assert columns(step(answer, "Normalise"))["posterior"][0] == pytest.approx(answer.value, rel=1e-5)
    wrong, compared = false_equations(answer.steps)
    assert compared
    assert wrong == []


@pytest.mark.parametrize(
    ("spec", "query"),
    [(BURGLARY, "P(Burglary | John)"), (DICE, "posterior(die)"), (DICE, "sd(die)"), (COIN, "mean(p)")],
)
def test_no_steps_are_shown_for_an_answer_that_they_do_not_reach(spec, query, monkeypatch):
    honest = variable_elimination.marginal

    def faulty(*arguments):
        found = honest(*arguments)
        return replace(found, cells=[*found.cells[:-1], 2 * found.cells[-1]])

    monkeypatch.setattr(variable_elimination, "marginal", faulty)
    assert [each.title for each in ask(spec, query).steps] == ["The steps disagree with the answer"]


def test_a_new_query_has_steps_without_a_formatter(monkeypatch):
    def twice(conditioned, subject):
        return 2 * moments.mean(conditioned, subject)

    monkeypatch.setitem(KINDS, "twice", QueryKind("twice", (Takes.NUMBER,), twice))
    answer = ask(DICE, "twice(die)")
    assert columns(step(answer, "Prior times likelihood"))["posterior"] == [0, F(64, 91), F(27, 91)]
    assert "twice(die) = 1200/91" in text(answer)


def test_another_engine_has_the_steps_of_its_own_records(monkeypatch):
    monkeypatch.setattr(engine, "SPECIAL_ENGINES", [Engine(enumeration_engine.__name__, lambda *_: True)])
    monkeypatch.setitem(
        RECORD_FORMATTERS,
        enumeration_engine.Enumerated,
        lambda record: [Step("Enumerate", [Prose(f"There are {record.worlds} possible worlds.")])],
    )
    answer = eb.loads(BURGLARY).ask("P(Burglary | John, Mary)")
    assert [each.title for each in answer.steps] == ["Enumerate", "The answer"]
    assert "There are 8 possible worlds." in text(answer)


def test_the_formatters_call_no_inference():
    solving = {"marginal", "marginalise", "eliminate", "contract", "weights", "expectations", "cpd_factors"}
    solving |= {"Lowering", "FactorGraph", "Derivation", "Elimination", "Situation", "weights_before", "distribution"}
    solving |= {"design_of", "line_of", "sample_of", "quadratic_of", "scaled_square", "shares", "posteriors_of"}
    for path in Path(explain.__file__).parent.parent.glob("*/*.py"):
        calls = [node.func for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Call)]
        names = {each.attr if isinstance(each, ast.Attribute) else ast.unparse(each) for each in calls}
        assert names.isdisjoint(solving), path.name
