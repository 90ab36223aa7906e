"""The integral or sum of a kernel over one variable, in closed form, by table look-up on each of its terms.

The rules are tried in this order: an equation that fixes the variable, a known kernel, and a rewriting.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from flint import fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import E
from exactbayes.algebra.equations import Branch, NoClosedFormError, intersection, is_linear
from exactbayes.algebra.kernel import ZERO, Kernel, Term, where
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, symbols_of
from exactbayes.algebra.signs import AT_LEAST, BELOW, is_nonnegative, sign
from exactbayes.inference.symbolic.attempt import NO_FORMULA, Attempt, Effort, Rule
from exactbayes.inference.symbolic.beta import integrate_powers
from exactbayes.inference.symbolic.gamma import GammaKernel
from exactbayes.inference.symbolic.gaussian import GaussianKernel, StudentKernel, integrate_over_quadratics
from exactbayes.inference.symbolic.integrand import Integrand
from exactbayes.inference.symbolic.markers import divergence_of, with_bare_infinities
from exactbayes.inference.symbolic.products import merged
from exactbayes.inference.symbolic.region import (
    Limits,
    calls_holding,
    cases_within,
    is_empty,
    pieces,
    spans,
    without_idle_bound,
)
from exactbayes.inference.symbolic.rewriting import rewritten
from exactbayes.inference.symbolic.substitution import by_equation, definition_in, divided_by, put
from exactbayes.inference.symbolic.summation import length_if_short, sum_series, term_by_term

_MOST_SUMMED_EXPONENTIALS = 16
_MOST_BITS_OF_A_SUM = 10**6


def integrate_out(kernel: Kernel, attempt: Attempt) -> Kernel:
    """A kernel integrated or summed over the attempt's variable. Raises `NoClosedFormError` if a term has no rule."""
    if attempt.variable.whole and _exponentials(kernel, attempt.variable) > _MOST_SUMMED_EXPONENTIALS:
        # Each would leave a rational function of its own irrational ratio, and their sum is past reading.
        raise NoClosedFormError
    try:
        return _eliminate(with_bare_infinities(kernel), attempt)
    except NO_FORMULA:
        raise NoClosedFormError from None


def _exponentials(kernel: Kernel, x: Symbol) -> int:
    """How many terms hold an exponential of the variable."""
    return sum(x in symbols_of(dict(term.powers).get(E, 0)) for term in kernel.terms)


def _eliminate(kernel: Kernel, attempt: Attempt) -> Kernel:
    x = attempt.variable
    parts, divergent = [], []
    for term, coefficient in kernel.terms.items():
        inside, outside = term.split(x)
        value = _term(Term(inside, term.bounds), attempt)
        if any(map(divergence_of, value.terms)):
            divergent.append((term, coefficient))
        parts.append(with_bare_infinities(value * Kernel({Term(outside): coefficient})))
    if _may_cancel(divergent):
        together = merged(kernel, always=True)
        if len(together.terms) >= len(kernel.terms):
            raise NoClosedFormError
        return _eliminate(together, attempt)
    may_be_numeric = attempt.settings.arithmetic != "exact" and not x.whole and kernel.symbols == {x}
    if may_be_numeric and _common_denominator_bits(parts) > _MOST_BITS_OF_A_SUM:
        # The fraction would take seconds to add up and be past reading, and quadrature has just one variable.
        raise NoClosedFormError
    return Kernel.sum(parts)


