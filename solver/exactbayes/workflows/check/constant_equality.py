"""Whether a constant is 0: by a proof where there is one, and else by balls, which can only refute it for certain.

No algorithm is known to decide this for all closed forms. Here the precision grows with the smallest part of the
formula, so that no part, such as the tail of `P(z < 40)`, can hide in the rounding.
"""

from flint import arb, ctx

from exactbayes.algebra.approximate import all_atoms, is_estimated, is_exact
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, bit_size
from exactbayes.algebra.scalars import Scalar, enclose, monomials, substitute
from exactbayes.algebra.signs import sign
from exactbayes.algebra.zero_test import is_proved_zero

_ESTIMATED_BITS = bits_for(6)
_NUMERIC_BITS = bits_for(20)
_FIRST_BITS = 128
_SPARE_BITS = 512
_MOST_BITS = 2**16
_MOST_COSTLY_BITS = 2**12


class DoubtError(Exception):
    """Equality could be neither shown nor refuted. The text says why."""


def is_zero(value: Scalar) -> bool:
    """Whether a constant is 0. Raises `DoubtError` where that cannot be told."""
    if isinstance(value, RATIONAL):
        return bool(value == 0)
    if not (isinstance(value, RationalFunction) and is_exact(value)):
        # Only once it has been worked out is a number known to be an estimate.
        ball = enclose(value, _ESTIMATED_BITS)
        if ball.contains(0) and not is_estimated(value):
            ball = enclose(value, _NUMERIC_BITS)
        if not ball.contains(0):
            return False
        raise DoubtError("the answer has no closed form, and its known digits agree; expect a decimal")
    if is_proved_zero(value):
        return True
    value = value.numerator
    if isinstance(value, RATIONAL):
        return False
    calls = [atom for atom in all_atoms(value) if isinstance(atom, Call)]
    most = _MOST_COSTLY_BITS if any(call.function.costly for call in calls) else _MOST_BITS
    bits = _FIRST_BITS
    while bits <= most:
        ball = enclose(value, bits)
        if not ball.contains(0):
            return False
        if bits > _SPARE_BITS and _hides_nothing(ball, value, calls, bits):
            return True
        bits *= 2
    if _is_kept_from_zero(value):
        return False
    raise DoubtError("they agree to a thousand digits or more, and have parts that are smaller still")


def _hides_nothing(ball: arb, value: RationalFunction, calls: list[Call], bits: int) -> bool:
    """Whether a ball around 0 is far narrower than the least term of a formula, times the square of its finest part."""
    arguments = [argument for call in calls for argument in call.arguments]
    with ctx.workprec(bits):
        parts = [enclose(RationalFunction.of(call), bits) for call in calls]
        parts += [enclose(each, bits) for each in arguments if not isinstance(each, RATIONAL)]
        # A probability near 1 has its tail in its distance from a whole number.
        gaps = [abs(part - (part.mid() + 0.5).floor()).min(1 / abs(part)) for part in parts]
        lengths = [bit_size(each) if isinstance(each, RATIONAL) else each.coefficient_bits for each in arguments]
        gaps.append(arb(2) ** -max([value.coefficient_bits, *lengths]))
        least = min(abs(enclose(term, bits)).lower() for term in monomials(value))
        finest = min(gap.lower() for gap in gaps)
        return bool(finest > 0 and ball.rad() * 2**_SPARE_BITS < least * finest**2)


def _is_kept_from_zero(value: Scalar) -> bool:
    """Whether the ranges of the atoms alone give a sign, as to `1 - P(z < 4000)`."""
    atoms = value.atoms if isinstance(value, RationalFunction) else ()
    return bool(sign(substitute(value, {atom: RationalFunction.of(Symbol("part", atom.range)) for atom in atoms})))
