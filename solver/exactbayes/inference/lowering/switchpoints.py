"""The likelihood of data whose law changes at an unknown place, through running sums on each side of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import as_rational, substitute, symbols_of
from exactbayes.inference.factors.factor import multiply
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.inference.lowering.slots import NoGeneralFormulaError, Slots
from exactbayes.inference.lowering.sufficient_statistics import Summarised
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    FALSE,
    TRUE,
    Apply,
    Const,
    Ref,
    Target,
    holds,
    rational,
    ref,
    replace,
    signature,
    targets,
)
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import CPD, Deterministic, Parametric, leaves, with_leaves
from exactbayes.model.evidence import Summary
from exactbayes.model.variable import Variable

_IS_LATE = ref(Target("whether the switch comes after this row", TRUTH))


class Switchpoint(NamedTuple):
    """Observed `rows` that share a `cpd`, but for a test of `axis` that turns true at each one's place in `places`."""

    axis: Variable
    cpd: CPD
    rows: Sequence[Variable]
    places: Sequence[int]


def switchpoint_of(rows: Sequence[Variable], fixed: Fixed) -> Switchpoint:
    """Raises `NoGeneralFormulaError` unless the rows differ only in the number with which they compare one variable."""
    first, places, states = None, [], None
    for row in rows:
        tests: list[Apply] = []
        if not all(type(leaf) is Parametric for _, leaf in leaves(row.cpd)) or not isinstance(fixed[row], RATIONAL):
            raise NoGeneralFormulaError
        cpd = _without_tests(with_leaves(row.cpd, lambda leaf: leaf._replace(checks=())), tests)
        if len(set(tests)) != 1:
            raise NoGeneralFormulaError
        operation, (left, right), _ = tests[0]
        number = rational(left if type(left) is Const else right)
        [axis] = targets(tests[0])
        first = first or (axis, signature(cpd, {}))
        states = states or list(axis.finite.values)
        if (axis, signature(cpd, {})) != first or number is None:
            raise NoGeneralFormulaError
        is_strict = (operation is op.LESS) == (type(left) is Const)
        places.append((bisect_right if is_strict else bisect_left)(states, number))
    if axis in fixed or states != sorted(states or []):
        raise NoGeneralFormulaError
    return Switchpoint(axis, cpd, rows, places)


def _without_tests(node: Any, tests: list[Apply]) -> Any:
    """A CPD with a placeholder for each comparison of a finite variable with a constant, which goes into `tests`."""
    match node:
        case Ref(Variable(hidden=True, cpd=Deterministic(value))):
            return _without_tests(value, tests)
        case Apply(op.LESS | op.AT_MOST, [Const(), Ref(x)] | [Ref(x), Const()]) if x.states and not x.hidden:
            if not all(isinstance(x.states.values[end], RATIONAL) for end in (0, -1)):
                raise NoGeneralFormulaError
            tests.append(node)
            return _IS_LATE if type(node.operands[0]) is Const else holds(op.NOT, _IS_LATE)
        case Const() | Ref():
            return node
        case tuple():
            parts = [_without_tests(part, tests) for part in node]
            return tuple(parts) if type(node) is tuple else type(node)(*parts)
    return node


def switch_likelihood(switch: Switchpoint, slots: Slots, fixed: Fixed) -> Kernel:
    """The likelihood up to a constant, with a slot for the count, sum and sum of squares on each side."""
    values = [as_rational(fixed[row]) for row in switch.rows]
    whole = all(value.denominator == 1 for value in values)
    x = Symbol("x", Range(min(values), max(values), closed=True), whole=whole, random=True)
    running = [_running_sums(switch, [value**n for value in values]) for n in range(3)]
    shape = slots.grid[switch.axis].shape
    kernels = []
    lacking = []
    for side in (TRUE, FALSE):
        row = switch.rows[0]
        cpd = replace(switch.cpd, {_IS_LATE.target: side})
        one = multiply(cpd_factors(row, {**fixed, row: RationalFunction.of(x)}, cpd=cpd))
        if one.scope or len((kernel := Kernel.of(one.cells().item())).terms) != 1:
            raise NoGeneralFormulaError
        if any(x in form.symbols for form, _ in kernel.shared_bounds):
            raise NoGeneralFormulaError
        sums = [each[:-1] if side is TRUE else each[-1] - each[:-1] for each in running]
        sample = Summarised(x, Summary(*(slots.add(each.reshape(shape)) for each in sums)))
        kernels.append(sample.pool(kernel))
        lacking.append(sample.lacking)
    # What the sums leave out must be one constant, whichever side each row is on.
    parts = [part for each in lacking[0] for part in each if part is not None]
    if lacking[0] != lacking[1] or any(symbols_of(part) - {x} for part in parts):
        raise NoGeneralFormulaError
    for part in parts:
        for end in (min(values), max(values)):
            substitute(part, {x: end})  # This raises an error at a pole.
    return Kernel.product(kernels)


def _running_sums(switch: Switchpoint, terms: Sequence[Rational]) -> Any:
    """For each state, the sum over the rows whose test is true. The sum over all rows comes last."""
    steps: list[Rational] = [0] * (switch.axis.finite.size + 1)
    for place, term in zip(switch.places, terms, strict=True):
        steps[place] += term
    return np.array(list(accumulate(steps)), dtype=object)
