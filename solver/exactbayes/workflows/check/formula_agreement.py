"""Compares an expected number, formula or density with the answer: to the digits typed, or else piece by piece."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from random import Random
from typing import Any

from flint import arb, fmpq

from exactbayes import limits
from exactbayes.algebra.atoms import EVERYWHERE, Symbol
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.piecewise import at_most, floor
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, UNSIGNED_NUMBER, Rational, bit_size, parse_number, whole_part
from exactbayes.algebra.scalars import SCALAR, Scalar, as_rational, divide, enclosures, substitute, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import InputError, LimitError, placed
from exactbayes.inference.lowering.sufficient_statistics import Statistic
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Const
from exactbayes.model.model import Model
from exactbayes.queries.number import Number
from exactbayes.queries.results import DensityResult
from exactbayes.workflows.check.bindings import Bindings, symbols_in, value_of
from exactbayes.workflows.check.cells import DensityVariable, Values, at, chosen, kinks, vanishes
from exactbayes.workflows.check.constant_equality import DoubtError, is_zero
from exactbayes.workflows.check.sympy_import import from_sympy

_NUMERAL = re.compile(rf"[-+−]?({UNSIGNED_NUMBER})")
_INFINITIES = {sign + word: side for sign, side in (("", 1), ("+", 1), ("-", -1)) for word in ("inf", "oo", "∞")}
_EXTRA_BITS = bits_for(3)
_ROUNDED_DENSITY_TOLERANCE = fmpq(1, 10**4)
_SAMPLE_SIZES = (1, 2, 3, 4, 11, 30)
_MOST_OPEN_DRAWS = 2
"""Up to this many draws stay symbols. More are given values, since their pieces would be too many."""

Formula = Callable[[Bindings], Scalar | None]
"""An expected formula's value, or None if it is outside the range of what it states."""


class FormulaComparer:
    """Compares formulas in the names of a model. `conditions` are what the answer needs of its symbols.

    A comparison that can be neither shown nor refuted passes, and the first leaves its reason in `doubt`.
    """

    def __init__(self, model: Model, conditions: Sequence[Any]) -> None:
        self.model = model
        self.conditions = conditions
        self.doubt: str | None = None

    def number(
        self, text: Text, answer: Number, converted: Callable[[Scalar], Scalar | None] = lambda same: same
    ) -> bool:
        """Whether a text states a number. It may state it in another spelling, such as an sd for a variance."""
        stated = _INFINITIES.get("".join(str(text).split()), 0)
        if stated or infinite_sign(answer.scalar):
            return stated == infinite_sign(answer.scalar)
        if ends := _rounds_from(text):
            low, high = (converted(end) for end in ends)
            if low is None or high is None or answer.is_symbolic:
                return False
            with placed(text.span), self._noting_doubt():
                return _lies_within(answer.scalar, *sorted([as_rational(low), as_rational(high)]))
            return True
        return self.formula(lambda bindings: converted(value_of(text, bindings)), answer.scalar)

    def formula(self, expected: Formula, answer: Scalar) -> bool:
        with self._noting_doubt():
            conditions = self._conditions(self._known([answer]))
            return self._agree(expected, answer, Bindings(self.model.names), conditions)
        return True

    def density(
        self, expected: Formula, answer: DensityResult, parameters: Sequence[Scalar], is_count: bool = False
    ) -> bool:
        """Whether a formula is the density inside its support. A family's `parameters` hold any sums over draws."""
        from sympy import Symbol as Letter

        known = self._known(parameters)
        bindings = Bindings(self.model.names)
        conditions = self._conditions(known)
        letters = answer.formula.xreplace({key: Letter("") for key in known}).free_symbols - {Letter("")}
        names = sorted(each.name for each in letters) or [answer.variable]
        for name in names:
            variable = self.model.variables.get(name)
            own = variable.symbol if variable else None
            whole = is_count or bool(own and own.whole)
            x = RationalFunction.of(DensityVariable(name, own.range if own else EVERYWHERE, whole=whole))
            known[Letter(name)] = x
            bindings = bindings.binding(name, Const(x))
            if answer.low and len(names) == 1:
                conditions.append(at_most(answer.low.scalar, x))
            if answer.high and len(names) == 1:
                conditions.append(at_most(x, answer.high.scalar))
        with self._noting_doubt():
            return self._agree(expected, from_sympy(answer.formula, known), bindings, conditions, not answer.is_exact)
        return True

    def _agree(
        self, expected: Formula, answer: Scalar, start: Bindings, conditions: list[Scalar], is_rounded: bool = False
    ) -> bool:
        statistics = [each for each in symbols_in([answer]) if isinstance(each, Statistic)]
        compared = False
        for bindings in _samples(start, statistics) if statistics else [start]:
            try:
                right = bindings.at(answer)
                needed = [bindings.at(each) for each in conditions]
                if 0 in needed:
                    continue
                written = expected(bindings)
            except (ZeroDivisionError, UndefinedError):
                continue
            if written is None or not _are_equal(written, right, needed, is_rounded):
                return False
            compared = True
        if not compared:
            raise DoubtError("no values of the symbols were found at which to compare them")
        if statistics and _bends_in_size(expected, answer, start, statistics):
            raise DoubtError("a formula changes with the number of draws, and not every number can be tried")
        return True

    def _known(self, values: Sequence[Scalar]) -> dict[Any, Scalar]:
        """The symbols of the model and of some scalars, by how SymPy writes them."""
        built = map(self.model.names.built, self.model.names.keys())
        constants = [each.value for each in built if type(each) is Const and isinstance(each.value, SCALAR)]
        if not (symbols := symbols_in([*values, *constants])):
            return {}
        import sympy

        return {symbol.written(sympy): RationalFunction.of(symbol) for symbol in symbols}

    def _conditions(self, known: dict[Any, Scalar]) -> list[Scalar]:
        found = []
        for condition in self.conditions:
            # One that cannot be read is on sums which the answer does not hold.
            with suppress(DoubtError):
                found.append(from_sympy(condition, known))
        return found

    @contextmanager
    def _noting_doubt(self) -> Iterator[None]:
        try:
            yield
        except DoubtError as error:
            self.doubt = self.doubt or str(error)


