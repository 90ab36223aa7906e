"""Laws that list their values: with probabilities, with weights, or with a formula for the weight or density."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from flint import fmpq

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.signs import is_nonnegative, sign
from exactbayes.errors import ExactBayesError, InputError, Mistakes
from exactbayes.families import FAMILIES, OWN
from exactbayes.formula import operations as op
from exactbayes.formula import syntax
from exactbayes.formula.resolver import Resolver
from exactbayes.formula.text import Text
from exactbayes.formula.tree import ONE, ZERO, Const, Expr, Target, evaluate, holds, ref, replace, targets
from exactbayes.formula.values import INFINITY, NUMBER, Progression, States, Undefined, as_key, value_text
from exactbayes.model.constants import constant, is_formula, required_constant
from exactbayes.model.grid import Grid, as_array, require_cells
from exactbayes.model.laws import Check, Listed, Weighted, chance, listed, open_checks
from exactbayes.model.owner import Owner
from exactbayes.model.variable import Variable
from exactbayes.rationals import RATIONAL, parse_number

Ends = tuple[Expr | None, Expr | None]
"""The ends of a range that is infinite, or depends on a variable or a symbol."""

_PROBES = [fmpq(step, 64) for step in range(1, 64)]


def number(text: Text, owner: Owner, bound: dict[str, Expr] | None = None) -> Expr:
    """A formula whose value is a number."""
    try:
        plain = parse_number(text)
    except ExactBayesError as error:
        raise error.at(text.span) from None
    if plain is not None:
        return Const(plain)
    resolver = Resolver(text, owner.names, owner.bound | (bound or {}))
    return resolver.number(resolver.root)


def distinct_states(labels: Sequence[Text], owner: str) -> States:
    """States from their spellings, none of which may be repeated."""
    states = States.spelt(tuple(labels))
    numbers = (
        [parse_number(label) for label in labels]
        if states.sort != NUMBER and labels and labels[0][:1].isdigit()
        else [None]
    )
    keys: Sequence[Any] = (
        labels if None in numbers or any(label[0] == "0" and label[1:2].isdigit() for label in labels) else numbers
    )
    if len(set(keys)) < len(keys):
        counts = Counter(keys)
        repeated = [label for label, key in zip(labels, keys, strict=True) if counts[key] > 1][-1]
        raise repeated.error(
            f"`{owner}` has the value `{repeated}` twice", "to make a value more likely, give it a `weight`"
        )
    if not labels:
        raise InputError(f"`{owner}` has no values")
    return states


def declared_values(values: Text | list[Text], owner: Owner) -> States | Ends:
    """What `values` declares."""
    if isinstance(values, list):
        plain = [parse_number(item) is not None for item in values]
        if all(plain) or not all(
            is_plain or is_formula(item, owner.names, owner.bound) for item, is_plain in zip(values, plain, strict=True)
        ):
            return distinct_states(values, owner.name)
        try:
            parts = [constant(item, owner.names, owner.bound) for item in values]
        except InputError:
            return distinct_states(values, owner.name)
        return _from_values([part.value for part in parts], values[0], owner)
    resolver = Resolver(values, owner.names, owner.bound)
    root = resolver.root
    if isinstance(root, syntax.Series) and root.step is None:
        ends = resolver.bounds(root)
        if not all(type(end) is Const and isinstance(end.value, RATIONAL) for end in ends):
            return ends
    found = required_constant(resolver.expression(root), values)
    if found.sort.depth != 1:
        raise values.error(f"the values of `{owner.name}` must be a list or a range", "write `[a, b, c]` or `1..10`")
    if not isinstance(found.value, Progression):
        return _from_values(found.value, values, owner)
    if not found.value.length:
        raise values.error(f"the range `{values}` is empty", "put its low end first")
    return States(found.value, NUMBER)


def _from_values(values: Sequence[Any], text: Text, owner: Owner) -> States:
    if all(isinstance(value, str | Undefined) or isinstance(value, RATIONAL) for value in values):
        return distinct_states([Text(value_text(value), text.span) for value in values], owner.name)
    if len(set(values)) < len(values):
        raise text.error(f"`{owner.name}` has a value twice", "to make a value more likely, give it a `weight`")
    return States([as_key(value) for value in values], NUMBER)


def by_state(
    node: Mapping[Text, Text] | list[Text], states: States | None, owner: Owner, unnamed: Expr = ZERO
) -> tuple[States, list[Expr]]:
    """A number for each state, from a mapping or from a list in the order of `states`."""
    if isinstance(node, list):
        span = node[0].span if node else owner.span
        if states is None:
            raise InputError(
                f"a list of numbers needs the `values` of `{owner.name}`", span, "declare them, or write a mapping"
            )
        if len(node) != states.size:
            raise InputError(f"`{owner.name}` has {states.size} values, but this list has {len(node)} numbers", span)
        return states, [number(item, owner) for item in node]
    states = states or distinct_states(list(node), owner.name)
    numbers, mistakes = [unnamed] * len(states.values), Mistakes()
    seen = set()
    for key, item in node.items():
        with mistakes.gather(key.span):
            place = states.position(states.match(key, owner.name))
            if place is None or place in seen:
                raise key.error(
                    f"`{key}` is {'given twice' if place is not None else 'not'} among the values of `{owner.name}`"
                )
            seen.add(place)
            numbers[place] = number(item, owner)
    mistakes.raise_any()
    return states, numbers


def listed_law(
    node: Mapping[Text, Text] | list[Text], states: States | None, owner: Owner, *, summing_to_one: bool
) -> Listed:
    states, numbers = by_state(node, states, owner)
    try:
        return listed(states, numbers, owner.name, summing_to_one=summing_to_one)
    except InputError as error:
        raise error.at(next((item.span for item in node), None)) from None


def equally_likely(values: States | Ends, owner: Owner) -> Any:
    if isinstance(values, States):
        return Weighted(ONE, values)
    if values[0] is None or values[1] is None:
        return Weighted(ONE, None, *values)
    return chance(FAMILIES["DiscreteUniform"], values, owner.name)  # type: ignore[arg-type]


def own_formula(text: Text, states: States | None, owner: Owner) -> Expr:
    """A formula in which the owner's name is its own value."""
    own = Target(owner.name, states.sort if states else NUMBER, states)
    formula = number(text, owner, {owner.name.partition("[")[0]: ref(own)})
    return replace(formula, {own: ref(OWN)})  # type: ignore[no-any-return]


