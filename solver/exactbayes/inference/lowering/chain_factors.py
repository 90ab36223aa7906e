"""The variables of an endless chain as factors.

A power of the transition matrix leads from each named step to the next, and absorption leads from the last into the
long run. The state is widened by all that the watched formulas need: recent values, and a counter for each. That says
whether an event has happened, what a capped sum has reached, or how many factors of a power of a sum have been chosen.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from math import comb, prod
from operator import itemgetter
from typing import Any, NamedTuple

from exactbayes.algebra import markov
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, constant_term, is_random, substitute, symbols_of
from exactbayes.algebra.signs import is_positive, sign
from exactbayes.errors import InputError, LimitError, NoAnswerError
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.inference.lowering.trellis import Trellis
from exactbayes.language.formula.tree import evaluate, targets
from exactbayes.language.formula.values import TRUTH, Undefined, Value
from exactbayes.model.endless_chain import (
    MIXED,
    CappedSum,
    ChainStep,
    EndlessChain,
    EndlessSum,
    Ever,
    Forced,
    Growth,
    Lag,
    Memory,
    SumPower,
    Values,
    Watch,
)
from exactbayes.model.variable import Variable


class ChainSolved(NamedTuple):
    """The record of a chain's lowering: the `powers` of its matrix that were taken, and what the long run needed.

    `by_state` has the chance of the one watched event, or the mean of the one sum, from each state.
    """

    chain: EndlessChain
    roles: Sequence[object]
    powers: Sequence[int]
    stationary: Sequence[markov.Row]
    by_state: Mapping[Memory, Scalar]


class _WideState(NamedTuple):
    memory: Memory
    constants: tuple[Value, ...]
    recent: tuple[Value | None, ...]
    counters: tuple[int, ...]
    phase: int = 0


_Watching = Ever | CappedSum | Growth | SumPower


def chain_factors(
    chain: EndlessChain, members: Mapping[Any, Variable], fixed: Fixed, cut: Collection[Variable]
) -> tuple[list[Factor], ChainSolved]:
    """Factors for the joint distribution of `members`, given the start. Those in `cut` were set."""
    for role, variable in members.items():
        if isinstance(role, EndlessSum):
            cure = "ask for its `mean`, `variance` or `sd`, also as a loss, or compare it with a number inside `P`"
            raise LimitError(f"`{variable.name}` is an endless sum, whose values cannot be listed", cure=cure)
        if variable in cut and not (isinstance(role, ChainStep) and isinstance(role.time, int)):
            raise InputError(f"`do` can set a numbered step of a chain, but not `{variable.name}`")
    return _ChainWalk(chain, members, fixed, cut).factors()


class _ChainWalk:
    """One walk along a chain, from its start past the last step that matters."""

    def __init__(self, chain: EndlessChain, members: Mapping[Any, Variable], fixed: Fixed, cut: Collection[Variable]):
        self._chain, self._members, self._fixed, self._cut = chain, members, fixed, cut
        self._roles = [role for role in members if isinstance(role, _Watching)]
        self._watches = [role.watch for role in self._roles]
        self._constants = list({v: None for w in self._watches for v in targets(w.formula) if v not in w.reads})
        reads = [lag for watch in self._watches for lag in watch.reads.values()]
        self._recent = sorted({Lag(name, back) for name, steps in reads for back in range(1, steps + 1)})
        self._known = {each.symbol: as_scalar(fixed[each]) for each in chain.outside if each.symbol and each in fixed}
        self._trellis = Trellis("the chain", (), fixed)
        self._active: list[Watch] = []
        self._period = 1
        self._powers: list[int] = []
        self._stationary: list[markov.Row] = []
        self._by_state: dict[Memory, Scalar] = {}

    def factors(self) -> tuple[list[Factor], ChainSolved]:
        steps = [role for role in self._members if isinstance(role, ChainStep)]
        numbered = _by_time([role for role in steps if isinstance(role.time, int)])
        late = [role for role in steps if not isinstance(role.time, int)]
        self._begin()
        now = self._walk(self._chain.first - 1, {watch.first: [] for watch in self._watches} | numbered)
        if late:
            if (
                any(isinstance(role, SumPower | Growth) for role in self._roles)
                or len({symbols_of(role.time) for role in late}) > 1
            ):
                raise LimitError("a `limit` cannot hold an endless sum or another `limit`")
            by_offset = _by_time(late)
            self._settle(min(by_offset) - 1 - now)
            self._walk(min(by_offset) - 1, by_offset)
            self._trellis.change(lambda state: state.counters)
        elif self._watches:
            self._absorb()
        for place, role in enumerate(self._roles):
            if not isinstance(role, SumPower):
                self._trellis.write(self._members[role], itemgetter(place))
        record = ChainSolved(self._chain, list(self._members), self._powers, self._stationary, self._by_state)
        return self._trellis.factors(), record

    def _begin(self) -> None:
        inputs = list(dict.fromkeys([*self._chain.remembered, *self._constants]))
        for variable in inputs:
            self._trellis.read(variable, lambda values, value: (*values, value))

        def start(values: Sequence[Value]) -> _WideState:
            given = dict(zip(inputs, values, strict=True))
            memory, constants = (tuple(given[v] for v in part) for part in (self._chain.remembered, self._constants))
            return _WideState(memory, constants, (None,) * len(self._recent), (0,) * len(self._roles))

        self._trellis.change(start)

    def _walk(self, now: int, stops: Mapping[int, Sequence[ChainStep]]) -> int:
        """Go from stop to stop, and write the variables of each. Return the last."""
        for time in sorted(stops):
            if gap := time - 1 - now:
                starts = self._trellis.states
                self._trellis.multiply(markov.power_rows(markov.reachable(starts, self._row), starts, gap))
                self._powers.append(gap)
            self._active += [each for each in self._watches if each.first == time and each not in self._active]
            members = {role.name: self._members[role] for role in stops[time]}
            forced = tuple((name, self._fixed[each]) for name, each in members.items() if each in self._cut)
            self._trellis.spread(partial(self._moves, forced=forced))
            for name, variable in members.items():
                if variable not in self._cut:
                    self._trellis.write(variable, partial(_value_at, self._chain.places[name]))
            self._trellis.change(lambda move: move[0])
            now = time
        return now

    def _absorb(self) -> None:
        """Go on to the outcome of the whole run, which is a value for each watched formula."""
        matrix = self._long_run_matrix()
        rows = markov.absorption(matrix, self._outcome)
        self._trellis.spread(lambda state: [(outcome, cell) for outcome, cell in rows[state].items() if outcome])
        role, *others = self._roles
        if isinstance(role, Ever | SumPower) and not (others or self._recent or self._constants):
            goal = (role.power if isinstance(role, SumPower) else 1,)
            self._by_state = {state.memory: rows[state].get(goal, 0) for state in matrix if state.counters == (0,)}

    def _outcome(self, states: Sequence[_WideState]) -> Hashable:
        """That of the runs that end in a recurrent class. None if they leave a power of a sum incomplete."""
        counters = list(zip(self._roles, states[0].counters, strict=True))
        if any(isinstance(role, SumPower) and counter < role.power for role, counter in counters):
            return None
        return tuple(self._growth(role, states) if isinstance(role, Growth) else counter for role, counter in counters)

    def _growth(self, role: Growth, states: Sequence[_WideState]) -> int | None:
        moves = ((state, values) for state in states for values in self._chances(state.memory))
        signs = {sign(self._watched(role.watch, *move)) for move in moves} - {0}
        return MIXED if len(signs) > 1 or None in signs else next(iter(signs), 0)

    def _settle(self, steps: int) -> None:
        """Go on by so many steps, and by ever more whole periods."""
        period = self._period = self._chain.period
        matrix = self._long_run_matrix()
        classes: dict[_WideState, markov.Row] = {}

        def settled(states: Sequence[_WideState]) -> _WideState:
            if markov.period(matrix, states) != period:
                raise LimitError("`do` changes the period of this chain, so its limit cannot be found")
            shares = markov.stationary_distribution(matrix, states)
            classes[states[0]] = {state: period * shares[state] for state in states if state.phase == steps % period}
            self._stationary.append(markov.gathered((state.memory, share) for state, share in shares.items()))
            return states[0]

        rows = markov.absorption(matrix, settled)
        self._trellis.multiply(rows)
        self._trellis.multiply(classes)

    def _long_run_matrix(self) -> markov.Matrix:
        """The matrix from here on. Its classes must not depend on an unknown."""
        matrix = markov.reachable(self._trellis.states, self._row)
        unknown = {cell for state in matrix for cell in self._chances(state.memory).values() if is_random(cell)}
        if not all(map(is_positive, unknown)):
            cause = "which moves of this chain can happen depends on a real variable"
            raise LimitError(cause, cure="name the test of it under `variables`, outside the chain")
        return matrix

    def _row(self, state: _WideState) -> markov.Row:
        return markov.gathered((after, weight) for (after, _), weight in self._moves(state))

    def _chances(self, memory: Memory, forced: Forced = ()) -> Mapping[Values, Scalar]:
        moves = self._chain.moves(memory, forced)
        if not self._known:
            return moves
        return {values: known for values, chance in moves.items() if (known := substitute(chance, self._known)) != 0}

    def _moves(self, state: _WideState, forced: Forced = ()) -> Iterator[tuple[tuple[_WideState, Values], Scalar]]:
        """Each next state, with the values of the step that leads to it, and its weight."""
        for values, chance in self._chances(state.memory, forced).items():
            recent = tuple(self._past(Lag(name, steps - 1), state, values) for name, steps in self._recent)
            memory = self._chain.after(state.memory, values)
            phase = (state.phase + 1) % self._period
            options = [self._counted(*pair, state, values) for pair in zip(self._roles, state.counters, strict=True)]
            for counters in product(*options):
                weight = prod((each[counter] for each, counter in zip(options, counters, strict=True)), start=chance)
                yield (_WideState(memory, state.constants, recent, counters, phase), values), weight

    def _counted(self, role: _Watching, before: int, state: _WideState, values: Values) -> dict[int, Scalar]:
        """The weight of each value that a counter can have after a step."""
        match role if role.watch in self._active else None:
            case Ever(watch) if not before:
                return {int(self._watched(watch, state, values) == 1): 1}
            case CappedSum(watch, cap):
                term = self._watched(watch, state, values)
                if not isinstance(term, RATIONAL) or term < 0 or term.denominator != 1 or watch.discount != 1:
                    cause = "an endless sum can be compared with a number only if its terms are whole"
                    raise LimitError(f"{cause}, and never negative", cure="ask for its `mean`, `variance` or `sd`")
                return {min(before + int(term), cap): 1}
            case SumPower(watch, power) if before < power:
                # Each factor of the power takes one term of the sum. This step may give any of those that are left.
                term, left = self._watched(watch, state, values), power - before
                counts = range(left + 1 if term != 0 else 1)
                return {before + n: comb(left, n) * term**n * watch.discount ** (left - n) for n in counts}
        return {before: 1}

    def _past(self, lag: Lag, state: _WideState, values: Values) -> Value | None:
        return state.recent[self._recent.index(lag)] if lag.steps else values[self._chain.places[lag.name]]

    def _watched(self, watch: Watch, state: _WideState, values: Values) -> Scalar:
        given: dict[Any, Any] = {variable: self._past(lag, state, values) for variable, lag in watch.reads.items()}
        value = evaluate(watch.formula, given | dict(zip(self._constants, state.constants, strict=True)))
        if isinstance(value, Undefined):
            raise NoAnswerError(f"the formula has no value at a step that can happen: {value.reason}")
        if watch.formula.type == TRUTH and not isinstance(value, RATIONAL):
            raise InputError("an event over endless steps cannot depend on the value of a symbol")
        return as_scalar(value) + 0


def _by_time(roles: Sequence[ChainStep]) -> dict[int, list[ChainStep]]:
    """Steps by their number or, in the long run, by what they add to the symbol."""
    found: dict[int, list[ChainStep]] = {}
    for role in roles:
        found.setdefault(int(constant_term(role.time)), []).append(role)
    return found


def _value_at(place: int, move: tuple[_WideState, Values]) -> Value:
    return move[1][place]
