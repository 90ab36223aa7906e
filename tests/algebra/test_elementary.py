"""The binomial coefficient of negative and fractional numbers, against SymPy's."""

import math

import pytest
import sympy

import exactbayes as eb

COUNTS = {"k": "Poisson(1)", "d": "DiscreteUniform(-3, 3)"}


def poisson_mean(values):
    return sum(math.exp(-1) / math.factorial(k) * float(values(k)) for k in range(40))


@pytest.mark.parametrize("n", ["-7/2", "-2", "-1/2", "0", "1/2", "3", "7/2"])
@pytest.mark.parametrize("shift", [0, 1])
def test_choose_of_a_number_and_a_count(n, shift):
    expected = poisson_mean(lambda k: sympy.binomial(sympy.Rational(n), k - shift))
    found = eb.load({"variables": COUNTS}).ask(f"mean(choose({n}, k - {shift}))")
    assert float(found.value) == pytest.approx(expected, abs=1e-6)


def test_choose_of_a_whole_number_of_either_sign():
    expected = poisson_mean(lambda k: sum(sympy.binomial(d, k) for d in range(-3, 4)) / 7)
    assert float(eb.load({"variables": COUNTS}).ask("mean(choose(d, k))").value) == pytest.approx(expected)


@pytest.mark.parametrize("a", [-3, -1, 0, 2, 5])
def test_choose_of_symbols_holds_at_every_whole_number(a):
    problem = eb.load({"symbols": {"a": "real", "j": "count"}, "variables": {"c": "Bernoulli(1/2)"}})
    formula = problem.ask("mean(choose(a, j) * c)").value
    values = {symbol: {"a": a, "j": 3}[symbol.name] for symbol in formula.free_symbols}
    assert formula.xreplace(values) == sympy.binomial(a, 3) / 2
