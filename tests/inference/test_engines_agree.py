"""The special engines against variable elimination, on models and formulas that they could misread."""

import pytest

from exactbayes.errors import ImpossibleError
from exactbayes.inference import engine
from tests.support import problem

OUTCOMES = [(i * 37) % 45 < 12 + i // 2 for i in range(45)]
READINGS = [(i * 7 % 5) + i / 2 for i in range(22)]


def regression(slope="Normal(0, sd=2)", seen=""):
    return f"""
        variables:
          cap: Uniform(0, 5)
          capped: Uniform(0, cap)
          a: Normal(0, sd=2)
          b: {slope}
          k: Binomial(3, logistic(b))
          y[i in 1..45]: Bernoulli(logistic(a + b*(i - 15)/10))
        observe: {{{seen}y: {str(OUTCOMES).lower()}}}
    """


def local_level(spread="Gamma(2, rate=2)"):
    return f"""
        variables:
          q: {spread}
          z[0]: Normal(0, sd=2)
          z[t in 1..22]: Normal(z[t-1], sd=q)
          y[t in 1..22]: Normal(z[t], sd=1)
          nothing: 0*z[22]
        observe: {{y: {READINGS}}}
    """


@pytest.mark.parametrize(
    ("spec", "query"),
    [
        pytest.param(regression("Uniform(0, cap)", "cap: 0.5, "), "mean(b)", id="observed end"),
        pytest.param(regression("Uniform(0, 1/sqrt(2))"), "evidence()", id="irrational end"),
        pytest.param(regression("{density: 1, range: [0, log(2)]}"), "mean(b)", id="irrational range"),
        pytest.param(local_level("Uniform(0, sqrt(2))"), "mean(q)", id="irrational end in a chain"),
        pytest.param(regression(), "P(0.1*k + 0.7 < 0.8)", id="tie of a count"),
        pytest.param(regression(), "P(3*max(b, 0.1) <= 0.3)", id="tie of a plateau"),
        pytest.param(local_level(), "P(nothing <= 0)", id="state with one value"),
    ],
)
def test_the_digits_are_those_of_elimination(spec, query, monkeypatch):
    found = problem(spec).ask(query).value
    monkeypatch.setattr(engine, "SPECIAL_ENGINES", [])
    assert float(found) == pytest.approx(float(problem(spec).ask(query).value), rel=1e-4, abs=0)


def test_a_datum_past_an_observed_end_is_impossible():
    with pytest.raises(ImpossibleError):
        problem(regression(seen="cap: 0.2, capped: 0.5, ")).ask("mean(b)")
