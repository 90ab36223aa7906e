"""Whole distributions, and the quantiles, intervals and entropy that are read from them."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from flint import arb, fmpq

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, divide, shares, total
from exactbayes.algebra.signs import sign
from exactbayes.calculus import Recognised, recognise, weigh
from exactbayes.distributions import Continuous, Distribution, Tabular
from exactbayes.errors import InputError, LimitError, NoAnswerError
from exactbayes.formula.tree import evaluate
from exactbayes.formula.values import Undefined, value_text
from exactbayes.inference.task import require_proper
from exactbayes.model.grid import require_cells
from exactbayes.model.laws import Chance
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Inquiry, Subject, flattened
from exactbayes.rationals import RATIONAL, bit_size
from exactbayes.results.kinds import Density, Family, Interval, Result, Tabulation
from exactbayes.tables import multiply

_BITS_PER_DIGIT = 3.3
_EXPONENTS = ("a", "b", "shape", "df", "r")
_MODEST = 2_000


def posterior(inquiry: Inquiry, subjects: Sequence[Subject]) -> Result:
    parts = flattened(subjects)
    variables, name = list(map(inquiry.variable, parts)), ", ".join([subject.name for subject in subjects])
    if len(set(variables)) < len(variables):
        raise InputError(f"a variable stands twice in `{name}`")
    if all(variable.states for variable in variables):
        require_cells(variables, limits.ANSWER_ROWS)
        rows, weights = _defined(
            list(product(*[each.finite.labels for each in variables])), variables, inquiry.task.weights(variables)
        )
        return tabulation(inquiry, [part.name for part in parts], rows, weights)
    if len(variables) > 1:
        return _joint_density(inquiry, name, variables)
    found = _distribution_of(inquiry, variables[0])
    table = found if isinstance(found, Tabular) else found.tabular()
    if table is not None:
        return tabulation(inquiry, [name], [(value_text(value),) for value in table.values], table.weights)
    assert isinstance(found, Continuous)
    recognised = found.family()
    if recognised is None:
        return _density(inquiry, found)
    density = _density(inquiry, found) if all(map(_is_modest, recognised.parameters.items())) else None
    return _family(inquiry, name, _as_in_its_law(recognised, variables[0]), density)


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


def tabulation(
    inquiry: Inquiry, columns: Sequence[str], rows: Sequence[tuple[str, ...]], weights: Sequence[Scalar]
) -> Tabulation:
    """Weights as probabilities. A table whose fractions would be too long to be of use is given in decimals."""
    too_long = False
    if inquiry.task.settings.arithmetic != "numeric" and isinstance(whole := total(weights), RATIONAL):
        too_long = 2 * bit_size(whole) * len(rows) > limits.EXACT_TABLE_BYTES * _BITS_PER_DIGIT
    if too_long:
        weights = [weight and Approximate(lambda _, ball: ball, weight, known=arb(weight)) for weight in weights]
        inquiry.notes.append("The fractions of this table are too long to give. Ask for one row to get its fraction.")
    numbers = inquiry.numbers(shares(weights), decimal_only=too_long)
    return Tabulation(tuple(columns), dict(zip(rows, numbers, strict=True)))


def _defined(
    rows: Sequence[Any], variables: Sequence[Variable], weights: Sequence[Scalar]
) -> tuple[Sequence[Any], Sequence[Scalar]]:
    """The rows and weights without those in which a formula has no value, none of which may be possible."""
    if not any(type(variable.finite.values[-1]) is Undefined for variable in variables):
        return rows, weights
    kept = []
    for row, values, weight in zip(rows, product(*(each.finite.values for each in variables)), weights, strict=True):
        undefined = next((value for value in values if type(value) is Undefined), None)
        if undefined is None:
            kept.append((row, weight))
        elif weight != 0:
            raise NoAnswerError(f"this has no value on a branch that can happen: {undefined.reason}")
    return [row for row, _ in kept], [weight for _, weight in kept]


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


def _joint_density(inquiry: Inquiry, name: str, variables: Sequence[Variable]) -> Result:
    from exactbayes.algebra.symbolic import to_sympy

    task, unknowns = inquiry.task, [variable.unknown for variable in variables if variable.unknown]
    with task.naming_conflicts():
        lowering = task.lower(variables)
        if len(unknowns) < len(variables) or any(variable in lowering.fixed for variable in variables):
            cause = f"`{name}` mixes continuous variables with finite or known ones, which has no one table or density"
            raise InputError(cause, cure="ask for each on its own, or for one given the other after `|`")
        tables = task.about(lowering, unknowns)
        found = require_proper(weigh(tables, {}, (), task.settings, variables=unknowns), None)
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


def _distribution_of(inquiry: Inquiry, variable: Variable) -> Tabular | Continuous:
    task = inquiry.task
    if variable.unknown is None:
        return Tabular(*_defined(variable.finite.values, [variable], task.weights([variable])))
    with task.naming_conflicts():
        lowering = task.lower([variable])
        if variable in lowering.fixed:
            task.weights([])
            return Tabular([lowering.fixed[variable]], [1])
        found = Continuous(task.about(lowering, [variable.unknown]), variable.unknown, task.settings)
    task.requirements.extend(found.requirements)
    return found


def distribution(inquiry: Inquiry, subject: Subject) -> Distribution:
    return _distribution_of(inquiry, inquiry.variable(subject))


def _level(level: Subject) -> Scalar:
    value = evaluate(level.expr, {})
    if sign(value) == -1 or sign(value - 1) == 1:
        cure = f"write `{level.name}%`" if isinstance(value, RATIONAL) and 1 < value <= 100 else None
        raise InputError(f"`{level.name}` must be a probability, between 0 and 1", level.span, cure)
    return value


def quantile(inquiry: Inquiry, subject: Subject, level: Subject) -> Scalar:
    return distribution(inquiry, subject).quantile(_level(level))


def median(inquiry: Inquiry, subject: Subject) -> Scalar:
    return distribution(inquiry, subject).quantile(fmpq(1, 2))


def interval(inquiry: Inquiry, subject: Subject, mass: Subject) -> Interval:
    return Interval(*map(inquiry.number, distribution(inquiry, subject).interval(_level(mass))))


def hdi(inquiry: Inquiry, subject: Subject, mass: Subject) -> Interval:
    return Interval(*map(inquiry.number, distribution(inquiry, subject).hdi(_level(mass))))


def entropy(inquiry: Inquiry, subjects: Sequence[Subject]) -> Scalar:
    variables = list(dict.fromkeys(inquiry.variable(part) for part in flattened(subjects)))
    if all(variable.states for variable in variables):
        weights = inquiry.task.weights(variables)
        return Tabular(range(len(weights)), weights).entropy()
    if len(variables) > 1:
        raise InputError("the joint entropy is given for finite variables only")
    return _distribution_of(inquiry, variables[0]).entropy()
