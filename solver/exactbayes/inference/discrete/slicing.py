"""Cutset conditioning: a plan that does not fit the memory is run on slices, each with a few axes held fixed."""

from collections.abc import Sequence
from itertools import product, starmap, tee
from math import log2, prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.inference.discrete.arithmetic import Arithmetic, Outputs
from exactbayes.inference.discrete.cost import STEP_SECONDS, Cost, CostModel, capped
from exactbayes.inference.discrete.plan import Plan
from exactbayes.inference.factors.arrays import ALL, objects, selected
from exactbayes.inference.factors.join import Axes, Operand
from exactbayes.runtime import in_order

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Slicing(NamedTuple):
    """A plan that is run once for each combination of states of some `axes`, and the cost of all the runs."""

    plan: Plan
    axes: Axes
    cost: Cost


def sliced(plan: Plan, cost: Cost, cost_model: CostModel, memory: float) -> Slicing:
    """Hold fixed the fewest axes with which a plan fits the memory, or else as many as are of any use."""
    axes: Axes = ()
    whole, runs = plan, 1
    # The outputs are held whole in any case.
    kept = set.intersection(*(set(plan.scopes[output]) for output in plan.outputs)) if cost.bytes > memory else ()
    while cost.bytes > memory and runs * STEP_SECONDS * len(plan.steps) < limits.EXACT_SECONDS:
        loads = [0.0] * len(plan.sizes)
        for step in plan.steps:
            for axis in step.axes if cost_model.arithmetic.fused else step.axes + step.summed:
                if plan.sizes[axis] > 1 and axis not in kept:
                    loads[axis] += capped(step.cells) / log2(2 * plan.sizes[axis]) ** 0.25
        if not any(loads):
            break
        axes += (loads.index(max(loads)),)
        plan = plan.resized([1 if axis in axes else size for axis, size in enumerate(plan.sizes)])
        cost, runs = cost_model.cost(plan, memory), prod(whole.sizes[axis] for axis in axes)
    return Slicing(plan, axes, Cost(cost.seconds * runs, cost.bytes))


def sliced_cells(
    slicing: Slicing,
    inputs: Sequence[Operand],
    arithmetic: Arithmetic,
    targets: Sequence[Axes],
    sizes: Sequence[int],
    executor: "Executor | None",
) -> Outputs:
    """The cells of each output, from a run for each slice. The runs are added in one fixed order, wherever they ran."""

    def cells_of(outputs: Sequence[Operand]) -> Outputs:
        pairs = zip(outputs, targets, strict=True)
        return [arithmetic.numbers(output.arranged(axes).ravel().tolist(), output.scale) for output, axes in pairs]

    run = slicing.plan.run
    if not slicing.axes:
        return cells_of(run(inputs, arithmetic.join))
    totals = [np.zeros([sizes[axis] for axis in axes], dtype=object) for axes in targets]
    states = product(*(range(sizes[axis]) for axis in slicing.axes))
    slices, sent = tee(dict(zip(slicing.axes, each, strict=True)) for each in states)
    calls = (([_slice_of(factor, fixed) for factor in inputs], arithmetic.join) for fixed in sent)
    runs = in_order(executor, run, calls) if executor and arithmetic.picklable else starmap(run, calls)
    for fixed, outputs in zip(slices, runs, strict=True):
        for total, axes, cells in zip(totals, targets, cells_of(outputs), strict=True):
            part = total[(*(slice(fixed[a], fixed[a] + 1) if a in fixed else ALL for a in axes), ...)]
            part += objects(cells).reshape(part.shape)
    return [total.ravel().tolist() for total in totals]


def _slice_of(factor: Operand, fixed: dict[int, int]) -> Operand:
    """The fixed axes stay, with one state each, so that the plan still fits."""
    if fixed.keys().isdisjoint(factor.axes):
        return factor
    selection = [np.array([fixed[axis]]) if axis in fixed else ALL for axis in factor.axes]
    return Operand(factor.axes, selected(factor.array, selection), factor.scale)
