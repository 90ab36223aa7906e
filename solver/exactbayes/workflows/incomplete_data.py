"""Learning from incomplete data: which tables the missing cells bear on, and their fit by EM."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from exactbayes.algebra.scalars import symbols_of
from exactbayes.errors import InputError, LimitError, listing
from exactbayes.inference.expectation_maximisation import EM, Run
from exactbayes.inference.expected_counts import IncompleteData
from exactbayes.inference.factors.arrays import Dense
from exactbayes.model.learning.counts import MISSING, Counts
from exactbayes.model.learning.estimation import Estimation, Provisional
from exactbayes.model.learning.fitting import coded_rows
from exactbayes.model.learning.workers import Workers
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.cpt import conditional_table
from exactbayes.queries.number import FLOAT_DIGITS, Number
from exactbayes.runtime import Settings

_SCALE = 10**12
"""A fitted row is shared out in this many parts, so that a file can hold it in plain decimals."""

_JITTER, _FINER = 10, 1_000
"""Up to so many parts, in finer steps, are added to each entry of a rival, so that no answer is the same by chance."""

_MOST_RIVALS = 2

Tables = dict[Variable, Dense]


def fit_by_em(model: Model, counts: Counts, provisional: Provisional, workers: Workers) -> Estimation | None:
    """The tables that maximise the likelihood of all seen cells, or None if the model's own do so already."""
    fitted, data = _incomplete_data(model, counts)
    free = [each for each in fitted if each.name in provisional.smoothing]
    for name, error in provisional.unfilled.items():
        if model.variables[name] not in free:
            raise error
    if not free:
        return None
    stated = [None if each in free else _stated_table(each) for each in fitted]
    em = EM(data, stated, [float(provisional.smoothing.get(each.name, 0)) for each in fitted])
    latent = [
        each for each, scope in zip(fitted, data.scopes, strict=True) if (data.rows[:, scope[-1]] == MISSING).all()
    ]
    runs, starts = em.runs(bool(latent), workers)

    def tables(cells: Dense) -> Tables:
        parts = zip(fitted, np.split(cells, em.starts[1:-1]), strict=True)
        return {each: part.reshape([member.finite.size for member in _family(each)]) for each, part in parts}

    # The likelihood is the same however the states of these are numbered, unless a stated law tells them apart.
    unnamed = [each for each in latent if all(other in free for other in fitted if each in _family(other))]

    def fit(run: Run) -> dict[str, Dense]:
        ordered = _commonest_first(tables(run.entries), tables(run.counts), unnamed)
        return {each.name: _in_parts(ordered[each]) for each in free}

    best, *others = map(fit, runs)
    others.sort(key=lambda other: -_distance(best, other))
    others = [*others[:_MOST_RIVALS], fit(em.drifted(runs[0]))]
    spread = max(_JITTER / _SCALE, *(_distance(best, other) for other in others))
    random = np.random.default_rng(0)

    def jittered(table: Dense) -> Dense:
        return np.asarray(table * _FINER + (table > 0) * random.integers(1, _JITTER * _FINER, table.shape))

    rivals = [{name: jittered(table) for name, table in other.items()} for other in others]
    return Estimation(best, rivals, spread, tuple(_notes(free, unnamed, starts)))


def _in_parts(table: Dense) -> Dense:
    """Whole numbers whose rows sum to `_SCALE`. An entry above 0 stays so."""
    rows = np.ceil(table.reshape(-1, table.shape[-1]) * _SCALE).astype(np.int64)
    rows[np.arange(len(rows)), rows.argmax(axis=1)] -= rows.sum(axis=1) - _SCALE
    return np.asarray(rows.reshape(table.shape))


def _family(variable: Variable) -> list[Variable]:
    return [*variable.named_parents, variable]


