"""The recursions along a simple chain, as a textbook sets them out: predict and update, smoothing, and Viterbi's.

The beliefs are those of the solver's own forward pass and Kalman filter, read after each move and each reading. See
Russell and Norvig, *Artificial Intelligence: A Modern Approach*, on probabilistic reasoning over time.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, enclose
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.linear_models import Line, Matrix, Vector
from exactbayes.inference.derivation.weight_table import WeightTable, times
from exactbayes.inference.discrete.forward import running_marginals
from exactbayes.inference.factors.factor import Factor, multiply
from exactbayes.inference.finite_series import with_numbers
from exactbayes.inference.kalman import Gaussian, KalmanFilter, Slice
from exactbayes.inference.linear_gaussian import NotLinearGaussianError, residual_of
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.series_pass import series_pass
from exactbayes.language.formula.values import Value
from exactbayes.model.time_steps import element_of
from exactbayes.model.variable import Variable
from exactbayes.runtime import Settings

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
    transition: Matrix
    likelihood: Vector


class ForwardBackward(NamedTuple):
    """The record of a hidden Markov model: the update of each step up to the one asked about, and the `backward`
    message of each step from there on."""

    chain: Sequence[FiniteLink]
    updates: Sequence[WeightTable]
    backward: Sequence[Vector]
    smoothed: WeightTable


class ViterbiStep(NamedTuple):
    """The probability of each best path, extended to each state; the best one into each state; and the new `scores`.

    The first step has only scores.
    """

    paths: Matrix
    pointers: Sequence[int]
    scores: Vector


class ViterbiRun(NamedTuple):
    """The record of Viterbi's algorithm. `path` has the best state of each step."""

    chain: Sequence[FiniteLink]
    steps: Sequence[ViterbiStep]
    path: Sequence[int]


class KalmanRun:
    """The record of a Kalman filter, and of the smoother from the `asked` step on.

    Only a few steps of a long chain are shown, so each belief is found when it is wanted.
    """

    def __init__(self, links: Sequence[Link], known: Mapping[Variable, Value], asked: int, settings: Settings) -> None:
        self.links, self.asked, self._settings = links, asked, settings
        states = {each: link.state for link in links for each in (link.state, *link.seen)}
        self._places = {each: place for place, each in enumerate(states)}
        self._residuals = {each: residual_of(each, known) for each in states}
        self._known = known
        if not all(each.variance for each in self._residuals.values()):
            raise NotLinearGaussianError
        self._filter = KalmanFilter([Slice([self._residuals[each]], state) for each, state in states.items()])

    def line(self, variable: Variable) -> Line:
        """The CPD of a state or a reading, in the state that it hangs on."""
        form, variance = self._residuals[variable]
        offset = form.get(None, 0) + as_scalar(self._known.get(variable, 0))
        return Line(offset, [form.get(each, 0) for each in variable.parents if each not in self._known], variance)

    def after(self, variable: Variable) -> Gaussian:
        """The filter's belief just after the move to a state, or just after a reading."""
        if variable is self.links[0].state:
            mean, _, variance = self.line(variable)
            return Gaussian(mean, variance)
        return self._belief(variable, filtered=True)

    def updated(self, link: Link) -> Gaussian:
        return self.after([link.state, *link.seen][-1])

    def smoothed(self, link: Link) -> Gaussian:
        return self._belief(link.state, filtered=False)

    def gain(self, reading: Variable) -> Scalar:
        _, [slope], noise = self.line(reading)
        return self.after(reading).variance * divide(slope, noise)

    def _belief(self, variable: Variable, *, filtered: bool) -> Gaussian:
        place = self._places[variable]
        return self._filter.posteriors([place], self._settings, filtered=filtered)[place]


def filter_and_smooth(conditioned: Conditioned, variable: Variable) -> ForwardBackward | KalmanRun | None:
    """The way to the posterior of one state, if the model is a simple chain with readings."""
    links, known = _chain(conditioned, [variable])
    states = [link.state for link in links]
    if variable not in states:
        return None
    asked, settings = states.index(variable), _suiting(conditioned.settings, links)
    if variable.states:
        chain = _finite_links(links, known)
        return _forward_backward(chain, asked, settings) if chain else None
    with suppress(NotLinearGaussianError):
        return KalmanRun(links, known, asked, settings)
    return None


