"""The steps of a conjugate update: prior times likelihood, with the terms collected and the family recognised."""

from collections.abc import Mapping, Sequence

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import as_scalar
from exactbayes.inference.derivation.bayes_updates import DensityUpdate, KernelLikelihood, MixtureUpdate
from exactbayes.inference.derivation.density_shapes import Normaliser
from exactbayes.inference.derivation.factor_graph import FactorGroup
from exactbayes.inference.derivation.linear_models import Design
from exactbayes.inference.symbolic.finite_mixtures import MixturePart
from exactbayes.model.variable import Variable
from exactbayes.queries.number import Number
from exactbayes.queries.results import DensityResult, FamilyResult, Nested, Result
from exactbayes.report.explain import kernel_notation, normal_update
from exactbayes.report.explain.abridging import (
    LONGEST_FACTOR,
    LONGEST_SIDE,
    MOST_LINES,
    MOST_WORKED_EXAMPLES,
    some_terms,
)
from exactbayes.report.explain.factorisation import product, summed_over, the_cpds, the_data, why_a_product
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.model_notation import stated
from exactbayes.report.explain.number_format import NumberFormat, length
from exactbayes.report.explain.state_tables import Column, tabulated, weight_columns
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Binding, Math, binding_of
from exactbayes.report.steps import Equation, Part, Prose, Step, with_support

_LONGEST_PRODUCT = 100
_LONGEST_DENSITY = 200
_MATCHING = {"Dirichlet": ", in which each share is raised to one less than its alpha:"}


def density_steps(
    graph: GraphNotation, update: DensityUpdate, distribution: Result | None, normaliser: Normaliser | None
) -> list[Step]:
    """`distribution` is the posterior that was recognised, if any."""
    variables, factors, likelihood, square = update.variables, update.factors, update.likelihood, update.square
    cpds, subjects = [each for each in factors if not each.is_data], graph.names.listed(variables)
    before, seen = (
        _shape(graph, variables, update.prior),
        _shape(graph, variables, likelihood.kernel, likelihood.design),
    )
    labels = graph.chance(variables, graph.before(factors)), graph.likelihood([subjects], factors)
    stated_prior = the_cpds(graph, cpds)
    # A prior that is stated by its weights is already in this form.
    if not any(isinstance(each, Equation) and each.first == labels[0] for each in stated_prior):
        stated_prior.append(_up_to_a_constant(graph, labels[0], before, cpds))
    steps = [
        Step("The prior", list(dict.fromkeys(stated_prior))),
        likelihood_step(graph, variables, factors, likelihood),
    ]
    sides = ["∝", n.times(*labels)]
    is_flat = before == n.maths(1)
    if len(variables) == 1 and before and seen and not is_flat and _can_be_multiplied([before, seen], _LONGEST_PRODUCT):
        sides += ["∝", n.crossed(before, seen)]
    in_matrices = normal_update.scaled_square_step(graph, update)
    if not square and not in_matrices and (after := kernel_notation.shape(update.kernel, graph.names)):
        sides += ["∝", after]
    how = Prose("By Bayes' theorem, the posterior is proportional to the prior times the likelihood.")
    steps.append(Step("Prior times likelihood", [how, Equation(graph.chance(variables, graph.seen), *sides)]))
    if square is None:
        steps += [in_matrices] if in_matrices else []
        return [*steps, *recognition(graph, variables, distribution, graph.seen, normaliser)]
    last = normal_update.square_step(graph, variables, square, likelihood.design)
    if isinstance(distribution, FamilyResult) and len(variables) == 1:
        last = Step(last.title, [*last.parts, _membership(subjects, graph.seen, distribution)])
    return [*steps, last]


def _shape(
    graph: GraphNotation, variables: Sequence[Variable], kernel: Kernel, design: Design | None = None
) -> Math | None:
    if design and not design.has_unknown_noise and (squares := normal_update.as_residuals(graph, design)):
        return squares
    plain = kernel_notation.shape(kernel, graph.names)
    is_readable = plain and (len(variables) < 3 or length(plain) <= LONGEST_SIDE)
    return plain if is_readable else None


def _can_be_multiplied(formulas: Sequence[Math], longest: int) -> bool:
    """Whether some formulas are short, and have no words such as "for x > 0" after them."""
    return sum(map(length, formulas)) <= longest and min(map(binding_of, formulas)) > Binding.LIST


