"""Every real root of a formula of one symbol, by bisection with interval arithmetic (Moore, 1966).

A panel is done when its enclosure or its asymptotics show that the formula is not 0 there, or when it is monotone.
"""

from contextlib import suppress

from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, enclose, substitute
from exactbayes.algebra.signs import sign
from exactbayes.errors import LimitError
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.pieces import Panel, pieces_of
from exactbayes.numerics.roots import rising_root

_MOST_PANELS = 4_000


def all_roots(form: Scalar, symbol: Symbol) -> list[Scalar]:
    """The roots in the symbol's range and at its ends. One may be listed twice."""
    x = Symbol(symbol.name, symbol.range, random=True)
    form = substitute(form, {symbol: RationalFunction.of(x)})
    numerator = form.numerator if isinstance(form, RationalFunction) else form
    pieces = pieces_of(Program([Kernel.of(numerator)]), x)
    ends = [end for piece in pieces for end in (piece.low, piece.high)]
    roots = [end for end in ends if end is not None and _is_root(form, x, end)]
    waiting = [piece.whole for piece in pieces]
    # Between pieces that do not meet, the formula is 0 throughout.
    is_covered = [x.range.low, *ends[1::2]] == [*ends[::2], x.range.high]
    with ctx.workprec(working_bits(SEARCH_BITS)):
        for _ in range(_MOST_PANELS if is_covered else 0):
            panel = waiting.pop()
            if (found := _roots_in(panel, form)) is not None:
                roots += found
            elif panel.is_spent(against_piece=False):
                break
            else:
                waiting += panel.halves()
            if not waiting:
                return roots
    cause = f"it could not be proved that every root in `{x.name}` was found"
    raise LimitError(cause, cure="a `sweep` shows where the two sides cross")


def _roots_in(panel: Panel, form: Scalar) -> list[Scalar] | None:
    """The root in a panel, if it has one. None if it must be halved."""
    piece, (value, slope, _) = panel.piece, panel.jet()
    if value > 0 or value < 0 or ((tail := panel.tail()) and not tail[0].sign().contains(0)):
        return []
    if not panel.ends or not (slope > 0 or slope < 0):
        return None
    (start, stop), side = panel.ends, 1 if slope > 0 else -1

    def rising(t: Rational) -> arb:
        return side * piece.at(piece.place(t))

    def enclosure(bits: int) -> arb:
        with ctx.workprec(working_bits(bits)):
            return piece.place(rising_root(rising, start, stop, bits))

    if rising(start) > 0 or rising(stop) < 0:
        return []
    if rising(start) < 0 < rising(stop):
        divisor = form.denominator if isinstance(form, RationalFunction) else 1
        is_defined = not enclose(divisor, SEARCH_BITS, {piece.symbol: enclosure(SEARCH_BITS)}).contains(0)
        return [Approximate(enclosure)] if is_defined else None
    unsigned = [piece.origin.value + piece.scale.value * t for t in panel.ends if rising(t).contains(0)]
    return unsigned if all(_is_root(form, piece.symbol, each) for each in unsigned) else None


def _is_root(form: Scalar, x: Symbol, at: Scalar) -> bool:
    with suppress(ZeroDivisionError, UndefinedError):
        return sign(substitute(form, {x: at})) == 0
    return False
