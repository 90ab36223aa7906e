"""The inverse Wishart distribution, as a chain of regressions (Bartlett's decomposition).

A covariance matrix is the same as the regression of each element on those before it. Under an inverse Wishart these are
independent, each with an InverseGamma residual variance and, given that, Normal slopes. The entries of the matrix are
formulas of those variables, so that its conjugacy is that of a linear model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from exactbayes.algebra.matrices import Matrix, precision_of, regressions
from exactbayes.algebra.scalars import Scalar, divide, total
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, apply, items_of, subtract
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Checks, Parametric
from exactbayes.model.families import FAMILIES


class Regression(NamedTuple):
    """One element of a Normal vector given those before it."""

    slopes: tuple[Expr, ...]
    variance: Expr

    def cpd(self, means: Sequence[Expr], previous: Sequence[Expr]) -> Parametric:
        """The CPD of the element that follows the `previous` ones, in a vector with these `means`."""
        deviations = map(subtract, previous, means)
        shifts = [apply(op.MULTIPLY, *pair) for pair in zip(self.slopes, deviations, strict=True)]
        return Parametric(FAMILIES["Normal"], (apply(op.ADD, means[len(previous)], *shifts), self.variance))


@dataclass(frozen=True, eq=False)
class WishartEntry(op.Operation):
    """An entry of a matrix drawn with this `df` and `scale`, from its row, its column and the regressions so far."""

    df: Scalar = field(kw_only=True)
    scale: Matrix = field(kw_only=True)


def inverse_wishart(df: Scalar, scale: Matrix, checks: Checks, define: Callable[[str, Parametric], Expr]) -> Expr:
    """A draw, as a list of rows. `define` makes a variable from a label and a CPD."""
    centres = regressions(scale)
    chain = list[Regression]()
    for place, (means, residual) in enumerate(centres):
        shape = divide(df - len(scale) + place + 1, 2)
        law = Parametric(FAMILIES["InverseGamma"], (Const(shape), Const(divide(residual, 2))), () if chain else checks)
        variance = define(f"residual[{place + 1}]", law)
        slopes = list[Expr]()
        for weights, spread in regressions(precision_of(centres[:place])):
            prior = Regression(tuple(map(Const, weights)), apply(op.MULTIPLY, Const(spread), variance))
            slopes.append(define(f"slope[{place + 1}][{len(slopes) + 1}]", prior.cpd(list(map(Const, means)), slopes)))
        chain.append(Regression(tuple(slopes), variance))
    return _matrix(WishartEntry("entry", _entry, df=df, scale=scale), chain)


def _matrix(entry: op.Operation, chain: Sequence[Regression]) -> Expr:
    def at(row: int, column: int) -> Expr:
        parts = [part for slopes, variance in chain[: row + 1] for part in (*slopes, variance)]
        return apply(entry, Const(row), Const(column), *(parts if row == column else parts[:-1]))

    places = range(len(chain))
    rows = [apply(op.LIST, *(at(max(i, j), min(i, j)) for j in places), type_=NUMBER.listed) for i in places]
    return apply(op.LIST, *rows, type_=NUMBER.listed.listed)


@lru_cache(maxsize=1024)
def _entry(row: int, column: int, *parts: Scalar) -> Scalar:
    start = row * (row + 1) // 2
    slopes = parts[start : start + row]
    if row == column:
        return parts[start + row] + total([b * _entry(row, k, *parts[: start + row]) for k, b in enumerate(slopes)])
    return total([b * _entry(max(k, column), min(k, column), *parts[:start]) for k, b in enumerate(slopes)])


def decomposed(matrix: Expr) -> tuple[WishartEntry, list[Regression]] | None:
    """The law and the regressions of a matrix, if it is a draw from an inverse Wishart."""
    rows = items_of(matrix) if matrix.type.depth == 2 else None
    last = items_of(rows[-1]) if rows else None
    if not (rows and last and type(corner := last[-1]) is Apply and isinstance(corner.operation, WishartEntry)):
        return None
    chain = regressions_behind(corner)
    return (corner.operation, chain) if matrix == _matrix(corner.operation, chain) else None


def regressions_behind(entry: Apply) -> list[Regression]:
    """The regressions of the rows up to an entry of the diagonal."""
    parts = list(entry.operands[2:])
    chain = list[Regression]()
    while len(parts) > len(chain):
        chain.append(Regression(tuple(parts[: len(chain)]), parts[len(chain)]))
        del parts[: len(chain)]
    return chain
