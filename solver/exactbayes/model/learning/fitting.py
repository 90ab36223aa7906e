"""Estimating CPDs from counts, exactly: the states of each column, its table, or its mean and variance.

Tables have additive (Laplace) smoothing. A row of the data counts for each table none of whose cells it lacks,
which maximises the likelihood unless a missing cell has a seen descendant.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import as_rational
from exactbayes.errors import InputError, listing
from exactbayes.language.data.datafile import is_missing_number, is_month
from exactbayes.language.formula.values import BOOLEAN, NUMBER, STATE, States, state_number
from exactbayes.model.cpds import weight_type
from exactbayes.model.learning.counts import MISSING, Counts, Moments
from exactbayes.model.learning.words import WordTable

Meaning = TypeVar("Meaning")
Axes = Mapping[str, States]
"""The states of some variables, by their names."""

_SHORTEST_WORD = 3
_PLAIN_DECIMAL = re.compile(r"-?[0-9]*\.?[0-9]*")


def seen_states(counts: Counts, name: str) -> States:
    """The states in a column: numbers in rising order, and names in the order first seen."""
    if name in counts.bins:
        return States(counts.bins[name].labels, STATE)
    cells = [cell for cell in counts.first_lines[name] if cell not in counts.plan.missing]
    if not cells:
        cure = "fill it, delete it, or declare its `values` under `variables`"
        raise InputError(f"the column `{name}` of `{counts.data.name}` is empty, so it has no states", cure=cure)
    if {cell.lower() for cell in cells} <= {"true", "false"}:
        return BOOLEAN
    numbers = [cell for cell in cells if not is_missing_number(cell)]
    by_number = _grouped(numbers, state_number)
    # `1/2` and `2/4` are two labels, as scores are. Only `1` and `1.0` are one number.
    merged = [cell for group in by_number.values() if len(group) > 1 for cell in group]
    if (
        numbers
        and None not in by_number
        and all(map(_PLAIN_DECIMAL.fullmatch, merged))
        and not any(map(is_month, cells))
    ):
        return States.spelt(tuple(by_number[number][0] for number in sorted(map(as_rational, by_number))))
    groups = _grouped(cells, _bare).values()
    for first, *others in groups:
        if others and not _is_one_word([first, *others]):
            how = "letter case" if others[0].casefold() == first.casefold() else "small marks or spaces"
            cause = f"in the column `{name}`, `{others[0]}` differs from `{first}` only in {how}"
            cure = f"spell them alike, or list the states that you mean, as in `{name}: {{values: [...]}}`"
            raise InputError(cause, counts.span(name, others[0]), cure)
    return States([first for first, *_ in groups], STATE)


def merging_notes(counts: Counts, name: str, states: States) -> list[str]:
    """A note for each state that a column spells in several ways."""
    places = positions(counts, name, states)
    groups = _grouped(list(places), places.__getitem__).values()
    return [f"In the column {name}, {listing(group)} count as one state." for group in groups if len(group) > 1]


def _grouped(cells: Sequence[str], meaning: Callable[[str], Meaning]) -> dict[Meaning, list[str]]:
    groups = defaultdict[Meaning, list[str]](list)
    for cell in cells:
        groups[meaning(cell)].append(cell)
    return groups


def _bare(cell: str) -> str:
    """A cell without what a slip of the hand adds to a word: its letter case and form, extra spaces, a full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().removesuffix(".").split())


def _is_one_word(spellings: Sequence[str]) -> bool:
    """Whether these spell one word in the usual ways, like `spam` and `Spam`, and are not codes like `Aa` and `AA`."""
    word = spellings[0].lower()
    usual = {word, word.upper(), word.title(), word.capitalize()}
    return usual.issuperset(spellings) and (len(word) >= _SHORTEST_WORD or word == "no")


def positions(counts: Counts, name: str, states: States) -> dict[str, int]:
    """The position among `states` of each cell of a column that is not missing."""
    found = {}
    for cell in counts.first_lines[name]:
        if cell in counts.plan.missing or (states.type == NUMBER and is_missing_number(cell)):
            continue
        try:
            place = states.position(states.match(cell, name))
        except InputError as error:
            raise error.at(counts.span(name, cell)) from None
        if place is None:
            cure = "add it to the `values`, or list it under `missing`"
            raise InputError(f"`{cell}` is not among the values of `{name}`", counts.span(name, cell), cure)
        found[cell] = place
    return found


