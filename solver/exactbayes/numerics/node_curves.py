"""The CDF and the density of one formula, read from the shared nodes of a density by cosine series."""

from functools import cache

import numpy as np
from flint import arb, fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.numerics.curves import Bracket, Curve
from exactbayes.numerics.evaluators.floats import float_ends
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.free_coordinates import from_free, to_free
from exactbayes.numerics.quadrature.cosine_series import CosineSeries
from exactbayes.numerics.quadrature.shared_nodes import SharedNodes

_MOST_BITS = 40
_LEAST_TAIL = 300
"""A tail is read from the series only if it is so many times their error."""


class NodeCurve(Curve):
    """The distribution of a formula, whose values lie in the range of `symbol`. Each hump has a series of its own.

    Its nodes are fine enough for so many `digits` of a quantile or, `for_chances`, of a probability.
    """

    def __init__(
        self, nodes: SharedNodes, formula: Scalar, symbol: Symbol, digits: int, *, for_chances: bool = False
    ) -> None:
        super().__init__(symbol, [end for end in symbol.range[:2] if end is not None])
        self.estimated = True
        self._nodes, self._ends = nodes, float_ends(*symbol.range[:2])
        self._program = SquaredProgram([Kernel.of(formula)])
        series_at = cache(self._series_at)

        def relative_error(stage: int) -> float:
            errors = []
            for series in series_at(stage):
                low, middle, high = (series.place_of(level) for level in (0.025, 0.5, 0.975))
                size = min(abs(self._value(low)), abs(self._value(high)))
                spread = 4 * abs(self._value(high) - self._value(low))
                errors.append(series.cdf(middle)[1] * (1 if for_chances else np.clip(spread / size, 0.1, 100)))
            return float(nodes.shares(stage)[:, -1] @ errors)

        stage = nodes.settled_stage(relative_error, digits)
        self._series = series_at(stage)
        self._shares, errors = nodes.combined(nodes.shares(stage).T)
        self._error = float(errors.sum()) + nodes.rounding

    def resolves(self, chance: float) -> bool:
        """Whether a probability, and the rest, are both well above the error of the CDF."""
        error = self._error + self._shares @ [series.cdf(series.place_of(0.5))[1] for series in self._series]
        return bool(min(chance, 1 - chance) > _LEAST_TAIL * error)

    def cdf(self, x: Rational, bits: int) -> arb:
        if not self._ends[0] < float(x) < self._ends[1]:
            return arb(int(float(x) >= self._ends[1]))
        value, error = self._shares @ [series.cdf(self._free(float(x))) for series in self._series]
        return arb(value, error + self._error)

    def height(self, x: arb, bits: int) -> arb:
        if not self._ends[0] < float(x) < self._ends[1]:
            return arb(0)
        free = self._free(float(x))
        value, error = self._shares @ [(series.density(free), series.density_error(free)) for series in self._series]
        return arb(value, error + value * self._error) / np.exp(from_free(np.array(free), *self._ends).log_slopes)

    def total(self, bits: int) -> arb:
        return arb(1)

    def attainable(self, bits: int) -> int:
        return min(bits, _MOST_BITS)

    def bracket(self, level: arb, bits: int) -> Bracket:
        """A mixture's quantile lies among those of its parts, which are taken a little further out."""
        levels = float(level) / 2, (1 + float(level)) / 2
        places = [self._value(series.place_of(each)) for series in self._series for each in levels]
        return fmpq(*min(places).as_integer_ratio()), fmpq(*max(places).as_integer_ratio())

    def _series_at(self, stage: int) -> list[CosineSeries]:
        return [
            CosineSeries(
                [
                    (to_free(hump.values(self._program, nodes), *self._ends, np.zeros(1)), nodes.weights)
                    for nodes in hump.lattice.stage(stage)[1:]
                ],
                self._nodes.combined,
            )
            for hump in self._nodes.humps
        ]

    def _free(self, x: float) -> float:
        with np.errstate(all="ignore"):
            return float(to_free(np.array(x), *self._ends, np.zeros(())))

    def _value(self, free: float) -> float:
        with np.errstate(all="ignore"):
            return float(from_free(np.array(free), *self._ends).values)