def _incomplete_data(model: Model, counts: Counts) -> tuple[list[Variable], IncompleteData]:
    """The variables whose table meets a missing cell in a row on which it bears, and the data about those."""
    columns = counts.columns_of(model.variables)
    learned = [model.variables[name] for name in counts.plan.parents]
    nodes = [each for each in ancestors([*learned, *(model.variables[name] for name in columns)]) if not each.hidden]
    states = {each.name: each.states for each in nodes if each.name in columns}
    if counts.plan.text:
        states[counts.plan.text] = None
    seen, times = coded_rows(counts, states)
    seen, times = seen[times > 0], times[times > 0]
    cells = {each: np.full(len(seen), MISSING) for each in nodes}
    cells |= {model.variables[name]: column for name, column in zip(states, seen.T, strict=True) if name in columns}
    bears = {each: column != MISSING for each, column in cells.items()}
    for each in reversed(nodes):
        for parent in each.named_parents:
            bears[parent] |= bears[each]

    if counts.plan.text and counts.plan.label:
        label = model.variables[counts.plan.label]
        if ((seen[:, -1] != MISSING) & (cells[label] == MISSING)).any():
            raise _not_a_table(counts.plan.text, label)
    fitted = []
    for each in nodes:
        if lacking := [member for member in _family(each) if (bears[each] & (cells[member] == MISSING)).any()]:
            fitted.append((each, lacking))
    # Stated laws matter only as far as a chain of missing cells ties them to a learned table.
    tied = {member for each, lacking in fitted if each in learned for member in lacking}
    while more := {member for _, lacking in fitted if tied.intersection(lacking) for member in lacking} - tied:
        tied |= more
    fitted = [(each, lacking) for each, lacking in fitted if tied.intersection(lacking)]
    for each, lacking in fitted:
        if any(member.states is None for member in _family(each)):
            raise _not_a_table(each.name, lacking[0])

    variables = [each for each, _ in fitted]
    axes = {member: axis for axis, member in enumerate(dict.fromkeys(m for each in variables for m in _family(each)))}
    return variables, IncompleteData(
        [tuple(axes[member] for member in _family(each)) for each in variables],
        [each.finite.size for each in axes],
        np.array([cells[each] for each in axes], np.intp).reshape(len(axes), len(seen)).T,
        times.astype(float),
        np.array([bears[each] for each in variables], bool).reshape(len(variables), len(seen)).T,
    )


def _not_a_table(name: str, lacking: Variable) -> LimitError:
    cause = f"some rows lack `{lacking.name}`, which calls for EM, but EM fits only finite tables and `{name}` has none"
    return LimitError(cause, cure="fill those cells or delete those rows; a column of numbers can be cut with `bins`")


def _stated_table(variable: Variable) -> Dense:
    _, cells = conditional_table(variable, Settings())
    if any(map(symbols_of, cells)):
        raise InputError(f"EM needs numbers, and the law of `{variable.name}` has symbols", variable.span)
    return np.array([float(Number(cell, FLOAT_DIGITS)) for cell in cells])


def _commonest_first(entries: Tables, counts: Tables, unnamed: Sequence[Variable]) -> Tables:
    """The same fit, with the states of some latent variables in the order of their expected counts."""
    for latent in unnamed:
        order = np.argsort(-counts[latent].reshape(-1, latent.finite.size).sum(axis=0), kind="stable")
        entries = {
            each: table.take(order, _family(each).index(latent)) if latent in _family(each) else table
            for each, table in entries.items()
        }
    return entries


def _distance(first: Mapping[str, Dense], second: Mapping[str, Dense]) -> float:
    return max(float(abs(first[name] - second[name]).max()) for name in first) / _SCALE


def _notes(free: Sequence[Variable], unnamed: Sequence[Variable], starts: int) -> Iterator[str]:
    names = listing(each.name for each in free)
    tables = f"tables of {names} were" if len(free) > 1 else f"table of {names} was"
    yield f"The {tables} fitted by EM from {starts} starts, taking cells to be missing at random."
    for each in unnamed:
        yield f"No row has {each.name}, so the data cannot name its states: they are simply listed commonest first."
