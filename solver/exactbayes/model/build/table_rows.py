"""The rows of a conditional probability table, and which of them applies to each joint state of the parents.

A large table of plain numbers, such as `convert` writes, is read straight into an array.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import product
from math import prod
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.rationals import parse_number, whole_numbers
from exactbayes.errors import InputError, Mistakes, listing
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.resolver import resolve
from exactbayes.language.formula.tree import Expr, Ref, apply, ref
from exactbayes.language.formula.values import BOOLEAN, States, Value
from exactbayes.language.spec import sections
from exactbayes.model.build.definition_context import DefinitionContext
from exactbayes.model.cpds import Tabular, weight_type
from exactbayes.model.state_grid import require_cells
from exactbayes.model.variable import Variable

ELSE, ANY = "else", "_"

_KEY_PART = re.compile(r"""(\s*+(?:'(?:[^']|'')*'|"[^"]*")\s*+|[^,]*)(?:,|$)""")
_ROWS_NAMED = 4

_FEWEST_PLAIN_CELLS = 32


@lru_cache(maxsize=256)
def _row_lookup(domains: tuple[States, ...], numbers: bytes) -> op.Operation:
    """The number of the row for each joint state. Equal tables share one, so that their CPDs have one template."""
    table = np.frombuffer(numbers, dtype=np.int_).reshape([states.size for states in domains])

    def row(*values: Value) -> int:
        places = tuple(map(States.position, domains, values))
        if None in places:
            raise UndefinedError("the table has no row for this value of its parent")
        return int(table[places])

    return op.Operation("row", row)


def given_parents(given: Text | list[Text], context: DefinitionContext) -> list[Variable]:
    """The finite variables that `given` names. A formula among them gets a variable of its own."""
    parents = []
    for text in given.split_outside_brackets() if isinstance(given, Text) else given:
        expr = context.names.get(text)
        if type(expr) is not Ref:
            expr = resolve(text, context.names, context.bound)
        if expr.type.depth:
            raise text.error(f"`{text}` is a list", "name its elements one by one")
        parent = expr.target if type(expr) is Ref else context.factory.hidden(expr, str(text), text.span).target
        if parent.states is None:
            raise text.error(
                f"`{text}` is not finite, so it cannot pick a row",
                "use it in a formula, or give a test such as `x > 0`",
            )
        if parent in parents and type(expr) is Ref:
            raise text.error(f"`{text}` is given twice")
        parents.append(parent)
    return parents


def row_selector(parents: Sequence[Variable], keys: Iterable[Text], context: DefinitionContext) -> Expr:
    """The number of the row that applies."""
    return _selector(parents, row_numbers(parents, keys, context))


def row_numbers(parents: Sequence[Variable], keys: Iterable[Text], context: DefinitionContext) -> NDArray[Any]:
    """The number of the row for each joint state of the parents, which must have exactly one."""
    require_cells(parents)
    keys = list(keys)
    shape = [parent.finite.size for parent in parents]
    if len(keys) == prod(shape) and _are_in_order(keys, parents):
        return np.arange(len(keys)).reshape(shape)
    numbers = np.full(shape, -1)
    mistakes = Mistakes()
    fallback = -1
    for number, key in enumerate(keys):
        if key == ELSE and not (len(parents) == 1 and ELSE in parents[0].finite.labels):
            fallback = number
            continue
        with mistakes.gather(key.span):
            index = _index(key, parents, context)
            if (earlier := int(numbers[index].max())) >= 0:
                cause = f"in the table of `{context.name}`, the rows `{keys[earlier]}` and `{key}` overlap"
                raise key.error(cause, "each joint state takes one row; `else` takes those that are left")
            numbers[index] = number
    mistakes.raise_any()
    numbers[numbers < 0] = fallback
    if len(missing := np.argwhere(numbers < 0)):
        rows = [
            ", ".join(parent.finite.labels[place] for parent, place in zip(parents, places, strict=True))
            for places in missing[:_ROWS_NAMED]
        ]
        more = f" and {len(missing) - len(rows):,} more" if len(missing) > len(rows) else ""
        cause = f"the table of `{context.name}` has no row for {listing(f'`{row}`' for row in rows)}{more}"
        raise InputError(cause, context.span, "add the row, or an `else` row for all that are left")
    return numbers


