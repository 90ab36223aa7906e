"""Random hidden chains with unknown parameters, against sums over a fine grid of a likelihood that is written out."""

import json
from decimal import Decimal
from functools import reduce

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import exactbayes as eb


def chance_axis(prior, size):
    values = expit(np.sinh(np.linspace(-3.6, 3.6, size)))
    return values, prior.logpdf(values) + np.log(
        values * (1 - values) * np.cosh(np.linspace(-3.6, 3.6, size)) * 7.2 / (size - 1)
    )


def scale_axis(prior, size, unit):
    places = np.linspace(-3.9, 2.9, size)
    values = unit * np.exp(np.sinh(places))
    return values, prior.logpdf(values) + np.log(values * np.cosh(places) * (places[1] - places[0]))


def line_axis(prior, size):
    values = np.linspace(*prior.ppf([1e-13, 1 - 1e-13]), size)
    return values, prior.logpdf(values) + np.log(values[1] - values[0])


def hidden_markov(random):
    """Two states that last, seen through Normal or Poisson data. With two unknown levels there are two humps."""
    n, a, b = int(random.choice([12, 25, 60])), int(random.integers(1, 9)), int(random.integers(1, 4))
    path = np.cumsum(random.random(n) > random.uniform(0.5, 1)) % 2
    step, unit = int(random.integers(1, n + 3)), float(random.choice([1, 1, 1e-4, 1e5]))
    variables = {"q": f"Beta({a}, {b})", "s[0]": "Bernoulli(1/3)"}
    variables[f"s[t in 1..{n + 2}]"] = "Bernoulli(q if s[t-1] else 1 - q)"
    kind = random.choice(["known", "mean", "spread", "rates"])
    y = np.round(random.uniform(0.5, 6) * path + random.normal(size=n) + 8 * (random.random(n) < 0.02), 2)
    if kind == "rates":
        y = random.poisson(1 + random.uniform(0, 6) * path)
        del variables["q"]
        variables |= {"u": f"Gamma({a}, rate=1)", "v": "Gamma(2, rate=1)"}
        variables[f"s[t in 1..{n + 2}]"] = {"given": "s[t-1]", "chance": {"true": 0.85, "false": 0.15}}
        law, axes = (
            "Poisson(u if s[t] else v)",
            {"u": scale_axis(stats.gamma(a), 420, 2), "v": scale_axis(stats.gamma(2), 420, 2)},
        )
    elif kind == "mean":
        variables["u"] = f"Normal(0, sd={2 * unit})"
        law = f"Normal(u if s[t] else -u, sd={unit})"
        axes = {"q": chance_axis(stats.beta(a, b), 200), "u": line_axis(stats.norm(0, 2 * unit), 600)}
    elif kind == "spread":
        variables["u"] = f"HalfNormal(sd={2 * unit})"
        law = f"Normal({2 * unit} if s[t] else 0, sd=u)"
        axes = {"q": chance_axis(stats.beta(a, b), 200), "u": scale_axis(stats.halfnorm(0, 2 * unit), 400, unit)}
    else:
        law, axes = f"Normal({2 * unit} if s[t] else 0, sd={unit})", {"q": chance_axis(stats.beta(a, b), 2000)}
    y = y.tolist() if kind == "rates" else [float(f"{each * unit:.6g}") for each in y]
    values, prior = grid_of(axes)
    q, u = values.get("q", 0.85), values.get("u")
    emitted = {
        "rates": lambda y: [stats.poisson.logpmf(y, values["v"]), stats.poisson.logpmf(y, u)],
        "mean": lambda y: [stats.norm.logpdf(y, -u, unit), stats.norm.logpdf(y, u, unit)],
        "spread": lambda y: [stats.norm.logpdf(y, 0, u), stats.norm.logpdf(y, 2 * unit, u)],
        "known": lambda y: [stats.norm.logpdf(y, 0, unit), stats.norm.logpdf(y, 2 * unit, unit)],
    }[kind]

    def joint(is_pinned):
        off, on, stay, switch = np.log(2 / 3), np.log(1 / 3), np.log(q), np.log1p(-q)
        for t in range(1, n + 3):
            off, on = np.logaddexp(off + stay, on + switch), np.logaddexp(on + stay, off + switch)
            if t <= n:
                off, on = (each + cell for each, cell in zip((off, on), emitted(y[t - 1]), strict=True))
            off = off - np.inf if is_pinned and t == step else off
        return prior + np.logaddexp(off, on)

    logs = joint(is_pinned=False)
    expected = summaries(values, logs) | {f"P(s[{step}])": np.exp(logsumexp(joint(is_pinned=True)) - logsumexp(logs))}
    return {"variables": variables | {f"y[t in 1..{n}]": law}, "observe": {"y": y}}, expected


