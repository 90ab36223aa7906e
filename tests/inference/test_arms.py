"""Formulas of independent posteriors, and posteriors that have no formula."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy import stats

import exactbayes as eb
from exactbayes.numerics.random_variables.named import member_of
from tests.support import problem

NORMALS = "variables:\n  a: Normal(1, sd=1)\n  b: Normal(2, sd=2)\n  c: Normal(0, sd=1)\n"


def ab_test(visits, hits):
    arms = f"i in 1..{len(hits)}"
    return eb.loads(
        f"variables:\n  p[{arms}]: Beta(1, 1)\n  k[{arms}]: Binomial({visits}, p[i])\nobserve: {{k: {hits}}}"
    )


def test_each_of_five_like_arms_is_as_likely_to_be_best():
    problem = eb.loads("variables:\n  x[i in 1..5]: Normal(3, 1)")
    assert problem.ask("P(max(x) = x[1])").value == pytest.approx(1 / 5, rel=1e-8)
    assert problem.ask("P(max(x) > x[1])").value == pytest.approx(4 / 5, rel=1e-8)
    assert problem.ask("P(min(x) > x[1])").value == 0
    assert problem.ask("P(x[1] < x[2] < x[3])").value == pytest.approx(1 / 6, rel=1e-8)


@pytest.mark.parametrize(
    ("law", "frozen"),
    [
        ("Weibull(shape=3/2, scale=2)", stats.weibull_min(1.5, scale=2)),
        ("Logistic(1, 2)", stats.logistic(1, 2)),
        ("HalfNormal(sd=2)", stats.halfnorm(scale=2)),
        ("HalfCauchy(2)", stats.halfcauchy(scale=2)),
        ("InverseGamma(shape=3, scale=2)", stats.invgamma(3, scale=2)),
        ("LogNormal(1, sd=2)", stats.lognorm(2, scale=np.e)),
        ("Pareto(shape=3, scale=2)", stats.pareto(3, scale=2)),
        ("Laplace(1, 2)", stats.laplace(1, 2)),
        ("Uniform(1, 4)", stats.uniform(1, 3)),
    ],
)
def test_each_family_can_be_an_arm(law, frozen):
    problem = eb.loads(f"{NORMALS}  x: {law}")
    truth = stats.norm(2, 2).expect(lambda b: stats.norm.cdf(b, 1) * frozen.cdf(b), lb=-15, ub=20, points=[0, 1, 2, 4])
    assert problem.ask("P(b > max(a, x))").value == pytest.approx(truth, rel=1e-7)


def test_small_counts_keep_their_fractions():
    assert isinstance(ab_test(30, [4, 7, 5]).ask("P(p[2] = max(p))").value, Fraction)


def test_vast_counts_keep_exact_moments_and_their_family():
    problem = ab_test(10**7, [300_000, 300_900])
    assert problem.ask("mean(p[2] - p[1])").value == Fraction(900, 10**7 + 2)
    assert problem.ask("mean(p[2]/p[1])").value == Fraction(300_901, 10**7 + 2) * Fraction(10**7 + 1, 300_000)
    assert problem.ask("posterior(p[1])").value == ("Beta", {"a": 300_001, "b": 9_700_001})


def test_a_far_tail_keeps_its_digits():
    problem = eb.loads(NORMALS)
    truth = stats.norm.sf(39 / 2**0.5) + stats.norm.sf(38 / 5**0.5)
    assert problem.ask("P(max(a, b) > c + 40)").value == pytest.approx(truth, rel=1e-6, abs=0)


def test_the_lower_tail_of_a_vast_gamma_shape():
    shape, place = 10**7, 10**7 - 16_000
    with np.errstate(all="ignore"):
        [below], _ = member_of("Gamma", shape=shape, rate=1).tails(np.array([float(place)]), None)
    assert below == pytest.approx(stats.poisson.pmf(np.arange(shape, shape + 30_000), place).sum(), rel=1e-6, abs=0)


def test_the_best_arm_by_its_loss_and_the_odds_of_events():
    problem = eb.loads(NORMALS + "  A: Decision([1, 2, 3])\n  gain: (a if A = 1 else b if A = 2 else c)")
    assert problem.ask("best(A, loss=max(a, b, c) - gain)").value == [{"A": "2"}]
    both = problem.ask("P(a > b and a > c)").value
    assert problem.ask("P(a < b or a < c)").value == pytest.approx(1 - both)
    assert problem.ask("odds(a > b and a > c)").value == pytest.approx(both / (1 - both))


@pytest.mark.parametrize(
    "formula",
    ["a*b/(a*b + (1 - a)*(1 - c))", "a/(1 - a)/(b/(1 - b))", "(a - b)/(a + b)", "a*b + a*c", "1 - a/max(a, b, c)"],
)
def test_a_formula_that_repeats_its_arms_agrees_with_draws(formula):
    problem = eb.loads("variables:\n  a: Beta(400, 600)\n  b: Beta(410, 590)\n  c: Beta(390, 610)")
    rng = np.random.default_rng(1)
    draws = {name: rng.beta(a, 1000 - a, 200_000) for name, a in zip("abc", (400, 410, 390), strict=True)}
    values = eval(formula, {"max": lambda *each: np.max(each, axis=0)}, draws)
    assert np.mean(values <= problem.ask(f"quantile({formula}, 80%)").value) == pytest.approx(0.8, abs=0.004)


def test_the_ends_of_a_shortest_interval_are_equally_dense():
    problem = eb.loads("variables:\n  a: Gamma(500, rate=1)\n  b: Gamma(40, rate=1)")
    low, high = problem.ask("hdi(a/b, 90%)").value
    ratio = stats.betaprime(500, 40)
    assert ratio.cdf(high) - ratio.cdf(low) == pytest.approx(0.9, rel=1e-7)
    assert ratio.pdf(low) == pytest.approx(ratio.pdf(high), rel=1e-6)


def test_arms_that_share_a_parent_are_not_taken_as_independent():
    problem = eb.loads("variables:\n  m: Normal(0, sd=10)\n  a: Normal(m, 1)\n  b: Normal(m + 1, 1)")
    assert float(problem.ask("P(b > a)").value) == pytest.approx(stats.norm.cdf(2**-0.5))


@pytest.mark.parametrize("format_", ["text", "markdown", "latex", "html", "csv", "json"])
def test_every_format_shows_a_curve(format_):
    report = eb.loads(f"{NORMALS}ask:\n  - posterior(max(a, b) + c)").solve()
    assert "97.5" in report.render(format_)


def test_compared_arms_are_drawn_on_one_axis():
    [axes] = ab_test(10**7, [300_000, 300_900, 300_400]).ask("P(p[1] = max(p))").plot().axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["p[1]", "p[2]", "p[3]"]


def test_a_posterior_with_no_formula_is_a_curve():
    answer = ab_test(5000, [151, 162]).ask("posterior(p[2] - p[1])")
    assert answer.kind == "curve"
    assert answer.value["mean"] == Fraction(11, 5002)
    assert answer.value["quantiles"]["2.5%"] == pytest.approx(-0.00464253, rel=1e-6)
    places, heights = zip(*answer.value["density"], strict=True)
    assert np.trapezoid(heights, places) == pytest.approx(1, abs=2e-3)


def test_counts_of_millions_may_have_an_exposure():
    model = problem("""
        variables:
          a: Gamma(1, rate=1)
          b: Gamma(1, rate=1)
          x: Poisson(1000.5 * a)
          y: Poisson(1050 * b)
        observe: {x: 2000000, y: 2103000}
    """)
    assert model.ask("mean(a)").result.number.exact == "4000002/2003"
    truth = stats.beta.cdf(1001.5 / (1001.5 + 1051), 2000001, 2103001)
    assert float(model.ask("P(b > a)").result.number) == pytest.approx(truth, abs=1e-6)


def test_the_range_of_normals_agrees_with_the_studentized_range():
    model = problem("variables:\n  z[i in 1..3]: Normal(0, 1)")
    found = float(model.ask("quantile(max(z) - min(z), 90%)").result.number)
    assert stats.studentized_range.cdf(found, 3, np.inf) == pytest.approx(0.9, abs=2e-6)


def test_two_arms_of_modest_size_keep_their_fractions_and_proofs():
    assert problem("variables: {a: 'Beta(31, 971)', b: 'Beta(46, 956)'}").ask("mean(max(a, b))").result.number.is_exact
    smaller = problem("variables: {a: 'Beta(31, 71)', b: 'Beta(46, 56)'}")
    assert smaller.ask("median(b - a)").result.number.accuracy == "proved"


def test_a_formula_that_cannot_be_rearranged_goes_to_elimination():
    variables = {"u": "Uniform(0, 1)", "v": "Uniform(0, 1)", "y": "u if u < 1/2 else 1 - u"}
    assert eb.load({"variables": variables}).ask("P(v >= y)").value == Fraction(3, 4)


def test_a_kink_beside_a_knot_is_not_missed():
    # The sum of two has a kink at its median, where a table's first knot is sought.
    model = problem("variables:\n  u[i in 1..4]: Uniform(0, 5)\n  z: StudentT(5, 0, 1/1000000)")
    assert model.ask("P(sum(u) + z < 5)").value == pytest.approx(1 / 24, rel=1e-8)


def test_many_like_draws_of_any_family():
    model = problem("variables:\n  z[i in 1..40]: Normal(0, 1)\n  u[i in 1..30]: Uniform(0, 1)")
    assert model.ask("P(sum(x^2 for x in z) > 50)").value == pytest.approx(stats.chi2.sf(50, 40), rel=1e-8)
    assert model.ask("median(prod(u))").value == pytest.approx(np.exp(-stats.gamma.median(30)), rel=1e-7, abs=0)
    assert model.ask("variance(sum(x^2 for x in u) + 3)").value == 30 * Fraction(4, 45)


def test_a_posterior_of_no_family_is_an_arm_only_if_it_is_proper():
    variables = {
        "humps": {"range": ["-inf", "inf"], "density": "exp(-(humps + 20)^4) + 3 * exp(-(humps - 300)^4)"},
        "y": {"range": [0, "inf"], "density": "exp(-y^3 - y)"},
        "endless": {"range": [1, "inf"], "density": "1/sqrt(endless + 1/endless^3)"},
    }
    model = eb.load({"variables": variables})
    assert model.ask("P(humps + y > 100)").value == pytest.approx(3 / 4, rel=1e-8)
    with pytest.raises(eb.NoAnswerError, match="`endless` is improper"):
        model.ask("P(endless + y > 0)")


def test_collecting_coupons_takes_a_sum_of_unlike_waits():
    model = problem("variables:\n  wait[i in 1..30]: Geometric((31 - i)/30, start=1)")
    truth = sum((-1) ** k * comb(30, k) * Fraction(30 - k, 30) ** 120 for k in range(31))
    assert model.ask("P(sum(wait) <= 120)").value == truth
