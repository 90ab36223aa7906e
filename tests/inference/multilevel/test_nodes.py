"""Hierarchies and regressions that are summed over nodes, against plain grids."""

import numpy as np
import pytest
from scipy import special, stats

import exactbayes as eb
from exactbayes.errors import LimitError
from exactbayes.report.pictures import Forest
from tests.support import problem


def rule(low, high, size):
    places, weights = np.polynomial.legendre.leggauss(size)
    return low + (high - low) * (places + 1) / 2, weights * (high - low) / 2


def agrees(number, truth, digits=3):
    """Each digit that is shown is right, and there are enough of them."""
    figures, _, exponent = number.decimal.partition("e")
    unit = 10.0 ** (int(exponent or 0) - len(figures.partition(".")[2]))
    return abs(float(number.decimal) - truth) <= unit and unit < 10.0 ** (1 - digits) * max(abs(truth), 0.1)


def number(model, query):
    return model.ask(query).result.number


def hierarchy(hyper, law, data, sizes, seen):
    count = len(seen)
    return problem(f"""
        constants: {{n: {list(map(float, sizes))}}}
        variables:
          m: {hyper[0]}
          s: {hyper[1]}
          t[j in 1..{count}]: {law}
          new: {law}
          y[j in 1..{count}]: {data}
        observe: {{y: {seen.tolist()}}}
    """)


@pytest.mark.parametrize(("seed", "spread"), [(0, 0.0), (1, 0.7)])
def test_normal_groups_agree_with_a_grid(seed, spread):
    random = np.random.default_rng(seed)
    errors = random.uniform(0.3, 1, 15).round(2)
    seen = (1000 + random.normal(0, np.hypot(spread, errors))).round(2)
    priors = ["Normal(990, sd=20)", "Uniform(0, 3)"]
    model = hierarchy(priors, "Normal(m, sd=s)", "Normal(t[j], sd=n[j])", errors, seen)
    s, weights = rule(0, 3, 400)
    # Given s, everything is Normal.
    totals = s[:, None] ** 2 + errors**2
    variance = 1 / (1 / 400 + (1 / totals).sum(axis=1))
    mean = variance * (990 / 400 + (seen / totals).sum(axis=1))
    weights *= stats.norm.pdf(seen, mean[:, None], totals**0.5).prod(axis=1) * stats.norm.pdf(mean, 990, 20)
    weights *= variance**0.5 / (weights @ variance**0.5)
    pull = errors[0] ** 2 / totals[:, 0]
    own = stats.norm(pull * mean + (1 - pull) * seen[0], np.sqrt(pull * s**2 + pull**2 * variance))
    assert agrees(number(model, "mean(s)"), weights @ s, 6)
    assert agrees(number(model, "sd(m)"), np.sqrt(weights @ (variance + (mean - weights @ mean) ** 2)), 5)
    assert agrees(number(model, "mean(t[1]) - 1000"), weights @ own.mean() - 1000)
    assert agrees(number(model, "P(t[1] < 1000)"), weights @ own.cdf(1000))
    assert agrees(number(model, "P(new > 1000.5)"), weights @ stats.norm.sf(1000.5, mean, np.sqrt(variance + s**2)))
    assert weights @ own.cdf(float(number(model, "quantile(t[1], 90%)"))) == pytest.approx(0.9, abs=1e-5)


def normal_groups(groups, seen, priors, is_centred=True):
    count = groups.max() + 1
    return problem(f"""
        constants: {{g: {(groups + 1).tolist()}}}
        variables:
          m: {priors[0]}
          s: {priors[1]}
          noise: {priors[2]}
          z[j in 1..{count}]: Normal(0, 1)
          t[j in 1..{count}]: {"Normal(m, sd=s)" if is_centred else "m + s * z[j]"}
          y[i in 1..{len(seen)}]: Normal(t[g[i]], sd=noise)
        observe: {{y: {seen.tolist()}}}
    """)


