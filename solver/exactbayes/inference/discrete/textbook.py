"""Variable elimination as a textbook shows it: one variable at a time, with the true value in every cell."""

from collections.abc import Callable, Collection, Sequence
from math import inf, prod

from exactbayes.errors import LimitError
from exactbayes.inference.discrete.order import elimination_order
from exactbayes.inference.discrete.plan import Join, Plan
from exactbayes.inference.factors.factor import Axis, Factor, multiply, sizes_of, sum_out


def bucket_plan(
    factors: Sequence[Factor], keep: Collection[Axis], first: Sequence[Axis] = ()
) -> tuple[Plan, list[Axis]] | None:
    """A step for each variable, which takes all the factors that hold it; and the variable of each number in the plan.

    The variables in `first` go in their order, and then all but `keep`, by min-fill. None if the factors would be vast.
    """
    sizes = sizes_of(factors)
    numbers = {axis: number for number, axis in enumerate(sizes)}
    plan = Plan([tuple(numbers[axis] for axis in factor.scope) for factor in factors], list(sizes.values()))
    left = _add_buckets(plan, range(plan.one), [numbers[axis] for axis in first if axis in numbers])
    densities = [factors[each].cell_array.density if each < plan.one else 1 for each in left]
    kept = {number for axis, number in numbers.items() if axis in keep}
    order = elimination_order([plan.scopes[each] for each in left], plan.sizes, densities, kept, attempt=1)
    if order is None:
        return None
    plan.outputs = _add_buckets(plan, left, order)
    return plan, list(sizes)


def _add_buckets(plan: Plan, factors: Sequence[int], order: Sequence[int]) -> list[int]:
    """Add a step for each of some axes, and return the factors that are left."""
    last = len(order)
    turns = {axis: turn for turn, axis in enumerate(order)}
    buckets: list[list[int]] = [[] for _ in range(last + 1)]

    def place(factor: int) -> None:
        buckets[min((turns.get(axis, last) for axis in plan.scopes[factor]), default=last)].append(factor)

    for factor in factors:
        place(factor)
    for axis, bucket in zip(order, buckets, strict=False):
        place(plan.add(bucket, [axis]))
    return buckets[last]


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
    if (found := bucket_plan(factors, keep, order or ())) is None:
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

    return plan.run([*factors, Factor.of((), 1)], eliminate)
