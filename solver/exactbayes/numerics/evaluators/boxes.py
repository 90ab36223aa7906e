"""Enclosures of a formula's logarithm, and of its gradient, over many boxes at once.

Plain interval arithmetic overestimates a likelihood by a factor that is exponential in the data. The mean value form
of the logarithm lets the data cancel, so that the excess shrinks with the square of a box's width.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.box_enclosures import Enclosure, Gradient, added_gradients, log_of_product
from exactbayes.numerics.evaluators.box_evaluator import BoxEvaluator
from exactbayes.numerics.evaluators.data_rows import FEWEST_BINS
from exactbayes.numerics.evaluators.floats import Array, digamma, log_gamma
from exactbayes.numerics.evaluators.intervals import EVERYTHING, ZERO, Intervals, added
from exactbayes.numerics.evaluators.nodes import Node

BOXES_PER_CALL = 384
"""What one call costs besides its boxes, and so how many are worth bounding together."""

_MOST_SHARE_OF_BINS = 0.3
_BIN_GROWTH = 3
_MOST_MILD_POWER = 16
_GAMMA_ROUNDING = 1e-14
_UNIT = nodes.Constant(1)


class BoxBounds(NamedTuple):
    """What is known of a formula on each box. Arrays have a row for each box, and gradients a column for each axis."""

    log: Intervals
    """The logarithm of the absolute value. Its upper end is -inf where the formula is 0 throughout."""
    gradient: Intervals
    """The gradient of that logarithm, wherever it has one."""
    jumps: Any
    """Whether the formula may be discontinuous in the box, so that the gradient does not tell all."""
    at_anchor: Intervals
    """The logarithm at the box's anchor."""
    log_mean: Array
    """An upper bound on the logarithm of the mean absolute value, which an integrable pole leaves finite."""
    roughness: Array
    """How much the gradient varies, apart from the plain zeros of factors. Beside a jump its size counts too."""
    bins: Array
    """In how many bins any rows of data were taken."""


class _Share(NamedTuple):
    """What one factor adds to the bounds. Where it `is_smooth` it is part of the mean value form."""

    log: Intervals
    anchored: Intervals
    rate: Gradient
    is_smooth: Any
    smooth_rate: Gradient
    roughness: Gradient
    log_mean: Intervals


def box_bounds(
    node: Node,
    variables: Sequence[Symbol],
    lows: Array,
    highs: Array,
    anchors: Array | None = None,
    floor: Array | float = -np.inf,
    bins: int = FEWEST_BINS,
) -> BoxBounds:
    """Bounds on the boxes between the rows of `lows` and `highs`, whose ends may be infinite.

    The mean value form is taken about `anchors`, a point of each box: by default its middle, or its finite end.
    Rows of data start in a few `bins`. A box gets more of them for as long as they are much of its uncertainty,
    unless it is already below the `floor`.
    """
    blank = np.zeros(len(lows))

    def columns(gradients: Iterable[Gradient]) -> Intervals:
        total = added_gradients(gradients)
        return Intervals(*(np.column_stack([total.get(x, ZERO)[end] + blank for x in variables]) for end in (0, 1)))

    def full(logs: list[Intervals]) -> Intervals:
        return Intervals(*(end + blank for end in log_of_product(logs)))

    with np.errstate(all="ignore"):
        if anchors is None:
            middles = (lows + highs) / 2
            anchors = np.where(np.isfinite(middles), middles, np.clip(0.0, lows, highs))
        sides = {x: Intervals(lows[:, at].copy(), highs[:, at].copy()) for at, x in enumerate(variables)}
        points = {x: Intervals(anchors[:, at], anchors[:, at]) for at, x in enumerate(variables)}
        over, at = BoxEvaluator(sides, bins), BoxEvaluator(points, bins, varying=())
        factors = list(factors_of(node))
        shares = [_share(over(base), at(base), n, _is_linear(base)) for base, n in factors]
        jumps = reduce(np.logical_or, (over(base).jumps for base, _ in factors), blank > 0)

        def centred(shares: list[_Share]) -> tuple[Intervals, Gradient, Intervals]:
            """The smooth shares at the anchors, their gradient, and their mean value form."""
            anchored = full([_only(share.anchored, share.is_smooth) for share in shares])
            rates = added_gradients(share.smooth_rate for share in shares)
            steps = [rate.times(sides[x].plus(points[x].scaled(-1))) for x, rate in rates.items()]
            return anchored, rates, EVERYTHING.where(anchored.low == -np.inf, added([anchored, *steps]))

        anchored, rates, form = centred(shares)
        smooth = full([_only(share.log, share.is_smooth) for share in shares]).meet(form)
        ceiling = np.inf
        if any(isinstance(base, nodes.Gamma) for base, _ in factors):
            lines = [
                _line_above(share, over(base.argument), at(base.argument), n)
                if isinstance(base, nodes.Gamma)
                else share
                for share, (base, n) in zip(shares, factors, strict=True)
            ]
            rest = [_only(line.log, ~line.is_smooth) for line in lines if line.is_smooth is not True]
            ceiling = full([centred(lines)[2], *rest]).high
        rough = [share for share in shares if share.is_smooth is not True]

        low, high = columns([rates, *(share.roughness for share in rough)])
        found = BoxBounds(
            full([smooth, *(_only(share.log, ~share.is_smooth) for share in rough)]).meet(Intervals(-np.inf, ceiling)),
            columns([rates, *({x: _only(r, ~share.is_smooth) for x, r in share.rate.items()} for share in rough)]),
            jumps,
            full([anchored, *(_only(share.anchored, ~share.is_smooth) for share in rough)]),
            np.fmin(full([smooth, *(_only(share.log_mean, ~share.is_smooth) for share in rough)]).high, ceiling),
            high - low + np.where(jumps[:, None], np.maximum(-low, high) / 4, 0.0),
            blank + bins,
        )
        doubt, spread = (each.high - each.low for each in (anchored, smooth))
        if at.is_coarse and (rows := (doubt > _MOST_SHARE_OF_BINS * spread) & (found.log.high >= floor)).any():
            floor = (floor + blank)[rows]
            finer = box_bounds(node, variables, lows[rows], highs[rows], anchors[rows], floor, _BIN_GROWTH * bins)
            for old, new in zip(_arrays(found), _arrays(finer), strict=True):
                old[rows] = new
        return found


