"""Queries as they were asked, and the entries of their catalogue."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cached_property
from typing import Any, NamedTuple

from exactbayes.errors import Span
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Expr, Target
from exactbayes.language.formula.values import NUMBER, Type, Undefined, Value
from exactbayes.model.evidence import Evidence
from exactbayes.model.variable import Variable
from exactbayes.queries.subjects import Subject, subjects_in

RESULT = Type("a table, interval or set of states")
"""The type of a query whose answer is not one number."""


class Takes(Enum):
    """The kinds of argument, as a hint spells them. One with `...` takes all that are left, as one list."""

    EVENT = "event"
    EVENTS = "event, ..."
    NUMBER = "X"
    NUMBERS = "X or a list"
    SUBJECTS = "X, ..."
    ANY_SUBJECTS = "..."
    QUANTITIES = "X or several"
    CANDIDATES = "Y or a list"
    COUNT = "k"
    LEVEL = "90%"
    VARIABLE = "variable"
    VARIABLES = "variables"
    DECISIONS = "decision, ..."
    SYMBOL = "symbol"
    QUERY = "query"
    LATE_QUERY = "query, t"
    EQUATION = "query = value"
    LOSS = "loss=L"


class Trait(Flag):
    """What sets a kind of query apart in how it is read or answered."""

    NONE = 0
    IGNORES_OBSERVATIONS = auto()
    """It is asked of the prior: only interventions, and what stands after its own `|`, are in force."""
    READS_THE_PAST = auto()
    """Only the observations up to the latest step that it names are in force."""
    ARROWS_ONLY = auto()
    """The graph alone answers it, so a variable may be given with no value."""
    READS_POSTERIOR = auto()
    """It depends on the evidence only through the joint posterior of its subjects."""
    READS_MARGINAL = auto()
    """Asked about one finite variable, it needs only that variable's weights."""
    READS_DISTRIBUTION = auto()
    """It finds the whole distribution of its subject, and not only some moments."""
    FREQUENTIST = auto()
    """It is no summary of a posterior."""
    TABULATES_VARIABLES = auto()
    """Asked about what is not an event, it is `posterior`."""
    IS_LIST_FUNCTION = auto()
    """Of a list whose items have values, it is the function of the same name, as in a law."""
    WRAPS_QUESTION = auto()
    """Its argument is a whole question, or variables that stand for their distribution."""


class QueryKind(NamedTuple):
    """One entry in the catalogue. `run(conditioned, *arguments)` gives a scalar for a NUMBER, and else a result."""

    name: str
    takes: tuple[Takes, ...]
    run: Callable[..., Any]
    type: Type = NUMBER
    traits: Trait = Trait.NONE
    legend: str | None = None
    """What a picture calls the answer, if not by the name of the query."""

    @property
    def reads_evidence(self) -> bool:
        return Trait.IGNORES_OBSERVATIONS not in self.traits

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join(each.value for each in self.takes)})"

    @property
    def wraps_queries(self) -> bool:
        """Whether its argument is a question, and not a formula of variables."""
        return Trait.WRAPS_QUESTION in self.traits or Takes.QUERY in self.takes or Takes.EQUATION in self.takes


class Query(Target):
    """A call of a query, with the evidence after its `|`. In a formula it stands for its answer."""

    may_be_infinite = True

    def __init__(
        self, text: str, kind: QueryKind, arguments: Sequence[Any], given: Sequence[Evidence], span: Span | None
    ) -> None:
        super().__init__(text, kind.type)
        self.kind = kind
        self.arguments = tuple(arguments)
        self.given = tuple(given)
        self.span = span

    @property
    def subjects(self) -> list[Subject]:
        return subjects_in(self.arguments)

    @property
    def has_inner_query(self) -> bool:
        """Whether another query stands in one of its subjects, or after its `|`."""
        is_unsettled = any(isinstance(each, Unsettled) for each in self.given)
        return is_unsettled or any(queries_in(each.expr) for each in self.subjects)


def lone_query(formula: Expr) -> Query | None:
    """The query, if a formula is nothing else."""
    return formula.target if type(formula) is tree.Ref and isinstance(formula.target, Query) else None


def queries_in(formula: Expr) -> list[Query]:
    return [each for each in tree.targets(formula) if isinstance(each, Query)]


def unfiltered(query: Query) -> Query:
    """The lone query inside `filtered`, where neither has evidence of its own. Any other query stays as it is."""
    inner = lone_query(query.arguments[0]) if Trait.READS_THE_PAST in query.kind.traits else None
    return inner if inner and not inner.given and not query.given else query


@dataclass(frozen=True, eq=False)
class Unsettled(Evidence):
    """An event after a `|` that holds queries, as in `X > median(X)`. It becomes evidence once they are answered."""

    event: Expr


@dataclass(frozen=True, eq=False)
class Unplayed(Evidence):
    """A `do(best(...))`. From the model under the spec's evidence, `play` finds the policy of each decision."""

    play: Callable[[Any], list[Evidence]]


@dataclass(frozen=True, eq=False)
class PossibleWorld(Evidence):
    """The world of one `had`: the variables that its action sets, and the twin of each that this bears on."""

    action: Mapping[Variable, Value]
    twins: Mapping[Variable, Variable]


@dataclass(frozen=True)
class Question:
    """A formula of queries, with its text, and the label, answer and order of elimination that the spec gives it."""

    text: str
    formula: Expr
    label: str | None = None
    expect: Any = None
    order: Sequence[Variable] = ()

    @cached_property
    def tabulated(self) -> tuple[str, Variable] | None:
        """The name and the variable, if this is just the posterior of a finite one that always has a value."""
        query = lone_query(self.formula)
        if query is None or query.kind.name != "posterior" or query.given or len(query.arguments[0]) > 1:
            return None
        [subject] = query.arguments[0]
        variable = subject.expr.target if type(subject.expr) is tree.Ref else None
        if isinstance(variable, Variable) and variable.states and type(variable.states.values[-1]) is not Undefined:
            return subject.name, variable
        return None
