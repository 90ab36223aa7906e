"""The product of a kernel over many rows with no sufficient statistics, as the exponential of one log-likelihood.

Written out, each row would be a factor of its own, which every rule and every evaluator would take one by one.
"""

from contextlib import suppress
from functools import cache, lru_cache

from flint import arb, ctx

from exactbayes import limits
from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Call, Marker, Range, Symbol, fresh_key
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.kernel import Kernel, Term, exponential
from exactbayes.algebra.piecewise import absolute, applied
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, call_of, symbols_of
from exactbayes.algebra.signs import is_nonnegative, is_positive
from exactbayes.inference.lowering.sufficient_statistics import (
    FEWEST_DISTINCT_ROWS,
    FEWEST_IN_FLOATS,
    FullSample,
    has_statistics,
)
from exactbayes.numerics.evaluators.data_rows import DataRows, LogLikelihood
from exactbayes.numerics.evaluators.enclosures import BallEvaluator
from exactbayes.numerics.evaluators.program import Program

_MANY_ROWS = 100
_FINEST_SPREAD = 10**10
_MOST_SIZE = 10**30

Columns = tuple[tuple[Rational, ...], ...]


def likelihood(kernel: Kernel, rows: FullSample) -> Kernel | None:
    """The product of a kernel over some rows, or None where sufficient statistics or a short formula do better."""
    unknowns = [each for each in kernel.symbols if each not in rows.slots]
    if not 0 < len(unknowns) <= limits.NUMERIC_DIMENSIONS or any(x.whole or not x.random for x in unknowns):
        return None
    if not _is_entangled(kernel, rows):
        return None
    with suppress(UndefinedError, ZeroDivisionError):
        cases = _cases(kernel, rows)
        if cases and any(_is_long(*case) for case in cases):
            factors = [factor for case in cases if (factor := _pooled(*case))]
            return Kernel.product(factors) if len(factors) == len(cases) else None
    return None


def _is_entangled(kernel: Kernel, rows: FullSample) -> bool:
    """Whether no few sums of the rows are enough, or else only long ones beside a gamma function of an unknown."""
    bases = (base for term in kernel.terms for base, _ in term.powers)
    has_shape = any(call_of(base, "gamma") and symbols_of(base).difference(rows.slots) for base in bases)
    return has_shape or not has_statistics(kernel, rows.slots)


def _cases(kernel: Kernel, rows: FullSample) -> list[tuple[Kernel, FullSample]]:
    """The rows by which of the bounds on them they meet, each with the terms that then apply.

    There are none if such a bound holds an unknown.
    """
    bounds = list(dict.fromkeys(each for term in kernel.terms for each in term.bounds if rows.varies(each[0])))
    if not all(form.symbols <= set(rows.slots) for form, _ in bounds):
        return []
    if not bounds:
        return [(kernel, rows)]
    tests = [[all(interval.holds(value)) for value in rows.column_of(form)] for form, interval in bounds]
    places: dict[tuple[bool, ...], list[int]] = {}
    for place, met in enumerate(zip(*tests, strict=True)):
        places.setdefault(met, []).append(place)
    cases = []
    for met, chosen in places.items():
        failed = {bound for bound, is_met in zip(bounds, met, strict=True) if not is_met}
        terms = Kernel({term: c for term, c in kernel.terms.items() if failed.isdisjoint(term.bounds)})
        part = FullSample(
            [[column[at] for at in chosen] for column in rows.columns], [rows.counts[at] for at in chosen]
        )
        slots = dict(zip(rows.slots, map(RationalFunction.of, part.slots), strict=True))
        cases.append((terms.without(bounds=bounds).substitute(slots), part))
    return cases


