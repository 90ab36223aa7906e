"""What a formatter is given: one query's result, and the records of the run that found it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.records import Record
from exactbayes.queries.number import Number, reported_number
from exactbayes.queries.results import NumberResult, Result
from exactbayes.queries.textbook_policy import Posterior
from exactbayes.report.explain.derivation_steps import PosteriorSteps
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.steps import Part, Prose

Kind = TypeVar("Kind")


class NotRecordedError(LookupError):
    """A run left no record of the kind that a formatter needs, as when another engine did the work."""


@dataclass(frozen=True)
class ExplainedQuery:
    """A query's result and records. `conditioned` holds the query's own evidence too."""

    conditioned: Conditioned
    result: Result
    records: Sequence[Record]

    @property
    def number(self) -> Number:
        assert isinstance(self.result, NumberResult)
        return self.result.number

    def about(self, value: Scalar) -> "ExplainedQuery":
        """The same records, as the way to a number on which this result rests."""
        return replace(self, result=NumberResult(reported_number(self.conditioned, value)))

    def formatter(self, inputs: Iterable[object] = ()) -> NumberFormat:
        return NumberFormat.suiting(inputs, self.conditioned.settings.digits)

    def every(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.records if isinstance(each, kind)]

    def has(self, *kinds: type) -> bool:
        return any(isinstance(each, kinds) for each in self.records)

    def last(self, kind: type[Kind]) -> Kind:
        if not (found := self.every(kind)):
            raise NotRecordedError(kind)
        return found[-1]

    def posterior(self) -> PosteriorSteps:
        return PosteriorSteps(self.last(Posterior))


def how_found(numbers: Sequence[Number], work: str) -> list[Part]:
    """What is known of the digits of numbers that have no closed form. `work` says how they were found."""
    found = {number.accuracy for number in numbers if not is_exact(number.scalar)}
    if "estimated" in found:
        return [Prose(f"There is no closed form, so {work}. The error is estimated, not proved.")]
    if found:
        return [Prose(f"There is no closed form, so {work}, with bounds on the error that prove the digits.")]
    return []
