"""The steps of a whole question, and the two tables that find the formatter of each query and of each record."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from exactbayes.algebra.atoms import Symbol
from exactbayes.errors import ExactBayesError
from exactbayes.inference.arms.arm_record import Combined
from exactbayes.inference.derivation.recursions import ForwardBackward, KalmanRun, ViterbiRun
from exactbayes.inference.generating.count_record import CountsSummedOut
from exactbayes.inference.identified_effects import Identified
from exactbayes.inference.lowering.chain_factors import ChainSolved
from exactbayes.inference.lowering.cycle_factors import FixedPointFound
from exactbayes.inference.many_hypotheses import WeighedHypotheses
from exactbayes.inference.multilevel.node_record import SummedOverNodes
from exactbayes.language.formula.tree import Expr, Ref
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.joint_density import JointDensity
from exactbayes.queries.counterfactuals import Abducted
from exactbayes.queries.covariance_matrices import MatrixUpdated
from exactbayes.queries.evaluation import Answered, Evaluated
from exactbayes.queries.number import reported_number
from exactbayes.queries.results import NumberResult, NumbersResult, RankedResult, Result, TruthResult
from exactbayes.queries.sensitivity import Numerator, QuotientRule
from exactbayes.queries.textbook_policy import Averaged, Derivation, Posterior, Predicted, Totalled
from exactbayes.report.explain import (
    arm_steps,
    causal_steps,
    coupled_steps,
    decision_steps,
    diagnosis_steps,
    evidence_steps,
    method_steps,
    mode_steps,
    moment_steps,
    posterior_steps,
    prior_steps,
    series_steps,
    structure_steps,
)
from exactbayes.report.explain.abridging import LONGEST_TERM, few
from exactbayes.report.explain.derivation_steps import DerivationSteps, PosteriorSteps
from exactbayes.report.explain.explained_query import ExplainedQuery, NotRecordedError
from exactbayes.report.explain.model_notation import is_short, written
from exactbayes.report.explain.number_format import formula
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import with_parts
from exactbayes.report.steps import Code, Equation, Part, Prose, Step

_PRIOR = "A prior is what the model says before any data, so everything observed is set aside."
_FILTER = "A filter knows only the past, so the observations of later steps are set aside."


def steps_of(explained: ExplainedQuery) -> list[Step]:
    """The steps of a recorded question, each only once. The last has the answer as its value."""
    found = _question(explained)
    if "e" in explained.conditioned.model.names:
        found = [replace(step, parts=[with_parts(part, n.with_exp) for part in step.parts]) for step in found]
    *steps, last = found
    return [*dict.fromkeys(steps), replace(last, value=explained.result)]


def _question(explained: ExplainedQuery) -> list[Step]:
    record = explained.last(Evaluated)
    return _query(record.parts[0], explained.result) if type(record.formula) is Ref else _arithmetic(explained, record)


def _query(record: Answered, result: Result) -> list[Step]:
    explained, query = ExplainedQuery(record.conditioned, result, record.records), record.query
    obstacle = record.obstacle
    if obstacle is None:
        try:
            steps = _steps_of_query(explained, record)
            return causal_steps.counterfactual(explained, steps) if explained.has(Abducted) else steps
        except ExactBayesError as error:
            # A number along the way may be past a limit that the answer is not.
            obstacle = error
    return [in_one_piece(query.name, obstacle)]


def in_one_piece(title: str, obstacle: ExactBayesError) -> Step:
    """The one step of an answer whose textbook run was refused."""
    how = f"The solver found this in one piece. Its parts cannot be set out, because {obstacle.mistakes[0].cause}."
    return Step(title, [Prose(how)])


def disagreement(result: Result) -> Step:
    """The one step of an answer that the textbook run did not arrive at."""
    warning = Prose(
        "Worked one step at a time, this problem gave a different result, so those steps are not shown. ",
        "That is a fault in the solver: please report it, and do not rely on this answer.",
    )
    return Step("The steps disagree with the answer", [warning], result)


def _steps_of_query(explained: ExplainedQuery, record: Answered) -> list[Step]:
    """By the query's own formatter. With none, or with no records that it can use, each record in turn."""
    formatter = QUERY_FORMATTERS.get(record.query.kind.name)
    if formatter and not explained.has(FixedPointFound, ChainSolved):
        with suppress(NotRecordedError):
            return formatter(explained, *record.arguments)
    steps = []
    for each in explained.records:
        if isinstance(each, Evaluated):
            steps += _inner_question(replace(explained, records=[each]))[0]
        elif type(each) in RECORD_FORMATTERS:
            steps += RECORD_FORMATTERS[type(each)](each)
    name = record.query.name
    if isinstance(explained.result, NumberResult):
        return [*steps, Step("The answer", [Equation(name, explained.number)])]
    return [*steps, Step("The answer", [Prose(Code(name), " follows from this." if steps else " is found directly.")])]


