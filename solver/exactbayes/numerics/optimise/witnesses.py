"""Proofs that a product of kernels has no highest point. Floats and single terms suggest them, and algebra checks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from flint import arb, fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import UndefinedError, log_slope
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.scalars import Scalar, derivative, substitute, total
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.errors import LimitError
from exactbayes.numerics.evaluators.program import Program
from exactbayes.numerics.newton import LocalMaximum
from exactbayes.numerics.optimise.branch_and_bound import has_a_pole
from exactbayes.numerics.optimise.maximum import NoMaximum
from exactbayes.numerics.optimise.stationary_points import has_jumps, profile_maximum
from exactbayes.numerics.pieces import inner_point, limits_of
from exactbayes.numerics.roots import simplest_rational

_TOLERANCES = (1e-9, 1e-4, 1e-2, 1e-1)
_MOST_TERMS = 8


def recession(factors: Sequence[Kernel], variables: Sequence[Symbol], stop: LocalMaximum) -> NoMaximum | None:
    """Why there is no peak, if near where an ascent stopped there is a direction in which the product never falls."""
    single, *sums = factors
    if any(each.variables for each in sums):
        return None
    [term] = single.terms
    for direction in dict.fromkeys(_directions(stop)):
        with suppress(LimitError, UndefinedError):
            if failure := _along(term, dict(zip(variables, direction, strict=True))):
                return failure
    return None


def _directions(stop: LocalMaximum) -> Iterator[tuple[fmpq, ...]]:
    widest = list(stop.basis.T[np.argsort(-np.abs(stop.basis).max(axis=0))][:1])
    for guess in [*widest, *(-column for column in widest), stop.point]:
        if 0 < (size := np.abs(guess).max()) < np.inf:
            for tolerance in _TOLERANCES:
                yield tuple(simplest_rational(arb(part, tolerance)) for part in (guess / size).tolist())


def _along(term: Term, direction: dict[Symbol, fmpq]) -> NoMaximum | None:
    """The failure, if no step in a direction leaves the support or lowers any power."""

    def slope(value: Scalar) -> Scalar:
        slopes: list[Scalar] = [step * derivative(value, x) for x, step in direction.items() if step]
        return total(slopes)

    if any(step and limits_of(x)[step > 0] is not None for x, step in direction.items()):
        return None
    if not all(is_nonnegative(slope(each)) for each in term.constraints):
        return None
    is_level = True
    for base, n in term.powers:
        rises: list[Scalar] = [step * log_slope(base, n, x) for x, step in direction.items() if step]
        rise = total(rises)
        if not is_nonnegative(rise) or any(has_jumps([(base, n)], x) for x in direction):
            return None
        is_level = is_level and rise == 0
    return NoMaximum.FLAT if is_level else NoMaximum.RECEDING


def is_unbounded(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> bool:
    """Whether the product has a pole on a line through the pole of one term, as when a component shrinks to a point."""
    terms = (term for factor in factors if factor.variables for term in factor.terms)
    for term in islice(terms, _MOST_TERMS):
        own = profile_maximum(term, [x for x in variables if x in term.symbols])
        if own.failure is NoMaximum.UNBOUNDED:
            *_, pole = own.point
            others = {x: inner_point(*limits_of(x), x) for x in variables if x not in own.point}
            line = others | {x: substitute(at, others) for x, at in own.point.items() if x != pole}
            with suppress(LimitError, UndefinedError, ZeroDivisionError):
                if has_a_pole(Program([factor.substitute(line) for factor in factors]), pole):
                    return True
    return False
