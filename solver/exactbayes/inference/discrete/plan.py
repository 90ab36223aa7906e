"""Plans of elimination: which factors to join next, and over which axes. A plan knows sizes, but no cells.

A plan is what tensor-network libraries call a contraction path. For a small problem, making it takes as long as
running it, so the loops here are written out.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappushpop
from typing import TypeVar

from exactbayes.inference.factors.join import Axes

Held = TypeVar("Held")

SMALL_STEP = 1000
"""Up to this many products, one call of `einsum` beats any preparation."""

_UNFREED_WORK, _UNFREED_STEPS = 10_000, 100
"""The products and the steps of a plan whose factors are too small to be worth letting go."""


@dataclass(slots=True)
class Join:
    """One step: the product of some earlier factors, with the axes `summed` summed out.

    The result lies over `axes` and has `cells` cells, each a sum of `terms` products. There are two `operands`,
    except in quick plans and textbook ones.
    """

    operands: Sequence[int]
    axes: Axes
    summed: Axes
    cells: int
    terms: int


class Plan:
    """A list of joins. Factors are numbered: first the inputs, then the constant 1, then the result of each step.

    `outputs` are the factors that are wanted. `work` counts the products of all steps, as if nothing were sparse.
    """

    def __init__(self, scopes: Sequence[Axes], sizes: Sequence[int]) -> None:
        self.sizes = sizes
        self.one = len(scopes)
        self.scopes = [*scopes, ()]
        self.steps: list[Join] = []
        self.outputs: list[int] = []
        self.work = 0

    def append(self, operands: Sequence[int], axes: Axes, summed: Axes) -> int:
        """Add a step, given all the axes of its operands, and return the number of its result."""
        cells, terms, sizes = 1, 1, self.sizes
        for axis in axes:
            cells *= sizes[axis]
        for axis in summed:
            terms *= sizes[axis]
        self.steps.append(Join(operands, axes, summed, cells, terms))
        self.scopes.append(axes)
        self.work += cells * terms
        return len(self.scopes) - 1

    def add(self, operands: Sequence[int], summed: Collection[int]) -> int:
        """Add a step that sums over some axes."""
        return self.append(operands, tuple(sorted(self.axes_of(operands).difference(summed))), tuple(summed))

    def add_onto(self, operands: Sequence[int], kept: Axes) -> int:
        """Add a step that sums over all but some axes."""
        axes: Axes = ()
        summed: Axes = ()
        for factor in operands:
            for axis in self.scopes[factor]:
                if axis not in kept:
                    if axis not in summed:
                        summed += (axis,)
                elif axis not in axes:
                    axes += (axis,)
        return self.append(operands, axes, summed)

    def cells(self, factor: int) -> int:
        cells = 1
        for axis in self.scopes[factor]:
            cells *= self.sizes[axis]
        return cells

    def axes_of(self, factors: Sequence[int]) -> set[int]:
        axes: set[int] = set()
        for factor in factors:
            axes.update(self.scopes[factor])
        return axes

    def spent(self) -> dict[int, list[int]]:
        """By the number of a step's result, the factors that nothing needs after that step."""
        last_uses = {factor: result for result, step in enumerate(self.steps, self.one + 1) for factor in step.operands}
        for output in self.outputs:
            last_uses.pop(output, None)
        spent: dict[int, list[int]] = {}
        for factor, result in last_uses.items():
            spent.setdefault(result, []).append(factor)
        return spent

    def run(self, inputs: Sequence[Held], join: Callable[[Sequence[Held], Join], Held]) -> list[Held]:
        """The outputs, with each step taken by `join`. Factors are let go as soon as they are spent."""
        factors = dict(enumerate(inputs))
        spent = self.spent() if self.work > _UNFREED_WORK or len(self.steps) > _UNFREED_STEPS else {}
        for result, step in enumerate(self.steps, self.one + 1):
            operands = []
            for factor in step.operands:
                operands.append(factors[factor])
            factors[result] = join(operands, step)
            if result in spent:
                for factor in spent[result]:
                    del factors[factor]
        return [factors[output] for output in self.outputs]

    def resized(self, sizes: Sequence[int]) -> "Plan":
        """The same steps, on axes with other numbers of states."""
        plan = Plan(self.scopes[: self.one], sizes)
        for step in self.steps:
            plan.append(step.operands, step.axes, step.summed)
        plan.outputs = self.outputs
        return plan


