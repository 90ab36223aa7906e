"""Two unknowns behind a few data, against plain quadrature."""

import numpy as np
import pytest
from scipy import integrate, stats

import exactbayes as eb

DATA = [1.5, 0.9, 1.0]


def problem(a, b, centre):
    variables = {"a": a, "b": b, "y[i in 1..3]": f"Normal({centre}, sd=1)"}
    return eb.load({"variables": variables, "observe": {"y": DATA}})


def chance_below(limit, prior, centre):
    """P(b < limit), where the density of b is exp(-b) times `prior(a, b)`."""
    a = np.linspace(-40, 40, 8001)

    def height(b):
        return np.exp(-b) * prior(a, b) @ np.exp(-sum((y - centre(a, b)) ** 2 for y in DATA) / 2)

    below = integrate.quad(height, 0, limit)[0]
    return below / (below + integrate.quad(height, limit, 30)[0])


def test_a_total_that_cancels_at_a_pole_is_taken_over_both_unknowns():
    found = problem("Logistic(0, 1)", "Gamma(shape=2, rate=1)", "a*b").ask("P(b < 1)")
    expected = chance_below(1, lambda a, b: stats.logistic.pdf(a) * b, np.multiply)
    assert float(found.value) == pytest.approx(expected, rel=1e-5)


def test_the_median_where_each_value_of_the_cdf_cancels_in_a_tail():
    median = problem("Normal(0, sd=2)", "Exponential(rate=1)", "a^2 + b").ask("median(b)").value
    found = chance_below(float(median), lambda a, _: stats.norm.pdf(a, scale=2), lambda a, b: a**2 + b)
    assert found == pytest.approx(0.5, rel=1e-5)


def test_the_shortest_interval_starts_at_a_pole():
    low, high = problem("Cauchy(0, 1)", "Gamma(shape=1/2, rate=1)", "a^2 + b").ask("hdi(b, 80%)").value
    assert low == 0
    found = chance_below(float(high), lambda a, b: stats.cauchy.pdf(a) / np.sqrt(b), lambda a, b: a**2 + b)
    assert found == pytest.approx(0.8, rel=1e-4)


def test_one_peak_at_the_head_of_a_long_curved_ridge():
    variables = {"a": "StudentT(5, 2, 1)", "b": "Normal(abs(a) - 1, sd=2)", "y": "Cauchy(2*a - b, 1)"}
    found = eb.load({"variables": variables, "observe": {"y": [1.1, 1.2]}}).ask("mean(a)")
    a, noise = np.linspace(-60, 60, 12_001)[:, None], np.linspace(-16, 16, 321)
    centres = 2 * a - abs(a) + 1 - noise
    likelihood = 1 / (1 + (1.1 - centres) ** 2) / (1 + (1.2 - centres) ** 2)
    weights = stats.t.pdf(a, 5, 2) * stats.norm.pdf(noise, scale=2) * likelihood
    assert float(found.value) == pytest.approx((a * weights).sum() / weights.sum(), rel=1e-4)
