"""Sums over several counts: the terms in the boxes of a covering, with a bound on all the others."""

from collections.abc import Sequence

import numpy as np
from flint import arb

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.numerics.budgets import BALL_OPERATIONS, FLOAT_OPERATIONS
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.floats import LARGEST_WHOLE, Array
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.evaluators.vectorised import ball_at, log_error
from exactbayes.numerics.evaluators.whole_numbers import logs_at_counts
from exactbayes.numerics.quadrature.covering import Covering, WeighedBoxes, log_of_sum, up_to

MOST_ERROR_OF_A_SUM = 0.01
"""As a share of the sum. With more, none is given."""

_MOST_POINTS = 2**22
_ROUNDING = 4e-16
_PROBES = 16


def lattice_sum(factors: Sequence[Kernel], counts: Sequence[Symbol]) -> arb:
    """The sum of a product of kernels. It is exactly 0 only if every term is, and NaN if a term has no value."""
    program, covering = Program(factors), Covering(factors, counts)
    points, log_rest = _points(covering.kept, min(_MOST_POINTS, 2 * FLOAT_OPERATIONS // program.size))
    log_rest = float(np.logaddexp(log_rest, covering.log_left_out))
    logs, signs, doubtful = logs_at_counts(program.root, program.size, counts, points)
    if np.count_nonzero(doubtful) * program.size > BALL_OPERATIONS:
        return NAN
    ball = sum((ball_at(program.root, counts, point) for point in points[doubtful]), up_to(log_rest))
    rows = np.flatnonzero(~doubtful & (logs > -np.inf))
    if not len(rows):
        return ball if log_rest == -np.inf or not ball.contains(0) else NAN
    points, logs, signs = points[rows], logs[rows], signs[rows]
    top = logs.max()
    sizes = np.exp(logs - top)
    # A term inherits the rounding of the logarithms of its factorials. Balls show any more that the formula adds.
    reach = np.abs(points) + 2
    rounding = _ROUNDING * (abs(top) + np.average((reach * np.log(reach)).sum(axis=1), weights=sizes))
    probes = np.unique(np.searchsorted(sizes.cumsum(), sizes.sum() * (np.arange(_PROBES) + 0.5) / _PROBES))
    rounding += 2 * np.max([log_error(program.root, counts, points[row], float(logs[row])) for row in probes])
    is_known = rounding + np.exp(min(log_rest - top, 700)) / sizes.sum() < MOST_ERROR_OF_A_SUM
    return ball + arb((signs * sizes).sum(), sizes.sum() * rounding) * arb(top).exp() if is_known else NAN


def _points(boxes: WeighedBoxes, most: int) -> tuple[Array, float]:
    """The points of the densest boxes, and the logarithm of a bound on the mass of the boxes that did not fit."""
    sides = boxes.highs - boxes.lows + 1
    sizes = sides.prod(axis=1)
    order = np.argsort(np.log(sizes) - boxes.log_mass, kind="stable")
    fits = (sizes[order].cumsum() <= most) & (np.maximum(-boxes.lows, boxes.highs).max(axis=1)[order] < LARGEST_WHOLE)
    taken = order[fits]
    lengths = sizes[taken].astype(int)
    owners = np.repeat(taken, lengths)
    places = np.arange(len(owners)) - np.repeat(lengths.cumsum() - lengths, lengths)
    points = boxes.lows[owners]
    for axis in range(points.shape[1]):
        places, steps = np.divmod(places, sides[owners, axis].astype(int))
        points[:, axis] += steps
    return points, log_of_sum(boxes.log_mass[order[~fits]])
