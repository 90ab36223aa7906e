"""Variable elimination as a textbook shows it: one variable at a time, with the true value in every cell."""

from collections.abc import Callable, Collection, Sequence
from math import inf, prod

from exactbayes.errors import LimitError
from exactbayes.inference.discrete.execute import execute
from exactbayes.inference.discrete.order import elimination_order
from exactbayes.inference.discrete.plan import Join, Plan
from exactbayes.inference.factors.factor import Axis, Factor, multiply, sizes_of, sum_out


def bucket_plan(
    factors: Sequence[Factor], keep: Collection[Axis], order: Sequence[Axis] | None = None
) -> tuple[Plan, list[Axis]] | None:
    """A step for each variable, which takes all the factors that hold it; and the variable of each number in the plan.

    The variables are those in `order`, or else all but `keep`, by min-fill. None if their factors would be vast.
    """
    sizes = sizes_of(factors)
    numbers = {axis: number for number, axis in enumerate(sizes)}
    scopes = [tuple(numbers[axis] for axis in factor.scope) for factor in factors]
    plan = Plan(scopes, list(sizes.values()))
    if order is None:
        densities = [factor.cell_array.density for factor in factors]
        kept = {number for axis, number in numbers.items() if axis in keep}
        turns = elimination_order(scopes, plan.sizes, densities, kept, attempt=1)
    else:
        turns = [numbers[axis] for axis in order if axis in numbers]
    if turns is None:
        return None
    left = list(range(plan.one))
    for turn in turns:
        bucket = [factor for factor in left if turn in plan.scopes[factor]]
        left = [factor for factor in left if turn not in plan.scopes[factor]]
        left.append(plan.add(bucket, [turn]))
    plan.outputs = left
    return plan, list(sizes)


def bucket_elimination(
    factors: Sequence[Factor],
    keep: Collection[Axis],
    record: Callable[[Axis, Factor], None],
    *,
    order: Sequence[Axis] | None = None,
    most_products: float = inf,
) -> list[Factor]:
    """The factors that a `bucket_plan` leaves. `record` is told each variable, and the factor that takes its place.

    Work of more than `most_products` products raises `LimitError`.
    """
    if (found := bucket_plan(factors, keep, order)) is None:
        raise LimitError("the variables are too densely connected to be eliminated one by one")
    plan, axes = found
    products = 0.0

    def eliminate(bucket: Sequence[Factor], step: Join) -> Factor:
        nonlocal products
        products += prod(factor.cell_array.density for factor in bucket) * step.cells * step.terms
        if products > most_products:
            raise LimitError(f"eliminating the variables one by one takes more than {most_products:,} products")
        axis = axes[step.summed[0]]
        result = sum_out(multiply(bucket), axis)
        record(axis, result)
        return result

    return execute(plan, [*factors, Factor.of((), 1)], eliminate)
