"""Probabilities under many rows of evidence at once, in floats with proved digits."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import ExactBayesError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.discrete.case_batches import CaseResults, contract_cases
from exactbayes.inference.factors.factor import Axis
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Expr, holds, targets
from exactbayes.language.formula.values import NUMBER, Undefined
from exactbayes.model.evidence import Draws, Intervention, JeffreyEvidence, Summary
from exactbayes.model.state_grid import StateGrid, require_cells
from exactbayes.model.variable import Variable
from exactbayes.queries.number import Number
from exactbayes.queries.query import Query, Trait, lone_query
from exactbayes.queries.results import NumberResult, TableResult
from exactbayes.queries.rounded import RoundedNumber
from exactbayes.queries.subjects import Subject, flattened, narrowed, variable_of

_ANSWER_CELLS = 10_000
"""Joint states of the variables that one question asks about."""

_ASKS_THE_PRIOR = Trait.WRAPS_QUESTION | Trait.IGNORES_OBSERVATIONS
_GIVES_THE_MARGINAL = Trait.READS_MARGINAL | Trait.READS_DISTRIBUTION


class TableLayout(NamedTuple):
    """The columns and the states of a table that has the same rows under any evidence."""

    columns: tuple[str, ...]
    states: list[tuple[str, ...]]


def layout_of(conditioned: Conditioned, formula: Expr) -> TableLayout | None:
    """The layout of the answer, if a formula is the posterior or the prior of finite variables."""
    query = lone_query(formula)
    if query is not None and _ASKS_THE_PRIOR in query.kind.traits:
        return layout_of(conditioned, query.arguments[0])
    variables = None if query is None else _tabulated(conditioned, query)
    if query is None or variables is None:
        return None
    require_cells(variables, _ANSWER_CELLS)
    labels = [[each.finite.label(v) for v in each.finite.values if type(v) is not Undefined] for each in variables]
    return TableLayout(tuple(part.name for part in flattened(query.arguments[0])), list(product(*labels)))


def _tabulated(conditioned: Conditioned, query: Query) -> list[Variable] | None:
    if _GIVES_THE_MARGINAL not in query.kind.traits or query.has_inner_query:
        return None
    variables = [variable_of(conditioned, part) for part in flattened(query.arguments[0])]
    return variables if all(each.states for each in variables) else None


class VectorisedQuery:
    """One probability or finite posterior, lowered once for all rows. `of` gives None for any other question."""

    def __init__(
        self,
        conditioned: Conditioned,
        keep: Sequence[Variable],
        event: NDArray[np.bool_] | None,
        axes: Sequence[Variable],
    ) -> None:
        self._keep, self._event, self._axes = keep, event, axes
        self._digits = conditioned.settings.digits
        self._lowering = conditioned.lower([*keep, *axes])

    @classmethod
    def of(cls, conditioned: Conditioned, formula: Expr, axes: Sequence[Variable]) -> "VectorisedQuery | None":
        query = lone_query(formula)
        if query is None or Trait.READS_MARGINAL not in query.kind.traits or query.has_inner_query:
            return None
        try:
            conditioned = conditioned.given(query.given)
            if query.kind.type == NUMBER:
                keep, event = _event(conditioned, query)
            else:
                keep, event = _tabulated(conditioned, query), None
            if not keep or len(set(keep)) < len(keep) or any(map(_depends_on_rows, conditioned.evidence)):
                return None
            found = cls(conditioned, keep, event, axes)
        except ExactBayesError:
            return None  # The rows meet the error one by one, unless their own evidence averts it.
        return found if found._is_plain() else None

    def _is_plain(self) -> bool:
        lowering = self._lowering
        return (
            all(each.states for each in lowering.relevant if each not in lowering.fixed)
            and not any(each in lowering.fixed for each in (*self._keep, *self._axes))
            and not any(type(each.finite.values[-1]) is Undefined for each in self._keep)
        )

    def solve(self, positions: Sequence[NDArray[np.int64]]) -> CaseResults:
        """The shares of each row, given the positions of each axis in each row, with -1 for unobserved."""
        cases: dict[Axis, NDArray[np.int64]] = dict(zip(self._axes, positions, strict=True))
        found = contract_cases(self._lowering.factors, self._lowering.observed, cases, self._keep, self._digits)
        if self._event is None:
            return found
        return found._replace(probabilities=found.probabilities[:, self._event].sum(axis=1, keepdims=True))


def _depends_on_rows(evidence: object) -> bool:
    """Whether a piece of evidence changes how a row is read, or leaves more than numbers in the factors."""
    is_summary = isinstance(evidence, Draws) and isinstance(evidence.seen, Summary)
    return is_summary or type(evidence) in (JeffreyEvidence, Intervention)


def _event(conditioned: Conditioned, query: Query) -> tuple[Sequence[Variable] | None, NDArray[np.bool_] | None]:
    """The variables of an event, and in which of their joint states it holds."""
    event = narrowed(conditioned, Subject(query.name, holds(op.AND, *(each.expr for each in query.arguments[0]))))
    variables = targets(event)
    if not all(each.states for each in variables):
        return None, None
    require_cells(variables, _ANSWER_CELLS)
    grid = StateGrid(variables)
    cells = list(grid.filled(grid.evaluate(event)).flat)
    return (grid.axes, np.array(cells, dtype=bool)) if all(isinstance(c, RATIONAL) for c in cells) else (None, None)


def result_of(shares: Sequence[float], layout: TableLayout | None, digits: int) -> NumberResult | TableResult:
    numbers: list[Number] = [RoundedNumber(share, digits) for share in shares]
    if layout is None:
        return NumberResult(numbers[0])
    return TableResult(layout.columns, dict(zip(layout.states, numbers, strict=True)))
