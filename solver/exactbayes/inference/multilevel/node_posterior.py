"""The posterior of a layout as weighted nodes, and the values of formulas at those nodes."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.scalars import SCALAR, is_random
from exactbayes.algebra.signs import range_of
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float, in_floats, in_logs, is_smooth
from exactbayes.inference.multilevel.groups import GROUP_LAWS, Conditionals, conditionals, extreme_of, usual_parameters
from exactbayes.inference.multilevel.model_layout import Layout, linked
from exactbayes.inference.multilevel.stacks import EFFECT
from exactbayes.inference.multilevel.surveys import Survey
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, ref, targets
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import OWN
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.free_coordinates import BLUR_MARGIN
from exactbayes.numerics.node_curves import NodeMarginal
from exactbayes.numerics.quadrature.control_variates import ControlledRule
from exactbayes.numerics.quadrature.node_rules import NodeRule, Nodes, QuasiMonteCarlo, UnsettledError
from exactbayes.numerics.quadrature.node_sums import LEAST_CHANCE, NodeSums
from exactbayes.numerics.quadrature.trapezoid import Lattice, Mesh

_OPERATIONS_OF_A_CDF = 700
_FINEST_ERROR = 3e-8
_MOST_LOST_SHARE = 1e-5
_FINER_EFFECT = 3
_MOST_EFFECTS = 2
_MOST_VALUES = 8_000_000
_MOST_PREDICTED_COUNTS = 2_000


class NodePosterior:
    """The posterior of a layout. The nodes of its shared unknowns are found once, and serve every query."""

    def __init__(self, layout: Layout, survey: Survey) -> None:
        self.layout, self.survey = layout, survey
        self._sampled = cache(partial(QuasiMonteCarlo, layout.height, survey.peak, layout.operations))
        peaks = [survey.peak, *survey.other_peaks]
        rules: Sequence[NodeRule] = (
            [Lattice(layout, peak, peaks, survey.seeds, Mesh()) for peak in peaks]
            if layout.suits_lattice
            else [ControlledRule(self._sampled(), partial(layout.gradient, survey.peak))]
        )
        sums = NodeSums(rules, _FINEST_ERROR)
        # Some mass may lie nearer to the end of a range than floats can tell.
        nodes = sums.first_nodes()
        blurs = [layout.unfreed(each, nodes.points[:, axis]).blur for axis, each in enumerate(layout.shared)]
        if (lost := BLUR_MARGIN * float(np.abs(nodes.weights) @ np.max(blurs, axis=0))) > _MOST_LOST_SHARE:
            raise UnsettledError
        self.sums = sums.off_by(lost)
        self._extremes: dict[Variable, tuple[Sequence[Variable], int]] = {}
        self._member = lru_cache(maxsize=16)(self._conditionals)
        self.marginal = lru_cache(maxsize=8)(self._marginal)
        self.to_digits: Callable[[int], NodePosterior] = cache(lambda digits: self._with(self.sums.to_digits(digits)))

    def _with(self, sums: NodeSums) -> "NodePosterior":
        other = copy(self)
        other.sums, other.marginal = sums, lru_cache(maxsize=8)(other._marginal)
        return other

    def with_extreme(self, groups: Sequence[Variable], side: int) -> "NodePosterior":
        """The same nodes, where the first of some groups stands for the greatest, or the least for the side -1."""
        other = self._with(self._with_cdfs(groups))
        other._extremes, other._member = {groups[0]: (groups, side)}, cache(other._conditionals)
        return other

    def _with_cdfs(self, groups: Sequence[Variable]) -> NodeSums:
        """The sums for which each node takes the CDFs of some groups."""
        return self.sums.dearer(1 + len(groups) * _OPERATIONS_OF_A_CDF / self.layout.operations)

    def mean(self, formula: Expr) -> Approximate:
        """The expectation of a formula that is smooth in the real unknowns."""
        return self.sums.mean(lambda _, nodes: self._sample(formula, nodes))

    def mean_with_steps(self, formula: Expr) -> Approximate:
        """The expectation of any formula in a regression. Only a sample has an estimate of its error."""
        return replace(self.sums, rules=[self._sampled()]).mean(lambda _, nodes: self._sample(formula, nodes))

    def chance_of_greatest(self, own: Variable, rivals: Sequence[Variable], side: int) -> Approximate:
        """The probability that one group is above all its rivals, or below them for the side -1."""

        def width(group: Variable) -> float:
            found = self._member(group, nodes := self.sums.rules[0].stage(0)[0])
            return float(nodes.weights @ np.ptp(found.effects, axis=1))

        # The nodes of the narrower group can follow the CDF of the wider, and not the other way round.
        if len(rivals) == 1 and width(rivals[0]) < width(own):
            own, rivals, side = rivals[0], [own], -side

        def sample(_: int, nodes: Nodes) -> tuple[Array, Array]:
            first = self._member(own, nodes)
            chances = first.weights
            for rival in rivals:
                below = self._member(rival, nodes).cdf_at(first)
                chances = chances * (below if side > 0 else 1 - below)
            return chances.sum(axis=1), nodes.weights

        return self._with_cdfs(rivals).mean(sample, LEAST_CHANCE)

    def is_smooth_real(self, quantity: Expr) -> bool:
        """Whether a formula is smooth and holds no count, so that it has a `marginal`."""
        return is_smooth(quantity) and all(each.is_real for each in self.draws_behind(quantity))

    def _marginal(self, quantity: Expr) -> NodeMarginal:
        layout, drawn = self.layout, self.draws_behind(quantity)
        value = StateGrid(targets(quantity)).evaluate(quantity) if self.is_smooth_real(quantity) else None
        if not isinstance(value, SCALAR) or not is_random(value):
            raise UnsuitedError
        # With few groups, a node costs less to weigh than to add to a CDF.
        has_few_groups = layout.groups is not None and layout.operations < _OPERATIONS_OF_A_CDF
        sums = self.sums.dearer(_OPERATIONS_OF_A_CDF / layout.operations) if has_few_groups else self.sums
        # One effect is cheap to resolve finely, and among many it is far wider than the steps of the lattice move it.
        is_finer = layout.groups is not None and not has_few_groups and len(drawn) == 1

        def sample(_: int, nodes: Nodes) -> tuple[Array, Array]:
            return self._sample(quantity, replace(nodes, step=nodes.step / _FINER_EFFECT) if is_finer else nodes)

        symbol = Symbol("the formula", range_of(value), random=True)
        return NodeMarginal(sums, sample, symbol, may_slice=not (drawn or layout.has_kinks or has_few_groups))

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
                raise UnsettledError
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

    def _conditionals(self, variable: Variable, nodes: Nodes) -> Conditionals:
        assert self.layout.groups
        groups, side = self._extremes.get(variable, ([variable], 0))
        given = partial(self.layout.groups.given, self.layout.values(nodes.points)[0], step=nodes.step)
        laws = [given(np.array([self.layout.members[each]])) for each in groups]
        return extreme_of(laws, side) if side else laws[0]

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
        raise UnsettledError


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
