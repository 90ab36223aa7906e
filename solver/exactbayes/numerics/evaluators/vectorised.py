"""Evaluation at many points at once, in NumPy's floats.

Products are kept as logarithms and added by log-sum-exp, so that nothing underflows.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from typing import Any

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import Signs
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.enclosures import BallEvaluator
from exactbayes.numerics.evaluators.floats import FLOAT_BITS, Array, log_gamma, log_logistic, log_rising
from exactbayes.numerics.evaluators.nodes import Decided, Evaluator, Node, working_bits

_MOST_PLAIN_LOG = 200
_LEAST_PLAIN_SIZE = 1e-250
_MOST_PLAIN_DEGREE = 6
_MOST_CANCELLATION = 1000
_MOST_FLOATS_AT_ONCE = 2_000_000
_FLOATS_IN_CACHE = 12_000


class Plain:
    """An array of floats, whose logarithms and signs are found when wanted."""

    def __init__(self, plain: Any) -> None:
        self.plain = plain

    @cached_property
    def log(self) -> Any:
        return np.log(np.abs(self.plain))

    @cached_property
    def sign(self) -> Any:
        return 1.0 if np.min(self.plain) >= 0 else np.sign(self.plain)


class Logged:
    """An array of floats in the log domain: their signs, and the logarithms of their sizes."""

    def __init__(self, log: Any, sign: Any = 1.0) -> None:
        self.log = log
        self.sign = sign

    @cached_property
    def plain(self) -> Any:
        return self.sign * np.exp(self.log)


Values = Plain | Logged


class FloatEvaluator(Evaluator[Values]):
    """The evaluator in floats. `points` holds one array of coordinates for each variable."""

    def __init__(self, points: Mapping[Symbol, Array], decided: Decided) -> None:
        super().__init__(decided)
        self._points = points

    def constant(self, node: nodes.Constant) -> Values:
        return constant_in_floats(node)

    def coordinate(self, node: nodes.Coordinate) -> Values:
        return Plain(self._points[node.symbol])

    def sum(self, node: nodes.Sum) -> Values:
        terms = [(constant_in_floats(coefficient), self(term)) for coefficient, term in node.terms]
        start = constant_in_floats(node.start)
        in_logs = any(isinstance(part, Logged) for pair in [*terms, (start,)] for part in pair)
        if not in_logs or len(terms) > 1 or node.start.value != 0:
            plain = sum((coefficient.plain * term.plain for coefficient, term in terms), start.plain)
            if not in_logs or _is_safe(plain):
                return Plain(plain)
        parts = [Logged(coefficient.log + term.log, coefficient.sign * term.sign) for coefficient, term in terms]
        return _sum_of_logged([*parts, start] if node.start.value != 0 else [*parts])

    def product(self, node: nodes.Product) -> Values:
        powers = [(self(base), float(exponent)) for base, exponent in node.powers]
        if sum(abs(n) for _, n in powers) <= _MOST_PLAIN_DEGREE and all(isinstance(base, Plain) for base, _ in powers):
            plain = reduce(np.multiply, (base.plain if n == 1 else base.plain**n for base, n in powers))
            if _is_safe(plain):
                return Plain(plain)
        log: Any = 0.0
        sign: Any = 1.0
        for base, n in powers:
            log = log + (base.log if n == 1 else n * base.log)
            if n % 2:
                sign = sign * (base.sign if n % 2 == 1 else np.where(base.sign < 0, np.nan, 1.0))
        if np.any(lost := np.isnan(log)):
            # A bound that fails makes the product 0, also where another factor has no value.
            for factor, (values, n) in zip(node.powers, powers, strict=True):
                if n > 0 and _has_bounds(factor[0]):
                    is_zero = lost & (values.log == -np.inf)
                    log, sign = np.where(is_zero, -np.inf, log), np.where(is_zero, 0.0, sign)
        return Logged(log, sign)

    def polynomial(self, node: nodes.Polynomial) -> Values:
        x, coefficients = np.atleast_1d(self(node.argument).plain), node.polynomial.floats
        plain, size = np.polyval(coefficients, x), np.polyval(np.abs(coefficients), np.abs(x))
        logs, signs = np.log(np.abs(plain)), np.sign(plain)
        # Where the terms cancel or overflow, balls take over.
        lost = ~((size < _MOST_CANCELLATION * np.abs(plain)) & (size > _LEAST_PLAIN_SIZE)) & np.isfinite(x)
        places, rows = np.unique(x[lost], return_inverse=True)
        values = [node.polynomial.at(arb(place)).mid() for place in places.tolist()]
        logs[lost] = np.array([float(abs(value).log()) for value in values])[rows]
        signs[lost] = np.array([float(value.sgn()) for value in values])[rows]
        return Logged(logs, signs)

    def exp(self, node: nodes.Exp) -> Values:
        return Logged(self(node.argument).plain)

    def power(self, node: nodes.Power) -> Values:
        base, exponent = self(node.base), self(node.exponent).plain
        return Logged(
            np.where(exponent == 0, 0.0, exponent * base.log), np.power(base.sign + (base.sign == 0), exponent)
        )

    def log(self, node: nodes.Log) -> Values:
        argument = self(node.argument)
        return Plain(np.where(argument.sign < 0, np.nan, argument.log))

    def logistic(self, node: nodes.Logistic) -> Values:
        return Logged(log_logistic(self(node.argument).plain))

    def gamma(self, node: nodes.Gamma) -> Values:
        return Logged(log_gamma(self(node.argument).plain))

    def rising(self, node: nodes.Rising) -> Values:
        return Logged(log_rising(self(node.argument).plain, float(node.steps)))

    def pooled(self, node: nodes.Pooled) -> Values:
        rows = node.rows
        if node.centre:
            return Plain(-rows.distances(self(node.centre).plain))
        data = dict(zip(rows.slots, rows.floats, strict=True))
        sums = np.empty(max(map(len, self._points.values())))
        for part in blocks(len(sums), len(rows)):
            points = {x: column[part, None] for x, column in self._points.items()}
            sums[part] = FloatEvaluator(points | data, self.decided)(node.argument).log @ rows.weights
        return Plain(sums)

    def special(self, node: nodes.Special) -> Values:
        function, arguments = node.call.function, [self(argument).plain for argument in node.arguments]
        if function.log_floats:
            return Logged(function.log_floats(*arguments))
        if function.floats:
            return Plain(function.floats(*arguments))
        return Plain(np.vectorize(lambda *each: float(function.ball(*map(arb, each))))(*arguments))

    def signs(self, test: Node, form: Scalar) -> Signs:
        return frozenset([-1, 0, 1])

    def either(self, node: nodes.Cases) -> Values:
        test, yes, no = np.sign(self(node.test).plain), self(node.yes), self(node.no)
        passed = reduce(np.logical_or, (test == sign for sign in node.passing))
        if isinstance(yes, Plain) and isinstance(no, Plain):
            return Plain(np.where(passed, yes.plain, no.plain))
        return Logged(np.where(passed, yes.log, no.log), np.where(passed, yes.sign, no.sign))


def logs_and_signs(
    node: Node, size: int, variables: Sequence[Symbol], points: Array, decided: Decided
) -> tuple[Array, Array]:
    """A node of about `size` operations at each row of `points`. The logarithm is NaN where floats give no value."""
    logs, signs = np.empty(len(points)), np.empty(len(points))
    with np.errstate(all="ignore"):
        for rows, columns in batches(size, variables, points):
            values = FloatEvaluator(columns, decided)(node)
            logs[rows], signs[rows] = values.log, values.sign
    return np.where(np.isnan(signs), np.nan, logs), signs


def ball_at(node: Node, variables: Sequence[Symbol], point: Array) -> arb:
    """A node at one point of floats, in balls."""
    return BallEvaluator(dict(zip(variables, map(arb, point.tolist()), strict=True)), {})(node)


def log_error(node: Node, variables: Sequence[Symbol], point: Array, log: float) -> float:
    """How far a logarithm that floats gave for a node is from the true one."""
    return abs(float(abs(ball_at(node, variables, point)).log() - log))


def batches(size: int, variables: Sequence[Symbol], points: Array) -> Iterator[tuple[slice, dict[Symbol, Array]]]:
    """As many rows at a time as suit a formula of `size` operations, with the column of each variable."""
    length = min(max(_MOST_FLOATS_AT_ONCE // size, 2048), 32768)
    for start in range(0, len(points), length):
        rows = slice(start, start + length)
        yield rows, dict(zip(variables, np.ascontiguousarray(points[rows].T), strict=True))


def blocks(places: int, rows: int) -> Iterator[slice]:
    """As many places at a time as stay in the processor's cache, when each is paired with some rows of data."""
    length = max(_FLOATS_IN_CACHE // rows, 1)
    return (slice(start, start + length) for start in range(0, places, length))


@lru_cache(maxsize=1 << 17)
def constant_in_floats(node: nodes.Constant) -> Values:
    with ctx.workprec(working_bits(FLOAT_BITS)):
        ball = node.ball().mid()
        if ball.is_zero() or abs(log := float(abs(ball).log())) < _MOST_PLAIN_LOG:
            return Plain(np.float64(float(ball)))
        return Logged(np.float64(log), 1.0 if ball > 0 else -1.0)


def _has_bounds(node: Node) -> bool:
    if isinstance(node, nodes.Sum):
        return node.start.value == 0 and all(_has_bounds(term) for _, term in node.terms)
    return isinstance(node, nodes.Cases) and not node.is_continuous


def _is_safe(plain: Any) -> bool:
    """Whether nothing can have overflowed or underflowed."""
    sizes = np.abs(plain)
    return bool(np.min(sizes) > _LEAST_PLAIN_SIZE and np.max(sizes) < np.inf)


def _sum_of_logged(parts: list[Values]) -> Values:
    if len(parts) == 1:
        return parts[0]
    top = reduce(np.maximum, (part.log for part in parts))
    top = np.where(np.isfinite(top), top, 0.0)
    scaled = Plain(sum(part.sign * np.exp(part.log - top) for part in parts))
    return Logged(top + scaled.log, scaled.sign)
