"""One number of an answer, in each of the forms in which it is given."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import Any, Literal

from flint import arb, ctx

from exactbayes.algebra.approximate import is_estimated, is_exact
from exactbayes.algebra.decimals import decimal_text, proved_ball
from exactbayes.algebra.definedness import needed_for_value
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, bit_size, fraction_text, to_fraction
from exactbayes.algebra.scalars import Scalar, as_rational, calls_in, symbols_of
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned

FLOAT_DIGITS = 17
"""Enough to tell any two floats apart."""

_ROUNDING_BITS = 256
_MOST_MEASURED_TERMS = 60
_CHARACTERS_PER_TERM = 200
_MOST_RADICAND_BITS = 8_192


class Number:
    """A scalar and the digits wanted of it. With `decimal_only` its exact form is withheld."""

    def __init__(self, scalar: Scalar, digits: int, decimal_only: bool = False) -> None:
        self._scalar = scalar
        self.digits = digits
        is_plain = isinstance(scalar, RATIONAL)
        self.is_symbolic = bool(symbols_of(scalar))
        self.has_float = not self.is_symbolic or bool(infinite_sign(scalar))
        self.is_exact = (self.is_symbolic or not decimal_only) and (is_plain or is_exact(scalar))
        self.is_rational = self.is_exact and is_plain
        # Proving the digits can fail, and that must happen before anything is printed.
        self._known: Any = scalar if self.is_symbolic or is_plain else proved_ball(scalar, digits)

    @property
    def scalar(self) -> Scalar:
        return self._scalar

    @cached_property
    def formula(self) -> Any:
        """The SymPy expression. A part with no closed form is a decimal in it."""
        from exactbayes.algebra.sympy_export import to_sympy

        return to_sympy(self.scalar, self.digits)

    @property
    def exact(self) -> str | None:
        """Text that SymPy reads, or None when there is no closed form."""
        if self.is_rational:
            return fraction_text(as_rational(self.scalar))
        if not (self.is_exact or self.is_symbolic):
            return None
        from exactbayes.algebra.sympy_export import formula_text

        return formula_text(self.formula)

    @cached_property
    def decimal(self) -> str | None:
        """Digits that are right to one unit in the last place, or None for a formula in symbols and for infinity."""
        return None if self.is_symbolic else decimal_text(self._known, self.digits)

    @property
    def accuracy(self) -> Literal["exact", "proved", "estimated"]:
        return "exact" if self.is_exact else "estimated" if is_estimated(self.scalar) else "proved"

    @property
    def value(self) -> Fraction | float | Any:
        """A `Fraction`, else a SymPy expression, else a float."""
        if self.is_rational:
            return to_fraction(as_rational(self.scalar))
        return self.formula if self.is_exact or self.is_symbolic else float(self)

    def __float__(self) -> float:
        if not self.has_float:
            raise TypeError("a formula in symbols has no numeric value")
        if self.is_symbolic:
            return infinite_sign(self.scalar) * inf
        if self.is_exact and not self.is_rational:
            return float(proved_ball(self.scalar, FLOAT_DIGITS))
        # At a float's own precision, Arb would round a fraction toward 0.
        with ctx.workprec(_ROUNDING_BITS):
            return float(arb(self._known))

    def __repr__(self) -> str:
        return self.exact or f"~{self.decimal}"


def reported_number(conditioned: Conditioned, value: Scalar) -> Number:
    """A scalar as a number of the answer, in the form that the settings ask for."""
    return reported_numbers(conditioned, [value])[0]


def reported_numbers(conditioned: Conditioned, values: Sequence[Scalar], *, decimal_only: bool = False) -> list[Number]:
    settings = conditioned.settings
    if settings.arithmetic == "exact" and not decimal_only and not all(map(is_exact, values)):
        raise LimitError("this has no exact value of reasonable size", cure="leave out `--exact` to get a decimal")
    decimal_only = decimal_only or settings.arithmetic == "numeric"
    may_round = settings.arithmetic == "auto"
    numbers = [
        Number(value, settings.digits, decimal_only or (may_round and _has_long_root(value)))
        for value in map(simplify, values)
    ]
    for number in numbers:
        if number.is_symbolic:
            conditioned.recorder.assume(needed_for_value(number.scalar))
    return numbers


def _has_long_root(value: Scalar) -> bool:
    """Whether SymPy would stall on reading a formula, since it factorises the number under a root."""
    radicands = [call.arguments[0] for call in calls_in(value, "root")]
    return sum(bit_size(each) for each in radicands if isinstance(each, RATIONAL)) > _MOST_RADICAND_BITS


def formula_size(value: Cell) -> int:
    """About how many terms a formula has, which is known before it is written. A very long number counts as many."""
    if isinstance(value, RationalFunction):
        count = len(value.top) + len(value.bottom) - 1
        return count if count > _MOST_MEASURED_TERMS else count + len(value.key) // _CHARACTERS_PER_TERM
    size = 0
    for term, coefficient in value.terms.items() if isinstance(value, Kernel) else ():
        size += formula_size(coefficient)
        size += sum(formula_size(base) + formula_size(exponent) - 1 for base, exponent in term.powers)
    return size or 1
