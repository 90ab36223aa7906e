"""Bayes' theorem for densities: prior times likelihood, with the terms collected and the family recognised."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactbayes.algebra.kernel import Kernel
from exactbayes.errors import ExactBayesError
from exactbayes.formula.tree import ref
from exactbayes.inference.draws import one_draw
from exactbayes.model.evidence import Draws, Summary
from exactbayes.model.variable import Variable
from exactbayes.queries.posteriors import posterior
from exactbayes.queries.query import Inquiry, Subject
from exactbayes.results import notation as n
from exactbayes.results.kinds import Density, Family, Nested, Result
from exactbayes.results.maths import Binding, Math, binding_of
from exactbayes.results.number import Number
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.working import gaussian, kernels
from exactbayes.working.expressions import few
from exactbayes.working.facts import stated
from exactbayes.working.pen import elided, length
from exactbayes.working.scene import Factor, Scene
from exactbayes.working.setting_out import product, the_data, the_laws, why_a_product

_DISTINCT_DRAWS = 4
_LONGEST_PRODUCT = 100
_LONGEST_JOINT = 70
_LONGEST_DENSITY = 200
_MATCHING = {"Dirichlet": ", in which each share is raised to one less than its alpha:"}


@dataclass(frozen=True)
class Belief:
    """The steps from the prior of some variables to their posterior: `kernel`, which is `law` where that is known."""

    variables: Sequence[Variable]
    steps: Sequence[Step]
    kernel: Kernel
    law: Result | None = None
    bell: gaussian.Bell | None = None


def update_density(scene: Scene, variables: Sequence[Variable], factors: Sequence[Factor]) -> Belief | None:
    """None where the prior or the likelihood is not one formula in just these variables."""
    laws, data = [each for each in factors if not each.is_data], [each for each in factors if each.is_data]
    prior, likelihood = (kernels.multiplied([t for each in part for t in each.folded]) for part in (laws, data))
    if prior is None or likelihood is None:
        return None
    kernel = prior * likelihood
    if not set(kernel.variables) <= {each.unknown for each in variables}:
        return None
    names = scene.names
    subjects = few(list(map(names, variables)))
    normal = gaussian.update(scene, variables, prior, likelihood, data)
    before, seen = _shape(scene, variables, prior, []), _shape(scene, variables, likelihood, data)
    labels = scene.chance(variables, scene.before(factors)), scene.likelihood([subjects], factors)
    steps = [
        Step(
            "The prior",
            list(dict.fromkeys([*the_laws(scene, laws), _up_to_a_constant(scene, labels[0], before, laws)])),
        ),
        likelihood_step(scene, variables, factors, likelihood),
    ]
    sides = ["∝", n.times(*labels)]
    is_short = before and seen and length(before) + length(seen) <= _LONGEST_PRODUCT and len(variables) == 1
    if is_short and before and seen and min(binding_of(before), binding_of(seen)) > Binding.LIST:
        sides += ["∝", n.crossed(before, seen)]
    if not normal and (after := kernels.shape(kernel, names)):
        sides += ["=" if len(sides) > 2 else "∝", after]
    how = Prose("By Bayes' theorem, the posterior is proportional to the prior times the likelihood.")
    steps.append(Step("Prior times likelihood", [how, Equation(scene.chance(variables, scene.seen), *sides)]))
    law = law_of(scene.inquiry, variables) if normal or (len(variables) == 1 and kernels.is_short(kernel)) else None
    if not normal:
        return Belief(variables, [*steps, *recognition(scene, variables, law, scene.seen)], kernel, law)
    ending = [_membership(subjects, scene.seen, law)] if isinstance(law, Family) and len(variables) == 1 else []
    square, bell = normal
    return Belief(variables, [*steps, Step(square.title, [*square.parts, *ending])], kernel, law, bell)


def _shape(scene: Scene, variables: Sequence[Variable], kernel: Kernel, data: Sequence[Factor]) -> Math | None:
    plain = kernels.shape(kernel, scene.names)
    is_readable = plain and (len(variables) < 3 or length(plain) <= _LONGEST_JOINT)
    return gaussian.as_squares(scene, variables, kernel, data) or (plain if is_readable else None)


def likelihood_step(scene: Scene, variables: Sequence[Variable], factors: Sequence[Factor], kernel: Kernel) -> Step:
    data = [each for each in factors if each.is_data]
    label, shape = (
        scene.likelihood([few(list(map(scene.names, variables)))], factors),
        _shape(scene, variables, kernel, data),
    )
    parts = [*the_data(scene), *the_laws(scene, data), *why_a_product(scene, variables, data)]
    source = data[0].source
    if len(data) == 1 and isinstance(source, Draws) and not isinstance(source.seen, Summary):
        tally = source.seen if len(source.seen) <= _DISTINCT_DRAWS else ()
        singles = [kernels.multiplied([one_draw(source, values, scene.fixed)]) for values, _ in tally]
        terms = [each and kernels.written(each, scene.names) for each in singles]
        if terms and all(term and binding_of(term) > Binding.LIST and length(term) < 25 for term in terms):
            powers = [
                term if count == 1 else n.power(term, count) for term, (_, count) in zip(terms, tally, strict=True)
            ]
            return Step(
                "The likelihood",
                [
                    *parts,
                    Equation(label, "∝" if scene.apart else "=", n.times(*powers), *(["∝", shape] if shape else [])),
                ],
            )
    return Step("The likelihood", [*parts, _up_to_a_constant(scene, label, shape, data)])


def law_of(inquiry: Inquiry, variables: Sequence[Variable]) -> Result | None:
    """The solver's posterior of some variables, where it has a formula."""
    try:
        return posterior(inquiry, [Subject(each.name, ref(each)) for each in variables])
    except ExactBayesError:
        return None


