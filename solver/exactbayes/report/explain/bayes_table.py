"""The steps of Bayes' theorem for one finite unknown: prior times likelihood, over their total."""

from collections.abc import Sequence
from functools import partial
from heapq import nlargest
from itertools import chain
from typing import Any

from exactbayes.inference.derivation.bayes_updates import FiniteUpdate, LikelihoodTerm
from exactbayes.inference.derivation.factor_graph import FactorGroup
from exactbayes.language.formula.values import NUMBER, Value
from exactbayes.model.build.texts import WordFlags
from exactbayes.model.evidence import Draws
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import MOST_FACTORS, MOST_TERMS, some_rows
from exactbayes.report.explain.factorisation import MASS_BEATS_DENSITY, the_cpds, the_data, why_a_product
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.model_notation import constant, density
from exactbayes.report.explain.state_tables import Column, PosteriorTable
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step, Table

_SAMPLED_PRIORS = 20


def bayes_table(graph: GraphNotation, update: FiniteUpdate) -> PosteriorTable:
    table = update.table
    priors = (table.entry(0, row) for row in range(len(table.weights))[:_SAMPLED_PRIORS])
    likelihoods = chain.from_iterable(term.cells for term in update.terms) if update.terms else table.columns[1]
    headings = ["prior", "likelihood"] if any(each.is_data for each in update.factors) else ["prior"]
    return PosteriorTable(graph, [update.variable], table, graph.formatter(chain(priors, likelihoods)), headings)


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
    graph, formatter = posterior.graph, posterior.formatter.fresh()
    steps = []
    if len(found) <= MOST_TERMS:
        product = Column(
            n.times(*(n.repeated(_factor(graph, term, found), term.times) for term in found)),
            lambda row: n.times(*(n.repeated(formatter(term.cells[row]), term.times) for term in found)),
        )
        table = posterior.excerpt(product, Column("likelihood", partial(update.table.entry, 1)), formatter=formatter)
        steps.append(Step("The likelihood", [*why, *table]))
    is_text = any(_is_word(graph, term) for term in found)
    if (is_text or len(found) > MOST_TERMS) and len(update.table.sizes or ()) > 1:
        steps.append(_heaviest(posterior, found, is_text))
    return steps


def _one_at_a_time(posterior: PosteriorTable, update: FiniteUpdate) -> list[Step]:
    """The posterior after each of a sequence of draws: each is the prior for the next."""
    variable, sizes = update.variable, update.table.sizes
    if not update.running or not update.terms or not sizes:
        return []
    draws, formatter = update.terms[0].factor.source, posterior.formatter.fresh()
    assert isinstance(draws, Draws)
    by_mean = len(sizes) > MOST_TERMS and variable.type == NUMBER
    kept = sorted(nlargest(MOST_TERMS, range(len(sizes)), key=sizes.__getitem__))

    def row(count: int) -> list[Math | str]:
        table = update.running[count]
        cells = [table.mean(variable.finite.values)] if by_mean else list(map(table.chance, kept))
        latest = _text(draws, draws.sequence[count - 1]) if count else "(the prior)"
        return [str(count), latest, *formatter.column(cells)]

    name = posterior.graph.names(variable)
    headings = [n.worded("mean of ", name)] if by_mean else [_hypothesis(posterior, place) for place in kept]
    table = Table(["draws", "latest", *headings], some_rows(range(len(update.running)), row), keys=2)
    how = Prose("The same posterior is reached one draw at a time, with each posterior as the next prior.")
    return [Step("The posterior after each observation", [how, table, *formatter.remark()])]


def _heaviest(posterior: PosteriorTable, found: Sequence[LikelihoodTerm], is_text: bool) -> Step:
    """The observations that do most to tell the two likeliest hypotheses apart."""
    sizes, formatter = posterior.record.sizes or [], posterior.formatter.fresh()
    first, second = nlargest(2, range(len(sizes)), key=sizes.__getitem__)
    first_name, second_name = _hypothesis(posterior, first), _hypothesis(posterior, second)
    repeats = any(term.times != 1 for term in found)
    rows: list[list[Any] | None] = []
    for term in nlargest(MOST_FACTORS, found, key=lambda term: abs(term.weight_of_evidence(first, second))):
        weight, ratio = term.weight_of_evidence(first, second), term.ratio(first, second)
        factor = formatter(ratio) if ratio is not None else n.INFINITY if weight else ""
        side = first_name if weight > 0 else second_name if weight < 0 else ""
        numbers = [*([term.times] if repeats else []), term.cells[first], term.cells[second]]
        rows.append([_label(posterior.graph, term, found), *map(formatter, numbers), factor, side])
    noun = "word" if is_text else "observation"
    given = [n.worded("given ", each) for each in (first_name, second_name)]
    header = [noun, *(["times"] if repeats else []), *given, "ratio", "favours"]
    how = Prose(
        f"The likelihood has a factor for each {noun}, which multiplies the odds of ",
        first_name,
        " against ",
        second_name,
        " by its ratio.",
        f" These are the {MOST_FACTORS} strongest of {len(found):,}." if len(found) > MOST_FACTORS else "",
    )
    table = Table(header, [*rows, None] if len(found) > MOST_FACTORS else rows, keys=1)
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
