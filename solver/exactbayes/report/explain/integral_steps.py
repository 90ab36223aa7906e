"""The steps that read a number from a density: by its family's own formula, or as an integral."""

from collections.abc import Sequence

from exactbayes.algebra.scalars import Scalar, as_scalar, is_whole
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Const, Expr, Ref
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.variable import Variable
from exactbayes.queries.number import Number
from exactbayes.queries.results import Component, DensityResult, FamilyResult, Result
from exactbayes.report.explain.abridging import LONGEST_TERM
from exactbayes.report.explain.derivation_steps import PosteriorSteps
from exactbayes.report.explain.explained_query import how_found
from exactbayes.report.explain.factorisation import summed_over
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.model_notation import constant, stated
from exactbayes.report.explain.number_format import NumberFormat, length
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Binding, Math, binding_of
from exactbayes.report.steps import Equation, Part, Prose

_IVERSON_BRACKETS = Prose("The square brackets are 1 where the event holds, and 0 elsewhere.")

End = Number | Scalar | None
"""A limit of an integral or a sum. None is infinite."""


def family_fact(distribution: Result | None, fact: str, label: Math | str, answer: Number) -> list[Part]:
    """A family's own formula for its mean, variance or mode, with the parameters put in."""
    if not isinstance(distribution, FamilyResult) or (general := stated(distribution.name, fact, {}, n.name)) is None:
        return []
    is_exact = all(part.is_exact for part in distribution.parameters.values() if isinstance(part, Number))
    numbers = _put_in(distribution, fact)
    assert numbers
    middle = ["=" if is_exact else "≈", numbers] if length(numbers) <= LONGEST_TERM else []
    if general in map(n.name, distribution.parameters):
        return [
            Prose(f"In the {distribution.name} family, the {fact} is one of the parameters."),
            Equation(label, answer),
        ]
    # The general formula stays out of the equation, whose symbols may have the names of the parameters.
    member = n.call(distribution.name, *map(n.name, distribution.parameters))
    return [Prose(f"The {fact} of ", member, " is ", general, "."), Equation(label, *middle, answer)]


def _put_in(law: FamilyResult, fact: str) -> Math | None:
    values = {key: n.maths(part) for key, part in law.parameters.items() if isinstance(part, Number)}
    return stated(law.name, fact, values, n.name)


def from_the_family(derived: PosteriorSteps, expr: Expr, fact: str, label: Math, answer: Number) -> list[Part]:
    found = derived.recognised
    if type(expr) is not Ref:
        return []
    if isinstance(found, DensityResult) and found.mixture and fact == "mean":
        return _mean_of_a_mixture(derived.formatter.fresh(), found.mixture, label, answer)
    return family_fact(found, fact, label, answer)


def _mean_of_a_mixture(
    formatter: NumberFormat, mixture: Sequence[Component], label: Math, answer: Number
) -> list[Part]:
    terms = []
    for weight, law in mixture:
        if (mean := _put_in(law, "mean")) is None:
            return []
        terms.append(n.crossed(formatter(weight.scalar), mean))
    how = Prose("The mean of a mixture is the weighted average of the means of its components.")
    return [how, *formatter.reckoning(label, numbers=n.plus(*terms), answer=answer)]


def integrand(graph: GraphNotation, distribution: Result | None) -> Math:
    """The posterior density, as its formula where that is short."""
    found = _density(distribution)
    if found and found.is_exact and length(formula := n.maths(found.formula)) <= LONGEST_TERM:
        return formula
    return graph.chance(graph.wanted, graph.given)


def ends(variable: Variable, distribution: Result | None) -> tuple[End, End]:
    found = _density(distribution)
    assert variable.symbol
    return (found.low, found.high) if found else variable.symbol.range[:2]


def between(graph: GraphNotation, variable: Variable, body: Math, low: End | Math, high: End | Math) -> Math:
    return n.over_range(body, graph.names(variable), low, high, is_real=variable.is_real)


def integral(derived: PosteriorSteps, name: Math, expr: Expr, label: Math, answer: Number) -> list[Part]:
    graph, distribution = derived.graph, derived.recognised
    is_event = expr.type == TRUTH
    factor = [n.bracketed(name, "[]") if is_event or binding_of(name) < Binding.SUM else name]
    density = graph.chance(graph.wanted, graph.given)
    sides = [summed_over(graph, graph.wanted, n.times(*factor, density))]
    if len(graph.wanted) == 1:
        [variable] = graph.wanted
        support = ends(variable, distribution)
        if tail := _within(variable, expr, *support):
            factor = []
        sides = [
            between(graph, variable, n.times(*factor, body), *(tail or support))
            for body in (density, integrand(graph, distribution))
        ]
    verb = "integrated" if any(each.is_real for each in graph.record.nodes) else "summed"
    brackets = [_IVERSON_BRACKETS] if is_event and factor else []
    return [Equation(label, *sides, answer), *brackets, *how_found([answer], f"it was {verb} numerically")]


def _density(distribution: Result | None) -> DensityResult | None:
    found = distribution.density if isinstance(distribution, FamilyResult) else distribution
    return found if isinstance(found, DensityResult) else None


def _within(variable: Variable, event: Expr, low: End, high: End) -> tuple[End | Math, End | Math] | None:
    """The limits of a tail, if its edge is known to lie within the support."""
    if type(event) is not Apply or event.operation not in (op.LESS, op.AT_MOST):
        return None
    left, right = event.operands
    is_upper = type(left) is Const and type(right) is Ref
    if not is_upper and not (type(left) is Ref and type(right) is Const):
        return None
    [edge] = [as_scalar(each.value) for each in event.operands if type(each) is Const]
    if not variable.is_real:
        if not is_whole(edge):
            return None
        if event.operation is op.LESS:
            edge += 1 if is_upper else -1
    least, most = (end.scalar if isinstance(end, Number) else end for end in (low, high))
    if not ((least is None or is_nonnegative(edge - least)) and (most is None or is_nonnegative(most - edge))):
        return None
    return (constant(edge), high) if is_upper else (low, constant(edge))
