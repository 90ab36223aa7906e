"""Structure learning: the arrows among a file's columns, by the method that their number allows."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from exactbayes import limits
from exactbayes.errors import InputError, LimitError, listing
from exactbayes.language.formula.values import States
from exactbayes.model.learning.counts import MISSING, Counts
from exactbayes.model.learning.fitting import coded_rows
from exactbayes.model.learning.hill_climbing import searched_graph
from exactbayes.model.learning.imputation import MOST_ROWS, imputed_columns
from exactbayes.model.learning.learning_plan import SearchPlan
from exactbayes.model.learning.optimal_graph import optimal_graph, predicted_seconds
from exactbayes.model.learning.scores import ParentBounds, Score, members
from exactbayes.model.learning.workers import Workers

_SCORE_NAMES = {"bic": "BIC", "bdeu": "BDeu score", "tan": "likelihood of any tree-augmented naive Bayes model"}

_ENOUGH_COMPLETE = 3 / 4
"""With this share of the rows complete, the others add too little to be worth filling."""


def find_structure(
    counts: Counts, states: Mapping[str, States], workers: Workers
) -> tuple[dict[str, list[str]], list[str]]:
    """The parents of each column in `states`, and notes on how they were found."""
    names = list(states)
    search = counts.plan.search
    assert search is not None
    constraints = _constraints(counts.plan.parents, search, names)
    _require_searchable(states)
    rows, times = coded_rows(counts, states)
    is_used = (rows != MISSING).all(axis=1) & (times > 0)
    used = int(times[is_used].sum())
    total = counts.total
    sizes = np.array([each.size for each in states.values()])
    is_imputed = used < min(_ENOUGH_COMPLETE * total, MOST_ROWS)
    if is_imputed:
        columns = imputed_columns(rows, times, sizes, workers)
        score = Score(search.score, columns, np.ones(columns.shape[1]), sizes)
    elif used:
        score = Score(search.score, np.ascontiguousarray(rows[is_used].T), times[is_used].astype(float), sizes)
    else:
        raise InputError("there are no rows to learn the arrows from")

    measure = _SCORE_NAMES[search.score]
    note = f"The graph is proved to have the highest {measure}."
    is_plain = not search.forbidden and all(each.bit_count() < 2 for each in constraints.required)
    if search.score == "tan" and is_plain and counts.plan.label in names:
        parents = _augmenting_tree(score, names.index(counts.plan.label))
    elif len(names) <= limits.OPTIMAL_COLUMNS and predicted_seconds(score) <= limits.WORK_SECONDS:
        parents = optimal_graph(score, constraints, workers)
    else:
        parents = searched_graph(score, constraints, workers)
        note = f"The graph was found by a search, and is not proved to have the highest {measure}."
    if is_imputed:
        note = f"The graph was found by structural EM, and is not proved to have the highest {measure}."
    notes = [f"{note} Others may tie with it, so an arrow need not point from cause to effect."]
    if is_imputed:
        notes.append(f"Only {used:,} of {total:,} rows have no gap, so gaps were filled by draws to find the arrows.")
    elif used < total:
        notes.append(f"The arrows rest on the {used:,} of {total:,} rows that have no gap, and the tables on all.")
    return {name: [names[each] for each in members(above)] for name, above in zip(names, parents, strict=True)}, notes


def _require_searchable(states: Mapping[str, States]) -> None:
    if len(states) > limits.SEARCHED_COLUMNS:
        raise LimitError(f"arrows are learned among at most {limits.SEARCHED_COLUMNS:,} columns")
    for name, each in states.items():
        if each.size > limits.SEARCHED_STATES:
            cause = f"`{name}` has {each.size:,} states, and arrows are learned for at most {limits.SEARCHED_STATES}"
            raise LimitError(cause, cure="cut it with `bins` if it holds numbers, or else delete the column")


def _constraints(required: Mapping[str, Sequence[str]], search: SearchPlan, names: Sequence[str]) -> ParentBounds:
    bits = {name: 1 << place for place, name in enumerate(names)}
    most = len(names) if search.max_parents is None else search.max_parents
    for name in names:
        if stated := next((each for each in required[name] if each not in bits), None):
            cause = f"`{stated}` has a law of its own, so it cannot be a parent of `{name}`, whose arrows are learned"
            raise InputError(cause, cure="let it be learned too, or leave out `structure`")
        if len(required[name]) > most:
            raise InputError(f"`{name}` must have the parents {listing(required[name])}, but may have only {most}")
    try:
        TopologicalSorter({name: required[name] for name in names}).prepare()
    except CycleError as error:
        raise InputError(f"the arrows that must be there make a cycle: {' -> '.join(error.args[1])}") from None
    barred = [bits[name] | sum(bits.get(each, 0) for each in search.forbidden.get(name, ())) for name in names]
    allowed = [((1 << len(names)) - 1) & ~each for each in barred]
    return ParentBounds([sum(bits[each] for each in required[name]) for name in names], allowed, most)


def _augmenting_tree(score: Score, label: int) -> list[int]:
    """The spanning tree of greatest mutual information given the class (Friedman et al., 1997), by Prim's method."""
    count = len(score.sizes)
    root = 1 << label
    alone = score.grown_terms(root)
    parents = [0 if column == label else root for column in range(count)]
    outside = [column for column in range(count) if column != label]
    gains, partners = np.full(count, -np.inf), np.full(count, label)
    while outside:
        column = max(outside, key=gains.__getitem__)
        outside.remove(column)
        parents[column] |= 1 << int(partners[column])
        information = score.grown_terms(root | 1 << column) - alone - alone[column]
        partners[information > gains] = column
        gains = np.maximum(gains, information)
    return parents
