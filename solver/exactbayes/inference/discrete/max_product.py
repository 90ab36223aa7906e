"""The most probable states, with every tie: marginal MAP by max-product elimination and a traceback.

See Koller and Friedman, Probabilistic Graphical Models, ch. 13.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import gcd, prod
from typing import Any

import numpy as np
from flint import fmpz

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate, Boxed, all_atoms, has_value
from exactbayes.algebra.kernel import Cell
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, enclose, settled, substitute
from exactbayes.algebra.signs import UnresolvedError, is_nonnegative, sign
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.discrete.arithmetic import ONE
from exactbayes.inference.discrete.contraction import contract
from exactbayes.inference.discrete.cost import CostModel, cheapest_plan, require
from exactbayes.inference.discrete.exact_arithmetic import IntegerArithmetic, exact_arithmetic
from exactbayes.inference.discrete.execute import execute
from exactbayes.inference.discrete.formula_arithmetic import FormulaArithmetic
from exactbayes.inference.discrete.joint import Joint
from exactbayes.inference.discrete.lazy_products import LazyProduct, possibly_greatest, with_lazy_cells
from exactbayes.inference.discrete.plan import Join, Plan, plan_elimination
from exactbayes.inference.factors.arrays import (
    ALL,
    Dense,
    Sparse,
    as_dense,
    as_sparse,
    mapped,
    selected,
    values_of,
    with_values,
)
from exactbayes.inference.factors.cell_array import CellArray, constant_of
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.join import Axes, Operand, ScalarSemiring, join
from exactbayes.runtime import Settings
from exactbayes.timeouts import predicted

States = tuple[int, ...]

Choices = dict[States, list[dict[int, int]]]
"""For the cells of a step's result that some maximiser passes through: the best states of the axes that it removes."""

_LISTED_CELLS = 1_000
"""A factor up to this size is simply computed and searched."""

_SCREENING_BITS = 24
"""The precision at which constants are first compared."""

_GCD_BITS = 2_000
"""The length of the cells from which no common divisor is sought."""


def maximisers(
    factors: Sequence[Factor], observed: Mapping[Axis, int], keep: Sequence[Axis], settings: Settings
) -> list[States]:
    """The states of `keep` at which `contract` is greatest, sorted. There are none if it is 0 everywhere."""
    joint = Joint(factors, observed)
    joint.prune()
    if joint.impossible:
        return []
    places = None
    if joint.cell_count(keep) <= _LISTED_CELLS:
        places = _greatest_listed(factors, observed, keep, settings)
    elif _is_a_grid_of_decimals(joint, keep):
        close = contenders(contract(factors, observed, keep, settings, scaled=False))
        places = close if len(close) == 1 else None
    if places is not None:
        shape = [joint.cell_count([axis]) for axis in keep]
        return [tuple(map(int, np.unravel_index(place, shape))) for place in places]
    if (run := maximised(joint, keep, settings, is_lazy=True)) is None:
        return []
    plan, bounds = run
    choices = _trace_back(plan, bounds)
    _count_ties(plan, choices)
    return sorted(original_states(joint, keep, best) for best in _assignments(plan, choices))


def original_states(joint: Joint, keep: Sequence[Axis], states: Mapping[int, int]) -> States:
    """The states of `keep`, from those of the numbered axes that pruning has left."""
    numbers = [joint.numbers[axis] for axis in keep]
    return tuple(
        joint.pinned[each] if each in joint.pinned else int(joint.original(each, states[each])) for each in numbers
    )


def _greatest_listed(
    factors: Sequence[Factor], observed: Mapping[Axis, int], keep: Sequence[Axis], settings: Settings
) -> list[int]:
    cells = contract(factors, observed, keep, settings, scaled=False)
    if Approximate in map(type, cells) and len(contenders(cells)) > 1:
        # Decimals can show a difference, but never a tie.
        cells = contract(factors, observed, keep, replace(settings, arithmetic="exact"), scaled=False)
    return [place for place in greatest(cells) if cells[place]]


def _is_a_grid_of_decimals(joint: Joint, keep: Sequence[Axis]) -> bool:
    """Whether a factor of computable numbers is as large as the list of all the answers, which balls then screen."""
    fewest = joint.cell_count(keep) // 2
    large = [each for each in joint.cell_arrays if len(each.irrational_cells) >= fewest]
    has_decimals = any(Approximate in map(type, each.irrational_cells) for each in large)
    return has_decimals and not any(each.symbolic for each in joint.cell_arrays)


