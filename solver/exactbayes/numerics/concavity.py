"""A prover of log-concavity, by the composition rules of convex analysis. It is sound but not complete.

See Boyd and Vandenberghe, "Convex Optimization" (2004), sections 3.2 and 3.5. A local maximum of a log-concave
function is the global one.
"""

from collections.abc import Sequence
from typing import Any

from flint import ctx, fmpq

from exactbayes.algebra.atoms import Atom, Call, Symbol
from exactbayes.algebra.elementary import E, log
from exactbayes.algebra.kernel import Kernel, Power, Term
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import (
    Scalar,
    atom_of,
    call_of,
    collect,
    enclose,
    is_random,
    is_whole,
    symbols_of,
    total,
)
from exactbayes.algebra.signs import is_nonnegative, is_positive, sign

_PIVOT_BITS = 512
_LOG_CONCAVE_CDFS = ("logistic", "normal_cdf")


def is_log_concave(factors: Sequence[Kernel]) -> bool:
    """Whether a product of kernels in real variables is log-concave, on a support that is convex.

    It must be so at every value of the symbols that are not random.
    """
    varying = [factor for factor in factors if factor.variables]
    if any(len(factor.terms) != 1 or any(x.whole for x in factor.variables) for factor in varying):
        return False
    [term] = Kernel.product(varying).terms or [Term()]
    constraints = term.constraints
    exponents = [n if base == E else n * log(base) for base, n in term.powers if is_random(n) and not is_random(base)]
    powers = _without_beta_functions([(base, n) for base, n in term.powers if is_random(base)])
    return (
        all(_is_convex(-constraint) for constraint in constraints)
        and all(_is_log_concave_power(base, n, constraints) for base, n in powers)
        and _is_convex(-total(exponents))
    )


def is_quasi_concave(factors: Sequence[Kernel]) -> bool:
    """Whether a product is log-concave, or a negative power of a convex formula. Either has at most one strict peak."""
    single, *sums = factors
    [term] = single.terms
    varying = [(base, n) for base, n in term.powers if is_random(base) or is_random(n)]
    if len(varying) == 1 and not is_random(varying[0][1]) and is_positive(-varying[0][1]):
        base = varying[0][0]
        return is_nonnegative(base) and is_log_concave([Kernel.term(1, [(E, -base)], term.bounds), *sums])
    return is_log_concave(factors)


def _is_log_concave_power(base: Scalar, exponent: Scalar, constraints: Sequence[Scalar]) -> bool:
    if is_random(exponent):
        return False
    if not is_nonnegative(exponent):
        return is_nonnegative(-exponent) and _is_log_convex(base)
    for cdf in (call_of(base, *_LOG_CONCAVE_CDFS), call_of(1 - base, *_LOG_CONCAVE_CDFS)):
        if cdf:
            return _is_affine(cdf.arguments[0])
    if not (is_whole(exponent) or symbols_of(exponent)) or _is_kept_positive(base, constraints):
        return _is_convex(-base)
    return _is_kept_positive(-base, constraints) and _is_convex(base)


def _is_kept_positive(value: Scalar, constraints: Sequence[Scalar]) -> bool:
    """Whether the ranges, or one of the constraints, keep a formula from being negative."""
    if not isinstance(value, RationalFunction) or is_nonnegative(value):
        return is_nonnegative(value)
    if (exponential := call_of(1 - value, "exp")) and is_nonnegative(-exponential.arguments[0]):
        return True
    lead = value.top.leading_coefficient()
    return any(
        is_nonnegative(value - abs(lead / each.top.leading_coefficient()) * each)
        for each in constraints
        if isinstance(each, RationalFunction) and each.symbols <= value.symbols
    )


def _without_beta_functions(powers: list[Power]) -> list[Power]:
    """The powers, less each reciprocal of a Beta function. That is an integral of exponentials, and so log-convex."""
    left = dict(powers)
    for base, n in powers:
        if (whole := call_of(base, "gamma")) and isinstance(rest := whole.arguments[0], RationalFunction):
            parts = [whole.function.build(RationalFunction.of(atom)) for atom in rest.atoms]
            is_sum = len(parts) > 1 and rest == total([RationalFunction.of(atom) for atom in rest.atoms])
            if is_sum and _is_affine(rest) and is_positive(n) and all(part in left for part in parts):
                left |= {part: left[part] + n for part in parts} | {base: 0}
    return [(base, n) for base, n in left.items() if n != 0]


