"""The working of a whole question: each query in it, and then the arithmetic that joins them."""

from collections.abc import Callable
from dataclasses import replace

from exactbayes.algebra.atoms import Unknown
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, product
from exactbayes.algebra.scalars import derivative as differentiate
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ExactBayesError
from exactbayes.formula.tree import Expr, Ref, targets
from exactbayes.formula.values import NUMBER
from exactbayes.queries.query import Query
from exactbayes.results import notation as n
from exactbayes.results.kinds import Several, Single, Truth
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.working import comparisons, decisions, expectations, maxima, structure, summaries
from exactbayes.working.case import Case
from exactbayes.working.expressions import few, is_short, written
from exactbayes.working.pen import Pen, formula

_WORKED_PARTS = 4


def steps_of(case: Case, question: Expr) -> list[Step]:
    """The steps, each only once. The last has the answer as its value."""
    *steps, last = _explained(case, question)
    return [*dict.fromkeys(steps), replace(last, value=case.result)]


def _explained(case: Case, question: Expr) -> list[Step]:
    if type(question) is not Ref:
        return _arithmetic(case, question)
    query = question.target
    inquiry, arguments = case.inquiry.opened(query)
    try:
        return EXPLAINERS[query.kind.name](replace(case, inquiry=inquiry), *arguments)
    except ExactBayesError as error:
        # The working asks more than the answer did, such as a whole table where one number was wanted.
        how = f"The solver found this in one piece. Its parts cannot be set out, because {error.mistakes[0].cause}."
        return [Step(query.name, [Prose(how)])]


def _arithmetic(case: Case, question: Expr) -> list[Step]:
    queries: list[Query] = targets(question)
    values = {query: case.inquiry.answer(Ref(query, query.sort)) for query in queries}
    steps = []
    for query in queries[:_WORKED_PARTS]:
        result = Single(case.inquiry.number(values[query] + 0)) if query.sort == NUMBER else values[query]
        *before, last = _explained(replace(case, result=result), Ref(query, query.sort))
        steps += [*before, replace(last, value=result)]
    parts: list[Part] = [Prose("The other parts are found in the same way.")] * (len(queries) > _WORKED_PARTS)
    pen = Pen.suiting(values.values(), case.inquiry.task.settings.digits)
    is_written = is_short(question) and all(query.sort == NUMBER for query in queries)
    general = written(question, lambda query: n.maths(query.name)) if is_written else n.maths("answer")
    numbers = written(question, lambda query: pen(values[query])) if is_written else None
    match case.result:
        case Single(number):
            parts += pen.reckoning(general, numbers=numbers, answer=number)
        case Truth(value):
            parts.append(Prose("It is ", "true" if value else "false", *([" that ", numbers] if numbers else []), "."))
        case Several(found):
            parts.append(Prose("In order, they are ", few([pen(each.scalar) for each in found]), "."))
            parts += pen.remark()
    return [*steps, Step("Put the parts together" if queries else "Work it out", parts)]


def prior(case: Case, question: Expr) -> list[Step]:
    how = Prose("A prior is what the model says before any data, so everything observed is set aside.")
    return [Step("Before the data", [how]), *_explained(case, question)]


def derivative(case: Case, question: Expr, symbol: Unknown) -> list[Step]:
    inner = case.about(case.inquiry, case.inquiry.answer(question) + 0)
    value, name = inner.number.scalar, n.name(symbol.name)
    sides = [n.derivative(n.bracketed(formula(value) or n.ELLIPSIS), name)]
    how = Prose("Differentiate the formula with respect to ", name, ".")
    if isinstance(value, Ratio) and symbol in getattr(value.denominator, "unknowns", ()):
        above, below = _as_fraction(value)
        u, v, du, dv = (
            formula(each, 30) for each in (above, below, differentiate(above, symbol), differentiate(below, symbol))
        )
        if u and v and du and dv:
            how = Prose("Differentiate the formula with respect to ", name, ", by the quotient rule.")
            sides.append(n.over(n.minus(n.crossed(du, v), n.crossed(u, dv)), n.power(v, 2)))
    return [*_explained(inner, question), Step("The derivative", [how, Equation(*sides, case.number)])]


def threshold(case: Case, symbol: Unknown, gap: Expr) -> list[Step]:
    assert isinstance(case.result, Several)
    inner = case.about(case.inquiry, simplify(case.inquiry.answer(gap)) + 0)
    value, name, roots = inner.number.scalar, n.name(symbol.name), case.result.numbers
    parts: list[Part] = [Prose("The two sides of the equation are equal where their difference is 0.")]
    if isinstance(value, Ratio) and (
        above := formula(product([each for each, power in value.factors()[1] if power > 0]))
    ):
        if value.denominator != 1:
            parts.append(Prose("A fraction is 0 where its numerator is, whatever the constant in front:"))
        parts.append(Equation(above, 0))
    count = "no root" if not roots else "one root" if len(roots) == 1 else f"{len(roots)} roots"
    parts += [
        Prose("Among the values that ", name, f" can have, this has {count}."),
        *(Equation(name, root) for root in roots),
    ]
    return [*_explained(inner, gap), Step("Solve the equation", parts)]


def _as_fraction(value: Ratio) -> tuple[Scalar, Scalar]:
    """A numerator and a denominator with whole coefficients."""
    constant, factors = value.factors()
    above, below = (product([each ** abs(power) for each, power in factors if side * power > 0]) for side in (1, -1))
    return above * int(constant.numerator), below * int(constant.denominator)


EXPLAINERS: dict[str, Callable[..., list[Step]]] = {
    "P": comparisons.probability,
    "odds": comparisons.odds,
    "evidence": comparisons.evidence,
    "bayes_factor": comparisons.bayes_factor,
    "p_value": expectations.p_value,
    "prior": prior,
    "posterior": summaries.posterior,
    "median": summaries.median,
    "quantile": summaries.quantile,
    "interval": summaries.interval,
    "hdi": summaries.hdi,
    "entropy": summaries.entropy,
    "mean": expectations.mean,
    "E": expectations.mean,
    "variance": expectations.variance,
    "sd": expectations.sd,
    "covariance": expectations.covariance,
    "mode": maxima.mode,
    "mle": maxima.mle,
    "d_separated": structure.d_separated,
    "separator": structure.separator,
    "markov_blanket": structure.markov_blanket,
    "parameters": structure.parameters,
    "cpt": summaries.cpt,
    "best": decisions.best,
    "value_of_information": decisions.value_of_information,
    "derivative": derivative,
    "threshold": threshold,
}
"""For each kind of query, what takes its case and its arguments and gives its steps."""
