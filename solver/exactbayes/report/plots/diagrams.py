"""A network drawn with posterior bars in its nodes. Lengths are inches, and y runs downward."""

from heapq import nlargest
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Polygon, Rectangle
from matplotlib.path import Path

from exactbayes.report.pictures import Diagram, DiagramNode
from exactbayes.report.plots.lettering import BLUE, GREY, ORANGE, PALE_GREY, POINTS, clipped, text_style, text_width
from exactbayes.report.plots.sugiyama import in_layers
from exactbayes.report.plots.time_slices import along_time

_SMALL = POINTS - 1.5
_NAME_ROOM, _STATE_ROOM, _BAR_ROOM, _FIGURE_ROOM = 1.8, 0.9, 0.5, 0.42
_PADDING, _NAME_HEIGHT, _ROW_HEIGHT = 0.07, 0.27, 0.15
_NODE_GAP, _LAYER_GAP, _EDGE, _KEY_HEIGHT = 0.22, 0.55, 0.05, 0.3
_ARROW_HEAD, _STEP_GAP = 0.12, 0.36
_MOST_STATES = 6
_REMARK_ROOM, _DIAMOND_SCALE = 2.4, 1.7
_KEYS = {"hidden": "dashed: hidden", "decision": "box: decision", "utility": "diamond: utility or loss"}


class _Box:
    """The box of a node: its name, and its value or a bar for each state.

    As in any influence diagram, a decision has square corners and a utility is a diamond.
    """

    def __init__(self, node: DiagramNode) -> None:
        self.is_observed = node.observed is not None
        self.name = clipped(node.name, _NAME_ROOM, bold=True)
        posterior = {} if self.is_observed else node.posterior
        kept = nlargest(_MOST_STATES - (len(posterior) > _MOST_STATES), posterior, key=posterior.__getitem__)
        self.rows = [(clipped(state, _STATE_ROOM, _SMALL), posterior[state]) for state in posterior if state in kept]
        if len(kept) < len(posterior):
            rest = sum(share for state, share in posterior.items() if state not in kept)
            self.rows.append((f"{len(posterior) - len(kept):,} others", rest))
        self.value = clipped(f"= {node.observed}", _NAME_ROOM, _SMALL) if node.observed else ""
        rows = max(
            (text_width(state, _SMALL) + _PADDING + _BAR_ROOM + _FIGURE_ROOM for state, _ in self.rows), default=0
        )
        self.kind = node.kind
        self.dashes = "dashed" if node.kind == "hidden" else "solid"
        self.remarks = [clipped(line, _REMARK_ROOM, _SMALL) for line in node.remarks]
        texts = [text_width(line, _SMALL) for line in (self.value, *self.remarks)]
        self.width = max(text_width(self.name, bold=True), *texts, rows, 0.25) + 2 * _PADDING
        lines = len(self.rows) + bool(self.value) + len(self.remarks)
        self.height = _NAME_HEIGHT + lines * _ROW_HEIGHT + (0.03 if lines else 0)
        self.inset = 0.0
        if self.kind == "utility":
            self.inset = self.height * (_DIAMOND_SCALE - 1) / 2
            self.width *= _DIAMOND_SCALE
            self.height *= _DIAMOND_SCALE

    def drop(self, offset: float) -> float:
        """How far the upper edge lies below the top, at some distance from the middle."""
        return self.height * abs(offset) / self.width if self.kind == "utility" else 0

    def draw(self, axes: Axes, x: float, top: float, is_marked: bool) -> None:
        left, right = x - self.width / 2, x + self.width / 2
        colours = {"facecolor": PALE_GREY if self.is_observed else "white", "edgecolor": ORANGE if is_marked else GREY}
        line = 2 if is_marked or self.kind == "decision" else 1
        if self.kind == "utility":
            middle = top + self.height / 2
            corners = [(x, top), (right, middle), (x, top + self.height), (left, middle)]
            axes.add_patch(Polygon(corners, lw=line, **colours))
        else:
            outline = "square,pad=0" if self.kind == "decision" else "round,pad=0,rounding_size=0.06"
            box = FancyBboxPatch((left, top), self.width, self.height, outline, lw=line, ls=self.dashes, **colours)
            axes.add_patch(box)
        top += self.inset
        for row, remark in enumerate(self.remarks, len(self.rows) + bool(self.value)):
            y = top + _NAME_HEIGHT + row * _ROW_HEIGHT + 0.09
            axes.text(x, y, remark, ha="center", **(text_style(_SMALL) | {"color": ORANGE}))
        axes.text(x, top + 0.18, self.name, ha="center", **text_style(bold=True))
        if self.value:
            axes.text(x, top + _NAME_HEIGHT + 0.09, self.value, ha="center", **text_style(_SMALL))
        start = right - _PADDING - _FIGURE_ROOM - _BAR_ROOM
        for row, (state, share) in enumerate(self.rows):
            y = top + _NAME_HEIGHT + row * _ROW_HEIGHT
            axes.text(left + _PADDING, y + 0.09, state, **text_style(_SMALL))
            for length, colour in ((1, PALE_GREY), (share, BLUE)):
                axes.add_artist(Rectangle((start, y), length * _BAR_ROOM, 0.1, facecolor=colour, linewidth=0))
            axes.text(right - _PADDING, y + 0.09, _figure(share), ha="right", **text_style(_SMALL))


