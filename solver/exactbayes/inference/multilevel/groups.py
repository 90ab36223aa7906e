"""The groups of a hierarchy. Given the hyperparameters each is a log-concave integral in one dimension.

All are taken at once by the trapezoid rule, each on a window at whose ends its integrand has died away. By concavity
nothing lies beyond. A group is measured by its score: steps of its prior's width from its prior's mode.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.atoms import from_scipy
from exactbayes.inference.lowering.array_formulas import LOGISTIC, in_floats, in_logs
from exactbayes.inference.multilevel.conjugate_groups import NormalData, beta_binomial, gamma_poisson
from exactbayes.inference.multilevel.stacks import FLOATS_AT_ONCE, Stack
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Expr
from exactbayes.model.families import FAMILIES, Family
from exactbayes.numerics.evaluators.floats import Array, log_gamma

NODES_AT_UNIT_STEP = 26
_DEPTH = 22.0
_FIRST_REACH = 8.5
_LEAST_FILL = 0.55
_FINE_STEP = 0.25
_MARGIN = 0.15
_MOST_ROUNDS = 80
_LEAST_STEP = 1e-8
_HOPELESS = -1e13
_UPSAMPLING = 4
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2

_sine_integral = from_scipy("sici")


def _stirling(a: Array) -> Array:
    """The error of Stirling's formula for the logarithm of gamma(a)."""
    return np.where(a > 1e3, 1 / (12 * a), log_gamma(a) - (a - 0.5) * np.log(a) + a - _LOG_ROOT_TAU)


def _normal(mean: Array, variance: Array, score: Array) -> Array:
    return -0.5 * score * score


def _gamma(shape: Array, rate: Array, score: Array) -> Array:
    step = score / np.sqrt(shape)
    return _unless_normal(shape * (step - np.expm1(step)), step, score) - _stirling(shape)


def _beta(a: Array, b: Array, score: Array) -> Array:
    step, share = score * np.sqrt(1 / a + 1 / b), a / (a + b)
    # Mirrored so that nothing overflows.
    step, share = -np.abs(step), np.where(step > 0, b / (a + b), share)
    constant = _stirling(a + b) - _stirling(a) - _stirling(b)
    return _unless_normal((a + b) * (share * step - np.log1p(share * np.expm1(step))), step, score) + constant


def _unless_normal(logs: Array, step: Array, score: Array) -> Array:
    """Where the steps are so small that the terms of a log density cancel, its limit is a parabola."""
    return np.where(np.abs(step) < _LEAST_STEP, -0.5 * score * score, logs)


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
        to_levels, to_slopes = _sinc_series(self.scores.shape[1])
        levels, slopes = self.weights @ to_levels, self.weights @ to_slopes
        # The modes cancel first, since the effects themselves may be too close for floats.
        scores = ((other.modes - self.modes)[:, None] + other.widths[:, None] * other.scores) / self.widths[:, None]
        low, high = self.scores[:, :1], self.scores[:, -1:]
        places = np.clip((scores - low) / (high - low), 0, 1 - 1e-12) * (levels.shape[1] - 1)
        below = places.astype(int)
        t = places - below
        below += np.arange(0, levels.size, levels.shape[1])[:, None]
        f0, f1, d0, d1 = (each.ravel()[side:][below] for each in (levels, slopes) for side in (0, 1))
        return np.asarray(f0 + t * (d0 + t * (3 * (f1 - f0) - 2 * d0 - d1 + t * (2 * (f0 - f1) + d0 + d1))))


@cache
def _sinc_series(size: int) -> tuple[Array, Array]:
    """The matrices that turn so many weights into a CDF on a finer grid, and into its slopes."""
    gaps = np.arange((size - 1) * _UPSAMPLING + 1) / _UPSAMPLING - np.arange(size)[:, None]
    return 0.5 + _sine_integral(np.pi * gaps)[0] / np.pi, np.sinc(gaps) / _UPSAMPLING