def _are_in_order(keys: Sequence[Text], parents: Sequence[Variable]) -> bool:
    """Whether the keys simply spell out the joint states, with the last parent changing fastest."""
    labels = [parent.finite.labels for parent in parents]
    if any(label == ANY or "," in label for each in labels for label in each):
        return False
    return all(key == ", ".join(states) for key, states in zip(keys, product(*labels), strict=True))


def _selector(parents: Sequence[Variable], numbers: NDArray[Any]) -> Expr:
    return apply(_row_lookup(tuple(parent.finite for parent in parents), numbers.tobytes()), *map(ref, parents))


def row_number(parents: Sequence[Variable]) -> Expr:
    """The number of the parents' joint state, from 0, with the last parent changing fastest."""
    shape = [parent.finite.size for parent in parents]
    return _selector(parents, np.arange(prod(shape)).reshape(shape))


def key_parts(key: Text) -> list[Text]:
    """The states in the key of a row, with any quotes."""
    return [key.part(*match.span(1)) for match in _KEY_PART.finditer(key) if match.start() < len(key)]


def unquoted(part: Text) -> Text:
    """One state of a row key, without any quotes."""
    if len(part) < 2 or part[0] != part[-1] or part[0] not in "'\"":
        return part
    return Text(part[1:-1].replace("''", "'"), part.place(1, len(part) - 1), part.plain)


def _index(
    key: Text, parents: Sequence[Variable], context: DefinitionContext
) -> tuple[int | slice | EllipsisType, ...]:
    name = context.name
    parts = [key]
    if len(parents) > 1 or parents[0].finite.find(key) is None:
        parts = key_parts(key)
    if len(parts) != len(parents):
        names = ", ".join(parent.name for parent in parents)
        noun = "states" if parents[1:] else "state"
        cure = f"a row key lists a state for each of `{names}`; a state with a comma goes in single quotes"
        raise key.error(f"the row `{key}` of `{name}` must name {len(parents)} {noun}, not {len(parts)}", cure)
    index: list[int | slice] = []
    for part, parent in zip(parts, parents, strict=True):
        if part == ANY:
            index.append(slice(None))
            continue
        try:
            spelling = unquoted(part) if parent.finite.find(part) is None else part
            value = parent.finite.match(spelling, parent.name)
            context.names.vet_spelling(spelling, value, parent.name, part.span)
            place = parent.finite.position(value)
            if place is None:
                raise InputError(f"`{parent.name}` is never {part}", cure="remove this row")
        except InputError as error:
            [mistake] = error.mistakes
            others = [other.name for other in parents if other is not parent and other.finite.find(part) is not None]
            swapped = f"it is a state of `{others[0]}`: row keys follow the order of `given`" if others else None
            raise part.error(f"in the table of `{name}`, {mistake.cause}", swapped or mistake.cure) from None
        index.append(place)
    return *index, ...


def plain_table(node: sections.Law, context: DefinitionContext) -> Tabular | None:
    """The CPD of such a table. None for any other, or for one with a bad row, which the general reader explains."""
    keys = node.model_fields_set
    states = (
        BOOLEAN if keys == {"given", "chance"} else context.declared if keys == {"given", "table", "values"} else None
    )
    rows = node.table or node.chance or {}
    if states is None or not node.given or context.bound or len(rows) * states.size < _FEWEST_PLAIN_CELLS:
        return None
    number = cache(parse_number)

    @cache
    def weights_of(cells: tuple[Text, ...], summing_to_one: bool) -> list[int] | None:
        numbers = [each for each in map(number, cells) if each is not None and each >= 0]
        if node.chance and numbers and numbers[0] <= 1:
            return whole_numbers([numbers[0], 1 - numbers[0]])
        is_valid = len(numbers) == len(cells) == states.size and (sum(numbers) == 1 if summing_to_one else any(numbers))
        return whole_numbers(numbers) if is_valid else None

    found = []
    for row in rows.values():
        weight = row.weight if isinstance(row, sections.Law) and row.model_fields_set == {"weight"} else None
        cells = [row] if isinstance(row, Text) and node.chance else weight or row
        if not isinstance(cells, list) or (weights := weights_of(tuple(cells), weight is None)) is None:
            return None
        found.append(weights)
    parents = given_parents(node.given, context)
    if len(set(parents)) < len(parents):
        return None
    table = np.array(found, dtype=weight_type(max(map(sum, found))))
    return Tabular(states, tuple(map(ref, parents)), table[row_numbers(parents, rows, context)])