def _in_closed_form(cell: Scalar) -> Scalar:
    """A cell with the closed form of each ball that has one, since balls never show a tie."""
    boxes = [atom for atom in all_atoms(settled(cell)) if isinstance(atom, Boxed)]
    forms = {box: box.number.closed_form() for box in boxes if box.number.closed_form}
    return substitute(settled(cell), forms) if forms else cell


def contenders(cells: Sequence[Scalar]) -> list[int]:
    """The places of the constants that a first look cannot tell from the greatest."""
    balls = [enclose(cell, _SCREENING_BITS) for cell in cells]
    floor = max((ball.lower() for ball in balls if ball.is_finite()), default=0)
    return [place for place, ball in enumerate(balls) if not ball < floor]


def greatest(cells: Sequence[Any]) -> list[int]:
    """The places of the greatest of some cells."""
    if LazyProduct in map(type, cells):
        close = possibly_greatest(cells)
        return close if len(close) == 1 else [close[at] for at in greatest([cells[x].multiplied_out() for x in close])]
    if all(isinstance(cell, RATIONAL) for cell in cells):
        top = max(cells)
        return [place for place, cell in enumerate(cells) if cell == top]
    cells = list(map(constant_of, cells))
    places = contenders(cells) if all(map(has_value, cells)) else range(len(cells))
    for place in places if len(places) > 1 else ():
        cells[place] = _in_closed_form(cells[place])
    top = cells[places[0]]
    for place in places[1:]:
        if is_nonnegative(cells[place] - top):
            top = cells[place]
    signs = [sign(top - cells[place]) for place in places]
    if not {0, 1}.issuperset(signs):
        if all(map(has_value, cells)):
            raise UnresolvedError("the highest probabilities")
        raise NoAnswerError(
            "which states are the most probable depends on the symbols",
            cure="put numbers in place of the symbols, or ask for the posterior, or for a `threshold`",
        )
    return [place for place, difference in zip(places, signs, strict=True) if difference == 0]


def _summed_factors(joint: Joint, axes: Sequence[Axis], settings: Settings) -> list[Operand]:
    """Factors over the kept axes, whose product is the joint summed over the others, up to a constant."""
    # A sum over one possible state is also a maximum, and maxima can be taken in any order.
    keep = joint.determined_by(joint.free(axes))
    cell_arrays, memory = joint.cell_arrays, settings.max_memory
    arithmetic = (
        exact_arithmetic(cell_arrays)
        if all(cell_array.rational for cell_array in cell_arrays)
        else FormulaArithmetic(cell_arrays)
    )
    build = partial(plan_elimination, joint.scopes, joint.sizes, merge=False)
    plan, cost = cheapest_plan(joint.scopes, joint.sizes, keep, build, CostModel(cell_arrays, arithmetic), memory)
    require(cost, limits.WORK_SECONDS, memory)
    with predicted(0 if isinstance(arithmetic, FormulaArithmetic) else cost.seconds):
        outputs = execute(plan, joint.operands(arithmetic), arithmetic.join)
    return [Operand(factor.axes, mapped(factor.array, _plain)) for factor in outputs]


def _plain(cell: Cell | fmpz) -> Cell:
    return int(cell) if isinstance(cell, fmpz) else cell


def maximised(
    joint: Joint, keep: Sequence[Axis], settings: Settings, *, is_lazy: bool = False
) -> tuple[Plan, list[Operand]] | None:
    """A plan that maximises over `keep`, and every factor of its run (Viterbi, on any graph). None if all is 0.

    With `is_lazy`, irrational cells may be a `LazyProduct`.
    """
    if joint.impossible:
        return None
    factors, sizes = _summed_factors(joint, keep, settings), joint.sizes
    scopes, cell_arrays = [factor.axes for factor in factors], [CellArray(factor.array) for factor in factors]
    is_rational = all(each.rational for each in cell_arrays)
    arithmetic = _MaxArithmetic(is_rational)
    if is_lazy and not is_rational:
        factors = with_lazy_cells(factors) or factors

    def build(order: list[int]) -> Plan:
        plan = plan_elimination(scopes, sizes, order)
        # The way back needs every factor. One more step makes sure that the last of them is the maximum itself.
        plan.outputs = list(range(plan.add((plan.outputs[0], plan.one), ()) + 1))
        return plan

    plan, cost = cheapest_plan(scopes, sizes, (), build, CostModel(cell_arrays, arithmetic), settings.max_memory)
    require(cost, limits.WORK_SECONDS, settings.max_memory)
    with predicted(cost.seconds):
        bounds = execute(plan, [*factors, Operand((), ONE.array)], arithmetic.join)
    return (plan, bounds) if as_dense(bounds[-1].array).item() else None


