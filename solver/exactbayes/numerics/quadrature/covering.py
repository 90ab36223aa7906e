"""A covering of the whole domain by boxes, each of which is proved negligible or to hide no peak.

It is the reason behind every estimated total: branch and bound on the mass, with the heaviest boxes split first.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactbayes.algebra.atoms import EVERYWHERE, Symbol
from exactbayes.algebra.equations import is_linear
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import call_of, divide, settled, substitute
from exactbayes.algebra.signs import is_positive, sign
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.boxes import BOXES_PER_CALL, box_bounds
from exactbayes.numerics.evaluators.data_rows import holds_data
from exactbayes.numerics.evaluators.floats import Array, float_ends
from exactbayes.numerics.evaluators.nodes import Node
from exactbayes.numerics.evaluators.program import merged
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.free_coordinates import from_free
from exactbayes.numerics.pieces import limits_of

_FURTHEST = 1e100
_FURTHEST_LOG = 230.0
"""How far the boxes reach, and its logarithm. Squares and ratios of such numbers are still floats."""

_MOST_BOX_OPERATIONS = 60_000_000
_PATIENCE_WITH_DATA = 2.5
_BOX_OVERHEAD = 100
_MOST_SPLIT = 2048
_MOST_HALVINGS = 7
_MOST_BEND = 6.0
_MOST_BEND_OF_DATA = 30.0
"""The bounds on the slopes of many rows add up, where the slopes themselves mostly cancel."""
_CANCELLING_BEND = 1e4
_WIDEST_IN_PLAIN = 4.0
_MOST_SPREAD = 0.25
_LEAST_EXCESS = 100.0
_MOST_BLUR = 1e-9
_FEW_POINTS = 256
_MOST_WEIGHT_ROUNDS = 8
_MOST_WEIGHT_EXCESS = 7.0
# Logarithms of shares of the whole mass.
_NEGLIGIBLE = -38.0
_NEGLIGIBLE_WEIGHTED = -30.0
_LIGHT = -14.0
_LIGHT_AT_A_JUMP = -8.0


class WeighedBoxes(NamedTuple):
    """Boxes in free coordinates, one in each row, with what their bounds show."""

    lows: Array
    highs: Array
    log_mass: Array
    """An upper bound of the logarithm of the integral of the absolute value."""
    least_log_mass: Array
    bends: Array
    """By how much the logarithm may depart from a plane, through the width of each axis."""
    slopes: Any
    """Whether the function is monotone along some axis, so that the box holds no peak."""
    jumps: Any

    def chosen(self, rows: Any) -> "WeighedBoxes":
        return WeighedBoxes(*(column[rows] for column in self))

    def joined(self, other: "WeighedBoxes") -> "WeighedBoxes":
        return WeighedBoxes(*map(np.concatenate, zip(self, other, strict=True)))


class _FreeProgram(SquaredProgram):
    """The integrand in free coordinates: a real variable with one end is a logarithm, and with two is log odds."""

    def __init__(self, factors: Sequence[Kernel], variables: Sequence[Symbol]) -> None:
        super().__init__([])
        jacobian = [node for symbol in variables if _is_mapped(symbol) for node in self._map(symbol)]
        self.root = self._product([(node, 1) for node in [self.product(merged(factors)), *jacobian]])

    def kernel(self, kernel: Kernel) -> Node:
        """A difference of two Normal CDFs, as a rounded reading has, gets bounds of its own."""
        node = super().kernel(kernel)
        ends = {
            coefficient: call.arguments[0]
            for term, coefficient in kernel.terms.items()
            if len(kernel.terms) == 2 and not term.bounds and len(term.powers) == 1 and term.powers[0][1] == 1
            if (call := call_of(term.powers[0][0], "normal_cdf"))
        }
        if ends.keys() != {1, -1} or not is_positive(ends[1] - ends[-1]):
            return node
        return nodes.Band(node, self.scalar(divide(ends[1] + ends[-1], 2)), self.scalar(ends[1] - ends[-1]))

    def _map(self, symbol: Symbol) -> list[Node]:
        """Enter the image of a free coordinate, and give the factors of its derivative."""
        low, high, _ = symbol.range
        x, free = RationalFunction.of(symbol), nodes.Coordinate(symbol)
        if low is not None and high is not None:
            shares: list[Node] = [nodes.Logistic(free), nodes.Logistic(self._sum(0, [(-1, free)]))]
            self._nodes[settled(high - x)] = self._sum(0, [(high - low, shares[1])])
            self._nodes[settled(x - low)] = self._sum(0, [(high - low, shares[0])])
            self._nodes[x] = self._sum(low, [(high - low, shares[0])])
            return [*shares, self.scalar(high - low)]
        end, inward = (high, -1) if low is None else (low, 1)
        assert end is not None
        self._nodes[settled(inward * (x - end))] = gap = nodes.Exp(free if inward > 0 else self._sum(0, [(-1, free)]))
        self._nodes[x] = self._sum(end, [(inward, gap)])
        return [gap]

    def _formula(self, value: RationalFunction) -> Node:
        """A line in a bounded variable is a blend of its values at the ends, where those cannot cancel."""
        for symbol in sorted(value.symbols) if value.bottom.is_one() and len(value.symbols) > 1 else ():
            low, high, _ = symbol.range
            if low is not None and high is not None and not symbol.whole and is_linear(value, symbol):
                x = RationalFunction.of(symbol)
                ends = [substitute(value, {symbol: end}) for end in (low, high)]
                if sign(ends[0]) and sign(ends[0]) == sign(ends[1]):
                    pairs = zip(ends, (high - x, x - low), strict=True)
                    parts = [self._product([(self.scalar(each), 1) for each in pair]) for pair in pairs]
                    return self._sum(0, [(divide(1, high - low), part) for part in parts])
        return super()._formula(value)


class Covering:
    """The boxes that hold a share of the mass, `kept`, and a bound `log_left_out` on the mass of all others.

    On a kept box the logarithm of the integrand is close to a plane, or the box has few points. With `for_peaks`, a
    light box need only slope. With `has_uncut_jumps`, a box with a jump must be light too.
    """

    def __init__(
        self,
        factors: Sequence[Kernel],
        variables: Sequence[Symbol],
        for_peaks: bool = False,
        has_uncut_jumps: bool = False,
    ) -> None:
        self._program, self._variables = _FreeProgram(factors, variables), variables
        self._has_data = any(map(holds_data, factors))
        self._operations_left = _MOST_BOX_OPERATIONS * (_PATIENCE_WITH_DATA if self._program.plates else 1)
        self._plain = SquaredProgram(factors) if self._has_data else None
        self._negligible = -np.inf
        self._for_peaks, self._has_uncut_jumps = for_peaks, has_uncut_jumps
        self._whole = np.array([symbol.whole for symbol in variables])
        self._mapped = np.array([_is_mapped(symbol) for symbol in variables])
        lows, highs = np.array([_extent(symbol) for symbol in variables]).T
        with np.errstate(all="ignore"):
            self._boxes, is_kept = self._refined(lows[None], highs[None])
        self.kept, self.log_left_out = self._boxes.chosen(is_kept), log_of_sum(self._boxes.log_mass[~is_kept])

    def serves(self, weight: Kernel, log_total: float, log_size: float) -> bool:
        """Whether the integrand times a weight has its mass where the integrand has, and no narrower peak.

        Wherever the product matters, the weight must stay near its usual size, and be close to a plane in a heavy box.
        """
        node, boxes = self._program.kernel(weight), self._boxes
        for _ in range(_MOST_WEIGHT_ROUNDS):
            bounds = box_bounds(node, self._variables, boxes.lows, boxes.highs)
            bends = np.nan_to_num(bounds.roughness * (boxes.highs - boxes.lows), nan=np.inf, posinf=np.inf)
            excess = bounds.log.high - log_size
            share = boxes.log_mass - log_total + excess
            is_rough = (share > _LIGHT) & (bounds.jumps | (bends.sum(axis=1) > _MOST_BEND))
            in_doubt = is_rough | ((excess > _MOST_WEIGHT_EXCESS) & (share > _NEGLIGIBLE_WEIGHTED))
            if not 0 < np.count_nonzero(in_doubt) <= _MOST_SPLIT:
                return not in_doubt.any()
            boxes = boxes.chosen(in_doubt)
            boxes = self._bounded(
                *self._split(boxes.lows, boxes.highs, boxes.bends + bends[in_doubt], excess[in_doubt])
            )
        return False

    def _refined(self, lows: Array, highs: Array) -> tuple[WeighedBoxes, Any]:
        """Boxes that cover the domain, and which of them are kept."""
        boxes = self._bounded(*self._split(lows, highs, np.full(lows.shape, np.inf), np.zeros(1)))
        while True:
            done, negligible = self._judged(boxes)
            waiting = np.flatnonzero(~done & ~negligible)
            if not len(waiting) or self._operations_left < 0:
                return boxes, done & ~negligible
            heaviest = waiting[np.argsort(-boxes.log_mass[waiting], kind="stable")[:_MOST_SPLIT]]
            parents = boxes.chosen(heaviest)
            least = log_of_sum(boxes.least_log_mass)
            self._negligible = least + _NEGLIGIBLE
            excess = np.minimum(parents.log_mass - least, np.abs(parents.log_mass) + self._program.size)
            parts = self._bounded(*self._split(parents.lows, parents.highs, parents.bends, excess))
            rest = np.ones(len(done), bool)
            rest[heaviest] = False
            boxes = boxes.chosen(rest).joined(parts.chosen(parts.log_mass > -np.inf))

    def _judged(self, boxes: WeighedBoxes) -> tuple[Any, Any]:
        """Which boxes need no more splitting, and which of all are negligible."""
        done = boxes.bends.sum(axis=1) <= (_MOST_BEND_OF_DATA if self._has_data else _MOST_BEND)
        # A thin region may hold no whole box. This only steers the work, since what is left out is added up.
        guess = boxes.log_mass[done & (boxes.log_mass < np.inf)].max(initial=-np.inf) + _LIGHT
        share = boxes.log_mass - max(log_of_sum(boxes.least_log_mass), guess)
        if self._whole.all():
            done |= (boxes.highs - boxes.lows + 1).prod(axis=1) <= _FEW_POINTS
        if self._for_peaks:
            done |= boxes.slopes & (share < _LIGHT)
        if self._has_uncut_jumps:
            done &= ~boxes.jumps | (share < _LIGHT_AT_A_JUMP)
        return done, ~(share > _NEGLIGIBLE)

    def _bounded(self, lows: Array, highs: Array) -> WeighedBoxes:
        widths = highs - lows
        # Tails fall away from 0, so the mean value form of a wide box is tightest about its inner end.
        anchors = np.where(_is_wide(lows, highs), np.clip(0.0, lows, highs), (lows + highs) / 2)
        volume = np.log(widths + self._whole).sum(axis=1)
        bounds = box_bounds(self._program.root, self._variables, lows, highs, anchors, self._negligible - volume)
        self._operations_left -= (len(lows) + BOXES_PER_CALL) * (self._program.size + _BOX_OVERHEAD)
        self._operations_left -= sum(size * np.minimum(bounds.bins, rows).sum() for rows, size in self._program.plates)
        bends = np.where(widths > 0, np.where(bounds.roughness >= 0, bounds.roughness * widths, np.inf), 0.0)
        # Where no gradient is known, the values themselves must be nearly level.
        spread = (bounds.log.high - bounds.log.low)[:, None]
        bends = np.where(np.isinf(bends) & (spread <= _MOST_SPREAD), spread, bends)
        slopes = ((bounds.gradient.low > 0) | (bounds.gradient.high < 0)).any(axis=1) & ~bounds.jumps
        most = bounds.log.high if self._whole.all() else bounds.log_mean
        mass = most + volume
        if (
            self._plain
            and (rows := (bends.sum(axis=1) > _CANCELLING_BEND) & (widths < _WIDEST_IN_PLAIN).all(axis=1)).any()
        ):
            mass[rows] = np.fmin(mass[rows], self._mass_in_plain(self._plain, lows[rows], highs[rows]))
        return WeighedBoxes(lows, highs, mass, bounds.log.low + volume, bends, slopes, bounds.jumps)

    def _mass_in_plain(self, program: SquaredProgram, lows: Array, highs: Array) -> Array:
        """A bound from the variables themselves. The terms of a slope cancel before a vast shape multiplies them."""
        ends = np.array([float_ends(*symbol.range[:2]) for symbol in self._variables]).T
        first, second = from_free(lows, *ends), from_free(highs, *ends)
        lows, highs = np.minimum(first.values, second.values), np.maximum(first.values, second.values)
        mass = box_bounds(program.root, self._variables, lows, highs).log.high + np.log(highs - lows).sum(axis=1)
        return np.where((first.blur + second.blur).max(axis=1) < _MOST_BLUR, mass, np.inf)

    def _split(self, lows: Array, highs: Array, bends: Array, excess: Array) -> tuple[Array, Array]:
        """Halve each box along the axis that bends most, and again until there are enough for a batch.

        Of the axes that bend by more than the `excess` of a box's bound, any may be to blame. The longest is taken
        while some span many scales, and after that the one that bends most.
        """
        enough = np.where(np.isfinite(excess), np.maximum(excess / 4, _LEAST_EXCESS), _LEAST_EXCESS)[:, None]
        for _ in range(_MOST_HALVINGS):
            spans = np.arcsinh(np.arcsinh(highs)) - np.arcsinh(np.arcsinh(lows))
            is_long = np.where(self._mapped, highs - lows > 1, self._whole | _is_wide(lows, highs))
            ranks = np.where(is_long, 2 + spans, 1 + (np.log1p(np.minimum(bends, 1e300)) + spans) / 1000)
            needs = np.where(bends < enough, bends + 1e-3 * spans, enough * ranks)
            axes = np.where(highs > lows, needs, -1).argmax(axis=1)
            at = (np.arange(len(lows)), axes)
            low, high, whole = lows[at], highs[at], self._whole[axes]
            middle = np.sinh(np.sinh((np.arcsinh(np.arcsinh(low)) + np.arcsinh(np.arcsinh(high))) / 2))
            middle = np.where(_is_wide(low, high), middle, (low + high) / 2)
            middle = np.where(whole, np.floor(middle), middle)
            first_highs, second_lows, bends = highs.copy(), lows.copy(), bends.copy()
            first_highs[at], second_lows[at] = middle, middle + whole
            bends[at] /= 4
            real = second_lows[at] <= high
            lows, highs = np.concatenate([lows, second_lows[real]]), np.concatenate([first_highs, highs[real]])
            bends, enough = np.concatenate([bends, bends[real]]), np.concatenate([enough, enough[real]])
            if len(lows) >= BOXES_PER_CALL:
                break
        return lows, highs


def log_of_sum(logs: Array) -> float:
    """The logarithm of a sum, from those of its terms."""
    top = float(logs.max(initial=-np.inf))
    return top + float(np.log(np.exp(logs - top).sum())) if np.isfinite(top) else top


def up_to(log_size: float) -> arb:
    """The ball around 0 whose radius has this logarithm."""
    return arb(0) if log_size == -np.inf else arb(0, 1) * arb(log_size).exp()


def _is_mapped(symbol: Symbol) -> bool:
    return not symbol.whole and symbol.range[:2] != EVERYWHERE[:2]


def _extent(symbol: Symbol) -> tuple[float, float]:
    if _is_mapped(symbol):
        return -_FURTHEST_LOG, _FURTHEST_LOG
    low, high = float_ends(*(limits_of(symbol) if symbol.whole else (None, None)))
    return max(low, -_FURTHEST), min(high, _FURTHEST)


def _is_wide(lows: Array, highs: Array) -> Any:
    return highs - lows > 4 * (1 + np.abs(np.clip(0.0, lows, highs)))
