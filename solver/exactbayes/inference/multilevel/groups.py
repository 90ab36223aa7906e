"""The groups of a hierarchy. Given the hyperparameters each is a log-concave integral in one dimension.

All are taken at once by the trapezoid rule, each on a window at whose ends its integrand has died away. By concavity
nothing lies beyond. A group is measured by its score: steps of its prior's width from its prior's mode.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.atoms import from_scipy
from exactbayes.inference.lowering.array_formulas import LOGISTIC, in_floats, in_logs
from exactbayes.inference.multilevel.conjugate_groups import NormalData, beta_binomial
from exactbayes.inference.multilevel.stacks import FLOATS_AT_ONCE, Stack
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Expr
from exactbayes.model.families import FAMILIES, Family
from exactbayes.numerics.evaluators.floats import Array, log_gamma

NODES_AT_UNIT_STEP = 26
_DEPTH = 22.0
_FIRST_REACH = 8.5
_LEAST_FILL = 0.55
_MOST_ROUNDS = 80
_HOPELESS = -1e13
_UPSAMPLING = 4
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2

_sine_integral = from_scipy("sici")


def _stirling(a: Array) -> Array:
    """The error of Stirling's formula for the logarithm of gamma(a)."""
    return np.where(a > 1e3, 1 / (12 * a), log_gamma(a) - (a - 0.5) * np.log(a) + a - _LOG_ROOT_TAU)


def _normal(mean: Array, variance: Array, score: Array) -> Array:
    return -score * score / 2


def _gamma(shape: Array, rate: Array, score: Array) -> Array:
    step = score / np.sqrt(shape)
    return shape * (step - np.expm1(step)) - _stirling(shape)


def _beta(a: Array, b: Array, score: Array) -> Array:
    step, share = score * np.sqrt(1 / a + 1 / b), a / (a + b)
    # Mirrored so that nothing overflows.
    step, share = -np.abs(step), np.where(step > 0, b / (a + b), share)
    constant = _stirling(a + b) - _stirling(a) - _stirling(b)
    return (a + b) * (share * step - np.log1p(share * np.expm1(step))) + constant


class GroupLaw(NamedTuple):
    """A family that is log-concave on the scale of an effect, of which a draw is the `link`.

    From the two parameters, `place` gives the effect's mode and width, and `log_density` that of the score.
    """

    link: op.Operation | None
    place: Callable[[Array, Array], tuple[Array, Array]]
    log_density: Callable[[Array, Array, Array], Array]


GROUP_LAWS = {
    "Normal": GroupLaw(None, lambda mean, variance: (mean, np.sqrt(variance)), _normal),
    "LogNormal": GroupLaw(op.EXP, lambda mean, variance: (mean, np.sqrt(variance)), _normal),
    "Gamma": GroupLaw(op.EXP, lambda shape, rate: (np.log(shape / rate), shape**-0.5), _gamma),
    "Beta": GroupLaw(LOGISTIC, lambda a, b: (np.log(a / b), np.sqrt(1 / a + 1 / b)), _beta),
}


def usual_parameters(family: Family, arguments: Sequence[Expr]) -> tuple[Expr, ...]:
    """The parameters of a draw in the family's first spelling, as a variance where an `sd` was given."""
    return family.bound(tuple(map(family.compiled, FAMILIES[family.name].parameters)), arguments)


class Conditionals(NamedTuple):
    """The law of an effect in each row: evenly spaced `scores`, their `weights`, and the logarithm of the integral."""

    modes: Array
    widths: Array
    scores: Array
    weights: Array
    log_totals: Array

    @property
    def effects(self) -> Array:
        return self.modes[:, None] + self.widths[:, None] * self.scores

    def cdf_at(self, other: "Conditionals") -> Array:
        """The CDF at the nodes of another effect: by a sinc series on a finer grid, and then Hermite's cubic."""
        size = self.scores.shape[1]
        gaps = np.arange((size - 1) * _UPSAMPLING + 1) / _UPSAMPLING - np.arange(size)[:, None]
        levels = self.weights @ (0.5 + _sine_integral(np.pi * gaps)[0] / np.pi)
        slopes = self.weights @ np.sinc(gaps) / _UPSAMPLING
        # The modes cancel first, since the effects themselves may be too close for floats.
        scores = ((other.modes - self.modes)[:, None] + other.widths[:, None] * other.scores) / self.widths[:, None]
        low, high = self.scores[:, :1], self.scores[:, -1:]
        places = np.clip((scores - low) / (high - low), 0, 1 - 1e-12) * (gaps.shape[1] - 1)
        below = places.astype(int)
        t = places - below
        f0, f1, d0, d1 = (np.take_along_axis(each, below + side, 1) for each in (levels, slopes) for side in (0, 1))
        return np.asarray(f0 + t * (d0 + t * (3 * (f1 - f0) - 2 * d0 - d1 + t * (2 * (f0 - f1) + d0 + d1))))