def _are_equal(written: Scalar, answer: Scalar, conditions: Sequence[Scalar], is_rounded: bool) -> bool:
    difference = written - answer
    if is_rounded:
        tolerance = _ROUNDED_DENSITY_TOLERANCE * answer
        return vanishes(difference, conditions, lambda values: _is_within(difference, tolerance, values))
    if simplify(difference) == 0:
        return True
    if not symbols_of(difference) and not any(map(symbols_of, conditions)):
        return is_zero(difference)
    return vanishes(difference, conditions, lambda values: is_zero(at(difference, values)))


def _is_within(difference: Scalar, tolerance: Scalar, values: Values) -> bool:
    error, allowed = at(difference, values), at(tolerance, values)
    return sign(allowed - error) != -1 and sign(allowed + error) != -1


def _samples(start: Bindings, statistics: Sequence[Statistic]) -> Iterator[Bindings]:
    """Samples of several sizes: a sum over `n` draws can be read only once `n` has a value."""
    random = Random(0)
    for size in _SAMPLE_SIZES:
        bindings = replace(start, values=dict.fromkeys(_sizes(statistics), size))
        draws = {}
        for statistic in statistics:
            slot = statistic.slot
            count = whole_part(as_rational(bindings.at(statistic.size)))
            draws[slot] = [_draw(slot, random, count <= _MOST_OPEN_DRAWS) for _ in range(count)]
        if all(draws.values()):
            yield bindings.with_draws(draws, statistics)


def _draw(slot: Symbol, random: Random, is_open: bool) -> Scalar:
    if is_open:
        return RationalFunction.of(Symbol(slot.name, slot.range, whole=slot.whole))
    value = chosen(random, slot.range, max(_SAMPLE_SIZES))
    return floor(value + fmpq(1, 2)) if slot.whole else value


def _sizes(statistics: Sequence[Statistic]) -> list[Symbol]:
    return symbols_in(each.size for each in statistics)


def _bends_in_size(expected: Formula, answer: Scalar, start: Bindings, statistics: Sequence[Statistic]) -> bool:
    """Whether either formula has a kink in the number of draws, past the numbers that are all tried."""
    sizes = _sizes(statistics)
    random = Random(0)
    draws = {each.slot: [_draw(each.slot, random, True) for _ in range(_MOST_OPEN_DRAWS)] for each in statistics}
    lengths = {size.name: _MOST_OPEN_DRAWS for size in sizes}
    try:
        written = expected(replace(start, lengths=lengths).with_draws(draws, statistics))
    except InputError:
        return True
    beyond = {size: RationalFunction.of(size) + _MOST_OPEN_DRAWS + 2 for size in sizes}
    forms = [form for each in (answer, written or 0) for form in kinks(each) if symbols_of(form) & set(sizes)]
    return any(sign(substitute(form, beyond)) is None for form in forms)


def _rounds_from(text: str) -> tuple[Rational, Rational] | None:
    """The least and greatest numbers that round to a decimal or percentage. None for any other text."""
    numeral = _NUMERAL.fullmatch(text)
    if not numeral or numeral[1].replace("_", "").isdigit():
        return None
    figures, tail = re.split(r"(?=[eE%]|$)", numeral[1], maxsplit=1)
    # One in the last place is the same numeral with every figure 0 but that one.
    unit = parse_number(re.sub(r"\d(?=\.?$)", "1", re.sub(r"\d", "0", figures)) + tail)
    middle, half = as_rational(parse_number(text)), divide(as_rational(unit), 2)
    return middle - half, middle + half


def _lies_within(value: Scalar, low: Rational, high: Rational) -> bool:
    """Whether a constant lies between two ends, or at one of them."""
    if isinstance(value, RATIONAL):
        return bool(low <= value <= high)
    middle, half = fmpq(low + high) / 2, fmpq(high - low) / 2
    typed_bits = min(bit_size(whole_part(middle / half)), bits_for(limits.DIGITS))
    for ball in enclosures(value - middle, typed_bits + _EXTRA_BITS):
        distance, reach = abs(ball), arb(half)
        if distance <= reach or distance > reach:
            return bool(distance <= reach)
    if not ball.rad() < reach:
        raise LimitError("this has more digits than could be established for the answer", cure="expect fewer digits")
    return is_zero(value - low) or is_zero(value - high)
