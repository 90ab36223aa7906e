"""Arithmetic circuits: an elimination flattened once into levels of sums of products, with the zeros removed.

The circuit computes the network polynomial (Darwiche, "A differential approach to inference in Bayesian networks",
2003). Its leaves are the entries of the tables, and an indicator for each state, which evidence sets to 0 or 1. The
forward pass gives the probability of the evidence, and the backward pass its derivative in every leaf. A leaf times
its derivative is the joint probability of the evidence and that leaf's states.

Axes are numbers, a table is a scope, and `entries` is the cells of all tables, one table after another in C order.
Entries are floats, or exact scalars as objects. Floats may be run on many rows of evidence at once, and can be trusted
where they are `in_range`: a row that is less probable than about 10^-144 needs its indicators scaled up.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from inspect import unwrap
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.inference.discrete.arithmetic import ONE
from exactbayes.inference.discrete.cost import Cost, CostModel, capped, cheapest_plan, require
from exactbayes.inference.discrete.float_arithmetic import FloatArithmetic
from exactbayes.inference.discrete.plan import Join, Plan, plan_elimination
from exactbayes.inference.factors.arrays import Dense
from exactbayes.inference.factors.join import Axes
from exactbayes.inference.factors.rounding import INPUT_ROUNDINGS

ROOT = -1
"""The node that holds the whole sum."""

PRODUCT_BYTES = 128
"""The memory that a product takes while the circuit is compiled and run in floats."""

_ZERO = 0
"""The node of every cell that is always 0. Nothing reads it."""

_COMPILING_SECONDS = 1e-7
_LIFETIME_SECONDS = 4e-7
"""What a product is taken to cost over all the runs of a circuit."""

_BATCH_CELLS = 2**19
_FEWEST_BATCH_ROWS = 8

# The search for other libraries' arrays among the arguments takes half of a small call.
_bincount = unwrap(np.bincount)


def circuit_plan(scopes: Sequence[Axes], sizes: Sequence[int], memory: float) -> Plan:
    """The plan that sums these tables and the indicators. It is refused if its circuit would not fit the memory."""
    inputs = [*scopes, *((axis,) for axis in range(len(sizes)))]
    cost_model = CostModel([ONE] * len(inputs), _Compiling())
    plan, _ = cheapest_plan(inputs, sizes, (), partial(_planned, scopes, sizes), cost_model, memory)
    work = capped(plan.work)
    require(Cost(work * _COMPILING_SECONDS, work * PRODUCT_BYTES), limits.WORK_SECONDS, memory)
    if plan.outputs[0] <= plan.one:
        plan.outputs = [plan.add((plan.outputs[0], plan.one), ())]
    return plan


def recentred(plan: Plan) -> Plan:
    """Move the root of a `circuit_plan` to the centre of its tree, for fewer levels. Replaced steps are left unused."""
    heights = [0] * (plan.one + 1)
    for step in plan.steps:
        heights.append(1 + max(heights[each] for each in step.operands))

    def replaced(result: int) -> list[int]:
        step = plan.steps[result - plan.one - 1]
        plan.work -= step.cells * step.terms
        return sorted(step.operands, key=heights.__getitem__)

    low, high = replaced(plan.outputs[0])
    while heights[high] > heights[low] + 1:
        other, high = replaced(high)
        heights.append(1 + max(heights[low], heights[other]))
        low = plan.add_onto((low, other), plan.scopes[high])
    plan.outputs = [plan.add_onto((low, high), ())]
    return plan


def _planned(scopes: Sequence[Axes], sizes: Sequence[int], order: Sequence[int]) -> Plan:
    """Each indicator first joins the smallest table with its axis, or else it could meet a far larger factor later."""
    plan = Plan([*scopes, *((axis,) for axis in range(len(sizes)))], sizes)
    factors = list(range(len(scopes)))
    smallest = {axis: table for table in sorted(factors, key=plan.cells, reverse=True) for axis in scopes[table]}
    for axis in range(len(sizes)):
        indicator = len(scopes) + axis
        if axis in smallest:
            factors[smallest[axis]] = plan.add((factors[smallest[axis]], indicator), ())
        else:
            factors.append(indicator)
    rest = plan_elimination([plan.scopes[factor] for factor in factors], sizes, order)
    factors.append(plan.one)
    for step in rest.steps:
        factors.append(plan.append([factors[each] for each in step.operands], step.axes, step.summed))
    plan.outputs = [factors[rest.outputs[0]]]
    return plan


class _Compiling(FloatArithmetic):
    """The cost of a plan that is to be compiled, which makes a longer search for it worthwhile."""

    def seconds(self, products: float, cells: float, left_bits: float, right_bits: float) -> float:
        return products * _LIFETIME_SECONDS


class Circuit:
    """The circuit of a `circuit_plan`. The entries outside `support`, if that is given, are 0 for good.

    `entries` and `indicators` are the nodes of those leaves, and `starts` has where each axis's indicators begin. No
    term of a value or a derivative meets more than `roundings` roundings.
    """

    def __init__(self, scopes: Sequence[Axes], sizes: Sequence[int], plan: Plan, support: Dense | None = None) -> None:
        self.starts = list(accumulate(sizes, initial=0))
        self._axes = np.repeat(np.arange(len(sizes)), sizes)
        self._states = np.arange(self.starts[-1]) - np.array(self.starts)[self._axes]
        compiler = _Compiler(plan, support, len(scopes))
        self._forward, self._backward, self.size = compiler.forward, compiler.backward, compiler.size
        leaves = np.concatenate([[_ZERO], *(compiler.nodes[table].ravel() for table in range(plan.one))])[1:]
        self.entries, self.indicators = np.split(leaves, [len(leaves) - self.starts[-1]])
        self._plan, self._uses = plan, compiler.uses
        self._ones = np.array(compiler.ones, np.intp)
        self.depth = len(self._forward)
        self.products = sum(len(level.places) for level in self._forward)
        self.batch_rows = max(_BATCH_CELLS // self.size, _FEWEST_BATCH_ROWS)
        self.roundings = (
            INPUT_ROUNDINGS * plan.one
            + sum(step.terms for step in plan.steps)
            + sum(int(np.bincount(level.places).max(initial=0)) for level in self._backward)
        )

    def keep_derivatives(self, leaves: Dense) -> None:
        """Drop the part of the backward pass that these leaves do not need. Other derivatives may then be 0."""
        is_needed = np.zeros(self.size, bool)
        is_needed[leaves] = True
        self._backward = [level.toward(is_needed) for level in reversed(self._backward)][::-1]

    def indicators_of(self, states: Dense) -> Dense:
        """The indicators, with a column for each row of `states`. A row has a state for each axis, or -1."""
        seen = states.T[self._axes]
        return np.asarray((seen < 0) | (seen == self._states[:, None]))

    def forward(self, entries: Dense, indicators: Dense) -> Dense:
        """The value of every node, with a column for each one of `indicators` if that has any."""
        values = np.empty((self.size, *indicators.shape[1:]), entries.dtype)
        values[self._ones] = 1
        values[self.entries] = entries if indicators.ndim == 1 else entries[:, None]
        values[_ZERO] = 0
        return self.update(values, indicators)

    def update(self, values: Dense, indicators: Dense) -> Dense:
        """Turn the values of a forward pass into those under other indicators."""
        values[self.indicators] = indicators
        _run(self._forward, values, values)
        return values

    def backward(self, values: Dense, weights: Dense | int = 1, axis: int | None = None) -> Dense:
        """The derivative of the root in each node, times its row's weight; 0 outside the support.

        Given an `axis`, only the nodes on the way to its indicators get theirs.
        """
        derivatives = np.zeros(values.shape, values.dtype)
        derivatives[ROOT] = weights
        _run(self._backward if axis is None else self._paths[axis], derivatives, values)
        return derivatives

    @cached_property
    def _paths(self) -> list[list["_Level"]]:
        """A plan is a tree, so just one step of each level lies between the root and a leaf."""
        plan = self._plan
        paths: dict[int, list[_Level]] = {plan.outputs[0]: []}
        for factor, use in reversed(self._uses.items()):
            places = use.own - use.nodes.start
            paths[factor] = [*paths[use.result], _Level(use.nodes, places, use.sums, use.partners)]
        return [paths[factor] for factor in range(plan.one + 1 - len(self.starts), plan.one)]


def _run(levels: Sequence["_Level"], own: Dense, other: Dense) -> None:
    """Fill the nodes of some levels in `own`, which also has the left operands."""
    if own.ndim > 1 or own.dtype.hasobject:
        for level in levels:
            level.run(own, other)
        return
    for level in levels:
        own[level.nodes] = _bincount(level.places, own.take(level.left) * other.take(level.right), level.count)


class _Level:
    """Sums of products that fill a run of nodes. Each product adds to the node at its place in that run."""

    def __init__(self, nodes: range, places: Dense, left: Dense, right: Dense) -> None:
        self.places, self.left, self.right = places, left, right
        self.nodes, self.count = slice(nodes.start, nodes.stop), len(nodes)

    def run(self, own: Dense, other: Dense) -> None:
        """For objects, and for many rows of floats."""
        filled = own[self.nodes]
        if own.ndim == 1:
            places, starts, left, right = self._runs
            sums = np.add.reduceat(own[left] * other[right], starts)
            if len(sums) == self.count:
                filled[:] = sums
            else:
                filled[:] = 0
                filled[places] = sums
            return
        filled[:] = 0
        for places, left, right in self._blocks:
            filled[places] = np.einsum("tnr,tnr->nr", own.take(left, axis=0), other.take(right, axis=0))

    def toward(self, is_needed: Dense) -> "_Level":
        """The products that add to the needed nodes. Their left operands are then marked as needed too."""
        kept = is_needed[self.nodes][self.places]
        is_needed[self.left[kept]] = True
        return _Level(range(self.nodes.start, self.nodes.stop), self.places[kept], self.left[kept], self.right[kept])

    @cached_property
    def _runs(self) -> tuple[Dense, Dense, Dense, Dense]:
        """The places that have products, where those of each start, and their operands in that order."""
        order = np.argsort(self.places, kind="stable")
        places, starts = np.unique(self.places[order], return_index=True)
        return places, starts, self.left[order], self.right[order]

    @cached_property
    def _blocks(self) -> list[tuple[Dense, Dense, Dense]]:
        """The places that have equally many products, with the operands of each as a column."""
        places, starts, left, right = self._runs
        counts = np.diff(starts, append=len(left))
        blocks = []
        for count in np.unique(counts):
            terms = starts[counts == count] + np.arange(count)[:, None]
            blocks.append((places[counts == count], left[terms], right[terms]))
        return blocks


class _Use(NamedTuple):
    """The step that takes a factor, by its `result`, and the three nodes of each of its products."""

    nodes: range
    result: int
    sums: Dense
    own: Dense
    partners: Dense


class _Compiler:
    """Gives each cell of a plan's factors a node, level by level.

    A step is taken as late as can be, so the operands of a level are the results of the one before and some new leaves.
    They then lie in one run of nodes, which the backward pass fills at once.
    """

    def __init__(self, plan: Plan, support: Dense | None, tables: int) -> None:
        self._plan = plan
        ends = list(accumulate(map(plan.cells, range(tables))))
        self._supports = {} if support is None else dict(enumerate(np.split(support, ends)[:tables]))
        self.nodes: dict[int, Dense] = {}
        self.uses: dict[int, _Use] = {}
        self._runs: dict[int, range] = {}
        self.ones: list[int] = []
        self.forward: list[_Level] = []
        self.backward: list[_Level] = []
        self.size = first_operand = _ZERO + 1
        for results in self._levels():
            steps = [self._step(result) for result in results]
            operands = [[self._operand(factor, step) for factor in step.operands] for step in steps]
            first_result = self.size
            products = list(map(self._products, results, steps, operands))
            sums, left, right = map(np.concatenate, zip(*products, strict=True))
            cuts = accumulate((len(each[0]) for each in products), initial=0)
            for result, step, part in zip(results, steps, starmap(slice, pairwise(cuts)), strict=True):
                for factor, own, other in zip(step.operands, (left, right), (right, left), strict=True):
                    self.uses[factor] = _Use(self._runs[factor], result, sums[part], own[part], other[part])
            self.forward.append(_Level(range(first_result, self.size), sums - first_result, left, right))
            places = np.concatenate([left, right]) - first_operand
            partners = np.concatenate([right, left])
            self.backward.append(_Level(range(first_operand, first_result), places, np.tile(sums, 2), partners))
            first_operand = first_result
        self.backward.reverse()

    def _step(self, result: int) -> Join:
        return self._plan.steps[result - self._plan.one - 1]

    def _levels(self) -> list[list[int]]:
        """The results of the steps, by their distance from the root, farthest first."""
        levels = [self._plan.outputs]
        while below := [each for result in levels[-1] for each in self._step(result).operands if each > self._plan.one]:
            levels.append(below)
        return levels[::-1]

    def _number(self, factor: int, is_held: Dense) -> None:
        """Give new nodes to the cells of a factor that are held."""
        nodes = np.zeros(len(is_held), np.intp)
        start, self.size = self.size, self.size + int(np.count_nonzero(is_held))
        nodes[is_held] = np.arange(start, self.size)
        self.nodes[factor], self._runs[factor] = nodes, range(start, self.size)

    def _operand(self, factor: int, step: Join) -> Dense:
        """The nodes of a factor, with a dimension for each axis of a step. An input gets its nodes now."""
        plan = self._plan
        if factor <= plan.one:
            self._number(factor, self._supports.get(factor, np.ones(plan.cells(factor), bool)))
        if factor == plan.one:
            self.ones.append(self.size - 1)
        nodes = self.nodes[factor] if factor <= plan.one else self.nodes.pop(factor)
        scope, axes = plan.scopes[factor], step.axes + step.summed
        order = [scope.index(axis) for axis in axes if axis in scope]
        shape = [plan.sizes[axis] if axis in scope else 1 for axis in axes]
        return nodes.reshape([plan.sizes[axis] for axis in scope]).transpose(order).reshape(shape)

    def _products(self, result: int, step: Join, operands: Sequence[Dense]) -> tuple[Dense, Dense, Dense]:
        """For each product of a step that is not always 0, the nodes of its sum and of its two operands."""
        left, right = (each.ravel() for each in np.broadcast_arrays(*operands))
        kept = np.flatnonzero((left != _ZERO) & (right != _ZERO))
        cells = kept // step.terms
        # A factor with no axis keeps its node in any case, so that there is always a root.
        is_held = np.full(step.cells, not step.axes)
        is_held[cells] = True
        self._number(result, is_held)
        return self.nodes[result][cells], left[kept], right[kept]
