"""The maximum or minimum of independent variables as one variable, whose CDF is the product of theirs.

Each variable then leaves through its own CDF, so the greatest of any number of them costs one integral. They need be
independent only given the other variables.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import NamedTuple

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import EVERYWHERE, Call, Symbol
from exactbayes.algebra.elementary import EXPANDED_POWER
from exactbayes.algebra.equations import NoClosedFormError, linear_zero
from exactbayes.algebra.kernel import ONE, ZERO, Cell, Kernel, Term, where
from exactbayes.algebra.piecewise import maximum
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, magnitude
from exactbayes.algebra.scalars import Scalar, call_of, derivative, divide, is_whole, substitute, symbols_of
from exactbayes.algebra.signs import AT_LEAST, range_of
from exactbayes.inference.symbolic.attempt import NO_FORMULA, Attempt
from exactbayes.inference.symbolic.elimination_graph import ScopedFactor, renamed, variables_of
from exactbayes.inference.symbolic.kernel_cells import cell_by_cell, factor_of, terms_in
from exactbayes.inference.symbolic.like_draws import standardised
from exactbayes.inference.symbolic.markers import markers_and_deltas
from exactbayes.inference.symbolic.products import multiplied
from exactbayes.inference.symbolic.region import limits_within, pieces, rivals_of
from exactbayes.inference.symbolic.rules import integrate_out
from exactbayes.inference.symbolic.substitution import put

# Fewer are taken case by case, which more often ends in a closed form.
_FEWEST_RIVALS = 3


class _Rival(NamedTuple):
    """A linear function, `value`, of a variable x that has this kernel. Nothing is normalised unless the kernel is."""

    kernel: Kernel
    x: Symbol
    value: Scalar

    def cdf(self, place: Scalar | None) -> Kernel:
        """The total up to a place, of which None is no limit."""
        within = ONE if place is None else where(place - self.value, AT_LEAST)
        return integrate_out(self.kernel * within, Attempt(self.x))

    def density(self, place: Scalar) -> Kernel:
        root, slope = linear_zero(place - self.value, self.x), derivative(self.value, self.x)
        if root is None or not isinstance(slope, RATIONAL) or any(term.deltas for term in self.kernel.terms):
            raise NoClosedFormError
        if self.x.whole and not (is_whole(self.value) and is_whole(root)):
            raise NoClosedFormError
        return put(self.kernel, self.x, root) * divide(1, magnitude(slope))


def with_extremes_named(factors: Sequence[ScopedFactor], keep: Collection[object]) -> Sequence[ScopedFactor]:
    """Factors with the same integral, in which one new variable stands for each maximum of independent ones."""
    for call in sorted(set(_maxima(factors)), key=lambda call: (-len(call.key), call.key)):
        with suppress(*NO_FORMULA):
            return with_extremes_named(_named(factors, call, keep), keep)
    return factors


def _maxima(factors: Sequence[ScopedFactor]) -> Iterator[Call]:
    wide = (each.factor for each in factors if len(each.variables) >= _FEWEST_RIVALS)
    for part in (part for factor in wide for term in terms_in(factor) for part in term.parts):
        calls = (call_of(RationalFunction.of(atom), "max") for atom in all_atoms(part))
        yield from (call for call in calls if call and len(call.symbols) >= _FEWEST_RIVALS)


def _named(factors: Sequence[ScopedFactor], call: Call, keep: Collection[object]) -> Sequence[ScopedFactor]:
    holders = [each for each in factors if call in _maxima([each])]
    rivals = rivals_of(RationalFunction.of(call))
    leaving = _leaving(rivals, [each for each in factors if each not in holders], keep)
    if not holders or len(leaving) < _FEWEST_RIVALS or len({x.whole for x in leaving}) > 1:
        raise NoClosedFormError
    whole = next(iter(leaving)).whole
    within = range_of(reduce(maximum, [rival for rival, _ in leaving.values()])) if whole else EVERYWHERE
    top = Symbol(f"max({', '.join(x.name for x in leaving)})", within, whole=whole, random=True)
    staying = [rival for rival in rivals if symbols_of(rival).isdisjoint(leaving)]
    image = reduce(maximum, [RationalFunction.of(top), *staying])
    with_top = renamed(holders, {call: image}, leaving, top)
    like = Counter[_Rival]()
    for x, (rival, own) in leaving.items():
        kernel, standard = standardised(multiplied([each.cell for each in own]), x)
        like[_Rival(kernel, standard, substitute(rival, {x: RationalFunction.of(standard)}))] += 1
    used = [each for _, own in leaving.values() for each in own]
    taken = {*holders, *used}
    others = [each for each in factors if each not in taken]
    if whole and all(is_whole(rival.value) for rival in like):
        with suppress(*NO_FORMULA):
            tested = cell_by_cell([each.factor for each in with_top], partial(_mean_of_tests, like, top))
            return [*others, ScopedFactor(tested, variables_of([*used, *with_top], *leaving, top))]
    density = factor_of({}, [_density(like, top)])
    return [*others, *with_top, ScopedFactor(density, (*variables_of(used, *leaving), top))]


def _mean_of_tests(like: Counter[_Rival], top: Symbol, cells: Sequence[Cell]) -> Kernel:
    """The sum over the greatest of some counts, where that is only compared with constants and so needs no density."""

    def cdf(place: Scalar | None) -> Kernel:
        return multiplied([each for rival, count in like.items() for each in [_unexpanded(rival.cdf(place))] * count])

    parts = []
    for term, coefficient in pieces(multiplied(cells), top).terms.items():
        if top in Term(term.powers).symbols or any(top in each.symbols and not each.atom for each, _ in term.bounds):
            raise NoClosedFormError
        for guard, low, high in limits_within(term.bounds, top):
            between = cdf(high) if low is None else cdf(high) - cdf(low - 1)
            parts.append(Kernel.product([Kernel.term(coefficient, term.powers), guard, between]))
    return Kernel.sum(parts)


def _density(like: Counter[_Rival], top: Symbol) -> Kernel:
    """The density of the greatest, by the product rule."""
    place = RationalFunction.of(top)
    below, density = ONE, ZERO
    for rival, count in like.items():
        own_density, own_cdf = rival.density(place), rival.cdf(place)
        if top.whole and len(like) == 1 and count <= EXPANDED_POWER and _has_geometric_tail(own_cdf, top):
            return own_cdf**count - (own_cdf - own_density) ** count
        # Counts can tie, and then the first of them is taken as the greatest. No terms cancel in the tail.
        own_cdf = _unexpanded(own_cdf)
        own_below = _unexpanded(own_cdf - own_density) if top.whole else own_cdf
        for _ in range(count):
            density = multiplied([density, own_cdf]) + multiplied([below, own_density])
            below = multiplied([below, own_below])
    return density


def _has_geometric_tail(cdf: Kernel, x: Symbol) -> bool:
    """Whether a CDF is a constant less a geometric term, so that its powers are short sums of such terms."""
    return len(cdf.terms) == 2 and not any(x in symbols_of(base) for term in cdf.terms for base, _ in term.powers)


def _leaving(
    rivals: Sequence[Scalar], factors: Sequence[ScopedFactor], keep: Collection[object]
) -> dict[Symbol, tuple[Scalar, list[ScopedFactor]]]:
    """The variables that have a rival to themselves, and factors that they share with no other rival."""
    mentions = Counter(x for rival in rivals for x in symbols_of(rival))
    around: dict[Symbol, list[ScopedFactor]] = {}
    for each in factors:
        for x in each.variables:
            around.setdefault(x, []).append(each)
    found = {}
    for rival in rivals:
        variables = [x for x in symbols_of(rival) if x.random]
        if len(variables) != 1 or (x := variables[0]) in keep or mentions[x] > 1:
            continue
        own = around.get(x, [])
        if all(not each.factor.scope and mentions.keys() & each.variables == {x} for each in own):
            found[x] = rival, own
    return found


def _unexpanded(kernel: Kernel) -> Kernel:
    """The terms of each region as one base, so that a product of many CDFs is not multiplied out."""
    regions: dict[Term, dict[Term, Scalar]] = {}
    for term, coefficient in kernel.terms.items():
        markers = markers_and_deltas(term)
        bare = Term(tuple(pair for pair in term.powers if pair not in markers))
        regions.setdefault(Term(markers, term.bounds), {})[bare] = coefficient
    return Kernel.sum(
        Kernel({region: 1}) * (Kernel(terms).scalar() if len(terms) > 1 else Kernel(terms))
        for region, terms in regions.items()
    )
