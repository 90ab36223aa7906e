"""The formulas and CPDs of a model as mathematics."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, walk
from exactbayes.language.formula.values import TRUTH, Undefined, Value
from exactbayes.model.cpds import CPD, Categorical, Deterministic, Parametric, Switch
from exactbayes.model.families import FAMILIES
from exactbayes.report.explain.abridging import few, some_terms
from exactbayes.report.explain.number_format import formula
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Binding, Letter, Math, separated

Leaf = Callable[[Any], Math]
"""Writes what an expression refers to."""

_MOST_PARTS = 80
_RELATIONS = {op.EQUAL: "=", op.LESS: "<", op.AT_MOST: "≤", op.MEMBER: "∈"}
_TURNED = {"=": "=", "<": ">", "≤": "≥"}
_BRACKETS = {"abs": "||", "floor": "⌊⌋", "ceil": "⌈⌉", "list": "[]"}


def is_short(node: Any) -> bool:
    """Whether an expression or a CPD is worth writing out."""
    return len(list(islice(walk(node), _MOST_PARTS + 1))) <= _MOST_PARTS


def written(expr: Expr, leaf: Leaf) -> Math:
    if type(expr) is Const:
        is_truth = expr.type == TRUTH and expr.value in (0, 1)
        return n.maths(expr.label) if expr.label else constant(bool(expr.value) if is_truth else expr.value)
    if type(expr) is Ref:
        return leaf(expr.target)
    assert type(expr) is Apply
    operation, parts = expr.operation, [written(operand, leaf) for operand in expr.operands]
    if operation in _RELATIONS:
        sign = _RELATIONS[operation]
        is_backward = type(expr.operands[0]) is Const and sign in _TURNED
        return n.related(parts[1], _TURNED[sign], parts[0]) if is_backward else n.related(parts[0], sign, parts[1])
    match operation.name:
        case "+":
            return n.plus(*(part for part in parts if part != n.maths(0)))
        case "*":
            return n.times(*parts)
        case "-":
            return n.negated(*parts)
        case "/":
            return n.over(*parts)
        case "^":
            return n.power(*parts)
        case "sqrt":
            return n.square_root(*parts)
        case "index":
            return n.subscript(parts[0], parts[1])
        case "not" if type(inner := expr.operands[0]) is Apply and inner.operation is op.EQUAL:
            return n.related(written(inner.operands[0], leaf), "≠", written(inner.operands[1], leaf))
        case "not":
            return n.worded("not ", n.held(parts[0], Binding.SUM))
        case "and" | "or" as word:
            return n.worded(*separated((n.held(each, Binding.RELATION) for each in parts), f" {word} "))
        case "if":
            return n.worded(n.held(parts[1], Binding.RELATION), " if ", parts[0], " else ", parts[2])
        case name if name in _BRACKETS:
            return n.bracketed(few(parts), _BRACKETS[name])
    return n.call(n.FUNCTION_NAMES.get(operation.name, operation.name), *parts)


def stated(family: str, fact: str, values: Mapping[str, Math], name: Callable[[str], Math]) -> Math | None:
    """A family's formula for one of its `facts`, with `values` for some of its letters. `name` writes the others."""
    expr = FAMILIES[family].facts.get(fact) if family in FAMILIES else None
    return expr and written(expr, lambda target: values.get(target.name) or name(target.name))


def constant(value: Value) -> Math:
    if isinstance(value, bool):
        return n.maths(str(value).lower())
    if isinstance(value, RATIONAL):
        return n.maths(value) if value.denominator % 5 else n.as_typed(value)
    if isinstance(value, str | Undefined):
        return n.maths(value if isinstance(value, str) else "undefined")
    if isinstance(value, Sequence):
        return n.bracketed(n.listed(some_terms(value, constant)), "[]")
    return formula(value) or n.ELLIPSIS


def typed(value: Scalar) -> Math:
    """A number as a decimal, if that is short."""
    return n.as_typed(value) if isinstance(value, RATIONAL) else constant(value)


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def cpd_formula(cpd: CPD, leaf: Leaf) -> Math | None:
    """A draw from a family, a formula, a choice between two of them, or a mixture. Tables and gates have none."""
    if isinstance(cpd, Deterministic) and is_short(cpd.value):
        return written(cpd.value, leaf)
    if isinstance(cpd, Parametric) and is_short(cpd.arguments):
        family = cpd.family
        first_named = len(cpd.arguments) if family.named_from is None else family.named_from
        arguments = [
            written(argument, leaf) if place < first_named else n.related(name, "=", written(argument, leaf))
            for place, (name, argument) in enumerate(zip(family.parameters, cpd.arguments, strict=True))
        ]
        return n.call(family.name, *arguments)
    if isinstance(cpd, Switch) and type(cpd.selector) is Apply and cpd.selector.operation is op.IF:
        test, *numbers = cpd.selector.operands
        branches = [cpd_formula(branch, leaf) for branch in cpd.branches[:2]]
        if numbers == [Const(0), Const(1)] and all(branches) and is_short(test):
            return n.cases((branches[0], written(test, leaf)), (branches[1], None))
    if isinstance(cpd, Switch) and type(cpd.selector) is Ref and cpd.selector.target.hidden:
        choice, laws = cpd.selector.target.cpd, [cpd_formula(branch, leaf) for branch in cpd.branches]
        if isinstance(choice, Categorical) and list(choice.states.values) == list(range(len(laws))) and all(laws):
            weights = [written(each, leaf) if is_short(each) else n.ELLIPSIS for each in choice.weights]
            return n.call("Mixture", n.bracketed(few(weights), "[]"), n.bracketed(few(list(filter(None, laws))), "[]"))
    return None


def density(*subjects: Any, given: Sequence[Any] = ()) -> Math:
    return n.call(Letter("p"), *subjects, given=given)


def expectation(subject: Any, given: Sequence[Any] = ()) -> Math:
    return n.call(Letter("E"), subject, given=given)
