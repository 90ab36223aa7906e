"""The quantiles of the greatest or least of many counts, whose CDF at one place is far quicker than its masses."""

from collections.abc import Callable, Sequence
from functools import cache

from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Const, Expr, holds
from exactbayes.numerics.roots import least_whole
from exactbayes.queries.distributions.distribution import Distribution, reaches


class ExtremeCount(Distribution):
    """A search among the whole numbers. All else is left to the distribution `in_full`."""

    def __init__(self, conditioned: Conditioned, name: str, formula: Expr, in_full: Callable[[], Distribution]) -> None:
        self.name = name
        self._conditioned = conditioned.unrecorded()
        self._formula = formula
        self._in_full = cache(in_full)

    def quantile(self, q: Scalar) -> Scalar:
        if q in (0, 1):
            return self._in_full().quantile(q)
        return least_whole(lambda place: reaches(self._cdf(place), q), None, None)

    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        return self._in_full().hdi(mass)

    def heights(self, places: Sequence[float]) -> list[float]:
        return self._in_full().heights(places)

    def _cdf(self, place: int) -> Scalar:
        return self._conditioned.expectations([holds(op.AT_MOST, self._formula, Const(place))])[0]
