"""A query as it was asked, and the inquiry in which it is answered."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.scalars import Scalar, unknowns_of
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError, LimitError, NoAnswerError, Span
from exactbayes.formula import tree
from exactbayes.formula.tree import Const, Expr, Ref, Target
from exactbayes.formula.values import NUMBER, Sort, Undefined
from exactbayes.inference.expectations import expectations
from exactbayes.inference.task import Task
from exactbayes.inference.validity import check_laws
from exactbayes.model.definer import Definer
from exactbayes.model.evidence import Evidence, Intervention, knowing
from exactbayes.model.gaps import gaps
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.results.number import Number

_CLOSED = re.compile(r"\w+(\([^()]*\)|\[[^][]*\])?")

RESULT = Sort("a table, interval or set of states")
"""The sort of a query whose answer is not one number."""


class Subject(NamedTuple):
    """An argument of a query, with its text."""

    name: str
    expr: Expr
    span: Span | None = None

    @property
    def parts(self) -> list["Subject"]:
        """Each element if this is a list, and else just this."""
        if not self.expr.sort.depth:
            return [self]
        parts = []
        for place, item in enumerate(tree.items_of(self.expr) or (), 1):
            name = f"{self.name}[{place}]"
            if type(item) is Ref and isinstance(item.target, Variable) and not item.target.hidden:
                name = item.target.name
            parts += Subject(name, item, self.span).parts
        return parts


def flattened(subjects: Sequence[Subject]) -> list[Subject]:
    return [part for subject in subjects for part in subject.parts]


class Takes(Enum):
    """The kinds of argument, as a hint spells them. One with `...` takes all that are left, as one list."""

    EVENT = "event"
    EVENTS = "event, ..."
    NUMBER = "X"
    NUMBERS = "X or a list"
    SUBJECTS = "X, ..."
    ANY_SUBJECTS = "..."
    LEVEL = "90%"
    VARIABLE = "variable"
    VARIABLES = "variables"
    DECISIONS = "decision, ..."
    SYMBOL = "symbol"
    QUERY = "query"
    EQUATION = "query = value"
    LOSS = "loss=L"


class Kind(NamedTuple):
    """One entry in the catalogue. `run(inquiry, *arguments)` gives a scalar if `sort` is NUMBER, and else a result."""

    name: str
    takes: tuple[Takes, ...]
    run: Callable[..., Any]
    sort: Sort = NUMBER
    reads_evidence: bool = True

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join(each.value for each in self.takes)})"

    @property
    def wraps_queries(self) -> bool:
        """Whether its argument is a question, and not a formula of variables."""
        return self.name == "prior" or Takes.QUERY in self.takes or Takes.EQUATION in self.takes


class Query(Target):
    """A call of a query, with the evidence after its `|`. In a formula it stands for its answer."""

    def __init__(
        self, text: str, kind: Kind, arguments: Sequence[Any], given: Sequence[Evidence], span: Span | None
    ) -> None:
        super().__init__(text, kind.sort)
        self.kind, self.arguments, self.given, self.span = kind, tuple(arguments), tuple(given), span


def queries_in(formula: Expr) -> list[Query]:
    return [each for each in tree.targets(formula) if isinstance(each, Query)]


@dataclass(frozen=True, eq=False)
class Unsettled(Evidence):
    """An event after a `|` that holds queries, as in `X > median(X)`. It becomes evidence once they are answered."""

    event: Expr


@dataclass(frozen=True)
class Inquiry:
    """A model under some evidence."""

    model: Model
    task: Task
    definer: Definer

    def given(self, evidence: Sequence[Evidence]) -> "Inquiry":
        if not evidence:
            return self
        inquiry = replace(self, task=self.task.given(evidence))
        if self.model.faulty and any(type(each) is Intervention for each in evidence):
            # An intervention can open a branch that the prior never takes.
            check_laws(self.model.faulty, inquiry.interventions)
        return inquiry

    @property
    def interventions(self) -> list[Evidence]:
        return [each for each in self.task.evidence if type(each) is Intervention]

    def before_evidence(self) -> "Inquiry":
        return replace(self, task=self.task.instead(self.interventions))

    def answer(self, formula: Expr) -> Any:
        """The value of a formula of queries: a scalar, or the result of a lone query that gives no number."""
        if type(formula) is Ref:
            return self._run(formula.target)
        answers = {query: self._run(query) for query in tree.targets(formula)}
        value = tree.evaluate(formula, answers)
        if type(value) is Undefined:
            raise NoAnswerError(f"this has no value: {value.reason}")
        return value

    def _run(self, query: Query) -> Any:
        try:
            inquiry, arguments = self.opened(query)
            return query.kind.run(inquiry, *arguments)
        except ExactBayesError as error:
            raise error.at(query.span) from None

    def opened(self, query: Query) -> tuple["Inquiry", list[Any]]:
        """The inquiry in which a query is answered, and the arguments that its kind is given.

        Queries inside it, as in `P(X > mean(X))`, are answered without its `|`. Those in a loss wait for an action.
        """
        given = [each for evidence in query.given for each in self._settled(evidence)]
        inquiry = (self if query.kind.reads_evidence else self.before_evidence()).given(given)
        return inquiry, [
            argument if takes is Takes.LOSS else self.with_answers(argument)
            for takes, argument in zip(query.kind.takes, query.arguments, strict=True)
        ]

    def _settled(self, evidence: Evidence) -> list[Evidence]:
        if not isinstance(evidence, Unsettled):
            return [evidence]
        return knowing(self._answered(evidence.event), evidence.words, evidence.span, self.definer)

    def with_answers(self, argument: Any) -> Any:
        """A subject, or a list of them, with the queries inside answered. Any other argument stays as it is."""
        if isinstance(argument, list):
            return [self.with_answers(item) for item in argument]
        if not isinstance(argument, Subject) or (type(argument.expr) is Ref and type(argument.expr.target) is Variable):
            return argument
        return argument._replace(expr=self._answered(argument.expr))

    def _answered(self, formula: Expr) -> Expr:
        answers = {query: Const(self._run(query), query.sort) for query in queries_in(formula)}
        return tree.replace(formula, answers) if answers else formula

    def _require_value(self, subject: Subject) -> None:
        for where, reason in gaps(subject.expr, lambda event: self.definer.narrow(event, subject.name, subject.span)):
            [chance] = expectations(self.task, [where])
            if not unknowns_of(chance) and sign(chance) == 1:
                cause = f"`{subject.name}` has no value on a branch that can happen: {reason}"
                raise NoAnswerError(cause, subject.span, "rule that branch out after a `|`")

    def narrow(self, subject: Subject) -> Expr:
        self._require_value(subject)
        return self.definer.narrow(subject.expr, subject.name, subject.span)

    def variable(self, subject: Subject) -> Variable:
        """The variable that a subject is or defines. A formula's is named so that it can stand in another formula."""
        name = subject.name
        if type(subject.expr) is not Ref:
            self._require_value(subject)
            name = name if _CLOSED.fullmatch(name) else f"({name})"
        return self.definer.variable_for(subject.expr, name, subject.span)

    def number(self, value: Scalar) -> Number:
        """A scalar as a number of the answer."""
        return self.numbers([value])[0]

    def numbers(self, values: Sequence[Scalar], *, decimal_only: bool = False) -> list[Number]:
        settings = self.task.settings
        if settings.arithmetic == "exact" and not decimal_only and not all(map(is_exact, values)):
            raise LimitError("this has no exact value of reasonable size", cure="leave out `--exact` to get a decimal")
        decimal_only = decimal_only or settings.arithmetic == "numeric"
        return [Number(simplify(value), settings.digits, decimal_only) for value in values]
