"""The marginal of factors that hold kernels: every variable is eliminated, and the markers that are left are read.

A marker is a factor with no value, such as an assumption or the width of a point, that rides through the elimination.
"""

from collections.abc import Mapping, Sequence

from exactbayes.algebra.atoms import Arbitrary, Assumption, Symbol
from exactbayes.algebra.bounds import inequalities_of
from exactbayes.algebra.elementary import power
from exactbayes.algebra.kernel import Kernel, Power, Term, where
from exactbayes.algebra.scalars import Scalar, product, settled
from exactbayes.algebra.signs import ABOVE, AT_LEAST, is_positive
from exactbayes.errors import NoAnswerError
from exactbayes.inference.discrete import contract
from exactbayes.inference.factors.factor import Axis, Factor, sizes_of
from exactbayes.inference.symbolic.elimination import eliminate_greedily, scoped_factors
from exactbayes.inference.symbolic.elimination_graph import ScopedFactor, variables_of
from exactbayes.inference.symbolic.kernel_cells import cell_by_cell, factor_of, shared_constant, side_by_side
from exactbayes.inference.symbolic.marginal import Marginal, holds_kernels
from exactbayes.inference.symbolic.markers import divergence_of, marker_of, order_of
from exactbayes.inference.symbolic.numeric_fallback import NumericFallback
from exactbayes.numerics.budgets import UnsettledTotalError
from exactbayes.numerics.evaluators.data_rows import holds_data
from exactbayes.runtime import Settings

# More roots than this in one constant are taken as the root of one product.
_MOST_SEPARATE_ROOTS = 12


def totals(
    factors: Sequence[Factor],
    observed: Mapping[Axis, int],
    keep: Sequence[Axis],
    settings: Settings,
    scaled: bool,
    variables: Sequence[Symbol],
) -> Marginal:
    """`marginalise`, for factors that hold kernels."""
    dropped = {axis: state for axis, state in observed.items() if axis not in keep}
    scoped = [ScopedFactor(each.factor.fixed(dropped), each.variables) for each in scoped_factors(factors, variables)]
    if not scaled and (unknowns := variables_of([each for each in scoped if _holds_data(each)])):
        from exactbayes.inference.symbolic.posterior_means import averaged

        scoped = list(averaged(scoped, unknowns, keep, settings))
    try:
        return _totals(NumericFallback(settings), scoped, observed, keep, settings, scaled)
    except UnsettledTotalError as error:
        if (fallback := NumericFallback.after(error, variables_of(scoped), settings)) is None:
            raise
    return _totals(fallback, scoped, observed, keep, settings, scaled)


def _totals(
    fallback: NumericFallback,
    scoped: Sequence[ScopedFactor],
    observed: Mapping[Axis, int],
    keep: Sequence[Axis],
    settings: Settings,
    scaled: bool,
) -> Marginal:
    def is_unfinished(each: ScopedFactor) -> bool:
        return bool(each.variables) or (not set(each.factor.scope) <= set(keep) and _is_marked(each.factor))

    left = fallback.integrated(fallback.eliminated(scoped, keep, is_unfinished))
    left = [each.factor for each in eliminate_greedily(scoped_factors(left), keep, is_unfinished=is_unfinished)]
    constants = [factor for factor in left if not factor.scope and not factor.is_rational]
    left, shared, conditions = _without_shared_parts(left)
    marked = [factor for factor in left if _is_marked(factor)]
    plain = [
        factor.map(lambda cell: Kernel.of(cell).scalar()) if holds_kernels(factor) else factor
        for factor in left
        if factor not in marked
    ]
    plain += [factor.map(lambda _: 1) for factor in marked]
    if (constant := _constant(shared, scaled)) != 1:
        plain.append(factor_of({}, [constant]))
    cells = contract(plain, {axis: observed[axis] for axis in keep if axis in observed}, keep, settings, scaled=scaled)
    shared_markers = Kernel.term(powers=(pair for term in shared.terms for pair in term.powers if marker_of(pair[0])))
    markers = [shared_markers] * len(cells)
    if marked:
        sizes = sizes_of(left)
        rows = side_by_side([cell_by_cell(marked, Kernel.product)], {axis: sizes[axis] for axis in keep})
        markers = _beside(constants, [Kernel.of(cell) * shared_markers for (cell,) in rows])
    return _read_markers(cells, markers, _tightest_assumptions(conditions))


def _holds_data(scoped: ScopedFactor) -> bool:
    return bool(scoped.variables) and not scoped.factor.scope and holds_data(Kernel.of(scoped.cell))


def _is_marked(factor: Factor) -> bool:
    """Whether a factor has markers that `contract` could not carry through a sum."""
    kernels = map(Kernel.of, factor.cells().flat) if holds_kernels(factor) else ()
    markers = (marker_of(base) for kernel in kernels for term in kernel.terms for base, _ in term.powers)
    return any(marker and not isinstance(marker, Assumption) for marker in markers)


