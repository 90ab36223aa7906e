"""The working behind an answer, and its picture. Both are made only when they are wanted.

A `Scene` is the solver's lowering of a question, gathered into factors. A `Derivation` takes it to a posterior, by
`hypotheses`, `conjugate` or `elimination`. Each kind of query then adds the steps that read its answer from that
posterior; `explaining` has the table of them.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

from exactbayes.formula.tree import Expr
from exactbayes.queries.answering import Interview
from exactbayes.queries.query import Inquiry
from exactbayes.results.kinds import Result
from exactbayes.results.pictures import Picture
from exactbayes.results.steps import Step


class ExplainedInterview(Interview):
    """An interview whose entries can explain and depict themselves. It keeps what several of them share."""

    def _steps(self, question: Expr, result: Result) -> tuple[Step, ...]:
        from exactbayes.working.case import Case
        from exactbayes.working.explaining import steps_of

        return tuple(steps_of(Case(self._aside, result, self._derivations), question))

    def _picture(self, question: Expr, result: Result) -> Picture | None:
        from exactbayes.working.pictures import picture_of

        return picture_of(self._aside, question, result, self._pictures)

    @cached_property
    def _aside(self) -> Inquiry:
        """The inquiry of the working. It leaves no notes behind, and may use decimals beside an exact answer."""
        task = self.inquiry.task
        settings = replace(task.settings, arithmetic="auto") if task.settings.arithmetic == "exact" else task.settings
        return replace(self.inquiry, task=replace(task, settings=settings, requirements=[], notes=[]))

    @cached_property
    def _derivations(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def _pictures(self) -> dict[Any, Any]:
        return {}
