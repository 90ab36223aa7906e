"""The mode of a variable whose marginal has no formula, so that each of its values costs an integral or a sum.

For a count, a stretch is ruled out when all of it has less mass than one value has. For a real, bounds on the joint
density rule out all but the tops of the highest peaks, unless it is log-concave, when the marginal is too (Prékopa,
1973). A peak is then located as a root of the slope.
"""

import heapq
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import count

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import NDArray

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol, from_scipy
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.algebra.signs import sign
from exactbayes.numerics.budgets import ROUGH_BITS, SEARCH_BITS
from exactbayes.numerics.curves import Curve
from exactbayes.numerics.evaluators.boxes import BoxBounds
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.optimise.coordinates import scales_of
from exactbayes.numerics.optimise.maximum import Maximum, UnprovedError
from exactbayes.numerics.optimise.subdivision import Boxes, Subdivision, widest_side, with_slopes
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.quadrature.adaptive import size_in_bits
from exactbayes.numerics.roots import rising_root

_MOST_MASSES = 300
_MARGINS = (0.001, 0.03)
"""How far apart the bounds on the log marginal may be on the stretches left: for one integral, and for more."""
_SLACK = 0.1
"""A bound that slopes is worth this much more than a level one, since slopes cancel."""
_MOST_CUTS = 40
_PLACES = 12
_INSET = fmpq(1, 2**24)

_exprel = from_scipy("exprel")

Span = tuple[Rational, Rational]


def most_probable_counts(symbol: Symbol, mass: Callable[[int | None, int | None], Scalar]) -> list[int]:
    """Every mode of a count, from the `mass` between two ends, of which None is no bound."""
    serial = count()
    low, high = (None if end is None else int(end) for end in limits_of(symbol))
    waiting: list[tuple[float, int, int | None, int | None, Scalar]] = [(0, next(serial), low, high, mass(low, high))]
    best: list[int] = []
    level: Scalar = 0
    while waiting:
        _, _, low, high, weight = heapq.heappop(waiting)
        if weight == 0 or enclose(weight, ROUGH_BITS) < enclose(level, ROUGH_BITS):
            continue
        if low is not None and low == high:
            if (side := sign(weight - level)) is None:
                raise UnprovedError([symbol], "two values are too close in mass to tell apart, and no tie is proved")
            if side > 0:
                best, level = [low], weight
            elif side == 0:
                best.append(low)
            continue
        cut = _cut(low, high)
        for start, stop in ((low, cut), (cut + 1, high)):
            if (number := next(serial)) > _MOST_MASSES:
                raise UnprovedError([symbol], "its mass has no formula, and is spread over too many values")
            part = mass(start, stop)
            heapq.heappush(waiting, (-float(enclose(part, ROUGH_BITS)), number, start, stop, part))
    return sorted(best)


def _cut(low: int | None, high: int | None) -> int:
    if low is None:
        return -1 if high is None else high - abs(high) - 1
    return low + abs(low) if high is None else (low + high) // 2


