"""A parametric family of distributions, and its density as an expression and as a kernel."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

from exactbayes.algebra import special
from exactbayes.algebra.elementary import E, UndefinedError, choose_of_counts, gamma
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax, tree
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.tree import Apply, Expr, Target, apply, evaluate, holds, ref
from exactbayes.language.formula.values import NUMBER, TRUTH, Undefined, Value

_Exprs = TypeVar("_Exprs")

OWN = Target("x")
"""In a density, the variable's own value."""

_CHOOSE = replace(op.CHOOSE, function=choose_of_counts)
_PRIVATE_FUNCTIONS = {
    # Within a family's support, the arguments are not negative.
    "choose": (_CHOOSE, NUMBER),
    "gamma": (op.Operation("gamma", gamma, can_fail=True), NUMBER),
    "factorial": (op.Operation("factorial", lambda n: gamma(n + 1), can_fail=True), NUMBER),
    "whole": (op.IS_WHOLE, TRUTH),
    "probabilities": (op.IS_SIMPLEX, TRUTH),
    "normal_quantile": (op.Operation("normal_quantile", special.normal_quantile), NUMBER),
    "tan_pi": (op.Operation("tan_pi", special.tan_pi), NUMBER),
}


class _FamilyResolver(Resolver):
    def call(self, node: syntax.Invocation) -> Expr:
        if node.name not in _PRIVATE_FUNCTIONS:
            return super().call(node)
        operation, type_ = _PRIVATE_FUNCTIONS[node.name]
        return apply(operation, *map(self.expression, node.arguments), type_=type_)


@dataclass(frozen=True, eq=False)
class Family:
    """A parametric family of single numbers, with all that a table of distributions says of it.

    Each formula is in the language of specs, over the parameters and the variable's own value `x`.
    """

    name: str
    parameters: tuple[str, ...]
    kind: Literal["truth", "whole", "real"]
    formula: str
    """The density or mass, inside the support."""
    needs: Mapping[str, str]
    """Each condition on the parameters, with its wording."""
    lowest: str | None = None
    highest: str | None = None
    inverse_cdf: str | None = None
    """The quantile at the level `x`."""
    proportional_to: str | None = None
    """The density without its constant, as the steps show it."""
    mean: str | None = None
    variance: str | None = None
    mode: str | None = None
    vanishes_at_lowest: bool = False
    """Whether the density tends to 0 at that end, where its formula has no value."""
    heavy_tailed: bool = False
    """Whether `mean` and `variance` exist for only some values of the parameters."""
    centre: str | None = None
    """The parameter about which the density is symmetric and unimodal."""
    standard: Mapping[str, int] = field(default_factory=dict)
    """The `loc`, `scale` or `rate` of the standard member, from which the others' quantiles follow."""
    named_from: int | None = None
    """Parameters from this position on must be named, unless they are 1."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Other names for the last parameter, each with the formula that gives it."""
    lists: tuple[str, ...] = ()
    """The parameters that are lists."""
    respelt: tuple[str, str] | None = None
    """In one of the `variants`, the parameter that was replaced and its formula."""

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """The parameters, as the family's expressions refer to them."""
        return tuple(Target(name, NUMBER.listed if name in self.lists else NUMBER) for name in self.parameters)

    @property
    def has_long_masses(self) -> bool:
        """Whether the digits of each probability grow with the number of values."""
        return _CHOOSE in tree.operations_in(self.density)

    @cached_property
    def variants(self) -> dict[str, "Family"]:
        """The family under each name of its last parameter. Each of those must be positive."""
        *others, last = self.parameters
        kept = {need: words for need, words in self.needs.items() if need != f"{last} > 0"}
        return {last: self} | {
            name: replace(
                self, parameters=(*others, name), needs=kept | positive(name), spellings={}, respelt=(last, formula)
            )
            for name, formula in self.spellings.items()
        }

    def compiled(self, formula: str) -> Expr:
        """A formula over the parameters, in any of their spellings, and `x`."""
        scope: dict[str, Expr] = {target.name: ref(target) for target in (*self.targets, OWN)}

        def resolved(text: str) -> Expr:
            resolver = _FamilyResolver(Text.alone(text, self.name), scope)
            return resolver.expression(resolver.root)

        if self.respelt:
            replaced, definition = self.respelt
            scope[replaced] = resolved(definition)
        return resolved(formula)

    @cached_property
    def facts(self) -> dict[str, Expr]:
        """Those of its `kernel`, `mean`, `variance` and `mode` that have a formula."""
        formulas = {"kernel": self.proportional_to, "mean": self.mean, "variance": self.variance, "mode": self.mode}
        return {fact: self.compiled(formula) for fact, formula in formulas.items() if formula}

    @cached_property
    def density(self) -> Expr:
        """The density or mass, inside the support."""
        return self.compiled(self.formula)

    @cached_property
    def ends(self) -> tuple[Expr | None, Expr | None]:
        low, high = (self.compiled(end) if end else None for end in (self.lowest, self.highest))
        return low, high

    @cached_property
    def conditions(self) -> list[tuple[Expr, str]]:
        return [(self.compiled(need), words) for need, words in self.needs.items()]

    @cached_property
    def support(self) -> Expr:
        return support(*self.ends, whole=self.kind != "real")

    def bound(self, expr: _Exprs, arguments: Sequence[Expr]) -> _Exprs:
        """One of the family's expressions with arguments in place of the parameters."""
        return tree.replace(expr, dict(zip(self.targets, arguments, strict=True)))

    def mean_and_variance(self, arguments: Sequence[Expr]) -> tuple[Expr, Expr] | None:
        """The moments of a draw with these arguments, if they have formulas that always hold."""
        if self.heavy_tailed or not (self.mean and self.variance):
            return None
        return self.bound((self.facts["mean"], self.facts["variance"]), arguments)

    def from_standard(self, place: Scalar, parameters: Mapping[str, Scalar]) -> Scalar:
        """Where a place of the `standard` member lies in the member with these parameters."""
        return parameters.get("loc", 0) + divide(place * parameters.get("scale", 1), parameters.get("rate", 1))

    def _values(self, x: Scalar, parameters: Mapping[str, Value]) -> dict[Target, Value]:
        return {OWN: x} | {target: parameters[target.name] for target in self.targets}

    def kernel(self, x: Scalar, parameters: Mapping[str, Value]) -> Kernel:
        """The density at `x`, which is zero outside the support."""
        values = self._values(x, parameters)
        if self.vanishes_at_lowest and self.ends[0] and x == evaluate(self.ends[0], values):
            return Kernel.of(0)
        inside = as_kernel(self.support, values)
        return inside and inside * as_kernel(self.density, values)

    def quantile(self, level: Scalar, parameters: Mapping[str, Value]) -> Scalar | None:
        """The quantile in closed form, if the family has one."""
        if self.inverse_cdf is None:
            return None
        value = evaluate(self.compiled(self.inverse_cdf), self._values(level, parameters))
        return None if isinstance(value, Undefined) else value


