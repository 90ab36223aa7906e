"""Linear Gaussian networks, and their factors in canonical form (Koller and Friedman, sections 7.2 and 14.2)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq, fmpq_mat

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import as_rational
from exactbayes.language.formula.linear_forms import linear_form_at
from exactbayes.language.formula.tree import Expr, evaluate, ref, subtract, targets
from exactbayes.language.formula.values import Value
from exactbayes.model.cpds import Deterministic, Parametric
from exactbayes.model.variable import Variable

LinearForm: TypeAlias = dict[Variable | None, fmpq]
"""The nonzero coefficient of each unknown, with the constant term under None."""

Entry: TypeAlias = fmpq | arb
"""A number of a factor: a fraction or a ball."""

Gram: TypeAlias = dict[Variable | None, LinearForm]
"""A symmetric matrix by rows. That of some residuals is the sum of their outer products, each over its variance."""


class NotLinearGaussianError(Exception):
    """A model is not linear Gaussian with rational coefficients, or its exact observations repeat one another."""


class Residual(NamedTuple):
    """A CPD as the statement that a linear form is Normal around 0. With no variance, the form is exactly 0."""

    form: LinearForm
    variance: fmpq


def residual_of(variable: Variable, known: Mapping[Variable, Value]) -> Residual:
    """The mean of a variable given its parents, less the variable."""
    cpd = variable.cpd
    if variable.faults or not variable.is_real:
        raise NotLinearGaussianError
    if type(cpd) is Parametric and cpd.family.name == "Normal":
        # The spread may be spelled as an sd, a variance or a precision.
        moments = cpd.family.mean_and_variance(cpd.arguments)
        assert moments
        mean, variance = moments[0], _constant(moments[1], known)
        if _constant(cpd.arguments[1], known) <= 0:
            raise NotLinearGaussianError
    elif type(cpd) is Deterministic:
        mean, variance = cpd.value, fmpq(0)
    else:
        raise NotLinearGaussianError
    form = linear_form_at(subtract(mean, ref(variable)), known)
    if form is None or not all(isinstance(value, RATIONAL) for value in form.values()):
        raise NotLinearGaussianError
    return Residual({key: fmpq(as_rational(value)) for key, value in form.items() if value}, variance)


def pooled(residuals: Sequence[Residual], most_unknowns: int) -> tuple[list[Residual], Gram]:
    """The residuals that are left, and the matrix X'X of those that share a variance and outnumber their unknowns."""
    alike: dict[fmpq, list[LinearForm]] = {}
    for form, variance in residuals:
        alike.setdefault(variance, []).append(form)
    left: list[Residual] = []
    gram: Gram = {}
    for variance, forms in alike.items():
        keys = list({key: None for form in forms for key in form})
        if not variance or not len(keys) < len(forms) or len(keys) > most_unknowns + 1:
            left += [Residual(form, variance) for form in forms]
            continue
        design = fmpq_mat(len(forms), len(keys), [form.get(key, 0) for form in forms for key in keys])
        for key, row in zip(keys, (design.transpose() * design).tolist(), strict=True):
            gram[key] = _added(gram.get(key, {}), dict(zip(keys, row, strict=True)), 1 / variance)
    return left, gram


def _constant(formula: Expr, known: Mapping[Variable, Value]) -> fmpq:
    if all(each in known for each in targets(formula)) and isinstance(value := evaluate(formula, known), RATIONAL):
        return fmpq(value + 0)
    raise NotLinearGaussianError


def _is_constant(form: LinearForm) -> bool:
    return not any(form)


def _added(form: LinearForm, other: LinearForm, multiple: fmpq) -> LinearForm:
    """A form plus a multiple of another."""
    both = form | {key: form.get(key, 0) + multiple * value for key, value in other.items()}
    return {key: value for key, value in both.items() if value}


class CanonicalForm:
    """The factor `exp(-x'Kx / 2)`, where some linear `constraints` are 0. The vector x holds a 1 under None.

    The coefficients of the constraints are always fractions.
    """

    def __init__(self) -> None:
        self.rows: dict[Variable | None, dict[Variable | None, Entry]] = {}
        self.constraints: list[LinearForm] = []

    @staticmethod
    def of(residuals: Iterable[Residual], gram: Gram, number: Callable[[fmpq], Entry]) -> "CanonicalForm":
        factor = CanonicalForm()
        factor.rows = {key: {other: number(entry) for other, entry in row.items()} for key, row in gram.items()}
        for form, variance in residuals:
            if variance:
                factor._add_outer({key: number(value / variance) for key, value in form.items()}, form)
            else:
                factor._constrain(form)
        return factor

    @staticmethod
    def product(factors: Sequence["CanonicalForm"], is_kept: Callable[[Variable], bool]) -> "CanonicalForm":
        """The product, with each variable that is not kept integrated out."""
        result = CanonicalForm()
        for factor in factors:
            result.constraints += factor.constraints
            for key, row in factor.rows.items():
                sums = result.rows.setdefault(key, {})
                for other, entry in row.items():
                    sums[other] = sums[other] + entry if other in sums else entry
        for variable in dict.fromkeys([*(key for form in result.constraints for key in form), *result.rows]):
            if variable and not is_kept(variable):
                result._integrate_out(variable)
        return result

    def mean_and_variance(self, variable: Variable) -> tuple[Entry, Entry]:
        """Of the only variable that is left."""
        if self.constraints:
            form, *others = self.constraints
            if others:
                raise NotLinearGaussianError
            return -form.get(None, 0) / form[variable], fmpq(0)
        row = self.rows[variable]
        return -row.get(None, 0) / row[variable], 1 / row[variable]

    def _integrate_out(self, variable: Variable) -> None:
        """By substitution if a constraint holds the variable, and else by completing the square."""
        row = self.rows.pop(variable, {})
        pivot = row.pop(variable, None)
        for key in row:
            del self.rows[key][variable]
        holding = [form for form in self.constraints if variable in form]
        if not holding:
            self._add_outer({key: -entry / pivot for key, entry in row.items()}, row)
            return
        solved, *others = holding
        self.constraints = [form for form in self.constraints if variable not in form]
        for form in others:
            self._constrain(_added(form, solved, -form[variable] / solved[variable]))
        if pivot is not None:
            value = {key: -entry / solved[variable] for key, entry in solved.items() if key is not variable}
            self._add_outer(row, value)
            self._add_outer(value, row)
            self._add_outer({key: pivot * entry for key, entry in value.items()}, value)

    def _constrain(self, form: LinearForm) -> None:
        if _is_constant(form):
            raise NotLinearGaussianError
        self.constraints.append(form)

    def _add_outer(self, left: Mapping[Variable | None, Entry], right: Mapping[Variable | None, Entry]) -> None:
        for key, weight in left.items():
            row = self.rows.setdefault(key, {})
            for other, entry in right.items():
                row[other] = row[other] + weight * entry if other in row else weight * entry
