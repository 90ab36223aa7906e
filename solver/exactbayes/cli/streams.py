"""The input and output of the commands: the problem, options of the form `name=value`, the result and progress."""

import io
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, TextIO, TypeVar

from exactbayes import files, limits
from exactbayes.errors import InputError, Source
from exactbayes.language.formula.located_text import Text
from exactbayes.language.spec.yaml_nodes import YamlNode
from exactbayes.language.spec.yaml_reader import read_document
from exactbayes.model.learning.workers import Workers
from exactbayes.problem import Problem, from_source
from exactbayes.timeouts import SECONDS_BEFORE_PROGRESS

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")

# Under the supervisor these paths no longer lead where `sys.stdout` and `sys.stderr` do.
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_STANDARD_ERROR = ("/dev/stderr", "/dev/fd/2", "/proc/self/fd/2")


def read_problem(
    name: str,
    constants: Mapping[str, YamlNode] | None = None,
    ask: Sequence[str] = (),
    *,
    encoding: str | None,
    allowed: tuple[Path, ...] | None = None,
    timeout: float | None,
    executor: "Executor | None" = None,
) -> Problem:
    """The problem in a file, or on standard input for `-`. With `allowed`, it is confined to its folder and those."""
    if name == "-":
        source = files.decode(sys.stdin.buffer.read(limits.FILE_BYTES + 1), "<stdin>", encoding)
    else:
        source = files.read_source(Path(name), encoding)
    folder = files.Folder(Path(name).parent, allowed, encoding)
    return from_source(
        source,
        folder,
        constants,
        [Text.alone(query, "--ask") for query in ask],
        timeout=timeout,
        workers=Workers(executor, progress),
    )


def chosen_executor(options: Namespace) -> "AbstractContextManager[Executor | None]":
    """The executor that `--workers` or `--dask` asks for, for the length of a block."""
    if options.workers is None and options.dask is None:
        return nullcontext()
    from exactbayes.workflows.parallel.executors import executor_for

    return executor_for(options.workers, options.dask, options.timeout)


def assignments(option: str, given: Iterable[str]) -> dict[str, YamlNode]:
    """Each `name=value` of an option. A value in brackets or braces is YAML, as it would be in a spec."""
    found: dict[str, YamlNode] = {}
    for each in given:
        text = Text.alone(each, option)
        cut = each.find("=")
        name, value = text.part(0, cut), text.part(cut + 1, len(each))
        if cut < 0 or not name or not value:
            raise text.error(f"`{option}` takes a name and a value", f"write `{option} name=value`")
        if name in found:
            raise InputError(f"`{option}` gives `{name}` twice", name.span, f"for several draws write `{name}=[a, b]`")
        is_yaml = value[0] + value[-1] in ("[]", "{}", "''", '""')
        found[name] = read_document(Source(option, str(value))) if is_yaml else value
    return found


@contextmanager
def output(name: str | None, inputs: Iterable[str | Path | None]) -> Iterator[TextIO]:
    """Standard output, or a file that appears only when it is whole and is none of the inputs."""
    if name is None or name in _STANDARD_OUTPUT:
        yield sys.stdout
        return
    if name in _STANDARD_ERROR:
        yield sys.stderr
        return
    with files.replacing(Path(name), [Path(each) for each in inputs if each and each != "-"]) as binary:
        text = io.TextIOWrapper(binary, encoding="utf-8", newline="")
        yield text
        text.detach()


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterator[Item]:
    """The items, counted in `unit` (a plural) on standard error once the run is long, if that is a terminal."""
    remaining = iter(items)
    if sys.stderr.isatty():
        due = monotonic() + SECONDS_BEFORE_PROGRESS
        for done, item in enumerate(remaining, 1):
            yield item
            if monotonic() >= due:
                from tqdm import tqdm

                total = len(items) if isinstance(items, Sized) else total
                yield from tqdm(remaining, initial=done, total=total, unit=f" {unit}", leave=False)
    yield from remaining
