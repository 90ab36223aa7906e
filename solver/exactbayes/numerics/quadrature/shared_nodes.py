"""The weighted nodes of a density that is dear to evaluate, which are found once and serve all its summaries.

The peaks, and the reason why none is missed, are those of its cubature. Each peak gets a lattice for its share.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache, partial
from itertools import count, takewhile

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.evaluators.vectorised import logs_and_signs
from exactbayes.numerics.free_coordinates import BLUR_MARGIN
from exactbayes.numerics.newton import LocalMaximum
from exactbayes.numerics.quadrature.change_of_variables import CellIntegrand
from exactbayes.numerics.quadrature.covering import log_of_sum
from exactbayes.numerics.quadrature.cubature import Cubature
from exactbayes.numerics.quadrature.node_rules import STEP_RATIO, Lattice, Nodes, UnsettledError
from exactbayes.numerics.quadrature.trapezoid import log_share

_USUAL_DIGITS = 6
_USUAL_OPERATIONS = 6e7
_MOST_OPERATIONS = 6e8
"""The cost of a stage. The second holds for the first three digits, and where more than the usual are asked for."""
_OPERATIONS_PER_RING = 50_000
_OPERATIONS_PER_NODE = 1_000
_FEW_DIGITS = 3e-4
_FINEST_ERROR = 3e-10
_MOST_LOST_SHARE = 1e-7
_KINK_MARGIN = 4


class Hump:
    """The lattice about one peak."""

    def __init__(self, cell: CellIntegrand, peak: LocalMaximum, peaks: list[LocalMaximum], seeds: Array) -> None:
        def height(free: Array, _: float) -> Array:
            logs, signs, _blur = cell.values(free)
            return np.where(signs < 0, np.nan, logs) + log_share(peak, peaks, free)

        self.cell = cell
        self.lattice = Lattice(height, _turned(peak) if cell.program.has_kinked_rows else peak, seeds, cell.cost)
        nodes = self.lattice.stage(0)[-1]
        blurred = BLUR_MARGIN * float(nodes.weights @ cell.image(nodes.points).blur)
        self.rounding = _FINEST_ERROR / 3 + 1e-14 * abs(peak.height) + blurred + cell.noise(peak)

    def values(self, program: SquaredProgram, nodes: Nodes) -> Array:
        """A formula at each node."""
        variables, points = self.cell.decomposition.variables, self.cell.image(nodes.points).points
        logs, signs = logs_and_signs(program.root, program.size, variables, points, {})
        return np.asarray(signs * np.exp(logs))

    def direction(self, x: Symbol) -> Array:
        """The axis of a variable's free coordinate."""
        return np.array([each == x for each in self.cell.decomposition.variables], dtype=float)

    def next_cost(self, stage: int) -> float:
        size, dimension = self.lattice.stage(stage)[-1].points.shape
        return float(
            size * STEP_RATIO**dimension * (self.cell.cost + _OPERATIONS_PER_NODE)
            + size ** (1 / dimension) * _OPERATIONS_PER_RING
        )


def _turned(peak: LocalMaximum) -> LocalMaximum:
    """A peak whose basis has the golden slope, so that no row of nodes runs along a kink and repeats its error."""
    basis, golden = peak.basis.copy(), (5**0.5 - 1) / 2
    for axis in range(len(basis) - 1):
        basis[:, axis : axis + 2] @= np.array([[1, -golden], [golden, 1]]) / np.hypot(1, golden)
    return peak._replace(basis=basis)


