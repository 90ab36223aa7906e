from fractions import Fraction

import pytest

import exactbayes as eb

VARIABLES = {
    "n": {"values": [4, 6]},
    "p": {"values": ["1/4", "3/4"]},
    "half": "p/2",
    "k": "Binomial(n, half)",
    "t": "Beta(2, 2)",
    "u": "Uniform(0, t)",
    "j": "Binomial(3, t)",
}


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("p_value(k = 4 | n = 4, p = 1/2)", Fraction(1, 256)),
        ("mean(k | do(n = 5))", Fraction(5, 4)),
        ("evidence(| do(n = 10, p = 1), k = 8)", Fraction(45, 1024)),
        ("mean(u | do(t = 1))", Fraction(1, 2)),
    ],
)
def test_a_value_outside_the_prior(query, value):
    assert eb.load({"variables": VARIABLES}).ask(query).value == value


@pytest.mark.parametrize(
    "query", ["mean(k | do(n = 10))", "p_value(k = 0 | p = 3)", "mean(u | do(t = 2))", "mean(j | do(t = 2))"]
)
def test_a_value_that_breaks_a_later_law_is_refused(query):
    with pytest.raises(eb.InputError, match="does not provide for"):
        eb.load({"variables": VARIABLES}).ask(query)


def test_jeffreys_rule_holds_in_the_cut_model():
    variables = {"X": "Bernoulli(1/2)", "Y": "Bernoulli(3/4 if X else 1/4)"}
    problem = eb.load({"variables": variables, "observe": {"Y": {"marginal": {"true": 0.9, "false": 0.1}}}})
    assert problem.ask("P(Y | do(X))").value == Fraction(9, 10)
    assert problem.ask("P(X)").value == Fraction(7, 10)
