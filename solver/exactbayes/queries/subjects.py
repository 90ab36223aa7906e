"""The subject of a query: a variable, or a formula of variables."""

import re
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from exactbayes.algebra.definedness import vanishing
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError, NoAnswerError, Span
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.lowering.range_ends import pinned_by, with_ends_tested
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Expr, Ref
from exactbayes.model.evidence import Draws, Observation
from exactbayes.model.undefined_regions import undefined_regions
from exactbayes.model.variable import Variable

MOST_JOINT_STATES = 400
"""The largest joint table of several variables that the textbook policy writes out."""

_CLOSED = re.compile(r"\w+(\([^()]*\)|\[[^][]*\])?")


class Subject(NamedTuple):
    """An argument of a query, with its text."""

    name: str
    expr: Expr
    span: Span | None = None

    @property
    def parts(self) -> list["Subject"]:
        """Each element if this is a list, and else just this."""
        if not self.expr.type.depth:
            return [self]
        parts = []
        for place, item in enumerate(tree.items_of(self.expr) or (), 1):
            name = f"{self.name}[{place}]"
            if type(item) is Ref and isinstance(item.target, Variable) and not item.target.hidden:
                name = item.target.name
            parts += Subject(name, item, self.span).parts
        return parts


class Goal(NamedTuple):
    """A loss to minimise, or a utility to maximise."""

    subject: Subject
    is_utility: bool

    @property
    def sign(self) -> int:
        """The factor that makes a utility of it."""
        return 1 if self.is_utility else -1

    @property
    def noun(self) -> str:
        return "utility" if self.is_utility else "loss"


def unobserved(conditioned: Conditioned) -> list[Variable]:
    """The model's variables of which no value or past draw is given. Decisions are not among them."""
    drawn = [element for each in conditioned.evidence if isinstance(each, Draws) for element in each.elements]
    seen = {*conditioned.observed, *drawn}
    return [each for each in conditioned.model.measured if each not in seen and not each.is_decision]


def subjects_in(arguments: Sequence[object]) -> list[Subject]:
    """The subjects among the arguments of a query, some of which may be lists."""
    items = [item for each in arguments for item in (each if isinstance(each, list) else [each])]
    return [item for item in items if isinstance(item, Subject)]


def flattened(subjects: Sequence[Subject]) -> list[Subject]:
    return [part for subject in subjects for part in subject.parts]


def named_or_unobserved(conditioned: Conditioned, subjects: Sequence[Subject]) -> list[Subject]:
    """The parts of some subjects or, with none, every variable that is not observed."""
    return flattened(subjects) or [Subject(each.name, tree.ref(each)) for each in unobserved(conditioned)]


def distinct_variables(conditioned: Conditioned, subjects: Sequence[Subject]) -> list[Variable]:
    """The variable of each part of some subjects. None may stand twice."""
    variables = [variable_of(conditioned, part) for part in flattened(subjects)]
    if len(set(variables)) < len(variables):
        raise InputError(f"a variable stands twice in `{names_text(subjects)}`")
    return variables


def names_text(subjects: Sequence[Subject]) -> str:
    return ", ".join([subject.name for subject in subjects])


def narrowed(conditioned: Conditioned, subject: Subject) -> Expr:
    """A subject's formula, with its wide parts divorced into hidden variables.

    The textbook policy keeps a formula of finite variables whole, or else makes one variable of it.
    """
    _require_value(conditioned, subject)
    if type(subject.expr) is tree.Ref:
        return subject.expr
    if conditioned.recorder.textbook:
        variables = tree.targets(subject.expr)
        if all(each.states for each in variables):
            is_wide = len(variables) > 1 and prod(each.finite.size for each in variables) > MOST_JOINT_STATES
            return tree.ref(variable_of(conditioned, subject)) if is_wide else subject.expr
    pinned = pinned_by(each.variable for each in conditioned.evidence if type(each) is Observation)
    return conditioned.factory.narrow(with_ends_tested(subject.expr, pinned), subject.name, subject.span)


def variable_of(conditioned: Conditioned, subject: Subject) -> Variable:
    """The variable that a subject is or defines. A formula's is named so that it can stand in another formula."""
    name = subject.name
    if type(subject.expr) is not Ref:
        _require_value(conditioned, subject)
        name = name if _CLOSED.fullmatch(name) else f"({name})"
    return conditioned.factory.variable_for(subject.expr, name, subject.span)


def _require_value(conditioned: Conditioned, subject: Subject) -> None:
    regions = undefined_regions(
        subject.expr, lambda event: conditioned.factory.narrow(event, subject.name, subject.span)
    )
    for where, reason in regions:
        [chance] = conditioned.unrecorded().expectations([where])
        if isinstance(chance, RationalFunction) and chance.symbols and sign(chance) != 1:
            conditioned.recorder.assume(vanishing(chance))
        elif sign(chance) == 1:
            cause = f"`{subject.name}` has no value on a branch that can happen: {reason}"
            raise NoAnswerError(cause, subject.span, "rule that branch out after a `|`")