@pytest.mark.parametrize(("count", "spread", "is_centred"), [(6, 2.0, True), (14, 0.0, True), (14, 1.0, False)])
def test_an_unknown_spread_within_groups_agrees_with_a_grid(count, spread, is_centred):
    random = np.random.default_rng(count)
    sizes = random.integers(2, 6, count)
    groups = np.repeat(np.arange(count), sizes)
    seen = (random.normal(10, spread, count)[groups] + random.normal(0, 1, len(groups))).round(1)
    model = normal_groups(groups, seen, ["Normal(0, sd=20)", "HalfCauchy(2)", "HalfNormal(sd=3)"], is_centred)
    s, noise = (each.ravel() for each in np.meshgrid(np.exp(np.arange(-18, 8, 0.1)), np.exp(np.arange(-2, 2, 0.04))))
    averages = np.bincount(groups, seen) / sizes
    errors = noise[:, None] ** 2 / sizes
    totals = s[:, None] ** 2 + errors
    variance = 1 / (1 / 400 + (1 / totals).sum(axis=1))
    mean = variance * (averages / totals).sum(axis=1)
    logs = stats.norm.logpdf(averages, mean[:, None], totals**0.5).sum(axis=1) + stats.norm.logpdf(mean, 0, 20)
    logs += (count - len(seen)) * np.log(noise) - ((seen - averages[groups]) ** 2).sum() / (2 * noise**2)
    weights = special.softmax(logs + np.log(s * noise * variance**0.5 / (4 + s**2)) - noise**2 / 18)
    pull = errors[:, 0] / totals[:, 0]
    own = stats.norm(pull * mean + (1 - pull) * averages[0], np.sqrt(pull * s**2 + pull**2 * variance))
    assert agrees(number(model, "mean(noise)"), weights @ noise, 4)
    assert agrees(number(model, "sd(s)"), np.sqrt(weights @ (s - weights @ s) ** 2), 4)
    assert agrees(number(model, "mean(t[1])"), weights @ own.mean(), 4)
    assert agrees(number(model, "P(t[1] < 10)"), weights @ own.cdf(10))
    assert weights @ own.cdf(float(number(model, "quantile(t[1], 90%)"))) == pytest.approx(0.9, abs=5e-3)


def test_the_non_centred_form_agrees_with_the_centred():
    def clinics(law):
        return problem(f"""
            variables:
              m: Normal(0, sd=1.5)
              s: HalfNormal(sd=1)
              z[j in 1..5]: Normal(0, 1)
              t[j in 1..5]: {law}
              y[j in 1..5]: Binomial(20, logistic(t[j]))
            observe: {{y: [0, 9, 11, 5, 4]}}
        """)

    centred, other = clinics("Normal(m, sd=s)"), clinics("m + z[j] * s")
    for query in ("mean(s)", "P(t[3] = max(t))"):
        assert float(number(other, query)) == pytest.approx(float(number(centred, query)), abs=1e-3)
    assert float(number(other, "P(z[1] < -1)")) == pytest.approx(float(number(centred, "P(t[1] < m - s)")), abs=2e-3)


def test_the_spread_of_a_small_meta_analysis_has_proved_digits():
    model = hierarchy(
        ["Normal(0, sd=5)", "Uniform(0, 5)"], "Normal(m, sd=s)", "Normal(t[j], sd=n[j])", [1] * 20, np.arange(20) / 4
    )
    assert number(model, "mean(s)").accuracy == "proved"


def test_logit_normal_groups_agree_with_a_grid():
    sizes, seen = np.array([10, 25, 40, 8, 30]), np.array([0, 9, 11, 5, 4])
    priors = ["Normal(0, sd=1.5)", "Uniform(0, 2)"]
    model = hierarchy(priors, "Normal(m, sd=s)", "Binomial(n[j], logistic(t[j]))", sizes, seen)
    (m, along), (s, across), (z, inner) = rule(-7, 5, 100), rule(0, 2, 30), rule(-8, 8, 140)
    t = m[:, None, None] + s[:, None] * z
    joint = [
        stats.binom.pmf(k, n, special.expit(t)) * inner * stats.norm.pdf(z) for k, n in zip(seen, sizes, strict=True)
    ]
    weights = np.outer(along * stats.norm.pdf(m, 0, 1.5), across / 2) * np.prod([each.sum(axis=2) for each in joint], 0)
    first = (joint[0] * t).sum(axis=2) / joint[0].sum(axis=2)
    assert float(number(model, "evidence()")) == pytest.approx(weights.sum(), rel=1e-6)
    assert agrees(number(model, "mean(s)"), (weights * s).sum() / weights.sum(), 6)
    assert agrees(number(model, "mean(t[1])"), (weights * first).sum() / weights.sum(), 6)
    assert float(number(model, "P(t[2] = max(t[2], t[3])) + P(t[2] < t[3])")) == pytest.approx(1, abs=1e-3)
    forest = model.ask("mean(t)").picture
    assert isinstance(forest, Forest)
    assert forest.quantiles[0][2] == pytest.approx(float(number(model, "median(t[1])")), abs=0.01)


