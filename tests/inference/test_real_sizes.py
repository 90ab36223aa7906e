"""Each method for long data, long sums and wide grids, against a direct calculation in floats."""

from fractions import Fraction
from math import comb, factorial
from random import Random

import numpy as np
import pytest
from scipy import integrate, special, stats

from exactbayes import load
from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.atoms import POSITIVE, Symbol
from exactbayes.algebra.elementary import exp
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.inference.symbolic.elimination import scoped_factors
from exactbayes.inference.symbolic.kernel_cells import factor_of
from exactbayes.inference.symbolic.numeric_fallback import NumericFallback
from exactbayes.runtime import Settings


def value(variables, query, observe=None, constants=None):
    spec = {"variables": variables, "observe": observe, "constants": constants}
    return float(load({key: part for key, part in spec.items() if part}).ask(query, digits=8).value)


def close(number):
    return pytest.approx(number, rel=1e-7)


def normalised(logs):
    return np.exp(logs - special.logsumexp(logs))


def irwin_hall(n, x):
    return float(sum((-1) ** k * comb(n, k) * (x - k) ** n for k in range(int(x) + 1)) / factorial(n))


@pytest.mark.parametrize(
    ("law", "query", "expected"),
    [
        ("Poisson(i/4)", "P(sum(d) > 21)", stats.poisson(19.5).sf(21)),
        ("Geometric(1/3, start=0)", "P(sum(d) <= 20)", stats.nbinom(12, 1 / 3).cdf(20)),
        ("Geometric(1/3, start=1)", "P(sum(d) <= 32)", stats.nbinom(12, 1 / 3).cdf(20)),
        ("Exponential(rate=2)", "median(sum(d))", stats.gamma(12, scale=1 / 2).median()),
        ("Gamma(i, rate=3)", "P(sum(d)/12 < 2)", stats.gamma(78, scale=1 / 3).cdf(24)),
        ("Normal(i, sd=2)", "P(sum(d[1..6]) + 30 > sum(d[7..12]))", stats.norm(-6, 48**0.5).sf(0)),
        ("Cauchy(1, 2)", "P(sum(d) > 20)", stats.cauchy(12, 24).sf(20)),
        ("Uniform(1, 3)", "P(sum(d) < 21)", irwin_hall(12, Fraction(9, 2))),
        ("Uniform(1, 3)", "P(sum(d) < 27)", irwin_hall(12, Fraction(15, 2))),
        ("Uniform(0, 1)", "mean(max(d))", 12 / 13),
        ("Poisson(2)", "mean(max(d))", (1 - stats.poisson(2).cdf(np.arange(60)) ** 12).sum()),
        ("Poisson(2)", "mean(min(d))", (stats.poisson(2).sf(np.arange(60)) ** 12).sum()),
        ("Poisson(2)", "mean(d[1] | sum(d) = 30)", 2.5),
    ],
)
def test_sums_and_maxima_of_draws(law, query, expected):
    assert value({"d[i in 1..12]": law}, query) == close(expected)


def test_the_maximum_of_hundreds_of_draws():
    assert value({"d[i in 1..401]": "Uniform(0, 1)"}, "mean(max(d))") == close(401 / 402)


def test_a_sum_of_draws_that_share_an_unknown_rate():
    variables = {"rate": "Gamma(2, rate=1)", "d[i in 1..9]": "Poisson(rate)"}
    assert value(variables, "mean(rate | sum(d) = 30)") == close(3.2)


