"""Filling the gaps in data by stochastic structural EM, after Friedman (1997).

A graph is learned from the rows as last filled, and then each gap is drawn again given the rest of its row, by Gibbs
sampling. The first draws ignore the other columns, which weakens an arrow but never invents one.
"""

from math import prod

import numpy as np

from exactbayes.model.learning.counts import MISSING
from exactbayes.model.learning.hill_climbing import climbed_graph
from exactbayes.model.learning.scores import Array, Score, members
from exactbayes.model.learning.workers import Workers

MOST_ROWS = 100_000
"""Each row is filled apart from its copies, so a file with more is thinned to this many."""

_ROUNDS = 5
_SWEEPS = 4
_PRIOR_COUNT = 0.5


def imputed_columns(rows: Array, times: Array, sizes: Array, workers: Workers) -> Array:
    """The columns of the data with no gap, where row r of `rows` occurs `times[r]` times. A run repeats."""
    random = np.random.default_rng(0)
    total = int(times.sum())
    if total > MOST_ROWS:
        times = random.multinomial(MOST_ROWS, (times / total).astype(float))
    imputer = _Imputer(np.repeat(rows, times.astype(int), axis=0).T.copy(), sizes, random)
    # Each round starts where the last one ended, so they cannot be shared out.
    Workers(watch=workers.watch).map(imputer.improve, [()] * _ROUNDS, "rounds of filling gaps")
    return imputer.columns


class _Imputer:
    """The `columns` as last filled."""

    def __init__(self, columns: Array, sizes: Array, random: np.random.Generator) -> None:
        self.columns = columns
        self._sizes = sizes
        self._random = random
        self._gaps = [np.flatnonzero(column == MISSING) for column in columns]
        for column, gaps, size in zip(columns, self._gaps, sizes, strict=True):
            counts = np.bincount(column[column != MISSING], minlength=size) + _PRIOR_COUNT
            column[gaps] = random.choice(size, len(gaps), p=counts / counts.sum())

    def improve(self) -> None:
        """One round: a graph by BIC, and then tables and draws in turn."""
        parents = climbed_graph(Score("bic", self.columns, np.ones(self.columns.shape[1]), self._sizes))
        families = [[*members(above), column] for column, above in enumerate(parents)]
        for _ in range(_SWEEPS):
            tables = list(map(self._log_table, families))
            for column in range(len(families)):
                self._redraw(column, [each for each in zip(families, tables, strict=True) if column in each[0]])

    def _log_table(self, family: list[int]) -> Array:
        shape = tuple(self._sizes[family])
        cells = np.ravel_multi_index(tuple(self.columns[family]), shape)
        counts = np.bincount(cells, minlength=prod(shape)).reshape(shape) + _PRIOR_COUNT
        return np.asarray(np.log(counts / counts.sum(axis=-1, keepdims=True)))

    def _redraw(self, column: int, tables: list[tuple[list[int], Array]]) -> None:
        """The state with the highest log-weight plus Gumbel noise is a draw in proportion to the weights."""
        gaps = self._gaps[column]
        scores = self._random.gumbel(size=(len(gaps), self._sizes[column]))
        for family, table in tables:
            others = tuple(self.columns[each, gaps] for each in family if each != column)
            scores += np.moveaxis(table, family.index(column), -1)[others]
        self.columns[column, gaps] = scores.argmax(axis=1)
