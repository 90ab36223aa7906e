"""Exact rational numbers of any length, and their text."""

import numbers
import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from math import lcm, log10
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from flint import fmpq, fmpz

from exactbayes import limits
from exactbayes.errors import LimitError

Rational: TypeAlias = int | fmpq
RATIONAL = (int, fmpq)
"""For `isinstance`. True and False are the rationals 1 and 0."""

VULGAR_FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
UNSIGNED_NUMBER = rf"(?:{_DIGITS}(?:\.(?!\.)(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?%?"
_NUMBER = re.compile(rf"([-+−]?)([0-9]*[{VULGAR_FRACTIONS}]|{UNSIGNED_NUMBER})(?:\s*/\s*({UNSIGNED_NUMBER}))?")

_MOST_ADDED_IN_TURN = 4
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}(\.\d+)?")

_MOST_PRINTABLE_BITS = 14_000

_Addable = TypeVar("_Addable", bound=Any)


def parse_number(text: str) -> Rational | None:
    """The number that `0.1`, `-1e-4`, `2/3`, `30%`, `½` or `1_000` spells, or None for any other text."""
    whole, point, decimals = text.partition(".")
    if len(text) < 100 and text.isascii() and whole.removeprefix("-").isdigit() and (decimals.isdigit() or not point):
        return whole_as_int(fmpq(int(whole + decimals), 10 ** len(decimals))) if point else int(text)
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    sign, above, below = match.groups()
    value, divisor = _parse_unsigned(above), _parse_unsigned(below) if below else 1
    return whole_as_int((-value if sign in ("-", "−") else value) / divisor) if divisor else None


def _parse_unsigned(text: str) -> fmpq:
    if text[-1] in VULGAR_FRACTIONS:
        return fmpz(text[:-1] or 0) + fmpq(unicodedata.normalize("NFKC", text[-1]).replace("⁄", "/"))
    mantissa, _, exponent = text.removesuffix("%").replace("_", "").lower().partition("e")
    whole, _, decimals = mantissa.partition(".")
    shift = fmpz(exponent.removeprefix("+") or 0) - len(decimals) - (2 if text.endswith("%") else 0)
    require_digits(int(abs(shift)) + len(whole))
    return fmpz(whole + decimals) * fmpq(10) ** int(shift)


def could_be_thousands(left: str, right: str, is_spaced: bool) -> bool:
    """Whether `left,right` looks like one number: it ends like `1,000`, or the commas around it have spaces."""
    return (is_spaced or right.startswith("0")) and bool(_THOUSANDS.fullmatch(f"{left},{right}"))


def require_digits(digits: float) -> None:
    """Refuse to make a number that would have this many digits."""
    if digits > limits.NUMBER_DIGITS:
        raise LimitError(f"this number would have more than {limits.NUMBER_DIGITS:,} digits")


def whole_as_int(value: Rational) -> Rational:
    """Whole numbers are kept as `int`, which hashes and compares fastest."""
    return int(value.numerator) if value.denominator == 1 else value


def whole_part(value: Rational) -> int:
    """The greatest whole number that is not above a rational."""
    return int(value.numerator // value.denominator)


def whole_numbers(row: Sequence[Rational]) -> list[int]:
    """Whole numbers in the proportions of a row of probabilities."""
    scale = lcm(*(int(value.denominator) for value in row))
    return [int(value * scale) for value in row]


def magnitude(value: Rational) -> Rational:
    """The absolute value. The built-in `abs` loses the type of a union."""
    return -value if value < 0 else value


def bit_size(value: Rational) -> int:
    """The bits of the numerator or of the denominator, whichever is longer."""
    return int(max(value.numerator.bit_length(), value.denominator.bit_length()))


def digit_count(value: object) -> float:
    """Roughly the digits of a rational, and 0 for anything else."""
    return bit_size(value) * log10(2) if isinstance(value, RATIONAL) else 0


def pairwise_sum(values: Sequence[_Addable], add: Callable[[Any, Any], Any] = operator.add) -> _Addable | int:
    """Pairwise summation. The operands stay alike in size, which is far quicker for long fractions."""
    while len(values) > _MOST_ADDED_IN_TURN:
        values = [*map(add, values[::2], values[1::2]), *values[len(values) // 2 * 2 :]]
    return reduce(add, values) if len(values) else 0


def fraction_text(value: Rational) -> str:
    """`3/5`, of any length: Python's own `str` stops at 4,300 digits."""
    return str(value if type(value) is int and value.bit_length() < _MOST_PRINTABLE_BITS else fmpq(value))


def terminating_text(value: Rational) -> str | None:
    """`0.125`, or None when the decimal never ends."""
    places = int(value.denominator.bit_length())
    scaled = abs(fmpq(value)) * fmpz(10) ** places
    if scaled.denominator != 1:
        return None
    digits = str(scaled).rjust(places + 1, "0")
    text = f"{digits[:-places]}.{digits[-places:]}".rstrip("0").removesuffix(".")
    return f"-{text}" if value < 0 else text


def decimal_or_fraction(value: Rational) -> str:
    """`0.7` where the decimal ends, and else `2/3`."""
    return terminating_text(value) or fraction_text(value)


class _LowestTerms(NamedTuple):
    numerator: int
    denominator: int


numbers.Rational.register(_LowestTerms)


class _LongFraction(Fraction):
    """A fraction that prints, although Python's own refuses to past 4,300 digits."""

    __slots__ = ()

    def __str__(self) -> str:
        return fraction_text(fmpq(self.numerator, self.denominator))

    def __repr__(self) -> str:
        return f"Fraction({fmpz(self.numerator)}, {fmpz(self.denominator)})"


def to_fraction(value: Rational) -> Fraction:
    """The standard library's fraction, made without the slow gcd that two integers would cost."""
    kind = Fraction if bit_size(value) < _MOST_PRINTABLE_BITS else _LongFraction
    return kind(cast(Fraction, _LowestTerms(int(value.numerator), int(value.denominator))))