def likelihood_step(
    graph: GraphNotation, variables: Sequence[Variable], factors: Sequence[FactorGroup], likelihood: KernelLikelihood
) -> Step:
    data = [each for each in factors if each.is_data]
    label = graph.likelihood([graph.names.listed(variables)], factors)
    design, parts = (
        likelihood.design,
        [*the_data(graph), *the_cpds(graph, data), *why_a_product(graph, variables, data)],
    )
    if design and design.has_unknown_noise:
        return Step("The likelihood", [*parts, *normal_update.regression_likelihood(graph, label, design)])
    shape = _shape(graph, variables, likelihood.kernel, design)
    if likelihood.sample:
        parts += normal_update.sample_summary(graph, likelihood.sample)
    elif draws := _draw_by_draw(graph, likelihood):
        relation = "∝" if graph.record.apart else "="
        return Step("The likelihood", [*parts, Equation(label, relation, draws, *(["∝", shape] if shape else []))])
    return Step("The likelihood", [*parts, _up_to_a_constant(graph, label, shape, data)])


def _draw_by_draw(graph: GraphNotation, likelihood: KernelLikelihood) -> Math | None:
    """The product with a power for each distinct draw, if they are all short."""
    powers = []
    for kernel, count in likelihood.draws:
        term = kernel_notation.written(kernel, graph.names)
        if term is None or not _can_be_multiplied([term], LONGEST_FACTOR):
            return None
        powers.append(n.repeated(term, count))
    return n.times(*powers) if powers else None


def recognition(
    graph: GraphNotation,
    variables: Sequence[Variable],
    distribution: Result | None,
    given: Sequence[Math],
    normaliser: Normaliser | None = None,
) -> list[Step]:
    """The step from a density up to a constant to its family, or else to the constant."""
    subjects = graph.names.listed(variables)
    if isinstance(distribution, FamilyResult):
        general = stated(distribution.name, "kernel", {"x": subjects}, graph.names.unused)
        shape = [", ", general, ". Matching the terms gives"] if general else [_MATCHING.get(distribution.name, ":")]
        how = Prose(f"This is the shape of the {distribution.name} family", *shape)
        member = n.name(distribution.variable) if distribution.density is None else subjects
        return [Step("Recognise the family", [how, _membership(member, given, distribution)])]
    if isinstance(distribution, DensityResult) and distribution.mixture:
        how = Prose("Each term has the shape of a named family. Its weight is its own total, over that of them all.")
        weights = [each.weight for each in distribution.mixture]
        laws = [_family_formula(law.name, law.parameters) for _, law in distribution.mixture]
        return [Step("Recognise the mixture", [how, _mixture_membership(subjects, given, weights, laws)])]
    if isinstance(distribution, DensityResult):
        total = "a sum" if all(not each.is_real for each in variables) else "an integral"
        found = "has a closed form" if distribution.is_exact else "was worked out numerically"
        parts: list[Part] = [
            Prose(f"This is not recognised as a standard family. Divide it by its total, {total} that {found}.")
        ]
        if normaliser:
            parts += _total(graph, variables[0], distribution, normaliser)
        if length(right := with_support(distribution)) <= _LONGEST_DENSITY:
            parts.append(Equation(graph.chance(variables, given), "=" if distribution.is_exact else "≈", right))
        return [Step("Normalise", parts)]
    return []


def _total(graph: GraphNotation, variable: Variable, density: DensityResult, normaliser: Normaliser) -> list[Part]:
    """The integral or sum of a shape, with its value."""
    assert variable.symbol
    # The limits say what the variable's own bounds do.
    own = [each for each in normaliser.shape.shared_bounds if each[0].atom == variable.symbol]
    body = kernel_notation.written(normaliser.shape.without(bounds=own), graph.names)
    if body is None or binding_of(body) == Binding.LIST:
        return []
    whole = n.over_range(body, graph.names(variable), density.low, density.high, is_real=variable.is_real)
    return [Equation(whole, graph.number(normaliser.total))]


def _mixture_membership(
    subjects: Math, given: Sequence[Math], weights: Sequence[Number], laws: Sequence[Math]
) -> Equation:
    """Weights that are long are rounded."""
    formatter = NumberFormat(weights[0].digits)
    right = n.call("Mixture", formatter.column([each.scalar for each in weights]), list(laws))
    return Equation(n.conditioned(subjects, given), "∼", right, remark="rounded" if formatter.has_rounded else "")


