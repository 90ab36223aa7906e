"""EM (Dempster, Laird and Rubin, 1977) for the tables of a network, from several seeded starts.

Each run is sped up by squared extrapolation (Varadhan and Roland, 2008). The runs that reach the highest likelihood are
all kept: they converged on their own, so where they differ, the data or the iteration have not settled a number.
"""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np

from exactbayes.errors import InputError
from exactbayes.inference.expected_counts import ExpectedCounts, IncompleteData
from exactbayes.inference.factors.arrays import Dense
from exactbayes.model.learning.workers import Workers

_STARTS, _STARTS_WITH_LATENT = 3, 12
_MOST_STARTS = 16
_FEWEST_TIES = 3
"""Where there are several peaks, the runs that must reach the highest."""

_TOLERANCE = 1e-10
"""A run ends when a step moves no entry by more than this, and no small one is still growing."""

_GROWTH = 1e-6
"""The share by which an entry that is still growing gains in a step."""

_TIED_LOG_LIKELIHOOD = 1e-4
_ROUNDING = 1e-13
_NEARBY = 0.1
"""The share of noise in a start that is made from the best run."""

_MOST_SHRINKING = 0.01
"""An extrapolation leaves each entry at least this share, since one that reached 0 would stay there."""

# A run takes as many cycles as this many products allow, within bounds.
_RUN_WORK = 10**9
_FEWEST_CYCLES, _MOST_CYCLES = 30, 1_500


class Run(NamedTuple):
    """Where a start ended: the entries of all tables, their expected counts, and the penalised log-likelihood.

    `drift` is about how far the entries would still move, were the run to go on for ever.
    """

    entries: Dense
    counts: Dense
    objective: float
    drift: Dense | float = 0


class EM:
    """The fit of some tables to incomplete data. Each is either `stated`, or has `smoothing` added to its counts."""

    def __init__(self, data: IncompleteData, stated: Sequence[Dense | None], smoothing: Sequence[float]) -> None:
        self._expected = ExpectedCounts(data)
        self.starts = self._expected.starts
        lengths = np.diff(self.starts)
        widths: Dense = np.array([data.sizes[scope[-1]] for scope in data.scopes])
        self._widths = np.repeat(widths, lengths // widths)
        self._rows = np.cumsum(self._widths) - self._widths
        self._added = np.repeat(smoothing, lengths)
        self._is_free = np.repeat([each is None for each in stated], lengths)
        tables = [
            np.ones(length) if each is None else each.ravel() for each, length in zip(stated, lengths, strict=True)
        ]
        self._stated = np.concatenate(tables)

    def runs(self, has_latent: bool, workers: Workers) -> tuple[list[Run], int]:
        """The best run and then those that tie with it, or else the next best; and how many starts were made."""
        random = np.random.default_rng(0)
        runs: list[Run] = []

        def noise() -> Dense:
            return self._normalised(random.uniform(0.1, 1, len(self._added)) ** 2, self._stated)

        starts = [noise() for _ in range(_STARTS_WITH_LATENT if has_latent else _STARTS)]
        while True:
            runs += workers.map(self.run, [(start,) for start in starts], "starts of EM")
            runs.sort(key=lambda run: -run.objective)
            lowest = runs[0].objective - _TIED_LOG_LIKELIHOOD - _ROUNDING * abs(runs[0].objective)
            tied = [run for run in runs if run.objective >= lowest]
            if len(tied) == len(runs) or (len(runs) >= _MOST_STARTS and len(tied) >= _FEWEST_TIES):
                return tied, len(runs)
            if len(runs) >= 2 * _MOST_STARTS:
                return runs[: max(len(tied), 2)], len(runs)
            # There are several peaks: look for more, and then see that the highest is reached again.
            starts = [noise() for _ in range(_MOST_STARTS - len(runs))]
            starts = starts or [(1 - _NEARBY) * runs[0].entries + _NEARBY * noise() for _ in range(_FEWEST_TIES)]

    def drifted(self, run: Run) -> Run:
        """Runs may all stop short on the same side, so this one's drift is a second measure of the error."""
        moved = np.maximum(run.entries + run.drift, _MOST_SHRINKING * run.entries)
        return run._replace(entries=self._normalised(moved, run.entries))

    def run(self, entries: Dense) -> Run:
        longest = 1.0
        for _ in range(min(max(_RUN_WORK // self._expected.work, _FEWEST_CYCLES), _MOST_CYCLES)):
            first = self._step(entries)
            if not isfinite(first.objective):
                cause = (
                    "a row of the data is impossible, or too improbable to work with, under the laws that are stated"
                )
                raise InputError(cause, cure="mend the row, or let those laws be learned too")
            change = first.entries - entries
            if (change <= _GROWTH * entries).all() and abs(change).max() <= _TOLERANCE:
                break
            second = self._step(first.entries)
            bend = second.entries - first.entries - change
            length = np.clip(np.sqrt(change @ change / max(bend @ bend, np.finfo(float).tiny)), 1, longest)
            leap = np.maximum(entries + 2 * length * change + length**2 * bend, _MOST_SHRINKING * second.entries)
            third = self._step(self._normalised(leap, second.entries))
            if third.objective >= second.objective - _ROUNDING * abs(second.objective):
                entries, longest = third.entries, max(longest, 4 * length)
            else:
                entries, longest = second.entries, max(length / 4, 1)
        return first._replace(drift=longest * change)

    def _step(self, entries: Dense) -> Run:
        """The next entries, with the counts and the objective at these."""
        counts, likelihood = self._expected.at(entries)
        is_smoothed = self._added > 0
        objective = likelihood + self._added[is_smoothed] @ np.log(entries[is_smoothed])
        return Run(self._normalised(counts + self._added, entries), counts, float(objective))

    def _normalised(self, weights: Dense, otherwise: Dense) -> Dense:
        """Each row of the free tables over its total. A row with no weight, of which the data say nothing, stays."""
        totals = np.repeat(np.add.reduceat(weights, self._rows), self._widths)
        return np.asarray(np.divide(weights, totals, out=otherwise.copy(), where=self._is_free & (totals > 0)))
