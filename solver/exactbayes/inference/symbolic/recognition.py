"""Recognition of the family that a kernel is, up to a constant factor. Conjugate updates follow from this."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.bounds import Interval
from exactbayes.algebra.elementary import log, power, sqrt
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import ZERO, Kernel, Term
from exactbayes.algebra.matrices import Quadratic, regressions
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import (
    Scalar,
    as_scalar,
    atom_of,
    derivative,
    divide,
    polynomial_in,
    powers_of,
    settled,
    substitute,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import is_nonnegative, is_positive, possible_signs, sign
from exactbayes.algebra.simplify import simplify
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic.attempt import NO_FORMULA
from exactbayes.inference.symbolic.beta import BetaKernel
from exactbayes.inference.symbolic.gamma import GammaKernel
from exactbayes.inference.symbolic.gaussian import GaussianKernel, StudentKernel
from exactbayes.inference.symbolic.hypergeometric import (
    BetaBinomialKernel,
    BinomialKernel,
    GaussKernel,
    HypergeometricTerm,
    NegativeBinomialKernel,
    PoissonKernel,
    count_kernel,
)
from exactbayes.inference.symbolic.integrand import Integrand
from exactbayes.inference.symbolic.logistic import LogisticKernel
from exactbayes.inference.symbolic.polynomials import is_polynomial
from exactbayes.inference.symbolic.products import merged
from exactbayes.inference.symbolic.region import calls_holding, limits_within, pieces
from exactbayes.inference.symbolic.rewriting import in_terms_of
from exactbayes.inference.symbolic.rules import integrate_out
from exactbayes.inference.symbolic.substitution import divided_by

_Limits = tuple[Scalar | None, Scalar | None]
_POSITIVE_PARAMETERS = {"a", "b", "df", "p", "r", "rate", "scale", "sd", "shape", "variance"}

Vector = tuple[Scalar, ...]
Parameter: TypeAlias = "Scalar | tuple[Parameter, ...]"


@dataclass(frozen=True)
class Recognised:
    """A family and its parameters, by the names that specs use. A list parameter is a tuple."""

    family: str
    parameters: dict[str, Parameter]


def recognise(kernel: Kernel, symbols: Sequence[Symbol]) -> Recognised | None:
    """The family and parameters whose density in `symbols` is a constant multiple of the kernel, if any."""
    with suppress(*NO_FORMULA):
        return _of_one(kernel, symbols[0]) if len(symbols) == 1 else _of_several(kernel, symbols)
    return None


def kernel_in(symbols: Sequence[Symbol], factors: Sequence[Factor]) -> Kernel | None:
    """The product of the factors that hold some symbols, if those hold no other unknown."""
    own = [factor for factor in factors if any(symbol in factor.variables for symbol in symbols)]
    if any(factor.scope or not set(factor.variables) <= set(symbols) for factor in own):
        return None
    return Kernel.product([Kernel.of(1), *(Kernel.of(each.cells().item()) for each in own)])


def dirichlet_alphas(symbols: Sequence[Symbol], factors: Sequence[Factor]) -> list[Scalar]:
    """The alphas of some shares and of their rest. Empty unless the factors make those a Dirichlet."""
    kernel = kernel_in(symbols, factors)
    found = recognise(kernel, symbols) if kernel else None
    alphas = found and found.parameters.get("alpha")
    return list(map(as_scalar, alphas)) if isinstance(alphas, tuple) else []


def _named(family: str, **parameters: Parameter) -> Recognised:
    positive = [value for name, value in parameters.items() if name in _POSITIVE_PARAMETERS]
    if any(1 not in possible_signs(as_scalar(value)) for value in positive):
        raise NoClosedFormError
    return Recognised(family, {name: _simplified(value) for name, value in parameters.items()})


def _simplified(value: Parameter) -> Parameter:
    return tuple(map(_simplified, value)) if isinstance(value, tuple) else settled(simplify(value))


def _agreed(found: list[Recognised]) -> Recognised:
    """Terms that differ only by a constant are one kernel."""
    if not found or any(other != found[0] for other in found):
        raise NoClosedFormError
    return found[0]


def _terms(kernel: Kernel) -> list[Term]:
    """The terms once those that differ by polynomials are added, with every polynomial factored."""
    terms: list[Term] = []
    for term in merged(kernel, always=True).terms:
        parts = [b if is_polynomial(b) and n == 1 else Kernel.term(1, [(b, n)]) for b, n in term.powers]
        terms += Kernel.product([Kernel.term(bounds=term.bounds), *parts]).terms
    return terms


def _of_several(kernel: Kernel, symbols: Sequence[Symbol]) -> Recognised:
    if not any(symbol.range[:2] == (None, None) for symbol in symbols):
        return _agreed([_named("Dirichlet", alpha=_dirichlet_parameters(term, symbols)) for term in _terms(kernel)])
    found = (_normal_parameters(term, symbols) for term in _terms(kernel))
    return _agreed([_named("MultivariateNormal", mean=mean, covariance=covariance) for mean, covariance in found])


def _of_one(kernel: Kernel, x: Symbol) -> Recognised:
    stretches = _stretches(kernel, x)
    if len(stretches) == 2 and not x.whole:
        return _laplace(stretches, x)
    if len(stretches) != 1:
        raise NoClosedFormError
    [((low, high), formula)] = stretches.items()
    return _agreed([(_count if x.whole else _real)(term, x, low, high) for term in _terms(formula)])


def _stretches(kernel: Kernel, x: Symbol) -> dict[_Limits, Kernel]:
    """The formula between each pair of limits. Neighbours with one formula are joined."""
    found: dict[_Limits, Kernel] = {}
    for term, coefficient in pieces(kernel, x).terms.items():
        for guard, low, high in limits_within(term.bounds, x):
            found[low, high] = found.get((low, high), ZERO) + guard * Kernel.term(coefficient, term.powers)
    joined: dict[_Limits, Kernel] = {}
    gap = 1 if x.whole else 0
    for (low, high), formula in found.items():
        for other_low, other_high in [ends for ends, other in joined.items() if other == formula]:
            if high is not None and high + gap == other_low:
                high = other_high
            elif other_high is not None and other_high + gap == low:
                low = other_low
            else:
                continue
            del joined[other_low, other_high]
        if formula:
            joined[low, high] = joined.get((low, high), ZERO) + formula
    return joined


def _real(term: Term, x: Symbol, low: Scalar | None, high: Scalar | None) -> Recognised:
    half_line, line = low == 0 and high is None, low is None and high is None
    if half_line and (calls := calls_holding(term, x)) and calls == [atom_of(log(RationalFunction.of(x)))]:
        logarithm = _of_one(*in_terms_of(Kernel({term: 1}), calls[0], x, integrate_out))
        if logarithm.family == "Normal":
            return _named("LogNormal", mu=logarithm.parameters["mean"], variance=logarithm.parameters["variance"])
    if line and (logistic := LogisticKernel.of(term, x)) and not logistic.other:
        return _named("Logistic", loc=logistic.loc, scale=logistic.scale)
    if half_line and (weibull := _weibull(term, x)):
        return weibull
    integrand = Integrand.read(term.powers, x)
    if integrand.gammas:
        raise NoClosedFormError
    if line and (normal := GaussianKernel.of(integrand)) and len(normal.polynomial) == 1:
        return _named("Normal", mean=normal.mean, variance=divide(1, normal.precision))
    if (line or half_line) and (student := StudentKernel.of(integrand)) and len(student.polynomial) == 1:
        if sign(student.lead) == -1 or sign(student.spread) == -1:
            raise NoClosedFormError
        if half_line:
            if student.df != 1 or student.centre != 0:
                raise NoClosedFormError
            return _named("HalfCauchy", scale=sqrt(student.spread))
        if student.df == 1:
            return _named("Cauchy", loc=student.centre, scale=sqrt(student.spread))
        return _named("StudentT", df=student.df, loc=student.centre, scale=sqrt(divide(student.spread, student.df)))
    if half_line and (gamma := GammaKernel.of(integrand, low, high)) and gamma.root == 0 and len(gamma.polynomial) == 1:
        if gamma.order == -1:
            return _named("InverseGamma", shape=-gamma.exponent - 1, scale=gamma.rate)
        if gamma.order == 2 and gamma.exponent == 0:
            return _named("HalfNormal", sd=sqrt(divide(1, 2 * gamma.rate)))
        if gamma.order == 1 and gamma.exponent == 0:
            return _named("Exponential", rate=gamma.rate)
        if gamma.order == 1:
            return _named("Gamma", shape=gamma.exponent + 1, rate=gamma.rate)
    beta = None if integrand.rates or integrand.singular_curves else BetaKernel.between(integrand, low, high)
    if beta is None or len(beta.polynomial) > 1:
        raise NoClosedFormError
    if low is not None and high is not None and beta.a == 1 and beta.b == 1:
        return _named("Uniform", low=low, high=high)
    if low == 0 and high == 1:
        return _named("Beta", a=beta.a, b=beta.b)
    if high is None and beta.a == 1 and beta.width == low:
        return _named("Pareto", shape=beta.b, scale=beta.width)
    raise NoClosedFormError


def _weibull(term: Term, x: Symbol) -> Recognised | None:
    """The kernel `x^(shape - 1) exp(-rate x^shape)`. With a shape of 1 it is left to be an Exponential."""
    own = RationalFunction.of(x)
    bases = {base: n for base, n in term.powers if x in symbols_of(base)}
    exponents = [log(base) * n for base, n in term.powers if x in symbols_of(n)]
    if bases.keys() != {own} or x in symbols_of(bases[own]) or not exponents:
        return None
    shape = bases[own] + 1
    if isinstance(shape, int) and shape not in (powers_of(total(exponents), x) or {}):
        return None
    rate = simplify(divide(-own * derivative(total(exponents), x), shape * power(own, shape)))
    if x in symbols_of(rate) or not is_positive(shape) or not is_positive(rate):
        return None
    return _named("Weibull", shape=shape, scale=power(rate, divide(-1, shape)))


def _laplace(stretches: dict[_Limits, Kernel], x: Symbol) -> Recognised:
    (left, rising), (right, falling) = sorted(stretches.items(), key=lambda stretch: stretch[0][0] is not None)
    loc = left[1]
    if loc is None or left[0] is not None or right != (loc, None):
        raise NoClosedFormError
    if rising.substitute({x: 2 * loc - RationalFunction.of(x)}) != falling:
        raise NoClosedFormError
    integrands = [Integrand.read(term.powers, x) for term in rising.terms]
    if any(each.lines or each.curves or each.gammas or each.rates.keys() != {1} for each in integrands):
        raise NoClosedFormError
    return _agreed([_named("Laplace", loc=loc, scale=divide(1, integrand.rates[1])) for integrand in integrands])


def _count(term: Term, x: Symbol, low: Scalar | None, high: Scalar | None) -> Recognised:
    if low is None:
        raise NoClosedFormError
    for series in HypergeometricTerm.readings(Integrand.read(term.powers, x), low, high):
        if series.polynomial:
            break
        kernel = count_kernel(series, low, factorial=True) if low in series.starts(low) else None
        kernel = kernel or count_kernel(series, low, factorial=False)
        if high is not None and series.ratio == 1 and not series.offsets(-1, above=False):
            # With b = 1 the two gamma functions that fall with x have cancelled.
            if not isinstance(kernel, GaussKernel) or kernel.c != 1:
                continue
            kernel = BetaBinomialKernel(high, kernel.a, 1)
        if kernel is None or kernel.last != (None if high is None else high - low):
            continue
        if isinstance(kernel, NegativeBinomialKernel) and kernel.r == 1 and low in (0, 1):
            return _named("Geometric", p=1 - kernel.ratio, start=low)
        match kernel if low == 0 else None:
            case PoissonKernel(rate):
                return _named("Poisson", rate=rate)
            case NegativeBinomialKernel(r, ratio):
                return _named("NegativeBinomial", r=r, p=1 - ratio)
            case BinomialKernel(n, odds):
                return _named("Binomial", n=n, p=divide(odds, 1 + odds))
            case BetaBinomialKernel(n, a, b):
                return _named("BetaBinomial", n=n, a=a, b=b)
    raise NoClosedFormError


def _dirichlet_parameters(term: Term, symbols: Sequence[Symbol]) -> Vector:
    """The alphas of all the shares. The last share is either tied to the others by a delta, or is left unnamed."""
    names, free = set(symbols), symbols
    deltas = [delta for delta in term.deltas if delta.symbols & names]
    if deltas:
        free = symbols[:-1]
        last = {symbols[-1]: 1 - total([RationalFunction.of(symbol) for symbol in free])}
        equation = deltas[0].arguments[0] - deltas[0].arguments[1]
        flat = divided_by(Kernel({term: 1}), deltas[0]).substitute(last)
        if polynomial_in(equation, symbols, 1) is None or substitute(equation, last) != 0 or len(flat.terms) != 1:
            raise NoClosedFormError
        [term] = flat.terms
    shares = [RationalFunction.of(symbol) for symbol in free]
    rest = 1 - total(shares)
    exponents = {base: n for base, n in term.powers if (symbols_of(base) | symbols_of(n)) & names}
    alpha = tuple(exponents.pop(share, 0) + 1 for share in [*shares, rest])
    if exponents or any(symbols_of(each) & names or 1 not in possible_signs(each) for each in alpha):
        raise NoClosedFormError
    _require_simplex(term, free, rest)
    return alpha


def _require_simplex(term: Term, free: Sequence[Symbol], rest: Scalar) -> None:
    """The bounds and ranges must cut out the simplex: they hold at its corners, and they include its faces."""
    bounds = [bound for bound in term.bounds if bound[0].symbols & set(free)]
    bounds += [(RationalFunction.of(symbol), Interval(*symbol.range[:2])) for symbol in free]
    faces = Term(bounds=tuple(bounds)).constraints
    for face in faces:
        if (slopes := polynomial_in(face, sorted(symbols_of(face).intersection(free)), 1)) is None:
            raise NoClosedFormError
        at_origin = slopes.pop((), 0)
        if not all(is_nonnegative(at_origin + slope) for slope in (0, *slopes.values())):
            raise NoClosedFormError
    if not all(face in faces for face in [*map(RationalFunction.of, free), rest]):
        raise NoClosedFormError


def _normal_parameters(term: Term, symbols: Sequence[Symbol]) -> tuple[Vector, tuple[Vector, ...]]:
    """The mean and the covariance. The term must be the exponential of a negative definite quadratic."""
    names = set(symbols)
    if any(symbol.whole or symbol.range[:2] != (None, None) for symbol in symbols):
        raise NoClosedFormError
    if any(symbols_of(part) & names for part, _ in (*term.powers, *term.bounds)):
        raise NoClosedFormError
    exponent = total([log(base) * n for base, n in term.powers if symbols_of(n) & names])
    quadratic = Quadratic.of(exponent, symbols)
    if quadratic is None or not all(is_positive(pivot) for _, pivot in regressions(quadratic.precision)):
        raise NoClosedFormError
    return quadratic.mean_and_covariance()
