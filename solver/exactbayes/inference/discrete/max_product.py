"""The most probable states: marginal MAP by max-product elimination and a traceback (Koller and Friedman, ch. 13).

The traceback grows paths, from the last step to the first. A step's factors give the best completion of each path
exactly, so following every best choice finds all the ties, and keeping the k best paths finds the k best states.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cmp_to_key, partial
from heapq import merge, nlargest
from itertools import islice
from math import gcd
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpz

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate, has_value
from exactbayes.algebra.argmax import argmax, contenders, highest_balls
from exactbayes.algebra.kernel import Cell
from exactbayes.algebra.scalars import Scalar, as_rational, divide
from exactbayes.algebra.signs import UnresolvedError, compared
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.discrete.arithmetic import ONE
from exactbayes.inference.discrete.contraction import contract
from exactbayes.inference.discrete.cost import CostModel, cheapest_plan, require
from exactbayes.inference.discrete.exact_arithmetic import IntegerArithmetic, exact_arithmetic
from exactbayes.inference.discrete.formula_arithmetic import FormulaArithmetic
from exactbayes.inference.discrete.joint import Joint
from exactbayes.inference.discrete.lazy_products import LazyProduct, with_lazy_cells
from exactbayes.inference.discrete.plan import Join, Plan, plan_elimination
from exactbayes.inference.factors.arrays import Dense, as_dense, as_sparse, mapped, values_of, with_values
from exactbayes.inference.factors.cell_array import CellArray, constant_of
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.join import Operand, ScalarSemiring, join
from exactbayes.runtime import Settings
from exactbayes.timeouts import predicted

States = tuple[int, ...]

Path = dict[int, int]
"""The states of the numbered axes that a traceback has passed."""

_LISTED_CELLS = 1_000
"""A factor up to this size is simply computed and searched."""

_GCD_BITS = 2_000
"""The length of the cells from which no common divisor is sought."""


class _Bucket(NamedTuple):
    """A step that maximised over some axes, and its two factors."""

    step: Join
    operands: Sequence[Operand]

    def cell_of(self, path: Path) -> States:
        return tuple([path[axis] for axis in self.step.axes])

    def choices(self, pick: Callable[[list[Any]], list[int]], cell: States) -> list[tuple[Path, Any]]:
        """Of the step's states that have weight in one cell, those that `pick` takes by their weights, with these."""
        fixed = dict(zip(self.step.axes, cell, strict=True))
        left, right = (each.fixed(fixed) for each in self.operands)
        product = join(left, right, left.axes + right.axes, ScalarSemiring())
        cells = as_sparse(product.array)
        places = pick(cells.values.tolist())
        _require_few_ties(len(places))
        paths = [fixed | dict(zip(product.axes, states, strict=True)) for states in cells.positions.T[places].tolist()]
        return list(zip(paths, cells.values[places], strict=True))


def maximisers(
    factors: Sequence[Factor], observed: Mapping[Axis, int], keep: Sequence[Axis], settings: Settings
) -> list[States]:
    """The states of `keep` at which `contract` is greatest, sorted. There are none if it is 0 everywhere."""
    joint = Joint(factors, observed)
    joint.prune()
    is_short = joint.cell_count(keep) <= _LISTED_CELLS
    if is_short or _is_a_grid_of_decimals(joint, keep):
        cells = contract(factors, observed, keep, settings, scaled=False)
        # Decimals can show a difference, but never a tie.
        is_close = Approximate in map(type, cells) and len(contenders(cells)) > 1
        if is_short and is_close:
            cells = contract(factors, observed, keep, replace(settings, arithmetic="exact"), scaled=False)
        if is_short or not is_close:
            shape = [joint.cell_count([axis]) for axis in keep]
            places = [place for place in greatest(cells) if cells[place]]
            _require_few_ties(len(places))
            return [tuple(map(int, np.unravel_index(place, shape))) for place in places]
    if (buckets := _maximised(joint, keep, settings, is_lazy=True)) is None:
        return []
    return sorted(_original_states(joint, keep, path) for path in _best_paths(buckets))


