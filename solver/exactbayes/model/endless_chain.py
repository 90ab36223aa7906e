"""An endless chain: a time-homogeneous Markov chain on finite states, made of all the keys like `x[t in 1..inf]`.

Its variables are made when they are named. Each has a role: a step, or a formula that is watched over all steps.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import lcm, prod
from typing import Any, NamedTuple

from exactbayes import limits
from exactbayes.algebra import markov
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.graphs import strong_components
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational, bit_size
from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import InputError, LimitError, listing
from exactbayes.language.formula.tree import Const, Expr, walk
from exactbayes.language.formula.values import Value
from exactbayes.model.outcomes import outcomes
from exactbayes.model.variable import Variable

Memory = tuple[Value, ...]
"""The state of a chain between two steps: all that the next one depends on."""
Values = tuple[Value, ...]
"""The value of each name at one step."""
Forced = tuple[tuple[str, Value], ...]
"""The names that `do` sets at one step, with their values."""

_MOST_BITS_OF_A_STATE = 256
_MOST_OUTCOMES = 300_000


class StepIndex(Symbol):
    """The `t` of a law, a loop or a limit, which stands for any step and never reaches an answer."""

    __slots__ = ()

    def __init__(self, name: str) -> None:
        super().__init__(name, whole=True)


def step_indices(node: object) -> set[Symbol]:
    """The step indices in the constants of an expression or a CPD, and so outside the index of any variable."""
    pending: list[Value] = [part.value for part in walk(node) if type(part) is Const]
    found: set[Symbol] = set()
    for value in pending:
        if isinstance(value, tuple):
            pending += value
        elif isinstance(value, RationalFunction):
            found.update(each for each in value.symbols if isinstance(each, StepIndex))
    return found


class Lag(NamedTuple):
    """The value that a name had so many steps ago."""

    name: str
    steps: int


@dataclass(frozen=True)
class ChainStep:
    """The role of `x[time]`. A time that holds a symbol lies in the long run."""

    name: str
    time: Any


@dataclass(frozen=True, eq=False)
class Watch:
    """A formula of the latest steps, from step `first` on. Each later step counts `discount` times as much.

    `reads` says what its variables stand for. Any other is a finite variable whose value never changes.
    """

    formula: Expr
    reads: Mapping[Variable, Lag]
    first: int
    discount: Scalar = 1


@dataclass(frozen=True)
class Ever:
    """The role of whether an event ever happens."""

    watch: Watch


@dataclass(frozen=True)
class EndlessSum:
    """The role of a sum over all steps, which has no factors: its `Growth` and its `SumPower` have."""

    watch: Watch


@dataclass(frozen=True)
class Growth:
    """The role of the sign of the terms of a sum that recur for ever: 0 if none do, and `MIXED` if it is not one."""

    watch: Watch


MIXED = 2


@dataclass(frozen=True)
class SumPower:
    """The role of a variable whose being observed weighs each run of the chain by a power of a finite sum."""

    watch: Watch
    power: int


@dataclass(frozen=True)
class CappedSum:
    """The role of the lesser of `cap` and a sum whose terms are 0, 1, 2 and so on."""

    watch: Watch
    cap: int


@dataclass(frozen=True, eq=False)
class EndlessChain:
    """The system of the `laws` of one step, from step `first` on.

    The laws refer to the past through the variables in `lags`, each of which begins as the one in `starts`.
    """

    laws: Mapping[str, Variable]
    first: int
    lags: Mapping[Variable, Lag]
    starts: Sequence[Variable]
    parts: Sequence[Variable]
    """The laws and their hidden parts, parents first."""
    known_moves: dict[tuple[Memory, Forced], dict[Values, Scalar]] = field(default_factory=dict)

    @cached_property
    def outside(self) -> list[Variable]:
        """The parents outside the chain. The finite ones end each memory."""
        inside = {*self.parts, *self.lags}
        return list({parent: None for part in self.parts for parent in part.parents if parent not in inside})

    @cached_property
    def remembered(self) -> list[Variable]:
        """The variable that gives each place of the memory its first value."""
        return [*self.starts, *(each for each in self.outside if each.states)]

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.laws)}

    def moves(self, memory: Memory, forced: Forced = ()) -> dict[Values, Scalar]:
        """The probability of each outcome of the next step, at which `do` may have `forced` some values."""
        if (memory, forced) not in self.known_moves:
            self.known_moves[memory, forced] = self._moves(memory, {self.laws[name]: value for name, value in forced})
        return self.known_moves[memory, forced]

    def after(self, memory: Memory, values: Values) -> Memory:
        """The memory one step later. The lags of a name stand together, the shortest first."""
        lags = enumerate(self.lags.values())
        recent = [values[self.places[name]] if steps == 1 else memory[place - 1] for place, (name, steps) in lags]
        return *recent, *memory[len(recent) :]

    @cached_property
    def matrix(self) -> markov.Matrix:
        """The transition matrix, over the memories that can be reached with no `do`."""
        inputs = list(dict.fromkeys(self.remembered))
        if prod(each.finite.size for each in inputs) > limits.CHAIN_STATES:
            cause = f"the chain can start in more than {limits.CHAIN_STATES:,} states"
            raise LimitError(cause, cure="use fewer values")
        worlds = (dict(zip(inputs, row, strict=True)) for row in product(*(each.finite.values for each in inputs)))
        return markov.reachable([tuple(world[each] for each in self.remembered) for world in worlds], self._row)

    def unforeseen(self, memory: Memory) -> list[tuple[str, Value]]:
        """The names and values in a memory that the laws were not read for. A finished chain has none."""
        pairs = zip(self.lags.items(), memory, strict=False)
        return [(lag.name, value) for (variable, lag), value in pairs if variable.finite.position(value) is None]

    @cached_property
    def period(self) -> int:
        """The least common multiple of the periods of the recurrent classes."""
        matrix = self.matrix
        recurrent = [states for states in strong_components(matrix) if markov.is_recurrent(matrix, states)]
        return lcm(*[markov.period(matrix, states) for states in recurrent])

    def _row(self, memory: Memory) -> markov.Row:
        if not all(isinstance(value, str | Rational) for value in memory):
            raise LimitError("the states of an endless chain must be plain numbers or names")
        try:
            moves = self.moves(memory)
        except InputError:
            if self.unforeseen(memory):
                return {}
            raise
        return markov.gathered((self.after(memory, values), chance) for values, chance in moves.items())

    def _moves(self, memory: Memory, forced: Mapping[Variable, Value]) -> dict[Values, Scalar]:
        given: dict[Variable, Value] = {each: RationalFunction.of(each.symbol) for each in self.outside if each.symbol}
        given |= zip([*self.lags, *self.remembered[len(self.lags) :]], memory, strict=True)
        worlds: list[tuple[dict[Variable, Value], Scalar]] = [(given, 1)]
        for part in self.parts:
            worlds = [
                (world | {part: value}, weight * chance)
                for world, weight in worlds
                for value, chance in ([(forced[part], 1)] if part in forced else _outcomes(part, world))
            ]
            if len(worlds) * (len(self.known_moves) + 1) > _MOST_OUTCOMES:
                cause = "the chain has too many states and ways to leave them, or no end of them"
                raise LimitError(cause, part.span, "use fewer values or fewer draws at each step, or give `t` an end")
        return markov.gathered((tuple(world[law] for law in self.laws.values()), weight) for world, weight in worlds)


def _outcomes(part: Variable, world: Mapping[Variable, Value]) -> list[tuple[Value, Scalar]]:
    try:
        found = outcomes(part, world)
    except InputError as error:
        named = [each for each in part.named_parents if each.states and each in world]
        when = listing(f"{each.name} is {each.finite.label(world[each])}" for each in named)
        cause = f"the law of `{part.name}` is invalid{when and ' when '}{when}: {error.mistakes[0].cause}"
        raise InputError(cause, part.span) from None
    for value, _ in found:
        if isinstance(value, RATIONAL) and bit_size(value) > _MOST_BITS_OF_A_STATE:
            cause = f"the values of `{part.name}` have no end, but an endless chain needs finite states"
            raise LimitError(cause, part.span, "keep it within bounds, or give its index an end")
    return found
