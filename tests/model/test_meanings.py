"""Spellings that could be read in two ways: each has one meaning, or is refused with both."""

import math
from fractions import Fraction

import pytest

import exactbayes as eb
from tests.support import run

DICE = {"d[i in 1..3]": {"values": "1..6"}}
REALS = {"u[i in 1..3]": "Uniform(0, 1)", "x": "Uniform(-1, 3)", "k": {"values": "0..2"}}
GENES = {"F1": {"Aa": "1/2", "Tall": "1/2"}, "Parent": {"AA": "1/4", "Aa": "1/2", "aa": "1/4"}}


def answer(variables, query, **sections):
    return eb.load({"variables": variables, **sections}).ask(query).value


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("mean(median(d))", "7/2"),
        ("median(d)[2]", "3"),
        ("quantile(d, 1/4)[1]", "2"),
        ("median([1, 5, 2, 9])", "7/2"),
        ("variance(median(u))", "1/20"),
        ("mean(sorted(u)[3])", "3/4"),
        ("mean(distinct(u))", "3"),
        ("P(sqrt(x) < 1 or x < 0)", "1/2"),
        ("P(x/k > 1 and k != 0)", "1/4"),
        ("P(k = 0 | 1/k > 1/2 or x > 0)", "3/10"),
        ("P(k = 0 | not (1/k > 1/2 and x > 0))", "1/6"),
        ("P(k = 0 | (1/k if x > 0 else 0) >= 0)", "1/9"),
        ("P(1/0 > 1 or true)", "1"),
        ("P(u[1] > 1/2 | sum(y > 1/2 for y in u) = 1)", "1/3"),
        ("P(u[1] > 1/2 | floor(2 * u[1]) + floor(2 * u[2]) in [1, 2])", "2/3"),
    ],
)
def test_a_formula(query, expected):
    assert answer(DICE | REALS, query) == Fraction(expected)


@pytest.mark.parametrize("call", ["sd(d)", "variance(d)", "quantile(d, 1/2)", "mode(d)"])
def test_a_statistic_of_a_list_inside_a_query_is_ambiguous(call):
    with pytest.raises(eb.InputError, match=r"for the first write .* for the second"):
        answer(DICE, f"mean({call})")


def test_a_column_is_not_taken_for_a_row():
    with pytest.raises(eb.InputError, match="only the last can be a range"):
        answer({"g[i in 1..2][j in 1..2]": "Bernoulli(1/2)"}, "mean(g[1..2, 1])")


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        ("Mixture([u[1], 1 - u[1]], [Poisson(2), 0])", "1"),
        ("Mixture([1/2, 1/2], [Normal(j, 1) for j in 1..2])", "3/2"),
        ("Mixture([k/2, 1 - k/2], [Binomial(k - 1, 1/2), 3])", "5/3"),
        ("sum(Uniform(0, 1) for i in 1..3) / 3", "1/2"),
        ("Beta(1, 1)/2 + Beta(1, 3)/4", "5/16"),
        ("(x/k > 1) + 1 if k != 0 else 0", "11/12"),
        ("1 if x/k > 1 or k = 0 else 2", "17/12"),
    ],
)
def test_a_law(law, expected):
    assert answer(REALS | {"y": law}, "mean(y)") == Fraction(expected)


@pytest.mark.parametrize(
    ("law", "words"),
    [
        ("3/4*Beta(2, 8) + 1/4*Beta(8, 2)", r"Mixture\(\[3/4, 1/4\], \[Beta\(2, 8\), Beta\(8, 2\)\]\)"),
        ("(Normal(0, 1) + Normal(3, 1))/2", "could be a mixture"),
        ("sum(Normal(i, 1)/2 for i in 1..2)", "could be a mixture"),
        ("Mixture([1/2, 1/3], [1, 2])", "sum to exactly 1"),
        ("Mixture([1/2, 1/2], [1, 2, 3])", "a law for each weight"),
        ("1/k > 1 or x > 0", "invalid when k is 0"),
        ("Normal(sqrt(x), 1) + 1", "no root"),
    ],
)
def test_a_bad_law(law, words):
    with pytest.raises(eb.InputError, match=words):
        eb.load({"variables": REALS | {"y": law}})


