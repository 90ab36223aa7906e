"""Probabilities and moments, as sums or integrals over a posterior."""

from collections.abc import Sequence

from exactbayes.algebra.scalars import Scalar, divide
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ImpossibleError
from exactbayes.formula import operations as op
from exactbayes.formula.tree import Apply, Expr, Ref, apply, holds, targets
from exactbayes.formula.values import Undefined
from exactbayes.inference.cells import table_of, weight_cells
from exactbayes.inference.expectations import expectations
from exactbayes.model.grid import Grid as ValueGrid
from exactbayes.queries import chances, moments
from exactbayes.queries.query import Subject
from exactbayes.rationals import RATIONAL
from exactbayes.results import notation as n
from exactbayes.results.maths import Math
from exactbayes.results.number import Number
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.working.case import Case
from exactbayes.working.derivation import Derivation
from exactbayes.working.expressions import expectation
from exactbayes.working.integrals import from_the_family, integral
from exactbayes.working.pen import length
from exactbayes.working.scene import Scene
from exactbayes.working.setting_out import summed_over, the_laws
from exactbayes.working.shares import Shares

_LONGEST_NAME = 40


def probability(case: Case, events: Sequence[Subject]) -> list[Step]:
    subject = Subject(", ".join(each.name for each in events), holds(op.AND, *(each.expr for each in events)))
    return _averaged(case, subject, "The probability")


def p_value(case: Case, events: Sequence[Subject]) -> list[Step]:
    how = "A p-value is the chance of the outcome in a fresh experiment, if the null hypothesis holds."
    try:
        chances.probability(case.inquiry, events)
    except ImpossibleError:
        case = case.about(chances.with_the_null_imposed(case.inquiry), case.number.scalar)
    return [Step("Under the null hypothesis", [Prose(how)]), *probability(case, events)]


def mean(case: Case, subject: Subject) -> list[Step]:
    return _averaged(case, subject, "The mean")


def variance(case: Case, subject: Subject) -> list[Step]:
    variables, expr = case.variables_of(subject)
    derivation = case.derive(variables)
    scene = derivation.scene
    name = _name(scene, subject)
    label = n.call("Var", name, given=scene.given)
    if not _predicts(derivation) and (parts := from_the_family(derivation, expr, "variance", label, case.number)):
        return [*derivation.outcome.steps, Step("The variance", parts)]
    square = n.power(name, 2)
    steps, (first, second) = _moments(case, derivation, [(name, expr), (square, apply(op.MULTIPLY, expr, expr))])
    pen = derivation.pen.for_difference(second, case.number.scalar)
    general = n.minus(expectation(square, scene.given), n.power(expectation(name, scene.given), 2))
    numbers = n.minus(pen(second), n.power(pen(first), 2))
    return [*steps, Step("The variance", pen.reckoning(label, general, numbers=numbers, answer=case.number))]


def sd(case: Case, subject: Subject) -> list[Step]:
    spread = case.about(case.inquiry, moments.variance(case.inquiry, subject))
    derivation = case.derive(case.variables_of(subject)[0])
    name, given, pen = _name(derivation.scene, subject), derivation.scene.given, derivation.pen.fresh()
    sides = n.call("sd", name, given=given), n.square_root(n.call("Var", name, given=given))
    parts = pen.reckoning(*sides, numbers=n.square_root(pen(spread.number.scalar)), answer=case.number)
    return [*variance(spread, subject), Step("The standard deviation", parts)]


def covariance(case: Case, left: Subject, right: Subject) -> list[Step]:
    (first, x), (second, y) = case.variables_of(left), case.variables_of(right)
    derivation = case.derive(list(dict.fromkeys([*first, *second])))
    scene, belief = derivation.scene, derivation.belief
    names = _name(scene, left), _name(scene, right)
    label = n.call("Cov", *names, given=scene.given)
    if belief and belief.bell and all(type(each) is Ref and each.target in belief.variables for each in (x, y)):
        entry = n.subscript(n.name("Σ"), n.listed(belief.variables.index(each[0]) + 1 for each in (x, y)))
        return [
            *derivation.opening,
            Step("The covariance", [Equation(label, *[entry] * (len(belief.variables) > 1), case.number)]),
        ]
    both = n.times(*names)
    steps, values = _moments(case, derivation, [(names[0], x), (names[1], y), (both, apply(op.MULTIPLY, x, y))])
    pen = derivation.pen.for_difference(values[2], case.number.scalar)
    general = n.minus(expectation(both, scene.given), n.times(*(expectation(each, scene.given) for each in names)))
    numbers = n.minus(pen(values[2]), n.times(pen(values[0]), pen(values[1])))
    return [*steps, Step("The covariance", pen.reckoning(label, general, numbers=numbers, answer=case.number))]


def _averaged(case: Case, subject: Subject, title: str) -> list[Step]:
    variables, expr = case.variables_of(subject)
    derivation = case.derive(variables)
    parts = _average(
        derivation, _name(derivation.scene, subject), expr, case.number, is_event=title == "The probability"
    )
    return [*_before(derivation), Step("Total probability" if _predicts(derivation) else title, parts)]


