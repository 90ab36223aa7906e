"""The layout of a model under evidence: a few shared unknowns, perhaps many groups, and stacks of observed rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.inference.lowering.array_formulas import (
    LOGISTIC,
    NORMAL_CDF,
    UnsuitedError,
    as_float,
    in_logs,
    is_smooth,
)
from exactbayes.inference.multilevel.centring import NORMAL_BY_SD, centred, scales_of
from exactbayes.inference.multilevel.groups import GROUP_LAWS, Groups, usual_parameters
from exactbayes.inference.multilevel.stacks import EFFECT, NUDGE, StackRow, stacked
from exactbayes.inference.multilevel.warps import Warp
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    ZERO,
    Apply,
    Const,
    Expr,
    apply,
    holds,
    is_true,
    ref,
    replace,
    targets,
    walk,
)
from exactbayes.model.cpds import Deterministic, Parametric, Weighted
from exactbayes.model.domains import can_be
from exactbayes.model.evidence import Draws, Evidence, Observation, Summary
from exactbayes.model.families import OWN, Family
from exactbayes.model.families.family import as_kernel
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors
from exactbayes.numerics.evaluators.floats import Array, float_ends
from exactbayes.numerics.free_coordinates import Image, from_free
from exactbayes.numerics.newton import LocalMaximum

_FEWEST_GROUPS = 3
_MOST_LATTICE_AXES = 4
_MOST_ROWS_ON_WIDEST_LATTICE = 200
_KINKED = "Laplace"


class Layout:
    """The `shared` unknowns are coefficients or hyperparameters, and each of the `members` is the effect of a group.

    They are all that lies behind the evidence, and any other `unknowns`. A point is a row of their free coordinates.
    """

    def __init__(self, evidence: Sequence[Evidence], unknowns: Sequence[Variable] = ()) -> None:
        seen = _observed(evidence)
        self.known = {each.variable: Const(each.value) for each in evidence if isinstance(each, Observation)}
        self._definitions: dict[Variable, Expr] = dict(self.known)
        above = ancestors([*unknowns, *(parent for variable, _, _ in seen for parent in variable.parents)])
        drawn = [each for each in above if each not in self.known and type(each.cpd) is not Deterministic]
        if not all(each.is_real for each in drawn):
            raise UnsuitedError
        sources = {each: targets(self._spelt_out(each.cpd, each.parents)) for each in drawn}
        self._scales = scales_of(drawn, (self._spelt_out(each.cpd, each.parents) for each, _, _ in seen))
        sources |= {each: [scale] for each, scale in self._scales.items()}
        inner = {source for found in sources.values() for source in found}
        members = [each for each in drawn if sources[each] and each not in inner and _is_group(each)]
        self.members = {each: place for place, each in enumerate(members)} if len(members) >= _FEWEST_GROUPS else {}
        self.shared = [each for each in drawn if each not in self.members]
        if not self._scales.keys() <= self.members.keys():
            raise UnsuitedError
        self.weights = {each: _own_weight(each) for each in self.shared if type(each.cpd) is not Parametric}
        self.warps: dict[Variable, Warp] = {}
        self._rows = [self._row(variable, Const(value), repeats) for variable, value, repeats in seen]

    def stack(self) -> None:
        """Gather the rows. This is apart from the rest, so that a model of the wrong size is turned away first."""
        if not all(map(self._fills_its_range, self.shared)):
            raise UnsuitedError
        named = [each for each in self.shared if each not in self.weights]
        self.priors = {each: stacked([self._row(each, ref(each))], self.shared)[0] for each in named}
        self.likelihoods = stacked([row for row in self._rows if row.group < 0], self.shared)
        self.groups = self._groups() if self.members else None
        stacks = [*self.priors.values(), *self.likelihoods, *(self.groups.likelihoods if self.groups else ())]
        densities = [each.density for each in stacks if self.members or each.family.name != _KINKED]
        if not all(
            map(is_smooth, [*densities, *(part for each in stacks for part in each.parts), *self.weights.values()])
        ):
            raise UnsuitedError

    @property
    def rows(self) -> int:
        return len(self._rows)

    @property
    def widest(self) -> int:
        """The most unknowns that one row is known to hold, from a sample of the rows."""
        return max(len(targets(row.parts)) for row in self._rows[:: 1 + self.rows // 50])

    @property
    def has_link(self) -> bool:
        """Whether the first or the last row goes through a link such as `exp`, past which no closed form is known."""
        parts = walk((self._rows[0].parts, self._rows[-1].parts))
        return any(type(part) is Apply and part.operation in (op.EXP, LOGISTIC, NORMAL_CDF) for part in parts)

    @property
    def kinked(self) -> list[Variable]:
        """The unknowns whose prior is Laplace's, as in the lasso."""
        return [each for each in self.shared if type(each.cpd) is Parametric and each.cpd.family.name == _KINKED]

    @cached_property
    def has_kinks(self) -> bool:
        """Whether a prior is Laplace's, or a row is, as in median regression."""
        return bool(self.kinked) or _KINKED in self.families

    @property
    def suits_lattice(self) -> bool:
        """Whether the shared unknowns are so few, and their density so smooth, that a lattice is the best rule."""
        most_axes = _MOST_LATTICE_AXES if self.rows <= _MOST_ROWS_ON_WIDEST_LATTICE else _MOST_LATTICE_AXES - 1
        return bool(self.members) or (len(self.shared) <= most_axes and not self.has_kinks and not self.warps)

    @property
    def real_data(self) -> int:
        """How many of the data have a density, and not a mass."""
        return round(sum(row.repeats for row in self._rows if row.family.kind == "real"))

    @property
    def families(self) -> set[str]:
        """Those of the observed rows."""
        return {row.family.name for row in self._rows}

    @property
    def operations(self) -> float:
        """About the cost of the density at one point."""
        return (self.groups.operations + self.rows - self.groups.rows if self.groups else self.rows) + len(self.shared)

    def expanded(self, node: Any, mentioned: Sequence[Variable]) -> Any:
        """Formulas in terms of the shared unknowns, the effects and new draws."""
        found = self._spelt_out(node, mentioned)
        return centred(found, self._scales) if self._scales else found

    def group_parameters(self) -> list[Any]:
        """The usual parameters of the first group's law, as formulas of the symbols of the shared unknowns."""
        first = next(iter(self.members))
        assert isinstance(first.cpd, Parametric)
        parameters = usual_parameters(first.cpd.family, self.expanded(first.cpd.arguments, first.parents))
        return list(map(StateGrid(self.shared).evaluate, parameters))

    def _spelt_out(self, node: Any, mentioned: Sequence[Variable]) -> Any:
        """A formula or a CPD with values in place of what is observed, and formulas in place of what is defined."""
        for each in mentioned:
            if each not in self._definitions and type(each.cpd) is Deterministic:
                self._definitions[each] = self._spelt_out(each.cpd.value, each.parents)
        return node if self._definitions.keys().isdisjoint(mentioned) else replace(node, self._definitions)

    def values(self, points: Array) -> tuple[Array, Array]:
        """The shared unknowns at each point, and the logarithm of each one's derivative."""
        values, log_slopes = points.copy(order="K"), np.zeros_like(points)
        for axis, variable in enumerate(self.shared):
            values[:, axis], log_slopes[:, axis], _ = self.unfreed(variable, points[:, axis])
        return values, log_slopes

    def unfreed(self, variable: Variable, free: Array) -> Image:
        """The values of a shared unknown at its coordinates, which may be warped."""
        assert variable.symbol
        free, log_slopes = self.warps[variable].at(free) if variable in self.warps else (free, 0)
        image = from_free(free, *float_ends(*variable.symbol.range[:2]))
        return image._replace(log_slopes=image.log_slopes + log_slopes)

    def settle_at(self, point: Array) -> None:
        """Start the later integrals over the groups from those at one typical point."""
        if self.groups:
            self.groups.settle_at(self.values(point[None])[0][0])

    def log_prior(self, variable: Variable, values: Array) -> Array:
        if variable in self.priors:
            return self.priors[variable].log_density(values)
        own = values[:, self.shared.index(variable)]
        return np.broadcast_to(in_logs(self.weights[variable], {OWN: own}), own.shape)

    def prior_kernel(self, variable: Variable) -> Kernel:
        """A density that was written out, as a kernel."""
        assert variable.symbol
        return as_kernel(self.weights[variable], {OWN: RationalFunction.of(variable.symbol)})

    def height(self, points: Array, step: float = 1.0, without: Variable | None = None) -> Array:
        """The logarithm of the posterior density of each point, up to a constant, or that `without` one prior."""
        values, log_slopes = self.values(points)
        total = self._prior_height(values, log_slopes, [each for each in self.shared if each is not without])
        if (alive := total > -np.inf).any():
            total[alive] += sum(stack.log_density(values[alive]) for stack in self.likelihoods)
            if self.groups:
                total[alive] += self.groups.log_likelihood(values[alive], step)
        return total

    def weighed(self, points: Array, step: float) -> tuple[Array, float, float]:
        """The posterior as the integrand of a lattice."""
        return self.height(points, step), 1, 0

    def cost(self, step: float) -> float:
        return self.operations / step

    def gradient(self, peak: LocalMaximum, points: Array) -> tuple[Array, Array]:
        """The height of a regression at each point, and its gradient, by differences that suit the width of a peak."""
        values, log_slopes = self.values(points)
        total, gradients = self._prior_height(values, log_slopes, self.shared), np.zeros_like(points)
        typical = self.values(peak.point + np.vstack([peak.basis.T, -peak.basis.T]))[0]
        alive = total > -np.inf
        for stack in self.likelihoods:
            sums, slopes = stack.gradient(values[alive], typical)
            total[alive] += sums
            gradients[alive] += slopes
        nudges = NUDGE * np.linalg.norm(peak.basis, axis=1)
        for axis, variable in enumerate(self.shared):
            holders = [each for each in self.shared if each is variable or each.parents]
            ends = []
            for nudge in (nudges[axis], -nudges[axis]):
                moved = values.copy(order="K")
                moved[:, axis], log_slope, _ = self.unfreed(variable, points[:, axis] + nudge)
                ends.append((moved[:, axis], log_slope + sum(self.log_prior(each, moved) for each in holders)))
            (ahead, higher), (behind, lower) = ends
            rise = gradients[:, axis] * (ahead - behind) + higher - lower
            gradients[:, axis] = rise / (2 * nudges[axis])
        return total, gradients

    def _prior_height(self, values: Array, log_slopes: Array, variables: Sequence[Variable]) -> Array:
        total = np.zeros(len(values))
        for variable in variables:
            total += self.log_prior(variable, values) + log_slopes[:, self.shared.index(variable)]
        # So far out, a density's formula may break down before its value underflows.
        total[~np.isfinite(total) & (np.abs(log_slopes).max(axis=1) > 30)] = -np.inf
        return total

    def _fills_its_range(self, variable: Variable) -> bool:
        """Whether a prior reaches over all the nodes. A range is wider if an end is irrational, or was observed."""
        cpd = variable.cpd
        assert variable.symbol
        assert isinstance(cpd, Parametric | Weighted)
        ends = cpd.family.bound(cpd.family.ends, cpd.arguments) if isinstance(cpd, Parametric) else (cpd.low, cpd.high)
        values = [end and self._spelt_out(end, variable.parents) for end in ends]
        return all(
            limit is None if end is None else type(end) is Const and end.value == limit
            for end, limit in zip(values, variable.symbol.range[:2], strict=True)
        )

    def _row(self, variable: Variable, value: Expr, repeats: float = 1.0) -> StackRow:
        """A draw of a variable. Its group is -1 if it has none."""
        if type(cpd := variable.cpd) is not Parametric or cpd.family.lists or variable.faults:
            raise UnsuitedError
        if variable in self._scales:
            return StackRow(NORMAL_BY_SD, (ZERO, ref(self._scales[variable]), value), repeats, -1)
        parts = (*self.expanded(cpd.arguments, variable.parents), value)
        if variable not in self.members and type(value) is Const and _is_outside(cpd.family, parts[:-1], value):
            raise UnsuitedError
        own = [each for each in targets(parts) if each in self.members] if self.members else []
        if len(own) > 1:
            raise UnsuitedError
        if not own:
            return StackRow(cpd.family, parts, repeats, -1)
        [member] = own
        parts = replace(parts, {member: linked(member, ref(EFFECT))})
        return StackRow(cpd.family, parts, repeats, self.members[member])

    def _groups(self) -> Groups:
        priors = stacked([self._row(each, ZERO) for each in self.members], self.shared)
        rows = sorted((row for row in self._rows if row.group >= 0), key=lambda row: row.group)
        likelihoods = stacked(rows, self.shared)
        if len(priors) > 1 or not all(map(is_smooth, priors[0].parts)):
            raise UnsuitedError
        groups = Groups(priors[0], likelihoods)
        if not groups.normal_data and not all(each.is_log_concave for each in likelihoods):
            raise UnsuitedError
        return groups


