"""The conditions under which an integral converges, and the markers that record them.

A condition is proved from the ranges and bounds where it can be. Otherwise it becomes an `Assumption` on the symbols,
or splits the other variables into a region where the integral is finite and one where it is marked `Divergent`.
"""

from collections.abc import Callable, Iterable, Sequence

from exactbayes.algebra.atoms import Assumption, Divergent, Infinitesimal, Marker, Symbol
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.implication import signs_given, splits
from exactbayes.algebra.kernel import ONE, ZERO, Kernel, Power, Term, marked, where
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import (
    Scalar,
    as_rational,
    atom_of,
    call_of,
    calls_in,
    divide,
    is_random,
    powers_of,
    symbols_of,
)
from exactbayes.algebra.signs import (
    ABOVE,
    AT_MOST,
    is_nonnegative,
    possible_signs,
)
from exactbayes.inference.symbolic.attempt import Attempt, Effort


def marker_of(base: Scalar) -> Marker | None:
    """The marker that a base is, if it is one."""
    return atom if isinstance(atom := atom_of(base), Marker) else None


def markers_and_deltas(term: Term) -> tuple[Power, ...]:
    return tuple(pair for pair in term.powers if marker_of(pair[0]) or call_of(pair[0], "delta"))


def divergence_of(term: Term) -> Divergent | None:
    return next((marker for base, _ in term.powers if isinstance(marker := marker_of(base), Divergent)), None)


def order_of(term: Term) -> int:
    """How many infinitesimals a term holds. One of a lower order outweighs any of a higher."""
    return int(sum(as_rational(n) for base, n in term.powers if isinstance(marker_of(base), Infinitesimal)))


def provided(conditions: Iterable[Scalar], value: Callable[[], Kernel], attempt: Attempt) -> Kernel:
    """An integral that is `value()` where all the `conditions` are positive, and diverges elsewhere.

    An open condition on symbols becomes an assumption, and one on other variables becomes bounds.
    """
    divergent = marked(Divergent(attempt.variable.name))
    holds, fails = ONE, ZERO
    for condition in conditions:
        signs = signs_given(condition, attempt.known, slacks=0)
        if 1 not in signs:
            return fails + holds * divergent
        if signs == ABOVE or (-1 not in signs and _is_almost_never_zero(condition)):
            continue
        if not is_random(condition):
            holds *= assuming([condition], attempt)
        elif least := _lower_bound(condition, attempt.known):
            holds *= marked(Assumption(least, strict=True))
        else:
            # Another order of elimination may well avoid the question.
            attempt.require(Effort.LINEAR)
            fails += holds * where(condition, AT_MOST) * divergent
            holds *= where(condition, ABOVE)
    return holds * value() + fails


def assuming(conditions: Iterable[Scalar], attempt: Attempt) -> Kernel:
    """The assumptions of a formula that needs these to be positive, although the integral may exist otherwise."""
    needs = []
    for condition in conditions:
        signs = signs_given(condition, attempt.known, slacks=0)
        if signs != ABOVE:
            if 1 not in signs or not isinstance(condition, RationalFunction) or condition.random:
                raise NoClosedFormError
            needs.append(marked(Assumption(condition, strict=True)))
    return Kernel.product(needs)


def with_bare_infinities(kernel: Kernel) -> Kernel:
    """Strip each divergent term of its size and sign, so that two infinities never cancel."""
    if not any(map(divergence_of, kernel.terms)):
        return kernel
    return Kernel.sum(
        Kernel.term(1, markers_and_deltas(term), term.bounds) if divergence_of(term) else (term, coefficient)
        for term, coefficient in kernel.terms.items()
    )


def _lower_bound(value: Scalar, known: Sequence[Assumption]) -> RationalFunction | None:
    """A formula in the symbols alone that can be positive, and then makes `value` so for all values of its variables.

    For `n (x - m)^2 + (n - 1) s^2` it is `(n - 1) s^2`.
    """
    for start in [value, *(rest for part, rest in splits(value, known) if -1 not in part)]:
        least: Scalar | None = start
        for symbol in sorted(each for each in symbols_of(start) if each.random):
            least = None if least is None else _least(least, symbol)
        if isinstance(least, RationalFunction) and least.symbols and not least.random and 1 in possible_signs(least):
            return least
    return None


def _least(value: Scalar, x: Symbol) -> Scalar | None:
    """No more than the least value of a line that rises from the end of a range, or of a parabola."""
    coefficients = powers_of(value, x)
    if coefficients is None or not coefficients.keys() <= {0, 1, 2}:
        return None
    constant, slope, curvature = (coefficients.get(n, 0) for n in range(3))
    if curvature != 0:
        return constant - divide(slope * slope, 4 * curvature) if is_nonnegative(curvature) else None
    if slope == 0:
        return constant
    end = x.range.low if is_nonnegative(slope) else x.range.high if is_nonnegative(-slope) else None
    return None if end is None else constant + slope * end


def _is_almost_never_zero(value: Scalar) -> bool:
    """Whether a scalar varies smoothly with real variables, so that it is 0 with probability 0."""
    if not isinstance(value, RationalFunction) or not value.random:
        return False
    smooth = all(isinstance(atom, Symbol) or atom in calls_in(value, "abs") for atom in value.atoms if atom.random)
    return smooth and not any(symbol.whole for symbol in value.symbols if symbol.random)
