"""The greatest of some scalars, with every tie. Balls rule most out, and the sign prover compares the rest."""

from collections.abc import Sequence
from functools import reduce

from flint import arb

from exactbayes.algebra.approximate import Boxed, all_atoms, has_value
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.piecewise import maximum
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_rational, enclose, settled, substitute
from exactbayes.algebra.signs import is_nonnegative, sign
from exactbayes.algebra.simplify import simplify

_SCREENING_BITS = 24


def argmax(values: Sequence[Scalar]) -> list[int]:
    """The places of the greatest values. There are none if they depend on symbols, or cannot be proved."""
    if all(isinstance(each, RATIONAL) for each in values):
        largest = max(values, key=as_rational)
        return [place for place, each in enumerate(values) if each == largest]
    places = contenders(values)
    if len(places) == 1:
        return places
    rivals = [_in_closed_form(values[place]) for place in places]
    # The greatest is one of the rivals, so that it is seen to equal itself.
    top = reduce(lambda kept, other: other if is_nonnegative(other - kept) else kept, rivals)
    gaps = [sign(simplify(top - each)) for each in rivals]
    return [place for place, gap in zip(places, gaps, strict=True) if gap == 0] if set(gaps) <= {0, 1} else []


def greatest_of(values: Sequence[Scalar]) -> tuple[Scalar, list[int]]:
    """The greatest value and its `argmax`. Where that is empty, the value is a formula with `max`."""
    places = argmax(values)
    return values[places[0]] if places else reduce(maximum, [values[place] for place in contenders(values)]), places


def contenders(values: Sequence[Scalar]) -> list[int]:
    """The places of the values that a first look cannot tell from the greatest."""
    if all(map(has_value, values)):
        return highest_balls([enclose(each, _SCREENING_BITS) for each in values])
    rank = max(map(infinite_sign, values))
    return [place for place, each in enumerate(values) if infinite_sign(each) == rank]


def highest_balls(balls: Sequence[arb]) -> list[int]:
    """The places of the balls that lie wholly below no other."""
    floor = max((ball.lower() for ball in balls if ball.is_finite()), default=0)
    return [place for place, ball in enumerate(balls) if not ball < floor]


def _in_closed_form(value: Scalar) -> Scalar:
    """A value with the closed form of each ball that has one, since balls never show a tie."""
    boxes = [atom for atom in all_atoms(settled(value)) if isinstance(atom, Boxed)]
    forms = {box: box.number.closed_form() for box in boxes if box.number.closed_form}
    return substitute(settled(value), forms) if forms else value
