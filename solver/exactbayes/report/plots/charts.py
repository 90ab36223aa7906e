"""Bar charts, curves and sweeps, and the figure in which pictures are stacked. All lengths are inches."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, assert_never

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from exactbayes.algebra.rationals import parse_number
from exactbayes.queries.number import Number
from exactbayes.report.notation.maths import GREEK
from exactbayes.report.pictures import Bars, Curves, Diagram, Forest, Overlay, Picture, Series, Tornado, Trends
from exactbayes.report.plots.diagrams import Drawing
from exactbayes.report.plots.lettering import BLUE, GREY, ORANGE, PALE_BLUE, POINTS, clipped, text_style, text_width

_WIDTH = 7.0
_CURVE_HEIGHT = 2.5
_KEY_HEIGHT = 0.21
_COLOURS = 10
_HEADING_HEIGHT = 0.45
_LABEL_ROOM = 2.2
_RANKED_LABEL_ROOM = 7.0
_TORNADO_WIDTH = 4.8
_MOST_BARS = 30
_MOST_COLUMNS = 60
_SHOWN_MASS = 0.9999
_LOGARITHMIC_SPREAD = 100


class _Panel(NamedTuple):
    """The size of a picture's axes, the margins around them, and what fills them."""

    draw: Callable[[Axes], None]
    width: float
    height: float
    left: float = 0.85
    right: float = 0.3
    below: float = 0.6


def stacked(captioned: Sequence[tuple[str, Picture]], title: str | None) -> Figure:
    """One figure with the pictures below each other, each under its caption."""
    panels = [_panel(picture) for _, picture in captioned]
    width = max(panel.left + panel.width + panel.right for panel in panels)
    height = (_HEADING_HEIGHT if title else 0) + sum(_HEADING_HEIGHT + panel.height + panel.below for panel in panels)
    figure = Figure(figsize=(width, height), facecolor="white", layout="none")
    # So it shows itself in a notebook, even where pyplot has never been imported.
    figure._repr_png_ = partial(_png, figure)
    top = height

    def heading(text: str, size: float) -> None:
        line = clipped(text, width - 0.3, size, bold=True)
        figure.text(0.15 / width, (top - 0.27) / height, line, **text_style(size, bold=True))

    if title:
        heading(title, POINTS + 4)
        top -= _HEADING_HEIGHT
    for (caption, _), panel in zip(captioned, panels, strict=True):
        heading(caption, POINTS + 1)
        top -= _HEADING_HEIGHT + panel.height
        axes = figure.add_axes((panel.left / width, top / height, panel.width / width, panel.height / height))
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=POINTS)
        panel.draw(axes)
        top -= panel.below
    return figure


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def _panel(picture: Picture) -> _Panel:
    match picture:
        case Bars():
            rows = sorted(np.argsort(np.negative(picture.posterior), kind="stable")[:_MOST_BARS].tolist())
            labels = [clipped(picture.states[row], _LABEL_ROOM) for row in rows]
            left = max(0.85, 0.55 + max(map(text_width, labels), default=0))
            height = max(1, len(rows) * (0.25 if picture.prior is None else 0.4))
            return _Panel(partial(_bars, picture, rows, labels), _WIDTH - left - 1.5, height, left, 1.5)
        case Tornado():
            labels = [clipped(label, _RANKED_LABEL_ROOM) for label in picture.labels]
            left = 0.35 + max(map(text_width, labels))
            return _Panel(
                partial(_tornado, picture, labels), _TORNADO_WIDTH, max(1, 0.25 * len(labels)), left, below=0.8
            )
        case Curves():
            return _beside_a_legend(partial(_curves, picture), ["posterior", picture.interval_label])
        case Forest():
            labels = [clipped(item, _LABEL_ROOM) for item in picture.items] if len(picture.items) <= _MOST_BARS else []
            left = max(0.85, 0.35 + max(map(text_width, labels), default=0))
            height = max(1, 0.25 * len(labels)) if labels else 2 * _CURVE_HEIGHT
            return _Panel(partial(_forest, picture, labels), _WIDTH - left - 1.6, height, left, 1.6)
        case Overlay():
            return _beside_a_legend(partial(_overlay, picture), [each.variable for each in picture.curves])
        case Series():
            return _beside_a_legend(partial(_series, picture), ["95% interval", *picture.lines])
        case Trends():
            return _beside_a_legend(partial(_trends, picture), list(picture.lines))
        case Diagram():
            drawing = Drawing(picture)
            margin = max(0.1, (_WIDTH - drawing.width) / 2)
            return _Panel(drawing.draw, drawing.width, drawing.height, margin, margin, 0.1)
    assert_never(picture)


