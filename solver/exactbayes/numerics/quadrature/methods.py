"""The choice of method for an integral or sum that has no closed form."""

from collections.abc import Callable, Sequence
from functools import cache

from flint import arb, ctx

from exactbayes import limits
from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, product
from exactbayes.errors import LimitError
from exactbayes.numerics.budgets import SAMPLER, UnsettledTotalError, names_of
from exactbayes.numerics.evaluators.data_rows import holds_data
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.evaluators.program import merged
from exactbayes.numerics.quadrature.cubature import Cubature, cubature_of
from exactbayes.numerics.quadrature.nested_sums import NestedSum
from exactbayes.numerics.quadrature.univariate import Univariate

_LEAST_PROVED_BITS = 12

_Enclosure = Callable[[int], tuple[arb, bool]]
"""Gives a ball that aims at so many bits, and whether it is only estimated."""


def integral(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> Scalar:
    """The product of `factors`, integrated or summed over the ranges of `variables`, which are all its symbols.

    It is exactly 0 for an empty region, and otherwise an `Approximate`: proved in one dimension, and estimated in more.
    """
    if not variables or not all(factors):
        return product([factor.scalar() for factor in merged(factors)])
    if len(variables) > limits.NUMERIC_DIMENSIONS:
        raise LimitError(
            f"{names_of(variables)} cannot be removed in closed form, "
            f"and at most {limits.NUMERIC_DIMENSIONS} variables are integrated numerically",
            cure=SAMPLER,
        )
    if len(variables) == 1:
        line = Univariate(factors, variables[0])
        return _number(_on_a_line(line, variables[0]), variables, line.program.approximates) if line.pieces else 0
    if count := next((symbol for symbol in variables if symbol.whole), None):
        series = NestedSum(factors, count, [symbol for symbol in variables if symbol != count], integral)
        return _number(lambda bits: (series.ball(bits), series.estimated), variables, [])
    cubature = cubature_of(tuple(merged(factors)), tuple(variables))
    if cubature.is_empty():
        return 0
    if any(map(holds_data, factors)) and cubature.is_hopeless():
        raise UnsettledTotalError(variables)  # At once, since the next integral would take as long to fail.
    return _number(lambda bits: (cubature.ball(bits), True), variables, [])


def _on_a_line(line: Univariate, symbol: Symbol) -> _Enclosure:
    @cache
    def estimate() -> Cubature | NestedSum:
        factors = line.program.factors
        return NestedSum(factors, symbol, [], integral) if symbol.whole else Cubature(factors, [symbol])

    def method(bits: int) -> tuple[arb, bool]:
        proved = line.total(bits) if line.program.smooth or symbol.whole else NAN
        if proved.is_finite() and (line.is_settled() or proved.rel_accuracy_bits() >= _LEAST_PROVED_BITS):
            return proved, False
        guess = estimate().ball(bits)
        # An estimate that contradicts a proof has missed something.
        return (proved, False) if proved.is_finite() and not proved.contains(guess) else (guess, True)

    return method


def _number(method: _Enclosure, variables: Sequence[Symbol], operands: Sequence[Scalar]) -> Approximate:
    def enclose(bits: int, *_: arb) -> arb:
        with ctx.workprec(working_bits(bits)):
            ball, number.estimated = method(bits)
        if not ball.is_finite():
            raise UnsettledTotalError(variables)
        return ball

    number = Approximate(enclose, *operands)
    return number