def plan_elimination(scopes: Sequence[Axes], sizes: Sequence[int], order: Sequence[int], *, merge: bool = True) -> Plan:
    """Bucket elimination (Dechter, 1999), two factors at a time.

    The output is the product of what is left or, unless `merge`, its separate factors.
    An axis is summed as soon as one factor alone holds it, which may be before its turn.
    """
    plan = Plan(scopes, sizes)
    last = len(order)
    turns = [last] * len(sizes)
    for turn, axis in enumerate(order):
        turns[axis] = turn
    holders = [int(turn == last) for turn in turns]
    for scope in scopes:
        for axis in scope:
            holders[axis] += 1
    private = {axis for axis in order if holders[axis] == 1}
    buckets: list[list[int]] = [[] for _ in range(last + 1)]
    scope_of = plan.scopes

    def joined(left: int, right: int) -> int:
        summed = []
        for axis in scope_of[left]:
            if axis in scope_of[right]:
                holders[axis] -= 1
                if holders[axis] == 1:
                    summed.append(axis)
        return plan.add((left, right), summed)

    def product(factors: list[int]) -> int:
        """Smallest first. Factors of one scope pair off in rounds, so long products are balanced."""
        if len(factors) <= 2:
            return joined(*factors) if len(factors) == 2 else factors[0] if factors else plan.one
        queue = [(plan.cells(factor), scope_of[factor], factor) for factor in factors]
        heapify(queue)
        factor = heappop(queue)[2]
        while queue:
            factor = joined(factor, heappop(queue)[2])
            factor = heappushpop(queue, (plan.cells(factor), scope_of[factor], factor))[2]
        return factor

    def place(factor: int) -> None:
        turn = last
        for axis in scope_of[factor]:
            if turns[axis] < turn:
                turn = turns[axis]
        buckets[turn].append(factor)

    for factor, scope in enumerate(scopes):
        place(factor if private.isdisjoint(scope) else plan.add((factor, plan.one), private.intersection(scope)))
    for bucket in buckets[:last]:
        if bucket:
            place(product(bucket))
    plan.outputs = [product(buckets[last])] if merge else buckets[last]
    return plan


def pass_back(plan: Plan, targets: Sequence[Axes], small_step: int = 0) -> Plan:
    """Extend a plan that sums everything, so that its outputs are the sums onto each target: one axis, or none.

    This is the outward pass of Shafer and Shenoy's propagation. The *outside* of a factor is the product of all inputs
    that are not in it, summed onto its axes. It follows from the outside of the step that takes the factor, so all
    targets share these messages. A step of at most `small_step` products gives a marginal with no further message.
    """
    [root] = plan.outputs
    uses = {factor: (result, step) for result, step in enumerate(plan.steps, plan.one + 1) for factor in step.operands}
    smallest = {axis: factor for factor in sorted(uses, key=plan.cells, reverse=True) for axis in plan.scopes[factor]}
    messages = {root: plan.one}

    def outside(factor: int) -> int:
        path = []
        while factor not in messages:
            path.append(factor)
            factor = uses[factor][0]
        message = messages[factor]
        for factor in reversed(path):
            if partners := [other for other in uses[factor][1].operands if other != factor and other != plan.one]:
                message = plan.add_onto([message, *partners], plan.scopes[factor])
            messages[factor] = message
        return message

    def marginal(axis: int) -> int:
        factor = smallest[axis]
        result, step = uses[factor]
        if factor < plan.one and step.cells * step.terms <= small_step:
            return plan.add_onto([outside(result), *step.operands], (axis,))
        return plan.add_onto([outside(factor), factor], (axis,))

    plan.outputs = [marginal(*axes) if axes else root for axes in targets]
    return plan
