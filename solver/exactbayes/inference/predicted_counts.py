"""The engine for formulas of several unbounded counts, each of which is predicted from many hypotheses.

Each count is cut to a window of values. The mass outside the windows is 1 less the mass inside, and widens the ball.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

from exactbayes import limits
from exactbayes.algebra.approximate import GUARD_BITS, Approximate
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rationals import whole_part
from exactbayes.errors import ImpossibleError, LimitError
from exactbayes.inference.arms.independence import dependent_groups
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.hypothesis_mixture import SPARE_BITS, is_dear
from exactbayes.inference.lowering.ball_arrays import BallArrays, enclosed
from exactbayes.inference.lowering.slots import NOT_GENERAL, NoGeneralFormulaError
from exactbayes.inference.many_hypotheses import Prediction, TooManyToWeighError, WeighedHypotheses, hypotheses_of
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula.tree import ONE, Const, Expr, can_fail, evaluate, is_finite, replace, targets
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import Deterministic
from exactbayes.model.state_grid import as_array
from exactbayes.model.variable import Variable

_FIRST_VALUES = 8
_MOST_MASSES = 4_000_000


class Window(NamedTuple):
    """The mass of each of some `values` under each heavy hypothesis, and a bound on the probability of all else."""

    values: range
    masses: Any
    outside: arb


def _window_of(count: Prediction, bits: int) -> Window:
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
                raise _too_many_values(count)
            point = columns | {count.x: enclosed(np.array(new, dtype=object), bits)}
            block = np.broadcast_to(BallArrays(point, bits).of(count.density), (len(shares), len(new)))
            masses, unseen = np.hstack([block, masses] if is_down else [masses, block]), unseen - block.sum(axis=1)
        if not outside.is_finite():
            raise NoGeneralFormulaError
        return Window(range(low, high), masses, (outside + light).union(0))


class CountFormula:
    """A formula of predicted counts, which fall into `groups` that are independent of each other."""

    def __init__(self, conditioned: Conditioned, formula: Expr) -> None:
        seen = {each: Const(value, each.type) for each, value in conditioned.observed.items()}
        while found := {each: each.cpd.value for each in targets(formula) if _is_defined(each) and each not in seen}:
            formula = replace(formula, found)
        if len(targets(formula)) < 2:
            raise NoGeneralFormulaError
        formula = replace(formula, seen)
        counts = targets(formula)
        if not counts or can_fail(formula) or not is_finite(replace(formula, dict.fromkeys(counts, ONE))):
            raise NoGeneralFormulaError
        if not all(each.symbol and each.symbol.whole for each in counts):
            raise NoGeneralFormulaError
        self.formula, self.groups = formula, list[list[Prediction]]()
        for group in dependent_groups(conditioned, counts):
            members = [each for each in counts if each in group]
            # Counts that share their hypotheses must be independent under each one.
            if members[2:] or (members[1:] and not all(x.states for each in members for x in each.parents)):
                raise NoGeneralFormulaError
            if members:
                hypotheses = hypotheses_of(conditioned, members, fewest=1)
                self.groups.append([Prediction(hypotheses, each) for each in members])
        self.record = WeighedHypotheses([axis for each in self.groups for axis in each[0].hypotheses.record.variables])

    @property
    def is_estimated(self) -> bool:
        return any(group[0].hypotheses.mixture.is_estimated for group in self.groups)

    def masses(self, bits: int) -> tuple[dict[Any, arb], arb]:
        """That of each value within the windows, and a bound on the probability of all else."""
        windows = {count.variable: _window_of(count, bits) for group in self.groups for count in group}
        shape = [len(each.values) for each in windows.values()]
        if prod(shape) > limits.TABLE_CELLS:
            raise _too_many_values(self.groups[0][0])
        counts: Any = np.ix_(*(np.array(each.values, dtype=object) for each in windows.values()))
        values = np.broadcast_to(as_array(evaluate(self.formula, dict(zip(windows, counts, strict=True)))), shape)
        found = defaultdict[Any, arb](arb)
        with ctx.workprec(bits + GUARD_BITS):
            masses = [_joint_masses(group, windows, bits) for group in self.groups]
            for value, mass in zip(values.flat, reduce(np.multiply.outer, masses).flat, strict=True):
                found[value] += mass
            return found, sum(each.outside for each in windows.values())

    def probability(self, bits: int) -> arb:
        """That of a formula that is an event."""
        masses, outside = self.masses(bits + SPARE_BITS)
        with ctx.workprec(bits + GUARD_BITS):
            return masses[True] + outside


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    assert isinstance(request, WeightedSums)
    if any(formula.type != TRUTH for formula in request.formulas):
        return None
    try:
        events = [CountFormula(conditioned, formula) for formula in request.formulas]
        balls = [event.probability(bits_for(conditioned.settings.digits)) for event in events]
    except (ImpossibleError, TooManyToWeighError):
        raise
    except NOT_GENERAL:
        return None
    conditioned.recorder.add(events[0].record)
    chances = (
        Approximate(event.probability, estimated=event.is_estimated, known=ball)
        for event, ball in zip(events, balls, strict=True)
    )
    return Marginal([1, *chances])


def _is_defined(variable: Variable) -> bool:
    return type(variable.cpd) is Deterministic and not variable.states and not variable.faults


def _joint_masses(group: Sequence[Prediction], windows: Mapping[Variable, Window], bits: int) -> Any:
    """The masses of one count, or of each pair of values of two, averaged over the hypotheses."""
    shares = group[0].hypotheses.mixture.heavy(bits).shares
    first, *others = (windows[each.variable] for each in group)
    if not others:
        return shares @ first.masses
    weighted = arb_mat((first.masses * shares[:, None]).T.tolist())
    return np.array((weighted * arb_mat(others[0].masses.tolist())).tolist(), dtype=object)


def _too_many_values(count: Prediction) -> LimitError:
    """Elimination would take far longer still, unless the count has sums in closed form, as a geometric one has."""
    if not is_dear(count.below):
        return NoGeneralFormulaError()
    cause = f"`{count.variable.name}` has too many likely values to be weighed under so many hypotheses"
    return TooManyToWeighError(cause, count.variable.span, "use a coarser grid, or a continuous prior in its place")
