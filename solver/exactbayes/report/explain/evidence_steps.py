"""The steps of probabilities, odds, the probability of the evidence, Bayes factors and p-values."""

from collections.abc import Sequence

from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import holds
from exactbayes.queries.number import Number, reported_number
from exactbayes.queries.probabilities import MarginalLikelihood
from exactbayes.queries.subjects import Subject
from exactbayes.queries.textbook_policy import Averaged, Derivation, Posterior, Predicted, Totalled
from exactbayes.report.explain import factorisation
from exactbayes.report.explain.derivation_steps import DerivationSteps
from exactbayes.report.explain.elimination_steps import elimination_steps
from exactbayes.report.explain.explained_query import ExplainedQuery, how_found
from exactbayes.report.explain.moment_steps import Means
from exactbayes.report.explain.names import Names
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step


def probability(explained: ExplainedQuery, events: Sequence[Subject]) -> list[Step]:
    """An event is read from a posterior or, if it is a few cells of a very large table, is a ratio of two totals."""
    words = ", ".join(each.name for each in events)
    if explained.has(Averaged, Predicted) or not explained.has(Totalled):
        event = Subject(words, holds(op.AND, *(each.expr for each in events)))
        return Means(explained).steps(event, explained.number, is_event=True)
    if explained.number.scalar == 0:
        how = Prose(f"With {words} added to the evidence, every product of the factors is 0.")
        return [Step("The probability", [how])]
    steps, totals = [], []
    for record in explained.every(Totalled):
        conditioned = record.derivation.graph.conditioned
        totals.append(record.value)
        if len(conditioned.evidence) > len(conditioned.interventions):
            steps += total_steps(record, reported_number(conditioned, record.value))
    formatter = explained.formatter(totals)
    how = Prose(
        f"The whole table is too large to write out. So count {words} among the data, ",
        "and divide the evidence with it by the evidence without it.",
    )
    ratio = formatter.reckoning(
        n.chance(
            words, given=[Names(explained.conditioned.model).word("data")] if explained.conditioned.evidence else []
        ),
        numbers=n.over(*map(formatter, totals[::-1])),
        answer=explained.number,
    )
    return [*steps, Step("The probability", [how, *ratio])]


def p_value(explained: ExplainedQuery, events: Sequence[Subject]) -> list[Step]:
    how = "A p-value is the chance of the outcome in a fresh experiment, if the null hypothesis holds."
    return [Step("Under the null hypothesis", [Prose(how)]), *probability(explained, events)]


def odds(explained: ExplainedQuery, event: Subject) -> list[Step]:
    means = Means(explained)
    derived, (chance, contrary) = means.derived, means.record.means
    graph, formatter = derived.graph, derived.formatter.fresh()
    name = graph.names.expression(event.expr) or n.maths(event.name)
    label = n.call("odds", name, given=graph.given)
    against = graph.names.expression(holds(op.NOT, event.expr)) or n.maths("otherwise")
    if not isinstance(means.record, Averaged) or (sides := means.record.sides()) is None:
        general = n.over(n.chance(name, given=graph.given), n.minus(1, n.chance(name, given=graph.given)))
        parts = formatter.reckoning(
            label, general, numbers=n.over(formatter(chance), formatter(contrary)), answer=explained.number
        )
        return [*means.steps(event, graph.number(chance), is_event=True), Step("The odds", parts)]
    ratio = n.over(graph.likelihood([name]), graph.likelihood([against]))
    general = n.crossed(n.over(n.chance(name), n.chance(against)), ratio)
    numbers = n.crossed(*(n.over(*(formatter(sides.entry(column, row)) for row in (0, 1))) for column in (0, 1)))
    how = Prose("In the odds form of Bayes' theorem, the prior odds are multiplied by the ratio of the likelihoods.")
    parts = formatter.reckoning(label, general, numbers=numbers, answer=explained.number)
    return [*derived.opening, Step("The odds", [how, *parts])]


def evidence(explained: ExplainedQuery) -> list[Step]:
    return total_steps(explained.last(Totalled), explained.number)


def total_steps(record: Totalled, answer: Number) -> list[Step]:
    derived = DerivationSteps(record.derivation)
    graph, formatter = derived.graph, derived.formatter.fresh()
    if not graph.seen:
        certain = Prose("Nothing is observed, and that is certain.")
        return [Step("The evidence", [certain, Equation("evidence", answer)])]
    label = graph.likelihood(graph.cuts)
    if found := derived.hypotheses:
        how = Prose("The evidence is the total of the products: the denominator of Bayes' theorem.")
        parts = formatter.reckoning(label, numbers=found.products(found.record.possible, formatter), answer=answer)
        return [*derived.opening, Step("The evidence", [how, *parts])]
    elimination = record.elimination
    assert elimination
    general = factorisation.sum_product(graph, elimination.stuck, elimination.left)
    numbers = n.times(*map(formatter, record.constants)) if len(record.constants) > 1 else None
    parts = [
        *formatter.reckoning(label, general, numbers=numbers, answer=answer),
        *how_found([answer], "it was worked out numerically"),
    ]
    return [*derived.opening, *elimination_steps(graph, elimination, derived.formatter), Step("The evidence", parts)]


def bayes_factor(explained: ExplainedQuery, first: Subject, second: Subject) -> list[Step]:
    derived: DerivationSteps
    if explained.has(Posterior):
        derived = explained.posterior()
        before = derived.steps
    else:
        derived = DerivationSteps(explained.last(Derivation))
        before = derived.opening
    graph, formatter = derived.graph, derived.formatter.fresh()
    names = [graph.names.expression(each.expr) or n.maths(each.name) for each in (first, second)]
    labels = [graph.likelihood([name]) for name in names]
    found = explained.every(MarginalLikelihood)
    parts: list[Part] = [
        Prose(
            "The Bayes factor compares how well the two predict the data. Each prediction is the likelihood, ",
            "averaged over the prior within that hypothesis.",
        ),
        *(Equation(label, graph.number(value)) for label, (value, _) in zip(labels, found, strict=True)),
    ]
    if found[0].order == found[1].order:
        numbers = n.over(*(formatter(value) for value, _ in found))
        parts += formatter.reckoning("Bayes factor", n.over(*labels), numbers=numbers, answer=explained.number)
    else:
        parts.append(Prose("The first is a density and the second a point mass, which wins outright."))
        parts.append(Equation("Bayes factor", explained.number))
    return [*before, Step("The Bayes factor", parts)]