def recognition(scene: Scene, variables: Sequence[Variable], law: Result | None, given: Sequence[Math]) -> list[Step]:
    """The step from a density up to a constant to its family, or else to the constant."""
    subjects = few(list(map(scene.names, variables)))
    if isinstance(law, Family):
        general = stated(law.name, "kernel", {"x": subjects})
        shape = [", ", general, ". Matching the terms gives"] if general else [_MATCHING.get(law.name, ":")]
        how = Prose(f"This is the shape of the {law.name} family", *shape)
        return [
            Step(
                "Recognise the family",
                [how, _membership(n.name(law.variable) if law.density is None else subjects, given, law)],
            )
        ]
    if isinstance(law, Density):
        total = "a sum" if all(not each.is_real for each in variables) else "an integral"
        found = "has a closed form" if law.is_exact else "has no closed form and was worked out numerically"
        parts: list[Part] = [Prose(f"This is no standard family. Divide it by its total, {total} that {found}.")]
        if length(right := n.maths(law.formula)) <= _LONGEST_DENSITY:
            parts.append(Equation(scene.chance(variables, given), "=" if law.is_exact else "≈", right))
        return [Step("Normalise", parts)]
    return []


def family_formula(law: Family) -> Math:
    def written(part: Nested) -> Math:
        if isinstance(part, Number):
            return n.maths(part)
        return n.bracketed(n.listed(written(item) if item else n.ELLIPSIS for item in elided(part, 8)), "[]")

    return n.call(law.name, *(n.related(key, "=", written(part)) for key, part in law.parameters.items()))


def _membership(subjects: Math, given: Sequence[Math], law: Family) -> Equation:
    return Equation(n.conditioned(subjects, given), "∼", family_formula(law))


def _up_to_a_constant(scene: Scene, label: Math, shape: Math | None, factors: Sequence[Factor]) -> Part:
    """A formula, or where that would be too long to read, the factors that it is the product of."""
    if shape or len(factors) > 1:
        return Equation(label, "∝", shape or product(scene, factors))
    return Prose("The formula of ", label, " is too long to show.")
