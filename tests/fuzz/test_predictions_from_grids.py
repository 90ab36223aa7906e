"""Grids, predictions from them and switchpoints, against sums over all the hypotheses in SciPy."""

import random

import numpy as np
import pytest
from scipy import optimize, special, stats

import exactbayes as eb

REAL_LAWS = {
    "Normal({a}, sd={b})": stats.norm,
    "Normal(1000000 + {a}, sd={b}/20)": lambda a, b: stats.norm(1e6 + a, b / 20),
    "Normal(({a} - 2)^2 * 9, sd={b})": lambda a, b: stats.norm((a - 2) ** 2 * 9, b),
    "Exponential(rate={a} * {b} * 1000)": lambda a, b: stats.expon(scale=1 / (a * b * 1000)),
    "Gamma({a}, rate={b})": lambda a, b: stats.gamma(a, scale=1 / b),
    "Weibull(shape={a}, scale={b})": lambda a, b: stats.weibull_min(a, scale=b),
    "LogNormal({a}, sd={b})": lambda a, b: stats.lognorm(b, scale=np.exp(a)),
    "Cauchy({a}, {b})": stats.cauchy,
    "StudentT(3, {a}, {b})": lambda a, b: stats.t(3, a, b),
    "Logistic({a}, {b})": stats.logistic,
}
COUNT_LAWS = {
    "Poisson({a} * {b})": lambda a, b: stats.poisson(a * b),
    "Poisson(({a} - 2)^2 * 12 + {b})": lambda a, b: stats.poisson((a - 2) ** 2 * 12 + b),
    "Poisson(exp({a} - {b}))": lambda a, b: stats.poisson(np.exp(a - b)),
    "Geometric({a} / ({a} + {b}), start=1)": lambda a, b: stats.geom(a / (a + b)),
    "NegativeBinomial({a}, {b}/3)": lambda a, b: stats.nbinom(a, b / 3),
}
A, B = (each.ravel() for each in np.meshgrid(np.arange(10, 41) / 10, np.arange(5, 21) / 10))
COUNTS = np.arange(500)


def normalised(logs):
    return np.exp(logs - special.logsumexp(logs))


class Predicted:
    """A variable whose two parameters are on a grid, and some past draws of it."""

    def __init__(self, name, law, rng):
        self.is_count = law in COUNT_LAWS
        family = (REAL_LAWS | COUNT_LAWS)[law]
        self.laws = family(A, B)
        truth = family(rng.uniform(1, 4), rng.uniform(0.5, 2))
        draws = truth.rvs(rng.choice([0, 2, 5, 40, 300]), random_state=rng.randrange(10**6))
        data = draws.tolist() if self.is_count else [float(f"{each:.10g}") for each in draws]
        log_density = self.laws.logpmf if self.is_count else self.laws.logpdf
        self.weights = normalised(log_density(np.array(data)[:, None]).sum(axis=0))
        self.variables = {f"{name}a": {"values": "1..4 by 0.1"}, f"{name}b": {"values": "0.5..2 by 0.1"}}
        self.variables[name] = law.format(a=f"{name}a", b=f"{name}b")
        self.observed = {name: data} if data else {}

    def cdf(self, x):
        return self.laws.cdf(np.asarray(x)[..., None]) @ self.weights

    def pdf(self, x):
        return self.laws.pdf(np.asarray(x)[..., None]) @ self.weights

    def quantile(self, level):
        places = self.laws.ppf(level)
        return optimize.brentq(lambda x: self.cdf(x) - level, places.min(), places.max(), xtol=1e-15, rtol=1e-14)

    def table(self):
        return self.laws.pmf(COUNTS[:, None])


def agrees(answer, expected):
    assert float(answer) == pytest.approx(expected, rel=2e-6, abs=1e-9)


