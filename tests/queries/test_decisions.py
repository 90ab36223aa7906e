from fractions import Fraction

import pytest

import exactbayes as eb

WILDCATTER = """
variables:
  Oil: {dry: 0.5, wet: 0.3, soaking: 0.2}
  Test: Decision([yes, no])
  Echo:
    values: [none, open, closed]
    given: [Test, Oil]
    table:
      yes, dry: [0.6, 0.3, 0.1]
      yes, wet: [0.3, 0.4, 0.3]
      yes, soaking: [0.1, 0.4, 0.5]
      no, _: none
  Drill: Decision([yes, no])
  Pay: (0 if Drill = no else -70 if Oil = dry else 50 if Oil = wet else 200) - 10*(Test = yes)
"""


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("best(Test, Drill, utility=Pay)", [{"Test": "no", "Drill": "yes"}]),
        ("best(Drill, utility=Pay | Test = yes, Echo = none)", [{"Drill": "no"}]),
        ("best(Drill, utility=mean(Pay) - sd(Pay) | Test = no)", [{"Drill": "no"}]),
        ("best(Test, utility=P(Echo = open))", [{"Test": "yes"}]),
        ("value_of_information(Echo, Drill, utility=Pay | Test = yes)", Fraction(25, 2)),
        ("value_of_information(Echo, Drill, utility=E(Pay) | Test = yes)", Fraction(25, 2)),
        ("value_of_information(Echo, Drill, utility=Pay | Test = no)", 0),
        ("value_of_information([Echo, Oil], Drill, utility=Pay | Test = yes)", 35),
    ],
)
def test_the_oil_wildcatter(query, value):
    answer = eb.loads(WILDCATTER).ask(query)
    assert answer.value == value
    assert len(answer.steps) > 1


def test_real_news_with_a_cost_that_is_set():
    variables = {"t": "Uniform(0, 1)", "A": "Decision([act, wait])", "L": "cost if A = act else t"}
    variables |= {"dear": "Bernoulli(1/2)", "cost": "1/2 if dear else 1/4"}
    answer = eb.load({"variables": variables}).ask("value_of_information(t, A, loss=L | do(cost = 1/2))")
    assert answer.value == Fraction(1, 8)
