"""The solver's side of the page: it answers each request about a problem with replies that are ready to show."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from exactbayes import limits
from exactbayes.errors import ExactBayesError, ImpossibleError, InputError, Source, combined, listing
from exactbayes.files import Folder
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.located_text import Text
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Intervention
from exactbayes.problem import from_source
from exactbayes.queries.query import Question
from exactbayes.queries.reading import default_questions, evidence_question, read_query
from exactbayes.queries.results import NoResult
from exactbayes.report import writers
from exactbayes.report.answering import entries_for, entry_for
from exactbayes.report.entries import Entry, Report
from exactbayes.report.pictures import Diagram
from exactbayes.report.plots.figures import Exhibit, placed_exhibits, svg_uri
from exactbayes.report.writers import WriterOptions
from exactbayes.report.writers.html_format import sections
from exactbayes.report.writers.layout import Block, lay_out, lay_out_steps
from exactbayes.runtime import Settings
from exactbayes.timeouts import DRAWING, LOADING, PRINTING, Task, TimeLimitError, bounded
from exactbayes.workbench.clicks import applicable, evidence_with, observations
from exactbayes.workbench.completions import own_words
from exactbayes.workbench.network_view import network_reply
from exactbayes.workbench.node_contents import beliefs_reply, policies_reply
from exactbayes.workbench.protocol import Draft, Reply, SolverRequest, error_reply
from exactbayes.workbench.sliders import sliders
from exactbayes.workbench.spec_editing import cannot_merge, merged_text
from exactbayes.workflows.conversion import converted
from exactbayes.workflows.statement import Instance, Statement
from exactbayes.workflows.sweep import naming_setting, setting_texts

_CHECKING = Task("checking that the evidence is possible", "try a model with fewer variables, states or observations")
_MOST_DEFAULT_ANSWERS = 12
_MOST_PROBLEMS_KEPT = 2
_UNASKED = "The network shows each posterior. For one in exact fractions, click its node's name, or ask below."


class _Loaded(NamedTuple):
    """A statement, and the state of the files that it read."""

    statement: Statement
    stamps: list[object]


class Session:
    """The solver behind one page. It keeps the loaded problem, so that a click costs only inference."""

    def __init__(self, folder_of: Callable[[Draft], Folder], timeout: float | None = None) -> None:
        self._folder_of = folder_of
        self._timeout = timeout
        self._loaded: dict[object, _Loaded] = {}
        self._shown: tuple[Draft, list[Block]] | None = None

    def replies(self, request: SolverRequest) -> Iterator[Reply]:
        """The replies, each as soon as it is ready. Work stops when they are no longer wanted."""
        draft = request.draft
        try:
            match request.kind:
                case "solve":
                    yield from self._solve(draft)
                case "steps":
                    yield bounded(PRINTING, self._timeout, self._steps, draft, request.answer)
                case "export":
                    yield bounded(PRINTING, self._timeout, self._export, draft, request.suffix)
                case "merge":
                    yield self._merge(draft)
        except ExactBayesError as error:
            yield error_reply(error, draft.name)

    def _solve(self, draft: Draft) -> Iterator[Reply]:
        written = self._statement(draft, {})
        yield {"part": "outline", "sliders": sliders(written), "words": own_words(written.base.model)}
        statement = self._slid(draft)
        setting = next(statement.settings())
        instance = bounded(LOADING, self._timeout, statement.instance, setting)
        swept = listing(f"{name} = {value}" for name, value in setting.items())
        network = bounded(DRAWING, self._timeout, network_reply, instance.model, swept)
        yield network
        conditioned = self._conditioned(instance, draft)
        variables = instance.model.variables.values()
        is_finite = all(variable.states for variable in variables)
        # The bars come first, unless they may well take longer than what the spec asks.
        bars_lead = is_finite and (len(variables) <= limits.DRAWN_NODES or not instance.questions)
        is_brief = bool(network["nodes"]) and _asks_much(instance, conditioned)
        try:
            if (draft.findings or is_finite) and not setting:
                _require_possible(conditioned)
            if network["nodes"] and bars_lead:
                yield beliefs_reply(conditioned)
            yield from self._answers(statement, draft, is_brief)
            if network["nodes"] and not bars_lead:
                yield beliefs_reply(conditioned)
        except ImpossibleError as error:
            culprits = [each for each in conditioned.evidence if each.words in error.culprits]
            yield {"part": "conflict", "names": [variable.name for each in culprits for variable in each.variables]}
            raise

    def _answers(self, statement: Statement, draft: Draft, is_brief: bool) -> Iterator[Reply]:
        report = self._report(statement, draft, is_brief)
        if is_brief:
            report = replace(report, description=f"{report.description or ''}\n\n{_UNASKED}")
        blocks = bounded(PRINTING, self._timeout, lay_out, report, WriterOptions(whole=draft.whole))
        self._shown = draft, blocks
        yield {"part": "answers", "blocks": bounded(PRINTING, self._timeout, list, map(_block_reply, blocks))}
        yield policies_reply(statement.base.model, report.entries)
        if errors := [entry.error for entry in report.entries if entry.error]:
            yield error_reply(combined(errors), draft.name) | {"part": "unanswered"}
        try:
            yield from self._pictures(report, blocks)
        except ExactBayesError as error:
            yield from ({"part": "pictures", "answer": place, "pictures": []} for place in range(len(blocks)))
            yield error_reply(combined([*errors, error]), draft.name) | {"part": "unanswered"}

    def _pictures(self, report: Report, blocks: Sequence[Block]) -> Iterator[Reply]:
        for place, found in enumerate(placed_exhibits(report, [block.entries for block in blocks])):
            here = filter(_adds_to_network, found)
            drawn = [{"title": each.title, "source": bounded(DRAWING, self._timeout, svg_uri, each)} for each in here]
            yield {"part": "pictures", "answer": place, "pictures": drawn}

    def _steps(self, draft: Draft, place: int) -> Reply:
        if self._shown is None or self._shown[0] != draft:
            next((reply for reply in self._solve(draft) if reply["part"] == "answers"), None)
        blocks = self._shown[1] if self._shown else []
        if not 0 <= place < len(blocks):
            raise InputError("there is no such answer")
        entries, options = tuple(blocks[place].entries), WriterOptions(steps=True, whole=draft.whole)
        if len(entries) == 1:
            return {"part": "steps", "html": sections(lay_out_steps(entries[0].steps, options))}
        laid_out = lay_out(Report(entries), options)
        return {"part": "steps", "html": sections(each for each in laid_out if each.role == "step" or each.heading)}

    def _export(self, draft: Draft, suffix: str) -> Reply:
        """The report with its steps, or else the network, in the format that a suffix tells."""
        statement, name = self._slid(draft), Path(draft.name).stem + suffix
        format = next((format for format, suffixes in writers.FORMATS.items() if suffix in suffixes), None)
        if format is None:
            text, notes = converted(statement, name, self._timeout)
            return {"part": "file", "name": name, "text": text, "notes": notes}
        text = writers.render(self._report(statement, draft), format, steps=format != "csv", whole=draft.whole)
        return {"part": "file", "name": name, "text": text, "notes": []}

    def _merge(self, draft: Draft) -> Reply:
        """The text with the clicks written in, once it is shown to state the same evidence."""
        model = self._slid(draft).base.model
        findings = [each for each in applicable(model, draft.findings) if not each.do]
        text = merged_text(draft.text, model, findings, self._constants(draft))
        try:
            merged = self._statement(draft.model_copy(update={"text": text}), {}).base.model
        except InputError:
            raise cannot_merge() from None
        stated, wanted = (
            {(each.variable.name, each.value) for each in observations(evidence)}
            for evidence in (merged.evidence, evidence_with(model, findings))
        )
        if stated != wanted:
            raise cannot_merge()
        return {"part": "merged", "text": text}

    def _report(self, statement: Statement, draft: Draft, is_brief: bool = False) -> Report:
        """The answers to the spec's queries and the page's. If `is_brief`, no posterior is given unasked."""
        entries = []
        for setting in statement.settings():
            with naming_setting(setting):
                instance = bounded(LOADING, self._timeout, statement.instance, setting)
            conditioned = self._conditioned(instance, draft)
            questions = instance.questions or ([] if is_brief else default_questions(conditioned))
            found = entries_for(conditioned, questions or [evidence_question()], keep_going=True)
            given = found[0].given
            found += [_extra_entry(conditioned, query, given) for query in draft.queries]
            entries += [replace(entry, settings=setting_texts(setting)) for entry in found]
        if all(entry.error for entry in entries):
            raise combined([entry.error for entry in entries if entry.error])
        spec = statement.spec
        return Report(tuple(entries), spec.title and str(spec.title), spec.description and str(spec.description))

    def _conditioned(self, instance: Instance, draft: Draft) -> Conditioned:
        evidence = evidence_with(instance.model, draft.findings)
        return Conditioned.on(instance.model, evidence, Settings(timeout=self._timeout), VariableFactory())

    def _slid(self, draft: Draft) -> Statement:
        return self._statement(draft, self._constants(draft))

    def _constants(self, draft: Draft) -> dict[str, str]:
        """The sliders' values, but for any that an edit has left without such a stop."""
        stops = {each["name"]: each["stops"] for each in sliders(self._statement(draft, {}))} if draft.constants else {}
        return {name: value for name, value in draft.constants.items() if value in stops.get(name, ())}

    def _statement(self, draft: Draft, constants: Mapping[str, str]) -> Statement:
        key = draft.name, draft.example, draft.text, tuple(constants.items())
        loaded = self._loaded.pop(key, None)
        if loaded is None or loaded.stamps != _stamps(loaded.statement):
            source = Source(draft.name, draft.text)
            statement = from_source(source, self._folder_of(draft), constants, timeout=self._timeout).statement
            loaded = _Loaded(statement, _stamps(statement))
        self._loaded = dict([*self._loaded.items(), (key, loaded)][-_MOST_PROBLEMS_KEPT:])
        return loaded.statement


