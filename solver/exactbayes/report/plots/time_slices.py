"""The layout of a dynamic network: a row for each series and a column for each step, so that time runs to the right."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from statistics import fmean

from exactbayes.model.time_steps import element_named
from exactbayes.report.plots.sugiyama import Layout, Parents, Point, Size, tracks

_MOST_COLUMNS = 12


def along_time(parents: Parents, sizes: Mapping[str, Size], gap: float) -> Layout | None:
    """A column is as wide as its widest node, and a row as tall as its tallest. The arrows are straight."""
    if (grid := grid_of(parents)) is None:
        return None
    columns, rows = (tracks([(grid[name][axis], sizes[name][axis]) for name in grid], gap) for axis in (0, 1))
    middles = {name: (fmean(columns[column]), fmean(rows[row])) for name, (column, row) in grid.items()}
    arrows = {
        ends: [_on_the_edge(middles[one], sizes[one], middles[other]) for one, other in (ends, ends[::-1])]
        for ends in ((parent, child) for child in parents for parent in parents[child])
    }
    tops = {name: (x, y - sizes[name][1] / 2) for name, (x, y) in middles.items()}
    return Layout(tops, arrows, columns[-1][1], rows[-1][1])


def grid_of(parents: Parents) -> dict[str, tuple[int, int]] | None:
    """The column and row of each node. None unless there is a chain, and each arrow joins neighbouring places."""
    elements = {name: element for name in parents if (element := element_named(name))}
    if len(elements) < len(parents):
        return None
    series = {name: (element.series, element.part) for name, element in elements.items()}
    arrows = [(parent, child) for child in parents for parent in parents[child]]
    above: dict[tuple[str, str], list[tuple[str, str]]] = {each: [] for each in series.values()}
    for parent, child in arrows:
        if elements[parent].index_value == elements[child].index_value:
            above[series[child]].append(series[parent])
    times = sorted({element.index_value for element in elements.values()})
    if len(times) > _MOST_COLUMNS or not any(series[parent] == series[child] for parent, child in arrows):
        return None
    try:
        rows = list(TopologicalSorter(above).static_order())
    except CycleError:
        return None
    # A series with two readings goes between them.
    for order in (rows, [*rows[1:2], rows[0], *rows[2:]]):
        grid = {name: (times.index(elements[name].index_value), order.index(series[name])) for name in parents}
        if all(abs(a - b) <= 1 for parent, child in arrows for a, b in zip(grid[parent], grid[child], strict=True)):
            return grid
    return None


def _on_the_edge(centre: Point, size: Size, toward: Point) -> Point:
    """Where the line from the middle of a box toward a point leaves the box."""
    across, down = toward[0] - centre[0], toward[1] - centre[1]
    share = 0.5 / max(abs(across) / size[0], abs(down) / size[1])
    return centre[0] + share * across, centre[1] + share * down
