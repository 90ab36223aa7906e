"""The planner for small problems, where the search for a good plan would take longer than a fair plan takes to run.

It makes one greedy pass, eliminating the variable with the smallest product first (min-weight) or, once the products
are large, the one among the smallest that adds the fewest edges (min-fill). Since a small step costs the same whatever
is in it, it takes several factors and several axes in each.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import NamedTuple

from exactbayes.inference.discrete.plan import SMALL_STEP, Plan, pass_back
from exactbayes.inference.factors.join import Axes

_MOST_OPERANDS = 8
"""Of a small step. Any other takes two."""

_FILL_CANDIDATES = 6

_DONE = 255
"""The weight of an axis that is not to be eliminated."""


class PlanSizes(NamedTuple):
    """The sizes that suit an arithmetic: the dearer its products, the smaller a step whose cost does not matter."""

    most_work: int
    small_step: int
    """The products of a step that may take several factors."""
    shared_bits: int
    """The logarithm of the products of a step that may sum several axes."""
    widened_bits: int
    """The same for a step that is made larger in order to do so."""
    fill_bits: int
    """The same for a step from which min-fill is worth its time."""


def quick_plan(scopes: Sequence[Axes], sizes: Sequence[int], targets: Sequence[Axes], suited: PlanSizes) -> Plan | None:
    """A plan for the sum onto each target, or None if it takes too many products."""
    plan = Plan(scopes, sizes)
    keep = targets[0] if len(targets) == 1 else ()
    # The outward pass takes two steps for each of the inward one.
    most_inward_work = suited.most_work if len(targets) == 1 else suited.most_work // 3
    is_one_step = prod(sizes) <= 2**suited.widened_bits
    left = list(range(plan.one)) if is_one_step else _eliminate(plan, keep, suited, most_inward_work)
    if left is None:
        return None
    summed = tuple(plan.axes_of(left).difference(keep))
    is_finished = len(left) == 1 and not summed
    plan.outputs = left if is_finished else [_add_bucket(plan, left or [plan.one], keep, summed, suited.small_step)]
    if len(targets) != 1:
        pass_back(plan, targets, SMALL_STEP)
    return plan if plan.work <= suited.most_work else None


def _eliminate(plan: Plan, keep: Axes, suited: PlanSizes, most_work: int) -> list[int] | None:
    """Add all steps but the last, and return the factors that are left for it."""
    masks, holders, neighbours = _interaction_graph(plan)
    # Bytes are searched far quicker than a list.
    weights = bytearray([min(each.bit_count(), _DONE - 1) for each in neighbours])
    for axis in keep:
        weights[axis] = _DONE
    scopes = plan.scopes
    unused = set(range(plan.one))
    _, small_step, shared_bits, widened_bits, fill_bits = suited
    owners = {mask.bit_length(): axis for axis, mask in enumerate(masks)}
    axes_left = len(masks)
    least = 0
    while least < _DONE:
        first = weights.find(least)
        if first < 0:
            least = min(weights)
            continue
        if least >= fill_bits:
            first = _least_fill(weights, first, partial(_fill, masks, owners, neighbours))
        around = neighbours[first]
        bucket, axes, summed, gone = [], [], [], 0
        # The step grows by each axis that it reaches, for as long as it stays small.
        reached = [first]
        for axis in reached:
            widened = around | neighbours[axis]
            is_small = widened.bit_count() <= (shared_bits if widened == around else widened_bits)
            if weights[axis] == _DONE or not (is_small or axis == first or unused.isdisjoint(holders[axis])):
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
        work = plan.work
        result = _add_bucket(plan, bucket, tuple(axes), tuple(summed), small_step)
        # Steps seldom get much smaller until the end, so a plan that will be too large is seen early.
        axes_left -= len(summed)
        if plan.work + (plan.work - work) * (axes_left // 4) > most_work:
            return None
        unused.add(result)
        for axis in axes:
            holders[axis].append(result)
            neighbours[axis] = (neighbours[axis] | around) ^ gone
            if weights[axis] < _DONE:
                weight = neighbours[axis].bit_count()
                weights[axis] = weight if weight < _DONE else _DONE - 1
                if weight < least:
                    least = weight
    return sorted(unused)


def _least_fill(weights: bytearray, lightest: int, fill: Callable[[int], int]) -> int:
    """The axis with the least fill, among a few that are about as light as the lightest."""
    if not fill(lightest):
        return lightest
    most = min(weights[lightest] + 1, _DONE - 1)
    light = [axis for axis, weight in enumerate(weights) if weight <= most]
    return min(sorted(light, key=weights.__getitem__)[:_FILL_CANDIDATES], key=fill)


def _fill(masks: Sequence[int], owners: dict[int, int], neighbours: Sequence[int], axis: int) -> int:
    """A measure of the edges that are missing among the neighbours of an axis. `owners` has axes by their last bits."""
    around = unseen = neighbours[axis]
    missing = 0
    while unseen:
        other = owners[unseen.bit_length()]
        unseen ^= masks[other]
        missing += (around & ~neighbours[other]).bit_count() * masks[other].bit_count()
    return missing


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


def _add_bucket(plan: Plan, bucket: list[int], axes: Axes, summed: Axes, small_step: int) -> int:
    """Add the step that sums a product, after steps that multiply its smallest factors if it has too many."""
    if len(bucket) > 2:
        size_of = plan.sizes.__getitem__
        most = _MOST_OPERANDS if prod(map(size_of, axes + summed)) <= small_step else 2
        while len(bucket) > most:
            bucket.sort(key=plan.cells)
            count, held = 2, plan.axes_of(bucket[:2])
            while count < min(len(bucket) - 1, _MOST_OPERANDS):
                held.update(plan.scopes[bucket[count]])
                if prod(map(size_of, held)) > small_step:
                    break
                count += 1
            bucket[:count] = [plan.add(bucket[:count], ())]
    return plan.append(bucket, axes, summed)
