"""Scalars and kernels as SymPy expressions, in the form that a textbook would print.

Importing this imports SymPy, so it is imported only where a formula is to be shown.
"""

import builtins
import keyword
from collections.abc import Sequence
from functools import cache
from math import lcm

import sympy
from flint import fmpq
from sympy.printing.str import StrPrinter

from exactbayes.algebra.approximate import Approximate, Boxed
from exactbayes.algebra.atoms import Assumption, Atom, Call, Symbol
from exactbayes.algebra.decimals import decimal_text, proved_ball
from exactbayes.algebra.elementary import EXPANDED_POWER, E
from exactbayes.algebra.kernel import Kernel, Power, Term
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, bit_size, fraction_text
from exactbayes.algebra.scalars import (
    Scalar,
    call_of,
    calls_in,
    coefficients_of,
    constant_term,
    divide,
    is_whole,
    linear_form,
    monomials,
    product,
)
from exactbayes.algebra.signs import sign

# Factoring and regrouping pay only on what a person could read.
_MOST_FACTORED_TERMS = 300
_MOST_REGROUPED_TERMS = 40
_MOST_MERGED_LOG_BITS = 256
_MOST_FACTORISED_BITS = 1_000


class LongBase(sympy.UnevaluatedExpr):
    """The base of a power, kept as it is because it holds a long number, which SymPy would try to factorise."""

    is_commutative = True

    def _eval_evalf(self, bits: int) -> sympy.Expr:
        return self.args[0]._evalf(bits)


def to_sympy(value: Scalar | Kernel, digits: int = 6) -> sympy.Expr:
    """The formula of a scalar or kernel. A part with no closed form becomes a decimal of `digits` digits."""
    if isinstance(value, RATIONAL):
        return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))
    if isinstance(value, Approximate):
        return sympy.Float(decimal_text(proved_ball(value, digits), digits), digits)
    if isinstance(value, Kernel):
        return sympy.Add(*(_term(term, coefficient, digits) for term, coefficient in value.terms.items()))
    if value.atom:
        return _atom(value.atom, digits)
    if max(len(value.top), len(value.bottom)) > _MOST_FACTORED_TERMS:
        return _expanded(value.numerator, digits) / _expanded(value.denominator, digits)
    if len(value.bottom) == 1 and not value.symbols and calls_in(value, "root"):
        below = _expanded(value.denominator, digits)
        return sympy.Add(*(term / below for term in sympy.Add.make_args(_expanded(value.numerator, digits))))
    if (complement := _as_complement(value, digits)) is not None:
        return complement
    constant, factors = value.factors()
    parts = []
    for factor, power in factors:
        turned = _is_better_turned(factor)
        constant *= -1 if turned and power % 2 else 1
        parts.append(_polynomial(-factor if turned else factor, digits) ** power)
    if len(factors) == 1 and factors[0][1] == 1 and not factors[0][0].atom and (constant < 0 or constant_term(value)):
        return _polynomial(value, digits)
    return _product(to_sympy(constant), parts)


def relation(assumption: Assumption) -> sympy.Rel:
    """An assumption as an inequality, with a positive side on the left, such as `a > 2`, or as an inequation.

    A bound on a whole number is closed, as in `n >= 3`.
    """
    value, kinds = assumption.positive, (sympy.Gt, sympy.Lt) if assumption.strict else (sympy.Ge, sympy.Le)
    if assumption.strict and (call := call_of(value, "abs")) and isinstance(call.arguments[0], RationalFunction):
        value, kinds = call.arguments[0], (sympy.Ne, sympy.Ne)
    elif is_whole(value):
        closed = value - int(assumption.strict)
        # `n > k` reads better than `n >= k + 1`.
        is_bare = len(value.atoms) > 1 and constant_term(closed) == -1
        value, kinds = (closed + 1, (sympy.Gt, sympy.Lt)) if is_bare else (closed, (sympy.Ge, sympy.Le))
    left = sum(term for term, c in zip(monomials(value), value.top.coeffs(), strict=True) if c > 0)
    left, right = (left, left - value) if value.bottom.is_one() else (value, 0)
    if isinstance(left, RATIONAL):
        return kinds[1](to_sympy(right), to_sympy(left), evaluate=False)
    return kinds[0](to_sympy(left), to_sympy(right), evaluate=False)


