"""Answers from tables that EM fitted. A question is put to each equally good fit, and keeps the digits they share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.decimals import proved_ball
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Expr, targets
from exactbayes.model.cpds import Tabular
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.learning.estimation import SETTLED
from exactbayes.queries.evaluation import Solution, solve
from exactbayes.queries.number import Number
from exactbayes.queries.query import Question
from exactbayes.queries.reading import default_questions, read_query
from exactbayes.queries.results import DensityResult

_MARGIN = 10
"""The error is taken to be this many times the distance between the fits."""

_CURE = "ask about the columns that were seen, or give more data, fewer unseen states or more `smoothing`"


def rival_fits(conditioned: Conditioned) -> Iterator[Conditioned]:
    """The same evidence, under each other run of EM."""
    model = replace(conditioned.model, evidence={"": list(conditioned.evidence)})
    for tables in model.estimation.rivals if model.estimation else ():
        rival = model.intervene({model.variables[name]: None for name in tables})
        for name, weights in tables.items():
            variable = rival.variables[name]
            assert isinstance(variable.cpd, Tabular)
            variable.cpd = variable.cpd._replace(weights=weights)
        evidence = tuple(each.moved(rival.twins) for each in conditioned.evidence)
        yield Conditioned(replace(rival, twins={}), evidence, conditioned.settings)


def estimate(conditioned: Conditioned, rivals: Sequence[Conditioned], question: Question) -> Solution:
    """The solution, cut down to the digits that it has under the rivals too."""
    solution = solve(conditioned, question.formula)
    if not targets(question.formula):
        return solution
    others = [solve(rival, _asked_of(rival, question)).result for rival in rivals]
    result = _shared(solution.result, others)
    if result is solution.result:
        return solution
    if conditioned.settings.arithmetic == "exact":
        raise LimitError("tables that EM fitted have no exact value", cure="leave out `--exact` to get a decimal")
    return solution._replace(result=result, is_estimated=True)


def _asked_of(rival: Conditioned, question: Question) -> Expr:
    """The same question about a rival's variables. The text of one that the user did not write may not be a formula."""
    unwritten = [] if isinstance(question.text, Text) else default_questions(rival.instead(()))
    same = next((each for each in unwritten if each.text == question.text), None)
    return same.formula if same else read_query(Text.alone(question.text, "query"), rival.model, VariableFactory())


def _shared(part: Any, others: Sequence[Any]) -> Any:
    """What a result, or a part of one, has in common with others. It is the same object if they are all equal."""
    if any(type(other) is not type(part) for other in others):
        raise _undetermined()
    if isinstance(part, Number):
        return _shared_number(part, others)
    if isinstance(part, DensityResult) and any(other.formula != part.formula for other in others):
        raise _formula_refused()
    if is_dataclass(part) and not isinstance(part, type):
        own = {each.name: getattr(part, each.name) for each in fields(part)}
        shared = _shared(own, [{name: getattr(other, name) for name in own} for other in others])
        return part if shared is own else replace(part, **shared)
    if isinstance(part, Mapping) and all(other.keys() == part.keys() for other in others):
        shared = {key: _shared(value, [other[key] for other in others]) for key, value in part.items()}
        return part if all(shared[key] is value for key, value in part.items()) else shared
    if isinstance(part, tuple | list) and all(len(other) == len(part) for other in others):
        items = [_shared(item, rest) for item, *rest in zip(part, *others, strict=True)]
        if all(new is old for new, old in zip(items, part, strict=True)):
            return part
        return getattr(part, "_make", type(part))(items)
    if any(other != part for other in others):
        raise _undetermined()
    return part


def _shared_number(number: Number, others: Sequence[Number]) -> Number:
    if all(other.scalar == number.scalar for other in others):
        return number
    if any(each.is_symbolic for each in (number, *others)):
        raise _formula_refused()
    own, *balls = (proved_ball(each.scalar, number.digits + 3) for each in (number, *others))
    distance = max(float((ball - own).abs_upper()) for ball in balls)
    if distance > SETTLED * max(abs(float(own)), 1):
        values = sorted(map(float, [own, *balls]))
        raise _undetermined(f", such as {values[0]:.4g} and {values[-1]:.4g}")
    ball = own + arb(0, _MARGIN * distance)
    return Number(Approximate(lambda _: ball, estimated=True, known=ball), number.digits)


def _undetermined(examples: str = "") -> NoAnswerError:
    cause = f"the data do not settle this: runs of EM that fit them about equally well give different answers{examples}"
    return NoAnswerError(cause, cure=_CURE)


def _formula_refused() -> LimitError:
    return LimitError("a formula cannot show the estimated digits of tables that EM fitted", cure="ask for a number")