def linked(variable: Variable, effect: Expr) -> Expr:
    """The value of a group, from its effect."""
    assert isinstance(variable.cpd, Parametric)
    link = GROUP_LAWS[variable.cpd.family.name].link
    return apply(link, effect) if link else effect


def _is_group(variable: Variable) -> bool:
    return type(variable.cpd) is Parametric and variable.cpd.family.name in GROUP_LAWS


def _is_outside(family: Family, arguments: Sequence[Expr], value: Const) -> bool:
    """Whether a datum lies past an end that the arguments of its own row set."""
    if not targets(family.ends):
        return False
    low, high = family.bound(family.ends, arguments)
    return any(left and right and is_true(holds(op.LESS, left, right)) for left, right in ((value, low), (high, value)))


def _own_weight(variable: Variable) -> Expr:
    if type(variable.cpd) is not Weighted or variable.parents:
        raise UnsuitedError
    return variable.cpd.weight


def _observed(evidence: Sequence[Evidence]) -> list[tuple[Variable, Any, float]]:
    """Each variable that was seen, its value, and how many times."""
    seen: list[tuple[Variable, Any, float]] = []
    once = [each for each in evidence if type(each) is Observation]
    if len({each.variable for each in once}) < len(once):
        raise UnsuitedError
    for each in evidence:
        if type(each) is Observation:
            seen.append((each.variable, each.value, 1.0))
        elif type(each) is Draws and len(each.elements) == 1 and not isinstance(each.seen, Summary):
            seen += [(each.elements[0], value, as_float(times)) for (value,), times in each.seen]
        else:
            raise UnsuitedError
    if not all(can_be(variable, value) for variable, value, _ in seen):
        raise UnsuitedError
    return seen