class _MaxArithmetic(ScalarSemiring, IntegerArithmetic):
    """The semiring in which the sum of some cells is the greatest of them. Only ratios within a factor matter."""

    fused = False

    def __init__(self, rational: bool) -> None:
        super().__init__()
        self._rational = rational

    def join(self, operands: Sequence[Operand], step: Join) -> Operand:
        left, right = operands
        result = join(left, right, step.axes, self)
        values = values_of(result.array)
        # The best paths into different states soon share their past, whose weight is then a common divisor.
        if all(type(cell) is int and cell.bit_length() < _GCD_BITS for cell in values.tolist()):
            result.array = with_values(result.array, values // (gcd(*values.tolist()) or 1))
        return result

    def add_runs(self, values: Dense, starts: Dense) -> Dense:
        return np.maximum.reduceat(values, starts) if self._rational else super().add_runs(values, starts)

    def add_up(self, cells: Sequence[Cell]) -> Cell:
        return cells[greatest(cells)[0]]

    def input_bits(self, cell_arrays: Sequence[CellArray]) -> list[float]:
        return [0.0] * len(cell_arrays)


def _trace_back(plan: Plan, factors: list[Operand]) -> list[Choices]:
    """The choices of each step, from the last step back to the first."""
    reached: list[dict[States, None]] = [{} for _ in plan.scopes]
    reached[-1][()] = None
    choices: list[Choices] = [{} for _ in plan.steps]
    least_ties = 1
    for turn, step in reversed(list(enumerate(plan.steps))):
        for cell in reached[plan.one + 1 + turn]:
            fixed = dict(zip(step.axes, cell, strict=True))
            best = _best_states([factors[each] for each in step.operands], fixed) if step.terms > 1 else [{}]
            # Each further branch leads to at least one further tie, which bounds the work before they are counted.
            least_ties += len(best) - 1
            _require_few_ties(least_ties)
            choices[turn][cell] = best
            for states in best:
                for operand in step.operands:
                    reached[operand][_cell(plan.scopes[operand], fixed | states)] = None
    return choices


def product_at(operands: Sequence[Operand], fixed: dict[int, int]) -> tuple[Axes, Sparse]:
    """The product of a step's two operands where some axes are fixed: its other axes, and its nonzero cells."""
    left, right = [_part(operand, fixed) for operand in operands]
    product = join(left, right, left.axes + right.axes, ScalarSemiring())
    return product.axes, as_sparse(product.array)


def _best_states(operands: Sequence[Operand], fixed: dict[int, int]) -> list[dict[int, int]]:
    axes, cells = product_at(operands, fixed)
    places = greatest(cells.values.tolist())
    _require_few_ties(len(places))
    return [dict(zip(axes, states, strict=True)) for states in cells.positions.T[places].tolist()]


def _part(factor: Operand, fixed: dict[int, int]) -> Operand:
    axes = tuple(axis for axis in factor.axes if axis not in fixed)
    return Operand(axes, selected(factor.array, [fixed.get(axis, ALL) for axis in factor.axes]))


def _cell(axes: Axes, states: dict[int, int]) -> States:
    return tuple([states[axis] for axis in axes])


def _count_ties(plan: Plan, choices: list[Choices]) -> None:
    """Count the maximisers below each cell, and refuse too many before any is written out."""
    counts: dict[tuple[int, States], int] = {}
    for result, (step, choice) in enumerate(zip(plan.steps, choices, strict=True), plan.one + 1):
        for cell, best in choice.items():
            fixed = dict(zip(step.axes, cell, strict=True))
            counts[result, cell] = sum(
                prod(counts.get((operand, _cell(plan.scopes[operand], fixed | states)), 1) for operand in step.operands)
                for states in best
            )
            _require_few_ties(counts[result, cell])


def _assignments(plan: Plan, choices: list[Choices]) -> Iterator[dict[int, int]]:
    """A depth-first walk through the choices. It yields one mapping, changed between the ties."""
    states: dict[int, int] = {}
    pending: list[tuple[int, dict[int, int]]] = [(len(plan.steps), {})]
    while pending:
        turn, chosen = pending.pop()
        states.update(chosen)
        if turn:
            pending += [(turn - 1, best) for best in choices[turn - 1][_cell(plan.steps[turn - 1].axes, states)]]
        else:
            yield states


def _require_few_ties(count: int) -> None:
    if count > limits.TIES:
        raise LimitError(
            f"more than {limits.TIES:,} combinations of states tie for the most probable",
            cure="ask about fewer variables at once",
        )