def conditionals(
    law: GroupLaw,
    parameters: Sequence[Array],
    step: float,
    log_likelihood: Callable[[Any, Array], Array | float] = lambda rows, effects: 0.0,
    guesses: Array | None = None,
) -> Conditionals:
    """The law of an effect for each row of the parameters. `guesses` are the likely ends of each window."""
    first, second = parameters
    modes, widths = law.place(first, second)
    shares = np.linspace(0, 1, round(NODES_AT_UNIT_STEP / step))
    low, high = np.full(len(modes), -_FIRST_REACH), np.full(len(modes), _FIRST_REACH)
    if guesses is not None:
        ends = (guesses.T - modes) / widths
        low, high = np.where(ends[1] - ends[0] < 2.2 * _FIRST_REACH, ends, [low, high])
    logs = np.zeros((len(modes), len(shares)))
    rows = np.arange(len(modes))
    for _ in range(_MOST_ROUNDS):
        scores = low[rows, None] + (high - low)[rows, None] * shares
        found = law.log_density(first[rows, None], second[rows, None], scores)
        found = found + log_likelihood(rows, modes[rows, None] + widths[rows, None] * scores)
        logs[rows] = found
        is_settled, lower, upper = _window(found)
        rows, lower, upper = rows[~is_settled], lower[~is_settled], upper[~is_settled]
        if not len(rows):
            break
        length = (high - low)[rows]
        low[rows], high[rows] = low[rows] + length * lower, low[rows] + length * upper
    logs[rows] = np.nan
    top = logs.max(axis=1)
    weights = np.exp(logs - np.where(top > -np.inf, top, 0)[:, None])
    totals = weights.sum(axis=1)
    log_totals = top + np.log(totals * (high - low) * shares[1]) - _LOG_ROOT_TAU
    scores = low[:, None] + (high - low)[:, None] * shares
    return Conditionals(modes, widths, scores, weights / totals[:, None], log_totals)


def _window(logs: Array) -> tuple[Any, Array, Array]:
    """Whether each row fills its window and dies away at both ends, and else a better window, in shares of this one."""
    top, last = logs.max(axis=1), logs.shape[1] - 1
    is_high = logs >= top[:, None] - _DEPTH
    lower, upper = (is_high.argmax(axis=1) - 1) / last, 1 - (is_high[:, ::-1].argmax(axis=1) - 1) / last
    is_inside = (lower >= 0) & (upper <= 1)
    is_settled = (is_inside & (upper - lower > _LEAST_FILL)) | ~(top > -np.inf)
    is_settled |= is_inside & (top < _HOPELESS)
    # By concavity, the integrand falls past an end at least as steeply as it does at that end.
    reaches = [
        np.clip((end - top + _DEPTH) / np.maximum(inner - end, 1e-9) / last + 0.03, 0.03, 8)
        for end, inner in ((logs[:, 0], logs[:, 1]), (logs[:, -1], logs[:, -2]))
    ]
    down, up = np.where(lower < 0, reaches[0], 0), np.where(upper > 1, reaches[1], 0)
    # The other end gives way too, or else a peak just inside the old end would lie at an end again.
    return is_settled, np.maximum(lower, 0) - down - up / 8, np.minimum(upper, 1) + up + down / 8


