"""The sum of many independent variables as one variable, where their family is closed under convolution.

They need be independent only given the other variables. A sum of Uniforms has the Irwin-Hall density. One of waiting
times with different rates or chances has a mixture, from the partial fractions of its generating function.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from math import comb, factorial
from typing import NamedTuple

from flint import fmpq

from exactbayes.algebra.atoms import Atom, Range, Symbol
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import Cell, Kernel, where
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_rational, as_scalar, call_of, derivative, divide, total
from exactbayes.algebra.signs import ABOVE
from exactbayes.errors import LimitError
from exactbayes.inference.symbolic.attempt import NO_FORMULA, Attempt
from exactbayes.inference.symbolic.elimination_graph import ScopedFactor, renamed, variables_of
from exactbayes.inference.symbolic.kernel_cells import factor_of, terms_in
from exactbayes.inference.symbolic.like_draws import standardised
from exactbayes.inference.symbolic.polynomials import over_powers
from exactbayes.inference.symbolic.products import multiplied
from exactbayes.inference.symbolic.recognition import recognise
from exactbayes.inference.symbolic.rules import integrate_out
from exactbayes.model.families import FAMILIES

# Fewer are integrated one by one, as the steps show them.
_FEWEST_SUMMANDS = 4
MOST_MIXED_STAGES = 200
"""The most that the whole shapes of waiting times with different rates may add up to."""

_ADDED_PARAMETERS = {
    "Poisson": ("rate",),
    "NegativeBinomial": ("r", "start"),
    "Gamma": ("shape",),
    "Normal": ("mean", "variance"),
    "Cauchy": ("loc", "scale"),
    "Uniform": (),
}
"""The parameters that add up in each family. The summands must agree in the others."""


class _Law(NamedTuple):
    """The family of a summand, its parameters that add up, those that must agree, and the total of its kernel."""

    family: str
    added: Mapping[str, Scalar]
    shared: tuple[tuple[str, Scalar], ...]
    scale: Kernel


def with_sums_named(factors: Sequence[ScopedFactor], keep: Collection[object]) -> Sequence[ScopedFactor]:
    """Factors with the same integral, in which one new variable stands for each such sum."""
    for holder in factors:
        if len(holder.variables) >= _FEWEST_SUMMANDS:
            for alike in _alike(holder, keep):
                for laws in _of_one_family(factors, alike):
                    with suppress(*NO_FORMULA):
                        return with_sums_named(_named(factors, laws), keep)
    return factors


def _alike(holder: ScopedFactor, keep: Collection[object]) -> Iterator[list[Symbol]]:
    """Sets of variables in which all parts of a factor have equal slopes, so that only their sum may matter."""
    parts: set[Scalar] = set()
    for term in terms_in(holder.factor):
        parts.update(form for form, _ in term.bounds)
        for base, exponent in term.powers:
            parts.update([exponent, *(call.arguments if (call := call_of(base, "delta")) else [base])])
    formulas = [part for part in parts if isinstance(part, RationalFunction) and part.random]
    if any(not isinstance(atom, Symbol) and atom.random for part in formulas for atom in part.atoms):
        return
    groups: dict[Hashable, list[Symbol]] = {}
    with suppress(LimitError):
        slopes = list(map(_slopes, formulas))
        for x in holder.variables:
            if x not in keep:
                groups.setdefault((x.whole, *(each.get(x, 0) for each in slopes)), []).append(x)
    yield from (group for group in groups.values() if len(group) >= _FEWEST_SUMMANDS)


def _slopes(formula: RationalFunction) -> Mapping[Atom, Scalar]:
    if formula.bottom.is_one() and formula.top.total_degree() == 1:
        return {atoms[0][0]: coefficient for coefficient, atoms in formula.terms() if atoms}
    return {x: derivative(formula, x) for x in formula.symbols if x.random}


def _of_one_family(factors: Sequence[ScopedFactor], alike: Sequence[Symbol]) -> Iterator[dict[Symbol, _Law]]:
    """The laws of the variables of each family, and then of those among them that agree in the shared parameters."""
    cells: dict[Symbol, list[Cell]] = {x: [] for x in alike}
    for each in factors:
        held = [x for x in each.variables if x in cells]
        if len(held) == 1 and not each.factor.scope:
            cells[held[0]].append(each.cell)
    families: dict[Hashable, dict[Symbol, _Law]] = {}
    agreeing: dict[Hashable, dict[Symbol, _Law]] = {}
    for x in alike:
        with suppress(*NO_FORMULA):
            if law := _law(*standardised(multiplied(cells[x]), x)):
                families.setdefault(law.family, {})[x] = law
                agreeing.setdefault((law.family, law.shared), {})[x] = law
    yield from (laws for laws in [*families.values(), *agreeing.values()] if len(laws) >= _FEWEST_SUMMANDS)


def _named(factors: Sequence[ScopedFactor], laws: Mapping[Symbol, _Law]) -> Sequence[ScopedFactor]:
    summands = list(laws)
    used, holders, others = [], [], []
    for each in factors:
        held = [x for x in each.variables if x in laws]
        if len(held) == 1 and not each.factor.scope:
            used.append(each)
        elif len(held) == len(summands):
            holders.append(each)
        elif held:
            raise NoClosedFormError
        else:
            others.append(each)
    whole = _symbol_of_sum(summands)
    density = _density(RationalFunction.of(whole), list(laws.values()))
    first, *rest = summands
    if len(holders) == 1:
        # Its slopes have shown that only the sum matters. In any other, the summands have to be seen to cancel.
        image: dict[Atom, Scalar] = {first: RationalFunction.of(whole), **dict.fromkeys(rest, 0)}
    else:
        image = {first: RationalFunction.of(whole) - total(list(map(RationalFunction.of, rest)))}
    holders = renamed(holders, image, laws, whole)
    scale = Kernel.product(law.scale for law in laws.values())
    return [*others, *holders, ScopedFactor(factor_of({}, [scale * density]), (*variables_of(used, *summands), whole))]


@lru_cache(maxsize=256)
def _law(kernel: Kernel, x: Symbol) -> _Law | None:
    """Special cases come under the name of the general family."""
    if (found := recognise(kernel, [x])) is None:
        return None
    family, parameters = found.family, {name: as_scalar(value) for name, value in found.parameters.items()}
    if family == "Exponential":
        family, parameters = "Gamma", {"shape": 1, **parameters}
    elif family in ("Geometric", "NegativeBinomial"):
        family, parameters = "NegativeBinomial", {"r": 1, "start": 0, **parameters}
    if family not in _ADDED_PARAMETERS:
        return None
    added = {name: parameters.pop(name) for name in _ADDED_PARAMETERS[family]}
    return _Law(family, added, tuple(parameters.items()), integrate_out(kernel, Attempt(x)))


def _symbol_of_sum(summands: Sequence[Symbol]) -> Symbol:
    lows, highs, closed = zip(*(x.range for x in summands), strict=True)
    low, high = (None if None in ends else as_rational(total(ends)) for ends in (lows, highs))
    name = f"({summands[0].name} + ... + {summands[-1].name})"
    return Symbol(name, Range(low, high, all(closed)), whole=summands[0].whole, random=True)


def _density(x: Scalar, laws: Sequence[_Law]) -> Kernel:
    family, first, *_ = laws[0]
    sums = {name: total([law.added[name] for law in laws]) for name in first}
    x -= sums.pop("start", 0)
    if any(law.shared != laws[0].shared for law in laws):
        return _mixture(x, laws)
    shared = dict(laws[0].shared)
    if family == "Uniform":
        width = shared["high"] - shared["low"]
        return _irwin_hall(divide(x - len(laws) * shared["low"], width), len(laws)) * divide(1, width)
    return FAMILIES[family].kernel(x, {**shared, **sums})


def _mixture(x: Scalar, laws: Sequence[_Law]) -> Kernel:
    """The density of a sum of Gammas or of negative binomials with whole shapes, as a signed mixture of those.

    If one stage has the generating function 1/u, a stage with c times its mean has 1/(1 - c + c u). The weights are
    the coefficients of the pole at u = 0.
    """
    family = FAMILIES[laws[0].family]
    if family.name not in ("Gamma", "NegativeBinomial"):
        raise NoClosedFormError
    shape_name, rate_name = family.parameters
    stages = Counter[fmpq]()
    for law in laws:
        shape, rate = law.added[shape_name], dict(law.shared)[rate_name]
        if not isinstance(shape, int) or not isinstance(rate, RATIONAL):
            raise NoClosedFormError
        stages[fmpq(rate)] += shape
    if stages.total() > MOST_MIXED_STAGES:
        raise NoClosedFormError
    means = {rate: 1 / rate if family.name == "Gamma" else 1 / rate - 1 for rate in stages}
    parts = []
    for rate, shape in stages.items():
        ratios = [(means[other] / means[rate], n) for other, n in stages.items() if other != rate]
        weights = over_powers([1], [(1 - c, c, n) for c, n in ratios], shape)
        parts += [family.kernel(x, {shape_name: shape - k, rate_name: rate}) * c for k, c in enumerate(weights)]
    return Kernel.sum(parts)


def _irwin_hall(x: Scalar, count: int) -> Kernel:
    """The density of a sum of standard Uniforms, in truncated powers from its nearer end so that fewer cancel."""
    halves = []
    for reach in (x, count - x):
        powers = [
            Kernel.of(reach - k, count - 1) * where(reach - k, ABOVE) * ((-1) ** k * comb(count, k))
            for k in range((count + 1) // 2)
        ]
        halves.append(Kernel.sum(powers))
    below = where(count - 2 * x, ABOVE)
    return (halves[0] * below + halves[1] * where(2 * x - count, ABOVE | {0})) * divide(1, factorial(count - 1))
