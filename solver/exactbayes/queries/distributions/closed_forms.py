"""The closed forms of a density's quantiles, intervals and entropy, from its monotonicity, symmetry or CDF."""

from collections.abc import Sequence
from math import prod

from flint import arb

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import log
from exactbayes.algebra.equations import zeros
from exactbayes.algebra.kernel import Kernel, where
from exactbayes.algebra.piecewise import absolute, at_most
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, magnitude
from exactbayes.algebra.scalars import Scalar, as_rational, enclose, substitute, symbols_of, total
from exactbayes.algebra.signs import ANY_SIGN, is_nonnegative, is_positive
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError
from exactbayes.numerics.evaluators.program import merged
from exactbayes.numerics.optimise.stationary_points import score
from exactbayes.numerics.pieces import Support, parametrised
from exactbayes.queries.distributions.density_formula import without_outer_bounds
from exactbayes.queries.distributions.measure import Measure

_MOST_SOLVED_TERMS = 8
_MOST_SOLVED_DEGREE = 3
_ONE_POWER_DEGREE = 100
_MATCHING_BITS = 64


def trend(factors: Sequence[Kernel], symbol: Symbol) -> int | None:
    """-1 if a density is known never to rise over its support, and 1 if it is known to rise throughout."""
    [single, *sums], support = without_outer_bounds(merged(factors), symbol)
    if sums or len(single.terms) != 1 or support == (None, None):
        return None
    [term] = single.terms
    if any(symbol in form.symbols for form, _ in term.bounds):
        return None
    if (slope := score(term.powers, symbol)) is None:
        return None
    t, start, step = parametrised(support, "t", random=True)
    slope = substitute(slope, {symbol: start + step * RationalFunction.of(t)})
    return -1 if is_nonnegative(-slope) else 1 if is_positive(slope) else None


def is_mirrored(factors: Sequence[Kernel], symbol: Symbol, centre: Scalar) -> bool:
    """Whether a density is plainly symmetric about a place."""
    low, high, _ = symbol.range
    mirrored = [None if end is None else 2 * centre - end for end in (high, low)]
    if not isinstance(centre, RATIONAL) or mirrored != [low, high]:
        return False
    return all(
        factor.substitute({symbol: 2 * centre - RationalFunction.of(symbol)}) == factor for factor in merged(factors)
    )


def solved_quantile(
    measure: Measure, factors: Sequence[Kernel], symbol: Symbol, q: Scalar, stretch: Support, near: arb | None
) -> Scalar | None:
    """The solution of CDF = q on a stretch where the density is smooth, if that equation can be solved.

    It is the one in the ball `near`. Where there are symbols, and so no ball, it must be the only one.
    """
    if symbol.whole or not is_exact(q) or (near is not None and not _is_simple(factors)):
        return None
    t, start, step = parametrised(stretch, "t", random=False)
    place = start + step * RationalFunction.of(t)
    try:
        below = measure.mean(at_most(RationalFunction.of(symbol), place))
    except LimitError:
        return None
    solutions = zeros(below - q, t) if is_exact(below) else None
    low, high, _ = t.range
    places = [
        substitute(place, {t: solution})
        for solution in solutions or []
        if is_exact(solution)
        and not (low is not None and is_nonnegative(low - solution))
        and not (high is not None and is_nonnegative(solution - high))
    ]
    places = [x for x in places if near is None or enclose(x, _MATCHING_BITS).overlaps(near)]
    return simplify(places[0]) if len(places) == 1 else None


def log_of(kernel: Kernel) -> Kernel:
    """The logarithm of a kernel where it is positive. Each region has that of the terms that live on it."""
    for form, interval in (each for term in kernel.terms for each in term.bounds):
        if (inside := kernel * Kernel.term(bounds=[(form, interval)])) != kernel:
            parts = [inside, *(kernel * where(form - end, ANY_SIGN - passing) for end, passing in interval.sides)]
            return Kernel.sum(log_of(part) for part in parts if part)
    shared = kernel.shared_bounds
    return Kernel.term(bounds=shared) * _log_without_bounds(kernel.without(bounds=shared))


def _log_without_bounds(kernel: Kernel) -> Scalar:
    if len(kernel.terms) > 1:
        return log(kernel.scalar())
    [(term, coefficient)] = kernel.terms.items()
    signed = [(base, n) for base, n in [(coefficient, 1), *term.powers] if symbols_of(base) or base != 1]
    return total([n * log(absolute(base)) for base, n in signed])


def _is_simple(factors: Sequence[Kernel]) -> bool:
    """Whether the CDF may be short enough to be solved: a low degree, or one single power."""
    factors = [factor for factor in merged(factors) if factor.variables]
    if prod(len(factor.terms) for factor in factors) > _MOST_SOLVED_TERMS:
        return False
    powers = [[n for base, n in term.powers if symbols_of(base)] for factor in factors for term in factor.terms]
    if not all(isinstance(n, RATIONAL) for each in powers for n in each):
        return False
    degrees = [sum(magnitude(as_rational(n)) for n in each) for each in powers]
    is_one_power = [len(each) for each in powers] == [1]
    return all(degree < _ONE_POWER_DEGREE if is_one_power else degree <= _MOST_SOLVED_DEGREE for degree in degrees)
