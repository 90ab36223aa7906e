from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate, is_estimated, is_exact
from exactbayes.algebra.atoms import PROBABILITY, Symbol
from exactbayes.algebra.elementary import exp, power
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import FormulaTooLongError, RationalFunction
from exactbayes.algebra.scalars import enclose
from exactbayes.errors import LimitError
from exactbayes.inference.discrete import contract, contraction, marginals, sum_product
from exactbayes.inference.discrete.textbook import bucket_elimination
from exactbayes.inference.factors import cell_array
from exactbayes.inference.factors.factor import Factor
from exactbayes.runtime import Settings
from tests.inference.discrete.joints import (
    EXTREME,
    SIGNED,
    WEIGHTS,
    Axis,
    assert_encloses,
    cases,
    enumerated,
    proportions,
    table_of,
)

AUTO, EXACT, NUMERIC = Settings(), Settings(arithmetic="exact"), Settings(arithmetic="numeric")
P, Q = (RationalFunction.of(Symbol(name, PROBABILITY)) for name in "pq")
SYMBOLIC = WEIGHTS | st.sampled_from([P, 1 - P, Q, P / (1 + Q)])
IRRATIONAL = WEIGHTS | st.sampled_from([exp(-1), exp(-2), power(2, fmpq(1, 2)), 1 - exp(-1)])


@pytest.mark.usefixtures("any_size")
class TestAgainstEnumeration:
    @given(cases(SIGNED | EXTREME))
    def test_integers(self, case):
        found = contract(*case, AUTO)
        assert found == enumerated(*case)
        assert {type(cell) for cell in found} <= {int, fmpq}

    @given(cases(SIGNED), st.booleans())
    def test_one_variable_at_a_time(self, case, is_ordered):
        keep = [axis for axis in dict.fromkeys(case.keep) if axis not in case.observed]
        summed = [axis for axis in reversed(case.axes) if axis not in keep and axis not in case.observed]
        told = []
        tables = [table.fixed(case.observed) for table in case.tables]
        left = bucket_elimination(tables, keep, lambda axis, _: told.append(axis), order=summed if is_ordered else None)
        assert told == summed if is_ordered else sorted(told) == sorted(summed)
        assert contract(left, {}, keep, AUTO) == enumerated(case.tables, case.observed, keep)

    @given(cases())
    def test_unscaled(self, case):
        assert proportions(contract(*case, AUTO, scaled=False)) == proportions(enumerated(*case))

    @given(cases(SIGNED))
    def test_fractions(self, case):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(cell_array, "_COMMON_DENOMINATOR_BITS", -10)
            assert contract(*case, AUTO) == enumerated(*case)

    @pytest.mark.parametrize("cells", [WEIGHTS, SIGNED, EXTREME], ids=["plain", "signed", "extreme"])
    @given(data=st.data())
    def test_floats_prove_any_number_of_bits(self, cells, data):
        case = data.draw(cases(cells))
        found, expected = contract(*case, NUMERIC), enumerated(*case)
        for bits in (24, 44, 300):
            assert_encloses(found, expected, bits)

    @given(cases(SYMBOLIC))
    def test_symbols(self, case):
        assert contract(*case, AUTO) == enumerated(*case)

    @pytest.mark.parametrize("settings", [AUTO, NUMERIC], ids=["closed form", "balls"])
    @given(case=cases(IRRATIONAL))
    def test_irrational_constants(self, settings, case):
        assert_encloses(contract(*case, settings), enumerated(*case), 100)

    @given(cases(IRRATIONAL))
    def test_irrational_constants_in_floats(self, case):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sum_product, "_FLOATS_WORTHWHILE_SECONDS", 0)
            assert_encloses(contract(*case, NUMERIC), enumerated(*case))

    @given(cases(SYMBOLIC))
    def test_marginals_of_symbols(self, case):
        expected = [enumerated(case.tables, case.observed, [axis]) for axis in case.axes]
        found = marginals(case.tables, case.observed, case.axes, AUTO)
        assert list(map(proportions, found)) == list(map(proportions, expected))

    @given(cases(WEIGHTS) | cases(SIGNED))
    def test_marginals(self, case):
        expected = [enumerated(case.tables, case.observed, [axis]) for axis in case.axes]
        exact, numeric = (marginals(case.tables, case.observed, case.axes, settings) for settings in (AUTO, NUMERIC))
        assert list(map(proportions, exact)) == list(map(proportions, expected))
        for found, cells in zip(numeric, expected, strict=True):
            assert_encloses(proportions(found), proportions(cells))


def clique(count, size, seed=0, low=0):
    axes = [Axis(f"x{place}", size) for place in range(count)]
    random = np.random.default_rng(seed)
    pairs = [(one, other) for place, one in enumerate(axes) for other in axes[:place]]
    return axes, [table_of(pair, [fmpq(int(n), 7) for n in random.integers(low, 9, size**2)]) for pair in pairs]


