"""The global maxima of a function of one variable, proved by interval branch and bound.

A panel is dropped when it is lower than a value already seen, or when the function is monotone on it (Hansen and
Walster, Global Optimization Using Interval Analysis).
"""

import heapq
from collections.abc import Sequence
from itertools import count

from flint import arb, ctx, fmpq

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import Rational, magnitude
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.numerics.budgets import JET_COST, SEARCH_BITS, Budget
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.optimise.curvature import Curvature
from exactbayes.numerics.optimise.maximum import Maximum, NoMaximum, UnprovedError
from exactbayes.numerics.pieces import Panel, Piece, parametrised, pieces_of
from exactbayes.numerics.quadrature.adaptive import size_in_bits

_MOST_ENUMERATED_COUNTS = 64
_FURTHEST_PLACE = 2**256


def maxima_on_a_line(program: Program, symbol: Symbol) -> list[Maximum]:
    """Candidates that hold every highest point. A density reaches the ends of its support, and both sides of a jump."""
    if not program.smooth and not symbol.whole:
        raise UnprovedError([symbol])
    pieces = pieces_of(program, symbol)
    with ctx.workprec(working_bits(SEARCH_BITS)):
        search = _BranchAndBound(SEARCH_BITS, Curvature(program.factors, symbol))
        ends = [] if symbol.whole else [end for piece in pieces for end in _ends(piece)]
        for end in ends:
            if end.height is None:
                return [end]
            search.note(enclose(end.height, SEARCH_BITS))
        survivors = search.run([piece.whole for piece in pieces])
        return [*search.failures, *ends, *(found for panel in _joined(survivors) for found in _maxima_in(panel))]


def has_a_pole(program: Program, symbol: Symbol) -> bool:
    """Whether a function of a real variable is proved to grow without bound at an end of one of its pieces."""
    with ctx.workprec(working_bits(SEARCH_BITS)):
        return any(end.height is None for piece in pieces_of(program, symbol) for end in _ends(piece))


class _BranchAndBound:
    """One best-first search, with the greatest height that is known to be reached."""

    def __init__(self, bits: int, curvature: Curvature | None = None) -> None:
        self._bits, self._curvature = bits, curvature
        self._level = arb(0)
        self.failures: list[Maximum] = []

    def note(self, value: arb) -> None:
        if value.is_finite():
            self._level = self._level.max(value.abs_lower())

    def run(self, panels: Sequence[Panel]) -> list[Panel]:
        """The narrow panels, or of a count the level ones, that may hold a highest point."""
        budget, serial = Budget(), count()
        waiting: list[tuple[float, int, Panel, arb, arb]] = []
        survivors: list[tuple[Panel, arb]] = []
        while panels or waiting:
            for panel in panels:
                if panel.piece.symbol.whole and panel.ends and panel.ends[1] - panel.ends[0] < _MOST_ENUMERATED_COUNTS:
                    survivors += self._tried(panel.piece, *map(int, panel.ends))
                    continue
                budget.spend(JET_COST * panel.piece.program.size)
                if panel.ends:
                    self.note(panel.piece.at(panel.piece.place(panel.halves()[0].stop or 0)))
                value, slope, _ = panel.jet()
                heapq.heappush(waiting, (-size_in_bits(value), -next(serial), panel, abs(value), slope))
            if not waiting:
                break
            _, _, panel, value, slope = heapq.heappop(waiting)
            panels = []
            if value < self._level or value.is_zero():
                continue
            if not budget:
                raise UnprovedError([panel.piece.symbol])
            if not panel.ends and (failure := _receding(panel, value)):
                self.failures.append(failure)
                if failure.height is None:
                    return []
                self.note(value)
            elif panel.ends and (slope.is_zero() or self._is_narrow(panel)):
                survivors.append((panel, value))
            elif slope > 0 or slope < 0:
                panels = _end_counts(panel)
            elif self._curvature and (side := self._curvature.sign_on(panel)):
                budget.spend(2 * JET_COST * panel.piece.program.size)
                panels = _narrowed_by_curvature(panel, value, side)
            else:
                panels = panel.halves()
        return [panel for panel, value in survivors if not value < self._level]

    def _tried(self, piece: Piece, start: int, stop: int) -> list[tuple[Panel, arb]]:
        """A few counts are quicker to try than to bound, and the bounds of a long mixture are loose."""
        heights = [(Panel(piece, n, n), abs(piece.at(arb(n)))) for n in range(start, stop + 1)]
        for _, height in heights:
            self.note(height)
        return [(panel, height) for panel, height in heights if not height.is_zero()]

    def _is_narrow(self, panel: Panel) -> bool:
        if panel.piece.symbol.whole:
            return False
        middle, radius = panel.extent()
        return bool(radius * arb(2) ** self._bits < abs(middle).max(arb(2) ** (-2 * self._bits)))


def _end_counts(panel: Panel) -> list[Panel]:
    """What is left of a panel that is highest at a finite end. The ends of a real's pieces are candidates already."""
    ends = (panel.start, panel.stop) if panel.piece.symbol.whole else ()
    return [Panel(panel.piece, end, end) for end in ends if end is not None]


