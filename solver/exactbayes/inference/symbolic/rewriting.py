"""Rewritings that turn a term that is no known kernel into terms that may be.

They are substitution, expansion, splitting by parity or at the steps of `floor`, Euler's formula, Fubini's theorem and
Leibniz's rule.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import comb, gcd, prod
from typing import TypeAlias

from flint import fmpq

from exactbayes.algebra.atoms import POSITIVE, Assumption, Call, Range, Symbol
from exactbayes.algebra.bounds import Interval
from exactbayes.algebra.elementary import EXPANDED_POWER, PI, gamma, root
from exactbayes.algebra.equations import NoClosedFormError, lies, range_sides
from exactbayes.algebra.kernel import Kernel, Term, exponential, multiplied_out
from exactbayes.algebra.piecewise import delta
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import atom_of, call_of, derivative, divide, powers_of, substitute, symbols_of
from exactbayes.algebra.signs import AT_LEAST, BELOW, sign
from exactbayes.inference.symbolic.attempt import Attempt, DeferredError, Effort, Eliminate, Rule
from exactbayes.inference.symbolic.logistic import by_logistic_moments
from exactbayes.inference.symbolic.markers import marker_of
from exactbayes.inference.symbolic.products import multiplied
from exactbayes.inference.symbolic.region import calls_holding
from exactbayes.inference.symbolic.sinusoids import by_euler
from exactbayes.inference.symbolic.substitution import divided_by, put, replaced
from exactbayes.inference.symbolic.summation import term_by_term

_Rewriting: TypeAlias = Callable[[Term, Attempt, Eliminate], Kernel]

_INVERTIBLE = {"exp", "log", "logistic", "root", "power"}
_CDF_INTEGRALS = {"normal_cdf": Range(None, 0), "gamma_cdf": Range(0, 1), "gamma_tail": Range(1)}
"""The range of the integral that each distribution function is."""
_ELEMENTARY = {"exp", "log", "root", "power", "gamma"}
_SEPARABLE = {*_ELEMENTARY, *_CDF_INTEGRALS}
_MOST_LISTED_VALUES = 32
_MOST_SERIES = 200
_NEAR_ZERO = Range(0, fmpq(1, 2**64))


def rewritten(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """The first rewriting of a term that `eliminate` can finish."""
    if not attempt.may_rewrite:
        rewritings: list[_Rewriting] = [_distributed]
    elif attempt.variable.whole:
        rewritings = [_distributed, _stepped, _listed, _by_parity]
    else:
        rewritings = [
            by_euler,
            by_logistic_moments,
            _changed,
            _raised,
            _distributed,
            _stepped,
            _unfolded,
            _differentiated,
        ]
    for rewriting in rewritings:
        inner = replace(attempt, rules={})
        with suppress(NoClosedFormError):
            value = rewriting(term, inner, eliminate)
            attempt.rules.update(inner.rules)
            return value
    raise NoClosedFormError


def in_terms_of(kernel: Kernel, call: Call, x: Symbol, eliminate: Eliminate) -> tuple[Kernel, Symbol]:
    """A density in x as one in the new variable `u = call`."""
    u = Symbol(x.name, call.range, random=True)
    tied = replaced(kernel, {call: RationalFunction.of(u)}) * delta(RationalFunction.of(u), RationalFunction.of(call))
    return eliminate(tied, Attempt(x)), u


def _changed(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """Change to the one function through which the variable enters, such as `log(x)`."""
    calls = calls_holding(Term(term.powers), attempt.variable)
    names = {call.function.name for call in calls}
    if names != {"exp"} and not (len(calls) == 1 and names <= _INVERTIBLE):
        raise NoClosedFormError
    kernel, u = in_terms_of(Kernel({term: 1}), calls[0], attempt.variable, eliminate)
    attempt.use(Rule.CHANGE_OF_VARIABLE)
    return eliminate(kernel, replace(attempt, variable=u, may_rewrite=False))


def _raised(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """Change to `u = x^k` where every sum holds the variable only through that power, as `1 + x^2` does."""
    x, kernel = attempt.variable, Kernel({term: 1})
    sums = [powers_of(base, x) for base, _ in term.powers if x in symbols_of(base) and atom_of(base) != x]
    if not sums or None in sums or (order := gcd(*(n for each in sums for n in each or ()))) < 2:
        raise NoClosedFormError
    u = Symbol(x.name, POSITIVE, random=True)
    halves = [side * root(RationalFunction.of(u), order) for side in (1, -1)]
    images = Kernel.sum(put(kernel, x, half) for half in halves if lies(half, range_sides(x)))
    attempt.use(Rule.CHANGE_OF_VARIABLE, Effort.PARTIAL)
    slope = Kernel.of(RationalFunction.of(u), fmpq(1 - order, order)) * fmpq(1, order)
    return eliminate(images * slope, replace(attempt, variable=u, may_rewrite=False))


def _distributed(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """Multiply out sums such as `(1 - exp(-x))^3`."""

    def is_separable(base: RationalFunction) -> bool:
        calls = [atom for atom in base.atoms if isinstance(atom, Call) and attempt.variable in atom.symbols]
        return len(base.top) > 1 and bool(calls) and all(call.function.name in _SEPARABLE for call in calls)

    powers = [(base, n) for base, n in term.powers if isinstance(base, RationalFunction) and isinstance(n, int)]
    sums = [(base, n) for base, n in powers if 0 < n <= EXPANDED_POWER and is_separable(base)]
    if not sums:
        raise NoClosedFormError
    most_terms = prod(comb(n + len(base.top) - 1, n) for base, n in sums)
    if attempt.variable.whole and most_terms > _MOST_SERIES:
        raise NoClosedFormError
    attempt.require(Effort.PARTIAL)
    factors = [Kernel({term: 1}).without(sums)]
    for base, n in sums:
        factors += [multiplied_out(base)] * n
    return eliminate(multiplied(factors), attempt)


def _stepped(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """Name the value of a `floor`, eliminate the variable within one step, and sum over the steps."""
    floors = [call for call in calls_holding(term, attempt.variable) if call.function.name == "floor"]
    if len(floors) != 1:
        raise NoClosedFormError
    attempt.use(Rule.FLOOR_STEPS, Effort.PARTIAL)
    step = Symbol(attempt.variable.name, floors[0].range, whole=True, random=True)
    within = lies(floors[0].arguments[0] - RationalFunction.of(step), [(0, AT_LEAST), (1, BELOW)])
    inner = replace(attempt, may_rewrite=False)
    one_step = eliminate(Kernel({term: 1}).substitute({floors[0]: RationalFunction.of(step)}) * within, inner)
    return eliminate(one_step, replace(inner, variable=step))


def _listed(term: Term, attempt: Attempt, _: Eliminate) -> Kernel:
    """Add the few values that a count's own bounds leave it, whatever other bounds it has."""
    x = attempt.variable
    own = dict(term.bounds).get(RationalFunction.of(x), Interval()).meet(Interval(*x.range[:2], True, True))
    if own is None or own.low is None or own.high is None or own.high - own.low >= _MOST_LISTED_VALUES:
        raise NoClosedFormError
    attempt.use(Rule.FEW_VALUES, Effort.SPECIAL)
    return term_by_term(Kernel({term: 1}), x, own.low, int(own.high - own.low) + 1)


