"""The logistic kernel, and its integral against a polynomial over the whole line, in Bernoulli numbers."""

from typing import NamedTuple

from flint import fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import PI
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import Kernel, Power, Term
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, divide, line_in, total
from exactbayes.algebra.signs import sign
from exactbayes.inference.symbolic.attempt import Attempt, Rule
from exactbayes.inference.symbolic.integrand import Integrand
from exactbayes.inference.symbolic.region import calls_holding


class LogisticKernel(NamedTuple):
    """The kernel `s (1 - s)` times the `other` powers of x, where s is the logistic function of `(x - loc) / scale`."""

    loc: Scalar
    scale: Scalar
    other: tuple[Power, ...]

    @staticmethod
    def of(term: Term, x: Symbol) -> "LogisticKernel | None":
        calls = calls_holding(term, x)
        if len(calls) != 1 or calls[0].function.name != "logistic":
            return None
        share = RationalFunction.of(calls[0])
        density = {(share, 1), (1 - share, 1)}
        inside, _ = term.split(x)
        slope, intercept = line_in(calls[0].arguments[0], x) or (0, 0)
        if not (side := sign(slope)) or not density.issubset(inside):
            return None
        other = tuple(pair for pair in inside if pair not in density)
        return LogisticKernel(divide(-intercept, slope), divide(side, slope), other)


def by_logistic_moments(term: Term, attempt: Attempt, _: object) -> Kernel:
    x = attempt.variable
    kernel = LogisticKernel.of(term, x)
    if kernel is None or x.range[:2] != (None, None) or any(x in form.symbols for form, _ in term.bounds):
        raise NoClosedFormError
    integrand = Integrand.read(kernel.other, x)
    if integrand.rates or integrand.is_singular:
        raise NoClosedFormError
    attempt.use(Rule.LOGISTIC)
    polynomial = integrand.polynomial(kernel.loc, kernel.scale)
    mean = total([coefficient * _moment(n) for n, coefficient in enumerate(polynomial) if n % 2 == 0])
    _, outside = term.split(x)
    return Kernel.product([Kernel.term(1, outside, term.bounds), *integrand.constants, kernel.scale, mean])


def _moment(order: int) -> Scalar:
    """An even moment of the standard logistic distribution."""
    return PI**order * abs((2**order - 2) * fmpq.bernoulli(order)) if order else 1