@pytest.mark.parametrize("family", ["Beta", "Gamma"])
def test_conjugate_groups_agree_with_a_grid(family):
    random = np.random.default_rng(2)
    sizes = random.integers(5, 40, 14)
    seen = random.binomial(sizes, random.beta(2, 5, 14))
    laws = {"Beta": ("Beta(m, s)", "Binomial(n[j], t[j])"), "Gamma": ("Gamma(m, rate=s)", "Poisson(n[j] * t[j])")}
    model = hierarchy(["Exponential(rate=1/2)", "Exponential(rate=1/4)"], *laws[family], sizes, seen)
    a, b = np.meshgrid(np.exp(np.arange(-6, 5, 0.05)), np.exp(np.arange(-6, 6, 0.05)))
    if family == "Beta":
        masses = [stats.betabinom.pmf(k, n, a, b) for k, n in zip(seen, sizes, strict=True)]
        own = stats.beta(a + seen[0], b + sizes[0] - seen[0])
    else:
        masses = [stats.nbinom.pmf(k, a, b / (b + n)) for k, n in zip(seen, sizes, strict=True)]
        own = stats.gamma(a + seen[0], scale=1 / (b + sizes[0]))
    weights = a * b * np.exp(-a / 2 - b / 4) * np.prod(masses, axis=0)
    weights /= weights.sum()
    assert agrees(number(model, "mean(m)"), (weights * a).sum(), 5)
    assert agrees(number(model, "mean(t[1])"), (weights * own.mean()).sum(), 5)
    assert agrees(number(model, "P(t[1] < 0.2)"), (weights * own.cdf(0.2)).sum())
    assert agrees(number(model, "mean(new)"), (weights * a / (a + b if family == "Beta" else b)).sum(), 5)


def test_an_event_of_a_new_count_needs_no_sum_over_its_heavy_tail():
    variables = {"m": "Normal(0, sd=1)", "s": "HalfNormal(sd=1)", "t[j in 1..5]": "LogNormal(m, sd=s)"}
    variables |= {"y[j in 1..5]": "Poisson(t[j])", "new": "LogNormal(m, sd=s)", "k": "Poisson(new)"}
    model = eb.load({"variables": variables, "observe": {"y": [0, 1, 4, 9, 2]}})
    (m, along), (s, across), (z, inner) = rule(-5, 5, 80), rule(0, 6, 60), rule(-7, 7, 500)
    rates, inner = np.exp(m[:, None, None] + s[:, None] * z), inner * stats.norm.pdf(z)
    masses = {count: stats.poisson.pmf(count, rates) @ inner for count in (0, 1, 4, 9, 2)}
    weights = np.outer(along * stats.norm.pdf(m), across * stats.norm.pdf(s)) * np.prod(list(masses.values()), axis=0)
    assert agrees(number(model, "P(k >= 2)"), 1 - (weights * (masses[0] + masses[1])).sum() / weights.sum(), 4)


def regression(design, seen, law, prior="Normal(0, sd=2)"):
    rows, size = design.shape
    return problem(f"""
        constants: {{X: {design.tolist()}}}
        variables:
          b[j in 1..{size}]: {prior}
          y[i in 1..{rows}]: {law.format(f"sum(X[i][j] * b[j] for j in 1..{size})")}
          next: {law.format("b[1] + b[2]")}
        observe: {{y: {seen.tolist()}}}
    """)


