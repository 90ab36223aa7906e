"""What is read from a density: by its family's own formula, or as an integral."""

from typing import Any

from exactbayes.algebra.scalars import is_whole
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.formula import operations as op
from exactbayes.formula.tree import Apply, Const, Expr, Ref, evaluate
from exactbayes.formula.values import TRUTH
from exactbayes.model.variable import Variable
from exactbayes.results import notation as n
from exactbayes.results.kinds import Density, Family, Result
from exactbayes.results.maths import Binding, Math, binding_of
from exactbayes.results.number import Number
from exactbayes.results.steps import Equation, Part, Prose
from exactbayes.working.case import how_found
from exactbayes.working.derivation import Derivation
from exactbayes.working.expressions import constant
from exactbayes.working.facts import stated
from exactbayes.working.pen import length
from exactbayes.working.scene import Scene
from exactbayes.working.setting_out import summed_over

_LONGEST_INTEGRAND = 45


def family_fact(law: Result | None, fact: str, label: Any, answer: Number) -> list[Part]:
    """A family's own formula for its mean, variance or mode, with the parameters put in."""
    if not isinstance(law, Family) or (general := stated(law.name, fact, {})) is None:
        return []
    values = {key: n.maths(part) for key, part in law.parameters.items() if isinstance(part, Number)}
    is_exact = all(part.is_exact for part in law.parameters.values() if isinstance(part, Number))
    numbers = stated(law.name, fact, values)
    assert numbers
    middle = ["=" if is_exact else "≈", numbers] if length(numbers) <= _LONGEST_INTEGRAND else []
    if general in map(n.name, law.parameters):
        return [
            Prose(f"In the {law.name} family, the {fact} is one of the parameters."),
            Equation(label, answer),
        ]
    # The general formula stays out of the equation, whose symbols may have the names of the parameters.
    member = n.call(law.name, *map(n.name, law.parameters))
    return [Prose(f"The {fact} of ", member, " is ", general, "."), Equation(label, *middle, answer)]


def from_the_family(derivation: Derivation, expr: Expr, fact: str, label: Math, answer: Number) -> list[Part]:
    return family_fact(derivation.outcome.law, fact, label, answer) if type(expr) is Ref else []


def integrand(scene: Scene, law: Result | None) -> Math:
    """The posterior density, as its formula where that is short."""
    found = law.density if isinstance(law, Family) else law
    if (
        isinstance(found, Density)
        and found.is_exact
        and length(formula := n.maths(found.formula)) <= _LONGEST_INTEGRAND
    ):
        return formula
    return scene.chance(scene.wanted, scene.given)


def ends(variable: Variable, law: Result | None) -> tuple[Any, Any]:
    found = law.density if isinstance(law, Family) else law
    assert variable.unknown
    low, high = (found.low, found.high) if isinstance(found, Density) else variable.unknown.range[:2]
    return n.negated(n.INFINITY) if low is None else low, n.INFINITY if high is None else high


def between(scene: Scene, variable: Variable, body: Math, low: Any, high: Any) -> Math:
    name = scene.names(variable)
    return n.integral(body, name, low, high) if variable.is_real else n.big("∑", body, n.related(name, "=", low), high)


def integral(derivation: Derivation, name: Math, expr: Expr, label: Math, answer: Number) -> list[Part]:
    scene, law = derivation.scene, derivation.outcome.law
    is_event = expr.sort == TRUTH
    factor = [n.bracketed(name, "[]") if is_event or binding_of(name) < Binding.SUM else name]
    density = scene.chance(scene.wanted, scene.given)
    sides = [summed_over(scene, scene.wanted, n.times(*factor, density))]
    if len(scene.wanted) == 1:
        [variable] = scene.wanted
        low, high = ends(variable, law)
        if limits := _within(variable, expr, low, high):
            (low, high), factor = limits, []
        sides = [
            between(scene, variable, n.times(*factor, body), low, high) for body in (density, integrand(scene, law))
        ]
    verb = "integrated" if any(each.is_real for each in scene.nodes) else "summed"
    brackets = [Prose("The square brackets are 1 where the event holds, and 0 elsewhere.")] * bool(is_event and factor)
    return [Equation(label, *sides, answer), *brackets, *how_found([answer], f"it was {verb} numerically")]


def _within(variable: Variable, event: Expr, low: Any, high: Any) -> tuple[Any, Any] | None:
    """The limits of a tail, if its edge is known to lie within the support."""
    if type(event) is not Apply or event.operation not in (op.LESS, op.AT_MOST):
        return None
    left, right = event.operands
    is_upper = type(left) is Const and type(right) is Ref
    if not is_upper and not (type(left) is Ref and type(right) is Const):
        return None
    edge = evaluate(left if is_upper else right, {})
    if not variable.is_real:
        if not is_whole(edge):
            return None
        edge += (event.operation is op.LESS) * (1 if is_upper else -1)
    sides = [(side, getattr(end, "scalar", end)) for side, end in ((1, low), (-1, high)) if not isinstance(end, Math)]
    if not all(is_nonnegative(side * (edge - end)) for side, end in sides):
        return None
    return (constant(edge), high) if is_upper else (low, constant(edge))
