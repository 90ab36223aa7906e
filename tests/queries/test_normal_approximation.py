"""Normal approximations and correlations."""

from fractions import Fraction

import mpmath
import pytest
import sympy

import exactbayes as eb


def test_a_beta_in_symbols():
    spec = {"symbols": {"a": "positive", "b": "positive"}, "variables": {"p": "Beta(a, b)"}}
    found = eb.load(spec).ask("normal_approximation(p)").value.parameters
    assert sympy.simplify(found["variance"] - sympy.sympify("(a - 1)*(b - 1)/(a + b - 2)**3")) == 0


def test_two_unknowns_against_numerical_derivatives():
    data = [1, 2, 5]
    variables = {"a": "Gamma(2, rate=1)", "b": "Gamma(3, rate=1)", "y": "Gamma(a, rate=b)"}
    answer = eb.load({"variables": variables, "observe": {"y": data}}).ask("normal_approximation(a, b)", digits=12)
    peak = [float(each) for each in answer.value.parameters["mean"]]

    def log_density(a, b):
        prior = mpmath.log(a) - a + 2 * mpmath.log(b) - b
        return prior + sum(a * mpmath.log(b) - mpmath.loggamma(a) + (a - 1) * mpmath.log(y) - b * y for y in data)

    hessian = mpmath.matrix([[mpmath.diff(log_density, peak, (2 - i - j, i + j)) for j in (0, 1)] for i in (0, 1)])
    for row, wanted in zip(answer.value.parameters["covariance"], (-(hessian**-1)).tolist(), strict=True):
        assert list(map(float, row)) == pytest.approx(list(map(float, wanted)), rel=1e-8)
    assert "The curvature at the mode" in answer.render(steps=True)


@pytest.mark.parametrize(
    "law",
    [
        "Beta(1, 3)",
        "Laplace(0, 1)",
        "Pareto(shape=2, scale=3)",
        {"range": ["-inf", "inf"], "density": "exp(-x^4)"},
        {"range": ["-inf", "inf"], "density": "exp(-max(x, -2*x) - x^2)"},
    ],
)
def test_a_mode_that_is_no_smooth_cap_is_refused(law):
    with pytest.raises(eb.NoAnswerError, match="not a smooth cap"):
        eb.load({"variables": {"x": law}}).ask("normal_approximation(x)")


def test_correlations():
    problem = eb.load({"variables": {"t[i in 1..3]": "Bernoulli(1/2)", "h": "InverseGamma(2, 1)"}})
    answer = problem.ask("correlation(t[1] + t[2], -t[2] - t[3])")
    assert answer.value == Fraction(-1, 2)
    assert "The correlation" in answer.render(steps=True)
    with pytest.raises(eb.NoAnswerError, match="does not vary"):
        problem.ask("correlation(t[1], t[2] | t[2])")
    with pytest.raises(eb.NoAnswerError, match="infinite variance"):
        problem.ask("correlation(t[1], h)")
