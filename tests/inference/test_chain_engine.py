"""Hidden chains with unknown parameters: agreement with elimination on short ones, and refusals of long ones."""

from fractions import Fraction
from random import Random

import pytest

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
