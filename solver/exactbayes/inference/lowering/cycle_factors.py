"""The least fixed point of a cycle as factors, by the frontier method of network reliability.

The clauses are taken one at a time. The frontier holds the atoms that both earlier and later clauses mention, and all
that the earlier ones leave behind is a monotone function for each of these: whether it follows, should later clauses
make some of the frontier true. Causes that leave the same functions are merged, as in a binary decision diagram.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from exactbayes import limits
from exactbayes.errors import LimitError
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.inference.lowering.trellis import Trellis
from exactbayes.language.formula.values import Value
from exactbayes.model.cycle import Clause, Cycle
from exactbayes.model.variable import Variable

_STARTS_TRIED = 4
_MOST_STATES_AT_ONCE = 60_000

_State = tuple[int, ...]
"""Truth tables for each slot of the frontier, for what must hold and for what must not; then the true causes."""
_REQUIRED, _FORBIDDEN, _CAUSES = -3, -2, -1


class FixedPointFound(NamedTuple):
    """The record of a cycle's lowering: its causes, the width of its frontier, and the states after each choice."""

    cycle: Cycle
    causes: int
    width: int
    sizes: Sequence[int]


def cycle_factors(
    cycle: Cycle, members: Mapping[int, Variable], causes: Sequence[Variable], fixed: Fixed, cut: Collection[Variable]
) -> tuple[list[Factor], FixedPointFound]:
    """Factors that are 1 where `members` have the values that the causes give them. Those in `cut` were set."""
    cycle = cycle.setting({atom: fixed[each] for atom, each in members.items() if each in cut})
    wanted = {atom: each for atom, each in members.items() if each not in cut}
    clauses = _ordered(_bearing_on(wanted, cycle.clauses))
    last_of_atom = {atom: place for place, clause in enumerate(clauses) for atom in _atoms(clause)}
    last_of_cause = {cause: place for place, clause in enumerate(clauses) for cause in clause.causes}
    width = max(_frontiers(clauses))
    if width > limits.CYCLE_FRONTIER:
        raise _too_tangled(cycle, members)
    frontier = _Frontier(width)
    trellis = Trellis(f"the cycle of {cycle.names[0]}", frontier.start, fixed)
    slots: dict[int, int] = {}
    free = list(range(width))
    known: set[int] = set()
    for place, clause in enumerate(clauses):
        slots |= {atom: free.pop() for atom in _atoms(clause) if atom not in slots}
        for cause in clause.causes:
            if cause not in known:
                known.add(cause)
                trellis.read(causes[cause], partial(_knowing, 1 << cause))
        needed = sum(1 << cause for cause in clause.causes)
        spent = sum(1 << cause for cause in clause.causes if last_of_cause[cause] == place)
        trellis.change(partial(frontier.fire, slots[clause.head], [slots[atom] for atom in clause.body], needed, spent))
        for atom in _atoms(clause):
            if last_of_atom[atom] == place:
                if atom in wanted:
                    trellis.read(wanted[atom], partial(frontier.demand, slots[atom]))
                trellis.change(partial(frontier.leave, slots[atom]))
                free.append(slots.pop(atom))
        if trellis.sizes and (trellis.sizes[-1] > _MOST_STATES_AT_ONCE or sum(trellis.sizes) > limits.CYCLE_STATES):
            raise _too_tangled(cycle, members)
    return trellis.factors(), FixedPointFound(cycle, len(known), width, trellis.sizes)


