"""The sum of many independent variables as one variable, where their family is closed under convolution.

They need be independent only given the other variables. A sum of Uniforms has the Irwin-Hall density.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from math import comb, factorial

from exactbayes.algebra.atoms import Range, Symbol
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import Kernel, where
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, as_rational, as_scalar, call_of, derivative, divide, total
from exactbayes.algebra.signs import ABOVE
from exactbayes.errors import LimitError
from exactbayes.inference.symbolic.attempt import NO_FORMULA, Attempt
from exactbayes.inference.symbolic.elimination_graph import ScopedFactor, renamed, variables_of
from exactbayes.inference.symbolic.kernel_cells import factor_of, terms_in
from exactbayes.inference.symbolic.products import multiplied
from exactbayes.inference.symbolic.recognition import recognise
from exactbayes.inference.symbolic.rules import integrate_out
from exactbayes.model.families import FAMILIES

# Fewer are integrated one by one, as the steps show them.
_FEWEST_SUMMANDS = 4

_ADDED_PARAMETERS = {
    "Poisson": ("rate",),
    "NegativeBinomial": ("r",),
    "Gamma": ("shape",),
    "Normal": ("mean", "variance"),
    "Cauchy": ("loc", "scale"),
    "Uniform": (),
}
"""The parameters that add up in each family. The summands must agree in the others."""

_Parameters = dict[str, Scalar]


def with_sums_named(factors: Sequence[ScopedFactor], keep: Collection[object]) -> Sequence[ScopedFactor]:
    """Factors with the same integral, in which one new variable stands for each such sum."""
    for holder in factors:
        if len(holder.variables) >= _FEWEST_SUMMANDS:
            for summands in _alike(holder, keep):
                with suppress(*NO_FORMULA):
                    return with_sums_named(_named(factors, summands), keep)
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
        for x in holder.variables:
            if x not in keep:
                groups.setdefault((x.whole, *(derivative(part, x) for part in formulas)), []).append(x)
    yield from (group for group in groups.values() if len(group) >= _FEWEST_SUMMANDS)


def _named(factors: Sequence[ScopedFactor], summands: list[Symbol]) -> Sequence[ScopedFactor]:
    own: dict[Symbol, list[ScopedFactor]] = {x: [] for x in summands}
    holders, others = [], []
    for each in factors:
        held = [x for x in each.variables if x in own]
        if len(held) == 1 and not each.factor.scope:
            own[held[0]].append(each)
        elif len(held) == len(summands):
            holders.append(each)
        elif held:
            raise NoClosedFormError
        else:
            others.append(each)
    kernels = {x: multiplied([each.cell for each in own[x]]) for x in summands}
    laws = [_law(kernel, x) for x, kernel in kernels.items()]
    whole = _symbol_of_sum(summands)
    density = _density(RationalFunction.of(whole), laws)
    first, *rest = summands
    image = {first: RationalFunction.of(whole) - total(list(map(RationalFunction.of, rest)))}
    holders = renamed(holders, image, own, whole)
    scale = Kernel.product(integrate_out(kernel, Attempt(x)) for x, kernel in kernels.items())
    used = [each for x in summands for each in own[x]]
    return [*others, *holders, ScopedFactor(factor_of({}, [scale * density]), (*variables_of(used, *summands), whole))]


def _law(kernel: Kernel, x: Symbol) -> tuple[str, _Parameters]:
    """The family of a summand, with special cases under the name of the general one."""
    found = recognise(kernel, [x])
    if found is None or found.family not in (*_ADDED_PARAMETERS, "Exponential", "Geometric"):
        raise NoClosedFormError
    parameters = {name: as_scalar(value) for name, value in found.parameters.items()}
    if found.family == "Exponential":
        return "Gamma", {"shape": 1, **parameters}
    if found.family == "Geometric":
        return "NegativeBinomial", {"r": 1, "start": 0, **parameters}
    return found.family, parameters


def _symbol_of_sum(summands: Sequence[Symbol]) -> Symbol:
    lows, highs, closed = zip(*(x.range for x in summands), strict=True)
    low, high = (None if None in ends else as_rational(total(ends)) for ends in (lows, highs))
    name = f"({summands[0].name} + ... + {summands[-1].name})"
    return Symbol(name, Range(low, high, all(closed)), whole=summands[0].whole, random=True)


def _density(x: Scalar, laws: Sequence[tuple[str, _Parameters]]) -> Kernel:
    family, first = laws[0]
    added = _ADDED_PARAMETERS[family]
    shared = {name: value for name, value in first.items() if name not in added}
    for other, parameters in laws:
        if other != family or {name: value for name, value in parameters.items() if name not in added} != shared:
            raise NoClosedFormError
    if family == "Uniform":
        width = first["high"] - first["low"]
        return _irwin_hall(divide(x - len(laws) * first["low"], width), len(laws)) * divide(1, width)
    sums = {name: total([each[name] for _, each in laws]) for name in added}
    return FAMILIES[family].kernel(x - len(laws) * shared.get("start", 0), {**shared, **sums})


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
