"""Tables as products of kernels, one for each way in which point masses and formulas pin variables down."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from exactbayes.algebra.atoms import Divergent, Infinitesimal, Requirement, Unknown
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.logic import absolute, at_most
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, call_of, derivative, substitute, unknowns_of
from exactbayes.algebra.signs import sign
from exactbayes.calculus.markers import marker_of
from exactbayes.errors import NoAnswerError
from exactbayes.numerics.zeros import linear_zero
from exactbayes.tables import Table, multiply, sum_out


class Part(NamedTuple):
    """One summand: the variables that it defines, and the product that is left once they are put in.

    A part of a lower `order` outweighs any of a higher one, as a mass does a density.
    """

    order: int
    defined: dict[Unknown, Scalar]
    factors: list[Kernel]
    requirements: tuple[Requirement, ...]


def improper(name: str) -> NoAnswerError:
    """The error for a variable whose total is infinite."""
    return NoAnswerError(
        f"the posterior of `{name}` is improper: its total is infinite",
        cure=f"give `{name}` a proper prior, or observe data that pin it down",
    )


def cancels(tables: Sequence[Table], unknown: Unknown) -> bool:
    """Whether a density is a difference of terms that are far larger than it is, at a pole or out in a tail."""

    def is_large(base: Scalar, exponent: Scalar) -> bool:
        if call_of(base, "normal_cdf", "gamma_cdf", "gamma_tail"):
            return unknown in base.unknowns and None in unknown.range
        return base == Ratio.of(unknown) and sign(exponent) == -1

    cells = (Kernel.of(cell) for table in tables if table.variables == (unknown,) for cell in table.cells().flat)
    differences = (cell for cell in cells if {1, -1} <= set(map(sign, cell.terms.values())))
    return not unknown.whole and any(is_large(*pair) for cell in differences for t in cell.terms for pair in t.powers)


def factors_of(tables: Sequence[Table]) -> list[Kernel]:
    """Kernels whose product is that of the tables, summed over all their axes."""
    pending = list(tables)
    while axes := dict.fromkeys(axis for table in pending for axis in table.scope):
        axis = min(axes, key=lambda axis: len({a for table in pending if axis in table.scope for a in table.scope}))
        joined = multiply([table for table in pending if axis in table.scope])
        pending = [*(table for table in pending if axis not in table.scope), sum_out(joined, axis)]
    return [Kernel.of(table.cells()[()]) for table in pending]


def parts_of(factors: Sequence[Kernel], kept: Collection[Unknown]) -> list[Part] | None:
    """The summands of a product, free of markers and deltas. None if it holds a variable that is not `kept`."""
    if any(unknown not in kept for factor in factors for unknown in factor.variables):
        return None
    marked = [any(_is_mark(base) for term in factor.terms for base, _ in term.powers) for factor in factors]
    plain = [factor for factor, is_marked in zip(factors, marked, strict=True) if not is_marked]
    expanded = Kernel.product(factor for factor, is_marked in zip(factors, marked, strict=True) if is_marked)
    groups: dict[tuple[int, tuple[Scalar, ...]], list[tuple[Term, Scalar]]] = {}
    for term, coefficient in expanded.terms.items():
        order = sum(n for base, n in term.powers if isinstance(marker_of(base), Infinitesimal))
        deltas = tuple(base for base, _ in term.powers if call_of(base, "delta"))
        groups.setdefault((order, deltas), []).append((term, coefficient))
    parts = [_part(order, deltas, terms, plain) for (order, deltas), terms in groups.items()]
    return None if None in parts else [part for part in parts if part and all(part.factors)]


def _part(order: int, deltas: Sequence[Scalar], terms: list[tuple[Term, Scalar]], plain: list[Kernel]) -> Part | None:
    markers = dict.fromkeys(marker for term, _ in terms for base, _ in term.powers if (marker := marker_of(base)))
    if divergent := next((marker for marker in markers if isinstance(marker, Divergent)), None):
        raise improper(divergent.subject)
    bare = [(Term(tuple(p for p in term.powers if not _is_mark(p[0])), term.bounds), c) for term, c in terms]
    factors = [Kernel.sum(bare), *plain]
    defined: dict[Unknown, Scalar] = {}
    for delta in deltas:
        owner, value = (substitute(argument, defined) for argument in delta.atom.arguments)
        unknowns = [*sorted(unknowns_of(owner)), *sorted(unknowns_of(value))]
        zeros = ((x, linear_zero(owner - value, x)) for x in unknowns if x.random)
        unknown, zero = next((pair for pair in zeros if pair[1] is not None), (None, None))
        if unknown is None:
            return None
        low, high, _ = unknown.range
        inside = [] if low is None else [Kernel.of(at_most(low, zero))]
        inside += [] if high is None else [Kernel.of(at_most(zero, high))]
        factors += [Kernel.of(absolute(derivative(owner - value, unknown)), -1), *inside]
        defined = {x: substitute(old, {unknown: zero}) for x, old in defined.items()} | {unknown: zero}
    factors = [factor.substitute(defined) if factor.unknowns & defined.keys() else factor for factor in factors]
    return Part(order, defined, factors, tuple(marker for marker in markers if isinstance(marker, Requirement)))


def _is_mark(base: Scalar) -> bool:
    return bool(marker_of(base) or call_of(base, "delta"))
