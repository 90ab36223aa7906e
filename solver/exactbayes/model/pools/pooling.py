"""The wide formulas that are kept whole, to be solved through counts, because divorcing would not make them narrow."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice, product
from math import prod

from exactbayes import limits
from exactbayes.errors import LimitError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, is_finite, targets, walk
from exactbayes.language.formula.values import TRUTH, States, Undefined, Value
from exactbayes.model.cpds import Deterministic, Unspecified
from exactbayes.model.domains import domain_of
from exactbayes.model.pools.counting import Contents, Counting
from exactbayes.model.pools.schedule import NotPoolableError, Schedule
from exactbayes.model.pools.tallies import TallyWriter
from exactbayes.model.pools.urns import (
    FEWEST_IN_A_POOL,
    POOLED,
    compounds_among,
    draws_among,
    formula_of,
    is_pooled,
    is_shallow,
    written_out,
)
from exactbayes.model.state_grid import LARGE_GRID, StateGrid
from exactbayes.model.variable import Variable

_MOST_SETTINGS = 2_000
"""Joint states of the other variables in a formula of draws, each of which needs a count of its own."""

# A chain has to carry a running value for each mention of a draw.
_MOST_MENTIONS_CHAINED = 3
_FEW_VALUES = 8


def pooled_states(expr: Apply, width: int) -> States | None:
    """The states of a formula over `width` joint states, if it is one to keep whole."""
    # A very wide formula is looked at through the named formulas in it.
    is_wide = width > LARGE_GRID
    compounds = compounds_among(targets(expr))
    whole = written_out(expr, lambda each: is_wide and each not in compounds and _is_opened(each))
    if not _defeats_chains(whole) or not is_finite(whole):
        return None
    draws = [*draws_among(targets(whole)), *compounds]
    others = [each for each in targets(whole) if each not in draws]
    settings = prod(each.finite.size for each in others)
    if len(draws) < FEWEST_IN_A_POOL or settings > _MOST_SETTINGS:
        return None
    values = shared_values(draws)
    found = dict[Value, None]()
    try:
        for setting in product(*(each.finite.values for each in others)):
            formula = tree.replace(whole, {v: Const(value, v.type) for v, value in zip(others, setting, strict=True)})
            schedule = schedule_of([formula], values, {}, {}, are_equally_likely=True)
            [tallied] = schedule.formulas
            if type(formula) is not Const and not is_worth_counting(schedule):
                return None
            if plain := _plain_values(tallied, expr.type == TRUTH):
                found |= dict.fromkeys(plain)
                continue
            counting = Counting(schedule, lambda draw: Contents(dict.fromkeys(values[draw], 1)), settings)
            found |= {value: None for (value,) in counting.distribution()}
    except NotPoolableError:
        return None
    except LimitError:
        if width > limits.TABLE_CELLS and any(operand.type.depth for operand in expr.operands):
            raise
        return None
    return _states(list(found), expr)


def schedule_of(
    formulas: Sequence[Expr],
    values: Mapping[Variable, Sequence[Value]],
    seen: Mapping[Variable, Value],
    urns: Mapping[Variable, Hashable],
    *,
    are_equally_likely: bool,
) -> Schedule:
    """The schedule of some formulas of draws. Where only coincidences matter, a few values stand for all."""

    def over(values: Mapping[Variable, Sequence[Value]]) -> Schedule:
        writer = TallyWriter(values.__getitem__)
        return Schedule(list(map(writer.written, formulas)), values, seen, urns)

    every = next(iter(values.values()))
    is_one_urn = are_equally_likely and not seen and not urns and all(each is every for each in values.values())
    if is_one_urn and len(every) > _FEW_VALUES and all(map(_asks_only_for_coincidences, formulas)):
        schedule = over(dict.fromkeys(values, tuple(islice(every, _FEW_VALUES))))
        if len(schedule.steps) == _FEW_VALUES and schedule.stretch(len(every) - _FEW_VALUES):
            return schedule
    return over(values)


def _asks_only_for_coincidences(formula: Expr) -> bool:
    """Whether a formula asks nothing of its draws but which of them are equal."""
    match formula:
        case Apply(op.EQUAL, [Ref(), Ref()]):
            return True
        case Apply(op.DISTINCT, [Apply(op.LIST, items)]):
            return all(type(each) is Ref for each in items)
        case Apply(_, operands):
            return all(map(_asks_only_for_coincidences, operands))
    return type(formula) is Const


def _plain_values(tallied: Expr, is_event: bool) -> Sequence[Value]:
    """The values that need no count: those of an event, and of a sum of ranks among consecutive numbers."""
    if is_event:
        return [True, False] if _always_has_a_value(tallied) else []
    if type(tallied) is not Ref or (tally := tallied.target).operation is not op.ADD or not tally.ranks:
        return []
    if len(set(tally.ranks)) < len(tally.ranks):
        return []
    image = tally.members[0].image
    faces = sorted(set(image.values()))
    if any(each is not image for _, each in tally.members) or faces != [faces[0] + at for at in range(len(faces))]:
        return []
    return [len(tally.ranks) * faces[0] + at for at in range(len(tally.ranks) * (len(faces) - 1) + 1)]


def _always_has_a_value(tallied: Expr) -> bool:
    images = {id(image): image for tally in targets(tallied) for _, image in tally.members}
    results = [result for image in images.values() for result in image.values()]
    results += [part.value for part in walk(tallied) if type(part) is Const]
    return not tree.can_fail(tallied) and Undefined not in map(type, results)


def _is_opened(variable: Variable) -> bool:
    """Whether to look through a formula to its draws. One that is counted itself is narrow already."""
    if not formula_of(variable) or any(map(is_pooled, variable.own_parts)):
        return False
    return variable.hidden or is_shallow(variable)


def _states(values: Sequence[Value], expr: Expr) -> States | None:
    """The values in the order and form that those of any other formula have."""
    listed = States([int(value) if type(value) is bool else value for value in values], expr.type)
    stand_in = Variable("a value", Unspecified(listed), (), listed, None)
    cpd = Deterministic(Apply(POOLED, (tree.ref(stand_in),), expr.type))
    states = domain_of(cpd, StateGrid([stand_in]), stand_in.name)
    return states if isinstance(states, States) else None


def is_worth_counting(schedule: Schedule) -> bool:
    return any(len(pool.draws) > 1 for pool in schedule.pools)


def shared_values(draws: Iterable[Variable]) -> dict[Variable, Sequence[Value]]:
    """The values of each finite draw. Equal lists are one object."""
    lists: dict[Hashable, Sequence[Value]] = {}
    return {draw: lists.setdefault(draw.finite.values, draw.finite.values) for draw in draws}


def _defeats_chains(expr: Expr) -> bool:
    mentions: Counter[Variable] = Counter()
    for part in walk(expr):
        if type(part) is Apply and part.operation in (op.SORTED, op.DISTINCT):
            return True
        if type(part) is Ref:
            mentions[part.target] += 1
    return sum(count > _MOST_MENTIONS_CHAINED for count in mentions.values()) >= FEWEST_IN_A_POOL
