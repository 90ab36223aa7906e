"""Hypergeometric terms, in which each is a rational multiple of the one before, and the series that have known sums.

A term is brought to a quotient of gamma functions and matched with the Poisson, negative binomial, binomial,
Vandermonde or Gauss series (Petkovšek, Wilf and Zeilberger, *A = B*, chapter 3).
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import EXPANDED_POWER, gamma, power
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import Kernel, exponential
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, divide, is_whole, line_in, product, settled
from exactbayes.algebra.signs import is_nonnegative, is_positive, sign
from exactbayes.algebra.simplify import simplify
from exactbayes.algebra.special import beta_cdf, gamma_cdf, gamma_tail
from exactbayes.inference.symbolic.attempt import Rule
from exactbayes.inference.symbolic.beta import beta_function
from exactbayes.inference.symbolic.integrand import Integrand, is_expandable
from exactbayes.inference.symbolic.polynomials import (
    WholePower,
    as_kernel,
    degree_in,
    expanded,
    in_falling_powers,
)

Gammas = Counter[tuple[int, Scalar]]
"""The power of `gamma(slope * x + offset)` for each slope, 1 or -1, and offset."""

_MOST_GAMMAS = 64


@dataclass(frozen=True)
class HypergeometricTerm:
    """The term `growth * gammas * polynomial`, where `growth` is multiplied by `ratio` at each step of x."""

    x: Symbol
    growth: Kernel
    ratio: Scalar
    gammas: Gammas
    polynomial: tuple[WholePower, ...]

    @staticmethod
    def readings(integrand: Integrand, low: Scalar, high: Scalar | None) -> Iterator["HypergeometricTerm"]:
        """Equal ways to write an integrand between its limits, each with fewer gamma functions than the one before."""
        if integrand.singular_curves or any(coefficients.keys() != {1} for _, coefficients in integrand.exponentials):
            raise NoClosedFormError
        x = RationalFunction.of(integrand.x)
        gammas, polynomial, flips = _as_gammas(integrand, low, high)
        growth = Kernel.term((-1) ** (flips % 2), [(base, each[1] * x) for base, each in integrand.exponentials])
        ratio = settled(simplify(product([power(base, each[1]) for base, each in integrand.exponentials])))
        while True:
            gammas = Counter({key: n for key, n in gammas.items() if n})
            if sum(map(abs, gammas.values())) > _MOST_GAMMAS:
                return
            yield HypergeometricTerm(integrand.x, growth, ratio, gammas.copy(), tuple(polynomial))
            if (pair := _nearest_pair(gammas)) is None:
                return
            slope, offset, gap = pair
            gammas.update({(slope, settled(offset + gap)): -1, (slope, offset): 1})
            polynomial += [(slope * x + offset + step, 1) for step in range(gap)]

    def offsets(self, slope: int, above: bool) -> list[Scalar]:
        """The offsets of the gamma functions with this slope, above or below the line, with repeats."""
        side = 1 if above else -1
        return [offset for (each, offset), n in self.gammas.items() if each == slope for _ in range(side * n)]

    @cached_property
    def weight(self) -> Kernel:
        """The term without its polynomial."""
        x = RationalFunction.of(self.x)
        return Kernel.product([self.growth, *(Kernel.of(gamma(s * x + b), n) for (s, b), n in self.gammas.items())])

    @cached_property
    def term(self) -> Kernel:
        return Kernel.product([self.weight, *(as_kernel(base) ** n for base, n in self.polynomial)])

    @cached_property
    def degree(self) -> int:
        return sum(degree_in(base, self.x) * n for base, n in self.polynomial)

    def falling_from(self, start: Scalar) -> list[Scalar]:
        """The polynomial in the falling powers of `x - start`."""
        return in_falling_powers(expanded(self.polynomial, self.x, start))

    def starts(self, low: Scalar) -> list[Scalar]:
        """Each value, up to `low`, before which a factorial below the line makes the term vanish. The last is first."""
        starts = [settled(1 - offset) for offset in self.offsets(1, above=False)]
        found = [start for start in starts if is_whole(low - start) and is_nonnegative(low - start)]
        return sorted(found, key=lambda start: gap if isinstance(gap := low - start, int) else float("inf"))


def _as_gammas(integrand: Integrand, low: Scalar, high: Scalar | None) -> tuple[Gammas, list[WholePower], int]:
    """Write each linear power that stays positive as a quotient of two gamma functions, so that runs telescope."""
    gammas: Gammas = Counter()
    polynomial: list[WholePower] = [(base, n) for base, n in integrand.curves if is_expandable(n)]
    flips = 0
    for argument, n in integrand.gammas:
        step, offset = line_in(argument, integrand.x) or (0, 0)
        if not isinstance(n, int) or step not in (1, -1):
            raise NoClosedFormError
        gammas[1 if step == 1 else -1, settled(offset)] += n
    for factor in integrand.lines.values():
        root, side, n = factor
        slope = 1 if is_positive(low - root) else -1 if high is not None and is_positive(root - high) else 0
        if is_expandable(n) and (not slope or n > 1):
            polynomial.append((factor.distance(RationalFunction.of(integrand.x)), n))
        elif slope and isinstance(n, int):
            gammas.update({(slope, settled(1 - slope * root)): n, (slope, settled(-slope * root)): -n})
            flips += 0 if slope == side else n
        else:
            raise NoClosedFormError
    return gammas, polynomial, flips


def _nearest_pair(gammas: Gammas) -> tuple[int, Scalar, int] | None:
    """The slope, lower offset and gap of two gamma functions whose quotient is a polynomial."""
    pairs = [
        (slope, below, gap)
        for (slope, above), n in gammas.items()
        for (other, below), m in gammas.items()
        if slope == other and n > 0 > m and isinstance(gap := settled(above - below), int) and 0 < gap <= EXPANDED_POWER
    ]
    return min(pairs, key=lambda pair: pair[2], default=None)


class CountKernel(ABC):
    """The kernel of a count: a weight on k = 0, 1, ..., which is 1 at 0. It is zero past `last`, if there is one."""

    rule: Rule

    @property
    def last(self) -> Scalar | None:
        return None

    @abstractmethod
    def total(self) -> Kernel:
        """The sum of the weight."""

    @abstractmethod
    def moment_ratio(self, j: int) -> Scalar:
        """The mean of the falling power j + 1 of k over that of the falling power j."""

    def conditions(self, degree: int) -> list[Scalar]:
        """What must be positive for the moments up to this degree to exist."""
        return []

    def share(self, j: int, count: Scalar, upper: bool) -> Scalar:
        """The share of the moment j that comes from k >= count + j if `upper`, or else from the other k."""
        raise NoClosedFormError


@dataclass(frozen=True)
class PoissonKernel(CountKernel):
    """The Poisson kernel `rate^k / k!`."""

    rate: Scalar
    rule = Rule.EXPONENTIAL_SERIES

    def total(self) -> Kernel:
        return exponential(self.rate)

    def moment_ratio(self, j: int) -> Scalar:
        return self.rate

    def share(self, j: int, count: Scalar, upper: bool) -> Scalar:
        if not is_positive(self.rate):
            raise NoClosedFormError
        return (gamma_cdf if upper else gamma_tail)(count, self.rate)


@dataclass(frozen=True)
class NegativeBinomialKernel(CountKernel):
    """The negative binomial kernel `rising(r, k) ratio^k / k!`, which is geometric when r is 1."""

    r: Scalar
    ratio: Scalar
    rule = Rule.BINOMIAL_SERIES

    def total(self) -> Kernel:
        return Kernel.of(1 - self.ratio, -self.r)

    def moment_ratio(self, j: int) -> Scalar:
        return divide((self.r + j) * self.ratio, 1 - self.ratio)

    def conditions(self, degree: int) -> list[Scalar]:
        return [1 - self.ratio, 1 + self.ratio]

    def share(self, j: int, count: Scalar, upper: bool) -> Scalar:
        if not is_positive(self.ratio):
            raise NoClosedFormError
        return beta_cdf(count, self.r + j, self.ratio) if upper else beta_cdf(self.r + j, count, 1 - self.ratio)


@dataclass(frozen=True)
class BinomialKernel(CountKernel):
    """The binomial kernel `choose(n, k) odds^k`."""

    n: Scalar
    odds: Scalar
    rule = Rule.BINOMIAL_THEOREM

    @property
    def last(self) -> Scalar:
        return self.n

    def total(self) -> Kernel:
        return Kernel.of(1 + self.odds, self.n)

    def moment_ratio(self, j: int) -> Scalar:
        return divide((self.n - j) * self.odds, 1 + self.odds)

    def share(self, j: int, count: Scalar, upper: bool) -> Scalar:
        p, rest = divide(self.odds, 1 + self.odds), self.n - j - count + 1
        if not is_positive(self.odds) or not is_positive(rest):
            raise NoClosedFormError
        return beta_cdf(count, rest, p) if upper else beta_cdf(rest, count, 1 - p)


@dataclass(frozen=True)
class BetaBinomialKernel(CountKernel):
    """The beta-binomial kernel `choose(n, k) rising(a, k) rising(b, n - k) / rising(b, n)`."""

    n: Scalar
    a: Scalar
    b: Scalar
    rule = Rule.VANDERMONDE

    @property
    def last(self) -> Scalar:
        return self.n

    def total(self) -> Kernel:
        return beta_function(self.a, self.b) * beta_function(self.a, self.b + self.n) ** -1

    def moment_ratio(self, j: int) -> Scalar:
        return divide((self.n - j) * (self.a + j), self.a + self.b + j)


@dataclass(frozen=True)
class GaussKernel(CountKernel):
    """The term of Gauss's series, `rising(a, k) rising(b, k) / (rising(c, k) k!)`, which telescopes when b is 1."""

    a: Scalar
    b: Scalar
    c: Scalar
    rule = Rule.GAUSS_SUM

    def total(self) -> Kernel:
        a, b, c = self.a, self.b, self.c
        if b == 1:
            return Kernel.of(c - 1) * Kernel.of(c - a - 1, -1)
        return Kernel.product([gamma(c), gamma(c - a - b), Kernel.of(gamma(c - a), -1), Kernel.of(gamma(c - b), -1)])

    def moment_ratio(self, j: int) -> Scalar:
        return divide((self.a + j) * (self.b + j), self.c - self.a - self.b - 1 - j)

    def conditions(self, degree: int) -> list[Scalar]:
        return [self.c - self.a - self.b - degree]


def count_kernel(series: HypergeometricTerm, start: Scalar, *, factorial: bool) -> CountKernel | None:
    """The kernel in `k = x - start` that a series is, apart from its polynomial.

    With `factorial` one of its own gamma functions is k!. Otherwise k! is put above and below the line.
    """
    above, below = ([start + offset for offset in series.offsets(1, side)] for side in (True, False))
    falling_above, falling_below = ([offset - start for offset in series.offsets(-1, side)] for side in (True, False))
    if factorial:
        below.remove(1)
    else:
        above.append(1)
    if not all(map(is_whole, falling_below)) or (factorial and any(sign(each) in (0, -1) for each in above + below)):
        return None
    match above, below, falling_above, falling_below:
        case [], [], [], []:
            return PoissonKernel(series.ratio)
        case [r], [], [], [] if series.ratio != 1:
            return NegativeBinomialKernel(r, series.ratio)
        case [], [], [], [stop]:
            return BinomialKernel(stop - 1, series.ratio)
        case [a], [], [end], [stop] if series.ratio == 1:
            return BetaBinomialKernel(stop - 1, a, end - stop + 1)
        case [a, b], [c], [], [] if series.ratio == 1:
            return GaussKernel(a, b, c)
    return None
