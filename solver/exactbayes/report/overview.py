"""A problem before it is solved: its variables, its evidence and its graph."""

from exactbayes.errors import listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.values import value_text
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import elided, some_rows
from exactbayes.report.explain.model_notation import plural
from exactbayes.report.pictures import Diagram
from exactbayes.report.plots.depiction import graph_of
from exactbayes.report.steps import Part, Prose, Table

_VARIABLES_SHOWN = 20
_VALUES_SHOWN = 5


def overview(conditioned: Conditioned) -> tuple[list[Part], Diagram | None]:
    variables = list(conditioned.model.variables.values())
    rows = some_rows(variables, _row, _VARIABLES_SHOWN)
    facts = list(dict.fromkeys(each.words for each in conditioned.evidence))
    parts: list[Part] = [
        Prose(
            f"{len(variables):,} {plural('variable', len(variables))}. ",
            f"Given {listing(facts)}." if facts else "Nothing is observed.",
        ),
        Table(["variable", "values", "depends on"], rows),
    ]
    return parts, graph_of(conditioned) if len(variables) > 1 else None


def _row(variable: Variable) -> list[str]:
    if variable.states:
        places = elided(range(variable.states.size), _VALUES_SHOWN)
        values = ", ".join("…" if at is None else variable.states.label(variable.states.values[at]) for at in places)
    else:
        assert variable.symbol
        low, high, _ = variable.symbol.range
        ends = [f" {word} {value_text(end)}" for word, end in (("from", low), ("to", high)) if end is not None]
        values = ("real numbers" if variable.is_real else "whole numbers") + "".join(ends)
    return [variable.name, values, listing((each.name for each in variable.named_parents), _VALUES_SHOWN)]