def _narrowed_by_curvature(panel: Panel, value: arb, side: int) -> Sequence[Panel]:
    """The parts of a panel that may hold its top, where the logarithm is convex, for the side 1, or else concave."""
    piece = panel.piece
    # On a ray, a convex function that is bounded above falls, and a concave one that is bounded below rises.
    if side == 1:
        return _end_counts(panel) if panel.ends or value.is_finite() else panel.halves()
    if panel.ends:
        first, last = (piece.jet(piece.place(end), arb(0)).rate.real for end in panel.ends)
        return _end_counts(panel) if first < 0 or last > 0 else panel.halves()
    if value > 0:
        return [Panel(piece, _FURTHEST_PLACE, None) if panel.stop is None else Panel(piece, None, -_FURTHEST_PLACE)]
    return panel.halves()


def _grows(panel: Panel) -> bool:
    """Whether the size of the function tends to infinity at the end of its piece that a panel touches."""
    tail = panel.tail()
    return tail is not None and (tail[0].is_growing() or tail[0].scaled(-1).is_growing())


def _receding(panel: Panel, value: arb) -> Maximum | None:
    """The height that is approached at infinity, once it is plain that no finite place passes it."""
    factors = panel.piece.program.factors
    if _grows(panel):
        return Maximum(factors, {}, None, failure=NoMaximum.RECEDING)
    if magnitude(panel.finite_end) < _FURTHEST_PLACE:
        return None
    if not value > 0:
        raise UnprovedError([panel.piece.symbol])
    return Maximum(factors, {}, Approximate(lambda _: value), failure=NoMaximum.FLAT_OR_RECEDING)


def _at(piece: Piece, place: Scalar, t: Rational) -> Maximum:
    """The candidate at an exact place, whose coordinate is t."""

    def height(bits: int) -> arb:
        with ctx.workprec(working_bits(bits)):
            return abs(piece.at(piece.place(t)))

    return Maximum(piece.program.factors, {piece.symbol: place}, Approximate(height), {piece.symbol: place})


def _ends(piece: Piece) -> list[Maximum]:
    found = []
    for side, (end, t) in enumerate(((piece.low, piece.whole.start), (piece.high, piece.whole.stop))):
        if end is None or t is None:
            continue
        found.append(_at(piece, end, t))
        if not piece.at(piece.place(t)).is_finite():
            panel = piece.whole
            for _ in range(2 * SEARCH_BITS):
                panel = panel.halves()[side]
            if _grows(panel):
                return [Maximum(piece.program.factors, {}, None, failure=NoMaximum.UNBOUNDED)]
            if not (limit := abs(panel.jet().value)).is_finite():
                raise UnprovedError([piece.symbol])
            found[-1] = found[-1]._replace(height=Approximate(lambda _, known=limit: known))
    return found


def _joined(panels: list[Panel]) -> list[Panel]:
    """Panels of a real variable that touch, or all but touch, made into one."""
    joined: list[Panel] = []
    for panel in sorted(panels, key=lambda panel: (panel.extent()[0].mid(), panel.start)):
        last = joined[-1] if joined else None
        if last and last.piece is panel.piece and not panel.piece.symbol.whole and _is_near(last, panel):
            joined[-1] = Panel(panel.piece, last.start, panel.stop)
        else:
            joined.append(panel)
    return joined


def _is_near(left: Panel, right: Panel) -> bool:
    (left_middle, left_radius), (right_middle, right_radius) = left.extent(), right.extent()
    return bool(right_middle - left_middle < 16 * (left_radius + right_radius))


def _maxima_in(panel: Panel) -> list[Maximum]:
    piece, symbol, (value, slope, _) = panel.piece, panel.piece.symbol, panel.jet()
    start, stop = panel.ends or (fmpq(0), fmpq(0))
    if symbol.whole and stop - start < limits.TIES:
        return [_at(piece, n, n) for n in range(int(start), int(stop) + 1)]
    if slope.is_zero():
        middle = start if symbol.whole else (start + stop) / 2
        level = _at(piece, piece.origin.value + piece.scale.value * middle, middle)
        t, origin, step = parametrised((piece.low, piece.high), symbol.name, random=True)
        ridge = {symbol: origin + step * RationalFunction.of(t)} if panel == piece.whole and not symbol.whole else {}
        return [level._replace(failure=NoMaximum.FLAT, ridge=ridge)]
    if start == piece.whole.start or stop == piece.whole.stop:
        return []
    if not value.is_finite():
        raise UnprovedError([symbol])
    peak = _Peak(panel)
    constants = piece.program.approximates
    place = Approximate(lambda bits, *_: peak.place(bits), *constants)
    return [Maximum(piece.program.factors, {symbol: place}, Approximate(peak.height))]


class _Peak:
    """A peak inside a narrow panel, which is narrowed further when more bits are wanted."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self._bits = panel, SEARCH_BITS - 4

    def place(self, bits: int) -> arb:
        with ctx.workprec(working_bits(bits)):
            panel = self._narrowed(bits)
            return panel.piece.place(panel.start or 0).union(panel.piece.place(panel.stop or 0))

    def height(self, bits: int) -> arb:
        # The height is level at a peak, so half the bits of the place are enough.
        with ctx.workprec(working_bits(bits)):
            return abs(self._narrowed(bits // 2).jet().value)

    def _narrowed(self, bits: int) -> Panel:
        if bits > self._bits and (panels := _BranchAndBound(bits + 4).run([self._panel])):
            start, stop = min(each.start or 0 for each in panels), max(each.stop or 0 for each in panels)
            self._panel, self._bits = Panel(self._panel.piece, start, stop), bits
        return self._panel
