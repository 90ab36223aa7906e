"""The k most probable joint states, by a best-first search whose bounds are the factors of max-product elimination.

The bounds are exact, so each descent from the root ends at the next best state (Dechter, Flerova and Marinescu,
"Search algorithms for m best solutions for graphical models", 2012).
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cmp_to_key
from heapq import heappop, heappush
from itertools import count, islice
from typing import Any, NamedTuple

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, divide
from exactbayes.inference.discrete.joint import Joint
from exactbayes.inference.discrete.max_product import States, greatest, maximised, original_states, product_at
from exactbayes.inference.discrete.plan import Plan
from exactbayes.inference.factors.arrays import values_of
from exactbayes.inference.factors.cell_array import constant_of
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.join import Operand
from exactbayes.runtime import Settings


class _Branch(NamedTuple):
    """The states of the axes that the steps from `turn` on remove, and the best `ratio` that they allow.

    The states are those of an earlier descent, `taken`, with some `changed`. Its states for earlier steps are stale.
    """

    ratio: Scalar
    turn: int
    taken: dict[int, int]
    changed: dict[int, int]


def most_probable(
    factors: Sequence[Factor], observed: Mapping[Axis, int], keep: Sequence[Axis], most: int, settings: Settings
) -> list[tuple[States, Scalar]]:
    """Up to `most` possible states of `keep`, best first, each with the ratio of its weight to that of the best."""
    joint = Joint(factors, observed)
    joint.prune()
    if (run := maximised(joint, keep, settings)) is None:
        return []
    return [(original_states(joint, keep, states), ratio) for states, ratio in islice(_descents(*run), most)]


def _descents(plan: Plan, bounds: Sequence[Operand]) -> Iterator[tuple[dict[int, int], Scalar]]:
    is_rational = all(isinstance(cell, RATIONAL) for each in bounds[: plan.one] for cell in values_of(each.array))
    serials = count()
    queue: list[tuple[Any, _Branch]] = [(None, _Branch(1, len(plan.steps), {}, {}))]
    while queue:
        _, branch = heappop(queue)
        states = branch.taken | branch.changed
        for turn in reversed(range(branch.turn)):
            step = plan.steps[turn]
            if not step.summed:
                continue
            fixed = {axis: states[axis] for axis in step.axes}
            axes, cells = product_at([bounds[each] for each in step.operands], fixed)
            weights = list(map(constant_of, cells.values.tolist()))
            best = greatest(weights)[0]
            for place, positions in enumerate(cells.positions.T.tolist()):
                chosen = dict(zip(axes, positions, strict=True))
                if place == best:
                    states |= chosen
                else:
                    ratio = branch.ratio * divide(weights[place], weights[best])
                    rank = (-ratio, next(serials)) if is_rational else (_descending(ratio), next(serials))
                    heappush(queue, (rank, _Branch(ratio, turn, states, chosen)))
        yield states, branch.ratio


@cmp_to_key
def _descending(left: Scalar, right: Scalar) -> int:
    places = greatest([left, right])
    return (1 in places) - (0 in places)
