"""A hidden Markov model with unknown parameters: the forward and backward algorithms (Rabiner, 1989), in logarithms.

The likelihood is a sum over paths, and rises with each cell of each CPD. So the forward algorithm on upper bounds of
the cells bounds it. And by Jensen's inequality, a sum can bend down no more sharply than its sharpest term.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.inference.chains.hidden_chain import MOST_FLOATS, Boxes, HiddenChain, Known, Smoother
from exactbayes.inference.chains.shared_cpds import SharedCPD
from exactbayes.inference.lowering.array_formulas import UnsuitedError
from exactbayes.language.formula.tree import signature
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Tabular
from exactbayes.model.domains import hull
from exactbayes.model.variable import Variable
from exactbayes.numerics.evaluators.floats import Array

_MOST_CELLS = 400
_FLOATS_AT_ONCE = 1_000_000
_LEAST_PLAIN_LOG = -200.0


def _symbol_for(variable: Variable) -> Symbol:
    """What stands in the cells for an unknown on a grid."""
    if variable.type != NUMBER:
        raise UnsuitedError
    return Symbol(variable.name, hull(variable.finite.values, closed=True)[0], random=True)


class HiddenMarkovModel(HiddenChain):
    """Finite states, each of which has at most the one before as a parent. One with none starts a new sequence."""

    def __init__(self, variables: Sequence[Variable], unknowns: list[Variable], known: Known) -> None:
        self._known, self.unknowns = known, unknowns
        self._symbols = [each.symbol or _symbol_for(each) for each in unknowns]
        pairs = zip(unknowns, self._symbols, strict=True)
        self._grids = {each: RationalFunction.of(symbol) for each, symbol in pairs if each.states}
        hidden = [each for each in variables if each not in known and each not in unknowns]
        if not all(each.states for each in hidden):
            raise UnsuitedError
        self.states = {state: time for time, state in enumerate(self._in_order(hidden))}
        self._size = max(each.finite.size for each in self.states)
        self._forms: dict[Hashable, SharedCPD] = {}
        self._transitions = [self._form_of(state, time) for state, time in self.states.items()]
        seen = {each: self._parent_of(each) for each in variables if each in known}
        self._emissions = {self._form_of(each, self.states.get(parent, 0)): None for each, parent in seen.items()}
        if any(form.data for form in set(self._transitions)):
            raise UnsuitedError
        self.operations = len(self.states) * self._size * 2
        self.box_operations = 10 * self.operations

    def _parent_of(self, variable: Variable) -> Any:
        parents = [each for each in variable.parents if each not in self._known and each not in self.unknowns]
        if len(parents) > 1:
            raise UnsuitedError
        return parents[0] if parents else None

    def _in_order(self, hidden: Sequence[Variable]) -> Iterator[Variable]:
        parents = {each: self._parent_of(each) for each in hidden}
        following = {parent: each for each, parent in parents.items() if parent}
        starts = [each for each, parent in parents.items() if not parent]
        if len(following) + len(starts) < len(parents) or len(following) <= len(starts):
            raise UnsuitedError
        for start in starts:
            state: Variable | None = start
            while state:
                yield state
                state = following.get(state)

    def _form_of(self, variable: Variable, time: int) -> SharedCPD:
        def role(each: Variable) -> Hashable:
            if each not in self._known:
                return each if each in self.unknowns else each.states
            symbol = each.symbol
            return (symbol.range, symbol.whole) if symbol else (each.states, self._known[each].value)

        roles = {each: (place, role(each)) for place, each in enumerate(variable.parents)}
        cpd = variable.cpd
        table = cpd.weights.tobytes() if type(cpd) is Tabular else signature(cpd, roles)
        if (key := (role(variable), *roles.values(), table)) not in self._forms:
            self._forms[key] = SharedCPD(variable, self._parent_of(variable), self._known, self._grids)
        self._forms[key].add(variable, time, self._known)
        return self._forms[key]

    @property
    def obstacle(self) -> str | None:
        is_varied = (len(self._forms) + self._size) * self._size > _MOST_CELLS
        return "it has too many states, or too many steps with constants of their own" if is_varied else None

    def _blocks(self, count: int) -> list[slice]:
        length = max(1, _FLOATS_AT_ONCE // (len(self.states) * self._size))
        return [slice(start, start + length) for start in range(0, count, length)]

    def _by_step(self, parts: dict[SharedCPD, Array]) -> Array:
        """The sum over the data of each step, by step, state and node."""
        total = np.zeros((len(self.states), self._size, next(iter(parts.values())).shape[-1]))
        for form in self._emissions:
            rows = parts[form][:, 0].swapaxes(0, 1)
            states = slice(len(form.cells) if len(form.cells) > 1 else None)
            if len(set(form.times)) == len(form.times):
                total[form.times, states] += rows
            else:
                np.add.at(total[:, states], form.times, rows)
        return total

    def _forward(self, logs: dict[SharedCPD, Array]) -> Iterator[Array]:
        """The logarithm of the joint probability of each state with the data so far."""
        moves = {form: _mixer(logs[form][:, :, 0]) for form in set(self._transitions)}
        emitted = self._by_step(logs)
        message = np.zeros((1, emitted.shape[-1]))
        for form, row in zip(self._transitions, emitted, strict=True):
            message = moves[form](message)
            message += row[: len(message)]
            yield message

    def _total(self, logs: dict[SharedCPD, Array]) -> Array:
        for message in self._forward(logs):
            last = message
        return np.asarray(np.logaddexp.reduce(last))

    def _logs(self, values: Array, forms: Sequence[SharedCPD] = ()) -> dict[SharedCPD, Array]:
        columns = dict(zip(self._symbols, values.T, strict=True))
        return {form: form.logs(columns, len(values)) for form in forms or {*self._transitions, *self._emissions}}

    def log_likelihood(self, values: Array) -> Array:
        return np.concatenate([self._total(self._logs(values[block])) for block in self._blocks(len(values))])

    def rounding(self, values: Array) -> float:
        columns = dict(zip(self._symbols, values.T, strict=True))
        return sum(len(form.times) * form.rounding(columns) for form in self._forms.values())

    def bounds(self, boxes: Boxes) -> tuple[Array, Array]:
        blocks = self._blocks(len(boxes.lows))
        parts = [self._bounds(boxes._replace(lows=boxes.lows[each], highs=boxes.highs[each])) for each in blocks]
        return np.concatenate([top for top, _ in parts]), np.concatenate([bends for _, bends in parts])

    def _bounds(self, boxes: Boxes) -> tuple[Array, Array]:
        found = {form: form.bounds(boxes) for form in {*self._transitions, *self._emissions}}
        lows, highs, *bends = ({form: found[form][layer] for form in found} for layer in range(2 + len(boxes.symbols)))
        moves = {form: self._transitions.count(form) for form in set(self._transitions)}
        # A state that fits a step's data far worse than another adds next to nothing, however it is entered and left.
        spread = -np.min([lows[form].min(axis=(0, 1, 2)) for form in moves if len(form.cells) > 1], axis=0)
        is_uniform = all(len(form.cells[0]) == self._size for form in self._transitions[1:])
        margin = 2 * spread + np.log(len(self.states) * self._size) + 1 if is_uniform else np.inf
        is_faint = self._by_step(highs) < self._by_step(lows).max(axis=1, keepdims=True) - margin
        is_faint[[time for form in moves if len(form.cells) == 1 for time in form.times]] = False
        totals = [
            np.where(is_faint, 0, self._by_step(bend)).max(axis=1).sum(axis=0)
            + sum(count * bend[form].max(axis=(0, 1, 2)) for form, count in moves.items())
            for bend in bends
        ]
        return self._total(highs), (np.column_stack(totals) + 1) / 2

    def smoother(self, values: Array) -> Smoother:
        if len(values) * len(self.states) * self._size > MOST_FLOATS:
            raise UnsuitedError
        logs = self._logs(values)
        joint = list(self._forward(logs))
        moves = {form: _mixer(logs[form][:, :, 0].swapaxes(0, 1)) for form in set(self._transitions)}
        message = np.zeros((1, len(values)))
        for form, row, own in zip(self._transitions[::-1], self._by_step(logs)[::-1], joint[::-1], strict=True):
            own += message
            message = moves[form](message + row[: len(own)])

        def chances(state: Variable) -> Array:
            ahead = []
            while state not in self.states:
                ahead.append(state)
                state = self._parent_of(state)
            found = joint[self.states[state]]
            for each in reversed(ahead):
                form = SharedCPD(each, self._parent_of(each), self._known, self._grids)
                found = _mixer(self._logs(values, [form])[form][:, :, 0])(found)
            weights = np.exp(found - found.max(axis=0))
            return np.asarray(weights / weights.sum(axis=0)).T

        return lambda state, _: (state.finite.values, chances(state))

    def has_state(self, variable: Variable) -> bool:
        while variable not in self.states:
            others = [each for each in variable.parents if each not in self.unknowns]
            if not variable.states or variable in self._known or len(others) != 1:
                return False
            [variable] = others
        return True


def _mixer(logs: Array) -> Callable[[Array], Array]:
    """The product of a message with a matrix, all in logarithms, with the nodes along the last axis."""
    if len(logs) == 1 or not logs.min() > _LEAST_PLAIN_LOG:
        # A state that is far less probable now may be the only way on.
        return lambda message: np.logaddexp.reduce(message[:, None] + logs)
    matrix = np.exp(logs)

    def mixed(message: Array) -> Array:
        top = np.maximum.reduce(message, initial=-1e300)
        return np.asarray(np.log(np.einsum("in,ijn->jn", np.exp(message - top), matrix)) + top)

    return mixed