def _moments(
    case: Case, derivation: Derivation, wanted: Sequence[tuple[Math, Expr]]
) -> tuple[list[Step], list[Scalar]]:
    inquiry = case.inquiry
    values = list(map(simplify, expectations(inquiry.task, [expr for _, expr in wanted])))
    parts = [
        part
        for (name, expr), value in zip(wanted, values, strict=True)
        for part in _average(derivation, name, expr, inquiry.number(value), is_event=False)
    ]
    return [*_before(derivation), Step("The moments", list(dict.fromkeys(parts)))], values


def _name(scene: Scene, subject: Subject) -> Math:
    expr = subject.expr
    if type(expr) is Apply and expr.operation is op.AND:
        parts = [scene.names.expression(each) for each in expr.operands]
        if all(parts) and len(parts) <= 6:
            return n.listed(parts)
    if type(expr) is Apply and expr.operation in (op.LESS, op.AT_MOST) and ">" in subject.name:
        small, large = map(scene.names.expression, expr.operands)
        if small and large:
            return n.related(large, ">" if expr.operation is op.LESS else "≥", small)
    written = scene.names.expression(expr)
    return written if written and length(written) <= max(len(subject.name), _LONGEST_NAME) else n.maths(subject.name)


def _predicts(derivation: Derivation) -> bool:
    """Whether the question is about something that depends on the hypotheses, and not about themselves."""
    return bool(derivation.hypotheses and derivation.rest)


def _before(derivation: Derivation) -> Sequence[Step]:
    return derivation.opening if _predicts(derivation) else derivation.outcome.steps


def _average(derivation: Derivation, name: Math, expr: Expr, answer: Number, is_event: bool) -> list[Part]:
    scene = derivation.scene
    label = (n.chance if is_event else expectation)(name, given=scene.given)
    if _predicts(derivation):
        return _total_probability(derivation, name, expr, answer, is_event)
    if (shares := derivation.outcome.shares) is None:
        return from_the_family(derivation, expr, "mean", label, answer) or integral(
            derivation, name, expr, label, answer
        )
    values, pen = shares.values(expr), shares.pen.fresh()
    rows = [row for row in shares.possible if values[row] != 0 and type(values[row]) is not Undefined]
    if not shares.variables or not rows:
        return [Prose("It holds in no row that is possible.")] * bool(is_event and shares.variables) + [
            Equation(label, answer)
        ]
    if is_event and all(isinstance(values[row], RATIONAL) for row in rows):
        return _rows_added(shares, rows, label, answer)
    general = summed_over(scene, shares.variables, n.times(name, scene.chance(shares.variables, scene.given)))
    numbers = shares.series(rows, lambda row: n.crossed(pen(values[row]), pen(shares.chance(row))))
    return pen.reckoning(label, general, numbers=numbers, answer=answer)


def _rows_added(shares: Shares, rows: Sequence[int], label: Math, answer: Number) -> list[Part]:
    pen = shares.pen.fresh()
    how = [Prose(f"Add up the {len(rows):,} possible rows in which it holds.")] * (len(rows) > 1)
    if len(shares.columns) > 1 and shares.whole != shares.scale:
        below = (
            shares.products(shares.possible, pen)
            if len(shares.possible) <= 4
            else pen(divide(shares.whole, shares.scale))
        )
        numbers = n.over(shares.products(rows, pen), below)
    else:
        numbers = shares.series(rows, lambda row: pen(shares.chance(row)))
    if len(rows) == 1 and len(shares.columns) < 2:
        return [Equation(label, answer)]
    return [*how, *pen.reckoning(label, numbers=numbers, answer=answer)]


def _total_probability(derivation: Derivation, name: Math, expr: Expr, answer: Number, is_event: bool) -> list[Part]:
    assert derivation.hypotheses
    scene, shares, cause = derivation.scene, derivation.hypotheses.shares, derivation.hypotheses.variable
    write = n.chance if is_event else expectation
    grid = ValueGrid(targets(expr), scene.fixed)
    under = scene.weighed(derivation.rest, [cause], table_of(grid, weight_cells(expr, grid))).cells
    pen, rows = shares.pen.fresh(), shares.shown
    terms = [under[row] and shares.chance(row) and under[row] * shares.chance(row) for row in rows]
    weight, conditional = (
        scene.chance([cause], scene.seen),
        write(name, given=[scene.names(cause), *scene.given[len(scene.seen) :]]),
    )
    *products, whole = pen.column([*terms, answer.scalar])
    columns = [
        (weight, pen.column([shares.chance(row) for row in rows])),
        (conditional, pen.column([under[row] for row in rows])),
        ("product", products),
    ]
    what = "chance" if is_event else "mean"
    return [
        *the_laws(scene, derivation.rest),
        Prose(
            f"Find the {what} under each value of ",
            scene.names(cause),
            ", and weight it by the probability of that value.",
        ),
        shares.grid(rows, columns, [1, "", whole]),
        *pen.remark(),
        Equation(write(name, given=scene.given), n.big("∑", n.times(weight, conditional), scene.names(cause)), answer),
    ]
