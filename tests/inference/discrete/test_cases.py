import numpy as np
import pytest
from flint import fmpq
from hypothesis import assume, given
from hypothesis import strategies as st

from exactbayes.inference.discrete import case_batches
from exactbayes.inference.discrete.case_batches import contract_cases
from exactbayes.inference.factors.factor import Factor
from tests.inference.discrete import joints
from tests.inference.discrete.joints import EXTREME, SIGNED, WEIGHTS, Axis, enumerated, table_of


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("cells", [WEIGHTS, SIGNED, EXTREME], ids=["plain", "signed", "extreme"])
@given(data=st.data())
def test_rows_agree_with_enumeration(cells, data):
    tables, observed, keep = case = data.draw(joints.cases(cells))
    assume(case.axes)
    columns = {
        axis: np.array(data.draw(st.lists(st.integers(lowest, axis.size - 1), min_size=5, max_size=5)))
        for axis, lowest in data.draw(
            st.dictionaries(st.sampled_from(case.axes), st.integers(-1, 0), min_size=1)
        ).items()
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(case_batches, "_BATCH_ROWS", 3)
        results = contract_cases(tables, observed, columns, keep, digits=9)
    for row, (found, impossible, unproved) in enumerate(zip(*results, strict=True)):
        marks = [table_of([a], np.eye(a.size, dtype=int)[c[row]].tolist()) for a, c in columns.items() if c[row] >= 0]
        expected = enumerated(tables + marks, observed, keep)
        if unproved:
            assert cells is not WEIGHTS
        else:
            assert impossible == (not any(expected))
            assert found == pytest.approx(
                [float(fmpq(cell) / (sum(expected) or 1)) for cell in expected], rel=1e-9, abs=0
            )


def test_each_row_has_a_scale_of_its_own():
    label, words = Axis("label", 2), [Axis(f"word{place}", 2) for place in range(600)]
    link = Factor.of_rows("ab", np.array([[1, 999], [2, 998]]))
    seen = np.array([[0] * 300 + [1] * 300, [1] * 600, [-1] * 600, [0] * 600])
    tables = [link.renamed([label, word]) for word in words]
    results = contract_cases(tables, {}, dict(zip(words, seen.T, strict=True)), [label], digits=6)
    odds = [2**300 * fmpq(998, 999) ** 300, fmpq(998, 999) ** 600, fmpq(1), fmpq(2**600)]
    proved = ~results.unproved
    assert list(proved[:3]) == [True] * 3
    assert results.probabilities[proved, 0] == pytest.approx(
        np.array([float(1 / (1 + o)) for o in odds])[proved], rel=1e-7, abs=0
    )


def test_more_digits_than_floats_hold_are_not_proved():
    axis = Axis("x", 2)
    results = contract_cases([table_of([axis], [1, 2])], {}, {axis: np.array([-1, 0])}, [axis], digits=16)
    assert results.unproved.all()
