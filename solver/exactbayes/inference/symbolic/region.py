"""The region of integration of one variable: the pieces on which a term is smooth, and the limits of each.

Several bounds make a case for each pair that can be the tightest, as in Fourier-Motzkin elimination.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

from exactbayes.algebra.approximate import all_atoms
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.bounds import Bound, Side, inequalities_of
from exactbayes.algebra.elementary import EXPANDED_POWER
from exactbayes.algebra.equations import Branch, NoClosedFormError, intersection, range_sides, solve
from exactbayes.algebra.implication import signs_given
from exactbayes.algebra.kernel import ONE, Kernel, Term, outcomes_of, where
from exactbayes.algebra.piecewise import TESTS, cases_of, floor, maximum, minimum
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, call_of, is_random, settled, symbols_of
from exactbayes.algebra.signs import ABOVE, AT_LEAST, is_nonnegative, is_positive
from exactbayes.inference.symbolic.integrand import is_expandable
from exactbayes.inference.symbolic.polynomials import is_polynomial
from exactbayes.inference.symbolic.products import MOST_PRODUCT_TERMS


class Limits(NamedTuple):
    """The limits of an integral or sum: the variable runs from `low` to `high`, where the other symbols pass `guard`.

    None is no limit. The limits of a count are both included.
    """

    guard: Kernel
    low: Scalar | None
    high: Scalar | None


def calls_holding(term: Term, x: Symbol) -> list[Call]:
    """The calls that hold a variable, outermost first."""
    atoms = (atom for part in term.parts if x in symbols_of(part) for atom in all_atoms(part))
    return list(dict.fromkeys(atom for atom in atoms if isinstance(atom, Call) and x in atom.symbols))


def pieces(kernel: Kernel, x: Symbol) -> Kernel:
    """The same function with bounds in place of each `max`, `abs` and test that holds the variable."""
    done, pending = [], list(kernel.summands())
    while pending:
        part = pending.pop()
        [term] = part.terms
        region = Kernel.term(bounds=term.bounds)
        cases = {call: each for call in calls_holding(term, x) if (each := _cases(call))}
        possible = {call: [case for case in each if region * case[0]] for call, each in cases.items()}
        if not possible:
            done.append(part)
        elif decided := {call: each[0] for call, each in possible.items() if len(each) == 1}:
            narrowed = Kernel.product([part, *(test for test, _ in decided.values())])
            pending += narrowed.substitute({call: value for call, (_, value) in decided.items()}).summands()
        else:
            call, each = next(iter(possible.items()))
            pending += Kernel.sum((part * test).substitute({call: value}) for test, value in each).summands()
        if len(done) + len(pending) > len(kernel.terms) + MOST_PRODUCT_TERMS:
            raise NoClosedFormError
    return Kernel.sum(done)


@lru_cache(maxsize=4096)
def _cases(call: Call) -> list[tuple[Kernel, Scalar]]:
    if call.function.name in TESTS:
        return outcomes_of(call)
    if call.function.name == "max":
        return [(Kernel.product(tests), value) for tests, value in _contests(rivals_of(RationalFunction.of(call)), 1)]
    return [(Kernel.of(test), value) for test, value in cases_of(call) or []]


def rivals_of(value: Scalar) -> list[Scalar]:
    """The operands of a nest of `max`. Taken together they make one case each, where the nest would double them."""
    call = call_of(value, "max")
    return [rival for argument in call.arguments for rival in rivals_of(argument)] if call and call.random else [value]


def cases_within(bounds: Iterable[Bound], x: Symbol) -> list[Branch]:
    """Bounds, solved for a variable. Those that do not hold it join the guards."""
    bounds = list(bounds)
    free = [bound for bound in bounds if x not in bound[0].symbols]
    cases = [Branch(Kernel.term(bounds=free) if free else ONE, tuple(range_sides(x)))]
    for form, interval in bounds:
        if x in form.symbols:
            for end, signs in interval.sides:
                cases = intersection(cases, solve(form - end, x, signs))
    return cases


def limits_within(bounds: Iterable[Bound], x: Symbol) -> Iterator[Limits]:
    """The disjoint stretches of a variable that some bounds leave."""
    return (span for case in cases_within(bounds, x) for span in spans(case, x))


def is_empty(bounds: Sequence[Bound]) -> bool:
    """Whether the linear bounds are proved to rule out a curved one, as `k <= n` does `k^2 > n^2` for counts."""
    sides = inequalities_of(bounds)
    linear = [side for side in sides if side.positive.top.total_degree() == 1]
    return any(
        signs_given(side.positive, linear).isdisjoint(ABOVE if side.strict else AT_LEAST)
        for side in sides
        if side not in linear
    )


def without_idle_bound(term: Term, x: Symbol) -> Term:
    """Drop `n >= 2` beside a factor `n (n - 1)`, where it would only compete with a limit that holds another count."""
    own, first = RationalFunction.of(x), x.range.low
    interval = dict(term.bounds).get(own)
    rivals = any(x in form.symbols and len(form.atoms) > 1 for form, _ in term.bounds)
    if not rivals or first is None or interval is None or interval.low is None or interval.low > EXPANDED_POWER:
        return term
    factors = {base for base, n in term.powers if is_expandable(n) and is_polynomial(base)}
    if not all(own - k in factors or k - own in factors for k in range(int(first), int(interval.low))):
        return term
    if not all(_is_finite(base, n) for base, n in term.powers if base not in factors):
        return term
    rest = [bound for bound in term.bounds if bound[0] != own]
    upper = [] if interval.high is None else [(own, interval._replace(low=None, low_closed=False))]
    return term._replace(bounds=(*rest, *upper))


def _is_finite(base: Scalar, exponent: Scalar) -> bool:
    """Whether a power plainly has a value at every count. One over a gamma function has none of its poles."""
    if call := call_of(base, "gamma"):
        return is_positive(-exponent) or is_positive(call.arguments[0])
    return is_positive(base)


def spans(case: Branch, x: Symbol) -> Iterator[Limits]:
    """One span for each way in which the limits of a case can be the tightest."""
    lows = [_limit(side, 1, x) for side in case.sides if -1 not in side[1]]
    highs = [_limit(side, -1, x) for side in case.sides if 1 not in side[1]]
    tightest_highs = _tightest(highs, -1)
    for low_tests, low in _tightest(lows, 1):
        for high_tests, high in tightest_highs:
            room = [] if low is None or high is None else [where(high - low, AT_LEAST if x.whole else ABOVE)]
            tests = [test for test in (*low_tests, *high_tests, *room) if test != 1]
            if guard := Kernel.product([case.guard, *tests]) if tests else case.guard:
                yield Limits(guard, low, high)


def _limit(side: Side, inward: int, x: Symbol) -> Scalar:
    point, signs = side
    if not x.whole:
        return settled(point)
    return settled(-inward * floor(-inward * point) if 0 in signs else inward * (floor(inward * point) + 1))


def _tightest(ends: list[Scalar], inward: int) -> Sequence[tuple[list[Kernel], Scalar | None]]:
    rivals: list[Scalar] = []
    for end in ends:
        if not any(is_nonnegative(inward * (rival - end)) for rival in rivals):
            rivals = [*(rival for rival in rivals if not is_nonnegative(inward * (end - rival))), end]
    if not any(map(is_random, rivals)):
        return [([], reduce(maximum if inward > 0 else minimum, rivals) if rivals else None)]
    return _contests(rivals, inward)


def _contests(rivals: list[Scalar], direction: int) -> list[tuple[list[Kernel], Scalar]]:
    """Each rival, with the tests that it lies furthest in a direction. Of equal ones the first is taken."""
    return [
        ([where(direction * (own - other), ABOVE if j < i else AT_LEAST) for j, other in enumerate(rivals)], own)
        for i, own in enumerate(rivals)
    ]
