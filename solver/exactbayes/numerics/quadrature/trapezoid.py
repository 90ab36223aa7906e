"""The trapezoid rule around one peak, under a sinh substitution, with an error estimate from ever finer grids."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import count
from math import prod
from typing import NamedTuple

import numpy as np
from flint import arb

from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.free_coordinates import BLUR_MARGIN
from exactbayes.numerics.newton import LocalMaximum
from exactbayes.numerics.quadrature.change_of_variables import CellIntegrand

_FIRST_STEP = 1.0
_STEP_RATIO = 1.45
_FURTHEST_STEP = 96
_LEAST_BENDS = 2
_MOST_BENDS = 12
_SHARE_COST = 30
_TRIAL_LEVELS = 5
_MOST_TRIAL_ERROR = 1e-3
_LEAST_SLICE_SHARE = 1e-30


class Orientation(Enum):
    """How a grid lies: along the curving ridge of its peak, along the axes, or along the ridge as it is at the peak.

    The first suits cuts and funnels, and the second heavy tails, which run along the axes.
    """

    BENT = auto()
    UPRIGHT = auto()
    SLANTED = auto()


class _Sums(NamedTuple):
    """The sums of the integrand and of its absolute value on one grid."""

    value: float
    size: float
    lost: float
    """What the faces of the grid and of the cell may have left out."""


class _Ridge(NamedTuple):
    """At some places along the first axis, the centre and the scale of each other axis.

    The inner sums converge wherever they are centred, so this need not be smooth. It only makes them converge sooner
    where the peak curves or fans out.
    """

    places: Array
    centres: Array
    scales: Array

    def at(self, places: Array) -> tuple[Array, Array]:
        centres, logs = (
            np.column_stack([np.interp(places, self.places, column) for column in rows.T])
            for rows in (self.centres, np.log(self.scales))
        )
        return centres, np.exp(logs)

    def refitted(self, axes: list[Array], slices: list[Array], step: float) -> "_Ridge":
        """The ridge that fits the sizes in each slice, summed onto each other axis."""
        centres, scales = self.at(axes[0])
        weights = slices[0].sum(axis=1)
        rows = np.flatnonzero(np.isfinite(weights) & (weights > _LEAST_SLICE_SHARE * np.nanmax(weights, initial=0)))
        for column in range(1, len(axes)):
            shares = slices[column][rows] / weights[rows, None]
            mean = shares @ axes[column]
            spread = np.maximum(np.sqrt(np.abs(shares @ axes[column] ** 2 - mean**2)), step / 2)
            centres[rows, column] += scales[rows, column] * 2 * np.sinh(mean / 2)
            scales[rows, column] *= np.sinh((mean + spread) / 2) - np.sinh((mean - spread) / 2)
        return _Ridge(axes[0][rows], centres[rows], scales[rows]) if len(rows) else self


class TrapezoidGrid:
    """Trapezoid sums of the share of one peak, in coordinates t for which 2 sinh(t / 2) is steps of its basis."""

    def __init__(
        self,
        cell: CellIntegrand,
        peak: LocalMaximum,
        peaks: list[LocalMaximum],
        orientation: Orientation = Orientation.BENT,
    ) -> None:
        self._cell, self._peak, self._peaks = cell, peak, peaks
        self._orientation, self._basis = orientation, peak.basis
        if orientation is Orientation.UPRIGHT:
            self._basis = np.diag(
                np.sqrt(np.abs(peak.basis).max(axis=1) / np.abs(np.linalg.pinv(peak.basis)).max(axis=0))
            )
        self._unit = arb(peak._replace(basis=self._basis).log_mass).exp()
        self._untried = [other for other in Orientation if other is not orientation] if len(peak.point) > 1 else []
        self.spent = 0.0
        """The operations so far."""
        self._reach = np.full((len(peak.point), 2), 5.0)
        self._ridge = _Ridge(np.zeros(1), np.zeros((1, len(peak.point))), np.ones((1, len(peak.point))))
        self._step = _FIRST_STEP
        self._levels: list[_Sums] = []
        self._rounding: float | None = None
        self._widened = False
        self._fit()

    @property
    def size(self) -> arb:
        """About the integral of the absolute value."""
        return self._unit * self._levels[-1].size

    def ball(self) -> arb:
        value, size, lost = self._levels[-1]
        if not np.isfinite(size):
            return NAN
        if len(self._levels) < 3:
            return self._unit * arb(value, 4 * size + lost)
        if self._rounding is None:
            self._rounding = self._cell.rounding(self._peak)
        return self._unit * arb(value, self._error() + lost + 2 * self._rounding * size)

    def is_settled(self, goal: arb) -> bool:
        _, size, lost = self._levels[-1]
        if not np.isfinite(size):
            return not self._untried
        if self.size * 1e3 < goal:
            return True
        floor = lost * (not self._widened) + 4 * (self._rounding or 0) * size
        return len(self._levels) >= 3 and bool(self._error() <= floor or self._unit * (self._error() + lost) <= goal)

    def next_cost(self) -> float:
        points = float(np.prod(self._reach.sum(axis=1) * _STEP_RATIO / self._step + 1))
        return points * (self._cell.cost + _SHARE_COST * (len(self._peaks) - 1))

    def improved(self) -> "TrapezoidGrid":
        """This grid made finer, or if it converges badly the better of it and one of another orientation."""
        size = self._levels[-1].size
        is_slow = not np.isfinite(size) or (
            len(self._levels) >= _TRIAL_LEVELS and self._error() > _MOST_TRIAL_ERROR * size
        )
        if not (is_slow and self._untried):
            self._refine()
            return self
        rival = TrapezoidGrid(self._cell, self._peak, self._peaks, self._untried.pop(0))
        while len(rival._levels) < _TRIAL_LEVELS and rival.next_cost() < 4 * self.spent:
            rival._refine()
        best = rival if rival.ball().rad() < self.ball().rad() else self
        best._untried, best.spent = self._untried, self.spent + rival.spent
        return best

    def _refine(self) -> None:
        self._step /= _STEP_RATIO
        sums, profiles = self._summed(self._step)
        self._levels.append(sums)
        self._widened = self._widen(profiles, 1e-16 * sums.size)

    def _error(self) -> float:
        """The last change, or what the changes before it predict, so that no chance agreement is believed."""
        size = self._levels[-1].size or 1.0
        changes = np.abs(np.diff([level.value for level in self._levels[-4:]]))[::-1] / size
        if not (self._cell.decomposition.complete and self._peak.is_strict):
            return 6 * size * float(changes.max())
        is_exponential = len(changes) > 2 and changes[1] < min(changes[2] ** 1.25, changes[2] / 20)
        return 6 * size * float(max(changes[0], changes[1] ** (1.3 if is_exponential else 1)))

    def _fit(self) -> None:
        """Bend the grid along the ridge and widen it until its faces are negligible, and then trim it."""
        is_bent = self._orientation is Orientation.BENT
        for bends in count():
            step = max(_FIRST_STEP, float(self._reach.sum(axis=1).prod() / 2e5) ** (1 / len(self._reach)))
            sums, profiles = self._summed(step, bend=is_bent and bends < _MOST_BENDS)
            if not self._widen(profiles, 1e-16 * sums.size) and (bends >= _LEAST_BENDS or not is_bent):
                break
        sums, profiles = self._summed(step)
        for reach, profile, axis in zip(self._reach, profiles, self._axes(step), strict=True):
            if len(kept := axis[profile > 1e-17 * sums.size]):
                reach[:] = np.minimum(reach, np.maximum([-kept[0], kept[-1]], 0) + step)
        self._step, self._levels = step, [sums]

    def _widen(self, profiles: list[Array], negligible: float) -> bool:
        """Move out each face that is not negligible, and say whether there was one."""
        heavy = np.array([[profile[0], profile[-1]] for profile in profiles]) > negligible
        heavy &= self._reach < _FURTHEST_STEP
        self._reach[heavy] = self._reach[heavy] * 1.4 + 1
        return bool(heavy.any())

    def _axes(self, step: float) -> list[Array]:
        # No grid shares the centre with another, so that their errors are independent there too.
        shift = step * (len(self._levels) * 0.382 % 1)
        return [
            shift + step * np.arange(-np.ceil((low + shift) / step), np.ceil(high / step) + 1)
            for low, high in self._reach
        ]

    def _summed(self, step: float, bend: bool = False) -> tuple[_Sums, list[Array]]:
        """The sums on one grid, and the size that lies at each place along each of its axes."""
        axes = self._axes(step)
        centres, scales = self._ridge.at(axes[0])
        stretches = [(2 * np.sinh(axis / 2), np.log(step * np.cosh(axis / 2))) for axis in axes]
        self.spent += prod(map(len, axes)) * self._cell.cost
        value = blurred = 0.0
        slices = [np.zeros((len(axes[0]), size)) for size in [1, *map(len, axes[1:])]]
        for places in _blocks([len(axis) for axis in axes]):
            steps = np.column_stack([steps[at] for (steps, _), at in zip(stretches, places, strict=True)])
            widths = sum(widths[at] for (_, widths), at in zip(stretches, places, strict=True))
            widths += np.log(scales).sum(axis=1)[places[0]]
            free = self._peak.point + (centres[places[0]] + scales[places[0]] * steps) @ self._basis.T
            logs, signs, blur = self._cell.values(free)
            with np.errstate(all="ignore"):
                sizes = np.exp(logs + widths - self._peak.height + log_share(self._peak, self._peaks, free))
                value, blurred = value + float((signs * sizes).sum()), blurred + float((blur * sizes).sum())
            for each, at in zip(slices, [0, *places[1:]], strict=True):
                each += np.bincount(places[0] * each.shape[1] + at, sizes, each.size).reshape(each.shape)
        if bend:
            self._ridge = self._ridge.refitted(axes, slices, step)
        profiles = [slices[0][:, 0], *(each.sum(axis=0) for each in slices[1:])]
        faces = sum(float(profile[0] + profile[-1]) for profile in profiles) / step
        lost = 100 * faces + (blurred if blurred < 1e-12 else BLUR_MARGIN * blurred)
        return _Sums(value, float(profiles[0].sum()), lost), profiles


def log_share(own: LocalMaximum, peaks: list[LocalMaximum], free: Array) -> Array | float:
    """Smooth weights that sum to 1 over the peaks, each of which is near 1 at its own."""
    if len(peaks) == 1:
        return 0.0
    claims = [peak.height - 20 * np.log1p(peak.distances(free) / 40) for peak in peaks]
    claim = next(claim for claim, peak in zip(claims, peaks, strict=True) if peak is own)
    return np.asarray(claim - np.logaddexp.reduce(claims))


def _blocks(shape: list[int]) -> Iterator[tuple[np.ndarray, ...]]:
    """The places of a grid along each axis, a block of points at a time."""
    rows = 1 << 15
    for start in range(0, prod(shape), rows):
        yield np.unravel_index(np.arange(start, min(start + rows, prod(shape))), shape)
