"""Large Binomial tables over many numbers of trials, made as whole numbers by the binomial theorem.

With p = a/b, the row of n trials is the coefficients of (b - a + az)^n over b^n, so no fraction need be reduced.
"""

from collections.abc import Callable
from functools import cached_property
from math import log2, prod

import numpy as np
from flint import fmpq, fmpz, fmpz_poly

from exactbayes.inference.factors.arrays import Array, Dense, as_sparse, objects
from exactbayes.inference.factors.cell_array import CellArray, Scaled
from exactbayes.inference.factors.factor import Factor
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import OWN
from exactbayes.model.state_grid import StateGrid, require_affordable

_FEWEST_BINOMIAL_CELLS = 5_000


class BinomialTable(CellArray):
    """The masses of 0, 1, 2, ... successes along the last axis. `plain` makes them as fractions, if they are wanted."""

    def __init__(self, trials: Dense, chance: fmpq, width: int, plain: Callable[[], Factor]) -> None:
        self._trials, self._chance, self._plain = trials, chance, plain
        self.shape = (*trials.shape, width)
        self.density = 1.0
        self.rational, self.signed = True, False

    @cached_property
    def array(self) -> Array:
        return self._plain().cells()

    @cached_property
    def support(self) -> Dense | None:
        possible = np.arange(self.shape[-1]) <= self._trials[..., None]
        return None if possible.all() else as_sparse(possible).positions

    @cached_property
    def scaled(self) -> Scaled:
        above, below = self._chance.numerator, self._chance.denominator
        counts, places = np.unique(self._trials.ravel(), return_inverse=True)
        most = int(counts[-1])
        rows = np.zeros((len(counts), self.shape[-1]), dtype=object)
        for row, count in zip(rows, counts.tolist(), strict=True):
            polynomial = fmpz_poly([below - above, above]) ** count * below ** (most - count)
            row[: count + 1] = objects(polynomial.coeffs())
        common = int(fmpz(below) ** most)
        return Scaled(rows[places].reshape(self.shape), common, log2(common), in_flint=True)


def binomial_table(cpd: Parametric, grid: StateGrid, plain: Callable[[], Factor]) -> Factor | None:
    """The factor of a Binomial whose own states are the last axis. None unless it is large, with one fixed chance."""
    own = grid[OWN]
    if cpd.family.name != "Binomial" or not isinstance(own, np.ndarray) or prod(grid.shape) < _FEWEST_BINOMIAL_CELLS:
        return None
    trials, chance = map(grid.evaluate, cpd.arguments)
    if type(chance) is not fmpq or not 0 < chance < 1 or not isinstance(trials, np.ndarray):
        return None
    width = grid.shape[-1]
    if own.shape[-1] != width or own.ravel().tolist() != list(range(width)):
        return None
    if not all(type(count) is int and 0 <= count < width for count in trials.flat):
        return None
    values = {OWN: own, **dict(zip(cpd.family.targets, (trials, chance), strict=True))}
    require_affordable(cpd.family.density, values, grid)
    counts = np.broadcast_to(trials.astype(np.int64), (*grid.shape[:-1], 1))[..., 0]
    return Factor(grid.axes, BinomialTable(counts, chance, width, plain))