def state_space(random):
    """A level with noise, which may revert to 0 or have a slope that wanders. Some data are missing."""
    n, unit = int(random.choice([24, 40])), float(random.choice([1, 1, 1e-4, 1e5]))
    keep, has_slope, step = random.choice([1, 0.8]), random.random() < 0.4, int(random.integers(1, n + 3))
    y = np.cumsum(random.normal(size=n)) * random.choice([0, 0.3, 1]) + random.normal(size=n) * random.choice([0.1, 1])
    y = np.array([float(f"{each * unit:.4g}") for each in y + 6 * (random.random(n) < 0.02)])
    seen = np.flatnonzero((np.arange(n) != random.integers(n)) & (np.arange(n) != random.integers(n)))
    variables = {"x[0]": f"Normal(0, sd={5 * unit})", f"y[t in 1..{n}]": "Normal(x[t], sd=r)"}
    variables[f"x[t in 1..{n + 2}]"] = f"Normal({keep} * x[t-1] {'+ v[t-1]' if has_slope else ''}, sd=q)"
    variables |= {"v[0]": f"Normal(0, sd={unit})", f"v[t in 1..{n + 2}]": f"Normal(v[t-1], sd={unit} / 10)"}
    if random.random() < 0.3:
        variables |= {
            "q": {"values": f"{unit / 10:.6f}..{2 * unit:.6f} by {unit / 10:.6f}"},
            "r": {"values": [unit / 2, unit]},
        }
        axes = {
            "q": (np.arange(1, 21) * unit / 10, np.log(np.full(20, 1 / 20))),
            "r": (np.array([unit / 2, unit]), np.log([0.5, 0.5])),
        }
    else:
        variables |= {"q": f"HalfNormal(sd={unit})", "r": f"HalfCauchy({unit})"}
        axes = {
            "q": scale_axis(stats.halfnorm(0, unit), 300, unit / 2),
            "r": scale_axis(stats.halfcauchy(0, unit), 300, unit / 2),
        }
    values, prior = grid_of(axes)
    # The covariance of the levels is `fixed + q^2 * walk`, so for each q one eigendecomposition serves every r.
    times = np.arange(n + 3)
    effects = np.tril(keep ** np.abs(times[:, None] - times).astype(float))
    slopes = effects @ np.tril(np.ones((n + 3, n + 3)), -1) * np.where(times, 0.1, 1) * has_slope
    fixed = unit**2 * (25 * np.outer(effects[:, 0], effects[:, 0]) + slopes @ slopes.T)
    logs, means, variances = (np.zeros(prior.shape) for _ in range(3))
    for place, q in enumerate(axes["q"][0]):
        covariance = fixed + q * q * effects[:, 1:] @ effects[:, 1:].T
        spectrum, basis = np.linalg.eigh(covariance[np.ix_(seen + 1, seen + 1)])
        totals = np.abs(spectrum) + axes["r"][0][:, None] ** 2
        data, shared = y[seen] @ basis, covariance[step, seen + 1] @ basis
        logs[place] = prior[place] - (np.log(2 * np.pi * totals) + data**2 / totals).sum(axis=1) / 2
        means[place], variances[place] = (
            (shared * data / totals).sum(1),
            covariance[step, step] - (shared**2 / totals).sum(1),
        )
    weights = np.exp(logs - logsumexp(logs))
    mean = (weights * means).sum()
    expected = {f"mean(x[{step}])": mean, f"variance(x[{step}])": (weights * (variances + (means - mean) ** 2)).sum()}
    if isinstance(variables["q"], str):
        chances = stats.norm.cdf(y[0], means, np.sqrt(np.abs(variances) + 1e-300))
        expected[f"P(x[{step}] < {y[0]})"] = (weights * chances).sum()
    observed = [float(y[t]) if t in seen else None for t in range(n)]
    return {"variables": variables, "observe": {"y": observed}}, summaries(values, logs) | expected


def grid_of(axes):
    values = dict(zip(axes, np.ix_(*(values for values, _ in axes.values())), strict=True))
    return values, reduce(np.add, np.ix_(*(logs for _, logs in axes.values())))


def summaries(values, logs):
    weights = np.exp(logs - logsumexp(logs))
    means = {name: (weights * column).sum() for name, column in values.items()}
    found = {f"mean({name})": mean for name, mean in means.items()}
    found |= {f"sd({name})": np.sqrt((weights * (values[name] - mean) ** 2).sum()) for name, mean in means.items()}
    return found | {"evidence()": Decimal(float(logsumexp(logs))).exp()}


def trial(seed):
    random = np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        spec, expected = (hidden_markov if seed % 2 else state_space)(random)
    problem, outcome = eb.loads(json.dumps(spec)), "right"
    for query, right in expected.items():
        try:
            shown = Decimal(problem.ask(query).result.number.decimal)
        except eb.LimitError:
            outcome = "refused"
            continue
        assert abs(shown - Decimal(right)) <= Decimal(10) ** shown.as_tuple().exponent, f"{query}: {shown}, not {right}"
    return outcome


@pytest.mark.parametrize("seed", range(4))
def test_digits_of_a_hidden_chain(seed):
    assert trial(seed) == "right"
