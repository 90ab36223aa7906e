"""The CPD of a count as a probability generating function (PGF).

Given its parents n, m, ..., a count Y of this kind has E[s^Y] = g(s) g_n(s)^n g_m(s)^m ..., since each of the n adds
to Y independently. Each g is a product of compounds, and a compound is one elementary PGF inside another.
"""

from collections.abc import Container, Mapping
from typing import Literal, NamedTuple, TypeAlias

from flint import fmpq

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import SCALAR, Scalar, as_scalar
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.language.formula.linear_forms import linear_form_at
from exactbayes.language.formula.tree import Expr, evaluate, targets
from exactbayes.language.formula.values import Value
from exactbayes.model.cpds import CPD, Deterministic, Parametric, Switch
from exactbayes.model.variable import Variable


class NotCountableError(Exception):
    """A model or a question is not of the kind that generating functions solve."""


class Elementary(NamedTuple):
    """The PGF s^a of a `constant`, 1 - a + a s, exp(a (s - 1)), or a / (1 - (1 - a) s), where a is the parameter."""

    kind: Literal["constant", "Bernoulli", "Poisson", "Geometric"]
    parameter: Scalar


Compound: TypeAlias = tuple[Elementary, ...]
"""PGFs that are applied in turn, the innermost first."""
PGF: TypeAlias = tuple[Compound, ...]
"""A product of compounds."""
CountLaw: TypeAlias = dict[Variable | None, PGF]
"""The PGF of what each unit of a parent adds, and under None that of what is added anyway."""


def read_law(variable: Variable, values: Mapping[Variable, Value], inlined: Container[Variable]) -> CountLaw:
    """The law of a count, given the `values` of its switches. The `inlined` parents are summed out within it."""
    law: CountLaw = {}

    def add_units(parent: Variable | None, compound: Compound) -> None:
        if parent is not None and parent in inlined:
            add_draw(parent.cpd, compound)
        else:
            law[parent] = (*law.get(parent, ()), compound)

    def add_copies(number: Expr, compound: Compound, *, is_divisible: bool = False) -> None:
        for parent, times in _linear(number, values).items():
            if not is_nonnegative(times) or not (is_divisible or is_natural(times)):
                raise NotCountableError
            if times != 0:
                add_units(parent, compound if times == 1 else (*compound, Elementary("constant", times)))

    def add_draw(cpd: CPD, inner: Compound) -> None:
        while isinstance(cpd, Switch):
            cpd = cpd.branches[_place(_number(cpd.selector, values), len(cpd.branches))]
        if isinstance(cpd, Deterministic):
            add_copies(cpd.value, inner)
        elif isinstance(cpd, Parametric):
            add_family(cpd, inner)
        else:
            raise NotCountableError

    def add_family(cpd: Parametric, inner: Compound) -> None:
        match cpd.family.name, cpd.arguments:
            case "Binomial", [trials, p]:
                add_copies(trials, (*inner, Elementary("Bernoulli", _chance(p, values))))
            case "NegativeBinomial", [successes, p] if (chance := _chance(p, values)) != 0:
                add_copies(successes, (*inner, Elementary("Geometric", chance)), is_divisible=True)
            case "Geometric", [p, start] if (chance := _chance(p, values)) != 0:
                add_units(None, (*inner, Elementary("Geometric", chance)))
                add_copies(start, inner)
            case "Poisson", [rate]:
                for parent, share in _linear(rate, values).items():
                    if not is_nonnegative(share):
                        raise NotCountableError
                    if share != 0:
                        add_units(parent, (*inner, Elementary("Poisson", share)))
            case _:
                raise NotCountableError

    add_draw(variable.cpd, ())
    return law


def is_natural(value: object) -> bool:
    return isinstance(value, RATIONAL) and fmpq(value).q == 1 and value >= 0


def is_number(value: object) -> bool:
    """Whether a value is one definite number."""
    return isinstance(value, RATIONAL) or (isinstance(value, SCALAR) and has_value(value))


def _linear(expr: Expr, values: Mapping[Variable, Value]) -> dict[Variable | None, Scalar]:
    """The coefficient of each count in a formula, and under None its constant term."""
    if (form := linear_form_at(expr, values)) is None or not all(map(is_number, form.values())):
        raise NotCountableError
    return {count: as_scalar(coefficient) + 0 for count, coefficient in form.items()}


def _number(expr: Expr, values: Mapping[Variable, Value]) -> Scalar:
    if not all(each in values for each in targets(expr)) or not is_number(value := evaluate(expr, values)):
        raise NotCountableError
    return as_scalar(value) + 0


def _chance(expr: Expr, values: Mapping[Variable, Value]) -> Scalar:
    chance = _number(expr, values)
    if not (is_nonnegative(chance) and is_nonnegative(1 - chance)):
        raise NotCountableError
    return chance


def _place(number: Scalar, length: int) -> int:
    if not isinstance(number, RATIONAL) or not is_natural(number) or number >= length:
        raise NotCountableError
    return int(number)
