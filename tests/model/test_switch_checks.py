import pytest

import exactbayes
from exactbayes.errors import ExactBayesError
from exactbayes.inference import validity


def test_a_rate_must_be_valid_on_both_sides_of_a_switchpoint():
    variables = {"s": {"values": "1..3"}, "u": "Gamma(2, rate=1)", "v": "Uniform(-1, 1)"}
    variables["y[t in 1..3]"] = "Poisson(u if t <= s else v)"
    with pytest.raises(ExactBayesError, match="must not be negative"):
        exactbayes.load({"variables": variables, "observe": {"y": [1, 2, 0]}}).ask("mean(s)")


def test_an_invalid_key_is_checked_only_up_to_its_first_invalid_element(monkeypatch):
    checked = []
    check = validity._check
    monkeypatch.setattr(validity, "_check", lambda variable, *rest: checked.append(variable) or check(variable, *rest))
    variables = {"s": {"values": "1..40"}, "a": "Beta(1, 1)", "b": "Uniform(0, 2)"}
    variables["y[t in 1..40]"] = "Bernoulli(a if t <= s else b)"
    with pytest.raises(ExactBayesError, match=r"`y\[2\]` is invalid when s is 1"):
        exactbayes.load({"variables": variables})
    assert len(checked) <= 2