def _common_denominator_bits(parts: list[Kernel]) -> int:
    """Roughly what adding the parts puts onto the first one's denominator, judged from each pair of neighbours."""
    values = (value for part in parts for value in part.terms.values())
    denominators = [value.denominator for value in values if isinstance(value, fmpq)]
    return sum(int((later // later.gcd(earlier)).bit_length()) for earlier, later in pairwise(denominators))


def _may_cancel(terms: list[tuple[Term, Scalar]]) -> bool:
    """Whether terms that diverge alone might have a finite sum, since they may differ in sign."""
    if len(terms) < 2:
        return False
    signs = {sign(coefficient) for _, coefficient in terms}
    return len(signs) > 1 or None in signs or len({_signed_bases(term) for term, _ in terms}) > 1


def _signed_bases(term: Term) -> frozenset[Scalar]:
    """The bases whose powers may be negative."""
    not_even = (base for base, n in term.powers if not isinstance(n, int) or n % 2)
    return frozenset(base for base in not_even if not is_nonnegative(base))


def _term(term: Term, attempt: Attempt) -> Kernel:
    x, kernel = attempt.variable, Kernel({term: 1})
    if own := definition_in(term, x):
        attempt.use(Rule.DEFINITION)
        return put(divided_by(kernel, own), x, own.arguments[1])
    if calls_holding(term, x) and (smooth := pieces(kernel, x)) != kernel:
        return Kernel.sum(_eliminate(piece, attempt) for piece in smooth.summands())
    if (solved := by_equation(term, attempt, lambda rest: _eliminate(rest, attempt))) is not None:
        return solved
    with suppress(NoClosedFormError):
        return _summed(term, attempt) if x.whole else _integrated(term, attempt)
    return ZERO if is_empty(term.bounds) else rewritten(term, attempt, _eliminate)


def _integrated(term: Term, attempt: Attempt) -> Kernel:
    x = attempt.variable
    cases = cases_within(term.bounds, x)
    if not any(span for case in cases for span in spans(case, x)):
        return ZERO
    integrand = Integrand.read(term.powers, x)
    if integrand.gammas:
        raise NoClosedFormError
    parts = []
    for cut in integrand.cuts():
        faced = integrand.facing(cut.sides)
        for case in intersection(cases, [cut]):
            for guard, low, high in spans(case, x):
                value = _integral(faced, low, high, attempt.within(guard))
                parts.append(with_bare_infinities(Kernel.product([guard, *faced.constants, value])))
    return Kernel.sum(parts)


def _integral(integrand: Integrand, low: Scalar | None, high: Scalar | None, attempt: Attempt) -> Kernel:
    if not integrand.rates and not integrand.singular_curves:
        return integrate_powers(integrand, low, high, attempt)
    if kernel := GaussianKernel.of(integrand) or GammaKernel.of(integrand, low, high) or StudentKernel.of(integrand):
        return kernel.integral(low, high, attempt)
    if low is None and high is None:
        return integrate_over_quadratics(integrand, attempt)
    raise NoClosedFormError


def _summed(term: Term, attempt: Attempt) -> Kernel:
    x = attempt.variable
    term = without_idle_bound(term, x)
    try:
        cases, summand = cases_within(term.bounds, x), Kernel.term(powers=term.powers)
    except NoClosedFormError:
        # Term by term, bounds such as `mod(x, 2) = 0` need no solving.
        linear = [bound for bound in term.bounds if is_linear(bound[0], x)]
        cases, summand = cases_within(linear, x), Kernel({term: 1})
    parts = []
    for case in cases:
        halves = [Branch()] if case.sides else [Branch(sides=((0, signs),)) for signs in (BELOW, AT_LEAST)]
        parts += [_sum_over(summand, span, attempt) for half in intersection([case], halves) for span in spans(half, x)]
    return Kernel.sum(map(with_bare_infinities, parts))


def _sum_over(summand: Kernel, span: Limits, attempt: Attempt) -> Kernel:
    x = attempt.variable
    guard, low, high = span
    if low is not None and (length := length_if_short(low, high)) is not None:
        attempt.use(Rule.FEW_VALUES, Effort.PARTIAL)
        return term_by_term(summand * guard, x, low, length)
    [term] = summand.terms
    if term.bounds:
        raise NoClosedFormError
    if low is None:
        assert high is not None
        mirrored = Symbol(x.name, whole=True, random=True)
        opposite = -RationalFunction.of(mirrored)
        image = summand.substitute({x: opposite}) * guard * where(high - opposite, AT_LEAST)
        return _eliminate(image, replace(attempt, variable=mirrored))
    integrand = Integrand.read(term.powers, x)
    return Kernel.product([guard, *integrand.constants, sum_series(integrand, low, high, attempt.within(guard))])
