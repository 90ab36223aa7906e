"""The first and last steps of the mean or the variance of a sum: it is split into terms, and theirs are added up."""

from collections.abc import Callable, Sequence

from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import sign
from exactbayes.queries.linearity import TermByTerm
from exactbayes.queries.number import Number
from exactbayes.report.explain.abridging import (
    some_rows,
    some_terms,
)
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.model_notation import constant, expectation
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Binding, Math
from exactbayes.report.steps import Equation, Part, Prose, Step, Table

_LINEARITY = Prose(
    "By linearity, the mean of a sum is the sum of the means, whether or not its terms are independent. ",
    "A constant factor stays in front.",
)
_INDEPENDENCE = Prose(
    "The terms are independent, since no unknown lies behind two of them and no evidence links them. ",
    "So their variances add up. A constant factor is squared, and a constant term adds nothing.",
)


def split_step(record: TermByTerm, whole: Math, names: Sequence[Math]) -> Step:
    """`whole` is the name of the sum, and `names` are those of its terms."""
    how = Prose(f"This is a sum of {len(names):,} random terms, so take them one at a time.")
    terms = _added(record, lambda place: n.held(names[place], Binding.PRODUCT), is_linear=True)
    return Step("Split the sum", [Equation(whole, terms), how])


def sum_step(
    graph: GraphNotation, record: TermByTerm, whole: Math, names: Sequence[Math], answer: Number, *, is_mean: bool
) -> Step:
    addends = record.addends
    formatter = graph.formatter(each.moment for each in addends)

    def label(name: Math) -> Math:
        return expectation(name, graph.given) if is_mean else n.call("Var", name, given=graph.given)

    parts: list[Part] = []
    if len({each.moment for each in addends}) == 1:
        common = formatter.exact(addends[0].moment) or n.worded("about ", formatter(addends[0].moment))
        parts.append(Prose(f"Each of the {len(addends):,} terms has the {_noun(is_mean)} ", common, "."))
    elif not all(each.records for each in addends):
        rows = some_rows(range(len(addends)), lambda place: [names[place], formatter(addends[place].moment)])
        parts += [Prose("The other terms go the same way:"), Table(["term", _noun(is_mean)], rows)]
    general = _added(record, lambda place: label(names[place]), is_linear=is_mean)
    numbers = _added(record, lambda place: formatter(addends[place].moment), is_linear=is_mean)
    parts.append(_LINEARITY if is_mean else _INDEPENDENCE)
    parts += formatter.reckoning(label(whole), general, numbers=numbers, answer=answer)
    return Step(f"Add up the {_noun(is_mean)}s", parts)


def _added(record: TermByTerm, term: Callable[[int], Math], *, is_linear: bool) -> Math:
    """The sum of something for each term, times its coefficient or else the square of that."""
    write = _multiple if is_linear else _squared_multiple
    terms = some_terms(range(len(record.addends)), lambda place: write(record.addends[place].coefficient, term(place)))
    return n.plus(*terms, *([constant(record.constant)] if is_linear and record.constant != 0 else []))


def _noun(is_mean: bool) -> str:
    return "mean" if is_mean else "variance"


def _multiple(coefficient: Scalar, value: Math) -> Math:
    if sign(coefficient) == -1:
        return n.negated(_multiple(-coefficient, value))
    return value if coefficient == 1 else n.times(constant(coefficient), value)


def _squared_multiple(coefficient: Scalar, value: Math) -> Math:
    return value if coefficient == 1 else n.times(n.power(constant(coefficient), 2), value)
