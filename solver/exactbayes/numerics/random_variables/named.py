"""The continuous families as random variables, by both tails of their CDFs."""

from collections.abc import Callable
from math import inf, pi, sqrt

import numpy as np

from exactbayes.algebra.atoms import from_scipy
from exactbayes.numerics.evaluators.floats import logistic
from exactbayes.numerics.random_variables.convolutions import Monotone, Powers, RandomVariable, affine, power, shared
from exactbayes.numerics.random_variables.log_odds import Fineness, Floats, Tails

_betainc, _betaincc, _gammainc, _gammaincc, _ndtr, _stdtr = map(
    from_scipy, ["betainc", "betaincc", "gammainc", "gammaincc", "ndtr", "stdtr"]
)
_LARGE_SHAPE = 100_000
_CENTRAL_SDS = 4
_LIGHT_TAILS = Powers(1, inf)


class Named(RandomVariable):
    """A variable whose CDF is a known function."""

    def __init__(self, tails: Callable[[Floats], Tails], low: float, high: float, powers: Powers) -> None:
        super().__init__([low, high], powers)
        self._tails = tails

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        return self._tails(np.clip(x, self.low, self.high))


@shared
def _beta(a: float, b: float) -> RandomVariable:
    return Named(lambda x: (_betainc(a, b, x), _betaincc(a, b, x)), 0, 1, Powers(a, inf))


@shared
def _gamma(shape: float, rate: float) -> RandomVariable:
    return Named(lambda x: _gamma_tails(shape, rate * x), 0, inf, Powers(shape, inf))


def _gamma_tails(shape: float, x: Floats) -> Tails:
    """SciPy's series stops too soon in the lower tail of a large shape, so Temme's expansion is used (DLMF 8.12)."""
    below, above = _gammainc(shape, x), _gammaincc(shape, x)
    if shape < _LARGE_SHAPE:
        return below, above
    d = x / shape - 1
    eta = -np.sqrt(2 * (d - np.log1p(d)))
    series = 1 / d - 1 / eta + (1 / eta**3 - 1 / d**3 - 1 / d**2 - 1 / (12 * d)) / shape
    far = _ndtr(eta * sqrt(shape)) - np.exp(-shape * eta**2 / 2) / sqrt(2 * pi * shape) * series
    is_far = d * sqrt(shape) < -_CENTRAL_SDS
    return np.where(is_far, far, below), np.where(is_far, 1 - far, above)


def _symmetric(cdf: Callable[[Floats], Floats], loc: float, scale: float, powers: Powers) -> RandomVariable:
    return Named(lambda x: (cdf((x - loc) / scale), cdf((loc - x) / scale)), -inf, inf, powers)


def _normal(mean: float, variance: float) -> RandomVariable:
    return _symmetric(_ndtr, mean, sqrt(variance), _LIGHT_TAILS)


def _student(df: float, loc: float, scale: float) -> RandomVariable:
    return _symmetric(lambda z: _stdtr(df, z), loc, scale, Powers(1, df))


def _laplace(loc: float, scale: float) -> RandomVariable:
    return _symmetric(lambda z: np.where(z < 0, np.exp(z) / 2, 1 - np.exp(-z) / 2), loc, scale, _LIGHT_TAILS)


def _half_cauchy_tails(x: Floats) -> Tails:
    return np.arctan(x) * 2 / pi, np.arctan2(1, x) * 2 / pi


NAMED_FAMILIES: dict[str, Callable[..., RandomVariable]] = {
    "Uniform": lambda low, high: affine(_beta(1, 1), high - low, low),
    "Beta": _beta,
    "Gamma": _gamma,
    "InverseGamma": lambda shape, scale: power(_gamma(shape, scale), -1),
    "Exponential": lambda rate: _gamma(1, rate),
    "Normal": _normal,
    "LogNormal": lambda mu, variance: Monotone(_normal(mu, variance), np.exp, np.log, Powers(inf, inf)),
    "StudentT": _student,
    "Cauchy": lambda loc, scale: _student(1, loc, scale),
    "Laplace": _laplace,
    "Logistic": lambda loc, scale: _symmetric(logistic, loc, scale, _LIGHT_TAILS),
    "Weibull": lambda shape, scale: affine(power(_gamma(1, 1), 1 / shape), scale, 0),
    "HalfNormal": lambda sd: affine(power(_gamma(1 / 2, 1 / 2), 1 / 2), sd, 0),
    "HalfCauchy": lambda scale: Named(lambda x: _half_cauchy_tails(x / scale), 0, inf, Powers(1, 1)),
    "Pareto": lambda shape, scale: affine(power(_beta(shape, 1), -1), scale, 0),
}


@shared
def member_of(family: str, **parameters: float) -> RandomVariable:
    """A member of one of the named families."""
    return NAMED_FAMILIES[family](**parameters)
