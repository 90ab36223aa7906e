"""Modes under a log-likelihood with a kink at each datum, as that of Laplace data has.

Away from the median, each distance is replaced by the line that it follows there. That can only raise the density, and
leaves it as it is in a window about the median. So a highest point inside the window is the true one.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.piecewise import absolute
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, substitute, symbols_of, total
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.errors import NoAnswerError
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.numerics.evaluators.data_rows import DataRows, LogLikelihood, log_likelihoods_in
from exactbayes.numerics.evaluators.program import Program
from exactbayes.queries.distributions.map_estimate import MapEstimate, estimate_map
from exactbayes.runtime import Settings

_REACHES = (2, 12, 60)
"""How many data on each side of the median keep their kinks, in one attempt after another."""


def estimate_over_data(
    factors: Sequence[Factor], keep: Sequence[Axis | Symbol], settings: Settings
) -> MapEstimate | None:
    """Like `estimate_map`, but None where the peak lies among kinks that must all be written out."""
    kernels = [Kernel.of(cell) for each in factors if each.variables for cell in each.cells().flat]
    calls = dict.fromkeys(call for kernel in kernels for call in log_likelihoods_in(kernel))
    kinked = [call for call in calls if call.random and _has_kinks(call)]
    if not kinked:
        return estimate_map(factors, keep, settings)
    call, function = kinked[0], kinked[0].function
    if kinked[1:] or not isinstance(function, LogLikelihood) or function.centre is None:
        return None
    centre = substitute(function.centre, dict(zip(function.parameters, call.arguments, strict=True)))
    for reach in _REACHES if symbols_of(centre) <= set(keep) else ():
        low, high, distances = _near_the_median(function.rows, centre, reach)
        relaxed = [each.map(partial(_replaced, call, -distances)) if each.variables else each for each in factors]
        try:
            found = estimate_map(relaxed, keep, settings)
        except NoAnswerError:
            # The lines may be too gentle to hold a peak that the true distances do.
            continue
        points = ({x: at for x, at in zip(keep, point, strict=True) if isinstance(x, Symbol)} for point in found.points)
        places = [substitute(centre, point) for point in points]
        if all(is_nonnegative(place - low) and is_nonnegative(high - place) for place in places):
            return found
    return None


def _has_kinks(call: Call) -> bool:
    assert isinstance(call.function, LogLikelihood)
    program = Program([])
    program.pooled(call.function, call.arguments)
    return program.has_kinked_rows


def _near_the_median(rows: DataRows, centre: Scalar, reach: int) -> tuple[Rational, Rational, Scalar]:
    """The ends of a window, and a formula that is the sum of the distances inside it, and less outside."""
    ordered = sorted(zip(rows.columns[0], rows.counts, strict=True))
    middle = int(np.searchsorted(np.cumsum([count for _, count in ordered]), sum(rows.counts) / 2))
    first, last = max(middle - reach, 0), min(middle + reach + 1, len(ordered) - 1)
    signed = [*ordered[: first + 1], *((x, -count) for x, count in ordered[last:])]
    line = sum(count for _, count in signed) * centre - total([count * x for x, count in signed])
    kinks = [count * absolute(centre - x) for x, count in ordered[first + 1 : last]]
    return ordered[first][0], ordered[last][0], total([line, *kinks])


def _replaced(call: Call, value: Scalar, cell: Cell) -> Kernel:
    return Kernel.of(cell).substitute({call: value})
