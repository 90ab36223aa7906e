"""The Bayes table: for each hypothesis, some factors, their product, and that product's share of the total."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from flint import arb

from exactbayes.algebra.approximate import Approximate, has_value
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, enclose, total
from exactbayes.language.formula.values import Value

FLOAT_BITS = 53
_MOST_ADDED_EXACTLY = 2_000


@dataclass(frozen=True)
class WeightTable:
    """The record of some `weights`, each of which is the product of its row in the `columns`, if there are any.

    If the first column is a prior, `scale` is its total, and it and the products are read over that. A table may have
    millions of rows, so each quotient is found only when it is wanted.
    """

    weights: Sequence[Scalar]
    columns: Sequence[Sequence[Scalar]] = ()
    scale: Scalar | None = None

    @staticmethod
    def updating(prior: Sequence[Scalar], likelihood: Sequence[Scalar]) -> "WeightTable":
        return WeightTable(times(prior, likelihood), [prior, likelihood], _quick_total(prior))

    @cached_property
    def possible(self) -> list[int]:
        return [row for row, weight in enumerate(self.weights) if weight != 0]

    @cached_property
    def sizes(self) -> list[float] | None:
        return floats(self.weights)

    @cached_property
    def _whole(self) -> Scalar:
        return _quick_total(self.weights)

    @property
    def is_normalised(self) -> bool:
        return self._whole == (1 if self.scale is None else self.scale)

    @property
    def total(self) -> Scalar:
        """The sum of the products."""
        return self._scaled(self._whole)

    def entry(self, column: int, row: int) -> Scalar:
        return self.columns[column][row] if column else self._scaled(self.columns[0][row])

    def product(self, row: int) -> Scalar:
        return self._scaled(self.weights[row])

    def chance(self, row: int) -> Scalar:
        return self.weights[row] and divide(self.weights[row], self._whole)

    def chance_of(self, rows: Iterable[int]) -> Scalar:
        return divide(_sum_at(self.weights, rows), self._whole)

    def mean(self, values: Sequence[Value]) -> Scalar:
        return divide(_quick_total(times(self.weights, list(map(as_scalar, values)))), self._whole)

    def running_totals(self, order: Sequence[int], places: Sequence[int]) -> list[Scalar]:
        """The chance of the rows of `order` up to and including each of some rising places in it."""
        stretches = (_sum_at(self.weights, order[start + 1 : stop + 1]) for start, stop in pairwise([-1, *places]))
        return [divide(each, self._whole) for each in accumulate(stretches)]

    def grouped(self, groups: Sequence[Sequence[int]]) -> "WeightTable | None":
        """The update of composite hypotheses, each a group of rows. None if the prior rules one out."""
        priors, products = ([_sum_at(cells, rows) for rows in groups] for cells in (self.columns[0], self.weights))
        return None if 0 in priors else WeightTable(products, [priors, list(map(divide, products, priors))], self.scale)

    def _scaled(self, value: Scalar) -> Scalar:
        return value if self.scale is None or self.scale == 1 or value == 0 else divide(value, self.scale)


def times(left: Sequence[Scalar], right: Sequence[Scalar]) -> list[Scalar]:
    return [one and other and one * other for one, other in zip(left, right, strict=True)]


def floats(weights: Sequence[Scalar]) -> list[float] | None:
    """Weights over their total, unless they hold symbols."""
    if not all(isinstance(each, RATIONAL) or has_value(each) for each in weights):
        return None
    balls = [arb(each) if isinstance(each, RATIONAL) else enclose(each, FLOAT_BITS).mid() for each in weights]
    whole = sum(balls, arb(0)).mid()
    return [float(ball / whole) for ball in balls]


def _sum_at(cells: Sequence[Scalar], rows: Iterable[int]) -> Scalar:
    return _quick_total([cells[row] for row in rows])


def _quick_total(values: Sequence[Scalar]) -> Scalar:
    """A sum. That of many fractions is kept as a ball, since only its first digits will be shown."""
    possible = [each for each in values if each != 0]
    fractions = [each for each in possible if isinstance(each, RATIONAL)]
    is_long = len(fractions) == len(possible) > _MOST_ADDED_EXACTLY
    if is_long and any(each.denominator != fractions[0].denominator for each in fractions):
        return Approximate(lambda _: sum(map(arb, fractions), arb(0)))
    return total(possible)
