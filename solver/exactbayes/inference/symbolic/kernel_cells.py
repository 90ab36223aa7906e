"""Factors whose cells are kernels: their product cell by cell, and the constant that their kernels share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from exactbayes.algebra.kernel import Cell, Kernel, Term
from exactbayes.algebra.scalars import is_random
from exactbayes.inference.factors.factor import Axis, Factor, sizes_of


def side_by_side(factors: Sequence[Factor], sizes: dict[Axis, int]) -> Iterator[tuple[Cell, ...]]:
    """For each cell over the axes of `sizes`, in C order, the cell that each factor has there."""
    columns = [np.broadcast_to(factor.aligned(list(sizes)), tuple(sizes.values())).flat for factor in factors]
    return zip(*columns, strict=True)


def terms_in(factor: Factor) -> Iterator[Term]:
    """The terms of every cell."""
    return (term for cell in factor.cells().flat for term in Kernel.of(cell).terms)


def factor_of(sizes: dict[Axis, int], cells: Sequence[Cell]) -> Factor:
    """A factor from its cells in C order. A kernel that is only a number is stored as that number."""
    array = np.empty(len(cells), dtype=object)
    array[:] = [_plain(cell) if isinstance(cell, Kernel) else cell for cell in cells]
    return Factor.of(tuple(sizes), array.reshape(tuple(sizes.values())))


def cell_by_cell(factors: Sequence[Factor], function: Callable[[tuple[Cell, ...]], Cell]) -> Factor:
    """The factor that holds `function` of the cells that lie side by side. It is 0 wherever one of them is."""
    sizes = sizes_of(factors)
    return factor_of(sizes, [function(cells) if all(cells) else 0 for cells in side_by_side(factors, sizes)])


def _plain(kernel: Kernel) -> Cell:
    return kernel.terms.get(Term(), 0) if all(term == Term() for term in kernel.terms) else kernel


def shared_constant(kernels: Iterable[Kernel]) -> Term:
    """The powers and bounds that hold no variable and that every term of the kernels has."""
    nonzero = [kernel for kernel in kernels if kernel]
    terms = [term for kernel in nonzero for term in kernel.terms]
    if not terms:
        return Term()
    powers = [pair for pair in terms[0].powers if not is_random(pair[0]) and not is_random(pair[1])]
    bounds = [bound for bound in nonzero[0].shared_bounds if not bound[0].random]
    return Term(
        tuple(pair for pair in powers if all(pair in term.powers for term in terms)),
        tuple(bound for bound in bounds if all(bound in kernel.shared_bounds for kernel in nonzero)),
    )


def constant_and_rest(kernel: Kernel) -> tuple[Kernel, Kernel]:
    """A kernel as a product of two, the first of which has one term and no variable."""
    shared = shared_constant([kernel])
    rest = kernel.without(*shared)
    if len(rest.terms) != 1:
        return Kernel({shared: 1}), rest
    [(term, coefficient)] = rest.terms.items()
    return Kernel({shared: coefficient}), Kernel({term: 1})