def _inner_question(explained: ExplainedQuery) -> tuple[list[Step], Any]:
    """The steps of a question that a query holds as its argument, and its value."""
    record = explained.last(Evaluated)
    if record.formula.type != NUMBER:
        return [step for part in record.parts for step in _query(part, _result_of(part))], record.value
    inner = explained.about(record.value + 0)
    return _question(inner), inner.number.scalar


def _result_of(part: Answered) -> Result:
    return NumberResult(reported_number(part.conditioned, part.value + 0)) if part.query.type == NUMBER else part.value


def _arithmetic(explained: ExplainedQuery, record: Evaluated) -> list[Step]:
    question = record.formula
    values = record.values
    queries = list(record.values)
    steps = []
    for part in record.parts:
        result = _result_of(part)
        *before, last = _query(part, result)
        steps += [*before, replace(last, value=result)]
    parts: list[Part] = []
    if len(queries) > len(record.parts):
        parts.append(Prose("The other parts are found in the same way."))
    formatter = explained.formatter(values.values())
    is_written = is_short(question) and all(query.type == NUMBER for query in queries)
    general = written(question, lambda query: n.maths(query.name)) if is_written else n.maths("answer")
    numbers = written(question, lambda query: formatter(values[query])) if is_written else None
    match explained.result:
        case NumberResult(number):
            parts += formatter.reckoning(general, numbers=numbers, answer=number)
        case TruthResult(value):
            parts.append(Prose("It is ", "true" if value else "false", *([" that ", numbers] if numbers else []), "."))
        case NumbersResult(found):
            parts.append(Prose("In order, they are ", few([formatter(each.scalar) for each in found]), "."))
            parts += formatter.remark()
    return [*steps, Step("Put the parts together" if queries else "Work it out", parts)]


def _setting_aside(opening: Step, explained: ExplainedQuery, question: Expr) -> list[Step]:
    return [opening, *_question(explained)]


def mode(explained: ExplainedQuery, *arguments: object) -> list[Step]:
    if explained.has(ViterbiRun):
        return series_steps.viterbi_steps(explained.last(ViterbiRun))
    return mode_steps.mode(explained, *arguments)


def derivative(explained: ExplainedQuery, question: Expr, symbol: Symbol) -> list[Step]:
    steps, value = _inner_question(explained)
    name = n.name(symbol.name)
    sides = [n.derivative(n.bracketed(formula(value) or n.ELLIPSIS), name)]
    how = Prose("Differentiate the formula with respect to ", name, ".")
    for record in explained.every(QuotientRule):
        u, v, du, dv = (formula(each, LONGEST_TERM) for each in record)
        if u and v and du and dv:
            how = Prose("Differentiate the formula with respect to ", name, ", by the quotient rule.")
            sides.append(n.over(n.minus(n.crossed(du, v), n.crossed(u, dv)), n.power(v, 2)))
    return [*steps, Step("The derivative", [how, Equation(*sides, explained.number)])]