@pytest.mark.parametrize(
    ("law", "draw", "log_density"),
    [
        ("Bernoulli(logistic(a + b*x[i]))", lambda r: r.randint(0, 1), lambda y, m: y * m - np.logaddexp(0, m)),
        ("Binomial(5, logistic(a + b*x[i]))", lambda r: r.randint(0, 5), lambda y, m: y * m - 5 * np.logaddexp(0, m)),
        ("Poisson(exp(a + b*x[i]))", lambda r: r.randint(0, 4), lambda y, m: y * m - np.exp(m)),
        ("Normal(a + b*x[i], sd=2)", lambda r: r.randint(-9, 9), lambda y, m: stats.norm(m, 2).logpdf(y)),
        ("StudentT(3, a + b*x[i], 2)", lambda r: r.randint(-9, 9), lambda y, m: stats.t(3, m, 2).logpdf(y)),
    ],
)
def test_a_regression_on_a_grid(law, draw, log_density):
    random = Random(law)
    x, y = [random.randint(-20, 20) / 10 for _ in range(40)], [draw(random) for _ in range(40)]
    variables = {"a": {"values": "-2..2 by 0.1"}, "b": {"values": "-1..2 by 0.1"}, "y[i in 1..40]": law}
    a, b = np.meshgrid(np.arange(-20, 21) / 10, np.arange(-10, 21) / 10)
    weights = normalised(sum(log_density(each, a + b * at) for at, each in zip(x, y, strict=True)))
    assert value(variables, "mean(b)", {"y": y}, {"x": x}) == close((weights * b).sum())


def test_draws_with_no_sufficient_statistics_on_a_grid():
    random = Random(1)
    y = [round(random.gauss(1, 2), 2) for _ in range(60)]
    variables = {"m": {"values": "0..2 by 0.1"}, "s": {"values": "0.5..3 by 0.1"}, "y": "Cauchy(m, s)"}
    m, s = np.meshgrid(np.arange(21) / 10, np.arange(5, 31) / 10)
    weights = normalised(sum(stats.cauchy(m, s).logpdf(each) for each in y))
    assert value(variables, "mean(s)", {"y": y}) == close((weights * s).sum())


def test_a_laplace_likelihood():
    random = Random(2)
    y = np.array([random.randint(-30, 50) / 10 for _ in range(40)])

    def moment(n):
        def height(m):
            return m**n * np.exp(30 - m * m / 18 - np.abs(y - m).sum() / 3)

        return integrate.quad(height, -9, 9, points=sorted(set(y)), limit=200)[0]

    variables = {"m": "Normal(0, sd=3)", "y": "Laplace(m, 3)"}
    assert value(variables, "mean(m)", {"y": y.tolist()}) == close(moment(1) / moment(0))


def test_a_density_whose_parent_has_many_values():
    variables = {"k": {"values": "1..400"}, "y": {"density": "y^(k/100) * exp(-y)", "range": [0, "inf"]}}
    k = np.arange(1, 401)
    weights = normalised(stats.gamma(1 + k / 100).logpdf(2))
    assert value(variables, "mean(k)", {"y": 2}) == close(weights @ k)


@pytest.mark.parametrize(
    ("law", "last_early"),
    [
        ("Poisson(u if t <= s else v)", 0),
        ("Poisson(v if t >= s else u)", -1),
        ("Poisson(u) if s > t else Poisson(v)", -1),
        ("Poisson(v) if s < t else Poisson(u)", 0),
    ],
)
def test_a_switchpoint(law, last_early):
    y = np.random.default_rng(3).poisson([3] * 120 + [2] * 200)
    rates = {"u": "Gamma(2, rate=1)", "v": "Gamma(2, rate=1)"}
    variables = {"s": {"values": "1..320"}, **rates, "y[t in 1..320]": law}
    s = np.arange(1, 321)
    n = s + last_early
    early = np.concatenate([[0], y.cumsum()])[n]
    sides = [(2 + early, 1 + n), (2 + y.sum() - early, 1 + 320 - n)]
    weights = normalised(sum(special.gammaln(shape) - shape * np.log(rate) for shape, rate in sides))
    assert value(variables, "mean(s)", {"y": y.tolist()}) == close(weights @ s)
    if law != "Poisson(u if t <= s else v)":
        return
    assert value(variables, "mean(u)", {"y": y.tolist()}) == close(weights @ ((2 + early) / (1 + n)))
    median = value(variables, "median(u)", {"y": y.tolist()})
    assert weights @ stats.gamma(2 + early, scale=1 / (1 + n)).cdf(median) == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("law", "family"),
    [
        ("Exponential(rate=h)", lambda h: stats.expon(scale=1 / h)),
        ("Normal(h, sd=h/2)", lambda h: stats.norm(h, h / 2)),
        ("Poisson(h)", stats.poisson),
        ("Uniform(0, h)", lambda h: stats.uniform(0, h)),
    ],
)
def test_a_prediction_from_many_hypotheses(law, family):
    variables, h = {"h": {"values": "0.01..4 by 0.01", "weight": "h"}, "y": law}, np.arange(1, 401) / 100
    weights, laws = h / h.sum(), family(h)
    assert value(variables, "P(y > 2)") == close(weights @ laws.sf(2))
    assert value(variables, "P(y > 2 and h < 3)") == close(weights @ (laws.sf(2) * (h < 3)))
    if "Uniform" not in law:
        place = value(variables, "quantile(y, 0.7)")
        assert weights @ laws.cdf(place - 1e-6) < 0.7 < weights @ laws.cdf(place + 1e-6)


