"""The most probable values, and those that make the evidence most probable."""

from collections.abc import Mapping, Sequence
from math import inf

from exactbayes import distributions
from exactbayes.algebra.scalars import divide
from exactbayes.errors import ImpossibleError, NoAnswerError
from exactbayes.formula.tree import Expr, Ref, evaluate, ref, replace, targets
from exactbayes.formula.values import Undefined, Value, value_text
from exactbayes.inference.cells import own_grid, table_of, table_over, weight_cells
from exactbayes.inference.lowering import Lowering
from exactbayes.model.evidence import Draws, Evidence, Intervention, Observation
from exactbayes.model.laws import Chance, Point
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.query import Inquiry, Subject, flattened
from exactbayes.queries.tables import conditional_table
from exactbayes.results.kinds import States
from exactbayes.results.number import Number
from exactbayes.tables import Table


def unobserved(inquiry: Inquiry) -> list[Variable]:
    """The model's variables of which no value or past draw is given. Decisions are not among them."""
    evidence = inquiry.task.evidence
    seen = {each.variable for each in evidence if isinstance(each, Observation)}
    seen.update(element for each in evidence if isinstance(each, Draws) for element in each.elements)
    return [each for each in inquiry.model.variables.values() if each not in seen and not each.is_decision]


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
    if not any(_is_data(each, variables) for each in task.evidence):
        cause = "nothing else is observed, so every value is as likely as any other"
        raise NoAnswerError(cause, cure="give the data under `observe`")
    with task.naming_conflicts():
        if all(each.states for each in variables) and len(ancestors(variables)) > len(variables):
            # With causes of its own, P(evidence | X) is the posterior over the prior.
            prior = inquiry.before_evidence().task.weights(variables)
            inverse = table_over(variables, [weight and divide(1, weight) for weight in prior])
            return _best(inquiry, formulas, task.lower(variables), [inverse])
        lowering = task.lower(variables, flat=variables)
        return _best(inquiry, formulas, lowering, [_support(inquiry, each, variables, lowering) for each in variables])


def _is_data(evidence: Evidence, estimated: Sequence[Variable]) -> bool:
    if isinstance(evidence, Observation):
        return type(evidence) is not Intervention and evidence.variable not in estimated
    return True


def _support(inquiry: Inquiry, variable: Variable, among: Sequence[Variable], lowering: Lowering) -> Table:
    """1 wherever a variable can lie, given those of its parents that are estimated with it."""
    law, fixed = variable.law, lowering.fixed
    if variable.parents and all(each.states and each in among for each in (variable, *variable.parents)):
        family, chances = conditional_table(variable, inquiry.task.settings)
        return table_over(family, [int(chance != 0) for chance in chances])
    if variable.unknown and isinstance(law, Chance):
        test = law.family.bound(law.family.support, law.arguments)
        parents = [each for each in targets(test) if isinstance(each, Variable)]
        if all(each in among or each in fixed for each in parents):
            grid = own_grid(variable, parents, fixed)
            return table_of(grid, weight_cells(test, grid))
    return table_of(own_grid(variable, [], fixed), 1)


def _in_free_variables(inquiry: Inquiry, parts: Sequence[Subject]) -> dict[str, Expr]:
    """Each subject as a variable to maximise over, or as a formula of the others if they settle it."""
    plain = {part.expr.target for part in parts if type(part.expr) is Ref}
    formulas: dict[str, Expr] = {}
    for part in sorted(parts, key=lambda part: part.expr.target.order if type(part.expr) is Ref else inf):
        formula = _formula_of(part.expr)
        used = targets(formula)
        if formula and any(each.unknown for each in used) and plain.issuperset(used):
            formulas[part.name] = replace(formula, {each: formulas.get(each.name, ref(each)) for each in used})
        else:
            formulas[part.name] = ref(inquiry.variable(part))
    return {part.name: formulas[part.name] for part in parts}


def _formula_of(subject: Expr) -> Expr | None:
    """The subject if it is a formula, or the formula that defines it if it is a real variable."""
    if type(subject) is not Ref:
        return subject
    law = subject.target.law
    return law.value if subject.target.is_real and isinstance(law, Point) else None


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


def _state(inquiry: Inquiry, formula: Expr, value: Value) -> str | Number:
    if type(value) is Undefined:
        raise NoAnswerError(f"this has no value where it is most probable: {value.reason}")
    if type(formula) is Ref:
        variable: Variable = formula.target
        if variable.states:
            return variable.states.label(value)
        if not variable.is_real and isinstance(value, int):
            return value_text(value)
    return inquiry.number(value)
