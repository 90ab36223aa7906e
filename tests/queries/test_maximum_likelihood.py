from fractions import Fraction

import pytest
from scipy import stats

import exactbayes as eb

DATA = [1.2, 3.4, 2.2, 0.7, 5.1]
NORMAL = {"mu": "Normal(0, 1)", "s": "Uniform(0, 10)", "y": "Normal(mu, sd=s)"}
CHAIN = {"mu": "Normal(0, 1)", "t": "Normal(mu, 1)", "y": "Normal(t, 1)", "z": "Normal(mu, 1)"}
SUM = {"a": "Normal(0, 1)", "b": "Normal(0, 1)", "y": "Normal(a + b, 1)"}
GAP = {"t": "Uniform(0, 0.2) if Bernoulli(1/2) else Uniform(0.5, 1)", "y": "Binomial(10, t)"}
ENDS = {"mid": "Uniform(0, 10)", "half": "Uniform(0.1, 5)", "y": "Uniform(mid - half, mid + half)"}
SHARES = {"a": "Beta(1, 1)", "b": "Beta(1, 1)", "y": "Binomial(10, a*b)", "z": "Binomial(4, b)"}


def ask(variables, observed, query):
    return eb.load({"variables": variables, "observe": observed}).ask(query)


@pytest.mark.parametrize(
    ("variables", "observed", "subject", "expected"),
    [
        (NORMAL, {"y": [1, 2, 3, 6]}, "s^2", Fraction(7, 2)),
        ({"t": "Beta(2, 5)", "y": "Binomial(10, t)", "o": "t/(1 - t)"}, {"y": 3}, "o", Fraction(3, 7)),
        ({"p": "Dirichlet([2, 3, 4])", "y": "Multinomial(10, p)"}, {"y": [5, 3, 2]}, "p[3]", Fraction(1, 5)),
        ({"p": "Dirichlet([2, 3, 4])", "y": "Binomial(10, p[2])"}, {"y": 3}, "p[2]", Fraction(3, 10)),
        (SUM, {"y": [1, 2]}, "a + b", Fraction(3, 2)),
        (NORMAL | {"s": "Exponential(1)", "y": "Laplace(mu, s)"}, {"y": [1, 2, 3, 4]}, "s", 1),
        (GAP, {"y": 3}, "t", Fraction(1, 5)),
        (ENDS, {"y": [3, 4, 6]}, "mid", Fraction(9, 2)),
        (CHAIN, {"y": 2}, "t", 2),
        (CHAIN, {"y": 2, "z": 5}, "y", 2),
        (SHARES, {"y": 0, "z": 0}, "b", 0),
        # Given t, z is Normal(t/2, variance 3/2).
        (CHAIN, {"y": 2, "z": 5}, "t", Fraction(22, 7)),
        (CHAIN, {"y": 2, "z": 5}, "mu", 4),
    ],
)
def test_the_estimate_is_read_from_the_joint_maximum(variables, observed, subject, expected):
    assert ask(variables, observed, f"mle({subject})").value == [{subject: expected}]


@pytest.mark.parametrize(
    ("law", "fit"),
    [
        ("Gamma(a, rate=1/b)", lambda: stats.gamma.fit(DATA, floc=0)[::2]),
        ("Cauchy(a, b)", lambda: stats.cauchy.fit(DATA)),
        ("Laplace(a, b)", lambda: stats.laplace.fit(DATA)),
    ],
)
def test_fits_agree_with_scipy(law, fit):
    [found] = ask({"a": "Exponential(1)", "b": "Exponential(1)", "y": law}, {"y": DATA}, "mle(a, b)").value
    assert [float(value) for value in found.values()] == pytest.approx(fit(), rel=1e-3)


@pytest.mark.parametrize(
    ("variables", "query", "reason"),
    [
        (SUM, "mle(a)", "equally high"),
        (NORMAL | {"y": "Normal(mu, sd=s) if Bernoulli(1/2) else Normal(0, 1)"}, "mle(mu, s)", "without bound"),
        (NORMAL | {"x": {"range": [0, "inf"], "density": "1/(1 + x)"}}, "mode(x)", "improper"),
    ],
)
def test_a_missing_peak_is_an_error_that_says_why(variables, query, reason):
    with pytest.raises(eb.NoAnswerError, match=reason):
        ask(variables, {"y": DATA}, query)


def test_the_steps_say_what_was_maximised_and_what_summed():
    variables = {"a": "Beta(1, 1)", "r": "Exponential(1)", "z": "Bernoulli(1/2)", "y": "Poisson(r)"}
    variables |= {"k": "Poisson(a*r if z else a*r/2)"}
    words = " ".join(str(ask(variables, {"y": [5, 7], "k": 1}, "mle(a)").steps).split())
    assert "values of a and r together" in words
    assert "z is summed" in words


@pytest.mark.parametrize(
    ("variables", "observed"),
    [
        ({"a": "Uniform(0, 10)", "y": "Normal(max(a, 3), 1)"}, {"y": 1}),
        ({"a": "Uniform(0, 10)", "y": "Bernoulli(min(a/5, 1))"}, {"y": True}),
        (SHARES, {"y": 0, "z": 0}),
        (SHARES | {"b": "Exponential(1)", "y": "Poisson(a*b)", "z": "Cauchy(b, 1)"}, {"y": 0, "z": -2}),
    ],
)
def test_the_end_of_a_level_stretch_is_no_single_estimate(variables, observed):
    with pytest.raises(eb.NoAnswerError, match="equally high"):
        ask(variables, observed, "mle(a)")


def test_counts_on_a_level_stretch_are_ties():
    found = ask({"n": "Poisson(3)", "y": "Poisson(max(n, 3))"}, {"y": 0}, "mle(n)").value
    assert [int(tie["n"]) for tie in found] == [0, 1, 2, 3]
