"""The Python API: load a problem, and ask it questions."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypedDict, Unpack

from exactbayes.answer import Answer, Answers
from exactbayes.errors import InputError, Source, Span
from exactbayes.files import Folder, read_source, unix_lines
from exactbayes.language.data.frames import embedded, is_frame
from exactbayes.language.formula.located_text import Text
from exactbayes.language.networks import is_network, read_network
from exactbayes.language.spec.yaml_nodes import Pairs, YamlNode, from_python
from exactbayes.language.spec.yaml_reader import read_document
from exactbayes.model.learning.workers import ALONE, Workers
from exactbayes.report.answering import entry_for
from exactbayes.report.entries import Entry, Report
from exactbayes.runtime import SOLVING, Settings, optional_library
from exactbayes.timeouts import LOADING, Task, bounded
from exactbayes.workflows.statement import Statement
from exactbayes.workflows.sweep import swept

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from exactbayes.workflows.cases.case_run import CaseRun
    from exactbayes.workflows.cases.case_solver import Unanswered
    from exactbayes.workflows.check.marks import Mark
    from exactbayes.workflows.classify.classification import Classification
    from exactbayes.workflows.classify.cross_validation import CrossValidation

_MARKING = Task("comparing an `expect` with its answer", "write it more simply, or as a decimal")
_SAMPLING = Task("drawing from the posterior", "draw fewer: a variable with no named family is drawn slowly")

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Options(TypedDict, total=False):
    """How to work. `numeric` asks for proved decimals only, and `exact` refuses to give a decimal."""

    numeric: bool
    exact: bool
    digits: int
    max_memory: int
    executor: "Executor | None"
    timeout: float | None


class Case(NamedTuple):
    """A row of evidence and its answers. Where a query has none, as under impossible evidence, `reason` says why."""

    row: dict[str, str]
    answers: list[Answer | None]
    reason: str | None


class Cases(Iterator[Case]):
    """The `Case` of each row, made as it is wanted."""

    def __init__(self, run: "CaseRun") -> None:
        self._run = run
        self._solved = iter(run)

    def __next__(self) -> Case:
        solved = next(self._solved)
        return _case(dict(zip(self._run.table.data.columns, solved.row.cells, strict=True)), solved.entries())

    def to_pandas(self) -> Any:
        """A pandas `DataFrame` of all the rows, with a column for each value of each answer. Numbers are floats."""
        from exactbayes.report.writers.csv_format import flat_values

        rows = []
        for case in Cases(self._run):
            answers = [answer for answer in case.answers if answer]
            values = {heading: value for answer in answers for heading, value in flat_values(answer)}
            settings = answers[0].settings if answers else {}
            rows.append({**case.row, **settings, **values, **({"reason": case.reason} if case.reason else {})})
        return optional_library("pandas").DataFrame(rows)


class Problem:
    """A model, its evidence and its questions. It never changes."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self.title = statement.title
        self.description = statement.description

    @property
    def variables(self) -> dict[str, list[str] | None]:
        """Each variable's states, or None if it is not finite."""
        variables = self.statement.base.model.variables
        return {name: list(each.states.labels) if each.states else None for name, each in variables.items()}

    def ask(self, query: str, observe: object = None, **options: Unpack[Options]) -> Answer:
        """Answer one query. `observe` adds to the spec's evidence, and replaces what it says of the same variables."""
        settings = settings_from(**options)
        with SOLVING:
            conditioned = self.statement.conditioned(self.statement.base, observe, settings)
            return _answer(entry_for(conditioned, self.statement.question(query, settings.timeout)))

    def solve(self, observe: object = None, *, keep_going: bool = False, **options: Unpack[Options]) -> Answers:
        """Answer the spec's own queries in order, for each setting of its sweep.

        A query with no answer raises its error. Under `keep_going` it gives an answer of kind "none" that holds it.
        """
        found = swept(self.statement, _observed(observe), settings_from(**options), keep_going)
        return Answers([_answer(entry) for entries in found for entry in entries], self.title, self.description)

    def solve_cases(
        self, cases: Any, ask: str | Sequence[str] = (), observe: object = None, **options: Unpack[Options]
    ) -> Cases:
        """Answer the spec's queries, or those of `ask`, once for each row of evidence, as the rows are wanted.

        `cases` is the path of a CSV or TSV file, a pandas `DataFrame`, or mappings from variables to values.
        """
        from exactbayes.workflows.cases.case_run import CaseRun
        from exactbayes.workflows.cases.case_table import rows_of

        data = rows_of(cases, self.statement.attachments.encoding)
        queries = [Text.alone(query, "query") for query in ([ask] if isinstance(ask, str) else ask)]
        return Cases(CaseRun(self.statement, data, _observed(observe), queries, settings_from(**options)))

    def classify(self, path: Any, digits: int = Settings.digits, *, timeout: float | None = None) -> "Classification":
        """The most probable class of each row of a data file or a `DataFrame`, as the rows are wanted."""
        from exactbayes.workflows.classify.classification import Classification

        if not is_frame(path) and not isinstance(path, str | os.PathLike):
            raise InputError(
                f"an object of type `{type(path).__name__}` is not data", cure="give a path or a DataFrame"
            )
        rows = embedded(path) if is_frame(path) else Path(path)
        return Classification(self.statement, rows, Settings(digits=digits, timeout=timeout))

    def cross_validate(
        self, folds: int = 10, *, executor: "Executor | None" = None, timeout: float | None = None
    ) -> "CrossValidation":
        """Classify each row of the file under `learn` by a model that was learned from the other folds."""
        from exactbayes.workflows.classify.cross_validation import CrossValidation

        return CrossValidation(self.statement, folds, Settings(executor=executor, timeout=timeout))

    def check(self, *, timeout: float | None = None) -> "list[Mark]":
        """Compare each `expect` of the spec with the answer. Queries that have none are not worked out."""
        from exactbayes.workflows.check.marks import mark_all

        return bounded(_MARKING, timeout, mark_all, self.statement)

    def sample(self, n: int, observe: object = None, seed: int | None = None, *, timeout: float | None = None) -> Any:
        """`n` independent draws of every variable from the posterior, as a pandas `DataFrame`."""
        from exactbayes.workflows.exchange.sampling import sample

        if not isinstance(n, Integral) or n < 1 or not (seed is None or (isinstance(seed, Integral) and seed >= 0)):
            raise InputError("the number of draws must be a whole number above 0, and the seed one of 0 or more")
        pandas = optional_library("pandas")
        instance = self.statement.base
        if instance.model.has_symbols:
            raise InputError("a model with symbols cannot be drawn from", cure="give them values with `constants=`")
        conditioned = self.statement.conditioned(instance, observe, Settings(timeout=timeout))
        return pandas.DataFrame(bounded(_SAMPLING, timeout, sample, conditioned, n, seed))

    def to_pgmpy(self) -> Any:
        """A pgmpy `DiscreteBayesianNetwork` of a finite model."""
        from exactbayes.workflows.exchange.network_objects import to_pgmpy

        return to_pgmpy(self.statement.base.model)

    def to_pyagrum(self) -> Any:
        """A pyAgrum `BayesNet` of a finite model."""
        from exactbayes.workflows.exchange.network_objects import to_pyagrum

        return to_pyagrum(self.statement.base.model)

    def to_networkx(self) -> Any:
        """A networkx `DiGraph` of the arrows."""
        from exactbayes.workflows.exchange.network_objects import to_networkx

        return to_networkx(self.statement.base.model)

    def __reduce__(self) -> tuple[type[Self], tuple[Statement]]:
        return type(self), (self.statement,)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def _repr_html_(self) -> str:
        from exactbayes.report.overview import overview
        from exactbayes.report.writers.html_format import overview_fragment

        with SOLVING:
            parts, diagram = overview(self.statement.conditioned(self.statement.base, None, Settings()))
        return overview_fragment(Report((), self.title, self.description), parts, diagram)

    def __repr__(self) -> str:
        title = f" {self.title!r}" if self.title else ""
        return f"<Problem{title} with {len(self.statement.base.model.variables):,} variables>"


