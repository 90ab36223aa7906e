"""Changes of variable: eliminating a variable that an equation fixes, and writing two as their share and sum.

The equation is a Dirac delta for a real variable, which leaves a Jacobian, and a point bound for a count.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from exactbayes.algebra.atoms import POSITIVE, PROBABILITY, Call, Symbol
from exactbayes.algebra.elementary import E, UndefinedError
from exactbayes.algebra.equations import Branch, NoClosedFormError, is_linear, lies, range_sides, solve
from exactbayes.algebra.kernel import ZERO, Kernel, Term, exponential, marked, where
from exactbayes.algebra.piecewise import WIDTH_OF_A_POINT, floor, with_ends
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import (
    AnyAtom,
    Scalar,
    calls_in,
    coefficients_of,
    derivative,
    is_random,
    is_whole,
    substitute,
    symbols_of,
)
from exactbayes.algebra.signs import AT, is_nonnegative, sign
from exactbayes.errors import NoAnswerError
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic.attempt import Attempt, Effort, Rule
from exactbayes.inference.symbolic.kernel_cells import terms_in


def _deltas_in(term: Term, x: Symbol) -> list[Call]:
    return [delta for delta in term.deltas if x in delta.symbols]


def definition_in(term: Term, x: Symbol) -> Call | None:
    """The variable's own delta. Substituting by it needs no Jacobian, and so keeps point masses right."""
    own = RationalFunction.of(x)
    return next((d for d in _deltas_in(term, x) if d.arguments[0] == own and x not in symbols_of(d.arguments[1])), None)


def divided_by(kernel: Kernel, call: Call) -> Kernel:
    return kernel * Kernel.term(powers=[(RationalFunction.of(call), -1)])


def put(kernel: Kernel, x: Symbol, value: Scalar) -> Kernel:
    """A kernel at `x = value`, and zero where that is outside the range of x."""
    kernel *= lies(value, range_sides(x))
    return replaced(kernel, {x: value})


def replaced(kernel: Kernel, replacements: Mapping[AnyAtom, Scalar]) -> Kernel:
    """Like `Kernel.substitute`, and each `exp(c log(b))` that arises becomes `b^c`."""
    return Kernel.sum(map(_with_logarithms_opened, kernel.substitute(replacements).summands()))


def _with_logarithms_opened(summand: Kernel) -> Kernel:
    [term] = summand.terms
    exponent = dict(term.powers).get(E, 0)
    for call in calls_in(exponent, "log"):
        line = coefficients_of(exponent, call)
        if line.keys() - {0} == {1} and not call.symbols & symbols_of(line[1]):
            opened = exponential(-line[1] * RationalFunction.of(call)) * Kernel.of(call.arguments[0], line[1])
            return Kernel.sum(map(_with_logarithms_opened, (summand * opened).summands()))
    return summand


def by_equation(term: Term, attempt: Attempt, otherwise: Callable[[Kernel], Kernel]) -> Kernel | None:
    """The term integrated or summed by solving one of its equations, or None if none fixes the variable.

    `otherwise` eliminates the variable where the equation turns out not to depend on it.
    """
    x, kernel = attempt.variable, Kernel({term: 1})
    if x.whole:
        for each in _deltas_in(term, x):
            if all(symbol.whole for symbol in each.symbols if symbol.random):
                # A formula of counts holds each of its values with positive probability.
                point = where(each.arguments[0] - each.arguments[1], AT) * marked(WIDTH_OF_A_POINT) ** -1
                return otherwise(divided_by(kernel, each) * point)
        return _by_point(term, attempt, otherwise)
    if not (deltas := _deltas_in(term, x)):
        return None
    delta = next((each for each in deltas if is_linear(each.arguments[0] - each.arguments[1], x)), deltas[0])
    equation = delta.arguments[0] - delta.arguments[1]
    rest, slope = divided_by(kernel, delta), derivative(equation, x)
    # Dividing by a symbol of unknown sign splits the answer into cases, which another variable may avoid.
    is_plain = is_linear(equation, x) and (sign(slope) is not None or is_random(slope))
    attempt.use(Rule.CHANGE_OF_VARIABLE, Effort.LINEAR if is_plain else Effort.INVERSE)
    if slope == 0:
        # A step function holds each value with positive probability, unless another real variable spreads it out.
        if any(derivative(equation, other) != 0 for other in symbols_of(equation) if other.random and not other.whole):
            return None
        return otherwise(rest * where(equation, AT) * marked(WIDTH_OF_A_POINT) ** -1)
    sides = [side] if (side := sign(slope)) else [-1, 1]
    changed = rest * Kernel.sum(where(slope, frozenset([side])) * Kernel.of(side * slope, -1) for side in sides)
    ends = [end for end, _ in range_sides(x) if _holds_end(changed, equation, x, end)]
    within = [(end, signs | AT if end in ends else signs) for end, signs in range_sides(x)]
    unknown = with_ends(x) if ends else x
    parts = []
    for case in solve(substitute(equation, {x: RationalFunction.of(unknown)}), unknown, AT):
        if (root := _root(case)) is not None:
            parts.append(replaced(changed * _guard(case, root) * lies(root, within), {x: root}))
        elif not any(symbol.random and not symbol.whole for symbol in symbols_of(slope)):
            # Where the slope is 0 the delta is a point mass, and the solver's guard on it no longer applies.
            flat = where(slope, AT) * substitute(RationalFunction.of(delta), {x: 0})
            parts.append(otherwise(rest * flat))
    return Kernel.sum(parts)


