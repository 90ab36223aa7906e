"""Proofs that a check on a CPD always holds, which spare trying it at each state of its variables.

One rests on the ranges of the variables. Another rests on a link function, as `logistic` keeps a probability between 0
and 1, and serves all the rows of a regression. A third takes the sides of a switchpoint apart.
"""

from functools import lru_cache
from math import prod

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.errors import LimitError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    TRUE,
    ZERO,
    Apply,
    Expr,
    Target,
    can_fail,
    evaluate,
    holds,
    is_finite,
    operations_in,
    ref,
    targets,
    walk,
    with_operands,
    with_parts,
)
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Check
from exactbayes.model.domains import hull
from exactbayes.model.state_grid import SMALL_GRID, StateGrid, as_array
from exactbayes.model.variable import Variable

_LINKS = (op.EXP, op.NUMERIC_FUNCTIONS["logistic"][0])
_PREDICTOR = Target("a predictor")
_KEEPING_WHOLE = {op.ADD, op.NEGATE, op.MULTIPLY, op.MIN, op.MAX, op.CHOOSE, op.FACTORIAL}
_MOST_VARIABLES_IN_A_PROOF = 6
_MOST_CHOICES_IN_A_PROOF = 6


def proving(check: Check) -> Check:
    """The check, marked as proved if it holds throughout."""
    test = _without_plain_wholeness(check.test)
    return check._replace(test=test, proved=_holds_throughout(test))


def _without_plain_wholeness(test: Expr) -> Expr:
    """A test of counts without the parts that ask if a formula is whole, where its form shows that it is."""
    if type(test) is not Apply or is_finite(test):
        return test
    if test.operation is op.AND:
        return holds(op.AND, *map(_without_plain_wholeness, test.operands))
    return TRUE if test.operation is op.IS_WHOLE and _is_plainly_whole(test.operands[0]) else test


def _is_plainly_whole(expr: Expr) -> bool:
    if type(expr) is not Apply:
        return _is_always(holds(op.IS_WHOLE, expr))
    if expr.operation is op.POWER:
        exponent = expr.operands[1]
        keeps_whole = type(exponent) is not Apply and _is_always(holds(op.AT_MOST, ZERO, exponent))
    else:
        keeps_whole = expr.operation in _KEEPING_WHOLE
    return expr.operation.whole or (keeps_whole and all(map(_is_plainly_whole, expr.operands)))


def _is_always(test: Expr) -> bool:
    return bool((as_array(StateGrid(targets(test)).evaluate(test)) == 1).all())


def _holds_throughout(test: Expr) -> bool:
    """Whether a test of a few finite numbers is plainly true between their ends, so that no state need be tried."""
    variables = targets(test)
    if len(variables) > _MOST_VARIABLES_IN_A_PROOF or not all(
        each.states and each.type == NUMBER for each in variables
    ):
        return False
    if prod(each.states.size for each in variables) <= SMALL_GRID:
        return False
    spans = {each: hull(each.states.values, closed=True) for each in variables}
    values = {
        each: RationalFunction.of(Symbol(each.name, within, whole=whole, random=True))
        for each, (within, whole) in spans.items()
    }
    try:
        return bool(evaluate(test, values) == 1)
    except LimitError:
        return False


def holds_for_any_predictor(test: Expr) -> bool:
    """Whether a test holds whatever real number stands inside its one `exp` or `logistic`."""
    inside: list[Expr] = []

    def opened(part: Expr) -> Expr:
        if type(part) is Apply and part.operation in _LINKS:
            inside.append(part.operands[0])
            return part._replace(operands=(ref(_PREDICTOR),))
        return with_operands(part, opened)

    general = opened(test)
    if not inside or any(each != inside[0] for each in inside) or targets(general) != [_PREDICTOR]:
        return False
    is_defined = not can_fail(inside[0]) and not any(each.states and each.hidden for each in targets(inside[0]))
    return is_defined and _holds_on_the_line(general)


@lru_cache(maxsize=256)
def _holds_on_the_line(test: Expr) -> bool:
    return bool(evaluate(test, {_PREDICTOR: RationalFunction.of(Symbol(_PREDICTOR.name, random=True))}) == 1)


def holds_on_both_branches(test: Expr, known: dict[Expr, bool]) -> bool:
    """Whether a test holds whichever of some reals its choices pick. `known` keeps earlier verdicts."""
    choice = next((part for part in walk(test) if type(part) is Apply and part.operation is op.IF), None)
    if choice is None or can_fail(test) or not _has_few_choices(test):
        return False
    condition, *branches = choice.operands
    if any(each.states and each.hidden for each in targets(condition)):
        return False
    return all(_holds_on_a_branch(with_parts(test, [(choice, branch)]), known) for branch in branches)


def _has_few_choices(test: Expr) -> bool:
    return sum(type(part) is Apply and part.operation is op.IF for part in walk(test)) <= _MOST_CHOICES_IN_A_PROOF


def _holds_on_a_branch(test: Expr, known: dict[Expr, bool]) -> bool:
    if op.IF in operations_in(test):
        return holds_on_both_branches(test, known)
    if not all(isinstance(each, Variable) and each.is_real for each in targets(test)):
        return False
    if test not in known:
        known[test] = bool(StateGrid(targets(test)).evaluate(test) == 1)
    return known[test]
