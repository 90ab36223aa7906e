"""Generating functions against the forward-backward algorithm on a long truncation."""

from random import Random

import numpy as np
import pytest
from scipy import stats

from exactbayes import load
from exactbayes.errors import ImpossibleError, LimitError

COUNTS = np.arange(130)
BEFORE = COUNTS[:, np.newaxis]
PRIORS = {
    "Poisson(6.5)": stats.poisson.pmf(COUNTS, 6.5),
    "Geometric(0.3, start=1)": stats.geom.pmf(COUNTS, 0.3),
    "NegativeBinomial(2.5, 0.4)": stats.nbinom.pmf(COUNTS, 2.5, 0.4),
    "Binomial(12, 0.4)": stats.binom.pmf(COUNTS, 12, 0.4),
    "5": COUNTS == 5,
}


def thinned(p):
    return stats.binom.pmf(COUNTS, BEFORE, p)


def poisson(rate):
    return stats.poisson.pmf(COUNTS, rate + 0 * BEFORE)


def summed(one, other):
    return np.array([np.convolve(*rows)[: len(COUNTS)] for rows in zip(one, other, strict=True)])


# Each law has its matrix for when the switch is off, and for when it is on.
STEPS = {
    "Binomial(N[t-1], 0.6) + Poisson(1 if d[t] else 4)": [summed(thinned(0.6), poisson(rate)) for rate in (4, 1)],
    "Binomial(N[t-1], 0.1 if d[t] else 0.7) + Poisson(3)": [summed(thinned(p), poisson(3)) for p in (0.7, 0.1)],
    "Poisson(2) if d[t] else Poisson(N[t-1]/2 + 3)": [poisson(BEFORE / 2 + 3), poisson(2)],
    "Binomial(N[t-1], exp(-1)) + Poisson(0.3 * N[t-1]) + d[t] + 1": [
        summed(summed(thinned(np.exp(-1)), poisson(0.3 * BEFORE)), 0 * BEFORE + (extra == COUNTS)) for extra in (1, 2)
    ],
    "Binomial(2 * N[t-1], 0.3) + NegativeBinomial(1 + d[t], 0.5)": [
        summed(stats.binom.pmf(COUNTS, 2 * BEFORE, 0.3), 0 * BEFORE + stats.nbinom.pmf(COUNTS, r, 0.5)) for r in (1, 2)
    ],
}
READINGS = {
    "Binomial(N[t], 0.4)": thinned(0.4),
    "Poisson(N[t]/2)": poisson(BEFORE / 2),
    "Binomial(N[t], 0.3) + Poisson(1)": summed(thinned(0.3), poisson(1)),
}


def chain(prior, step, reading, data):
    steps = f"[t in 1..{len(data)}]"
    variables = {"N[0]": prior, f"d{steps}": "Bernoulli(0.25)", f"N{steps}": step, f"y{steps}": reading}
    return load({"variables": variables, "observe": {"y": data}})


def truncated(prior, step, reading, data, at):
    """The joint weights of the switch and the count at one step."""
    off, on = STEPS[step]
    forward, backward = PRIORS[prior], np.ones(len(COUNTS))
    for seen in data[: at - 1]:
        forward = forward @ (0.75 * off + 0.25 * on) * READINGS[reading][:, seen]
    for seen in reversed(data[at:]):
        backward = (0.75 * off + 0.25 * on) @ (READINGS[reading][:, seen] * backward)
    return np.array([0.75 * forward @ off, 0.25 * forward @ on]) * READINGS[reading][:, data[at - 1]] * backward


def check(problem, weights, at, **options):
    masses = weights.sum(axis=0) / weights.sum()
    mean = masses @ COUNTS
    expected = {
        "evidence()": weights.sum(),
        f"mean(N[{at}])": mean,
        f"variance(N[{at}])": masses @ (COUNTS - mean) ** 2,
        f"P(N[{at}] = 5)": masses[5],
        f"P(N[{at}] > 7.5)": masses[8:].sum(),
        f"P(d[{at}])": weights[1].sum() / weights.sum(),
        f"P(d[{at}] or N[{at}] < 5 | N[{at}] >= 4)": (weights[1, 4:].sum() + weights[0, 4]) / weights[:, 4:].sum(),
    }
    assert {query: float(problem.ask(query, digits=12, **options).value) for query in expected} == pytest.approx(
        expected, rel=1e-8
    )


