"""The sine, cosine and tangent of scalars, exact at the angles that have closed forms."""

import numpy as np
from flint import fmpq

from exactbayes.algebra.atoms import Function, Range
from exactbayes.algebra.elementary import PI, power, sqrt
from exactbayes.algebra.piecewise import applied
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import Rational, whole_part
from exactbayes.algebra.scalars import (
    Scalar,
    call_of,
    coefficients_of,
    constant_term,
    divide,
    is_whole,
    leads_with_minus,
)
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.algebra.special import atan

SINUSOIDS = ("sin", "cos")

_HALF = fmpq(1, 2)
_SQUARED_SINES: dict[Rational, Rational] = {
    fmpq(twelfths, 12): fmpq(quarters, 4) for quarters, twelfths in enumerate([0, 2, 3, 4, 6])
}
"""By the angle as a multiple of pi."""


def sin(angle: Scalar) -> Scalar:
    return _sine(angle, 0)


def cos(angle: Scalar) -> Scalar:
    return _sine(angle, 1)


def tan(angle: Scalar) -> Scalar:
    return divide(sin(angle), cos(angle))


def asin(level: Scalar) -> Scalar:
    """The inverse sine of a level from -1 to 1."""
    for turn, square in _SQUARED_SINES.items():
        for side in (1, -1):
            if level == side * sqrt(square):
                return side * turn * PI
    return atan(divide(level, sqrt(1 - level * level)))


def _sine(angle: Scalar, quarters: int) -> Scalar:
    """The sine of an angle and some quarter turns. Whole quarter turns and a minus sign are taken out of the call."""
    steps = whole_part(2 * _multiple_of_pi(angle))
    angle, quarters = angle - steps * _HALF * PI, quarters + steps
    turn = _multiple_of_pi(angle)
    rest = angle - turn * PI
    side, is_cosine = (-1 if quarters % 4 >= 2 else 1), quarters % 2 == 1
    if rest == 0 and turn in _SQUARED_SINES:
        return side * sqrt(_SQUARED_SINES[_HALF - turn if is_cosine else turn])
    if leads_with_minus(rest):
        return side * (cos(-angle) if is_cosine else -sin(-angle))
    if isinstance(rest, RationalFunction) and rest.symbols and is_whole(half_turns := rest / PI):
        return side * power(-1, half_turns) * _sine(turn * PI, is_cosine)
    if inverse := call_of(angle, "atan"):
        [slope] = inverse.arguments
        return side * divide(1 if is_cosine else slope, sqrt(1 + slope * slope))
    if is_nonnegative(angle) and is_nonnegative((_HALF * PI if is_cosine else PI) - angle):
        return side * applied(_COS if is_cosine else _SIN, angle, within=Range(0, 1, closed=True))
    return side * applied(_COS if is_cosine else _SIN, angle)


def _multiple_of_pi(angle: Scalar) -> Rational:
    """The 1/2 of `x + pi/2`."""
    return fmpq(constant_term(coefficients_of(angle, PI.atoms[0]).get(1, 0)))


_SIN = Function(
    "sin",
    build=sin,
    ball=lambda x: x.sin(),
    sympy=lambda sympy, x: sympy.sin(x),
    slope=lambda _, x: cos(x),
    floats=np.sin,
    range=Range(-1, 1, closed=True),
    entire=True,
)
_COS = Function(
    "cos",
    build=cos,
    ball=lambda x: x.cos(),
    sympy=lambda sympy, x: sympy.cos(x),
    slope=lambda _, x: -sin(x),
    floats=np.cos,
    range=Range(-1, 1, closed=True),
    entire=True,
)
