from contextlib import nullcontext, suppress
from itertools import product
from math import log2

import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import PROBABILITY, Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import enclose
from exactbayes.algebra.signs import UnresolvedError
from exactbayes.errors import ImpossibleError, InputError
from exactbayes.queries.distributions import FiniteDistribution

ROWS = st.lists(st.tuples(st.integers(-6, 6), st.integers(0, 4)), min_size=1, max_size=9).filter(
    lambda rows: any(weight for _, weight in rows)
)
MASSES = st.integers(1, 12).map(lambda twelfths: fmpq(twelfths, 12))


def held(rows, low, high):
    return fmpq(sum(weight for value, weight in rows if low <= value <= high), sum(weight for _, weight in rows))


def tabulated(rows, rounded):
    thirds = [fmpq(weight, 3) for _, weight in rows]
    weights = [Approximate(lambda _, w=w: arb(w)) if rounded and w else w for w in thirds]
    return FiniteDistribution([value for value, _ in rows], weights)


def unless_tied(is_tied):
    """Rounded weights cannot show that a mass is met exactly."""
    return suppress(UnresolvedError) if is_tied else nullcontext()


@given(ROWS, MASSES, st.booleans())
def test_quantile_is_the_least_value_that_reaches(rows, q, rounded):
    with unless_tied(rounded and any(held(rows, -6, x) == q for x in range(-6, 7))):
        assert tabulated(rows, rounded).quantile(q) == min(x for x in range(-6, 7) if held(rows, -6, x) >= q)


@given(ROWS, MASSES, st.booleans())
def test_hdi_is_the_lowest_of_the_shortest(rows, mass, rounded):
    enough = [(low, high) for low, high in product(range(-6, 7), repeat=2) if held(rows, low, high) >= mass]
    with unless_tied(rounded and any(held(rows, *ends) == mass for ends in enough)):
        assert tabulated(rows, rounded).hdi(mass) == min(enough, key=lambda ends: (ends[1] - ends[0], ends[0]))


@given(ROWS, st.booleans())
def test_entropy_counts_a_repeated_value_once(rows, rounded):
    chances = [float(held(rows, x, x)) for x in range(-6, 7)]
    expected = -sum(chance * log2(chance) for chance in chances if chance)
    assert float(enclose(tabulated(rows, rounded).entropy(), 60)) == pytest.approx(expected, abs=1e-12)


def test_entropy_of_halves_and_quarters_is_a_fraction():
    assert FiniteDistribution([1, 2, 3], [2, 1, 1]).entropy() == fmpq(3, 2)


def test_symbolic_weights_have_a_quantile_only_where_the_order_is_fixed():
    p = RationalFunction.of(Symbol("p", PROBABILITY))
    assert FiniteDistribution([0, 1], [p, 2]).quantile(fmpq(1, 2)) == 1
    with pytest.raises(InputError, match="symbols"):
        FiniteDistribution([0, 1], [1 - p, p]).quantile(fmpq(1, 2))


def test_no_weight_is_impossible():
    with pytest.raises(ImpossibleError):
        FiniteDistribution([1], [0])
