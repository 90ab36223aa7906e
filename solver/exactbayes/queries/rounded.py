"""Answers from floats whose digits are proved, which cost little more to build than the floats themselves."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.decimals import bits_for, float_text
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.engine import is_asked_again
from exactbayes.queries.number import Number
from exactbayes.queries.query import Question
from exactbayes.queries.results import TableResult


class RoundedNumber(Number):
    """A float whose first digits are proved."""

    is_symbolic = is_exact = is_rational = False
    has_float = True

    def __init__(self, value: float, digits: int) -> None:
        self._float = value
        self.digits = digits
        self.decimal = float_text(value, digits)

    @cached_property
    def scalar(self) -> Scalar:  # type: ignore[override]
        ball = arb(1, 2.0 ** -bits_for(self.digits)) * self._float
        return Approximate(lambda _: ball, known=ball) if self._float else 0

    @property
    def accuracy(self) -> Literal["proved"]:
        return "proved"

    def __float__(self) -> float:
        return self._float


class RoundedTable(TableResult):
    """The posterior of one variable as such floats. Its `rows` are made only when they are wanted."""

    _labels: Sequence[str]
    _shares: Sequence[float]
    _digits: int

    def __init__(self, name: str, labels: Sequence[str], shares: Sequence[float], digits: int) -> None:
        vars(self).update(columns=(name,), _labels=labels, _shares=shares, _digits=digits)

    @cached_property
    def rows(self) -> Mapping[tuple[str, ...], Number]:
        return {(label,): RoundedNumber(share, self._digits) for label, share in self.value.items()}

    @property
    def value(self) -> dict[str, Any]:
        return dict(zip(self._labels, self._shares, strict=True))


def rounded_posteriors(conditioned: Conditioned, questions: Sequence[Question]) -> list[RoundedTable] | None:
    """The answers from one run of the model's circuit, if it has one and each question is a posterior."""
    if conditioned.model.has_symbols or not is_asked_again(conditioned):
        return None
    asked = [question.tabulated for question in questions if question.tabulated]
    if len(asked) < len(questions):
        return None
    from exactbayes.inference.compiled_network import network_for

    digits = conditioned.settings.digits
    variables = [variable for _, variable in asked]
    network = network_for(conditioned, variables)
    posteriors = network.posteriors(variables, conditioned) if network and network.proves(digits) else None
    if posteriors is None:
        return None
    return [
        RoundedTable(name, variable.finite.labels, shares, digits)
        for (name, variable), shares in zip(asked, posteriors, strict=True)
    ]
