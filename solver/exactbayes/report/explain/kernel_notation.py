"""Kernels as mathematics, with or without their constant factors."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.elementary import E
from exactbayes.algebra.kernel import Cell, Kernel, Term
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import AnyAtom, Scalar, divide, is_random, powers_of, product, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.inference.derivation.density_shapes import without_constants
from exactbayes.numerics.evaluators.data_rows import LogLikelihood, log_likelihoods_in, row_kernel
from exactbayes.report.explain.abridging import LONGEST_FORMULA, MOST_CASES
from exactbayes.report.explain.model_notation import typed
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.number_format import formula, length
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math, Quotient, with_parts


def written(cell: Cell, names: Names) -> Math | None:
    """A kernel with the bounds that all its terms share after it, or None if it is too long to read."""
    kernel = Kernel.of(cell).without_markers()
    if not kernel.symbols.isdisjoint(names.stand_ins):
        kernel = kernel.substitute(names.stand_ins)
    shared = kernel.shared_bounds
    inside = _with_sums(kernel.without(bounds=shared), names)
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
    if inside is None or len(tests) > MOST_CASES:
        return None
    return n.worded(inside, "  for ", n.listed(tests)) if tests else inside


def shape(kernel: Kernel | None, names: Names) -> Math | None:
    """A kernel up to a constant."""
    return None if kernel is None else written(without_constants(kernel), names)


def normal_shape(squares: Math, variance: Scalar) -> Math:
    return n.call("exp", n.negated(n.over(squares, 2 * variance)))


def _with_sums(kernel: Kernel, names: Names) -> Math | None:
    """A kernel with each log-likelihood of many rows as the sum that it is."""
    sums = {call: _row_sum(call, names) for call in log_likelihoods_in(kernel)}
    return _with_stand_ins(kernel, sums, _with_squares) if sums else _with_squares(kernel)


def _row_sum(call: Call, names: Names) -> Math:
    function, i = call.function, names.unused("i")
    assert isinstance(function, LogLikelihood)
    slots, data = function.rows.slots, n.subscript(names.word("data"), i)
    cells = {slot: n.subscript(data, place) if slots[1:] else data for place, slot in enumerate(slots, 1)}
    term = _with_stand_ins(row_kernel(call), cells, _logarithm) or n.ELLIPSIS
    return n.big("∑", term, n.related(i, "=", 1), sum(function.rows.counts))


def _logarithm(kernel: Kernel) -> Math | None:
    match list(kernel.terms.items()):
        case [(Term([(base, exponent)]), 1)] if base == E:
            return formula(exponent)
    inside = formula(kernel)
    return inside and n.call("ln", inside)


def _with_stand_ins(
    kernel: Kernel, formulas: Mapping[AnyAtom, Math], write: Callable[[Kernel], Math | None]
) -> Math | None:
    """A kernel as it is written when some of its atoms are shown as other formulas."""
    symbols = {atom: Symbol(f"#{place}", atom.range, random=True) for place, atom in enumerate(formulas)}
    shown = {n.name(symbols[atom].name): math for atom, math in formulas.items()}

    def restored(math: Math) -> Math:
        return shown.get(math) or with_parts(math, restored)

    plain = write(kernel.substitute({atom: RationalFunction.of(symbol) for atom, symbol in symbols.items()}))
    return plain and restored(plain)


def _with_squares(kernel: Kernel) -> Math | None:
    """A kernel with the square completed in each quadratic, so that its centre and its spread can be read off."""
    if len(kernel.terms) != 1:
        return formula(kernel)
    [(term, coefficient)] = kernel.terms.items()
    if coefficient == -1 and not term.bounds and not term.deltas:
        return formula(kernel.scalar())  # This turns a factor round, as in n(n - 1).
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
    above = product([base**power for base, power in outside if power > 0])
    below = product([base**-power for base, power in outside if power < 0])
    if (square := _completed(divide(-2 * exponent * below, above))) is None:
        return None
    if outside or square.rest != 0:
        top = square.written() if above == 1 else n.times(above, square.written())
        return normal_shape(top, below)
    spread = typed(divide(2, square.scale))
    if isinstance(spread, Quotient):
        return n.call("exp", n.negated(n.over(n.times(spread.below, square.square), spread.above)))
    return n.call("exp", n.negated(square.square if square.scale == 2 else n.over(square.square, spread)))


class _Square(NamedTuple):
    """A quadratic as `scale` times the `square` of a variable less its centre, plus a `rest`."""

    scale: Scalar
    square: Math
    rest: Scalar

    def written(self) -> Math:
        term = self.square if self.scale == 1 else n.times(typed(self.scale), self.square)
        return term if self.rest == 0 else n.plus(term, typed(self.rest))


def _completed(value: Scalar) -> _Square | None:
    """None unless the value is a quadratic in one variable, whose centre is not 0."""
    variables = [each for each in symbols_of(value) if each.random]
    terms = powers_of(value, variables[0]) if len(variables) == 1 else None
    if terms is None or set(terms) - {0} != {1, 2}:
        return None
    centre = divide(-terms[1], 2 * terms[2])
    offset = n.plus(variables[0], typed(-centre)) if sign(centre) == -1 else n.minus(variables[0], typed(centre))
    return _Square(terms[2], n.power(offset, 2), terms.get(0, 0) - terms[2] * centre * centre)