def _beside_a_legend(draw: Callable[[Axes], None], keys: Sequence[str]) -> _Panel:
    right = 0.7 + max(text_width(clipped(key, _LABEL_ROOM)) for key in keys)
    return _Panel(draw, _WIDTH - 0.85 - right, max(_CURVE_HEIGHT, _KEY_HEIGHT * len(keys)), right=right)


def _bars(picture: Bars, rows: list[int], labels: list[str], axes: Axes) -> None:
    series = [("prior", picture.prior, GREY), (picture.role, picture.posterior, BLUE)]
    drawn = [(name, [values[row] for row in rows], colour) for name, values, colour in series if values is not None]
    thickness = 0.76 / len(drawn)
    keys = {}
    for position, (name, values, colour) in enumerate(drawn):
        places = np.arange(len(rows)) + (position - (len(drawn) - 1) / 2) * thickness
        keys[name] = axes.barh(places, values, thickness, color=colour)
        axes.bar_label(keys[name], fmt="{:.3g}", padding=3, **text_style(POINTS - 1))
    _name_rows(axes, labels)
    axes.margins(x=0.14)
    cut = f" (the {len(rows)} most probable of {len(picture.states):,} states)"
    _label(axes, "probability" + (cut if len(rows) < len(picture.states) else ""), picture.variable, keys)


def _tornado(picture: Tornado, labels: list[str], axes: Axes) -> None:
    lengths = np.subtract(picture.values, picture.baseline)
    colours = [ORANGE if length < 0 else BLUE for length in lengths]
    bars = axes.barh(range(len(labels)), lengths, 0.76, left=picture.baseline, color=colours)
    axes.bar_label(bars, [f"{value:.3g}" for value in picture.values], padding=3, **text_style(POINTS - 1))
    axes.axvline(picture.baseline, color=GREY, linewidth=1)
    _name_rows(axes, labels)
    low, high = min(*picture.values, picture.baseline), max(*picture.values, picture.baseline)
    room = 0.2 * (high - low) or 1
    axes.set_xlim(low - room if low < picture.baseline else low, high + room)
    cut = f"(the first {len(labels)} of {picture.count:,})" if len(labels) < picture.count else ""
    lines = [f"{picture.heading} {cut}".strip(), clipped(picture.remark, _TORNADO_WIDTH)]
    axes.set_xlabel("\n".join(filter(None, lines)), **text_style())


def _curves(picture: Curves, axes: Axes) -> None:
    points, posterior = np.array(picture.points, float), _finite(picture.posterior)
    prior = None if picture.prior is None else _finite(picture.prior)
    if not picture.is_density and len(points) > _MOST_COLUMNS:
        part = _visible(posterior)
        points, posterior, prior = points[part], posterior[part], None if prior is None else prior[part]
    low, high = picture.interval or (np.inf, -np.inf)
    keys = {}
    if picture.is_density or len(points) > _MOST_COLUMNS:
        (keys[picture.role],) = axes.plot(points, posterior, color=BLUE, linewidth=1.8)
        if picture.interval:
            shaded = np.linspace(max(low, points[0]), min(high, points[-1]), 400)
            heights = np.interp(shaded, points, posterior)
            keys[picture.interval_label] = axes.fill_between(shaded, heights, color=PALE_BLUE, linewidth=0)
        axes.margins(x=0.01)
    else:
        step = np.diff(points).min() if len(points) > 1 else 1
        keys[picture.role] = axes.bar(points, posterior, 0.8 * step, color=BLUE, edgecolor=BLUE, linewidth=0.5)
        if picture.interval:
            keys[picture.interval_label] = axes.axvspan(low - step / 2, high + step / 2, color=PALE_BLUE, zorder=0)
    if not picture.is_density and np.all(points == points.round()):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if prior is not None:
        is_dotted = not picture.is_density and len(points) <= _MOST_COLUMNS
        (keys["prior"],) = axes.plot(points, prior, "o" if is_dotted else "--", color=ORANGE, markersize=4)
    # A prior with a spike must not flatten the posterior.
    tallest = np.nanmax(posterior, initial=0)
    axes.set_ylim(0, min(axes.get_ylim()[1], 2 * tallest) or 1)
    _label(axes, picture.variable, "density" if picture.is_density else "probability", keys)


