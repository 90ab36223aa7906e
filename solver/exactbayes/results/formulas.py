"""SymPy expressions as mathematics for display. Importing this imports SymPy."""

from typing import Any

import sympy
from flint import fmpq

from exactbayes.algebra.atoms import Unknown
from exactbayes.algebra.symbolic import factors_in_order, terms_in_order, to_sympy
from exactbayes.results import notation as n
from exactbayes.results.maths import Fenced, Letter, Math

_CONSTANTS: dict[Any, Math] = {
    sympy.pi: Letter("π"),
    sympy.E: Letter("e"),
    sympy.EulerGamma: Letter("γ"),
    sympy.oo: n.INFINITY,
    -sympy.oo: n.negated(n.INFINITY),
    sympy.true: n.maths("true"),
    sympy.false: n.maths("false"),
}
_RELATIONS = {"==": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_BRACKETS = {"Abs": "||", "floor": "⌊⌋", "ceiling": "⌈⌉"}
_FUNCTIONS = {
    "gamma": "Γ",
    "uppergamma": "Γ",
    "lowergamma": "γ",
    "zeta": "ζ",
    "beta": "B",
    "log": "ln",
    "atan": "arctan",
    "binomial": "C",
    "Max": "max",
    "Min": "min",
    "Mod": "mod",
}
# A longer exponent is easier to read on the line, as exp(...).
_RAISED_OPERATIONS = 2


def displayed(value: Any) -> Math:
    """A SymPy expression, or a scalar, kernel or unknown of the algebra."""
    if isinstance(value, Unknown):
        value = value.written(sympy)
    return _expression(value if isinstance(value, sympy.Basic) else to_sympy(value))


def _expression(formula: Any) -> Math:
    if formula.is_Rational:
        return n.maths(fmpq(formula.p, formula.q))
    if formula.is_Float:
        return n.figures(str(formula).replace(".e", "e").removesuffix("."))
    if formula in _CONSTANTS:
        return _CONSTANTS[formula]
    if isinstance(formula, sympy.Indexed):
        return n.subscript(n.name(formula.base.name), n.listed(map(_expression, formula.indices)))
    if formula.is_Symbol:
        return n.name(formula.name)
    if formula.is_Add:
        return n.plus(*map(_expression, terms_in_order(formula)))
    if formula.is_Mul or formula.is_Pow:
        return _product(formula)
    if formula.is_Relational:
        return n.related(_expression(formula.lhs), _RELATIONS[formula.rel_op], _expression(formula.rhs))
    return _compound(type(formula).__name__, formula.args)


def _product(formula: Any) -> Math:
    constant, factors = factors_in_order(formula)
    above = [n.maths(abs(constant.p))] if abs(constant.p) != 1 else []
    below = [n.maths(constant.q)] if constant.q != 1 else []
    for factor in factors:
        base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
        if exponent.is_Rational and exponent < 0:
            below.append(_power(base, -exponent))
        else:
            above.append(_power(base, exponent))
    size = n.over(n.times(*above), n.times(*below)) if below else n.times(*above)
    return n.negated(size) if constant < 0 else size


def _power(base: Any, exponent: Any) -> Math:
    if exponent == sympy.S.Half:
        return n.square_root(_expression(base))
    return _expression(base) if exponent == 1 else n.power(_expression(base), _expression(exponent))


def _compound(kind: str, arguments: Any) -> Math:
    if kind == "Piecewise":
        return n.cases(*((_expression(v), None if test == sympy.true else _expression(test)) for v, test in arguments))
    if kind in ("Sum", "Product", "Integral"):
        body = _expression(arguments[0])
        for index, *ends in ([*map(_expression, limits)] for limits in arguments[1:]):
            if kind == "Integral":
                body = n.integral(body, index, *ends)
            else:
                body = n.big("∑" if kind == "Sum" else "∏", body, n.related(index, "=", ends[0]), ends[1])
        return body
    parts = [_expression(argument) for argument in arguments]
    if kind in ("And", "Or"):
        parts = [Fenced(p) if isinstance(a, sympy.And | sympy.Or) else p for a, p in zip(arguments, parts, strict=True)]
        return n.worded(*[piece for part in parts for piece in (f" {kind.lower()} ", part)][1:])
    if kind in _BRACKETS:
        return n.bracketed(parts[0], _BRACKETS[kind])
    if kind == "exp" and sympy.count_ops(arguments[0]) <= _RAISED_OPERATIONS:
        return n.power(Letter("e"), parts[0])
    if kind == "polygamma" and arguments[0] == 0:
        return n.call(Letter("ψ"), parts[1])
    if kind == "betainc_regularized" and arguments[2] == 0:
        return n.call(n.subscript(Letter("I"), parts[3]), *parts[:2])
    return n.call(_FUNCTIONS.get(kind, kind), *parts)