def _stamps(statement: Statement) -> list[object]:
    paths = filter(Path.exists, statement.attachments.paths)
    return [(found.st_mtime_ns, found.st_size) for found in map(Path.stat, paths)]


def _asks_much(instance: Instance, conditioned: Conditioned) -> bool:
    """Whether a spec has no queries, and too many would be asked in their place."""
    return not instance.questions and len(default_questions(conditioned)) > _MOST_DEFAULT_ANSWERS


def _require_possible(conditioned: Conditioned) -> None:
    """Raise the error that names the findings in conflict, if there are such. Any other is left to the queries."""

    def check() -> None:
        with conditioned.naming_conflicts():
            if not conditioned.is_possible():
                raise ImpossibleError

    try:
        if any(type(each) is not Intervention for each in conditioned.evidence):
            bounded(_CHECKING, conditioned.settings.timeout, check)
    except (ImpossibleError, TimeLimitError):
        raise
    except ExactBayesError:
        pass


def _extra_entry(conditioned: Conditioned, query: str, given: tuple[str, ...]) -> Entry:
    """The answer to a query from the page's box. A mistake in it spares the other answers."""
    text = Text.alone(query, "query")
    try:
        formula = bounded(
            LOADING, conditioned.settings.timeout, read_query, text, conditioned.model, conditioned.factory
        )
        return entry_for(conditioned, Question(text, formula))
    except ExactBayesError as error:
        return Entry(query, NoResult(error), given=given)


def _block_reply(block: Block) -> Reply:
    """`key` tells an answer from the others, so that its steps stay unfolded while its numbers change."""
    key = [block.role, *((entry.query, entry.setting_text) for entry in block.entries[:1])]
    return {"key": repr(key), "html": sections([block]), "hasSteps": any(not each.error for each in block.entries)}


def _adds_to_network(exhibit: Exhibit) -> bool:
    picture = exhibit.picture
    return not isinstance(picture, Diagram) or bool(picture.path or picture.marked)
