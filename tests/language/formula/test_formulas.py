from fractions import Fraction
from statistics import NormalDist

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactbayes as eb
from exactbayes.language.formula.tokens import KEYWORDS

PROBLEM = eb.load(
    {
        "constants": {"xs": [3, 1, 2], "grid": [[1, 2], [3, 4]], "lambda": 2, "θ": "1/4", "odd-name": 5},
        "variables": {"Die": "DiscreteUniform(1, 6)", "Sky": {"sun": "2/3", "rain": "1/3"}, "Wet": "Bernoulli(1/4)"},
    }
)


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("0.1 + 0.2", "3/10"),
        ("1e-4 + 30% + 1_000", "10003001/10000"),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2 ** -1", "1/2"),
        ("0^0", 1),
        ("7 // 2 * 3 / 6 / 2", "3/4"),
        ("-7 // 2 + mod(-7, 2)", -3),
        ("1 - 2 - 3", -4),
        ("true + true", 2),
        ("1 if 1 < 2 <= 2 != 3 else 0", 1),
        ("1 if not 1 = 2 and 2 in 1..3 and 5 not in xs else 0", 1),
        ("sum(1..2 + 2)", 10),
        ("len(0..1 by 0.3)", 4),
        ("sum(10..1 by -3)", 22),
        ("xs[1] + grid[2][1] + grid[1, 2]", 8),
        ("sum(xs[i]^2 for i in 1..len(xs) if i != 2)", 13),
        ("prod(xs) + min(xs) + max(4, 5) + count(xs, 1)", 13),
        ("floor(-1/2) + ceil(1/2) + abs(-3)", 3),
        ("factorial(5) / choose(5, 2) + choose(2, 5)", 12),
        ("sqrt(9/4) + 8^(2/3) + log(8)/log(2) + exp(0) + logistic(0)", 10),
        ("sqrt(2) * sqrt(8)", 4),
        ("floor(pi * 100)", 314),
        ("lambda * θ * `odd-name`", "5/2"),
        ("1½ × 2² − 3 ÷ 4", "21/4"),
        ("P(Die ≤ 2 ∨ Sky ≠ ‘sun’)", "5/9"),
        ("P(Die > mean(Die))", "1/2"),
        ("P(Die < inf, Sky in [SUN], Wet = yes)", "1/6"),
        ("sum(i * P(Die = i) for i in 1..6)", "7/2"),
    ],
)
def test_value(formula, wanted):
    assert PROBLEM.ask(formula).value == Fraction(wanted)


@pytest.mark.parametrize(
    ("formula", "underlined", "words"),
    [
        ("P(Die = 1 or 2)", "2", "must be true or false"),
        ("P(Sky < rain)", "Sky", "no order"),
        ("P(Sky = rian)", "rian", "did you mean `rain`"),
        ("P(Dei = 1)", "Dei", "did you mean `Die`"),
        ("P(Die = true)", "true", "never `true`"),
        ("P(Wet = 2)", "2", "no state `2`"),
        ("P(!Wet)", "!", "write `not`"),
        ("P(Wet & Wet)", "&", "write `and`"),
        ("2 lambda", "lambda", "write `*`"),
        ("0,5", ",", "decimal point"),
        ("odd-name", "odd", "backticks"),
        ("xs[0]", "xs[0]", "counts from 1"),
        ("1/(2 - 2)", "1/(2 - 2)", "divides by zero"),
        ("sqrt(-1)", "sqrt(-1)", "negative"),
        ("sum(0.5..2)", "0.5", "whole numbers"),
        ("posterior(Die) + 1", "posterior(Die)", "must be a number"),
        ("Die + 1", "Die + 1", "is a variable"),
        ("interval(Die, 90)", "90", "write `90%`"),
        ("quantile(Die)", "quantile(Die)", "too few"),
        ("posterio(Die)", "posterio", "did you mean `posterior`"),
        ("__import__('os')", "__import__", "an unknown function"),
        ("sqr(2)", "sqr", "did you mean `sqrt`"),
        ("Die(2)", "Die", "is not a function"),
        ("mean(Normal(0, 1))", "Normal", "is a law"),
    ],
)
def test_mistake(formula, underlined, words):
    with pytest.raises(eb.InputError) as error:
        PROBLEM.ask(formula)
    span = error.value.mistakes[0].span
    assert formula[span.column - 1 :][: span.width] == underlined
    assert words in str(error.value)


@pytest.mark.parametrize(
    "formula", ["(" * 500 + "1" + ")" * 500, "-" * 500 + "1", "9^9^9", "1e99999999", "factorial(10^9)", "sum(1..10^12)"]
)
def test_past_a_limit(formula):
    with pytest.raises(eb.LimitError):
        PROBLEM.ask(formula)


def test_a_long_sum_needs_no_recursion():
    assert PROBLEM.ask(" + ".join(["1"] * 20_000)).value == 20_000


PIECES = [
    *sorted(KEYWORDS),
    *"()[],|+-*/^=<>'`",
    "..",
    "0",
    "1",
    "0.5",
    "Die",
    "Sky",
    "Wet",
    "sun",
    "xs",
    "inf",
    "P(",
    "mean(",
    "sum(",
    "do(",
    "mode(",
]


@given(st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_text_gives_an_answer_or_our_own_error(pieces):
    try:
        assert PROBLEM.ask(" ".join(pieces)).render()
    except eb.ExactBayesError as error:
        outcome = error.status
    else:
        outcome = 0
    assert outcome in range(4)


@pytest.mark.parametrize(("mean", "sd"), [(0.5, 2), (-3, 0.25), (0, 7)])
def test_a_probit_link_over_a_normal(mean, sd):
    problem = eb.load({"variables": {"z": f"Normal({mean}, sd={sd})", "y": "Bernoulli(normal_cdf(z))"}})
    assert float(problem.ask("P(y)").value) == pytest.approx(NormalDist().cdf(mean / (1 + sd**2) ** 0.5))


def test_a_list_of_states_with_a_gap_is_compared_at_an_unknown_place():
    spec = {"constants": {"who": ["ann", "bob", None]}, "variables": {"k": {"values": "1..2"}}}
    assert eb.load(spec).ask("P(who[k] = ann)").value == Fraction(1, 2)
