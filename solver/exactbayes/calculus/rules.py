"""Removing one variable from one kernel in closed form, by trying the rules on each of its terms."""

from dataclasses import replace

from flint import fmpq

from exactbayes.algebra.atoms import Call, Range, Unknown
from exactbayes.algebra.functions import PI, gamma
from exactbayes.algebra.kernel import Kernel, Term, where
from exactbayes.algebra.logic import delta
from exactbayes.algebra.ratio import FormulaTooLongError, Ratio
from exactbayes.algebra.scalars import Scalar, call_of, powers_of, unknowns_of
from exactbayes.algebra.signs import is_nonnegative, sign
from exactbayes.calculus.attempt import Attempt, DeclinedError, Effort
from exactbayes.calculus.bells import NormalKernel, StudentKernel
from exactbayes.calculus.exponentials import GammaKernel, exponential
from exactbayes.calculus.markers import divergence_of, with_bare_infinities
from exactbayes.calculus.powers import integrate_powers
from exactbayes.calculus.products import merged
from exactbayes.calculus.region import Span, calls_in, cases_within, pieces, spans
from exactbayes.calculus.shape import Shape
from exactbayes.calculus.solving import AT_LEAST, BELOW, Case, both
from exactbayes.calculus.substitution import DEFINITION, by_equation, definition_in, put, replaced, without
from exactbayes.calculus.sums import length_if_short, sum_series, term_by_term

_INVERTIBLE = {"exp", "log", "logistic", "root", "power"}
_UNFOLDED = {"normal_cdf": Range(None, 0), "gamma_cdf": Range(0, 1), "gamma_tail": Range(1)}
"""The range of the integral that each distribution function is."""


def eliminate(kernel: Kernel, attempt: Attempt) -> Kernel:
    """A kernel integrated or summed over the attempt's variable. Raises `DeclinedError` if a term has no rule."""
    try:
        return _eliminate(with_bare_infinities(kernel), attempt)
    except (ArithmeticError, FormulaTooLongError):
        # A formula may be undefined just where its term is zero, which quadrature never looks at.
        raise DeclinedError from None


def _eliminate(kernel: Kernel, attempt: Attempt) -> Kernel:
    x, parts, divergent = attempt.variable, [], []
    for term, coefficient in kernel.terms.items():
        inside = [pair for pair in term.powers if x in unknowns_of(pair[0]) or x in unknowns_of(pair[1])]
        value = _term(Term(tuple(inside), term.bounds), attempt)
        if any(map(divergence_of, value.terms)):
            divergent.append((term, coefficient))
        outside = Kernel({Term(tuple(pair for pair in term.powers if pair not in inside)): coefficient})
        parts.append(with_bare_infinities(value * outside))
    if _may_cancel(divergent):
        together = merged(kernel, always=True)
        if len(together.terms) >= len(kernel.terms):
            raise DeclinedError
        return _eliminate(together, attempt)
    return Kernel.sum(parts)


def _may_cancel(terms: list[tuple[Term, Scalar]]) -> bool:
    """Whether terms that diverge alone might have a finite sum, since they may differ in sign."""
    if len(terms) < 2:
        return False
    signs = {
        (sign(c), frozenset(base for base, n in term.powers if not is_nonnegative(base) and not _is_even(n)))
        for term, c in terms
    }
    return len(signs) > 1 or next(iter(signs))[0] is None


def _is_even(exponent: Scalar) -> bool:
    return isinstance(exponent, int) and exponent % 2 == 0


def _term(term: Term, attempt: Attempt) -> Kernel:
    x, kernel = attempt.variable, Kernel({term: 1})
    if own := definition_in(term, x):
        attempt.use(DEFINITION)
        return put(without(kernel, own), x, own.arguments[1])
    if calls_in(term, x) and (smooth := pieces(kernel, x)) != kernel:
        return Kernel.sum(_eliminate(piece, attempt) for piece in smooth.summands())
    if (solved := by_equation(term, attempt, lambda rest: _eliminate(rest, attempt))) is not None:
        return solved
    if x.whole:
        return _summed(term, attempt)
    try:
        return _integrated(term, attempt)
    except DeclinedError as declined:
        if declined.needed is not None:
            raise
    cdfs = [(call, n) for base, n in term.powers if (call := call_of(base, *_UNFOLDED)) and x in call.unknowns]
    if attempt.may_rewrite and len(cdfs) == 1 and cdfs[0][1] == 1:
        return _unfolded(term, cdfs[0][0], attempt)
    return _changed(term, attempt)


