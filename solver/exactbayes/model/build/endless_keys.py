"""Building the endless chain of a spec from its keys like `x[t in 1..inf]`, and the variables that formulas name in it.

The laws of one step are read once, with a symbol for the index. Which states the past can have is found by following
those laws from the start, and they are read again whenever that finds more.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, constant_term, divide, substitute, symbols_of
from exactbayes.algebra.scalars import product as product_of
from exactbayes.algebra.signs import is_positive
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError, InputError, LimitError, Span, placed
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import ONE, Apply, Const, Expr, Ref, apply, holds, ref, rewrite, targets
from exactbayes.language.formula.values import BOOLEAN, NUMBER, STATE, States, Value, value_text
from exactbayes.model.build.definition_context import Declarations, Recipe
from exactbayes.model.cpds import Categorical, Coupled, Unspecified
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.endless_chain import (
    ChainStep,
    EndlessChain,
    EndlessSum,
    Ever,
    Lag,
    StepIndex,
    Watch,
    step_indices,
)
from exactbayes.model.namespace import ReportedError
from exactbayes.model.variable import Variable, ancestors

_MOST_STEPS_WRITTEN_OUT = 1_000


class EndlessKey(NamedTuple):
    """A key whose index, `letter`, runs from `first` without end."""

    letter: str
    first: int
    recipe: Recipe
    span: Span | None


class EndlessKeys:
    """The endless keys of a model. Steps before the latest `first` among them are ordinary variables."""

    def __init__(self, keys: Mapping[str, EndlessKey], declarations: Declarations) -> None:
        self.first = max(key.first for key in keys.values())
        self._keys, self._declarations = keys, declarations
        self._chain: EndlessChain | None = None
        self._reader: _StepReader | None = None
        self._is_broken = False
        self._steps: dict[ChainStep, Variable] = {}
        # A parent that all the members share, so that no reading of the graph takes them to be independent.
        only = States((0,), NUMBER)
        self._draws = Variable("the chain's draws", Categorical(only, (ONE,)), (), only, None, hidden=True)

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    @property
    def chain(self) -> EndlessChain:
        """The chain, whose states are explored when it is first needed."""
        if self._is_broken:
            raise ReportedError
        if self._chain is None:
            try:
                self._chain = self._explored()
            except ExactBayesError as error:
                self._is_broken = True
                raise error.at(next(iter(self._keys.values())).span) from None
            finally:
                self._reader = None
        return self._chain

    def step(self, name: str, time: Any) -> Expr:
        """The variable `name[time]`, where the time is a whole number from `first` on, or one added to a symbol."""
        if self._reader:
            return ref(self._reader.step(name, time))
        role = ChainStep(name, time)
        if role not in self._steps:
            if not isinstance(time, int) and _offset(time) is None:
                cure = "write a whole number, or add one to the `t` of a loop or a `limit`"
                raise InputError(f"`{name}[{value_text(time)}]` is not a step of the chain", cure=cure)
            law = self.chain.laws[name]
            self._steps[role] = self._member(f"{name}[{_index_text(time)}]", role, law.finite, law.span)
        return ref(self._steps[role])

    def reduced(
        self, operation: op.Operation, first: int, index: str, item_at: Callable[[Expr], Expr], name: str
    ) -> Expr:
        """`any`, `all` or `sum` of the items from `first` on: of the early ones as written, and then of the rest."""
        if self._reader:
            raise InputError("the laws of an endless chain cannot depend on all of its steps")
        time = StepIndex(index)
        item = item_at(Const(RationalFunction.of(time)))
        offsets = {each: _offset_from(time, each) for each in targets(item) if _has_open_time(each)}
        latest, earliest = max(offsets.values(), default=0), min(offsets.values(), default=0)
        rest = max(first, self.first - earliest)
        if rest - first > _MOST_STEPS_WRITTEN_OUT:
            raise LimitError(f"`{name}` begins too long before the chain does")
        others = [each for each in targets(item) if each not in offsets]
        if not all(isinstance(each, Variable) and each.states and not each.hidden for each in others):
            cure = "give each draw an endless key of its own, and name a test of a real variable under `variables`"
            raise InputError("a formula over endless steps can hold only named variables with finite values", cure=cure)
        discount = _discount(item, time) if operation is op.ADD else 1
        if step_indices(item) - (set() if discount == 1 else {time}):
            cure = f"a sum may be discounted, as in `sum(0.9^{index} * x[{index}] for ...)`"
            raise InputError(f"in `{name}`, `{index}` can stand only in an index", cure=cure)
        item = rewrite(item, lambda leaf: _at(leaf, time, rest))
        reads = {each: Lag(each.cpd.role.name, latest - offset) for each, offset in offsets.items()}
        watch = Watch(holds(op.NOT, item) if operation is op.AND else item, reads, rest + latest, discount)
        if operation is op.ADD:
            tail: Expr = ref(self._member(name, EndlessSum(watch), Symbol(name, random=True), None, others))
        else:
            tail = ref(self._member(name, Ever(watch), BOOLEAN, None, others))
            tail = holds(op.NOT, tail) if operation is op.AND else tail
        return apply(operation, *[item_at(Const(early)) for early in range(first, rest)], tail, type_=tail.type)

    def _member(
        self, name: str, role: object, domain: States | Symbol, span: Span | None, others: Sequence[Variable] = ()
    ) -> Variable:
        chain = self.chain
        inputs = list(dict.fromkeys([self._draws, *chain.starts, *chain.outside, *others]))
        cpd = Coupled(domain if isinstance(domain, States) else None, chain, role, tuple(map(ref, inputs)))
        return Variable(name, cpd, inputs, domain, span)

    def _explored(self) -> EndlessChain:
        found: dict[str, dict[Value, None]] = {name: {} for name in self._keys}
        while True:
            self._reader = _StepReader(self._keys, self.first, found, self._declarations)
            chain = self._reader.chain()
            fresh = [pair for memory in chain.matrix for pair in chain.unforeseen(memory)]
            if not fresh:
                return chain
            for name, value in fresh:
                found[name][value] = None


class _StepFactory(VariableFactory):
    """A factory that lists the variables which it has `made`, since those are drawn afresh at each step."""

    def __init__(self) -> None:
        super().__init__()
        self.made: list[Variable] = []

    def define(self, *arguments: Any, **options: Any) -> Variable:
        self.made.append(variable := super().define(*arguments, **options))
        return variable


class _StepReader:
    """Reads the laws of one step. The past of each name has the states of its start, and those `found` since."""

    def __init__(
        self,
        keys: Mapping[str, EndlessKey],
        first: int,
        found: Mapping[str, Mapping[Value, None]],
        declarations: Declarations,
    ) -> None:
        self._keys = keys
        self._first = first
        self._found = found
        self._declarations = declarations
        self._time = StepIndex(next(iter(keys.values())).letter)
        self._factory = _StepFactory()
        self._laws: dict[str, Variable | None] = {}
        self._past: dict[Lag, Variable] = {}

    def chain(self) -> EndlessChain:
        laws = {name: self._law(name) for name in self._keys}
        used = set(ancestors(laws.values()))
        parts = [part for part in self._factory.made if part in used]
        for part in parts:
            if part.states is None or isinstance(part.states.values[0], RationalFunction):
                cause = f"`{part.name}` has no finite list of values, but each step of an endless chain needs one"
                raise LimitError(cause, part.span, "give its index an end, or use a law with finitely many values")
            if step_indices(part.cpd):
                cause = f"the law of `{part.name}` changes with the step, but an endless chain has the same at each"
                raise InputError(cause, part.span, "give its index an end, or keep a bounded count in the chain")
        lags = sorted(self._past)
        starts = [self._start(lag) for lag in lags]
        return EndlessChain(laws, self._first, {self._past[lag]: lag for lag in lags}, starts, parts)

    def step(self, name: str, time: Any) -> Variable:
        offset = time - RationalFunction.of(self._time)
        if not isinstance(offset, RATIONAL) or offset > 0 or offset.denominator != 1:
            cause = f"an endless chain, and all that it starts from, cannot depend on `{name}[{_index_text(time)}]`"
            raise InputError(cause, cure=f"a step can depend on itself and earlier ones, as `{name}[t-1]`")
        for steps in range(1, 1 - int(offset)):
            if (lag := Lag(name, steps)) not in self._past:
                states = self._states(lag)
                key = self._keys[name]
                self._past[lag] = Variable(f"{name}[{key.letter}-{steps}]", Unspecified(states), (), states, key.span)
        return self._past[Lag(name, -int(offset))] if offset else self._law(name)

    def _law(self, name: str) -> Variable:
        key = self._keys[name]
        if name not in self._laws:
            self._laws[name] = None
            bound: dict[str, Expr] = {key.letter: Const(RationalFunction.of(self._time))}
            context = self._declarations.context(f"{name}[{key.letter}]", key.span, bound)
            with placed(key.span):
                built = key.recipe(replace(context, factory=self._factory))
            if type(built) is not Ref:
                raise InputError(f"each step of `{name}` must be one value, and not a list", key.span)
            self._laws[name] = built.target
        if (law := self._laws[name]) is None:
            cure = f"refer to the step before, as `{name}[{key.letter}-1]`"
            raise InputError(f"`{name}[{key.letter}]` depends on itself", key.span, cure)
        return law

    def _start(self, lag: Lag) -> Variable:
        names = self._declarations.names
        element = f"{lag.name}[{self._first - lag.steps}]"
        if element not in names:
            cure = f"a chain needs a law for its start, such as `{element}: ...`"
            raise InputError(f"there is no `{element}`", cure=cure)
        start = names[element]
        if type(start) is not Ref or not start.target.states:
            raise LimitError(f"an endless chain needs finite states, but `{element}` has no fixed list of values")
        variable: Variable = start.target
        return variable

    def _states(self, lag: Lag) -> States:
        states = self._start(lag).finite
        fresh = [value for value in self._found[lag.name] if states.position(value) is None]
        if not fresh:
            return states
        values: list[Any] = [*states.values, *fresh]
        if {isinstance(value, str) for value in values} == {True, False}:
            raise InputError(f"`{lag.name}` is a named state at one step and a number at another")
        return States(values, STATE) if states.type == STATE else States(sorted(each + 0 for each in values), NUMBER)


def _offset(time: Scalar) -> int | None:
    """The whole number that a time adds to a symbol."""
    rest = time - (offset := constant_term(time))
    is_plain = isinstance(rest, RationalFunction) and isinstance(rest.atom, StepIndex)
    return int(offset) if is_plain and offset.denominator == 1 else None


def _has_open_time(target: object) -> bool:
    role = target.cpd.role if isinstance(target, Variable) and isinstance(target.cpd, Coupled) else None
    return isinstance(role, ChainStep) and not isinstance(role.time, int)


def _offset_from(time: Symbol, step: Any) -> int:
    if symbols_of(step.cpd.role.time) != {time}:
        raise InputError(f"`{step.name}` cannot stand inside another endless loop")
    return int(constant_term(step.cpd.role.time))


def _index_text(time: Scalar) -> str:
    if isinstance(time, RationalFunction) and (offset := _offset(time)) is not None:
        return f"{time.atoms[0]!r}{offset:+}".removesuffix("+0")
    return value_text(time)


def _at(leaf: Any, time: Symbol, step: int) -> Expr:
    return Const(substitute(leaf.value, {time: step})) if step_indices(leaf) else leaf


def _discount(item: Expr, time: Symbol) -> Scalar:
    """The ratio r of an item that is r^t times a formula without t, if it lies between 0 and 1. Otherwise 1."""
    ratio = _ratio(item, time)
    is_plain = ratio is not None and time not in symbols_of(ratio)
    return ratio if ratio is not None and is_plain and is_positive(ratio) and is_positive(1 - ratio) else 1


def _ratio(item: Any, time: Symbol) -> Scalar | None:
    if not step_indices(item):
        return 1
    if type(item) is Const and isinstance(item.value, RationalFunction):
        return simplify(divide(substitute(item.value, {time: RationalFunction.of(time) + 1}), item.value))
    ratios: list[Any] = [_ratio(part, time) for part in item.operands] if type(item) is Apply else [None]
    if None in ratios:
        return None
    if item.operation in (op.MULTIPLY, op.NEGATE):
        return product_of([as_scalar(each) for each in ratios])
    if item.operation is op.DIVIDE:
        return divide(as_scalar(ratios[0]), as_scalar(ratios[1]))
    is_filtered = item.operation is op.IF and not step_indices(item.operands[0]) and item.operands[2] == Const(0)
    return as_scalar(ratios[1]) if is_filtered else None
