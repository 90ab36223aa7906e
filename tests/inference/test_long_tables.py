"""Tables whose cells are long fractions, against plain sums."""

from fractions import Fraction
from math import comb

import pytest

import exactbayes


def mass(x, n, p):
    return comb(n, x) * p**x * (1 - p) ** (n - x) if 0 <= x <= n else 0


@pytest.mark.parametrize("chance", ["2/7", "2/7 if h > 30 else 1/1000"])
def test_sum_of_binomials_with_unknown_trials(chance):
    variables = {"h": {"values": "0..80"}, "y": f"Binomial(h, {chance}) + Binomial(83 - h, 9/10)"}
    problem = exactbayes.load({"variables": variables, "observe": {"y": 40}})
    chances = [Fraction(1, 1000) if "if" in chance and h <= 30 else Fraction(2, 7) for h in range(81)]
    weights = [
        sum(mass(x, h, p) * mass(40 - x, 83 - h, Fraction(9, 10)) for x in range(41)) for h, p in enumerate(chances)
    ]
    mean = sum(h * weight for h, weight in enumerate(weights)) / sum(weights)
    assert problem.ask("mean(h)").value == mean
    assert problem.ask("P(h = 50)").value == weights[50] / sum(weights)
    assert float(problem.ask("mean(h)", numeric=True).value) == pytest.approx(float(mean), rel=1e-5)
    assert exactbayes.load({"variables": variables}).ask("P(y = 40)").value == sum(weights) / 81


def test_laplace_likelihood_with_long_coefficients():
    data = [-1, 0, 2] * 400
    spec = {"variables": {"m": "Normal(0, sd=5)", "y": "Laplace(m, 1)"}, "observe": {"y": data}}
    # Between the outer data the log density is -400 |m| - m^2/50, which is symmetric.
    assert float(exactbayes.load(spec).ask("mean(m^2)", numeric=True).value) == pytest.approx(2 / 400**2, rel=1e-4)


@pytest.mark.parametrize("a", [99_999, 100_000])
def test_the_evidence_keeps_the_long_constant_of_a_prior(a):
    problem = exactbayes.load({"variables": {"p": f"Beta({a}, 2)", "k": "Bernoulli(p)"}, "observe": {"k": False}})
    assert problem.ask("mean(p)").value == Fraction(a, a + 3)
    assert problem.ask("evidence()").value == Fraction(2, a + 2)