def _forest(picture: Forest, labels: list[str], axes: Axes) -> None:
    """Items that are too many to name are put in the order of their medians."""
    quantiles = np.array(picture.quantiles if labels else sorted(picture.quantiles, key=lambda each: each[2]))
    least, low, median, high, most = quantiles.T
    rows = np.arange(len(quantiles)) + 1
    width = 1.4 if labels else min(1.4, 200 / len(rows))
    keys = {
        "95% interval": axes.hlines(rows, least, most, color=BLUE if labels else PALE_BLUE, linewidth=width),
        "50% interval": axes.hlines(rows, low, high, color=BLUE, linewidth=4 if labels else width),
        "median": axes.plot(median, rows, "o", color=ORANGE, markersize=6 if labels else 1.5)[0],
    }
    if labels:
        axes.set_yticks(rows, labels, **text_style())
    axes.set_ylim(len(rows) + 0.6, 0.4)
    axes.grid(axis="x", color=GREY, alpha=0.3)
    _label(axes, "value", "" if labels else f"the {len(rows):,} items, ranked by median", keys)


def _overlay(picture: Overlay, axes: Axes) -> None:
    keys = {}
    for place, curve in enumerate(picture.curves):
        colour, heights = f"C{place % _COLOURS}", _finite(curve.posterior)
        (keys[curve.variable],) = axes.plot(curve.points, heights, "-" if place < _COLOURS else "--", color=colour)
        axes.fill_between(curve.points, heights, color=colour, alpha=0.12, linewidth=0)
    axes.set_ylim(bottom=0)
    axes.margins(x=0.01)
    _label(axes, "value", f"{picture.curves[0].role} density", keys)


def _series(picture: Series, axes: Axes) -> None:
    is_short = len(picture.times) <= _MOST_BARS
    keys = _lines(axes, np.array(picture.times), picture.lines)
    if picture.band:
        keys["95% interval"] = axes.fill_between(picture.times, *picture.band, color=PALE_BLUE, linewidth=0)
    if picture.readings:
        times, values = zip(*picture.readings, strict=True)
        (keys["observed"],) = axes.plot(times, values, "o", color=ORANGE, markersize=4 if is_short else 1)
    if picture.is_probability:
        axes.set_ylim(-0.03, 1.03)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.margins(x=0.02)
    _label(axes, f"step ({picture.role})", "probability" if picture.is_probability else picture.variable, keys)


def _visible(posterior: NDArray[np.float64]) -> slice:
    """The stretch that holds nearly all the probability, with a margin."""
    running = np.nancumsum(posterior)
    start, end = np.searchsorted(running, running[-1] * np.array([1 - _SHOWN_MASS, _SHOWN_MASS]))
    margin = max(2, (end - start) // 4)
    return slice(max(0, start - margin), end + margin + 1)


def _trends(picture: Trends, axes: Axes) -> None:
    numbers = [parse_number(setting) for setting in picture.settings]
    points = np.array([float(Number(number, 1)) for number in numbers if number is not None])
    if np.isfinite(points).sum() < len(numbers):
        points = np.arange(len(numbers))
        ticks = points[:: 1 + len(points) // 9]
        room = 3.6 / len(ticks)
        axes.set_xticks(ticks, [clipped(picture.settings[tick], room) for tick in ticks], **text_style())
    elif 0 < _LOGARITHMIC_SPREAD * points.min() <= points.max() and np.median(points) < points.max() / 4:
        axes.set_xscale("log")
    keys = _lines(axes, points, picture.lines)
    _label(axes, picture.constant, "", {label: line for label, line in keys.items() if label})


def _lines(axes: Axes, points: NDArray[Any], lines: Mapping[str, Sequence[float]]) -> dict[str, Artist]:
    """Named lines over some points in any order, which are marked if they are few."""
    order, is_short = np.argsort(points), len(points) <= _MOST_BARS
    style = {"marker": "o", "markersize": 4, "linewidth": 1.8} if is_short else {"linewidth": 1}
    colour = BLUE if len(lines) == 1 else None
    return {
        label: axes.plot(points[order], _finite(heights)[order], color=colour, zorder=3, **style)[0]
        for label, heights in lines.items()
    }


def _name_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels, **text_style())
    axes.set_ylim(len(labels) - 0.4, -0.6)


def _label(axes: Axes, across: str, upward: str, keys: dict[str, Artist]) -> None:
    """Name the axes, and put the legend beside them where it can hide nothing."""
    width, height = axes.get_position().size * axes.figure.get_size_inches()
    axes.set_xlabel(clipped(GREEK.get(across, across), width), **text_style())
    axes.set_ylabel(clipped(GREEK.get(upward, upward), height), **text_style())
    if keys:
        legend = axes.legend(
            keys.values(), ["key"] * len(keys), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=POINTS
        )
        # Set afterwards, because Matplotlib drops a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), keys, strict=True):
            text.set(text=clipped(label, _LABEL_ROOM), **text_style())


def _finite(values: Sequence[float]) -> NDArray[np.float64]:
    return np.where(np.isfinite(values), values, np.nan)