def formula_text(expression: sympy.Basic) -> str:
    """Text that SymPy reads back as the same expression, with numbers of any length."""
    return str(_Printer().doprint(expression))


def terms_in_order(total: sympy.Add) -> list[sympy.Expr]:
    """The terms of a sum as people write them: `1 - p*s`, never `-p*s + 1`."""
    terms: list[sympy.Expr] = total.as_ordered_terms() if len(total.args) <= _MOST_FACTORED_TERMS else list(total.args)
    if terms[-1] == 1 and all(map(_is_exponential, terms[:-1])):
        return [terms[-1], *terms[:-1]]
    return sorted(terms, key=_is_subtracted) if _is_subtracted(terms[0]) else terms


def over_one_denominator(total: sympy.Add) -> tuple[sympy.Expr, int]:
    """`n + 1` and 2 for `n/2 + 1/2`. A sum with a term that is no fraction comes back over 1."""
    coefficients = [term.as_coeff_Mul(rational=True) for term in total.args]
    if any(coefficient.q == 1 for coefficient, _ in coefficients):
        return total, 1
    below = lcm(*(coefficient.q for coefficient, _ in coefficients))
    return sympy.Add(*(_product(coefficient * below, [rest]) for coefficient, rest in coefficients)), below


def factors_in_order(formula: sympy.Expr) -> tuple[sympy.Rational, list[sympy.Expr]]:
    """The rational factor of a product, and the others: constants, symbols, brackets and then functions."""
    factors = sympy.Mul.make_args(formula)
    constant = sympy.Mul(*(factor for factor in factors if factor.is_Rational))
    return constant, sorted((factor for factor in factors if not factor.is_Rational), key=_place_in_product)


def _is_subtracted(term: sympy.Expr) -> bool:
    return bool(term.as_coeff_Mul()[0] < 0)


def _is_exponential(term: sympy.Expr) -> bool:
    power = term.as_coeff_Mul()[1]
    return isinstance(power, sympy.exp) or bool(power.is_Pow and not power.exp.is_Number)


def _place_in_product(factor: sympy.Expr) -> tuple[int, object]:
    base = factor.base if factor.is_Pow else factor
    rank = 0 if factor.is_Float else 4 if base.is_Function else 3 if base.is_Add else 1 if factor.is_number else 2
    return rank, base.sort_key()


class _Printer(StrPrinter):
    """SymPy's printer, with terms in a textbook's order and every name in a form that can be read back."""

    # Without this, an indexed symbol would print itself, in a form that SymPy cannot read.
    printmethod = None

    def _as_ordered_terms(self, total: sympy.Add, order: str | None = None) -> list[sympy.Expr]:
        return terms_in_order(total)

    def _print_Add(self, total: sympy.Add, order: str | None = None) -> str:  # noqa: N802
        above, below = over_one_denominator(total)
        return f"({self._print(above)})/{fraction_text(below)}" if below > 1 else str(super()._print_Add(total))

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:  # noqa: N802
        plain = symbol.name.isidentifier() and symbol.name not in _reserved_names()
        return str(symbol.name) if plain else f"Symbol({symbol.name!r})"

    def _print_Rational(self, number: sympy.Rational) -> str:  # noqa: N802
        return fraction_text(fmpq(number.p, number.q))

    _print_Integer = _print_Rational  # noqa: N815

    def _print_IndexedBase(self, base: sympy.IndexedBase) -> str:  # noqa: N802
        return f"IndexedBase({base.name!r})"

    def _print_Indexed(self, element: sympy.Indexed) -> str:  # noqa: N802
        return f"{self._print(element.base)}[{self.stringify(element.indices, ', ')}]"

    def _print_LongBase(self, base: LongBase) -> str:  # noqa: N802
        return f"({self._print(base.args[0])})"

    def _print_Exp1(self, _: sympy.Expr) -> str:  # noqa: N802
        return "exp(1)"


