"""The jointly most probable values of finite, count and real variables."""

from collections.abc import Mapping, Sequence
from itertools import groupby, product
from math import prod
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from exactbayes import limits
from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Marker, Requirement, Unknown
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.logic import absolute
from exactbayes.algebra.scalars import Scalar, enclose, substitute
from exactbayes.algebra.simplify import simplify
from exactbayes.calculus import remove, weigh
from exactbayes.distributions.base import undecided
from exactbayes.distributions.curves import BITS, MarginalCurve
from exactbayes.distributions.measure import Measure
from exactbayes.distributions.parts import Part, factors_of, improper, parts_of
from exactbayes.distributions.scan import scanned_maxima
from exactbayes.distributions.sharpen import sharpened
from exactbayes.distributions.stationary import Peak, peak_of
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.numerics.integrals import SAMPLER, names_of
from exactbayes.numerics.maxima import maxima
from exactbayes.numerics.maximum import Maximum, highest
from exactbayes.numerics.nodes import working_bits
from exactbayes.numerics.program import merged
from exactbayes.settings import Settings
from exactbayes.tables import Axis, Table, maximisers, sizes_of


class Peaks(list[tuple[Scalar, ...]]):
    """Every tied peak, and what the symbols must satisfy for these to be the peaks."""

    requirements: tuple[Requirement, ...] = ()


class _Branch(NamedTuple):
    states: Mapping[Axis, int]
    part: Part


def peaks(tables: Sequence[Table], keep: Sequence[Axis | Unknown], settings: Settings) -> Peaks:
    """The highest points in `keep` of the product of the tables, up to a constant, once all else is integrated out.

    Each has a position for an axis and a scalar for an unknown. A point mass is higher than any density. There is
    none if the product is zero.
    """
    unknowns = [each for each in keep if isinstance(each, Unknown)]
    if not unknowns:
        return _finite(tables, keep, settings)
    tables = remove(tables, keep)
    sizes = sizes_of(tables)
    axes = [each for each in keep if not isinstance(each, Unknown)]
    if prod(sizes[axis] for axis in axes) > limits.MAXIMISED_BRANCHES:
        raise LimitError(
            f"the peak over {names_of(unknowns)} would have to be found for more than "
            f"{limits.MAXIMISED_BRANCHES:,} combinations of the finite variables",
            cure="ask about fewer variables",
        )
    branches = []
    for positions in product(*(range(sizes[axis]) for axis in axes)):
        states = dict(zip(axes, positions, strict=True))
        if (parts := parts_of(factors_of([table.fixed(states) for table in tables]), unknowns)) is None:
            return _of_marginal(tables, keep, settings)
        branches += [_Branch(states, part) for part in parts]
    for _, rivals in groupby(sorted(branches, key=_rank), key=_rank):
        if found := _best_of(list(rivals), keep, unknowns):
            return found
    return Peaks()


def _rank(branch: _Branch) -> tuple[int, int]:
    return branch.part.order, -len(branch.part.defined)


def _finite(tables: Sequence[Table], keep: Sequence[Axis], settings: Settings) -> Peaks:
    requirements: tuple[Requirement, ...] = ()
    if not all(map(_is_plain, tables)):
        tables = [table if _is_plain(table) else table.map(_as_number) for table in remove(tables, keep)]
    if not all(map(_is_plain, tables)):
        sizes = sizes_of(tables)
        weights = weigh(tables, {}, keep, settings, scaled=False)
        if weights.divergent:
            raise improper(next(iter(weights.divergent.values())))
        cells = np.fromiter(weights.cells, dtype=object).reshape([sizes[axis] for axis in keep])
        tables, requirements = [Table.of(keep, cells)], weights.requirements
    found = Peaks(maximisers(tables, {}, keep, settings))
    found.requirements = requirements
    return found


def _is_plain(table: Table) -> bool:
    return table.grid.rational or not any(
        isinstance(cell, Kernel) or not _is_number(cell) for cell in table.cells().flat
    )


def _as_number(cell: Scalar) -> Scalar:
    """A kernel with no variable or marker is just a scalar."""
    if not isinstance(cell, Kernel) or cell.variables:
        return cell
    value = cell.scalar()
    return value if _is_number(value) else cell