def conditionals(
    law: GroupLaw,
    parameters: Sequence[Array],
    step: float,
    log_likelihood: Callable[[Any, Array], Array | float] = lambda rows, effects: 0.0,
    guesses: Array | None = None,
    guessed_logs: Array | None = None,
) -> Conditionals:
    """The law of an effect for each row of the parameters.

    `guesses` are the likely ends of each window, and `guessed_logs` the log likelihood at the nodes between them.
    """
    first, second = parameters
    modes, widths = law.place(first, second)
    count = _node_count(step)
    low, high = np.full(len(modes), -_FIRST_REACH), np.full(len(modes), _FIRST_REACH)
    is_guessed = np.zeros(len(modes), bool)
    if guesses is not None:
        ends = (guesses.T - modes) / widths
        is_guessed = ends[1] - ends[0] < 2.2 * _FIRST_REACH
        low, high = np.where(is_guessed, ends, [low, high])

    def likelihood_at(rows: Any, scores: Array) -> Array | float:
        return log_likelihood(rows, modes[rows, None] + widths[rows, None] * scores)

    scores, rows = _spaced(low, high, count), np.arange(len(modes))
    if guessed_logs is not None and not is_guessed.all():
        guessed_logs[~is_guessed] = likelihood_at(rows[~is_guessed], scores[~is_guessed])
    logs = law.log_density(first[:, None], second[:, None], scores)
    logs += likelihood_at(rows, scores) if guessed_logs is None else guessed_logs
    found = logs
    for _ in range(_MOST_ROUNDS):
        is_open = ~_is_settled(found)
        if not len(rows := rows[is_open]):
            break
        lower, upper = _window(found[is_open])
        length = (high - low)[rows]
        low[rows], high[rows] = low[rows] + length * lower, low[rows] + length * upper
        scores[rows] = moved = _spaced(low[rows], high[rows], count)
        logs[rows] = found = law.log_density(first[rows, None], second[rows, None], moved) + likelihood_at(rows, moved)
    logs[rows] = np.nan
    top = logs.max(axis=1)
    logs -= np.where(top > -np.inf, top, 0)[:, None]
    weights = np.exp(logs, out=logs)
    totals = weights.sum(axis=1)
    weights /= totals[:, None]
    log_totals = top + np.log(totals * (high - low) / (count - 1)) - _LOG_ROOT_TAU
    return Conditionals(modes, widths, scores, weights, log_totals)


def extreme_of(laws: Sequence[Conditionals], side: int) -> Conditionals:
    """The law of the greatest of independent effects in each row, or of the least for the side -1."""
    modes, widths, scores, _, log_totals = laws[0]
    ends = [((each.modes - modes)[:, None] + each.widths[:, None] * each.scores[:, [0, -1]]) for each in laws]
    low, high = side * np.max(side * np.array(ends), axis=0).T / widths
    count = 2 * scores.shape[1]
    edges = laws[0]._replace(scores=_spaced(low, high, count + 1))
    passed = reduce(np.multiply, (each.cdf_at(edges) if side > 0 else 1 - each.cdf_at(edges) for each in laws))
    # The mass of a cell is the density blurred over it, which a division of the spectrum undoes.
    spectrum = np.fft.rfft(side * np.diff(passed)) / np.sinc(np.fft.rfftfreq(count))
    weights = np.fft.irfft(spectrum / spectrum[:, :1])
    return Conditionals(modes, widths, (edges.scores[:, 1:] + edges.scores[:, :-1]) / 2, weights, log_totals)


def _node_count(step: float) -> int:
    return round(NODES_AT_UNIT_STEP / step)


def _spaced(low: Array, high: Array, count: int) -> Array:
    """A row of evenly spaced places for each window. Columns are contiguous, since NumPy is slow along short rows."""
    places = np.multiply.outer(np.linspace(0, 1, count), high - low)
    places += low
    return np.asarray(places.T)


def _is_settled(logs: Array) -> Any:
    """Whether each row fills its window and dies away at both ends."""
    top = logs.max(axis=1)
    is_high = logs >= top[:, None] - _DEPTH
    is_full = is_high.sum(axis=1, dtype=np.int16) + 1 > _LEAST_FILL * (logs.shape[1] - 1)
    return (~is_high[:, 0] & ~is_high[:, -1] & (is_full | (top < _HOPELESS))) | ~(top > -np.inf)