def _best_paths(buckets: Sequence[_Bucket]) -> list[Path]:
    """Every tie. They are counted on the tree of the buckets first, so that too many are refused at once."""
    root = len(buckets)
    turns = {axis: turn for turn, bucket in enumerate(buckets) for axis in bucket.step.summed}
    parents = [min((turns[axis] for axis in bucket.step.axes), default=root) for bucket in buckets]
    best: dict[int, dict[States, list[Path]]] = {}
    reached: dict[int, list[Path]] = {root: [{}]}
    for turn, bucket in reversed(list(enumerate(buckets))):
        best[turn], reached[turn] = {}, []
        for cell in set(map(bucket.cell_of, reached[parents[turn]])):
            best[turn][cell] = [path for path, _ in bucket.choices(greatest, cell)]
            reached[turn] += best[turn][cell]
            _require_few_ties(len(reached[turn]))

    counts = {turn: [1] * len(paths) for turn, paths in reached.items()}
    for turn, (bucket, parent) in enumerate(zip(buckets, parents, strict=True)):
        totals = Counter[States]()
        for path, count in zip(reached[turn], counts[turn], strict=True):
            totals[bucket.cell_of(path)] += count
        for place, path in enumerate(reached[parent]):
            counts[parent][place] *= totals[bucket.cell_of(path)]
            _require_few_ties(counts[parent][place])

    paths = reached[root]
    for turn, bucket in reversed(list(enumerate(buckets))):
        for path in paths.copy():
            first, *others = best[turn][bucket.cell_of(path)]
            paths += [path | other for other in others]
            path |= first
    return paths


class _Branch(NamedTuple):
    """A path with one more step's states `chosen`, and the best `ratio` that they allow.

    The branch that `is_best` among those of a path extends the path itself, and the others copy it.
    """

    ratio: Scalar
    path: Path
    chosen: Path
    is_best: bool


def most_probable(
    factors: Sequence[Factor], observed: Mapping[Axis, int], keep: Sequence[Axis], most: int, settings: Settings
) -> list[tuple[States, Scalar]]:
    """Up to `most` possible states of `keep`, best first, each with the ratio of its weight to that of the best."""
    joint = Joint(factors, observed)
    joint.prune()
    if (buckets := _maximised(joint, keep, settings, is_lazy=False)) is None:
        return []
    order: Callable[[Scalar], Any] = as_rational if joint.is_rational else cmp_to_key(compared)

    def heaviest(weights: list[Cell]) -> list[int]:
        return nlargest(most, range(len(weights)), key=lambda place: order(constant_of(weights[place])))

    def branches(path: Path, ratio: Scalar, choices: list[tuple[Path, Cell]]) -> Iterator[_Branch]:
        (best, top), *others = choices
        yield _Branch(ratio, path, best, True)
        for chosen, weight in others:
            yield _Branch(ratio * divide(constant_of(weight), constant_of(top)), path, chosen, False)

    beam: list[tuple[Path, Scalar]] = [({}, 1)]
    for bucket in reversed(buckets):
        choices = cache(partial(bucket.choices, heaviest))
        every = [branches(path, ratio, choices(bucket.cell_of(path))) for path, ratio in beam]
        ranked = merge(*every, key=lambda branch: order(branch.ratio), reverse=True)
        beam = []
        for ratio, path, chosen, is_best in islice(ranked, most):
            longer = path if is_best else path.copy()
            longer |= chosen
            beam.append((longer, ratio))
    return [(_original_states(joint, keep, path), ratio) for path, ratio in beam]


def greatest(cells: Sequence[Any]) -> list[int]:
    """The places of the greatest of some cells, which are refused if that is not certain."""
    if LazyProduct in map(type, cells):
        close = highest_balls([cell.ball if cell else arb() for cell in cells])
        if len(close) == 1:
            return close
        return [close[at] for at in greatest([cells[place] and cells[place].multiplied_out() for place in close])]
    values = list(map(constant_of, cells))
    if places := argmax(values):
        return places
    if all(map(has_value, values)):
        raise UnresolvedError("the highest probabilities")
    raise NoAnswerError(
        "which states are the most probable depends on the symbols",
        cure="put numbers in place of the symbols, or ask for the posterior, or for a `threshold`",
    )


