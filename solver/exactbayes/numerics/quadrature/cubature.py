"""Cubature: estimated integrals over up to three real variables.

Each cell of the region is mapped onto all of space, where the integrand is smooth and dies away, and each of its peaks
gets a lattice. That no peak is missed is proved: by log-concavity, or else by a covering.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import product
from math import prod

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Atom, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, call_of
from exactbayes.algebra.signs import is_positive
from exactbayes.numerics.budgets import FLOAT_OPERATIONS, MOST_PEAKS
from exactbayes.numerics.concavity import is_log_concave
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.floats import Array, float_ends
from exactbayes.numerics.evaluators.program import Program, merged
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.free_coordinates import from_free
from exactbayes.numerics.newton import LocalMaximum
from exactbayes.numerics.quadrature.cell_decomposition import decompose
from exactbayes.numerics.quadrature.change_of_variables import CellIntegrand, without_weights
from exactbayes.numerics.quadrature.covering import Covering, WeighedBoxes, log_of_sum, up_to
from exactbayes.numerics.quadrature.node_rules import DEPTH, UnsettledError
from exactbayes.numerics.quadrature.trapezoid import Lattice, Mesh

_MOST_COMPONENTS = 32
_BITS = 88
_LEAST_RELATIVE_ERROR = 2e-14
_MOST_RELATIVE_ERROR = 0.03
_MESH = Mesh(depth=36.0, stretch=2.0, block_nodes=64, most_nodes=4_000_000, is_bent=True)
_TRIAL_STAGE = 3
_MOST_TRIAL_ERROR = 1e-3


class _Share:
    """The integral of one peak's share of a cell, as a `ball`, from the last stage of a lattice."""

    def __init__(self, cell: CellIntegrand, lattice: Lattice) -> None:
        self._cell, self.lattice = cell, lattice
        self._rounding = 2 * cell.rounding(lattice.peak)
        self._stage = -1
        self.ball, self.size, self.next_cost = NAN, arb(0), np.inf
        self.spent = 0.0
        self._may_turn = len(lattice.peak.point) > 1
        self._refine()

    def improved(self) -> "_Share":
        """The next stage or, if it converges badly, the better of this lattice and one along the axes.

        Heavy tails run along the axes, whichever way the peak lies.
        """
        is_slow = self._stage >= _TRIAL_STAGE and self.ball.rad() > _MOST_TRIAL_ERROR * self.size
        if not (self._may_turn and (is_slow or not self.ball.is_finite())):
            self._refine()
            return self
        basis = self.lattice.peak.basis
        upright = np.diag(np.sqrt(np.abs(basis).max(axis=1) / np.abs(np.linalg.pinv(basis)).max(axis=0)))
        rival = _Share(self._cell, self.lattice.turned(upright, _MESH._replace(is_bent=False)))
        while rival._stage < _TRIAL_STAGE and rival.next_cost < 4 * self.spent:
            rival._refine()
        best = rival if rival.ball.rad() < self.ball.rad() else self
        best._may_turn, best.spent = False, self.spent + rival.spent
        return best

    def _refine(self) -> None:
        before, self.next_cost = self.lattice.spent, 0 if self._may_turn and not self.ball.is_finite() else np.inf
        with suppress(UnsettledError):
            sets = self.lattice.stage(self._stage + 1)
            self._stage += 1
            sums = np.array([each.weights.sum() * np.exp(each.log_total - sets[-1].log_total) for each in sets])
            value, error = self.lattice.combined(np.nan_to_num(sums))
            floor = sets[-1].lost + self._rounding
            self.size = arb(sets[-1].log_total).exp()
            self.ball = self.size * arb(float(value), float(error) + floor)
            self.next_cost = self.lattice.cost(self._stage + 1) if error > floor else np.inf
        self.spent += self.lattice.spent - before


