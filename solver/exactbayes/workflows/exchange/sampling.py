"""Independent draws from a posterior, by the chain rule.

The ancestors of the evidence are drawn first, each given the evidence and those before it, and then the rest from their
CPDs. A real value that has been drawn is conditioned on as a symbol, so that one formula serves all the draws.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import sympy
from flint import fmpq
from numpy.typing import NDArray

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, normalised
from exactbayes.algebra.sympy_export import to_sympy
from exactbayes.errors import LimitError, UndecidedError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.counted import Counted
from exactbayes.language.formula.tree import evaluate, ref, targets
from exactbayes.language.formula.values import NUMBER, TRUTH, Value
from exactbayes.model.cpds import Coupled, Deterministic, Parametric
from exactbayes.model.evidence import Intervention, Observation
from exactbayes.model.model import Model
from exactbayes.model.outcomes import outcomes
from exactbayes.model.pools.urns import is_pooled
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.distributions.distribution import Distribution
from exactbayes.queries.number import FLOAT_DIGITS, Number
from exactbayes.queries.posteriors import distribution, posterior
from exactbayes.queries.results import FamilyResult
from exactbayes.queries.stand_ins import last_share
from exactbayes.queries.subjects import Subject
from exactbayes.workflows.exchange.backward_sampling import categorical, sample_factors, suits_floats
from exactbayes.workflows.exchange.scipy_distributions import FROZEN

Column = NDArray[Any]
"""A variable in each draw: the position of its state if it is finite, and else its value."""


def sample(conditioned: Conditioned, count: int, seed: int | None) -> dict[str, Column]:
    """The value of each variable in each draw."""
    sampler = _Sampler(conditioned, count, np.random.default_rng(seed))
    sampler.draw_informed()
    sampler.draw_the_rest()
    columns = {}
    for name, variable in conditioned.model.variables.items():
        columns[name] = _values(variable, sampler.columns[variable])
        shares = _simplex_of(variable, conditioned.model)
        if shares and variable is shares[-1]:
            # The last share is a formula of the others, and no variable.
            last = f"{conditioned.model.lists[variable]}[{len(shares) + 1}]"
            columns[last] = 1 - np.sum([sampler.columns[each] for each in shares], axis=0)
    return columns


def _simplex_of(variable: Variable, model: Model) -> list[Variable]:
    """The elements of the Dirichlet that a variable belongs to, if it does."""
    last = last_share(model, variable)
    return targets(last) if last else []


def _values(variable: Variable, column: Column) -> Column:
    if variable.states is None:
        return column if variable.is_real else np.rint(column).astype(int)
    values: Sequence[Any] = variable.states.values
    if variable.type == TRUTH:
        values = list(map(bool, values))
    elif variable.type == NUMBER and not all(type(value) is int for value in values):
        values = [_float(as_scalar(value)) for value in values]
    states: Column = np.array(list(values))[column]
    return states


def _float(value: Scalar) -> float:
    return float(Number(value, 6))


class _Sampler:
    """The draws so far, as `columns`."""

    def __init__(self, conditioned: Conditioned, count: int, random: np.random.Generator) -> None:
        self._conditioned, self._count, self._random = conditioned, count, random
        self.columns: dict[Variable, Column] = {}
        listed = set(conditioned.model.variables.values())
        # The steps of an endless chain are not listed, though laws may name them.
        self._named = [each for each in ancestors(listed) if each in listed or isinstance(each.cpd, Coupled)]

    def draw_informed(self) -> None:
        """The variables that the evidence bears on, and those that have no CPD of their own to be drawn from."""
        conditioned = self._conditioned
        conditioned.weights([])
        lowering = conditioned.lower([each for each in self._named if isinstance(each.cpd, Coupled)])
        for variable, value in lowering.fixed.items():
            constant = lowering.observed[variable] if variable.states else _float(as_scalar(value))
            self.columns[variable] = np.full(self._count, constant)
        relevant = set(lowering.relevant)
        factors = [factor.fixed(lowering.observed) for factor in lowering.factors]
        if not lowering.symbols and all(map(suits_floats, factors)):
            self._draw_from(factors)
            drawn = [each for each in self.columns if each not in lowering.fixed]
        elif drawn := [each for each in self._named if each.states and each in relevant and each not in self.columns]:
            weights = np.array([_float(each) for each in normalised(conditioned.weights(drawn))])
            joint = self._random.choice(len(weights), self._count, p=weights / weights.sum())
            self.columns.update(zip(drawn, np.unravel_index(joint, [each.finite.size for each in drawn]), strict=True))
        # Draws that were counted are in no factor, but the evidence bears on them all the same.
        relevant.update(*(source.replaced for source in lowering.by_source if isinstance(source, Counted)))
        for variable in self._named:
            if variable in relevant and variable not in self.columns and not _is_formula(variable):
                drawn += self._draw(conditioned, Observation, variable, drawn)

    def draw_the_rest(self) -> None:
        """The others, each from its CPD."""
        prior = self._conditioned.instead([])
        for variable in self._named:
            if variable not in self.columns:
                parents = variable.named_parents
                if not all(each.states for each in (*variable.own_parts, *parents)):
                    self._draw(prior, Intervention, variable, parents)
                elif any(map(is_pooled, variable.own_parts)):
                    self._draw_by_parts(variable)
                else:
                    self._draw_from(prior.lower([variable], flat=parents).factors)

    def _draw_by_parts(self, variable: Variable) -> None:
        """Follow a law that is too wide for a table, at just those states of its parents that were drawn."""
        for part in variable.own_parts:
            if part not in self.columns:
                column = np.zeros(self._count, dtype=int)
                for rows, states in self._groups(part.parents):
                    values, chances = zip(*outcomes(part, states), strict=True)
                    places = np.array(list(map(part.finite.position, values)))
                    weights = np.tile(list(map(_float, chances)), (len(rows), 1))
                    column[rows] = places[categorical(weights, self._random)]
                self.columns[part] = column

    def _draw_from(self, factors: Sequence[Factor]) -> None:
        memory = self._conditioned.settings.max_memory
        self.columns |= sample_factors(factors, self.columns, self._count, self._random, memory)

    def _draw(
        self, conditioned: Conditioned, kind: type[Observation], variable: Variable, known: Sequence[Variable]
    ) -> list[Variable]:
        """Draw a variable with the `known` ones observed or set. Return it, or all the elements of its Dirichlet."""
        symbols = {
            each: Symbol(f"v{place}", each.symbol.range, whole=each.symbol.whole)
            for place, each in enumerate(known)
            if each.symbol
        }
        drawn: dict[Variable, Column] = {}
        for rows, states in self._groups([each for each in known if each.states]):
            values = states | {each: RationalFunction.of(symbol) for each, symbol in symbols.items()}
            given = _given(conditioned, kind, values)
            point = {symbol.name: self.columns[each][rows] for each, symbol in symbols.items()}
            found = self._by_formula(given, variable, point, len(rows))
            if found is None and kind is Intervention:
                found = self._by_family(variable, values, point, len(rows))
            if found is None:
                found = {variable: self._by_quantile(conditioned, kind, variable, states, known, rows)}
            for each, column in found.items():
                drawn.setdefault(each, np.zeros(self._count, dtype=int if each.states else float))[rows] = column
        self.columns |= drawn
        return list(drawn)

    def _groups(self, finite: Sequence[Variable]) -> Iterator[tuple[Column, dict[Variable, Value]]]:
        """The draws that agree on some finite variables, with the values that these have there."""
        for rows, places in _alike([self.columns[each] for each in finite], self._count):
            yield rows, {each: each.finite.values[int(place)] for each, place in zip(finite, places, strict=True)}

    def _by_formula(
        self, given: Conditioned, variable: Variable, point: Mapping[str, Column], count: int
    ) -> dict[Variable, Any] | None:
        """Draws from a table or a named family, whose numbers are formulas at `point`. None if there is neither."""
        floats = partial(_floats_at, point, count)
        try:
            found, caveats = given.aside(lambda run: self._formula_draws(run, variable, floats, count))
        except (LimitError, UndecidedError):
            return None
        for assumption in caveats.assumptions:
            margins = floats(assumption.positive)
            if not (margins > 0 if assumption.strict else margins >= 0).all():
                return None
        return found

    def _formula_draws(
        self, given: Conditioned, variable: Variable, floats: Callable[[Scalar], Column], count: int
    ) -> dict[Variable, Any] | None:
        if variable.states:
            weights = np.stack(list(map(floats, normalised(given.weights([variable])))), axis=1)
            return {variable: categorical(weights, self._random)}
        if _is_formula(variable):
            return {variable: floats(given.expectations([ref(variable)])[0])}
        if shares := _simplex_of(variable, given.model):
            name = given.model.lists[variable]
            found = posterior(given, [Subject(name, given.model.names.built(name) or ref(variable))])
            if isinstance(found, FamilyResult) and isinstance(alpha := found.parameters.get("alpha"), tuple):
                gammas = self._random.gamma([floats(each.scalar) for each in alpha if isinstance(each, Number)])
                return dict(zip(shares, gammas / gammas.sum(axis=0), strict=False))
        found = posterior(given, [Subject(variable.name, ref(variable))])
        if not isinstance(found, FamilyResult) or found.name not in FROZEN:
            return None
        parameters = {key: floats(part.scalar) for key, part in found.parameters.items() if isinstance(part, Number)}
        return {variable: FROZEN[found.name](**parameters).rvs(count, random_state=self._random)}

    def _by_family(
        self, variable: Variable, parents: Mapping[Variable, Value], point: Mapping[str, Column], count: int
    ) -> dict[Variable, Any] | None:
        """Draws from the family that a CPD names, which may be one that no posterior is recognised as."""
        cpd = variable.cpd
        if variable.states or len(variable.own_parts) > 1 or type(cpd) is not Parametric:
            return None
        if (frozen := FROZEN.get(cpd.family.name)) is None:
            return None
        arguments = [_floats_at(point, count, as_scalar(evaluate(each, parents))) for each in cpd.arguments]
        named = dict(zip(cpd.family.parameters, arguments, strict=True))
        return {variable: frozen(**named).rvs(count, random_state=self._random)}

    def _by_quantile(
        self,
        conditioned: Conditioned,
        kind: type[Observation],
        variable: Variable,
        states: dict[Variable, Value],
        known: Sequence[Variable],
        rows: Column,
    ) -> Column:
        """Inverse transform sampling, which serves any distribution. Draws with the same known values share one."""
        numeric = [each for each in known if each.symbol]
        column = np.zeros(len(rows))
        for places, point in _alike([self.columns[each][rows] for each in numeric], len(rows)):
            values = {each: fmpq(*value.as_integer_ratio()) for each, value in zip(numeric, point, strict=True)}
            given = _given(conditioned, kind, states | values)
            if variable.states:
                weights = [_float(each) for each in normalised(given.weights([variable]))]
                column[places] = categorical(np.tile(weights, (len(places), 1)), self._random)
            else:
                marginal = distribution(given, Subject(variable.name, ref(variable)))
                column[places] = _quantiles(marginal, self._random.random(len(places)))
        return column


def _floats_at(point: Mapping[str, Column], count: int, value: Scalar) -> Column:
    """A formula at each of `count` draws of its symbols."""
    if isinstance(value, RATIONAL):
        return np.full(count, float(value))
    function = sympy.lambdify(list(map(sympy.Symbol, point)), to_sympy(value, FLOAT_DIGITS), ["scipy", "numpy"])
    return np.broadcast_to(np.asarray(function(*point.values()), dtype=float), count)


def _alike(columns: Sequence[Column], count: int) -> Iterator[tuple[Column, list[Any]]]:
    """The places at which some columns all agree, with the values that they have there."""
    distinct, numbers = np.unique(np.reshape(columns, (len(columns), count)).T, axis=0, return_inverse=True)
    for number, values in enumerate(distinct.tolist()):
        yield np.flatnonzero(numbers.ravel() == number), values


def _quantiles(marginal: Distribution, levels: Column) -> Column:
    """Levels between two with the same quantile have it too, which spares most of the work for a count."""
    order = np.argsort(levels)
    found = np.zeros(len(levels))

    @cache
    def at(rank: int) -> float:
        return _float(marginal.quantile(fmpq(*levels[order[rank]].as_integer_ratio())))

    spans = [(0, len(levels) - 1)]
    while spans:
        low, high = spans.pop()
        if at(low) == at(high) or high - low == 1:
            found[order[low:high]] = at(low)
            found[order[high]] = at(high)
        else:
            spans += [(low, (low + high) // 2), ((low + high) // 2, high)]
    return found


def _given(conditioned: Conditioned, kind: type[Observation], values: Mapping[Variable, Value]) -> Conditioned:
    added = [kind(f"the draw of {each.name}", None, each, value) for each, value in values.items()]
    return conditioned.instead([*conditioned.evidence, *added])


def _is_formula(variable: Variable) -> bool:
    return all(isinstance(part.cpd, Deterministic) for part in variable.own_parts)
