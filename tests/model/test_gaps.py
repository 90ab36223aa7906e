"""Formulas of real variables and counts that have no value on some branch."""

import pytest
import sympy

import exactbayes as eb

LAWS = {"X": "Uniform(-1, 3)", "K": "Poisson(1)", "t": "Beta(2, 2)"}


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("1/K", "divides by zero"),
        ("mod(5, K)", "divides by zero"),
        ("K^(-1)", "divides by zero"),
        ("log(K)", "logarithm"),
        ("factorial(K - 1)", "no factorial"),
        ("[5, 6, 7][K]", "no such item"),
        ("log(X)", "logarithm"),
        ("sqrt(X)", "no root"),
        ("X^(1/3)", "no root"),
        ("X^t", "no root"),
        ("sqrt(X) if X < 2 else 0", "no root"),
    ],
)
def test_a_gap_that_can_happen_is_an_error(formula, reason):
    for query in ("P(({}) < 1)", "mean({})", "median({})"):
        with pytest.raises(eb.NoAnswerError, match=reason):
            eb.load({"variables": LAWS}).ask(query.format(formula))
    for law in ("{}", "Normal({}, 1)", "({}) < 1", "1 if ({}) < 1 else 2"):
        with pytest.raises(eb.InputError, match=f"(?s)the law of `Y` is invalid.*{reason}"):
            eb.load({"variables": LAWS | {"Y": law.format(formula)}})


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("P(X > 0 and sqrt(X) < 1)", "1/4"),
        ("P(X < 0 or sqrt(X) < 1)", "1/2"),
        ("P(sqrt(X) < 1 | X > 0)", "1/3"),
        ("P(X > 0 | sqrt(X) < 1)", "1"),
        ("P(1/X > 1)", "1/4"),
        ("P(K > 0 and 1/K > 1/2)", "exp(-1)"),
        ("P(K = 1 | 1/K > 1/2)", "1"),
        ("mean([5, 6, 7][K] | K in 1..3)", "11/2"),
        ("P(guarded > 1)", "1/2"),
        ("mean(log(t/(1 - t)))", "0"),
    ],
)
def test_a_gap_that_is_ruled_out_is_none(query, expected):
    problem = eb.load({"variables": LAWS | {"guarded": "sqrt(X) if X > 0 else 0"}})
    assert problem.ask(query).value == sympy.sympify(expected)
