"""The most probable values, and those that make the evidence most probable."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from exactbayes import distributions
from exactbayes.algebra.scalars import divide
from exactbayes.errors import ImpossibleError, NoAnswerError
from exactbayes.formula.tree import Expr, Ref, evaluate, ref, replace, targets
from exactbayes.formula.values import Undefined, Value, value_text
from exactbayes.inference.cells import own_grid, table_of, weight_cells
from exactbayes.inference.lowering import Lowering
from exactbayes.model.evidence import Draws, Observation
from exactbayes.model.laws import Chance, Point, Unspecified
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.query import Inquiry, Subject, flattened
from exactbayes.results.kinds import States
from exactbayes.tables import Table


def unobserved(inquiry: Inquiry) -> list[Variable]:
    """The model's variables of which no value or past draw is given. Decisions are not among them."""
    evidence = inquiry.task.evidence
    seen = {each.variable for each in evidence if isinstance(each, Observation)}
    seen.update(element for each in evidence if isinstance(each, Draws) for element in each.elements)
    return [
        variable
        for variable in inquiry.model.variables.values()
        if variable not in seen and not (isinstance(variable.law, Unspecified) and variable.law.is_decision)
    ]


def mode(inquiry: Inquiry, subjects: Sequence[Subject]) -> States:
    parts = flattened(subjects) or [Subject(variable.name, ref(variable)) for variable in unobserved(inquiry)]
    formulas = _in_free_variables(inquiry, parts)
    variables = targets(tuple(formulas.values()))
    with inquiry.task.naming_conflicts():
        lowering = inquiry.task.lower(variables)
        return _best(inquiry, formulas, lowering, [])


def mle(inquiry: Inquiry, subjects: Sequence[Subject]) -> States:
    task, formulas = inquiry.task, _in_free_variables(inquiry, flattened(subjects))
    variables = targets(tuple(formulas.values()))
    if not any(type(each) is not Observation or each.variable not in variables for each in task.evidence):
        raise NoAnswerError(
            "nothing is observed, so every value is as likely as any other", cure="give the data under `observe`"
        )
    with task.naming_conflicts():
        if all(each.states for each in variables) and len(ancestors(variables)) > len(variables):
            # With causes of its own, P(evidence | X) is the posterior over the prior.
            prior = np.fromiter(
                (weight and divide(1, weight) for weight in inquiry.before_evidence().task.weights(variables)),
                dtype=object,
            )
            return _best(
                inquiry,
                formulas,
                task.lower(variables),
                [Table.of(variables, prior.reshape([each.finite.size for each in variables]))],
            )
        lowering = task.lower(variables, flat=variables)
        return _best(inquiry, formulas, lowering, [_support(each, variables, lowering) for each in variables])


def _support(variable: Variable, among: Sequence[Variable], lowering: Lowering) -> Table:
    """1 wherever a variable can lie."""
    inside: Any = 1
    parents: list[Variable] = []
    if variable.unknown and isinstance(variable.law, Chance):
        test = variable.law.family.bound(variable.law.family.support, variable.law.arguments)
        parents = [each for each in targets(test) if isinstance(each, Variable)]
        if all(each in among or each in lowering.fixed for each in parents):
            inside = weight_cells(test, own_grid(variable, parents, lowering.fixed))
        else:
            parents = []
    return table_of(own_grid(variable, parents, lowering.fixed), inside)


def _in_free_variables(inquiry: Inquiry, parts: Sequence[Subject]) -> dict[str, Expr]:
    """Each subject as a variable to maximise over, or as a formula of the others if they settle it."""
    plain = {part.expr.target for part in parts if type(part.expr) is Ref}
    formulas: dict[str, Expr] = {}
    for part in sorted(parts, key=lambda part: part.expr.target.order if type(part.expr) is Ref else float("inf")):
        expr = part.expr
        if type(expr) is Ref and expr.target.is_real and isinstance(expr.target.law, Point):
            expr = expr.target.law.value
        settled = type(expr) is not Ref or expr is not part.expr
        if settled and any(each.unknown for each in targets(expr)) and all(each in plain for each in targets(expr)):
            formulas[part.name] = _inlined(expr, formulas)
        else:
            formulas[part.name] = ref(inquiry.variable(part))
    return {part.name: formulas[part.name] for part in parts}


def _inlined(expr: Expr, formulas: Mapping[str, Expr]) -> Expr:
    return replace(expr, {each: formulas[each.name] for each in targets(expr) if each.name in formulas})


def _best(inquiry: Inquiry, formulas: Mapping[str, Expr], lowering: Lowering, extra: Sequence[Table]) -> States:
    free = [variable for variable in targets(tuple(formulas.values())) if variable not in lowering.fixed]
    keep = [variable.unknown or variable for variable in free]
    found = distributions.peaks(inquiry.task.about(lowering, keep, *extra), keep, inquiry.task.settings)
    if not found:
        raise ImpossibleError
    inquiry.task.requirements.extend(found.requirements)
    ties = []
    for peak in found:
        values = lowering.fixed | {
            each: at if each.unknown else each.finite.values[at] for each, at in zip(free, peak, strict=True)
        }
        ties.append({name: _state(inquiry, formula, evaluate(formula, values)) for name, formula in formulas.items()})
    return States(tuple(ties))


def _state(inquiry: Inquiry, formula: Expr, value: Value) -> Any:
    if type(value) is Undefined:
        raise NoAnswerError(f"this has no value where it is most probable: {value.reason}")
    if type(formula) is Ref and formula.target.states:
        return formula.target.states.label(value)
    return (
        value_text(value)
        if type(formula) is Ref and not formula.target.is_real and isinstance(value, int)
        else inquiry.number(value)
    )