@pytest.mark.parametrize("seed", range(15))
def test_a_chain_agrees_with_a_long_truncation(seed):
    random = Random(seed)
    data = [random.randint(0, 4) for _ in range(random.randint(3, 4))]
    model = random.choice(list(PRIORS)), list(STEPS)[seed % 5], list(READINGS)[seed % 3], data
    at = random.randint(1, len(data))
    check(chain(*model), truncated(*model, at), at, numeric=seed % 2 == 0)


def test_a_switch_in_the_survival_is_cut_off_with_a_bound():
    model = "Poisson(6.5)", list(STEPS)[1], "Binomial(N[t], 0.4)", [2, 3, 0, 1, 4, 2, 2, 0, 1, 3, 2, 1, 2]
    problem = chain(*model)
    weights = truncated(*model, 3)
    assert float(problem.ask("evidence()").value) == pytest.approx(weights.sum(), rel=1e-8, abs=0)
    assert float(problem.ask("mean(N[3])").value) == pytest.approx(weights.sum(axis=0) @ COUNTS / weights.sum())
    assert problem.ask("mean(y[2])").value == 3
    assert "bounds their weight" in problem.ask("mean(N[3])").render("markdown", steps=True)


def test_quantiles_modes_and_shortest_intervals():
    model = "Poisson(6.5)", next(iter(STEPS)), "Binomial(N[t], 0.4)", [2, 5, 3, 1]
    problem, weights = chain(*model), truncated(*model, 2).sum(axis=0)
    below = np.cumsum([0, *weights / weights.sum()])
    assert problem.ask("quantile(N[2], 0.9)").value == np.searchsorted(below, 0.9) - 1
    assert str(problem.ask("mode(N[2])")).endswith(f" = {weights.argmax()}")
    width, first = min(
        (end - first, first) for first in range(30) for end in range(30) if below[end] - below[first] > 0.8
    )
    assert tuple(problem.ask("hdi(N[2], 0.8)").value) == (first, first + width - 1)


def test_the_mode_and_the_mean_total_of_switches():
    model = "Poisson(6.5)", next(iter(STEPS)), "Binomial(N[t], 0.4)", [4, 5, 0, 0, 0, 3, 4, 2]
    problem = chain(*model)
    chances = [truncated(*model, at)[1].sum() / truncated(*model, at).sum() for at in range(1, 9)]
    assert float(problem.ask("mean(sum(d))").value) == pytest.approx(sum(chances))
    assert [str(problem.ask(f"mode(d[{at}])")).endswith("true") for at in (1, 4)] == [False, True]
    assert chances[0] < 0.5 < chances[3]


def test_two_populations_agree_with_a_long_truncation():
    variables = {
        "A[0]": "Poisson(4)",
        "B[0]": "Geometric(0.5, start=0)",
        "A[t in 1..3]": "Binomial(A[t-1], 0.5) + Poisson(B[t-1]/4 + 2)",
        "B[t in 1..3]": "Binomial(B[t-1] + Binomial(A[t-1], 0.5), 0.4)",
        "y[t in 1..3]": "Binomial(A[t] + B[t], 0.4)",
    }
    problem, size = load({"variables": variables, "observe": {"y": [2, 3, 1]}}), 40
    a, b = np.indices((size, size))
    weights = stats.poisson.pmf(a, 4) * 0.5 ** (b + 1)
    next_a = np.array([summed(thinned(0.5), poisson(each / 4 + 2))[:size, :size] for each in range(size)])
    next_b = np.array([summed(thinned(0.2), 0 * BEFORE + thinned(0.4)[each])[:size, :size] for each in range(size)])
    for seen in (2, 3, 1):
        weights = np.einsum("ab,bac,bad->cd", weights, next_a, next_b) * stats.binom.pmf(seen, a + b, 0.4)
    masses = weights / weights.sum()
    assert float(problem.ask("evidence()").value) == pytest.approx(weights.sum())
    assert float(problem.ask("mean(A[3] * B[3])").value) == pytest.approx((masses * a * b).sum())
    assert float(problem.ask("P(A[3] + B[3] <= 4)").value) == pytest.approx(masses[a + b <= 4].sum())


