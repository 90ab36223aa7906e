"""Local maximisation in floats, by Newton's method with a line search and finite differences.

The Hessian is made definite by taking the sizes of its eigenvalues (Nocedal and Wright, Numerical Optimization, chapter
3). This is a heuristic: it may miss a peak that no start lies near.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from exactbayes.numerics.evaluators.floats import Array

Height = Callable[[Array], Array]
"""The logarithm of a function at each row of an array."""

_STRIDES = 2.0 ** np.arange(-24, 9)
"""The multiples of a step that a line search tries."""

_MOST_STEPS = 120
_MOST_IDLE_STEPS = 14
_SAMPLED_POINTS = 1500


class LocalMaximum(NamedTuple):
    """Where an ascent ended. It `is_strict` if the Hessian there is negative definite.

    The columns of `basis` are then steps that each lose about 1/2 in height, like standard deviations. `blocking` is
    the row of the constraint that stopped the ascent, if one did.
    """

    point: Array
    basis: Array
    height: float
    is_strict: bool
    blocking: int | None = None

    @property
    def log_mass(self) -> float:
        """Laplace's approximation of the logarithm of the integral, but for a constant."""
        return self.height + float(np.linalg.slogdet(self.basis)[1])

    def distances(self, points: Array) -> Array:
        """The squared distance of each row, in steps of the basis."""
        return np.asarray((((points - self.point) @ np.linalg.pinv(self.basis, rcond=0).T) ** 2).sum(axis=1))

    def triangular(self, is_location: Sequence[bool]) -> "LocalMaximum":
        """The same peak with a basis in which no step along a location moves a spread.

        Far out, a location ranges over many times its width at the peak, and would drag the spread along.
        """
        order = np.argsort(is_location, kind="stable")
        basis = np.empty_like(self.basis)
        basis[order] = np.linalg.qr(self.basis[order].T)[1].T
        return self._replace(basis=basis)


class Constraints(NamedTuple):
    """The planes `normals @ x + offsets = 0`, across which the function is not smooth."""

    normals: Array
    offsets: Array

    def levels(self, point: Array) -> Array:
        return self.normals @ point + self.offsets


def noise(height: float) -> float:
    """A difference of heights below which floats cannot be trusted."""
    return 1e-13 * max(abs(height), 10)


def newton_ascent(
    height: Height, point: Array, basis: Array, constraints: Constraints | None = None, tolerance: float = 0.0
) -> LocalMaximum:
    """Go uphill within the span of `basis`, until a peak or a constraint is reached or nothing is gained.

    Heights that are dear and rough come with a `tolerance`: the difference between two that does not matter.
    """
    constraints = constraints or Constraints(np.zeros((0, len(point))), np.zeros(0))
    here, idle = float(height(point[None])[0]), 0
    with np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS if basis.size else 0):
            rooms = np.abs(constraints.levels(point)) / np.abs(constraints.normals @ basis).max(axis=1)
            spacing = max(1e-3, 3 * tolerance**0.5, 1e-6 * abs(here) ** 0.5)
            if len(rooms) and rooms.min() < 1e-3 * spacing:
                return LocalMaximum(point, basis, here, False, int(rooms.argmin()))
            slope, curvature = _differences(height, point, basis, min(spacing, rooms.min(initial=np.inf) / 3))
            if not np.all(np.isfinite(curvature)):
                basis, idle = basis / 30, idle + 1
            else:
                bends, axes = np.linalg.eigh(-curvature)
                change = axes / np.sqrt(np.clip(np.abs(bends), 1e-2, 1e12))
                basis, slope = basis @ change, slope @ change
                is_strict = bool(bends[0] > 0.5 and bends[-1] < 2)
                steps = [basis @ slope, *([basis[:, 0], -basis[:, 0]] if bends[0] < 0 else [])]
                if is_strict and slope @ slope < max(100 * noise(here), 5 * tolerance):
                    return LocalMaximum(point + steps[0], basis, here + slope @ slope / 2, True)
                if is_strict and not len(rooms):
                    there = float(height((point + steps[0])[None])[0])
                    # A step that gains about what its parabola promises needs no search.
                    if 0.8 < 2 * (there - here) / (slope @ slope) < 1.2:
                        point, here = point + steps[0], there
                        continue
                best, there, blocking = _line_search(height, point, steps, constraints)
                idle = 0 if there > here + max(noise(here), tolerance) else idle + 1
                if there > here:
                    point, here = best, there
                    if blocking is not None or here == np.inf:
                        return LocalMaximum(point, basis, here, False, blocking)
                if idle and is_strict:
                    return LocalMaximum(point, basis, here, True)
            if idle > _MOST_IDLE_STEPS:
                break
    return LocalMaximum(point, basis, here, not basis.size)


def scattered(dimensions: int) -> Array:
    """Points on many scales around the origin, the same on every run."""
    random = np.random.default_rng(0)
    scales = random.choice([0.3, 1, 1, 2, 3, 8], size=(_SAMPLED_POINTS, 1))
    shifts = random.choice([0, 0, 0, -2, -5], size=(_SAMPLED_POINTS, 1))
    return np.asarray(random.standard_normal((_SAMPLED_POINTS, dimensions)) * scales + shifts)


def _differences(height: Height, point: Array, basis: Array, spacing: float) -> tuple[Array, Array]:
    """The gradient and the Hessian, in steps of the basis."""
    size = basis.shape[1]
    steps = basis.T * spacing
    rows, columns = np.triu_indices(size, 1)
    offsets = np.concatenate([steps, steps[rows] + steps[columns]])
    values = height(point + np.concatenate([offsets, -offsets, np.zeros((1, len(point)))]))
    ahead, behind = np.split(values[:-1] - values[-1], 2)
    bends = (ahead + behind) / spacing**2
    curvature = np.diag(bends[:size])
    curvature[rows, columns] = curvature[columns, rows] = (bends[size:] - bends[rows] - bends[columns]) / 2
    return (ahead - behind)[:size] / (2 * spacing), curvature


def _line_search(
    height: Height, point: Array, steps: list[Array], constraints: Constraints
) -> tuple[Array, float, int | None]:
    """The highest of many places along some steps, its height, and the constraint that it lies on."""
    places: list[Array] = []
    owners: list[int | None] = []
    for step in steps:
        crossings = -constraints.levels(point) / (constraints.normals @ step)
        ahead = np.flatnonzero((crossings > 0) & (crossings <= _STRIDES[-1]))
        places.append(point + np.concatenate([crossings[ahead] * (1 - 1e-9), _STRIDES])[:, None] * step)
        owners += [*map(int, ahead), *[None] * len(_STRIDES)]
    tried = np.concatenate(places)
    heights = np.fmax(height(tried), -np.inf)
    best = int(heights.argmax())
    return tried[best], float(heights[best]), owners[best]
