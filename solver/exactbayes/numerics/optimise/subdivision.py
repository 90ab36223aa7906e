"""Boxes that tile the domain of a product of kernels, with bounds on its logarithm, and the rules that split them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import Rational
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.asymptotics import Asymptotics, Tail
from exactbayes.numerics.evaluators.box_evaluator import BoxEvaluator
from exactbayes.numerics.evaluators.boxes import BOXES_PER_CALL, BoxBounds, box_bounds, factors_of
from exactbayes.numerics.evaluators.expansions import START, UnboundedError
from exactbayes.numerics.evaluators.floats import Array, float_ends
from exactbayes.numerics.evaluators.intervals import Intervals
from exactbayes.numerics.evaluators.nodes import Node
from exactbayes.numerics.optimise.coordinates import RADIUS, CoordinateProgram
from exactbayes.numerics.pieces import limits_of

_BOX_OPERATIONS = 40_000_000
_OPERATIONS_PER_BOX = 60
_MOST_CELLS_AT_ONCE = 400_000
_WIDE_RATIO = 16
_FIRST_BINS = 54
"""A spread falls off toward 0 only where no bin holds much of the data."""


class Boxes(NamedTuple):
    """Boxes, one to a row, with how often each side was halved and how steep the logarithm can be along it."""

    lows: Array
    highs: Array
    cuts: Array
    slopes: Array

    def chosen(self, rows: Any) -> "Boxes":
        return Boxes(*(part[rows] for part in self))

    def joined(self, other: "Boxes") -> "Boxes":
        return Boxes(*map(np.concatenate, zip(self, other, strict=True)))

    @property
    def size(self) -> int:
        return len(self.lows)


class Subdivision:
    """The coordinates of a product's domain, and a budget for bounding it there. It is false once that is spent."""

    def __init__(
        self,
        factors: Sequence[Kernel],
        variables: Sequence[Symbol],
        logged: Sequence[Symbol],
        radial: Sequence[Symbol] = (),
    ) -> None:
        if radial:
            variables, logged = [*variables, RADIUS], [*logged, RADIUS]
        self._program = CoordinateProgram(factors, logged, radial)
        self.has_data = bool(self._program.plates)
        self._radial = np.array([x in radial for x in variables])
        self._variables = variables
        self._logged = np.array([x in logged for x in variables])
        self.whole = np.array([x.whole for x in variables])
        ends = np.array([float_ends(*limits_of(x)) for x in variables]).T
        with np.errstate(all="ignore"):
            low, high = np.where(self._logged, np.log(ends), ends)[:, None]
        if radial:
            # The directions are the faces of a cube.
            faces = np.vstack([np.diag(side * self._radial)[self._radial] for side in (1, -1)])
            low, high = (
                np.where(faces, faces, np.where(self._radial, side, end)) for side, end in ((-1, low), (1, high))
            )
        self.domain = Boxes(low, high, np.zeros_like(low), np.full_like(low, np.inf))
        self._left = _BOX_OPERATIONS
        self.floor = -np.inf
        """A height below which a bound need not be tight."""
        self._tails: dict[tuple[int, float, float], float] = {}

    def __bool__(self) -> bool:
        return self._left > 0

    def values(self, coordinates: Array) -> Array:
        """The values of the variables at some coordinates, and last that of any radius."""
        values = np.where(self._logged, np.exp(coordinates), coordinates)
        return np.where(self._radial, values * values[:, -1:], values)

    def anchors(self, lows: Array, highs: Array) -> Array:
        """A point of each box: its middle, or else its finite end."""
        middles = np.where(np.isfinite(lows + highs), (lows + highs) / 2, np.clip(0.0, lows, highs))
        return np.where(self.whole, np.floor(middles), middles)

    def bounds(self, lows: Array, highs: Array, integrated: Any = False) -> BoxBounds:
        """The bounds on some boxes. With axes that are `integrated`, they are on the integral along those."""
        found = self._by_faces(self._program.root, lows, highs)
        widths = np.where(integrated, highs - lows + self.whole, 1.0)
        ceilings = _with_lengths(found.log.high, widths, self._decay(found, lows, highs))
        if (rows := (ceilings == np.inf) & ~np.isfinite(highs - lows).all(axis=1)).any():
            ceilings[rows] = self._part_by_part(lows[rows], highs[rows], widths[rows])
        floors = np.where(np.isfinite(widths).all(axis=1), found.log.low + np.log(widths).sum(axis=1), -np.inf)
        return found._replace(log=Intervals(floors, ceilings))

    def _part_by_part(self, lows: Array, highs: Array, widths: Array) -> Array:
        """Upper bounds from each variable's own factors, such as its prior, and the coupled ones apart from them."""
        logs, decay, widths = [], np.zeros_like(lows), widths.copy()
        for axis, node in self._parts.items():
            part = self._by_faces(node, lows, highs)
            logs.append(part.log.high)
            if axis is not None:
                decay[:, axis] = self._decay(part, lows, highs)[:, axis]
                is_ray = np.isinf(widths[:, axis]) & (np.isfinite(lows) | np.isfinite(highs))[:, axis]
                if not (self.whole[axis] or self._logged[axis]):
                    for row in np.flatnonzero(is_ray & (decay[:, axis] == 0) & (logs[-1] > -np.inf)):
                        logs[-1][row], widths[row, axis] = self._tail(axis, lows[row, axis], highs[row, axis]), 1
        return _with_lengths(np.where(np.min(logs, axis=0) == -np.inf, -np.inf, np.sum(logs, axis=0)), widths, decay)

    def _tail(self, axis: int, low: float, high: float) -> float:
        """A bound on the log integral of a variable's own factors over a ray, where they fall as a power."""
        if (axis, low, high) not in self._tails:
            self._tails[axis, low, high] = np.inf
            if low > 0 or high < 0:
                step = fmpq(*(low if low > 0 else high).as_integer_ratio()) / START
                # A step in another variable has no slope, and so may stand among these factors.
                with suppress(UnboundedError, KeyError):
                    tail = Asymptotics({self._variables[axis]: Tail({(1, 0): step}, {})}, {})(self._parts[axis])
                    mass = abs(tail.integral() * step).upper()
                    if mass.is_finite() and mass > 0:
                        self._tails[axis, low, high] = float(mass.log()) + 1e-9
        return self._tails[axis, low, high]

    @cached_property
    def _parts(self) -> dict[int | None, Node]:
        """The product of the factors that vary along one axis alone, and under None that of the rest."""
        sides = {
            x: Intervals(self.domain.lows[:, at], self.domain.highs[:, at]) for at, x in enumerate(self._variables)
        }
        evaluator = BoxEvaluator(sides)
        parts: dict[int | None, list[tuple[Node, Rational]]] = defaultdict(list)
        for base, n in factors_of(self._program.root):
            pieces = [base]
            if type(base) is nodes.Exp and isinstance(exponent := base.argument, nodes.Sum):
                terms = [nodes.Sum(nodes.Constant(0), [term]) for term in exponent.terms]
                pieces = [nodes.Exp(each) for each in [exponent.start, *terms]]
            for piece in pieces:
                own = [self._variables.index(x) for x in evaluator(piece).rate]
                parts[own[0] if len(own) == 1 else None].append((piece, fmpq(*float(n).as_integer_ratio())))
        return {axis: nodes.Product(powers) for axis, powers in parts.items()}

    def _decay(self, found: BoxBounds, lows: Array, highs: Array) -> Array:
        """The least rate at which the logarithm falls toward the one infinite end of a side, or else 0."""
        rates = np.where(highs == np.inf, -found.gradient.high, found.gradient.low)
        is_known = (rates > 0) & ~found.jumps[:, None] & (np.isfinite(lows) | np.isfinite(highs))
        return np.where(is_known, np.where(self.whole, -np.expm1(-rates), np.minimum(rates, 1e300)), 0.0)

    def _by_faces(self, node: Node, lows: Array, highs: Array) -> BoxBounds:
        """A box that runs to infinity is also bounded by the face from which it falls."""
        found = self._evaluated(node, lows, highs)
        rows, face = np.arange(len(lows)), found
        while True:
            smooth = ~face.jumps[:, None]
            falls = smooth & (highs == np.inf) & (lows > -np.inf) & (face.gradient.high <= 0)
            rises = smooth & (lows == -np.inf) & (highs < np.inf) & (face.gradient.low >= 0)
            if not (moved := (falls | rises).any(axis=1)).any():
                return found
            rows, lows, highs = rows[moved], np.where(rises, highs, lows)[moved], np.where(falls, lows, highs)[moved]
            face = self._evaluated(node, lows, highs)
            found.log.high[rows] = np.minimum(found.log.high[rows], face.log.high)

    def _evaluated(self, node: Node, lows: Array, highs: Array) -> BoxBounds:
        share = 1 if node is self._program.root else len(self._parts)
        self._left -= (len(lows) + BOXES_PER_CALL) * (self._program.size + _OPERATIONS_PER_BOX) // share
        return box_bounds(node, self._variables, lows, highs, self.anchors(lows, highs), self.floor, _FIRST_BINS)

    @property
    def most_at_once(self) -> int:
        """How many boxes are worth bounding together."""
        return max(_MOST_CELLS_AT_ONCE // (self._program.size + _OPERATIONS_PER_BOX), BOXES_PER_CALL)

    def halved(self, boxes: Boxes, among: Any = True) -> Boxes:
        """Each box cut across its `widest_side` of the axes `among`, unless it is a point along those."""
        is_open = ((boxes.lows < boxes.highs) & among).any(axis=1)
        return boxes.chosen(~is_open).joined(self.cut(boxes.chosen(is_open), widest_side(boxes, among)[is_open]))

    def cut(self, boxes: Boxes, axes: Any) -> Boxes:
        """Both halves of each box, across one axis. A side that spans many scales is cut at its middle scale."""
        at = np.arange(boxes.size), axes
        low, high = boxes.lows[at], boxes.highs[at]
        near = np.clip(0.0, low, high)
        reach = (np.abs(near) + 1) * np.where(self._logged[axes], 1, _WIDE_RATIO)
        is_wide = high - low > 2 * (np.abs(near) + 1) * _WIDE_RATIO
        middle = np.where(is_wide, np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2), (low + high) / 2)
        outward = np.where(high == np.inf, np.where(low < 0, 0.0, low + reach), np.where(high > 0, 0.0, high - reach))
        middle = np.where(np.isfinite(high - low), middle, outward)
        middle = np.where(self.whole[axes], np.minimum(np.floor(middle), high - 1), middle)
        first, second = (Boxes(*(part.copy() for part in boxes)) for _ in range(2))
        first.highs[at], second.lows[at] = middle, middle + self.whole[axes]
        first.cuts[at] += 1
        second.cuts[at] += 1
        return first.joined(second)


def widest_side(boxes: Boxes, among: Any = True) -> Any:
    """The axis along which the logarithm can vary most in each box. Where that has no bound, the axes take turns."""
    spans = np.where((boxes.lows < boxes.highs) & among, (boxes.highs - boxes.lows) * (boxes.slopes + 1e-9), -1)
    turns = np.where(spans < 0, np.inf, boxes.cuts).argmin(axis=1)
    return np.where(np.isfinite(spans).all(axis=1), spans.argmax(axis=1), turns)


def _with_lengths(ceilings: Array, widths: Array, decay: Array) -> Array:
    """Bounds on integrals, from those on heights. Along an infinite side, an exponential bounds the decay."""
    lengths = np.where(np.isinf(widths), 1 / decay, widths)
    return np.where(ceilings == -np.inf, -np.inf, ceilings + np.log(lengths).sum(axis=1))


def with_slopes(boxes: Boxes, bounds: BoxBounds) -> Boxes:
    """The boxes with the steepness that their bounds allow."""
    return boxes._replace(slopes=np.where(bounds.jumps[:, None], np.inf, bounds.gradient.sizes().high))