def weighted_law(weight: Expr, values: States | Ends, owner: Owner, *, whole: bool = True) -> Weighted:
    """Values in proportion to a formula, which must not be negative."""
    if not isinstance(values, States):
        _probe(weight, values, whole, owner)
        ordered = (
            [Check(holds(op.AT_MOST if whole else op.LESS, *values), "the range must not be empty")]
            if all(values)
            else []
        )  # type: ignore[arg-type]
        return Weighted(weight, None, *values, whole, open_checks(ordered, f"`{owner.name}` has a bad law"))
    stand_in = Variable(owner.name, Weighted(ONE, values), (), values, owner.span)
    if targets(weight) in ([], [OWN]):
        _check_weights(as_array(Grid([stand_in]).evaluate(replace(weight, {OWN: ref(stand_in)}))), values, owner)
        return Weighted(weight, values)
    require_cells([stand_in], most=10_000)
    weights = [replace(weight, {OWN: Const(value, values.sort)}) for value in values.values]
    return listed(values, weights, owner.name, summing_to_one=False)  # type: ignore[return-value]


def _check_weights(weights: Any, states: States, owner: Owner) -> None:
    for place, weight in enumerate(weights.flat):
        if (weight < 0) if isinstance(weight, RATIONAL) else type(weight) is Undefined or sign(weight) == -1:
            problem = f"has no value, since {weight.reason}" if type(weight) is Undefined else "is negative"
            raise InputError(f"the weight of `{owner.name}` at {states.label(states.values[place])} {problem}")
    if not any(weight != 0 for weight in weights.flat):
        raise InputError(f"`{owner.name}` has no value with a positive weight")


def real_ends(ends: list[Text], owner: Owner) -> Ends:
    if len(ends) != 2:
        raise InputError(f"the `range` of `{owner.name}` must be two ends", cure="write `[0, 1]` or `[0, inf]`")
    found: list[Expr | None] = []
    for text, outward in zip(ends, (-inf, inf), strict=True):
        resolver = Resolver(Text(text.replace(".inf", "inf"), text.span), owner.names, owner.bound)
        infinite = resolver.expression(resolver.root)[:2] == (outward, INFINITY)
        found.append(None if infinite else resolver.number(resolver.root))
    return found[0], found[1]


def _probe(weight: Expr, ends: Ends, whole: bool, owner: Owner) -> None:
    """Refuse a weight that is negative or undefined at one of many points of its range."""
    if targets((weight, ends)) not in ([], [OWN]) or not all(
        end is None or isinstance(end[0], RATIONAL) for end in ends
    ):
        return
    low, high = (None if end is None else end[0] for end in ends)
    for place, share in enumerate(_PROBES):
        reach = place if whole else (share / (1 - share)) ** 2
        if low is not None and high is not None:
            point = low + share * (high - low)
        else:
            point = low + reach if low is not None else high - reach if high is not None else reach * (-1) ** place
        value = evaluate(weight, {OWN: point})
        if (type(value) is Undefined and whole) or (
            type(value) is not Undefined and has_value(value) and not is_nonnegative(value)
        ):
            problem = f"has no value, since {value.reason}" if type(value) is Undefined else "is negative"
            raise InputError(
                f"the {'weight' if whole else 'density'} of `{owner.name}` at {value_text(point)} {problem}"
            )
