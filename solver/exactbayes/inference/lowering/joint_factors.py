"""The factors of a joint density."""

from collections.abc import Collection

from exactbayes.errors import InputError
from exactbayes.inference import symbolic
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.grid_factors import Fixed, factor_on, weight_cells
from exactbayes.inference.lowering.normalisation import inverse_integrals
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import apply
from exactbayes.model.cpds import Coupled
from exactbayes.model.joint_density import JointDensity
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, once_per_variable


def joint_factors(
    joint: JointDensity, relevant: Collection[Variable], fixed: Fixed, cut: Collection[Variable]
) -> list[Factor]:
    """The normalised density, with the members that are not `relevant` integrated out as far as closed forms allow."""
    if any(member in cut for member in joint.members):
        cause = f"a joint density does not say which of `{joint.name}` causes which, so `do` cannot set just some"
        raise InputError(cause, cure="give each its own law, given its causes")
    factors = [joint_weights(joint, fixed)]
    if absent := [each.symbol for each in joint.members if each.symbol and each not in relevant]:
        factors = symbolic.eliminate(factors, [each.symbol for each in relevant if each.symbol], variables=absent)
    return [*factors, _inverse_total(joint.members[0])]


def joint_weights(joint: JointDensity, fixed: Fixed) -> Factor:
    """The density as it was written, and 0 outside its range."""
    grid = StateGrid(joint.members, fixed)
    return factor_on(grid, weight_cells(apply(op.MULTIPLY, joint.support, joint.weight), grid))


@once_per_variable
def _inverse_total(member: Variable) -> Factor:
    assert isinstance(member.cpd, Coupled)
    joint: JointDensity = member.cpd.system
    symbols = [each.symbol for each in joint.members if each.symbol]
    inverse = inverse_integrals(joint_weights(joint, {}), [], symbols, joint.name)
    if not inverse.cells().item():
        raise InputError(f"the density of `{joint.name}` is 0 all over its range", member.span)
    return inverse
