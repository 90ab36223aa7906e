"""The Lebesgue decomposition of a product of factors: a summand for its density, and one for each set of deltas."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from exactbayes.algebra.atoms import Assumption, Call, Divergent, Symbol
from exactbayes.algebra.equations import linear_zero
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.piecewise import absolute, at_most
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, call_of, derivative, substitute, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.inference.conditioned import improper
from exactbayes.inference.factors.factor import Factor, multiply, sum_out
from exactbayes.inference.symbolic.markers import marker_of, order_of


class Summand(NamedTuple):
    """One summand: the variables that it defines, and the product that is left once they are put in.

    One of a lower `order` outweighs any of a higher one, as a mass does a density.
    """

    order: int
    defined: dict[Symbol, Scalar]
    factors: list[Kernel]
    assumptions: tuple[Assumption, ...]


def cancels(factors: Sequence[Factor], symbol: Symbol) -> bool:
    """Whether a density is a difference of terms that are far larger than it is, at a pole or out in a tail."""

    def is_large(base: Scalar, exponent: Scalar) -> bool:
        if call_of(base, "normal_cdf", "gamma_cdf", "gamma_tail"):
            return symbol in symbols_of(base) and None in symbol.range
        return base == RationalFunction.of(symbol) and sign(exponent) == -1

    cells = (Kernel.of(cell) for factor in factors if factor.variables == (symbol,) for cell in factor.cells().flat)
    differences = (cell for cell in cells if {1, -1} <= set(map(sign, cell.terms.values())))
    return not symbol.whole and any(is_large(*pair) for cell in differences for t in cell.terms for pair in t.powers)


def kernels_of(factors: Sequence[Factor]) -> list[Kernel]:
    """Kernels whose product is that of the factors, summed over all their axes."""
    pending = list(factors)
    while axes := dict.fromkeys(axis for factor in pending for axis in factor.scope):
        axis = min(axes, key=lambda axis: len({a for factor in pending if axis in factor.scope for a in factor.scope}))
        joined = multiply([factor for factor in pending if axis in factor.scope])
        pending = [*(factor for factor in pending if axis not in factor.scope), sum_out(joined, axis)]
    return [Kernel.of(factor.cells().item()) for factor in pending]


def summands_of(factors: Sequence[Kernel], kept: Collection[Symbol]) -> list[Summand] | None:
    """The summands of a product, free of markers and deltas. None if it holds a variable that is not `kept`."""
    if any(symbol not in kept for factor in factors for symbol in factor.variables):
        return None
    marked = [any(_is_mark(base) for term in factor.terms for base, _ in term.powers) for factor in factors]
    plain = [factor for factor, is_marked in zip(factors, marked, strict=True) if not is_marked]
    expanded = Kernel.product(factor for factor, is_marked in zip(factors, marked, strict=True) if is_marked)
    groups: dict[tuple[int, tuple[Call, ...]], list[tuple[Term, Scalar]]] = {}
    for term, coefficient in expanded.terms.items():
        deltas = tuple(term.deltas)
        groups.setdefault((order_of(term), deltas), []).append((term, coefficient))
    summands = [_summand(order, deltas, terms, plain) for (order, deltas), terms in groups.items()]
    return None if None in summands else [summand for summand in summands if summand and all(summand.factors)]


def _summand(
    order: int, deltas: Sequence[Call], terms: list[tuple[Term, Scalar]], plain: list[Kernel]
) -> Summand | None:
    markers = dict.fromkeys(marker for term, _ in terms for base, _ in term.powers if (marker := marker_of(base)))
    if divergent := next((marker for marker in markers if isinstance(marker, Divergent)), None):
        raise improper(divergent.subject)
    bare = [(Term(tuple(p for p in term.powers if not _is_mark(p[0])), term.bounds), c) for term, c in terms]
    factors = [Kernel.sum(bare), *plain]
    defined: dict[Symbol, Scalar] = {}
    for delta in deltas:
        left, value = (substitute(argument, defined) for argument in delta.arguments)
        symbols = [*sorted(symbols_of(left)), *sorted(symbols_of(value))]
        zeros = ((x, linear_zero(left - value, x)) for x in symbols if x.random)
        symbol, zero = next((pair for pair in zeros if pair[1] is not None), (None, None))
        if symbol is None or zero is None:
            return None
        low, high, _ = symbol.range
        inside = [] if low is None else [Kernel.of(at_most(low, zero))]
        inside += [] if high is None else [Kernel.of(at_most(zero, high))]
        factors += [Kernel.of(absolute(derivative(left - value, symbol)), -1), *inside]
        defined = {x: substitute(old, {symbol: zero}) for x, old in defined.items()} | {symbol: zero}
    factors = [factor.substitute(defined) if factor.symbols & defined.keys() else factor for factor in factors]
    return Summand(order, defined, factors, tuple(marker for marker in markers if isinstance(marker, Assumption)))


def _is_mark(base: Scalar) -> bool:
    return bool(marker_of(base) or call_of(base, "delta"))
