"""Whether elimination is the better way for a formula of arms, predicted from the size of its closed form.

Arms with whole shapes are polynomials, perhaps times exponentials, and the closed form grows with their total degree.
"""

from collections.abc import Collection, Hashable
from contextlib import suppress
from functools import lru_cache

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import E
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import derivative, nearest_float, symbols_of
from exactbayes.inference.arms.composition import Composer
from exactbayes.inference.arms.independence import Arm
from exactbayes.inference.symbolic.attempt import Attempt
from exactbayes.inference.symbolic.convolution import MOST_MIXED_STAGES
from exactbayes.inference.symbolic.polynomials import is_polynomial
from exactbayes.inference.symbolic.rules import integrate_out
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import terms_of
from exactbayes.language.formula.tree import Apply, Expr, Ref, targets
from exactbayes.runtime import Settings

_MOST_DEGREE_OF_ANY_INTEGRAL = 200_000
_MOST_DEGREE_OF_A_COMPARISON = 20_000
_MOST_DEGREE_OF_A_LOSS = 4_100
_MOST_DEGREE_OF_A_PAIR = 600
_MOST_DEGREE_OF_SEVERAL = 1_000
_MOST_DEGREE_OF_A_DIFFERENCE = 250
_MOST_DEGREE_UNDER_ROOTS = 250
_MOST_DEGREE_OF_A_DENSITY = 60
_MOST_DEGREE_OF_A_LONG_SUM = 40
_MOST_DEGREE_UNDER_PRODUCTS = 12
_MOST_ARMS_UNDER_PRODUCTS = 3
_MOST_NORMALS_IN_ORDER = 3
_MOST_DRAWS = 1_000
_MOST_SUMMANDS = 8
_MOST_SIMPLE_SUMMANDS = 12
_MOST_PIECES_OF_A_DENSITY = 100
_MOST_STAGES_OF_A_DENSITY = 24
_MOST_UNLIKE_RIVALS = 12
_MOST_DIGITS_OF_A_TABLE = 9
_SHAPES = ("a", "b", "shape", "df")
_RECIPROCAL = {"StudentT", "InverseGamma"}
_POLYNOMIAL = {"Beta", "Gamma", "Exponential", "Uniform", "Laplace", "Pareto"}
_EXTREMES = {"max", "min"}
_LINEAR = {"sum", "negation", "scaling", "abs", "censoring"}


def suits_elimination(composer: Composer, read: str, digits: int) -> bool:
    """`read` is what is wanted of the formula: a "probability", a "moment" or its "distribution"."""
    arms, operations = composer.arms.values(), composer.operations
    families = {arm.family for arm in arms}
    degree = _degree(arms)
    wants_proof = digits > _MOST_DIGITS_OF_A_TABLE
    if is_vast(arms) or len(arms) > _MOST_DRAWS or any(not arm.family and not arm.kernel for arm in arms):
        return False
    if read == "probability" and degree > _MOST_DEGREE_OF_A_COMPARISON and any(each.hidden for each in composer.arms):
        return False  # Elimination would start from the whole Dirichlet.
    if len(arms) == 1 or _stays_in_its_family(composer):
        return True
    if len(arms) == 2 and wants_proof and read != "distribution":
        return True  # Elimination is slower, but proves any number of digits.
    if read == "moment" and operations.isdisjoint({*_EXTREMES, "range", "abs", "censoring"}):
        return True  # Without cases, the integrals come apart.
    summands = max((_summands(composer, each, read) for each in composer.sums), default=0)
    are_simple = degree <= _MOST_DEGREE_OF_A_LONG_SUM and "Uniform" not in families
    if summands > (_MOST_SIMPLE_SUMMANDS if are_simple else _MOST_SUMMANDS):
        return False
    if len(arms) == 2 and _are_polynomial(arms) and "scaling" not in operations:
        # The cases of these meet on the diagonal alone, as those of a comparison do.
        if read == "moment" and operations <= {*_EXTREMES, *_LINEAR}:
            return degree <= _MOST_DEGREE_OF_A_LOSS
        if read == "distribution" and operations <= {"sum", "negation"}:
            return degree <= _MOST_DEGREE_OF_A_DIFFERENCE
    if operations <= _EXTREMES and read != "probability":
        are_few = wants_proof or len({arm.variable for arm in arms}) <= _MOST_UNLIKE_RIVALS
        return are_few and degree <= _MOST_DEGREE_OF_SEVERAL and "StudentT" not in families
    if any(arm.kernel for arm in arms) and not _are_polynomial(arms):
        # Beside one arm that is integrated numerically, the CDFs of the others leave a single integral.
        closed = [arm for arm in arms if not arm.kernel or _has_closed_total(*arm.kernel)]
        is_ordering = read == "probability" and summands <= 2 and operations <= {*_LINEAR, *_EXTREMES, "order"}
        most_arms = _MOST_UNLIKE_RIVALS if is_ordering else _MOST_ARMS_UNDER_PRODUCTS
        is_small = len(arms) <= most_arms and _degree(closed) <= _MOST_DEGREE_UNDER_ROOTS
        return is_small and len(arms) - len(closed) <= int(read != "distribution")
    if read == "distribution":
        is_small = degree <= (_MOST_DEGREE_OF_A_DENSITY if len(arms) == 2 else _MOST_DEGREE_UNDER_PRODUCTS)
        is_linear = operations <= {*_LINEAR, "range"}
        return is_small and _are_polynomial(arms) and (len(arms) <= _MOST_ARMS_UNDER_PRODUCTS or is_linear)
    if len(arms) == 2 and families & _RECIPROCAL:
        return degree <= _MOST_DEGREE_UNDER_ROOTS
    if len(arms) == 2:
        is_plain = operations <= {"sum", "negation"}
        return degree <= (_MOST_DEGREE_OF_A_COMPARISON if is_plain else _MOST_DEGREE_OF_A_PAIR)
    if operations == {"order"} and families == {"Normal"}:
        return len(arms) <= _MOST_NORMALS_IN_ORDER  # That is one integral, whose digits are proved.
    if operations <= {*_LINEAR, *_EXTREMES, "range", "order"}:
        return degree <= _MOST_DEGREE_OF_SEVERAL and _are_polynomial(arms)
    return degree <= _MOST_DEGREE_UNDER_PRODUCTS and len(arms) <= _MOST_ARMS_UNDER_PRODUCTS and _are_polynomial(arms)


