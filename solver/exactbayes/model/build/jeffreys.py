"""Jeffreys' prior, the root of the Fisher information of a draw (Jeffreys, 1946).

The information is minus the mean of the second derivative of the log density. Where that derivative is at most
quadratic in the draw, its mean follows from the family's mean and variance. For a location or a scale, invariance gives
the information up to a constant. Invariance also serves where the range of a draw moves with the unknown.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq

from exactbayes.algebra.approximate import all_atoms, has_value
from exactbayes.algebra.atoms import POSITIVE, Call, Range, Symbol
from exactbayes.algebra.elementary import UndefinedError, log_slope, power
from exactbayes.algebra.equations import in_order, zeros
from exactbayes.algebra.piecewise import TESTS, absolute
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import (
    Scalar,
    as_scalar,
    derivative,
    divide,
    powers_of,
    product,
    substitute,
    symbols_of,
    total,
)
from exactbayes.errors import InputError, LimitError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.reader import Indexed
from exactbayes.language.formula.resolver import Resolver, resolve
from exactbayes.language.formula.tree import Const, Expr, apply, evaluate, ref
from exactbayes.model.cpds import Weighted
from exactbayes.model.families import FAMILIES, OWN, Family
from exactbayes.model.families.call_arguments import family_arguments
from exactbayes.model.families.family import as_kernel
from exactbayes.model.namespace import Namespace

_BY_HAND = "write the prior as `{range: ..., density: ...}`"


class FisherInformation(NamedTuple):
    """The derivation of a prior: the `curvature` of the log density if there is one draw, and the `total`."""

    draw: str
    curvature: Scalar | None
    total: Scalar
    density: Scalar
    has_constant: bool
    """Whether the total holds a constant that was not worked out."""
    is_regular: bool
    """Whether the draws' ranges are fixed. If not, there is no Fisher information, and invariance alone is used."""


@dataclass(frozen=True, eq=False)
class RootOfInformation(op.Operation):
    """The density of a Jeffreys prior, as a function that remembers its derivation."""

    information: FisherInformation = field(kw_only=True)


class _Draw(NamedTuple):
    name: str
    family: Family
    arguments: tuple[Scalar, ...]

    def value(self, expr: Expr) -> Scalar:
        return as_scalar(evaluate(expr, dict(zip(self.family.targets, self.arguments, strict=True))))

    def has_moving_end(self, theta: Symbol) -> bool:
        return any(theta in symbols_of(self.value(end)) for end in self.family.ends if end)


class _Unknowns:
    """A scope in which each variable is a symbol, or else the formula that defines it."""

    def __init__(self, names: Namespace, own: str, symbol: Symbol) -> None:
        self._names = names
        self._found: dict[str, Expr] = {own: Const(RationalFunction.of(symbol))}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def keys(self) -> Iterable[str]:
        return self._names.keys()

    def __getitem__(self, name: str) -> Expr | Indexed:
        if name not in self._found and name.partition("[")[0] not in self._names.variables:
            return self._names[name]
        if name not in self._found and self._names.is_indexed(name):
            found = self._names[name]
            assert isinstance(found, Indexed)
            return found._replace(element=lambda index: self[self._names.element_name(name, index)])
        if name not in self._found:
            self._found[name] = Const(RationalFunction.of(Symbol(name, random=True)))
            law, bound = self._names.laws.get(name, (None, {}))
            if isinstance(law, Text):
                # A law with a draw in it is no formula, and its variable stays a symbol.
                with suppress(InputError):
                    self._found[name] = resolve(law, self, bound)
        return self._found[name]


class _DrawResolver(Resolver):
    takes_keywords = frozenset(FAMILIES)


