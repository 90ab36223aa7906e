"""Planned variable elimination over finite tables.

A light sum is done at once, by `LightSum`. For any other, a `Joint` numbers the axes of some tables and removes their
impossible states. A `Plan` says which factors to join, and its time and memory are predicted before any cell is
touched. One executor then carries it out, whole or in slices, in whichever `Arithmetic` the `Task` has chosen:
integers, fractions, formulas, balls or floats.
"""

from exactbayes.tables.cases import CaseResults, contract_cases
from exactbayes.tables.contraction import contract, marginals
from exactbayes.tables.maximise import maximisers
from exactbayes.tables.table import Axis, Table, multiply, sizes_of, sum_out
from exactbayes.tables.trace import Elimination

__all__ = [
    "Axis",
    "CaseResults",
    "Elimination",
    "Table",
    "contract",
    "contract_cases",
    "marginals",
    "maximisers",
    "multiply",
    "sizes_of",
    "sum_out",
]
