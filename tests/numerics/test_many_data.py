"""A log-likelihood over many rows: its bounds in bins, and the queries that the dense grids of the fuzz tests omit."""

import json

import numpy as np
import pytest
from flint import fmpq
from scipy import integrate, optimize, stats

import exactbayes as eb
from exactbayes.algebra.atoms import POSITIVE, Symbol
from exactbayes.algebra.kernel import Kernel, exponential
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.errors import NoAnswerError
from exactbayes.inference.lowering.log_likelihoods import likelihood
from exactbayes.inference.lowering.sufficient_statistics import FullSample
from exactbayes.numerics.evaluators.boxes import box_bounds
from exactbayes.numerics.evaluators.squares import SquaredProgram

DATA = (1 + 2 * np.random.default_rng(0).standard_t(4, 200)).round(2)


def problem(variables, observed=None):
    return eb.loads(json.dumps({"variables": variables, "observe": observed or {"y": DATA.tolist()}}))


def number(model, query):
    return float(model.ask(query).result.number)


def test_bounds_in_bins_hold_the_log_likelihood_throughout_each_box():
    symbols = Symbol("m", random=True), Symbol("s", POSITIVE, random=True)
    rows = FullSample([[fmpq(round(100 * x), 100) for x in DATA]], [1] * len(DATA))
    m, s, x = map(RationalFunction.of, [*symbols, *rows.slots])
    kernel = Kernel.of(s * s + (x - m) ** 2, -1) + exponential(-((x - m) ** 2))
    random = np.random.default_rng(1)
    lows = random.uniform([-9, 0.1], [9, 4], (300, 2))
    widths = 10 ** random.uniform(-4, 1, (300, 1))
    bounds = box_bounds(SquaredProgram([likelihood(kernel, rows)]).root, symbols, lows, lows + widths)
    assert len(set(bounds.bins)) > 2
    for _ in range(5):
        m, s = (lows + widths * random.random((300, 2))).T[..., None]
        logs = np.log(1 / (s * s + (DATA - m) ** 2) + np.exp(-((DATA - m) ** 2))).sum(axis=1)
        assert np.all((bounds.log.low <= logs) & (logs <= bounds.log.high))


def test_evidence_prediction_far_tail_and_mode_agree_with_scipy():
    model = problem({"m": "Normal(0, sd=10)", "y": "StudentT(4, m, 2)"})

    def log_joint(m):
        return stats.norm.logpdf(m, 0, 10) + stats.t.logpdf(DATA[:, None], 4, m, 2).sum(axis=0)

    places = np.linspace(-1, 4, 2501)
    heights = np.exp(log_joint(places))
    total = integrate.simpson(heights, x=places)
    beyond = integrate.simpson(heights * stats.t.sf(5, 4, places, 2), x=places)
    tail = integrate.simpson(heights[1750:], x=places[1750:])
    peak = optimize.minimize_scalar(lambda m: -log_joint(m).item(), (0, 2), tol=1e-10).x
    assert number(model, "evidence()") == pytest.approx(total, rel=1e-5, abs=0)
    assert number(model, "P(y > 5)") == pytest.approx(beyond / total, rel=1e-5)
    assert number(model, "P(m > 2.5)") == pytest.approx(tail / total, rel=1e-4, abs=0)
    assert float(model.ask("mode(m)").result.ties[0]["m"]) == pytest.approx(peak, rel=1e-5)


def test_a_component_that_can_stray_has_the_heavy_tail_of_its_prior():
    model = problem({"m": "Cauchy(0, 1)", "y": "Normal(m, sd=2) if Bernoulli(1/2) else Normal(0, sd=5)"})
    with pytest.raises(NoAnswerError, match="does not exist"):
        model.ask("mean(m)")


def test_the_maximum_likelihood_of_laplace_data_is_their_median():
    data = np.random.default_rng(2).permutation(1000)[:501] ** 2
    model = problem({"m": "Normal(0, sd=10)", "y": "Laplace(m, 1000)"}, {"y": data.tolist()})
    assert float(model.ask("mle(m)").result.ties[0]["m"]) == np.median(data)


def test_a_quantile_of_one_chance_in_a_product_behind_many_trials():
    model = problem({"p": "Beta(1, 1)", "s": "Beta(40, 4)", "k": "Binomial(2000, p * s)"}, {"k": 500})
    place = number(model, "quantile(p, 5%)")

    def below(p):
        return integrate.quad(lambda s: stats.beta.pdf(s, 39, 4) * stats.beta.cdf(p * s, 501, 1501), 0, 1)[0]

    assert below(place) / below(1) == pytest.approx(0.05, rel=1e-4)


def test_data_far_from_a_heavy_tailed_prior():
    data = 10**6 + DATA[:20]
    model = problem({"m": "Cauchy(0, 1)", "s": "HalfCauchy(1)", "y": "Normal(m, sd=s)"}, {"y": data.tolist()})
    s = np.geomspace(0.3, 100, 4001)
    heights = s**-19 * np.exp(-20 * DATA[:20].var() / (2 * s * s)) / (1 + s * s)
    assert number(model, "mean(s)") == pytest.approx((heights @ s**2) / (heights @ s), rel=1e-5)


def test_a_pole_far_from_the_data_leaves_no_mean():
    model = problem({"m": "Cauchy(0, 5)", "y": "StudentT(4, m, 1/10)"})
    with pytest.raises(NoAnswerError, match="does not exist"):
        model.ask("mean(1 / (m - 3))")


def test_a_range_with_only_an_upper_end_mirrors_one_with_a_lower_end():
    rising, falling = (
        problem({"m": {"range": ends, "density": "exp(-m^2)"}, "y": f"StudentT(4, {centre}, 2)"})
        for ends, centre in (([0, "inf"], "m"), (["-inf", 0], "-m"))
    )
    assert number(falling, "P(m < -0.8)") == pytest.approx(number(rising, "P(m > 0.8)"), rel=1e-5)
    assert number(falling, "quantile(m, 10%)") == pytest.approx(-number(rising, "quantile(m, 90%)"), rel=1e-5)


def test_a_prior_that_pulls_the_mode_of_laplace_data_away_from_their_median():
    data = np.random.default_rng(2).permutation(1000)[:201] / 100
    prior = {"range": ["-inf", "inf"], "density": "exp(20*m)"}
    model = problem({"m": prior, "y": "Laplace(m, 1)"}, {"y": data.tolist()})
    assert float(model.ask("mode(m)").result.ties[0]["m"]) == np.sort(data)[110]


@pytest.mark.parametrize(
    ("law", "family", "fixed"),
    [
        ("Weibull(shape=a, scale=s)", stats.weibull_min(1.5, scale=2), {"floc": 0}),
        ("Logistic(m, s)", stats.logistic(3, 2), {}),
        ("Cauchy(m, s)", stats.cauchy(1, 2), {}),
    ],
)
def test_maximum_likelihood_agrees_with_scipy(law, family, fixed):
    data = family.rvs(300, random_state=0).round(4)
    model = problem({"a": "Exponential(1)", "m": "Normal(0, 1)", "s": "Exponential(1)", "y": law}, {"y": data.tolist()})
    [found] = model.ask("mle(s)").result.ties
    assert float(found["s"]) == pytest.approx(family.dist.fit(data, **fixed)[-1], rel=1e-4)