@pytest.mark.parametrize(("size", "law"), [(3, "Poisson(exp({}))"), (5, "Bernoulli(logistic({}))")])
def test_a_regression_agrees_with_gauss_hermite(size, law):
    random = np.random.default_rng(size)
    design = random.normal(size=(60, size)).round(1)
    link, cumulant = (np.exp, np.exp) if size == 3 else (special.expit, lambda x: np.logaddexp(0, x))
    rates = link(design @ np.full(size, 0.4))
    seen = random.poisson(rates) if size == 3 else random.binomial(1, rates)
    model = regression(design, seen, law)
    nodes, masses = np.polynomial.hermite_e.hermegauss(30 if size == 3 else 9)
    index = np.indices([len(nodes)] * size).reshape(size, -1).T
    centre, basis = np.full(size, 0.4), np.eye(size) / 4
    for _ in range(4):
        b = centre + nodes[index] @ basis.T
        logs = b @ design.T @ seen - cumulant(b @ design.T).sum(axis=1) - (b**2).sum(axis=1) / 8
        weights = special.softmax(logs + (np.log(masses) + nodes**2 / 2)[index].sum(axis=1))
        centre, basis = weights @ b, np.linalg.cholesky(np.cov(b.T, aweights=weights, ddof=0))
    assert agrees(number(model, "mean(b[1])"), centre[0])
    assert agrees(number(model, "sd(b[1])"), basis[0, 0])
    assert agrees(number(model, "mean(next)"), weights @ link(b[:, 0] + b[:, 1]))
    shortest = model.ask("hdi(b[1], 80%)").result
    low, high = float(shortest.low), float(shortest.high)
    assert float(number(model, f"P({low:.8f} < b[1] < {high:.8f})")) == pytest.approx(0.8, abs=2e-3)


@pytest.mark.parametrize(
    ("size", "prior", "cause"), [(25, "Normal(0, 1)", "at most 24 coefficients"), (5, "Cauchy(0, 1)", "concave")]
)
def test_a_regression_out_of_reach_names_a_sampler(size, prior, cause):
    random = np.random.default_rng(0)
    model = regression(random.integers(1, 9, (200, size)), random.integers(0, 2, 200), "Bernoulli(logistic({}))", prior)
    with pytest.raises(LimitError, match=f"(?s){cause}.*PyMC"):
        model.ask("mean(b[1])")


@pytest.mark.parametrize(
    ("prior", "shapes", "hits"), [("Gamma(shape=0.003, rate=1)", "a, b", 0), ("Beta(1, 0.05)", "a*b, (1 - a)*b", 10)]
)
def test_mass_nearer_to_an_end_than_floats_reach_is_not_dropped(prior, shapes, hits):
    variables = {"a": prior, "b": "Gamma(shape=2, rate=1)", "u[j in 1..14]": f"Beta({shapes})"}
    variables["y[j in 1..14]"] = "Binomial(10, u[j])"
    with pytest.raises(LimitError, match="does not settle"):
        eb.load({"variables": variables, "observe": {"y": [hits] * 14}}).ask("mean(a)")


def test_the_tail_of_a_coefficient_beside_a_wall():
    """One vast predictor all but rules out a negative `b`. The coefficients `c` only make the regression wide."""
    random = np.random.default_rng(1)
    x = np.append(3000, random.lognormal(0, 1, 59).round(2))
    y = (random.random(60) < special.expit(0.7 * x - 1)).astype(int)
    variables = {"a": "Normal(0, sd=2)", "b": "Normal(0, sd=100)", "c[j in 1..3]": "Normal(0, sd=1)"}
    variables |= {"y[i in 1..60]": "Bernoulli(logistic(a + b * x[i]))", "w": "Bernoulli(logistic(sum(c)))"}
    model = eb.load({"constants": {"x": x.tolist()}, "variables": variables, "observe": {"y": y.tolist(), "w": 1}})
    a = np.linspace(-6, 4, 101)[:, None]

    def mass(low, high):
        b, weights = rule(low, high, 200)
        logs = sum(special.log_expit((2 * seen - 1) * (a + b * own)) for own, seen in zip(x, y, strict=True))
        return np.exp(logs - a**2 / 8 - b**2 / 20_000).sum(axis=0) @ weights

    below = mass(-0.01, 0.01) + mass(0.01, 0.15)
    assert agrees(number(model, "P(b < 0.15)"), below / (below + mass(0.15, 5)), digits=1)