def jeffreys(data: str, own: str, names: Namespace) -> Weighted:
    """The prior of `own` for one draw of the variable `data`, or of all its elements, with other unknowns fixed."""
    anywhere = Symbol(own, random=True)
    ends = _valid_range(_draws(data, own, anywhere, names), anywhere)
    lowest, highest = (end if isinstance(end, RATIONAL) else None for end in ends)
    theta = Symbol(own, Range(lowest, highest), random=True)
    draws = _draws(data, own, theta, names)
    is_regular = not any(draw.has_moving_end(theta) for draw in draws)
    parts = [_information(draw, theta) for draw in draws] if is_regular else [(None, _by_invariance(draws, theta))]
    information = total([part for _, part in parts])
    if information == 0:
        raise InputError(f"the law of `{data}` tells nothing about `{own}`, so there is no Jeffreys prior")
    factors = information.factors()[1] if isinstance(information, RationalFunction) else []
    kept = [(factor, n) for factor, n in factors if theta in factor.symbols]
    if others := sorted(x.name for factor, _ in kept for x in factor.symbols if x.random and x != theta):
        cause = f"the Jeffreys prior of `{own}` would depend on `{others[0]}`, which is not known"
        raise LimitError(cause, cure=_BY_HAND)
    density = product([power(absolute(factor), fmpq(n, 2)) for factor, n in kept])
    curvatures = [curvature for curvature, _ in parts]
    curvature = None if curvatures[1:] else curvatures[0]
    record = FisherInformation(data, curvature, information, density, None in curvatures, is_regular)
    name = "√I" if is_regular else "invariant"
    root = RootOfInformation(name, partial(_at, density, theta), can_fail=True, information=record)
    low, high = (None if end is None else Const(end) for end in ends)
    return Weighted(apply(root, ref(OWN)), None, low, high, whole=False)


def _at(density: Scalar, theta: Symbol, value: Scalar) -> Scalar:
    return substitute(density, {theta: value})


def _draws(data: str, own: str, theta: Symbol, names: Namespace) -> list[_Draw]:
    """The draws whose parameters hold the unknown."""
    scope = _Unknowns(names, own, theta)
    found = []
    laws = {name: law for name, law in names.laws.items() if data in (name, name.partition("[")[0])}
    if not laws:
        raise InputError(f"`{data}` is not a variable with a law", cure="name the data, as in `Jeffreys(y)`")
    for name, (law, bound) in laws.items():
        resolver = _DrawResolver(law, scope, bound) if isinstance(law, Text) else None
        node = resolver and resolver.root
        if (
            not (resolver and isinstance(node, syntax.Invocation) and node.name in FAMILIES)
            or FAMILIES[node.name].lists
        ):
            cause = f"`Jeffreys` needs the law of `{name}` to be one family with numbers as its parameters"
            raise InputError(cause, cure=_BY_HAND)
        family, nodes = family_arguments(resolver, node, FAMILIES[node.name])
        arguments = tuple(as_scalar(evaluate(resolver.number(each), {})) for each in nodes)
        if any(theta in symbols_of(each) for each in arguments):
            found.append(_Draw(name, family, arguments))
    if not found:
        raise InputError(f"`{own}` is in no parameter of `{data}`, so there is no Jeffreys prior")
    return found


def _valid_range(draws: Sequence[_Draw], theta: Symbol) -> tuple[Scalar | None, Scalar | None]:
    """The ends of the one interval on which every parameter has a value and meets its conditions."""
    tests = list({draw.value(test): None for draw in draws for test, _ in draw.family.conditions})
    tests = [test for test in tests if theta in symbols_of(test)]
    formulas = list({each: None for draw in draws for each in draw.arguments})
    roots = [zeros(form, theta) for each in (*tests, *formulas) for form in _edges(each, theta)]
    refusal = LimitError(
        f"the values of `{theta.name}` for which the law is valid are not one fixed range", cure=_BY_HAND
    )
    if any(found is None or not all(map(has_value, found)) for found in roots):
        raise refusal
    cuts: list[Scalar | None] = [None, *in_order(root for found in roots for root in found or ()), None]
    valid = [place for place, ends in enumerate(pairwise(cuts)) if _holds(tests, formulas, {theta: _between(*ends)})]
    if not valid or valid[-1] - valid[0] >= len(valid):
        raise refusal
    return cuts[valid[0]], cuts[valid[-1] + 1]


def _edges(value: Scalar, theta: Symbol) -> Iterator[Scalar]:
    """Formulas at whose zeros a value may start or cease to exist, or a test to hold."""
    for call in all_atoms(value):
        if isinstance(call, Call) and theta in call.symbols and call.function.name in ("log", "root", "power", *TESTS):
            yield call.arguments[0]


