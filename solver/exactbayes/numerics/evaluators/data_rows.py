"""Rows of data that stay an array, and the log-likelihood over them as one function of the unknowns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Call, Function, Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.numerics.evaluators.floats import Array

FEWEST_BINS = 6


class Bins(NamedTuple):
    """Groups of neighbouring rows. Each array but `counts` has a row for each column of the data."""

    lows: Array
    highs: Array
    means: Array
    deviations: Array
    """The mean distance from the mean."""
    counts: Array


class DataRows:
    """A column of rationals for each of the `slots`, and how often each row came."""

    def __init__(self, slots: Sequence[Symbol], columns: Sequence[Sequence[Rational]], counts: Sequence[int]) -> None:
        self.slots, self.columns, self.counts = slots, columns, counts
        self.floats = np.array([[int(x.numerator) / int(x.denominator) for x in column] for column in columns])
        self.weights = np.array(counts, dtype=float)
        self._bins: dict[int, Bins] = {}
        self._balls: dict[int, dict[Symbol, Any]] = {}

    def __len__(self) -> int:
        return len(self.counts)

    def balls(self) -> dict[Symbol, Any]:
        """The column of each slot, as an array of balls at the working precision."""
        if ctx.prec not in self._balls:
            arrays = (np.array(list(map(arb, column))) for column in self.columns)
            self._balls[ctx.prec] = dict(zip(self.slots, arrays, strict=True))
        return self._balls[ctx.prec]

    def binned(self, size: int) -> Bins:
        """About so many bins, by halving the one whose count times its squared width is greatest."""
        if 2 * size > len(self):
            return Bins(self.floats, self.floats, self.floats, 0 * self.floats, self.weights)
        if size not in self._bins:
            scaled = self.floats / np.maximum(np.ptp(self.floats, axis=1, keepdims=True), np.finfo(float).tiny)
            # The extremes stand alone, since they are what rules out a thin tail.
            ends = np.unique([self.floats.argmin(axis=1), self.floats.argmax(axis=1)])
            groups: list[tuple[float, int, Any]] = [(-1.0, 0, np.delete(np.arange(len(self)), ends))]
            while len(groups) < size and groups[0][0] < 0:
                rows = heappop(groups)[2]
                widest = scaled[np.ptp(scaled[:, rows], axis=1).argmax(), rows]
                is_lower = widest < (widest.min() + widest.max()) / 2
                for half in filter(len, (rows[is_lower], rows[~is_lower])):
                    width = np.ptp(scaled[:, half], axis=1).max() if len(half) < len(rows) else 0.0
                    heappush(groups, (-self.weights[half].sum() * width**2, half[0], half))
            self._bins[size] = self._summaries([*(rows for _, _, rows in groups), *ends[:, None]])
        return self._bins[size]

    def distances(self, centres: Array) -> Array:
        """The sum of the distances of the first column from each centre, by running sums."""
        values, counts, sums, middle = self._running_sums
        below = np.searchsorted(values, centres - middle)
        return np.asarray((2 * counts[below] - counts[-1]) * (centres - middle) + sums[-1] - 2 * sums[below])

    @cached_property
    def _running_sums(self) -> tuple[Array, Array, Array, float]:
        order, middle = np.argsort(self.floats[0]), float(np.median(self.floats[0]))
        values, weights = self.floats[0, order] - middle, self.weights[order]
        return values, np.append(0, np.cumsum(weights)), np.append(0, np.cumsum(weights * values)), middle

    def _summaries(self, groups: Sequence[Any]) -> Bins:
        order, sizes = np.concatenate(groups), [len(rows) for rows in groups]
        starts = np.cumsum(sizes) - sizes
        values, weights = self.floats[:, order], self.weights[order]
        lows, highs = (extreme.reduceat(values, starts, axis=1) for extreme in (np.minimum, np.maximum))
        counts = np.add.reduceat(weights, starts)
        offsets = np.add.reduceat((values - lows.repeat(sizes, axis=1)) * weights, starts, axis=1) / counts
        gaps = np.abs(values - (lows + offsets).repeat(sizes, axis=1))
        return Bins(lows, highs, lows + offsets, np.add.reduceat(gaps * weights, starts, axis=1) / counts, counts)


@dataclass(frozen=True, eq=False, kw_only=True)
class LogLikelihood(Function):
    """The sum over some `rows` of the logarithm of a `kernel`, as a function of that kernel's `parameters`."""

    kernel: Kernel
    parameters: tuple[Symbol, ...]
    rows: DataRows
    centre: Scalar | None
    """Where the kernel is `exp(-abs(x - centre))`, that centre."""


def log_likelihoods_in(kernel: Kernel) -> list[Call]:
    atoms = (atom for term in kernel.terms for _, exponent in term.powers for atom in all_atoms(exponent))
    return [atom for atom in atoms if isinstance(atom, Call) and isinstance(atom.function, LogLikelihood)]


def row_kernel(call: Call) -> Kernel:
    """The kernel of one row of a log-likelihood, at the arguments of a call."""
    assert isinstance(call.function, LogLikelihood)
    return call.function.kernel.substitute(dict(zip(call.function.parameters, call.arguments, strict=True)))


def holds_data(kernel: Kernel) -> bool:
    """Whether a kernel holds a log-likelihood."""
    return bool(log_likelihoods_in(kernel))
