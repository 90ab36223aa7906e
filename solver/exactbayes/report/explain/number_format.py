"""Numbers as a person would write them in a calculation: whole while they are short, and rounded after that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any

from exactbayes.algebra.approximate import has_value, is_exact
from exactbayes.algebra.kernel import Cell
from exactbayes.algebra.rationals import RATIONAL, bit_size, fraction_text, terminating_text
from exactbayes.algebra.scalars import SCALAR, Scalar, divide, enclose
from exactbayes.inference.derivation.weight_table import FLOAT_BITS
from exactbayes.queries.number import Number, formula_size
from exactbayes.report.explain.abridging import LONGEST_FORMULA, LONGEST_SIDE
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Digits, Letter, Math, Words, parts_of
from exactbayes.report.steps import Equation, Part, Prose, forms_of

_MOST_WRITTEN_BITS = 64
_LONGEST_FRACTION = 11
_LONGEST_DECIMAL = 12
_LONGEST_CONSTANT = 16
_LARGEST_FORMULA_SIZE = 60
_SAMPLED_INPUTS = 200
_MOST_DIGITS = 10
_MOST_CANCELLED_DIGITS = 20


@dataclass
class NumberFormat:
    """Writes the numbers of one step, and remembers whether it had to round any."""

    digits: int
    in_decimals: bool = False
    has_rounded: bool = False

    @staticmethod
    def suiting(inputs: Iterable[object], digits: int) -> "NumberFormat":
        """A problem that was stated in tenths and hundredths is worked in decimals, and any other in fractions."""
        numbers = [
            each
            for each in islice((each for each in inputs if each != 0), _SAMPLED_INPUTS)
            if isinstance(each, RATIONAL)
        ]
        tenths = any(each.denominator % 5 == 0 for each in numbers)
        return NumberFormat(min(digits, _MOST_DIGITS), tenths and all(map(_as_decimal, numbers)))

    def fresh(self) -> "NumberFormat":
        return NumberFormat(self.digits, self.in_decimals)

    def for_difference(self, large: Scalar, difference: Scalar) -> "NumberFormat":
        """A format with as many more digits as a subtraction will cancel."""
        if large == 0 or difference == 0 or not (has_value(large) and has_value(difference)):
            return self.fresh()
        lost = float(abs(enclose(divide(large, difference), FLOAT_BITS)).mid().log_base(10))
        return NumberFormat(
            self.digits + (min(int(lost), _MOST_CANCELLED_DIGITS) if 0 < lost < inf else 0), self.in_decimals
        )

    def __call__(self, value: Scalar) -> Math:
        return self.exact(value) or self.rounded(value)

    def column(self, cells: Sequence[Any]) -> list[Any]:
        """Numbers that are to be compared: if one has to be rounded, all are decimals. Other cells stay as they are."""
        numbers = [each for each in cells if isinstance(each, SCALAR)]
        exact = list(map(self.exact, numbers))
        written = iter(exact if all(exact) else self.decimals(numbers))
        return [next(written) if isinstance(each, SCALAR) else each for each in cells]

    def decimals(self, values: Sequence[Scalar]) -> list[Math]:
        return [(_as_decimal(each) or self.rounded(each)) if has_value(each) else self(each) for each in values]

    def exact(self, value: Scalar) -> Math | None:
        """A value with nothing rounded, or None if that is too long to read."""
        if isinstance(value, RATIONAL):
            decimal = _as_decimal(value)
            is_short = bit_size(value) <= _MOST_WRITTEN_BITS and len(fraction_text(value + 0)) <= _LONGEST_FRACTION
            return decimal if (self.in_decimals and decimal) or not is_short else n.maths(value + 0)
        if not has_value(value):
            return formula(value)
        return formula(value, _LONGEST_CONSTANT) if is_exact(value) else None

    def rounded(self, value: Scalar) -> Math:
        if not has_value(value):
            return n.ELLIPSIS
        self.has_rounded = True
        return n.figures(Number(value, self.digits).decimal or "")

    @property
    def sign(self) -> str:
        """The relation that leads to what has been written."""
        return "≈" if self.has_rounded else "="

    def remark(self) -> list[Part]:
        return [Prose(f"Long numbers are rounded to {self.digits} digits here.")] if self.has_rounded else []

    def reckoning(self, *sides: Any, numbers: Math | None, answer: Number) -> list[Part]:
        """Equal `sides`, then the same with this format's `numbers` in it, and then the answer."""
        if numbers and not self.has_rounded and numbers in [form for _, form in forms_of(answer)]:
            numbers = None
        if numbers is None or not self.has_rounded or answer.decimal is None:
            return [Equation(*sides, *([self.sign, numbers] if numbers else []), answer)]
        rough = Equation(*sides, "≈", numbers, "≈", n.figures(answer.decimal))
        is_readable = answer.is_exact and formula(answer.scalar, LONGEST_SIDE)
        return [rough, *([Prose("With nothing rounded along the way, this is ", answer, ".")] if is_readable else [])]


def formula(value: Cell, longest: int = LONGEST_FORMULA) -> Math | None:
    """A scalar or kernel as mathematics, or None if it is too long to read."""
    if formula_size(value) > _LARGEST_FORMULA_SIZE:
        return None
    written = n.maths(value)
    return written if length(written) <= longest else None


def length(math: Math) -> int:
    """About how many characters a formula has."""
    return len(math.text) if isinstance(math, Digits | Letter | Words) else sum(map(length, parts_of(math))) or 1


def _as_decimal(value: Scalar) -> Math | None:
    if not isinstance(value, RATIONAL) or bit_size(value) > _MOST_WRITTEN_BITS:
        return None
    text = terminating_text(value + 0)
    return n.figures(text) if text and len(text) <= _LONGEST_DECIMAL else None
