"""The kinds of evidence: observations, interventions, likelihoods, Jeffrey's rule and past draws.

Each piece keeps its wording and its place in the spec, for the answer and for errors.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, cast

from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import InputError, Span
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import tree
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref, holds, is_continuous, targets, walk
from exactbayes.language.formula.values import Undefined, Value
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.undefined_regions import undefined_regions
from exactbayes.model.variable import Variable

if TYPE_CHECKING:
    from exactbayes.model.learning.words import WordTable


@dataclass(frozen=True, eq=False)
class Evidence:
    """A piece of evidence, with its wording and where it was stated."""

    words: str
    span: Span | None

    @property
    def variables(self) -> Sequence[Variable]:
        """The variables whose values this bears on directly."""
        raise NotImplementedError

    def moved(self, twins: Mapping[Variable, Variable]) -> "Evidence":
        """The same evidence, about the twins of those variables that have one."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class _AboutOneVariable(Evidence):
    variable: Variable

    @property
    def variables(self) -> Sequence[Variable]:
        return (self.variable,)

    def moved(self, twins: Mapping[Variable, Variable]) -> Evidence:
        return replace(self, variable=twins.get(self.variable, self.variable))


@dataclass(frozen=True, eq=False)
class Observation(_AboutOneVariable):
    """The evidence that a variable has this value."""

    value: Value


class Intervention(Observation):
    """Pearl's `do`: a variable is cut from its parents and set to this value."""


@dataclass(frozen=True, eq=False)
class Weighting(Evidence):
    """Virtual evidence, which multiplies the joint probability: a likelihood, or the indicator of an event."""

    weight: Expr

    @property
    def variables(self) -> Sequence[Variable]:
        return targets(self.weight)

    def moved(self, twins: Mapping[Variable, Variable]) -> Evidence:
        return replace(self, weight=tree.replace(self.weight, {old: tree.ref(new) for old, new in twins.items()}))


@dataclass(frozen=True, eq=False)
class SeenText(Weighting):
    """The likelihood of a text, which keeps its `table` so that the steps can tell what each word did."""

    text: str
    table: "WordTable"


@dataclass(frozen=True, eq=False)
class Policy(Weighting):
    """A decision that follows a rule. The weight takes the place of its CPD."""

    decision: Variable

    def moved(self, twins: Mapping[Variable, Variable]) -> Evidence:
        return replace(cast(Policy, super().moved(twins)), decision=twins.get(self.decision, self.decision))


@dataclass(frozen=True, eq=False)
class JeffreyEvidence(_AboutOneVariable):
    """Jeffrey's rule: the posterior of a finite variable is set to these probabilities, in the order of its states."""

    chances: tuple[Scalar, ...]


@dataclass(frozen=True)
class Summary:
    """Summary statistics of `size` past draws. `squares` is the sum of their squares."""

    size: Scalar
    total: Scalar | None = None
    squares: Scalar | None = None
    least: Scalar | None = None
    greatest: Scalar | None = None


UNSEEN = Undefined("it was not seen")
"""The value of an element that one draw of a list leaves out."""

DrawCounts: TypeAlias = Sequence[tuple[tuple[Value, ...], Scalar]]
"""Each distinct draw, as a value for each element, and how often it came."""


@dataclass(frozen=True, eq=False)
class Draws(Evidence):
    """Past independent draws of a variable, or of the `elements` of a list, all with the same parents.

    `sequence` has the draws in their order, where that was given.
    """

    name: str
    elements: tuple[Variable, ...]
    seen: DrawCounts | Summary
    sequence: Sequence[tuple[Value, ...]] = ()

    @property
    def variables(self) -> Sequence[Variable]:
        """The variables that the draws share."""
        shared = (parent for element in self.elements for parent in element.named_parents)
        return [parent for parent in dict.fromkeys(shared) if parent not in self.elements]

    def moved(self, twins: Mapping[Variable, Variable]) -> Evidence:
        return replace(self, elements=tuple(twins.get(element, element) for element in self.elements))


TextReader: TypeAlias = Callable[[Text], list[Evidence]]
"""What giving a value to a text variable says about the other variables."""


def observation(variable: Variable, value: Value, words: str, span: Span | None) -> Observation:
    """A decision is never seen, only made."""
    return (Intervention if variable.is_decision else Observation)(words, span, variable, value)


def as_assignment(event: Expr) -> tuple[Variable, Value] | None:
    """The variable and value of an event such as `Rain`, `not Rain` or `Die = 6`."""
    if type(event) is Ref:
        return event.target, True
    if type(event) is Apply and event.operation is op.NOT and type(event.operands[0]) is Ref:
        return event.operands[0].target, False
    if type(event) is Apply and event.operation is op.EQUAL:
        for side, other in (event.operands, event.operands[::-1]):
            if type(side) is Ref and type(other) is Const:
                return side.target, other.value
    return None


def conjuncts(event: Expr) -> list[Expr]:
    return tree.joined_by(op.AND, event)


def knowing(event: Expr, words: str, span: Span | None, factory: VariableFactory) -> list[Evidence]:
    """The evidence that an event is true."""
    found: list[Evidence] = []
    narrow = partial(factory.narrow, name=words, span=span)
    for part in conjuncts(event):
        if assignment := as_assignment(part):
            found.append(observation(*assignment, words, span))
            continue
        for inner in walk(part):
            if type(inner) is not Apply or inner.operation is not op.EQUAL or as_assignment(inner):
                continue
            if any(map(is_continuous, inner.operands)):
                cause = (
                    f"`{words}` is an equation in continuous unknowns, and what it tells depends on how it is written"
                )
                raise InputError(cause, span, "define a variable for the quantity that was measured, and observe that")
        # An event does not hold where it has no value.
        defined = [holds(op.NOT, region.where) for region in undefined_regions(part, narrow)]
        found.append(Weighting(words, span, narrow(holds(op.AND, *defined, part))))
    return found
