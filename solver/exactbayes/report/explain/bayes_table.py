"""The steps of Bayes' theorem for one finite unknown: prior times likelihood, over their total."""

from collections.abc import Sequence
from itertools import chain

from exactbayes.inference.derivation.bayes_updates import FiniteUpdate
from exactbayes.inference.derivation.factor_graph import FactorGroup
from exactbayes.model.variable import Variable
from exactbayes.report.explain import likelihood_steps
from exactbayes.report.explain.factorisation import MASS_BEATS_DENSITY, the_cpds, the_data, why_a_product
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.number_format import quick_total
from exactbayes.report.explain.posterior_table import Column, PosteriorTable
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step

_SAMPLED_PRIORS = 20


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
        *likelihood_steps.likelihood_steps(
            posterior, update.terms, found.cells, why_a_product(graph, [variable], data)
        ),
        Step("Prior times likelihood", [how, *notes, *posterior.table("posterior")]),
        *likelihood_steps.one_at_a_time(posterior, update),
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
