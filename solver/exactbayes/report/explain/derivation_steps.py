"""The steps from a model and its evidence to a posterior, written from the records of the textbook policy."""

from functools import cached_property

from exactbayes.inference.derivation.bayes_updates import FiniteUpdate
from exactbayes.inference.derivation.factor_graph import cell_count
from exactbayes.inference.derivation.stepwise import Elimination
from exactbayes.inference.lowering.counted import Counted
from exactbayes.model.cpds import Parametric
from exactbayes.model.variable import Variable
from exactbayes.queries.results import FamilyResult
from exactbayes.queries.textbook_policy import Derivation, Posterior, Replaced
from exactbayes.report.explain import factorisation, kernel_notation, normal_update
from exactbayes.report.explain.abridging import MOST_LINES
from exactbayes.report.explain.bayes_table import bayes_steps, bayes_table
from exactbayes.report.explain.conjugate_update import component_steps, density_steps, recognition
from exactbayes.report.explain.elimination_steps import elimination_steps
from exactbayes.report.explain.gate_steps import gate_step
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.explain.pool_steps import pool_step
from exactbayes.report.explain.prior_steps import jeffreys_steps
from exactbayes.report.explain.state_tables import Column, PosteriorTable
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step

# Small factors at the start decide whether numbers are written as decimals or as fractions.
_SAMPLED_FACTORS = 20
_LARGEST_SAMPLED_FACTOR = 64


class DerivationSteps:
    """The `opening` steps of a derivation: what is cut and pruned, and then Bayes' theorem or the factorisation.

    `hypotheses` is the Bayes table, if the one update is that of a finite unknown.
    """

    def __init__(self, derivation: Derivation) -> None:
        self.derivation = derivation
        self.graph = GraphNotation(derivation.graph)
        self.hypotheses = bayes_table(self.graph, derivation.finite) if derivation.finite else None

    @cached_property
    def opening(self) -> list[Step]:
        graph, derivation = self.graph, self.derivation
        rule = _jeffreys_rule(graph, derivation.replaced) if derivation.replaced else []
        steps = [*factorisation.cuts(graph), *rule, *factorisation.pruning(graph)]
        steps += [pool_step(graph, each, each.source) for each in graph.factors if isinstance(each.source, Counted)]
        if not derivation.updates and len(graph.factors) > 1:
            steps.append(factorisation.factorisation(graph))
        variables = [each.source for each in graph.factors if isinstance(each.source, Variable)]
        steps += jeffreys_steps(variables)
        steps += [gate_step(each, graph.names, graph.conditioned.settings.digits) for each in derivation.gates]
        found = zip(derivation.updates, derivation.recognised, derivation.normalisers, strict=True)
        for update, recognised, normaliser in found:
            if isinstance(update, FiniteUpdate):
                steps += bayes_steps(self.hypotheses or bayes_table(graph, update), update)
            elif update.mixture:
                steps += component_steps(graph, update, update.mixture)
            else:
                steps += density_steps(graph, update, recognised, normaliser)
        return steps

    @cached_property
    def formatter(self) -> NumberFormat:
        if self.hypotheses:
            return self.hypotheses.formatter
        sample = [
            each for each in self.graph.factors[:_SAMPLED_FACTORS] if cell_count(each.nodes) <= _LARGEST_SAMPLED_FACTOR
        ]
        parts = (part for each in sample for part in each.parts if part.is_rational)
        return self.graph.formatter(cell for part in parts for cell in part.cells().flat)


