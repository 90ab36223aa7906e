from itertools import product

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from exactbayes.algebra.atoms import PROBABILITY, Symbol
from exactbayes.algebra.elementary import exp
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.signs import sign
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.discrete.max_product import maximisers, most_probable
from exactbayes.inference.factors.factor import Factor
from exactbayes.runtime import Settings
from tests.inference.discrete.joints import EXTREME, Axis, cases, enumerated, table_of

CELLS = {"ties": st.integers(0, 2), "extreme": EXTREME, "irrational": st.sampled_from([0, 1, 2, exp(1)])}


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("cells", CELLS.values(), ids=CELLS)
@given(data=st.data(), arithmetic=st.sampled_from(["auto", "numeric"]))
def test_every_tie_is_found(cells, data, arithmetic):
    case = data.draw(cases(cells, most_kept=4))
    weights = dict(zip(product(*(range(axis.size) for axis in case.keep)), enumerated(*case), strict=True))
    top = 0
    for weight in weights.values():
        top = weight if sign(weight - top) > 0 else top
    expected = [states for states, weight in weights.items() if weight != 0 and weight == top]
    assert maximisers(*case, Settings(arithmetic=arithmetic)) == expected


@pytest.mark.usefixtures("any_size")
@given(cases(most_kept=4), st.integers(1, 6))
def test_the_best_states_are_the_first_of_a_sorted_list(case, most):
    weights = dict(zip(product(*(range(axis.size) for axis in case.keep)), enumerated(*case), strict=True))
    expected = sorted(filter(None, weights.values()), reverse=True)[:most]
    found = dict(most_probable(*case, most, Settings()))
    assert [weights[states] for states in found] == [ratio * expected[0] for ratio in found.values()] == expected


def chain(length, weights):
    axes = [Axis(f"x{place}", 2) for place in range(length)]
    step = Factor.of_rows("ab", np.array(weights))
    return axes, [step.renamed(axes[place : place + 2]) for place in range(length - 1)]


def test_a_long_chain():
    axes, tables = chain(2000, [[1, 9], [9, 1]])
    assert maximisers(tables, {}, axes, Settings()) == [(0, 1) * 1000, (1, 0) * 1000]


@pytest.mark.parametrize("length", [15, 2000])
def test_too_many_ties_are_refused(length):
    axes, tables = chain(length, [[1, 1], [1, 1]])
    with pytest.raises(LimitError, match="tie"):
        maximisers(tables, {}, axes, Settings())


def test_a_difference_too_small_for_decimals_is_no_tie():
    axis = Axis("x", 2)
    table = table_of([axis], [1, 1 + fmpq(1, 10**500)])
    assert maximisers([table], {}, [axis], Settings(arithmetic="numeric")) == [(1,)]


@pytest.mark.usefixtures("any_size")
def test_symbols_are_compared_where_they_can_be():
    axis, p = Axis("x", 3), RationalFunction.of(Symbol("p", PROBABILITY))
    assert maximisers([table_of([axis], [p, 1 - p, 2])], {}, [axis], Settings()) == [(2,)]
    with pytest.raises(NoAnswerError, match="depends on the symbols"):
        maximisers([table_of([axis], [p, 1 - p, 0])], {}, [axis], Settings())


def test_running_totals_do_not_tie_all_their_terms_together():
    total, tables, coins = Axis("s0", 1), [], [Axis(f"coin{place}", 2) for place in range(100)]
    for place, coin in enumerate(coins):
        before, total = total, Axis(f"s{place + 1}", place + 2)
        positions = np.array([(old, side, old + side) for old in range(before.size) for side in range(2)])
        tables.append(Factor.sparse([before, coin, total], [before.size, 2, total.size], positions))
        tables.append(table_of([coin], [1, place + 1]))
    assert maximisers(tables, {total: 30}, coins, Settings()) == [(0,) * 70 + (1,) * 30]
