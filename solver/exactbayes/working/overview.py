"""A problem before it is solved: its variables, its evidence and its graph."""

from typing import Any

from exactbayes.errors import listing
from exactbayes.formula.values import value_text
from exactbayes.model.variable import Variable
from exactbayes.queries.query import Inquiry
from exactbayes.results.pictures import Diagram
from exactbayes.results.steps import Grid, Part, Prose
from exactbayes.working.pen import elided
from exactbayes.working.pictures import graph_of

_VARIABLES_SHOWN = 20
_VALUES_SHOWN = 5


def overview(inquiry: Inquiry) -> tuple[list[Part], Diagram | None]:
    variables = list(inquiry.model.variables.values())
    rows = [each and _row(each) for each in elided(variables, _VARIABLES_SHOWN)]
    facts = list(dict.fromkeys(each.words for each in inquiry.task.evidence))
    parts: list[Part] = [
        Prose(
            f"{len(variables):,} variable{'s' * (len(variables) != 1)}. ",
            f"Given {listing(facts)}." if facts else "Nothing is observed.",
        ),
        Grid(["variable", "values", "depends on"], rows),
    ]
    return parts, graph_of(inquiry) if len(variables) > 1 else None


def _row(variable: Variable) -> list[Any]:
    if variable.states:
        places = elided(range(variable.states.size), _VALUES_SHOWN)
        values = ", ".join("…" if at is None else variable.states.label(variable.states.values[at]) for at in places)
    else:
        assert variable.unknown
        low, high, _ = variable.unknown.range
        ends = [f" {word} {value_text(end)}" for word, end in (("from", low), ("to", high)) if end is not None]
        values = ("real numbers" if variable.is_real else "whole numbers") + "".join(ends)
    return [variable.name, values, listing((each.name for each in variable.named_parents), _VALUES_SHOWN)]
