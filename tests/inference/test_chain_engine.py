"""Hidden chains with unknown parameters: agreement with elimination on short ones, and refusals of long ones."""

from decimal import Decimal
from fractions import Fraction
from random import Random

import numpy as np
import pytest
from scipy import integrate, stats

import exactbayes as eb
from exactbayes.inference import engine

SWITCHING = {"q": "Beta(3, 2)", "s[0]": "Bernoulli(1/2)", "s[t in 1..n]": "Bernoulli(q if s[t-1] else 1 - q)"}
LEVEL = {"q": "HalfNormal(sd=1)", "x[0]": "Normal(0, sd=5)", "x[t in 1..n]": "Normal(x[t-1], sd=q)"}
SEEN_STATE = {"y[t in 1..n]": "Normal(2 if s[t] else 0, sd=1)"}
SEEN_LEVEL = {"y[t in 1..n]": "Normal(x[t], sd=1)"}


def decimal(answer):
    return float(answer.result.number.decimal)


def problem(variables, n):
    random = Random(n)
    data = [round(random.gauss(2 * (t // 5 % 2), 1), 1) for t in range(n)]
    return eb.load({"constants": {"n": n, "c": data}, "variables": variables, "observe": {"y": data}})


@pytest.mark.parametrize(
    ("variables", "n", "query"),
    [
        (SWITCHING | SEEN_STATE, 10, "sd(q)"),
        (SWITCHING | SEEN_STATE, 10, "P(0.5 < q < 0.7)"),
        (SWITCHING | SEEN_STATE, 10, "P(s[2] and s[3])"),
        (SWITCHING | SEEN_STATE | {"s[t in 1..n]": "Bernoulli(1 if s[t-1] else q)"}, 12, "P(s[4])"),
        (LEVEL | SEEN_LEVEL, 21, "median(q)"),
        (LEVEL | SEEN_LEVEL | {"q": {"values": [0.5, 2]}, "x[t in 1..n]": "Normal(x[t-1] / q, sd=q)"}, 21, "sd(x[7])"),
    ],
)
def test_a_short_chain_agrees_with_elimination(variables, n, query, monkeypatch):
    found = decimal(problem(variables, n).ask(query))
    monkeypatch.setattr(engine, "_FEWEST_DATA_OF_A_CHAIN", n + 1)
    assert found == pytest.approx(decimal(problem(variables, n).ask(query)), rel=1e-5)


def test_a_large_grid_agrees_with_elimination(monkeypatch):
    grids = {"q": {"values": "0..1 by 0.02"}, "m": {"values": "0..4 by 0.1"}}
    variables = SWITCHING | grids | {"y[t in 1..n]": "Normal(m if s[t] else 0, sd=1)"}
    found = problem(variables, 48).ask("P(s[3])")
    monkeypatch.setattr(engine, "_FEWEST_DATA_OF_A_CHAIN", 100)
    assert found.result.number.accuracy == "estimated"
    assert decimal(found) == pytest.approx(decimal(problem(variables, 48).ask("P(s[3])")), rel=1e-5)


@pytest.mark.parametrize(
    ("variables", "query", "words"),
    [
        (
            LEVEL | SEEN_LEVEL | {"a": "Uniform(0, 1)", "x[t in 1..n]": "Normal(a * x[t-1], sd=q)"},
            "mean(a)",
            "only its",
        ),
        (LEVEL | SEEN_LEVEL | {"q": {"range": [0, "inf"], "density": "1 / q"}}, "mean(q)", "named real families"),
        (LEVEL | SEEN_LEVEL, "mean(x[3] * x[4])", "not among the summaries"),
        (LEVEL | SEEN_LEVEL, "median(max(x))", "not among the summaries"),
        (LEVEL | SEEN_LEVEL, "mle(q)", "not among the summaries"),
        (SWITCHING | {"y[t in 1..n]": "Normal(c[t] + t if s[t] else 0, sd=1)"}, "mean(q)", "constants of their own"),
        (SWITCHING | {"m": "Cauchy(0, 1)", "y[t in 1..n]": "Normal(m * s[t], sd=1)"}, "mean(m)", "not among the"),
    ],
)
def test_what_is_past_reach_is_refused(variables, query, words):
    with pytest.raises(eb.LimitError, match=words):
        problem(variables, 250).ask(query)


def test_viterbi_keeps_the_ties_of_irrational_weights():
    variables = SWITCHING | SEEN_STATE | {"s[t in 1..n]": "Bernoulli(0.9 if s[t-1] else 0.1)"}
    spec = {"constants": {"n": 13}, "variables": variables, "observe": {"y": [0] * 6 + [1] + [2] * 6}}
    paths = eb.load(spec).ask("mode(s)").result.ties
    assert sorted(list(path.values()).count("true") for path in paths) == [6, 7]


def test_a_long_dirichlet_is_updated_by_its_counts():
    variables = {"p": "Dirichlet([i for i in 1..60])", "x": "Categorical(p)", "z[i in 1..2]": "Categorical(p)"}
    dirichlet = eb.load({"variables": variables, "observe": {"x": [1, 1, 60], "z": [1, 7]}})
    mean = Fraction(4, 1835)
    assert dirichlet.ask("mean(p[1])").value == mean
    assert dirichlet.ask("mean(p[60])").value == Fraction(61, 1835)
    assert dirichlet.ask("variance(p[1])").value == mean * (1 - mean) / 1836


def with_data(variables, data, n=None):
    return eb.load({"constants": {"n": n or len(data)}, "variables": variables, "observe": {"y": data}})


def wavy(n, origin=0):
    random = Random(n)
    return [str(origin + Fraction(round(10 * random.gauss(2 * (t // 5 % 2), 1)), 10)) for t in range(n)]


def assert_same_digits(answer, other):
    shown, right = (Decimal(each.result.number.decimal) for each in (answer, other))
    assert abs(shown - right) <= Decimal(10) ** shown.as_tuple().exponent


def test_states_far_from_zero_lose_no_digits():
    far = with_data(SWITCHING | {"y[t in 1..n]": "Normal(10^8 + 2 * s[t], sd=1)"}, wavy(60, 10**8))
    near = with_data(SWITCHING | SEEN_STATE, wavy(60))
    assert decimal(far.ask("P(s[5])")) == decimal(near.ask("P(s[5])"))


@pytest.mark.parametrize("prior", ["HalfNormal(sd=1)", {"values": "0.1..2 by 0.1"}])
def test_only_the_digits_that_rounding_spares_are_shown(prior):
    variables = LEVEL | SEEN_LEVEL | {"x[0]": "Normal(origin, sd=5)", "q": prior}
    far, near = (
        eb.load({"constants": {"n": 40, "origin": each}, "variables": variables, "observe": {"y": wavy(40, each)}})
        for each in (10**11, 0)
    )
    assert_same_digits(far.ask("evidence()"), near.ask("evidence()"))


def test_a_first_datum_with_a_narrower_range_is_not_the_pattern_for_the_rest():
    steps = {"y[t in 1..n]": "Normal(abs(y[t-1]) * s[t], sd=2)"}
    positive, free = (
        with_data(SWITCHING | {"y[0]": first} | steps, [1, *wavy(20)], n=20).ask("mean(q)")
        for first in ("Exponential(rate=1)", "Normal(0, 1)")
    )
    assert_same_digits(positive, free)


def test_the_ties_of_a_grid_are_exact():
    grids = {"q": {"values": "0.05..0.95 by 0.05"}, "m": {"values": "0.2..10 by 0.2"}}
    chain = with_data(SWITCHING | grids | {"y[t in 1..n]": "Normal(m * s[t], sd=1)"}, wavy(110))
    assert decimal(chain.ask("P(s[8] and 1 - q >= 0.2)")) == decimal(chain.ask("P(s[8] and q < 0.81)"))
    assert chain.ask("P(s[8] and m > 9)").result.number.decimal.startswith("0e-")
    parts = (decimal(chain.ask(f"P(s[8] = {state} and m = 2)")) for state in ("true", "false"))
    assert sum(parts) == pytest.approx(decimal(chain.ask("P(m = 2)")), rel=1e-5)
    grids["m"] = {"values": "0.2..5.1 by 0.1"}
    chain = with_data(SWITCHING | grids | {"y[t in 1..n]": "Uniform(0, m - 0.1 if s[t] else 0.1)"}, [1.1] * 110)
    assert decimal(chain.ask("mean(m)")) == pytest.approx(1.2, abs=1e-4)


def test_a_chance_that_underflows_is_not_given_as_zero():
    chain = with_data(SWITCHING | {"y[t in 1..n]": "Normal(100 * s[t], sd=1)"}, wavy(20))
    assert chain.ask("P(s[8])").result.number.decimal.startswith("0e-")


def test_states_may_have_different_supports():
    chain = with_data(SWITCHING | {"y[t in 1..n]": "Poisson(6) if s[t] else Binomial(3, 1/3)"}, [9] * 60 + [3])
    assert 0.95 < decimal(chain.ask("mean(q)")) < 0.99


@pytest.mark.parametrize(
    ("variables", "n", "query"),
    [
        (SWITCHING | {"m": {"values": [1, 2]}, "y[t in 1..n]": "Poisson(1 + m * s[t])"}, 12, "mean(q)"),
        (LEVEL | SEEN_LEVEL | {"q": {"values": [0.5, 1]}}, 40, "P(x[40] > 0)"),
        (LEVEL | SEEN_LEVEL | {"q": {"values": [0.5, 1]}}, 40, "mle(q)"),
        (LEVEL | {"q": {"values": [0.7, 1]}, "y[t in 1..n]": "Normal(x[t] + (q + 0.1 >= 0.8), 1)"}, 22, "mean(q)"),
        (
            SWITCHING | {"q": {"values": "0..1 by 0.0004"}, "y[t in 1..n]": "Poisson(1 + s[t])"},
            41,
            "filtered(mean(s[1..n]))",
        ),
    ],
)
def test_what_elimination_can_do_is_not_refused(variables, n, query, monkeypatch):
    data = [t // 5 % 2 * 3 for t in range(n)]
    found = str(with_data(variables, data).ask(query))
    monkeypatch.setattr(engine, "_FEWEST_DATA_OF_A_CHAIN", n + 1)
    assert found == str(with_data(variables, data).ask(query))


def test_an_evidence_from_nodes_is_comparable_with_one_from_elimination():
    spreads, data = [15, 10, 16, 11, 9, 11, 10, 18], [28, 8, -3, 7, -1, 1, 18, 12]
    variables = {"mu": "Normal(0, sd=5)", "tau": "HalfCauchy(5)", "theta[j in 1..8]": "Normal(mu, sd=tau)"}
    variables["y[j in 1..8]"] = "Normal(theta[j], sd=s[j])"
    schools = eb.load({"constants": {"s": spreads}, "variables": variables, "observe": {"y": data}})

    def likelihood(tau):
        return stats.multivariate_normal(cov=25 + np.diag(np.square(spreads) + tau**2)).pdf(data)

    mean = integrate.quad(lambda tau: likelihood(tau) / likelihood(1) * stats.halfcauchy.pdf(tau, 0, 5), 0, np.inf)[0]
    assert decimal(schools.ask("bayes_factor(tau = 1, tau > 0)")) == pytest.approx(1 / mean, abs=1e-5)


def with_a_burst(prior):
    """Data whose likelihood falls to a plateau, where `r` is so far out that its state is never entered."""
    data = [round(0.3 * (-1) ** t + 3 * (15 <= t < 23), 1) for t in range(40)]
    variables = {"r": prior, "s[0]": "Bernoulli(1/2)", "s[t in 1..n]": "Bernoulli(0.8 if s[t-1] else 0.1)"}
    return data, with_data(variables | {"y[t in 1..n]": "Normal(r if s[t] else 0, sd=1)"}, data)


def test_a_plateau_under_a_wide_prior_counts_in_the_digits_of_a_variance():
    data, model = with_a_burst("Normal(0, sd=1000)")
    r = np.sinh(np.arange(-10, 10, 0.005))
    forward = np.full((len(r), 2), 0.5)
    for y in data:
        forward = forward @ [[0.9, 0.1], [0.2, 0.8]] * stats.norm.pdf(y, np.outer(r, [0, 1]))
    weights = forward.sum(axis=1) * stats.norm.pdf(r, 0, 1000) * np.hypot(1, r)
    shown = Decimal(model.ask("variance(r)").result.number.decimal)
    assert shown.as_tuple().exponent <= -2
    assert float(shown) == pytest.approx(np.cov(r, aweights=weights, ddof=0), abs=10.0 ** shown.as_tuple().exponent)


def test_an_exponential_that_is_bounded_has_a_mean():
    _, model = with_a_burst("HalfCauchy(5)")
    assert decimal(model.ask("mean(exp(-r))")) == pytest.approx(np.exp(-decimal(model.ask("median(r)"))), rel=0.1)
