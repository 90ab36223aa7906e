"""The factor graph of a product, and the greedy choice of the variable to eliminate next.

The heuristic is min-weight, then min-degree (Koller and Friedman, *Probabilistic Graphical Models*, section 9.4.3),
within each tier of `Effort`.
"""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TypeAlias

from exactbayes import limits
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import AnyAtom, Scalar
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.symbolic.attempt import Effort

Node: TypeAlias = Axis | Symbol
"""A variable of the graph: a finite one, or a real one or a count."""

# A step with more cells waits until every smaller one has been tried, at any effort.
_MOST_EAGER_CELLS = 4_096
# A variable with more factors is not tried anew at each change to one of them, which would take quadratic time.
_MOST_RETRIED_FACTORS = 12
# A polynomial with more terms counts towards the cost of a step, as the terms of a kernel do.
_MOST_FREE_MONOMIALS = 12


@dataclass(frozen=True, eq=False)
class ScopedFactor:
    """A factor with the variables that it is a function of. Its cells may happen not to show them all."""

    factor: Factor
    variables: tuple[Symbol, ...]

    @property
    def cell(self) -> Cell:
        """The one cell of a factor with no axes."""
        cell: Cell = self.factor.cells().item()
        return cell

    @cached_property
    def extra_terms(self) -> int:
        """How many terms its longest cell has beyond the first, with those of long polynomials."""
        cells = self.factor.cells().flat if self.variables else ()
        return max((_length(cell) - 1 for cell in cells if isinstance(cell, Kernel)), default=0)

    def extra_bounds(self, node: Node) -> int:
        """How many bounds beyond the first tie a variable to others. Its elimination would have a case for each."""
        cells = self.factor.cells().flat if len(self.variables) > 2 and isinstance(node, Symbol) else ()
        terms = (term for cell in cells if isinstance(cell, Kernel) for term in cell.terms)
        ties = (sum(node in form.atoms and len(form.atoms) > 1 for form, _ in term.bounds) for term in terms)
        return max(max(ties, default=0) - 1, 0)

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (*self.variables, *self.factor.scope)


@dataclass
class _Bucket:
    """The factors that mention one node, with running measures of their product."""

    serial: int
    factors: dict[ScopedFactor, None] = field(default_factory=dict)
    axes: Counter[Axis] = field(default_factory=Counter)
    cells: int = 1
    degree: int = 0
    terms: int = 0
    rank: tuple[int, ...] = ()