class Cubature:
    """The integral of a product of kernels. The peaks are found once, and each lattice is summed once."""

    def __init__(self, factors: Sequence[Kernel], variables: Sequence[Symbol]) -> None:
        self.peaks: dict[CellIntegrand, list[LocalMaximum]] = {}
        self._seeds: dict[CellIntegrand, Array] = defaultdict(lambda: np.zeros((0, len(variables))))
        """The middles of the boxes that may hold a peak, in the free coordinates of each cell."""
        self.coverings: list[Covering] = []
        self.has_uncut_jumps = False
        self.left_out = arb(0)
        for component in _components(factors):
            program = SquaredProgram(component)
            decomposition = decompose(list(program.switches.values()), variables)
            if program.has_kinked_rows or any(map(_has_steps, component)):
                decomposition = decomposition._replace(complete=False)
            cells = [CellIntegrand(program, decomposition, cell) for cell in decomposition.cells()]
            cells = [cell for cell in cells if not cell.is_empty()]
            self.peaks |= self._peaks(program, cells) if cells else {}

    @cached_property
    def _shares(self) -> list[_Share]:
        return [_Share(*each) for each in self.lattices(_MESH)]

    def lattices(self, mesh: Mesh) -> list[tuple[CellIntegrand, Lattice]]:
        """A lattice for each peak, with its cell."""
        return [
            (cell, Lattice(cell, peak, peaks, self._seeds[cell], mesh))
            for cell, peaks in self.peaks.items()
            for peak in peaks
        ]

    def is_empty(self) -> bool:
        """Whether the integrand is proved to be zero everywhere."""
        return not self.peaks and self.left_out.is_zero()

    def is_hopeless(self) -> bool:
        """Whether the boxes have left out more than the greatest peak holds."""
        most = max((peak.log_mass for peaks in self.peaks.values() for peak in peaks), default=-np.inf)
        return not self.left_out.abs_upper() < arb(most).exp()

    def _peaks(self, program: Program, cells: list[CellIntegrand]) -> dict[CellIntegrand, list[LocalMaximum]]:
        """All the peaks of each cell. What they do not account for is added to the mass that is left out."""
        variables, _, is_complete = cells[0].decomposition
        if is_complete and _has_one_peak(program):
            only = {cell: [peak] for cell in cells if (peak := cell.only_peak())}
            if len(only) == len(cells):
                return only
        covering = Covering(program.factors, variables, for_peaks=True, has_uncut_jumps=not is_complete)
        self.coverings.append(covering)
        self.has_uncut_jumps |= not is_complete and bool(covering.kept.jumps.any())
        self.left_out += up_to(covering.log_left_out)
        boxes = covering.kept.chosen(~covering.kept.slopes)
        if not len(covering.kept.lows):
            return {}
        places, widths = _middles(boxes, variables)
        self._seeds |= {cell: cell.preimage(places, widths) for cell in cells}
        found = {cell: cell.peaks(places, widths) for cell in cells if len(places)}
        if None in found.values() or not any(found.values()):
            self.left_out = NAN
        elif any(cell.has_untried_starts for cell in cells):
            # No lattice is believed that passes over a seed, unless that is too low to count as one.
            heights = np.max([cell.height(self._seeds[cell]) for cell in cells], axis=0)
            self.left_out += up_to(log_of_sum(boxes.log_mass[~(heights > heights.max() - DEPTH + np.log(MOST_PEAKS))]))
        return {cell: peaks for cell, peaks in found.items() if peaks}

    @np.errstate(all="ignore")
    def ball(self, bits: int) -> arb:
        """The integral. The share with the greatest error is refined, until all are settled or too dear."""
        if not (self.left_out.is_finite() and (shares := self._shares)):
            return NAN
        while True:
            size = sum(share.size for share in shares)
            goal = size * max(2.0**-bits, _LEAST_RELATIVE_ERROR) / len(shares)
            left = FLOAT_OPERATIONS - sum(share.spent for share in shares)
            if not (unsettled := [each for each in shares if not each.ball.rad() <= goal and each.next_cost < left]):
                ball = sum((share.ball for share in shares), self.left_out)
                return ball if ball.rad() < size * _MOST_RELATIVE_ERROR else NAN
            worst = max(unsettled, key=lambda share: share.ball.rad())
            shares[shares.index(worst)] = worst.improved()


