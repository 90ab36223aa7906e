"""Modes and maximum-likelihood estimates of reals and counts, against a fine grid or plain enumeration."""

import itertools
import json
import random

import numpy as np
from scipy import optimize, stats

import exactbayes as eb

TIE = 1e-9
APART = 1e-5


def polished(height, starts):
    """The local maxima that SciPy reaches from some starts, with their heights."""
    runs = []
    for start in map(np.array, starts):
        # The default simplex is 5% of the start, which far from 0 reaches over to another peak.
        simplex = [start, *(start + np.eye(len(start)) / 100)]
        options = {"xatol": 1e-9, "fatol": 1e-14, "maxfev": 4000, "initial_simplex": simplex}
        runs.append(optimize.minimize(lambda x: -height(x), start, method="Nelder-Mead", options=options))
    return [(-run.fun, tuple(run.x)) for run in runs]


def grid_peaks(height, axes):
    """The highest local maxima of a grid, polished."""
    grid = np.array(np.meshgrid(*axes, indexing="ij"))
    heights = height(grid)
    is_peak = np.ones(heights.shape, bool)
    for axis, step in itertools.product(range(len(axes)), (1, -1)):
        is_peak &= heights >= np.roll(heights, step, axis)
    return polished(height, grid[:, is_peak].T[np.argsort(-heights[is_peak])[:6]])


def log_normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2) / 2


def clusters(rng, centre):
    """Data in two groups, mirror images or else of two sizes, so that no near tie is too close for floats."""
    gap = rng.choice([3, 8, 40])
    right = [gap + rng.randint(-8, 8) / 8 for _ in range(rng.randint(1, 3))]
    left = right if rng.random() < 0.5 else [gap + rng.randint(-8, 8) / 8 for _ in range(len(right) % 3 + 1)]
    return [centre - each for each in left] + [centre + each for each in right]


def location(rng):
    centre, query = rng.choice([0, 170, -5000]), rng.choice(["mode", "mle"])
    data = clusters(rng, centre)

    def height(x):
        return (query == "mode") * log_normal(x[0], centre, 50) - sum(np.log1p((x[0] - y) ** 2) for y in data)

    variables = {"m": f"Normal({centre}, sd=50)", "y": "Cauchy(m, 1)"}
    return variables, {"y": data}, f"{query}(m)", grid_peaks(height, [centre + np.linspace(-50, 50, 2001)])


def mixture(rng):
    centre, share = rng.choice([0, 170, -5000]), rng.choice([0.5, 0.25])
    data, names = clusters(rng, centre), rng.choice(["ab", "abw"])

    def height(x):
        w = np.clip(x[2], 1e-12, 1 - 1e-12) if "w" in names else share
        prior = log_normal(x[0], centre, 30) + log_normal(x[1], centre, 30) + ("w" in names) * np.log(w * (1 - w))
        terms = (np.logaddexp(np.log(w) + log_normal(y, x[0], 1), np.log(1 - w) + log_normal(y, x[1], 1)) for y in data)
        return prior + sum(terms)

    variables = dict.fromkeys("ab", f"Normal({centre}, sd=30)") | {"w": "Beta(2, 2)"}
    variables["y"] = f"Normal(a, 1) if Bernoulli({'w' if 'w' in names else share}) else Normal(b, 1)"
    axes = [centre + np.linspace(-45, 45, 121)] * 2 + [np.linspace(0.05, 0.95, 7)] * ("w" in names)
    return variables, {"y": data}, f"mode({', '.join(names)})", grid_peaks(height, axes)


def product_of_reals(rng):
    a, b, y = rng.choice([0, 0, 1]), rng.choice([0, 0, -2]), rng.randint(4, 60)

    def height(x):
        return log_normal(x[0], a, 3) + log_normal(x[1], b, 2) + log_normal(y, x[0] * x[1], 1)

    variables = {"a": f"Normal({a}, sd=3)", "b": f"Normal({b}, sd=2)", "y": "Normal(a*b, 1)"}
    return variables, {"y": y}, "mode(a, b)", grid_peaks(height, [np.linspace(-20, 20, 801)] * 2)


