"""Draws, against the exact answers for the same model."""

import pytest

import exactbayes as eb
from tests.support import problem

MODELS = {
    "network": (
        """
        variables:
          A: {x: 0.2, y: 0.5, z: 0.3}
          B[i in 1..3]: Bernoulli(0.6 if A = x else 0.2)
          G: {noisy_or: {strength: {"B[1]": 0.5, "B[2]": 0.7, A = z: 0.3}, leak: 0.05}}
          H: {noisy_or: {strength: {"B[1]": 0.9, "B[3]": 0.4}}}
          S: sum(B) + Binomial(2, 1/3)
        observe: {G: true}
        """,
        {"E(A = x)": "A == 'x'", "E(B[1] and B[2])": "`B[1]` & `B[2]`", "E(H)": "H", "E(S*B[3])": "S * `B[3]`"},
    ),
    "normal and gamma": (
        """
        variables:
          tau: Gamma(3, rate=2)
          mu: Normal(1, precision=tau)
          y: Normal(mu, precision=tau)
          twice: 2*mu
        observe: {y: [2, 3.5, 1]}
        """,
        {"E(tau)": "tau", "E(tau*mu^2)": "tau * mu**2", "E(y*twice)": "y * twice"},
    ),
    "mixed": (
        """
        variables:
          fair: Bernoulli(1/2)
          t: Beta(20, 20) if fair else Beta(1, 1)
          k: Binomial(6, t)
          wait: Poisson(3*t)
        observe: {k: [5]}
        """,
        {"E(fair)": "fair", "E(t*fair)": "t * fair", "E(k*t)": "k * t", "E(wait)": "wait"},
    ),
    "readings too far apart for floats": (
        """
        variables:
          c: Bernoulli(1/3)
          x: Normal(0 if c else 100, 1)
          y: Normal(0 if c else 100, 1)
          z: Normal(0 if c else 1, 1)
        observe: {x: 0, y: 100, z: 0.2}
        """,
        {"E(c)": "c"},
    ),
    "a reading that may be a point mass": (
        "variables:\n  c: Bernoulli(1/3)\n  d: Bernoulli(1/2)\n  x: 0 if c and d else Normal(0, 1)\nobserve: {x: 1}",
        {"E(c)": "c"},
    ),
    "a gate whose chances floats would lose": (
        """
        variables:
          c[i in 1..2]: Bernoulli(1e-20)
          g: {noisy_or: {strength: {"c[1]": 0.5, "c[2]": 0.5}, leak: 1e-19}}
        observe: {g: true}
        """,
        {"E(c[1])": "`c[1]`"},
    ),
    "shares": (
        "variables:\n  p: Dirichlet([1, 2, 3])\n  c: Categorical(p)\nobserve: {c: [1, 1]}",
        {"E(p[3])": "`p[3]`", "E(p[1]*p[2])": "`p[1]` * `p[2]`", "E(c)": "c"},
    ),
}


def assert_close(draws, ours, pairs):
    for query, column in pairs.items():
        values = draws.eval(column, engine="python").astype(float)
        assert abs(values.mean() - float(ours.ask(query).value)) < 4 * values.std() / len(values) ** 0.5, query


@pytest.mark.parametrize("name", MODELS)
def test_draws_have_the_exact_means(name):
    text, pairs = MODELS[name]
    ours = problem(text)
    assert_close(ours.sample(20_000, seed=1), ours, pairs)


def test_findings_that_outweigh_one_another_leave_the_prior():
    pro = {f"a{place}": f"Bernoulli(1/2 if c else {place}e-30)" for place in range(1, 20)}
    contra = {f"b{place}": f"Bernoulli({place}e-30 if c else 1/2)" for place in range(1, 20)}
    ours = eb.load({"variables": {"c": "Bernoulli(1/3)"} | pro | contra, "observe": dict.fromkeys(pro | contra, True)})
    assert ours.sample(5000, seed=1)["c"].mean() == pytest.approx(1 / 3, abs=0.03)


def test_a_law_that_is_no_family_is_drawn_by_its_quantiles():
    ours = problem("variables:\n  x: {range: [0, 2], density: 1 + x^3}")
    assert_close(ours.sample(60, seed=2), ours, {"E(x)": "x"})


def test_a_seed_repeats_its_draws_and_evidence_holds_in_each():
    ours = problem(MODELS["network"][0])
    draws = ours.sample(50, observe={"A": "y"}, seed=3)
    assert draws.equals(ours.sample(50, observe={"A": "y"}, seed=3))
    assert set(draws["A"]) == {"y"}


@pytest.mark.parametrize("evidence", ["", "observe: {best: 7}", "condition: ['sum(sorted(d)[5..6]) = 7']"])
def test_counted_dice_agree_with_the_formula_of_them(evidence):
    dice = "variables:\n  d[i in 1..6]: {values: 1..6}\n  best: sum(sorted(d)[5..6])\n"
    draws = problem(dice + evidence).sample(12, seed=1)
    assert [sum(sorted(row)[4:]) for row in draws.drop(columns="best").to_numpy()] == list(draws["best"])
    assert (set(draws["best"]) == {7}) == bool(evidence)


def test_draws_of_a_count_with_no_family_follow_its_posterior():
    birds = eb.load({"variables": {"n": "Poisson(8)", "seen": "Binomial(n, 3/4)"}, "observe": {"seen": 5}})
    missed = birds.sample(20_000, seed=1)["n"] - 5
    assert missed.min() == 0
    assert (missed.mean(), missed.var()) == pytest.approx((2, 2), abs=0.08)
    assert abs(missed.autocorr()) < 0.03


def test_the_prior_of_a_hierarchy_is_drawn_from_its_families():
    variables = {"tau": "HalfNormal(sd=2)", "size": "Weibull(shape=2, scale=tau)", "theta": "Normal(1, sd=tau)"}
    draws = eb.load({"variables": variables}).sample(20_000, seed=1)
    assert list((draws**2).mean()) == pytest.approx([4, 4, 5], rel=0.06)
