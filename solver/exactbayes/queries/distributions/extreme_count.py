"""The quantiles of the greatest or least of many counts, whose CDF at one place is far quicker than its masses."""

from collections.abc import Callable

from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Const, Expr, holds
from exactbayes.numerics.roots import least_whole
from exactbayes.queries.distributions.distribution import Distribution, QuantileFunction, reaches


class ExtremeCount(QuantileFunction):
    """A search among the whole numbers. The ends of the support are left to the distribution `in_full`."""

    def __init__(self, conditioned: Conditioned, formula: Expr, in_full: Callable[[], Distribution]) -> None:
        self._conditioned, self._formula, self._in_full = conditioned.unrecorded(), formula, in_full

    def quantile(self, q: Scalar) -> Scalar:
        if q in (0, 1):
            return self._in_full().quantile(q)
        return least_whole(lambda place: reaches(self._cdf(place), q), None, None)

    def _cdf(self, place: int) -> Scalar:
        return self._conditioned.expectations([holds(op.AT_MOST, self._formula, Const(place))])[0]
