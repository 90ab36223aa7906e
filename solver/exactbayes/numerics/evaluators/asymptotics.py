"""Asymptotic enclosures, which bound the tail of an integral or sum, or an end at which it is singular.

The variable is written in terms of some y that runs from `START` to infinity. A value is then one expansion in y times
the exponential of another, which covers polynomial, geometric, Gaussian and, by Stirling's formula, factorial tails.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from math import prod
from typing import NamedTuple

from flint import arb, fmpq, fmpq_poly

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import Signs
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.enclosures import NAN, UP_TO_ONE, ball_of_range, raised, signs_in, tighter
from exactbayes.numerics.evaluators.expansions import (
    CONSTANT,
    LOGARITHM,
    START,
    Coefficient,
    Expansion,
    UnboundedError,
    added,
    bounded,
    factored,
    greatest,
    leading,
    plus,
    relative_to,
    scaled,
    times,
)
from exactbayes.numerics.evaluators.nodes import Decided, Evaluator

_ONE: Expansion = {CONSTANT: fmpq(1)}
_MOST_DECAY = 8
_MOST_EXACT_POWER = 10_000
_EXPONENT_STEP = fmpq(1, 64)


class Tail(NamedTuple):
    """An asymptotic enclosure `size * exp(exponent)`, where every term of the exponent grows."""

    size: Expansion
    exponent: Expansion

    @staticmethod
    def of(constant: Coefficient) -> "Tail":
        if isinstance(constant, arb) and not constant.is_finite():
            raise UnboundedError
        return Tail(added([(CONSTANT, fmpq(constant) if isinstance(constant, int) else constant)]), {})

    def plus(self, other: "Tail") -> "Tail":
        if not self.size or not other.size:
            return self if self.size else other
        gap = plus(other.exponent, scaled(self.exponent, -1))
        if gap.get(leading(gap), 0) > 0:
            return other.plus(self)
        with suppress(UnboundedError):
            return Tail(plus(self.size, Tail(other.size, gap).flat()), self.exponent)
        orders = [*self.exponent, *(order for order in other.exponent if order not in self.exponent)]
        top = added((at, arb(self.exponent.get(at, 0)).max(other.exponent.get(at, 0)).upper()) for at in orders)
        return Tail(plus(scaled(self.size, UP_TO_ONE), scaled(other.size, UP_TO_ONE)), top)

    def times(self, other: "Tail") -> "Tail":
        return Tail(times(self.size, other.size), plus(self.exponent, other.exponent))

    def scaled(self, factor: Coefficient) -> "Tail":
        return Tail(scaled(self.size, factor), self.exponent)

    def power(self, n: Rational) -> "Tail":
        if n in (1, 2):
            return self if n == 1 else self.times(self)
        first, (p, q), rest = factored(self.size)
        scale = first if first == 1 else _hull_of_power(arb(first), n) if first > 0 else raised(arb(first), n)
        if (q * n).denominator != 1 or not arb(scale).is_finite():
            raise UnboundedError
        moved = 1 + bounded(rest)
        mild = abs(bounded(rest) * n) < 1
        near_one = plus(_ONE, scaled(rest, n * raised(moved, n - 1))) if mild else {CONSTANT: _hull_of_power(moved, n)}
        return Tail(times({(p * n, int(q * n)): scale}, near_one), scaled(self.exponent, n))

    def log(self) -> "Tail":
        first, (p, q), rest = factored(self.size)
        if not first > 0:
            raise UnboundedError
        # log(log(y)) lies between 0 and log(y) / 2.
        own = added([(CONSTANT, arb(first).log()), (LOGARITHM, p + q * UP_TO_ONE / 2 if q else fmpq(p))])
        return Tail(plus(self.exponent, own, scaled(rest, 1 / (1 + bounded(rest)))), {})

    def exp(self) -> "Tail":
        if self.exponent.get(leading(self.exponent), 0) > 0 and self.sign() < 0:
            # Something like exp(-exp(y)) lies below the exponential of a power.
            least = Tail(_ONE, scaled(self.exponent, -1)).flat()
            order = leading(least)
            above = times(self.size, {(-order[0], 0): 1 / arb(least[order]).upper()})
            above = {leading(above): relative_to(above, leading(above)).upper()}
            return Tail(above, {}).exp().scaled(UP_TO_ONE)
        flat = self.flat()
        rest = {order: c for order, c in flat.items() if order < CONSTANT}
        moved = bounded(rest)
        near_one = plus(_ONE, scaled(rest, moved.exp())) if abs(moved) < 1 else {CONSTANT: moved.exp()}
        size = scaled(near_one, arb(flat[CONSTANT]).exp()) if CONSTANT in flat else near_one
        return Tail(size, {order: c for order, c in flat.items() if order > CONSTANT})

    def flat(self) -> Expansion:
        """The same values as one expansion."""
        if not self.exponent or not self.size:
            return self.size
        scale, decay = _power_law(self.exponent)
        if isinstance(decay, RATIONAL):
            return times(self.size, {(-decay, 0): scale})
        least = decay.lower().min(_MOST_DECAY + max(leading(self.size)[0], 0))
        kept = fmpq((least / _EXPONENT_STEP).lower().floor().unique_fmpz()) * _EXPONENT_STEP
        return times(self.size, {(-kept, 0): UP_TO_ONE * arb(START) ** (kept - decay.lower())})

    def sign(self) -> arb:
        """A ball with the signs that the values take."""
        return relative_to(self.size, leading(self.size))

    def is_growing(self) -> bool:
        """Whether the values are positive and tend to infinity."""
        lead = self.exponent or self.size
        return bool(leading(lead) > CONSTANT and lead[leading(lead)] > 0 and self.sign() > 0)

    def has_infinite_integral(self) -> bool:
        """Whether the values are proved to keep one sign, and to fall no faster than 1 / (y log(y))."""
        if self.sign().contains(0):
            return False
        if (order := leading(self.exponent)) > LOGARITHM:
            return bool(self.exponent[order] > 0)
        p, q = leading(self.size)
        power = p + self.exponent.get(LOGARITHM, 0)
        return bool(power > -1 or (power >= -1 and q >= -1))

    def power_law(self) -> tuple[arb, arb]:
        """Balls c and s such that the values lie in c y^-s."""
        (p, q), scale = leading(self.size), self.sign()
        if q:
            slack = _EXPONENT_STEP if q > 0 else 0
            p, scale = p + slack, scale * UP_TO_ONE * greatest((-slack, q))
        factor, decay = _power_law(self.exponent)
        return scale * factor, arb(decay - p)

    def integral(self, step: Rational = 0) -> arb:
        """A ball around the integral from `START` on, or a Riemann sum with that `step`. NaN if it may be infinite."""
        scale, decay = self.power_law()
        if not decay > 1:
            return NAN
        return scale * arb(START) ** (1 - decay) * (1 / (decay - 1) + UP_TO_ONE * step / START)


def _hull_of_power(positive: arb, n: Rational) -> arb:
    return raised(positive.lower(), n).union(raised(positive.upper(), n))


def _power_law(exponent: Expansion) -> tuple[Coefficient, Coefficient]:
    """The c and s with exp(exponent) in c y^-s."""
    order = leading(exponent)
    if order <= LOGARITHM:
        return 1, -exponent.get(LOGARITHM, 0)
    # The leading term absorbs those that may rise. Each falling one then adds to the decay.
    falling = {at: c for at, c in exponent.items() if c < 0 and at != order}
    falling[order] = relative_to({at: c for at, c in exponent.items() if at not in falling}, order)
    if not falling[order] < 0:
        raise UnboundedError
    return UP_TO_ONE, arb(sum(-arb(c).upper() / greatest((-p, 1 - q)) for (p, q), c in falling.items())).lower()


class Asymptotics(Evaluator[Tail]):
    """Tails of functions of variables whose own tails are given. It raises `UnboundedError` where it finds none."""

    def __init__(self, variables: Mapping[Symbol, Tail], decided: Decided) -> None:
        super().__init__(decided)
        self._variables = variables

    def constant(self, node: nodes.Constant) -> Tail:
        return Tail.of(node.exact_or_ball())

    def coordinate(self, node: nodes.Coordinate) -> Tail:
        return self._variables[node.symbol]

    def sum(self, node: nodes.Sum) -> Tail:
        terms = (self(term).scaled(coefficient.exact_or_ball()) for coefficient, term in node.terms)
        return reduce(Tail.plus, terms, self.constant(node.start))

    def product(self, node: nodes.Product) -> Tail:
        """The leading coefficients of powers such as x^x are gathered, so that they can cancel exactly."""
        tails = []
        scales: dict[tuple[Rational, int], list[tuple[fmpq, Coefficient]]] = {}
        for base, n in node.powers:
            if isinstance(base, nodes.Power) and n == 1 and self(base.base).size and not self(base.exponent).exponent:
                below, above = self(base.base), self(base.exponent)
                if isinstance(first := below.size[leading(below.size)], fmpq) and first > 0:
                    tails.append(below.scaled(1 / first).log().times(above).exp())
                    for order, coefficient in above.size.items():
                        scales.setdefault(order, []).append((first, coefficient))
                    continue
            tails.append(self(base).power(n))
        if scales:
            tails.append(Tail(added((order, _log_of_powers(each)) for order, each in scales.items()), {}).exp())
        return reduce(Tail.times, tails)

    def polynomial(self, node: nodes.Polynomial) -> Tail:
        x, exact = self(node.argument), node.polynomial.exact
        if not x.exponent and isinstance(limit := x.size.get(CONSTANT), RATIONAL):
            x, exact = x.plus(Tail.of(-limit)), exact(fmpq_poly([limit, 1]))
        return reduce(
            lambda value, coefficient: value.times(x).plus(Tail.of(coefficient)), exact.coeffs()[::-1], Tail.of(0)
        )

    def exp(self, node: nodes.Exp) -> Tail:
        return self(node.argument).exp()

    def power(self, node: nodes.Power) -> Tail:
        return Tail.of(arb(0, 1)) if isinstance(node.base, nodes.Constant) and node.base.value == -1 else self.exp(node)

    def log(self, node: nodes.Log) -> Tail:
        return self(node.argument).log()

    def logistic(self, node: nodes.Logistic) -> Tail:
        with suppress(UnboundedError):
            return Tail.of(1).plus(self(node.argument).scaled(-1).exp()).power(-1)
        return Tail.of(UP_TO_ONE)

    def gamma(self, node: nodes.Gamma) -> Tail:
        return _gamma(self(node.argument))

    def rising(self, node: nodes.Rising) -> Tail:
        start, steps = self(node.argument), node.steps
        if not start.is_growing():
            return _gamma(start.plus(Tail.of(steps))).times(_gamma(start).power(-1))
        # The logarithm is an integral of digamma(z), which lies between log(z) - 1/z and log(z).
        return start.power(steps).times(start.power(-1).scaled(arb(-steps).union(arb(steps) ** 2 / 2)).exp())

    def pooled(self, node: nodes.Pooled) -> Tail:
        return self._over_rows(node, list(range(len(node.rows))))

    def _over_rows(self, node: nodes.Pooled, chosen: list[int]) -> Tail:
        """The sum over some rows, from their hull. Where that is too wide to tell anything, from each half of it."""
        rows = node.rows
        columns = [[column[at] for at in chosen] for column in rows.columns]
        hulls = [Tail.of(arb(min(column)).union(arb(max(column)))) for column in columns]
        one = Asymptotics({**self._variables, **dict(zip(rows.slots, hulls, strict=True))}, self.decided)
        try:
            return one(node.argument).log().scaled(fmpq(sum(rows.counts[at] for at in chosen)))
        except UnboundedError:
            if len(chosen) == 1:
                raise
        widest = max(rows.floats, key=lambda column: column[chosen].std() / (column.std() or 1))
        chosen = sorted(chosen, key=widest.__getitem__)
        half = len(chosen) // 2
        return self._over_rows(node, chosen[:half]).plus(self._over_rows(node, chosen[half:]))

    def special(self, node: nodes.Special) -> Tail:
        name, within = node.call.function.name, ball_of_range(node.call.range)
        with suppress(UnboundedError):
            last = self(node.arguments[-1])
            if name == "floor":
                return last.plus(Tail.of(-UP_TO_ONE))
            if name == "normal_cdf" and (last.is_growing() or last.scaled(-1).is_growing()):
                beyond = last.power(2).scaled(fmpq(-1, 2)).exp().scaled(UP_TO_ONE)
                return Tail.of(1).plus(beyond.scaled(-1)) if last.is_growing() else beyond
            if name == "atan" and (last.is_growing() or last.scaled(-1).is_growing()):
                # With u = 1/x, it is pi/2 - atan(u) in size, and atan(u) lies between u - u^3/3 and u.
                limit = Tail.of(arb.pi() / 2 if last.is_growing() else -arb.pi() / 2)
                return limit.plus(last.power(-1).scaled(-1)).plus(last.power(-3).scaled(UP_TO_ONE / 3))
            if name in ("gamma_cdf", "gamma_tail"):
                below, beyond = _incomplete_gamma(bounded(self(node.arguments[0]).flat()), last)
                return below if name == "gamma_cdf" else beyond
            if not node.call.function.costly:
                arguments = [bounded(self(argument).flat()) for argument in node.arguments]
                within = tighter(within, node.call.function.ball(*arguments))
        return Tail.of(within)

    def signs(self, test: nodes.Node, form: Scalar) -> Signs:
        return signs_in(self(test).sign())

    def either(self, node: nodes.Cases) -> Tail:
        return self(node.yes).scaled(UP_TO_ONE).plus(self(node.no).scaled(UP_TO_ONE))


def _log_of_powers(powers: list[tuple[fmpq, Coefficient]]) -> Coefficient:
    """The logarithm of a product of powers, which is exact if it is 0."""
    ball = sum((arb(base).log() * n for base, n in powers), arb(0))
    exact = [(base, fmpq(n)) for base, n in powers if isinstance(n, RATIONAL)]
    if len(exact) < len(powers) or not ball.contains(0):
        return ball
    unit = reduce(fmpq.gcd, (n for _, n in exact))
    is_small = all(abs(n) <= _MOST_EXACT_POWER * unit for _, n in exact)
    return fmpq(0) if is_small and prod(base ** int(n / unit) for base, n in exact) == 1 else ball


def _incomplete_gamma(shape: arb, x: Tail) -> tuple[Tail, Tail]:
    """The gamma CDF and its complement, by bounds on the slowly varying part of the integrand (DLMF 8.10)."""
    if not shape > 0:
        raise UnboundedError
    density = x.log().scaled(shape - 1).plus(x.scaled(-1)).exp().scaled(shape.rgamma())
    if x.is_growing() and bounded(x.power(-1).flat()) * abs(shape - 1) < 0.5:
        beyond = density.scaled(arb(0.5).union(2))
        return Tail.of(1).plus(beyond.scaled(-1)), beyond
    below = density.times(x).scaled((UP_TO_ONE * bounded(x.flat())).exp() / shape)
    if not bounded(below.flat()) < 0.5:
        raise UnboundedError
    return below, Tail.of(1).plus(below.scaled(-1))


def _gamma(z: Tail) -> Tail:
    if not z.is_growing():
        return Tail.of((1 + bounded(z.flat())).gamma()).times(z.power(-1))
    stirling = z.plus(Tail.of(fmpq(-1, 2))).times(z.log()).plus(z.scaled(-1))
    return stirling.plus(z.power(-1).scaled(UP_TO_ONE / 12)).exp().scaled((2 * arb.pi()).sqrt())
