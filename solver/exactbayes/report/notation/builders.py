"""Constructors of the tree in `maths`. They add the brackets that are needed and never simplify.

Every operand may be anything that `maths` takes, so numbers and formulas mix freely:

    over(times(fmpq(1, 2), fmpq(3, 4)), fmpq(5, 8))                     (1/2 × 3/4)/(5/8)
    chance(related(name("H"), "=", "bowl 1"), given=[name("x")])        P(H = bowl 1 | x)
    times(power(name("theta"), 3), power(minus(1, name("theta")), 2))   θ³·(1 - θ)²
    big("∑", name("x[i]"), related(name("i"), "=", 1), name("n"))       ∑[i = 1..n] xᵢ

A `str` operand is always a user's text, shown upright as typed. A variable is made by `name`.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from flint import fmpq

from exactbayes.algebra.rationals import RATIONAL, Rational, fraction_text, magnitude, terminating_text
from exactbayes.queries.number import Number
from exactbayes.report.notation import maths as m
from exactbayes.report.notation.maths import Binding, Math

ELLIPSIS = m.Sign("…")
INFINITY = m.Sign("∞")

_EULER = m.Euler("e")
_ACCENTS = {"bar": "\u0304", "hat": "\u0302", None: ""}
_NAME = rf"({'|'.join(m.GREEK)}|[^\W\d_])(?:_?(bar|hat))?(?:_?([0-9]+)|_([^\W_]+))?"
_ELEMENT = r"(.+?)\[([\w ,+-]+)\]"
_LONGEST_TYPED_DECIMAL = 8
# A longer exponent is easier to read on the line, as exp(...).
_MOST_RAISED_OPERATIONS = 2

_SYMPY_CONSTANTS: dict[str, Math] = {
    "Pi": m.Letter("π"),
    "Exp1": _EULER,
    "EulerGamma": m.Letter("γ"),
    "Infinity": INFINITY,
    "NegativeInfinity": m.Row((m.Sign("-"), INFINITY), Binding.SUM),
    "BooleanTrue": m.Words("true"),
    "BooleanFalse": m.Words("false"),
}

FUNCTION_NAMES = {
    "gamma": "Γ",
    "uppergamma": "Γ",
    "lowergamma": "γ",
    "zeta": "ζ",
    "beta": "B",
    "DiracDelta": "δ",
    "log": "ln",
    "atan": "arctan",
    "choose": "C",
    "binomial": "C",
    "Max": "max",
    "Min": "min",
    "Mod": "mod",
}
"""The functions that are not shown under the name that they have in formulas or in SymPy."""


def maths(value: Any) -> Math:
    """The display of a rational, `Number`, scalar, `Kernel`, `Symbol`, SymPy expression, `str` or list of them.

    Only what is not rational imports SymPy. A `Number` with no exact form shows its decimal.
    """
    if isinstance(value, Math):
        return value
    if isinstance(value, str):
        return m.Words(value)
    if isinstance(value, RATIONAL):
        above, _, below = fraction_text(magnitude(value)).partition("/")
        size = m.Quotient(m.Digits(above), m.Digits(below)) if below else m.Digits(above)
        return negated(size) if value < 0 else size
    if isinstance(value, list | tuple):
        return matrix(value) if value and isinstance(value[0], list | tuple) else bracketed(listed(value), "[]")
    if isinstance(value, Number):
        if value.decimal is not None and not value.is_exact:
            return figures(value.decimal)
        return maths(value.scalar if value.is_rational else value.formula)
    from exactbayes.report.notation import sympy_forms

    formula = sympy_forms.expression(value)
    return with_exp(_from_sympy(formula)) if formula.has(sympy_forms.USERS_E) else _from_sympy(formula)


def with_exp(math: Math) -> Math:
    """The same with `exp(x)` for each power of Euler's number, for where the user has taken the letter e."""
    match math:
        case m.Scripted(m.Euler(), None, exponent) if exponent:
            return call("exp", with_exp(exponent))
        case m.Euler():
            return call("exp", 1)
    return m.with_parts(math, with_exp)


