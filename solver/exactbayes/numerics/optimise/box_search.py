"""Maximisation over several reals and counts, by branch and bound on boxes (Hansen and Walster, chapter 12).

The bounds rule out all but the tops of the highest peaks. Counts are narrowed to single values, and reals until no box
is higher than a known value by more than a small margin.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exactbayes import limits
from exactbayes.algebra.atoms import POSITIVE, PROBABILITY, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import symbols_of, total
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.newton import noise
from exactbayes.numerics.optimise.coordinates import locations_of, rising_starts, scales_of
from exactbayes.numerics.optimise.maximum import UnprovedError
from exactbayes.numerics.optimise.projection import within
from exactbayes.numerics.optimise.subdivision import Boxes, Subdivision, with_slopes
from exactbayes.numerics.pieces import limits_of

_MARGIN = 1e-4
"""In the logarithm, which is that of a place 0.015 standard deviations from a peak."""
_FEWEST_AT_ONCE = 256
_FEWEST_WITH_DATA = 32
_MOST_CUTS = 120


def summits(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> Array:
    """A point of each small box that may hold a highest point, highest first. There is none if the product is 0."""
    if pair := _pseudocounts(factors):
        return _by_share_and_total(factors, variables, *pair)
    space = Subdivision(factors, variables, scales_of(factors, variables), locations_of(factors, variables))
    waiting, level = space.domain, -np.inf
    ceilings, heights = np.full(waiting.size, np.inf), np.full(waiting.size, -np.inf)
    with np.errstate(all="ignore"):
        while (unsettled := np.flatnonzero(~_is_settled(space, waiting, ceilings - level, level))).size:
            if not space or waiting.cuts.max() > _MOST_CUTS:
                raise UnprovedError(variables)
            # The highest bounds are cut to lower them, and the highest values to raise the level.
            ranks = (np.argsort(-each[unsettled], kind="stable") for each in (ceilings, heights))
            chosen = unsettled[np.unique([rank[: space.most_at_once // 4] for rank in ranks])]
            boxes, tops, reached = _bounded(space, _split(space, waiting.chosen(chosen)))
            level = space.floor = max(level, reached.max())
            waiting = waiting.chosen(np.delete(np.arange(waiting.size), chosen)).joined(boxes)
            ceilings = np.append(np.delete(ceilings, chosen), tops)
            heights = np.append(np.delete(heights, chosen), reached)
            kept = (ceilings >= level) & (ceilings > -np.inf)
            waiting, ceilings, heights = waiting.chosen(kept), ceilings[kept], heights[kept]
        waiting = waiting.chosen(np.argsort(-ceilings, kind="stable"))
        points = space.values(space.anchors(waiting.lows, waiting.highs))
    if len(np.unique(points[:, space.whole], axis=0)) > limits.TIES:
        raise UnprovedError(variables, f"more than {limits.TIES:,} values are as high as floats can tell")
    return points[:, : len(variables)]


def _pseudocounts(factors: Sequence[Kernel]) -> Sequence[Symbol]:
    """Two reals, neither negative, whose sum starts a rising factorial."""
    for start in rising_starts(factors):
        own = [x for x in sorted(symbols_of(start)) if not x.whole and is_nonnegative(RationalFunction.of(x))]
        if len(own) > 1 and start == total([RationalFunction.of(x) for x in own]):
            return own[:2]
    return []


def _by_share_and_total(factors: Sequence[Kernel], variables: Sequence[Symbol], first: Symbol, second: Symbol) -> Array:
    """The summits in other coordinates. A beta-binomial levels off along each ray, and these make the rays an axis."""
    share = Symbol(f"share of {first.name}", PROBABILITY, random=True)
    whole = Symbol(f"{first.name} + {second.name}", POSITIVE, random=True)
    part = RationalFunction.of(share) * RationalFunction.of(whole)
    change = {first: part, second: RationalFunction.of(whole) - part}
    ranges = [side * (change[x] - end) for x in change for side, end in zip((1, -1), limits_of(x), strict=True) if end]
    changed = [*(factor.substitute(change) for factor in factors), within(ranges)]
    try:
        points = summits(changed, [{first: share, second: whole}.get(x, x) for x in variables])
    except UnprovedError:
        raise UnprovedError(variables) from None
    columns = [variables.index(first), variables.index(second)]
    shares, totals = points[:, columns].T
    points[:, columns] = np.column_stack([shares * totals, (1 - shares) * totals])
    return points


def _is_settled(space: Subdivision, boxes: Boxes, excess: Array, level: float) -> NDArray[np.bool_]:
    is_point = boxes.lows == boxes.highs
    is_finite = np.isfinite(space.values(boxes.highs) - space.values(boxes.lows)).all(axis=1)
    is_low = excess < _MARGIN + 100 * noise(level)
    return np.asarray(is_point.all(axis=1) | (is_point[:, space.whole].all(axis=1) & is_finite & is_low))


def _split(space: Subdivision, boxes: Boxes) -> Boxes:
    """Few boxes cost as much to bound as many, so they are halved several times."""
    while True:
        halves = space.halved(boxes)
        if halves.size == boxes.size or halves.size >= (_FEWEST_WITH_DATA if space.has_data else _FEWEST_AT_ONCE):
            return halves
        boxes = halves


def _bounded(space: Subdivision, boxes: Boxes) -> tuple[Boxes, Array, Array]:
    """Each box shrunk to the face to which it rises, its upper bound, and a height that is reached in it."""
    bounds = space.bounds(boxes.lows, boxes.highs)
    smooth = ~bounds.jumps[:, None]
    lows = np.where(smooth & (bounds.gradient.low > 0) & (boxes.highs < np.inf), boxes.highs, boxes.lows)
    highs = np.where(smooth & (bounds.gradient.high < 0) & (boxes.lows > -np.inf), boxes.lows, boxes.highs)
    shrunk = with_slopes(boxes, bounds)._replace(lows=lows, highs=highs)
    ceilings, reached = bounds.log.high, bounds.at_anchor.low
    if (moved := ((lows != boxes.lows) | (highs != boxes.highs)).any(axis=1) & (ceilings >= reached.max())).any():
        faces = space.bounds(lows[moved], highs[moved])
        ceilings[moved], reached[moved] = np.minimum(ceilings[moved], faces.log.high), faces.at_anchor.low
    return shrunk, ceilings, reached
