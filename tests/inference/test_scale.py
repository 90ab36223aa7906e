"""Large problems are answered rightly, with no recursion and no exponential table."""

import random
from fractions import Fraction
from math import prod

import numpy as np
import pytest

import exactbayes as eb


def test_a_chain_of_ten_thousand_steps_written_backwards():
    chain = {"x[t in 1..10_000]": "Bernoulli(3/4 if x[t + 1] else 1/4)", "x[10_001]": "Bernoulli(1)"}
    assert eb.load({"variables": chain}).ask("P(x[1])").value == (1 + Fraction(1, 2) ** 10_000) / 2


def test_a_gate_with_a_thousand_causes():
    strengths = {f"c[{i}]": Fraction(i, 2000) for i in range(1, 1001)}
    variables = {"c[i in 1..1000]": "Bernoulli(1/100)", "e": {"noisy_or": {"strength": strengths}}}
    assert eb.load({"variables": variables}).ask("P(e)").value == 1 - prod(
        1 - each / 100 for each in strengths.values()
    )


def test_a_sum_of_two_hundred_dice():
    ways = np.array([1], dtype=object)
    for _ in range(200):
        ways = np.convolve(ways, np.ones(6, dtype=object))
    loaded = eb.load({"variables": {"d[i in 1..200]": "DiscreteUniform(1, 6)"}})
    assert loaded.ask("P(sum(d) >= 720)").value == Fraction(sum(ways[520:]), 6**200)


def test_a_hundred_thousand_draws_give_a_fraction_that_prints():
    loaded = eb.load({"hypotheses": ["1/2", "1/3"], "likelihood": "Bernoulli(H)", "observe": [1, 0] * 50_000})
    answer = loaded.ask("odds(H = 1/2)")
    assert answer.value == Fraction(9, 8) ** 50_000
    assert len(str(answer.value)) > 90_000


def test_one_cell_of_a_table_that_is_too_large_to_make():
    loaded = eb.load({"hypotheses": "1..5000", "likelihood": "DiscreteUniform(1, H)"})
    assert loaded.ask("P(x = 4999)").value == (Fraction(1, 4999) + Fraction(1, 5000)) / 5000


def test_a_long_binomial_is_summed_as_a_series():
    loaded = eb.load({"variables": {"k": "Binomial(40_000, 1/4)"}})
    assert (loaded.ask("mean(k)").value, loaded.ask("variance(k)").value) == (10_000, 7_500)


def test_a_pooled_regression_agrees_with_matrix_algebra():
    rng = random.Random(0)
    x, y = ([rng.randint(-50, 50) / 10 for _ in range(300)] for _ in range(2))
    variables = {"a": "Normal(0, sd=2)", "b": "Normal(0, sd=2)", "y[i in 1..300]": "Normal(a + b * x[i], variance=3)"}
    loaded = eb.load({"constants": {"x": x}, "variables": variables, "observe": {"y": y}})
    design = np.column_stack([np.ones(300), x])
    covariance = np.linalg.inv(design.T @ design / 3 + np.eye(2) / 4)
    _, found = loaded.ask("posterior(a, b)").value
    assert np.array(found["covariance"], dtype=float) == pytest.approx(covariance)
    assert np.array(found["mean"], dtype=float) == pytest.approx(covariance @ design.T @ y / 3)


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("P(6 in d)", 1 - Fraction(5, 6) ** 12),
        ("P(j = 1 | d[j] = 6, d[1] = 6)", Fraction(6, 17)),
        ("P(coin[j] = heads | coin[2] = tails)", Fraction(11, 24)),
        ("mean(sum(k not in d for k in 1..6))", 6 * Fraction(5, 6) ** 12),
        ("mean(sum(d[a] = d[b] for a in 1..12 for b in 1..12 if a < b))", 11),
    ],
)
def test_formulas_over_a_whole_list(query, value):
    variables = {"d[i in 1..12]": "DiscreteUniform(1, 6)", "coin[i in 1..12]": {"values": ["heads", "tails"]}}
    assert eb.load({"variables": variables | {"j": "DiscreteUniform(1, 12)"}}).ask(query).value == value
