"""Plates: many observations whose CPDs differ only in constants, as in a regression, pooled into one factor."""

from collections.abc import Hashable, Sequence
from math import prod
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.inference.lowering.sufficient_statistics import FEWEST_IN_FLOATS, FullSample, PoleError
from exactbayes.language.formula.tree import (
    Const,
    Expr,
    Ref,
    Target,
    evaluate,
    operations_in,
    ref,
    rewrite,
    skeleton,
    targets,
)
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import OWN, Family
from exactbayes.model.state_grid import StateGrid, require_cells
from exactbayes.model.variable import Variable, once_per_variable
from exactbayes.runtime import Settings

FEWEST_POOLED = 12

# The smallest grid that goes to floats: its cells, and those times the rows.
_FEWEST_GRID_CELLS = 100
_FEWEST_GRID_VALUES = 10_000


class Plate(NamedTuple):
    """Rows of data from one family, each seen `counts` times.

    The `arguments` are formulas of the `parents` that are not fixed, and of `columns`. The last column is `OWN`.
    """

    family: Family
    arguments: tuple[Expr, ...]
    parents: Sequence[Variable]
    columns: dict[Target, Sequence[Rational]]
    counts: Sequence[int]

    @staticmethod
    def of(
        first: Variable,
        numbers: Sequence[Sequence[Rational]],
        seen: Sequence[Rational],
        counts: Sequence[int],
        fixed: Fixed,
    ) -> "Plate":
        """From rows like `first`. `numbers` has a column for each number in its CPD, or none if those are the same."""
        assert isinstance(first.cpd, Parametric)
        columns: dict[Target, Sequence[Rational]] = {}
        unused = iter(numbers)

        def in_columns(leaf: Const | Ref) -> Expr:
            if (number := _number(leaf, fixed)) is None:
                return leaf
            column = next(unused, ())
            if column.count(number) == len(column):
                return Const(number)
            target = Target("a column")
            columns[target] = column
            return ref(target)

        arguments = rewrite(first.cpd.arguments, in_columns)
        return Plate(first.cpd.family, arguments, first.parents, columns | {OWN: seen}, counts)


def pooled_plates(
    variables: Sequence[Variable], fixed: Fixed, settings: Settings
) -> dict[tuple[Variable, ...], list[Factor]]:
    """One factor for each large group of these variables, all of which are fixed. The next query may reuse them."""
    if not variables:
        return {}
    question = [*variables, settings.arithmetic, *fixed, *fixed.values()]
    earlier, pooled = kept = _last_pooled(variables[-1])
    if len(earlier) != len(question) or not all(map(is_, earlier, question)):
        pooled = _pooled(variables, fixed, settings)
        kept[:] = question, pooled
    return dict(pooled)


@once_per_variable
def _last_pooled(_: Variable) -> list[Any]:
    """What was last asked of the plates that end in a variable, and their factors."""
    return [[], {}]


def _pooled(
    variables: Sequence[Variable], fixed: Fixed, settings: Settings
) -> dict[tuple[Variable, ...], list[Factor]]:
    groups: dict[Hashable, dict[Variable, list[Rational]]] = {}
    for variable in variables:
        value = fixed[variable]
        if isinstance(variable.cpd, Parametric) and isinstance(value, RATIONAL) and not variable.faults:
            if variable.states and _grid_size(variable.parents, fixed) < _FEWEST_GRID_CELLS:
                continue
            leaves: list[Const | Ref] = []
            form = skeleton(variable.cpd.arguments, leaves)
            numbers = [_number(leaf, fixed) for leaf in leaves]
            shared = tuple(leaf if number is None else None for leaf, number in zip(leaves, numbers, strict=True))
            row = [number for number in numbers if number is not None]
            groups.setdefault((variable.cpd.family, form, shared), {})[variable] = [*row, value]
    pooled = {}
    for rows in groups.values():
        if len(rows) >= FEWEST_POOLED:
            first = next(iter(rows))
            *columns, seen = zip(*rows.values(), strict=True)
            plate = Plate.of(first, columns, seen, [1] * len(rows), fixed)
            if factor := (first.symbol and _as_one_kernel(plate, fixed, settings)) or over_a_grid(
                plate, fixed, settings
            ):
                pooled[tuple(rows)] = [factor]
    return pooled


def over_a_grid(plate: Plate, fixed: Fixed, settings: Settings) -> Factor | None:
    """The likelihood in floats, if it is irrational and has too many values for anything else."""
    family, arguments, parents, columns, counts = plate
    cells = _grid_size(parents, fixed)
    if settings.arithmetic == "exact" or cells < _FEWEST_GRID_CELLS or cells * len(counts) < _FEWEST_GRID_VALUES:
        return None
    density, support = family.bound((family.density, family.support), arguments)
    axes = [each for each in targets(density) if each not in columns]
    if family.kind != "real" and not any(each.name in ("exp", "logistic") for each in operations_in(density)):
        return None
    if not axes or not all(each.states and each not in fixed for each in axes) or set(targets(support)) - set(columns):
        return None
    arrays: dict[Target, Any] = {key: np.array(column, dtype=object) for key, column in columns.items()}
    if not np.all(evaluate(support, arrays) == 1):
        return None
    from exactbayes.inference.lowering.grid_likelihoods import grid_likelihood

    require_cells(axes)
    return grid_likelihood(density, axes, columns, counts)


def _as_one_kernel(plate: Plate, fixed: Fixed, settings: Settings) -> Factor | None:
    """The likelihood as one kernel, if no parent is finite."""
    grid = StateGrid(plate.parents, fixed)
    if grid.axes:
        return None
    rows = FullSample(list(plate.columns.values()), plate.counts)
    grid.update(zip(plate.columns, map(RationalFunction.of, rows.slots), strict=True))
    parameters = dict(zip(plate.family.parameters, map(grid.evaluate, plate.arguments), strict=True))
    if not all(isinstance(value, (*RATIONAL, RationalFunction)) for value in parameters.values()):
        return None
    kernel = plate.family.kernel(grid[OWN], parameters)
    try:
        pooled = pooled_kernel(kernel, rows, settings)
    except PoleError:
        return None
    return None if pooled is None else Factor.of((), pooled)


def pooled_kernel(kernel: Kernel, rows: FullSample, settings: Settings) -> Kernel | None:
    """The product of a kernel over some rows. That of a mixture is None unless the rows are many."""
    if settings.arithmetic != "exact" and sum(rows.counts) >= FEWEST_IN_FLOATS:
        from exactbayes.inference.lowering.log_likelihoods import likelihood

        if found := likelihood(kernel, rows):
            return found
    return rows.pool(kernel) if len(kernel.terms) == 1 else None


def _grid_size(parents: Sequence[Variable], fixed: Fixed) -> int:
    """The joint states of the parents that are open. It is 0 if one is hidden or not finite."""
    return prod(each.states.size if each.states and not each.hidden else 0 for each in parents if each not in fixed)


def _number(leaf: Const | Ref, fixed: Fixed) -> Rational | None:
    value = leaf.value if isinstance(leaf, Const) else fixed.get(leaf.target)
    return value if leaf.type == NUMBER and isinstance(value, RATIONAL) else None
