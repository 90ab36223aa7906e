"""Resolving comparisons and `in`. A word beside a variable may name one of its states, as in `Sky = cloudy`."""

from collections.abc import Sequence
from itertools import pairwise

from exactbayes.algebra.infinity import OO
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.reader import TRUTHS, Reader
from exactbayes.language.formula.syntax import Syntax
from exactbayes.language.formula.tree import (
    FALSE,
    MINUS_INFINITY,
    ONE,
    PLUS_INFINITY,
    TRUE,
    Const,
    Expr,
    Ref,
    Target,
    apply,
    holds,
    is_continuous,
    items_of,
    targets,
    walk,
)
from exactbayes.language.formula.values import (
    BOOLEAN,
    INFINITY,
    NUMBER,
    STATE,
    TRUTH,
    TRUTH_SPELLINGS,
    Progression,
    States,
    Undefined,
    Value,
    as_list,
)


def comparisons(reader: Reader, node: syntax.Infix) -> Expr:
    """A chain such as `a < b <= c`, which holds if each of its links does."""
    if all(operator[0] in "<>" for operator in node.operators):
        pairs = pairwise(_comparable(reader, operand) for operand in node.operands)
        return holds(op.AND, *[_ordered(sign, *pair) for sign, pair in zip(node.operators, pairs, strict=True)])
    tests = []
    for operator, (left, right) in zip(node.operators, pairwise(node.operands), strict=True):
        if operator[0] in "<>":
            test = _ordered(operator, _comparable(reader, left), _comparable(reader, right))
        else:
            test = _membership(reader, left, right) if operator.endswith("in") else _equality(reader, node, left, right)
        tests.append(holds(op.NOT, test) if operator in ("!=", "not in") else test)
    return holds(op.AND, *tests)


def _comparable(reader: Reader, node: Syntax) -> Expr:
    infinite = reader.spelling(node).lstrip("+-−") in ("inf", "∞")
    return reader.expression(node) if infinite else reader.number(node)


def _equality(reader: Reader, node: Syntax, left: Syntax, right: Syntax) -> Expr:
    if (reader.is_state(left) or isinstance(left, syntax.Numeral)) and not reader.is_state(right):
        left, right = right, left
    anchor = reader.expression(left)
    if anchor.type.depth and isinstance(right, syntax.Listing):
        values = [beside(reader, item, anchor, reader.spelling(left)) for item in right.items]
        other = reader.listed(right, values)
    else:
        other = beside(reader, right, anchor, reader.spelling(left))
    anchor, other = _extended(anchor, other)
    reader.common_type(node, [anchor, other])
    if _share_no_state(anchor, other):
        cause = f"`{reader.spelling(left)}` and `{reader.spelling(right)}` have no state in common"
        raise reader.error(node, cause, "spell their states alike, in the same letter case")
    if anchor.type.depth and (ours := items_of(anchor)) and (theirs := items_of(other)):
        if len(ours) != len(theirs):
            raise reader.error(node, f"a list of {len(ours)} items is compared with one of {len(theirs)}")
        return holds(op.AND, *[holds(op.EQUAL, *pair) for pair in zip(ours, theirs, strict=True)])
    return holds(op.EQUAL, anchor, other)


def _share_no_state(left: Expr, right: Expr) -> bool:
    """Whether two variables, each with several named states, can never be equal."""
    named = [side.target.states for side in (left, right) if type(side) is Ref and side.type == STATE]
    return len(named) == 2 and min(each.size for each in named) > 1 and max(named[0].positions(named[1].values)) < 0


def _membership(reader: Reader, left: Syntax, right: Syntax) -> Expr:
    if reader.is_state(left) and not isinstance(right, syntax.Listing):
        whole = reader.expression(right)
        state = beside(reader, left, whole, reader.spelling(right))
        members = reader.items_in(right, whole)
        reader.common_type(right, [state, *members])
        return holds(op.OR, *[holds(op.EQUAL, member, state) for member in members])
    anchor = reader.expression(left)
    if is_continuous(anchor) and isinstance(right, syntax.RangeLiteral | syntax.Listing):
        cure = "for an interval write `low <= x <= high`; for single points write `x = a or x = b`"
        raise reader.error(
            right, f"`{reader.spelling(left)}` is real, and `{reader.spelling(right)}` is a few points", cure
        )
    if isinstance(right, syntax.RangeLiteral) and right.step is None:
        reader.common_type(left, [anchor, ONE])
        low, high = reader.bounds(right)
        ends = [holds(op.AT_MOST, a, b) for a, b in ((low, anchor), (anchor, high)) if a and b]
        return holds(op.AND, holds(op.IS_WHOLE, anchor), *ends)
    if isinstance(right, syntax.Listing):
        values: Sequence[Expr] = [beside(reader, item, anchor, reader.spelling(left)) for item in right.items]
    elif _is_searched(anchor, items := reader.expression(right)):
        return holds(op.MEMBER, anchor, items)
    else:
        values = [_checked_state(reader, right, item, anchor, reader.spelling(left)) for item in reader.items(right)]
    return holds(op.MEMBER, anchor, apply(op.LIST, *values, type_=reader.common_type(right, [anchor, *values]).listed))


