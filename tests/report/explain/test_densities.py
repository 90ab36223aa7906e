"""The working of problems with real unknowns, against NumPy, SciPy and the formulas of a textbook."""

from fractions import Fraction as F  # noqa: N817

import numpy as np
import pytest

from exactbayes.report.steps import Equation
from exactbayes.report.writers.layout import plain
from tests.report.explain.reading import ask, columns, false_equations, step, text, value

COIN = {"unknown": "theta", "prior": "Beta(2, 5)", "likelihood": "Bernoulli(theta)", "observe": [1, 1, 0, 1, 0]}
NORMAL = {"unknown": "mu", "prior": "Normal(10, sd=2)", "likelihood": "Normal(mu, variance=5)", "observe": [12, 15]}
REGRESSION = """
constants: {x: [1, 2, 4]}
variables:
  a: Normal(1, sd=2)
  b: Normal(0, sd=10)
  y[i in 1..3]: Normal(a + b * x[i], sd=0.5)
  later: Normal(a + 6 * b, sd=0.5)
observe: {y: [2.1, 3.9, 8.2]}
"""


def last_sides(found):
    """The last side of each equation of a step, by its first."""
    equations = [part for part in found.parts if isinstance(part, Equation) and part.links]
    return {plain(each.first): each.links[-1][1] for each in equations}


def matrix(found, name):
    return np.array([[float(value(cell)) for cell in row] for row in last_sides(found)[name].rows])


def test_a_conjugate_update_collects_its_terms_and_names_the_family():
    written = text(ask(COIN, "mean(theta)"))
    assert "θ·(1 - θ)⁴ × θ³·(1 - θ)² ∝ θ⁴·(1 - θ)⁶" in written
    assert "θ | data ~ Beta(a = 5, b = 7)" in written
    assert "Beta(a, b) is a/(a + b). E(θ | data) = 5/(5 + 7) = 5/12" in written


def test_a_prediction_integrates_the_normalised_posterior():
    assert columns(step(ask(COIN, "P(x)"), "Integrate out"))["f₁(x)"] == [F(5, 12), F(7, 12)]


def test_a_tail_has_limits_only_inside_the_support():
    assert "∫[1/2..1] 2310θ⁴·(1 - θ)⁶ dθ" in text(ask(COIN, "P(theta > 1/2)"))
    assert "∫[0..1] [θ > 2]" in text(ask(COIN, "P(theta > 2)"))


def test_completing_the_square():
    answer = ask(NORMAL, "posterior(x)")
    sides = {name: value(side) for name, side in last_sides(step(answer, "Complete")).items()}
    precision, shift = 1 / 4 + 2 / 5, 10 / 4 + 27 / 5
    assert [sides[name] for name in ("A", "B", "mean", "variance")] == pytest.approx(
        [precision, shift, shift / precision, 1 / precision], rel=1e-5
    )
    assert value(last_sides(answer.steps[-1])["variance"]) == pytest.approx(5 + 1 / precision, rel=1e-5)
    assert "exp(-(μ - 13.5)²/5)" in text(answer)


def test_a_regression_as_matrix_algebra():
    answer = ask(REGRESSION, "posterior(later)")
    found = step(answer, "Complete")
    x, y = np.array([[1, 1], [1, 2], [1, 4]]), np.array([[2.1], [3.9], [8.2]])
    precision = np.diag([1 / 4, 1 / 100]) + x.T @ x / 0.25
    shift = np.array([[1 / 4], [0]]) + x.T @ y / 0.25
    assert "X = [[1, 1], [1, 2], [1, 4]], y′ = [2.1, 3.9, 8.2]ᵀ" in text(answer)
    expected = {"Λ": precision, "h": shift, "Σ": np.linalg.inv(precision)}
    for name, numbers in (expected | {"m": np.linalg.solve(precision, shift)}).items():
        assert matrix(found, name) == pytest.approx(numbers, rel=1e-5)
    variance = np.array([1, 6]) @ expected["Σ"] @ np.array([1, 6]) + 0.25
    assert value(last_sides(answer.steps[-1])["variance"]) == pytest.approx(variance, rel=1e-5)
    assert false_equations(answer.steps)[0] == []