def _integrated(term: Term, attempt: Attempt) -> Kernel:
    x = attempt.variable
    cases = cases_within(term.bounds, x)
    if not any(True for case in cases for _ in spans(case, x)):
        return Kernel.of(0)
    shape = Shape.read(term.powers, x)
    if shape.gammas:
        raise DeclinedError
    parts = []
    for cut in shape.cuts():
        faced = shape.facing(cut.sides)
        for case in both(cases, [cut]):
            for guard, low, high in spans(case, x):
                value = _integral(faced, low, high, attempt)
                parts.append(with_bare_infinities(Kernel.product([guard, *faced.constants, value])))
    return Kernel.sum(parts)


def _integral(shape: Shape, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
    if not shape.rates and not shape.rigid_curves:
        return integrate_powers(shape, low, high, attempt)
    if kernel := NormalKernel.of(shape) or GammaKernel.of(shape, low, high) or StudentKernel.of(shape):
        return kernel.integral(low, high, attempt)
    raise DeclinedError


def _summed(term: Term, attempt: Attempt) -> Kernel:
    x = attempt.variable
    try:
        cases, summand = cases_within(term.bounds, x), Kernel.term(powers=term.powers)
    except DeclinedError:
        # Term by term, bounds such as `mod(x, 2) = 0` need no solving.
        linear = [bound for bound in term.bounds if (powers_of(bound[0], x) or {2: 0}).keys() <= {0, 1}]
        cases, summand = cases_within(linear, x), Kernel({term: 1})
    parts = []
    for case in cases:
        unbounded = not any(-1 not in signs or 1 not in signs for _, signs in case.sides)
        halves = [Case(sides=((0, signs),)) for signs in (BELOW, AT_LEAST)] if unbounded else [Case()]
        parts += [_sum_over(summand, span, attempt) for half in both([case], halves) for span in spans(half, x)]
    return Kernel.sum(map(with_bare_infinities, parts))


def _sum_over(summand: Kernel, span: Span, attempt: Attempt) -> Kernel:
    x, (guard, low, high) = attempt.variable, span
    if (length := length_if_short(low, high)) is not None:
        attempt.use("a sum of its few values", Effort.PARTIAL)
        return term_by_term(summand * guard, x, low, length)
    [term] = summand.terms
    if term.bounds:
        raise DeclinedError
    if low is None:
        mirrored = Unknown(x.name, whole=True, random=True)
        image = summand.substitute({x: -Ratio.of(mirrored)}) * guard * where(Ratio.of(mirrored) + high, AT_LEAST)
        return _eliminate(image, replace(attempt, variable=mirrored))
    shape = Shape.read(term.powers, x)
    return Kernel.product([guard, *shape.constants, sum_series(shape, low, high, attempt)])


def in_terms_of(kernel: Kernel, call: Call, x: Unknown) -> tuple[Kernel, Unknown]:
    """A density in x as one in the new variable `u = call`."""
    u = Unknown(x.name, call.range, random=True)
    tied = replaced(kernel, {call: Ratio.of(u)}) * delta(Ratio.of(u), Ratio.of(call))
    return _eliminate(tied, Attempt(x)), u


def _changed(term: Term, attempt: Attempt) -> Kernel:
    """The integral by a change to the one function through which the variable enters, such as `log(x)`."""
    x = attempt.variable
    calls = calls_in(Term(term.powers), x)
    names = {call.function.name for call in calls}
    if not attempt.may_rewrite or not (names == {"exp"} or (len(calls) == 1 and names <= _INVERTIBLE)):
        raise DeclinedError
    kernel, u = in_terms_of(Kernel({term: 1}), calls[0], x)
    attempt.use("a change of variable")
    return _eliminate(kernel, replace(attempt, variable=u, may_rewrite=False))


def _unfolded(term: Term, cdf: Call, attempt: Attempt) -> Kernel:
    """A kernel times a distribution function, by writing that as an integral and swapping the order."""
    attempt.use("a swap of two integrals", Effort.SPECIAL)
    t = Unknown(attempt.variable.name, _UNFOLDED[cdf.function.name], random=True)
    if cdf.function.name == "normal_cdf":
        density = exponential(-((Ratio.of(t) + cdf.arguments[0]) ** 2) / 2) * Kernel.of(2 * PI, fmpq(-1, 2))
    else:
        shape, x = cdf.arguments
        powers = [Kernel.of(x, shape), Kernel.of(Ratio.of(t), shape - 1), Kernel.of(gamma(shape), -1)]
        density = Kernel.product([*powers, exponential(-Ratio.of(t) * x)])
    try:
        inner = _eliminate(
            without(Kernel({term: 1}), cdf) * density, Attempt(attempt.variable, Effort.WHOLE, attempt.rules)
        )
    except DeclinedError:
        raise DeclinedError from None
    return _eliminate(inner, replace(attempt, variable=t, may_rewrite=False))
