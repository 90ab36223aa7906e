"""The engine for events about several unbounded counts, each of which is predicted from many hypotheses.

Each count is cut to a window of values. The mass outside the windows is 1 less the mass inside, and widens the ball.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

from exactbayes import limits
from exactbayes.algebra.approximate import GUARD_BITS, Approximate
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rationals import whole_part
from exactbayes.errors import LimitError
from exactbayes.inference.arms.independence import dependent_groups
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.hypothesis_mixture import SPARE_BITS
from exactbayes.inference.lowering.ball_arrays import BallArrays, enclosed
from exactbayes.inference.lowering.slots import NOT_GENERAL, NoGeneralFormulaError
from exactbayes.inference.many_hypotheses import Prediction, WeighedHypotheses, hypotheses_of
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula.tree import ONE, Expr, can_fail, evaluate, is_finite, replace
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.state_grid import as_array
from exactbayes.model.variable import Variable

_FIRST_VALUES = 8
_MOST_MASSES = 4_000_000


class _TooManyValuesError(LimitError):
    """Elimination would take far longer still."""

    def __init__(self, count: Variable) -> None:
        cause = f"`{count.name}` has too many likely values to be weighed under so many hypotheses"
        super().__init__(cause, count.span, "use a coarser grid, or a continuous prior in its place")


class Window(NamedTuple):
    """The mass of each of some `values` under each heavy hypothesis, and a bound on the probability of all else."""

    values: range
    masses: Any
    outside: arb


def window_of(count: Prediction, bits: int) -> Window:
    """The window grows from the mean, at its higher end, until about 2^-bits is outside."""
    shares, slots, light = count.hypotheses.mixture.heavy(bits)
    columns = {slot: column[:, None] for slot, column in slots.items()}
    first, last = (None if end is None else whole_part(end) for end in count.x.range[:2])
    with ctx.workprec(2 * bits + GUARD_BITS):
        centre = (shares * BallArrays(slots, bits).of(count.moment(1))).sum()
        if not centre.is_finite():
            raise NoGeneralFormulaError
        low = high = whole_part(centre.mid().fmpq())
        masses, unseen = np.empty((len(shares), 0), dtype=object), np.ones(len(shares), dtype=object)
        while (outside := shares @ unseen) > arb(2) ** -bits:
            step = max(_FIRST_VALUES, (high - low) // 8)
            below = range(low - step if first is None else max(low - step, first), low)
            above = range(high, high + step if last is None else min(high + step, last + 1))
            is_down = not above or (below and high > low and shares @ masses[:, 0] > shares @ masses[:, -1])
            if not (new := below if is_down else above):
                raise NoGeneralFormulaError
            low, high = min(low, new.start), max(high, new.stop)
            if len(shares) * (high - low) > _MOST_MASSES:
                raise _TooManyValuesError(count.variable)
            point = columns | {count.x: enclosed(np.array(new, dtype=object), bits)}
            block = np.broadcast_to(BallArrays(point, bits).of(count.mass), (len(shares), len(new)))
            masses, unseen = np.hstack([block, masses] if is_down else [masses, block]), unseen - block.sum(axis=1)
        if not outside.is_finite():
            raise NoGeneralFormulaError
        return Window(range(low, high), masses, (outside + light).union(0))


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    assert isinstance(request, WeightedSums)
    counts = request.variables
    if not all(_is_plain_event(formula, counts) for formula in request.formulas):
        return None
    together = [[each for each in counts if each in group] for group in dependent_groups(conditioned, counts)]
    # Counts that share their hypotheses must be independent under each one.
    if any(group[2:] or not all(x.states for each in group for x in each.parents) for group in together if group[1:]):
        return None
    try:
        shared = [(hypotheses_of(conditioned, group, fewest=1), group) for group in together if group]
        groups = [[Prediction(hypotheses, count) for count in group] for hypotheses, group in shared]
        chances = [_probability(event, groups, conditioned.settings.digits) for event in request.formulas]
    except _TooManyValuesError:
        raise
    except NOT_GENERAL:
        return None
    axes = [axis for hypotheses, _ in shared for axis in hypotheses.record.variables]
    conditioned.recorder.add(WeighedHypotheses(axes))
    return Marginal([1, *chances])


def _is_plain_event(formula: Expr, counts: Sequence[Variable]) -> bool:
    """Whether it is true or false at all values of the counts, with no symbol to decide that."""
    return formula.type == TRUTH and not can_fail(formula) and is_finite(replace(formula, dict.fromkeys(counts, ONE)))


def _probability(event: Expr, groups: Sequence[Sequence[Prediction]], digits: int) -> Approximate:
    """The groups are independent of each other."""

    def ball(bits: int) -> arb:
        bits += SPARE_BITS
        windows = {count.variable: window_of(count, bits) for group in groups for count in group}
        shape = [len(each.values) for each in windows.values()]
        if prod(shape) > limits.TABLE_CELLS:
            raise _TooManyValuesError(groups[0][0].variable)
        values: Any = np.ix_(*(np.array(each.values, dtype=object) for each in windows.values()))
        truths = as_array(evaluate(event, dict(zip(windows, values, strict=True))))
        chance = np.broadcast_to(truths.astype(int), shape).astype(object)
        with ctx.workprec(bits + GUARD_BITS):
            for group in reversed(groups):
                shares = group[0].hypotheses.mixture.heavy(bits).shares
                masses = _joint_masses(shares, [windows[count.variable] for count in group])
                chance = np.tensordot(chance, masses, len(group))
            return chance.item() + sum(each.outside for each in windows.values())

    first = ball(bits_for(digits))
    return Approximate(ball, estimated=any(group[0].hypotheses.mixture.is_estimated for group in groups), known=first)


def _joint_masses(shares: Any, windows: Sequence[Window]) -> Any:
    """The masses of one count, or of each pair of values of two, averaged over the hypotheses."""
    first, *others = windows
    if not others:
        return shares @ first.masses
    weighted = arb_mat((first.masses * shares[:, None]).T.tolist())
    return np.array((weighted * arb_mat(others[0].masses.tolist())).tolist(), dtype=object)
