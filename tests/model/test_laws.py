"""Laws and evidence that the random models do not reach, each against a value worked out another way."""

from fractions import Fraction
from itertools import permutations
from math import comb

import pytest
import sympy

import exactbayes as eb
from tests.support import problem, value


def test_states_keep_their_spelling():
    spec = """
        variables:
          Code: {values: [007, None, NO, '12:30']}
          Dose: {0.10: 1/2, 1/4: 1/2}
          T: {TRUE: 1, FALSE: 0}
    """
    assert problem(spec).variables == {
        "Code": ["007", "None", "NO", "12:30"],
        "Dose": ["0.10", "1/4"],
        "T": ["TRUE", "FALSE"],
    }
    assert value(spec, "P(Code = 007, Dose = 0.1, T)") == Fraction(1, 8)


def test_a_hand_of_cards():
    assert value("variables:\n  hand: Draw(5, ace=4, other=48)", "P(count(hand, ace) = 2)") == Fraction(
        comb(4, 2) * comb(48, 3), comb(52, 5)
    )


def test_a_draw_from_a_range_is_ordered_and_without_replacement():
    draws = list(permutations(range(1, 7), 3))
    wanted = Fraction(sum(max(draw) == 5 and draw[0] < draw[1] for draw in draws), len(draws))
    assert value("variables:\n  s: Draw(3, 1..6)", "P(max(s) = 5, s[1] < s[2])") == wanted


def test_a_variable_can_be_an_index_or_the_end_of_a_sum():
    spec = "variables:\n  d[i in 1..3]: DiscreteUniform(1, 2 * i)\n  M: DiscreteUniform(1, 3)"
    assert value(spec, "mean(d[M])") == Fraction(5, 2)
    assert value(spec, "mean(sum(d[i] for i in 1..M))") == Fraction(3 + 8 + 15, 6)


def test_two_indices_with_gaps_in_the_observation():
    spec = "variables:\n  g[i in 1..2][j in 1..2]: Bernoulli(i/(i + j))\nobserve:\n  g: [[true, null], [null, no]]"
    assert value(spec, "mean(sum(g[1]) + sum(g[2]))") == 1 + Fraction(1, 3) + Fraction(2, 3)


def test_a_draw_needs_a_valid_law_only_where_it_is_used():
    spec = "variables:\n  N: {values: 0..2}\n  X: 1 + (Bernoulli(1/N) if N > 0 else 0)"
    assert value(spec, "mean(X)") == Fraction(3, 2)


def test_an_intervention_that_opens_an_invalid_branch_is_refused():
    loaded = problem("variables:\n  N: {0: 0, 2: 1}\n  Win: Bernoulli(1/N)")
    assert loaded.ask("P(Win)").value == Fraction(1, 2)
    with pytest.raises(eb.InputError, match="divides by zero"):
        loaded.ask("P(Win | do(N = 0))")


def test_an_intervention_leaves_past_draws_alone():
    spec = """
        variables:
          Hardy: Bernoulli(1/2)
          Watered: Bernoulli(1/2)
          Moist: Watered
          Lives: Bernoulli(1 if Moist else 1/2 if Hardy else 0)
        observe: {Lives: [false, false]}
    """
    assert value(spec, "P(Hardy | do(Watered))") == Fraction(1, 5)
    assert value(spec, "P(Lives | do(Watered))") == 1


def test_a_flat_density_counts_even_where_no_factor_mentions_its_variable():
    spec = "variables:\n  M: Bernoulli(1/2)\n  w: Uniform(0, 2)\n  y: Bernoulli(w/2 if M else 1/4)\nobserve: {y: true}"
    assert value(spec, "evidence(| not M)") == Fraction(1, 8)
    assert value(spec, "bayes_factor(M, not M)") == 2


def test_each_row_of_densities_is_normalised():
    spec = """
        variables:
          H: {a: 1/2, b: 1/2}
          t:
            given: H
            table:
              a: {range: [0, 1], density: t}
              b: {range: [0, 2], density: 1}
          k: Bernoulli(t/2)
    """
    assert value(spec, "P(H = a | k)") == Fraction(2, 5)


