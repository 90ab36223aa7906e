"""A query as it was asked, and the inquiry in which it is answered."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NamedTuple

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError, LimitError, NoAnswerError, Span
from exactbayes.formula import tree
from exactbayes.formula.tree import Const, Expr, Ref, Target
from exactbayes.formula.values import NUMBER, Sort, Undefined
from exactbayes.inference.task import Task
from exactbayes.inference.validity import check_laws
from exactbayes.model.definer import Definer
from exactbayes.model.evidence import Evidence, Intervention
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
            is_named = type(item) is Ref and isinstance(item.target, Variable) and not item.target.hidden
            parts += Subject(item[0].name if is_named else f"{self.name}[{place}]", item, self.span).parts
        return parts


def flattened(subjects: Sequence[Subject]) -> list[Subject]:
    return [part for subject in subjects for part in subject.parts]


class Takes(Enum):
    """The kinds of argument. One whose value ends in `...` takes all the arguments that are left, as one list."""

    EVENT = "event"
    EVENTS = "event, ..."
    NUMBER = "X"
    SUBJECTS = "X, ..."
    ANY_SUBJECTS = "..."
    LEVEL = "90%"
    VARIABLE = "variable"
    VARIABLES = "variables"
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


class Query(Target):
    """A call of a query, with the evidence after its `|`. In a formula it stands for its answer."""

    def __init__(
        self, text: str, kind: Kind, arguments: Sequence[Any], given: Sequence[Evidence], span: Span | None
    ) -> None:
        super().__init__(text, kind.sort)
        self.kind, self.arguments, self.given, self.span = kind, tuple(arguments), tuple(given), span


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
        """The inquiry in which a query is answered, and the arguments that its kind is given."""
        inquiry = (self if query.kind.reads_evidence else self.before_evidence()).given(query.given)
        return inquiry, [
            argument if takes in (Takes.QUERY, Takes.EQUATION) else self._with_answers(argument)
            for takes, argument in zip(query.kind.takes, query.arguments, strict=True)
        ]

    def _with_answers(self, argument: Any) -> Any:
        """An argument with the queries inside it answered, as in `P(X > mean(X))`."""
        if isinstance(argument, list):
            return [self._with_answers(item) for item in argument]
        if not isinstance(argument, Subject) or (type(argument.expr) is Ref and type(argument.expr.target) is Variable):
            return argument
        inner = {each: Const(self._run(each)) for each in tree.targets(argument.expr) if isinstance(each, Query)}
        return argument._replace(expr=tree.replace(argument.expr, inner)) if inner else argument

    def narrow(self, subject: Subject) -> Expr:
        return self.definer.narrow(subject.expr, subject.name, subject.span)

    def variable(self, subject: Subject) -> Variable:
        """The variable that a subject is or defines. A formula's is named so that it can stand in another formula."""
        is_closed = type(subject.expr) is Ref or _CLOSED.fullmatch(subject.name)
        return self.definer.variable_for(subject.expr, subject.name if is_closed else f"({subject.name})", subject.span)

    def number(self, value: Scalar) -> Number:
        """A scalar as a number of the answer."""
        return self.numbers([value])[0]

    def numbers(self, values: Sequence[Scalar], *, decimal_only: bool = False) -> list[Number]:
        settings = self.task.settings
        if settings.arithmetic == "exact" and not decimal_only and not all(map(is_exact, values)):
            raise LimitError("this has no exact value of reasonable size", cure="leave out `--exact` to get a decimal")
        decimal_only = decimal_only or settings.arithmetic == "numeric"
        return [Number(simplify(value), settings.digits, decimal_only) for value in values]
