"""Problems that no arrow links are each solved as if they stood alone."""

import random
from fractions import Fraction
from itertools import combinations

import pytest

import exactbayes as eb
from exactbayes.errors import ImpossibleError, NoAnswerError
from exactbayes.model.model import Model

FLAT = {"density": "1", "range": ["-inf", "inf"]}


def piece(rng, name):
    """A small random problem: its variables, its observations, and a value of its unknown that they allow."""
    a, b, seen = rng.randint(1, 4), rng.randint(1, 4), rng.randint(0, 3)
    prior, data, value, allowed = rng.choice(
        [
            (f"Beta({a}, {b})", f"Binomial(3, {name})", seen, "1/2"),
            (f"Gamma({a}, rate={b})", f"Poisson({name})", seen, 1),
            (f"Normal({a}, sd={b})", f"Normal({name}, sd=1)", seen, 1),
            (f"DiscreteUniform(1, {a + 1})", f"Binomial(3, {name}/6)", seen, 1),
            (f"Poisson({a})", f"Binomial({name}, 1/2)", seen, 3),
            (f"Uniform(0, {a})", f"Bernoulli({name}/4)", True, 1),
        ]
    )
    return {name: prior, f"{name}_data": data}, {f"{name}_data": value}, allowed


@pytest.mark.parametrize("seed", range(12))
def test_parts_agree_with_the_whole(seed, monkeypatch):
    rng, names = random.Random(seed), ["a", "b", "c"]
    spec, allowed = {"variables": {}, "observe": {}}, {}
    for name in names:
        variables, observed, allowed[name] = piece(rng, name)
        spec["variables"] |= variables
        spec["observe"] |= observed
    first, second = rng.choice(list(combinations(names, 2)))
    spec["ask"] = [
        "evidence()",
        *(f"mean({name})" for name in names),
        f"variance({first} + {second})",
        f"mean({first} | do({second} = {allowed[second]}))",
        f"prior(mean({first}))",
    ]
    by_parts = [float(each.value) for each in eb.load(spec).solve()]
    monkeypatch.setattr(Model, "is_solved_by_parts", False)
    assert by_parts == pytest.approx([float(each.value) for each in eb.load(spec).solve()], rel=1e-12)


def two_rates(variables=None, observe=None):
    return eb.load(
        {
            "variables": {"p": "Beta(1, 1)", "q": "Beta(1, 1)", "k": "Binomial(2, q)", **(variables or {})},
            "observe": {"k": 2, **(observe or {})},
        }
    )


def test_a_condition_links_what_no_arrow_does():
    assert two_rates().ask("mean(p)").value == Fraction(1, 2)
    assert two_rates().ask("mean(p | p < q)").value == Fraction(2, 5)


def test_a_common_effect_links_its_causes_once_it_is_seen():
    both = {"both": "Bernoulli(p * q)"}
    assert two_rates(both).ask("mean(p)").value == Fraction(1, 2)
    assert two_rates(both, {"both": True}).ask("mean(p)").value == Fraction(2, 3)


@pytest.mark.parametrize(
    ("variables", "observe"),
    [
        ({"r": "Uniform(0, 1)", "y": "Uniform(0, r)"}, {"y": 2}),
        ({"u": "Bernoulli(1/2)", "v": "Bernoulli(1 if u else 0)"}, {"u": True, "v": False}),
        ({"n": "Poisson(1)", "m": "Binomial(n, 1/2)"}, {"n": 1, "m": 2}),
    ],
)
def test_impossible_evidence_in_another_part_leaves_no_answer(variables, observe):
    with pytest.raises(ImpossibleError):
        two_rates(variables, observe).ask("mean(p)")


def test_an_improper_posterior_in_another_part_leaves_no_answer():
    problem = two_rates({"r": FLAT, "y": "Bernoulli(logistic(r))"}, {"y": True})
    with pytest.raises(NoAnswerError, match="`r` is improper"):
        problem.ask("mean(p)")


def test_a_hierarchy_keeps_its_engine_beside_another_problem():
    variables = {
        "mu": "Normal(0, sd=1.5)",
        "tau": "Uniform(0, 2)",
        "theta[j in 1..5]": "Normal(mu, sd=tau)",
        "cured[j in 1..5]": "Binomial(12, logistic(theta[j]))",
    }
    observe = {"cured": [0, 9, 11, 5, 4]}
    alone = eb.load({"variables": variables, "observe": observe}).ask("mean(tau)")
    assert two_rates(variables, observe).ask("mean(tau)").value == pytest.approx(alone.value, rel=1e-6)


def test_the_steps_name_the_evidence_that_cancels():
    steps = str(two_rates().ask("mean(p)").steps)
    assert "No path links the question to k = 2" in steps
    assert "Leave out" not in steps