def _window(logs: Array) -> tuple[Array, Array]:
    """A better window for each row, in shares of this one."""
    top, last = logs.max(axis=1), logs.shape[1] - 1
    is_high = logs >= top[:, None] - _DEPTH
    lower, upper = (is_high.argmax(axis=1) - 1) / last, 1 - (is_high[:, ::-1].argmax(axis=1) - 1) / last
    # By concavity, the integrand falls past an end at least as steeply as it does at that end.
    reaches = [
        np.clip((end - top + _DEPTH) / np.maximum(inner - end, 1e-9) / last + 0.03, 0.03, 8)
        for end, inner in ((logs[:, 0], logs[:, 1]), (logs[:, -1], logs[:, -2]))
    ]
    down, up = np.where(lower < 0, reaches[0], 0), np.where(upper > 1, reaches[1], 0)
    # The other end gives way too, or else a peak just inside the old end would lie at an end again.
    return np.maximum(lower, 0) - down - up / 8, np.minimum(upper, 1) + up + down / 8


class Groups:
    """Effects that are independent given the hyperparameters: the stack of their `priors`, and those of their data."""

    def __init__(self, priors: Stack, likelihoods: Sequence[Stack]) -> None:
        self.priors, self.likelihoods, self.size = priors, likelihoods, priors.size
        self.law = GROUP_LAWS[priors.family.name]
        self.parameters = usual_parameters(priors.family, priors.parts[:-1])
        self.rows = sum(stack.size for stack in likelihoods)
        self._starts = [np.searchsorted(stack.groups, np.arange(self.size + 1)) for stack in likelihoods]
        self._guesses: Array | None = None
        self._guessed_logs: dict[int, Array] = {}
        self._has_own_data = all(each.matrix is None for stack in likelihoods for each in stack.predictors.values())
        self._closed_form = beta_binomial(priors, likelihoods) or gamma_poisson(priors, likelihoods)
        self.normal_data = NormalData.of(priors, likelihoods)
        terms = self.normal_data.size if self.normal_data else self.rows * (1 if self._closed_form else 4)
        self.operations = NODES_AT_UNIT_STEP * terms
        """About the cost of the likelihood at one point."""

    def settle_at(self, point: Array) -> None:
        """Start later windows from those at one typical point."""
        found = self.given(point[None], np.arange(self.size), _FINE_STEP)
        lower, upper = _window(np.log(found.weights))
        shares = np.column_stack([lower, upper]) + np.outer(upper - lower, [-_MARGIN, _MARGIN])
        self._guesses = found.effects[:, :1] + np.ptp(found.effects, axis=1, keepdims=True) * shares
        self._guessed_logs = {}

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

        guesses = None if self._guesses is None else self._guesses[own]
        if self.normal_data:
            pooled = (
                np.broadcast_to(each, (len(points), len(groups)))
                for each in self.normal_data.pooled(points, groups)[:2]
            )
            return conditionals(self.law, parameters, step, partial(_parabolas, *map(np.ravel, pooled)), guesses)

        def log_likelihood(pairs: Any, effects: Array) -> Array:
            return self._log_density(at[pairs], own[pairs], effects)

        if self._guesses is None or not self._has_own_data:
            return conditionals(self.law, parameters, step, log_likelihood, guesses)
        # The data depend on nothing but the effects, so one table serves every point.
        if (count := _node_count(step)) not in self._guessed_logs:
            effects = _spaced(self._guesses[:, 0], self._guesses[:, 1], count)
            anywhere = np.zeros((self.size, points.shape[1]))
            self._guessed_logs[count] = self._log_density(anywhere, np.arange(self.size), effects).T.copy()
        guessed_logs = self._guessed_logs[count].take(own, axis=1).T
        return conditionals(self.law, parameters, step, log_likelihood, guesses, guessed_logs)

    def _log_density(self, points: Array, groups: Any, effects: Array) -> Array:
        """That of the data of each of some groups, at the point and the effects that go with it."""
        stacks = zip(self.likelihoods, self._starts, strict=True)
        return reduce(
            np.add, (_summed(stack, starts[groups], starts[groups + 1], points, effects) for stack, starts in stacks)
        )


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
