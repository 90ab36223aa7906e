"""Regressions whose posterior is a product of small blocks, seen from turned axes, against a grid for each block."""

from functools import partial

import numpy as np
from scipy import special, stats

import exactbayes as eb
from exactbayes.errors import LimitError
from tests.fuzz.test_hierarchies import assert_digits

LAWS = {
    "Bernoulli(logistic({}))": lambda x: stats.bernoulli(special.expit(x)),
    "Bernoulli(normal_cdf({}))": lambda x: stats.bernoulli(special.ndtr(x)),
    "Poisson(exp({}))": lambda x: stats.poisson(np.exp(x)),
    "Binomial(40, logistic({}))": lambda x: stats.binom(40, special.expit(x)),
}
AWKWARD_PRIORS = {
    "Laplace(0, {})": stats.laplace,
    "HalfNormal(sd={})": stats.halfnorm,
    "Gamma(2, scale={})": partial(stats.gamma, 2),
}


def log_likelihood(law, seen, predictors):
    with np.errstate(all="ignore"):
        return np.nan_to_num(LAWS[law](predictors).logpmf(seen), nan=-np.inf).clip(-1e9).sum(axis=-1)


def regression(prior, law, design, seen, divisor):
    rows, size = design.shape
    line = f"sum(X[i][j] * b[j] for j in 1..{size}) / {divisor}"
    variables = {f"b[j in 1..{size}]": prior, f"y[i in 1..{rows}]": law.format(line)}
    return eb.load({"constants": {"X": design.tolist()}, "variables": variables, "observe": {"y": seen.tolist()}})


def turned(random, law, size, rows):
    """Normal priors, and rows that each lie along a column of one reflection."""
    normal, spread = random.integers(1, 4, size), random.choice([1, 3])
    reflection = (normal @ normal) * np.eye(size, dtype=int) - 2 * np.outer(normal, normal)
    lengths = random.choice([-2, -1, 1, 1, 2], (size, rows))
    seen = LAWS[law](lengths * random.normal(0, random.choice([0.1, 0.8]), (size, 1))).rvs(random_state=random)
    design = (lengths[:, :, None] * reflection[:, None]).reshape(-1, size)
    problem = regression(f"Normal(0, sd={spread})", law, design, seen.ravel(), normal @ normal)
    grid, laws = np.linspace(-9, 9, 3001) * spread, []
    for own, outcomes in zip(lengths, seen, strict=True):

        def height(c, own=own, outcomes=outcomes):
            return log_likelihood(law, outcomes, c[:, None] * own) - (c / spread) ** 2 / 2

        heights = height(grid)
        kept = grid[heights > heights.max() - 60]
        places = np.linspace(kept[0], kept[-1], 500)
        laws.append((places, special.softmax(height(places))))
    shares = reflection[0] / (normal @ normal)
    means = np.array([weights @ places for places, weights in laws])
    variances = np.array([weights @ (places - weights @ places) ** 2 for places, weights in laws])
    mean, sd = shares @ means, np.sqrt(shares**2 @ variances)

    def cumulants(t):
        terms = (np.exp(np.outer(t * share, x - x @ w)) @ w for share, (x, w) in zip(shares, laws, strict=True))
        return np.prod(list(terms), axis=0)

    def tail(x, side):
        """By the inverse Laplace transform along a line through about the saddle point."""
        t = (side * np.clip(abs(x - mean) / sd, 0.7, 2) + 1j * np.arange(0.05, 25, 0.1)) / sd
        return side * (cumulants(t) * np.exp(-t * (x - mean)) / t).real.sum() * 0.1 / sd / np.pi

    truths = {"mean(b[1])": mean, "sd(b[1])": sd, "mean(b[2])": reflection[1] @ means / (normal @ normal)}
    for score in (random.uniform(0, 2), random.uniform(2, 5)):
        above, below = round(mean + score * sd, 4), round(mean - score * sd, 4)
        truths |= {f"P(b[1] > {above:.4f})": tail(above, 1), f"P(b[1] < {below:.4f})": tail(below, -1)}
    return problem, truths, lambda x: tail(x, -1)


def paired(random, law, size, rows):
    """Priors with a kink or an end at 0, and rows that each hold one pair of the coefficients."""
    pairs, scale = max(2, size // 2), random.choice([0.1, 1])
    lengths = random.choice([-2, -1, 1, 2], (pairs, rows, 2))
    seen = LAWS[law]((lengths * random.normal(0, 0.3, (pairs, 1, 2))).sum(axis=2)).rvs(random_state=random)
    design = np.zeros((pairs, rows, 2 * pairs), int)
    for pair in range(pairs):
        design[pair, :, 2 * pair : 2 * pair + 2] = lengths[pair]
    prior = random.choice(list(AWKWARD_PRIORS))
    problem = regression(prior.format(scale), law, design.reshape(-1, 2 * pairs), seen.ravel(), 1)
    nodes, spans = np.polynomial.legendre.leggauss(100)
    low, high = -30 * scale, 30 * scale
    for _ in range(3):
        # Each pass narrows the range, which is split at the kink.
        axis = np.concatenate([end * (nodes + 1) / 2 for end in (low, high)])
        masses = np.concatenate([abs(end) * spans for end in (low, high)]) * AWKWARD_PRIORS[prior](scale=scale).pdf(
            axis
        )
        logs = log_likelihood(law, seen[0], np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1) @ lengths[0].T)
        joint = np.outer(masses, masses) * np.exp(logs - logs.max())
        weights, held = joint.sum(axis=1), axis[np.concatenate(np.nonzero(joint > 1e-13 * joint.max()))]
        low, high = min(1.3 * held.min(), -0.01), max(1.3 * held.max(), 0.01)
    weights /= weights.sum()
    mean = weights @ axis
    truths = {
        "mean(b[1])": mean,
        "sd(b[1])": np.sqrt(weights @ (axis - mean) ** 2),
        "P(b[1] > 0)": weights @ (axis > 0),
    }
    if "Laplace" not in prior:
        del truths["P(b[1] > 0)"]
    return problem, truths, None


def assert_quantile(number, level, cdf, query):
    figures, _, exponent = number.decimal.partition("e")
    unit = 10.0 ** (int(exponent or 0) - len(figures.partition(".")[2]))
    assert cdf(float(number.decimal) - unit) <= level <= cdf(float(number.decimal) + unit), f"{query}: {number.decimal}"


def trial(seed):
    random = np.random.default_rng(seed)
    kind, law = random.choice([turned, turned, paired]), random.choice(list(LAWS))
    problem, truths, cdf = kind(random, law, random.choice([4, 5, 7, 12, 20]), random.choice([10, 20, 60]))
    try:
        for query, truth in truths.items():
            assert_digits(problem.ask(query).result.number, truth, query)
        if cdf:
            assert_quantile(problem.ask("quantile(b[1], 2.5%)").result.number, 0.025, cdf, "the quantile")
    except LimitError:
        return "refused"
    return "right"


def test_no_digit_of_a_regression_is_wrong():
    assert trial(19) == "right"


def test_no_digit_is_wrong_where_priors_have_kinks():
    assert trial(2) == "right"
