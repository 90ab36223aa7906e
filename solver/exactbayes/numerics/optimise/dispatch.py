"""The choice among the methods of maximisation, each of which has a reason why nothing elsewhere is higher."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice, product
from math import prod
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Assumption, Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, enclose, substitute
from exactbayes.errors import LimitError, UndecidedError
from exactbayes.numerics.budgets import MOST_PEAKS, names_of
from exactbayes.numerics.components import independent_groups
from exactbayes.numerics.concavity import is_quasi_concave
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.evaluators.program import Program, merged
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.optimise.active_set import ActiveSet
from exactbayes.numerics.optimise.box_search import summits
from exactbayes.numerics.optimise.branch_and_bound import maxima_on_a_line
from exactbayes.numerics.optimise.exact_mode import exact_point
from exactbayes.numerics.optimise.maximum import UNKNOWN_HEIGHT, MaximisationMethod, Maximum, NoMaximum, UnprovedError
from exactbayes.numerics.optimise.projection import projected, within
from exactbayes.numerics.optimise.refinement import refined
from exactbayes.numerics.optimise.reparametrisation import is_unimodal
from exactbayes.numerics.optimise.stationary_points import ProfileMaximum, profile_maximum, relaxed_maximum
from exactbayes.numerics.optimise.ties import contenders, highest, on_its_axes
from exactbayes.numerics.optimise.witnesses import is_unbounded, recession

_MOST_BOX_AXES = 6
_MOST_CONCAVE_ASCENTS = 3
_BESIDE = 1e-2


class Objective(NamedTuple):
    """A product of kernels that keeps one sign, and the variables over which its size is maximised."""

    factors: Sequence[Kernel]
    variables: Sequence[Symbol]


class Optimum(NamedTuple):
    """Every tied maximum, as the index of its objective and a point, unless `failure` says why there is none.

    On a level ridge, a point is a formula of the variables that stay free.
    """

    method: MaximisationMethod
    points: list[tuple[int, Mapping[Symbol, Scalar]]]
    failure: NoMaximum | None = None
    assumptions: tuple[Assumption, ...] = ()


class _Search(NamedTuple):
    """The highest points of one product, or a failure alone."""

    method: MaximisationMethod
    found: list[Maximum]
    assumptions: tuple[Assumption, ...] = ()


def maximise(objectives: Sequence[Objective]) -> Optimum:
    """The global maxima over some rival objectives. There is none if all are zero everywhere.

    Only a lone objective with a closed form may hold symbols other than its variables.
    """
    if len(objectives) > 1:
        _require_numbers([factor for each in objectives for factor in each.factors])
    searches = [_search(*objective) for objective in objectives]
    method = max(search.method for search in searches)
    assumptions = tuple(each for search in searches for each in search.assumptions)
    owners = {id(each): index for index, search in enumerate(searches) for each in search.found}
    best = [each for search in searches for each in search.found]
    if len(searches) > 1:
        best = highest(best)
    if failure := next((each.failure for each in best if each.failure), None):
        return Optimum(method, [], failure, assumptions)
    return Optimum(method, [(owners[id(each)], each.point) for each in best], None, assumptions)


def _require_numbers(factors: Sequence[Kernel]) -> None:
    if any(not symbol.random for factor in factors for symbol in factor.symbols):
        raise UndecidedError


def _search(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> _Search:
    """Algebra removes the variables that it can, and a numerical method takes the rest."""
    factors = merged(factors)
    if not all(factors):
        return _Search(MaximisationMethod.CLOSED_FORM, [])
    [term] = factors[0].terms
    in_sums = {x for factor in factors[1:] for x in factor.variables}
    profile = profile_maximum(term, [x for x in variables if x not in in_sums])
    if not in_sums and (profile.failure or len(profile.point) == len(variables)):
        return _in_closed_form(factors, profile)
    if len(variables) > 1 and len(groups := independent_groups(factors, variables)) > 1:
        return _together(factors, [_search(*group) for group in groups])
    for symbol in variables:
        if projection := projected(factors, symbol):
            stretch, rest = projection
            inner = _search(rest, [x for x in variables if x != symbol])
            found = (
                each._replace(factors=factors, point={**each.point, symbol: value})
                for each in inner.found
                for value in ([0] if each.failure else stretch.values_at(each.point))
            )
            return inner._replace(found=list(islice(found, limits.TIES + 1)))
    if not in_sums and len(variables) > 1 and (relaxed := relaxed_maximum(term, variables)):
        return _in_closed_form(factors, relaxed)
    if profile.point and not profile.failure:
        with suppress(LimitError, UndefinedError, ZeroDivisionError):
            return _after_profile(factors, variables, profile)
    _require_numbers(factors)
    return _numerically(factors, variables)


def _in_closed_form(factors: Sequence[Kernel], profile: ProfileMaximum) -> _Search:
    def height(bits: int) -> arb:
        [(term, coefficient)] = factors[0].terms.items()
        constants = [(coefficient, 1), *((factor.scalar(), 1) for factor in factors[1:])]
        with ctx.workprec(working_bits(bits)):
            exact = ([substitute(part, profile.point) for part in pair] for pair in [*constants, *term.powers])
            pairs = ([enclose(part, 2 * bits) for part in pair] for pair in exact)
            return prod((abs(base) ** exponent for base, exponent in pairs), start=arb(1))

    def supremum(bits: int) -> arb:
        """The height that is approached, which only a rival needs. The search along a line finds it."""
        variables = factors[0].variables
        candidates = maxima_on_a_line(Program(factors), variables[0]) if len(variables) == 1 else []
        limit = next((each.height for each in candidates if each.failure), None)
        return enclose(limit or UNKNOWN_HEIGHT, bits)

    top = None if profile.failure is NoMaximum.UNBOUNDED else Approximate(supremum if profile.failure else height)
    found = Maximum(factors, {} if profile.failure else profile.completed({}), top, profile.point, profile.failure)
    return _Search(MaximisationMethod.CLOSED_FORM, [found], profile.assumptions)


def _after_profile(factors: Sequence[Kernel], variables: Sequence[Symbol], profile: ProfileMaximum) -> _Search:
    """The maxima of what is left once some variables are at their best for each value of the others."""
    [coefficient] = factors[0].terms.values()
    rest = Kernel.product([coefficient, within(profile.constraints), *(Kernel.of(*pair) for pair in profile.powers)])
    inner = _search([rest, *factors[1:]], [x for x in variables if x not in profile.point])

    def completed(maximum: Maximum) -> Maximum:
        if maximum.failure:
            return maximum._replace(point={})
        return maximum._replace(factors=factors, point=profile.completed(maximum.point))

    return _Search(inner.method, list(map(completed, inner.found)), (*profile.assumptions, *inner.assumptions))


def _together(factors: Sequence[Kernel], searches: Sequence[_Search]) -> _Search:
    """The maxima of a product, from those of factors that share no variable."""

    def both(first: Maximum, second: Maximum) -> Maximum:
        height = None if first.height is None or second.height is None else first.height * second.height
        failure = first.failure or second.failure
        return Maximum(factors, {} if failure else {**first.point, **second.point}, height, failure=failure)

    choices = islice(product(*(search.found for search in searches)), limits.TIES + 1)
    assumptions = tuple(each for search in searches for each in search.assumptions)
    return _Search(max(search.method for search in searches), [reduce(both, each) for each in choices], assumptions)


def _numerically(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> _Search:
    if len(variables) > limits.OPTIMISED_VARIABLES:
        raise LimitError(
            f"the joint maximum over {names_of(variables)} has no closed form, "
            f"and the search for one takes at most {limits.OPTIMISED_VARIABLES} variables",
            cure="ask about fewer variables",
        )
    if len(variables) == 1:
        try:
            candidates = maxima_on_a_line(Program(factors), variables[0])
        except UnprovedError:
            # Floats need no derivative of a special function, but do no better on a count.
            if variables[0].whole:
                raise
        else:
            return _Search(MaximisationMethod.BRANCH_AND_BOUND, _best(candidates))
    if is_quasi_concave(factors) and (peak := _concave_peak(factors, variables)):
        return _Search(MaximisationMethod.CONCAVITY, _best([peak]))
    # Other coordinates say nothing of a peak on the edge of these.
    if is_unimodal(factors, variables) and (peak := _concave_peak(factors, variables)) and not peak.face:
        return _Search(MaximisationMethod.CONCAVITY, _best([peak]))
    if is_unbounded(factors, variables):
        return _Search(MaximisationMethod.CLOSED_FORM, [Maximum(factors, {}, None, failure=NoMaximum.UNBOUNDED)])
    if len(variables) > _MOST_BOX_AXES:
        raise UnprovedError(variables, "it is not plainly log-concave with one peak, and they are too many to bound")
    points = summits(factors, variables)
    if any(x.whole for x in variables):
        return _Search(MaximisationMethod.BRANCH_AND_BOUND, highest(_at_counts(factors, variables, points)))
    return _Search(MaximisationMethod.BRANCH_AND_BOUND, _best(_peaks_above(factors, variables, points)))


def _best(candidates: Sequence[Maximum]) -> list[Maximum]:
    """The highest of the candidates of a numerical method, each in closed form if it has one."""
    best = highest([each._replace(point=exact_point(each)) for each in contenders(candidates)])
    distinct = list({tuple(each.point.items()): each for each in best}.values())
    return [on_its_axes(distinct[0])] if len(distinct) == 1 else distinct


def _concave_peak(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> Maximum | None:
    """Of a quasi-concave product, any strict local maximum is the one highest point."""
    problem = ActiveSet(SquaredProgram(factors), variables)
    for ascent in islice(problem.ascents(problem.scattered()), _MOST_CONCAVE_ASCENTS):
        if peak := refined(problem, ascent):
            return peak
        if failure := recession(factors, variables, ascent.peak):
            return Maximum(factors, {}, UNKNOWN_HEIGHT, failure=failure)
    return None


def _peaks_above(factors: Sequence[Kernel], variables: Sequence[Symbol], points: Array) -> list[Maximum]:
    """The local maxima to which some points rise."""
    problem = ActiveSet(SquaredProgram(factors), variables)
    peaks: list[Maximum] = []
    # No ascent starts from a point just outside the support, so each of those must lie beside a peak.
    strays = points[problem.height(points) == -np.inf]
    for ascent in problem.ascents(points):
        if len(peaks) == MOST_PEAKS or (peak := refined(problem, ascent)) is None:
            raise UnprovedError(variables, "its top is not a sharp peak, and may be level")
        peaks.append(peak)
        reach = np.abs(ascent.peak.basis).sum(axis=1) + _BESIDE * (1 + np.abs(ascent.peak.point))
        strays = strays[(np.abs(strays - ascent.peak.point) > reach).any(axis=1)]
    if len(strays):
        raise UnprovedError(variables)
    return peaks


def _at_counts(factors: Sequence[Kernel], variables: Sequence[Symbol], points: Array) -> list[Maximum]:
    """The maxima over the reals, at each value that the counts have in some points."""
    counts, reals = [x for x in variables if x.whole], [x for x in variables if not x.whole]
    found = []
    for row in np.unique(points[:, [x.whole for x in variables]], axis=0).tolist():
        fixed = dict(zip(counts, map(int, row), strict=True))
        for each in _search([factor.substitute(fixed) for factor in factors], reals).found:
            found.append(each._replace(factors=factors, point={} if each.failure else {**each.point, **fixed}))
    return found
