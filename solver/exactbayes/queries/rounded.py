"""Answers from whole weights, or from floats whose digits are proved, which cost little more to build than those."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from flint import arb, fmpq

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.decimals import bits_for, float_text
from exactbayes.algebra.rationals import to_fraction
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.compiled_network import posteriors
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.discrete.exact_arithmetic import LONG_BITS
from exactbayes.queries.number import Number
from exactbayes.queries.query import Question
from exactbayes.queries.results import TableResult

_MOST_WHOLE_ROWS = 100
"""A longer table of fractions is left to `tabulation`, which may find it too long to give."""


class RoundedNumber(Number):
    """A float whose first digits are proved."""

    is_symbolic = is_exact = is_rational = False
    has_float = True

    def __init__(self, value: float, digits: int) -> None:
        self._float = value
        self.digits = digits
        self.decimal = float_text(value, digits)

    @cached_property
    def scalar(self) -> Scalar:
        ball = arb(1, 2.0 ** -bits_for(self.digits)) * self._float
        return Approximate(lambda _: ball, known=ball) if self._float else 0

    @property
    def accuracy(self) -> Literal["proved"]:
        return "proved"

    def __float__(self) -> float:
        return self._float


class RoundedTable(TableResult):
    """The posterior of one variable as such floats. Its `rows` are made only when they are wanted."""

    _labels: Sequence[str]
    _cells: Sequence[Any]
    _digits: int

    def __init__(self, name: str, labels: Sequence[str], cells: Sequence[Any], digits: int) -> None:
        vars(self).update(columns=(name,), _labels=labels, _cells=cells, _digits=digits)

    @cached_property
    def rows(self) -> Mapping[tuple[str, ...], Number]:
        return {(label,): RoundedNumber(share, self._digits) for label, share in self.value.items()}

    @property
    def value(self) -> dict[str, Any]:
        return dict(zip(self._labels, self._cells, strict=True))


class WholeTable(RoundedTable):
    """The same from whole weights, which give fractions."""

    @cached_property
    def rows(self) -> Mapping[tuple[str, ...], Number]:
        whole = sum(self._cells)
        cells = zip(self._labels, self._cells, strict=True)
        return {(label,): Number(fmpq(cell, whole), self._digits) for label, cell in cells}

    @property
    def value(self) -> dict[str, Any]:
        whole = sum(self._cells)
        cells = zip(self._labels, self._cells, strict=True)
        if whole.bit_length() < LONG_BITS:
            return {label: Fraction(cell, whole) for label, cell in cells}
        return {label: to_fraction(fmpq(cell, whole)) for label, cell in cells}


def compiled_posteriors(conditioned: Conditioned, questions: Sequence[Question]) -> list[RoundedTable] | None:
    """The answers straight from the compiled network, if the model has one and each question is a posterior."""
    asked = [question.tabulated for question in questions if question.tabulated]
    if not asked or len(asked) < len(questions):
        return None
    settings = conditioned.settings
    variables = [variable for _, variable in asked]
    found = posteriors(conditioned, variables)
    if found is None or found.error > 2.0 ** -bits_for(settings.digits):
        return None
    if not found.error and len(found.cells[0]) > _MOST_WHOLE_ROWS:
        return None
    table = RoundedTable if found.error else WholeTable
    return [
        table(name, variable.finite.labels, cells, settings.digits)
        for (name, variable), cells in zip(asked, found.cells, strict=True)
    ]
