"""Local maximisation with linear bounds and kinks, by an active-set method.

An ascent that meets a plane goes on within it, and leaves it again only if that gains height (Nocedal and Wright,
Numerical Optimization, chapter 16). So a maximum on a kink, such as a coefficient that a Laplace prior holds at 0, is
found exactly there.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, enclose, polynomial_in, symbols_of
from exactbayes.numerics.evaluators.floats import FLOAT_BITS, Array, float_ends
from exactbayes.numerics.evaluators.nodes import Decided, Node
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.evaluators.vectorised import logs_and_signs
from exactbayes.numerics.free_coordinates import from_free
from exactbayes.numerics.newton import Constraints, LocalMaximum, newton_ascent, noise, scattered

_PATH_FRACTIONS = np.linspace(0, 0.99, 12)
_MOST_EXIT_ORDERS = 12
_MOST_SET_CHANGES = 400
_ZERO_TOLERANCE = 1e-10
_RELEASE_STEPS = 2.0 ** np.arange(-44, 20, 2)


class Plane(NamedTuple):
    """A linear constraint, `form = 0`. `test` is its node, or None for an end of a variable's range."""

    form: Scalar
    test: Node | None


class ConstrainedMaximum(NamedTuple):
    """A local maximum, and for each active constraint the side whose formula holds there."""

    peak: LocalMaximum
    sides: dict[int, int]


