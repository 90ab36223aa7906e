"""A spec's queries under each setting of its sweep."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from math import ceil

from exactbayes.errors import ExactBayesError
from exactbayes.language.spec.yaml_nodes import YamlNode
from exactbayes.queries.reading import default_questions, evidence_question
from exactbayes.report.answering import entries_for
from exactbayes.report.entries import Entry
from exactbayes.runtime import IN_FLIGHT, SOLVING, Settings
from exactbayes.timeouts import LOADING, bounded
from exactbayes.workflows.statement import Setting, Statement


def swept(
    statement: Statement, observe: YamlNode | None, settings: Settings, keep_going: bool
) -> Iterator[list[Entry]]:
    """The entries of each setting in turn. A spec with no sweep has one setting. See `entries_for` for `keep_going`."""
    every = list(statement.settings())
    found: Iterator[list[Entry]]
    if settings.executor is None or len(every) == 1:
        found = (_entries(statement, observe, settings, keep_going, setting) for setting in every)
    else:
        found = _shared_out(statement, observe, settings, keep_going, every)
    for setting, entries in zip(every, found, strict=True):
        yield [replace(entry, settings=setting_texts(setting)) for entry in entries] if setting else entries


def _shared_out(
    statement: Statement, observe: YamlNode | None, settings: Settings, keep_going: bool, every: Sequence[Setting]
) -> Iterator[list[Entry]]:
    """The entries of each setting, from the executor."""
    from exactbayes.workflows.parallel.distribute import results

    size = ceil(len(every) / IN_FLIGHT)
    pieces = (every[start : start + size] for start in range(0, len(every), size))
    found = chain.from_iterable(results(partial(_job, observe, keep_going), pieces, statement, settings))
    for setting, entries in zip(every, found, strict=True):
        again = cache(partial(_entries, statement, observe, replace(settings, executor=None), keep_going, setting))
        yield [with_working(entry, partial(_item, again, place)) for place, entry in enumerate(entries)]


def with_working(entry: Entry, again: Callable[[], Entry]) -> Entry:
    """An entry that came without its working and its picture, and takes them from answering `again` if need be."""

    def here() -> Entry:
        with SOLVING:
            return again()

    return replace(entry, explain=lambda: here().steps, depict=lambda: here().picture)


def setting_texts(setting: Setting) -> dict[str, str]:
    return {str(name): str(value) for name, value in setting.items()}


@contextmanager
def naming_setting(setting: Setting) -> Iterator[None]:
    """Name the setting in the errors of the block."""
    try:
        yield
    except ExactBayesError as error:
        _name_setting(error, setting)
        raise


def _name_setting(error: ExactBayesError, setting: Setting) -> None:
    if where := ", ".join(f"{name} = {value}" for name, value in setting.items()):
        error.mistakes = tuple(replace(each, cause=f"{each.cause} (with {where})") for each in error.mistakes)


def _job(
    observe: YamlNode | None, keep_going: bool, statement: Statement, settings: Settings
) -> Callable[[Sequence[Setting]], list[list[Entry]]]:
    return lambda piece: [_entries(statement, observe, settings, keep_going, setting) for setting in piece]


def _entries(
    statement: Statement, observe: YamlNode | None, settings: Settings, keep_going: bool, setting: Setting
) -> list[Entry]:
    with SOLVING, naming_setting(setting):
        instance = bounded(LOADING, settings.timeout, statement.instance, setting) if setting else statement.base
        conditioned = statement.conditioned(instance, observe, settings)
        questions = instance.questions or default_questions(conditioned) or [evidence_question()]
        entries = entries_for(conditioned, questions, keep_going=keep_going)
    for entry in entries:
        if entry.error:
            _name_setting(entry.error, setting)
    return entries


def _item(entries: Callable[[], list[Entry]], place: int) -> Entry:
    return entries()[place]