@cache
def _reserved_names() -> frozenset[str]:
    return frozenset([*sympy.__all__, *keyword.kwlist, *dir(builtins)])


def _atom(atom: Atom, digits: int) -> sympy.Expr:
    if isinstance(atom, Call):
        arguments = [to_sympy(argument, digits) for argument in atom.arguments]
        if atom.function.name in ("root", "power"):
            arguments[0] = _as_base(arguments[0])
        return atom.function.sympy(sympy, *arguments)
    if isinstance(atom, Boxed):
        return to_sympy(atom.number, digits)
    return atom.written(sympy) if isinstance(atom, Symbol) else sympy.Symbol("constant")


def _as_base(base: sympy.Expr) -> sympy.Expr:
    sizes = (max(abs(number.p), number.q).bit_length() for number in base.atoms(sympy.Rational))
    return LongBase(base) if max(sizes, default=0) > _MOST_FACTORISED_BITS else base


def _power(base: Scalar, exponent: Scalar, digits: int) -> sympy.Expr:
    raised = to_sympy(exponent, digits)
    if base == E:
        return sympy.exp(raised)
    return (to_sympy(base, digits) if raised.is_Integer else _as_base(to_sympy(base, digits))) ** raised


def _product(constant: sympy.Expr, parts: list[sympy.Expr]) -> sympy.Expr:
    """SymPy would multiply `2*(1 - t)` out, and leave `exp(a)*exp(b)` apart."""
    rest = sympy.Mul(*parts)
    if any(not part.as_base_exp()[1].is_Number for part in parts):
        rest = sympy.powsimp(rest, combine="exp")
    return sympy.Mul(constant, rest, evaluate=False) if rest.is_Add and abs(constant) != 1 else constant * rest


def _term(term: Term, coefficient: Scalar, digits: int) -> sympy.Expr:
    parts = [_power(base, exponent, digits) for base, exponent in _with_primes_merged(term.powers)]
    constant, rest = to_sympy(coefficient, digits).as_coeff_Mul()
    value = _product(constant, [rest, *parts])
    tests = inequalities(term, digits)
    return sympy.Piecewise((value, sympy.And(*tests)), (0, True)) if tests else value


def inequalities(term: Term, digits: int) -> list[sympy.Rel]:
    """The bounds of a term."""
    tests = []
    for form, (low, high, low_closed, high_closed) in term.bounds:
        formula = to_sympy(form, digits)
        tests += [] if low is None else [(sympy.Ge if low_closed else sympy.Gt)(formula, to_sympy(low))]
        tests += [] if high is None else [(sympy.Le if high_closed else sympy.Lt)(formula, to_sympy(high))]
    return tests


def _with_primes_merged(powers: Sequence[Power]) -> list[Power]:
    """`(99/100)^n` for the powers of 2, 3, 5 and 11 that make it up."""
    others = []
    bases: dict[Scalar, Scalar] = {}
    for base, exponent in powers:
        if isinstance(base, int) and base > 0 and isinstance(exponent, RationalFunction):
            lead = exponent.top.leading_coefficient()
            if lead.denominator == 1 and abs(lead) <= EXPANDED_POWER:
                bases[exponent / lead] = bases.get(exponent / lead, 1) * fmpq(base) ** int(lead)
                continue
        others.append((base, exponent))
    return [*((base, exponent) for exponent, base in bases.items()), *others]


def _is_better_turned(factor: RationalFunction) -> bool:
    """Whether `1 - p` reads better than `p - 1`."""
    return sign(factor) == -1 if sign(factor) else sum(1 if c < 0 else -1 for c in factor.top.coeffs()) > 0


