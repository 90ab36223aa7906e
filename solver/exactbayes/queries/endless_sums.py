"""Moments and tails of a sum over all the steps of an endless chain, such as the time until absorption."""

from typing import NamedTuple

from exactbayes import limits
from exactbayes.algebra.infinity import OO
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import linear_terms
from exactbayes.language.formula.tree import (
    ZERO,
    Apply,
    Const,
    Expr,
    Ref,
    apply,
    evaluate,
    holds,
    is_finite,
    ref,
    subtract,
    targets,
)
from exactbayes.language.formula.values import BOOLEAN, NUMBER, States, Undefined
from exactbayes.model.cpds import Coupled, Deterministic
from exactbayes.model.endless_chain import MIXED, CappedSum, EndlessSum, Growth, SumPower
from exactbayes.model.evidence import Observation, Weighting
from exactbayes.model.state_grid import StateGrid, as_array
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.subjects import Subject

_GROWTHS = States((0, 1, -1, MIXED), NUMBER)


class LinearInSum(NamedTuple):
    """A subject as `rest + scale * total`, where `total` is an endless sum and `rest` is finite."""

    subject: Subject
    rest: Expr
    scale: Scalar
    total: Variable

    def cap(self) -> int | None:
        """A value of the sum that outweighs the rest, or None if that is not a plain number."""
        cap = 1
        for rest in as_array(StateGrid(targets(self.rest)).evaluate(self.rest)).flat:
            if isinstance(rest, Undefined) or not isinstance(level := divide(-as_scalar(rest), self.scale), RATIONAL):
                return None
            cap = max(cap, int(level) + 1)
        if cap > limits.CHAIN_STATES:
            raise LimitError(f"`{self.total.name}` can be compared only with numbers below {limits.CHAIN_STATES:,}")
        return cap

    def mean(self, conditioned: Conditioned) -> Scalar:
        side = self._infinite_side(conditioned)
        of_sum = None if side else self._weighted(conditioned, 1)
        if of_sum is None:
            side = side or self._side_of_terms()
            if (scale := sign(self.scale)) is None:
                raise LimitError(f"the mean of `{self.subject.name}` is infinite, with a sign that is not known")
            return side * scale * OO
        [of_rest] = conditioned.expectations([self._narrow(conditioned, self.rest)])
        return simplify(of_rest + self.scale * of_sum)

    def variance(self, conditioned: Conditioned) -> Scalar:
        first = None if self._infinite_side(conditioned) else self._weighted(conditioned, 1)
        if first is None:
            raise NoAnswerError(f"the variance of `{self.subject.name}` does not exist: its mean is infinite")
        second = self._weighted(conditioned, 2)
        if second is None:
            return OO
        rest = self._narrow(conditioned, self.rest)
        of_rest, of_square = conditioned.expectations([rest, apply(op.MULTIPLY, rest, rest)])
        together = self._weighted(conditioned, 1, rest)
        assert together is not None
        spread = self.scale**2 * (second - first * first) + 2 * self.scale * (together - of_rest * first)
        return simplify(spread + of_square - of_rest * of_rest)

    def _infinite_side(self, conditioned: Conditioned) -> int:
        """The sign of the sum where it is infinite, or 0 if that has no probability."""
        watch = self.role.watch
        if watch.discount != 1:
            return 0
        weights = conditioned.weights([self.beside(Growth(watch), _GROWTHS)])
        sides = {side for side, weight in zip(_GROWTHS.values, weights, strict=True) if weight != 0} - {0}
        if len(sides) > 1 or MIXED in sides:
            cause = f"`{self.subject.name}` has no mean: terms that are not all of one sign can recur for ever"
            raise NoAnswerError(cause, cure="discount them, as in `0.9^t * ...`, or ask for the `limit` of one term")
        if not sides:
            return 0
        return 1 if 1 in sides else -1

    def _side_of_terms(self) -> int:
        """The sign of a sum that is finite in every run, and whose mean an unknown real parent makes infinite."""
        watch = self.role.watch
        if is_finite(watch.formula):
            grid = StateGrid(targets(watch.formula))
            signs = {sign(value + 0) for value in as_array(grid.evaluate(watch.formula)).flat} - {0}
            if signs in ({1}, {-1}):
                return 1 if 1 in signs else -1
        raise LimitError(f"it could not be decided whether the mean of `{self.subject.name}` exists")

    def _weighted(self, conditioned: Conditioned, power: int, times: Expr | None = None) -> Scalar | None:
        """The mean of a power of the sum, perhaps times a finite formula. None if its integral diverges."""
        whole = conditioned.proper_total()
        name, span = self.subject.name, self.subject.span
        weights = [Observation(name, span, self.beside(SumPower(self.role.watch, power), BOOLEAN), True)]
        part = conditioned.given([*weights, *([Weighting(name, span, times)] if times else [])]).total()
        if part.divergent:
            return None
        return simplify(divide(part.cells[0], whole.cells[0])) if part.order == whole.order else 0

    def beside(self, role: object, states: States) -> Variable:
        """A variable of the same chain as the sum, with another role."""
        total = self.total
        assert isinstance(total.cpd, Coupled)
        return Variable(total.name, total.cpd._replace(states=states, role=role), total.parents, states, total.span)

    @property
    def role(self) -> EndlessSum:
        assert isinstance(self.total.cpd, Coupled)
        role: EndlessSum = self.total.cpd.role
        return role

    def _narrow(self, conditioned: Conditioned, formula: Expr) -> Expr:
        return conditioned.factory.narrow(formula, self.subject.name, self.subject.span)