def test_each_past_draw_of_a_mixture_picks_its_own_law():
    variables = {"t": "Beta(1, 1)", "y": "Mixture([t, 1 - t], [Bernoulli(1), Bernoulli(0)])"}
    assert answer(variables, "mean(t)", observe={"y": [1, 1, 0]}) == Fraction(3, 5)


@pytest.mark.parametrize(
    "spec",
    [
        {"variables": {"Q": "F1 = aa"} | GENES},
        {"variables": GENES | {"Q": {"given": ["F1"], "chance": {"aa": "1/2", "else": 0}}}},
        {"variables": GENES | {"Q": {"values": ["Aa"], "formula": "aa"}}},
        {"variables": GENES, "observe": {"F1": "aa"}},
        {"variables": GENES, "condition": "F1 in [aa]"},
    ],
)
def test_a_state_of_another_variable_is_not_matched_ignoring_case(spec):
    with pytest.raises(eb.InputError, match="no state `aa`, which is a state of `Parent`"):
        eb.load(spec)


def test_letter_case_in_later_observations(tmp_path):
    spec, cases = tmp_path / "genes.yaml", tmp_path / "cases.csv"
    spec.write_text("variables:\n  F1: {Aa: 1/2, Tall: 1/2}\n  Parent: {Aa: 1/2, aa: 1/2}\n")
    cases.write_text("F1\ntall\naa\n")
    assert run("solve", spec, "--observe", "F1=tall").status == 0
    for options in (["--observe", "F1=aa"], ["--cases", cases]):
        result = run("solve", spec, *options)
        assert "a state of `Parent`" in result.out + result.err


def test_unseen_cells_of_a_multinomial():
    variables = {"p": "Dirichlet([1, 1, 1])", "k": "Multinomial(5, p)"}
    assert answer(variables, "mean(k[1])", observe={"k": [None, None, 2]}) == Fraction(3, 2)
    assert answer(variables, "mean(p[3])", observe={"k": [[None, None, 2], [1, None, 1]]}) == Fraction(4, 13)


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        ("Multinomial(2, p) if N > 1 else Multinomial(5, p)", Fraction(3, 4)),
        ("Multinomial(N/2, p) if N > 1 else Multinomial(3, p)", Fraction(1, 2)),
        ("Mixture([1/2, 1/2], [Multinomial(N, p), Multinomial(9, p)])", Fraction(17, 12)),
        ({"given": "N", "table": {"1": "Multinomial(6, p)", "else": "Multinomial(N - 2, p)"}}, Fraction(2, 3)),
    ],
)
def test_multinomials_on_branches_with_different_trials(law, expected):
    variables = {"N": {"values": [1, 2, 4]}, "k": law}
    assert answer(variables, "mean(k[3])", constants={"p": [0.5, 0.25, 0.25]}) == expected


@pytest.mark.parametrize("chain", ["1 < {} != 3", "2 = {} = 2", "1 != {} in [1, 2]", "1 < {} < 3"])
def test_a_draw_in_the_middle_of_a_chain_is_one_draw(chain):
    event = chain.format("DiscreteUniform(1, 3)")
    assert answer({"X": event}, "P(X)") == Fraction(1, 3)
    assert answer({"X": f"all({event} for i in [1, 1])"}, "P(X)") == Fraction(1, 9)


def test_the_draws_in_a_list_are_as_the_elements_of_an_indexed_variable():
    common = {"p": {"values": ["1/4", "3/4"]}, "y": "Bernoulli(0.9 if L[1] else 0.1)"}
    listed, indexed = common | {"L": "[Bernoulli(p), Bernoulli(p)]"}, common | {"L[i in 1..2]": "Bernoulli(p)"}
    for query in ("P(L[1])", "mean(p)", "P(y and L[2])"):
        assert answer(listed, query, observe={"y": [True] * 3}) == answer(indexed, query, observe={"y": [True] * 3})
    ranked = {"S": "sorted([DiscreteUniform(1, 3), DiscreteUniform(1, 3)])", "y": "Bernoulli(S[1]/3)"}
    assert answer(ranked, "mean(S[1])", observe={"y": [True, True]}) == Fraction(28, 13)