def positive(*names: str) -> dict[str, str]:
    return {f"{name} > 0": f"`{name}` must be positive" for name in names}


def support(low: Expr | None, high: Expr | None, whole: bool) -> Expr:
    """The test that a variable's own value lies between two ends."""
    own = ref(OWN)
    tests = [holds(op.AT_MOST, left, right) for left, right in ((low, own), (own, high)) if left and right]
    return holds(op.AND, *([holds(op.IS_WHOLE, own)] if whole else []), *tests)


def as_kernel(expr: Expr, values: Mapping[Any, Value], exponent: Scalar = 1) -> Kernel:
    """A power of an expression's value as a kernel. Its products and powers are never multiplied out."""
    if type(expr) is Apply:
        operation, operands = expr.operation, expr.operands
        whole = isinstance(exponent, RATIONAL) and exponent.denominator == 1
        if operation is op.AND and whole:
            # A side with no value may be outweighed by one that is false, which only the whole shows.
            with suppress(UndefinedError):
                return Kernel.product(as_kernel(operand, values, exponent) for operand in operands)
        if operation is op.MULTIPLY and whole:
            return Kernel.product(as_kernel(operand, values, exponent) for operand in operands)
        if operation is op.DIVIDE and whole:
            return as_kernel(operands[0], values, exponent) * as_kernel(operands[1], values, -exponent)
        if operation is op.POWER and whole:
            return as_kernel(operands[0], values, exponent * _scalar(operands[1], values))
        if operation is op.EXP:
            return Kernel.of(E, exponent * _scalar(operands[0], values))
        if operation is op.ADD and exponent == 1 and tree.operations_in(operands) & {op.POWER, op.EXP}:
            return Kernel.sum(as_kernel(operand, values) for operand in operands)
    return Kernel.of(_scalar(expr, values), exponent)


def _scalar(expr: Expr, values: Mapping[Any, Value]) -> Scalar:
    value = evaluate(expr, values)
    if isinstance(value, Undefined):
        raise UndefinedError(value.reason)
    return as_scalar(value)
