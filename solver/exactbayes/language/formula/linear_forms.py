"""Formulas read as sums of terms with constant coefficients, and as linear forms."""

from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Apply, Const, Expr, Ref, apply, evaluate, rational, targets
from exactbayes.language.formula.values import NUMBER, Value

Opener: TypeAlias = Callable[[Expr], Expr | None]
"""Gives an equal formula to be read in place of a part, such as the definition of a variable, or else None."""


class LinearTerm(NamedTuple):
    """A constant `coefficient` times a `part` that is no sum or multiple. The part of a constant term is `ONE`."""

    coefficient: Expr
    part: Expr


def linear_terms(formula: Expr, constants: Container[Any] = (), opener: Opener | None = None) -> Iterator[LinearTerm]:
    """The terms of a formula in their order, with its constant factors multiplied in. Like terms are not collected.

    The targets in `constants` count as constant, so a coefficient may be a formula of them.
    """

    def is_constant(part: Expr) -> bool:
        if isinstance(part, Apply):
            return all(map(is_constant, part.operands))
        return isinstance(part, Const) or part.target in constants

    pending: list[tuple[Expr, Expr]] = [(ONE, formula)]
    while pending:
        coefficient, part = pending.pop()
        operation, operands = (part.operation, part.operands) if type(part) is Apply else (None, ())
        if operation is op.ADD:
            pending += [(coefficient, operand) for operand in reversed(operands)]
        elif operation is op.MULTIPLY and len(varying := [each for each in operands if not is_constant(each)]) == 1:
            for factor in operands:
                if factor is not varying[0]:
                    coefficient = _times(coefficient, factor)
            pending.append((coefficient, varying[0]))
        elif is_constant(part):
            yield LinearTerm(_times(coefficient, part), ONE)
        elif operation is op.NEGATE:
            pending.append((apply(op.NEGATE, coefficient), operands[0]))
        elif operation is op.DIVIDE and is_constant(operands[1]) and rational(operands[1]) != 0:
            pending.append((apply(op.DIVIDE, coefficient, operands[1]), operands[0]))
        elif opener and (opened := opener(part)):
            pending.append((coefficient, opened))
        else:
            yield LinearTerm(coefficient, part)


def terms_of(formula: Expr, opener: Opener | None = None) -> list[Expr]:
    """The terms of a formula, each as the product of its coefficient and its part."""
    return [apply(op.MULTIPLY, *term) for term in linear_terms(formula, opener=opener)]


def linear_form_of(
    formula: Expr, constants: Container[Any] = (), opener: Opener | None = None
) -> dict[Any, Expr] | None:
    """The coefficient of each target, with any constant term under None. None if the formula is not linear."""
    form: dict[Any, Expr] = {}
    for coefficient, part in linear_terms(formula, constants, opener):
        if type(part) is Apply:
            return None
        key = part.target if type(part) is Ref else None
        form[key] = apply(op.ADD, form[key], coefficient) if key in form else coefficient
    return form


def linear_form_at(formula: Expr, values: Mapping[Any, Value]) -> dict[Any, Value] | None:
    """The value of each coefficient, where some targets have `values`. These may also choose among branches."""

    def value_of(part: Expr) -> Value | None:
        return evaluate(part, values) if all(each in values for each in targets(part)) else None

    def branch(part: Expr) -> Expr | None:
        match part:
            case Apply(op.IF, [test, then, otherwise]) if isinstance(outcome := value_of(test), int):
                return then if outcome else otherwise
            case Apply(op.INDEX, [Apply(op.LIST, items), *rest]):
                place = value_of(apply(op.INDEX, Const(tuple(range(len(items))), NUMBER.listed), *rest))
                return items[place] if type(place) is int else None
        return None

    form = linear_form_of(formula, values, branch)
    return None if form is None else {key: evaluate(coefficient, values) for key, coefficient in form.items()}


def _times(coefficient: Expr, factor: Expr) -> Expr:
    return factor if coefficient is ONE and factor.type == NUMBER else apply(op.MULTIPLY, coefficient, factor)