def threshold(explained: ExplainedQuery, symbol: Symbol, gap: Expr) -> list[Step]:
    assert isinstance(explained.result, NumbersResult)
    steps, _ = _inner_question(explained)
    name, roots = n.name(symbol.name), explained.result.numbers
    parts: list[Part] = [Prose("The two sides of the equation are equal where their difference is 0.")]
    if explained.has(Numerator) and (above := formula(explained.last(Numerator).product)):
        if explained.last(Numerator).has_denominator:
            parts.append(Prose("A fraction is 0 where its numerator is, whatever the constant in front:"))
        parts.append(Equation(above, 0))
    count = "no root" if not roots else "one root" if len(roots) == 1 else f"{len(roots)} roots"
    parts += [
        Prose("Among the values that ", name, f" can have, this has {count}."),
        *(Equation(name, root) for root in roots),
    ]
    return [*steps, Step("Solve the equation", parts)]


def _ranking(last_step: Callable[[RankedResult], Step], explained: ExplainedQuery, question: Expr) -> list[Step]:
    """The steps of the question itself, and then of what is ranked by its effect on the answer."""
    assert isinstance(explained.result, RankedResult)
    return [*_inner_question(explained)[0], last_step(explained.result)]


RECORD_FORMATTERS: dict[type, Callable[[Any], list[Step]]] = {
    WeighedHypotheses: method_steps.weighed_hypotheses,
    Combined: arm_steps.combined,
    Identified: causal_steps.identified,
    FixedPointFound: coupled_steps.fixed_point_steps,
    ChainSolved: coupled_steps.chain_steps,
    CountsSummedOut: method_steps.counts_summed_out,
    ForwardBackward: series_steps.forward_backward_steps,
    KalmanRun: series_steps.kalman_steps,
    JointDensity: prior_steps.joint_density_steps,
    MatrixUpdated: prior_steps.matrix_update_steps,
    SummedOverNodes: method_steps.summed_over_nodes,
    Derivation: lambda record: DerivationSteps(record).opening,
    Posterior: lambda record: PosteriorSteps(record).steps,
    Averaged: lambda record: PosteriorSteps(record.posterior).steps,
    Predicted: lambda record: DerivationSteps(record.derivation).opening,
    Totalled: lambda record: evidence_steps.total_steps(
        record, reported_number(record.derivation.graph.conditioned, record.value)
    ),
}
"""For each type of record that can stand alone, what writes its steps. A new engine adds its own."""

QUERY_FORMATTERS: dict[str, Callable[..., list[Step]]] = {
    "P": evidence_steps.probability,
    "odds": evidence_steps.odds,
    "evidence": evidence_steps.evidence,
    "bayes_factor": evidence_steps.bayes_factor,
    "p_value": evidence_steps.p_value,
    "prior": partial(_setting_aside, Step("Before the data", [Prose(_PRIOR)])),
    "filtered": partial(_setting_aside, Step("Keep to the past", [Prose(_FILTER)])),
    "posterior": posterior_steps.whole_posterior,
    "median": posterior_steps.median,
    "quantile": posterior_steps.quantile,
    "interval": posterior_steps.interval,
    "hdi": posterior_steps.hdi,
    "entropy": posterior_steps.entropy,
    "mean": moment_steps.mean,
    "E": moment_steps.mean,
    "variance": moment_steps.variance,
    "sd": moment_steps.sd,
    "covariance": moment_steps.covariance,
    "correlation": moment_steps.correlation,
    "mode": mode,
    "normal_approximation": mode_steps.normal_approximation,
    "mle": mode_steps.mle,
    "d_separated": structure_steps.d_separated,
    "separator": structure_steps.separator,
    "markov_blanket": structure_steps.markov_blanket,
    "adjustment_sets": causal_steps.adjustment_sets,
    "identifiable": causal_steps.identifiable,
    "parameters": structure_steps.parameters,
    "cpt": posterior_steps.cpt,
    "best": decision_steps.best,
    "value_of_information": decision_steps.value_of_information,
    "mutual_information": diagnosis_steps.mutual_information,
    "top": diagnosis_steps.top,
    "without_each": partial(_ranking, diagnosis_steps.findings_step),
    "sensitivity": partial(_ranking, diagnosis_steps.entries_step),
    "value_of_control": decision_steps.value_of_control,
    "derivative": derivative,
    "threshold": threshold,
}
"""For each kind of query that has steps of its own, what writes them from its records and its arguments."""
