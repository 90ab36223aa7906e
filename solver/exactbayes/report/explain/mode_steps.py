"""The steps of modes and maximum-likelihood estimates."""

from collections.abc import Sequence
from dataclasses import replace

from exactbayes.algebra.scalars import as_scalar, is_random
from exactbayes.inference.derivation.bayes_updates import DensityUpdate, KernelLikelihood
from exactbayes.inference.derivation.factor_graph import FactorGraph
from exactbayes.model.variable import Variable
from exactbayes.numerics.optimise.maximum import MaximisationMethod
from exactbayes.queries.maximum_likelihood import Estimated
from exactbayes.queries.modes import Maximised
from exactbayes.queries.normal_approximation import Curved
from exactbayes.queries.number import Number, reported_number
from exactbayes.queries.results import FamilyResult, StatesResult
from exactbayes.queries.textbook_policy import Likelihood
from exactbayes.report.explain import factorisation
from exactbayes.report.explain.abridging import LONGEST_SIDE, MOST_CASES, MOST_LINES, few
from exactbayes.report.explain.conjugate_update import likelihood_step
from exactbayes.report.explain.explained_query import ExplainedQuery, how_found
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.integral_steps import family_fact
from exactbayes.report.explain.number_format import NumberFormat, formula
from exactbayes.report.explain.state_tables import Column, PosteriorTable
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math, separated
from exactbayes.report.steps import Equation, Part, Prose, Step, assigned

_MAX_PRODUCT = Prose(
    "The joint table is too large to write out. What is not asked about is summed out first. Each other ",
    "variable is then removed by taking the largest product in place of the sum, with a note of the value ",
    "that gave it. Reading those notes backward gives the most probable values.",
)
_JOINT_DENSITY = Prose(
    "The joint posterior is too long to write out. What is not asked about is summed or integrated out, ",
    "and what remains is maximised over all the other variables together.",
)
_NOTHING_HIGHER = {
    MaximisationMethod.CONCAVITY: "The function is log-concave, or at least quasi-concave, so it has no other peak.",
    MaximisationMethod.BRANCH_AND_BOUND: "Bounds over the whole range rule out a higher peak elsewhere.",
}


def mode(explained: ExplainedQuery, *_: object) -> list[Step]:
    if explained.has(FactorGraph):
        graph = GraphNotation(explained.last(FactorGraph))
        how = _MAX_PRODUCT if explained.last(Maximised).method is MaximisationMethod.MAX_PRODUCT else _JOINT_DENSITY
        opening = [*factorisation.cuts(graph), *factorisation.pruning(graph), factorisation.factorisation(graph)]
        return [*opening, Step("Maximise", [how, *_conclusion(explained, "The probability is highest at ")])]
    derived = explained.posterior()
    graph, variables, update = derived.graph, derived.graph.asked, derived.derivation.density
    found: list[Part] = []
    peak, family = _peak(explained), derived.recognised
    is_family = len(variables) == 1 and isinstance(family, FamilyResult)
    if is_family and peak and _is_inside(variables, peak):
        found = family_fact(family, "mode", "mode", peak[0])
    elif update and not derived.derivation.rest and set(update.variables) == set(variables):
        found = _slopes(graph, variables, update, peak, graph.chance(variables, graph.given))
    if not (found and is_family):
        found += _conclusion(explained, "The posterior is highest at ")
    return [*derived.steps, Step("The mode", found)]


def normal_approximation(explained: ExplainedQuery, *_: object) -> list[Step]:
    record = explained.last(Curved)
    formatter = NumberFormat(explained.conditioned.settings.digits)
    curvature = [list(map(formatter, row)) for row in record.precision]
    if len(curvature) == 1:
        how = "minus the second derivative there is the Normal's precision, which is one over its variance."
        shown = curvature[0][0]
    else:
        how = "minus its matrix of second derivatives there is the Normal's precision, the inverse of its covariance."
        shown = n.matrix(curvature)
    parts = [
        Prose("Near the mode, the logarithm of the posterior is nearly quadratic, as a Normal's is exactly. So ", how),
        Equation(n.worded("precision"), shown),
        *formatter.remark(),
    ]
    return [*mode(replace(explained, result=record.mode)), Step("The curvature at the mode", parts)]


