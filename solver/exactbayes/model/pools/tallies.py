"""A formula of draws, rewritten in tallies. Each rewriting is an identity, so symmetry is proved and never guessed.

A part in which no symmetry is found stays right: its draws are then tallied one by one, which only costs more.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from itertools import permutations, product
from math import comb, perm, prod
from typing import Any, NamedTuple

import numpy as np

from exactbayes import limits
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, Target, ref, signature, skeleton, targets
from exactbayes.language.formula.values import NUMBER, Undefined, Value, as_key
from exactbayes.model.pools.urns import FEWEST_IN_A_POOL, too_many_moves
from exactbayes.model.state_grid import LARGE_GRID, as_array
from exactbayes.model.variable import Variable

_MOST_SLOTS = 5
_MOST_TUPLES_OF_VALUES = 20_000

MERGE = op.Operation("merge", lambda left, right: tuple(sorted(left + right, key=str)), associative=True)
"""The union of multisets, each kept in one order."""

Image = dict[Value, Any]
"""What a function gives at each value of a draw. A value that is left out adds nothing to a tally."""


class Member(NamedTuple):
    draw: Variable
    image: Image


class Tally(Target):
    """An associative operation over a function of each of some draws, or just those at some `ranks` from the least."""

    def __init__(self, operation: op.Operation, members: Sequence[Member], ranks: Sequence[int] = ()) -> None:
        super().__init__(operation.name)
        self.operation = operation
        self.members = members
        self.ranks = ranks


def repeated(operation: op.Operation, value: Any, times: int) -> Any:
    """An associative operation over copies of one value. With no copies it is None."""
    if times == 0:
        return None
    if type(value) is Undefined:
        return value
    if operation is op.ADD or operation is MERGE:
        return value * times
    return value**times if operation is op.MULTIPLY else value


@cache
def _repeating(operation: op.Operation) -> op.Operation:
    return op.Operation("repeat", partial(repeated, operation), lazy=True)


_COMBINATIONS = op.Operation("combinations", comb)
_PERMUTATIONS = op.Operation("permutations", perm)


class TallyWriter:
    """The rewriter of formulas whose variables are all draws. `values_of` gives the values that a draw can have."""

    def __init__(self, values_of: Callable[[Variable], Sequence[Value]]) -> None:
        self._values_of = values_of
        self._images: dict[Hashable, Image] = {}
        self._lists: dict[Expr, Sequence[Member] | None] = {}
        self._ranked_by: dict[Variable, Image] = {}

    def written(self, expr: Expr) -> Expr:
        """An equal formula whose targets are tallies."""
        if type(expr) is Const:
            return expr
        if ranked := self._order_statistic(expr):
            return ref(Tally(op.MAX, ranked[0], [ranked[1]]))
        if member := self._member(expr):
            return ref(Tally(op.MAX, [member]))
        assert type(expr) is Apply
        match expr:
            case Apply(op.SORTED, [items]) if members := self._ranked(items):
                places = [ref(Tally(op.MAX, members, [place + 1])) for place in range(len(members))]
                return Apply(op.LIST, tuple(places), expr.type)
            case Apply(op.DISTINCT, [items]) if members := self._listed(items):
                return Apply(op.ADD, tuple(self._counts(members, op.OR).values()), NUMBER)
            case Apply(op.SORTED | op.DISTINCT, [Apply(op.LIST, items, type_)]):
                singles = tuple(tree.apply(op.LIST, item, type_=type_) for item in items)
                return expr._replace(operands=(self._reduction(Apply(MERGE, singles, type_)),))
            case Apply(op.MEMBER, [value, Apply(op.LIST, items)]):
                return self.written(tree.holds(op.OR, *[tree.holds(op.EQUAL, value, item) for item in items]))
        if expr.operation.associative:
            return self._reduction(expr)
        return tree.with_operands(expr, self.written)

    def _image(self, expr: Expr, target: Target, values: Sequence[Value]) -> Image:
        """Equal functions share one image, by which their draws are later seen to be interchangeable."""
        key = signature(expr, {target: None}), id(values)
        if key not in self._images:
            column: Any = np.fromiter(values, dtype=object)
            results = as_array(tree.evaluate(expr, {target: column}))
            self._images[key] = dict(zip(values, map(as_key, results.tolist()), strict=True))
        return self._images[key]

    def _member(self, expr: Expr) -> Member | None:
        """A formula of one draw, as that draw and its image."""
        found = None
        for part in tree.walk(expr):
            if type(part) is Ref:
                if found not in (None, part.target):
                    return None
                found = part.target
        return found and Member(found, self._image(expr, found, self._values_of(found)))

    def _listed(self, items: Expr) -> Sequence[Member] | None:
        """The members of a list, if each item is a formula of one draw that always has a value."""
        if items not in self._lists:
            parts = tree.items_of(items) or ()
            members = [member for part in parts if (member := self._member(part))]
            is_whole = len(members) == len(parts) and Undefined not in map(type, _results(members))
            self._lists[items] = members if is_whole else None
        return self._lists[items]

    def _ranked(self, items: Expr) -> Sequence[Member] | None:
        """The same for a list to be sorted. The values of a draw can be gone through in only one order."""
        members = self._listed(items)
        if not members or not all(isinstance(result, RATIONAL) for result in _results(members)):
            return None
        return members if all(self._ranked_by.setdefault(draw, image) is image for draw, image in members) else None

    def _order_statistic(self, expr: Expr) -> tuple[Sequence[Member], int] | None:
        match expr:
            case Apply(op.INDEX, [Apply(op.SORTED, [items]), Const(int(place)), Const(1), _]):
                members = self._ranked(items)
                return (members, place) if members and 1 <= place <= len(members) else None
        return None

    def _counts(self, members: Sequence[Member], operation: op.Operation = op.ADD) -> dict[Value, Expr]:
        """For each result, the number of members that have it or, by `or`, whether any does."""
        indicators: dict[int, dict[Value, Image]] = {}
        counted: dict[Value, list[Member]] = {}
        for draw, image in members:
            if id(image) not in indicators:
                indicators[id(image)] = {}
                for value, result in image.items():
                    indicators[id(image)].setdefault(result, {})[value] = 1
                if len(indicators[id(image)]) * len(members) > limits.COUNTING_MOVES:
                    raise too_many_moves([each.draw for each in members])
            for result, indicator in indicators[id(image)].items():
                counted.setdefault(result, []).append(Member(draw, indicator))
        return {result: ref(Tally(operation, found)) for result, found in counted.items()}

    def _reduction(self, expr: Apply) -> Expr:
        """A sum, or the like, whose operands are gathered by their form."""
        singles = []
        ranks: dict[int, tuple[Sequence[Member], list[int]]] = {}
        alike: dict[Hashable, list[Expr]] = {}
        for operand in expr.operands:
            if ranked := self._order_statistic(operand):
                ranks.setdefault(id(ranked[0]), (ranked[0], []))[1].append(ranked[1])
            elif member := self._member(operand):
                singles.append(member)
            else:
                alike.setdefault(signature(operand, dict.fromkeys(targets(operand))), []).append(operand)
        parts: list[Expr] = [ref(Tally(expr.operation, members, places)) for members, places in ranks.values()]
        if singles:
            parts.append(ref(Tally(expr.operation, singles)))
        for terms in alike.values():
            by_values = self._by_values(expr.operation, terms) if len(terms) >= FEWEST_IN_A_POOL else None
            parts += by_values or map(self.written, terms)
        return parts[0] if len(parts) == 1 and type(parts[0]) is Ref else expr._replace(operands=tuple(parts))

    def _by_values(self, operation: op.Operation, terms: Sequence[Expr]) -> list[Expr] | None:
        """Terms that run through draws, or all pairs of them and so on, as terms that run through their values."""
        template, columns = _template(terms)
        slots = list(columns.values())
        values = [self._values_of(draw) for column in columns for draw in set(column)]
        if not 0 < len(slots) <= _MOST_SLOTS or any(each is not values[0] for each in values):
            return None
        keys = [self._image(part, targets(part)[0], values[0]) for part in _parts_in_one(template, slots)]
        firsts: dict[Hashable, Value] = {}
        kinds = {value: firsts.setdefault(tuple(key[value] for key in keys), value) for value in values[0]}

        def term(chosen: Sequence[Value]) -> Expr:
            return tree.replace(template, {s: Const(v, s.type) for s, v in zip(slots, chosen, strict=True)})

        def counts(draws: Sequence[Variable]) -> dict[Value, Expr]:
            return self._counts([Member(draw, kinds) for draw in draws])

        def is_neutral(part: Expr) -> bool:
            return type(part) is Const and part.value == operation.neutral

        choices, size = list(firsts.values()), len(slots)
        has_one_key = all(key is keys[0] for key in keys) and Undefined not in map(type, keys[0].values())
        unequal = (chosen for chosen in product(choices[:size], repeat=size) if len(set(chosen)) > 1)
        if has_one_key and _only_compares(template, slots) and all(map(is_neutral, map(term, unequal))):
            # Only a match counts, as of two birthdays.
            tuples = [(choice,) * size for choice in choices]
        elif len(choices) ** size <= LARGE_GRID:
            tuples = _tuples_that_count(operation, template, slots, choices)
        else:
            return None
        if len(tuples) > _MOST_TUPLES_OF_VALUES:
            return None
        found = _multiplicities(list(columns), tuples, counts, term)
        if not found:
            return None
        return [
            Apply(_repeating(operation), (self.written(part), times), part.type)
            for chosen, times in found.items()
            if not is_neutral(part := term(chosen))
        ]


def _results(members: Sequence[Member]) -> Iterator[Value]:
    for image in {id(image): image for _, image in members}.values():
        yield from image.values()


def _template(terms: Sequence[Expr]) -> tuple[Expr, dict[tuple[Variable, ...], Target]]:
    """What terms of one form have in common, with a slot for each column of draws in which they differ."""
    rows: list[list[Const | Ref]] = [[] for _ in terms]
    for term, row in zip(terms, rows, strict=True):
        skeleton(term, row)
    slots: dict[tuple[Variable, ...], Target] = {}
    columns = zip(*rows, strict=True)

    def generalised(leaf: Const | Ref) -> Expr:
        draws = tuple(each.target for each in next(columns) if type(each) is Ref)
        return ref(slots.setdefault(draws, Target("a draw", leaf.type))) if len(set(draws)) > 1 else leaf

    return tree.rewrite(terms[0], generalised), slots


def _parts_in_one(expr: Expr, slots: Sequence[Target]) -> Iterator[Expr]:
    """The largest parts that mention one slot and nothing else."""
    mentioned = targets(expr)
    if len(mentioned) == 1 and mentioned[0] in slots:
        yield expr
    elif type(expr) is Apply:
        for operand in expr.operands:
            yield from _parts_in_one(operand, slots)


def _only_compares(expr: Expr, slots: Sequence[Target]) -> bool:
    """Whether a formula asks nothing but which of its slots give equal results."""
    if type(expr) is not Apply:
        return type(expr) is Const
    sides = list(map(targets, expr.operands))
    if expr.operation is op.EQUAL and all(len(side) == 1 and side[0] in slots for side in sides):
        return sides[0] != sides[1]
    return all(_only_compares(operand, slots) for operand in expr.operands)


def _tuples_that_count(
    operation: op.Operation, template: Expr, slots: Sequence[Target], choices: Sequence[Value]
) -> list[tuple[Value, ...]]:
    """The values of the slots, without those at which the template is known to add nothing."""
    tuples = product(choices, repeat=len(slots))
    if set(targets(template)) != set(slots):
        return list(tuples)
    columns: Any = np.meshgrid(*[np.fromiter(choices, dtype=object)] * len(slots), indexing="ij")
    results = tree.evaluate(template, dict(zip(slots, columns, strict=True)))
    return [chosen for chosen, result in zip(tuples, results.flat, strict=True) if result != operation.neutral]


def _multiplicities(
    columns: Sequence[Sequence[Variable]],
    tuples: Sequence[tuple[Value, ...]],
    counts: Callable[[Sequence[Variable]], dict[Value, Expr]],
    term: Callable[[Sequence[Value]], Expr],
) -> dict[tuple[Value, ...], Expr] | None:
    """How many rows of draws have each tuple of values, if the rows are a whole product, or all ways to choose."""
    rows = list(zip(*columns, strict=True))
    size = len(columns)
    draws = list(dict.fromkeys(draw for row in rows for draw in row))
    if size == 1 or len(rows) == len(set(rows)) == prod(len(set(column)) for column in columns):
        each = [counts(column if size == 1 else list(dict.fromkeys(column))) for column in columns]
        return {chosen: Apply(op.MULTIPLY, tuple(map(dict.__getitem__, each, chosen)), NUMBER) for chosen in tuples}
    if any(len(set(row)) < size for row in rows):
        return None
    if len(rows) == len(set(rows)) == perm(len(draws), size):
        ways = _PERMUTATIONS
    elif len(rows) == len(set(map(frozenset, rows))) == comb(len(draws), size):
        # Each set of draws comes in one order only, so the order must not matter.
        ways = _COMBINATIONS
        tuples = list({frozenset(Counter(chosen).items()): chosen for chosen in tuples}.values())
        for chosen in tuples:
            first, *others = map(term, set(permutations(chosen)))
            if any(type(other) is not Const or other != first for other in others):
                return None
    else:
        return None
    count = counts(draws)
    return {
        chosen: Apply(
            op.MULTIPLY, tuple(Apply(ways, (count[v], Const(n)), NUMBER) for v, n in Counter(chosen).items()), NUMBER
        )
        for chosen in tuples
    }
