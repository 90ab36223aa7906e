"""The posterior of variables that are real or unbounded: a family where it is one, and else a density."""

from collections.abc import Sequence
from typing import Any

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, divide
from exactbayes.calculus import Recognised, recognise, weigh
from exactbayes.distributions import Continuous, Tabular
from exactbayes.distributions.parts import cancels
from exactbayes.errors import InputError, LimitError
from exactbayes.formula.values import value_text
from exactbayes.inference.task import require_proper
from exactbayes.model.laws import Chance
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Inquiry
from exactbayes.queries.tabulating import tabulation
from exactbayes.rationals import RATIONAL, bit_size
from exactbayes.results.kinds import Density, Family, Result
from exactbayes.tables import multiply

_EXPONENTS = ("a", "b", "shape", "df", "r")
_MODEST = 2_000


def distribution_of(inquiry: Inquiry, variable: Variable) -> Tabular | Continuous:
    task, unknown = inquiry.task, variable.unknown
    assert unknown is not None
    with task.naming_conflicts():
        lowering = task.lower([variable])
        if variable in lowering.fixed:
            task.weights([])
            return Tabular([lowering.fixed[variable]], [1])
        tables, unreduced = task.about(lowering, [unknown]), []
        if cancels(tables, unknown):
            shown = [each for table in lowering.tables for each in table.variables]
            tables, unreduced = lowering.reduced([unknown]), lowering.reduced([unknown, *shown])
        found = Continuous(tables, unknown, task.settings, unreduced)
    task.requirements.extend(found.requirements)
    return found


def single(inquiry: Inquiry, name: str, variable: Variable) -> Result:
    found = distribution_of(inquiry, variable)
    if isinstance(found, Continuous) and (table := found.tabular()):
        found = table
    if isinstance(found, Tabular):
        return tabulation(inquiry, [name], [(value_text(value),) for value in found.values], found.weights)
    recognised = found.family()
    if recognised is None:
        return _density(inquiry, found)
    density = _density(inquiry, found) if all(map(_is_modest, recognised.parameters.items())) else None
    return _family(inquiry, name, _as_in_its_law(recognised, variable), density)


def _density(inquiry: Inquiry, found: Continuous) -> Density:
    name = found.unknown.name
    formula, low, high = found.density()
    low, high = (None if end is None else inquiry.number(end) for end in (low, high))
    if inquiry.task.settings.arithmetic == "exact" and not _has_no_decimal(formula):
        raise LimitError(f"the density of `{name}` has no closed form", cure="leave out `--exact` to get a decimal")
    return Density(name, formula, low, high, _has_no_decimal(formula))


def _is_modest(parameter: tuple[str, Scalar]) -> bool:
    """Whether a parameter leaves the density's constant short enough to write out."""
    name, value = parameter
    return not isinstance(value, RATIONAL) or (
        bit_size(value) < _MODEST and (name not in _EXPONENTS or value < _MODEST)
    )


def _has_no_decimal(formula: Any) -> bool:
    return not any(part.is_Float for part in formula.atoms())


def _as_in_its_law(found: Recognised, variable: Variable) -> Recognised:
    """A conjugate update stays in its family, also where it lands on a special case with a name of its own."""
    own = variable.law.family.name if isinstance(variable.law, Chance) else None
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


def _family(inquiry: Inquiry, name: str, found: Recognised, density: Density | None) -> Family:
    def nested(part: Any) -> Any:
        return tuple(map(nested, part)) if isinstance(part, tuple | list) else inquiry.number(part)

    return Family(name, found.family, {key: nested(part) for key, part in found.parameters.items()}, density)


def joint(inquiry: Inquiry, name: str, variables: Sequence[Variable]) -> Result:
    from exactbayes.algebra.symbolic import to_sympy

    task, unknowns = inquiry.task, [variable.unknown for variable in variables if variable.unknown]
    with task.naming_conflicts():
        lowering = task.lower(variables)
        if len(unknowns) < len(variables) or any(variable in lowering.fixed for variable in variables):
            cause = f"`{name}` mixes continuous variables with finite or known ones, which has no one table or density"
            raise InputError(cause, cure="ask for each on its own, or for one given the other after `|`")
        tables = task.about(lowering, unknowns)
        found = require_proper(weigh(tables, {}, (), task.settings, variables=unknowns))
    task.requirements.extend(found.requirements)
    joint = multiply(tables)
    if joint.scope or not set(joint.variables) <= set(unknowns):
        raise LimitError(
            f"the joint density of `{name}` has no closed form", cure="ask for moments, or for each on its own"
        )
    kernel = Kernel.of(joint.cells()[()])
    recognised = recognise(kernel, unknowns)
    if recognised:
        return _family(inquiry, name, recognised, None)
    formula = to_sympy(kernel.without_markers() * divide(1, found.cells[0]), task.settings.digits)
    return Density(name, formula, None, None, _has_no_decimal(formula))