def test_a_mixture_shows_each_marginal_likelihood():
    laws = {"fair": "Bernoulli(1/2)", "p": "1/2 if fair else Uniform(0, 1)", "k": "Binomial(4, p)"}
    answer = ask({"variables": laws}, "P(fair | k = 3)")
    assert columns(step(answer, "Integrate out p"))["f₁(fair)"] == [F(1, 4), F(1, 5)]


def test_draws_without_replacement_are_not_called_independent():
    laws = {"N": {"values": "3..inf", "weight": "1"}, "seen": "Draw(3, 1..N)"}
    written = text(ask({"variables": laws, "observe": {"seen": [4, 9, 2]}}, "mean(N)"))
    assert "given those before it" in written
    assert "independent" not in written


def test_the_counts_of_a_multinomial_are_one_observation():
    laws = {"t": "Uniform(0, 1)", "y": "Multinomial(9, [1/2 + t/4, (1 - t)/2, t/4])"}
    written = text(ask({"variables": laws, "observe": {"y": [5, 3, 1]}}, "mean(t)"))
    assert "independent" not in written
    assert "left out" not in written


def test_a_geometric_prior_is_one_power():
    laws = {"N": "Geometric(1/100, start=1)", "x": "DiscreteUniform(1, N)"}
    assert "P(N) ∝ (99/100)^N" in text(ask({"variables": laws, "observe": {"x": 7}}, "mean(N)"))


def test_numerical_work_says_how_far_it_is_proved():
    laws = {"b": "Cauchy(0, 1)", "y": "Normal(b, 1)"}
    assert "bounds on the error that prove the digits" in text(ask({"variables": laws}, "mean(b | y = 2)"))
    assert "numerically" not in text(ask(COIN, "mean(theta)", numeric=True))


def test_the_slope_is_not_said_to_vanish_at_an_end():
    assert "slope" in text(ask(COIN, "mle(theta)"))
    assert "slope" not in text(ask(COIN | {"observe": [1, 1]}, "mle(theta)"))


def test_a_mass_is_never_added_to_a_density():
    laws = {
        "wide": "Bernoulli(1/2)",
        "perfect": "Bernoulli(1/10)",
        "score": "(10 if wide else 4) if perfect else Uniform(0, 10 if wide else 4)",
    }
    answer = ask({"variables": laws}, "posterior(wide | score = 4)")
    assert [each.title for each in answer.steps][1:] == ["Mass beats density", "Normalise"]
    assert columns(answer.steps[-1])["posterior"] == [0, 1]


@pytest.mark.parametrize(
    ("law", "query", "term"), [("Laplace(m, 2)", "mode(m)", "(-|dataᵢ - m|)"), ("Cauchy(m, 2)", "mle(m)", "ln(")]
)
def test_the_likelihood_of_many_rows_is_written_as_a_sum(law, query, term):
    rows = np.random.default_rng(1).normal(5, 2, 401).round(2).tolist()
    answer = ask({"variables": {"m": "Normal(0, sd=10)", "y": law}, "observe": {"y": rows}}, query)
    assert f"∑[i = 1..401] {term}" in text(answer)
    assert "is highest at m" in text(answer)


def test_a_shape_keeps_the_sign_that_makes_it_positive():
    spec = {"variables": {"n": "Poisson(3)", "k": "Binomial(n, 1/2)"}, "observe": {"k": 2}}
    written = text(ask(spec, "posterior(n)"))
    assert "P(k = 2 | n) ∝ n·(n - 1)/2ⁿ" in written
    assert f"= 9·e^(3/2)/4 ≈ {9 * np.exp(1.5) / 4:.4f}" in written


def test_no_slope_is_said_to_be_level_at_a_corner():
    spec = {"variables": {"m": "Normal(0, sd=1)", "y": "Laplace(m, 1)"}, "observe": {"y": [0.5, 1, 3]}}
    written = text(ask(spec, "mode(m)"))
    assert "highest at m = 1." in written
    assert "slope" not in written
