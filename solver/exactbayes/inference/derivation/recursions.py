"""The recursions along a simple chain, as a textbook sets them out: predict and update, smoothing, and Viterbi's.

See Russell and Norvig, *Artificial Intelligence: A Modern Approach*, on probabilistic reasoning over time.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_rational, divide, enclose, total
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.linear_models import Vector
from exactbayes.inference.factors.factor import multiply
from exactbayes.inference.finite_series import with_numbers
from exactbayes.inference.kalman import Gaussian
from exactbayes.inference.linear_gaussian import NotLinearGaussianError, residual_of
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.series_pass import series_pass
from exactbayes.language.formula.values import Value
from exactbayes.model.time_steps import element_of
from exactbayes.model.variable import Variable

_MOST_STATES = 8
_MOST_PRODUCTS = 20_000
_MOST_EXACT_STEPS = 40
_COMPARED_BITS = 128


class Link(NamedTuple):
    """One hidden state of a chain, and the value of each reading that hangs on it."""

    state: Variable
    seen: dict[Variable, Value]


class FiniteLink(NamedTuple):
    """A link with its numbers. `transition` has a row for each state before; the first link's one row is its prior."""

    link: Link
    transition: Sequence[Vector]
    likelihood: Vector


class FiniteStep(NamedTuple):
    """One step of the forward algorithm."""

    model: FiniteLink
    predicted: Vector
    updated: Vector


class ForwardBackward(NamedTuple):
    """The record of a hidden Markov model. `backward` has the messages from the `asked` step on, up to a constant."""

    steps: Sequence[FiniteStep]
    asked: int
    backward: Sequence[Vector]
    posterior: Vector


class LinearNormal(NamedTuple):
    """A Normal around `slope * x + shift`."""

    slope: Scalar
    shift: Scalar
    variance: Scalar


class Correction(NamedTuple):
    """The update of a Kalman filter by one reading."""

    reading: Variable
    value: Value
    line: LinearNormal
    before: Gaussian
    gain: Scalar
    after: Gaussian


class KalmanStep(NamedTuple):
    """One step of a Kalman filter."""

    link: Link
    motion: LinearNormal
    predicted: Gaussian
    corrections: Sequence[Correction]
    updated: Gaussian


class KalmanRun(NamedTuple):
    """The record of a Kalman filter, and of the Rauch-Tung-Striebel smoother from the `asked` step on."""

    steps: Sequence[KalmanStep]
    asked: int
    smoothed: Sequence[Gaussian]


class ViterbiStep(NamedTuple):
    """For each state, the probability of the best path to it, and the state before it on that path.

    Where the state before is summed out, there are no `pointers`.
    """

    model: FiniteLink
    scores: Vector
    pointers: Sequence[int] | None


class ViterbiRun(NamedTuple):
    """The record of Viterbi's algorithm. `path` has the best state of each step."""

    steps: Sequence[ViterbiStep]
    path: Sequence[int]


def filter_and_smooth(conditioned: Conditioned, variable: Variable) -> ForwardBackward | KalmanRun | None:
    """The way to the posterior of one state, if the model is a simple chain with readings."""
    links, known = _chain(conditioned, [variable])
    states = [link.state for link in links]
    if variable not in states:
        return None
    if variable.states:
        models = _finite_links(links, known)
        return _forward_backward(models, states.index(variable)) if models else None
    with suppress(NotLinearGaussianError):
        return _kalman(links, known, states.index(variable))
    return None


def viterbi(conditioned: Conditioned, variables: Sequence[Variable]) -> ViterbiRun | None:
    """The most probable path, if the variables are the last states of a simple chain. Earlier ones are summed out."""
    links, known = _chain(conditioned, variables)
    first = len(links) - len(variables)
    if len(variables) < 2 or {link.state for link in links[first:]} != set(variables):
        return None
    steps: list[ViterbiStep] = []
    scores: Vector = [_one(links)]
    for place, model in enumerate(_finite_links(links, known)):
        columns = [_times(scores, column) for column in zip(*model.transition, strict=True)]
        pointers = list(map(_greatest, columns)) if place > first else None
        reached = [each[k] for each, k in zip(columns, pointers, strict=True)] if pointers else map(total, columns)
        scores = _times(list(reached), model.likelihood)
        steps.append(ViterbiStep(model, scores, pointers))
    path = [_greatest(scores)]
    for step in reversed(steps):
        if step.pointers:
            path.append(step.pointers[path[-1]])
    return ViterbiRun(steps[first:], path[::-1]) if steps else None


def _chain(conditioned: Conditioned, wanted: Sequence[Variable]) -> tuple[list[Link], Mapping[Variable, Value]]:
    """No links unless the unknowns are one series, each hangs on the one before alone, and something is seen."""
    is_plain = not conditioned.model.has_symbols and not conditioned.interventions
    series = series_pass(conditioned, wanted, filtered=False) if is_plain and all(map(element_of, wanted)) else None
    if series is None:
        return [], {}
    links: list[Link] = []
    for variable in series.steps:
        assert isinstance(variable, Variable)
        parents = [each for each in variable.parents if each not in series.known]
        if variable in series.known and not parents:
            continue
        if parents != [link.state for link in links[-1:]]:
            return [], {}
        if variable in series.known:
            links[-1].seen[variable] = series.known[variable]
        else:
            links.append(Link(variable, {}))
    names = {element and element.series for element in (element_of(link.state) for link in links)}
    is_chain = len(links) > 1 and len(names) == 1 and any(link.seen for link in links)
    return links if is_chain and len(links) <= _MOST_PRODUCTS // 4 else [], series.known