def _is_number(value: Scalar) -> bool:
    return not any(atom.random or isinstance(atom, Marker) for atom in all_atoms(value))


def _best_of(branches: list[_Branch], keep: Sequence[Axis | Unknown], unknowns: list[Unknown]) -> Peaks:
    """The peaks among branches of equal rank."""
    found = Peaks()
    if len(branches) == 1 and (peak := _closed_form(branches[0].part, unknowns)):
        found.requirements = (*branches[0].part.requirements, *peak.requirements)
        best = [(branches[0], Maximum(peak.point, None, trouble=peak.trouble))]
    else:
        candidates = [(branch, top) for branch in branches for top in _numerical(branch.part, unknowns)]
        tops = set(map(id, highest([top for _, top in candidates])))
        best = [(branch, top) for branch, top in candidates if id(top) in tops]
        best = [
            (b, top if top.trouble else top._replace(point=sharpened(merged(b.part.factors), top))) for b, top in best
        ]
    _require_points([top for _, top in best], unknowns)
    for (states, part), top in best:
        values = {**states, **top.point} | {x: substitute(value, top.point) for x, value in part.defined.items()}
        found.append(tuple(simplify(values[each]) for each in keep))
    if len(found) > 1:
        found[:] = sorted(dict.fromkeys(found), key=lambda values: [enclose(value, BITS).mid() for value in values])
    return found


def _closed_form(part: Part, unknowns: list[Unknown]) -> Peak | None:
    free = [unknown for unknown in unknowns if unknown not in part.defined]
    single, *sums = merged(part.factors)
    if not single or any(each.variables for each in sums):
        return None
    return peak_of(next(iter(single.terms)), free)


def _numerical(part: Part, unknowns: list[Unknown]) -> list[Maximum]:
    free = [unknown for unknown in unknowns if unknown not in part.defined]
    if not all(factors := merged(part.factors)):
        return []
    if any(not unknown.random for factor in factors for unknown in factor.unknowns):
        raise undecided()
    if not free:
        return [Maximum({}, enclose(absolute(Kernel.product(factors).scalar()), 2 * BITS))]
    if (peak := _closed_form(part, unknowns)) and not peak.trouble:
        return [Maximum(peak.point, _height(factors, peak.point), peak.point)]
    return maxima(factors, free)


def _height(factors: list[Kernel], point: Mapping[Unknown, Scalar]) -> arb:
    """The size of a product of one term in the variables, at a point inside its bounds or on them."""
    [(term, coefficient)] = factors[0].terms.items()
    constants = [(coefficient, 1), *((factor.scalar(), 1) for factor in factors[1:])]
    with ctx.workprec(working_bits(BITS)):
        pairs = ([enclose(substitute(part, point), 3 * BITS) for part in pair] for pair in [*constants, *term.powers])
        return prod(abs(base) ** exponent for base, exponent in pairs)


def _of_marginal(tables: Sequence[Table], keep: Sequence[Axis | Unknown], settings: Settings) -> Peaks:
    others = dict.fromkeys(unknown for table in tables for unknown in table.variables if unknown not in keep)
    if len(keep) > 1:
        raise LimitError(
            f"{names_of(list(others))} cannot be removed in closed form, so only one variable at a time has a mode",
            cure=f"ask for the joint mode with them, or for one variable; {SAMPLER}",
        )
    tops = scanned_maxima(MarginalCurve(Measure(tables, keep[0], settings)))
    _require_points(tops, keep)
    return Peaks((top.point[keep[0]],) for top in tops)


def _require_points(tops: Sequence[Maximum], unknowns: Sequence[Unknown]) -> None:
    if trouble := next((top.trouble for top in tops if top.trouble), None):
        raise NoAnswerError(
            f"there is no single highest point over {names_of(unknowns)}: {trouble}",
            cure="a `mean` or `median` may still exist; more data or a stronger prior can give a peak",
        )
    if len(tops) > limits.TIES:
        raise LimitError(f"more than {limits.TIES:,} values are tied for the highest")