def _is_long(kernel: Kernel, rows: FullSample) -> bool:
    """Whether the product is too long to write out. That of polynomials gives fractions, and is left to do so."""
    if not _is_entangled(kernel, rows):
        return False
    is_mixture = len(kernel.terms) > 1 and len(rows.counts) >= FEWEST_DISTINCT_ROWS
    is_raised = any(rows.varies(base) and symbols_of(n) for term in kernel.terms for base, n in term.powers)
    # In one unknown, or with sufficient statistics, the digits of a shorter product can be proved.
    is_provable = len(kernel.variables) - len(rows.slots) <= 1 or has_statistics(kernel, rows.slots)
    is_hard = not is_provable and (is_mixture or is_raised) and len(rows.counts) >= FEWEST_IN_FLOATS
    factors = rows.size if is_mixture else len(rows.counts)
    if not is_hard and factors < (_MANY_ROWS if is_provable else _MANY_ROWS // 2):
        return False
    first = {slot: column[0] for slot, column in zip(rows.slots, rows.columns, strict=True)}
    one = kernel.without_markers().substitute(first).scalar()
    return isinstance(one, RationalFunction) and not (one.bottom.is_one() and set(one.atoms) <= one.symbols)


def _pooled(kernel: Kernel, rows: FullSample) -> Kernel | None:
    """What is the same in every row is raised to a power, and the rest is summed in logarithms."""
    if len(kernel.terms) == 1 and not _is_entangled(kernel, rows):
        return rows.pool(kernel)
    if len(kernel.terms) == 1 and (kink := rows.kink_in(kernel)):
        slope, centre, rest = kink
        distances = _log_likelihood(exponential(-absolute(RationalFunction.of(rows.slots[0]) - centre)), rows, centre)
        return None if distances is None else rest * exponential(-slope * distances)
    if has_statistics(kernel, rows.slots):
        return _by_statistics(kernel, rows)
    powers = [
        (base, n)
        for base, n in next(iter(kernel.terms), Term()).powers
        if not rows.varies(base) and not symbols_of(n) and is_nonnegative(base)
        if all((base, n) in term.powers for term in kernel.terms)
    ]
    rest = kernel.without(powers, kernel.shared_bounds)
    if not rest or not all(_is_regular(term, rows) for term in rest.terms):
        return None
    logs = _log_likelihood(rest, rows, None)
    return None if logs is None else rows.pool(Kernel.term(1, powers, kernel.shared_bounds)) * exponential(logs)


def _by_statistics(kernel: Kernel, rows: FullSample) -> Kernel | None:
    """Each sum of the logarithms of the rows is one number, where written out it would be a power of each prime."""
    [term] = kernel.terms
    powers = [(base, n) for base, n in term.powers if rows.varies(base) and symbols_of(n) and not rows.varies(n)]
    values = (value for base, _ in powers if isinstance(base, RationalFunction) for value in rows.column_of(base))
    if not powers or not all(map(is_positive, values)):
        return None
    sums = [(_log_likelihood(Kernel.term(powers=[(base, 1)]), rows, None), n) for base, n in powers]
    factors = [exponential(n * logs) for logs, n in sums if logs is not None]
    return Kernel.product([rows.pool(kernel.without(powers)), *factors]) if len(factors) == len(sums) else None


def _is_regular(term: Term, rows: FullSample) -> bool:
    """Whether a term has no bound, step or marker, and no row lies on a zero or a pole of it."""
    atoms = [atom for part in term.parts for atom in all_atoms(part)]
    if term.bounds or term.deltas or any(isinstance(x, Marker) or (isinstance(x, Call) and x.whole) for x in atoms):
        return False
    bases = (base for base, _ in term.powers if isinstance(base, RationalFunction) and not call_of(base, "gamma"))
    return not any(0 in rows.column_of(base) for base in bases if base.symbols and base.symbols <= set(rows.slots))


def _log_likelihood(kernel: Kernel, rows: FullSample, centre: Scalar | None) -> Scalar | None:
    """The sum of the logarithms of a kernel over some rows, or None if floats cannot hold them.

    The same rows under the same kernel give the same call, so that the queries of a problem share their work.
    """
    parameters = tuple(each for each in kernel.variables if each not in rows.slots)
    slots = tuple(_slot(parameters, place, slot.range, slot.whole) for place, slot in enumerate(rows.slots))
    kernel = kernel.substitute(dict(zip(rows.slots, map(RationalFunction.of, slots), strict=True)))
    function = _function(kernel, parameters, slots, tuple(map(tuple, rows.columns)), tuple(rows.counts), centre)
    return function.build(*map(RationalFunction.of, parameters)) if function else None


@lru_cache(maxsize=64)
def _slot(parameters: tuple[Symbol, ...], place: int, within: Range, whole: bool) -> Symbol:
    return Symbol("x", within, whole=whole, random=True)


@lru_cache(maxsize=16)
def _function(
    kernel: Kernel,
    parameters: tuple[Symbol, ...],
    slots: tuple[Symbol, ...],
    columns: Columns,
    counts: tuple[int, ...],
    centre: Scalar | None,
) -> LogLikelihood | None:
    for low, high in ((min(column), max(column)) for column in columns):
        size = max(-low, high)
        if size and not (1 < size * _MOST_SIZE < _MOST_SIZE**2 and not 0 < (high - low) * _FINEST_SPREAD < size):
            return None

    def ball(*balls: arb) -> arb:
        node = Program([]).pooled(made, list(map(RationalFunction.of, parameters)))
        return BallEvaluator(dict(zip(parameters, balls, strict=True)), {})(node)

    @cache
    def constant(precision: int) -> arb:
        return ball()

    made: LogLikelihood = LogLikelihood(
        fresh_key("likelihood"),
        build=lambda *arguments: applied(made, *arguments),
        ball=ball if parameters else lambda: constant(ctx.prec),
        sympy=lambda sympy, *arguments: sympy.Function("log_likelihood")(*arguments),
        kernel=kernel,
        parameters=parameters,
        rows=DataRows(slots, columns, counts),
        centre=centre,
    )
    return made
