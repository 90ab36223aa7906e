"""The factor that takes the place of a pool of exchangeable draws: the joint law of the formulas that are made of them.

Every use of the draws in one question goes into that factor, so a query, a law and the evidence stay dependent.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod
from typing import Any

from exactbayes import limits
from exactbayes.algebra.graphs import connected_components
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import LimitError
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.counted import Counted
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.inference.lowering.order_statistics import counted_orders
from exactbayes.inference.lowering.polya_urns import Dirichlet, counted_multinomials, dirichlets_among
from exactbayes.inference.lowering.urn_contents import contents_of, intervals_of
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Const, Expr, Ref, holds, ref, targets
from exactbayes.language.formula.values import TRUTH, Undefined, Value
from exactbayes.model.evidence import Evidence, Weighting
from exactbayes.model.pools.counting import Contents, Counting
from exactbayes.model.pools.pooling import is_worth_counting, schedule_of, shared_values
from exactbayes.model.pools.schedule import NotPoolableError, Schedule
from exactbayes.model.pools.urns import (
    FEWEST_IN_A_POOL,
    compounds_among,
    draws_among,
    formula_of,
    has_density,
    is_pooled,
    is_shallow,
    urn_of,
    written_out,
)
from exactbayes.model.state_grid import LARGE_GRID
from exactbayes.model.variable import Variable, ancestors, once_per_variable

_MOST_CELLS_CHAINED = 5_000
_FEWEST_REALS = 6
_MOST_SETTINGS = 20_000


def counted_pools(
    variables: Sequence[Variable], evidence: Sequence[Evidence], wanted: Collection[Variable], fixed: Fixed
) -> Iterator[Counted]:
    """The counts that can stand for some of these variables, which are those whose CPDs a question needs."""
    direct = {*wanted, *fixed, *(variable for each in evidence for variable in each.variables)}
    dirichlets = list(dirichlets_among(variables, direct))
    whole = [
        *counted_orders(variables, direct, fixed),
        *filter(None, (counted_multinomials(d, fixed) for d in dirichlets)),
    ]
    yield from whole
    taken = {variable for counted in whole for variable in counted.replaced}
    urns = {user: each for each in dirichlets if each.is_of_single_draws for user in each.users}
    compounds = _closed_compounds(variables, direct)
    inner = set(ancestors(compounds)).difference(compounds)
    outer = [each for each in variables if each not in inner]
    for counted in _counted_draws(outer, compounds, evidence, wanted, fixed, taken, urns):
        parts = ancestors(each for each in compounds if each in counted.replaced)
        yield replace(counted, replaced={*counted.replaced, *parts})


def _closed_compounds(variables: Sequence[Variable], direct: Collection[Variable]) -> list[Variable]:
    """The compound draws of pooled formulas, whose own dice the question uses in no other way."""
    compounds = compounds_among(parent for each in variables if is_pooled(each) for parent in each.parents)
    parts = set(ancestors(compounds))
    inner = parts.difference(compounds)
    is_shared = any(not inner.isdisjoint(each.parents) for each in variables if each not in parts)
    return compounds if parts.issubset(variables) and inner.isdisjoint(direct) and not is_shared else []


def _parents_of_law(draw: Variable) -> Sequence[Variable]:
    return () if formula_of(draw) else (draw.urn or draw).parents


def _counted_draws(
    variables: Sequence[Variable],
    compounds: Sequence[Variable],
    evidence: Sequence[Evidence],
    wanted: Collection[Variable],
    fixed: Fixed,
    taken: set[Variable],
    urns: Mapping[Variable, Dirichlet],
) -> Iterator[Counted]:
    """Draws that another count has `taken` are left alone. Those in `urns` are dependent through a Dirichlet."""
    draws = set(draws_among(each for each in variables if each.states or has_density(each))) - taken
    draws.update(compounds)
    # A draw is exchangeable with the others of its urn only while none of those has lost its CPD to `do`.
    present = set(variables)
    draws -= {each for each in draws if each.urn and not present.issuperset(_earlier(each))}
    made = _formulas_of(draws, variables, fixed)
    inside = draws | made
    events = [each for each in evidence if type(each) is Weighting and _is_event_of(each, inside, draws)]
    used = {*wanted, *(variable for each in evidence if each not in events for variable in each.variables)}
    used.update(parent for each in variables if each not in inside for parent in each.parents)
    used.update(parent for each in draws for parent in _parents_of_law(each))

    def links(member: Variable | Weighting) -> list[Variable]:
        if isinstance(member, Weighting):
            return list(member.variables)
        return (
            [member, *(p for p in member.parents if p in inside)]
            if member in made
            else [member, urns[member].users[0] if member in urns else member.urn or member]
        )

    members: list[Variable | Weighting] = [*(each for each in variables if each in inside), *events]
    for component in connected_components(members, links):
        own = sorted((each for each in component if isinstance(each, Variable)), key=lambda each: each.order)
        pool = [each for each in own if each in draws]
        if not any(map(is_pooled, own)) and not _is_dear([each for each in pool if each not in fixed], used, fixed):
            continue
        results = [each for each in own if (each in made if each in fixed else each in used)]
        try:
            yield _counted(pool, own, results, [each for each in events if each in component], fixed, urns)
        except (NotPoolableError, LimitError) as error:
            _require_a_table(own, error)


def _earlier(draw: Variable) -> list[Variable]:
    return [parent for parent in draw.named_parents if parent.urn is draw.urn]


def _formulas_of(draws: Collection[Variable], variables: Sequence[Variable], fixed: Fixed) -> set[Variable]:
    """The formulas to write out in the draws. What is made of a pooled one is narrow already, and stays a variable."""
    made, plain = set[Variable](), set(draws)
    for variable in variables:
        parents = variable.parents
        if not formula_of(variable) or not any(each in draws or each in made for each in parents):
            continue
        is_part = variable.hidden and any(each in draws for each in parents)
        if _is_whole(variable):
            made.add(variable)
        elif is_part or (
            all(each in plain or each in fixed for each in parents) and (variable.hidden or is_shallow(variable))
        ):
            made.add(variable)
            plain.add(variable)
    return made


def _is_whole(variable: Variable) -> bool:
    """Whether a variable is a pooled formula, or just another name for one."""
    formula = formula_of(variable)
    is_copy = type(formula) is Ref and formula.target.states is variable.states and is_pooled(formula.target)
    return is_copy or is_pooled(variable)


def _is_event_of(evidence: Weighting, inside: Collection[Variable], draws: Collection[Variable]) -> bool:
    if evidence.weight.type != TRUTH:
        return False
    mentioned = evidence.variables
    is_narrow = any(map(_is_whole, mentioned)) and not any(each in draws for each in mentioned)
    return bool(mentioned) and not is_narrow and all(each in inside for each in mentioned)


def _is_dear(draws: Sequence[Variable], used: Collection[Variable], fixed: Fixed) -> bool:
    """Whether draws would be slow one by one: a wide `Draw`, or many reals under an unknown real."""
    alike = [each for each in draws if each not in used]
    if any(each.is_real for each in draws):
        has_unknown = any(parent.symbol and parent not in fixed for parent in draws[0].parents)
        return has_unknown and len(alike) == len(draws) >= _FEWEST_REALS
    dealt = [each for each in alike if each.urn]
    return len(dealt) >= FEWEST_IN_A_POOL - 1 and prod(each.finite.size for each in draws) > _MOST_CELLS_CHAINED


def _require_a_table(variables: Sequence[Variable], error: Exception) -> None:
    """Where a count fails, each variable gets its plain factor, unless that of a pooled one is out of reach."""
    for variable in filter(is_pooled, variables):
        has_formulas = any(map(formula_of, variable.parents))
        if prod(each.finite.size for each in variable.parents) > (LARGE_GRID if has_formulas else limits.TABLE_CELLS):
            if isinstance(error, LimitError):
                raise error
            cause = f"`{variable.name}` is too wide for a table, and here its draws cannot be counted together"
            raise LimitError(cause, variable.span, "treat the draws alike, with fewer of them singled out")


def _counted(
    draws: Sequence[Variable],
    own: Sequence[Variable],
    results: Sequence[Variable],
    events: Sequence[Weighting],
    fixed: Fixed,
    urns: Mapping[Variable, Dirichlet],
) -> Counted:
    opened = set(own).difference(draws)
    asked = [*map(ref, results), *([holds(op.AND, *[each.weight for each in events])] if events else [])]
    formulas = tuple(written_out(each, opened.__contains__) for each in asked)
    others = [each for each in targets(formulas) if each not in own]
    laws = dict.fromkeys(parent for draw in draws if draw not in urns for parent in _parents_of_law(draw))
    parents = list(dict.fromkeys([*others, *laws]))
    is_plain = all(each.states or each in fixed for each in others) and all(each.states for each in results)
    has_symbols = not all(isinstance(fixed[each], (*RATIONAL, str)) for each in own if each in fixed)
    if not formulas or has_symbols or not is_plain or not set(own).isdisjoint(parents):
        raise NotPoolableError
    axes = [each for each in parents if each.states and each not in fixed]
    if (settings := prod(each.finite.size for each in axes)) > _MOST_SETTINGS:
        raise NotPoolableError
    count = _Count(draws, formulas, others, fixed, settings, urns)
    free = [each for each in results if each not in fixed]
    rows: list[list[Any]] = []
    cells = []
    for places in product(*(range(each.finite.size) for each in axes)):
        known = {each: each.finite.values[place] for each, place in zip(axes, places, strict=True)}
        for values, chance in count.distribution(known).items():
            found = dict(zip(results, values, strict=False))
            is_met = all(fixed[each] == found[each] for each in results if each in fixed)
            if is_met and (not events or values[-1] == 1) and None not in (row := [_place(v, found[v]) for v in free]):
                rows.append([*places, *row])
                cells.append(chance)
    scope = [*axes, *free]
    factor = Factor.sparse(scope, [each.finite.size for each in scope], rows, cells)
    seen = [each for each in draws if each in fixed]
    shares = [share for draw in draws if draw in urns for share in urns[draw].shares]
    return Counted("counts", draws, [*seen, *results], events, parents, {*own, *shares}, [factor], count.kinds)


def _place(variable: Variable, value: Value) -> int | None:
    place = variable.finite.position(value)
    if place is None and _is_whole(variable) and type(value) is not Undefined:
        raise LimitError(f"the intervention gives `{variable.name}` values that the model does not provide for")
    return place


@once_per_variable
def _contents_of_compound(draw: Variable) -> Contents:
    formula = written_out(ref(draw), lambda each: formula_of(each) is not None)
    found = _Count(targets(formula), (formula,), (), {}, 1, {}).distribution({})
    return Contents({value: chance for (value,), chance in found.items() if type(value) is not Undefined})


class _Count:
    """The distribution of some formulas of draws, at each of the `settings` of the other variables."""

    def __init__(
        self,
        draws: Sequence[Variable],
        formulas: tuple[Expr, ...],
        others: Sequence[Variable],
        fixed: Fixed,
        settings: int,
        urns: Mapping[Variable, Dirichlet],
    ) -> None:
        self._draws, self._formulas, self._others = draws, formulas, others
        self._fixed, self._settings = fixed, settings
        self._urns = urns
        self._planned = cache(self._plan)
        self._contents = cache(contents_of)
        self.kinds = 0

    def distribution(self, setting: Fixed) -> dict[tuple[Value, ...], Any]:
        known = {**self._fixed, **setting}
        schedule, cuts = self._planned(tuple(known[each] for each in self._others))
        self.kinds = max(self.kinds, *Counter(schedule.steps[at].pools[0] for at in schedule.turns).values())
        firsts = {urn_of(draw): draw.urn or draw for draw in self._draws[::-1]}

        def contents(draw: Variable) -> Contents:
            if draw in self._urns:
                return Contents(dict(enumerate(self._urns[draw].alpha, 1)), 1)
            first = firsts[urn_of(draw)]
            if formula_of(first):
                return _contents_of_compound(first)
            return self._contents(first, tuple((each, known[each]) for each in first.parents if each in known), cuts)

        return Counting(schedule, contents, self._settings).distribution()

    def _plan(self, setting: tuple[Value, ...]) -> tuple[Schedule, tuple[Value, ...]]:
        constants = {each: Const(value, each.type) for each, value in zip(self._others, setting, strict=True)}
        formulas = tree.replace(self._formulas, constants) if constants else self._formulas
        values = shared_values(each for each in self._draws if each.states)
        cuts: tuple[Value, ...] = ()
        if reals := [each for each in self._draws if each.is_real]:
            if not self._fixed.keys().isdisjoint(reals):
                raise NotPoolableError
            cuts, inner = intervals_of(formulas)
            values |= dict.fromkeys(reals, inner)
        if not all(tree.is_finite(part) for part in tree.walk(formulas) if type(part) is Const):
            raise NotPoolableError
        seen = {each: self._fixed[each] for each in self._draws if each in self._fixed}
        urns = {each: urn_of(each) for each in self._draws if each.urn or each in self._urns}
        first = self._draws[0]
        is_plain = not first.parents and not reals and not urns and len(set(map(urn_of, self._draws))) == 1
        are_equally_likely = is_plain and len(set(self._contents(first, (), cuts).weights.values())) == 1
        schedule = schedule_of(formulas, values, seen, urns, are_equally_likely=are_equally_likely)
        if targets(formulas) and not is_worth_counting(schedule):
            raise NotPoolableError
        return schedule, cuts
