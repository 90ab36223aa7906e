"""The refinement of a local maximum from floats to any precision. Its error is estimated from the last step."""

from typing import Any

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.equations import linear_zero
from exactbayes.algebra.scalars import Scalar, substitute, symbols_of
from exactbayes.numerics.budgets import SEARCH_BITS, Budget
from exactbayes.numerics.evaluators.enclosures import BallArrayEvaluator, BallEvaluator
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.optimise.active_set import ActiveSet, ConstrainedMaximum
from exactbayes.numerics.optimise.maximum import Maximum

_EXIT_STEP = 2.0**-30
# Less than the square of that step, and more than the rounding of its direction.
_LEAST_FALL = 2.0**-72

_balls = np.frompyfunc(arb, 1, 1)


def refined(problem: ActiveSet, ascent: ConstrainedMaximum) -> Maximum | None:
    """The candidate where an ascent ended, or None unless the function falls away from there in every direction."""
    with ctx.workprec(working_bits(SEARCH_BITS)):
        return _Refinement(problem, ascent).maximum()


class _Refinement:
    """A local maximum to any precision, by the chord method: the Hessian from floats, and gradients from balls."""

    def __init__(self, problem: ActiveSet, ascent: ConstrainedMaximum) -> None:
        self._problem, self._found = problem, ascent
        self._face: dict[Symbol, Scalar] = {}
        for row in ascent.sides:
            symbols = sorted(symbols_of(form := substitute(problem.planes[row].form, self._face)))
            if symbols and (zero := linear_zero(form, symbols[-1])) is not None:
                solved = {symbols[-1]: zero}
                self._face = {symbol: substitute(value, solved) for symbol, value in self._face.items()} | solved
        self._free = [x for x in problem.variables if x not in self._face]
        rows = list(map(problem.variables.index, self._free))
        self._point, self._basis = _balls(ascent.peak.point[rows]), _balls(ascent.peak.basis[rows])
        self._defined = {x: problem.program.scalar(value) for x, value in self._face.items()}
        self._error = arb(1 if self._basis.size else 0)
        self._budget = Budget()

    def maximum(self) -> Maximum | None:
        if not (self._found.peak.is_strict and self._settle(SEARCH_BITS) and self._falls_off_the_face()):
            return None
        found = {symbol: self._coordinate(row) for row, symbol in enumerate(self._free)}
        point = found | {symbol: substitute(value, found) for symbol, value in self._face.items()}
        return Maximum(self._problem.program.factors, point, Approximate(self._height), self._face)

    def _height(self, bits: int) -> arb:
        with ctx.workprec(working_bits(bits)):
            self._settle(bits // 2)
            return (self._log_at(self._whole(self._point), self._found.sides) + arb(0, 4 * self._error**2)).exp()

    def _coordinate(self, row: int) -> Approximate:
        def enclose(bits: int) -> arb:
            with ctx.workprec(working_bits(bits)):
                self._settle(bits)
                return self._point[row] + arb(0, 1) * np.abs(self._basis[row]).sum() * self._error

        return Approximate(enclose, estimated=True)

    def _settle(self, bits: int) -> bool:
        """Step until the error, in steps of the basis, is below 2^-bits. False if this is no strict maximum."""
        spacing = arb(2) ** -(bits // 2 + 16)
        steps = self._basis * spacing
        while self._error > arb(2) ** -(bits + 4) and self._budget:
            around = self._point[:, None] + np.column_stack([0 * self._point, steps, -steps])
            self._budget.spend(around.shape[1] * self._problem.program.size / 4)
            logs = self._log_at(self._whole(around), self._found.sides, BallArrayEvaluator)
            ahead, behind = np.split(logs[1:] - logs[0], 2)
            if not all(0.4 < bend < 2.5 for bend in -(ahead + behind) / spacing**2):
                return False
            slopes = (ahead - behind) / (2 * spacing)
            error = max(slope.abs_upper() for slope in slopes)
            if not 2 * error < self._error:
                return False
            self._point = np.array([ball.mid() for ball in self._point + self._basis @ slopes])
            self._error = error.max(arb(2) ** -(bits + 8))
        return True

    def _falls_off_the_face(self) -> bool:
        """Whether each step off one of the planes, too short for floats to judge, loses height."""
        point, variables = self._whole(self._point), self._problem.variables
        here = self._log_at(point, self._found.sides)
        for direction, kept in self._problem.exits(self._found.sides):
            moved = {x: point[x] + _EXIT_STEP * float(d) for x, d in zip(variables, direction, strict=True)}
            inside = not any(
                (x.range.low is not None and moved[x] < x.range.low)
                or (x.range.high is not None and moved[x] > x.range.high)
                for x in variables
            )
            if inside and self._log_at(moved, kept) > here - _LEAST_FALL:
                return False
        return True

    def _whole(self, coordinates: Any) -> dict[Symbol, Any]:
        """A point of the face, or an array of them, from the free coordinates."""
        free = dict(zip(self._free, coordinates, strict=True))
        evaluator = BallArrayEvaluator(free, {})
        return free | {x: evaluator(node) for x, node in self._defined.items()}

    def _log_at(self, point: dict[Symbol, Any], sides: dict[int, int], kind: type = BallEvaluator) -> Any:
        return np.log(abs(kind(point, self._problem.decided(sides))(self._problem.program.root)))
