"""The limit of a query as the step of an endless chain grows.

The joint distribution of a few late steps converges along each remainder of the step by the chain's period. A query
that is continuous in that distribution has a limit if it is the same for every remainder.
"""

from collections.abc import Sequence
from typing import Any

from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import SCALAR, symbols_of
from exactbayes.algebra.signs import compared
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.reader import Reader
from exactbayes.language.formula.tree import Apply, Const, Expr, walk
from exactbayes.model.endless_chain import StepIndex, step_indices
from exactbayes.model.evidence import Observation, Weighting
from exactbayes.model.namespace import Namespace
from exactbayes.queries.agreement import agree
from exactbayes.queries.evaluation import evaluate
from exactbayes.queries.query import queries_in

_MOST_REMAINDERS = 200
_CONTINUOUS_QUERIES = ("P", "posterior", "mean", "E", "variance", "sd", "covariance", "correlation", "odds", "entropy")
_CONTINUOUS_OPERATIONS = (op.ADD, op.NEGATE, op.MULTIPLY, op.DIVIDE, op.LIST)


def read_limit(reader: Reader, call: syntax.Invocation, names: Namespace) -> list[Expr]:
    """The question of `limit(question, t)`, once for each remainder of t."""
    if len(call.arguments) != 2 or not isinstance(call.arguments[1], syntax.Word) or call.given:
        raise reader.error(call, "`limit` takes a query and the name of its step", "write `limit(P(x[t] | ...), t)`")
    if not names.endless:
        raise reader.error(call, "`limit` needs an endless chain", "give its key no end, as in `x[t in 1..inf]`")
    if (period := names.endless.chain.period) > _MOST_REMAINDERS:
        raise LimitError(f"the chain has a period of {period:,}, which is past the limit", reader.place(call))
    question, index = call.arguments[0], call.arguments[1].name
    time = StepIndex(index)
    outer = reader.bound
    questions = []
    for remainder in range(period):
        reader.bound = {**outer, index: Const(RationalFunction.of(time) + remainder)}
        questions.append(reader.expression(question))
    reader.bound = outer
    if not _is_continuous(questions[0]):
        cure = f"`{index}` can stand in the indices of `P`, `posterior`, `mean`, `variance` and their like"
        raise reader.error(question, "the limit of this cannot be read from the long run of the chain", cure)
    return questions


def _is_continuous(question: Expr) -> bool:
    formulas = [question]
    for query in queries_in(question):
        if query.kind.name not in _CONTINUOUS_QUERIES or query.has_inner_query:
            return False
        formulas += [each.expr for each in query.subjects]
        formulas += [each.weight for each in query.given if isinstance(each, Weighting)]
        formulas += [Const(each.value) for each in query.given if isinstance(each, Observation)]
    return not (
        step_indices(tuple(formulas))
        or any(type(part) is Apply and part.operation not in _CONTINUOUS_OPERATIONS for part in walk(question))
    )


def limit(conditioned: Conditioned, questions: Sequence[Expr]) -> Any:
    conditioned.proper_total(scaled=False)
    try:
        first, *others = (evaluate(conditioned, question) for question in questions)
    except NoAnswerError as error:
        cause = f"this limit cannot be found, since in the long run {error.mistakes[0].cause}"
        raise LimitError(cause, cure="ask about a late step, such as step 1000") from None
    if not all(_are_equal(first, other, conditioned.settings.digits) for other in others):
        cause = f"this has no limit: the chain is periodic, and its values repeat every {len(questions)} steps"
        raise NoAnswerError(cause, cure="for the long-run share, average a period, as in `(P(x[t]) + P(x[t+1])) / 2`")
    return first


def _are_equal(first: Any, second: Any, digits: int) -> bool:
    if isinstance(first, tuple):
        return all(_are_equal(*pair, digits) for pair in zip(first, second, strict=True))
    if not isinstance(first, SCALAR):
        return agree(first, second, digits)
    gap = simplify(first - second)
    return not symbols_of(gap) and compared(gap, 0) == 0