def _family_formula(name: str, parameters: Mapping[str, Nested]) -> Math:
    def written(part: Nested) -> Math:
        if isinstance(part, Number):
            return n.maths(part)
        return n.bracketed(n.listed(some_terms(part, written, MOST_LINES)), "[]")

    return n.call(name, *(n.related(key, "=", written(part)) for key, part in parameters.items()))


def _membership(subjects: Math, given: Sequence[Math], distribution: FamilyResult) -> Equation:
    return Equation(n.conditioned(subjects, given), "∼", _family_formula(distribution.name, distribution.parameters))


def _up_to_a_constant(graph: GraphNotation, label: Math, shape: Math | None, factors: Sequence[FactorGroup]) -> Part:
    """A formula, or where that would be too long to read, the factors that it is the product of."""
    if shape or len(factors) > 1:
        return Equation(label, "∝", shape or product(graph, factors))
    return Prose("The formula of ", label, " is too long to show.")


def component_steps(graph: GraphNotation, update: DensityUpdate, mixture: MixtureUpdate) -> list[Step]:
    """Of a mixture of conjugate priors, each component is updated alone, and then the weights are."""
    weights = mixture.table.columns[0]
    columns = [_laws(graph, "law", mixture.before), Column("weight", weights.__getitem__)]
    prior = [
        *the_cpds(graph, [each for each in update.factors if not each.is_data]),
        Prose(f"The prior is a mixture of {len(weights)} components:"),
        *_by_component(graph, mixture, columns),
    ]
    return [
        Step("The prior", prior),
        likelihood_step(graph, update.variables, update.factors, update.likelihood),
        _each_component(graph, update, mixture),
        _new_weights(graph, update, mixture),
    ]


def _by_component(graph: GraphNotation, mixture: MixtureUpdate, columns: Sequence[Column]) -> list[Part]:
    key = Column("component", lambda row: str(row + 1))
    return tabulated(range(len(mixture.before)), [key], columns, graph.formatter(mixture.table.columns[0]))


def _laws(graph: GraphNotation, heading: str, parts: Sequence[MixturePart]) -> Column:
    def law(row: int) -> Math:
        found = parts[row].family
        return _family_formula(found.family, {key: graph.number(as_scalar(x)) for key, x in found.parameters.items()})

    return Column(heading, law)


def _each_component(graph: GraphNotation, update: DensityUpdate, mixture: MixtureUpdate) -> Step:
    parts: list[Part] = [Prose("Multiply each component by the likelihood, as if it were the whole prior.")]
    seen = kernel_notation.shape(update.likelihood.kernel, graph.names)
    for number, pair in enumerate(zip(mixture.before[:MOST_WORKED_EXAMPLES], mixture.after, strict=False), 1):
        old, new = (kernel_notation.shape(each.kernel, graph.names) for each in pair)
        if old and seen and new:
            label = graph.chance(update.variables, [*graph.seen, n.maths(f"component {number}")])
            parts.append(Equation(label, "∝", n.crossed(old, seen), "∝", new))
    columns = [_laws(graph, "prior", mixture.before), _laws(graph, "posterior", mixture.after)]
    parts += [Prose("Each product has the shape of a family:"), *_by_component(graph, mixture, columns)]
    return Step("Update each component", parts)


def _new_weights(graph: GraphNotation, update: DensityUpdate, mixture: MixtureUpdate) -> Step:
    variables, table, rows = update.variables, mixture.table, range(len(mixture.after))
    subject, component = graph.names.listed(variables), graph.names.word("component")
    joint = n.times(graph.chance(variables, [component]), graph.likelihood([subject], update.factors))
    is_to_scale = all(graph.record.is_to_scale(each) for each in update.factors if each.is_data)
    laws = list(map(_laws(graph, "", mixture.after).cell, rows))
    parts: list[Part] = [
        Prose("The components are hypotheses too. The marginal likelihood of each says how well it foresaw the data:"),
        Equation(graph.likelihood([component], update.factors), summed_over(graph, variables, joint)),
        Prose(
            "" if is_to_scale and not graph.record.apart else "Here it is given up to a factor that they all share. ",
            "Multiply each weight by it, and divide by the total.",
        ),
        *_by_component(graph, mixture, weight_columns(table, ["weight", "marginal likelihood"], "new weight")),
        _mixture_membership(subject, graph.seen, [graph.number(table.chance(row)) for row in rows], laws),
    ]
    return Step("Update the weights", parts)
