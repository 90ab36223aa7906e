"""Assumptions and notes belong to one run, and come back with its value."""

import exactbayes as eb
from exactbayes.queries.evaluation import solve
from exactbayes.runtime import Settings

SPEC = {
    "symbols": {"a": "positive"},
    "variables": {"x": "Pareto(shape=a, scale=1)", "coin": "Bernoulli(1/2)"},
    "ask": ["mean(x)", "P(coin)"],
}


def conditioned_and_questions():
    statement = eb.load(SPEC).statement
    return statement.conditioned(statement.base, None, Settings()), statement.base.questions


def test_one_answer_leaves_no_assumption_to_the_next():
    conditioned, questions = conditioned_and_questions()
    assert [len(solve(conditioned, each.formula).assumptions) for each in questions] == [1, 0]
    assert conditioned.recorder.caveats == ((), ())


def test_a_part_of_a_run_shares_its_notes_and_work_aside_returns_them():
    conditioned, _ = conditioned_and_questions()
    conditioned.nested().recorder.note("Shared.")
    _, caveats = conditioned.aside(lambda run: run.recorder.note("Returned."))
    assert caveats.notes == ("Returned.",)
    assert conditioned.recorder.caveats.notes == ("Shared.",)
