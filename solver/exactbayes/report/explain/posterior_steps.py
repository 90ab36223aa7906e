"""The steps of whole posteriors, and of the quantiles, intervals and entropy that are read from them."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_rational
from exactbayes.inference.derivation.gate_tables import GateTable
from exactbayes.model.variable import Variable
from exactbayes.queries.number import Number
from exactbayes.queries.posteriors import Level
from exactbayes.queries.results import DensityResult, FamilyResult, IntervalResult
from exactbayes.queries.subjects import Subject
from exactbayes.report.explain.abridging import MOST_ROWS
from exactbayes.report.explain.conjugate_update import recognition
from exactbayes.report.explain.derivation_steps import PosteriorSteps
from exactbayes.report.explain.explained_query import ExplainedQuery, how_found
from exactbayes.report.explain.gate_steps import gate_step
from exactbayes.report.explain.integral_steps import between, ends, integrand
from exactbayes.report.explain.model_notation import typed
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.state_tables import Column, PosteriorTable, state_columns, tabulated
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step, with_gaps

_SOLVED = "the equation was solved numerically"


def whole_posterior(explained: ExplainedQuery, *_: object) -> list[Step]:
    derived, result = explained.posterior(), explained.result
    if derived.recognised is None and isinstance(result, FamilyResult | DensityResult):
        return [*derived.steps, *recognition(derived.graph, derived.graph.asked, result, derived.graph.given)]
    return derived.steps


def cpt(explained: ExplainedQuery, variable: Variable) -> list[Step]:
    names = Names(explained.conditioned.model, variable.own_parts)
    digits = explained.conditioned.settings.digits
    if explained.has(GateTable):
        return [gate_step(explained.last(GateTable), names, digits)]
    parents, cpd = variable.named_parents, names.cpd(variable)
    rows = [" for each combination of values of ", *names.sentence(parents)] if parents else []
    how = Prose("Work out the law of " if cpd else "The model gives the probabilities of ", names(variable), *rows, ".")
    return [Step(f"The table of {variable.name}", [how, *filter(None, [cpd])])]


def median(explained: ExplainedQuery, subject: Subject) -> list[Step]:
    return _quantiles(explained, "The median", [fmpq(1, 2)], [explained.number], [])


def quantile(explained: ExplainedQuery, subject: Subject, level: Subject) -> list[Step]:
    return _quantiles(explained, "The quantile", [explained.last(Level).value], [explained.number], [])


def interval(explained: ExplainedQuery, subject: Subject, mass: Subject) -> list[Step]:
    assert isinstance(explained.result, IntervalResult)
    levels = explained.last(Level).of_equal_tails
    how = Prose(f"An equal-tailed {mass.name} interval leaves ", typed(levels[0]), " of the probability on each side.")
    return _quantiles(explained, "The interval", levels, [explained.result.low, explained.result.high], [how])


def hdi(explained: ExplainedQuery, subject: Subject, mass: Subject) -> list[Step]:
    assert isinstance(explained.result, IntervalResult)
    low, high = explained.result.low, explained.result.high
    derived = explained.posterior()
    [variable] = derived.graph.asked
    graph, posterior = derived.graph, derived.table
    a, b = map(graph.names.unused, "ab")
    level = typed(explained.last(Level).value)
    held = n.chance(n.related(a, "≤", graph.names(variable), "≤", b), given=graph.given)
    parts: list[Part] = [
        Prose(
            "Of all the intervals from ", a, " to ", b, f" that hold {mass.name} of the probability, take the shortest."
        )
    ]
    if posterior and posterior.variables and low.is_rational and high.is_rational:
        start, stop = as_rational(low.scalar), as_rational(high.scalar)
        values = enumerate(variable.finite.values)
        inside = [row for row, value in values if isinstance(value, RATIONAL) and start <= value <= stop]
        formatter = posterior.formatter.fresh()
        found = formatter(posterior.record.chance_of(inside))
        parts.append(Equation(held, formatter.sign, found, "≥", level))
    elif variable.is_real:
        parts += [
            Prose("The density is then equally high at both ends, unless it jumps at one, as where its support ends."),
            Equation(held, between(graph, variable, integrand(graph, derived.recognised), a, b), level),
        ]
    parts += [Equation(a, low), Equation(b, high), *how_found([low, high], "the ends were found numerically")]
    return [*derived.steps, Step("The shortest interval", parts)]


def entropy(explained: ExplainedQuery, subjects: Sequence[Subject]) -> list[Step]:
    derived = explained.posterior()
    graph = derived.graph
    variables = derived.graph.asked
    formatter = derived.formatter.fresh()
    subject, chance = graph.names.listed(variables), graph.chance(variables, graph.given)

    def term(value: Math) -> Math:
        return n.times(value, n.call(n.subscript("log", 2), value))

    numbers = None
    if (posterior := derived.table) is None:
        general = between(graph, variables[0], term(chance), *ends(variables[0], derived.recognised))
    else:
        general = n.big("∑", term(chance), subject)
        table = posterior.record
        numbers = n.negated(posterior.series(table.possible, lambda row: term(formatter(table.chance(row)))))
    label = n.call("entropy", subject, given=graph.given)
    parts = formatter.reckoning(label, n.negated(general), numbers=numbers, answer=explained.number)
    return [*derived.steps, Step("The entropy, in bits", parts)]


def _quantiles(
    explained: ExplainedQuery, title: str, levels: Sequence[Scalar], found: Sequence[Number], opening: list[Part]
) -> list[Step]:
    derived = explained.posterior()
    [variable] = derived.graph.asked
    graph, posterior = derived.graph, derived.table
    name = graph.names(variable)
    if variable.is_real:
        parts = _solved(derived, variable, levels, found)
    else:
        until = ", and stop where the total first reaches the level."
        parts = [Prose("Add up the probabilities from the lowest value of ", name, until)]
        if posterior and posterior.variables and posterior.record.sizes and all(each.is_rational for each in found):
            parts += _cumulative(posterior, variable, [each.scalar for each in found])
        parts += [
            Prose("The total reaches ", typed(level), " at ", n.related(name, "=", number), ".")
            for level, number in zip(levels, found, strict=True)
        ]
    return [*derived.steps, Step(title, [*opening, *parts])]


def _solved(
    derived: PosteriorSteps, variable: Variable, levels: Sequence[Scalar], found: Sequence[Number]
) -> list[Part]:
    graph, distribution = derived.graph, derived.recognised
    q = graph.names.unused("q")
    points = [n.subscript(graph.names(variable), typed(level)) for level in levels]
    point = n.subscript(graph.names(variable), q)
    below = between(graph, variable, integrand(graph, distribution), ends(variable, distribution)[0], point)
    parts: list[Part] = [Prose("The quantile ", point, " has probability ", q, " below it:"), Equation(below, q)]
    if isinstance(distribution, FamilyResult) and distribution.name == "Normal":
        mean, variance = distribution.parameters.values()
        parts = [Prose("A quantile of a Normal is its mean plus its sd times that quantile of the standard Normal.")]
        for place, level, number in zip(points, levels, found, strict=True):
            standard = n.subscript(graph.names.unused("z"), typed(level))
            parts.append(Equation(place, n.plus(mean, n.times(n.square_root(variance), standard)), *_last(number)))
        return parts
    return [*parts, *map(Equation, points, found), *how_found(found, _SOLVED)]


def _last(number: Number) -> list[Any]:
    return [number] if number.is_rational or number.decimal is None else ["≈", n.figures(number.decimal)]


def _cumulative(posterior: PosteriorTable, variable: Variable, found: Sequence[Scalar]) -> list[Part]:
    """The running total on both sides of each quantile."""
    table, values = posterior.record, variable.finite.values
    if not all(isinstance(values[row], RATIONAL) for row in table.possible):
        return []
    order = sorted(table.possible, key=lambda row: as_rational(values[row]))
    hits = [place for place, row in enumerate(order) if values[row] in found]
    near = sorted({at for place in hits for at in (place - 1, place, place + 1) if 0 <= at < len(order)})
    places = range(len(order)) if len(order) <= MOST_ROWS else near
    totals = dict(zip(places, table.running_totals(order, places), strict=True))
    keys = state_columns([variable], posterior.graph.names, order.__getitem__)
    columns = [Column("probability", lambda at: table.chance(order[at])), Column("running total", totals.__getitem__)]
    return tabulated(with_gaps(places, len(order)), keys, columns, posterior.formatter.fresh())
