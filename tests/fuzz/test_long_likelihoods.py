"""One to three unknowns behind many data with no sufficient statistics, against SciPy's densities on a dense grid."""

import json
import random
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pytest
from scipy import interpolate, optimize, special, stats

import exactbayes as eb
from exactbayes.errors import LimitError

DEPTH = 30


class Unknown(NamedTuple):
    """A prior, its log density, a first guess, and the ends of its range."""

    name: str
    law: str
    log_prior: Callable
    guess: float
    ends: tuple = (-np.inf, np.inf)

    def value(self, free):
        return {0: free, 1: np.exp(np.minimum(free, 700)), 2: special.expit(free)}[np.isfinite(self.ends).sum()]

    def free(self, value):
        return [np.asarray, np.log, special.logit][np.isfinite(self.ends).sum()](value)

    def log_slope(self, free):
        return {0: 0, 1: free, 2: special.log_expit(free) + special.log_expit(-free)}[np.isfinite(self.ends).sum()]


class Model(NamedTuple):
    unknowns: list[Unknown]
    law: str
    log_density: Callable
    data: np.ndarray
    has_kinks: bool = False


def location(rng, name, guess, unit):
    width = unit * rng.choice([3, 100])
    centre = rng.choice([guess, guess + width])
    law, prior = rng.choice(
        [(f"Normal({centre}, sd={width})", stats.norm), (f"Cauchy({centre}, {width})", stats.cauchy)]
    )
    return Unknown(name, law, prior(centre, width).logpdf, guess)


def positive(rng, name, guess):
    size = float(f"{guess * rng.choice([1, 20]):.1g}")
    law, prior = rng.choice(
        [
            (f"HalfNormal(sd={size})", stats.halfnorm(scale=size)),
            (f"HalfCauchy({size})", stats.halfcauchy(scale=size)),
            (f"Gamma(2, scale={size})", stats.gamma(2, scale=size)),
            (f"LogNormal(log({size}), sd=2)", stats.lognorm(2, scale=size)),
        ]
    )
    return Unknown(name, law, prior.logpdf, guess, (0, np.inf))


def share(guess):
    return Unknown("w", "Beta(1, 2)", stats.beta(1, 2).logpdf, guess, (0, 1))


def location_and_scale(rng, size, draws):
    families = {"StudentT(3, ": stats.t(3), "Cauchy(": stats.cauchy(), "Logistic(": stats.logistic()}
    law, family = rng.choice([*families.items(), ("Laplace(", stats.laplace())])
    centre, unit = rng.choice([(0, 1), (3, 1), (10**6, 10), (0.002, 0.001), (-5000, 2000)])
    data = family.rvs(size, random_state=draws).round(2)
    data[: rng.choice([0, 2])] = 40
    unknowns = [location(rng, "a", centre, unit), positive(rng, "b", unit)][: rng.choice([1, 2, 2])]
    scale = "b" if unknowns[1:] else unit

    def log_density(x, a, b=unit):
        return family.logpdf((x - a) / b) - np.log(b)

    return Model(unknowns, f"{law}a, {scale})", log_density, (centre + unit * data).round(8), law == "Laplace(")


def shape_and_scale(rng, size, draws):
    name, family = rng.choice([("Gamma", stats.gamma), ("Weibull", stats.weibull_min)])
    shape, scale = rng.choice([0.6, 2, 9]), rng.choice([0.01, 4, 30000])
    data = np.array([float(f"{x:.3g}") for x in family.rvs(shape, scale=scale, size=size, random_state=draws)])
    unknowns = [positive(rng, "a", shape), positive(rng, "b", scale)]
    return Model(unknowns, f"{name}(shape=a, scale=b)", lambda x, a, b: family.logpdf(x, a, scale=b), data)


def normal_mixture(rng, size, draws):
    """A weight of 0 puts the mass at an edge, and a centre of 0 makes the sign of `a` a matter of two humps."""
    weight, gap = rng.choice([0, 0.3, 0.5]), rng.choice([1, 3])
    data = (draws.normal(size=size) + np.where(draws.random(size) < weight, gap, -gap)).round(2)

    def mixed(x, w, a):
        return np.logaddexp(np.log(w) + stats.norm.logpdf(x, a), np.log1p(-w) + stats.norm.logpdf(x, -a))

    law = "Normal({0}, sd=1) if Bernoulli({1}) else Normal(-{0}, sd=1)"
    if rng.random() < 0.5:
        return Model([share(0.3)], law.format(gap, "w"), lambda x, w: mixed(x, w, gap), data)
    unknown = Unknown("a", "Normal(0.5, sd=2)", stats.norm(0.5, 2).logpdf, 0)
    return Model([unknown], law.format("a", "1/2"), lambda x, a: mixed(x, 0.5, a), data)


