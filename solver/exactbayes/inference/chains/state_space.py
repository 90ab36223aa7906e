"""A linear Gaussian state-space model with unknown parameters: Kalman's filter, and the smoother of Bryson and Frazier.

The data are jointly Normal. As any variance grows, the determinant of their covariance rises and the quadratic form
falls. So where only variances are unknown, two corners of a box bound the likelihood in it.
"""

from collections import Counter
from collections.abc import Container, Hashable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from exactbayes.inference.chains.hidden_chain import MOST_FLOATS, Boxes, HiddenChain, Known, Smoother
from exactbayes.inference.lowering.array_formulas import UnsuitedError, in_floats, is_smooth
from exactbayes.inference.multilevel.groups import GROUP_LAWS, conditionals, usual_parameters
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import linear_form_of
from exactbayes.language.formula.tree import (
    ONE,
    ZERO,
    Apply,
    Const,
    Expr,
    apply,
    ref,
    replace,
    subtract,
    targets,
    walk,
)
from exactbayes.model.cpds import Deterministic, Parametric
from exactbayes.model.families.family import as_kernel
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.time_steps import in_time_order
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.floats import EPSILON, Array

_MOST_SLOTS = 16
_FEWEST_USES_THAT_CUT_OFF = 8
_FURTHEST_LOG = 300.0
_MOST_ROUNDING = 1e-9
_ROUNDING_MARGIN = 2


class _Step(NamedTuple):
    """One CPD. `terms` are the slots of its parents with their coefficients, all given by their places in a table.

    An observed variable has no `slot` of its own, and its `offset` is less its value.
    """

    variable: Variable
    slot: int | None
    terms: list[tuple[int, int]]
    offset: int
    variance: int


