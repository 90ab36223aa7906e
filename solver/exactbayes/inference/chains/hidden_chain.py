"""What is common to the kinds of hidden chain: a likelihood of a few unknowns, and bounds on it over boxes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import SCALAR, enclose
from exactbayes.algebra.signs import range_of
from exactbayes.errors import LimitError, listing
from exactbayes.inference.lowering.array_formulas import UnsuitedError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, evaluate, targets
from exactbayes.language.formula.values import TRUTH, Type
from exactbayes.model.cpds import Parametric
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SAMPLER
from exactbayes.numerics.evaluators.box_evaluator import BoxEvaluator
from exactbayes.numerics.evaluators.floats import FLOAT_BITS, Array
from exactbayes.numerics.evaluators.intervals import ZERO, Intervals
from exactbayes.numerics.evaluators.nodes import Node

Known: TypeAlias = Mapping[Variable, Const]
"""The observed values."""

Smoother: TypeAlias = Callable[[Variable, float | None], tuple[Any, Array]]
"""Gives the values of a state at each node, and their weights. Those of a real state are as fine as suits a lattice
with some step. With no step, they are just enough for the mean of a polynomial of `MOST_DEGREE`."""

MOST_DEGREE = 2
"""Of a formula whose mean is known to exist."""

MOST_FLOATS = 30_000_000
"""Of the messages that a smoother keeps for one set of nodes."""

UNDERFLOW = 1e-300
"""The chance of a state below which a smoother may give 0."""

_GREATEST_MOMENT = 1e60

ON_A_GRID = f"put the unknowns on a grid, as in `{{values: 0.05..1 by 0.05}}`; or {SAMPLER}"


def distinct_rows(table: Array) -> tuple[Any, Any]:
    """The places of the rows that are like no earlier one, and which of those each row is."""
    _, firsts, places = np.unique(table, axis=0, return_index=True, return_inverse=True)
    return firsts, places.ravel()


class Boxes(NamedTuple):
    """Boxes in the free coordinates of some `symbols`. `compiled` gives the node of a kernel in those coordinates."""

    symbols: Sequence[Symbol]
    lows: Array
    highs: Array
    compiled: Callable[[Kernel], Node]

    def enclosed(self, kernel: Kernel, data: Mapping[Symbol, Array]) -> tuple[Intervals, list[Intervals]]:
        """The logarithm of a kernel and its slope along each axis, with a row for each datum and a column for each box.

        A kernel mostly holds only some of the unknowns, and in those many boxes are the same.
        """
        axes = [axis for axis, symbol in enumerate(self.symbols) if symbol in kernel.variables]
        firsts, places = distinct_rows(np.hstack([self.lows[:, axes], self.highs[:, axes]]))
        intervals = {self.symbols[axis]: Intervals(self.lows[firsts, axis], self.highs[firsts, axis]) for axis in axes}
        intervals |= {symbol: Intervals(column[:, None], column[:, None]) for symbol, column in data.items()}
        found = BoxEvaluator(intervals)(self.compiled(kernel))
        if np.any(found.jumps):
            raise UnsuitedError

        def by_box(ends: Intervals) -> Intervals:
            return Intervals(*((end + np.zeros((1, len(firsts))))[:, places] for end in ends))

        return by_box(found.log), [by_box(found.rate.get(symbol, ZERO)) for symbol in self.symbols]


class HiddenChain(ABC):
    """A series of hidden states behind some data, whose CPDs hold a few `unknowns`.

    `values` have a row for each node, and a column for each unknown.
    """

    unknowns: list[Variable]
    operations: float
    """About the cost of one node."""
    box_operations: float
    """About the cost of bounding one box."""

    @abstractmethod
    def log_likelihood(self, values: Array) -> Array:
        """By one forward pass."""

    @abstractmethod
    def rounding(self, values: Array) -> float:
        """About the most by which floats move the log likelihood at the one node of `values`."""

    @abstractmethod
    def bounds(self, boxes: Boxes) -> tuple[Array, Array]:
        """An upper bound on the log likelihood in each box, and its bend along each axis.

        Nothing in a box is above its highest corner by more than half the sum of the bends, and no peak is above its
        middle by more than the whole sum.
        """

    @abstractmethod
    def smoother(self, values: Array) -> Smoother:
        """By a forward and a backward pass."""

    @abstractmethod
    def has_state(self, variable: Variable) -> bool:
        """Whether the smoother gives the posterior of a variable: a state, or a forecast."""

    @property
    def obstacle(self) -> str | None:
        """Why its likelihood would take too long, if it would."""
        return None

    def cuts_off(self, variable: Variable) -> bool:
        """Whether the likelihood falls fast enough to leave an unknown or a state a variance, whatever the priors."""
        return False


def degree(chain: HiddenChain, formula: Expr) -> float:
    """The power of the unbounded variables that bounds a formula. It is infinite where a moment may not exist."""
    match formula:
        case Const() | Apply(type=Type(TRUTH.base)):
            return 0
        case Ref(variable) if variable.states or None not in variable.symbol.range[:2]:
            return 0
        case Ref(variable) if variable in chain.unknowns:
            return 1 if chain.cuts_off(variable) else _degree_by_prior(variable)
        case Ref(variable):
            return 1 if all(each.states for each in chain.unknowns) or chain.cuts_off(variable) else inf
        case Apply(op.ADD | op.NEGATE, operands):
            return max(degree(chain, each) for each in operands)
        case Apply(op.MULTIPLY, operands) | Apply(op.DIVIDE, [_, Const()] as operands):
            return sum(degree(chain, each) for each in operands)
        case Apply(op.POWER, [base, Const(int(exponent))]) if exponent > 0:
            return exponent * degree(chain, base)
        case Apply(op.EXP, [power]) if _range(chain, power)[1] is not None:
            return 0
        case Apply(op.SQRT, [base]) if set(targets(base)) <= set(chain.unknowns):
            return degree(chain, base) / 2
    return 0 if all(each.states for each in targets(formula)) or None not in _range(chain, formula) else inf


def _degree_by_prior(unknown: Variable) -> float:
    """1 if the prior's variance comes from within the reach of the boxes, and 2 if only its mean does."""
    cpd = unknown.cpd
    moments = cpd.family.mean_and_variance(cpd.arguments) if type(cpd) is Parametric else None
    sizes = [abs(enclose(evaluate(each, {}), FLOAT_BITS)) for each in moments or ()]
    if not sizes or not sizes[0] < _GREATEST_MOMENT:
        return inf
    return 1 if sizes[1] < _GREATEST_MOMENT else 2


def _range(chain: HiddenChain, formula: Expr) -> tuple[object, object]:
    """The ends of a formula of the unknowns, with None for one that is not known."""
    reals = [each for each in targets(formula) if not each.states]
    value = StateGrid(reals).evaluate(formula) if set(targets(formula)) <= set(chain.unknowns) else None
    return range_of(value)[:2] if isinstance(value, SCALAR) else (None, None)


def past_reach(unknowns: Sequence[Variable], reason: str, cure: str = ON_A_GRID) -> LimitError:
    names = listing(f"`{each.name}`" for each in unknowns)
    return LimitError(f"this chain has no closed form in {names}, and {reason}", unknowns[0].span, cure)
