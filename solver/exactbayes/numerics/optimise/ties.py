"""The highest of some candidates. A tie is proved, by exact heights or by a symmetry, and never read from balls."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product

from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar, divide, enclose, is_random, is_whole, substitute
from exactbayes.algebra.simplify import simplify, turned_calls
from exactbayes.errors import LimitError
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.optimise.maximum import Maximum, UnprovedError
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.roots import simplest_rational

_MOST_BITS = 16 * SEARCH_BITS
_MATCHING_BITS = 40
_MOST_MULTIPLIED_SUMS = 6
_LARGEST_PLAIN_COUNT = 1000
_MOST_SYMMETRIES = 81
_MOST_REFLECTED = 3
_MOST_AXIS_DENOMINATOR = 1001
_NUDGE = fmpq(1, 2**200)


def contenders(candidates: Sequence[Maximum], bits: int = SEARCH_BITS) -> list[Maximum]:
    """The candidates that no other is known to pass, at one precision."""
    if len(candidates) < 2:
        return list(candidates)
    heights = [enclose(each.height, bits) for each in candidates if each.height is not None]
    if len(heights) < len(candidates):
        return [each for each in candidates if each.height is None]
    with ctx.workprec(2 * bits):
        level = max((height.lower() for height in heights if height.is_finite()), default=arb(0))
    return [each for each, height in zip(candidates, heights, strict=True) if not height < level]


def highest(candidates: Sequence[Maximum]) -> list[Maximum]:
    """The candidates of the greatest height, or one of them that is a failure. It refuses where it cannot tell."""
    groups: list[list[Maximum]] = []
    for candidate in contenders(candidates):
        if (tied := next((group for group in groups if _are_level(group[0], candidate)), None)) is None:
            groups.append([candidate])
        else:
            tied.append(candidate)
    bits = SEARCH_BITS
    while len(groups) > 1 and not all(any(each.failure for each in group) for group in groups):
        if (bits := 2 * bits) > _MOST_BITS:
            variables = list(dict.fromkeys(x for each in candidates for x in each.point))
            raise UnprovedError(variables, "two peaks are too close in height to tell apart, and no tie is proved")
        left = set(map(id, contenders([group[0] for group in groups], bits)))
        groups = [group for group in groups if id(group[0]) in left]
    best = [each for group in groups for each in group]
    if len(groups) == 1:
        best = [each._replace(point=each.ridge, failure=None, ridge={}) if each.ridge else each for each in best]
    return [each for each in best if each.failure][:1] or best


def on_its_axes(maximum: Maximum) -> Maximum:
    """The only highest point, made exact in each variable that a symmetry reflects."""
    point = dict(maximum.point)
    if all(map(is_exact, point.values())) or len(point) > _MOST_REFLECTED:
        return maximum
    for change in _changes(_with_centres(maximum), _with_centres(maximum)):
        sums = {x: change[x] + RationalFunction.of(x) for x in point}
        axes = {
            x: divide(each, 2)
            for x, each in sums.items()
            if isinstance(each, RATIONAL) and each.denominator < _MOST_AXIS_DENOMINATOR
        }
        if axes and _is_symmetry(maximum.factors, maximum.factors, change):
            return maximum._replace(point=point | axes)
    return maximum


def _with_centres(maximum: Maximum) -> dict[Symbol, Scalar]:
    """The point, with the middle of the range of each variable that is integrated out, so that it can be reflected."""
    ends = {x: limits_of(x) for factor in maximum.factors for x in factor.variables}
    return {x: divide((low or 0) + (high or 0), 2) for x, (low, high) in ends.items()} | dict(maximum.point)


def _are_level(first: Maximum, second: Maximum) -> bool:
    values = [*first.point.values(), *second.point.values()]
    if any(each.failure and not each.point for each in (first, second)) or any(map(is_random, values)):
        return False
    if first.factors is second.factors and first.point == second.point:
        return True
    points = _with_centres(first), _with_centres(second)
    with suppress(LimitError, UndefinedError, ZeroDivisionError):
        if points == (first.point, second.point) and all(map(is_exact, values)) and _have_equal_heights(first, second):
            return True
    return any(_is_symmetry(first.factors, second.factors, change) for change in _changes(*points))


def _have_equal_heights(first: Maximum, second: Maximum) -> bool:
    """Large counts stay symbols until the heights are divided, so that their factorials cancel."""
    anchors = {x: n for x, n in first.point.items() if x.whole and abs(enclose(n, 8)) > _LARGEST_PLAIN_COUNT}
    above, below = _exact_factors(first, anchors), _exact_factors(second, anchors)
    if above is None or below is None:
        return False
    above, below = above - below, below - above
    if sum(len(kernel.terms) > 1 for kernel in (above + below).elements()) > _MOST_MULTIPLIED_SUMS:
        return False
    ratio = divide(Kernel.product(above.elements()).scalar(), Kernel.product(below.elements()).scalar())
    return substitute(simplify(ratio), anchors) in (1, -1)


def _exact_factors(maximum: Maximum, anchors: Mapping[Symbol, Scalar]) -> Counter[Kernel] | None:
    """The value of each factor. At a jump it is that of the side to which the height belongs."""
    assert maximum.height is not None
    point = maximum.point
    moved = {x: RationalFunction.of(x) + at - anchors[x] if x in anchors else at for x, at in point.items()}
    balls = {x: enclose(n, SEARCH_BITS) for x, n in anchors.items()}
    for side in (0, _NUDGE, -_NUDGE):
        beside = {x: at if x.whole else at + side for x, at in point.items()}
        values = [_piece_at(factor, beside).substitute(moved) for factor in maximum.factors]
        size = arb(1)
        for value in values:
            size *= abs(enclose(value.scalar(), 2 * SEARCH_BITS, balls))
        if size.overlaps(enclose(maximum.height, SEARCH_BITS)):
            return Counter(values)
    return None


def _piece_at(kernel: Kernel, point: Mapping[Symbol, Scalar]) -> Kernel:
    """The terms whose bounds hold at a point, without those bounds. A lone term is known to hold."""
    return Kernel.sum(
        (Term(term.powers), coefficient)
        for term, coefficient in kernel.terms.items()
        if len(kernel.terms) == 1 or Kernel.term(bounds=term.bounds).substitute(point)
    )


def _changes(first: Mapping[Symbol, Scalar], second: Mapping[Symbol, Scalar]) -> Iterator[dict[Symbol, Scalar]]:
    """Maps that take one point to the other, by swapping, reflecting and shifting variables. The simplest are first."""
    choices = []
    for x, image in second.items():
        found: list[tuple[int, bool, Symbol, Scalar]] = []
        for (source, at), turn in product(first.items(), (1, -1)):
            gap = enclose(image - turn * at, _MATCHING_BITS + 8)
            shift = simplest_rational(gap + arb(0, abs(enclose(image, 8)).upper() + 1) * arb(2) ** -_MATCHING_BITS)
            if _ends_after(source, turn, shift) == (x.whole, *limits_of(x)):
                found.append((int(shift.q), source != x, source, turn * RationalFunction.of(source) + shift))
        choices.append([each[2:] for each in sorted(found, key=lambda each: each[:2])[:3]])
    for choice in islice(product(*choices), _MOST_SYMMETRIES):
        if len({source for source, _ in choice}) == len(first) == len(second):
            yield {x: formula for x, (_, formula) in zip(second, choice, strict=True)}


def _ends_after(source: Symbol, turn: int, shift: Rational) -> tuple[bool | Rational | None, ...]:
    ends = [None if end is None else turn * end + shift for end in limits_of(source)]
    return source.whole, *ends[::turn]


def _is_symmetry(first: Sequence[Kernel], second: Sequence[Kernel], change: Mapping[Symbol, Scalar]) -> bool:
    """Whether a change of variables turns the second product into the first, factor by factor."""
    with suppress(LimitError, UndefinedError, ZeroDivisionError):
        return _normal_form([factor.substitute(change) for factor in second]) == _normal_form(first)
    return False


def _normal_form(factors: Sequence[Kernel]) -> tuple[Kernel, Counter[Kernel]]:
    """The product of the factors of one term, and the sums. Calls are turned one way, and real bounds are closed."""
    calls = turned_calls(part for factor in factors for term in factor.terms for part in term.parts)
    turned = [_closed(factor.substitute(calls)) for factor in factors]
    single = Kernel.product(factor for factor in turned if len(factor.terms) == 1)
    return single, Counter(factor for factor in turned if len(factor.terms) != 1)


def _closed(kernel: Kernel) -> Kernel:
    def closed(term: Term) -> Term:
        bounds = (
            (form, within if is_whole(form) else within._replace(low_closed=True, high_closed=True))
            for form, within in term.bounds
        )
        return term._replace(bounds=tuple(bounds))

    return Kernel.sum((closed(term), coefficient) for term, coefficient in kernel.terms.items())
