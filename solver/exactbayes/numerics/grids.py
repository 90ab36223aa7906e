"""Ever finer trapezoid sums around one peak, and the error that their differences support."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np
from flint import arb

from exactbayes.numerics.balls import NAN
from exactbayes.numerics.climbing import Summit
from exactbayes.numerics.floats import Array
from exactbayes.numerics.mapped import Mapped

_FIRST_STEP = 1.0
_STEP_RATIO = 1.45
_FURTHEST_STEP = 96


class _Sums(NamedTuple):
    value: float
    size: float
    lost: float
    """What the faces of the grid and of the cell may have left out."""


class Grid:
    """Trapezoid sums of the share of one peak, in coordinates t for which 2 sinh(t / 2) is steps of its basis."""

    def __init__(self, cell: Mapped, peak: Summit, peaks: list[Summit]) -> None:
        self._cell, self._peak, self._peaks = cell, peak, peaks
        self._unit = arb(peak.log_mass).exp()
        self._reach = np.full((len(peak.point), 2), 5.0)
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
        if not np.isfinite(size) or len(self._levels) < 3:
            return NAN if not np.isfinite(size) else self._unit * arb(value, 4 * size + lost)
        if self._rounding is None:
            self._rounding = self._cell.rounding(self._peak)
        return self._unit * arb(value, self._error() + lost + 2 * self._rounding * size)

    def is_settled(self, goal: arb) -> bool:
        _, size, lost = self._levels[-1]
        if not np.isfinite(size) or self.size * 1e3 < goal:
            return True
        floor = lost * (not self._widened) + 4 * (self._rounding or 0) * size
        return len(self._levels) >= 3 and bool(self._error() <= floor or self._unit * (self._error() + lost) <= goal)

    def next_cost(self) -> float:
        return float(np.prod(self._reach.sum(axis=1) * _STEP_RATIO / self._step + 1)) * self._cell.cost

    def refine(self) -> None:
        self._step /= _STEP_RATIO
        sums, profiles = self._summed(self._step)
        self._levels.append(sums)
        self._widened = self._widen(profiles, 1e-16 * sums.size)

    def _error(self) -> float:
        """The last change, or what the changes before it predict, so that no chance agreement is believed."""
        size = self._levels[-1].size or 1.0
        changes = np.abs(np.diff([level.value for level in self._levels[-4:]]))[::-1] / size
        if not (self._cell.layout.complete and self._peak.round):
            return 6 * size * float(changes.max())
        is_exponential = len(changes) > 2 and changes[1] < min(changes[2] ** 1.25, changes[2] / 20)
        return 6 * size * float(max(changes[0], changes[1] ** (1.3 if is_exponential else 1)))

    def _fit(self) -> None:
        """Widen the grid until its faces are negligible, and then trim it."""
        while True:
            step = max(_FIRST_STEP, float(self._reach.sum(axis=1).prod() / 2e5) ** (1 / len(self._reach)))
            sums, profiles = self._summed(step)
            if not self._widen(profiles, 1e-16 * sums.size):
                break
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

    def _summed(self, step: float) -> tuple[_Sums, list[Array]]:
        """The sums on one grid, and the size that lies at each place along each of its axes."""
        axes = self._axes(step)
        value = blurred = 0.0
        profiles = [np.zeros(len(axis)) for axis in axes]
        for places in _blocks([len(axis) for axis in axes]):
            steps = np.column_stack([(2 * np.sinh(axis / 2))[at] for axis, at in zip(axes, places, strict=True)])
            widths = sum(np.log(step * np.cosh(axis / 2))[at] for axis, at in zip(axes, places, strict=True))
            free = self._peak.point + steps @ self._peak.basis.T
            logs, signs, blur = self._cell.values(free)
            with np.errstate(all="ignore"):
                sizes = np.exp(logs + widths - self._peak.height + self._log_share(free))
                value, blurred = value + float((signs * sizes).sum()), blurred + float((blur * sizes).sum())
            for profile, at in zip(profiles, places, strict=True):
                profile += np.bincount(at, sizes, len(profile))
        faces = sum(float(profile[0] + profile[-1]) for profile in profiles) / step
        return _Sums(
            value, float(profiles[0].sum()), 100 * faces + (blurred if blurred < 1e-12 else 20 * blurred)
        ), profiles

    def _log_share(self, free: Array) -> Array | float:
        """Smooth weights that sum to 1 over the peaks, each of which is near 1 at its own."""
        if len(self._peaks) == 1:
            return 0.0
        claims = [peak.height - 20 * np.log1p(peak.distances(free) / 40) for peak in self._peaks]
        own = next(claim for claim, peak in zip(claims, self._peaks, strict=True) if peak is self._peak)
        return np.asarray(own - np.logaddexp.reduce(claims))


def _blocks(shape: list[int]) -> Iterator[tuple[np.ndarray, ...]]:
    """The places of a grid along each axis, a block of points at a time."""
    rows = 1 << 15
    for start in range(0, prod(shape), rows):
        yield np.unravel_index(np.arange(start, min(start + rows, prod(shape))), shape)