def _require_few_ties(count: int) -> None:
    if count > limits.TIES:
        raise LimitError(
            f"more than {limits.TIES:,} combinations of states tie for the most probable",
            cure="ask about fewer variables at once",
        )


def _is_a_grid_of_decimals(joint: Joint, keep: Sequence[Axis]) -> bool:
    """Whether a factor of computable numbers is as large as the list of all the answers, which balls then screen."""
    fewest = joint.cell_count(keep) // 2
    large = [each for each in joint.cell_arrays if len(each.irrational_cells) >= fewest]
    return any(Approximate in map(type, each.irrational_cells) for each in large) and not joint.is_symbolic


def _original_states(joint: Joint, keep: Sequence[Axis], path: Path) -> States:
    numbers = [joint.numbers[axis] for axis in keep]
    return tuple(
        joint.pinned[each] if each in joint.pinned else int(joint.original(each, path[each])) for each in numbers
    )


def _summed_factors(joint: Joint, axes: Sequence[Axis], memory: int) -> list[Operand]:
    """Factors over the kept axes, whose product is the joint summed over the others, up to a constant."""
    # A sum over one possible state is also a maximum, and maxima can be taken in any order.
    keep = joint.determined_by(joint.free(axes))
    cell_arrays = joint.cell_arrays
    arithmetic = exact_arithmetic(cell_arrays) if joint.is_rational else FormulaArithmetic(cell_arrays)
    build = partial(plan_elimination, joint.scopes, joint.sizes, merge=False)
    plan, cost = cheapest_plan(joint.scopes, joint.sizes, keep, build, CostModel(cell_arrays, arithmetic), memory)
    require(cost, limits.WORK_SECONDS, memory)
    with predicted(cost.seconds if joint.is_rational else 0):
        outputs = plan.run(joint.operands(arithmetic), arithmetic.join)
    return [Operand(factor.axes, mapped(factor.array, _plain)) for factor in outputs]


def _plain(cell: Cell | fmpz) -> Cell:
    return int(cell) if isinstance(cell, fmpz) else cell


def _maximised(joint: Joint, keep: Sequence[Axis], settings: Settings, *, is_lazy: bool) -> list[_Bucket] | None:
    """The steps that maximise over `keep` (Viterbi's algorithm, on any graph). None if the joint is 0 everywhere.

    With `is_lazy`, irrational cells may be a `LazyProduct`.
    """
    if joint.impossible:
        return None
    sizes, memory = joint.sizes, settings.max_memory
    factors = _summed_factors(joint, keep, memory)
    scopes, cell_arrays = [factor.axes for factor in factors], [CellArray(factor.array) for factor in factors]
    is_rational = all(each.rational for each in cell_arrays)
    arithmetic = _MaxArithmetic(is_rational)
    if is_lazy and not is_rational and not any(each.symbolic for each in cell_arrays):
        factors = with_lazy_cells(factors)

    def build(order: list[int]) -> Plan:
        plan = plan_elimination(scopes, sizes, order)
        # The traceback needs every factor.
        plan.outputs += range(len(plan.scopes))
        return plan

    plan, cost = cheapest_plan(scopes, sizes, (), build, CostModel(cell_arrays, arithmetic), memory)
    require(cost, limits.WORK_SECONDS, memory)
    with predicted(cost.seconds):
        maximum, *every = plan.run([*factors, Operand((), ONE.array)], arithmetic.join)
    if not as_dense(maximum.array).item():
        return None
    return [_Bucket(step, [every[each] for each in step.operands]) for step in plan.steps if step.summed]


class _MaxArithmetic(ScalarSemiring, IntegerArithmetic):
    """The semiring in which the sum of some cells is the greatest of them. Only ratios within a factor matter."""

    fused = False

    def __init__(self, rational: bool) -> None:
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