def marginal(rng):
    centre = rng.choice([0, 170])
    data, (nodes, weights) = clusters(rng, centre), np.polynomial.legendre.leggauss(40)

    def height(x):
        terms = (np.prod([s / (s * s + (x[0] - y) ** 2) for y in data], axis=0) for s in 1.5 + nodes / 2)
        return log_normal(x[0], centre, 30) + np.log(sum(w * term for w, term in zip(weights, terms, strict=True)))

    variables = {"m": f"Normal({centre}, sd=30)", "s": "Uniform(1, 2)", "y": "Cauchy(m, s)"}
    return variables, {"y": data}, "mode(m)", grid_peaks(height, [centre + np.linspace(-50, 50, 1001)])


def product_of_counts(rng):
    first = rng.choice([3, 10, 60])
    second, sd = rng.choice([first, 7]), rng.choice([0.25, 2])
    y = rng.randint(1, 2 * first * second)
    a, b = np.meshgrid(np.arange(800), np.arange(800), indexing="ij")
    heights = stats.poisson.logpmf(a, first) + stats.poisson.logpmf(b, second) + log_normal(y, a * b, sd)
    top = heights > heights.max() - 1
    variables = {"a": f"Poisson({first})", "b": f"Poisson({second})", "y": f"Normal(a*b, sd={sd})"}
    return variables, {"y": y}, "mode(a, b)", list(zip(heights[top], zip(a[top], b[top], strict=True), strict=True))


def count_and_real(rng):
    rate, y = rng.choice([3, 12, 200]), rng.randint(-60, 400)

    def height(k, x):
        return stats.poisson.logpmf(k, rate) - np.log1p((x - 1) ** 2) + log_normal(y, k * x, 1)

    starts = [(k, x) for k in range(1, 2 * rate + 30) for x in (y / k, 1)]
    best = sorted(starts, key=lambda start: -height(start[0], y / start[0]))[:12] + starts[:12]
    peaks = [(top, (k, *at)) for k, x in best for top, at in polished(lambda z, k=k: height(k, z[0]), [[x]])]
    variables = {"k": f"Poisson({rate})", "x": "Cauchy(1, 1)", "y": "Normal(k*x, 1)"}
    return variables, {"y": y}, "mode(k, x)", [*peaks, (height(0, 1), (0, 1))]


def formula_of_counts(rng):
    chance, rate = rng.choice([0.2, 0.5, 0.8]), rng.randint(1, 6)
    p, q = rng.randint(1, 3), rng.choice([-2, -1, 1, 2])
    a, b = np.meshgrid(np.arange(300), np.arange(80), indexing="ij")
    formula, values = rng.choice([(f"{p}*a + {q}*b", p * a + q * b), ("min(a, b)", np.minimum(a, b))])
    places, rows = np.unique(values.ravel(), return_inverse=True)
    masses = np.bincount(rows, (stats.geom.pmf(a + 1, chance) * stats.poisson.pmf(b, rate)).ravel())
    variables = {"a": f"Geometric({chance}, start=0)", "b": f"Poisson({rate})"}
    return variables, {}, f"mode({formula})", [(np.log(w), (x,)) for w, x in zip(masses, places, strict=True) if w]


MODELS = [location, mixture, product_of_reals, marginal, product_of_counts, count_and_real, formula_of_counts]


def is_near(first, second):
    return np.allclose(first, second, rtol=1e-7, atol=1e-4)


def trial(seed):
    variables, observed, query, peaks = MODELS[seed % len(MODELS)](random.Random(seed))
    top = max(height for height, _ in peaks)
    if any(TIE < top - height < APART for height, _ in peaks):
        return "skipped"
    expected = [point for height, point in peaks if top - height <= TIE]
    spec = {"variables": variables} | ({"observe": observed} if observed else {})
    text = json.dumps(spec | {"ask": [query]})
    try:
        ties = eb.load(spec).ask(query).value
    except eb.LimitError:
        return "refused"
    except eb.NoAnswerError as error:
        raise AssertionError(f"{text}\n{error}, but the peaks are {expected}") from None
    found = [[float(value) for value in tie.values()] for tie in ties]
    for these, those in ((found, expected), (expected, found)):
        assert all(any(is_near(a, b) for b in those) for a in these), f"{text}\n{found}, not {expected}"
    return "right"


def test_modes_agree_with_a_grid():
    outcomes = [trial(seed) for seed in range(len(MODELS))]
    assert outcomes.count("right") >= len(MODELS) - 1
