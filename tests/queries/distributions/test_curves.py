"""One set of searches serves tables, mixtures over hypotheses and single probabilities."""

import numpy as np
import pytest
from scipy import optimize, stats

import exactbayes as eb

COUNTS = np.arange(300)
RATES = np.arange(1, 401) / 40


def ask(variables, query, **options):
    return eb.load({"variables": variables}).ask(query, **options)


def shortest_run(masses, mass):
    running = np.cumsum([0, *masses])
    starts = [first for first in range(len(masses)) if running[first] + mass < running[-1]]
    width, first = min((np.searchsorted(running, running[first] + mass) - 1 - first, first) for first in starts)
    return first, first + width


def test_the_greatest_of_many_counts():
    variables = {"d[i in 1..20]": "Geometric(1/3, start=1)"}
    cdf = stats.geom(1 / 3).cdf(COUNTS) ** 20
    assert ask(variables, "median(max(d))").value == np.searchsorted(cdf, 0.5)
    assert tuple(ask(variables, "hdi(max(d), 90%)").value) == shortest_run(np.diff([0, *cdf]), 0.9)
    assert ask(variables, "quantile(min(d), 0)").value == 1


def test_a_count_from_many_hypotheses():
    variables = {"a": {"values": "0.025..10 by 0.025"}, "x": "Poisson(a)", "y": "Poisson(a)"}
    laws = stats.poisson(RATES)
    masses = laws.pmf(COUNTS[:, None])
    assert tuple(ask(variables, "hdi(x, 70%)").value) == shortest_run(masses.mean(axis=1), 0.7)
    assert ask(variables, "quantile(x, 1 - 1e-25)").value == np.argmax(laws.sf(COUNTS[:, None]).mean(axis=1) < 1e-25)
    sums = stats.poisson(2 * RATES).pmf(COUNTS[:, None]).mean(axis=1)
    assert tuple(ask(variables, "hdi(x + y, 70%)").value) == shortest_run(sums, 0.7)
    for name, expected in (("x", masses.mean(axis=1)), ("x + y", sums)):
        curve = ask(variables, f"posterior({name})").result
        heights = [expected[int(x)] if x >= 0 else 0 for x in curve.points]
        assert curve.heights == pytest.approx(heights, rel=6e-3, abs=1e-14)


def test_a_level_that_is_a_step_of_a_mixture():
    variables = {"p": {"values": "1/302..301/302 by 1/302"}, "x": "Geometric(p, start=0)"}
    assert ask(variables, "median(x)").value == 0


def test_the_density_of_a_mixture_whose_end_moves():
    curve = ask({"h": {"values": "0.025..10 by 0.025"}, "y": "Uniform(0, h)"}, "posterior(y)").result
    inside = [(x, height) for x, height in zip(curve.points, curve.heights, strict=True) if x * 40 % 1 > 1e-6]
    assert len(inside) > 20
    for x, height in inside:
        assert height == pytest.approx(stats.uniform(0, RATES).pdf(x).mean(), rel=6e-3)


def test_a_table_with_two_peaks():
    variables = {"m": {"values": "-1..1 by 0.005", "weight": "(m + 1/10)^20"}, "y": "Normal(5 * m, sd=1/2)"}
    means = np.arange(-200, 201) / 200
    weights, laws = (means + 0.1) ** 20 / np.sum((means + 0.1) ** 20), stats.norm(5 * means, 0.5)

    def conditions(ends):
        low, high = ends
        return (laws.cdf(high) - laws.cdf(low)) @ weights - 0.9, (laws.pdf(high) - laws.pdf(low)) @ weights

    expected = optimize.fsolve(conditions, [4, 5.5], xtol=1e-12)
    assert list(map(float, ask(variables, "hdi(y, 90%)", digits=8).value)) == pytest.approx(expected, abs=1e-6)


def test_the_ends_of_a_table():
    variables = {"a": "Beta(301, 4000)", "b": "Beta(350, 4100)"}
    low, high = ask(variables, "hdi(abs(b - a), 90%)", digits=8).value
    assert abs(low) < 1e-9
    assert float(high) == pytest.approx(float(ask(variables, "quantile(abs(b - a), 90%)", digits=8).value), rel=1e-7)
    assert ask(variables, "quantile(max(b - a, 0), 0)").value == 0
    with pytest.raises(eb.NoAnswerError, match="no greatest value"):
        ask(variables, "quantile(b/a, 1)")
