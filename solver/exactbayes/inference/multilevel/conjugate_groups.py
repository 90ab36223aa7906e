"""The likelihood of groups that integrate out in closed form: Beta-Binomial, Gamma-Poisson and Normal-Normal."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from exactbayes.inference.lowering.array_formulas import LOGISTIC, in_floats, in_logs
from exactbayes.inference.multilevel.stacks import Stack
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Expr, Ref, Target, targets
from exactbayes.numerics.evaluators.floats import Array, log_rising

Likelihood = Callable[[Array, Array], Array]
"""The logarithm of the likelihood of each group, from the two parameters of its prior."""


def beta_binomial(priors: Stack, data: Sequence[Stack]) -> Likelihood | None:
    """The closed form, if the groups are Beta and each is itself the chance of success in its data."""
    is_conjugate = priors.family.name == "Beta" and {each.family.name for each in data} <= {"Binomial", "Bernoulli"}
    has_own_chance = is_conjugate and all(_is_linked_effect(each, each.parts[-2], LOGISTIC) for each in data)
    return _beta_binomial(priors.size, data) if has_own_chance else None


def gamma_poisson(priors: Stack, data: Sequence[Stack]) -> Likelihood | None:
    """The closed form, if the groups are Gamma and the rate of each count is its group times a known exposure."""
    if priors.family.name != "Gamma" or {each.family.name for each in data} != {"Poisson"}:
        return None
    for stack in data:
        rate = stack.parts[0]
        factors = rate.operands if type(rate) is Apply and rate.operation is op.MULTIPLY else [rate]
        if not any(_is_linked_effect(stack, each, op.EXP) for each in factors):
            return None
    # At an effect of 0, each rate is its exposure.
    exposures = _by_group(priors.size, data, lambda each: in_floats(each.parts[0], _constants(each)))
    counts = _by_group(priors.size, data, _seen)
    constants = _by_group(priors.size, data, lambda each: in_logs(each.density, _constants(each))) + exposures

    def likelihood(shape: Array, rate: Array) -> Array:
        powers = shape * np.log1p(exposures / rate) + counts * np.log(rate + exposures)
        return np.asarray(_rising(shape, counts) - powers + constants)

    return likelihood


def any_count(data: Sequence[Stack]) -> bool:
    """Whether the data are Poisson counts, of which some is not 0."""
    return all(each.family.name == "Poisson" for each in data) and any(_seen(each).any() for each in data)


def _is_linked_effect(stack: Stack, part: Expr, link: op.Operation) -> bool:
    """Whether a part of a stack is a link of the effect itself, and nothing else in the stack varies."""
    varying = [slot for slot, each in stack.predictors.items() if each.varies]
    match part:
        case Apply(operation, [Ref(slot)]) if operation is link and varying == [slot]:
            offsets, matrix, effects = stack.predictors[slot]
            return matrix is None and not offsets.any() and bool(np.all(effects == 1))
    return False


def _constants(stack: Stack) -> dict[Target, Array]:
    return {slot: each.offsets for slot, each in stack.predictors.items()}


def _by_group(size: int, data: Sequence[Stack], column: Callable[[Stack], Array]) -> Array:
    return np.asarray(sum(np.bincount(each.groups, each.counts * column(each), size) for each in data))


def _seen(stack: Stack) -> Array:
    return np.asarray(in_floats(stack.parts[-1], _constants(stack)))


def trials_of(size: int, data: Sequence[Stack]) -> Array:
    """The number of trials in each group, for Binomial or Bernoulli data."""

    def trials(stack: Stack) -> Array:
        return np.asarray(in_floats(stack.parts[0], _constants(stack)) if stack.family.name == "Binomial" else 1)

    return _by_group(size, data, trials)


def _beta_binomial(size: int, data: Sequence[Stack]) -> Likelihood:
    wins, totals = _by_group(size, data, _seen), trials_of(size, data)
    # At an effect of 0, each trial has the probability 1/2.
    constants = _by_group(size, data, lambda each: in_logs(each.density, _constants(each))) + totals * np.log(2)
    return lambda a, b: _rising(a, wins) + _rising(b, totals - wins) - _rising(a + b, totals) + constants


def _rising(start: Array, steps: Any) -> Array:
    return np.where(steps > 0, log_rising(start, steps), 0)


class _Cells:
    """The rows of a Normal stack that differ only in the value seen, as their count, mean and sum of squares."""

    def __init__(self, stack: Stack) -> None:
        variance = stack.family.bound(stack.family.facts["variance"], stack.parts[:-1])
        self._mean, self._variance = stack.parts[0], variance
        slots = {slot: stack.predictors[slot] for slot in targets((self._mean, variance))}
        columns = [part for each in slots.values() for part in (each.offsets, each.matrix) if part is not None]
        _, firsts, cells = np.unique(
            np.column_stack([stack.groups, *columns]), axis=0, return_index=True, return_inverse=True
        )
        cells, seen = cells.ravel(), _seen(stack)
        self._slots, self._rows, self.groups = slots, firsts, stack.groups[firsts]
        self._counts = np.bincount(cells, stack.counts)
        self._means = np.bincount(cells, stack.counts * seen) / self._counts
        self._squares = np.bincount(cells, stack.counts * (seen - self._means[cells]) ** 2)

    def at(self, points: Array, chosen: Any) -> tuple[Array, Array, Array]:
        """For each point and chosen cell: the precision, the likeliest effect, and the log likelihood there."""
        rows, counts = self._rows[chosen], self._counts[chosen]
        values = {
            slot: offsets[rows] if matrix is None else points @ matrix[rows].T + offsets[rows]
            for slot, (offsets, matrix, _) in self._slots.items()
        }
        variances = in_floats(self._variance, values)
        tops = -(counts * np.log(2 * np.pi * variances) + self._squares[chosen] / variances) / 2
        found = counts / variances, self._means[chosen] - in_floats(self._mean, values), tops
        weights, means, tops = map(np.atleast_2d, np.broadcast_arrays(*found))
        return weights, means, tops


class NormalData:
    """Normal data about each group's effect, or that plus a linear predictor. Their spread may be unknown."""

    def __init__(self, stacks: Sequence[Stack]) -> None:
        self._cells = list(map(_Cells, stacks))
        self.size = sum(len(each.groups) for each in self._cells)

    @staticmethod
    def of(priors: Stack, data: Sequence[Stack]) -> "NormalData | None":
        return NormalData(data) if priors.family.name == "Normal" and all(map(_is_about_effect, data)) else None

    def pooled(self, points: Array, groups: Any) -> tuple[Array, Array, Array]:
        """For each point and each of some groups, in order: the same three as for a cell."""
        chosen = [np.isin(each.groups, groups) for each in self._cells]
        found = [each.at(points, kept) for each, kept in zip(self._cells, chosen, strict=True)]
        length = max(len(each[0]) for each in found)
        owners = np.concatenate([each.groups[kept] for each, kept in zip(self._cells, chosen, strict=True)])
        order = np.argsort(owners, kind="stable")
        weights, means, tops = (
            np.hstack([np.broadcast_to(each, (length, each.shape[1])) for each in column])[:, order]
            for column in zip(*found, strict=True)
        )
        places = np.searchsorted(groups, owners[order])
        by_group = partial(np.add.reduceat, indices=np.searchsorted(owners[order], groups), axis=1)
        totals = by_group(weights)
        centres = by_group(weights * means) / totals
        return totals, centres, by_group(tops - weights * (means - centres[:, places]) ** 2 / 2)

    def log_likelihood(self, points: Array, groups: Any, mean: Array, variance: Array) -> Array:
        """That of each point and group, with the effect integrated against its prior."""
        weights, means, tops = self.pooled(points, groups)
        return np.asarray(tops - (np.log1p(weights * variance) + (means - mean) ** 2 / (variance + 1 / weights)) / 2)


def _is_about_effect(stack: Stack) -> bool:
    if stack.family.name != "Normal" or type(mean := stack.parts[0]) is not Ref:
        return False
    effects = stack.predictors[mean.target].effects
    is_alone = all(each.effects is None for slot, each in stack.predictors.items() if slot is not mean.target)
    return is_alone and effects is not None and bool(np.all(effects == 1))
