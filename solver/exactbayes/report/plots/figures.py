"""The pictures of a report, as Matplotlib figures and files. Matplotlib is imported only when it has to draw."""

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from math import nan
from typing import Any, NamedTuple

from exactbayes import limits
from exactbayes.errors import InputError, listing
from exactbayes.queries import results
from exactbayes.queries.number import Number
from exactbayes.report.entries import Entry, Report, by_query
from exactbayes.report.pictures import Curves, Diagram, Picture, Trends

# With no dates, the same report gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    ".png": {"Software": None},
    ".svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    ".pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
}
_MOST_LINES = 10
_DOTS_PER_INCH = 160
_LONGEST_SIDE_DOTS = 12_000
# These would reach the rest of a page: a rule for `*`, and names that every drawing repeats.
_NOT_FOR_A_PAGE = re.compile(r'<style.*?</style>|(?<=<g) id="[^"]*"', re.DOTALL)


class Exhibit(NamedTuple):
    """A picture, its title, and the first entry that it belongs to."""

    picture: Picture
    title: str
    entry: Entry | None


def figure(report: Report) -> Any:
    """A Matplotlib `Figure` of every picture in a report."""
    if not find_spec("matplotlib"):
        cure = "install the `plot` extra: pip install 'exactbayes[plot]'"
        raise InputError("pictures need Matplotlib, which is not installed", cure=cure)
    shown = exhibits(report)
    if not shown:
        cure = f"ask for a posterior with no symbols in it, a sweep, or a network of up to {limits.DRAWN_NODES} nodes"
        raise InputError("these answers have nothing to draw", cure=cure)
    return _drawn(shown, report.title)


def plot_bytes(report: Report, suffix: str) -> bytes:
    """That figure as the contents of a .png, .svg or .pdf file."""
    if suffix.lower() not in _METADATA:
        cause = f"a picture cannot be saved as `{suffix}`" if suffix else "the picture's file name has no ending"
        raise InputError(cause, cure=f"the endings are {listing(_METADATA)}")
    return _saved(figure(report), suffix.lower())


def inline_svg(exhibit: Exhibit) -> str:
    """An `<svg>` element for a page."""
    svg = _saved(_drawn([exhibit], None), ".svg").decode()
    return _NOT_FOR_A_PAGE.sub("", svg[svg.index("<svg") :])


def svg_uri(exhibit: Exhibit) -> str:
    """The same drawing as the source of an `<img>`."""
    return "data:image/svg+xml;base64," + b64encode(_saved(_drawn([exhibit], None), ".svg")).decode()


def exhibits(report: Report) -> list[Exhibit]:
    """The curves of a sweep, or else the pictures of the entries, each once and at most `limits.PICTURES`."""
    found = [exhibit for series in by_query(report.entries) if series[0].settings for exhibit in _trends(series)]
    if found:
        return found[: limits.PICTURES]
    for entry in report.entries:
        picture = entry.picture
        if picture is None or (isinstance(picture, Diagram) and not 0 < len(picture.nodes) <= limits.DRAWN_NODES):
            continue
        for position, other in enumerate(found):
            if other.picture in (picture, _unshaded(picture)):
                found[position] = other._replace(picture=picture)
                break
            if _unshaded(other.picture) == picture:
                break
        else:
            own = picture.title if isinstance(picture, Diagram) else None
            title = ", ".join(filter(None, [own or entry.label or entry.query, entry.setting_text]))
            found.append(Exhibit(picture, title, entry))
        if len(found) == limits.PICTURES:
            break
    return found


def placed_exhibits(report: Report, groups: Sequence[Sequence[Entry]]) -> list[list[Exhibit]]:
    """For each group of entries, the pictures that first belong to it. There are none without Matplotlib."""
    placed: list[list[Exhibit]] = [[] for _ in groups]
    places = {id(entry): place for place, group in reversed(list(enumerate(groups))) for entry in group}
    for exhibit in exhibits(report) if find_spec("matplotlib") else ():
        if id(exhibit.entry) in places:
            placed[places[id(exhibit.entry)]].append(exhibit)
    return placed


def _unshaded(picture: Picture) -> Picture:
    if isinstance(picture, Curves):
        return replace(picture, interval=None, interval_label=Curves.interval_label)
    return picture


def _trends(series: Sequence[Entry]) -> Iterator[Exhibit]:
    """One query against the constant with the most values, with a line for each setting of the others."""
    values = {name: list(dict.fromkeys(entry.settings[name] for entry in series)) for name in series[0].settings}
    constant = max(values, key=lambda name: len(values[name]))
    lines: dict[str, dict[str, float]] = {}
    # The number of a case tells it from all others, so its cells need no lines of their own.
    crossed = [name for name in values if name != constant and len(values[constant]) < len(series)]
    for entry in series:
        others = [f"{name} = {entry.settings[name]}" for name in crossed]
        for part, number in _plotted(entry.result):
            if not number.is_symbolic:
                lines.setdefault(", ".join(filter(None, [part, *others])), {})[entry.settings[constant]] = float(number)
    if lines and len(values[constant]) > 1:
        heights = {label: [line.get(value, nan) for value in values[constant]] for label, line in lines.items()}
        labels = list(heights)
        for start in range(0, len(labels), _MOST_LINES):
            some = {label: heights[label] for label in labels[start : start + _MOST_LINES]}
            yield Exhibit(Trends(constant, values[constant], some), series[0].label or series[0].query, series[0])


def _plotted(result: results.Result) -> list[tuple[str, Number]]:
    match result:
        case results.NumberResult(number):
            return [("", number)]
        case results.IntervalResult(low, high):
            return [("lower end", low), ("upper end", high)]
        case results.TableResult(_, rows) if len(rows) <= _MOST_LINES:
            return [(", ".join(states), number) for states, number in rows.items()]
    return []


def _drawn(shown: Sequence[Exhibit], title: str | None) -> Any:
    from exactbayes.report.plots.charts import stacked

    with warnings.catch_warnings():
        # Measuring needs no glyphs. Drawing them into a PNG or PDF does, and warns then.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return stacked([(each.title, each.picture) for each in shown], title)


def _saved(drawing: Any, suffix: str) -> bytes:
    import matplotlib

    file = io.BytesIO()
    dots = min(_DOTS_PER_INCH, _LONGEST_SIDE_DOTS / max(drawing.get_size_inches()))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "exactbayes"}), warnings.catch_warnings():
        if suffix == ".svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        drawing.savefig(file, format=suffix[1:], dpi=dots, metadata=_METADATA[suffix])
    return file.getvalue()