class StateSpaceModel(HiddenChain):
    """Normal variables, each with a mean that is linear in earlier ones. The filter holds those still needed in slots.

    `variables` are those that the data depend on. Any of the `others` that continue the series can be forecast.
    """

    def __init__(self, variables: Sequence[Variable], others: Sequence[Variable], known: Known) -> None:
        self._known, self._definitions = known, dict[Variable, Expr](known)
        moments = {each: found for each in variables if (found := self._moments(each, is_root=not each.parents))}
        self.unknowns = _unknowns(variables, moments, self._definitions)
        linear = {each: self._linear(*found) for each, found in moments.items() if each not in self.unknowns}
        self._data = sum(each in known for each in linear)
        if not self.unknowns or self._data < len(known):
            raise UnsuitedError
        for each in others:
            if each.parents and all(x in linear or x in self.unknowns or x in self._definitions for x in each.parents):
                with suppress(UnsuitedError):
                    if found := self._moments(each, is_root=False):
                        linear[each] = self._linear(*found)
        self.states = {each for each in linear if each not in known}
        self._formulas: list[Expr] = [ONE]
        self._places: dict[Hashable, int] = {ONE: 0}
        self._schedule(linear)
        if any(map(_has_rounded_ties, self._formulas)):
            raise UnsuitedError
        needed = set(variables)
        self._uses = Counter(step.variance for step in self._steps if step.variable in needed)
        self._varying = [place for place in self._uses if targets(self._formulas[place])]
        self.operations = len(self._steps) * (3 + self._slots**2) / 2
        self.box_operations = self.operations * (2 + len(self._varying))

    def _moments(self, variable: Variable, *, is_root: bool) -> tuple[Expr, Expr] | None:
        """The mean and the variance of a CPD. None for a prior of another family, and for a formula of priors."""
        cpd = variable.cpd
        if not self._definitions.keys().isdisjoint(variable.parents):
            cpd = replace(cpd, self._definitions)
        if variable.faults or (variable in self._known and type(cpd) is not Parametric):
            raise UnsuitedError
        if type(cpd) is Deterministic:
            if any(each.parents for each in targets(cpd.value)):
                return cpd.value, ZERO
            self._definitions[variable] = cpd.value
        elif type(cpd) is Parametric and cpd.family.name == "Normal":
            mean, variance = usual_parameters(cpd.family, cpd.arguments)
            return mean, variance
        elif not is_root:
            raise UnsuitedError
        return None

    def _linear(self, mean: Expr, variance: Expr) -> tuple[dict[Variable | None, Expr], Expr]:
        form = linear_form_of(mean, self.unknowns)
        if form is None or not set(targets(variance)) <= set(self.unknowns):
            raise UnsuitedError
        return form, variance

    def _schedule(self, linear: dict[Variable, tuple[dict[Variable | None, Expr], Expr]]) -> None:
        order = in_time_order(sorted(linear, key=lambda each: each.order), self._known)
        last_use = {parent: each for each in order for parent in linear[each][0]}
        slots: dict[Variable, int] = {}
        self._steps, self._slots = list[_Step](), 1
        for variable in order:
            form, variance = linear[variable]
            if not all(parent in slots for parent in form if parent):
                raise UnsuitedError
            terms = [(slots[parent], self._place(each)) for parent, each in form.items() if parent]
            slots = {each: slot for each, slot in slots.items() if last_use.get(each, variable) is not variable}
            offset = form.get(None, ZERO)
            if variable in self._known:
                offset = subtract(offset, self._known[variable])
            elif len(slots) == _MOST_SLOTS:
                raise UnsuitedError
            else:
                slots[variable] = min(set(range(_MOST_SLOTS)) - set(slots.values()))
                self._slots = max(self._slots, len(slots))
            self._steps.append(_Step(variable, slots.get(variable), terms, self._place(offset), self._place(variance)))

    def _place(self, formula: Expr) -> int:
        place = self._places.setdefault(formula, len(self._formulas))
        if place == len(self._formulas):
            self._formulas.append(formula)
        return place

    @property
    def in_means(self) -> list[Variable]:
        """The unknowns that some mean holds."""
        places = {place for step in self._steps for place in (step.offset, *(each for _, each in step.terms))}
        return targets(tuple(self._formulas[place] for place in sorted(places)))

    @property
    def has_closed_form(self) -> bool:
        """Whether the unknowns only shift the means, or are one scale of all the variances."""
        scales = [self._formulas[place] for place in self._uses if self._formulas[place] != ZERO]
        if any(targets(self._formulas[place]) for step in self._steps for _, place in step.terms):
            return False
        return not self._varying or (len(self.unknowns) == 1 and all(map(targets, scales)))

    def cuts_off(self, variable: Variable) -> bool:
        if variable in self.states:
            uses = self._fewest_uses
        else:
            powers = [ref(variable), apply(op.POWER, ref(variable), Const(2))]
            uses = sum(count for place, count in self._uses.items() if self._formulas[place] in powers)
        return min(uses, self._data) >= _FEWEST_USES_THAT_CUT_OFF

    @cached_property
    def _fewest_uses(self) -> int:
        """Of any unknown variance, among the steps that the data depend on."""
        places = {step.variance for step in self._steps}
        return min(self._uses[place] for place in places if targets(self._formulas[place]))

    def has_state(self, variable: Variable) -> bool:
        return variable in self.states and variable.is_real

    def _table(self, values: Array) -> list[Any]:
        columns = dict(zip(self.unknowns, values.T, strict=True))
        return [in_floats(formula, columns) for formula in self._formulas]

    def _filtered(self, table: Sequence[Any], count: int, trail: list[Any] | None = None) -> tuple[Array, Array]:
        """The log determinant and the quadratic form of the data. The `trail` takes what the smoother needs."""
        means, covariance = np.zeros((self._slots, count)), np.zeros((self._slots, self._slots, count))
        determinant, form = np.zeros(count), np.zeros(count)

        def combined(terms: list[tuple[int, int]], rows: Array) -> Any:
            parts = [rows[slot] * table[place] if place else rows[slot] for slot, place in terms]
            return sum(parts[1:], parts[0]) if parts else 0 * rows[0]

        for _, slot, terms, offset, noise in self._steps:
            mean, shared = combined(terms, means) + table[offset], combined(terms, covariance).copy()
            variance = np.abs(combined(terms, shared)) + table[noise]
            if slot is None:
                gain = shared / variance
                means -= gain * mean
                # Joseph's form, in which a vague prior does not swamp a precise datum.
                covariance -= shared[:, None] * gain
                covariance += gain[:, None] * (table[noise] * gain - combined(terms, covariance.swapaxes(0, 1)))
                determinant += np.log(variance)
                form += mean * mean / variance
            else:
                means[slot], shared[slot] = mean, variance
                covariance[slot] = covariance[:, slot] = shared
            if trail is not None:
                trail.append((mean, variance, shared))
        return determinant, form

    def log_likelihood(self, values: Array) -> Array:
        determinant, form = self._filtered(self._table(values), len(values))
        return np.asarray(-(determinant + form + self._data * np.log(2 * np.pi)) / 2)

    def rounding(self, values: Array) -> float:
        """A datum and its prediction are each rounded before one is taken from the other."""
        table, trail = self._table(values), list[Any]()
        self._filtered(table, 1, trail)
        errors = [
            EPSILON * np.abs(table[step.offset]) * (np.abs(miss) / variance + variance**-0.5)
            for step, (miss, variance, _) in zip(self._steps, trail, strict=True)
            if step.slot is None
        ]
        return _ROUNDING_MARGIN * float(np.linalg.norm(errors))

    def bounds(self, boxes: Boxes) -> tuple[Array, Array]:
        widths, grid = boxes.highs - boxes.lows, StateGrid(self.unknowns)
        table = self._table(np.ones((1, len(self.unknowns))))
        # The corners that are filtered: the lowest, the highest, and the lowest but for each variance in turn.
        corners = np.vstack([np.zeros(len(self._varying)), np.ones(len(self._varying)), np.eye(len(self._varying))])
        reaches, curvatures = np.zeros((2, len(self._varying), *widths.shape))
        for row, place in enumerate(self._varying):
            if not is_smooth(formula := self._formulas[place]):
                raise UnsuitedError
            log, slopes = boxes.enclosed(as_kernel(formula, {each: grid[each] for each in self.unknowns}), {})
            ends = np.where(corners[:, row, None], log.high, log.low)
            table[place] = np.exp(np.clip(ends, -_FURTHEST_LOG, _FURTHEST_LOG)).ravel()
            reaches[row] = np.vstack([slope.sizes().high for slope in slopes]).T * widths
            curvatures[row] = np.vstack([high - low for low, high in slopes]).T * widths
        determinants, forms = np.reshape(self._filtered(table, len(corners) * len(widths)), (2, len(corners), -1, 1))
        top = -(determinants[0] + np.nan_to_num(forms[1]) + self._data * np.log(2 * np.pi)) / 2
        # Along the log variances, the second derivative is at least minus the form less half the number of data.
        steepness, lengths = forms[0] + self._data, reaches.sum(axis=2, keepdims=True)
        # And a variance that barely moves the determinant barely moves the covariance, or so the form.
        ranges = (forms[0] + 1) * np.abs(determinants[2:] - determinants[0])
        is_faint = ranges < steepness * lengths**2 / 4
        reach, curvature = (np.where(is_faint, 0, each).max(axis=0) for each in (reaches, curvatures))
        shares = np.nan_to_num(reach**2 / (reach**2).sum(axis=1, keepdims=True), nan=1 / widths.shape[1])
        bends = steepness * (shares * np.where(is_faint, 0, lengths).max(axis=0) ** 2 / 4 + curvature)
        return top[:, 0], bends + np.where(is_faint, ranges * reaches / lengths, 0).sum(axis=0)

    def smoother(self, values: Array) -> Smoother:
        count, table, trail = len(values), self._table(values), list[Any]()
        if count * len(self._steps) * (4 + self._slots) > MOST_FLOATS:
            raise UnsuitedError
        heaviest = np.nanargmin(sum(self._filtered(table, count, trail)))
        # The gradient of the log likelihood of the later data in the means of the slots, and minus its Hessian.
        slopes, curvature = np.zeros((self._slots, count)), np.zeros((self._slots, self._slots, count))
        found = {}
        for (variable, slot, terms, _, _), (mean, variance, shared) in zip(self._steps[::-1], trail[::-1], strict=True):
            if slot is not None:
                lost = np.einsum("in,ijn,jn->n", shared, curvature, shared)
                found[variable] = mean + (shared * slopes).sum(axis=0), variance - lost, variance
            coefficients = np.zeros_like(slopes)
            for parent, place in terms:
                coefficients[parent] = table[place]
            # Each step multiplies the slots by the identity plus the outer product of these two.
            if slot is None:
                column, row = -shared / variance, coefficients
            else:
                column = np.eye(self._slots)[slot, :, None]
                row = coefficients - column
            slopes = slopes + row * (column * slopes).sum(axis=0)
            for _ in range(2):
                curvature = (curvature + row[:, None] * (column[:, None] * curvature).sum(axis=0)).swapaxes(0, 1)
            if slot is None:
                slopes -= coefficients * mean / variance
                curvature += coefficients[:, None] * coefficients / variance

        def nodes_of(state: Variable, step: float | None) -> tuple[Array, Array]:
            mean, variance, before = found[state]
            # Under a very vague prior, the variance is the small difference of two vast ones.
            if not EPSILON * before[heaviest] <= _MOST_ROUNDING * (variance[heaviest] + mean[heaviest] ** 2 / 100):
                raise UnsuitedError
            scores, weights = _standard_normal(step)
            return mean[:, None] + np.sqrt(np.abs(variance))[:, None] * scores, weights

        return nodes_of


