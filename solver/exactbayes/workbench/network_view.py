"""The network as the page draws it: its boxes and arrows, in pixels."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from exactbayes import limits
from exactbayes.language.formula.values import value_text
from exactbayes.model.evidence import Observation
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.report.notation.unicode_text import width_of
from exactbayes.report.plots.sugiyama import Point, in_layers
from exactbayes.workbench.clicks import in_formula, observations
from exactbayes.workbench.protocol import Reply

# `network.css` sets the type and the rows to these sizes.
_LETTER_WIDTH, _CAPITAL_WIDTH, _NAME_SCALE = 7.2, 9, 1.2
_NAME_MARGINS, _BAR_AND_FIGURE = 20, 136
_NAME_HEIGHT, _ROW_HEIGHT, _PADDING = 28, 20, 6
_NODE_GAP, _LAYER_GAP, _ARROW_HEAD = 22, 56, 9
_WIDEST = 290
_USUAL_SUMMARY = "mean -0.000, sd 0.000"
_MOST_STATES = 1_001
_MOST_RULES = 6
MOST_ROWS = 10


class _NodeShape(NamedTuple):
    """All that a node's place depends on."""

    name: str
    parents: tuple[str, ...]
    width: int
    height: int


def network_reply(model: Model, setting: str) -> Reply:
    """The nodes, with their states and what the spec observes of them, and the arrows. A sweep has a `setting`."""
    variables = list(model.variables.values())
    if not 0 < len(variables) <= limits.WORKBENCH_NODES:
        reason = f"This model has {len(variables):,} variables, and at most {limits.WORKBENCH_NODES:,} are drawn."
        return {"part": "network", "nodes": [], "reason": reason if variables else "This spec has no variables."}
    boxes, drawing = _laid_out(tuple(_shape(variable, model) for variable in variables))
    stated = {each.variable: _label(each) for each in observations(model.evidence)}
    nodes = [
        {
            "name": variable.name,
            "query": f"posterior({in_formula(variable.name, model)})",
            "box": boxes[variable.name],
            "states": shown_states(variable, model),
            "rows": min(len(shown_states(variable, model)), MOST_ROWS),
            "caption": _caption(variable, model),
            "isDecision": variable.is_decision,
            "isHidden": variable in model.latent,
            "stated": stated.get(variable),
        }
        for variable in variables
    ]
    return {"part": "network", "nodes": nodes, "remark": " ".join(_remarks(model, setting)), **drawing}


def rule_lines(variable: Variable) -> int:
    """The lines that a node keeps for the rules of its policy."""
    sizes = [parent.states.size if parent.states else 1 for parent in variable.named_parents]
    return min(prod(sizes), _MOST_RULES) if variable.is_decision else 0


def shown_states(variable: Variable, model: Model) -> Sequence[str]:
    """The states that can be clicked or chosen. A latent variable has none, nor has one with very many."""
    if variable.states is None or variable.states.size > _MOST_STATES or variable in model.latent:
        return ()
    return variable.states.labels


def _remarks(model: Model, setting: str) -> Iterator[str]:
    """What the drawing leaves out."""
    if setting:
        yield f"At the start of the sweep, with {setting}."
    if model.names.endless:
        yield "The steps of the endless chain are not drawn."
    if model.names.placeholders:
        yield "The arrows within a cycle are not drawn. One that enters it is drawn to each of its members."
    if model.names.has_joint_density:
        yield "The variables of a joint density depend on one another, though no arrow joins them."


def _caption(variable: Variable, model: Model) -> str | None:
    """What stands under the bars, or in their place."""
    if variable in model.latent:
        return "hidden"
    if variable.is_decision:
        return "ask for best(…) to see its policy"
    if variable.states is None:
        return "a real number" if variable.is_real else "a whole number"
    if variable.states.size <= MOST_ROWS:
        return None
    count = f"{variable.states.size:,} states"
    return f"{MOST_ROWS} of {count}" if shown_states(variable, model) else count


def _label(seen: Observation) -> str:
    """An observed value: a state, or else a number as it was typed, where the wording has it alone."""
    if seen.variable.states:
        return seen.variable.states.label(seen.value)
    name, _, typed = seen.words.partition(" = ")
    return typed if name == seen.variable.name else value_text(seen.value)


def _shape(variable: Variable, model: Model) -> _NodeShape:
    states, caption = shown_states(variable, model), _caption(variable, model)
    width = max(
        _text_width(variable.name) * _NAME_SCALE + _NAME_MARGINS,
        _text_width((caption or "") if variable.states else _USUAL_SUMMARY) + _NAME_MARGINS,
        max((_text_width(state) + _BAR_AND_FIGURE for state in states), default=0),
        _WIDEST if variable.is_decision else 0,
    )
    rows = min(len(states), MOST_ROWS) + (1 if caption else 0) + rule_lines(variable)
    parents = tuple(each.name for each in variable.named_parents if each.name in model.variables)
    return _NodeShape(variable.name, parents, min(round(width), _WIDEST), _NAME_HEIGHT + rows * _ROW_HEIGHT + _PADDING)


def _text_width(text: str) -> float:
    """An estimate, since the font is the browser's. Text that is wider is cut short."""
    return width_of(text) * _LETTER_WIDTH + sum(map(str.isupper, text)) * (_CAPITAL_WIDTH - _LETTER_WIDTH)


@lru_cache(maxsize=4)
def _laid_out(shapes: tuple[_NodeShape, ...]) -> tuple[dict[str, list[int]], Reply]:
    """The left, top, width and height of each node, and the rest of the drawing. Most edits leave them as they are."""
    sizes = {shape.name: (shape.width, shape.height) for shape in shapes}
    layout = in_layers({shape.name: shape.parents for shape in shapes}, sizes, (_NODE_GAP, _LAYER_GAP), _ARROW_HEAD)
    boxes = {name: [round(x - sizes[name][0] / 2), round(y), *sizes[name]] for name, (x, y) in layout.tops.items()}
    arrows = [{"parent": ends[0], "child": ends[1], "path": _svg_path(line)} for ends, line in layout.arrows.items()]
    return boxes, {"arrows": arrows, "width": round(layout.width), "height": round(layout.height)}


def _svg_path(points: Iterable[Point]) -> str:
    start, *bends, tip = (f"{x:.0f},{y:.0f}" for x, y in points)
    curves = (f"L{bends[at]} C{' '.join(bends[at + 1 : at + 4])}" for at in range(0, len(bends), 4))
    return f"M{start} {' '.join(curves)} L{tip}"
