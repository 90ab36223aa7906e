"""The prover of log-concavity, where a symbol stands for any row of data."""

import pytest

from exactbayes.algebra.atoms import EVERYWHERE, NONNEGATIVE, Symbol
from exactbayes.algebra.elementary import E, exp, logistic
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.numerics.concavity import is_log_concave
from tests.numerics.helpers import kernels, x

datum, size = (RationalFunction.of(Symbol("row", within)) for within in (EVERYWHERE, NONNEGATIVE))


@pytest.mark.parametrize(
    ("factor", "expected"),
    [
        ((1 + exp(x), -size), True),
        ((1 + exp(x), size), False),
        ((1 + exp(x), datum), False),
        ((logistic(datum * x), size), True),
        ((logistic(x), datum), False),
        ((x, 2 * size), False),
        ((E, -(1 + size) * exp(x)), True),
        ((E, datum * exp(x)), False),
        ((E, datum * x * x), False),
    ],
)
def test_a_power_must_be_concave_in_every_row(factor, expected):
    assert is_log_concave(kernels([factor])) is expected