def as_linear_in_sum(subject: Subject) -> LinearInSum | None:
    """None if a subject holds no endless sum, or holds one in another way."""
    terms = list(linear_terms(subject.expr, opener=_definition_with_sum))
    sums = [(evaluate(scale, {}), term.target) for scale, term in terms if type(term) is Ref and _is_sum(term.target)]
    rest = [apply(op.MULTIPLY, scale, term) for scale, term in terms if not _holds_sum(term)]
    if len(sums) != 1 or len(rest) != len(terms) - 1 or sums[0][0] == 0:
        return None
    is_bounded = all(each.states for each in targets(tuple(rest)))
    return LinearInSum(subject, apply(op.ADD, ZERO, *rest), *sums[0]) if is_bounded else None


def with_sums_capped(event: Expr, made: dict[CappedSum, Variable]) -> Expr:
    """An event in which each endless sum stops at a value past which its comparison can no longer change."""
    match event:
        case Apply(op.AND | op.OR | op.NOT as operation, operands):
            return holds(operation, *[with_sums_capped(each, made) for each in operands])
        case Apply(op.EQUAL | op.LESS | op.AT_MOST as relation, [left, right]) if _holds_sum(event):
            linear = as_linear_in_sum(Subject("", subtract(left, right)))
            if linear and (cap := linear.cap()):
                role = CappedSum(linear.role.watch, cap)
                capped = made.setdefault(role, linear.beside(role, States(range(cap + 1), NUMBER)))
                gap = apply(op.ADD, linear.rest, apply(op.MULTIPLY, Const(linear.scale), ref(capped)))
                return holds(relation, gap, ZERO)
    return event


def _is_sum(target: object) -> bool:
    return isinstance(target, Variable) and isinstance(target.cpd, Coupled) and isinstance(target.cpd.role, EndlessSum)


def _holds_sum(formula: Expr) -> bool:
    return any(map(_is_sum, ancestors(targets(formula))))


def _definition_with_sum(part: Expr) -> Expr | None:
    """The formula of a variable that is defined from an endless sum."""
    match part:
        case Ref(Variable(cpd=Deterministic(value))) if _holds_sum(value):
            return value
    return None
