"""Hierarchies of counts with few or many groups, against a grid of the two hyperparameters and one of the effect."""

from functools import partial

import numpy as np
from scipy import interpolate, special, stats

import exactbayes as eb
from exactbayes.errors import LimitError
from tests.fuzz.test_hierarchies import assert_digits
from tests.fuzz.test_regressions import assert_quantile

EFFECTS = np.linspace(-16, 9, 1501)
RIVALS = 4
# For each law: the ranges of m and s, the link, and the log density of the effect.
LAWS = {
    "Normal(m, sd=s)": ((-3, 1), (0.1, 1.5), lambda x: x, lambda x, m, s: stats.norm.logpdf(x, m, s)),
    "LogNormal(m, sd=s)": ((-3, 1), (0.1, 1.2), np.exp, lambda x, m, s: stats.norm.logpdf(x, m, s)),
    "Gamma(s, rate=m)": ((1, 12), (1.5, 8), np.exp, lambda x, m, s: stats.loggamma.logpdf(x + np.log(m), s)),
    "Gamma(s, rate=s / m)": (
        (0.2, 3),
        (1.5, 20),
        np.exp,
        lambda x, m, s: stats.loggamma.logpdf(x + np.log(s / m), s),
    ),
    "Beta(m * s, (1 - m) * s)": (
        (0.2, 0.6),
        (8, 300),
        special.expit,
        lambda x, m, s: m * s * x - s * np.logaddexp(0, x) - special.betaln(m * s, (1 - m) * s),
    ),
}


def cumulative(heights):
    return interpolate.make_interp_spline(EFFECTS, heights, k=5, axis=-1).antiderivative()


def posterior(density, likelihoods, box):
    """The nodes of a box, the log of the mass at each, and the law of an effect there."""
    nodes, masses = np.polynomial.legendre.leggauss(56)
    m, s = (each.ravel() for each in np.meshgrid(*(low + (high - low) * (nodes + 1) / 2 for low, high in box)))
    priors = np.exp(density(EFFECTS, m[:, None], s[:, None]))
    logs = np.log(priors @ likelihoods + 1e-300).sum(axis=1) + np.log(
        np.outer(masses, masses).ravel() * np.prod(np.diff(box))
    )
    return m, s, logs, priors


def trial(seed):
    random = np.random.default_rng(seed)
    law, count = random.choice(list(LAWS)), random.choice([14, 40, 150])
    *box, link, density = LAWS[law]
    chances = special.softmax(density(EFFECTS, *(np.interp(random.random() ** 2, [0, 1], ends) for ends in box)))
    sizes = random.integers(1, random.choice([10, 100]), count)

    def data(effects):
        return stats.poisson(sizes * np.exp(effects)) if link is np.exp else stats.binom(sizes, special.expit(effects))

    seen = data(random.choice(EFFECTS, count, p=chances)).rvs(random_state=random)
    row = (
        "Poisson(n[j] * t[j])" if link is np.exp else f"Binomial(n[j], {'t[j]' if 'Beta' in law else 'logistic(t[j])'})"
    )
    variables = {"m": f"Uniform{box[0]}", "s": f"Uniform{box[1]}", f"t[j in 1..{count}]": law, "new": law}
    variables[f"y[j in 1..{count}]"] = row
    problem = eb.load({"constants": {"n": sizes.tolist()}, "variables": variables, "observe": {"y": seen.tolist()}})
    likelihoods = data(EFFECTS[:, None]).pmf(seen)
    m, s, logs, _ = posterior(density, likelihoods, box)
    is_high = logs > logs.max() - 28
    box = [
        (max(x[x < x[is_high].min()], default=low), min(x[x > x[is_high].max()], default=high))
        for x, (low, high) in zip((m, s), box, strict=True)
    ]
    m, s, logs, priors = posterior(density, likelihoods, box)
    weights, values = special.softmax(logs), link(EFFECTS)
    groups = [(joint := priors * column) / joint.sum(axis=1, keepdims=True) for column in likelihoods.T[:RIVALS]]
    cdfs = [cumulative(each)(EFFECTS) / (EFFECTS[1] - EFFECTS[0]) for each in groups]
    greatest = sum(each * np.prod([*cdfs[:j], *cdfs[j + 1 :]], axis=0) for j, each in enumerate(groups))
    truths = {"mean(m)": weights @ m, "mean(t[1])": weights @ groups[0] @ values}
    truths[f"mean(max(t[j] for j in 1..{RIVALS}))"] = weights @ greatest @ values

    if "LogNormal" not in law:
        truths["mean(new)"] = weights @ (priors @ values / priors.sum(axis=1))

    def below(axis, x):
        if not box[axis][0] < x < box[axis][1]:
            return float(x >= box[axis][1])
        part = [(low, x if place == axis else high) for place, (low, high) in enumerate(box)]
        return np.exp(special.logsumexp(posterior(density, likelihoods, part)[2]) - special.logsumexp(logs))

    def of_effect(masses):
        cdf = cumulative(weights @ masses)
        inverse = {np.exp: np.log, special.expit: special.logit}.get(link, link)
        return lambda x: cdf(inverse(x)) / cdf(EFFECTS[-1])

    laws = {"m": partial(below, 0), "s": partial(below, 1), "new": of_effect(priors), "t[1]": of_effect(groups[0])}
    try:
        for query, truth in truths.items():
            assert_digits(problem.ask(query).result.number, truth, query)
        for name, cdf in laws.items():
            level = random.choice([0.025, 0.5, 0.9])
            assert_quantile(problem.ask(f"quantile({name}, {level})").result.number, level, cdf, name)
    except LimitError:
        return "refused"
    return "right"


def test_no_digit_of_a_hierarchy_of_counts_is_wrong():
    assert trial(25) == "right"