class ActiveSet:
    """The problem of maximising the logarithm of a program, within the ranges of its variables."""

    def __init__(self, program: Program, variables: Sequence[Symbol]) -> None:
        self.program, self.variables = program, variables
        self._low, self._high = np.array([float_ends(*x.range[:2]) for x in variables]).T
        planes = [Plane(form, test) for test, form in program.switches.items() if symbols_of(form)]
        planes += [
            Plane(RationalFunction.of(x) - end, None) for x in variables for end in x.range[:2] if end is not None
        ]
        rows = [(plane, row) for plane in planes if (row := _coefficients(plane.form, variables)) is not None]
        self.planes = [plane for plane, _ in rows]
        matrix = np.array([row for _, row in rows]).reshape(len(rows), len(variables) + 1)
        self._constraints = Constraints(matrix[:, :-1], matrix[:, -1])

    def decided(self, sides: dict[int, int]) -> Decided:
        return {test: side for row, side in sides.items() if (test := self.planes[row].test)}

    def height(self, points: Array, sides: dict[int, int] | None = None) -> Array:
        root, size = self.program.root, self.program.size
        logs, _ = logs_and_signs(root, size, self.variables, points, self.decided(sides or {}))
        return np.where(np.all((self._low <= points) & (points <= self._high), axis=1), np.fmax(logs, -np.inf), -np.inf)

    def scattered(self) -> Array:
        """Points on many scales within the ranges."""
        with np.errstate(all="ignore"):
            return from_free(scattered(len(self.variables)), self._low, self._high).values

    def ascents(self, starts: Array) -> Iterator[ConstrainedMaximum]:
        """An ascent from each start, highest first, unless a straight path rises from it to an earlier end."""
        heights = self.height(starts)
        starts = starts[np.argsort(-heights, kind="stable")[: np.count_nonzero(heights > -np.inf)]]
        while len(starts):
            ascent = self.ascend(starts[0])
            yield ascent
            peak, starts = ascent.peak, starts[1:]
            paths = starts[:, None] + _PATH_FRACTIONS[:, None] * (peak.point - starts)[:, None]
            along = self.height(paths.reshape(-1, len(peak.point))).reshape(len(starts), len(_PATH_FRACTIONS))
            starts = starts[np.any(along[:, 1:] < along[:, :-1] - 100 * noise(peak.height), axis=1)]

    def ascend(self, point: Array) -> ConstrainedMaximum:
        """Go uphill from a point, adding and releasing constraints, until no way leads further up."""
        sides: dict[int, int] = {}
        for _ in range(_MOST_SET_CHANGES):
            basis = self._along(list(sides))
            crossed = np.flatnonzero(np.abs(self._constraints.normals @ basis).sum(axis=1) > _ZERO_TOLERANCE)
            constraints = Constraints(self._constraints.normals[crossed], self._constraints.offsets[crossed])
            peak = newton_ascent(partial(self.height, sides=sides), point, basis, constraints)
            if peak.blocking is not None:
                point, sides = self._activated(peak.point, sides, int(crossed[peak.blocking]))
            elif released := self._release(peak, sides):
                point, sides = released
            else:
                return ConstrainedMaximum(peak, sides)
        return ConstrainedMaximum(peak._replace(is_strict=False), sides)

    def exits(self, sides: dict[int, int]) -> Iterator[tuple[Array, dict[int, int]]]:
        """Directions that leave a plane, each with the planes that it stays on."""
        rows = list(sides)
        # Where more planes meet than are needed, each choice among them gives other directions.
        spare = bool(rows) and np.linalg.matrix_rank(self._constraints.normals[rows]) < len(rows)
        for first in range(min(len(rows), _MOST_EXIT_ORDERS) if spare else min(len(rows), 1)):
            chosen: list[int] = []
            for row in rows[first:] + rows[:first]:
                if not spare or np.linalg.matrix_rank(self._constraints.normals[[*chosen, row]]) > len(chosen):
                    chosen.append(row)
            for direction in np.linalg.pinv(self._constraints.normals[chosen]).T:
                direction = np.where(np.abs(direction) < _ZERO_TOLERANCE * np.abs(direction).max(), 0.0, direction)
                kept = {
                    row: side
                    for row, side in sides.items()
                    if abs(self._constraints.normals[row] @ direction) < _ZERO_TOLERANCE
                }
                yield from ((direction, kept), (-direction, kept))

    def _release(self, peak: LocalMaximum, sides: dict[int, int]) -> tuple[Array, dict[int, int]] | None:
        for direction, kept in self.exits(sides):
            points = peak.point + _RELEASE_STEPS[:, None] * direction
            heights = self.height(points, kept)
            if heights.max() > peak.height + 10 * noise(peak.height):
                return points[heights.argmax()], kept
        return None

    def _along(self, rows: list[int]) -> Array:
        """A basis of the directions that stay on some planes."""
        if not rows:
            return np.eye(len(self.variables))
        normals = self._constraints.normals[rows]
        basis = np.linalg.svd(normals)[2][np.linalg.matrix_rank(normals) :].T
        return np.where(np.abs(basis) < _ZERO_TOLERANCE / 1000, 0.0, basis)

    def _activated(self, point: Array, sides: dict[int, int], blocking: int) -> tuple[Array, dict[int, int]]:
        """The nearest point on one more plane, and all the planes that it then lies on."""
        rows, before = [*sides, blocking], self._constraints.levels(point)
        normals, offsets = self._constraints
        point = point - np.linalg.lstsq(normals[rows], before[rows], rcond=None)[0]
        fixed = np.abs(normals @ self._along(rows)).sum(axis=1) <= _ZERO_TOLERANCE
        touched = np.abs(self._constraints.levels(point)) <= _ZERO_TOLERANCE * (
            np.abs(offsets) + np.abs(normals) @ np.abs(point)
        )
        rows = [*dict.fromkeys([*rows, *map(int, np.flatnonzero(fixed & touched))])]
        for row in rows:
            if len(axes := np.flatnonzero(normals[row])) == 1:
                point[axes[0]] = -offsets[row] / normals[row, axes[0]]
        return point, {row: sides.get(row, 1 if before[row] >= 0 else -1) for row in rows}


def _coefficients(form: Scalar, variables: Sequence[Symbol]) -> Array | None:
    """The normal, of length 1, and then the offset of a linear form. None for any other."""
    if not symbols_of(form) <= set(variables) or (terms := polynomial_in(form, variables, 1)) is None:
        return None
    row = np.zeros(len(variables) + 1)
    for places, coefficient in terms.items():
        row[places[0] if places else -1] = float(enclose(coefficient, FLOAT_BITS))
    return np.asarray(row / np.linalg.norm(row[:-1]))
