"""Odds, the probability of the evidence, and Bayes factors."""

from collections.abc import Sequence

from exactbayes.algebra.scalars import Scalar, divide
from exactbayes.formula import operations as op
from exactbayes.formula.tree import holds, targets
from exactbayes.model.evidence import as_assignment, conjuncts, knowing
from exactbayes.queries import chances
from exactbayes.queries.query import Subject
from exactbayes.results import notation as n
from exactbayes.results.maths import Math
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.working import expectations, setting_out
from exactbayes.working.case import Case, how_found
from exactbayes.working.derivation import Derivation
from exactbayes.working.pen import Pen, quick_total
from exactbayes.working.scene import DATA, cell_count

# The cells of the largest table from which one value is read, and from which several at once are.
_TABULATED = (2_000_000, 20_000)


def probability(case: Case, events: Sequence[Subject]) -> list[Step]:
    """A few cells of a very large table are found as a ratio of two totals, and any other event from its posterior."""
    event = holds(op.AND, *(each.expr for each in events))
    named = [each for each in map(as_assignment, conjuncts(event)) if each]
    family = dict.fromkeys(each for variable, _ in named for each in (variable, *variable.parents))
    is_assignment = len(named) == len(conjuncts(event)) and all(variable.states for variable, _ in named)
    if not is_assignment or len(family) < 2 or cell_count(family) <= _TABULATED[len(named) > 1]:
        return expectations.probability(case, events)
    words = ", ".join(each.name for each in events)
    together = case.inquiry.given(knowing(event, words, None, case.inquiry.definer))
    if case.number.scalar == 0:
        return [
            Step("The probability", [Prose(f"With {words} added to the evidence, every product of the factors is 0.")])
        ]
    steps, totals = [], []
    for inquiry in (case.inquiry, together):
        totals.append(chances.evidence(inquiry))
        if len(inquiry.task.evidence) > len(inquiry.interventions):
            steps += evidence(case.about(inquiry, totals[-1]))
    pen = Pen.suiting(totals, case.inquiry.task.settings.digits)
    how = Prose(
        f"The whole table is too large to write out. So count {words} among the data, ",
        "and divide the evidence with it by the evidence without it.",
    )
    ratio = pen.reckoning(
        n.chance(words, given=[DATA] * bool(case.inquiry.task.evidence)),
        numbers=n.over(*map(pen, totals[::-1])),
        answer=case.number,
    )
    return [*steps, Step("The probability", [how, *ratio])]


def odds(case: Case, event: Subject) -> list[Step]:
    value = case.number.scalar
    chance = divide(value, 1 + value)
    derivation = case.derive(case.variables_of(event)[0])
    scene, pen = derivation.scene, derivation.pen.fresh()
    name = scene.names.expression(event.expr) or n.maths(event.name)
    label, against = (
        n.call("odds", name, given=scene.given),
        scene.names.expression(holds(op.NOT, event.expr)) or n.maths("otherwise"),
    )
    if (split := _split(derivation, event)) is None:
        general = n.over(n.chance(name, given=scene.given), n.minus(1, n.chance(name, given=scene.given)))
        parts = pen.reckoning(label, general, numbers=n.over(pen(chance), pen(1 - chance)), answer=case.number)
        return [*expectations.probability(case.about(case.inquiry, chance), [event]), Step("The odds", parts)]
    priors, likelihoods = split
    general = n.crossed(
        n.over(n.chance(name), n.chance(against)),
        n.over(*(scene.likelihood([each]) for each in (name, against))),
    )
    numbers = n.crossed(n.over(*map(pen, priors)), n.over(*map(pen, likelihoods)))
    how = Prose("In the odds form of Bayes' theorem, the prior odds are multiplied by the ratio of the likelihoods.")
    return [
        *derivation.opening,
        Step("The odds", [how, *pen.reckoning(label, general, numbers=numbers, answer=case.number)]),
    ]


def _split(derivation: Derivation, event: Subject) -> tuple[list[Scalar], list[Scalar]] | None:
    """The priors and the likelihoods of an event and its opposite, if it is about hypotheses that were updated."""
    found, scene = derivation.hypotheses, derivation.scene
    if (
        found is None
        or scene.asked != [found.variable]
        or targets(event.expr) != scene.asked
        or len(found.shares.columns) < 2
    ):
        return None
    values = found.shares.values(event.expr)
    sides = [[row for row, value in enumerate(values) if (value != 0) == side] for side in (True, False)]
    priors = [quick_total([found.prior.values[row] for row in rows]) for rows in sides]
    if scene.apart or any(each == 0 for each in priors) or any(value not in (0, 1) for value in values):
        return None
    joints = [quick_total([found.shares.weights[row] for row in rows]) for rows in sides]
    return [divide(each, found.prior.scale) for each in priors], list(map(divide, joints, priors))


def evidence(case: Case) -> list[Step]:
    derivation = case.derive([], whole=True)
    scene, pen = derivation.scene, derivation.pen.fresh()
    if not scene.seen:
        return [
            Step(
                "The evidence", [Prose("Nothing is observed, and that is certain."), Equation("evidence", case.number)]
            )
        ]
    label = scene.likelihood(scene.given[len(scene.seen) :])
    if found := derivation.hypotheses:
        how = Prose("The evidence is the total of the products: the denominator of Bayes' theorem.")
        parts = pen.reckoning(label, numbers=found.shares.products(found.shares.possible, pen), answer=case.number)
        return [*derivation.opening, Step("The evidence", [how, *parts])]
    elimination = derivation.elimination
    left = elimination.left
    general = setting_out.summed_over(scene, elimination.stuck, setting_out.product(scene, left))
    numbers: Math | None = None
    if elimination.is_followed and not elimination.stuck and 1 < len(left) <= 6:
        numbers = n.times(*(pen(scene.weighed([each], []).cells[0]) for each in left))
    parts = [
        *pen.reckoning(label, general, numbers=numbers, answer=case.number),
        *how_found([case.number], "it was worked out numerically"),
    ]
    return [*derivation.opening, *elimination.steps(), Step("The evidence", parts)]


def bayes_factor(case: Case, first: Subject, second: Subject) -> list[Step]:
    events: Sequence[Subject] = (first, second)
    variables = targets((first.expr, second.expr))
    derivation = case.derive(variables)
    scene, pen = derivation.scene, derivation.pen.fresh()
    names = [scene.names.expression(each.expr) or n.maths(each.name) for each in events]
    labels = [scene.likelihood([name]) for name in names]
    found = [chances.likelihood(case.inquiry, each) for each in events]
    parts: list[Part] = [
        Prose(
            "The Bayes factor compares how well the two predict the data. Each prediction is the likelihood, ",
            "averaged over the prior within that hypothesis.",
        ),
        *(Equation(label, case.inquiry.number(value)) for label, (value, _) in zip(labels, found, strict=True)),
    ]
    if found[0][1] == found[1][1]:
        numbers = n.over(*(pen(value) for value, _ in found))
        parts += pen.reckoning("Bayes factor", n.over(*labels), numbers=numbers, answer=case.number)
    else:
        parts += [
            Prose("The first is a density and the second a point mass, which wins outright."),
            Equation("Bayes factor", case.number),
        ]
    before = derivation.outcome.steps if len(variables) == 1 else derivation.opening
    return [*before, Step("The Bayes factor", parts)]