def _by_parity(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """Sum the even and the odd values of a count apart, so that the powers of a negative number keep one sign."""
    x = attempt.variable
    if not any(call.function.name == "power" and sign(call.arguments[0]) == -1 for call in calls_holding(term, x)):
        raise NoClosedFormError
    attempt.use(Rule.CHANGE_OF_VARIABLE, Effort.PARTIAL)
    half = Symbol(x.name, whole=True, random=True)
    inner = replace(attempt, variable=half, may_rewrite=False)
    images = (put(Kernel({term: 1}), x, 2 * RationalFunction.of(half) + rest) for rest in (0, 1))
    return Kernel.sum(eliminate(image, inner) for image in images)


def _lone_call(term: Term, x: Symbol, *names: str) -> Call:
    found = [(call, n) for base, n in term.powers if (call := call_of(base, *names)) and x in call.symbols]
    if len(found) != 1 or found[0][1] != 1:
        raise NoClosedFormError
    return found[0][0]


def _unfolded(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """Write a distribution function as the integral that it is, and swap the order of the two integrals."""
    cdf = _lone_call(term, attempt.variable, *_CDF_INTEGRALS)
    attempt.use(Rule.FUBINI, Effort.SPECIAL)
    variable = Symbol(attempt.variable.name, _CDF_INTEGRALS[cdf.function.name], random=True)
    t = RationalFunction.of(variable)
    if cdf.function.name == "normal_cdf":
        density = exponential(divide((t + cdf.arguments[0]) ** 2, -2)) * Kernel.of(2 * PI, fmpq(-1, 2))
    else:
        shape, x = cdf.arguments
        density = Kernel.of(x, shape) * Kernel.of(t, shape - 1) * Kernel.of(gamma(shape), -1) * exponential(-t * x)
    try:
        inner = eliminate(divided_by(Kernel({term: 1}), cdf) * density, replace(attempt, effort=Effort.WHOLE))
    except DeferredError:
        # More effort would only bring the distribution function back.
        raise NoClosedFormError from None
    return eliminate(inner, replace(attempt, variable=variable, may_rewrite=False))


def _differentiated(term: Term, attempt: Attempt, eliminate: Eliminate) -> Kernel:
    """`log(b)` is the derivative of `b^s` at `s = 0`, which passes through the integral."""
    # A logarithm that is negative is held as its opposite.
    turned = [base for base, n in term.powers if n == 1 and call_of(-base, "log")]
    term = term._replace(powers=tuple((-base if base in turned else base, n) for base, n in term.powers))
    logarithm, s = _lone_call(term, attempt.variable, "log"), Symbol("s", _NEAR_ZERO)
    attempt.use(Rule.LEIBNIZ, Effort.PARTIAL)
    raised = divided_by(Kernel({term: 1}), logarithm) * Kernel.of(logarithm.arguments[0], RationalFunction.of(s))
    parts = []
    for each, coefficient in eliminate(raised, replace(attempt, may_rewrite=False)).terms.items():
        markers = [pair for pair in each.powers if marker_of(pair[0])]
        formula = Kernel.term(coefficient, (pair for pair in each.powers if pair not in markers)).scalar()
        calls = calls_holding(Term(((formula, 1),)), s)
        needs = [marker_of(base) for base, _ in markers]
        if any(call.function.name not in _ELEMENTARY for call in calls) or s in Term(bounds=each.bounds).symbols:
            raise NoClosedFormError
        if not all(isinstance(need, Assumption) and s not in need.positive.symbols for need in needs):
            raise NoClosedFormError
        parts.append(Kernel.term(1, markers, each.bounds) * substitute(derivative(formula, s), {s: 0}))
    return -Kernel.sum(parts) if turned else Kernel.sum(parts)
