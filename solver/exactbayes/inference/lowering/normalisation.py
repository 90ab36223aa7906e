"""The normalising constant of a CPD that is given as weights or as a density up to a constant."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import starmap
from math import prod
from typing import Any

from exactbayes import limits
from exactbayes.algebra.atoms import Divergent, ImproperScale, Symbol
from exactbayes.algebra.kernel import Cell, Kernel, marked
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, atom_of, divide
from exactbayes.errors import LimitError
from exactbayes.inference import symbolic
from exactbayes.inference.factors.factor import Factor, multiply
from exactbayes.inference.lowering.grid_factors import Fixed, factor_on, factor_over, own_grid, weight_cells
from exactbayes.inference.lowering.slots import FEWEST_CELLS, NOT_GENERAL, Slots
from exactbayes.inference.symbolic import marginalise
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, ZERO, Const, apply, ref
from exactbayes.model.cpds import CPD, Weighted, parents_of
from exactbayes.model.domains import domain_of
from exactbayes.model.families import OWN, support
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, once_per_variable
from exactbayes.runtime import Settings


def unnormalised(cpd: Weighted, variable: Variable, grid: StateGrid) -> Any:
    if cpd.states is None:
        inside = support(cpd.low, cpd.high, cpd.whole)
        weight = apply(op.IF, inside, cpd.weight, ZERO) if variable.states else apply(op.MULTIPLY, inside, cpd.weight)
        return weight_cells(weight, grid)
    if cpd.states is variable.states and variable in grid.axes:
        return weight_cells(cpd.weight, grid)
    if isinstance(grid[OWN], (*RATIONAL, str)):
        return 0 if cpd.states.position(grid[OWN]) is None else weight_cells(cpd.weight, grid)
    inside = apply(op.MEMBER, ref(OWN), Const(cpd.states.values))
    return weight_cells(apply(op.IF, inside, cpd.weight, ZERO), grid)


def normaliser(cpd: Weighted, variable: Variable, fixed: Fixed) -> Factor:
    """One over the total weight, for each state of the parents. An infinite total gives an arbitrary constant."""
    if cpd.states is not None and cpd.weight == ONE:
        return Factor.of((), divide(1, cpd.states.size))
    if type(variable.cpd) is not Weighted or any(parent in fixed for parent in parents_of(cpd)):
        return _inverse_totals(cpd, variable, fixed)
    return _kept_normaliser(variable)


@once_per_variable
def _kept_normaliser(variable: Variable) -> Factor:
    assert isinstance(variable.cpd, Weighted)
    return _inverse_totals(variable.cpd._replace(checks=()), variable, {})


def alone_with(cpd: CPD, variable: Variable) -> Variable:
    """A stand-in for a variable, with just one branch of its CPD and the values of that."""
    parents = parents_of(cpd)
    return Variable(variable.name, cpd, parents, domain_of(cpd, StateGrid(parents), variable.name), variable.span)


def _inverse_totals(cpd: Weighted, variable: Variable, fixed: Fixed) -> Factor:
    alone = alone_with(cpd, variable)
    grid = own_grid(alone, alone.parents, fixed)
    if alone.symbol and prod(grid.shape) >= FEWEST_CELLS and not any(each.symbol for each in alone.parents):
        with suppress(*NOT_GENERAL):
            return _by_one_formula(cpd, alone, Slots(grid.axes), fixed)
    if alone.symbol and prod(grid.shape) > limits.NUMERIC_INTEGRALS:
        cause = f"the law of `{variable.name}` would have to be normalised for {prod(grid.shape):,} parameter values"
        raise LimitError(cause, variable.span, "use a family or a coarser grid, or give the `likelihood` as a formula")
    weights = factor_on(grid, unnormalised(cpd, alone, grid))
    axes = [axis for axis in grid.axes if axis is not alone]
    own = [alone.symbol] if alone.symbol else []
    if others := [symbol for symbol in weights.variables if symbol != alone.symbol]:
        totals = multiply(symbolic.eliminate([weights], [*axes, *others], variables=own))
        if alone.symbol in totals.variables or alone in totals.scope:
            cause = f"the total of the law of `{variable.name}` has no closed form in its parents"
            raise LimitError(cause, variable.span, "use a family, or a sampler such as PyMC or Stan")
        return totals.map(
            lambda total: _improper(variable.name) if _diverges(Kernel.of(total)) else Kernel.of(total, -1)
        )
    return inverse_integrals(weights, axes, own, variable.name)


def inverse_integrals(weights: Factor, axes: Sequence[Variable], variables: Sequence[Symbol], name: str) -> Factor:
    """One over the total of some weights in each joint state of `axes`, or 0 where that total is 0."""
    found = marginalise([weights], {}, axes, Settings(), variables=variables)
    needed = Kernel.product(map(marked, found.assumptions)) if found.assumptions else 1

    def inverse(place: int, total: Scalar) -> Cell:
        if place in found.divergent:
            return _improper(name)
        return 0 if total == 0 else needed * divide(1, total)

    return factor_over(axes, starmap(inverse, enumerate(found.cells)))


def _by_one_formula(cpd: Weighted, alone: Variable, slots: Slots, fixed: Fixed) -> Factor:
    """One integral serves all the states of the parents."""
    assert alone.symbol
    grid = own_grid(alone, alone.parents, {**fixed, **{axis: slots.of_axis(axis) for axis in slots.grid.axes}})
    weights = factor_on(grid, unnormalised(cpd, alone, grid))
    [total] = slots.formulas(marginalise([weights], {}, [], Settings(), variables=[alone.symbol]))
    return Factor.of(slots.grid.axes, slots.cells(divide(1, total)))


def _improper(name: str) -> Kernel:
    return marked(ImproperScale(f"the prior of `{name}` is improper, so it has no scale"))


def _diverges(total: Kernel) -> bool:
    return any(isinstance(atom_of(base), Divergent) for term in total.terms for base, _ in term.powers)
