"""The CDF and the density of one formula, read from the shared nodes of a density."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np
from flint import arb, fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, atom_of
from exactbayes.numerics.curves import Bracket, Curve
from exactbayes.numerics.evaluators.floats import float_ends
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.free_coordinates import from_free, to_free
from exactbayes.numerics.quadrature.cosine_series import CosineSeries
from exactbayes.numerics.quadrature.node_rules import UnsettledError
from exactbayes.numerics.quadrature.shared_nodes import Hump, SharedNodes
from exactbayes.numerics.quadrature.slices import InterpolatedDensity, LatticeSlicing, Line

_USUAL_LEVELS = (0.025, 0.5, 0.975)
_MOST_BITS = 40
_LEAST_TAIL = 300
"""A tail is read from the nodes only if it is so many times their error."""


_Series = CosineSeries | InterpolatedDensity


class NodeCurve(Curve):
    """The distribution of a formula. Each hump has a part of its own: from slices if it can, or else from cosines.

    Its nodes are fine enough for so many `digits` of a quantile or, `for_chances`, of a probability.
    """

    def __init__(self, nodes: SharedNodes, formula: Scalar, digits: int, *, for_chances: bool = False) -> None:
        own = atom_of(formula)
        symbol = own if isinstance(own, Symbol) else Symbol("the formula", random=True)
        super().__init__(symbol, [end for end in symbol.range[:2] if end is not None])
        self.estimated = True
        self._ends, self._digits, self._for_chances = float_ends(*symbol.range[:2]), digits, for_chances
        with suppress(UnsettledError):
            if symbol is own and (turned := nodes.along(symbol)):
                self._settle(turned, self._slices)
                return
        self._settle(nodes, partial(self._cosines, nodes, SquaredProgram([Kernel.of(formula)])))

    def resolves(self, level: float) -> bool:
        """Whether the tail beyond a quantile is well above the error of the CDF there."""
        error = self._error + self._shares @ [part.cdf(part.place_of(level))[1] for part in self._parts]
        return bool(min(level, 1 - level) > _LEAST_TAIL * error)

    def cdf(self, x: Rational, bits: int) -> arb:
        if not self._ends[0] < float(x) < self._ends[1]:
            return arb(int(float(x) >= self._ends[1]))
        value, error = self._shares @ [part.cdf(self._free(float(x))) for part in self._parts]
        return arb(value, error + self._error)

    def height(self, x: arb, bits: int) -> arb:
        if not self._ends[0] < float(x) < self._ends[1]:
            return arb(0)
        free = self._free(float(x))
        value, error = self._shares @ [(part.density(free), part.density_error(free)) for part in self._parts]
        return arb(value, error + value * self._error) / np.exp(from_free(np.array(free), *self._ends).log_slopes)

    def total(self, bits: int) -> arb:
        return arb(1)

    def attainable(self, bits: int) -> int:
        return min(bits, _MOST_BITS)

    def bracket(self, level: arb, bits: int) -> Bracket:
        """A mixture's quantile lies among those of its parts, which are taken a little further out."""
        levels = float(level) / 2, (1 + float(level)) / 2
        places = [self._value(part.place_of(each)) for part in self._parts for each in levels]
        return fmpq(*min(places).as_integer_ratio()), fmpq(*max(places).as_integer_ratio())

    def _settle(self, nodes: SharedNodes, part_of: Callable[[Hump, int], _Series]) -> None:
        parts_at = cache(lambda stage: [part_of(hump, stage) for hump in nodes.humps])

        def relative_error(stage: int) -> float:
            return float(nodes.shares(stage)[:, -1] @ list(map(self._relative_error, parts_at(stage))))

        stage = nodes.settled_stage(relative_error, self._digits)
        self.is_settled = relative_error(stage) < 10.0**-self._digits
        self._parts: list[_Series] = parts_at(stage)
        self._shares, errors = nodes.combined(nodes.shares(stage).T)
        self._error = float(errors.sum()) + nodes.rounding

    def _relative_error(self, part: _Series) -> float:
        """That of its usual quantiles. One near 0, or very far from it, is judged beside their spread."""
        places, errors = np.array([part.quantile(level) for level in _USUAL_LEVELS]).T
        values, moved = (from_free(each, *self._ends).values for each in (places, places + errors))
        spread = np.ptp(values)
        sizes = spread / 10 if self._for_chances else np.clip(np.abs(values), spread / 10, spread * 30)
        return float(np.fmin(np.max(np.abs(moved - values) / sizes), 1))

    def _slices(self, hump: Hump, stage: int) -> _Series:
        return LatticeSlicing(hump.lattice, Line(hump.direction(self.symbol), 0.0)).density(stage)

    def _cosines(self, nodes: SharedNodes, program: SquaredProgram, hump: Hump, stage: int) -> _Series:
        sets = hump.lattice.stage(stage)[1:]
        values = [to_free(hump.values(program, each), *self._ends, np.zeros(1)) for each in sets]
        return CosineSeries([(x, each.weights) for x, each in zip(values, sets, strict=True)], nodes.combined)

    def _free(self, x: float) -> float:
        with np.errstate(all="ignore"):
            return float(to_free(np.array(x), *self._ends, np.zeros(())))

    def _value(self, free: float) -> float:
        with np.errstate(all="ignore"):
            return float(from_free(np.array(free), *self._ends).values)