def tallest_spans(factors: Sequence[Kernel], symbol: Symbol, others: Sequence[Symbol]) -> list[Span]:
    """Stretches of a real variable outside which the integral of a product over the others is not at its highest."""
    logged = scales_of(factors, [symbol, *others])
    jacobians = [Kernel.of(RationalFunction.of(x)) for x in logged if x != symbol]
    space = Subdivision([*factors, *jacobians], [symbol, *others], logged)
    margin = _MARGINS[0] if len(others) == 1 else _MARGINS[1]
    is_other = np.arange(len(others) + 1) > 0
    boxes, level, tops = space.domain, -np.inf, list[tuple[float, float, float]]()
    with np.errstate(all="ignore"):
        while boxes.size:
            if not space:
                raise UnprovedError([symbol])
            bounds = space.bounds(boxes.lows, boxes.highs, is_other)
            boxes, least, envelope = _integrals(space, boxes, bounds)
            most = np.logaddexp(envelope[0], envelope[-1]) - np.log(2)
            # The boxes that share their side along the variable make up a panel.
            starts, panels = np.unique(boxes.lows[:, 0], return_inverse=True)
            floors = _log_sums(least, panels)[panels]
            ceilings = np.max([_log_sums(logs, panels) for logs in envelope], axis=0)[panels]
            level = max(level, floors.max())
            sides = np.column_stack([space.values(boxes.lows)[:, 0], space.values(boxes.highs)[:, 0], ceilings])
            is_short = (boxes.cuts[:, 0] > _MOST_CUTS) & (ceilings < level + margin)
            is_settled = ((ceilings < floors + margin) | is_short) & np.isfinite(sides).all(axis=1)
            tops += map(tuple, np.unique(sides[is_settled], axis=0).tolist())
            is_open = ~is_settled & (ceilings >= level) & (most > -np.inf)
            gaps = np.where(most < np.inf, np.exp(most - ceilings) - np.exp(least - ceilings), 1.0)
            is_across = widest_side(boxes) == 0
            is_cut = np.bincount(panels, gaps * np.where(is_across, 2, -1)) >= 0
            mean_gaps = np.bincount(panels, gaps) / np.bincount(panels)
            is_loose = (gaps >= mean_gaps[panels] / 2) & ~(is_across & is_cut[panels])
            boxes = boxes.chosen(is_open & ~is_loose).joined(space.halved(boxes.chosen(is_open & is_loose), is_other))
            is_wide = np.isin(boxes.lows[:, 0], starts[is_cut])
            boxes = boxes.chosen(~is_wide).joined(space.cut(boxes.chosen(is_wide), np.zeros(is_wide.sum(), int)))
    return _joined(sorted((start, stop) for start, stop, ceiling in tops if ceiling >= level), symbol)


def _integrals(space: Subdivision, boxes: Boxes, bounds: BoxBounds) -> tuple[Boxes, Array, Array]:
    """Bounds on the logarithm of each box's integral: from below at mid-panel, and from above there and at both ends.

    They integrate the mean value form, so slopes cancel and the error is of second order. Between those three places
    the upper bound is convex, and so is a sum of them. The boxes are given the slopes that do not cancel.
    """
    anchors, (down, up) = space.anchors(boxes.lows, boxes.highs), bounds.gradient
    before, after = anchors - boxes.lows, boxes.highs - anchors

    def spread(ahead: Array, behind: Array) -> Array:
        lengths = after * _exprel(ahead * after) + before * _exprel(-behind * before)
        return np.asarray(np.log(np.where(space.whole, 1.0, lengths))[:, 1:].sum(axis=1))

    least, middle = bounds.at_anchor.low + spread(down, up), bounds.at_anchor.high + spread(up, down)
    envelope = np.array([middle - (down * before)[:, 0], middle, middle + (up * after)[:, 0]])
    holds = ~bounds.jumps & np.isfinite(envelope).all(axis=0) & (boxes.lows == boxes.highs)[:, space.whole].all(axis=1)
    is_tighter = holds & (envelope.max(axis=0) <= bounds.log.high + _SLACK)
    slopes = np.where(is_tighter[:, None], up - down, with_slopes(boxes, bounds).slopes)
    least = np.fmax(np.where(holds, least, -np.inf), bounds.log.low)
    return boxes._replace(slopes=slopes), least, np.where(is_tighter, envelope, bounds.log.high)


def _log_sums(logs: Array, panels: NDArray[np.intp]) -> Array:
    sums = np.full(int(panels.max()) + 1, -np.inf)
    np.logaddexp.at(sums, panels, logs)
    return sums


def _joined(ends: Sequence[tuple[float, float]], symbol: Symbol) -> list[Span]:
    spans: list[list[float]] = []
    for start, stop in ends:
        if spans and start <= spans[-1][1]:
            spans[-1][1] = stop
        else:
            spans.append([start, stop])
    return [clipped(symbol, *(fmpq(*end.as_integer_ratio()) for end in span)) for span in spans]


def clipped(symbol: Symbol, start: Rational, stop: Rational) -> Span:
    """A stretch, with an end that is beyond the variable's range, or within rounding of it, moved onto it."""
    low, high = limits_of(symbol)
    near = (stop - start) * _INSET
    start = low if low is not None and start < low + near else start
    return start, high if high is not None and stop > high - near else stop


