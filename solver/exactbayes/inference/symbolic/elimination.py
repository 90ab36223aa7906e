"""Sum-product variable elimination (Koller and Friedman, section 9.3), with integrals beside the sums.

The order is chosen step by step, since only trying a variable shows whether it has a closed form.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from exactbayes import limits
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.rational_function import FormulaTooLongError
from exactbayes.algebra.scalars import symbols_of
from exactbayes.inference.factors.factor import Axis, Factor, multiply, sizes_of, sum_out
from exactbayes.inference.symbolic.attempt import EXACT, NO_FORMULA, Attempt, DeferredError, Rule
from exactbayes.inference.symbolic.convolution import with_sums_named
from exactbayes.inference.symbolic.elimination_graph import EliminationGraph, Node, ScopedFactor, variables_of
from exactbayes.inference.symbolic.extremes import with_extremes_named
from exactbayes.inference.symbolic.kernel_cells import cell_by_cell, constant_and_rest, factor_of, side_by_side
from exactbayes.inference.symbolic.products import merged, multiplied
from exactbayes.inference.symbolic.recognition import Recognised, recognise
from exactbayes.inference.symbolic.rules import integrate_out
from exactbayes.inference.symbolic.substitution import (
    definition_in,
    density_of_share_and_sum,
    divided_by,
    put,
    ratio_partner,
    replaced,
    share_and_sum,
)
from exactbayes.runtime import Settings

# Shorter sums are left as they are, since a mixture reads better than its polynomial.
_MOST_UNMERGED_TERMS = 16


@dataclass(frozen=True)
class Removal:
    """One step: the `factors` that mention `variable` have this `product`, and `rules` turn it into `result`.

    There are no rules where the region is empty. `family` is the law that the product is in the variable, if it has a
    single cell and is one.
    """

    variable: Axis | Symbol
    rules: tuple[Rule, ...]
    factors: tuple[Factor, ...]
    product: Factor
    family: Recognised | None
    result: Factor


def eliminate(
    factors: Iterable[Factor],
    keep: Collection[Node],
    trace: list[Any] | None = None,
    *,
    variables: Iterable[Symbol] = (),
) -> list[Factor]:
    """Factors with the same product, but with all except `keep` summed or integrated out where a rule allows.

    `variables` adds those that no cell shows, as when a density is flat over its variable's whole range.
    """
    return [each.factor for each in eliminate_greedily(scoped_factors(factors, variables), keep, trace)]


def scoped_factors(factors: Iterable[Factor], variables: Iterable[Symbol] = ()) -> list[ScopedFactor]:
    """The factors with their variables, and a flat factor for each of `variables` that none of them shows."""
    scoped = [ScopedFactor(factor, factor.variables) for factor in factors]
    shown = set(variables_of(scoped))
    return [*scoped, *(ScopedFactor(factor_of({}, [1]), (each,)) for each in variables if each not in shown)]


def eliminate_greedily(
    factors: Sequence[ScopedFactor],
    keep: Collection[Node],
    trace: list[Any] | None = None,
    is_unfinished: Callable[[ScopedFactor], bool] = lambda _: True,
    is_unwanted: Callable[[ScopedFactor], bool] = lambda _: False,
    settings: Settings = EXACT,
) -> list[ScopedFactor]:
    """Eliminate nodes, the cheapest first, until no rule applies or no factor `is_unfinished`.

    A variable stays if its integral `is_unwanted`.
    """
    factors = with_sums_named(with_extremes_named(factors, keep), keep)
    graph = EliminationGraph(keep)
    graph.replace([], factors)
    unfinished = set(filter(is_unfinished, factors))
    while unfinished and (task := graph.next()):
        node, effort = task
        old = graph.around(node)
        try:
            if isinstance(node, Symbol):
                attempt = Attempt(node, effort, settings=settings)
                new = _substituted(old, node, trace) or _integrated(old, attempt, graph, trace)
                if any(map(is_unwanted, new)):
                    continue
            else:
                new = _summed(old, node, graph, trace)
        except NoClosedFormError:
            continue
        except DeferredError as deferred:
            if not isinstance(node, Symbol) or (change := _in_share_and_sum(old, node, graph, keep)) is None:
                graph.queue(node, deferred.needed)
                continue
            old, new = change
        graph.replace(old, new, effort)
        unfinished.difference_update(old)
        unfinished.update(filter(is_unfinished, new))
    return list(graph.factors)


def _product(cells: Sequence[Cell]) -> Kernel:
    try:
        return multiplied(cells)
    except FormulaTooLongError:
        raise NoClosedFormError from None


def _substituted(old: list[ScopedFactor], x: Symbol, trace: list[Any] | None) -> list[ScopedFactor] | None:
    """Where one formula defines x in every cell, put it into each factor apart, so that they need not be multiplied."""
    for source in old:
        cell = None if source.factor.scope else source.cell
        if isinstance(cell, Kernel) and len(cell.terms) == 1 and (own := definition_in(next(iter(cell.terms)), x)):
            break
    else:
        return None
    value = own.arguments[1]
    gained = {symbol for symbol in symbols_of(value) if symbol.random}
    try:
        factors = [
            factor_of({}, [put(divided_by(cell, own), x, value)])
            if each is source
            else each.factor.map(lambda other: replaced(Kernel.of(other), {x: value}))
            for each in old
        ]
    except NO_FORMULA:
        return None
    if trace is not None and all(not factor.scope for factor in factors):
        before = tuple(each.factor for each in old)
        trace.append(Removal(x, (Rule.DEFINITION,), before, multiply(before), None, multiply(factors)))
    scopes = [tuple(sorted({*each.variables, *gained} - {x})) for each in old]
    return list(map(ScopedFactor, factors, scopes))


def _in_share_and_sum(
    old: list[ScopedFactor], x: Symbol, graph: EliminationGraph, keep: Collection[Node]
) -> tuple[list[ScopedFactor], list[ScopedFactor]] | None:
    """The factors of x and of a variable whose ratio to it matters, and the same in their share and sum."""
    if (y := ratio_partner(x, [each.factor for each in old], keep)) is None:
        return None
    old = list(dict.fromkeys([*old, *graph.around(y)]))
    new = share_and_sum(x, y)
    factors = [each.factor for each in old]
    if prod(sizes_of(factors).values()) > limits.KERNEL_CELLS:
        return None
    try:
        factor = cell_by_cell(factors, lambda cells: density_of_share_and_sum(multiplied(cells), (x, y), new))
    except NO_FORMULA:
        return None
    return old, _with_constant_apart(factor, (*variables_of(old, x, y), *new))


def _integrated(
    old: list[ScopedFactor], attempt: Attempt, graph: EliminationGraph, trace: list[Any] | None
) -> list[ScopedFactor]:
    x, factors = attempt.variable, tuple(each.factor for each in old)
    if graph.cells_around(x) > limits.KERNEL_CELLS:
        raise NoClosedFormError
    result = cell_by_cell(factors, lambda cells: integrate_out(_product(cells), attempt))
    if trace is not None:
        product = cell_by_cell(factors, _product)
        family = None if product.scope else recognise(Kernel.of(product.cells().item()), [x])
        trace.append(Removal(x, tuple(attempt.rules), factors, product, family, result))
    return _with_constant_apart(result, variables_of(old, x))


def _summed(
    old: list[ScopedFactor], axis: Axis, graph: EliminationGraph, trace: list[Any] | None
) -> list[ScopedFactor]:
    factors, variables = tuple(each.factor for each in old), variables_of(old)
    if graph.cells_around(axis) > (limits.KERNEL_CELLS if variables else limits.TABLE_CELLS):
        raise NoClosedFormError
    if variables:
        product = cell_by_cell(factors, _product)
        sizes = sizes_of([product])
        length = sizes.pop(axis)
        cells = [Kernel.of(cell) for (cell,) in side_by_side([product], sizes | {axis: length})]
        result = factor_of(sizes, [_sum(cells[start : start + length]) for start in range(0, len(cells), length)])
    else:
        product = multiply(factors)
        result = sum_out(product, axis)
    if trace is not None:
        trace.append(Removal(axis, (Rule.STATES,), factors, product, None, result))
    return _with_constant_apart(result, variables)


def _sum(kernels: list[Kernel]) -> Kernel:
    try:
        kernel = Kernel.sum(kernels)
    except FormulaTooLongError:
        raise NoClosedFormError from None
    return merged(kernel) if len(kernel.terms) > _MOST_UNMERGED_TERMS else kernel


def _with_constant_apart(factor: Factor, variables: tuple[Symbol, ...]) -> list[ScopedFactor]:
    """A constant is set aside, or else it would be carried, ever longer, through each later step of a chain."""
    if factor.scope or not variables:
        return [ScopedFactor(factor, variables)]
    constant, rest = constant_and_rest(Kernel.of(factor.cells().item()))
    return [ScopedFactor(factor_of({}, [constant]), ()), ScopedFactor(factor_of({}, [rest]), variables)]