def _expanded(polynomial: Scalar, digits: int) -> sympy.Expr:
    if not isinstance(polynomial, RationalFunction):
        return to_sympy(polynomial)
    written = {atom: _atom(atom, digits) for atom in polynomial.atoms}
    return sympy.Add(
        *(sympy.Mul(to_sympy(c), *(written[atom] ** n for atom, n in atoms)) for c, atoms in polynomial.terms())
    )


def _polynomial(polynomial: RationalFunction, digits: int) -> sympy.Expr:
    """A sum, with its logarithms merged, and grouped by `p` and `1 - p` where that leaves no minus sign."""
    if (complement := _as_complement(polynomial, digits)) is not None:
        return complement
    logs = [call for call in calls_in(polynomial, "log") if not call.symbols]
    if len(logs) > 1 and (merged := _with_merged_logs(polynomial, logs, digits)) is not None:
        return merged
    if len(polynomial.top) <= _MOST_REGROUPED_TERMS and len(polynomial.atoms) > 1 and min(polynomial.top.coeffs()) < 0:
        for atom, degree in zip(polynomial.atoms, polynomial.top.degrees(), strict=True):
            if isinstance(atom, Symbol) and atom.range[:2] == (0, 1) and degree == 1:
                line = coefficients_of(polynomial, atom)
                absent, present = line.get(0, 0), line.get(0, 0) + line[1]
                if absent and present and _minus_signs(absent) + _minus_signs(present) < _minus_signs(polynomial):
                    chance = _atom(atom, digits)
                    sides = [(chance, to_sympy(present, digits)), (1 - chance, to_sympy(absent, digits))]
                    return sympy.Add(
                        *(_product(c, [side, rest]) for side, value in sides for c, rest in [value.as_coeff_Mul()])
                    )
    return _expanded(polynomial, digits)


def _as_complement(value: RationalFunction, digits: int) -> sympy.Expr | None:
    """`1 - (1 - p)*(1 - q)`, the chance that not every cause fails."""
    if not value.bottom.is_one() or len(value.atoms) < 2 or any(atom.range[:2] != (0, 1) for atom in value.atoms):
        return None
    # Were both to split, each would be written as the other's complement.
    if _sums_multiplied(1 - value) < 2 or _sums_multiplied(value) > 1:
        return None
    constant, rest = to_sympy(1 - value, digits).as_coeff_Mul()
    return 1 + _product(-constant, [rest])


def _sums_multiplied(polynomial: RationalFunction) -> int:
    return sum(power for factor, power in polynomial.factors()[1] if not factor.atom)


def _minus_signs(polynomial: Scalar) -> int:
    if isinstance(polynomial, RationalFunction):
        return sum(coefficient < 0 for coefficient in polynomial.top.coeffs())
    return int(sign(polynomial) == -1)


def _with_merged_logs(polynomial: RationalFunction, logs: list[Call], digits: int) -> sympy.Expr | None:
    """`3 + log(30)` for `3 + log(2) + log(3) + log(5)`."""
    if (form := linear_form(polynomial, logs)) is None:
        return None
    weights, rest = form
    unit = next(iter(weights.values()))
    pairs = [(call.arguments[0], divide(weight, unit)) for call, weight in weights.items()]
    shares = [(base, share) for base, share in pairs if isinstance(base, RATIONAL) and isinstance(share, RATIONAL)]
    if len(shares) < len(pairs):
        return None
    scale = sympy.ilcm(1, *(int(share.denominator) for _, share in shares)) * (-1 if sign(unit) == -1 else 1)
    if sum(abs(share * scale) * bit_size(base) for base, share in shares) > _MOST_MERGED_LOG_BITS:
        return None
    inside = product([fmpq(base) ** int(share * scale) for base, share in shares])
    return to_sympy(rest, digits) + to_sympy(divide(unit, scale), digits) * sympy.log(to_sympy(inside), evaluate=False)
