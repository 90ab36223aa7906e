import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from exactbayes.algebra.elementary import PI, exp, gamma, logistic, power, sqrt
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import absolute
from exactbayes.algebra.scalars import enclose
from exactbayes.algebra.special import beta_cdf
from exactbayes.errors import LimitError
from exactbayes.numerics import integral
from tests.numerics.helpers import (
    HALF,
    TENTHS,
    assert_encloses,
    kernels,
    m,
    n,
    positive,
    r,
    s,
    t,
    u,
    variables_in,
    x,
    y,
    z,
)

FEW = settings(max_examples=8)


def total_of(factors):
    return integral(kernels(factors), variables_in(factors))


@FEW
@given(TENTHS, TENTHS)
def test_one_gamma_variable_above_another(a, b):
    number = total_of([(s, a - 1), (r, b - 1), exp(-s - r), positive(s - r)])
    assert_encloses(number, gamma(a) * gamma(b) * beta_cdf(b, a, HALF), 9)
    assert number.estimated


@FEW
@given(st.integers(-(10**4), 10**4).filter(bool), st.integers(6, 3000), TENTHS)
def test_unknown_mean_and_variance(mean, size, spread):
    shape = fmpq(size - 3, 2)
    number = total_of([(s, fmpq(-size, 2)), exp(-(size * (x - mean) ** 2 + spread) / s), x])
    assert_encloses(number, mean * sqrt(PI / size) * gamma(shape) / power(spread, shape), 5)


@FEW
@given(TENTHS, TENTHS, TENTHS)
def test_a_simplex(a, b, c):
    number = total_of([(t, a - 1), (u, b - 1), positive(1 - t - u), (1 - t - u, c)])
    assert_encloses(number, gamma(a) * gamma(b) * gamma(c + 1) / gamma(a + b + c + 1), 8)


@pytest.mark.parametrize(
    ("factors", "truth", "digits"),
    [
        ([positive(1 - x * x - y * y)], PI, 10),
        ([exp(-absolute(x - 1) - absolute(y - x))], 4, 10),
        ([positive(logistic(x + y) - HALF), exp(-x * x - y * y)], PI / 2, 10),
        ([Kernel.of(exp(-x * x - y * y)) + Kernel.of(exp(-(10**6) * ((x - 2) ** 2 + y * y))) * 10**6], 2 * PI, 10),
        ([exp(-((x * x - 25) ** 2) - (y - x) ** 2), absolute(x)], PI, 8),
        ([exp(-x * x - (y - x) ** 2 - 100 * (z - y) ** 2)], PI * sqrt(PI) / 10, 10),
        ([exp(-x * x - y * y - z * z), positive(x - y), positive(x - z)], PI * sqrt(PI) / 3, 6),
        ([(t, -HALF), (1 - t, -HALF), (u, -HALF), 1 + t * u], 7 * PI / 3, 4),
        ([1 / (1 + x * x), 1 / (1 + y * y), logistic(x + y)], PI * PI / 2, 3),
        ([(s, n), (gamma(n + 1), -1), exp(-3 * s)], HALF, 10),
    ],
)
def test_awkward_regions_and_peaks(factors, truth, digits):
    assert_encloses(total_of(factors), truth, digits)


def test_two_peaks_with_no_cut_between_them():
    line = total_of([exp(-((x * x - 25) ** 2))])
    assert_encloses(total_of([exp(-((x * x - 25) ** 2) - (y - x) ** 2)]), line * sqrt(PI), 8)


@FEW
@given(st.integers(1, 5), st.integers(1, 5))
def test_a_double_sum_is_proved(a, b):
    p, q = fmpq(a, 10), fmpq(b, 10)
    number = total_of([(p, n), (q, m), positive(n - m)])
    assert_encloses(number, p / (1 - p) / (1 - p * q))
    assert not number.estimated


def test_an_empty_region_is_exactly_zero():
    assert total_of([positive(t - u - HALF), positive(u - 2 * t)]) == 0


@pytest.mark.parametrize("factors", [[exp(-((x - y) ** 2))], [exp(-x * x), 1 / (1 + s)]])
def test_what_does_not_settle_is_refused(factors):
    with pytest.raises(LimitError, match="does not settle"):
        total_of(factors).ball(20)


@pytest.mark.parametrize("shape", [fmpq(1, 30), fmpq(1, 100), fmpq(1, 1000)])
def test_mass_beyond_the_reach_of_floats_is_not_dropped(shape):
    for factors, truth in (([(s, shape - 1), exp(-s)], gamma(shape)), ([(1 + s, -shape - 1)], 1 / shape)):
        try:
            ball = total_of([exp(-x * x), *factors]).ball(20)
        except LimitError:
            assert shape < fmpq(1, 30)
        else:
            assert ball.overlaps(enclose(truth * sqrt(PI), 60))


def test_too_many_variables_are_named():
    with pytest.raises(LimitError, match=r"(?s)`x`, `y`, `z` and `s`.*PyMC"):
        total_of([logistic(x + y + z + s)])
