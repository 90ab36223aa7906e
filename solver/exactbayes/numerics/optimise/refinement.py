"""The refinement of a local maximum from floats to any precision. Its error is estimated from the last step."""

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.equations import linear_zero
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, substitute, symbols_of
from exactbayes.numerics.budgets import SEARCH_BITS, Budget
from exactbayes.numerics.evaluators.enclosures import BallEvaluator
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.optimise.active_set import ActiveSet, ConstrainedMaximum
from exactbayes.numerics.optimise.maximum import Maximum

_EXIT_STEP = 2.0**-30
# Less than the square of that step, and more than the rounding of its direction.
_LEAST_FALL = 2.0**-72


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
        self._free = {x: row for row, x in enumerate(problem.variables) if x not in self._face}
        self._point = {x: arb(float(ascent.peak.point[row])) for x, row in self._free.items()}
        self._error = arb(1)
        self._budget = Budget()

    def maximum(self) -> Maximum | None:
        if not (self._found.peak.is_strict and self._settle(SEARCH_BITS) and self._falls_off_the_face()):
            return None
        found = {symbol: self._coordinate(symbol) for symbol in self._free}
        point = found | {symbol: substitute(value, found) for symbol, value in self._face.items()}
        return Maximum(self._problem.program.factors, point, Approximate(self._height), self._face)

    def _height(self, bits: int) -> arb:
        with ctx.workprec(working_bits(bits)):
            self._settle(bits // 2)
            return (self._log_at(self._whole(self._point), self._found.sides) + arb(0, 4 * self._error**2)).exp()

    def _coordinate(self, symbol: Symbol) -> Approximate:
        def enclose(bits: int) -> arb:
            with ctx.workprec(working_bits(bits)):
                self._settle(bits)
                width = float(np.abs(self._found.peak.basis[self._free[symbol]]).sum())
                return self._point[symbol] + arb(0, width) * self._error

        return Approximate(enclose, estimated=True)

    def _settle(self, bits: int) -> bool:
        """Step until the error, in steps of the basis, is below 2^-bits. False if this is no strict maximum."""
        spacing = arb(2) ** -(bits // 2 + 16)
        columns = self._found.peak.basis.T
        while self._error > arb(2) ** -(bits + 4) and self._budget:
            here, slopes = self._log_along(columns.sum(axis=0), arb(0)), []
            for column in columns:
                ahead, behind = self._log_along(column, spacing), self._log_along(column, -spacing)
                if not 0.4 < (2 * here - ahead - behind) / spacing**2 < 2.5:
                    return False
                slopes.append((ahead - behind) / (2 * spacing))
            error = max((slope.abs_upper() for slope in slopes), default=arb(0))
            if not 2 * error < self._error:
                return False
            for column, slope in zip(columns, slopes, strict=True):
                self._point = self._moved(column, slope)
            self._error = error.max(arb(2) ** -(bits + 8)) if slopes else arb(0)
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

    def _moved(self, column: Array, distance: arb) -> dict[Symbol, arb]:
        return {x: (self._point[x] + distance * float(column[row])).mid() for x, row in self._free.items()}

    def _whole(self, free: dict[Symbol, arb]) -> dict[Symbol, arb]:
        """A point of the face, from its free coordinates."""
        defined = {
            x: v.ball(ctx.prec, free) if isinstance(v, RationalFunction) else arb(v) for x, v in self._face.items()
        }
        return free | defined

    def _log_along(self, column: Array, distance: arb) -> arb:
        return self._log_at(self._whole(self._moved(column, distance)), self._found.sides)

    def _log_at(self, point: dict[Symbol, arb], sides: dict[int, int]) -> arb:
        self._budget.spend(self._problem.program.size / 4)
        return abs(BallEvaluator(point, self._problem.decided(sides))(self._problem.program.root)).log()
