"""A posterior as weighted nodes, and the estimates that are summed over them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import cache, lru_cache, partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.errors import LimitError
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float, in_floats, in_logs
from exactbayes.inference.multilevel.groups import GROUP_LAWS, Conditionals, conditionals, extreme_of, usual_parameters
from exactbayes.inference.multilevel.model_layout import Layout, linked
from exactbayes.inference.multilevel.stacks import EFFECT
from exactbayes.inference.multilevel.surveys import Survey
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, ref, targets
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import OWN
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import UNSETTLED_CURE
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.free_coordinates import BLUR_MARGIN
from exactbayes.numerics.quadrature.control_variates import ControlledRule
from exactbayes.numerics.quadrature.cosine_series import CosineSeries
from exactbayes.numerics.quadrature.node_rules import (
    Lattice,
    NodeRule,
    Nodes,
    QuasiMonteCarlo,
    UnsettledError,
    proposal_for,
)
from exactbayes.numerics.quadrature.slices import InterpolatedDensity, LatticeSlicing, Line, SampledSlicing, Slicing
from exactbayes.runtime import Settings

_USUAL_OPERATIONS = 8e7
_MOST_OPERATIONS = 7e8
"""The cost of a stage. The second holds for the first three digits, and where more than the usual are asked for."""
_OPERATIONS_FOR_A_SMALL_NUMBER = 2e8
_OPERATIONS_OF_A_CDF = 700
_USUAL_ERROR = 1e-7
_FINEST_ERROR = 3e-8
_MOST_LOST_SHARE = 1e-5
_MOST_BEND = 1e-8
_MOST_DOUBT = 0.1
_FINER_EFFECT = 3
_MOST_EFFECTS = 2
_MOST_VALUES = 8_000_000
_MOST_PREDICTED_COUNTS = 2_000

LEAST_CHANCE = 0.1
"""A smaller probability is found to three decimal places, and not to three digits."""

Estimate = tuple[float, float, float]
"""A value, its error, and the size beside which the error is judged if the value itself is smaller."""


class Stages(NamedTuple):
    """The ever finer estimates of one distribution, and the cost of each."""

    at: Callable[[int], InterpolatedDensity | CosineSeries]
    cost: Callable[[int], float]


class NodePosterior:
    """The posterior of a layout. The nodes of its shared unknowns are found once, and serve every query."""

    def __init__(self, layout: Layout, survey: Survey, lattice: Lattice | None = None) -> None:
        self.layout, self.survey = layout, survey
        self.rule_for_steps = cache(self._rule_for_steps)
        self._proposal = cache(partial(proposal_for, layout.height, survey.peak, layout.operations))
        self.rule: NodeRule = lattice or (
            Lattice(layout.height, survey.peak, survey.seeds, layout.operations)
            if layout.suits_lattice
            else ControlledRule(partial(layout.gradient, survey.peak), self._proposal(), layout.operations)
        )
        nodes = self.rule.stage(0)[-1]
        blurs = [layout.unfreed(each, nodes.points[:, axis]).blur for axis, each in enumerate(layout.shared)]
        if (lost := BLUR_MARGIN * float(np.abs(nodes.weights) @ np.max(blurs, axis=0))) > _MOST_LOST_SHARE:
            raise UnsettledError
        self._rounding = 1e-10 + 1e-14 * abs(survey.peak.height) + lost
        self._latest: dict[tuple[Variable, float], Conditionals] = {}
        self._operations, self._error = _USUAL_OPERATIONS, _USUAL_ERROR
        self._has_many_groups = layout.groups is not None and layout.operations >= _OPERATIONS_OF_A_CDF
        self._extremes: dict[Variable, tuple[Sequence[Variable], int]] = {}
        self.stages_of = lru_cache(maxsize=8)(self._stages_of)

    def to_digits(self, digits: int) -> "NodePosterior":
        """The same nodes, with the patience that suits so many digits."""
        patient = copy(self)
        patient._operations, patient._error = _MOST_OPERATIONS, _FINEST_ERROR
        return patient if digits > Settings.digits else self

    def with_extreme(self, groups: Sequence[Variable], side: int) -> "NodePosterior":
        """The same nodes, where the first of some groups stands for the greatest, or the least for the side -1."""
        other = copy(self)
        other._extremes, other._latest = {groups[0]: (groups, side)}, {}
        other._operations /= self._dearness(groups)
        other.stages_of = cache(other._stages_of)
        return other

    def _dearness(self, ranked: Sequence[Variable]) -> float:
        """How many times more a node costs where it takes the CDFs of some groups."""
        return 1 + len(ranked) * _OPERATIONS_OF_A_CDF / self.layout.operations

    def _rule_for_steps(self) -> NodeRule:
        """The rule whose error can be estimated also for a formula with steps."""
        if self.layout.groups:
            raise UnsuitedError
        return QuasiMonteCarlo(self.layout.height, self._proposal(), self.layout.operations)

    @property
    def _plain_rule(self) -> NodeRule:
        """The rule for what control variates cannot help."""
        return self.rule if isinstance(self.rule, Lattice) else self.rule_for_steps()

    def number(
        self, estimate: Callable[[int], Estimate], cost: Callable[[int], float], *, is_of_cdf: bool = False
    ) -> Approximate:
        """A number from the first stage of a rule that gives the digits wanted, or as many as can be afforded."""
        found: dict[int, Estimate] = {}
        operations = self._operations
        if is_of_cdf and self.layout.groups:
            # With few groups, a node costs less to weigh than to add to a CDF.
            operations *= min(1, self.layout.operations / _OPERATIONS_OF_A_CDF)

        def enclose(bits: int) -> arb:
            for stage in count():
                if stage not in found:
                    with np.errstate(all="ignore"), suppress(UnsettledError, UnsuitedError):
                        found[stage] = estimate(stage)
                if stage not in found:
                    break  # It is too large, so the stage before must do.
                value, error, scale = found[stage]
                size = max(abs(value), scale)
                allowed = _error_of_three_digits(size)
                # A value near 0 needs a digit of its own, or else a small bound.
                is_enough = error <= min(allowed, max(abs(value) / 200, 9e-4))
                # Three digits of a quantile near 1000 may say nothing of where it lies in its own spread.
                is_enough &= not (is_of_cdf and self.layout.groups) or error <= scale / 100
                # A number that is small beside its scale is worth some more work, once it shows one digit of three.
                is_short = _error_of_three_digits(abs(value)) < error < abs(value) / 10
                # A number that is large beside its spread may be wanted for its last digits.
                floor = max(_FINEST_ERROR * size, self._error * min(size, 100 * scale))
                if is_enough and not is_short and error <= max(2.0**-bits * size, floor):
                    break
                patience = max(operations, _OPERATIONS_FOR_A_SMALL_NUMBER) if is_short else operations
                if cost(stage + 1) > (patience if is_enough else _MOST_OPERATIONS):
                    break
            if not error <= 10 * allowed:
                raise unsettled()
            return arb(value, error + self._rounding * size)

        with np.errstate(all="ignore"):
            found[0] = estimate(0)
        return Approximate(enclose, estimated=True)

    def total(self) -> Approximate:
        """The probability of the evidence."""
        rule = self._plain_rule

        def estimate(stage: int) -> Estimate:
            totals = np.exp([nodes.log_total - self.survey.peak.log_mass for nodes in rule.stage(stage)])
            value, error = rule.combined(totals)
            return float(value), float(error), 0.0

        return Approximate(
            lambda _, ball: ball * arb(self.survey.peak.log_mass).exp(), self.number(estimate, rule.cost)
        )

    def mean(self, formula: Expr, rule: NodeRule | None = None) -> Approximate:
        return self._mean(lambda nodes: self._sample(formula, nodes), rule or self.rule)

    def chance_of_greatest(self, own: Variable, rivals: Sequence[Variable], side: int) -> Approximate:
        """The probability that one group is above all its rivals, or below them for the side -1."""

        def width(group: Variable) -> float:
            found = self._member(group, nodes := self.rule.stage(0)[0])
            return float(nodes.weights @ np.ptp(found.effects, axis=1))

        # The nodes of the narrower group can follow the CDF of the wider, and not the other way round.
        if len(rivals) == 1 and width(rivals[0]) < width(own):
            own, rivals, side = rivals[0], [own], -side

        def sample(nodes: Nodes) -> tuple[Array, Array]:
            first = self._member(own, nodes)
            chances = first.weights
            for rival in rivals:
                below = self._member(rival, nodes).cdf_at(first)
                chances = chances * (below if side > 0 else 1 - below)
            return chances.sum(axis=1), nodes.weights

        ranking = copy(self)
        ranking._operations /= self._dearness(rivals)
        return ranking._mean(sample, self.rule, LEAST_CHANCE)

    def _mean(self, sample: Callable[[Nodes], tuple[Array, Array]], rule: NodeRule, scale: float = 0) -> Approximate:
        def estimate(stage: int) -> Estimate:
            shares: list[Array] = []
            spreads, lost, centre = [], 0.0, 0.0
            for nodes in rule.stage(stage):
                values, weights = sample(nodes)
                centre = centre if shares else (weights * values).sum()
                gaps = (weights * (values - centre)).reshape(len(nodes.weights), -1)
                shares.append(gaps.sum(axis=1))
                spreads.append(np.abs(gaps).sum())
                lost = 3 * np.abs(gaps[nodes.is_edge]).sum()
            value, error = rule.combined(centre + rule.means(stage, shares))
            if isinstance(rule, QuasiMonteCarlo) and set(np.unique(values[:64])) <= {0.0, 1.0}:
                # An event that no node meets is not thereby impossible.
                return float(value), float(error + 1 / values.size), LEAST_CHANCE
            return float(value), float(error + lost), scale or float(np.mean(spreads))

        return self.number(estimate, rule.cost)

    def _stages_of(self, formula: Expr) -> Stages:
        """The distribution of a smooth formula: from slices if it is linear and they settle, or else from cosines."""
        with np.errstate(all="ignore"), suppress(UnsettledError, UnsuitedError):
            slicing = self._slicing(formula)
            density = cache(slicing.density)
            # Sampled slices are too dear to be made fine enough for a wall, as that of separated outcomes is.
            if density(0).doubt < _MOST_DOUBT or isinstance(slicing, LatticeSlicing) or density(1).doubt < _MOST_DOUBT:
                return Stages(density, slicing.cost)
        rule = self._plain_rule
        return Stages(cache(partial(self.series, formula, rule=rule)), rule.cost)

    def _slicing(self, formula: Expr) -> Slicing:
        layout, peak, nodes = self.layout, self.survey.peak, self.rule.stage(0)[-1]
        if self.draws_behind(formula) or layout.has_kinks or (layout.groups and not self._has_many_groups):
            raise UnsuitedError
        steps = np.linalg.solve(peak.basis, (nodes.points - peak.point).T)
        roots, values = np.sqrt(nodes.weights), self._sample(formula, nodes)[0]
        if not np.isfinite(values).all():
            raise UnsuitedError
        design = np.vstack([np.ones(len(roots)), steps]).T
        fit = np.linalg.lstsq(design * roots[:, None], values * roots)[0]
        if not np.linalg.norm(roots * (design @ fit - values)) < _MOST_BEND * np.linalg.norm(fit[1:]):
            raise UnsuitedError
        direction = np.linalg.solve(peak.basis.T, fit[1:])
        line = Line(direction, fit[0] - direction @ peak.point)
        if isinstance(self.rule, Lattice):
            return LatticeSlicing(self.rule, line)
        return SampledSlicing(layout.height, peak, line, layout.operations)

    def series(self, formula: Expr, stage: int, rule: NodeRule) -> CosineSeries:
        # So many cosines cannot all agree by chance, so two lattices are enough.
        compared = rule.stage(stage)[1 if isinstance(rule, Lattice) else 0 :]
        if self._has_many_groups and len(self.draws_behind(formula)) == 1:
            # One effect is cheap to resolve finely, and it is far wider than the steps of the lattice move it.
            compared = [nodes._replace(step=nodes.step / _FINER_EFFECT) for nodes in compared]
        sets = [np.broadcast_arrays(*self._sample(formula, nodes)) for nodes in compared]
        finite = [
            (values[is_finite], weights[is_finite]) for values, weights in sets for is_finite in [np.isfinite(values)]
        ]
        if not all(abs(weights.sum() - 1) < 1e-9 and np.ptp(values) > 0 for values, weights in finite):
            raise UnsuitedError
        return CosineSeries(finite, rule.combined)

    def _sample(self, formula: Expr, nodes: Nodes) -> tuple[Array, Array]:
        """The values of a formula and their weights, with a further axis for each effect or new real draw in it."""
        drawn = self.draws_behind(formula)
        reals = [each for each in drawn if each.is_real]
        counts = [each for each in drawn if not each.is_real]
        if len(reals) > _MOST_EFFECTS or counts not in ([], drawn[-1:]):
            raise UnsuitedError
        values: dict[Any, Array] = _Columns(self.layout, nodes.points)
        weights = nodes.weights
        for variable in reals:
            if weights.size * 30 / nodes.step > _MOST_VALUES:
                raise UnsuitedError
            if variable in self.layout.members:
                found, shape = self._member(variable, nodes), (len(weights), *[1] * (weights.ndim - 1), -1)
            else:
                found, shape = self._new(variable, values, weights.shape, nodes.step), (*weights.shape, -1)
            values = {each: values[each][..., None] for each in [*self.layout.shared, *reals[: reals.index(variable)]]}
            values[variable] = in_floats(linked(variable, ref(EFFECT)), {EFFECT: found.effects.reshape(shape)})
            weights = weights[..., None] * found.weights.reshape(shape)
        if counts:
            return self._over_count(formula, counts[0], values, weights), weights
        return in_floats(formula, values), weights

    def draws_behind(self, formula: Expr) -> list[Variable]:
        """The groups and the new draws that a formula depends on, parents first."""
        found, pending = set[Variable](), targets(formula)
        while pending:
            if (variable := pending.pop()) not in found and variable not in self.layout.shared:
                found.add(variable)
                pending += [] if variable in self.layout.members else targets(self.cpd_of(variable).arguments)
        return sorted(found, key=lambda each: (not each.is_real, each.order))

    def cpd_of(self, variable: Variable) -> Parametric:
        """The law of a new draw, in terms of what is itself drawn."""
        cpd = variable.cpd
        if type(cpd) is not Parametric or variable.faults or (variable.is_real and cpd.family.name not in GROUP_LAWS):
            raise UnsuitedError
        return cpd._replace(arguments=self.layout.expanded(cpd.arguments, variable.parents))

    def _member(self, variable: Variable, nodes: Nodes) -> Conditionals:
        assert self.layout.groups
        if (key := (variable, nodes.step)) not in self._latest:
            groups, side = self._extremes.get(variable, ([variable], 0))
            given = partial(self.layout.groups.given, self.layout.values(nodes.points)[0], step=nodes.step)
            laws = [given(np.array([self.layout.members[each]])) for each in groups]
            found = extreme_of(laws, side) if side else laws[0]
            self._latest = dict(list(self._latest.items())[-15:]) | {key: found}
        return self._latest[key]

    def _new(self, variable: Variable, values: dict[Any, Array], shape: tuple[int, ...], step: float) -> Conditionals:
        family, arguments, _ = self.cpd_of(variable)
        parameters = [np.broadcast_to(in_floats(each, values), shape) for each in usual_parameters(family, arguments)]
        return conditionals(GROUP_LAWS[family.name], [each.ravel() for each in parameters], step)

    def _over_count(self, formula: Expr, variable: Variable, values: dict[Any, Array], weights: Array) -> Array:
        """The mean of a formula over a new count at each node, by summing until nothing is left."""
        family, arguments, _ = self.cpd_of(variable)
        density, (low, high) = family.bound((family.density, family.ends), arguments)
        if targets((low, high)) or low is None:
            raise UnsuitedError
        first, last = int(in_floats(low, {})), np.inf if high is None else in_floats(high, {})
        steady = _last_step(formula, variable) + 1
        means, left = np.zeros(weights.shape), np.ones(weights.shape)
        for value in range(first, first + min(_MOST_PREDICTED_COUNTS, 40 * _MOST_VALUES // weights.size)):
            values[variable] = values[OWN] = np.array(as_float(value))
            chances = np.exp(in_logs(density, values))
            means, left = means + chances * in_floats(formula, values), left - chances
            if value >= steady:
                return np.asarray(means + left * in_floats(formula, values))
            if value >= last or abs((weights * left).sum()) * (1 + value) ** 2 < _FINEST_ERROR / 10:
                return np.asarray(means)
        raise UnsuitedError


class _Columns(dict[Any, Array]):
    """The value of each shared unknown at some points, found when it is first wanted."""

    def __init__(self, layout: Layout, points: Array) -> None:
        self._layout, self._points = layout, points

    def __missing__(self, variable: Variable) -> Array:
        self[variable] = self._layout.unfreed(variable, self._points[:, self._layout.shared.index(variable)]).values
        return self[variable]


def _last_step(formula: Expr, count: Variable) -> float:
    """The greatest number with which a formula compares a count, or infinity if it has any other use for that."""
    match formula:
        case Apply(op.LESS | op.AT_MOST | op.EQUAL, [Ref(), Const(level)] | [Const(level), Ref()]):
            return as_float(level) if count in targets(formula) else -np.inf
        case Apply(_, operands):
            return max(_last_step(each, count) for each in operands)
    return np.inf if count in targets(formula) else -np.inf


def _error_of_three_digits(size: float) -> float:
    return float(0.4 * 10 ** (np.floor(np.log10(size)) - 2)) if size > 0 else 0.0


def unsettled() -> LimitError:
    return LimitError("this has no closed form, and its numerical value does not settle", cure=UNSETTLED_CURE)
