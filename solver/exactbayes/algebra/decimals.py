"""Rationals and balls as decimal text, in which every digit is right to one unit in the last place."""

from functools import cache
from math import ceil, log2, log10

from flint import arb, ctx, fmpq, fmpz

from exactbayes.algebra.approximate import Approximate, is_estimated
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar, enclosures
from exactbayes.errors import LimitError

_PLAIN_EXPONENTS = range(-5, 16)
_SPARE_BITS = 4
_BITS_OF_ONE_DIGIT = 6
_FEW_DIGITS = 3
# A number with no known digit is written as a 0 only if it is below this.
_NEARLY_ZERO = 0.001
_NEARLY_ZERO_IF_ESTIMATED = 0.02


@cache
def bits_for(digits: int) -> int:
    """How many right bits a ball needs for this many digits."""
    return ceil(digits * log2(10)) + _SPARE_BITS


def proved_ball(value: Scalar, digits: int) -> arb:
    """A ball around a constant that is tight enough for `digits`, or else the tightest that can be had."""
    bits = bits_for(digits)
    if isinstance(value, Approximate) and value.known is not None and value.known.rel_accuracy_bits() >= bits:
        return value.known
    for ball in enclosures(value, bits + _SPARE_BITS):
        if ball.rel_accuracy_bits() >= bits:
            break
    nearly_zero = _NEARLY_ZERO_IF_ESTIMATED if is_estimated(value) else _NEARLY_ZERO
    if not ball.is_finite() or (ball.rel_accuracy_bits() < _BITS_OF_ONE_DIGIT and ball.rad() > nearly_zero):
        raise LimitError("no digit of this number could be established", cure="a sampler such as PyMC or Stan may help")
    return ball


def decimal_text(value: Rational | arb, digits: int) -> str:
    """A rational rounded to `digits` significant digits, or as many of them as a ball supports.

    Trailing zeros are dropped only when the text is then exact. A ball that holds 0 is written like `0e-40`.
    """
    if not isinstance(value, RATIONAL):
        return _ball_text(value, digits)
    if not value:
        return "0"
    size = abs(fmpq(value))
    exponent = int((size.p.bit_length() - size.q.bit_length()) * log10(2)) - 2
    while size >= fmpq(10) ** (exponent + 1):
        exponent += 1
    scaled = size * fmpq(10) ** (digits - 1 - exponent)
    figures = str((scaled + fmpq(1, 2)).floor())
    exponent += len(figures) - digits
    return _placed(value < 0, figures.rstrip("0") if scaled.q == 1 else figures[:digits], exponent, scaled.q == 1)


def float_text(value: float, digits: int) -> str:
    """The same for a float that is known to be right to `digits`, with no use of FLINT."""
    if not value:
        return "0"
    figures, _, exponent = f"{abs(value):.{digits - 1}e}".partition("e")
    return _placed(value < 0, figures.replace(".", ""), int(exponent), exact=False)


def _ball_text(ball: arb, digits: int) -> str:
    if ball.is_zero():
        return "0"
    wanted = digits
    digits = min(digits, int((ball.rel_accuracy_bits() - 2) * log10(2))) if not ball.is_exact() else digits
    with ctx.workprec(bits_for(max(digits, 1)) + 64 + abs(ball.abs_upper().man_exp()[1]).bit_length()):
        exponent = int(ball.abs_upper().log_base(10).mid().floor().unique_fmpz())
        # The first few digits are too precious to lose to a count of whole bits.
        digits = max(digits, 0)
        while digits < min(wanted, _FEW_DIGITS) and 2 * ball.rad() < arb(10) ** fmpz(exponent - digits) < abs(ball):
            digits += 1
        if digits < 1:
            return f"0e{exponent + 1}"
        figures = str(
            ((abs(ball.mid()) * arb(10) ** fmpz(digits - 1 - exponent)).mid() + 0.5).mid().floor().unique_fmpz()
        )
    return _placed(ball < 0, figures[:digits], exponent + len(figures) - digits, exact=False)


def _placed(negative: bool, figures: str, exponent: int, exact: bool) -> str:
    """Text for `figures`, the first of which stands for a multiple of 10^exponent."""
    if exponent not in _PLAIN_EXPONENTS or (exponent >= len(figures) and not exact):
        text = f"{figures[0]}.{figures[1:]}".removesuffix(".") + f"e{exponent}"
    elif exponent < 0:
        text = "0." + "0" * (-exponent - 1) + figures
    else:
        text = f"{figures[: exponent + 1].ljust(exponent + 1, '0')}.{figures[exponent + 1 :]}".removesuffix(".")
    return f"-{text}" if negative else text