def poisson_mixture(rng, size, draws):
    data = draws.poisson(np.where(draws.random(size) < 0.4, 1, 9))

    def log_density(x, w, a, b):
        return np.logaddexp(np.log(w) + special.xlogy(x, a) - a, np.log1p(-w) + special.xlogy(x, b) - b)

    low = Unknown("a", "Gamma(8, rate=8)", stats.gamma(8, scale=1 / 8).logpdf, 1, (0, np.inf))
    high = Unknown("b", "Gamma(45, rate=5)", stats.gamma(45, scale=1 / 5).logpdf, 9, (0, np.inf))
    return Model([share(0.4), low, high], "Poisson(a) if Bernoulli(w) else Poisson(b)", log_density, data)


def marginal(model, axis):
    """A fine grid of one unknown's free coordinate, and the density there. The grid widens until its faces are low."""
    values, counts = np.unique(model.data, return_counts=True)

    def height(*free):
        own = [each.value(x) for each, x in zip(model.unknowns, free, strict=True)]
        priors = sum(
            each.log_prior(x) + each.log_slope(t) for each, x, t in zip(model.unknowns, own, free, strict=True)
        )
        return priors + sum(n * model.log_density(x, *own) for x, n in zip(values, counts, strict=True))

    guess = np.array([each.free(each.guess) for each in model.unknowns], dtype=float)
    reach = np.array([3 if each.ends[0] == 0 else max(8 * np.std(model.data), 1e-9) for each in model.unknowns])
    lows, highs = guess - reach, guess + reach
    rough = {1: 4001, 2: 61, 3: 31}[len(guess)]
    for _ in range(6):
        axes = [np.linspace(low, high, rough) for low, high in zip(lows, highs, strict=True)]
        logs = height(*np.meshgrid(*axes, indexing="ij", sparse=True))
        heavy = np.argwhere(logs > np.nanmax(logs) - DEPTH)
        steps = (highs - lows) / (rough - 1)
        first, last = heavy.min(axis=0), heavy.max(axis=0)
        lows, highs = (
            lows + steps * np.where(first == 0, -rough, first - 2),
            lows + steps * np.where(last == rough - 1, 2 * rough, last + 2),
        )
    sizes = {1: [20001], 2: [4001 if model.has_kinks else 201, 101], 3: [71] * 3}[len(guess)]
    axes = [np.linspace(*each) for each in zip(lows, highs, sizes, strict=True)]
    logs = height(*np.meshgrid(*axes, indexing="ij", sparse=True))
    return axes[axis], np.moveaxis(np.exp(logs - logs.max()), axis, 0).reshape(sizes[axis], -1).sum(axis=1)


def trial(seed, sizes=(150, 400)):
    rng = random.Random(seed)
    kind = rng.choice([location_and_scale] * 3 + [shape_and_scale] * 2 + [normal_mixture, poisson_mixture])
    model = kind(rng, rng.choice(sizes), np.random.default_rng(seed))
    axis = rng.randrange(len(model.unknowns))
    unknown, level = model.unknowns[axis], rng.choice([0.025, 0.3, 0.9])
    with np.errstate(all="ignore"):
        places, weights = marginal(model, axis)
    values = unknown.value(places)
    mean = weights @ values / weights.sum()
    sd = np.sqrt(weights @ (values - mean) ** 2 / weights.sum())
    below = interpolate.make_interp_spline(places, weights, k=1 if len(places) > 1000 else 7).antiderivative()
    quantile = unknown.value(optimize.brentq(lambda t: below(t) / below(places[-1]) - level, *places[[0, -1]]))
    cut = float(f"{quantile:.9g}")
    truths = {
        f"mean({unknown.name})": mean,
        f"sd({unknown.name})": sd,
        f"quantile({unknown.name}, {level})": quantile,
        f"P({unknown.name} < {cut})": below(unknown.free(cut)) / below(places[-1]),
    }
    variables = {each.name: each.law for each in model.unknowns} | {"y": model.law}
    text = json.dumps({"variables": variables, "observe": {"y": model.data.tolist()}, "ask": list(truths)})
    problem = eb.loads(text)
    for query, truth in truths.items():
        try:
            number = problem.ask(query).result.number
        except (LimitError, eb.errors.NoAnswerError):
            return "refused"
        if number.decimal is None:
            return "skipped"  # One component of a mixture can stray, with the tail of its prior.
        unit = 10.0 ** Decimal(number.decimal).as_tuple().exponent
        assert abs(float(number.decimal) - truth) <= 1.1 * unit, f"{query} is {truth}, not {number.decimal}\n{text}"
    return "right"


@pytest.mark.parametrize("seed", [1, 5, 19])
def test_digits_agree_with_a_dense_grid(seed):
    assert trial(seed, sizes=[150]) == "right"
