"""The output formats. Each is a module with `write(report, options)`, imported only when it is used.

`result_kinds` has the flat values of each kind of result, which are all that CSV needs. For the four formats that
people read, `result_parts` sets a result out as equations and tables, and `layout` arranges those in blocks.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from exactbayes.errors import InputError, suggest

if TYPE_CHECKING:
    from exactbayes.report.entries import Report

FORMATS = {
    "text": (".txt",),
    "json": (".json",),
    "markdown": (".md",),
    "latex": (".tex",),
    "html": (".html", ".htm"),
    "csv": (".csv",),
}
"""Each format, whose module is `<name>_format`, and the suffixes of its files."""


class WriterOptions(NamedTuple):
    """`steps` adds the working, and `whole` shortens nothing. `colour` and `width` are for the terminal."""

    steps: bool = False
    whole: bool = False
    colour: bool = False
    width: int = 100


def render(report: "Report", format: str = "text", **options: Any) -> str:
    """A report in one of `FORMATS`, ending in a newline. `options` are the fields of `WriterOptions`."""
    if format not in FORMATS:
        raise InputError(f"there is no format `{format}`", cure=suggest(format, FORMATS, "formats"))
    return str(import_module(f"{__name__}.{format}_format").write(report, WriterOptions(**options)))