@pytest.mark.parametrize("prior", list(PRIORS)[:3])
def test_hidden_labels_agree_with_a_long_truncation(prior):
    data = [Random(prior + str(place)).randint(0, 6) for place in range(9)]
    variables = {
        "a": prior,
        "b": "Geometric(0.25, start=0)",
        "z[0]": "true",
        "z[t in 1..9]": "Bernoulli(0.8 if z[t-1] else 0.3)",
        "x[t in 1..9]": "Poisson(a * t/10 if z[t] else b/2 + 1)",
    }
    problem = load({"variables": variables, "observe": {"x": data}})
    on, off = np.outer(PRIORS[prior], 0.25 * 0.75**COUNTS), 0
    for time, seen in enumerate(data, 1):
        on, off = 0.8 * on + 0.3 * off, 0.2 * on + 0.7 * off
        on, off = on * stats.poisson.pmf(seen, BEFORE * time / 10), off * stats.poisson.pmf(seen, COUNTS / 2 + 1)
    whole = (on + off).sum()
    expected = {
        "evidence()": whole,
        "mean(a * b^2)": COUNTS @ (on + off) @ COUNTS**2 / whole,
        "P(z[9])": on.sum() / whole,
        "P(2 <= a and a < 6 and b = 3)": (on + off)[2:6, 3].sum() / whole,
        "P(a = b)": np.trace(on + off) / whole,
        "P(a >= b and b > 1)": np.tril(on + off)[:, 2:].sum() / whole,
        "mean(b | a < b)": np.triu(on + off, 1).sum(axis=0) @ COUNTS / np.triu(on + off, 1).sum(),
    }
    assert {query: float(problem.ask(query, digits=12).value) for query in expected} == pytest.approx(
        expected, rel=1e-8
    )


def test_past_draws_have_labels_of_their_own():
    rates, data = {"a": "Poisson(5)", "b": "Geometric(0.2, start=0)"}, [0, 4, 1, 1, 7, 2, 0]
    law = "Poisson(a if Bernoulli(0.3) else b/2)"
    drawn, listed = (load({"variables": rates | {key: law}, "observe": {"x": data}}) for key in ("x", "x[i in 1..7]"))
    for query in ("evidence()", "mean(a)"):
        assert float(drawn.ask(query).value) == pytest.approx(float(listed.ask(query).value))


def test_a_short_chain_is_exact_and_obeys_do():
    problem = chain("Poisson(6.5)", "Binomial(N[t-1], 1/2) + Poisson(2)", "Binomial(N[t], 0.4)", [2, 0, 3])
    # The three that were seen, and the arrivals that were not.
    assert problem.ask("mean(N[3] | do(N[2] = 0))").value * 5 == 21
    assert problem.ask("P(N[3] < 3)").value == 0


def test_impossible_data_are_named():
    with pytest.raises(ImpossibleError):
        chain("Poisson(6.5)", "Binomial(N[t-1], 1/2)", "Binomial(N[t], 1)", [2, 1, 3, 0]).ask("mean(N[0])")


def test_a_chain_past_reach_is_refused_from_its_size():
    problem = chain("Poisson(6.5)", "Binomial(N[t-1], 1/2) + Poisson(9000)", "Binomial(N[t], 0.4)", [7_000] * 40)
    with pytest.raises(LimitError, match="too many terms"):
        problem.ask("mean(N[40])")


def labelled(label, data):
    variables = {
        "a": "Geometric(0.01, start=0)",
        "b": "Geometric(0.01, start=0)",
        "z[0]": "true",
        f"z[t in 1..{len(data)}]": label,
        f"x[t in 1..{len(data)}]": "Poisson(a if z[t] else b)",
    }
    return load({"variables": variables, "observe": {"x": data}})


def test_a_chain_of_labels_past_reach_is_refused_from_its_size():
    with pytest.raises(LimitError, match="chain of hidden labels"):
        labelled("Bernoulli(0.8 if z[t-1] else 0.3)", [900, 300] * 15).ask("mean(a)")


@pytest.mark.parametrize("label", ["Bernoulli(0.4)", "Bernoulli(0.8 if z[t-1] else 0)"])
def test_large_counts_under_independent_labels_or_few_paths_are_left_to_elimination(label, monkeypatch):
    def reached(*_):
        raise StopIteration

    monkeypatch.setattr("exactbayes.inference.symbolic.totals.totals", reached)
    with pytest.raises(StopIteration):
        labelled(label, [900, 300] * 15).ask("mean(a)")