def _one(links: Sequence[object]) -> Scalar:
    """The number 1, such that all that is made from it along a long chain is a decimal."""
    return 1 if len(links) <= _MOST_EXACT_STEPS else _as_decimal(1)


def _as_decimal(value: Scalar) -> Scalar:
    return Approximate(lambda _, ball: ball, value)


def _finite_links(links: Sequence[Link], known: Mapping[Variable, Value]) -> list[FiniteLink]:
    sizes = [link.state.states.size if link.state.states else _MOST_STATES + 1 for link in links]
    if max(sizes, default=0) > _MOST_STATES or sum(size * size for size in sizes) > _MOST_PRODUCTS:
        return []
    found: list[FiniteLink] = []
    for link in links:
        before = [each.link.state for each in found[-1:]]
        transition = _rows(link.state, [*before, link.state], known)
        likelihood: Vector = [1] * link.state.finite.size
        for reading in link.seen:
            if not (rows := _rows(reading, [link.state], known)):
                return []
            likelihood = _times(likelihood, rows[0])
        if not transition:
            return []
        found.append(FiniteLink(link, transition, likelihood))
    return found


def _rows(variable: Variable, axes: Sequence[Variable], known: Mapping[Variable, Value]) -> list[Vector]:
    """A CPD as rows along the last of its axes, or none if it is more than a table of numbers over them."""
    factors = with_numbers(cpd_factors(variable, known))
    if factors is None or set((table := multiply(factors)).scope) != set(axes):
        return []
    cells = table.cells().transpose([table.scope.index(axis) for axis in axes]).reshape(-1, axes[-1].finite.size)
    return [[cell if isinstance(cell, RATIONAL) else _as_decimal(cell) for cell in row] for row in cells.tolist()]


def _forward_backward(models: Sequence[FiniteLink], asked: int) -> ForwardBackward:
    """The messages are carried on as they are, since normalising them would widen their balls at each step."""
    steps = []
    forward: list[Vector] = [[_one(models)]]
    for model in models:
        predicted = [total(_times(forward[-1], column)) for column in zip(*model.transition, strict=True)]
        forward.append(_times(predicted, model.likelihood))
        steps.append(FiniteStep(model, _normalised(predicted), _normalised(forward[-1])))
    backward: list[Vector] = [[_one(models)] * len(forward[-1])]
    for model in reversed(models[asked + 1 :]):
        weights = _times(model.likelihood, backward[-1])
        backward.append([total(_times(row, weights)) for row in model.transition])
    return ForwardBackward(steps, asked, backward[::-1], _normalised(_times(forward[asked + 1], backward[-1])))


def _kalman(links: Sequence[Link], known: Mapping[Variable, Value], asked: int) -> KalmanRun:
    steps: list[KalmanStep] = []
    belief = Gaussian(0, 0)
    for link in links:
        motion = _line(link.state, steps[-1].link.state if steps else None, known)
        spread = motion.variance if steps else motion.variance * _one(links)
        belief = predicted = Gaussian(
            motion.slope * belief.mean + motion.shift, motion.slope**2 * belief.variance + spread
        )
        corrections = []
        for reading, value in link.seen.items():
            corrections.append(_corrected(belief, reading, value, _line(reading, link.state, known)))
            belief = corrections[-1].after
        steps.append(KalmanStep(link, motion, predicted, corrections, belief))
    smoothed = [belief]
    for place in reversed(range(asked, len(steps) - 1)):
        (mean, variance), following, later = steps[place].updated, steps[place + 1], smoothed[-1]
        gain = divide(variance * following.motion.slope, following.predicted.variance)
        mean += gain * (later.mean - following.predicted.mean)
        smoothed.append(Gaussian(mean, variance + gain * gain * (later.variance - following.predicted.variance)))
    return KalmanRun(steps, asked, smoothed[::-1])


def _line(variable: Variable, parent: Variable | None, known: Mapping[Variable, Value]) -> LinearNormal:
    form, variance = residual_of(variable, {each: known[each] for each in variable.parents if each in known})
    if not variance:
        raise NotLinearGaussianError
    return LinearNormal(form.get(parent, 0) if parent else 0, form.get(None, 0), variance)


def _corrected(before: Gaussian, reading: Variable, value: Value, line: LinearNormal) -> Correction:
    """In a form that uses the old mean only once, which keeps balls tight."""
    if not isinstance(value, RATIONAL):
        raise NotLinearGaussianError
    variance = divide(1, divide(1, before.variance) + divide(line.slope**2, line.variance))
    gain = variance * divide(line.slope, line.variance)
    mean = (1 - gain * line.slope) * before.mean + gain * (value - line.shift)
    return Correction(reading, value, line, before, gain, Gaussian(mean, variance))


def _times(left: Vector, right: Vector) -> list[Scalar]:
    return [a * b for a, b in zip(left, right, strict=True)]


def _normalised(weights: Vector) -> Vector:
    whole = total(weights)
    return [divide(each, whole) for each in weights]


def _greatest(values: Vector) -> int:
    """The place of the greatest. Between decimals this is only a suggestion, which the caller checks."""
    if all(isinstance(each, RATIONAL) for each in values):
        return max(range(len(values)), key=lambda place: as_rational(values[place]))
    return max(range(len(values)), key=lambda place: enclose(values[place], _COMPARED_BITS).mid())