def _is_searched(anchor: Expr, items: Expr) -> bool:
    """Whether a list is kept whole: its length is not fixed, or it is a range in which a finite number is sought."""
    if type(items) is Const and isinstance(items.value, Progression):
        return anchor.type == NUMBER and all(target.states for target in targets(anchor))
    return items.type.depth == 1 and items_of(items) is None


def _checked_state(reader: Reader, node: Syntax, value: Expr, anchor: Expr, owner: str) -> Expr:
    """A state that a constant holds, as `anchor` spells it."""
    states = _states_of(anchor)
    if type(value) is Const and value.type == STATE and states is not None:
        return reader.state(node, states, str(value.value), owner)
    return value


def beside(reader: Reader, node: Syntax, anchor: Expr, owner: str) -> Expr:
    """A value that is compared with `anchor`, whose states it may name."""
    states = _states_of(anchor)
    word = node.name if isinstance(node, syntax.Word) and not node.backticked else None
    if states is None or (isinstance(node, syntax.Word) and node.backticked):
        return reader.expression(node)
    spelling = reader.state_name(node)
    if word is not None and reader.knows(word):
        spells_truth = states.type == TRUTH and word.lower() in TRUTH_SPELLINGS and word not in reader.bound
        if states.position(word) is not None or spells_truth:
            cure = f"write '{word}' in quotes for the state, or in backticks for the name"
            raise reader.error(node, f"`{word}` is both a state of `{owner}` and a name", cure)
        named = reader.expression(node)
        if type(named) is not Const or named.type != STATE:
            return named
        spelling = str(named.value)
    elif (states.type == NUMBER and (word or "").lower() not in TRUTHS and not isinstance(node, syntax.Quoted)) or (
        not isinstance(node, syntax.Word | syntax.Quoted | syntax.Numeral) and states.find(spelling) is None
    ):
        return reader.expression(node)
    return reader.state(node, states, spelling, owner)


def _ordered(operator: str, left: Expr, right: Expr) -> Expr:
    if operator[0] == ">":
        left, right = right, left
    left, right = _extended(left, right)
    if INFINITY in (left.type, right.type):
        return TRUE if left == MINUS_INFINITY or right == PLUS_INFINITY else FALSE
    return holds(op.AT_MOST if operator.endswith("=") else op.LESS, left, right)


def _extended(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Beside a formula of answers, which may itself be infinite, `inf` is a number."""
    mentioned = targets((left, right)) if INFINITY in (left.type, right.type) else []
    if not mentioned or not all(each.may_be_infinite for each in mentioned):
        return left, right
    numbers: dict[Expr, Expr] = {PLUS_INFINITY: Const(OO), MINUS_INFINITY: Const(-OO)}
    return numbers.get(left, left), numbers.get(right, right)


def _states_of(expr: Expr) -> States | None:
    """The states that a word beside an expression may name."""
    if type(expr) is Ref:
        target: Target = expr.target
        return target.states
    if expr.type.base == TRUTH.base:
        return BOOLEAN
    names: dict[str, None] = {}
    for part in walk(expr) if expr.type.base == STATE.base else ():
        if type(part) is Ref and part.type == STATE:
            names |= dict.fromkeys(part.target.states.values)
        elif type(part) is Const and part.type.base == STATE.base:
            names |= dict.fromkeys(_flattened(part.value))
    return States(list(names), STATE) if names and type(expr) is not Const else None


def _flattened(value: Value) -> list[str]:
    if isinstance(value, Undefined):
        return []
    return [value] if isinstance(value, str) else [name for item in as_list(value) for name in _flattened(item)]
