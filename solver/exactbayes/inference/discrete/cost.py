"""The cost model of plans, and the search for the cheapest."""

from collections.abc import Callable, Sequence
from math import log10
from typing import NamedTuple

from exactbayes import limits
from exactbayes.errors import LimitError
from exactbayes.inference.discrete.arithmetic import Arithmetic
from exactbayes.inference.discrete.order import elimination_order
from exactbayes.inference.discrete.plan import Plan
from exactbayes.inference.factors.arrays import SPARSE_SHARE
from exactbayes.inference.factors.cell_array import CellArray
from exactbayes.inference.factors.join import Axes

STEP_SECONDS = 5e-6
_SPARSE_PRODUCT_SECONDS = 1e-7
_SPARSE_POSITION_BYTES = 8
_MOST_ATTEMPTS = 24
_FEWEST_ATTEMPTS = 3
_HOPELESS_SECONDS = 100 * limits.EXACT_SECONDS
"""A plan so slow that further orders, which differ only by noise, will not bring it within any limit."""

_MOST_SEARCH_SECONDS = 1.0
_ORDER_SECONDS_PER_FACTOR = 3e-5

_CURE = "ask about fewer variables or a smaller part of the model, or use a sampler such as PyMC or Stan"
_MEMORY_CURE = "allow more memory with --max-memory, or ask about fewer variables at once"


class Cost(NamedTuple):
    """Time on one ordinary core, and the most memory that is held at once beside the inputs."""

    seconds: float
    bytes: float


class CostModel:
    """Predicts what plans on some cell arrays cost in one arithmetic."""

    def __init__(self, cell_arrays: Sequence[CellArray], arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self.densities = [each.density for each in cell_arrays]
        self._bits = arithmetic.input_bits(cell_arrays)

    def bound(self, plan: Plan) -> Cost:
        """An upper bound that needs no look at the steps. It leaves out the time that they take whatever their size."""
        arithmetic = self.arithmetic
        work = capped(plan.work)
        bits = arithmetic.sum_bits(sum(self._bits), plan.work)
        return Cost(arithmetic.seconds(work, work or 1, bits / 2, bits / 2), 3 * work * arithmetic.cell_bytes(bits))

    def cost(self, plan: Plan, memory: float) -> Cost:
        """The `bound` if that is too small to matter, and otherwise a prediction."""
        bound, overhead = self.bound(plan), len(plan.steps) * STEP_SECONDS
        seconds, peak = bound if bound.seconds < 10 * overhead and bound.bytes <= memory else self._cost_by_steps(plan)
        return Cost(seconds + overhead, peak)

    def _cost_by_steps(self, plan: Plan) -> Cost:
        """The zeros of sparse factors are taken to fall independently of one another."""
        arithmetic = self.arithmetic
        bits = [*self._bits, 0.0]
        densities = [*self.densities, 1.0]
        held = [0.0] * (plan.one + 1)
        seconds = memory = peak = 0.0
        spent = plan.spent()
        for result, step in enumerate(plan.steps, plan.one + 1):
            left, right = step.operands
            cells, terms = step.cells, step.terms
            density = densities[left] * densities[right]
            products = max(capped(cells * terms) * density, 1)
            filled = min(products, capped(cells))
            bits.append(arithmetic.sum_bits(bits[left] + bits[right], terms))
            densities.append(density * terms if density * capped(terms) < SPARSE_SHARE else 1.0)
            held.append(filled * arithmetic.cell_bytes(bits[-1]))
            seconds += arithmetic.seconds(products, filled, bits[left], bits[right])
            if density < 1:
                held[-1] += filled * _SPARSE_POSITION_BYTES * len(step.axes)
                seconds += products * _SPARSE_PRODUCT_SECONDS
            # A step may copy its operands to rearrange them, but the copies share any objects.
            passing = 8 * sum(held[factor] / arithmetic.cell_bytes(bits[factor]) for factor in (left, right))
            if not arithmetic.fused and density == 1:
                passing += products * arithmetic.cell_bytes(bits[left] + bits[right])
            memory += held[-1]
            peak = max(peak, memory + passing)
            memory -= sum(held[factor] for factor in spent.get(result, ()))
        return Cost(seconds, peak)


def cheapest_plan(
    scopes: Sequence[Axes],
    sizes: Sequence[int],
    keep: Axes,
    build: Callable[[list[int]], Plan],
    cost_model: CostModel,
    memory: float,
) -> tuple[Plan, Cost]:
    """Try orders for as long as the search is cheap beside the best plan so far. No clock is read, so it repeats."""
    best: tuple[Plan, Cost] | None = None
    for attempt in range(_MOST_ATTEMPTS):
        order = elimination_order(scopes, sizes, cost_model.densities, set(keep), attempt)
        if order is not None:
            plan = build(order)
            cost = cost_model.cost(plan, memory)
            if best is None or cost < best[1]:
                best = plan, cost
        searching = (attempt + 1) * len(scopes) * _ORDER_SECONDS_PER_FACTOR
        if attempt and (best is None or searching > _MOST_SEARCH_SECONDS):
            break
        if attempt >= _FEWEST_ATTEMPTS - 1 and best and best[1].seconds > _HOPELESS_SECONDS:
            break
        if best and best[1].seconds <= 4 * searching and best[1].bytes <= memory:
            break
    if best is None:
        raise LimitError("the variables are too densely connected: the tables on the way would be vast", cure=_CURE)
    return best


def require(cost: Cost, seconds: float, memory: float) -> None:
    """Refuse work that would take too long or need too much memory."""
    if cost.seconds > seconds:
        raise LimitError(
            f"the answer would take about 10^{log10(cost.seconds):.0f} seconds, and the limit is {seconds:,}",
            cure=_CURE,
        )
    if cost.bytes > memory:
        raise LimitError(
            f"the answer would need about {cost.bytes / 2**20:,.1f} MB of memory,"
            f" and the limit is {memory / 2**20:,.1f} MB",
            cure=_MEMORY_CURE,
        )


def capped(count: int) -> float:
    """A count as a float, which it may be too large for."""
    return float(min(count, 10**200))
