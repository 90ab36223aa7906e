"""Likelihoods over thousands of pairs of parameters, against SciPy."""

import numpy as np
import pytest
import sympy
from scipy import stats

import exactbayes as eb

GRID = {"a": {"values": "0..10 by 0.25"}, "b": {"values": "0.5..10 by 0.25"}}
A, B = np.meshgrid(np.arange(41) / 4, np.arange(2, 41) / 4, indexing="ij")
LAWS = {
    "Normal(a - 3, sd=b)": lambda x: stats.norm.pdf(x, A - 3, B),
    "Normal(a, sd=b/sqrt(5))": lambda x: stats.norm.pdf(x, A, B / 5**0.5),
    "Gamma(a + 1, rate=b)": lambda x: stats.gamma.pdf(x, A + 1, scale=1 / B),
    "Poisson(a * b)": lambda x: stats.poisson.pmf(x, A * B),
}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("seen", [4, [3, 7], [2, 3, 3, 5, 8]])
def test_a_posterior_mean(law, seen):
    weights = np.prod([LAWS[law](x) for x in np.ravel(seen)], axis=0)
    found = eb.load({"variables": GRID | {"x": law}}).ask("mean(a)", {"x": seen}, digits=10).value
    assert found == pytest.approx((A * weights).sum() / weights.sum(), rel=1e-9)


def test_an_impossible_cell_is_exactly_0():
    assert eb.load({"variables": GRID | {"x": "Poisson(a * b)"}}).ask("P(a = 0)", {"x": [2, 3, 5, 8]}).value == 0


def test_cells_that_tie_are_all_modes():
    found = eb.load({"variables": GRID | {"x": "Normal(a, sd=b)"}}).ask("mode(a, b)", {"x": [2, 3, 5, 6.5]}).value
    assert [each["a"] for each in found] == ["4", "4.25"]


def test_a_likelihood_that_is_a_formula():
    weibull = "prod((a + 1)/b * (x/b)^a * exp(-(x/b)^(a + 1)) for x in [0.8, 2.1, 3.3])"
    weights = np.prod([stats.weibull_min.pdf(x, A + 1, scale=B) for x in (0.8, 2.1, 3.3)], axis=0)
    found = eb.load({"variables": GRID}).ask("mean(b)", {"b": {"likelihood": weibull}}, digits=10).value
    assert found == pytest.approx((B * weights).sum() / weights.sum(), rel=1e-9)


def test_a_parameter_that_is_invalid_somewhere_on_the_grid():
    with pytest.raises(eb.InputError, match="must not be negative"):
        eb.load({"variables": GRID | {"x": "Poisson(a * b - 1/1000)"}})


def test_mark_and_recapture_needs_no_table_of_all_counts():
    grid = {"N": {"values": "50..500"}, "p": {"values": "0.01..0.99 by 0.02"}}
    problem = eb.load({"variables": grid | {"marked": "Binomial(N, p)", "new": "Binomial(N - marked, p)"}})
    size, chance = np.meshgrid(np.arange(50, 501), np.arange(1, 100, 2) / 100)
    weights = stats.binom.pmf(23, size, chance) * stats.binom.pmf(15, size - 23, chance)
    found = problem.ask("mean(N)", {"marked": 23, "new": 15}).value
    assert float(found) == pytest.approx((size * weights).sum() / weights.sum())


def test_the_mode_of_a_prediction_from_many_hypotheses():
    problem = eb.load({"variables": {"r": {"values": "1..500"}, "c": "Poisson(r/10)"}, "observe": {"c": [15, 12]}})
    rates = np.arange(1, 501) / 10
    weights = stats.poisson.pmf(15, rates) * stats.poisson.pmf(12, rates)
    masses = stats.poisson.pmf(np.arange(100)[:, None], rates) @ weights
    assert problem.ask("mode(c)").value == [{"c": str(masses.argmax())}]


def test_a_density_that_needs_too_many_totals_is_refused():
    law = {"range": [0, "inf"], "density": "exp(-x/s) / (1 + x^k)"}
    problem = eb.load({"variables": {"s": {"values": "1..100"}, "k": {"values": "1..100"}, "x": law}})
    with pytest.raises(eb.LimitError, match="`likelihood` as a formula"):
        problem.ask("mean(s)", {"x": [1, 2]})


def test_a_weighted_branch_whose_check_has_hidden_parts():
    weighted = {"values": "1..n", "weight": "abs(a * b - x) + 1"}
    law = {"given": ["on"], "table": {"true": weighted, "false": "DiscreteUniform(1, 2)"}}
    problem = eb.load({"variables": GRID | {"on": "Bernoulli(1/2)", "n": {"values": [2]}, "x": law}})
    first, second = abs(A * B - 1) + 1, abs(A * B - 2) + 1
    assert float(problem.ask("P(x = 1 | on)").value) == pytest.approx((first / (first + second)).mean())


def test_many_cells_with_few_distinct_laws_keep_a_closed_form():
    problem = eb.load({"variables": {"a": {"values": "1..400"}, "x": "Poisson(2 if a <= 200 else 3)"}})
    found = problem.ask("P(a <= 200)", {"x": [0, 1, 2, 3]}).value
    assert found.equals(1 / (1 + sympy.Rational(3, 2) ** 6 * sympy.exp(-4)))


def test_too_many_joint_switchpoints_are_refused():
    variables = {name: {"values": "1..120"} for name in "lmn"} | {"r[k in 1..4]": "Gamma(2, rate=1)"}
    variables["y[t in 1..120]"] = "Poisson(r[1] if t <= l else r[2] if t <= m else r[3] if t <= n else r[4])"
    with pytest.raises(eb.LimitError, match="1,728,000 joint places"):
        eb.load({"variables": variables}).ask("mean(l)", {"y": [1] * 120})


@pytest.mark.parametrize(
    ("law", "log_density"),
    [
        ("Laplace(a * x[i], b)", lambda y, x, a, b: stats.laplace.logpdf(y, a * x, b)),
        ("StudentT(b, a + x[i], 2)", lambda y, x, a, b: stats.t.logpdf(y, b, a + x, 2)),
        ("Weibull(shape=1 + a/5, scale=b)", lambda y, _, a, b: stats.weibull_min.logpdf(y, 1 + a / 5, scale=b)),
        ("Poisson(b * exp(a * x[i] / 9))", lambda y, x, a, b: stats.poisson.logpmf(y, b * np.exp(a * x / 9))),
        ("Binomial(9, logistic(a*x[i] - b))", lambda y, x, a, b: stats.binom.logpmf(y, 9, 1 / (1 + np.exp(b - a * x)))),
    ],
)
def test_many_rows_are_summed_in_floats(law, log_density):
    random = np.random.default_rng(0)
    x, y = random.uniform(-1, 1, 40).round(2), random.integers(1, 8, 40)
    weights = np.exp(log_density(y, x, A[..., None], B[..., None]).sum(axis=-1))
    spec = {"constants": {"x": x.tolist()}, "variables": GRID | {"y[i in 1..40]": law}, "observe": {"y": y.tolist()}}
    found = eb.load(spec).ask("evidence()", digits=9).result.number
    assert found.accuracy == "estimated"
    assert float(found) == pytest.approx(weights.mean(), rel=1e-9, abs=0)
