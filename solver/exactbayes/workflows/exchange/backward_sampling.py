"""Independent draws from a product of factors, by bucket elimination and then sampling in the reverse order.

See Dechter, "Bucket elimination" (1999). The work is in floats, since the draws are random anyway, and in logarithms,
since one state may be far less likely than another until the last factor has been multiplied in.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from flint import ctx
from numpy.typing import NDArray

from exactbayes.algebra.scalars import nearest_float
from exactbayes.errors import LimitError
from exactbayes.inference.discrete.plan import Join
from exactbayes.inference.discrete.textbook import bucket_plan
from exactbayes.inference.factors.arrays import Dense, as_dense, values_of
from exactbayes.inference.factors.factor import Factor, sizes_of
from exactbayes.inference.factors.rounding import MANTISSA_BITS, OutOfRangeError
from exactbayes.model.variable import Variable

Positions = NDArray[np.intp]

_BYTES_PER_CELL = 32

_LEAST_STEP = 1e-9
"""The share by which two running sums of a gate must differ, if floats are to hold the chance between them."""


def suits_floats(factor: Factor) -> bool:
    """Whether the cells are numbers and, if they are a gate's, whether their differences survive rounding."""
    if factor.cell_array.symbolic:
        return False
    if all(isinstance(axis, Variable) for axis in factor.scope):
        return True
    cells = sorted(map(nearest_float, set(values_of(factor.cell_array.scalars))))
    return all(high - low > _LEAST_STEP * high for low, high in pairwise(cells))


def sample_factors(
    factors: Sequence[Factor], known: Mapping[Any, Positions], count: int, random: np.random.Generator, memory: int
) -> dict[Variable, Positions]:
    """The position of each open variable's state in each draw. `known` has those of the others."""
    too_dense = LimitError("this model is too densely connected to draw from", cure="observe less, or draw fewer")
    open_parts = [factor.fixed({axis: 0 for axis in factor.scope if axis in known}) for factor in factors]
    # A gate has an axis of its own with negative cells, which must cancel before any draw.
    gate_axes = [axis for axis in sizes_of(open_parts) if not isinstance(axis, Variable)]
    if (found := bucket_plan(open_parts, (), gate_axes)) is None:
        raise too_dense
    plan, axes = found
    buckets = []

    def eliminate(members: Sequence[Dense], step: Join) -> Dense:
        """The first dimension of an array is over the draws, or has length 1 if they are all alike."""
        if max(map(len, members)) * step.cells * step.terms * _BYTES_PER_CELL > memory:
            raise too_dense
        logs = np.zeros(())
        for member, factor in zip(members, step.operands, strict=True):
            logs = logs + _aligned(member, plan.scopes[factor], step.axes + step.summed)
        peaks = np.nan_to_num(logs.real.max(axis=-1), neginf=0)
        weights = np.exp(logs - peaks[..., None]).real
        buckets.append((step, weights))
        return np.asarray(peaks + np.log(weights.sum(axis=-1).clip(min=0)))

    with np.errstate(divide="ignore"):
        plan.run([*(_logs_by_draw(factor, known) for factor in factors), np.zeros(1)], eliminate)
    drawn: dict[Any, Positions] = {}
    for step, weights in reversed(buckets):
        if isinstance(variable := axes[step.summed[0]], Variable):
            rows = np.arange(count) % len(weights)
            drawn[variable] = categorical(weights[(rows, *(drawn[axes[each]] for each in step.axes))], random)
    return drawn


def categorical(weights: NDArray[np.float64], random: np.random.Generator) -> Positions:
    """A position for each row of weights."""
    totals = weights.clip(min=0).cumsum(axis=1)
    positions: Positions = (totals <= random.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)
    return positions


def _aligned(logs: Dense, scope: Sequence[int], axes: Sequence[int]) -> Dense:
    order = [1 + scope.index(axis) for axis in axes if axis in scope]
    return logs.transpose([0, *order])[(..., *(slice(None) if axis in scope else None for axis in axes))]


def _logs_by_draw(factor: Factor, known: Mapping[Any, Positions]) -> Dense:
    """The logarithms of the cells, up to a constant, at the known states. That of a negative cell is complex."""
    try:
        logs = np.emath.log(as_dense(factor.cell_array.floats.array))
    except OutOfRangeError:
        with ctx.workprec(2 * MANTISSA_BITS):
            balls = as_dense(factor.cell_array.balls(MANTISSA_BITS))
            logs = np.reshape([float(ball.mid().log()) if ball > 0 else -np.inf for ball in balls.flat], factor.shape)
    given = [place for place, axis in enumerate(factor.scope) if axis in known]
    states = tuple(known[factor.scope[place]] for place in given)
    return np.asarray(np.moveaxis(logs, given, range(len(given)))[states or None])
