"""Coordinates in which a product may be log-concave. It then has one peak, in its own coordinates too."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import EVERYWHERE, Atom, Range, Symbol
from exactbayes.algebra.elementary import UndefinedError, exp, log
from exactbayes.algebra.kernel import Kernel, exponential
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, base_and_exponent, divide, substitute
from exactbayes.algebra.signs import is_positive
from exactbayes.errors import LimitError
from exactbayes.numerics.concavity import is_log_concave
from exactbayes.numerics.evaluators.data_rows import LogLikelihood, log_likelihoods_in, row_kernel
from exactbayes.numerics.optimise.coordinates import scales_of

_MOST_POWERS = 300
_MOST_SCALES = 2


def is_unimodal(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> bool:
    """Whether a product is log-concave in the logarithms of its scales, or in its natural parameters."""
    scales = scales_of(factors, variables)
    changes = [_logarithms(scales), *_natural_parameters(variables, scales)]
    averaged = list(map(_with_one_row, factors))
    return any(_is_log_concave_after(averaged, change) for change in changes)


def has_unimodal_marginal(factors: Sequence[Kernel], symbol: Symbol, others: Sequence[Symbol]) -> bool:
    """Whether a product is log-concave in the logarithms of its scales, as its integral over the others then is."""
    scales = scales_of(factors, [symbol, *others])
    jacobians = [Kernel.of(RationalFunction.of(x)) for x in scales if x != symbol]
    return _is_log_concave_after([*factors, *jacobians], _logarithms(scales))


def _with_one_row(kernel: Kernel) -> Kernel:
    """A kernel in which all the rows of each log-likelihood are one unknown row.

    The true logarithm is an average of its logarithms over the rows, and so is concave if each of those is.
    """
    for call in log_likelihoods_in(kernel):
        function, rest = call.function, kernel.substitute({call: 0})
        if isinstance(function, LogLikelihood) and kernel == rest * exponential(RationalFunction.of(call)):
            row = {x: RationalFunction.of(Symbol(x.name, x.range)) for x in function.rows.slots}
            if len((one := row_kernel(call).substitute(row)).terms) == 1:
                kernel = rest * one ** sum(function.rows.counts)
    return kernel


def _coordinate(symbol: Symbol, within: Range = EVERYWHERE) -> RationalFunction:
    return RationalFunction.of(Symbol(f"{symbol.name}'", within, random=True))


def _logarithms(scales: Sequence[Symbol]) -> dict[Symbol, Scalar]:
    shares = [x for x in scales if x.range.high is not None and x.range.high <= 1]
    return {x: exp(_coordinate(x, Range(None, 0) if x in shares else EVERYWHERE)) for x in scales}


def _natural_parameters(variables: Sequence[Symbol], scales: Sequence[Symbol]) -> Iterator[dict[Symbol, Scalar]]:
    """A location-scale family with a log-concave density is so in 1/scale and location/scale (Pratt, 1981).

    For a Weibull, the shape stands for 1/scale, and the logarithm of its own scale for the location.
    """
    unbounded = [x for x in scales if x.range[:2] == (0, None)]
    for pivot in unbounded if len(unbounded) <= _MOST_SCALES else []:
        own = RationalFunction.of(pivot)
        locations = {x: divide(_coordinate(x), own) for x in variables if x.range == EVERYWHERE and not x.whole}
        yield {**locations, pivot: divide(1, own)}
        yield locations | {x: exp(divide(_coordinate(x), own)) for x in unbounded if x != pivot}


def _is_log_concave_after(factors: Sequence[Kernel], change: Mapping[Symbol, Scalar]) -> bool:
    powers = [pair for factor in factors for term in factor.terms for pair in term.powers]
    if not change or len(powers) > _MOST_POWERS or any(len(each.terms) > 1 and each.variables for each in factors):
        return False
    images: dict[Atom, Scalar] = dict(change.items())
    with suppress(LimitError, UndefinedError):
        # The rules of concavity know exponentials, but no other powers.
        for atom in {atom for pair in powers for part in pair for atom in all_atoms(part) if atom.random}:
            if (raised := base_and_exponent(RationalFunction.of(atom))) and is_positive(raised[0]):
                images[atom] = exp(substitute(raised[1] * log(raised[0]), change))
        return is_log_concave([factor.substitute(images) for factor in factors])
    return False
