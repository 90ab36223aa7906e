"""CPDs given up to a constant: by a number for each state, or by a formula for the weight or density."""

from collections.abc import Mapping, Sequence

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes.algebra.rationals import RATIONAL, pairwise_sum, parse_number, whole_as_int
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError, LimitError, Mistakes, placed
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.reader import Indexed
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.tree import (
    ONE,
    ZERO,
    Const,
    Expr,
    Target,
    apply,
    holds,
    is_finite,
    items_of,
    rational,
    ref,
    replace,
    subtract,
    targets,
)
from exactbayes.language.formula.values import NUMBER, TRUTH, States, Undefined, Value, value_text
from exactbayes.language.spec.yaml_nodes import FloatText
from exactbayes.model.build.declared_values import Ends, distinct_states
from exactbayes.model.build.definition_context import DefinitionContext
from exactbayes.model.cpds import Categorical, Check, Parametric, Weighted, categorical, open_checks, parametric
from exactbayes.model.families import FAMILIES, OWN
from exactbayes.model.state_grid import StateGrid, as_array, require_cells
from exactbayes.model.variable import Variable

# A prime number of steps, so that a probe seldom lands on a pole that a user would write.
PROBE_STEPS = 37


def number(text: Text, context: DefinitionContext, *, or_list: bool = False) -> Expr:
    """A formula whose value is a number, or else a list if `or_list`."""
    try:
        if (plain := parse_number(text)) is not None:
            return Const(plain)
    except LimitError as error:
        raise error.at(text.span) from None
    resolver = Resolver(text, context.names, context.bound)
    found = resolver.expression(resolver.root)
    return found if or_list and found.type.depth else resolver.as_number(resolver.root, found)


def by_state(
    node: Mapping[Text, Text] | list[Text], states: States | None, context: DefinitionContext
) -> tuple[States, list[Expr]]:
    """A number for each state, from a list in the order of `states`, or from a mapping that may leave out zeros."""
    if isinstance(node, list):
        span = node[0].span if node else context.span
        if states is None:
            cure = "declare them, or write a mapping"
            raise InputError(f"a list of numbers needs the `values` of `{context.name}`", span, cure)
        if len(node) != states.size:
            raise InputError(f"`{context.name}` has {states.size} values, but this list has {len(node)} numbers", span)
        return states, [number(item, context) for item in node]
    states = states or distinct_states(list(node), context.name)
    numbers: dict[int, Expr] = {}
    mistakes = Mistakes()
    for key, item in node.items():
        with mistakes.gather(key.span):
            value = states.match(key, context.name)
            context.names.vet_spelling(key, value, context.name, key.span)
            place = states.position(value)
            if place is None:
                raise key.error(f"`{key}` is not among the values of `{context.name}`")
            if place in numbers:
                raise key.error(f"`{key}` is given twice")
            numbers[place] = number(item, context)
    mistakes.raise_any()
    return states, [numbers.get(place, ZERO) for place in range(len(states.values))]


def listed_cpd(
    node: Mapping[Text, Text] | list[Text], states: States | None, context: DefinitionContext, *, summing_to_one: bool
) -> Categorical:
    states, numbers = by_state(node, states, context)
    if summing_to_one and any(type(each) is FloatText for each in (node if isinstance(node, list) else node.values())):
        numbers = _rescaled(numbers)
    with placed(next((item.span for item in node), None)):
        return categorical(states, numbers, context.name, summing_to_one=summing_to_one)


def _rescaled(numbers: list[Expr]) -> list[Expr]:
    """A row of floats in proportion, if it sums to 1 as nearly as a network file's must."""
    from exactbayes.language.networks.network_builder import row_tolerance

    values = [value for value in map(rational, numbers) if value is not None]
    whole = fmpq(pairwise_sum(values))
    if len(values) < len(numbers) or abs(whole - 1) > row_tolerance(len(values)):
        return numbers
    return [Const(whole_as_int(value / whole)) for value in values]


def in_order(numbers: Expr, states: States, context: DefinitionContext) -> Sequence[Expr]:
    """The items of a formula that gives a list, with a number for each state."""
    items = items_of(numbers)
    if items is None or len(items) != states.size or numbers.type.item not in (NUMBER, TRUTH):
        raise InputError(f"`{context.name}` has {states.size} values, so a list here must hold a number for each")
    return items


def equally_likely(values: States | Ends, context: DefinitionContext) -> Weighted | Parametric:
    if isinstance(values, States):
        return Weighted(ONE, values)
    if values.low and values.high:
        return parametric(FAMILIES["DiscreteUniform"], (values.low, values.high), context.name)
    return Weighted(ONE, None, *values)


