"""CPDs of one form, stacked into one formula of linear predictors, as in a generalised linear model."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactbayes.algebra.atoms import EVERYWHERE, Range, Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.inference.lowering.array_formulas import UnsuitedError, as_float, in_logs
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, Target, evaluate, ref, replace, targets
from exactbayes.model.families import OWN, Family
from exactbayes.model.families.family import as_kernel
from exactbayes.numerics.concavity import is_log_concave
from exactbayes.numerics.evaluators.floats import Array

EFFECT = Target("the group's effect")
"""In a row, the value of its own group, on the scale where that may be any real number."""

FLOATS_AT_ONCE = 50_000
NUDGE = 1e-5
"""The step of a central difference, as a share of the posterior's width."""

_Affine = dict[Target | None, float]
"""The coefficient of each target, and under None the constant."""


class StackRow(NamedTuple):
    """A draw from a family, `repeats` times over. `parts` are its arguments, and then its value."""

    family: Family
    parts: tuple[Expr, ...]
    repeats: float = 1.0
    group: int = 0


class Predictor(NamedTuple):
    """An affine function for each row: its `offsets`, and its coefficients of the unknowns and of the `EFFECT`."""

    offsets: Array
    matrix: Array | None
    effects: Array | None

    @property
    def varies(self) -> bool:
        return self.matrix is not None or self.effects is not None


