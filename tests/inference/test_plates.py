"""A plate that is pooled into one factor behaves as its rows do one by one."""

import numpy as np
import pytest

import exactbayes as eb
from exactbayes.errors import ImpossibleError, NoAnswerError
from exactbayes.inference.lowering.grid_factors import FEWEST_POOLED


@pytest.mark.parametrize("rows", [FEWEST_POOLED - 1, FEWEST_POOLED])
@pytest.mark.parametrize(
    ("law", "error", "cause"),
    [
        ("Gamma(1/2, rate=r * i)", NoAnswerError, r"the density of `y\[1\]` is infinite"),
        ("LogNormal(r * i, sd=1)", ImpossibleError, r"`y\[1\] = 0` has probability 0"),
        ("InverseGamma(2, r * i)", ImpossibleError, r"`y\[1\] = 0` has probability 0"),
    ],
)
def test_a_row_on_a_pole_is_named(tmp_path, rows, law, error, cause):
    spec = tmp_path / "plate.yaml"
    spec.write_text(
        f"variables:\n  r: Gamma(2, rate=1)\n  y[i in 1..{rows}]: {law}\nobserve:\n  y: {list(range(rows))}\n"
    )
    with pytest.raises(error, match=cause):
        eb.load(spec).ask("mean(r)")


@pytest.mark.parametrize(
    ("law", "priors"),
    [
        ("Normal(a, sd=b)", {"a": {"values": "0..2 by 0.1"}, "b": {"values": "0.5..2 by 0.1"}}),
        ("Normal(a, sd=b)", {"a": "Normal(0, sd=2)", "b": {"values": [1, 2]}}),
        ("Exponential(rate=a * b)", {"a": {"values": [1, 3]}, "b": "Gamma(2, rate=1)"}),
        ("Uniform(0, a + b)", {"a": {"values": "1..3"}, "b": {"values": "0..2"}}),
    ],
)
def test_indexed_draws_agree_with_past_draws_and_with_rows_one_by_one(law, priors, monkeypatch):
    def mean(key):
        spec = {"variables": {**priors, key: law}, "observe": {"y": [k * 7 % 23 / 8 for k in range(1, 15)]}}
        return eb.load(spec).ask("mean(a)").result.number

    indexed, past = mean("y[i in 1..14]"), mean("y")
    monkeypatch.setattr("exactbayes.inference.lowering.plates.FEWEST_POOLED", 15)
    assert float(indexed) == pytest.approx(float(past)) == float(mean("y[i in 1..14]"))


@pytest.mark.parametrize("size", [9, 20])
def test_a_linear_regression_solves_the_normal_equations(size):
    random = np.random.default_rng(size)
    design, seen = random.integers(-3, 4, (60, size)), random.integers(-9, 9, 60)
    variances = random.choice([1, 2], 60)
    variances[0] = 5
    line = f"sum(X[i][j] * b[j] for j in 1..{size}) / 2 - 1"
    variables = {f"b[j in 1..{size}]": "Normal(0, sd=2)", "y[i in 1..60]": f"Normal({line}, variance=v[i])"}
    constants = {"X": design.tolist(), "v": variances.tolist()}
    model = eb.load({"constants": constants, "variables": variables, "observe": {"y": seen.tolist()}})
    covariance = np.linalg.inv((design.T / variances) @ design / 4 + np.eye(size) / 4)
    mean = model.ask("mean(b[2])").result.number
    assert mean.is_rational
    assert float(mean) == pytest.approx((covariance @ (design.T / variances) @ (seen + 1) / 2)[1])
    assert float(model.ask("variance(b[3])").result.number) == pytest.approx(covariance[2, 2])