def viterbi(conditioned: Conditioned, variables: Sequence[Variable]) -> ViterbiRun | None:
    """The most probable path, if the variables are the last states of a simple chain. Earlier ones are summed out."""
    links, known = _chain(conditioned, variables)
    first = len(links) - len(variables)
    if len(variables) < 2 or {link.state for link in links[first:]} != set(variables):
        return None
    if not (chain := _finite_links(links, known)):
        return None
    start = _updates(chain[: first + 1], _suiting(conditioned.settings, links))[-1]
    steps = [ViterbiStep([], [], start.weights)]
    for _, transition, likelihood in chain[first + 1 :]:
        paths = [times([score] * len(row), row) for score, row in zip(steps[-1].scores, transition, strict=True)]
        pointers = list(map(_greatest, zip(*paths, strict=True)))
        reached = [paths[best][state] for state, best in enumerate(pointers)]
        steps.append(ViterbiStep(paths, pointers, times(reached, likelihood)))
    path = [_greatest(steps[-1].scores)]
    for step in reversed(steps[1:]):
        path.append(step.pointers[path[-1]])
    return ViterbiRun(chain[first:], steps, path[::-1])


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


def _suiting(settings: Settings, links: Sequence[Link]) -> Settings:
    """A short chain is worked in fractions, and a long one in decimals."""
    return replace(settings, arithmetic="auto" if len(links) <= _MOST_EXACT_STEPS else "numeric")


def _finite_links(links: Sequence[Link], known: Mapping[Variable, Value]) -> list[FiniteLink]:
    sizes = [link.state.states.size if link.state.states else _MOST_STATES + 1 for link in links]
    if max(sizes) > _MOST_STATES or sum(size * size for size in sizes) > _MOST_PRODUCTS:
        return []
    chain: list[FiniteLink] = []
    for link, size in zip(links, sizes, strict=True):
        transition = _rows(link.state, [*(each.link.state for each in chain[-1:]), link.state], known)
        readings = [_rows(reading, [link.state], known) for reading in link.seen]
        if not transition or not all(readings):
            return []
        certain: Vector = [1] * size
        chain.append(FiniteLink(link, transition, reduce(times, (row for [row] in readings), certain)))
    return chain


def _rows(variable: Variable, axes: Sequence[Variable], known: Mapping[Variable, Value]) -> list[Vector]:
    """A CPD as rows along the last of its axes, or none if it is more than a table of numbers over them."""
    factors = with_numbers(cpd_factors(variable, known))
    if factors is None or set((table := multiply(factors)).scope) != set(axes):
        return []
    cells = table.cells().transpose([table.scope.index(axis) for axis in axes]).reshape(-1, axes[-1].finite.size)
    return [[cell if isinstance(cell, RATIONAL) else _as_decimal(cell) for cell in row] for row in cells.tolist()]


def _as_decimal(value: Scalar) -> Scalar:
    return Approximate(lambda _, ball: ball, value)


def _factors(chain: Sequence[FiniteLink]) -> list[Factor]:
    """Two for each link: its transition, or at the start its prior, and then its likelihood."""
    factors: list[Factor] = []
    for (state, _), transition, likelihood in chain:
        move = Factor.of([*factors[-1].scope, state], transition) if factors else Factor.of([state], transition[0])
        factors += [move, Factor.of([state], likelihood)]
    return factors


def _updates(chain: Sequence[FiniteLink], settings: Settings) -> list[WeightTable]:
    """At each step, the probability of each state with the earlier readings, times the likelihood of its own."""
    readouts = [(2 * place + 1, each.link.state) for place, each in enumerate(chain)]
    predicted = running_marginals(_factors(chain), readouts, settings, scaled=True)
    return [WeightTable.updating(weights, each.likelihood) for weights, each in zip(predicted, chain, strict=True)]


def _forward_backward(chain: Sequence[FiniteLink], asked: int, settings: Settings) -> ForwardBackward:
    """The backward pass is a forward one over the later factors, from the last."""
    updates = _updates(chain[: asked + 1], settings)
    readouts = [(2 * place + 2, each.link.state) for place, each in enumerate(chain[asked:-1][::-1])]
    later = _factors(chain)[: 2 * asked + 1 : -1]
    messages: list[Vector] = [[1] * len(chain[-1].likelihood)]
    if readouts:
        messages += running_marginals(later, readouts, settings, scaled=True)
    return ForwardBackward(chain, updates, messages[::-1], WeightTable.updating(updates[-1].weights, messages[-1]))


def _greatest(values: Vector) -> int:
    """The place of the greatest. Between close values this is only a suggestion, which the caller checks."""
    return max(range(len(values)), key=lambda place: enclose(values[place], _COMPARED_BITS).mid())
