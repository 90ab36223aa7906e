"""How a variable gets its value. Laws are tuples of expressions, so the walks of `formula.tree` serve them too."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from exactbayes.errors import InputError
from exactbayes.families import Family
from exactbayes.formula import operations as op
from exactbayes.formula.tree import ONE, TRUE, ZERO, Const, Expr, Ref, apply, holds
from exactbayes.formula.values import States, Undefined, Value, value_text
from exactbayes.rationals import RATIONAL, decimal_or_fraction


class Check(NamedTuple):
    """What must hold on every branch that can happen, and the words for when it does not."""

    test: Expr
    words: str


Checks: TypeAlias = tuple[Check, ...]


class Point(NamedTuple):
    """The value of a formula."""

    value: Expr
    checks: Checks = ()


class Chance(NamedTuple):
    """A draw from a family."""

    family: Family
    arguments: tuple[Expr, ...]
    checks: Checks = ()


class Listed(NamedTuple):
    """One of some states, each in proportion to its weight."""

    states: States
    weights: tuple[Expr, ...]
    checks: Checks = ()


class Weighted(NamedTuple):
    """In proportion to a formula in `OWN`: over `states`, or else over the whole or real numbers between two ends."""

    weight: Expr
    states: States | None
    low: Expr | None = None
    high: Expr | None = None
    whole: bool = True
    checks: Checks = ()


class Branches(NamedTuple):
    """The law whose number, from 0, is the value of `selector`."""

    selector: Expr
    laws: tuple["Law", ...]


class Cause(NamedTuple):
    """An event, and the chance that what it alone produces is at most each level of its gate."""

    event: Expr
    at_most: tuple[Expr, ...]


class Gate(NamedTuple):
    """The strongest of what the causes produce. `levels` run from absent to strongest; the leak's event is `TRUE`."""

    states: States
    levels: tuple[Value, ...]
    causes: tuple[Cause, ...]
    checks: Checks = ()


class Tabulated(NamedTuple):
    """A full table in whole numbers, with an axis for each parent and then the states. Rows need not sum alike."""

    states: States
    parents: tuple[Ref, ...]
    weights: NDArray[Any]
    checks: Checks = ()


class Unspecified(NamedTuple):
    """No law: a decision, or a node of a graph with no numbers."""

    states: States
    is_decision: bool = False
    checks: Checks = ()


Leaf: TypeAlias = Point | Chance | Listed | Weighted | Gate | Tabulated | Unspecified
Law: TypeAlias = Leaf | Branches


def leaves(law: Law, guard: Expr = TRUE) -> Iterator[tuple[Expr, Leaf]]:
    """Each law that has no branches, after the event in which it applies."""
    if not isinstance(law, Branches):
        yield guard, law
        return
    for number, branch in enumerate(law.laws):
        chosen = holds(op.EQUAL, law.selector, Const(number))
        yield from leaves(branch, chosen if guard is TRUE else holds(op.AND, guard, chosen))


def parameters_of(leaf: Leaf) -> tuple[Expr, ...]:
    """The arguments of a family, or the weights of listed states."""
    return leaf.arguments if isinstance(leaf, Chance) else leaf.weights if isinstance(leaf, Listed) else ()


def with_leaves(law: Any, change: Callable[[Any], Law]) -> Law:
    """The same branches with other leaves."""
    if isinstance(law, Branches):
        return Branches(law.selector, tuple(with_leaves(branch, change) for branch in law.laws))
    return change(law)


def either(test: Expr, then: Law, otherwise: Law) -> Branches:
    return Branches(apply(op.IF, test, ZERO, ONE), (then, otherwise))


def open_checks(checks: Sequence[Check], subject: str) -> Checks:
    """The checks that depend on something. One that fails outright is an error."""
    for test, words in checks:
        if type(test) is Const and (test.value == 0 or type(test.value) is Undefined):
            raise InputError(f"{subject}: {getattr(test.value, 'reason', words)}")
    return tuple(check for check in checks if type(check.test) is not Const or check.test.value != 1)


def chance(family: Family, arguments: Sequence[Expr], owner: str) -> Chance:
    """A draw from a family, with the checks on its parameters."""
    checks = [Check(family.bound(test, arguments), f"in `{family.name}`, {words}") for test, words in family.conditions]
    return Chance(family, tuple(arguments), open_checks(checks, f"`{owner}` has a bad parameter"))


def listed(states: States, weights: Sequence[Expr], owner: str, *, summing_to_one: bool) -> Listed:
    """States with their probabilities or weights, and the checks on these."""
    noun = "probabilities" if summing_to_one else "weights"
    numbers = [weight.value for weight in weights if type(weight) is Const and isinstance(weight.value, RATIONAL)]
    if len(numbers) < len(weights):
        total = apply(op.ADD, *weights)
        checks = [
            Check(
                holds(op.AND, *[holds(op.AT_MOST, ZERO, weight) for weight in weights]), f"{noun} must not be negative"
            ),
            Check(holds(op.EQUAL, total, ONE), "probabilities must sum to exactly 1")
            if summing_to_one
            else Check(holds(op.LESS, ZERO, total), "the weights must not all be 0"),
        ]
        if summing_to_one and type(total) is Const and total.value != 1:
            cure = "write the last as 1 minus the others, or put them under `weight:` to have them normalised"
            raise InputError(f"the probabilities of `{owner}` sum to {value_text(total.value)}, not 1", cure=cure)
        return Listed(states, tuple(weights), open_checks(checks, f"`{owner}` has a bad law"))
    if numbers and min(numbers) < 0:
        raise InputError(f"one of the {noun} of `{owner}` is negative: {decimal_or_fraction(min(numbers))}")
    if summing_to_one and sum(numbers) != 1:
        cure = "write thirds as `1/3`; or put the numbers under `weight:` to have them normalised"
        raise InputError(f"the probabilities of `{owner}` sum to {decimal_or_fraction(sum(numbers))}, not 1", cure=cure)
    if not any(numbers):
        raise InputError(f"`{owner}` has no value with a positive weight")
    return Listed(states, tuple(weights))