class Drawing:
    """A diagram laid out, so that its `width` and `height` are known before it is drawn."""

    def __init__(self, diagram: Diagram) -> None:
        self._path, self._marked = diagram.path, {*diagram.path, *diagram.marked}
        self._boxes = {node.name: _Box(node) for node in diagram.nodes}
        parents = {node.name: [name for name in node.parents if name in self._boxes] for node in diagram.nodes}
        sizes = {name: (box.width, box.height) for name, box in self._boxes.items()}
        timed = along_time(parents, sizes, _STEP_GAP) if all(node.kind == "chance" for node in diagram.nodes) else None
        self._layout = timed or in_layers(parents, sizes, (_NODE_GAP, _LAYER_GAP), _ARROW_HEAD)
        keys = ["grey: observed"] if any(box.is_observed for box in self._boxes.values()) else []
        keys += [key for kind, key in _KEYS.items() if any(node.kind == kind for node in diagram.nodes)]
        if self._marked:
            keys.append(f"orange: {diagram.path_label}")
        self._key = clipped(";  ".join(keys), 6, _SMALL)
        self.width = max(self._layout.width, text_width(self._key, _SMALL)) + 2 * _EDGE
        self.height = self._layout.height + 2 * _EDGE + (_KEY_HEIGHT if self._key else 0)

    def draw(self, axes: Axes) -> None:
        shift = (self.width - self._layout.width) / 2
        axes.set(xlim=(-shift, self.width - shift), ylim=(self.height - _EDGE, -_EDGE))
        axes.set_axis_off()
        marked = [*pairwise(self._path), *pairwise(self._path[::-1])]
        for (parent, child), (*points, (x, y)) in self._layout.arrows.items():
            tip = x, y + self._boxes[child].drop(x - self._layout.tops[child][0])
            bends = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4] * (len(points) // 4)
            line = Path([*points, tip], [Path.MOVETO, *bends, Path.LINETO])
            style = {"color": ORANGE, "lw": 2.2, "zorder": 3} if (parent, child) in marked else {"color": GREY, "lw": 1}
            dashes = self._boxes[parent].dashes
            axes.add_artist(FancyArrowPatch(path=line, arrowstyle="-|>", mutation_scale=11, ls=dashes, **style))
        for name, (x, top) in self._layout.tops.items():
            self._boxes[name].draw(axes, x, top, name in self._marked)
        axes.text(self._layout.width / 2, self.height - _EDGE - 0.08, self._key, ha="center", **text_style(_SMALL))


def _figure(share: float) -> str:
    """Three places, never claiming a certainty that is not there."""
    rounded = f"{share:.3f}"
    return {"0.000": "<.001", "1.000": ">.999"}.get(rounded, rounded) if 0 < share < 1 else rounded