class Stack:
    """Rows of one family whose `parts` are the same formulas of their `predictors`."""

    def __init__(self, rows: Sequence[tuple[StackRow, list[_Affine]]], unknowns: Sequence[Target]) -> None:
        first = rows[0][0]
        self.family, self.size = first.family, len(rows)
        self.counts = np.array([row.repeats for row, _ in rows])
        self.groups = np.array([row.group for row, _ in rows])
        self.predictors = {
            Target(f"predictor {place}"): _predictor(column, unknowns)
            for place, column in enumerate(zip(*(forms for _, forms in rows), strict=True))
        }
        slots = iter(self.predictors)
        self.parts = tuple(_with_slots(part, slots) for part in first.parts)
        ends = self.family.bound(self.family.ends, self.parts[:-1])
        if any(self.predictors[slot].varies for slot in targets(ends)):
            raise UnsuitedError
        self.density = replace(self.family.bound(self.family.density, self.parts[:-1]), {OWN: self.parts[-1]})

    def at(self, points: Array) -> dict[Target, Array]:
        """Each predictor, with a row for each point and a column for each of the stack's rows."""
        return {
            slot: each.offsets if each.matrix is None else points @ each.matrix.T + each.offsets
            for slot, each in self.predictors.items()
        }

    def first_at(self, points: Array) -> dict[Target, Array]:
        """Each predictor of the first row, at each point."""
        return {
            slot: each.offsets[0] + (0 if each.matrix is None else points @ each.matrix[0])
            for slot, each in self.predictors.items()
        }

    def is_common(self, expr: Expr | Sequence[Expr]) -> bool:
        """Whether a formula of the predictors is the same in every row."""
        columns = [part for slot in targets(expr) for part in self.predictors[slot] if part is not None]
        return all((column == column[0]).all() for column in columns)

    def log_density(self, points: Array) -> Array:
        """The sum over the rows at each point, in blocks that stay in the processor's cache."""
        length = max(1, FLOATS_AT_ONCE // self.size)
        sums = np.empty(len(points))
        for start in range(0, len(points), length):
            sums[start : start + length] = in_logs(self.density, self.at(points[start : start + length])) @ self.counts
        return sums

    def gradient(self, points: Array, typical: Array) -> tuple[Array, Array]:
        """The log density at each point and its gradient, by central differences that suit some `typical` points."""
        matrices = {slot: each.matrix for slot, each in self.predictors.items() if each.matrix is not None}
        if not matrices:
            return self.log_density(points), np.zeros_like(points)
        nudges = {
            slot: NUDGE * (np.ptp(typical @ each.T, axis=0) + ~each.any(axis=1)) for slot, each in matrices.items()
        }
        scaled = {slot: each * (self.counts / (2 * nudges[slot]))[:, None] for slot, each in matrices.items()}
        length = max(1, FLOATS_AT_ONCE // self.size)
        sums, gradients = np.empty(len(points)), np.zeros_like(points)
        for start in range(0, len(points), length):
            block = slice(start, start + length)
            values = self.at(points[block])
            for slot, nudge in nudges.items():
                ahead, behind = (
                    in_logs(self.density, values | {slot: values[slot] + each}) for each in (nudge, -nudge)
                )
                gradients[block] += (ahead - behind) @ scaled[slot]
            sums[block] = (ahead @ self.counts + behind @ self.counts) / 2
        return sums, gradients

    @cached_property
    def is_log_concave(self) -> bool:
        """Whether each row is proved log-concave in the predictors, and so in the unknowns."""
        fixed = [slot for slot, each in self.predictors.items() if not each.varies]
        ranges = dict.fromkeys(self.predictors.keys() - fixed, EVERYWHERE)
        if type(own := self.parts[-1]) is Ref and own.target in ranges and not targets(self.family.ends):
            low, high = (None if end is None else evaluate(end, {}) for end in self.family.ends)
            ranges[own.target] = Range(low, high)
        values: dict[Target, Any] = {
            slot: RationalFunction.of(Symbol(slot.name, ranges[slot], random=True))
            for slot in self.predictors
            if slot in ranges
        }
        table = np.array([self.predictors[slot].offsets for slot in fixed]).reshape(len(fixed), self.size).T
        try:
            return all(
                is_log_concave([as_kernel(self.density, values | dict(zip(fixed, map(_exact, row), strict=True)))])
                for row in set(map(tuple, table.tolist()))
            )
        except UndefinedError:
            return False


def stacked(rows: Iterable[StackRow], unknowns: Sequence[Target]) -> list[Stack]:
    """One stack for each form among the rows, which keep their order."""
    alike: dict[Hashable, list[tuple[StackRow, list[_Affine]]]] = {}
    for row in rows:
        forms: list[_Affine] = []
        key = row.family, *[_form(part, forms) for part in row.parts]
        # A power of 0 then drops out for a whole stack, which halves the work.
        outcome = row.parts[-1] if row.family.kind == "truth" else None
        alike.setdefault((key, outcome), []).append((row, forms))
    return [Stack(members, unknowns) for members in alike.values()]


def _form(expr: Expr, forms: list[_Affine]) -> Hashable:
    """A formula without its largest affine parts, which are appended to `forms`."""
    if (affine := _affine(expr)) is not None:
        forms.append(affine)
        return affine.keys() <= {None}
    assert type(expr) is Apply
    return expr.operation, *[_form(operand, forms) for operand in expr.operands]


def _with_slots(expr: Expr, slots: Any) -> Expr:
    if type(expr) is not Apply or _affine(expr) is not None:
        return ref(next(slots))
    return expr._replace(operands=tuple(_with_slots(operand, slots) for operand in expr.operands))


def is_affine(expr: Expr) -> bool:
    return _affine(expr) is not None


def _affine(expr: Expr) -> _Affine | None:
    found: _Affine = {}
    return found if _add(expr, 1.0, found) else None


def _add(expr: Expr, factor: float, found: _Affine) -> bool:
    """Add a multiple of a formula to an affine form, and say whether that is one."""
    if isinstance(expr, Ref):
        found[expr.target] = found.get(expr.target, 0.0) + factor
        return True
    if isinstance(expr, Const):
        found[None] = found.get(None, 0.0) + factor * as_float(expr.value)
        return True
    operation, operands, _ = expr
    if operation is op.MULTIPLY:
        varying = []
        for operand in operands:
            if type(operand) is Const:
                factor *= as_float(operand.value)
            else:
                varying.append(operand)
        return len(varying) == 1 and _add(varying[0], factor, found)
    if operation is op.DIVIDE and type(operands[1]) is Const and operands[1].value != 0:
        return _add(operands[0], factor / as_float(operands[1].value), found)
    if operation is op.NEGATE:
        return _add(operands[0], -factor, found)
    return operation is op.ADD and all(_add(operand, factor, found) for operand in operands)


def _predictor(forms: Sequence[Mapping[Target | None, float]], unknowns: Sequence[Target]) -> Predictor:
    table = np.array([[form.get(key, 0.0) for key in (None, EFFECT, *unknowns)] for form in forms])
    matrix, effects = table[:, 2:].copy(), table[:, 1].copy()
    return Predictor(table[:, 0].copy(), matrix if matrix.any() else None, effects if effects.any() else None)


def _exact(number: float) -> int | fmpq:
    return int(number) if number.is_integer() else fmpq(*number.as_integer_ratio())