def _monomials(value: Scalar) -> list[tuple[Scalar, list[tuple[Atom, int]]]] | None:
    """The coefficient of each product of powers of the atoms that vary. None if they stand in a divisor's sum."""
    atoms = [atom for atom in value.atoms if atom.random] if isinstance(value, RationalFunction) else []
    if (collected := collect(value, atoms)) is None:
        return None
    return [(c, [(atom, n) for atom, n in zip(atoms, powers, strict=True) if n]) for powers, c in collected.items()]


def _is_affine(value: Scalar) -> bool:
    monomials = _monomials(value)
    return monomials is not None and all(_degree(atoms) in (0, 1) for _, atoms in monomials)


def _degree(atoms: list[tuple[Atom, int]]) -> int | None:
    """The degree of a product of variables, or None for any other monomial."""
    return sum(n for _, n in atoms) if all(isinstance(atom, Symbol) and n > 0 for atom, n in atoms) else None


def _is_convex(value: Scalar) -> bool:
    if (monomials := _monomials(value)) is None:
        return False
    quadratic: dict[tuple[Atom, Atom], Scalar] = {}
    for coefficient, atoms in monomials:
        if _degree(atoms) == 2:
            quadratic[atoms[0][0], atoms[-1][0]] = coefficient
        elif _degree(atoms) not in (0, 1) and not _bends(atoms, sign(coefficient)):
            return False
    return not any(map(symbols_of, quadratic.values())) and _is_semidefinite(quadratic)


def _bends(atoms: list[tuple[Atom, int]], side: int | None) -> bool:
    """Whether a monomial is convex, for the side 1, or concave, for the side -1."""
    [(atom, n), *others] = atoms
    if side == 1 and all(_is_log_convex_power(*pair) for pair in atoms):
        return True
    if others:
        return False
    if not isinstance(atom, Call):
        return side == 1 and (is_nonnegative(RationalFunction.of(atom)) or (n > 0 and n % 2 == 0))
    name, arguments = atom.function.name, atom.arguments
    if side == 1 and name == "abs":
        return n > 0 and _is_affine(arguments[0])
    if side == 1 and name == "max":
        return n == 1 and all(map(_is_convex, arguments))
    return side == -1 and n == 1 and name in ("log", "root") and _is_convex(-arguments[0])


def _is_log_convex(value: Scalar) -> bool:
    """Sums and products of log-convex functions are log-convex."""
    if gamma := call_of(value, "gamma"):
        return _is_affine(gamma.arguments[0]) and is_nonnegative(gamma.arguments[0])
    monomials = _monomials(value)
    return monomials is not None and all(
        is_positive(coefficient) and all(_is_log_convex_power(*pair) for pair in atoms)
        for coefficient, atoms in monomials
    )


def _is_log_convex_power(atom: Atom, n: int) -> bool:
    own = RationalFunction.of(atom)
    if exponential := call_of(own, "exp"):
        return _is_convex(n * exponential.arguments[0])
    return n < 0 and isinstance(atom_of(own), Symbol) and is_nonnegative(own)


def _is_semidefinite(form: dict[tuple[Atom, Atom], Scalar]) -> bool:
    """Whether a quadratic form is never negative, by completing squares: exactly, or else in balls."""
    places = {atom: place for place, atom in enumerate(dict.fromkeys(atom for pair in form for atom in pair))}
    is_rational = all(isinstance(coefficient, RATIONAL) for coefficient in form.values())
    rows: list[list[Any]] = [[fmpq(0)] * len(places) for _ in places]
    with ctx.workprec(_PIVOT_BITS):
        for (x, y), coefficient in form.items():
            entry = coefficient if is_rational else enclose(coefficient, _PIVOT_BITS)
            rows[places[x]][places[y]] += entry
            rows[places[y]][places[x]] += entry
        while rows:
            (pivot, *edge), *rest = rows
            if pivot > 0:
                ratios = [entry / pivot for entry in edge]
                rows = [[a - row[0] * ratio for a, ratio in zip(row[1:], ratios, strict=True)] for row in rest]
            elif pivot == 0 and all(entry == 0 for entry in edge):
                rows = [row[1:] for row in rest]
            else:
                return False
    return True