def test_a_list_does_not_take_in_a_variable_with_a_like_name():
    problem = eb.load({"variables": {"L_a": "Beta(1, 1)", "L": "[L_a, 1 - L_a]", "M": "[L_a, L_a]"}})
    assert list(problem.variables) == ["L_a"]
    assert problem.ask("mean(L[2])").value == Fraction(1, 2)


PLATEAUS = {
    "u": "Uniform(0, 1)",
    "x": "Uniform(-1, 1)",
    "w": "max(x, 0)",
    "n": "Poisson(1)",
    "k": "Poisson(1)",
    "s": "Uniform(1, 2) if x > 0 else 0",
    "b": "Bernoulli(1/2)",
    "mixed": "Uniform(0, 1) if b else Bernoulli(1/2)",
    "gated": "b*u",
}


@pytest.mark.parametrize(
    "formula",
    [
        *("1/floor(2*u)", "1/max(x, 0)", "log(w)", "1/s", "1/(n*u)", "n^(-k)", "1/mixed", "1/gated", "1/(w - x)"),
        *("1/(abs(x) + x)", "1/(u^n - 1)", "1/(n/u)", "[1, 2, 3][floor(3*u)]", "[1, 2, 3][3*u]"),
    ],
)
def test_a_formula_with_no_value_on_a_plateau_is_refused(formula):
    with pytest.raises(eb.NoAnswerError, match="has no value"):
        answer(PLATEAUS, f"P({formula} > 2)")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("P(1/w > 2 | x > 0)", 0.5),
        ("P(1/(w + x) > 2)", 0.125),
        ("P(1/(1 + w) < 1)", 0.5),
        ("mean([1, 2, 3][floor(3*u) + 1])", 2),
    ],
)
def test_a_plateau_that_has_a_value(query, expected):
    assert answer(PLATEAUS, query) == expected


def test_an_unseen_cell_with_an_unknown_total_is_as_two_binomials():
    prior = {"N": {"values": "5..40"}, "p": "Uniform(0, 1)"}
    cells = prior | {"k": "Multinomial(N, [(1 - p)^2, p*(1 - p), p*(1 - p), p^2])"}
    lists = prior | {"a": "Binomial(N, p)", "b": "Binomial(a, p)", "c": "Binomial(N - a, p)"}
    wanted = answer(lists, "mean(N)", observe={"a": 5, "b": 2, "c": 4})
    assert answer(cells, "mean(N)", observe={"k": [None, 3, 4, 2]}) == wanted


COUNTS = {"K": "Poisson(2)", "N": "Geometric(1/2, start=1)", "t": "Beta(2, 2)"}


@pytest.mark.parametrize("count", ["K^N", "2^K", "choose(K, 2)", "factorial(K)", "K*(K + 1)/2"])
def test_a_count_that_is_always_whole_is_valid(count):
    assert answer(COUNTS | {"y": f"Binomial({count}, t)"}, "mean(t)") == Fraction(1, 2)


@pytest.mark.parametrize("law", ["Binomial(K - 1, t)", "Bernoulli(2*t)", "Categorical([t, t])"])
def test_an_invalid_law_of_counts_or_reals(law):
    with pytest.raises(eb.InputError, match="is invalid"):
        eb.load({"variables": COUNTS | {"y": law}})


def test_a_law_that_is_valid_for_every_count_is_answered():
    wanted = sum(math.exp(-2) * 2**k / math.factorial(k) ** 2 for k in range(30))
    assert float(answer(COUNTS | {"y": "Bernoulli(1/factorial(K))"}, "P(y)")) == pytest.approx(wanted)


def test_a_count_of_many_events_is_observed():
    assert answer({"z[i in 1..40]": "Uniform(-1, 1)"}, "P(z[1] > 0 | sum(x > 0 for x in z) = 3)") == Fraction(3, 40)
    shared = {"m": "Uniform(0, 1)", "z[i in 1..12]": "Uniform(0, 1)"}
    assert answer(shared, "mean(m)", observe={"sum(z[i] < m for i in 1..12)": 3}) == Fraction(4, 14)


def test_an_observed_sum_of_reals_is_an_equation():
    with pytest.raises(eb.InputError, match="an equation in continuous unknowns"):
        eb.load({"variables": REALS, "observe": {"u[1] + u[2]": 1}})
