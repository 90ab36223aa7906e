"""Questions, and the entries of a report that answer them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from exactbayes.algebra.atoms import Requirement
from exactbayes.algebra.scalars import unknowns_of
from exactbayes.algebra.signs import is_nonnegative, is_positive
from exactbayes.errors import ExactBayesError, InputError, listing
from exactbayes.formula.text import Text
from exactbayes.formula.tree import Expr, Ref, ref, targets
from exactbayes.formula.values import NUMBER, TRUTH
from exactbayes.inference.pooling import holds_for_all_draws
from exactbayes.inference.task import Task
from exactbayes.model.definer import Definer
from exactbayes.model.evidence import Draws, Evidence, Marginal
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.queries.catalogue import KINDS
from exactbayes.queries.modes import unobserved
from exactbayes.queries.query import Inquiry, Query, Subject
from exactbayes.rationals import RATIONAL
from exactbayes.results.kinds import Result, Several, Single, Truth
from exactbayes.results.pictures import Picture
from exactbayes.results.report import Entry
from exactbayes.results.steps import Step
from exactbayes.settings import Settings

_LISTED_FACTS = 8
_SHARING_PAYS = 3


@dataclass(frozen=True)
class Question:
    """A query's text and meaning, with the label and the expected answer that the spec gives it."""

    text: str
    formula: Expr
    label: str | None = None
    expect: Any = None


class Interview:
    """A model under one set of evidence, which answers questions. Its laws are valid where `requirements` hold."""

    def __init__(
        self,
        model: Model,
        evidence: Mapping[str, Sequence[Evidence]],
        requirements: Sequence[Requirement],
        settings: Settings,
        definer: Definer,
    ) -> None:
        pieces = [each for found in evidence.values() for each in found]
        kinds = set(map(type, pieces))
        if Marginal in kinds:
            # Jeffrey's rule sets a posterior, so it comes after all other evidence.
            pieces.sort(key=lambda each: type(each) is Marginal)
        self.inquiry = Inquiry(model, Task(tuple(pieces), settings), definer)
        self._requirements = requirements
        self._given = tuple([fact for key, found in evidence.items() for fact in _facts(key, found)])
        draws = [each for each in pieces if isinstance(each, Draws)] if Draws in kinds else []
        self._notes = (*model.notes, *[_sharing(each) for each in draws if each.name != model.observer.always_drawn])

    def default_questions(self) -> list[Question]:
        """The posterior of every unobserved variable. A list of real ones is asked as a whole."""
        model, subjects = self.inquiry.model, dict[str, Any]()
        for variable in unobserved(self.inquiry):
            name = model.lists.get(variable) if variable.unknown else None
            subjects[name or variable.name] = model.names.built(name) if name else ref(variable)
        return [_posterior_of(Subject(name, expr)) for name, expr in subjects.items()]

    def entries(self, questions: Sequence[Question]) -> list[Entry]:
        if len(questions) >= _SHARING_PAYS:
            shared = list(dict.fromkeys(filter(None, map(_lone_variable, questions))))
            if len(shared) >= _SHARING_PAYS:
                self.inquiry.task.prepare(shared)
        return [self.entry(question) for question in questions]

    def entry(self, question: Question) -> Entry:
        inquiry, requirements = self.inquiry, self.inquiry.task.requirements
        requirements[:], inquiry.task.notes[:] = self._requirements, []
        try:
            result = _result(inquiry, question.formula)
        except ExactBayesError as error:
            raise error.at(question.text.span if isinstance(question.text, Text) else None) from None
        return Entry(
            " ".join(question.text.split()) if "\n" in question.text else str(question.text),
            result,
            question.label,
            self._given,
            {},
            _conditions(requirements) if requirements else (),
            (*self._notes, *dict.fromkeys(inquiry.task.notes)),
            partial(self._steps, question.formula, result),
            partial(self._picture, question.formula, result),
        )

    def _steps(self, question: Expr, result: Result) -> tuple[Step, ...]:
        """The working, which only a subclass that knows how to explain can give."""
        return ()

    def _picture(self, question: Expr, result: Result) -> Picture | None:
        return None


def evidence_question() -> Question:
    """All that is left to ask when every variable is observed."""
    return Question("evidence()", ref(Query("evidence()", KINDS["evidence"], [], (), None)))


def _posterior_of(subject: Subject) -> Question:
    text = f"posterior({subject.name})"
    return Question(text, ref(Query(text, KINDS["posterior"], [[subject]], (), None)))


def _result(inquiry: Inquiry, formula: Expr) -> Result:
    value = inquiry.answer(formula)
    if formula.sort == TRUTH:
        if not isinstance(value, RATIONAL):
            raise InputError("whether this holds depends on the values of the symbols", cure="see `threshold`")
        return Truth(bool(value))
    if formula.sort == NUMBER.listed:
        return Several(tuple(inquiry.number(item + 0) for item in value))
    return Single(inquiry.number(value + 0)) if formula.sort == NUMBER else value


def _lone_variable(question: Question) -> Variable | None:
    """The finite variable, if a question is about just one under the common evidence."""
    query = question.formula.target if type(question.formula) is Ref else None
    if query is None or query.given or query.kind.name not in ("P", "posterior") or len(query.arguments[0]) > 1:
        return None
    mentioned: list[Variable] = targets(query.arguments[0][0].expr)
    return mentioned[0] if len(mentioned) == 1 and mentioned[0].states else None


def _facts(key: str, evidence: Sequence[Evidence]) -> list[str]:
    words = [evidence[0].words] if len(evidence) == 1 else list(dict.fromkeys(each.words for each in evidence))
    return words if len(words) <= _LISTED_FACTS else [f"{len(words):,} values of {key}"]


def _sharing(draws: Draws) -> str:
    shared = listing(each.name for each in draws.variables)
    return f"The past draws of {draws.name} share {shared}; in a query, {draws.name} is the next draw."


def _conditions(requirements: Iterable[Requirement]) -> tuple[Any, ...]:
    """The requirements as relations, without those that another implies."""
    kept: list[Requirement] = []
    for each in dict.fromkeys(requirements):
        if (
            unknowns_of(each.positive)
            and not holds_for_all_draws(each)
            and not any(_implies(other, each) for other in kept)
        ):
            kept = [*(other for other in kept if not _implies(each, other)), each]
    if not kept:
        return ()
    from exactbayes.algebra.symbolic import relation

    return tuple(map(relation, kept))


def _implies(first: Requirement, second: Requirement) -> bool:
    slack = second.positive - first.positive
    return is_positive(slack) or (is_nonnegative(slack) and first.strict >= second.strict)
