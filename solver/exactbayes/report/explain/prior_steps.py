"""The steps for priors that are more than a family of single numbers: Jeffreys', joint densities and matrices."""

from collections.abc import Iterable

from exactbayes.algebra.matrices import Matrix
from exactbayes.language.formula.tree import Apply
from exactbayes.model.build.jeffreys import FisherInformation, RootOfInformation
from exactbayes.model.cpds import Weighted
from exactbayes.model.joint_density import JointDensity
from exactbayes.model.variable import Variable
from exactbayes.queries.covariance_matrices import MatrixUpdated
from exactbayes.report.explain.model_notation import constant, density, expectation, is_short, written
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Letter, Math
from exactbayes.report.steps import Equation, Part, Prose, Step


def jeffreys_steps(variables: Iterable[Variable]) -> list[Step]:
    """The derivation of each Jeffreys prior among those of some variables."""
    weights = [(each, each.cpd.weight) for each in variables if isinstance(each.cpd, Weighted)]
    return [
        _jeffreys_step(n.name(variable.name), weight.operation.information)
        for variable, weight in weights
        if type(weight) is Apply and isinstance(weight.operation, RootOfInformation)
    ]


def _jeffreys_step(theta: Math, record: FisherInformation) -> Step:
    if not record.is_regular:
        why = Prose(
            f"The range of {record.draw} moves with the unknown, so there is no Fisher information. The unknown only ",
            "shifts or stretches the draw, so Jeffreys' rule takes the prior that such a change leaves as it is.",
        )
        return Step("The Jeffreys prior", [why, Equation(density(theta), "∝", constant(record.density))])
    draw, information = n.name(record.draw), n.call(Letter("I"), theta)
    curvature = n.call("ℓ″", theta)
    parts: list[Part] = [
        Prose(
            "Jeffreys' prior is the root of the Fisher information, which is the mean curvature of the log likelihood."
        ),
        Equation(n.call("ℓ", theta), n.call("ln", density(draw, given=[theta]))),
    ]
    if record.curvature is not None:
        parts.append(Equation(curvature, constant(record.curvature)))
    parts.append(Equation(information, n.negated(expectation(curvature, [theta])), constant(record.total)))
    if record.has_constant:
        parts.append(
            Prose("For a location or a scale, a change of variable shows this without finding the constant c.")
        )
    parts.append(Equation(density(theta), "∝", n.square_root(information), "∝", constant(record.density)))
    return Step("The Jeffreys prior", parts)


def joint_density_steps(joint: JointDensity) -> list[Step]:
    parts: list[Part] = [Prose(f"The prior of {joint.name} is given as one density.")]
    if is_short(joint.weight):
        names = [n.name(each.name) for each in joint.members]
        parts.append(Equation(density(*names), "∝", written(joint.weight, lambda each: n.name(each.name))))
    how = "It is multiplied by the other laws and the evidence, and what is not asked about is integrated out."
    return [Step("The joint density", [*parts, Prose(how)])]


def matrix_update_steps(record: MatrixUpdated) -> list[Step]:
    prior, deviations, scatter, df, scale = record
    how = Prose(
        "The inverse Wishart is conjugate to a Normal's covariance. Each independent deviation from the mean adds 1 ",
        "to the degrees of freedom, and its outer product with itself to the scale.",
    )
    counts = n.plus(constant(prior.df), constant(deviations))
    parts: list[Part] = [
        how,
        Equation(n.worded("df"), counts, constant(df)),
        Equation(n.worded("scale"), n.plus(_matrix(prior.scale), _matrix(scatter)), _matrix(scale)),
    ]
    return [Step("The conjugate update", parts)]


def _matrix(rows: Matrix) -> Math:
    return n.matrix(map(constant, row) for row in rows)