def _without_shared_parts(factors: list[Factor]) -> tuple[list[Factor], Kernel, list[Kernel]]:
    """The factors less their assumptions and what all their cells share; that shared term; and the conditions."""
    rests = list(factors)
    powers: list[Power] = []
    conditions = []
    for place, factor in enumerate(factors):
        if not holds_kernels(factor):
            continue
        kernels = [Kernel.of(cell) for cell in factor.cells().flat]
        pairs = (pair for kernel in kernels for term in kernel.terms for pair in term.powers)
        assumptions = {pair: marker for pair in pairs if isinstance(marker := marker_of(pair[0]), Assumption)}
        conditions += [where(each.positive, ABOVE if each.strict else AT_LEAST) for each in assumptions.values()]
        if assumptions:
            kernels = [kernel.without(assumptions) for kernel in kernels]
        shared = shared_constant(kernels)
        bounds = [bound for bound in shared.bounds if not bound[1].is_point]
        conditions.append(Kernel.term(bounds=bounds))
        powers += shared.powers
        rests[place] = factor_of(sizes_of([factor]), [kernel.without(shared.powers, bounds) for kernel in kernels])
    return rests, Kernel.term(powers=powers), conditions


def _constant(shared: Kernel, scaled: bool) -> Scalar:
    """The value of the shared term without its markers and, unless `scaled`, without its positive powers."""
    [(term, coefficient)] = shared.terms.items()
    powers = [pair for pair in term.powers if not marker_of(pair[0]) and (scaled or not is_positive(pair[0]))]
    if sum(isinstance(base, int) for base, _ in powers) > _MOST_SEPARATE_ROOTS:
        radicands: dict[Scalar, int] = {}
        for base, exponent in powers:
            if isinstance(base, int):
                radicands[exponent] = radicands.get(exponent, 1) * base
        powers = [pair for pair in powers if not isinstance(pair[0], int)]
        powers += [(radicand, settled(exponent)) for exponent, radicand in radicands.items()]
    return product([coefficient, *(power(base, exponent) for base, exponent in powers)])


def _beside(constants: Sequence[Factor], markers: list[Kernel]) -> list[Kernel]:
    """The terms that the bounds of some factors on the symbols allow. A mass that they rule out beats no density."""
    if len({order_of(term) for kernel in markers for term in kernel.terms}) < 2:
        return markers
    allowed = Kernel.product(Kernel.of(factor.cells().item()).support() for factor in constants)
    return [Kernel({t: c for t, c in each.terms.items() if allowed * Kernel.term(bounds=t.bounds)}) for each in markers]


def _read_markers(cells: list[Scalar], markers: list[Kernel], assumptions: tuple[Assumption, ...]) -> Marginal:
    """The marginal of cells that are each multiplied by their markers. Cells often share these, which are read once."""
    keys = [id(kernel) if cell != 0 else None for kernel, cell in zip(markers, cells, strict=True)]
    alive = {key: kernel for key, kernel in zip(keys, markers, strict=True) if key}
    order = min((order_of(term) for kernel in alive.values() for term in kernel.terms), default=0)
    lowest = {key: {t: c for t, c in kernel.terms.items() if order_of(t) == order} for key, kernel in alive.items()}
    infinite = {key: found.subject for key, terms in lowest.items() for t in terms if (found := divergence_of(t))}
    arbitrary = _common_arbitrary([term for terms in lowest.values() for term in terms])
    values = {key: Kernel(terms).without_markers().scalar() for key, terms in lowest.items()}
    return Marginal(
        [cell * values[key] if key else 0 for cell, key in zip(cells, keys, strict=True)],
        order,
        {position: infinite[key] for position, key in enumerate(keys) if key in infinite},
        arbitrary,
        assumptions,
    )


def _common_arbitrary(terms: list[Term]) -> tuple[Arbitrary, ...]:
    finite = [term for term in terms if not divergence_of(term)] or terms[:1]
    found = [{m: n for base, n in term.powers if isinstance(m := marker_of(base), Arbitrary)} for term in finite]
    for other in found[1:]:
        if other != found[0]:
            raise NoAnswerError(next(key.subject for key in found[0] | other if found[0].get(key) != other.get(key)))
    return tuple(found[0]) if found else ()


def _tightest_assumptions(conditions: list[Kernel]) -> tuple[Assumption, ...]:
    """The tightest of the conditions on each formula."""
    together = Kernel.product(conditions)
    if not together:
        raise NoAnswerError("no values of the symbols meet all the conditions that this answer needs")
    [term] = together.terms
    return tuple(inequalities_of(term.bounds))
