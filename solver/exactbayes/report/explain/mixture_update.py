"""The steps of a mixture of conjugate priors: each component is updated alone, and then the weights are."""

from exactbayes.algebra.scalars import total
from exactbayes.algebra.simplify import simplify
from exactbayes.inference.derivation.bayes_updates import DensityUpdate
from exactbayes.inference.symbolic.finite_mixtures import MixturePart
from exactbayes.queries.densities import family_result
from exactbayes.queries.results import FamilyResult
from exactbayes.report.explain import kernel_notation
from exactbayes.report.explain.abridging import (
    MOST_WORKED_EXAMPLES,
)
from exactbayes.report.explain.conjugate_update import family_formula, likelihood_step, mixture_membership
from exactbayes.report.explain.factorisation import summed_over, the_cpds
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.notation import builders as n
from exactbayes.report.steps import Equation, Part, Prose, Step, Table


def component_steps(graph: GraphNotation, update: DensityUpdate) -> list[Step]:
    weights = [each.weight for each in update.components]
    laws = [family_formula(_law(graph, each.before)) for each in update.components]
    formatter = graph.formatter(weights)
    rows = [[str(k), *cells] for k, cells in enumerate(zip(laws, formatter.column(weights), strict=True), 1)]
    prior = [
        *the_cpds(graph, [each for each in update.factors if not each.is_data]),
        Prose(f"The prior is a mixture of {len(rows)} components:"),
        Table(["component", "law", "weight"], rows, keys=1),
        *formatter.remark(),
    ]
    return [
        Step("The prior", prior),
        likelihood_step(graph, update.variables, update.factors, update.likelihood),
        _each_component(graph, update),
        _new_weights(graph, update),
    ]


def _law(graph: GraphNotation, part: MixturePart) -> FamilyResult:
    return family_result(graph.conditioned, "", part.family, None)


def _each_component(graph: GraphNotation, update: DensityUpdate) -> Step:
    parts: list[Part] = [Prose("Multiply each component by the likelihood, as if it were the whole prior.")]
    seen = kernel_notation.shape(update.likelihood.kernel, graph.names)
    for number, (before, after, *_) in enumerate(update.components[:MOST_WORKED_EXAMPLES], 1):
        old, new = (kernel_notation.shape(each.kernel, graph.names) for each in (before, after))
        if old and seen and new:
            label = graph.chance(update.variables, [*graph.seen, n.maths(f"component {number}")])
            parts.append(Equation(label, "∝", n.crossed(old, seen), "∝", new))
    rows = [
        [str(number), *(family_formula(_law(graph, part)) for part in (each.before, each.after))]
        for number, each in enumerate(update.components, 1)
    ]
    parts += [
        Prose("Each product has the shape of a family:"),
        Table(["component", "prior", "posterior"], rows, keys=1),
    ]
    return Step("Update each component", parts)


def _new_weights(graph: GraphNotation, update: DensityUpdate) -> Step:
    _, _, weights, fits, new = zip(*update.components, strict=True)
    variables, formatter = update.variables, graph.formatter(weights)
    subject, component = graph.names.listed(variables), graph.names.word("component")
    products = [simplify(weight * fit) for weight, fit in zip(weights, fits, strict=True)]
    *shown_products, whole = formatter.column([*products, simplify(total(products))])
    columns = [formatter.column(weights), formatter.column(fits), shown_products, formatter.column(new)]
    rows = [[str(number), *cells] for number, cells in enumerate(zip(*columns, strict=True), 1)]
    joint = n.times(graph.chance(variables, [component]), graph.likelihood([subject], update.factors))
    is_to_scale = all(graph.record.is_to_scale(each) for each in update.factors if each.is_data)
    laws = [_law(graph, each.after) for each in update.components]
    parts: list[Part] = [
        Prose("The components are hypotheses too. The marginal likelihood of each says how well it foresaw the data:"),
        Equation(graph.likelihood([component], update.factors), summed_over(graph, variables, joint)),
        Prose(
            "" if is_to_scale and not graph.record.apart else "Here it is given up to a factor that they all share. ",
            "Multiply each weight by it, and divide by the total.",
        ),
        Table(
            ["component", "weight", "marginal likelihood", "product", "new weight"], rows, ["total", 1, "", whole, 1], 1
        ),
        *formatter.remark(),
        mixture_membership(subject, graph.seen, list(map(graph.number, new)), laws),
    ]
    return Step("Update the weights", parts)