class EliminationGraph:
    """The factors of a product, and a queue of its nodes with the cheapest elimination first."""

    def __init__(self, keep: Collection[Node]) -> None:
        self.factors: dict[ScopedFactor, None] = {}
        self._keep = set(keep)
        self._buckets: dict[Node, _Bucket] = {}
        self._queue: list[tuple[tuple[int, ...], int, Node]] = []
        self._pushes = count()

    def around(self, node: Node) -> list[ScopedFactor]:
        return list(self._buckets[node].factors)

    def cells_around(self, node: Node) -> int:
        """The size of the product of the factors that mention a node."""
        return self._buckets[node].cells

    def replace(self, old: Iterable[ScopedFactor], new: Iterable[ScopedFactor], effort: Effort = Effort.WHOLE) -> None:
        """Exchange factors, in a step that took `effort`, and queue the nodes that they mention."""
        touched: dict[Node, None] = {}
        for factors, change in ((old, -1), (new, 1)):
            for scoped in factors:
                self._count(scoped, change)
                touched.update(dict.fromkeys(scoped.nodes))
        for node in touched:
            if bucket := self._buckets.get(node):
                self.queue(node, effort if len(bucket.factors) > _MOST_RETRIED_FACTORS else Effort.WHOLE)

    def queue(self, node: Node, effort: Effort, *, late: bool = False) -> None:
        bucket = self._buckets[node]
        # At equal cost, counts go first and bounded variables last, since that most often leaves a known kernel.
        ease = 0 if not isinstance(node, Symbol) or node.whole else 1 if node.range[:2] == (None, None) else 2
        # A bounded variable leaves a difference, which cancels in the tails of the others, so it goes after them.
        is_spared = effort in (Effort.PARTIAL, Effort.SPECIAL) and isinstance(node, Symbol) and None not in node.range
        cost = (bucket.cells, not isinstance(node, Symbol), bucket.degree, bucket.terms, ease, bucket.serial)
        rank = (late or bucket.cells > _MOST_EAGER_CELLS, effort, is_spared, *cost)
        if rank != bucket.rank:
            bucket.rank = rank
            heapq.heappush(self._queue, (rank, next(self._pushes), node))

    def next(self) -> tuple[Node, Effort] | None:
        """The next node to try, which leaves the queue until its factors change or it is queued again."""
        while self._queue:
            rank, _, node = heapq.heappop(self._queue)
            if (bucket := self._buckets[node]).rank is rank:
                bucket.rank = ()
                is_late, effort = rank[0], Effort(rank[1])
                if not is_late and isinstance(node, Symbol) and self._ties_many(node):
                    self.queue(node, effort, late=True)
                elif bucket.factors:
                    return node, effort
        return None

    def _ties_many(self, variable: Symbol) -> bool:
        """Whether its elimination would tie together as many variables as quadrature can bear."""
        others: set[Symbol] = set()
        for scoped in self._buckets[variable].factors:
            others.update(other for other in scoped.variables if other is not variable and other not in self._keep)
            if len(others) >= limits.NUMERIC_DIMENSIONS:
                return True
        return False

    def _count(self, scoped: ScopedFactor, change: int) -> None:
        _mark(self.factors, scoped, change)
        nodes, factor = scoped.nodes, scoped.factor
        for node in nodes:
            if node in self._keep:
                continue
            bucket = self._buckets.get(node) or self._buckets.setdefault(node, _Bucket(len(self._buckets)))
            _mark(bucket.factors, scoped, change)
            bucket.degree += change * (len(nodes) - 1)
            bucket.terms += change * (scoped.extra_terms + scoped.extra_bounds(node))
            for axis, size in zip(factor.scope, factor.shape, strict=True):
                bucket.axes[axis] += change
                if bucket.axes[axis] == max(change, 0):
                    bucket.cells = bucket.cells * size if change > 0 else bucket.cells // size


def _length(kernel: Kernel) -> int:
    sizes = (len(base.top) for term in kernel.terms for base, _ in term.powers if isinstance(base, RationalFunction))
    return len(kernel.terms) + sum(size for size in sizes if size > _MOST_FREE_MONOMIALS)


def _mark(members: dict[ScopedFactor, None], scoped: ScopedFactor, change: int) -> None:
    if change > 0:
        members[scoped] = None
    else:
        del members[scoped]


def variables_of(factors: Iterable[ScopedFactor], *excepted: Symbol) -> tuple[Symbol, ...]:
    return tuple(sorted({variable for scoped in factors for variable in scoped.variables} - {*excepted}))


def renamed(
    factors: Sequence[ScopedFactor], images: Mapping[AnyAtom, Scalar], old: Collection[Symbol], new: Symbol
) -> list[ScopedFactor]:
    """Factors under a substitution that puts one `new` variable in place of all the `old`, or else raises."""
    found = []
    for each in factors:
        factor = each.factor.map(lambda cell: Kernel.of(cell).substitute(images))
        if any(x in old for x in factor.variables):
            raise NoClosedFormError
        found.append(ScopedFactor(factor, (*variables_of([each], *old), new)))
    return found


def connected(factors: Iterable[ScopedFactor]) -> list[list[ScopedFactor]]:
    """The groups of factors that share variables, directly or through others. Factors with none are left out."""
    return connected_components([each for each in factors if each.variables], lambda each: each.variables)