def name(text: str) -> Math:
    """A variable: `theta` is θ, `sigma0` is σ₀, `xbar` is x̄, `x[3]` is x₃, and `light-on` stays as it is."""
    if element := re.fullmatch(_ELEMENT, text):
        indices = [figures(part) if part.isdigit() else name(part) for part in re.split(r"\s*,\s*", element[2])]
        return subscript(name(element[1]), listed(indices))
    parts = re.fullmatch(_NAME, text)
    if not parts or unicodedata.east_asian_width(text[0]) == "W":
        return m.Letter(text) if text.isascii() and text.isidentifier() else m.Words(text)
    stem, accent, number, word = parts.groups()
    if accent == "hat" and text[1:] == accent and stem in "cCtTwW":
        return m.Letter(text)
    letter = m.Letter(m.GREEK.get(stem, stem), _ACCENTS[accent])
    return subscript(letter, m.Digits(number) if number else name(word)) if number or word else letter


def figures(text: str) -> Math:
    """Decimal text, such as `-0.25` or `1.5e-30`. The text `0e-40` is a bound, and is shown as one."""
    mantissa, _, exponent = text.partition("e")
    if exponent and mantissa == "0":
        return m.Row((m.Digits("0"), m.Sign("±"), power(10, int(exponent))), Binding.SUM)
    size: Math = m.Digits(mantissa.lstrip("-"))
    if exponent:
        size = times(size, power(10, int(exponent)))
    return negated(size) if text.startswith("-") else size


def as_typed(value: Rational) -> Math:
    """A rational as people write a given probability: 0.95 when its decimal is short, else 1/3."""
    text = terminating_text(value) if value.denominator < 10**_LONGEST_TYPED_DECIMAL else None
    return figures(text) if text and len(text) <= _LONGEST_TYPED_DECIMAL else maths(value)


def related(*parts: Any) -> Math:
    """Operands with relations between them: `related(0, "<", x, "≤", 1)`. The signs are = ≠ ≈ < ≤ > ≥ ∝ ∼ ∈ → ← ↔ ⊥."""
    return m.Row(tuple(m.Sign(part) if i % 2 else maths(part) for i, part in enumerate(parts)), Binding.RELATION)


def listed(items: Iterable[Any]) -> Math:
    """`a, b, c`."""
    return m.joined(map(maths, items), m.Sign(","))


def worded(*parts: Any) -> Math:
    """Parts side by side, with spaces only where the text has them: `worded(a, " or ", b)`."""
    return m.Row(tuple(map(maths, parts)), Binding.LIST)


def either(choices: Iterable[Any]) -> Math:
    """`a or b`."""
    return worded(*m.separated(choices, " or "))


def plus(*terms: Any) -> Math:
    """A sum. A negative term is subtracted."""
    items: list[Math] = []
    for term in (held(term, Binding.SUM) for term in terms):
        spread = term.items if isinstance(term, m.Row) and term.binding == Binding.SUM else (term,)
        items += spread if not items or spread[0] == m.Sign("-") else (m.Sign("+"), *spread)
    return m.Digits("0") if not items else items[0] if len(items) == 1 else m.Row(tuple(items), Binding.SUM)


def minus(left: Any, right: Any) -> Math:
    return plus(left, negated(right))


def negated(value: Any) -> Math:
    return m.Row((m.Sign("-"), held(value, Binding.PRODUCT)), Binding.SUM)


def times(*factors: Any) -> Math:
    """A product, with × before numbers, a dot beside words, and no sign elsewhere."""
    if len(factors) < 2:
        return maths(factors[0] if factors else 1)
    items: list[Math] = []
    for factor in (held(factor, Binding.PRODUCT) for factor in factors):
        if items:
            items[-1] = m.Fenced(items[-1]) if m.has_big_operator(items[-1]) else items[-1]
            items.append(m.Sign(_times_sign(items[-1], factor)))
        items.append(factor)
    return m.Row(tuple(items), Binding.PRODUCT)


