"""Formulas of one variable in a standard symbol, so that those of like draws are equal and are worked on once."""

from functools import cache

from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction


def standardised(kernel: Kernel, x: Symbol) -> tuple[Kernel, Symbol]:
    """A kernel with the standard symbol of that range in place of x, and that symbol."""
    standard = _standard_symbol(x.range, x.whole)
    return kernel.substitute({x: RationalFunction.of(standard)}), standard


@cache
def _standard_symbol(within: Range, whole: bool) -> Symbol:
    return Symbol("a draw", within, whole=whole, random=True)