def coded_rows(counts: Counts, variables: Mapping[str, States | None]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The distinct rows, with the position of each variable's state or `MISSING`, and how often each occurs.

    A seen cell of a variable that has no states is 0.
    """
    rows = counts.distinct_rows(variables)
    columns = []
    for name, states in variables.items():
        cells = counts.first_lines[name]
        if states is None:
            places = {cell: 0 for cell in cells if cell not in counts.plan.missing and not is_missing_number(cell)}
        else:
            places = positions(counts, name, states)
        columns.append(np.array([places.get(cell, MISSING) for cell in cells])[rows.cells[name]])
    return np.array(columns).T, rows.times


def table(counts: Counts, name: str, family: Axes, smoothing: Rational) -> NDArray[Any]:
    """Whole numbers in proportion to the smoothed counts, with an axis for each parent and then the variable."""
    added, scale = int(smoothing.numerator), int(smoothing.denominator)
    largest = max(counts.total, 1) * scale + added * family[name].size
    weights = np.full(_shape(family), added, dtype=weight_type(largest))
    rows, times = coded_rows(counts, family)
    is_whole = (rows != MISSING).all(axis=1)
    np.add.at(weights, tuple(rows[is_whole].T), times[is_whole].astype(weights.dtype) * scale)
    if len(unseen := np.argwhere(np.atleast_1d(weights.sum(axis=-1) == 0))):
        if len(family) == 1:
            raise InputError(f"no row of the data has a value of `{name}`, so its chances would be 0/0")
        parents = {parent: states for parent, states in family.items() if parent != name}
        cause = f"no row of the data has `{name}` with {_where(parents, unseen[0])}, so its chances there would be 0/0"
        raise InputError(cause, cure="add such rows, or use a `smoothing` above 0")
    return weights


def normals(counts: Counts, name: str, parents: Axes) -> list[tuple[fmpq, fmpq]]:
    """The sample mean and variance (divisor n - 1) for each joint state of the parents, the last changing fastest."""
    groups = dict.fromkeys(np.ndindex(*_shape(parents)), Moments())
    places = [positions(counts, parent, states) for parent, states in parents.items()]
    for cells, moments in counts.moments[name].items():
        index = tuple(known.get(cell, MISSING) for cell, known in zip(cells, places, strict=True))
        if MISSING not in index:
            groups[index] += moments
    found = []
    for index, moments in groups.items():
        where = f" with {_where(parents, index)}" if parents else ""
        cure = f"add such rows, or take `{name}` out of `normal`"
        if moments.size < 2:
            rows = "only one row" if moments.size else "no row"
            raise InputError(f"{rows} of the data has `{name}`{where}, and a sample variance needs two", cure=cure)
        mean = fmpq(moments.total) / moments.size
        variance = (moments.squares - mean * moments.total) / (moments.size - 1)
        if not variance:
            raise InputError(f"`{name}` is the same in all rows{where}, so its variance would be 0", cure=cure)
        found.append((mean, variance))
    return found


def word_table(counts: Counts, label: str, classes: States, smoothing: Rational) -> WordTable:
    """The chances of the words of the text column in each class."""
    found = counts.words.table(positions(counts, label, classes), classes.size, counts.plan.vocabulary, smoothing)
    if not found.vocabulary.size:
        raise InputError(f"there are no words to learn in the column `{counts.plan.text}`")
    if 0 in found.totals:
        where = _where({label: classes}, [found.totals.index(0)])
        cause = f"no row with {where} has any of the words, so their chances there would be 0/0"
        raise InputError(cause, cure="add such rows, or use a `smoothing` above 0")
    return found


def _shape(axes: Axes) -> list[int]:
    return [states.size for states in axes.values()]


def _where(axes: Axes, index: Sequence[int]) -> str:
    return listing(f"`{name} = {axes[name].labels[place]}`" for name, place in zip(axes, index, strict=True))
