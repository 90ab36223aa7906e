"""A formula of arms as one random variable, built up from its innermost parts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from math import inf
from typing import NamedTuple

import numpy as np

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import SCALAR, nearest_float
from exactbayes.inference.arms.arm_record import Combined
from exactbayes.inference.arms.independence import Arm
from exactbayes.inference.arms.read_once import NotReadOnceError, are_disjoint, read_once
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ZERO, Apply, Const, Expr, Ref, apply, rational, targets
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.floats import logistic
from exactbayes.numerics.random_variables import convolutions
from exactbayes.numerics.random_variables.convolutions import Monotone, Powers, RandomVariable
from exactbayes.numerics.random_variables.estimates import can_be_tabulated


class Censored(NamedTuple):
    """A random variable whose values beyond `low` and `high` are moved to those, as in `max(b - a, 0)`."""

    variable: RandomVariable
    low: Rational | None = None
    high: Rational | None = None

    @property
    def ends(self) -> tuple[float, float]:
        low = -inf if self.low is None else nearest_float(self.low)
        high = inf if self.high is None else nearest_float(self.high)
        return low, high


class Composer:
    """The maker of random variables from formulas of some arms. It notes its `sums` and kinds of `operations`."""

    def __init__(self, arms: Mapping[Variable, Arm]) -> None:
        self.arms = arms
        self.operations: set[str] = set()
        self.sums: list[Expr] = []

    def can_tabulate_kernels(self) -> bool:
        """Whether each arm of no named family has a table, which also shows that it is proper."""
        return all(can_be_tabulated(arm.variable) for arm in self.arms.values() if arm.kernel)

    def record(self, read: str) -> Combined:
        posteriors = {
            each: (arm.family, arm.parameters)
            for each, arm in sorted(self.arms.items(), key=lambda pair: pair[0].order)
        }
        return Combined(posteriors, frozenset(self.operations), read)

    def can_compose(self, formula: Expr) -> bool:
        try:
            self.censored(formula)
        except NotReadOnceError:
            return False
        return True

    def continuous(self, formula: Expr) -> RandomVariable:
        found = self.censored(formula)
        if found.low is not None or found.high is not None:
            raise NotReadOnceError
        return found.variable

    def censored(self, formula: Expr) -> Censored:
        if not range_items(formula):
            formula = read_once(formula, lambda part: self.censored(part).variable.low >= 0)
        if type(formula) is Ref:
            return Censored(self.arms[formula.target].variable)
        if type(formula) is not Apply or not (range_items(formula) or are_disjoint(formula.operands)):
            raise NotReadOnceError
        with np.errstate(all="ignore"):
            found = self._applied(formula)
        # Queries about the same parts share their tables.
        variables = targets(formula)
        key = formula, *(self.arms[each].variable for each in variables)
        shared: Censored = self.arms[variables[0]].parts.setdefault(key, found)
        return shared

    def _applied(self, formula: Apply) -> Censored:
        operation, operands = formula.operation, formula.operands
        random = [each for each in operands if type(each) is not Const]
        constants = [each for each in operands if type(each) is Const]
        if rivals := range_items(formula):
            self.operations.add("range")
            return Censored(convolutions.SampleRange(list(map(self.continuous, rivals))))
        match operation:
            case op.NEGATE:
                return self._affine(self.censored(random[0]), Const(-1), ZERO)
            case op.ADD:
                self.sums.append(formula)
                whole = self._folded(convolutions.sum_of, random, "sum")
                return self._affine(whole, Const(1), apply(op.ADD, *constants))
            case op.MULTIPLY:
                whole = self._folded(convolutions.product_of, random, "product")
                return self._affine(whole, apply(op.MULTIPLY, *constants), ZERO)
            case op.DIVIDE if type(operands[1]) is Const:
                return self._affine(self.censored(random[0]), apply(op.DIVIDE, Const(1), operands[1]), ZERO)
            case op.DIVIDE if constants:
                return self._affine(self._power(random[0], -1), operands[0], ZERO)
            case op.DIVIDE:
                return self._folded(partial(reduce, convolutions.RatioDistribution), random, "ratio")
            case op.POWER if type(operands[1]) is Const:
                return self._power(random[0], _number(operands[1]))
            case op.SQRT:
                return self._power(random[0], 1 / 2)
            case op.MAX | op.MIN:
                return self._extreme(random, constants, operation)
        return Censored(self._function(operation.name, random[0]))

    def _folded(
        self,
        combine: Callable[[Sequence[RandomVariable]], RandomVariable],
        operands: Sequence[Expr],
        name: str,
    ) -> Censored:
        if len(operands) == 1:
            return self.censored(operands[0])
        self.operations.add(name)
        return Censored(combine(list(map(self.continuous, operands))))

    def _affine(self, operand: Censored, slope: Expr, shift: Expr) -> Censored:
        def moved(end: Rational | None) -> Rational | None:
            return None if end is None else _exact(slope) * end + _exact(shift)

        if not (factor := _number(slope)):
            raise NotReadOnceError
        if abs(factor) != 1 or _number(shift):
            self.operations.add("scaling")
        if factor < 0:
            self.operations.add("negation")
        ends = (operand.low, operand.high) if factor > 0 else (operand.high, operand.low)
        return Censored(convolutions.affine(operand.variable, factor, _number(shift)), *map(moved, ends))

    def _power(self, base: Expr, exponent: float) -> Censored:
        self.operations.add("function")
        variable = self._absolute(self.continuous(base)) if exponent % 2 == 0 else self.continuous(base)
        if variable.low >= 0 and exponent:
            return Censored(convolutions.power(variable, exponent))
        if variable.high > 0 or exponent % 2 != 1:
            raise NotReadOnceError
        return Censored(convolutions.affine(convolutions.power(self._absolute(variable), exponent), -1, 0))

    def _extreme(self, random: Sequence[Expr], constants: Sequence[Expr], operation: op.Operation) -> Censored:
        if len(random) == 1:
            variable, low, high = self.censored(random[0])
        else:
            self.operations.add(operation.name)
            rivals = list(map(self.continuous, random))
            variable, low, high = Censored(convolutions.Extreme(rivals, operation is op.MAX))
        if not constants:
            return Censored(variable, low, high)
        self.operations.add("censoring")
        pick = max if operation is op.MAX else min
        level = pick(map(_exact, constants))
        low, high = (None if end is None else pick(end, level) for end in (low, high))
        if operation is op.MAX:
            return Censored(variable, level if low is None else low, high)
        return Censored(variable, low, level if high is None else high)

    def _function(self, name: str, operand: Expr) -> RandomVariable:
        if name not in ("abs", "exp", "log", "logistic"):
            raise NotReadOnceError
        self.operations.add("abs" if name == "abs" else "function")
        variable = self.continuous(operand)
        if name == "abs":
            return self._absolute(variable)
        if name == "exp":
            return Monotone(variable, np.exp, np.log, Powers())
        if name == "logistic":
            return Monotone(variable, logistic, lambda p: np.log(p / (1 - p)), Powers())
        if variable.low < 0:
            raise NotReadOnceError
        return convolutions.logarithm(variable)

    @staticmethod
    def _absolute(variable: RandomVariable) -> RandomVariable:
        if variable.low < 0 < variable.high:
            return convolutions.absolute(variable)
        return convolutions.affine(variable, 1 if variable.low >= 0 else -1, 0)


def range_items(formula: Expr) -> Sequence[Expr]:
    """The independent items, if a formula is the greatest of them less the least."""
    match formula:
        case Apply(op.ADD, [Apply(op.MAX, items), Apply(op.NEGATE, [Apply(op.MIN, others)])]) if items == others:
            return items if are_disjoint(items) and all(map(targets, items)) else ()
    return ()


def _number(constant: Expr) -> float:
    if type(constant) is not Const or not isinstance(constant.value, SCALAR) or not has_value(constant.value):
        raise NotReadOnceError
    if not abs(number := nearest_float(constant.value + 0)) < inf:
        raise NotReadOnceError
    return number


def _exact(constant: Expr) -> Rational:
    if (value := rational(constant)) is None:
        raise NotReadOnceError
    return value + 0