class Groups:
    """Effects that are independent given the hyperparameters: the stack of their `priors`, and those of their data."""

    def __init__(self, priors: Stack, likelihoods: Sequence[Stack]) -> None:
        self.priors, self.likelihoods, self.size = priors, likelihoods, priors.size
        self.law = GROUP_LAWS[priors.family.name]
        self.parameters = usual_parameters(priors.family, priors.parts[:-1])
        self.rows = sum(stack.size for stack in likelihoods)
        self._starts = [np.searchsorted(stack.groups, np.arange(self.size + 1)) for stack in likelihoods]
        self._guesses: Array | None = None
        self._closed_form = beta_binomial(priors, likelihoods)
        self.normal_data = NormalData.of(priors, likelihoods)
        terms = self.normal_data.size if self.normal_data else self.rows * (1 if self._closed_form else 4)
        self.operations = NODES_AT_UNIT_STEP * terms
        """About the cost of the likelihood at one point."""

    def settle_at(self, point: Array) -> None:
        """Start later windows from those at one typical point."""
        effects = self.given(point[None], np.arange(self.size), 1.0).effects
        self._guesses = effects[:, [0, -1]] + np.outer(effects[:, -1] - effects[:, 0], [-0.08, 0.08])

    def log_likelihood(self, points: Array, step: float) -> Array:
        """That of the hyperparameters in each row, with every group integrated out."""
        floats = self.normal_data.size if self.normal_data else self.operations / (4 * step)
        length = max(1, round(FLOATS_AT_ONCE / floats))
        blocks = (points[start : start + length] for start in range(0, len(points), length))
        return np.concatenate([self._log_likelihoods(block, step).sum(axis=1) for block in blocks])

    def _log_likelihoods(self, points: Array, step: float) -> Array:
        every, shape = np.arange(self.size), (len(points), self.size)
        closed_form = partial(self.normal_data.log_likelihood, points, every) if self.normal_data else self._closed_form
        if closed_form is None:
            return self.given(points, every, step).log_totals.reshape(shape)
        values = self.priors.at(points)
        return np.broadcast_to(closed_form(*[in_floats(each, values) for each in self.parameters]), shape)

    def given(self, points: Array, groups: Any, step: float) -> Conditionals:
        """The posterior of each of some groups given each point, with the group changing fastest."""
        at, own = points.repeat(len(groups), axis=0), np.tile(groups, len(points))
        values = _gathered(self.priors, at, own)
        parameters = [np.broadcast_to(in_floats(each, values), (len(own), 1))[:, 0] for each in self.parameters]

        def log_likelihood(pairs: Any, effects: Array) -> Array:
            total = np.zeros_like(effects)
            for stack, starts in zip(self.likelihoods, self._starts, strict=True):
                total += _summed(stack, starts[own[pairs]], starts[own[pairs] + 1], at[pairs], effects)
            return total

        guesses = None if self._guesses is None else self._guesses[own]
        if self.normal_data:
            pooled = (
                np.broadcast_to(each, (len(points), len(groups)))
                for each in self.normal_data.pooled(points, groups)[:2]
            )
            return conditionals(self.law, parameters, step, partial(_parabolas, *map(np.ravel, pooled)), guesses)
        return conditionals(self.law, parameters, step, log_likelihood, guesses)


def _parabolas(weights: Array, means: Array, rows: Any, effects: Array) -> Array:
    """The log likelihood of Normal data, up to a constant in each row."""
    return np.asarray(-weights[rows, None] * (effects - means[rows, None]) ** 2 / 2)


def _gathered(stack: Stack, points: Array, rows: Any, effects: Array | None = None) -> dict[Any, Array]:
    """The predictors of some rows of a stack, each at its own point and its own effects."""
    values = {}
    for slot, (offsets, matrix, slopes) in stack.predictors.items():
        value = (offsets[rows] if matrix is None else offsets[rows] + (matrix[rows] * points).sum(axis=1))[:, None]
        values[slot] = value if slopes is None or effects is None else value + slopes[rows, None] * effects
    return values


def _summed(stack: Stack, starts: Any, stops: Any, points: Array, effects: Array) -> Array:
    """The log density of the rows from each start to its stop, at the point and the effects that go with them."""
    sizes = stops - starts
    if (sizes == 1).all():
        return np.asarray(
            in_logs(stack.density, _gathered(stack, points, starts, effects)) * stack.counts[starts, None]
        )
    owners, firsts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    rows = np.arange(len(owners)) + (starts - firsts)[owners]
    logs = in_logs(stack.density, _gathered(stack, points[owners], rows, effects[owners])) * stack.counts[rows, None]
    sums = np.zeros_like(effects)
    if len(rows):
        sums[sizes > 0] = np.add.reduceat(logs, firsts[sizes > 0])
    return sums
