"""Powers, logarithms and the gamma function of scalars, exact wherever a closed form exists."""

from dataclasses import replace
from math import lgamma, log10
from math import log as float_log

from flint import arb, fmpq, fmpz

from exactbayes.algebra.approximate import Approximate, has_value
from exactbayes.algebra.atoms import (
    EVERYWHERE,
    NONNEGATIVE,
    POSITIVE,
    PROBABILITY,
    Call,
    Function,
    Range,
    Symbol,
    from_scipy,
)
from exactbayes.algebra.piecewise import absolute, applied, at_most, equal
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import (
    RATIONAL,
    Rational,
    bit_size,
    magnitude,
    require_digits,
    whole_as_int,
    whole_part,
)
from exactbayes.algebra.scalars import (
    Scalar,
    base_and_exponent,
    call_of,
    calls_in,
    constant_term,
    derivative,
    divide,
    is_whole,
    product,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import is_nonnegative, is_positive, possible_signs, sign
from exactbayes.errors import LimitError

EXPANDED_POWER = 200
"""A power is written out up to this exponent, be it as a polynomial, a rising factorial or partial fractions."""

_SMALL_PRIME_BITS = 10
_MOST_PRIMALITY_TEST_BITS = 1024
_MOST_POWER_OF_A_ROOT = 1_000
_MOST_DIGAMMA_STEPS = 10_000
_MOST_SHIFTS_TO_POSITIVE = 12
# Below this, a power is far from the limit on digits.
_MOST_UNCHECKED_BITS = 100_000
# Past this, a result is far over that limit, and floats would overflow.
_LARGEST_EXPONENT = 10**15


class UndefinedError(ArithmeticError):
    """An operation has no value for these arguments. The text says why."""


def prime_powers(value: Rational) -> list[tuple[int, int]]:
    """A positive rational as powers of small primes and of whatever large factor is left."""
    return [
        (int(prime), side * int(power))
        for side, whole in ((1, value.numerator), (-1, value.denominator))
        for prime, power in _small_factors(fmpz(whole))
    ]


def _small_factors(whole: fmpz) -> list[tuple[fmpz, int]]:
    """Trial division by the small primes. FLINT also tests the rest for primality, which is slow if it is long."""
    if whole.bit_length() < _MOST_PRIMALITY_TEST_BITS:
        return list(whole.factor_smooth(_SMALL_PRIME_BITS))
    smooth, common = fmpz(1), whole.gcd(fmpz.primorial_ui(2**_SMALL_PRIME_BITS))
    while common > 1:
        smooth, whole = smooth * common, whole // common
        common = whole.gcd(common * common)
    return [*smooth.factor(), (whole, 1)] if whole > 1 else smooth.factor()


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """`base ^ exponent`, with 0^0 = 1."""
    if inner := call_of(base, "exp"):
        return exp(inner.arguments[0] * exponent)
    if isinstance(exponent, RATIONAL):
        if exponent.denominator == 1:
            return _whole_power(base, int(exponent.numerator))
        whole, rest = divmod(int(exponent.numerator), int(exponent.denominator))
        if isinstance(base, Approximate):
            return applied(_POWER, base, exponent)
        if rest > _MOST_POWER_OF_A_ROOT and base != 1 and is_positive(base):
            return applied(_POWER, base, exponent, within=POSITIVE)
        return _whole_power(base, whole) * _whole_power(root(base, int(exponent.denominator)), rest)
    if base == 1:
        return 1
    if base == 0:
        return equal(exponent, 0)
    if sign(base) == -1 and has_value(exponent):
        raise UndefinedError("a negative number has no fractional power")
    if sign(base) == -1 and is_whole(exponent) and is_whole(divide(exponent - constant_term(exponent), 2)):
        return _whole_power(-1, int(constant_term(exponent))) * power(-base, exponent)
    keeps_whole = is_whole(base) and is_whole(exponent) and is_nonnegative(exponent)
    return applied(_POWER, base, exponent, within=_range_of_power(base), whole=keeps_whole)


def power_of_any_length(base: Scalar, exponent: int) -> Scalar:
    """A whole power. That of a positive number is left as it stands if it would be too long to write out."""
    try:
        return power(base, exponent)
    except LimitError:
        if isinstance(base, RATIONAL) and base > 0:
            return applied(_POWER, base, exponent, within=POSITIVE)
        raise


def _whole_power(base: Scalar, exponent: int) -> Scalar:
    if isinstance(base, RATIONAL):
        bits = bit_size(base) - 1
        if bits > 0 and abs(exponent) * bits > _MOST_UNCHECKED_BITS:
            require_digits(min(abs(exponent), _LARGEST_EXPONENT) * bits * log10(2))
            return whole_as_int(fmpq(base) ** exponent)  # Python's own powers are far slower at this length.
        if bits <= 0 and abs(exponent) > 2:
            exponent = (2 - exponent % 2) * (1 if exponent > 0 else -1)
        return base**exponent if exponent >= 0 else fmpq(base) ** exponent
    if isinstance(base, RationalFunction) and abs(exponent) > EXPANDED_POWER and len(base.top) + len(base.bottom) > 2:
        return applied(_POWER, base, exponent, within=_range_of_power(base))
    return base**exponent


def _range_of_power(base: Scalar) -> Range:
    return POSITIVE if is_positive(base) else NONNEGATIVE if is_nonnegative(base) else EVERYWHERE


def root(radicand: Scalar, order: int) -> Scalar:
    """The non-negative root."""
    if sign(radicand) == -1:
        raise UndefinedError("a negative number has no root")
    if isinstance(radicand, RATIONAL):
        if radicand.denominator != 1:
            return divide(root(int(radicand.numerator), order), root(int(radicand.denominator), order))
        if order > int(radicand).bit_length() and radicand <= 1:
            return whole_as_int(radicand)
        if order <= int(radicand).bit_length() and (whole := fmpz(int(radicand)).root(order)) ** order == radicand:
            return int(whole)
    elif isinstance(radicand, RationalFunction):
        constant, factors = radicand.factors()
        if outside := [(factor, n // order) for factor, n in factors if n % order == 0]:
            inside = constant * product([factor**n for factor, n in factors if n % order])
            inside *= product([-1 for factor, n in outside if n * order % 2 and sign(factor) == -1])
            if is_nonnegative(inside) or not any(can_be_zero(factor) for factor, _ in outside):
                return product([absolute(factor) ** n for factor, n in outside]) * root(inside, order)
    return applied(_ROOT, radicand, order, within=POSITIVE if is_positive(radicand) else NONNEGATIVE)


def can_be_zero(factor: Scalar) -> bool:
    """Whether a factor may be 0 at a count or a symbol's value, where the rest of a radicand may be negative."""
    is_spread = any(symbol.random and not symbol.whole for symbol in symbols_of(factor))
    return (is_whole(factor) or not is_spread) and 0 in possible_signs(factor)


def sqrt(value: Scalar) -> Scalar:
    return root(value, 2)


def exp(value: Scalar) -> Scalar:
    if isinstance(value, RationalFunction) and value.bottom.is_one():
        for coefficient, atoms in value.terms():
            match atoms:
                case [(Call() as call, 1)] if call.function is _LOG:
                    return power(call.arguments[0], coefficient) * exp(value - coefficient * RationalFunction.of(call))
    return 1 if value == 0 else applied(_EXP, value)


def log(value: Scalar) -> Scalar:
    """The natural logarithm, split over products, so that equal logarithms are equal formulas."""
    if sign(value) in (0, -1):
        raise UndefinedError("only a positive number has a logarithm")
    if isinstance(value, RATIONAL):
        return total([n * applied(_LOG, prime, within=POSITIVE) for prime, n in prime_powers(value)])
    if inner := call_of(value, "exp"):
        return inner.arguments[0]
    if (raised := base_and_exponent(value)) and is_positive(raised[0]):
        return log(raised[0]) * raised[1]
    if isinstance(value, RationalFunction) and not value.atom:
        constant, factors = value.factors()
        signs = [sign(factor) or 0 for factor, _ in factors]
        if all(signs) and (abs(constant) != 1 or len(factors) > 1 or factors[0][1] != 1):
            return log(magnitude(constant)) + total([n * log(s * f) for s, (f, n) in zip(signs, factors, strict=True)])
    within = POSITIVE if is_positive(value - 1) else Range(None, 0) if is_positive(1 - value) else EVERYWHERE
    return applied(_LOG, value, within=within)


def log_slope(base: Scalar, exponent: Scalar, x: Symbol) -> Scalar:
    """The derivative of the logarithm of `base ^ exponent`. Its sum over a density's powers is the score."""
    rise = derivative(exponent, x)
    return divide(exponent * derivative(base, x), base) + (rise * log(base) if rise != 0 else 0)


def logistic(value: Scalar) -> Scalar:
    """1 / (1 + exp(-value)). Of a variable it stays one atom, which is bounded and safe to evaluate."""
    odds_against = exp(-value)
    if any(call.random for call in calls_in(odds_against, "exp")):
        return applied(_LOGISTIC, value)
    return divide(1, 1 + odds_against)


def gamma(value: Scalar) -> Scalar:
    """Euler's gamma function. A formula for which it stays a call must be positive or whole wherever it counts."""
    if not isinstance(value, RATIONAL):
        return applied(_GAMMA, value)
    if value.denominator == 1 and value <= 0:
        raise UndefinedError("a negative whole number has no factorial")
    require_digits(lgamma(1 + float(min(magnitude(value), _LARGEST_EXPONENT))) / float_log(10))
    if value.denominator == 1:
        return int(fmpz.fac_ui(fmpz(int(value) - 1)))
    steps = whole_part(value)
    start = value - steps
    return rising(start, steps) * (sqrt(PI) if 2 * start == 1 else applied(_GAMMA, start))


def signed_gamma(value: Scalar) -> Scalar:
    """Euler's gamma function of any scalar. Below 0 it changes sign at each whole number."""
    if isinstance(value, RATIONAL) or is_whole(value):
        return gamma(value)
    for steps in range(_MOST_SHIFTS_TO_POSITIVE):
        if is_nonnegative(value + steps):
            return divide(gamma(value + steps), rising(value, steps))
    return applied(_SIGNED_GAMMA, value)


def rising(start: Scalar, steps: int) -> Scalar:
    """gamma(start + steps) / gamma(start)."""
    if steps < 0:
        return divide(1, rising(start + steps, -steps))
    return product([start + step for step in range(steps)])


def choose_of_counts(n: Scalar, k: Scalar) -> Scalar:
    """The binomial coefficient, where n is a count or is at least k. It is 0 for a whole k outside 0..n."""
    if isinstance(k, RATIONAL) and k.denominator == 1:
        if isinstance(n, RATIONAL) and n.denominator == 1 and n >= 0:
            return _whole_choose(int(n), min(int(k), int(n - k)))
        if k <= EXPANDED_POWER:
            return 0 if k < 0 else divide(rising(n - k + 1, int(k)), gamma(k + 1))
    inside = at_most(0, k) * (at_most(k, n) if is_whole(n) else 1) if is_whole(k) else 1
    return inside * divide(gamma(n + 1), gamma(k + 1) * gamma(n - k + 1)) if inside else 0


def choose(n: Scalar, k: Scalar) -> Scalar:
    """The binomial coefficient of any scalars. For a whole k it is `n (n - 1) ... (n - k + 1) / k!`, or 0 below 0."""
    if not is_whole(k):
        above = signed_gamma(n + 1)
        if is_whole(n - k) and not is_nonnegative(n - k):
            return choose(n, n - k)
        return divide(above, signed_gamma(k + 1) * signed_gamma(n - k + 1))
    if (isinstance(k, RATIONAL) and k <= EXPANDED_POWER) or is_nonnegative(n if is_whole(n) else n - k):
        return choose_of_counts(n, k)
    if is_whole(n):
        below = 1 - at_most(0, n)
        negated = below * power(-1, k) * choose_of_counts(k - n - 1, k)
        return negated if below == 1 else negated + (1 - below) * choose_of_counts(n, k)
    if isinstance(n, RATIONAL):
        past = at_most(max(0, whole_part(n) + 1), k)
        negated = past and past * power(-1, k) * divide(gamma(k - n), gamma(k + 1) * gamma(-n))
        within = at_most(k, n)
        return negated + (within and within * choose_of_counts(n, k))
    # Gamma functions would have poles here.
    return applied(_CHOOSE, n, k)


def _choose_in_balls(n: arb, k: arb) -> arb:
    if k < 0:
        return arb(0)
    return (n - k + 1).rising(k) * (k + 1).rgamma()


def _whole_choose(n: int, k: int) -> int:
    if k <= 0:
        return int(k == 0)
    # It is at most (e n / k)^k.
    require_digits(min(k, _LARGEST_EXPONENT) * (log10(n) - log10(k) + 0.44))
    if n < 2**63:
        return int(fmpz.bin_uiui(n, k))
    return int(fmpz(n - k + 1).rising(k) // fmpz.fac_ui(fmpz(k)))


def digamma(value: Scalar) -> Scalar:
    """The derivative of log(gamma)."""
    if isinstance(value, RATIONAL) and 1 < value <= _MOST_DIGAMMA_STEPS:
        steps = -whole_part(-value) - 1
        return applied(_DIGAMMA, value - steps) + total([divide(1, value - step - 1) for step in range(steps)])
    return applied(_DIGAMMA, value)


_POWER = Function(
    "power",
    build=power,
    ball=lambda base, exponent: base**exponent,
    sympy=lambda _, base, exponent: base**exponent,
    slope=lambda position, b, e: power(b, e) * log(b) if position else e * divide(power(b, e), b),
)
_ROOT = Function(
    "root",
    build=root,
    ball=lambda x, order: x.root(int(order.unique_fmpz())) if x > 0 else arb(0).union(x.abs_upper() ** (1 / order)),
    sympy=lambda _, x, order: x ** (1 / order),
    slope=lambda _, x, order: root(x, order) / (order * x),
)
_EXP = Function(
    "exp", exp, lambda x: x.exp(), lambda sympy, x: sympy.exp(x), lambda _, x: exp(x), range=POSITIVE, inverse=log
)
_LOG = Function("log", log, lambda x: x.log(), lambda sympy, x: sympy.log(x), lambda _, x: 1 / x, inverse=exp)
_LOGISTIC = Function(
    "logistic",
    build=logistic,
    ball=lambda x: 1 / (1 + (-x).exp()),
    sympy=lambda sympy, x: 1 / (1 + sympy.exp(-x)),
    slope=lambda _, x: logistic(x) * (1 - logistic(x)),
    range=PROBABILITY,
    inverse=lambda level: log(divide(level, 1 - level)),
    symmetric=True,
)
_GAMMA = Function(
    "gamma",
    gamma,
    lambda x: x.gamma(),
    lambda sympy, x: sympy.gamma(x),
    lambda _, x: gamma(x) * digamma(x),
    range=POSITIVE,
)
_SIGNED_GAMMA = replace(
    _GAMMA,
    name="signed_gamma",
    build=signed_gamma,
    slope=lambda _, x: signed_gamma(x) * digamma(x),
    floats=from_scipy("gamma"),
    range=EVERYWHERE,
)
_CHOOSE = Function("choose", choose, _choose_in_balls, lambda sympy, n, k: sympy.binomial(n, k, evaluate=False))
_DIGAMMA = Function(
    "digamma",
    digamma,
    lambda x: x.digamma(),
    lambda sympy, x: sympy.polygamma(0, x, evaluate=False),
    floats=from_scipy("digamma"),
)

PI: RationalFunction = applied(Function("pi", lambda: PI, arb.pi, lambda sympy: sympy.pi), within=Range(3, 4))
E = applied(_EXP, 1)
