"""Textbook problems that need one of the rarer rules, each against a plain computation."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import integrate, stats

from exactbayes.errors import NoAnswerError
from tests.support import problem, value

NO_PRIOR = "{range: [-inf, inf], density: 1}"


def test_shares_of_two_dirichlets_compare_as_betas():
    polls = "variables: {p: 'Dirichlet([295, 308, 39])', q: 'Dirichlet([289, 333, 20])'}"
    betas = "variables: {p: 'Beta(295, 308)', q: 'Beta(289, 333)'}"
    assert value(polls, "P(q[1]/(q[1] + q[2]) > p[1]/(p[1] + p[2]))") == value(betas, "P(q > p)")


def test_a_population_that_is_thinned_and_counted_in_steps_is_exact():
    text = """
        variables:
          n[0]: Poisson(10)
          n[t in 1..3]: Binomial(n[t - 1], 0.5) + Poisson(4)
          seen[t in 0..3]: Binomial(n[t], 0.2)
        observe: {seen: [2, 3, 0, 14]}
    """
    n = np.arange(120)
    step = stats.binom.pmf(n, n[:, None], 0.5) @ stats.poisson.pmf(n - n[:, None], 4)
    weights = stats.poisson.pmf(n, 10) * stats.binom.pmf(2, n, 0.2)
    for seen in (3, 0, 14):
        weights = weights @ step * stats.binom.pmf(seen, n, 0.2)
    mean = value(text, "mean(n[3])")
    assert isinstance(mean, Fraction)
    assert mean == pytest.approx(weights @ n / weights.sum(), rel=1e-12)


def test_rounded_draws_with_unknown_mean_and_spread():
    text = f"""
        variables:
          mu: {NO_PRIOR}
          s: {{range: [0, inf], density: 1/s}}
          y[i in 1..5]: floor(Normal(mu, sd=s) + 1/2)
        observe: {{y: [10, 10, 12, 11, 9]}}
    """
    angle, s = np.arange(-12, 12, 0.05)[:, None], np.exp(np.arange(-3, 8, 0.05))
    mu = 10.4 + angle * s
    weights = s * np.prod(
        [stats.norm.cdf(y + 0.5, mu, s) - stats.norm.cdf(y - 0.5, mu, s) for y in (10, 10, 12, 11, 9)], 0
    )
    assert value(text, "mean(s)") == pytest.approx((weights * s).sum() / weights.sum(), rel=1e-6)


@pytest.mark.parametrize("draws", [[-4, 4], [0, 0, 3], [1, 2, 2, 7]])
def test_cauchy_draws_under_a_flat_prior_have_exact_moments(draws):
    text = f"variables: {{t: {NO_PRIOR}, y: 'Cauchy(t, 2)'}}\nobserve: {{y: {draws}}}"
    total, second = (
        integrate.quad(lambda t, n=n: t**n * stats.cauchy.pdf(draws, t, 2).prod(), -np.inf, np.inf, epsabs=0)[0]
        for n in (0, 2)
    )
    found = value(text, "mean(t^2)")
    assert isinstance(found, Fraction)
    assert found == pytest.approx(second / total, rel=1e-7)


def test_a_mean_that_is_zero_by_symmetry_is_exact():
    text = "variables: {t: 'Normal(0, 1)', y: 'Cauchy(t, 1)'}\nobserve: {y: [-4, 4]}"
    assert value(text, "mean(t)") == 0


@pytest.mark.parametrize(
    ("formula", "query", "expected"),
    [
        ("t if free else ceil(t)", "P(free | y = 1)", 0),
        ("t if free else ceil(t)", "P(free | y = 3/2)", 1),
        ("t if free else ceil(t)", "mean(t | y = 2)", Fraction(3, 2)),
        ("t if free else ceil(t)", "P(y = 1)", Fraction(1, 6)),
        ("t if free else floor(t + u)", "mean(u | y = 0)", Fraction(1, 3)),
        ("t if free else floor(t) + u/2", "P(free | y = 5/4)", Fraction(1, 3)),
    ],
)
def test_a_step_function_on_one_branch_has_point_masses(formula, query, expected):
    text = f"variables: {{free: Bernoulli(1/2), t: 'Uniform(0, 3)', u: 'Uniform(0, 1)', y: '{formula}'}}"
    assert value(text, query) == expected


def test_a_mixture_over_two_unbounded_counts():
    draws = [4, 5, 4, 0, 1, 4, 3, 4, 0, 6, 3, 3, 0, 2, 1, 0]
    text = f"""
        variables:
          a: Geometric(0.1, start=0)
          b: Geometric(0.2, start=0)
          y: Poisson(a/10 if Bernoulli(1/2) else b/10)
        observe: {{y: {draws}}}
    """
    a, b = np.ix_(np.arange(400), np.arange(400))
    weights = 0.9**a * 0.8**b * np.prod([stats.poisson.pmf(y, a / 10) + stats.poisson.pmf(y, b / 10) for y in draws], 0)
    assert value(text, "mean(a)") == pytest.approx((weights * a).sum() / weights.sum(), rel=1e-9)


@pytest.mark.parametrize(("a", "b"), [(9001, 9250), (9250, 9001), (6000.5, 6020.5)])
def test_the_tail_of_a_large_beta_is_a_fraction_or_a_decimal(a, b):
    found = value(f"variables: {{t: 'Beta({a}, {b})'}}", "P(t > 1/2)")
    assert isinstance(found, Fraction if a == int(a) else float)
    assert found == pytest.approx(stats.beta.sf(0.5, a, b), rel=1e-6)


@pytest.mark.parametrize(
    ("formula", "inverse"),
    [("a - b", lambda b, d: b + d), ("a/(1 - a)/(b/(1 - b))", lambda b, r: r * b / (r * b + 1 - b))],
)
@pytest.mark.parametrize("shapes", [(12, 30, 20, 25), (40, 636, 23, 659)])
def test_quantiles_of_a_contrast_between_two_betas(formula, inverse, shapes):
    place = value("variables: {{a: 'Beta({}, {})', b: 'Beta({}, {})'}}".format(*shapes), f"quantile({formula}, 0.3)")
    a, b = stats.beta(*shapes[:2]), stats.beta(*shapes[2:])
    assert b.expect(lambda x: a.cdf(inverse(x, place)), points=[b.mean()]) == pytest.approx(0.3, rel=1e-5)


def test_a_density_in_pieces_is_one_piecewise():
    s = sympy.Symbol("s")
    found = value("variables: {u: 'Uniform(0, 1)', v: 'Uniform(0, 1)', s: u + v}", "posterior(s)")
    assert found == sympy.Piecewise((s, s < 1), (2 - s, True))


def test_pieces_that_agree_are_recognised():
    answer = problem("variables: {'u[i in 1..4]': 'Uniform(0, 1)'}").ask("posterior(max(u) - min(u))")
    assert "Beta(a=3,b=2)" in answer.render("text").replace(" ", "")


@pytest.mark.parametrize(
    ("prior", "law"), [("Beta(a, b)", "Bernoulli(t)"), ("Gamma(a, rate=b)", "Normal(m, precision=t)")]
)
def test_what_holds_for_all_draws_is_no_condition(prior, law):
    text = f"""
        symbols: {{a: positive, b: positive, m: real, n: count}}
        variables: {{t: '{prior}', y: '{law}'}}
        observe: {{y: {{n: n}}}}
    """
    assert not problem(text).ask("posterior(t)").conditions


def test_a_density_in_a_square_is_integrated_in_that_square():
    text = "variables: {u: 'Normal(0, 1)', v: 'Normal(0, 1)', r: sqrt(u^2 + v^2)}"
    assert value(text, "posterior(r)") == ("Weibull", {"shape": 2, "scale": sympy.sqrt(2)})


def test_the_mean_logarithm_of_a_beta():
    a, b = sympy.symbols("a b")
    found = value("symbols: {a: positive, b: positive}\nvariables: {t: 'Beta(a, b)'}", "mean(log(t))")
    assert found == sympy.digamma(a) - sympy.digamma(a + b)


def test_quantiles_of_the_median_of_lognormal_draws():
    draws = [1.2, 3.4, 2.2, 5.1, 0.9, 2.8]
    text = f"""
        variables: {{m: {NO_PRIOR}, s: {{range: [0, inf], density: 1/s}}, y: 'LogNormal(m, sd=s)'}}
        observe: {{y: {draws}}}
    """
    logs = np.log(draws)
    assert value(text, "quantile(exp(m), 0.9)") == pytest.approx(
        np.exp(stats.t.ppf(0.9, 5, logs.mean(), stats.sem(logs)))
    )


def test_the_best_of_three_normals_needs_one_dimension():
    text = "variables: {a: 'Normal(1, sd=2)', b: 'Normal(0, 1)', c: 'Normal(2, sd=3)'}"
    expected = stats.norm(1, 2).expect(lambda x: stats.norm.cdf(x) * stats.norm.cdf(x, 2, 3))
    answer = problem(text).ask("P(a > b, a > c)", digits=20)
    assert answer.value == pytest.approx(expected)
    assert '"proved"' in answer.render("json")


def test_many_separable_draws_leave_a_flat_prior_improper():
    text = f"""
        variables: {{b: {NO_PRIOR}, 'y[i in 1..60]': Bernoulli(logistic(b * (i - 30.5)))}}
        observe: {{y: {[0] * 30 + [1] * 30}}}
    """
    with pytest.raises(NoAnswerError, match="improper"):
        value(text, "mean(b)")


@pytest.mark.parametrize(
    ("law", "cdf"),
    [("Normal(x, 1)", lambda y, x: stats.norm.cdf(y, x)), ("Exponential(rate=x)", lambda y, x: 1 - np.exp(-x * y))],
)
def test_predictions_under_a_bounded_prior(law, cdf):
    text = f"variables: {{x: 'Uniform(1, 3)', y: '{law}'}}"
    place = value(text, "quantile(y, 0.9)")
    assert integrate.quad(lambda x: cdf(place, x) / 2, 1, 3)[0] == pytest.approx(0.9)
    height = integrate.quad(lambda x: (cdf(1.0001, x) - cdf(0.9999, x)) / 0.0004, 1, 3)[0]
    assert float(value(text, "posterior(y)").subs("y", 1)) == pytest.approx(height)


def test_the_median_of_a_sum_of_linked_counts():
    text = "variables: {x: Poisson(3), y: 'Binomial(x, 0.5)', z: 'Binomial(y, 0.6)'}\nobserve: {z: 1}"
    x, y = np.ix_(np.arange(40), np.arange(40))
    weights = stats.poisson.pmf(x, 3) * stats.binom.pmf(y, x, 0.5) * stats.binom.pmf(1, y, 0.6)
    below = np.bincount((x + y).ravel(), weights.ravel()).cumsum()
    assert value(text, "median(x + y)") == np.searchsorted(below, below[-1] / 2)


def test_the_table_of_a_marginal_is_zero_outside_its_range():
    curve = problem("variables: {n: Poisson(3), k: 'Binomial(n, 1/3)'}").ask("posterior(k | n >= 3)").result
    n = np.arange(3, 60)
    expected = [stats.poisson.pmf(n, 3) @ stats.binom.pmf(k, n, 1 / 3) / stats.poisson.sf(2, 3) for k in curve.points]
    assert min(curve.points) < 0
    assert curve.heights == pytest.approx(expected, rel=1e-2)


def test_the_table_of_a_density_is_zero_outside_its_range():
    curve = problem("variables: {a: 'Uniform(1, 2)', b: 'Gamma(a, rate=1)'}").ask("posterior(b)").result
    expected = [integrate.quad(lambda a, b=b: stats.gamma.pdf(b, a), 1, 2)[0] for b in curve.points]
    assert min(curve.points) < 0
    assert curve.heights == pytest.approx(expected, rel=1e-2)