@pytest.mark.parametrize("seed", range(6))
def test_quick_and_searched_plans_agree_on_a_large_network(seed, monkeypatch):
    random = np.random.default_rng(seed)
    axes = [Axis(f"x{place}", int(size)) for place, size in enumerate(random.choice([1, 2, 2, 2, 3], 80))]
    factors = []
    for place, axis in enumerate(axes):
        scope = [*(other for other in axes[max(place - 4, 0) : place] if random.random() < 0.3), axis]
        factors.append(Factor.of_rows(scope, random.integers(1, 9, [each.size for each in scope])))
    observed, free = dict.fromkeys(axes[::9], 0), [axis for axis in axes if axis not in axes[::9]]
    with monkeypatch.context() as patch:
        patch.setattr(contraction, "_QUICK_FACTORS", 0)
        expected = [contract(factors, observed, [axis], EXACT) for axis in free]
    monkeypatch.delattr(sum_product, "searched_sums")
    assert contract(factors, observed, free[:1], EXACT) == expected[0]
    for found, cells in zip(marginals(factors, observed, free, NUMERIC), expected, strict=True):
        assert_encloses(found, cells)


class CountingPool(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


@given(st.integers(0, 1000), st.sampled_from([0, -2]))
def test_slices_add_up_to_the_whole(seed, low):
    axes, tables = clique(5, 3, seed, low)
    expected = enumerated(tables, {}, axes[:1])
    with CountingPool(2) as pool:
        assert contract(tables, {}, axes[:1], Settings(6, "exact", 4000, pool)) == expected
        exact_slices = pool.submitted
        assert_encloses(contract(tables, {}, axes[:1], Settings(6, "numeric", 700, pool)), expected)
    assert 1 < exact_slices < pool.submitted - 1


def test_slices_of_marginals_and_of_symbols():
    axes, tables = clique(5, 3)
    assert marginals(tables, {}, axes, Settings(6, "exact", 8000)) == marginals(tables, {}, axes, EXACT)
    tables.append(table_of(axes[:1], [P, Q, 1]))
    assert contract(tables, {}, [], Settings(max_memory=5000)) == enumerated(tables, {}, [])


def test_slices_on_other_processes_give_identical_answers():
    axes, tables = clique(5, 3)
    tables.append(table_of(axes[:1], [3**2000, 1, 2]))
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert contract(tables, {}, axes[:1], Settings(6, "exact", 20_000, pool)) == enumerated(tables, {}, axes[:1])
        near, far = (contract(tables[:-1], {}, [], Settings(6, "numeric", 700, each))[0] for each in (None, pool))
    assert near.ball(20).mid() == far.ball(20).mid()


def chain(length, step):
    axes = [Axis(f"x{place}", 2) for place in range(length + 1)]
    return axes, [step.renamed(axes[place : place + 2]) for place in range(length)]


def test_a_long_chain_neither_recurses_nor_underflows():
    axes, tables = chain(3000, Factor.of("ab", [[fmpq(1, 10), fmpq(1, 5)], [fmpq(1, 5), fmpq(1, 10)]]))
    assert contract(tables, {axes[0]: 0}, [], AUTO) == [fmpq(3, 10) ** 3000]
    assert_encloses(contract(tables, {axes[0]: 0}, [], NUMERIC), [fmpq(3, 10) ** 3000])


def test_cells_far_apart_in_one_table_are_not_flushed():
    centre, leaves = Axis("centre", 2), [Axis(f"leaf{place}", 2) for place in range(2000)]
    link = Factor.of_rows("ab", np.array([[1, 999], [999, 1]]))
    tables, observed = [link.renamed([centre, leaf]) for leaf in leaves], dict.fromkeys(leaves, 0)
    expected = [fmpq(1, 1000) ** 2000, fmpq(999, 1000) ** 2000]
    assert contract(tables, observed, [centre], AUTO) == expected
    assert_encloses(contract(tables, observed, [centre], NUMERIC), expected)


def test_a_sum_of_many_dice_stays_sparse():
    total, tables, ways = Axis("s0", 1), [], np.ones(1, dtype=object)
    for count in range(1, 41):
        die, before, total = Axis(f"d{count}", 6), total, Axis(f"s{count}", 5 * count + 1)
        positions = np.array([(old, face, old + face) for old in range(before.size) for face in range(6)])
        tables.append(Factor.sparse([before, die, total], [before.size, 6, total.size], positions))
        ways = np.convolve(ways, np.ones(6, dtype=object))
    small = Settings(arithmetic="exact", max_memory=10**7)
    assert contract(tables, {}, [total], small) == list(ways)
    assert contract(tables, {total: 100}, [], small) == [ways[100]]


def test_a_sparse_table_may_have_more_cells_than_an_integer_counts():
    axes = [Axis(f"x{place}", 10) for place in range(70)]
    diagonal = Factor.sparse(axes, [10] * 70, np.repeat(np.arange(10), 70).reshape(10, 70))
    weights = [table_of([axis], range(10)) for axis in axes]
    assert contract([diagonal, diagonal, *weights], {}, [], AUTO) == [sum(n**70 for n in range(10))]


def test_weights_with_no_short_common_denominator():
    axis = Axis("N", 3000)
    table = table_of([axis], [fmpq(1, n) for n in range(1, 3001)])
    assert table.cell_array.scaled.sum_bits
    assert contract([table], {}, [], AUTO) == [sum(fmpq(1, n) for n in range(1, 3001))]


def test_noisy_gates_against_quickscore():
    causes = [Axis(f"cause{place}", 2) for place in range(60)]
    prior, failure = fmpq(1, 100), fmpq(9, 10)
    tables, observed = [table_of([cause], [1 - prior, prior]) for cause in causes], {}
    for finding in range(30):
        gate, hidden = Axis(f"finding{finding}", 2), Axis(f"hidden{finding}", 2)
        tables.append(table_of([gate, hidden], [1, 0, -1, 1]))
        tables += [table_of([hidden, cause], [1, failure, 1, 1]) for cause in causes]
        observed[gate] = int(finding < 2)
    absent = [(1 - prior + prior * failure ** (28 + count)) ** 60 for count in range(3)]
    expected = [absent[0] - 2 * absent[1] + absent[2]]
    assert contract(tables, observed, [], AUTO) == expected
    assert_encloses(contract(tables, observed, [], NUMERIC), expected)


def test_cancellation_in_floats_leaves_a_true_zero_or_true_digits():
    axis = Axis("x", 3)
    assert contract([table_of([axis], [fmpq(1, 3), fmpq(2, 3), -1])], {}, [], NUMERIC) == [0]
    tiny = fmpq(1, 10**30)
    assert_encloses(contract([table_of([axis], [fmpq(1, 3), fmpq(2, 3) + tiny, -1])], {}, [], NUMERIC), [tiny])


def test_like_irrational_terms_merge():
    axis = Axis("x", 2)
    tables = [table_of([axis], [exp(-n), Kernel.of(exp(-2 * n))]) for n in range(1, 101)]
    found = contract(tables, {}, [axis], AUTO)
    assert all(map(is_exact, found))
    assert_encloses(found, [exp(-5050), exp(-10100)], 100)


def test_a_long_closed_form_gives_way_to_balls():
    axis = Axis("x", 200)
    cells = [exp(fmpq(1, n)) for n in range(1, 201)]
    [found] = contract([table_of([axis], cells)], {}, [], AUTO)
    assert not is_exact(found)
    assert enclose(found, 40).overlaps(sum(enclose(cell, 40) for cell in cells))


def test_approximate_cells_share_one_run_and_pass_on_that_they_are_estimated():
    asked = []
    third = Approximate(lambda bits: asked.append(bits) or arb(1) / 3, estimated=True)
    axis = Axis("x", 3)
    found = contract([table_of([axis], [third, 0, third]), table_of([axis], [1, 2, 3])], {}, [axis], AUTO)
    assert_encloses(found, [fmpq(1, 3), 0, 1], 200)
    assert asked.count(200) == 1
    assert is_estimated(found[0])


def test_exact_work_that_is_too_dear_is_done_in_floats_unless_insisted_on(monkeypatch):
    monkeypatch.setattr(contraction, "_QUICK_FACTORS", 0)
    monkeypatch.setattr(limits, "REASONABLE_SECONDS", 0)
    axes, tables = clique(4, 3)
    assert all(isinstance(cell, Approximate) for cell in contract(tables, {}, axes[:1], AUTO))
    assert contract(tables, {}, axes[:1], EXACT) == enumerated(tables, {}, axes[:1])


@pytest.mark.parametrize("settings", [AUTO, EXACT, NUMERIC], ids=lambda settings: settings.arithmetic)
@pytest.mark.parametrize("count", [45, 90])
def test_hopeless_work_is_refused(settings, count):
    with pytest.raises(LimitError, match=r"seconds|densely"):
        contract(clique(count, 2, low=1)[1], {}, [], settings)


def test_a_result_that_is_too_large_is_refused():
    axes = [Axis(f"x{place}", 10) for place in range(7)]
    tables = [table_of([axis], range(1, 11)) for axis in axes]
    with pytest.raises(LimitError, match="`x0`"):
        contract(tables, {}, axes, AUTO)
    with pytest.raises(LimitError, match="memory"):
        contract(tables, {}, axes[:6], Settings(max_memory=10**6))


def test_a_formula_that_is_too_long_is_refused():
    axes = [Axis(f"x{place}", 2) for place in range(20)]
    tables = [table_of([axis], [1, RationalFunction.of(Symbol(axis.name))]) for axis in axes]
    with pytest.raises(FormulaTooLongError):
        contract(tables, {}, [], AUTO)
