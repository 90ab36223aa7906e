"""The forward algorithm (Rabiner, 1989): the marginal after each stretch of a product, from one running message."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import mul

from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.discrete.arithmetic import Arithmetic
from exactbayes.inference.discrete.cost import CostModel
from exactbayes.inference.discrete.exact_arithmetic import common_denominator
from exactbayes.inference.discrete.joint import Joint
from exactbayes.inference.discrete.plan import Plan
from exactbayes.inference.discrete.slicing import Slicing
from exactbayes.inference.discrete.sum_product import SumProduct
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.runtime import Settings


def running_marginals(
    factors: Sequence[Factor], readouts: Sequence[tuple[int, Axis]], settings: Settings, *, scaled: bool
) -> list[list[Scalar]]:
    """For each count and axis, the product of the first so many factors summed onto the axis. The counts rise.

    Unless `scaled`, each may be off by a positive constant of its own.
    """
    return _Forward(Joint(factors, {}), readouts, settings).solve(scaled)


class _Forward(SumProduct):
    """Sum-product elimination that takes the factors in their order."""

    def __init__(self, joint: Joint, readouts: Sequence[tuple[int, Axis]], settings: Settings) -> None:
        super().__init__(joint, [[axis] for _, axis in readouts], settings)
        scopes = joint.scopes
        self._counts = counts = [count for count, _ in readouts]
        last_use = {axis: place for place, scope in enumerate(scopes) for axis in scope}
        for count, axes in zip(counts, self._wanted, strict=True):
            last_use |= {axis: max(count, last_use[axis]) for axis in axes}
        self._plan = plan = Plan(scopes, joint.sizes)
        messages = [plan.one]
        for place in range(counts[-1]):
            operands = messages[-1], place
            messages.append(plan.add(operands, [axis for axis in plan.axes_of(operands) if last_use[axis] <= place]))
        plan.outputs = [
            plan.add_onto([messages[count], plan.one], axes) for count, axes in zip(counts, self._wanted, strict=True)
        ]

    def _denominators(self, scaled: bool) -> list[Rational]:
        if not scaled:
            return super()._denominators(scaled)
        stretches = (self._joint.cell_arrays[start:stop] for start, stop in pairwise([0, *self._counts]))
        return list(accumulate(map(common_denominator, stretches), mul))

    def _planned(self, arithmetic: Arithmetic) -> Slicing:
        cost_model = CostModel(self._joint.cell_arrays, arithmetic)
        return Slicing(self._plan, (), cost_model.cost(self._plan, self._settings.max_memory))
