"""Weights as a table of probabilities."""

from collections.abc import Sequence
from itertools import product
from typing import TypeVar

from flint import arb

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.rationals import RATIONAL, bit_size
from exactbayes.algebra.scalars import Scalar, normalised, total
from exactbayes.errors import NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.values import Undefined
from exactbayes.model.variable import Variable
from exactbayes.queries.number import reported_numbers
from exactbayes.queries.results import TableResult

Row = TypeVar("Row")

_BITS_PER_DIGIT = 3.3


def tabulation(
    conditioned: Conditioned, columns: Sequence[str], rows: Sequence[tuple[str, ...]], weights: Sequence[Scalar]
) -> TableResult:
    """Weights as probabilities. A table whose fractions would be too long to be of use is given in decimals."""
    too_long = False
    if conditioned.settings.arithmetic != "numeric" and isinstance(whole := total(weights), RATIONAL):
        too_long = 2 * bit_size(whole) * len(rows) > limits.EXACT_TABLE_BYTES * _BITS_PER_DIGIT
    if too_long:
        weights = [weight and Approximate(lambda _, ball: ball, weight, known=arb(weight)) for weight in weights]
        conditioned.recorder.note(
            "The fractions of this table are too long to give. Ask for one row to get its fraction."
        )
    numbers = reported_numbers(conditioned, normalised(weights), decimal_only=too_long)
    return TableResult(tuple(columns), dict(zip(rows, numbers, strict=True)))


def defined_rows(
    rows: Sequence[Row], variables: Sequence[Variable], weights: Sequence[Scalar]
) -> tuple[Sequence[Row], Sequence[Scalar]]:
    """The rows and weights without those in which a formula has no value, none of which may be possible."""
    if not any(type(variable.finite.values[-1]) is Undefined for variable in variables):
        return rows, weights
    kept = []
    for row, values, weight in zip(rows, product(*(each.finite.values for each in variables)), weights, strict=True):
        undefined = next((value for value in values if type(value) is Undefined), None)
        if undefined is None:
            kept.append((row, weight))
        elif weight != 0:
            raise NoAnswerError(f"this has no value on a branch that can happen: {undefined.reason}")
    return [row for row, _ in kept], [weight for _, weight in kept]
