"""The integrand of one cell after a change of variables onto all of space, and its peaks."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from exactbayes.algebra.atoms import EVERYWHERE
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.numerics.budgets import MOST_PEAKS
from exactbayes.numerics.evaluators.boxes import box_bounds
from exactbayes.numerics.evaluators.floats import EPSILON, Array
from exactbayes.numerics.evaluators.nodes import Node
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.evaluators.vectorised import log_error, logs_and_signs
from exactbayes.numerics.newton import LocalMaximum, newton_ascent, noise, scattered
from exactbayes.numerics.quadrature.cell_decomposition import CellDecomposition, CellPoints, image, preimage

_MOST_DISTANCES = 50_000_000
_MOST_ASCENTS = 60
_PATH = np.array([0, 0.003, 0.02, 0.08, 0.25, 0.5, 0.75, 1])
_DEEP_VALLEY = 1.0
_TOLERANCE_OVER_KINKS = 0.05
_PROBES = 40
_NEGLIGIBLE_LOG = 42
_CUT_COST = 2
_OVERHEAD = 80
"""Operations per point besides the formula."""


class CellIntegrand:
    """The formula times the Jacobian of the map onto a cell."""

    def __init__(self, program: Program, decomposition: CellDecomposition, cell: tuple[int, ...]) -> None:
        self.program, self.decomposition, self._cell = program, decomposition, cell
        self._size = program.size + program.row_operations + _OVERHEAD + _CUT_COST * sum(map(len, decomposition.cuts))
        self.has_kinks, self.has_untried_starts = not decomposition.complete, False
        self._guide = program.product(without_weights(program.factors))

    def cost(self, step: float) -> float:
        return self._size

    def weighed(self, free: Array, step: float) -> tuple[Array, Array, Array]:
        """The logarithm of the size, the sign and the blur at each row. What floats cannot evaluate is bounded."""
        points, log_volume, blur = self.image(free)
        logs, signs = self._evaluated(self.program.root, points)
        unknown = np.isnan(logs)
        if len(rows := np.flatnonzero(unknown & (log_volume > -np.inf))):
            bounds = box_bounds(self.program.root, self.decomposition.variables, points[rows], points[rows])
            logs[rows] = bounds.log.high
        return _plus_volume(logs, log_volume), np.where(unknown, 0.0, signs), np.where(unknown, 1.0, blur)

    def height(self, free: Array, node: Node | None = None) -> Array:
        """What a search climbs: by default the integrand `without_weights`. It keeps away from places with no value."""
        points, log_volume, _ = self.image(free)
        logs, _ = self._evaluated(node or self._guide, points)
        return _plus_volume(np.where(np.isnan(logs), -np.inf, logs), log_volume)

    def is_empty(self) -> bool:
        """Whether the bounds rule the cell out. In a complete decomposition each holds in all of a cell or none."""
        if not self.decomposition.complete:
            return False
        points, log_volume, _ = self.image(self._probes())
        support = [factor.support() for factor in self.program.factors]
        logs, _ = self._evaluated(self.program.product(support), points)
        return bool(np.all((logs == -np.inf) | (log_volume == -np.inf)))

    def only_peak(self) -> LocalMaximum | None:
        """The peak of an integrand that is known to have one, if it is found."""
        samples = self._probes()
        peak = self._climbed(samples[self.height(samples).argmax()], np.eye(samples.shape[1]))
        return peak if peak.is_strict else None

    def peaks(self, places: Array, widths: Array) -> list[LocalMaximum] | None:
        """The peaks that lie uphill of the middles of some boxes, or None if they are too many.

        Along a curved ridge, hundreds of starts would all climb to one peak. Only the highest are tried, and
        `has_untried_starts` says whether there were more.
        """
        behind, starts, ahead = (self.preimage(places + side * widths / 2, widths) for side in (-1, 0, 1))
        steps = np.abs(ahead - behind)
        starts, steps = self._summits(starts, np.where(steps > 0, steps, 1.0))
        found: list[LocalMaximum] = []
        while len(starts) and len(found) < _MOST_ASCENTS:
            found.append(self._climbed(starts[0], np.diag(steps[0])))
            elsewhere = self._dips(starts, found[-1].point[None]) > 0
            elsewhere[0] = False
            starts, steps = starts[elsewhere], steps[elsewhere]
        self.has_untried_starts = len(starts) > 0
        peaks: list[LocalMaximum] = []
        for peak in sorted(found, key=lambda peak: (-peak.height, not peak.is_strict)):
            if not peaks or self._is_new(peak, peaks):
                peaks.append(peak)
        return peaks if len(peaks) <= MOST_PEAKS else None

    def rounding(self, peak: LocalMaximum) -> float:
        """The relative error of the floats near a peak, measured against balls."""
        points = self.image(self._near(peak)).points
        logs, _ = self._evaluated(self._guide, points)
        errors = [
            log_error(self._guide, self.decomposition.variables, point, log)
            for point, log in zip(points, logs.tolist(), strict=True)
            if np.isfinite(log)
        ]
        return max(errors, default=0.0) + self.noise(peak)

    def noise(self, peak: LocalMaximum) -> float:
        """The part of that error that comes from rounding the places, which the next floats show."""
        free = self._near(peak)
        points = self.image(free).points
        with np.errstate(invalid="ignore"):
            here, nudged = (self._evaluated(self._guide, each)[0] for each in (points, np.nextafter(points, np.inf)))
            moves = np.abs([*(nudged - here), *(self.height(np.nextafter(free, np.inf)) - self.height(free))])
        return float(moves[np.isfinite(moves)].max(initial=0.0) + EPSILON * (abs(peak.height) + 8))

    def preimage(self, places: Array, widths: Array) -> Array:
        """The free coordinates of some places. One outside the cell is moved in by a part of its width."""
        return preimage(self.program, self.decomposition, self._cell, places, widths)

    def image(self, free: Array) -> CellPoints:
        """The places in the cell of some free coordinates."""
        return image(self.program, self.decomposition, self._cell, free)

    def _evaluated(self, node: Node, points: Array) -> tuple[Array, Array]:
        return logs_and_signs(node, self._size, self.decomposition.variables, points, {})

    def _near(self, peak: LocalMaximum) -> Array:
        return np.asarray(peak.point + self._probes()[:4].clip(-1, 1) @ peak.basis.T)

    def _probes(self) -> Array:
        return scattered(len(self.decomposition.variables))[:_PROBES]

    def _summits(self, starts: Array, steps: Array) -> tuple[Array, Array]:
        """The starts, highest first, but for those whose way to the highest or to the nearest higher one only rises."""
        heights = self.height(starts)
        order = np.argsort(-heights, kind="stable")[: np.count_nonzero(heights > -np.inf)]
        starts, steps = starts[order], steps[order]
        kept = self._dips(starts, starts[:1]) > 0
        rows = np.flatnonzero(kept[1:]) + 1
        # Any higher start will do, so among very many only some are looked at.
        stride = 1 + int(rows.sum()) // _MOST_DISTANCES
        with np.errstate(all="ignore"):
            distances = ((((starts[:row:stride] - starts[row]) / steps[row]) ** 2).sum(axis=1) for row in rows)
            nearest = [stride * each.argmin() for each in distances]
        kept[rows], kept[:1] = self._dips(starts[rows], starts[nearest]) > 0, True
        return starts[kept], steps[kept]

    def _dips(self, starts: Array, stops: Array) -> Array:
        """By how much more than rounding the height falls on the straight way from each start to its stop."""
        if not len(starts):
            return np.zeros(0)
        paths = starts[:, None] + _PATH[:, None] * (stops - starts)[:, None]
        along = self.height(paths.reshape(-1, starts.shape[1])).reshape(len(starts), len(_PATH))
        with np.errstate(invalid="ignore"):
            falls = np.maximum.accumulate(along, axis=1) - along
            return np.asarray(np.nan_to_num(falls, nan=np.inf).max(axis=1) - 1e4 * noise(along.max(initial=0)))

    def _is_new(self, top: LocalMaximum, others: list[LocalMaximum]) -> bool:
        if top.is_strict:
            # Two peaks are told apart on the scale of the narrower, since it may be a spike on the other's side.
            apart = all(max(p.distances(top.point[None]), top.distances(p.point[None])) > 2 for p in others)
            return apart and top.log_mass > others[0].log_mass - _NEGLIGIBLE_LOG
        dips = self._dips(np.tile(top.point, (len(others), 1)), np.array([p.point for p in others]))
        return bool(dips.min() > _DEEP_VALLEY) and top.height > others[0].height - _NEGLIGIBLE_LOG

    def _climbed(self, start: Array, basis: Array) -> LocalMaximum:
        # Only differences that span many kinks show the curvature of the whole.
        tolerance = _TOLERANCE_OVER_KINKS if self.program.has_kinked_rows else 0.0
        peak = newton_ascent(self.height, start, basis, tolerance=tolerance)
        if not peak.is_strict:
            peak = newton_ascent(self.height, peak.point, np.eye(len(start)), tolerance=tolerance)
        if not peak.is_strict and without_weights(self.program.factors) != self.program.factors:
            # The weights may be the factors that make it die away.
            peak = newton_ascent(partial(self.height, node=self.program.root), start, basis)
        variables = zip(self.decomposition.variables, self.decomposition.cuts, strict=True)
        return peak.triangular([symbol.range == EVERYWHERE and not cuts for symbol, cuts in variables])


def without_weights(factors: Sequence[Kernel]) -> list[Kernel]:
    """Merged factors without those that a moment brings, whose zeros would split a peak in two."""
    single, *sums = factors
    terms = (Term(tuple(pair for pair in term.powers if not _is_weight(*pair)), term.bounds) for term in single.terms)
    return [Kernel(dict(zip(terms, single.terms.values(), strict=True))), *sums]


def _is_weight(base: Scalar, exponent: Scalar) -> bool:
    return exponent in (1, 2) and not is_nonnegative(base)


def _plus_volume(logs: Array, log_volume: Array) -> Array:
    return np.where(log_volume == -np.inf, 0.0, logs) + log_volume
