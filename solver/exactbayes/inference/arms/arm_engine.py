"""The engine for probabilities and moments of formulas of arms, by the algebra of random variables."""

from collections.abc import Mapping, Sequence
from math import inf

from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.scalars import Scalar, nearest_float
from exactbayes.inference.arms.arm_record import Combined
from exactbayes.inference.arms.closed_form_sizes import is_vast, suits_elimination
from exactbayes.inference.arms.composition import Composer, range_items
from exactbayes.inference.arms.dirichlet_shares import without_shares
from exactbayes.inference.arms.exact_moments import exact_mean, mean_by_terms
from exactbayes.inference.arms.independence import Arm, arms_of, spelt_out
from exactbayes.inference.arms.read_once import NotReadOnceError, are_disjoint
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import Request, WeightedSums
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import terms_of
from exactbayes.language.formula.tree import Apply, Expr, rational, subtract, targets
from exactbayes.language.formula.values import NUMBER, TRUTH
from exactbayes.model.evidence import conjuncts
from exactbayes.model.variable import Variable
from exactbayes.numerics.random_variables import estimates
from exactbayes.numerics.random_variables.estimates import Reading
from exactbayes.numerics.random_variables.log_odds import UnresolvedTableError

# With less room than this, the tails that are cut off could hold more of a moment than those that are compared.
_SPARE_POWER = 1.25


def marginal(conditioned: Conditioned, request: Request) -> Marginal | None:
    assert isinstance(request, WeightedSums)
    spelt = (spelt_out(conditioned, each) for each in request.formulas)
    formulas = [without_shares(conditioned, each, for_its_mean=True) for each in spelt if each]
    if len(formulas) < len(request.formulas) or not (arms := arms_of(conditioned, targets(tuple(formulas)))):
        return None
    composer, settings = Composer(arms), conditioned.settings
    read = "probability" if formulas[0].type == TRUTH else "moment"
    means = [mean for each in formulas if (mean := _exact_moment(conditioned, each, arms)) is not None]
    if len(means) == len(formulas):
        return _recorded(conditioned, composer.record("exact moment"), means)
    if settings.arithmetic == "exact":
        return None
    try:
        readings = [(_probability if each.type == TRUTH else _moment)(composer, each) for each in formulas]
        if suits_elimination(composer, read, settings.digits) or not composer.can_tabulate_kernels():
            return None
        depths = 2 if read == "probability" else 1
        cells = [each if isinstance(each, int) else estimated(each, settings.digits, depths) for each in readings]
    except (NotReadOnceError, UnresolvedTableError):
        return None
    return _recorded(conditioned, composer.record(read), cells)


def _exact_moment(conditioned: Conditioned, formula: Expr, arms: Mapping[Variable, Arm]) -> Scalar | None:
    is_vast_and_named = is_vast(arms.values()) and all(arm.family for arm in arms.values())
    found = exact_mean(formula, arms) if is_vast_and_named else None
    return mean_by_terms(conditioned, formula, arms) if found is None else found


def _recorded(conditioned: Conditioned, record: Combined, means: Sequence[Scalar]) -> Marginal:
    conditioned.recorder.add(record)
    return Marginal([1, *means])


def estimated(read: Reading, digits: int, depths: int) -> Scalar:
    """A number from the tables."""
    ball: arb = estimates.estimate(read, bits_for(digits), depths)
    return Approximate(lambda _: ball, estimated=True, known=ball)


def _moment(composer: Composer, formula: Expr) -> Reading:
    order = 1
    match formula:
        case Apply(op.MULTIPLY, [left, right]) if left == right:
            formula, order = left, 2
    terms = terms_of(formula) if order == 1 else []
    if len(terms) > 1 and (range_items(formula) or not composer.can_compose(formula)):
        return estimates.added([_moment(composer, term) for term in terms])
    found = composer.censored(formula)
    if found.variable.powers.positive < _SPARE_POWER * order:
        raise NotReadOnceError
    return estimates.moment(found.variable, order, *found.ends)


def _probability(composer: Composer, event: Expr, holds: bool = True) -> Reading | int:
    match event:
        case Apply(op.NOT, [inner]):
            return _probability(composer, inner, not holds)
        case Apply(op.LESS | op.AT_MOST | op.EQUAL as relation, [left, right]) if left.type == right.type == NUMBER:
            return _comparison(composer, subtract(left, right), relation, holds)
        case Apply(op.AND):
            every = _ordering(composer, conjuncts(event))
            return every if holds else estimates.complement(every)
        case Apply(op.OR, tests):
            composer.operations.add("alternatives")
            return _probability(composer, Apply(op.AND, tuple(map(_reversed, tests)), TRUTH), not holds)
    raise NotReadOnceError


def _reversed(test: Expr) -> Expr:
    """The opposite of an inequality of continuous sides."""
    if type(test) is not Apply or test.operation not in (op.LESS, op.AT_MOST):
        raise NotReadOnceError
    return test._replace(operands=test.operands[::-1])


def _comparison(composer: Composer, gap: Expr, relation: op.Operation, holds: bool) -> Reading | int:
    """The probability that the relation of `gap` to 0 `holds`, or else that it fails."""
    variable, low, high = composer.censored(gap)
    # Censoring can move all the values on one side of 0 onto it, or past it.
    signs = [-1, 1]
    if low is not None and low >= 0:
        signs[0] = int(low > 0)
    if high is not None and high <= 0:
        signs[1] = -int(high < 0)
    sides = [bool(relation(sign, 0)) == holds for sign in signs]
    if sides[0] == sides[1] or variable.low >= 0 or variable.high <= 0:
        return int(sides[variable.low >= 0])
    return estimates.tail(variable, 0, is_upper=sides[1])


def _ordering(composer: Composer, tests: Sequence[Expr]) -> Reading:
    """The probability of inequalities that all have one side in common, as `a < b < c` has."""
    pairs = [each.operands for each in tests if type(each) is Apply and each.operation in (op.LESS, op.AT_MOST)]
    shared = [side for side in pairs[0] if targets(side) and all(side in pair for pair in pairs)] if pairs else []
    if len(pairs) < len(tests) or not shared:
        raise NotReadOnceError
    lower = [left for left, right in pairs if right == shared[0]]
    upper = [right for left, right in pairs if left == shared[0]]
    if not are_disjoint([shared[0], *lower, *upper]):
        raise NotReadOnceError
    lows, highs = ([nearest_float(x) for each in side if (x := rational(each)) is not None] for side in (lower, upper))
    below, above = ([composer.continuous(each) for each in side if rational(each) is None] for side in (lower, upper))
    if below or above:
        composer.operations.add("order")
    return estimates.between(
        composer.continuous(shared[0]), max(lows, default=-inf), min(highs, default=inf), below, above
    )