def reals(rng):
    law = rng.choice(list(REAL_LAWS))
    x, y = Predicted("x", law, rng), Predicted("y", law, rng)
    problem = eb.load({"variables": x.variables | y.variables, "observe": x.observed | y.observed})
    match rng.choice(["comparison", "hdi", "tail", "shared"]):
        case "shared":
            variables = x.variables | {"z": law.format(a="xa", b="xb*2")}
            levels = special.expit(odds := np.linspace(-25, 25, 1001)[:, None])
            chances = (REAL_LAWS[law](A, 2 * B).cdf(x.laws.ppf(levels)) * levels * special.expit(-odds)).sum(
                axis=0
            ) / 20
            answer = eb.load({"variables": variables, "observe": x.observed}).ask("P(z < x)", digits=7).value
            agrees(answer, chances @ x.weights)
        case "comparison":
            breaks = [y.quantile(level) for level in special.expit(np.arange(-22, 23) * 1.0)]
            cells = np.linspace(breaks[:-1], breaks[1:], 201, axis=1)
            inner = cells[:, :-1, None] + np.diff(cells)[..., None] * (special.roots_legendre(3)[0] + 1) / 2
            heights = np.array([x.cdf(each) * y.pdf(each) for each in inner])
            expected = (heights @ special.roots_legendre(3)[1] / 2 * np.diff(cells)).sum()
            agrees(problem.ask("P(x < y)", digits=7).value, expected)
        case "hdi":
            low, high = map(float, problem.ask("hdi(x, 80%)", digits=13 if "1000000" in law else 8).value)
            assert x.cdf(high) - x.cdf(low) == pytest.approx(0.8, abs=1e-4)
            widths = [x.quantile(level + 0.8) - x.quantile(level) for level in np.linspace(1e-4, 0.1999, 15)]
            assert high - low <= min(widths) * (1 + 1e-4)
        case _:
            place = float(f"{x.quantile(rng.choice([0.3, 0.999999])):.9g}")
            agrees(problem.ask(f"P(x > {place})", digits=7).value, x.laws.sf(place) @ x.weights)
            agrees(problem.ask("quantile(x, 0.9)", digits=7).value, x.quantile(0.9))


def counts(rng):
    x, y = (Predicted(name, rng.choice(list(COUNT_LAWS)), rng) for name in "xy")
    problem = eb.load(
        {"variables": x.variables | {"z": x.variables["x"]} | y.variables, "observe": x.observed | y.observed}
    )
    masses = x.table() @ x.weights
    apart, together = np.outer(masses, y.table() @ y.weights), (x.table() * x.weights) @ x.table().T
    match rng.choice(["apart", "together", "difference", "summaries"]):
        case "difference":
            running = np.cumsum([apart.trace(-gap) for gap in range(-499, 500)])
            assert problem.ask("quantile(x - y, 0.8)").value == np.searchsorted(running, 0.8) - 499
        case "apart":
            agrees(problem.ask("P(x > y)", digits=7).value, np.tril(apart, -1).sum())
            gaps = COUNTS[:, None] - 2 * COUNTS
            agrees(problem.ask("sd(x - 2*y)", digits=7).value, np.sqrt(np.cov(gaps.flat, aweights=apart.flat, ddof=0)))
        case "together":
            agrees(problem.ask("P(x = z + 1)", digits=7).value, together.trace(-1))
        case _:
            assert problem.ask("mode(x)").value == [{"x": str(masses.argmax())}]
            running = np.cumsum([0, *masses])
            widths = [(np.searchsorted(running, running[low] + 0.8) - 1 - low, low) for low in range(99)]
            width, low = min(widths)
            assert tuple(problem.ask("hdi(x, 80%)").value) == (low, low + width)


