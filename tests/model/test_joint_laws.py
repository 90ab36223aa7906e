"""Joint tables against enumeration, and joint densities against SymPy."""

import random
from fractions import Fraction
from itertools import product

import pytest
import sympy

import exactbayes as eb


@pytest.mark.parametrize("seed", range(5))
def test_a_table_with_rows_left_out(seed):
    rng = random.Random(seed)
    rows = list(product(["true", "false"], ["red", "green", "blue"], ["0", "1", "5"]))
    weights = {row: rng.randrange(1, 9) for row in rng.sample(rows, 9)}
    chances = {row: Fraction(weight, sum(weights.values())) for row, weight in weights.items()}
    table = {", ".join(row): chance for row, chance in chances.items()}
    problem = eb.load({"variables": {"A, B, C": {"table": table}}})
    assert {row: p for row, p in problem.ask("posterior(A, B, C)").value.items() if p} == table
    assert problem.ask("E(A * C)").value == sum(p * int(c) for (a, _, c), p in chances.items() if a == "true")


@pytest.mark.parametrize(("top", "density"), [("2", "x + y^2"), ("x", "x*y"), ("3", "1"), ("3", "x")])
def test_a_density(top, density):
    x, y = sympy.symbols("x y")

    def integral(formula):
        return sympy.integrate(sympy.sympify(density) * formula, (y, 0, sympy.sympify(top)), (x, 0, 1))

    law = {"range": [[0, 1], [0, top]], "density": density}
    problem = eb.load({"variables": {"x, y": law, "k": "Bernoulli(x)"}})
    assert problem.ask("mean(x)").value == integral(x) / integral(1)
    assert problem.ask("mean(y)").value == integral(y) / integral(1)
    assert problem.ask("evidence(| k)").value == integral(x) / integral(1)
    answer = problem.ask("mean(y | k)")
    assert answer.value == integral(x * y) / integral(x)
    assert "The joint density" in answer.render(steps=True)


def test_draws_keep_the_dependence():
    draws = eb.load({"variables": {"x, y": {"range": [[0, 1], [0, "x"]], "density": "1"}}}).sample(200, seed=1)
    assert (draws.y < draws.x).all()
    assert draws.y.mean() == pytest.approx(1 / 3, abs=0.06)


def test_maximum_likelihood_keeps_to_the_range():
    variables = {"x, y": {"range": [[0, 1], [0, "x"]], "density": "x"}, "j": "Binomial(3, x)", "k": "Binomial(3, y)"}
    assert eb.load({"variables": variables, "observe": {"j": 1, "k": 2}}).ask("mle(x)").value == [{"x": Fraction(1, 2)}]


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ({"table": {"a, b": "1/2", "a, c": "1/3"}}, "sum to 5/6"),
        ({"table": {"a, b": "1/2", "a": "1/2"}}, "must name a state for each"),
        ({"table": {"a, b": "1/2", "a,b": "1/2"}}, "given twice"),
        ({"range": [0, 1], "density": "x"}, "two ends for each"),
        ({"range": [[0, 1], [0, 1]], "density": "x - y"}, "must not be negative"),
        ({"range": [[0, 1], [0, 1]], "density": "x + z"}, "cannot depend on the variable `z`"),
    ],
)
def test_mistakes(law, message):
    with pytest.raises(eb.InputError, match=message):
        eb.load({"variables": {"x, y": law, "z": "Uniform(0, 1)"}})


def test_a_doubled_quote_in_a_row_key_is_one_quote():
    table = {"'it''s', a": "1/4", "other, b": "3/4"}
    posterior = eb.load({"variables": {"x, y": {"table": table}}}).ask("posterior(x)").value
    assert posterior == {"it's": Fraction(1, 4), "other": Fraction(3, 4)}
