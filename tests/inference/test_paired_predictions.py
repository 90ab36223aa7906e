"""Two predictions that share hundreds of hypotheses, against SciPy."""

import numpy as np
import pytest
from scipy import special, stats

import exactbayes as eb

SCALES = 1 + np.arange(1, 301)[:, None] / 300


def predictions(**laws):
    return eb.load({"variables": {"m": "DiscreteUniform(1, 300)", **laws}})


def standard_rule(family):
    """Nodes and weights for the mean of a smooth function of a standard draw."""
    if family == "Normal":
        nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    else:
        nodes, weights = np.polynomial.laguerre.laggauss(60)
        nodes, weights = np.append(nodes, -nodes), np.tile(weights, 2)
    return nodes, weights / weights.sum()


@pytest.mark.parametrize(("family", "keyword"), [("Normal", "sd"), ("Laplace", "scale")])
@pytest.mark.parametrize(("centre", "spread"), [(-0.52, 0.004), (0.96, 0.01), (1.87, 0.05)])
def test_one_far_sharper_than_the_other(family, keyword, centre, spread):
    problem = predictions(x="Logistic(0, 1 + m/300)", y=f"{family}({centre}, {keyword}={spread} * (1 + m/300))")
    nodes, weights = standard_rule(family)
    expected = np.mean(special.expit(-centre / SCALES - spread * nodes) @ weights)
    assert problem.ask("P(y < x)").value == pytest.approx(expected, abs=1e-6)


def test_a_bound_that_passes_the_other_only_where_it_turns():
    problem = predictions(x="Logistic(0.3, 1 + m/300)", y="Normal(1/10000, sd=(1 + m/300)/1000000)")
    nodes, weights = standard_rule("Normal")
    reach = np.sqrt(1e-4 + 1e-6 * SCALES * nodes)
    expected = np.mean((special.expit((reach - 0.3) / SCALES) - special.expit((-reach - 0.3) / SCALES)) @ weights)
    assert problem.ask("P(x * x < y)").value == pytest.approx(expected, rel=1e-5)


def test_one_of_two_counts_is_observed():
    problem = predictions(x="Poisson(1 + m/300)", y="Poisson(2 + m/150)", gap="x - y")
    weights = stats.poisson.pmf(3, 2 * SCALES)
    expected = (weights * stats.poisson.sf(3, SCALES)).sum() / weights.sum()
    assert float(problem.ask("P(x > y | y = 3)").value) == pytest.approx(expected, rel=1e-5)
    assert problem.ask("median(gap | y = 3)").value == -2


def test_the_mode_of_a_count_with_a_very_long_tail():
    assert predictions(x="Geometric(m/301, start=0)").ask("mode(x)").value == [{"x": "0"}]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("Poisson(m/100)", "Poisson(k/100)"),
        ("Logistic(m/100, 1)", "Normal(m/100, 1)"),
        ("Logistic(m/100, 1)", "Normal(k/100, 1)"),
        ("Beta(30000, 20000)", "Beta(30000, 20100)"),
    ],
)
def test_impossible_evidence_that_bears_on_neither(x, y):
    problem = predictions(k="DiscreteUniform(1, 300)", x=x, y=y, never="Bernoulli(0)")
    with pytest.raises(eb.ImpossibleError, match="`never` has probability 0"):
        problem.ask("P(x > y | never)", timeout=10)