@lru_cache
def _standard_normal(step: float | None) -> tuple[Array, Array]:
    if step is None:
        return np.array([[-1.0, 1.0]]), np.array([[0.5, 0.5]])
    found = conditionals(GROUP_LAWS["Normal"], [np.zeros(1), np.ones(1)], step)
    return found.scores, found.weights


def _has_rounded_ties(formula: Expr) -> bool:
    """Whether a formula compares the result of arithmetic on a grid, in which floats may miss a tie."""
    tests = [
        part for part in walk(formula) if type(part) is Apply and part.operation in (op.LESS, op.AT_MOST, op.EQUAL)
    ]
    sides = [side for test in tests for side in test.operands if type(side) is Apply]
    return any(each.states for side in sides for each in targets(side))


def _unknowns(
    variables: Sequence[Variable], moments: dict[Variable, tuple[Expr, Expr]], defined: Container[Variable]
) -> list[Variable]:
    """The roots that are not Normal, or are in a variance, or multiply a state. Any other root is itself a state."""
    found = set(targets(tuple(variance for _, variance in moments.values())))
    factors = Counter[Variable]()
    for part in walk(tuple(mean for mean, _ in moments.values())):
        if type(part) is Apply and part.operation is op.MULTIPLY and len(mentioned := targets(part)) > 1:
            factors.update(mentioned if sum(type(each) is not Const for each in part.operands) > 1 else ())
    found |= {each for each, count in factors.items() if count > 2}
    roots = [each for each in variables if not each.parents and each not in defined]
    return [each for each in roots if each in found or each not in moments]