def switchpoints(rng):
    size, is_double = rng.choice([(120, True), (400, False)])
    rates = np.repeat([rng.choice([0.2, 3, 3, 3.3, 50]) for _ in range(4)], size // 4)
    data = np.random.default_rng(rng.randrange(10**6)).poisson(rates)
    first, second = np.meshgrid(np.arange(1, size + 1), np.arange(1, size + 1) if is_double else size, indexing="ij")
    running, late = np.cumsum([0, *data]), np.maximum(first, second)
    sides = [
        (2 + running[stop] - running[start], 1 + stop - start)
        for start, stop in [(0, first), (first, late), (late, size)]
    ]
    logs = sum(special.gammaln(shape) - shape * np.log(rate) for shape, rate in sides)
    variables = {"l": {"values": f"1..{size}"}, "m": {"values": f"1..{size}"}} | dict.fromkeys(
        "uvw", "Gamma(2, rate=1)"
    )
    variables[f"y[t in 1..{size}]"] = f"Poisson(u if t <= l else {'v if t <= m else w' if is_double else 'v'})"
    is_ordered = is_double and rng.random() < 0.5
    spec = {"variables": variables, "observe": {"y": data.tolist()}} | ({"condition": ["l < m"]} if is_ordered else {})
    weights, problem = normalised(np.where(first < second, logs, -np.inf) if is_ordered else logs), eb.load(spec)
    (a, r), (b, s), _ = sides
    chances = weights.sum(axis=1)
    if np.sort(chances)[-2] < 0.999 * chances.max():
        assert problem.ask("mode(l)").value == [{"l": str(chances.argmax() + 1)}]
    query, cells = rng.choice(
        [("mean(l)", first), ("mean(v)", b / s), ("P(u > v)", special.betainc(b, a, s / (r + s)))]
    )
    assert float(problem.ask(query, digits=7).value) == pytest.approx((weights * cells).sum(), rel=2e-6)


def regressions(rng):
    rows = rng.choice([1, 4, 11, 30])
    x = np.array([rng.randint(-20, 20) / rng.choice([10, 1]) for _ in range(rows)])
    a, b = (each.ravel()[:, None] for each in np.meshgrid(np.arange(-20, 21) / 10, np.arange(-10, 31) / 10))
    law, laws = rng.choice(
        [
            ("Binomial(7, logistic(a + b*x[i]))", lambda y: y * (a + b * x) - 7 * np.logaddexp(0, a + b * x)),
            ("Poisson(exp(a + b*x[i]/9))", stats.poisson(np.exp(a + b * x / 9)).logpmf),
            ("Normal(a*x[i], sd=b + 2)", stats.norm(a * x, b + 2).logpdf),
            ("Laplace(a*x[i], exp(b))", lambda y: -abs(y - a * x) / np.exp(b) - b),
        ]
    )
    y = np.array([rng.randint(0, 7) for _ in range(rows)])
    variables = {"a": {"values": "-2..2 by 0.1"}, "b": {"values": "-1..3 by 0.1"}, f"y[i in 1..{rows}]": law}
    problem = eb.load({"variables": variables, "constants": {"x": x.tolist()}})
    # The second data must not meet the likelihood that was kept from the first.
    for seen in (y, 7 - y):
        weights = normalised(laws(seen).sum(axis=1))
        agrees(problem.ask("mean(b)", {"y": seen.tolist()}, digits=7).value, weights @ b.ravel())


def comparisons(rng):
    """Two grids whose table of pairs would be large."""
    a, b, seen = np.arange(1, 701), np.arange(1, 401), rng.randint(0, 9)
    variables = {"a": {"values": "1..700", "weight": "a"}, "b": {"values": "1..400"}, "x": "Poisson(b/50)"}
    event = rng.choice(["a > b", "a >= b", "2*b <= a", "(a - 300)^2 < 100*b"])
    truths = eval(event.replace("^", "**"), {"a": a[:, None], "b": b})
    expected = a / a.sum() @ truths @ normalised(stats.poisson(b / 50).logpmf(seen))
    agrees(eb.load({"variables": variables}).ask(f"P({event})", {"x": [seen]}, digits=7).value, expected)


def levels(rng):
    """A density that ends where the hypothesis says."""
    h, seen, level = np.arange(1, 801) / 40, [rng.randint(1, 150) / 10 for _ in range(2)], rng.choice([0.3, 0.9])
    weights = normalised(np.where(h >= max(seen), -2 * np.log(h), -np.inf))
    problem = eb.load({"variables": {"h": {"values": "0.025..20 by 0.025"}, "y": "Uniform(0, h)"}})
    low, high = problem.ask(f"hdi(y, {level})", {"y": seen}, digits=8).value
    assert low == 0
    agrees(weights @ np.minimum(float(high) / h, 1), level)


KINDS = [reals, counts, switchpoints, regressions, reals, comparisons, counts, levels]


def trial(seed):
    try:
        KINDS[seed % len(KINDS)](random.Random(seed))
    except eb.LimitError:
        return "refused"
    return "right"


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 7, 9, 11])
def test_random_grids(seed):
    assert trial(seed) == "right"
