"""Which variables are exchangeable draws, and which are formulas that can be written out in those."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from exactbayes import limits
from exactbayes.errors import LimitError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, apply, can_fail, holds, signature, targets
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import (
    Categorical,
    Deterministic,
    Parametric,
    Tabular,
    Weighted,
    leaves,
    with_leaves,
)
from exactbayes.model.families import FAMILIES
from exactbayes.model.families.family_catalogue import SHARE_OF_REST
from exactbayes.model.variable import Variable, ancestors, once_per_variable

POOLED = op.Operation("pooled", lambda value: value, lambda values: values, lazy=True)
"""The mark of a symmetric formula that was kept whole, to be solved through counts."""

FEWEST_IN_A_POOL = 3

# A longer chain of named formulas is a process in time, which would be quadratic to write out.
_MOST_NESTED_NAMES = 4
_MOST_CELLS_COMPARED = 100_000


def too_many_moves(draws: Sequence[Variable]) -> LimitError:
    cause = f"counting these {len(draws):,} draws would take more than {limits.COUNTING_MOVES:,} moves"
    return LimitError(cause, draws[0].span, "use fewer draws or values, or ask about less of them at once")


def is_pooled(variable: Variable) -> bool:
    cpd = variable.cpd
    return type(cpd) is Deterministic and type(cpd.value) is Apply and cpd.value.operation is POOLED


def may_be_pooled(expr: Apply) -> bool:
    """A quick test of whether a formula gathers many items into one value."""
    if extreme_test(expr):
        return True
    gathers = expr.operation.associative and len(expr.operands) >= FEWEST_IN_A_POOL
    return not expr.type.depth and (gathers or any(operand.type.depth for operand in expr.operands))


def extreme_test(expr: Apply) -> Expr | None:
    """A comparison of a `max` or `min` with a constant, as `any` or `all` of the same of its items."""
    if expr.operation not in (op.LESS, op.AT_MOST, op.EQUAL):
        return None
    left, right = expr.operands
    extreme, bound = (right, left) if type(left) is Const else (left, right)
    if type(bound) is not Const or type(extreme) is not Apply or extreme.operation not in (op.MIN, op.MAX):
        return None
    if can_fail(extreme) or len(extreme.operands) < FEWEST_IN_A_POOL:
        return None
    if expr.operation is op.EQUAL:
        return holds(op.AND, *[_as_plain_tests(holds(op.AT_MOST, *each)) for each in ((left, right), (right, left))])
    sides = [(item, bound) if extreme is left else (bound, item) for item in extreme.operands]
    needs_all = (extreme.operation is op.MAX) == (extreme is left)
    return holds(op.AND if needs_all else op.OR, *[holds(expr.operation, *each) for each in sides])


def may_be_counted(variable: Variable) -> bool:
    """A quick test of whether a question that needs this variable may gain by counting draws."""
    cpd = variable.cpd
    is_test = type(cpd) is Parametric and (cpd.family is SHARE_OF_REST or formula_of(variable) is not None)
    return is_test or variable.urn is not None or is_pooled(variable)


def formula_of(variable: Variable) -> Expr | None:
    """The formula that a finite variable is, if it is one. A test of reals is a Bernoulli whose chance is 0 or 1."""
    match variable.cpd:
        case Deterministic(value) if variable.states and variable.parents:
            return value
        case Parametric(family, [test]) if family is FAMILIES["Bernoulli"] and test.type == TRUTH:
            return test
    return None


def is_shallow(variable: Variable, levels: int = _MOST_NESTED_NAMES) -> bool:
    """Whether a variable is a formula of draws by way of just a few other named ones."""
    formulas = [parent for parent in variable.named_parents if formula_of(parent)]
    return not formulas or (levels > 0 and all(is_shallow(parent, levels - 1) for parent in formulas))


@once_per_variable
def urn_of(variable: Variable) -> Hashable:
    """A key that exchangeable draws share: their `Draw`, or else their CPD with its parents."""
    if variable.urn:
        return variable.urn
    if isinstance(cpd := variable.cpd, Tabular) and cpd.weights.size <= _MOST_CELLS_COMPARED:
        return variable.parents, cpd.states.values, *cpd.weights.ravel().tolist()
    is_law = all(isinstance(leaf, Categorical | Deterministic | Parametric | Weighted) for _, leaf in leaves(cpd))
    if (formula := formula_of(variable)) and _is_compound(variable):
        whole = written_out(formula, lambda each: formula_of(each) is not None)
        return signature(whole, {each: (place, urn_of(each)) for place, each in enumerate(targets(whole))})
    if not is_law or formula_of(variable) or isinstance(variable.cpd, Deterministic):
        return variable
    bare = with_leaves(cpd, _without_states)
    listed = [leaf.states for _, leaf in leaves(variable.cpd) if isinstance(leaf, Categorical | Weighted)]
    return bare, *[states and states.values for states in (variable.states, *listed)]


def _without_states(leaf: Any) -> Any:
    return leaf._replace(states=None) if hasattr(leaf, "states") else leaf


def has_density(variable: Variable) -> bool:
    """Whether a variable is from a real family on every branch, so that no single point has any weight."""
    return all(isinstance(leaf, Parametric) and leaf.family.kind == "real" for _, leaf in leaves(variable.cpd))


def draws_among(variables: Iterable[Variable]) -> list[Variable]:
    """The variables, formulas aside, that are exchangeable with another of them."""
    return _with_siblings(each for each in variables if not formula_of(each))


def compounds_among(variables: Iterable[Variable]) -> list[Variable]:
    """The formulas that are exchangeable since each has dice of its own, as the totals of several throws are."""
    parts = {each: ancestors([each]) for each in dict.fromkeys(variables) if _is_compound(each)}
    uses = Counter(part for each in parts.values() for part in each)
    return _with_siblings(each for each, own in parts.items() if all(uses[part] == 1 for part in own))


def _is_compound(variable: Variable) -> bool:
    if variable.hidden or not formula_of(variable) or not is_shallow(variable):
        return False
    sources = _sources(variable)
    return len(sources) > 1 and all(each.states and not each.parents and not each.urn for each in sources)


def _sources(variable: Variable) -> set[Variable]:
    """The variables that a formula is made of, with other formulas looked through."""
    parents = {parent for part in variable.own_parts if formula_of(part) for parent in part.parents}
    named = [each for each in parents if formula_of(each) and not each.hidden]
    return {each for each in parents if not formula_of(each)}.union(*map(_sources, named))


def _with_siblings(variables: Iterable[Variable]) -> list[Variable]:
    urns: dict[Hashable, list[Variable]] = {}
    for variable in variables:
        urns.setdefault(urn_of(variable), []).append(variable)
    return [draw for draws in urns.values() if len(draws) > 1 for draw in draws]


def written_out(expr: Expr, is_opened: Callable[[Variable], bool]) -> Expr:
    """An equal formula with some variables replaced by their formulas, and each chain of sums as one sum again."""
    known: dict[int, Expr] = {}

    def opened(part: Expr) -> Expr:
        while True:
            if type(part) is Apply and part.operation is POOLED:
                part = part.operands[0]
            elif type(part) is Ref and is_opened(part.target) and (formula := formula_of(part.target)):
                part = formula
            else:
                return part

    def written(part: Expr) -> Expr:
        if type(part := opened(part)) is not Apply:
            return part
        if id(part) not in known:
            known[id(part)] = _as_plain_tests(flattened(part))
        return known[id(part)]

    def flattened(part: Apply) -> Expr:
        operands, pending = [], list(part.operands[::-1])
        while pending:
            operand = pending.pop()
            inner = opened(operand) if part.operation.associative else None
            if type(inner) is Apply and inner.operation is part.operation:
                pending += inner.operands[::-1]
            else:
                operands.append(written(operand))
        return apply(part.operation, *operands, type_=part.type)

    return written(expr)


def _as_plain_tests(expr: Expr) -> Expr:
    """Whether the greatest is past a bound takes less to carry along than the greatest does."""
    return (extreme_test(expr) if type(expr) is Apply else None) or expr
