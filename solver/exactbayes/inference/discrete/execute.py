"""The loop that carries out a plan."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from exactbayes.inference.discrete.arithmetic import Arithmetic
from exactbayes.inference.discrete.plan import Join, Plan
from exactbayes.inference.factors.join import Axes, Operand

Held = TypeVar("Held")

Outputs = list[list[Any]]
"""The cells of each output of a plan."""

_UNFREED_WORK, _UNFREED_STEPS = 10_000, 100
"""The products and the steps of a plan whose factors are too small to be worth letting go."""


def execute(plan: Plan, inputs: Sequence[Held], join: Callable[[Sequence[Held], Join], Held]) -> list[Held]:
    """The outputs of a plan, each of whose steps is taken by `join`. Factors are let go as soon as they are spent."""
    factors = dict(enumerate(inputs))
    spent = plan.spent() if plan.work > _UNFREED_WORK or len(plan.steps) > _UNFREED_STEPS else {}
    for result, step in enumerate(plan.steps, len(inputs)):
        operands = []
        for factor in step.operands:
            operands.append(factors[factor])
        factors[result] = join(operands, step)
        if result in spent:
            for factor in spent[result]:
                del factors[factor]
    return [factors[output] for output in plan.outputs]


def output_cells(plan: Plan, inputs: Sequence[Operand], arithmetic: Arithmetic, targets: Sequence[Axes]) -> Outputs:
    """The cells of each output, flat in C order of its target's axes."""
    return [
        arithmetic.numbers(output.arranged(axes).ravel().tolist(), output.scale)
        for output, axes in zip(execute(plan, inputs, arithmetic.join), targets, strict=True)
    ]