@lru_cache(maxsize=4)
def cubature_of(factors: tuple[Kernel, ...], variables: tuple[Symbol, ...]) -> Cubature:
    """The queries of one problem share the total that they divide by."""
    with ctx.workprec(_BITS):
        return Cubature(factors, variables)


def _has_steps(kernel: Kernel) -> bool:
    """Whether a kernel holds a floor, whose jumps no cut follows."""
    parts = [part for term in kernel.terms for pair in term.powers for part in pair]
    return any(
        atom.whole and atom.random and call_of(RationalFunction.of(atom), "floor")
        for part in parts
        for atom in all_atoms(part)
    )


def _has_one_peak(program: Program) -> bool:
    """Whether the integrand is log-concave, but for a polynomial weight."""
    core = without_weights(program.factors)
    weights = {pair for term in program.factors[0].terms for pair in term.powers} - {
        pair for term in core[0].terms for pair in term.powers
    }
    is_polynomial = all(
        isinstance(b, RationalFunction) and b.bottom.is_one() and set(b.atoms) <= b.symbols for b, _ in weights
    )
    return is_polynomial and is_log_concave(core)


def _middles(boxes: WeighedBoxes, variables: Sequence[Symbol]) -> tuple[Array, Array]:
    """A place in each box, and about how wide the box is there, in the variables themselves."""
    # A long box is a tail, whose mass lies at its inner end.
    inner = np.clip(0.0, boxes.lows, boxes.highs)
    reach = 4 * (1 + np.abs(inner))
    lows, highs = np.maximum(boxes.lows, inner - reach), np.minimum(boxes.highs, inner + reach)
    places, widths = np.empty_like(lows), np.empty_like(lows)
    with np.errstate(all="ignore"):
        for axis, symbol in enumerate(variables):
            low, high = lows[:, axis], highs[:, axis]
            places[:, axis], log_slope, _ = from_free((low + high) / 2, *float_ends(*symbol.range[:2]))
            span = high - low if symbol.range[:2] == (None, None) else np.minimum(high - low, 2)
            widths[:, axis] = np.exp(log_slope) * span
    return places, widths


def _components(factors: Sequence[Kernel]) -> list[list[Kernel]]:
    """A short mixture as one product for each component, since a narrow one may hide under a wide one."""
    single, *mixtures = merged(factors)
    for term, coefficient in single.terms.items():
        sums = [(b, n) for b, n in term.powers if n == 1 and isinstance(b, RationalFunction) and _is_mixture(b)]
        single = Kernel.term(coefficient, (pair for pair in term.powers if pair not in sums), term.bounds)
        mixtures += [Kernel.sum(_monomial(c, atoms) for c, atoms in base.terms()) for base, _ in sums]
    # The terms of a difference, such as that of two CDFs, may each have an infinite integral.
    choices = [list(each.summands()) if all(map(is_positive, each.terms.values())) else [each] for each in mixtures]
    if prod(map(len, choices)) > _MOST_COMPONENTS:
        return [list(factors)]
    return [[single, *choice] for choice in product(*choices)]


def _is_mixture(base: RationalFunction) -> bool:
    if len(base.top) < 2 or min(base.top.coeffs()) < 0:
        return False
    return any(atom.random and call_of(RationalFunction.of(atom), "exp") for atom in base.atoms)


def _monomial(coefficient: Scalar, atoms: list[tuple[Atom, int]]) -> Kernel:
    return Kernel.product([coefficient, *(Kernel.of(RationalFunction.of(atom), n) for atom, n in atoms)])
