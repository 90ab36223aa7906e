"""The steps of the queries of diagnosis: mutual information, the best explanations, findings and table entries."""

from collections.abc import Sequence

from exactbayes.queries.mutual_information import Entropies
from exactbayes.queries.results import RankedResult
from exactbayes.queries.subjects import Subject
from exactbayes.report.explain.explained_query import ExplainedQuery
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Code, Equation, Part, Prose, Step

_MEANING = "Mutual information is the entropy that one variable is expected to lose when the other is seen, in bits."


def mutual_information(explained: ExplainedQuery, about: Sequence[Subject], others: Sequence[Subject]) -> list[Step]:
    first = n.listed(n.name(each.name) for each in about)
    if isinstance(explained.result, RankedResult):
        how = Prose(
            "It is found from the joint posterior with each variable Y in turn, and is 0 if they are independent."
        )
        parts: list[Part] = [Prose(_MEANING), Equation(*_definition(first, n.name("Y"))), how]
        return [Step("Rank the variables by what they tell", [*parts, *_first_row(explained.result)])]
    entropies = explained.last(Entropies)
    formatter = explained.formatter(entropies)
    one, other, both = map(formatter, entropies)
    information, general = _definition(first, n.name(others[0].name))
    reckoning = Equation(information, general, n.minus(n.plus(one, other), both), explained.number)
    return [*explained.posterior().steps, Step("The mutual information", [Prose(_MEANING), reckoning])]


def _definition(first: Math, second: Math) -> tuple[Math, Math]:
    apart = n.plus(n.call("H", first), n.call("H", second))
    return n.call("I", n.worded(first, "; ", second)), n.minus(apart, n.call("H", first, second))


def top(explained: ExplainedQuery, *_: object) -> list[Step]:
    assert isinstance(explained.result, RankedResult)
    how = Prose(
        "The other variables are summed out, and the joint states of these are taken in order of their posterior. ",
        "Impossible states are left out.",
    )
    held = explained.about(explained.result.total).number
    together = Equation(n.maths("their total probability"), held)
    return [Step("Rank the explanations", [how, together])]


def findings_step(result: RankedResult) -> Step:
    how = Prose(
        "The same question is answered again with one finding left out and all the others kept. ",
        "The further the answer moves, the more that finding mattered.",
    )
    return Step("Leave out each finding", [how, *_first_row(result)])


def entries_step(result: RankedResult) -> Step:
    entry, above, below = n.name("θ"), n.name("N"), n.name("D")
    how = Prose(
        "The answer is N/D, where D is the probability of the evidence. Both are linear in a table entry θ, when the ",
        "rest of its row moves in proportion so that the row still sums to 1. By the quotient rule:",
    )
    difference = n.minus(n.crossed(n.derivative(above, entry), below), n.crossed(above, n.derivative(below, entry)))
    rule = Equation(n.derivative(n.bracketed(n.over(above, below)), entry), n.over(difference, n.power(below, 2)))
    return Step("Differentiate in each table entry", [how, rule, *_first_row(result)])


def _first_row(result: RankedResult) -> list[Part]:
    return [Prose("First in the ranking is ", Code(name), ".") for [name] in list(result.rows)[:1]]
