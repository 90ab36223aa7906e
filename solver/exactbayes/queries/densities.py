"""The posterior of variables that are real or unbounded: a family where it is one, and else a density."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import RATIONAL, bit_size
from exactbayes.algebra.scalars import as_scalar, divide
from exactbayes.errors import InputError, LimitError
from exactbayes.inference.conditioned import Conditioned, require_proper
from exactbayes.inference.factors.factor import multiply
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.symbolic import Recognised, marginalise, recognise
from exactbayes.inference.symbolic.finite_mixtures import MixturePart, shares
from exactbayes.inference.symbolic.recognition import Parameter
from exactbayes.language.formula.values import value_text
from exactbayes.model.cpds import Parametric
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import UnsettledTotalError
from exactbayes.queries import covariance_matrices
from exactbayes.queries.distributions import FiniteDistribution, KernelDistribution
from exactbayes.queries.distributions.density_formula import joint_formula, needed_for_density
from exactbayes.queries.distributions.measure import entangled_unknowns
from exactbayes.queries.distributions.summands import cancels
from exactbayes.queries.number import reported_number
from exactbayes.queries.results import Component, DensityResult, FamilyResult, Nested, Result
from exactbayes.queries.tabulating import tabulation
from exactbayes.runtime import Settings

_EXPONENTS = ("a", "b", "shape", "df", "r")
_LARGEST_WRITTEN_PARAMETER = 2_000


def distribution_of(conditioned: Conditioned, variable: Variable) -> FiniteDistribution | KernelDistribution:
    symbol = variable.symbol
    assert symbol is not None
    if known := covariance_matrices.diagonal_entry(conditioned, variable):
        return KernelDistribution([known], symbol, conditioned.settings)
    textbook = conditioned.recorder.textbook
    with conditioned.naming_conflicts():
        derived = textbook.posterior(conditioned, [variable]) if textbook else None
        lowering = conditioned.lower([variable])
        if variable in lowering.fixed:
            conditioned.unrecorded().weights([])
            return FiniteDistribution([as_scalar(lowering.fixed[variable])], [1])
        kept = [] if conditioned.settings.arithmetic == "exact" else entangled_unknowns(lowering.factors)
        factors = derived or conditioned.about(lowering, [symbol, *kept])
        if cancels(factors, symbol):
            found = _unreduced(lowering, symbol, conditioned.settings)
        else:
            try:
                found = KernelDistribution(factors, symbol, conditioned.settings)
            except UnsettledTotalError:
                # A closed form may cancel unseen, as the differences of a CDF do in a heavy tail.
                if all(each == symbol for factor in lowering.factors for each in factor.variables):
                    raise
                found = _unreduced(lowering, symbol, conditioned.settings)
    conditioned.recorder.assume(found.assumptions)
    return found


def _unreduced(lowering: Lowering, symbol: Symbol, settings: Settings) -> KernelDistribution:
    """The distribution, with each integral taken afresh over all the variables."""
    shown = [each for factor in lowering.factors for each in factor.variables]
    return KernelDistribution(lowering.reduced([symbol]), symbol, settings, lowering.reduced([symbol, *shown]))


def single(
    conditioned: Conditioned, name: str, variable: Variable, found: FiniteDistribution | KernelDistribution
) -> Result:
    if isinstance(found, KernelDistribution) and (table := found.tabular):
        found = table
    if isinstance(found, FiniteDistribution):
        return tabulation(conditioned, [name], [(value_text(value),) for value in found.values], found.weights)
    recognised = found.family
    if recognised is None:
        return replace(_density(conditioned, found), mixture=_components(conditioned, name, variable, found.mixture))
    density = _density(conditioned, found) if all(map(_is_modest, recognised.parameters.items())) else None
    return family_result(conditioned, name, _in_the_prior_family(recognised, variable), density)


def _density(conditioned: Conditioned, found: KernelDistribution) -> DensityResult:
    name = found.symbol.name
    formula, *ends, assumptions = found.density()
    conditioned.recorder.assume(assumptions)
    low, high = (None if end is None else reported_number(conditioned, end) for end in ends)
    if conditioned.settings.arithmetic == "exact" and not _has_no_decimal(formula):
        raise LimitError(f"the density of `{name}` has no closed form", cure="leave out `--exact` to get a decimal")
    return DensityResult(name, formula, low, high, _has_no_decimal(formula))


def _components(
    conditioned: Conditioned, name: str, variable: Variable, parts: Sequence[MixturePart]
) -> tuple[Component, ...]:
    weights = [reported_number(conditioned, each) for each in shares([part.total for part in parts])]
    families = [family_result(conditioned, name, _in_the_prior_family(part.family, variable), None) for part in parts]
    return tuple(map(Component, weights, families))


def _is_modest(parameter: tuple[str, Parameter]) -> bool:
    """Whether a parameter leaves the density's constant short enough to write out."""
    name, value = parameter
    return not isinstance(value, RATIONAL) or (
        bit_size(value) < _LARGEST_WRITTEN_PARAMETER and (name not in _EXPONENTS or value < _LARGEST_WRITTEN_PARAMETER)
    )