def _holds_end(density: Kernel, equation: Scalar, x: Symbol, end: Scalar) -> bool:
    """Whether an equation in one real variable can fix it at an end of its range, and the density is finite there."""
    if x.range.closed or any(other.random and not other.whole for other in symbols_of(equation) - {x}):
        return False
    try:
        reached = where(substitute(equation, {x: end}), AT)
        for term in density.terms if reached else ():
            # An exponent with no value, as in exp(-1/x), makes the density vanish.
            substitute(dict(term.powers).get(E, 0), {x: end})
    except (UndefinedError, ZeroDivisionError):
        return False
    try:
        return bool(reached and density.substitute({x: end}))
    except (UndefinedError, ZeroDivisionError):
        if reached == 1:
            raise NoAnswerError(f"the density that `{x.name}` gives is infinite at the observed value") from None
        return False


def _by_point(term: Term, attempt: Attempt, otherwise: Callable[[Kernel], Kernel]) -> Kernel | None:
    x = attempt.variable
    for bound in term.bounds:
        form, interval = bound
        if interval.low is not None and interval.is_point and x in form.symbols:
            try:
                cases = solve(form - interval.low, x, AT)
            except NoClosedFormError:
                continue
            rest = Kernel.term(1, term.powers, (other for other in term.bounds if other is not bound))
            parts = []
            for case in cases:
                if (root := _root(case)) is None:
                    parts.append(otherwise(rest * case.guard * lies(RationalFunction.of(x), case.sides)))
                else:
                    attempt.use(Rule.ONE_VALUE, Effort.WHOLE if is_whole(root) else Effort.INVERSE)
                    whole = _guard(case, root) * where(root - floor(root), AT)
                    parts.append(put(rest * whole, x, floor(root)) if whole else ZERO)
            return Kernel.sum(parts)
    return None


def _root(case: Branch) -> Scalar | None:
    return next((point for point, signs in case.sides if signs == AT), None)


def _guard(case: Branch, root: Scalar) -> Kernel:
    return case.guard * lies(root, case.sides)


def ratio_partner(x: Symbol, factors: Sequence[Factor], keep: Collection[object]) -> Symbol | None:
    """A variable that a curved bound or a definition holds only through its ratio to x."""
    if not _is_positive_real(x):
        return None
    for formula in (each for factor in factors for term in terms_in(factor) for each in _formulas(term)):
        if x in symbols_of(formula) and (formula.top.total_degree() > 1 or not formula.bottom.is_one()):
            for y in sorted(symbols_of(formula) - {x}):
                if _is_positive_real(y) and y not in keep and _is_homogeneous(formula, x, y):
                    return y
    return None


def share_and_sum(x: Symbol, y: Symbol) -> tuple[Symbol, Symbol]:
    """The variables `x / (x + y)` and `x + y`.

    They are independent for parts of a Dirichlet, or Gammas of one rate, so the sum drops out of a query on the ratio.
    """
    both = f"({x.name} + {y.name})"
    return Symbol(f"({x.name}/{both})", PROBABILITY, random=True), Symbol(both, POSITIVE, random=True)


def density_of_share_and_sum(kernel: Kernel, old: Sequence[Symbol], new: Sequence[Symbol]) -> Kernel:
    """A density in the `new` share and sum. Raises `NoClosedFormError` unless it keeps the two apart."""
    share, whole = map(RationalFunction.of, new)
    images = dict(zip(old, (share * whole, (1 - share) * whole), strict=True))
    kernel = kernel.substitute(images)
    if any(symbols_of(part).issuperset(new) for term in kernel.terms for part in term.parts):
        raise NoClosedFormError
    return Kernel.product([kernel, whole, *(lies(image, range_sides(x)) for x, image in images.items())])


def _formulas(term: Term) -> Iterator[RationalFunction]:
    yield from (form for form, _ in term.bounds)
    values = (delta.arguments[1] for delta in term.deltas)
    yield from (value for value in values if isinstance(value, RationalFunction))


def _is_positive_real(x: Symbol) -> bool:
    return x.random and not x.whole and is_nonnegative(RationalFunction.of(x))


def _is_homogeneous(formula: RationalFunction, x: Symbol, y: Symbol) -> bool:
    doubled = substitute(formula, {x: 2 * RationalFunction.of(x), y: 2 * RationalFunction.of(y)})
    return isinstance(doubled / formula, RATIONAL)