def own_formula(text: Text, states: States | None, context: DefinitionContext) -> Expr:
    """A formula in which the variable's name is its own value. With `states` it may give a list."""
    own = Target(context.name, states.type if states else NUMBER, states)
    resolver = _OwnResolver(text, context, ref(own))
    found = resolver.expression(resolver.root)
    formula = found if states and found.type.depth else resolver.as_number(resolver.root, found)
    return replace(formula, {own: ref(OWN)})


class _OwnResolver(Resolver):
    """In the law of `s[2]`, both `s` and `s[2]` are its own value, and `s[1]` is another element."""

    def __init__(self, text: Text, context: DefinitionContext, own: Expr) -> None:
        self._stem = context.name.partition("[")[0]
        super().__init__(text, context.names, context.bound | {self._stem: own})
        self._name = context.name
        self._own = own
        self._subscripted = set[syntax.Syntax]()

    def lookup(self, node: syntax.Syntax) -> Expr | Indexed:
        if isinstance(node, syntax.Subscript) and self._name != self._stem:
            self._subscripted.add(node.base)
        if node in self._subscripted and isinstance(node, syntax.Word) and node.name == self._stem:
            return self._with_own(self.scope[self._stem])
        return super().lookup(node)

    def _with_own(self, found: Expr | Indexed) -> Expr | Indexed:
        if not isinstance(found, Indexed):
            return found

        def element(index: Value) -> Expr | Indexed:
            is_own = f"{found.name}[{value_text(index)}]" == self._name
            return self._own if is_own else self._with_own(found.element(index))

        return found._replace(element=element)


def weighted_cpd(weight: Expr, values: States | Ends, context: DefinitionContext) -> Weighted | Categorical:
    """Values in proportion to a formula, which must not be negative."""
    if isinstance(values, Ends):
        checks = open_checks(_checks_on_a_range(weight, values), f"`{context.name}` has a bad law")
        return Weighted(weight, None, *values, checks)
    if weight.type.depth:
        return categorical(values, in_order(weight, values, context), context.name, summing_to_one=False)
    own = Variable(context.name, Weighted(ONE, values), (), values, context.span)
    if targets(weight) in ([], [OWN]):
        _check_weights(as_array(StateGrid([own]).evaluate(replace(weight, {OWN: ref(own)}))), values, context)
        return Weighted(weight, values)
    require_cells([own])
    weights = [replace(weight, {OWN: Const(value, values.type)}) for value in values.values]
    return categorical(values, weights, context.name, summing_to_one=False)


def _check_weights(weights: NDArray[np.object_], states: States, context: DefinitionContext) -> None:
    cells = weights.ravel().tolist()
    is_plain = set(map(type, cells)) <= set(RATIONAL) and min(cells) >= 0
    for place, weight in enumerate(() if is_plain else cells):
        if (weight < 0) if isinstance(weight, RATIONAL) else type(weight) is Undefined or sign(weight) == -1:
            problem = f"has no value, since {weight.reason}" if type(weight) is Undefined else "is negative"
            raise InputError(f"the weight of `{context.name}` at {states.label(states.values[place])} {problem}")
    if all(weight == 0 for weight in cells):
        raise InputError(f"`{context.name}` has no value with a positive weight")


def _checks_on_a_range(weight: Expr, ends: Ends) -> list[Check]:
    """That the range is not empty, and that the formula is not negative at many points of it."""
    low, high, whole = ends
    checks = [Check(holds(op.AT_MOST if whole else op.LESS, low, high), "its range is empty")] if low and high else []
    if not all(is_finite(replace(part, {OWN: ONE})) for part in (weight, low, high) if part):
        return checks
    words = f"the {'weight' if whole else 'density'} must not be negative"
    probes = (replace(weight, {OWN: probe(ends, step)}) for step in range(1, PROBE_STEPS))
    return [*checks, Check(holds(op.AND, *[holds(op.AT_MOST, ZERO, each) for each in probes]), words)]


def probe(ends: Ends, step: int) -> Expr:
    """One of the points that are spread over a range."""
    low, high, whole = ends
    share = fmpq(step, PROBE_STEPS)
    if low and high:
        offset = apply(op.MULTIPLY, Const(share), subtract(high, low))
        return apply(op.ADD, low, apply(op.FLOOR, offset) if whole else offset)
    reach = step - 1 if whole else share / (1 - share) ** 2
    direction = 1 if low else -1 if high else (-1) ** step
    return apply(op.ADD, low or high or ZERO, Const(direction * reach))
