"""Kernels as mathematics, with or without their constant factors."""

from typing import NamedTuple

from exactbayes.algebra.elementary import E
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, divide, is_random, powers_of, product, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.inference.derivation.density_shapes import without_constants
from exactbayes.report.explain.model_notation import constant
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.number_format import LONGEST_FORMULA, formula, length
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math, Quotient


def written(cell: Cell, names: Names) -> Math | None:
    """A kernel with the bounds that all its terms share after it, or None if it is too long to read."""
    kernel = Kernel.of(cell).without_markers()
    if not kernel.symbols.isdisjoint(names.stand_ins):
        kernel = kernel.substitute(names.stand_ins)
    shared = kernel.shared_bounds
    inside = _with_squares(kernel.without(bounds=shared))
    tests = []
    for form, (low, high, low_closed, high_closed) in shared:
        subject = formula(form) or n.ELLIPSIS
        if low is None or high is None:
            sign = ("≤" if high_closed else "<") if low is None else "≥" if low_closed else ">"
            tests.append(n.related(subject, sign, high if low is None else low))
        elif low == high:
            tests.append(n.related(subject, "=", low))
        else:
            tests.append(n.related(low, "≤" if low_closed else "<", subject, "≤" if high_closed else "<", high))
    if inside is None or len(tests) > 4:
        return None
    return n.worded(inside, "  for ", n.listed(tests)) if tests else inside


def shape(kernel: Kernel | None, names: Names) -> Math | None:
    """A kernel up to a constant."""
    return None if kernel is None else written(without_constants(kernel), names)


def _with_squares(kernel: Kernel) -> Math | None:
    """A kernel with the square completed in each quadratic, so that its centre and its spread can be read off."""
    if len(kernel.terms) != 1:
        return formula(kernel)
    [term] = kernel.terms
    squared = {each: found for each in term.powers if (found := _power_of_a_square(*each))}
    if not squared:
        return formula(kernel)
    if (rest := formula(kernel.without(powers=squared))) is None:
        return formula(kernel)
    above, below = (rest.above, rest.below) if isinstance(rest, Quotient) else (rest, None)
    whole = n.times(*([] if above == n.maths(1) else [above]), *squared.values())
    if length(whole) > LONGEST_FORMULA:
        return formula(kernel)
    return n.over(whole, below) if below else whole


def _power_of_a_square(base: Scalar, exponent: Scalar) -> Math | None:
    if base != E:
        square = None if exponent in (1, -1) else _completed(base)
        return n.power(square.written(), exponent) if square else None
    if not isinstance(exponent, RationalFunction):
        return None
    # An unknown variance or precision stays outside, as in exp(-τ(n(μ - x̄)² + S)/2).
    outside = [(each, power) for each, power in exponent.factors()[1] if is_random(each) and each.atom]
    above, below = (product([base ** abs(power) for base, power in outside if power * side > 0]) for side in (1, -1))
    if (square := _completed(divide(-2 * exponent * below, above))) is None:
        return None
    if outside or square.rest != 0:
        top = square.written() if above == 1 else n.times(above, square.written())
        return n.call("exp", n.negated(n.over(top, 2 * below)))
    spread = _number(divide(2, square.scale))
    if isinstance(spread, Quotient):
        return n.call("exp", n.negated(n.over(n.times(spread.below, square.square), spread.above)))
    return n.call("exp", n.negated(square.square if square.scale == 2 else n.over(square.square, spread)))


class _Square(NamedTuple):
    """A quadratic as `scale` times the `square` of a variable less its centre, plus a `rest`."""

    scale: Scalar
    square: Math
    rest: Scalar

    def written(self) -> Math:
        term = self.square if self.scale == 1 else n.times(_number(self.scale), self.square)
        return term if self.rest == 0 else n.plus(term, _number(self.rest))


def _completed(value: Scalar) -> _Square | None:
    """None unless the value is a quadratic in one variable, whose centre is not 0."""
    variables = [each for each in symbols_of(value) if each.random]
    terms = powers_of(value, variables[0]) if len(variables) == 1 else None
    if terms is None or set(terms) - {0} != {1, 2}:
        return None
    centre = divide(-terms[1], 2 * terms[2])
    offset = n.plus(variables[0], _number(-centre)) if sign(centre) == -1 else n.minus(variables[0], _number(centre))
    return _Square(terms[2], n.power(offset, 2), terms.get(0, 0) - terms[2] * centre * centre)


def _number(value: Scalar) -> Math:
    return n.as_typed(value) if isinstance(value, RATIONAL) else constant(value)
