"""The answers of the Python API. Documents, figures and data frames are imported only when one is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, overload

from exactbayes.report import writers
from exactbayes.report.entries import Entry, Report
from exactbayes.report.writers import WriterOptions
from exactbayes.runtime import SOLVING
from exactbayes.timeouts import PRINTING, bounded

if TYPE_CHECKING:
    from exactbayes.report.pictures import Picture
    from exactbayes.report.steps import Step


class Steps(tuple["Step", ...]):
    """The working of one answer, which prints as text and is typeset in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        from exactbayes.report.writers.text_format import steps_text

        return steps_text(self).rstrip()

    def _repr_html_(self) -> str:
        from exactbayes.report.writers.html_format import steps_fragment

        return steps_fragment(self)


class _Displayed(ABC):
    """The ways in which one answer, or several, can show their `report`."""

    @property
    @abstractmethod
    def report(self) -> Report: ...

    def render(self, format: str = "text", *, steps: bool = False, timeout: float | None = None) -> str:
        """As text, json, csv, markdown, latex or html."""
        return bounded(PRINTING, timeout, partial(writers.render, self.report, format, steps=steps))

    def plot(self) -> Any:
        """A Matplotlib figure of every picture, and of a sweep as curves. It needs the `plot` extra."""
        from exactbayes.report.plots.figures import figure

        return figure(self.report)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        from exactbayes.report.writers.html_format import fragment

        return fragment(self.report, WriterOptions())


class Answer(_Displayed, Entry):
    """The answer to one query. `value` is the result, and `steps` the working."""

    @property
    def report(self) -> Report:
        return Report((self,))

    @cached_property
    def steps(self) -> Steps:
        """The working. The last step's `value` is this answer's `result`."""
        with SOLVING:
            return Steps(self.explain())

    @cached_property
    def picture(self) -> "Picture | None":
        with SOLVING:
            return self.depict()

    def to_pandas(self) -> Any:
        """A pandas `DataFrame`."""
        from exactbayes.report.writers.csv_format import to_pandas

        return to_pandas(self)

    def to_scipy(self) -> Any:
        """A frozen SciPy distribution, for a named family or a table over numbers."""
        from exactbayes.workflows.exchange.scipy_distributions import to_scipy

        return to_scipy(self.result)

    def __reduce__(self) -> tuple[Callable[[bytes], "Answer"], tuple[bytes]]:
        """The working and the picture need the model, so they are made now and go along."""
        from exactbayes.workflows.parallel.pickling import packed

        stated = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return _unpickled, (packed((stated, tuple(self.steps), self.picture)),)


def _unpickled(data: bytes) -> Answer:
    import pickle

    stated, steps, picture = pickle.loads(data)
    return Answer(**stated, explain=lambda: steps, depict=lambda: picture)


class Answers(_Displayed, Sequence[Answer]):
    """The answers to a spec's queries, in order."""

    def __init__(self, answers: Sequence[Answer], title: str | None, description: str | None) -> None:
        self._answers = tuple(answers)
        self._report = Report(self._answers, title, description)

    @property
    def report(self) -> Report:
        return self._report

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Answer]: ...
    def __getitem__(self, index: int | slice) -> Answer | Sequence[Answer]:
        return self._answers[index]

    def __len__(self) -> int:
        return len(self._answers)

    def to_pandas(self) -> Any:
        """One pandas `DataFrame` of all the answers, with a row for each value and a column for each swept constant."""
        from exactbayes.report.writers.csv_format import report_to_pandas

        return report_to_pandas(self.report)
