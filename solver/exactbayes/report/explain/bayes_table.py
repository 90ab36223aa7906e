"""The steps of Bayes' theorem for one finite unknown: prior times likelihood, over their total."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import chain
from math import inf
from typing import Any

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.scalars import as_scalar, divide, enclose
from exactbayes.inference.derivation.bayes_updates import FiniteUpdate, LikelihoodTerm
from exactbayes.inference.derivation.factor_graph import FactorGroup
from exactbayes.language.formula.values import NUMBER, Value
from exactbayes.model.build.texts import WordFlags
from exactbayes.model.evidence import Draws
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import (
    MOST_TERMS,
    some_rows,
)
from exactbayes.report.explain.factorisation import MASS_BEATS_DENSITY, the_cpds, the_data, why_a_product
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.model_notation import constant, density
from exactbayes.report.explain.number_format import quick_total
from exactbayes.report.explain.posterior_table import Column, PosteriorTable
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step, Table

_SAMPLED_PRIORS = 20
_ROWS_SHOWN = 10


def bayes_table(graph: GraphNotation, update: FiniteUpdate) -> PosteriorTable:
    """The table of an update. Its first column is the prior, and any second the likelihood."""
    prior = Column("prior", update.prior, quick_total(update.prior), 1)
    likelihood = update.likelihood.cells
    inputs = chain.from_iterable(term.cells for term in update.terms) if update.terms else likelihood
    formatter = graph.formatter(chain(map(prior.at, range(min(len(update.prior), _SAMPLED_PRIORS))), inputs))
    columns = [prior, Column("likelihood", likelihood)] if any(each.is_data for each in update.factors) else [prior]
    return PosteriorTable(graph, [update.variable], update.products, formatter, columns, prior.scale)


def bayes_steps(posterior: PosteriorTable, update: FiniteUpdate) -> list[Step]:
    graph, variable, found = posterior.graph, update.variable, update.likelihood
    data = [each for each in update.factors if each.is_data]
    name = graph.names(variable)
    if not data:
        parts = [Prose("Nothing that is observed bears on ", name, "."), *posterior.table("prior")]
        return [Step(f"The prior of {variable.name}", parts)]
    notes = []
    if found.arbitrary:
        notes.append(Prose("The likelihood is known only up to a constant factor, which cancels."))
    if found.order < 0:
        notes.append(MASS_BEATS_DENSITY)
    how = Prose("Multiply each prior by its likelihood, add up the products, and divide each product by the total.")
    return [
        Step("Bayes' theorem", _theorem(graph, variable, update.factors)),
        *_likelihood_steps(posterior, update, why_a_product(graph, [variable], data)),
        Step("Prior times likelihood", [how, *notes, *posterior.table("posterior")]),
        *_one_at_a_time(posterior, update),
    ]


def _theorem(graph: GraphNotation, variable: Variable, factors: Sequence[FactorGroup]) -> list[Part]:
    name, seen = graph.names(variable), graph.seen
    joint = n.times(n.chance(name, given=graph.before(factors)), graph.likelihood([name], factors))
    size = variable.finite.size
    return [
        Prose("The unknown is ", name, f", and its {size:,} values are the hypotheses."),
        *the_data(graph),
        *the_cpds(graph, factors),
        Equation(
            n.chance(name, given=seen),
            n.over(joint, graph.likelihood([], factors)),
            n.over(joint, n.big("∑", joint, name)),
        ),
    ]


def _likelihood_steps(posterior: PosteriorTable, update: FiniteUpdate, why: Sequence[Part]) -> list[Step]:
    """What each observation says about the hypotheses."""
    found = update.terms
    if not found or (len(found) == 1 and found[0].times == 1):
        return []
    formatter = posterior.formatter.fresh()
    steps = []
    is_text = any(_is_word(posterior.graph, term) for term in found)
    if (is_text or len(found) > MOST_TERMS) and posterior.sizes and len(posterior.weights) > 1:
        steps.append(_heaviest(posterior, found, is_text))
    if len(found) <= MOST_TERMS:
        rows = posterior.shown
        products = [n.times(*(n.repeated(formatter(term.cells[row]), term.times) for term in found)) for row in rows]
        heading = n.times(*(n.repeated(_factor(posterior.graph, term, found), term.times) for term in found))
        columns = [
            (heading, products),
            ("likelihood", formatter.column([update.likelihood.cells[row] for row in rows])),
        ]
        steps.insert(0, Step("The likelihood", [*why, posterior.excerpt(rows, columns), *formatter.remark()]))
    return steps


def _one_at_a_time(posterior: PosteriorTable, update: FiniteUpdate) -> list[Step]:
    """The posterior after each of a sequence of draws: each is the prior for the next."""
    variable, sizes = update.variable, posterior.sizes
    if not update.running or not update.terms or not sizes:
        return []
    draws, formatter = update.terms[0].factor.source, posterior.formatter.fresh()
    assert isinstance(draws, Draws)
    by_mean = len(sizes) > MOST_TERMS and variable.type == NUMBER
    kept = sorted(nlargest(MOST_TERMS, range(len(sizes)), key=sizes.__getitem__))

    def row(count: int) -> list[Math | str]:
        weights = update.running[count]
        if by_mean:
            tops = [quick_total([w and w * as_scalar(x) for w, x in zip(weights, variable.finite.values, strict=True)])]
        else:
            tops = [weights[place] for place in kept]
        whole = quick_total(weights)
        latest = _text(draws, draws.sequence[count - 1]) if count else "(the prior)"
        return [str(count), latest, *formatter.column([top and divide(top, whole) for top in tops])]

    name = posterior.graph.names(variable)
    headings = [n.worded("mean of ", name)] if by_mean else [_hypothesis(posterior, place) for place in kept]
    table = Table(["draws", "latest", *headings], some_rows(range(len(update.running)), row), keys=2)
    how = Prose("The same posterior is reached one draw at a time, with each posterior as the next prior.")
    return [Step("The posterior after each observation", [how, table, *formatter.remark()])]


def _heaviest(posterior: PosteriorTable, found: Sequence[LikelihoodTerm], is_text: bool) -> Step:
    """The observations that do most to tell the two likeliest hypotheses apart."""
    sizes, formatter = posterior.sizes or [], posterior.formatter.fresh()
    first, second = sorted(range(len(sizes)), key=lambda row: -sizes[row])[:2]
    first_name, second_name = _hypothesis(posterior, first), _hypothesis(posterior, second)

    def weight(term: LikelihoodTerm) -> float:
        above, below = term.cells[first], term.cells[second]
        if above == 0 or below == 0 or not has_value(term.times):
            return inf if (above == 0) != (below == 0) else 0
        return abs(float(enclose(divide(above, below), 53).log() * enclose(term.times, 53)))

    ranked = sorted(found, key=lambda term: -weight(term))
    repeats = any(term.times != 1 for term in found)
    rows: list[list[Any] | None] = []
    for term in ranked[:_ROWS_SHOWN]:
        above, below = term.cells[first], term.cells[second]
        ratio = divide(above, below) if below != 0 else None
        factor = "" if ratio is None and above == 0 else n.INFINITY if ratio is None else formatter(ratio)
        is_for_first = above != 0 and (ratio is None or enclose(ratio, 53) > 1)
        side = "" if weight(term) == 0 else first_name if is_for_first else second_name
        times = [formatter(term.times)] if repeats else []
        rows.append([_label(posterior.graph, term, found), *times, formatter(above), formatter(below), factor, side])
    noun = "word" if is_text else "observation"
    given = [n.worded("given ", each) for each in (first_name, second_name)]
    header = [noun, *(["times"] if repeats else []), *given, "ratio", "favours"]
    how = Prose(
        f"The likelihood has a factor for each {noun}, which multiplies the odds of ",
        first_name,
        " against ",
        second_name,
        " by its ratio.",
        f" These are the {_ROWS_SHOWN} strongest of {len(found):,}." if len(found) > _ROWS_SHOWN else "",
    )
    table = Table(header, [*rows, None] if len(found) > _ROWS_SHOWN else rows, keys=1)
    return Step(f"The {noun}s that weighed most", [how, table, *formatter.remark()])


def _hypothesis(posterior: PosteriorTable, row: int) -> Math:
    [variable] = posterior.variables
    return posterior.graph.names.having(variable, variable.finite.values[row])


def _factor(graph: GraphNotation, term: LikelihoodTerm, among: Sequence[LikelihoodTerm]) -> Math:
    """A term as the probability, density or weight that it is."""
    source = term.factor.source
    if not (isinstance(source, Draws) or term.word or term.absent):
        return graph.label(term.factor)
    is_real = isinstance(source, Draws) and any(each.is_real for each in source.elements)
    return (density if is_real else n.chance)(
        _label(graph, term, among), given=list(map(graph.names, term.factor.nodes))
    )


def _label(graph: GraphNotation, term: LikelihoodTerm, among: Sequence[LikelihoodTerm]) -> Math | str:
    source = term.factor.source
    if isinstance(source, Draws):
        values = _text(source, term.values)
        return values if among[0].factor is among[-1].factor else n.related(n.name(source.name), "=", values)
    if term.absent:
        return f"the other {term.absent:,}, absent"
    return term.word or (graph.mention(source) if isinstance(source, Variable) else graph.label(term.factor))


def _is_word(graph: GraphNotation, term: LikelihoodTerm) -> bool:
    flags = (each for each in graph.conditioned.model.texts.values() if isinstance(each, WordFlags))
    return bool(term.word or term.absent) or any(term.factor.source in each.variables.values() for each in flags)


def _text(draws: Draws, values: Sequence[Value]) -> Math | str:
    labels = [
        each.states.label(v) if each.states else constant(v) for each, v in zip(draws.elements, values, strict=True)
    ]
    return labels[0] if len(labels) == 1 else n.maths(labels)
