"""Incremental evaluation of formulas of tallies. Their partial results are the state of the dynamic programme."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from flint import fmpq

from exactbayes.algebra.rationals import whole_as_int
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref
from exactbayes.model.pools.tallies import Tally

Pending = dict[int, Any]
"""By the number of each part that is half done: its total so far and the operands counted, or else its operands."""

ANSWERS = -1
"""The number of the part whose operands are the whole formulas."""


@dataclass(eq=False)
class Subformula:
    """One place in a formula. It is worked on from step `first` to step `last`, unless it `is_ranked`.

    A ranked term ends when enough draws have been placed. So an associative term counts those among its operands,
    and the last of the others, until it has all that are `awaited`.
    """

    number: int
    operation: op.Operation
    parent: "Subformula | None"
    place: int
    tally: Tally | None = None
    operands: list["Subformula"] = field(default_factory=list)
    start: Any = None
    first: int = 0
    last: int = 0
    is_ranked: bool = False
    is_counted: bool = True
    awaited: int = 0


def terms_of(formulas: Sequence[Expr]) -> list[Subformula]:
    """Every place in the formulas that is not a constant, each before its operands. The first holds them all."""
    terms: list[Subformula] = []

    def add(expr: Expr, parent: Subformula | None, place: int) -> None:
        assert not isinstance(expr, Const)
        operation: op.Operation = expr.target.operation if isinstance(expr, Ref) else expr.operation
        term = Subformula(len(terms) if parent else ANSWERS, operation, parent, place)
        terms.append(term)
        if parent:
            parent.operands.append(term)
        if type(expr) is Ref:
            term.tally = expr.target
            term.is_ranked = bool(expr.target.ranks)
            return
        assert type(expr) is Apply
        constants = [each.value if type(each) is Const else None for each in expr.operands]
        term.start = None if operation.associative else tuple(constants)
        for position, operand in enumerate(expr.operands):
            if type(operand) is not Const:
                add(operand, term, position)
            elif operation.associative:
                term.start = combined(operation, term.start, operand.value)

    add(Apply(op.LIST, tuple(formulas), formulas[0].type.listed), None, 0)
    return terms


def time_terms(terms: Sequence[Subformula]) -> None:
    """Set the steps of each term from those of its tallies."""
    for term in reversed(terms):
        if term.operands:
            term.first = min(each.first for each in term.operands)
            term.last = max(each.last for each in term.operands)
            term.is_ranked = any(each.is_ranked for each in term.operands)
            timed = sorted((each for each in term.operands if not each.is_ranked), key=lambda each: each.last)
            for each in timed[:-1]:
                each.is_counted = not term.operation.associative
            term.awaited = sum(each.is_counted for each in term.operands)


def combined(operation: op.Operation, total: Any, value: Any) -> Any:
    """An associative operation, to which None adds nothing."""
    return value if total is None else total if value is None else _plain(operation(total, value))


def deliver(term: Subformula, value: Any, pending: Pending) -> None:
    """Hand the value of a term to its parent, and so on up while that completes one."""
    while parent := term.parent:
        operation = parent.operation
        if operation.associative:
            total, counted = pending.pop(parent.number, (None, 0))
            total, counted = combined(operation, total, value), counted + term.is_counted
            if counted < parent.awaited:
                keep(parent, total, counted, pending)
                return
            value = finished(operation, combined(operation, parent.start, total))
        else:
            known = pending.pop(parent.number, parent.start)
            operands = (*known[: term.place], value, *known[term.place + 1 :])
            if parent.parent is None or any(each is None for each in operands):
                pending[parent.number] = operands
                return
            value = _plain(operation(*operands))
        term = parent


def keep(term: Subformula, total: Any, counted: int, pending: Pending) -> None:
    """Store a total so far. One that says nothing is left out, so that equal states look alike."""
    if counted or (total is not None and total != term.operation.neutral):
        pending[term.number] = finished(term.operation, total), counted


def finished(operation: op.Operation, total: Any) -> Any:
    return operation.neutral if total is None else total


def form_of(term: Subformula) -> Hashable:
    """A key that is equal for terms that do the same with the values of their tallies."""
    return term.operation, term.place if term.parent and not term.parent.operation.associative else 0, term.start


def _plain(value: Any) -> Any:
    return whole_as_int(value) if type(value) is fmpq else value
