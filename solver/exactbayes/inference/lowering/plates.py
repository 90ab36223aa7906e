"""Plates: many observations whose CPDs differ only in constants, pooled into one factor.

The rows of a regression are a plate, and independent draws of one variable are a plate with no covariates.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from exactbayes.algebra.atoms import POSITIVE, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.cpd_factors import cpd_factors
from exactbayes.inference.lowering.grid_factors import FEWEST_POOLED, Fixed, factor_on, remembered
from exactbayes.inference.lowering.slots import FEWEST_CELLS, enclosed_cells
from exactbayes.inference.lowering.sufficient_statistics import FEWEST_IN_FLOATS, FullSample, has_statistics
from exactbayes.language.formula.tree import (
    Const,
    Expr,
    Ref,
    Target,
    evaluate,
    operations_in,
    ref,
    replace,
    rewrite,
    skeleton,
    targets,
)
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import OWN, Family, as_kernel
from exactbayes.model.state_grid import StateGrid, require_cells
from exactbayes.model.variable import Variable
from exactbayes.runtime import Settings

# The smallest grid that goes to floats: its cells, and those times the rows.
_FEWEST_GRID_CELLS = 100
_FEWEST_GRID_VALUES = 10_000


class Plate(NamedTuple):
    """Rows of data that are like the `first`, each seen `counts` times.

    The `arguments` of their family are formulas of its open parents and of `columns`. The last column is `OWN`.
    """

    first: Variable
    family: Family
    arguments: tuple[Expr, ...]
    columns: dict[Target, Sequence[Rational]]
    counts: Sequence[int]

    @staticmethod
    def of(first: Variable, numbers: Sequence[Sequence[Rational]], counts: Sequence[int], fixed: Fixed) -> "Plate":
        """`numbers` has a column for each number in the CPD, unless all are the same, and then one of what was seen."""
        assert isinstance(first.cpd, Parametric)
        columns: dict[Target, Sequence[Rational]] = {}
        unused = iter(numbers[:-1])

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
        return Plate(first, first.cpd.family, arguments, columns | {OWN: numbers[-1]}, counts)

    @property
    def has_statistics(self) -> bool:
        """Whether the rows are draws of one real or unbounded variable, of which a few sums are sufficient."""
        return self.first.symbol is not None and len(self.columns) == 1 and _is_exponential_family(self.family)


def pooled_plates(
    variables: Sequence[Variable], fixed: Fixed, settings: Settings
) -> dict[tuple[Variable, ...], list[Factor]]:
    """One factor for each large group of these variables, all of which are fixed."""
    if not variables:
        return {}
    question = variables, settings.arithmetic, list(fixed), list(fixed.values())
    return remembered(variables[-1], Plate, question, lambda: dict(_pooled_groups(variables, fixed, settings)))


def _pooled_groups(
    variables: Sequence[Variable], fixed: Fixed, settings: Settings
) -> Iterator[tuple[tuple[Variable, ...], list[Factor]]]:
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
    for rows in groups.values():
        if len(rows) >= FEWEST_POOLED:
            plate = Plate.of(next(iter(rows)), list(zip(*rows.values(), strict=True)), [1] * len(rows), fixed)
            factor = in_balls(plate, fixed) if plate.has_statistics else None
            if factor := factor or in_floats(plate, fixed, settings) or _as_kernels(plate, fixed, settings):
                yield tuple(rows), [factor]


def in_floats(plate: Plate, fixed: Fixed, settings: Settings) -> Factor | None:
    """The likelihood over a grid, if it is irrational and has many values. Every row is evaluated in every cell."""
    first, family, arguments, columns, counts = plate
    cells = _grid_size(first.parents, fixed)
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


def in_balls(plate: Plate, fixed: Fixed) -> Factor | None:
    """The likelihood over a fine grid, of rows with no covariates. They are pooled once, and not in each cell."""
    grid, family = StateGrid(targets(plate.arguments), fixed), plate.family
    if any(axis.hidden for axis in grid.axes):
        return None
    rows = FullSample([plate.columns[OWN]], plate.counts)

    def likelihood(*parameters: Scalar) -> Kernel:
        one = family.kernel(RationalFunction.of(rows.slots[0]), dict(zip(family.parameters, parameters, strict=True)))
        return rows.pool(one) if len(one.terms) == 1 else one

    def factor() -> Factor | None:
        cells = enclosed_cells(likelihood, list(map(grid.evaluate, plate.arguments)), FEWEST_CELLS)
        return None if cells is None else factor_on(grid, cells)

    inputs = plate.columns, plate.counts, [fixed.get(each) for each in plate.first.parents]
    with suppress(ZeroDivisionError):
        return remembered(plate.first, in_balls, inputs, factor)
    return None


def _as_kernels(plate: Plate, fixed: Fixed, settings: Settings) -> Factor | None:
    """A kernel for each state of the finite parents, if there are none of those or the kernels are short."""
    first = plate.first
    axes = StateGrid(first.parents, fixed).axes
    if not first.symbol or (axes and not plate.has_statistics) or any(axis.hidden for axis in axes):
        return None
    rows = FullSample(list(plate.columns.values()), plate.counts)
    slots = dict(zip(plate.columns, map(RationalFunction.of, rows.slots), strict=True))
    cpd = Parametric(plate.family, replace(plate.arguments, {column: Const(slots[column]) for column in slots}))
    [one_row] = cpd_factors(first, {**fixed, first: slots[OWN]}, cpd=cpd)
    return pooled_rows(one_row, rows, settings) if all(one_row.cells().flat) else None


def pooled_rows(one_row: Factor, rows: FullSample, settings: Settings) -> Factor | None:
    """The product over some rows of a factor that holds their slots. None where they are better taken one by one."""
    try:
        cells = [_pooled_kernel(Kernel.of(cell), rows, settings) if cell else 0 for cell in one_row.cells().flat]
    except ZeroDivisionError:
        # A row lies on a pole. One by one, the rows show which, and what that means.
        return None
    return None if None in cells else Factor.of(one_row.scope, np.fromiter(cells, dtype=object).reshape(one_row.shape))


def _pooled_kernel(kernel: Kernel, rows: FullSample, settings: Settings) -> Kernel | None:
    """That of a mixture is None unless the rows are many."""
    if settings.arithmetic != "exact" and rows.size >= FEWEST_IN_FLOATS:
        from exactbayes.inference.lowering.log_likelihoods import likelihood

        if found := likelihood(kernel, rows):
            return found
    return rows.pool(kernel) if len(kernel.terms) == 1 else None


@cache
def _is_exponential_family(family: Family) -> bool:
    x, *parameters = [Symbol(name, POSITIVE, random=True) for name in ("x", *family.parameters)]
    values = dict(zip([OWN, *family.targets], map(RationalFunction.of, [x, *parameters]), strict=True))
    return all(has_statistics(each, [x]) for each in as_kernel(family.density, values).summands())


def _grid_size(parents: Sequence[Variable], fixed: Fixed) -> int:
    """The joint states of the parents that are open. It is 0 if one is hidden or not finite."""
    return prod(each.states.size if each.states and not each.hidden else 0 for each in parents if each not in fixed)


def _number(leaf: Const | Ref, fixed: Fixed) -> Rational | None:
    value = leaf.value if isinstance(leaf, Const) else fixed.get(leaf.target)
    return value if leaf.type == NUMBER and isinstance(value, RATIONAL) else None
