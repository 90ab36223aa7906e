"""Comparisons of two Normal samples, and of the shares of a poll, against sums over fine grids."""

import random

import numpy as np
from scipy import stats

from tests.fuzz.several_counts import assert_digits
from tests.fuzz.test_arms import best, mean_over

PRIORS = {
    "conjugate": ("InverseGamma(2, 1)", "Normal(0, variance=100 * @)", "variance"),
    "independent": ("InverseGamma(2, 1)", "Normal(0, variance=100)", "variance"),
    "flat": ("{range: [0, inf], density: 1/@}", "{range: [-inf, inf], density: 1}", "sd"),
}
SCORES = np.linspace(-7, 7, 1401)


def marginal(prior, data, about):
    """The density of the mean, or of the log variance, in t where that is a centre plus a step times sinh(t)."""
    n, centre, spread = len(data), np.mean(data), np.var(data)

    def heights(m, v):
        logs = -n / 2 * np.log(v / spread) - n * (spread + (m - centre) ** 2) / (2 * v) + n / 2
        if prior != "flat":
            logs = logs - 2 * np.log(v) - 1 / v + stats.norm.logpdf(m, 0, 10 * v**0.5 if prior == "conjugate" else 10)
        return np.exp(logs)

    def density(x):
        if about == "m":
            return heights(x[:, None], spread * np.exp(np.linspace(-70, 70, 1401) / n**0.5)).sum(axis=1)
        t = np.linspace(-9, 9, 901)
        return heights(centre + (spread / n) ** 0.5 * np.sinh(t), np.exp(x)[:, None]) @ np.cosh(t)

    return (centre, (spread / n) ** 0.5, density) if about == "m" else (np.log(spread), n**-0.5, density)


def chance_below(first, second, gap):
    """That the first less the second is below a gap. The first's CDF is summed by Gauss rules between the nodes."""
    places = second[0] + second[1] * np.sinh(SCORES[::5])
    weights = second[2](places) * np.cosh(SCORES[::5])
    edges = np.sort([*(first[0] + first[1] * np.sinh(SCORES[::10])), *(places + gap)])
    nodes, shares = np.polynomial.legendre.leggauss(4)
    inside = edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2
    cdf = np.cumsum([0, *(np.diff(edges) * (first[2](inside.ravel()).reshape(inside.shape) @ shares))])
    return weights @ cdf[np.searchsorted(edges, places + gap)] / (cdf[-1] * weights.sum())


def two_samples(rng):
    prior, about, size = rng.choice([*PRIORS]), rng.choice("ms"), rng.choice([7, 60, 900])
    spread, mean, kind = PRIORS[prior]
    scale, centre = rng.choice([0.5, 3]), rng.choice([0, 4])
    data = {g: [round(rng.gauss(centre, scale), 2) for _ in range(size + rng.randint(0, 5))] for g in "ab"}
    lines = [
        f"  s{g}: {spread}\n  m{g}: {mean}\n  {g}: Normal(m{g}, {kind}=s{g})\n".replace("@", f"s{g}") for g in "ab"
    ]
    first, second = (marginal(prior, data[g], about) for g in "ab")
    if about == "m":
        gap = round(first[1] * rng.uniform(-3, 3), 3) * rng.randrange(2)
        query = f"P(ma - mb < {gap})"
    else:
        ratio = rng.choice([1, 0.9, 1.1])
        query, gap = f"P(sa < {ratio} * sb)", np.log(ratio) * (2 if kind == "sd" else 1)
    return f"{''.join(lines)}observe: {data}\n", query, chance_below(first, second, gap)


def poll(rng):
    size = rng.choice([30, 1500, 40_000])
    counts = [round(size * share + rng.uniform(-1, 1) * size**0.5 / 3) for share in (0.3, 0.15, 0.3, 0.3)]
    rng.shuffle(counts)
    gammas = [stats.gamma(1 + k) for k in counts]
    i, j = rng.sample(range(4), 2)
    laws = f"  p: Dirichlet([1, 1, 1, 1])\n  k: Multinomial({sum(counts)}, p)\nobserve: {{k: {counts}}}\n"
    whole, kind = sum(counts) + 4, rng.randrange(3)
    if kind == 0:
        return laws, f"P(p[{i + 1}] = max(p))", best(gammas, i)
    if kind == 1:
        return laws, "mean(max(p))", sum(best(gammas, place, lambda x: x) for place in range(4)) / whole
    gap = round((counts[i] - counts[j] + rng.uniform(-2, 2) * size**0.5) / whole, 4)
    own, other = (
        stats.beta(1 + counts[i], whole - counts[i] - 2 - counts[j]),
        stats.beta(1 + counts[j], whole - 1 - counts[j]),
    )
    return laws, f"P(p[{i + 1}] - p[{j + 1}] > {gap})", mean_over(other, lambda x: own.sf((x + gap) / (1 - x)))


def trial(seed):
    rng = random.Random(seed)
    laws, query, truth = (poll if seed % 3 == 0 else two_samples)(rng)
    return assert_digits(f"variables:\n{laws}ask:\n  - {query}\n", truth) if truth > 1e-6 else "skipped"


def test_two_samples():
    assert [trial(seed) for seed in range(6)].count("right") >= 5
