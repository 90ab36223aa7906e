"""Small symmetric matrices of scalars, and the quadratic in the exponent of a Normal density."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.scalars import Scalar, divide, polynomial_in, total

Matrix = tuple[tuple[Scalar, ...], ...]


class Quadratic(NamedTuple):
    """The exponent -xᵀ·precision·x/2 + shiftᵀ·x + constant."""

    precision: Matrix
    shift: tuple[Scalar, ...]
    constant: Scalar

    @staticmethod
    def of(exponent: Scalar, symbols: Sequence[Symbol]) -> "Quadratic | None":
        if (terms := polynomial_in(exponent, symbols, 2)) is None:
            return None
        places = range(len(symbols))
        rows = (tuple(terms.get((min(i, j), max(i, j)), 0) * (-2 if i == j else -1) for j in places) for i in places)
        return Quadratic(tuple(rows), tuple(terms.get((i,), 0) for i in places), terms.get((), 0))

    def mean_and_covariance(self) -> tuple[tuple[Scalar, ...], Matrix]:
        covariance = precision_of(regressions(self.precision))
        return tuple(dot(row, self.shift) for row in covariance), covariance


def dot(left: Sequence[Scalar], right: Sequence[Scalar]) -> Scalar:
    return total([a * b for a, b in zip(left, right, strict=True)])


@lru_cache(maxsize=64)
def regressions(covariance: Matrix) -> list[tuple[list[Scalar], Scalar]]:
    """For each element, its slopes on those before it and the variance that they leave, by the sweep operator.

    The matrix is positive definite just if those variances are positive.
    """
    size = len(covariance)
    rows = [[*row, *(int(column == place) for column in range(size))] for place, row in enumerate(covariance)]
    for place, pivot in enumerate(rows):
        for row in rows[place + 1 :]:
            ratio = divide(row[place], pivot[place])
            row[:] = [own - ratio * other for own, other in zip(row, pivot, strict=True)]
    return [([-slope for slope in row[size : size + place]], row[place]) for place, row in enumerate(rows)]


def precision_of(chain: Sequence[tuple[Sequence[Scalar], Scalar]]) -> Matrix:
    """The inverse of the covariance that has these `regressions`."""
    residuals = [([*(-slope for slope in slopes), 1], variance) for slopes, variance in chain]
    places = range(len(chain))
    return tuple(
        tuple(total([divide(row[i] * row[j], variance) for row, variance in residuals[max(i, j) :]]) for j in places)
        for i in places
    )
