"""The signs of a formula where some assumptions hold. Like `signs`, it is sound but not complete.

A linear assumption is built in by a change of variable: under `k <= n`, n becomes k plus a slack that is not negative.
"""

from collections.abc import Iterator, Sequence

from exactbayes.algebra.atoms import POSITIVE, PROBABILITY, Assumption, Atom, Range, Symbol
from exactbayes.algebra.elementary import UndefinedError, log
from exactbayes.algebra.rational_function import FormulaTooLongError, RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import (
    Scalar,
    calls_in,
    coefficients_of,
    divide,
    is_whole,
    line_in,
    substitute,
    symbols_of,
)
from exactbayes.algebra.signs import ABOVE, AT_LEAST, Signs, is_positive, possible_signs, sign, signs_of_product

# The proof branches at each assumption, and again at each count.
_MOST_BRANCHINGS = 3
_MOST_PROVED_TERMS = 200


def signs_given(value: Scalar, known: Sequence[Assumption], slacks: int = _MOST_BRANCHINGS) -> Signs:
    """The signs that a scalar may have where all that is `known` holds."""
    signs = possible_signs(value)
    if len(signs) == 1 or not isinstance(value, RationalFunction) or len(value.top) > _MOST_PROVED_TERMS:
        return signs
    known = [each for each in known if each.positive.symbols & value.symbols]
    signs &= _signs_by_cases(value, _MOST_BRANCHINGS)
    for part, rest in splits(value, known):
        if not {-1, 1} <= part | possible_signs(rest):
            signs &= {a or b for a in part for b in possible_signs(rest)}
    for place, each in enumerate(known[:_MOST_BRANCHINGS] if slacks else ()):
        for change in _with_slack(each):
            if len(signs) <= 1:
                return signs
            try:
                others = [(substitute(other.positive, change), other.strict) for other in known[place + 1 :]]
                left = [Assumption(form, strict) for form, strict in others if isinstance(form, RationalFunction)]
                signs &= signs_given(substitute(value, change), left, slacks - 1)
            except (UndefinedError, ZeroDivisionError, FormulaTooLongError):
                continue
    return signs


def is_implied(assumption: Assumption, known: Sequence[Assumption]) -> bool:
    return signs_given(assumption.positive, known) <= (ABOVE if assumption.strict else AT_LEAST)


def splits(value: Scalar, known: Sequence[Assumption]) -> Iterator[tuple[Signs, Scalar]]:
    """Ways to write a scalar, or its numerator, as a multiple of an assumption plus a rest: its signs, and the rest."""
    if not isinstance(value, RationalFunction):
        return
    for each in known:
        passing = ABOVE if each.strict else AT_LEAST
        atom = max(each.positive.atoms, key=lambda atom: atom.random)
        ours, theirs = (coefficients_of(side, atom).get(1) for side in (value.numerator, each.positive))
        if ours and theirs and is_positive(value.denominator) and (direction := sign(multiple := divide(ours, theirs))):
            yield signs_of_product(passing, [direction]), value.numerator - multiple * each.positive
        yield from ((signs_of_product(passing, [side]), value - side * each.positive) for side in (1, -1))


def _with_slack(assumption: Assumption) -> Iterator[dict[Symbol, Scalar]]:
    """Each symbol that an assumption is linear in, written through the amount by which the assumption holds."""
    form = assumption.positive
    for symbol in sorted(form.symbols):
        slope, intercept = line_in(form, symbol) or (None, 0)
        if isinstance(slope, RATIONAL):
            whole = is_whole(form)
            within = Range(int(assumption.strict), closed=True) if whole else Range(0, closed=not assumption.strict)
            ranges = [within]
            far = symbol.range.high if slope > 0 else symbol.range.low
            if far is not None and isinstance(most := slope * far + intercept, RATIONAL) and most > 0:
                ranges.append(Range(0, most, within.closed or symbol.range.closed))
            yield from ({symbol: divide(_stand_in(each, whole) - intercept, slope)} for each in ranges)


def _stand_in(within: Range, whole: bool = False) -> RationalFunction:
    return RationalFunction.of(Symbol("stand-in", within, whole=whole))


def _signs_by_cases(value: Scalar, depth: int) -> Signs:
    """With each count at its least value and above it in turn, which shows that `n (n - 1)` is not negative."""
    signs = possible_signs(_with_bounded_powers(value))
    counts = [(x, x.range.low) for x in sorted(symbols_of(value)) if x.whole and x.range.low is not None]
    if len(signs) == 1 or not depth or not counts:
        return signs
    # A stand-in sorts last, so each count has its turn.
    count, low = counts[0]
    try:
        cases = [substitute(value, {count: at}) for at in (low, _stand_in(Range(low + 1, closed=True), whole=True))]
    except (UndefinedError, ZeroDivisionError):
        return signs
    return signs & frozenset().union(*(_signs_by_cases(case, depth - 1) for case in cases))


def _with_bounded_powers(value: Scalar) -> Scalar:
    """A scalar with a stand-in for each power that is known to lie below 1, or above it."""
    images: dict[Atom, Scalar] = {}
    for call in calls_in(value, "exp", "power"):
        base, exponent = call.arguments[0], call.arguments[-1]
        if call.function.name == "exp" or is_positive(base):
            side = sign(exponent if call.function.name == "exp" else exponent * log(base))
            if side and call.symbols:
                images[call] = 1 + _stand_in(POSITIVE) if side > 0 else _stand_in(PROBABILITY)
    return substitute(value, images)