class SharedNodes:
    """The nodes of a product of kernels that is nowhere negative. It raises `UnsettledError` if there are none."""

    def __init__(self, cubature: Cubature, variables: Sequence[Symbol]) -> None:
        self.variables, self._coverings = variables, cubature.coverings
        if not cubature.left_out.is_finite() or not cubature.peaks or cubature.has_uncut_jumps:
            raise UnsettledError
        with np.errstate(all="ignore"):
            self.humps = [
                Hump(cell, peak, peaks, cubature.seeds[cell])
                for cell, peaks in cubature.peaks.items()
                for peak in peaks
            ]
        self._has_kinks = not all(cell.decomposition.complete for cell in cubature.peaks)
        self._log_total = log_of_sum(self._log_masses(0)[:, -1])
        left_out = float(cubature.left_out.abs_upper() / arb(self._log_total).exp())
        self.rounding = left_out + float(self.shares(0)[:, -1] @ [hump.rounding for hump in self.humps])
        if not self.rounding < _MOST_LOST_SHARE:
            raise UnsettledError
        self._most_stages = np.inf
        self.along = cache(self._along)

    def _along(self, x: Symbol) -> "SharedNodes | None":
        """The same density on lattices whose layers each hold one value of a variable. Layers would follow kinks."""
        if self._has_kinks:
            return None
        turned = copy(self)
        turned.humps = list(map(copy, self.humps))
        for hump in turned.humps:
            hump.lattice = hump.lattice.along(hump.direction(x))
        return turned

    def shares(self, stage: int) -> Array:
        """The share of each hump, with a column for each set of nodes of a stage."""
        masses = np.exp(self._log_masses(stage) - self._log_total)
        return np.asarray(masses / masses.sum(axis=0))

    def combined(self, values: Array, has_kinks: bool = False) -> tuple[Array, Array]:
        """An estimate and its error. Over kinks the sums converge slowly, and any two may agree by chance."""
        if self._has_kinks or has_kinks:
            return values[-1], _KINK_MARGIN * np.abs(values - values[-1]).max(axis=0)
        return self.humps[0].lattice.combined(values)

    def settled_stage(self, relative_error: Callable[[int], float], digits: int) -> int:
        """The first stage whose error allows so many digits, or the last that can be afforded."""
        usual = _USUAL_OPERATIONS if digits <= _USUAL_DIGITS else _MOST_OPERATIONS
        with np.errstate(all="ignore"):
            for stage in self._stages():
                error = relative_error(stage)
                cost = sum(hump.next_cost(stage) for hump in self.humps)
                if error < max(10.0**-digits / 8, _FINEST_ERROR) or cost > (
                    usual if error < _FEW_DIGITS else _MOST_OPERATIONS
                ):
                    break
        return stage

    def is_smooth(self, formula: Kernel) -> bool:
        """Whether a formula has no jump or kink, and the density no face across which its distribution would bend."""
        is_cut = any(any(hump.cell.decomposition.cuts) for hump in self.humps)
        return not is_cut and not SquaredProgram([formula]).switches

    def total(self, digits: int) -> Approximate:
        """The integral."""

        def estimate(stage: int) -> tuple[float, float, float]:
            value, error = self.combined(np.exp(self._log_masses(stage) - self._log_total).sum(axis=0))
            return float(value), float(error), float(value)

        return Approximate(lambda _, ball: ball * arb(self._log_total).exp(), self._number(estimate, digits))

    def mean(self, weight: Kernel, digits: int) -> Approximate:
        """The expectation of a continuous function, which must have its mass where the density has."""
        program = SquaredProgram([weight])
        estimate = partial(self._mean, program)
        with np.errstate(all="ignore"):
            size = estimate(0)[2]
            is_seen = 0 < size < np.inf and len(self._coverings) > 0
            if not is_seen or not all(each.serves(weight, self._log_total, np.log(size)) for each in self._coverings):
                raise UnsettledError
        return self._number(estimate, digits)

    def _mean(self, program: SquaredProgram, stage: int) -> tuple[float, float, float]:
        """The mean, its error, and the mean of the absolute value."""
        sums = np.zeros((3, len(self.humps[0].lattice.stage(stage))))
        for hump, shares in zip(self.humps, self.shares(stage), strict=True):
            for place, nodes in enumerate(hump.lattice.stage(stage)):
                terms = shares[place] * nodes.weights * hump.values(program, nodes)
                sums[:, place] += terms.sum(), np.abs(terms).sum(), np.abs(terms[nodes.is_edge]).sum()
        means, sizes, edges = sums
        value, error = self.combined(means, bool(program.switches))
        return float(value), float(error + 3 * edges[-1]), float(sizes[-1])

    def _number(self, estimate: Callable[[int], tuple[float, float, float]], digits: int) -> Approximate:
        def relative_error(stage: int) -> float:
            value, error, size = estimate(stage)
            return error / max(abs(value), size / 1000)

        value, error, size = estimate(self.settled_stage(relative_error, digits))
        ball = arb(value, error + self.rounding * size)
        return Approximate(lambda _: ball, estimated=True)

    def _log_masses(self, stage: int) -> Array:
        return np.array([[nodes.log_total for nodes in hump.lattice.stage(stage)] for hump in self.humps])

    def _stages(self) -> Iterator[int]:
        """Each stage in turn, until a lattice would be too large."""
        for stage in takewhile(lambda stage: stage < self._most_stages, count()):
            try:
                self._log_masses(stage)
            except UnsettledError:
                self._most_stages = stage
                return
            yield stage
