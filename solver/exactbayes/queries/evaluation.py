"""Evaluating a question, which is a formula of queries, under evidence."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from exactbayes.algebra.atoms import Assumption
from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.polynomial_sizes import FormulaTooLongError
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import symbols_of
from exactbayes.algebra.signs import UnresolvedError
from exactbayes.errors import ExactBayesError, InputError, LimitError, NoAnswerError, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.independent_parts import bearing_on
from exactbayes.inference.records import Record, Recorder, Textbook
from exactbayes.inference.series_size import FEWEST_IN_A_SERIES
from exactbayes.inference.variable_elimination import DivergentMeanError
from exactbayes.language.formula import tree
from exactbayes.language.formula.tree import Const, Expr, Ref, targets
from exactbayes.language.formula.values import NUMBER, TRUTH, Undefined
from exactbayes.model.evidence import Draws, Evidence, Intervention, Policy, knowing
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.extended_reals import evaluate_extended
from exactbayes.queries.number import reported_number
from exactbayes.queries.query import (
    PossibleWorld,
    Query,
    Question,
    Takes,
    Trait,
    Unplayed,
    Unsettled,
    lone_query,
    queries_in,
    unfiltered,
)
from exactbayes.queries.results import NameSetsResult, NamesResult, NumberResult, NumbersResult, Result, TruthResult
from exactbayes.queries.subjects import Subject, subjects_in

# Shared messages cost about as much as this many eliminations.
_FEWEST_SHARED_MARGINALS = 3
_MOST_RECORDED_QUERIES = 4
_TOO_LONG = "The exact values along this series would be too long, so decimals are given. `--exact` insists on them."


class Solution(NamedTuple):
    """A result, with the conditions on symbols under which it holds and what else its reader should know.

    It `is_estimated` if it rests on tables that EM fitted.
    """

    result: Result
    assumptions: tuple[Assumption, ...] = ()
    notes: tuple[str, ...] = ()
    is_estimated: bool = False


class Answered(NamedTuple):
    """The record of one query: its model and arguments, its value, and the `records` of the work in between.

    There are none if the textbook run met an `obstacle` that the quick one does not.
    """

    query: Query
    conditioned: Conditioned
    arguments: Sequence[Any]
    value: Any
    records: Sequence[Record]
    obstacle: ExactBayesError | None = None


class Evaluated(NamedTuple):
    """The record of a formula of queries: the `values` of them all, the work on the first few, and its own value."""

    formula: Expr
    values: Mapping[Query, Any]
    parts: Sequence[Answered]
    value: Any


def solve(conditioned: Conditioned, formula: Expr) -> Solution:
    """One run of the solver. Where the decimals that it chose for a long series leave a tie, fractions are tried."""
    run = _new_run(conditioned)
    try:
        result = _result(run, formula)
    except LimitError as error:
        if _TOO_LONG in run.recorder.caveats.notes and conditioned.settings.arithmetic != "exact":
            with suppress(LimitError):
                return solve(conditioned.with_settings(arithmetic="exact"), formula)
        if isinstance(error, FormulaTooLongError):
            raise error.naming(open_symbols(conditioned.model)) from None
        raise
    assumptions, notes = run.recorder.caveats
    if assumptions:
        from exactbayes.queries import conditions

        assumptions = tuple(conditions.fewest(assumptions))
    return Solution(result, assumptions, notes)


def solve_by_the_book(conditioned: Conditioned, formula: Expr, textbook: Textbook) -> tuple[Result, Evaluated]:
    """One run of the solver under the textbook policy, and its record."""
    run = _new_run(conditioned, textbook)
    result = _result(run, formula)
    record = run.recorder.records[-1]
    assert isinstance(record, Evaluated)
    return result, record


def share_work(conditioned: Conditioned, questions: Sequence[Question]) -> None:
    """Find at once the posteriors of single variables that several questions need."""
    _share_passes(conditioned, [query for question in questions for query in queries_in(question.formula)])
    answered = {each.variable for each in conditioned.stand_ins.values() if each}
    shared = [each for each in dict.fromkeys(filter(None, map(lone_variable, questions))) if each not in answered]
    if len(shared) >= _FEWEST_SHARED_MARGINALS:
        conditioned.prepare(shared)


def evaluate(conditioned: Conditioned, formula: Expr) -> Any:
    """The value of a formula of queries: a scalar, or the result of a lone query that gives no number."""
    queries: list[Query] = targets(formula)
    _share_passes(conditioned, queries)
    if type(formula) is Ref and not conditioned.recorder.textbook:
        return _run(conditioned, formula.target)
    recorded = queries[:_MOST_RECORDED_QUERIES] if conditioned.recorder.textbook else []
    parts = [_recorded_run(conditioned, query) for query in recorded]
    values = {part.query: part.value for part in parts}
    values |= {query: _run(conditioned.unrecorded(), query) for query in queries[len(parts) :]}
    value = values[formula.target] if type(formula) is Ref else evaluate_extended(formula, values)
    if type(value) is Undefined:
        raise NoAnswerError(f"this has no value: {value.reason}")
    if conditioned.model.has_symbols:
        from exactbayes.queries import conditions

        conditioned.recorder.assume(conditions.of_divisors(formula, values))
    conditioned.recorder.add(Evaluated(formula, values, parts, value))
    return value


def opened(conditioned: Conditioned, query: Query) -> tuple[Conditioned, list[Any]]:
    """The model under a query's own evidence too, and the arguments that its kind is given.

    Queries inside it, as in `P(X > mean(X))`, are answered without its `|`. Those in a loss wait for an action.
    """
    given = [each for evidence in query.given for each in _settled(conditioned, evidence)]
    if policies := [each for each in query.given if isinstance(each, Unplayed)]:
        given += _played(conditioned, policies, given)
    inner = conditioned if query.kind.reads_evidence else conditioned.before_evidence()
    if Trait.READS_THE_PAST in query.kind.traits:
        from exactbayes.queries.filtering import the_past

        inner = the_past(inner, query)
    inner = inner.given(given)
    if worlds := [each for each in query.given if isinstance(each, PossibleWorld)]:
        from exactbayes.queries.counterfactuals import entered

        inner = entered(inner, worlds)
    arguments = [
        argument if takes is Takes.LOSS else with_answers(conditioned, argument)
        for takes, argument in zip(query.kind.takes, query.arguments, strict=True)
    ]
    if inner.model.is_solved_by_parts and Trait.READS_POSTERIOR in query.kind.traits:
        asked = targets(tuple(each.expr for each in subjects_in(arguments)))
        inner = bearing_on(inner, asked) if asked else inner
    return inner, arguments


def with_answers(conditioned: Conditioned, argument: Any) -> Any:
    """A subject, or a list of them, with the queries inside answered. Any other argument stays as it is."""
    if isinstance(argument, list):
        return [with_answers(conditioned, item) for item in argument]
    if not isinstance(argument, Subject) or (type(argument.expr) is Ref and type(argument.expr.target) is Variable):
        return argument
    return argument._replace(expr=_answered(conditioned, argument.expr))


def _new_run(conditioned: Conditioned, textbook: Textbook | None = None) -> Conditioned:
    """The model with a log of its own, which starts from what makes its CPDs valid."""
    recorder = Recorder(textbook)
    recorder.assume(conditioned.model.assumptions)
    return conditioned.recorded_by(recorder)


def _share_passes(conditioned: Conditioned, queries: Sequence[Query]) -> None:
    if len(conditioned.model.variables) >= FEWEST_IN_A_SERIES and not conditioned.model.has_symbols:
        from exactbayes.queries.one_pass import share_passes

        share_passes(conditioned, queries)


def open_symbols(model: Model) -> list[str]:
    """The names of the symbols that were given no value."""
    constants = (each.value for each in map(model.names.built, model.names.keys()) if type(each) is Const)
    return sorted({each.name for value in constants if isinstance(value, RationalFunction) for each in value.symbols})


def _run(conditioned: Conditioned, query: Query) -> Any:
    try:
        if stand_in := conditioned.stand_ins.get(query):
            if stand_in.is_approximate and conditioned.settings.arithmetic == "auto":
                conditioned.recorder.note(_TOO_LONG)
            return stand_in.answer(conditioned, unfiltered(query))
        inner, arguments = opened(conditioned, query)
        value = query.kind.run(inner, *arguments)
        if query.given and Trait.ARROWS_ONLY not in query.kind.traits:
            _note_later_evidence(inner)
        if inner.model.has_symbols and not isinstance(value, TruthResult | NamesResult | NameSetsResult):
            from exactbayes.queries import conditions

            inner.recorder.assume(conditions.of_query(inner, arguments))
        return value
    except ExactBayesError as error:
        raise error.at(query.span) from None


def _note_later_evidence(conditioned: Conditioned) -> None:
    """Tell the reader what it means where `do` meets evidence on its own descendants."""
    causes = [each for each in conditioned.intervened if not each.is_decision]
    findings = [each for each in conditioned.evidence if not isinstance(each, Intervention | Draws)]
    above = set(ancestors(variable for each in findings for variable in each.variables)) if causes else set()
    if names := [each.name for each in causes if each in above]:
        conditioned.recorder.note(
            f"Evidence on the effects of {listing(names)} is taken as seen after the intervention. "
            "For what would have happened in the world that was seen, use `had`."
        )


def _recorded_run(conditioned: Conditioned, query: Query) -> Answered:
    if conditioned.model.is_coupled:
        # A cycle or an endless chain is not eliminated one variable at a time, and leaves records of its own.
        quick = replace(_new_run(conditioned), marginals={})
        inner, arguments = opened(quick, query)
        value = query.kind.run(inner, *arguments)
        if quick.recorder.systems:
            return Answered(query, inner, arguments, value, quick.recorder.systems)
    inner, arguments = opened(conditioned.nested(), query)
    try:
        value = _by_a_method_of_its_own(inner, query, arguments)
        if value is None:
            value = query.kind.run(inner, *arguments)
        return Answered(query, inner, arguments, value, inner.recorder.records)
    except DivergentMeanError:
        return Answered(query, inner, arguments, _run(conditioned.unrecorded(), query), inner.recorder.records)
    except ExactBayesError as error:
        # A textbook asks for more than the answer needs, such as a whole table where one number is wanted.
        return Answered(query, inner, arguments, _run(conditioned.unrecorded(), query), [], error)


def _by_a_method_of_its_own(conditioned: Conditioned, query: Query, arguments: Sequence[Any]) -> Any | None:
    """The value by linearity or by a recursion, unless the spec asks for an elimination in some order."""
    from exactbayes.queries.linearity import term_by_term

    assert conditioned.recorder.textbook
    if conditioned.recorder.textbook.order:
        return None
    value = term_by_term(conditioned, query.kind.name, *arguments) if query.kind.takes == (Takes.NUMBERS,) else None
    return _along_a_chain(conditioned, query) if value is None else value


def _along_a_chain(conditioned: Conditioned, query: Query) -> Any | None:
    if not any(name.endswith("]") for name in conditioned.model.variables):
        return None
    from exactbayes.queries.chain_policy import by_recursion

    return by_recursion(conditioned, query)


def _played(conditioned: Conditioned, policies: Sequence[Unplayed], beside: Sequence[Evidence]) -> list[Evidence]:
    """The best policy of each decision that no `do` beside it sets."""
    if len(policies) > 1:
        raise InputError("one `do(best(...))` makes every decision, so a query can have only one", policies[1].span)
    made = {each.variable for each in beside if type(each) is Intervention}
    found = policies[0].play(conditioned)
    return [each for each in found if (each.decision if isinstance(each, Policy) else each.variables[0]) not in made]


def _settled(conditioned: Conditioned, evidence: Evidence) -> list[Evidence]:
    if isinstance(evidence, Unplayed | PossibleWorld):
        return []
    if not isinstance(evidence, Unsettled):
        return [evidence]
    return knowing(_answered(conditioned, evidence.event), evidence.words, evidence.span, conditioned.factory)


def _answered(conditioned: Conditioned, formula: Expr) -> Expr:
    answers = {query: Const(_run(conditioned.unrecorded(), query), query.type) for query in queries_in(formula)}
    for query, answer in answers.items():
        if infinite_sign(answer.value):
            raise NoAnswerError(f"`{query.name}` is infinite, so it cannot stand inside another query", query.span)
    return tree.replace(formula, answers) if answers else formula


def _resolved(conditioned: Conditioned, formula: Expr) -> Any:
    """The value of a formula. Decimals cannot prove a tie, so where one is met the fractions are tried."""
    try:
        value = evaluate(conditioned, formula)
        if formula.type == TRUTH and not isinstance(value, RATIONAL) and not symbols_of(value):
            raise UnresolvedError("the two sides of this comparison")
    except UnresolvedError:
        if conditioned.settings.arithmetic != "numeric":
            raise
        return _resolved(conditioned.with_settings(arithmetic="auto"), formula)
    return value


def _result(conditioned: Conditioned, formula: Expr) -> Result:
    value = _resolved(conditioned, formula)
    if formula.type == TRUTH:
        if not isinstance(value, RATIONAL):
            raise InputError("whether this holds depends on the values of the symbols", cure="see `threshold`")
        return TruthResult(bool(value))
    if formula.type == NUMBER.listed:
        return NumbersResult(tuple(reported_number(conditioned, item + 0) for item in value))
    return NumberResult(reported_number(conditioned, value + 0)) if formula.type == NUMBER else value


def lone_variable(question: Question) -> Variable | None:
    """The finite variable, if a question is about just one under the common evidence."""
    query = lone_query(question.formula)
    if query is None or query.given or Trait.READS_MARGINAL not in query.kind.traits or len(query.arguments[0]) > 1:
        return None
    mentioned: list[Variable] = targets(query.arguments[0][0].expr)
    return mentioned[0] if len(mentioned) == 1 and mentioned[0].states else None