@pytest.mark.parametrize(("law", "ends"), [("1, N", lambda n: (1, n)), ("N - 3, 2*N", lambda n: (n - 3, 2 * n))])
def test_a_level_prediction_is_exact(law, ends):
    problem = load({"variables": {"N": {"values": "1..400"}, "x": f"DiscreteUniform({law})"}})
    chances = [Fraction(max(min(high, 50) - low + 1, 0), high - low + 1) for low, high in map(ends, range(1, 401))]
    assert problem.ask("P(x <= 50)").value == sum(chances) / 400
    assert sum(problem.ask("posterior(x)").value.values()) == 1


def test_the_steps_name_the_average_over_hypotheses():
    problem = load({"variables": {"h": {"values": "1..400"}, "y": "Normal(h, sd=9)"}})
    assert "There are 400 values of" in problem.ask("P(y > 7)").render("text", steps=True)


def test_a_very_long_fraction_of_an_integral_is_given_only_on_request():
    counts, k = {0: 130, 1: 240, 2: 260, 3: 190, 4: 120}, np.arange(131)
    variables = {"p": "Beta(1, 1)", "l": "Gamma(1, rate=1)", "y": "0 if Bernoulli(p) else Poisson(l)"}
    problem = load({"variables": variables, "observe": {"y": {"counts": counts}}})
    n, total = sum(counts.values()), sum(y * count for y, count in counts.items())
    # k of the zeros are structural.
    logs = np.log(special.comb(130, k)) + special.betaln(k + 1, n - k + 1) - (total + 1) * np.log(1 + n - k)
    expected = normalised(logs) @ (k + 1) / (n + 2)
    decimal, fraction = problem.ask("mean(p)", digits=8).value, problem.ask("mean(p)", exact=True).value
    assert (isinstance(decimal, Fraction), isinstance(fraction, Fraction)) == (False, True)
    assert (float(decimal), float(fraction)) == (close(expected), close(expected))


@pytest.mark.parametrize(("arithmetic", "is_fraction"), [("auto", False), ("exact", True)])
def test_the_settings_reach_an_integral_that_is_taken_case_by_case(arithmetic, is_fraction, monkeypatch):
    monkeypatch.setattr("exactbayes.inference.symbolic.rules._MOST_BITS_OF_A_SUM", 0)
    x = RationalFunction.of(Symbol("x", POSITIVE, random=True))
    cells = [Kernel.of(exp(-rate * x)) + Kernel.of(exp(-5 * x)) for rate in (2, 3)]
    factors = scoped_factors([factor_of({"case": 2}, cells)])
    [integrals] = NumericFallback(Settings(arithmetic=arithmetic)).integrated(factors)
    assert [is_exact(cell) for cell in integrals.cells()] == [is_fraction] * 2


@pytest.mark.parametrize(("low", "seen"), [("1", [12, 57, 88, 57]), ("N - 90", [12, 57, 88]), ("20", [20, 57])])
def test_draws_of_a_level_mass_under_weights_with_no_common_denominator(low, seen):
    variables = {"N": {"values": "20..2000", "weight": "1/N"}, "x": f"DiscreteUniform({low}, N)"}
    ranges = {n: range(n - 90 if "N" in low else int(low), n + 1) for n in range(20, 2001)}
    weights = {n: Fraction(1, n * len(xs) ** len(seen)) for n, xs in ranges.items() if all(x in xs for x in seen)}
    expected = sum(n * weight for n, weight in weights.items()) / sum(weights.values())
    assert load({"variables": variables}).ask("mean(N)", {"x": seen}).value == expected