def peaks_in(curve: Curve, factors: Sequence[Kernel], span: Span) -> list[Maximum]:
    """The local maxima of a marginal density on a stretch that is no wider than the top of a peak or two."""
    symbol, (start, stop) = curve.symbol, span
    height = cache(lambda x, bits: abs(curve.height(arb(x), bits)))
    shares = [_INSET, *(fmpq(k, _PLACES) for k in range(1, _PLACES)), 1 - _INSET]
    places = [start + (stop - start) * share for share in shares]
    found = []
    with ctx.workprec(working_bits(SEARCH_BITS)):
        heights = [height(x, ROUGH_BITS) for x in places]
        for at, here in enumerate(heights):
            before, after = max(at - 1, 0), min(at + 1, _PLACES)
            is_passed = heights[before].mid() > here.mid() or (at < after and heights[after].mid() >= here.mid())
            if is_passed or not here > 0:
                continue
            if not (heights[max(at - 2, 0)] < here or heights[min(at + 2, _PLACES)] < here):
                raise UnprovedError([symbol], "its density has no formula, and may be level at the top")
            place: Scalar = curve.number(partial(_located, height, places[before], places[after]))
            if at in (0, _PLACES):
                closer = places[at] + (span[at > 0] - places[at]) / 2
                if height(closer, SEARCH_BITS) > height(places[at], SEARCH_BITS):
                    if not height(closer, SEARCH_BITS) < here * (1 + arb(2) ** -12):
                        raise UnprovedError([symbol], "its density has no formula, and may grow without bound")
                    if (place := span[at > 0]) not in limits_of(symbol):
                        continue
            found.append(Maximum(factors, {symbol: place}, Approximate(partial(_top, height, place, places))))
    return found


def _top(height: Callable[[fmpq, int], arb], place: Scalar, places: Sequence[fmpq], bits: int) -> arb:
    """The height at a peak, from those on the two sides of its ball."""
    ball = enclose(place, min(bits, SEARCH_BITS) // 2)
    ends = [min(max(end.fmpq(), places[0]), places[-1]) for end in (ball.lower(), ball.upper())]
    return height(ends[0], min(bits, SEARCH_BITS)).union(height(ends[1], min(bits, SEARCH_BITS))) * arb(1, 4 * _INSET)


def _located(height: Callable[[fmpq, int], arb], before: fmpq, after: fmpq, bits: int) -> arb:
    # Differences over a step h are off by h^2, and blurred by the error of the heights over h.
    finer = bits * 3 // 2 + 8
    with ctx.workprec(working_bits(finer)):
        middle = height((before + after) / 2, finer)
        known = min(finer, middle.rel_accuracy_bits())
        # The step suits the width of the peak, of which these ends may span only the top.
        bend = abs(height(before, ROUGH_BITS) * height(after, ROUGH_BITS) / middle**2 - 1).upper()
        wider = max(-int(size_in_bits(bend)) // 2 - 1, 0) if bend > 0 and bend.is_finite() else 0
        step = (after - before) / 2 ** max(known // 3 + 3 - wider, 3)
        first = rising_root(partial(_fall, height, finer, (before, after), step), before, after, bits)
        fall = partial(_fall, height, finer, (before, after), step / 2)
        hints = [(x, fall(x)) for x in (min(first.mid().fmpq() + step, after), first.mid().fmpq())]
        second = rising_root(fall, before, after, bits, hints)
        return second + arb(0, abs(second - first).upper())


def _fall(height: Callable[[fmpq, int], arb], bits: int, ends: tuple[fmpq, fmpq], step: fmpq, x: fmpq) -> arb:
    """How much the logarithm of the density falls from a step before a place to a step after it."""
    before, after = height(max(x - step, ends[0]), bits), height(min(x + step, ends[1]), bits)
    if before > 0 and after > 0:
        return (before / after).log()
    return arb(1 if before > after or (not before < after and 2 * x > sum(ends)) else -1)
