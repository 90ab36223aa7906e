"""Sums and maxima of many independent draws, against characteristic functions and plain convolution in NumPy."""

import random
from functools import reduce

import numpy as np
from scipy import integrate, special, stats

from tests.fuzz.several_counts import assert_digits

COUNTS = np.arange(1500)


def real_law(rng):
    """A law, in SciPy too, and its characteristic function."""
    a, b = rng.choice([0.5, 1, 2, 3.5]), rng.choice([1, 1.25, 2, 5])
    laws = [
        (f"Gamma({a}, rate={b})", stats.gamma(a, scale=1 / b), lambda t: (1 - 1j * t / b) ** -a),
        (f"Gamma(2, rate={a * b})", stats.gamma(2, scale=1 / (a * b)), lambda t: (1 - 1j * t / (a * b)) ** -2),
        (f"Beta({a}, {b})", stats.beta(a, b), lambda t: special.hyp1f1(a, a + b, 1j * t)),
        (f"Uniform(0, {b})", stats.uniform(0, b), lambda t: np.exp(0.5j * b * t) * np.sinc(b * t / (2 * np.pi))),
        (f"Laplace({a}, {b})", stats.laplace(a, b), lambda t: np.exp(1j * a * t) / (1 + (b * t) ** 2)),
        (f"Logistic({a}, 1)", stats.logistic(a), lambda t: np.exp(1j * a * t) * np.pi * t / np.sinh(np.pi * t)),
        (
            "{range: [0, 1], density: min(@, 1 - @)}",
            stats.triang(0.5),
            lambda t: (np.expm1(0.5j * t) / (0.5j * t)) ** 2,
        ),
    ]
    return rng.choice(laws)


def count_law(rng):
    r, chance = rng.randint(1, 3), rng.choice([0.25, 0.4, 0.5, 0.9])
    laws = [
        (f"Geometric({chance}, start=1)", stats.geom(chance)),
        (f"NegativeBinomial({r}, {chance})", stats.nbinom(r, chance)),
        (f"Poisson({r * 2})", stats.poisson(r * 2)),
    ]
    return rng.choice(laws)


def real_question(rng, laws, sizes):
    groups = list(zip(laws, sizes, strict=True))
    mean, variance = sum(n * np.array(law[1].stats()) for law, n in groups)
    place = round(mean + rng.uniform(-3, 3) * variance**0.5, 2)
    # Gil-Pelaez's inversion, by the midpoint rule.
    step = 0.05 / variance**0.5
    t = step * (np.arange(1200) + 0.5)
    whole = np.prod([law[2](t) ** n for law, n in groups], axis=0)
    if abs(whole[-1]) > 1e-12:
        return "", 0
    return f"P(sum(x) > {place})", 0.5 + step * np.sum((whole * np.exp(-1j * t * place)).imag / t) / np.pi


def count_question(rng, laws, sizes):
    draws = [law[1] for law, n in zip(laws, sizes, strict=True) for _ in range(n)]
    formula = rng.choice(["sum(x)", "max(x)", "min(x)"])
    if formula == "sum(x)":
        cdf = reduce(lambda a, b: np.convolve(a, b)[: len(COUNTS)], (each.pmf(COUNTS) for each in draws)).cumsum()
    elif formula == "max(x)":
        cdf = np.prod([each.cdf(COUNTS) for each in draws], axis=0)
    else:
        cdf = 1 - np.prod([each.sf(COUNTS) for each in draws], axis=0)
    level = rng.choice([0.1003, 0.6007, 0.9901])
    place = int(np.searchsorted(cdf, level))
    questions = [
        (f"P({formula} > {place})", 1 - cdf[place]),
        (f"P({formula} = {place})", np.diff(cdf, prepend=0)[place]),
        (f"quantile({formula}, {level})", place),
        (f"mean({formula})", (1 - cdf[:700]).sum()),
    ]
    query, truth = rng.choice(questions)
    return query, truth if truth > 1e-4 else 0


def predictive_question(rng):
    shape, count = rng.choice([2, 40, 300]), rng.choice([5, 50])
    rate, place = stats.gamma(shape, scale=3 / shape), rng.randint(3, 10)
    below, _ = integrate.quad(
        lambda r: stats.poisson.cdf(place, r) ** count * rate.pdf(r), 0, rate.isf(1e-16), epsabs=0, epsrel=1e-11
    )
    laws = f"  r: Gamma({shape}, rate={shape}/3)\n  x[i in 1..{count}]: Poisson(r)\n"
    return laws, f"P(max(x) <= {place})", below


def trial(seed):
    rng = random.Random(seed)
    if seed % 7 == 6:
        text, query, truth = predictive_question(rng)
    else:
        law, question = (real_law, real_question) if seed % 2 else (count_law, count_question)
        sizes = [rng.choice([4, 13, 25]) for _ in range(rng.randint(1, 3))]
        laws, ends = [law(rng) for _ in sizes], np.cumsum([0, *sizes])
        lines = [f"  x[i in {ends[at] + 1}..{ends[at + 1]}]: {each[0]}\n" for at, each in enumerate(laws)]
        text = "".join(lines).replace("min(@, 1 - @)", "'min(x[i], 1 - x[i])'")
        query, truth = question(rng, laws, sizes)
    return assert_digits(f"variables:\n{text}ask:\n  - {query}\n", truth) if truth > 1e-7 else "skipped"


def test_sums_of_draws():
    assert [trial(seed) for seed in range(7)].count("right") >= 5
