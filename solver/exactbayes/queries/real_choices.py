"""Real actions and real readings. Each is given a symbol as its value, so that a mean becomes a formula of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from math import inf
from typing import NamedTuple

from exactbayes.algebra.argmax import greatest_of
from exactbayes.algebra.atoms import Assumption, Range, Symbol
from exactbayes.algebra.elementary import UndefinedError, exp
from exactbayes.algebra.equations import in_order, lies, range_sides, zeros
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import TESTS, at_most, less
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import (
    Scalar,
    as_rational,
    as_scalar,
    calls_in,
    divide,
    is_whole,
    substitute,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError, LimitError, NoAnswerError, UndecidedError, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.factors.factor import Factor
from exactbayes.language.formula.operations import Operation
from exactbayes.language.formula.tree import Expr, apply, ref
from exactbayes.model.evidence import Intervention, Observation, Weighting
from exactbayes.model.state_grid import as_array
from exactbayes.model.variable import Variable
from exactbayes.queries import distributions
from exactbayes.queries.evaluation import with_answers
from exactbayes.queries.moments import mean
from exactbayes.queries.subjects import Subject


class RealAction(NamedTuple):
    """The record of a real decision: the mean as a `formula` of it, and the `value` at the best actions."""

    decision: Variable
    formula: Scalar
    actions: list[Scalar]
    value: Scalar


class RealReading(NamedTuple):
    """The record of the best expected utility as a `formula` of some readings."""

    readings: Sequence[Variable]
    formula: Scalar


def best_real_action(conditioned: Conditioned, decision: Variable, subject: Subject, sign: int) -> RealAction:
    """The actions with the greatest mean of `sign` times the subject."""
    symbol, formula, needs = _mean_in_action(conditioned, decision, subject)
    name = decision.name
    cure = "give it a list of actions, such as `0..1 by 0.01`"
    if infinite_sign(formula) or symbol not in symbols_of(formula):
        raise NoAnswerError(f"every value of `{name}` is as good as any other")
    if not all(is_nonnegative(each.positive) for each in needs):
        raise LimitError(f"no one formula gives the mean of `{subject.name}` for every value of `{name}`", cure=cure)
    action = Symbol(name, symbol.range, random=True)
    # The search for a mode wants a positive function, and the exponential keeps the order.
    height = Kernel.of(exp(sign * substitute(formula, {symbol: RationalFunction.of(action)})))
    try:
        found = distributions.estimate_map([Factor.of((), as_array(height))], [action], conditioned.settings)
        distributions.require_points([each for [each] in found.points], [action])
    except NoAnswerError:
        cause = f"no single values of `{name}` are best: its best is never reached, or holds along a whole stretch"
        raise NoAnswerError(cause, cure=f"narrow its range, or {cure}") from None
    conditioned.recorder.assume(found.assumptions)
    actions = _with_jumps(sign * formula, symbol, [each for [each] in found.points])
    return RealAction(decision, formula, actions, simplify(substitute(formula, {symbol: actions[0]})))


def means_by_formula(conditioned: Conditioned, decision: Variable, subject: Subject) -> list[Scalar] | None:
    """The mean under each action of a numeric decision, if one formula gives them all."""
    with suppress(ExactBayesError, ZeroDivisionError, UndefinedError):
        symbol, formula, needs = _mean_in_action(conditioned, decision, subject)
        if not needs:
            return [substitute(formula, {symbol: as_scalar(action)}) for action in decision.finite.values]
    return None


def _mean_in_action(
    conditioned: Conditioned, decision: Variable, subject: Subject
) -> tuple[Symbol, Scalar, list[Assumption]]:
    acted, [symbol] = _given_symbols(conditioned, Intervention, [decision])
    return symbol, *_in_symbols(acted, [symbol], lambda run: mean(run, with_answers(run, subject)))


def _with_jumps(utility: Scalar, symbol: Symbol, peaks: list[Scalar]) -> list[Scalar]:
    """The best of some peaks and of the points at which a utility may jump, which a search for a mode passes over."""
    tests = [each for each in calls_in(utility, *TESTS, "floor") if symbol in each.symbols]
    if not tests:
        return peaks
    cause = f"the expected value jumps with `{symbol.name}`, and no value could be proved to be the best"
    unproved = LimitError(cause, cure="give it a list of actions, such as `0..1 by 0.01`")
    switches = [zeros(each.arguments[0], symbol) if each.function.name in TESTS else None for each in tests]
    if None in switches or len(symbols_of(utility)) > 1:
        raise unproved
    low, high, _ = symbol.range
    ends = [each for each in (low, high) if each is not None]
    points = in_order([*ends, *peaks, *(x for each in switches for x in each or () if lies(x, range_sides(symbol)))])
    top, reached = greatest_of([simplify(substitute(utility, {symbol: x})) for x in points])
    fences = [*([points[0] - 1] if low is None else []), *points, *([points[-1] + 1] if high is None else [])]
    for stretch in pairwise(fences):
        inside = {symbol: divide(total(stretch), 2)}
        piece = substitute(utility, {each: substitute(RationalFunction.of(each), inside) for each in tests})
        limits = [simplify(top - substitute(piece, {symbol: x})) for x in stretch]
        if not reached or not all(map(is_nonnegative, limits)):
            raise unproved
    return [points[place] for place in reached]


def mean_over_readings(
    conditioned: Conditioned, readings: Sequence[Variable], value: Callable[[Conditioned], Scalar]
) -> Scalar:
    """The mean, over some variables that are not finite, of a value that is found after seeing them."""
    formula, worth = _formula_and_mean(conditioned.unrecorded(), readings, value)
    conditioned.recorder.add(RealReading(readings, formula))
    return worth


def _formula_and_mean(
    conditioned: Conditioned, readings: Sequence[Variable], value: Callable[[Conditioned], Scalar], past: float = -inf
) -> tuple[Scalar, Scalar]:
    """A value as a formula of the readings, and its mean.

    A mass outweighs any density, so where the readings have masses the first formula is only for those. The rest is
    found in the same way, given that the readings miss them. `past` is the order of the masses that were last taken.
    """
    seen, symbols = _given_symbols(conditioned, Observation, readings)
    formula, needs = _in_symbols(seen, symbols, value)
    names = listing(f"`{each.name}`" for each in readings)
    cause = f"no one formula gives the best action's worth for every value of {names}"
    uncovered = LimitError(cause, cure="see a finite variable that is defined from it, such as a test against a level")

    def of_readings(scalar: Scalar) -> Expr:
        at = Operation("value", lambda *values: substitute(scalar, dict(zip(symbols, values, strict=True))))
        return apply(at, *map(ref, readings))

    def mean_of(under: Conditioned, scalar: Scalar) -> Scalar:
        return mean(under, Subject(f"the worth of seeing {names}", of_readings(scalar)))

    def within(test: Scalar) -> Conditioned:
        return conditioned.given([Weighting(f"some values of {names}", None, of_readings(test))])

    def mean_of_formula(under: Conditioned) -> Scalar:
        holding = ((less if need.strict else at_most)(0, need.positive) for need in needs)
        if any(mean_of(under, 1 - holds) != 0 for holds in holding):
            raise uncovered
        return mean_of(under, formula)

    weight, _ = seen.aside(lambda run: run.total(scaled=False))
    if weight.order <= past:
        raise uncovered
    is_mass = Kernel.of(weight.cells[0]).support().scalar() if weight.order < 0 else 1
    if is_mass == 1 or (rest := mean_of(conditioned, 1 - is_mass)) == 0:
        return formula, mean_of_formula(conditioned)
    at_masses = 0 if rest == 1 else mean_of_formula(within(is_mass))
    other, elsewhere = _formula_and_mean(within(1 - is_mass), readings, value, weight.order)
    return is_mass * formula + (1 - is_mass) * other, (1 - rest) * at_masses + rest * elsewhere


def _given_symbols(
    conditioned: Conditioned, kind: type[Observation], variables: Sequence[Variable]
) -> tuple[Conditioned, list[Symbol]]:
    """The model with each variable seen at, or set to, a symbol of its own; and those symbols."""
    symbols = list(map(_stand_in, variables))
    facts = [kind(v.name, None, v, RationalFunction.of(s)) for v, s in zip(variables, symbols, strict=True)]
    return conditioned.with_settings(arithmetic="auto").given(facts), symbols


def _in_symbols(
    given: Conditioned, symbols: Sequence[Symbol], value: Callable[[Conditioned], Scalar]
) -> tuple[Scalar, list[Assumption]]:
    """A value in terms of some symbols, and what they must satisfy for that to hold."""
    try:
        formula, (assumptions, notes) = given.aside(value)
        formula = simplify(formula)
    except UndecidedError:
        if given.model.has_symbols:
            raise
        names = listing(f"`{each.name}`" for each in symbols)
        cause = f"no one formula gives the expected value for every value of {names}"
        raise LimitError(cause, cure="give each real decision a list of actions, such as `0..100 by 5`") from None
    needs = [each for each in assumptions if not each.positive.symbols.isdisjoint(symbols)]
    given.recorder.assume(each for each in assumptions if each not in needs)
    for note in notes:
        given.recorder.note(note)
    return formula, needs


def _stand_in(variable: Variable) -> Symbol:
    if own := variable.symbol:
        return Symbol(own.name, own.range, whole=own.whole)
    values = list(map(as_rational, variable.finite.values))
    return Symbol(variable.name, Range(min(values), max(values), closed=True), whole=all(map(is_whole, values)))