class PosteriorSteps(DerivationSteps):
    """All the `steps` to a posterior, which is a `table` if its variables are finite, or else may be `recognised`."""

    def __init__(self, record: Posterior) -> None:
        super().__init__(record.derivation)
        self.record = record
        self.recognised = record.recognised

    @cached_property
    def table(self) -> PosteriorTable | None:
        graph, table, elimination = self.graph, self.record.table, self.record.elimination
        if table is None:
            return None
        if graph.wanted and elimination is None:
            return self.hypotheses
        headings = [
            graph.label(each) if graph.record.is_to_scale(each) else n.worded("∝ ", graph.label(each))
            for each in (elimination.left if elimination and table.columns else ())
        ]
        return PosteriorTable(graph, graph.wanted, table, self.formatter, headings)

    @cached_property
    def steps(self) -> list[Step]:
        graph, elimination, update = self.graph, self.record.elimination, self.derivation.density
        if not graph.wanted:
            known = n.listed(map(graph.mention, graph.asked[:MOST_LINES]))
            return [Step("Nothing is unknown", [Prose("The evidence settles it: ", known, ".")])] if graph.asked else []
        if elimination is None:
            if update and update.square and set(graph.wanted) != set(update.variables):
                prediction = normal_update.prediction(graph, update.variables, update.square, self.record.line)
                return [*self.opening, prediction]
            return self.opening
        steps = [*self.opening, *self._prediction(), *elimination_steps(graph, elimination, self.formatter)]
        if table := self.table:
            is_shown = len(table.headings) == 1 and table.record.is_normalised and len(self.derivation.factors) > 1
            return steps if is_shown else [*steps, self._normalising(table)]
        if elimination.stuck or any(each.states for each in graph.wanted):
            return steps
        if self._is_stated and (law := self._lone_cpd()):
            return [*steps, Step("The distribution", [Prose("The model gives it:"), *law])]
        last = recognition(graph, graph.wanted, self.recognised, graph.given, self.record.normaliser)
        return [*steps, *self._collecting(elimination), *last]

    @property
    def _is_stated(self) -> bool:
        """Whether the posterior is just the family that the model gives the variable."""
        cpd, found = self.graph.wanted[0].cpd, self.recognised
        is_root = len(self.graph.wanted) == 1 and not self.graph.wanted[0].parents
        is_same = isinstance(cpd, Parametric) and isinstance(found, FamilyResult) and found.name == cpd.family.name
        return is_root and is_same

    def _prediction(self) -> list[Step]:
        """The law of total probability, where the question is about something that the data did not depend on."""
        graph, derivation = self.graph, self.derivation
        if not derivation.updates or not derivation.rest:
            return []
        right = factorisation.sum_product(graph, graph.others, derivation.factors)
        how = Prose("To predict, average over what is still unknown, with the posterior as the weights.")
        cpds = factorisation.the_cpds(graph, derivation.rest)
        return [Step("Total probability", [*cpds, how, Equation(graph.chance(graph.wanted, graph.given), right)])]

    def _normalising(self, posterior: PosteriorTable) -> Step:
        table = posterior.table("posterior" if self.graph.seen else "probability")
        if not posterior.headings:
            return Step("Normalise", [Prose("What remains, divided by its total, is the distribution."), *table])
        if posterior.record.is_normalised:
            return Step("The distribution", [*self._lone_cpd(), *table])
        verb = "Multiply the factors that remain, and divide" if len(posterior.headings) > 1 else "Divide"
        return Step("Normalise", [Prose(f"{verb} each row by the total."), *table])

    def _collecting(self, elimination: Elimination) -> list[Step]:
        """What remains of a density, as one formula."""
        graph = self.graph
        if self.derivation.updates and not self.derivation.rest and not graph.others:
            return []
        sides: list[object] = ["∝", factorisation.product(graph, elimination.left)]
        if shape := kernel_notation.shape(self.record.kernel, graph.names):
            sides += ["∝", shape]
        how = Prose("Keep only what depends on ", *graph.names.sentence(graph.wanted), ":")
        equation = Equation(graph.chance(graph.wanted, graph.given), *sides)
        return [Step("Collect the terms", [*self._lone_cpd(), how, equation])]

    def _lone_cpd(self) -> list[Part]:
        """One factor needs no factorisation, so its CPD has not been stated yet."""
        return factorisation.the_cpds(self.graph, self.graph.factors) if len(self.graph.factors) == 1 else []


def _jeffreys_rule(graph: GraphNotation, record: Replaced) -> list[Step]:
    """The steps to the old probabilities, and the ratios of the new ones to them, which the solver multiplies in."""
    rule, earlier = record.rule, PosteriorSteps(record.earlier)
    repeated = [*factorisation.cuts(earlier.graph), *factorisation.pruning(earlier.graph)]
    steps = [Step(f"{each.title}, before Jeffrey's rule", each.parts) for each in earlier.steps if each not in repeated]
    table = PosteriorTable(graph, [rule.variable], record.table, graph.formatter(rule.chances)).excerpt(
        Column("old", record.table.chance), Column("new", rule.chances.__getitem__), Column("new/old", record.ratio)
    )
    how = Prose(
        "The rule sets new probabilities for ",
        graph.names(rule.variable),
        ", and keeps all that is conditional on it. So each value is weighted by its new probability over the old ",
        "one found above. This ratio takes the place of a likelihood.",
    )
    return [*steps, Step("Jeffrey's rule", [how, *table])]
