"""The maximum a posteriori (MAP) estimate: the jointly most probable values of finite, count and real variables.

Other variables are eliminated first, so this is marginal MAP. Finite variables alone go to max-product elimination.
Otherwise each of their joint states gives objectives in the counts and reals, which `numerics.optimise` compares.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby, product
from math import prod
from typing import NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Assumption, Marker, Symbol
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.piecewise import at_most
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, enclose, is_random, substitute, symbols_of
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.conditioned import improper
from exactbayes.inference.discrete.max_product import maximisers
from exactbayes.inference.factors.factor import Axis, Factor, sizes_of
from exactbayes.inference.symbolic import eliminate, marginalise
from exactbayes.numerics.budgets import SAMPLER, SEARCH_BITS, names_of
from exactbayes.numerics.concavity import is_log_concave
from exactbayes.numerics.optimise.dispatch import Objective, maximise
from exactbayes.numerics.optimise.marginal_mode import (
    Span,
    clipped,
    most_probable_counts,
    peaks_in,
    tallest_spans,
)
from exactbayes.numerics.optimise.maximum import MaximisationMethod, NoMaximum, UnprovedError
from exactbayes.numerics.optimise.reparametrisation import has_unimodal_marginal
from exactbayes.numerics.optimise.ties import highest, on_its_axes
from exactbayes.queries.distributions.measure import MarginalCurve, Measure
from exactbayes.queries.distributions.summands import Summand, kernels_of, summands_of
from exactbayes.runtime import Settings

_MOMENT_BITS = 20


class MapEstimate(NamedTuple):
    """Every tied maximum, how they were found, and what the symbols must satisfy for these to be the maxima.

    A point has the position of a state for each axis, and a scalar for each symbol. On a level ridge, the scalars are
    formulas of the variables that stay free.
    """

    points: list[tuple[Scalar, ...]]
    method: MaximisationMethod
    assumptions: tuple[Assumption, ...] = ()


class _Branch(NamedTuple):
    """One summand of the density, at one joint state of the finite variables."""

    states: Mapping[Axis, int]
    summand: Summand


def estimate_map(factors: Sequence[Factor], keep: Sequence[Axis | Symbol], settings: Settings) -> MapEstimate:
    """The highest points in `keep` of the product of the factors, once all else is eliminated.

    A point mass is higher than any density. There is no point if the product is zero.
    """
    symbols = [each for each in keep if isinstance(each, Symbol)]
    if not symbols:
        return _finite(factors, keep, settings)
    factors = eliminate(factors, keep)
    sizes = sizes_of(factors)
    axes = [each for each in keep if not isinstance(each, Symbol)]
    if prod(sizes[axis] for axis in axes) > limits.MAXIMISED_BRANCHES:
        raise LimitError(
            f"the peak over {names_of(symbols)} would have to be found for more than "
            f"{limits.MAXIMISED_BRANCHES:,} combinations of the finite variables",
            cure="ask about fewer variables",
        )
    branches = []
    for positions in product(*(range(sizes[axis]) for axis in axes)):
        states = dict(zip(axes, positions, strict=True))
        if (summands := summands_of(kernels_of([factor.fixed(states) for factor in factors]), symbols)) is None:
            return _of_marginal(factors, keep, settings)
        branches += [_Branch(states, summand) for summand in summands]
    for _, rivals in groupby(sorted(branches, key=_rank), key=_rank):
        if (found := _best_of(list(rivals), keep, symbols)).points:
            return found
    return MapEstimate([], MaximisationMethod.CLOSED_FORM)


def _rank(branch: _Branch) -> tuple[int, int]:
    return branch.summand.order, -len(branch.summand.defined)


def _finite(factors: Sequence[Factor], keep: Sequence[Axis], settings: Settings) -> MapEstimate:
    assumptions: tuple[Assumption, ...] = ()
    if not all(map(_is_plain, factors)):
        factors = [factor if _is_plain(factor) else factor.map(_as_number) for factor in eliminate(factors, keep)]
    if not all(map(_is_plain, factors)):
        sizes = sizes_of(factors)
        weights = marginalise(factors, {}, keep, settings, scaled=False)
        if weights.divergent:
            raise improper(next(iter(weights.divergent.values())))
        cells = np.fromiter(weights.cells, dtype=object).reshape([sizes[axis] for axis in keep])
        factors, assumptions = [Factor.of(keep, cells)], weights.assumptions
    return MapEstimate(list(maximisers(factors, {}, keep, settings)), MaximisationMethod.MAX_PRODUCT, assumptions)


def _is_plain(factor: Factor) -> bool:
    return factor.is_rational or not any(
        isinstance(cell, Kernel) or not _is_number(cell) for cell in factor.cells().flat
    )


def _as_number(cell: Cell) -> Cell:
    """A kernel with no variable or marker is just a scalar."""
    if not isinstance(cell, Kernel) or cell.variables:
        return cell
    value = cell.scalar()
    return value if _is_number(value) else cell


def _is_number(value: Scalar) -> bool:
    return not any(atom.random or isinstance(atom, Marker) for atom in all_atoms(value))


def _best_of(branches: list[_Branch], keep: Sequence[Axis | Symbol], symbols: list[Symbol]) -> MapEstimate:
    """The maxima among branches of equal rank."""
    summands = [branch.summand for branch in branches]
    optimum = maximise([Objective(each.factors, [x for x in symbols if x not in each.defined]) for each in summands])
    if optimum.failure:
        raise _no_peak(symbols, optimum.failure)
    if len(optimum.points) > limits.TIES:
        raise LimitError(f"more than {limits.TIES:,} values are tied for the highest")
    points = []
    for index, point in optimum.points:
        defined = {x: substitute(value, point) for x, value in summands[index].defined.items()}
        values = {**point, **defined}
        states = branches[index].states
        points.append(tuple(simplify(values[x]) if isinstance(x, Symbol) else states[x] for x in keep))
    if len(points) > 1 and not any(symbols_of(value) for point in points for value in point):
        points = sorted(
            dict.fromkeys(points), key=lambda values: [enclose(value, SEARCH_BITS).mid() for value in values]
        )
    own = [assumption for summand in summands for assumption in summand.assumptions]
    return MapEstimate(points, optimum.method, (*own, *optimum.assumptions))


def _of_marginal(factors: Sequence[Factor], keep: Sequence[Axis | Symbol], settings: Settings) -> MapEstimate:
    others = dict.fromkeys(symbol for factor in factors for symbol in factor.variables if symbol not in keep)
    symbol = keep[0]
    if len(keep) > 1 or not isinstance(symbol, Symbol):
        raise LimitError(
            f"{names_of(list(others))} cannot be removed in closed form, so only one variable at a time has a mode",
            cure=f"ask for the joint mode with them, or for one variable; {SAMPLER}",
        )
    measure = Measure(factors, symbol, settings)
    if symbol.whole:
        counts = most_probable_counts(symbol, partial(_mass_between, measure))
        return MapEstimate([(n,) for n in counts], MaximisationMethod.BRANCH_AND_BOUND)
    summands = summands_of(kernels_of(factors), [symbol, *others])
    if summands is None or len(summands) != 1 or summands[0].defined:
        raise UnprovedError([symbol], "its density has no formula, and no bounds")
    joint = summands[0].factors
    square = RationalFunction.of(symbol) ** 2
    if is_log_concave(joint) or (has_unimodal_marginal(joint, symbol, list(others)) and not measure.diverges(square)):
        method, spans = MaximisationMethod.CONCAVITY, [_around_the_mean(measure)]
    else:
        method, spans = MaximisationMethod.BRANCH_AND_BOUND, tallest_spans(joint, symbol, list(others))
    curve = MarginalCurve(measure)
    if not (best := highest([peak for span in spans for peak in peaks_in(curve, joint, span)])):
        raise UnprovedError([symbol])
    return MapEstimate([(each.point[symbol],) for each in ([on_its_axes(best[0])] if len(best) == 1 else best)], method)


def _mass_between(measure: Measure, low: int | None, high: int | None) -> Scalar:
    own = RationalFunction.of(measure.symbol)
    tests = [1 if low is None else at_most(low, own), 1 if high is None else at_most(own, high)]
    return measure.mean(Kernel.product(tests))


def _around_the_mean(measure: Measure) -> Span:
    """The mode of a density with one peak is within √3 standard deviations of its mean (Johnson and Rogers, 1951)."""
    own = RationalFunction.of(measure.symbol)
    centre = enclose(measure.mean(own), _MOMENT_BITS).mid().fmpq()
    reach = 2 * enclose(measure.mean((own - centre) ** 2), _MOMENT_BITS).sqrt().mid().fmpq()
    return clipped(measure.symbol, centre - reach, centre + reach)


def require_points(values: Sequence[Scalar], symbols: Sequence[Symbol]) -> None:
    """Values that were read from a maximum over some variables must not vary along a level ridge."""
    if any(map(is_random, values)):
        raise _no_peak(symbols, NoMaximum.FLAT)


def _no_peak(symbols: Sequence[Symbol], reason: NoMaximum) -> NoAnswerError:
    return NoAnswerError(
        f"there is no single highest point over {names_of(symbols)}: {reason.value}",
        cure="a `mean` or `median` may still exist; more data or a stronger prior can give a peak",
    )