def _between(low: Scalar | None, high: Scalar | None) -> Scalar:
    if low is None:
        return 0 if high is None else high - 1
    return low + 1 if high is None else divide(low + high, 2)


def _holds(tests: Sequence[Scalar], formulas: Sequence[Scalar], point: Mapping[Symbol, Scalar]) -> bool:
    """Whether the formulas have values at a point, and the tests can hold there."""
    with suppress(UndefinedError, ZeroDivisionError):
        for formula in formulas:
            substitute(formula, point)
        return all(substitute(test, point) != 0 for test in tests)
    return False


def _information(draw: _Draw, theta: Symbol) -> tuple[Scalar | None, Scalar]:
    """The second derivative of the log density, where it is used, and the information."""
    family, values = draw.family, dict(zip(draw.family.parameters, draw.arguments, strict=True))
    with suppress(LimitError):
        x = Symbol(draw.name, POSITIVE if family.lowest else Range(), random=True)
        curvature = _curvature(draw, x, theta)
        powers = powers_of(curvature, x)
        moments = _moments(draw)
        is_smooth = "abs" not in family.formula
        if is_smooth and powers is not None and powers.keys() <= moments.keys():
            return curvature, -total([coefficient * moments[n] for n, coefficient in powers.items()])
    moving = [name for name, value in values.items() if theta in symbols_of(value)]
    if moving in (["loc"], ["scale"]):
        shapes = tuple(value for name, value in values.items() if name not in ("loc", "scale"))
        slope = divide(derivative(values[moving[0]], theta), values["scale"])
        return None, _standard_information(family.name, moving[0], shapes) * slope * slope
    raise LimitError(f"the Fisher information of `{draw.name}` about `{theta.name}` has no closed form", cure=_BY_HAND)


def _by_invariance(draws: Sequence[_Draw], theta: Symbol) -> Scalar:
    """The square of the invariant density, where the unknown shifts or stretches all the draws alike."""
    rates = [_rate_of_change(draw, theta) for draw in draws]
    first = rates[0]
    if first is None or any(rate is None or theta in symbols_of(divide(rate, first)) for rate in rates):
        cause = (
            f"the range of `{draws[0].name}` depends on `{theta.name}`, so there is no Fisher information, "
            "and it is not just a location or a scale"
        )
        raise InputError(cause, cure=_BY_HAND)
    return first * first


def _rate_of_change(draw: _Draw, theta: Symbol) -> Scalar | None:
    """How fast a draw shifts, or stretches about a fixed point, in its own widths. None if it does neither."""
    values = dict(zip(draw.family.parameters, draw.arguments, strict=True))
    if draw.family.name == "Uniform":
        start, width = values["low"], values["high"] - values["low"]
    elif [name for name, value in values.items() if theta in symbols_of(value)] == ["scale"]:
        start, width = 0, values["scale"]
    else:
        return None
    shift, stretch = derivative(start, theta), derivative(width, theta)
    if stretch != 0 and theta in symbols_of(divide(shift, stretch)):
        return None
    return divide(shift if stretch == 0 else stretch, width)


@cache
def _standard_information(*_: object) -> Scalar:
    """The information of a family's standard member, which is a constant whose value is not needed."""
    return RationalFunction.of(Symbol("c", POSITIVE))


def _curvature(draw: _Draw, x: Symbol, theta: Symbol) -> Scalar:
    values = dict(zip(draw.family.targets, draw.arguments, strict=True)) | {OWN: RationalFunction.of(x)}
    terms = list(as_kernel(draw.family.density, values).terms)
    if len(terms) != 1:
        raise LimitError("the density is in pieces")
    return derivative(total([log_slope(*pair, theta) for pair in terms[0].powers]), theta)


def _moments(draw: _Draw) -> dict[int, Scalar]:
    """The mean of each power of the draw that the family's facts give."""
    if draw.family.kind == "truth":
        return {0: 1, 1: draw.arguments[0]}
    if (facts := draw.family.mean_and_variance([Const(each) for each in draw.arguments])) is None:
        return {0: 1}
    mean, variance = (as_scalar(evaluate(each, {})) for each in facts)
    return {0: 1, 1: mean, 2: variance + mean * mean}
