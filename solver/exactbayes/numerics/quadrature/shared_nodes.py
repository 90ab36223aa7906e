"""The weighted nodes of a product of kernels that is dear to evaluate. They are found once, for all its summaries.

The peaks, and the reason why none is missed, are those of its cubature.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, atom_of
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.evaluators.squares import SquaredProgram
from exactbayes.numerics.evaluators.vectorised import logs_and_signs
from exactbayes.numerics.node_curves import NodeMarginal
from exactbayes.numerics.quadrature.cubature import Cubature
from exactbayes.numerics.quadrature.node_rules import Nodes, UnsettledError
from exactbayes.numerics.quadrature.node_sums import NodeSums
from exactbayes.numerics.quadrature.trapezoid import Lattice, Mesh

_MOST_LOST_SHARE = 1e-7


class SharedNodes:
    """The nodes of a density that is nowhere negative. It raises `UnsettledError` if there are none."""

    @np.errstate(all="ignore")
    def __init__(self, cubature: Cubature, variables: Sequence[Symbol]) -> None:
        self.variables, self._coverings = variables, cubature.coverings
        if not cubature.left_out.is_finite() or not cubature.peaks or cubature.has_uncut_jumps:
            raise UnsettledError
        found = cubature.lattices(Mesh())
        self._cells = [cell for cell, _ in found]
        lattices = [_skewed(lattice) if cell.program.has_kinked_rows else lattice for cell, lattice in found]
        sums = NodeSums(lattices)
        nodes, shares = sums.first_nodes(), sums.shares(0)[:, -1]
        self._log_total = nodes.log_total
        noises = [
            cell.noise(each.peak) + each.stage(0)[-1].lost for cell, each in zip(self._cells, lattices, strict=True)
        ]
        lost = float(cubature.left_out.abs_upper() / arb(self._log_total).exp()) + float(shares @ noises)
        if not lost < _MOST_LOST_SHARE or (nodes.weights < 0).any():
            raise UnsettledError
        self._sums = sums.off_by(lost)

    def total(self, digits: int) -> Approximate:
        """The integral."""
        return self._sums.to_digits(digits).total()

    @np.errstate(all="ignore")
    def mean(self, weight: Kernel, digits: int) -> Approximate:
        """The expectation of a continuous function, which must have its mass where the density has."""
        program = SquaredProgram([weight])
        sample = partial(self._sample, program)
        firsts = (sample(place, rule.stage(0)[-1]) for place, rule in enumerate(self._sums.rules))
        size = float(self._sums.shares(0)[:, -1] @ [np.abs(values) @ weights for values, weights in firsts])
        is_seen = 0 < size < np.inf and len(self._coverings) > 0
        if not is_seen or not all(each.serves(weight, self._log_total, np.log(size)) for each in self._coverings):
            raise UnsettledError
        return self._sums.to_digits(digits).mean(sample, has_kinks=bool(program.switches))

    def marginal(self, formula: Scalar, digits: int) -> NodeMarginal:
        """The distribution of a formula with no jump or kink. It would bend at a face of a cell, so there is none."""
        program = SquaredProgram([Kernel.of(formula)])
        if program.switches or any(any(cell.decomposition.cuts) for cell in self._cells):
            raise UnsettledError
        own = atom_of(formula)
        symbol = own if isinstance(own, Symbol) else Symbol("the formula", random=True)
        # Slices would run along the kinks.
        may_slice = not any(cell.has_kinks for cell in self._cells)
        return NodeMarginal(self._sums.to_digits(digits), partial(self._sample, program), symbol, may_slice=may_slice)

    def _sample(self, program: SquaredProgram, place: int, nodes: Nodes) -> tuple[Array, Array]:
        cell = self._cells[place]
        points = cell.image(nodes.points).points
        logs, signs = logs_and_signs(program.root, program.size, cell.decomposition.variables, points, {})
        return signs * np.exp(logs), nodes.weights


def _skewed(lattice: Lattice) -> Lattice:
    """A lattice whose basis has the golden slope, so that no row of nodes runs along a kink and repeats its error."""
    basis, golden = lattice.peak.basis.copy(), (5**0.5 - 1) / 2
    for axis in range(len(basis) - 1):
        basis[:, axis : axis + 2] @= np.array([[1, -golden], [golden, 1]]) / np.hypot(1, golden)
    return lattice.turned(basis, lattice.mesh)
