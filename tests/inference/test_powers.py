"""Means and variances that are found without a table, against those read from the whole distribution."""

from fractions import Fraction

import pytest

import exactbayes as eb


def assert_moments_match_the_table(problem, formula):
    table = {Fraction(value): chance for value, chance in problem.ask(f"posterior({formula})").value.items()}
    mean = sum(value * chance for value, chance in table.items())
    assert problem.ask(f"mean({formula})").value == mean
    assert problem.ask(f"variance({formula})").value == sum((x - mean) ** 2 * chance for x, chance in table.items())


@pytest.mark.parametrize(
    "formula", ["sum(s)", "3 - 2*mean(s)", "sum(s[t] != s[t + 1] for t in 1..11)", "sum(t*s[t] for t in 1..12)/7"]
)
def test_a_long_sum_of_dependent_terms(formula):
    variables = {"s[1]": "Bernoulli(1/3)", "s[t in 2..12]": "Bernoulli(3/4 if s[t - 1] else 1/5)"}
    problem = eb.load({"variables": variables, "observe": {"s[5]": True}, "condition": ["s[2] or s[9]"]})
    assert_moments_match_the_table(problem, formula)


@pytest.mark.parametrize("law", ["DiscreteUniform(2, N)", "Binomial(5, 1/N)"])
@pytest.mark.parametrize("observe", [{"x": [3]}, {"x": 3}, {"big": True}])
def test_a_draw_under_many_hypotheses(law, observe):
    variables = {"N": {"values": "2..210"}, "x": law, "big": "x > 2"}
    assert_moments_match_the_table(eb.load({"variables": variables, "observe": observe}), "x")


@pytest.mark.parametrize(("law", "own_variance"), [("Poisson(m)", Fraction(201, 2)), ("Normal(m, sd=3)", 9)])
def test_an_unbounded_draw_under_many_hypotheses(law, own_variance):
    problem = eb.load({"variables": {"m": {"values": "1..200"}, "x": law}})
    assert problem.ask("mean(x)").value == Fraction(201, 2)
    assert problem.ask("variance(x)").value == own_variance + Fraction(200**2 - 1, 12)


def test_sizes_that_no_table_holds():
    flips = eb.load({"variables": {"f[i in 1..2000]": "Bernoulli(1/3)"}})
    assert flips.ask("variance(sum(f))").value == Fraction(4000, 9)
    trains = eb.load({"hypotheses": "1..10_000", "likelihood": "DiscreteUniform(1, H)", "observe": 60})
    assert trains.ask("mean(x) = (mean(H) + 1)/2").value