def _times_sign(left: Math, right: Math) -> str:
    if isinstance(m.first_of(right), m.Digits | m.Quotient) or ELLIPSIS in (left, right):
        return "×"
    if m.is_numeric(left) and m.is_numeric(right) and not isinstance(m.first_of(right), m.Root):
        return "×"
    return "·" if m.starts_with_word(left) or m.starts_with_word(right) else m.JUXTAPOSED


def crossed(left: Any, right: Any) -> Math:
    """A product with × between its two sides, whatever they are."""
    return m.Row((held(left, Binding.PRODUCT), m.Sign("×"), held(right, Binding.PRODUCT)), Binding.PRODUCT)


def over(above: Any, below: Any) -> Math:
    return m.Quotient(maths(above), maths(below))


def power(base: Any, exponent: Any) -> Math:
    base = maths(base)
    if isinstance(base, m.Scripted) and base.above is None:
        return m.Scripted(base.base, base.below, maths(exponent))
    loose = isinstance(base, m.Quotient | m.Scripted | m.Root) or m.binding_of(base) < Binding.CALL
    return m.Scripted(m.Fenced(base) if loose else base, above=maths(exponent))


def repeated(factor: Math, count: Any) -> Math:
    """A power, with no exponent of 1."""
    return factor if count == 1 else power(factor, count)


def subscript(base: Any, index: Any) -> Math:
    base = maths(base)
    if isinstance(base, m.Scripted) and base.below is not None:
        return m.Scripted(base.base, listed([base.below, index]), base.above)
    return m.Scripted(base, below=maths(index))


def square_root(inside: Any) -> Math:
    return m.Root(maths(inside))


def bracketed(inside: Any, brackets: str = "()") -> Math:
    """`brackets` is a pair from ( ) [ ] { } | ⌊ ⌋ ⌈ ⌉."""
    return m.Fenced(maths(inside), brackets[0], brackets[1])


def call(function: Any, *arguments: Any, given: Sequence[Any] = ()) -> Math:
    """`Beta(2, 3)` for `call("Beta", 2, 3)`, and `p(x | θ)` for `call(name("p"), x, given=[theta])`."""
    return m.Row((maths(function), m.Fenced(conditioned(listed(arguments), given))), Binding.CALL)


def conditioned(subject: Any, given: Sequence[Any]) -> Math:
    """`θ | x, y`, or just the subject if nothing is given."""
    return m.Row((maths(subject), m.Sign("|"), listed(given)), Binding.LIST) if given else maths(subject)


def chance(*events: Any, given: Sequence[Any] = ()) -> Math:
    """`P(A, B | C)`."""
    return call(m.Letter("P"), *events, given=given)


def big(sign: str, body: Any, below: Any = None, above: Any = None) -> Math:
    """A sum "∑", product "∏" or integral "∫" of `body`, with any limits. See also `integral`."""
    limits = [None if limit is None else maths(limit) for limit in (below, above)]
    return m.Row((m.Scripted(m.Sign(sign), *limits), held(body, Binding.PRODUCT)), Binding.PRODUCT)


def over_range(body: Any, variable: Any, low: Any, high: Any, *, is_real: bool) -> Math:
    """The integral over a real variable, or else the sum over a whole one. An end of None is infinite."""
    low, high = negated(INFINITY) if low is None else low, INFINITY if high is None else high
    return integral(body, variable, low, high) if is_real else big("∑", body, related(variable, "=", low), high)


def integral(body: Any, variables: Any, low: Any = None, high: Any = None) -> Math:
    """The integral over one variable, or over a list of them."""
    ends: list[Math] = []
    for each in map(maths, variables if isinstance(variables, list) else [variables]):
        ends += [m.Words(" "), each] if each == ELLIPSIS else [m.Words(" d"), _after_d(each)]
    return big("∫", m.Row((held(body, Binding.PRODUCT), *ends), Binding.PRODUCT), low, high)