class _Frontier:
    """The steps between states. A truth table is a whole number, with a bit for each subset of the slots.

    Every table is made true wherever the forbidden one is, since that case will be dropped.
    """

    def __init__(self, width: int) -> None:
        self._always = (1 << (1 << width)) - 1
        self._slots = [self._always // ((1 << (1 << slot)) + 1) << (1 << slot) for slot in range(width)]
        self.start = (*self._slots, self._always, 0, 0)

    def fire(self, head: int, body: Sequence[int], needed: int, spent: int, state: _State) -> _State | None:
        """Add a clause, if its causes are true: wherever its body follows, so does all that its head would bring."""
        *tables, causes = state
        if causes & needed == needed:
            follows = self._always
            with_head = self._slots[head]
            shift = 1 << head
            for slot in body:
                follows &= tables[slot]
            tables = [table | follows & (table & with_head) >> shift for table in tables]
        return _if_possible((*tables, causes & ~spent))

    def demand(self, slot: int, state: _State, value: Value) -> _State | None:
        """Note that an atom must end with this value."""
        if value:
            return _if_possible((*state[:_REQUIRED], state[_REQUIRED] & state[slot], *state[_FORBIDDEN:]))
        return _if_possible((*[table | state[slot] for table in state[:_CAUSES]], state[_CAUSES]))

    def leave(self, slot: int, state: _State) -> _State | None:
        """Free the slot of an atom that no later clause can make true."""
        without, shift = ~self._slots[slot], 1 << slot
        tables = [(part := table & without) | part << shift for table in state[:_CAUSES]]
        tables[slot] = self._slots[slot] | tables[-1]
        return _if_possible((*tables, state[_CAUSES]))


def _if_possible(state: _State) -> _State | None:
    return None if state[_REQUIRED] == state[_FORBIDDEN] else state


def _knowing(cause: int, state: _State, value: Value) -> _State:
    return (*state[:_CAUSES], state[_CAUSES] | cause) if value == 1 else state


def _atoms(clause: Clause) -> dict[int, None]:
    return dict.fromkeys((clause.head, *clause.body))


def _bearing_on(wanted: Collection[int], clauses: Sequence[Clause]) -> list[Clause]:
    """The clauses that can lead to some atoms. One that says nothing makes sure that each of those is mentioned."""
    by_head: dict[int, list[Clause]] = {}
    for clause in clauses:
        by_head.setdefault(clause.head, []).append(clause)
    atoms, seen = list(wanted), set(wanted)
    for atom in atoms:
        fresh = sorted({other for clause in by_head.get(atom, ()) for other in clause.body} - seen)
        seen.update(fresh)
        atoms += fresh
    return [clause for atom in atoms for clause in by_head.get(atom, [Clause(atom, (atom,))])]


def _ordered(clauses: Sequence[Clause]) -> list[Clause]:
    """The clauses in an order that keeps the frontier small: the best of a few greedy sweeps through the atoms."""
    neighbours: dict[int, set[int]] = {}
    for clause in clauses:
        for atom in _atoms(clause):
            neighbours.setdefault(atom, set()).update(_atoms(clause).keys() - {atom})

    def following(atoms: Sequence[int]) -> list[Clause]:
        ranks = {atom: rank for rank, atom in enumerate(atoms)}
        return sorted(clauses, key=lambda each: (sorted(map(ranks.__getitem__, _atoms(each)))[::-1], each.causes))

    # The atoms that are wanted come first, and are best taken last.
    farthest = list(neighbours)[::-1]
    starts = [farthest[0], *sorted(farthest, key=lambda atom: len(neighbours[atom]))[:_STARTS_TRIED]]
    orders = [*(following(_sweep(neighbours, start)) for start in dict.fromkeys(starts)), following(sorted(neighbours))]
    return min(orders, key=lambda order: sum(4**size for size in _frontiers(order)))


def _sweep(neighbours: Mapping[int, set[int]], start: int) -> list[int]:
    """The atoms from `start` on, each the neighbour that adds least to the frontier."""
    waiting = {atom: len(others) for atom, others in neighbours.items()}
    taken: dict[int, None] = {}
    candidates = {start: None}

    def growth(atom: int) -> tuple[int, int]:
        closed = sum(waiting[other] == 1 for other in neighbours[atom] if other in taken)
        return (waiting[atom] > 0) - closed, waiting[atom] - len(neighbours[atom])

    while len(taken) < len(neighbours):
        atom = min(candidates or (each for each in neighbours if each not in taken), key=growth)
        taken[atom] = candidates.pop(atom, None)
        for other in neighbours[atom]:
            waiting[other] -= 1
            if other not in taken:
                candidates[other] = None
    return list(taken)


def _frontiers(clauses: Sequence[Clause]) -> list[int]:
    """The size of the frontier at each clause."""
    last = {atom: place for place, clause in enumerate(clauses) for atom in _atoms(clause)}
    sizes, frontier = [0], set[int]()
    for place, clause in enumerate(clauses):
        frontier.update(_atoms(clause))
        sizes.append(len(frontier))
        frontier.difference_update(atom for atom in _atoms(clause) if last[atom] == place)
    return sizes


def _too_tangled(cycle: Cycle, members: Mapping[int, Variable]) -> LimitError:
    member = next(iter(members.values()))
    cause = f"the {len(cycle.names):,} variables on the cycle through `{member.name}` are too closely linked"
    return LimitError(cause, member.span, "use fewer links, or a narrower graph")