def _arrays(bounds: BoxBounds) -> list[Any]:
    return [array for field in bounds for array in (field if isinstance(field, Intervals) else [field])]


def _share(over: Enclosure, at: Enclosure, n: float, is_linear: bool) -> _Share:
    log, anchored = over.log.scaled(n), at.log.scaled(n)
    rate = {x: partial.scaled(n) for x, partial in over.rate.items()}
    is_smooth = ~np.asarray(over.jumps | (over.log.low == -np.inf))
    if is_smooth.all():
        return _Share(log, anchored, rate, True, rate, {}, log)
    # At a zero the rate is unbounded. A mild power is then judged by its base's slope, on the scale of its size.
    crosses = (over.value.low < 0) & (over.value.high > 0) | (over.value.low <= 0) & (not over.is_logged)
    is_mild = crosses & (abs(n) <= _MOST_MILD_POWER) & (over.log.high > -np.inf)
    scale = Intervals(*[n / over.value.sizes().high] * 2)
    slopes = over.slope if np.any(is_mild) else {}
    roughness = {
        x: _only(slopes.get(x, ZERO).times(scale).where(is_mild, partial), ~is_smooth) for x, partial in rate.items()
    }
    log_mean = log
    if is_linear and -1 < n < 0:
        # The base has a density of at most 3 over its greatest size, on either side of 0.
        log_mean = Intervals(log.low, np.where(crosses, log.low + np.log(6 / (1 + n)), log.high))
    return _Share(
        log, anchored, rate, is_smooth, {x: _only(r, is_smooth) for x, r in rate.items()}, roughness, log_mean
    )


def _line_above(share: _Share, over: Enclosure, at: Enclosure, n: float) -> _Share:
    """A line in its argument that lies above a power of gamma, whose logarithm is convex: a chord, or a tangent.

    With it the factorials of a binomial coefficient cancel, however wide the box.
    """
    if np.any(over.jumps):
        return share
    low, high = over.value.not_negative()
    if n > 0:
        place, slope = low, np.where(high > low, (log_gamma(high) - log_gamma(low)) / (high - low), 0.0)
    else:
        place = np.maximum(np.maximum(at.value.low, high / 4), 1)
        slope = digamma(place)
    height, slopes = log_gamma(place), Intervals(slope, slope)
    slack = _GAMMA_ROUNDING * (high + 2) * np.log(high + 2)
    anchored = added(
        [Intervals(height - slack, height + slack), slopes.times(at.value.plus(Intervals(-place, -place)))]
    )
    rate = {x: partial.times(slopes).scaled(n) for x, partial in over.slope.items()}
    is_finite = np.isfinite(height + slope + slack)
    return share._replace(anchored=anchored.scaled(n).where(is_finite, EVERYTHING), is_smooth=True, smooth_rate=rate)


def _only(intervals: Intervals, chosen: Any) -> Intervals:
    return intervals if chosen is True else intervals.where(chosen, ZERO)


def _is_linear(node: Node) -> bool:
    """Whether a node is linear in the variables, which may be images of free coordinates."""
    if isinstance(node, nodes.Sum):
        return all(_is_linear(term) for _, term in node.terms)
    return isinstance(node.argument if isinstance(node, nodes.Exp | nodes.Logistic) else node, nodes.Coordinate)


def factors_of(node: Node, exponent: float = 1) -> Iterator[tuple[Node, float]]:
    """Powers whose product has the size of a node. Each of its bounds becomes an indicator."""
    if isinstance(node, nodes.Product):
        for base, n in node.powers:
            yield from factors_of(base, exponent * float(n))
    elif isinstance(node, nodes.Sum) and node.start.value == 0 and len(node.terms) == 1:
        yield node.terms[0][0], exponent
        yield from factors_of(node.terms[0][1], exponent)
    elif isinstance(node, nodes.Cases) and nodes.vanishes(node.no, {}) and node.yes is not _UNIT:
        yield nodes.Cases(node.form, node.test, node.passing, _UNIT, node.no), exponent
        yield from factors_of(node.yes, exponent)
    else:
        yield node, exponent
