from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from exactbayes.algebra.decimals import float_text


@given(st.floats(-1e300, 1e300), st.integers(1, 15))
def test_a_float_is_rounded_to_its_digits(value, digits):
    assert abs(Fraction(float_text(value, digits)) - Fraction(value)) <= abs(Fraction(value)) / 10 ** (digits - 1) / 2
