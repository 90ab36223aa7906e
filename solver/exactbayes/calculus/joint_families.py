"""The parameters of a term that is a Dirichlet or a multivariate Normal in several variables."""

from collections.abc import Sequence

from exactbayes.algebra.atoms import Unknown
from exactbayes.algebra.functions import log
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, call_of, collect, divide, substitute, total, unknowns_of
from exactbayes.algebra.signs import is_nonnegative, is_positive, possible_signs
from exactbayes.calculus.attempt import DeclinedError
from exactbayes.calculus.substitution import without

Vector = tuple[Scalar, ...]


def dirichlet_parameters(term: Term, unknowns: Sequence[Unknown]) -> Vector:
    """The alphas of all the shares. The last share is either tied to the others by a delta, or is left unnamed."""
    names, free = set(unknowns), unknowns
    deltas = [call for base, _ in term.powers if (call := call_of(base, "delta")) and call.unknowns & names]
    if deltas:
        free = unknowns[:-1]
        last = {unknowns[-1]: 1 - total([Ratio.of(unknown) for unknown in free])}
        equation = deltas[0].arguments[0] - deltas[0].arguments[1]
        flat = without(Kernel({term: 1}), deltas[0]).substitute(last)
        if _polynomial(equation, unknowns, 1) is None or substitute(equation, last) != 0 or len(flat.terms) != 1:
            raise DeclinedError
        [term] = flat.terms
    shares = [Ratio.of(unknown) for unknown in free]
    rest = 1 - total(shares)
    exponents = {base: n for base, n in term.powers if (unknowns_of(base) | unknowns_of(n)) & names}
    alpha = tuple(exponents.pop(share, 0) + 1 for share in [*shares, rest])
    if exponents or any(unknowns_of(each) & names or 1 not in possible_signs(each) for each in alpha):
        raise DeclinedError
    _require_simplex(term, free, rest)
    return alpha


def _require_simplex(term: Term, free: Sequence[Unknown], rest: Ratio) -> None:
    """The bounds and ranges must cut out the simplex: they hold at its corners, and they include its faces."""
    bounds = [bound for bound in term.bounds if bound[0].unknowns & set(free)]
    faces = [form - low for form, (low, _, _, _) in bounds if low is not None]
    faces += [high - form for form, (_, high, _, _) in bounds if high is not None]
    for unknown in free:
        low, high, _ = unknown.range
        faces += [Ratio.of(unknown) - low] if low is not None else []
        faces += [high - Ratio.of(unknown)] if high is not None else []
    corners = [{unknown: int(unknown is chosen) for unknown in free} for chosen in [*free, None]]
    for face in faces:
        if _polynomial(face, free, 1) is None or not all(is_nonnegative(substitute(face, at)) for at in corners):
            raise DeclinedError
    if not all(face in faces for face in [*map(Ratio.of, free), rest]):
        raise DeclinedError


def normal_parameters(term: Term, unknowns: Sequence[Unknown]) -> tuple[Vector, tuple[Vector, ...]]:
    """The mean and the covariance. Declines a term that is not the exponential of a negative definite quadratic."""
    names, size = set(unknowns), len(unknowns)
    if any(unknown.whole or unknown.range[:2] != (None, None) for unknown in unknowns):
        raise DeclinedError
    if any(unknowns_of(part) & names for part, _ in (*term.powers, *term.bounds)):
        raise DeclinedError
    exponent = total([log(base) * n for base, n in term.powers if unknowns_of(n) & names])
    if (quadratic := _polynomial(exponent, unknowns, 2)) is None:
        raise DeclinedError

    def coefficient(*places: int) -> Scalar:
        return quadratic.get(tuple(map(places.count, range(size))), 0)

    rows = [
        [
            *(-(1 + (i == j)) * coefficient(i, j) for j in range(size)),
            coefficient(i),
            *(int(i == j) for j in range(size)),
        ]
        for i in range(size)
    ]
    for i in range(size):
        if not is_positive(pivot := rows[i][i]):
            raise DeclinedError
        lead = [divide(entry, pivot) for entry in rows[i]]
        rows = [
            lead if j == i else [a - row[i] * b for a, b in zip(row, lead, strict=True)] for j, row in enumerate(rows)
        ]
    return tuple(row[size] for row in rows), tuple(tuple(row[size + 1 :]) for row in rows)


def _polynomial(value: Scalar, unknowns: Sequence[Unknown], degree: int) -> dict[tuple[int, ...], Scalar] | None:
    """The coefficients of a polynomial of at most this degree, or None for any other scalar."""
    collected = collect(value, unknowns)
    fits = collected is not None and all(
        min(powers) >= 0 and sum(powers) <= degree and unknowns_of(c).isdisjoint(unknowns)
        for powers, c in collected.items()
    )
    return collected if fits else None
