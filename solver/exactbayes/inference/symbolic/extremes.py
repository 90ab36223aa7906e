"""The maximum or minimum of independent variables as one variable, whose CDF is the product of theirs.

Each variable then leaves through its own CDF, so the greatest of any number of them costs one integral. They need be
independent only given the other variables.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import reduce

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import EVERYWHERE, Call, Symbol
from exactbayes.algebra.equations import NoClosedFormError, linear_zero
from exactbayes.algebra.kernel import ONE, ZERO, Kernel, Term, where
from exactbayes.algebra.piecewise import maximum
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, magnitude
from exactbayes.algebra.scalars import Scalar, call_of, derivative, divide, is_whole, symbols_of
from exactbayes.algebra.signs import AT_LEAST, range_of
from exactbayes.inference.symbolic.attempt import NO_FORMULA, Attempt
from exactbayes.inference.symbolic.elimination_graph import ScopedFactor, renamed, variables_of
from exactbayes.inference.symbolic.kernel_cells import factor_of, terms_in
from exactbayes.inference.symbolic.markers import markers_and_deltas
from exactbayes.inference.symbolic.products import multiplied
from exactbayes.inference.symbolic.region import rivals_of
from exactbayes.inference.symbolic.rules import integrate_out
from exactbayes.inference.symbolic.substitution import put

# Fewer are taken case by case, which more often ends in a closed form.
_FEWEST_RIVALS = 3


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
    below, density = ONE, ZERO
    for x, (rival, own) in leaving.items():
        own_cdf, own_density = _cdf_and_density(multiplied([each.cell for each in own]), x, rival, top)
        density = multiplied([density, own_cdf]) + multiplied([below, own_density])
        # Counts can tie, and then the first of them is taken as the greatest.
        below = multiplied([below, _unexpanded(own_cdf - own_density) if whole else own_cdf])
    used = [each for _, own in leaving.values() for each in own]
    others = [each for each in factors if each not in holders and each not in used]
    return [*others, *with_top, ScopedFactor(factor_of({}, [density]), (*variables_of(used, *leaving), top))]


def _leaving(
    rivals: Sequence[Scalar], factors: Sequence[ScopedFactor], keep: Collection[object]
) -> dict[Symbol, tuple[Scalar, list[ScopedFactor]]]:
    """The variables that have a rival to themselves, and factors that they share with no other rival."""
    found = {}
    for rival in rivals:
        others = {x for other in rivals if other is not rival for x in symbols_of(other)}
        variables = [x for x in symbols_of(rival) if x.random]
        if len(variables) != 1 or (x := variables[0]) in keep or x in others:
            continue
        own = [each for each in factors if x in each.variables]
        if all(not each.factor.scope and others.isdisjoint(each.variables) for each in own):
            found[x] = rival, own
    return found


def _cdf_and_density(kernel: Kernel, x: Symbol, rival: Scalar, top: Symbol) -> tuple[Kernel, Kernel]:
    """Those of a linear function of x, at `top`. They are not normalised unless the kernel is."""
    gap, slope = RationalFunction.of(top) - rival, derivative(rival, x)
    root = linear_zero(gap, x)
    if root is None or not isinstance(slope, RATIONAL) or any(term.deltas for term in kernel.terms):
        raise NoClosedFormError
    if x.whole and not (is_whole(rival) and is_whole(root)):
        raise NoClosedFormError
    cdf = integrate_out(kernel * where(gap, AT_LEAST), Attempt(x))
    return _unexpanded(cdf), put(kernel, x, root) * divide(1, magnitude(slope))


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
