"""The total weight of each state of some finite variables, with everything else summed or integrated."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from exactbayes.algebra.atoms import Marker, Requirement, Unknown
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar
from exactbayes.settings import Settings
from exactbayes.tables import Axis, Table, contract


@dataclass(frozen=True)
class Weights:
    """A weight for each cell, in C order of the kept axes, and what the markers said.

    Only the lowest power of the infinitesimal survives, so a mass beats a density, and `order` is that power.
    `divergent` names, for each cell that is infinite, the variable whose integral is; such a cell holds no true weight.
    `arbitrary` holds the subjects of the unfixed constants that were divided out of every cell.
    """

    cells: list[Scalar]
    order: int = 0
    divergent: dict[int, str] = field(default_factory=dict)
    arbitrary: tuple[str, ...] = ()
    requirements: tuple[Requirement, ...] = ()


def weigh(
    tables: Sequence[Table],
    observed: Mapping[Axis, int],
    keep: Sequence[Axis],
    settings: Settings,
    *,
    scaled: bool = True,
    trace: list[Any] | None = None,
    variables: Iterable[Unknown] = (),
) -> Weights:
    """Like `contract`, but cells may hold variables and markers, and every variable is integrated or summed.

    `variables` adds those that no cell shows, as when a density is flat over its variable's whole range.
    """
    variables = tuple(variables)
    if not variables and all(table.grid.rational or not holds_kernels(table) for table in tables):
        return Weights(contract(tables, observed, keep, settings, scaled=scaled, trace=trace))
    from exactbayes.calculus.totals import totals

    return totals(tables, observed, keep, settings, scaled, trace, variables)


def holds_kernels(table: Table) -> bool:
    """Whether any cell needs more than `contract`."""
    return not table.grid.rational and any(
        isinstance(cell, Kernel) or (isinstance(cell, Ratio) and (cell.random or _has_marker(cell)))
        for cell in table.cells().flat
    )


def _has_marker(cell: Ratio) -> bool:
    return any(isinstance(atom, Marker) for atom in cell.atoms)