def test_costs_that_are_symbols_stay_distinct_states():
    spec = """
        symbols: {c: positive, p: probability}
        variables:
          rain: Bernoulli(p)
          take: Decision([yes, no])
          cost:
            given: rain, take
            table: {'_, yes': c, 'true, no': 10, else: 0}
    """
    c, p = sympy.symbols("c p")
    assert value(spec, "E(cost | do(take = yes))") == c
    assert value(spec, "threshold(p, E(cost | take = yes) = E(cost | take = no))") == [c / 10]
    assert sympy.simplify(value(spec, "entropy(rain)").subs(p, sympy.S.Half)) == 1


def test_jeffreys_rule_comes_after_the_other_evidence():
    spec = """
        variables:
          Y: Bernoulli(1/5)
          Z: Bernoulli(0.7 if Y else 0.1)
        observe: {Y: {marginal: {true: 0.6, false: 0.4}}, Z: true}
    """
    assert value(spec, "P(Y)") == Fraction(3, 5)


@pytest.mark.parametrize(
    ("likelihood", "draws", "summary"),
    [
        ("Bernoulli(H/4)", [1, 0, 1], {"n": 3, "sum": 2}),
        ("Binomial(4, H/3)", [1, 4, 0], {"n": 3, "sum": 5}),
        ("Binomial(4, (H - 1)/3)", [0, 0], {"n": 2, "mean": 0}),
        ("DiscreteUniform(1, H)", [1, 2, 1], {"n": 3, "max": 2}),
        ("Poisson(H)", [0, 5, 1, 2, 3], {"n": 5, "sum": 11}),
        ("Normal(H, sd=2)", [1, 2, 6, 3], {"n": 4, "mean": 3}),
        ("Normal(0, sd=H)", [1, 2, 6], {"n": 3, "mean": 3, "sample_variance": 7}),
        ("Uniform(-H, H)", [-1.5, 0, 1, 0.5], {"n": 4, "min": -1.5, "max": 1}),
    ],
)
def test_a_sufficient_summary_gives_the_posterior_of_the_draws(likelihood, draws, summary):
    loaded = eb.load({"hypotheses": [1, 2, 3], "likelihood": likelihood})
    one_by_one = eb.load({"hypotheses": [1, 2, 3], "variables": {f"y[i in 1..{len(draws)}]": likelihood}})
    wanted = one_by_one.ask("posterior(H)", {"y": draws}, numeric=True, digits=15).value
    for seen in (draws, summary):
        assert loaded.ask("posterior(H)", seen, numeric=True, digits=15).value == pytest.approx(wanted, rel=1e-13)


@pytest.mark.parametrize("likelihood", ["DiscreteUniform(1, 2 * H)", "Normal(0, sd=H)", "Cauchy(H, 1)"])
def test_a_summary_that_is_not_sufficient_is_refused(likelihood):
    with pytest.raises(eb.InputError, match="not sufficient"):
        eb.load({"hypotheses": [1, 2, 3], "likelihood": likelihood}).ask("posterior(H)", {"n": 3, "mean": 2})


def test_a_family_as_the_prior_of_a_grid_weighs_by_its_density():
    spec = "hypotheses: 0..1 by 0.25\nprior: Beta(2, 2)"
    assert value(spec, "posterior(H)") == {
        "0": 0,
        "0.25": Fraction(3, 10),
        "0.5": Fraction(2, 5),
        "0.75": Fraction(3, 10),
        "1": 0,
    }


def test_an_observation_replaces_that_of_the_spec():
    loaded = problem("variables:\n  A: Bernoulli(1/2)\n  B: Bernoulli(0.9 if A else 0.3)\nobserve: {B: true}")
    assert loaded.ask("P(A)", {"B": False}).value == Fraction(1, 8)
    assert loaded.ask("P(A)").value == Fraction(3, 4)


def test_a_data_column_may_share_its_name_with_the_variable_that_it_observes(tmp_path):
    (tmp_path / "d.csv").write_text("X;Y\n1;2,5\n2;NA\n3;6,5\n")
    (tmp_path / "s.yaml").write_text(
        "data: d.csv\nvariables:\n  b: Normal(0, 1)\n  y[i in 1..len(y)]: Normal(b * x[i], 1)\nobserve: {y: y}"
    )
    assert eb.load(tmp_path / "s.yaml").ask("mean(b)").value == 2