def derivative(body: Any, variable: Any) -> Math:
    operator = m.Quotient(m.Words("d"), m.Row((m.Words("d"), _after_d(maths(variable))), Binding.CALL))
    return m.Row((operator, m.Words(" "), maths(body)), Binding.PRODUCT)


def cases(*branches: tuple[Any, Any]) -> Math:
    """Pairs of a value and its condition. A condition of None is "otherwise"."""
    rows = [(maths(value), m.Words("otherwise") if test is None else worded("if ", test)) for value, test in branches]
    return m.Array(tuple(rows), is_cases=True)


def matrix(rows: Iterable[Iterable[Any]]) -> Math:
    return m.Array(tuple(tuple(map(maths, row)) for row in rows))


def held(value: Any, binding: Binding) -> Math:
    """An operand, in brackets if it binds more loosely than its operator."""
    math = maths(value)
    return m.Fenced(math) if m.binding_of(math) < binding or (binding > Binding.SUM and m.is_negative(math)) else math


def _after_d(variable: Math) -> Math:
    """`d(rate)`, since a word would run into the d."""
    return m.Fenced(variable) if m.starts_with_word(variable) else variable


def _from_sympy(formula: Any) -> Math:
    from exactbayes.report.notation import sympy_forms

    kind = type(formula).__name__
    if formula.is_Rational:
        return maths(fmpq(formula.p, formula.q))
    if formula.is_Float:
        return figures(str(formula).replace(".e", "e").removesuffix("."))
    if kind in _SYMPY_CONSTANTS:
        return _SYMPY_CONSTANTS[kind]
    if kind == "Indexed":
        return subscript(name(formula.base.name), listed(formula.indices))
    if formula.is_Symbol:
        return name(formula.name)
    if formula.is_Add:
        terms, denominator = sympy_forms.as_sum(formula)
        return over(plus(*terms), denominator) if denominator > 1 else plus(*terms)
    if formula.is_Mul or formula.is_Pow:
        is_minus, above, below = sympy_forms.as_quotient(formula)
        product = over(_powers(above), _powers(below)) if below else _powers(above)
        return negated(product) if is_minus else product
    if formula.is_Relational:
        return related(*sympy_forms.as_relation(formula))
    return _application(kind, formula.args)


def _powers(pairs: Iterable[tuple[Any, Any]]) -> Math:
    """The product of SymPy bases to their exponents."""
    factors = []
    for base, exponent in pairs:
        if exponent == 1:
            factors.append(base)
        else:
            factors.append(square_root(base) if 2 * exponent == 1 else power(base, exponent))
    return times(*factors)


def _application(kind: str, arguments: Sequence[Any]) -> Math:
    """A SymPy function or operator, by the name of its class."""
    from exactbayes.report.notation.sympy_forms import BRACKETS

    match kind, arguments:
        case "Piecewise", _:
            return cases(
                *((value, None if type(test).__name__ == "BooleanTrue" else test) for value, test in arguments)
            )
        case "Integral", (body, *limits):
            for limit in limits:
                body = integral(body, *limit)
            return maths(body)
        case "Sum" | "Product", (body, *limits):
            for index, low, high in limits:
                body = big("∑" if kind == "Sum" else "∏", body, related(index, "=", low), high)
            return maths(body)
        case "And" | "Or", _:
            parts = (bracketed(each) if type(each).__name__ in ("And", "Or") else maths(each) for each in arguments)
            return m.joined(parts, m.Words(f" {kind.lower()} "))
        case _, (inside,) if kind in BRACKETS:
            return bracketed(inside, BRACKETS[kind])
        case "exp", (exponent,) if exponent.count_ops() <= _MOST_RAISED_OPERATIONS:
            return power(_EULER, exponent)
        case "polygamma", (0, x):
            return call(m.Letter("ψ"), x)
        case "betainc_regularized", (a, b, 0, x):
            return call(subscript(m.Letter("I"), x), a, b)
    return call(FUNCTION_NAMES.get(kind, kind), *arguments)