def is_vast(arms: Collection[Arm]) -> bool:
    """Whether even the totals of the arms' kernels are very long numbers."""
    return _degree(arms) > _MOST_DEGREE_OF_ANY_INTEGRAL


def _degree(arms: Collection[Arm]) -> float:
    return sum(abs(shape) for arm in arms for shape in _shapes(arm))


def _shapes(arm: Arm) -> list[float]:
    """The shape parameters of a family, or the degrees of the polynomial factors in a kernel's highest term."""
    if not arm.kernel:
        return [nearest_float(arm.parameters[name]) for name in _SHAPES if name in arm.parameters]
    degrees = [
        [
            float(n * base.top.total_degree())
            for base, n in term.powers
            if is_polynomial(base) and isinstance(n, RATIONAL)
        ]
        for term in arm.kernel[0].terms
    ]
    return max(degrees, key=lambda each: sum(map(abs, each)))


def _are_polynomial(arms: Collection[Arm]) -> bool:
    return all(
        _is_polynomial_kernel(*arm.kernel)
        if arm.kernel
        else arm.family in _POLYNOMIAL and all(shape.is_integer() for shape in _shapes(arm))
        for arm in arms
    )


def _is_polynomial_kernel(kernel: Kernel, x: Symbol) -> bool:
    return all(
        x not in symbols_of(derivative(n, x)) if base == E else is_polynomial(base) and isinstance(n, int) and n > 0
        for term in kernel.terms
        for base, n in term.split(x)[0]
    )


@lru_cache(maxsize=64)
def _has_closed_total(kernel: Kernel, x: Symbol) -> bool:
    with suppress(NoClosedFormError):
        integrate_out(kernel, Attempt(x, settings=Settings()))
        return True
    return False


def _summands(composer: Composer, formula: Expr, read: str = "probability") -> int:
    """The terms of a sum that elimination takes one by one. Those that `convolution` adds up count as one."""
    stages = sum(max(_degree([arm]), 1) for arm in composer.arms.values())
    has_few_stages = stages <= (_MOST_STAGES_OF_A_DENSITY if read == "distribution" else MOST_MIXED_STAGES)

    def kind(term: Expr) -> Hashable:
        match term:
            case Apply(op.MULTIPLY, [slope, Ref(variable)]):
                arm = composer.arms[variable]
                if arm.family in ("Normal", "Cauchy"):
                    return arm.family
                if arm.family in ("Gamma", "Exponential"):
                    return slope, "Gamma", None if has_few_stages else arm.parameters["rate"]
                if arm.family == "Uniform" and (read != "distribution" or stages <= _MOST_PIECES_OF_A_DENSITY):
                    return slope, arm.variable
        return term

    return len({kind(term) for term in terms_of(formula) if targets(term)})


def _stays_in_its_family(composer: Composer) -> bool:
    """Whether it is a sum of Normals, or the like, which has a short closed form at any size."""
    arms, operations = composer.arms.values(), composer.operations
    families = {arm.family for arm in arms}
    if families <= {"Gamma", "Exponential"}:
        return operations == {"sum"} and len({arm.parameters["rate"] for arm in arms}) == 1
    if families == {"LogNormal"}:
        return operations <= {"product", "ratio", "function"}
    has_short_sums = all(_summands(composer, each) <= _MOST_ARMS_UNDER_PRODUCTS for each in composer.sums)
    return families in ({"Normal"}, {"Cauchy"}) and operations <= {*_LINEAR, "function"} and has_short_sums