def load(
    source: str | os.PathLike[str] | Mapping[str, Any] | object,
    constants: Mapping[str, Any] | None = None,
    *,
    allow: Folders | None = None,
    encoding: str | None = None,
    timeout: float | None = None,
) -> Problem:
    """A problem from a spec file, a network file, a mapping, or a network of pgmpy or pyAgrum.

    `constants` replace constants or symbols of the spec.
    With `allow`, even an empty one, the spec can name only files in or below its own folder and those.
    """
    if isinstance(source, Mapping):
        root = from_python(source, "spec")
        folder = Folder(Path(), _paths(allow), encoding)
        return Problem(bounded(LOADING, timeout, Statement, root, folder, None, _overrides(constants)))
    if not isinstance(source, str | os.PathLike):
        from exactbayes.workflows.exchange.network_objects import read_object

        empty = Pairs((), Span(Source(type(source).__name__)))
        return Problem(
            bounded(LOADING, timeout, Statement, empty, Folder(), read_object(source), _overrides(constants))
        )
    if isinstance(source, str) and "\n" in source:
        raise InputError("`load` takes a path, and this is text", cure="use `loads`")
    folder = Folder(Path(source).parent, _paths(allow), encoding)
    return from_source(read_source(Path(source), encoding), folder, constants, timeout=timeout)


