"""From the cells of a column, as they are spelt, to the states of a variable."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from exactbayes.errors import InputError, listing
from exactbayes.formats.datafile import is_missing_number
from exactbayes.formula.values import BOOLEAN, NUMBER, States
from exactbayes.learning.counts import Counts
from exactbayes.rationals import parse_number

_SHORTEST_WORD = 3


def seen_states(counts: Counts, name: str, notes: list[str]) -> States:
    """The states in a column: numbers in rising order, and names in the order first seen."""
    cells = [cell for cell in counts.first_lines[name] if cell not in counts.plan.missing]
    if not cells:
        cure = "fill it, delete it, or declare its `values` under `variables`"
        raise InputError(f"the column `{name}` of `{counts.data.name}` is empty, so it has no states", cure=cure)
    if {cell.lower() for cell in cells} <= {"true", "false"}:
        return BOOLEAN
    numbers = [cell for cell in cells if not is_missing_number(cell)]
    is_numeric = bool(numbers) and all(States.spelt((cell,)).sort == NUMBER for cell in numbers)
    alike = defaultdict[Hashable, list[str]](list)
    for cell in numbers if is_numeric else cells:
        alike[parse_number(cell) if is_numeric else cell.casefold()].append(cell)
    for first, *others in alike.values():
        if others and not is_numeric and not _is_one_word([first, *others]):
            cause = f"in the column `{name}`, `{others[0]}` differs from `{first}` only in letter case"
            cure = (
                f"spell them alike, or list the states that you mean, as in `variables: {{{name}: {{values: [...]}}}}`"
            )
            raise InputError(cause, counts.span(name, others[0]), cure)
        if others:
            notes.append(f"In the column {name}, {listing([first, *others])} count as one state.")
    return States.spelt(tuple(alike[key][0] for key in (sorted(alike) if is_numeric else alike)))  # type: ignore[type-var]


def _is_one_word(spellings: Sequence[str]) -> bool:
    """Whether these spell one word in the usual ways, like `spam` and `Spam`, and are not codes like `Aa` and `AA`."""
    word = spellings[0].lower()
    usual = {word, word.upper(), word.title(), word.capitalize()}
    return usual.issuperset(spellings) and (len(word) >= _SHORTEST_WORD or word == "no")


def positions(counts: Counts, name: str, states: States) -> dict[str, int]:
    """The position among `states` of each cell of a column that is not missing."""
    found = {}
    for cell in counts.first_lines[name]:
        if cell in counts.plan.missing or (states.sort == NUMBER and is_missing_number(cell)):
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
