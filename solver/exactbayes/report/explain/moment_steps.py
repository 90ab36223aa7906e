"""The steps of probabilities and moments, as sums or integrals over a posterior."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from exactbayes.algebra.infinity import infinite_sign
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar
from exactbayes.inference.derivation.weight_table import WeightTable
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Ref
from exactbayes.language.formula.values import Undefined
from exactbayes.queries.linearity import TermByTerm
from exactbayes.queries.moments import Correlated, Variance
from exactbayes.queries.number import Number
from exactbayes.queries.subjects import Subject
from exactbayes.queries.textbook_policy import Averaged, Predicted
from exactbayes.report.explain.abridging import MOST_CASES, MOST_TERMS
from exactbayes.report.explain.derivation_steps import DerivationSteps, PosteriorSteps
from exactbayes.report.explain.explained_query import ExplainedQuery, NotRecordedError
from exactbayes.report.explain.factorisation import pruning, summed_over, the_cpds
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.integral_steps import from_the_family, integral
from exactbayes.report.explain.linearity_steps import split_step, sum_step
from exactbayes.report.explain.model_notation import expectation
from exactbayes.report.explain.number_format import length
from exactbayes.report.explain.state_tables import PosteriorTable, weight_columns
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step

_LONGEST_NAME = 40


class Means:
    """The steps `before` the recorded means of some formulas, and the sum or integral that gave each."""

    def __init__(self, explained: ExplainedQuery) -> None:
        self.record: Averaged | Predicted
        self.derived: DerivationSteps
        self.posterior: PosteriorSteps | None = None
        if explained.has(Predicted):
            self.record = explained.last(Predicted)
            self.derived = DerivationSteps(self.record.derivation)
        else:
            self.record = explained.last(Averaged)
            self.derived = self.posterior = PosteriorSteps(self.record.posterior)
        self.graph = self.derived.graph

    @property
    def before(self) -> list[Step]:
        return self.posterior.steps if self.posterior else self.derived.opening

    def working(self, place: int, name: Math, answer: Number, *, is_event: bool = False) -> list[Part]:
        if isinstance(self.record, Predicted):
            return _total_probability(self.derived, self.record.tables[place], name, answer, is_event)
        assert self.posterior
        return _average(self.posterior, self.record, place, name, answer, is_event=is_event)

    def steps(self, subject: Subject, answer: Number, *, is_event: bool) -> list[Step]:
        """The steps to the first mean, which is that of `subject`."""
        title = "The probability" if is_event else "The mean"
        parts = self.working(0, _name(self.graph, subject), answer, is_event=is_event)
        return [*self.before, Step(title if self.posterior else "Total probability", parts)]

    def moment_steps(self, names: Sequence[Math]) -> list[Step]:
        """The steps to every mean."""
        parts: list[Part] = []
        for place, name in enumerate(names):
            parts += self.working(place, name, self.graph.number(self.record.means[place]))
        return [*self.before, Step("The moments", list(dict.fromkeys(parts)))]


def mean(explained: ExplainedQuery, subject: Subject) -> list[Step]:
    if explained.has(TermByTerm):
        return _of_a_sum(explained, subject, is_mean=True)
    if infinite_sign(explained.number.scalar):
        return _divergence(explained, subject, is_mean=True)
    return Means(explained).steps(subject, explained.number, is_event=False)


def variance(explained: ExplainedQuery, subject: Subject) -> list[Step]:
    if explained.has(TermByTerm):
        return _of_a_sum(explained, subject, is_mean=False)
    if infinite_sign(explained.number.scalar):
        return _divergence(explained, subject, is_mean=False)
    return _variance(Means(explained), subject, explained.number)


def sd(explained: ExplainedQuery, subject: Subject) -> list[Step]:
    spread: Scalar
    if explained.has(TermByTerm):
        record = explained.last(TermByTerm)
        graph, spread = GraphNotation(record.graph), record.value
        formatter = graph.formatter([spread])
    elif infinite_sign(spread := explained.number.scalar):
        graph = explained.posterior().graph
        formatter = graph.formatter()
    else:
        means = Means(explained)
        graph, spread = means.graph, explained.last(Variance).value
        formatter = means.derived.formatter.fresh()
    name, before = _name(graph, subject), explained.about(spread)
    sides = n.call("sd", name, given=graph.given), n.square_root(n.call("Var", name, given=graph.given))
    numbers = None if infinite_sign(spread) else n.square_root(formatter(before.number.scalar))
    parts = formatter.reckoning(*sides, numbers=numbers, answer=explained.number)
    return [*variance(before, subject), Step("The standard deviation", parts)]


def covariance(explained: ExplainedQuery, left: Subject, right: Subject) -> list[Step]:
    means = Means(explained)
    graph, update = means.graph, means.derived.derivation.density
    names = _name(graph, left), _name(graph, right)
    label = n.call("Cov", *names, given=graph.given)
    variables = [each.target for each in means.record.formulas[:2] if type(each) is Ref]
    if update and update.square and len(variables) == 2 and all(each in update.variables for each in variables):
        entry = n.subscript(graph.names.unused("Σ"), n.listed(update.variables.index(each) + 1 for each in variables))
        sides = [label, entry] if len(update.variables) > 1 else [label]
        return [*means.derived.opening, Step("The covariance", [Equation(*sides, explained.number)])]
    both = n.times(*names)
    mean_left, mean_right, mean_both = means.record.means
    formatter = means.derived.formatter.for_difference(mean_both, explained.number.scalar)
    general = n.minus(expectation(both, graph.given), n.times(*(expectation(each, graph.given) for each in names)))
    numbers = n.minus(formatter(mean_both), n.times(formatter(mean_left), formatter(mean_right)))
    parts = formatter.reckoning(label, general, numbers=numbers, answer=explained.number)
    return [*means.moment_steps([*names, both]), Step("The covariance", parts)]


def correlation(explained: ExplainedQuery, left: Subject, right: Subject) -> list[Step]:
    record, means = explained.last(Correlated), Means(explained)
    given, names = means.graph.given, [_name(means.graph, each) for each in (left, right)]
    formatter = means.derived.formatter.for_difference(record.covariance, explained.number.scalar)
    labels = [n.call("Var", name, given=given) for name in names]
    spreads = [formatter(record.left_variance), formatter(record.right_variance)]
    general = n.over(n.call("Cov", *names, given=given), n.square_root(n.times(*labels)))
    numbers = n.over(formatter(record.covariance), n.square_root(n.crossed(*spreads)))
    parts: list[Part] = [Prose("The variances are found in the same way."), *map(Equation, labels, spreads)]
    parts += formatter.reckoning(n.call("Corr", *names, given=given), general, numbers=numbers, answer=explained.number)
    return [*covariance(explained.about(record.covariance), left, right), Step("The correlation", parts)]


def _of_a_sum(explained: ExplainedQuery, subject: Subject, *, is_mean: bool) -> list[Step]:
    record = explained.last(TermByTerm)
    graph = GraphNotation(record.graph)
    steps = []
    for addend in (each for each in record.addends if each.records):
        # A term that another engine took has only its value to show.
        with suppress(NotRecordedError):
            own = replace(explained, records=addend.records).about(addend.moment)
            found = (mean if is_mean else variance)(own, addend.subject)
            # With no evidence, it goes without saying that a term has no need of the others.
            inner = Means(own).graph
            unsaid = [] if graph.given else pruning(inner)
            if any(each.hidden and each.name == addend.subject.name for each in inner.asked):
                naming = Prose("Write ", n.name(addend.subject.name), " for ", _name(graph, addend.subject), ".")
                steps.append(Step("Name the term", [naming]))
            steps += [each for each in found if each not in unsaid]
    names = [_name(graph, each.subject) for each in record.addends]
    whole = _name(graph, subject)
    last = sum_step(graph, record, whole, names, explained.number, is_mean=is_mean)
    return [split_step(record, whole, names), *steps, last]


def _divergence(explained: ExplainedQuery, subject: Subject, *, is_mean: bool) -> list[Step]:
    """The sum or integral behind an infinite mean, or behind the infinite square of one that is finite."""
    derived = explained.posterior()
    graph, answer = derived.graph, explained.number
    name = _name(graph, subject)
    power = name if is_mean else n.power(name, 2)
    what = "integral" if any(each.is_real for each in graph.wanted) else "sum"
    parts = [
        Prose(f"This {what} grows without bound, because values far from 0 are not rare enough:"),
        *integral(derived, power, subject.expr, expectation(power, graph.given), answer),
    ]
    if not is_mean:
        parts += [Prose("The mean is finite, so"), Equation(n.call("Var", name, given=graph.given), answer)]
    return [*derived.steps, Step("The mean" if is_mean else "The variance", parts)]


def _variance(means: Means, subject: Subject, answer: Number) -> list[Step]:
    graph, name = means.graph, _name(means.graph, subject)
    label = n.call("Var", name, given=graph.given)
    if means.posterior and (
        parts := from_the_family(means.posterior, means.record.formulas[0], "variance", label, answer)
    ):
        return [*means.before, Step("The variance", parts)]
    square = n.power(name, 2)
    first, second = means.record.means
    formatter = means.derived.formatter.for_difference(second, answer.scalar)
    general = n.minus(expectation(square, graph.given), n.power(expectation(name, graph.given), 2))
    numbers = n.minus(formatter(second), n.power(formatter(first), 2))
    parts = formatter.reckoning(label, general, numbers=numbers, answer=answer)
    return [*means.moment_steps([name, square]), Step("The variance", parts)]


def _name(graph: GraphNotation, subject: Subject) -> Math:
    expr = subject.expr
    if [each.name for each in graph.asked] == [subject.name]:
        return graph.names(graph.asked[0])
    if type(expr) is Apply and expr.operation is op.AND:
        parts = [graph.names.expression(each) for each in expr.operands]
        if all(parts) and len(parts) <= MOST_TERMS:
            return n.listed(parts)
    if type(expr) is Apply and expr.operation in (op.LESS, op.AT_MOST) and ">" in subject.name:
        small, large = map(graph.names.expression, expr.operands)
        if small and large:
            return n.related(large, ">" if expr.operation is op.LESS else "≥", small)
    written = graph.names.expression(expr)
    return written if written and length(written) <= max(len(subject.name), _LONGEST_NAME) else n.maths(subject.name)


def _average(
    derived: PosteriorSteps, record: Averaged, place: int, name: Math, answer: Number, *, is_event: bool
) -> list[Part]:
    graph, expr = derived.graph, record.formulas[place]
    label = (n.chance if is_event else expectation)(name, given=graph.given)
    if (posterior := derived.table) is None:
        return from_the_family(derived, expr, "mean", label, answer) or integral(derived, name, expr, label, answer)
    table, values, formatter = posterior.record, record.values(place), posterior.formatter.fresh()
    rows = [row for row in table.possible if values[row] != 0 and type(values[row]) is not Undefined]
    if not rows and is_event and posterior.variables:
        return [Prose("It holds in no row that is possible."), Equation(label, answer)]
    if not rows or not posterior.variables:
        return [Equation(label, answer)]
    if is_event and all(isinstance(values[row], RATIONAL) for row in rows):
        return _rows_added(posterior, rows, label, answer)
    general = summed_over(graph, posterior.variables, n.times(name, graph.chance(posterior.variables, graph.given)))
    numbers = posterior.series(
        rows, lambda row: n.crossed(formatter(as_scalar(values[row])), formatter(table.chance(row)))
    )
    return formatter.reckoning(label, general, numbers=numbers, answer=answer)


def _rows_added(posterior: PosteriorTable, rows: Sequence[int], label: Math, answer: Number) -> list[Part]:
    table, formatter = posterior.record, posterior.formatter.fresh()
    if len(rows) == 1 and len(posterior.headings) < 2:
        return [Equation(label, answer)]
    how = [Prose(f"Add up the {len(rows):,} possible rows in which it holds.")] if len(rows) > 1 else []
    if len(posterior.headings) > 1 and not table.is_normalised:
        is_short = len(table.possible) <= MOST_CASES
        below = posterior.products(table.possible, formatter) if is_short else formatter(table.total)
        numbers = n.over(posterior.products(rows, formatter), below)
    else:
        numbers = posterior.series(rows, lambda row: formatter(table.chance(row)))
    return [*how, *formatter.reckoning(label, numbers=numbers, answer=answer)]


def _total_probability(
    derived: DerivationSteps, table: WeightTable, name: Math, answer: Number, is_event: bool
) -> list[Part]:
    graph, posterior = derived.graph, derived.hypotheses
    assert posterior
    [cause] = posterior.variables
    write = n.chance if is_event else expectation
    hypothesis = graph.names(cause)
    weight = graph.chance([cause], graph.seen)
    conditional = write(name, given=[hypothesis, *graph.cuts])
    *factors, product, _ = weight_columns(table, [weight, conditional], "")
    what = "chance" if is_event else "mean"
    return [
        *the_cpds(graph, derived.derivation.rest),
        Prose(f"Find the {what} under each value of ", hypothesis, ", and weight it by the probability of that value."),
        *posterior.excerpt(*factors, product._replace(total=answer.scalar)),
        Equation(write(name, given=graph.given), n.big("∑", n.times(weight, conditional), hypothesis), answer),
    ]
