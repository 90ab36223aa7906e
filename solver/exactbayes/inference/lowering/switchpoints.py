"""The likelihood of data whose law changes at unknown places, through running sums between them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import as_rational, substitute, symbols_of
from exactbayes.inference.factors.factor import multiply
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import Fixed, remembered
from exactbayes.inference.lowering.slots import NoGeneralFormulaError, Slots
from exactbayes.inference.lowering.sufficient_statistics import Summarised
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    Apply,
    Const,
    Ref,
    Target,
    holds,
    rational,
    ref,
    replace,
    targets,
    with_operands,
)
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import CPD, Deterministic, Parametric, leaves, with_leaves
from exactbayes.model.evidence import Summary
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable

_MOST_TESTS = 4
_IS_LATE = [Target("whether a switch comes after this row", TRUTH) for _ in range(_MOST_TESTS)]


class Switchpoints(NamedTuple):
    """Observed `rows` that share a `cpd`, but for some tests, each of one of the `axes`.

    Each test has a row of `places`: for each row of data, the first state of its axis at which it is true.
    """

    axes: Sequence[Variable]
    cpd: CPD
    rows: Sequence[Variable]
    places: NDArray[np.intp]


def switchpoints_of(rows: Sequence[Variable], fixed: Fixed) -> Switchpoints:
    """Raises `NoGeneralFormulaError` unless the rows differ only in the numbers with which they compare variables."""
    found = remembered(rows[0], Switchpoints, rows, partial(_read_switchpoints, rows))
    if any(axis in fixed for axis in found.axes) or not all(isinstance(fixed[row], RATIONAL) for row in rows):
        raise NoGeneralFormulaError
    return found


def _read_switchpoints(rows: Sequence[Variable]) -> Switchpoints:
    states = cache(_rising_states)
    forms, places = set(), []
    for row in rows:
        tests: list[Apply] = []
        if not all(type(leaf) is Parametric for _, leaf in leaves(row.cpd)):
            raise NoGeneralFormulaError
        cpd = _without_tests(with_leaves(row.cpd, lambda leaf: leaf._replace(checks=())), tests)
        axes = [targets(test)[0] for test in tests]
        forms.add((*axes, cpd))
        if len(forms) > 1 or not tests:
            raise NoGeneralFormulaError
        places.append([_turning_place(test, states(axis)) for test, axis in zip(tests, axes, strict=True)])
    return Switchpoints(axes, cpd, rows, np.array(places).T)


def _rising_states(axis: Variable) -> list[Any]:
    states: list[Any] = list(axis.finite.values)
    if not all(isinstance(state, RATIONAL) for state in states) or states != sorted(states):
        raise NoGeneralFormulaError
    return states


def _turning_place(test: Apply, states: Sequence[Rational]) -> int:
    operation, (left, right), _ = test
    if (number := rational(left if type(left) is Const else right)) is None:
        raise NoGeneralFormulaError
    is_strict = (operation is op.LESS) == (type(left) is Const)
    return (bisect_right if is_strict else bisect_left)(states, number)


def _without_tests(node: Any, tests: list[Apply]) -> Any:
    """A CPD with a placeholder for each comparison of a finite variable with a constant, which goes into `tests`."""
    match node:
        case Ref(Variable(hidden=True, cpd=Deterministic(value))):
            return _without_tests(value, tests)
        case Apply(op.LESS | op.AT_MOST, [Const(), Ref(x)] | [Ref(x), Const()]) if x.states and not x.hidden:
            if node not in tests:
                tests.append(node)
            if len(tests) > _MOST_TESTS:
                raise NoGeneralFormulaError
            is_late = ref(_IS_LATE[tests.index(node)])
            return is_late if type(node.operands[0]) is Const else holds(op.NOT, is_late)
    return with_operands(node, lambda part: _without_tests(part, tests))


def switch_likelihood(switch: Switchpoints, slots: Slots, fixed: Fixed) -> Kernel:
    """The likelihood up to a constant, with a slot for the count, sum and sum of squares under each law."""
    values = [as_rational(fixed[row]) for row in switch.rows]
    whole = all(value.denominator == 1 for value in values)
    x = Symbol("x", Range(min(values), max(values), closed=True), whole=whole, random=True)
    powers = np.array([[1, value, value * value] for value in values], dtype=object)
    laws: list[Kernel] = []
    sums: list[Any] = []
    for outcomes in product((True, False), repeat=len(switch.axes)):
        running = _running_sums(switch, outcomes, powers, slots.grid)
        if not running[..., 0].any():
            continue
        if (law := _law(switch, outcomes, x, fixed)) in laws:
            sums[laws.index(law)] += running
        else:
            laws.append(law)
            sums.append(running)
    samples = [Summarised(x, Summary(*(slots.add(_squeezed(each[..., n])) for n in range(3)))) for each in sums]
    likelihood = Kernel.product([sample.pool(law) for sample, law in zip(samples, laws, strict=True)])
    # What the sums leave out must be one constant, whichever law each row is under.
    parts = [part for each in samples[0].lacking for part in each if part is not None]
    if any(each.lacking != samples[0].lacking for each in samples) or any(symbols_of(part) - {x} for part in parts):
        raise NoGeneralFormulaError
    for part in parts:
        for end in (min(values), max(values)):
            substitute(part, {x: end})  # This raises an error at a pole.
    return likelihood


def _law(switch: Switchpoints, outcomes: Sequence[bool], x: Symbol, fixed: Fixed) -> Kernel:
    """The density at `x` of a row whose tests have these outcomes."""
    row = switch.rows[0]
    cpd = replace(switch.cpd, {test: Const(each, TRUTH) for test, each in zip(_IS_LATE, outcomes, strict=False)})
    one = multiply(cpd_factors(row, {**fixed, row: RationalFunction.of(x)}, cpd=cpd))
    if one.scope or len((kernel := Kernel.of(one.cells().item())).terms) != 1:
        raise NoGeneralFormulaError
    if any(x in form.symbols for form, _ in kernel.shared_bounds):
        raise NoGeneralFormulaError
    return kernel


def _running_sums(switch: Switchpoints, outcomes: Sequence[bool], terms: NDArray[Any], grid: StateGrid) -> Any:
    """In each cell, the sums of the terms of the rows whose tests have these outcomes.

    The cells in which a row counts are a box. Its terms go to the corners with alternating signs, and are summed along
    each axis, as in a summed-area table.
    """
    shape = [axis.finite.size if axis in switch.axes else 1 for axis in grid.axes]
    starts = np.zeros((len(shape), len(terms)), dtype=np.intp)
    stops = starts + np.array(shape)[:, None]
    for axis, places, is_late in zip(switch.axes, switch.places, outcomes, strict=True):
        at = grid.axes.index(axis)
        if is_late:
            starts[at] = np.maximum(starts[at], places)
        else:
            stops[at] = np.minimum(stops[at], places)
    sums = np.zeros((*shape, terms.shape[1]), dtype=object)
    for at_stops in product((False, True), repeat=len(shape)):
        corners = np.where(np.array(at_stops)[:, None], stops, starts)
        counts = ((starts < stops) & (corners < np.array(shape)[:, None])).all(axis=0)
        np.add.at(sums, tuple(corners[:, counts]), (-1) ** sum(at_stops) * terms[counts])
    for at in range(len(shape)):
        sums = sums.cumsum(axis=at)
    return sums


def _squeezed(values: NDArray[Any]) -> NDArray[Any]:
    """With length 1 along each axis that the values do not depend on."""
    for at in range(values.ndim):
        if (values == (first := values.take([0], axis=at))).all():
            values = first
    return values