def _has_no_decimal(formula: Any) -> bool:
    return not any(part.is_Float for part in formula.atoms())


def _in_the_prior_family(found: Recognised, variable: Variable) -> Recognised:
    """A conjugate update stays in its family, also where it lands on a special case with a name of its own."""
    own = variable.cpd.family.name if isinstance(variable.cpd, Parametric) else None
    match found.family, found.parameters:
        case "Exponential", {"rate": rate} if own == "Gamma":
            return Recognised("Gamma", {"shape": 1, "rate": rate})
        case "Uniform", {"low": 0, "high": 1} if own == "Beta":
            return Recognised("Beta", {"a": 1, "b": 1})
        case "Cauchy", parameters if own in ("Normal", "StudentT"):
            return Recognised("StudentT", {"df": 1, **parameters})
        case "Geometric", {"p": p, "start": 0} if own in ("Poisson", "NegativeBinomial"):
            return Recognised("NegativeBinomial", {"r": 1, "p": p})
    return found


def family_result(
    conditioned: Conditioned, name: str, found: Recognised, density: DensityResult | None
) -> FamilyResult:
    def nested(part: Parameter) -> Nested:
        return tuple(map(nested, part)) if isinstance(part, tuple) else reported_number(conditioned, part)

    return FamilyResult(name, found.family, {key: nested(part) for key, part in found.parameters.items()}, density)


def joint(conditioned: Conditioned, name: str, variables: Sequence[Variable]) -> Result:
    symbols = [variable.symbol for variable in variables if variable.symbol]
    with conditioned.naming_conflicts():
        lowering = conditioned.lower(variables)
        if len(symbols) < len(variables) or any(variable in lowering.fixed for variable in variables):
            cause = f"`{name}` mixes continuous variables with finite or known ones, which has no one table or density"
            raise InputError(cause, cure="ask for each on its own, or for one given the other after `|`")
        factors = conditioned.about(lowering, symbols)
        found = require_proper(marginalise(factors, {}, (), conditioned.settings, variables=symbols))
    conditioned.recorder.assume(found.assumptions)
    joint = multiply(factors)
    if joint.scope or not set(joint.variables) <= set(symbols):
        raise LimitError(
            f"the joint density of `{name}` has no closed form", cure="ask for moments, or for each on its own"
        )
    kernel = Kernel.of(joint.cells().item())
    recognised = recognise(kernel, symbols)
    if textbook := conditioned.recorder.textbook:
        # The last share of a Dirichlet is settled by the others.
        textbook.posterior(
            conditioned, variables[:-1] if recognised and recognised.family == "Dirichlet" else variables
        )
    if recognised:
        return family_result(conditioned, name, recognised, None)
    conditioned.recorder.assume(needed_for_density(kernel, found.cells[0]))
    density = kernel.without_markers() * divide(1, found.cells[0])
    formula = joint_formula(density, symbols, conditioned.settings.digits)
    return DensityResult(name, formula, None, None, _has_no_decimal(formula))
