"""Laplace's approximation: the Normal at a posterior's mode whose precision is the curvature of its logarithm there."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Assumption, Call, Symbol
from exactbayes.algebra.elementary import UndefinedError, digamma, log
from exactbayes.algebra.kernel import Kernel, Power, Term
from exactbayes.algebra.matrices import Matrix, precision_of, regressions
from exactbayes.algebra.piecewise import floor, switch_of
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, as_scalar, call_of, derivative, divide, substitute, symbols_of, total
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.algebra.special import zeta
from exactbayes.errors import InputError, LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.symbolic import eliminate
from exactbayes.model.variable import Variable
from exactbayes.queries import modes
from exactbayes.queries.distributions.summands import kernels_of, summands_of
from exactbayes.queries.number import reported_number
from exactbayes.queries.results import FamilyResult, StatesResult
from exactbayes.queries.subjects import Subject, distinct_variables, flattened, names_text

_Point = Mapping[Symbol, Scalar]
_OTHER_SUMMARIES = "ask for the `mean` and `sd`, or for an `interval`"


class Curved(NamedTuple):
    """The record of an approximation: the second derivatives of minus the log posterior at the mode."""

    mode: StatesResult
    precision: Matrix


def normal_approximation(conditioned: Conditioned, subjects: Sequence[Subject]) -> FamilyResult:
    name = names_text(subjects)
    parts = flattened(subjects)
    variables = distinct_variables(conditioned, subjects)
    for part, variable in zip(parts, variables, strict=True):
        if not variable.is_real:
            raise InputError(
                f"`{part.name}` is not a real variable, so it has no curvature", part.span, _OTHER_SUMMARIES
            )
    symbols = [variable.symbol for variable in variables if variable.symbol]
    factors = _density(conditioned, name, variables, symbols)
    peaks = modes.peaks_of(conditioned, parts, variables)
    if len(peaks) > 1:
        raise NoAnswerError(f"`{name}` has {len(peaks)} modes, so no one Normal stands for it", cure=_OTHER_SUMMARIES)
    centre = [as_scalar(peaks[0][variable]) for variable in variables]
    try:
        precision = _curvature(conditioned, factors, dict(zip(symbols, centre, strict=True)))
        for _, pivot in (chain := regressions(precision)):
            _require_positive(conditioned, pivot)
        covariance = precision_of(chain)
    except (UndefinedError, ZeroDivisionError):
        cause = f"the density of `{name}` is not a smooth cap at its mode, which is at an edge, a kink or a flat top"
        raise NoAnswerError(cause, cure=_OTHER_SUMMARIES) from None
    mean = tuple(reported_number(conditioned, each) for each in centre)
    at_the_mode = {part.name: number for part, number in zip(parts, mean, strict=True)}
    conditioned.recorder.add(Curved(StatesResult((at_the_mode,)), precision))
    spread = tuple(tuple(reported_number(conditioned, simplify(each)) for each in row) for row in covariance)
    if len(mean) == 1:
        return FamilyResult(name, "Normal", {"mean": mean[0], "variance": spread[0][0]})
    return FamilyResult(name, "MultivariateNormal", {"mean": mean, "covariance": spread})


def _density(conditioned: Conditioned, name: str, variables: Sequence[Variable], symbols: list[Symbol]) -> list[Kernel]:
    """Kernels whose product is the posterior density, up to a constant."""
    quiet = conditioned.unrecorded()
    with quiet.naming_conflicts():
        lowering = quiet.lower(variables)
        summands = summands_of(kernels_of(eliminate(quiet.about(lowering, symbols), symbols)), symbols)
    if summands is None:
        cure = "name the other real unknowns too, for the Normal at their joint mode"
        raise LimitError(f"the density of `{name}` has no closed form to differentiate", cure=cure)
    if not summands:
        quiet.weights([])
    if len(summands) != 1 or summands[0].defined or any(each in lowering.fixed for each in variables):
        cause = f"`{name}` has no density: part of it is known, or is settled by the rest"
        raise NoAnswerError(cause, cure="leave out what is observed, and the last share of a Dirichlet")
    return summands[0].factors


def _curvature(conditioned: Conditioned, factors: Sequence[Kernel], point: _Point) -> Matrix:
    for symbol, value in point.items():
        if value in symbol.range[:2]:
            raise UndefinedError
    powers = [pair for factor in factors if factor.variables for pair in _near(conditioned, factor, point)]
    for edge in (edge for pair in powers for part in pair for edge in _kinks(part)):
        at = substitute(edge, point)
        _require_positive(conditioned, at * at)
    entries = {}
    for x, y in combinations_with_replacement(point, 2):
        parts = [_second_derivative(*pair, x, y, point) for pair in powers]
        entries[x, y] = entries[y, x] = simplify(-total(parts))
    return tuple(tuple(entries[x, y] for y in point) for x in point)


def _near(conditioned: Conditioned, factor: Kernel, point: _Point) -> Sequence[Power]:
    """The powers whose product is a factor around a point, which must lie on none of its bounds."""
    kept = []
    for term, coefficient in factor.terms.items():
        margins = [substitute(form, point) for form in term.constraints]
        if -1 not in map(sign, margins):
            for margin in margins:
                _require_positive(conditioned, margin)
            kept.append((Term(term.powers), coefficient))
    return kept[0][0].powers if len(kept) == 1 else [(Kernel.sum(kept).scalar(), 1)]


def _kinks(value: Scalar) -> Iterator[Scalar]:
    """Formulas that are 0 wherever a scalar may have a corner or a jump."""
    for call in all_atoms(value):
        if call.random and (gap := switch_of(call)) is not None:
            yield gap
        elif call.random and isinstance(call, Call) and call.function.name == "floor":
            yield call.arguments[0] - floor(call.arguments[0])


def _require_positive(conditioned: Conditioned, value: Scalar) -> None:
    side = sign(value)
    if side is None and isinstance(value, RationalFunction) and value.symbols:
        conditioned.recorder.assume([Assumption(value, strict=True)])
    elif side is None:
        raise LimitError("it could not be decided whether the density is smooth and curved at its mode")
    elif side != 1:
        raise UndefinedError


def _second_derivative(base: Scalar, exponent: Scalar, x: Symbol, y: Symbol, point: _Point) -> Scalar:
    """That of `exponent * log(base)` at a point, by the product rule."""
    if not {x, y} <= symbols_of(base) | symbols_of(exponent):
        return 0

    def at(value: Scalar, *symbols: Symbol) -> Scalar:
        for symbol in symbols:
            value = derivative(value, symbol)
        return substitute(value, point)

    if (call := call_of(base, "gamma")) and call.random:
        # The derivative of digamma is Hurwitz's zeta function at 2.
        inner: Scalar = call.arguments[0]
        slope, bend = digamma(at(inner)), zeta(2, at(inner))
    else:
        inner = base
        slope = divide(1, at(base))
        bend = -slope * slope
    bent = at(exponent, x, y)
    return total(
        [
            0 if bent == 0 else bent * log(at(base)),
            slope * (at(exponent, x) * at(inner, y) + at(exponent, y) * at(inner, x)),
            at(exponent) * (bend * at(inner, x) * at(inner, y) + slope * at(inner, x, y)),
        ]
    )
