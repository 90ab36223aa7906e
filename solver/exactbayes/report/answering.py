"""The entries of a report, made by solving its questions."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from exactbayes.algebra.atoms import Assumption
from exactbayes.errors import ExactBayesError, ImpossibleError, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import is_asked_again
from exactbayes.inference.records import Recorder, Textbook
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Expr
from exactbayes.model.evidence import Draws, Evidence
from exactbayes.model.variable import Variable
from exactbayes.queries.evaluation import Solution, lone_variable, open_symbols, share_work, solve, solve_by_the_book
from exactbayes.queries.query import Question
from exactbayes.queries.results import NoResult, Result
from exactbayes.report.entries import Entry
from exactbayes.runtime import Settings
from exactbayes.timeouts import DRAWING, Task, TimeLimitError, bounded

if TYPE_CHECKING:
    from exactbayes.report.pictures import Picture
    from exactbayes.report.plots.depiction import PictureChooser
    from exactbayes.report.steps import Step

_MOST_LISTED_FACTS = 8
_SHARING = "working out the posteriors that the queries share"


def entries_for(conditioned: Conditioned, questions: Sequence[Question], *, keep_going: bool = False) -> list[Entry]:
    """An entry for each question. Their steps and pictures are made only when they are wanted.

    The first error is raised or, under `keep_going`, each becomes the result of its question.
    """
    model = conditioned.model
    working = Working(conditioned)
    made = []
    timeout, cure = conditioned.settings.timeout, _quicker(conditioned)
    given = tuple([fact for key, found in conditioned.findings.items() for fact in _facts(key, found)])
    draws = [each for each in conditioned.evidence if type(each) is Draws]
    notes = (*model.notes, *[_sharing(each) for each in draws if each.name != model.always_drawn])
    rounded = None
    if not model.estimation and not model.has_symbols and is_asked_again(conditioned):
        from exactbayes.queries.rounded import compiled_posteriors

        with suppress(TimeLimitError):  # The questions will meet it one by one.
            rounded = bounded(Task(_SHARING, cure), timeout, compiled_posteriors, conditioned, questions)
    solver = solver_for(conditioned)
    impossible = _prepare(conditioned, questions, cure) if len(questions) > 1 and not rounded else None
    for place, question in enumerate(questions):
        text = " ".join(question.text.split()) if "\n" in question.text else str(question.text)
        try:
            if impossible and lone_variable(question):
                raise impossible
            task = Task(f"working out `{text}`", cure)
            solution = Solution(rounded[place]) if rounded else bounded(task, timeout, solver, question)
        except ExactBayesError as error:
            error.at(question.text.span if isinstance(question.text, Text) else None)
            if not keep_going:
                raise error from None
            # A copy has no traceback, which would keep the factors of the failed work alive.
            made.append(Entry(text, NoResult(copy(error)), question.label, given, notes=notes))
            continue
        result, assumptions, remarks, is_estimated = solution
        task = Task(f"writing the steps of `{text}`", "leave out the steps, or show those of a smaller problem")
        steps = partial(bounded, task, timeout, working.steps, question.formula, result, question.order)
        explain = partial(_em_steps, text, result) if is_estimated else steps
        depict = partial(bounded, DRAWING, timeout, working.picture, question.formula, result)
        conditions = _relations(assumptions) if assumptions else ()
        made.append(Entry(text, result, question.label, given, {}, conditions, (*notes, *remarks), explain, depict))
    return made


def solver_for(conditioned: Conditioned) -> Callable[[Question], Solution]:
    """What solves each question. Where EM fitted the tables, it asks the rival fits too."""
    if not conditioned.model.estimation:
        return lambda question: solve(conditioned, question.formula)
    from exactbayes.queries.rival_fits import estimate, rival_fits

    return partial(estimate, conditioned, list(rival_fits(conditioned)))


def entry_for(conditioned: Conditioned, question: Question) -> Entry:
    return entries_for(conditioned, [question])[0]


class Working:
    """The steps and pictures of the answers under one set of evidence. It keeps what several of them share."""

    def __init__(self, conditioned: Conditioned) -> None:
        self._conditioned = conditioned

    def steps(self, question: Expr, result: Result, order: Sequence[Variable] = ()) -> tuple["Step", ...]:
        """The steps of the textbook run, provided that it arrives at `result`. `order` is that of its elimination."""
        from exactbayes.queries.agreement import agree
        from exactbayes.report.explain.explained_query import ExplainedQuery
        from exactbayes.report.explain.explaining import disagreement, in_one_piece, steps_of

        textbook = _new_textbook(order) if order else self._textbook
        try:
            recorded, record = solve_by_the_book(self._aside, question, textbook)
        except ExactBayesError as error:
            return (replace(in_one_piece("The answer", error), value=result),)
        if not agree(recorded, result, self._aside.settings.digits):
            return (disagreement(result),)
        return tuple(steps_of(ExplainedQuery(self._aside, result, [record])))

    def picture(self, question: Expr, result: Result) -> "Picture | None":
        return self._chooser.picture(self._aside, question, result)

    @cached_property
    def _chooser(self) -> "PictureChooser":
        from exactbayes.report.plots.depiction import PictureChooser

        return PictureChooser()

    @cached_property
    def _textbook(self) -> Textbook:
        return _new_textbook()

    @cached_property
    def _aside(self) -> Conditioned:
        """The steps and pictures may use decimals beside an exact answer."""
        settings = self._conditioned.settings
        settings = replace(settings, arithmetic="auto") if settings.arithmetic == "exact" else settings
        return replace(self._conditioned, settings=settings, recorder=Recorder())


def _new_textbook(order: Sequence[Variable] = ()) -> Textbook:
    from exactbayes.queries.textbook_policy import TextbookPolicy

    return TextbookPolicy(order)


def _em_steps(text: str, result: Result) -> tuple["Step", ...]:
    from exactbayes.report.explain.method_steps import em_steps

    return tuple(em_steps(text, result))


def _prepare(conditioned: Conditioned, questions: Sequence[Question], cure: str) -> ImpossibleError | None:
    """Do the work that questions share, and return the error if it shows that the evidence is impossible."""
    task = Task(_SHARING, cure)
    try:
        bounded(task, conditioned.settings.timeout, share_work, conditioned, questions)
    except ImpossibleError as error:
        return error
    except ExactBayesError:
        pass  # The questions that it concerns will meet it one by one.
    return None


def _quicker(conditioned: Conditioned) -> str:
    """What would make a query quicker, among the things that apply to it."""
    settings = conditioned.settings
    ways = []
    if conditioned.model.has_symbols and open_symbols(conditioned.model):
        ways.append("numbers in place of symbols")
    elif settings.arithmetic != "numeric":
        ways.append("`--numeric`")
    if settings.digits > Settings.digits:
        ways.append("fewer `--digits`")
    return f"try {', or '.join([*ways, 'a model with fewer variables, states or observations'])}"


def _relations(assumptions: Sequence[Assumption]) -> tuple[Any, ...]:
    from exactbayes.algebra.sympy_export import relation

    return tuple(map(relation, assumptions))


def _facts(key: str, evidence: Sequence[Evidence]) -> list[str]:
    words = [evidence[0].words] if len(evidence) == 1 else list(dict.fromkeys(each.words for each in evidence))
    return words if len(words) <= _MOST_LISTED_FACTS else [f"{len(words):,} values of {key}"]


def _sharing(draws: Draws) -> str:
    shared = listing(each.name for each in draws.variables)
    return f"The past draws of {draws.name} share {shared}; in a query, {draws.name} is the next draw."