def mle(explained: ExplainedQuery, *_: object) -> list[Step]:
    record, table, likelihood = explained.last(Likelihood)
    graph, variables = GraphNotation(record), record.asked
    label = graph.likelihood([few(list(map(graph.names, variables)))], [each for each in graph.factors if each.is_data])
    how = _what_is_maximised(graph, explained.last(Estimated))
    peak, joint = _joint_peak(explained, graph, variables)
    ending = [*joint, *_conclusion(explained, "So the estimate is " if joint else "The likelihood is highest at ")]
    if table:
        posterior = PosteriorTable(graph, graph.wanted, table, graph.formatter(table.weights))
        rows = posterior.excerpt(Column(label, table.product))
        return [Step("Maximum likelihood", [how, *factorisation.the_data(graph), *rows, *ending])]
    if likelihood is None:
        if explained.last(Estimated).is_ratio or not graph.factors:
            opening = [factorisation.factorisation(graph)] if graph.factors else []
        else:
            product = factorisation.sum_product(graph, graph.others, graph.factors)
            parts = [*factorisation.the_data(graph), *factorisation.the_cpds(graph, graph.factors)]
            opening = [Step("The likelihood", [*parts, Equation(label, "∝", product)])]
        return [*opening, Step("Maximum likelihood", [how, *ending])]
    return [
        likelihood_step(graph, graph.wanted, graph.factors, likelihood),
        Step("Maximum likelihood", [how, *_slopes(graph, variables, likelihood, peak, label), *ending]),
    ]


def _what_is_maximised(graph: GraphNotation, record: Estimated) -> Prose:
    names, several = graph.names.sentence(record.maximised), len(record.maximised) > 1
    values, priors = ("values", "Their priors") if several else ("value", "Its prior")
    summed = graph.names.sentence(record.summed) if record.summed else []
    verb, laws = ("are", "their laws") if len(record.summed) > 1 else ("is", "its law")
    return Prose(
        f"Maximum likelihood asks which {values} of ",
        *names,
        f" {'together make' if several else 'makes'} the data most probable. ",
        "That probability is in proportion to the posterior divided by the prior."
        if record.is_ratio
        else f"{priors} only {'set their ranges' if several else 'sets its range'}.",
        *([" ", *summed, f" {verb} summed or integrated out by {laws}."] if summed else []),
    )


def _joint_peak(
    explained: ExplainedQuery, graph: GraphNotation, variables: Sequence[Variable]
) -> tuple[list[Number], list[Part]]:
    """The one peak over all that was maximised, and a sentence that gives it where the answer does not."""
    assert isinstance(explained.result, StatesResult)
    if list(explained.result.ties[0]) == [each.name for each in variables]:
        return _peak(explained), []
    [peak, *others] = explained.last(Maximised).peaks
    values = [as_scalar(peak[each]) for each in variables if each.is_real and each in peak]
    if others or len(values) < len(variables) or any(map(is_random, values)):
        return [], []
    numbers = [reported_number(explained.conditioned, value) for value in values]
    places = [assigned(graph.names(each), number) for each, number in zip(variables, numbers, strict=True)]
    return numbers, [Prose("The likelihood is highest at ", few(places, MOST_LINES), ".")]


def _peak(explained: ExplainedQuery) -> list[Number]:
    """The one place of the maximum, if there is just one and it is made of real numbers."""
    assert isinstance(explained.result, StatesResult)
    values = list(explained.result.ties[0].values()) if len(explained.result.ties) == 1 else []
    numbers = [each for each in values if isinstance(each, Number)]
    return numbers if len(numbers) == len(values) else []


def _is_inside(variables: Sequence[Variable], peak: Sequence[Number]) -> bool:
    return all(each.symbol and at.scalar not in each.symbol.range[:2] for each, at in zip(variables, peak, strict=True))


def _slopes(
    graph: GraphNotation,
    variables: Sequence[Variable],
    record: DensityUpdate | KernelLikelihood,
    peak: Sequence[Number],
    label: Math,
) -> list[Part]:
    """The equations that say that the logarithm is level, if the maximum is at such a place."""
    if len(peak) != len(variables) or len(peak) > MOST_CASES or not _is_inside(variables, peak):
        return []
    place = {each.symbol: at.scalar for each, at in zip(variables, peak, strict=True) if each.symbol}
    lines: list[Part] = []
    for variable, terms in zip(variables, record.slopes(place), strict=True):
        if terms is None:
            return []
        written = [formula(each, LONGEST_SIDE) for each in terms] if len(terms) <= MOST_CASES else [None]
        slope = n.derivative(n.worded("ln ", label), graph.names(variable))
        lines.append(Equation(slope, *([n.plus(*written)] if all(written) else []), 0))
    return [Prose("At the top, the slope of the logarithm is 0:"), *lines]


def _conclusion(explained: ExplainedQuery, opening: str) -> list[Part]:
    assert isinstance(explained.result, StatesResult)
    ties = explained.result.ties
    places = [
        few([assigned(n.name(name), state) for name, state in tie.items()], MOST_LINES) for tie in ties[:MOST_CASES]
    ]
    words = separated(places, ", and equally at ")
    more = f", and at {len(ties) - MOST_CASES:,} more places" if len(ties) > MOST_CASES else ""
    numbers = [each for each in ties[0].values() if isinstance(each, Number)]
    why = [Prose(reason)] if (reason := _NOTHING_HIGHER.get(explained.last(Maximised).method)) else []
    return [Prose(opening, *words, f"{more}."), *how_found(numbers, "the maximum was found numerically"), *why]
