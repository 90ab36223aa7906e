"""A law that is given up to a constant, and that constant."""

from itertools import starmap
from math import prod
from typing import Any

from exactbayes import calculus, limits
from exactbayes.algebra.atoms import Arbitrary, Divergent
from exactbayes.algebra.kernel import Kernel, marked
from exactbayes.algebra.scalars import Scalar, divide
from exactbayes.calculus import weigh
from exactbayes.errors import LimitError
from exactbayes.families import OWN, support
from exactbayes.formula import operations as op
from exactbayes.formula.tree import ONE, ZERO, Const, apply, ref, targets
from exactbayes.inference.cells import Fixed, own_grid, table_of, table_over, weight_cells
from exactbayes.model.domains import domain_of
from exactbayes.model.grid import Grid, as_array
from exactbayes.model.laws import Weighted
from exactbayes.model.variable import Variable
from exactbayes.rationals import RATIONAL
from exactbayes.settings import Settings
from exactbayes.tables import Table, multiply


def raw_weights(law: Weighted, variable: Variable, grid: Grid) -> Any:
    if law.states is None:
        inside = support(law.low, law.high, law.whole)
        weight = apply(op.IF, inside, law.weight, ZERO) if variable.states else apply(op.MULTIPLY, inside, law.weight)
        return weight_cells(weight, grid)
    if law.states is variable.states and variable in grid.axes:
        return weight_cells(law.weight, grid)
    if isinstance(grid[OWN], (*RATIONAL, str)):
        return 0 if law.states.position(grid[OWN]) is None else weight_cells(law.weight, grid)
    inside = apply(op.MEMBER, ref(OWN), Const(law.states.values))
    return weight_cells(apply(op.IF, inside, law.weight, ZERO), grid)


def normaliser(law: Weighted, variable: Variable, fixed: Fixed) -> Table:
    """One over the total weight, for each state of the parents. An infinite total gives an arbitrary constant."""
    if law.states is not None and law.weight == ONE:
        return Table.of((), as_array(divide(1, law.states.size)))
    parents = [target for target in targets(law) if target is not OWN]
    if type(variable.law) is not Weighted or any(parent in fixed for parent in parents):
        return _inverse_totals(law, variable, parents, fixed)
    if "normaliser" not in variable.cache:
        variable.cache["normaliser"] = _inverse_totals(law, variable, parents, fixed)
    kept: Table = variable.cache["normaliser"]
    return kept


def _inverse_totals(law: Weighted, variable: Variable, parents: list[Variable], fixed: Fixed) -> Table:
    alone = Variable(variable.name, law, parents, domain_of(law, Grid(parents), variable.name), variable.span)
    grid = own_grid(alone, parents, fixed)
    if alone.unknown and prod(grid.shape) > limits.NUMERIC_INTEGRALS:
        cause = f"the law of `{variable.name}` would have to be normalised for {prod(grid.shape):,} parameter values"
        raise LimitError(cause, variable.span, "use a family or a coarser grid, or give the `likelihood` as a formula")
    weights = table_of(grid, raw_weights(law, alone, grid))
    axes = [axis for axis in grid.axes if axis is not alone]
    own = [alone.unknown] if alone.unknown else []
    improper = marked(Arbitrary(f"the prior of `{variable.name}` is improper, so it has no scale"))
    if others := [unknown for unknown in weights.variables if unknown != alone.unknown]:
        totals = multiply(calculus.remove([weights], [*axes, *others], variables=own))
        if alone.unknown in totals.variables or alone in totals.scope:
            cause = f"the total of the law of `{variable.name}` has no closed form in its parents"
            raise LimitError(cause, variable.span, "use a family, or a sampler such as PyMC or Stan")
        return totals.map(lambda total: improper if _diverges(Kernel.of(total)) else Kernel.of(total, -1))
    found = weigh([weights], {}, axes, Settings(), variables=own)
    needed = Kernel.product(map(marked, found.requirements)) if found.requirements else 1

    def inverse(place: int, total: Scalar) -> Any:
        if place in found.divergent:
            return improper
        return 0 if total == 0 else needed * divide(1, total)

    return table_over(axes, starmap(inverse, enumerate(found.cells)))


def _diverges(total: Kernel) -> bool:
    return any(isinstance(getattr(base, "atom", None), Divergent) for term in total.terms for base, _ in term.powers)
