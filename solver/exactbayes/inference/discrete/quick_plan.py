"""The planner for small problems, where the search for a good plan would take longer than a fair plan takes to run.

It makes one greedy pass, eliminating the variable with the smallest product first (min-weight). Since a small step
costs the same whatever is in it, it takes several factors and several axes in each.
"""

from collections.abc import Sequence
from math import prod

from exactbayes.inference.discrete.plan import SMALL_STEP, Plan, pass_back
from exactbayes.inference.factors.join import Axes

_MOST_OPERANDS = 8
"""Of a small step. Any other takes two."""

_SHARED_STEP_BITS = 9
"""The logarithm of the products of a step that may sum several axes."""

_WIDENED_STEP_BITS = 6
"""The same for a step that is made larger in order to do so."""

_DONE = 10**9
"""The weight of an axis that is not to be eliminated."""


def quick_plan(scopes: Sequence[Axes], sizes: Sequence[int], targets: Sequence[Axes], most_work: int) -> Plan | None:
    """A plan for the sum onto each target, or None if it takes more than `most_work` products."""
    plan = Plan(scopes, sizes)
    keep = targets[0] if len(targets) == 1 else ()
    # The outward pass takes two steps for each of the inward one.
    most_inward_work = most_work if len(targets) == 1 else most_work // 3
    is_one_step = prod(sizes) <= 2**_WIDENED_STEP_BITS
    left = list(range(plan.one)) if is_one_step else _eliminate(plan, keep, most_inward_work)
    if left is None:
        return None
    summed = tuple(plan.axes_of(left).difference(keep))
    is_finished = len(left) == 1 and not summed
    plan.outputs = left if is_finished else [_add_bucket(plan, left or [plan.one], keep, summed)]
    if len(targets) != 1:
        pass_back(plan, targets, SMALL_STEP)
    return plan if plan.work <= most_work else None


def _eliminate(plan: Plan, keep: Axes, most_work: int) -> list[int] | None:
    """Add all steps but the last, and return the factors that are left for it."""
    masks, holders, neighbours = _interaction_graph(plan)
    weights = list(map(int.bit_count, neighbours))
    for axis in keep:
        weights[axis] = _DONE
    scopes = plan.scopes
    unused = set(range(plan.one))
    while (weight := min(weights)) < _DONE:
        first = weights.index(weight)
        around = neighbours[first]
        bucket, axes, summed, gone = [], [], [], 0
        # The step grows by each axis that it reaches, for as long as it stays small.
        reached = [first]
        for axis in reached:
            widened = around | neighbours[axis]
            most_bits = _SHARED_STEP_BITS if widened == around else _WIDENED_STEP_BITS
            if axis != first and (weights[axis] == _DONE or widened.bit_count() > most_bits):
                axes.append(axis)
                continue
            summed.append(axis)
            around, weights[axis] = widened, _DONE
            gone |= masks[axis]
            for factor in holders[axis]:
                if factor in unused:
                    unused.remove(factor)
                    bucket.append(factor)
                    for other in scopes[factor]:
                        if other not in reached:
                            reached.append(other)
        result = _add_bucket(plan, bucket, tuple(axes), tuple(summed))
        if plan.work > most_work:
            return None
        unused.add(result)
        for axis in axes:
            holders[axis].append(result)
            neighbours[axis] = (neighbours[axis] | around) ^ gone
            if weights[axis] < _DONE:
                weights[axis] = neighbours[axis].bit_count()
    return sorted(unused)


def _interaction_graph(plan: Plan) -> tuple[list[int], list[list[int]], list[int]]:
    """For each axis its mask, the factors that hold it, and the mask of all their axes.

    An axis has as many bits in a mask as its states need, so a mask's count is the logarithm of a factor's size.
    """
    masks, bit = [], 1
    for size in plan.sizes:
        following = bit << (size - 1).bit_length()
        masks.append(following - bit)
        bit = following
    holders: list[list[int]] = [[] for _ in masks]
    neighbours = [0] * len(masks)
    for factor, scope in enumerate(plan.scopes):
        mask = 0
        for axis in scope:
            mask |= masks[axis]
        for axis in scope:
            holders[axis].append(factor)
            neighbours[axis] |= mask
    return masks, holders, neighbours


def _add_bucket(plan: Plan, bucket: list[int], axes: Axes, summed: Axes) -> int:
    """Add the step that sums a product, after steps that multiply its smallest factors if it has too many."""
    if len(bucket) > 2:
        most = _MOST_OPERANDS if prod(map(plan.sizes.__getitem__, axes + summed)) <= SMALL_STEP else 2
        if len(bucket) > most:
            bucket.sort(key=plan.cells)
        while len(bucket) > most:
            bucket[:most] = [plan.add(bucket[:most], ())]
    return plan.append(bucket, axes, summed)
