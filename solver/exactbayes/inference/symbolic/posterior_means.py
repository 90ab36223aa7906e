"""Expectations under a posterior with many data and no closed form, as sums over one set of nodes.

A total that is wanted only up to a constant need not be integrated: each cell can be the mean of what it adds.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from exactbayes import limits
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.bounds import Bound
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.scalars import Scalar, enclose, is_random
from exactbayes.inference.symbolic.divergence import divergent_variable
from exactbayes.inference.symbolic.elimination import eliminate_greedily, scoped_factors
from exactbayes.inference.symbolic.elimination_graph import Node, ScopedFactor, connected, variables_of
from exactbayes.inference.symbolic.kernel_cells import cell_by_cell, constant_and_rest, factor_of
from exactbayes.inference.symbolic.markers import marker_of
from exactbayes.numerics.evaluators.floats import float_ends
from exactbayes.numerics.evaluators.program import merged
from exactbayes.numerics.quadrature.cubature import cubature_of
from exactbayes.numerics.quadrature.node_rules import UnsettledError
from exactbayes.numerics.quadrature.shared_nodes import SharedNodes
from exactbayes.runtime import Settings

_LEAST_BITS = 12


def averaged(
    factors: Sequence[ScopedFactor], unknowns: Sequence[Symbol], keep: Collection[Node], settings: Settings
) -> Sequence[ScopedFactor]:
    """The factors, with some unknowns averaged out of them up to a constant. Where nodes do not serve, as they are."""
    left = eliminate_greedily(factors, [*keep, *unknowns], settings=settings)
    group = next(each for each in connected(left) if unknowns[0] in variables_of(each))
    constant, density = constant_and_density([each.cell for each in group if not each.factor.scope])
    nodes = nodes_of(density)
    if nodes and set(nodes.variables) == set(variables_of(group)):
        tables = [each.factor for each in group if each.factor.scope]
        with suppress(UnsettledError):
            means = [cell_by_cell(tables, partial(_mean, nodes, density, settings.digits))] if tables else []
            rest = [each for each in left if each not in group]
            return [*rest, *scoped_factors([factor_of({}, [constant]), *means])]
    return factors


def constant_and_density(cells: Sequence[Cell]) -> tuple[Kernel, tuple[Kernel, ...]]:
    """A product as a constant and the factors that vary, in the one form under which its nodes are kept."""
    constants, kernels = zip(*(constant_and_rest(Kernel.of(cell)) for cell in cells), strict=True)
    return Kernel.product(constants), tuple(merged(kernels))


@lru_cache(maxsize=4)
def nodes_of(density: tuple[Kernel, ...]) -> SharedNodes | None:
    """The nodes of a density in a few reals, unless it is improper or they cannot be laid over it."""
    variables = tuple(sorted({x for kernel in density for x in kernel.variables}))
    if not all(map(_is_numeric, density)) or not 0 < len(variables) <= limits.NUMERIC_DIMENSIONS:
        return None
    if any(x.whole for x in variables) or divergent_variable(density, variables):
        return None
    with suppress(UnsettledError):
        return SharedNodes(cubature_of(density, variables), variables)
    return None


def _is_numeric(kernel: Kernel) -> bool:
    """Whether a kernel has a value at each point: it has no open symbol, delta or marker."""
    is_marked = any(term.deltas or any(marker_of(base) for base, _ in term.powers) for term in kernel.terms)
    return bool(kernel) and not is_marked and all(symbol.random for symbol in kernel.symbols)


def _mean(nodes: SharedNodes, density: Sequence[Kernel], digits: int, cells: Sequence[Cell]) -> Kernel:
    constant, weight = constant_and_rest(Kernel.product(cells))
    if not weight.variables:
        return constant * weight
    if not _is_numeric(weight):
        raise UnsettledError
    if all(len(term.bounds) == 1 and not any(map(is_random, sum(term.powers, ()))) for term in weight.terms):
        return constant * Kernel.sum(
            Kernel.term(c, term.powers) * _chance(nodes, term.bounds[0], digits) for term, c in weight.terms.items()
        )
    if divergent_variable([*density, weight], nodes.variables):
        raise UnsettledError
    return constant * nodes.mean(weight, digits)


def _chance(nodes: SharedNodes, bound: Bound, digits: int) -> Scalar:
    """The probability that a formula lies in an interval."""
    form, (low, high, _, _) = bound
    chance = nodes.marginal(form, digits).chance(*float_ends(low, high))
    if enclose(chance, bits_for(digits)).rel_accuracy_bits() < _LEAST_BITS:
        raise UnsettledError
    return chance