def loads(
    text: str, constants: Mapping[str, Any] | None = None, *, allow: Folders | None = None, timeout: float | None = None
) -> Problem:
    """A problem from the text of a spec or a network file. Paths in it are relative to the working directory."""
    if not isinstance(text, str):
        raise InputError(f"`loads` takes text, and this is of type `{type(text).__name__}`", cure="use `load`")
    source = Source("spec", unix_lines(text).removeprefix("\ufeff"))
    return from_source(source, Folder(Path(), _paths(allow)), constants, timeout=timeout)


def _paths(folders: Folders | None) -> tuple[Path, ...] | None:
    # A lone string would be taken letter by letter, and `/` allows everything.
    if isinstance(folders, str | os.PathLike):
        return (Path(folders),)
    return None if folders is None else tuple(map(Path, folders))


def from_source(
    source: Source,
    folder: Folder,
    constants: Mapping[str, Any] | None = None,
    ask: Sequence[Text] | None = None,
    *,
    timeout: float | None = None,
    workers: Workers = ALONE,
) -> Problem:
    """A problem from text that has been read. `ask` replaces its queries."""

    def loaded() -> Problem:
        network = read_network(source) if is_network(source) else None
        root: YamlNode = Pairs((), Span(source)) if network else read_document(source)
        return Problem(Statement(root, folder, network, _overrides(constants), ask, workers=workers))

    return bounded(LOADING, timeout, loaded)


def _overrides(constants: Mapping[str, Any] | None) -> Any:
    return from_python(constants or {}, "constants")


def settings_from(numeric: bool = False, exact: bool = False, **others: Any) -> Settings:
    """The settings that `Options` stand for."""
    if numeric and exact:
        raise InputError("an answer cannot be both `exact` and `numeric`")
    return Settings(arithmetic="numeric" if numeric else "exact" if exact else "auto", **others)


def _observed(observe: object) -> Any:
    """Evidence in a form that can be read again and again, and sent to a worker."""
    if type(observe) is dict and set(map(type, observe.values())) <= {str, bool}:
        return dict(observe)
    return None if observe is None else from_python(observe, "observe")


def _answer(entry: Entry) -> Answer:
    """The same fields under the API's class, in a fraction of the time that a frozen constructor takes."""
    answer = object.__new__(Answer)
    vars(answer).update(vars(entry))
    return answer


def _case(row: dict[str, str], entries: "Sequence[Entry | Unanswered]") -> Case:
    reason = next((each.reason for each in entries if not isinstance(each, Entry)), None)
    return Case(row, [_answer(each) if isinstance(each, Entry) else None for each in entries], reason)
